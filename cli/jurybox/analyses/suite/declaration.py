"""The settings, metrics and tables of this analysis."""

import math
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, field

from jurybox.analyses.task_lines import CellLine, HingeLine, PairLine, StandingLine, TaskPairLine
from jurybox.formatting import Unit
from jurybox.metrics import Gate, Metric
from jurybox.report.model import Listing
from jurybox.settings.section import AnalysisSettings, SettingsSection

PATH = "suite.html"
WHOLE_TABLE = "suite"
"""The table with a line for each model, whose columns depend on the tasks."""
FIGURE_OF, MARK_OF = "task:", "mark:"
"""What stands before a task's name in the headings of that table."""

Measure = Literal["score", "passed"]
Direction = Literal["higher", "lower"]


class TaskSettings(SettingsSection, frozen=True):
    """One [suite.tasks.NAME] table."""

    measure: Measure | None = None
    """What the task is measured by. Without it, what the log states, else whichever more of its problems have."""
    better: Direction | None = None
    """Which values are better. Without it, what the log states, else `leaderboard.score_better` for a score."""
    min: float | None = None
    """The lowest `score`. With no limit here, in the log or under `[leaderboard]`, the range is 0 to 1 if all the
    task's scores lie there. A task that lacks either limit stays out of the mean."""
    max: float | None = None
    """The highest `score`."""
    weight: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    """Multiplies the task's weight in the mean. With 0 it is shown, and stays out of the mean."""

    def __post_init__(self) -> None:
        if not all(math.isfinite(end) for end in (self.min, self.max) if end is not None):
            raise ValueError("min and max must be finite; leave one out for an open end")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be below max")


class SuiteSettings(AnalysisSettings, frozen=True):
    """The [suite] table."""

    table = "suite"

    weights: Literal["equal", "problems"] = "equal"
    """Whether tasks count alike in the mean, or by their numbers of problems."""
    tasks: dict[str, TaskSettings] = field(default_factory=dict)
    """A table for each task that needs one, under its name."""


class TaskLine(NamedTuple):
    task: str
    measure: Measure
    better: Direction
    unit: Unit
    lowest: float | None
    highest: float | None
    log_score: bool
    weighted_problems: bool
    problems: int
    weight: float
    """Its share of the mean."""


TASKS = Listing("suite_tasks", "Each task's measure, range, direction and weight", TaskLine)
STANDINGS = Listing("suite_standings", "Models in order, with their pooled means and coverage", StandingLine)
CELLS = Listing("suite_cells", "Each model's place in each task", CellLine)
PAIRS = Listing("suite_pairs", "Every two ranked models, by the mean of tasks", PairLine)
TASK_PAIRS = Listing("suite_task_pairs", "Every two models, task by task", TaskPairLine)
HINGES = Listing("suite_hinges", "Tasks on which the order of two neighbours hangs", HingeLine)

METRICS: tuple[Metric, ...] = (
    Metric("suite.mean", "Mean of tasks", "share", "higher", "suites", headline=True, gate=Gate(essential=True)),
    Metric("suite.task_mean", "Task mean", "number", "higher", "suites", macro=True, gate=Gate(), by_task=TASKS.name),
)
