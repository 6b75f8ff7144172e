"""Decoders for blocks of lines that are all plain records of one kind. Anything else makes them fail."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from jurybox.ingest.containers.jsontext import Block as Block
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.fields.field_maps import fans_out
from jurybox.ingest.fields.layout import find_layout
from jurybox.records.columns import ABSENT
from jurybox.records.fields import FIELDS, GRADES, INDEX, KINDS, RULINGS, Kind, required_fields
from jurybox.settings.input import InputSettings

_MOST_FIELDS = 100
_SHAPES_TRIED = 500
_FIELD_NAMES = msgspec.json.Decoder(dict[str, msgspec.Raw])
PAIR_MARKS = frozenset({"preferred", "subject_a", "length_a", "text_a"})
"""A line is a pair by any one of these."""
_MAIN: dict[Kind, Set[str]] = {
    "run": {"raw_output", "error"},
    "pair": PAIR_MARKS,
    **{kind: {field} for kind, field in RULINGS.items()},
}


@dataclass(frozen=True)
class Shape:
    """A kind and the fields in use. Fields that no record has then cost nothing."""

    kind: Kind
    keys: frozenset[str]
    decoder: msgspec.json.Decoder[Any]
    checked: bool = False
    """The normaliser has made the lines plain."""
    grades: tuple[str, ...] = ()
    """The fields that make a line a plain run although it has no answer."""

    @property
    def may_nest(self) -> bool:
        """Whether a line may hold lists or objects."""
        known = FIELDS[self.kind]
        return any(key not in known or known[key].type.nested for key in self.keys)


def _absent(kind: Kind, key: str) -> int | None:
    return ABSENT if FIELDS[kind][key].type is INDEX else None


@lru_cache(maxsize=256)
def checked_shape(kind: Kind, keys: frozenset[str]) -> Shape:
    """The shape of lines that the normaliser has made plain."""
    struct = msgspec.defstruct("Row", [(key, Any, _absent(kind, key)) for key in sorted(keys)], gc=False)
    return Shape(kind, keys, msgspec.json.Decoder(struct), checked=True)


def written_shape(keys: frozenset[str], settings: InputSettings) -> Shape | None:
    """The shape of lines as a user wrote them. None unless, with any part of `keys`, they are read as they stand."""
    if len(keys) > _MOST_FIELDS or not all(key.isascii() and key.isprintable() for key in keys):
        return None
    if any('"' in key or "\\" in key for key in keys) or _is_mapped(keys, settings):
        return None
    try:
        layout = find_layout(sorted(keys), settings)
        if len(layout.kinds) != 1 or layout.renamed or layout.judge_columns or layout.also:
            return None
        kind = layout.kinds[0]
        required = required_fields(kind, keys)
    except Unreadable:
        return None

    def suffice(fields: frozenset[str]) -> bool:
        try:
            barest = find_layout(sorted({*required, *fields, *(keys - FIELDS[kind].keys())}), settings)
        except Unreadable:
            return False
        return bool(fields) and not barest.renamed and barest.kinds == layout.kinds

    main = keys & _MAIN.get(kind, set(required))
    grades = tuple(grade for grade in GRADES if kind == "run" and suffice(keys & {grade}))
    if not keys.issuperset(required) or not (suffice(main) if main else grades):
        return None
    if any(name in FIELDS[kind] and name not in required for name in settings.constants):
        return None
    return _written(kind, keys, required, grades)


@lru_cache(maxsize=256)
def _written(kind: Kind, keys: frozenset[str], required: tuple[str, ...], grades: tuple[str, ...]) -> Shape:
    fields: list[Any] = []
    renamed: dict[str, str] = {}
    for key in sorted(keys):
        field = FIELDS[kind].get(key)
        if field is None:
            fields.append((f"other_{len(fields)}", Any, None))
            renamed[fields[-1][0]] = key
        elif key == "item_id" and key in required and kind in RULINGS:
            # Numbered items are common, and these kinds take their id from the columns, never from the line.
            fields.append((key, field.type.plain | INDEX.plain))
        elif key in required:
            fields.append((key, field.type.plain))
        elif key == RULINGS.get(kind):
            fields.append((key, field.type.plain | None))
        else:
            fields.append(
                (key, field.type.plain | None if field.type.nullable else field.type.plain, _absent(kind, key))
            )
    struct = msgspec.defstruct("Row", fields, rename=renamed, kw_only=True, gc=False, forbid_unknown_fields=True)
    return Shape(kind, keys, msgspec.json.Decoder(struct), grades=grades)


def _is_mapped(keys: frozenset[str], settings: InputSettings) -> bool:
    return any(path.startswith(key) or fans_out(path) for path in settings.fields.values() for key in keys)


class Shapes:
    """The shapes that a file's lines have had so far."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._of_keys: dict[tuple[str, ...], Shape | None] = {}
        self._latest: Shape | None = None

    def ways_to_decode(self, block: Block) -> Iterator[list[tuple[Shape, Block]]]:
        """The block under the latest shape, and then split by kind. Only decoding shows whether a way fits."""
        if self._latest and (not self._latest.may_nest or block.is_shallow()):
            yield [(self._latest, block)]
        parts = self._split(block)
        if parts and all(not shape.may_nest or part.is_shallow() for shape, part in parts):
            yield parts

    def _split(self, block: Block) -> list[tuple[Shape, Block]] | None:
        """The block's lines by kind, each kind with the fields that any of its lines has."""
        try:
            keys = list(map(tuple, _FIELD_NAMES.decode_lines(block.content)))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None
        distinct = dict.fromkeys(keys)
        if len(keys) != len(block.starts) or len(self._of_keys | distinct) > _SHAPES_TRIED:
            return None
        used: dict[Kind, frozenset[str]] = {self._latest.kind: self._latest.keys} if self._latest else {}
        kind_of = {}
        for names in distinct:
            if names not in self._of_keys:
                self._of_keys[names] = written_shape(frozenset(names), self._settings)
            if (shape := self._of_keys[names]) is None:
                return None
            kind_of[names] = KINDS.index(shape.kind)
            used[shape.kind] = shape.keys | used.get(shape.kind, frozenset())
        kinds = np.fromiter(map(kind_of.__getitem__, keys), np.int8, len(keys))
        parts = []
        for kind in sorted(set(kind_of.values())):
            self._latest = written_shape(used[KINDS[kind]], self._settings)
            if self._latest is None:
                return None
            parts.append((self._latest, block.only(kinds == kind)))
        return parts
