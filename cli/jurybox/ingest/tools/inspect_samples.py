"""One sample of an Inspect AI log, reduced to what its records need."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, field

from jurybox.ingest.joining.repeats import Question, digest, question
from jurybox.ingest.tools.tool import content_text, expect
from jurybox.replies.bodies import is_cut_off

NAME = "Inspect AI"
_NO_RULING = ("grader_failed", "scoring_failed", "excluded")
_NO_GRADE = "Grade not found in model output"
_MEDIA = ("image", "audio", "video", "document")


class _Call(Struct):
    function: str
    arguments: Any = None


class _Message(Struct):
    role: str = ""
    content: Any = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message
    stop_reason: Any = None


class _Output(Struct):
    choices: list[_Choice] = field(default_factory=list)
    completion: str = ""


class _Score(Struct):
    value: Any = None
    explanation: str | None = None
    reason: Any = None
    metadata: dict[str, Any] | None = None
    history: list[dict[str, Any]] = field(default_factory=list)


class _Event(Struct):
    event: Any = None
    type: Any = None
    action: Any = None
    name: Any = None
    id: Any = None
    model: Any = None


class _Usage(Struct):
    total_cost: float | None = None


class _Sample(Struct):
    id: int | str
    epoch: int
    input: str | list[_Message] = ""
    target: Any = None
    choices: Any = None
    files: Any = None
    messages: list[_Message] = field(default_factory=list)
    output: _Output = field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    error: dict[str, Any] | None = None
    invalidation: dict[str, Any] | None = None
    events: list[_Event] = field(default_factory=list)
    model_usage: dict[str, _Usage] | None = None
    attachments: dict[str, str] = field(default_factory=dict)
    total_time: float | None = None


@dataclass(frozen=True)
class Score:
    value: Any
    """None where the scorer failed."""
    as_scored: Any
    """The value before anybody edited it."""
    explanation: str | None
    votes: list[Any] | None
    holds_grading: bool
    """It keeps the exchange with a model grader."""


@dataclass(frozen=True)
class Sample:
    id: str
    epoch: int
    question: Question
    problem: dict[str, Any]
    run: dict[str, Any]
    is_invalidated: bool
    scores: dict[str, Score]
    costs: dict[str, float | None]
    """For every model that was called."""
    called_by: dict[str, list[str]] | None
    """The models that each scorer called, or None if the log kept no events."""


def read_sample(written: Any) -> Sample:
    sample = expect(written, _Sample, NAME)
    contents = [sample.input] if isinstance(sample.input, str) else [message.content for message in sample.input]
    prompt = "\n\n".join(_text(content, sample) for content in contents)
    run = _run(sample)
    return Sample(
        id=str(sample.id),
        epoch=sample.epoch,
        question=question([prompt, _media(contents, sample), sample.target or None, sample.choices, sample.files]),
        problem={"prompt": prompt, "reference": sample.target or None},
        run=run,
        is_invalidated=sample.invalidation is not None,
        scores={} if "error" in run else {name: _score(score) for name, score in (sample.scores or {}).items()},
        costs={model: usage.total_cost for model, usage in (sample.model_usage or {}).items()},
        called_by=_called_by(sample.events) if sample.events else None,
    )


def _run(sample: _Sample) -> dict[str, Any]:
    if sample.invalidation is not None:
        return {"error": f"the sample was invalidated: {sample.invalidation.get('reason') or 'no reason is given'}"}
    if sample.error is not None and not sample.scores:
        return {"error": str(sample.error.get("message") or "the sample failed")}
    choice = next(iter(sample.output.choices), None)
    calls = [
        {"name": call.function, "arguments": call.arguments}
        for message in sample.messages
        for call in message.tool_calls or ()
    ]
    return {
        "raw_output": _text(choice.message.content if choice else sample.output.completion, sample),
        "tool_calls": calls or None,
        "elapsed_ms": None if sample.total_time is None else 1000 * sample.total_time,
        "truncated": (choice and is_cut_off(choice.stop_reason)) or None,
    }


def _score(score: _Score) -> Score:
    metadata = score.metadata or {}
    votes = metadata["panel"].get("votes") if isinstance(metadata.get("panel"), dict) else None
    votes = votes if isinstance(votes, list) else None
    # Older versions give "I" where the grader's reply held no grade.
    has_failed = votes is None and (score.reason in _NO_RULING or (score.explanation or "").startswith(_NO_GRADE))
    as_scored = score.history[0].get("value") if score.history else score.value
    return Score(
        value=None if has_failed and not score.history else score.value,
        as_scored=None if has_failed else as_scored,
        explanation=score.explanation,
        votes=votes,
        holds_grading="grading" in metadata,
    )


def _called_by(events: list[_Event]) -> dict[str, list[str]]:
    """Scorers run one after another, each in a span, or in older logs in a step."""
    called = defaultdict(list)
    scorer: _Event | None = None
    for event in events:
        if scorer is None:
            scorer = (
                event if event.type == "scorer" and (event.event == "span_begin" or event.action == "begin") else None
            )
        elif event.event == "model":
            called[str(scorer.name).rpartition("/")[2]].append(str(event.model))
        elif (event.event == "span_end" and event.id == scorer.id) or (event.type, event.action) == ("scorer", "end"):
            scorer = None
    return dict(called)


def _attached(text: str, sample: _Sample) -> str:
    """Long texts are stored once, among the sample's attachments."""
    return (
        sample.attachments.get(text.removeprefix("attachment://"), text) if text.startswith("attachment://") else text
    )


def _text(content: Any, sample: _Sample) -> str:
    return "\n".join(_attached(part, sample) for part in content_text(content).split("\n"))


def _media(contents: list[Any], sample: _Sample) -> list[str]:
    parts = (part for content in contents if isinstance(content, list) for part in content if isinstance(part, dict))
    return [digest(_attached(str(part[kind]), sample)) for part in parts for kind in _MEDIA if kind in part]
