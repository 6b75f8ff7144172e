"""Whether a judge is swayed by an answer's position, length or family."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jurybox.analyses.pairwise.declaration import BiasLine
from jurybox.analyses.pairwise.judged import Judged
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import A, B
from jurybox.report.outcomes import Outcomes
from jurybox.report.rows import published
from jurybox.stats.differences import FEWEST_UNITS, Contrast, contrast, contrast_series, holm
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import Groups
from jurybox.stats.means import signed_mean

_FLAG_BELOW = 0.04
"""The tests are approximate, so this leaves room under a false-alarm rate of 5%."""
_SMALLEST_BIAS = 0.02
"""In a large log a bias can be certain and still too small to matter."""
_NO_GOLD = "Without gold or people, a lean cannot be told from the answers' quality."


@dataclass(frozen=True)
class Conditions:
    """Values from 0 to 1 under two conditions, whose difference is a bias."""

    values: Floats
    treated: Bools
    pair: Ints
    """Each value's place among the judge's pairs."""
    strata: Ints
    """Values are set against those of their own stratum."""

    def tested(self, judged: Judged, too_few: str) -> Contrast:
        """The difference, with its interval and p-value."""
        return contrast(self.values, self.treated, judged.facts.units.cluster[self.pair], self.strata, too_few=too_few)

    def series(self, groups: Groups) -> Floats:
        """The jackknife series of the difference. `groups` has the judge's pairs."""
        own = replace(groups, of_item=groups.of_item[self.pair])
        return contrast_series(self.values, self.treated, self.strata, own)


@dataclass(frozen=True)
class Lean(Contrast):
    """A difference in accuracy between two kinds of gold, which is a lean only if the judge's picks show it too."""

    in_picks: bool = False


def by_position(judged: Judged, gold: Ints, won: Floats) -> Conditions:
    """What `a` won in each order. A pair shown one way is set against those with its subjects and gold."""
    order, pair = np.nonzero(judged.rulings[:ABSENT])
    facts, swapped = judged.facts, (judged.rulings[A] > 0) & (judged.rulings[B] > 0)
    subjects = int(max(facts.subject_a.max(), facts.subject_b.max())) + 2
    alike = np.unique(((facts.subject_a + 1) * subjects + facts.subject_b + 1) * 4 + gold + 1, return_inverse=True)[1]
    strata = np.where(swapped, np.arange(len(swapped)), len(swapped) + alike)
    return Conditions(won[order, pair] / judged.rulings[order, pair], order == A, pair, strata[pair])


def position(judged: Judged, gold: Ints) -> Contrast:
    """How much more of a pair an answer wins when it is shown first."""
    too_few = "The order was too seldom swapped or varied to tell position from quality."
    if not judged.counts[:ABSENT].any():
        return Contrast(Estimate.undefined("No call says which answer came `first`."))
    if not judged.rulings[:ABSENT].any(axis=1).all():
        return Contrast(Estimate.undefined(too_few))
    return by_position(judged, gold, judged.won).tested(judged, too_few)


def by_gold(judged: Judged, gold: Ints, favoured: Ints) -> Conditions:
    """Accuracy where the gold is the `favoured` answer, and where it is the other."""
    usable = np.flatnonzero(((gold == A) | (gold == B)) & (favoured != ABSENT))
    return Conditions(judged.accuracy(gold)[usable], (gold == favoured)[usable], usable, np.zeros_like(usable))


def towards(judged: Judged, gold: Ints, favoured: Ints, what: str) -> Contrast:
    """Accuracy where the gold is the `favoured` answer, less that where it is the other.

    Where quality goes with being favoured, the other pairs are the closer ones, and any judge does worse on them. So
    the judge must also pick the favoured answer more often than the gold does.
    """
    if (gold == ABSENT).all():
        return Contrast(Estimate.undefined(_NO_GOLD))
    conditions = by_gold(judged, gold, favoured)
    too_few = f"It takes {FEWEST_UNITS} problems whose gold is {what}, and {FEWEST_UNITS} where it is the other answer."
    found = conditions.tested(judged, too_few)
    picks = judged.share_of_calls(judged.votes_for(favoured), judged.votes[A] + judged.votes[B])
    picked = picks.values[conditions.pair]
    if found.estimate.value is None or not (sided := ~np.isnan(picked)).any():
        return found
    excess = signed_mean((picked - conditions.treated)[sided], judged.facts.units.cluster[conditions.pair[sided]])
    return Lean(found.estimate, found.p, (excess.low or 0) > 0 if found.estimate.value > 0 else (excess.high or 0) < 0)


def adjusted(config: str, tests: Mapping[tuple[str, str], Contrast]) -> Iterator[BiasLine]:
    """A line for each judge and bias that was tested, with Holm's adjustment over all of them."""
    tested = {key: test.p for key, test in tests.items() if test.p is not None}
    for (judge, bias), p in zip(tested, holm(list(tested.values())), strict=True):
        test = tests[judge, bias]
        size, in_picks = test.estimate.value or 0.0, test.in_picks if isinstance(test, Lean) else bias == "position"
        flagged = in_picks and p <= _FLAG_BELOW and abs(size) >= _SMALLEST_BIAS
        yield BiasLine(config, judge, bias, published(size), published(tested[judge, bias]), published(p), flagged)


def kin(judge: str, subjects: Sequence[str], families: Mapping[str, str]) -> Bools:
    """Which subjects are of the judge's family."""
    family = families.get(judge, "").casefold()
    word = re.compile(rf"(?<![a-z]){re.escape(family)}(?![a-z])")

    def is_kin(subject: str) -> bool:
        if family and subject in families:
            return families[subject].casefold() == family
        return _bare(subject) == _bare(judge) or bool(family and word.search(subject.casefold()))

    return np.array([is_kin(subject) for subject in subjects], bool)


def _bare(name: str) -> str:
    """'openai/GPT-4_0613' and 'gpt4-0613' are one model."""
    return re.sub(r"[\s_-]+", "", name.rpartition("/")[2].casefold())


def own_side(judged: Judged, is_kin: Bools) -> Ints:
    """For each pair of two known subjects, the one answer that the judge's family wrote, else ABSENT."""
    a, b, is_kin = judged.facts.subject_a, judged.facts.subject_b, np.append(is_kin, False)
    mixed = (is_kin[a] != is_kin[b]) & (a != ABSENT) & (b != ABSENT)
    return np.where(mixed, np.where(is_kin[a], A, B), ABSENT)


def own_wins(judged: Judged, side: Ints, share: Floats) -> Outcomes:
    """What the answer on that `side` won of each pair, from the `share` that `a` won."""
    return judged.outcomes(np.select([side == A, side == B], [share, 1 - share], np.nan))


def own_lean(judged: Judged, side: Ints, others: Floats) -> tuple[Estimate, Estimate]:
    """What the judge gives its own family, and how much more that is than `others`, a share for `a` a pair."""
    own, theirs = (own_wins(judged, side, share) for share in (judged.share, others))
    excess = own.values - theirs.values
    if not (shared := ~np.isnan(excess)).any():
        return own.mean(), Estimate.undefined("No other judge ruled on those pairs.")
    return own.mean(), signed_mean(excess[shared], own.units.cluster[shared])
