"""The table of outcomes: one number for each problem or item under one scope, with the one mean and the one ranking.

A pass rate, a score, a win rate, a mean rating and a judge's accuracy are all means of outcomes. The paired difference
of two releases' outcomes is in `diff/pairing.py`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Scope
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean
from jurybox.stats.ranking import Ranking, both_ways, rank_means, rank_unpaired
from jurybox.stats.scaled_means import scaled_mean
from jurybox.stats.suite import Design, Differences, pair_differences, rank_suite, suite_mean

Range = tuple[float, float]

SHARE: Range = (0.0, 1.0)
MOST_SLICES = 50
"""The slices that get figures of their own, where no setting says."""
_ENOUGH_FOR_ANY_SHAPE = 100
_SHARED = 0.25
"""Models are paired by problem where any two must share this part of the problems."""


def rows_by_code(codes: Ints) -> dict[int, Ints]:
    """The rows that have each code but ABSENT, by ascending code."""
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return {int(codes[rows[0]]): rows for rows in groups if len(rows) and codes[rows[0]] != ABSENT}


@dataclass(frozen=True)
class Units:
    """Problems or items, a row each."""

    id: Coded
    """What matches a row to another model's or another release's."""
    cluster: Ints
    """Rows with one code are not independent."""
    slice: Coded
    task: Coded

    @classmethod
    def of(
        cls, id: Coded, cluster: Ints | None = None, slice: Coded | None = None, task: Coded | None = None
    ) -> "Units":
        """Units that by default are independent, and in no slice or task."""
        none = Coded(np.broadcast_to(ABSENT, len(id.codes)), ())
        return cls(id, id.codes if cluster is None else cluster, slice or none, task or none)

    @classmethod
    def of_items(
        cls, ids: Sequence[str], cluster: Ints | None = None, slice: Coded | None = None, task: Coded | None = None
    ) -> "Units":
        """A unit for each of these distinct ids."""
        return cls.of(Coded(np.arange(len(ids)), ids), cluster, slice, task)

    def __len__(self) -> int:
        return len(self.cluster)

    def take(self, rows: Ints) -> "Units":
        """These rows."""
        id, slice, task = (Coded(column.codes[rows], column.names) for column in (self.id, self.slice, self.task))
        return Units(id, self.cluster[rows], slice, task)

    def under_problems(self, problem: Coded) -> "Units":
        """The same items with their problems' ids, which outlast a release's answers. One with none keeps its own."""
        alone = np.flatnonzero(problem.codes == ABSENT)
        codes = problem.codes.astype(np.int64)
        codes[alone] = len(problem.names) + np.arange(len(alone))
        own = (f"\0{self.id.names[code]}" for code in self.id.codes[alone].tolist())
        return replace(self, id=Coded(codes, [*problem.names, *own]))

    def apart_by_slice(self, subject: Coded) -> "Units":
        """The same rows, with an id for each slice where a model has one id in several, as a conversation's turns."""
        codes, slices, names = self.id.codes.astype(np.int64), self.slice.codes, self.id.names
        answers = np.unique(np.stack([codes, subject.codes, slices]), axis=1)
        in_parts = answers[0, 1:][(np.diff(answers[:2]) == 0).all(axis=0)]
        # The first slice keeps the id, so that it pairs with a release that has no other.
        first = np.full(len(names), len(self.slice.names))
        np.minimum.at(first, codes, slices)
        later = np.flatnonzero(np.isin(codes, in_parts) & (slices > first[codes]))
        parts, part = np.unique(np.stack([codes[later], slices[later]]), axis=1, return_inverse=True)
        codes[later] = len(names) + part.ravel()
        added = (f"{names[code]}\0{self.slice.names[within]}" for code, within in parts.T.tolist())
        return replace(self, id=Coded(codes, [*names, *added]))

    def within(self, scope: Scope) -> Bools:
        """Which rows lie in the scope's slice and task, if it names any."""
        inside = np.ones(len(self), dtype=bool)
        for key, column in (("slice", self.slice), ("task", self.task)):
            if key in scope:
                inside &= column.equals(scope[key])
        return inside

    def parts(self, most: int = MOST_SLICES) -> list[Scope]:
        """The whole, as an empty scope, and then the largest slices in the order of their names."""
        sizes = np.bincount(self.slice.codes[self.slice.codes != ABSENT])
        largest = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]
        return [{}, *({"slice": self.slice.names[code]} for code in sorted(largest.tolist()))]


