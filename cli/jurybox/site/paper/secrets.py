"""Find credentials in input files, which a bundle holds byte for byte, so that they cannot be masked."""

import csv
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from jurybox.credentials import find_credentials
from jurybox.errors import FAULTS_SHOWN, Fault, InputError
from jurybox.ingest.containers.delimited import dialects
from jurybox.ingest.containers.streams import Stream, open_zip, read_member
from jurybox.ingest.containers.typed import open_workbook, parquet_frame
from jurybox.ingest.faults import Unreadable

_REMEDY = (
    "Revoke it and take it out of the log, then build again; or export --without-inputs. "
    "If it is only an example, give --allow-credentials."
)
_JSON_FIELD = re.compile(r'(?<!\\)"([^"\\\n]{1,100})"\s*:')
_TABLE = re.compile(r"\.[ct]sv(\.\w+)?$", re.IGNORECASE)
_OVERLAP = 4096
"""Characters of one block that are searched again with the next, so that no key is cut in two."""


def require_no_credentials(inputs: Mapping[str, Path]) -> None:
    """Raise InputError, naming file, line and field, if any of these files holds a credential."""
    found = (fault for name, path in inputs.items() for fault in _in_file(name, path))
    if faults := list(islice(found, FAULTS_SHOWN)):
        raise InputError(faults)


def _in_file(name: str, path: Path) -> Iterator[Fault]:
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic == b"PAR1":
            for row, record in parquet_frame(path).records():
                for found in find_credentials(text := json.dumps(record, default=str)):
                    yield _fault(name, row, _json_field(text, found.start), found.kind)
        elif magic == b"PK\x03\x04" and zipfile.is_zipfile(path):
            with open_zip(path) as archive:
                # Hidden sheets and comments have no cell to name, so the members are searched for those.
                if "xl/workbook.xml" in archive.namelist() and (in_cells := list(_in_workbook(name, path))):
                    yield from in_cells
                    return
                for member in archive.namelist():
                    yield from _in_text(f"{name}/{member}", iter([read_member(archive, member)]), None)
        else:
            yield from _in_text(name, iter(Stream(path)), path)
    except Unreadable as error:
        yield Fault(name, error.line, None, f"cannot be searched for credentials: {error.problem}", _REMEDY)


def _in_workbook(name: str, path: Path) -> Iterator[Fault]:
    with open_workbook(path) as sheets:
        for title, rows in sheets:
            header: dict[int, str] = {}
            for line, cells in rows:
                for column, cell in enumerate(map(str, cells)):
                    for found in find_credentials(cell)[:1]:
                        yield _fault(f"{name}, sheet {title}", line, header.get(column), found.kind)
                header = header or dict(enumerate(map(str, cells)))


def _in_text(name: str, chunks: Iterator[bytes], path: Path | None) -> Iterator[Fault]:
    kept, first_line, field, last = "", 1, None, None
    for chunk in chunks:
        text = kept + chunk.decode("latin-1")
        for found in find_credentials(text):
            line = first_line + text.count("\n", 0, found.start)
            if last is None or line > last:
                table = _TABLE.search(name)
                column = _column(path, line) if table and path else None
                yield _fault(name, line, column if table else _json_field(text, found.start) or field, found.kind)
                last = line
        done = max(len(text) - _OVERLAP, 0)
        kept, first_line = text[done:], first_line + text.count("\n", 0, done)
        field = _json_field(text, done) or field


def _json_field(text: str, place: int) -> str | None:
    """The last field that opens before this place."""
    names: list[str] = _JSON_FIELD.findall(text, text.rfind("\n", 0, place) + 1, place)
    return names[-1] if names else None


def _column(path: Path, line: int) -> str | None:
    """The heading of the cell with a credential, in the row that takes in this line."""
    delimiter = next((dialect.separator for _, dialect, _ in dialects(Stream(path).head())), ",")
    rows = csv.reader(b"".join(Stream(path)).decode("utf-8", "replace").splitlines(True), delimiter=delimiter)
    try:
        header = next(rows)
        cells = next(row for row in rows if rows.line_num >= line)
    except (csv.Error, StopIteration):
        return None
    return next((title for title, cell in zip(header, cells, strict=False) if find_credentials(cell)), None)


def _fault(name: str, line: int, field: str | None, kind: str) -> Fault:
    return Fault(name, line, field, f"holds a credential ({kind}), so no bundle was written", _REMEDY)
