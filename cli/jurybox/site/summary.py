"""The few numbers and findings that lead a report: on its front page, its badge, a link's preview and the terminal."""

from collections.abc import Collection

import jinja2

from jurybox import resources
from jurybox.analyses import ANALYSES
from jurybox.analyses.leaderboard.declaration import BOARDS
from jurybox.formatting import compact
from jurybox.naming import DisplayNames
from jurybox.report.model import Finding, Report
from jurybox.report.rows import Headline

BADGE = "badge.svg"
_CHARACTER_WIDTH, _PADDING = 6.5, 12
_MOST_HEADLINES = 4
_MOST_URGENT = 3
_GRAVITY = ("serious", "caution")


def leading_findings(report: Report, *, advice: bool = True) -> dict[str, list[Finding]]:
    """The findings for the front page, by the question that they answer."""
    grouped = {
        analysis.question: [finding for finding in report.findings_of(analysis.name) if finding.overview]
        for analysis in ANALYSES
        if advice or not analysis.for_maintainers
    }
    return {question: findings for question, findings in grouped.items() if findings}


def headlines(report: Report) -> dict[str, Headline]:
    """Up to four headline numbers that the data defines, by the path of the page behind each."""
    found = {analysis.path: analysis.computing().headline(report) for analysis in ANALYSES}
    answered: dict[str, Headline] = {}
    for path, one in found.items():
        if one is None or one.row.value is None:
            continue
        if all(one.row.metric != other.row.metric for other in answered.values()):
            answered[path] = one
    return dict(list(answered.items())[:_MOST_HEADLINES])


def restated_findings(report: Report) -> list[Finding]:
    """The leading findings that only say what a headline number or the Leaderboard's own answer does."""
    numbers, boards = headlines(report).values(), BOARDS.read(report)

    def restates(finding: Finding) -> bool:
        if any(board.metric == finding.metric and board.scope and board.subjects > 1 for board in boards):
            return finding.level == "info"
        same = (one for one in numbers if one.row.metric == finding.metric)
        return any(one.value in finding.headline or one.label in finding.headline for one in same)

    return [finding for finding in report.findings if finding.overview and restates(finding)]


def urgent_findings(report: Report, *, advice: bool = True, besides: Collection[Finding] = ()) -> list[Finding]:
    """Up to three findings that need attention, the gravest first. Each analysis has a turn before any has two."""
    ranked = [
        (_GRAVITY.index(finding.level), turn, finding)
        for findings in leading_findings(report, advice=advice).values()
        for level in _GRAVITY
        for turn, finding in enumerate(one for one in findings if one.level == level and one not in besides)
    ]
    return [finding for _, _, finding in sorted(ranked, key=lambda entry: entry[:2])[:_MOST_URGENT]]


def preview_text(report: Report) -> str:
    """The text of a link's preview: the author's description, else the first finding."""
    site = report.settings.get("site", {})
    first = (compact(findings[0].headline) for findings in leading_findings(report).values())
    text = site.get("description") or DisplayNames(site.get("names", {})).in_text(next(first, ""))
    return f"Simulated data. {text}" if report.simulated else text


def badge(report: Report, accent: str | None) -> bytes:
    """An SVG of the first headline number and its interval. A caveat does not fit, so it only says there is one."""
    label, value = "jurybox", "report"
    for first in list(headlines(report).values())[:1]:
        label = first.label
        value = (
            first.value
            + (f" ({first.interval})" if first.interval else "")
            + (", see caveat" if first.row.note else "")
        )
    label = f"simulated: {label}" if report.simulated else label
    left, right = (round(_CHARACTER_WIDTH * len(text)) + _PADDING for text in (label, value))
    template: jinja2.Template = jinja2.Template(
        (resources.folder("templates") / BADGE).read_text(encoding="utf-8"), autoescape=True
    )
    return template.render(label=label, value=value, left=left, right=right, accent=accent).encode()
