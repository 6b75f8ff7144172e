"""Runs as a suite: each task's measure, range, direction and weight, from the settings, else the log, else the data."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from jurybox.analyses.grades import Grades, weighing
from jurybox.analyses.leaderboard.means import LARGEST, Cells
from jurybox.analyses.leaderboard.scales import task_keys
from jurybox.analyses.task_settings import Measure, SuiteSettings, TaskSettings
from jurybox.analyses.task_standings import Suite, Task
from jurybox.arrays import Bools, Ints
from jurybox.errors import JuryboxError
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.outcomes import Outcomes


def suite_of_runs(cells: Cells, settings: SuiteSettings) -> tuple[Suite, list[Measure]]:
    """The suite of the tasks that have any grade, and each one's measure."""
    runs, scores = cells.runs, cells.logged("score")
    has = {"score": ~np.isnan(scores), "passed": runs.passed != ABSENT}
    is_weighted = ~np.isnan(runs.problem_weight)
    tasks: list[Task] = []
    measures: list[Measure] = []
    places = np.full(len(runs.task.names) + 1, ABSENT)
    for code, name in enumerate(runs.task.names):
        rows, given = runs.task.codes == code, settings.tasks.get(name, TaskSettings())
        graded = {measure: np.count_nonzero(rows & own) for measure, own in has.items()}
        if runs.failed[rows].all() and not any(graded.values()):
            # Dropping the task would raise the mean, so its calls count by the measure of the models' other tasks.
            graded = {each: np.count_nonzero(cells.grades(each).count[cells.units.task.codes == code]) for each in has}
        stated = given.measure or _stated_measure(cells, rows, name)
        measure = cast(Measure, stated or max(graded, key=graded.__getitem__))
        if not graded[measure]:
            continue
        task = Task(sign=-1 if given.better == "lower" else 1)
        if measure == "score":
            task = cells.scale_of_task(code)
        weight = len(np.unique(runs.problem.codes[rows])) if settings.weights == "problems" else 1.0
        weight *= _stated_weight(cells, rows, name) if given.weight is None else given.weight
        weight *= not task.is_log
        places[code] = len(tasks)
        tasks.append(replace(task, name=name, weight=weight, has_strata=bool(is_weighted[rows].any())))
        measures.append(measure)
    # A mean of the few tasks that have a range would pass for that of the suite.
    ranged = [math.isfinite(task.span) for task in tasks if task.weight]
    is_meant = 2 * sum(ranged) >= len(ranged)
    tasks = [task if is_meant and math.isfinite(task.span) else replace(task, weight=0.0) for task in tasks]
    return _suite(cells, tasks, measures, places[cells.units.task.codes]), measures


def scales_beside_passes(cells: Cells, suite: Suite, measures: Sequence[Measure]) -> Iterator[Task]:
    """For each task that is measured by passes and has scores on one scale too, how those are read."""
    scored = cells.runs.task.among(~np.isnan(cells.logged("score")))
    for task, measure in zip(suite.tasks, measures, strict=True):
        if measure == "passed" and task.name in scored:
            with suppress(JuryboxError):
                yield replace(cells.scale_of_task(cells.runs.task.names.index(task.name)), name=task.name, weight=0.0)


def _stated_measure(cells: Cells, rows: Bools, task: str) -> str | None:
    stated = cells.runs.task_measure.among(rows) if cells.runs.task_measure.names else []
    if len(stated) > 1:
        raise JuryboxError(
            f"field 'task_measure': some runs of the task \"{task}\" say `score`, and others `passed`. "
            f"Give each measure a `task` of its own, or choose with the setting {task_keys(task)}measure."
        )
    return next(iter(stated), None)


def _stated_weight(cells: Cells, rows: Bools, task: str) -> float:
    weights = cells.runs.task_weight[rows]
    stated = np.unique(weights[~np.isnan(weights)])
    if len(stated) > 1 or not ((stated >= 0) & (stated <= LARGEST)).all():
        raise JuryboxError(
            f"field 'task_weight': the runs of the task \"{task}\" must give one weight, of 0 or more. "
            f"Correct it, or choose with the setting {task_keys(task)}weight."
        )
    return float(next(iter(stated), 1))


def _suite(cells: Cells, tasks: list[Task], measures: list[Measure], task: Ints) -> Suite:
    """`task` holds each cell's place among `tasks`, or ABSENT."""

    def by_cell(of_tasks: list[Any]) -> NDArray[Any]:
        return np.array([*of_tasks, False])[task]

    is_scored, has_strata = by_cell([each == "score" for each in measures]), by_cell([t.has_strata for t in tasks])
    low, high = by_cell([each.range[0] for each in tasks]), by_cell([each.range[1] for each in tasks])
    worst = by_cell([each.worst for each in tasks]).astype(np.float64)
    of_scores, of_passes = (cells.grades(name, worst).columns() for name in ("score", "passed"))
    grades = Grades(*(np.where(is_scored, *both) for both in zip(of_scores, of_passes, strict=True)))
    units = replace(
        cells.units,
        slice=Coded(np.where(has_strata, cells.units.slice.codes, ABSENT), cells.units.slice.names),
        task=Coded(task, [each.name for each in tasks]),
    )
    kept, weights = np.flatnonzero(task != ABSENT), weighing(grades.weights, cells.stated_weights)
    # A mean of values at the end of their range can round past it.
    outcomes = Outcomes(units, grades.mean(worst).clip(low, high), weights=weights, trials=grades.count).take(kept)
    answered = grades.answered.mean(worst).clip(low, high)[kept] if grades.lost.any() else None
    return Suite(tasks, outcomes, Coded(cells.subject.codes[kept], cells.subject.names), answered)
