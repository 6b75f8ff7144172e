"""The one pairing: two releases' outcomes lined up by unit, their difference, and its worst case."""

import math
from dataclasses import dataclass, replace

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.model import Measured, NotComparableError, declared
from jurybox.report.model import Scope, is_whole
from jurybox.report.outcomes import Outcomes, Range, Units
from jurybox.stats.differences import Difference, p_given_problems, paired_means
from jurybox.stats.scaled_means import scaled_difference
from jurybox.stats.suite import suite_difference

RETIRED = 0.1
"""Up to this share of the problems or items may go, and be taken as retired on purpose."""
_FEW_PROBLEMS = 2.0**-15
"""The least p-value of 16 problems. More can fail the gate beside any likely number of other tests."""
_MOST_RUNS = 20_000
"""The exact test takes time in the square of the runs."""
NOTHING_SHARED = "It is undefined on the problems or items that both sides share."


def in_one_numbering(old: Units, new: Units) -> tuple[Units, Units]:
    """Both sides' units, with equal ids under equal codes."""
    if old.id.names is new.id.names:
        return old, new
    numbers = {name: code for code, name in enumerate(old.id.names)}
    codes = np.array([numbers.setdefault(name, len(numbers)) for name in new.id.names], np.int64)
    names = list(numbers)
    return replace(old, id=Coded(old.id.codes, names)), replace(new, id=Coded(codes[new.id.codes], names))


def matching_rows(old: Units, new: Units) -> Ints:
    """For each of the old side's units, its row on the new side, or ABSENT."""
    before, after = (side.id.codes for side in in_one_numbering(old, new))
    order = np.append(np.argsort(after, kind="stable"), ABSENT)
    rows = order[np.searchsorted(after, before, sorter=order[:-1])]
    return np.where(np.append(after, ABSENT)[rows] == before, rows, ABSENT)


def carried_weights(old: Units, new: Units, weights: Floats) -> Floats:
    """The new side's weights for the old side's units, so that new weights alone are no change."""
    return np.append(weights, np.median(weights))[matching_rows(old, new)]


def coarser_clusters(old: Units, new: Units) -> Ints:
    """The clusters of the side that has fewer, for the same units: a side that says they hang together is believed."""
    return min(new.cluster, old.cluster, key=lambda codes: int(np.count_nonzero(np.bincount(codes))))


def shortfall(expected: Floats, present: Ints) -> Floats:
    """How many each unit lacks, less what others have over: a new sample of the same size lacks nothing."""
    lacking = np.maximum(expected - present, 0)
    return lacking * max(float(np.sum(expected - present)), 0) / max(float(lacking.sum()), 1e-9)


def expected_repeats(old: Ints, new: Ints) -> Floats:
    """As many runs or calls as before, or more in step where a quarter of the units show that there are now more."""
    both = (old > 0) & (new > 0)
    growth = float(np.quantile(new[both] / old[both], 0.75, method="lower")) if both.any() else 1.0
    return np.floor(old * max(growth, 1.0) + 1e-9)


