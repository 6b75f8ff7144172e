"""Search the sub-panels and chains of a set of judges.

Votes are packed 64 to a word, so scoring a candidate is a few bitwise operations and a count.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jurybox.arrays import Bools, Floats, Ints

Bits = NDArray[np.uint64]
Scored = tuple[list["Rule"], Floats, Floats]
"""Rules, their scores and their costs."""

_EXHAUSTIVE_UP_TO = 9
_BEAM = 12


@dataclass(frozen=True)
class Rule:
    """Accept when at least `needed` of `judges` do. A chain needs all, and asks them in this order."""

    judges: tuple[int, ...]
    needed: int

    def accepts(self, votes: Bools) -> Bools:
        """For each column of `votes`, whether the rule accepts."""
        return np.asarray(votes[list(self.judges)].sum(axis=0, dtype=np.int8) >= self.needed)


@dataclass(frozen=True)
class Candidates:
    """Rules with their scores, costs and sizes, as parallel arrays with smaller rules first."""

    rules: list[Rule]
    score: Floats
    cost: Floats
    size: Ints

    def best(self, allowed: Bools) -> Rule:
        """The allowed rule with the highest score; of equals the cheapest, then the smallest."""
        return self.rules[int(np.lexsort((self.cost, -self.score, ~allowed))[0])]

    def cheapest(self, least_score: float) -> Rule:
        """The cheapest rule that scores at least this; of equals the best."""
        return self.rules[int(np.lexsort((-self.score, self.cost, self.score < least_score - 1e-12))[0])]

    def frontier(self) -> list[float]:
        """The costs at which spending more first buys a higher score."""
        return [float(cost) for cost in self.cost[_efficient(self.score, self.cost)]]


def _pack(flags: Bools) -> Bits:
    packed = np.packbits(flags, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), dtype=np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint64)


def _count(bits: Bits) -> Ints:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))


def _efficient(score: Floats, cost: Floats) -> Ints:
    order = np.lexsort((-score, cost))
    return order[score[order] > np.append(-np.inf, np.maximum.accumulate(score[order])[:-1])]


def _extended(sets: Ints, score: Floats, cost: Floats, judges: int) -> Ints:
    """The sets one judge larger. With many judges, only the best and the best for their cost grow."""
    if judges > _EXHAUSTIVE_UP_TO:
        sets = sets[np.union1d(np.argsort(-score, kind="stable")[:_BEAM], _efficient(score, cost)[:_BEAM])]
    larger = {tuple(sorted([*one, added])) for one in sets.tolist() for added in range(judges) if added not in one}
    return np.array(sorted(larger))


def _search(judges: int, largest: int, scored: Callable[[Ints], Scored]) -> Candidates:
    """Grow sets of judges one at a time. `scored` is given the sets of one size, a row each."""
    sets: Ints = np.arange(judges)[:, None]
    levels = []
    for _ in range(min(largest, judges)):
        levels.append(level := scored(sets))
        sets = _extended(sets, *level[1:], judges)
    rules = [rule for level in levels for rule in level[0]]
    score, cost = (np.round(np.concatenate([level[part] for level in levels]), 12) for part in (1, 2))
    return Candidates(rules, score, cost, np.array([len(rule.judges) for rule in rules]))


def panels(votes: Bools, right: Bools, costs: Floats, largest: int) -> Candidates:
    """Sub-panels, each with its most accurate voting rule. `votes` has a row per judge."""
    bits, truth = _pack(votes), _pack(right)

    def scored(sets: Ints) -> Scored:
        size = sets.shape[1]
        at_least = np.zeros((size + 1, len(sets), bits.shape[1]), dtype=np.uint64)
        at_least[0] = ~np.uint64(0)
        for member in range(size):
            at_least[1 : member + 2] |= at_least[: member + 1] & bits[sets[:, member]]
        errors = _count(at_least[1:] ^ truth)
        # Of equally accurate rules, take the one nearest a simple majority.
        needed = np.argmin(errors + abs(np.arange(size) - size // 2)[:, None] / (size + 1), axis=0) + 1
        rules = [Rule(tuple(one), least) for one, least in zip(sets.tolist(), needed.tolist(), strict=True)]
        return rules, 1 - errors.min(axis=0) / len(right), costs[sets].sum(axis=1)

    return _search(len(votes), largest, scored)


@dataclass(frozen=True)
class ChainTerms:
    """The share of right answers, the share of them that a chain must keep, and the cost of one candidate."""

    p0: float
    min_kept: float
    generation_cost: float


def chains(votes: Bools, right: Bools, costs: Floats, largest: int, terms: ChainTerms) -> Candidates:
    """Chains scored by reliability, less 1 when they keep too few right answers; cost is per shipped answer."""
    # Asking first whoever stops the most for the price is the cheapest order for independent judges.
    order = np.argsort(costs / np.maximum(1 - votes.mean(axis=1), 1e-9), kind="stable")
    sides = [(_pack(votes[order].compress(side, axis=1)), max(int(side.sum()), 1)) for side in (right, ~right)]

    def scored(sets: Ints) -> Scored:
        kept, leaked = (_count(np.bitwise_and.accumulate(bits[sets], axis=1)) / total for bits, total in sides)
        passing = terms.p0 * kept + (1 - terms.p0) * leaked
        prices, shipped = costs[order[sets]], np.maximum(passing[:, -1], 1e-12)
        cost = (terms.generation_cost + prices[:, 0] + (prices[:, 1:] * passing[:, :-1]).sum(axis=1)) / shipped
        score = terms.p0 * kept[:, -1] / shipped - (kept[:, -1] < terms.min_kept)
        return [Rule(tuple(one), len(one)) for one in order[sets].tolist()], score, cost

    return _search(len(votes), largest, scored)
