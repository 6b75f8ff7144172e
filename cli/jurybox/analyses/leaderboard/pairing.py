"""Pair two reports' scores, costs, latencies and lengths, problem by problem."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from jurybox.analyses.consistency.listings import problem_paths
from jurybox.analyses.leaderboard.listings import OUTCOMES_KEY
from jurybox.analyses.leaderboard.means import Range
from jurybox.arrays import Floats, Ints
from jurybox.metrics import declaration
from jurybox.report.diff.conditions import redefining_setting
from jurybox.report.diff.missing import at_worst, expected_repeats, shortfall
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, ProblemChange
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.releases import Paired, Releases
from jurybox.report.model import Report, Scope
from jurybox.stats.differences import Difference
from jurybox.stats.scaled_means import scaled_difference


class _Subject(msgspec.Struct):
    problem: list[int]
    slice: list[int] | None
    accounted_for: list[int] | None
    figures: dict[str, list[float | None]]


class _Outcomes(msgspec.Struct):
    problems: list[str] = []
    units: list[int] | None = None
    slices: list[str] = []
    ranges: dict[str, tuple[float | None, float | None]] = {}
    subjects: dict[str, _Subject] = {}


@dataclass(frozen=True)
class StoredMeans:
    """One subject's means over runs, with an entry for each problem."""

    problem_id: NDArray[Any]
    slice: NDArray[Any]
    unit: Ints | None
    """None where each problem is its own."""
    accounted_for: Ints
    """The runs that have a score, or whose call failed."""
    figures: Mapping[str, Floats]
    """By the last part of the metric's name; NaN for none."""
    ranges: Mapping[str, Range]

    @classmethod
    def of(cls, own: _Subject, stored: _Outcomes) -> "StoredMeans":
        size = len(own.problem)
        slices, accounted_for = own.slice or [-1] * size, own.accounted_for or [0] * size
        if {len(slices), len(accounted_for), *map(len, own.figures.values())} != {size}:
            raise ValueError("the leaderboard's columns differ in length")
        ends = ((name, *stored.ranges[name]) for name in own.figures)
        try:
            return cls(
                np.array(stored.problems, dtype=object)[own.problem],
                np.array([*stored.slices, None], dtype=object)[slices],
                None if stored.units is None else np.array(stored.units, dtype=np.int64)[own.problem],
                np.array(accounted_for, dtype=np.int64),
                {name: np.array(values, dtype=np.float64) for name, values in own.figures.items()},
                {
                    name: (-math.inf if low is None else low, math.inf if high is None else high)
                    for name, low, high in ends
                },
            )
        except IndexError:
            raise ValueError("the leaderboard points to a problem or slice that it does not name") from None

    def on(self, problem_id: NDArray[Any]) -> "StoredMeans":
        """For these problems. One that it lacks gets an empty entry, whose `problem_id` is None."""
        row_of = {name: row for row, name in enumerate(self.problem_id)}
        rows = [row_of.get(name, -1) for name in problem_id]

        def taken(column: NDArray[Any], empty: Any) -> NDArray[Any]:
            return np.append(column, empty)[rows]

        return StoredMeans(
            taken(self.problem_id, None),
            taken(self.slice, None),
            None if self.unit is None else taken(self.unit, 0),
            taken(self.accounted_for, 0),
            {name: taken(values, np.nan) for name, values in self.figures.items()},
            self.ranges,
        )


def _read(report: Report, naming: Naming) -> dict[str, StoredMeans]:
    stored = msgspec.convert(report.outcomes.get(OUTCOMES_KEY, {}), _Outcomes)
    return {
        str(scope["subject"]): StoredMeans.of(own, stored)
        for name, own in stored.subjects.items()
        if own.figures and (scope := naming.scope({"subject": name})) is not None
    }


def paired_subjects(releases: Releases) -> dict[str, tuple[StoredMeans, StoredMeans]]:
    """Each subject's old and new means, both on the old side's problems."""
    old, new = releases.read(_read)
    return {name: (old[name], means.on(old[name].problem_id)) for name, means in new.items() if name in old}


