import re
import shutil

import pytest

from jurybox.produce.sandbox import programs
from jurybox.produce.sandbox.isolation import Sandbox, SandboxError
from support import jurybox, read_jsonl, write_jsonl
from support.sandboxes import bubblewrap  # noqa: F401

PROBLEM = {"problem_id": "p", "prompt": "def f(x):\n", "entry_point": "f", "tests": ["assert f(1) == 2"]}
needs_bubblewrap = pytest.mark.usefixtures("bubblewrap")


def run(reply, **fields):
    return {"problem_id": "p", "subject": "m", "raw_output": reply, **fields}


@pytest.fixture
def execute(tmp_path):
    def execute(records, *flags):
        source = write_jsonl(tmp_path / "in.jsonl", records)
        programs._cached_sandbox.cache_clear()
        return jurybox("execute", source, "--out", tmp_path / "out.jsonl", "--workers", 1, *flags)

    return execute


@needs_bubblewrap
def test_fills_in_the_runs_and_keeps_everything_else(execute, tmp_path):
    untouched = [{"problem_id": "p", "subject": "m", "error": "429"}, run("hi", problem_id="q", passed=True)]
    stale = run("    return 2", passed=False, crash="old", note={"é": [1]})
    done = execute([PROBLEM, stale, run("    return (", result=5), *untouched])
    assert read_jsonl(tmp_path / "out.jsonl") == [
        run("    return 2", run_index=0, passed=True, result={"tests": [2]}, note={"é": [1]}),
        run("    return (", run_index=1, passed=False, crash="SyntaxError: '(' was never closed"),
        untouched[0] | {"run_index": 2},
        untouched[1] | {"run_index": 0},
    ]
    assert "Passed: 1 of 2" in done.stdout
    assert "Copied unchanged: 2 (the call failed 1, no problem record 1)" in done.stdout


@needs_bubblewrap
@pytest.mark.parametrize(("flags", "distinct"), [((), 1), (("--each-run",), 3)])
def test_identical_programs_run_once_unless_asked(execute, tmp_path, flags, distinct):
    body = "    import random\n    return random.random()"
    done = execute([PROBLEM, run(body), run(f"```python\n{body}\n```"), run(f"{body}\n    # So.", subject="n")], *flags)
    assert f"3 runs as {distinct} program" in done.stdout
    assert len({record["result"]["tests"][0] for record in read_jsonl(tmp_path / "out.jsonl")}) == distinct


@needs_bubblewrap
@pytest.mark.slow
def test_workers_change_no_byte(execute, tmp_path):
    records = [PROBLEM, *(run(f"    return {{str({number % 7}), 'x'}}") for number in range(12))]
    execute(records)
    alone = (tmp_path / "out.jsonl").read_bytes()
    assert execute(records, "--workers", 2).exit_code == 0
    assert (tmp_path / "out.jsonl").read_bytes() == alone


def test_missing_bubblewrap_says_how_to_get_it_and_only_a_flag_runs_without(execute, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    records = [PROBLEM, run("    return 2")]
    refused = execute(records)
    assert refused.exit_code == 2
    assert "apt install bubblewrap" in refused.stderr
    assert not (tmp_path / "out.jsonl").exists()
    allowed = execute(records, "--no-isolation")
    assert "no isolation" in allowed.stderr
    assert read_jsonl(tmp_path / "out.jsonl")[0]["passed"] is True


def test_a_sandbox_that_cannot_start_is_an_error(execute, tmp_path, monkeypatch):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for flags in ((), ("--container", broken)):
        done = execute([PROBLEM, run("    return 2")], *flags)
        assert done.exit_code == 2
        assert "uid map: Permission denied" in done.stderr
        assert "docs/executing.md" in done.stderr


@needs_bubblewrap
def test_a_sandbox_that_breaks_midway_leaves_the_old_output(execute, tmp_path, monkeypatch):
    working = Sandbox.run

    def failing(self, kind, job, *rest):
        if kind == "python":
            raise SandboxError("the sandbox did not start")
        return working(self, kind, job, *rest)

    monkeypatch.setattr(Sandbox, "run", failing)
    (tmp_path / "out.jsonl").write_text("old")
    assert "did not start" in execute([PROBLEM, run("    return 2")], "--replace").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]
    assert (tmp_path / "out.jsonl").read_text() == "old"


@pytest.mark.parametrize(
    ("records", "flags", "message"),
    [
        ([PROBLEM], (), "holds no runs"),
        ([run("x")], (), "Give the file of problems too"),
        ([PROBLEM | {"tests": ["assert f(1) =="]}, run("x")], (), "problem 'p': field 'tests'"),
        ([PROBLEM | {"tests": [{"stdin": "1"}]}, run("x")], (), "in.jsonl:1: field 'tests'"),
        ([PROBLEM | {"tests": [{"stdin": [1], "stdout": "1"}]}, run("x")], (), "in.jsonl:1: field 'tests'"),
        (
            [PROBLEM | {"tests": [{"input": "1", "output": "1", "testtype": "functional"}]}, run("x")],
            (),
            "no other key",
        ),
        ([PROBLEM | {"tests": [{"stdout": "1"}], "language": "sql"}, run("x")], (), "SQL has no standard input"),
        ([PROBLEM | {"probes": ["x = 1"]}, run("x")], (), "not a Python expression"),
        ([PROBLEM, run("x")], ("--no-isolation", "--python", "absent/python"), "no interpreter"),
        ([PROBLEM, run("x")], ("--no-isolation", "--python", shutil.which("true")), "Python 3.9 or later"),
        ([PROBLEM, run("x")], ("--no-isolation", "--scheduler", "unused"), "only in a sandbox"),
        ([PROBLEM, run("x")], ("--timeout", 0), "execute.timeout"),
    ],
)
def test_bad_input(execute, records, flags, message):
    done = execute(records, *flags)
    assert done.exit_code == 2
    assert message in done.stderr


