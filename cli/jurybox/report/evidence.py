"""The evidence store: what stands behind each item and problem, in a version's `evidence/` folder.

A page opened from a disk may load a script and no other file, so each part is JSON inside one call.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Literal

import msgspec
from msgspec import Struct

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.report.model import Report
from jurybox.report.storage import encode

VIEWER = "evidence/open.html"
INDEX = "evidence/index.js"
SHELVES, STORED = "shelves", "stored"
"""Keys in `Report.excerpts`: what a build fills the store from, and the store of a version that was read back."""

Kind = Literal["problem", "item", "pair", "rated"]

_OPENING, _CLOSING = b"jurybox.evidence.add(", b");\n"
_PART_BYTES = 100_000
_SHARE_WITH_TEXT = 0.85
"""The rest is kept for entries without their text, which are small, so that many more can be opened."""
_MOST_IN_ONE = 0.2
_FRAMING = 0.01


class Answer(Struct, omit_defaults=True, kw_only=True):
    """Runs that are alike in all that is shown."""

    runs: list[int]
    text: str | None = None
    passed: bool | None = None
    score: float | None = None
    failed: bool = False
    notes: dict[str, str] = {}
    """Its result, crash or error, by title."""
    calls: list[tuple[str, str]] | None = None
    """Each tool's name and arguments."""
    calls_in_text: bool = False
    items: list[str] = []
    """Those of its runs that were judged."""


class Rulings(Struct, array_like=True):
    """One judge's calls on one item. Equal calls are counted: each is its ruling, a count and its reasons."""

    config: str | None
    """None for a person."""
    judge: str
    calls: list[tuple[str, int, str] | tuple[str, int]]


class Entry(Struct, omit_defaults=True, kw_only=True):
    facts: dict[str, str] = {}
    texts: dict[str, str] = {}
    """By title, such as the task and the answer."""
    answers: list[tuple[str, list[Answer]]] = []
    """By subject."""
    rulings: list[Rulings] = []
    right: str | None = None
    """The ruling that agrees with the label."""
    items: list[str] = []
    """A problem's judged items that are not runs."""
    left_out: int = 0
    """Texts that had no room."""


class Index(Struct, kw_only=True):
    format: int = 1
    parts: int
    text: bool
    megabytes: float
    held: int
    whole: int
    of: int


@dataclass
class Room:
    """The characters that one entry may still take. Every text passes through here, whole or not at all."""

    left: int
    refused: int = 0

    def take(self, text: str | None) -> str | None:
        if text is not None and len(text) >= self.left:
            self.refused += 1
            return None
        self.left -= len(text or "")
        return text

    def titled(self, texts: Mapping[str, str | None]) -> dict[str, str]:
        return {title: kept for title, text in texts.items() if (kept := self.take(text)) is not None}


@dataclass(frozen=True)
class Shelf:
    """All things of one kind. An entry is made only when the store has room for it."""

    rows: Mapping[str, int]
    entry: Callable[[int, Room], Entry]


def spelled(name: str) -> str:
    """An id as an address can carry it: a lone surrogate has no UTF-8 form."""
    return name.encode("utf-8", "backslashreplace").decode()


def _key(kind: str, name: str) -> str:
    return f"{kind}:{spelled(name)}"


def _part_of(key: str, parts: int) -> int:
    """evidence.js finds it the same way."""
    return zlib.crc32(key.encode()) % parts


def _path(part: int) -> str:
    return f"evidence/{part}.js"


def _script(name: int | str, content: bytes) -> bytes:
    return b"%b%b,%b%b" % (_OPENING, encode(name), content, _CLOSING)


def store_files(
    shelves: Mapping[str, Shelf], first: Iterable[tuple[str, str]], megabytes: float, *, text: bool
) -> tuple[Index, dict[str, bytes]]:
    """Take the kinds and ids in `first`, then each shelf's in turn, until `megabytes` are used."""
    size = megabytes * 1e6 * (1 - _FRAMING)
    in_turn = zip_longest(*([(kind, name) for name in shelf.rows] for kind, shelf in shelves.items()))
    lines: dict[str, bytes] = {}
    used = whole = 0
    for kind, name in chain(first, filter(None, chain.from_iterable(in_turn))):
        key, shelf = _key(kind, name), shelves.get(kind)
        if key in lines or shelf is None or name not in shelf.rows:
            continue
        for_text = min(size * _SHARE_WITH_TEXT - used, size * _MOST_IN_ONE) if text else 0
        for characters in dict.fromkeys((max(int(for_text), 0), 0)):
            entry = shelf.entry(shelf.rows[name], room := Room(characters))
            entry.left_out = room.refused
            line = encode((key, entry))
            if used + len(line) + 2 <= size:
                break
        else:
            break
        lines[key] = line
        used += len(line) + 2
        whole += not room.refused

    parts: list[list[bytes]] = [[] for _ in range(used // _PART_BYTES + 1)]
    for key in sorted(lines):
        parts[_part_of(key, len(parts))].append(lines[key])
    total = sum(len(shelf.rows) for shelf in shelves.values())
    index = Index(parts=len(parts), text=text, megabytes=megabytes, held=len(lines), whole=whole, of=total)
    files = {_path(number): _script(number, b"[\n%b\n]" % b",\n".join(part)) for number, part in enumerate(parts)}
    return index, {INDEX: _script("index", encode(index)), **files}


@dataclass
class Stored:
    """A stored version's evidence, read a part at a time."""

    read: Callable[[str], bytes]
    """By path from the version's folder."""
    name: str
    _parts: dict[str, object] = field(default_factory=dict, repr=False)
    _warned: bool = False

    @staticmethod
    def of(report: Report) -> "Stored | None":
        """None for a lone report.json, and for a version from before the store."""
        return report.excerpts.get(STORED)

    def _content(self, path: str) -> object:
        if path not in self._parts:
            self._parts[path] = json.loads(self.read(path).removesuffix(_CLOSING).partition(b",")[2])
        return self._parts[path]

    def answers(self, problem_id: str, subject: str) -> list[Answer]:
        """What the store holds of this subject's runs on this problem."""
        key = _key("problem", problem_id)
        try:
            index = msgspec.convert(self._content(INDEX), Index)
            part = dict(msgspec.convert(self._content(_path(_part_of(key, index.parts))), list[tuple[str, object]]))
            found = msgspec.convert(part.get(key, {}), _Answers)
        except (OSError, ValueError, ZeroDivisionError, JuryboxError) as error:
            # No decision rests on the answers, so their loss stops nothing.
            if not self._warned:
                progress.warn(f"{self.name}: its evidence/ folder is damaged ({error}), so answers are left out.")
            self._warned = True
            return []
        return dict(found.answers).get(subject, [])


class _Answers(Struct):
    answers: list[tuple[str, list[Answer]]] = []
