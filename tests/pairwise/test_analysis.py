"""Preferences whose truth is known, and data at the edges."""

import gzip
import json
import random

import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks.intervals.judged import length_flag
from benchmarks.intervals.pairwise import World
from jurybox.analyses.pairwise.biases import kin
from jurybox.analyses.pairwise.declaration import BIASES, DISPUTED, JUDGES, PATH, SLICE_GROUPS, STANDINGS, SURVIVAL
from jurybox.formatting import percent
from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from jurybox.stats import bradley_terry
from jurybox.stats.bradley_terry import Battles, Fit
from jurybox.stats.differences import contrast
from support.preferences import STRENGTHS, battles, longer, report_of


def flags(report):
    return {(line.judge, line.bias) for line in BIASES.read(report) if line.flagged}


def by_subject(report, metric, **scope):
    return {row.scope["subject"]: row for row in report.rows(f"pairwise.{metric}", **scope)}


def own(record):
    return {"beta": "a"}.get(record["subject_a"]) or {"beta": "b"}.get(record["subject_b"])


@pytest.mark.parametrize(
    ("sway", "found"),
    [(None, set()), (lambda call: call["first"], {"position"}), (longer, {"length"}), (own, {"self"})],
)
def test_each_bias_is_flagged_and_no_other(sway, found):
    assert flags(report_of(battles(100, judge="beta", sway=sway))) == {("beta", bias) for bias in found}


@pytest.mark.parametrize(("judge", "marked"), [("j", set()), ("beta", {"beta"})])
def test_a_model_that_its_own_family_ranked_carries_a_caveat(judge, marked):
    report = report_of(battles(100, judge=judge))
    for metric in ("strength", "rank"):
        assert {subject for subject, row in by_subject(report, metric).items() if row.note} == marked


def test_one_random_order_a_pair_shows_position_bias():
    calls = battles(100, sway=lambda call: call["first"])
    rng = random.Random(0)
    assert ("j", "position") in flags(report_of([calls[place + rng.randrange(2)] for place in range(0, len(calls), 2)]))


def test_a_better_answer_that_always_comes_first_is_no_bias():
    report = report_of(battles(orders="a"))
    assert report.rows("pairwise.first_rate")[0].low > 0.5
    assert report.rows("pairwise.position_bias")[0].value is None and ("j", "position") not in flags(report)


def test_without_gold_length_is_described_and_not_flagged():
    report = report_of(battles(sway=longer, gold=False))
    assert report.rows("pairwise.longer_rate")[0].low > 0.6 and not flags(report)
    assert report.rows("pairwise.accuracy")[0].value is report.rows("pairwise.length_bias")[0].value is None


def test_people_serve_every_config_and_stand_in_for_the_gold():
    people = [
        call | {"human": True}
        for seed in (1, 2, 3)
        for call in battles(seed=seed, judge=f"p{seed}", right=0.93, orders=None, gold=False)
    ]
    good = [call | {"config": "good"} for call in battles(right=0.97, gold=False)]
    poor = [call | {"config": "poor"} for call in battles(right=0.8, sway=longer, gold=False)]
    report = report_of(people + good + poor)
    assert {line.config: line.stands_in for line in JUDGES.read(report, judge="j")} == {"good": "yes", "poor": "no"}
    assert [(line.config, line.bias) for line in BIASES.read(report, flagged=True)] == [("poor", "length")]
    assert len(report.rows("pairwise.strength", judge="people")) == 8


def test_ties_nulls_and_probabilities():
    pair = {"judge": "j", "subject_a": "x", "subject_b": "y", "preferred": "tie"}
    said = {"1": ("a", "b"), "2": ("tie", "tie"), "3": ("a", None), "4": ("b", "b")}
    calls = [
        pair | {"item_id": item, "first": first, "prefers": prefers, "probability": 0.8 if item == "4" else None}
        for item, both in said.items()
        for first, prefers in zip("ab", both, strict=True)
    ]
    report = report_of(calls)
    found = [report.rows(f"pairwise.{name}")[0].value for name in ("accuracy", "combined_accuracy", "order_agreement")]
    assert found == [0.25, 0.5, 0.5] and report.rows("pairwise.first_rate")[0].value == 0.8
    assert [line.item_id for line in DISPUTED.read(report)] == ["1", "3", "4"]
    assert by_subject(report, "win_rate")["x"].value == pytest.approx((0.5 + 0.5 + 1 + 0.2) / 4)


