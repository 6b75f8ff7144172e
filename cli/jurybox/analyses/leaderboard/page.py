"""The Leaderboard page: each board with its costs, pairs and problems, and the rankings of other analyses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from jurybox.analyses.consistency.findings import has_lost_calls, quotable_ks
from jurybox.analyses.consistency.listings import problem_href, problem_paths
from jurybox.analyses.consistency.unanswered import UNANSWERED, read_by_model, reasons_sentence
from jurybox.analyses.leaderboard import charts
from jurybox.analyses.leaderboard.charts import element_id
from jurybox.analyses.leaderboard.declaration import (
    BOARDS,
    PAIRS,
    PATH,
    PROBLEMS,
    STANDINGS,
    BoardLine,
    PairLine,
    ProblemLine,
    StandingLine,
)
from jurybox.analyses.leaderboard.excerpts import MOST_LISTED, Doubt, InSlice
from jurybox.analyses.leaderboard.findings import basis_of_problems, gap, gap_unit, measure_name
from jurybox.analyses.pairwise.page import rankings as rankings_by_preference
from jurybox.analyses.ratings.page import rankings as rankings_by_rating
from jurybox.formatting import MISSING, compact, counted, p_value
from jurybox.metrics import declaration
from jurybox.naming import slug
from jurybox.render.addresses import model_path
from jurybox.render.elements import Aside, Cell, Column, Figure, Page, TableView, metric_cell, metric_column
from jurybox.render.rankings import Ranked, Ranking
from jurybox.render.tables import Field, link, number, table, text, with_text
from jurybox.report.model import Finding, Report, Scope, View
from jurybox.report.rows import quoted

SUITE_PATH = "suite.html"
_ON_THE_OVERVIEW = 10
_RANGES = (
    "Brackets show where a rank may truly lie. With 95% confidence, all of them are right at once. "
    "Each bar is the 95% interval of one figure alone, so two models whose bars overlap may still differ."
)
_RANGES_IN_BRIEF = "Brackets show where a rank may lie. Models whose bars overlap may still differ."
_NO_ANSWER = "consistency.no_answer_rate"
_MANY_UNANSWERED = 0.05
_OF_A_SLICE = (_NO_ANSWER, "consistency.answered_pass_rate", "leaderboard.cost", "consistency.error_rate")
_OF_THE_LEADERS = ("consistency.output_pairwise", *_OF_A_SLICE)
_FAULTS = ("consistency.error_rate", "consistency.cut_off")
"""These get a column only when some model has any."""


def gap_interval(board: BoardLine, pair: PairLine) -> str:
    """The interval of a pair's difference, such as '-1.2 to +4.0'; empty where it has none."""
    if pair.low is None or pair.high is None:
        return ""
    return f"{gap(board, pair.low, signed=True)} to {gap(board, pair.high, signed=True)}"


