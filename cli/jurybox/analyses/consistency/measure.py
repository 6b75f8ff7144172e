"""Put the consistency analysis together, and say what it needs."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from jurybox.analyses.consistency import listings
from jurybox.analyses.consistency.answers import stated_language
from jurybox.analyses.consistency.cells import Cells, find_cells
from jurybox.analyses.consistency.declaration import ConsistencySettings
from jurybox.analyses.consistency.estimates import subject_rows
from jurybox.analyses.consistency.excerpts import noteworthy_problems, problem_texts
from jurybox.analyses.consistency.findings import findings, ungraded_references
from jurybox.analyses.consistency.scoring import LANGUAGES
from jurybox.analyses.consistency.unanswered import UNANSWERED, read_by_model, reasons_sentence, unanswered_lines
from jurybox.analyses.contract import Readiness
from jurybox.analyses.cut_off import cut_off_findings, cut_off_rows
from jurybox.analyses.study import Study
from jurybox.arrays import Bools, Ints
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.report.model import Scope, Section
from jurybox.report.stored import StoredCells


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether the data has repeats, has grades, and has text answers that could be graded."""
    runs = study.dataset.runs
    cell = runs.subject.codes * len(runs.problem.names) + runs.problem.codes
    repeated = int((np.unique(cell[~runs.failed], return_counts=True)[1] > 1).sum())
    having = f"{counted(repeated, 'cell')} with two or more runs"
    yield Readiness.of("consistency", repeated, having, "two or more runs of a problem by one model")
    graded = int((runs.passed != ABSENT).sum())
    needing = "runs with `passed`, which `jurybox execute` fills in for code and `jurybox grade` for text"
    yield Readiness.of("pass rates", graded, f"{counted(graded, 'run')} with `passed`", needing)
    if gradable := _gradable_problems(study):
        why = f"the runs of {counted(gradable, 'problem')} have a `reference` and no grade: run `jurybox grade`"
        yield Readiness("text answers", False, why)


def _gradable_problems(study: Study) -> int:
    """Those with a reference, in their own record or their first run's, and with replies of which none is graded."""
    runs, problems = study.dataset.runs, study.dataset.problems
    graded = np.unique(runs.problem.codes[(runs.passed != ABSENT) | ~np.isnan(runs.score)])
    rows = np.flatnonzero(~runs.failed & ~np.isin(runs.problem.codes, graded))
    codes, first = np.unique(runs.problem.codes[rows], return_index=True)
    count = 0
    for code, row in zip(codes.tolist(), rows[first].tolist(), strict=True):
        problem = problems.get(runs.problem.names[code])
        if problem is None or problem.language in (None, "text"):
            stated = problem is not None and problem.reference is not None
            count += stated or runs.records.fields(row).get("reference") is not None
    return count


def measure(study: Study) -> Section:
    """Every subject's rows, with the findings, the table of cells and the text of the problems' pages."""
    dataset, settings = study.dataset, study.settings.of(ConsistencySettings)
    runs, cells = dataset.runs, find_cells(study)
    section, subjects, spared = Section(), [], 0
    stored, digests = {}, listings.problem_digests(dataset)
    sliced = cells.slice != ABSENT
    pairs = np.unique(cells.subject[sliced].astype(np.int64) * len(runs.slice.names) + cells.slice[sliced])
    # With one sound run a problem, a task has only its pass rate, which the suite gives.
    is_suite = len(runs.task.names) > 1
    by_task = is_suite and bool(len(cells) < len(runs) or runs.failed.any() or runs.no_answer.any())
    for subject, own in cells.split(cells.subject):
        name = runs.subject.names[subject]
        rows, lacking = subject_rows(own, name, settings, pairs=len(pairs), by_task=by_task)
        section.metrics += rows
        spared += lacking
        subjects.append(listings.cell_lines(own, dataset))
        stored[name] = listings.cell_outcomes(own, subjects[-1], digests, is_clustered=runs.cluster is not runs.problem)

    ranked = noteworthy_problems(cells)
    # Of a problem with no repeats and no reply, the evidence says all that a page could.
    worth_a_page = np.union1d(cells.problem[cells.runs > 1], runs.problem.codes[runs.output_length > 0])
    ranked = ranked[np.isin(ranked, worth_a_page)]
    paged = ranked[: settings.problem_pages]
    bases = {lines[0].subject: {line.output_basis for line in lines if line.output_basis} for lines in subjects}
    section.findings = findings(section.within(), bases, scored=not np.isnan(runs.score).all(), is_suite=is_suite)
    _add_cut_off(study, section)
    if unanswered := list(unanswered_lines(runs)):
        section.add(UNANSWERED, unanswered)
        section.findings += read_by_model(unanswered)
    if gradable := _gradable_problems(study):
        section.findings.insert(0, ungraded_references(gradable))
    section.outcomes[StoredCells.key] = stored
    section.add(listings.CELLS, chain.from_iterable(subjects))
    subjects.clear()  # so that each line is freed as it is narrowed
    section.tables[listings.CELLS.name] = section.tables[listings.CELLS.name].without_empty(*listings.OPTIONAL_COLUMNS)
    section.add(listings.INFERRED_LANGUAGES, _inferred_languages(study, cells))
    section.add(listings.PROBLEM_PAGES, (listings.ProblemPageLine(runs.problem.names[code]) for code in paged.tolist()))
    _add_left_out(section, study, cells, len(ranked) - len(paged), spared)
    if study.with_excerpts and study.settings.site.include_text and len(paged):
        section.excerpts["problems"] = problem_texts(study, cells.where(np.isin(cells.problem, paged)))
    return section


