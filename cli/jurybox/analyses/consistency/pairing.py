"""Pair two reports' repeated runs, problem by problem."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from jurybox.analyses.consistency.cells import MEANS_OVER_PROBLEMS, UNPLACED, CellOutcomes
from jurybox.analyses.consistency.declaration import ANSWER_SCORES, OUTPUT_SCORES, QUADRANTS, SCORES
from jurybox.analyses.consistency.listings import COUNTS, OUTCOMES_KEY, problem_paths
from jurybox.arrays import Bools, Floats
from jurybox.metrics import declaration
from jurybox.report.diff.conditions import redefining_setting
from jurybox.report.diff.missing import at_worst, expected_repeats, shortfall
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, Notice, ProblemChange
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Report, Scope
from jurybox.stats.differences import Difference, paired_means

_TEXTS = ("problem_id", "slice", "output_basis", "problem_digest")
_NEED_SAME_BASIS = (*OUTPUT_SCORES, "quadrant_share", "majority_pass")
_PAIRED_SCOPE = frozenset({"subject", "slice", "k", "quadrant"})
"""A row with any other key describes a part of the data that the stored outcomes cannot pick out."""


@dataclass(frozen=True)
class StoredCells(CellOutcomes):
    """One subject's cells, read from a report. The columns below hold text or None."""

    problem_id: NDArray[Any]
    slice: NDArray[Any]
    output_basis: NDArray[Any]
    problem_digest: NDArray[Any]

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "StoredCells":
        size = len(msgspec.convert(stored["problem_id"], list[str]))

        def column(name: str, dtype: type) -> NDArray[Any]:
            values: NDArray[Any] = np.array(stored.get(name, [None] * size), dtype=dtype)
            if values.shape != (size,):
                raise ValueError("the cells' columns differ in length")
            return values

        scores = np.zeros(size, dtype=[(name, np.float64) for name in SCORES])
        for name in SCORES:
            scores[name] = column(name, np.float64)
        return cls(
            **{name: column(name, np.int64) for name in COUNTS},
            **{name: column(name, object) for name in _TEXTS},
            scores=scores,
            cluster=column("cluster", np.int64) if "cluster" in stored else np.arange(size),
            quadrant=np.nan_to_num(column("quadrant", np.float64), nan=UNPLACED).astype(np.int64),
        )


def read_cells(report: Report, naming: Naming) -> dict[str, StoredCells]:
    return {
        str(scope["subject"]): StoredCells.of(stored)
        for subject, stored in report.outcomes.get(OUTCOMES_KEY, {}).items()
        if (scope := naming.scope({"subject": subject})) is not None
    }


