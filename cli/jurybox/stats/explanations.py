"""Where a change lies: groups of problems that moved further than the rest, and features of replies that moved.

Each problem has an old and a new value from 0 to 1, and a cluster, which is the independent unit.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, logit, ndtri

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.differences import paired_means

FEWEST_IN_GROUP = 10
_MOST_GROUPS = 3
_FEWEST_MOVERS = 6
_SLACK = 0.2
"""A group must pass its prediction by this share of the predicted move, since no scale is exactly right."""
_CORNERS = np.array([[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]])
_CORNER_WEIGHT = 0.5
_ROUNDING = 1e-9


class Candidate(NamedTuple):
    """A group of problems, as rows."""

    members: Ints
    peers: Ints | None = None
    """The others of its task, if it lies within one. It is set against these, or else against all others."""


class Group(NamedTuple):
    """A candidate that stands out."""

    candidate: int
    members: Ints
    """Without those of the groups that were found before it."""
    rest: Ints
    """What it was set against."""


class _Scale(NamedTuple):
    link: Callable[[float], float]
    inverse: Callable[[float], float]
    slope: Callable[[float], float]


_IDENTITY = _Scale(lambda x: x, lambda y: y, lambda x: 1.0)
_LOGIT = _Scale(logit, expit, lambda x: 1 / (x * (1 - x)))
_LOG_OF_FALL = _Scale(math.log, math.exp, lambda x: 1 / x)
_LOG_OF_RISE = _Scale(lambda x: math.log(1 - x), lambda y: 1 - math.exp(y), lambda x: -1 / (1 - x))


@dataclass(frozen=True)
class _Padded:
    """Some problems' old and new means, with half a problem added in each of the four corners."""

    old: float
    new: float
    residuals: Floats
    """Each problem's part in the error of the two means."""
    corners: Floats
    clusters: Ints

    @classmethod
    def of(cls, values: Floats, clusters: Ints, rows: Ints) -> "_Padded":
        own, size = values[:, rows], len(rows) + 4 * _CORNER_WEIGHT
        means = (own.sum(axis=1, keepdims=True) + 2 * _CORNER_WEIGHT) / size
        return cls(means[0, 0], means[1, 0], (own - means) / size, (_CORNERS - means) / size, clusters[rows])


def _standard_error(*terms: tuple[_Padded, tuple[float, float]]) -> float:
    """Of a sum of old and new means with these factors."""
    parts = np.concatenate([np.array(factors) @ side.residuals for side, factors in terms])
    by_cluster = np.bincount(np.concatenate([side.clusters for side, _ in terms]), parts)
    padding = sum(np.sum((np.array(factors) @ side.corners) ** 2) for side, factors in terms)
    return math.sqrt(by_cluster @ by_cluster + _CORNER_WEIGHT * padding)


def _excess(group: _Padded, rest: _Padded, scale: _Scale) -> float:
    """The z of how much further the group moved than the rest's change on this scale predicts."""
    predicted = scale.inverse(scale.link(group.old) + scale.link(rest.new) - scale.link(rest.old))
    own, before, after = (scale.slope(mean) / scale.slope(predicted) for mean in (group.old, rest.old, rest.new))
    beyond = math.copysign(1, group.new - group.old) * (group.new - predicted) - _SLACK * abs(predicted - group.old)
    return beyond / _standard_error((group, (-own, 1)), (rest, (before, -after)))


def _is_large(clusters: Ints, rows: Ints) -> bool:
    return len(rows) >= FEWEST_IN_GROUP and int(np.count_nonzero(np.bincount(clusters[rows]))) >= FEWEST_IN_GROUP


def _rest(candidate: Candidate, left: Bools) -> Ints:
    if candidate.peers is not None and left[candidate.peers].any():
        return candidate.peers[left[candidate.peers]]
    others = left.copy()
    others[candidate.members] = False
    return np.flatnonzero(others)


def is_testable(candidate: Candidate, clusters: Ints) -> bool:
    """Whether it has enough independent problems inside and outside."""
    everything = np.ones(len(clusters), bool)
    return _is_large(clusters, candidate.members) and _is_large(clusters, _rest(candidate, everything))


def outstanding_groups(
    old: Floats, new: Floats, clusters: Ints, candidates: Sequence[Candidate], alpha: float
) -> list[Group]:
    """Up to three that moved further than the rest predicts, in points, in odds and in proportion.

    The clearest comes first, and its problems are set aside before the next is sought. If what it was set against
    stands out in turn, that is next. Of candidates with the same problems left, one that lost none is preferred.
    """
    if not candidates:
        return []
    values, left = np.array([old, new]), np.ones(len(old), bool)
    needed = -ndtri(alpha / (2 * len(candidates)))
    found: list[Group] = []
    while len(found) < _MOST_GROUPS:
        accepted = []
        for place, candidate in enumerate(candidates):
            if not _is_large(clusters, members := candidate.members[left[candidate.members]]):
                continue
            group = _Padded.of(values, clusters, members)
            if abs(group.new - group.old) < needed * _standard_error((group, (-1, 1))):
                continue
            if not _is_large(clusters, others := _rest(candidate, left)):
                continue
            rest, log = _Padded.of(values, clusters, others), _LOG_OF_FALL if group.new < group.old else _LOG_OF_RISE
            z = [_excess(group, rest, scale) for scale in (_IDENTITY, _LOGIT, log)]
            if min(z) >= needed:
                is_other_half = bool(found) and np.array_equal(members, found[-1].rest)
                claim = is_other_half, z[0], len(members) == len(candidate.members)
                accepted.append((claim, Group(place, members, others)))
        if not accepted:
            break
        found.append(max(accepted, key=lambda entry: entry[0])[1])
        left[found[-1].members] = False
    return found


def moved_features(features: Sequence[tuple[Floats, Floats, Ints]], alpha: float) -> list[int]:
    """Which of these rates moved, by an exact sign test with Bonferroni's bound over those that could.

    Each has its old and new rate on each problem, NaN where unknown, and the problems' clusters.
    """
    tests = {}
    for place, (old, new, clusters) in enumerate(features):
        known = ~np.isnan(old + new)
        moves = np.bincount(clusters[known], (new - old)[known])
        up, down = int(np.sum(moves > _ROUNDING)), int(np.sum(moves < -_ROUNDING))
        if up + down >= _FEWEST_MOVERS:
            tests[place] = 2 * bdtr(min(up, down), up + down, 0.5), (old[known], new[known], clusters[known])
    level = alpha / max(len(tests), 1)
    # A rare feature shows on more problems where there are more runs, so its mean must move too.
    return [place for place, (p, data) in tests.items() if p <= level and (paired_means(*data).p or 0) <= level]
