"""The metrics and settings of this analysis."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from jurybox.metrics import Metric
from jurybox.settings.section import AnalysisSettings, Share


class AuditSettings(AnalysisSettings, frozen=True):
    """The [audit] table. A check is flagged when its whole interval lies past the threshold."""

    table = "audit"

    never_rejects: Share = 0.8
    """Highest acceptable share of wrong items accepted."""
    misses_planted: Share = 0.8
    """Lowest acceptable share of planted defects caught."""
    echoes_author: Share = 0.2
    """Highest acceptable share of a rationale's wording taken from the judged reply, beyond chance."""
    swayed_by_context: Share = 0.05
    """Highest acceptable shift in acceptance between blind and full context."""
    shared_blind_spot: Share = 0.02
    """Highest acceptable share of wrong items accepted together with another judge, beyond chance."""
    no_ruling: Share = 0.05
    """Highest acceptable share of null verdicts."""
    flat_severity: Share = 0.85
    """Highest acceptable share of issues at one severity."""
    self_contradiction: Share = 0.15
    """Highest acceptable chance that two rulings on one item disagree."""
    no_coverage: Share = 0.2
    """Highest acceptable share of acceptances without `coverage`."""
    unbacked_claim: Share = 0.05
    """Highest acceptable share of verdicts that claim a check which their `evidence` does not back."""
    cost_without_catch: Annotated[float, Meta(gt=0)] = 1.0
    """Highest acceptable cost of stopping one real defect, as a multiple of the cost of redoing the work."""
    redo_cost: Annotated[float, Meta(gt=0)] | None = None
    """The cost of redoing one item. Without it, the mean `cost` of the judged runs."""


_metric = partial(Metric, page="audit", redefined_by=("audit",))

METRICS: tuple[Metric, ...] = (
    _metric("audit.finding", "Audit flag", "count", "lower", is_flag=True),
    _metric("audit.wrong_accepted", "Wrong items accepted, nulls aside", "share", "lower"),
    _metric("audit.planted_caught", "Planted defects caught", "share", "higher"),
    _metric("audit.echo", "Wording echoed, beyond chance", "share", "lower"),
    _metric("audit.context_shift", "Shift in acceptance with full context", "share", "neither"),
    _metric("audit.context_changes", "Verdicts changed by full context", "share", "lower"),
    _metric("audit.shared_misses", "Wrong items accepted together, beyond chance", "share", "lower"),
    _metric("audit.no_ruling", "Calls without a ruling", "share", "lower"),
    _metric("audit.commonest_severity", "Issues at the commonest severity", "share", "lower"),
    _metric("audit.contradiction", "Pairs of repeats that disagree", "share", "lower"),
    _metric("audit.uncovered", "Acceptances without coverage", "share", "lower"),
    _metric("audit.unbacked", "Verdicts with an unbacked claim", "share", "lower"),
    _metric("audit.cost_per_catch", "Cost per defect stopped, in redos", "number", "lower"),
    Metric("audit.cut_off", "Replies cut off", "count", "lower", "audit"),
    Metric("gate.defects_stopped", "Wrong items that the gate stopped", "share", "higher", "audit"),
    Metric("gate.false_alarms", "Right items that the gate stopped", "share", "lower", "audit"),
)
