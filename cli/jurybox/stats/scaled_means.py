"""Intervals for means that are not shares: scores on any scale, costs, times and lengths."""

import math
from dataclasses import replace

import numpy as np

from jurybox.arrays import Floats, Ints
from jurybox.stats.differences import Difference, paired_means
from jurybox.stats.estimate import ONE_UNIT, Estimate
from jurybox.stats.jackknife import effective_units, quantile
from jurybox.stats.means import bounded_mean

FEW_UNITS = 30
HEAVY_TAIL = "A few large values make most of the spread, so the true mean may lie beyond this interval."
_TAIL_REACH = 3
"""A sample that missed the tail understates both its mean and its skew, so the skew counts this many times."""
_DOMINATED = 0.6
"""The skew of the mean itself. It is 1 when one value makes all the spread, and about 0.7 when two do."""


def scaled_mean(
    values: Floats,
    units: Ints | None = None,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    weights: Floats | None = None,
) -> Estimate:
    """The mean of values between `low` and `high`. `units` gives each value's independent unit."""
    if not len(values):
        return Estimate.undefined("There is no data for this.")
    n, mean = len(values), float(np.average(values, weights=weights))
    if math.isfinite(high - low):
        share = bounded_mean((values - low) / (high - low), units, weights=weights)
        ends = [None if end is None else low + end * (high - low) for end in (share.low, share.high)]
        return replace(share, value=mean, low=ends[0], high=ends[1])

    weights = np.ones(n) if weights is None else weights * (n / weights.sum())
    codes = np.arange(n) if units is None else np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(codes, weights).astype(np.float64)
    if sizes.max() > n * (1 - 1e-9):
        return Estimate(mean, n=n, note=ONE_UNIT)
    shares = np.bincount(codes, weights * (values - mean)) / n / np.sqrt(1 - sizes / n)
    error = float(np.linalg.norm(shares))
    if error <= 1e-12 * float(np.abs(values).max()):
        return Estimate(mean, n=n, note="The values do not vary, and an open scale sets no limit on unseen ones.")
    count = effective_units(sizes)
    skew = float(np.sum((shares / error) ** 3))
    down, up = (error * _margin(side * skew, quantile(count)) for side in (-1, 1))
    # A value may pass the low end, as a refund makes a cost negative.
    floor = low if values.min() >= low else -math.inf
    estimate = Estimate(mean, max(mean - down, floor), min(mean + up, high), n, "t, widened for skew")
    if abs(skew) > _DOMINATED:
        return estimate.noting(HEAVY_TAIL)
    if len(sizes) < FEW_UNITS:
        return estimate.noting(f"Under {FEW_UNITS} independent units can miss rare large values altogether.")
    return estimate


def scaled_difference(
    old: Floats,
    new: Floats,
    units: Ints | None = None,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    weights: tuple[Floats, Floats] | None = None,
) -> Difference:
    """The one paired test, on any scale. On an open one, unseen values may lie somewhat beyond those seen.

    `weights` holds each side's, where values do not count alike.
    """
    if not math.isfinite(high - low):
        least, most = float(min(old.min(), new.min())), float(max(old.max(), new.max()))
        beyond = (most - least or abs(most) or 1.0) / 2
        low, high = least - beyond, most + beyond
    span = high - low or 1.0
    shares = paired_means((old - low) / span, (new - low) / span, units, weights)
    ends = [None if end is None else end * span for end in (shares.low, shares.high)]
    before, after = map(np.average, (old, new), (None, None), weights or (None, None))
    return replace(shares, old=float(before), new=float(after), low=ends[0], high=ends[1])


def _margin(skew: float, t: float) -> float:
    """In standard errors, from a score test in which the variance grows as the mean moves towards the long tail."""
    growth = _TAIL_REACH * max(skew, 0.0) * t**2 / 2
    return growth + math.hypot(growth, t)
