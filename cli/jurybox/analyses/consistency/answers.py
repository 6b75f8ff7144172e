"""One cell's runs: read back from the data set, and sorted by whether their results and tool calls agree."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET

from jurybox.analyses.consistency.declaration import ConsistencySettings
from jurybox.code.extract import extract_code, likely_language
from jurybox.code.tokens import orders_rows
from jurybox.records.kinds import NO_ANSWER, Language, Problem, Run, decode_run
from jurybox.stats.pass_rates import majority_pass

if TYPE_CHECKING:  # workers import this module, and need none of what a study brings
    from jurybox.analyses.study import Study

Basis = Literal["result", "passed"]
CELL_BYTES = 16_000_000
"""A larger cell keeps the text of only a seeded sample of its runs."""
_EXACT_WHOLE = 2**53
_NEAR_ZERO = 1e-3
"""Numbers smaller than this share its absolute tolerance, so that rounding noise agrees with 0."""
_NAME_KEYS = ("name", "function", "tool", "tool_name")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_IDENTITY_KEYS = ("id", "call_id", "tool_call_id")
_WRITTEN_CALL = re.compile(r"^([A-Za-z_][\w.-]{0,99})\((\{.*\})\)$", re.MULTILINE)


class CellLines(NamedTuple):
    """All that a worker needs to score a cell. Runs whose call failed are not among the lines."""

    problem_id: str
    language: Language | None
    entry_point: str | None
    lines: list[bytes]
    digested: list[bytes]
    """In a cell too large to hold, the runs outside its sample, with a digest in place of their text."""


def stated_language(problem: Problem | None, study: "Study") -> Language | None:
    """The language that the problem or the settings give; None where it must be told from the answers."""
    if problem and problem.language:
        return problem.language
    if (language := study.settings.of(ConsistencySettings).language) != "auto":
        return language
    return "python" if problem and problem.entry_point else None


def take_cell(study: "Study", problem_id: str, lines: Iterator[bytes], answered: list[bool]) -> CellLines:
    """The next cell of `lines`. It takes a line for each entry of `answered`, and keeps those that are true."""
    problem = study.dataset.problems.get(problem_id)
    kept = compress(islice(lines, len(answered)), answered)
    whole: list[bytes] = []
    digested: list[bytes] = []
    size = 0
    for line in kept:
        whole.append(line)
        size += len(line)
        if size > CELL_BYTES and len(whole) > 2:
            chosen = study.rng("runs", problem_id).permutation(sum(answered)) < len(whole) - 1
            whole, digested = _sample(chain(whole, kept), chosen.tolist())
            break
    entry_point = problem.entry_point if problem else None
    return CellLines(problem_id, stated_language(problem, study), entry_point, whole, digested)


def _sample(lines: Iterator[bytes], chosen: list[bool]) -> tuple[list[bytes], list[bytes]]:
    whole, digested = [], []
    for line, keep in zip(lines, chosen, strict=True):
        if keep:
            whole.append(line)
        else:
            run = decode_run(line)
            digest = None if run.raw_output is None else _text_digest(run.raw_output)
            digested.append(msgspec.json.encode(msgspec.structs.replace(run, raw_output=digest)))
    return whole, digested


def _text_digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


@dataclass
class Answers:
    """A cell's decoded runs and the language of their replies."""

    cell: CellLines
    runs: list[Run]
    texts: list[str]
    """The replies of the first runs. Then come the digested runs, and last those logged without their reply."""
    language: Language

    @classmethod
    def of(cls, cell: CellLines) -> "Answers":
        runs = list(map(decode_run, cell.lines + cell.digested))
        texts = [run.raw_output for run in runs[: len(cell.lines)] if run.raw_output is not None]
        if len(texts) < len(runs):
            runs.sort(key=lambda run: run.raw_output is None)
        return cls(cell, runs, texts, cell.language or likely_language(texts))

    def identities(self) -> list[str]:
        """For each run with a reply, a string that is equal where the replies are."""
        if not self.cell.digested:
            return self.texts
        digests = [run.raw_output for run in self.runs[len(self.texts) :] if run.raw_output is not None]
        return [*map(_text_digest, self.texts), *digests]

    def output_groups(self, tolerance: float) -> tuple[Basis, list[int | None]]:
        """Each run's group, or None where the run lacks what the others are grouped by. A crash is a group alone."""
        basis = _basis(self.runs)
        groups: list[int | None] = [-1 - place if run.crash else None for place, run in enumerate(self.runs)]
        ran = [(place, run) for place, run in enumerate(self.runs) if not run.crash]
        if basis == "passed":
            for place, run in ran:
                groups[place] = None if run.passed is None else int(run.passed)
            return basis, groups
        with_result = {place: self._result(run) for place, run in ran if run.result is not UNSET}
        for place, group in zip(with_result, group_results(list(with_result.values()), tolerance), strict=True):
            groups[place] = group
        return basis, groups

    def majority_pass(self, groups: Sequence[int | None]) -> float:
        """The chance that the commonest of these groups of results passes; NaN without two graded runs.

        A crash and a reply with no answer have no vote.
        """
        pairs = zip(self.runs, groups, strict=True)
        graded = [(run, group) for run, group in pairs if group is not None and run.passed is not None]
        if len(graded) < 2:
            return math.nan
        return majority_pass((group, run.passed is True) for run, group in graded if group >= 0 and has_answer(run))

    def _result(self, run: Run) -> object:
        if self.language != "sql":
            return run.result
        return _as_result_set(run.result, orders_rows(extract_code(run.raw_output or "", "sql")))


