"""The columns of the records read so far, in the order of reading. They follow from the definitions of the fields."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from jurybox.arrays import Bools, Ints
from jurybox.ingest.fields import timestamps
from jurybox.records import fields
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.fields import FIELDS, Field, Kind
from jurybox.records.judgements import BLIND, FULL, SIDES, UNSTATED
from jurybox.replies.bodies import is_cut_off

Column = NDArray[Any]

_LONGEST_PERIOD = 50


def is_uniform(column: Column) -> bool:
    """Whether one value stands for every row. Such a column takes no memory, and cannot be written to."""
    return column.strides == (0,)


def rows_of(column: Column, rows: Ints, dtype: DTypeLike | None = None) -> Column:
    """Some rows of a column. They are uniform if it is, or if `rows` is one row throughout."""
    dtype = dtype or column.dtype
    if is_uniform(column):
        return np.broadcast_to(column[:1].astype(dtype), len(rows))
    if is_uniform(rows):
        return np.broadcast_to(column[rows[:1]].astype(dtype), len(rows))
    return column[rows].astype(dtype, copy=False)


def taken(column: Coded, rows: Ints) -> Coded:
    """Some rows of a column of names."""
    return Coded(rows_of(column.codes, rows), column.names)


def is_stated(values: Column) -> Bools:
    """Which rows have a value. A flag has one where it is set."""
    if values.dtype == bool:
        return values
    stated: Bools = ~np.isnan(values) if values.dtype.kind == "f" else values != ABSENT
    return stated


def either(first: Column, *others: Column) -> Column:
    """For each row, the first value that is stated. It may be one of the columns itself."""
    for other in others:
        if (stated := is_stated(first)).any():
            first = np.where(stated, first, other)
        else:
            first = other.astype(np.result_type(first, other), copy=False)
    return first


def _period(names: Sequence[str | None]) -> int:
    """After how many names they start again, if they do so soon and throughout. Else 0."""
    ahead = names[1:_LONGEST_PERIOD]
    turn = ahead.index(names[0]) + 1 if names[0] in ahead else 0
    return turn if turn > 1 and names[-1] == names[-1 - turn] and names[turn:] == names[:-turn] else 0


class Names:
    """Gives each name a code when it is first seen."""

    def __init__(self) -> None:
        self._codes: defaultdict[Any, int] = defaultdict(count().__next__, {None: ABSENT})
        self._seen: list[str] = []

    def codes(self, names: Sequence[str | None]) -> Ints:
        """The code of each name, and ABSENT for None."""
        if not names:
            return np.empty(0, np.int32)
        size, first = len(names), self._codes[names[0]]
        # Judges go through the same items, each for a long stretch or all in turn. Comparing beats looking up.
        if names[-1] == names[0] and names.count(names[0]) == size:
            codes = np.full(size, first, np.int32)
        elif first != ABSENT and self._seen[first : first + size] == names:
            codes = np.arange(first, first + size, dtype=np.int32)
        elif turn := _period(names):
            codes = np.tile(self.codes(names[:turn]), size // turn + 1)[:size]
        else:
            codes = np.fromiter(itemgetter(*names)(self._codes), np.int32, size)
        self._seen += reversed(list(islice(reversed(self._codes), len(self._codes) - 1 - len(self._seen))))
        return codes

    def __len__(self) -> int:
        return len(self._seen)

    def in_order_seen(self) -> Sequence[str]:
        """The names by their codes."""
        return self._seen

    def of(self, codes: Ints) -> list[str | None]:
        """The name of each code, and None for ABSENT."""
        return [None if code == ABSENT else self._seen[code] for code in codes.tolist()]

    def ranks(self, *columns: Ints, dtype: DTypeLike = np.int64) -> Coded:
        """The names that these columns use, sorted. Its row for each code holds that name's place, or ABSENT."""
        used = np.zeros(len(self) + 1, bool)
        for codes in columns:
            used[codes[:1] if is_uniform(codes) else codes] = True
        order = sorted(np.flatnonzero(used[:-1]).tolist(), key=self._seen.__getitem__)
        ranks = np.full(len(self) + 1, ABSENT, dtype)
        ranks[np.fromiter(order, np.int64, len(order))] = np.arange(len(order))
        return Coded(ranks, list(map(self._seen.__getitem__, order)))

    def recoded(self, codes: Ints, dtype: DTypeLike = np.int64) -> Coded:
        """The same column, coded in the sorted order of the names that it uses."""
        return taken(self.ranks(codes, dtype=dtype), codes)


