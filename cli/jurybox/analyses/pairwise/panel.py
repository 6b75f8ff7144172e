"""The judges of one config together, and beside the people."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jurybox.analyses.calls import marked
from jurybox.analyses.chosen_labels import Choice, find_choice, trait_of
from jurybox.analyses.pairwise.declaration import PairLine
from jurybox.analyses.pairwise.judged import ORDERS, RULINGS, Judged
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import SIDES, Items, Judgements
from jurybox.report.outcomes import Outcomes
from jurybox.stats.ceiling import Marks, People
from jurybox.stats.correlation import Correlations
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import ratio
from jurybox.stats.selection import vote_traits
from jurybox.stats.votes import Shares, Votes

_MOST_DISPUTED = 20


def errors_of(judges: Sequence[Judged], gold: Ints, units: Ints) -> tuple[Shares, Shares | None]:
    """The errors on the pairs with a gold: by order of each pair; and, if some were swapped, by pair."""
    known = np.flatnonzero(gold != ABSENT)
    most_calls = max(int(judged.counts.sum(axis=(0, 1)).max(initial=0)) for judged in judges)
    tally = np.int8 if most_calls < 128 else np.int32
    calls, right = np.zeros((2, len(judges), ORDERS, len(known)), tally)
    for place, judged in enumerate(judges):
        own = np.flatnonzero(gold[judged.pairs] != ABSENT)
        columns = np.searchsorted(known, judged.pairs[own])
        calls[place][:, columns] = judged.counts[:, :, own].sum(axis=1)
        right[place][:, columns] = judged.counts[:, gold[judged.pairs[own]], own]

    wrong = calls - right
    same = Shares.of(wrong.reshape(len(judges), -1), calls.reshape(len(judges), -1), np.tile(units[known], ORDERS))
    if not (calls.any(axis=0).sum(axis=0) > 1).any():
        return same, None
    return same, Shares.of(wrong.sum(axis=1, dtype=tally), calls.sum(axis=1, dtype=tally), units[known])


def independent_votes(judges: Sequence[Judged], gold: Ints, units: Ints) -> tuple[Estimate, Estimate | None]:
    """With all judges shown the same order; and, where pairs were swapped, with an order drawn for each."""

    def votes(errors: Shares) -> Estimate:
        errors = errors.where(np.asarray(errors.seen.any(axis=0)))
        return Correlations(errors).n_eff() if errors.items else Estimate.undefined("No judged pair has a gold.")

    same, drawn = errors_of(judges, gold, units)
    return votes(same), votes(drawn) if drawn else None


def find_choice_of(pairs: Items, configs: Sequence[Mapping[str, Judged]], known: Bools, seed: int) -> Choice | None:
    """How the `known` pairs, such as those with a gold, were picked among the judged ones; None if at random."""
    judged = marked(len(pairs), (each.pairs for judges in configs for each in judges.values()))
    if known[judged].all() or not known[judged].any():
        return None
    traits = [trait_of("slice", pairs.slice), *(trait_of("subject", own) for own in (pairs.subject_a, pairs.subject_b))]
    for judges in configs:
        # One vote a judge, since more calls on the known pairs would disagree more.
        sides = np.zeros((3, len(judges), len(pairs)), np.int8)
        for place, each in enumerate(judges.values()):
            side = np.select([each.share > 0.5, each.share < 0.5], [0, 1], 2)
            sides[side, place, each.pairs] = 1
        traits += vote_traits(Votes(sides[0], sides[1], sides[2], np.where(known, 1, ABSENT), pairs.cluster), [*judges])
    return find_choice(pairs, np.flatnonzero(judged), known, traits, seed)


def marks(judged: Judged) -> Marks:
    """Each pair's shares of rulings, for the test against people."""
    return Marks(judged.pairs, np.zeros(len(judged.pairs), np.int64), (judged.votes[:ABSENT] / judged.calls).T, False)


def raters(calls: Judgements, rows: slice | Ints, units: Ints) -> People:
    """The judges or people of these rows, on the pairs that have two calls or more."""
    item, judge, prefers = calls.item[rows], calls.judge.codes[rows], calls.prefers[rows]
    shared = np.bincount(item)[item] > 1
    return People(Marks.of_choices(item[shared], judge[shared], prefers[shared], len(SIDES)), units)


def majority(people: Judged, pairs: int) -> Ints:
    """For every pair, what over half of the people's votes say, else ABSENT."""
    votes, found = people.votes[:ABSENT], np.full(pairs, ABSENT)
    found[people.pairs] = np.where(2 * votes.max(axis=0) > votes.sum(axis=0), votes.argmax(axis=0), ABSENT)
    return found


def agreement_with(judged: Judged, people: Judged) -> Outcomes:
    """The chance that a call of the judge gives the vote of one of the people on that pair."""
    _, ours, theirs = np.intersect1d(judged.pairs, people.pairs, assume_unique=True, return_indices=True)
    votes = people.votes[:ABSENT, theirs]
    alike = np.sum(judged.votes[:ABSENT, ours] / judged.calls[ours] * votes, axis=0)
    return judged.outcomes(ratio(alike, 1.0 * votes.sum(axis=0)), ours)


def share_by(others: Sequence[Judged], pairs: int) -> Floats:
    """For every pair, the mean of what these judges give `a`."""
    totals, counts = np.zeros((2, pairs))
    for judged in others:
        totals[judged.pairs] += np.nan_to_num(judged.share)
        counts[judged.pairs] += ~np.isnan(judged.share)
    return ratio(totals, counts)


def disputed(config: str, judges: Sequence[Judged], pairs: Items) -> Iterator[PairLine]:
    """The pairs with the most calls against the gold or, where there is none, against the commonest ruling."""
    votes = np.zeros((RULINGS, len(pairs)), np.int32)
    for judged in judges:
        votes[:, judged.pairs] += judged.votes
    with_gold = np.flatnonzero(pairs.preferred != ABSENT)
    expected = votes[:ABSENT].max(axis=0)
    expected[with_gold] = votes[pairs.preferred[with_gold], with_gold]
    against = votes.sum(axis=0) - expected
    found = np.flatnonzero(against)
    for pair in found[np.argsort(-against[found], kind="stable")[:_MOST_DISPUTED]].tolist():
        gold = int(pairs.preferred[pair])
        yield PairLine(config, pairs.ids[pair], None if gold == ABSENT else SIDES[gold], *votes[:, pair].tolist())
