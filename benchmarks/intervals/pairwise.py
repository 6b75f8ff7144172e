"""Simulated battles, ten on each prompt, where a prompt suits some models and is harder to judge than others.

A scenario's size is the number of prompts. True values come from one sample of 50,000 prompts.
`python -m benchmarks.intervals.pairwise` prints how often rank intervals hold together, and how often flags are raised.
"""

import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from benchmarks.intervals.harness import Scenario
from jurybox.analyses.pairwise import biases, panel
from jurybox.analyses.pairwise.judged import SHARES, Facts, Judged
from jurybox.analyses.pairwise.pairing import JudgeChange, Side
from jurybox.analyses.pairwise.standings import win_rates, with_covariates
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.judgements import TIE, A, B
from jurybox.report.diff.model import NotComparableError
from jurybox.report.outcomes import Units
from jurybox.stats.bradley_terry import Fit, core_of, strengths
from jurybox.stats.ceiling import Marks, People
from jurybox.stats.differences import Contrast
from jurybox.stats.estimate import Estimate

BATTLES = 10


@dataclass(frozen=True)
class Sample:
    facts: Facts
    lengths: SimpleNamespace
    hardness: np.ndarray


@dataclass(frozen=True)
class World:
    name: str
    models: int = 5
    spread: float = 2.0
    """From the best model's quality to the worst's."""
    by_prompt: float = 1.0
    """The standard deviation of a model's quality between prompts."""
    error: float = 0.2
    ties: float = 0.0
    nulls: float = 0.0
    baseline: bool = False
    swapped: bool = True
    """False shows each pair in one order, at random."""
    gold_longer: float = 0.5
    position: float = 0.0
    length: float = 0.0
    own: float = 0.0
    """The share of calls that blindly take the first answer, the longer, or that of model 0."""

    def pairs(self, prompts: int, rng: np.random.Generator) -> Sample:
        size, units = prompts * BATTLES, np.repeat(np.arange(prompts), BATTLES)
        a = np.zeros(size, int) if self.baseline else rng.integers(0, self.models, size)
        b = (a + rng.integers(1, self.models, size)) % self.models
        quality = np.linspace(self.spread, 0, self.models) + self.by_prompt * rng.normal(size=(prompts, self.models))
        gold = np.where(quality[units, a] - quality[units, b] > 0.5 * rng.logistic(size=size), A, B)
        longer = np.where(rng.random(size) < self.gold_longer, gold, 1 - gold)
        lead = np.where(longer == A, 1, -1) * rng.uniform(0.01, 0.5, size)
        lengths = SimpleNamespace(length_a=1 + lead, length_b=1 - lead)
        return Sample(
            Facts(gold, longer, a, b, Units.of_items(range(size), units)), lengths, 2 * rng.beta(2, 2, prompts)[units]
        )

    def judge(self, sample: Sample, rng: np.random.Generator) -> Judged:
        facts = sample.facts
        item = np.repeat(np.arange(len(facts.gold)), 1 + self.swapped)
        first = np.arange(len(item)) % 2 if self.swapped else rng.integers(0, 2, len(item))
        # Half of the time the two orders of a pair share their luck.
        luck = np.where(rng.random(len(item)) < 0.5, rng.random(len(facts.gold))[item], rng.random(len(item)))
        prefers = np.where(luck < self.error * sample.hardness[item], 1 - facts.gold[item], facts.gold[item])
        own = np.select([facts.subject_a == 0, facts.subject_b == 0], [A, B], ABSENT)[item]
        for share, taken in (
            (self.position, first),
            (self.length, facts.longer[item]),
            (self.own, own),
            (self.ties, TIE),
        ):
            prefers = np.where((rng.random(len(item)) < share) & (taken != ABSENT), taken, prefers)
        if self.nulls:
            prefers = np.where(rng.random(len(item)) < self.nulls * sample.hardness[item], ABSENT, prefers)
        calls = SimpleNamespace(item=item, first=first, prefers=prefers, probability=np.full(len(item), np.nan))
        return Judged.of(calls, slice(None), facts)

    def tests(self, judged: Judged) -> dict[str, Contrast]:
        gold, own = judged.facts.gold, biases.own_side(judged, np.arange(self.models) == 0)
        return {
            "position": biases.position(judged, gold),
            "length": biases.towards(judged, gold, judged.facts.longer, ""),
            "self": biases.towards(judged, gold, own, ""),
        }

    def of_models(self, prompts: int, rng: np.random.Generator) -> dict[str, Estimate]:
        sample = self.pairs(prompts, rng)
        judged = self.judge(sample, rng)
        rows, battles = judged.battles(self.models)
        rates = {(one, other): won.mean() for one, other, won in win_rates(battles, judged.facts.units.take(rows))}
        found = {"pairwise.win_rate": rates.get((0, 1), Estimate(None))}
        finite = len(core_of(battles)[0]) == self.models
        for name, fitted in (("", battles), ("adjusted_", with_covariates(judged, rows, sample.lengths, battles))):
            estimates = Fit.of(fitted).estimates() if finite else [Estimate(None)] * self.models
            found[f"pairwise.{name}strength, best"] = estimates[0]
            found[f"pairwise.{name}strength, middle"] = estimates[self.models // 2]
        return found

    def of_judges(self, prompts: int, rng: np.random.Generator) -> dict[str, Estimate]:
        sample = self.pairs(prompts, rng)
        judges, facts = [self.judge(sample, rng) for _ in range(4)], sample.facts
        judged, size = judges[0], len(facts.gold)
        found = {metric: parts(judged).mean() for metric, (parts, _) in SHARES.items()}
        found |= {f"pairwise.{bias}_bias": test.estimate for bias, test in self.tests(judged).items()}
        found["pairwise.n_eff"], drawn = panel.independent_votes(judges, facts.gold, facts.units.cluster)
        found["pairwise.own_rate"], found["pairwise.own_excess"] = biases.own_lean(
            judged, biases.own_side(judged, np.arange(self.models) == 0), panel.share_by(judges[1:], size)
        )
        votes = np.concatenate([each.votes[:ABSENT].argmax(axis=0) for each in judges[1:]])
        people = People(
            Marks.of_choices(np.tile(np.arange(size), 3), np.repeat(np.arange(3), size), votes, 3), facts.units.cluster
        )
        return found | {
            "pairwise.n_eff_drawn": drawn or Estimate(None),
            "pairwise.alpha": _alpha(judges),
            "pairwise.human_agreement": panel.agreement_with(judged, judges[1]).mean(),
            "pairwise.human_alpha": people.alpha,
            "pairwise.advantage": people.advantage(panel.marks(judged)),
        }

    def of_changes(self, prompts: int, rng: np.random.Generator) -> dict[str, Estimate]:
        """A release in which model 0 loses a fifth of the prompts outright, and the judge errs more."""
        old = self.pairs(prompts, rng)
        facts = old.facts
        broken = (rng.random(prompts) < 0.2)[facts.units.cluster]
        gold = np.select([broken & (facts.subject_a == 0), broken & (facts.subject_b == 0)], [B, A], facts.gold)
        new = replace(old, facts=facts._replace(gold=gold))
        names = [str(model) for model in range(self.models)]
        side = Side(facts.units, Units.of(Coded(facts.units.cluster, range(prompts))), False, names, {})
        change = JudgeChange((side, side), self.judge(old, rng), replace(self, error=1.2 * self.error).judge(new, rng))
        means = {"accuracy": change.share("pairwise.accuracy"), "win_rate": change.win_rate("0", "1")}
        found = {name: paired.difference() for name, paired in means.items() if paired}
        for name, model in (("best", 0), ("middle", self.models // 2)):
            with suppress(NotComparableError):
                found[f"strength, {name}"] = change.strength(names[model])
        return defaultdict(
            lambda: Estimate(None),
            {f"change in pairwise.{name}": each.difference.estimate for name, each in found.items() if each},
        )

    @cached_property
    def true_order(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        return Fit.of(self.judge(self.pairs(50_000, rng), rng).battles(self.models)[1]).strength

    def ranks_hold(self, prompts: int, rng: np.random.Generator) -> bool:
        truth = self.true_order * bool(self.spread)
        groups = strengths(self.judge(self.pairs(prompts, rng), rng).battles(self.models)[1])
        return not any(
            (each.ranking.beats & (truth[each.members, None] <= truth[each.members])).any() for each in groups
        )

    def adjusted_ranks_hold(self, prompts: int, rng: np.random.Generator) -> bool:
        """For equal models."""
        sample = self.pairs(prompts, rng)
        judged = self.judge(sample, rng)
        rows, battles = judged.battles(self.models)
        return not Fit.of(with_covariates(judged, rows, sample.lengths, battles)).ranking(0).beats.any()

    def bounds_hold(self, prompts: int, rng: np.random.Generator) -> bool:
        """Those that a perfect record gets in place of a strength."""
        for group in strengths(self.judge(self.pairs(prompts, rng), rng).battles(self.models)[1]):
            truths = self.true_order[group.members] - self.true_order[group.members[group.core]].mean()
            for truth, bound in zip(truths, group.strengths, strict=True):
                if bound.method == "one-sided" and (truth > bound.high if bound.low is None else truth < bound.low):
                    return False
        return True

    def flags(self, prompts: int, rng: np.random.Generator) -> set[str]:
        tests = self.tests(self.judge(self.pairs(prompts, rng), rng))
        return {line.bias for line in biases.adjusted("", {("", bias): tests[bias] for bias in tests}) if line.flagged}


def _alpha(judges: list[Judged]) -> Estimate:
    calls = np.array([each.votes for each in judges])
    judge, ruling, item = (np.repeat(index, calls[calls > 0]) for index in np.nonzero(calls))
    columns = SimpleNamespace(
        item=item, judge=SimpleNamespace(codes=judge), prefers=np.where(ruling > TIE, ABSENT, ruling)
    )
    return panel.raters(columns, slice(None), judges[0].facts.units.cluster).alpha


OF_MODELS = (
    World("5 models"),
    World("20 models", models=20),
    World("5 models, prompts matter greatly", by_prompt=3, error=0.05),
    World("5 models far apart", spread=6, error=0.05, swapped=False),
    World("10 models against a baseline, 30% ties", models=10, baseline=True, ties=0.3, length=0.3),
)
OF_JUDGES = (
    World("fair judges"),
    World("judges with each bias", position=0.2, length=0.2, own=0.2),
    World("accurate judges, one order, gold longer in 85%", error=0.05, swapped=False, gold_longer=0.85),
    World("20% ties, 10% nulls", ties=0.2, nulls=0.1),
)
FLAGGED = (
    World("fair"),
    World("fair, one order at random", swapped=False),
    World("fair and poor, gold longer in 85%", error=0.4, gold_longer=0.85),
    World("fair and accurate, own family far ahead", error=0.05, spread=5, gold_longer=0.85),
    World("takes the first in 20% of calls", position=0.2),
    World("takes the longer in 20%", length=0.2),
    World("takes its own in 30%", own=0.3, spread=1),
)


def scenarios() -> list[Scenario]:
    found = []
    studies = [(each, study) for each in OF_MODELS for study in (each.of_models, each.of_changes)]
    for world, study in studies + [(each, each.of_judges) for each in OF_JUDGES]:
        # A figure that a world lacks has no value, or is exactly 0.
        truth = {metric: each.value for metric, each in study(50_000, np.random.default_rng(0)).items() if each.value}
        sizes = (30, 100) if world in (OF_MODELS[0], OF_JUDGES[0]) else (30,)
        found += [Scenario(world.name, size, truth, lambda rng, f=study, n=size: f(n, rng)) for size in sizes]
    return found


def main(studies: int) -> None:
    def share(event) -> str:
        rng = np.random.default_rng(1)
        return " | ".join(f"{100 * np.mean([event(size, rng) for _ in range(studies)]):.1f}" for size in (30, 100))

    print("| all rank intervals hold | 30 prompts | 100 prompts |\n| --- | ---: | ---: |")
    for world in (*(replace(each, name=f"{each.name}, all equal", spread=0) for each in OF_MODELS[:2]), *OF_MODELS[:1]):
        print(f"| {world.name} | {share(world.ranks_hold)} |", flush=True)
    adjusted = World("5 equal models, at equal length and position", spread=0, position=0.2, length=0.2)
    print(f"| {adjusted.name} | {share(adjusted.adjusted_ranks_hold)} |", flush=True)
    print("\n| a perfect record's bound holds | 30 prompts | 100 prompts |\n| --- | ---: | ---: |")
    for spread, rate in ((150, "86%"), (250, "96%")):
        world = World(f"prompts decide, true win rate {rate}", models=2, spread=spread, by_prompt=100, error=0)
        print(f"| {world.name} | {share(world.bounds_hold)} |", flush=True)
    print("\n| judge | flag | 30 prompts | 100 prompts |\n| --- | --- | ---: | ---: |")
    for world in FLAGGED:
        true = {
            bias for bias, size in (("position", world.position), ("length", world.length), ("self", world.own)) if size
        }
        raised = share(
            lambda size, rng, w=world, t=true: bool(w.flags(size, rng) & (t or {"position", "length", "self"}))
        )
        print(f"| {world.name} | {''.join(true) or 'any'} | {raised} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
