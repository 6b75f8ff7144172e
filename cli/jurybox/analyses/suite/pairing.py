"""What a report stores of a suite, and two reports' suites paired problem by problem."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field, structs

from jurybox.analyses.consistency.pairing import paired_subjects
from jurybox.analyses.grades import change_from_logarithms
from jurybox.analyses.leaderboard.pairing import read_means
from jurybox.analyses.suite.restating import restated_suites
from jurybox.analyses.task_settings import Measure
from jurybox.analyses.task_standings import Standings, Suite, Task
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.model import Change, Measured, NotComparableError, Notice
from jurybox.report.diff.naming import Naming, Rows
from jurybox.report.diff.pairing import PairedOutcomes, in_one_numbering, matching_rows
from jurybox.report.diff.releases import Paired, part_names
from jurybox.report.model import Report, Scope, is_whole, row_key
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.rows import row
from jurybox.report.stored import (
    Column,
    Count,
    Layout,
    pack_codes,
    pack_numbers,
    pack_range,
    pack_spans,
    unpack_range,
    unpack_spans,
)

_SCORE = "leaderboard.score"
_POOLED = (_SCORE, "leaderboard.score_gap")
"""What a suite does not report, as its tasks measure different things."""


class StoredTask(Struct, frozen=True):
    """How a task was measured."""

    measure: Measure
    lowest: float | None
    highest: float | None
    lower_is_better: bool
    log_score: bool
    weighted_problems: bool
    weight: Annotated[float, Meta(ge=0)]

    def task(self, name: str) -> Task:
        """Its definition."""
        low, high = unpack_range(self.lowest, self.highest)
        if low >= high or (self.weight and not math.isfinite(high - low)):
            raise ValueError("a task's range does not suit it")
        sign = -1 if self.lower_is_better else 1
        return Task(name, (low, high), sign, self.weight, self.log_score, self.weighted_problems)


class StoredModel(Struct, frozen=True, omit_defaults=True):
    """One model's mean over runs on each problem that it ran."""

    problems: list[Count]
    """Which problems: how many to skip, how many to take, how many to skip, and so on."""
    values: Column[float | None]
    trials: Column[Annotated[float, Meta(ge=0, lt=2**31)]]
    weights: Column[Annotated[float, Meta(gt=0)]] | None = None


class StoredSuite(Layout, frozen=True, kw_only=True):
    """Every model's outcomes, with each problem named once."""

    key = "suite"

    tasks: dict[str, StoredTask]
    problems: list[str]
    task: Column[str | None]
    stratum: Column[str | None]
    cluster: list[Count] | None = None
    subjects: dict[str, StoredModel]
    scores: dict[str, StoredTask] = field(default_factory=dict)
    """How the scores are read in the tasks that have some and are measured by passes."""

    @classmethod
    def of(cls, suite: Suite, measures: Sequence[Measure], scores: Sequence[Task] = ()) -> "StoredSuite":
        """For a suite whose rows are sorted by model and problem, and have their trials."""
        outcomes = suite.outcomes
        codes, first, problem = np.unique(outcomes.units.id.codes, return_index=True, return_inverse=True)
        units = outcomes.units.take(first)

        def model(code: int) -> StoredModel:
            rows = np.arange(*np.searchsorted(suite.subject.codes, [code, code + 1]))
            own = outcomes.take(rows)
            trials = np.ones(len(own)) if own.trials is None else own.trials.astype(np.float64)
            weights = None if own.weights is None else pack_numbers(own.weights, significant=True)
            values = pack_numbers(own.values, significant=True)
            return StoredModel(pack_spans(problem[rows]), values, pack_numbers(trials), weights)

        def stored(task: Task, measure: Measure) -> StoredTask:
            low, high = pack_range(task.range)
            return StoredTask(measure, low, high, task.sign < 0, task.is_log, task.has_strata, task.weight)

        return cls(
            tasks={task.name: stored(task, measure) for task, measure in zip(suite.tasks, measures, strict=True)},
            problems=[units.id.names[code] for code in codes.tolist()],
            task=pack_codes(units.task.codes, units.task.names),
            stratum=pack_codes(units.slice.codes, units.slice.names),
            cluster=units.cluster.tolist() if len(np.unique(units.cluster)) < len(units) else None,
            subjects={name: model(code) for code, name in enumerate(suite.subject.names)},
            scores={task.name: stored(task, "score") for task in scores},
        )

    def units(self) -> Units:
        """Its problems."""
        size, task = len(self.problems), self.task.coded(len(self.problems), list(self.tasks))
        if (task.codes == ABSENT).any() or len(self.cluster or self.problems) != size:
            raise ValueError("a problem of the suite lacks its task or cluster")
        cluster = None if self.cluster is None else np.array(self.cluster, np.int64)
        return Units.of_items(self.problems, cluster, self.stratum.coded(size), task)

    def suites(self) -> dict[str, Suite]:
        """Each model's own."""
        units, tasks = self.units(), [stored.task(name) for name, stored in self.tasks.items()]

        def suite(name: str, own: StoredModel) -> Suite:
            rows = unpack_spans(own.problems, len(units))
            weights = np.ones(len(rows)) if own.weights is None else own.weights.array(len(rows), np.float64)
            values, trials = own.values.array(len(rows), np.float64), own.trials.array(len(rows), np.int64)
            outcomes = Outcomes(units.take(rows), values, weights=weights, trials=trials)
            return Suite(tasks, outcomes, Coded(np.zeros(len(rows), np.int64), [name]))

        return {name: suite(name, own) for name, own in self.subjects.items()}


