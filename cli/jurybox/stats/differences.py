"""Differences and their tests: paired, unpaired, and between conditions; and Holm's adjustment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, ndtr, ndtri, softmax

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import TAIL, Estimate
from jurybox.stats.jackknife import EXTRA_ITEMS, Groups, effective_units, p_value, quantile, ratio, standard_error

SMALLEST_P = 1e-16
"""Approximate tests say nothing finer than this."""
_IMAGINED_DRIVERS = 2
_FEW_DRIVERS = 4
_ROUNDING = 1e-14
"""The order of a sum can move a value this far."""


@dataclass(frozen=True)
class Difference:
    old: float
    new: float
    n: int
    low: float | None = None
    high: float | None = None
    p: float | None = None
    method: str | None = None
    note: str | None = None
    least_p: float = 0.0
    """The chance that all its independent units go one way, below which a paired test cannot fall."""

    @property
    def delta(self) -> float:
        return self.new - self.old

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.delta, self.low, self.high, self.n, self.method, self.note)


def paired_means(
    old: Floats, new: Floats, units: Ints | None = None, weights: tuple[Floats, Floats] | None = None
) -> Difference:
    """Each item has a value from 0 to 1 on each side, and perhaps a weight. Without `units`, each is independent."""
    units = np.arange(len(old)) if units is None else units
    groups, (had, has) = Groups.of(units), weights or (np.ones(len(old)),) * 2
    before, after = (
        ratio(groups.sums(values * sizes), groups.sums(sizes)) for values, sizes in ((old, had), (new, has))
    )
    return paired(before, after, units, moved=(np.abs(old - new) > _ROUNDING) | (had != has))


def paired(old: Floats, new: Floats, units: Ints, *, moved: Bools, span: float = 1.0, tail: float = TAIL) -> Difference:
    """A t interval and test from two jackknife series that leave the same groups out: see `jackknife.Groups`.

    For each item, `units` holds its independent unit and `moved` whether its data differs between the sides.
    `span` is the width of the figure's usual range.
    """
    sizes = np.bincount(units)
    count, movers = int(np.count_nonzero(sizes)), int(np.count_nonzero(np.bincount(units[moved])))
    series = new - old
    delta = float(series[0])
    point = Difference(float(old[0]), float(new[0]), len(units), method="paired jackknife", least_p=2.0 ** (1 - count))
    if count < 2 or not np.isfinite(series).all():
        note = "The figure rests on one problem or item, which says nothing about its spread."
        return replace(point, low=min(-span, delta), high=max(span, delta), p=1.0, note=note)

    variance = float(standard_error(series)) ** 2
    drivers = min(_drivers(series), movers)
    if drivers:
        # A few drivers understate the spread, so add two more of their size, as Bonett and Price do for 0/1 pairs.
        variance += _IMAGINED_DRIVERS * (variance + delta**2 / count) / drivers
    worth = effective_units(sizes)
    groups = min(worth, len(series) - 1)
    critical = quantile(groups, tail)
    # This share of units could differ entirely and all be missed; the doubt fades as drivers show how large moves are.
    unseen = span * (1 - tail ** (1 / worth)) / (drivers + 1)
    half = max(critical * math.sqrt(variance), unseen)
    # No exact test can give less than the chance that all the movers went the same way.
    least = max(2.0 ** (1 - movers), SMALLEST_P)
    p = min(1.0, max(p_value(delta / half * critical, groups), least))
    limit = span if abs(delta) <= span else math.inf
    rough = "A few problems or items make most of this change, so its interval is rough."
    low, high = max(delta - half, -limit), min(delta + half, limit)
    return replace(point, low=low, high=high, p=p, note=rough if 0 < drivers < _FEW_DRIVERS else None)


def paired_if_defined(old: Floats, new: Floats, units: Ints, moved: Bools, span: float = 1.0) -> Difference | None:
    """As `paired`, and None where there are no items or the figure is undefined on either side."""
    return paired(old, new, units, moved=moved, span=span) if len(units) and np.isfinite(old[0] + new[0]) else None


def _drivers(series: Floats) -> float:
    """How many groups make the change, if each made an equal part: many tiny moves beside one large one count as 1."""
    groups = len(series) - 1
    squares = (series[0] - series[1:] * (groups - 1) / groups) ** 2
    return float(squares.sum() ** 2 / np.sum(squares**2)) if squares.max() > 1e-24 else 0.0


def p_given_problems(old: tuple[Ints, Ints], new: tuple[Ints, Ints]) -> float:
    """The exact two-sided test of whether runs pass as often as before, on these problems alone.

    Each side holds the passes and the runs of each problem. Given a problem's passes on both sides together, the new
    side's are hypergeometric, and their sum over problems is exact by convolution.
    """
    chances = np.ones(1)
    for passes, runs, drawn in np.column_stack([old[0] + new[0], old[1] + new[1], new[1]]).tolist():
        # As logarithms, since the counts of ways overflow.
        hits = np.arange(drawn + 1)
        ways = _log_choose(passes, hits) + _log_choose(runs - passes, drawn - hits)
        chances = np.convolve(chances, softmax(ways))
    seen = int(new[0].sum())
    return max(min(2 * float(min(chances[: seen + 1].sum(), chances[seen:].sum())), 1.0), SMALLEST_P)


def _log_choose(n: int, k: Ints) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1), np.float64)


def unpaired(old: Estimate, new: Estimate) -> Difference:
    """Square and add the two intervals' arms. Too wide when both sides measured the same problems."""
    if old.value is None or new.value is None:
        raise ValueError("both sides need a value")
    n, delta = min(old.n, new.n), new.value - old.value
    (old_down, old_up), (new_down, new_up) = _arms(old, old.value), _arms(new, new.value)
    down, up = math.hypot(new_down, old_up), math.hypot(new_up, old_down)
    if down == up == math.inf or down == up == 0:
        return Difference(old.value, new.value, n)
    toward_zero = down if delta > 0 else up
    # An arm of no length, as on a whole number, gives no scale for a test.
    p = max(2 * float(ndtr(abs(delta) / toward_zero * ndtri(TAIL))), SMALLEST_P) if toward_zero else 1.0
    low, high = (end if math.isfinite(end) else None for end in (delta - down, delta + up))
    return Difference(old.value, new.value, n, low, high, p, "unpaired")


