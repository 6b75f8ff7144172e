"""Faults of the server: what is retried, what is recorded and what stops the job."""

import json
import time
from email.utils import formatdate
from pathlib import Path
from urllib.parse import quote

import pytest

from jurybox.ingest import load
from jurybox.produce.collect import calling
from jurybox.produce.collect.protocols import retry_after
from jurybox.settings import Settings
from support import jurybox, read_jsonl, write_jsonl
from support.model_server import ModelServer, Response, completion, error


def openrouter(status, limit, **metadata):
    return error(status, "Limit exceeded", code=status, metadata={"limit_source": f"openrouter_{limit}", **metadata})


PASSING_FAULTS = {
    "in-flight budget": openrouter(402, "in_flight_budget", reason="in_flight_budget_exhausted"),
    "in-flight budget, by its reason alone": error(402, metadata={"reason": "in_flight_budget_exhausted"}),
    "nothing, for no reason": completion("", None, usage={}),
    "429": error(429, code="rate_limit_exceeded"),
    "500": error(500),
    "502 from a proxy": Response(b"<html>Bad gateway</html>", 502),
    "529": error(529, type="overloaded_error"),
    "cut body": Response(completion("lost").body, cut=True),
    "cut JSON": Response(b'{"choices": [{"mess'),
    "empty body": Response(b""),
    "no choices": Response({"choices": []}),
    "nothing generated": completion("", usage={"prompt_tokens": 9, "completion_tokens": 0}),
    "gave up": completion("half", "error"),
}


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried(run, server, out, fault):
    server.script = [PASSING_FAULTS[fault]] * 2
    assert run("--retries", 2).exit_code == 0
    assert [run["raw_output"] for run in read_jsonl(out)] == [f"answer {number}" for number in range(2, 8)]


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_lasting_fault_is_recorded_then_replaced_on_resuming(run, server, out, key, fault):
    server.script = [PASSING_FAULTS[fault]] * 2
    first = run("--retries", 1)
    assert (first.exit_code, "1 call failed" in first.stderr) == (1, True)
    assert load([out], Settings()).runs.failed.tolist() == [True] + [False] * 5
    assert run().exit_code == 0
    assert len(server.requests) == 2 + 5 + 1
    assert len(read_jsonl(out)) == 6
    assert load([out], Settings()).runs.failed.tolist() == [False] * 6
    assert not any(key in path.read_text() for path in Path().iterdir())


@pytest.mark.parametrize("dripping", [False, True])
def test_a_time_out_is_recorded_then_replaced_on_resuming(run, server, out, dripping):
    server.script = [Response(completion("slow").body, drip=0.05) if dripping else server.hold]
    assert run("--retries", 0, "--timeout", 0.3, "--max-calls", 1).exit_code == 1
    assert [run["error"] for run in read_jsonl(out)] == ["no reply within 0.3 s"]
    assert run().exit_code == 0
    assert ["error" in run for run in read_jsonl(out)] == [False] * 6


@pytest.mark.parametrize("reply", [completion(""), completion(None, "length"), completion("", "content_filter", {})])
def test_a_paid_silence_is_an_answer_and_is_not_bought_again(run, server, out, reply):
    server.script = [reply]
    assert "1 of 6 replies are empty" in run().stderr
    assert (run().exit_code, len(server.requests), read_jsonl(out)[0]["raw_output"]) == (0, 6, "")


LOOP = "prediction aborted, token repeat limit reached"


@pytest.mark.parametrize(
    ("response", "recorded"),
    [
        (error(500, LOOP, type="api_error"), ("", "repetition", True)),
        (Response({"error": LOOP}), ("", "repetition", True)),
        (error(400, "Could not finish because max_tokens or model output limit was reached."), ("", "length", True)),
        (error(500, "error parsing tool call: raw='{'"), ("", "malformed_output", None)),
        (completion("no no no", "repetition"), ("no no no", "repetition", True)),
        (completion("no no no", None), ("no no no", None, True)),
        (completion("", None, reasoning="hm hm"), ("", None, True)),
    ],
)
def test_what_the_model_itself_did_wrong_is_its_answer(run, server, out, response, recorded):
    server.script = [response]
    flags = "--budget", 1, "--input-price", 0, "--output-price", 0
    assert (run(*flags).exit_code, run(*flags).exit_code, len(server.requests)) == (0, 0, 6)
    first = read_jsonl(out)[0]
    assert (first["raw_output"], first.get("stop_reason"), first.get("truncated")) == recorded
    runs = load([out], Settings()).runs
    assert (runs.failed.sum(), runs.cut_off.sum()) == (0, bool(recorded[2]))


