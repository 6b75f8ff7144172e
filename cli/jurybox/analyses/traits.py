"""Take from the records what a diff explains a change by: the problems' fields and the replies' features."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from jurybox.analyses.consistency.cells import cell_starts
from jurybox.credentials import masked
from jurybox.records.dataset import Dataset, Runs
from jurybox.records.fields import ALL_FIELDS
from jurybox.records.kinds import Problem
from jurybox.report.stored import Column, pack_column, pack_names
from jurybox.report.traits import CODE_FENCES, PROMPT_LENGTH, StoredReplies, Traits
from jurybox.stats.explanations import FEWEST_IN_GROUP

_MOST_CELLS = 200_000
_REPLIES_READ = 50_000
"""Past this many, each model's first runs on each problem stand for the others."""
_MOST_FIELDS = 100
_MOST_VALUES = 50
_MOST_OPTIONS = 20
_LONGEST_VALUE = 80
_ENDING = 200
_AROUND_ANSWER = " \t\r\n.,;:!*_`'\"()[]"
_QUARTERS = ("shortest quarter", "second quarter", "third quarter", "longest quarter")
_WRITTEN_BY_GRADE = frozenset({"final_answer"})


def traits(dataset: Dataset) -> Traits | None:
    """None where the records have no field or reply to go by, or are too many to read."""
    runs = dataset.runs
    names = sorted({*runs.problem.names, *dataset.rated.problem.names, *dataset.pairs.problem.names})
    if max(len(starts := cell_starts(runs)), len(names)) > _MOST_CELLS:
        return None
    places = {name: place for place, name in enumerate(names)}
    fields = _of_problems([dataset.problems.get(name) for name in names])
    references = fields.get("reference", {})
    place_of = np.array([places[name] for name in runs.problem.names], np.int64)
    part = (runs.task if len(runs.task.names) > 1 else runs.slice).codes
    options = _options(part[starts].tolist(), [references.get(place) for place in place_of[runs.problem.codes[starts]]])
    of_runs, replies = _RunFields(), defaultdict(list)
    for row, record in _sampled(runs, starts.tolist()):
        place = int(place_of[runs.problem.codes[row]])
        of_runs.add(place, record)
        if not runs.failed[row]:
            text = record.get("raw_output")
            fence = text.lstrip().startswith(CODE_FENCES) if isinstance(text, str) else None
            answer = "" if runs.no_answer[row] else _answer(record, references.get(place), options.get(int(part[row])))
            replies[str(runs.subject.name(row))].append((place, bool(runs.cut_off[row]), fence, answer))
    found = Traits(
        problems=names,
        fields=_columns(fields, len(names)),
        run_fields=_columns({name: own for name, own in of_runs.values.items() if name not in fields}, len(names)),
        replies={subject: _stored(own) for subject, own in replies.items()},
    )
    has_replies = any(own.code_fence.values != [None] or own.answer.values != [None] for own in found.replies.values())
    return found if found.fields or found.run_fields or has_replies else None


def _short(value: object) -> str | None:
    """As text, if it is one short value."""
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    return value if isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE else None


