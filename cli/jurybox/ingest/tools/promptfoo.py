"""promptfoo results. Each provider and prompt is a subject, and model-graded assertions are judges."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct, field

from jurybox.formatting import counted
from jurybox.ingest.containers import Entries, jsontext
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.joining.repeats import Question, name_under, problem_ids, question
from jurybox.ingest.joining.sink import FileSink, Records
from jurybox.ingest.tools.scores import is_kept
from jurybox.ingest.tools.tool import ANSWERS, Tool, expect, leave_out, next_run, within
from jurybox.replies.bodies import is_cut_off

NAME = "promptfoo"
_CALL_FAILED = 2
_STRIPPED = "[output stripped]"
_OF_AN_ASSERTION = ("type", "value", "threshold", "transform")
_OF_A_TEST = ("prefix", "suffix", "transform")
_Column = tuple[str, int, str]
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
_CALL_ERROR = re.compile(
    r"(No output|No embedding)$|API (call |response )?error(:| \(?\d)|Error(:| running| calling)"
    r"|Rate limit(ed| exceeded)\b|Could not perform remote grading|Request (failed after|timed out)"
)
_UNREAD_REPLY = re.compile(
    r"No output$|Error parsing output|Could not extract JSON|Factuality checker output did not match"
    r"|Invalid category value|[\w -]+ produced (a )?malformed response"
)
"""Only some graders mark their errors. The others fail the assertion, with one of these as its reason."""
_OF_SEVERAL_CALLS = ("g-eval", "answer-relevance", "context-faithfulness", "conversation-relevance")


class _Assertion(Struct):
    type: str = ""
    value: Any = None
    provider: Any = None
    metric: str | None = None
    weight: Any = None
    threshold: Any = None


class _Outcome(Struct, rename="camel"):
    """Of a test, a set of assertions, or one assertion."""

    passed: bool = field(name="pass", default=False)
    score: float | None = None
    reason: Any = None
    assertion: _Assertion | None = None
    metadata: dict[str, Any] | None = None
    tokens_used: Any = None
    component_results: "list[_Outcome] | None" = None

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
        # Where the grader's only call was answered, the reason is its own, even if it speaks of errors.
        has_answered = self.spent_tokens and not name.endswith(_OF_SEVERAL_CALLS)
        return bool(_UNREAD_REPLY.match(self.reason) or (not has_answered and _CALL_ERROR.match(self.reason)))

    def members(self) -> "list[_Outcome]":
        """promptfoo lists the parts of a member again, right after it."""
        listed, members, place = self.component_results or [], [], 0
        while place < len(listed):
            members.append(listed[place])
            parts = [(part.passed, part.reason) for part in listed[place].component_results or ()]
            place += 1
            place += len(parts) * (parts == [(part.passed, part.reason) for part in listed[place : place + len(parts)]])
        return members

    def assertions(self) -> "Iterator[_Outcome]":
        for member in self.members():
            yield from member.assertions() if member.kind == "set" else [member]


@dataclass(frozen=True)
class _Checked:
    passed: bool | None
    is_scored: bool
    """The test's score rests on rulings alone."""
    hangs_on_an_error: bool
    records: Records
    """Verdicts and a label, without the run's keys."""


class _Response(Struct, rename="camel"):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    finish_reason: Any = None


class _Row(Struct, rename="camel"):
    success: bool
    provider: Any
    id: str | None = None
    score: float | None = None
    prompt: Any = None
    prompt_id: str | None = None
    prompt_idx: int = 0
    test_idx: int = 0
    test_case: dict[str, Any] = {}
    vars: dict[str, Any] | None = None
    response: _Response | None = None
    error: Any = None
    failure_reason: int | None = None
    grading_result: _Outcome | None = None
    cost: float | None = None
    latency_ms: float | None = None

    @property
    def column(self) -> _Column:
        """The provider, the place of its column in promptfoo's table, and the prompt's template."""
        template = self.prompt.get("label", self.prompt.get("display")) if isinstance(self.prompt, dict) else None
        return _provider_name(self.provider) or "provider", self.prompt_idx, self.prompt_id or str(template)

    @property
    def failure(self) -> Any:
        """Why the call failed, if it did and nothing was graded. `error` is also set when an assertion fails."""
        response = self.response or _Response()
        if self.grading_result and self.grading_result.component_results:
            return None
        unanswered = response.output is None and self.grading_result is None and self.error
        if self.failure_reason == _CALL_FAILED or response.error or unanswered:
            return response.error or self.error or "the call failed"
        return None


def _is_row(entry: Any) -> bool:
    return (
        isinstance(entry, dict) and {"success", "provider"} <= entry.keys() and ("testCase" in entry or "vars" in entry)
    )


def _rows_in(entry: Any) -> list[Any] | None:
    """The rows of a whole results file."""
    for _ in range(2):
        entry = entry.get("results") if isinstance(entry, dict) else None
        if isinstance(entry, list):
            return entry if entry and _is_row(entry[0]) else None
    return None


