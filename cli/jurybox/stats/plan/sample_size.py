"""How much data a narrower interval or a detectable change would take."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from jurybox.arrays import Ints
from jurybox.stats.estimate import Z

POWER = 0.8


def units_for_margin(units: int, low: float, high: float, margin: float) -> int:
    """The units that narrow an interval to ±`margin`, as it narrows with the square root of the data."""
    return math.ceil(units * ((high - low) / 2 / margin) ** 2)


@dataclass(frozen=True)
class PassVariance:
    """The variance of passes, split into that between problems and that between runs of one problem."""

    between: float
    """Of the problems' true pass rates."""
    within: float
    """Of one run about its problem's rate."""
    problems: int
    runs: float
    """For each problem; the harmonic mean."""

    def repeats_for_margin(self, margin: float) -> int | None:
        """The runs of each present problem that give an interval of ±`margin`; None when no number is enough."""
        room = self.problems * (margin / Z) ** 2 - self.between
        return max(1, math.ceil(self.within / room)) if room > 0 else None

    def problems_to_detect(self, change: float) -> int:
        """The problems that a paired comparison needs to see this change, in the hardest case: whole problems break."""
        variance = 2 * self.within / self.runs + change * (1 - change)
        return math.ceil((Z + float(ndtri(POWER))) ** 2 * variance / change**2)


def pass_variance(graded: Ints, passes: Ints) -> PassVariance | None:
    """The split from each problem's counts; None without two problems that were each run twice."""
    if np.count_nonzero(graded > 1) < 2:
        return None
    runs, passed = graded[graded > 0], passes[graded > 0]
    rates, repeated = passed / runs, runs > 1
    within = float(np.mean((rates * (1 - rates) * runs)[repeated] / (runs[repeated] - 1)))
    harmonic = 1 / float(np.mean(1 / runs))
    return PassVariance(max(float(np.var(rates, ddof=1)) - within / harmonic, 0.0), within, len(runs), harmonic)
