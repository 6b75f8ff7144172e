"""How far a share differs between two conditions, within strata and over independent units."""

import math
from dataclasses import dataclass

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.differences import SMALLEST_P
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import EXTRA_ITEMS, effective_units, p_value, quantile

FEWEST_UNITS = 5
"""In each condition."""


@dataclass(frozen=True)
class Contrast:
    """A difference between two conditions, and its p-value where it is defined."""

    estimate: Estimate
    p: float | None = None


def contrast(values: Floats, treated: Bools, units: Ints, strata: Ints | None = None, *, too_few: str) -> Contrast:
    """The mean of values in [0, 1] where `treated`, less that elsewhere: the slope of a line with a level a stratum."""
    strata = np.zeros(len(values), np.int64) if strata is None else strata
    sizes = np.maximum(np.bincount(strata), 1)

    def centred(column: Floats | Bools) -> Floats:
        return np.asarray(column - (np.bincount(strata, column) / sizes)[strata], np.float64)

    condition = centred(treated)
    informative = np.abs(condition) > 1e-12
    n = int(informative.sum())
    if min(np.count_nonzero(np.bincount(units[informative & side])) for side in (treated, ~treated)) < FEWEST_UNITS:
        return Contrast(Estimate.undefined(too_few, n))
    weight = condition / (condition @ condition)
    slope = float(weight @ values)
    residual = (centred(values) - slope * condition) * informative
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