def _flat(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The short values, with those of an object such as `metadata` under dotted names."""
    for name, value in fields.items():
        inner = {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
        yield from ((key, text) for key, each in inner.items() if (text := _short(each)) and _short(key))


def _of_problems(problems: Sequence[Problem | None]) -> dict[str, dict[int, str]]:
    """The short values of the problems' fields, by field and by the problem's place."""
    fields: dict[str, dict[int, str]] = defaultdict(dict)
    lengths: dict[int, int] = {}
    for place, problem in enumerate(problems):
        if problem is not None:
            reference = problem.reference
            reference = reference[0] if isinstance(reference, tuple) and len(reference) == 1 else reference
            own = msgspec.json.decode(problem.own_fields)
            for name, value in _flat({"reference": reference, "language": problem.language, **own}):
                fields[name][place] = value
            lengths |= {place: len(problem.prompt)} if problem.prompt else {}
    if lengths:
        sizes = list(lengths.values())
        edges = np.quantile(sizes, [0.25, 0.5, 0.75])
        # Prompts of nearly one length differ by a digit of some number, which says nothing of length.
        if edges[2] > 1.2 * edges[0]:
            quarters = (_QUARTERS[quarter] for quarter in np.searchsorted(edges, sizes))
            fields[PROMPT_LENGTH] = dict(zip(lengths, quarters, strict=True))
    return fields


class _RunFields:
    """The user's own fields of runs that have one value for each problem."""

    def __init__(self) -> None:
        self.values: dict[str, dict[int, str]] = defaultdict(dict)
        self._varying: set[str] = set()

    def add(self, problem: int, record: Mapping[str, Any]) -> None:
        for name, value in _flat({name: record[name] for name in record.keys() - ALL_FIELDS - _WRITTEN_BY_GRADE}):
            if name not in self._varying and self.values[name].setdefault(problem, value) != value:
                self._varying.add(name)
                del self.values[name]


def _sampled(runs: Runs, starts: Sequence[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each run's row and record. Of too many, only the first in each cell."""
    spans = [(0, len(runs))]
    if len(runs) > max(_REPLIES_READ, len(starts)):
        most = max(_REPLIES_READ // len(starts), 1)
        spans = [(start, min(start + most, stop)) for start, stop in zip(starts, [*starts[1:], len(runs)], strict=True)]
    for start, stop in spans:
        yield from enumerate(map(msgspec.json.decode, runs.records.in_turn(start, stop)), start)


def _plain(answer: str) -> str:
    """Without case and the marks around it, so that `[No].` is `no`. A lone letter is a capital."""
    answer = answer.strip(_AROUND_ANSWER.replace(".", "")).rstrip(_AROUND_ANSWER)
    return answer.upper() if len(answer) == 1 else answer.casefold()


def _options(parts: Sequence[int], references: Sequence[str | None]) -> dict[int, re.Pattern[str]]:
    """For each task or slice whose references are a few values, what finds one of them in a reply."""
    found: dict[int, set[str]] = defaultdict(set)
    for part, reference in zip(parts, references, strict=True):
        found[part].update(filter(None, [_plain(reference or "")]))

    def any_of(options: Collection[str]) -> re.Pattern[str]:
        longest_first = sorted(options, key=lambda option: (-len(option), option))
        each = (re.escape(option) if len(option) == 1 else f"(?i:{re.escape(option)})" for option in longest_first)
        return re.compile(rf"(?<![\w.-])(?:{'|'.join(each)})(?!\w|[.,]\d)")

    return {part: any_of(options) for part, options in found.items() if 1 < len(options) <= _MOST_OPTIONS}


def _answer(record: Mapping[str, Any], reference: str | None, options: re.Pattern[str] | None) -> str | None:
    """What a reply answered, as far as that shows without grading it."""
    if stated := _short(record.get("final_answer")) or _short(record.get("result")):
        return _plain(stated)
    if not isinstance(text := record.get("raw_output"), str):
        return None
    if options and reference:
        if record.get("passed") is True:
            return _plain(reference)
        opening = options.match(text[:_ENDING].lstrip(_AROUND_ANSWER))
        for named in map(_plain, [*options.findall(text[-_ENDING:])[-1:], *([opening[0]] if opening else [])]):
            if record.get("passed") is None or named != _plain(reference):
                return named
    return _plain(text) if len(text) <= _LONGEST_VALUE and len(text.split()) <= 1 else None


def _common(values: Collection[str | None]) -> dict[str | None, str]:
    """Those that enough share, the commonest few, each as it may be shown."""
    counts = Counter(sorted(filter(None, values))).most_common(_MOST_VALUES)
    return {value: masked(value) for value, count in counts if count >= FEWEST_IN_GROUP}


def _columns(fields: Mapping[str, Mapping[int, str]], problems: int) -> dict[str, Column[str | None]]:
    columns: dict[str, Column[str | None]] = {}
    for name in sorted(fields, key=lambda name: (name != "reference", name)):
        if len(columns) < _MOST_FIELDS and (common := _common(fields[name].values())):
            column = pack_names([common.get(fields[name].get(place)) for place in range(problems)])
            columns |= {masked(name): column} if len(column.values) > 1 else {}
    return columns


def _stored(replies: Sequence[tuple[int, bool, bool | None, str | None]]) -> StoredReplies:
    problems, truncated, fences, answers = zip(*replies, strict=True)
    common = _common(answers)
    return StoredReplies(
        size=len(replies),
        problem=pack_column(range(max(problems) + 1), np.array(problems)),
        truncated=pack_column([False, True], np.array(truncated, np.int64)),
        code_fence=pack_column([False, True, None], np.array([2 if each is None else int(each) for each in fences])),
        answer=pack_names([None if answer is None else common.get(answer, "") for answer in answers]),
    )