@needs_bubblewrap
def test_an_input_is_replaced_only_if_nothing_is_lost(tmp_path):
    problems = write_jsonl(tmp_path / "problems.jsonl", [PROBLEM])
    runs = write_jsonl(tmp_path / "runs.jsonl", [run("    return 2")])
    assert jurybox("execute", tmp_path, "--out", problems).exit_code == 2
    assert read_jsonl(problems) == [PROBLEM]
    assert jurybox("execute", tmp_path, "--out", runs).exit_code == 0
    assert read_jsonl(runs)[0]["passed"] is True


@needs_bubblewrap
@pytest.mark.slow
def test_the_six_humaneval_samples_give_one_half(shared, tmp_path):
    folder, out = shared / "formats" / "humaneval-evalplus", tmp_path / "out.jsonl"
    inputs = folder / "example_problem.jsonl", folder / "example_samples.jsonl"
    assert jurybox("execute", *inputs, "--out", out, "--timeout", 0.5).exit_code == 0
    assert [record["passed"] for record in read_jsonl(out)] == [False, False, False, True, True, True]


@needs_bubblewrap
@pytest.mark.slow
def test_agrees_with_a_sample_of_codet(shared, tmp_path):
    folder = shared / "data" / "codet-humaneval"
    sample = read_jsonl(folder / "runs.jsonl")[::200]
    source, out = write_jsonl(tmp_path / "runs.jsonl", sample), tmp_path / "out.jsonl"
    jurybox("execute", folder / "problems.jsonl", source, "--out", out, "--timeout", 0.5)
    passed = {record["problem_id"]: record["passed"] for record in read_jsonl(out)}
    assert passed == {record["problem_id"]: record["passed"] for record in sample}


@needs_bubblewrap
def test_a_run_whose_answer_was_not_kept_keeps_its_outcome(execute, tmp_path):
    done = execute([PROBLEM, run(None, passed=True, result=5), run("")])
    kept, empty = read_jsonl(tmp_path / "out.jsonl")
    assert (kept["passed"], kept["result"], empty["crash"]) == (True, 5, "no code")
    assert "the answer was not kept 1" in done.stdout


@needs_bubblewrap
@pytest.mark.parametrize(("flags", "status"), [((), 2), (("--allow-ungraded",), 0), (("--workers", 2), 2)])
def test_a_problem_whose_tests_cannot_fail_is_named_and_the_rest_is_written(execute, tmp_path, flags, status):
    problems = [
        PROBLEM | {"problem_id": "blind", "tests": ["def check(c):\n    assert c(1) == 2"]},
        PROBLEM | {"problem_id": "loose", "tests": ["assert f(1)"]},
        PROBLEM,
        PROBLEM | {"problem_id": "probed", "tests": ["assert True"], "probes": ["f(5)"]},
    ]
    runs = [run(f"    return {n}", problem_id=each["problem_id"], passed=True) for each in problems for n in (2, 3)]
    done = execute([*problems, *runs], *flags)
    assert done.exit_code == status
    assert re.findall("problem '(.*?)'", done.stderr) == ["blind", "loose", "probed"]
    assert [(record.get("passed"), record.get("result")) for record in read_jsonl(tmp_path / "out.jsonl")] == [
        *[(None, None), (None, None)],
        *[(None, {"tests": [2]}), (None, {"tests": [3]})],
        *[(True, {"tests": [2]}), (False, {"tests": [3]})],
        *[(None, {"probes": [2]}), (None, {"probes": [3]})],
    ]
    assert "Passed: 1 of 2" in done.stdout
    assert "Ungraded: 6 runs of 3 problems" in done.stdout


@needs_bubblewrap
@pytest.mark.slow
def test_the_shared_cases(shared, tmp_path):
    source, out = shared / "cases" / "execute.jsonl", tmp_path / "out.jsonl"
    done = jurybox("execute", source, "--out", out, "--allow-ungraded", "--workers", 1)
    runs = read_jsonl(out)
    assert len(runs) == len(read_jsonl(source)) // 2
    named = re.findall("problem '(.*?)' is left ungraded", done.stderr)
    wrong = [
        record["problem_id"]
        for record in runs
        if record.get("passed") is not (None if record["problem_id"] in named else record["expected"])
        or (record["expected"] and record["problem_id"] in named)
    ]
    assert wrong == []


@needs_bubblewrap
@pytest.mark.parametrize("test", [{"stdin": "2\n", "stdout": "4\n"}, {"input": "2", "output": "4"}])
def test_a_test_with_standard_input_is_read_and_run(execute, tmp_path, test):
    problem = {"problem_id": "p", "prompt": "Double the number.", "tests": [test]}
    assert execute([problem, run("print(2 * int(input()))"), run("print(input())")]).exit_code == 0
    assert [record["passed"] for record in read_jsonl(tmp_path / "out.jsonl")] == [True, False]


@needs_bubblewrap
def test_a_dash_is_not_taken_for_a_files_name(execute):
    done = execute([PROBLEM, run("    return 2")], "--out", "-")
    assert (done.exit_code, "Give a file's name" in done.stderr) == (2, True)
