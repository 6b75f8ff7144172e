"""The human ceiling: how far people agree, and whether a judge can stand in for one of them.

The test is Calderon, Reichart and Dror's alternative annotator test, with two guards that it lacks: the judge must
beat the best constant answer, and the people must agree enough to be a standard.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtr

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats import jackknife
from jurybox.stats.estimate import LEVEL, Estimate, Z
from jurybox.stats.jackknife import EXTRA_ITEMS, Groups, ratio
from jurybox.stats.means import bounded_mean, signed_mean

FEWEST_ITEMS = 30
"""A person counts with this many items that the judge and another person also have."""
WEAK_AGREEMENT = 1 / 3
"""Under this alpha the people hardly agree."""
_MOST_CONSTANTS = 21
_ROUNDING = 1e-9

Reason = Literal["passes", "few people", "people disagree", "people lead", "constant", "few items"]
_ANSWERS: dict[Reason, str] = {"passes": "yes", "people lead": "no", "constant": "no"}


@dataclass(frozen=True)
class Marks:
    """What some raters said, a row for each rater and item."""

    item: Ints
    rater: Ints
    values: Floats
    """For ratings their mean, or NaN. For choices a column each: its share of the calls, of which nulls have none."""
    numeric: bool

    @classmethod
    def of_ratings(cls, item: Ints, rater: Ints | None, ratings: Floats) -> "Marks":
        """Marks from a rating for each call, with NaN for a null. `rater` is None for a single one."""
        marks = cls._averaged(item, rater, np.column_stack([np.nan_to_num(ratings), ~np.isnan(ratings)]), True)
        return replace(marks, values=ratio(marks.values[:, :1], marks.values[:, 1:]))

    @classmethod
    def of_choices(cls, item: Ints, rater: Ints | None, choices: Ints, kinds: int) -> "Marks":
        """Marks from a code under `kinds` for each call, with a negative one for a null."""
        return cls._averaged(item, rater, 1.0 * (choices[:, None] == np.arange(kinds)), False)

    @classmethod
    def _averaged(cls, item: Ints, rater: Ints | None, values: Floats, numeric: bool) -> "Marks":
        span = int(item.max(initial=0)) + 1
        keys = item if rater is None else rater.astype(np.int64) * span + item
        keys, row, calls = np.unique(keys, return_inverse=True, return_counts=True)
        return cls(keys % span, keys // span, _totals(row, values) / calls[:, None], numeric)

    def answered(self) -> "Marks":
        """These marks without the nulls."""
        if self.numeric:
            return self.where(~np.isnan(self.values[:, 0]))
        marks = self.where(self.values.sum(axis=1) > 0)
        return replace(marks, values=marks.values / marks.values.sum(axis=1, keepdims=True))

    def where(self, chosen: Bools) -> "Marks":
        """The chosen rows."""
        return Marks(self.item[chosen], self.rater[chosen], self.values[chosen], self.numeric)


@dataclass(frozen=True)
class StandIn:
    """The result of testing one judge against the people, with the `reason` that decided it."""

    reason: Reason
    advantage: Estimate
    """The share of items on which the judge does at least as well as the person left out, among those it answered."""
    people: int = 0
    """Those with enough items."""
    matched: int = 0
    """Those whose lead over the judge is shown to be under the margin."""
    constant: float | None = None
    """The best constant answer: a rating, or the code of a choice."""
    constant_advantage: float | None = None

    @property
    def answer(self) -> str:
        """'yes', 'no' or 'cannot tell'."""
        return _ANSWERS.get(self.reason, "cannot tell")


class People:
    """The items that two or more people answered. `units` gives each item's independent unit, by its code."""

    def __init__(self, marks: Marks, units: Ints) -> None:
        marks = marks.answered()
        self.marks, self._units = marks.where(np.bincount(marks.item)[marks.item] > 1), units
        self._items, self._row, self._raters = np.unique(self.marks.item, return_inverse=True, return_counts=True)

    @cached_property
    def alpha(self) -> Estimate:
        """Krippendorff's alpha: at the interval level for ratings, and the nominal one for choices."""
        if not len(self._items):
            return Estimate.undefined("No item has answers from two people.")
        values, numeric = self.marks.values, self.marks.numeric
        if numeric:
            values = (values - values.mean()) / (values.std() or 1.0)
        parts, groups = _alpha_parts(self._row, values, numeric), Groups.of(self._units[self._items])
        sums = np.array([groups.sums(column) for column in parts.T])
        series = _alpha(sums)
        if np.isnan(series[0]):
            return Estimate.undefined("Everyone always gave the same answer.", len(self._items))
        # Extra items on which the people agree on one answer or another, and on which they are torn between them.
        size = round(float(self._raters.mean()))
        common = np.argsort(values.sum(axis=0))[-2:]
        ends = np.quantile(values, [0.05, 0.95], axis=0) if numeric else np.eye(values.shape[1])[common]
        extra = ends[np.concatenate([np.zeros(size, int), np.ones(size, int), np.arange(size) % 2])]
        added = _alpha_parts(np.repeat(np.arange(3), size), extra, numeric).T
        stressed = _alpha(sums[:, :1] + EXTRA_ITEMS * added)
        return jackknife.estimate(series, stressed, groups, len(self._items), -1.0)

    @property
    def hardly_agree(self) -> bool:
        """Whether their alpha is too low for them to be a standard."""
        return self.alpha.value is not None and self.alpha.value < WEAK_AGREEMENT

    @cached_property
    def _rest(self) -> Floats:
        """For each mark, the mean of the other people on its item."""
        others = _totals(self._row, self.marks.values)[self._row] - self.marks.values
        rest: Floats = others / (self._raters[self._row, None] - 1)
        return rest

    def contests(self, judge: Marks) -> tuple[Ints, Floats, Floats]:
        """The marks that count, and for each whether the judge does at least as well, and whether the person does."""
        rows = np.flatnonzero(np.isin(self.marks.item, judge.item))
        rows = rows[np.bincount(self.marks.rater[rows])[self.marks.rater[rows]] >= FEWEST_ITEMS]
        return rows, *self._contest(rows, judge.values[np.searchsorted(judge.item, self.marks.item[rows])])

    def _contest(self, rows: Ints, theirs: Floats) -> tuple[Floats, Floats]:
        own, rest = self.marks.values[rows], self._rest[rows]
        if self.marks.numeric:
            # The root mean squared error against the others grows with the distance from their mean.
            spread = float(self.marks.values.std()) if len(rows) else 0.0
            lead = (np.abs(own - rest) - np.abs(theirs - rest))[:, 0] / (spread or 1.0)
            return 1.0 * (lead >= -_ROUNDING), 1.0 * ~(lead > _ROUNDING)
        # One call is drawn from each side's repeats. A null agrees with nobody.
        theirs = np.column_stack([theirs, np.maximum(1 - theirs.sum(axis=1), 0)])
        leads = np.column_stack([rest, np.zeros(len(rows))])[:, :, None] - rest[:, None, :]
        chances = theirs[:, :, None] * own[:, None, :]
        return (chances * (leads >= -_ROUNDING)).sum(axis=(1, 2)), (chances * (leads <= _ROUNDING)).sum(axis=(1, 2))

    def _constants(self) -> Iterator[tuple[float, Floats]]:
        values = self.marks.values
        if not self.marks.numeric:
            yield from enumerate(np.eye(values.shape[1]))
            return
        used = np.unique(values)
        used = used if len(used) <= _MOST_CONSTANTS else np.quantile(values, np.linspace(0, 1, _MOST_CONSTANTS))
        yield from ((rating, np.array([rating])) for rating in [*used.tolist(), float(values.mean())])

    def advantage(self, judge: Marks) -> Estimate:
        """The share of items on which the judge does at least as well as a person. Each person weighs the same."""
        rows, holds, _ = self.contests(judge.answered())
        if not len(rows):
            return Estimate.undefined(f"No person shares {FEWEST_ITEMS} items with the judge and another person.")
        rater, item = self.marks.rater[rows], self.marks.item[rows]
        mean = bounded_mean(holds, self._units[item], weights=1 / np.bincount(rater)[rater])
        return replace(mean, n=len(np.unique(item)))

    def stand_in(self, judge: Marks, margin: float) -> StandIn:
        """Whether the judge can stand in for a person.

        `margin` is the lead that a person may have, in shares of the items, for the judge's being cheaper.
        """
        advantage = self.advantage(judge)
        if advantage.value is None:
            return StandIn("few people", advantage)
        # Here a null counts against the judge, or it could pass by answering only the easy items.
        rows, judge_holds, person_holds = self.contests(judge)
        rater, units = self.marks.rater[rows], self._units[self.marks.item[rows]]
        weights = 1 / np.bincount(rater)[rater]
        each = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rater)) + 1)
        leads = [signed_mean(person_holds[own] - judge_holds[own], units[own]) for own in each]
        matched = discoveries([_p_under(lead, margin) for lead in leads])

        def fixed(answer: Floats) -> Floats:
            return self._contest(rows, np.broadcast_to(answer, (len(rows), len(answer))))[0]

        constant, answer = max(self._constants(), key=lambda entry: round(float(fixed(entry[1]) @ weights), 9))
        gain = bounded_mean((judge_holds - fixed(answer) + 1) / 2, units, weights=weights)
        reason: Reason = "few items"
        if self.hardly_agree:
            reason = "people disagree"
        elif 2 * sum((lead.value or 0.0) >= margin for lead in leads) > len(leads):
            reason = "people lead"
        elif (gain.value or 0.0) <= 0.5 + _ROUNDING:
            reason = "constant"
        elif 2 * matched >= len(leads) and (gain.low or 0.0) > 0.5:
            reason = "passes"
        return StandIn(reason, advantage, len(leads), matched, constant, float(fixed(answer) @ weights) / len(leads))


