"""The front page: the headline numbers, the ranking or the main chart, what needs attention, then each analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jurybox.analyses import ANALYSES
from jurybox.formatting import counted
from jurybox.render.elements import Figure, Page, TableView
from jurybox.report.model import Finding, Report
from jurybox.settings.site import SiteSettings
from jurybox.site.summary import headlines, leading_findings, urgent_findings

_COUNTED = {
    "subjects": "model",
    "problems": "problem",
    "runs": "run",
    "judges": "judge",
    "verdicts": "verdict",
    "preferences": "preference",
    "ratings": "rating",
}
_TOLD_IN_FULL = 2
"""With this few answers there is room for the figures behind each."""


@dataclass(frozen=True)
class Answer:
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


def page(report: Report, analyses: Sequence[Page], site: SiteSettings) -> Page:
    by_path = {page.path: page for page in analyses}
    findings, urgent = leading_findings(report, advice=site.advice), urgent_findings(report, advice=site.advice)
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
    # Nothing is said twice: what needs attention is not repeated below, unless it is all that its analysis found.
    urgent = [finding for finding in urgent if not (lead and finding is lead.findings[0])]
    rest = []
    for answer in answers:
        fresh = [finding for finding in answer.findings if finding not in urgent]
        if answer is not lead and (fresh or answer.figure):
            retold = _answer(report, answer.question, fresh or answer.findings, answer.page, illustrated=False)
            rest.append(replace(retold, figure=answer.figure, findings=fresh))
    context = {
        "headlines": headlines(report),
        "lead": lead,
        "urgent": urgent,
        "others": rest,
        "in_full": len(answers) <= _TOLD_IN_FULL,
        "sizes": [counted(count, noun) for key, noun in _COUNTED.items() if (count := report.counts.get(key))],
        # The rest serves users' own templates too.
        "answers": answers,
        "unanswered": unanswered,
        "counts": [(count, key.replace("_", " ")) for key, count in report.counts.items() if count],
    }
    return Page("index.html", "Overview", "overview.html", context)
