"""The metric rows for one subject's cells, and for those of each slice."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from msgspec import structs

from jurybox.analyses.consistency.cells import OF_GRADES, UNPLACED, Cells
from jurybox.analyses.consistency.declaration import (
    OUTPUT_SCORES,
    QUADRANTS,
    SYNTACTIC_SCORES,
    TOOL_SCORES,
    ConsistencySettings,
)
from jurybox.analyses.consistency.scoring import LONGEST_SEQUENCE
from jurybox.arrays import Bools, Floats
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Outcomes
from jurybox.report.rows import row
from jurybox.stats.calibration import auroc, carried_mean
from jurybox.stats.estimate import Estimate

Named = tuple[str, Scope, Estimate]

MANY_SLICES = 1_000
_SAID_BY_THE_PASS_RATE = ("pass_at_k", "pass_all_k", "answered_pass_rate", "error_rate")
"""Where each problem has one run and no call failed, these equal the pass rate, or are 0."""
_USUAL_K = (*range(1, 11), 15, 20, 25, 30, 40, 50, 75, 100, 200, 500, 1000)
_NO_REPEATS = "No problem has two runs with `raw_output`."
_NO_OUTPUT = "No problem has two runs with `result`, `crash` or `passed`."
_UNPLACED = "No problem has both a syntactic and an output score."
_NO_GRADES = "No run has `passed`."
_POOLED = "Pools the problems of several tasks, so large ones weigh more. It is not the mean of tasks."
_SAMPLED = "A seeded sample of pairs stands in for {}."
_CRASHES = "In {}, two or more runs crashed; crashes count as disagreeing, even when they are alike."
_UNANSWERED = "In {}, two or more replies have no answer; they count as disagreeing."


def subject_rows(
    cells: Cells, subject: str, settings: ConsistencySettings, *, pairs: int, by_task: bool
) -> tuple[list[Row], int]:
    """Its rows, its slices' and if `by_task` its tasks', and how many slices lack some.

    With many `pairs` of a subject and a slice, a slice has no row that says nothing new. A task has no undefined row.
    """
    sparing = pairs > settings.full_slices
    is_pass_or_fail = sparing and pairs > MANY_SLICES and (cells.logged == 1).all() and not cells.errors.any()
    parts: tuple[Callable[[Cells], Iterator[Named]], ...]
    parts = (_scores, partial(_correctness, settings=settings), _quadrants, _calibration)
    as_logged = cells
    if len(cells.units.task.names) > 1:
        # Each task weighs its problems on a scale of its own.
        cells = replace(cells, weight=np.ones(len(cells)))
    whole = [list(part(cells)) for part in parts]
    pools = len(np.unique(cells.units.task.codes[cells.grades.count > 0])) > 1
    rows = []
    for name, extra, each in chain(*whole):
        estimate = each.noting(_POOLED) if pools and each.n and name in OF_GRADES else each
        rows.append(row(f"consistency.{name}", {"subject": subject} | extra, estimate))
    undefined = {(name, *extra.items()) for name, extra, each in chain(*whole) if sparing and each.value is None}
    # A part that says nothing of the subject says nothing of a slice, and is not worth computing for thousands.
    informative = [
        part for part, found in zip(parts, whole, strict=True) if any(each[2].value is not None for each in found)
    ]

    def of_slice(own: Cells) -> Iterator[Named]:
        found: Iterator[Named] = chain.from_iterable(part(own) for part in (informative if sparing else parts))
        found = (each for each in found if not (is_pass_or_fail and each[0] in _SAID_BY_THE_PASS_RATE))
        return (each for each in found if each[2].value is not None or (each[0], *each[1].items()) not in undefined)

    def of_task(own: Cells) -> Iterator[Named]:
        needed = informative if (own.logged > 1).any() else [_rates]
        return (each for part in needed for each in part(own) if each[2].value is not None)

    rows += _part_rows(cells, cells.units.slice, subject, "slice", of_slice)
    if by_task:
        rows += _part_rows(as_logged, cells.units.task, subject, "task", of_task)
    return rows, len(cells.units.slice.among(cells.slice != ABSENT)) if undefined else 0


def _part_rows(
    cells: Cells, parts: Coded, subject: str, key: str, estimates: Callable[[Cells], Iterator[Named]]
) -> Iterator[Row]:
    """The rows of each slice or task, which `key` puts in their scope."""
    # Thousands of small slices have few distinct outcomes.
    known: dict[tuple[bytes, ...], list[Row]] = {}
    for code, own in cells.split(parts.codes):
        if (pattern := own.pattern()) not in known:
            known[pattern] = [row(f"consistency.{name}", extra, estimate) for name, extra, estimate in estimates(own)]
        scope: Scope = {"subject": subject, key: parts.names[code]}
        yield from (structs.replace(each, scope=scope | each.scope) for each in known[pattern])


def _mean(cells: Cells, values: Floats, reason: str) -> Estimate:
    return Outcomes(cells.units, values).mean(reason)


def _noting(estimate: Estimate, affected: Bools, caveat: str) -> Estimate:
    """Add `caveat`, with the number of affected problems in place of {}, where there are any."""
    count = int(affected.sum())
    return estimate.noting(caveat.format(counted(count, "problem"))) if count and estimate.n else estimate


def _weaker(estimate: Estimate, cells: Cells) -> Estimate:
    caveat = "Weaker evidence: for {} only pass or fail was logged, so different wrong answers count as agreeing."
    return _by_meaning(_noting(estimate, cells.by_grade, caveat), cells)


def _by_meaning(estimate: Estimate, cells: Cells) -> Estimate:
    caveat = "A model grouped the answers to {} by meaning, and the interval does not allow for its mistakes."
    return _noting(estimate, cells.by_meaning, caveat)


def _scores(cells: Cells) -> Iterator[Named]:
    for name in (*SYNTACTIC_SCORES, *TOOL_SCORES):
        estimate = _mean(cells, cells.score(name), _NO_REPEATS)
        if name != "exact_match":
            estimate = _noting(estimate, cells.scores["sampled"], _SAMPLED)
        if name in ("edit_similarity", "sequence_similarity"):
            caveat = f"For {{}} only the beginnings of the answers, up to {LONGEST_SEQUENCE:,} units, are compared."
            estimate = _noting(estimate, cells.scores["cut"], caveat)
        if estimate.n or name not in TOOL_SCORES:
            yield name, {}, estimate
    for name in (*OUTPUT_SCORES, "all_agree"):
        estimate = _noting(_weaker(cells.outcomes(name, {}).mean(_NO_OUTPUT), cells), cells.crashed_twice, _CRASHES)
        yield name, {}, _noting(estimate, cells.unanswered >= 2, _UNANSWERED)


def _rates(cells: Cells) -> Iterator[Named]:
    yield "error_rate", {}, _mean(cells, cells.values("error_rate", {}), "No run was logged.")
    yield "pass_rate", {}, (rate := cells.outcomes("pass_rate", {}).mean(_NO_GRADES))
    if cells.grades.lost.any():
        rate = cells.outcomes("answered_pass_rate", {}).mean("Every call failed.")
    if cells.grades.count.any():
        yield "answered_pass_rate", {}, rate
    if (unanswered := _mean(cells, cells.score("no_answer_rate"), _NO_REPEATS)).n:
        yield "no_answer_rate", {}, unanswered


def _correctness(cells: Cells, settings: ConsistencySettings) -> Iterator[Named]:
    yield from _rates(cells)
    counts = cells.grades.count
    if (majority := cells.outcomes("majority_pass", {}).mean()).n:
        without = (counts > 0) & np.isnan(cells.score("majority_pass"))
        caveat = "Leaves out {} without two graded runs that have a `result`."
        yield "majority_pass", {}, _by_meaning(_noting(majority, without, caveat), cells)
    graded = counts[counts > 0]
    ends = {int(graded.min()), int(graded.max())} if len(graded) else {1}
    for k in sorted({*(k for k in _USUAL_K if k <= max(ends)), *ends, *settings.extra_k}):
        reason = f"No problem has {counted(k, 'graded run')}." if len(graded) else _NO_GRADES
        for name in ("pass_at_k", "pass_all_k"):
            outcomes = cells.outcomes(name, {"k": k})
            short = (counts > 0) & np.isnan(outcomes.values)
            yield name, {"k": k}, _noting(outcomes.mean(reason), short, "Leaves out {} with fewer than k graded runs.")


def _quadrants(cells: Cells) -> Iterator[Named]:
    placed = cells.where(cells.quadrant != UNPLACED)
    for quadrant in QUADRANTS:
        inside = placed.quadrant == quadrant
        share = _weaker(_mean(placed, placed.values("quadrant_share", {"quadrant": quadrant}), _UNPLACED), placed)
        share = _noting(share, placed.scores["sampled"], _SAMPLED)
        if quadrant == 1:
            share = _noting(share, inside & placed.crashed_twice, _CRASHES)
            share = _noting(share, inside & (placed.unanswered >= 2), _UNANSWERED)
        yield "quadrant_share", {"quadrant": quadrant}, share


def quadrant_rates(cells: Cells) -> dict[int, Estimate]:
    """The pass rate of the graded cells in each quadrant."""
    reason = "No graded problem lies in this quadrant."
    return {
        quadrant: _mean(cells, np.where(cells.quadrant == quadrant, cells.answers_passing, np.nan), reason)
        for quadrant in QUADRANTS
    }


def carried_rates(cells: Cells) -> dict[int, Estimate]:
    """What to expect of an ungraded cell. Cells placed by their own grades would predict themselves, so stay out."""
    return quadrant_rates(cells.where(cells.by_result))


def _calibration(cells: Cells) -> Iterator[Named]:
    graded = cells.where(cells.graded > 0)
    placed = graded.where(graded.quadrant != UNPLACED)
    if len(graded):
        circular = "Partly circular: the quadrant of {} comes from the same passes and fails."
        for quadrant, estimate in quadrant_rates(placed).items():
            by_grade = placed.by_grade & (placed.quadrant == quadrant)
            yield "quadrant_pass_rate", {"quadrant": quadrant}, _noting(estimate, by_grade, circular)
        yield "wrong_share", {}, _weaker(_mean(placed, placed.values("wrong_share", {}), _UNPLACED), placed)
        for name in (*SYNTACTIC_SCORES, *OUTPUT_SCORES, *TOOL_SCORES):
            if name not in TOOL_SCORES or not np.isnan(graded.score(name)).all():
                yield "auroc", {"score": name}, _auroc(graded, name)
    ungraded = cells.where((cells.graded == 0) & (cells.quadrant != UNPLACED))
    if len(ungraded):
        yield "expected_pass_rate", {}, _expected(placed, ungraded)


def _auroc(graded: Cells, name: str) -> Estimate:
    usable = graded.by_result if name in OUTPUT_SCORES else ~np.isnan(graded.score(name))
    if not usable.any():
        circular = "Needs `result`: a score made from pass and fail cannot be tested against pass and fail."
        return Estimate.undefined(circular if name in OUTPUT_SCORES and graded.by_grade.any() else _NO_REPEATS)
    mostly_pass = graded.mostly_pass[usable]
    if mostly_pass.all() or not mostly_pass.any():
        reason = "Needs problems where most runs pass and problems where they do not."
        return Estimate.undefined(reason, len(mostly_pass))
    estimate = auroc(graded.score(name)[usable], mostly_pass)
    if not graded.is_clustered:
        return estimate
    return Estimate(estimate.value, n=estimate.n, note="It has no interval, as that needs independent problems.")


def _expected(graded: Cells, ungraded: Cells) -> Estimate:
    if not graded.by_result.any():
        return Estimate.undefined("No problem has both `passed` and `result` to calibrate on.", len(ungraded))
    rates = carried_rates(graded)
    counts = [int((ungraded.quadrant == quadrant).sum()) for quadrant in rates]
    estimate = carried_mean(list(rates.values()), counts, float(graded.answers_passing[graded.by_result].mean()))
    unknown = np.isin(ungraded.quadrant, [quadrant for quadrant, rate in rates.items() if rate.value is None])
    estimate = estimate.noting("Holds only if the ungraded problems are like the graded ones in their quadrant.")
    return _noting(estimate, unknown, "The interval allows any rate for {} in a quadrant with no graded problem.")
