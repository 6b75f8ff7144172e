"""python -m benchmarks.diff_gate [--pairs N]: how often `diff`, with default settings, fails simulated releases,
and how often it explains a change by something that is not there.

Outcomes are simulated in the form that reports store them, and go through the product's own `compare`.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from benchmarks.intervals.differences import chances
from jurybox.analyses import ANALYSES
from jurybox.analyses.suite.pairing import StoredSuite
from jurybox.analyses.task_standings import Suite, Task
from jurybox.records.columns import Coded
from jurybox.report.diff import Diff, compare
from jurybox.report.evidence import STORED, AtHand
from jurybox.report.model import Report, Row
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.stored import StoredLeaderboard, StoredMeans, StoredVerdictCalls, StoredVerdicts, pack_column
from jurybox.report.traits import StoredReplies, Traits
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


def _counted(passes: np.ndarray, runs: int, **columns: list) -> dict:
    size = len(passes)
    counts = {"runs": [runs] * size, "errors": [0] * size, "graded": [runs] * size, "passes": passes.tolist()}
    return {"cells": {"model": {"problem_id": [str(row) for row in range(size)], **counts, **columns}}}


def few_problems(rng: np.random.Generator, problems: int, drop: float = 0.0) -> tuple[Report, Report]:
    """Twenty runs of each."""
    hardness, rows = rng.normal(size=problems), [("consistency.pass_rate", {"subject": "model"})]
    old, new = (rng.binomial(20, chances(hardness, rate, CORRELATION)) for rate in (PASS_RATE, PASS_RATE - drop))
    return _report(rows, _counted(old, 20)), _report(rows, _counted(new, 20))


def _parts_report(rng: np.random.Generator, chance: np.ndarray, part: np.ndarray, as_tasks: bool) -> Report:
    """One run a problem, with a pass and a score. As tasks, the parts are measured by one or the other in turn."""
    passed = (rng.random(len(chance)) < chance).astype(int)
    scores = (passed + rng.beta(4 * chance + 0.01, 4 * (1 - chance) + 0.01)) / 2
    ids, names = [str(row) for row in range(len(part))], [f"part-{code}" for code in range(part.max() + 1)]
    if as_tasks:
        units = Units.of_items(ids, task=Coded(part, names))
        outcomes = Outcomes(units, np.where(part % 2, scores, passed))
        tasks = [Task(name, (0.0, 1.0), 1, 1.0, False, False) for name in names]
        measures = ["score" if code % 2 else "passed" for code in range(len(names))]
        stored = StoredSuite.of(Suite(tasks, outcomes, Coded(np.zeros_like(part), ["model"])), measures)
        rows = [("suite.task_mean", {"subject": "model", "task": name}) for name in names]
        return _report([("suite.mean", {"subject": "model"}), *rows], stored.as_outcomes())
    means = StoredMeans(list(range(len(part))), part.tolist(), None, {"score": scores.tolist()})
    board = StoredLeaderboard(
        problems=ids, units=None, slices=names, ranges={"score": (0, 1)}, subjects={"model": means}
    )
    scopes = [{"subject": "model"}, *({"subject": "model", "slice": name} for name in names)]
    rows = [(metric, scope) for metric in ("consistency.pass_rate", "leaderboard.score") for scope in scopes]
    return _report(rows, _counted(passed, 1, slice=[names[code] for code in part]) | board.as_outcomes())


def parts(rng: np.random.Generator, problems: int, drop: float = 0.0, as_tasks: bool = False) -> tuple[Report, Report]:
    """Twelve slices or tasks. The first has 30 problems, and loses `drop` of a pass rate of 72%."""
    hardness, part = rng.normal(size=problems), np.where(np.arange(problems) < 30, 0, 1 + np.arange(problems) % 11)
    old = chances(hardness, 0.72, CORRELATION)
    new = np.where(part == 0, chances(hardness, 0.72 - drop, CORRELATION), old)
    return _parts_report(rng, old, part, as_tasks), _parts_report(rng, new, part, as_tasks)


def with_fields(rng: np.random.Generator, problems: int, drop: Callable[..., np.ndarray]) -> tuple[Report, Report]:
    """Four slices and three fields of four values, which all bear on difficulty. The replies' features never change.

    `drop` gives each problem's new chance from its old one, and from whether it has the last field's last value.
    """
    codes, values = rng.integers(0, 4, (4, problems)), list("abcd")
    old = expit(1 + 0.5 * (codes - 1.5).sum(axis=0) + rng.normal(size=problems))
    fields = {f"field-{number}": pack_column(values, own) for number, own in enumerate(codes[1:])}

    def report(chance: np.ndarray) -> Report:
        replies = StoredReplies(
            size=problems,
            problem=pack_column(range(problems), np.arange(problems)),
            truncated=pack_column([False, True], rng.binomial(1, 0.1, problems)),
            code_fence=pack_column([False, True], rng.binomial(1, 0.3, problems)),
            answer=pack_column(values, rng.integers(0, 4, problems)),
        )
        ids = [str(row) for row in range(problems)]
        traits = Traits(problems=ids, fields=fields, run_fields={}, replies={"model": replies})
        outcomes = _counted(rng.binomial(1, chance), 1, slice=[values[code] for code in codes[0]])
        bare = _report([("consistency.pass_rate", {"subject": "model"})], outcomes)
        return replace(bare, excerpts={STORED: AtHand(dict, lambda: traits)})

    return report(old), report(drop(old, codes[-1] == 3))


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
FAMILY: dict[str, tuple[Releases, int]] = {
    "12 slices, with passes and scores: no change": (parts, 750),
    "one slice of 30 problems falls from 72% to 22%": (partial(parts, drop=0.5), 750),
    "12 tasks, of passes or scores: no change": (partial(parts, as_tasks=True), 750),
    "one task of 30 problems falls from 72% to 22%": (partial(parts, drop=0.5, as_tasks=True), 750),
    "20 runs a problem: no change": (few_problems, 6),
    "20 runs a problem, from 70% to 55%": (partial(few_problems, drop=0.15), 6),
}
EVEN_DROPS = {
    "every problem loses 30% of its chance": lambda old, _: 0.7 * old,
    "every problem's odds fall to a third": lambda old, _: expit(logit(old) - np.log(3)),
    "every problem loses 15 points, or all it has": lambda old, _: np.maximum(old - 0.15, 0),
}
EXPLAINED_SIZES = (200, 2000)


def _diffs(name: str, releases: Releases, problems: int, pairs: int, seed: int) -> Iterator[Diff]:
    for pair in range(pairs):
        yield compare(*releases(generator(seed, name, problems, pair), problems), Settings(), ANALYSES)


def failure_rate(scenario: str, problems: int, pairs: int, seed: int = 0) -> float:
    releases = SCENARIOS.get(scenario) or FAMILY[scenario][0]
    return sum(not diff.passed for diff in _diffs(scenario, releases, problems, pairs, seed)) / pairs


def false_explanations(scenario: str, problems: int, pairs: int, seed: int = 0) -> float:
    """The share of diffs that name any group or feature."""
    diffs = _diffs(scenario, partial(with_fields, drop=EVEN_DROPS[scenario]), problems, pairs, seed)
    return sum(any(account.explanations for account in diff.accounts) for diff in diffs) / pairs


def planted_group_found(problems: int, pairs: int, seed: int = 0) -> float:
    """The share of diffs that name it first, where a quarter of the problems lose half of their chance."""
    releases = partial(with_fields, drop=lambda old, planted: np.where(planted, old / 2, old))
    diffs = _diffs("planted", releases, problems, pairs, seed)
    firsts = (group for diff in diffs for account in diff.accounts for group in account.groups[:1])
    return sum((group.slice, group.field, group.value) == (None, "field-2", "d") for group in firsts) / pairs


def _row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def _heading(*columns: str) -> None:
    print()
    _row("change", *columns)
    _row("---", *["---:"] * len(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    _heading("problems", "fails")
    for scenario, (_, size) in FAMILY.items():
        _row(scenario, size, failure_rate(scenario, size, **options))
    _heading(*(f"{size:,} problems" for size in EXPLAINED_SIZES))
    for scenario in EVEN_DROPS:
        _row(scenario, *(false_explanations(scenario, size, **options) for size in EXPLAINED_SIZES))
    _row("a planted group", *(planted_group_found(size, **options) for size in EXPLAINED_SIZES))
    _heading(*(f"{size} problems" for size in SIZES))
    for scenario in SCENARIOS:
        _row(scenario, *(failure_rate(scenario, size, **options) for size in SIZES))


if __name__ == "__main__":
    main()
