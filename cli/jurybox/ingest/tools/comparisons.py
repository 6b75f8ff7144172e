"""What the readers of judges' calls and of comparisons between two answers share."""

import re
from collections.abc import Mapping
from typing import Any

from jurybox.ingest.faults import Unreadable
from jurybox.ingest.joining.sink import FileSink

MAPPED_OTHERWISE = frozenset({"raw_output", "verdict", "passed", "score", "label", "prefers", "rating"})
"""A field map that finds one of these knows better what a file of comparisons is wanted for."""
OTHER_SIDE = {"a": "b", "b": "a"}
FAILED_CALL = "$ERROR$"
"""What FastChat and Arena-Hard write in place of the judge's reply."""


def pair_id(problem: object, turn: object, subject_a: str, subject_b: str) -> str:
    """A pair's item id. It is the same in every tool's logs, so that people's votes meet a judge's."""
    return f"{problem}|{turn}|{subject_a}|{subject_b}"


def side(winner: Any, words: Mapping[str, str | None], field: str, file: FileSink) -> str | None:
    """a, b, tie or None, from a winner in the tool's own `words`, or the usual ones."""
    if isinstance(winner, str) and winner in words:
        return words[winner]
    try:
        return file.normaliser.values.side(winner)
    except Unreadable as fault:
        fault.field = field
        raise


def length_shown(prompt: str, name: str) -> int | None:
    """The characters of the answer that a prompt in FastChat's style gives under a name, such as "Assistant A"."""
    if end := re.search(rf"\n(?:\[|<\|)The End of {name}'s (Answer|Conversation)", prompt):
        is_answer = end[1] == "Answer"
        opening = rf"The Start of {name}'s Answer(?:\]|\|>)\n" if is_answer else rf"\n### {name}:\n"
        if starts := [start.end() for start in re.finditer(opening, prompt[: end.start()])]:
            return len(prompt[starts[-1] : end.start()].strip())
    return None
