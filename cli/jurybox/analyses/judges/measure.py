"""Measure each config's judges, list what stands behind the figures, and count what was left out."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from jurybox.analyses.calls import Panel, marked, panel_of
from jurybox.analyses.contract import Readiness
from jurybox.analyses.judges.comparisons import add_comparisons, add_drift
from jurybox.analyses.judges.declaration import COMPARISONS, DRIFT, JUDGES, MISSED, PAIRS, PANELS, PanelSettings
from jurybox.analyses.judges.estimates import Estimates
from jurybox.analyses.judges.few_labels import FewLabels, add_few_labels
from jurybox.analyses.judges.findings import panel_findings
from jurybox.analyses.judges.outcomes import stored_outcomes
from jurybox.analyses.judges.people import add_people
from jurybox.analyses.left_out import items_left_out, left_out
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import FULL
from jurybox.records.provenance import LeftOut
from jurybox.report.model import Section
from jurybox.report.rows import published

MOST_MISSED = 500


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether the verdicts suffice for accuracy, for agreement and for effective votes."""
    labelled = study.dataset.items.label != ABSENT
    accurate = len({calls.judge for calls in study.judges if calls.has_rulings(labelled)})
    having = f"{counted(accurate, 'judge')} on labelled items"
    yield Readiness.of("judge accuracy", accurate, having, "verdicts on labelled items")
    agreeing = panels = 0
    for judges in study.calls.values():
        judged = np.concatenate([calls.items[calls.accepts + calls.rejects > 0] for calls in judges])
        shared = np.bincount(judged, minlength=len(labelled)) > 1
        agreeing += bool(shared.any())
        panels += bool((shared & labelled).any())
    having = f"{counted(agreeing, 'prompt')} with a panel"
    yield Readiness.of("judge agreement", agreeing, having, "two or more judges on the same items")
    having = f"{counted(panels, 'prompt')} with a panel on labelled items"
    yield Readiness.of("effective votes", panels, having, "two or more judges on the same labelled items")


def measure(study: Study) -> Section:
    """The figures of each config and of its slices, then those that compare configs, then those on people."""
    section = Section(outcomes=stored_outcomes(study))
    section.start(PANELS, JUDGES, PAIRS, MISSED, COMPARISONS, DRIFT)
    dataset, settings = study.dataset, study.settings.of(PanelSettings)
    drop_nulls = settings.nulls == "drop"
    recorded = [panel_of(dataset, calls) for calls in study.calls.values()]
    section.left_out += _left_out(study, recorded, drop_nulls)

    def fair(panel: Panel, *within: str) -> Panel:
        return panel_of(study.fair(panel.config, *within), panel.calls) if panel.config in study.choices else panel

    # The first config leads the page and the overview. Its numbers play no part in the choice.
    panels = sorted(
        (panel for panel in recorded if len(panel.items)),
        key=lambda panel: (not panel.labelled, -len(panel.judges), panel.config != "default", -panel.labelled),
    )
    measured = [Estimates(fair(each), settings, withheld=study.lacks_fair_labels(each.config)) for each in panels]
    # Chosen labels change a config's rows, which another's findings may quote.
    few_labels = [FewLabels(estimates, panel, study) for estimates, panel in zip(measured, panels, strict=True)]
    for few in few_labels:
        estimates, panel = few.estimates, few.panel
        section.metrics += estimates.rows
        for part, whole in zip(fair(panel, "slice").slices(dataset), panel.slices(dataset), strict=True):
            section.metrics += Estimates(part, settings, withheld=whole.labelled > 0).rows
        _add_listings(section, estimates, panel, dataset)
        lead = add_few_labels(section, few)
        section.findings += panel_findings(estimates, measured, lead)
        add_drift(section, estimates.panel, dataset, drop_nulls)
    add_comparisons(section, [estimates.panel for estimates in measured], drop_nulls)
    add_people(section, study)
    return section


def _add_listings(section: Section, estimates: Estimates, recorded: Panel, dataset: Dataset) -> None:
    panel, config, items = estimates.panel, estimates.panel.config, dataset.items
    missed = _missed_by_all(recorded, estimates.drop_nulls).tolist()
    best = ", ".join(estimates.best_judges) or None
    section.add(PANELS, [PANELS.line(config, len(panel.judges), len(panel.items), panel.labelled, best, len(missed))])
    for number, block in enumerate(estimates.blocks, 1):
        section.add(JUDGES, [JUDGES.line(config, panel.judges[at], panel.calls[at].family, number) for at in block])
    pairs = [
        PAIRS.line(config, str(phi.scope["judge"]), str(phi.scope["other"]), phi.n, phi.value, published(ceiling))
        for phi, ceiling in zip(estimates.view.rows("panel.phi"), estimates.ceilings, strict=True)
    ]
    section.add(PAIRS, pairs)
    lines = (
        MISSED.line(config, items.ids[item], bool(items.label[item]), items.problem.name(item), items.slice.name(item))
        for item in missed
    )
    section.add_cut(MISSED, lines, MOST_MISSED)


def _missed_by_all(panel: Panel, drop_nulls: bool) -> Ints:
    votes = panel.votes
    if len(panel.judges) < 2:
        return panel.items[:0]
    right_calls = votes.accepts * (votes.labels == 1) + votes.rejects * (votes.labels == 0)
    missed = (right_calls == 0) & (votes.calls(drop_nulls) > 0) & (votes.labels != ABSENT)
    return panel.items.compress(missed.all(axis=0))


def _left_out(study: Study, panels: Sequence[Panel], drop_nulls: bool) -> Iterator[LeftOut]:
    items, context = study.dataset.items, study.dataset.verdicts.context

    def of_items(what: str, parts: Iterable[Ints], reason: str) -> list[LeftOut]:
        return items_left_out("judges", items, what, marked(len(items), parts), reason)

    set_aside = int((context == FULL).sum()) - sum(int((calls.of(context) == FULL).sum()) for calls in study.judges)
    reason = "The same judge also ruled blind. These serve only the audit's comparison of the two."
    yield from left_out("judges", "verdicts with full context", set_aside, reason)
    reason = "They were put in on purpose, so they say little about the errors that judges meet. The audit uses them."
    yield from of_items("planted defects", (panel.planted for panel in panels), reason)
    reason = "An error needs a label. They count towards agreement, the share of nulls and the assisted figures."
    yield from of_items("items without a label", (each.items[each.votes.labels == ABSENT] for each in panels), reason)
    incomplete = (
        panel.items[(panel.votes.labels != ABSENT) & (panel.votes.calls(drop_nulls) == 0).any(axis=0)]
        for panel in panels
        if len(panel.judges) > 1
    )
    reason = "The majority vote uses the items that every judge ruled on. Each pair uses the items that it shares."
    yield from of_items("labelled items that some judge of a prompt lacks", incomplete, reason)
    dropped = sum(int(panel.votes.nulls.sum()) for panel in panels if drop_nulls)
    yield from left_out("judges", "null verdicts", dropped, '`panel.nulls` is "drop".')
