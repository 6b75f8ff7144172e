"""The settings, metrics and tables of this analysis."""

import math
from functools import partial
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from jurybox.metrics import Gate, Metric
from jurybox.report.model import Listing, Scope
from jurybox.settings.section import AnalysisSettings

PATH = "leaderboard.html"


class LeaderboardSettings(AnalysisSettings, frozen=True):
    """The [leaderboard] table."""

    table = "leaderboard"
    cosmetic = ("rank_by", "models", "slices")

    score_min: float | None = None
    """The lowest `score` that a run can get. Default: what the log states. With no limit from either, the range is 0
    to 1 if every score lies there, and else open."""
    score_max: float | None = None
    """The highest `score` that a run can get."""
    score_better: Literal["higher", "lower"] | None = None
    """Which scores are better, for the ranking and for `diff`. Default: what the log states, else "higher"."""
    rank_by: Literal["score", "pass_rate"] | None = None
    """Which ranking leads, where the runs allow both. Default: the measure that the log states, else "score"."""
    models: Annotated[int, Meta(ge=2)] = 200
    """With more models than this, none is ranked: the work grows with the number of pairs."""
    slices: Annotated[int, Meta(ge=0)] = 50
    """The most slices that get a ranking, and means of score, cost, latency and length; the largest first."""

    def __post_init__(self) -> None:
        if not all(math.isfinite(end) for end in (self.score_min, self.score_max) if end is not None):
            raise ValueError("score_min and score_max must be finite; leave one out for an open end")
        if self.score_min is not None and self.score_max is not None and self.score_min >= self.score_max:
            raise ValueError("score_min must be below score_max")


_metric = partial(Metric, page="leaderboard")
_usage = partial(_metric, unit="number", better="lower", headline=True)

METRICS: tuple[Metric, ...] = (
    _metric("leaderboard.rank", "Rank", "count", "lower", is_rank=True),
    _metric(
        "leaderboard.score",
        "Score",
        "number",
        "higher",
        headline=True,
        gate=Gate(essential=True),
        restates="consistency.pass_rate",
        better_setting="leaderboard.score_better",
        redefined_by=("leaderboard.score_better",),
    ),
    _metric("leaderboard.score_gap", "Gap between repeats", "number", "lower"),
    _usage("leaderboard.cost", "Cost", usage=("Cost fell", "Cost rose"), measured_in="a problem"),
    _usage("leaderboard.elapsed_ms", "Latency (ms)", usage=("Latency fell", "Latency rose"), measured_in="ms"),
    _usage(
        "leaderboard.output_length",
        "Length (characters)",
        better="neither",
        usage=("Answers shrank", "Answers grew"),
        measured_in="characters",
    ),
)


class BoardLine(NamedTuple):
    by: str
    metric: str
    config: str | None
    judge: str | None
    better: str
    lowest: float | None
    highest: float | None
    subjects: int
    """Those that have a rank."""
    problems: int
    units: int | None
    pairs: int
    pairs_separated: int
    smallest_difference: float | None = None
    smallest_on_board: float | None = None
    solved_by_none: int | None = None
    solved_by_all: int | None = None
    backwards: int | None = None
    labelled: int | None = None
    """Of a corrected ranking: the problems with a label on every answer. Only those are counted and shown singly."""

    @property
    def scope(self) -> Scope:
        """With a subject, it picks the row of `metric` that the board shows."""
        return {"config": self.config, "judge": self.judge} if self.config and self.judge else {}


class StandingLine(NamedTuple):
    by: str
    subject: str
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    problems: int = 0
    """Those of the ranking on which it has a grade."""
    beats: int = 0
    beaten_by: int = 0
    on_frontier: bool | None = None
    answer_noise: float | None = None
    coverage: float | None = None
    on_ranked_problems: float | None = None
    """Its mean on those problems alone."""
    unranked_because: str | None = None
    value: float | None = None
    """The figure that it is ranked by."""
    low: float | None = None
    high: float | None = None
    cost: float | None = None
    """Per problem."""
    cost_low: float | None = None
    cost_high: float | None = None


class PairLine(NamedTuple):
    """`subject` stands above `other`, and the difference is its figure minus the other's."""

    by: str
    subject: str
    other: str
    shared: int
    difference: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    winner: str | None
    subject_ahead: int | None
    other_ahead: int | None


class ProblemLine(NamedTuple):
    by: str
    problem_id: str
    kind: Literal["backwards", "solved_by_none", "solved_by_all"]
    subjects: int
    mean: float | None
    correlation: float | None


BOARDS = Listing("leaderboard_boards", "What each ranking rests on, and what it can tell", BoardLine)
STANDINGS = Listing("leaderboard_standings", "Models in order, with their ranks, figures and costs", StandingLine)
PAIRS = Listing("leaderboard_pairs", "Every two models, on the problems that they share", PairLine)
PROBLEMS = Listing("leaderboard_problems", "Problems that none or all solve, or that favour the weak", ProblemLine)
