"""Timestamps as seconds since the epoch. One without a zone is UTC, so that no number depends on the machine."""

import re
from datetime import UTC, date, datetime
from typing import Any

from jurybox.ingest.faults import Unreadable, shown

_LAST_SECOND = 1e11
"""The year 5138 in seconds, and 1973 in milliseconds."""
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d{1,2})?", re.ASCII)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_ZONES = {"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
"""Those of RFC 2822, in hours."""


def seconds(value: Any, date_order: str | None = None) -> float:
    """The moment that a date, a text or a number stands for."""
    try:
        if isinstance(value, date):
            return _in_utc(datetime.fromisoformat(value.isoformat()))
        if isinstance(value, str):
            return _from_text(value.strip(), date_order)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return from_number(float(value))
    except (ValueError, ArithmeticError):
        pass
    raise Unreadable(f"{shown(value)} is not a time", "Use ISO 8601, or seconds or milliseconds since 1970.")


def from_plain(stamp: str | float) -> float:
    """The seconds of a timestamp as records keep it, else ValueError."""
    return from_iso(stamp) if isinstance(stamp, str) else from_number(float(stamp))


def from_iso(text: str) -> float:
    """The seconds of an ISO 8601 text, else ValueError. Without a hyphen it could be a number."""
    if "-" not in text:
        raise ValueError("not ISO 8601")
    return _in_utc(datetime.fromisoformat(text))


def from_number(number: float) -> float:
    """The seconds of a date such as 20260131, or of a count of seconds or their thousandths, else ValueError."""
    if not 0 <= number < _LAST_SECOND * 1e9:
        raise ValueError
    if number.is_integer() and _COMPACT_DATE.fullmatch(f"{number:.0f}"):
        return _in_utc(datetime.fromisoformat(f"{number:.0f}"))
    while number >= _LAST_SECOND:
        number /= 1000
    return number


def _from_text(text: str, date_order: str | None) -> float:
    if _NUMBER.fullmatch(text):
        return from_number(float(text.replace(",", ".")))
    # dateutil reads GMT+2 as POSIX does, which is two hours behind.
    written = re.sub(r"(?i)(UTC|GMT)(?=[+-])", "", " ".join(text[:100].split()))
    may_swap = not written[:4].isdigit()
    moment = _parsed(written, 2001, dayfirst=may_swap and date_order == "dmy")
    if moment != _parsed(written, 2002, dayfirst=may_swap and date_order == "dmy"):
        raise ValueError("a part of the date is missing")
    in_figures = not re.search("[A-Za-z]", written[:8])
    if date_order is None and may_swap and moment != _parsed(written, 2001, dayfirst=True, yearfirst=in_figures):
        problem = f"{shown(text)} is ambiguous: the day or the month may come first"
        raise Unreadable(problem, "Pass --date-order dmy or mdy, or write dates as 2026-01-31.")
    return moment


def _parsed(text: str, filler: int, **order: Any) -> float:
    """What the text leaves out comes from a date that `filler` sets in all its parts."""
    from dateutil import parser

    default = datetime(filler, filler % 10, filler % 10)
    return _in_utc(parser.parse(text, default=default, tzinfos=_offset, **order))


def _offset(zone: str | None, offset: int | None) -> int:
    """Never the machine's own zone."""
    if offset is None and zone is not None and zone not in _ZONES:
        raise ValueError("an unknown zone")
    return 3600 * _ZONES.get(zone or "", 0) if offset is None else offset


def _in_utc(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
