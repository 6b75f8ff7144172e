"""python -m benchmarks.intervals.assisted [--llmbar FOLDER]: assisted intervals, and the flag for chosen labels.

A study draws a panel's items, hides all but some labels, and sets the assisted interval beside that of the labels
alone. The truth is that of a simulated world, or of all the items of a real config.
"""

import argparse
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.intervals.panel import SIX, World
from jurybox.analyses.calls import calls_by_config, panel_of
from jurybox.ingest import load
from jurybox.settings import Settings
from jurybox.stats.assisted import assisted
from jurybox.stats.correlation import Correlations
from jurybox.stats.estimate import Estimate
from jurybox.stats.majority import majority_accuracy
from jurybox.stats.resampling import generator
from jurybox.stats.selection import Selection, Trait, find_selection, vote_traits
from jurybox.stats.votes import Votes

ITEMS, SLICES = 2000, 4
Rng = np.random.Generator
Pick = Callable[[Votes, np.ndarray, int, Rng], np.ndarray]
"""From the votes and each item's slice, the items that get a label."""


@dataclass(frozen=True)
class Source:
    draw: Callable[[Rng], tuple[Votes, np.ndarray]]
    """Fully labelled votes, and each item's slice."""
    truth: tuple[float, ...]
    """Effective votes, the majority's accuracy, and each judge's."""


def labels_alone(votes: Votes) -> list[Estimate]:
    errors = votes.errors()
    return [Correlations(errors).n_eff(), majority_accuracy(errors), *errors.complement().means()]


def resampled(votes: Votes, slices: np.ndarray, items: int = ITEMS) -> Source:
    def draw(rng: Rng) -> tuple[Votes, np.ndarray]:
        drawn = rng.integers(len(slices), size=items)
        return replace(votes.take(drawn), units=np.arange(items)), slices[drawn]

    return Source(draw, tuple(each.value for each in labels_alone(votes)))