@dataclass(frozen=True)
class StoredBoard:
    """One board of a report, as this page and the models' pages show it."""

    report: Report
    line: BoardLine

    @property
    def name(self) -> str:
        """Its name in the page's list of rankings, and so in the page's address."""
        return measure_name(self.line).capitalize()

    @property
    def is_suite(self) -> bool:
        """Whether it is by the mean of tasks. The Suite page then has the tasks, the pairs and the problems."""
        return self.line.by == "suite"

    @property
    def grid(self) -> dict[str, Any]:
        """Each ranked model's result on each problem. It has no problems for a suite, or in a report read back."""
        found: dict[str, Any] = self.report.excerpts.get("grids", {}).get(self.line.by, {"problems": [], "values": []})
        return found

    @cached_property
    def ranking(self) -> Ranking:
        """Its ranking on all problems."""
        line = self.line
        scopes: tuple[Scope, Scope] = {"by": line.by}, line.scope
        view = self.report.within()
        return Ranking(view, "leaderboard.rank", line.metric, *scopes, (), model_path, lambda rank: rank.value is None)

    @cached_property
    def standings(self) -> dict[str, StandingLine]:
        """By model, the ranked ones first."""
        return {line.subject: line for line in STANDINGS.read(self.report, by=self.line.by)}

    @cached_property
    def pairs_of(self) -> dict[str, list[PairLine]]:
        """Each model's pairs, turned so that it is the `subject`, with the others in order."""
        found = defaultdict(list)
        for pair in PAIRS.read(self.report, by=self.line.by):
            found[pair.subject].append(pair)
            found[pair.other].append(_turned(pair))
        return found

    def further_figures(self, ranked: Sequence[Ranked], only: Sequence[str] = ()) -> list[Field[View]]:
        """Columns for the figures besides the one ranked by. With `only`, just those, and without their intervals."""

        def figure(metric: str, title: str | None = None, **more: int) -> Field[View] | None:
            def cell(view: View) -> Cell:
                row = view.row(metric, **more)
                if row is None or row.value is None:
                    return Cell(MISSING)
                return replace(metric_cell(row), interval="") if only else metric_cell(row)

            is_faultless = metric in _FAULTS and not any(each.value(metric) for each in ranked)
            return None if is_faultless or (only and metric not in only) else Field(metric_column(metric, title), cell)

        # Beside a judge's rate, the runs' own grades are only its labelled sample. In a suite they pool the tasks.
        graded, k = not (self.line.scope or self.is_suite), self._repeats
        fields = [
            figure(_NO_ANSWER) if not self.line.scope and self.hangs_on_unanswered(ranked) else None,
            figure("consistency.pass_rate" if self.line.by == "score" else "leaderboard.score") if graded else None,
            figure("consistency.answered_pass_rate") if graded and any(map(has_lost_calls, ranked)) else None,
            figure("consistency.output_pairwise", "Two runs agree"),
            figure("consistency.pass_all_k", f"pass^{k}", k=k) if graded and k > 1 else None,
            figure("consistency.majority_pass") if graded else None,
            figure("leaderboard.score_gap"),
            figure("leaderboard.cost", "Cost per problem"),
            *map(figure, ("leaderboard.elapsed_ms", "leaderboard.output_length", *_FAULTS)),
        ]
        return [field for field in fields if field]

    def hangs_on_unanswered(self, ranked: Sequence[Ranked]) -> bool:
        """Whether a model has many replies with no answer, or enough to reach the model above it if they were right."""
        line = self.line
        width = 1.0 if line.highest is None or line.lowest is None else line.highest - line.lowest
        return any((each.value(_NO_ANSWER) or 0) >= _MANY_UNANSWERED for each in ranked) or any(
            (rate := below.value(_NO_ANSWER))
            and rate * width + 1e-9 >= abs((above.figure.value or 0) - (below.figure.value or 0))
            for above, below in pairwise(ranked)
        )

    @cached_property
    def _repeats(self) -> int:
        """The k of the pass^k that is shown: the largest that every subject with repeats has."""
        every = defaultdict(list)
        for row in self.report.rows("consistency.pass_all_k"):
            every[row.scope["subject"]].append(row)
        reached = (max(quotable_ks(rows, rows[0].n), default=1) for rows in every.values() if rows[0].n)
        return min((k for k in reached if k > 1), default=1)


def _turned(pair: PairLine) -> PairLine:
    difference, low, high = (None if end is None else -end + 0.0 for end in (pair.difference, pair.high, pair.low))
    return pair._replace(
        subject=pair.other,
        other=pair.subject,
        difference=difference,
        low=low,
        high=high,
        subject_ahead=pair.other_ahead,
        other_ahead=pair.subject_ahead,
    )


@dataclass(frozen=True)
class SliceView:
    """What the template gets for one slice of a board, or with no `name` for all its problems."""

    name: str | None
    table: TableView
    chart: Figure | None


@dataclass(frozen=True)
class BoardView:
    """What the template gets for one board."""

    line: BoardLine
    answer: Finding
    cautions: list[Finding]
    ranking_chart: Figure | None
    slices: dict[str, SliceView]
    """All problems, then each slice."""
    on_cost: list[Finding]
    frontier: Figure | None
    pairs: Figure | None
    on_benchmark: list[Finding]
    backwards: TableView
    unsolved: TableView
    has_gaps: bool
    basis: str
    """What the counts and lists of problems rest on, where that is not what the ranking does."""
    explorer: dict[str, Any]
    """What leaderboard.js needs to set two models side by side, and to draw the grid."""

    @property
    def rankings(self) -> dict[str, TableView]:
        """The table of all problems, then each slice's."""
        return {name: part.table for name, part in self.slices.items()}


def pages(report: Report) -> Iterator[Page]:
    """The page, if any analysis ranks the models or they were too many to rank."""
    boards = [StoredBoard(report, line) for line in BOARDS.read(report)]
    others = [*rankings_by_preference(report), *rankings_by_rating(report)]
    left_out = report.left_out_of("leaderboard")
    if not (boards or others or any("not ranked" in entry.what for entry in left_out)):
        return
    views = {board.name: _view(board) for board in boards}
    leads = bool(boards) and not boards[0].is_suite
    context: dict[str, Any] = {
        "views": views | {view.name: view for view in others},
        "left_out": left_out,
        "lead_table": _leaders(boards[0]) if leads else None,
    }
    asides: tuple[Aside, ...] = ()
    if first := next(iter(views.values()), None):
        asides = tuple(Aside("At what cost?", each, first.frontier) for each in first.on_cost if first.frontier)
        whole = [first.ranking_chart, first.frontier, next(iter(first.rankings.values()))]
        context["for_print"] = whole if leads else [first.frontier]
    yield Page(PATH, "Leaderboard", "leaderboard.html", context, asides=asides)


