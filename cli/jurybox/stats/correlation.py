"""How judges' errors correlate, and how many independent votes that leaves."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats import jackknife
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import ratio
from jurybox.stats.pair_tables import PairTables, pair_estimates, pair_indices, pair_series
from jurybox.stats.votes import Shares

FEW_ERRORS = 5
FEW_UNITS = 20
TOO_SPARSE_TO_PAIR = (
    f"On one side most judges have under {FEW_ERRORS} errors, or under {FEW_ERRORS} right calls, "
    "which is too few to pair, so the interval is rough."
)
_ONE_JUDGE = "It takes two judges."
_CONSTANT = "One judge's errors do not vary here."
_NO_PAIR = "No two judges share items on which both judges' errors vary."
_SPARSE = f"Most judges have under {FEW_ERRORS} errors, or under {FEW_ERRORS} right calls, so the interval is rough."


def effective_votes(judges: int, rho: float) -> float:
    """The independent votes that these judges are worth: never more than one each, whatever the correlation."""
    return judges / (1 + (judges - 1) * max(rho, 0.0))


def votes_series(judges: int, rho: Floats) -> Floats:
    """The jackknife series of `effective_votes`. A negative correlation moves up to 0 and keeps its spread."""
    return ratio(np.array(float(judges)), 1 + (judges - 1) * (rho - min(rho[0], 0.0)))


def most_eigenvalue_by_noise(judges: int, rho: float, items: int) -> float:
    """The largest eigenvalue that `rho` and sampling noise alone would give, by the Marchenko-Pastur edge."""
    return (judges - 1) * max(rho, 0.0) + (1 + math.sqrt(judges / items)) ** 2


class Correlations:
    """Every pair's phi, from which the figures of the panel and of any part of it follow."""

    def __init__(self, errors: Shares) -> None:
        self.errors, self.judges = errors, errors.judges
        self.first, self.second = pair_indices(self.judges)
        self.n = int((errors.seen.sum(axis=0) >= 2).sum())
        wrong = errors.held.sum(axis=1)
        self.sparse = bool(np.mean(np.minimum(wrong, errors.seen.sum(axis=1) - wrong) < FEW_ERRORS) > 0.5)
        self._groups = errors.groups
        # Deleting a judge's only error leaves no covariance, so the pair then counts as 0.
        self._series = pair_series(errors, PairTables.phi, if_undefined=0.0)
        self.phi = self._series.values
        self.defined: Bools = ~np.isnan(self.phi)
        self.ceiling = self._series.totals.phi_ceiling()
        self._kept_totals = self._series.totals.take(self._series.kept)
        self._kept_judges = self.first[self._series.kept], self.second[self._series.kept]
        self._stressed: dict[int, Floats] = {}

    def _stressed_phi(self, judges: int) -> Floats:
        if judges not in self._stressed:
            self._stressed = {judges: np.nan_to_num(self._kept_totals.stressed(judges).phi(), copy=False)}
        return self._stressed[judges]

    def among(self, members: Sequence[int] | None = None) -> Bools:
        """The pairs within `members` that have a phi."""
        if members is None:
            return self.defined
        inside = np.zeros(self.judges, dtype=bool)
        inside[list(members)] = True
        first, second = self._kept_judges
        pairs = self.defined.copy()
        pairs[self._series.kept] &= inside[first] & inside[second]
        return pairs

    def judges_in(self, pairs: Bools) -> Ints:
        """The judges that take part in any of these pairs, ascending."""
        return np.flatnonzero(np.bincount(np.concatenate([self.first[pairs], self.second[pairs]])))

    def matrix(self, fill: float) -> Floats:
        """The judges-by-judges matrix of phi, with `fill` for a pair that has none."""
        matrix = np.eye(self.judges)
        matrix[self.first, self.second] = matrix[self.second, self.first] = np.where(self.defined, self.phi, fill)
        return matrix

    def pair_estimates(self) -> list[Estimate]:
        """Each pair's phi with its interval, in the order of `pair_indices`."""
        stressed, unshared = self._stressed_phi(2), "They share no labelled item."
        return pair_estimates(self._series, stressed, self._groups, if_unshared=unshared, if_undefined=_CONSTANT)

    def series(self, pairs: Bools) -> Floats:
        """The jackknife series of the mean phi over one or more pairs."""
        return self._series.weighted(self._equally(pairs))

    def _equally(self, pairs: Bools) -> Floats:
        return pairs[self._series.kept] / np.count_nonzero(pairs)

    def mean_phi(self, pairs: Bools) -> Estimate:
        """The mean phi over any set of pairs, such as those between families."""
        pairs = pairs & self.defined
        return self._weighted(self._equally(pairs), 2) if pairs.any() else Estimate.undefined(_NO_PAIR, self.n)

    def _weighted(self, weights: Floats, judges: int) -> Estimate:
        series, stressed = self._series.weighted(weights), self._stressed_phi(judges) @ weights
        floor = -1 / (judges - 1)
        # Pairs that share different items can average below the floor of a true correlation matrix.
        result = jackknife.estimate(series, stressed, self._groups, self.n, floor if series[0] > floor - 1e-9 else -1.0)
        return replace(result, value=min(float(series[0]), 1.0))

    def rho_of(self, pairs: Bools) -> Estimate:
        """The mean phi over pairs that all have one and make up a panel."""
        return self._weighted(self._equally(pairs), len(self.judges_in(pairs)))

    def n_eff_of(self, pairs: Bools) -> Estimate:
        """The effective votes of the panel that these pairs make up."""
        return as_votes(self.rho_of(pairs), len(self.judges_in(pairs)), self.judges)

    def rho(self, members: Sequence[int] | None = None) -> Estimate:
        """The mean error correlation among `members`, or among all the judges."""
        pairs = self.among(members)
        if not pairs.any():
            return Estimate.undefined(_ONE_JUDGE if self._size(members) < 2 else _NO_PAIR, self.n)
        result = self.rho_of(pairs)
        if members is not None or result.note:
            return result
        if self._groups.effective < FEW_UNITS:
            return result.noting(f"The items are worth under {FEW_UNITS} independent units, so the interval is rough.")
        return result.noting(_SPARSE) if self.sparse else result

    def _size(self, members: Sequence[int] | None) -> int:
        return self.judges if members is None else len(members)

    def n_eff(self, members: Sequence[int] | None = None) -> Estimate:
        """The effective votes of `members`, or of all the judges.

        A judge with no phi is not counted as a vote, though the interval allows that it may be one.
        """
        return as_votes(self.rho(members), len(self.judges_in(self.among(members))), self._size(members))

    def n_eff_series(self, pairs: Bools) -> Floats:
        """The jackknife series of the effective votes over `pairs`."""
        return votes_series(len(self.judges_in(pairs)), self.series(pairs))

    def n_eff_by_eigenvalue(self) -> Estimate:
        """The number of judges divided by the largest eigenvalue of their correlation matrix."""
        rho = self.rho()
        if rho.value is None or rho.low is None:
            return rho
        members = self.judges_in(self.defined)
        values, vectors = np.linalg.eigh(self.matrix(rho.value)[np.ix_(members, members)])
        leading = np.zeros(self.judges)
        leading[members] = vectors[:, -1]
        # To first order the eigenvalue is a weighted sum of the phis. A pair with none stands at their mean.
        weights = 2 * leading[self.first] * leading[self.second] / (len(members) - 1)
        weights = self.defined * (weights + weights[~self.defined].sum() / self.defined.sum())
        equivalent = self._weighted(weights[self._series.kept], len(members))
        # Noise inflates a largest eigenvalue, but it is never below what rho implies, nor below 1.
        low = max(0.0, min(rho.low, equivalent.low or 0.0))
        value = (float(values[-1]) - 1) / (len(members) - 1)
        return as_votes(replace(equivalent, value=value, low=min(low, value)), len(members), self.judges)


