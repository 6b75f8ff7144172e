"""Pair two reports' repeated runs, problem by problem."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jurybox.analyses.consistency.cells import MEANS_OVER_PROBLEMS, UNPLACED, CellOutcomes, with_lone_votes
from jurybox.analyses.consistency.declaration import ANSWER_SCORES, OUTPUT_SCORES, QUADRANTS, SCORES
from jurybox.analyses.consistency.listings import COUNTS, problem_paths
from jurybox.analyses.grades import Grades, Tally
from jurybox.arrays import Bools, Floats
from jurybox.metrics import declaration
from jurybox.records.columns import ABSENT
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, Notice, ProblemChange
from jurybox.report.diff.naming import Naming, Rows
from jurybox.report.diff.pairing import (
    PairedOutcomes,
    carried_weights,
    expected_repeats,
    in_one_numbering,
    matching_rows,
    shortfall,
)
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Report, Row, Scope, row_key
from jurybox.report.stored import StoredCells

_NEED_SAME_BASIS = (*OUTPUT_SCORES, "all_agree", "quadrant_share", "wrong_share", "majority_pass")
_FAULTS = {"failed": "consistency.error_rate", "no_answer": "consistency.no_answer_rate"}
_PAIRED_SCOPE = frozenset({"subject", "slice", "task", "k", "quadrant"})
"""A row with any other key describes a part of the data that the stored outcomes cannot pick out."""


@dataclass(frozen=True)
class ReleasedCells(CellOutcomes):
    """One subject's cells, read from a report. The columns below hold text or None."""

    problem_id: NDArray[Any]
    output_basis: NDArray[Any]
    problem_digest: NDArray[Any]

    @classmethod
    def of(cls, stored: StoredCells, *, failing: bool, with_errors_graded: bool) -> "ReleasedCells":
        """Counted by the rule that the two flags give, whatever rule the report's own figures followed."""
        scores = np.zeros(len(stored.problem_id), dtype=[(name, np.float64) for name in SCORES])
        for name in SCORES:
            scores[name] = stored.column(name, np.float64)
        counts, units = {name: stored.column(name, np.int64) for name in COUNTS}, stored.units()
        graded, passed = (
            np.nan_to_num(stored.column(name, np.float64)) * with_errors_graded
            for name in ("errors_graded", "errors_passed")
        )
        answers = Tally(counts["runs"], counts["graded"], counts["passes"].astype(np.float64))
        errors = Tally(counts["errors"], graded.astype(np.int64), passed)
        grades = Grades.of(answers, errors, np.zeros(len(units), np.int64), units, failing=failing)
        return cls(
            **counts,
            **{name: stored.column(name, object) for name in ("problem_id", "output_basis", "problem_digest")},
            grades=grades,
            weight=np.nan_to_num(stored.column("weight", np.float64), nan=1.0),
            scores=with_lone_votes(scores, grades, units.task.codes),
            units=units,
            quadrant=np.nan_to_num(stored.column("quadrant", np.float64), nan=UNPLACED).astype(np.int64),
        )


def failed_calls_rule(report: Report) -> str | None:
    """The report's `input.failed_calls`. One that records none left out every failed call, even with a grade."""
    rule: str | None = report.settings.get("input", {}).get("failed_calls")
    return rule


def _read(report: Report, naming: Naming, releases: Releases) -> dict[str, ReleasedCells]:
    """Both sides follow the newer rule, and use the grades of failed calls only if both kept them."""
    old, new = map(failed_calls_rule, (releases.old, releases.new))
    read = partial(ReleasedCells.of, failing=(new or old) == "fail", with_errors_graded=bool(old and new))
    cells = naming.kept("subject", StoredCells.by_subject(report.outcomes))
    return {subject: read(stored) for subject, stored in cells.items()}