@dataclass(frozen=True)
class PairedCells:
    """One subject on the problems that both sides have, in the same order."""

    old: StoredCells
    new: StoredCells
    gone: StoredCells
    """The old side's other problems."""
    added: list[str]
    identical: bool

    @classmethod
    def of(cls, old: StoredCells, new: StoredCells) -> "PairedCells":
        before, after = ({name: row for row, name in enumerate(side.problem_id)} for side in (old, new))
        shared = [name for name in after if name in before]
        gone = old.where(np.array([name not in after for name in old.problem_id], dtype=bool))
        old, new = (
            side.where(np.array([rows[name] for name in shared], dtype=np.int64))
            for side, rows in ((old, before), (new, after))
        )
        identical = all(np.array_equal(getattr(old, name), getattr(new, name)) for name in COUNTS) and all(
            np.array_equal(old.scores[name], new.scores[name], equal_nan=True)
            for name in SCORES
            if name not in ANSWER_SCORES or not np.isnan(old.scores[name]).all()
        )
        return cls(old, new, gone, sorted(after.keys() - before.keys()), identical)

    def differ(self, column: str) -> Bools:
        """Where both sides have a text in this column, and not the same one."""
        old, new = getattr(self.old, column), getattr(self.new, column)
        return np.asarray((old != new) & old.astype(bool) & new.astype(bool), dtype=bool)

    @property
    def overlap(self) -> float:
        return len(self.new) / max(len(self.new) + len(self.gone) + len(self.added), 1)

    @property
    def runs_differ(self) -> bool:
        return 2 * int(np.sum(self.old.runs != self.new.runs)) > len(self.new)

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        """None for a metric that is not a mean over problems."""
        name = metric.removeprefix("consistency.")
        if name not in MEANS_OVER_PROBLEMS or not scope.keys() <= _PAIRED_SCOPE:
            return None
        old, new = self.old.values(name, scope), self.new.values(name, scope)
        available = ~np.isnan(old)
        if "slice" in scope:
            available &= (self.old.slice == scope["slice"]) & (self.new.slice == scope["slice"])
        kept = available & ~np.isnan(new)
        if not kept.any():
            raise NotComparableError("No problem has this figure on both sides.")
        if name in _NEED_SAME_BASIS:
            reason = "The sides group answers differently: by their results, by meaning, or only by pass and fail."
            kept = _most_of(kept, ~self.differ("output_basis"), reason)
        if declaration(metric).drifts_with_repeats:
            reason = "This figure drifts with the number of runs, which changed. Read consistency.output_pairwise."
            kept = _most_of(kept, self.old.runs == self.new.runs, reason)
        no_failed_calls = name == "error_rate" and not (old.any() or new.any())
        difference, identical = (
            paired_means(old[kept], new[kept], self.new.units(kept)),
            self.identical or no_failed_calls,
        )
        if "slice" in scope:
            return Measured(difference, identical, int(available.sum()))
        return Measured(difference, identical, at_worst=self._at_worst(name, difference))

    @cached_property
    def unlogged(self) -> Floats:
        """For each problem, the runs that the new side should have and lacks. A failed call is a logged run."""
        return np.maximum(expected_repeats(self.old.logged, self.new.logged) - self.new.logged, 0)

    @cached_property
    def due_grades(self) -> Floats:
        """For each problem, the grades that the new side would have if it graded as much as the old."""
        return np.asarray(self.new.runs * self.old.graded / np.maximum(self.old.runs, 1))

    def _at_worst(self, name: str, seen: Difference) -> Difference | None:
        """For the pass rate, if all that is missing failed; for failed calls, if the missing runs were such."""
        if name not in ("pass_rate", "error_rate"):
            return None
        old, new = self.old, self.new
        lacking = shortfall(expected_repeats(old.logged, new.logged), new.logged)
        # The same smaller number everywhere is a choice of fewer repeats, unless the pass rate rose with it.
        if np.ptp(new.logged) == 0 and not (name == "pass_rate" and (seen.low or 0) > 0):
            lacking = np.zeros(len(new))
        missing = lacking / (new.logged + lacking)
        if name == "pass_rate":
            ungraded = shortfall(self.due_grades, new.graded)
            due = np.where(new.graded > 0, new.graded + ungraded, self.due_grades)
            missing = 1 - (1 - missing) * (1 - ungraded / np.maximum(due, 1e-9))
        before, after, gone = (side.values(name, {}) for side in (old, new, self.gone))
        is_gone = np.arange(len(old) + len(gone)) >= len(old)
        before, after, missing = np.append(before, gone), np.append(after, gone), np.pad(missing, (0, len(gone)))
        units = np.append(old.cluster, self.gone.cluster)
        return at_worst(before, after, missing, is_gone, units, worst=int(name == "error_rate"))

    def changes(self, subject: str, pages: Mapping[str, str], *, with_quadrants: bool) -> Iterator[ProblemChange]:
        old, new, passed = self.old, self.new, self.old.mostly_pass
        flipped = (passed != new.mostly_pass) & (old.graded > 0) & (new.graded > 0)
        placed = (old.quadrant != UNPLACED) & (new.quadrant != UNPLACED) & ~self.differ("output_basis")
        names = QUADRANTS if with_quadrants else {}
        drop = np.nan_to_num(old.pass_rate - new.pass_rate).round(9)
        for row in np.flatnonzero(flipped | (drop > 0) | (placed & (old.quadrant != new.quadrant) & with_quadrants)):
            yield ProblemChange(
                subject,
                new.problem_id[row],
                new.slice[row],
                float(drop[row]),
                passes=(int(old.passes[row]), int(new.passes[row])),
                graded=(int(old.graded[row]), int(new.graded[row])),
                quadrant=(names.get(int(old.quadrant[row])), names.get(int(new.quadrant[row]))),
                flip=None if not flipped[row] else "broke" if passed[row] else "fixed",
                page=pages.get(new.problem_id[row]),
            )


