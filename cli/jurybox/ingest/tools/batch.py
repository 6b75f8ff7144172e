"""Results of batches: OpenAI's for Chat Completions, Completions and Responses, and Anthropic's for Messages."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct

from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import Unreadable, listed, shown
from jurybox.ingest.joining.repeats import digest
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.tool import Converted, Tool, by_entry, expect, within
from jurybox.replies.bodies import MISSHAPEN, Reply, read_body

_OK = 200
_RULINGS = ("verdict", "prefers", "rating")
_REPEAT_SUFFIX = re.compile(
    r"(?P<problem_id>.*[^\W_])[\W_]{1,3}(?:r|rep|repeat|run|epoch|trial)[-_=]?(?P<run_index>[0-9]{1,9})", re.IGNORECASE
)
_PLACEHOLDERS = {"problem_id": ".+", "subject": ".+?", "run_index": "[0-9]{1,9}"}


class _Response(Struct):
    status_code: int = _OK
    body: dict[str, Any] | None = None


class _OpenAiLine(Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class _Result(Struct):
    type: str
    message: dict[str, Any] | None = None
    error: Any = None


class _AnthropicLine(Struct):
    custom_id: str
    result: _Result


class _Call(NamedTuple):
    custom_id: str
    body: dict[str, Any]
    error: Any


class _Request(NamedTuple):
    problem_id: str
    run_index: int | None
    subject: str | None
    model: str | None
    line: int
    answers: list[dict[str, Any]]
    prompt_tokens: int | None


def _openai_call(written: Any) -> _Call:
    line = expect(written, _OpenAiLine, "OpenAI Batch")
    response = line.response or _Response()
    body = response.body or {}
    error = line.error or body.get("error") or (response.status_code != _OK and f"HTTP status {response.status_code}")
    return _Call(line.custom_id, body, within(error, "message") or error)


def _anthropic_call(written: Any) -> _Call:
    line = expect(written, _AnthropicLine, "Anthropic's batch API")
    result = line.result
    error = within(result.error, "error", "message") or within(result.error, "message") or result.type
    return _Call(line.custom_id, result.message or {}, None if result.type == "succeeded" else error)


def _is_openai(first: dict[str, Any]) -> bool:
    response = first.get("response")
    answered = isinstance(response, dict) and ("body" in response or "status_code" in response)
    return "custom_id" in first and (answered or (response is None and bool(first.get("error"))))


def _is_anthropic(first: dict[str, Any]) -> bool:
    return "custom_id" in first and within(first, "result", "type") in ("succeeded", "errored", "canceled", "expired")


def _turn(first_entries: list[Any]) -> int:
    """A file of failed requests names no model, so it waits for the batch's output."""
    named = (
        within(entry, "response", "body", "model") or within(entry, "result", "message") for entry in first_entries
    )
    return 0 if any(named) else 1


def _id_pattern(template: str) -> re.Pattern[str]:
    parts = re.split(r"\{(\w+)\}", template)
    names = parts[1::2]
    if "problem_id" not in names or len(set(names)) < len(names) or not _PLACEHOLDERS.keys() >= set(names):
        raise JuryboxError(
            f"'{template}' is no custom_id pattern. Use {{problem_id}}, and perhaps {{run_index}} and {{subject}}."
        )
    return re.compile(
        "".join(
            f"(?P<{part}>{_PLACEHOLDERS[part]})" if place % 2 else re.escape(part) for place, part in enumerate(parts)
        )
    )


def _read(call_in: Callable[[Any], _Call], root: str, entries: Entries, file: FileSink) -> None:
    if mapped := [name for name in _RULINGS if file.settings.fields.get(name, "").startswith(f"{root}.")]:
        by_entry(object, root, partial(_judge_call, call_in, mapped[0]))(entries, file)
    else:
        _add_runs(_requests(call_in, entries, file), file)


def _judge_call(call_in: Callable[[Any], _Call], ruling: str, written: Any, file: FileSink) -> Converted:
    """The field map reads a call that was answered. One that failed is no ruling, and may not name its judge."""
    call = call_in(written)
    replies = [] if call.error else _replies(call.body)
    if call.error or (replies and all(reply.unfinished for reply in replies)):
        yield None
        return
    ending: dict[str, Any] = {"truncated": True} if any(reply.truncated for reply in replies) else {}
    if replies and all(reply.declined or not (reply.text or reply.tool_calls) for reply in replies):
        ending[ruling] = None
    for row in file.normaliser.rows(written):
        for record in file.normaliser.read(row._replace(record=row.record | ending)):
            yield record.kind, record.fields


