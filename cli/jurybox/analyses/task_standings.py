"""A suite on outcomes of any kind: each model's figure in each task, its mean of tasks, and how the models compare."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from jurybox.analyses.eligibility import LEAST_COVERAGE, Eligibility
from jurybox.analyses.grades import from_logarithm
from jurybox.analyses.task_lines import CellLine, HingeLine, PairLine, StandingLine, TaskPairLine
from jurybox.arrays import Bools, Floats, Ints
from jurybox.formatting import joined
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.outcomes import SHARE, Contest, Outcomes, Range, rows_by_code
from jurybox.report.rows import published
from jurybox.stats.differences import holm
from jurybox.stats.estimate import LEVEL, Estimate

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Task:
    """How one task's values are read."""

    name: str = ""
    """Empty where the runs are no suite."""
    range: Range = SHARE
    sign: int = 1
    weight: float = 1.0
    """In the mean, against the other tasks'. It must be 0 for a task with no range."""
    is_log: bool = False
    """The values are logarithms, and their mean is shown as exp(mean)."""
    has_strata: bool = False
    """Its problems are weighted, and its slices are its strata."""

    @property
    def span(self) -> float:
        return self.range[1] - self.range[0]

    @property
    def worst(self) -> float:
        """The worst value, which is infinite on a scale that is open at that end."""
        return self.range[0 if self.sign > 0 else 1]

    def scaled(self, values: Floats) -> Floats:
        """On 0 to 1, with higher better."""
        return (values - self.range[0]) / self.span if self.sign > 0 else (self.range[1] - values) / self.span


@dataclass(frozen=True)
class Suite:
    """Several models' outcomes in several tasks."""

    tasks: Sequence[Task]
    """By their codes in the outcomes' units."""
    outcomes: Outcomes
    """A row for each model and problem that it ran, on its task's own scale. Only strata may be named as slices."""
    subject: Coded
    answered: Floats | None = None
    """The values with failed calls left out, where that differs. A lead must show in both."""

    @cached_property
    def rows_of(self) -> list[Ints]:
        """Each task's rows."""
        codes = self.outcomes.units.task.codes
        order = np.argsort(codes, kind="stable")
        return np.split(order, np.searchsorted(codes[order], np.arange(1, len(self.tasks))))

    @cached_property
    def weights(self) -> Floats:
        """Each task's share of the mean."""
        weights = np.array([task.weight for task in self.tasks])
        return np.asarray(weights / (weights.sum() or 1))

    def in_task(self, code: int) -> Outcomes:
        """One task's outcomes, with its range and direction."""
        task, rows = self.tasks[code], self.rows_of[code]
        strata = np.ones(len(self.tasks)) if task.has_strata else None
        return replace(self.outcomes.take(rows), range=task.range, sign=task.sign, task_weights=strata)

    def scaled(self, values: Floats | None = None) -> Outcomes:
        """The outcomes, or these other values, as they enter the mean: on 0 to 1, and NaN in tasks outside it."""
        values, scaled = self.outcomes.values if values is None else values, np.full(len(self.outcomes), np.nan)
        for task, rows in zip(self.tasks, self.rows_of, strict=True):
            if task.weight:
                scaled[rows] = task.scaled(values[rows])
        return replace(self.outcomes, values=scaled, task_weights=self.weights)


