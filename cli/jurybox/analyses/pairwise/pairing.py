"""Two releases' preferences, paired: a judge's figures by pair, and the models' by prompt."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurybox.analyses.pairwise.judged import SHARES, Parts
from jurybox.analyses.pairwise.outcomes import Side, read_side
from jurybox.analyses.pairwise.standings import matchups
from jurybox.arrays import Bools, Floats, Ints
from jurybox.formatting import counted
from jurybox.records.dataset import ABSENT
from jurybox.report.diff.missing import at_worst, expected_repeats
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, Notice
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Scope
from jurybox.stats.bradley_terry import Battles, Fit, core_of, linked
from jurybox.stats.differences import paired
from jurybox.stats.jackknife import Groups, ratio

_OF_THE_PANEL = ("pairwise.n_eff", "pairwise.n_eff_drawn", "pairwise.alpha")
_RANKS = ("pairwise.rank", "pairwise.adjusted_rank")
_STRENGTH_SPAN = 2.0
_NOTHING_SHARED = "The sides share no pair or prompt on which this can be measured."


def _matched(old: Sequence[Hashable], new: Sequence[Hashable]) -> Ints:
    """For each of `old`, a place in `new` that equals it, or ABSENT."""
    places = {key: place for place, key in enumerate(new)}
    return np.array([places.get(key, ABSENT) for key in old], np.int64)


def _ratios(keys: Sequence[Ints], hits: Sequence[Floats], tries: Sequence[Floats], units: Ints) -> Measured:
    """The change in a ratio of sums, over the keys that both sides have. Each argument holds old, then new."""
    shared = np.intersect1d(keys[0], keys[1])
    if not len(shared):
        raise NotComparableError(_NOTHING_SHARED)

    def totals(side: int, values: Floats) -> Floats:
        kept = np.isin(keys[side], shared)
        return np.bincount(np.searchsorted(shared, keys[side][kept]), values[kept]).astype(np.float64)

    units = np.unique(units[shared], return_inverse=True)[1]
    groups = Groups.of(units)
    top, bottom = ([totals(side, values[side]) for side in (0, 1)] for values in (hits, tries))
    moved = ~((np.abs(top[0] - top[1]) < 1e-7) & (bottom[0] == bottom[1]))
    old, new = (ratio(groups.sums(top[side]), groups.sums(bottom[side])) for side in (0, 1))
    return Measured(paired(old, new, units, moved=moved), not moved.any(), available=len(np.unique(keys[0])))


@dataclass(frozen=True)
class _Fitted:
    place: dict[str, int]
    strength: Floats
    influence: Floats


class JudgeChange:
    """One judge in both releases. Pairs and prompts go by a row of the new side."""

    def __init__(self, sides: tuple[Side, Side], key: tuple[str, str], pair_of_old: Ints, prompts: list[Ints]) -> None:
        self.sides, self._prompts = sides, prompts
        self.old, self.new = (side.judges[key] for side in sides)
        self._units, self._pair = sides[1].facts.units, pair_of_old[self.old.pairs]
        self.is_shared = np.isin(self._pair, self.new.pairs)
        self._in_new = np.searchsorted(self.new.pairs, self._pair[self.is_shared])
        self.is_relabelled = np.zeros(len(self._pair), bool)
        self.is_relabelled[self.is_shared] = self.old.facts.gold[self.is_shared] != self.new.facts.gold[self._in_new]

    @property
    def overlap(self) -> float:
        return int((self.is_shared & ~self.is_relabelled).sum()) / max(len(self.old.pairs), len(self.new.pairs))

    def share(self, metric: str) -> Measured:
        old, new = (SHARES[metric][0](judged) for judged in (self.old, self.new))
        available = len(old.places)
        kept = (self.is_shared & ~(self.is_relabelled & ("accuracy" in metric)))[old.places]
        old = Parts(old.places[kept], old.hits[kept], old.tries[kept])
        keys = self._pair[old.places], self.new.pairs[new.places]
        measured = replace(
            _ratios(keys, (old.hits, new.hits), (old.tries, new.tries), self._units), available=available
        )
        return self._with_what_is_missing(measured) if metric == "pairwise.accuracy" else measured

    def _with_what_is_missing(self, accuracy: Measured) -> Measured:
        """Suppose that the calls which the new side lacks went wrong. A pair with another gold is left out."""
        before, shared = self.old.accuracy(self.old.facts.gold), self.is_shared
        after, calls = np.full(len(before), np.nan), np.zeros(len(before), np.int64)
        after[shared], calls[shared] = (
            self.new.accuracy(self.new.facts.gold)[self._in_new],
            self.new.calls[self._in_new],
        )
        fewer_repeats = np.ptp(calls[shared]) == 0 and (accuracy.difference.low or 0) <= 0
        missing = np.maximum(1 - calls / expected_repeats(self.old.calls, calls), 0) * (not fewer_repeats)
        gone = np.isnan(after)
        due = ~np.isnan(before) & (gone | ~self.is_relabelled)
        worst = at_worst(before[due], after[due], missing[due], gone[due], self.old.facts.units[due])
        return replace(accuracy, at_worst=worst)

    @cached_property
    def _battles(self) -> list[Battles]:
        """With each battle's prompt in place of its unit. Prompts that only the old side has come last."""
        found = []
        for side, judged, prompts in zip(self.sides, (self.old, self.new), self._prompts, strict=True):
            rows, battles = judged.battles(len(side.subjects))
            found.append(replace(battles, units=prompts[judged.pairs[rows]]))
        return found

    @cached_property
    def _shared_prompts(self) -> Ints:
        return np.intersect1d(self._battles[0].units, self._battles[1].units)

    @cached_property
    def _matchups(self) -> list[dict[tuple[str, str], tuple[Ints, Floats]]]:
        return [
            {
                (side.subjects[one], side.subjects[other]): (battles.units[rows], won)
                for low, high, rows, share in matchups(battles)
                for one, other, won in ((low, high, share), (high, low, 1 - share))
            }
            for side, battles in zip(self.sides, self._battles, strict=True)
        ]

    def win_rate(self, subject: str, other: str) -> Measured | None:
        if not all((subject, other) in side for side in self._matchups):
            return None
        prompts, won = zip(*(side[subject, other] for side in self._matchups), strict=True)
        return _ratios(prompts, won, [np.ones(len(each)) for each in won], self._units)

    @cached_property
    def fields(self) -> list[set[str]]:
        return [{subject for subject, _ in side} for side in self._matchups]

    @cached_property
    def _refitted(self) -> tuple[Ints, list[list[_Fitted]]]:
        """Each shared prompt's unit, and each side's strengths on those prompts, a group at a time."""
        shared = self._shared_prompts
        if not len(shared):
            return shared, [[], []]
        units = np.unique(self._units[shared], return_inverse=True)[1]
        groups = Groups.of(units)
        fitted: list[list[_Fitted]] = [[], []]
        for found, side, every in zip(fitted, self.sides, self._battles, strict=True):
            kept = np.isin(every.units, shared)
            column = groups.of_item[np.searchsorted(shared, every.units[kept])].astype(np.int64)
            battles = Battles(every.a[kept], every.b[kept], every.share[kept], every.weight[kept], column, every.models)
            for members in linked(battles):
                if len(core := members[core_of(battles.among(members))[0]]) > 1:
                    fit = Fit.of(battles.among(core))
                    place = {side.subjects[model]: place for place, model in enumerate(core.tolist())}
                    found.append(_Fitted(place, fit.strength, fit.influence(fit.battles.units, groups.count)))
        return units, fitted

    def strength(self, subject: str) -> Measured:
        """From the mean of the models that both sides have, so that a newcomer moves nobody."""
        units, fitted = self._refitted
        fits = [fit for side in fitted for fit in side if subject in fit.place]
        common = sorted(fits[0].place.keys() & fits[1].place.keys()) if len(fits) == 2 else []
        if len(common) < 2:
            raise NotComparableError(_NOTHING_SHARED)
        series = []
        for fit in fits:
            count = fit.influence.shape[1]
            whole = np.column_stack([fit.strength, fit.strength[:, None] - fit.influence * count / max(count - 1, 1)])
            series.append(whole[fit.place[subject]] - whole[[fit.place[name] for name in common]].mean(axis=0))
        difference = paired(series[0], series[1], units, moved=self._moved, span=_STRENGTH_SPAN)
        if difference.low is not None and difference.high is not None:
            # A strength has no end at which to cut the interval off.
            half = max(difference.delta - difference.low, difference.high - difference.delta)
            difference = replace(difference, low=difference.delta - half, high=difference.delta + half)
        return Measured(difference, not self._moved.any(), available=len(np.unique(self._battles[0].units)))

    @cached_property
    def _moved(self) -> Bools:
        """The shared prompts on which any model's battles or wins differ."""
        shared, names = self._shared_prompts, sorted(set().union(*self.fields))
        size = int(max(each.units.max() for each in self._battles)) + 1
        totals = []
        for side, battles in zip(self.sides, self._battles, strict=True):
            code = _matched(side.subjects, names)
            alike = replace(battles, a=code[battles.a], b=code[battles.b], models=len(names))
            # An irrational amount for each battle, so that one total tells both how many and how much was won.
            totals.append(alike.by_unit(np.pi + battles.share, np.pi + 1 - battles.share, battles.units, size))
        return np.asarray(abs(totals[0] - totals[1]).sum(axis=0)[shared] > 1e-7, bool)