@pytest.mark.parametrize("response", [error(500, LOOP), completion("So far\nVerdict: accept\nso so so", None)])
def test_a_judge_that_loops_gives_no_ruling_and_is_not_asked_again(server, out, response):
    server.script = [response]
    items = write_jsonl(Path("items.jsonl"), [{"item_id": "i", "text": "Seven.", "prompt": "3 + 4?"}])
    assert [jurybox("judge", items, "--out", out, "--model", "j").exit_code for _ in range(2)] == [0, 0]
    (verdict,) = read_jsonl(out)
    assert (verdict["verdict"], verdict["truncated"], len(server.requests)) == (None, True, 1)


@pytest.mark.parametrize(
    ("body", "cut_off"),
    [
        (completion("so", "repetition").body, True),
        (completion("so", None).body, True),
        ({"choices": [{"message": {"content": "so"}}]}, False),
        ({"type": "message", "content": [{"type": "text", "text": "so"}]}, True),
        ({"type": "message", "content": [{"type": "text", "text": "so"}], "stop_reason": "end_turn"}, False),
    ],
)
def test_a_stored_body_is_cut_off_as_a_live_one_is(body, cut_off):
    batch = write_jsonl(Path("batch.jsonl"), [{"custom_id": "p", "response": {"body": {"model": "m", **body}}}])
    assert load([batch], Settings()).runs.cut_off.tolist() == [cut_off]


@pytest.mark.parametrize("retries", [0, 1])
def test_the_next_request_waits_as_long_as_the_server_asks(run, server, retries):
    server.script = [error(429, headers={"retry-after": "0.3"})]
    run("--retries", retries)
    assert server.requests[1].time - server.requests[0].time >= 0.3


def test_retry_after_in_each_form():
    assert retry_after({"retry-after": "7", "retry-after-ms": "1500"}) == 1.5
    assert retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) == pytest.approx(600, abs=60)
    assert retry_after({"retry-after": formatdate(0, usegmt=True)}) == 0
    assert [retry_after({"retry-after": text}) for text in ("soon", "-1", "nan", "")] == [None] * 4


def test_backoff_doubles_up_to_a_minute(monkeypatch):
    monkeypatch.setattr(calling, "FIRST_WAIT", 1)
    for attempt, longest in [(0, 1), (1, 2), (4, 16), (5000, 60)]:
        assert 0.75 * longest <= calling.backoff(attempt) <= longest


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (error(401), "Check the key in OPENAI_API_KEY"),
        (error(403), "denied access"),
        (error(404, "no such model"), "Check the model's name"),
        (error(402, type="billing_error"), "quota is spent"),
        (openrouter(402, "credits"), "quota is spent"),
        (openrouter(403, "guardrail_budget"), "quota is spent"),
        (openrouter(403, "workspace_budget"), "quota is spent"),
        (openrouter(429, "free_tier_daily"), "quota is spent"),
        (Response(openrouter(403, "guardrail_budget").body), "quota is spent"),
        (error(400, type="budget_exceeded"), "quota is spent"),
        (openrouter(402, "in_flight_budget", headers={"Retry-After": "3600"}), "a wait of 3,600 s"),
        (error(429, type="insufficient_quota"), "quota is spent"),
        (error(429, code="project_spend_limit_exceeded"), "quota is spent"),
        (error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "quota is spent"),
        (error(400, "Your credit balance is too low to access the API."), "quota is spent"),
        (error(400, "You have reached your specified workspace API usage limits."), "quota is spent"),
        (error(429, headers={"retry-after": "86400"}), "a wait of 86,400 s"),
        (error(400, "Unsupported value: 'temperature' does not support 0.5"), "does not take this 'temperature'"),
    ],
)
def test_what_only_the_user_can_mend_stops_at_once_and_keeps_the_rest(run, server, out, response, advice):
    server.script = [completion("paid for"), response]
    result = run("--temperature", 0.5)
    assert (result.exit_code, len(server.requests)) == (2, 2)
    assert advice in result.stderr
    assert [run["raw_output"] for run in read_jsonl(out)] == ["paid for"]


@pytest.mark.parametrize(
    "response",
    [
        error(400, "The messages and max_tokens exceed the context length"),
        error(500, headers={"x-should-retry": "false"}),
        error(403, "Request blocked by a guardrail: token repeat limit reached"),
    ],
)
def test_a_fault_of_one_call_is_not_retried_and_stops_no_other(run, server, out, response):
    server.script = [response]
    assert run("--max-tokens", 9).exit_code == 1
    assert ["error" in run for run in read_jsonl(out)] == [True] + [False] * 5


