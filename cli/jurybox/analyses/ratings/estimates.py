"""Every figure for one config and criterion, and the biases that they show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jurybox.analyses.chosen_labels import NO_FAIR_SAMPLE
from jurybox.analyses.ratings.criteria import Calls, Criterion, Rated, Scale
from jurybox.analyses.ratings.declaration import DisputedLine, FlagLine, RatingsSettings, UseLine
from jurybox.analyses.study import Study
from jurybox.arrays import Floats
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Contest, Outcomes, Units
from jurybox.report.rows import published, row
from jurybox.report.stored import StoredCriterion
from jurybox.stats import concordance, ratings
from jurybox.stats.ceiling import Marks, People, StandIn
from jurybox.stats.differences import holm
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import Groups
from jurybox.stats.ranking import Ranking

_DISPUTED = 10
_MOST_RANKED = 200
"""The work grows with the number of pairs of models."""
_OTHER_PROMPTS = "The models were rated on different prompts, which can itself separate their means, so none is ranked."
_NONE_SHARED = "It rated none of the items that people rated."
_REVERSED_BELOW = -0.1
SHARED_NOISE = "Noise in the people's mean is shared by every judge's residuals, and lowers this figure."


def _ranking(contest: Contest) -> Ranking | None:
    return contest.ranking if 2 <= len(contest.subjects) <= _MOST_RANKED else None


@dataclass
class Rater:
    """A judge, or the people as one, with its figures on one criterion."""

    scope: Scope
    calls: Calls
    rated: Rated
    contest: Contest
    """Each prompt counts once for a model, however many of its answers were rated."""
    human: bool = False
    rows: dict[str, Row] = field(default_factory=dict)
    of_subjects: dict[str, tuple[Row, Row]] = field(default_factory=dict)
    """Each model's mean and rank."""
    sliced: list[Row] = field(default_factory=list)
    """The same for each slice."""
    p: dict[str, float] = field(default_factory=dict)
    """For each bias that could be tested, by its metric."""
    stand_in: StandIn | None = None
    reversals: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of models that it clearly orders this way, and the people clearly the other."""
    against_judges: Estimate | None = None
    """With no people: its tau with the other judges, where it leans against them."""

    @property
    def name(self) -> str:
        return str(self.scope["judge"])

    @property
    def criterion(self) -> str:
        return str(self.scope["criterion"])

    @property
    def ranking(self) -> Ranking | None:
        return _ranking(self.contest)

    @property
    def is_reversed(self) -> bool:
        """Whether it clearly gives high ratings where the people, or else the other judges, give low ones."""
        tau = self.against_judges or self.rows.get("kendall")
        return tau is not None and (tau.high or 0) < _REVERSED_BELOW

    @property
    def can_lead(self) -> bool:
        """Whether its ranking of the models may be the one that is shown."""
        return bool(self.of_subjects) and not self.is_reversed

    @property
    def claim(self) -> tuple[bool, int]:
        """Its claim to lead the ranking: whether its ratings vary, and how many items it rated."""
        return bool(self.value("spread")), len(self.rated.answered.items)

    def add(self, name: str, estimate: Estimate) -> None:
        self.rows[name] = row(f"ratings.{name}", self.scope, estimate)

    def value(self, name: str) -> float | None:
        return self.rows[name].value if name in self.rows else None


class Estimates:
    """The people's, the judges' and the panel's figures."""

    def __init__(self, study: Study, criterion: Criterion, config: str, judges: dict[str, Calls], people: str) -> None:
        """`people` is the name under which the people's pooled ratings go."""
        self._items, self._settings = study.dataset.rated, study.settings.of(RatingsSettings)
        self._seed, self.criterion, self.scale = study.settings.seed, criterion, criterion.scale(judges)
        self.scope: Scope = {"config": config, "criterion": criterion.name}
        self._units = Units.of_items(self._items.ids, self._items.cluster, self._items.slice, self._items.task)
        self._prompts = self._units.under_problems(self._items.problem).apart_by_slice(self._items.subject)
        self._parts = self._units.parts()
        self.people = None
        if len(criterion.pooled.items):
            self.people = self._rater(people, criterion.people_calls, criterion.pooled, human=True)
        self.judges = [self._rater(judge, calls, calls.rated) for judge, calls in judges.items()]
        for judge in self.judges if self.people or criterion.choice else ():
            self._against_people(judge)
            if self.people:
                self._against_their_ranking(judge, self.people)
        if not self.people and len(self.judges) > 1:
            self._against_each_other()
        self.panel = dict(self._of_panel()) if len(self.judges) > 1 else {}

    @property
    def raters(self) -> list[Rater]:
        return [*filter(None, [self.people]), *self.judges]

    @property
    def ranker(self) -> Rater | None:
        """Whose ranking leads: of those whose ratings vary, whoever rated most items, and the people in a tie."""
        return max((rater for rater in self.raters if rater.can_lead), key=lambda rater: rater.claim, default=None)

    def rows(self) -> Iterator[Row]:
        """Every row of the panel and of each rater."""
        yield from self.panel.values()
        for rater in self.raters:
            yield from rater.rows.values()
            yield from (each for both in rater.of_subjects.values() for each in both)
            yield from rater.sliced

    def stored(self) -> StoredCriterion:
        """What a report keeps for a paired diff."""
        scale, raters = self.scale, {rater.name: rater.rated.stored() for rater in self.raters}
        return StoredCriterion((scale.low, scale.high, scale.source), self.people.name if self.people else None, raters)

    def _standings(self, contest: Contest) -> Iterator[tuple[str, Estimate, Estimate]]:
        """Each model with its mean and its rank."""
        ranking = _ranking(contest)
        for index, (model, own) in enumerate(contest.outcomes.items()):
            rank = Estimate.undefined(f"From 2 to {_MOST_RANKED} models are ranked.", len(own))
            if ranking:
                rank = ranking.estimate(index, len(own))
                if not contest.is_paired and (self._items.problem.codes != ABSENT).any():
                    rank = Estimate.undefined(_OTHER_PROMPTS, len(own))
            yield model, self.scale.outcomes(own.units, own.values).mean(), rank

    def _rater(self, name: str, calls: Calls, rated: Rated, human: bool = False) -> Rater:
        items, direction = self._items, 1 if self._settings.better == "higher" else -1
        scope: Scope = {"config": self.scope["config"], "judge": name, "criterion": self.criterion.name}
        answers = self.scale.outcomes(self._prompts.take(rated.items), rated.ratings, direction)
        subject = Coded(items.subject.codes[rated.items], items.subject.names)
        rater = Rater(scope, calls, rated, Contest.of(answers, subject, self._seed, may_differ=True), human)
        for part in self._parts:
            for model, mean, rank in self._standings(rater.contest.within(part)):
                own = scope | {"subject": model} | part
                rows = row("ratings.mean", own, mean), row("ratings.rank", own, rank)
                if part:
                    rater.sliced += rows
                else:
                    rater.of_subjects[model] = rows
        given, units = rated.answered.ratings, items.cluster[rated.answered.items]
        rater.add("average", self.scale.outcomes(self._units.take(rated.items), rated.ratings).mean())
        # The people's mean is smoother than any of them, so their spread is that of single ratings.
        singles = self.criterion.marks if human else rated.answered.marks()
        low, high = self.scale.holding(singles.values[:, 0])
        rater.add("spread", ratings.spread(singles.values[:, 0], items.cluster[singles.item], high - low))
        if not human:
            rater.add("null_share", Outcomes(self._units.take(rated.items), rated.nulls).mean())
        if self.scale.source in ("setting", "records") or (self.scale.source == "people" and not human):
            off = self.scale.off(calls.given).astype(np.float64)
            rater.add("off_scale_share", Outcomes(self._units.take(calls.item), off).mean())
        lengths = items.length[rated.answered.items]
        if (known := lengths >= 0).any():
            rater.add("length_correlation", ratings.length_correlation(given[known], lengths[known], units[known]))
        return rater

    def _against_people(self, judge: Rater) -> None:
        criterion, items, answered = self.criterion, self._items, judge.rated.answered
        shared = ~np.isnan(criterion.gold[answered.items])
        rows, own = answered.items[shared], answered.ratings[shared]
        gold, units = criterion.gold[rows], items.cluster[rows]
        if not len(rows):
            judge.add("kendall", Estimate.undefined(NO_FAIR_SAMPLE if criterion.choice else _NONE_SHARED))
            return
        judge.add("kendall", concordance.kendall(own, gold, units))
        low, high = self.scale.holding(np.concatenate([own, gold]))
        offset = Scale(low - high, high - low, self.scale.source).outcomes(self._units.take(rows), own - gold).mean()
        # The means were rounded, which must not show as an offset of 1e-11.
        biases = {"offset": replace(offset, value=round(offset.value or 0.0, 9) + 0.0)}
        if (known := items.length[rows] >= 0).any():
            people, lengths = criterion.consensus.at(rows[known]), items.length[rows[known]]
            biases["length_bias"] = ratings.length_bias(own[known], people, lengths, units[known])
        for name, bias in biases.items():
            judge.add(name, bias)
            if bias.value is not None:
                judge.p[name] = ratings.p_against_zero(bias, Groups.of(units).effective)

        marks = criterion.compared.where(np.isin(criterion.compared.item, rows))
        beside = own[rows.searchsorted(marks.item)]
        plain, quadratic = concordance.kappas(beside, marks.values[:, 0], marks.rater, marks.item, items.cluster)
        judge.add("kappa", plain)
        judge.add("weighted_kappa", quadratic)
        judge.stand_in = criterion.people.stand_in(judge.rated.marks(), self._settings.stand_in_margin)
        judge.add("advantage", judge.stand_in.advantage)

    def _against_each_other(self) -> None:
        """Set each judge against the mean of the others' standard scores."""
        answered, size = [judge.rated.answered for judge in self.judges], len(self._items)
        scores = [
            (each.ratings - each.ratings.mean()) / (each.ratings.std() or 1) if len(each.items) else each.ratings
            for each in answered
        ]
        items = np.concatenate([each.items for each in answered])
        totals, counts = np.bincount(items, np.concatenate(scores), size), np.bincount(items, minlength=size)
        for judge, each, own in zip(self.judges, answered, scores, strict=True):
            shared = counts[each.items] > 1
            rows = each.items[shared]
            others = ((totals[rows] - own[shared]) / (counts[rows] - 1)).round(9)
            # Its mean correlation with them comes first, as two that cancel leave only noise for tau to order.
            if own[shared] @ others < _REVERSED_BELOW * len(rows):
                judge.against_judges = concordance.kendall(own[shared], others, self._items.cluster[rows])

    def _against_their_ranking(self, judge: Rater, people: Rater) -> None:
        if judge.ranking is None or people.ranking is None:
            return
        _, own, other = np.intersect1d(judge.contest.subjects, people.contest.subjects, return_indices=True)
        agreement, reversed_ = concordance.rank_agreement(judge.ranking, own, people.ranking, other)
        judge.add("rank_agreement", agreement)
        shared = [judge.contest.subjects[index] for index in own.tolist()]
        judge.reversals = [(shared[above], shared[below]) for above, below in np.argwhere(reversed_)]

    def _of_panel(self) -> Iterator[tuple[str, Row]]:
        units, gold = self._items.cluster, self.criterion.gold
        rated = [judge.rated for judge in self.judges]
        marks = Marks(
            np.concatenate([each.items for each in rated]),
            np.repeat(np.arange(len(rated)), [len(each.items) for each in rated]),
            np.concatenate([each.ratings for each in rated])[:, None],
            numeric=True,
        )
        alpha = People(marks, units).alpha
        alpha = alpha if alpha.n else Estimate.undefined("No item has ratings from two judges.")
        yield "alpha", row("ratings.alpha", self.scope, alpha)
        votes = Estimate.undefined("It takes people's ratings, against which to measure the judges' errors.")
        if (known := ~np.isnan(gold)).any():
            grid = np.array([each.over(len(units))[known] for each in rated])
            votes = ratings.independent_votes(grid, gold[known], units[known])
        yield "n_eff", row("ratings.n_eff", self.scope, votes if votes.value is None else votes.noting(SHARED_NOISE))

    def disputed(self) -> Iterator[DisputedLine]:
        """The items on which the judges, each less its offset, are furthest from the people."""
        gold = self.criterion.gold
        counts, totals, gaps = np.zeros((3, len(gold)))
        for judge in self.judges:
            own = judge.rated.answered
            counts[own.items] += 1
            totals[own.items] += own.ratings
            gaps[own.items] += own.ratings - gold[own.items] - (judge.value("offset") or 0)
        sizes = np.nan_to_num(np.abs(gaps) / np.maximum(counts, 1)).round(6)
        for item in np.argsort(-sizes, kind="stable")[: min(_DISPUTED, np.count_nonzero(sizes))].tolist():
            means = published(gold[item]), published(totals[item] / counts[item])
            yield DisputedLine(str(self.scope["config"]), self.criterion.name, self._items.ids[item], *means)

    def use_of_scale(self, rater: Rater) -> Iterator[UseLine]:
        """Single calls as they were given, whatever the settings make of them."""
        given: Floats = rater.calls.given[~np.isnan(rater.calls.given)]
        steps = self.scale.steps()
        nearest = 1 + np.searchsorted((steps[1:] + steps[:-1]) / 2, given, side="right")
        places = np.where(given < self.scale.low, 0, np.where(given > self.scale.high, len(steps) + 1, nearest))
        counts = np.bincount(places, minlength=len(steps) + 2).tolist()
        for label, count in zip(["below", *(f"{step:g}" for step in steps), "above"], counts, strict=True):
            share = published(count / len(given)) if len(given) else None
            yield UseLine(str(self.scope["config"]), rater.criterion, rater.name, label, count, share)


