"""Failed calls, ungraded runs and skipped problems, and what a log states of its scores."""

import copy
import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from jurybox.analyses.assemble import make_report
from jurybox.analyses.leaderboard.declaration import BOARDS, PAIRS, STANDINGS
from jurybox.configuration import settings_from
from jurybox.errors import JuryboxError
from jurybox.ingest import load_named
from support.leaderboards import runs_with
from support.releases import change_of, diff_of, report_of
from support.runs import cell

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PLACES = np.arange(100)
SCORES = np.random.default_rng(0).uniform(0.3, 0.7, 100)
LEAVE_OUT = {"input": {"failed_calls": "leave-out"}}


def failing(records, failed, **kept):
    """The same runs, of which those marked have only an error."""
    keys = ("problem_id", "subject", "run_index", "task", "slice")
    return [
        {key: run[key] for key in keys if key in run} | {"error": "timed out", **kept} if fails else run
        for run, fails in zip(records, failed, strict=True)
    ]


def value(report, metric, subject="m", **scope):
    return report.row(metric, subject=subject, **scope).value


def rates(report, subject="m"):
    return [value(report, f"consistency.{name}", subject) for name in ("pass_rate", "answered_pass_rate")]


def ranks(report):
    return {row.scope["subject"]: (row.value, row.low, row.high) for row in report.rows("leaderboard.rank")}


def by_the_earlier_rule(records):
    """As a release that left out every failed call stored these runs."""
    report = report_of(
        [{key: run[key] for key in run.keys() - ({"passed", "score"} if "error" in run else set())} for run in records],
        **LEAVE_OUT,
    )
    settings = copy.deepcopy(report.settings)
    del settings["input"]["failed_calls"]
    return replace(report, settings=settings)


NO_RANK = (None, None, None)
CASES = {
    "failed-calls.jsonl": ("flaky", [0.36, 0.9], {"steady": (1, 1, 2), "flaky": (2, 1, 2)}),
    "scored-timeouts.csv": ("agent", [0.4, 0.4], {}),
    "ungraded.jsonl": ("partial", None, {"steady": (1, 1, 1), "partial": NO_RANK}),
    "no-shared-problems.jsonl": ("easy", None, {"easy": NO_RANK, "hard": NO_RANK}),
}


def case(shared, name):
    settings = settings_from({"cache": False}, "test")
    return make_report(load_named([(name, shared / "cases/defaults" / name)], settings), settings)


@pytest.mark.parametrize("name", CASES)
def test_the_shared_cases(shared, name):
    report, (subject, expected, places) = case(shared, name), CASES[name]
    assert ranks(report) == places
    assert expected is None or rates(report, subject) == expected


def test_equal_models_with_unequal_repeats_may_all_be_first(shared):
    assert [best for _, best, _ in ranks(case(shared, "unequal-repeats.jsonl.gz")).values()] == [1] * 8


def test_a_failed_call_has_not_passed_unless_it_has_a_grade_or_is_left_out():
    records = failing(runs_with("m", passed=PLACES < 36), PLACES >= 40)
    assert rates(report_of(records)) == [0.36, 0.9]
    assert rates(report_of(records, **LEAVE_OUT)) == [0.9, 0.9]
    graded = failing(records, PLACES >= 90, passed=True)
    assert rates(report_of(graded)) == [0.46, 0.92]
    assert rates(report_of(graded, **LEAVE_OUT)) == [0.92, 0.92]


def test_the_rule_holds_only_for_a_measure_that_the_answers_have():
    report = report_of(failing(runs_with("m", score=np.ones(100)), PLACES >= 80, passed=False))
    assert (value(report, "consistency.pass_rate"), value(report, "leaderboard.score")) == (None, 0.8)


def test_graded_answers_stand_for_all_that_were_answered():
    records = runs_with("m", passed=PLACES < 9, raw_output=["x"] * 100, slice=np.where(PLACES % 50 < 10, "a", "b"))
    records = [run | {"passed": None} if place >= 10 else run for place, run in enumerate(records)]
    assert rates(report_of(failing([run | {"slice": None} for run in records], PLACES >= 50))) == [0.45, 0.9]
    assert value(report_of(failing(records, PLACES >= 50)), "consistency.pass_rate", slice="b") is None


def test_pass_at_k_is_unbiased_whichever_answers_are_graded():
    truth, found = [True, True, True, False], []
    for graded in itertools.combinations(range(4), 2):
        passed = [truth[run] if run in graded else ... for run in range(4)]
        report = report_of(cell(passed=[*passed, ..., ...], error=[...] * 4 + ["timed out"] * 2))
        found.append([value(report, f"consistency.{name}", k=2) for name in ("pass_all_k", "pass_at_k")])
    assert np.mean(found, axis=0) == pytest.approx([3 / 15, 12 / 15])


