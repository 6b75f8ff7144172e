"""Entries for the data that an analysis leaves out."""

from collections.abc import Sequence

import numpy as np

from jurybox.arrays import Bools
from jurybox.records.judgements import Items
from jurybox.records.provenance import LeftOut


def left_out(section: str, what: str, count: int, reason: str, examples: Sequence[str] = ()) -> list[LeftOut]:
    """One entry, or none where the count is 0."""
    return [LeftOut(section=section, what=what, count=count, reason=reason, examples=tuple(examples))] if count else []


def items_left_out(section: str, items: Items, what: str, chosen: Bools, reason: str) -> list[LeftOut]:
    """The entry for the chosen items, with the first three as examples."""
    rows = np.flatnonzero(chosen)
    return left_out(section, what, len(rows), reason, [items.ids[row] for row in rows[:3].tolist()])
