"""What a report says of a suite, and how two of them compare."""

import math

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from jurybox import api
from jurybox.errors import JuryboxError
from jurybox.records.fields import MOST_TASKS
from jurybox.report.stored import StoredLeaderboard
from support import read_jsonl
from support.releases import change_of, diff_of, report_of
from support.suites import UNEVEN, first, means, ranks, suite_of, task

ERRORS = task("transcribe", {"a": [0.1] * 30, "b": [0.5] * 30}, "score", score_better="lower")
PERPLEXITY = [
    run | {"problem_weight": 3 if run["problem_id"] == "0" else 1}
    for run in task("wiki", {"a": [1.0, 2.0, 3.0], "b": [2.0, 3.0, 5.0]}, "score", log_score=True, score_better="lower")
]


def figure(report, subject, name):
    return report.row("suite.task_mean", subject=subject, task=name).value


def headlines(report, word):
    return [finding for finding in report.findings_of("suite") if word in finding.headline]


@pytest.mark.slow
def test_infinitebench_gives_its_published_figures(shared):
    folder = shared / "studies" / "infinitebench"
    report = api.analyze(folder / "runs.jsonl.gz")
    table, pooled = report.suite, report.tables["suite_standings"].set_index("subject").pooled
    reproduced = [line for line in read_jsonl(folder / "published.jsonl") if line["reproduced"] and line["value"]]
    assert len(reproduced) == 54
    for line in reproduced:
        assert 100 * table.loc[line["model"], line["task"]] == pytest.approx(line["value"], abs=0.00501)
    three = ["gpt4", "claude2", "chatglm3"]
    assert table.loc[three, "mean"].round(4).tolist() == [0.4568, 0.3699, 0.1732]
    assert pooled[three].round(4).tolist() == [0.6052, 0.4884, 0.2847]
    assert table["rank"].dropna().tolist() == [1, 2, 3, 4, 5, 6]
    assert table.loc["yarn-mistral"].isna().sum() == 7  # its rank and mean with their ends, and one task
    assert report.tables["suite_hinges"].values[:, :3].tolist() == [["claude2", "kimi", "longdialogue_qa_eng"]]


def test_tasks_count_alike_and_the_report_says_where_pooling_would_swap_two_models():
    report = suite_of(UNEVEN)
    assert means(report) == {"a": 0.65, "b": 0.5}
    assert [line["pooled"] for line in report.records("suite_standings")] == pytest.approx([98 / 220, 164 / 220])
    assert len(headlines(report, "Pooling")) == 1
    assert report.tables["suite_hinges"].rows == [("a", "b", "small", -0.4)]


def test_weights_come_from_the_settings():
    by_problems = suite_of(UNEVEN, weights="problems")
    assert means(by_problems) == pytest.approx({"b": 164 / 220, "a": 98 / 220}) and not headlines(
        by_problems, "Pooling"
    )
    assert means(suite_of(UNEVEN, tasks={"large": {"weight": 3}})) == {"b": 0.65, "a": 0.525}
    assert means(suite_of(UNEVEN, tasks={"large": {"weight": 0}})) == {"a": 0.9, "b": 0.2}
    assert len(headlines(suite_of(UNEVEN, tasks={"lagre": {"weight": 0}}), "lagre")) == 1


def test_each_task_has_its_own_range_and_direction_and_the_settings_overrule_the_log():
    marks = task("essay", {"a": [4] * 30, "b": [2] * 30}, "score", score_min=1, score_max=5)
    report = suite_of(ERRORS + marks)
    assert (figure(report, "a", "transcribe"), figure(report, "a", "essay")) == (0.1, 4)
    assert means(report) == {"a": (0.9 + 0.75) / 2, "b": (0.5 + 0.25) / 2}
    overruled = suite_of(ERRORS + marks, tasks={"transcribe": {"better": "higher"}, "essay": {"min": 0, "max": 10}})
    assert means(overruled) == {"b": 0.35, "a": 0.25}