def has_answer(run: Run) -> bool:
    """False where `grade` found no answer in the reply."""
    return not (isinstance(run.result, dict) and NO_ANSWER in run.result)


def _basis(runs: Sequence[Run]) -> Basis:
    """Results, unless more runs have only a grade: comparing the few would say little about the cell."""
    ran = [run for run in runs if not run.crash]
    with_result = sum(run.result is not UNSET for run in ran)
    only_graded = sum(run.result is UNSET and run.passed is not None for run in ran)
    comparable = with_result + len(runs) - len(ran)
    return "result" if comparable >= 2 and with_result >= only_graded else "passed"


def group_results(results: Sequence[Any], tolerance: float) -> list[int]:
    """A number for each result, the same for those that agree. No order of the runs changes which agree."""
    spellings = list(map(repr, results))
    distinct = dict(zip(spellings, results, strict=True))
    if len(distinct) <= 1:
        return [0] * len(results)
    stand_ins = _snapped(list(distinct.values()), tolerance) if any("." in s or "e" in s for s in distinct) else {}
    key_of = {spelling: _content_and_order(result, stand_ins) for spelling, result in distinct.items()}

    # Rows in no stated order agree with the same rows in any order, and join the commonest.
    orders = Counter(key for spelling in spellings if (key := key_of[spelling])[1] is not None)
    commonest = dict(sorted(orders, key=lambda key: (orders[key], key)))
    numbers: dict[tuple[str, str | None], int] = {}
    number_of = {
        spelling: numbers.setdefault((content, order or commonest.get(content)), len(numbers))
        for spelling, (content, order) in key_of.items()
    }
    return [number_of[spelling] for spelling in spellings]


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < _EXACT_WHOLE


def _fractions(value: Any) -> Iterator[float]:
    if isinstance(value, float):
        if math.isfinite(value) and not _is_whole(value):
            yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _fractions(inner)


def _snapped(results: Sequence[Any], tolerance: float) -> dict[float, float]:
    """One stand-in for each chain of close numbers: a whole number that the chain touches, else its lowest member.

    Rounding would part two neighbours that straddle a boundary, and matching against the first result seen would
    depend on the order.
    """

    def close(first: float, second: float) -> bool:
        return math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance * _NEAR_ZERO)

    chains: list[list[float]] = []
    for number in sorted({number for result in results for number in _fractions(result)}):
        if chains and close(chains[-1][-1], number):
            chains[-1].append(number)
        else:
            chains.append([number])
    stand_ins: dict[float, float] = {}
    for members in chains:
        whole = (round(number) for number in members if close(number, round(number)))
        stand_ins |= dict.fromkeys(members, next(whole, members[0]))
    return stand_ins


