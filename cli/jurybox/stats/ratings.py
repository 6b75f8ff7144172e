"""What follows from the moments of ratings: their spread, a lean to length, and a panel's independent votes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.ceiling import Marks
from jurybox.stats.concordance import bounded_score
from jurybox.stats.correlation import as_votes, votes_series
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import Groups, mean_series, p_value, quantile, ratio, standard_error
from jurybox.stats.means import bounded_mean
from jurybox.stats.pair_tables import pair_indices

FEWEST_ITEMS = 10
"""For a correlation that is left over from another."""
_FIRM = 4
"""The people's reliability is used when it lies this many standard errors above 0."""
_UNKNOWN_NOISE = (
    "The noise in the people's mean could not be measured, so this is the middle of the range that any noise allows."
)
_FEWEST_FOR_STRAYS = 5
_MOST_STRAYS = 0.1
"""At either end."""


@dataclass(frozen=True)
class Consensus:
    """The people's mean on each item, less each person's own strictness, and what shows the noise in it."""

    mean: Floats
    raters: Floats
    squares: Floats
    """The sum of squares about the item's mean."""

    @classmethod
    def of(cls, people: Marks, items: int) -> "Consensus":
        item, rater, values = people.item, people.rater, people.values[:, 0]
        raters = np.bincount(item, minlength=items).astype(np.float64)

        def totals(of: Floats) -> Floats:
            return np.bincount(item, of, items).astype(np.float64)

        # A person who is always a point lower disagrees with the others, and yet adds no noise to their mean.
        shared = np.bincount(rater, raters[item] > 1)
        strictness = np.bincount(rater, values - ratio(totals(values), raters)[item]) / np.maximum(shared, 1)
        values = values - np.where(shared >= FEWEST_ITEMS, strictness, 0)[rater]
        mean = ratio(totals(values), raters)
        return cls(mean, raters, totals((values - mean[item]) ** 2))

    def at(self, items: Ints) -> "Consensus":
        return Consensus(self.mean[items], self.raters[items], self.squares[items])

    def reliability(self, groups: Groups) -> Floats:
        """The jackknife series of the share of the mean's variance that is not noise. NaN with one person an item."""
        scale, n = float(self.mean.var()), groups.sums(np.ones(len(self.mean)))
        noise = ratio(groups.sums(self.squares / scale), groups.sums(self.raters - 1))
        variance = _covariances(self.mean[None], groups)[:, 0, 0] * ratio(n, n - 1)
        return 1 - ratio(noise * mean_series(1 / self.raters, groups), variance)


def _covariances(rows: Floats, groups: Groups) -> Floats:
    """The jackknife series of the covariance matrix of the rows, each first brought to a variance of 1."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    standard = centred / np.where(np.ptp(rows, axis=1) > 0, centred.std(axis=1), np.inf)[:, None]
    sums = groups.products(np.vstack([np.ones(rows.shape[1]), standard]))
    moments = ratio(sums, sums[:, :1, :1])
    return moments[:, 1:, 1:] - moments[:, 1:, :1] * moments[:, :1, 1:]


def _correlations(covariances: Floats) -> Floats:
    variances = np.einsum("gii->gi", covariances)
    spreads = np.sqrt(np.where(variances > 1e-9, variances, 0))
    return np.clip(ratio(covariances, spreads[:, :, None] * spreads[:, None, :]), -1, 1)


def spread(ratings: Floats, units: Ints, span: float) -> Estimate:
    """The standard deviation of ratings that lie within `span` of each other."""
    if len(ratings) < 2 or not span:
        return Estimate.undefined("It takes two ratings, and a scale.", len(ratings))
    squares = bounded_mean(((ratings - ratings.mean()) / span) ** 2 * bool(np.ptp(ratings)), units)
    value, low, high = (span * math.sqrt(end or 0.0) for end in (squares.value, squares.low, squares.high))
    return replace(squares, value=value, low=low, high=high)


def length_correlation(ratings: Floats, lengths: Floats, units: Ints) -> Estimate:
    """How ratings go with the answers' lengths, with an interval over the units."""
    if len(ratings) < FEWEST_ITEMS or not (np.ptp(ratings) and np.ptp(lengths)):
        return Estimate.undefined(f"It takes {FEWEST_ITEMS} items whose ratings and lengths vary.", len(ratings))
    groups = Groups.of(units)
    series = _correlations(_covariances(np.array([ratings, np.log1p(lengths)]), groups))[:, 0, 1]
    return bounded_score(series, groups, len(ratings))


def length_bias(ratings: Floats, people: Consensus, lengths: Floats, units: Ints) -> Estimate:
    """The ratings' correlation with log length, less what the people's view of the answers accounts for.

    Their mean is a noisy measure of that view. Taken at face value, it would leave length to stand for the quality
    that it missed, and a judge that is blind to length would seem to lean wherever good answers are longer.
    """
    groups, n = Groups.of(units), len(ratings)
    if not (series := length_bias_series(ratings, people, lengths, groups)):
        return Estimate.undefined(f"It takes {FEWEST_ITEMS} items whose ratings and lengths vary.", n)
    ends = [bounded_score(each, groups, n) for each in series]
    if len(ends) == 1:
        return ends[0]
    values, lows, highs = np.array([(end.value, end.low, end.high) for end in ends], dtype=np.float64).T
    return replace(ends[0], value=values.mean(), low=lows.min(), high=highs.max()).noting(_UNKNOWN_NOISE)


