"""A problem is its task and its id."""

import gzip
import json
from collections import Counter

import pytest

from jurybox.records.fields import MOST_TASKS
from support import jurybox, read_jsonl
from support.reading import as_csv, contents, faults, read, run, runs_of, save


def suite(tasks="ab", ids="01", **fields):
    """Task a is passed, and any other failed."""
    return [run(task=task, problem_id=id, passed=task == "a", **fields) for task in tasks for id in ids]


def tasks_of(table):
    return [table.task.name(row) for row in range(len(table))]


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("index", [{}, {"run_index": 0}])
def test_ids_that_restart_are_other_problems(as_table, index):
    rows = [*suite(**index), *suite("b", "2", **index), *suite("c", "xy", **index)]
    dataset = read(save("r.csv", as_csv(rows)) if as_table else save("r.jsonl", rows))
    assert [one.problem_id for one in runs_of(dataset)] == ["a/0", "a/1", "b/0", "b/1", "b/2", "x", "y"]
    assert (tasks_of(dataset.runs), dataset.warnings) == (list("aabbbcc"), ())
    assert dataset.runs.run_index.tolist() == [0] * 7


def test_two_models_on_two_tasks_share_no_problem():
    assert len(read(save("r.jsonl", suite("a") + suite("b", subject="n"))).runs.problem.names) == 4


def test_an_id_may_be_spelt_with_its_task():
    dataset = read(save("r.jsonl", suite("a") + suite("a", ["a/0"])))
    assert [(one.problem_id, one.run_index) for one in runs_of(dataset)] == [("1", 0), ("a/0", 0), ("a/0", 1)]


def test_slashes_do_not_make_two_problems_one():
    rows = suite(["a"], ["b/1", "2", "3"]) + suite(["a/b"], "123")
    assert len(read(save("r.jsonl", rows)).runs.problem.names) == 6


@pytest.mark.parametrize("kind", [{"judge": "j", "verdict": True}, {"label": True}, {"judge": "j", "rating": 3}])
@pytest.mark.parametrize(
    "naming",
    [
        {"task": "b", "problem_id": "1", "subject": "m", "run_index": 0},
        {"problem_id": "b/1", "subject": "m", "run_index": 0},
        {"task": "b", "item_id": "1|m|0"},
        {"item_id": "b/1|m|0"},
    ],
)
def test_a_record_finds_its_run_by_task_and_id(kind, naming):
    dataset = read(save("r.jsonl", suite()), save("v.jsonl", [naming | kind]))
    items = dataset.rated if "rating" in kind else dataset.items
    assert (items.ids, items.run.tolist(), tasks_of(items)) == (["b/1|m|0"], [3], ["b"])


@pytest.mark.parametrize("naming", [{"problem_id": "1", "subject": "m", "run_index": 0}, {"item_id": "1|m|0"}])
def test_a_record_with_no_task_joins_only_by_an_id_that_one_task_has(naming):
    save("v.jsonl", [naming | {"judge": "j", "verdict": True}])
    dataset = read(save("r.jsonl", suite("a", "02") + suite("b", "01")), "v.jsonl")
    assert (dataset.items.ids, dataset.items.label.tolist()) == (["b/1|m|0"], [0])
    (fault,) = faults(save("r.jsonl", suite()), "v.jsonl")
    assert (fault.file, fault.line, fault.field) == ("v.jsonl", 1, next(iter(naming)))


@pytest.mark.parametrize("naming", [{"problem_id": "1", "subject": "m", "run_index": 0}, {"item_id": "1|m|0"}])
def test_a_verdict_of_another_task_finds_no_run(naming):
    dataset = read(save("r.jsonl", [*suite("a"), naming | {"task": "b", "judge": "j", "verdict": True}]))
    assert dataset.items.run.tolist() == [-1]


def test_items_own_ids_may_restart_too():
    rows = [one | {"item_id": f"i{one['problem_id']}"} for one in suite()]
    verdicts = [{"task": task, "item_id": "i1", "judge": "j", "verdict": True} for task in "ab"]
    dataset = read(save("r.jsonl", rows + verdicts))
    assert (dataset.items.ids, dataset.items.label.tolist()) == (["a/i1", "b/i1"], [1, 0])
    assert [one.item_id for one in runs_of(dataset)] == ["a/i0", "a/i1", "b/i0", "b/i1"]


