"""python -m benchmarks.intervals.plan [STUDIES]: is a chosen sub-panel as accurate as the plan says?

The truth differs between studies, since each chooses its own judges, so this study has its own loop.
"""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.intervals.harness import SIZES
from jurybox.analyses.plan.choices import adequate, of_size
from jurybox.stats.plan import search
from jurybox.stats.plan.held_out import CrossValidation, Option, Sample, advise
from jurybox.stats.resampling import generator

PANELS = {
    "6 similar judges": np.linspace(0.18, 0.24, 6),
    "6 judges, one far better": np.array([0.08, 0.25, 0.28, 0.3, 0.33, 0.36]),
    "12 similar judges": np.linspace(0.18, 0.26, 12),
}


@dataclass(frozen=True)
class Result:
    held_out_bias: float
    in_sample_bias: float
    coverage: float


def _sample(error_rates, items, rng):
    """A fifth of the items are hard: every judge errs 2.5 times as often on them as on average."""
    right, hard = rng.random(items) < 0.5, rng.random(items) < 0.2
    errs = rng.random((len(error_rates), items)) < error_rates[:, None] * np.where(hard, 2.5, 0.625)
    return Sample(errs != right, right, np.arange(items))


def study(error_rates, items, studies):
    population = _sample(error_rates, 200_000, generator(0, "population"))
    find = partial(search.panels, costs=np.ones(len(error_rates)), largest=7)
    results = []
    for index in range(studies):
        rng = generator(0, items, index)
        sample = _sample(error_rates, items, rng)
        folds = CrossValidation(sample, find, rng)
        by_size = [Option.of(folds, folds.choose(partial(of_size, size))) for size in np.unique(folds.on_all.size)]
        proposed = Option.of(folds, folds.choose(partial(adequate, 0.99, 0.01)))
        choice, stated = (advise(proposed, by_size, 0.5, 0.01) or proposed).choice, proposed.held_out
        truth, in_sample = (np.mean(choice.rule.accepts(one.votes) == one.right) for one in (population, sample))
        results.append((stated.value - truth, in_sample - truth, stated.low <= truth <= stated.high))
    return Result(*np.mean(results, axis=0))


if __name__ == "__main__":
    print("| panel | items | stated minus true, points | if scored in sample | coverage |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, rates in PANELS.items():
        for size in SIZES:
            found = study(rates, size, int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
            figures = (
                f"{100 * found.held_out_bias:+.1f} | {100 * found.in_sample_bias:+.1f} | {100 * found.coverage:.1f}"
            )
            print(f"| {name} | {size:,} | {figures} |", flush=True)
