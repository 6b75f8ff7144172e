"""What pages are made of. The export reads the same figures and tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, NamedTuple

import altair as alt

from jurybox import formatting
from jurybox.metrics import declaration
from jurybox.render.addresses import evidence_href
from jurybox.report.model import Finding, Report, Row, Scope, View

Chart = alt.Chart | alt.LayerChart


@dataclass(frozen=True)
class Figure:
    """A chart with its title and caption."""

    id: str
    """Unique in the report and safe as a file name; see `naming.slug`."""
    title: str
    caption: str
    """How to read the chart, as plain text."""
    chart: Chart
    """One panel with a height and no width: the page or the paper sets the width."""
    for_paper: bool = True
    caveat: str = ""
    """What must be said wherever the chart is shown."""


class Whisker(NamedTuple):
    """An estimate and its interval, drawn in a cell. Each is a position from 0 to 1."""

    low: float
    value: float
    high: float
    reference: float | None = None


@dataclass(frozen=True)
class Cell:
    """One cell of a table. `sort` is its number, if it has one."""

    text: str
    sort: float | None = None
    interval: str = ""
    note: str | None = None
    href: str | None = None
    """From the version's folder."""
    bar: float | None = None
    """0 to 1, drawn behind the text."""
    tone: str | None = None
    """'good', 'bad', 'warn' or 'muted' for a badge; 'code' for a fixed-width font."""
    whisker: Whisker | None = None
    extrapolated: bool = False
    """It lies past what was observed."""
    shade: float | None = None
    """0 to 1, the depth of its colour."""
    mark: str | None = None
    """'best' for the best of its column, or 'tied' for one that is not shown to be worse."""


@dataclass(frozen=True)
class Column:
    """A table's heading."""

    title: str
    numeric: bool = False
    metric: str | None = None
    """Links the heading to that metric's definition."""
    href: str | None = None
    compact: bool = False
    """One of many narrow columns. Its heading stands upright, and its intervals show only on hovering."""


@dataclass(frozen=True)
class TableView:
    """A table as pages and papers show it."""

    id: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    for_paper: bool = True
    """False for long listings, which the export leaves to the CSV files."""
    with_text: "TableView | None" = None
    """The same with columns of users' text. It is stored apart from the page, and takes this one's place there."""

    @property
    def extrapolates(self) -> bool:
        """Whether any figure in it lies past what was observed."""
        return any(cell.extrapolated and cell.sort is not None for row in self.rows for cell in row)

    def defined(self) -> "TableView":
        """Without the columns of figures that no row has, and with no rows if that is all of them."""
        figures = [index for index, column in enumerate(self.columns) if column.metric and column.numeric]
        empty = {index for index in figures if all(row[index].text == formatting.MISSING for row in self.rows)}
        if not empty:
            return self
        kept = [index for index in range(len(self.columns)) if index not in empty]
        rows = [[row[index] for index in kept] for row in self.rows] if len(empty) < len(figures) else []
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)


class Aside(NamedTuple):
    """A further question of a page's that the overview answers, with the chart or table that shows it."""

    question: str
    finding: Finding
    shown: Figure | TableView


@dataclass(frozen=True)
class Page:
    """One HTML page: its template, and the variables for it."""

    path: str
    """From the version's folder, such as 'judges.html'."""
    title: str
    template: str
    context: Mapping[str, Any] = field(default_factory=dict)
    """The template's variables. Figures and tables anywhere in it, inside lists, dicts or dataclasses, are exported."""
    parent: str | None = None
    """The path of the navigation entry that this page sits under; None gives it an entry of its own."""
    listed: bool = True
    """False keeps it out of the navigation, though its analysis has figures."""
    closing: tuple[Finding, ...] = ()
    """Findings that the frame shows after the template's own content."""
    asides: tuple[Aside, ...] = ()

    def elements(self) -> list[Figure | TableView]:
        """Every figure and table in the context, in order."""
        return [part for part in _parts_of(self.context) if isinstance(part, Figure | TableView)]

    def lists(self) -> list[Sequence[Sequence[Cell]]]:
        """The rows of each table, and as one more list the cells that stand outside any."""
        parts = list(_parts_of(self.context))
        loose = [[part] for part in parts if isinstance(part, Cell)]
        return [*(part.rows for part in parts if isinstance(part, TableView)), loose]

    def lead_figure(self) -> Figure | None:
        """The context's `lead_figure`, else the first."""
        figures = (element for element in self.elements() if isinstance(element, Figure))
        figure: Figure | None = self.context.get("lead_figure") or next(figures, None)
        return figure

    def leading_elements(self) -> list[Figure | TableView]:
        """What a paper would print: the context's `for_print`, else the lead figure and the first table."""
        tables = (one for one in self.elements() if isinstance(one, TableView) and one.for_paper and one.defined().rows)
        chosen = self.context.get("for_print") or (self.lead_figure(), next(tables, None))
        return [element for element in chosen if element]

    def findings(self) -> list[Finding]:
        """Every finding that the context places."""
        return [part for part in _parts_of(self.context) if isinstance(part, Finding)]


_PLAIN = (str, int, float, type(None))


def _parts_of(value: object) -> Iterator[Figure | TableView | Finding | Cell]:
    if isinstance(value, Figure | TableView | Finding | Cell):
        yield value
    elif isinstance(value, Mapping):
        yield from _parts_of(list(value.values()))
    elif isinstance(value, list | tuple):
        for entry in value:
            if not isinstance(entry, _PLAIN):  # nearly all are, and a generator for each takes seconds
                yield from _parts_of(entry)
    elif is_dataclass(value) and not isinstance(value, Report | View):
        yield from _parts_of([getattr(value, part.name) for part in fields(value)])


def metric_column(metric: str, title: str | None = None) -> Column:
    """The heading of a metric's figures, which links to its definition."""
    return Column(title or declaration(metric).title, numeric=True, metric=metric)


def metric_cell(row: Row | None, *, bar: bool = False, unit: formatting.Unit | None = None) -> Cell:
    """A row's value, interval and note, in `unit` or its metric's; a dash for no row. `bar` draws a share behind it."""
    if row is None:
        return Cell(formatting.MISSING)
    unit = unit or declaration(row.metric).unit
    return Cell(
        formatting.number(row.value, unit),
        sort=row.value,
        interval=formatting.interval(row.low, row.high, unit),
        note=row.note,
        bar=row.value if bar else None,
    )


def number_cell(value: float | None, unit: formatting.Unit = "count") -> Cell:
    """A number that has no interval, or a dash for None."""
    return Cell(formatting.number(value, unit), sort=value)


def item_cell(item_id: str, scope: Scope) -> Cell:
    """An item's id, linked to its evidence under this scope."""
    return Cell(item_id, href=evidence_href("item", item_id, scope))


def problem_cell(problem_id: str | None) -> Cell:
    """A problem's id, linked to its evidence, or a dash for None."""
    return (
        Cell(formatting.MISSING) if problem_id is None else Cell(problem_id, href=evidence_href("problem", problem_id))
    )