def test_the_family_of_a_subject():
    subjects = ["openai/GPT4_0613", "gpt-4o", "chatgptish", "llama-3", "gpt-j"]
    assert kin("gpt-4-0613", subjects, {}).tolist() == [True, False, False, False, False]
    assert kin("j", subjects, {"j": "GPT", "llama-3": "gpt", "gpt-j": "other"}).tolist() == [
        True,
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("exact_units", [10, 2000])
def test_the_fit_and_its_sandwich_equal_statsmodels(monkeypatch, exact_units):
    monkeypatch.setattr(bradley_terry, "_EXACT_UNITS", exact_units)
    rng = np.random.default_rng(0)
    a, units, lead = rng.integers(0, 4, 6000), np.arange(6000) // 4, rng.normal(size=6000)
    b = (a + rng.integers(1, 4, 6000)) % 4
    mood = rng.normal(size=(1500, 4)) + np.arange(4) / 2
    won = 1.0 * (rng.logistic(size=6000) < mood[units, a] - mood[units, b] + lead)
    centred = np.vstack([np.eye(3), -np.ones(3)])
    design = np.column_stack([centred[a] - centred[b], lead])
    theirs = sm.Logit(won, design).fit(disp=0, cov_type="cluster", cov_kwds={"groups": units})
    ours = Fit.of(Battles(a, b, won, np.ones(6000), units, 4, (lead,))).estimates()[:3]
    assert [each.value for each in ours] == pytest.approx(theirs.params[:3], abs=1e-4)
    assert [each.high - each.value for each in ours] == pytest.approx(1.96 * theirs.bse[:3], rel=0.01)


def test_a_contrast_equals_statsmodels():
    rng = np.random.default_rng(0)
    units, strata = np.arange(4000) // 8, rng.integers(0, 3, 4000)
    treated = rng.random(500)[units] < 0.3 + 0.1 * strata
    values = 1.0 * (rng.random(4000) < 0.6 * rng.random(500)[units] + 0.1 * treated + 0.1 * strata)
    theirs = sm.OLS(values, np.column_stack([treated, np.eye(3)[strata]])).fit(
        cov_type="cluster", cov_kwds={"groups": units}
    )
    ours = contrast(values, treated, units, strata, too_few="").estimate
    assert ours.value == pytest.approx(theirs.params[0])
    assert ours.high - ours.value == pytest.approx(1.96 * theirs.bse[0], rel=0.03)


def test_a_lead_that_is_only_length_goes_at_equal_length():
    rng, calls = np.random.default_rng(0), []
    for item in range(1500):
        a, b = rng.uniform(100, 900), rng.uniform(50, 350)
        prefers = "a" if rng.logistic() < 5 * (a - b) / (a + b) - 0.7 else "b"
        calls.append({"item_id": item, "judge": "j", "prefers": prefers, "length_a": a, "length_b": b})
    report = report_of([call | {"subject_a": "wordy", "subject_b": "terse"} for call in calls])
    assert by_subject(report, "rank")["wordy"].high == by_subject(report, "adjusted_rank")["terse"].high == 1
    assert by_subject(report, "adjusted_strength")["terse"].value == pytest.approx(0.35, abs=0.1)
    assert [(line.other, line.reversed, line.loser) for line in SURVIVAL.read(report)] == [(None, 1, "terse")]


def test_a_judge_that_reverses_the_ranking_is_named():
    report = report_of(battles() + battles(judge="k", seed=1) + battles(judge="contrary", right=0.1))
    lines = {line.other: line for line in SURVIVAL.read(report, judge="j")}
    assert (
        lines["contrary"].reversed == lines["contrary"].shown > 0
        and lines["contrary"].kendall == -1
        and lines["k"].reversed == 0
    )


def perfect():
    calls = battles(30, gold=False)
    return [call | {"prefers": "a"} if call["subject_a"] == "alpha" else call for call in calls]


def apart():
    others = battles(30, strengths={"x": 1, "y": 0})
    return battles(30) + [call | {"item_id": f"other {call['item_id']}"} for call in others]


def test_a_perfect_record_gets_a_bound_and_moves_nobody():
    report = report_of(perfect())
    strengths, rest = by_subject(report, "strength"), report_of([c for c in perfect() if c["subject_a"] != "alpha"])
    best = strengths.pop("alpha")
    assert best.value is best.high is None and 1.5 < best.low < 3
    assert strengths == by_subject(rest, "strength")
    assert by_subject(report, "rank")["alpha"].high == 1


def test_four_wins_to_none_prove_nothing():
    calls = [{"item_id": n, "judge": "j", "prefers": "a", "subject_a": "x", "subject_b": "y"} for n in range(4)]
    report = report_of(calls)
    assert {(row.low, row.high) for row in report.rows("pairwise.rank")} == {(1, 2)}
    assert by_subject(report, "strength")["y"].high > 0


def test_groups_that_never_met_are_ranked_apart():
    report = report_of(apart())
    assert {line.subject: line.group for line in STANDINGS.read(report)} == dict.fromkeys(STRENGTHS, 1) | {
        "x": 2,
        "y": 2,
    }
    strengths = by_subject(report, "strength")
    assert strengths["x"].value == -strengths["y"].value and by_subject(report, "rank")["x"].value == 1


def test_a_judge_that_always_ties_ranks_nobody_and_is_not_certain():
    report = report_of([call | {"prefers": "tie"} for call in battles(30)])
    assert {(row.value, row.low, row.high) for row in report.rows("pairwise.rank")} == {(1, 1, 4)}
    assert all(row.low < row.value == 0 < row.high for row in report.rows("pairwise.strength")) and not flags(report)


def test_too_many_models_are_left_unranked():
    report = report_of(battles(5), pairwise={"models": 3})
    assert not report.rows("pairwise.strength") and report.left_out_of("pairwise")[0].count == 4


def test_the_order_of_rows_changes_nothing():
    calls = battles(12) + battles(12, judge="k", seed=1)
    one, other = report_of(calls), report_of(calls[::-1])
    assert (one.metrics, one.tables, one.outcomes) == (other.metrics, other.tables, other.outcomes)


EDGES = {
    "perfect record": perfect,
    "never met": apart,
    "always ties": lambda: [call | {"prefers": "tie"} for call in battles(8)],
    "always first": lambda: [call | {"prefers": call["first"]} for call in battles(8)],
    "always longer": lambda: [call | {"prefers": longer(call)} for call in battles(8)],
    "a chain": lambda: [call | {"prefers": "a"} for call in battles(8)],
    "never rules": lambda: [call | {"prefers": None} for call in battles(8)] + battles(8, judge="k"),
    "one prompt": lambda: battles(1),
    "one call": lambda: [{"item_id": "x", "judge": "<b>j", "prefers": "a"}],
    "only people": lambda: [call | {"human": True} for call in battles(8)],
    "against itself": lambda: [call | {"subject_a": "m", "subject_b": "m"} for call in battles(3)],
}


@pytest.mark.parametrize("edge", EDGES)
def test_data_at_the_edges_gives_a_sound_page(edge):
    report = report_of(EDGES[edge]())
    for row in report.metrics:
        assert row.note if row.value is None else row.low is None or row.low <= row.value <= (row.high or row.value)
    page = dict(version_files(report, SiteSettings()))["pairwise.html"].decode()
    assert 'class="finding' in page and not any(word in page for word in ("NaN", "None", " nan", "<b>j"))


def test_paired_changes_cover_in_a_quick_simulation():
    world, rng = World("quick"), np.random.default_rng(0)
    truths, found = world.of_changes(5000, rng), [world.of_changes(30, rng) for _ in range(100)]
    assert truths["change in pairwise.strength, best"].high < 0
    for metric, truth in truths.items():
        assert sum(each[metric].low <= truth.value <= each[metric].high for each in found) >= 90, metric


def test_intervals_cover_and_fair_judges_go_unflagged_in_a_quick_simulation():
    world, rng = World("quick"), np.random.default_rng(0)
    truth = world.of_models(5000, rng)["pairwise.strength, best"].value
    found = [world.of_models(30, rng)["pairwise.strength, best"] for _ in range(100)]
    assert sum(each.low <= truth <= each.high for each in found) >= 90
    assert sum(bool(world.flags(30, rng)) for _ in range(100)) <= 5


def test_a_judge_blind_to_length_is_not_flagged_where_better_answers_are_longer():
    rng = np.random.default_rng(0)
    blind, leaning = (
        [length_flag(1000, rng, judge_noise=1, gold_noise=0, lean=lean) for _ in range(30)] for lean in (0, 1)
    )
    assert not any(blind) and all(leaning)


def test_the_shared_case_of_a_right_judge_claims_no_bias(shared):
    report = report_of(
        list(
            map(json.loads, gzip.decompress((shared / "cases/defaults/right-judge.jsonl.gz").read_bytes()).splitlines())
        )
    )
    assert not [each for each in report.findings if each.level == "serious" or "bias" in each.headline]


@pytest.mark.parametrize("others", [0, 0.3])
def test_gold_on_the_disputed_pairs_gives_a_fair_accuracy_or_none(others):
    calls, rng = battles(150, orders="a") + battles(150, orders="a", judge="k", seed=1), random.Random(0)
    first = {call["item_id"]: call["prefers"] for call in calls if call["judge"] == "j"}
    known = {
        call["item_id"]
        for call in calls
        if call["judge"] == "k" and (call["prefers"] != first[call["item_id"]] or rng.random() < others)
    }
    report = report_of([call if call["item_id"] in known else call | {"preferred": None} for call in calls])
    accuracy = report.row("pairwise.accuracy", config="default", judge="j")
    assert accuracy.low < 0.85 < accuracy.high if others else accuracy.value is None
    assert b"not a random sample" in dict(version_files(report, SiteSettings()))[PATH]


def test_models_that_never_met_in_a_slice_are_in_different_groups_there():
    apart = [{"alpha", "beta"}, {"gamma", "delta"}]
    calls = [call | {"slice": "xy"[call["problem_id"] < "q3"]} for call in battles()]
    report = report_of(
        [call for call in calls if call["slice"] == "x" or {call["subject_a"], call["subject_b"]} in apart]
    )
    groups = [{line.subject for line in SLICE_GROUPS.read(report, slice="y", group=group)} for group in (1, 2)]
    assert groups in (apart, apart[::-1]) and not SLICE_GROUPS.read(report, slice="x")


def test_the_answer_under_one_prompt_gives_the_range_over_all():
    rights = {"a": 0.8, "b": 0.95, "c": 0.6}
    report = report_of([call | {"config": name} for name, right in rights.items() for call in battles(right=right)])
    (answer,) = (each for each in report.findings if each.overview and each.metric == "pairwise.accuracy")
    for name in rights:
        assert percent(report.row("pairwise.accuracy", config=name, judge="j").value) in answer.detail


def test_a_ranking_under_one_prompt_names_the_leader_under_another():
    calls = battles(100, gold=False)
    turned = [call | {"config": "turned", "prefers": {"a": "b", "b": "a"}[call["prefers"]]} for call in calls]
    report = report_of([*(call | {"config": "plain"} for call in calls), *turned])
    answer = next(each for each in report.findings if each.overview and each.metric == "pairwise.rank")
    assert f"{min(STRENGTHS, key=STRENGTHS.get)} under turned" in answer.detail
