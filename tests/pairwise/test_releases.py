"""Preferences in the diff, the history and a paper."""

import random
import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from jurybox.analyses import ANALYSES
from jurybox.errors import JuryboxError
from jurybox.report.diff.comparison import compare
from jurybox.settings import Settings
from support import jurybox, write_jsonl
from support.preferences import STRENGTHS, battles, longer, report_of


def diff(old, new):
    return compare(report_of(old), report_of(new), Settings(), ANALYSES)


def change(found, metric, **scope):
    (only,) = (c for c in found.changes if c.metric == f"pairwise.{metric}" and scope.items() <= c.scope.items())
    return only


def test_the_same_calls_are_unchanged():
    found = diff(battles(20), battles(20))
    assert {each.status for each in found.changes} == {"unchanged"} and not found.obstacles


def test_a_judge_that_got_worse_fails_the_gate():
    found = diff(battles(), battles(right=0.75))
    assert [each.metric for each in found.failures] == ["pairwise.accuracy"]
    assert found.failures[0].method == "paired jackknife" and found.failures[0].low < -0.1 < found.failures[0].high


def test_losing_the_pairs_that_it_gets_wrong_does_not_pass():
    calls = battles()
    found = diff(calls, [call for call in battles(right=0.7) if call["prefers"] == call["preferred"]])
    assert found.obstacles


def test_a_model_that_got_worse_is_paired_by_prompt_under_new_ids():
    new = [
        call | {"item_id": f"new {call['item_id']}"}
        for call in battles(100, gold=False, strengths=STRENGTHS | {"alpha": -0.5})
    ]
    found = diff(battles(100, gold=False), new)
    strength = change(found, "strength", subject="alpha")
    assert (strength.status, strength.method, strength.gates) == ("regressed", "paired jackknife", False)
    assert change(found, "win_rate", subject="alpha", other="beta").status == "regressed"
    assert change(found, "win_rate", subject="beta", other="gamma").status == "unchanged"


def test_a_newcomer_moves_nobodys_strength():
    calls = battles(100, gold=False)
    found = diff([call for call in calls if call["subject_b"] != "delta"], calls)
    assert abs(change(found, "strength", subject="alpha").delta) < 0.1
    assert change(found, "rank", subject="alpha").p is None


def test_a_renamed_judge_is_paired():
    found = diff(battles(20), battles(20, judge="k"))
    assert change(found, "win_rate", subject="alpha", other="beta").status == "unchanged"


def test_damaged_outcomes_are_named():
    report = report_of(battles(3))
    outcomes = msgspec.json.decode(msgspec.json.encode(report.outcomes))
    outcomes["preferences"]["configs"]["default"]["j"]["won"]["codes"] = ""
    with pytest.raises(JuryboxError, match="outcomes"):
        compare(report, replace(report, outcomes=outcomes), Settings(), ANALYSES)


def test_history_leaderboard_and_bundle():
    for label, right in (("a", 0.9), ("b", 0.8)):
        logs = write_jsonl(Path(f"{label}.jsonl"), battles(20, right=right))
        assert jurybox("build", logs, "--version", label).exit_code == 0
    assert 'id="values-pairwise-strength' in Path("site/history.html").read_text("utf-8")
    assert "gamma" in Path("site/v/b/leaderboard.html").read_text("utf-8")
    assert jurybox("export", "b", "--out", "paper.zip").exit_code == 0
    with zipfile.ZipFile("paper.zip") as bundle:
        paper = {name.partition("paper/")[2]: bundle.read(name) for name in bundle.namelist()}
    assert any(name.startswith("figures/pairwise-win-rates") for name in paper)
    assert b"Bradley--Terry" in paper["methods.tex"] and b"JbPairwiseStrengthJAlpha" in paper["macros.tex"]
    assert jurybox("verify", "paper.zip").exit_code == 0


def test_biases_and_the_other_outcomes_are_paired_and_equal_the_reports_own():
    others = battles(judge="k", seed=1) + [call | {"human": True} for call in battles(judge="p", seed=2, orders="")]
    sides = [battles(judge="beta", sway=sway) + others for sway in (None, longer)]
    found, reports = diff(*sides), list(map(report_of, sides))
    of_judge = ("position_bias", "length_bias", "self_bias", "own_rate", "own_excess", "human_agreement")
    for one in (
        *(change(found, name, judge="beta") for name in of_judge),
        change(found, "n_eff"),
        change(found, "n_eff_drawn"),
    ):
        assert one.method == "paired jackknife", one
        assert [one.old, one.new] == pytest.approx([side.row(one.metric, **one.scope).value for side in reports]), one
    assert change(found, "length_bias", judge="beta").low > 0.3
    assert change(found, "length_bias", judge="k").status == "unchanged"


def test_with_chosen_gold_the_position_bias_is_the_reports_own():
    draws = random.Random(0)
    calls = []
    for n in range(600):
        gold, first = draws.choice("ab"), draws.choice("ab")
        prefers = first if draws.random() < 0.3 else gold
        known = {"preferred": gold} if draws.random() < (0.9 if prefers == "a" else 0.3) else {}
        calls.append({"item_id": n, "judge": "j", "first": first, "prefers": prefers, **known})
    report = report_of(calls)
    assert report.left_out_of("pairwise")
    assert change(diff(calls, calls), "position_bias").new == report.rows("pairwise.position_bias")[0].value


@pytest.mark.parametrize("names", [("alpha", "delta"), ("delta", "alpha")])
def test_two_models_of_one_report_keep_their_own_win_rates_and_strengths(names):
    report = report_of(battles())
    found, judge = (
        compare(report, report, Settings(), ANALYSES, pairs=[names]),
        report.within(config="default", judge="j"),
    )
    rate = change(found, "win_rate", other="beta")
    assert [rate.old, rate.new] == [judge.value("pairwise.win_rate", subject=name, other="beta") for name in names]
    old, new = (judge.value("pairwise.strength", subject=name) for name in names)
    assert change(found, "strength").delta == pytest.approx(new - old)


def test_two_judges_of_one_report_keep_their_own_families():
    report = report_of(battles(judge="alpha") + battles(judge="delta", seed=1))
    rate = change(compare(report, report, Settings(), ANALYSES, pairs=[("alpha", "delta")]), "own_rate")
    # Only where the two meet does each judge have an answer of its own family.
    met = report.row("pairwise.win_rate", config="default", judge="alpha", subject="alpha", other="delta")
    assert rate.old == pytest.approx(met.value)


def test_peoples_accuracy_against_their_own_majority_is_not_missed():
    calls = battles(20)
    golds = {call["item_id"]: call["preferred"] for call in calls}
    votes = [
        {"item_id": item, "judge": f"person-{person}", "human": True, "prefers": gold}
        for item, gold in golds.items()
        for person in range(3)
    ]
    new = report_of(calls + votes)
    (withheld,) = (row for row in new.rows("pairwise.accuracy") if row.value is None)
    rows = [msgspec.structs.replace(row, value=1.0, note=None) if row is withheld else row for row in new.metrics]
    found = compare(replace(new, metrics=rows), new, Settings(), ANALYSES)
    assert not found.obstacles and {each.status for each in found.changes} == {"unchanged"}
