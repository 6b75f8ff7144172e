"""An arena's log, one battle a row: `model_a`, `model_b` and `winner`. It may have millions of rows."""

import contextlib
from collections.abc import Callable, Sequence
from itertools import compress, islice, repeat
from operator import gt, itemgetter
from typing import Any

import numpy as np

from jurybox.formatting import counted
from jurybox.ingest.containers import Entries
from jurybox.ingest.containers.blocks import ROWS_AT_ONCE, Block
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.fields.names import folded, is_common_name
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.comparisons import MAPPED_OTHERWISE, OTHER_SIDE, pair_id
from jurybox.ingest.tools.tool import Tool, content_text, within
from jurybox.records.provenance import LeftOut

_NEEDED = frozenset({"model_a", "model_b", "winner"})
_OF_OTHER_RECORDS = frozenset({"raw_output", "verdict", "label", "text", "prefers", "rating"})
_VOTER = "arena_user"
_PEOPLE = (_VOTER, "expert_", "author_")
"""How FastChat names the arena's voters, and the people who judged MT-Bench."""
_UNNAMED_JUDGE = "votes"
_LENGTHS = frozenset({"length_a", "conversation_a", "response_a", "conv_metadata"})
_KEPT = ("config", "human", "slice", "family", "probability")


def _matches(first: dict[str, Any]) -> bool:
    """Rows that name their judge and have an id of their own are plain records, under common names."""
    if not first.keys() >= _NEEDED or not _OF_OTHER_RECORDS.isdisjoint(first):
        return False
    has_id = any(is_common_name(key, "item_id") or folded(key) in ("id", "pair_id", "battle_id") for key in first)
    return not (has_id and any(is_common_name(key, "judge") for key in first))


class _Log:
    def __init__(self, first: dict[str, Any], file: FileSink) -> None:
        self._file, self._values = file, file.normaliser.values
        self._keys = frozenset(first)
        self._judge = next((key for key in first if is_common_name(key, "judge")), "judge")
        self._problem = next((key for key in first if is_common_name(key, "problem_id")), "question_id")
        self._unnamed_judge = str(file.settings.constants.get("judge", _UNNAMED_JUDGE))
        self._first = file.settings.constants.get("first")
        self.unblinded: set[int] = set()
        if self._judge not in first and "judge" not in file.settings.constants:
            remedy = "Name it with --set judge=NAME, and add --set human=true if people voted."
            file.note(f"It names no judge, so its votes are those of '{_UNNAMED_JUDGE}'. {remedy}")
        if self._problem not in first:
            file.note("It has no question_id, so each battle counts as a prompt of its own.")

    def add(self, rows: list[tuple[int, Any]], start: int) -> None:
        """`start` is the number of the first row in the log."""
        lines = [line for line, _ in rows]
        with contextlib.suppress(Unreadable):
            numbers, columns = self._preferences([battle for _, battle in rows], start)
            places = np.array(numbers, np.int64) - start
            if not numbers or self._file.add_block(Block.of(np.array(lines)[places], columns), "preference"):
                return
        # One at a time, so that a fault has its line.
        for number, (line, battle) in enumerate(rows, start):
            with self._file.entry(line) as records:
                numbers, columns = self._preferences([battle], number)
                if numbers:
                    given = {field: value for field, (value,) in columns.items() if value not in (None, "")}
                    records.append(("preference", {"prefers": None} | given))

    def _preferences(self, battles: list[Any], start: int) -> tuple[Sequence[int], dict[str, list[Any]]]:
        """The numbers of the battles that count, and their fields by column."""
        numbers: Sequence[int] = range(start, start + len(battles))
        if "anony" in self._keys:
            blind = [flag is not False for flag in _column(battles, "anony", self._values.flag)]
            self.unblinded.update(number for number, is_blind in zip(numbers, blind, strict=True) if not is_blind)
            numbers, battles = list(compress(numbers, blind)), list(compress(battles, blind))
        left, right = (_column(battles, key, self._model) for key in ("model_a", "model_b"))
        # The models go in the order of their names, so that both orders of two answers are one pair.
        swapped = list(map(gt, left, right))

        def in_order(a: list[Any], b: list[Any]) -> list[Any]:
            return [other if swap else one for one, other, swap in zip(a, b, swapped, strict=True)]

        def turned(sides: list[Any]) -> list[Any]:
            return in_order(sides, list(map(OTHER_SIDE.get, sides, sides)))

        judges = _column(battles, self._judge, lambda judge: self._values.name(judge) or self._unnamed_judge)
        columns = {"judge": judges, "subject_a": in_order(left, right), "subject_b": in_order(right, left)}
        columns["prefers"] = turned(_column(battles, "winner", self._values.side))
        columns |= self._ids(battles, numbers, columns["subject_a"], columns["subject_b"])
        has_people = any(judge.startswith(_PEOPLE) for judge in set(judges))
        if has_people:
            columns["human"] = [judge.startswith(_PEOPLE) or None for judge in judges]
        if has_people or self._first or "first" in self._keys:
            stated = _column(battles, "first", lambda first: self._values.first(first or self._first))
            # Only in the arena's own logs is model_a known to be the one on the left.
            usual = ("a" if judge.startswith(_VOTER) else None for judge in judges)
            columns["first"] = turned([first or default for first, default in zip(stated, usual, strict=True)])
        if not _LENGTHS.isdisjoint(self._keys):
            a, b = ([_length(battle, place) for battle in battles] for place in "ab")
            columns |= {"length_a": in_order(a, b), "length_b": in_order(b, a)}
        return numbers, columns | {key: [battle.get(key) for battle in battles] for key in _KEPT if key in self._keys}

    def _ids(self, battles: list[Any], numbers: Sequence[int], a: list[str], b: list[str]) -> dict[str, list[Any]]:
        name = self._file.name
        if self._problem not in self._keys:
            return {"item_id": [f"{name}#{number}" for number in numbers]}
        problems = _column(battles, self._problem, self._values.name)
        turns = _column(battles, "turn", lambda turn: self._values.name(turn) or "1")
        keys = zip(problems, numbers, map(pair_id, problems, turns, a, b), strict=True)
        ids = [pair if problem else f"{name}#{number}" for problem, number, pair in keys]
        return {"item_id": ids, "problem_id": problems}

    def _model(self, written: Any) -> str:
        if (name := self._values.name(written)) is None:
            raise Unreadable("missing", "Name both models.")
        return name


