"""What a report makes of graded text."""

import ast
import gzip
import json
import warnings
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from statistics import fmean

import pytest

from jurybox.analyses.consistency.listings import CELLS
from jurybox.analyses.consistency.unanswered import UNANSWERED
from jurybox.analyses.leaderboard.page import pages
from support import jurybox, read_jsonl, write_jsonl
from support.runs import cell, report_of, row_of, value_of


def graded(*answers, problem_id="p", **columns):
    """The right answer is "a", and None is no answer."""
    results = [answer or {"$no_answer": index} for index, answer in enumerate(answers)]
    flags = [... if answer else True for answer in answers]
    return cell(problem_id, result=results, passed=[answer == "a" for answer in answers], no_answer=flags, **columns)


@pytest.mark.parametrize(
    ("answers", "chance"),
    [
        ("aabcd", 1),
        ("abb", 0),
        ("aabbc", 1 / 2),
        ("abc", 1 / 3),
        (["a", None, None], 1),
        ([None, None], 0),
    ],
)
def test_the_majority_vote_shares_ties_and_ignores_replies_with_no_answer(answers, chance):
    assert value_of(graded(*answers), "majority_pass") == pytest.approx(chance)


def test_a_crash_has_no_vote_and_grades_alone_make_no_majority():
    crashes = cell(result=[1, ..., ...], crash=[..., "KeyError", "KeyError"], passed=[True, False, False])
    assert value_of(crashes, "majority_pass") == 1
    assert row_of(report_of(cell(passed=[True, True, False])), "majority_pass") is None


def test_replies_with_no_answer_are_counted_apart_and_agree_with_nothing():
    report = report_of(graded("a", "a", None, None) + graded(None, problem_id="once"))
    assert row_of(report, "no_answer_rate").value == (1 / 2 + 1) / 2
    assert row_of(report, "output_pairwise").value == pytest.approx(1 / 6)
    assert [entry.count for entry in report.left_out if entry.what == "replies with no answer"] == [3]
    outcomes = report.excerpts["problems"]["p"].by_subject["m"].outcomes
    assert [(outcome.name, outcome.tally.runs) for outcome in outcomes] == [("Result 1", 2), ("No answer", 2)]
    assert row_of(report_of(graded(*"ab")), "no_answer_rate") is None


def test_only_the_replies_that_grade_read_have_a_rate_of_no_answer():
    read = graded("a", None, raw_output=["a", "?"], final_answer=["a", ...])
    code = cell("code", raw_output=["x", "y"], passed=[True, False])
    report = report_of(read + code + [run | {"subject": "other"} for run in code])
    assert [(row.scope["subject"], row.value, row.n) for row in report.rows("consistency.no_answer_rate")] == [
        ("m", 0.5, 1)
    ]


def test_reasons_for_no_answer_and_answers_that_a_model_read_are_counted():
    reasons, readers = [..., ..., "several", "several", "cut off", ...], [..., "r", ..., ..., "r", ...]
    report = report_of(graded("a", "a", None, None, None, None, no_answer_reason=reasons, read_by=readers))
    assert {line[1:] for line in UNANSWERED.read(report)} == {
        (None, "r", 1),
        ("several", None, 2),
        ("cut off", "r", 1),
        ("not recorded", None, 1),
    }
    assert [each.level for each in report.findings if "read_by" in each.advice] == ["caution"]


@pytest.mark.parametrize(
    ("right", "unanswered", "is_shown"), [(20, 1, False), (39, 1, True), (20, 3, True), (39, 0, False)]
)
def test_the_leaderboard_shows_no_answer_where_it_is_large_or_could_change_a_place(right, unanswered, is_shown):
    answers = {"best": ["a"] * 40 + ["b"] * 10, "next": ["a"] * right + [None] * unanswered + ["b"] * 30}
    runs = [
        run | {"subject": subject}
        for subject, own in answers.items()
        for problem in range(50)
        for run in graded(own[problem], problem_id=f"p{problem}")
    ]
    (page,) = pages(report_of(runs))
    assert any(column.title == "No answer" for column in page.context["lead_table"].columns) == is_shown


def test_the_report_says_that_a_model_made_the_groups():
    runs = graded(*"aab", grouped_by=["<nli>"] * 3)
    report = report_of(runs)
    assert [(line.output_basis, line.grouped_by) for line in CELLS.read(report)] == [("meaning", "<nli>")]
    assert all("A model grouped" in row_of(report, name).note for name in ("output_pairwise", "majority_pass"))
    jurybox("build", write_jsonl(Path("runs.jsonl"), runs))
    assert "&lt;nli&gt;" in max(
        Path("site").glob("**/consistency.html"), key=lambda page: page.stat().st_size
    ).read_text(encoding="utf-8")


def test_unfitting_values_in_the_new_fields_are_ignored():
    report = report_of(cell(result=[1, 1], no_answer=["odd", [1]], grouped_by=[["x"], {}]))
    assert row_of(report, "no_answer_rate") is None and CELLS.read(report)[0].output_basis == "result"


@pytest.mark.parametrize("command", ["check", "build"])
@pytest.mark.parametrize(("passed", "suggested"), [(..., True), (True, False)])
def test_grade_is_suggested_for_references_without_grades(command, passed, suggested):
    records = [{"problem_id": "p", "prompt": "?", "reference": 0}, *cell(passed=[passed] * 2)]
    assert ("`jurybox grade" in jurybox(command, write_jsonl(Path("in.jsonl"), records)).stdout) == suggested


def agreeing_pairs(runs, form):
    """By Python's own equality. What is no literal agrees with nothing."""
    cells = defaultdict(list)
    for run in runs:
        try:
            with warnings.catch_warnings(action="ignore"):
                cells[run["problem_id"]].append(form(ast.literal_eval(run["raw_output"].strip())))
        except (SyntaxError, ValueError, TypeError):
            cells[run["problem_id"]].append(object())
    return fmean(fmean(one == other for one, other in combinations(values, 2)) for values in cells.values())


def test_cruxeval_gets_its_vote_quadrants_and_calibration(shared):
    study, subject = shared / "studies" / "cruxeval", "mixtral-8x7b T=0.8"
    runs = map(json.loads, gzip.decompress((study / "runs.jsonl.gz").read_bytes()).splitlines())
    runs = [run for run in runs if run["subject"] == subject]
    jurybox("grade", study / "problems.jsonl.gz", write_jsonl(Path("runs.jsonl"), runs), "--out", "graded.jsonl")
    report = report_of(read_jsonl(Path("graded.jsonl")))
    values = [row_of(report, name, subject).value for name in ("pass_rate", "majority_pass", "output_pairwise")]
    assert values == pytest.approx([0.363, 0.404, 0.440], abs=5e-4)
    assert values[2] == pytest.approx(agreeing_pairs(runs, lambda value: value))
    assert agreeing_pairs(runs, repr) == pytest.approx(0.435, abs=5e-4), "the order of keys splits equal dictionaries"
    assert row_of(report_of(runs), "output_pairwise", subject).value == pytest.approx(0.843, abs=5e-4)
    assert sum(row_of(report, "quadrant_share", subject, quadrant=each).value for each in range(1, 5)) == pytest.approx(
        1
    )
    assert row_of(report, "auroc", subject, score="output_pairwise").low > 0.5
