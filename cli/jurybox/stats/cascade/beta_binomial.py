"""Maximum-likelihood Beta fits to counts of acceptances, for many sets of weights at once, and tests of those fits.

With spread = 1 / (a + b), an item accepted X times of R has a likelihood proportional to
prod(mean + j spread, j < X) prod(1 - mean + j spread, j < R - X) / prod(1 + j spread, j < R).
So the data enter only as the weight of items with more than j acceptances, rejections and calls.
Where `calls` is one number, as in the tests of fit, every item has that many calls.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri, expit, gammaln, logit

from jurybox.arrays import Floats, Ints
from jurybox.stats.cascade.curve import Acceptance
from jurybox.stats.cascade.resamples import design_effect, estimate, resample
from jurybox.stats.estimate import LEVEL, Estimate

CALLS_TO_TEST = 4
"""The calls an item needs for a back-test or a spike."""
_LEAST_EXPECTED = 3.0
_SPIKE_STEPS = 400
_MOST_STEPS = 100
_LONGEST_STEP = 2.0
_SETTLED = 1e-6
"""Newton's method squares the error, so a step this short leaves about 1e-12."""


def fit_beta(accepts: Ints, calls: Ints, weights: Floats | None = None) -> Acceptance:
    """One fit, or one for each row of `weights`. Counts no more spread than a binomial's give rho 0."""
    weights = np.ones(len(calls)) if weights is None else weights
    before = np.arange(calls.max(), dtype=np.float64)[:, None]
    by_item = np.ascontiguousarray(np.atleast_2d(weights).T)
    tallies = np.stack([_weight_above(counts, by_item, len(before)) for counts in (accepts, calls - accepts, calls)])
    accepted, rejected, called = tallies
    mixed = by_item[(accepts > 0) & (accepts < calls)].sum(axis=0) > 0
    mean = np.where(mixed, accepted.sum(axis=0) / called.sum(axis=0), accepted[0] / (accepted[0] + rejected[0]))
    rho = np.where(mixed | (mean == 0) | (mean == 1), 0.0, 1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The slope of the likelihood at no spread, scaled to be the moment estimate of rho.
        excess = (before * (accepted / mean + rejected / (1 - mean))).sum(axis=0) / (before * called).sum(axis=0) - 1
    inside = np.flatnonzero(mixed & (excess > 1e-9))
    start = logit(np.stack([mean[inside], np.minimum(excess[inside], 0.999)]))
    mean[inside], rho[inside] = expit(_climb(tallies[:, :, inside], start))
    return Acceptance(mean.reshape(weights.shape[:-1]), rho.reshape(weights.shape[:-1]))


def log_chances(fit: Acceptance, accepts: Ints, calls: Ints) -> Floats:
    """The log probability of each count under the fit, along a new last axis."""
    depth = int(calls.max())
    rho = np.minimum(fit.rho, 1 - 1e-15)[..., None]
    steps = np.arange(depth) * rho / (1 - rho)

    def log_product(first: Floats, counts: Ints) -> Floats:
        with np.errstate(divide="ignore"):
            running = np.cumsum(np.log(first[..., None] + steps), axis=-1)
        return np.where(counts > 0, running[..., counts - 1], 0.0)

    orders = gammaln(calls + 1) - gammaln(accepts + 1) - gammaln(calls - accepts + 1)
    one_order = log_product(fit.mean, accepts) + log_product(1 - fit.mean, calls - accepts)
    return np.asarray(orders + one_order - log_product(np.ones_like(fit.mean), calls))


def _weight_above(counts: Ints, by_item: Floats, depth: int) -> Floats:
    exactly = np.zeros((depth + 1, by_item.shape[1]))
    order = np.argsort(counts, kind="stable")
    values, firsts = np.unique(counts[order], return_index=True)
    exactly[values] = np.add.reduceat(by_item[order], firsts, axis=0)
    return np.cumsum(exactly[:0:-1], axis=0)[::-1]


def _climb(tallies: Floats, start: Floats) -> Floats:
    """Newton's method on the logits of mean and rho, halving any step that loses likelihood."""
    found = start.copy()
    active, point = np.arange(start.shape[1]), start
    height = _log_likelihood(tallies, point)
    reach = np.ones(len(active))
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        step = _newton_step(tallies, point) * reach
        new_height = _log_likelihood(tallies, point + step)
        gained = new_height >= height - 1e-12 * np.abs(height)
        point, height = np.where(gained, point + step, point), np.where(gained, new_height, height)
        reach = np.where(gained, 1.0, reach / 2)
        found[:, active] = point
        moving = np.abs(step).max(axis=0) > _SETTLED
        if not moving.all():
            active, height, reach = active[moving], height[moving], reach[moving]
            point, tallies = point[:, moving], tallies[:, :, moving]
    return found


def _factors(point: Floats, depth: int) -> tuple[Floats, Floats, Floats]:
    """The mean, its complement, and j times the spread."""
    return expit(point[0]), expit(-point[0]), np.arange(depth)[:, None] * np.exp(point[1])


def _log_likelihood(tallies: Floats, point: Floats) -> Floats:
    accepted, rejected, called = tallies
    mean, rest, steps = _factors(point, len(called))
    terms = accepted * np.log(mean + steps) + rejected * np.log(rest + steps) - called * np.log1p(steps)
    return np.asarray(terms.sum(axis=0))


def _newton_step(tallies: Floats, point: Floats) -> Floats:
    accepted, rejected, called = tallies
    mean, rest, steps = _factors(point, len(called))
    up, down, total = accepted / (mean + steps), rejected / (rest + steps), called / (1 + steps)
    up2, down2, total2 = up / (mean + steps), down / (rest + steps), total / (1 + steps)
    scale = mean * rest
    slope_mean = scale * (up - down).sum(axis=0)
    slope_rho = (steps * (up + down - total)).sum(axis=0)
    bend_mean = np.abs(scale**2 * (up2 + down2).sum(axis=0) - (rest - mean) * slope_mean) + 1e-300
    bend_rho = np.abs((steps**2 * (up2 + down2 - total2)).sum(axis=0) - slope_rho) + 1e-300
    # Away from the peak the surface may be a saddle; bounding the cross term keeps the step uphill.
    most = 0.999 * np.sqrt(bend_mean * bend_rho)
    cross = np.clip(scale * (steps * (up2 - down2)).sum(axis=0), -most, most)
    step = np.stack([bend_rho * slope_mean - cross * slope_rho, bend_mean * slope_rho - cross * slope_mean])
    step /= bend_mean * bend_rho - cross**2
    return np.asarray(step / np.maximum(np.abs(step).max(axis=0) / _LONGEST_STEP, 1.0))


@dataclass(frozen=True)
class Histogram:
    """Items by their number of acceptances, from 0 to `calls`."""

    observed: Floats
    fitted: Floats
    independent: Floats


def histogram(accepts: Ints, calls: int) -> Histogram:
    """The items with each number of acceptances: as observed, as fitted, and were the calls independent."""
    observed = np.bincount(accepts, minlength=calls + 1).astype(np.float64)
    counts = np.arange(calls + 1), np.full(calls + 1, calls)
    fits = fit_beta(*counts, observed), Acceptance(accepts.mean() / calls)
    return Histogram(observed, *(len(accepts) * np.exp(log_chances(fit, *counts)) for fit in fits))


def goodness_of_fit(accepts: Ints, calls: int, units: Ints) -> Estimate:
    """The p-value of Pearson's test on the histogram, with the statistic divided by the cells' mean design effect."""
    if calls < 3:
        return Estimate.undefined("A Beta fit can match two calls exactly, so testing it takes three.", len(accepts))
    counts = histogram(accepts, calls)
    cell = _pooled_cells(counts.fitted)
    observed, expected = (np.bincount(cell, weights=values) for values in (counts.observed, counts.fitted))
    freedom = len(observed) - 3
    if freedom < 1:
        return Estimate.undefined("Too few items had mixed verdicts to test the fit.", len(accepts))
    effect = np.mean([design_effect(1.0 * (cell[accepts] == index), units) for index in np.flatnonzero(observed)])
    statistic = np.sum((observed - expected) ** 2 / expected) / effect
    return Estimate(max(float(chdtrc(freedom, statistic)), 1e-12), n=len(accepts), method="chi-square")


def _pooled_cells(expected: Floats) -> Ints:
    """Join neighbours until each cell expects enough items, working down from the always-accepted end."""
    cell = np.zeros(len(expected), dtype=np.int64)
    current, held = 0, 0.0
    for index in reversed(range(len(expected))):
        cell[index] = current
        held += expected[index]
        if held >= _LEAST_EXPECTED:
            current, held = current + 1, 0.0
    return np.minimum(cell, max(current - 1, 0))


def spike_share(accepts: Ints, calls: int, units: Ints) -> Estimate:
    """The share s that always passes, in a mixture with a Beta distribution, and its profile-likelihood interval."""
    n = len(accepts)
    if calls < CALLS_TO_TEST:
        return Estimate.undefined(f"Fitting a spike takes {CALLS_TO_TEST} calls an item.", n)
    observed = np.bincount(accepts, minlength=calls + 1).astype(np.float64)
    if np.count_nonzero(observed[:-1]) < 2:
        return Estimate.undefined("Too few items had mixed verdicts to tell a spike from the rest.", n)
    effect = design_effect(1.0 * (accepts == calls), units)
    drop = float(chdtri(1, 1 - LEVEL)) * effect / 2
    if observed[-1] == 0:
        return Estimate(0.0, 0.0, -math.expm1(-drop / n), n, "profile likelihood")
    credited = 1 - np.append(np.linspace(1, 0, _SPIKE_STEPS, endpoint=False), np.geomspace(1e-3, 1e-12, 40))
    shares, heights = _spike_likelihoods(observed, credited)
    profile = heights.max(axis=1)
    low, high = (_first_crossing(shares[::way], profile[::way], profile.max() - drop) for way in (1, -1))
    peak = int(heights.max(axis=0).argmax())
    closer = np.linspace(credited[max(peak - 1, 0)], credited[min(peak + 1, len(credited) - 1)], _SPIKE_STEPS // 4)
    shares, heights = _spike_likelihoods(observed, closer)
    best = float(shares[heights.max(axis=1).argmax()])
    return Estimate(best, min(low, best), max(high, best), n, "profile likelihood")


def _first_crossing(places: Floats, heights: Floats, level: float) -> float:
    inside = int(np.argmax(heights >= level))
    pair = slice(max(inside - 1, 0), inside + 1)
    return float(np.interp(level, np.maximum(heights[pair], -1e300), places[pair]))


def _spike_likelihoods(observed: Floats, credited: Floats) -> tuple[Floats, Floats]:
    """Sizes of spike, and the log likelihood of each (rows) beside each Beta fit (columns).

    Each fit leaves a `credited` share of the always-accepted items to the spike. That is the best fit for the size at
    which the spike explains just this share of them, so one batch of fits traces the whole profile.
    """
    calls, mixed, sweeps = len(observed) - 1, observed[:-1], observed[-1]
    weights = np.tile(observed, (len(credited), 1))
    weights[:, -1] *= 1 - credited
    counts = np.arange(calls + 1), np.full(calls + 1, calls)
    logs = log_chances(fit_beta(*counts, weights), *counts)
    sweep = np.exp(logs[:, -1])
    traced = credited * sweep / (1 - credited + credited * sweep)
    # Where the Beta part almost never gives a clean sweep, the traced sizes leap, so others are tried as well.
    others = np.append(np.linspace(0, 1, _SPIKE_STEPS, endpoint=False), sweeps / observed.sum())
    shares = np.unique(np.append(traced, others))[:, None]
    rest = (mixed[mixed > 0] * logs[:, :-1][:, mixed > 0]).sum(axis=1) + mixed.sum() * np.log1p(-shares)
    with np.errstate(divide="ignore"):
        return shares[:, 0], rest + sweeps * np.log(shares + (1 - shares) * sweep)


def backtest(
    first_two: Ints, calls: int, units: Ints, resamples: int, rng: np.random.Generator
) -> tuple[Estimate, Estimate]:
    """From the acceptances in two calls, the share that would pass `calls`: by the Beta fit, and by independence."""
    n = len(first_two)
    none = np.zeros(n, dtype=np.int64)
    counts, _ = resample(first_two, np.full(n, 2), none, none == 1, units, resamples, rng)
    assert counts is not None
    fit = fit_beta(counts.accepts, counts.calls, counts.weights)
    return estimate(fit.passing(calls)[:, -1], n), estimate(fit.mean**calls, n)
