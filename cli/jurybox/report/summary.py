"""What an analysis offers for the top of a report: its one number, and whether that may lead."""

from dataclasses import dataclass

from jurybox import formatting
from jurybox.metrics import declaration
from jurybox.report.model import Report, Row, Scope

CHOSEN_LABELS = "The labels are not a random sample, so this may be biased."
"""Opens the note of a row, and the detail of a finding, that must not lead."""


@dataclass(frozen=True)
class Headline:
    """An analysis's one number."""

    row: Row
    label: str
    """What follows the number: 'independent votes'."""
    about: str = ""
    """Whose it is, where the report has several."""
    template: str = "{}"
    """Holds the number: '{} of 6'."""

    @property
    def value(self) -> str:
        return self.template.format(formatting.number(self.row.value, declaration(self.row.metric).unit))

    @property
    def interval(self) -> str:
        return formatting.bracketed(formatting.interval(self.row.low, self.row.high, declaration(self.row.metric).unit))


def rests_on_chosen_labels(note_or_detail: str | None) -> bool:
    return (note_or_detail or "").startswith(CHOSEN_LABELS)


def first_scope(report: Report, section: str) -> Scope:
    """What an analysis's leading finding is about."""
    return next((finding.scope for finding in report.findings_of(section) if finding.overview), {})
