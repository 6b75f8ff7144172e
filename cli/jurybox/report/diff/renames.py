"""Tell which names are another release of the same thing: they differ only in a date or a version."""

import re
from collections import defaultdict
from collections.abc import Set

_DATE = re.compile(
    r"(?<![a-z0-9.=])(?:20\d\d[-_.]?[01]\d(?:[-_.]?[0-3]\d(?:t\d{4,6}z?)?)?|[01]\d[-_](?:20\d\d|[0-3]\d)|[012]\d[0-3]\d|latest)"
    r"(?![a-z0-9]|\.\d)"
)
_WORD = re.compile(r"\d+(?:[._x]\d+)*[kmbt](?![a-z0-9])|[^-_/@:,()\s]+")
"""A size such as 7b, 1_5b or 8x7b is one word."""
_VERSION = re.compile(r"(?:v|([a-z]{3,}|[om](?=\d(?!\d))))?\d+(?:\.\d+)*")
_SETUP_WORDS = re.compile(
    r"[tkpnb]|q\d|temp(?:erature)?|top|seed|(?:few)?shots?|bits?|int|tokens?|ctx|context|budget|rank|dim|lr|of|pass|maj"
    r"|beams?|samples?|turns|steps|rounds|retries|layers"
)
"""A number beside one of these says how the model was run, not which release it is."""


def _undated(name: str) -> tuple[str, ...]:
    def drop(date: re.Match[str]) -> str:
        beside = [*_WORD.findall(date.string[: date.start()])[-1:], *_WORD.findall(date.string[date.end() :])[:1]]
        return date[0] if any(map(_SETUP_WORDS.fullmatch, beside)) else " "

    return tuple(_WORD.findall(_DATE.sub(drop, name.casefold())))


def _unversioned(name: str) -> tuple[str, ...]:
    words, kept = _undated(name), []
    for place, word in enumerate(words):
        version = _VERSION.fullmatch(word)
        beside = [version[1]] if version and version[1] else words[max(place - 1, 0) : place + 2]
        if not version or any(map(_SETUP_WORDS.fullmatch, beside)):
            kept.append(word)
        elif version[1]:
            kept.append(version[1])
    return tuple(kept)


def new_releases(gone: Set[str], come: Set[str]) -> dict[str, str]:
    """From old name to new, where exactly one of each shares the rest of its name. Dates are tried first."""
    found: dict[str, str] = {}
    for stem in (_undated, _unversioned):
        groups: dict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((gone - found.keys(), come - set(found.values()))):
            for name in sorted(names):
                groups[stem(name)][side].append(name)
        found |= {old[0]: new[0] for old, new in groups.values() if len(old) == len(new) == 1}
    return found
