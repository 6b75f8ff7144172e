import random
from pathlib import Path

import numpy as np
import pytest

from jurybox.analyses.assemble import make_report
from jurybox.ingest import load
from jurybox.settings import Settings
from support import ROOT, read_jsonl, releases, settings_of, write_jsonl
from support.releases import change_of, diff_of
from support.runs import cell, report_of, row_of, value_of

SOLVE = [
    "def solve(xs):\n    return sum(xs)/len(xs) if xs else 0",
    "def solve(xs):\n    if not xs:\n        return 0\n    return sum(xs) / len(xs)",
    "def solve(xs):\n    return sum(xs)/len(xs) if len(xs) > 0 else 0",
    "def solve(xs):\n    if len(xs) == 0:\n        return 0\n    return sum(xs)/len(xs)",
    "def solve(xs):\n    return 0 if not xs else sum(xs)/len(xs)",
]
DIFFERENT = ["a b", "c d", "e f", "g h", "i j"]


def shared_report(shared, name):
    return make_report(load([shared / "data" / name], Settings()), Settings(workers=1))


def test_the_five_solve_runs():
    report = report_of(cell(raw_output=SOLVE, result=[[2, 0, 5]] * 5, passed=[True] * 5))
    assert row_of(report, "exact_match").value == 0
    assert row_of(report, "edit_similarity").value == pytest.approx(0.60, abs=0.01)
    assert row_of(report, "sequence_similarity").value == pytest.approx(0.76, abs=0.01)
    assert [row_of(report, f"output_{name}").value for name in ("modal", "entropy", "pairwise")] == [1, 1, 1]
    assert row_of(report, "quadrant_share", quadrant=4).value == 1
    assert report.records("inferred_languages") == [{"language": "python", "cells": 1}]


def test_tau_bench_matches_its_published_figures(shared):
    report = shared_report(shared, "tau-bench")
    every = [row_of(report, "pass_all_k", "gpt-4o", k=k).value for k in (1, 2, 3, 4)]
    assert every == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert report.records("inferred_languages") == [{"language": "text", "cells": 50}]


def test_codet_pass_at_k(shared):
    report = shared_report(shared, "codet-humaneval")
    some = [row_of(report, "pass_at_k", "codegen-16B", k=k).value for k in (1, 10, 100)]
    assert some == pytest.approx([0.2210, 0.5038, 0.7378], abs=5e-5)
    assert row_of(report, "pass_all_k", "codegen-16B", k=100).high > 0
    assert row_of(report, "edit_similarity", "codegen-16B").note is None
    assert len(report.records("problem_pages")) == 164


def test_code_is_compared_without_prose_comments_or_layout():
    runs = cell(
        raw_output=[
            "def f(x):\n    return x+1",
            "<think>hm</think>Here:\n```python\ndef f(x): return x + 1  # add\n```",
        ]
    )
    assert (value_of(runs, "exact_match"), value_of(runs, "edit_similarity")) == (0, 1)
    assert value_of(runs, "edit_similarity", language="text") < 0.6
    assert (
        value_of([*runs, {"problem_id": "p", "prompt": "", "language": "python"}], "edit_similarity", language="text")
        == 1
    )


def test_reasoning_has_no_say_in_the_language():
    queries = cell(raw_output=[f"<think>{word}</think>\nSELECT a FROM t" for word in "xy"], result=[[1, 2], [2, 1]])
    assert (value_of(queries, "edit_similarity"), value_of(queries, "output_pairwise")) == (1, 1)
    prose = cell(raw_output=[f"<think>\n```python\nx\n```\n</think>\n{word}" for word in ("Yes", "No")])
    assert report_of(prose).records("inferred_languages") == [{"language": "text", "cells": 1}]


def test_identical_crashes_are_named_beside_the_disagreement_they_cause():
    report = report_of(cell("a", crash=["SyntaxError"] * 3) + cell("b", result=[1, 2, ...], crash=[..., ..., "E"]))
    assert row_of(report, "output_pairwise").value == 0
    for row in (row_of(report, "output_pairwise"), row_of(report, "quadrant_share", quadrant=1)):
        assert "In 1 problem, two or more runs crashed" in row.note


