"""Each subject's score, cost, latency and length on each problem, and their means over problems."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jurybox.analyses.consistency.cells import cell_starts, cell_units, cell_weights, run_passes
from jurybox.analyses.grades import Grades, Tally, from_logarithm, weighing
from jurybox.analyses.leaderboard.declaration import LeaderboardSettings
from jurybox.analyses.leaderboard.scales import find_scale, task_scale
from jurybox.analyses.study import Study
from jurybox.analyses.task_settings import SuiteSettings, TaskSettings
from jurybox.analyses.task_standings import Task
from jurybox.arrays import Bools, Floats, Ints
from jurybox.formatting import counted
from jurybox.records.columns import Coded
from jurybox.records.dataset import Runs
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Outcomes, Units, rows_by_code
from jurybox.report.rows import row
from jurybox.report.stored import StoredLeaderboard, StoredMeans, as_json, pack_range
from jurybox.stats.benchmark import repeat_gaps

MEASURES = ("score", "cost", "elapsed_ms", "output_length")
LARGEST = 1e50
"""Past this, the powers that an interval needs would overflow."""


@dataclass(frozen=True)
class Cells:
    """A cell is one subject on one problem. Every array here has an entry for each, unless it says otherwise."""

    runs: Runs
    settings: LeaderboardSettings
    tasks: Mapping[str, TaskSettings]
    failing: bool
    """A failed call with no grade gets the worst value, and is not left out."""
    _tallies: dict[str, tuple[Tally, Tally]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, study: Study) -> "Cells":
        """Those of a study's runs, under its settings."""
        settings, failing = study.settings, study.settings.input.failed_calls == "fail"
        return cls(study.dataset.runs, settings.of(LeaderboardSettings), settings.of(SuiteSettings).tasks, failing)

    @property
    def is_suite(self) -> bool:
        """Whether the runs are of several tasks, whose scores must not be pooled."""
        return len(self.runs.task.names) > 1

    @cached_property
    def starts(self) -> Ints:
        return cell_starts(self.runs)

    @cached_property
    def subject(self) -> Coded:
        return Coded(self.runs.subject.codes[self.starts], self.runs.subject.names)

    @cached_property
    def units(self) -> Units:
        return cell_units(self.runs, self.starts)[0]

    @cached_property
    def parts(self) -> list[Scope]:
        """The whole, and the slices that get figures."""
        return self.units.parts(self.settings.slices)

    @cached_property
    def by_subject(self) -> dict[str, Ints]:
        """Each subject's cells."""
        return {self.subject.names[code]: own for code, own in rows_by_code(self.subject.codes).items()}

    def logged(self, name: str) -> Floats:
        """For each run; NaN where it has none. A failed call has its grades, and no cost, latency or length."""
        if name == "passed":
            return run_passes(self.runs)
        values: Floats = np.asarray(getattr(self.runs, name), dtype=np.float64)
        return np.where((np.abs(values) <= LARGEST) & (~self.runs.failed | (name == "score")), values, np.nan)

    def of_runs(self, name: str) -> Floats:
        """`logged`, where a failed call has the "passed" or "score" that it counts as."""
        values = self.logged(name)
        if name not in ("passed", "score") or not self.runs.failed.any():
            return values
        grades, worst = self.grades(name), np.broadcast_to(self._worst(name), len(self.starts))
        is_lost = self.runs.failed & np.isnan(values) & (grades.lost > 0)[self._of_run]
        values = np.where(is_lost, worst[self._of_run], values)
        return np.where((grades.count > 0)[self._of_run], values, np.nan)

    def grades(self, name: str, worst: Floats | float | None = None) -> Grades:
        """Those of "passed" or "score". A failed call is ungraded where the `worst` value is not finite."""
        if name not in self._tallies:
            values, failed = self.logged(name), self.runs.failed
            self._tallies[name] = Tally.of(values, ~failed, self.starts), Tally.of(values, failed, self.starts)
        failing = np.isfinite(self._worst(name) if worst is None else worst) & self.failing
        return Grades.of(*self._tallies[name], self.subject.codes, self.units, failing=failing)

    def _worst(self, name: str) -> Floats | float:
        if name == "passed" or not self.runs.failed.any():
            return 0.0
        if not self.is_suite:
            return self.scale.worst
        tasks, task = np.unique(self.units.task.codes, return_inverse=True)
        return np.array([self.scale_of_task(code).worst for code in tasks.tolist()])[task]

    def scale_of_task(self, code: int) -> Task:
        """How the scores of one of a suite's tasks are read."""
        runs, name = self.runs, [*self.runs.task.names, ""][code]
        given = self.tasks.get(name, TaskSettings())
        return task_scale(runs, self._scores, runs.task.codes == code, name, given, self.settings)

    @cached_property
    def _scores(self) -> Floats:
        return self.logged("score")

    def count(self, values: Floats) -> Ints:
        """Of a value for each run, how many each cell has."""
        return np.add.reduceat(~np.isnan(values), self.starts, dtype=np.int64)

    def mean(self, values: Floats) -> Floats:
        """Of a value for each run, each cell's mean; NaN where it has none."""
        counts = self.count(values)
        totals = np.add.reduceat(np.nan_to_num(values), self.starts)
        return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)

    def variance(self, values: Floats) -> Floats:
        """Of a value for each run, each cell's sample variance."""
        counts = self.count(values)
        return self.mean((values - self.mean(values)[self._of_run]) ** 2) * counts / np.maximum(counts - 1, 1)

    @cached_property
    def _of_run(self) -> Ints:
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.runs)))

    @cached_property
    def answered(self) -> Bools:
        return np.logical_or.reduceat(~self.runs.failed, self.starts)

    @cached_property
    def accounted_for(self) -> Ints:
        """The runs that have a score, or whose call failed."""
        return np.add.reduceat(self.runs.failed | ~np.isnan(self.logged("score")), self.starts, dtype=np.int64)

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """By the last part of the metric's name, for those that some run has."""
        found = {name: self.mean(self.logged(name)) for name in MEASURES}
        scores = self.logged("score")
        if (scored := ~np.isnan(scores)).any():
            found["score"] = self.grades("score").mean(self._worst("score"))
            found["score_gap"] = repeat_gaps(scores[scored], self._of_run[scored], len(self.starts))
        return {name: values for name, values in found.items() if not np.isnan(values).all()}

    @cached_property
    def scale(self) -> Task:
        """How the scores are read. A suite has a scale for each task, so here its scale is open."""
        if self.is_suite:
            return Task(range=(-math.inf, math.inf))
        return find_scale(self.runs, self.logged("score"), np.ones(len(self.runs), bool), self.settings)

    @cached_property
    def stated_weights(self) -> Floats | None:
        """Each cell's weight within its task; None where the log makes no difference between them."""
        return weighing(cell_weights(self.runs, self.starts))

    def outcomes(self, name: str, *, answered: bool = False) -> Outcomes:
        """Those of one of `figures`, or of "passed". With `answered`, failed calls that have no grade are left out."""
        if name == "score_gap":
            low, high = self.scale.range
            return Outcomes(self.units, self.figures[name].clip(0, high - low), (0.0, high - low))
        if name not in ("passed", "score"):
            return Outcomes(self.units, self.figures[name], (0.0, math.inf))
        grades = self.grades(name).answered if answered else self.grades(name)
        scale = self.scale if name == "score" else Task()
        # A mean of values at the end of their range can round past it.
        values = grades.mean(self._worst(name)).clip(*scale.range)
        weights = weighing(grades.weights, self.stated_weights)
        return Outcomes(self.units, values, scale.range, scale.sign, weights, grades.count)


