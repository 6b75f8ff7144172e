"""A report's numbers as LaTeX macros, and its tables laid out for booktabs."""

import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from jurybox import formatting
from jurybox.formatting import bracketed
from jurybox.metrics import METRICS
from jurybox.render.elements import Cell, Column, TableView
from jurybox.render.latex import with_minus_signs
from jurybox.report.model import Report, Row
from jurybox.report.rows import as_measured

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_ENDINGS = ("", "Low", "High", "Interval", "N")
_UNDEFINED = "undefined"

_LINES_ON_A_PAGE = 52
_TEXT_WIDTH = 30
_HEADING_WIDTH = 13
_UPRIGHT_WIDTH = 2
_COLUMN_GAP = 3
_CHARACTERS_IN_A_COLUMN, _CHARACTERS_ON_A_PAGE = 60, 120


@dataclass(frozen=True)
class Macro:
    """The LaTeX commands for one estimate."""

    name: str
    """Without the backslash. Each of `values` adds its ending to it."""
    description: str
    values: dict[str, str]
    note: str | None
    quotable: bool
    """It has a value and an interval."""


def possible_macros(report: Report) -> list[Macro]:
    """Every macro that could name one of the report's numbers, whichever metrics a release takes for headlines."""
    rows = [row for row in report.metrics if row.metric in METRICS and "slice" not in row.scope]
    return [_macro(report, row, _readable_name(row) + mark) for row in rows for mark in ("", _mark(row))]


def has_macro(row: Row) -> bool:
    """Whether a paper gets this row by name: one for all the data, or for a task where its metric goes by task."""
    if (metric := METRICS.get(row.metric)) is None or "slice" in row.scope:
        return False
    return (metric.headline or metric.macro) and ("task" not in row.scope or metric.by_task is not None)


def headline_macros(report: Report) -> list[Macro]:
    """A macro for each headline number, so that a paper quotes it by name."""
    rows = [row for row in report.metrics if has_macro(row)]
    names = [_readable_name(row) for row in rows]
    uses = Counter(name + ending for name in names for ending in _ENDINGS)
    macros = []
    for row, name in zip(rows, names, strict=True):
        # All that share a name lose it. Were one to keep it, a paper could come to quote another subject unnoticed.
        shared = any(uses[name + ending] > 1 for ending in _ENDINGS)
        spelled_out = all(str(part).isascii() for part in row.scope.values())
        macros.append(_macro(report, row, name if spelled_out and not shared else name + _mark(row)))
    return macros


def _readable_name(row: Row) -> str:
    """A macro's name holds only letters: 'panel.n_eff' for the config 'gpt-4' is JbPanelNEffGptFour."""
    parts = [
        f"{key} {value}" if isinstance(value, int) else value
        for key, value in row.scope.items()
        if (key, value) != ("config", "default")
    ]
    words = re.findall(r"[A-Za-z]+|[0-9]", " ".join([row.metric, *parts]))
    return "Jb" + "".join(_DIGITS[int(word)] if word.isdigit() else word[0].upper() + word[1:] for word in words)


def _mark(row: Row) -> str:
    digest = hashlib.sha256(ascii((row.metric, sorted(row.scope.items()))).encode()).digest()
    return "X" + "".join(chr(ord("a") + byte % 26) for byte in digest[:6])


def _macro(report: Report, row: Row, name: str) -> Macro:
    metric = as_measured(METRICS[row.metric], report, row.scope)
    numbers = [
        _UNDEFINED if end is None else formatting.number(end, metric.unit) for end in (row.value, row.low, row.high)
    ]
    interval = formatting.interval(row.low, row.high, metric.unit)
    scope = ", ".join(f"{key} {value}" for key, value in row.scope.items())
    return Macro(
        name=name,
        description=f"{metric.title} ({scope})",
        values=dict(zip(_ENDINGS, [*numbers, interval or _UNDEFINED, f"{row.n:,}"], strict=True)),
        note=row.note,
        quotable=row.value is not None and bool(interval),
    )


