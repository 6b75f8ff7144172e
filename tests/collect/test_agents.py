"""Subjects that are commands."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from jurybox.commands.options import command_words
from support import jurybox, read_jsonl, write_jsonl
from support.model_server import wait_until


@pytest.fixture
def agent(problems, out):
    def run(script, *flags, arguments=""):
        Path("agent.sh").write_text(script)
        command = f"sh ./agent.sh {arguments}"
        return jurybox("run", problems, "--out", out, "--command", command, "--repeats", 1, *flags)

    return run


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_each_run_has_a_fresh_folder_that_is_then_removed(agent, out):
    assert agent("ls -A; pwd; touch left-over", "--repeats", 2).exit_code == 0
    folders = [run["raw_output"].strip() for run in read_jsonl(out)]
    assert len(set(folders)) == 6
    assert all(Path(folder).is_absolute() and not Path(folder).exists() for folder in folders)


@pytest.mark.parametrize(("script", "arguments"), [("cat", ""), ('printf %s "$1"; cat', "{prompt}")])
def test_the_prompt_is_data(agent, problems, out, script, arguments):
    prompt = "$(echo a) `echo b`; 'c' \"d\" {prompt} *\n中文"
    write_jsonl(problems, [{"problem_id": "a", "prompt": prompt}])
    agent(script, arguments=arguments)
    assert read_jsonl(out)[0]["raw_output"] == prompt


def test_the_prompt_cannot_be_spliced_into_an_argument(agent):
    assert "must be an argument of its own" in agent("cat", arguments="'echo {prompt}'").stderr


def test_the_answer_may_be_a_file(agent, out):
    agent("echo working; grep 'Solve a' && echo code > solution.py; true", "--answer-file", "solution.py")
    runs = {run["problem_id"]: run for run in read_jsonl(out)}
    assert (runs["a"]["raw_output"], runs["b"]["raw_output"], runs["b"]["reasoning"]) == ("code\n", "", "working\n")


def test_a_command_may_report_its_cost_and_tool_calls(agent, out):
    report = {"raw_output": "x", "cost": 0.25, "tool_calls": [{"name": "edit"}], "model": "inner"}
    assert agent(f"echo {shlex.quote(json.dumps(report))}", "--budget", 0.5, "--concurrency", 1).exit_code == 1
    recorded = [(run["raw_output"], run["cost"], run["tool_calls"], run["served_model"]) for run in read_jsonl(out)]
    assert recorded == [("x", 0.25, [{"name": "edit"}], "inner")] * 2


def test_a_failure_is_recorded_without_secrets_and_retried_on_resuming(agent, out, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "made-up-token-0123456789")
    assert agent('echo "denied: $SOME_TOKEN" >&2; exit 3').exit_code == 1
    assert {run["error"] for run in read_jsonl(out)} == {"the command ended with status 3: denied: [redacted]"}
    assert agent("echo $SOME_TOKEN").exit_code == 0
    assert [run["raw_output"] for run in read_jsonl(out)] == ["[redacted]\n"] * 3


@pytest.mark.parametrize(
    "arguments", ["--api-key made-up-1", "--token=made-up-1", "HF_TOKEN=made-up-1", "'x-api-key: made-up-1'"]
)
def test_a_key_among_the_arguments_is_not_recorded(agent, out, arguments):
    agent('echo "$@"', arguments=f"--max-tokens 10000000 --sort-key customer_id {arguments}")
    printed = f"--max-tokens 10000000 --sort-key customer_id {arguments}\n".replace("'", "")
    assert read_jsonl(out)[0]["raw_output"] == printed.replace("made-up-1", "[redacted]")


def test_another_models_key_is_hidden_before_a_complaint_is_shortened(problems, out, monkeypatch):
    monkeypatch.setenv("GATEWAY", "made-up-0123456789")
    Path("agent.sh").write_text(f"echo $GATEWAY {'x' * 392} >&2; exit 1")
    subjects = '[[run.subjects]]\ncommand = ["sh", "./agent.sh"]\n[[run.subjects]]\nmodel = "m"\nkey_env = "GATEWAY"'
    Path("jurybox.toml").write_text(subjects)
    assert jurybox("run", problems, "--out", out, "--repeats", 1).exit_code == 1
    assert {run["error"].split()[-2] for run in read_jsonl(out) if "error" in run} == {"dacted]"}


def test_changed_arguments_are_refused_though_not_recorded(agent, out):
    agent("cat", arguments="--first-flag")
    assert "--first-flag" not in out.read_text()
    assert "another prompt or command" in agent("cat", arguments="--second-flag").stderr


@pytest.mark.parametrize(("ending", "status"), [("wait", 1), ("echo done", 0)])
@pytest.mark.slow
def test_no_child_outlives_its_run(agent, ending, status):
    timeout = 2 if status else 60
    assert agent(f'sleep 100 & echo $! >> "$1"; {ending}', "--timeout", timeout, arguments="./pids").exit_code == status
    pids = Path("pids").read_text().split()
    assert len(pids) == 3
    wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.slow
def test_terminating_jurybox_ends_its_commands(problems, out):
    command = """sh -c 'echo $$ > "$0"; exec sleep 100' ./pid"""
    flags = ["--out", out, "--command", command, "--concurrency", "1"]
    with subprocess.Popen([sys.executable, "-m", "jurybox", "run", problems, *flags]) as process:
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        process.terminate()
    wait_until(lambda: not is_running(Path("pid").read_text().strip()))
    assert (process.returncode, out.exists()) == (143, False)


def test_paths_in_the_settings_start_from_their_folder(problems, out):
    Path("project").mkdir()
    Path("project/agent").write_text("#!/bin/sh\necho here")
    Path("project/agent").chmod(0o755)
    Path("project/jurybox.toml").write_text('[[run.subjects]]\ncommand = ["./agent"]')
    jurybox("run", problems, "--out", out, "--config", "project/jurybox.toml", "--repeats", 1)
    assert {(run["subject"], run["raw_output"]) for run in read_jsonl(out)} == {("agent", "here\n")}


def test_a_missing_program_is_named(problems, out):
    result = jurybox("run", problems, "--out", out, "--command", "jurybox-no-such-agent")
    assert (result.exit_code, "cannot run 'jurybox-no-such-agent'" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("reported", "status", "truncated"),
    [
        ({"stop_reason": "length"}, 0, True),
        ({"stop_reason": "max_turns", "truncated": True}, 0, True),
        ({"stop_reason": "failed"}, 0, None),
        ({"stop_reason": "pause_turn"}, 1, None),
    ],
)
def test_a_command_may_report_that_it_did_not_finish(agent, out, reported, status, truncated):
    result = agent(f"echo {shlex.quote(json.dumps({'raw_output': 'x', 'cost': 1, **reported}))}")
    run = read_jsonl(out)[0]
    assert (result.exit_code, "error" in run, run.get("truncated"), run["cost"]) == (status, bool(status), truncated, 1)


def test_a_windows_path_reaches_the_command(agent, out):
    agent('printf %s "$1"', arguments=r"C:\tools\.venv\agent.exe")
    assert read_jsonl(out)[0]["raw_output"] == r"C:\tools\.venv\agent.exe"


@pytest.mark.parametrize(
    ("platform", "command", "words"),
    [
        (
            "win32",
            r'"C:\Program Files\a.exe" ..\b \\host\c$\(d) e\ f',
            [r"C:\Program Files\a.exe", r"..\b", r"\\host\c$\(d)", "e\\", "f"],
        ),
        ("win32", r'a "say \"b\""', ["a", 'say "b"']),
        ("linux", r"my\ agent \"a\" b\\c f\(1\) '\n\$'", ["my agent", '"a"', r"b\c", "f(1)", r"\n\$"]),
    ],
)
def test_backslashes_escape_only_what_the_platforms_shell_would_read(monkeypatch, platform, command, words):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        assert command_words(command) == words
