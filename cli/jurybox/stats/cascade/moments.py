"""What repeated calls show with no model: the share that passes k checks, and what follows from it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean, log_ratio_margins
from jurybox.stats.pass_rates import pass_chances

NOTHING_SHIPS = "No answer passed this many checks."


def moments(accepts: Ints, calls: Ints, depth: int, weights: Floats | None = None) -> Floats:
    """m_1 to m_depth along the last axis, each over the items with enough calls. `weights` may hold many rows."""
    chances = pass_chances(accepts, calls, depth)
    weights = np.ones(len(calls)) if weights is None else weights
    # einsum sums in one fixed order, where a BLAS product may vary with the number of threads.
    passing = np.einsum("...i,ik->...k", weights, np.nan_to_num(chances))
    counted = np.einsum("...i,ik->...k", weights, np.isfinite(chances).astype(np.float64))
    return _ratio(passing, counted)


def rho_v(m1: ArrayLike, m2: ArrayLike) -> Floats:
    """The correlation of two calls on one item; NaN when every call accepts or none does."""
    first, second = np.asarray(m1, dtype=np.float64), np.asarray(m2, dtype=np.float64)
    return np.minimum(_ratio(second - first**2, first * (1 - first)), 1.0)


def reliability(p0: ArrayLike, right_passing: ArrayLike, wrong_passing: ArrayLike) -> Floats:
    """The share of shipped answers that are right; NaN when nothing ships."""
    right = np.multiply(p0, right_passing)
    return _ratio(right, right + np.multiply(np.subtract(1, p0), wrong_passing))


def shipped_share(passing: Floats, right: Bools, units: Ints, p0: float | None) -> Estimate:
    """Reliability with its interval, from each item's chance of passing, which is NaN where it is not known.

    Without `p0`, right and wrong items count as often as they occur here. With it and no right items, right answers
    are taken always to pass.
    """
    known = ~np.isnan(passing)
    if not (passing > 0).any() and right.any():
        return Estimate.undefined(NOTHING_SHIPS)
    if p0 is None:
        # The known items of a side stand for all of it.
        weights = passing * np.where(right, *(side.sum() / max((side & known).sum(), 1) for side in (right, ~right)))
        ships = np.flatnonzero(weights > 0)
        return bounded_mean(right[ships], units[ships], weights=weights[ships])
    kept, leaked = (
        bounded_mean(passing[side & known], units[side & known]) if side.any() else Estimate(1.0, 1.0, 1.0)
        for side in (right, ~right)
    )
    h, m = kept.value or 0.0, leaked.value or 0.0
    if h and m:
        down, up = log_ratio_margins(kept, leaked)
        ends = (h * math.exp(-down), m), (h, m * math.exp(-up))
    else:
        ends = (kept.low or 0.0, leaked.high or 0.0), (kept.high or 0.0, leaked.low or 0.0)
    low, high = (float(reliability(p0, *end)) for end in ends)
    return replace(leaked, value=float(reliability(p0, h, m)), low=low, high=high, method="log ratio")


def envelope(observed: Floats, depth: int) -> tuple[Floats, Floats]:
    """The least and the most that m_1 to m_depth can be, for any distribution with these first R >= 2 moments."""
    last, before = observed[..., -1:], observed[..., -2:-1]
    further = np.arange(1, depth - observed.shape[-1] + 1)
    rate = np.minimum(np.nan_to_num(_ratio(last, before)), 1.0)
    least = np.concatenate([observed, last * rate**further], axis=-1)
    most = np.concatenate([observed, last * np.ones(len(further))], axis=-1)
    return least[..., :depth], most[..., :depth]


def calls_follow_verdicts(first_accepted: Floats, calls: Ints, units: Ints) -> bool:
    """Whether the number of calls depends on the first verdict, as when a log stops early."""
    products = (first_accepted - first_accepted.mean()) * (calls - calls.mean())
    by_unit = np.bincount(units, weights=products)
    return bool(abs(by_unit.sum()) > 3.3 * math.sqrt(np.sum(by_unit**2)))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
