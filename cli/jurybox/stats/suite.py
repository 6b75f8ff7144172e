"""The weighted mean of task means, the paired difference of two, and ranks by it.

Tasks are fixed, and problems are sampled within them. A plain stratified variance fails on small tasks and on tasks at
0 or 100%, so a few imagined problems are added at each end of the range, as in Agresti and Coull's interval. They are
shared out among the strata by how much each could add to the variance.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from jurybox.arrays import Floats, Ints
from jurybox.stats.differences import SMALLEST_P, Difference, holm
from jurybox.stats.estimate import TAIL, Estimate
from jurybox.stats.jackknife import effective_units
from jurybox.stats.ranking import Ranking, pair_matrix, rank_tested, summing

METHOD = "stratified by task"
RANK_METHOD = "stratified by task, Holm"
_FOR_A_MEAN, _FOR_A_DIFFERENCE, _FOR_A_TEST = 1.5, 0.5, 1.0
"""The problems imagined at each end."""
_OPEN_REACH = 2
"""On an open scale, unseen differences reach this many times the largest seen. A clean sweep then tests as a sign's."""
_BLOCK = 1 << 17
"""The numbers worked on at once."""
_ROUNDING = 1e-12


def _starts(*keys: Ints) -> Ints:
    """Where a run of equal entries begins in these sorted keys."""
    return np.flatnonzero(np.r_[True, np.any([np.diff(key) != 0 for key in keys], axis=0)])


def _owners(starts: Ints, length: int) -> Ints:
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=length))


@dataclass(frozen=True)
class _Strata:
    """What some rows of values show, with a column for each stratum."""

    weight: Floats
    mean: Floats
    variance: Floats
    """Of one cluster's mean."""
    count: Floats
    """The equal clusters that it is worth."""
    low: Floats
    high: Floats
    """A row's range, in one column."""
    breadth: Floats
    """The strata that a cluster reaches into, in one column."""
    design_effect: Floats
    """How much such clusters raise a row's variance."""

    @property
    def value(self) -> Floats:
        return np.asarray((self.weight * self.mean).sum(axis=1))

    def adjusted(self, imagined: float) -> tuple[Floats, Floats]:
        """Each row's centre and standard error, with this many problems imagined at each end."""
        need = self.weight**2 / self.count
        added = imagined * self.breadth * need / need.sum(axis=1, keepdims=True)
        size = self.count + 2 * added
        centre = (self.count * self.mean + added * (self.low + self.high)) / size
        seen = self.count * (self.variance + (self.mean - centre) ** 2)
        variance = (seen + added * ((self.low - centre) ** 2 + (self.high - centre) ** 2)) / size
        squared = (self.weight**2 * variance / np.maximum(size - 1, _ROUNDING)).sum(axis=1)
        return (self.weight * centre).sum(axis=1), np.sqrt(self.design_effect * squared)


class Design:
    """How a suite's problems were sampled, and what each counts for."""

    def __init__(
        self,
        task: Ints,
        cluster: Ints,
        task_weights: Floats | None = None,
        *,
        stratum: Ints | None = None,
        weights: Floats | None = None,
    ) -> None:
        """`task_weights` go by a task's code, and the rest by problem. `stratum` and `weights` count within a task."""
        stratum = np.zeros_like(task) if stratum is None else stratum
        self._order = order = np.lexsort((cluster, stratum, task))
        self._weights = np.ones(len(task)) if weights is None else weights[order]
        # A unit is the part of one cluster that lies in one stratum.
        self._units = _starts(task[order], stratum[order], cluster[order])
        task, stratum, cluster = (key[order[self._units]] for key in (task, stratum, cluster))
        self._strata = _starts(task, stratum)
        self._tasks = _starts(task[self._strata])
        self._stratum_of, self._task_of = _owners(self._strata, len(task)), _owners(self._tasks, len(self._strata))
        self._stratum_weights = np.add.reduceat(self._weights, self._units[self._strata])
        of_tasks = np.ones(len(self._tasks)) if task_weights is None else task_weights[task[self._strata[self._tasks]]]
        self._task_weights = of_tasks / of_tasks.sum()
        distinct, codes = np.unique(cluster, return_inverse=True)
        self.clusters = len(distinct)
        self._across = summing(codes) if self.clusters < len(codes) else None
        # Where clusters cross strata, the variance rests on the clusters alone, which may be few.
        self.freedom = math.inf
        if self._across is not None:
            self.freedom = max(effective_units(np.bincount(codes, np.diff(self._units, append=len(order)))) - 1, 1)
        self.critical = float(stdtrit(self.freedom, 1 - TAIL))

    def _by_unit(self, rows: Floats) -> Floats:
        return rows if len(self._units) == rows.shape[1] else np.add.reduceat(rows, self._units, axis=1)

    def _by_stratum(self, rows: Floats) -> Floats:
        return np.add.reduceat(rows, self._strata, axis=1)

    def summarise(self, rows: Floats, low: Floats, high: Floats) -> tuple[_Strata, Ints]:
        """The strata of these rows of values, and for each row how many clusters have a total other than 0.

        A task's strata stand in for any that a row lacks. A row that lacks a whole task gets NaN.
        """
        rows = rows[:, self._order]
        known = ~np.isnan(rows)
        sizes, totals = self._by_unit(known * self._weights), self._by_unit(np.where(known, rows, 0) * self._weights)
        size = self._by_stratum(sizes)
        present = size > 0
        size, squares = np.where(present, size, 1), np.where(present, self._by_stratum(sizes**2), 1)
        mean, count = self._by_stratum(totals) / size, size**2 / squares
        residuals = totals - mean[:, self._stratum_of] * sizes
        weight = present * self._stratum_weights
        whole = np.add.reduceat(weight, self._tasks, axis=1)
        weight = weight * (self._task_weights / np.where(whole > 0, whole, np.nan))[:, self._task_of]
        breadth, effect, moved = np.ones(len(rows)), np.ones(len(rows)), totals
        if self._across is not None:
            scale = (weight / size)[:, self._stratum_of]
            shares, parts, moved = sizes * scale, residuals * scale, np.abs(totals) @ self._across
            breadth = _squared(shares @ self._across) / _squared(shares)
            # One more cluster is imagined that moves all its strata together, which values with no spread cannot deny.
            unseen = _squared(weight / count) * ((high - low) / 2) ** 2
            effect = np.maximum((_squared(parts @ self._across) + breadth * unseen) / (_squared(parts) + unseen), 1)
        variance = self._by_stratum(residuals**2) / squares
        strata = _Strata(weight, mean, variance, count, low[:, None], high[:, None], breadth[:, None], effect)
        return strata, np.count_nonzero(moved, axis=1)


