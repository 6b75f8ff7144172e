"""The Suite page with its table of models by tasks, and a page for each task with every model's problems in it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jurybox import formatting
from jurybox.analyses.consistency.listings import problem_href, problem_paths
from jurybox.analyses.grades import exponential
from jurybox.analyses.suite.declaration import CELLS, HINGES, PAIRS, PATH, TASK_PAIRS, TASKS, WHOLE_TABLE, TaskLine
from jurybox.analyses.suite.pairing import StoredSuite
from jurybox.analyses.task_lines import CellLine, PairLine, TaskPairLine
from jurybox.formatting import MISSING, counted
from jurybox.render import tables
from jurybox.render.addresses import opening, task_path
from jurybox.render.charts.dots import dot_figure
from jurybox.render.charts.grids import shaded_grid
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, metric_cell, metric_column
from jurybox.render.rankings import rank_cell, whisker_scale
from jurybox.render.tables import Field
from jurybox.report.model import Report, Row, View
from jurybox.report.stored import as_json

_RANGES = "Brackets show where a rank may truly lie; with 95% confidence, all of them are right at once."
_MARKS = "Bold is the best of a column, and underlined are those that are not shown to be worse."
_MOST_TASKS_IN_A_CHART = 24


def _model_cell(name: str) -> Cell:
    return Cell(name, href=opening(PATH, {"subject": name}, "head-to-head"))


@dataclass(frozen=True)
class _Shown:
    """A report's suite, as its tables and charts take it."""

    report: Report

    @cached_property
    def tasks(self) -> list[TaskLine]:
        return TASKS.read(self.report)

    @cached_property
    def cells(self) -> dict[tuple[str, str], CellLine]:
        return {(line.subject, line.task): line for line in CELLS.read(self.report)}

    @cached_property
    def models(self) -> list[View]:
        """From the best."""
        return self.report.within().each(self.report.rows("suite.mean"))

    def figure(self, subject: str, task: TaskLine) -> Cell:
        """A model's figure in a task, which leads to its problems there."""
        if (row := self.report.row("suite.task_mean", subject=subject, task=task.task)) is None:
            return Cell(MISSING)
        href = opening(task_path(task.task), {"subject": subject}, "problems")
        return replace(metric_cell(row, unit=task.unit), href=href, mark=self.cells[subject, task.task].mark)

    def _task_field(self, task: TaskLine) -> Field[View]:
        def cell(model: View) -> Cell:
            line, cell = self.cells.get((model["subject"], task.task)), self.figure(model["subject"], task)
            # The unit stands in the caption, so that a dozen tasks fit side by side.
            text = "<0.1" if cell.text.startswith(("0.0", "<0.0")) and "%" in cell.text else cell.text.removesuffix("%")
            return replace(cell, text=text, shade=line.scaled if line else None)

        title = task.task + " ↓" * (task.better == "lower") + " †" * (not task.weight)
        return Field(Column(title, numeric=True, href=task_path(task.task), compact=True), cell)

    def _caption(self, has_ranks: bool) -> str:
        in_percent = sum(task.unit == "share" for task in self.tasks)
        equal = len({task.weight for task in self.tasks if task.weight}) == 1
        sentences = {
            "Tasks are in percent.": in_percent == len(self.tasks),
            "Tasks that run from 0 to 1 are in percent.": 0 < in_percent < len(self.tasks),
            "They count alike in the mean." if equal else "They are weighted in the mean.": any(
                task.weight for task in self.tasks
            ),
            "↓ Lower is better.": any(task.better == "lower" for task in self.tasks),
            "† Not in the mean.": any(not task.weight for task in self.tasks),
            _MARKS: any(line.mark for line in self.cells.values()),
            _RANGES: has_ranks,
        }
        return " ".join(sentence for sentence, applies in sentences.items() if applies)

    def table(self) -> TableView:
        """Models by tasks."""
        marks = {line["subject"]: line["mark"] for line in self.report.records(WHOLE_TABLE)}
        means = {model["subject"]: row for model in self.models if (row := model.row("suite.mean"))}
        draw = whisker_scale((row.low, row.value, row.high) for row in means.values())

        def mean(model: View) -> Cell:
            row = means[model["subject"]]
            return replace(metric_cell(row), whisker=draw((row.low, row.value, row.high)), mark=marks[model["subject"]])

        def rank(model: View) -> Cell:
            row = model.row("leaderboard.rank", by="suite")
            return rank_cell(row) if row and row.value else Cell(MISSING)

        has_ranks = bool(self.report.within().defined("leaderboard.rank", by="suite"))
        has_means = any(row.value is not None for row in means.values())
        has_costs = any(model.row("leaderboard.cost") for model in self.models)
        fields: list[Field[View] | None] = [
            Field(metric_column("leaderboard.rank"), rank) if has_ranks else None,
            Field(Column("Model"), lambda model: _model_cell(model["subject"])),
            Field(metric_column("suite.mean"), mean) if has_means else None,
            *map(self._task_field, self.tasks),
            tables.estimate("leaderboard.cost", "Cost per problem") if has_costs else None,
        ]
        problems = counted(sum(task.problems for task in self.tasks), "problem")
        title = f"{counted(len(self.models), 'model')} on {counted(len(self.tasks), 'task')}, with {problems}"
        return tables.table("suite", title, self.models, fields, self._caption(has_ranks))

    def mean_chart(self) -> Figure | None:
        """Each model's mean with its interval."""
        caption = "Each bar is the 95% interval of one model's mean alone, so two whose bars overlap may still differ."
        return dot_figure("suite-means", "Mean of tasks", caption, {"": self.report.rows("suite.mean")}, by="subject")

    def task_chart(self) -> Figure | None:
        """The table as shades."""
        shades = [(line.subject, line.task, line.scaled) for line in self.cells.values() if line.scaled is not None]
        if not shades:
            return None
        tasks = [task.task for task in self.tasks if any(name == task.task for _, name, _ in shades)]
        caption = (
            "Each task that has a range is put on 0 to 100%, with higher better. A gap is a task that was not run."
        )
        chart = shaded_grid(shades, tasks, "Figure on the task's range", labelled=len(tasks) <= _MOST_TASKS_IN_A_CHART)
        return Figure("suite-tasks", "Every model on every task", caption, chart)

    def definitions(self) -> TableView:
        """How each task is measured and weighted."""

        def measure(task: TaskLine) -> str:
            return "exp of the mean score" if task.log_score else "pass rate" if task.measure == "passed" else "score"

        fields: list[Field[TaskLine]] = [
            tables.link("Task", lambda task: task.task, lambda task: task_path(task.task)),
            tables.text("Measure", measure),
            tables.text("Range", lambda task: formatting.interval(task.lowest, task.highest) or "open"),
            tables.text("Better", lambda task: task.better),
            tables.number("Problems", lambda task: task.problems),
            tables.number("Weight", lambda task: task.weight, "share"),
        ]
        return tables.table("suite-definitions", "How each task counts", self.tasks, fields)

    def hinges(self) -> TableView:
        """The tasks on which two neighbours' order hangs."""
        found = defaultdict(list)
        for line in HINGES.read(self.report):
            found[line.subject, line.other].append(line.task)
        fields: list[Field[tuple[str, str]]] = [
            Field(Column("Model"), lambda pair: _model_cell(pair[0])),
            Field(Column("Would not lead"), lambda pair: _model_cell(pair[1])),
            tables.text("Without any one of", lambda pair: ", ".join(found[pair])),
        ]
        caption = "An order that hangs on no task is not thereby sure: the ranges of ranks say how sure it is."
        return tables.table("suite-hinges", "Orders that hang on one task", found, fields, caption, for_paper=False)

    def duels(self) -> dict[str, Any] | None:
        """What suite.js needs to set two models side by side. A pair's lines go by the places of its models."""
        names = [model["subject"] for model in self.models]
        places = {name: place for place, name in enumerate(names)}
        tasks = {task.task: (place, task) for place, task in enumerate(self.tasks)}
        pairs: dict[str, list[list[str | int]]] = defaultdict(list)
        for pair in PAIRS.read(self.report):
            pairs[f"{places[pair.subject]} {places[pair.other]}"].append([-1, *_outcome(pair, None)])
        for line in TASK_PAIRS.read(self.report):
            place, task = tasks[line.task]
            pairs[f"{places[line.subject]} {places[line.other]}"].append([place, *_outcome(line, task)])
        means = [metric_cell(model.row("suite.mean")).text for model in self.models]
        figures = [[self.figure(name, task).text for task in self.tasks] for name in names]
        links = [[task.task, task_path(task.task)] for task in self.tasks]
        return {"models": names, "tasks": links, "means": means, "figures": figures, "pairs": pairs} if pairs else None

    def ranking_in(self, task: TaskLine) -> TableView:
        """The models that have a task, from its best."""
        lines = [line for model in self.models if (line := self.cells.get((model["subject"], task.task)))]
        rows: dict[str, Row] = {
            str(row.scope["subject"]): row for row in self.report.rows("suite.task_mean", task=task.task)
        }
        draw = whisker_scale((row.low, row.value, row.high) for row in rows.values())

        def rank(line: CellLine) -> Cell:
            span = f"({line.best_rank}–{line.worst_rank})" * (line.best_rank != line.worst_rank)
            return Cell(formatting.number(line.rank, "count"), line.rank, span)

        def figure(line: CellLine) -> Cell:
            row = rows[line.subject]
            cell = replace(self.figure(line.subject, task), whisker=draw((row.low, row.value, row.high)))
            return replace(cell, href=opening("", {"subject": line.subject}, "problems"))

        has_ranks = any(line.rank for line in lines)
        fields: list[Field[CellLine] | None] = [
            Field(metric_column("leaderboard.rank"), rank) if has_ranks else None,
            Field(Column("Model"), lambda line: _model_cell(line.subject)),
            Field(metric_column("suite.task_mean"), figure),
            tables.number("Problems", lambda line: rows[line.subject].n),
        ]
        lines.sort(key=lambda line: line.rank or math.inf)
        caption = f"{_MARKS} {_RANGES} They do not allow for looking through many tasks." * has_ranks
        return tables.table("task-ranking", f"The models on {task.task}", lines, fields, caption, for_paper=False)


