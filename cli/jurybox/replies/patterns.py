"""The user's own rule for finding a ruling or an answer."""

import re
from collections.abc import Iterable
from typing import TypeVar

from jurybox.errors import JuryboxError

_Reading = TypeVar("_Reading")


def user_pattern(text: str) -> re.Pattern[str]:
    """The compiled pattern, in which `^` and `$` match at each line. Raises JuryboxError if it is not valid."""
    try:
        return re.compile(text, re.MULTILINE)
    except (re.error, OverflowError) as error:
        raise JuryboxError(
            f"The pattern '{text}' is not a regular expression: {error}. Write one like 'Result: (\\w+)'."
        ) from None


def captured(match: re.Match[str]) -> str:
    """The first group that took part, or the whole match of a pattern without groups."""
    return next((group for group in match.groups() if group is not None), "" if match.re.groups else match[0])


def agreed(readings: Iterable[_Reading | None]) -> _Reading | None:
    """What all the readings of a reply give, or None if they differ or there are none."""
    distinct = set(readings)
    return distinct.pop() if len(distinct) == 1 else None
