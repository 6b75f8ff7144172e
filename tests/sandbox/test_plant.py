import ast

import pytest

from jurybox.ingest import load
from jurybox.produce.sandbox.planting import mutations_of
from jurybox.settings import Settings
from support import jurybox, read_jsonl, write_jsonl
from support.sandboxes import bubblewrap, outcome  # noqa: F401

TESTS = ["assert f([1, 5, 9], 5) == 10", "assert f([], 0) == 1"]
PROBLEM = {"problem_id": "p", "prompt": "Write f.", "language": "python", "entry_point": "f", "tests": TESTS}
CODE = "def f(xs,t):  # café: a+b\n    unused = 7\n    return sum(x for x in xs if x>t)  +  1"
REPLY = f"Add 1 to the sum:\n```python\n{CODE}\n```\nDone."


def run(reply, **fields):
    return {"problem_id": "p", "subject": "m", "raw_output": reply, **fields}


def test_each_mutation_changes_one_token_and_nothing_else():
    source = "def f(a):  # 1 < 2\n    s = 'é+' ; a += (a) *(\n        0x1)\n    return not a and max(a, 0) not in s"
    found = mutations_of(source)
    assert [(mutation.before, mutation.after) for mutation in found] == [
        *[("+", "-"), ("*", "+"), ("not ", ""), ("and", "or"), ("max", "min"), ("0", "1"), ("not in", "in")]
    ]
    for mutation in found:
        mutant = mutation.applied(source)
        assert ast.dump(ast.parse(mutant)) != ast.dump(ast.parse(source))
        assert mutation._replace(before=mutation.after, after=mutation.before).applied(mutant) == source


@pytest.mark.usefixtures("bubblewrap")
def test_keeps_just_the_mutants_that_fail(tmp_path):
    mislabelled = run("def f(xs, t):\n    return 1 + 1", passed=True)
    source, out = write_jsonl(tmp_path / "in.jsonl", [PROBLEM, run(REPLY), mislabelled]), tmp_path / "out.jsonl"
    assert "Planted 4 defects" in jurybox("plant", source, "--out", out, "--per-problem", 9).stdout
    items = read_jsonl(out)
    changes = [("x>t", "x>=t"), ("  +  ", "  -  "), ("+  1", "+  2"), ("+  1", "+  0")]
    assert {item["text"] for item in items} == {REPLY.replace(*change) for change in changes}
    assert all(outcome(item["text"], tests=TESTS).passed is False for item in items)
    dataset = load([source, out], Settings())
    assert len(dataset.runs) == 2
    for item in items:
        row = list(dataset.items.ids).index(item["item_id"])
        assert (dataset.items.planted[row], dataset.items.label[row], dataset.items.subject.name(row)) == (
            True,
            0,
            None,
        )
        assert dataset.texts[item["item_id"]].prompt == "Write f."


@pytest.mark.usefixtures("bubblewrap")
def test_the_seed_decides_and_the_prompt_is_never_mutated(tmp_path):
    problem = PROBLEM | {"prompt": "ONE = 1\ndef f(xs, t):\n"}
    source = write_jsonl(
        tmp_path / "in.jsonl", [problem, run("    return sum(x for x in xs if x > t + 0) * 1 + ONE\n")]
    )

    def planted(seed):
        jurybox("plant", source, "--out", tmp_path / "out.jsonl", "--seed", seed)
        return [item["text"] for item in read_jsonl(tmp_path / "out.jsonl")]

    first = planted(0)
    assert planted(0) == first != planted(1)
    assert [text.startswith("    return sum(") and text.endswith("ONE\n") for text in first] == [True, True]


@pytest.mark.usefixtures("bubblewrap")
def test_nothing_to_plant_is_an_error(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [PROBLEM, run("def f(xs, t): return 0")])
    done = jurybox("plant", source, "--out", tmp_path / "out.jsonl")
    assert done.exit_code == 2
    assert "no defect could be planted" in done.stderr
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("bubblewrap")
def test_execute_and_plant_use_each_tasks_tests_and_carry_the_task(tmp_path):
    about = [{"task": task, "problem_id": id} for task in "ab" for id in "pq"]
    tests = {"a": TESTS, "b": ["assert f([], 0) == 2"]}
    records = [each | keys for keys in about for each in (PROBLEM | {"tests": tests[keys["task"]]}, run(REPLY))]
    source = write_jsonl(tmp_path / "in.jsonl", records)
    for command in ("execute", "plant"):
        assert jurybox(command, source, "--out", tmp_path / f"{command}.jsonl").exit_code == 0
    executed = [(one["task"], one["problem_id"], one["passed"]) for one in read_jsonl(tmp_path / "execute.jsonl")]
    assert executed == [("a", "p", True), ("a", "q", True), ("b", "p", False), ("b", "q", False)]
    assert load([source, tmp_path / "plant.jsonl"], Settings()).items.problem.names == ["a/p", "a/q"]