def test_one_problem_with_a_single_run_does_not_silence_pass_all_k():
    def finding(repeated):
        runs = [run for number in range(repeated) for run in cell(str(number), passed=[True, True, False])]
        return next(one for one in report_of(runs + cell("once", passed=[True])).findings if "pass" in one.metric)

    assert "3 runs in a row" in finding(20).headline and "Leaves out 1 problem" in finding(20).detail
    assert finding(2).metric == "consistency.pass_rate"


def test_a_subject_that_never_passes_is_told_so_plainly():
    assert "m passed no run." in [finding.headline for finding in report_of(cell(passed=[False] * 3)).findings]


def test_characters_change_edit_similarity_alone():
    report = report_of(cell(raw_output=["ab cd", "ab  ce"]), unit="characters")
    assert (row_of(report, "edit_similarity").value, row_of(report, "sequence_similarity").value) == (0.75, 0.5)


def test_tool_calls_ignore_ids_and_the_providers_shape():
    openai = [{"id": "1", "type": "function", "function": {"name": "read", "arguments": '{"a": 1, "b": 2}'}}, "ls(x)"]
    anthropic = [{"id": "2", "type": "tool_use", "name": "read", "input": {"b": 2, "a": 1}}, "ls(y)"]
    runs = cell(tool_calls=[openai, anthropic])
    assert (value_of(runs, "tool_name_similarity"), value_of(runs, "tool_call_similarity")) == (1, 0.5)
    assert value_of(cell(tool_calls=[openai, ...]), "tool_name_similarity") == 0
    assert row_of(report_of(cell(result=[1, 1])), "tool_name_similarity") is None


def test_failed_calls_and_single_runs_are_counted():
    report = report_of(
        cell("a", raw_output=["x", "x", ...], error=[..., ..., "timeout"], passed=[True, True, False])
        + cell("b", passed=[False])
        + cell("c", raw_output=[..., ...], error=["500", "500"]),
        extra_k=(3,),
    )
    assert (row_of(report, "exact_match").value, row_of(report, "exact_match").n) == (1, 1)
    assert (row_of(report, "pass_rate").value, row_of(report, "pass_rate").n) == (pytest.approx(2 / 9), 3)
    assert row_of(report, "answered_pass_rate").value == pytest.approx(1 / 3)
    assert row_of(report, "error_rate").value == pytest.approx((1 / 3 + 0 + 1) / 3)
    assert "Leaves out 1 problem" in row_of(report, "pass_all_k", k=2).note
    assert row_of(report, "pass_all_k", k=3).value == 0
    assert {entry.what: entry.count for entry in report.left_out} == {
        "runs whose call failed": 3,
        "cells with fewer than two answers": 2,
    }
    cells = report.outcomes["cells"]["m"]
    assert (cells["runs"], cells["errors"], cells["quadrant"]) == ([2, 1, 0], [1, 0, 2], [2, None, None])
    assert cells["output_basis"] == ["passed", None, None]


def test_all_agree_is_the_share_of_problems_with_one_answer_and_is_paired():
    def runs(agreeing):
        return [run for index in range(40) for run in cell(f"p{index}", result=[1, 1, 1 if index < agreeing else 2])]

    old, new = report_of(runs(30)), report_of(runs(10))
    change = change_of(diff_of(old, new), "consistency.all_agree")
    assert (row_of(old, "all_agree").value, change.delta, change.status) == (0.75, -0.5, "regressed")
    assert change.method != "unpaired"


def test_graded_replies_have_a_rate_of_no_answer_even_at_zero():
    assert value_of(cell(result=["4", "4"], final_answer=["4", "4"]), "no_answer_rate") == 0
    assert row_of(report_of(cell(result=["4", "4"])), "no_answer_rate") is None


