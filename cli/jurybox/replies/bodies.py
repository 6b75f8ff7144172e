"""Read the body of a provider's reply, whether it came from a call or from a file of batch results.

The readers raise one of MISSHAPEN on a body of another shape.
"""

import json
from dataclasses import dataclass, field, replace
from typing import Any

Body = dict[str, Any]

MISSHAPEN = (LookupError, TypeError, AttributeError)

_CUT_OFF = {
    *("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"),
    *("max_messages", "reasoning_deadline_exceeded", "incomplete", "repetition"),
}
# Gemini adds its reason, as in "content_filter: RECITATION".
_DECLINED = ("refusal", "content_filter")
_PAUSED = {"pause_turn", "compaction"}
_GIVEN_UP = {
    *("error", "abort", "server_timeout", "insufficient_system_resource", "schema_enforcement_failed"),
    *("failed", "cancelled", "queued", "in_progress", "steered"),
}


def is_cut_off(stop_reason: object) -> bool:
    """Whether a stop reason, in any provider's words, says that the reply ran out of room or was stopped in a loop."""
    return isinstance(stop_reason, str) and stop_reason.lower() in _CUT_OFF


@dataclass(frozen=True)
class Usage:
    """The tokens that a request was billed for."""

    input_tokens: int
    """All of them, cached ones included."""
    output_tokens: int
    """All of them, reasoning included."""
    cached_tokens: int = 0
    reasoning_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def fields(self) -> dict[str, int]:
        """The counts as a record holds them, without details that are 0."""
        return {name: count for name, count in vars(self).items() if count or name in ("input_tokens", "output_tokens")}


@dataclass(frozen=True)
class Reply:
    """A model's reply, whatever the protocol."""

    text: str
    model: str | None = None
    """The model that really answered."""
    stop_reason: str | None = None
    reasoning: str | None = None
    tool_calls: list[Any] = field(default_factory=list)
    usage: Usage | None = None
    cost: float | None = None
    structured: bool = False
    """The server took a JSON schema with the request. It may still have ignored it."""
    says_truncated: bool = False
    """It is cut off although no stop reason says so: a command reported that, or the server gave no reason."""

    @property
    def truncated(self) -> bool:
        """It was cut off. What there is counts as the answer: asking until a reply fits would flatter the model."""
        return self.says_truncated or is_cut_off(self.stop_reason)

    @property
    def declined(self) -> bool:
        """The model refused, or a content filter stopped it."""
        return (self.stop_reason or "").startswith(_DECLINED)

    @property
    def paused(self) -> bool:
        """The server goes on if it is sent what it has said so far."""
        return self.stop_reason in _PAUSED

    @property
    def unfinished(self) -> bool:
        """The server stopped for reasons of its own, so this is no answer, whatever text it holds."""
        return self.paused or self.stop_reason in _GIVEN_UP


def read_body(body: Body) -> list[Reply]:
    """The replies in a body of any of the protocols. Only completions can hold more than one."""
    if body.get("output") is not None:
        return [read_response(body)]
    return [read_message(body)] if "content" in body else read_completions(body)


def read_completions(body: Body) -> list[Reply]:
    """The reply in each choice of an OpenAI completion, chat or older. Each carries the whole body's usage."""
    usage = _openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens")
    replies = []
    for choice in sorted(body["choices"], key=lambda choice: choice.get("index") or 0):
        # A filtered choice may have a finish reason and nothing else.
        message = choice.get("message") or {"content": choice.get("text")}
        content = message.get("content") or message.get("refusal") or ""
        tools = (call.get("function") or call["custom"] for call in message.get("tool_calls") or [])
        reply = Reply(
            text=content if isinstance(content, str) else _joined(content, "text"),
            model=text_or_none(body.get("model")),
            stop_reason="refusal" if message.get("refusal") else text_or_none(choice.get("finish_reason")),
            reasoning=text_or_none(message.get("reasoning_content") or message.get("reasoning")),
            tool_calls=[_openai_tool_call(tool) for tool in tools],
            usage=usage,
        )
        # A body without the field is abridged, or from a server that never says.
        replies.append(_cut_off_if_unexplained(reply) if "finish_reason" in choice else reply)
    return replies


