"""Choose judges on some problems, score the choice on others, and settle on one choice that no other shown beats."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.cascade.moments import shipped_share
from jurybox.stats.differences import paired, paired_means
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import Groups, ratio, renumbered
from jurybox.stats.means import bounded_mean
from jurybox.stats.plan.search import Candidates, Rule

FOLDS = 10
METHOD = f"{FOLDS}-fold cross-validation by problem"
_COLUMNS_SEARCHED = 20_000
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Sample:
    """A row of `votes` per judge. An item has `draws` neighbouring columns, one for each draw from its repeats."""

    votes: Bools
    right: Bools
    units: Ints
    draws: int = 1

    def per_item(self, values: Floats | Bools) -> Floats:
        """The mean of each item's columns."""
        return values.astype(np.float64) if self.draws == 1 else np.asarray(values.reshape(-1, self.draws).mean(axis=1))

    def share(self, values: Floats | Bools, among: Bools | None = None) -> Estimate:
        """The mean of `values` over all items or those `among`, with its interval."""
        chosen = slice(None) if among is None else np.flatnonzero(among[:: self.draws])
        return bounded_mean(self.per_item(values)[chosen], self.units[:: self.draws][chosen])

    def gain(self, better: Sequence[Floats | Bools], worse: Sequence[Floats | Bools]) -> Estimate:
        """The difference in accuracy. Each side is its held-out correctness, then any in-sample correctness.

        Among near-equal judges the first is too low and the second too high, so the interval spans every pairing.
        """
        units = self.units[:: self.draws]
        gains = [paired_means(self.per_item(other), self.per_item(one), units) for one in better for other in worse]
        ends = [end for gain in gains for end in (gain.low, gain.high) if end is not None]
        return replace(gains[0].estimate, low=min(ends), high=max(ends), method=METHOD)

    def reliability(self, shipped: Bools, p0: float | None) -> Estimate:
        """The share of shipped answers that are right, at the sample's own p0 or a given one."""
        items = len(self.right) // self.draws
        if not shipped.any():
            return Estimate.undefined("No held-out answer passed.", items)
        right, units = self.right[:: self.draws], self.units[:: self.draws]
        return replace(shipped_share(self.per_item(shipped), right, units, p0), n=items)


@dataclass(frozen=True)
class Choice:
    """A rule, and what the way of choosing it did on held-out problems."""

    rule: Rule
    """Chosen on all the data: the one to use."""
    accepted: Bools
    """For each column, what the rule chosen without its problem decided."""
    agreement: float
    """The share of folds that chose `rule` too."""


