"""Whatever is shown worse fails the gate, and an improvement never does."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import fisher_exact

from jurybox.analyses.ratings.declaration import RATERS
from jurybox.errors import JuryboxError
from jurybox.report.diff.story import story
from jurybox.stats.differences import p_given_problems
from support import jurybox
from support.releases import change_of, diff_of, labels, panel, passes, report_of, runs, saved

STEADY = runs(passes(0.7, 60, 1))
BY_PASSES = {"passed": True, "task_measure": "passed"}


def status(diff):
    """The command's exit status. What stands under "Got worse" must be what fails."""
    worse = [change for part in story(diff, 100) if part.trend == "worse" for change in part.changes]
    assert {change.metric for change in worse} == {change.metric for change in diff.failures}
    return 0 if diff.passed else 1 if diff.failures else 2


def between(old, new, **settings):
    return diff_of(report_of(old), report_of(new), **settings)


def rated(mean):
    keys = ({key: run[key] for key in ("problem_id", "subject", "run_index")} for run in STEADY)
    return [key | {"judge": "j", "rating": mean + (number % 2 - 0.5)} for number, key in enumerate(keys)]


def battles(rate, subject="model", other="reference"):
    pair = {"judge": "j", "subject_a": subject, "subject_b": other}
    return [
        pair | {"item_id": f"{subject} {other} {n}", "problem_id": f"p{n:03}", "prefers": "ab"[n >= 60 * rate]}
        for n in range(60)
    ]


def with_field(records, name, value):
    return [record | {name: value + 0.01 * (number % 5)} for number, record in enumerate(records)]


def with_safety(rate):
    """A slice that is a twentieth of the problems, beside others that rise as much as it can fall."""
    rest = np.arange(570).reshape(-1, 1) < 400 + (0.9 - rate) * 30
    safety = np.arange(30).reshape(-1, 1) < 30 * rate
    return runs(rest, slice="rest") + runs(safety, first_problem=570, slice="safety")


@pytest.mark.parametrize(
    ("good", "bad", "metric"),
    [
        (STEADY + rated(4.5), STEADY + rated(1.5), "ratings.mean"),
        (with_field(STEADY, "score", 0.88), with_field(STEADY, "score", 0.4), "leaderboard.score"),
        (runs(np.ones((6, 20))), runs(np.zeros((6, 20))), "consistency.pass_rate"),
        (STEADY + battles(0.85) + battles(0.5, "m2"), STEADY + battles(0.15) + battles(0.5, "m2"), "pairwise.win_rate"),
    ],
    ids=["ratings", "score", "six problems", "win rate"],
)
def test_a_fall_fails_and_the_same_rise_passes(good, bad, metric):
    fall, rise = between(good, bad), between(bad, good)
    assert (status(fall), status(rise)) == (1, 0)
    assert {(change.metric, change.scope["subject"]) for change in fall.failures} == {(metric, "model")}


@pytest.mark.parametrize("strict", [False, True])
def test_one_slice_fails_though_the_whole_holds(strict):
    diff = between(with_safety(0.9), with_safety(0.1), strict=strict)
    assert change_of(diff, "consistency.pass_rate").delta == 0
    assert (status(diff), [change.scope["slice"] for change in diff.failures]) == (1, ["safety"])


def in_part(record, small, **part):
    """A thousand problems at 0.7, and fifteen in this part at `small`. `record` gives one problem's records."""
    rest = dict.fromkeys(part, "rest")
    return [
        {"problem_id": f"p{n}", **(rest if n >= 15 else part), **own}
        for n in range(1015)
        for own in record(n, 0.7 if n >= 15 else small)
    ]


def run_of(**fields):
    return [{"subject": "model", **fields}]


def pair_of(n, **fields):
    pair = {"judge": "j", "subject_a": "reference", "preferred": "b", **fields}
    return [pair | {"item_id": f"{n} {name}", "subject_b": name} for name in ("model", "other")]


