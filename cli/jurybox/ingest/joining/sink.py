"""Takes records from the readers, a block or a record at a time, and keeps count of what went wrong."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from jurybox.arrays import Ints
from jurybox.errors import FAULTS_SHOWN, Fault, InputError
from jurybox.ingest import limits
from jurybox.ingest.containers import jsontext
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.fields.field_maps import settings_for
from jurybox.ingest.fields.normalising import Normaliser, Plain, RecordFaults
from jurybox.ingest.fields.numbers import Notation
from jurybox.ingest.fields.shapes import Block, Shape, checked_shape
from jurybox.ingest.fields.values import Values
from jurybox.ingest.joining.columns import NAME_COLUMNS, Column, Names, Table, extract, taken
from jurybox.ingest.joining.spool import Lines, Spool
from jurybox.records.fields import FIELDS, KINDS, Kind, Unfit
from jurybox.records.provenance import LeftOut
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
        """The last two are what an earlier reading of the same files has shown."""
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

    def lines(self, kind: Kind, rows: Ints) -> Lines:
        """The plain JSON of these records as read. It outlives `release`."""
        table = self.tables[kind]
        return Lines(self.spool, table["line_start"], table["line_length"], rows)

    def rewrite(self, kind: Kind, field: str, names: dict[int, str]) -> None:
        """Give these rows new names, in the column and in the record."""
        if not names:
            return
        table = self.tables[kind]
        for row, name in names.items():
            line = msgspec.json.encode({**RAW_FIELDS.decode(self.line(kind, row)), field: name})
            table["line_start"][row], table["line_length"][row] = self.spool.append(line), len(line)
        table[field][list(names)] = self.names[field].codes(list(names.values()))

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


@dataclass
class _Pending:
    lines: list[bytes] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    carried: list[bool] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)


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
        self._pending: dict[Kind, _Pending] = {}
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
            self.reject(line, [fault], what)
            return
        for row in rows:
            try:
                self._keep(self.normaliser.read(row), line)
            except (Unreadable, RecordFaults) as error:
                faults = error.faults if isinstance(error, RecordFaults) else [error]
                self.reject(line, faults, ", ".join(filter(None, (what, row.where))))

    @contextlib.contextmanager
    def entry(self, line: int, what: str = "", *, carried: bool = True) -> Iterator[Records]:
        """Yield a list for the records that one entry of another tool's log makes. All are kept, or none.

        Its problems and labels are `carried` along with the runs, and so give way to the user's own.
        """
        records: Records = []
        try:
            yield records
            plain = [self.normaliser.plain(kind, fields) for kind, fields in records]
            self._keep(
                [
                    record._replace(carried=carried and record.kind in ("problem", "label", "pair", "item"))
                    for record in plain
                ],
                line,
            )
        except Unreadable as fault:
            self.reject(line, [fault], what)
        except RecordFaults as found:
            self.reject(line, found.faults, what)

    def reject(self, line: int, faults: list[Unreadable], what: str = "") -> None:
        """A bad record: an error, or left out if the user asked for that."""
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
            if record.carried and record.kind not in ("preference", "rating"):
                # Each verdict may bring the same label along, and each run the same problem.
                digest = hashlib.blake2b(content, digest_size=16).digest()
                if digest in self._carried:
                    continue
                self._carried.add(digest)
            pending = self._pending.get(record.kind) or self._pending.setdefault(record.kind, _Pending())
            pending.lines.append(content)
            pending.numbers.append(line)
            pending.carried.append(record.carried)
            pending.keys.update(record.fields)
            self._pending_bytes += len(content)
        if self._pending_bytes > _PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        """Store the records that were added one at a time."""
        for kind, pending in self._pending.items():
            self._sink.field_names[kind] |= pending.keys
            shape = checked_shape(kind, frozenset(pending.keys & FIELDS[kind].keys()))
            block = Block.of(pending.lines, np.array(pending.numbers))
            rows = shape.decoder.decode_lines(block.content)
            self._store(
                shape, block, rows, extract(shape, rows, self._sink.names) | {"carried": np.array(pending.carried)}
            )
        self._pending, self._pending_bytes = {}, 0

    def add_blocks(self, parts: list[tuple[Shape, Block]]) -> bool:
        """Take blocks whose lines are all plain records of their shape. False, with nothing taken, if they are not."""
        self.flush()
        decoded = []
        try:
            for shape, block in parts:
                rows = shape.decoder.decode_lines(block.content)
                if len(rows) != len(block.starts):
                    return False
                decoded.append((shape, block, rows, extract(shape, rows, self._sink.names)))
        except (msgspec.DecodeError, ValueError, OverflowError, RecursionError):
            return False
        for shape, block, rows, columns in decoded:
            self._store(shape, block, rows, columns)
            for name in shape.keys & FIELDS[shape.kind].keys():
                if FIELDS[shape.kind][name].unfit is Unfit.IGNORED_IF_ALL and any(
                    getattr(row, name) is not None for row in rows
                ):
                    self.normaliser.fitted.add((shape.kind, name))
        return True

    def _store(self, shape: Shape, block: Block, rows: list[Any], columns: dict[str, Column]) -> None:
        sink = self._sink
        sink.field_names[shape.kind] |= shape.keys
        if "simulated" in shape.keys and not sink.simulated:
            sink.simulated = any(row.simulated for row in rows)
        columns["line_start"] = block.starts + sink.spool.append(block.content)
        columns["line_length"] = block.lengths.astype(np.int32)
        sink.tables[shape.kind].append(self._number, block.numbers, columns)
        self.counts[shape.kind] += len(rows)
        if not np.all(columns.get("carried", False)):
            self.own_kinds.add(shape.kind)
