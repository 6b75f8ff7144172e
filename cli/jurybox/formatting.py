"""Numbers as text, the same in findings, pages, the terminal and LaTeX."""

import math
import re
from collections.abc import Iterable
from typing import Literal

Unit = Literal["share", "score", "votes", "count", "number"]
"""share: 0 to 1, shown in percent. score: about -1 to 1. votes: effective judges. count: whole. number: any size."""

MISSING = "–"
INTERVAL = re.compile(r"\(95% interval ([^()]*)\)")
_MOST_DIGITS = 6


def _fixed(value: float, digits: int, ends: tuple[float, ...]) -> str:
    """Round, adding digits until a value near one of `ends` no longer reads as that end."""
    while value not in ends and round(value, digits) in ends and digits < _MOST_DIGITS:
        digits += 1
    if value not in ends and round(value, digits) in ends:
        end = round(value, digits) + 0.0
        step = math.copysign(10.0**-digits, value - end)
        return f"{'<' if step > 0 else '>'}{end + step:.{digits}f}"
    return f"{value + 0.0:.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    """A share in percent that never shows a false 0% or 100%."""
    if value is None:
        return MISSING
    if value in (0, 1):
        return f"{value + 0.0:.0%}"
    return _fixed(100 * value, digits, (0.0, 100.0)) + "%"


def chosen_percent(share: float) -> str:
    """A setting such as a target in percent, with just the digits that it was given."""
    return f"{100 * share:.10g}%"


def number(value: float | None, unit: Unit = "number") -> str:
    """A value with the digits that suit its unit, or a dash for None."""
    if value is None:
        return MISSING
    if unit == "share":
        return percent(value)
    if unit == "score":
        return _fixed(value, 3, (1.0,)).replace("-0.000", "0.000")
    if unit == "votes":
        return f"{value:.2f}"
    if unit == "count" or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:g}" if value == round(value) else f"{value:#.3g}".removesuffix(".")


def interval(low: float | None, high: float | None, unit: Unit = "number") -> str:
    """An interval as '1.96 to 2.33'. A missing end is an open one; with both missing the text is empty."""
    if low is None and high is None:
        return ""
    if high is None:
        return f"{number(low, unit)} or more"
    if low is None:
        return f"up to {number(high, unit)}"
    return f"{number(low, unit)} to {number(high, unit)}"


def estimate(value: float | None, low: float | None, high: float | None, unit: Unit = "number") -> str:
    """A value with its interval: '2.13 (95% interval 1.96 to 2.33)'."""
    span = interval(low, high, unit)
    return f"{number(value, unit)} (95% interval {span})" if span else number(value, unit)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: '1 run', '1,200 runs'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def spelled(count: int) -> str:
    """A count as a word up to ten, and in digits past that."""
    words = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
    return words[count] if count < len(words) else f"{count:,}"


def bracketed(span: str) -> str:
    """An interval as pages write it: '78.8% to 87.7%' is '78.8–87.7'. A dash beside a sign would mislead."""
    return re.sub(r"^([\d.,]+)%? to ([\d.,]+)%?$", r"\1–\2", span)


def compact(sentence: str) -> str:
    """The sentence with each '(95% interval 1 to 2)' as '(1–2)', for where the brackets are explained once."""
    return INTERVAL.sub(lambda match: f"({bracketed(match[1])})", sentence)


def joined(names: Iterable[object], most: int = 4, joint: str = "and") -> str:
    """Names as a list in a sentence, each once: 'a, b and c', or 'a, b, c and 5 more'."""
    parts = list(dict.fromkeys(map(str, names)))
    if len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1:,} more"]
    return f" {joint} ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def p_value(p: float | None) -> str:
    """Three decimals, or '<0.001'."""
    return MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