class PairedMeans(Paired):
    def measure(self, metric: str, scope: Scope) -> Measured | None:
        name = metric.removeprefix("leaderboard.")
        sides = self.releases.shared(paired_subjects).get(str(scope.get("subject")))
        if sides is None or not all(name in side.figures for side in sides) or scope.keys() - {"subject", "slice"}:
            return None
        old, new = sides
        before, after = old.figures[name], new.figures[name]
        kept = ~np.isnan(before + after)
        if "slice" in scope:
            kept &= (old.slice == scope["slice"]) & (new.slice == scope["slice"])
        if not kept.any():
            raise NotComparableError("No problem has this figure on both sides.")
        if name == "score" and _rescaled(before[kept], after[kept]):
            raise NotComparableError("One side's scores lie from 0 to 1 and most of the other's above 1.")
        units = next((side.unit[kept] for side in (new, old) if side.unit is not None), None)
        low, high = min(side.ranges[name][0] for side in sides), max(side.ranges[name][1] for side in sides)
        seen = scaled_difference(before[kept], after[kept], units, low=low, high=high)
        better = declaration(metric).better_under(self.releases.new.settings)
        gates = name == "score" and "slice" not in scope
        return Measured(
            seen,
            identical=np.array_equal(before[kept], after[kept]),
            at_worst=_at_worst(old, new, seen, (low, high), better == "higher") if gates else None,
            span=high - low if math.isfinite(high - low) else None,
        )

    def gaps(self, changes: Sequence[Change]) -> Iterator[Gap]:
        yield from super().gaps(changes)
        count, problems = 0, set[str]()
        for old, new in self.releases.shared(paired_subjects).values():
            lacking = (expected_repeats(old.accounted_for, new.accounted_for) - new.accounted_for).clip(0)
            lacking *= new.problem_id.astype(bool)  # a problem that is gone is counted as one
            count += int(lacking.sum())
            problems.update(old.problem_id[lacking > 0])
        yield Gap("score", count, tuple(sorted(problems)))

    def problems(self) -> Iterator[ProblemChange]:
        """Those whose score got worse."""
        new_report = self.releases.new
        if redefining_setting("leaderboard.score", self.releases.changed_settings):
            return
        sign = 1 if declaration("leaderboard.score").better_under(new_report.settings) == "higher" else -1
        pages = problem_paths(new_report)
        for subject, (old, new) in self.releases.shared(paired_subjects).items():
            if "score" not in old.figures or "score" not in new.figures:
                continue
            before, after = scores = np.array([old.figures["score"], new.figures["score"]])
            rows = np.flatnonzero(sign * (before - after) > 0).tolist()
            low, high = new.ranges["score"]
            if rows and not math.isfinite(high - low):
                low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
            for row in rows:
                name, score = new.problem_id[row], (float(before[row]), float(after[row]))
                drop = round(abs(score[0] - score[1]) / (high - low), 9)
                yield ProblemChange(subject, name, new.slice[row], drop, score=score, page=pages.get(name))

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if metric == "leaderboard.rank":
            raise NotComparableError("A rank moves with the other models too, so it is not tested.")


def _rescaled(old: Floats, new: Floats) -> bool:
    """As from shares to percent, which would pass any fall for a rise."""
    return any(
        0 <= unit.min() <= unit.max() <= 1 and 2 * np.sum(other > 1) > np.count_nonzero(other)
        for unit, other in ((old, new), (new, old))
    )


def _at_worst(old: StoredMeans, new: StoredMeans, seen: Difference, ends: Range, rising: bool) -> Difference | None:
    """The change if every missing run got the worst score, or on an open scale the worst that was seen."""
    scores = np.array([old.figures["score"], new.figures["score"]])
    low, high = np.where(np.isfinite(ends), ends, (np.nanmin(scores), np.nanmax(scores))).tolist()
    worst, span = (low, high - low or 1.0) if rising else (high, low - high or -1.0)
    gone = ~new.problem_id.astype(bool)
    lacking = np.zeros(len(gone))
    had, has = old.accounted_for[~gone], new.accounted_for[~gone]
    improved = (seen.low or 0) > 0 if rising else (seen.high or 0) < 0
    # The same smaller number everywhere is a choice of fewer repeats, unless the score improved with it.
    if np.ptp(has) > 0 or improved:
        lacking[~gone] = shortfall(expected_repeats(had, has), has)
    before, after = ((scores - worst) / span).clip(0, 1)
    shares = at_worst(before, after, lacking / np.maximum(new.accounted_for + lacking, 1e-9), gone, old.unit)
    if shares is None or shares.low is None or shares.high is None:
        return None
    least, most = sorted((shares.low * span, shares.high * span))
    return replace(shares, old=worst + shares.old * span, new=worst + shares.new * span, low=least, high=most)
