"""How many checks by one verifier, from its calls or its parameters alone, and whether another judge would do more."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from jurybox.analyses.calls import JudgeCalls, Peers
from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.cascades.measure import MISFIT
from jurybox.analyses.cascades.verifiers import Verifier, verifiers
from jurybox.analyses.plan.costs import Prices, prices
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.analyses.plan.findings import checks_finding, shipping_cost
from jurybox.analyses.study import Study
from jurybox.arrays import Floats
from jurybox.errors import JuryboxError
from jurybox.formatting import chosen_percent, counted, number, percent
from jurybox.report.model import Finding, Listing, Row, Section, View
from jurybox.report.rows import published, row
from jurybox.settings import Settings
from jurybox.stats.cascade.curve import Acceptance, Cascade
from jurybox.stats.estimate import Estimate
from jurybox.stats.pass_rates import pass_chances
from jurybox.stats.plan.depth import consequences, other_judge_gain, planned_depth

DEFAULT_P0 = 0.5


class CheckLine(NamedTuple):
    """What a verifier's planned depth rests on, and what to add to that verifier."""

    config: str
    judge: str
    basis: str
    cost_unit: str
    add: str


CHECKS = Listing("plan_checks", "What to add to each verifier", CheckLine)


def add_checks(study: Study, cascades: Section, section: Section) -> None:
    """Add each verifier's plan. It repeats every caveat of Cascades, so it is never the surer of the two."""
    settings, min_kept = study.settings.of(CascadeSettings), study.settings.of(PlanSettings).min_kept
    peers = cache(lambda config: Peers(study.calls[config], len(study.dataset.items)))
    measured = cascades.within()
    for verifier in verifiers(study):
        cascade = verifier.measured.cascade
        if cascade is None or verifier.stops_early:
            continue
        judge = next(calls for calls in study.calls[verifier.config] if calls.judge == verifier.judge)
        price = prices(study, [judge])
        own = measured.within(**verifier.scope)
        (needed,) = own.rows("cascade.checks_needed")
        (reach,) = own.rows("cascade.reach_confidence")
        best, fewest = float(cascade.best_depth()[0]), math.inf if needed.value is None else needed.value
        depth = planned_depth(fewest, best, settings.depth, settings.max_checks)
        misfits = reach.value is None
        if misfits:  # such a fit is not followed past the calls that were made
            depth = min(depth, settings.depth, *(side.usual_calls for side in verifier.measured.sides))
        basis = "target" if depth == needed.value else "best depth" if depth == best else "no best depth"
        estimates = _at_depth(verifier, cascade, depth, price, settings.depth)
        if misfits:
            estimates |= _as_on_cascades(own, depth, estimates)
        if caveat := MISFIT if misfits else reach.note:
            estimates = {metric: estimate.noting(caveat) for metric, estimate in estimates.items()}
        if depth > (calls := verifier.measured.wrong.usual_calls if verifier.measured.wrong else 0):
            beyond = f"Extrapolated past the {counted(calls, 'call')} observed."
            estimates = {metric: estimate.noting(beyond) for metric, estimate in estimates.items()}
        allowed = int(np.sum(np.atleast_2d(cascade.right.passing(max(depth, 1)))[0, :depth] >= min_kept))
        if allowed < depth:
            when = f"past {counted(allowed, 'check')}" if allowed else "even with one check"
            note = f"Not advised: {when} it keeps fewer right answers than `plan.min_kept` asks."
            estimates["plan.depth"] = estimates["plan.depth"].noting(note)
        estimates["plan.other_judge_gain"] = gain = _other_judge_gain(study, verifier, judge, peers(verifier.config))
        rows = {metric: row(metric, verifier.scope, estimate) for metric, estimate in estimates.items()}
        found = [each for each in cascades.findings if (each.metric, each.scope) == (needed.metric, needed.scope)][-1]
        step = _next_step(needed, gain, found, allowed, depth)
        stop = allowed if allowed < depth or basis == "best depth" else 0
        section.metrics += rows.values()
        section.findings.append(checks_finding(found, rows, price.unit, step, stop if stop <= calls else 0))
        section.add(CHECKS, [CheckLine(verifier.config, verifier.judge, basis, price.unit, step)])


