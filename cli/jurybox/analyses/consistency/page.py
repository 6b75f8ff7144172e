"""The Consistency page and its tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from jurybox import formatting
from jurybox.analyses.consistency.charts import pass_figure, quadrant_figure
from jurybox.analyses.consistency.declaration import (
    ANSWER_SCORES,
    OUTPUT_SCORES,
    QUADRANTS,
    SYNTACTIC_SCORES,
    TOOL_SCORES,
)
from jurybox.analyses.consistency.findings import has_lost_calls, quotable_ks
from jurybox.analyses.consistency.listings import CELLS, INFERRED_LANGUAGES, CellLine, problem_href, problem_paths
from jurybox.analyses.consistency.problem_pages import cell_fields, problem_pages
from jurybox.analyses.cut_off import tally
from jurybox.metrics import declaration
from jurybox.naming import slug
from jurybox.render.addresses import filtering, model_paths, opening, showing, task_path
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, metric_column
from jurybox.render.tables import Field, estimate, link, name, number, size, table, text
from jurybox.report.model import Finding, Report, Results, Row, Scope, View

PATH = "consistency.html"
_LISTED_IN_ALL, _LISTED_AT_LEAST, _LISTED_AT_MOST = 3000, 50, 500
_PER_SLICE = ("exact_match", "edit_similarity", "output_modal", "output_pairwise", "pass_rate")
_PER_PROBLEM = ("edit_similarity", "output_modal", "output_pairwise")
_WRONG_CAPTION = "Behaviour is consistent and most runs fail. A wrong test looks the same, so check it too."
_PROBLEMS_CAPTION = "The most noteworthy come first. A problem's name leads to its answers."
_MOST_TASK_PANELS = 60
"""With more pairs of a model and a task, a task has only its tables of all the models."""


@dataclass(frozen=True)
class SubjectPanel:
    """What the page shows once a subject is chosen, for all its problems or for one task's."""

    model_page: str | None
    findings: list[Finding]
    quadrant_figure: Figure | None
    quadrants: TableView | None
    pass_figure: Figure | None
    passes: TableView | None
    predictors: TableView
    expected: Row | None
    wrong_share: Row | None
    wrong: TableView
    slices: TableView
    problems: TableView


@dataclass(frozen=True)
class TaskView:
    """What the page shows once a task is chosen, or all of them."""

    task: str | None
    task_page: str | None
    tables: list[TableView | None]
    """Those with a line for each model."""
    panels: dict[str, SubjectPanel]


