"""A model's page: its figures, how it stands against the others, and where it is strong or weak."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from jurybox.analyses.leaderboard.charts import element_id
from jurybox.analyses.leaderboard.declaration import BOARDS, PATH, PairLine, StandingLine
from jurybox.analyses.leaderboard.findings import basis_of_problems, gap, gap_unit, measure_name
from jurybox.analyses.leaderboard.page import SUITE_PATH, StoredBoard, gap_interval
from jurybox.formatting import MISSING, p_value
from jurybox.render.addresses import model_path, opening, task_path
from jurybox.render.elements import Cell, Column, Page, TableView, metric_cell, metric_column
from jurybox.render.rankings import Ranked, drawn_field, rank_field, whisker_scale
from jurybox.render.tables import Field, link, number, table
from jurybox.report.model import Report, Row

_MOST_OPPONENTS = 30


@dataclass(frozen=True)
class Place:
    """A model on one board."""

    measure: str
    among: int
    ranked: Ranked
    standing: StandingLine
    href: str


def pages(report: Report) -> Iterator[Page]:
    """A page for each model on any board. The first board that has the model gives its tables."""
    boards = [StoredBoard(report, line) for line in BOARDS.read(report)]
    places: dict[str, list[Place]] = defaultdict(list)
    for board in boards:
        for each in board.ranking.ranked:
            line = board.standings[each.name]
            places[each.name].append(Place(measure_name(board.line), board.line.subjects, each, line, _address(board)))
    for board in boards:
        figures: list[Field[Ranked]] = [
            Field(metric_column(board.line.metric), lambda each: metric_cell(each.figure)),
            *board.further_figures(board.ranking.ranked),
        ]
        in_slices = defaultdict(list)
        for part in board.ranking.slices.values():
            for each in part.ranked:
                in_slices[each.name].append(each)
        for index, each in enumerate(board.ranking.ranked):
            if own := places.pop(each.name, None):
                context = {
                    "places": own,
                    "figures": table("figures", "Means over problems", [each], figures, for_paper=False).defined(),
                    "opponents": _opponents(board, each.name, index),
                    "tasks": _tasks(report, each.name),
                    "against": opening(SUITE_PATH, each.scope, "head-to-head") if board.is_suite else None,
                    "slices": _slices(board, in_slices[each.name]),
                    "subject": each.name,
                    "problems": _problems(board, each),
                    "runs": opening("consistency.html", each.scope) if _has_repeats(each) else None,
                }
                yield Page(model_path(each.name), each.name, "model.html", context, PATH)


def _address(board: StoredBoard, **choices: str) -> str:
    """The Leaderboard page, with this board and these choices made."""
    return f"{PATH}#{urlencode({'Ranking': board.name, **choices})}"


def _has_repeats(model: Ranked) -> bool:
    return any(model.value(f"consistency.{score}") is not None for score in ("edit_similarity", "output_pairwise"))


def _problems(board: StoredBoard, model: Ranked) -> Cell | None:
    """The way to its result on each problem. In a suite, its table of tasks leads there."""
    if board.is_suite:
        return None
    if not (model.rank.value and board.grid["problems"]):
        return Cell("Its result on each problem, in the downloads", href="data.html#downloads")
    words = "Its problems, the worst score first" if board.line.by == "score" else "The problems that it failed"
    return Cell(words, href=_address(board, Subject=model.name, at=element_id(board.line, "results")))


def _verdict(board: StoredBoard, pair: PairLine) -> Cell:
    if pair.difference is None:
        return Cell("not compared", tone="muted")
    verdicts = {pair.subject: ("better", "good"), pair.other: ("worse", "bad"), None: ("too close", "muted")}
    verdict, tone = verdicts[pair.winner]
    at = element_id(board.line, "duel")
    return Cell(verdict, tone=tone, href=_address(board, Subject=pair.subject, Against=pair.other, at=at))


def _opponents(board: StoredBoard, subject: str, index: int) -> TableView:
    everyone = board.pairs_of[subject]
    start = max(min(index - _MOST_OPPONENTS // 2, len(everyone) - _MOST_OPPONENTS), 0)
    pairs = everyone[start : start + _MOST_OPPONENTS]
    draw = whisker_scale([(pair.low, pair.difference, pair.high) for pair in pairs], reference=0)

    def difference(pair: PairLine) -> Cell:
        size, interval = gap(board.line, pair.difference, signed=True), gap_interval(board.line, pair)
        return Cell(size, pair.difference, interval, whisker=draw((pair.low, pair.difference, pair.high)))

    unit = ", in points" if gap_unit(board.line) else ""
    fields: list[Field[PairLine]] = [
        link("Against", lambda pair: pair.other, lambda pair: model_path(pair.other)),
        Field(Column(f"Difference in {measure_name(board.line)}{unit}", numeric=True), difference),
        Field(Column("This model is", numeric=True), lambda pair: _verdict(board, pair)),
        Field(Column("Adjusted p", numeric=True), lambda pair: Cell(p_value(pair.p_adjusted), pair.p_adjusted)),
        number("Problems ahead", lambda pair: pair.subject_ahead if pair.shared else None),
        number("Problems behind", lambda pair: pair.other_ahead if pair.shared else None),
    ]
    caption = (
        "This model minus the other, on the problems that they share. An interval is for its pair alone; the verdict "
        "and p allow for all pairs. A verdict leads to the problems that divide the two. "
        + basis_of_problems(board.line)
    ).rstrip()
    if len(pairs) < len(everyone):
        caption += f" These are the {len(pairs)} models nearest in rank."
    return table("opponents", "Against the other models", pairs, fields, caption, for_paper=False)


def _tasks(report: Report, subject: str) -> TableView:
    units = {line["task"]: line["unit"] for line in report.records("suite_tasks")}
    places = {line["task"]: line for line in report.records("suite_cells", subject=subject)}

    def rank(mean: Row) -> Cell:
        place, best, worst = map(places[mean.scope["task"]].get, ("rank", "best_rank", "worst_rank"))
        return Cell(MISSING) if place is None else Cell(str(place), place, f"({best}–{worst})" * (best != worst))

    def address(mean: Row) -> str:
        return opening(task_path(str(mean.scope["task"])), {"subject": subject}, "problems")

    fields: list[Field[Row]] = [
        link("Task", lambda mean: str(mean.scope["task"]), address),
        Field(metric_column("leaderboard.rank"), rank),
        Field(metric_column("suite.task_mean"), lambda mean: metric_cell(mean, unit=units[mean.scope["task"]])),
        number("Problems", lambda mean: mean.n),
    ]
    means = report.task_rows("suite.task_mean", subject=subject)
    caption = "In brackets are the ranks that the data allow. A task leads to this model's problems, the worst first."
    return table("tasks", "By task", means, fields, caption, for_paper=False)


def _slices(board: StoredBoard, ranked: Sequence[Ranked]) -> TableView:
    fields: list[Field[Ranked]] = [
        link("Slice", lambda each: each["slice"], lambda each: _address(board, Slice=each["slice"], Subject=each.name)),
        rank_field("leaderboard.rank", by=board.line.by),
        drawn_field(board.line.metric, ranked),
        number("Problems", lambda each: each.rank.n),
    ]
    caption = "In brackets are the ranks that the data allow."
    return table("slices", "By slice", ranked, fields, caption, for_paper=False)
