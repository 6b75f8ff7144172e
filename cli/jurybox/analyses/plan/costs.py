"""What one call of each judge costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jurybox import progress
from jurybox.analyses.calls import JudgeCalls
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.analyses.study import Study
from jurybox.arrays import Floats


@dataclass(frozen=True)
class Prices:
    """The cost of one call by each of some judges, and of producing one candidate answer."""

    per_call: Floats
    generation: float
    unit: str
    """'cost', the user's own unit, or 'calls'."""


def _price(study: Study, calls: JudgeCalls) -> float | None:
    settings = study.settings.of(PlanSettings)
    if calls.judge in settings.costs:
        return settings.costs[calls.judge]
    recorded = calls.of(study.dataset.verdicts.cost)
    return float(np.nanmean(recorded)) if (recorded >= 0).any() else settings.check_cost


def prices(study: Study, judges: Sequence[JudgeCalls]) -> Prices:
    """These judges' prices. If any has none, every call counts 1."""
    known = [_price(study, calls) for calls in judges]
    if None in known:
        return Prices(np.ones(len(judges)), 0.0, "calls")
    return Prices(np.array(known, dtype=np.float64), study.settings.of(PlanSettings).generation_cost, "cost")


def warn_of_unused_prices(study: Study) -> None:
    """Warn of each cost given for an absent judge and, if costs were given, of each judge that has none."""
    settings, judges = study.settings.of(PlanSettings), study.judges
    for name in sorted(settings.costs.keys() - {calls.judge for calls in judges}):
        progress.warn(f"a cost was given for the judge '{name}', who has no verdict here.")
    if settings.costs or settings.generation_cost:
        for name in sorted({calls.judge for calls in judges if _price(study, calls) is None}):
            progress.warn(f"the judge '{name}' has no cost, so its plans count calls. Give one, or `plan.check_cost`.")