def test_a_task_with_both_grades_takes_the_stated_one():
    both = task("both", {"a": [0.25] * 10}, "score", passed=True) + task("other", {"a": [True]})
    stated = [run | {"task_measure": "passed"} for run in both]
    reports = suite_of(both), suite_of(stated), suite_of(both, tasks={"both": {"measure": "passed"}})
    assert [figure(report, "a", "both") for report in reports] == [0.25, 1, 1]


def test_a_task_with_no_range_is_shown_and_compared_and_stays_out_of_the_mean():
    rewards = task("reward", {"a": [-3.0 + n for n in range(20)], "b": [2.0 + n for n in range(20)]}, "score")
    report = suite_of(UNEVEN + PERPLEXITY + rewards)
    assert means(report) == {"a": 0.65, "b": 0.5}
    assert figure(report, "a", "wiki") == pytest.approx(math.exp((3 * 1 + 2 + 3) / 5))
    assert [line["subject"] for line in report.records("suite_cells", task="wiki", mark="best")] == ["a"]
    [duel] = report.records("suite_task_pairs", task="reward")
    assert (duel["difference"], duel["winner"]) == (-5, "b")
    assert set(means(suite_of(PERPLEXITY + rewards)).values()) == {None}


def test_a_group_is_weighted_as_its_harness_weighted_it():
    group = [
        run | {"problem_id": f"{name}/{run['problem_id']}", "slice": name, "problem_weight": 1 / size}
        for name, passes, size in (("few", 9, 10), ("many", 30, 300))
        for run in task("group", {"a": first(passes, size)})
    ]
    report = suite_of(group + task("other", {"a": first(1, 10)}))
    assert (figure(report, "a", "group"), means(report)["a"]) == pytest.approx((0.5, 0.3))
    assert report.row("suite.task_mean", subject="a", task="group").low < 0.42  # ten problems make half of it


@pytest.mark.parametrize(
    ("runs", "settings"),
    [
        (task("t", {"a": [7]}, "score"), {"t": {"min": 0, "max": 5}}),
        (
            task("t", {"a": [0.5]}, "score", score_better="lower")
            + task("t", {"b": [0.5]}, "score", score_better="higher"),
            {},
        ),
        (task("t", {"a": [0.5]}, "score", log_score=True) + task("t", {"b": [0.5]}, "score"), {}),
    ],
)
def test_a_task_that_contradicts_itself_is_refused_by_name(runs, settings):
    with pytest.raises(JuryboxError, match='"t"'):
        suite_of(UNEVEN + runs, tasks=settings)


@pytest.mark.parametrize(("ran", "has_mean", "has_rank"), [(0, False, False), (17, True, False), (18, True, True)])
def test_a_model_needs_every_task_for_a_mean_and_nine_tenths_of_each_for_a_rank(ran, has_mean, has_rank):
    report = suite_of(UNEVEN + task("large", {"c": [True] * 200}) + task("small", {"c": [True] * ran}))
    assert figure(report, "c", "large") == 1
    assert (means(report)["c"], ranks(report)["c"][0]) == (1 if has_mean else None, 1 if has_rank else None)
    assert list(means(report)) == (["c", "a", "b"] if has_rank else ["a", "b", "c"])


def test_head_to_head_is_adjusted_over_the_tasks():
    def duels(count):
        runs = [run for n in range(count) for run in task(f"t{n:02}", {"a": first(30, 60), "b": first(22, 60)})]
        return suite_of(runs + task("z", {"a": first(0, 60), "b": first(1, 60)})).records("suite_task_pairs")

    [alone, _], many = duels(1), duels(12)
    own = alone["p_adjusted"] / 2
    assert (alone["winner"], {line["winner"] for line in many}) == ("a", {None})
    assert [line["p_adjusted"] for line in many] == pytest.approx(multipletests([own] * 12 + [1], method="holm")[1])


