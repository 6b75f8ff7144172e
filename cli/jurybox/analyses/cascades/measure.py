"""Put the analysis of cascades together, and say what it needs."""

from collections.abc import Iterator

from jurybox import progress
from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.cascades.estimates import metric_rows
from jurybox.analyses.cascades.findings import Reading, findings
from jurybox.analyses.cascades.listings import add_lines
from jurybox.analyses.cascades.verifiers import SECTION, items_left_out, slices, verifiers
from jurybox.analyses.contract import Readiness
from jurybox.analyses.study import Study
from jurybox.formatting import counted
from jurybox.records.provenance import LeftOut
from jurybox.report.model import Section


def readiness(study: Study) -> Iterator[Readiness]:
    found = len({calls.judge for calls in study.judges if calls.ruled(study.dataset.items.label == 0, times=2)})
    having = f"{counted(found, 'judge')} asked again about wrong items"
    yield Readiness.of("cascades", found, having, "repeated verdicts by one judge on items labelled false")


def measure(study: Study) -> Section:
    section = Section(left_out=items_left_out(study))
    waiting = verifiers(study)
    if not waiting:
        return section
    readings: list[Reading] = []
    skipped: set[str] = set()
    with progress.task("Fitting cascades", len(waiting)) as advance:
        while waiting:
            # Taken off the list so that its resamples are freed before the next is fitted.
            whole = waiting.pop(0)
            parts, too_many = slices(study, whole)
            skipped.update(too_many)
            for verifier in (whole, *parts):
                rows = metric_rows(study, verifier)
                section.metrics += rows
                add_lines(section, study, verifier)
                if verifier is whole:
                    readings.append(Reading.of(whole, rows))
            advance(1)
    if skipped:
        reason = "Only the largest are analysed on their own; raise cascade.max_slices for more."
        examples = tuple(sorted(skipped)[:3])
        section.left_out.append(
            LeftOut(section=SECTION, what="slices", count=len(skipped), reason=reason, examples=examples)
        )
    section.findings = findings(readings, study.settings.of(CascadeSettings))
    return section
