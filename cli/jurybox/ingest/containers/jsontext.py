"""JSON as people write it, bare NaN and lone surrogates included: values, documents and blocks of lines."""

import contextlib
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Ints
from jurybox.ingest import limits
from jurybox.ingest.containers import Entries
from jurybox.ingest.containers.blocks import Batch, Block, Text, as_block, batched, spread, transposed
from jurybox.ingest.containers.streams import at_most, whole_lines
from jurybox.ingest.faults import NotJson, Unreadable, shown

_RETURN, _NEWLINE, _OPEN, _CLOSE, _QUOTE, _COLON = b'\r\n{}":'
_BOM = b"\xef\xbb\xbf"
_MOST_KEYS = 200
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
        return msgspec.json.decode(content)
    except _NOT_JSON:
        return _parsed_with_care(content)


def _parsed_with_care(content: bytes | str) -> Any:
    text = content if isinstance(content, str) else _as_text(content)
    try:
        return _DECODER.decode(text)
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


@lru_cache(maxsize=256)
def _row_type(keys: tuple[str, ...], defaults: tuple[Any, ...]) -> Any:
    """A struct with these keys, far quicker than a dictionary. Raises ValueError if a key needs escaping."""
    names = [f"f{place}" for place in range(len(keys))]
    return msgspec.defstruct(
        "Row",
        [(name, Any, default) for name, default in zip(names, defaults, strict=True)],
        rename=dict(zip(names, keys, strict=True)),
        omit_defaults=True,
        forbid_unknown_fields=True,
        gc=False,
    )


def encode_rows(record: Mapping[str, Any], size: int, unless_null: Collection[str] = ()) -> Text | None:
    """A line for each row of a record of Cells. None if some row takes the care of `encode`."""
    try:
        row = _row_type(tuple(record), tuple(None if key in unless_null else msgspec.UNSET for key in record))
        content = _ENCODER.encode_lines(list(map(row, *(spread(value, size) for value in record.values()))))
    except (TypeError, *_NOT_JSON):
        return None
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == _NEWLINE)
    starts = np.concatenate([[0], ends[:-1] + 1])
    return _if_shallow(Text(content, starts, ends - starts))


def _if_shallow(text: Text) -> Text | None:
    """The text, if every line is within the limit on nesting."""
    if text.lengths.max() <= 2 * limits.NESTING:
        return text
    # Setting one bit turns "[" into "{". Only a line with many of them can be too deep.
    openings = np.flatnonzero(np.frombuffer(text.content, np.uint8) | 0x20 == _OPEN)
    starts, ends = text.starts, text.starts + text.lengths
    try:
        for row in np.flatnonzero(np.searchsorted(openings, ends) - np.searchsorted(openings, starts) > limits.NESTING):
            check_depth(parse(text.content[starts[row] : ends[row]]))
    except Unreadable:
        return None
    return text


def as_lines(block: Block) -> bytes:
    """A block of plain values as a JSON Lines file would hold it. It keeps them as its text, if they are strict."""
    texts = [
        encode_rows(record, len(rows))
        for rows, record in block.parts
        if record and all(cells.is_json for cells in record.values())
    ]
    if len(strict := list(filter(None, texts))) < len(block.parts):
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for _, record in block).encode()
    block.text = strict[0]
    if len(strict) > 1:
        order = np.argsort(np.concatenate([rows for rows, _ in block.parts]))
        lines = [line for text in strict for line in text.lines()]
        block.text = Text.of(list(map(lines.__getitem__, order.tolist())))
    return block.text.content


def value_batches(entries: Entries) -> Iterator[Batch]:
    """JSON values that are at hand already."""
    return map(as_block, batched(entries))


def parsed_lines(chunks: Iterable[bytes]) -> Entries:
    """Each line's number and value, or its fault."""
    for first, content, newlines in whole_lines(chunks):
        yield from _strict(*_braced(first, content, newlines)) or _one_by_one(first, content)


