"""promptfoo results. Each provider and prompt is a subject, and model-graded assertions are judges."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from jurybox.formatting import counted
from jurybox.ingest.containers import jsontext
from jurybox.ingest.joining.repeats import Question, name_under, problem_ids, question
from jurybox.ingest.joining.sink import FileSink, Records
from jurybox.ingest.tools.promptfoo_assertions import Checked, Outcome, check, provider_name
from jurybox.ingest.tools.scores import is_kept
from jurybox.ingest.tools.tool import Entries, Tool, expect, within
from jurybox.replies.bodies import is_cut_off

NAME = "promptfoo"
_CALL_FAILED = 2
_OF_AN_ASSERTION = ("type", "value", "threshold", "transform")
_OF_A_TEST = ("prefix", "suffix", "transform")

_Column = tuple[str, int, str]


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
    test_case: dict[str, Any] = field(default_factory=dict)
    vars: dict[str, Any] | None = None
    response: _Response | None = None
    error: Any = None
    failure_reason: int | None = None
    grading_result: Outcome | None = None
    cost: float | None = None
    latency_ms: float | None = None

    @property
    def column(self) -> _Column:
        """The provider, the place of its column in promptfoo's table, and the prompt's template."""
        template = self.prompt.get("label", self.prompt.get("display")) if isinstance(self.prompt, dict) else None
        return provider_name(self.provider) or "provider", self.prompt_idx, self.prompt_id or str(template)

    @property
    def failure(self) -> Any:
        """Why the call failed, if it did. `error` is also set when an assertion fails."""
        response = self.response or _Response()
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
    problems = problem_ids(((problem["problem_id"], asks) for problem, asks in asked), NAME, file)
    checked = [check(row.grading_result or Outcome(), row.success, row.test_case) for _, _, row in rows]
    scores = [row.score for (_, _, row), found in zip(rows, checked, strict=True) if found.is_scored]
    keeps_scores = is_kept("score", scores, NAME, file, usually_whole=True)
    next_index: Counter[tuple[str, str]] = file.shared.setdefault((NAME, "runs"), Counter())
    played_back = 0
    for (line, what, row), (problem, asks), found in zip(rows, asked, checked, strict=True):
        with file.entry(line, what) as records:
            cell = problems[problem["problem_id"], asks], subjects[row.column]
            keys = {"problem_id": cell[0], "subject": cell[1], "run_index": next_index[cell]}
            played_back += bool(next_index[cell] and row.response and row.response.cached)
            next_index[cell] += 1
            records.append(("problem", problem | {"problem_id": cell[0]}))
            records += [(kind, keys | fields) for kind, fields in _records(row, found, keeps_scores)]
    file.note("A run passed if promptfoo says so. A judge's gold label is what the coded assertions say.")
    answered = [found for (_, _, row), found in zip(rows, checked, strict=True) if not row.failure]
    if failures := len(rows) - len(answered):
        file.note(f"{counted(failures, 'call')} failed. jurybox leaves them out; promptfoo's pass rate counts them.")
    if unchecked := sum(found.passed is None and not found.hangs_on_an_error for found in answered):
        why = "promptfoo counts them as passed, but here they are ungraded"
        file.note(f"{counted(unchecked, 'run has', 'runs have')} no assertion that can fail: {why}.", warn=True)
    if spoilt := sum(found.hangs_on_an_error for found in answered):
        file.note(f"A grader's error leaves {counted(spoilt, 'run')} ungraded. promptfoo counts a failure.", warn=True)
    if played_back:
        remedy = "They may be one reply played back, which overstates consistency. Run it again with --no-cache."
        file.note(f"{counted(played_back, 'repeat')} came from promptfoo's cache. {remedy}", warn=True)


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
            setups[place] |= {"provider": within(given, "config"), "served by": {"model": provider_name(model)}}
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
    digest = hashlib.sha256(jsontext.sorted_text([variables, description, checks]).encode()).hexdigest()[:10]
    lines = (
        f"{name}: {value if isinstance(value, str) else jsontext.sorted_text(value)}"
        for name, value in variables.items()
    )
    problem = {"problem_id": f"{str(description or 'test')[:80]} {digest}", "prompt": "\n".join(lines)}
    expected = [value for kind, value in checks if kind == "equals" and isinstance(value, str) and "{{" not in value]
    if len(expected) == 1 and not expected[0].startswith("file://"):
        problem["reference"] = expected[0]
    options = [within(row.test_case, "options", name) for name in _OF_A_TEST]
    return problem, question([digest, _checks(assertions), row.test_case.get("threshold"), options])


def _checks(assertions: Any) -> list[Any]:
    """All that decides a test, but for who grades it."""
    return [
        {name: each.get(name) for name in _OF_AN_ASSERTION}
        | {"weight": each.get("weight", 1), "set": _checks(each.get("assert"))}
        for each in (assertions if isinstance(assertions, list) else ())
        if isinstance(each, dict)
    ]


def _records(row: _Row, found: Checked, keeps_scores: bool) -> Records:
    if row.failure:
        return [("run", {"error": row.failure})]
    response = row.response or _Response()
    run = {
        "raw_output": "" if response.output is None else response.output,
        "passed": found.passed,
        "score": row.score if keeps_scores and found.is_scored else None,
        "cost": row.cost,
        "elapsed_ms": row.latency_ms,
        "truncated": is_cut_off(response.finish_reason) or None,
    }
    return [("run", run), *found.records]


TOOL = Tool(NAME, lambda first: _is_row(first) or _rows_in(first) is not None, _read)
