"""Two releases' preferences, paired: a judge's figures by pair, and the models' by prompt."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from jurybox.analyses.chosen_labels import withholds
from jurybox.analyses.judged_releases import DIFFERENT_JUDGES, Release, items_of_either, measured, read_releases
from jurybox.analyses.pairwise import biases, panel
from jurybox.analyses.pairwise.declaration import JUDGES, KIN, OWN_GOLD
from jurybox.analyses.pairwise.judged import SHARES, Facts, Judged
from jurybox.analyses.pairwise.standings import win_rates
from jurybox.arrays import Bools, Floats, Ints
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import SIDES, TIE, A, B
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, Notice
from jurybox.report.diff.naming import Naming, Rows
from jurybox.report.diff.pairing import NOTHING_SHARED, PairedOutcomes, matching_rows
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Report, Scope
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.stored import StoredPreferences
from jurybox.stats.bradley_terry import Battles, Fit, core_of, linked
from jurybox.stats.differences import paired, paired_if_defined
from jurybox.stats.jackknife import Groups
from jurybox.stats.paired_verdicts import PairedPanel

_VOTES = ("pairwise.n_eff", "pairwise.n_eff_drawn")
_OF_THE_PANEL = (*_VOTES, "pairwise.alpha")
_BIASES = ("pairwise.position_bias", "pairwise.length_bias", "pairwise.self_bias")
_OF_FAMILY = ("pairwise.own_rate", "pairwise.own_excess")
_AGAINST_GOLD = (*_VOTES, *_BIASES[1:], "pairwise.accuracy", "pairwise.combined_accuracy", "pairwise.human_agreement")
_STRENGTH_SPAN = 2.0


@dataclass(frozen=True)
class Side(Release):
    """One report's preferences, in the diff's names."""

    subjects: Sequence[str]
    """A name is empty where `--pair` has given it to another of this report's models."""
    judges: dict[tuple[str, str], Judged]
    people: str | None = None
    """The judge that holds the people's votes."""
    kin: dict[tuple[str, str], Bools] = field(default_factory=dict)
    """By config and judge, which subjects are of its family."""

    def gold(self, config: str) -> Ints:
        """For each pair, its gold or, where no pair has one, the people's majority."""
        gold = np.full(len(self.items), ABSENT)
        for judged in (each for (own, _), each in self.judges.items() if own == config):
            gold[judged.pairs] = judged.facts.gold
        people = self.judges.get((config, self.people or ""))
        return panel.majority(people, len(gold)) if people and (gold == ABSENT).all() else gold

    def judges_of(self, config: str) -> dict[str, Judged]:
        """The config's judges, without the people."""
        return {key[1]: each for key, each in sorted(self.judges.items()) if key[0] == config and key[1] != self.people}

    def outcomes(self, metric: str, config: str, judge: str) -> Outcomes | None:
        """One judge's part in a mean on each pair; None if this report cannot give it."""
        judged, people = self.judges[config, judge], self.judges.get((config, self.people or ""))
        found = None
        if metric == "pairwise.human_agreement" and people:
            found = panel.agreement_with(judged, people)
        elif metric in _OF_FAMILY and (config, judge) in self.kin:
            side = biases.own_side(judged, self.kin[config, judge])
            found = biases.own_wins(judged, side, judged.share)
            if metric == "pairwise.own_excess":
                others = [each for key, each in self.judges.items() if key[0] == config and key[1] != judge]
                theirs = biases.own_wins(judged, side, panel.share_by(others, len(self.items))[judged.pairs])
                found = replace(found, values=found.values - theirs.values, range=(-1.0, 1.0))
        return found and replace(found, units=self.items.take(judged.pairs))


def _read(report: Report, naming: Naming) -> Side | None:
    if (stored := StoredPreferences.read(report.outcomes)) is None:
        return None
    size, pairs = len(stored.ids), stored.units()
    named = sorted({name for column in (stored.subject_a, stored.subject_b) for name in column.values if name})
    gold, longer = (column.coded(size, SIDES).codes for column in (stored.gold, stored.longer))
    a, b = (column.coded(size, named) for column in (stored.subject_a, stored.subject_b))
    facts, everyone = Facts(gold, longer, a.codes, b.codes, pairs), Naming(naming.renamed)
    judges = {
        (config, judge): Judged.read(calls, facts)
        for config, own in everyone.kept("config", stored.configs).items()
        for judge, calls in everyone.kept("judge", own).items()
    }
    people = next((naming.name("judge", line.judge) for line in JUDGES.read(report) if line.human), None)
    kin: dict[tuple[str, str], Bools] = defaultdict(lambda: np.zeros(len(named), dtype=bool))
    for line in KIN.read(report):
        if scope := everyone.scope({"config": line.config, "judge": line.judge}):
            kin[str(scope["config"]), str(scope["judge"])][named.index(line.subject)] = True
    prompts, subjects = pairs.under_problems(stored.problem.coded(size)), everyone.column("subject", a).names
    return Side(pairs, prompts, withholds(report, "pairwise"), subjects, judges, people, dict(kin))


