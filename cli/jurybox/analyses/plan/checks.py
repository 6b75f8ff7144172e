"""For each verifier with repeats: how many checks, and whether another judge would do more."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import structs

from jurybox.analyses.calls import JudgeCalls, Peers
from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.cascades.verifiers import Verifier, verifiers
from jurybox.analyses.plan.costs import Prices, prices
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.analyses.study import Study
from jurybox.arrays import Floats
from jurybox.formatting import counted
from jurybox.report.model import Finding, Listing, Row, Section
from jurybox.report.rows import in_points, quoted, row
from jurybox.stats.cascade.curve import Cascade
from jurybox.stats.estimate import Estimate
from jurybox.stats.pass_rates import pass_chances
from jurybox.stats.plan.depth import consequences, other_judge_gain, planned_depth


class CheckLine(NamedTuple):
    config: str
    judge: str
    basis: str
    cost_unit: str
    add: str


CHECKS = Listing("plan_checks", "What to add to each verifier", CheckLine)


def add_checks(study: Study, cascades: Section, section: Section) -> None:
    """The plan repeats what Cascades found and every caveat of it, so it is never the surer of the two."""
    settings, min_kept = study.settings.of(CascadeSettings), study.settings.of(PlanSettings).min_kept
    peers = cache(lambda config: Peers(study.calls[config], len(study.dataset.items)))
    by_scope: dict[frozenset[tuple[str, object]], dict[str, Row]] = defaultdict(dict)
    for one in cascades.metrics:
        by_scope[frozenset(one.scope.items())][one.metric] = one
    for verifier in verifiers(study):
        cascade = verifier.measured.cascade
        if cascade is None:
            continue
        judge = next(calls for calls in study.calls[verifier.config] if calls.judge == verifier.judge)
        price = prices(study, [judge])
        own = by_scope[frozenset(verifier.scope.items())]
        needed = own["cascade.checks_needed"]
        best, fewest = float(cascade.best_depth()[0]), math.inf if needed.value is None else needed.value
        depth = planned_depth(fewest, best, settings.depth, settings.max_checks)
        basis = "target" if needed.value is not None else "best depth" if depth == best else "no best depth"
        estimates = _at_depth(verifier, cascade, depth, price, settings.depth)
        if caveat := own["cascade.reach_confidence"].note:
            estimates = {metric: estimate.noting(caveat) for metric, estimate in estimates.items()}
        allowed = int(np.sum(np.atleast_2d(cascade.right.passing(max(depth, 1)))[0, :depth] >= min_kept))
        if allowed < depth:
            when = f"past {counted(allowed, 'check')}" if allowed else "even with one check"
            note = f"Not advised: {when} it keeps fewer right answers than `plan.min_kept` asks."
            estimates["plan.depth"] = estimates["plan.depth"].noting(note)
        estimates["plan.other_judge_gain"] = gain = _other_judge_gain(study, verifier, judge, peers(verifier.config))
        rows = {metric: row(metric, verifier.scope, estimate) for metric, estimate in estimates.items()}
        about = "cascade.rho_v" if verifier.stops_early else needed.metric
        found = next(one for one in reversed(cascades.findings) if (one.metric, one.scope) == (about, verifier.scope))
        step = "open" if verifier.stops_early else _next_step(needed, gain, found, allowed, depth)
        section.metrics += rows.values()
        section.findings.append(_finding(found, rows, price.unit, step))
        section.add(CHECKS, [CheckLine(verifier.config, verifier.judge, basis, price.unit, step)])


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
        return Estimate.undefined("No other judge in this config ruled on both its right and its wrong items.")
    once, twice = pass_chances(items.accepts, items.calls, 2).T
    return other_judge_gain(twice, once * others, items.right, items.unit, study.settings.of(CascadeSettings).p0)


def _next_step(needed: Row, gain: Estimate, found: Finding, allowed: int, depth: int) -> str:
    """`allowed` of the `depth` planned checks keep as many right answers as `plan.min_kept` asks."""
    if needed.value == 0:
        return "no checks" if needed.high == 0 and not needed.note else "open"
    if gain.low is not None and gain.low > 0 and (allowed or not depth):
        return "another judge"
    if allowed < depth or (needed.value is None and found.level == "serious"):
        return "another kind of judge"
    return "repeats" if needed.high is not None and not needed.note else "open"


def _finding(found: Finding, rows: dict[str, Row], unit: str, step: str) -> Finding:
    """`found` is what Cascades says of this verifier and the target."""
    depth, cost = rows["plan.depth"], quoted(rows["plan.cost_per_shipped"])
    detail = (
        f"With {counted(int(depth.value or 0), 'check')} under prompt {found.scope['config']}, "
        f"{quoted(rows['plan.reliability'])} of shipped answers are right, {quoted(rows['plan.right_lost'])} of right "
        "answers are lost, and a shipped answer " + (f"takes {cost} calls." if unit == "calls" else f"costs {cost}.")
    )
    if depth.note:
        detail += f" {depth.note}"  # it holds the caveats of the fit too
    advice = found.advice
    if step == "another judge":
        detail += f" Another judge as the second check, against a repeat: {in_points(rows['plan.other_judge_gain'])}."
        advice = "Make the second check another of these judges, not a repeat."
    elif step == "another kind of judge":
        advice = "Do not rely on repeats. Add a different kind of judge, such as one that runs tests."
    level = "caution" if found.level == "info" and depth.note else found.level
    # Apart from the advice of another judge, the overview has it all under Cascades.
    changes = {"level": level, "detail": detail, "advice": advice, "overview": step == "another judge"}
    return structs.replace(found, section="plan", metric="plan.reliability", **changes)
