"""Takes records from the readers, a block or a record at a time, and keeps count of what went wrong."""

import contextlib
import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from jurybox.arrays import Ints
from jurybox.errors import FAULTS_SHOWN, Fault, InputError
from jurybox.ingest import limits
from jurybox.ingest.containers import jsontext
from jurybox.ingest.containers.blocks import MOST_PARTS, Block, Cells, Differing, Part, Text, spread
from jurybox.ingest.faults import RecordFaults, Unreadable
from jurybox.ingest.fields.field_maps import fans_out, settings_for
from jurybox.ingest.fields.normalising import Normaliser, Plain
from jurybox.ingest.fields.numbers import Notation
from jurybox.ingest.fields.values import Values
from jurybox.ingest.joining.columns import NAME_COLUMNS, Column, Names, Table, extract, in_order, taken
from jurybox.records.fields import FIELDS, KINDS, RULINGS, Kind
from jurybox.records.provenance import LeftOut
from jurybox.records.spool import Lines, Spool
from jurybox.settings.input import InputSettings

Records = list[tuple[Kind, dict[str, Any]]]
RAW_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])

_PENDING_BYTES = limits.MEGABYTE
_SKIPPED_LISTED = 100
_FAULTS_ALIKE = 5
"""Faults of one field in one file that are shown before other faults get their turn."""


class GivenUp(Exception):
    """A file has so many faults that reading on is of no use."""


class RecordSink:
    """Everything read so far, from all files."""

    def __init__(
        self,
        settings: InputSettings,
        file_count: int = 1,
        must_fit: Collection[tuple[Kind, str]] = (),
        notations: Sequence[Notation] = (),
    ) -> None:
        """`must_fit` and `notations` are what an earlier reading of the same files has shown."""
        self._must_fit, self._notations = must_fit, iter(notations)
        self.settings, self.file_count = settings, file_count
        self.shared: dict[tuple[str, ...], Any] = {}
        self.spool = Spool()
        self.tables = {kind: Table() for kind in KINDS}
        self.names = {name: Names() for name in NAME_COLUMNS}
        self.names |= dict.fromkeys(("subject_a", "subject_b"), self.names["subject"])
        self.field_names: dict[Kind, set[str]] = {kind: set() for kind in KINDS}
        """The fields that records have, unread ones too."""
        self.files: list[FileSink] = []
        self.warnings: list[str] = []
        self.left_out: list[LeftOut] = []
        self.simulated = False
        self._faults: list[tuple[int, Fault]] = []
        self._alike: Counter[tuple[str, str | None, str]] = Counter()

    def open(self, name: str, shown: str, fallback_subject: str | None = None) -> "FileSink":
        """The sink of one more file. `shown` is its name as the user typed it."""
        self.files.append(file := FileSink(self, name, shown, fallback_subject))
        file.normaliser.must_fit = self._must_fit
        file.normaliser.values.notation = next(self._notations, Notation())
        return file

    def fault(self, fault: Fault) -> None:
        """Keep a fault for `stop_on_faults`. Of many that are alike, most are only counted."""
        sort = (fault.file, fault.field, fault.remedy)
        self._alike[sort] += 1
        if self._alike[sort] <= FAULTS_SHOWN:
            self._faults.append((self._alike[sort], fault))

    def advise(self, file: str, remedy: str) -> None:
        """Leave a file only its first fault, with a remedy that mends them all."""
        first = next(fault for _, fault in self._faults if fault.file == file)
        self._faults = [entry for entry in self._faults if entry[1].file != file]
        self._alike = Counter({sort: count for sort, count in self._alike.items() if sort[0] != file})
        self.fault(replace(first, remedy=remedy))

    def has_faults_in(self, file: str) -> bool:
        return any(fault.file == file for _, fault in self._faults)

    def fault_at(self, kind: Kind, row: int, field: str | None, problem: str, remedy: str) -> None:
        """Keep a fault of the record in this row, with its file and line."""
        file, line = self.tables[kind].place(row)
        self.fault(Fault(self.files[file].shown, line or None, field, problem, remedy))

    def place(self, kind: Kind, row: int, *, as_typed: bool = True) -> str:
        """Where a row was read, as file:line. What goes into a report must not be `as_typed`."""
        file, line = self.tables[kind].place(row)
        name = self.files[file].shown if as_typed else self.files[file].name
        return f"{name}:{line}" if line else name

    def line(self, kind: Kind, row: int) -> bytes:
        """The plain JSON of a record as read."""
        table = self.tables[kind]
        return self.spool.read(table["line_start"][row], table["line_length"][row])

    def record(self, kind: Kind, row: int) -> dict[str, Any]:
        """The same, decoded."""
        return msgspec.json.decode(self.line(kind, row), type=dict[str, Any])

    def names_of(self, kind: Kind, field: str) -> list[str | None]:
        """Each row's name in a column of names, or None."""
        return self.names[field].of(self.tables[kind][field])

    def ranked(self, kind: Kind, field: str) -> Ints:
        """A column that sorts as the field's values do. Names are otherwise coded in the order of reading."""
        column = self.tables[kind][field]
        return self.names[field].recoded(column).codes if field in self.names else column

    def lines(self, kind: Kind, rows: Ints) -> Lines:
        """The plain JSON of these records as read. It outlives `release`."""
        table = self.tables[kind]
        return Lines(self.spool, table["line_start"], table["line_length"], rows)

    def rewrite(self, kind: Kind, field: str, names: dict[int, str]) -> None:
        """Give these rows new names, in the column and in the record."""
        if not names:
            return
        for row, name in names.items():
            self.amend(kind, row, field, name)
        self.tables[kind][field][list(names)] = self.names[field].codes(list(names.values()))

    def amend(self, kind: Kind, row: int, field: str, value: str) -> None:
        """Set a field in one record, and leave the columns as they are."""
        table, line = self.tables[kind], msgspec.json.encode({**RAW_FIELDS.decode(self.line(kind, row)), field: value})
        table["line_start"][row], table["line_length"][row] = self.spool.append(line), len(line)

    def recoded(self, columns: dict[str, Column], dtype: DTypeLike = np.int64) -> dict[str, Any]:
        """These columns as a data set holds them: one of names is `Coded`, alike with those that share its names."""
        recoded: dict[str, Any] = dict(columns)
        for names in {self.names[name] for name in columns if name in self.names}:
            sharing = {name: column for name, column in columns.items() if self.names.get(name) is names}
            ranks = names.ranks(*sharing.values(), dtype=dtype)
            recoded |= {name: taken(ranks, column) for name, column in sharing.items()}
        return recoded

    def release(self) -> None:
        """Let go of what a data set does not need. The files point back here, so it would stay until a collection."""
        self.tables.clear()
        self.names.clear()

    def stop_on_faults(self) -> None:
        """Raise InputError if there is any fault."""
        if self._faults:
            ranked = sorted(self._faults, key=lambda entry: entry[0] > _FAULTS_ALIKE)
            raise InputError([fault for _, fault in ranked], self._alike.total())