def _read(report: Report, naming: Naming) -> tuple[dict[str, Any], dict[str, Suite]]:
    """What defines each task's figure, and each model's suite."""
    if (stored := StoredSuite.read(report.outcomes)) is None:
        return {}, {}
    definitions = {name: structs.replace(task, weight=0) for name, task in stored.tasks.items()}
    return definitions, naming.kept("subject", stored.suites())


def _read_scores(report: Report, naming: Naming) -> dict[tuple[str, str], tuple[Task, Outcomes]]:
    """By model and task, the scores that stand beside a task's passes."""
    stored = StoredSuite.read(report.outcomes)
    tasks = [own.task(name) for name, own in stored.scores.items()] if stored else []
    means = read_means(report, naming)[0] if tasks else {}
    return {
        (subject, task.name): (task, replace(own.within({"task": task.name}), range=task.range, sign=task.sign))
        for (metric, subject), own in means.items()
        for task in tasks * (metric == _SCORE)
    }


def _in_part(paired: PairedOutcomes, scope: Scope) -> PairedOutcomes:
    """In the scope's slice, which only the new side names."""
    return paired.where(paired.new.units.within(scope) & ~paired.gone) if "slice" in scope else paired


def _in_scale(task: Task, paired: PairedOutcomes) -> Measured:
    """The change in a task's figure, as it is shown."""
    measured = replace(paired.difference(), better="higher" if task.sign > 0 else "lower")
    if not task.is_log:
        return replace(measured, span=task.span if math.isfinite(task.span) else None)
    return replace(measured, difference=change_from_logarithms(measured.difference))


