"""JSON Lines, a block of lines at a time."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest import limits
from jurybox.ingest.containers import Entries, jsontext
from jurybox.ingest.containers.streams import whole_lines
from jurybox.ingest.faults import NotJson, Unreadable

_RETURN, _OPEN, _CLOSE = b"\r{}"
_BOM = b"\xef\xbb\xbf"
_ROWS_AT_ONCE = 2_000
_DECODER, _ENCODER = msgspec.json.Decoder(), msgspec.json.Encoder()
_NOT_JSON = (msgspec.DecodeError, ValueError, RecursionError)


@dataclass(frozen=True)
class Block:
    """Lines of JSON, where each lies, and each one's number in its file."""

    content: bytes
    starts: Ints
    lengths: Ints
    numbers: Ints

    @classmethod
    def of(cls, lines: list[bytes], numbers: Ints) -> "Block":
        lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        return cls(b"\n".join(lines), np.cumsum(lengths + 1) - lengths - 1, lengths, numbers)

    def only(self, chosen: Bools) -> "Block":
        if chosen.all():
            return self
        spans = zip(self.starts[chosen].tolist(), (self.starts + self.lengths)[chosen].tolist(), strict=True)
        return Block.of([self.content[start:end] for start, end in spans], self.numbers[chosen])

    def is_shallow(self) -> bool:
        """Whether every line is within the limit on nesting."""
        # Setting one bit turns "[" into "{". Only a line with many of them can be too deep.
        openings = np.flatnonzero(np.frombuffer(self.content, np.uint8) | 0x20 == _OPEN)
        starts, ends = self.starts, self.starts + self.lengths
        counts = np.searchsorted(openings, ends) - np.searchsorted(openings, starts)
        try:
            for row in np.flatnonzero(counts > limits.NESTING):
                jsontext.check_depth(jsontext.parse(self.content[starts[row] : ends[row]]))
        except Unreadable:
            return False
        return True


Batch = tuple[Block | None, Entries]
"""Some rows in two forms, of which a reader takes one: a block, if each is an object, and one value at a time."""


def line_batches(chunks: Iterable[bytes]) -> Iterator[Batch]:
    """The lines of a file. Nothing is parsed until it is asked for."""
    for first, content, newlines in whole_lines(chunks):
        block = _braced(first, content, newlines)
        yield block, _parsed(first, content, block)


def parsed_lines(chunks: Iterable[bytes]) -> Entries:
    """Each line's number and value, or its fault."""
    for _, entries in line_batches(chunks):
        yield from entries


def value_batches(entries: Entries) -> Iterator[Batch]:
    """JSON values that are at hand already. Their blocks hold them in the form in which records are stored."""
    rows: list[tuple[int, Any]] = []
    try:
        for row in entries:
            rows.append(row)
            if len(rows) == _ROWS_AT_ONCE:
                yield _encoded(rows), iter(rows)
                rows = []
    except Unreadable:
        # What stands before the damage is still read.
        yield None, iter(rows)
        raise
    if rows:
        yield _encoded(rows), iter(rows)


def _encoded(rows: list[tuple[int, Any]]) -> Block | None:
    numbers, values = zip(*rows, strict=True)
    with contextlib.suppress(*_NOT_JSON):
        block = Block.of(list(map(_ENCODER.encode, values)), np.array(numbers))
        # NaN and the infinities are written as null, which is another value.
        if b"null" not in block.content or tuple(_DECODER.decode_lines(block.content)) == values:
            return block
    return None


def _braced(first: int, content: bytes, newlines: Ints) -> Block | None:
    """The lines that are not empty, if each starts with "{" and ends with "}".

    No JSON value holds "}" and then "{", so when as many records as lines are decoded, each line is one record.
    """
    codes = np.frombuffer(content, np.uint8)
    starts = np.concatenate([[0], newlines[:-1] + 1])
    ends = newlines - (codes[newlines - 1] == _RETURN)
    filled = np.flatnonzero(ends > starts)
    starts, ends = starts[filled], ends[filled]
    if len(filled) and (codes[starts] == _OPEN).all() and (codes[ends - 1] == _CLOSE).all():
        return Block(content, starts, ends - starts, filled + first)
    return None


def _parsed(first: int, content: bytes, block: Block | None) -> Entries:
    values = []
    with contextlib.suppress(*_NOT_JSON):
        values = _DECODER.decode_lines(block.content) if block else []
    if block and len(values) == len(block.numbers):
        yield from zip(block.numbers.tolist(), values, strict=True)
        return
    for number, line in enumerate(content.split(b"\n"), first):
        # Joined files bring their byte order marks along, and DOS tools end a file with Ctrl-Z.
        if line := line.removeprefix(_BOM).strip(b" \t\r\x1a"):
            try:
                yield number, jsontext.parse(line)
            except Unreadable as fault:
                yield number, NotJson(fault, line)