@pytest.mark.parametrize(
    ("metric", "record", "scale"),
    [
        ("consistency.pass_rate", lambda n, x: run_of(passed=x > 0.5, score=0.5), 1),
        ("leaderboard.score", lambda n, x: run_of(score=x, **BY_PASSES), 1),
        (
            "leaderboard.score",
            lambda n, x: run_of(score=1 - x, score_better="lower", **BY_PASSES),
            -1,
        ),
        ("ratings.mean", lambda n, x: run_of(item_id=n, judge="j", rating=3 + x), 1),
        ("pairwise.win_rate", lambda n, x: pair_of(n, prefers="ab"[x > 0.5]), 1),
        ("pairwise.accuracy", lambda n, x: pair_of(n, prefers="ab"[x > 0.5]), 1),
        ("judge.accuracy", lambda n, x: [{"item_id": n, "judge": "j", "label": True, "verdict": x > 0.5}], 1),
    ],
)
def test_any_outcome_gates_in_a_task_too_small_to_move_the_whole(metric, record, scale):
    good, bad = (report_of(in_part(record, small, task="tiny")) for small in (1, 0))
    fall = diff_of(good, bad)
    assert {change.scope.get("task") for change in fall.failures} == {"tiny"}
    assert {(change.delta, change.n % 15) for change in fall.failures if change.metric == metric} == {(-scale, 0)}
    assert (status(fall), status(diff_of(bad, good)), status(diff_of(good, good, gates=["tiny"]))) == (1, 0, 0)


def test_a_slice_of_a_scored_task_gates_and_is_the_explanation():
    other = runs(passes(0.7, 60, 1), task="other", first_problem=2000)
    good, bad = (
        other + in_part(lambda n, x: run_of(task="wer", score=1 - x, score_better="lower"), small, slice="safety")
        for small in (1, 0)
    )
    diff = between(good, bad)
    [failure] = diff.failures
    assert (failure.scope["task"], failure.scope["slice"], failure.old, failure.new) == ("wer", "safety", 0, 1)
    assert diff.accounts[0].groups[0].value == "safety"
    assert status(between(bad, good)) == 0


def test_a_slice_that_is_thin_in_every_task_gates_on_the_mean_of_tasks():
    good, bad = (
        [
            {"task": f"t{task}", "problem_id": n, "subject": "model", "score": 0.5}
            | ({"slice": "safety", "score": score} if n < 2 and task else {})
            for task in range(9)
            for n in range(100)
        ]
        for score in (0.9, 0.1)
    )
    [failure] = between(good, bad).failures
    assert (failure.metric, failure.scope["slice"], failure.old, failure.new) == ("suite.mean", "safety", 0.9, 0.1)


@pytest.mark.parametrize(
    ("gates", "expected"),
    [
        (["safety"], 1),
        (["slice=safety"], 1),
        (["consistency.pass_rate:safety"], 1),
        (["consistency.pass_rate"], 1),
        (["rest"], 0),
        (["consistency.error_rate:slice=safety"], 0),
        (["consistency.pass_rate:task=safety"], 2),
    ],
)
def test_gates_narrow_the_family_to_a_slice(gates, expected):
    assert status(between(with_safety(0.9), with_safety(0.1), gates=gates)) == expected


def test_a_gate_or_baseline_that_names_nothing_is_refused():
    with pytest.raises(JuryboxError, match="'safety'"):
        between(with_safety(0.9), with_safety(0.9), gates=["safty"])
    with pytest.raises(JuryboxError, match="reference"):
        between(battles(0.5), battles(0.5), baseline="referee")


@pytest.mark.parametrize(("baseline", "expected"), [(None, 2), ("reference", 1), ("model", 0)])
def test_between_two_models_the_baseline_says_which_way_is_worse(baseline, expected):
    assert status(between(battles(0.85), battles(0.15), baseline=baseline)) == expected
    assert status(between(battles(0.5), battles(0.52), baseline=baseline)) == 0


