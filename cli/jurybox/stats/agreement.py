"""How far judges agree with each other and with the labels, and what their agreement proves without any label."""

import math
from collections.abc import Iterator

import numpy as np

from jurybox.arrays import Bools, Floats
from jurybox.stats import jackknife
from jurybox.stats.correlation import effective_votes
from jurybox.stats.estimate import Estimate, Z
from jurybox.stats.jackknife import EXTRA_ITEMS, ratio
from jurybox.stats.means import bounded_mean
from jurybox.stats.pair_tables import PairTables, pair_estimates, pair_indices, pair_series
from jurybox.stats.votes import Shares, Votes

SETTLED = 0.05
"""The margin within which a mean accuracy counts as settled."""
_CONSTANT = "Every ruling is the same, so chance alone explains the agreement."


def pair_kappas(acceptances: Shares) -> list[Estimate]:
    """Cohen's kappa for each pair, in the order of `pair_indices`."""
    series = pair_series(acceptances, PairTables.kappa)
    stressed, unshared = series.totals.take(series.kept).stressed(2).kappa(), "They ruled on no item in common."
    return pair_estimates(series, stressed, acceptances.groups, if_unshared=unshared, if_undefined=_CONSTANT)


def krippendorff_alpha(acceptances: Shares) -> Estimate:
    """Krippendorff's alpha for nominal data, on the items with rulings from at least two judges."""
    shares = acceptances.where(acceptances.seen.sum(axis=0) >= 2)
    if not shares.items:
        return Estimate.undefined("No item has rulings from two judges.")
    raters, accepts = (each.sum(axis=0, dtype=np.float64) for each in (shares.seen, shares.held))
    squares = accepts if shares.held.dtype == bool else np.einsum("ji,ji->i", shares.values, shares.values)
    # Pairs of one accepting and one rejecting judge; a judge's repeats are not paired with each other.
    opposed = accepts * (raters - accepts) - (accepts - squares)
    sums = np.array([shares.groups.sums(values) for values in (raters, accepts, opposed / (raters - 1))])
    series = _alpha(sums)
    if np.isnan(series[0]):
        return Estimate.undefined(_CONSTANT, shares.items)
    size = round(float(raters.mean()))
    half = size // 2
    extra = np.array([[size, 0, 0], [size, size, 0], [size, half, half * (size - half) / (size - 1)]]).T
    stressed = _alpha(sums[:, :1] + EXTRA_ITEMS * extra)
    return jackknife.estimate(series, stressed, shares.groups, shares.items, -1 / (size - 1))


def _alpha(sums: Floats) -> Floats:
    rulings, accepts, opposed = sums
    return 1 - ratio((rulings - 1) * opposed, accepts * (rulings - accepts))


def kappas_with_labels(accepts: Shares, rejects: Shares, right: Bools) -> list[Estimate]:
    """Each judge's Cohen's kappa. What its two shares leave over is a third answer: no ruling."""
    # Extra items, half of them right: all judged correctly, or all wrongly.
    extra = EXTRA_ITEMS * np.array([[1, 0.5, 0.5, 0.5, 1], [1, 0.5, 0.5, 0.5, 0]]).T
    kappas = []
    for sums in _kappa_sums(accepts, rejects, right):
        n = round(sums[0, 0])
        if sums[3, 0] in (0, n):
            kappas.append(Estimate.undefined("It takes both right and wrong items.", n))
        else:
            kappas.append(jackknife.estimate(_kappa(sums), _kappa(sums[:, :1] + extra), accepts.groups, n, -1.0))
    return kappas


def kappa_series(accepts: Shares, rejects: Shares, right: Bools) -> Floats:
    """The jackknife series of the first judge's kappa with the labels."""
    return _kappa(next(_kappa_sums(accepts, rejects, right)))


def _kappa_sums(accepts: Shares, rejects: Shares, right: Bools) -> Iterator[Floats]:
    for accepted, rejected, seen in zip(accepts.held, rejects.held, accepts.seen, strict=True):
        columns = (seen, accepted, rejected, seen & right, np.where(right, accepted, rejected))
        yield np.array([accepts.groups.sums(values) for values in columns])


def _kappa(sums: Floats) -> Floats:
    items, accepts, rejects, right, agreed = sums
    by_chance = accepts * right + rejects * (items - right)
    return ratio(items * agreed - by_chance, items**2 - by_chance)


def _sides(votes: Votes, drop_nulls: bool) -> tuple[Floats, Floats, Floats]:
    """For each item that has calls, the shares that accept and that reject, and its weight in the judges' mean."""
    calls = votes.calls(drop_nulls)
    seen = calls > 0
    of_judge = 1 / np.maximum(seen.sum(axis=1), 1)
    weights = of_judge @ seen
    accepted, rejected = (
        (of_judge @ Shares.of(side, calls, votes.units).values)[weights > 0] / weights[weights > 0]
        for side in (votes.accepts, votes.rejects)
    )
    return accepted, rejected, weights[weights > 0]


def accuracy_ceiling(votes: Votes, drop_nulls: bool = False) -> Estimate:
    """The judges' mean accuracy if the larger side is right on every item. No labels can give more."""
    accepted, rejected, weights = _sides(votes, drop_nulls)
    units = votes.units[votes.calls(drop_nulls).any(axis=0)]
    return bounded_mean(np.maximum(accepted, rejected), units, weights=weights)


def disagreement(votes: Votes) -> float | None:
    """The chance that two judges' rulings on an item differ, as a mean over the pairs that share any."""
    accepted = votes.acceptances()
    pairs = pair_indices(accepted.judges)
    differing = accepted.values @ accepted.complement().values.T
    shared = (1.0 * accepted.seen @ accepted.seen.T)[pairs]
    return float(np.mean((differing + differing.T)[pairs][shared > 0] / shared[shared > 0])) if shared.any() else None


def votes_at(accuracy: float, judges: int, differing: float) -> float:
    """The effective votes of judges that all have this accuracy and differ this often; at most their number."""
    rho = 1 - differing / (2 * accuracy * (1 - accuracy)) if differing else 1.0
    return effective_votes(judges, rho)


def labels_to_settle(votes: Votes, drop_nulls: bool = False) -> int:
    """Enough independent labels, in tens, to give the mean accuracy within SETTLED if the votes predict none."""
    accepted, rejected, weights = _sides(votes, drop_nulls)
    at_stake = float(np.average((accepted - rejected) ** 2, weights=weights)) if len(weights) else 1.0
    return min(max(10 * math.ceil(at_stake * (Z / (2 * SETTLED)) ** 2 / 10), 30), len(votes.labels))
