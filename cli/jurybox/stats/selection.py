"""Whether labelled items differ from the rest, and the kinds of item within which they no longer do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri, xlogy

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.assisted import FEWEST_LABELS, MOST_UNREACHED, evenly_present
from jurybox.stats.votes import Votes

FALSE_ALARMS = 0.01
"""The share of random samples that may be taken for chosen ones."""
_LEAST_SHIFT = 0.01
"""The share of the labels that must be out of place to matter. A large study detects less than that."""
_MOST_TRAITS = 3
_MOST_KINDS_TRIED = 10


@dataclass(frozen=True)
class Trait:
    """Something by which items could be picked for labelling."""

    field: str
    """'votes', 'slice', 'subject' or 'failure'."""
    codes: Ints
    """Each item's kind; negative where it is not known."""
    kinds: Sequence[str]
    """Each ends the phrase 'items where'."""

    def take(self, items: Ints) -> "Trait":
        """The trait of these items alone."""
        return replace(self, codes=self.codes[items])

    def kind_of(self, item: int) -> str:
        """This item's kind in words."""
        return self.kinds[self.codes[item]] if self.codes[item] >= 0 else f"the record has no {self.field}"


@dataclass(frozen=True)
class Selection:
    """How the labelled items were picked."""

    fields: frozenset[str]
    """Those of the traits by which the labelled items differ."""
    kinds: Ints
    """A code for each item. Within each kind the labels look random."""
    names: list[str]
    by_design: bool
    """A random sample stands for all that was not chosen, so reweighting assumes nothing."""


def vote_traits(votes: Votes, judges: Sequence[str]) -> list[Trait]:
    """The patterns of verdicts by which items could be picked. The plainest come first, as the first wins a tie."""
    present = np.flatnonzero(evenly_present(votes.calls() > 0, votes.labels >= 0)).tolist()
    votes = votes.of_judges(present)
    accepts, rejects, calls = votes.accepts.sum(axis=0), votes.rejects.sum(axis=0), votes.calls()

    def trait(codes: Ints | Bools, *kinds: str, seen: Bools | None = None) -> Trait:
        return Trait("votes", np.where(calls.any(axis=0) if seen is None else seen, codes, -1).astype(np.int8), kinds)

    own = [
        trait(against > favour, f"{judges[judge]} does not reject", f"{judges[judge]} rejects", seen=called > 0)
        for judge, favour, against, called in zip(present, votes.accepts, votes.rejects, calls, strict=True)
    ]
    minority = np.minimum(accepts, rejects) / np.maximum(accepts + rejects, 1)
    closeness = (minority > 0).astype(np.int8) + (minority > 0.2) + (minority > 0.4)
    return [
        trait(minority > 0, "the verdicts agree", "the verdicts disagree"),
        *own,
        trait(np.sign(rejects - accepts) + 1, "most verdicts accept", "the vote is tied", "most verdicts reject"),
        trait(rejects > 0, "no verdict rejects", "some verdict rejects"),
        trait(accepts > 0, "no verdict accepts", "some verdict accepts"),
        trait(votes.nulls.sum(axis=0) > 0, "every call gave a ruling", "some call gave no ruling"),
        trait(closeness, "the verdicts agree", "few verdicts dissent", "several verdicts dissent", "the vote is close"),
    ]


def rating_traits(ratings: Floats, labelled: Bools) -> list[Trait]:
    """The judges' mean rating and its spread, each in thirds. `ratings` has a row a judge, with NaN for none."""
    seen = ~np.isnan(ratings)
    rated = seen.any(axis=0)
    present = np.ma.masked_invalid(ratings[evenly_present(seen[:, rated], labelled[rated])])
    if not present.count():
        return []

    def thirds(values: np.ma.MaskedArray[Any, Any], what: str) -> Trait:
        values = values.round(9)
        low, high = np.quantile(values.compressed(), [1 / 3, 2 / 3])
        codes = (1 * (values >= low) + (values > high) + (values > low)).filled(-1)
        return Trait("votes", codes, [f"{what} is {size}" for size in ("lowest", "low", "middling", "high")])

    return [thirds(present.mean(axis=0), "the judges' rating"), thirds(present.std(axis=0), "their disagreement")]


def find_selection(labelled: Bools, units: Ints, traits: Sequence[Trait], sampled: Bools) -> Selection | None:
    """The traits by which the labels were picked, or None if they look like a random sample.

    `sampled` marks the items known to have been drawn at random.
    """
    traits = [trait for trait in traits if _can_tell(trait, labelled)]
    found = _explaining(labelled, units, traits, [])
    if not found:
        return None
    fields, by_design = frozenset(trait.field for trait in found), False
    picked = labelled & ~sampled
    if picked.any() and np.sum(labelled & sampled) >= FEWEST_LABELS:
        design = Trait("label", picked.astype(np.int8), ("no label was chosen", "a label was chosen"))
        found = _explaining(labelled, units, traits, [design])
        by_design = len(found) == 1
    kinds = _crossed(found, len(labelled))
    examples = np.unique(kinds, return_index=True)[1].tolist()
    names = [" and ".join(dict.fromkeys(trait.kind_of(item) for trait in found)) for item in examples]
    return Selection(fields, kinds, names, by_design)


