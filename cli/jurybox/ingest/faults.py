"""What readers raise. The sink adds the file and line."""

import json
from typing import Any

from jurybox.credentials import masked
from jurybox.errors import Fault

_SHOWN_CHARACTERS = 60
_LINE_KEPT = 1_000


class Unreadable(Exception):
    """A value, record or file that cannot be read."""

    def __init__(self, problem: str, remedy: str, field: str | None = None, line: int | None = None) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.field, self.line = problem, remedy, field, line

    def in_file(self, name: str) -> Fault:
        """As the user is shown it."""
        return Fault(name, self.line, self.field, self.problem, self.remedy)


class RecordFaults(Unreadable):
    """All that is wrong with one record."""

    def __init__(self, faults: list[Unreadable]) -> None:
        super().__init__(faults[0].problem, faults[0].remedy, faults[0].field)
        self.faults = faults


class NoRecords(Unreadable):
    """The file may well be sound, but it is not a file of records."""


class NotFetched(Unreadable):
    """A pointer stands where the file should be, so nobody knows what it holds."""


class NotJson(Unreadable):
    """A line of a JSON Lines file that could not be parsed."""

    def __init__(self, why: Unreadable, text: bytes) -> None:
        super().__init__(why.problem, why.remedy)
        self.text = text if len(text) <= _LINE_KEPT else None
        """The line, unless it is long."""


def shown(value: Any) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and value.bit_length() > 200:
        return "a very long number"
    text = json.dumps(masked(value[:_LINE_KEPT]) if isinstance(value, str) else value, ensure_ascii=False, default=str)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."


def listed(names: Any, most: int = 8) -> str:
    """Some of a user's names, for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(masked(str(name))[:_SHOWN_CHARACTERS] for name in names[:most]) + more
