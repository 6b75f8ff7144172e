"""Many rows as one record, whose values are columns. The rules for one record then read a whole block at once.

A rule reaches a value through `each` and `holds`, which take one value or its column alike. Where a block's rows would
take different branches they raise `Differing`, and each side is read by itself.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice, repeat
from operator import iadd, is_, itemgetter, length_hint
from types import NoneType
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest.faults import Unreadable

Entry = TypeVar("Entry")

ROWS_AT_ONCE = 2_000
MOST_PARTS = 100
"""Where a block's rows are more unlike than that, reading them one by one is quicker."""
_ROWS_A_STEP = 50
_CHARACTERS_AT_ONCE = 500_000
_SCALARS = frozenset({str, int, float, bool, NoneType})


class Differing(Exception):
    """These rows of a block go another way than the rest."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows


class Cells:
    """One field's values in some rows of a block."""

    def __init__(self, values: list[Any], rows: Ints, *, is_json: bool = False, is_text: bool = False) -> None:
        """What the container knows of the values need not be found out."""
        self.values, self.rows = values, rows
        if is_json or is_text:
            self.is_json = True
        if is_text:
            self.types = {str}

    @cached_property
    def types(self) -> set[type]:
        return set(map(type, self.values))

    @cached_property
    def is_json(self) -> bool:
        """Whether strict JSON holds the values as they are. It has no NaN, dates or tuples."""
        try:
            if self.types <= _SCALARS and not self.types >= {str, float}:
                return float not in self.types or math.isfinite(sum(filter(None, self.values)))
            is_same = msgspec.json.decode(msgspec.json.encode(self.values)) == self.values
        except (TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError):
            return False
        return bool(is_same) and self.types <= _SCALARS | {list, dict}

    def where(self, nothing: Any) -> Bools | None:
        """Which values are `nothing`, such as None. None if no value is."""
        if self.values[0] is nothing:
            if self.values[-1] is nothing and self.values == [nothing] * len(self.rows):
                return np.ones(len(self.rows), bool)
        elif ("types" not in vars(self) and all(self.values)) or type(nothing) not in self.types:
            return None
        return _flags(map(is_, self.values, repeat(nothing)))


def transposed(rows: Iterable[Iterable[Any]], width: int) -> list[list[Any]]:
    """The columns of rows that all have this width."""
    cells: list[Any] = reduce(iadd, rows, [])
    return [cells[place::width] for place in range(width)]


def spread(value: Any, size: int) -> list[Any]:
    """A value for each row, where one may stand for all."""
    return value.values if isinstance(value, Cells) else [value] * size


def each(read: Callable[..., Any], value: Any, *more: Any) -> Any:
    """`read` of a value, or Cells with that of each row's. It raises Unreadable only if it does so for every row."""
    if not isinstance(value, Cells):
        return read(value, *more)
    faults: list[Unreadable] = []

    def tried(*values: Any) -> Any:
        try:
            return read(*values)
        except Unreadable as fault:
            faults.append(fault)
            return fault

    # Alike values are read once. That takes one type, as 1 equals True.
    if not more and len(value.types - {NoneType}) <= 1 and value.types <= _SCALARS:
        meanings = {one: tried(one) for one in dict.fromkeys(value.values)}
        found = Cells(list(map(meanings.__getitem__, value.values)), value.rows)
    else:
        found = Cells(list(map(tried, value.values, *(spread(one, len(value.rows)) for one in more))), value.rows)
    if faults and _of_all(found, _flags(map(is_, map(type, found.values), repeat(type(faults[0]))))):
        raise found.values[0]
    return found


def _flags(flags: Iterable[bool]) -> Bools:
    return np.frombuffer(bytes(flags), bool)


def _of_all(cells: Cells, chosen: Bools) -> bool:
    if chosen.any() and not chosen.all():
        raise Differing(cells.rows[chosen])
    return bool(chosen[0])


def holds(test: Callable[[Any], Any], value: Any) -> bool:
    """Whether the test is true of a value, or of every row's."""
    return (
        _of_all(value, _flags(map(bool, each(test, value).values))) if isinstance(value, Cells) else bool(test(value))
    )


def is_none(value: Any) -> bool:
    """Whether a value is None, or every row's is."""
    if isinstance(value, Cells):
        return (chosen := value.where(None)) is not None and _of_all(value, chosen)
    return value is None


