"""Each subject's score, cost, latency and length on each problem, and their means over problems."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from jurybox.analyses.consistency.cells import cell_slices, cell_starts
from jurybox.analyses.leaderboard.declaration import LeaderboardSettings
from jurybox.arrays import Bools, Floats, Ints
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.records.dataset import ABSENT, Runs
from jurybox.report.model import Row, Scope
from jurybox.report.rows import row
from jurybox.stats.benchmark import repeat_gaps
from jurybox.stats.scaled_means import scaled_mean

MEASURES = ("score", "cost", "elapsed_ms", "output_length")
LARGEST = 1e50
"""Past this, the powers that an interval needs would overflow."""

Range = tuple[float, float]


@dataclass(frozen=True)
class Cells:
    """A cell is one subject on one problem. Every array here has an entry for each, unless it says otherwise."""

    runs: Runs
    settings: LeaderboardSettings

    @cached_property
    def starts(self) -> Ints:
        return cell_starts(self.runs)

    @cached_property
    def subject(self) -> Ints:
        return self.runs.subject.codes[self.starts]

    @cached_property
    def problem(self) -> Ints:
        return self.runs.problem.codes[self.starts]

    @cached_property
    def unit(self) -> Ints:
        return self.runs.cluster.codes[self.starts]

    @cached_property
    def slice(self) -> Ints:
        return cell_slices(self.runs, self.starts)[0]

    @cached_property
    def largest_slices(self) -> list[int]:
        """Codes, in the order of their names."""
        named = self.slice != ABSENT
        sizes = np.bincount(self.slice[named])
        return sorted(np.argsort(-sizes, kind="stable")[: min(self.settings.slices, np.count_nonzero(sizes))].tolist())

    def of_subjects(self) -> Iterator[tuple[str, Ints]]:
        edges = np.searchsorted(self.subject, np.arange(len(self.runs.subject.names) + 1)).tolist()
        for name, (start, stop) in zip(self.runs.subject.names, pairwise(edges), strict=True):
            yield name, np.arange(start, stop)

    def of_runs(self, name: str) -> Floats:
        """For each run; NaN where it has none, or its call failed."""
        values: Floats = np.asarray(getattr(self.runs, name), dtype=np.float64)
        known = self.runs.passed != ABSENT if name == "passed" else np.abs(values) <= LARGEST
        return np.where(known & ~self.runs.failed, values, np.nan)

    def count(self, values: Floats) -> Ints:
        return np.add.reduceat(~np.isnan(values), self.starts, dtype=np.int64)

    def mean(self, values: Floats) -> Floats:
        counts = self.count(values)
        totals = np.add.reduceat(np.nan_to_num(values), self.starts)
        return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)

    def variance(self, values: Floats) -> Floats:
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

    def range_of(self, name: str) -> Range:
        if name == "score":
            return self.score_range
        if name == "score_gap":
            return 0.0, self.score_range[1] - self.score_range[0]
        return 0.0, math.inf


def mean_rows(cells: Cells) -> Iterator[Row]:
    for subject, own in cells.of_subjects():
        yield from _rows(cells, own, {"subject": subject})
        for code in cells.largest_slices:
            part = own[cells.slice[own] == code]
            yield from _rows(cells, part, {"subject": subject, "slice": cells.runs.slice.names[code]})


def _rows(cells: Cells, chosen: Ints, scope: Scope) -> Iterator[Row]:
    for name, values in cells.figures.items():
        known = chosen[~np.isnan(values[chosen])]
        if not len(known) or ("slice" in scope and name not in MEASURES):
            continue
        low, high = cells.range_of(name)
        # A mean of values at the end of their range can round past it, and a refund makes a cost negative.
        own = np.clip(values[known], low, high) if name.startswith("score") else values[known]
        estimate = scaled_mean(own, cells.unit[known], low=low if own.min() >= low else -math.inf, high=high)
        if name in MEASURES and (lacking := int(cells.answered[chosen].sum()) - len(known)):
            estimate = estimate.noting(f"Leaves out {counted(lacking, 'problem')} whose runs do not record it.")
        yield row(f"leaderboard.{name}", scope, estimate)
