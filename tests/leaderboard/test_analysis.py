"""The leaderboard from records to a report and a diff."""

import numpy as np
import pytest

from jurybox.analyses.leaderboard.declaration import BOARDS, PAIRS, PROBLEMS, STANDINGS
from jurybox.errors import JuryboxError
from jurybox.report import storage
from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from jurybox.stats.ranking import METHOD
from support.leaderboards import runs_with
from support.releases import change_of, diff_of, report_of, runs

RNG = np.random.default_rng(0)
SCORES = RNG.uniform(0.3, 0.7, 60)
LUCK = RNG.normal(0, 0.02, (3, 60))


def ranks(report, by="score", **scope):
    rows = report.rows("leaderboard.rank", by=by, **scope)
    return {row.scope["subject"]: (row.value, row.low, row.high) for row in rows}


def test_a_figure_is_the_mean_over_problems_of_the_mean_over_runs():
    keys = {"subject": "m", "raw_output": "four"}
    records = [
        *(
            {"problem_id": "p", "run_index": index, "score": 1, "cost": 2, "elapsed_ms": 10, **keys}
            for index in range(3)
        ),
        {"problem_id": "p", "run_index": 3, "subject": "m", "error": "time-out", "score": 0, "elapsed_ms": 900},
        {"problem_id": "q", "run_index": 0, "score": 0.2, "cost": 4, **keys},
        {"problem_id": "q", "run_index": 1, "score": 0.6, "cost": 8, **keys},
    ]
    report = report_of(records)
    rows = [
        report.row(f"leaderboard.{name}", subject="m")
        for name in ("score", "score_gap", "cost", "elapsed_ms", "output_length")
    ]
    assert [(row.value, row.n) for row in rows] == [(0.575, 2), (0.45, 2), (4, 2), (10, 1), (4, 2)]


def test_the_order_of_rows_changes_nothing_and_another_model_changes_no_mean():
    records = [
        run for index, name in enumerate("abc") for run in runs_with(name, score=SCORES + LUCK[index], cost=SCORES)
    ]
    report = report_of(records)
    shuffled = report_of([records[index] for index in RNG.permutation(len(records))])
    assert (shuffled.metrics, shuffled.tables, shuffled.outcomes) == (report.metrics, report.tables, report.outcomes)
    assert report_of(records[:60]).row("leaderboard.score", subject="a") == report.row("leaderboard.score", subject="a")


@pytest.mark.parametrize(
    ("copies", "other", "flips"), [(1, SCORES > 0.5, False), (2, SCORES > 0.5, True), (1, SCORES, True)]
)
def test_few_scores_of_unlike_shapes_are_not_ranked_by_flipping_signs(copies, other, flips):
    records = runs_with("partial", score=np.tile(SCORES, copies)) + runs_with("other", score=np.tile(other, copies))
    assert [row.method == METHOD for row in report_of(records).rows("leaderboard.rank")] == [flips, flips]


def test_lower_scores_can_be_better():
    records = runs_with("small", score=100 * SCORES, cost=SCORES) + runs_with(
        "large", score=110 * SCORES, cost=2 * SCORES
    )
    report = report_of(records, leaderboard={"score_better": "lower", "score_min": 0})
    assert ranks(report) == {"small": (1, 1, 1), "large": (2, 2, 2)}
    [pair] = PAIRS.read(report)
    assert (pair.winner, pair.subject_ahead) == ("small", 60)
    assert pair.low < pair.difference == pytest.approx(-10 * SCORES.mean()) and pair.difference < pair.high < 0
    assert [line.on_frontier for line in STANDINGS.read(report)] == [True, False]


def test_a_range_gives_even_constant_scores_an_interval_and_refuses_scores_outside_it():
    records = runs_with("m", score=np.full(40, 5))
    assert report_of(records).row("leaderboard.score", subject="m").low is None
    bounded = report_of(records, leaderboard={"score_min": 1, "score_max": 5}).row("leaderboard.score", subject="m")
    assert 4 < bounded.low < bounded.high == 5
    with pytest.raises(JuryboxError, match=r"5\.0 for 'm' on 'p000'"):
        report_of(records, leaderboard={"score_max": 4})
    with pytest.raises(JuryboxError, match="score_min"):
        report_of(records, leaderboard={"score_min": 4, "score_max": 4})


def test_absurdly_large_values_are_left_out_and_counted():
    report = report_of(runs_with("m", score=np.r_[1e300, SCORES]))
    assert report.row("leaderboard.score", subject="m").value == pytest.approx(SCORES.mean())
    assert [entry.count for entry in report.left_out_of("leaderboard")] == [1]


