"""Stopping and starting again: nothing is lost, bought twice or mixed."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from jurybox.ingest import load
from jurybox.produce.collect.journal import Journal
from jurybox.settings import Settings
from support import read_jsonl, write_jsonl
from support.model_server import completion, error, wait_until

EVERY_KEY = [(name, index) for name in "abc" for index in (0, 1)]


def keys_in(path):
    return sorted((run["problem_id"], run["run_index"]) for run in read_jsonl(path))


@pytest.fixture
def start(run_arguments):
    """Start `run` as a process of its own."""
    started = []

    def start(*flags):
        command = [sys.executable, "-m", "jurybox", *map(str, [*run_arguments, *flags])]
        started.append(
            subprocess.Popen(
                command,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                # A test runner in the background ignores SIGINT, and so would its children.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_a_kill_loses_only_the_call_in_flight(start, run, server, out, key):
    server.script = [completion("one"), error(400), completion("two"), server.hold]
    process = start()
    wait_until(lambda: len(server.requests) == 4)

    rival = run()
    assert (rival.exit_code, len(server.requests)) == (2, 4)
    assert "another jurybox is writing" in rival.stderr

    process.kill()
    process.wait()
    assert len(load([out], Settings()).runs) == 3
    assert run().exit_code == 0
    assert (keys_in(out), len(server.requests)) == (EVERY_KEY, 4 + 4)
    assert [run["raw_output"] for run in read_jsonl(out)[:2]] == ["one", "two"]
    assert not any(key in path.read_text() for path in Path().iterdir())


@pytest.mark.slow
def test_ctrl_c_keeps_the_answers_in_flight_and_starts_no_more(start, server, out):
    server.answer = server.hold
    process = start("--concurrency", 2)
    wait_until(lambda: len(server.requests) == 2)
    process.send_signal(signal.SIGINT)
    assert "Waiting for the calls in flight" in process.stderr.readline()
    server.released.set()
    assert (process.wait(60), len(server.requests), keys_in(out)) == (130, 2, [("a", 0), ("b", 0)])


@pytest.mark.slow
def test_a_second_ctrl_c_abandons_them_and_keeps_earlier_failures(start, run, server, out):
    server.script = [error(400), server.hold]
    run("--max-calls", 1)
    before = out.read_bytes()
    process = start()
    wait_until(lambda: len(server.requests) == 2)
    process.send_signal(signal.SIGINT)
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), out.read_bytes()) == (130, before)


def test_the_file_loads_at_every_call_while_failures_are_retried(run, server, out):
    server.script = [error(400)] * 3
    run()
    sizes = []

    def answer(request):
        sizes.append(len(load([out], Settings()).runs))
        return error(400, "again") if len(sizes) == 2 else completion("mended")

    server.answer = answer
    assert run().exit_code == 1
    assert (sizes, keys_in(out)) == ([3, 4, 5], EVERY_KEY)


@pytest.mark.parametrize(("kept", "calls"), [(1, 1), (8, 1), (60, 1), (-2, 1), (-1, 0)])
def test_a_line_cut_anywhere_is_mended(run, server, out, kept, calls):
    run()
    *whole, last = out.read_bytes().splitlines(keepends=True)
    out.write_bytes(b"".join(whole) + last[:kept])
    result = run()
    assert (result.exit_code, keys_in(out), len(server.requests)) == (0, EVERY_KEY, 6 + calls)
    assert ("cut short" in result.stderr) == bool(calls)
    assert out.read_bytes().startswith(b"".join(whole)) and out.read_bytes().endswith(b"\n")


@pytest.mark.parametrize("content", ["my notes", '{"problem_id": "a", "subj\n{"problem_id":'])
def test_a_file_that_is_not_records_is_left_alone(run, server, out, content):
    out.write_text(content)
    result = run()
    assert (result.exit_code, out.read_text(), server.requests) == (2, content, [])
    assert "out.jsonl:1: not a JSON record" in result.stderr


def test_more_repeats_and_subjects_extend_the_file(run, server, out):
    run()
    assert run("--repeats", 3, "--concurrency", 2, "--timeout", 50).stdout.endswith("9 of 9 runs, 3 new.\n")
    assert run("--name", "hot", "--temperature", 1).exit_code == 0
    assert len(server.requests) == len(load([out], Settings()).runs) == 15


def test_the_problems_may_share_the_file(run, problems):
    assert run("--out", problems, "--max-calls", 2).exit_code == 1
    assert run("--out", problems).exit_code == 0
    dataset = load([problems], Settings())
    assert (len(dataset.problems), len(dataset.runs)) == (3, 6)


@pytest.mark.parametrize(
    ("flags", "change"),
    [
        (["--temperature", 1], "temperature was unset and is now 1.0"),
        (["--model", "other", "--name", "m"], "model was 'm' and is now 'other'"),
        (["--extra", '{"seed": 1}'], "seed was unset and is now 1"),
    ],
)
def test_changed_parameters_are_refused(run, server, out, flags, change):
    run("--max-calls", 2)
    before = out.read_bytes()
    result = run(*flags)
    assert (result.exit_code, out.read_bytes(), len(server.requests)) == (2, before, 2)
    assert change in result.stderr


def test_a_changed_prompt_is_refused(run, problems):
    run()
    write_jsonl(problems, [{"problem_id": "b", "prompt": "Something else."}])
    assert "out.jsonl:2: 'm' was asked with another prompt" in run().stderr


def test_parameters_may_change_while_nothing_has_been_answered(run, server, out):
    server.script = [error(400)] * 6
    run("--max-tokens", 10**9)
    assert (run().exit_code, keys_in(out)) == (0, EVERY_KEY)


@pytest.mark.parametrize("answer", [{"raw_output": "x"}, {"error": "x"}, {"raw_output": "x", "error": "cut"}])
def test_another_tools_runs_of_the_subject_are_not_continued(run, out, answer):
    write_jsonl(out, [{"problem_id": "a", "subject": "m", **answer}])
    assert "was not collected by jurybox" in run().stderr


def test_a_dry_run_counts_and_touches_nothing(run, server, problems):
    assert "m: 6 of 6 calls to make" in run("--dry-run", "--key-env", "JURYBOX_UNSET").stdout
    assert (server.requests, list(Path().iterdir())) == ([], [problems])
    run("--max-calls", 4)
    assert "2 calls to make; 4 already in out.jsonl" in run("--dry-run").stdout


def test_the_budget_covers_earlier_sittings(run, server):
    prices = "--input-price", 1000, "--output-price", 0  # 0.1 a call
    first = run(*prices, "--budget", 0.3)
    assert (first.exit_code, len(server.requests)) == (1, 3)
    assert "Stopped at the budget of 0.3" in first.stderr
    assert (run(*prices, "--budget", 0.3).exit_code, len(server.requests)) == (1, 3)
    last = run(*prices, "--budget", 0.6)
    assert (last.exit_code, last.stderr) == (0, "")
    assert "Cost so far: 0.6." in last.stdout


def test_a_budget_stops_a_model_whose_cost_cannot_be_known(run, server, out):
    server.answer = lambda request: completion("x", usage={})
    result = run("--input-price", 1, "--output-price", 1, "--budget", 5)
    assert (result.exit_code, len(server.requests), len(read_jsonl(out))) == (2, 1, 1)
    assert "--max-calls" in result.stderr


def test_a_full_disk_stops_the_calls(run, server, monkeypatch):
    def append(self, record):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Journal, "append", append)
    result = run()
    assert (result.exit_code, len(server.requests)) == (2, 1)
    assert "No space left" in result.stderr


def test_attempts_that_were_billed_without_an_answer_count_as_cost(run, server, out):
    flags = "--input-price", 1000, "--output-price", 0, "--retries", 1  # 0.1 an attempt
    server.script = [completion("half", "error")] * 2
    assert (run(*flags, "--budget", 0.2).exit_code, len(server.requests)) == (1, 2)
    assert "Cost so far: 0.8." in run(*flags).stdout
    assert sorted(run["cost"] for run in read_jsonl(out)) == [0.1] * 5 + [0.3]


def test_a_total_that_leaves_out_runs_says_so(run):
    run("--max-calls", 4)
    assert "4 of 6 replies have no cost" in run("--input-price", 1, "--output-price", 1).stderr
