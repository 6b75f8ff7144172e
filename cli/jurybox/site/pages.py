"""The pages of a version that belong to no analysis: the front page, Data, the evidence and those in Markdown."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import PurePosixPath
from typing import Any

from jurybox.analyses import ANALYSES
from jurybox.formatting import counted
from jurybox.render.addresses import evidence_named
from jurybox.render.content import Document
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, number_cell
from jurybox.report.csv_tables import whole_lists
from jurybox.report.evidence import AtHand, Index, store_files
from jurybox.report.model import Finding, Report
from jurybox.settings.site import SiteSettings
from jurybox.site.summary import headlines, leading_findings, restated_findings, urgent_findings

_METHODOLOGY = "methodology/index.html"
_COUNTED = {
    "subjects": "model",
    "problems": "problem",
    "runs": "run",
    "judges": "judge",
    "verdicts": "verdict",
    "preferences": "preference",
    "ratings": "rating",
}
_MOST_SHOWN_IN_FULL = 2
"""With this few answers there is room for the figures behind each."""


@dataclass(frozen=True)
class Answer:
    """One analysis's part of the front page."""

    question: str
    findings: list[Finding]
    page: Page
    figure: Figure | None
    table: TableView | None
    caveat: str | None
    """That of the figure behind the first finding."""


def _answer(report: Report, question: str, findings: list[Finding], page: Page, *, illustrated: bool) -> Answer:
    row = report.row(findings[0].metric, **findings[0].scope)
    table = page.context.get("lead_table")
    figure = page.lead_figure() if illustrated and not table else None
    return Answer(question, findings, page, figure, table, row.note if row and row.value is not None else None)


def _asides(analyses: Sequence[Page], lead: Answer | None) -> Iterator[Answer]:
    """A second table would be a second ranking, so where one leads only the charts are kept."""
    for page in analyses:
        for question, finding, shown in page.asides:
            if isinstance(shown, Figure):
                yield Answer(question, [finding], page, shown, None, None)
            elif lead and not lead.table and finding not in lead.findings[:1]:
                yield Answer(question, [finding], page, None, shown, None)


def overview_page(report: Report, analyses: Sequence[Page], site: SiteSettings) -> Page:
    """The front page: the headline numbers, the ranking or main chart, what needs attention, then each analysis."""
    by_path = {page.path: page for page in analyses}
    findings = leading_findings(report, advice=site.advice)
    answers, unanswered = [], []
    for analysis in ANALYSES:
        own = by_path.get(analysis.path)
        if own and analysis.question in findings:
            answers.append(
                _answer(report, analysis.question, findings[analysis.question], own, illustrated=analysis.illustrated)
            )
        elif own and analysis.illustrated and site.advice:
            unanswered.append((analysis.question, own))
    lead = next((answer for answer in answers if answer.table or answer.figure), answers[0] if answers else None)
    in_full = len(answers) <= _MOST_SHOWN_IN_FULL
    # Nothing is said twice. A finding that is shown in full says more than its headline number.
    said = [*(lead.findings[:1] if lead else ()), *(() if in_full else restated_findings(report))]
    urgent = urgent_findings(report, advice=site.advice, besides=said)
    rest = list(_asides(analyses, lead))
    said += [*urgent, *(aside.findings[0] for aside in rest)]
    for answer in answers:
        fresh = [finding for finding in answer.findings if finding not in said]
        # After the answer itself, a lesser finding is worth its place only as a warning.
        if answer.figure and answer.findings[0] not in (*fresh, *urgent):
            fresh = [finding for finding in fresh if finding.level != "info"]
        if answer is not lead and (fresh or answer.figure):
            shortened = _answer(report, answer.question, fresh or answer.findings, answer.page, illustrated=False)
            rest.append(replace(shortened, figure=answer.figure, table=None, findings=fresh))
    context = {
        "headlines": headlines(report),
        "lead": lead,
        # A table of many columns is the whole first screen.
        "opens_on_table": bool(lead and lead.table and any(column.compact for column in lead.table.columns)),
        "urgent": urgent,
        "others": rest,
        "in_full": in_full,
        "sizes": [counted(count, noun) for key, noun in _COUNTED.items() if (count := report.counts.get(key))],
        "unanswered": unanswered,
    }
    return Page("index.html", "Overview", "overview.html", context)


def _size_cell(size: int) -> Cell:
    return Cell(f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, round(size / 1e3))} kB", sort=size)


def _inputs(report: Report) -> TableView:
    rows = [
        (
            Cell(file.name),
            Cell(file.format, note=" ".join(file.notes) or None),
            Cell(", ".join(counted(count, kind.removesuffix("s")) for kind, count in file.counts.items() if count)),
            _size_cell(file.size),
            Cell(file.sha256, tone="code"),
        )
        for file in report.inputs
    ]
    columns = (Column("File"), Column("Read as"), Column("Records"), Column("Size", numeric=True), Column("SHA-256"))
    return TableView(
        "inputs", "Input files", columns, rows, "Compare a sum with sha256sum's for your copy of the file."
    )


