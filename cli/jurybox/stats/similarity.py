"""How alike a cell's runs are, as means over pairs of runs."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist, cpdist

from jurybox.arrays import Floats, Ints

EDIT = Levenshtein.normalized_similarity
"""1 - Levenshtein distance / the longer length."""
SEQUENCE = Indel.normalized_similarity
"""2 LCS / the sum of the lengths."""

_ORDINARY_LENGTH = 1000
"""The cost of a pair grows with the square of its length. Up to this one it counts as one pair."""
_WORTH_A_BAND, _PIECES = 10_000, 16
_UNEVEN_PIECES = 4 * _PIECES / _WORTH_A_BAND
"""More than the mean over the pieces can gain from their lengths differing by one."""


class PairMean(NamedTuple):
    """A mean over pairs of runs, and whether a sample of the pairs stood in for all."""

    value: float
    sampled: bool


def mean_similarity(
    sequences: Sequence[str],
    scorer: Callable[..., float],
    max_pairs: int,
    rng: Callable[[], np.random.Generator],
    long: float = math.inf,
) -> PairMean:
    """The mean over all pairs, or over a sample where they cost too much. `rng` is called only then.

    Past a length of `long` the sample shrinks as the length grows, so that time stays in step with the text. A pair is
    always compared exactly: aligning it piece by piece is quicker, and far off where the text repeats itself.
    """
    runs, distinct = len(sequences), sorted(set(sequences))
    if len(distinct) == 1:
        return PairMean(1.0, False)
    length = sum(map(len, distinct)) / len(distinct)
    budget = max_pairs / max(1.0, (length / _ORDINARY_LENGTH) ** 2)
    if length > long:
        budget = min(budget, math.comb(runs, 2) * long / (2 * length))
    affordable = max(1, int(budget))
    if math.comb(len(distinct), 2) > affordable:
        ordered = sorted(sequences)
        firsts, seconds = ([ordered[run] for run in side.tolist()] for side in balanced_pairs(runs, affordable, rng()))
        return PairMean(float(_of_pairs(firsts, seconds, scorer).mean()), True)
    if length <= _ORDINARY_LENGTH:
        matrix = cdist(distinct, distinct, scorer=scorer, dtype=np.float64)
    else:
        # `cdist` would also compare each with itself, which takes as long as a pair does.
        matrix, pairs = np.eye(len(distinct)), np.triu_indices(len(distinct), 1)
        firsts, seconds = ([distinct[place] for place in side.tolist()] for side in pairs)
        matrix[pairs] = matrix.T[pairs] = _of_pairs(firsts, seconds, scorer)
    if len(distinct) < runs:
        weights = list(map(Counter(sequences).__getitem__, distinct))
        matrix *= np.outer(weights, weights)
    return PairMean((float(matrix.sum()) - runs) / (runs * (runs - 1)), False)


def _of_pairs(firsts: Sequence[str], seconds: Sequence[str], scorer: Callable[..., float]) -> Floats:
    """Each pair's exact similarity.

    Aligned piece by piece, a long pair is at most as alike as it is whole. So rapidfuzz need search only a band.
    """
    if min(map(len, firsts)) < _WORTH_A_BAND:
        return cpdist(firsts, seconds, scorer=scorer, dtype=np.float64)

    def pieces(text: str) -> list[str]:
        return [text[len(text) * place // _PIECES : len(text) * (place + 1) // _PIECES] for place in range(_PIECES)]

    def banded(first: str, second: str) -> float:
        least = sum(map(scorer, pieces(first), pieces(second))) / _PIECES - _UNEVEN_PIECES
        return scorer(first, second, score_cutoff=max(least, 0))

    return np.array(list(map(banded, firsts, seconds)))


def balanced_pairs(runs: int, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Different random pairs that use every run about equally often, which removes most of the sampling noise."""
    circle = rng.permutation(runs)
    laps, seats = np.divmod(np.arange(count), runs)
    return circle[seats], circle[(seats + laps + 1) % runs]


def agreeing_pairs(sizes: Collection[int]) -> float:
    """The share of pairs of runs that fall in one group."""
    runs = sum(sizes)
    return sum(size * (size - 1) for size in sizes) / (runs * (runs - 1))


def modal_share(sizes: Collection[int]) -> float:
    """The share of runs that fall in the largest group."""
    return max(sizes) / sum(sizes)


def entropy_score(sizes: Collection[int]) -> float:
    """1 - entropy / ln n, in a form that is exactly 0 and 1 at the ends."""
    runs = sum(sizes)
    return math.fsum(size * math.log(size) for size in sizes) / (runs * math.log(runs))
