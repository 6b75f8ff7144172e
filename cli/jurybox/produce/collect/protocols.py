"""How to address and word a request in OpenAI's chat completions and Responses, and in Anthropic's messages."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from jurybox.replies.bodies import Body, Reply, read_completions, read_message, read_response
from jurybox.settings.collect import ModelSettings

# Anthropic expects at most 128,000 tokens an hour, so this many fit into the default time-out of ten minutes.
_ANTHROPIC_MAX_TOKENS = 21_000
_OPENAI_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")


@dataclass(frozen=True)
class Protocol:
    base_url: str
    base_url_env: str
    key_env: str
    url: Callable[[str], str]
    headers: Callable[[str | None, Body], dict[str, str]]
    request: Callable[[ModelSettings, str], Body]
    with_schema: Callable[[Body, Body], Body]
    """A request that also asks for a JSON schema. A format that the user set in `extra` stands."""
    reply: Callable[[Body], Reply]


def present(fields: Body) -> Body:
    return {name: value for name, value in fields.items() if value is not None}


def _chat_request(settings: ModelSettings, prompt: str) -> Body:
    system = [{"role": "system", "content": settings.system}] if settings.system else []
    # OpenAI's reasoning models refuse max_tokens, while other servers may ignore its successor without a word.
    limit = "max_completion_tokens" if _OPENAI_REASONING_MODEL.match(settings.model or "") else "max_tokens"
    optional = {"temperature": settings.temperature, limit: settings.max_tokens}
    messages = [*system, {"role": "user", "content": prompt}]
    return {"model": settings.model, "messages": messages, **present(optional), **settings.extra}


def _responses_request(settings: ModelSettings, prompt: str) -> Body:
    optional = {
        "instructions": settings.system,
        "temperature": settings.temperature,
        "max_output_tokens": settings.max_tokens,
    }
    # Unlike a chat completion, a response is kept by the provider unless it is told not to.
    return {"model": settings.model, "input": prompt, "store": False, **present(optional), **settings.extra}


def anthropic_limit(settings: ModelSettings, room: int = _ANTHROPIC_MAX_TOKENS) -> int:
    """The limit is required, and has to exceed the thinking budget, which counts towards it."""
    thinking = settings.extra.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    return settings.max_tokens or room + (budget if isinstance(budget, int) else 0)


def continued(request: Body, paused: Body) -> Body:
    """The request that lets a turn go on which Anthropic's API paused."""
    messages = [*request["messages"], {"role": "assistant", "content": paused["content"]}]
    container = (paused.get("container") or {}).get("id")
    return {**present({"container": container}), **request, "messages": messages}


def _anthropic_request(settings: ModelSettings, prompt: str) -> Body:
    limit = anthropic_limit(settings)
    optional = present({"system": settings.system, "temperature": settings.temperature})
    messages = [{"role": "user", "content": prompt}]
    return {"model": settings.model, "messages": messages, "max_tokens": limit, **optional, **settings.extra}


def _anthropic_headers(key: str | None, body: Body) -> dict[str, str]:
    # The newer version has no sampling parameters. Gateways differ in the header that they read the key from.
    version = "2023-06-01" if body.keys() & {"temperature", "top_p", "top_k"} else "2026-10-21"
    return present({"anthropic-version": version, "x-api-key": key, **_bearer(key)})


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
