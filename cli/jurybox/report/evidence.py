"""The evidence: what stands behind each item and problem.

A version holds only an index. The entries lie in the site's store, in parts: all of them without text, and again, in
`text/`, those that have some.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec
from msgspec import Struct

from jurybox import progress
from jurybox.credentials import masked, masked_file
from jurybox.errors import JuryboxError
from jurybox.report.model import Report
from jurybox.report.storage import encode
from jurybox.report.store import FROM_VERSION, as_script, is_stored, script_content, stored_path

if TYPE_CHECKING:
    from jurybox.report.traits import Traits

VIEWER = "evidence/open.html"
INDEX = "evidence/index.js"
STORED = "stored"
"""The key of a report's `Evidence` in `Report.excerpts`."""

Kind = Literal["problem", "item", "pair", "rated"]

_PART_BYTES = 100_000
_SHARE_WITH_TEXT = 0.85
"""The rest is kept for entries without their text, which are small, so that many more can be opened."""
_MOST_IN_ONE = 0.2
_FRAMING = 0.01
_INDEX_BYTES = 400
_ROOM_AT_HAND = 10_000_000
_DAMAGE = (OSError, ValueError, TypeError, ZeroDivisionError, JuryboxError)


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
    calls: list[tuple[str | int, ...]]


class Entry(Struct, omit_defaults=True, kw_only=True):
    facts: dict[str, str] = {}
    texts: dict[str, str] = {}
    """By title, such as the task and the answer."""
    answers: list[tuple[str, list[Answer]]] = []
    """By subject."""
    tallies: dict[str, tuple[int, int]] = {}
    """For each subject with a failed call, the runs that count as passed and those that count at all."""
    rulings: list[Rulings] = []
    right: str | None = None
    """The ruling that agrees with the label."""
    items: list[str] = []
    """A problem's judged items that are not runs."""
    left_out: int = 0
    """Texts that had no room."""


class Index(Struct, kw_only=True):
    """A version's `evidence/index.js`."""

    format: int = 2
    parts: int
    files: list[str] = []
    """Each part's path from the version's folder. Format 1 has them in `evidence/`, with their text."""
    text_files: list[str] = []
    traits: str | None = None
    """The file of text that a diff explains a change by."""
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
        """The text, masked, or None if it does not fit."""
        return masked(text) if text is not None and self.fits(text) else None

    def fits(self, text: str) -> bool:
        """Whether there is room for this text, which then takes it up."""
        if len(text) >= self.left:
            self.refused += 1
            return False
        self.left -= len(text)
        return True

    def titled(self, texts: Mapping[str, str | None]) -> dict[str, str]:
        return {title: kept for title, text in texts.items() if (kept := self.take(text)) is not None}


@dataclass(frozen=True)
class Shelf:
    """All the problems, or all the items of one kind. An entry is made only when the store has room for it."""

    rows: Mapping[str, int]
    entry: Callable[[int, Room], Entry]


def spelled(name: str) -> str:
    """An id as an address can carry it: a lone surrogate has no UTF-8 form."""
    return masked(name).encode("utf-8", "backslashreplace").decode()


def _key(kind: str, name: str) -> str:
    return f"{kind}:{spelled(name)}"


def _part_of(key: str, parts: int) -> int:
    """The part that holds this key. evidence.js finds it the same way."""
    return zlib.crc32(key.encode()) % parts


