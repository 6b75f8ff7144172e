"""python -m benchmarks.intervals.judged [STUDIES]: the length flag, small slices, chosen labels and paired leans.

All data is simulated.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from benchmarks.intervals import assisted, pairwise, ratings
from jurybox.analyses.pairwise import biases
from jurybox.analyses.pairwise.judged import Facts, Judged
from jurybox.analyses.pairwise.standings import win_rates
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import A, B
from jurybox.report.outcomes import Units
from jurybox.stats.bradley_terry import strengths
from jurybox.stats.ceiling import Marks
from jurybox.stats.correlation import Correlations
from jurybox.stats.differences import paired
from jurybox.stats.jackknife import Groups
from jurybox.stats.paired_verdicts import kappa_change
from jurybox.stats.ratings import Consensus, length_bias_series
from jurybox.stats.selection import thinned

Rng = np.random.Generator
_PANEL = assisted.World("six judges", assisted.SIX, 1.8)
Figures = Callable[[int, Rng], dict]


def length_flag(pairs: int, rng: Rng, *, judge_noise: float, gold_noise: float, lean: float = 0.0) -> bool:
    """Whether a judge is flagged where length and quality correlate at 0.5. With no `lean` it is blind to length."""
    quality = rng.normal(size=pairs)
    length = 0.5 * quality + 0.75**0.5 * rng.normal(size=pairs)
    gold, longer, prefers = (
        np.where(each > 0, A, B)
        for each in (
            quality + gold_noise * rng.normal(size=pairs),
            length,
            quality + lean * length + judge_noise * rng.normal(size=pairs),
        )
    )
    none = np.full(pairs, ABSENT)
    calls = SimpleNamespace(item=np.arange(pairs), first=none, prefers=prefers, probability=np.full(pairs, np.nan))
    judged = Judged.of(calls, slice(None), Facts(gold, longer, none, none, Units.of_items(range(pairs))))
    return any(line.flagged for line in biases.adjusted("", {("", "length"): biases.towards(judged, gold, longer, "")}))


def of_slice(world: pairwise.World) -> Figures:
    def figures(prompts: int, rng: Rng) -> dict:
        judged = world.judge(world.pairs(prompts, rng), rng)
        rows, battles = judged.battles(world.models)
        met = {(one, other): won for one, other, won in win_rates(battles, judged.facts.units.take(rows))}
        found = {"pairwise.win_rate": met[0, 1].mean()} if (0, 1) in met else {}
        if len((group := strengths(battles, seed=0)[0]).members) == world.models:
            found |= {"pairwise.strength, best": group.strengths[0], "pairwise.strength, middle": group.strengths[2]}
        return found

    return figures


def of_rated_slice(world: ratings.World) -> Figures:
    def figures(prompts: int, rng: Rng) -> dict:
        sample = world.sample(prompts, rng, judges=1)
        own = sample.model == 0
        return {"ratings.mean": ratings.mean_rating(sample.judges[0, own], sample.prompt[own], ratings.SCALE)}

    return figures


def of_fair_sample(items: int, rng: Rng) -> dict:
    """Labels on every item where the judges disagree, and on a fifth of the rest."""
    votes = _PANEL.votes(items, rng)
    split = votes.accepts.any(axis=0) & votes.rejects.any(axis=0)
    kept = thinned(split.astype(np.int64), split | (rng.random(len(split)) < 0.2), rng)
    fair = votes.take(np.flatnonzero(kept) if items < 10_000 else np.arange(len(split)))
    return {"panel.rho": Correlations(fair.errors()).rho(), "judge.accuracy": fair.errors().means()[0]}


def of_changes(prompts: int, rng: Rng) -> dict:
    """A fair judge gives way to one that leans."""
    worlds = pairwise.World("old"), pairwise.World("new", position=0.1, length=0.15)
    sample = worlds[0].pairs(prompts, rng)
    sides, facts = [world.judge(sample, rng) for world in worlds], sample.facts
    units, found = facts.units.cluster, {}
    for name, conditions in (
        ("position", lambda side: biases.by_position(side, facts.gold, side.won)),
        ("length", lambda side: biases.by_gold(side, facts.gold, facts.longer)),
    ):
        old, new = (conditions(side).series(Groups.of(units)) for side in sides)
        moved = (sides[0].counts != sides[1].counts).any(axis=(0, 1))
        found[f"pairwise.{name}_bias"] = paired(old, new, units, moved=moved, span=2.0).estimate

    votes = _PANEL.votes(prompts, rng)
    change = kappa_change(votes.of_judges([0]), votes.of_judges([1]), drop_nulls=False)
    found |= {"judge.kappa": change.estimate} if change else {}

    rated = ratings.World("").sample(prompts, rng, judges=2)
    person, item = np.divmod(np.arange(rated.people.size), len(rated.prompt))
    people = Consensus.of(Marks(item, person, rated.people.reshape(-1, 1), numeric=True), len(rated.prompt))
    rated = replace(rated, judges=rated.judges + np.array([[0], [0.5]]) * np.log(rated.length))
    old, new = (length_bias_series(own, people, rated.length, Groups.of(rated.prompt))[0] for own in rated.judges)
    moved = np.ones(len(rated.prompt), dtype=bool)
    return found | {"ratings.length_bias": paired(old, new, rated.prompt, moved=moved, span=2.0).estimate}


def coverage(figures: Figures, size: int, studies: int) -> dict[str, float]:
    """For each figure, the share of its intervals that hold its value in a very large study."""
    rng = np.random.default_rng(size)
    truth = {name: each.value for name, each in figures(30_000, rng).items()}
    found = [figures(size, rng) for _ in range(studies)]
    given = {name: [each[name] for each in found if name in each and each[name].value is not None] for name in truth}
    return {name: float(np.mean([each.low <= truth[name] <= each.high for each in given[name]])) for name in truth}


def main(studies: int) -> None:
    rng = np.random.default_rng(0)
    print("| flagged for length, % | 200 pairs | 1,000 pairs |\n| --- | ---: | ---: |")
    for name, judge_noise, gold_noise, lean in (
        ("blind to length, true gold", 1, 0, 0),
        ("blind to length, gold as noisy", 1, 1, 0),
        ("perfect, noisy gold", 0, 1, 0),
        ("leans to length, true gold", 1, 0, 0.7),
    ):
        noise = {"judge_noise": judge_noise, "gold_noise": gold_noise, "lean": lean}
        shares = (np.mean([length_flag(size, rng, **noise) for _ in range(studies)]) for size in (200, 1000))
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |", flush=True)
    print("\n| scenario | units | coverage, % |\n| --- | ---: | --- |")
    for name, figures, sizes in (
        *((world.name, of_slice(world), (5, 10, 20)) for world in (pairwise.OF_MODELS[0], *pairwise.OF_MODELS[2:4])),
        ("ratings", of_rated_slice(ratings.World("")), (5, 10, 20)),
        ("most ratings are 4 or 5", of_rated_slice(ratings.World("", centre=4.5)), (5, 10, 20)),
        ("a fair sample of chosen labels", of_fair_sample, (500,)),
        ("paired changes", of_changes, (30, 100)),
    ):
        for size in sizes:
            shares = ", ".join(f"{key} {100 * share:.1f}" for key, share in coverage(figures, size, studies).items())
            print(f"| {name} | {size} | {shares} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
