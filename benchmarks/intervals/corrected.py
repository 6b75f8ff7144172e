"""A simulated judge rules on every run, and a random part of the runs or problems has labels.

A scenario's size is the number of labelled units.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.intervals.harness import SIZES, Scenario
from jurybox.analyses.corrected.rates import with_failed_calls
from jurybox.analyses.grades import Grades
from jurybox.stats.corrected import Corrected, corrected_rate
from jurybox.stats.estimate import Estimate


@dataclass(frozen=True)
class World:
    name: str
    pass_rate: float
    false_accept: float
    false_reject: float
    runs: int = 1
    """For each problem. With several, problems differ in their pass rate."""
    whole_problems: bool = True
    """False scatters the labels over all problems."""
    labelled_share: float = 0.1
    nulls: float = 0.0
    boundary: bool = False
    failing: float = 0.0
    """The share of calls that fail, in outages that take whole problems."""

    def sample(self, units: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        problems = round(units / self.labelled_share) if self.whole_problems else 2 * units
        rates = rng.beta(2 * self.pass_rate, 2 * (1 - self.pass_rate), problems)
        problem = np.repeat(np.arange(problems), self.runs)
        passed = rng.random(len(problem)) < rates[problem]
        chance = np.where(passed, 1 - self.false_reject, self.false_accept) * (1 - self.nulls)
        known = (
            problem < units
            if self.whole_problems
            else rng.permutation(len(problem)) < len(problem) * self.labelled_share
        )
        return (rng.random(len(problem)) < chance).astype(float), np.where(known, passed, -1), problem

    def estimate(self, units: int, rng: np.random.Generator) -> Corrected:
        accepted, labels, problem = self.sample(units, rng)
        if not self.failing:
            return corrected_rate(accepted, labels, problem)
        answers = self.runs * (rng.random(problem[-1] + 1) >= self.failing)
        kept, none = answers[problem] > 0, np.zeros_like(answers)
        grades = Grades(answers, none, 0.0 * none, none, 0.0 * none, self.runs - answers, 1.0 + none)
        answered = corrected_rate(accepted[kept], labels[kept], problem[kept])
        return with_failed_calls(answered, grades, np.arange(len(answers)))

    def scenario(self, units: int) -> Scenario:
        judged = (self.pass_rate * (1 - self.false_reject) + (1 - self.pass_rate) * self.false_accept) * (
            1 - self.nulls
        )

        def study(rng: np.random.Generator) -> dict[str, Estimate]:
            result = self.estimate(units, rng)
            return {"corrected.pass_rate": result.rate, "corrected.judge_bias": result.bias}

        truth = {"corrected.pass_rate": self.pass_rate, "corrected.judge_bias": judged - self.pass_rate}
        truth = {metric: value * (1 - self.failing) for metric, value in truth.items()}
        return Scenario(self.name, units, truth, study, self.boundary)


WORLDS = (
    World("good judge", 0.6, 0.1, 0.05),
    World("lenient judge, 10% nulls", 0.4, 0.45, 0.03, nulls=0.1),
    World("judge no better than chance", 0.5, 0.7, 0.3),
    World("5 runs a problem, whole problems labelled", 0.6, 0.15, 0.08, runs=5),
    World("5 runs a problem, labels scattered", 0.6, 0.15, 0.08, runs=5, whole_problems=False),
    World("5 runs a problem, 60% labelled", 0.8, 0.25, 0.03, runs=5, labelled_share=0.6),
    World("judge wrong on 2%", 0.7, 0.04, 0.01, boundary=True),
    World("pass rate 97%", 0.97, 0.2, 0.03, boundary=True),
    World("pass rate 3%", 0.03, 0.05, 0.1, boundary=True),
    World("30% of calls fail", 0.6, 0.1, 0.05, failing=0.3),
    World("5 runs a problem, 10% of calls fail", 0.9, 0.2, 0.03, runs=5, labelled_share=0.6, failing=0.1),
)


def scenarios() -> list[Scenario]:
    return [world.scenario(units) for world in WORLDS for units in SIZES]
