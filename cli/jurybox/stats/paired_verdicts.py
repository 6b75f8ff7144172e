"""Paired differences of judges', panels' and cascades' figures.

Both sides hold the same items in the same order, with the same labels.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from jurybox.arrays import Bools, Floats
from jurybox.stats.agreement import kappa_series
from jurybox.stats.cascade import moments
from jurybox.stats.correlation import TOO_SPARSE_TO_PAIR, Correlations
from jurybox.stats.differences import Difference, paired_if_defined, paired_means, unpaired
from jurybox.stats.jackknife import Groups, mean_series, ratio
from jurybox.stats.majority import independent_majority, majority_credit
from jurybox.stats.pass_rates import pass_chances
from jurybox.stats.votes import Shares, Votes


def _on_both_sides(old: Shares, new: Shares) -> tuple[Shares, Shares]:
    """Each judge keeps the items that it has on both sides."""
    seen = old.seen & new.seen
    kept = np.count_nonzero(seen, axis=0) > 0
    before, after = (Shares(side.values * seen, seen, side.units).where(kept) for side in (old, new))
    return before, after


def _moved(old: Shares, new: Shares) -> Bools:
    if old.judges != new.judges:
        return np.ones(old.items, dtype=bool)
    return np.asarray(((old.held != new.held) | (old.seen != new.seen)).any(axis=0))


def _correlation_change(
    before: Correlations, after: Correlations, pairs: tuple[Bools, Bools], as_votes: bool
) -> Difference | None:
    if not (pairs[0].any() and pairs[1].any()):
        return None
    if before.sparse or after.sparse:
        # Deleting units cannot show the spread that comes from errors which the sample lacks.
        first, last = map(Correlations.n_eff_of if as_votes else Correlations.rho_of, (before, after), pairs)
        if first.value is None or last.value is None:
            return None
        return replace(unpaired(first, last), note=TOO_SPARSE_TO_PAIR)
    series = list(map(Correlations.n_eff_series if as_votes else Correlations.series, (before, after), pairs))
    span = max(len(before.judges_in(pairs[0])), len(after.judges_in(pairs[1]))) if as_votes else 1.0
    old, new = before.errors, after.errors
    overlap = (old.seen.sum(axis=0) >= 2) | (new.seen.sum(axis=0) >= 2)
    return paired_if_defined(series[0], series[1], old.units[overlap], _moved(old, new)[overlap], span)


def _mean_change(old: Shares, new: Shares) -> Difference | None:
    """Of one row on each side, each over the items that it has."""
    either = old.seen[0] | new.seen[0]
    old, new = old.where(either), new.where(either)
    before, after = (ratio(old.groups.sums(side.values[0]), old.groups.sums(side.seen[0])) for side in (old, new))
    change = paired_if_defined(before, after, old.units, _moved(old, new))
    return change and replace(change, n=min(int(side.seen.sum()) for side in (old, new)))


def kappa_change(old: Votes, new: Votes, drop_nulls: bool) -> Difference | None:
    """The change in one judge's kappa with the labels, on the items that it has on both sides."""
    shared = np.flatnonzero((old.calls(drop_nulls)[0] > 0) & (new.calls(drop_nulls)[0] > 0) & (old.labels >= 0))
    if not len(shared):
        return None
    before, after = (side.take(shared).beside_labels(drop_nulls) for side in (old, new))
    moved = _moved(before[0], after[0]) | _moved(before[1], after[1])
    return paired_if_defined(kappa_series(*before), kappa_series(*after), old.units[shared], moved, span=2.0)


class PanelErrors:
    """One config's or one date's errors, to set against others' on the same items.

    Unlike in `PairedPanel`, a judge keeps an item that it lacks on the other side.
    """

    def __init__(self, errors: Shares) -> None:
        self._errors = errors

    @cached_property
    def _correlations(self) -> Correlations:
        return Correlations(self._errors)

    @cached_property
    def _credit(self) -> Shares:
        complete = np.asarray(self._errors.seen.all(axis=0))
        return Shares((majority_credit(self._errors.held) * complete)[None], complete[None], self._errors.units)

    def _right(self, judge: int) -> Shares:
        return Shares(self._errors.held[[judge]], self._errors.seen[[judge]], self._errors.units).complement()

    def n_eff_minus(self, other: "PanelErrors") -> Difference | None:
        """Its effective votes less the other's; None where either is undefined."""
        before, after = other._correlations, self._correlations
        change = _correlation_change(before, after, (before.defined, after.defined), as_votes=True)
        return change and replace(change, n=min(before.n, after.n))

    def majority_minus(self, other: "PanelErrors") -> Difference | None:
        """Its majority's accuracy less the other's."""
        return _mean_change(other._credit, self._credit)

    def accuracy_minus(self, other: "PanelErrors", judge: int) -> Difference | None:
        """One judge's accuracy here less that in the other."""
        return _mean_change(other._right(judge), self._right(judge))


