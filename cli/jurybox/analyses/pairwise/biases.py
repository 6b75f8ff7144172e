"""Whether a judge is swayed by an answer's position, length or family."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jurybox.analyses.pairwise.declaration import BiasLine
from jurybox.analyses.pairwise.judged import Judged
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import A, B
from jurybox.report.rows import published
from jurybox.stats.differences import FEWEST_UNITS, Contrast, contrast, holm
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean, signed_mean

_FLAG_BELOW = 0.04
"""The tests are approximate, so this leaves room under a false-alarm rate of 5%."""
_SMALLEST_BIAS = 0.02
"""In a large log a bias can be certain and still too small to matter."""
_NO_GOLD = "Without gold or people, a lean cannot be told from the answers' quality."


def position(judged: Judged, gold: Ints) -> Contrast:
    """How much more of a pair an answer wins when it is shown first.

    A pair that was shown both ways is set against itself, and any other against those with its subjects and gold.
    """
    order, pair = np.nonzero(judged.rulings[:ABSENT])
    facts, too_few = judged.facts, "The order was too seldom swapped or varied to tell position from quality."
    if not judged.counts[:ABSENT].any():
        return Contrast(Estimate.undefined("No call says which answer came `first`."))
    if not len(order) or order[0] == order[-1]:
        return Contrast(Estimate.undefined(too_few))
    swapped = (judged.rulings[A] > 0) & (judged.rulings[B] > 0)
    subjects = int(max(facts.subject_a.max(), facts.subject_b.max())) + 2
    alike = np.unique(((facts.subject_a + 1) * subjects + facts.subject_b + 1) * 4 + gold + 1, return_inverse=True)[1]
    strata = np.where(swapped, np.arange(len(swapped)), len(swapped) + alike)
    share = judged.won[order, pair] / judged.rulings[order, pair]
    return contrast(share, order == A, facts.units.cluster[pair], strata[pair], too_few=too_few)


def towards(judged: Judged, gold: Ints, favoured: Ints, what: str) -> Contrast:
    """Accuracy where the gold is the `favoured` answer, less that where it is the other."""
    if (gold == ABSENT).all():
        return Contrast(Estimate.undefined(_NO_GOLD))
    usable = np.flatnonzero(((gold == A) | (gold == B)) & (favoured != ABSENT))
    too_few = f"It takes {FEWEST_UNITS} problems whose gold is {what}, and {FEWEST_UNITS} where it is the other answer."
    accuracy = judged.accuracy(gold)[usable]
    return contrast(accuracy, (gold == favoured)[usable], judged.facts.units.cluster[usable], too_few=too_few)


def adjusted(config: str, tests: Mapping[tuple[str, str], Contrast]) -> Iterator[BiasLine]:
    """The tests of all judges and biases together."""
    tested = {key: test.p for key, test in tests.items() if test.p is not None}
    for (judge, bias), p in zip(tested, holm(list(tested.values())), strict=True):
        size = tests[judge, bias].estimate.value or 0.0
        flagged = p <= _FLAG_BELOW and abs(size) >= _SMALLEST_BIAS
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


def own_lean(judged: Judged, side: Ints, others: Floats) -> tuple[Estimate, Estimate]:
    """What the judge gives its own family, and how much more that is than `others`, a share for `a` a pair."""
    own, theirs = (np.where(side == A, share, 1 - share) for share in (judged.share, others))
    ruled = (side != ABSENT) & ~np.isnan(own)
    shared, units = ruled & ~np.isnan(theirs), judged.facts.units.cluster
    if not shared.any():
        return bounded_mean(own[ruled], units[ruled]), Estimate.undefined("No other judge ruled on those pairs.")
    return bounded_mean(own[ruled], units[ruled]), signed_mean((own - theirs)[shared], units[shared])
