"""Numbers as people save them: with either decimal mark, grouped digits, a percent sign or a currency.

`1.250` and `25%` can be read only in the light of their column, which is known once it has been read. So the first
reading takes notes, and where they show that it may have erred, the input is read again.
"""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field as defaulting
from functools import lru_cache
from typing import NamedTuple

from jurybox.ingest.faults import Unreadable, shown
from jurybox.records.fields import Field

_UNIT = r"%|[A-Z]{3}|[A-Z]{0,2}[^\w\s.,+-]"
_WRITTEN = re.compile(rf"([+-]?) ?(?:({_UNIT}) ?)?([+-]?)((?:\d|[.,]\d)[\d.,'’ ]*?(?:[eE][+-]?\d{{1,3}})?) ?({_UNIT})?")
_UNGROUPED = re.compile(r"(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_MAY_BE_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LOCALES = {".": ("en", "en_IN"), ",": ("de",)}
_PERCENT = "%"
_SHARES = ("score", "score_min", "score_max", "rating", "probability", "problem_weight", "verdict", "label", "passed")
_AMOUNTS = ("cost", "score", "score_min", "score_max")


class Ambiguous(Unreadable):
    """A number with two readings. It is never ignored, as it does belong to its field."""


class _Written(NamedTuple):
    readings: dict[str, float]
    """Its value under each decimal mark that it allows."""
    unit: str


def _written(text: str) -> _Written | None:
    match = _WRITTEN.fullmatch(unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
    if not match or (match[1] and match[3]) or (match[2] and match[5]):
        return None
    digits, unit = match[4], _unit(match[2] or match[5] or "")
    if _UNGROUPED.fullmatch(digits) and not _MAY_BE_GROUPED.fullmatch(digits):
        marks = [mark for mark in _LOCALES if mark in digits] or _LOCALES
        readings = dict.fromkeys(marks, float(digits.replace(",", ".")))
    else:
        readings = {mark: number for mark in _LOCALES if (number := _grouped(digits, mark)) is not None}
    if unit is None or not readings:
        return None
    sign = -1 if "-" in (match[1], match[3]) else 1
    # Dividing by 100 would make 0.07% differ from 0.0007.
    scaled = {mark: float(f"{number / 100:.15g}") if unit == _PERCENT else number for mark, number in readings.items()}
    return _Written({mark: sign * number for mark, number in scaled.items()}, unit)


def _grouped(digits: str, mark: str) -> float | None:
    if _UNGROUPED.fullmatch(digits) and mark in digits:
        return float(digits.replace(",", "."))
    from babel import numbers

    for locale in _LOCALES[mark]:
        with contextlib.suppress(numbers.NumberFormatError, ArithmeticError):
            alike = re.sub("['’ ]", numbers.get_group_symbol(locale), digits)
            return float(numbers.parse_decimal(alike, locale, strict=True))
    return None


@lru_cache(maxsize=256)
def _unit(sign: str) -> str | None:
    """One spelling for `$`, `US$` and `USD`. None for what is no unit."""
    if sign in ("", _PERCENT) or unicodedata.category(sign[-1]) == "Sc":
        return sign.removeprefix("US")
    from babel import numbers

    return numbers.get_currency_symbol(sign, "en_US") if numbers.is_currency(sign) else None


@dataclass
class _Column:
    marks: set[str] = defaulting(default_factory=set)
    """The decimal marks of the numbers that allow only one."""
    assumed: set[tuple[str, bool]] = defaulting(default_factory=set)
    """The mark that was taken for each doubtful number, and whether programs write such a number."""
    units: dict[str, None] = defaulting(default_factory=dict)
    """Those of the numbers other than 0, in the order met. A plain number has ""."""

    @property
    def currencies(self) -> list[str]:
        return [unit for unit in self.units if unit not in ("", _PERCENT)]


class Notation:
    """How one file writes the numbers of each field."""

    def __init__(self) -> None:
        self.decimal_comma = False
        """The file is of a sort that is written where the comma is the decimal mark."""
        self._columns: dict[tuple[str, ...], _Column] = defaultdict(_Column)
        self._currencies: dict[str, str] | None = None
        """The first currency of each field in the whole input, once that has been read."""

    def _column(self, field: Field) -> _Column:
        return self._columns[field.name, field.kinds[0]]

    def read(self, text: str, field: Field | None) -> float | None:
        """The number in a text, or None. Without a field it stands alone. Raises Ambiguous."""
        if (written := _written(text)) is None:
            return None
        (readings, unit), column = written, self._column(field) if field else _Column()
        if field and unit and field.name not in (_SHARES if unit == _PERCENT else _AMOUNTS):
            return None
        mark = next(iter(readings))
        if len(readings) == 1:
            column.marks.add(mark)
        elif len(set(readings.values())) > 1:
            is_usual = "." in text and (unit in ("", _PERCENT) or self.decimal_comma)
            decided = self._mark(column, is_usual)
            if decided is None and (self._currencies is not None or field is None):
                problem = f"{shown(text)} is ambiguous: it may be {readings['.']:g} or {readings[',']:g}"
                raise Ambiguous(problem, "Use a decimal point and no thousands separator.")
            column.assumed.add((mark := decided or "", is_usual))
        number = readings[mark or "."]
        if field and number:
            self.meet(field, text, unit)
        return number

    def _mark(self, column: _Column, is_usual: bool) -> str | None:
        """The decimal mark by the column, else by the file's other columns, else by its sort."""
        marks = column.marks or {mark for other in self._columns.values() for mark in other.marks}
        if marks:
            return min(marks) if len(marks) == 1 else None
        if self.decimal_comma:
            return None if is_usual else ","
        return "." if is_usual else None

    def meet(self, field: Field, value: object, unit: str = "") -> None:
        """Note a number other than 0. Raises Ambiguous if its unit is at odds with its column's."""
        column = self._column(field)
        column.units[unit] = None
        if self._currencies is None or unit == _PERCENT:
            return
        if _PERCENT in column.units:
            raise Ambiguous(f"{shown(value)} stands among percentages", "Write % on all of them, or on none.")
        if unit and unit != (first := self._currencies.get(field.name, unit)):
            raise Ambiguous(f"{shown(value)} stands among amounts in {first}", "Convert them to one currency.")

    def is_usual(self, field: Field) -> bool:
        """Whether the field's numbers are known to have decimal points, and no percent signs."""
        column = self._column(field)
        return column.marks == {"."} and _PERCENT not in column.units

    @staticmethod
    def settle(notations: Sequence["Notation"]) -> bool:
        """End the first reading of these files. True if any number needs a second."""
        currencies: dict[str, str] = {}
        doubts = []
        for notation in notations:
            notation._currencies = currencies
            for (name, _), column in notation._columns.items():
                doubts += [len(column.marks) > 1, _PERCENT in column.units and len(column.units) > 1]
                doubts += [mark != notation._mark(column, is_usual) for mark, is_usual in column.assumed]
                doubts += [currencies.setdefault(name, unit) != unit for unit in column.currencies]
        return any(doubts)
