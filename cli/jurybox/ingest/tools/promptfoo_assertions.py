"""What a promptfoo test's assertions say: whether the run passed, the judges' rulings, and their gold label."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct, field

from jurybox.ingest.joining.sink import Records
from jurybox.ingest.tools.tool import within

_MODEL_GRADED = frozenset(
    {
        *("llm-rubric", "agent-rubric", "search-rubric", "g-eval", "factuality", "model-graded-closedqa"),
        *("model-graded-factuality", "answer-relevance", "context-faithfulness", "context-recall"),
        *("context-relevance", "conversation-relevance", "trajectory:goal-success"),
    }
)
_BY_OTHER_MODELS = frozenset({"select-best", "similar", "classifier", "moderation", "guardrails", "pi"})
"""A model decides these, but not as a judge of one answer."""
_NOT_ABOUT_THE_ANSWER = frozenset({"cost", "latency", "max-score", "human"})
_GRADER_ERROR = re.compile(
    r"(No output|No embedding)$|API (call |response )?error\b|Error(:| parsing output| running)|Rate limit"
    r"|Could not (extract JSON|perform remote grading)|Factuality checker output did not match|Invalid category value"
    r"|[\w -]+ produced (a )?malformed response|Request (failed after|timed out)"
)
"""Only some graders mark their errors. The others fail the assertion, with the error as its reason."""


class _Assertion(Struct):
    type: str = ""
    value: Any = None
    provider: Any = None
    metric: str | None = None
    weight: Any = None
    threshold: Any = None


class Outcome(Struct, rename="camel"):
    """Of a test, a set of assertions, or one assertion."""

    passed: bool = field(name="pass", default=False)
    score: float | None = None
    reason: Any = None
    assertion: _Assertion | None = None
    metadata: dict[str, Any] | None = None
    tokens_used: Any = None
    component_results: "list[Outcome] | None" = None

    @property
    def kind(self) -> Literal["set", "code", "judge", "model", "other"]:
        name = self.assertion.type.removeprefix("not-") if self.assertion else "assert-set"
        if name == "assert-set":
            return "set"
        if name.partition(":")[0] in _BY_OTHER_MODELS:
            return "model"
        if name.partition(":")[0] in _NOT_ABOUT_THE_ANSWER:
            return "other"
        return "judge" if _is_model_graded(self) or self.spent_tokens else "code"

    @property
    def spent_tokens(self) -> bool:
        """A script that reports tokens has asked a model."""
        return bool(within(self.tokens_used, "total"))

    def setting(self, name: str) -> float | None:
        value = getattr(self.assertion, name) if self.assertion else within(self.metadata, "assertionSet", name)
        return _number(value)

    @property
    def weight(self) -> float:
        return 1 if (weight := self.setting("weight")) is None else weight

    @property
    def is_error(self) -> bool:
        if within(self.metadata, "graderError"):
            return True
        name = self.assertion.type if self.assertion else ""
        # An error scores 0, unless a negated assertion has turned it into a pass.
        if self.kind != "judge" or not isinstance(self.reason, str) or (self.score and not name.startswith("not-")):
            return False
        if name.endswith("model-graded-closedqa"):
            return not self.reason.startswith("The submission")
        return _GRADER_ERROR.match(self.reason) is not None

    def members(self) -> "list[Outcome]":
        """promptfoo lists the parts of a member again, right after it."""
        listed, members, place = self.component_results or [], [], 0
        while place < len(listed):
            members.append(listed[place])
            parts = [(part.passed, part.reason) for part in listed[place].component_results or ()]
            place += 1
            place += len(parts) * (parts == [(part.passed, part.reason) for part in listed[place : place + len(parts)]])
        return members

    def assertions(self) -> "Iterator[Outcome]":
        for member in self.members():
            yield from member.assertions() if member.kind == "set" else [member]


@dataclass(frozen=True)
class Checked:
    passed: bool | None
    is_scored: bool
    """The test's score rests on rulings alone."""
    hangs_on_an_error: bool
    records: Records
    """Verdicts and a label, without the run's keys."""


def provider_name(provider: Any) -> str | None:
    name = provider.get("label") or provider.get("id") if isinstance(provider, dict) else provider
    # The id of an HTTP provider is its address, which may hold a key.
    if isinstance(name, str) and name.startswith(("http://", "https://")):
        return name.partition("://")[2].partition("?")[0].rpartition("@")[2]
    return name if isinstance(name, str) else None