@dataclass(frozen=True)
class _Encoding:
    """How the values of a field become a column."""

    absent: np.generic
    encode: Callable[[list[Any]], Column] | None
    """None for names, whose codes depend on those seen before."""


def _choices(codes: dict[Any, int]) -> _Encoding:
    return _Encoding(
        np.int8(codes[None]), lambda values: np.fromiter(map(codes.__getitem__, values), np.int8, len(values))
    )


def _marks(is_marked: Callable[[Any], bool]) -> _Encoding:
    return _Encoding(np.False_, lambda values: np.fromiter(map(is_marked, values), bool, len(values)))


def _characters(texts: list[Any]) -> Column:
    try:
        return np.fromiter(map(len, texts), np.float32, len(texts))
    except TypeError:
        return np.array([None if text is None else len(text) for text in texts], np.float32)


def _indices(indices: list[Any]) -> Column:
    return np.array([ABSENT if index is None else index for index in indices], np.int64)


def _cut_off(reasons: list[Any]) -> Column:
    cut_off = set(filter(is_cut_off, set(reasons)))
    return np.fromiter(map(cut_off.__contains__, reasons), bool, len(reasons))


def _seconds(stamps: list[str | float | None]) -> Column:
    seconds: dict[str | float | None, float] = {
        stamp: timestamps.from_plain(stamp) for stamp in set(stamps) if stamp is not None
    }
    return np.array(list(map(seconds.get, stamps)), np.float64)


_NAN = np.float64("nan")
_NAMES = _Encoding(np.int32(ABSENT), None)
_FLAGS = _marks(bool)
_LENGTHS = _Encoding(_NAN, _characters)
_BY_TYPE = {
    **dict.fromkeys(
        (fields.NAME, fields.CONFIG, fields.LANGUAGE, fields.ANSWER_KIND, fields.DIRECTION, fields.MEASURE), _NAMES
    ),
    **dict.fromkeys(
        (fields.NUMBER, fields.LENGTH, fields.PROBABILITY, fields.POSITIVE),
        _Encoding(_NAN, partial(np.array, dtype=np.float64)),
    ),
    **dict.fromkeys((fields.PASSED, fields.VERDICT, fields.LABEL), _choices({None: ABSENT, False: 0, True: 1})),
    **dict.fromkeys(
        (fields.SIDE, fields.FIRST), _choices({None: ABSENT} | {side: SIDES.index(side) for side in SIDES})
    ),
    fields.CONTEXT: _choices({None: UNSTATED, "blind": BLIND, "full": FULL}),
    fields.FLAG: _FLAGS,
    fields.INDEX: _Encoding(np.int64(ABSENT), _indices),
    fields.TIMESTAMP: _Encoding(_NAN, _seconds),
}
_SUMMARIES = {
    "error": ("failed", _FLAGS),
    "raw_output": ("output_length", _LENGTHS),
    **{name: (name, _LENGTHS) for name in ("text", "text_a", "text_b")},
    "truncated": ("cut_off", _FLAGS),
    "stop_reason": ("cut_off", _Encoding(np.False_, _cut_off)),
    **dict.fromkeys(
        ("rationale", "issues", "coverage", "evidence"), ("has_detail", _marks(lambda value: value not in (None, "")))
    ),
}
"""The columns that sum up fields which have none of their own. A flag from several fields is set by any of them."""
_COLUMN_OF = {
    kind: {
        name: (name, _BY_TYPE[field.type]) if field.column else _SUMMARIES[name]
        for name, field in defined.items()
        if field.column or name in _SUMMARIES
    }
    for kind, defined in FIELDS.items()
}
_ENCODINGS = dict(column for columns in _COLUMN_OF.values() for column in columns.values())
NAME_COLUMNS = tuple(name for name, encoding in _ENCODINGS.items() if encoding is _NAMES)
_WHEN_ABSENT = {name: encoding.absent for name, encoding in _ENCODINGS.items()}
_WHEN_ABSENT |= {"line_start": np.int64(0), "line_length": np.int32(0), "carried": np.False_}


def columns_of(*kinds: Kind) -> list[str]:
    """The columns that records of any of these kinds may have."""
    return list(dict.fromkeys(name for kind in kinds for name, _ in _COLUMN_OF[kind].values()))


def absent(name: str, size: int) -> Column:
    """A uniform column with no value, in the widest type of its sort."""
    return np.broadcast_to(_WHEN_ABSENT[name].item(), size)