def _outcome(pair: PairLine | TaskPairLine, task: TaskLine | None) -> list[str | int]:
    """The difference, its interval, the adjusted p, and 1, -1 or 0 as the first model, the second or neither wins."""

    def gap(size: float | None) -> str:
        if size is None:
            return MISSING
        if task is None or task.unit == "share":
            return f"{100 * size:+.1f}"
        return f"×{formatting.number(exponential(size))}" if task.log_score else f"{size:+.3g}"

    interval = "" if pair.low is None else f"{gap(pair.low)} to {gap(pair.high)}"
    winner = 0 if pair.winner is None else 1 if pair.winner == pair.subject else -1
    return [gap(pair.difference), interval, formatting.p_value(pair.p_adjusted), winner]


def pages(report: Report) -> Iterator[Page]:
    """The Suite page and each task's; none where the runs are no suite."""
    if not (findings := report.findings_of("suite")):
        return
    context: dict[str, Any] = {"findings": findings, "left_out": report.left_out_of("suite"), "lead_table": None}
    shown = _Shown(report)
    if shown.tasks:
        table, charts = shown.table(), [shown.mean_chart(), shown.task_chart()]
        context |= {
            "lead_table": table,
            "charts": charts,
            "duels": shown.duels(),
            "hinges": shown.hinges(),
            "definitions_table": shown.definitions(),
            "for_print": [table, *charts],
        }
    yield Page(PATH, "Suite", "suite.html", context)
    yield from _task_pages(shown)


def _task_pages(shown: _Shown) -> Iterator[Page]:
    if (stored := StoredSuite.read(shown.report.outcomes)) is None:
        return
    units, suites, paths = stored.units(), stored.suites(), problem_paths(shown.report)
    names = [model["subject"] for model in shown.models]
    values = np.full((len(names), len(units)), np.nan)
    for own, name in zip(values, names, strict=True):
        own[suites[name].outcomes.units.id.codes] = suites[name].outcomes.values
    for task in shown.tasks:
        columns = np.flatnonzero(units.task.equals(task.task))
        problems = [stored.problems[column] for column in columns.tolist()]
        having = [
            (name, own[columns]) for name, own in zip(names, values, strict=True) if (name, task.task) in shown.cells
        ]
        results = {
            "models": [[name, as_json(own.round(4))] for name, own in having],
            "problems": [[name, problem_href(paths, name)] for name in problems],
            "passed": task.measure == "passed",
            "sign": 1 if task.better == "higher" else -1,
        }
        context = {"task": task, "ranking": shown.ranking_in(task), "results": results}
        yield Page(task_path(task.task), task.task, "task.html", context, parent=PATH)
