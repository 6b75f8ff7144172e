"""The calls of judges and the items that they are about, for verdicts, preferences and ratings alike.

Every table has every column. Those of another kind are absent throughout, and take no memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import Coded, Columns
from jurybox.records.kinds import Verdict
from jurybox.records.spool import Lines

UNSTATED, BLIND, FULL = 0, 1, 2
"""Codes in `context`."""
A, B, TIE = 0, 1, 2
"""Codes in `prefers`, `preferred` and `first`."""
SIDES = ("a", "b", "tie")


class Items(Columns):
    """What is judged, sorted by id: single answers, or for preferences pairs of answers.

    An item's own record (its label, pair or item) has the first say on each column. Then come its judgements, its
    text, its run and its problem.
    """

    ids: Sequence[str]
    problem: Coded
    cluster: Ints
    """The independent unit: that of the item's problem, else the item's own. Ordered by name, with gaps."""
    slice: Coded
    task: Coded
    records: Lines
    """The item's own record, else one that names it."""

    # Of a single answer.
    subject: Coded
    run: Ints
    """The item's row in `Runs`, or ABSENT."""
    length: Floats
    """As given, else the characters of its text or run."""

    # Of an item of verdicts.
    label: Ints
    """From the label record, else the run's `passed`."""
    planted: Bools
    sampled: Bools
    """Its label says that it was drawn at random."""
    drawn_for: Coded
    """The config whose random sample it is part of, if that is no fair sample of another config's items."""
    labeller: Coded

    # Of a pair.
    preferred: Ints
    """The side that the gold prefers, or ABSENT."""
    subject_a: Coded
    subject_b: Coded
    """Coded with the same names as `subject_a`."""
    length_a: Floats
    """As given, else the characters of `text_a`."""
    length_b: Floats

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class CallStore:
    """The records of judgements, with the item and repeat that loading settled."""

    lines: Lines
    item_ids: Sequence[str]
    item: Ints
    repeat: Ints

    def fields(self, row: int) -> dict[str, Any]:
        return self.lines.fields(row) | {"item_id": self.item_ids[self.item[row]], "repeat": int(self.repeat[row])}

    def get(self, row: int) -> Verdict:
        """Only for verdicts."""
        return msgspec.convert(self.fields(row), Verdict)


class Judgements(Columns):
    """A row is one call of one judge on one item. Sorted by config, judge, criterion, item, first, context and repeat.

    There may be many millions, so `verdict`, `prefers`, `first` and `context` have 8 bits, and names 32.
    """

    config: Coded
    """ABSENT for people's preferences and ratings, which serve every config."""
    judge: Coded
    item: Ints
    """A row in the `Items` of the same kind."""
    context: Ints
    repeat: Ints
    human: Bools
    """A person made the call."""
    family: Coded
    cost: Floats
    timestamp: Floats
    """Seconds since the epoch."""
    cut_off: Bools
    """The record says that the reply ran out of room."""
    has_detail: Bools
    """The record holds a rationale, issues, coverage or evidence."""
    records: CallStore

    # Of a verdict.
    verdict: Ints

    # Of a preference.
    prefers: Ints
    first: Ints
    """The answer that was shown first, or ABSENT."""
    probability: Floats
    """The judge's, for the answer that it prefers."""

    # Of a rating.
    rating: Floats
    criterion: Coded
    scale_min: Floats
    scale_max: Floats
    """The ends of the scale that the rater was given."""
    places: dict[int, str]
    """By row, the file and line of the people's lowest and highest rating on each criterion."""

    def __len__(self) -> int:
        return len(self.item)

    def by_judge(self) -> list[tuple[str | None, str, slice]]:
        """Each config and judge with its rows. Those who serve every config come first, with None for it."""
        changes = np.flatnonzero((np.diff(self.config.codes) != 0) | (np.diff(self.judge.codes) != 0)) + 1
        bounds = [0, *changes.tolist(), len(self)] if len(self) else []
        return [
            (self.config.name(start), self.judge.names[self.judge.codes[start]], slice(start, stop))
            for start, stop in pairwise(bounds)
        ]
