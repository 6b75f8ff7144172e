"""Write each token as one character, the form that string distances are quickest on.

Making a Python string of every token would cost more than all the rest of an analysis, so tokens are found and
compared as spans of one array of code points.
"""

import functools
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jurybox.arrays import Bools, Ints
from jurybox.code.tokens import QUOTES, pieces_of

Codes = NDArray[np.unsignedinteger[Any]]
Hashes = NDArray[np.uint64]

# Neighbouring characters of one kind, from _WORD up, belong to one token.
_SPACE, _SINGLE, _OPERATOR, _WORD, _LITERAL = range(5)

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
_OPERATOR_PAIRS = {
    "python": ("**", "//", "<<", ">>", "->", "..", *(f"{first}=" for first in "=!<>+-*/%&|^@:")),
    "sql": ("<>", "<=", ">=", "!=", "==", "||", "::", "->", ">>", "<<"),
    "text": (),
}
_CHARACTERS_AT_ONCE = 100_000
"""Arrays of this size stay in the processor's cache."""
_SLOT_BITS = 16
_BASE = 0x9E3779B97F4A7C15


@functools.cache
def _kind(point: int) -> int:
    character = chr(point)
    if character.isspace():
        return _SPACE
    if character in "=!<>+-*/%&|^@:.":
        return _OPERATOR
    in_word = character == "_" or unicodedata.category(character)[0] in "LMN"
    return _WORD if in_word and not _UNSPACED.match(character) else _SINGLE


_ASCII_KINDS = bytes(_kind(point) for point in range(256))


def _points_and_kinds(text: str) -> tuple[Codes, NDArray[np.uint8]]:
    if text.isascii():
        raw = text.encode()
        return np.frombuffer(raw, np.uint8), np.frombuffer(raw.translate(_ASCII_KINDS), np.uint8).copy()
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    kinds = np.frombuffer(_ASCII_KINDS, np.uint8).take(points, mode="clip")
    wide = np.flatnonzero(points > 255)
    distinct, inverse = np.unique(points[wide], return_inverse=True)
    kinds[wide] = np.array([_kind(point) for point in distinct.tolist()], np.uint8)[inverse]
    return points, kinds


@functools.cache
def _members(characters: str) -> Bools:
    return np.array([chr(point) in characters for point in range(129)])


def _among(points: Codes, characters: str) -> Bools:
    return _members(characters).take(points, mode="clip")


@functools.cache
def _pair_table(language: str) -> Bools:
    table = np.zeros((128, 128), dtype=bool)
    for pair in _OPERATOR_PAIRS[language]:
        table[ord(pair[0]), ord(pair[1])] = True
    return table


def token_spans(codes: Sequence[str], language: str) -> tuple[Codes, Ints, Ints, Ints]:
    """The code points of all the codes, where each token starts and ends, and where each code's tokens end."""
    # Spaces part the codes, and pad both ends so that looking at a character's neighbours stays in bounds.
    pieces, last_pieces = ["", "   "], []
    for code in codes:
        pieces += pieces_of(code, language)
        pieces.append(" ")
        last_pieces.append(len(pieces) - 1)
    points, kinds = _points_and_kinds("".join(pieces))
    lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
    offsets = np.cumsum(lengths) - lengths

    is_literal = np.zeros(len(pieces), dtype=bool)
    is_literal[1::2] = _among(points[offsets[1::2]], QUOTES)
    is_plain = np.arange(len(pieces)) % 2 == 0
    kinds *= np.repeat(is_plain, lengths)
    kinds += np.repeat(is_literal * np.uint8(_LITERAL), lengths)

    continues = _continuations(points, kinds, offsets[is_literal], language)
    in_token, begins = kinds != _SPACE, ~continues
    starts, ends = np.flatnonzero(in_token & begins), np.flatnonzero(in_token[:-1] & begins[1:]) + 1
    return points, starts, ends, np.searchsorted(starts, offsets[last_pieces])


