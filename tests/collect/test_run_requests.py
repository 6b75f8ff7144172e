"""What `run` sends, and what it records of the reply."""

import threading
from datetime import datetime
from pathlib import Path

import pytest

from support import jurybox, read_jsonl, write_jsonl
from support.model_server import Response, completion, error


def test_every_repeat_is_its_own_call_and_record(run, server, out, key):
    result = run("--temperature", 0.7, "--max-tokens", 50, "--system", "Be brief.", "--extra", '{"top_p": 0.9}')
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == "out.jsonl holds 6 of 6 runs, 6 new.\n"
    request = server.requests[0]
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {key}")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Solve a."}]
    assert request.body == {"model": "m", "messages": messages, "temperature": 0.7, "max_tokens": 50, "top_p": 0.9}
    runs = read_jsonl(out)
    assert [(run["problem_id"], run["run_index"]) for run in runs] == [(name, i) for i in (0, 1) for name in "abc"]
    assert [run["raw_output"] for run in runs] == [f"answer {number}" for number in range(6)]
    assert runs[0]["params"] == {
        "model": "m",
        "system": "Be brief.",
        "temperature": 0.7,
        "max_tokens": 50,
        "top_p": 0.9,
    }
    assert (runs[0]["subject"], runs[0]["served_model"], runs[0]["stop_reason"]) == ("m", "served-1", "stop")
    assert datetime.fromisoformat(runs[0]["timestamp"]).tzinfo is not None
    assert "cost" not in runs[0]


def test_nothing_is_sent_or_recorded_that_was_not_asked_for(run, server, out):
    run()
    assert set(server.requests[0].body) == {"model", "messages"}
    assert "authorization" not in server.requests[0].headers
    assert read_jsonl(out)[0]["params"] == {"model": "m"}


def test_a_matrix_comes_from_the_settings_and_flags_apply_to_all_of_it(server, problems, out, key):
    Path("jurybox.toml").write_text(f"""
        [run]
        repeats = 1
        [[run.subjects]]
        name = "cold"
        model = "m"
        temperature = 0
        base_url = "{server.url}/?api-version=1"
        key_env = ""
        [[run.subjects]]
        model = "m"
        input_price = 2
        cached_input_price = 0.5
        output_price = 10
    """)
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 300,
        "prompt_tokens_details": {"cached_tokens": 400},
        "completion_tokens_details": {"reasoning_tokens": 250},
    }
    server.answer = lambda request: completion("x", usage=usage)
    assert jurybox("run", problems, "--out", out, "--max-tokens", 9, "--concurrency", 1).exit_code == 0
    sent = [
        (r.path, r.body.get("temperature"), r.body["max_tokens"], "authorization" in r.headers) for r in server.requests
    ]
    assert sent == [("/v1/chat/completions?api-version=1", 0, 9, False), ("/v1/chat/completions", None, 9, True)] * 3
    cold, priced = read_jsonl(out)[:2]
    assert (cold["subject"], priced["subject"]) == ("cold", "m")
    assert priced["usage"] == {
        "input_tokens": 1000,
        "output_tokens": 300,
        "cached_tokens": 400,
        "reasoning_tokens": 250,
    }
    assert priced["cost"] == pytest.approx(0.0012 + 0.0002 + 0.003)


def test_tool_calls_reasoning_and_refusals_are_recorded(run, server, out):
    calls = [{"function": {"name": "ls", "arguments": text}} for text in ('{"path": "."}', "{broken")]
    server.script = [
        completion(None, "tool_calls", tool_calls=calls, reasoning_content="Look first."),
        completion(None, refusal="I cannot."),
        completion([{"type": "text", "text": "in "}, {"type": "text", "text": "parts"}]),
    ]
    run()
    tools, refusal, parts = read_jsonl(out)[:3]
    assert tools["tool_calls"] == [{"name": "ls", "arguments": {"path": "."}}, {"name": "ls", "arguments": "{broken"}]
    assert (tools["raw_output"], tools["reasoning"]) == ("", "Look first.")
    assert (refusal["raw_output"], refusal["stop_reason"], parts["raw_output"]) == ("I cannot.", "refusal", "in parts")


