"""Whole records, kept in a temporary file and read back on demand, so that memory holds only where each lies."""

import os
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Ints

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

    def read(self, start: int = 0, stop: int | None = None) -> list[bytes]:
        rows = self.rows[start:stop]
        return self.spool.read_many(self.offsets[rows], self.lengths[rows])

    def fields(self, row: int) -> dict[str, Any]:
        """The record in jurybox's own format, unknown fields included."""
        return msgspec.json.decode(self.read(row, row + 1)[0], type=dict[str, Any])