def _continuations(points: Codes, kinds: NDArray[np.uint8], literals: Ints, language: str) -> Bools:
    """Whether each character belongs to the same token as the one before it."""
    alike = np.append(False, kinds[1:] == kinds[:-1])
    continues: Bools = alike & (kinds >= _WORD)
    is_operator = kinds == _OPERATOR

    seconds = np.flatnonzero(alike & is_operator)
    continues[seconds] = _pair_table(language)[points[seconds - 1], points[seconds]]

    dots = np.flatnonzero(is_operator & (points == ord(".")))
    decimal = dots[_among(points[dots - 1], "0123456789") & _among(points[dots + 1], "0123456789")]
    continues[decimal] = continues[decimal + 1] = True

    prefixed = np.zeros(len(literals), dtype=bool)
    if language == "python":
        last, before_last = (
            (kinds[at] == _WORD) & _among(points[at], "bBfFrRuU") for at in (literals - 1, literals - 2)
        )
        prefixed = last & (~continues[literals - 1] | (before_last & ~continues[literals - 2]))
    continues[literals] = prefixed
    return continues


@functools.lru_cache(maxsize=2)
def _powers(size: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    base, inverse = (np.full(size, factor, np.uint64).cumprod() for factor in (_BASE, pow(_BASE, -1, 2**64)))
    return base, inverse


def _token_hashes(codes: Sequence[str], language: str) -> tuple[Hashes, Ints]:
    """A 64-bit polynomial hash of each token of the codes, and where each code's tokens end."""
    points, starts, ends, limits = token_spans(codes, language)
    powers, inverse_powers = _powers(1 << max(len(points), 2 * _CHARACTERS_AT_ONCE).bit_length())
    sums = powers[: len(points)] * (points + np.uint8(1))
    sums.cumsum(out=sums)
    return (sums.take(ends - 1) - sums.take(starts - 1)) * inverse_powers.take(starts), limits


def _hashes_in_turn(groups: Sequence[Sequence[str]], language: str) -> Iterator[Hashes]:
    codes = [code for group in groups for code in group]
    sizes = np.cumsum([0, *map(len, codes)])[:-1]
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(sizes // _CHARACTERS_AT_ONCE)) + 1).tolist(), len(codes)]):
        hashes, limits = _token_hashes(codes[start:stop], language)
        yield from map(hashes.__getitem__, map(slice, [0, *(ends := limits.tolist())], ends))


def _ranks(hashes: Hashes, table: Ints) -> tuple[int, Ints]:
    """How many hashes differ, and each one's rank among those. A `table` is quicker than `np.unique`'s second sort."""
    ordered = np.sort(hashes)
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    table[_slots(distinct)] = np.arange(len(distinct))
    ranks = table.take(_slots(hashes))
    if len(clashing := (distinct.take(ranks) != hashes).nonzero()[0]):
        ranks[clashing] = distinct.searchsorted(hashes[clashing])
    return len(distinct), ranks


def _slots(hashes: Hashes) -> Ints:
    return ((hashes * np.uint64(_BASE)) >> np.uint64(64 - _SLOT_BITS)).view(np.int64)


def as_symbols(groups: Sequence[Sequence[str]], language: str) -> Iterator[list[str]]:
    """Each group of codes with one character for each token. Within a group, equal tokens get equal characters."""
    in_turn, table = _hashes_in_turn(groups, language), np.zeros(1 << _SLOT_BITS, np.int64)
    for group in groups:
        if not group:
            yield []
            continue
        hashes = list(islice(in_turn, len(group)))
        distinct, numbers = _ranks(np.concatenate(hashes), table)
        if distinct > 256:
            # rapidfuzz is quickest on the first 256 characters, so the commonest tokens get those.
            numbers = np.argsort(np.argsort(-np.bincount(numbers), kind="stable"))[numbers] % (sys.maxunicode + 1)
        symbols = numbers.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        yield [symbols[start:stop] for start, stop in pairwise(accumulate(map(len, hashes), initial=0))]