def _view(board: StoredBoard) -> BoardView:
    report, line = board.report, board.line
    ranked = [each for each in board.ranking.ranked if each.rank.value is not None]
    own = [each for each in report.findings_of("leaderboard") if each.scope["by"] == line.by]
    answer, *findings = (*report.findings_of("suite")[: board.is_suite], *own)
    cautions = [each for each in findings if each.level != "info"]
    on_cost = [each for each in findings if each.metric == "leaderboard.cost"]
    standings = [each for each in board.standings.values() if each.rank]
    return BoardView(
        line=line,
        answer=answer,
        cautions=[*cautions, *read_by_model(UNANSWERED.read(report))],
        ranking_chart=charts.ranking(line, ranked) if ranked else None,
        slices=board.ranking.by_slice(lambda part: _slice_view(board, part), "All problems"),
        on_cost=on_cost,
        frontier=charts.frontier(line, ranked, standings),
        pairs=None if board.is_suite else charts.pairs(line, ranked, board.pairs_of),
        on_benchmark=[each for each in findings if each not in (*cautions, *on_cost)],
        backwards=_odd_problems(
            board,
            "backwards",
            "Problems where weaker models do better",
            "A wrong reference or test rewards the models that make the same mistake. These are leads to check: "
            "each problem is tested alone, so some are here by chance.",
            number(f"Mean {measure_name(line)}", lambda problem: problem.mean, declaration(line.metric).unit),
            number("Correlation with strength", lambda problem: problem.correlation, "score"),
        ),
        unsolved=_odd_problems(
            board, "solved_by_none", "Problems that no model solves", "They are either the hardest or broken."
        ),
        has_gaps=any(each.problems < line.problems for each in standings),
        basis=basis_of_problems(line),
        explorer=_explorer(board),
    )


def _slice_view(board: StoredBoard, part: Ranking) -> SliceView:
    chart, ranked = None, [each for each in part.ranked if each.rank.value is not None]
    if ranked and part.slice is not None:
        chart = charts.ranking(board.line, ranked)
        id, title = f"{chart.id}-{slug(part.slice)}", f"{chart.title} in {part.slice}"
        chart = replace(chart, id=id, title=title, for_paper=False)
    return SliceView(part.slice, _full_table(board, part), chart)


def _ranking_table(board: StoredBoard, ranking: Ranking, id: str, ending: str, only: Sequence[str]) -> TableView:
    fields: list[Field[Ranked]] = []
    further = board.further_figures(ranking.ranked, only)
    problems, standings = board.line.problems, board.standings
    is_own = ranking.slice is None and not board.is_suite
    if not board.line.subjects:
        fields.append(number("Problems" if not board.line.scope else "Runs", lambda each: each.figure.n))
    elif len({each.rank.n for each in ranking.ranked}) > 1 and not board.is_suite:
        fields.append(number("Problems", lambda each: each.rank.n))
        if is_own and any(each.rank.value is None for each in ranking.ranked):
            fields.append(number("Coverage", lambda each: standings[each.name].coverage, "share"))
    is_wider = (each.rank.value and each.figure.n > each.rank.n for each in ranking.ranked)
    if is_own and not board.line.scope and any(is_wider):
        title, unit = f"On the {problems:,} ranked problems", declaration(board.line.metric).unit
        fields.insert(0, number(title, lambda each: standings[each.name].on_ranked_problems, unit))
    # Where a model has no rank, its coverage must stand beside its figure.
    fields = [*further, *fields] if all(each.rank.value for each in ranking.ranked) else [*fields, *further]
    caption = _RANGES + " Lower scores are better." * (board.line.better == "lower")
    if ranking.slice is None and not board.line.scope and board.hangs_on_unanswered(ranking.ranked):
        caption += f" A reply with no answer does not pass. {reasons_sentence(UNANSWERED.read(board.report))}".rstrip()
    title = f"Ranking by {measure_name(board.line)}"
    if not any(each.rank.value for each in ranking.ranked):
        title, ending = f"Each model's {measure_name(board.line)}", ", not ranked"
    return ranking.table(id, title, ending, caption, fields).defined()