_ALPHA = 0.025
"""Under 0.05, as the tests are approximate and at most one fair judge in twenty may be flagged."""
_LEAST_OFFSET = 0.05
"""As a share of the scale. A noisier judge is pushed inwards by the scale's ends, with no strictness of its own."""
_LEAST_LEAN = 0.1


@dataclass(frozen=True)
class Flag:
    """A bias that was found in one judge's ratings on one criterion."""

    line: FlagLine
    row: Row
    size: float
    """In multiples of the least that is flagged."""


def flags_of(measured: Sequence[Estimates], settings: RatingsSettings) -> list[Flag]:
    """Each judge's tests are adjusted together, over both biases and every criterion."""
    tests: dict[str, list[tuple[Estimates, Rater, str]]] = defaultdict(list)
    for estimates in measured:
        for judge in estimates.judges:
            tests[judge.name] += [(estimates, judge, name) for name in judge.p if not judge.is_reversed]
    flags = []
    for own in tests.values():
        for (estimates, judge, name), p in zip(own, holm([judge.p[name] for _, judge, name in own]), strict=True):
            row, span = judge.rows[name], estimates.scale.high - estimates.scale.low
            least, words = (_LEAST_OFFSET * span, ("harsh", "lenient"))
            if name == "length_bias":
                least, words = _LEAST_LEAN, ("discounts length", "favours long")
            if p < _ALPHA and row.value and abs(row.value) >= least:
                word = words[(row.value > 0) == (settings.better == "higher")]
                line = FlagLine(str(row.scope["config"]), judge.criterion, judge.name, row.metric, word, published(p))
                flags.append(Flag(line, row, abs(row.value) / least))
    return flags
