"""From measurements to decisions: how many checks, by which judges, and how much more data."""

from jurybox.analyses.contract import Analysis, Computing, Drawing, has_runs, has_verdicts
from jurybox.analyses.plan.declaration import METRICS, PlanSettings


def _computing() -> Computing:
    from jurybox.analyses.judges import pairing
    from jurybox.analyses.plan import measure

    return Computing(measure.measure, pairing.OnSameItems)


def _drawing() -> Drawing:
    from jurybox.analyses.plan.page import pages

    return pages


ANALYSIS = Analysis(
    name="plan",
    question="What should change?",
    metrics=METRICS,
    settings=PlanSettings,
    applies=lambda dataset: has_runs(dataset) or has_verdicts(dataset),
    computing=_computing,
    drawing=_drawing,
    for_maintainers=True,
)
