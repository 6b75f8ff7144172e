"""Typed views of whole records, for code that needs more than the columns.

Each shows some of the fields that `fields.py` defines for its kind, already read: ids are text and verdicts booleans.
A `problem_id` or `item_id` here is the name that the data set uses, which may have its task in front.
"""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from msgspec import UNSET, Struct, json

Language = Literal["python", "sql", "text"]
Context = Literal["blind", "full"]
AnswerKind = Literal["text", "squad", "number", "choice", "math", "literal"]
Answer = str | int | float | bool

NO_ANSWER = "$no_answer"
"""`grade` gives a reply with no answer the result {NO_ANSWER: its run_index}, which equals no other run's."""

GATE_CONFIG = "jurybox-gate"
"""The config of the verdicts that `gate --log` writes. They record decisions, and no judge's figures count them."""

_KEYS_IN_ITEM_ID = r"((?:[^|\\]|\\.)+)\|((?:[^|\\]|\\.)+)\|([0-9]{1,19})"
_OF_RUNS = re.compile(f"{_KEYS_IN_ITEM_ID}(?: vs {_KEYS_IN_ITEM_ID})?")


class TaskAndId(NamedTuple):
    """How records name a problem that has a task."""

    task: str
    problem_id: str


class Run(Struct, frozen=True, kw_only=True):
    problem_id: str
    subject: str
    run_index: int
    raw_output: str | None = None
    error: str | None = None
    item_id: str | None = None
    params: dict[str, Any] | None = None
    timestamp: Any = None
    elapsed_ms: float | None = None
    cost: float | None = None
    tool_calls: list[Any] | None = None
    passed: bool | None = None
    result: Any = UNSET
    """UNSET when absent: JSON null is a result like any other."""
    crash: str | None = None
    slice: str | None = None


class StdioTest(Struct, frozen=True, kw_only=True):
    """A test that runs the answer as a program."""

    stdin: str = ""
    stdout: str


class Problem(Struct, frozen=True, kw_only=True):
    problem_id: str
    prompt: str
    language: Language | None = None
    setup: str | None = None
    entry_point: str | None = None
    tests: tuple[str | StdioTest, ...] = ()
    probes: tuple[str, ...] = ()
    slice: str | None = None
    reference: Answer | tuple[Answer, ...] | None = None
    """One accepted answer or several, each of the JSON type that it was given in."""
    answer_kind: AnswerKind | None = None
    task: str | None = None
    given_id: str | None = None
    """The id in its record, where `problem_id` is another."""
    own_fields: str = "{}"
    """The record's fields that jurybox does not define, as JSON."""

    def naming_fields(self) -> dict[str, str]:
        """The fields by which a new record names this problem: its id as given, and any task."""
        return {"problem_id": self.given_id or self.problem_id} | ({"task": self.task} if self.task else {})

    def as_asked(self) -> bytes:
        """What tells a changed problem. Stored reports hold its digest, so these fields and their order are fixed."""
        names = ("problem_id", "prompt", "language", "setup", "entry_point", "tests", "probes", "slice")
        return json.encode(
            {name: getattr(self, name) for name in names} | {"problem_id": self.given_id or self.problem_id}
        )


class Issue(Struct, frozen=True, kw_only=True):
    severity: str | None = None
    location: str | None = None
    claim: str | None = None


class Evidence(Struct, frozen=True, kw_only=True):
    command: str | None = None
    exit_code: int | None = None
    output: str | None = None


class Verdict(Struct, frozen=True, kw_only=True):
    item_id: str
    judge: str
    verdict: bool | None
    repeat: int
    config: str = "default"
    family: str | None = None
    slice: str | None = None
    score: float | None = None
    cost: float | None = None
    timestamp: Any = None
    context: Context | None = None
    rationale: str | None = None
    issues: tuple[Issue, ...] | None = None
    coverage: Any = None
    evidence: tuple[Evidence, ...] | None = None
    """A single object in the input is read as a list of one."""


class ItemText(Struct, frozen=True, kw_only=True):
    """Something to judge that is not a run. The same record may carry the item's label."""

    item_id: str
    text: str
    prompt: str | None = None
    problem_id: str | None = None
    task: str | None = None
    language: Language | None = None


_RUN_DECODER = json.Decoder(Run)


def decode_run(line: bytes) -> Run:
    """A line from `RunStore.raw_range` as a run. Worker processes may call it."""
    return _RUN_DECODER.decode(line)


def run_item_id(problem_id: str, subject: str, run_index: int) -> str:
    """The item id of a run that names none. Escaping keeps different keys apart."""
    escaped = (name.replace("\\", "\\\\").replace("|", "\\|") for name in (problem_id, subject))
    return "|".join([*escaped, str(run_index)])


def renamed_item_id(item_id: str, name_of: Callable[[str, str, int], str | None]) -> str | None:
    """The id of a run or of a pair of runs, with the problem that `name_of` finds for each run's keys.

    None for any other id, and if none is found.
    """
    if "|" not in item_id or not (match := _OF_RUNS.fullmatch(item_id)):
        return None
    parts = [re.sub(r"\\(.)", r"\1", part) for part in match.groups() if part is not None]
    runs = []
    for problem, subject, index in zip(parts[::3], parts[1::3], map(int, parts[2::3]), strict=True):
        if (name := name_of(problem, subject, index)) is None:
            return None
        runs.append(run_item_id(name, subject, index))
    return " vs ".join(runs)


def within_task(task: str | None, name: str) -> str:
    """A problem's or item's id without its task in front. With the task, it is the same in every report."""
    return name if task is None else name.removeprefix(f"{task}/")


def with_task(task: str | None, name: str) -> str:
    """A problem's or item's id with its task in front, however it is spelt."""
    return name if task is None else f"{task}/{within_task(task, name)}"
