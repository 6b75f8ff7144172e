"""The metrics and settings of this analysis."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from jurybox.metrics import Metric
from jurybox.settings.section import AnalysisSettings, OpenShare, Share

Cost = Annotated[float, Meta(ge=0, le=1e12)]


class PlanSettings(AnalysisSettings, frozen=True):
    """The [plan] table. The target reliability and p0 are in [cascade]."""

    table = "plan"

    costs: dict[str, Cost] = {}  # noqa: RUF012
    """The cost of one call, by judge. It wins over the verdicts' `cost`."""
    check_cost: Cost | None = None
    """The cost of one call by a judge that has no other. If one still has none, all costs count calls."""
    generation_cost: Cost = 0.0
    """The cost of producing one candidate answer."""
    tolerance: Share = 0.01
    """A sub-panel or chain is adequate when it reaches the target, or comes this close to the best one."""
    min_kept: Share = 0.5
    """A chain of judges must keep at least this share of the right answers."""
    max_judges: Annotated[int, Meta(ge=1, le=15)] = 7
    """The largest sub-panel or chain to consider."""
    margin: OpenShare = 0.05
    """The half-width of interval, and the change in pass rate, for which the plan works out the data needed."""


_metric = partial(Metric, page="decisions", redefined_by=("plan",))

METRICS: tuple[Metric, ...] = (
    _metric("plan.depth", "Checks planned", "count", "neither"),
    _metric("plan.reliability", "Reliability at the planned checks", "share", "higher"),
    _metric("plan.right_lost", "Right answers lost", "share", "lower"),
    _metric("plan.cost_per_shipped", "Cost per shipped answer", "number", "lower"),
    _metric("plan.other_judge_gain", "Gain from another judge over a repeat", "share", "neither"),
    _metric("plan.constant_accuracy", "Accuracy of one constant answer", "share", "neither"),
    _metric("plan.single_accuracy", "Best single judge, held-out accuracy", "share", "higher"),
    _metric("plan.panel_accuracy", "Cheapest adequate sub-panel, held-out accuracy", "share", "higher"),
    _metric("plan.size_accuracy", "Best sub-panel of a size, held-out accuracy", "share", "higher"),
    _metric("plan.budget_accuracy", "Best sub-panel within a cost, held-out accuracy", "share", "higher"),
    _metric("plan.panel_gain", "Sub-panel minus best single judge", "share", "neither"),
    _metric("plan.single_gain", "Best single judge minus the vote of all", "share", "neither"),
    _metric("plan.chain_reliability", "Best chain, held-out reliability", "share", "higher"),
    _metric("plan.chain_right_lost", "Best chain, right answers lost", "share", "lower"),
    _metric("plan.single_reliability", "Best single check, held-out reliability", "share", "higher"),
    _metric("plan.single_right_lost", "Best single check, right answers lost", "share", "lower"),
)
