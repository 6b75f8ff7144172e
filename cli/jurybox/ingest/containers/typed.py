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
from operator import length_hint
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import numpy as np

from jurybox.arrays import Ints
from jurybox.ingest import limits
from jurybox.ingest.containers import Entries, Row, is_blank
from jurybox.ingest.containers.blocks import ROWS_AT_ONCE, Block, Cells, as_block, batched, transposed
from jurybox.ingest.containers.streams import damaged, over_unpacked_limit
from jurybox.ingest.faults import NoRecords, Unreadable, shown

_LAST_ROW_OF_A_SHEET = 1_048_576
_TEXT = frozenset({str})
_SCALARS = _TEXT | {int, float, bool, type(None)}
_LINE_BREAK = re.compile(r"\r\n?|\n")


def record_blocks(records: Iterable[Any]) -> Iterator[Block]:
    """Dictionaries by column, with only JSON's types. A record's line is its place, from 1."""
    entries: Entries = enumerate(records, 1)
    # A generator may yield one dictionary again and again, so each is copied as it comes.
    for batch in batched(entries if isinstance(records, Sequence) else map(_plain_record, entries)):
        block = as_block(batch)
        columns = [column for _, record in block.parts for column in record.items()] if isinstance(block, Block) else []
        if not (columns and all(type(key) is str and cells.is_json for key, cells in columns)):
            block = as_block(list(map(_plain_record, batch)))
        assert isinstance(block, Block)
        yield block


def _plain_record(entry: tuple[int, Any]) -> tuple[int, Any]:
    number, record = entry
    if not isinstance(record, Mapping):
        remedy = "Give a dictionary for each record, and each path as an argument of its own."
        raise Unreadable(f"{shown(record)} is not a record", remedy, line=number)
    return number, _plain_row(record, number)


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
    columns: Callable[[], Iterable[Sequence[list[Any]]]]
    """Gives the columns of some rows at a time, as often as needed. An empty cell is None or NaN."""

    def __post_init__(self) -> None:
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise Unreadable(f"several columns are called {shown(twice[0])}", "Rename all but one.")

    def blocks(self) -> Iterator[Block]:
        """The rows' cells by name, less the empty ones. A row's line is its place, from 1."""
        first = 1
        for columns in filter(None, self.columns()):
            lines = np.arange(first, first := first + len(columns[0]))
            block = Block.of(lines, dict(zip(self.names, columns, strict=True)))
            ((_, record),) = block.parts
            record |= {name: _plain_cells(cells, lines) for name, cells in record.items() if not cells.is_json}
            block.leave_out(None)
            yield block

    def records(self) -> Entries:
        """The same, a row at a time."""
        return chain.from_iterable(self.blocks())

    def table(self) -> Iterator[Row]:
        """The names and then the rows, with the cells and line numbers that they would have in a CSV file."""
        line = 1
        for row in chain([self.names], chain.from_iterable(zip(*columns, strict=True) for columns in self.columns())):
            cells = [_cell_text(cell) for cell in _plain_row(row, line)]
            yield line, cells
            line += 1 + len(_LINE_BREAK.findall(",".join(cells)))


def _plain_cells(cells: Cells, lines: Ints) -> Cells:
    numbered = zip(cells.values, lines.tolist(), strict=True)
    return Cells([None if _is_empty(cell) else _plain_row(cell, line) for cell, line in numbered], cells.rows)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell)
    return "" if _is_empty(cell) else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def frame_of(data: Any) -> Frame | None:
    """A frame of pandas, Polars or Arrow. None for anything else."""
    if hasattr(data, "itertuples"):
        keys = [name for name in data.index.names if name is not None and name not in data.columns]
        frame = data.reset_index(keys) if keys else data
        filled = [column.to_numpy(object, na_value=None) for _, column in frame.items()]
        spans = [slice(start, start + ROWS_AT_ONCE) for start in range(0, len(frame), ROWS_AT_ONCE)]
        return Frame(list(map(str, frame.columns)), lambda: ([one[span].tolist() for one in filled] for span in spans))
    if hasattr(data, "iter_rows"):
        return Frame(list(data.columns), lambda: (transposed(rows, len(rows[0])) for rows in batched(data.iter_rows())))
    if hasattr(data, "to_pylist") and hasattr(data, "column_names"):
        parts = [data.slice(start, ROWS_AT_ONCE) for start in range(0, len(data), ROWS_AT_ONCE)]
        return Frame(data.column_names, lambda: (list(map(_from_arrow, part.columns)) for part in parts))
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
    texts = (pyarrow.string(), pyarrow.large_string())

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with parquet.ParquetFile(path) as file:
                yield file
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
            raise damaged("Parquet file") from None

    def cells() -> Iterator[list[list[Any]]]:
        size = 0
        with opened() as file:
            for batch in file.iter_batches(ROWS_AT_ONCE, use_threads=False):
                columns = list(map(_from_arrow, batch))
                # Arrow may hold a repeated value only once. Its own count of bytes is then too low.
                for column, values in zip(batch, columns, strict=True):
                    is_spelt_out = pyarrow.types.is_primitive(column.type) or column.type in texts
                    size += 8 * len(values) + column.nbytes if is_spelt_out else _size(values)
                if size > decoded_limit:
                    raise over_unpacked_limit(decoded_limit)
                yield columns

    with opened() as file:
        if sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)) > limit:
            raise over_unpacked_limit(limit)
        return Frame(file.schema_arrow.names, cells)


def _from_arrow(column: Any) -> list[Any]:
    # The option costs much time, and only nested types can hold a map.
    values: list[Any] = column.to_pylist(maps_as_pydicts="lossy") if column.type.num_fields else column.to_pylist()
    return values


def _size(values: list[Any]) -> int:
    """About the bytes that these values take."""
    size = 8 * len(values) + sum(map(length_hint, values))
    if not values:
        return size
    nested = (
        value.values() if isinstance(value, dict) else value for value in values if isinstance(value, list | dict)
    )
    return size + _size(list(chain.from_iterable(nested)))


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