def discoveries(p_values: list[float]) -> int:
    """How many nulls Benjamini and Yekutieli's procedure rejects."""
    places = np.arange(1, len(p_values) + 1)
    passing = np.sort(p_values) <= (1 - LEVEL) * places / (len(p_values) * np.sum(1 / places))
    return int(places[passing].max(initial=0))


def _p_under(lead: Estimate, margin: float) -> float:
    """One-sided, on the scale of the interval's upper arm, which allows for skew and shared problems."""
    if lead.value is None or lead.high is None or lead.high <= lead.value:
        return 1.0
    return float(ndtr(Z * (lead.value - margin) / (lead.high - lead.value)))


def _totals(row: Ints, values: Floats) -> Floats:
    return np.column_stack([np.bincount(row, column) for column in values.T]).astype(np.float64)


def _alpha_parts(row: Ints, values: Floats, numeric: bool) -> Floats:
    """For each item: its disagreement, its raters, and the sums from which chance disagreement follows."""
    raters, totals = np.bincount(row), _totals(row, values)
    own = np.bincount(row, np.sum(values**2, axis=1))
    squares = own if numeric else raters
    disagreement = squares - (np.sum(totals**2, axis=1) - own) / (raters - 1)
    return np.column_stack([disagreement, raters, squares, own, totals])


def _alpha(sums: Floats) -> Floats:
    disagreement, count, squares, own = sums[:4]
    by_chance = (count - 1) * squares - (np.sum(sums[4:] ** 2, axis=0) - own)
    return 1 - ratio((count - 1) * disagreement, by_chance)