@dataclass(frozen=True)
class Outcomes:
    """A value for each unit; NaN where it has none."""

    units: Units
    values: Floats
    range: Range = SHARE
    """Either end may be infinite."""
    sign: int = 1
    """-1 where lower is better."""
    weights: Floats | None = None
    """What each row counts for, such as the calls behind a share. Without them every row counts once."""
    trials: Ints | None = None
    """The runs or calls that were logged for each unit, so that a diff can tell when some are missing."""
    task_weights: Floats | None = None
    """By a task's code. With them the mean is the weighted mean of task means, and a task's slices are its strata."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Outcomes":
        """These rows."""
        weights = None if self.weights is None else self.weights[rows]
        trials = None if self.trials is None else self.trials[rows]
        return replace(self, units=self.units.take(rows), values=self.values[rows], weights=weights, trials=trials)

    def where(self, chosen: Bools) -> "Outcomes":
        """The chosen rows."""
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def within(self, scope: Scope) -> "Outcomes":
        """The rows that have a value, in the scope's slice and task."""
        return self.where(~np.isnan(self.values) & self.units.within(scope))

    def per_unit(self, *, weighted: bool = False) -> "Outcomes":
        """A row for each id, with the mean of its values. It counts once, or if `weighted` as often as they did."""
        _, first, unit = np.unique(self.units.id.codes, return_index=True, return_inverse=True)
        weights = ~np.isnan(self.values) * (1.0 if self.weights is None else self.weights)
        sizes, totals = (
            np.bincount(unit, each, len(first)) for each in (weights, weights * np.nan_to_num(self.values))
        )
        values = np.divide(totals, sizes, out=np.full(len(first), np.nan), where=sizes > 0)
        kept = sizes.astype(np.float64) if weighted else None
        trials = None if self.trials is None else np.bincount(unit, self.trials, len(first)).astype(np.int64)
        return replace(self, units=self.units.take(first), values=values, weights=kept, trials=trials)

    def design(self) -> Design:
        """How these rows were sampled: within tasks and their strata if there are `task_weights`, else as one task."""
        units = self.units
        if self.task_weights is None:
            return Design(np.zeros_like(units.cluster), units.cluster)
        return Design(
            units.task.codes, units.cluster, self.task_weights, stratum=units.slice.codes, weights=self.weights
        )

    def mean(self, if_none: str = "There is no data for this.") -> Estimate:
        """The mean of the values, with an interval over clusters. It is undefined, for this reason, with none."""
        known = ~np.isnan(self.values)
        if not known.any():
            return Estimate.undefined(if_none)
        values, clusters, (low, high) = self.values[known], self.units.cluster[known], self.range
        if self.task_weights is not None and math.isfinite(high - low):
            return suite_mean(values, self.where(known).design(), low=low, high=high)
        weights = None if self.weights is None else self.weights[known]
        if self.range == SHARE:
            return bounded_mean(values, clusters, weights=weights)
        return scaled_mean(values, clusters, low=low, high=high, weights=weights)


