"""A report's metrics and tables as CSV files."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from jurybox.credentials import masked
from jurybox.report.model import LONGEST_LIST, Listing, Report, Table, Value

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running users' text as a formula."""
    return f"'{text}" if text.lstrip(" \n").startswith(_FORMULA_STARTS) else text


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> bytes:
    """A CSV file in which no text can run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_inert(value) if isinstance(value, str) else value for value in row] for row in rows)
    return masked(text.getvalue()).encode("utf-8", "backslashreplace")


def metric_records(report: Report) -> tuple[list[str], list[list[Value]]]:
    """Column names and rows, with a column for each part of the scope."""
    keys = list(dict.fromkeys(key for row in report.metrics for key in row.scope))
    rows: list[list[Value]] = [
        [row.metric, *map(row.scope.get, keys), row.value, row.low, row.high, row.n, row.note, row.method]
        for row in report.metrics
    ]
    return ["metric", *keys, "value", "low", "high", "n", "note", "method"], rows


def csv_files(report: Report) -> dict[str, bytes]:
    """The metrics and each table as CSV, by path inside a version's folder."""
    files = {"metrics.csv": as_csv(*metric_records(report))}
    for name, table in report.tables.items():
        files[f"tables/{name}.csv"] = as_csv(table.columns, table.rows)
    return files


def whole_lists(report: Report) -> dict[str, Table]:
    """By path, the lists that have more lines than the report's table of them."""
    paths = {f"lists/{name}.csv": table for name, table in report.tables.items()}
    return {
        path: whole
        for path, table in paths.items()
        if (whole := report.excerpts.get(path)) and len(whole.rows) > len(table.rows)
    }


def whole_path(report: Report, listing: Listing[Any]) -> str:
    """The download that has all of a listing's lines."""
    return listing.whole_path if listing.whole_path in whole_lists(report) else f"tables/{listing.name}.csv"


def where_all_are(report: Report, listing: Listing[Any]) -> str:
    """The end of a caption, which names the download that holds the lines that a table leaves out."""
    path = whole_path(report, listing)
    is_full = path in report.excerpts and len(report.excerpts[path].rows) >= LONGEST_LIST
    return f"{path} on the Data page has {f'more, up to its limit of {LONGEST_LIST:,}' if is_full else 'them all'}"
