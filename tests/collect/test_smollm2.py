"""The real example: its problems can be solved, and its records are what its settings ask for."""

import shutil
import tomllib
from pathlib import Path

import pytest

from support import ROOT, jurybox, read_jsonl, require, write_jsonl

EXAMPLE = ROOT / "data" / "smollm2"
SOLUTIONS = tomllib.loads((Path(__file__).parent / "smollm2_solutions.toml").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_right_answers_pass_and_idle_ones_fail(out):
    require(shutil.which("bwrap"), "bubblewrap is not on PATH")
    problems = {problem["problem_id"]: problem for problem in read_jsonl(EXAMPLE / "problems.jsonl")}
    runs = []
    for name, problem in problems.items():
        idle = "SELECT 0" if problem["language"] == "sql" else f"def {name}(*arguments):\n    return arguments[0]"
        runs += [{"problem_id": name, "subject": "right", "raw_output": SOLUTIONS[name]}]
        runs += [{"problem_id": name, "subject": "idle", "raw_output": idle}]
    answers = write_jsonl(Path("answers.jsonl"), runs)
    assert jurybox("execute", EXAMPLE / "problems.jsonl", answers, "--out", out).exit_code == 0
    executed = read_jsonl(out)
    assert len(executed) == len(runs)
    for run in executed:
        expected = run["subject"] == "right" if "tests" in problems[run["problem_id"]] else None
        assert (run.get("passed"), run.get("crash")) == (expected, None), run


@pytest.mark.parametrize(("command", "file", "count"), [("run", "runs.jsonl", 300), ("judge", "verdicts.jsonl", 846)])
@pytest.mark.slow
def test_the_shipped_files_resume_with_nothing_left_to_ask(command, file, count):
    """Also fails when a change to a prompt or a digest would make users' files impossible to resume."""
    inputs = EXAMPLE / "problems.jsonl", EXAMPLE / "runs.jsonl"
    result = jurybox(command, *inputs, "--config", EXAMPLE / "jurybox.toml", "--out", EXAMPLE / file, "--dry-run")
    assert f"0 calls to make; {count} already in" in result.stdout
