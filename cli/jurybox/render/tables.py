"""Tables from a declaration: the entries that make the lines, and for each column how an entry fills it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from jurybox import formatting
from jurybox.metrics import declaration
from jurybox.render.elements import Cell, Column, TableView, metric_cell, metric_column, number_cell
from jurybox.report.model import Row, Scope, View

Entry = TypeVar("Entry")
FilledFrom = TypeVar("FilledFrom", contravariant=True)

_TONES = {"yes": "good", "no": "bad", "cannot tell": "muted"}


@dataclass(frozen=True)
class Field(Generic[FilledFrom]):
    """A column, and the cell that it holds for an entry."""

    column: Column
    cell: Callable[[FilledFrom], Cell]


def table(
    id: str,
    title: str,
    entries: Iterable[Entry],
    fields: Iterable[Field[Entry] | None],
    caption: str = "",
    *,
    for_paper: bool = True,
) -> TableView:
    """A line for each entry and a column for each field. None in place of a field adds no column."""
    shown = [field for field in fields if field]
    lines = [[field.cell(entry) for field in shown] for entry in entries]
    return TableView(id, title, [field.column for field in shown], lines, caption, for_paper)


def name(title: str, key: str, href: Callable[[Scope], str | None] = lambda scope: None) -> Field[View]:
    """One part of each line's scope, such as its judge. `href` gives where it leads."""
    return Field(Column(title), lambda view: Cell(view[key], href=href(view.scope)))


def estimate(metric: str, title: str | None = None, *, bar: bool = False, **more: str | int) -> Field[View]:
    """A metric with its interval, under each line's scope and any `more`."""
    return Field(metric_column(metric, title), lambda view: metric_cell(view.row(metric, **more), bar=bar))


def size(title: str, metric: str, **more: str | int) -> Field[View]:
    """The n behind a metric."""
    return number(title, lambda view: row.n if (row := view.row(metric, **more)) else None)


def text(title: str, of: Callable[[Entry], str | None]) -> Field[Entry]:
    """Plain text, or a dash for None."""
    return Field(Column(title), lambda entry: Cell(formatting.MISSING if (found := of(entry)) is None else found))


def number(title: str, of: Callable[[Entry], float | None], unit: formatting.Unit = "count") -> Field[Entry]:
    """A number that has no interval."""
    return Field(Column(title, numeric=True), lambda entry: number_cell(of(entry), unit))


def link(title: str, of: Callable[[Entry], str], href: Callable[[Entry], str]) -> Field[Entry]:
    """Text that leads to an address, which counts from the version's folder."""
    return Field(Column(title), lambda entry: Cell(of(entry), href=href(entry)))


def answer(title: str, of: Callable[[Entry], str | None], metric: str | None = None) -> Field[Entry]:
    """'yes', 'no' or 'cannot tell' as a badge, or a dash for None. The heading links to any `metric`."""

    def cell(entry: Entry) -> Cell:
        return Cell(found, tone=_TONES[found]) if (found := of(entry)) else Cell(formatting.MISSING)

    return Field(Column(title, metric=metric), cell)


def definition_cell(metric: str) -> Cell:
    """A metric's title, linked to its definition."""
    return Cell(declaration(metric).title, href=declaration(metric).href)


def estimates_table(
    id: str, title: str, rows: Iterable[Row | None], caption: str = "", *, counting: str | None = None
) -> TableView:
    """A line for each metric of one scope. `counting` heads a column with each one's n."""
    fields: list[Field[Row] | None] = [
        Field(Column("Figure"), lambda row: definition_cell(row.metric)),
        Field(Column("Estimate", numeric=True), metric_cell),
        number(counting, lambda row: row.n) if counting else None,
    ]
    return table(id, title, filter(None, rows), fields, caption)


def with_text(view: TableView, lines: Sequence[Entry], fields: Sequence[Field[Entry]]) -> TableView:
    """The table of these lines, with further columns of users' text for a site that has it."""
    if not (fields and lines):
        return view
    rows = [[*row, *(field.cell(line) for field in fields)] for row, line in zip(view.rows, lines, strict=True)]
    whole = replace(view, columns=[*view.columns, *(field.column for field in fields)], rows=rows)
    return replace(view, with_text=whole)
