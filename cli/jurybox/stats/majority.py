"""The majority vote, beside independent judges of the same accuracies and beside the best judge."""

from dataclasses import dataclass, replace

import numpy as np

from jurybox.arrays import Bools, Floats
from jurybox.stats import jackknife
from jurybox.stats.differences import paired
from jurybox.stats.estimate import TAIL, Estimate
from jurybox.stats.jackknife import EXTRA_ITEMS, mean_series
from jurybox.stats.votes import Shares

_NEARLY_CERTAIN = 1 - 1e-13


def independent_majority(error_chances: Floats) -> Floats:
    """For each column, the chance that most of the rows are right when each errs on its own. A tie earns half."""
    judges = len(error_chances)
    # Only counts of errors up to half the panel can still win.
    chance_of = np.zeros((judges // 2 + 1, *error_chances.shape[1:]))
    chance_of[0] = 1
    for chance in error_chances:
        erring = chance_of[:-1] * chance
        chance_of *= 1 - chance
        chance_of[1:] += erring
    if judges % 2 == 0:
        chance_of[-1] /= 2
    return np.asarray(np.minimum(chance_of.sum(axis=0), 1.0))


def majority_credit(errors: Floats | Bools) -> Floats:
    """For each item, the chance that the vote is right when one call is drawn from each judge."""
    credit = (np.sign(len(errors) - 2 * errors.sum(axis=0)) + 1) / 2
    if errors.dtype != bool and (varying := ((errors > 0) & (errors < 1)).any(axis=0)).any():
        credit[varying] = independent_majority(errors.compress(varying, axis=1).astype(np.float64, copy=False))
    return np.asarray(credit, dtype=np.float64)


@dataclass(frozen=True)
class Vote:
    """The accuracy of the majority, of a majority of independent judges, and of the best judge."""

    majority: Estimate
    independent: Estimate
    best: Estimate
    gain: Estimate
    """The majority's accuracy minus the best judge's."""
    all_missed: Estimate
    best_judges: tuple[int, ...] = ()
    """More than one when they tie."""


def majority_accuracy(errors: Shares) -> Estimate:
    """The share of items that the vote gets right, among those that every judge has. A tie earns half."""
    errors = errors.complete()
    if errors.judges < 2:
        return Estimate.undefined("It takes two judges.", errors.items)
    if not errors.items:
        return Estimate.undefined("No labelled item has a verdict from every judge.")
    return errors.mean(majority_credit(errors.held))


def vote(errors: Shares) -> Vote:
    """The vote's figures, all on the items that every judge has."""
    errors = errors.complete()
    majority = majority_accuracy(errors)
    if majority.value is None:
        return Vote(majority, majority, majority, majority, majority)
    n = errors.items
    rates = mean_series(errors.held, errors.groups)
    stressed = (n * rates[0][:, None] + np.array([0, EXTRA_ITEMS])) / (n + EXTRA_ITEMS)
    # A large panel's chance rounds to 1, which only a majority of judges that never err may claim.
    most = 1.0 if 2 * (rates[0] == 0).sum() > errors.judges else _NEARLY_CERTAIN
    series = np.minimum(independent_majority(rates.T), most)
    independent = jackknife.estimate(series, independent_majority(stressed), errors.groups, n, 0.0)
    return Vote(
        majority=majority,
        independent=independent,
        best=_best(errors, 1 - rates[0]),
        gain=_least_gain(errors, 1 - rates),
        all_missed=errors.mean(errors.held.prod(axis=0)),
        best_judges=tuple(np.flatnonzero(rates[0] <= rates[0].min() + 1e-12).tolist()),
    )


def _best(errors: Shares, accuracies: Floats) -> Estimate:
    """The highest of several accuracies. Luck favours whoever came first, so the lower limit is Bonferroni's."""

    def accuracy(judge: int, tail: float) -> Estimate:
        return errors.mean(1.0 - errors.held[judge], tail=tail)

    strict, first = TAIL / errors.judges, int(accuracies.argmax())
    leader = accuracy(first, strict)
    if leader.method is None:
        return leader
    rivals = np.flatnonzero(accuracies >= (leader.low or 0.0) - 1e-12).tolist()
    low = max((leader if judge == first else accuracy(judge, strict)).low or 0.0 for judge in rivals)
    high = max(accuracy(judge, TAIL).high or 0.0 for judge in rivals)
    return replace(leader, low=low, high=high, method="wilson, best of k")


def _least_gain(errors: Shares, accuracies: Floats) -> Estimate:
    """The vote's gain over the best judge is the least of its gains over each, with the same care for luck."""
    credit = majority_credit(errors.held)
    voted = mean_series(credit, errors.groups)
    judges = [(alone, credit != 1.0 - own) for alone, own in zip(accuracies.T, errors.held, strict=True)]
    plain, strict = (
        [paired(alone, voted, errors.units, moved=moved, tail=tail) for alone, moved in judges]
        for tail in (TAIL, TAIL / errors.judges)
    )
    least = min(plain, key=lambda gain: round(gain.delta, 12)).estimate
    low, high = min(gain.low or 0.0 for gain in plain), min(gain.high or 0.0 for gain in strict)
    return replace(least, low=low, high=high, method="paired jackknife, best of k")


def constant_answer(right: Bools) -> bool:
    """The commoner label. Giving it every time needs no judge, so it is the accuracy to beat."""
    return 2 * int(right.sum()) >= len(right)
