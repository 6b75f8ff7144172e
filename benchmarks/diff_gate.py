"""python -m benchmarks.diff_gate [--pairs N]: how often `diff`, with default settings, fails simulated releases.

Outcomes are simulated in the form that reports store them, and go through the product's own `compare`.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.intervals.differences import chances
from jurybox.analyses import ANALYSES
from jurybox.report.diff import compare
from jurybox.report.model import Report, Row
from jurybox.report.stored import StoredVerdictCalls, StoredVerdicts, pack_column
from jurybox.settings import Settings
from jurybox.stats.pass_rates import pass_all_k
from jurybox.stats.resampling import generator

SIZES = (30, 100, 300)
RUNS, CALLS, ITEMS_A_PROBLEM = 10, 3, 3
PASS_RATE, ERROR_RATE, CORRELATION = 0.7, 0.2, 0.6

Releases = Callable[[np.random.Generator, int], tuple[Report, Report]]


def _report(metrics: list[tuple[str, dict]], outcomes: dict) -> Report:
    # Paired figures are computed from the outcomes. The rows only say which metrics exist.
    rows = tuple(Row(metric=metric, scope=scope, value=0.0, n=0) for metric, scope in metrics)
    return Report("0", "", "Simulated", True, {}, (), {}, (), (), (), rows, {}, outcomes)


def _runs_report(rng: np.random.Generator, chance: np.ndarray, style: np.ndarray) -> Report:
    """`chance` holds each run's chance of passing, with a row for each problem. One call in a hundred fails."""
    answered = rng.random(chance.shape) >= 0.01
    runs, passes = answered.sum(axis=1), ((rng.random(chance.shape) < chance) & answered).sum(axis=1)
    columns = {
        "runs": runs,
        "errors": RUNS - runs,
        "graded": runs,
        "passes": passes,
        "output_pairwise": pass_all_k(runs, passes, 2) + pass_all_k(runs, runs - passes, 2),
        "edit_similarity": rng.beta(60 * style, 60 * (1 - style)),
    }
    cells = {"problem_id": [str(row) for row in range(len(chance))]} | {k: v.tolist() for k, v in columns.items()}
    names = ("pass_rate", "error_rate", "output_pairwise", "edit_similarity")
    return _report([(f"consistency.{name}", {"subject": "model"}) for name in names], {"cells": {"model": cells}})


def runs(rng: np.random.Generator, problems: int, drop: float = 0.0, how: str = "evenly") -> tuple[Report, Report]:
    hardness, style = rng.normal(size=(problems, 1)).repeat(RUNS, axis=1), rng.beta(6, 3, problems)
    old, new = chances(hardness, PASS_RATE, CORRELATION), chances(hardness, PASS_RATE - drop, CORRELATION)
    if how == "outright":
        new = old * (rng.random((problems, 1)) >= drop / PASS_RATE)
    elif how == "later":
        new[:, 0] = old[:, 0]
    return _runs_report(rng, old, style), _runs_report(rng, new, style)


def _verdicts_report(rng: np.random.Generator, error_chances: list[np.ndarray], labels: np.ndarray) -> Report:
    count, judges = len(labels), {}
    metrics = [(name, {"config": "default"}) for name in ("panel.majority_accuracy", "panel.n_eff")]
    for number, chance in enumerate(error_chances):
        accepts = rng.binomial(CALLS, np.where(labels, 1 - chance, chance))
        tallies = pack_column([(accepted, CALLS - accepted, 0) for accepted in range(CALLS + 1)], accepts)
        scope = {"config": "default", "judge": f"judge-{number}"}
        judges[scope["judge"]] = StoredVerdictCalls([0, count], tallies)
        metrics += [("judge.accuracy", scope), ("cascade.rho_v", scope)]
        metrics += [("cascade.moment", {**scope, "k": k}) for k in range(1, CALLS + 1)]
    no, nothing = (pack_column([value], np.zeros(count, dtype=np.int64)) for value in (False, None))
    stored = StoredVerdicts(
        ids=[str(row) for row in range(count)],
        label=pack_column([False, True], labels),
        problem=pack_column([str(row) for row in range(count)], np.arange(count) // ITEMS_A_PROBLEM),
        planted=no,
        is_run=no,
        subject=nothing,
        slice=nothing,
        configs={"default": judges},
    )
    return _report(metrics, stored.as_outcomes())


def verdicts(rng: np.random.Generator, problems: int, drop: float = 0.0) -> tuple[Report, Report]:
    """Three judges, of whom the first loses `drop` of its accuracy."""
    items = problems * ITEMS_A_PROBLEM
    hardness = np.sqrt(0.5) * (rng.normal(size=problems).repeat(ITEMS_A_PROBLEM) + rng.normal(size=items))
    labels = rng.integers(0, 2, items)
    usual, worse = (chances(hardness, rate, CORRELATION) for rate in (ERROR_RATE, ERROR_RATE + drop))
    return _verdicts_report(rng, [usual] * 3, labels), _verdicts_report(rng, [worse, usual, usual], labels)


SCENARIOS: dict[str, Releases] = {
    "runs: no change": runs,
    "verdicts: no change": verdicts,
    "pass rate 5 points lower, spread over the problems": partial(runs, drop=0.05),
    "pass rate 10 points lower, spread over the problems": partial(runs, drop=0.1),
    "pass rate 5 points lower, as some problems break outright": partial(runs, drop=0.05, how="outright"),
    "pass rate 10 points lower, as some problems break outright": partial(runs, drop=0.1, how="outright"),
    "pass rate 10 points lower in repeats 2 to 10 alone": partial(runs, drop=0.1, how="later"),
    "one judge of three 5 points less accurate": partial(verdicts, drop=0.05),
    "one judge of three 10 points less accurate": partial(verdicts, drop=0.1),
}


def failure_rate(scenario: str, problems: int, pairs: int, seed: int = 0) -> float:
    releases = (SCENARIOS[scenario](generator(seed, scenario, problems, pair), problems) for pair in range(pairs))
    return sum(not compare(old, new, Settings(), ANALYSES).passed for old, new in releases) / pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"| change | {' | '.join(f'{size} problems' for size in SIZES)} |\n| --- |{' ---: |' * len(SIZES)}")
    for scenario in SCENARIOS:
        rates = (failure_rate(scenario, size, options.pairs, options.seed) for size in SIZES)
        print(f"| {scenario} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