def _as_on_cascades(own: View, depth: int, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    """The plan's two shares with the intervals that Cascades widened for a fit that misses."""
    found = {}
    if shipped := own.row("cascade.reliability", k=depth):
        found["plan.reliability"] = replace(estimates["plan.reliability"], low=shipped.low, high=shipped.high)
    if (kept := own.row("cascade.true_accept", k=depth)) and kept.low is not None and kept.high is not None:
        found["plan.right_lost"] = replace(estimates["plan.right_lost"], low=1 - kept.high, high=1 - kept.low)
    return found


def _at_depth(verifier: Verifier, cascade: Cascade, depth: int, price: Prices, charted: int) -> dict[str, Estimate]:
    measured = verifier.measured
    outcome = consequences(cascade, depth, float(price.per_call[0]), price.generation)

    def summary(values: Floats) -> Estimate:
        # With no checks, losses and costs are known and not estimated.
        return measured.summary(values) if depth else Estimate(float(values[0]), n=measured.items)

    reliability = measured.summary(outcome.reliability) if depth else measured.right_share()
    lost = summary(outcome.right_lost)
    if 0 < depth <= charted:  # within the Cascades page's curves, take their very intervals
        reliability = measured.reliability(depth)[-1]
        lost = replace(measured.right.passing(depth)[-1].complement(), n=lost.n) if measured.right else lost
    return {
        "plan.depth": Estimate(depth, n=measured.items),
        "plan.reliability": reliability,
        "plan.right_lost": lost,
        "plan.cost_per_shipped": summary(outcome.cost_per_shipped),
    }


def _other_judge_gain(study: Study, verifier: Verifier, judge: JudgeCalls, peers: Peers) -> Estimate:
    """Against the config's other judges on average: picking the best of them here would flatter it."""
    others = peers.others_acceptance(judge, np.searchsorted(judge.items, verifier.items.item))
    items, others = verifier.items.where(~np.isnan(others)), others[~np.isnan(others)]
    if items.right.all() or not items.right.any():
        return Estimate.undefined("No other judge under this prompt ruled on both its right and its wrong items.")
    once, twice = pass_chances(items.accepts, items.calls, 2).T
    return other_judge_gain(twice, once * others, items.right, items.unit, study.settings.of(CascadeSettings).p0)


def _next_step(needed: Row, gain: Estimate, found: Finding, allowed: int, depth: int) -> str:
    """What to add, where `allowed` of the `depth` planned checks keep the right answers that `plan.min_kept` asks."""
    if needed.value == 0:
        return "no checks" if needed.high == 0 and not needed.note else "open"
    if gain.low is not None and gain.low > 0 and (allowed or not depth):
        return "another judge"
    if allowed < depth or (needed.value is None and found.level == "serious"):
        return "another kind of judge"
    return "repeats" if needed.high is not None and not needed.note else "open"


@dataclass(frozen=True)
class ParameterPlan:
    """A plan from a verifier's parameters, with no data. Its fields are what `plan --json` prints."""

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
        """The plan as lines for the terminal."""
        goal = chosen_percent(self.target)
        naive = "unreachable" if self.independent_checks_needed is None else f"{self.independent_checks_needed:,}"
        if self.checks_needed is not None:
            answer = f"{counted(self.checks_needed, 'check')} for {goal}"
        elif self.best_depth == self.depth:
            answer = f"{goal} is unreachable, and the best depth is {counted(self.depth, 'check')}"
        else:
            answer = f"{goal} is unreachable within {counted(self.max_checks, 'check')}"
        cost = shipping_cost(number(self.cost_per_shipped), self.cost_unit)
        return [
            f"{answer}; independence says {naive}.",
            f"With {counted(self.depth, 'check')} and p0 = {self.p0:g}: {percent(self.reliability, 2)} of shipped "
            f"answers are right, {percent(self.right_lost)} of right answers are lost, and {cost}.",
            *([] if self.advised else ["Not advised: that keeps fewer right answers than `plan.min_kept` asks."]),
            "These take the parameters as exact. Plan from logs to see how uncertain they are.",
        ]


def plan_from_parameters(
    settings: Settings, mean_acceptance: float, rho_v: float, right_acceptance: float = 1.0, right_rho: float = 0.0
) -> ParameterPlan:
    """The plan for a verifier with these chances of acceptance and correlations, on wrong and on right answers."""
    goals, costs = settings.of(CascadeSettings), settings.of(PlanSettings)
    target, limit, p0 = goals.target, goals.max_checks, goals.p0 or DEFAULT_P0
    cascade = Cascade(p0, Acceptance(mean_acceptance, rho_v), Acceptance(right_acceptance, right_rho))
    counts = cascade.checks_needed(target, limit), cascade.independent().checks_needed(target, limit)
    fewest, if_independent, best = map(float, (*counts, cascade.best_depth()))
    depth = planned_depth(fewest, best, goals.depth, limit)
    check_cost, generation_cost = costs.check_cost, costs.generation_cost
    if check_cost is None and generation_cost:
        raise JuryboxError("A generation cost needs a check's cost in the same unit. Give --check-cost too.")
    outcome = consequences(cascade, depth, 1.0 if check_cost is None else check_cost, generation_cost)
    return ParameterPlan(
        target=target,
        p0=p0,
        max_checks=limit,
        checks_needed=_whole(fewest),
        independent_checks_needed=_whole(if_independent),
        best_depth=_whole(best),
        depth=depth,
        reliability=published(float(outcome.reliability)),
        right_lost=published(float(outcome.right_lost)),
        cost_per_shipped=published(float(outcome.cost_per_shipped)),
        cost_unit="calls" if check_cost is None else "cost",
        advised=1 - float(outcome.right_lost) >= costs.min_kept - 1e-9,
    )


def _whole(count: float) -> int | None:
    return int(count) if math.isfinite(count) else None
