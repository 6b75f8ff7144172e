"""The jackknife over independent units, for any smooth function of sums."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import ONE_UNIT, TAIL, Estimate
from jurybox.stats.resampling import generator

MOST_GROUPS = 500
EXTRA_ITEMS = 2.0
"""An interval reaches at least as far as this many more items could move the estimate, as in Agresti and Coull's."""
_AT_END = 1e-12
_FEW_ENTRIES = 32
"""An entry worked out alone costs about as much as this many of a matrix product."""


def effective_units(sizes: Ints | Floats) -> float:
    """How many equal units those of these sizes are worth (Kish)."""
    return float(sizes.sum()) ** 2 / (float(np.sum(sizes**2)) or 1.0)


def renumbered(units: Ints) -> tuple[Ints, int]:
    """The same codes, counted from 0 with no gaps, and how many distinct ones there are."""
    used = np.bincount(units) > 0
    return (np.cumsum(used) - 1)[units], int(used.sum())


@dataclass(frozen=True)
class Groups:
    """What the jackknife deletes in turn: each unit, or past MOST_GROUPS units each of that many random groups."""

    of_item: Ints
    count: int
    effective: float
    """The equal groups that these are worth. It sets the degrees of freedom, as one large unit is few."""

    @classmethod
    def of(cls, units: Ints) -> "Groups":
        """`units` holds a non-negative code for each item. Equal arrays give equal groups, so results can be paired."""
        sizes = np.bincount(units)
        rank = (np.cumsum(sizes > 0) - 1)[units]
        total = int(np.count_nonzero(sizes))
        if total > MOST_GROUPS:
            rank = _dealt(total)[rank]
        return cls(rank.astype(np.int16), min(total, MOST_GROUPS), min(effective_units(sizes), float(MOST_GROUPS)))

    @cached_property
    def members(self) -> dict[int, Ints]:
        """The items of each group that has any."""
        order = np.argsort(self.of_item, kind="stable")
        edges = np.searchsorted(self.of_item[order], np.arange(self.count + 1))
        filled = np.flatnonzero(np.diff(edges))
        spans = zip(filled.tolist(), edges[filled].tolist(), edges[filled + 1].tolist(), strict=True)
        return {group: order[start:stop] for group, start, stop in spans}

    def sums(self, values: Floats | Bools) -> Floats:
        """The sum over all items, then the sum without each group."""
        return _with_deletions(np.bincount(self.of_item, weights=values, minlength=self.count).astype(np.float64))

    def products(self, rows: Floats | Bools) -> Floats:
        """`rows @ rows.T` over all items, then without each group."""
        parts = np.zeros((self.count, len(rows), len(rows)))
        for group, members in self.members.items():
            block = rows.take(members, axis=1).astype(np.float64, copy=False)
            np.dot(block, block.T, out=parts[group])
        return _with_deletions(parts)

    def products_at(self, rows: Floats, weights: Floats, one: Ints, other: Ints) -> Floats:
        """`products(rows)[:, one, other]` with a weight for each item, and no room taken by the other entries."""
        parts = np.zeros((self.count, len(one)))
        few = _FEW_ENTRIES * len(one) < len(rows) ** 2
        for group, members in self.members.items():
            block = rows.take(members, axis=1)
            weighted = block * weights[members]
            if few:
                parts[group] = np.einsum("ei,ei->e", weighted[one], block[other])
            else:
                parts[group] = np.dot(weighted, block.T)[one, other]
        return _with_deletions(parts)


@lru_cache(maxsize=4)
def _dealt(units: int) -> Ints:
    # Shuffled, since dealing in turn would line up with any period in the data.
    return generator(0, "jackknife").permutation(units) % MOST_GROUPS


def _with_deletions(parts: Floats) -> Floats:
    result = np.empty((len(parts) + 1, *parts.shape[1:]))
    result[0] = parts.sum(axis=0)
    np.subtract(result[0], parts, out=result[1:])
    return result


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, np.nan), where=bottom > 1e-9))


def mean_series(values: Floats | Bools, groups: Groups) -> Floats:
    """The jackknife series of the mean of `values`, or of each of its rows as a column."""
    counts = groups.sums(np.ones(values.shape[-1]))
    if values.ndim == 1:
        return ratio(groups.sums(values), counts)
    return ratio(np.column_stack([groups.sums(row) for row in values]), counts[:, None])


def standard_error(series: Floats) -> Floats:
    """From a series: the estimate, then the estimate without each group, along the first axis."""
    deleted = np.where(np.isnan(series[1:]), series[0], series[1:])
    error: Floats = np.sqrt((len(deleted) - 1) * deleted.var(axis=0))
    return error


def quantile(units: float, tail: float = TAIL) -> float:
    """The critical value of Student's t for this many units."""
    return float(stdtrit(max(units - 1, 1), 1 - tail))


def p_value(score: float, units: float) -> float:
    """Two-sided, from the same t as `quantile`."""
    return 2 * float(stdtr(max(units - 1, 1), -abs(score)))


def limits(value: Floats, error: Floats, stressed: Floats, groups: Groups, floor: float) -> tuple[Floats, Floats]:
    """A t interval on the logit scale between `floor` and 1, which for correlations is Fisher's z.

    It is widened to hold `stressed`: along its first axis, the estimates with EXTRA_ITEMS extreme items added.
    A sample that happens to lack a rare kind of item shows no spread from it, and would look too certain.
    """
    span, half = 1 - floor, quantile(groups.effective) * error
    position = (value - floor) / span
    inside = (position > _AT_END) & (position < 1 - _AT_END)
    position = np.where(inside, position, 0.5)
    reach = half / (span * position * (1 - position))
    low = np.where(inside, floor + span * expit(logit(position) - reach), value - half)
    high = np.where(inside, floor + span * expit(logit(position) + reach), value + half)
    low, high = np.fmin(low, np.fmin.reduce(stressed)), np.fmax(high, np.fmax.reduce(stressed))
    return np.minimum(np.maximum(low, floor), value), np.maximum(np.minimum(high, 1.0), value)


def estimate(series: Floats, stressed: Floats, groups: Groups, n: int, floor: float) -> Estimate:
    """A series' value, with the interval of `limits`."""
    if len(series) < 3:
        return Estimate(float(series[0]), float(floor), 1.0, n, "jackknife", ONE_UNIT)
    low, high = limits(series[0], standard_error(series), stressed, groups, floor)
    return Estimate(float(series[0]), float(low), float(high), n, "jackknife")