class PairedPanel:
    """A panel's errors in two releases. A figure is None when it is undefined on either side.

    With `same_judges` the rows of the two sides match. Without, each side is a panel of its own.
    """

    def __init__(self, old: Shares, new: Shares, *, same_judges: bool = True) -> None:
        self._same_judges = same_judges
        self.complete: Bools = np.asarray(old.seen.all(axis=0) & new.seen.all(axis=0))
        """The items that every judge has on both sides."""
        self._complete = old.where(self.complete), new.where(self.complete)
        shared = np.asarray(old.seen.any(axis=0) & new.seen.any(axis=0))
        self._sides = _on_both_sides(old, new) if same_judges else (old.where(shared), new.where(shared))
        self._voting = min(old.judges, new.judges) > 1
        self._has_votes = self._voting and self.complete.any()

    @cached_property
    def _correlations(self) -> tuple[Correlations, Correlations]:
        return Correlations(self._sides[0]), Correlations(self._sides[1])

    def rho(self) -> Difference | None:
        """The change in the mean correlation of errors."""
        return self._correlation(as_votes=False)

    def n_eff(self) -> Difference | None:
        """The change in the effective votes."""
        return self._correlation(as_votes=True)

    def _correlation(self, as_votes: bool) -> Difference | None:
        if not (self._voting and self._sides[0].items):
            return None
        before, after = self._correlations
        # A judge that stops erring has no phi. Counting it on one side only would read as a lost vote.
        pairs = (before.defined & after.defined,) * 2 if self._same_judges else (before.defined, after.defined)
        return _correlation_change(before, after, pairs, as_votes)

    @cached_property
    def credits(self) -> tuple[Floats, Floats]:
        """For each item in `complete`, the chance that the vote is right."""
        return majority_credit(self._complete[0].values), majority_credit(self._complete[1].values)

    def majority_accuracy(self) -> Difference | None:
        """The change in the majority's accuracy, on the items in `complete`."""
        return paired_means(*self.credits, self._complete[0].units) if self._has_votes else None

    def all_missed(self) -> Difference | None:
        """The change in the share of items that every judge got wrong."""
        old, new = self._complete
        return paired_means(old.values.prod(axis=0), new.values.prod(axis=0), old.units) if self._has_votes else None

    def independent_accuracy(self) -> Difference | None:
        """The change in what independent judges of the same accuracies would reach."""
        old, new = self._complete
        if not self._has_votes:
            return None
        before, after = (independent_majority(mean_series(side.values, old.groups).T) for side in (old, new))
        return paired_if_defined(before, after, old.units, _moved(old, new))


class PairedVerifier:
    """One judge's repeated calls in two releases, on the labelled items with at least two calls on both sides."""

    def __init__(self, old: Votes, new: Votes) -> None:
        calls = np.minimum(old.calls()[0], new.calls()[0])
        kept = np.flatnonzero((calls >= 2) & (old.labels >= 0))
        self._calls, self._labels, self._units = calls[kept], old.labels[kept], old.units[kept]
        self._chances = [
            pass_chances(side.accepts[0, kept], side.calls()[0, kept], int(self._calls.max(initial=2)))
            for side in (old, new)
        ]

    def moment(self, k: int, label: int = 0) -> Difference | None:
        """The change in the share of wrong items, or with label 1 of right ones, that pass k checks."""
        chosen = self._chosen(k, label)
        old, new = (self._series(side, k, label, chosen) for side in (0, 1))
        return paired_if_defined(old, new, self._units[chosen], self._moved(k)[chosen])

    def rho_v(self) -> Difference | None:
        """The change in the correlation between two calls on a wrong item."""
        chosen = self._chosen(2, 0)
        old, new = (moments.rho_v(*(self._series(side, k, 0, chosen) for k in (1, 2))) for side in (0, 1))
        return paired_if_defined(old, new, self._units[chosen], self._moved(1)[chosen])

    def reliability(self, k: int, p0: float | None) -> Difference | None:
        """The change in reliability after k checks. By default, `p0` is the share of these items that are right."""
        wrong, everything = self._chosen(k, 0), np.ones(len(self._calls), dtype=bool)
        prior = mean_series(self._labels.astype(np.float64), Groups.of(self._units)) if p0 is None else p0
        old, new = (
            moments.reliability(prior, self._series(side, k, 1, everything), self._series(side, k, 0, everything))
            for side in (0, 1)
        )
        # The doubt lies in the wrong answers that pass, however many right ones moved.
        result = paired_if_defined(old, new, self._units, self._moved(k) & wrong)
        return result and replace(result, n=int((self._calls >= k).sum()))

    def _chosen(self, k: int, label: int) -> Bools:
        return np.asarray((self._calls >= k) & (self._labels == label))

    def _series(self, side: int, k: int, label: int, chosen: Bools) -> Floats:
        groups = Groups.of(self._units[chosen])
        counted = self._chosen(k, label)[chosen]
        passing = np.where(counted, self._chances[side][chosen, k - 1], 0.0)
        return ratio(groups.sums(passing), groups.sums(counted.astype(np.float64)))

    def _moved(self, k: int) -> Bools:
        before, after = (np.where(self._calls >= k, chances[:, k - 1], 0.0) for chances in self._chances)
        return np.asarray(before != after)