def length_bias_series(ratings: Floats, people: Consensus, lengths: Floats, groups: Groups) -> list[Floats]:
    """Its jackknife series; or two, for the least and the most noise in the people's mean; none if it is undefined."""
    rows = np.array([ratings, people.mean, np.log1p(lengths)])
    if len(ratings) < FEWEST_ITEMS or not np.ptp(rows, axis=1).all():
        return []
    r = _correlations(_covariances(rows, groups))
    own, agreement, theirs = r[:, 0, 2], r[:, 0, 1], r[:, 1, 2]
    # What the judge and the length together predict of the people's mean cannot be noise.
    least = ratio(agreement**2 + theirs**2 - 2 * agreement * theirs * own, 1 - own**2)
    least = np.clip(np.where(np.isnan(least), agreement**2, least), 1e-6, 1)
    reliabilities = [np.ones_like(least), least]
    if np.count_nonzero(people.raters > 1) >= FEWEST_ITEMS:
        measured = people.reliability(groups)
        error = float(standard_error(measured))
        if measured[0] > max(_FIRM * error, least[0] - 2 * error):
            reliabilities = [np.maximum(measured, 1e-6)]
    return [np.clip(own - agreement * theirs / reliability, -1, 1) for reliability in reliabilities]


def strays(ratings: Floats, scale: tuple[float, float] | None = None) -> Bools:
    """The few ratings that lie far from all the others, such as 44 or -99 among 1 to 5.

    A rare rating is no stray while some usual scale holds it with the rest, or others lead up to it.
    """
    given = np.sort(ratings[~np.isnan(ratings)])
    if scale is None and len(given) < _FEWEST_FOR_STRAYS:
        return np.zeros(len(ratings), dtype=bool)
    trimmed = math.ceil(_MOST_STRAYS * len(given))
    low, high = scale or (float(given[trimmed]), float(given[-1 - trimmed]))
    ceiling = high if scale else 10.0 ** math.ceil(math.log10(max(-low, high, 10)))
    floor = low if scale else -ceiling if low < 0 else -10.0
    gap = (max(high, 0) - min(low, 0)) / 2

    def reach(edge: float, beyond: Floats, fence: float) -> float:
        steps = np.append(edge, beyond)
        broken = np.flatnonzero((np.diff(steps) > gap) & (steps[1:] > fence))
        return float(steps[broken[0] if len(broken) else -1])

    lowest, highest = -reach(-low, -given[given < low][::-1], -floor), reach(high, given[given > high], ceiling)
    # A short scale that starts at 1 has no negative step, however near.
    if high <= 10 and low >= 1 and not ((given >= 0) & (given < 1)).any():
        lowest = max(lowest, 0.0)
    return np.asarray((ratings < lowest) | (ratings > highest))


def p_against_zero(estimate: Estimate, units: float) -> float:
    """Two-sided, on the scale of the interval's arm that faces 0. So it is under 0.05 when the interval excludes 0."""
    if not estimate.value or estimate.low is None or estimate.high is None:
        return 1.0
    arm = estimate.value - estimate.low if estimate.value > 0 else estimate.high - estimate.value
    return p_value(estimate.value / arm * quantile(units), units) if arm > 0 else 1.0


def _residual_correlations(ratings: Floats, people: Floats, groups: Groups) -> tuple[Ints, Floats]:
    """The pairs of judges that share enough items, and a jackknife series for each.

    It is the correlation of their residuals from a straight line on the people's mean.
    `ratings` has a row a judge, with NaN for none. A pair's lines are fitted on the items that it shares.
    """

    def among(rows: Floats, gold: Floats, within: Groups) -> Floats:
        moments = _covariances(np.vstack([gold, rows]), within)
        explained = np.nan_to_num(ratio(moments[:, 1:, :1] * moments[:, :1, 1:], moments[:, :1, :1]))
        return _correlations(moments[:, 1:, 1:] - explained)

    first, second = pair_indices(len(ratings))
    pairs, seen = np.column_stack([first, second]), ~np.isnan(ratings)
    if seen.all() and len(people) >= FEWEST_ITEMS:
        return pairs, among(ratings, people, groups)[:, first, second]
    presence = seen.astype(np.float32)
    pairs = pairs[(presence @ presence.T)[first, second] >= FEWEST_ITEMS]
    series = np.empty((groups.count + 1, len(pairs)))
    for column, pair in enumerate(pairs):
        shared = np.flatnonzero(seen[pair].all(axis=0))
        within = replace(groups, of_item=groups.of_item[shared])
        series[:, column] = among(ratings[pair][:, shared], people[shared], within)[:, 0, 1]
    return pairs, series


def _mean_correlation(pairs: Ints, series: Floats) -> tuple[Floats, int]:
    """The series of the mean over the pairs that have a correlation, and the judges in them."""
    defined = ~np.isnan(series[0])
    counted = len(np.unique(pairs[defined]))
    return np.nan_to_num(series[:, defined]).sum(axis=1) / max(int(defined.sum()), 1), counted


def independent_votes_series(ratings: Floats, people: Floats, groups: Groups) -> Floats:
    """The judges' effective votes on all items, then without each group."""
    rho, judges = _mean_correlation(*_residual_correlations(ratings, people, groups))
    return votes_series(judges, rho) if judges else np.full_like(rho, np.nan)


def independent_votes(ratings: Floats, people: Floats, units: Ints) -> Estimate:
    """A judge whose residuals do not vary is not counted as a vote, though the interval allows that it may be one."""
    shared = np.count_nonzero(~np.isnan(ratings), axis=0) > 1
    n, groups = int(shared.sum()), Groups.of(units[shared])
    rho, counted = _mean_correlation(*_residual_correlations(ratings[:, shared], people[shared], groups))
    if not counted:
        return Estimate.undefined(f"No two judges vary on {FEWEST_ITEMS} items that people also rated.", n)
    floor = -1 / (counted - 1)
    return as_votes(bounded_score(rho, groups, n, floor if rho[0] > floor else -1.0), counted, len(ratings))
