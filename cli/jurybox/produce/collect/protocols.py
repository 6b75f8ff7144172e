"""OpenAI's chat completions and Responses, and Anthropic's messages: how to word a request, and what an error means."""

import contextlib
import json
import math
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime

from jurybox.produce.collect.calling import CallFailed, ModelUnusable, Transient
from jurybox.replies.bodies import Body, Reply, read_completions, read_message, read_response, without_nulls
from jurybox.settings.produce import ModelSettings

# Anthropic expects at most 128,000 tokens an hour, so this many fit into the default time-out of ten minutes.
_ANTHROPIC_MAX_TOKENS = 21_000
_OPENAI_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")

LONGEST_WAIT = 900
_MESSAGE_LENGTH = 400
_AGAIN = "then run the same command again."

# A status says too little. A flagged prompt may be a 403, a bad key a 400, and a spent account a 400, 403 or 429.
_FLAGGED = re.compile(
    r"flagged|content.?(policy|filter|management)|policy.violation|safety system|guardrail|request blocked"
    r"|invalid_prompt|bio_policy|PROHIBITED_CONTENT",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage|hard)_limit_(exceeded|reached)"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|Key limit exceeded|PerDayPerProject|budget_exceeded"
)
_LIMIT_SOURCE = re.compile(r'"limit_source":\s*"openrouter_(\w+)"')
"""OpenRouter names the limit that was met. All but these two stay met for hours, or until the user raises them."""
_PASSING_LIMITS = ("in_flight_budget", "free_tier_per_minute")
MALFORMED = "malformed_output"
_OWN_OUTPUT = (
    (re.compile(r"token repeat limit reached"), "repetition"),  # Ollama
    (re.compile(r"max_tokens or model output limit was reached"), "length"),  # OpenAI
    # Ollama; llama.cpp
    (re.compile(r"error parsing tool call|model produced output that does not match"), MALFORMED),
)
"""Errors that are about what the model generated, each with the stop reason to record."""
_BAD_KEY = re.compile(r"API_KEY_INVALID|(valid|incorrect) API.key|API key (not valid|expired)", re.IGNORECASE)
_BAD_ACCOUNT = re.compile(r"FAILED_PRECONDITION", re.IGNORECASE)
_BAD_MODEL = re.compile(r"model_not_found|not a valid model|invalid.model", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(length|limit|size|window)|too long", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|deprecated|unrecognized|unknown|unexpected|not permitted"
    r"|maximum allowed|supports at most",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"(?:retryDelay|Retry-After)":\s*"(\d+(?:\.\d+)?)s?"')
_PROMPT_FIELDS = ("model", "messages", "input")
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass(frozen=True)
class Protocol:
    """One API: where it is, how a request is worded, and how a reply is read."""

    base_url: str
    base_url_env: str
    key_env: str
    url: Callable[[str], str]
    headers: Callable[[str | None, Body], dict[str, str]]
    request: Callable[[ModelSettings, str], Body]
    with_schema: Callable[[Body, Body], Body]
    """A request that also asks for a JSON schema. A format that the user set in `extra` stands."""
    reply: Callable[[Body], Reply]


def _chat_request(settings: ModelSettings, prompt: str) -> Body:
    system = [{"role": "system", "content": settings.system}] if settings.system else []
    # OpenAI's reasoning models refuse max_tokens, while other servers may ignore its successor without a word.
    limit = "max_completion_tokens" if _OPENAI_REASONING_MODEL.match(settings.model or "") else "max_tokens"
    optional = {"temperature": settings.temperature, limit: settings.max_tokens}
    messages = [*system, {"role": "user", "content": prompt}]
    return {"model": settings.model, "messages": messages, **without_nulls(optional), **settings.extra}


def _responses_request(settings: ModelSettings, prompt: str) -> Body:
    optional = {
        "instructions": settings.system,
        "temperature": settings.temperature,
        "max_output_tokens": settings.max_tokens,
    }
    # Unlike a chat completion, a response is kept by the provider unless it is told not to.
    return {"model": settings.model, "input": prompt, "store": False, **without_nulls(optional), **settings.extra}


def anthropic_limit(settings: ModelSettings, room: int = _ANTHROPIC_MAX_TOKENS) -> int:
    """The `max_tokens` to send. Anthropic requires one, and the thinking budget counts towards it."""
    thinking = settings.extra.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    return settings.max_tokens or room + (budget if isinstance(budget, int) else 0)


def continued(request: Body, paused: Body) -> Body:
    """The request that lets a turn go on which Anthropic's API paused."""
    messages = [*request["messages"], {"role": "assistant", "content": paused["content"]}]
    container = (paused.get("container") or {}).get("id")
    return {**without_nulls({"container": container}), **request, "messages": messages}


def _anthropic_request(settings: ModelSettings, prompt: str) -> Body:
    limit = anthropic_limit(settings)
    optional = without_nulls({"system": settings.system, "temperature": settings.temperature})
    messages = [{"role": "user", "content": prompt}]
    return {"model": settings.model, "messages": messages, "max_tokens": limit, **optional, **settings.extra}


def _anthropic_headers(key: str | None, body: Body) -> dict[str, str]:
    # The newer version has no sampling parameters. Gateways differ in the header that they read the key from.
    version = "2023-06-01" if body.keys() & {"temperature", "top_p", "top_k"} else "2026-10-21"
    return without_nulls({"anthropic-version": version, "x-api-key": key, **_bearer(key)})


def _bearer(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _strict(schema: Body) -> Body:
    return {"name": "reply", "strict": True, "schema": schema}


def _with_format(body: Body, field: str, wanted: Body) -> Body:
    given = body.get(field, {})
    return {**body, field: {"format": {"type": "json_schema", **wanted}, **given}} if isinstance(given, dict) else body


def _openai_root(path: str) -> str:
    return path.removesuffix("/chat/completions").removesuffix("/responses")


_CHAT = Protocol(
    base_url="https://api.openai.com/v1",
    base_url_env="OPENAI_BASE_URL",
    key_env="OPENAI_API_KEY",
    url=lambda path: _openai_root(path) + "/chat/completions",
    headers=lambda key, body: _bearer(key),
    request=_chat_request,
    with_schema=lambda body, schema: (
        {"response_format": {"type": "json_schema", "json_schema": _strict(schema)}} | body
    ),
    reply=lambda body: read_completions(body)[0],
)

PROTOCOLS = {
    "openai": _CHAT,
    "responses": replace(
        _CHAT,
        url=lambda path: _openai_root(path) + "/responses",
        request=_responses_request,
        with_schema=lambda body, schema: _with_format(body, "text", _strict(schema)),
        reply=read_response,
    ),
    "anthropic": Protocol(
        base_url="https://api.anthropic.com",
        base_url_env="ANTHROPIC_BASE_URL",
        key_env="ANTHROPIC_API_KEY",
        url=lambda path: path.removesuffix("/messages").removesuffix("/v1") + "/v1/messages",
        headers=_anthropic_headers,
        request=_anthropic_request,
        with_schema=lambda body, schema: _with_format(body, "output_config", {"schema": schema}),
        reply=read_message,
    ),
}


class Unexplained(CallFailed):
    """The server turned the request down in words that do not say whether it would take another."""


def is_flagged(status: int, text: str) -> bool:
    """Whether an error response is a content filter's, which concerns one prompt."""
    return status in (400, 403, 422, 451) and _FLAGGED.search(text) is not None and not _LIMIT_SOURCE.search(text)


def reply_in_error(status: int, text: str) -> Reply | None:
    """The empty reply that an error stands for, if the model's own output caused it, as when it looped.

    That is the call's outcome. Asking until the model does better would flatter it.
    """
    reasons = () if is_flagged(status, text) else _OWN_OUTPUT
    return next((Reply("", stop_reason=reason) for words, reason in reasons if words.search(_message(text))), None)


def failure(status: int, headers: Mapping[str, str], text: str, sent: Iterable[str], key_env: str) -> Exception:
    """The exception for an error response to a request with the fields `sent`."""
    message = f"HTTP {status}: {_message(text)}"
    # First, since such a response quotes the prompt, which may hold any of the words below.
    if is_flagged(status, text):
        return CallFailed(message)
    limit = _LIMIT_SOURCE.search(text)
    if (limit and limit[1] in _PASSING_LIMITS) or (status == 402 and "in_flight_budget_exhausted" in text):
        return _after_a_wait(message, headers, text)
    if status == 402 or limit or _SPENT.search(text):
        return ModelUnusable(f"{message}. The account's quota is spent. Add credit or raise the limit, {_AGAIN}")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(text)):
        # The server's own words may quote part of the key.
        where = f"the key in {key_env}" if key_env else "that the server needs no key"
        return ModelUnusable(
            f"HTTP {status}: the server denied access. Check {where} and access to the model, {_AGAIN}"
        )
    if status == 400 and _BAD_ACCOUNT.search(text):
        return ModelUnusable(f"{message}. Check the account's billing and region, {_AGAIN}")
    if status == 407:
        return ModelUnusable(
            f"HTTP {status}: the proxy denied access. Check the name and password in its address, {_AGAIN}"
        )
    if status in (404, 405) or 300 <= status < 400 or (status == 400 and _BAD_MODEL.search(text)):
        return ModelUnusable(f"{message}. Check the model's name and the base URL, which usually ends in /v1.")
    advice = headers.get("x-should-retry")
    if advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)):
        return _after_a_wait(message, headers, text)
    if status == 413 or _TOO_LONG.search(text):
        return CallFailed(message)
    if name := _refused_field(_message(text), sent):
        return ModelUnusable(f"{message}. The model does not take this '{name}'. Remove or change it, {_AGAIN}")
    return Unexplained(message)


