"""JSON as people write it, bare NaN and lone surrogates included: values, documents and blocks of lines."""

import contextlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest import limits
from jurybox.ingest.containers import Entries
from jurybox.ingest.containers.streams import at_most, whole_lines
from jurybox.ingest.faults import NotJson, Unreadable, shown

_RETURN, _OPEN, _CLOSE = b"\r{}"
_BOM = b"\xef\xbb\xbf"
_ROWS_AT_ONCE = 2_000
_LINES = msgspec.json.Decoder()
_NOT_JSON = (msgspec.DecodeError, ValueError, RecursionError)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACE = re.compile(r"[ \t\r\n\ufeff\x1a]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                raise Unreadable(f"stands twice, as {shown(value)} and {shown(found[key])}", "Keep one.", key)
    return found


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def _too_deep() -> Unreadable:
    return Unreadable(f"nested more than {limits.NESTING} levels deep", "Flatten the record.")


def _explained(error: ValueError, text: str) -> Unreadable:
    """Why the standard library refused `text`."""
    if not isinstance(error, json.JSONDecodeError):
        return Unreadable("holds a number with too many digits", "Write it as text.")
    if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
        problem = "the JSON is cut off, as when a job is killed while writing"
        return Unreadable(problem, "Complete or remove the record.", line=error.lineno)
    problem = f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at').lower()})"
    return Unreadable(problem, "Mend or remove the record.", line=error.lineno)


def _as_text(content: bytes) -> str:
    try:
        return content.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        problem = f"byte 0x{content[error.start]:02x} is not UTF-8"
        raise Unreadable(problem, "Save the file as UTF-8.", line=line) from None


def parse(content: bytes | str) -> Any:
    """One JSON value. The standard library reads what msgspec refuses, or says best what is wrong with it."""
    try:
        try:
            return msgspec.json.decode(content)
        except (msgspec.DecodeError, UnicodeError):
            text = content if isinstance(content, str) else _as_text(content)
        try:
            return json.loads(text, strict=False)
        except ValueError as error:
            raise _explained(error, text) from None
    except RecursionError:
        raise _too_deep() from None


def parsed_document(chunks: Iterable[bytes]) -> Entries:
    """Each top-level object or element of a top-level array, with the line on which it starts."""
    problem = f"one JSON document of more than {limits.DOCUMENT_BYTES // limits.MEGABYTE:,} MB"
    too_large = Unreadable(problem, "Write it as JSON Lines, or in the tool's packed format.")
    text = _as_text(b"".join(at_most(chunks, limits.DOCUMENT_BYTES, too_large)))
    line, counted_to = 1, 0
    try:
        for start, value in _values(text):
            line += text.count("\n", counted_to, start)
            counted_to = start
            yield line, value
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise _explained(error, text) from None


def _values(text: str) -> Iterator[tuple[int, Any]]:
    def after_space(position: int) -> int:
        match = _SPACE.match(text, position)
        return match.end() if match else position

    position = after_space(0)
    while position < len(text):
        in_array = text[position] == "["
        position = after_space(position + in_array)
        while not (in_array and text.startswith("]", position)):
            try:
                value, end = _DECODER.raw_decode(text, position)
            except Unreadable as fault:
                fault.line = text.count("\n", 0, position) + 1
                raise
            yield position, value
            position = after_space(end)
            if not in_array:
                break
            if text.startswith(",", position):
                position = after_space(position + 1)
            elif not text.startswith("]", position):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
        position = after_space(position + in_array)


def check_depth(value: Any) -> None:
    """Refuse a value that is over the limit on nesting."""
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [entry for entry in level if isinstance(entry, dict | list | tuple)]
        if not containers:
            return
        level = [inner for entry in containers for inner in (entry.values() if isinstance(entry, dict) else entry)]
    raise _too_deep()


def encode(value: Any) -> bytes:
    """Strict JSON in UTF-8. A lone surrogate, which no page could hold, becomes U+FFFD."""
    try:
        try:
            encoded = _ENCODER.encode(value)
        except UnicodeEncodeError:
            encoded = _ENCODER.encode(_without_surrogates(value))
    except RecursionError:
        raise _too_deep() from None
    except TypeError as error:
        raise Unreadable(f"not plain JSON: {error}", "Use text, numbers, lists and objects.") from None
    if len(encoded) > 2 * limits.NESTING and encoded.count(b"[") + encoded.count(b"{") > limits.NESTING:
        check_depth(value)
    return encoded


def sorted_text(value: Any) -> str:
    """JSON with sorted keys, so that equal values give equal text."""
    return msgspec.json.encode(msgspec.json.decode(encode(value)), order="sorted").decode()


def spell_out_non_finite(value: Any) -> Any:
    """NaN and infinities as text. Strict JSON would turn them all into null, and so make them equal."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: spell_out_non_finite(inner) for key, inner in value.items()}
    return [spell_out_non_finite(inner) for inner in value] if isinstance(value, list) else value


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(inner) for key, inner in value.items()}
    return [_without_surrogates(inner) for inner in value] if isinstance(value, list | tuple) else value


def _from_numpy(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} has no JSON form")


_ENCODER = msgspec.json.Encoder(enc_hook=_from_numpy)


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
                check_depth(parse(self.content[starts[row] : ends[row]]))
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
        if b"null" not in block.content or tuple(_LINES.decode_lines(block.content)) == values:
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
        values = _LINES.decode_lines(block.content) if block else []
    if block and len(values) == len(block.numbers):
        yield from zip(block.numbers.tolist(), values, strict=True)
        return
    for number, line in enumerate(content.split(b"\n"), first):
        # Joined files bring their byte order marks along, and DOS tools end a file with Ctrl-Z.
        if line := line.removeprefix(_BOM).strip(b" \t\r\x1a"):
            try:
                yield number, parse(line)
            except Unreadable as fault:
                yield number, NotJson(fault, line)