def _add_cut_off(study: Study, section: Section) -> None:
    runs = study.dataset.runs
    edges = np.searchsorted(runs.subject.codes, np.arange(len(runs.subject.names) + 1))
    replies: list[tuple[Scope, Bools]] = [
        ({"subject": name}, runs.cut_off[start:stop][~runs.failed[start:stop]])
        for name, (start, stop) in zip(runs.subject.names, pairwise(edges), strict=True)
    ]
    rows = cut_off_rows("consistency.cut_off", replies)
    effect = "They count as answers, so the figures partly measure the limit."
    section.metrics += rows
    section.findings += cut_off_findings(rows, "from models", effect)


def _inferred_languages(study: Study, cells: Cells) -> list[listings.LanguageLine]:
    problems = map(study.dataset.problems.get, study.dataset.runs.problem.names)
    unstated = np.array([stated_language(problem, study) is None for problem in problems])
    counts = np.bincount(cells.scores["language"][unstated[cells.problem] & cells.has_texts], minlength=len(LANGUAGES))
    return [listings.LanguageLine(name, count) for name, count in zip(LANGUAGES, counts.tolist(), strict=True) if count]


def _add_left_out(section: Section, study: Study, cells: Cells, unpaged: int, spared: int) -> None:
    runs = study.dataset.runs

    def leave_out(what: str, counts: Ints | Bools, reason: str) -> None:
        firsts = cells.start[counts > 0]
        examples = (f"{runs.problem.name(row)} ({runs.subject.name(row)})" for row in firsts)
        section.leave_out(what, int(counts.sum()), reason, examples)

    counting = study.settings.input.failed_calls == "fail"
    ungraded = "counts as not passed" if counting else "is left out of the pass rate, as `input.failed_calls` says"
    leave_out("runs whose call failed", cells.errors, f"They have no answer to compare. One with no grade {ungraded}.")
    leave_out(
        "replies with no answer",
        cells.unanswered,
        "They are counted apart from wrong answers. They do not pass, agree with nothing and have no vote. "
        + reasons_sentence(list(unanswered_lines(runs))),
    )
    leave_out(
        "cells with fewer than two answers",
        cells.runs < 2,
        "Consistency needs two runs of one problem by one model. A single graded run still counts for the pass rate.",
    )
    leave_out("runs left out of the syntactic scores", cells.scores["textless"], "They have no `raw_output`.")
    leave_out(
        "runs left out of output consistency",
        cells.scores["ungrouped"],
        "They lack the `result`, or the `passed`, by which the other runs of their cell are grouped.",
    )
    leave_out(
        "runs left out of the pass rate",
        np.where(cells.graded > 0, cells.runs - cells.graded, 0),
        "They lack the `passed` that other runs of their cell have.",
    )
    leave_out(
        "cells whose runs name different slices",
        cells.mixed_slices,
        "Each counts whole in its commonest slice and in no other.",
    )
    section.leave_out(
        "slices of a model without their undefined figures",
        spared,
        "A figure that is undefined for the whole model has no row for its slices. Among very many slices, neither "
        "has one that only repeats the pass rate. "
        "A higher `consistency.full_slices` keeps those rows.",
    )
    section.leave_out(
        "problems without a page of their own",
        unpaged,
        "They count in every figure, and open from the lists. "
        "The setting `consistency.problem_pages` gives more of them a page.",
    )