def only(record: Mapping[str, Any], chosen: Bools) -> dict[str, Any]:
    """A record of Cells, less the rows that are not chosen."""
    places = np.flatnonzero(chosen)
    # With one place, itemgetter would give a bare value.
    pick = itemgetter(*places.tolist()) if len(places) > 1 else lambda values: map(values.__getitem__, places)
    return {
        key: Cells(list(pick(value.values)), value.rows[places], is_json=value.is_json)
        if isinstance(value, Cells)
        else value
        for key, value in record.items()
    }


class Part(NamedTuple):
    """The rows of a block that have the same keys."""

    rows: Ints
    record: dict[str, Cells]

    def split(self, chosen: Bools) -> list["Part"]:
        """The chosen rows and the others, as far as there are any."""
        if chosen.all() or not chosen.any():
            return [self]
        return [Part(self.rows[side], only(self.record, side)) for side in (chosen, ~chosen)]


class Text(NamedTuple):
    """Rows as strict JSON, and where each lies."""

    content: bytes
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, lines: list[bytes]) -> "Text":
        lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        return cls(b"\n".join([*lines, b""]), np.cumsum(lengths + 1) - lengths - 1, lengths)

    def lines(self) -> list[bytes]:
        return list(
            map(self.content.__getitem__, map(slice, self.starts.tolist(), (self.starts + self.lengths).tolist()))
        )


@dataclass
class Block:
    """Some records of a file, by column."""

    lines: Ints
    """Each row's line in the file."""
    parts: list[Part]
    text: Text | None = None
    """The rows as written. One that needs no change is stored as it stands."""

    @classmethod
    def of(cls, lines: Ints, columns: Mapping[str, list[Any]], **known: bool) -> "Block":
        """From whole columns, with what is `known` of their cells."""
        rows = np.arange(len(lines))
        return cls(lines, [Part(rows, {key: Cells(values, rows, **known) for key, values in columns.items()})])

    def leave_out(self, gap: Any) -> None:
        """Take a row whose value is `gap` to lack that key."""
        for key in list(self.parts[0].record):
            parts = []
            for part in self.parts:
                lacking = part.record[key].where(gap)
                parts += (sides := [part] if lacking is None else part.split(lacking))
                if lacking is not None:
                    del sides[0].record[key]
            self.parts = parts
            if len(parts) > MOST_PARTS:
                records = [{name: value for name, value in row.items() if value is not gap} for _, row in self]
                self.parts = _parts(records)
                return

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's line and record."""
        records: list[dict[str, Any]] = [{}] * len(self.lines)
        for rows, record in self.parts:
            for row, *values in zip(rows.tolist(), *(cells.values for cells in record.values()), strict=True):
                records[row] = dict(zip(record, values, strict=True))
        return zip(self.lines.tolist(), records, strict=True)


Batch = Block | Sequence[tuple[int, Any]]
"""Some rows with their lines: a block, unless there is a fault or another value among the records."""


def as_block(entries: Sequence[tuple[int, Any]], *, is_json: bool = False) -> Batch:
    """The entries by column, if each is a record."""
    records = list(map(itemgetter(1), entries))
    if set(map(type, records)) != {dict}:
        return entries
    return Block(np.array(list(map(itemgetter(0), entries))), _parts(records, is_json))


def _parts(records: list[dict[str, Any]], is_json: bool = False) -> list[Part]:
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, keys in enumerate(map(tuple, records)):
        groups[keys].append(row)
    parts = []
    for keys, places in groups.items():
        rows, columns = np.array(places), transposed(map(dict.values, map(records.__getitem__, places)), len(keys))
        parts.append(
            Part(rows, {key: Cells(one, rows, is_json=is_json) for key, one in zip(keys, columns, strict=True)})
        )
    return parts


def characters(rows: list[tuple[int, Any]]) -> int:
    """The size of some rows of a table, estimated from the last."""
    return 0 if isinstance(cells := rows[-1][1], Unreadable) else len(rows) * sum(map(length_hint, cells))


def batched(entries: Iterable[Entry], size: Callable[[list[Entry]], int] = len) -> Iterator[list[Entry]]:
    """Lists of about a block's rows, or fewer if their `size` in characters is large."""
    entries, batch, characters = iter(entries), list[Entry](), 0
    try:
        while True:
            before = len(batch)
            batch.extend(islice(entries, _ROWS_A_STEP))
            if len(batch) == before:
                break
            characters += size(batch[before:])
            if len(batch) >= ROWS_AT_ONCE or characters > _CHARACTERS_AT_ONCE:
                yield batch
                batch, characters = [], 0
    except Unreadable:
        if batch:
            yield batch  # What stands before the damage is still read.
        raise
    if batch:
        yield batch
