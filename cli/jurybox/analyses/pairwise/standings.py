"""The models as one judge sees them: win rates, strengths and ranks, and whether they survive another view."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np

from jurybox.analyses.pairwise.declaration import StandingLine, SurvivalLine
from jurybox.analyses.pairwise.judged import Judged
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import Items
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.rows import published, row
from jurybox.stats.bradley_terry import Battles, Fit, Group, separable, strengths

_POSITION = np.array([1.0, -1.0, 0.0])
"""In favour of `a`, by the answer shown first."""
_MOST_MATCHUPS = 200
"""A slice in which more pairs of models met has strengths, and no win rates."""
OWN_FAMILY = "The judge is of this model's family, and may favour it."


@dataclass(frozen=True)
class Order:
    """Over all subjects, the row against the column. NaN where two are not on one scale."""

    difference: Floats
    beats: Bools

    @classmethod
    def of(cls, models: int, groups: Sequence[Group]) -> "Order":
        """From the rankings within these groups."""
        difference, beats = np.full((models, models), np.nan), np.zeros((models, models), bool)
        for group in groups:
            grid = np.ix_(group.members, group.members)
            difference[grid], beats[grid] = group.ranking.difference, group.ranking.beats
        return cls(difference, beats)


class Standings:
    """The models' strengths, ranks and win rates, on all of one judge's pairs or on a slice of them."""

    def __init__(self, judged: Judged, pairs: Items, seed: int, *, sliced: bool = False) -> None:
        rows, battles = judged.battles(len(pairs.subject_a.names))
        # The work then grows with the subjects that this judge saw, however many the others did.
        present = np.flatnonzero(np.bincount(np.concatenate([battles.a, battles.b])))
        self.names = [pairs.subject_a.names[code] for code in present.tolist()]
        self.battles = battles.among(present)
        self.groups = strengths(self.battles, seed=seed)
        self.adjusted: list[Group] = []
        if not sliced and (judged.rulings[:ABSENT].any() or (judged.facts.longer != ABSENT).any()):
            covaried = with_covariates(judged, rows, pairs, self.battles)
            self.adjusted = [found for group in self.groups if (found := _adjusted(covaried, group, seed))]
        self.order = Order.of(len(present), self.groups)
        met = list(win_rates(self.battles, judged.facts.units.take(rows)))
        is_crowded = sliced and len(met) > _MOST_MATCHUPS
        self._win_rates = [] if is_crowded else [(one, other, won.mean()) for one, other, won in met]

    def rows(self, scope: Scope, kin: Collection[str]) -> Iterator[Row]:
        """The strengths, ranks and win rates. `kin` are the models of the judge's own family."""
        kin = kin if any(name not in kin for name in self.names) else ()
        for prefix, groups in (("pairwise.", self.groups), ("pairwise.adjusted_", self.adjusted)):
            for group in groups:
                yield from self._ranked(prefix, group, scope, kin)
        for one, other, rate in self._win_rates:
            for subject, rival, estimate in ((one, other, rate), (other, one, rate.complement())):
                names: Scope = {"subject": self.names[subject], "other": self.names[rival]}
                yield row("pairwise.win_rate", scope | names, estimate)

    def _ranked(self, prefix: str, group: Group, scope: Scope, kin: Collection[str]) -> Iterator[Row]:
        number, whole = next(each for each in enumerate(self.groups, 1) if group.members[0] in each[1].members)
        for place, (model, strength) in enumerate(zip(group.members.tolist(), group.strengths, strict=True)):
            rank = group.ranking.estimate(place, strength.n)
            if len(group.members) < len(whole.members):
                rank = rank.noting("Among the models whose strength is finite.")
            for name, estimate in (("strength", strength), ("rank", rank)):
                if len(self.groups) > 1:
                    estimate = estimate.noting(f"Within group {number} only, which never met the other models.")
                if self.names[model] in kin:
                    estimate = estimate.noting(OWN_FAMILY)
                yield row(prefix + name, {**scope, "subject": self.names[model]}, estimate)

    def lines(self, config: str, judge: str) -> Iterator[StandingLine]:
        """Each group's models, the strongest first."""
        for number, group in enumerate(self.groups, 1):
            for place in np.argsort(group.ranking.place, kind="stable").tolist():
                yield StandingLine(config, judge, number, self.names[group.members[place]], group.strengths[place].n)

    def at_equal_length(self, config: str, judge: str) -> SurvivalLine | None:
        """How far the order survives allowing for length and position; None if that cannot be done."""
        return _survival(config, judge, None, self.names, self.order, Order.of(len(self.names), self.adjusted))

    def under(self, theirs: "Standings", config: str, judge: str, other: str) -> SurvivalLine | None:
        """How far the order survives under another judge; None if they share no two models."""
        names = sorted({*self.names} & {*theirs.names})

        def shared(standings: Standings) -> Order:
            places = np.flatnonzero([name in names for name in standings.names])
            grid = np.ix_(places, places)
            return Order(standings.order.difference[grid], standings.order.beats[grid])

        return _survival(config, judge, other, names, shared(self), shared(theirs))


