"""Every pair of judges' two-by-two table, and the jackknife series of a statistic of it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import EXTRA_ITEMS, MOST_GROUPS, Groups, limits, ratio, standard_error
from jurybox.stats.votes import Shares

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_HELD_WHOLE = MOST_GROUPS * 32**2
"""A whole series takes room for groups times judges squared, however few items the pairs share."""
_CELLS_AT_ONCE = 100_000
_MOSTLY_FILLED = 0.4
"""Past this share of its cells, a plain matrix is quicker than a sparse one, and no larger while it is built."""


def pair_indices(judges: int) -> tuple[Ints, Ints]:
    """The first and the second judge of each pair, in the order used everywhere: (0, 1), (0, 2), ... (1, 2), ..."""
    first, second = np.triu_indices(judges, 1)
    return first, second


@dataclass(frozen=True)
class PairTables:
    """Sums over shared items, a column for each pair. Rows are a jackknife series, or stressed copies of its first."""

    shared: Floats
    first: Floats
    second: Floats
    both: Floats

    def take(self, pairs: Ints | slice) -> "PairTables":
        """The first row alone, for these pairs."""
        return PairTables(*(sums[:1, pairs].copy() for sums in (self.shared, self.first, self.second, self.both)))

    def stressed(self, judges: int) -> "PairTables":
        """The tables with extra items on which none, one, half, all but one or all of a panel of `judges` err."""
        erring = np.array(sorted({0, 1, judges // 2, judges - 1, judges}), dtype=np.float64)[:, None]
        one = EXTRA_ITEMS * erring / judges
        both = one * (erring - 1) / (judges - 1)
        return PairTables(self.shared[:1] + EXTRA_ITEMS, self.first[0] + one, self.second[0] + one, self.both[0] + both)

    def _covariance(self) -> Floats:
        return self.shared * self.both - self.first * self.second

    def phi(self) -> Floats:
        """The phi coefficient of each table; NaN where either judge does not vary."""
        # Sums of fractions carry rounding errors, which must not pass for variation.
        spreads = [np.minimum(count, self.shared - count) > 1e-7 for count in (self.first, self.second)]
        product = self.first * (self.shared - self.first) * self.second * (self.shared - self.second)
        return np.clip(ratio(self._covariance(), np.sqrt(np.where(spreads[0] & spreads[1], product, 0))), -1, 1)

    def kappa(self) -> Floats:
        """Cohen's kappa; NaN where both judges always say the same one thing."""
        by_chance = self.first * (self.shared - self.second) + self.second * (self.shared - self.first)
        return np.clip(ratio(2 * self._covariance(), by_chance), -1, 1)

    def phi_ceiling(self) -> Floats:
        """The largest phi that each pair's two rates allow."""
        fewer, more = np.minimum(self.first[0], self.second[0]), np.maximum(self.first[0], self.second[0])
        return np.sqrt(np.abs(ratio(fewer * (self.shared[0] - more), more * (self.shared[0] - fewer))))


Statistic = Callable[[PairTables], Floats]


class WholeSeries:
    """A statistic of each pair over all items, then without each group."""

    def __init__(self, shares: Shares, statistic: Statistic, if_undefined: float) -> None:
        sums = shares.groups.products(_with_presence(shares.held, shares.seen))
        tables = PairTables(*_pair_sums(sums, shares.judges, *pair_indices(shares.judges)))
        self.kept: Ints | slice = slice(None)
        """The pairs that the methods below speak of. The statistic is undefined for any other."""
        self.totals = tables.take(self.kept)
        series = statistic(tables)
        self.values: Floats = series[0].copy()
        self._series = np.nan_to_num(series, copy=False, nan=if_undefined)

    def standard_errors(self) -> Floats:
        """The jackknife's standard error for each kept pair."""
        return standard_error(self._series)

    def weighted(self, weights: Floats) -> Floats:
        """The series of a weighted sum over the pairs."""
        return self._series @ weights