@dataclass(frozen=True)
class Contest:
    """Several models' outcomes on one measure, to be ranked. Their units share one list of ids, each at most once."""

    outcomes: Mapping[str, Outcomes]
    seed: int
    may_differ: bool = False
    """Models that share few problems are ranked by their own means. Otherwise they are compared on those few."""
    also: "Contest | None" = None
    """The same models measured another way. One is shown to be better than another only if it is so there too."""

    @classmethod
    def of(cls, outcomes: Outcomes, subject: Coded, seed: int, *, may_differ: bool = False) -> "Contest":
        """Among the subjects of these rows that have a value. A subject's values on one id are averaged."""
        owned = rows_by_code(np.where(np.isnan(outcomes.values), ABSENT, subject.codes)).items()
        if outcomes.trials is None:
            outcomes = replace(outcomes, trials=np.ones(len(outcomes), np.int64))
        weighted = outcomes.task_weights is not None
        each = {subject.names[code]: outcomes.take(own).per_unit(weighted=weighted) for code, own in owned}
        return cls(each, seed, may_differ)

    @classmethod
    def with_answered(cls, outcomes: Outcomes, answered: Floats | None, subject: Coded, seed: int) -> "Contest":
        """As `of`, where a lead must also show in the `answered` values, which leave failed calls out."""
        contest = cls.of(outcomes, subject, seed)
        if answered is None or np.array_equal(answered, outcomes.values, equal_nan=True):
            return contest
        return replace(contest, also=cls.of(replace(outcomes, values=answered), subject, seed))

    def within(self, scope: Scope) -> "Contest":
        """Among the models that have values in the scope's slice and task."""
        if not scope:
            return self
        parts = ((name, own.within(scope)) for name, own in self.outcomes.items())
        also = self.also and self.also.within(scope)
        return replace(self, outcomes={name: part for name, part in parts if len(part)}, also=also)

    @cached_property
    def subjects(self) -> list[str]:
        """In the order of the rows of `values` and `ranking`."""
        return list(self.outcomes)

    @cached_property
    def _first(self) -> Outcomes:
        return self.outcomes[self.subjects[0]]

    @property
    def range(self) -> Range:
        return self._first.range

    @property
    def sign(self) -> int:
        return self._first.sign

    @cached_property
    def ran(self) -> Ints:
        """How many problems each model has."""
        return np.array([len(own) for own in self.outcomes.values()])

    @cached_property
    def _entries(self) -> tuple[Ints, Ints, Floats, Ints]:
        """For every value of every model: the model, its unit's code, the value and its cluster."""
        everyone = self.outcomes.values()
        return (
            np.repeat(np.arange(len(self.ran)), self.ran),
            np.concatenate([own.units.id.codes for own in everyone]),
            np.concatenate([own.values for own in everyone]),
            np.concatenate([own.units.cluster for own in everyone]),
        )

    @cached_property
    def problems(self) -> Units:
        """Those that any model has, in the order of the columns of `values`."""
        _, codes, _, clusters = self._entries
        distinct, first = np.unique(codes, return_index=True)
        units = [own.units for own in self.outcomes.values()]
        slices, tasks = (
            Coded(np.concatenate([each.codes for each in column])[first], column[0].names)
            for column in ([own.slice for own in units], [own.task for own in units])
        )
        return Units(Coded(distinct, units[0].id.names), clusters[first], slices, tasks)

    @cached_property
    def _columns(self) -> Ints:
        """For every value of every model, its column."""
        return np.searchsorted(self.problems.id.codes, self._entries[1])

    @cached_property
    def values(self) -> Floats:
        """A row a model and a column a problem; NaN for none."""
        subject, _, values, _ = self._entries
        table = np.full((len(self.ran), len(self.problems)), np.nan)
        table[subject, self._columns] = values
        return table

    @cached_property
    def is_paired(self) -> bool:
        """Whether two models are compared on the problems that they share."""
        fewest, problems = np.sort(self.ran)[:2], len(self.problems)
        return not self.may_differ or fewest.sum() > (1 + _SHARED) * problems or bool(fewest[-1] == problems)

    def _least(self, column: Sequence[Floats | Ints]) -> Floats:
        """Of a number for each value of each model, the least on each problem."""
        least = np.full(len(self.problems), np.inf)
        np.minimum.at(least, self._columns, np.concatenate(column).astype(np.float64))
        return least

    @cached_property
    def _has_unequal_repeats(self) -> bool:
        """Whether two models ran some problem a different number of times."""
        trials = [own.trials for own in self.outcomes.values() if own.trials is not None]
        if len(trials) < len(self.ran):
            return False
        return bool((self._least(trials)[self._columns] < np.concatenate(trials)).any())

    @cached_property
    def _has_unlike_shapes(self) -> bool:
        """Whether, on few problems, some models score all or nothing and others in part."""
        if len(np.unique(self.problems.cluster)) >= _ENOUGH_FOR_ANY_SHAPE:
            return False
        kinds = [len(np.unique(own.values)) for own in self.outcomes.values()]
        return min(kinds) <= 2 and max(kinds) > 4

    @cached_property
    def _design(self) -> Design:
        # A harness weights a problem more for a model that lacks others, so the least is the weight among all.
        weights = [np.ones(len(own)) if own.weights is None else own.weights for own in self.outcomes.values()]
        return replace(self._first, units=self.problems, weights=self._least(weights)).design()

    @cached_property
    def _differences(self) -> Differences:
        return pair_differences(self.sign * self.values, self._design, self.range[1] - self.range[0])

    def _second_opinion(self, of: Callable[["Contest"], tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """The differences and p-values that `also` gives, in this order. A model that it lacks gets NaN."""
        if self.also is None or not self.also.subjects:
            return np.zeros((len(self.ran),) * 2), np.ones((len(self.ran),) * 2)
        places = {name: place for place, name in enumerate(self.also.subjects)}
        order = [places.get(name, -1) for name in self.subjects]
        difference, p = (np.pad(each, (0, 1), constant_values=np.nan)[np.ix_(order, order)] for each in of(self.also))
        return difference, p

    @cached_property
    def differences(self) -> Differences:
        """How much better each model is than each other, on the problems that they share, and each pair's own p."""
        own = self._differences
        if self.also is None:
            return own
        other = self._second_opinion(lambda also: (also.differences.value, also.differences.p))
        return replace(own, p=both_ways(own.value, own.p, *other))

    @cached_property
    def ranking(self) -> Ranking:
        """Places, with intervals that all hold together."""
        if not self.is_paired:
            subject, _, values, clusters = self._entries
            own = rank_unpaired(self.sign * values, subject, clusters, seed=self.seed)
        elif self._first.task_weights is not None or self._has_unequal_repeats or self._has_unlike_shapes:
            # Flipping signs needs symmetric differences, which values of two different shapes do not give.
            own = rank_suite(self.sign * self.values, self._design, self._differences)
        else:
            own = rank_means(self.sign * self.values, self.problems.cluster, seed=self.seed)
        if self.also is None:
            return own
        return own.confirmed_by(*self._second_opinion(lambda also: (also.ranking.difference, also.ranking.p)))