def as_votes(rho: Estimate, counted: int, judges: int) -> Estimate:
    """A mean correlation among `counted` judges as effective votes. The upper limit allows for all the `judges`."""
    if rho.value is None or rho.low is None or rho.high is None:
        return rho
    value = effective_votes(counted, rho.value)
    result = replace(rho, value=value, low=effective_votes(counted, rho.high), high=effective_votes(judges, rho.low))
    if rho.value < -1e-9:
        return result.noting("The correlation is negative, so each judge counts as one whole vote.")
    return result


def blocks(phi: Floats, threshold: float) -> list[list[int]]:
    """Average-linkage clusters whose mean phi reaches `threshold`, in an order that keeps similar judges together."""
    clusters = [[judge] for judge in range(len(phi))]
    # Rounded, so that ties break the same way on every machine.
    similarity = np.round(phi, 9)
    np.fill_diagonal(similarity, -np.inf)
    block_of = list(range(len(phi)))
    for _ in range(len(phi) - 1):
        keep, merged = divmod(int(similarity.argmax()), len(phi))
        if similarity[keep, merged] >= threshold:
            for judge in clusters[merged]:
                block_of[judge] = block_of[keep]
        own, other = len(clusters[keep]), len(clusters[merged])
        similarity[keep] = similarity[:, keep] = (own * similarity[keep] + other * similarity[merged]) / (own + other)
        similarity[merged] = similarity[:, merged] = -np.inf
        clusters[keep] += clusters[merged]
    found: dict[int, list[int]] = {}
    for judge in clusters[0]:
        found.setdefault(block_of[judge], []).append(judge)
    return list(found.values())