def read_response(body: Body) -> Reply:
    """The reply in a body of OpenAI's Responses API."""
    said, thoughts, tools = [], [], []
    for item in body["output"]:
        if item["type"] == "reasoning":
            thoughts += [part["text"] for part in item.get("content") or item.get("summary") or []]
        elif item["type"] == "message" and item.get("phase") == "commentary":
            thoughts.append(_joined(item["content"], "output_text", "text"))
        elif item["type"] == "message":
            said += item["content"]
        elif item["type"].endswith("_call"):
            tools.append(_openai_tool_call({"name": item["type"].removesuffix("_call"), **item}))
    refusal = _joined(said, "refusal")
    reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
    return Reply(
        text=_joined(said, "output_text", "text") or refusal,
        model=text_or_none(body.get("model")),
        stop_reason="refusal" if refusal else text_or_none(reason),
        reasoning="\n\n".join(thoughts) or None,
        tool_calls=tools,
        usage=_openai_usage(body.get("usage"), "input_tokens", "output_tokens"),
    )


def read_message(body: Body) -> Reply:
    """The reply in an Anthropic message."""
    blocks, counts = body["content"], body.get("usage")
    usage = None
    if _has_counts(counts, "input_tokens", "output_tokens"):
        # Unlike OpenAI's, this input count leaves out the tokens that were read from or written to the cache.
        cached = _count(counts, "cache_read_input_tokens")
        usage = Usage(
            _count(counts, "input_tokens") + cached + _count(counts, "cache_creation_input_tokens"),
            _count(counts, "output_tokens"),
            cached,
            _count(counts, "output_tokens_details", "thinking_tokens"),
        )
    tools = [block for block in blocks if block["type"].endswith("tool_use")]
    reply = Reply(
        text=_joined(blocks, "text"),
        model=text_or_none(body.get("model")),
        stop_reason=text_or_none(body.get("stop_reason")),
        reasoning=_joined(blocks, "thinking") or None,
        tool_calls=[{"name": tool["name"], "arguments": tool["input"]} for tool in tools],
        usage=usage,
    )
    # Ollama leaves the field out of a message that is otherwise whole.
    return _cut_off_if_unexplained(reply) if "stop_reason" in body or body.get("type") == "message" else reply


def _cut_off_if_unexplained(reply: Reply) -> Reply:
    """A reply that began and has no stop reason broke off, as when Ollama ends a loop."""
    began = reply.text or reply.reasoning or reply.tool_calls
    return replace(reply, says_truncated=True) if began and reply.stop_reason is None else reply


def without_nulls(fields: Body) -> Body:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def text_or_none(value: object) -> str | None:
    """The value if it is a string with something in it."""
    return value if isinstance(value, str) and value else None


def _openai_usage(counts: object, read: str, written: str) -> Usage | None:
    if not (_has_counts(counts, read, written) or _has_counts(counts, read, "total_tokens")):
        return None
    # Gemini bills thinking as output, but counts it in the total alone.
    uncounted = max(0, _count(counts, "total_tokens") - _count(counts, read) - _count(counts, written))
    return Usage(
        _count(counts, read),
        _count(counts, written) + uncounted,
        _count(counts, f"{read}_details", "cached_tokens"),
        _count(counts, f"{written}_details", "reasoning_tokens") or uncounted,
    )


def _openai_tool_call(tool: Body) -> Body:
    arguments: Any = tool.get("arguments", tool.get("input", tool.get("action")))
    try:
        return {"name": tool["name"], "arguments": json.loads(arguments)}
    except (TypeError, ValueError, RecursionError):
        return {"name": tool["name"], "arguments": arguments}


def _joined(blocks: list[Body], kind: str, key: str | None = None) -> str:
    return "".join(block[key or kind] for block in blocks if block["type"] == kind)


def _has_counts(counts: object, *names: str) -> bool:
    return isinstance(counts, dict) and all(isinstance(counts.get(name), int) for name in names)


def _count(counts: object, *path: str) -> int:
    for name in path:
        counts = counts.get(name) if isinstance(counts, dict) else None
    return counts if isinstance(counts, int) else 0
