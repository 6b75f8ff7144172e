"""Runs as a suite: each task's measure, range, direction and weight, from the settings, else the log, else the data."""

import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from jurybox.analyses.leaderboard.means import Cells
from jurybox.analyses.suite.declaration import Measure, SuiteSettings, TaskSettings
from jurybox.analyses.suite.standings import Suite, Task
from jurybox.arrays import Floats, Ints
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.outcomes import SHARE, Outcomes, Range


@dataclass(frozen=True)
class _TaskRuns:
    """One task's runs, with what the settings say of it."""

    cells: Cells
    name: str
    rows: Ints
    scores: Floats
    given: TaskSettings

    def _setting(self, key: str) -> str:
        return f'`{key}` under [suite.tasks."{self.name}"]'

    def stated(self, key: str, field: str) -> Any:
        """The task's setting of this `key`, else the one value that its runs give this `field`, else None."""
        if (given := getattr(self.given, key)) is not None:
            return given
        column = getattr(self.cells.runs, field)
        if isinstance(column, Coded):
            found = [column.names[code] for code in np.unique(column.codes[self.rows]).tolist() if code != ABSENT]
        else:
            found = np.unique(column[self.rows][~np.isnan(column[self.rows])]).tolist()
        if len(found) > 1:
            raise JuryboxError(
                f"The runs of the task '{self.name}' differ in `{field}`: {found[0]} and {found[1]}. "
                f"Give each measure a task of its own, or set {self._setting(key)}."
            )
        return found[0] if found else None

    def is_log(self) -> bool:
        """Whether its scores are logarithms."""
        flags = self.cells.runs.log_score[self.rows][~np.isnan(self.scores)]
        if flags.any() and not flags.all():
            raise JuryboxError(
                f"Only some scores of the task '{self.name}' have `log_score`. Give each measure a task of its own."
            )
        return bool(flags.any())

    def score_range(self) -> Range:
        """As stated for the task, else for all scores, else 0 to 1 if its scores lie there, else open."""
        low, high = self.stated("min", "score_min"), self.stated("max", "score_max")
        if low is None and high is None and not self.is_log():
            low, high = self.cells.settings.score_min, self.cells.settings.score_max
            if low is None and high is None and not ((self.scores < 0) | (self.scores > 1)).any():
                return SHARE
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        outside = np.flatnonzero((self.scores < low) | (self.scores > high))
        if len(outside) or low >= high:
            first, runs = int(outside[0]) if len(outside) else 0, self.cells.runs
            raise JuryboxError(
                f"The task '{self.name}' has the range {low:g} to {high:g}, which does not suit "
                f"{counted(max(len(outside), 1), 'score')}, such as {float(self.scores[first])} for "
                f"'{runs.subject.name(int(self.rows[first]))}' on '{runs.problem.name(int(self.rows[first]))}'. "
                f"Correct the scores, or set `min` and {self._setting('max')}."
            )
        return low, high

    def task(self, measure: Measure, weight: float) -> Task:
        """Its definition under this measure. `weight` is what it has before its own setting."""
        has_strata = not np.isnan(self.cells.runs.problem_weight[self.rows]).all()
        weight *= 1.0 if self.given.weight is None else self.given.weight
        if measure == "passed":
            return Task(self.name, SHARE, -1 if self.given.better == "lower" else 1, weight, has_strata=has_strata)
        better = self.stated("better", "score_better") or self.cells.settings.score_better
        task = Task(self.name, self.score_range(), -1 if better == "lower" else 1, weight, self.is_log(), has_strata)
        return task if math.isfinite(task.span) and not task.is_log else replace(task, weight=0.0)


def suite_of_runs(cells: Cells, settings: SuiteSettings) -> tuple[Suite, list[Measure]]:
    """The suite of the tasks that have any grade, and each one's measure."""
    runs, scores, passes = cells.runs, cells.of_runs("score"), cells.of_runs("passed")
    order = np.argsort(runs.task.codes, kind="stable")
    _, *owned = np.split(order, np.searchsorted(runs.task.codes[order], np.arange(len(runs.task.names))))
    tasks: list[Task] = []
    measures: list[Measure] = []
    codes = np.full(len(owned) + 1, ABSENT)
    for code, (name, rows) in enumerate(zip(runs.task.names, owned, strict=True)):
        own = _TaskRuns(cells, name, rows, scores[rows], settings.tasks.get(name, TaskSettings()))
        graded = {"score": np.sum(~np.isnan(own.scores)), "passed": np.sum(~np.isnan(passes[rows]))}
        measure = cast(Measure, own.stated("measure", "task_measure") or max(graded, key=graded.__getitem__))
        if graded[measure]:
            codes[code] = len(tasks)
            size = len(np.unique(runs.problem.codes[rows])) if settings.weights == "problems" else 1
            tasks.append(own.task(measure, size))
            measures.append(measure)
    return _suite(cells, tasks, measures, codes[cells.units.task.codes]), measures


def _suite(cells: Cells, tasks: list[Task], measures: list[Measure], task: Ints) -> Suite:
    """`task` holds each cell's place among `tasks`, or ABSENT."""

    def by_cell(of_tasks: list[Any]) -> Any:
        return np.array([*of_tasks, False])[task]

    is_scored, has_strata = by_cell([each == "score" for each in measures]), by_cell([t.has_strata for t in tasks])
    scores, passes = cells.of_runs("score"), cells.of_runs("passed")
    values = np.where(is_scored, cells.mean(scores), cells.mean(passes))
    trials = np.where(is_scored, cells.count(scores), cells.count(passes))
    answered = None
    weights = np.nan_to_num(cells.mean(cells.runs.problem_weight), nan=1.0) if has_strata.any() else None
    # A mean of values at the end of their range can round past it.
    values = values.clip(by_cell([each.range[0] for each in tasks]), by_cell([each.range[1] for each in tasks]))
    units = replace(
        cells.units,
        slice=Coded(np.where(has_strata, cells.units.slice.codes, ABSENT), cells.units.slice.names),
        task=Coded(task, [each.name for each in tasks]),
    )
    kept = np.flatnonzero(task != ABSENT)
    outcomes = Outcomes(units, values, weights=weights, trials=trials).take(kept)
    subject = Coded(cells.subject.codes[kept], cells.subject.names)
    return Suite(tasks, outcomes, subject, None if answered is None else answered[kept])
