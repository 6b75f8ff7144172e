"""Every cell's counts, scores and quadrant, as columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jurybox.analyses.consistency.declaration import SCORES, ConsistencySettings
from jurybox.analyses.consistency.scoring import BASES, cell_scores
from jurybox.analyses.grades import Grades, Tally, weighing
from jurybox.analyses.study import Study
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.dataset import Runs
from jurybox.report.model import Scope
from jurybox.report.outcomes import Outcomes, Units, rows_by_code
from jurybox.stats.means import all_ascending

UNPLACED = 0
OF_GRADES = ("pass_rate", "answered_pass_rate", "pass_at_k", "pass_all_k", "majority_pass")
MEANS_OVER_PROBLEMS = frozenset({*SCORES, *OF_GRADES, "all_agree", "error_rate", "quadrant_share", "wrong_share"})
_RUNS_SAMPLED = 256
_ROUNDING = 1e-9


@dataclass(frozen=True)
class CellOutcomes:
    """What a report keeps of each cell, and the figures that follow from it. A report and a diff both read these."""

    runs: Ints
    """Those that gave an answer."""
    errors: Ints
    graded: Ints
    passes: Ints
    """Like `graded`, of the runs that gave an answer. The quadrants are tested against these."""
    grades: Grades
    """With the failed calls that count."""
    weight: Floats
    """As the log states it."""
    scores: NDArray[np.void]
    quadrant: Ints
    units: Units
    """Each cell's problem."""

    def __len__(self) -> int:
        return len(self.runs)

    def where(self, chosen: Bools | Ints) -> Self:
        """The chosen cells, given as a mask or as places."""
        # `take` copies records several times faster than indexing does.
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return type(self)(*(getattr(self, field.name).take(places) for field in fields(self)))

    @cached_property
    def is_clustered(self) -> bool:
        """Whether `input.cluster_by` joins any of these cells."""
        return not all_ascending(self.units.cluster) and len(np.unique(self.units.cluster)) < len(self)

    def score(self, name: str) -> Floats:
        """Rounded, so that scores which differ only by the order of a sum tie."""
        return np.asarray(self.scores[name].round(12), dtype=np.float64)

    @property
    def logged(self) -> Ints:
        return self.runs + self.errors

    @property
    def pass_rate(self) -> Floats:
        return self.grades.mean()

    @property
    def answers_passing(self) -> Floats:
        """The share of each cell's graded answers that pass; NaN where it has none."""
        return np.where(self.graded > 0, self.passes / np.maximum(self.graded, 1), np.nan)

    @property
    def mostly_pass(self) -> Bools:
        return 2 * self.passes > self.graded

    @property
    def consistently_wrong(self) -> Bools:
        return np.isin(self.quadrant, (2, 4)) & (2 * self.passes < self.graded)

    def values(self, name: str, scope: Scope) -> Floats:
        """Each cell's part in a metric of `MEANS_OVER_PROBLEMS`; NaN where it has none."""
        if name in SCORES:
            return self.score(name)
        if name == "pass_rate":
            return self.pass_rate
        if name == "answered_pass_rate":
            return self.grades.answered.mean()
        if name == "all_agree":
            return np.floor(self.score("output_modal"))
        if name == "error_rate":
            return np.asarray(self.errors / np.maximum(self.logged, 1), dtype=np.float64)
        if name == "quadrant_share":
            return np.where(self.quadrant == UNPLACED, np.nan, self.quadrant == scope["quadrant"])
        if name == "wrong_share":
            return np.where((self.quadrant == UNPLACED) | (self.graded == 0), np.nan, self.consistently_wrong)
        if name == "pass_at_k":
            return 1 - self.grades.all_of(int(scope["k"]), passing=False)
        return self.grades.all_of(int(scope["k"]), passing=True)

    def outcomes(self, name: str, scope: Scope) -> Outcomes:
        """`values` with their problems and, for a figure made of grades, their weights."""
        weights = weighing(self.grades.weights, self.weight) if name in OF_GRADES else None
        return Outcomes(self.units, self.values(name, scope), weights=weights, trials=self.logged)


@dataclass(frozen=True)
class Cells(CellOutcomes):
    """Cells that were just measured, with what leads back to their runs."""

    subject: Ints
    """A code of `Runs`."""
    mixed_slices: Bools
    unanswered: Ints
    """Replies in which `grade` found no answer."""
    grouped_by: Ints
    """The model that grouped the cell's answers by meaning, as a code of `Runs`."""
    start: Ints
    """The cell's first row in `Runs`."""

    def split(self, codes: Ints) -> Iterator[tuple[int, "Cells"]]:
        """The cells of each code but ABSENT."""
        return ((code, self.where(places)) for code, places in rows_by_code(codes).items())

    def pattern(self) -> tuple[bytes, ...]:
        """Equal for cells that differ only in whose and which they are, and so give the same figures."""
        others = ("subject", "units", "start", "grades")
        own = [getattr(self, field.name) for field in fields(self) if field.name not in others]
        own += [*self.grades.columns(), *[self.units.cluster] * self.is_clustered]
        return tuple(column.tobytes() for column in own)

    @property
    def problem(self) -> Ints:
        """A code of `Runs`, like `slice`."""
        return self.units.id.codes

    @property
    def slice(self) -> Ints:
        return self.units.slice.codes

    @property
    def has_texts(self) -> Bools:
        return np.asarray(~np.isnan(self.scores["exact_match"]), dtype=bool)

    @property
    def by_result(self) -> Bools:
        return np.asarray(self.scores["basis"] == BASES.index("result"), dtype=bool)

    @property
    def by_meaning(self) -> Bools:
        return np.asarray(self.by_result & (self.grouped_by != ABSENT), dtype=bool)

    @property
    def by_grade(self) -> Bools:
        """Output was grouped by pass and fail, for want of results."""
        return np.asarray(self.scores["basis"] == BASES.index("passed"), dtype=bool)

    @property
    def crashed_twice(self) -> Bools:
        return np.asarray(self.scores["crashes"] >= 2, dtype=bool)