def _read(entries: Entries, file: FileSink) -> None:
    setups: dict[int, dict[str, Any]] = {}
    rows = sorted(_new_rows(entries, setups, file), key=lambda entry: (entry[2].test_idx, entry[2].prompt_idx))
    subjects = _subjects({row.column for _, _, row in rows}, setups, file)
    asked = [_problem(row) for _, _, row in rows]
    _refuse_stripped_tests([row for _, _, row in rows], asked)
    problems = problem_ids(((problem["problem_id"], asks) for problem, asks in asked), NAME, file)
    checked = [_check(row.grading_result or _Outcome(), row.success, row.test_case) for _, _, row in rows]
    scores = [row.score for (_, _, row), found in zip(rows, checked, strict=True) if found.is_scored]
    keeps_scores = is_kept("score", scores, NAME, file, usually_whole=True)
    empty = []
    for (line, what, row), (problem, asks), found in zip(rows, asked, checked, strict=True):
        if row.response and row.response.output == _STRIPPED and found.passed is None and not row.failure:
            empty.append(what or f"line {line}")
            continue
        with file.entry(line, what) as records:
            keys = next_run(problems[problem["problem_id"], asks], subjects[row.column], NAME, file)
            records.append(("problem", problem | {"problem_id": keys["problem_id"]}))
            records += [(kind, keys | fields) for kind, fields in _records(row, found, keeps_scores)]
    leave_out("result", empty, "with a stripped output and no grade", file)
    file.note("A run passed if promptfoo says so. A judge's gold label is what the coded assertions say.")
    answered = [found for (_, _, row), found in zip(rows, checked, strict=True) if not row.failure]
    if unchecked := sum(found.passed is None and not found.hangs_on_an_error for found in answered):
        why = "promptfoo counts them as passed, but here they are ungraded"
        file.note(f"{counted(unchecked, 'run has', 'runs have')} no assertion that can fail: {why}.", warn=True)
    if spoilt := sum(found.hangs_on_an_error for found in answered):
        file.note(f"A grader's error leaves {counted(spoilt, 'run')} ungraded. promptfoo counts a failure.", warn=True)


def _refuse_stripped_tests(rows: list[_Row], asked: list[tuple[dict[str, Any], Question]]) -> None:
    """Without their variables, other tests look like repeats. A test that had none still has an empty `vars`."""
    alike = Counter(
        (row.column, asks)
        for row, (_, asks) in zip(rows, asked, strict=True)
        if row.vars == {} and row.test_case and "vars" not in row.test_case
    )
    if max(alike.values(), default=0) > 1:
        remedy = "Write it again without PROMPTFOO_STRIP_TEST_VARS, or give each test a description of its own."
        raise Unreadable("the tests' variables were stripped, so other tests cannot be told from repeats", remedy)


def _new_rows(entries: Entries, setups: dict[int, dict[str, Any]], file: FileSink) -> Iterator[tuple[int, str, _Row]]:
    """One evaluation is often saved as both JSON and JSONL, so a row's id counts once."""
    seen: set[str] = file.shared.setdefault((NAME, "ids"), set())
    for line, entry in entries:
        whole = _rows_in(entry)
        setups |= _setups(entry) if whole else {}
        for place, written in enumerate(whole or [entry], 1):
            at = (0, f"result {place}") if whole else (line, "")
            row = None
            with file.entry(*at):
                row = expect(written, _Row, NAME)
            if row and row.id in seen:
                file.note("It repeats results that were read before; they count once.", warn=True)
            elif row:
                seen.update([row.id] if row.id else ())
                yield *at, row


