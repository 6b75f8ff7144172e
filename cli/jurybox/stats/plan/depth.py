"""How many checks of one verifier to use, and what they bring."""

import math
from dataclasses import dataclass, replace

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.cascade.curve import Cascade
from jurybox.stats.differences import paired
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import Groups, ratio


@dataclass(frozen=True)
class Consequences:
    """What a number of checks brings and costs. Each array is shaped like the cascade's parameters."""

    reliability: Floats
    right_lost: Floats
    cost_per_shipped: Floats


def planned_depth(needed: float, best: float, fallback: int, limit: int) -> int:
    """The checks needed; for an unreachable target the best depth, or `fallback` where the curve never turns."""
    return int(needed if math.isfinite(needed) else best if best <= limit else fallback)


def consequences(cascade: Cascade, depth: int, check_cost: float, generation_cost: float) -> Consequences:
    """What `depth` checks bring when candidates are made and checked, each to its first rejection, until one passes."""

    def passing(checks: int) -> Floats:
        right, wrong = (np.exp(side.log_passing_at(checks)) for side in (cascade.right, cascade.wrong))
        return np.asarray(cascade.p0 * right + (1 - cascade.p0) * wrong)

    shipped = passing(depth)
    checks = sum(map(passing, range(depth)), np.zeros_like(shipped))
    with np.errstate(divide="ignore", invalid="ignore"):
        cost = (generation_cost + check_cost * checks) / shipped
    lost = -np.expm1(cascade.right.log_passing_at(depth)) + np.zeros_like(shipped)
    return Consequences(cascade.reliability_at(depth), lost, cost)


def other_judge_gain(repeat: Floats, mixed: Floats, right: Bools, units: Ints, p0: float | None) -> Estimate:
    """Reliability with another judge as the second check, minus that with the same one again.

    `repeat` and `mixed` are each item's chances of passing both checks.
    """
    n, groups = len(right), Groups.of(units)

    def reliability(passing: Floats) -> Floats:
        good, bad = (groups.sums(passing * side) for side in (right, ~right))
        if p0 is not None:
            good, bad = p0 * ratio(good, groups.sums(right)), (1 - p0) * ratio(bad, groups.sums(~right))
        return ratio(good, good + bad)

    same, other = reliability(repeat), reliability(mixed)
    if np.isnan(same[0] + other[0]):
        return Estimate.undefined("Too few answers pass two checks to compare them.", n)
    # Only the answers that can ship are evidence, and the doubt lies in the wrong ones among them.
    shipping = repeat + mixed > 0
    gain = paired(same, other, units[shipping], moved=((repeat != mixed) & ~right)[shipping])
    return replace(gain.estimate, n=n)
