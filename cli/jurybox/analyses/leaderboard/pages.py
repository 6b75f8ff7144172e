"""The Leaderboard page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from jurybox.analyses.leaderboard import charts, page_tables, wording
from jurybox.analyses.leaderboard.declaration import PATH
from jurybox.analyses.leaderboard.listings import BOARDS, BoardLine, PairLine
from jurybox.analyses.leaderboard.model_pages import model_pages
from jurybox.analyses.leaderboard.views import StoredBoard, model_path
from jurybox.analyses.pairwise.pages import rankings as rankings_by_preference
from jurybox.analyses.ratings.pages import rankings as rankings_by_rating
from jurybox.formatting import counted
from jurybox.render.elements import Figure, Page, TableView
from jurybox.report.model import Finding, Report

_WHOLE = "All problems"


@dataclass(frozen=True)
class BoardView:
    line: BoardLine
    answer: Finding
    cautions: list[Finding]
    rankings: dict[str, TableView]
    """That of all problems, then each slice's."""
    ranking_chart: Figure
    on_cost: list[Finding]
    frontier: Figure | None
    pairs: Figure | None
    on_benchmark: list[Finding]
    backwards: TableView
    unsolved: TableView
    has_gaps: bool
    explorer: dict[str, Any]
    """What leaderboard.js needs to set two models side by side, and to draw the grid."""


def pages(report: Report) -> Iterator[Page]:
    boards = [StoredBoard(report, line) for line in BOARDS.read(report)]
    others = [*rankings_by_preference(report), *rankings_by_rating(report)]
    left_out = report.left_out_of("leaderboard")
    if not (boards or others or any("not ranked" in entry.what for entry in left_out)):
        return
    context: dict[str, Any] = {
        "views": {board.name: _view(board) for board in boards}
        # The analysis's own page gives the table to a paper.
        | {view.name: replace(view, table=replace(view.table, for_paper=False)) for view in others},
        "left_out": left_out,
        "lead_table": page_tables.leaders(boards[0]) if boards else None,
    }
    for first in (view for view in list(context["views"].values())[:1] if isinstance(view, BoardView)):
        context["for_print"] = [first.ranking_chart, first.frontier, next(iter(first.rankings.values()))]
    yield Page(PATH, "Leaderboard", "leaderboard.html", context)
    yield from model_pages(boards)


def _view(board: StoredBoard) -> BoardView:
    answer, *findings = (each for each in board.report.findings_of("leaderboard") if each.scope["by"] == board.line.by)
    cautions = [each for each in findings if each.level != "info"]
    on_cost = [each for each in findings if each.metric == "leaderboard.cost"]
    whole = _WHOLE if _WHOLE not in board.slices else "All slices together"
    return BoardView(
        line=board.line,
        answer=answer,
        cautions=cautions,
        rankings={whole: page_tables.ranking(board)}
        | {name: page_tables.slice_ranking(board, name) for name in board.slices},
        ranking_chart=charts.ranking(board),
        on_cost=on_cost,
        frontier=charts.frontier(board),
        pairs=charts.pairs(board),
        on_benchmark=[each for each in findings if each not in (*cautions, *on_cost)],
        backwards=page_tables.odd_problems(
            board,
            "backwards",
            "Problems where weaker models do better",
            "A wrong reference or test rewards the models that make the same mistake. These are leads to check: "
            "each problem is tested alone, so some are here by chance.",
        ),
        unsolved=page_tables.odd_problems(
            board, "solved_by_none", "Problems that no model solves", "They are either the hardest or broken."
        ),
        has_gaps=any(line.problems < board.line.problems for line in board.standings),
        explorer=_explorer(board),
    )


def _explorer(board: StoredBoard) -> dict[str, Any]:
    grid = board.report.excerpts.get("grids", {}).get(board.line.by, {"problems": [], "values": []})
    pages = board.problem_pages
    return {
        "models": [[name, model_path(name)] for name in board.subjects],
        "share": board.line.by != "score",
        "sign": 1 if board.line.better == "higher" else -1,
        "points": wording.points(board.line),
        "sampled": len(grid["problems"]) < board.line.problems,
        "pairs": [_pair(board.line, pair) for pair in board.pairs],
        "pages": [[column, pages[name]] for column, name in enumerate(grid["problems"]) if name in pages],
        **grid,
    }


def _pair(board: BoardLine, pair: PairLine) -> list[str | int]:
    """A list, since there are thousands. They follow the order of every model with each one below it."""
    by_itself = pair.low is not None and pair.high is not None and not pair.low <= 0 <= pair.high
    verdict = (
        "none"
        if pair.difference is None
        else "first"
        if pair.winner == pair.subject
        else "second"
        if pair.winner
        else "alone"
        if by_itself
        else "close"
    )
    return [
        verdict,
        wording.gap(board, pair.difference, signed=True),
        wording.gap_interval(board, pair.low, pair.high),
        wording.p_value(pair.p_adjusted),
        counted(pair.shared, "problem"),
        pair.subject_ahead,
        pair.other_ahead,
    ]
