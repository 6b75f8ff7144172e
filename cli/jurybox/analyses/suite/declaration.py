"""The settings, metrics and tables of this analysis."""

from typing import NamedTuple

from jurybox.analyses.task_lines import CellLine, HingeLine, PairLine, StandingLine, TaskPairLine
from jurybox.analyses.task_settings import Direction, Measure
from jurybox.formatting import Unit
from jurybox.metrics import Gate, Metric
from jurybox.report.model import Listing

PATH = "suite.html"
WHOLE_TABLE = "suite"
"""The table with a line for each model, whose columns depend on the tasks."""
FIGURE_OF, MARK_OF = "task:", "mark:"
"""What stands before a task's name in the headings of that table."""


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