def win_rates(battles: Battles, units: Units) -> Iterator[tuple[int, int, Outcomes]]:
    """Each two models that met, with what the first won of each of their battles. `units` has a row a battle."""
    low, high = np.minimum(battles.a, battles.b), np.maximum(battles.a, battles.b)
    cell = (low * battles.models + high).astype(np.min_scalar_type(battles.models**2))
    order = np.argsort(cell, kind="stable")
    won = Outcomes(units, np.where(battles.a == low, battles.share, 1 - battles.share))
    for start, stop in pairwise(np.unique(np.cumsum(np.bincount(cell + 1))).tolist()):
        yield int(low[order[start]]), int(high[order[start]]), won.take(order[start:stop])


def with_covariates(judged: Judged, rows: Ints, pairs: Items, battles: Battles) -> Battles:
    """A battle for each order of each pair, with the lead in length and the position."""
    rulings = judged.rulings[:, rows]
    order, battle = np.nonzero(rulings)
    calls, pair = rulings[order, battle], rows[battle]
    a, b = (length[judged.pairs[pair]] for length in (pairs.length_a, pairs.length_b))
    return Battles(
        battles.a[battle],
        battles.b[battle],
        judged.won[order, pair] / calls,
        calls / rulings.sum(axis=0)[battle],
        battles.units[battle],
        battles.models,
        (np.divide(a - b, a + b, out=np.zeros(len(a)), where=a + b > 0), _POSITION[order]),
    )


def _adjusted(covaried: Battles, group: Group, seed: int) -> Group | None:
    """The group's models of finite strength, at equal length and position; None if neither can be allowed for."""
    if group.fit is None:
        return None
    members = group.members[group.core]
    battles = covaried.among(members)
    estimable = separable(battles)
    if not any(estimable):
        return None
    fit = Fit.of(replace(battles, covariates=tuple(compress(battles.covariates, estimable))), start=group.fit.strength)
    note = "At equal position only: lengths are unknown, or follow the models."
    estimates = [each if estimable[0] else each.noting(note) for each in fit.estimates()]
    return Group(members, np.arange(len(members)), fit, estimates, fit.ranking(seed))


def _survival(
    config: str, judge: str, other: str | None, names: Sequence[str], ours: Order, theirs: Order
) -> SurvivalLine | None:
    compared = ~np.isnan(ours.difference) & ~np.isnan(theirs.difference)
    if not compared.any():
        return None
    one, two = np.sign(ours.difference[compared]), np.sign(theirs.difference[compared])
    untied = np.count_nonzero(one) * np.count_nonzero(two)
    shown = ours.beats & compared
    turned = (shown & (theirs.difference < 0)) | (theirs.beats.T & (ours.difference > 0))
    reverse = shown & theirs.beats.T
    furthest = np.where(reverse if reverse.any() else turned, theirs.difference, 0).argmin()
    winner, loser = divmod(int(furthest), len(names))
    return SurvivalLine(
        config,
        judge,
        other,
        models=int(compared.any(axis=0).sum()),
        kendall=published(float(one @ two) / untied**0.5) if untied else None,
        shown=int(shown.sum()),
        upheld=int(np.sum(shown & theirs.beats)),
        turned=int(turned.sum()),
        reversed=int(reverse.sum()),
        winner=names[winner] if turned.any() else None,
        loser=names[loser] if turned.any() else None,
    )