class Standings:
    """A suite's figures, ranks and comparisons. Models and tasks go by their codes."""

    def __init__(self, suite: Suite) -> None:
        self.suite, self.names = suite, suite.subject.names
        self._scaled = suite.scaled()
        self._in_mean: list[int] = np.flatnonzero(suite.weights).tolist()

    def _by_model(self, outcomes: Outcomes, rows: Ints) -> dict[int, Outcomes]:
        """Each model's outcomes that have a value. `rows` are their places in the suite."""
        owned = rows_by_code(np.where(np.isnan(outcomes.values), ABSENT, self.suite.subject.codes[rows]))
        return {model: outcomes.take(own) for model, own in owned.items()}

    @cached_property
    def problems(self) -> list[int]:
        """How many each task has."""
        return [len(np.unique(self.suite.outcomes.units.id.codes[rows])) for rows in self.suite.rows_of]

    @cached_property
    def _eligibility(self) -> list[Eligibility]:
        """Each task's own."""
        suite = self.suite
        return [
            Eligibility.of(suite.outcomes.take(rows), Coded(suite.subject.codes[rows], self.names))
            for rows in suite.rows_of
        ]

    @cached_property
    def coverage(self) -> Floats:
        """By model and task: its share of grades on the problems that more than half of the task's models ran."""
        return np.array(
            [[task.graded.get(name, 0) / max(task.problems, 1) for task in self._eligibility] for name in self.names]
        )

    @cached_property
    def _means_in_tasks(self) -> dict[tuple[int, int], Estimate]:
        return {
            (model, code): own.mean()
            for code, rows in enumerate(self.suite.rows_of)
            for model, own in self._by_model(self.suite.in_task(code), rows).items()
        }

    def task_means(self) -> Iterator[tuple[str, str, Estimate]]:
        """Each model's figure in each task that it has."""
        for (model, code), mean in sorted(self._means_in_tasks.items()):
            task = self.suite.tasks[code]
            mean = from_logarithm(mean) if task.is_log else mean
            if self.coverage[model, code] < 1 or mean.n < LEAST_COVERAGE * self.problems[code]:
                mean = mean.noting("The model has no grade on some of the task's problems.")
            yield self.names[model], task.name, mean

    def _lacking(self, model: int) -> list[str]:
        return [self.suite.tasks[code].name for code in self._in_mean if (model, code) not in self._means_in_tasks]

    def why_unranked(self, model: int) -> str | None:
        """The reason, as a sentence; None for a model that can be ranked."""
        if not self._in_mean:
            if all(math.isfinite(task.span) or task.is_log for task in self.suite.tasks):
                return "No task has a range and a weight, so there is no mean."
            return (
                "Too few tasks have a range for a mean. If all scores run from 0 to 100, set `score_min = 0` and "
                "`score_max = 100` under [leaderboard]."
            )
        if lacking := self._lacking(model):
            return f"It lacks {joined(lacking)}, so it has no mean or rank."
        for code in self._in_mean:
            if why := self._eligibility[code].unranked.get(self.names[model]):
                return f"In {self.suite.tasks[code].name}: {why[0].lower()}{why[1:]}"
        return None

    @cached_property
    def _in_the_mean(self) -> dict[int, Outcomes]:
        """For each model that has every task of the mean."""
        owned = self._by_model(self._scaled, np.arange(len(self._scaled)))
        return {model: own for model, own in owned.items() if not self._lacking(model)}

    @cached_property
    def means(self) -> list[Estimate]:
        """Each model's mean of tasks."""

        def mean(model: int, why: str | None) -> Estimate:
            if model not in self._in_the_mean:
                return Estimate.undefined(why or "")
            return replace(self._in_the_mean[model].mean(), note=why)

        return [mean(model, self.why_unranked(model)) for model in range(len(self.names))]

    def _contest(self, outcomes: Outcomes, answered: Floats | None, subject: Ints, eligible: Bools) -> Contest:
        """On the eligible rows, by the suite's own test whatever their repeats."""
        models = Coded(np.where(eligible, subject, ABSENT), self.names)
        outcomes = replace(outcomes, task_weights=np.where(self.suite.weights > 0, self.suite.weights, 1))
        return Contest.with_answered(outcomes, answered, models, seed=0)

    @cached_property
    def contest(self) -> Contest:
        """By the mean of tasks."""
        is_ranked = np.array([self.why_unranked(model) is None for model in range(len(self.names))])
        eligible = is_ranked[self.suite.subject.codes]
        for rows, task in zip(self.suite.rows_of, self._eligibility, strict=True):
            eligible[rows] &= task.rows
        answered = None if self.suite.answered is None else self.suite.scaled(self.suite.answered).values
        return self._contest(self._scaled, answered, self.suite.subject.codes, eligible)

    @cached_property
    def _by_task(self) -> list["_InTask"]:
        suite = self.suite

        def compared(code: int, rows: Ints) -> _InTask:
            answered = None if suite.answered is None else suite.answered[rows]
            subject, eligible = suite.subject.codes[rows], self._eligibility[code].rows
            return _InTask.of(self._contest(suite.in_task(code), answered, subject, eligible))

        return [compared(code, rows) for code, rows in enumerate(suite.rows_of)]

    @cached_property
    def ranks(self) -> dict[str, Estimate]:
        """Of the ranked models, the best first."""
        contest = self.contest
        ranks = [(name, contest.ranking.estimate(at, int(contest.ran[at]))) for at, name in enumerate(contest.subjects)]
        return dict(sorted(ranks, key=lambda entry: entry[1].value or 0))

    def order(self, *, ranked: bool) -> list[int]:
        """The ranked models from the best, if they are to be `ranked`, and then the others by their means."""
        places = {name: place for place, name in enumerate(self.ranks)} if ranked else {}

        def key(model: int) -> tuple[float, bool, float]:
            mean = self.means[model].value
            return places.get(self.names[model], math.inf), mean is None, -round(mean or 0, 12)

        return sorted(range(len(self.names)), key=key)

    def standing(self, model: int) -> StandingLine:
        """A model's pooled mean and coverage."""
        pooled = float(self._in_the_mean[model].values.mean()) if model in self._in_the_mean else None
        code = min(self._in_mean or range(len(self.suite.tasks)), key=self.coverage[model].__getitem__)
        share = float(self.coverage[model, code])
        thinnest = self.suite.tasks[code].name if share < 1 else None
        return StandingLine(self.names[model], published(pooled), round(share, 9), thinnest)

    def cells(self, model: int, *, ranked: bool) -> Iterator[CellLine]:
        """A model's line for each task that it has."""
        name = self.names[model]
        for code, task in enumerate(self.suite.tasks):
            if (mean := self._means_in_tasks.get((model, code))) is not None:
                on_a_range = math.isfinite(task.span) and not task.is_log
                scaled = published(float(task.scaled(np.array(mean.value)))) if on_a_range else None
                line = CellLine(name, task.name, scaled, round(float(self.coverage[model, code]), 9), *[None] * 4)
                yield self._by_task[code].placed(line) if ranked else line

    def pairs(self) -> Iterator[PairLine]:
        """Every two ranked models, by the mean of tasks."""
        places = {name: at for at, name in enumerate(self.contest.subjects)}
        for names in combinations(self.ranks, 2):
            gaps, ranking, at = self.contest.differences, self.contest.ranking, (places[names[0]], places[names[1]])
            numbers = (published(each[at]) for each in (gaps.value, gaps.low, gaps.high, ranking.p))
            winner = names[0] if ranking.beats[at] else names[1] if ranking.beats[at[::-1]] else None
            yield PairLine._make((*names, *numbers, winner))

    def task_pairs(self, subject: str, other: str) -> Iterator[TaskPairLine]:
        """Two models in each task where both can be ranked, adjusted over those tasks."""
        tested = [
            (task, gap)
            for task, compared in zip(self.suite.tasks, self._by_task, strict=True)
            if (gap := compared.gap(subject, other))
        ]
        for (task, (lead, low, high, _)), p in zip(tested, holm([gap[3] for _, gap in tested]), strict=True):
            winner = None if p > 1 - LEVEL else subject if lead > 0 else other
            numbers = (lead, low, high, p) if task.sign > 0 else (-lead, -high, -low, p)
            yield TaskPairLine._make((subject, other, task.name, *map(published, numbers), winner))

    def hinges(self) -> Iterator[HingeLine]:
        """The tasks without which a ranked model would not stand above its neighbour."""
        weights, tasks = self.suite.weights, self.suite.tasks
        for names in pairwise(self.ranks) if len(self._in_mean) > 1 else ():
            gaps = ((code, self._by_task[code].gap(*names)) for code in self._in_mean)
            parts = {code: float(weights[code]) * gap[0] / tasks[code].span for code, gap in gaps if gap}
            lead = sum(parts.values())
            for code, part in parts.items():
                if lead - part <= _ROUNDING < lead:
                    without = round((lead - part) / max(1 - float(weights[code]), _ROUNDING), 12)
                    yield HingeLine(*names, tasks[code].name, published(without))


