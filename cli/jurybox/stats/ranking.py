"""The one ranking: places, and rank intervals that all hold together (Mogstad, Romano, Shaikh and Wilhelm).

Every pair's difference is a sum over independent units. Flipping the signs of whole units shows how large the largest
studentised difference gets by chance, and stepping down (Westfall and Young) adjusts each pair's p-value by it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import LEVEL, Estimate
from jurybox.stats.jackknife import Groups
from jurybox.stats.resampling import generator

METHOD = "sign flips, stepped down"
FLIPS = 2048
"""Patterns of signs, the observed one among them. Up to 12 units these are all that there are."""
FEWEST_UNITS = 6
"""With fewer, even a clean sweep happens by chance more than one time in twenty."""
_MARGIN = 1.25
"""Flips are exact only for symmetric differences. Raising p-values this much allows for moderately lopsided ones."""
_MOST_SIGNS = 2000
_BLOCK, _MOST_PAIRS = 1 << 20, 64
"""The numbers, and the pairs, worked on at once."""
_ROUNDING = 1e-9
"""Closer than this is equal, so that a machine's order of summing decides nothing."""

Parts = Callable[[Ints, Ints], tuple[Floats, Floats]]
"""For pairs of contestants, by unit: its part in the difference, and its share of the pair's data."""


@dataclass(frozen=True)
class Ranking:
    """Higher is better. In each matrix the row is set against the column, and NaN marks a pair not compared."""

    place: Ints
    best: Ints
    worst: Ints
    difference: Floats
    error: Floats
    p: Floats
    """Adjusted over all pairs."""
    beats: Bools
    units: int
    critical: float
    """The standard errors that a difference needs in order to count, before stepping down."""
    method: str

    def estimate(self, index: int, n: int) -> Estimate:
        """One contestant's place, with its range as the interval."""
        few = f"Under {FEWEST_UNITS} independent units can show no difference." if self.units < FEWEST_UNITS else None
        return Estimate(int(self.place[index]), int(self.best[index]), int(self.worst[index]), n, self.method, few)

    def confirmed_by(self, difference: Floats, p: Floats) -> "Ranking":
        """The same places, where one beats another only if these other differences and adjusted p-values agree."""
        p = both_ways(self.difference, self.p, difference, p)
        beats, best, worst = _ranges(self.difference, p, self.place)
        return replace(self, best=best, worst=worst, p=p, beats=beats)


def both_ways(difference: Floats, p: Floats, other_difference: Floats, other_p: Floats) -> Floats:
    """The p-values of claims that must hold in two sets of differences: the larger, or 1 where the signs differ."""
    return np.maximum(p, np.where(difference * other_difference > 0, other_p, 1.0))


def rank_means(values: Floats, units: Ints | None = None, *, seed: int = 0) -> Ranking:
    """`values` has a row a contestant and a column a problem, with NaN for none. Pairs use the problems they share."""
    known = ~np.isnan(values)
    used = known.any(axis=0)
    values, known = values[:, used], known[:, used]
    codes = np.arange(values.shape[1]) if units is None else np.unique(units[used], return_inverse=True)[1]
    count = int(codes.max(initial=-1)) + 1
    by_unit = summing(codes) if count < len(codes) else None
    noise = _ROUNDING / 1000 * float(np.abs(values[known]).max(initial=0))

    def parts(first: Ints, second: Ints) -> tuple[Floats, Floats]:
        shared = known[first] & known[second]
        shares = shared / np.maximum(shared.sum(axis=1, keepdims=True), 1)
        gaps = values[first] - values[second]
        gaps = np.where(np.abs(gaps) > noise, gaps, 0.0) * shares
        return (gaps, shares) if by_unit is None else (gaps @ by_unit, shares @ by_unit)

    ran = known.sum(axis=1)
    means = np.nansum(values, axis=1) / np.maximum(ran, 1)
    present = known.astype(np.float64)
    return _rank(parts, present @ present.T > 0, means, ran, count, values.shape[1], seed)


