"""Asking for a reply that follows a JSON schema."""

from dataclasses import replace
from pathlib import Path

import pytest

from jurybox.produce.collect.collection import Collection
from jurybox.produce.collect.journal import Journal
from jurybox.produce.collect.plans import RUNS, run_calls
from jurybox.produce.collect.roster import responders
from jurybox.records.kinds import Problem
from jurybox.settings.produce import CallSettings, ModelSettings
from support import read_jsonl
from support.model_server import completion, error, message, response

SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}
STRICT = {"name": "reply", "strict": True, "schema": SCHEMA}


@pytest.fixture
def collect(out):
    def collect(repeats=3, schema=SCHEMA, **model):
        limits = CallSettings(concurrency=1, retries=1)
        subjects = responders([ModelSettings(model="m", **model)], limits, "run.subjects", Path())
        calls = run_calls([Problem(problem_id="a", prompt="Well?")], subjects, repeats)
        collection = Collection(RUNS, [replace(call, schema=schema) for call in calls], Journal(out))
        collection.complete(limits)
        return collection.tally

    return collect


def sent(server):
    return ["response_format" in request.body for request in server.requests]


def marked(out):
    return [run.get("structured", False) for run in read_jsonl(out)]


@pytest.mark.parametrize(
    ("api", "reply", "extra", "field", "expected"),
    [
        ("openai", completion, {}, "response_format", {"type": "json_schema", "json_schema": STRICT}),
        (
            "responses",
            response,
            {"text": {"verbosity": "low"}},
            "text",
            {"verbosity": "low", "format": {"type": "json_schema", **STRICT}},
        ),
        (
            "anthropic",
            message,
            {"output_config": {"effort": "low"}},
            "output_config",
            {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}},
        ),
    ],
)
def test_each_protocol_asks_in_its_own_way(collect, server, out, api, reply, extra, field, expected):
    server.answer = lambda request: reply('{"ok": true}')
    collect(api=api, extra=extra)
    assert [request.body[field] for request in server.requests] == [expected] * 3
    assert [run["params"] for run in read_jsonl(out)] == [{"model": "m", **extra}] * 3
    assert marked(out) == [True] * 3


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This response_format type is unavailable now"),
        error(400, "Bad request"),
        error(404, "No endpoints found that can handle the requested parameters"),
        error(422, "Unexpected field"),
        error(500, "Input should be 'text' or 'json_object', not 'json_schema'"),
    ],
)
def test_a_server_that_refuses_is_asked_without(collect, server, out, refusal):
    server.answer = lambda request: refusal if "response_format" in request.body else completion("Yes")
    tally = collect()
    assert (tally.answered, tally.refusals, sent(server)) == (3, {}, [True, False, False, False])
    assert marked(out) == [False] * 3


def test_other_faults_do_not_end_structured_output(collect, server, out):
    too_long = error(400, "The prompt is too long")
    server.script = [too_long, too_long, error(500), completion("{}"), too_long]
    collect(repeats=4)
    assert sent(server) == [True, False, True, True, True, True]
    assert marked(out) == [False, True, False, True]


def test_a_format_of_the_users_own_stands(collect, server, out):
    collect(extra={"response_format": {"type": "text"}})
    assert (server.requests[0].body["response_format"], marked(out)) == ({"type": "text"}, [False] * 3)


@pytest.mark.parametrize("began_with", [None, SCHEMA])
def test_a_job_goes_on_as_it_began(collect, server, began_with):
    collect(repeats=1, schema=began_with)
    assert collect(repeats=2).answered == 1
    assert sent(server) == [began_with is not None] * 2
