"""A problem's page: its question, each model's answers and grades, and the difference between two of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from rapidfuzz.distance import Indel

from jurybox import formatting
from jurybox.analyses.consistency.declaration import QUADRANTS
from jurybox.analyses.consistency.excerpts import ProblemText, Repeats
from jurybox.analyses.consistency.listings import CellLine
from jurybox.metrics import declaration
from jurybox.render.addresses import evidence_href, model_paths, problem_path
from jurybox.render.elements import Cell, Column, Page, metric_column, number_cell
from jurybox.render.tables import Field, number, table
from jurybox.report.model import Report
from jurybox.report.stored import StoredLeaderboard

_SCORES = ("exact_match", "edit_similarity", "output_modal", "output_pairwise")
_ESTIMATED = "Estimated from a seeded sample of pairs, or from the beginnings of long answers."
_NOTHING = Repeats([], 0, [], 0)
_WORD = re.compile(r" *+(?:[^\W\u3040-\u9fff]+|.)| +", re.DOTALL)
"""problem.js splits the same way."""

Marked = list[tuple[bool, str]]
"""Stretches of a text, each with whether the other text lacks it."""


@dataclass(frozen=True)
class SubjectRepeats:
    """What a problem's page shows for one subject."""

    cell: CellLine
    score: Cell | None
    repeats: Repeats
    difference: tuple[Marked, Marked] | None


def difference(first: str, second: str) -> tuple[Marked, Marked]:
    """Both texts, each with the words marked that the other lacks."""
    old, new = _WORD.findall(first), _WORD.findall(second)
    # rapidfuzz would take a one-letter word for its code point and hash the others.
    codes = {word: code for code, word in enumerate(dict.fromkeys(old + new))}
    steps = Indel.opcodes([codes[word] for word in old], [codes[word] for word in new])
    return (
        [(step.tag != "equal", part) for step in steps if (part := "".join(old[step.src_start : step.src_end]))],
        [(step.tag != "equal", part) for step in steps if (part := "".join(new[step.dest_start : step.dest_end]))],
    )


def _with_difference(cell: CellLine, score: Cell | None, repeats: Repeats) -> SubjectRepeats:
    texts = [answer.text.text for answer in repeats.answers[:2]]
    return SubjectRepeats(cell, score, repeats, difference(*texts) if len(texts) == 2 else None)


def cell_fields(scores: Sequence[str]) -> list[Field[CellLine]]:
    """The columns of a table with a line for each cell: its runs, these scores, its quadrant and its passes."""
    return [
        number("Runs", lambda cell: cell.runs),
        *map(_score_field, scores),
        Field(Column("Quadrant"), _quadrant),
        Field(Column("Passed", numeric=True), _passed),
    ]


def _score_field(name: str) -> Field[CellLine]:
    def score(cell: CellLine) -> Cell:
        shown = number_cell(getattr(cell, name), declaration(f"consistency.{name}").unit)
        if name == "edit_similarity" and cell.similarity_estimated:
            return replace(shown, note=_ESTIMATED)
        return shown

    return Field(metric_column(f"consistency.{name}"), score)


def _quadrant(cell: CellLine) -> Cell:
    """Only the deceptive one has a colour: a stable answer may be a wrong one."""
    if not cell.quadrant:
        return Cell(formatting.MISSING)
    return Cell(QUADRANTS[cell.quadrant], tone="warn" if cell.quadrant == 1 else None)


def _passed(cell: CellLine) -> Cell:
    if cell.graded:
        return Cell(f"{cell.passes:,} of {cell.graded:,}", sort=cell.pass_rate, bar=cell.pass_rate)
    if cell.expected_pass_rate is None:
        return Cell(formatting.MISSING)
    return Cell(
        f"expected {formatting.percent(cell.expected_pass_rate)}",
        sort=cell.expected_pass_rate,
        interval=formatting.interval(cell.expected_low, cell.expected_high, "share"),
        note="Ungraded. This is the mean of the graded problems in the same quadrant; one problem may lie far from it.",
    )


def _mean_scores(report: Report, problems: set[str]) -> dict[tuple[str, str], Cell]:
    """By problem and subject, for these problems."""
    stored = StoredLeaderboard.read(report.outcomes)
    if stored is None:
        return {}
    return {
        (stored.problems[problem], subject): number_cell(score, "score")
        for subject, means in stored.subjects.items()
        for problem, score in zip(means.problem, means.figures.get("score", ()), strict=False)
        if score is not None and stored.problems[problem] in problems
    }


def problem_pages(
    report: Report, cells: Sequence[CellLine], parent: str, quadrant_href: Callable[[str, int], str]
) -> Iterator[Page]:
    """A page for each problem among these cells, under the page at `parent`.

    `quadrant_href` gives the address of a subject's problems in a quadrant.
    """
    by_problem: dict[str, list[CellLine]] = defaultdict(list)
    for cell in cells:
        by_problem[cell.problem_id].append(cell)
    means, models = _mean_scores(report, set(by_problem)), model_paths(report)

    def score(cell: CellLine) -> Cell:
        return means.get((cell.problem_id, cell.subject), Cell(formatting.MISSING))

    def quadrant(cell: CellLine) -> Cell:
        return replace(_quadrant(cell), href=quadrant_href(cell.subject, cell.quadrant) if cell.quadrant else None)

    for problem_id, own in by_problem.items():
        excerpt: ProblemText | None = report.excerpts.get("problems", {}).get(problem_id)
        fields: list[Field[CellLine]] = [
            Field(Column("Model"), lambda cell: Cell(cell.subject, href=models.get(cell.subject))),
            Field(Column("Passed", numeric=True), _passed),
            Field(Column("Score", numeric=True), score),
            number("Runs", lambda cell: cell.runs),
            *map(_score_field, _SCORES),
            Field(Column("Quadrant"), quadrant),
        ]
        fields = [each for each in fields if any(each.cell(cell).text != formatting.MISSING for cell in own)]
        by_grade = any(cell.output_basis == "passed" for cell in own)
        caption = "Where runs have no result, behaviour means only pass or fail." if by_grade else ""
        views = {
            cell.subject: _with_difference(
                cell, means.get((problem_id, cell.subject)), excerpt.by_subject[cell.subject]
            )
            for cell in own
            if excerpt
        }
        context = {
            "problem_id": problem_id,
            "evidence": evidence_href("problem", problem_id),
            "has_calls": excerpt is not None and excerpt.has_calls,
            "cells": own,
            "scores": table("scores", "Each model's figures", own, fields, caption, for_paper=False),
            "text": excerpt and {"prompt": excerpt.prompt, "reference": excerpt.reference, "views": views},
            "has_answers": any(view.repeats != _NOTHING for view in views.values()),
            # Users' copies of the template would put these in the page itself.
            "prompt": None,
            "views": {},
        }
        yield Page(problem_path(problem_id), problem_id, "problem.html", context, parent)