class SparseSeries:
    """The same, held as changes: deleting a group moves only the pairs that share an item in it."""

    def __init__(self, shares: Shares, statistic: Statistic, if_undefined: float) -> None:
        held = list(islice(_cells(shares), 2))

        def batches() -> Iterable[_Cells]:
            return held if len(held) < 2 else _cells(shares)

        totals = np.zeros((4, shares.judges * (shares.judges - 1) // 2))
        filled = 0
        for cells in batches():
            filled += len(cells.pair)
            for total, sums in zip(totals, cells.sums, strict=True):
                np.add.at(total, cells.pair, sums)
        self.totals = PairTables(*totals[:, None])
        self.values: Floats = statistic(self.totals)[0]
        defined = ~np.isnan(self.values)
        self.kept: Ints | slice = np.flatnonzero(defined)
        self._kept_values = self.values[defined]

        column = (np.cumsum(defined) - 1).astype(np.int32)

        def changes() -> Iterator[tuple[Ints, Ints, Floats]]:
            for cells in batches():
                group, pair, sums = (each.compress(defined[cells.pair], axis=-1) for each in cells)
                without = statistic(PairTables(*(totals.take(pair, axis=1) - sums)))
                without[np.isnan(without)] = if_undefined
                yield group, column[pair], np.where(np.isnan(without), 0.0, without - self.values[pair])

        shape = shares.groups.count, len(self._kept_values)
        self._changes = _matrix(changes(), shape, dense=filled > _MOSTLY_FILLED * shape[0] * shape[1])

    def standard_errors(self) -> Floats:
        groups = self._changes.shape[0]
        means, squares = (each.sum(axis=0) / groups for each in (self._changes, self._changes**2))
        return np.asarray(np.sqrt((groups - 1) * np.maximum(squares - means**2, 0)))

    def weighted(self, weights: Floats) -> Floats:
        return np.asarray(self._kept_values @ weights + np.append(0.0, np.asarray(self._changes @ weights)))


def pair_series(shares: Shares, statistic: Statistic, if_undefined: float = np.nan) -> WholeSeries | SparseSeries:
    """The jackknife series of `statistic` for every pair, held in the form that suits its size.

    `if_undefined` stands for a pair's statistic where deleting a group leaves none. NaN counts as no change.
    """
    held_as = WholeSeries if shares.groups.count * shares.judges**2 <= _MOST_HELD_WHOLE else SparseSeries
    return held_as(shares, statistic, if_undefined)


def pair_estimates(
    series: WholeSeries | SparseSeries, stressed: Floats, groups: Groups, *, if_unshared: str, if_undefined: str
) -> list[Estimate]:
    """Each pair's statistic with its interval between -1 and 1. `stressed` has a column for each kept pair."""
    lows, highs = np.full(len(series.values), -1.0), np.ones(len(series.values))
    if groups.count > 1:
        values, errors = series.values[series.kept], series.standard_errors()
        lows[series.kept], highs[series.kept] = limits(values, errors, stressed, groups, -1.0)
    columns = series.values, lows, highs, np.rint(series.totals.shared[0]).astype(np.int64)
    unshared = Estimate.undefined(if_unshared)
    return [
        (Estimate.undefined(if_undefined, n) if n else unshared)
        if math.isnan(value)
        else Estimate(value, low, high, n, "jackknife")
        for value, low, high, n in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _matrix(
    parts: Iterable[tuple[Ints, Ints, Floats]], shape: tuple[int, int], *, dense: bool
) -> "Floats | csr_array[np.float64]":
    """From rows, columns and values, which come in the order of the rows."""
    if dense:
        matrix = np.zeros(shape)
        for row, column, value in parts:
            matrix[row, column] = value
        return matrix
    from scipy.sparse import csr_array  # Slow to import, and seldom needed.

    sizes = np.zeros(shape[0] + 1, dtype=np.int32)
    columns: list[Ints] = [sizes[:0]]
    values = [np.zeros(0)]
    for row, column, value in parts:
        sizes += np.bincount(row + 1, minlength=len(sizes))
        columns.append(column)
        values.append(value)
    return csr_array((np.concatenate(values), np.concatenate(columns), np.cumsum(sizes, dtype=np.int32)), shape=shape)


def _with_presence(values: Floats | Bools, seen: Bools) -> Floats | Bools:
    # Without gaps, one row of ones stands for every judge's presence.
    return cast("Floats | Bools", np.vstack([values, seen[:1] if seen.all() else seen]))


def _pair_sums(products: Floats, judges: int, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """The fields of `PairTables`, from the products of the rows that `_with_presence` gives."""
    has_a, has_b = (np.minimum(each + judges, products.shape[-1] - 1) for each in (a, b))
    return products[..., has_a, has_b], products[..., a, has_b], products[..., b, has_a], products[..., a, b]


class _Cells(NamedTuple):
    """A column for each group and pair that shares an item in it, in the order of the groups."""

    group: Ints
    pair: Ints
    sums: Floats


def _cells(shares: Shares) -> Iterator[_Cells]:
    batch: list[_Cells] = []
    size = 0
    # `take` would copy any other layout for each group.
    values, all_seen = np.require(shares.held, requirements="C"), np.require(shares.seen, requirements="C")
    for group, members in shares.groups.members.items():
        seen = all_seen.take(members, axis=1)
        present = np.flatnonzero(seen.any(axis=1))
        if len(present) < 2:
            continue
        rows = _with_presence(values.take(members, axis=1)[present], seen[present]).astype(np.float64)
        products = np.dot(rows, rows.T)
        shared = np.broadcast_to(products[len(present) :, len(present) :], (len(present), len(present)))
        a, b = np.nonzero((shared > 0) & (present[:, None] < present))
        first, second = present[a], present[b]
        pair = first * (2 * shares.judges - first - 3) // 2 + second - 1
        batch.append(_Cells(np.full(len(pair), group), pair, np.array(_pair_sums(products, len(present), a, b))))
        size += len(pair)
        if size >= _CELLS_AT_ONCE:
            yield _joined(batch)
            batch, size = [], 0
    if batch:
        yield _joined(batch)


def _joined(batch: list[_Cells]) -> _Cells:
    return _Cells(*(np.concatenate(parts, axis=-1) for parts in zip(*batch, strict=True)))