def _full_table(board: StoredBoard, ranking: Ranking) -> TableView:
    is_whole = ranking.slice is None
    problems = board.line.problems if is_whole else max(each.rank.n for each in ranking.ranked)
    id, ending = element_id(board.line, "ranking"), f", on {counted(problems, 'problem')}"
    return _ranking_table(board, ranking, id, ending, () if is_whole else _OF_A_SLICE)


def _leaders(board: StoredBoard) -> TableView:
    """The top of the ranking, which the overview shows."""
    names = [each.name for each in board.ranking.ranked[:_ON_THE_OVERVIEW]]
    top = _ranking_table(board, replace(board.ranking, among=names), "leaders", "", _OF_THE_LEADERS)
    cut = f"The first {len(names)} of {len(board.standings):,}. " if len(names) < len(board.standings) else ""
    return replace(top, caption=cut + top.caption.replace(_RANGES, _RANGES_IN_BRIEF), for_paper=False)


def _odd_problems(board: StoredBoard, kind: str, title: str, caption: str, *figures: Field[ProblemLine]) -> TableView:
    lines, paths = PROBLEMS.read(board.report, by=board.line.by, kind=kind), problem_paths(board.report)
    if len(lines) > MOST_LISTED:
        caption += f" These are the first {MOST_LISTED} of {len(lines):,}; leaderboard_problems.csv has them all."
    lines = lines[:MOST_LISTED]
    doubts: dict[str, Doubt] = defaultdict(lambda: Doubt("", "", "", 0), board.report.excerpts.get("doubts", {}))

    def commonest(line: ProblemLine) -> Cell:
        doubt = doubts[line.problem_id]
        return Cell(doubt.answer, interval=f"from {doubt.answered_so} models" if doubt.answer else "")

    texts: list[Field[ProblemLine]] = [
        text("Prompt", lambda line: doubts[line.problem_id].prompt),
        text("Reference", lambda line: doubts[line.problem_id].reference),
        Field(Column("Commonest answer"), commonest),
    ]
    fields: list[Field[ProblemLine]] = [
        link("Problem", lambda line: line.problem_id, lambda line: problem_href(paths, line.problem_id)),
        *figures,
    ]
    view = table(element_id(board.line, kind), title, lines, fields, caption, for_paper=False)
    return with_text(view, lines, [field for field in texts if any(field.cell(line).text for line in lines)])


def _explorer(board: StoredBoard) -> dict[str, Any]:
    line, paths, grid = board.line, problem_paths(board.report), board.grid
    return {
        "models": [[each.name, each.href] for each in board.ranking.ranked if each.rank.value],
        "share": line.by != "score",
        "sign": 1 if line.better == "higher" else -1,
        "points": gap_unit(line),
        "sampled": len(grid["problems"]) < (line.labelled or line.problems),
        "pairs": [_duel(line, pair) for pair in PAIRS.read(board.report, by=line.by)],
        "pages": [[column, paths[name]] for column, name in enumerate(grid["problems"]) if name in paths],
        "slices": [*filter(None, (_in_slice(board, name, part) for name, part in board.ranking.slices.items()))],
        **grid,
    }


def _in_slice(board: StoredBoard, name: str, part: Ranking) -> dict[str, Any] | None:
    """The slice's columns of the grid, and for each model its figure there and a 1 for each model that it beats."""
    found: InSlice | None = board.report.excerpts.get("slices", {}).get((board.line.by, name))
    if found is None:
        return None
    models = [each.name for each in board.ranking.ranked if each.rank.value]
    figures = {each.name: compact(quoted(each.figure)) for each in part.ranked if each.rank.value}
    return {
        "name": name,
        "columns": [column for column, problem in enumerate(board.grid["problems"]) if problem in found.problems],
        "figures": [figures.get(model) for model in models],
        "beats": ["".join("01"[(one, other) in found.beats] for other in models).rstrip("0") for one in models],
    }


def _duel(board: BoardLine, pair: PairLine) -> list[str | int | None]:
    """A list, since there are thousands. They follow the order of every model with each one below it."""
    if pair.difference is None:
        verdict = "none"
    elif pair.winner:
        verdict = "first" if pair.winner == pair.subject else "second"
    else:
        by_itself = pair.low is not None and pair.high is not None and not pair.low <= 0 <= pair.high
        verdict = "alone" if by_itself else "close"
    return [
        verdict,
        gap(board, pair.difference, signed=True),
        gap_interval(board, pair),
        p_value(pair.p_adjusted),
        counted(pair.shared, "problem"),
        pair.subject_ahead,
        pair.other_ahead,
    ]
