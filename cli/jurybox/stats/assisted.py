"""A panel's figures from labels on some items and verdicts on all.

Each is a function of means over items. A mean is taken with a prediction of every label from the votes, and the
labelled items then correct the prediction's mistakes. So a poor prediction costs width, not truth.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.correlation import FEW_UNITS, Correlations, as_votes
from jurybox.stats.estimate import LEVEL, TAIL, Estimate, Z
from jurybox.stats.jackknife import Groups, effective_units, quantile, ratio, renumbered, standard_error
from jurybox.stats.majority import majority_credit
from jurybox.stats.means import wilson
from jurybox.stats.pair_tables import PairTables
from jurybox.stats.votes import Votes

FEWEST_LABELS = 20
BOUNDS = "bounds"
"""The method of an estimate that has limits and no value."""
_EVENLY_PRESENT = 0.75
"""A judge's share of the unlabelled items, against its share of the labelled, for its verdicts to be compared."""
_FEWEST_UNITS = 10
MOST_UNREACHED = 0.02
"""A larger share of items that no label stands for leaves only bounds."""
_GROUPS, _FOLDS, _DRAWS, _NEWTON_STEPS, _SCANNED = 200, 5, 1000, 8, 11
_BLENDS, _BLEND_COST = (0.0, 0.5, 1.0), 0.2
_DRAWN_AT_ONCE = 1_000_000
"""Each draw has three means for every pair of judges."""
_UNSEEN_ITEMS = 3
"""The rule of three: a sample may well lack a kind of item that is worth this many of its labels."""
_UNBOUNDED = "Some kinds of item have no label, and their votes do not bound this."
_TOO_FEW = f"It takes {FEWEST_LABELS} labelled items, from {_FEWEST_UNITS} independent units."


@dataclass(frozen=True)
class Assisted:
    """Each judge's accuracy, the majority's, and the effective votes, on labelled and unlabelled items together."""

    accuracies: list[Estimate]
    majority: Estimate
    n_eff: Estimate


def assisted(
    votes: Votes, rng: np.random.Generator, *, drop_nulls: bool = False, kinds: Ints | None = None
) -> Assisted:
    """The panel's figures on all its items, or undefined ones where the labels are too few.

    Labels are taken to be a random sample within each of `kinds`, a code for each item; else of all the items.
    """
    judges, known = len(votes.accepts), votes.labels >= 0
    if not _enough(votes.units[known]):
        none = Estimate.undefined(_TOO_FEW, int(known.sum()))
        return Assisted([none] * judges, none, none)
    labelled = Correlations(votes.take(np.flatnonzero(known)).errors(drop_nulls))
    pairs = labelled.first[labelled.defined], labelled.second[labelled.defined]
    means = _Means(votes, pairs, drop_nulls, np.zeros(len(known), dtype=np.int64) if kinds is None else kinds, rng)
    accuracies = [means.accuracy(judge) for judge in range(judges)]
    if judges < 2:
        alone = Estimate.undefined("It takes two judges.", int(known.sum()))
        return Assisted(accuracies, alone, alone)
    return Assisted(accuracies, means.accuracy(judges), means.n_eff(labelled, rng))


def evenly_present(seen: Bools, known: Bools) -> Bools:
    """For each judge, whether it has `seen` unlabelled items about as often as the `known` ones, or more.

    The answers of any other would give away which items have a label.
    """
    with_label, without = (seen.sum(axis=1, where=side) / max(side.sum(), 1) for side in (known, ~known))
    return np.asarray(without >= _EVENLY_PRESENT * with_label)


def _enough(units: Ints) -> bool:
    return len(units) >= FEWEST_LABELS and effective_units(np.bincount(units)) >= _FEWEST_UNITS