class CrossValidation:
    """One search for rules, made on all the problems and again with each fold of them held out."""

    def __init__(self, sample: Sample, search: Callable[[Bools, Bools], Candidates], rng: np.random.Generator) -> None:
        self.sample, self._search = sample, search
        unit, count = renumbered(sample.units)
        place = rng.permutation(count)[unit]
        self._fold = (place % FOLDS).astype(np.int8)
        # More columns than this hardly change the choice, and every column is still scored.
        self._searched = np.flatnonzero(place < max(FOLDS, count * _COLUMNS_SEARCHED / len(place)))

    def _candidates(self, columns: Ints) -> Candidates:
        return self._search(self.sample.votes.take(columns, axis=1), self.sample.right[columns])

    @cached_property
    def on_all(self) -> Candidates:
        """The candidates, scored on all the folds."""
        return self._candidates(self._searched)

    @cached_property
    def _folds(self) -> list[tuple[Candidates, Ints, Bools]]:
        """For each fold: the candidates scored without it, its columns, and their votes."""
        folds = []
        for fold in range(FOLDS):
            held, rest = np.flatnonzero(self._fold == fold), self._searched[self._fold[self._searched] != fold]
            folds.append((self._candidates(rest), held, self.sample.votes.take(held, axis=1)))
        return folds

    def choose(self, pick: Callable[[Candidates], Rule]) -> Choice:
        """The rule that `pick` takes on all the data, with the decisions of those that it takes for each fold."""
        rule, agreeing = pick(self.on_all), 0
        accepted = np.zeros(len(self.sample.right), dtype=bool)
        for candidates, columns, votes in self._folds:
            picked = pick(candidates)
            accepted[columns] = picked.accepts(votes)
            agreeing += (set(picked.judges), picked.needed) == (set(rule.judges), rule.needed)
        return Choice(rule, accepted, agreeing / FOLDS)

    def accuracy(self, choice: Choice) -> Estimate:
        """The held-out share of items that the choice decides rightly."""
        return self._spanning(choice, lambda accepted: self.sample.share(accepted == self.sample.right))

    def reliability(self, choice: Choice, p0: float | None) -> Estimate:
        """The held-out share of right answers among those that the choice accepts."""
        return self._spanning(choice, lambda accepted: self.sample.reliability(accepted, p0))

    def right_lost(self, choice: Choice) -> Estimate:
        """The held-out share of right answers that the choice rejects."""
        return self._spanning(choice, lambda accepted: self.sample.share(~accepted, self.sample.right))

    def is_shown_worse(self, choice: Choice, other: Choice, *, as_filter: bool = False) -> bool:
        """Whether the choice is less accurate than the other on held-out problems or, `as_filter`, less reliable."""
        sample = self.sample
        units, right = sample.units[:: sample.draws], sample.right[:: sample.draws]
        if not as_filter:
            own, theirs = (sample.per_item(each.accepted == sample.right) for each in (choice, other))
            return (paired_means(own, theirs, units).low or 0) > 0
        groups, shipped = Groups.of(units), [sample.per_item(each.accepted) for each in (choice, other)]
        own, theirs = (ratio(groups.sums(each * right), groups.sums(each)) for each in shipped)
        return bool(np.isnan(own[0])) or (paired(own, theirs, units, moved=shipped[0] != shipped[1]).low or 0) > 0

    def _spanning(self, choice: Choice, figure: Callable[[Bools], Estimate]) -> Estimate:
        """The held-out figure, widened for the luck of the choice, which shows in how far the in-sample one differs."""
        figures = [figure(accepted) for accepted in self.decisions(choice)]
        held_out, in_sample = figures[0], figures[-1]
        if held_out.value is None or held_out.low is None or held_out.high is None or in_sample.value is None:
            return held_out
        luck = abs(in_sample.value - held_out.value)
        if held_out == in_sample:
            # The choice made no difference, so this is the share that other pages show, and keeps its interval.
            return replace(held_out, method=METHOD)
        # The folds overlap, so the gap understates the luck that they share. One item's worth allows for that.
        low = held_out.value - math.hypot(held_out.value - held_out.low, luck) - 1 / held_out.n
        high = held_out.value + math.hypot(held_out.high - held_out.value, luck) + 1 / held_out.n
        return replace(held_out, low=max(low, 0.0), high=min(high, 1.0), method=METHOD)

    def decisions(self, choice: Choice) -> list[Bools]:
        """The acceptances on held-out problems and, where they differ, those on the problems that chose the rule."""
        in_sample = choice.rule.accepts(self.sample.votes)
        return [choice.accepted] if np.array_equal(choice.accepted, in_sample) else [choice.accepted, in_sample]


@dataclass(frozen=True)
class Option:
    """A choice with its cost and its held-out figure."""

    choice: Choice
    cost: float
    held_out: Estimate

    @classmethod
    def of(cls, folds: CrossValidation, choice: Choice, held_out: Estimate | None = None) -> "Option":
        """The option for this choice, scored by accuracy unless another figure is given."""
        cost = float(folds.on_all.cost[folds.on_all.rules.index(choice.rule)])
        return cls(choice, cost, held_out or folds.accuracy(choice))

    @property
    def score(self) -> float:
        """The held-out figure, or 0 where it is undefined."""
        return self.held_out.value or 0.0

    def beats(self, other: "Option") -> bool:
        """No dearer and no worse, and one of the two strictly."""
        saved, gained = other.cost - self.cost, self.score - other.score
        return min(saved, gained) > -_ROUNDING and max(saved, gained) > _ROUNDING


def advise(proposed: Option, others: Sequence[Option], constant: float, tolerance: float) -> Option | None:
    """`proposed` unless others beat it; then the cheapest of those that come within `tolerance` of their best.

    None where one constant answer, which is free, does as well. A replacement was picked for its held-out figure, so
    that figure flatters it, by 3 points among similar judges on 100 items: quote the figure of `proposed`.
    """
    if proposed.score <= constant + _ROUNDING:
        useful = [option for option in others if (option.held_out.low or 0) > constant]
        if not useful:
            return None
        proposed = min(useful, key=lambda option: option.cost)
    better = [option for option in others if option.beats(proposed)]
    if not better:
        return proposed
    least = max(option.score for option in better) - tolerance - _ROUNDING
    return min((option for option in better if option.score >= least), key=lambda option: (option.cost, -option.score))


def cheapest_not_shown_worse(
    folds: CrossValidation, best: Option, others: Sequence[Option], *, as_filter: bool = False
) -> Option:
    """The cheapest of `others` that is not shown to be worse than `best` or than any other; else `best`."""
    cheaper = (each for each in others if each.cost < best.cost - _ROUNDING)
    for option in sorted(cheaper, key=lambda each: (each.cost, -each.score)):
        if not any(folds.is_shown_worse(option.choice, each.choice, as_filter=as_filter) for each in (best, *others)):
            return option
    return best