def test_a_task_has_the_defined_figures_of_its_problems_alone():
    def task(name, **columns):
        return [run | {"task": name} for index in range(12) for run in cell(f"{name}{index}", **columns)]

    sums, essays = task("sums", result=[1, 1, 2], passed=[True, True, False]), task("essays", raw_output=["a b", "a c"])
    report = report_of(sums + essays)
    for name, own in (("sums", sums), ("essays", essays)):
        alone = [
            row for row in report_of(own).metrics if row.metric.startswith("consistency.") and row.value is not None
        ]
        found = [
            row for row in report.metrics if row.metric.startswith("consistency.") and row.scope.get("task") == name
        ]
        assert [(row.metric, row.value, row.low) for row in found] == [
            (row.metric, row.value, row.low) for row in alone
        ]


def test_runs_logged_without_their_reply_have_no_wording():
    report = report_of(cell(raw_output=[None] * 3, passed=[True, True, False]))
    assert row_of(report, "output_pairwise").value == pytest.approx(1 / 3)
    assert row_of(report, "exact_match").value is None
    assert row_of(report, "quadrant_share", quadrant=1).value is None
    assert value_of(cell(raw_output=[None, "a", None, "a"], passed=[True] * 4), "exact_match") == 1


def test_what_cannot_be_computed_is_null_with_a_reason():
    report = report_of(cell(raw_output=["a", "b"]))
    for name in ("output_modal", "output_pairwise", "pass_rate"):
        assert row_of(report, name).value is None
        assert "`passed`" in row_of(report, name).note


def test_quadrants_and_their_settings():
    runs = (
        cell("1", result=[1, 2, 3, 4, 5])
        + cell("2", raw_output=[f"a b c d {last}" for last in "vwxyz"], result=[1, 1, 1, 1, 2])
        + cell("3", raw_output=DIFFERENT, result=[1, 1, 1, 2, 2])
        + cell("4", raw_output=DIFFERENT, result=[1] * 5)
    )

    def quadrants(**settings):
        return report_of(runs, **settings).outcomes["cells"]["m"]["quadrant"]

    assert quadrants() == [1, 2, 3, 4]
    assert quadrants(output_threshold=0.6, syntactic_threshold=0.9) == [1, 4, 4, 4]
    assert quadrants(output_score="output_pairwise", syntactic_score="exact_match") == [1, 3, 3, 4]


def test_calibration_is_carried_to_ungraded_problems():
    runs = cell("wrong", result=[0] * 5, passed=[False] * 5)
    for number in range(3):
        runs += cell(f"right{number}", result=[1] * 5, passed=[True] * 5)
        runs += cell(f"loose{number}", result=[1, 2, 3, 4, 5], passed=[True, False, False, False, False])
        runs += cell(f"new{number}", result=[7] * 5)
    report = report_of([*runs, *cell("new-loose", result=[1, 2, 3, 4, 5])])
    assert [row_of(report, "quadrant_pass_rate", quadrant=q).value for q in (1, 2, 3)] == [0.2, 0.75, None]
    assert row_of(report, "auroc", score="output_modal").value == 0.875
    assert row_of(report, "expected_pass_rate").value == pytest.approx(0.75 * 0.75 + 0.25 * 0.2)
    assert [row["problem_id"] for row in report.records("consistency_cells", consistently_wrong=True)] == ["wrong"]
    assert report.records("consistency_cells", problem_id="new0")[0]["expected_pass_rate"] == 0.75


def test_scores_made_from_grades_do_not_predict_those_grades():
    report = report_of(cell("a", passed=[True] * 3) + cell("b", passed=[True, False, False]) + cell("c", result=[1, 1]))
    assert row_of(report, "auroc", score="output_modal").value is None
    assert row_of(report, "expected_pass_rate").value is None
    assert "circular" in row_of(report, "quadrant_pass_rate", quadrant=2).note