class JudgeChange:
    """One judge in both releases, whose pairs and prompts must be in one numbering."""

    def __init__(self, sides: tuple[Side, Side], old: Judged, new: Judged) -> None:
        self.sides, self.old, self.new = sides, old, new
        rows = matching_rows(sides[0].items.take(old.pairs), sides[1].items.take(new.pairs))
        self._rows, self.is_shared = rows, rows != ABSENT
        self.is_relabelled = self.is_shared & (old.facts.gold != np.append(new.facts.gold, ABSENT)[rows])

    @property
    def overlap(self) -> float:
        """The share of either side's pairs that both have, with the same gold."""
        return int((self.is_shared & ~self.is_relabelled).sum()) / max(len(self.old.pairs), len(self.new.pairs))

    def share(self, metric: str) -> PairedOutcomes:
        """The outcomes of one of `SHARES`. For accuracy, a pair is gone with its gold, and left out with another."""
        old, new = (
            replace(SHARES[metric][0](judged), units=side.items.take(judged.pairs))
            for side, judged in zip(self.sides, (self.old, self.new), strict=True)
        )
        paired = PairedOutcomes.of(old, new)
        if "accuracy" not in metric:
            return paired
        new = replace(paired.new, values=np.where(self.is_relabelled, np.nan, paired.new.values))
        return PairedOutcomes(old, new, np.isnan(paired.new.values), interchangeable=False).where(~np.isnan(old.values))

    def bias(self, metric: str, key: tuple[str, str]) -> Measured | None:
        """The change in a bias, on the shared pairs whose gold stayed; None if the reports cannot give it."""
        golds = [side.gold(key[0])[judged.pairs] for side, judged in zip(self.sides, (self.old, self.new), strict=True)]
        kept = np.flatnonzero(self.is_shared & (golds[0] == golds[1][self._rows]))
        if not len(kept):
            raise NotComparableError(NOTHING_SHARED)
        old, new, gold = self.old.at(kept), self.new.at(self._rows[kept]), golds[0][kept]
        units, series = old.facts.units.cluster, []
        for side, judged in zip(self.sides, (old, new), strict=True):
            if metric == "pairwise.position_bias":
                won = judged.counts[:, A] + judged.counts[:, TIE] / 2
                if not np.allclose(won.sum(axis=0), judged.won.sum(axis=0)):
                    return None  # A report does not keep the probabilities of each order.
                if side.is_chosen and ((judged.rulings[A] > 0) != (judged.rulings[B] > 0)).any():
                    return None  # Pairs shown one way are matched by gold, and it does not keep which gold counted.
                conditions = biases.by_position(judged, judged.facts.gold, won)
            elif metric == "pairwise.length_bias":
                conditions = biases.by_gold(judged, gold, judged.facts.longer)
            elif key in side.kin:
                conditions = biases.by_gold(judged, gold, biases.own_side(judged, side.kin[key]))
            else:
                return None
            series.append(conditions.series(Groups.of(units)))
        moved = (old.counts != new.counts).any(axis=(0, 1)) | (old.facts.longer != new.facts.longer)
        identical = not moved.any() and bool(abs(series[1][0] - series[0][0]) < 1e-12)
        return measured(paired_if_defined(series[0], series[1], units, moved, span=2.0), identical)

    @cached_property
    def _met(self) -> list[tuple[Battles, Units]]:
        """Each side's battles, with each one's prompt in place of its cluster, and those prompts as units."""
        found = []
        for side, judged in zip(self.sides, (self.old, self.new), strict=True):
            rows, battles = judged.battles(len(side.subjects))
            prompts = side.prompts.take(judged.pairs[rows])
            found.append((replace(battles, units=prompts.id.codes), prompts))
        return found

    @cached_property
    def _shared_prompts(self) -> Ints:
        return np.intersect1d(self._met[0][0].units, self._met[1][0].units)

    @cached_property
    def _won(self) -> list[dict[tuple[str, str], Outcomes]]:
        return [
            {
                (side.subjects[one], side.subjects[other]): won
                for low, high, first in win_rates(*met)
                for one, other, won in ((low, high, first), (high, low, replace(first, values=1 - first.values)))
            }
            for side, met in zip(self.sides, self._met, strict=True)
        ]

    def win_rate(self, subject: str, other: str) -> PairedOutcomes | None:
        """What the subject won against the other on each prompt; None unless they met on both sides."""
        if not all((subject, other) in side for side in self._won):
            return None
        old, new = (side[subject, other].per_unit(weighted=True) for side in self._won)
        return PairedOutcomes.of(old, new)

    @cached_property
    def fields(self) -> list[set[str]]:
        """The models that each side compared."""
        return [{subject for subject, _ in side} for side in self._won]

    @cached_property
    def _refitted(self) -> tuple[Ints, list[dict[str, Floats]]]:
        """Each shared prompt's unit; and for each group of the old side, then of the new, its strengths' series."""
        shared, prompts = self._shared_prompts, self._met[1][1]
        if not len(shared):
            return shared, []
        clusters = np.zeros(len(prompts.id.names), np.int64)
        clusters[prompts.id.codes] = prompts.cluster
        units = np.unique(clusters[shared], return_inverse=True)[1]
        groups, fitted = Groups.of(units), []
        for side, (every, _) in zip(self.sides, self._met, strict=True):
            battles = every.where(np.isin(every.units, shared))
            battles = replace(battles, units=groups.of_item[np.searchsorted(shared, battles.units)].astype(np.int64))
            for members in linked(battles):
                if len(core := members[core_of(battles.among(members))[0]]) > 1:
                    series = Fit.of(battles.among(core)).series(groups.count)
                    fitted.append({side.subjects[model]: own for model, own in zip(core, series, strict=True)})
        return units, fitted

    def strength(self, subject: str) -> Measured:
        """The change in its lead over the mean of the models that both sides have, so that a newcomer moves nobody."""
        units, fitted = self._refitted
        fits = [fit for fit in fitted if subject in fit]
        common = sorted(fits[0].keys() & fits[1].keys()) if len(fits) == 2 else []
        if len(common) < 2:
            raise NotComparableError(NOTHING_SHARED)
        if "" in self.sides[0].subjects:  # the subject is a different model on each side, and so no yardstick
            common.remove(subject)
        series = [fit[subject] - np.mean([fit[name] for name in common], axis=0) for fit in fits]
        difference = paired(series[0], series[1], units, moved=self._moved, span=_STRENGTH_SPAN)
        if difference.low is not None and difference.high is not None:
            # A strength has no end at which to cut the interval off.
            half = max(difference.delta - difference.low, difference.high - difference.delta)
            difference = replace(difference, low=difference.delta - half, high=difference.delta + half)
        return Measured(difference, not self._moved.any(), available=len(np.unique(self._met[0][0].units)))

    @cached_property
    def _moved(self) -> Bools:
        """The shared prompts on which any model's battles or wins differ."""
        shared, names = self._shared_prompts, sorted(set().union(*self.fields))
        size = int(max(battles.units.max() for battles, _ in self._met)) + 1
        totals = []
        for side, (battles, _) in zip(self.sides, self._met, strict=True):
            code = np.searchsorted(names, side.subjects)
            alike = replace(battles, a=code[battles.a], b=code[battles.b], models=len(names))
            # An irrational amount for each battle, so that one total tells both how many and how much was won.
            totals.append(alike.by_unit(np.pi + battles.share, np.pi + 1 - battles.share, battles.units, size))
        return np.asarray(abs(totals[0] - totals[1]).sum(axis=0)[shared] > 1e-7, bool)