@pytest.mark.parametrize("how", ["skipped", "failed"])
def test_a_model_without_the_hard_problems_is_marked_and_wins_neither_a_place_nor_the_frontier(how):
    passed, cost = np.arange(60) < 40, np.ones(60)
    easy = runs_with("partial", passed=passed[:30], cost=cost[:30] / 9)
    failed = [{"problem_id": f"p{index:03}", "subject": "partial", "error": "x"} for index in range(30, 60)]
    others = runs_with("full", passed=passed, cost=cost) + runs_with("weak", passed=np.arange(60) < 9, cost=cost)
    report = report_of(easy + others + (failed if how == "failed" else []))
    lines = {line.subject: (line.rank, line.problems, line.on_frontier) for line in STANDINGS.read(report)}
    partial, weak = ((2, 60, None), (3, 60, False)) if how == "failed" else ((None, 30, None), (2, 60, False))
    assert lines == {"full": (1, 60, True), "partial": partial, "weak": weak}
    cautions = [each.scope["subject"] for each in report.findings_of("leaderboard") if each.level == "caution"]
    assert cautions == ["partial"]


def test_each_of_the_largest_slices_has_its_own_ranking():
    names = np.array(["x"] * 30 + ["y"] * 28 + ["z"] * 2)
    records = runs_with("a", score=names == "x", slice=names) + runs_with("b", score=names == "y", slice=names)
    report = report_of(records, leaderboard={"slices": 2})
    assert ranks(report) == {"a": (1, 1, 2), "b": (2, 1, 2)}
    assert [ranks(report, slice=name).get("a") for name in "xyz"] == [(1, 1, 1), (2, 2, 2), None]
    assert [entry.count for entry in report.left_out_of("leaderboard")] == [1]


def test_clusters_reach_the_ranks_the_means_and_the_diff():
    topic = np.arange(60) // 15
    scores = 0.3 + topic / 10
    old, new = (runs_with("a", score=values, topic=topic) for values in (scores, scores - 0.1))
    records, clustered = old + runs_with("b", score=scores - 0.1, topic=topic), {"input": {"cluster_by": "topic"}}
    reports = report_of(records), report_of(records, **clustered)
    assert [ranks(report)["a"] for report in reports] == [(1, 1, 1), (1, 1, 2)]
    narrow, wide = (report.row("leaderboard.score", subject="a") for report in reports)
    assert wide.high - wide.low > 3 * (narrow.high - narrow.low)
    diffs = (diff_of(report_of(old, **table), report_of(new, **table)) for table in ({}, clustered))
    assert [change_of(diff, "leaderboard.score").status for diff in diffs] == ["regressed", "inconclusive"]


def test_problems_that_none_solve_or_that_favour_the_weak_are_listed():
    passed = np.arange(60) < 6 * np.arange(1, 9)[:, None]
    passed[:, 20] = np.arange(8) < 3
    report = report_of([run for index, row in enumerate(passed) for run in runs_with(f"m{index}", passed=row)])
    [board] = BOARDS.read(report)
    assert (board.solved_by_none, board.solved_by_all) == (12, 6)
    assert [line.problem_id for line in PROBLEMS.read(report, kind="backwards")] == ["p020"]


def test_too_many_models_or_a_lone_pass_rate_are_not_ranked():
    records = [run for name in "abc" for run in runs_with(name, passed=SCORES > 0.5)]
    crowded = report_of(records, leaderboard={"models": 2})
    assert (ranks(crowded, "pass_rate"), crowded.left_out_of("leaderboard")[0].count) == ({}, 3)
    assert not BOARDS.read(report_of(records[:60]))


@pytest.mark.parametrize(
    ("labelled", "metric", "first"), [(0, "judged_rate", "flatterer"), (150, "pass_rate", "honest")]
)
def test_where_a_judge_graded_the_runs_labels_correct_the_ranking(labelled, metric, first):
    rng, records, counted = np.random.default_rng(1), [], {}
    for name, rate, fooled in (("honest", 0.7, 0.0), ("flatterer", 0.3, 0.9)):
        right = rng.random(400) < rate
        answers = runs_with(name, raw_output=np.full(400, "an answer"))
        records += [
            run | ({"passed": bool(right[index])} if index < labelled else {}) for index, run in enumerate(answers)
        ]
        accepted = right | (rng.random(400) < fooled)
        records += runs_with(name, judge=np.full(400, "j"), verdict=accepted)
        counted[name] = right[:labelled] if labelled else accepted
    report = report_of(records)
    assert [(board.metric, board.judge) for board in BOARDS.read(report)] == [(f"corrected.{metric}", "j")]
    assert ranks(report, "pass_rate")[first] == (1, 1, 1)
    assert all(row.note for row in report.rows("leaderboard.rank"))
    [pair] = PAIRS.read(report)
    shown = [report.row(f"corrected.{metric}", config="default", judge="j", subject=name).value for name in pair[1:3]]
    assert pair.low < pair.difference == pytest.approx(shown[0] - shown[1])
    ours, theirs = (counted[name] for name in pair[1:3])
    assert (pair.subject_ahead, pair.other_ahead) == ((ours & ~theirs).sum(), (theirs & ~ours).sum())
    [board] = BOARDS.read(report)
    assert (board.solved_by_none, board.solved_by_all) == ((~ours & ~theirs).sum(), (ours & theirs).sum())
    assert board.labelled == (labelled or None)


