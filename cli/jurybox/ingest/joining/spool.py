"""Whole records, kept in a temporary file and read back on demand, so that memory holds only where each lies."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.records.columns import Coded
from jurybox.records.kinds import ItemText, Run, Verdict, decode_run

_GAP_WORTH_READING = 1024
_FEW_LINES = 16
_LONGEST_READ = 2**24


class Spool:
    """A temporary file of plain JSON lines."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="jurybox-")  # noqa: SIM115 - it lives as long as the data set
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._size = 0

    def append(self, content: bytes) -> int:
        """Add `content` and return its offset."""
        offset = self._size
        self._file.seek(offset)
        self._file.write(content)
        self._file.flush()
        self._size += len(content)
        return offset

    def read(self, offset: int, length: int) -> bytes:
        if hasattr(os, "pread"):
            # Forked workers share the file's position, which pread leaves alone.
            return os.pread(self._file.fileno(), length, offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)

    def read_many(self, offsets: Ints, lengths: Ints) -> list[bytes]:
        """The lines at these places, in the order asked for."""
        if len(offsets) <= _FEW_LINES:
            return list(map(self.read, offsets.tolist(), lengths.tolist()))
        # One read serves each stretch of lines that lie close together.
        order = np.argsort(offsets)
        starts, ends = offsets[order], offsets[order] + lengths[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (starts[1:] - ends[:-1] > _GAP_WORTH_READING) | (np.diff(starts // _LONGEST_READ) > 0)
        stretch = np.cumsum(is_first) - 1
        bases, tops = starts[is_first], ends[np.roll(is_first, -1)]
        spans = list(map(self.read, bases.tolist(), (tops - bases).tolist()))
        stretch[order] = stretch.copy()
        lows = offsets - bases[stretch]
        places = zip(stretch.tolist(), lows.tolist(), (lows + lengths).tolist(), strict=True)
        return [spans[span][low:high] for span, low, high in places]


@dataclass(frozen=True)
class Lines:
    """The plain JSON of each row of a table."""

    spool: Spool
    offsets: Ints
    lengths: Ints
    rows: Ints
    """For each row of the table, its place in `offsets` and `lengths`."""

    def read(self, start: int, stop: int) -> list[bytes]:
        rows = self.rows[start:stop]
        return self.spool.read_many(self.offsets[rows], self.lengths[rows])

    def fields(self, row: int) -> dict[str, Any]:
        return msgspec.json.decode(self.read(row, row + 1)[0], type=dict[str, Any])


@dataclass(frozen=True)
class RunLines:
    """The records of runs, with what loading settled."""

    lines: Lines
    run_index: Ints
    numbered: Bools
    """The record gave no index, so its line lacks the one in `run_index`."""
    names: Mapping[str, Coded]
    """By field, the names that stand for ids, where tasks may have made them differ."""
    task: Coded

    def _as_written(self, start: int, stop: int) -> list[bytes]:
        lines = self.lines.read(start, stop)
        for place in np.flatnonzero(self.numbered[start:stop]).tolist():
            lines[place] = b'%b,"run_index":%d}' % (lines[place][:-1], self.run_index[start + place])
        return lines

    def raw_range(self, start: int, stop: int) -> list[bytes]:
        lines = self._as_written(start, stop)
        for field, column in self.names.items():
            # Of a key that stands twice, the last value counts.
            codes = column.codes[start:stop].tolist()
            ends = {code: msgspec.json.encode({field: column.names[code]})[1:] for code in set(codes) if code >= 0}
            lines = [
                b"%b,%b" % (line[:-1], ends[code]) if code >= 0 else line
                for line, code in zip(lines, codes, strict=True)
            ]
        return lines

    def get_range(self, start: int, stop: int) -> list[Run]:
        return list(map(decode_run, self.raw_range(start, stop)))

    def get(self, row: int) -> Run:
        return self.get_range(row, row + 1)[0]

    def fields(self, row: int) -> dict[str, Any]:
        """With its ids as they were written, and its problem's task."""
        fields = msgspec.json.decode(self._as_written(row, row + 1)[0], type=dict[str, Any])
        return fields | {"task": task} if (task := self.task.name(row)) and fields.get("task") is None else fields


@dataclass(frozen=True)
class CallLines:
    """The records of judgements, with the item and repeat that loading settled."""

    lines: Lines
    item_ids: Sequence[str]
    item: Ints
    repeat: Ints

    def _completed(self, start: int, stop: int) -> list[dict[str, Any]]:
        keys = zip(self.item[start:stop].tolist(), self.repeat[start:stop].tolist(), strict=True)
        return [
            msgspec.json.decode(line) | {"item_id": self.item_ids[item], "repeat": repeat}
            for line, (item, repeat) in zip(self.lines.read(start, stop), keys, strict=True)
        ]

    def fields(self, row: int) -> dict[str, Any]:
        return self._completed(row, row + 1)[0]

    def get_range(self, start: int, stop: int) -> list[Verdict]:
        return [msgspec.convert(fields, Verdict) for fields in self._completed(start, stop)]

    def get(self, row: int) -> Verdict:
        return self.get_range(row, row + 1)[0]


class Texts(Mapping[str, ItemText]):
    """The text records by their item ids."""

    def __init__(self, names: Mapping[str, Sequence[str | None]], lines: Lines) -> None:
        """`names` holds, by field, the ids and tasks that loading settled."""
        self._rows = {str(item_id): row for row, item_id in enumerate(names["item_id"])}
        self._names, self._lines = names, lines

    def __getitem__(self, item_id: str) -> ItemText:
        row = self._rows[item_id]
        settled = {field: column[row] for field, column in self._names.items()}
        return msgspec.convert(self._lines.fields(row) | settled, ItemText)

    def __contains__(self, item_id: object) -> bool:
        return item_id in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)