def test_one_subjects_refusal_does_not_stop_another(server, problems, out):
    Path("jurybox.toml").write_text('[[run.subjects]]\nmodel = "bad"\n[[run.subjects]]\nmodel = "good"')
    server.answer = lambda request: error(401) if request.body["model"] == "bad" else completion(str(request.number))
    assert jurybox("run", problems, "--out", out).exit_code == 2
    assert [run["subject"] for run in read_jsonl(out)] == ["good"] * 15


def test_a_server_that_is_down_leaves_no_failed_runs(run, out):
    with ModelServer() as stopped:
        pass
    result = run("--base-url", stopped.url)
    assert (result.exit_code, out.exists()) == (2, False)
    assert "that the server is running" in result.stderr


def test_a_key_that_the_server_echoes_is_neither_written_nor_shown(run, server, out, key):
    server.script = [
        error(400, f"bad header Bearer {key}"),
        error(400, "x" * 390 + key),
        Response(key.encode()),
        completion(f"your key is {key}"),
        error(401, f"Incorrect API key provided: {key[:10]}***"),
    ]
    result = run("--retries", 0)
    assert read_jsonl(out)[3]["raw_output"] == "your key is [redacted]"
    assert key[:8] not in out.read_text() + result.output


def test_a_malformed_key_is_not_shown(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up\nsecond-line")
    result = run()
    assert (result.exit_code, server.requests, "made-up" in result.output) == (2, [], False)


def test_keys_in_the_body_or_the_address_are_sent_but_not_recorded(run, server, out):
    server.script = [lambda request: error(400, f"{request.path} {request.body}")]
    result = run("--base-url", f"{server.url}?key=made-up-one", "--extra", '{"api_key": "made-up-two"}')
    assert server.requests[0].body["api_key"] == "made-up-two"
    assert "key=[redacted]" in result.stderr
    assert not out.exists()
    assert "made-up" not in result.output
    run("--extra", '{"api_key": "made-up-two"}')
    assert read_jsonl(out)[0]["params"] == {"model": "m"}


@pytest.mark.parametrize(
    "extra",
    [
        {"extra_headers": {"Authorization": "Bearer made-up-inner-1"}},
        {"mcp_servers": [{"authorization_token": "made-up-inner-1"}]},
        {"tools": [{"server_url": "https://tools.invalid/?a=1&api_key=made-up-inner-1"}]},
        {"data_sources": [{"authentication": {"key": "made-up-inner-1"}}]},
    ],
)
def test_a_key_deep_in_the_parameters_is_sent_but_not_recorded(run, server, out, extra):
    server.answer = lambda request: completion(f"<|done|> {request.body}")
    extra = extra | {"eos_token": "<|done|>"}
    assert [run("--extra", json.dumps(extra), "--repeats", count).exit_code for count in (1, 2)] == [0, 0]
    assert (len(server.requests), server.requests[0].body.items() >= extra.items()) == (6, True)
    assert "made-up" not in out.read_text()
    assert read_jsonl(out)[0]["raw_output"].startswith("<|done|>")


@pytest.mark.parametrize("key", ["sk-1234", "made/up+key=="])
def test_a_key_is_hidden_in_every_field_and_in_its_escaped_forms(run, server, out, monkeypatch, key):
    monkeypatch.setenv("MY_GATEWAY", key)
    call = {"function": {"name": "log", "arguments": json.dumps({key: key})}}
    server.script = [completion(quote(key, safe=""), model=key, reasoning=key.replace("/", "\\/"), tool_calls=[call])]
    run("--key-env", "MY_GATEWAY", "--system", key)
    first = read_jsonl(out)[0]
    assert {first["raw_output"], first["served_model"], first["reasoning"], first["params"]["system"]} == {"[redacted]"}
    assert first["tool_calls"][0]["arguments"] == {"[redacted]": "[redacted]"}


def test_a_login_in_the_address_is_hidden_as_it_was_sent(run, server, out):
    server.answer = lambda request: completion(request.headers["authorization"])
    run("--base-url", server.url.replace("://", "://me:made-up-word@"))
    assert read_jsonl(out)[0]["raw_output"] == "Basic [redacted]"


def test_a_placeholder_key_damages_no_answer(run, server, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    server.script = [completion("ollama run")]
    run()
    assert read_jsonl(out)[0]["raw_output"] == "ollama run"
