"""One criterion's ratings: its scale, the people's marks, and each judge's mean on each item."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jurybox.analyses.chosen_labels import Choice, find_choice, trait_of
from jurybox.analyses.ratings.declaration import RatingsSettings
from jurybox.arrays import Bools, Floats, Ints
from jurybox.errors import JuryboxError
from jurybox.formatting import joined
from jurybox.records.dataset import Dataset
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.stored import Column, Layout, StoredRatingCalls, pack_numbers, pack_spans
from jurybox.stats.ceiling import Marks, People
from jurybox.stats.jackknife import ratio
from jurybox.stats.ratings import Consensus, strays
from jurybox.stats.selection import rating_traits

_MOST_STEPS = 11


@dataclass(frozen=True)
class Scale:
    """The range of a criterion's ratings."""

    low: float
    high: float
    source: str
    """'setting' or 'records' where it was stated; 'people' or 'judges' where it is the range of their ratings."""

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
        """On the items that got a rating."""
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
    """A judge's calls on one criterion, as given and as they count: a stray rating is no ruling."""

    item: Ints
    given: Floats
    used: Floats

    @cached_property
    def rated(self) -> Rated:
        return averaged(self.item, self.used)


class Criterion:
    """What the people said on one criterion, which serves every config."""

    def __init__(self, dataset: Dataset, code: int, settings: RatingsSettings, seed: int) -> None:
        ratings, units = dataset.ratings, dataset.rated.cluster
        self.name, self.units = ratings.criterion.names[code], units
        self._ratings, self._off_scale = ratings, settings.off_scale
        self._rows = np.flatnonzero(ratings.criterion.codes == code)
        human, setting = self._rows[ratings.human[self._rows]], settings.scales.get(self.name, settings.scale)
        chosen, source = (setting, "setting") if setting else (self._stated_scale(human), "records")
        self._strays = self._rows[strays(ratings.rating[self._rows], chosen)]
        self._refuse(human[np.isin(human, self._strays) | strays(ratings.rating[human], chosen)], dataset)
        theirs = _range(ratings.rating[human], "people")
        self._known_scale = Scale(float(chosen[0]), float(chosen[1]), source) if chosen else None
        if self._known_scale is None and theirs.high > theirs.low:
            self._known_scale = theirs
        self.choice = self._choice(dataset, human, seed)
        fair = human[~np.isin(ratings.item[human], self.choice.withheld)] if self.choice else human
        # A model's mean by the people stands, if they only picked which models to rate.
        human = fair if self.choice and self.choice.biases("subject") else human
        self.people_calls = self._calls(human)
        self.marks = self._marks(human)
        self.pooled = averaged(self.marks.item, self.marks.values[:, 0])
        self.compared = self.marks if fair is human else self._marks(fair)
        """The marks that judges are set against."""
        self.people = People(self.compared, units)
        self.gold = averaged(self.compared.item, self.compared.values[:, 0]).over(len(units))

    def _stated_scale(self, human: Ints) -> tuple[float, float] | None:
        """The scale that the people's records state, else the judges' one scale if it holds the people's ratings."""

        def scales_of(rows: Ints) -> list[tuple[float, float]]:
            lows, highs = self._ratings.scale_min[rows], self._ratings.scale_max[rows]
            return sorted(set(zip(lows[lows < highs].tolist(), highs[lows < highs].tolist(), strict=True)))

        stated = scales_of(human)
        if not stated and len(of_judges := scales_of(self._rows)) == 1:
            (low, high), given = of_judges[0], self._ratings.rating[human]
            return None if ((given < low) | (given > high)).any() else (low, high)
        if len(stated) > 1:
            scales = joined([f"{low:g} to {high:g}" for low, high in stated], 3)
            raise JuryboxError(
                f"fields 'scale_min' and 'scale_max': people rated criterion {self.name!r} on the scales {scales}, "
                "which cannot be averaged. Keep the ratings on the judges' scale, or set `ratings.scale` to pool them."
            )
        return stated[0] if stated else None

    def _marks(self, rows: Ints) -> Marks:
        calls = self._calls(rows)
        return Marks.of_ratings(calls.item, self._ratings.judge.codes[rows], calls.used).answered()

    def _refuse(self, rows: Ints, dataset: Dataset) -> None:
        """A person's stray rating is a slip that only they can mend."""
        if len(rows):
            ratings = self._ratings
            row = next(row for row in rows.tolist() if row in ratings.places)
            more = f" There are {len(rows):,} such ratings." if len(rows) > 1 else ""
            raise JuryboxError(
                f"{ratings.places[row]}: field 'rating': "
                f"{ratings.judge.name(row)} rates item {dataset.rated.ids[ratings.item[row]]!r} "
                f"{ratings.rating[row]:g} on criterion {self.name!r}, far from all the other ratings.{more} "
                "Mend it, write null for no rating, or set `ratings.scale` if the scale is so wide."
            )

    def _choice(self, dataset: Dataset, human: Ints, seed: int) -> Choice | None:
        """How the items that people rated were picked among those that judges did; None if at random."""
        ratings, items = self._ratings, dataset.rated
        known = np.bincount(ratings.item[human], minlength=len(items)) > 0
        rows = self._rows[~ratings.human[self._rows]]
        judged = np.flatnonzero(np.bincount(ratings.item[rows]))
        if known[judged].all() or not known[judged].any():
            return None
        rater = ratings.config.codes[rows].astype(np.int64) * len(ratings.judge.names) + ratings.judge.codes[rows]
        owned = np.split(rows, np.flatnonzero(np.diff(rater)) + 1)
        grid = np.array([self._calls(own).rated.over(len(items)) for own in owned])
        traits = [trait_of("slice", items.slice), trait_of("subject", items.subject), *rating_traits(grid, known)]
        return find_choice(items, judged, known, traits, seed)

    @cached_property
    def consensus(self) -> Consensus:
        return Consensus.of(self.compared, len(self.units))

    def _calls(self, rows: Ints) -> Calls:
        given = self._ratings.rating[rows]
        used = np.where(np.isin(rows, self._strays), np.nan, given)
        if (scale := self._known_scale) and self._off_scale != "keep":
            clipped = used.clip(scale.low, scale.high)
            used = clipped if self._off_scale == "clip" else np.where(scale.off(given), np.nan, used)
        return Calls(self._ratings.item[rows], given, used)

    def judges(self, spans: dict[str, slice]) -> dict[str, Calls]:
        """Of the judges with these rows of `Judgements`, those that were called on this criterion."""
        rows = {judge: self._rows[slice(*self._rows.searchsorted([s.start, s.stop]))] for judge, s in spans.items()}
        return {judge: self._calls(own) for judge, own in rows.items() if len(own)}

    def scale(self, judges: dict[str, Calls]) -> Scale:
        """From the settings, else the people's records or their range, else the range of all ratings."""
        everyone = (self.people_calls, *judges.values())
        return self._known_scale or _range(np.concatenate([calls.used for calls in everyone]), "judges")


class StoredLengths(Layout, frozen=True, kw_only=True):
    """What a diff needs besides the ratings to pair the lean to length. Each column has a value for each rated item."""

    key = "rating_lengths"

    length: Column[float | None]
    consensus: dict[str, tuple[Column[float | None], Column[float | None], Column[float | None]]]
    """By criterion, the fields of `Consensus`."""


def stored_lengths(lengths: Floats, criteria: Sequence[Criterion]) -> dict[str, Any]:
    """The entry for a report's outcomes; none without lengths or people."""
    theirs = {each.name: each.consensus for each in criteria if len(each.compared.item) and (lengths >= 0).any()}
    packed = {
        name: (pack_numbers(own.mean), pack_numbers(own.raters), pack_numbers(own.squares))
        for name, own in theirs.items()
    }
    return StoredLengths(length=pack_numbers(lengths), consensus=packed).as_outcomes() if packed else {}


def _range(ratings: Floats, source: str) -> Scale:
    given = ratings[~np.isnan(ratings)]
    return Scale(float(given.min()), float(given.max()), source) if len(given) else Scale(0.0, 0.0, source)
