"""Cells as published: tables for readers, and parallel lists for a paired diff."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from jurybox.analyses.consistency.cells import UNPLACED, Cells
from jurybox.analyses.consistency.declaration import ANSWER_SCORES, SCORES, TOOL_SCORES
from jurybox.analyses.consistency.estimates import carried_rates
from jurybox.analyses.consistency.scoring import BASES, LANGUAGES
from jurybox.arrays import Floats, Ints
from jurybox.records.dataset import Dataset
from jurybox.render.addresses import evidence_href, problem_path
from jurybox.report.model import Listing, Report, Value
from jurybox.report.rows import published
from jurybox.report.stored import StoredCells, as_json

COUNTS = ("runs", "errors", "graded", "passes")
_EXPECTED = {"expected_pass_rate": "value", "expected_low": "low", "expected_high": "high"}
OPTIONAL_COLUMNS = (*TOOL_SCORES, *ANSWER_SCORES, *_EXPECTED, "grouped_by", "task")
_PAIRED = ("problem_id", "slice", *SCORES, "quadrant", "output_basis")
_DIGEST_LENGTH = 10


class CellLine(NamedTuple):
    subject: str
    problem_id: str
    slice: str | None
    language: str | None
    runs: int
    errors: int
    graded: int
    passes: int
    pass_rate: float | None
    exact_match: float | None
    edit_similarity: float | None
    sequence_similarity: float | None
    output_modal: float | None
    output_entropy: float | None
    output_pairwise: float | None
    tool_name_similarity: float | None
    tool_call_similarity: float | None
    similarity_estimated: bool
    output_basis: str | None
    quadrant: int | None
    consistently_wrong: bool
    expected_pass_rate: float | None
    expected_low: float | None
    expected_high: float | None
    majority_pass: float | None
    no_answer_rate: float | None
    grouped_by: str | None
    task: str | None


class LanguageLine(NamedTuple):
    language: str
    cells: int


class ProblemPageLine(NamedTuple):
    problem_id: str


CELLS = Listing("consistency_cells", "Consistency of each problem and model", CellLine)
INFERRED_LANGUAGES = Listing(
    "inferred_languages", "Languages told from the answers, where the problem states none", LanguageLine
)
PROBLEM_PAGES = Listing(
    "problem_pages", "Problems with a page of their own, the most noteworthy first", ProblemPageLine
)


def problem_paths(report: Report) -> dict[str, str]:
    """By id, the path of each problem that has a page, the most noteworthy first."""
    return {line.problem_id: problem_path(line.problem_id) for line in PROBLEM_PAGES.read(report)}


def problem_href(paths: Mapping[str, str], problem_id: str) -> str:
    """Its own page among `problem_paths`, else its evidence."""
    return paths.get(problem_id) or evidence_href("problem", problem_id)


def _named(codes: Ints, names: Sequence[Any]) -> list[Any]:
    choices = [*names, None]  # ABSENT is -1
    return [choices[code] for code in codes.tolist()]


def _published(values: Floats) -> list[float | None]:
    distinct, inverse = np.unique(values, return_inverse=True)
    return _named(inverse, [published(value) for value in distinct.tolist()])


def cell_lines(cells: Cells, dataset: Dataset) -> list[CellLine]:
    """The table's lines for one subject's cells."""
    runs = dataset.runs
    columns = {
        "subject": _named(cells.subject, runs.subject.names),
        "problem_id": _named(cells.problem, runs.problem.names),
        "slice": _named(cells.slice, runs.slice.names),
        "task": _named(cells.units.task.codes, runs.task.names),
        "language": _named(np.where(cells.has_texts, cells.scores["language"].astype(np.int64), -1), LANGUAGES),
        "runs": cells.runs.tolist(),
        "errors": cells.errors.tolist(),
        "graded": cells.grades.count.tolist(),
        "passes": cells.grades.passes.tolist(),
        "pass_rate": _published(cells.pass_rate),
        **{name: _published(cells.score(name)) for name in SCORES},
        "similarity_estimated": (cells.scores["sampled"] | cells.scores["cut"]).tolist(),
        "output_basis": _named(np.where(cells.by_meaning, len(BASES), cells.scores["basis"]), (*BASES, "meaning")),
        "grouped_by": _named(np.where(cells.by_meaning, cells.grouped_by, -1), runs.grouped_by.names),
        "quadrant": [None if quadrant == UNPLACED else quadrant for quadrant in cells.quadrant.tolist()],
        "consistently_wrong": cells.consistently_wrong.tolist(),
    }
    rates = carried_rates(cells).values()
    rate_of = np.where(cells.graded == 0, cells.quadrant, UNPLACED) - 1
    for name, part in _EXPECTED.items():
        columns[name] = _named(rate_of, [published(getattr(rate, part)) for rate in rates])
    return list(map(CellLine._make, zip(*(columns[name] for name in CellLine._fields), strict=True)))


def problem_digests(dataset: Dataset) -> dict[str, str]:
    """What tells a later diff that a problem changed, by problem id."""
    problems = dataset.problems.items()
    return {name: hashlib.sha256(problem.as_asked()).hexdigest()[:_DIGEST_LENGTH] for name, problem in problems}


def cell_outcomes(
    cells: Cells, lines: Sequence[CellLine], digests: Mapping[str, str], *, is_clustered: bool
) -> dict[str, list[Value]]:
    """What the report stores of one subject's cells, given their lines."""
    columns = dict(zip(CellLine._fields, map(list, zip(*lines, strict=True)), strict=True))
    kept = [name for name in _PAIRED if columns[name].count(None) < len(lines)]
    grades, any_graded = cells.grades, cells.grades.graded_errors.any()
    stored = StoredCells(
        **{name: columns[name] for name in kept},
        **{name: getattr(cells, name).tolist() for name in COUNTS},
        errors_graded=grades.graded_errors.tolist() if any_graded else None,
        errors_passed=grades.errors_total.astype(np.int64).tolist() if any_graded else None,
        weight=as_json(cells.weight) if np.ptp(cells.weight) else None,
        problem_digest=[digests.get(line.problem_id) for line in lines] if digests else None,
        cluster=cells.units.cluster.tolist() if is_clustered else None,
    )
    plain: dict[str, list[Value]] = msgspec.to_builtins(stored)
    return plain