@dataclass(frozen=True)
class PaperCell:
    """A cell's lines of text, with its interval and the number of its footnote."""

    lines: list[str]
    interval: str = ""
    """Set below the value."""
    note: int | None = None
    mark: str | None = None
    upright: bool = False

    @property
    def width(self) -> int:
        if self.upright:
            return _UPRIGHT_WIDTH * len(self.lines)
        return max([len(self.interval) * 4 // 5, *map(len, self.lines)])

    @property
    def height(self) -> int:
        return len(self.lines) + bool(self.interval)


@dataclass(frozen=True)
class PaperTable:
    """A table that fits one page."""

    id: str
    title: str
    caption: str
    alignments: str
    headings: list[PaperCell]
    rows: list[list[PaperCell]]
    notes: dict[int, str]

    @property
    def has_intervals(self) -> bool:
        return any(cell.interval for row in self.rows for cell in row)

    @property
    def is_wide(self) -> bool:
        """Whether it is too wide for one column of two."""
        return sum(_widths([self.headings, *self.rows])) > _CHARACTERS_IN_A_COLUMN


def _widths(rows: Sequence[Sequence[PaperCell]]) -> list[int]:
    """Each column's in characters, with its gap. Under an upright heading stand short numbers, which need less."""
    columns = zip(*rows, strict=True)
    return [max(cell.width for cell in column) + (1 if column[0].upright else _COLUMN_GAP) for column in columns]


def paper_tables(table: TableView) -> Iterator[PaperTable]:
    """One table, or several parts where it would not fit a page, down or across."""
    marked = [[_with_extrapolation(cell) for cell in row] for row in table.rows]
    notes = dict.fromkeys(cell.note for row in marked for cell in row if cell.note)
    numbers = {note: number for number, note in enumerate(notes, 1)}
    headings = [_heading(column) for column in table.columns]
    rows = [[_cell(cell, column, numbers) for cell, column in zip(row, table.columns, strict=True)] for row in marked]
    # Three upright letters take about a line.
    room = _LINES_ON_A_PAGE - max((len(cell.lines[0]) // 3 for cell in headings if cell.upright), default=0)
    parts = [
        (kept, part)
        for kept in _column_groups(table, [headings, *rows])
        for part in _parts([[row[index] for index in kept] for row in rows], room)
    ]
    for place, (kept, part) in enumerate(parts, 1):
        used = {cell.note for row in part for cell in row}
        yield PaperTable(
            id=table.id if place == 1 else f"{table.id}-part-{place}",
            title=table.title if len(parts) == 1 else f"{table.title} (part {place} of {len(parts)})",
            caption=table.caption,
            alignments="".join("r" if table.columns[index].numeric else "l" for index in kept),
            headings=[headings[index] for index in kept],
            rows=part,
            notes={number: note for note, number in numbers.items() if number in used},
        )


def _with_extrapolation(cell: Cell) -> Cell:
    if not cell.extrapolated or cell.sort is None:
        return cell
    return replace(cell, note=f"Extrapolated past the calls observed. {cell.note or ''}".strip())


def _column_groups(table: TableView, rows: Sequence[Sequence[PaperCell]]) -> list[list[int]]:
    """As many columns as a page holds at full size. Each group repeats those up to the one that names the row."""
    widths = _widths(rows)
    naming = next((index for index, column in enumerate(table.columns[:2]) if not column.numeric), 0)
    groups = [list(range(naming + 1))]
    for index in range(naming + 1, len(widths)):
        if len(groups[-1]) > naming + 1 and sum(widths[one] for one in (*groups[-1], index)) > _CHARACTERS_ON_A_PAGE:
            groups.append(list(range(naming + 1)))
        groups[-1].append(index)
    return groups


def _wrapped(text: str, width: int) -> list[str]:
    in_body = width == _TEXT_WIDTH
    return textwrap.wrap(text, width, break_long_words=in_body, break_on_hyphens=in_body) or [""]


def _heading(column: Column) -> PaperCell:
    return PaperCell(_wrapped(column.title, _TEXT_WIDTH if column.compact else _HEADING_WIDTH), upright=column.compact)


def _cell(cell: Cell, column: Column, numbers: dict[str, int]) -> PaperCell:
    lines = _wrapped(with_minus_signs(cell.text) if column.numeric else cell.text, _TEXT_WIDTH)
    interval = "" if column.compact else with_minus_signs(bracketed(cell.interval))
    return PaperCell(lines, interval, numbers.get(cell.note or ""), cell.mark)


def _parts(rows: Sequence[list[PaperCell]], room: int) -> list[list[list[PaperCell]]]:
    parts: list[list[list[PaperCell]]] = [[]]
    lines = 0
    for row in rows:
        height = max(cell.height for cell in row)
        if parts[-1] and lines + height > room:
            parts.append([])
            lines = 0
        parts[-1].append(row)
        lines += height
    return parts
