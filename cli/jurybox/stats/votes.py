"""A panel's verdicts as arrays with a row for each judge and a column for each item."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import TAIL, Estimate
from jurybox.stats.jackknife import Groups
from jurybox.stats.means import all_ascending, bounded_mean

_TALLIES_AT_ONCE = 250_000


@dataclass(frozen=True)
class Shares:
    """The chance of an event, such as an error, in one call drawn at random from a judge's calls on an item."""

    held: Floats | Bools
    """0 where not seen. Without repeats every chance is 0 or 1, and is held in an eighth of the room."""
    seen: Bools
    units: Ints
    """Each item's independent unit, as a non-negative code."""

    @classmethod
    def of(cls, events: Ints, calls: Ints, units: Ints) -> "Shares":
        """The shares from counts of events and of calls."""
        seen = calls > 0
        if calls.max(initial=0) <= 1:
            return cls((events > 0) & seen, seen, units)
        return cls(np.minimum(events, calls) / np.maximum(calls, 1), seen, units)

    @cached_property
    def values(self) -> Floats:
        """`held`, as floats."""
        return self.held.astype(np.float64, copy=False)

    @property
    def judges(self) -> int:
        return len(self.held)

    @property
    def items(self) -> int:
        return len(self.units)

    @cached_property
    def groups(self) -> Groups:
        """The groups of units that the jackknife deletes in turn."""
        return Groups.of(self.units)

    @cached_property
    def _clustered(self) -> bool:
        return not all_ascending(self.units) and bool((np.bincount(self.units) > 1).any())

    def where(self, chosen: Bools) -> "Shares":
        """The shares on the chosen items."""
        if chosen.all():
            return self
        return Shares(self.held.compress(chosen, axis=1), self.seen.compress(chosen, axis=1), self.units[chosen])

    def complete(self) -> "Shares":
        """The shares on the items that every judge has."""
        return self.where(np.asarray(self.seen.all(axis=0)))

    def complement(self) -> "Shares":
        """The chances that the event does not happen."""
        rest = self.seen > self.held if self.held.dtype == bool else self.seen - self.values
        return Shares(rest, self.seen, self.units)

    def mean(self, values: Floats | Bools, chosen: Bools | None = None, *, tail: float = TAIL) -> Estimate:
        """The mean of one value for each item, with an interval clustered by unit."""
        columns = slice(None) if chosen is None or chosen.all() else np.flatnonzero(chosen)
        return bounded_mean(values[columns], self.units[columns] if self._clustered else None, tail=tail)

    def means(self, if_none: str = "This judge has no such verdict.") -> list[Estimate]:
        """Each judge's mean over the items that it has."""
        return [
            self.mean(values, seen) if seen.any() else Estimate.undefined(if_none)
            for values, seen in zip(self.held, self.seen, strict=True)
        ]


@dataclass(frozen=True)
class Votes:
    """Counts of calls. All three are 0 where a judge has no record for an item."""

    accepts: Ints
    rejects: Ints
    nulls: Ints
    labels: Ints
    """For each item: 1 right, 0 wrong, negative unknown."""
    units: Ints

    def take(self, columns: Ints) -> "Votes":
        """The votes on these items."""
        tallies = [tally.take(columns, axis=1) for tally in (self.accepts, self.rejects, self.nulls)]
        return Votes(tallies[0], tallies[1], tallies[2], self.labels[columns], self.units[columns])

    def of_judges(self, rows: list[int] | slice) -> "Votes":
        """The votes of these judges."""
        return Votes(self.accepts[rows], self.rejects[rows], self.nulls[rows], self.labels, self.units)

    def by_parts(self) -> Iterator["Votes"]:
        """The votes of a few judges at a time, since shares take many times the room of tallies."""
        step = max(_TALLIES_AT_ONCE // max(len(self.labels), 1), 1)
        return (self.of_judges(slice(start, start + step)) for start in range(0, len(self.accepts), step))

    def calls(self, drop_nulls: bool = False) -> Ints:
        """The number of each judge's calls on each item."""
        rulings = self.accepts + self.rejects
        return rulings if drop_nulls else rulings + self.nulls

    def errors(self, drop_nulls: bool = False) -> Shares:
        """Each judge's chance of an error on each item. Unlabelled items count as not seen."""
        wrong = self.accepts * (self.labels == 0) + self.rejects * (self.labels == 1)
        known = self.labels >= 0
        if not drop_nulls:
            wrong = wrong + self.nulls * known
        return Shares.of(wrong, self.calls(drop_nulls) * known, self.units)

    def beside_labels(self, drop_nulls: bool = False) -> tuple[Shares, Shares, Bools]:
        """Each judge's chances of accepting and of rejecting each labelled item, and which items are right."""
        calls = self.calls(drop_nulls) * (self.labels >= 0)
        return Shares.of(self.accepts, calls, self.units), Shares.of(self.rejects, calls, self.units), self.labels == 1

    def acceptances(self) -> Shares:
        """Each judge's chance of accepting each item, among the calls that gave a ruling."""
        return Shares.of(self.accepts, self.calls(drop_nulls=True), self.units)
