"""Coverage of a suite's mean and paired difference, and how often all its rank intervals hold together.

`python -m benchmarks.intervals suite` prints the first two, and `python -m benchmarks.intervals.suite` the ranks.
"""

import argparse
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.intervals.harness import Scenario
from jurybox.stats.ranking import Ranking, rank_means
from jurybox.stats.resampling import generator
from jurybox.stats.suite import Design, pair_differences, rank_suite, suite_difference, suite_mean


@dataclass(frozen=True)
class Shape:
    """A simulated suite: each task's clusters, and the chance that a model passes there."""

    sizes: tuple[int, ...]
    rates: tuple[float, ...]
    weights: tuple[float, ...] = (1,)
    per_cluster: int = 1
    crossed: bool = False
    """Every task asks about the same clusters, as translations of one benchmark do."""
    repeats: tuple[int, ...] = (1,)
    """Of each model in turn."""
    missing: float = 0.0
    as_strata: bool = False
    """The tasks are the weighted slices of one."""

    def truth(self, gain: float = 0.0) -> float:
        """The mean of tasks, for a model that is better by `gain` on the probit scale."""
        rates, weights = (np.resize(each, len(self.sizes)) for each in (self.rates, self.weights))
        return float(np.average(ndtr(ndtri(rates) + gain), weights=weights))

    def sample(self, rng: np.random.Generator, gains: np.ndarray) -> tuple[np.ndarray, Design]:
        """Each model's mean on each problem."""
        tasks, models = len(self.sizes), len(gains)
        cluster = np.concatenate([np.arange(n) for n in self.sizes]) if self.crossed else np.arange(sum(self.sizes))
        copies = rng.integers(1, 2 * self.per_cluster, len(cluster))
        task, cluster = np.repeat(np.arange(tasks), self.sizes).repeat(copies), cluster.repeat(copies)
        # Of the variance, 0.4 is the cluster's difficulty, 0.3 a model's knack for it and 0.3 the luck of a run.
        luck = np.sqrt(0.4) * rng.normal(size=cluster.max() + 1)
        luck = luck + np.sqrt(0.3) * rng.normal(size=(models, len(luck)))
        skill = ndtri(np.resize(self.rates, tasks))[task] + gains[:, None]
        repeats = np.resize(self.repeats, models)[:, None]
        values = rng.binomial(repeats, ndtr((skill + luck[:, cluster]) / np.sqrt(0.3))) / repeats
        values[rng.random(values.shape) < self.missing] = np.nan
        weights = np.resize(self.weights, tasks).astype(float)
        if self.as_strata:
            return values, Design(0 * task, cluster, stratum=task, weights=(weights / np.bincount(task))[task])
        return values, Design(task, cluster, weights)


MIXED = (0.2, 0.5, 0.8)
SHAPES = {
    "12 tasks of 100": Shape((100,) * 12, MIXED),
    "3 tasks of 5": Shape((5,) * 3, MIXED),
    "20 tasks of 2": Shape((2,) * 20, MIXED),
    "a task of 4 beside two of 500": Shape((4, 500, 500), (0.85, 0.5, 0.5)),
    "a heavy task of 10": Shape((10, 200, 200), (0.9, 0.5, 0.3), weights=(5, 1, 1)),
    "tasks at 0 and 100%": Shape((30,) * 6, (0.0, 1.0, 0.5)),
    "all tasks near 100%": Shape((30,) * 5, (1.0, 0.99, 0.95)),
    "all tasks near 0": Shape((10, 30, 100), (0.02, 0.0, 0.05)),
    "clusters of 1 to 7": Shape((30,) * 4, MIXED, per_cluster=4),
    "5 clusters of 1 to 7 a task": Shape((5,) * 4, MIXED, per_cluster=4),
    "40 clusters across 8 tasks": Shape((40,) * 8, MIXED, crossed=True),
    "10 clusters across 8 tasks near 100%": Shape((10,) * 8, (0.95,), crossed=True),
    "1 or 10 repeats": Shape((20,) * 4, MIXED, repeats=(1, 10)),
    "1 or 10 repeats at 95%": Shape((20,) * 4, (0.95,), repeats=(1, 10)),
    "10% missing, clusters": Shape((25,) * 4, MIXED, per_cluster=3, missing=0.1),
    "weighted slices": Shape((5, 20, 100, 300), MIXED, as_strata=True),
}
ONE_TASK = {
    f"one task of {size}, 1 or 10 repeats at 95%": Shape((size,), (0.95,), repeats=(1, 10)) for size in (30, 100, 300)
}
GAIN = 0.4


def _study(shape: Shape, rng: np.random.Generator) -> dict:
    (old, new), design = shape.sample(rng, np.array([0, GAIN]))
    lacking = 0 * (old + new)
    change = suite_difference(old + lacking, new + lacking, design)
    return {"suite.mean": suite_mean(old, design), "change in suite.mean": change.estimate}


def scenarios() -> list[Scenario]:
    def scenario(name: str, shape: Shape) -> Scenario:
        truth = {"suite.mean": shape.truth(), "change in suite.mean": shape.truth(GAIN) - shape.truth()}
        # One column for all, since each shape has its own size. The method errs wide by design.
        return Scenario(name, 30, truth, partial(_study, shape), boundary=True)

    return [scenario(*each) for each in SHAPES.items()]


def _holds(ranking: Ranking, truth: np.ndarray) -> bool:
    """Tied models may stand in any order, so each interval must hold every rank that its model shares."""
    best, worst = 1 + (truth[:, None] > truth).sum(axis=0), (truth[:, None] >= truth).sum(axis=0)
    return bool(np.all((ranking.best <= best) & (ranking.worst >= worst)))


def held_together(name: str, gains: np.ndarray, studies: int, *, by_flips: bool = False) -> float:
    """The share of studies in which every model's range of ranks is right."""
    held = 0
    for index in range(studies):
        values, design = (SHAPES | ONE_TASK)[name].sample(generator(0, name, len(gains), index), gains)
        ranking = rank_means(values) if by_flips else rank_suite(values, design, pair_differences(values, design))
        held += _holds(ranking, gains)
    return held / studies


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    fields = {"2 tied": np.zeros(2), "8 tied": np.zeros(8), "two tied groups of 4": np.repeat([0, GAIN], 4)}
    print(f"| suite | {' | '.join(fields)} | 8 tied, by sign flips |\n| --- |" + " ---: |" * (len(fields) + 1))
    for name in SHAPES | ONE_TASK:
        cells = [f"{100 * held_together(name, gains, studies):.1f}" for gains in fields.values()]
        flips = f"{100 * held_together(name, np.zeros(8), studies // 4, by_flips=True):.1f}" if name in ONE_TASK else ""
        print(f"| {name} | {' | '.join(cells)} | {flips} |", flush=True)


if __name__ == "__main__":
    main()