def simulated(world: World) -> Source:
    def draw(rng: Rng) -> tuple[Votes, np.ndarray]:
        votes = world.votes(2 * ITEMS // (1 + world.most_items), rng)
        return votes, votes.units % SLICES

    truth = world.truth()
    return Source(draw, (truth["panel.n_eff"], truth["panel.majority_accuracy"], *world.accuracies()))


def useless(shared: float, items: int = ITEMS) -> Source:
    """Judges that follow a cue with no bearing on the label: every accuracy is one half, where phi is flat."""

    def draw(rng: Rng) -> tuple[Votes, np.ndarray]:
        accepts = 1 * (rng.random((6, items)) < expit(shared * rng.choice([-1, 1], items)))
        units = np.arange(items)
        return Votes(accepts, 1 - accepts, 0 * accepts, rng.integers(0, 2, items), units), units % SLICES

    return Source(draw, (6 / (1 + 5 * (2 * expit(shared) - 1) ** 2), *[0.5] * 7))


def llmbar(folder: Path) -> dict[str, Source]:
    dataset = load([folder / "verdicts.jsonl", folder / "labels.jsonl"], Settings())
    panels = (panel_of(dataset, calls) for calls in calls_by_config(dataset).values())
    return {panel.config: resampled(panel.votes, dataset.items.slice.codes[panel.items]) for panel in panels}


def by_weight(weigh: Callable[[Votes, np.ndarray], np.ndarray]) -> Pick:
    def pick(votes: Votes, slices: np.ndarray, count: int, rng: Rng) -> np.ndarray:
        weights = 1.0 * weigh(votes, slices)
        return rng.choice(len(slices), min(count, np.count_nonzero(weights)), replace=False, p=weights / weights.sum())

    return pick


def whole_problems(votes: Votes, slices: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    problems = int(votes.units.max()) + 1
    return np.flatnonzero(np.isin(votes.units, rng.choice(problems, count * problems // len(slices), replace=False)))


def _split(votes: Votes) -> np.ndarray:
    return votes.accepts.any(axis=0) & votes.rejects.any(axis=0)


at_random = by_weight(lambda votes, slices: np.ones(len(slices)))
mostly_disagreements = by_weight(lambda votes, slices: 1 + 7 * _split(votes))
CHOSEN = {
    "only disagreements": by_weight(lambda votes, slices: _split(votes)),
    "only rejections": by_weight(lambda votes, slices: votes.rejects.sum(axis=0) > votes.accepts.sum(axis=0)),
    "only one slice": by_weight(lambda votes, slices: slices == 0),
}


def labelled(source: Source, pick: Pick, count: int, rng: Rng) -> tuple[Votes, Selection | None]:
    votes, slices = source.draw(rng)
    known = np.isin(np.arange(len(slices)), pick(votes, slices, count, rng))
    votes = replace(votes, labels=np.where(known, votes.labels, -1))
    traits = vote_traits(votes, [str(judge) for judge in range(len(votes.accepts))])
    traits.append(Trait("slice", slices, [str(code) for code in range(slices.max() + 1)]))
    return votes, find_selection(known, votes.units, traits, np.zeros_like(known))


@dataclass(frozen=True)
class Results:
    """A row for each study, and a column for each figure of `Source.truth`."""

    covered: np.ndarray
    """NaN where there was no interval."""
    widths: np.ndarray
    """As a share of the labels-only width."""
    flagged: np.ndarray

    def line(self, name: str) -> str:
        cells = [name, f"{len(self.flagged):,}"]
        for columns in (slice(0, 1), slice(1, 2), slice(2, None)):
            cells.append(f"{100 * np.nanmean(self.covered[:, columns]):.1f}")
            cells.append(f"{np.nanmedian(self.widths[:, columns]):.2f}")
        return f"| {' | '.join(cells)} | {100 * self.flagged.mean():.1f} |"


def _ends(estimate: Estimate) -> tuple[float, float]:
    return math.nan if estimate.low is None else estimate.low, math.inf if estimate.high is None else estimate.high


def run(name: str, source: Source, studies: int, count: int = 100, pick: Pick = at_random, seed: int = 0) -> Results:
    """As a report would: the test of the labels comes first, and decides whether they are reweighted."""
    helped, alone, flagged = [], [], []
    for index in range(studies):
        rng = generator(seed, name, index)
        votes, selection = labelled(source, pick, count, rng)
        found = assisted(votes, rng, kinds=selection.kinds if selection else None)
        helped.append([_ends(each) for each in (found.n_eff, found.majority, *found.accuracies)])
        alone.append([_ends(each) for each in labels_alone(votes)])
        flagged.append(selection is not None)
    low, high = np.moveaxis(np.array(helped), -1, 0)
    covered = np.where(np.isnan(low), np.nan, (low <= source.truth) & (source.truth <= high))
    with np.errstate(invalid="ignore"):
        return Results(covered, (high - low) / np.diff(alone)[..., 0], np.array(flagged))


def flagged_share(name: str, source: Source, studies: int, count: int, pick: Pick, seed: int = 0) -> float:
    drawn = (labelled(source, pick, count, generator(seed, name, index)) for index in range(studies))
    return float(np.mean([selection is not None for _, selection in drawn]))


def _pooled(parts: list[Results]) -> Results:
    """Configs may differ in their number of judges, so the shorter rows are padded."""
    most = max(part.covered.shape[1] for part in parts)

    def joined(tables: list[np.ndarray]) -> np.ndarray:
        return np.vstack([np.pad(each, ((0, 0), (0, most - each.shape[1])), constant_values=np.nan) for each in tables])

    flagged = np.concatenate([part.flagged for part in parts])
    return Results(joined([part.covered for part in parts]), joined([part.widths for part in parts]), flagged)


PLAIN = simulated(World("", SIX, 1.8))
CLUSTERED = simulated(World("", SIX, 1.0, problem_effect=1.6, most_items=9))
HARD: dict[str, tuple[Source, int, Pick]] = {
    "6 judges, correlated": (PLAIN, 100, at_random),
    "30 labels": (PLAIN, 30, at_random),
    "useless judges, independent": (useless(0.0), 100, at_random),
    "useless judges, alike": (useless(1.5), 100, at_random),
    "useless judges, alike, 30 labels of 10,000": (useless(1.5, 10_000), 30, at_random),
    "clustered, random items labelled": (CLUSTERED, 100, at_random),
    "clustered, whole problems labelled": (CLUSTERED, 100, whole_problems),
    "10% nulls, 5% missing": (simulated(World("", SIX, 1.8, nulls=0.1, missing=0.05)), 100, at_random),
    "3 repeats": (simulated(World("", SIX[:5], 1.8, repeats=3)), 100, at_random),
    "errors near 3%": (simulated(World("", (-5.0, -4.8, -4.6, -4.4, -4.2), 1.6)), 100, at_random),
    "disagreements 8 times as likely, 200 labels": (PLAIN, 200, mostly_disagreements),
    "only disagreements (bounds)": (PLAIN, 100, CHOSEN["only disagreements"]),
}


def _coverage(real: dict[str, Source], studies: int, seed: int) -> Iterator[str]:
    yield "| scenario | studies | `n_eff` | width | `majority_accuracy` | width | `accuracy` | width | flagged |"
    yield "| --- |" + " ---: |" * 8
    for count, each in ((100, studies // 2), (30, studies // 8)) if real else ():
        parts = {config: run(config, source, each, count, seed=seed) for config, source in real.items()}
        yield _pooled(list(parts.values())).line(f"LLMBar, all configs, {count} labels")
        yield from (part.line(config) for config, part in parts.items() if count == 100)
    for name, (source, count, pick) in HARD.items():
        yield run(name, source, studies, count, pick, seed).line(name)


def _flags(real: dict[str, Source], studies: int, seed: int) -> Iterator[str]:
    yield "| labels | " + " | ".join(CHOSEN) + " |\n| --- |" + " ---: |" * len(CHOSEN)
    for name, sources in (("LLMBar", list(real.values())), ("clustered", [CLUSTERED])):
        for count in (100, 30) if sources else ():
            shares = (
                np.mean([flagged_share(rule, one, -(-studies // len(sources)), count, pick, seed) for one in sources])
                for rule, pick in CHOSEN.items()
            )
            yield f"| {name}, {count} | " + " | ".join(f"{100 * share:.1f}" for share in shares) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llmbar", type=Path, help="a folder with LLMBar as verdicts.jsonl and labels.jsonl")
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    real = llmbar(options.llmbar) if options.llmbar else {}
    for table in (_coverage, _flags):
        for line in table(real, options.studies, options.seed):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
