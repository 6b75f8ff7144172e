"""What `report.json` holds. Pages, diffs and exports show these numbers and compute none of their own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from operator import countOf, itemgetter
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from jurybox.records.provenance import InputFile, LeftOut

FORMAT = 1
LONGEST_LIST = 200_000
"""Lines in the download of a list that the report cuts."""
PARTS = ("task", "slice")
"""The keys of a scope that pick a part of the data."""
_EXAMPLES = 3

Scope = dict[str, str | int]
RowKey = tuple[str, frozenset[tuple[str, str | int]]]
Value = str | int | float | bool | None
Level = Literal["serious", "caution", "info"]
Line = TypeVar("Line", bound=tuple[Value, ...])


class Row(Struct, frozen=True, kw_only=True):
    """One estimate of one metric, for the subject, judge, slice or the like that `scope` names."""

    metric: str
    scope: Scope
    value: float | None
    low: float | None = None
    high: float | None = None
    n: int
    note: str | None = None
    """Why the value is null, or a caveat that belongs beside it."""
    method: str | None = None
    """How the interval was made."""


def row_key(metric: str, scope: Scope) -> RowKey:
    """What tells a row from all others in its report."""
    return metric, frozenset(scope.items())


def is_whole(scope: Scope) -> bool:
    """Whether the scope takes all the data, and not one task or slice."""
    return scope.keys().isdisjoint(PARTS)


def by_subject(rows: Iterable[Row]) -> dict[str, Row]:
    """These rows, which must be of one metric, by their subjects."""
    return {str(row.scope["subject"]): row for row in rows}


class Finding(Struct, frozen=True, kw_only=True):
    """A result in words. Make one with `Finding.about`."""

    section: str
    """The analysis that found it, whose page shows it. The study fills it in."""
    level: Level
    headline: str
    """One plain sentence with the answer."""
    detail: str
    """The numbers behind it, with their intervals."""
    advice: str
    metric: str
    scope: Scope
    overview: bool = True
    """False keeps it to its own page."""

    @classmethod
    def about(
        cls,
        row: Row | tuple[str, Scope],
        level: Level,
        headline: str,
        detail: str,
        advice: str = "",
        *,
        overview: bool = True,
    ) -> "Finding":
        """A finding on this row, or on a metric and scope that have no single row."""
        metric, scope = (row.metric, row.scope) if isinstance(row, Row) else row
        return cls(
            section="",
            level=level,
            headline=headline,
            detail=detail,
            advice=advice,
            metric=metric,
            scope=scope,
            overview=overview,
        )


class Table(Struct, frozen=True, kw_only=True):
    """Results that are not single estimates, such as a row per problem. Each is offered as a CSV file."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[Value, ...]]

    def without_empty(self, *optional: str) -> "Table":
        """Without those of these columns that hold no value. It takes over this table's rows, to hold each once."""
        kept = [
            index
            for index, column in enumerate(self.columns)
            if column not in optional or countOf(map(itemgetter(index), self.rows), None) < len(self.rows)
        ]
        pick = itemgetter(*kept)
        for index, row in enumerate(self.rows):
            self.rows[index] = pick(row)
        return Table(title=self.title, columns=pick(self.columns), rows=self.rows)

    def records(self, **where: Value) -> list[dict[str, Any]]:
        """The rows that have these values, as dictionaries."""
        wanted = [(self.columns.index(column), value) for column, value in where.items()]
        return [
            dict(zip(self.columns, row, strict=True))
            for row in self.rows
            if all(row[index] == value for index, value in wanted)
        ]


@dataclass(frozen=True)
class Listing(Generic[Line]):
    """Declares a table. `line` is a NamedTuple whose fields are the columns, so rows are typed on both sides."""

    name: str
    title: str
    line: type[Line]

    @property
    def whole_path(self) -> str:
        """Where all its lines are, as a download and among the excerpts, when the report holds only some."""
        return f"lists/{self.name}.csv"

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.line.__annotations__)

    def read(self, report: "Results", **where: Value) -> list[Line]:
        """Its lines that have these values. A column that the stored table lacks reads as None."""
        make: Callable[..., Line] = self.line
        return [make(*map(record.get, self.columns)) for record in report.records(self.name, **where)]


class Results:
    """Rows and tables that can be looked up."""

    metrics: Sequence[Row]
    tables: Mapping[str, Table]

    @cached_property
    def _by_metric(self) -> dict[str, list[Row]]:
        grouped: dict[str, list[Row]] = defaultdict(list)
        for row in self.metrics:
            grouped[row.metric].append(row)
        return dict(grouped)

    @cached_property
    def _by_scope(self) -> dict[RowKey, Row]:
        return {row_key(row.metric, row.scope): row for row in self.metrics}

    @cached_property
    def _indexes(self) -> dict[tuple[object, ...], dict[tuple[Value, ...], list[Row]]]:
        """One for each way of asking for rows. Pages ask once for every subject or judge, which a scan would square."""
        return {}

    def row(self, metric: str, **scope: str | int) -> Row | None:
        """The row with exactly this scope."""
        return self._by_scope.get(row_key(metric, scope))

    def rows(self, metric: str, *, sliced: bool = False, **scope: str | int) -> list[Row]:
        """Rows whose scope includes `scope`: those for all the data, or with `sliced` those for single slices.

        Rows of single tasks are among them only if the scope names the task.
        """
        return self._rows(metric, (sliced or "slice" in scope, "task" in scope), scope)

    def task_rows(self, metric: str, **scope: str | int) -> list[Row]:
        """The rows of single tasks whose scope includes `scope`."""
        return self._rows(metric, ("slice" in scope, True), scope)

    def _rows(self, metric: str, parts: tuple[bool, bool], scope: Scope) -> list[Row]:
        if (index := self._indexes.get(asked := (metric, parts, *scope))) is None:
            index = self._indexes[asked] = {}
            for row in self._by_metric.get(metric, ()):
                if ("slice" in row.scope, "task" in row.scope) == parts:
                    index.setdefault(tuple(map(row.scope.get, scope)), []).append(row)
        return list(index.get(tuple(scope.values()), ()))

    def within(self, **scope: str | int) -> "View":
        """The results under this scope."""
        return View(self, scope)

    def records(self, table: str, **where: Value) -> list[dict[str, Any]]:
        """A table's rows as dictionaries, for templates; none when the report lacks that table."""
        return self.tables[table].records(**where) if table in self.tables else []


