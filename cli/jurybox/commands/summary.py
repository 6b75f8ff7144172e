"""What `build` and `demo` print when they end."""

import shutil
import textwrap
from typing import TYPE_CHECKING

from jurybox.commands.terminal import say

if TYPE_CHECKING:
    from jurybox.report.model import Finding, Report
    from jurybox.site.versions.building import Built


def _paragraph(text: str, first: str, rest: str) -> None:
    width = min(shutil.get_terminal_size().columns, 110)
    say(textwrap.fill(text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False))


def print_simulated(report: "Report") -> None:
    """Say so if the data is simulated."""
    if report.simulated:
        say("Simulated data: these figures describe no real model or judge.\n")


def print_finding(finding: "Finding", *, with_advice: bool = False) -> None:
    """Print a finding's headline and detail, wrapped to the terminal."""
    _paragraph(finding.headline, "  ! " if finding.level == "serious" else "  - ", "    ")
    _paragraph(f"{finding.detail} {finding.advice}" if with_advice else finding.detail, "    ", "    ")


def print_summary(built: "Built") -> None:
    """Print the headline numbers and findings, and where the version is."""
    from jurybox.site.summary import headlines, leading_findings, urgent_findings

    report = built.report
    print_simulated(report)
    numbers, findings, urgent = headlines(report).values(), leading_findings(report), urgent_findings(report)
    for one in numbers:
        figure = f"{one.value} ({one.interval})" if one.interval else one.value
        parts = (f"{figure} {one.label}", one.about)
        _paragraph(" ".join(filter(None, [", ".join(filter(None, parts)) + ".", one.row.note])), "", "    ")
    if numbers:
        say("Brackets hold 95% intervals.\n")
    answers = [first for first, *_ in findings.values() if first not in urgent]
    for finding in (*urgent, *answers):
        _paragraph(finding.headline, "! " if finding in urgent else "- ", "  ")
    if findings:
        say()
    else:
        say("These records support no finding yet. `jurybox check` says what each analysis needs.\n")
    if built.added:
        say(f"Built version {built.label}.")
    else:
        say(f"Unchanged: version {built.label} already holds this report, so nothing was added.")
    say(f"Open {built.index.resolve().as_uri()}")
