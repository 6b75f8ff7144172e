"""A Bayesian bootstrap over independent units, as weights on the distinct counts of calls and acceptances.

A plain bootstrap cannot draw what the sample lacks, such as a wrong answer that always passes, and deep cascades turn
on just those. So each resample gains one imagined item on each side: never, sometimes or always accepted. For a plain
proportion this is close to the mid-p interval.
"""

import math
from dataclasses import dataclass

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.cascade.moments import NOTHING_SHIPS
from jurybox.stats.estimate import TAIL, Estimate, Z
from jurybox.stats.jackknife import quantile

METHOD = "bayesian bootstrap"
_IMAGINED_CHANCES = (0.4, 0.2, 0.4)
_IMAGINED_WEIGHT = 0.9
"""Both chosen by simulation. With none of n items accepted, they give an upper limit of about 2.5 / n."""
_MOST_KINDS = 1000
"""Past this many clusters, they are pooled at random into as many groups."""
_GRAIN = 2.0**-20
"""Weights are multiples of this, so that their products with counts are exact on any BLAS."""


@dataclass(frozen=True)
class Counts:
    """The wrong or the right items, as distinct patterns of acceptances, calls and nulls."""

    accepts: Ints
    calls: Ints
    nulls: Ints
    weights: Floats
    """Row 0 counts the items with each pattern; every other row is a resample."""
    units: int

    @property
    def items(self) -> int:
        """The number of items."""
        return int(self.weights[0].sum())

    def items_with(self, calls: int) -> int:
        """The number of items that had at least this many calls."""
        return int(self.weights[0, self.calls >= calls].sum())


def resample(
    accepts: Ints, calls: Ints, nulls: Ints, right: Bools, units: Ints, resamples: int, rng: np.random.Generator
) -> tuple[Counts | None, Counts | None]:
    """The wrong and the right items, None where there are none. A unit's items on both sides are drawn together."""
    unit = np.unique(units, return_inverse=True)[1]
    grid = (2, *[int(calls.max()) + 1] * 3)
    codes = np.ravel_multi_index((right.astype(np.int64), accepts, calls, nulls), grid)
    imagined = {
        side: _imagined_codes(side, int(calls[right == side].max()), grid) for side in np.unique(right).tolist()
    }
    patterns = np.unique(np.concatenate([codes, *imagined.values()]))
    pattern = np.searchsorted(patterns, codes)
    weights = _pattern_weights(unit, pattern, len(patterns), resamples, rng)
    sides: dict[bool, Counts] = {}
    for side, extra in imagined.items():
        own = right == side
        chosen = rng.choice(np.searchsorted(patterns, extra), size=resamples, p=_IMAGINED_CHANCES)
        size = _IMAGINED_WEIGHT * design_effect(accepts[own] / calls[own], unit[own])
        weights[np.arange(1, resamples + 1), chosen] += size * rng.standard_exponential(resamples)
        columns = np.unravel_index(patterns, grid)[0] == side
        _, accepted, called, null = np.unravel_index(patterns[columns], grid)
        sides[side] = Counts(accepted, called, null, weights[:, columns], len(np.unique(unit[own])))
    return sides.get(False), sides.get(True)


def limits(values: Floats, tail: float = TAIL) -> tuple[Floats, Floats]:
    """The central 95% of the defined resamples along axis 0, stretched to hold the estimate in row 0."""
    ordered = np.sort(values[1:], axis=0)
    last = np.maximum(np.sum(~np.isnan(ordered), axis=0, keepdims=True) - 1, 0)
    cut = np.floor(tail * last).astype(np.int64)
    low, high = (np.take_along_axis(ordered, place, axis=0)[0] for place in (cut, last - cut))
    return np.fmin(low, values[0]), np.fmax(high, values[0])


def estimate(values: Floats, n: int, reason: str = NOTHING_SHIPS) -> Estimate:
    """Row 0 with its interval. NaN is undefined for `reason`; so is infinity, which keeps a finite lower limit."""
    if np.isnan(values[0]):
        return Estimate.undefined(reason, n)
    value, low, high = (float(number) if math.isfinite(number) else None for number in (values[0], *limits(values)))
    return Estimate(value, low, high, n, None if low is None else METHOD, reason if value is None else None)


def design_effect(values: Floats, units: Ints) -> float:
    """How many items are worth one independent item: from 1 up to a whole unit, which is assumed when none varies."""
    sizes = np.bincount(units)
    largest = float(np.sum(sizes**2)) / len(values)
    residuals = values - values.mean()
    spread = float(np.sum(residuals**2))
    if spread < 1e-12 or np.count_nonzero(sizes) < 2:
        return largest
    return float(np.clip(np.sum(np.bincount(units, weights=residuals) ** 2) / spread, 1, largest))


def _imagined_codes(side: bool, calls: int, grid: tuple[int, ...]) -> Ints:
    return np.array([np.ravel_multi_index((int(side), accepts, calls, 0), grid) for accepts in (0, calls // 2, calls)])


def _weight_shape(units: int) -> float:
    """A Gamma shape below 1 widens the resamples as Student's t would, for the unknown spread between clusters."""
    count = max(units, 3)
    return (Z / quantile(count)) ** 2 * (count - 1) / count


def _pattern_weights(unit: Ints, pattern: Ints, width: int, resamples: int, rng: np.random.Generator) -> Floats:
    """Units that are alike share one draw, since a sum of Gamma variables is one too."""
    sizes = np.bincount(unit)
    alone = sizes[unit] == 1
    singles, single_repeats = np.unique(pattern[alone], return_counts=True)
    clusters, cluster_repeats = _kinds_of_cluster(unit[~alone], pattern[~alone], width, rng)
    repeats = np.append(single_repeats, cluster_repeats)
    shape = 1.0 if alone.all() else _weight_shape(len(sizes))
    drawn = rng.standard_gamma(shape * repeats, size=(resamples, len(repeats))) / shape
    by_kind = np.vstack([repeats, np.ceil(drawn / _GRAIN + _GRAIN) * _GRAIN])
    weights: Floats = by_kind[:, len(singles) :] @ clusters.astype(np.float64)
    weights[:, singles] += by_kind[:, : len(singles)]
    return weights


def _kinds_of_cluster(unit: Ints, pattern: Ints, width: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each kind's number of items with each pattern, and how many clusters are of that kind."""
    group = np.unique(unit, return_inverse=True)[1]
    count = int(group.max(initial=-1)) + 1
    if count > _MOST_KINDS:
        group, count = rng.permutation(count)[group] % _MOST_KINDS, _MOST_KINDS
    held = np.bincount(group * width + pattern, minlength=count * width).reshape(count, width)
    return np.unique(held, axis=0, return_counts=True)