def paired_subjects(releases: Releases) -> dict[str, PairedCells]:
    old, new = releases.read(read_cells)
    return {name: PairedCells.of(old[name], cells) for name, cells in new.items() if name in old}


class PairedRuns(Paired):
    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        self._subjects = releases.shared(paired_subjects)

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        cells = self._subjects.get(str(scope.get("subject")))
        return cells.measure(metric, scope) if cells else None

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if cells := self._subjects.get(str(scope.get("subject"))):
            require_alike(cells.overlap, drifts=declaration(metric).drifts_with_repeats and cells.runs_differ)

    def notices(self, changes: Sequence[Change]) -> Iterator[Notice]:
        pairs = self._subjects.values()

        def problems(text: str, names: set[str]) -> Iterator[Notice]:
            if names:
                yield Notice(f"{text} ({len(names):,})", tuple(sorted(names)))

        def where(column: str) -> set[str]:
            return {name for pair in pairs for name in pair.new.problem_id[pair.differ(column)]}

        changed = "The problem set changed, and only shared problems are compared."
        yield from problems(f"{changed} Removed", {name for pair in pairs for name in pair.gone.problem_id})
        yield from problems(f"{changed} Added", {name for pair in pairs for name in pair.added})
        yield from problems(
            "Some problems' prompts or tests changed. They are still compared, so a change may come from them",
            where("problem_digest"),
        )
        yield from problems(
            "Some problems have results on one side only, and are left out of the output scores", where("output_basis")
        )
        if uneven := tuple(subject for subject, pair in self._subjects.items() if pair.runs_differ):
            yield Notice("The number of answered runs changed for most problems of", uneven)
        yield from _failed_calls(changes, "old")

    def gaps(self, changes: Sequence[Change]) -> Iterator[Gap]:
        pairs = self._subjects.values()

        def by_problem(noun: str, lacking: Callable[[PairedCells], Floats]) -> Gap:
            counts = [(pair.new.problem_id, np.ceil(np.maximum(lacking(pair), 0) - 1e-9)) for pair in pairs]
            names = {name for problems, count in counts for name in problems[count > 0]}
            return Gap(noun, sum(int(count.sum()) for _, count in counts), tuple(sorted(names)))

        yield Gap.of("problem", (name for pair in pairs for name in pair.gone.problem_id))
        yield by_problem("run", lambda pair: pair.unlogged)
        yield by_problem("grade", lambda pair: pair.due_grades - pair.new.graded)
        undefined = (
            pair.new.problem_id[pair.old.problem_digest.astype(bool) > pair.new.problem_digest.astype(bool)]
            for pair in pairs
        )
        yield Gap.of("problem record", chain.from_iterable(undefined))

    def obstacles(self, changes: Sequence[Change]) -> Iterator[Notice]:
        if any(change.gates and change.metric.startswith("consistency.") for change in changes):
            yield from _failed_calls(changes, "new")

    def problems(self) -> list[ProblemChange]:
        """Those that broke, then the rest; within each the largest drop first."""

        def rank(change: ProblemChange) -> tuple[bool, bool, float]:
            return change.flip != "broke", change.flip != "fixed", -change.drop

        same_quadrants = redefining_setting("consistency.quadrant_share", self.releases.changed_settings) is None
        pages = problem_paths(self.releases.new)
        found = (
            change
            for subject, cells in self._subjects.items()
            for change in cells.changes(subject, pages, with_quadrants=same_quadrants and not cells.runs_differ)
        )
        return sorted(found, key=rank)


def _failed_calls(changes: Sequence[Change], side: str) -> Iterator[Notice]:
    subjects = tuple(
        str(change.scope["subject"])
        for change in changes
        if change.metric == "consistency.error_rate" and "slice" not in change.scope
        if ((change.old if side == "old" else change.new) or 0) > 0.5
    )
    if subjects:
        yield Notice(f"Most calls failed on the {side} side, so its figures rest on the few that answered", subjects)


def _most_of(kept: Bools, alike: Bools, reason: str) -> Bools:
    if 2 * np.sum(kept & alike) < np.sum(kept):
        raise NotComparableError(reason)
    return kept & alike
