"""One judge's calls, tallied by pair, and each pair's part in the judge's figures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jurybox.arrays import Floats, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import TIE, A, B, Items, Judgements
from jurybox.report.model import Scope
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.stored import StoredPreferenceCalls, pack_numbers, pack_spans, pack_tallies, unpack_spans
from jurybox.stats.bradley_terry import Battles
from jurybox.stats.jackknife import ratio

ORDERS, RULINGS = 3, 4
"""The last of each is where ABSENT points: an order that is not known, and no ruling."""


class Facts(NamedTuple):
    """What is known of some pairs, a value each."""

    gold: Ints
    longer: Ints
    """A or B, or ABSENT where they are equal or not known."""
    subject_a: Ints
    subject_b: Ints
    units: Units

    @classmethod
    def of(cls, pairs: Items) -> "Facts":
        longer = np.select([pairs.length_a > pairs.length_b, pairs.length_a < pairs.length_b], [A, B], ABSENT)
        units = Units.of_items(pairs.ids, pairs.cluster, pairs.slice, pairs.task)
        return cls(pairs.preferred, longer, pairs.subject_a.codes, pairs.subject_b.codes, units)

    def at(self, rows: Ints) -> "Facts":
        """Those of these rows."""
        gold, longer, a, b, units = self
        return Facts(gold[rows], longer[rows], a[rows], b[rows], units.take(rows))


@dataclass(frozen=True)
class Judged:
    """One judge's calls, or all the people's."""

    pairs: Ints
    """Rows of the pairs that it was called on, ascending."""
    counts: Ints
    """Calls by the answer shown first, the ruling and the pair."""
    won: Floats
    """By the answer shown first and the pair: how much `a` won, summed over the calls."""
    facts: Facts

    @classmethod
    def of(cls, calls: Judgements, rows: slice, facts: Facts) -> "Judged":
        """The tallies of these rows of the preferences."""
        item, prefers, probability = calls.item[rows], calls.prefers[rows].astype(np.int64), calls.probability[rows]
        called = np.bincount(item) > 0
        pairs, pair = np.flatnonzero(called), (np.cumsum(called) - 1)[item]
        order, size = calls.first[rows].astype(np.int64) % ORDERS, len(pairs)
        counts = np.bincount((order * RULINGS + prefers % RULINGS) * size + pair, minlength=ORDERS * RULINGS * size)
        sure = np.nan_to_num(probability, nan=1.0)
        share = np.select([prefers == A, prefers == B, prefers == TIE], [sure, 1 - sure, 0.5], 0.0)
        won = np.bincount(order * size + pair, share, ORDERS * size).astype(np.float64).reshape(ORDERS, size)
        return cls(pairs, counts.astype(np.int32).reshape(ORDERS, RULINGS, size), won, facts.at(pairs))

    def at(self, places: Ints) -> "Judged":
        """On some of its pairs, by their places."""
        return Judged(self.pairs[places], self.counts[:, :, places], self.won[:, places], self.facts.at(places))

    @cached_property
    def votes(self) -> Ints:
        """By ruling and pair."""
        return np.asarray(self.counts.sum(axis=0, dtype=np.int32))

    @cached_property
    def calls(self) -> Ints:
        return np.asarray(self.votes.sum(axis=0, dtype=np.int32))

    @cached_property
    def rulings(self) -> Ints:
        """By order and pair."""
        return np.asarray(self.counts[:, :ABSENT].sum(axis=1, dtype=np.int32))

    @cached_property
    def share(self) -> Floats:
        """How much of each pair `a` won; NaN with no ruling."""
        return ratio(self.won.sum(axis=0), 1.0 * self.rulings.sum(axis=0))

    def votes_for(self, ruling: Ints) -> Ints:
        """On each pair, the calls that gave its `ruling`."""
        return self.votes[ruling, np.arange(len(ruling))]

    def accuracy(self, gold: Ints) -> Floats:
        """On each pair, the share of the calls that gave its gold; NaN with none."""
        return np.where(gold == ABSENT, np.nan, self.votes_for(gold) / self.calls)

    @cached_property
    def swapped(self) -> tuple[Ints, Floats, Floats]:
        """The pairs that it saw both ways, and the share of each ruling with `a` first and with `b` first."""
        both = np.flatnonzero(self.counts[A].any(axis=0) & self.counts[B].any(axis=0))
        one, other = (self.counts[order][:, both] / self.counts[order][:, both].sum(axis=0) for order in (A, B))
        return both, one, other

    def outcomes(self, values: Floats, places: Ints | None = None) -> Outcomes:
        """A value for each of its pairs, or for those at `places`."""
        every = np.full(len(self.pairs), np.nan)
        every[slice(None) if places is None else places] = values
        return Outcomes(self.facts.units, every, trials=self.calls)

    def share_of_calls(self, hits: Ints, tries: Ints) -> Outcomes:
        """Each pair's share of hits, weighted by its tries so that every call counts alike."""
        weights = tries.astype(np.float64)
        return Outcomes(self.facts.units, ratio(hits.astype(np.float64), weights), weights=weights)

    def within(self, part: Scope) -> "Judged":
        """On the pairs of this slice."""
        return self.at(np.flatnonzero(self.facts.units.within(part))) if part else self

    def stored(self) -> StoredPreferenceCalls:
        """As a report keeps it."""
        tallies = pack_tallies(self.counts.reshape(ORDERS * RULINGS, -1))
        return StoredPreferenceCalls(pack_spans(self.pairs), tallies, pack_numbers(self.won.sum(axis=0)))

    @classmethod
    def read(cls, stored: StoredPreferenceCalls, facts: Facts) -> "Judged":
        """From a report, which does not keep what was won in each order."""
        pairs = unpack_spans(stored.pairs, len(facts.gold))
        counts = stored.tallies.array(len(pairs), np.int64).T.reshape(ORDERS, RULINGS, -1)
        won = np.zeros((ORDERS, len(pairs)))
        won[ABSENT] = stored.won.array(len(pairs), np.float64)
        judged = cls(pairs, counts, won, facts.at(pairs))
        if not judged.calls.all() or (won[ABSENT] > judged.rulings.sum(axis=0) + 1e-6).any():
            raise ValueError("a pair's tally is impossible")
        return judged

    def battles(self, models: int) -> tuple[Ints, Battles]:
        """The pairs between two known subjects that got a ruling, and those as battles."""
        a, b, clusters = self.facts.subject_a, self.facts.subject_b, self.facts.units.cluster
        rows = np.flatnonzero((a != ABSENT) & (b != ABSENT) & (a != b) & ~np.isnan(self.share))
        return rows, Battles(a[rows], b[rows], self.share[rows], np.ones(len(rows)), clusters[rows], models)


