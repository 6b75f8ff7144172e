"""Count how often intervals hold the truth."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from jurybox.stats.estimate import Estimate
from jurybox.stats.resampling import generator

SIZES = (30, 100, 1000)


@dataclass(frozen=True)
class Scenario:
    """A way to simulate studies of one size, and the true value of each metric."""

    name: str
    units: int
    truth: Mapping[str, float]
    study: Callable[[np.random.Generator], Mapping[str, Estimate]]
    """Simulate one study and estimate each metric in `truth` with the product's own code."""
    boundary: bool = False
    """The truth lies near 0 or 1, where covering more than 98% is no miss."""


@dataclass(frozen=True)
class Coverage:
    """How often one metric's intervals held the truth in one scenario."""

    scenario: str
    metric: str
    units: int
    boundary: bool
    studies: int
    defined: int
    """Studies that gave an interval."""
    covered: int
    noted: int
    """Intervals that came with a caveat."""

    @property
    def share(self) -> float:
        return self.covered / self.defined if self.defined else math.nan

    @property
    def too_wide(self) -> bool:
        return self.share > 0.98 and not self.boundary

    @property
    def on_target(self) -> bool:
        return self.share >= (0.93 if self.units >= 100 else 0.92) and not self.too_wide


def measure(scenario: Scenario, studies: int, seed: int = 0) -> list[Coverage]:
    """Each metric's coverage over that many seeded studies. An open end of an interval is infinite."""
    tallies = {metric: [0, 0, 0] for metric in scenario.truth}
    for index in range(studies):
        estimates = scenario.study(generator(seed, scenario.name, scenario.units, index))
        for metric, truth in scenario.truth.items():
            estimate = estimates[metric]
            if estimate.low is None and estimate.high is None:
                continue
            low = -math.inf if estimate.low is None else estimate.low
            high = math.inf if estimate.high is None else estimate.high
            tallies[metric][0] += 1
            tallies[metric][1] += low <= truth <= high
            tallies[metric][2] += estimate.note is not None
    return [
        Coverage(scenario.name, metric, scenario.units, scenario.boundary, studies, *tally)
        for metric, tally in tallies.items()
    ]