def fits(field: Field, value: Any) -> bool:
    """False of a value that reading has ignored. Such a value stays in its record."""
    try:
        msgspec.convert(value, field.type.plain)
    except msgspec.ValidationError:
        return False
    return True


def extract(kind: Kind, values: Mapping[str, list[Any]], names: dict[str, Names]) -> dict[str, Column]:
    """The columns of some records, from the plain values of their fields."""
    columns: dict[str, Column] = {}
    for key in values.keys() & _COLUMN_OF[kind].keys():
        name, encoding = _COLUMN_OF[kind][key]
        column = encoding.encode(values[key]) if encoding.encode else names[name].codes(values[key])
        columns[name] = columns[name] | column if name in columns else column
    return columns


def in_order(parts: Sequence[dict[str, Column]], order: Ints) -> dict[str, Column]:
    """The columns of several parts, end to end and then by `order`."""
    joined = {}
    for name, dtype in {name: column.dtype for part in parts for name, column in part.items()}.items():
        columns = [part.get(name, absent(name, len(part["carried"]))) for part in parts]
        joined[name] = np.concatenate(columns, dtype=dtype, casting="unsafe")[order]
    return joined


@dataclass(frozen=True)
class _Batch:
    file: int
    start: int
    lines: range | Ints


class _Growing:
    """A column that grows in place, where joining its parts would need twice the memory."""

    def __init__(self, absent: Any, dtype: np.dtype[Any]) -> None:
        self._absent, self._dtype, self._content = absent, dtype, bytearray()

    def _fill_to(self, size: int) -> None:
        if missing := size - len(self._content) // self._dtype.itemsize:
            self._content += np.full(missing, self._absent, self._dtype).data

    def add(self, start: int, values: Column) -> None:
        self._fill_to(start)
        self._content += values.astype(self._dtype, casting="safe", copy=False).tobytes()

    def whole(self, size: int) -> Column:
        self._fill_to(size)
        return np.frombuffer(self._content, self._dtype)


class Table:
    """The records of one kind.

    Beside the columns of its fields, `line_start` and `line_length` say where a record lies in the spool, and
    `carried` that it came along with another record.
    """

    def __init__(self) -> None:
        self._batches: list[_Batch] = []
        self._growing: dict[str, _Growing] = {}
        self._whole: dict[str, Column] = {}
        self._as_read: Ints | None = None
        self.size = 0
        self.kept: Ints = np.empty(0, np.int64)
        """The rows that the data set holds, in its order."""

    def append(self, file: int, lines: Ints, columns: dict[str, Column]) -> None:
        """Add the records on these lines of a file."""
        are_consecutive = (np.diff(lines) == 1).all()
        self._batches.append(_Batch(file, self.size, range(lines[0], lines[-1] + 1) if are_consecutive else lines))
        for name, values in columns.items():
            if name not in self._growing:
                self._growing[name] = _Growing(_WHEN_ABSENT[name], values.dtype)
            self._growing[name].add(self.size, values)
        self.size += len(lines)

    def has(self, name: str) -> bool:
        """Whether any record came with this column."""
        return name in self._growing or name in self._whole

    def __getitem__(self, name: str) -> Column:
        """A whole column, uniform if no record has the field. Ask only once reading is over."""
        if name in self._growing:
            self._whole[name] = self._growing.pop(name).whole(self.size)
        return self._whole[name] if name in self._whole else np.broadcast_to(_WHEN_ABSENT[name], self.size)

    def __setitem__(self, name: str, column: Column) -> None:
        self._growing.pop(name, None)
        self._whole[name] = column

    def keep(self, chosen: Bools) -> None:
        """Forget the other rows."""
        rows = np.flatnonzero(chosen)
        self._whole = {name: rows_of(self[name], rows) for name in [*self._whole, *self._growing]}
        self._as_read, self.size = self._rows_as_read(rows), len(rows)

    def _rows_as_read(self, rows: Ints) -> Ints:
        return rows if self._as_read is None else self._as_read[rows]

    def _batch_of(self, rows: Ints) -> Ints:
        return np.searchsorted([batch.start for batch in self._batches], rows, side="right") - 1

    def files(self, rows: Ints) -> Ints:
        """The file that each row came from."""
        return np.array([batch.file for batch in self._batches], np.int64)[self._batch_of(self._rows_as_read(rows))]

    def place(self, row: int) -> tuple[int, int]:
        """The file and line that a row came from."""
        as_read = self._rows_as_read(np.array([row]))
        batch = self._batches[self._batch_of(as_read)[0]]
        return batch.file, int(batch.lines[as_read[0] - batch.start])
