"""A plan from a verifier's parameters, with no data."""

import math
from dataclasses import dataclass

from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.errors import JuryboxError
from jurybox.formatting import chosen_percent, counted, number, percent
from jurybox.report.rows import published
from jurybox.settings import Settings
from jurybox.stats.cascade.curve import Acceptance, Cascade
from jurybox.stats.plan.depth import consequences, planned_depth

DEFAULT_P0 = 0.5


@dataclass(frozen=True)
class BarePlan:
    target: float
    p0: float
    max_checks: int
    checks_needed: int | None
    """None when the target is unreachable."""
    independent_checks_needed: int | None
    best_depth: int | None
    """None when every further check helps."""
    depth: int
    """The number of checks that the figures below describe."""
    reliability: float | None
    right_lost: float | None
    cost_per_shipped: float | None
    cost_unit: str
    advised: bool
    """That many checks keep as many right answers as `plan.min_kept` asks."""

    def sentences(self) -> list[str]:
        goal = chosen_percent(self.target)
        naive = "unreachable" if self.independent_checks_needed is None else f"{self.independent_checks_needed:,}"
        if self.checks_needed is not None:
            answer = f"{counted(self.checks_needed, 'check')} for {goal}"
        elif self.best_depth == self.depth:
            answer = f"{goal} is unreachable, and the best depth is {counted(self.depth, 'check')}"
        else:
            answer = f"{goal} is unreachable within {counted(self.max_checks, 'check')}"
        cost = number(self.cost_per_shipped)
        return [
            f"{answer}; independence says {naive}.",
            f"With {counted(self.depth, 'check')} and p0 = {self.p0:g}: {percent(self.reliability, 2)} of shipped "
            f"answers are right, {percent(self.right_lost)} of right answers are lost, and a shipped answer "
            + (f"takes {cost} calls." if self.cost_unit == "calls" else f"costs {cost}."),
            *([] if self.advised else ["Not advised: that keeps fewer right answers than `plan.min_kept` asks."]),
            "These take the parameters as exact. Plan from logs to see how uncertain they are.",
        ]


def plan_from_parameters(
    settings: Settings, mean_acceptance: float, rho_v: float, right_acceptance: float = 1.0, right_rho: float = 0.0
) -> BarePlan:
    target, limit, p0 = (
        settings.of(CascadeSettings).target,
        settings.of(CascadeSettings).max_checks,
        settings.of(CascadeSettings).p0 or DEFAULT_P0,
    )
    cascade = Cascade(p0, Acceptance(mean_acceptance, rho_v), Acceptance(right_acceptance, right_rho))
    counts = [
        float(count)
        for count in (
            cascade.checks_needed(target, limit),
            cascade.independent().checks_needed(target, limit),
            cascade.best_depth(),
        )
    ]
    depth = planned_depth(counts[0], counts[2], settings.of(CascadeSettings).depth, limit)
    check_cost, generation_cost = settings.of(PlanSettings).check_cost, settings.of(PlanSettings).generation_cost
    if check_cost is None and generation_cost:
        raise JuryboxError("A generation cost needs a check's cost in the same unit. Give --check-cost too.")
    outcome = consequences(cascade, depth, 1.0 if check_cost is None else check_cost, generation_cost)
    needed, independent, best = (int(count) if math.isfinite(count) else None for count in counts)
    return BarePlan(
        target=target,
        p0=p0,
        max_checks=limit,
        checks_needed=needed,
        independent_checks_needed=independent,
        best_depth=best,
        depth=depth,
        reliability=published(float(outcome.reliability)),
        right_lost=published(float(outcome.right_lost)),
        cost_per_shipped=published(float(outcome.cost_per_shipped)),
        cost_unit="calls" if check_cost is None else "cost",
        advised=1 - float(outcome.right_lost) >= settings.of(PlanSettings).min_kept - 1e-9,
    )