def _dealt(units: Ints, known: Bools, rng: np.random.Generator) -> Groups:
    """Units dealt into groups, those with labels first, so that groups and folds share the labels evenly."""
    unit, count = renumbered(units)
    order = np.argsort(rng.random(count) - (np.bincount(unit[known], minlength=count) > 0))
    group = np.empty(count, dtype=np.int16)
    group[order] = np.arange(count) % _GROUPS
    return Groups(group[unit], min(count, _GROUPS), min(effective_units(np.bincount(unit)), _GROUPS))


def _predictions(votes: Votes, folds: Ints) -> Floats:
    """Each item's chance of being right, by a ridge logistic fit that saw no label of its own unit."""
    known, calls = votes.labels >= 0, votes.calls()
    leanings = ((votes.accepts - votes.rejects) / np.maximum(calls, 1))[evenly_present(calls > 0, known)]
    # The panel's mean has a column of its own, so that judges are shrunk towards equal weights and not towards none.
    together = 2 * leanings.sum(axis=0) / max(len(leanings), 1)
    features = np.vstack([leanings, together, np.ones(len(known))])
    penalty = np.array([0.7 * max(len(leanings), 4)] * len(leanings) + [2.0, 0.5])
    chances = np.zeros(len(known))
    for fold in range(_FOLDS):
        own = known & (folds == fold)
        taught, labels = features[:, known & ~own], votes.labels[known & ~own]
        slopes = np.zeros(len(features))
        for _ in range(_NEWTON_STEPS):
            fitted = expit(slopes @ taught)
            curvature = (taught * (fitted * (1 - fitted))) @ taught.T + np.diag(penalty)
            slopes += np.linalg.solve(curvature, taught @ (labels - fitted) - penalty * slopes)
        chances += expit(slopes @ features) * np.where(known, own, own.sum() / known.sum())
    return chances


