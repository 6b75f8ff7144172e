"""The few numbers and findings that lead a report, on its front page and in the terminal."""

from jurybox.analyses import ANALYSES
from jurybox.report.model import Finding, Report
from jurybox.report.summary import Headline, rests_on_chosen_labels

_MOST_HEADLINES = 4
_MOST_URGENT = 3
_GRAVITY = ("serious", "caution")


def leading_findings(report: Report, *, advice: bool = True) -> dict[str, list[Finding]]:
    """By question, for the analyses that have any."""
    grouped = {
        analysis.question: [finding for finding in report.findings_of(analysis.name) if finding.overview]
        for analysis in ANALYSES
        if advice or not analysis.for_maintainers
    }
    return {question: findings for question, findings in grouped.items() if findings}


def headlines(report: Report) -> dict[str, Headline]:
    """By the path of the page behind each. Only what the data answers."""
    found = {analysis.path: analysis.computing().headline(report) for analysis in ANALYSES}
    answered: dict[str, Headline] = {}
    for path, one in found.items():
        if one is None or one.row.value is None or rests_on_chosen_labels(one.row.note):
            continue
        if all(one.row.metric != other.row.metric for other in answered.values()):
            answered[path] = one
    return dict(list(answered.items())[:_MOST_HEADLINES])


def urgent_findings(report: Report, *, advice: bool = True) -> list[Finding]:
    """The gravest first. Each analysis has a turn before any has a second."""
    ranked = [
        (_GRAVITY.index(finding.level), turn, finding)
        for findings in leading_findings(report, advice=advice).values()
        for level in _GRAVITY
        for turn, finding in enumerate(one for one in findings if one.level == level)
    ]
    return [finding for _, _, finding in sorted(ranked, key=lambda entry: entry[:2])[:_MOST_URGENT]]