def thinned(kinds: Ints, labelled: Bools, rng: np.random.Generator) -> Bools:
    """The labels to keep so that every kind has the same share of them; none if that leaves too few.

    This weights each label by the inverse of its chance, in a form that any estimator and its interval can take.
    """
    sizes, labels = np.bincount(kinds), np.bincount(kinds, weights=labelled)
    rates = labels / sizes
    scarcest = np.argsort(rates, kind="stable")
    rate = rates[scarcest[np.searchsorted(np.cumsum(sizes[scarcest]), MOST_UNREACHED * len(kinds), side="right")]]
    order = np.lexsort((rng.random(len(kinds)), ~labelled, kinds))
    place = np.empty(len(kinds), dtype=np.int64)
    place[order] = np.arange(len(kinds)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    kept: Bools = labelled & (place < np.rint(rate * sizes)[kinds])
    return kept if kept.sum() >= FEWEST_LABELS else np.zeros_like(kept)


def _can_tell(trait: Trait, labelled: Bools) -> bool:
    known = trait.codes >= 0
    return bool(0 < labelled[known].sum() < known.sum() and np.ptp(trait.codes[known]))


def _crossed(traits: Sequence[Trait], items: int) -> Ints:
    kinds = np.zeros(items, dtype=np.int64)
    for trait in traits:
        kinds = np.unique(kinds * (len(trait.kinds) + 1) + trait.codes + 1, return_inverse=True)[1]
    return kinds


def _explaining(labelled: Bools, units: Ints, traits: Sequence[Trait], found: list[Trait]) -> list[Trait]:
    """Add the trait that explains most, until none is needed. Picking by one trait shifts those that go with it."""
    for _ in range(_MOST_TRAITS):
        strata = _crossed(found, len(labelled))
        gains = [_gain(labelled, units, trait, strata, FALSE_ALARMS / len(traits)) for trait in traits]
        if max(gains, default=-np.inf) == -np.inf:
            break
        found = [*found, traits[int(np.argmax(np.round(gains, 6)))]]
    return found


def _gain(labelled: Bools, units: Ints, trait: Trait, strata: Ints, level: float) -> float:
    """How much better the trait tells what is labelled than the strata alone (by AIC); -inf if chance could do it."""
    known = trait.codes >= 0
    labelled, units, codes, strata = labelled[known], units[known], trait.codes[known], strata[known]
    shape = (int(strata.max()) + 1, len(trait.kinds))
    cell = strata * shape[1] + codes
    items, labels = (np.bincount(each, minlength=shape[0] * shape[1]).reshape(shape) for each in (cell, cell[labelled]))
    sizes = np.maximum(items.sum(axis=1, keepdims=True), 1)
    rates, shares = labels.sum(axis=1, keepdims=True) / sizes, items / sizes
    due = items * rates
    if np.abs(labels - due).sum() / 2 < _LEAST_SHIFT * labels.sum():
        return -np.inf

    def table(counts: Floats | Ints) -> Floats:
        """For each kind against all the others: labelled or not, and of the kind or not."""
        inside = np.stack([counts.sum(axis=0), (items - counts).sum(axis=0)])
        return np.asarray(np.maximum(np.vstack([inside, inside.sum(axis=1, keepdims=True) - inside]), 1e-9))

    # Likelihood ratios hold their level for rare kinds. They are rescaled for strata and units, after Rao and Scott.
    observed, expected = table(labels), table(due)
    variance = (due * (1 - rates) * (1 - shares)).sum(axis=0)
    scores = _deviance(observed, expected).sum(axis=0) / (1 / expected).sum(axis=0) / np.maximum(variance, 1e-9)
    scores[variance < 1e-6] = 0
    kinds = np.count_nonzero(items.sum(axis=0))
    critical = chdtri(1, level / (kinds if kinds > 2 else 1))
    for kind in np.argsort(-scores, kind="stable")[:_MOST_KINDS_TRIED].tolist():
        if scores[kind] <= critical:
            break
        parts = (labelled - rates[strata, 0]) * ((codes == kind) - shares[strata, kind])
        if scores[kind] * np.sum(parts**2) > critical * np.sum(np.bincount(units, weights=parts) ** 2):
            explained = np.sum(_deviance(labels, due) + _deviance(items - labels, items - due))
            return float(explained) - 2 * int(np.count_nonzero(items))
    return -np.inf


def _deviance(observed: Floats | Ints, expected: Floats) -> Floats:
    return np.asarray(2 * xlogy(observed, observed / np.maximum(expected, 1e-12)))