def check(test: Outcome, success: bool, test_case: dict[str, Any]) -> Checked:
    assertions, threshold = list(test.assertions()), _number(test_case.get("threshold"))
    # promptfoo passes an assertion of weight 0 whatever it found.
    counting = [each for each in assertions if each.weight]
    is_empty = not counting if assertions else test.reason == "No assertions" or test_case.get("assert") == []
    passed = None if success and is_empty else success
    judges = [each for each in assertions if each.kind == "judge"]
    records: Records = [("verdict", verdict) for verdict in _verdicts(judges, test_case)]
    if judges or any(each.kind == "model" for each in counting):
        # `success` includes the models' own votes, so it cannot be their gold label.
        label = _gold(test, threshold)
        label = None if success and label is False else label
        records.append(("label", {"label": label}))
    errors = [each for each in counting if each.is_error]
    if errors and _hangs_on(errors, test, success, threshold):
        return Checked(None, False, True, records)
    return Checked(passed, passed is not None and not errors, False, records)


def _hangs_on(errors: list[Outcome], test: Outcome, success: bool, threshold: float | None) -> bool:
    """Whether the test might have ended otherwise, had its graders answered."""
    if success:
        return any(error.passed for error in errors)
    total = sum(member.weight for member in test.members())
    if threshold is not None and total > 0:
        return (test.score or 0) + sum(error.weight for error in errors) / total >= threshold
    failed = (member for member in test.members() if not member.passed)
    return all(member.is_error or any(each.is_error for each in member.assertions()) for member in failed)


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else None


def _is_model_graded(outcome: Outcome) -> bool:
    name = outcome.assertion.type.removeprefix("not-") if outcome.assertion else ""
    return name in _MODEL_GRADED or name.startswith("promptfoo:redteam")


def _verdicts(judges: list[Outcome], test_case: dict[str, Any]) -> Iterator[dict[str, Any]]:
    grader = provider_name(within(test_case, "options", "provider"))
    rubrics: defaultdict[str, list[Any]] = defaultdict(list)
    for outcome in judges:
        assertion = outcome.assertion or _Assertion()
        model = provider_name(assertion.provider) or (grader if _is_model_graded(outcome) else None)
        label = assertion.metric or assertion.type
        judge = f"{model} ({label})" if model else label
        # The same rubric again is a repeat; another rubric is another judge.
        if assertion.value not in rubrics[judge]:
            rubrics[judge].append(assertion.value)
        if place := rubrics[judge].index(assertion.value):
            judge = f"{judge} #{place + 1}"
        verdict = outcome.passed if outcome.weight and not outcome.is_error else None
        score = None if outcome.is_error else outcome.score
        yield {"judge": judge, "rationale": outcome.reason, "verdict": verdict, "score": score}


def _gold(test: Outcome, threshold: float | None) -> bool | None:
    """What the coded assertions say, whatever the others may. None where they say nothing, or leave it open."""
    members = [member for member in test.members() if member.weight or member.kind == "set"]
    said = [_coded_outcome(member) for member in members]
    coded = [each for each in said if each is not None]
    is_open = any(each is None and _holds_code(member) for member, each in zip(members, said, strict=True))
    total = sum(member.weight for member in members)
    if threshold is None or total <= 0 or not (coded or is_open):
        return False if False in coded else True if coded and not is_open else None
    least = sum(member.weight * (member.score or 0) for member in members if _is_coded(member)) / total
    most = least + sum(member.weight for member in members if not _is_coded(member)) / total
    if least >= threshold or most < threshold:
        return least >= threshold
    return True if all(coded) and not is_open else None


def _coded_outcome(member: Outcome) -> bool | None:
    if _is_coded(member):
        return member.passed
    return _gold(member, member.setting("threshold")) if member.kind == "set" else None


def _holds_code(outcome: Outcome) -> bool:
    return outcome.kind == "set" and any(each.kind == "code" and each.weight for each in outcome.assertions())


def _is_coded(outcome: Outcome) -> bool:
    return outcome.kind == "code" or (
        _holds_code(outcome) and all(each.kind == "code" for each in outcome.assertions())
    )