@dataclass(frozen=True)
class PairedOutcomes:
    """One figure's outcomes in two releases, with a row on both sides for each of the old side's units."""

    old: Outcomes
    new: Outcomes
    gone: Bools
    """The new side has no such unit."""
    unscored: Floats | None = None
    """For each unit, the share of its new trials that should have given a value and did not."""
    runs: tuple[Ints, Ints] | None = None
    """Where a value is a share of runs that each pass or fail: how many each side has."""
    interchangeable: bool = True
    """Trials that one unit has over make up for those that another lacks, as runs do and calls on an item do not."""

    @classmethod
    def of(cls, old: Outcomes, new: Outcomes) -> "PairedOutcomes":
        """Lined up by id. Each side has an id at most once."""
        if not len(new):
            raise NotComparableError(NOTHING_SHARED)
        rows = matching_rows(old.units, new.units)
        gone, taken = rows == ABSENT, new.take(rows)
        trials = None if taken.trials is None else taken.trials * ~gone
        return cls(old, replace(taken, values=np.where(gone, np.nan, taken.values), trials=trials), gone)

    @classmethod
    def weighed_alike(cls, old: Outcomes, new: Outcomes) -> "PairedOutcomes":
        """As `of`. Where only one side has weights, the other's rows count once each."""
        if (old.weights is None) != (new.weights is None):
            old, new = (replace(own, weights=np.ones(len(own))) if own.weights is None else own for own in (old, new))
        return cls.of(old, new)

    @classmethod
    def aligned(cls, old: Outcomes, values: Floats) -> "PairedOutcomes":
        """Where the new side's values are for the same units already."""
        return cls(old, replace(old, values=values), np.zeros(len(old), dtype=bool))

    def where(self, chosen: Bools) -> "PairedOutcomes":
        """The chosen units."""
        unscored = None if self.unscored is None else self.unscored[chosen]
        old, new = self.old.where(chosen), self.new.where(chosen)
        return replace(self, old=old, new=new, gone=self.gone[chosen], unscored=unscored, runs=None)

    @property
    def shared(self) -> Bools:
        """The units that have a value on both sides."""
        return ~np.isnan(self.old.values + self.new.values)

    @property
    def range(self) -> Range:
        """One that holds both sides'."""
        return min(self.old.range[0], self.new.range[0]), max(self.old.range[1], self.new.range[1])

    @property
    def clusters(self) -> Ints:
        """Each unit's, by the side that joins more."""
        return coarser_clusters(self.old.units, self.new.units)

    def difference(self, part: Scope | None = None) -> Measured:
        """The change in the mean, on the units that both sides have in this slice or task."""
        inside = self.old.units.within(part or {})
        kept = self.where(inside & self.new.units.within(part or {}) & self.shared)
        if not len(kept.old):
            raise NotComparableError(NOTHING_SHARED)
        old, new, (low, high) = kept.old, kept.new, self.range
        weights = None if old.weights is None or new.weights is None else (old.weights, new.weights)
        clusters = kept.clusters
        if old.task_weights is not None and math.isfinite(high - low):
            design = replace(old, units=replace(old.units, cluster=clusters)).design()
            difference = suite_difference(old.values, new.values, design, high - low)
        else:
            difference = scaled_difference(old.values, new.values, clusters, low=low, high=high, weights=weights)
        return Measured(
            difference,
            np.allclose(old.values, new.values, rtol=1e-12, atol=0) and (weights is None or np.array_equal(*weights)),
            available=int(np.sum(inside & ~np.isnan(self.old.values))),
        )

    def measure(self, metric: str, scope: Scope) -> Measured:
        """The difference under this scope. For the whole of a metric that a release needs, with its worst case."""
        measured, gate = self.difference(scope), declared(metric).gate
        if gate is None or not gate.essential or not is_whole(scope):
            return measured
        worst = self.at_worst(measured.difference, of_answers=gate.suffices)
        return replace(measured, at_worst=worst, p_of_runs=self._p_of_runs(measured.difference))

    def _p_of_runs(self, seen: Difference) -> float | None:
        """The exact test, where the values are shares of repeated runs on so few problems that it may be needed."""
        if self.runs is None or seen.least_p < _FEW_PROBLEMS:
            return None
        old, new = (
            ((side.values * runs)[self.shared], runs[self.shared])
            for side, runs in zip((self.old, self.new), self.runs, strict=True)
        )
        if not len(old[1]) < min(old[1].sum(), new[1].sum()) <= max(old[1].sum(), new[1].sum()) <= _MOST_RUNS:
            return None
        return p_given_problems(*((hits.round().astype(np.int64), runs) for hits, runs in (old, new)))

    def at_worst(self, seen: Difference, *, of_answers: bool = True) -> Difference | None:
        """The change if every missing trial got the worst value, or on an open scale the worst that was seen.

        None when nothing is missing. Units that are gone count unless they are few and the rest still shows failures:
        a log that keeps only its successes has lost its failures, however few. That holds for a figure `of_answers`.
        """
        values = np.array([self.old.values, self.new.values])
        low, high = np.where(np.isfinite(self.range), self.range, (np.nanmin(values), np.nanmax(values))).tolist()
        worst, span = (low, high - low or 1.0) if self.new.sign > 0 else (high, low - high or -1.0)
        before, after = ((values - worst) / span).clip(0, 1)
        improved = (seen.low or 0) > 0 if self.new.sign > 0 else (seen.high or 0) < 0
        only_successes = of_answers and not (after < 1).any() and (before[~self.gone] < 1).any()
        missing = self._missing(improved and of_answers)
        missing[self.gone] = self.gone.mean() > RETIRED or only_successes
        kept = ~np.isnan(before) & (~np.isnan(after) | (missing > 0))
        if not missing[kept].any():
            return None
        filled = np.where(np.isnan(after), before, after) * (1 - missing)
        if self.old.task_weights is None:
            shares = paired_means(before[kept], filled[kept], self.old.units.cluster[kept])
        else:
            shares = suite_difference(before[kept], filled[kept], self.old.where(kept).design())
        least, most = sorted(span * (math.nan if end is None else end) for end in (shares.low, shares.high))
        return replace(shares, old=worst + shares.old * span, new=worst + shares.new * span, low=least, high=most)

    def _missing(self, improved: bool) -> Floats:
        """For each unit that is not gone, the share of its due trials that were not logged or gave no value."""
        unlogged, here = np.zeros(len(self.gone)), ~self.gone
        if self.old.trials is not None and self.new.trials is not None and here.any():
            has = self.new.trials[here]
            # The same smaller number everywhere is a choice of fewer repeats, unless the figure improved with it.
            if np.ptp(has) > 0 or improved:
                due = expected_repeats(self.old.trials[here], has)
                lacking = shortfall(due, has) if self.interchangeable else np.maximum(due - has, 0)
                unlogged[here] = lacking / np.maximum(has + lacking, 1e-9)
        return unlogged if self.unscored is None else 1 - (1 - unlogged) * (1 - self.unscored)
