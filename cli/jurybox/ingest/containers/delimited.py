"""CSV and TSV, in the dialects that spreadsheets write."""

import contextlib
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, islice
from typing import Any

from jurybox.ingest import limits
from jurybox.ingest.containers import ROWS_SAMPLED, Entries, Row
from jurybox.ingest.containers.blocks import batched, characters
from jurybox.ingest.containers.streams import whole_lines
from jurybox.ingest.faults import Unreadable

_SEPARATORS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}
_ASCII = re.compile(rb"[\0-\x7f]+")
_DOS_END = ["\x1a"]
_LINES_SAMPLED = 10_000
_LINES_SNIFFED = 100
_CHARACTERS_SNIFFED = 2_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool = False
    """A space follows each separator. Otherwise a cell's leading spaces count: they may indent code."""

    @property
    def name(self) -> str:
        return _SEPARATORS[self.separator]

    @property
    def has_decimal_comma(self) -> bool:
        """Spreadsheets write semicolons where the comma is the decimal mark."""
        return self.separator == ";"


def dialects(head: bytes) -> Iterator[tuple[int, Dialect, list[Row]]]:
    """Each of the first lines that could be a header: its number, its dialect, and the first rows in that dialect.

    A title may stand above the header and answers below it, so each line is sniffed by itself.
    """
    lines = _head_lines(head)
    sample = cache(partial(_sample, lines))
    for number, line in islice(((n, line) for n, line in enumerate(lines, 1) if line.strip()), _LINES_SNIFFED):
        if dialect := _sniffed(line[:_CHARACTERS_SNIFFED]):
            yield number, dialect, sample(dialect)


def first_rows(head: bytes) -> list[Row]:
    """The first rows of a file in which no line shows a dialect."""
    return _sample(_head_lines(head), Dialect(","))


def _head_lines(head: bytes) -> list[str]:
    # The head may end inside a character, and a byte that fits no encoding is a fault only in a table of records.
    text = head.decode(_encoding(head[: head.rfind(b"\n")]) or "utf_8", "replace")
    return io.StringIO(text, newline="").readlines()[:_LINES_SAMPLED]


def _sniffed(line: str) -> Dialect | None:
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_SEPARATORS, key=line.count, reverse=True)
    try:
        found = sniffer.sniff(line, "".join(_SEPARATORS))
    except csv.Error:
        return None
    return Dialect(found.delimiter, bool(found.skipinitialspace))


def _encoding(content: bytes) -> str | None:
    import charset_normalizer

    # With a sample of one byte it goes by which encoding fits the bytes, never by how the text looks: answers can
    # look like anything.
    found = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=1, cp_isolation=["utf_8", "cp1252"], preemptive_behaviour=False
    ).best()
    return found.encoding if found else None


_encoding_of_letters = lru_cache(maxsize=4096)(_encoding)
"""Lines without their ASCII are mostly alike."""


def _sample(lines: list[str], dialect: Dialect) -> list[Row]:
    sample: list[Row] = []
    # The head of a file may end inside a quoted cell, or inside a row.
    with contextlib.suppress(Unreadable):
        sound = ((line, cells) for line, cells in _rows(lines, dialect) if not isinstance(cells, Unreadable))
        sample.extend(islice(sound, ROWS_SAMPLED))
    return sample[:-1] if len(sample) > 1 and len(sample[-1][1]) < len(sample[-2][1]) else sample


def rows(chunks: Iterable[bytes], dialect: Dialect, header_line: int, warn: Callable[[str], None]) -> Entries:
    """The rows that are not blank, or their faults."""
    return chain.from_iterable(_batches(chunks, dialect, header_line, warn))


def _batches(
    chunks: Iterable[bytes], dialect: Dialect, header_line: int, warn: Callable[[str], None]
) -> Iterator[list[tuple[int, Any]]]:
    """The last row is held back, as it may be cut off.

    Rows may leave off their empty cells. So a short last row is whole if the row before is as short, or if another
    ends as it does: after as many cells and, where the file lacks its last line break, with the same cell.
    """
    ending = b""

    def watched() -> Iterator[bytes]:
        nonlocal ending
        for chunk in chunks:
            ending = chunk[-1:] or ending
            yield chunk

    held: list[tuple[int, Any]] = []
    header_width = width_before = 0
    widths, ends = set[int](), set[int]()
    for some in batched(_rows(chain.from_iterable(_lines(watched(), warn)), dialect), characters):
        some, held = held + some[:-1], some[-1:]
        if table := [cells for line, cells in some if line >= header_line and type(cells) is list]:
            header_width, width_before = header_width or len(table[0]), len(table[-1])
            short = [cells for cells in table if len(cells) < header_width]
            widths.update(map(len, short))
            ends.update(map(_end, short))
        yield some
    for line, last in held:
        if not isinstance(last, Unreadable):
            width, has_line_break = len(last), ending in b"\r\n\x1a"
            if width < min(header_width, width_before) and not (
                width in widths if has_line_break else _end(last) in ends
            ):
                problem = f"the last row has only {width} cells, as when a job is killed while writing"
                if_whole = " If it is whole, end it with a line break." if width in widths else ""
                last = Unreadable(problem, f"Complete or remove it.{if_whole}")
        yield [(line, last)]


def _end(cells: Sequence[str]) -> int:
    return hash((len(cells), cells[-1]))


def _lines(chunks: Iterable[bytes], warn: Callable[[str], None]) -> Iterator[Iterable[str]]:
    for _, block, _ in whole_lines(chunks, keep_blank=True):
        if (encoding := _encoding(block)) in ("ascii", "utf_8"):
            yield io.StringIO(block.decode(encoding), newline="")
            continue
        warn("Lines that are not UTF-8 are read as Windows-1252. If names look wrong, save it as UTF-8.")
        # Files that were joined may each have their own.
        for line in block.splitlines(keepends=True):
            if (encoding := _encoding_of_letters(_ASCII.sub(b" ", line))) is None:
                raise Unreadable("neither UTF-8 nor Windows-1252", "Save the file as UTF-8.")
            yield [line.decode(encoding)]


def _rows(lines: Iterable[str], dialect: Dialect) -> Iterator[tuple[int, list[str] | Unreadable]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.padded, strict=True)
    line = 1
    while True:
        try:
            for cells in reader:
                if (len(cells) > 1 and cells[0].strip()) or ("".join(cells).strip() and cells != _DOS_END):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if reader.line_num > line or "field limit" in str(error):
                # Where this row ends is unknown, so what follows cannot be trusted.
                raise _quoting_fault(error, line) from None
            yield line, _quoting_fault(error, line)
            line = reader.line_num + 1
        else:
            return


def _quoting_fault(error: csv.Error, line: int) -> Unreadable:
    if "field limit" in str(error):
        problem = f"a cell is longer than {limits.LINE_BYTES // limits.MEGABYTE} MB"
        return Unreadable(problem, "Shorten it, or close its quote.", line=line)
    if "end of data" in str(error):
        return Unreadable("a quoted cell never ends", "Close its quote, or remove the row if it is cut off.", line=line)
    return Unreadable(
        "text follows a closing quote", 'Quote the whole cell, and double the quotes inside: "".', line=line
    )
