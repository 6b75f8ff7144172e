"""From preferences to the rows, tables and findings of each config."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from jurybox.analyses.calls import family_of
from jurybox.analyses.chosen_labels import NO_FAIR_SAMPLE, Choice
from jurybox.analyses.contract import Readiness
from jurybox.analyses.left_out import left_out
from jurybox.analyses.pairwise import biases, findings, panel
from jurybox.analyses.pairwise.declaration import (
    BIASES,
    DISPUTED,
    JUDGES,
    KIN,
    OWN_GOLD,
    SLICE_GROUPS,
    STANDINGS,
    SURVIVAL,
    PairwiseSettings,
)
from jurybox.analyses.pairwise.judged import SHARES, Facts, Judged
from jurybox.analyses.pairwise.standings import Standings
from jurybox.analyses.stand_in import people_name
from jurybox.analyses.study import Study
from jurybox.arrays import Bools
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import SIDES
from jurybox.report.model import Finding, Scope, Section
from jurybox.report.rows import row
from jurybox.report.stored import StoredPreferences, pack_codes
from jurybox.stats.ceiling import StandIn
from jurybox.stats.differences import Contrast
from jurybox.stats.estimate import Estimate

_MOST_RANKINGS_COMPARED = 20
_BY_SLICE = ("pairwise.accuracy", "pairwise.order_agreement")
_BY_MAJORITY = "Against the people's majority, as no pair has `preferred`."


@dataclass
class _Config:
    """One config's rows of the preferences, and its judges."""

    name: str
    rows: slice
    judges: dict[str, Judged] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether there are preferences, and whether they name the models."""
    pairs, calls = study.dataset.pairs, study.dataset.preferences
    judged = np.flatnonzero(np.bincount(calls.item))
    gold = int((pairs.preferred[judged] != ABSENT).sum())
    having = f"{counted(len(judged), 'pair')}, {gold:,} of them with a gold"
    yield Readiness.of("preferences", len(judged), having, "records with item_id, judge and prefers")
    if len(judged):
        a, b = pairs.subject_a.codes[judged], pairs.subject_b.codes[judged]
        battles = int(((a != ABSENT) & (b != ABSENT) & (a != b)).sum())
        having = f"{counted(battles, 'battle')} among {counted(len(pairs.subject_a.names), 'model')}"
        yield Readiness.of("strengths", battles, having, "pairs with subject_a and subject_b")


def measure(study: Study) -> Section:
    """Each judge's accuracy and biases, each panel's votes, and the models as each judge ranks them."""
    measuring = _Measuring(study)
    for config in measuring.configs:
        measuring.measure(config)
    section, margin, chosen = measuring.section, measuring.settings.stand_in_margin, measuring.chosen
    section.findings = [*chosen, *findings.findings(section, measuring.stand_ins, margin, withheld=bool(chosen))]
    section.outcomes = measuring.stored().as_outcomes()
    return section


class _Measuring:
    """Holds what all configs share, such as the gold and the people's votes, and fills the section."""

    def __init__(self, study: Study) -> None:
        self.pairs, self.calls, self.seed = study.dataset.pairs, study.dataset.preferences, study.settings.seed
        self.settings, self.section, self.facts = study.settings.of(PairwiseSettings), Section(), Facts.of(self.pairs)
        self.section.start(JUDGES, BIASES)
        self.slices = self.facts.units.parts()[1:] if len(self.pairs.slice.names) > 1 else []
        self.stand_ins: dict[tuple[str, str], StandIn] = {}
        self._standings: dict[int, Standings | None] = {}
        self.configs = self._configs()
        self.chosen: list[Finding] = []
        """That the gold, or the people's votes, are no random sample."""
        if choice := self._choice(self.facts.gold != ABSENT, "gold", "a gold", "pairwise.accuracy"):
            gold = self.facts.gold.copy()
            gold[choice.withheld] = ABSENT
            self.facts = self.facts._replace(gold=gold)
            self.configs = self._configs()
        self._gold_withheld = choice is not None
        self._pool_people()
        self.gold, self.gold_note = self.facts.gold, None
        if self.people and (self.gold == ABSENT).all():
            self.gold, self.gold_note = panel.majority(self.people, len(self.pairs)), _BY_MAJORITY

    def _pool_people(self) -> None:
        """`people` and `raters` hold the votes that judges are set against, and `pooled` the people as one judge."""
        calls, human = self.calls, slice(0, int(self.calls.human.sum()))
        self.people = ranking = Judged.of(calls, human, self.facts) if human.stop else None
        voted = np.bincount(calls.item[human], minlength=len(self.pairs)) > 0
        choice = self._choice(voted, "votes of people", "people's votes", "pairwise.human_agreement")
        if self.people and choice:
            voted[choice.withheld] = False
            self.people = self.people.at(np.flatnonzero(voted[self.people.pairs])) if voted.any() else None
            # Their own ranking is of the models that they compared, whichever those are.
            ranking = self.people if choice.biases("subject") else ranking
        self.pooled = {people_name(calls.judge.among(~calls.human)): ranking} if ranking else {}
        theirs = np.flatnonzero(voted[calls.item[human]])
        self.raters = panel.raters(calls, theirs, self.facts.units.cluster) if self.people else None

    def _choice(self, known: Bools, what: str, having: str, metric: str) -> Choice | None:
        """How the pairs that have `what` were picked, with its finding; None if at random."""
        choice = panel.find_choice_of(self.pairs, [config.judges for config in self.configs], known, self.seed)
        if choice:
            self.section.left_out.append(choice.left_out("pairwise", what))
            self.chosen.append(choice.finding((metric, {"config": self.configs[0].name}), having))
        return choice

    def _configs(self) -> list[_Config]:
        """The largest first, as it leads the page."""
        found: dict[str, _Config] = {}
        for name, judge, rows in self.calls.by_judge():
            if name is not None:
                config = found.setdefault(name, _Config(name, rows))
                config.rows = slice(config.rows.start, rows.stop)
                config.judges[judge] = Judged.of(self.calls, rows, self.facts)
                if (family := family_of(self.calls, rows)) is not None:
                    config.families[judge] = family
        configs = sorted(found.values(), key=lambda each: (each.name != "default", each.rows.start - each.rows.stop))
        return configs or [_Config("default", slice(0, 0))]

    def stored(self) -> StoredPreferences:
        pairs = self.pairs
        return StoredPreferences(
            **StoredPreferences.columns(pairs),
            gold=pack_codes(pairs.preferred, SIDES),
            longer=pack_codes(self.facts.longer, SIDES),
            subject_a=pack_codes(pairs.subject_a.codes, pairs.subject_a.names),
            subject_b=pack_codes(pairs.subject_b.codes, pairs.subject_b.names),
            configs={
                config.name: {judge: judged.stored() for judge, judged in (config.judges | self.pooled).items()}
                for config in self.configs
            },
        )

    def _add(self, metric: str, scope: Scope, estimate: Estimate, note: str | None = None) -> None:
        noted = estimate.noting(note) if note and estimate.value is not None else estimate
        self.section.metrics.append(row(metric, scope, noted))

    def measure(self, config: _Config) -> None:
        tests: dict[tuple[str, str], Contrast] = {}
        for judge, judged in (config.judges | self.pooled).items():
            scope: Scope = {"config": config.name, "judge": judge}
            self._shares(judged, scope)
            answer = None
            if judge in config.judges:
                tests |= {(judge, bias): found for bias, found in self._biases(config, judge, scope).items()}
                answer = self._against_people(judged, scope)
            sizes = int(judged.calls.sum()), len(judged.pairs)
            self.section.add(JUDGES, [JUDGES.line(config.name, judge, judge in self.pooled, *sizes, answer)])
        self.section.add(BIASES, biases.adjusted(config.name, tests))
        self._panel(config)
        self.section.add(DISPUTED, panel.disputed(config.name, [*config.judges.values()], self.pairs))
        self._models(config)

    def _shares(self, judged: Judged, scope: Scope) -> None:
        is_own_gold, sliced = scope["judge"] in self.pooled and self._is_their_majority(judged), []
        for metric, (outcomes_of, if_none) in SHARES.items():
            if is_own_gold and "accuracy" in metric:
                self._add(metric, scope, Estimate.undefined(OWN_GOLD))
                continue
            reason = NO_FAIR_SAMPLE if self._gold_withheld and "accuracy" in metric else if_none
            outcomes = outcomes_of(judged)
            self._add(metric, scope, outcomes.mean(reason))
            parts = self.slices if metric in _BY_SLICE else []
            sliced += [row(metric, scope | part, mean) for part in parts if (mean := outcomes.within(part).mean()).n]
        self.section.metrics += sliced

    def _is_their_majority(self, people: Judged) -> bool:
        gold, majority = people.facts.gold, panel.majority(people, len(self.pairs))[people.pairs]
        both = (gold != ABSENT) & (majority != ABSENT)
        return bool(both.any() and (gold == majority)[both].all())

    def _kin(self, config: _Config, judge: str) -> Bools:
        return biases.kin(judge, self.pairs.subject_a.names, config.families | self.settings.families)

    def _biases(self, config: _Config, judge: str, scope: Scope) -> dict[str, Contrast]:
        judged = config.judges[judge]
        gold = self.gold[judged.pairs]
        found = {
            "position": biases.position(judged, judged.facts.gold),
            "length": biases.towards(judged, gold, judged.facts.longer, "the longer"),
        }
        is_kin = self._kin(config, judge)
        if is_kin.any() and ((side := biases.own_side(judged, is_kin)) != ABSENT).any():
            models = compress(self.pairs.subject_a.names, is_kin)
            self.section.add(KIN, [KIN.line(config.name, judge, model) for model in models])
            found["self"] = biases.towards(judged, gold, side, "its own family's")
            others = [each for name, each in (config.judges | self.pooled).items() if name != judge]
            rate, excess = biases.own_lean(judged, side, panel.share_by(others, len(self.pairs))[judged.pairs])
            self._add("pairwise.own_rate", scope, rate)
            self._add("pairwise.own_excess", scope, excess)
        for bias, test in found.items():
            self._add(f"pairwise.{bias}_bias", scope, test.estimate, None if bias == "position" else self.gold_note)
        return found

    def _against_people(self, judged: Judged, scope: Scope) -> str | None:
        if self.people is None or self.raters is None:
            return None
        agreement = panel.agreement_with(judged, self.people)
        self._add("pairwise.human_agreement", scope, agreement.mean("No person voted on its pairs."))
        result = self.raters.stand_in(panel.marks(judged), self.settings.stand_in_margin)
        self._add("pairwise.advantage", scope, result.advantage)
        self.stand_ins[str(scope["config"]), str(scope["judge"])] = result
        return result.answer

    def _panel(self, config: _Config) -> None:
        scope: Scope = {"config": config.name}
        if self.raters:
            self._add("pairwise.human_alpha", scope, self.raters.alpha)
        if len(config.judges) < 2:
            self._add("pairwise.n_eff", scope, Estimate.undefined("It takes two judges."))
            return
        alpha = panel.raters(self.calls, config.rows, self.facts.units.cluster).alpha
        self._add("pairwise.alpha", scope, alpha if alpha.n else Estimate.undefined("No two judges ruled on one pair."))
        same, drawn = panel.independent_votes(list(config.judges.values()), self.gold, self.facts.units.cluster)
        self._add("pairwise.n_eff", scope, same, self.gold_note)
        if drawn:
            self._add("pairwise.n_eff_drawn", scope, drawn, self.gold_note)

    def _models(self, config: _Config) -> None:
        # The people's ranking leads, where there is one.
        everyone = self.pooled | config.judges
        ranked = {judge: found for judge, each in everyone.items() if (found := self._standings_of(judge, each))}
        compared = list(ranked)[:_MOST_RANKINGS_COMPARED]
        for judge, standings in ranked.items():
            kin = set(compress(self.pairs.subject_a.names, self._kin(config, judge))) if judge in config.judges else ()
            self.section.metrics += standings.rows({"config": config.name, "judge": judge}, kin)
            for part in self.slices:
                self._models_in_slice(everyone[judge].within(part), config.name, judge, str(part["slice"]), kin)
            self.section.add(STANDINGS, standings.lines(config.name, judge))
            others = [other for other in compared if other != judge and judge in compared]
            under = [standings.under(ranked[other], config.name, judge, other) for other in others]
            self.section.add(SURVIVAL, filter(None, [standings.at_equal_length(config.name, judge), *under]))

    def _models_in_slice(self, judged: Judged, config: str, judge: str, part: str, kin: Collection[str]) -> None:
        if len(judged.battles(len(self.pairs.subject_a.names))[0]):
            own = Standings(judged, self.pairs, self.seed, sliced=True)
            self.section.metrics += own.rows({"config": config, "judge": judge, "slice": part}, kin)
            for number, group in enumerate(own.groups if len(own.groups) > 1 else (), 1):
                lines = (SLICE_GROUPS.line(config, judge, part, own.names[model], number) for model in group.members)
                self.section.add(SLICE_GROUPS, lines)

    def _standings_of(self, judge: str, judged: Judged) -> Standings | None:
        """None where the judge compared no models, or too many. The people's are made once for all configs."""
        if id(judged) not in self._standings and self.pairs.subject_a.names:
            rows, battles = judged.battles(len(self.pairs.subject_a.names))
            models = int(np.count_nonzero(np.bincount(np.concatenate([battles.a, battles.b]))))
            fits = 0 < models <= self.settings.models
            self._standings[id(judged)] = Standings(judged, self.pairs, self.seed) if fits else None
            what, count = f"pairs of {judge}, in win rates and strengths", len(judged.pairs) - len(rows)
            reason = "They got no ruling, name no model, or set a model against itself."
            if models > self.settings.models:
                what, count = f"models that {judge} compared, which are not ranked", models
                reason = f"They are over {self.settings.models:,}. Raise the setting pairwise.models to rank them."
            self.section.left_out += left_out("pairwise", what, count, reason)
        return self._standings.get(id(judged))