def _replies(body: dict[str, Any]) -> list[Reply]:
    try:
        return read_body(body)
    except MISSHAPEN:
        return []


def _requests(call_in: Callable[[Any], _Call], entries: Entries, file: FileSink) -> list[_Request]:
    template = file.settings.custom_id
    pattern = _id_pattern(template) if template else _REPEAT_SUFFIX
    requests = []
    for line, written in entries:
        with file.entry(line):
            call = call_in(written)
            match = pattern.fullmatch(call.custom_id[:1000])
            if template and not match:
                raise Unreadable(f"{shown(call.custom_id)} is not like {template}", "Mend --custom-id.", "custom_id")
            parts = match.groupdict() if match else {"problem_id": call.custom_id}
            index = int(parts["run_index"]) if "run_index" in parts else None
            model = call.body.get("model") if isinstance(call.body.get("model"), str) else None
            replies = [] if call.error else _replies(call.body)
            if not (call.error or replies):
                remedy = "Only batches of completions, responses or messages can be read."
                raise Unreadable("holds no generated answer", remedy)
            answers = [_answer(reply) | _identity(call, place) for place, reply in enumerate(replies)]
            answers = answers or [{"error": call.error}]
            tokens = replies[0].usage.input_tokens if replies and replies[0].usage else None
            requests.append(
                _Request(parts["problem_id"], index, parts.get("subject", model), model, line, answers, tokens)
            )
    return requests


def _answer(reply: Reply) -> dict[str, Any]:
    if reply.unfinished:
        return {"error": f"the reply was not finished: {reply.stop_reason}"}
    return {"raw_output": reply.text, "tool_calls": reply.tool_calls or None, "truncated": reply.truncated or None}


def _identity(call: _Call, choice: int) -> dict[str, Any]:
    """The same reply may stand in a batch's file and in one that joins several."""
    return {"reply_id": digest([call.custom_id, call.body["id"], choice])[:24]} if call.body.get("id") else {}


def _add_runs(requests: list[_Request], file: FileSink) -> None:
    # A failed request names no model, but a batch mostly has only one.
    models = {request.model for request in requests if request.model}
    known: set[str] = file.shared.setdefault(("batch", "models"), set())
    known |= models
    usual = next(iter(models or known)) if len(models or known) == 1 else None
    several = any(len(request.answers) > 1 for request in requests)
    lengths: dict[tuple[str, str | None], list[int]] = file.shared.setdefault(("batch", "prompt tokens"), {})
    others: dict[str, None] = {}
    for request in sorted(requests, key=lambda request: (request.problem_id, request.run_index or 0)):
        with file.entry(request.line) as records:
            problem_id, subject = request.problem_id, request.subject or usual or file.normaliser.unnamed_subject()
            # Batches often count their requests from 1. Repeats that say so may differ, as in their examples.
            if request.prompt_tokens and request.run_index is None:
                seen = lengths.setdefault((problem_id, subject), [])
                seen += [] if request.prompt_tokens in seen else [request.prompt_tokens]
                if place := seen.index(request.prompt_tokens):
                    problem_id = f"{problem_id} (prompt {place + 1})"
                    others[problem_id] = None
            keys = {"problem_id": problem_id, "subject": subject, "run_index": None if several else request.run_index}
            records += [("run", keys | answer) for answer in request.answers]
    if others:
        why = "Some custom_ids name prompts of another length than before"
        file.note(f"{why}, so these are problems of their own: {listed(others, 3)}.", warn=True)
    _note_what_was_found(requests, file)


def _note_what_was_found(requests: list[_Request], file: FileSink) -> None:
    if file.settings.custom_id:
        file.note(f"Each custom_id is read as {file.settings.custom_id}.")
    elif repeat := next((request for request in requests if request.run_index is not None), None):
        example = f"run {repeat.run_index} of {shown(repeat.problem_id)}"
        file.note(
            f"The end of a custom_id is taken for its repeat, as in {example}. --custom-id overrules this.", warn=True
        )
    else:
        file.note(
            "Each custom_id is a problem. If it also holds a repeat, give --custom-id '{problem_id}-{run_index}'."
        )
    if cut := sum(bool(answer.get("truncated")) for request in requests for answer in request.answers):
        file.note(f"{counted(cut, 'answer')} stopped at the token limit.", warn=True)


_tool = partial(Tool, turn=_turn, gives_way_to=frozenset({"raw_output"}))
TOOLS = (
    _tool("OpenAI Batch output", _is_openai, partial(_read, _openai_call, "response")),
    _tool("Anthropic batch results", _is_anthropic, partial(_read, _anthropic_call, "result")),
)
