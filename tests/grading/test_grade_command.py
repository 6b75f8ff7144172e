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


def test_an_example_shows_no_part_of_a_long_key():
    shown = grade({"reference": "B"}, ["No idea. Use sk-proj-" + "Ab1Cd2Ef3G" * 12]).stdout
    assert "No idea. Use *masked-" in shown and "Ab1Cd2" not in shown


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


PROFIT, LOSS = "He lost a bid, and sold the house. How much profit did he make?", "How much did he lose on the house?"


@pytest.mark.parametrize(
    ("prompt", "reply", "result"),
    [
        (PROFIT, "He made a loss of $70,000.", "-70000"),
        (PROFIT, "The answer is a $70,000 loss.", "-70000"),
        (PROFIT, r"So he lost $\boxed{70000}$.", "-70000"),
        (PROFIT, r"\boxed{70000 \text{ (loss)}}", "-70000"),
        (PROFIT, "Loss = $200,000 - $130,000 = **$70,000**", "-70000"),
        (PROFIT, "It is a loss of -70000.", "-70000"),
        (PROFIT, "He made a loss of $70,000.\n#### 70000", None),
        (PROFIT, "He made a profit of $70,000.\n#### 70000", "70000"),
        (PROFIT, "He lost $5,000 on fees, so he keeps $70,000.", "70000"),
        (PROFIT, "His total after the loss is $70,000.", "70000"),
        (PROFIT, "It fell to $70,000.", "70000"),
        (LOSS, "He made a loss of $70,000.", "70000"),
        (LOSS, "He gained $70,000.", "-70000"),
        ("By how much did it increase if costs fell? Give a number.", "It went down by 5%.", "-5"),
        ("Find the decrease in price.", "It fell by 5.", "5"),
        ("How many drops are left?", "There are 5 drops.", "5"),
        ("How long is it?", "It has 5 binary digits.", "5"),
        ("How many eggs broke?", "She dropped 5 eggs.", "5"),
        ("What was the profit or loss?", "A loss of $70,000.", None),
        ("What was the outcome?", "A loss of $70,000.", None),
        ("What was the outcome?", "A profit of $70,000.", "70000"),
    ],
)
def test_a_loss_is_a_negative_profit(prompt, reply, result):
    grade({"prompt": prompt, "reference": 70000}, [reply])
    assert column("result") == [result or {"$no_answer": 0}] and column("passed") == [result == "70000"]


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("Co", ["Co.", "The answer is **Co**."], ["CO", "co"]),
        ("CoCl2", ["CoCl2"], ["COCl2"]),
        ("5 mW", ["5 mW"], ["5 MW"]),
        ("AaBb", ["AaBb"], ["AABb", "aabb"]),
        ("Paris", ["paris", "PARIS"], []),
        ("yes", ["YES", "Yes."], []),
        ("no", ["NO", "No."], []),
        ("DNA", ["dna"], []),
        ("McCartney", ["MCCARTNEY"], []),
        ("in Rome", ["In Rome", "IN ROME"], []),
        ("5:30 pm", ["5:30 PM", "5:30 p.m."], []),
        ("B", ["b"], []),
    ],
)
def test_case_tells_only_symbols_apart(reference, right, wrong):
    grade({"reference": reference}, right + wrong, "--answer", "text", "--score", "f1")
    assert column("passed") == [score == 1 for score in column("score")] == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(("prompt", "passes"), [("What does f(3) return?", False), ("assert f(3) == ??", True)])
def test_a_number_is_a_boolean_only_in_an_equality_that_the_prompt_asks_for(prompt, passes):
    grade({"prompt": prompt, "reference": "[True, 2]"}, ["[true, 2.0]", "[1, 2]"])
    assert column("passed") == [True, passes]


@pytest.mark.parametrize("kind", ["number", pytest.param("math", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("prompt", "in_five"), [("Give it in decimal.", False), ("Write 35 in base five.", True)])
def test_a_base_is_part_of_the_value_unless_the_question_asks_for_it(kind, prompt, in_five):
    fives = ["120_5", "120_{5}", "120₅", "(120)_5", r"120_{\text{five}}", r"120 \text{ (base 5)}", "120 in base 5"]
    replies = [rf"\boxed{{{each}}}" for each in (*fives, "120_{10}", "120_6", "120")] + ["It is 120 in base 5."]
    grade({"prompt": prompt, "reference": "120"}, replies, "--answer", kind)
    assert column("passed") == [in_five] * len(fives) + [not in_five, False, True, in_five]


@pytest.mark.parametrize("kind", ["number", pytest.param("math", marks=pytest.mark.slow)])
@pytest.mark.parametrize("prompt", ["What is the sum?", "Express the sum in base $5$."])
def test_a_reference_may_state_its_base(kind, prompt):
    grade({"prompt": prompt, "reference": "120_5"}, ["120_{5}", "120_{10}", "120_6"], "--answer", kind)
    assert column("passed") == [True, False, False]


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
