"""The leaderboard's tables."""

from typing import Literal, NamedTuple

from jurybox.report.model import Listing, Scope


class BoardLine(NamedTuple):
    by: str
    metric: str
    config: str | None
    judge: str | None
    better: str
    lowest: float | None
    highest: float | None
    subjects: int
    problems: int
    units: int
    pairs: int
    pairs_separated: int
    smallest_difference: float | None
    smallest_on_board: float | None
    solved_by_none: int | None
    solved_by_all: int | None
    backwards: int | None

    @property
    def scope(self) -> Scope:
        """With a subject, it picks the row of `metric` that the board shows."""
        return {"config": self.config, "judge": self.judge} if self.config and self.judge else {}


class StandingLine(NamedTuple):
    by: str
    subject: str
    rank: int
    best_rank: int
    worst_rank: int
    problems: int
    beats: int
    beaten_by: int
    on_frontier: bool | None
    answer_noise: float | None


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
    subject_ahead: int
    other_ahead: int


class ProblemLine(NamedTuple):
    by: str
    problem_id: str
    kind: Literal["backwards", "solved_by_none", "solved_by_all"]
    subjects: int
    mean: float | None
    correlation: float | None


BOARDS = Listing("leaderboard_boards", "What each ranking rests on, and what it can tell", BoardLine)
STANDINGS = Listing("leaderboard_standings", "Subjects in order, with rank intervals", StandingLine)
PAIRS = Listing("leaderboard_pairs", "Every two subjects, on the problems that they share", PairLine)
PROBLEMS = Listing("leaderboard_problems", "Problems that none or all solve, or that favour the weak", ProblemLine)
