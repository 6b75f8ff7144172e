"""The suite of an old report that has none, such as one of a single task, so that a diff can pair it with a suite."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jurybox.analyses.consistency.pairing import ReleasedCells, failed_calls_rule, paired_subjects
from jurybox.analyses.leaderboard.pairing import read_means
from jurybox.analyses.task_settings import Measure
from jurybox.analyses.task_standings import Suite, Task
from jurybox.arrays import Floats
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.pairing import RETIRED, carried_weights, matching_rows
from jurybox.report.diff.releases import Releases
from jurybox.report.outcomes import Outcomes


def restated_suites(releases: Releases, new: Mapping[str, Suite], measures: Mapping[str, Measure]) -> dict[str, Suite]:
    """By model, the old side's outcomes under the new side's tasks. One that lost a task is absent."""
    (means, is_log), found = releases.read(read_means)[0], {}
    rules = [failed_calls_rule(report) for report in (releases.old, releases.new)]
    for name, pair in releases.shared(paired_subjects).items():
        if name in new:
            cells = pair.sides[0]
            scores = np.full(len(cells), np.nan)
            if not is_log and (own := means.get(("leaderboard.score", name))):
                scores = np.append(own.values, np.nan)[matching_rows(cells.units, own.units)]
            if suite := _restated(cells, scores, new[name], measures, adds_failures=rules[0] != rules[1] == "fail"):
                found[name] = suite
    return found


def _restated(
    cells: ReleasedCells, scores: Floats, new: Suite, measures: Mapping[str, Measure], *, adds_failures: bool
) -> Suite | None:
    passes = cells.outcomes("pass_rate", {}).values
    tasks: list[Task] = []
    values, codes = np.full(len(cells), np.nan), np.full(len(cells), ABSENT)
    for task in new.tasks:
        rows = cells.units.task.equals(task.name)
        own = passes if measures[task.name] == "passed" else scores
        if own is scores and adds_failures and math.isfinite(task.worst):
            failed = cells.errors / np.maximum(cells.logged, 1)
            own = np.where(failed == 1, task.worst, scores + failed * (task.worst - scores))
        stated = own[rows & ~np.isnan(own)]
        # Scores that are no logarithms, or that lie off the range, measured something else.
        if stated.size and not task.is_log and task.range[0] <= stated.min() <= stated.max() <= task.range[1]:
            values[rows], codes[rows] = own[rows], len(tasks)
            tasks.append(task)
    is_of_a_task = np.any([cells.units.task.equals(task.name) for task in new.tasks], axis=0)
    if not tasks or np.mean(~is_of_a_task) > RETIRED:
        return None
    # The strata and the problems' weights are the new side's.
    theirs, there = new.outcomes, matching_rows(cells.units, new.outcomes.units)
    stratum = Coded(np.append(theirs.units.slice.codes, ABSENT)[there], theirs.units.slice.names)
    weights = np.ones(len(theirs)) if theirs.weights is None else theirs.weights
    units = replace(cells.units, slice=stratum, task=Coded(codes, [task.name for task in tasks]))
    outcomes = Outcomes(units, values, weights=carried_weights(units, theirs.units, weights), trials=cells.logged)
    kept = np.flatnonzero(codes != ABSENT)
    return Suite(tasks, outcomes.take(kept), Coded(np.zeros(len(kept), np.int64), new.subject.names))
