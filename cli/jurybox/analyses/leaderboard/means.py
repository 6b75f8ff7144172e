"""Each subject's score, cost, latency and length on each problem, and their means over problems."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from jurybox.analyses.consistency.cells import cell_starts, cell_units
from jurybox.analyses.leaderboard.declaration import LeaderboardSettings
from jurybox.arrays import Bools, Floats, Ints
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.dataset import Runs
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Outcomes, Range, Units
from jurybox.report.rows import row
from jurybox.report.stored import StoredLeaderboard, StoredMeans, as_json
from jurybox.stats.benchmark import repeat_gaps

MEASURES = ("score", "cost", "elapsed_ms", "output_length")
LARGEST = 1e50
"""Past this, the powers that an interval needs would overflow."""


@dataclass(frozen=True)
class Cells:
    """A cell is one subject on one problem. Every array here has an entry for each, unless it says otherwise."""

    runs: Runs
    settings: LeaderboardSettings

    @cached_property
    def starts(self) -> Ints:
        return cell_starts(self.runs)

    @cached_property
    def subject(self) -> Coded:
        return Coded(self.runs.subject.codes[self.starts], self.runs.subject.names)

    @cached_property
    def units(self) -> Units:
        return cell_units(self.runs, self.starts)[0]

    @cached_property
    def parts(self) -> list[Scope]:
        """The whole, and the slices that get figures."""
        return self.units.parts(self.settings.slices)

    def of_subjects(self) -> Iterator[tuple[str, Ints]]:
        """Each subject with its cells."""
        edges = np.searchsorted(self.subject.codes, np.arange(len(self.subject.names) + 1)).tolist()
        for name, (start, stop) in zip(self.subject.names, pairwise(edges), strict=True):
            yield name, np.arange(start, stop)

    def of_runs(self, name: str) -> Floats:
        """For each run; NaN where it has none, or its call failed."""
        values: Floats = np.asarray(getattr(self.runs, name), dtype=np.float64)
        known = self.runs.passed != ABSENT if name == "passed" else np.abs(values) <= LARGEST
        return np.where(known & ~self.runs.failed, values, np.nan)

    def count(self, values: Floats) -> Ints:
        """Of a value for each run, how many each cell has."""
        return np.add.reduceat(~np.isnan(values), self.starts, dtype=np.int64)

    def mean(self, values: Floats) -> Floats:
        """Of a value for each run, each cell's mean; NaN where it has none."""
        counts = self.count(values)
        totals = np.add.reduceat(np.nan_to_num(values), self.starts)
        return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)

    def variance(self, values: Floats) -> Floats:
        """Of a value for each run, each cell's sample variance."""
        counts = self.count(values)
        return self.mean((values - self.mean(values)[self._of_run]) ** 2) * counts / np.maximum(counts - 1, 1)

    @cached_property
    def _of_run(self) -> Ints:
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.runs)))

    @cached_property
    def answered(self) -> Bools:
        return np.logical_or.reduceat(~self.runs.failed, self.starts)

    @cached_property
    def accounted_for(self) -> Ints:
        """The runs that have a score, or whose call failed."""
        return np.add.reduceat(self.runs.failed | ~np.isnan(self.of_runs("score")), self.starts, dtype=np.int64)

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """By the last part of the metric's name, for those that some run has."""
        found = {name: self.mean(self.of_runs(name)) for name in MEASURES}
        scores = self.of_runs("score")
        scored = ~np.isnan(scores)
        found["score_gap"] = repeat_gaps(scores[scored], self._of_run[scored], len(self.starts))
        return {name: values for name, values in found.items() if not np.isnan(values).all()}

    @cached_property
    def score_range(self) -> Range:
        """From the settings, else 0 to 1 if every score lies there, else open."""
        scores, low, high = self.of_runs("score"), self.settings.score_min, self.settings.score_max
        if low is None and high is None:
            return (-math.inf, math.inf) if ((scores < 0) | (scores > 1)).any() else (0.0, 1.0)
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        if len(outside := np.flatnonzero((scores < low) | (scores > high))):
            first, runs = int(outside[0]), self.runs
            raise JuryboxError(
                f"{counted(len(outside), 'run has', 'runs have')} a `score` outside {low:g} to {high:g}, such as "
                f"{float(scores[first])} for '{runs.subject.name(first)}' on '{runs.problem.name(first)}'. "
                "Correct the scores, or the settings leaderboard.score_min and leaderboard.score_max."
            )
        return low, high

    def outcomes(self, name: str) -> Outcomes:
        """Those of one of `figures`, or of "passed"."""
        if name == "passed":
            return Outcomes(self.units, self.mean(self.of_runs(name)))
        values = self.figures[name]
        if not name.startswith("score"):
            return Outcomes(self.units, values, (0.0, math.inf))
        low, high = self.score_range
        if name == "score_gap":
            low, high = 0.0, high - low
        # A mean of values at the end of their range can round past it.
        return Outcomes(
            self.units, values.clip(low, high), (low, high), -1 if self.settings.score_better == "lower" else 1
        )


def mean_rows(cells: Cells) -> Iterator[Row]:
    """Each subject's means, over all its problems and in each slice."""
    figures = {name: cells.outcomes(name) for name in cells.figures}
    for subject, own in cells.of_subjects():
        units = cells.units.take(own)
        for part in cells.parts:
            chosen = own[units.within(part)]
            for name, outcomes in figures.items():
                if (name in MEASURES or not part) and (estimate := outcomes.take(chosen).mean()).n:
                    if name in MEASURES and (lacking := int(cells.answered[chosen].sum()) - estimate.n):
                        note = f"Leaves out {counted(lacking, 'problem')} whose runs do not record it."
                        estimate = estimate.noting(note)
                    yield row(f"leaderboard.{name}", {"subject": subject, **part}, estimate)


def stored_means(cells: Cells) -> StoredLeaderboard:
    """What a report keeps of each problem for a paired diff."""
    runs, units = cells.runs, cells.units
    clusters = np.zeros(len(runs.problem.names), dtype=np.int64)
    clusters[units.id.codes] = units.cluster
    ends = {name: [end if math.isfinite(end) else None for end in cells.outcomes(name).range] for name in cells.figures}
    return StoredLeaderboard(
        problems=list(runs.problem.names),
        units=clusters.tolist() if len(runs.cluster.names) < len(clusters) else None,
        slices=list(runs.slice.names),
        ranges={name: (low, high) for name, (low, high) in ends.items()},
        subjects={
            subject: StoredMeans(
                units.id.codes[own].tolist(),
                units.slice.codes[own].tolist() if runs.slice.names else None,
                cells.accounted_for[own].tolist() if "score" in cells.figures else None,
                {name: as_json(each[own]) for name, each in cells.figures.items() if not np.isnan(each[own]).all()},
            )
            for subject, own in cells.of_subjects()
        },
    )
