"""Verdicts tallied by item, for each judge and for a config's judges side by side. Several analyses share them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import FULL, Judgements
from jurybox.records.kinds import GATE_CONFIG
from jurybox.report.model import Scope
from jurybox.stats.votes import Votes

Entry = TypeVar("Entry", bound=np.generic)


@dataclass(frozen=True)
class JudgeCalls:
    """One judge's verdicts under one config, counted for each item."""

    config: str
    judge: str
    family: str | None
    all_rows: slice
    """Every row of `Judgements` for this config and judge."""
    counted: Bools | None
    """Which of those count, or None if all do. `full` calls are set aside when the judge also has others."""
    items: Ints
    """The distinct items in `rows`, ascending. The tallies below run parallel to it; without repeats, in 8 bits."""
    accepts: Ints
    rejects: Ints
    nulls: Ints

    @property
    def scope(self) -> Scope:
        """The scope of a row about this judge."""
        return {"config": self.config, "judge": self.judge}

    @property
    def rows(self) -> Ints:
        """The rows that count, by item and repeat."""
        rows = np.arange(self.all_rows.start, self.all_rows.stop)
        return rows if self.counted is None else rows[self.counted]

    def of(self, column: NDArray[Entry]) -> NDArray[Entry]:
        """A column of `Judgements` at `rows`, which as a rule is no copy."""
        return column[self.all_rows] if self.counted is None else column[self.all_rows][self.counted]

    @property
    def repeats(self) -> bool:
        """Whether the judge was called more than once on some item."""
        calls = self.all_rows.stop - self.all_rows.start if self.counted is None else int(self.counted.sum())
        return calls > len(self.items)

    @property
    def calls(self) -> Ints:
        """The number of calls on each of `items`, null verdicts included."""
        return self.accepts + self.rejects + self.nulls

    @property
    def starts(self) -> Ints:
        """Where the calls on each of `items` begin among `rows`."""
        calls = self.calls
        return np.cumsum(calls) - calls

    def has_rulings(self, among: Bools, times: int = 1) -> bool:
        """Whether it gave `times` rulings on any of these rows of `Items`."""
        return bool((among[self.items] & (self.accepts + self.rejects >= times)).any())


class Peers:
    """The judges of one config, for setting each against the rest."""

    def __init__(self, judges: list[JudgeCalls], items: int) -> None:
        self._accepted, self._judges = np.zeros((2, items))
        for calls in judges:
            self._accepted[calls.items] += calls.accepts / calls.calls
            self._judges[calls.items] += 1

    def others_acceptance(self, own: JudgeCalls, chosen: Ints) -> Floats:
        """At these places in `own.items`, the other judges' mean share of acceptances; NaN where none ruled."""
        items = own.items[chosen]
        others = self._judges[items] - 1
        accepted = np.round(self._accepted[items] - own.accepts[chosen] / own.calls[chosen], 12)
        return np.asarray(accepted / np.where(others > 0, others, np.nan))


def marked(size: int, parts: Iterable[Ints]) -> Bools:
    """For each of `size` rows, whether any of these parts holds it."""
    found = np.zeros(size, dtype=bool)
    for rows in parts:
        found[rows] = True
    return found


def calls_by_config(dataset: Dataset, *, of_gate: bool = False) -> dict[str, list[JudgeCalls]]:
    """Each config's judges, both in sorted order: without the gate's log, or with `of_gate` that log alone."""
    grouped: dict[str, list[JudgeCalls]] = {}
    for config, judge, rows in dataset.verdicts.by_judge():
        if config is not None and (config == GATE_CONFIG) == of_gate:
            grouped.setdefault(config, []).append(_tally(dataset.verdicts, config, judge, rows))
    return grouped


def _tally(verdicts: Judgements, config: str, judge: str, rows: slice) -> JudgeCalls:
    informed = verdicts.context[rows] == FULL
    counted = ~informed if informed.any() and not informed.all() else None
    item, verdict = verdicts.item[rows], verdicts.verdict[rows]
    if counted is not None:
        item, verdict = item[counted], verdict[counted]
    tallies: list[Ints] = [(verdict == code).view(np.int8) for code in (1, 0, ABSENT)]
    if (item[1:] == item[:-1]).any():
        firsts = np.flatnonzero(np.diff(item, prepend=ABSENT))
        item, tallies = item[firsts], [np.add.reduceat(tally, firsts, dtype=np.int64) for tally in tallies]
    return JudgeCalls(config, judge, family_of(verdicts, rows), rows, counted, item, *tallies)


def family_of(calls: Judgements, rows: slice) -> str | None:
    """The family that these calls of one judge name, if any does."""
    code = int(calls.family.codes[rows].max())
    return None if code == ABSENT else calls.family.names[code]


@dataclass(frozen=True)
class Panel:
    """One config's verdicts, side by side for all its judges: on all its items, or on those of one `slice`."""

    calls: Sequence[JudgeCalls]
    items: Ints
    """The row in `Items` of each column of `votes`, ascending."""
    votes: Votes
    planted: Ints
    """The judged items that were left out as planted defects."""
    slice: str | None = None

    @property
    def config(self) -> str:
        return self.calls[0].config

    @cached_property
    def judges(self) -> list[str]:
        """The name of each row of `votes`."""
        return [calls.judge for calls in self.calls]

    @cached_property
    def labelled(self) -> int:
        """The number of its items that have a label."""
        return int((self.votes.labels != ABSENT).sum())

    def scope(self, **more: str | int) -> Scope:
        """The scope of a row about this panel, narrowed by `more`."""
        return {"config": self.config, **more} | ({} if self.slice is None else {"slice": self.slice})

    def slices(self, dataset: Dataset) -> Iterator["Panel"]:
        """A panel for each slice that its items fall in."""
        codes = dataset.items.slice.codes[self.items]
        for code in np.flatnonzero(np.bincount(codes[codes != ABSENT])).tolist():
            columns = np.flatnonzero(codes == code)
            name = dataset.items.slice.names[code]
            yield replace(self, items=self.items[columns], votes=self.votes.take(columns), slice=name)


def panel_of(dataset: Dataset, judges: Sequence[JudgeCalls]) -> Panel:
    """The panel of one config's judges, on every item that any of them has, except planted defects."""
    judged = marked(len(dataset.items), (calls.items for calls in judges))
    items, column = np.flatnonzero(judged), np.cumsum(judged) - 1
    most_calls = max(int(calls.calls.max()) for calls in judges)
    tallies = np.zeros((3, len(judges), len(items)), dtype=np.int8 if most_calls < 128 else np.int64)
    for index, calls in enumerate(judges):
        columns = slice(None) if len(calls.items) == len(items) else column[calls.items]
        for tally, counts in zip(tallies, (calls.accepts, calls.rejects, calls.nulls), strict=True):
            tally[index, columns] = counts
    votes = Votes(tallies[0], tallies[1], tallies[2], dataset.items.label[items], dataset.items.cluster[items])
    planted = dataset.items.planted[items]
    if planted.any():
        votes = votes.take(np.flatnonzero(~planted))
    return Panel(judges, items[~planted], votes, items[planted])
