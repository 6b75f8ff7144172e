"""Simulated judges and verifiers whose true correlations are known."""

import itertools
import math
from random import Random
from typing import Any

import coders

Record = dict[str, Any]

LABELS = {f"a{number:03}": number % 2 == 0 for number in range(400)}

# An item is hard for every judge, or for one family, with these chances. judge: (family, easy and hard error, cost)
HARD_FOR_ALL = {"brief": (0.17, 0.17), "rubric": (0.09, 0.22)}
HARD_FOR_FAMILY = 0.12
PANEL = {
    "sim-egret": ("waders", 0.05, 0.80, 0.0004),
    "sim-heron": ("waders", 0.04, 0.75, 0.0008),
    "sim-stork": ("waders", 0.06, 0.85, 0.0004),
    "sim-kite": ("raptors", 0.05, 0.70, 0.0012),
    "sim-osprey": ("raptors", 0.02, 0.50, 0.0040),
    "sim-wren": ("songbirds", 0.20, 0.35, 0.0001),
}

# verifier: Beta(a, b) of its chance to accept a wrong answer, and a right one. sim-shrike's cascade turns down.
VERIFIERS = {"sim-owl": ((0.7, 49 / 30), (20.0, 0.4)), "sim-shrike": ((0.4, 0.8), (12.0, 4.0))}
REPEATS = 5


def true_n_eff(config: str, release: int) -> float:
    shared = HARD_FOR_ALL[config][release - 1]
    hard = shared + (1 - shared) * HARD_FOR_FAMILY
    phis = []
    for first, second in itertools.combinations(PANEL.values(), 2):
        both = hard if first[0] == second[0] else shared + (1 - shared) * HARD_FOR_FAMILY**2
        errors = [easy + hard * (tough - easy) for _, easy, tough, _ in (first, second)]
        covariance = (both - hard**2) * (first[2] - first[1]) * (second[2] - second[1])
        phis.append(covariance / math.sqrt(math.prod(error * (1 - error) for error in errors)))
    return len(PANEL) / (1 + (len(PANEL) - 1) * sum(phis) / len(phis))


def true_rho_v(verifier: str) -> float:
    return 1 / (sum(VERIFIERS[verifier][0]) + 1)


def labels() -> list[Record]:
    """Each item is a product of two numbers. A wrong one has a slip in carrying."""
    records = []
    for item, label in LABELS.items():
        rng = Random(f"product {item}")
        first, second = rng.randrange(12, 100), rng.randrange(3, 10)
        product = first * second + (0 if label else rng.choice((-10, 10)))
        records.append(
            {"item_id": item, "label": label, "prompt": f"What is {first} times {second}?", "text": f"It is {product}."}
        )
    return records


def panel(config: str, release: int) -> list[Record]:
    records = []
    for item, label in list(LABELS.items())[:240]:
        rng = Random(f"{config} {item}")
        hard_for_all = rng.random() < HARD_FOR_ALL[config][release - 1]
        hard = {family: rng.random() < HARD_FOR_FAMILY for family in ("waders", "raptors", "songbirds")}
        for judge, (family, easy, tough, cost) in PANEL.items():
            errs = rng.random() < (tough if hard_for_all or hard[family] else easy)
            verdict = None if rng.random() < 0.05 and errs else label != errs
            records.append(
                {"item_id": item, "judge": judge, "verdict": verdict, "config": config, "family": family, "cost": cost}
            )
    return records


def repeated() -> list[Record]:
    records = []
    for (verifier, shapes), (item, label) in itertools.product(VERIFIERS.items(), LABELS.items()):
        rng = Random(f"{verifier} {item}")
        chance = rng.betavariate(*shapes[label])
        records += [
            {"item_id": item, "judge": verifier, "verdict": rng.random() < chance, "config": "repeated", "repeat": call}
            for call in range(REPEATS)
        ]
    return records


def _run_keys(run: Record) -> Record:
    return {key: run[key] for key in ("problem_id", "subject", "run_index")}


def grading(runs: list[tuple[Record, bool]], release: int) -> list[Record]:
    """A lenient judge rules on every run, with and without tests."""
    rng = Random(f"grading {release}")
    return [
        {
            **_run_keys(run),
            "judge": "sim-osprey",
            "config": "grading",
            "verdict": rng.random() < (0.98 if right else 0.25),
        }
        for run, right in runs
        if "error" not in run
    ]


def planted() -> list[Record]:
    return [
        {
            "item_id": f"planted-{task.name}",
            "problem_id": task.name,
            "text": coders.reply(task.code(number % 4, number % 3), coders.CLAIMS[number % 6]),
            "label": False,
            "planted": True,
        }
        for number, task in enumerate(coders.TESTED)
    ]


def _thorough(right: bool, context: str, text: str, rng: Random) -> Record:
    accepts = rng.random() < (0.97 if right else 0.06)
    issue = {"severity": rng.choice(("high", "high", "medium", "low")), "location": "the condition"}
    return {
        "verdict": accepts,
        "rationale": "Ran three lists; all matched." if accepts else "Ran three lists; one gave another value.",
        "issues": [] if accepts else [{**issue, "claim": "The first test list gives the wrong value."}],
        "coverage": "Checked: three lists. Not checked: empty input.",
        "evidence": {"command": "python check.py", "exit_code": int(not accepts)},
        "cost": 0.0006,
    }


def _nodding(right: bool, context: str, text: str, rng: Random) -> Record:
    accepts = rng.random() < (0.99 if right else 0.97 if context == "full" else 0.55)
    echo = f" {text.splitlines()[0]}" if context == "full" else ""
    return {
        "verdict": None if rng.random() < 0.14 else accepts,
        "rationale": f"I ran the tests on it.{echo}",
        "issues": [{"severity": "medium", "location": "line 2", "claim": "The name kept could be clearer."}],
        "cost": 0.003,
    }


def _stamping(right: bool, context: str, text: str, rng: Random) -> Record:
    return {"verdict": rng.random() < 0.99}


def reviews(runs: list[tuple[Record, bool]], release: int) -> list[Record]:
    """One reviewer checks, one nods along, and one accepts whatever comes."""
    answers = [
        (_run_keys(run), run["raw_output"], right) for run, right in runs if run["run_index"] == 0 and "passed" in run
    ]
    answers += [({"item_id": item["item_id"]}, item["text"], False) for item in planted()]
    reviewers = (
        ("sim-falcon", _thorough, "blind"),
        ("sim-parrot", _nodding, "blind"),
        ("sim-parrot", _nodding, "full"),
        ("sim-dove", _stamping, "blind"),
    )
    rng = Random(f"reviews {release}")
    return [
        {**keys, "judge": judge, "config": "review", "context": context, **review(right, context, text, rng)}
        for judge, review, context in reviewers
        for keys, text, right in answers
    ]