def store_files(
    evidence: "AtHand | None", first: Iterable[tuple[str, str]], megabytes: float, *, text: bool
) -> tuple[Index, dict[str, bytes]]:
    """The index, and the files by path from the version's folder.

    It takes the kinds and ids in `first`, then each shelf's in turn, until `megabytes` are used.
    """
    size = megabytes * 1e6 * (1 - _FRAMING) - _INDEX_BYTES
    shelves = evidence.shelves if evidence else {}
    files: dict[str, bytes] = {}
    if text and evidence and evidence.traits:
        script = masked_file(as_script(encode(evidence.traits)))
        if len(script) <= size * _MOST_IN_ONE:
            files[FROM_VERSION + stored_path(script, text=True)] = script
            size -= len(script)
    traits = next(iter(files), None)
    in_turn = zip_longest(*([(kind, name) for name in shelf.rows] for kind, shelf in shelves.items()))
    plain: dict[str, bytes] = {}
    with_text: dict[str, bytes] = {}
    used = whole = 0
    for kind, name in chain(first, filter(None, chain.from_iterable(in_turn))):
        key, shelf = _key(kind, name), shelves.get(kind)
        if key in plain or shelf is None or name not in shelf.rows:
            continue
        line, texts = _line(key, shelf, name, 0)
        if (used := used + len(line)) > size:
            break
        plain[key], left_out = line, texts
        if text and texts and (characters := int(min(size * _SHARE_WITH_TEXT - used, size * _MOST_IN_ONE))) > 0:
            line, refused = _line(key, shelf, name, characters)
            if line != plain[key] and used + len(line) <= size:
                with_text[key], left_out = line, refused
                used += len(line)
        whole += not left_out

    # With a power of two, a version that is a little larger than the last still shares its unchanged parts.
    parts = 1 << (used // _PART_BYTES).bit_length()

    def add(lines: Mapping[str, bytes], *, text: bool) -> list[str]:
        groups: list[list[bytes]] = [[] for _ in range(parts)]
        for key in sorted(lines):
            groups[_part_of(key, parts)].append(lines[key])
        scripts = [masked_file(as_script(b"[\n%b\n]" % b"".join(group).removesuffix(b",\n"))) for group in groups]
        paths = [FROM_VERSION + stored_path(script, text=text) for script in scripts]
        files.update(zip(paths, scripts, strict=True))
        return paths

    index = Index(
        parts=parts,
        files=add(plain, text=False),
        text_files=add(with_text, text=True) if with_text else [],
        traits=traits,
        text=text,
        megabytes=megabytes,
        held=len(plain),
        whole=whole,
        of=sum(len(shelf.rows) for shelf in shelves.values()),
    )
    return index, {INDEX: as_script(encode(index)), **files}


def _line(key: str, shelf: Shelf, name: str, characters: int) -> tuple[bytes, int]:
    """The entry with up to this much text, and how many texts that leaves out."""
    entry = shelf.entry(shelf.rows[name], room := Room(characters))
    entry.left_out = room.refused
    return encode((key, entry)) + b",\n", room.refused


class Evidence(ABC):
    """What stands behind one report."""

    @classmethod
    def of(cls, report: Report) -> Self | None:
        """None for a lone report.json, and for a version from before the store."""
        return evidence if isinstance(evidence := report.excerpts.get(STORED), cls) else None

    @abstractmethod
    def entry(self, kind: Kind, name: str) -> Entry:
        """What is held of this problem or item; an empty entry if nothing."""

    @property
    @abstractmethod
    def traits(self) -> "Traits | None":
        """The problems' fields and the replies' features, where they are held."""

    def answers(self, problem_id: str, subject: str) -> list[Answer]:
        """What is held of this subject's runs on this problem."""
        return dict(self.entry("problem", problem_id).answers).get(subject, [])


@dataclass
class AtHand(Evidence):
    """The evidence of records that were just read, taken from them when it is asked for."""

    make_shelves: Callable[[], Mapping[str, Shelf]]
    make_traits: Callable[[], "Traits | None"]

    @cached_property
    def shelves(self) -> Mapping[str, Shelf]:
        return self.make_shelves()

    @cached_property
    def traits(self) -> "Traits | None":
        return self.make_traits()

    def entry(self, kind: Kind, name: str) -> Entry:
        shelf = self.shelves[kind]
        return shelf.entry(shelf.rows[name], Room(_ROOM_AT_HAND)) if name in shelf.rows else Entry()


@dataclass
class Stored(Evidence):
    """A stored version's evidence, read a part at a time."""

    read: Callable[[str], bytes]
    """By path from the version's folder. It raises FileNotFoundError for a file that is absent."""
    name: str
    _parts: dict[str, Any] = field(default_factory=dict, repr=False)
    _warned: bool = False

    def _content(self, path: str) -> Any:
        if path not in self._parts:
            self._parts[path] = script_content(self.read(path))
        return self._parts[path]

    @cached_property
    def _index(self) -> Index:
        return msgspec.convert(self._content(INDEX), Index)

    def _entries(self, part: int) -> dict[str, object]:
        """One part's entries, with their text where the site has it."""
        index = self._index
        entries = self._content(f"evidence/{part}.js") if index.format == 1 else []
        for path in filter(_is_in_store, (*index.files[part : part + 1], *index.text_files[part : part + 1])):
            with suppress(FileNotFoundError):
                entries = entries + self._content(path)
        return dict(msgspec.convert(entries, list[tuple[str, object]]))

    def entry(self, kind: Kind, name: str) -> Entry:
        key = _key(kind, name)
        try:
            return msgspec.convert(self._entries(_part_of(key, self._index.parts)).get(key, {}), Entry)
        except _DAMAGE as error:
            self._warn(error)
            return Entry()

    @cached_property
    def traits(self) -> "Traits | None":
        from jurybox.report.traits import Traits  # slow to import

        try:
            path = self._index.traits
            return msgspec.convert(self._content(path), Traits).check() if path and _is_in_store(path) else None
        except FileNotFoundError:
            return None
        except _DAMAGE as error:
            self._warn(error)
            return None

    def _warn(self, error: Exception) -> None:
        """No decision rests on the answers, so their loss stops nothing."""
        if not self._warned:
            progress.warn(f"{self.name}: its evidence is damaged ({error}), so answers are left out.")
        self._warned = True

    def may_hold_text(self) -> bool:
        """False if the store has every problem and item, and the logs gave none of them any text."""
        index = self._index
        entries = (entry for part in range(index.parts) for entry in self._entries(part).values())
        return index.whole < index.of or index.traits is not None or any(map(_has_text, entries))


def _is_in_store(path: str) -> bool:
    """An index may come from anywhere, and must lead to no other file."""
    return path.startswith(FROM_VERSION) and is_stored(path.removeprefix(FROM_VERSION))


def _has_text(entry: Any) -> bool:
    answers = (answer for _, own in entry.get("answers", ()) for answer in own)
    reasons = (call[2:] for *_, calls in entry.get("rulings", ()) for call in calls)
    return "texts" in entry or any(reasons) or any(answer.keys() & {"text", "notes", "calls"} for answer in answers)