def _accuracy(judged: Judged) -> Outcomes:
    return judged.outcomes(judged.accuracy(judged.facts.gold))


def _order_agreement(judged: Judged) -> Outcomes:
    both, one, other = judged.swapped
    return judged.outcomes(np.sum(one[:ABSENT] * other[:ABSENT], axis=0), both)


def _combined_accuracy(judged: Judged) -> Outcomes:
    """An answer wins only in both orders. Any other two rulings make a tie."""
    both, one, other = judged.swapped
    wins = one[:TIE] * other[:TIE]
    tie = (1 - one[ABSENT]) * (1 - other[ABSENT]) - wins.sum(axis=0)
    gold = judged.facts.gold[both]
    return judged.outcomes(np.select([gold == A, gold == B, gold == TIE], [wins[A], wins[B], tie], np.nan), both)


def _first_rate(judged: Judged) -> Outcomes:
    counts = judged.counts
    first = counts[A, A] + counts[B, B]
    return judged.share_of_calls(first, first + counts[A, B] + counts[B, A])


def _longer_rate(judged: Judged) -> Outcomes:
    longer = judged.facts.longer
    return judged.share_of_calls(judged.votes_for(longer), (judged.votes[A] + judged.votes[B]) * (longer != ABSENT))


SHARES: dict[str, tuple[Callable[[Judged], Outcomes], str]] = {
    "pairwise.accuracy": (_accuracy, "No judged pair has `preferred`."),
    "pairwise.combined_accuracy": (_combined_accuracy, "No pair with `preferred` was shown in both orders."),
    "pairwise.order_agreement": (_order_agreement, "No pair was shown in both orders."),
    "pairwise.first_rate": (_first_rate, "No call that says which answer came `first` chose a side."),
    "pairwise.longer_rate": (_longer_rate, "No call chose a side between answers of known and unequal lengths."),
    "pairwise.tie_share": (lambda judged: judged.share_of_calls(judged.votes[TIE], judged.calls), ""),
    "pairwise.null_share": (lambda judged: judged.share_of_calls(judged.votes[ABSENT], judged.calls), ""),
}
"""How each is made, and why it may have no value. A report takes the mean, and a diff pairs them."""