def test_failed_calls_have_no_vote_and_a_problem_with_only_those_fails():
    lost = ["timed out"]
    records = (
        cell("p", result=[1, 1, ...], passed=[True, True, ...], error=[..., ..., *lost])
        + cell("q", result=[1, ..., ...], passed=[True, ..., ...], error=[..., *lost * 2])
        + cell("r", error=lost * 3)
    )
    assert value(report_of(records), "consistency.majority_pass") == pytest.approx(2 / 3)
    assert value(report_of(records, **LEAVE_OUT), "consistency.majority_pass") == 1


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({"score_min": 1, "score_max": 5}, 2.5),
        ({"score_min": 1, "score_max": 5, "score_better": "lower"}, 4.5),
        ({}, 4),
    ],
)
def test_a_failed_call_gets_the_worst_score_unless_the_scale_is_open(stated, expected):
    records = failing([run | stated for run in runs_with("m", score=np.full(100, 4))], PLACES >= 50)
    assert value(report_of(records), "leaderboard.score") == expected


def test_a_model_is_better_only_if_it_is_so_with_and_without_failed_calls():
    steady = runs_with("steady", passed=PLACES % 10 < 8)
    outage = failing(runs_with("outage", passed=PLACES % 10 < 8), PLACES >= 40)
    weak = failing(runs_with("weak", passed=PLACES % 10 < 2), PLACES >= 90)
    report = report_of(steady + outage + weak)
    winners = {(pair.subject, pair.other): pair.winner for pair in PAIRS.read(report)}
    assert (winners["steady", "outage"], winners["steady", "weak"]) == (None, "steady")


@pytest.mark.parametrize(("graded", "rank"), [(90, 1), (89, None)])
def test_a_rank_takes_grades_on_nine_in_ten_problems(graded, rank):
    partial = runs_with("partial", passed=np.where(graded > PLACES, True, None), raw_output=["x"] * 100)
    report = report_of(partial + runs_with("full", passed=PLACES % 2 == 0))
    [line] = STANDINGS.read(report, subject="partial")
    assert (line.rank, line.coverage, line.unranked_because is None) == (rank, graded / 100, rank is not None)
    assert ranks(report)["partial"][0] == rank


def test_problems_that_few_ran_or_nobody_graded_are_not_the_boards():
    def model(name, problems, rate):
        passed = np.where(np.arange(problems) < 50, np.arange(problems) % 10 < rate, None)
        return runs_with(name, passed=np.where(np.arange(problems) >= 60, True, passed), raw_output=["x"] * problems)

    report = report_of(model("a", 60, 9) + model("b", 60, 5) + model("padded", 600, 1))
    assert BOARDS.read(report)[0].problems == 50
    lines = [(line.subject, line.rank, line.on_ranked_problems) for line in STANDINGS.read(report)]
    assert lines == [("a", 1, 0.9), ("b", 2, 0.5), ("padded", 3, 0.1)]


def judged(name, right, labelled):
    runs = runs_with(name, raw_output=["x"] * 100, passed=np.where(labelled, right, None))
    return runs, runs_with(name, judge=["j"] * 100, verdict=right)


@pytest.mark.parametrize(("labelled", "metric"), [(PLACES < 0, "judged_rate"), (PLACES % 20 < 10, "pass_rate")])
def test_a_judged_rate_counts_the_failed_calls_that_the_judge_never_saw(labelled, metric):
    runs, verdicts = judged("flaky", PLACES % 10 < 9, labelled)
    records = (
        failing(runs, PLACES >= 40) + verdicts[:40] + [*itertools.chain(*judged("steady", PLACES % 10 < 7, labelled))]
    )
    report = report_of(records)
    assert value(report, f"corrected.{metric}", "flaky", config="default", judge="j") == pytest.approx(0.36)
    assert ranks(report) == {"steady": (1, 1, 2), "flaky": (2, 1, 2)}
    assert ranks(report_of(records, **LEAVE_OUT))["flaky"] == NO_RANK
    earlier = diff_of(by_the_earlier_rule(records), report)
    assert {change.status for change in earlier.changes} <= {"unchanged", "inconclusive", "added"}
    assert change_of(earlier, "corrected.judged_rate", subject="flaky").new == pytest.approx(0.36)