def rank_estimates(
    estimates: Floats,
    influence: Floats,
    exposure: Floats,
    *,
    comparable: Bools | None = None,
    ran: Ints | None = None,
    seed: int = 0,
) -> Ranking:
    """Rank any finite estimates whose covariance is `influence @ influence.T`, with a column an independent unit.

    `exposure` is how much data each contestant has in each unit. A difference is handed back to the units that it came
    from, so that one which rests on a few of them cannot look sure, however small their influence. Given how many
    problems each `ran`, one that skipped some stands below the fuller ones that it is not comparable with.
    """
    weights = exposure / np.maximum(exposure.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    centred = influence - influence.sum(axis=1, keepdims=True) * weights
    noise = _ROUNDING / 1000 * float(np.abs(estimates).max(initial=0))

    def parts(first: Ints, second: Ints) -> tuple[Floats, Floats]:
        shares = (weights[first] + weights[second]) / 2
        gaps = centred[first] - centred[second] + (estimates[first] - estimates[second])[:, None] * shares
        return np.where(np.abs(gaps) > noise, gaps, 0.0), shares

    has_data = np.count_nonzero(exposure, axis=1) > 0
    compared = np.outer(has_data, has_data) & (True if comparable is None else comparable)
    count = influence.shape[1]
    return _rank(parts, compared, estimates, has_data.astype(np.int64) if ran is None else ran, count, count, seed)


def rank_unpaired(values: Floats, contestant: Ints, units: Ints, *, seed: int = 0) -> Ranking:
    """Rank contestants by the means of their own values, each of which comes with its contestant and its unit."""
    groups, counts = Groups.of(units), np.bincount(contestant)
    means = np.bincount(contestant, values) / counts
    influence, exposure = np.zeros((2, len(counts), groups.count))
    np.add.at(influence, (contestant, groups.of_item), (values - means[contestant]) / counts[contestant])
    np.add.at(exposure, (contestant, groups.of_item), 1)
    return rank_estimates(means, influence, exposure, seed=seed)


def _rank(parts: Parts, compared: Bools, values: Floats, ran: Ints, units: int, columns: int, seed: int) -> Ranking:
    size = len(values)
    first, second = np.nonzero(np.triu(compared, 1))
    step = min(max(_BLOCK // max(columns, 1), 1), _MOST_PAIRS)
    gap, error, score, movers = np.zeros((4, len(first)))
    for start in range(0, len(first), step):
        block = slice(start, start + step)
        gaps, shares = parts(first[block], second[block])
        total, length = gaps.sum(axis=1), _lengths(gaps)
        gap[block] = np.where(np.abs(total) > _ROUNDING * length, total, 0.0)
        score[block], movers[block] = np.abs(gap[block]) / length, np.count_nonzero(gaps, axis=1)
        # A large unit pulls the difference towards itself, which hides part of its residual.
        residuals = (gaps - total[:, None] * shares) ** 2 / np.maximum(1 - shares, _ROUNDING)
        error[block] = np.where(shares.max(axis=1) < 1, np.sqrt(residuals.sum(axis=1)), np.nan)
    p, critical = _step_down(parts, first, second, score, units, step, seed)
    # Whatever the draws, no test can give less than the chance that all the units that differ go one way.
    p = np.minimum(np.maximum(_MARGIN * p, 2.0 ** (1 - movers)), 1.0)
    difference, error, p = (pair_matrix(size, first, second, *ends) for ends in ((gap, -gap), (error, error), (p, p)))
    return rank_tested(difference, error, p, values, ran, units=units, critical=critical, method=METHOD)


def pair_matrix(size: int, first: Ints, second: Ints, upper: Floats, lower: Floats) -> Floats:
    """A square with `upper` at [first, second], `lower` at [second, first], and NaN elsewhere."""
    full = np.full((size, size), np.nan)
    full[first, second], full[second, first] = upper, lower + 0.0
    return full


def rank_tested(
    difference: Floats, error: Floats, p: Floats, values: Floats, ran: Ints, *, units: int, critical: float, method: str
) -> Ranking:
    """The ranking that follows from every pair's difference and adjusted p-value, and each one's own value."""
    place = _places(difference, values, ran)
    beats, best, worst = _ranges(difference, p, place)
    return Ranking(place, best, worst, difference, error, p, beats, units, critical, method)


def _ranges(difference: Floats, p: Floats, place: Ints) -> tuple[Bools, Ints, Ints]:
    """Who beats whom, and so each one's best and worst rank."""
    beats = (p <= 1 - LEVEL) & (difference > 0)
    return beats, np.minimum(1 + beats.sum(axis=0), place), np.maximum(len(place) - beats.sum(axis=1), place)


def _step_down(
    parts: Parts, first: Ints, second: Ints, score: Floats, units: int, step: int, seed: int
) -> tuple[Floats, float]:
    """Set each pair against the largest flipped score among the pairs that are no clearer than it."""
    if units < FEWEST_UNITS or not len(score):
        return np.ones(len(score)), math.inf
    rng = generator(seed, "ranking")
    # Past _MOST_SIGNS, random groups of units share a sign: the flips need only how the pairs move together.
    grouped = summing(rng.permutation(units) % _MOST_SIGNS) if units > _MOST_SIGNS else None
    signs = _signs(min(units, _MOST_SIGNS), rng)
    order = np.argsort(score, kind="stable")
    p, largest = np.empty(len(score)), np.zeros(signs.shape[1])
    for start in range(0, len(order), step):
        pairs = order[start : start + step]
        gaps = parts(first[pairs], second[pairs])[0]
        gaps = gaps if grouped is None else np.asarray(gaps @ grouped)
        flipped = np.abs((gaps / _lengths(gaps)[:, None]) @ signs)
        for row in flipped:
            largest = np.maximum(row, largest, out=row)
        p[pairs] = np.maximum(np.count_nonzero(flipped >= score[pairs, None] - _ROUNDING, axis=1), 1) / len(largest)
    p[order[::-1]] = np.maximum.accumulate(p[order[::-1]])
    return p, float(np.quantile(largest, 1 - (1 - LEVEL) / _MARGIN, method="higher"))


def _signs(units: int, rng: np.random.Generator) -> Floats:
    """A column a pattern, starting with the observed one. A pattern and its opposite give the same scores."""
    if 2 ** (units - 1) <= FLIPS:
        return 1.0 - 2 * (np.arange(2 ** (units - 1)) >> np.arange(units)[:, None] & 1)
    flips = rng.integers(0, 2, (units, FLIPS), dtype=np.int8)
    flips[:, 0] = 0
    return np.where(flips, -1.0, 1.0)


def _places(difference: Floats, values: Floats, ran: Ints) -> Ints:
    """Those that ran most are placed first. Each other goes below all of them that it does not lead on shared problems.

    So skipping hard problems wins no place, and cannot reorder the contestants that skipped none.
    """
    tiers: list[list[int]] = []
    for index in np.lexsort((-values.round(12), -ran)).tolist():
        lead = difference[index]
        behind = (lead < 0) | (~(lead > 0) & (ran > ran[index])) | (np.isnan(lead) & (values > values[index]))
        at = max((position + 1 for position, tier in enumerate(tiers) if behind[tier].any()), default=0)
        if at < len(tiers) and not (lead[tiers[at]] > 0).any():
            tiers[at].append(index)
        else:
            tiers.insert(at, [index])
    place, taken = np.empty(len(values), dtype=np.int64), 0
    for tier in tiers:
        place[tier] = taken + 1
        taken += len(tier)
    return place


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.where(lengths > 0, lengths, 1.0)


def summing(codes: Ints) -> "csr_array[np.float64]":
    """Multiplying by this adds up the columns that have the same code."""
    return csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