class PairedSuites(Paired):
    """Each model's figure in each task, and its mean of tasks, in both releases."""

    @cached_property
    def _sides(self) -> tuple[tuple[dict[str, Any], dict[str, Suite]], ...]:
        (was, old), (now, new) = self.releases.read(_read)
        if self._is_restated:
            was, old = now, restated_suites(self.releases, new, {name: task.measure for name, task in now.items()})
        for name in old.keys() & new.keys():
            before, after = in_one_numbering(old[name].outcomes.units, new[name].outcomes.units)
            if cells := self.releases.shared(paired_subjects).get(name):
                # The strata are the old side's, so the new side's problems carry their slices in their place.
                known = cells.sides[1].units
                slices = np.append(known.slice.codes, ABSENT)[matching_rows(after, known)]
                after = replace(after, slice=Coded(slices, known.slice.names))
            for side, units in ((old, before), (new, after)):
                side[name] = replace(side[name], outcomes=replace(side[name].outcomes, units=units))
        return (was, old), (now, new)

    @cached_property
    def _scores(self) -> dict[tuple[str, str], tuple[Task, PairedOutcomes]]:
        old, new = self.releases.read(_read_scores)
        alike = (key for key, (task, own) in new.items() if len(own) and key in old and old[key][0] == task)
        return {key: (new[key][0], PairedOutcomes.weighed_alike(old[key][1], new[key][1])) for key in alike}

    def parts(self, gating: Sequence[Change]) -> Iterator[tuple[str, Scope]]:
        """Each task's slices, the mean in slices that span tasks, and the scores of tasks measured by passes."""
        for subject, suite in self._sides[1][1].items():
            units = suite.outcomes.units
            for name in part_names(units.slice):
                if len(units.task.among(units.slice.equals(name))) > 1:
                    yield "suite.mean", {"subject": subject, "slice": name}
            for code, task in enumerate(suite.tasks):
                for name in part_names(suite.in_task(code).units.slice):
                    yield "suite.task_mean", {"subject": subject, "task": task.name, "slice": name}
        for subject, name in self._scores:
            yield _SCORE, {"subject": subject, "task": name}

    @property
    def _is_restated(self) -> bool:
        return StoredSuite.key in self.releases.new.outcomes.keys() - self.releases.old.outcomes.keys()

    def notices(self, changes: Sequence[Change]) -> Iterator[Notice]:
        (_, old), (_, new) = self._sides
        both = self.releases.shared(paired_subjects).keys() & new.keys() if self._is_restated else ()
        if unmatched := tuple(sorted(name for name in both if name not in old)):
            text = "The old report is no suite, and its figures do not fit the new one's tasks or their scales."
            yield Notice(f"{text} Give diff the old logs in its place, to compare the tasks of", unmatched)

    def old_rows(self, rows: Rows) -> Rows:
        """Where only the new side is a suite, the old side's figures as one. They stand in for its pooled scores."""
        suites = self._sides[0][1] if self._is_restated else {}
        pooled = {key for key, (scope, own) in rows.items() if scope.get("subject") in suites and own.metric in _POOLED}
        rows = {key: entry for key, entry in rows.items() if key not in pooled}
        for name, suite in suites.items():
            standings = Standings(suite)
            of_tasks = (({"task": task}, "suite.task_mean", mean) for _, task, mean in standings.task_means())
            # A model that lacks a task has no mean, on either side.
            due = {task.name for task in self._sides[1][1][name].tasks if task.weight}
            new_mean = self.releases.new.within(subject=name).value("suite.mean")
            has_mean = due <= {task.name for task in suite.tasks} or new_mean is not None
            for part, metric, mean in (*[({}, "suite.mean", standings.means[0])] * has_mean, *of_tasks):
                scope: Scope = {"subject": name, **part}
                rows[row_key(metric, scope)] = scope, row(metric, scope, mean)
        return rows

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        old, new = (suites.get(str(scope.get("subject"))) for _, suites in self._sides)
        return self._of_mean(old, new) if old and new and metric == "suite.mean" else None

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if metric == _SCORE:
            return _in_scale(*self._scores[str(scope["subject"]), str(scope["task"])])
        old, new = (suites.get(str(scope.get("subject"))) for _, suites in self._sides)
        if old is None or new is None or is_whole(scope):
            return super().measure(metric, scope)
        if metric == "suite.mean":
            return _in_part(self._of_mean(old, new), scope).difference()
        self._require_alike(name := str(scope["task"]))
        before, after = (suite.outcomes.units.task.names.index(name) for suite in (old, new))
        paired = PairedOutcomes.of(old.in_task(before), new.in_task(after))
        return _in_scale(new.tasks[after], _in_part(paired, scope))

    def _require_alike(self, task: str) -> None:
        old, new = (definitions.get(task) for definitions, _ in self._sides)
        if old is None or old != new:
            raise NotComparableError("A task is gone, or its measure, range or direction changed.")

    def _of_mean(self, old: Suite, new: Suite) -> PairedOutcomes:
        """Over the tasks of the new side's mean that the old side has too, with the new side's weights."""
        weights = {task.name: task.weight for task in new.tasks}
        for task in old.tasks:
            if task.weight or weights.get(task.name):
                self._require_alike(task.name)
        old = replace(old, tasks=[replace(task, weight=weights.get(task.name, 0.0)) for task in old.tasks])
        before = old.scaled().within({})
        paired = PairedOutcomes.of(before, new.scaled())
        if before.units.task.among(paired.shared) != before.units.task.among(~np.isnan(before.values)):
            raise NotComparableError("In some task the sides share no problem.")
        return paired