class PairedCells:
    """One subject in both releases."""

    def __init__(self, old: ReleasedCells, new: ReleasedCells) -> None:
        if (old.weight == 1).all() and (new.weight != 1).any():
            old = replace(old, weight=carried_weights(old.units, new.units, new.weight))
        before, after = in_one_numbering(old.units, new.units)
        self.sides = replace(old, units=before), replace(new, units=after)
        rows = matching_rows(before, after)
        self._shared = rows != ABSENT
        self.old, self.new = old.where(self._shared), new.where(rows[self._shared])
        """The problems that both sides have, in the same order."""
        self.gone, self.added = old.problem_id[~self._shared], np.delete(new.problem_id, rows[self._shared])
        self.overlap = len(self.new) / max(len(old) + len(self.added), 1)
        self.runs_differ = 2 * int(np.sum(self.old.runs != self.new.runs)) > len(self.new)

    @cached_property
    def identical(self) -> bool:
        """Whether the shared problems hold the same data, and not only the same value of one figure."""
        old, new = self.old, self.new
        counts = ([*(getattr(side, name) for name in COUNTS), side.grades.passes, side.weight] for side in (old, new))
        return all(map(np.array_equal, *counts)) and all(
            np.array_equal(old.scores[name], new.scores[name], equal_nan=True)
            for name in SCORES
            if name not in ANSWER_SCORES or not np.isnan(old.scores[name]).all()
        )

    def differ(self, column: str) -> Bools:
        """Where both sides have a text in this column, and not the same one."""
        old, new = getattr(self.old, column), getattr(self.new, column)
        return np.asarray((old != new) & old.astype(bool) & new.astype(bool), dtype=bool)

    @cached_property
    def unlogged(self) -> Floats:
        """For each problem, the runs that the new side should have and lacks. A failed call is a logged run."""
        return np.maximum(expected_repeats(self.old.logged, self.new.logged) - self.new.logged, 0)

    @cached_property
    def due_grades(self) -> Floats:
        """For each problem, the grades that the new side would have if it graded as much as the old."""
        return np.asarray(self.new.runs * self.old.graded / np.maximum(self.old.runs, 1))

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes:
        """Of a mean over problems. A problem on which the figure means something else has no new value."""
        name, sign = metric.removeprefix("consistency."), declaration(metric).sign_under({})
        sides: Iterable[ReleasedCells] = self.sides
        if "task" not in scope and len(self.new.units.task.names) > 1:
            # Each task weighs its problems on a scale of its own.
            sides = (replace(side, weight=np.ones(len(side))) for side in sides)
        paired = PairedOutcomes.weighed_alike(*(replace(side.outcomes(name, scope), sign=sign) for side in sides))
        if name in _NEED_SAME_BASIS:
            reason = "The sides group answers differently: by their results, by meaning, or only by pass and fail."
            paired = self._only(paired, ~self.differ("output_basis"), scope, reason)
        if declaration(metric).drifts_with_repeats:
            reason = "This figure drifts with the number of runs, which changed. Read consistency.output_pairwise."
            paired = self._only(paired, self.old.runs == self.new.runs, scope, reason)
        if name != "pass_rate":
            return paired
        ungraded, unscored = shortfall(self.due_grades, self.new.graded), np.zeros(len(paired.old))
        due = np.where(self.new.graded > 0, self.new.graded + ungraded, self.due_grades)
        unscored[self._shared] = ungraded / np.maximum(due, 1e-9)
        graded = np.zeros(len(paired.old), np.int64)
        graded[self._shared] = self.new.grades.count
        return replace(paired, unscored=unscored, runs=(self.sides[0].grades.count, graded))

    def _only(self, paired: PairedOutcomes, alike: Bools, scope: Scope, reason: str) -> PairedOutcomes:
        """With new values on the shared problems that are `alike`, which must be most of those in the scope."""
        values, counted = paired.new.values.copy(), (paired.shared & paired.old.units.within(scope))[self._shared]
        if 2 * np.sum(counted & alike) < np.sum(counted):
            raise NotComparableError(reason)
        values[np.flatnonzero(self._shared)[~alike]] = np.nan
        return replace(paired, new=replace(paired.new, values=values))

    def changes(self, subject: str, pages: Mapping[str, str], *, with_quadrants: bool) -> Iterator[ProblemChange]:
        """The problems that dropped, flipped or changed quadrant."""
        old, new, passed = self.old, self.new, self.old.pass_rate > 0.5
        passes, graded = (np.array([getattr(side.grades, name) for side in (old, new)]) for name in ("passes", "count"))
        flipped = (passed != (new.pass_rate > 0.5)) & graded.all(axis=0)
        placed = (old.quadrant != UNPLACED) & (new.quadrant != UNPLACED) & ~self.differ("output_basis")
        names = QUADRANTS if with_quadrants else {}
        drop = np.nan_to_num(old.pass_rate - new.pass_rate).round(9)
        for row in np.flatnonzero(flipped | (drop > 0) | (placed & (old.quadrant != new.quadrant) & with_quadrants)):
            yield ProblemChange(
                subject,
                new.problem_id[row],
                new.units.slice.name(int(row)),
                float(drop[row]),
                passes=(int(passes[0, row]), int(passes[1, row])),
                graded=(int(graded[0, row]), int(graded[1, row])),
                quadrant=(names.get(int(old.quadrant[row])), names.get(int(new.quadrant[row]))),
                flip=None if not flipped[row] else "broke" if passed[row] else "fixed",
                page=pages.get(new.problem_id[row]),
            )