@pytest.fixture
def anthropic(run, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    content = [
        {"type": "thinking", "thinking": "Hmm.", "signature": "s"},
        {"type": "text", "text": "Done."},
        {"type": "tool_use", "id": "1", "name": "ls", "input": {"path": "."}},
    ]
    usage = {"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10, "output_tokens": 5}
    server.answer = lambda _: Response({"model": "c-1", "content": content, "stop_reason": "tool_use", "usage": usage})
    return lambda *flags: run("--api", "anthropic", *flags)


def test_anthropic_messages(anthropic, server, out):
    thinking = '{"thinking": {"type": "enabled", "budget_tokens": 8000}}'
    assert (
        anthropic("--system", "Be brief.", "--extra", thinking, "--input-price", 3, "--output-price", 20).exit_code == 0
    )
    request, run = server.requests[0], read_jsonl(out)[0]
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", "made-up-key")
    assert request.headers["anthropic-version"] == "2026-10-21"
    assert (request.body["system"], request.body["messages"]) == (
        "Be brief.",
        [{"role": "user", "content": "Solve a."}],
    )
    assert request.body["max_tokens"] > 8000
    assert (run["raw_output"], run["reasoning"], run["served_model"]) == ("Done.", "Hmm.", "c-1")
    assert run["tool_calls"] == [{"name": "ls", "arguments": {"path": "."}}]
    assert run["usage"] == {"input_tokens": 100, "output_tokens": 5, "cached_tokens": 80}
    assert run["cost"] == pytest.approx(0.0004)


def test_a_temperature_takes_the_version_of_anthropics_api_that_has_one(anthropic, server):
    anthropic("--temperature", 0)
    assert (server.requests[0].headers["anthropic-version"], server.requests[0].body["temperature"]) == (
        "2023-06-01",
        0,
    )


@pytest.mark.parametrize("model", ["o3-mini", "gpt-5"])
def test_reasoning_models_get_the_limit_under_its_new_name(run, server, model):
    run("--model", model, "--max-tokens", 50)
    assert server.requests[0].body["max_completion_tokens"] == 50
    assert "max_tokens" not in server.requests[0].body


def test_a_server_may_ask_for_the_limits_new_name(run, server):
    message = (
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    )
    server.script = [error(400, message)]
    assert run("--max-tokens", 50, "--retries", 0).exit_code == 0
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None] + [50] * 6


def test_concurrency_is_reached_and_not_exceeded(run, server):
    together, in_flight, peaks = threading.Barrier(3, timeout=30), [], []

    def answer(request):
        in_flight.append(request)
        together.wait()
        peaks.append(len(in_flight))
        together.wait()
        in_flight.remove(request)
        return completion(str(request.number))

    server.answer = answer
    assert run("--concurrency", 3).exit_code == 0
    assert peaks == [3] * 6


@pytest.mark.parametrize(
    ("flags", "warned"), [(["--temperature", 0.7], True), ([], True), (["--temperature", 0], False)]
)
def test_identical_repeats_are_suspect_unless_asked_for(run, server, flags, warned):
    server.answer = lambda request: completion(request.prompt)
    assert ("all repeats are identical" in run(*flags).stderr) == warned


def test_cut_replies_and_a_change_of_model_are_pointed_out(run, server, out):
    server.script = [completion("half", "length", model="served-0")]
    warnings = run().stderr
    assert "1 of 6 replies were cut off" in warnings
    assert "more than one model answered: served-0, served-1" in warnings
    assert read_jsonl(out)[0]["raw_output"] == "half"


def test_odd_text_arrives_and_is_kept_exactly(run, server, problems, out):
    text = "line\u2028break \ud83d 中文 \x00 {prompt}"
    write_jsonl(problems, [{"problem_id": "a", "prompt": text}])
    server.answer = lambda request: completion(text)
    assert run().exit_code == 0
    assert "中文" in server.requests[0].prompt
    assert read_jsonl(out)[0]["raw_output"] == text
    assert run().stdout.endswith("0 new.\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--budget", 1], "a budget needs prices"),
        (["--input-price", 1], "only one price"),
        (["--extra", "[1]"], "not a JSON object"),
        (["--extra", '{"n": 5}'], "cannot set 'n'"),
        (["--extra", '{"temperature": 1}'], "Use the setting 'temperature'"),
        (["--base-url", "no-scheme/v1"], "base URL is not valid"),
        (["--key-env", "JURYBOX_UNSET"], "key_env names is not set"),
        (["--command", "cat"], "'model' has no effect on a command"),
        (["--out", "out.jsonl.gz"], "plain JSON Lines"),
        (["--timeout", 0], "timeout"),
    ],
)
def test_mistakes_are_explained_before_any_call(run, server, out, flags, message):
    result = run(*flags)
    assert (result.exit_code, server.requests, out.exists()) == (2, [], False)
    assert message in result.stderr


def test_subjects_must_exist_and_differ_in_name(problems, out):
    assert "Nobody to ask" in jurybox("run", problems, "--out", out).stderr
    Path("jurybox.toml").write_text('[[run.subjects]]\nmodel = "m"\n' * 2)
    assert "Give each its own 'name'" in jurybox("run", problems, "--out", out).stderr