def _left_out(report: Report, analyses: Sequence[Page]) -> TableView:
    pages = {page.path.removesuffix(".html"): Cell(page.title, href=page.path) for page in analyses}
    rows = [
        (
            pages.get(entry.section, Cell(entry.section.capitalize())),
            number_cell(entry.count),
            Cell(entry.what),
            Cell(entry.reason.replace("`", "")),
            Cell("; ".join(entry.examples)),
        )
        for entry in report.left_out
    ]
    columns = (Column("From"), Column("Count", numeric=True), Column("What"), Column("Why"), Column("For example"))
    return TableView("left-out", "What no figure counts", columns, rows)


def _downloads(report: Report, files: Mapping[str, bytes]) -> TableView:
    titles = {
        "report.json": "Everything on these pages, and the outcomes that a diff pairs",
        "metrics.csv": "Every estimate with its interval, n and caveat",
        **{f"tables/{name}.csv": table.title for name, table in report.tables.items()},
        **{path: f"{table.title}: the long list" for path, table in whole_lists(report).items()},
    }
    rows = [(Cell(path, href=path), Cell(titles[path]), _size_cell(len(content))) for path, content in files.items()]
    caption = "In the CSV files, text that a spreadsheet would run as a formula starts with an added apostrophe."
    return TableView("files", "Files", (Column("File"), Column("Holds"), Column("Size", numeric=True)), rows, caption)


def data_page(report: Report, analyses: Sequence[Page], downloads: Mapping[str, bytes], evidence: Index) -> Page:
    """The Data page: the inputs, what was left out, and the downloads."""
    context = {
        "evidence": evidence,
        "inputs": _inputs(report),
        "left_out": _left_out(report, analyses),
        "downloads": _downloads(report, downloads),
        "records": sum(count for file in report.inputs for count in file.counts.values()),
    }
    return Page("data.html", "Data", "data.html", context)


def _linked(pages: Iterable[Page]) -> Iterator[tuple[str, str]]:
    """What the pages link to: every table's first row, then every table's second, and so on."""
    tables = (rows for page in pages if "problem_id" not in page.context for rows in page.lists())
    for row in filter(None, chain.from_iterable(zip_longest(*tables))):
        yield from filter(None, (evidence_named(cell.href) for cell in row if cell.href))


def evidence_store(report: Report, pages: list[Page], site: SiteSettings) -> tuple[Index, dict[str, bytes]]:
    """The evidence's index and files. Where not all fits, what the pages list comes first, then paged problems."""
    paged = (("problem", page.context["problem_id"]) for page in pages if "problem_id" in page.context)
    first = filter(None, chain.from_iterable(zip_longest(_linked(pages), paged)))
    return store_files(AtHand.of(report), first, site.evidence_mb, text=site.include_text)


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[Cell, Cell]]:
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            yield from _settings(value, f"{key}.")
        elif value not in (None, [], {}):
            yield Cell(prefix + key, tone="code"), Cell(json.dumps(value, ensure_ascii=False), tone="code")


def _position(path: str) -> tuple[int, str]:
    """The analyses' chapters come first, in the order of their pages."""
    order = [*dict.fromkeys(metric.page for analysis in ANALYSES for metric in analysis.metrics), "releases"]
    name = PurePosixPath(path).stem
    return (order.index(name) if name in order else len(order)), path


def _document_page(path: str, document: Document) -> Page:
    # A user's replacement may define fewer metrics than ours, and every metric's link must still land.
    undefined = [
        metric
        for analysis in ANALYSES
        for metric in analysis.metrics
        if metric.href.startswith(f"{path}#") and metric.anchor not in document.anchors
    ]
    parent = _METHODOLOGY if path.startswith("methodology/") else None
    return Page(path, document.title, "document.html", {"document": document, "undefined": undefined}, parent)


def document_pages(report: Report, documents: Mapping[str, Document], taken: Collection[str]) -> list[Page]:
    """The methodology and the user's own pages. One named like a page in `taken` is left to be its preface."""
    written = [
        _document_page(path, documents[path])
        for path in sorted(documents, key=_position)
        if path not in taken and path != _METHODOLOGY
    ]
    columns = (Column("Setting"), Column("Value"))
    context = {
        "document": documents[_METHODOLOGY],
        "chapters": [page for page in written if page.parent],
        "settings": TableView("settings-used", "Settings with a value", columns, list(_settings(report.settings))),
    }
    return [Page(_METHODOLOGY, "Methodology", "methodology.html", context), *written]
