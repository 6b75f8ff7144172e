"""How a report shows elsewhere: a badge for a README, and the text of a link's preview."""

import jinja2

from jurybox import resources
from jurybox.formatting import compact
from jurybox.render.display_names import DisplayNames
from jurybox.report.model import Report
from jurybox.site.summary import headlines, leading_findings

BADGE = "badge.svg"
_CHARACTER_WIDTH, _PADDING = 6.5, 12


def preview_text(report: Report) -> str:
    """The author's description, else the first finding."""
    site = report.settings.get("site", {})
    first = (compact(findings[0].headline) for findings in leading_findings(report).values())
    text = site.get("description") or DisplayNames(site.get("names", {})).in_text(next(first, ""))
    return f"Simulated data. {text}" if report.simulated else text


def badge(report: Report, accent: str | None) -> bytes:
    """The first headline number, with its interval. A caveat does not fit, so a number that has one says so."""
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