class _Pending(NamedTuple):
    record: Plain
    content: bytes
    line: int


class _Encoded(NamedTuple):
    """The records of one kind that some rows of a block make."""

    plain: Plain
    rows: Ints
    text: Text


class FileSink:
    """What one file adds. Line 0 stands for a format that has no lines."""

    def __init__(self, sink: RecordSink, name: str, shown: str, fallback_subject: str | None) -> None:
        self.name, self.shown, self.settings = name, shown, settings_for(name, sink.settings)
        self._sink, self._number = sink, len(sink.files)
        self.is_alone = sink.file_count == 1
        self.shared = sink.shared
        """What the reader of a tool's logs remembers from one file to the next."""
        self.counts: Counter[str] = Counter()
        self.own_kinds: set[str] = set()
        """The kinds of its records that did not come along with another."""
        self.notes: dict[str, bool] = {}
        """How the file was understood, and whether that deserves a warning."""
        self.skipped: list[str] = []
        """Where the first bad records stand, if the settings say to skip them."""
        self.skipped_faults: list[tuple[str, Unreadable]] = []
        """Where each skipped record stood, and its first fault."""
        self.bad_records = 0
        self.left_out: list[LeftOut] = []
        """Sound entries that make no record."""
        self.normaliser = Normaliser(Values(self.settings), fallback_subject, self.note)
        self._pending: dict[Kind, list[_Pending]] = defaultdict(list)
        self._pending_bytes = 0
        self._carried: set[bytes] = set()

    def note(self, text: str, warn: bool = False) -> None:
        """Say how the file was understood."""
        self.notes[text.encode("utf-8", "replace").decode()] = warn

    def add(self, record: Any, line: int, what: str = "") -> None:
        """A record of any kind, under the user's names."""
        try:
            rows = self.normaliser.rows(record)
        except Unreadable as fault:
            self.reject(line, fault, what)
            return
        for row in rows:
            try:
                self._keep(self.normaliser.read(row), line)
            except Unreadable as fault:
                self.reject(line, fault, ", ".join(filter(None, (what, row.where))))

    @contextlib.contextmanager
    def entry(self, line: int, what: str = "", *, carried: bool = True) -> Iterator[Records]:
        """Yield a list for the records that one entry of another tool's log makes. All are kept, or none.

        Its problems and labels are `carried` along with the runs, and so give way to the user's own.
        """
        records: Records = []
        try:
            yield records
            plain = [self.normaliser.plain(kind, fields) for kind, fields in records]
            along = ("problem", "label", "pair", "item") if carried else ()
            self._keep([record._replace(carried=record.kind in along) for record in plain], line)
        except Unreadable as fault:
            self.reject(line, fault, what)

    def reject(self, line: int, error: Unreadable, what: str = "") -> None:
        """A bad record: an error, or left out if the user asked for that."""
        faults = error.faults if isinstance(error, RecordFaults) else [error]
        self.bad_records += 1
        if self.settings.skip_bad_lines:
            if len(self.skipped) < _SKIPPED_LISTED:
                place = f"{self.name}:{line}" if line else f"{self.name}, {what}"
                field = f" (field '{faults[0].field}')" if faults[0].field else ""
                self.skipped.append((place + field).encode("utf-8", "replace").decode())
            faults[0].__traceback__ = faults[0].__context__ = None  # They would keep the record in memory.
            self.skipped_faults.append((f"Line {line}" if line else what, faults[0]))
            if self.bad_records > limits.SKIPPED_PER_FILE:
                problem = f"more than {limits.SKIPPED_PER_FILE:,} bad lines; the last one: {faults[0].problem}"
                raise Unreadable(problem, faults[0].remedy, faults[0].field, line)
            return
        for fault in faults:
            problem = f"{what}: {fault.problem}" if what else fault.problem
            remedy = fault.remedy if fault.field else f"{fault.remedy} --skip-bad-lines leaves it out."
            self._sink.fault(Fault(self.shown, line or None, fault.field, problem, remedy))
        if self.bad_records >= limits.FAULTS_PER_FILE:
            raise GivenUp

    def _keep(self, records: list[Plain], line: int) -> None:
        encoded = [jsontext.encode(record.fields) for record in records]
        for record, content in zip(records, encoded, strict=True):
            if not _may_repeat(record) or self._is_new(content):
                self._pending[record.kind].append(_Pending(record, content, line))
                self._pending_bytes += len(content)
        if self._pending_bytes > _PENDING_BYTES:
            self.flush()

    def _is_new(self, content: bytes) -> bool:
        before = len(self._carried)
        self._carried.add(hashlib.blake2b(content, digest_size=16).digest())
        return len(self._carried) > before

    def flush(self) -> None:
        """Store the records that were added one at a time."""
        for kind, pending in self._pending.items():
            records, contents, lines = zip(*pending, strict=True)
            keys = set().union(*(record.fields for record in records))
            values = {
                key: [None if key in record.ignored else record.fields.get(key) for record in records]
                for key in keys & FIELDS[kind].keys()
            }
            text = Text.of(list(contents))
            columns = self._columns(kind, keys, values, text, self._sink.spool.append(text.content))
            self._store(kind, np.array(lines), columns | {"carried": np.array([record.carried for record in records])})
        self._pending.clear()
        self._pending_bytes = 0

    def add_block(self, block: Block, kind: Kind | None = None) -> bool:
        """Take a block under the user's names, or under jurybox's if its `kind` is known.

        False, with nothing taken, if it must be read a record at a time, as for the line of a fault.
        """
        if (found := self._read_block(block, kind)) is None:
            return False
        self.flush()
        # Rows that stay as written share the block's text.
        contents = {id(one.text.content): one.text.content for one in found}
        offsets = {key: self._sink.spool.append(content) for key, content in contents.items()}
        for kind in dict.fromkeys(one.plain.kind for one in found):
            alike = [one for one in found if one.plain.kind == kind]
            parts = []
            for plain, rows, text in alike:
                keys = (plain.fields.keys() & FIELDS[kind].keys()).difference(plain.ignored)
                values = {key: spread(plain.fields[key], len(rows)) for key in keys}
                parts.append(self._columns(kind, plain.fields.keys(), values, text, offsets[id(text.content)]))
                parts[-1]["carried"] = np.full(len(rows), plain.carried)
            rows = np.concatenate([one.rows for one in alike])
            order = np.argsort(rows, kind="stable")
            if any(_may_repeat(one.plain) for one in alike):
                order = self._without_repeats(alike, order)
            if len(order):
                is_whole = len(parts) == 1 and len(order) == len(rows)
                self._store(kind, block.lines[rows[order]], parts[0] if is_whole else in_order(parts, order))
        return True

    def _read_block(self, block: Block, kind: Kind | None) -> list[_Encoded] | None:
        if kind is None and any(map(fans_out, self.settings.fields.values())):
            return None
        found, waiting, normaliser = [], list(block.parts), self.normaliser
        while waiting:
            if len(waiting) > MOST_PARTS:
                return None
            # Notes come in the order of the lines.
            part = waiting.pop(min(range(len(waiting)), key=lambda place: waiting[place].rows[0]))
            try:
                records = (
                    [normaliser.plain(kind, part.record)] if kind else normaliser.read(*normaliser.rows(part.record))
                )
            except Differing as differing:
                waiting += part.split(np.isin(part.rows, differing.rows))
            except Unreadable:
                return None
            else:
                found += [_encoded(record, part, block.text) for record in records]
        return list(filter(None, found)) if all(found) else None

    def _without_repeats(self, found: list[_Encoded], order: Ints) -> Ints:
        contents = [content for one in found for content in one.text.lines()]
        may_repeat = np.concatenate([np.full(len(one.rows), _may_repeat(one.plain)) for one in found])
        backwards = order[may_repeat[order]][::-1].tolist()
        first = dict(zip(map(contents.__getitem__, backwards), backwards, strict=True))
        may_repeat[[place for content, place in first.items() if self._is_new(content)]] = False
        return np.extract(~may_repeat[order], order)

    def _columns(
        self, kind: Kind, keys: Iterable[str], values: dict[str, list[Any]], text: Text, offset: int
    ) -> dict[str, Column]:
        self._sink.field_names[kind].update(keys)
        self._sink.simulated |= any(values.get("simulated", ()))
        places = {"line_start": text.starts + offset, "line_length": text.lengths.astype(np.int32)}
        return extract(kind, values, self._sink.names) | places

    def _store(self, kind: Kind, lines: Ints, columns: dict[str, Column]) -> None:
        if not columns["carried"].all():
            self.own_kinds.add(kind)
        if not columns["carried"].any():
            del columns["carried"]  # A column that no record has takes no memory.
        self._sink.tables[kind].append(self._number, lines, columns)
        self.counts[kind] += len(lines)


def _may_repeat(record: Plain) -> bool:
    """Whether it may come along with many records, as a label does with each verdict. It is then kept once."""
    return record.carried and record.kind not in ("preference", "rating")


def _encoded(record: Plain, part: Part, written: Text | None) -> _Encoded | None:
    fields, known = record.fields, FIELDS[record.kind]
    columns = {key: value for key, value in fields.items() if isinstance(value, Cells)}
    rows = next((cells.rows for cells in columns.values()), part.rows)

    def is_as_written(key: str) -> bool:
        if (cells := part.record.get(key)) is fields.get(key):
            return True
        is_null = cells is not None and cells.types == {NoneType}
        return is_null and fields.get(key) is None and key in known and known[key].type.nullable

    if written and all(map(is_as_written, {*fields, *part.record})):
        return _Encoded(record, rows, Text(written.content, written.starts[rows], written.lengths[rows]))
    unless_null = (columns.keys() & known.keys()) - {"result", RULINGS.get(record.kind)}
    text = jsontext.encode_rows(fields, len(rows), unless_null)
    return text and _Encoded(record, rows, text)