def mean_rows(cells: Cells) -> Iterator[Row]:
    """Each subject's means, over all its problems and in each slice. A suite's scores are for the suite to give."""
    figures = {name: cells.outcomes(name) for name in cells.figures if not (cells.is_suite and "score" in name)}
    for subject, own in cells.by_subject.items():
        units = cells.units.take(own)
        for part in cells.parts:
            chosen = own[units.within(part)]
            for name, outcomes in figures.items():
                if (name in MEASURES or not part) and (estimate := outcomes.take(chosen).mean()).n:
                    if name == "score" and cells.scale.is_log:
                        estimate = from_logarithm(estimate)
                    lacking = int(np.sum(cells.answered[chosen] & np.isnan(outcomes.values[chosen])))
                    if name in MEASURES and lacking:
                        note = f"Leaves out {counted(lacking, 'problem')} whose runs do not record it."
                        estimate = estimate.noting(note)
                    yield row(f"leaderboard.{name}", {"subject": subject, **part}, estimate)


def stored_means(cells: Cells) -> StoredLeaderboard:
    """What a report keeps of each problem for a paired diff."""
    runs, units = cells.runs, cells.units
    clusters = np.zeros(len(runs.problem.names), dtype=np.int64)
    clusters[units.id.codes] = units.cluster
    is_scored = "score" in cells.figures
    weights = cells.outcomes("score").weights if is_scored else None
    of_answers = cells.mean(np.where(runs.failed, np.nan, cells.logged("score")))
    any_failed = np.logical_or.reduceat(runs.failed, cells.starts)
    return StoredLeaderboard(
        log_score=is_scored and cells.scale.is_log,
        problems=list(runs.problem.names),
        units=clusters.tolist() if len(runs.cluster.names) < len(clusters) else None,
        slices=list(runs.slice.names),
        ranges={name: pack_range(cells.outcomes(name).range) for name in cells.figures},
        subjects={
            subject: StoredMeans(
                units.id.codes[own].tolist(),
                units.slice.codes[own].tolist() if runs.slice.names else None,
                cells.accounted_for[own].tolist() if is_scored else None,
                {name: as_json(each[own]) for name, each in cells.figures.items() if not np.isnan(each[own]).all()},
                weight=None if weights is None else as_json(weights[own]),
                answers_score=as_json(of_answers[own]) if is_scored and any_failed[own].any() else None,
            )
            for subject, own in cells.by_subject.items()
        },
    )