class _Means:
    """The mean errors of each judge and of the vote; then, on each pair's items, of the first, the second and both."""

    def __init__(
        self, votes: Votes, pairs: tuple[Ints, Ints], drop_nulls: bool, kinds: Ints, rng: np.random.Generator
    ) -> None:
        self._votes, self._pairs, self._known = votes, pairs, votes.labels >= 0
        self._judges = len(votes.accepts)
        sizes, labelled = np.bincount(kinds), np.bincount(kinds, weights=self._known)
        self._weights = self._known * (sizes / np.maximum(labelled, 1))[kinds]
        """The items that each label stands for."""
        self._unreached: Bools = labelled[kinds] == 0
        self._groups = _dealt(votes.units, self._known, rng)
        self._chances = _predictions(votes, self._groups.of_item % _FOLDS)
        supposed = [replace(votes, labels=np.full_like(votes.labels, label)).errors(drop_nulls) for label in (0, 1)]
        self._seen = np.vstack([supposed[0].seen, supposed[0].seen.all(axis=0)])
        self._errors = [
            np.vstack([each.values, self._seen[-1] * (1 - majority_credit(each.values))]) for each in supposed
        ]
        """For an item that is wrong, and for one that is right."""

    def _sums(self, chosen: Bools, if_wrong: Floats, if_right: Floats) -> tuple[Floats, Floats]:
        """Jackknife series over the chosen items, weighted under each label: of the errors, and of the items."""
        rows, (first, second) = np.arange(len(self._seen)), self._pairs
        has = len(rows)
        groups = replace(self._groups, of_item=self._groups.of_item[chosen])
        seen = self._seen.compress(chosen, axis=1)
        one, other = np.concatenate([rows, first, second, first]), np.concatenate([rows, second, first, second])
        both = np.arange(len(one)) >= len(one) - len(first)
        entries = np.concatenate([one, one + has]), np.concatenate([other + has * ~both, other + has])
        wrong, right = (
            groups.products_at(np.vstack([errors.compress(chosen, axis=1), seen]), weights[chosen], *entries)
            for errors, weights in zip(self._errors, (if_wrong, if_right), strict=True)
        )
        return wrong[:, : len(one)] + right[:, : len(one)], wrong[:, len(one) :] + right[:, len(one) :]

    @cached_property
    def _predicted(self) -> tuple[Floats, Floats]:
        return self._sums(np.ones_like(self._known), 1 - self._chances, self._chances)

    @cached_property
    def _labelled(self) -> tuple[Floats, Floats]:
        labels = self._votes.labels
        return self._sums(self._known, self._weights * (labels == 0), self._weights * (labels == 1))

    @cached_property
    def _series(self) -> Floats:
        """Each mean is corrected by the labels on its own items, since judges need not have the same ones."""
        (errors, items), (actual, stood_for) = self._predicted, self._labelled
        expected, _ = self._sums(self._known, self._weights * (1 - self._chances), self._weights * self._chances)
        reached = items - self._of_unreached(self._chances)[1] if self._unreached.any() else items
        return ratio(errors + reached * np.nan_to_num(ratio(actual - expected, stood_for)), items)

    def _of_unreached(self, chances: Floats) -> tuple[Floats, Floats]:
        return self._sums(self._unreached, 1 - chances, chances)

    def _precision(self, seen: Bools) -> tuple[float, float]:
        """The share of these items that one unseen mistake stands for, and the t quantile that the labels allow."""
        units, weights = self._votes.units[seen], self._weights[seen]
        item = float(weights.max() / max(weights.sum(), len(weights)))
        # A mistake may run through a unit, though seldom through all of it.
        step = max(item, math.sqrt(item / self._labelled_units(seen)))
        # Only a label that stands for other items adds doubt, so a kind that is labelled whole does not count.
        doubtful = np.bincount(units, weights=np.maximum(weights - 1, 1e-3 * (weights > 0)))
        return step, quantile(min(effective_units(doubtful), self._groups.effective))

    def _labelled_units(self, seen: Bools) -> float:
        return effective_units(np.bincount(self._votes.units[seen], weights=self._weights[seen]))

    def _finished(self, estimate: Estimate, seen: Bools) -> Estimate:
        if self._unreached[seen].mean() > MOST_UNREACHED:
            return replace(estimate, value=None, method=BOUNDS, note="Some kinds of item have no label: only bounds.")
        if self._labelled_units(seen) < FEW_UNITS:
            return estimate.noting(f"The labels are worth under {FEW_UNITS} independent units, so this is rough.")
        return estimate

    def accuracy(self, row: int) -> Estimate:
        """Wilson's interval, at the number of labels that would give the jackknife's variance."""
        seen = self._seen[row]
        if not _enough(self._votes.units[seen & self._known]):
            return Estimate.undefined(_TOO_FEW, int(np.sum(seen & self._known)))
        series, (step, critical) = 1 - self._series[:, row], self._precision(seen)
        value = float(np.clip(series[0], 0, 1))
        # One more mistake of each sign, as a few labels can miss them all.
        inner = (value + step) / (1 + 2 * step)
        low, high = wilson(value, inner * (1 - inner) / (float(standard_error(series)) ** 2 + step**2), critical)
        wrong, right = (errors[row, self._unreached] for errors in self._errors)
        predicted, items = wrong + self._chances[self._unreached] * (right - wrong), int(seen.sum())
        low -= float(np.sum(np.maximum(wrong, right) - predicted)) / items
        high += float(np.sum(predicted - np.minimum(wrong, right))) / items
        return self._finished(Estimate(value, max(low, 0.0), min(high, 1.0), items, "assisted, wilson"), seen)

    def n_eff(self, labelled: Correlations, rng: np.random.Generator) -> Estimate:
        """Over the pairs that have a phi on the labels alone, so that both figures count the same judges."""
        pairs, seen = labelled.defined, self._seen[:-1].sum(axis=0) >= 2
        if not pairs.any():
            return labelled.rho()
        if not _enough(self._votes.units[seen & self._known]):
            return Estimate.undefined(_TOO_FEW, labelled.n)
        split = (self._votes.accepts.any(axis=0) & self._votes.rejects.any(axis=0) & self._unreached)[seen]
        if split.mean() > MOST_UNREACHED:
            return Estimate.undefined(_UNBOUNDED, labelled.n)

        counted, (step, critical) = len(labelled.judges_in(pairs)), self._precision(seen)
        floor = -1 / (counted - 1)
        columns = slice(len(self._seen), None)
        # Exponential weights, since a rare kind of mistake can be much commoner than it looked, but not much rarer.
        weights = (rng.standard_exponential((_DRAWS, self._groups.count)) - 1) * critical / Z

        def fisher(means: Floats) -> Floats:
            return np.asarray(logit(np.clip((_mean_phi(means, step / 4) - floor) / (1 - floor), 1e-6, 1 - 1e-6)))

        def limits(means: Floats, pulls: Floats) -> list[float]:
            parts = np.array_split(weights, min(math.ceil(_DRAWS * len(means) / _DRAWN_AT_ONCE), _DRAWS))
            centre, drawn = float(fisher(means)), np.concatenate([fisher(means + part @ pulls) for part in parts])
            # Phi is flat near an accuracy of one half, where a truth at its peak lies beyond every draw.
            # So the interval also reaches as far on either side as the draws stray.
            reach = float(np.quantile(np.abs(drawn - centre), LEVEL))
            return [centre - reach, centre + reach, *np.quantile(drawn, [TAIL, 1 - TAIL]).tolist()]

        def blend(share: float) -> tuple[Floats, Floats]:
            series = self._series[:, columns]
            series = series + share * np.nan_to_num(ratio(*self._labelled)[:, columns] - series)
            pulls = np.nan_to_num(series[0] - series[1:])
            return series[0], pulls - pulls.mean(axis=0)

        # Where whole problems are hard, the labels alone can be the steadier. They count if that is clearly so.
        blends = {share: blend(share) for share in ((0.0,) if self._unreached.any() else _BLENDS)}
        share = min(blends, key=lambda share: float(np.ptp(limits(*blends[share]))) * (1 + _BLEND_COST * share))
        estimate, pulls = blends[share]
        ends = []
        for means in estimate + self._shifts()[:, columns]:
            unseen = _unseen_shifts(means, step * (1 - share / 2))
            ends += [*limits(means, pulls), *fisher(means + unseen[:, None]).tolist()]
        value, low, high = (floor + (1 - floor) * expit([float(fisher(estimate)), min(ends), max(ends)])).tolist()
        rho = Estimate(value, min(low, value), max(high, value), int(seen.sum()), "assisted, multiplier bootstrap")
        return self._finished(as_votes(rho, counted, self._judges), seen)

    def _shifts(self) -> Floats:
        """How the means move as the vote goes from right to wrong on all the items that no label stands for."""
        if not self._unreached.any():
            return np.zeros((1, self._series.shape[1]))
        accepted = 1.0 * (self._votes.accepts.sum(axis=0) > self._votes.rejects.sum(axis=0))
        predicted, right, wrong = (self._of_unreached(each)[0][0] for each in (self._chances, accepted, 1 - accepted))
        return ratio(np.linspace(right, wrong, _SCANNED) - predicted, self._predicted[1][0])


def _unseen_shifts(means: Floats, step: float) -> Floats:
    """What wrong predictions on unanimous items would add to every mean: the rarer outcome missed, or overcounted."""
    first, second, both = (float(part.mean()) for part in np.split(means, 3))
    towards, rarer = (1, both) if first + second < 1 else (-1, 1 - first - second + both)
    return np.array([towards * _UNSEEN_ITEMS * step, -towards * min(step, rarer)])


def _mean_phi(means: Floats, least: float) -> Floats:
    """Corrected means can pass what any table of counts allows, so they are first brought back inside."""
    first, second, both = np.split(means, 3, axis=-1)
    first, second = np.clip(first, least, 1 - least), np.clip(second, least, 1 - least)
    both = np.clip(both, np.maximum(first + second - 1, 0), np.minimum(first, second))
    return np.asarray(PairTables(np.ones_like(both), first, second, both).phi().mean(axis=-1))