def test_pairs_and_texts_are_kept_apart_by_task():
    about = [{"task": task, "item_id": id, "problem_id": id} for task in "ab" for id in "01"]
    dataset = read(save("p.jsonl", [each | {"judge": "j", "prefers": each["task"]} for each in about]))
    assert (dataset.pairs.problem.names, tasks_of(dataset.pairs)) == (["a/0", "a/1", "b/0", "b/1"], list("aabb"))
    texts = read(save("t.jsonl", [each | {"text": each["task"]} for each in about])).texts
    assert (texts["b/1"].text, texts["b/1"].problem_id) == ("b", "b/1")


def test_problem_records_and_runs_share_their_task():
    problems = [{"task": task, "problem_id": id, "prompt": task + id, "slice": id} for task in "ab" for id in "01"]
    dataset = read(save("r.jsonl", suite() + problems))
    assert [dataset.problems[one.problem_id].prompt for one in runs_of(dataset)] == ["a0", "a1", "b0", "b1"]
    dataset = read(save("r.jsonl", [run(problem_id="0"), *problems[:2]]))
    assert (tasks_of(dataset.runs), dataset.runs.records.fields(0)["task"]) == (["a"], "a")


def test_conversion_keeps_the_ids_and_reads_back():
    save("r.jsonl", [*suite(), {"task": "b", "item_id": "1|m|0", "judge": "j", "verdict": True}])
    assert jurybox("convert", "r.jsonl", "--out", "plain").exit_code == 0
    assert contents(read("plain")) == contents(read("r.jsonl"))


def test_grading_uses_each_tasks_reference_and_keeps_the_ids(tmp_path):
    problems = [{"task": task, "problem_id": id, "prompt": "?", "reference": task} for task in "xy" for id in "01"]
    save("in.jsonl", problems + [run(task=each["task"], problem_id=each["problem_id"]) for each in problems])
    assert jurybox("grade", "in.jsonl", "--out", tmp_path / "out.jsonl").exit_code == 0
    graded = [(one["task"], one["problem_id"], one["passed"]) for one in read_jsonl(tmp_path / "out.jsonl")]
    assert graded == [("x", "0", True), ("x", "1", True), ("y", "0", False), ("y", "1", False)]


def test_a_task_that_is_a_prompt_makes_no_suite_and_splits_no_problem():
    rows = [
        run(problem_id=number, subject=subject, task=f"{wording} what is {number} + {number + 3}?")
        for number in range(10)
        for subject, wording in (("m", "Say"), ("m", "Think hard and tell me"), ("n", "Q:"))
    ]
    runs = read(save("r.jsonl", rows)).runs
    assert (runs.task.names, len(runs.problem.names), runs.run_index.max()) == ([], 10, 1)


def test_a_task_that_is_an_id_makes_no_suite():
    runs = read(save("r.jsonl", [run(task=f"t{number}") for number in range(30)])).runs
    assert (runs.task.names, len(runs.problem.names)) == ([], 30)
    runs = read(save("r.jsonl", [run(task=f"job-{number}", run_index=number) for number in range(30)])).runs
    assert (runs.task.names, runs.problem.names) == ([], ["p"])


@pytest.mark.parametrize("over", [0, 1])
def test_beyond_the_limit_there_is_no_suite_and_ids_stay_apart(over):
    count = MOST_TASKS + over
    dataset = read(save("r.jsonl", suite([f"t{number}" for number in range(count)])))
    assert (len(dataset.runs.problem.names), len(dataset.warnings)) == (2 * count, over)
    assert len(dataset.runs.task.names) == (0 if over else count)


@pytest.mark.slow
def test_infinitebench_has_every_tasks_problems(shared):
    path = shared / "studies/infinitebench/runs.jsonl.gz"
    rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    runs = read(path).runs
    assert Counter(tasks_of(runs)) == Counter(row["task"] for row in rows)
    assert len(runs.problem.names) == len({(row["task"], row["problem_id"]) for row in rows})


def test_a_short_prompt_in_task_enters_no_id():
    prompts = ["Name my secret plan", "List three red fruits", "Why do cats purr", "Sort these large numbers"]
    dataset = read(save("r.jsonl", [run(problem_id=place // 2, task=task) for place, task in enumerate(prompts)]))
    names = dataset.runs.problem.names
    assert len(names) == 4 and not any(prompt in text for prompt in prompts for text in (*names, *dataset.warnings))