class PairedPreferences(Paired):
    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        old, new = releases.read(read_side)
        self.judges: dict[tuple[str, str], JudgeChange] = {}
        self._rosters = [set(side.judges) if side else set() for side in (old, new)]
        if old and new:
            pairs, known = _matched(old.ids, new.ids), [*old.prompts, *new.prompts]
            # The last of equal prompts stands for them, which is one of the new side's where it has any.
            prompts = np.split((_matched(known, known) - len(old.ids)) % len(known), [len(old.ids)])
            self.judges = {key: JudgeChange((old, new), key, pairs, prompts) for key in old.judges if key in new.judges}

    def _judge(self, scope: Scope) -> JudgeChange | None:
        return self.judges.get((str(scope["config"]), str(scope.get("judge"))))

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if (judge := self._judge(scope)) is None or "slice" in scope:
            return None
        if metric == "pairwise.win_rate":
            return judge.win_rate(str(scope["subject"]), str(scope["other"]))
        if metric == "pairwise.strength":
            return judge.strength(str(scope["subject"]))
        return judge.share(metric) if metric in SHARES else None

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if metric in _RANKS:
            raise NotComparableError("A rank moves with the other models too, so it is not tested.")
        old, new = ({key for key in roster if key[0] == scope["config"]} for roster in self._rosters)
        if metric in _OF_THE_PANEL and old != new:
            raise NotComparableError("It cannot be paired, and the sides have different judges.")
        judge = self._judge(scope)
        if judge and metric == "pairwise.adjusted_strength" and judge.fields[0] != judge.fields[1]:
            raise NotComparableError("It depends on which models were compared, and those changed.")
        judges = [judge] if judge else [self.judges[key] for key in old & new]
        require_alike(min((each.overlap for each in judges), default=0.0))

    def _ids(self, chosen: Callable[[JudgeChange], Bools]) -> tuple[str, ...]:
        judges = self.judges.values()
        return tuple(sorted({each.sides[0].ids[pair] for each in judges for pair in each.old.pairs[chosen(each)]}))

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        return [Gap.of("judged pair", self._ids(lambda judge: ~judge.is_shared)), *super().gaps(changes)]

    def notices(self, changes: Sequence[Change]) -> Iterator[Notice]:
        if ids := self._ids(lambda judge: judge.is_relabelled):
            yield Notice(f"The gold of {counted(len(ids), 'pair')} changed, so accuracy leaves out", ids)
        if ids := self._ids(lambda judge: ~judge.is_shared):
            yield Notice(f"A judge no longer has {counted(len(ids), 'pair')}", ids)
