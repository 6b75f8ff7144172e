"""A model's page: its figures, how it stands against the others, and where it is strong or weak."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from jurybox.analyses.leaderboard import wording
from jurybox.analyses.leaderboard.declaration import PATH
from jurybox.analyses.leaderboard.listings import PairLine, StandingLine
from jurybox.analyses.leaderboard.page_tables import further_figures
from jurybox.analyses.leaderboard.views import StoredBoard, model_path
from jurybox.formatting import MISSING
from jurybox.render.elements import Cell, Column, Page, TableView, metric_cell, metric_column, number_cell
from jurybox.render.rankings import Ranked, drawn_cells, rank_cell, whiskers
from jurybox.report.model import Row

_MOST_OPPONENTS = 30


@dataclass(frozen=True)
class Place:
    """A model on one board."""

    measure: str
    among: int
    ranked: Ranked
    standing: StandingLine
    href: str


def model_pages(boards: Sequence[StoredBoard]) -> Iterator[Page]:
    """The first board that has a model gives its tables."""
    places: dict[str, list[Place]] = defaultdict(list)
    for board in boards:
        for each, line in zip(board.overall, board.standings, strict=True):
            places[each.name].append(
                Place(wording.measure(board.line), board.line.subjects, each, line, board.address())
            )
    for board in boards:
        further = list(further_figures(board, board.overall))
        in_slices = defaultdict(list)
        for ranked in board.slices.values():
            for each in ranked:
                in_slices[each.name].append(each)
        for index, each in enumerate(board.overall):
            if own := places.pop(each.name, None):
                figures = [
                    (metric_column(each.figure.metric), each.figure),
                    *((column, rows[index]) for column, rows in further),
                ]
                has_runs = board.report.row("consistency.error_rate", subject=each.name) is not None
                context = {
                    "places": own,
                    "figures": _figures(figures),
                    "opponents": _opponents(board, each.name, index),
                    "slices": _slices(board, in_slices[each.name]),
                    "runs": f"consistency.html#{urlencode({'Subject': each.name})}" if has_runs else None,
                }
                yield Page(model_path(each.name), each.name, "model.html", context, PATH)


def _figures(figures: Sequence[tuple[Column, Row | None]]) -> TableView:
    known = [(column, row) for column, row in figures if row]
    rows = [[metric_cell(row) for _, row in known]]
    return TableView("figures", "Means over problems", [column for column, _ in known], rows, for_paper=False)


def _verdict(board: StoredBoard, pair: PairLine) -> Cell:
    if pair.difference is None:
        return Cell("not compared", tone="muted")
    text, tone = (
        ("better", "good")
        if pair.winner == pair.subject
        else ("worse", "bad")
        if pair.winner
        else ("too close", "muted")
    )
    return Cell(text, tone=tone, href=board.address(Model=pair.subject, Against=pair.other))


def _opponents(board: StoredBoard, subject: str, index: int) -> TableView:
    everyone = board.pairs_of[subject]
    start = max(min(index - _MOST_OPPONENTS // 2, len(everyone) - _MOST_OPPONENTS), 0)
    pairs = everyone[start : start + _MOST_OPPONENTS]
    drawn = whiskers([(pair.low, pair.difference, pair.high) for pair in pairs], reference=0)
    rows = [
        [
            Cell(pair.other, href=model_path(pair.other)),
            Cell(
                wording.gap(board.line, pair.difference, signed=True),
                sort=pair.difference,
                interval=wording.gap_interval(board.line, pair.low, pair.high),
                whisker=whisker,
            ),
            _verdict(board, pair),
            Cell(wording.p_value(pair.p_adjusted), sort=pair.p_adjusted),
            *(number_cell(count) if pair.shared else Cell(MISSING) for count in (pair.subject_ahead, pair.other_ahead)),
        ]
        for pair, whisker in zip(pairs, drawn, strict=True)
    ]
    unit = ", in points" if wording.points(board.line) else ""
    titles = (
        f"Difference in {wording.measure(board.line)}{unit}",
        "This model is",
        "Adjusted p",
        "Problems ahead",
        "Problems behind",
    )
    caption = (
        "This model minus the other, on the problems that they share. An interval is for its pair alone; the verdict "
        "and p allow for all pairs. A verdict leads to the problems that divide the two."
    )
    if len(pairs) < len(everyone):
        caption += f" These are the {len(pairs)} models nearest in rank."
    columns = [Column("Against"), *(Column(title, numeric=True) for title in titles)]
    return TableView("opponents", "Against the other models", columns, rows, caption, for_paper=False)


def _slices(board: StoredBoard, ranked: Sequence[Ranked]) -> TableView:
    names = [str(each.rank.scope["slice"]) for each in ranked]
    rows = [
        [Cell(name, href=board.address(Slice=name)), rank_cell(each.rank), figure, number_cell(each.rank.n)]
        for name, each, figure in zip(names, ranked, drawn_cells([each.figure for each in ranked]), strict=True)
    ]
    columns = [
        Column("Slice"),
        metric_column("leaderboard.rank"),
        metric_column(board.line.metric),
        Column("Problems", numeric=True),
    ]
    return TableView(
        "slices", "By slice", columns, rows, "In brackets are the ranks that the data allow.", for_paper=False
    )
