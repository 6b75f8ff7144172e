"""Rows whose cells have types already: dictionaries, data frames, Parquet files and Excel workbooks."""

import json
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from jurybox.ingest import limits
from jurybox.ingest.containers import Entries, Row, is_blank
from jurybox.ingest.containers.streams import damaged, over_unpacked_limit
from jurybox.ingest.faults import NoRecords, Unreadable, shown

_ROWS_AT_ONCE = 500
_LAST_ROW_OF_A_SHEET = 1_048_576
_TEXT = frozenset({str})
_SCALARS = _TEXT | {int, float, bool, type(None)}
_LINE_BREAK = re.compile(r"\r\n?|\n")


def plain_records(records: Iterable[Any]) -> Entries:
    """A copy of each dictionary that holds only JSON's types, with its place from 1."""
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            remedy = "Give a dictionary for each record, and each path as an argument of its own."
            raise Unreadable(f"{shown(record)} is not a record", remedy, line=number)
        yield number, _plain_row(record, number)


def _plain_row(row: Any, number: int) -> Any:
    try:
        return _plain(row)
    except (TypeError, ValueError, RecursionError) as error:
        raise Unreadable(f"not plain JSON: {error}", "Use text, numbers, lists and objects.", line=number) from None


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    if type(value) is dict and _TEXT.issuperset(map(type, value)) and _SCALARS.issuperset(map(type, value.values())):
        return value.copy()
    if isinstance(value, Mapping):
        return {_key(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath | timedelta):
        return str(value)
    if isinstance(value, bytes):
        # Some writers store text as bytes. Others store pictures, which no field reads.
        with suppress(UnicodeDecodeError):
            return value.decode()
        return None
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, str | int | float):
        return json.loads(json.dumps(value))  # The value of an enum's member, and the like.
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def _key(key: Any) -> str:
    return key if type(key) is str else str(*json.loads(json.dumps({key: None})))


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


@dataclass(frozen=True)
class Frame:
    """A data frame or a Parquet file."""

    names: list[str]
    cells: Callable[[], Iterable[Sequence[Any]]]
    """Gives the rows, as often as needed. An empty cell is None or NaN."""

    def __post_init__(self) -> None:
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise Unreadable(f"several columns are called {shown(twice[0])}", "Rename all but one.")

    def records(self) -> Entries:
        """Each row's cells by name, less the empty ones."""
        rows = (zip(self.names, cells, strict=True) for cells in self.cells())
        return plain_records({name: cell for name, cell in row if not _is_empty(cell)} for row in rows)

    def table(self) -> Iterator[Row]:
        """The names and then the rows, with the cells and line numbers that they would have in a CSV file."""
        line = 1
        for row in chain([self.names], self.cells()):
            cells = [_cell_text(cell) for cell in _plain_row(row, line)]
            yield line, cells
            line += 1 + len(_LINE_BREAK.findall(",".join(cells)))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell)
    return "" if _is_empty(cell) else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def frame_of(data: Any) -> Frame | None:
    """A frame of pandas, Polars or Arrow. None for anything else."""
    if hasattr(data, "itertuples"):
        keys = [name for name in data.index.names if name is not None and name not in data.columns]
        frame = data.reset_index(keys) if keys else data
        filled = frame.astype(object).where(frame.notna(), None)
        return Frame(list(map(str, frame.columns)), lambda: filled.itertuples(index=False, name=None))
    if hasattr(data, "iter_rows"):
        return Frame(list(data.columns), data.iter_rows)
    if hasattr(data, "to_pylist") and hasattr(data, "column_names"):
        return Frame(data.column_names, lambda: (list(row.values()) for row in data.to_pylist()))
    return None


def parquet_frame(path: Path) -> Frame:
    """A Parquet file, which is read a few rows at a time."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        remedy = "Run: pip install 'jurybox[parquet]'."
        raise NoRecords("a Parquet file, which needs the extra jurybox[parquet]", remedy) from None

    limit = limits.unpacked_limit(path.stat().st_size)
    # Repeated values pack so well that only a far larger limit tells a log from a file that never ends.
    decoded_limit = max(limit, limits.DOWNLOAD_BYTES)

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with parquet.ParquetFile(path) as file:
                yield file
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
            raise damaged("Parquet file") from None

    def cells() -> Iterator[Sequence[Any]]:
        size = 0
        with opened() as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                columns = [column.to_pylist(maps_as_pydicts="lossy") for column in batch]
                # Arrow may hold a repeated value only once, so its own count of bytes would be too low.
                if (size := size + _size(columns)) > decoded_limit:
                    raise over_unpacked_limit(decoded_limit)
                yield from zip(*columns, strict=True)

    with opened() as file:
        if sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)) > limit:
            raise over_unpacked_limit(limit)
        return Frame(file.schema_arrow.names, cells)


def _size(value: Any) -> int:
    """About the bytes that a value takes."""
    if isinstance(value, list | dict):
        return 8 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 8 + len(value) if isinstance(value, str | bytes) else 8


@contextmanager
def open_workbook(path: Path) -> Iterator[list[tuple[str, Iterator[Row]]]]:
    """Each visible sheet's title, and its rows that are not blank."""
    import openpyxl

    with path.open("rb") as first, path.open("rb") as second, warnings.catch_warnings(action="ignore"):
        with _as_damage():
            computed = openpyxl.load_workbook(first, read_only=True, data_only=True, keep_links=False)
            written = openpyxl.load_workbook(second, read_only=True, keep_links=False)
        pairs = zip(computed.worksheets, written.worksheets, strict=True)
        yield [
            (sheet.title, _sheet_rows(sheet, formulas)) for sheet, formulas in pairs if sheet.sheet_state == "visible"
        ]


def _sheet_rows(sheet: Any, formulas: Any) -> Iterator[Row]:
    with _as_damage():
        # Many programs write the sheet's size wrongly.
        sheet.reset_dimensions()
        formulas.reset_dimensions()
        for line, (cells, written) in enumerate(zip(sheet.iter_rows(), formulas.values, strict=True), 1):
            if line > _LAST_ROW_OF_A_SHEET:
                raise damaged("workbook")
            for cell, source in zip(cells, written, strict=True):
                if cell.value is None and source is not None and cell.data_type != "str":
                    problem = f"cell {cell.coordinate} of sheet {shown(sheet.title)} is a formula with no saved value"
                    raise Unreadable(problem, "Open and save the workbook in a spreadsheet program.", line=line)
            row = ["" if cell.value is None else cell.value for cell in cells[: limits.COLUMNS + 1]]
            if not is_blank(row):
                yield line, row


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # openpyxl lets errors of every type through from a malformed file.
        raise damaged("workbook") from error
