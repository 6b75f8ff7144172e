"""One criterion's ratings: its scale, the people's marks, and each judge's mean on each item."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jurybox.analyses.ratings.declaration import RatingsSettings
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.judgements import Judgements
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.stored import StoredRatingCalls, pack_numbers, pack_spans
from jurybox.stats.ceiling import Marks, People
from jurybox.stats.jackknife import ratio
from jurybox.stats.ratings import Consensus

_MOST_STEPS = 11


@dataclass(frozen=True)
class Scale:
    """The range of a criterion's ratings."""

    low: float
    high: float
    source: str
    """'setting', 'people', or 'judges' when it is only the range that was seen."""

    def off(self, ratings: Floats) -> Bools:
        """Which ratings lie outside it."""
        return (ratings < self.low) | (ratings > self.high)

    def holding(self, ratings: Floats) -> tuple[float, float]:
        """Its ends, moved out as far as the ratings that were kept."""
        return float(ratings.min(initial=self.low)), float(ratings.max(initial=self.high))

    def outcomes(self, units: Units, ratings: Floats, sign: int = 1) -> Outcomes:
        """Ratings on this scale, which moves out as far as they lie. A scale of one point is open."""
        low, high = self.holding(ratings[~np.isnan(ratings)])
        return Outcomes(units, ratings, (low, high) if high > low else (-math.inf, math.inf), sign)

    def steps(self) -> Floats:
        """Its whole numbers, or evenly spaced points where it has too many or too few."""
        span = self.high - self.low
        whole = self.low.is_integer() and span.is_integer() and span != 1 and span < _MOST_STEPS
        return np.linspace(self.low, self.high, int(span) + 1 if whole or not span else _MOST_STEPS)


@dataclass(frozen=True)
class Rated:
    """A judge's calls, or all the people's, by item."""

    items: Ints
    """Rows of `Items`, ascending. The next two run parallel to it."""
    ratings: Floats
    """NaN where no call gave one."""
    nulls: Floats
    """The share of the calls that gave none."""

    @cached_property
    def answered(self) -> "Rated":
        known = ~np.isnan(self.ratings)
        return Rated(self.items[known], self.ratings[known], self.nulls[known])

    def over(self, items: int) -> Floats:
        """A rating or NaN for every item."""
        ratings = np.full(items, np.nan)
        ratings[self.items] = self.ratings
        return ratings

    def stored(self) -> StoredRatingCalls:
        """As a report keeps it."""
        return StoredRatingCalls(pack_spans(self.items), pack_numbers(self.ratings), pack_numbers(self.nulls))

    def marks(self) -> Marks:
        return Marks(self.items, np.zeros_like(self.items), self.ratings[:, None], numeric=True)


def averaged(item: Ints, ratings: Floats) -> Rated:
    """Calls, each with its item, as a mean for each item."""
    items, row, calls = np.unique(item, return_inverse=True, return_counts=True)
    given = np.bincount(row, ~np.isnan(ratings)).astype(np.float64)
    # Rounded, so that equal means are ties whatever the order of summing.
    means = ratio(np.bincount(row, np.nan_to_num(ratings)).astype(np.float64), given).round(9)
    return Rated(items, means, 1 - given / calls)


@dataclass(frozen=True)
class Calls:
    """A judge's calls on one criterion, as given and as the settings have them counted."""

    item: Ints
    given: Floats
    used: Floats

    @cached_property
    def rated(self) -> Rated:
        return averaged(self.item, self.used)


class Criterion:
    """What the people said on one criterion, which serves every config."""

    def __init__(self, ratings: Judgements, code: int, units: Ints, settings: RatingsSettings) -> None:
        self.name, self.units = ratings.criterion.names[code], units
        self._ratings, self._off_scale = ratings, settings.off_scale
        self._rows = np.flatnonzero(ratings.criterion.codes == code)
        human = self._rows[ratings.human[self._rows]]
        theirs = _range(ratings.rating[human], "people")
        chosen = settings.scales.get(self.name, settings.scale)
        self._known_scale = Scale(float(chosen[0]), float(chosen[1]), "setting") if chosen else None
        if self._known_scale is None and theirs.high > theirs.low:
            self._known_scale = theirs
        self.people_calls = self._calls(human)
        self.marks = Marks.of_ratings(
            ratings.item[human], ratings.judge.codes[human], self.people_calls.used
        ).answered()
        self.people = People(self.marks, units)
        self.pooled = averaged(self.marks.item, self.marks.values[:, 0])
        self.gold = self.pooled.over(len(units))

    @cached_property
    def consensus(self) -> Consensus:
        return Consensus.of(self.marks, len(self.units))

    def _calls(self, rows: Ints) -> Calls:
        given = used = self._ratings.rating[rows]
        if (scale := self._known_scale) and self._off_scale != "keep":
            clipped = given.clip(scale.low, scale.high)
            used = clipped if self._off_scale == "clip" else np.where(scale.off(given), np.nan, given)
        return Calls(self._ratings.item[rows], given, used)

    def judges(self, spans: dict[str, slice]) -> dict[str, Calls]:
        """Of the judges with these rows of `Judgements`, those that were called on this criterion."""
        rows = {judge: self._rows[slice(*self._rows.searchsorted([s.start, s.stop]))] for judge, s in spans.items()}
        return {judge: self._calls(own) for judge, own in rows.items() if len(own)}

    def scale(self, judges: dict[str, Calls]) -> Scale:
        """From the settings, else the people's range, else the range of all ratings."""
        everyone = (self.people_calls, *judges.values())
        return self._known_scale or _range(np.concatenate([calls.given for calls in everyone]), "judges")


def _range(ratings: Floats, source: str) -> Scale:
    given = ratings[~np.isnan(ratings)]
    return Scale(float(given.min()), float(given.max()), source) if len(given) else Scale(0.0, 0.0, source)