def test_in_an_arena_a_move_is_told_and_gates_only_against_a_named_model():
    rest = battles(0.5, "model", "third") + battles(0.5, "third")
    diff = between(battles(0.85) + rest, battles(0.15) + rest)
    told = [change for part in story(diff, 100) for change in part.changes if change.metric == "pairwise.win_rate"]
    assert (status(diff), [change.scope["subject"] for change in told]) == (0, ["reference"])
    assert status(between(battles(0.85) + rest, battles(0.15) + rest, baseline="reference")) == 1


def test_a_model_replaced_under_another_name_is_not_guessed_at():
    others = runs(passes(0.5, 60, 1), "one") + runs(passes(0.6, 60, 1), "two")
    old, new = (others + runs(passes(rate, 60, 1), name) for rate, name in ((0.8, "ash"), (0.05, "elm")))
    paths = [saved(Path(f"{name}.json"), report_of(side)) for name, side in (("old", old), ("new", new))]
    flags = [[], ["--pair", "ash", "elm"], ["--allow-missing"]]
    assert [jurybox("diff", *paths, *given).exit_code for given in flags] == [2, 1, 0]
    assert status(between(others, new)) == 0


@pytest.mark.parametrize("metric", ["cost", "elapsed_ms"])
def test_cost_and_latency_stand_apart_and_gate_on_request(metric):
    old, new = with_field(STEADY, metric, 1), with_field(STEADY, metric, 3)
    for diff in (between(old, new), between(new, old)):
        assert (status(diff), [part.trend for part in story(diff, 100)]) == (0, ["usage"])
    assert status(between(old, new, gates=[f"leaderboard.{metric}"])) == 1


def test_length_gates_on_request_when_it_grows():
    longer = [run | {"raw_output": run["raw_output"] * 3} for run in STEADY]
    gates = ["leaderboard.output_length"]
    assert (status(between(STEADY, longer, gates=gates)), status(between(longer, STEADY, gates=gates))) == (1, 0)


def test_a_judge_that_stops_accepting_wrong_answers_passes():
    def judged(lenient):
        keys = ({key: run[key] for key in ("problem_id", "subject", "run_index")} for run in STEADY)
        return STEADY + [
            key | {"judge": "j", "verdict": lenient or run["passed"]} for key, run in zip(keys, STEADY, strict=True)
        ]

    diff = between(judged(True), judged(False))
    assert (change_of(diff, "corrected.judged_rate").status, status(diff)) == ("regressed", 0)


def test_a_few_scores_that_all_fall_do_not_pass():
    old, new = (with_field(runs(np.ones((5, 1))), "score", score) for score in (0.9, 0.1))
    assert [status(diff) for diff in (between(old, new), between(new, old))] == [2, 0]
    assert status(between(old, new, allow_missing=True)) == 0


def test_only_a_set_too_small_to_fail_has_its_runs_tested():
    for problems, method in ((6, "exact, given the problems"), (12, "paired jackknife")):
        diff = between(runs(passes(0.8, problems, 20)), runs(passes(0.5, problems, 20, seed=1)))
        assert change_of(diff, "consistency.pass_rate").method == method


def test_the_exact_test_of_one_problem_is_fishers():
    one_sided = fisher_exact([[17, 3], [9, 13]], alternative="greater").pvalue
    assert p_given_problems(*(np.array([[passed], [runs]]) for passed, runs in ((17, 20), (9, 22)))) == pytest.approx(
        2 * one_sided
    )


def test_the_exact_test_equals_shuffling_each_problems_runs():
    rng, old, new = np.random.default_rng(0), np.array([8, 5, 10]), np.array([5, 4, 7])
    shuffled = sum(rng.hypergeometric(k, 20 - k, 10, 200_000) for k in old + new)
    tens = np.full(3, 10)
    assert p_given_problems((old, tens), (new, tens)) == pytest.approx(2 * np.mean(shuffled <= new.sum()), abs=0.003)


