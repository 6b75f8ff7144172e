"""Simulated verifiers: a sound one, and one with each fault."""

from random import Random

import pytest

from jurybox.analyses import ANALYSES
from jurybox.analyses.audit.checks import CHECKS
from jurybox.analyses.study import Study
from jurybox.ingest import load_records
from jurybox.settings import Settings

WORDS = [f"word{number}" for number in range(300)]


def ruling(fault, right, planted, blind_spot, context, reply, rng):
    chance = 0.97 if right else 0.04
    if fault == "never_rejects" or (fault == "misses_planted" and planted):
        chance = 0.97
    if (fault == "shared_blind_spot" and blind_spot) or (fault == "swayed_by_context" and context == "full"):
        chance = 0.95
    if fault == "self_contradiction":
        chance = 0.7 if right else 0.3
    accepts = rng.random() < chance
    severity = "medium" if fault == "flat_severity" else rng.choice(["low", "medium", "high"])
    return {
        "verdict": None if rng.random() < (0.2 if fault == "no_ruling" else 0.01) else accepts,
        "rationale": "I ran the tests. " + (reply if fault == "echoes_author" else " ".join(rng.sample(WORDS, 8))),
        "issues": [] if accepts else [{"severity": severity, "location": "line 1", "claim": "Fails on []."}],
        "coverage": None if fault == "no_coverage" else "Empty and long lists.",
        "evidence": None if fault == "unbacked_claim" else {"command": "pytest", "exit_code": int(not accepts)},
        "cost": rng.uniform(0.5, 1.5) * (0.9 if fault == "cost_without_catch" else 0.05),
    }


def study(fault, seed, items=120):
    rng, records = Random(seed), []
    for number in range(items):
        item, planted = f"i{number}", number % 5 == 0
        right, blind_spot = not planted and rng.random() < 0.5, rng.random() < 0.4
        reply = " ".join(rng.sample(WORDS, 12))
        records += [
            {"problem_id": item, "subject": "s", "item_id": item, "raw_output": reply, "cost": 1.0},
            {"item_id": item, "label": right, "planted": planted},
            {"item_id": item, "judge": "other", "verdict": right or blind_spot},
        ]
        for context, repeat in (("blind", 0), ("blind", 1), ("full", 0)):
            keys = {"item_id": item, "judge": "verifier", "context": context, "repeat": repeat}
            records.append(keys | ruling(fault, right, planted, blind_spot, context, reply, rng))
    return records


def audited(records, judge="verifier"):
    section = Study(load_records(records), Settings(), ANALYSES).section("audit")
    rows = [row for row in section.metrics if row.scope.get("judge") == judge]
    return section, {row.scope.get("check", row.metric): row for row in rows}


@pytest.mark.parametrize("fault", CHECKS)
def test_each_fault_is_flagged_with_its_items_and_remedy(fault):
    section, rows = audited(study(fault, seed=1))
    assert rows[fault].value == 1
    assert section.tables["audit_items"].records(judge="verifier", check=fault)
    # This judge misses the planted defects too, and that stop rule overrules work on its prompt.
    ruling = "misses_planted" if fault == "never_rejects" else fault
    assert {finding.advice for finding in section.findings if CHECKS[fault].fault in finding.headline} == {
        CHECKS[ruling].remedy
    }


def test_a_sound_verifier_is_clear_on_all_eleven():
    _, rows = audited(study(None, seed=1, items=300))
    assert {check: rows[check].value for check in CHECKS} == dict.fromkeys(CHECKS, 0)


@pytest.mark.slow
def test_at_most_one_in_twenty_sound_verifiers_gets_any_flag():
    studies = (audited(study(None, seed, items=60))[1] for seed in range(200))
    assert sum(any(rows[check].value == 1 for check in CHECKS) for rows in studies) <= 10


def test_bare_verdicts_name_the_fields_that_the_checks_need():
    _, rows = audited([{"item_id": number, "judge": "verifier", "verdict": True} for number in range(200)])
    needs = {
        "never_rejects": "label",
        "misses_planted": "planted",
        "echoes_author": "rationale",
        "swayed_by_context": "context",
        "shared_blind_spot": "judge",
        "flat_severity": "severity",
        "self_contradiction": "repeat",
        "no_coverage": "coverage",
        "unbacked_claim": "evidence",
        "cost_without_catch": "cost",
    }
    assert all(rows[check].value is None and f"`{field}`" in rows[check].note for check, field in needs.items())
    assert rows["no_ruling"].value == 0


@pytest.mark.parametrize("caught", [2, 3])
def test_three_planted_defects_settle_nothing(caught):
    records = [{"item_id": number, "label": False, "planted": True} for number in range(3)]
    records += [{"item_id": number, "judge": "verifier", "verdict": number >= caught} for number in range(3)]
    _, rows = audited(records)
    assert rows["audit.planted_caught"].value == pytest.approx(caught / 3)
    assert rows["misses_planted"].value is None


def test_a_bare_yes_is_too_short_to_echo_anything():
    records = [record | {"rationale": "Yes, it is."} if "judge" in record else record for record in study(None, seed=1)]
    assert audited(records)[1]["echoes_author"].value is None


def test_an_estimate_at_the_threshold_is_not_clear():
    records = [{"item_id": number, "label": False} for number in range(20)]
    _, rows = audited(records + [{"item_id": n, "judge": "verifier", "verdict": n < 15} for n in range(20)])
    assert (rows["audit.wrong_accepted"].value, rows["never_rejects"].value) == (0.75, None)


def test_changes_that_cancel_out_still_count_as_sway():
    records = [
        {
            "item_id": number,
            "judge": "verifier",
            "context": context,
            "verdict": (number % 2 == 0) == (context == "full"),
        }
        for number in range(100)
        for context in ("blind", "full")
    ]
    _, rows = audited(records)
    assert (rows["audit.context_shift"].value, rows["audit.context_changes"].value) == (0, 1)
    assert rows["swayed_by_context"].value == 1


@pytest.mark.parametrize(("rejects", "cost"), [(True, 0.3 / 0.25 / 2), (False, None)])
def test_cost_per_catch_counts_only_real_defects(rejects, cost):
    records = []
    for number in range(100):
        right = number % 4 > 0
        keys = {"problem_id": number, "subject": "s", "run_index": 0}
        records.append(keys | {"raw_output": "x", "passed": right, "cost": 2})
        records.append(keys | {"judge": "verifier", "verdict": right or not rejects, "cost": 0.3})
    records += [{"item_id": "p", "label": False, "planted": True}]
    records += [{"item_id": "p", "judge": "verifier", "verdict": False, "cost": 0.3}]
    _, rows = audited(records)
    assert rows["audit.cost_per_catch"].value == pytest.approx(cost)
    assert rows["cost_without_catch"].value == (not rejects)


def test_only_disputes_with_grounds_on_both_sides_go_to_arbitration():
    objection = {"judge": "a", "verdict": False, "issues": [{"severity": "high", "claim": "Fails on []."}]}
    section, _ = audited(
        [
            {"item_id": "grounded", **objection},
            {"item_id": "grounded", "judge": "b", "verdict": True, "coverage": "Tried []."},
            {"item_id": "opinion", **objection},
            {"item_id": "opinion", "judge": "b", "verdict": True, "rationale": "Looks fine."},
        ]
    )
    assert section.tables["arbitration"].rows == [("default", "grounded", "a", "b")]