def test_a_corrected_ranking_compares_no_problem_whose_answers_are_only_partly_labelled():
    rng, records = np.random.default_rng(0), []
    for name, rate in (("a", 0.8), ("b", 0.4)):
        for run in runs(rng.random((100, 2)) < rate, name):
            keys = {key: run[key] for key in ("problem_id", "subject", "run_index")}
            records += [keys | {"raw_output": "x"} if run["run_index"] else run]
            records += [keys | {"judge": "j", "verdict": run["passed"]}]
    report = report_of(records)
    [board], [pair] = BOARDS.read(report), PAIRS.read(report)
    assert (board.metric, board.labelled, board.solved_by_none) == ("corrected.pass_rate", 0, None)
    assert (pair.winner, pair.subject_ahead, pair.other_ahead) == ("a", None, None)
    assert b"not compared" in dict(version_files(report, SiteSettings()))["leaderboard.html"]


def test_no_model_is_called_the_cheapest_while_another_costs_less():
    records = [
        run
        for name, solved, cost in (("top", 50, 9), ("rival", 49, 5), ("weak", 5, 1))
        for run in runs_with(name, passed=np.arange(60) < solved, cost=np.full(60, cost))
    ]
    detail = report_of(records).findings_of("leaderboard")[0].detail
    assert "rival is not shown to be worse, and costs 5" in detail and "cheapest" not in detail


@pytest.mark.parametrize(
    ("scale", "table", "status"),
    [
        (1, {}, "regressed"),
        (1e-9, {"score_min": -1e-9}, "regressed"),
        (100, {"score_min": 0, "score_max": 100}, "regressed"),
        (100, {"score_better": "lower"}, "improved"),
    ],
)
def test_a_drop_in_score_gates_on_any_scale(scale, table, status):
    old, new = (
        report_of(runs_with("m", score=scale * s), leaderboard=table) for s in (SCORES, SCORES - 0.05 + LUCK[0])
    )
    diff = diff_of(old, new)
    change = change_of(diff, "leaderboard.score")
    assert (change.status, change.gates, diff.passed) == (status, True, status == "improved")
    assert change.low < -0.05 * scale < change.high < 0
    assert change.margin == pytest.approx(
        0.02 * (100 if "score_max" in table else change.old if table else 1), rel=1e-4
    )


def test_beside_a_pass_rate_scores_gate_and_costs_only_on_request():
    old, new = (
        report_of(runs_with("m", passed=SCORES > 0.5, score=SCORES / factor, cost=SCORES * factor)) for factor in (1, 2)
    )
    diff = diff_of(old, new)
    changes = [change_of(diff, f"leaderboard.{name}") for name in ("score", "cost")]
    assert ([(change.status, change.gates) for change in changes], diff.passed) == (
        [("regressed", True), ("regressed", False)],
        False,
    )
    assert not diff_of(old, new, gates=["leaderboard.cost"]).passed


def test_the_gate_does_not_pass_on_scores_that_it_could_not_compare():
    text = np.full(60, "an answer")
    old = report_of(runs_with("m", score=SCORES, raw_output=text))
    assert diff_of(old, old).passed
    assert not diff_of(old, report_of(runs_with("m", raw_output=text))).passed
    assert not diff_of(old, report_of(runs_with("m", score=SCORES[:20], raw_output=text[:20]))).passed
    assert not diff_of(old, report_of(runs_with("m", score=SCORES), leaderboard={"score_better": "lower"})).passed


@pytest.mark.parametrize(("sign", "better"), [(1, "higher"), (-7, "lower")])
def test_dropping_the_worst_scores_hides_no_regression(sign, better):
    def passes(kept, **more):
        old = runs_with("m", score=sign * SCORES, **more)
        new = [run if keep else run | {"score": None, "raw_output": "x"} for run, keep in zip(old, kept, strict=True)]
        return diff_of(*(report_of(side, leaderboard={"score_better": better}) for side in (old, new))).passed

    assert passes(np.arange(60) != SCORES.argmin())
    assert not passes(np.arange(60) < 35)
    assert not passes(np.arange(60) < 20, passed=SCORES > 0.5)


def test_a_change_of_rank_is_no_regression():
    old = runs_with("a", score=SCORES) + runs_with("b", score=SCORES - 0.1)
    diff = diff_of(report_of(old), report_of(old + runs_with("c", score=SCORES + 0.1)))
    change = change_of(diff, "leaderboard.rank", subject="a")
    assert (change.old, change.new, change.p, diff.passed) == (1, 2, None, True)


def test_damaged_outcomes_are_named():
    report = report_of(runs_with("m", score=SCORES))
    damaged = storage.loads(storage.dumps(report), "test")
    damaged.outcomes["leaderboard"]["subjects"]["m"]["problem"][0] = 999
    with pytest.raises(JuryboxError, match="outcomes"):
        diff_of(report, damaged)