def test_the_best_of_a_column_and_those_tied_with_it_are_marked():
    runs = task("x", {"a": first(80, 100), "b": first(78, 100), "c": first(20, 100)})
    report = suite_of(runs + task("y", {"a": first(50, 100), "b": first(50, 100), "c": first(49, 100)}))
    marks = [(line["mark"], line["mark:x"], line["mark:y"]) for line in report.records("suite")]
    assert marks == [("best", "best", "best"), ("tied", "tied", "best"), (None, None, "tied")]
    assert ranks(report) == {"a": (1, 1, 2), "b": (2, 1, 2), "c": (3, 3, 3)}


@pytest.mark.slow
def test_past_the_limit_on_tasks_the_report_has_no_suite_and_says_so():
    report = suite_of([run for n in range(MOST_TASKS + 1) for run in task(f"t{n}", {"a": first(2, 5)})])
    assert not report.rows("suite.mean") and len(headlines(report, str(MOST_TASKS + 1))) == 1


def test_the_order_of_the_lines_changes_nothing():
    runs = UNEVEN + ERRORS + PERPLEXITY
    shuffled = [runs[index] for index in np.random.default_rng(0).permutation(len(runs))]
    assert suite_of(runs).metrics == suite_of(shuffled).metrics


def test_in_python_the_table_is_a_data_frame():
    table = api.analyze(UNEVEN + task("mean", {"a": [True], "b": [False]})).suite
    assert list(table.columns[-3:]) == ["large", "task:mean", "small"]
    assert table.loc["a", ["rank", "large", "small"]].tolist() == [1, 0.4, 0.9]
    assert api.analyze(task("alone", {"a": [True]})).suite.empty


def changed(runs, name, by):
    return [run | by(run) if (run["task"], run["subject"]) == (name, "a") else run for run in runs]


def test_a_diff_weights_a_small_tasks_fall_as_the_mean_does():
    diff = diff_of(report_of(UNEVEN), report_of(changed(UNEVEN, "small", lambda run: {"passed": False})))
    whole, small = (
        change_of(diff, "suite.mean", subject="a"),
        change_of(diff, "suite.task_mean", subject="a", task="small"),
    )
    assert [(each.delta, each.status, each.gates) for each in (whole, small)] == [
        (-0.45, "regressed", True),
        (-0.9, "regressed", True),
    ]
    assert change_of(diff, "suite.mean", subject="b").status == "unchanged" and not diff.passed


@pytest.mark.parametrize(("shift", "status"), [(0.09, "regressed"), (-0.09, "improved")])
def test_a_diff_follows_each_tasks_direction(shift, status):
    logs = task("wiki", {"a": [2 + n / 300 for n in range(30)]}, "score", log_score=True, score_better="lower")
    old = new = UNEVEN + ERRORS + logs
    for name in ("transcribe", "wiki"):
        new = changed(new, name, lambda run: {"score": run["score"] + shift})
    diff = diff_of(report_of(old), report_of(new))
    errors, perplexity = (change_of(diff, "suite.task_mean", subject="a", task=name) for name in ("transcribe", "wiki"))
    assert (errors.status, perplexity.status) == (status, status)
    assert (errors.delta, perplexity.new / perplexity.old) == pytest.approx((shift, math.exp(shift)))
    assert perplexity.low < perplexity.delta < perplexity.high


def test_a_diff_does_not_pass_on_a_lost_task_and_is_not_moved_by_a_new_one():
    tiny = task("tiny", {"a": first(0, 8), "b": first(0, 8)})
    without, whole = report_of(UNEVEN), report_of(UNEVEN + tiny)
    assert not diff_of(whole, without).passed
    added = diff_of(without, whole)
    assert added.passed and change_of(added, "suite.mean", subject="a").delta == 0


def test_a_damaged_suite_is_refused():
    report = report_of(UNEVEN)
    report.outcomes["suite"]["problems"].pop()
    with pytest.raises(JuryboxError, match="damaged"):
        diff_of(report, report_of(UNEVEN))


