"""`run`, `judge` and `label` carry a problem's task."""

from pathlib import Path

import pytest

from jurybox.produce.labelling.sample import Request, draw_sample
from support import jurybox, read_jsonl, write_jsonl
from support.reading import read


def problems_of(tasks):
    return [{"task": task, "problem_id": id, "prompt": f"Solve {task}{id}."} for task in tasks for id in "01"]


def save_runs(tasks):
    answers = [{"subject": subject, "run_index": 0, "raw_output": "An answer."} for subject in "mn"]
    runs = [
        answer | {"task": one["task"], "problem_id": one["problem_id"]}
        for one in problems_of(tasks)
        for answer in answers
    ]
    return write_jsonl(Path("in.jsonl"), problems_of(tasks) + runs)


def without_tasks(path):
    write_jsonl(path, [{name: value for name, value in one.items() if name != "task"} for one in read_jsonl(path)])


def test_run_resumes_when_a_task_with_the_same_ids_is_added(run, problems, out):
    for tasks in ("a", "ab"):
        write_jsonl(problems, problems_of(tasks))
        assert run("--repeats", 1).exit_code == 0
    assert [(one["task"], one["problem_id"]) for one in read_jsonl(out)] == [(task, id) for task in "ab" for id in "01"]
    dataset = read(problems, out)
    assert dataset.runs.problem.names == sorted(dataset.problems) == ["a/0", "a/1", "b/0", "b/1"]


def test_stored_runs_with_no_task_are_not_asked_for_again(run, problems, out):
    write_jsonl(problems, problems_of("a"))
    run()
    without_tasks(out)
    before = out.read_bytes()
    assert run().exit_code == 0
    write_jsonl(problems, problems_of("ab"))
    assert (run().exit_code, out.read_bytes()) == (2, before)


@pytest.mark.parametrize(("flags", "calls"), [((), 8), (("--scale", 1, 5), 8), (("--pairs",), 8)])
def test_judge_and_label_resume_and_read_back(server, out, flags, calls):
    def judge(tasks, *more):
        arguments = ["--out", out, "--model", "j", "--base-url", server.url, "--repeats", 1, *flags, *more]
        assert jurybox("judge", save_runs(tasks), *arguments).exit_code == 0
        return read_jsonl(out)

    first = judge("a")
    without_tasks(out)
    assert len(judge("a")) == len(first) == calls // 2
    write_jsonl(out, first)
    assert [one["task"] for one in judge("ab")] == ["a"] * (calls // 2) + ["b"] * (calls // 2)
    assert len(judge("ab", "--reread")) == calls

    dataset = read("in.jsonl", out)
    items = dataset.pairs if "--pairs" in flags else dataset.rated if flags else dataset.items
    assert (items.problem.names, items.task.names) == (["a/0", "a/1", "b/0", "b/1"], ["a", "b"])
    cards = draw_sample(dataset, Request(count=99, seed=0, scale=(1, 5) if "--scale" in flags else None)).cards
    assert sorted(card.record["item_id"] for card in cards) == items.ids
    assert all(card.task.startswith(f"Solve {card.record['task']}") for card in cards)
