"""The Consistency page."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from jurybox.analyses.consistency import page_tables
from jurybox.analyses.consistency.charts import MOST_POINTS, pass_chart, quadrant_chart
from jurybox.analyses.consistency.listings import CELLS, INFERRED_LANGUAGES, CellLine, problem_href, problem_paths
from jurybox.analyses.consistency.problem_pages import problem_pages
from jurybox.naming import slug
from jurybox.render.addresses import opening
from jurybox.render.elements import Figure, Page, TableView
from jurybox.report.model import Finding, Report, Row

PATH = "consistency.html"
_LISTED_IN_ALL, _LISTED_AT_LEAST, _LISTED_AT_MOST = 3000, 50, 500


@dataclass(frozen=True)
class SubjectView:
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


def pages(report: Report) -> Iterator[Page]:
    cells = CELLS.read(report)
    paths = problem_paths(report)
    rank = {problem_id: place for place, problem_id in enumerate(paths)}
    by_subject: dict[str, list[CellLine]] = defaultdict(list)
    for cell in cells:
        by_subject[cell.subject].append(cell)
    for own in by_subject.values():
        own.sort(key=lambda cell: rank.get(cell.problem_id, len(rank)))
    links = {name: problem_href(paths, name) for name in {cell.problem_id for cell in cells}}

    listed = min(max(_LISTED_IN_ALL // max(len(by_subject), 1), _LISTED_AT_LEAST), _LISTED_AT_MOST)
    views = {
        subject: _view(report, subject, own, _opening_at(subject, links) if len(by_subject) > 1 else links, listed)
        for subject, own in by_subject.items()
    }
    findings = [finding for finding in report.findings_of("consistency") if finding.overview]
    named = [str(finding.scope["subject"]) for finding in reversed(findings) if "subject" in finding.scope]
    figures = (views[subject].quadrant_figure or views[subject].pass_figure for subject in (*named, *views))
    context = {
        "findings": findings,
        "subjects": page_tables.subjects(report, list(by_subject)),
        "correctness": page_tables.correctness(report),
        "tools": page_tables.tools(report, list(by_subject)),
        "languages": INFERRED_LANGUAGES.read(report),
        "grouping_models": sorted({cell.grouped_by for cell in cells if cell.grouped_by}),
        "left_out": report.left_out_of("consistency"),
        "views": views,
        "lead_figure": next(filter(None, figures), None),
    }
    # With one run a problem it has only pass rates, which a leaderboard shows better.
    is_needed = any(cell.runs > 1 for cell in cells) or bool(findings) or not report.rows("leaderboard.rank")
    yield Page(PATH, "Consistency", "consistency.html", context, listed=is_needed)
    yield from problem_pages(report, [cell for cell in cells if cell.problem_id in paths], PATH)


def _opening_at(subject: str, links: dict[str, str]) -> dict[str, str]:
    ending = opening("", {"subject": subject})
    return {problem_id: path + ending for problem_id, path in links.items()}


def _view(report: Report, subject: str, cells: list[CellLine], links: dict[str, str], listed: int) -> SubjectView:
    placed = [cell for cell in cells if cell.quadrant]
    some, every = (
        [row for row in report.rows(f"consistency.{name}", subject=subject) if row.value is not None]
        for name in ("pass_at_k", "pass_all_k")
    )
    return SubjectView(
        findings=[
            finding
            for finding in report.findings_of("consistency")
            if not finding.overview and finding.scope.get("subject") == subject
        ],
        quadrant_figure=_quadrant_figure(report, subject, placed, links) if placed else None,
        quadrants=page_tables.quadrants(report, subject) if placed else None,
        pass_figure=_pass_figure(subject, some, every) if len(some) > 1 else None,
        passes=page_tables.passes(subject, some, every) if len(some) > 1 else None,
        predictors=page_tables.predictors(report, subject),
        expected=report.row("consistency.expected_pass_rate", subject=subject),
        wrong_share=report.row("consistency.wrong_share", subject=subject),
        wrong=page_tables.wrong(subject, cells, links, listed),
        slices=page_tables.slices(report, subject),
        problems=page_tables.problems(subject, cells, links, listed),
    )


def _quadrant_figure(report: Report, subject: str, cells: list[CellLine], links: dict[str, str]) -> Figure:
    merged = "lie close together" if len(cells) > MOST_POINTS else "coincide"
    caption = (
        "Each point is a problem. Further right, its runs use the same words; further up, they behave the same. "
        f"Trust the shaded quadrant least. Larger points stand for several problems that {merged}."
    )
    if any(cell.output_basis == "passed" for cell in cells):
        caption += (
            " Where runs have no result, behaviour means only pass or fail, so two different wrong answers agree."
        )
    chart = quadrant_chart(cells, report.settings["consistency"], links)
    return Figure(f"quadrants-{slug(subject)}", f"Wording against behaviour: {subject}", caption, chart)


def _pass_figure(subject: str, some: list[Row], every: list[Row]) -> Figure:
    caption = (
        "The upper curve is the chance that at least one of k runs passes, the lower that all k do. "
        "The wider the gap, the more a pass depends on luck. Bands are 95% intervals for each k."
    )
    if some[-1].n < some[0].n:
        caption += " Larger k rests on fewer problems, since some have too few runs, so the curves can bend back."
    return Figure(
        f"passes-{slug(subject)}", f"Passing once and passing every time: {subject}", caption, pass_chart(some, every)
    )
