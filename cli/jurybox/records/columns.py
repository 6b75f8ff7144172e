"""The columns that the tables of a data set keep in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jurybox.arrays import Bools, Ints

ABSENT = -1
"""In a coded column, no name. In a true-or-false column (1 or 0), no value or no ruling. Floats have NaN instead."""


@dataclass(frozen=True)
class Coded:
    """A column of names, each held as its place in `names`."""

    codes: Ints
    names: Sequence[str]

    def name(self, row: int) -> str | None:
        """The name in this row, or None if it has none."""
        code = int(self.codes[row])
        return None if code == ABSENT else self.names[code]

    def equals(self, name: object) -> Bools:
        """Which rows have this name."""
        return np.asarray(self.codes == (self.names.index(name) if name in self.names else len(self.names)))

    def among(self, chosen: Bools) -> list[str]:
        """The names that these rows have."""
        return [self.names[code] for code in np.flatnonzero(np.bincount(self.codes[chosen] + 1)[1:]).tolist()]


class Columns:
    """A table whose attributes are its columns: one for each field that is defined with a column.

    Subclasses declare the types of those that analyses use. A column of a field that no record has may be a
    read-only view of one value, which takes no memory.
    """

    def __init__(self, **columns: Any) -> None:
        vars(self).update(columns)