def quadrants(scores: NDArray[np.void], settings: ConsistencySettings) -> Ints:
    """Each cell's quadrant, or UNPLACED where it lacks either score."""
    syntactic, output = scores[settings.syntactic_score], scores[settings.output_score]
    same_words = syntactic >= settings.syntactic_threshold - _ROUNDING
    same_output = output >= settings.output_threshold - _ROUNDING
    return np.where(np.isnan(syntactic) | np.isnan(output), UNPLACED, np.where(same_words, 1, 3) + same_output)


def with_lone_votes(scores: NDArray[np.void], grades: Grades, group: Ints) -> NDArray[np.void]:
    """With the majority vote of cells that failed calls left with one answer or none, in groups that have any vote."""
    if not (few := (grades.answers < 2) & (grades.answers + grades.errors >= 2)).any():
        return scores
    votes = np.where(grades.answers < 2, np.nan, scores["majority_pass"])
    few &= np.isin(group, group[~np.isnan(votes)]) & (grades.count > 0)
    scores = scores.copy()
    scores["majority_pass"] = np.where(few, np.where(grades.answers > 0, grades.answers_total, grades.mean()), votes)
    return scores


def run_passes(runs: Runs) -> Floats:
    """For each run 1 or 0, or NaN where it has no `passed`."""
    return np.where(runs.passed == ABSENT, np.nan, runs.passed)


def cell_starts(runs: Runs) -> Ints:
    """Each cell's first row."""
    return np.flatnonzero(np.diff(runs.subject.codes, prepend=ABSENT) | np.diff(runs.problem.codes, prepend=ABSENT))


def cell_units(runs: Runs, starts: Ints) -> tuple[Units, Bools]:
    """Each cell's problem, in the commonest slice of its runs, and whether they name several."""
    edges = np.append(starts, len(runs))
    slices = np.maximum.reduceat(runs.slice.codes, starts)
    named = np.where(runs.slice.codes == ABSENT, len(runs.slice.names), runs.slice.codes.astype(np.int64))
    mixed = np.minimum.reduceat(named, starts) < slices
    for index in np.flatnonzero(mixed).tolist():
        counts = Counter(code for code in runs.slice.codes[edges[index] : edges[index + 1]].tolist() if code != ABSENT)
        slices[index] = max(sorted(counts), key=counts.__getitem__)
    problem = Coded(runs.problem.codes[starts], runs.problem.names)
    task = Coded(runs.task.codes[starts], runs.task.names)
    return Units.of(problem, runs.cluster.codes[starts], Coded(slices, runs.slice.names), task), mixed


def cell_weights(runs: Runs, starts: Ints) -> Floats:
    """Each cell's weight as its log states it, and else 1."""
    return np.nan_to_num(np.fmax.reduceat(runs.problem_weight, starts), nan=1.0)


def _were_searched(runs: Runs, starts: Ints, unanswered: Bools) -> Bools:
    """The cells that were searched for answers: those that `grade` read, or all if the log marks `no_answer`."""
    is_reply = ~runs.failed & ~np.isnan(runs.output_length)
    firsts = np.minimum.reduceat(np.where(is_reply, np.arange(len(runs)), len(runs)), starts).tolist()

    def is_read(row: int) -> bool:
        return row < len(runs) and {"final_answer", "result"} <= runs.records.fields(row).keys()

    # The sample only spares reading every record where there is nothing to report.
    if not (unanswered.any() or any(map(is_read, firsts[:: len(firsts) // _RUNS_SAMPLED + 1]))):
        return np.zeros(len(starts), bool)
    read, subject = np.array(list(map(is_read, firsts)), bool), runs.subject.codes[starts]
    marked = np.isin(subject, np.setdiff1d(subject[unanswered], subject[read]))
    return np.asarray(read | unanswered | marked | ~read.any())


def find_cells(study: Study) -> Cells:
    """Every subject's cells, scored."""
    runs = study.dataset.runs
    starts = cell_starts(runs)
    subject, scores = runs.subject.codes[starts], cell_scores(study, starts)
    units, mixed = cell_units(runs, starts)

    def count(rows: Bools) -> Ints:
        return np.add.reduceat(rows, starts, dtype=np.int64)

    answers, errors = (Tally.of(run_passes(runs), chosen, starts) for chosen in (~runs.failed, runs.failed))
    grades = Grades.of(answers, errors, subject, units, failing=study.settings.input.failed_calls == "fail")
    scores = with_lone_votes(scores, grades, subject.astype(np.int64) * (len(runs.task.names) + 1) + units.task.codes)
    replies, unanswered = answers.runs, count(~runs.failed & runs.no_answer)
    if (searched := _were_searched(runs, starts, unanswered > 0)).any():
        scores = scores.copy()
        scores["no_answer_rate"] = np.where(searched & (replies > 0), unanswered / np.maximum(replies, 1), np.nan)
    return Cells(
        subject=subject,
        units=units,
        mixed_slices=mixed,
        start=starts,
        runs=replies,
        unanswered=unanswered,
        grouped_by=np.maximum.reduceat(runs.grouped_by.codes, starts),
        errors=errors.runs,
        graded=answers.graded,
        passes=answers.total.astype(np.int64),
        grades=grades,
        weight=cell_weights(runs, starts),
        scores=scores,
        quadrant=quadrants(scores, study.settings.of(ConsistencySettings)),
    )
