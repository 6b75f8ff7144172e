"""Ordinary files that could pass for something else."""

import openpyxl
import pandas as pd
import pytest

from support import jurybox
from support.reading import as_csv, faults, read, run, runs_of, save, verdict


def test_a_graded_answer_with_a_harness_error_is_no_failed_call():
    dataset = read(save("r.csv", "task_id,model,output,error,passed\n1,m,x,,1\n1,m,y,AssertionError,0\n1,m,,429,\n"))
    assert dataset.runs.failed.tolist() == [False, False, True]
    assert dataset.runs.passed.tolist()[:2] == [1, 0]
    assert dataset.runs.records.fields(1)["harness_error"] == "AssertionError"


def test_a_grade_stands_beside_an_error_and_only_a_graded_text_is_an_answer():
    rows = [
        run(passed=False, error="AssertionError"),
        run(raw_output=None, score=0, error="timed out"),
        run(raw_output="half a rep", error="connection lost"),
    ]
    runs = read(save("r.jsonl", rows)).runs
    assert runs.failed.tolist() == [False, True, True]
    assert (runs.passed[0], runs.score[1]) == (0, 0)


@pytest.mark.parametrize(
    ("record", "name"), [(verdict(), "model"), (verdict(), "task_id"), (run(), "Temperature"), (run(), "judge")]
)
def test_repeats_that_differ_in_a_condition_are_pointed_out(record, name):
    (warning,) = read(save("a.jsonl", [record | {name: 0}, record | {name: 1}])).warnings
    assert f"differ in {name}." in warning
    assert not read(save("b.jsonl", [record | {name: 0, "seed": 0}, record | {name: 0, "seed": 1}])).warnings


def test_a_file_beside_its_conversion_is_refused():
    save("logs/r.csv", as_csv([run(problem_id=problem, raw_output=answer) for problem in "pq" for answer in "xy"]))
    assert jurybox("convert", "logs", "--out", "logs/plain").exit_code == 0
    assert "r.csv and runs.jsonl seem to hold the same runs" in faults("logs")[0].problem
    assert not read("logs/r.csv", save("more.jsonl", [run(), run(raw_output="z")])).warnings


def test_python_literals_in_cells_are_lists_and_objects():
    tests = ["assert f(1) == 2", "assert f('a')"]
    save("p.csv", as_csv([{"problem_id": "p", "prompt": "f", "tests": tests, "probes": "[f(1)]"}]))
    dataset = read("p.csv", save("r.csv", as_csv([run(params={"stop": None}, raw_output=["as", "is"])])))
    assert (dataset.problems["p"].tests, dataset.problems["p"].probes) == (tuple(tests), ("[f(1)]",))
    assert [(found.params, found.raw_output) for found in runs_of(dataset)] == [({"stop": None}, "['as', 'is']")]


def test_a_judges_column_with_an_unknown_word_is_named():
    dataset = read(save("v.csv", "item_id,a,b,c,note\n1,yes,no,yes,fine\n2,no,no,maybe,odd\n"))
    assert dataset.verdicts.judge.names == ["a", "b"]
    assert "Not taken for judges: c (line 3)." in dataset.warnings[0]
    assert read("v.csv", no_ruling=("maybe",)).verdicts.judge.names == ["a", "b", "c"]


def test_scores_beside_labels_ask_for_a_threshold():
    (fault,) = faults(save("v.csv", "item_id,judge,score,label\n1,j,4,true\n"))
    assert "--threshold" in fault.remedy


def test_sheets_of_unnamed_runs_are_not_pooled_in_silence():
    book = openpyxl.Workbook()
    for title in ("one", "other"):
        sheet = book.create_sheet(title)
        sheet.append(["task_id", "output"])
        sheet.append([1, title])
    book.save("r.xlsx")
    assert [fault.field for fault in faults("r.xlsx")] == ["subject"]
    assert len(read("r.xlsx", subject="m").runs) == 2


def test_a_verdict_under_a_common_name_may_stand_beside_the_judged_response():
    dataset = read(save("v.jsonl", [{"id": 1, "judge": "j", "response": "x", "decision": "no", "gold": 1}]))
    assert (dataset.verdicts.verdict.tolist(), dataset.items.label.tolist()) == ([0], [1])


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_a_pandas_table_is_refused_with_the_way_to_write_it(orient):
    (fault,) = faults(save("v.json", pd.DataFrame([verdict()]).to_json(orient=orient)))
    assert 'orient="records"' in fault.remedy