def _setups(results: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """For each column, what only a whole results file tells: the prompt's text and the provider's settings."""
    columns, providers = within(results, "results", "prompts"), within(results, "config", "providers")
    setups = {}
    for place, column in enumerate(columns if isinstance(columns, list) else ()):
        name = within(column, "provider")
        setups[place] = {"prompt": {"prompt": within(column, "raw"), "config": within(column, "config")}}
        fitting = [
            given
            for given in (providers if isinstance(providers, list) else ())
            if name in (given, within(given, "label") or within(given, "id"))
        ]
        if len(fitting) == 1:
            given = fitting[0]
            model = within(given, "id") or given
            setups[place] |= {"provider": within(given, "config"), "served by": {"model": _provider_name(model)}}
    return setups


def _subjects(columns: set[_Column], setups: dict[int, dict[str, Any]], file: FileSink) -> dict[_Column, str]:
    names: dict[str, dict[tuple[str, int], str]] = file.shared.setdefault((NAME, "prompts"), defaultdict(dict))
    alike: Counter[tuple[str, str]] = Counter()
    keys = {}
    for column in sorted(columns):
        provider, _, template = column
        # Two columns with one provider and one prompt differ in the provider's settings.
        alike[provider, template] += 1
        keys[column] = template, alike[provider, template]
        names[provider].setdefault(keys[column], "")
    subjects = {}
    for column, key in keys.items():
        provider, known = column[0], names[column[0]]
        usual = provider if len(known) == 1 else f"{provider}, prompt {list(known).index(key) + 1}"
        known[key] = known[key] or usual
        subjects[column] = name_under(setups.get(column[1], {}), known[key], NAME, file)
    return subjects


def _problem(row: _Row) -> tuple[dict[str, Any], Question]:
    """`testIdx` grows with every repeat, so a test is known by what it holds."""
    given = row.vars if row.vars is not None else row.test_case.get("vars")
    variables = {
        name: value
        for name, value in (given.items() if isinstance(given, dict) else ())
        if not name.startswith("_") and name != "sessionId"
    }
    description, assertions = row.test_case.get("description"), row.test_case.get("assert")
    checks = (
        [[each.get("type"), each.get("value")] for each in assertions if isinstance(each, dict)]
        if isinstance(assertions, list)
        else []
    )
    short = hashlib.sha256(jsontext.sorted_text([variables, description, checks]).encode()).hexdigest()[:10]
    lines = (
        f"{name}: {value if isinstance(value, str) else jsontext.sorted_text(value)}"
        for name, value in variables.items()
    )
    problem = {"problem_id": f"{str(description or 'test')[:80]} {short}", "prompt": "\n".join(lines)}
    expected = [value for kind, value in checks if kind == "equals" and isinstance(value, str) and "{{" not in value]
    if len(expected) == 1 and not expected[0].startswith("file://"):
        problem["reference"] = expected[0]
    options = [within(row.test_case, "options", name) for name in _OF_A_TEST]
    return problem, question([short, _criteria(assertions), row.test_case.get("threshold"), options])


def _criteria(assertions: Any) -> list[Any]:
    """All that decides a test, but for who grades it."""
    return [
        {name: each.get(name) for name in _OF_AN_ASSERTION}
        | {"weight": each.get("weight", 1), "set": _criteria(each.get("assert"))}
        for each in (assertions if isinstance(assertions, list) else ())
        if isinstance(each, dict)
    ]


def _records(row: _Row, found: _Checked, keeps_scores: bool) -> Records:
    if row.failure:
        return [("run", {"error": row.failure})]
    response = row.response or _Response()
    run = {
        "raw_output": None if response.output == _STRIPPED else "" if response.output is None else response.output,
        "cached": response.cached or None,
        "passed": found.passed,
        "score": row.score if keeps_scores and found.is_scored else None,
        "cost": row.cost,
        "elapsed_ms": row.latency_ms,
        "truncated": is_cut_off(response.finish_reason) or None,
    }
    return [("run", run), *found.records]


def _provider_name(provider: Any) -> str | None:
    name = provider.get("label") or provider.get("id") if isinstance(provider, dict) else provider
    # The id of an HTTP provider is its address, which may hold a key.
    if isinstance(name, str) and name.startswith(("http://", "https://")):
        return name.partition("://")[2].partition("?")[0].rpartition("@")[2]
    return name if isinstance(name, str) else None


def _check(test: _Outcome, success: bool, test_case: dict[str, Any]) -> _Checked:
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
        return _Checked(None, False, True, records)
    return _Checked(passed, passed is not None and not errors, False, records)


def _hangs_on(errors: list[_Outcome], test: _Outcome, success: bool, threshold: float | None) -> bool:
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


def _is_model_graded(outcome: _Outcome) -> bool:
    name = outcome.assertion.type.removeprefix("not-") if outcome.assertion else ""
    return name in _MODEL_GRADED or name.startswith("promptfoo:redteam")


def _verdicts(judges: list[_Outcome], test_case: dict[str, Any]) -> Iterator[dict[str, Any]]:
    grader = _provider_name(within(test_case, "options", "provider"))
    rubrics: defaultdict[str, list[Any]] = defaultdict(list)
    for outcome in judges:
        assertion = outcome.assertion or _Assertion()
        model = _provider_name(assertion.provider) or (grader if _is_model_graded(outcome) else None)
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


def _gold(test: _Outcome, threshold: float | None) -> bool | None:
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


def _coded_outcome(member: _Outcome) -> bool | None:
    if _is_coded(member):
        return member.passed
    return _gold(member, member.setting("threshold")) if member.kind == "set" else None


def _holds_code(outcome: _Outcome) -> bool:
    return outcome.kind == "set" and any(each.kind == "code" and each.weight for each in outcome.assertions())


def _is_coded(outcome: _Outcome) -> bool:
    return outcome.kind == "code" or (
        _holds_code(outcome) and all(each.kind == "code" for each in outcome.assertions())
    )


TOOL = Tool(NAME, lambda first: _is_row(first) or _rows_in(first) is not None, _read, gives_way_to=ANSWERS)
