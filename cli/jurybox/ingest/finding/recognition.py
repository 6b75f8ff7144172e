"""Tell from a file's content what it is and how to read it."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

from jurybox.ingest import limits, readers
from jurybox.ingest.containers import ROWS_SAMPLED, Entries, Row, column_names, delimited, is_blank, jsontext, typed
from jurybox.ingest.containers.blocks import Batch, Block
from jurybox.ingest.containers.jsontext import parsed_document
from jurybox.ingest.containers.label_sheets import is_sheet
from jurybox.ingest.containers.streams import Stream, open_zip, unpacked_name
from jurybox.ingest.faults import NoRecords, NotFetched, Unreadable, listed, shown
from jurybox.ingest.fields.field_maps import fans_out
from jurybox.ingest.fields.names import folded
from jurybox.ingest.fields.normalising import Normaliser
from jurybox.ingest.fields.tables import Header, find_header, frame_blocks, has_judge_columns, no_header
from jurybox.ingest.fields.values import Values
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools import inspect_ai, tool_that_wrote
from jurybox.ingest.tools.tool import Edition, Tool
from jurybox.records.fields import Kind
from jurybox.settings.input import InputSettings

Read = Callable[[Iterable[bytes], FileSink], None]
_Rows = Callable[[Iterable[bytes], FileSink], Entries]
InMemory = typed.Frame | list[Block]

NO_RECORDS = "it holds no records"
_SAMPLED = 100
_UNSUPPORTED = {
    b"ARROW1": "an Arrow file",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"SQLite format": "an SQLite database",
    b"%PDF": "a PDF",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
}
_POINTERS = {
    b"version https://git-lfs": ("Git LFS", "Run `git lfs pull`; in GitHub Actions, give the checkout `lfs: true`."),
    b"/annex/objects/": ("git-annex", "Run `git annex get`."),
}
_EXPORT = "Give the records as JSON Lines, JSON, CSV, Parquet or xlsx, packed with gzip or zstd if at all."


@dataclass(frozen=True)
class Recognised:
    """What a file is, and how to read it."""

    format: str
    read: Read
    tool: Tool | None = None
    edition: Edition | None = None
    turn: int = 0
    """Files are read in this order."""
    doubt: str | None = None
    """Why a search of a folder should pass it over."""
    unparsed: bool = False
    """None of its first lines is a JSON object."""
    kinds: frozenset[Kind] = frozenset()
    """Those of its first records."""


_EMPTY = Recognised("empty", lambda stream, file: file.note("It is empty.", warn=True), doubt="empty")


def ending(name: str) -> str:
    """'.jsonl' for 'runs.JSONL.gz'."""
    return Path(unpacked_name(name.lower())).suffix


def recognise(path: Path, name: str, settings: InputSettings) -> Recognised:
    """What the file is, by its first bytes and rows. Raises Unreadable if jurybox cannot read it."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PK\x03\x04":
        return _zipped(path, settings)
    if magic == b"PAR1":
        return replace(recognise_data(typed.parquet_frame(path), settings), format="Parquet")
    head = Stream(path).head()
    start = head.lstrip()
    if not start:
        return _EMPTY
    for magic, (what, remedy) in _POINTERS.items():
        if start.startswith(magic):
            raise NotFetched(f"this is a {what} pointer and not the file itself", remedy)
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise NoRecords(f"this is {what}", _EXPORT)
    lines = [line for line in start.splitlines() if line.strip()][:_SAMPLED]
    records = [_object_in(line) for line in lines]
    if not any(records) and b"\0" in lines[0][:1000]:
        raise NoRecords("this is not text", _EXPORT)
    if not any(records) and (not start.startswith((b"{", b"[")) or ending(name) in (".csv", ".tsv")):
        try:
            return _delimited(head, settings)
        except NoRecords:
            if ending(name) not in (".jsonl", ".ndjson", ".json"):
                raise
    elif start.startswith((b"{", b"[")) and _is_document(name, lines, records):
        sample = [value for _, value in islice(parsed_document(Stream(path)), _SAMPLED)]
        return _values("JSON", sample, parsed_document, settings)
    sample = [record for record in records if record is not None]
    recognised = _values("JSON Lines", sample, jsontext.parsed_lines, settings, jsontext.line_batches)
    return replace(recognised, unparsed=not sample)