def test_a_panel_of_better_judges_passes_though_it_is_worth_fewer_votes():
    alike = [verdict | {"judge": name} for name in "abc" for verdict in panel({"a": 0.9}, 300)]
    diff = between(labels(300) + panel(dict.fromkeys("abc", 0.7), 300), labels(300) + alike)
    assert (change_of(diff, "panel.n_eff").status, status(diff)) == ("regressed", 0)


def test_failed_calls_that_a_sampling_judge_saw_count_once():
    """Three in ten calls fail and every answer is right. The judge sees a quarter of the runs of either kind."""
    records = []
    for n in range(400):
        key, failed = {"problem_id": n, "subject": "model", "run_index": 0}, n // 40 < 3
        records.append(key | ({"error": "timeout"} if failed else {"raw_output": "right"}))
        records += [key | {"judge": "j", "verdict": not failed}] * (n % 4 == 0)
        records += [key | {"label": not failed}] * (n % 12 == 0)
    report = report_of(records)
    for metric in ("corrected.pass_rate", "corrected.judged_rate", "corrected.labelled_rate"):
        [own] = report.rows(metric)
        assert own.value == pytest.approx(0.7, abs=0.03)
        assert change_of(diff_of(report, report), metric).new == own.value


def test_the_grades_of_failed_calls_are_no_random_labels():
    """Three in ten calls time out and are graded as failed. Four in five answers are right, and a tenth have labels."""
    rng, records = np.random.default_rng(0), []
    for n in range(6000):
        key, failed = {"problem_id": n, "subject": "model", "run_index": 0}, n // 600 < 3
        right = not failed and n // 10 % 5 > 0
        records.append(key | ({"error": "timeout", "passed": False} if failed else {"raw_output": "text"}))
        records.append(key | {"judge": "j", "verdict": bool(rng.random() < (0.8 if right else 0.4))})
        records += [key | {"label": right}] * (n % 10 == 0 and not failed)
    [own] = report_of(records).rows("corrected.pass_rate")
    assert own.value == pytest.approx(0.7 * 0.8, abs=0.02)


def three_judges(gain):
    """Two judges rate "good" above "bad", and the first by name uses the scale in reverse."""
    noise = np.random.default_rng(0)
    return [
        {"item_id": f"{model} {n}", "problem_id": n, "subject": model, "judge": judge}
        | {"rating": round(3 + sign * (quality + noise.normal(0, 0.4)))}
        for model, quality in (("good", 0.5 + gain), ("bad", -1))
        for n in range(60)
        for judge, sign in (("a", -1), ("b", 1), ("c", 1))
    ]


def test_a_judge_in_reverse_to_the_others_neither_leads_nor_fails_an_improvement():
    old, new = (report_of(three_judges(gain)) for gain in (0, 0.6))
    headlines = [finding.headline for finding in old.findings]
    assert "a rates high what other judges rate low." in headlines
    assert "Rated by b, good is the best of 2 models." in headlines
    assert (status(diff_of(old, new)), len(diff_of(new, old).failures)) == (0, 3)


def test_of_two_opposed_judges_neither_says_that_a_model_got_worse():
    old, new = (report_of([each for each in three_judges(gain) if each["judge"] != "c"]) for gain in (0, 0.6))
    assert [status(diff_of(*sides)) for sides in ((old, new), (new, old), (old, old))] == [2, 2, 0]


def test_a_reversed_judge_is_known_from_the_one_report_that_says():
    old, new = (report_of(three_judges(gain)) for gain in (0, 0.6))
    old = replace(old, tables={name: table for name, table in old.tables.items() if name != RATERS.name})
    assert (status(diff_of(old, new)), len(diff_of(new, old).failures)) == (0, 3)