def _after_a_wait(message: str, headers: Mapping[str, str], text: str) -> Exception:
    # Gemini and OpenRouter name the time in the body.
    wait = float(delay[1]) if (delay := _RETRY_DELAY.search(text)) else retry_after(headers)
    if wait is not None and wait > LONGEST_WAIT:
        return ModelUnusable(f"{message}. The server asks for a wait of {wait:,.0f} s. Wait, {_AGAIN}")
    return Transient(message, wait)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            seconds = float(headers[name]) * unit
            if math.isfinite(seconds) and seconds >= 0:
                return seconds
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def status_within(error: object) -> int:
    """The status of an error inside a 200, as OpenRouter and the Responses API send once a model has begun."""
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return 400 if _FLAGGED.search(str(error)) or _TOO_LONG.search(str(error)) else 500


def _refused_field(message: str, sent: Iterable[str]) -> str | None:
    for name in sent:
        # A complaint about length names the limit, but concerns this call's prompt alone.
        concerns_every_call = _UNSUPPORTED.search(message) if name in _LIMIT_FIELDS else name not in _PROMPT_FIELDS
        if concerns_every_call and re.search(rf"\b{re.escape(name)}\b", message):
            return name
    return None


def _message(text: str) -> str:
    with contextlib.suppress(ValueError, AttributeError, IndexError, RecursionError):
        body = json.loads(text)
        # Gemini wraps its error in a list.
        body = body[0] if isinstance(body, list) else body
        error = body.get("error") or body.get("detail") or body
        text = str(error.get("message", error) if isinstance(error, dict) else error)
    return " ".join(text.split())[:_MESSAGE_LENGTH].rstrip(".") or "no message"
