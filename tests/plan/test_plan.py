import json

import pytest

from jurybox.analyses.cascades.measure import MISFIT
from support import jurybox, write_jsonl
from support.browsing import visiting

REFERENCE = ("--mean-acceptance", 0.3, "--rho-v", 0.3)


def planned(*arguments):
    result = jurybox("plan", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_bare_parameters_give_the_papers_answers():
    assert jurybox("plan", *REFERENCE).stdout.startswith("15 checks for 99%; independence says 4.")
    strict = planned(*REFERENCE, "--target", 0.999)
    assert (strict["checks_needed"], strict["independent_checks_needed"]) == (65, 6)


def test_checks_that_lose_most_right_answers_are_not_advised():
    assert planned(*REFERENCE)["advised"]
    assert not planned(*REFERENCE, "--right-acceptance", 0.7)["advised"]


def test_an_unreachable_target_comes_with_the_best_depth():
    plan = planned(*REFERENCE, "--right-acceptance", 8 / 12, "--right-rho", 1 / 13)
    assert (plan["checks_needed"], plan["depth"]) == (None, 5)
    assert (plan["reliability"], plan["right_lost"]) == pytest.approx((0.7870, 0.819), abs=5e-4)


@pytest.mark.parametrize(
    "arguments", [("--rho-v", 0.3), ("logs", *REFERENCE), (*REFERENCE, "--judge-cost", "x"), (*REFERENCE[:3], "nan")]
)
def test_bad_usage_exits_2(arguments):
    assert jurybox("plan", *arguments).exit_code == 2


@pytest.mark.slow
def test_gpt_4_alone_beats_llmbars_vote(shared):
    headlines = [finding["headline"] for finding in planned(shared / "data/llmbar")["findings"]]
    assert "GPT-4 alone beats the six-judge vote (prompt Vanilla)." in headlines


@pytest.mark.slow
def test_99_percent_is_out_of_reach_on_realmistake(shared):
    findings = planned(shared / "data/realmistake-repeats")["findings"]
    said = [finding["headline"] for finding in findings if finding["metric"] == "plan.reliability"]
    assert len(said) == 3 and all("out of reach" in headline for headline in said)
    (misfit,) = (each for each in findings if each["metric"] == "plan.reliability" and MISFIT in each["detail"])
    assert "with 5 checks" in misfit["detail"]
    (judges,) = (each for each in findings if each["metric"] == "plan.panel_accuracy")
    assert judges["advice"].startswith("Use gpt-3.5-turbo-0125 alone.")


def test_a_plan_from_a_fit_that_misses_the_data_says_so(shared):
    (finding,) = planned(shared / "data/genrm-gsm8k")["findings"]
    assert MISFIT in finding["detail"]


def twins(path, sparse=False):
    records = [{"item_id": item, "label": item % 2 == 0} for item in range(100)]
    for judge, items in {"a": 100, "b": 100, **({"sparse": 10} if sparse else {})}.items():
        records += [{"item_id": i, "judge": judge, "verdict": (i % 2 == 0) != (i % 11 == 0)} for i in range(items)]
    return write_jsonl(path / "verdicts.jsonl", records)


@pytest.mark.parametrize(("costs", "chosen"), [(("a=1", "b=5"), "a"), (("a=5", "b=1"), "b")])
def test_of_two_equal_judges_the_cheaper_is_chosen(tmp_path, costs, chosen):
    table = planned(twins(tmp_path), "--judge-cost", costs[0], "--judge-cost", costs[1])["tables"]["plan_choices"]
    rows = [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
    assert [(row["judges"], row["cost"]) for row in rows if row["metric"] == "plan.panel_accuracy"] == [(chosen, 1)]


def test_a_cost_for_an_unknown_judge_is_warned_of(tmp_path):
    warnings = jurybox("plan", twins(tmp_path), "--judge-cost", "A=5").stderr
    assert "'A', who has no verdict" in warnings and "'a' has no cost" in warnings


def test_a_judge_with_few_verdicts_is_passed_over_and_named(tmp_path):
    report = json.loads(jurybox("analyze", twins(tmp_path, sparse=True)).stdout)
    assert [row["n"] for row in report["metrics"] if row["metric"] == "plan.panel_accuracy"] == [100]
    assert [entry["examples"] for entry in report["left_out"] if entry["section"] == "plan"] == [["sparse"]]


@pytest.mark.slow
def test_the_sliders_give_the_number_that_plan_prints(browser, tmp_path):
    jurybox("build", twins(tmp_path), "--out", tmp_path / "site", "--version", "1")
    flags = {"wrong_mean": "--mean-acceptance", "wrong_rho": "--rho-v", "right_mean": "--right-acceptance"}
    moves = [
        ("wrong_rho", 0.4),
        ("p0", 0.8),
        ("target", 0.95),
        ("right_mean", 0.6),
        ("wrong_rho", 1),
        ("right_mean", 1),
    ]
    state, answers, curves = {"wrong_mean": 0.3, "wrong_rho": 0.3}, set(), set()
    with visiting(browser, offline=True) as visit:
        page = visit.open((tmp_path / "site/v/1/plan.html").as_uri())
        assert page.inner_text("#plan-answer") == "15 checks for 99%; independence says 4."
        for name, value in moves:
            page.fill(f"input[name={name}]", str(value))
            state[name] = value
            given = [part for key, number in state.items() for part in (flags.get(key, f"--{key}"), number)]
            assert page.inner_text("#plan-answer") == jurybox("plan", *given).stdout.splitlines()[0]
            answers.add(page.inner_text("#plan-answer"))
            curves.add(page.inner_html("#plan-explorer .plot"))
        assert len(answers) > 4 and len(curves) == len(moves)
        assert not visit.problems