def _squared(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _limits(strata: _Strata, imagined: float, critical: float) -> tuple[Floats, Floats]:
    """Inside the range, and wide enough to hold the plain mean."""
    centre, error = strata.adjusted(imagined)
    low = np.maximum(centre - critical * error, strata.low[:, 0])
    high = np.minimum(centre + critical * error, strata.high[:, 0])
    return np.minimum(low, strata.value), np.maximum(high, strata.value)


def suite_mean(values: Floats, design: Design, *, low: float = 0.0, high: float = 1.0) -> Estimate:
    """The weighted mean of the tasks' means, of values on a closed range. Every task must have a value."""
    strata, _ = design.summarise(values[None], np.array([low]), np.array([high]))
    least, most = _limits(strata, _FOR_A_MEAN, design.critical)
    n = int(np.count_nonzero(~np.isnan(values)))
    return Estimate(float(strata.value[0]), float(least[0]), float(most[0]), n, METHOD)


@dataclass(frozen=True)
class Differences:
    """Paired differences between means of tasks. NaN marks a pair that shares no problem in some task."""

    value: Floats
    low: Floats
    high: Floats
    error: Floats
    p: Floats
    """Of each pair by itself."""


def _differences(first: Floats, second: Floats, design: Design, span: float) -> Floats:
    """The fields of `Differences`, a row each, for rows of values that are set against each other."""
    gaps = first - second
    gaps[np.abs(gaps) <= _ROUNDING * np.abs(first)] = 0
    reach = np.full(len(gaps), span) if math.isfinite(span) else _OPEN_REACH * np.fmax.reduce(np.abs(gaps), axis=1)
    reach = np.where(reach > 0, reach, 1.0)
    strata, movers = design.summarise(gaps, -reach, reach)
    value = np.where(np.abs(strata.value) <= _ROUNDING * reach, 0.0, strata.value)
    low, high = _limits(strata, _FOR_A_DIFFERENCE, design.critical)
    if not math.isfinite(span):  # values that never differ set no limit on unseen ones
        low, high = (np.where(movers > 0, end, np.nan) for end in (low, high))
    centre, error = strata.adjusted(_FOR_A_TEST)
    p = 2 * stdtr(design.freedom, -centre * np.sign(value) / error)
    # No test can give less than the chance that all the clusters that differ go one way.
    return np.array([value, low, high, error, np.maximum(p, 2.0 ** (1 - movers)).clip(SMALLEST_P, 1)])


def suite_difference(old: Floats, new: Floats, design: Design, span: float = 1.0) -> Difference:
    """The change in the mean of tasks, on problems that both sides have. `span` is the width of the values' range."""
    _, low, high, _, p = _differences(new[None], old[None], design, span)[:, 0].tolist()
    before, after = design.summarise(np.array([old, new]), np.zeros(2), np.ones(2))[0].value.tolist()
    return Difference(before, after, len(old), low, high, p, METHOD, least_p=2.0 ** (1 - design.clusters))


def pair_differences(values: Floats, design: Design, span: float = 1.0) -> Differences:
    """Each row of `values` less each other, on the problems that the two share, as matrices."""
    first, second = np.triu_indices(len(values), 1)
    found, step = np.empty((5, len(first))), max(_BLOCK // values.shape[1], 1)
    for start in range(0, len(first), step):
        block = slice(start, start + step)
        found[:, block] = _differences(values[first[block]], values[second[block]], design, span)
    value, low, high, error, p = found
    halves = (value, -value), (low, -high), (high, -low), (error, error), (p, p)
    return Differences(*(pair_matrix(len(values), first, second, *each) for each in halves))


def rank_suite(values: Floats, design: Design, differences: Differences) -> Ranking:
    """Rank the rows of `values` by their `pair_differences`, with Holm's adjustment over all pairs."""
    first, second = np.nonzero(np.triu(~np.isnan(differences.value), 1))
    p = np.array(holm(differences.p[first, second].tolist()))
    means = design.summarise(values, np.zeros(len(values)), np.ones(len(values)))[0].value
    return rank_tested(
        differences.value,
        differences.error,
        pair_matrix(len(values), first, second, p, p),
        means,
        np.count_nonzero(~np.isnan(values), axis=1),
        units=design.clusters,
        critical=float(stdtrit(design.freedom, 1 - TAIL / max(len(first), 1))),
        method=RANK_METHOD,
    )