def _is_result_set(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("rows"), list)


def _canonical(value: Any, stand_ins: dict[float, float] | None = None) -> str:
    """Equal for equal JSON values: keys in any order, 1 as 1.0, and rows in any order where they say so."""
    if isinstance(value, float):
        return repr(int(value) if _is_whole(value) else (stand_ins or {}).get(value, value))
    if isinstance(value, list):
        return f"[{','.join([_canonical(inner, stand_ins) for inner in value])}]"
    if not isinstance(value, dict):
        return repr(value)
    members = {key: _canonical(inner, stand_ins) for key, inner in value.items()}
    if _is_result_set(value) and value.get("ordered") is False:
        members["rows"] = repr(sorted(_canonical(row, stand_ins) for row in value["rows"]))
    return f"{{{','.join([f'{key!r}:{members[key]}' for key in sorted(members)])}}}"


def _as_result_set(result: Any, query_orders_rows: bool) -> Any:
    """A SQL result in the form that `execute` writes, which says whether the order of its rows counts."""
    if isinstance(result, list):
        return {"rows": result, "ordered": query_orders_rows}
    return {"ordered": query_orders_rows, **result} if _is_result_set(result) else result


def _content_and_order(result: Any, stand_ins: dict[float, float]) -> tuple[str, str | None]:
    if _is_result_set(result) and result.get("ordered") is True:
        return _canonical({**result, "ordered": False}, stand_ins), _canonical(result["rows"], stand_ins)
    return _canonical(result, stand_ins), None


def call_sequences(runs: Sequence[list[Any] | None]) -> tuple[list[str], list[str]]:
    """Each run's tool calls as a string with a character for each call: by name, and by name and arguments."""
    calls = [[_name_and_arguments(call) for call in run or ()] for run in runs]
    by_name: dict[str, str] = {}
    by_call: dict[tuple[str, str], str] = {}
    for number, call in enumerate(sorted({call for run in calls for call in run})):
        by_call[call] = chr(number % 0x110000)
        by_name.setdefault(call[0], chr(len(by_name) % 0x110000))
    return (
        ["".join(by_name[name] for name, _ in run) for run in calls],
        ["".join(by_call[call] for call in run) for run in calls],
    )


def shown_calls(run: Run) -> list[tuple[str, str]] | None:
    """The name and arguments of each of a run's tool calls, for a page; None if it logs none.

    A transcript with no `tool_calls` may write each as a line, `name({...})`. No figure counts those.
    """
    calls = run.tool_calls
    if calls is None:
        text = run.raw_output or ""
        written = _WRITTEN_CALL.findall(text) if "({" in text and "```" not in text else []
        calls = [{"name": name, "arguments": arguments} for name, arguments in written] or None
    as_json = partial(json.dumps, ensure_ascii=False, sort_keys=True)
    return None if calls is None else [_name_and_arguments(call, as_json) for call in calls]


def _name_and_arguments(call: Any, spell: Callable[[Any], str] = _canonical) -> tuple[str, str]:
    """Reads a call in any provider's shape."""
    if isinstance(call, str):
        before, bracket, rest = call.partition("(")
        return before.strip(), bracket + rest
    if not isinstance(call, dict):
        return _canonical(call), ""
    if isinstance(call.get("function"), dict):
        call = call["function"]
    content = {key: value for key, value in call.items() if key not in _IDENTITY_KEYS}
    name = next((call[key] for key in _NAME_KEYS if isinstance(call.get(key), str)), None)
    arguments = next((call[key] for key in _ARGUMENT_KEYS if key in call), content)
    return name or _canonical(content), _spelled(arguments, spell)


def _spelled(arguments: Any, spell: Callable[[Any], str]) -> str:
    try:
        return spell(json.loads(arguments) if isinstance(arguments, str) else arguments)
    except (ValueError, RecursionError):
        return repr(arguments)