def test_a_slice_has_the_figures_of_its_problems_alone():
    easy = cell("a", passed=[True, True], slice=["easy", ...]) + cell("b", passed=[True, False], slice=["easy"] * 2)
    report = report_of(easy + cell("c", passed=[False] * 3, slice=["hard", "hard", "easy"]), full_slices=2)
    alone = [row for row in report_of(easy).metrics if "slice" not in row.scope]
    for row in alone:
        sliced = report.row(row.metric, **row.scope, slice="easy")
        assert (sliced.value, sliced.low, sliced.high, sliced.n) == (row.value, row.low, row.high, row.n)
    assert row_of(report, "pass_rate", slice="hard").value == 0
    assert [entry.what for entry in report.left_out] == ["cells whose runs name different slices"]


def test_order_and_other_subjects_change_no_number():
    runs = read_jsonl(ROOT / "data/simulated/release-1/runs.jsonl")
    whole = report_of(runs)
    random.Random(0).shuffle(runs)
    shuffled = report_of(runs)
    assert (shuffled.metrics, shuffled.tables) == (whole.metrics, whole.tables)
    assert shuffled.excerpts["problems"] == whole.excerpts["problems"]
    subject = runs[0]["subject"]
    alone = report_of([run for run in runs if run["subject"] == subject])
    on_its_own, among_others = (
        [row for row in report.metrics if row.scope.get("subject") == subject and "by" not in row.scope]
        for report in (alone, whole)
    )
    assert on_its_own == among_others
    leading = [finding.metric for finding in whole.findings_of("consistency") if finding.overview]
    assert 1 <= len(leading) - leading.count("consistency.cut_off") <= 3


def test_a_changed_problem_changes_its_digest():
    def digests(*problems):
        return report_of([*cell(result=[1, 1]), *problems]).outcomes["cells"]["m"].get("problem_digest")

    assert digests() is None
    assert digests({"problem_id": "p", "prompt": "a"}) != digests({"problem_id": "p", "prompt": "b"})


@pytest.mark.parametrize(
    ("problems", "level", "claim"), [(2, "caution", "does not show"), (40, "serious", "more often right")]
)
def test_findings_claim_only_what_the_interval_supports(problems, level, claim):
    runs = []
    for number in range(problems // 2):
        runs += cell(f"a{number}", result=[1, 1, 1], passed=[True] * 3)
        runs += cell(f"b{number}", result=[1, 2, 3], passed=[False] * 3)
    findings = {finding.metric: finding for finding in report_of(runs).findings}
    assert findings["consistency.quadrant_share"].level == level
    assert claim in findings["consistency.auroc"].headline


def test_problems_of_one_cluster_count_as_one_unit_in_the_report_and_the_diff():
    def release(broken, **table):
        """Six articles of twenty questions, of which the first `broken` fail whole."""
        problems = [{"problem_id": f"p{n:03}", "prompt": "?", "article": n // 20} for n in range(120)]
        return releases.report_of(problems + releases.runs(np.arange(120)[:, None] >= 20 * broken), **table)

    by_article = {"input": {"cluster_by": "article"}}
    alone, together = (row_of(release(2, **table), "pass_rate", "model") for table in ({}, by_article))
    assert together.value == alone.value
    assert together.high - together.low > 3 * (alone.high - alone.low)
    passed = [releases.diff_of(release(0, **table), release(2, **table)).passed for table in ({}, by_article)]
    assert passed == [False, True]


def test_a_figure_says_when_lines_of_its_files_were_skipped():
    write_jsonl(Path("logs/runs.jsonl"), releases.runs(releases.passes(0.5, 5, 2)))
    judged = write_jsonl(Path("logs/verdicts.jsonl"), releases.labels(10) + releases.panel({"a": 0.8}, 10))
    judged.write_text(judged.read_text() + '{"item_id": "i001", "judge": "a", "verdict": fal\n')
    settings = settings_of(input={"skip_bad_lines": True})
    report = make_report(load(["logs"], settings), settings)
    assert "1 unreadable line" in report.row("judge.accuracy", config="default", judge="a").note
    assert "1 unreadable line" in report.findings_of("judges")[0].detail
    assert row_of(report, "pass_rate", "model").note is None
