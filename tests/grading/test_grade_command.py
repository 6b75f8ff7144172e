import gzip
import json
from pathlib import Path

import pytest

from support import jurybox, read_jsonl, write_jsonl

OUT = Path("graded.jsonl")


def grade(problem, replies, *flags):
    runs = [{"raw_output": reply} if isinstance(reply, str) else reply for reply in replies]
    records = [{"problem_id": "p", "subject": "m", **run} for run in runs]
    records += [{"problem_id": "p", "prompt": "?", **problem}] if problem is not None else []
    return jurybox("grade", write_jsonl(Path("in.jsonl"), records), "--out", OUT, *flags)


def column(name):
    return [run.get(name) for run in read_jsonl(OUT)]


def test_right_wrong_unanswered_and_failed_runs_are_told_apart():
    result = grade({"reference": 0}, ["It is 0.0", r"\boxed{7}", "No idea.", "No idea.", {"error": "timed out"}])
    assert column("passed") == [True, False, False, False, None]
    assert column("result") == ["0", "7", {"$no_answer": 2}, {"$no_answer": 3}, None]
    assert column("no_answer") == [None, None, True, True, None]
    assert column("no_answer_reason") == [None, None, "none given", "none given", None]
    assert column("final_answer") == ["0.0", "7", None, None, None]
    assert "Right: 1. Wrong: 1.\nNo answer: 2." in result.stdout and 'm, p: "No idea."' in result.stdout


def test_each_reason_for_no_answer_is_recorded_and_shown():
    result = grade(
        {"reference": 7}, ["No idea.", "It is 7 or 8.", {"raw_output": "The answer is 7", "truncated": True}]
    )
    assert column("no_answer_reason") == ["none given", "several", "cut off"]
    assert all(f'm, p: "{reply}"' in result.stdout for reply in column("raw_output"))


def test_squads_lossy_rule_is_used_only_when_it_is_named():
    for flags, passed in ((), False), (("--answer", "squad"), True):
        grade({"reference": "-5 °C"}, ["5 °C"], *flags)
        assert column("passed") == [passed]


def test_grading_again_leaves_nothing_stale():
    grade({"reference": "7"}, ["No idea, seven?"])
    (run,) = read_jsonl(OUT)
    assert run["no_answer_reason"] == "none given"
    grade({"reference": "7"}, [run], "--pattern", r"(\w+)\?")
    assert (column("no_answer"), column("result"), column("passed")) == ([None], ["7"], [True])
    assert column("no_answer_reason") == [None]


def test_each_task_has_its_own_problem_of_one_id():
    problems = [{"task": "sums", "reference": 7}, {"task": "cities", "reference": "Rome"}]
    runs = [{"task": "sums", "raw_output": "It is 7."}, {"task": "cities", "raw_output": "Rome"}]
    records = [{"problem_id": "1", "prompt": each["task"], **each} for each in problems]
    records += [{"problem_id": "1", "subject": "m", **each} for each in runs]
    source = write_jsonl(Path("in.jsonl"), records)
    for inputs in ([source], [write_jsonl(Path("problems.jsonl"), records[:2]), OUT]):
        assert jurybox("grade", *inputs, "--out", OUT).exit_code == 0
        assert (column("task"), column("problem_id"), column("passed")) == (
            ["cities", "sums"],
            ["1", "1"],
            [True, True],
        )


def test_runs_without_a_reason_for_no_answer_are_graded_again():
    grade({"reference": 7}, [{"raw_output": "It is 7 or 8.", "no_answer": True, "result": {"$no_answer": 0}}])
    assert column("no_answer_reason") == ["several"]


def test_without_a_reference_answers_are_only_grouped():
    grade(None, [{"raw_output": "Paris.", "passed": True}, "paris"])
    assert (column("result"), column("passed")) == (["paris", "paris"], [True, None])


def test_f1_is_the_best_over_the_references():
    grade({"reference": ["red fox", "quick red fox"]}, ["a quick fox", "Red fox", ""], "--score", "f1")
    assert (column("score"), column("passed")) == ([0.8, 1, 0], [False, True, False])


def test_a_reference_may_sit_in_the_runs():
    grade(None, [{"raw_output": "(b)", "reference": "B"}, "C"])
    assert column("passed") == [True, False]
    assert grade(None, [{"raw_output": "B", "reference": each, "subject": each} for each in "AB"]).exit_code == 2


def test_a_problems_own_kind_comes_before_the_flag():
    grade({"reference": "007", "answer_kind": "text"}, ["7"], "--answer", "number")
    assert column("passed") == [False]


@pytest.mark.slow
def test_formulas():
    grade({"reference": r"\frac{\pi}{2}"}, [r"\boxed{0.5\pi}", r"The answer is $\pi/2$.", r"\boxed{\pi}", "No idea."])
    assert column("passed") == [True, True, False, False]
    assert column("result")[0] == column("result")[1] != column("result")[2]


@pytest.mark.parametrize(
    ("problem", "flags", "named"),
    [
        ({"reference": "Paris"}, ("--answer", "number"), "field 'reference'"),
        ({"language": "python"}, (), "execute"),
        ({}, ("--pattern", "("), "regular expression"),
        ({}, ("--base-url", "http://127.0.0.1:1"), "--model"),
        ({}, ("--out", "in.jsonl"), "is an input"),
    ],
)
def test_what_cannot_be_graded_is_refused(problem, flags, named):
    result = grade(problem, ["7"], *flags)
    assert (result.exit_code, named in result.stderr, OUT.exists()) == (2, True, False)


def regraded(study, runs, *flags):
    """Each run as the study has it, and as graded here."""
    assert jurybox("grade", study / "problems.jsonl.gz", study / runs, "--out", OUT, *flags).exit_code == 0
    ours = {(run["problem_id"], run["subject"], run["run_index"]): run for run in read_jsonl(OUT)}
    theirs = map(json.loads, gzip.decompress((study / runs).read_bytes()).splitlines())
    return [(run, ours[run["problem_id"], run["subject"], run["run_index"]]) for run in theirs]


@pytest.mark.slow
def test_cruxeval_against_its_authors(shared):
    """The other 25 are expressions, which its authors evaluated, and one tuple without brackets."""
    pairs = regraded(shared / "studies" / "cruxeval", "runs.jsonl.gz")
    assert (sum(theirs["passed"] == ours["passed"] for theirs, ours in pairs), len(pairs)) == (69_575, 69_600)


@pytest.mark.slow
def test_squad_against_its_own_normalising(shared):
    pairs = regraded(shared / "studies" / "squad", "runs.jsonl.gz", "--answer", "squad", "--score", "f1")
    assert len(pairs) > 50_000
    differing = [
        (theirs, ours)
        for theirs, ours in pairs
        if theirs["passed"] != ours["passed"] or abs(theirs["score"] - ours["score"]) > 1e-4
    ]
    assert differing == []


@pytest.mark.slow
def test_llmdrift_against_its_source(shared):
    """The other three give the right number, but are cut off before their box."""
    pairs = regraded(shared / "studies" / "llmdrift", "march.jsonl.gz")
    same = [theirs["passed"] == ours["passed"] for theirs, ours in pairs if theirs["problem_id"].startswith("happy")]
    assert (sum(same), len(same)) == (997, 1_000)