@dataclass(frozen=True)
class View:
    """The results under one scope, such as one judge of one config. Each lookup may narrow that scope further."""

    results: Results
    scope: Scope

    def __getitem__(self, key: str) -> str:
        return str(self.scope[key])

    def within(self, **more: str | int) -> "View":
        """The view of a narrower scope."""
        return View(self.results, self.scope | more)

    def row(self, metric: str, **more: str | int) -> Row | None:
        """The row with exactly this scope."""
        return self.results.row(metric, **self.scope | more)

    def value(self, metric: str, **more: str | int) -> float | None:
        """That row's value; None where there is no row or it is undefined."""
        row = self.row(metric, **more)
        return row.value if row else None

    def rows(self, metric: str, *, sliced: bool = False, **more: str | int) -> list[Row]:
        """Rows whose scope includes this one: see `Results.rows`."""
        return self.results.rows(metric, sliced=sliced, **self.scope | more)

    def defined(self, metric: str, *, sliced: bool = False, **more: str | int) -> list[Row]:
        """Those of `rows` that have a value."""
        return [row for row in self.rows(metric, sliced=sliced, **more) if row.value is not None]

    def each(self, rows: Iterable[Row]) -> list["View"]:
        """A view of each row's own scope, in order, as the lines of a table."""
        return [View(self.results, row.scope) for row in rows]

    def lines(self, listing: Listing[Line], **where: Value) -> list[Line]:
        """The listing's lines that agree with this scope, in the columns that it has."""
        known = {key: part for key, part in self.scope.items() if key in listing.columns}
        return listing.read(self.results, **known | where)


@dataclass
class Section:
    """What one analysis adds to a report."""

    metrics: list[Row] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    outcomes: dict[str, Any] = field(default_factory=dict)
    excerpts: dict[str, Any] = field(default_factory=dict)

    def within(self, **scope: str | int) -> View:
        """The rows and tables added so far, under this scope. Keep the view, as each call indexes them anew."""
        results = Results()
        results.metrics, results.tables = tuple(self.metrics), self.tables
        return View(results, scope)

    def start(self, *listings: Listing[Any]) -> None:
        """These tables are published even with no rows."""
        for listing in listings:
            self.tables.setdefault(listing.name, Table(title=listing.title, columns=listing.columns, rows=[]))

    def add(self, listing: Listing[Line], lines: Iterable[Line]) -> None:
        """Append lines to the listing's table."""
        self.start(listing)
        self.tables[listing.name].rows.extend(lines)

    def leave_out(self, what: str, count: int, reason: str, examples: Iterable[str] = ()) -> None:
        """Record what no figure counts, unless `count` is 0. The study fills in the section."""
        if count:
            some = tuple(islice(examples, _EXAMPLES))
            self.left_out.append(LeftOut(section="", what=what, count=count, reason=reason, examples=some))

    def add_cut(self, listing: Listing[Line], lines: Iterable[Line], most: int) -> None:
        """The report gets the first `most` of these lines, and a download gets them all."""
        whole = self.excerpts.setdefault(
            listing.whole_path, Table(title=listing.title, columns=listing.columns, rows=[])
        )
        taken = list(islice(lines, max(LONGEST_LIST - len(whole.rows), most)))
        whole.rows.extend(taken)
        self.add(listing, taken[:most])


@dataclass(frozen=True)
class Report(Results):
    """Everything that one version publishes."""

    tool_version: str
    digest: str
    """SHA-256 over the inputs, the settings and the tool's version."""
    title: str
    simulated: bool
    settings: dict[str, Any]
    inputs: tuple[InputFile, ...]
    counts: dict[str, int]
    warnings: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    findings: tuple[Finding, ...]
    metrics: tuple[Row, ...]
    tables: dict[str, Table]
    outcomes: dict[str, Any]
    """Per-problem and per-item outcomes for a paired diff, as plain JSON."""
    excerpts: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Prompts, outputs and rationales for the pages. Never part of `report.json`."""

    def findings_of(self, section: str) -> list[Finding]:
        """Those of the analysis of this name."""
        return [finding for finding in self.findings if finding.section == section]

    def left_out_of(self, section: str) -> list[LeftOut]:
        """What the analysis of this name, or 'input', left out."""
        return [entry for entry in self.left_out if entry.section == section]
