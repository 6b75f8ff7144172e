"""The table of outcomes: one number for each problem or item under one scope, with the one mean and the one ranking.

A pass rate, a score, a win rate, a mean rating and a judge's accuracy are all means of outcomes. The paired difference
of two releases' outcomes is in `diff/pairing.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Scope
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean
from jurybox.stats.ranking import Ranking, rank_means, rank_unpaired
from jurybox.stats.scaled_means import scaled_mean

Range = tuple[float, float]

SHARE: Range = (0.0, 1.0)
MOST_SLICES = 50
"""The slices that get figures of their own, where no setting says."""
_SHARED = 0.25
"""Models are paired by problem where any two must share this part of the problems."""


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
    """For a share of calls, how many stand behind each value. Without them every row counts once."""
    trials: Ints | None = None
    """The runs or calls that were logged for each unit, so that a diff can tell when some are missing."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Outcomes":
        """These rows."""
        weights = None if self.weights is None else self.weights[rows]
        trials = None if self.trials is None else self.trials[rows]
        return Outcomes(self.units.take(rows), self.values[rows], self.range, self.sign, weights, trials)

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
        return Outcomes(self.units.take(first), values, self.range, self.sign, kept, trials)

    def mean(self, if_none: str = "There is no data for this.") -> Estimate:
        """The mean of the values, with an interval over clusters. It is undefined, for this reason, with none."""
        known = ~np.isnan(self.values)
        if not known.any():
            return Estimate.undefined(if_none)
        values, clusters = self.values[known], self.units.cluster[known]
        if self.range == SHARE:
            return bounded_mean(values, clusters, weights=None if self.weights is None else self.weights[known])
        return scaled_mean(values, clusters, low=self.range[0], high=self.range[1])


@dataclass(frozen=True)
class Contest:
    """Several models' outcomes on one measure, to be ranked. Their units share one list of ids, each at most once."""

    outcomes: Mapping[str, Outcomes]
    seed: int
    may_differ: bool = False
    """Models that share few problems are ranked by their own means. Otherwise they are compared on those few."""

    @classmethod
    def of(cls, outcomes: Outcomes, subject: Coded, seed: int, *, may_differ: bool = False) -> "Contest":
        """Among the subjects of these rows that have a value. A subject's values on one id are averaged."""
        rows = np.flatnonzero(~np.isnan(outcomes.values) & (subject.codes != ABSENT))
        rows = rows[np.argsort(subject.codes[rows], kind="stable")]
        owned = np.split(rows, np.flatnonzero(np.diff(subject.codes[rows])) + 1) if len(rows) else []
        each = {subject.names[subject.codes[own[0]]]: outcomes.take(own).per_unit() for own in owned}
        return cls(each, seed, may_differ)

    def within(self, scope: Scope) -> "Contest":
        """Among the models that have values in the scope's slice and task."""
        if not scope:
            return self
        parts = ((name, own.within(scope)) for name, own in self.outcomes.items())
        return replace(self, outcomes={name: part for name, part in parts if len(part)})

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
        return Units.of(Coded(distinct, self._first.units.id.names), clusters[first])

    @cached_property
    def values(self) -> Floats:
        """A row a model and a column a problem; NaN for none."""
        subject, codes, values, _ = self._entries
        table = np.full((len(self.ran), len(self.problems)), np.nan)
        table[subject, np.searchsorted(self.problems.id.codes, codes)] = values
        return table

    @cached_property
    def is_paired(self) -> bool:
        """Whether two models are compared on the problems that they share."""
        fewest, problems = np.sort(self.ran)[:2], len(self.problems)
        return not self.may_differ or fewest.sum() > (1 + _SHARED) * problems or bool(fewest[-1] == problems)

    @cached_property
    def ranking(self) -> Ranking:
        """Places, with intervals that all hold together."""
        if self.is_paired:
            return rank_means(self.sign * self.values, self.problems.cluster, seed=self.seed)
        subject, _, values, clusters = self._entries
        return rank_unpaired(self.sign * values, subject, clusters, seed=self.seed)
