"""The [suite] settings. The leaderboard reads them too, to give a failed call its task's worst score."""

import math
from typing import Annotated, Literal

from msgspec import Meta, field

from jurybox.settings.section import AnalysisSettings, SettingsSection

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
