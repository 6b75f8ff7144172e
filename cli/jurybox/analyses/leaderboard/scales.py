"""A score's range and direction: from the settings that the user gave, else the log, else the scores."""

import json
import math

import numpy as np

from jurybox.analyses.leaderboard.declaration import LeaderboardSettings
from jurybox.analyses.task_settings import TaskSettings
from jurybox.analyses.task_standings import Task
from jurybox.arrays import Bools, Floats
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.records.dataset import Runs

_PREFIX = "leaderboard.score_"


def direction(runs: Runs, rows: Bools, settings: LeaderboardSettings, prefix: str = _PREFIX) -> str:
    """Whether "higher" or "lower" scores are better in these runs."""
    stated = runs.score_better.among(rows)
    if settings.score_better is None and len(stated) > 1:
        raise JuryboxError(
            "field 'score_better': some runs of one task say that higher scores are better, and others lower. "
            f"Give each measure a `task` of its own, or choose with the setting {prefix}better."
        )
    return settings.score_better or next(iter(stated), "higher")


def find_scale(runs: Runs, scores: Floats, rows: Bools, settings: LeaderboardSettings, prefix: str = _PREFIX) -> Task:
    """How these runs' scores are read. `scores` has one for every run, or NaN. Errors name settings under `prefix`."""
    own, is_log = scores[rows], bool(runs.log_score[rows].any())
    least, most = (float(pick.reduce(own, initial=np.nan)) for pick in (np.fmin, np.fmax))
    low, high = float(np.fmin.reduce(runs.score_min[rows])), float(np.fmax.reduce(runs.score_max[rows]))
    if math.isnan(low) and math.isnan(high) and settings.score_min is None and settings.score_max is None:
        low, high = (math.nan, math.nan) if is_log or least < 0 or most > 1 else (0.0, 1.0)
    # A limit that the log's own scores break is no limit.
    low, high = (
        -math.inf if math.isnan(low) or least < low or low >= high else low,
        math.inf if math.isnan(high) or most > high or low >= high else high,
    )
    low = low if settings.score_min is None else settings.score_min
    high = high if settings.score_max is None else settings.score_max
    if len(outside := np.flatnonzero(rows & ((scores < low) | (scores > high)))):
        first = int(outside[0])
        raise JuryboxError(
            f"{counted(len(outside), 'run has', 'runs have')} a `score` outside {low:g} to {high:g}, such as "
            f"{float(scores[first])} for '{runs.subject.name(first)}' on '{runs.problem.name(first)}'. "
            f"Correct the scores, or the settings {prefix}min and {prefix}max."
        )
    return Task(range=(low, high), sign=-1 if direction(runs, rows, settings, prefix) == "lower" else 1, is_log=is_log)


def task_keys(task: str) -> str:
    """What stands before the keys of a task's settings."""
    return f"suite.tasks.{json.dumps(task, ensure_ascii=False)}."


def task_scale(
    runs: Runs, scores: Floats, rows: Bools, task: str, given: TaskSettings, common: LeaderboardSettings
) -> Task:
    """That of one task of a suite. The `common` settings serve where neither its own nor its log say anything."""
    low, high, better = given.min, given.max, given.better
    if len(np.unique(runs.log_score[rows & ~np.isnan(scores)])) > 1:
        raise JuryboxError(
            f"field 'log_score': only some scores of the task \"{task}\" are logarithms. "
            "Give each measure a `task` of its own."
        )
    if low is None and high is None and np.isnan(np.fmin(runs.score_min[rows], runs.score_max[rows])).all():
        low, high = common.score_min, common.score_max
    if better is None and not runs.score_better.among(rows):
        better = common.score_better
    own = LeaderboardSettings(score_min=low, score_max=high, score_better=better)
    return find_scale(runs, scores, rows, own, task_keys(task))
