"""From bytes to rows: JSON values, or the cells of a table. Nothing here knows what a field or a record is.

A row comes with the number of its line. Where reading can go on after a bad row, its fault is yielded in its place.
"""

from collections.abc import Iterator, Sequence
from typing import Any

Entries = Iterator[tuple[int, Any]]
"""A file's top-level JSON values, each with its line."""
Row = tuple[int, Sequence[Any]]
"""A line number and its cells. An empty cell is ""."""
ROWS_SAMPLED = 200
"""The rows by which a table's header and layout are worked out."""


def is_blank(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def column_names(cells: Sequence[Any]) -> list[str]:
    """The cells of a header, less spaces and byte order marks."""
    return [str(cell).strip().strip("\ufeff") for cell in cells]