@pytest.mark.parametrize("kept", [{}, {"passed": True, "score": 1}])
@pytest.mark.parametrize("earlier", [by_the_earlier_rule, lambda records: report_of(records, **LEAVE_OUT)])
def test_a_change_of_rule_is_no_change_of_the_model(earlier, kept):
    records = failing(runs_with("m", passed=PLACES < 36, score=SCORES), PLACES >= 70, **kept)
    for diff in (diff_of(earlier(records), report_of(records)), diff_of(report_of(records), earlier(records))):
        changes = [change_of(diff, metric) for metric in ("consistency.pass_rate", "leaderboard.score")]
        assert [(change.delta, change.status) for change in changes] == [(0, "unchanged")] * 2
        assert diff.passed


def test_new_failed_calls_lower_the_pass_rate_and_the_score_against_any_release():
    records = runs_with("m", passed=PLACES % 10 < 9, score=SCORES)
    diff = diff_of(by_the_earlier_rule(records), report_of(failing(records, PLACES >= 60)))
    changes = [change_of(diff, metric) for metric in ("consistency.pass_rate", "leaderboard.score")]
    assert [change.status for change in changes] == ["regressed"] * 2
    assert [change.new for change in changes] == pytest.approx([0.54, SCORES[:60].sum() / 100])


def test_the_logs_direction_holds_unless_the_user_gives_one():
    def model(name, scores):
        return runs_with(name, score=scores, score_better=["lower"] * 100)

    records = model("clean", SCORES / 2) + model("toxic", SCORES)
    report = report_of(records)
    assert (ranks(report)["clean"], report.settings["leaderboard"]["score_better"]) == ((1, 1, 1), "lower")
    assert ranks(report_of(records, leaderboard={"score_better": "higher"}))["clean"] == (2, 2, 2)
    diff = diff_of(report_of(model("m", SCORES / 2)), report_of(model("m", SCORES)))
    assert change_of(diff, "leaderboard.score").status == "regressed"
    with pytest.raises(JuryboxError, match="score_better"):
        report_of(records + runs_with("odd", score=SCORES, score_better=["higher"] * 100))


def test_the_logs_measure_leads_unless_the_user_gives_one():
    both = {"score": SCORES, "passed": SCORES > 0.5, "task_measure": ["passed"] * 100}
    records = runs_with("a", **both) + runs_with("b", **both)
    assert BOARDS.read(report_of(records))[0].by == "pass_rate"
    assert BOARDS.read(report_of(records, leaderboard={"rank_by": "score"}))[0].by == "score"


def test_a_perplexity_is_the_exponential_of_the_weighted_mean():
    words = 1 + PLACES % 7 * 30

    def model(name, losses):
        stated = {"log_score": True, "score_better": "lower"}
        return [run | stated for run in runs_with(name, score=losses, problem_weight=words)]

    strong, weak = 4 * SCORES, 5 * SCORES
    expected = [math.exp(losses @ words / words.sum()) for losses in (strong, weak)]
    report = report_of(model("strong", strong) + model("weak", weak))
    assert [value(report, "leaderboard.score", name) for name in ("strong", "weak")] == pytest.approx(expected)
    [pair] = PAIRS.read(report)
    assert (pair.winner, pair.difference) == ("strong", pytest.approx(expected[0] - expected[1]))
    assert pair.low < pair.difference < pair.high < 0
    change = change_of(diff_of(report_of(model("m", strong)), report_of(model("m", weak))), "leaderboard.score")
    assert (change.status, [change.old, change.new]) == ("regressed", pytest.approx(expected))


def test_weights_decide_the_pass_rate_and_the_order():
    weights = np.where(PLACES < 30, 7, 1)
    heavy, light = (
        runs_with(name, passed=passed, problem_weight=weights)
        for name, passed in (("heavy", PLACES < 30), ("light", PLACES >= 30))
    )
    report = report_of(heavy + light)
    assert [value(report, "consistency.pass_rate", name) for name in ("heavy", "light")] == [0.75, 0.25]
    assert ranks(report) == {"heavy": (1, 1, 1), "light": (2, 2, 2)}
    assert change_of(diff_of(report, report), "consistency.pass_rate", subject="heavy").new == 0.75


def test_a_suites_scores_are_not_pooled():
    tasks = {"task": np.where(PLACES < 50, "f1", "wer"), "cost": SCORES}
    report = report_of(runs_with("a", score=SCORES, **tasks) + runs_with("b", score=SCORES / 2, **tasks))
    assert not report.rows("leaderboard.score") and not report.rows("leaderboard.rank", by="score")
    assert value(report, "leaderboard.cost", "a") == pytest.approx(SCORES.mean())
    assert [board.by for board in BOARDS.read(report)] == ["suite"]
    lines = [(line.subject, line.rank, line.beats, line.beaten_by, line.on_frontier) for line in STANDINGS.read(report)]
    assert lines == [("a", 1, 1, 0, True), ("b", 2, 0, 1, False)]
