"""One way to show a ranking: given the metrics of its ranks and figures, a table for the whole and for each slice."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from jurybox.naming import slug
from jurybox.render.addresses import model_paths
from jurybox.render.elements import Cell, Column, TableView, Whisker, metric_cell, metric_column
from jurybox.render.tables import Field, table
from jurybox.report.model import Finding, Row, Scope, View

_MANY_SLICES = "The ranges do not allow for looking through many slices."

Drawn = TypeVar("Drawn")
Span = tuple[float | None, float | None, float | None]
"""An estimate between the ends of its interval."""


@dataclass(frozen=True)
class Ranked(View):
    """A model in a ranking. As a view, it finds that model's other figures in the same slice."""

    name: str
    rank: Row
    figure: Row
    href: str | None


@dataclass(frozen=True)
class RankingView:
    """What another analysis gives the Leaderboard page."""

    name: str
    """In the page's list of rankings, such as 'Strength, judged by gpt-4'."""
    findings: Sequence[Finding]
    rankings: Mapping[str, TableView]
    """That of all the data, then each slice's."""
    href: str
    """Where its own page shows more."""

    @property
    def table(self) -> TableView:
        """The ranking on all the data."""
        return next(iter(self.rankings.values()))


@dataclass(frozen=True)
class Ranking:
    """The models that have a row of the metrics `rank` and `figure` under the scope of `view`."""

    view: View
    rank: str
    figure: str
    rank_scope: Scope = field(default_factory=dict)
    figure_scope: Scope = field(default_factory=dict)
    """What the rows of either metric have in their scope, and the models' other rows do not."""
    among: Sequence[str] = ()
    """Keeps just these models, if it names any."""
    href: Callable[[str], str | None] = lambda subject: None
    """Where a model's name leads, if not to its page."""
    group: Callable[[Row], int] = lambda rank: 1
    """Which group a rank counts within, where not all models can be compared. Each group's models stay together."""

    @property
    def slice(self) -> str | None:
        """The name of its slice; None for all the data."""
        return self.view["slice"] if "slice" in self.view.scope else None

    @cached_property
    def ranked(self) -> list[Ranked]:
        """The models, best first."""
        found, pages = [], model_paths(self.view.results)
        for rank in self.view.within(**self.rank_scope).rows(self.rank):
            own = self.view.within(subject=(name := str(rank.scope["subject"])))
            if (figure := own.row(self.figure, **self.figure_scope)) and (not self.among or name in self.among):
                found.append(Ranked(own.results, own.scope, name, rank, figure, self.href(name) or pages.get(name)))
        return sorted(found, key=lambda each: (self.group(each.rank), each.rank.value or 0))

    @cached_property
    def slices(self) -> dict[str, "Ranking"]:
        """The same ranking within each slice that has one, by the slice's name."""
        ranks = self.view.results.rows(self.rank, sliced=True, **self.view.scope | self.rank_scope)
        names = dict.fromkeys(str(rank.scope["slice"]) for rank in ranks)
        parts = {name: replace(self, view=self.view.within(slice=name)) for name in names}
        return {name: part for name, part in parts.items() if part.ranked}

    def table(
        self, id: str, title: str, ending: str, caption: str, more: Iterable[Field[Ranked] | None] = ()
    ) -> TableView:
        """Ranks, names and figures, and then the columns of `more`. Models that have no ranks are only listed.

        A slice's table gets an id of its own, names the slice between `title` and `ending`, and goes to no paper.
        """
        if self.slice is not None:
            id = f"ranking-{slug(*map(str, (self.rank_scope | self.view.scope).values()), *self.among)}"
            title, caption = f"{title} in {self.slice}", f"{caption} {_MANY_SLICES}"
        has_ranks = any(each.rank.value is not None for each in self.ranked)
        fields: list[Field[Ranked] | None] = [
            rank_field(self.rank, "Rank", **self.rank_scope) if has_ranks else None,
            Field(Column("Model"), lambda each: Cell(each.name, href=each.href)),
            drawn_field(self.figure, self.ranked) if has_ranks else Field(metric_column(self.figure), _figure_cell),
            *more,
        ]
        return table(id, title + ending, self.ranked, fields, caption * has_ranks, for_paper=self.slice is None)

    def by_slice(self, draw: Callable[["Ranking"], Drawn], whole: str) -> dict[str, Drawn]:
        """A page's choice of slice: what `draw` makes of all the data, named `whole`, then each slice's."""
        whole = "All slices together" if whole in self.slices else whole
        return {name: draw(part) for name, part in ({whole: self} | self.slices).items()}

    def offered(
        self, name: str, findings: Sequence[Finding], draw: Callable[["Ranking"], TableView], whole: str, href: str
    ) -> RankingView:
        """Its tables `by_slice` for the Leaderboard page. A paper gets the ranking from its own page, at `href`."""
        tables = {part: replace(each, for_paper=False) for part, each in self.by_slice(draw, whole).items()}
        return RankingView(name, findings, tables, href)


def whisker_scale(spans: Iterable[Span], reference: float | None = None) -> Callable[[Span], Whisker | None]:
    """A function that draws any of these on one scale that holds them all. An open end runs to the edge."""
    seen = [number for span in (*spans, (reference,)) for number in span if number is not None]
    least, most = min(seen, default=0.0), max(seen, default=0.0)

    def at(number: float) -> float:
        return (number - least) / (most - least) if most > least else 0.5

    def draw(span: Span) -> Whisker | None:
        low, value, high = span
        if value is None:
            return None
        if low is None and high is None:
            low = high = value
        start, stop = at(least if low is None else low), at(most if high is None else high)
        return Whisker(start, at(value), stop, None if reference is None else at(reference))

    return draw


def _figure_cell(each: Ranked) -> Cell:
    return metric_cell(each.figure)


def drawn_field(metric: str, ranked: Sequence[Ranked]) -> Field[Ranked]:
    """The column of these models' figures, each with its interval drawn."""

    def span(each: Ranked) -> Span:
        return each.figure.low, each.figure.value, each.figure.high

    draw = whisker_scale(map(span, ranked))
    return Field(metric_column(metric), lambda each: replace(_figure_cell(each), whisker=draw(span(each))))


def rank_cell(rank: Row | None) -> Cell:
    """A rank and its range, such as '2 (1–4)', or a dash."""
    span = "" if rank is None or rank.low == rank.high else f"({rank.low:.0f}–{rank.high:.0f})"
    return replace(metric_cell(rank), interval=span)


def rank_field(metric: str, title: str | None = None, **more: str | int) -> Field[View]:
    """A column of ranks and their ranges, under each line's scope and any `more`."""
    return Field(metric_column(metric, title), lambda view: rank_cell(view.row(metric, **more)))
