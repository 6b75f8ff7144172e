"""Put the analysis of judges together, and say what it needs."""

from collections.abc import Iterator

import numpy as np

from jurybox.analyses.calls import panel_of
from jurybox.analyses.contract import Readiness
from jurybox.analyses.judges import comparisons, few_label_findings, findings, listings
from jurybox.analyses.judges.declaration import PanelSettings
from jurybox.analyses.judges.estimates import Estimates
from jurybox.analyses.judges.few_labels import FewLabels
from jurybox.analyses.judges.outcomes import stored_outcomes
from jurybox.analyses.judges.people import add_people
from jurybox.analyses.study import Study
from jurybox.formatting import counted
from jurybox.records.dataset import ABSENT
from jurybox.report.model import Section


def readiness(study: Study) -> Iterator[Readiness]:
    labelled = study.dataset.items.label != ABSENT
    accurate = len({calls.judge for calls in study.judges if calls.ruled(labelled)})
    having = f"{counted(accurate, 'judge')} on labelled items"
    yield Readiness.of("judge accuracy", accurate, having, "verdicts on labelled items")
    agreeing = panels = 0
    for judges in study.calls.values():
        ruled = np.concatenate([calls.items[calls.accepts + calls.rejects > 0] for calls in judges])
        shared = np.bincount(ruled, minlength=len(labelled)) > 1
        agreeing += bool(shared.any())
        panels += bool((shared & labelled).any())
    having = f"{counted(agreeing, 'config')} with a panel"
    yield Readiness.of("judge agreement", agreeing, having, "two or more judges on the same items")
    having = f"{counted(panels, 'config')} with a panel on labelled items"
    yield Readiness.of("effective votes", panels, having, "two or more judges on the same labelled items")


def measure(study: Study) -> Section:
    section = Section(left_out=listings.set_aside(study), outcomes=stored_outcomes(study))
    panels = [panel_of(study.dataset, calls) for calls in study.calls.values()]
    section.left_out += listings.left_out(study.dataset, panels, study.settings.of(PanelSettings))
    section.start(*listings.LISTINGS)
    # The first config leads the page and the overview. Its numbers play no part in the choice.
    panels = sorted(
        (panel for panel in panels if len(panel.items)),
        key=lambda panel: (not panel.labelled, -len(panel.judges), panel.config != "default", -panel.labelled),
    )
    measured = [Estimates(panel, study.settings.of(PanelSettings)) for panel in panels]
    for estimates in measured:
        section.metrics += estimates.rows
        for part in estimates.panel.slices(study.dataset):
            section.metrics += Estimates(part, study.settings.of(PanelSettings)).rows
        listings.add(section, estimates, study)
        lead = []
        if estimates.panel.labelled < len(estimates.panel.items):
            few = FewLabels(estimates, study)
            few.add_to(section)
            lead = few_label_findings.leading(few)
        section.findings += findings.of_panel(estimates, measured, lead)
        comparisons.add_drift(section, estimates.panel, study)
    comparisons.add_comparisons(section, panels, study.settings.of(PanelSettings))
    add_people(section, study)
    return section