def line_batches(chunks: Iterable[bytes]) -> Iterator[Batch]:
    """The same by blocks. Each is expected to have the keys of the one before, and is then decoded into columns."""
    keys: tuple[str, ...] = ()
    are_alike = True
    for first, content, newlines in whole_lines(chunks):
        lines, text = _braced(first, content, newlines)
        batch: Batch | None = _by_column(lines, text, keys, are_alike) if text and 0 < len(keys) < _MOST_KEYS else None
        if batch is None and (entries := _strict(lines, text)):
            batch = as_block(entries, is_json=True)
        if not (text and isinstance(batch, Block)):
            yield from value_batches(_one_by_one(first, content))
            continue
        are_alike = len(batch.parts) == 1
        keys = tuple(
            dict.fromkeys([*(() if are_alike else keys), *(key for _, record in batch.parts for key in record)])
        )
        batch.text = _if_shallow(text)
        yield batch


def _braced(first: int, content: bytes, newlines: Ints) -> tuple[Ints, Text | None]:
    """The numbers of the lines that are not empty, and their text if each starts with "{" and ends with "}".

    No JSON value holds "}" and then "{", so when as many records as lines are decoded, each line is one record.
    """
    codes = np.frombuffer(content, np.uint8)
    starts = np.concatenate([[0], newlines[:-1] + 1])
    ends = newlines - (codes[newlines - 1] == _RETURN)
    filled = np.flatnonzero(ends > starts)
    starts, ends = starts[filled], ends[filled]
    are_braced = len(filled) and (codes[starts] == _OPEN).all() and (codes[ends - 1] == _CLOSE).all()
    return filled + first, Text(content, starts, ends - starts) if are_braced else None


def _by_column(lines: Ints, text: Text, keys: tuple[str, ...], are_alike: bool) -> Block | None:
    try:
        row = _row_type(keys, (msgspec.NODEFAULT if are_alike else msgspec.UNSET,) * len(keys))
        rows = msgspec.json.Decoder(row).decode_lines(text.content)
    except _NOT_JSON:
        return None
    if len(rows) != len(lines):
        return None
    columns = transposed(map(msgspec.structs.astuple, rows), len(keys))
    block = Block.of(lines, dict(zip(keys, columns, strict=True)), is_json=True)
    if not are_alike:
        block.leave_out(msgspec.UNSET)
    return block if _lost_no_key(text, rows, sum(len(part.rows) * len(part.record) for part in block.parts)) else None


def _strict(lines: Ints, text: Text | None) -> list[tuple[int, Any]]:
    """Each line's number and record, or nothing unless all are strict JSON."""
    with contextlib.suppress(*_NOT_JSON):
        records = _LINES.decode_lines(text.content) if text else []
        if text and len(records) == len(lines) and _lost_no_key(text, records, sum(map(len, records))):
            return list(zip(lines.tolist(), records, strict=True))
    return []


def _lost_no_key(text: Text, rows: list[Any], keys: int) -> bool:
    """msgspec keeps the last of a key that stands twice. The rows then have fewer colons than their text."""
    codes = np.frombuffer(text.content, np.uint8)
    colons = codes == _COLON
    if (count := np.count_nonzero(colons)) == keys or np.count_nonzero(colons[1:] & (codes[:-1] == _QUOTE)) == keys:
        return True
    return bool(count == np.count_nonzero(np.frombuffer(_ENCODER.encode(rows), np.uint8) == _COLON))


def _one_by_one(first: int, content: bytes) -> Entries:
    for number, line in enumerate(content.split(b"\n"), first):
        # Joined files bring their byte order marks along, and DOS tools end a file with Ctrl-Z.
        if line := line.removeprefix(_BOM).strip(b" \t\r\x1a"):
            try:
                yield number, _parsed_with_care(line)
            except Unreadable as fault:
                yield number, fault if fault.field else NotJson(fault, line)
