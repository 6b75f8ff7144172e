"""The lines that `task_standings` gives. They stand apart from it so that a declaration can name them without NumPy."""

from typing import Literal, NamedTuple


class StandingLine(NamedTuple):
    subject: str
    pooled: float | None
    """The mean if every problem counted alike."""
    coverage: float
    """The least share of any task's problems that it has grades on."""
    thinnest_task: str | None


class CellLine(NamedTuple):
    subject: str
    task: str
    scaled: float | None
    """Its figure on 0 to 1, with higher better."""
    coverage: float
    rank: int | None
    best_rank: int | None
    worst_rank: int | None
    mark: Literal["best", "tied"] | None


class PairLine(NamedTuple):
    """`subject` stands above `other`, and the difference is its mean less the other's."""

    subject: str
    other: str
    difference: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    winner: str | None


class TaskPairLine(NamedTuple):
    """As `PairLine`, on the task's own scale. The p-value is adjusted over the pair's tasks."""

    subject: str
    other: str
    task: str
    difference: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    winner: str | None


class HingeLine(NamedTuple):
    """Without `task`, `subject` would not stand above its neighbour `other`."""

    subject: str
    other: str
    task: str
    difference_without: float | None