def paired_subjects(releases: Releases) -> dict[str, PairedCells]:
    """The subjects that both releases ran."""
    old, new = releases.read(partial(_read, releases=releases))
    for name in old.keys() & new.keys():
        # A report stores no rate where no reply is marked. 0.1.0 did not know the mark.
        before, after = (side[name].scores["no_answer_rate"] for side in (old, new))
        if np.isnan(before).all() and (after > 0).any() and not releases.old.tool_version.startswith("0.1."):
            before[old[name].runs > 0] = 0
    return {name: PairedCells(old[name], cells) for name, cells in new.items() if name in old}


class PairedRuns(Paired):
    """Each subject's pass rates and consistency scores in both releases."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        self._subjects = releases.shared(paired_subjects)

    def old_rows(self, rows: Rows) -> Rows:
        """With a row of 0 for each rate of failed calls or missing answers that only the new side has."""
        zeros: Rows = {}
        for own in self.releases.new.metrics:
            scope = self.releases.pairing.new.scope(own.scope) if own.value and own.metric in _FAULTS.values() else None
            if scope and (key := row_key(own.metric, scope)) not in rows:
                paired = self.outcomes(own.metric, scope)
                if paired and len(old := paired.old.within(scope)) and not old.values.any():
                    zeros[key] = scope, Row(metric=own.metric, scope=scope, value=0.0, n=len(old))
        return rows | zeros

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        cells, name = self._subjects.get(str(scope.get("subject"))), metric.removeprefix("consistency.")
        if cells is None or name not in MEANS_OVER_PROBLEMS or not scope.keys() <= _PAIRED_SCOPE:
            return None
        return cells.outcomes(metric, scope)

    def reply_features(self, subject: str) -> dict[str, PairedOutcomes]:
        found = {field: self.outcomes(metric, {"subject": subject}) for field, metric in _FAULTS.items()}
        return {field: paired for field, paired in found.items() if paired}

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if (measured := super().measure(metric, scope)) is None:
            return None
        cells = self._subjects[str(scope["subject"])]
        # Fresh runs that happen to give the same figure are a new sample, unless no call failed at all.
        no_failed_calls = metric == _FAULTS["failed"] and not (cells.old.errors.any() or cells.new.errors.any())
        return replace(measured, identical=cells.identical or no_failed_calls)

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if cells := self._subjects.get(str(scope.get("subject"))):
            require_alike(cells.overlap, drifts=declaration(metric).drifts_with_repeats and cells.runs_differ)

    def notices(self, changes: Sequence[Change]) -> Iterator[Notice]:
        pairs = self._subjects.values()

        def where(column: str) -> set[str]:
            return {name for pair in pairs for name in pair.new.problem_id[pair.differ(column)]}

        changed = "The problem set changed, and only shared problems are compared."
        edited = "Some problems' prompts or tests changed. They are still compared, so a change may come from them"
        regrouped = "Some problems have results on one side only, and are left out of the output scores"
        for text, names in (
            (f"{changed} Removed", {name for pair in pairs for name in pair.gone}),
            (f"{changed} Added", {name for pair in pairs for name in pair.added}),
            (edited, where("problem_digest")),
            (regrouped, where("output_basis")),
        ):
            if names:
                yield Notice(f"{text} ({len(names):,})", tuple(sorted(names)))
        if uneven := tuple(subject for subject, pair in self._subjects.items() if pair.runs_differ):
            yield Notice("The number of answered runs changed for most problems of", uneven)
        yield from _failed_calls(changes, "old")

    def gaps(self, changes: Sequence[Change]) -> Iterator[Gap]:
        pairs = self._subjects.values()

        def by_problem(noun: str, lacking: Callable[[PairedCells], Floats]) -> Gap:
            counts = [(pair.new.problem_id, np.ceil(np.maximum(lacking(pair), 0) - 1e-9)) for pair in pairs]
            names = {name for problems, count in counts for name in problems[count > 0]}
            return Gap(noun, sum(int(count.sum()) for _, count in counts), tuple(sorted(names)))

        yield Gap.of("problem", (name for pair in pairs for name in pair.gone))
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
        same_quadrants = self.releases.redefining_setting("consistency.quadrant_share") is None
        pages = problem_paths(self.releases.new)
        found = (
            change
            for subject, cells in self._subjects.items()
            for change in cells.changes(subject, pages, with_quadrants=same_quadrants and not cells.runs_differ)
        )
        return sorted(found, key=lambda change: (change.flip != "broke", change.flip != "fixed", -change.drop))


def _failed_calls(changes: Sequence[Change], side: str) -> Iterator[Notice]:
    subjects = tuple(
        str(change.scope["subject"])
        for change in changes
        if change.metric == "consistency.error_rate" and change.is_whole
        if ((change.old if side == "old" else change.new) or 0) > 0.5
    )
    if subjects:
        yield Notice(f"Most calls failed on the {side} side, so its figures say little of the model", subjects)