def failed(name, model, problems):
    return [{"task": name, "problem_id": str(n), "subject": model, "error": "timed out"} for n in problems]


def test_a_failed_call_gets_its_own_tasks_worst_value():
    runs = (
        task("x", {"a": [True] * 3}) + task("wer", {"a": [2.0] * 3}, "score") + task("open", {"a": [7, 8, 9]}, "score")
    )
    runs += [call for name in ("x", "wer", "open") for call in failed(name, "a", [3])]
    suite = {"tasks": {"wer": {"min": 0, "max": 10, "better": "lower"}}}
    counted, left_out = (report_of(runs, suite=suite, input={"failed_calls": rule}) for rule in ("fail", "leave-out"))
    assert [figure(counted, "a", name) for name in ("x", "wer", "open")] == [0.75, 4, 8]
    assert [figure(left_out, "a", name) for name in ("x", "wer", "open")] == [1, 2, 8]
    # What a problem's page shows.
    assert StoredLeaderboard.read(counted.outcomes).subjects["a"].figures["score"].count(10) == 1


def test_an_outage_lowers_the_mean_and_shows_no_model_to_be_better():
    runs = [
        run
        for name in "xy"
        for run in task(name, {"a": [True] * 60, "b": [True] * 30}) + failed(name, "b", range(30, 60))
    ]
    report = suite_of(runs)
    assert means(report) == {"a": 1, "b": 0.5} and ranks(report) == {"a": (1, 1, 2), "b": (2, 1, 2)}
    assert [line["winner"] for line in report.records("suite_task_pairs")] == [None, None]


def test_models_that_share_no_problem_keep_their_means_and_have_no_ranks():
    report = suite_of(UNEVEN + task("apart", {"a": [True] * 9, "b": [None] * 9 + [False] * 9}))
    assert means(report) == pytest.approx({"a": 2.3 / 3, "b": 1 / 3})
    assert set(ranks(report).values()) == {(None, None, None)}


def test_a_mean_is_not_made_of_the_few_tasks_that_have_a_range():
    percents = [run for name in "xyz" for run in task(name, {"a": [80, 90], "b": [10, 20]}, "score")]
    assert means(suite_of(UNEVEN + percents)) == {"a": None, "b": None}
    assert means(suite_of(UNEVEN + percents, tasks={"x": {"weight": 0}})) == {"a": 0.65, "b": 0.5}
    ranged = report_of(UNEVEN + percents, leaderboard={"score_min": 0, "score_max": 100})
    assert means(ranged) == pytest.approx({"a": (1.3 + 3 * 0.85) / 5, "b": (1 + 3 * 0.15) / 5})


def test_a_task_in_which_every_call_failed_counts_as_failed():
    records = task("x", {"a": first(18, 20), "b": first(10, 20)}) + task("y", {"b": first(10, 20)})
    report = suite_of(records + task("y", {"a": ["too long"] * 20}, "error"))
    assert means(report) == {"b": 0.5, "a": 0.45}
    assert report.row("consistency.pass_rate", subject="a").value == 0.45
    assert ranks(report)["a"] == (2, 1, 2)
    alone = task("x", {"a": first(18, 20)}) + task("y", {"a": ["too long"] * 20}, "error")
    assert means(suite_of(alone)) == {"a": 0.45}
    assert means(report_of(alone, input={"failed_calls": "leave-out"})) == {"a": 0.9}


def test_a_log_may_state_a_tasks_weight():
    def weighted(*weights):
        return [
            run | {"task_weight": weights[at % 2]} if run["task"] == "small" else run for at, run in enumerate(UNEVEN)
        ]

    assert means(suite_of(weighted(0, 0))) == {"b": 0.8, "a": 0.4}
    assert means(suite_of(weighted(0, 0), tasks={"small": {"weight": 1}})) == {"a": 0.65, "b": 0.5}
    for weights in ((1, 2), (-1, -1)):
        with pytest.raises(JuryboxError, match="task_weight"):
            suite_of(weighted(*weights))
