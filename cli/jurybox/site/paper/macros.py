"""A LaTeX macro for each headline number, so that a paper quotes it by name."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass

from jurybox import formatting
from jurybox.metrics import METRICS
from jurybox.report.model import Report, Row

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_ENDINGS = ("", "Low", "High", "Interval", "N")
_UNDEFINED = "undefined"


@dataclass(frozen=True)
class Macro:
    name: str
    """Without the backslash. Each of `values` adds its ending to it."""
    description: str
    values: dict[str, str]
    note: str | None
    quotable: bool
    """It has a value and an interval."""


def headline_macros(report: Report) -> list[Macro]:
    rows = [
        row
        for row in report.metrics
        if row.metric in METRICS and METRICS[row.metric].headline and "slice" not in row.scope
    ]
    names = [_readable_name(row) for row in rows]
    uses = Counter(name + ending for name in names for ending in _ENDINGS)
    macros = []
    for row, name in zip(rows, names, strict=True):
        # All that share a name lose it. Were one to keep it, a paper could come to quote another subject unnoticed.
        shared = any(uses[name + ending] > 1 for ending in _ENDINGS)
        spelled_out = all(str(part).isascii() for part in row.scope.values())
        macros.append(_macro(row, name if spelled_out and not shared else name + _mark(row)))
    return macros


def _readable_name(row: Row) -> str:
    """A macro's name holds only letters: 'panel.n_eff' for the config 'gpt-4' is JbPanelNEffGptFour."""
    parts = [
        f"{key} {value}" if isinstance(value, int) else value
        for key, value in row.scope.items()
        if (key, value) != ("config", "default")
    ]
    words = re.findall(r"[A-Za-z]+|[0-9]", " ".join([row.metric, *parts]))
    return "Jb" + "".join(_DIGITS[int(word)] if word.isdigit() else word[0].upper() + word[1:] for word in words)


def _mark(row: Row) -> str:
    digest = hashlib.sha256(ascii((row.metric, sorted(row.scope.items()))).encode()).digest()
    return "X" + "".join(chr(ord("a") + byte % 26) for byte in digest[:6])


def _macro(row: Row, name: str) -> Macro:
    metric = METRICS[row.metric]
    numbers = [
        _UNDEFINED if end is None else formatting.number(end, metric.unit) for end in (row.value, row.low, row.high)
    ]
    interval = formatting.interval(row.low, row.high, metric.unit)
    scope = ", ".join(f"{key} {value}" for key, value in row.scope.items())
    return Macro(
        name=name,
        description=f"{metric.title} ({scope})",
        values=dict(zip(_ENDINGS, [*numbers, interval or _UNDEFINED, f"{row.n:,}"], strict=True)),
        note=row.note,
        quotable=row.value is not None and bool(interval),
    )
