"""Put a suite's rows and tables together, and say what it needs."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from jurybox.analyses.contract import Readiness
from jurybox.analyses.leaderboard.means import Cells
from jurybox.analyses.study import Study
from jurybox.analyses.suite import declaration as listings
from jurybox.analyses.suite.declaration import FIGURE_OF, MARK_OF, TaskLine
from jurybox.analyses.suite.findings import findings, too_many_tasks, unknown_tasks
from jurybox.analyses.suite.pairing import StoredSuite
from jurybox.analyses.suite.tasks import scales_beside_passes, suite_of_runs
from jurybox.analyses.task_settings import Measure, SuiteSettings
from jurybox.analyses.task_standings import Standings
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.fields import MOST_TASKS
from jurybox.report.model import Section, Table, Value, View
from jurybox.report.outcomes import SHARE
from jurybox.report.rows import published, row
from jurybox.stats.estimate import Estimate

_MOST_TASK_PAIRS = 100_000
"""Lines of the head to head by task. Past this, only the leading models have one."""


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether the runs are a suite."""
    runs = study.dataset.runs
    if (size := study.dataset.tasks_of_runs()) > MOST_TASKS:
        yield Readiness("suite", False, f"needs at most {MOST_TASKS} tasks, and the runs have {size:,}")
    else:
        graded = len(runs.task.among((runs.passed != ABSENT) | ~np.isnan(runs.score))) if size > 1 else 0
        yield Readiness.of("suite", graded, counted(graded, "task"), "graded runs that name two or more `task`s")


def measure(study: Study) -> Section:
    """Each model's figure in each task, its mean of tasks and its rank, with the tables and findings on them."""
    runs, settings = study.dataset.runs, study.settings.of(SuiteSettings)
    if (size := study.dataset.tasks_of_runs()) > MOST_TASKS:
        return Section(findings=[too_many_tasks(size)])
    cells = Cells.of(study)
    suite, measures = suite_of_runs(cells, settings)
    if not suite.tasks:
        return Section()
    stored = StoredSuite.of(suite, measures, list(scales_beside_passes(cells, suite, measures)))
    standings, section = Standings(suite), Section(outcomes=stored.as_outcomes())
    section.add(listings.TASKS, _task_lines(standings, measures))
    ranked = 1 < len(standings.names) <= cells.settings.models
    order = standings.order(ranked=ranked)
    _add_figures(section, standings, order, ranked=ranked)
    compared = _add_comparisons(section, standings, order) if ranked else len(order)
    view = section.within()
    section.tables = {listings.WHOLE_TABLE: _whole_table(view)} | section.tables
    section.findings = [*findings(view), *unknown_tasks(settings.tasks, runs.task.names)]
    ungraded = sorted(set(runs.task.names) - {task.name for task in suite.tasks})
    leave_out, taskless = section.leave_out, int(np.sum(runs.task.codes == ABSENT))
    leave_out("tasks left out of the suite", len(ungraded), "No run of theirs has the task's measure.", ungraded)
    leave_out("runs left out of the suite", taskless, "They name no `task`.")
    if len(order) > cells.settings.models:
        reason = "They are more than the setting `leaderboard.models`."
        leave_out("models that the suite does not rank", len(order), reason)
    reason = f"The leading models fill its {_MOST_TASK_PAIRS:,} lines."
    leave_out("models without a head to head by task", len(order) - compared, reason)
    return section


def _task_lines(standings: Standings, measures: Sequence[Measure]) -> Iterator[TaskLine]:
    suite = standings.suite
    for task, by, problems, weight in zip(suite.tasks, measures, standings.problems, suite.weights, strict=True):
        yield TaskLine(
            task.name,
            by,
            better="higher" if task.sign > 0 else "lower",
            unit="share" if task.range == SHARE and not task.is_log else "number",
            lowest=published(task.range[0]),
            highest=published(task.range[1]),
            log_score=task.is_log,
            weighted_problems=task.has_strata,
            problems=problems,
            weight=published(weight) or 0.0,
        )


def _add_figures(section: Section, standings: Standings, order: Sequence[int], *, ranked: bool) -> None:
    for model in order:
        name = standings.names[model]
        section.metrics.append(row("suite.mean", {"subject": name}, standings.means[model]))
        if ranked:
            rank = standings.ranks.get(name) or Estimate.undefined(standings.why_unranked(model) or "")
            section.metrics.append(row("leaderboard.rank", {"subject": name, "by": "suite"}, rank))
        section.add(listings.STANDINGS, [standings.standing(model)])
        section.add(listings.CELLS, standings.cells(model, ranked=ranked))
    for name, task, mean in standings.task_means():
        section.metrics.append(row("suite.task_mean", {"subject": name, "task": task}, mean))


def _add_comparisons(section: Section, standings: Standings, order: Sequence[int]) -> int:
    """Add the pairs and hinges, and return how many models have a head to head by task."""
    section.add(listings.PAIRS, standings.pairs())
    section.add(listings.HINGES, standings.hinges())
    leading = order[: math.isqrt(2 * _MOST_TASK_PAIRS // len(standings.suite.tasks))]
    for one, other in combinations(leading, 2):
        section.add(listings.TASK_PAIRS, standings.task_pairs(standings.names[one], standings.names[other]))
    return len(leading)


def _whole_table(view: View) -> Table:
    """The table that a paper prints: a line for each model, with its figure and its mark in each task."""
    tasks = [line.task for line in view.lines(listings.TASKS)]
    marks = {(line.subject, line.task): line.mark for line in view.lines(listings.CELLS)}
    first = {row.scope["subject"] for row in view.rows("leaderboard.rank", by="suite") if row.value == 1}
    behind = {pair.other for pair in view.lines(listings.PAIRS) if pair.winner in first}
    lines: list[tuple[Value, ...]] = []
    for mean in view.rows("suite.mean"):
        own = view.within(**mean.scope)
        rank = own.row("leaderboard.rank", by="suite")
        ends = (rank.value, rank.low, rank.high) if rank else (None,) * 3
        lines.append(
            (
                own["subject"],
                *(None if end is None else int(end) for end in ends),
                *(mean.value, mean.low, mean.high),
                *(own.value("suite.task_mean", task=task) for task in tasks),
                None if ends[0] is None or own["subject"] in behind else "best" if ends[0] == 1 else "tied",
                *(marks.get((own["subject"], task)) for task in tasks),
            )
        )
    columns = ("subject", "rank", "best_rank", "worst_rank", "mean", "low", "high")
    columns_of_tasks = (*(FIGURE_OF + task for task in tasks), "mark", *(MARK_OF + task for task in tasks))
    return Table(title="Models by tasks, with the best of each marked", columns=columns + columns_of_tasks, rows=lines)