@dataclass(frozen=True)
class _InTask:
    """What is kept of one task's contest, which is much less than its values."""

    places: dict[str, int]
    ranks: Ints
    """By model: its place, and the best and worst that it may have."""
    near_the_best: Bools
    gaps: Floats
    """By two models: the first's lead, the ends of its interval, and its own p-value."""

    @classmethod
    def of(cls, contest: Contest) -> "_InTask":
        if len(contest.subjects) < 2:
            return cls({}, np.empty(0, np.int64), np.empty(0, bool), np.empty(0))
        ranking, gaps = contest.ranking, contest.differences
        return cls(
            {name: at for at, name in enumerate(contest.subjects)},
            np.column_stack([ranking.place, ranking.best, ranking.worst]),
            ~np.asarray(ranking.beats[ranking.place == 1].any(axis=0)),
            np.dstack([gaps.value, gaps.low, gaps.high, gaps.p]),
        )

    def placed(self, line: CellLine) -> CellLine:
        if (at := self.places.get(line.subject)) is None:
            return line
        rank, best, worst = self.ranks[at].tolist()
        line = line._replace(rank=rank, best_rank=best, worst_rank=worst)
        return line._replace(mark="best" if rank == 1 else "tied" if self.near_the_best[at] else None)

    def gap(self, subject: str, other: str) -> list[float] | None:
        if subject not in self.places or other not in self.places:
            return None
        gap: list[float] = self.gaps[self.places[subject], self.places[other]].tolist()
        return None if math.isnan(gap[0]) else gap
