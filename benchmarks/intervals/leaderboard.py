"""Coverage of the leaderboard's means, and how often all its rank intervals hold together.

`python -m benchmarks.intervals.leaderboard [RUNS]` prints the ranks' table, and with a file of runs that have costs,
the coverage of mean costs drawn from each of its subjects.
"""

import argparse
import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks.intervals.harness import SIZES, Scenario, measure
from jurybox.records.columns import Coded
from jurybox.report.outcomes import Contest, Outcomes, Units
from jurybox.stats.benchmark import repeat_gaps
from jurybox.stats.corrected import corrected_rate, rank_corrected
from jurybox.stats.ranking import Ranking, rank_estimates, rank_means
from jurybox.stats.resampling import generator
from jurybox.stats.scaled_means import scaled_difference, scaled_mean

Field = Callable[[np.random.Generator, int, int], tuple[Ranking, np.ndarray]]
"""Simulate so many models on so many units: their ranking, and their true scores."""


def _latent(rng: np.random.Generator, models: int, units: int, per_unit: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal luck: part is the problem's, and part each model's own knack for the whole cluster."""
    unit = np.repeat(np.arange(units), rng.integers(1, 2 * per_unit, units))
    shared = rng.normal(size=units)[unit]
    knack = rng.normal(size=(models, units))[:, unit]
    return np.sqrt(0.4) * shared + np.sqrt(0.3) * (knack + rng.normal(size=(models, len(unit)))), unit


def passes(rng, models, units, *, rates=(0.5,), per_unit=1, missing=0.0):
    truth = np.resize(rates, models) if isinstance(rates, tuple) else rates(models)
    luck, unit = _latent(rng, models, units, per_unit)
    values = (luck < ndtri(truth)[:, None]).astype(float)
    values[rng.random(values.shape) < rng.uniform(0, missing, (models, 1))] = np.nan
    return rank_means(values, unit), truth


def skewed_rewards(rng, models, units):
    return rank_means(np.exp(_latent(rng, models, units)[0])), np.zeros(models)


def unlike_shapes(rng, models, units):
    """Every mean is 0.3: half of the models pass or fail, and the others earn partial credit."""
    luck = ndtr(_latent(rng, models, units)[0])
    values = np.where(np.arange(models)[:, None] % 2, luck < 0.3, 0.6 * (1 - luck))
    outcomes = Outcomes(Units.of(Coded(np.tile(np.arange(units), models), range(units))), values.ravel())
    subject = Coded(np.repeat(np.arange(models), units), [str(model) for model in range(models)])
    return Contest.of(outcomes, subject, seed=0).ranking, np.zeros(models)


def own_items(rng, models, units):
    """Ranked from estimates and their influence, each model having a different part of the units."""
    values, seen = ndtr(_latent(rng, models, units)[0]), rng.random((models, units)) < 0.6
    counts = seen.sum(axis=1, keepdims=True)
    means = (values * seen).sum(axis=1, keepdims=True) / counts
    return rank_estimates(means[:, 0], (values - means) * seen / counts, seen.astype(float)), np.zeros(models)


def corrected_rates(rng, models, units):
    """Every model passes half. Half of the runs have labels, and the judge is fooled more by some models."""
    right = _latent(rng, models, units)[0] < 0
    accepted = right | (rng.random(right.shape) < np.linspace(0, 0.5, models)[:, None])
    labels = np.where(rng.random(right.shape) < 0.5, right, -1)
    rates = [
        corrected_rate(1.0 * judged, known, np.arange(units)) for judged, known in zip(accepted, labels, strict=True)
    ]
    return rank_corrected(rates), np.zeros(models)


FIELDS: dict[str, Field] = {
    "all tied at 50%": passes,
    "all tied at 95%": partial(passes, rates=(0.95,)),
    "two tied groups": partial(passes, rates=(0.3, 0.7)),
    "spread over 4 points": partial(passes, rates=partial(np.linspace, 0.48, 0.52)),
    "spread from 20% to 80%": partial(passes, rates=partial(np.linspace, 0.2, 0.8)),
    "tied, up to 60% missing": partial(passes, missing=0.6),
    "tied, clusters of 1 to 7": partial(passes, per_unit=4),
    "two groups, clusters, missing": partial(passes, rates=(0.3, 0.7), per_unit=4, missing=0.6),
    "tied, skewed rewards": skewed_rewards,
    "tied, unlike shapes": unlike_shapes,
    "tied, from influence scores": own_items,
    "tied, corrected rates": corrected_rates,
}
FIELD_SIZES = ((5, 30), (5, 300), (20, 100), (50, 30))


def held_together(name: str, models: int, units: int, studies: int, seed: int = 0) -> float:
    """Tied models may stand in any order, so each interval must hold every rank that its model shares."""
    held = 0
    for index in range(studies):
        ranking, truth = FIELDS[name](generator(seed, name, models, units, index), models, units)
        best, worst = 1 + (truth[:, None] > truth).sum(axis=0), (truth[:, None] >= truth).sum(axis=0)
        held += bool(np.all((ranking.best <= best) & (ranking.worst >= worst)))
    return held / studies


def _f1(luck: np.ndarray) -> np.ndarray:
    return np.clip(1.3 + luck, 0, 1)


SHAPES: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray], float, float, int]] = {
    "F1, mostly 0 or 1": ("score", _f1, 0, 1, 1),
    "F1, clusters of 1 to 7": ("score", _f1, 0, 1, 4),
    "marks of 1 to 5": ("score", lambda luck: np.clip(np.round(3.8 + luck), 1, 5), 1, 5, 1),
    "0 to 100, mostly low": ("score", lambda luck: 100 * ndtr(luck) ** 6, 0, 100, 1),
    "normal rewards": ("score", lambda luck: 7 * luck - 3, -math.inf, math.inf, 1),
    "rewards with rare large losses": ("score", lambda luck: 1 - np.exp(luck), -math.inf, math.inf, 1),
    "lognormal, sigma 1": ("cost", np.exp, 0, math.inf, 1),
    "lognormal, clusters of 1 to 7": ("cost", np.exp, 0, math.inf, 4),
    "lognormal, sigma 1.5": ("cost", lambda luck: np.exp(1.5 * luck), 0, math.inf, 1),
    "lognormal, sigma 2.5": ("cost", lambda luck: np.exp(2.5 * luck), 0, math.inf, 1),
}


@cache
def _true_mean(name: str) -> float:
    luck = np.linspace(-12, 12, 240_001)
    return float(np.average(SHAPES[name][1](luck), weights=np.exp(-(luck**2) / 2)))


def scenario(name: str, units: int) -> Scenario:
    figure, shape, low, high, per_unit = SHAPES[name]

    def study(rng: np.random.Generator) -> dict:
        luck, unit = _latent(rng, 1, units, per_unit)
        return {f"leaderboard.{figure}": scaled_mean(shape(luck[0]), unit, low=low, high=high)}

    return Scenario(name, units, {f"leaderboard.{figure}": _true_mean(name)}, study)


def _rising_cost(units: int, rng: np.random.Generator) -> dict:
    old, new = np.exp(_latent(rng, 2, units)[0])
    return {"change in cost": scaled_difference(old, 1.5 * new, low=0).estimate}


def _repeats(units: int, rng: np.random.Generator) -> dict:
    """Each problem's three scores are uniform from 0 to a height of its own, so two lie a third of that apart."""
    scores = (rng.random((units, 1)) * rng.random((units, 3))).ravel()
    gaps = repeat_gaps(scores, np.arange(units).repeat(3), units)
    return {"leaderboard.score_gap": scaled_mean(gaps, low=0, high=1)}


def scenarios() -> list[Scenario]:
    rise, gap = {"change in cost": 0.5 * math.exp(0.5)}, {"leaderboard.score_gap": 1 / 6}
    return [
        *(scenario(name, units) for name in SHAPES for units in SIZES),
        *(Scenario("lognormal, up by half", units, rise, partial(_rising_cost, units)) for units in SIZES),
        *(Scenario("three runs a problem", units, gap, partial(_repeats, units)) for units in SIZES),
    ]


def cost_coverage(runs: pd.DataFrame, units: int, studies: int) -> list[float]:
    """For each subject, on samples drawn with replacement from its own costs."""

    def study(costs: np.ndarray, rng: np.random.Generator) -> dict:
        return {"cost": scaled_mean(rng.choice(costs, units), low=0)}

    return [
        measure(Scenario(str(name), units, {"cost": costs.mean()}, partial(study, costs.to_numpy())), studies)[0].share
        for name, costs in runs.dropna(subset="cost").groupby("subject")["cost"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("runs", nargs="?", help="a JSONL file of runs with costs")
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the fields whose name holds this text")
    options = parser.parse_args()
    print("| models × units |", " | ".join(f"{models} × {units}" for models, units in FIELD_SIZES), "|")
    print("| --- |" + " ---: |" * len(FIELD_SIZES))
    for name in (name for name in FIELDS if options.only in name):
        # Corrected rates of many models take minutes to simulate.
        sizes = FIELD_SIZES[:2] if FIELDS[name] is corrected_rates else FIELD_SIZES
        shares = [held_together(name, *size, options.studies) for size in sizes]
        cells = [f"{100 * share:.1f}" if share >= 0.94 else f"**{100 * share:.1f}**" for share in shares]
        print(f"| {name} | {' | '.join(cells)} |" + " |" * (len(FIELD_SIZES) - len(sizes)), flush=True)
    if options.runs:
        runs = pd.read_json(options.runs, lines=True)
        print("\n| problems | lowest subject | median | highest |\n| ---: | ---: | ---: | ---: |")
        for units in (30, 100, 500):
            figures = 100 * np.quantile(cost_coverage(runs, units, options.studies), [0, 0.5, 1])
            print(f"| {units} |", " | ".join(f"{figure:.1f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