def _column(battles: list[Any], key: str, read: Callable[[Any], Any]) -> list[Any]:
    """Each distinct value is read once."""
    try:
        written = list(map(itemgetter(key), battles) if key in _NEEDED else map(dict.get, battles, repeat(key)))
        meanings = {value: read(value) for value in set(written)}
    except (KeyError, TypeError):
        raise Unreadable("missing, or not a single value", "Write one battle a row.", key) from None
    except Unreadable as fault:
        fault.field = key
        raise
    return list(map(meanings.__getitem__, written))


def _length(battle: dict[str, Any], place: str) -> Any:
    if isinstance(messages := battle.get(f"conversation_{place}"), list):
        said = (within(message, "content") for message in messages if within(message, "role") == "assistant")
        return sum(len(content_text(content)) for content in said)
    if isinstance(response := battle.get(f"response_{place}"), str):
        return len(response)
    return battle.get(f"length_{place}", within(battle, "conv_metadata", f"sum_assistant_{place}_tokens"))


def _read(entries: Entries, file: FileSink) -> None:
    log, start = None, 1
    while rows := list(islice(entries, ROWS_AT_ONCE)):
        log = log or _Log(rows[0][1], file)
        log.add(rows, start)
        start += len(rows)
    if log and log.unblinded:
        reason = "The voter saw the models' names: `anony` is false."
        file.left_out.append(
            LeftOut(section="input", what=f"battles in {file.name}", count=len(log.unblinded), reason=reason)
        )
        file.note(f"Left out {counted(len(log.unblinded), 'battle')} in which the voter saw the models' names.", True)


TOOL = Tool("arena battles", _matches, _read, gives_way_to=MAPPED_OTHERWISE, in_tables=True)