class PairedPreferences(Paired):
    """Every judge's preferences in both releases."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        old, new = read_releases(releases, _read)
        self._sides = (old, new) if old and new else None
        self._rosters = [set(side.judges) if side else set() for side in (old, new)]
        self._sliced: dict[tuple[object, ...], JudgeChange] = {}
        self.judges: dict[tuple[str, str], JudgeChange] = {}
        if old and new:
            shared = (key for key in old.judges if key in new.judges)
            self.judges = {key: JudgeChange((old, new), old.judges[key], new.judges[key]) for key in shared}

    def old_rows(self, rows: Rows) -> Rows:
        """Without the people's accuracy against their own majority, whose absence is no missing evidence."""
        new = self.releases.rows[1] if self._sides else {}
        withheld = {key for key, (_, row) in new.items() if row.note == OWN_GOLD}
        return {key: entry for key, entry in rows.items() if key not in withheld}

    def _judge(self, scope: Scope) -> JudgeChange | None:
        return self.judges.get((str(scope["config"]), str(scope.get("judge"))))

    def _votes(self, sides: tuple[Side, Side], config: str, drawn: bool) -> Measured | None:
        """The change in the panel's effective votes; None if its judges changed."""
        panels = [side.judges_of(config) for side in sides]
        if panels[0].keys() != panels[1].keys():
            return None
        clusters = items_of_either(*sides).cluster
        golds = np.full((2, len(clusters)), ABSENT)
        for gold, side in zip(golds, sides, strict=True):
            gold[side.items.id.codes] = side.gold(config)
        agreed = np.where(golds[0] == golds[1], golds[0], ABSENT)
        renumbered = (
            [replace(each, pairs=side.items.id.codes[each.pairs]) for each in own.values()]
            for side, own in zip(sides, panels, strict=True)
        )
        old, new = (panel.errors_of(judges, agreed, clusters)[drawn] for judges in renumbered)
        if old is None or new is None:
            raise NotComparableError(NOTHING_SHARED)
        return measured(PairedPanel(old, new).n_eff(), not ((old.held != new.held) & old.seen & new.seen).any())

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        judge = self._judge(scope) if metric == "pairwise.win_rate" else None
        return judge.win_rate(str(scope["subject"]), str(scope["other"])) if judge else None

    def units(self, metric: str, scope: Scope) -> Units | None:
        judge = self._judge(scope) if metric in SHARES else None
        return judge.new.facts.units if judge else super().units(metric, scope)

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if self._sides is None or (metric in _AGAINST_GOLD and any(side.is_chosen for side in self._sides)):
            return None
        if metric in _VOTES:
            return self._votes(self._sides, str(scope["config"]), drawn=metric.endswith("drawn"))
        if (judge := self._judge(scope)) is None:
            return None
        names = str(scope["config"]), str(scope["judge"])
        if metric in _BIASES:
            return judge.bias(metric, names)
        old, new = (side.outcomes(metric, *names) for side in self._sides)
        if old and new:
            return PairedOutcomes.of(old, new).measure(metric, scope)
        if "slice" in scope:
            if not all(side.items.slice.names for side in judge.sides):
                return None  # The report does not store its pairs' slices.
            if (key := (scope["config"], scope["judge"], scope["slice"])) not in self._sliced:
                self._sliced[key] = JudgeChange(judge.sides, judge.old.within(scope), judge.new.within(scope))
            judge = self._sliced[key]
        if metric == "pairwise.strength":
            return judge.strength(str(scope["subject"]))
        paired = judge.share(metric) if metric in SHARES else None
        if metric == "pairwise.win_rate":
            paired = judge.win_rate(str(scope["subject"]), str(scope["other"]))
        return paired.measure(metric, scope) if paired else None

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        old, new = ({key for key in roster if key[0] == scope["config"]} for roster in self._rosters)
        if metric in _OF_THE_PANEL and old != new:
            raise NotComparableError(DIFFERENT_JUDGES)
        judge = self._judge(scope)
        if judge and metric == "pairwise.adjusted_strength" and judge.fields[0] != judge.fields[1]:
            raise NotComparableError("It depends on which models were compared, and those changed.")
        judges = [judge] if judge else [self.judges[key] for key in old & new]
        require_alike(min((each.overlap for each in judges), default=0.0))

    def _ids(self, chosen: Callable[[JudgeChange], Bools]) -> tuple[str, ...]:
        rows = {pair for each in self.judges.values() for pair in each.old.pairs[chosen(each)].tolist()}
        return tuple(sorted(self._sides[0].items.id.names[pair] for pair in rows)) if self._sides else ()

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        return [Gap.of("judged pair", self._ids(lambda judge: ~judge.is_shared)), *super().gaps(changes)]

    def notices(self, changes: Sequence[Change]) -> Iterator[Notice]:
        if ids := self._ids(lambda judge: judge.is_relabelled):
            yield Notice(f"The gold of {counted(len(ids), 'pair')} changed, so accuracy leaves out", ids)
        if ids := self._ids(lambda judge: ~judge.is_shared):
            yield Notice(f"A judge no longer has {counted(len(ids), 'pair')}", ids)