def pages(report: Report) -> Iterator[Page]:
    """The Consistency page, and then the pages of the most noteworthy problems."""
    cells = CELLS.read(report)
    paths = problem_paths(report)
    rank = {problem_id: place for place, problem_id in enumerate(paths)}
    by_subject: dict[str, list[CellLine]] = defaultdict(list)
    for cell in cells:
        by_subject[cell.subject].append(cell)
    for own in by_subject.values():
        own.sort(key=lambda cell: rank.get(cell.problem_id, len(rank)))
    links = {problem_id: problem_href(paths, problem_id) for problem_id in {cell.problem_id for cell in cells}}
    most = min(max(_LISTED_IN_ALL // max(len(by_subject), 1), _LISTED_AT_LEAST), _LISTED_AT_MOST)
    panel = partial(_panel, report, links, names_subject=len(by_subject) > 1)
    panels = {subject: panel({"subject": subject}, own, most) for subject, own in by_subject.items()}

    subjects = [report.within(subject=subject) for subject in by_subject]
    ranked = sorted(subjects, key=lambda view: -(view.value("consistency.pass_rate") or 0))
    findings = [finding for finding in report.findings_of("consistency") if finding.overview]
    named = [str(finding.scope["subject"]) for finding in reversed(findings) if "subject" in finding.scope]
    figures = (panels[subject].quadrant_figure or panels[subject].pass_figure for subject in (*named, *panels))
    summaries = _summaries(report, ranked)
    by_task = _repeated_in_tasks(by_subject)
    task_views = {}
    for place, (title, tables) in enumerate(summaries.items()):
        own_cells = by_task.get(title, {})
        share = max(most // max(len(by_task), 1), _LISTED_AT_LEAST // 2)
        of_task = {name: panel({"subject": name, "task": title}, own, share) for name, own in own_cells.items()}
        task_views[title] = (
            TaskView(title, _task_page(report, title), tables, of_task)
            if place
            else TaskView(None, None, tables, panels)
        )
    context = {
        "findings": findings,
        "tasks": task_views,
        "languages": INFERRED_LANGUAGES.read(report),
        "grouping_models": sorted({cell.grouped_by for cell in cells if cell.grouped_by}),
        "left_out": report.left_out_of("consistency"),
        "views": panels,
        "lead_figure": next(filter(None, figures), None),
    }
    # With one run a problem it has only pass rates, which a leaderboard shows better.
    is_needed = any(cell.runs > 1 for cell in cells) or bool(findings) or not report.rows("leaderboard.rank")
    yield Page(PATH, "Consistency", "consistency.html", context, listed=is_needed)
    paged = [cell for cell in cells if cell.problem_id in paths]
    yield from problem_pages(report, paged, PATH, lambda subject, each: _quadrant_href({"subject": subject}, each))


def _repeated_in_tasks(by_subject: Mapping[str, list[CellLine]]) -> dict[str, dict[str, list[CellLine]]]:
    """The cells by task and subject, where that subject has repeats in that task; none if those are too many."""
    repeated = {(cell.task, subject) for subject, own in by_subject.items() for cell in own if cell.runs > 1}
    found: dict[str, dict[str, list[CellLine]]] = defaultdict(lambda: defaultdict(list))
    if len(repeated) <= _MOST_TASK_PANELS:
        for cell in chain.from_iterable(by_subject.values()):
            if cell.task is not None and (cell.task, cell.subject) in repeated:
                found[cell.task][cell.subject].append(cell)
    return found


def _id(what: str, scope: Scope) -> str:
    return f"{what}-{slug(_whose(scope))}"


def _whose(scope: Scope) -> str:
    return f"{scope['subject']} in {scope['task']}" if "task" in scope else str(scope["subject"])


def _quadrant_href(scope: Scope, quadrant: int) -> str:
    """The address of a subject's problems in one quadrant."""
    return filtering(PATH, scope, _id("problems", scope), QUADRANTS[quadrant])


def _listed(cells: Sequence[CellLine], most: int) -> list[CellLine]:
    """`most` of these cells in their order: the first few of each quadrant, and the first of the rest."""
    seen: Counter[int | None] = Counter()
    is_late = []
    for cell in cells:
        seen[cell.quadrant] += 1
        is_late.append(not cell.quadrant or seen[cell.quadrant] > most // (2 * len(QUADRANTS)))
    return [cells[place] for place in sorted(sorted(range(len(cells)), key=is_late.__getitem__)[:most])]


def _panel(
    report: Report, links: Mapping[str, str], scope: Scope, cells: list[CellLine], most: int, *, names_subject: bool
) -> SubjectPanel:
    """For the subject and any task in `scope`. Each list holds up to `most` problems."""
    view, subject, whose = report.within(**scope), str(scope["subject"]), _whose(scope)
    ending = opening("", {"subject": subject}) if names_subject else ""
    links = {cell.problem_id: links[cell.problem_id] + ending for cell in cells}
    fields: list[Field[CellLine]] = [
        Field(Column("Problem"), lambda cell: Cell(cell.problem_id, href=links[cell.problem_id])),
        *cell_fields(_PER_PROBLEM),
    ]

    def listing(id: str, title: str, chosen: list[CellLine], caption: str) -> TableView:
        if len(chosen) > most:
            caption += f" These are {most:,} of {len(chosen):,}; tables/consistency_cells.csv has them all."
        return table(_id(id, scope), f"{title}: {whose}", _listed(chosen, most), fields, caption, for_paper=False)

    settings = report.settings["consistency"]
    findings = [] if "task" in scope else report.findings_of("consistency")
    placed = [cell for cell in cells if cell.quadrant]
    wrong = [cell for cell in cells if cell.consistently_wrong]
    some, every = view.defined("consistency.pass_at_k"), view.defined("consistency.pass_all_k")
    panel = SubjectPanel(
        model_page=model_paths(report).get(subject),
        findings=[finding for finding in findings if not finding.overview and finding.scope.get("subject") == subject],
        quadrant_figure=quadrant_figure(whose, placed, settings, links) if placed else None,
        quadrants=_quadrants_table(view, settings) if placed else None,
        pass_figure=pass_figure(whose, some, every) if len(some) > 1 else None,
        passes=_passes_table(view) if len(some) > 1 else None,
        predictors=_predictors_table(view),
        expected=view.row("consistency.expected_pass_rate"),
        wrong_share=view.row("consistency.wrong_share"),
        wrong=listing("wrong", "Consistently wrong", wrong, _WRONG_CAPTION),
        slices=_slices_table(view),
        problems=listing("problems", "Problems", cells, _PROBLEMS_CAPTION).defined(),
    )
    if "task" not in scope:
        return panel
    unprinted: dict[str, Any] = {
        key: replace(part, for_paper=False) for key, part in vars(panel).items() if isinstance(part, Figure | TableView)
    }
    return replace(panel, **unprinted)


def _task_page(results: Results, task: str) -> str | None:
    """None for a task with no grade or score, which has no page."""
    return task_path(task) if results.records("suite_tasks", task=task) else None


def _model_cell(line: View) -> Cell:
    """A model's name, which leads to its panel or, in a task, to its problems there."""
    if "task" not in line.scope:
        return Cell(line["subject"], href=showing(PATH, line.scope, "consistency.output_pairwise"))
    page = _task_page(line.results, line["task"])
    return Cell(line["subject"], href=page and opening(page, {"subject": line["subject"]}, "problems"))


_MODEL = Field(Column("Model"), _model_cell)


def _estimates(scores: Sequence[str]) -> list[Field[View]]:
    return [estimate(f"consistency.{score}") for score in scores]


def _problem_count(scores: Sequence[str]) -> Field[View]:
    """One number, or a range where the scores rest on different problems."""

    def count(line: View) -> Cell:
        counts = [row.n for score in scores if (row := line.row(f"consistency.{score}")) and row.n] or [0]
        least, most = min(counts), max(counts)
        return Cell(f"{most:,}" if least == most else f"{least:,} to {most:,}", sort=most)

    return Field(Column("Problems", numeric=True), count)


def _summaries(report: Report, subjects: Sequence[View]) -> dict[str, list[TableView | None]]:
    """The tables that have a line for each model: of all problems, and then of each task that has rows."""
    tasks = sorted({str(row.scope["task"]) for row in report.task_rows("consistency.error_rate")})
    parts = {"All tasks together" if "All tasks" in tasks else "All tasks": subjects} | {
        task: [own for view in subjects if (own := view.within(task=task)).row("consistency.error_rate")]
        for task in tasks
    }
    draw = (_subjects_table, _correctness_table, _tools_table)
    return {part: [_of_task(each(lines), lines[0]) for each in draw] for part, lines in parts.items() if lines}


def _of_task(drawn: TableView | None, line: View) -> TableView | None:
    if drawn is None or "task" not in line.scope:
        return drawn
    return replace(
        drawn, id=f"{drawn.id}-{slug(line['task'])}", title=f"{drawn.title}: {line['task']}", for_paper=False
    )


def _subjects_table(subjects: Sequence[View]) -> TableView | None:
    scores = (*SYNTACTIC_SCORES, *OUTPUT_SCORES, "all_agree")
    if "task" in subjects[0].scope and not any(_anyone_has(subjects, score) for score in scores):
        return None
    fields = [_MODEL, _problem_count(scores), *_estimates(scores)]
    caption = (
        "Means over problems, with 95% intervals. The first three scores compare wording and the others behaviour. "
        "Of those, only agreeing pairs does not drift with the number of runs, so compare releases on it."
    )
    return table("consistency-subjects", "Consistency by model", subjects, fields, caption)


def _anyone_has(subjects: Sequence[View], name: str) -> bool:
    return any(view.row(f"consistency.{name}") for view in subjects)


def _correctness_table(subjects: Sequence[View]) -> TableView | None:
    """With pass@k and pass^k at the largest k that can be quoted for every subject."""
    reached = [
        {1, *quotable_ks(view.rows("consistency.pass_all_k"), rate.n)}
        for view in subjects
        if (rate := view.row("consistency.pass_rate")) and rate.n
    ]
    optional = []
    if any(map(has_lost_calls, subjects)):
        optional.append(estimate("consistency.answered_pass_rate"))
    if reached and (k := max(set.intersection(*reached))) > 1:
        optional.append(estimate("consistency.pass_at_k", f"pass@{k}", k=k))
        optional.append(estimate("consistency.pass_all_k", f"pass^{k}", k=k))
    optional += _estimates([score for score in ANSWER_SCORES if _anyone_has(subjects, score)])
    if any(view.value("consistency.error_rate") for view in subjects):
        optional.append(estimate("consistency.error_rate"))
    if _anyone_has(subjects, "cut_off"):
        optional.append(Field(metric_column("consistency.cut_off"), _cut_off))
    fields = [_MODEL, size("Graded problems", "consistency.pass_rate"), estimate("consistency.pass_rate"), *optional]
    return table("correctness-subjects", "Correctness by model", subjects, fields) if reached or optional else None


def _cut_off(line: View) -> Cell:
    return Cell(tally(line.row("consistency.cut_off")), sort=line.value("consistency.cut_off"))


def _tools_table(subjects: Sequence[View]) -> TableView:
    lines = [view for view in subjects if view.row("consistency.tool_name_similarity")]
    fields = [_MODEL, size("Problems", "consistency.tool_name_similarity"), *_estimates(TOOL_SCORES)]
    caption = "How alike two runs' sequences of calls are: by the tools' names alone, and with their arguments."
    return table("consistency-tools", "Tool calls", lines, fields, caption)


def _slices_table(view: View) -> TableView:
    scores = [score for score in _PER_SLICE if view.rows(f"consistency.{score}", sliced=True)]
    lines = view.each(view.rows("consistency.error_rate", sliced=True)) if scores else []
    scores += ["answered_pass_rate"] * any(map(has_lost_calls, lines))
    fields = [name("Slice", "slice"), _problem_count(scores), *_estimates(scores)]
    caption = "Among many slices some will look unusual by chance. metrics.csv has every other figure by slice too."
    return table(_id("consistency-slices", view.scope), f"By slice: {_whose(view.scope)}", lines, fields, caption)


def _quadrants_table(view: View, settings: Mapping[str, Any]) -> TableView:
    subject, rate = _whose(view.scope), "consistency.quadrant_pass_rate"
    fields: list[Field[View]] = [
        link(
            "Quadrant",
            lambda line: QUADRANTS[int(line["quadrant"])],
            lambda line: _quadrant_href(view.scope, int(line["quadrant"])),
        ),
        estimate("consistency.quadrant_share", "Share of problems", bar=True),
    ]
    if view.rows(rate):
        fields += [size("Graded problems", rate), estimate(rate, "Pass rate", bar=True)]
    limits = [
        f"{metric.title.lower()} of at least {formatting.number(settings[f'{axis}_threshold'], metric.unit)}"
        for axis in ("syntactic", "output")
        for metric in [declaration(f"consistency.{settings[f'{axis}_score']}")]
    ]
    caption = f"High means {' and '.join(limits)}. With few runs, a problem near a line may lie on its other side."
    lines = [view.within(quadrant=quadrant) for quadrant in QUADRANTS]
    return table(f"quadrant-shares-{slug(subject)}", f"The four quadrants: {subject}", lines, fields, caption)


def _passes_table(view: View) -> TableView:
    fields: list[Field[View]] = [
        number("k", lambda line: int(line["k"])),
        size("Problems", "consistency.pass_at_k"),
        *_estimates(("pass_at_k", "pass_all_k")),
    ]
    lines = view.each(view.defined("consistency.pass_at_k"))
    return table(_id("pass-rates", view.scope), f"pass@k and pass^k: {_whose(view.scope)}", lines, fields)


def _predictors_table(view: View) -> TableView:
    subject, lines = _whose(view.scope), view.each(view.rows("consistency.auroc"))
    fields: list[Field[View]] = [
        text("Score", lambda line: declaration(f"consistency.{line['score']}").title),
        size("Problems", "consistency.auroc"),
        estimate("consistency.auroc", "AUROC", bar=True),
        Field(Column("A higher score means"), _direction),
    ]
    caption = (
        "The chance that a problem where most runs pass scores above one where they do not. "
        "At 0.5 the score says nothing; at 1 it sorts them perfectly."
    )
    return table(f"predictors-{slug(subject)}", f"Scores as signs of correctness: {subject}", lines, fields, caption)


def _direction(line: View) -> Cell:
    area = line.row("consistency.auroc")
    if area is None or area.low is None or area.high is None:
        return Cell(formatting.MISSING)
    if area.low > 0.5:
        return Cell("more often right", tone="good")
    return Cell("more often wrong", tone="bad") if area.high < 0.5 else Cell("no clear link", tone="muted")