def _arms(estimate: Estimate, value: float) -> tuple[float, float]:
    down = math.inf if estimate.low is None else max(value - estimate.low, 0.0)
    up = math.inf if estimate.high is None else max(estimate.high - value, 0.0)
    return down, up


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values that bound the chance of any false alarm, however the tests depend on each other."""
    p = np.array(p_values, dtype=np.float64)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return [float(value) for value in np.minimum(adjusted, 1.0)]


FEWEST_UNITS = 5
"""In each condition."""


@dataclass(frozen=True)
class Contrast:
    """A difference between two conditions, and its p-value where it is defined."""

    estimate: Estimate
    p: float | None = None


def _centred(column: Floats | Bools, strata: Ints) -> Floats:
    return np.asarray(column - (np.bincount(strata, column) / np.maximum(np.bincount(strata), 1))[strata], np.float64)


def contrast_series(values: Floats, treated: Bools, strata: Ints, groups: Groups) -> Floats:
    """The jackknife series of `contrast`."""
    condition = _centred(treated, strata)
    return ratio(groups.sums(condition * _centred(values, strata)), groups.sums(condition**2))


def contrast(values: Floats, treated: Bools, units: Ints, strata: Ints | None = None, *, too_few: str) -> Contrast:
    """The mean of values in [0, 1] where `treated`, less that elsewhere: the slope of a line with a level a stratum."""
    strata = np.zeros(len(values), np.int64) if strata is None else strata
    condition = _centred(treated, strata)
    informative = np.abs(condition) > 1e-12
    n = int(informative.sum())
    if min(np.count_nonzero(np.bincount(units[informative & side])) for side in (treated, ~treated)) < FEWEST_UNITS:
        return Contrast(Estimate.undefined(too_few, n))
    weight = condition / (condition @ condition)
    slope = float(weight @ values)
    residual = (_centred(values, strata) - slope * condition) * informative
    leverage, reach = np.bincount(units, weight * condition), np.abs(weight)
    sandwich = float(np.sum(np.bincount(units, weight * residual) ** 2 / (1 - leverage)))
    # A small condition in which all happen to be alike shows no spread, so it is lent that of the rest.
    freedom = max(n - int(np.count_nonzero(np.bincount(strata[informative]))) - 1, 1)
    pooled = float(residual @ residual) / freedom * float(weight @ weight)
    # And a few more values could have gone the other way.
    error = math.sqrt(max(sandwich, pooled) + EXTRA_ITEMS * float(np.sum(reach**3) / reach.sum()))
    worth = effective_units(leverage)
    half = quantile(worth) * error
    estimate = Estimate(slope, max(slope - half, -1.0), min(slope + half, 1.0), n, "cluster sandwich")
    return Contrast(estimate, max(p_value(slope / error, worth), SMALLEST_P))