def recognise_data(data: InMemory, settings: InputSettings) -> Recognised:
    """How to read a frame or blocks of records: as the CSV or JSON Lines file that would hold them, but directly."""
    if isinstance(data, typed.Frame) and has_judge_columns(data, settings):

        def rows(*_: object) -> Iterator[Row]:
            return ((line, cells) for line, cells in data.table() if not is_blank(cells))

        sample = list(islice(rows(), ROWS_SAMPLED))
        if of_tool := _table_of_tool(sample, rows, settings):
            return of_tool
        if (header := find_header(sample, settings)) is None:
            raise no_header(sample)
        return _table("CSV", header, sample, partial(_read_table, rows), settings)

    def blocks(stream: Iterable[bytes]) -> Iterable[Block]:
        return frame_blocks(data, settings) if isinstance(data, typed.Frame) else data

    def entries(stream: Iterable[bytes] = ()) -> Entries:
        return chain.from_iterable(blocks(stream))

    records = [record for _, record in islice(entries(), _SAMPLED)]
    return _values("JSON Lines", records, entries, settings, blocks) if records else _EMPTY


def _object_in(line: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(Unreadable):
        if line.lstrip().startswith(b"{") and len(line) <= limits.LINE_BYTES:
            record: dict[str, Any] = jsontext.parse(line)
            return record
    return None


def _is_document(name: str, lines: list[bytes], records: list[dict[str, Any] | None]) -> bool:
    if records[0] is not None:
        return False
    if lines[0].startswith(b"["):
        # A log may open with a line such as "[INFO] started".
        return re.match(rb"\[\s*([\[{\]]|$)", lines[0]) is not None or not any(records)
    if lines[0].rstrip().endswith(b"["):
        return True
    if len(lines) == 1:
        return ending(name) == ".json"
    return records[1] is None and (ending(name) == ".json" or lines[1].lstrip().startswith(b'"'))


def _values(
    format: str,
    sample: list[Any],
    entries: Callable[[Iterable[bytes]], Entries],
    settings: InputSettings,
    batches: Callable[[Iterable[bytes]], Iterable[Batch]] | None = None,
) -> Recognised:
    """JSON values: a tool's log, an object with lists of records, or records."""
    if sample and (tool := _tool(sample[0], settings)):
        return _of_tool(tool, sample, lambda stream, file: readers.sound_rows(entries(stream), file))
    if len(sample) == 1 and (wrapped := _wrapped(sample[0], entries, settings)):
        return wrapped

    def read(stream: Iterable[bytes], file: FileSink) -> None:
        readers.read_records(batches(stream) if batches else jsontext.value_batches(entries(stream)), file)

    return Recognised(format, read, doubt=_doubt(sample, Values(settings)), kinds=_kinds(sample, settings))


def _of_tool(tool: Tool, sample: list[Any], entries: _Rows) -> Recognised:
    edition = tool.edition(sample[0])
    return Recognised(
        tool.name, lambda stream, file: tool.read(entries(stream, file), file), tool, edition, tool.turn(sample)
    )


def _tool(first: Any, settings: InputSettings) -> Tool | None:
    """The tool that wrote it, unless the user's field map says where its answers or verdicts are."""
    tool = tool_that_wrote(first)
    if tool and tool.gives_way_to & settings.fields.keys():
        normaliser = Normaliser(Values(settings))
        with contextlib.suppress(Unreadable):
            normaliser.layout_of(first)
        if tool.gives_way_to & normaliser.paths_found:
            return None
    return tool


def _table_of_tool(sample: list[Row], rows: _Rows, settings: InputSettings) -> Recognised | None:
    """A tool's log, if the table's first row names the fields of one."""
    if not sample or settings.judge_columns:
        return None
    tool = _tool(dict.fromkeys(column_names(sample[0][1]), ""), settings)
    if not (tool and tool.in_tables):
        return None
    return _of_tool(tool, [{}], lambda stream, file: readers.rows_by_name(rows(stream, file), file))


def _is_data_frame(value: dict[str, Any]) -> bool:
    """As pandas writes one by default, or with orient="split"."""
    by_column = len(value) > 1 and all(isinstance(column, dict) and "0" in column for column in value.values())
    return by_column or value.keys() == {"columns", "index", "data"}


def _wrapped(value: Any, entries: Callable[[Iterable[bytes]], Entries], settings: InputSettings) -> Recognised | None:
    """A file's only value, if it is `{"results": [...]}` or the like, with lists of records."""
    if not isinstance(value, dict):
        return None
    if _is_data_frame(value) and not any(map(fans_out, settings.fields.values())):
        remedy = 'Write it with to_json(orient="records", lines=True).'
        raise Unreadable("this is a pandas table, not one record a row", remedy)
    values = Values(settings)
    if _doubt([value], values) is None:
        return None
    keys = [key for key, inner in value.items() if isinstance(inner, list) and not _doubt(inner[:_SAMPLED], values)]
    if not keys:
        return None
    others = {key: inner[0] for key, inner in value.items() if isinstance(inner, list) and inner and key not in keys}

    def read(stream: Iterable[bytes], file: FileSink) -> None:
        file.note(f"The records are the lists under {listed(keys)}; the rest is not read.")
        file.normaliser.remainder.lists |= others
        for (line, value), key in product(readers.sound_rows(entries(stream), file), keys):
            records = value.get(key) if isinstance(value, dict) else None
            if not isinstance(records, list):
                raise Unreadable(f"has no list under '{key}'", "Write one record a line.", line=line)
            for place, record in enumerate(records, 1):
                file.add(record, 0, f"record {place} under {shown(key)}")

    return Recognised("JSON", read)


def _delimited(head: bytes, settings: InputSettings) -> Recognised:
    tried: dict[delimited.Dialect, tuple[list[Row], Header | None]] = {}
    for line, dialect, sample in delimited.dialects(head):
        if line == 1 and (of_tool := _table_of_tool(sample, partial(readers.delimited_rows, dialect, 1), settings)):
            return of_tool
        if dialect not in tried:
            tried[dialect] = sample, find_header(sample, settings)
        if (header := tried[dialect][1]) and header.line <= line:
            rows = partial(readers.delimited_rows, dialect, header.line)
            return _table(dialect.name, header, sample, partial(_read_table, rows), settings)
    samples = [sample for sample, _ in tried.values()] or [delimited.first_rows(head)]
    raise no_header(max(samples, key=lambda sample: max((len(cells) for _, cells in sample[:3]), default=0)))


def _read_table(rows: _Rows, stream: Iterable[bytes], file: FileSink) -> None:
    if not readers.read_table(rows(stream, file), file):
        raise Unreadable("the header could not be read", "Save the file as UTF-8 CSV with the header first.")


def _zipped(path: Path, settings: InputSettings) -> Recognised:
    with open_zip(path) as archive:
        is_workbook = any(name.startswith("xl/") for name in archive.namelist())
    if is_workbook:
        return _workbook(path, settings)
    log = inspect_ai.packed_log(path)
    if log is None or not inspect_ai.TOOL.matches(log):
        raise NoRecords("a zip file that is neither a workbook nor an Inspect AI log", "Unpack it first.")
    return _of_tool(inspect_ai.TOOL, [log], lambda stream, file: iter([(0, log)]))


def _workbook(path: Path, settings: InputSettings) -> Recognised:
    samples: list[list[Row]] = []
    with typed.open_workbook(path) as sheets:
        for _, rows in sheets:
            samples.append(list(islice(rows, ROWS_SAMPLED)))
            if header := find_header(samples[-1], settings):
                return _table("xlsx", header, samples[-1], lambda _, file: readers.read_workbook(path, file), settings)
    raise no_header(max(samples, key=len, default=[]))


def _table(format: str, header: Header, sample: list[Row], read: Read, settings: InputSettings) -> Recognised:
    if header.judges.clean:
        doubt = "it may hold a column per judge: name them with --judge-column"
        return Recognised(format, read, doubt=None if header.has_labels or header.has_item_ids else doubt)
    names = header.record(header.names)
    records = [header.record(cells) for line, cells in sample if line > header.line] or [names]
    return Recognised(
        format,
        read,
        doubt=None if is_sheet(header.names) else _doubt(records, Values(settings, tabular=True)),
        kinds=_kinds([names], settings),
    )


def _kinds(sample: list[Any], settings: InputSettings) -> frozenset[Kind]:
    normaliser, kinds = Normaliser(Values(settings)), set[Kind]()
    for record in {tuple(record): record for record in sample if isinstance(record, dict)}.values():
        with contextlib.suppress(Unreadable):
            layout = normaliser.layout_of(record)
            kinds.update(layout.kinds, layout.also.kinds if layout.also else ())
    return frozenset(kinds)


def _doubt(sample: list[Any], values: Values) -> str | None:
    """Why these seem to be no records. None if some are meant as records, sound or not."""
    records = [record for record in sample if isinstance(record, dict)]
    normaliser = Normaliser(values, "unnamed")
    if any(_is_meant_as_record(record, normaliser) for record in records):
        return None
    return f"no record has such fields as {listed(records[0], 5)}" if records and records[0] else NO_RECORDS


def _is_meant_as_record(record: dict[str, Any], normaliser: Normaliser) -> bool:
    try:
        layout = normaliser.layout_of(record)
    except Unreadable:
        return True
    ids = {folded(layout.sources[name]) for name in ("item_id", "problem_id") if name in layout.sources}
    if layout.kinds and (ids - {"id"} or {"verdict", "raw_output"} & record.keys()):
        return True
    if "problem_id" in record and "subject" in record and not normaliser.values.tabular:
        return True
    try:
        return normaliser.read(normaliser.rows(record)[0])[0].kind != "text"
    except (Unreadable, IndexError):
        return False
