"""`execute`: run the code of every run, and write the runs again with what happened."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import UNSET

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.parallel import map_batches
from jurybox.produce.outputs import Output
from jurybox.produce.sandbox.jobs import code_of, language_of
from jurybox.produce.sandbox.programs import Batch, Executor, Outcome, Trial, ready_executor, run_batch
from jurybox.records.dataset import Dataset, Runs
from jurybox.records.kinds import Problem
from jurybox.settings import Settings

_BATCH = 16
"""About a tenth of a second's work, against the few milliseconds that a cluster spends on a task."""
_BLANK_OR_COMMENT = re.compile(r"[ \t]*+(?:#[^'\"\r\0]*+)?")
"""Blank or a comment. With a quote in it, it might be the end of a string."""


@dataclass
class Tally:
    """The counts behind the closing summary."""

    executed: int = 0
    programs: int = 0
    tested: int = 0
    passed: int = 0
    overturned: int = 0
    """Runs that came with a `passed`, and now have the opposite."""
    crashes: Counter[str] = field(default_factory=Counter)
    copied: Counter[str] = field(default_factory=Counter)
    """Runs written unchanged, by reason."""
    ungraded: Counter[str] = field(default_factory=Counter)
    """Runs left without `passed`, by the problem whose tests cannot grade them."""


class _Answers(NamedTuple):
    """One problem's runs, each with its code or with None if there is nothing to run."""

    problem: Problem | None
    runs: list[tuple[dict[str, Any], str | None]]
    programs: list[str]
    """The code to run, in the order in which the runs need it."""


def execute_runs(dataset: Dataset, settings: Settings, out: Output, *, isolated: bool = True) -> Tally:
    """Write every run to `out` with what its code did, and return the counts."""
    executor, each_run = ready_executor(settings, _runnable_problems(dataset), isolated), settings.execute.each_run
    problems, ahead = itertools.tee(_answers(dataset, each_run))
    batches = map_batches(run_batch, _batches(executor, ahead), workers=settings.workers, scheduler=settings.scheduler)
    outcomes = itertools.chain.from_iterable(batches)
    tally = Tally()
    with out.writing() as write, closing(batches), progress.task("Executing", len(dataset.runs)) as advance:
        for problem, runs, programs in problems:
            known: dict[str, Outcome] = {}
            name, trial = problem.problem_id if problem else "", cast(Trial, next(outcomes)) if programs else Trial()
            tally.programs += len(programs)
            if trial.flaw:
                progress.warn(f"problem '{name}' is left ungraded: {trial.flaw}")
            for record, code in runs:
                if code is None:
                    tally.copied[_why_not_run(problem, record)] += 1
                else:
                    if each_run or code not in known:
                        known[code] = cast(Outcome, next(outcomes))
                    if trial.flaw:
                        tally.ungraded[name] += 1
                        record.pop("passed", None)
                    _fill_in(record, _ungraded(known[code], trial) if trial.flaw else known[code], tally)
                write(record)
                advance(1)
    return tally


def _runnable_problems(dataset: Dataset) -> list[Problem]:
    if not len(dataset.runs):
        raise JuryboxError("the input holds no runs. Give the runs and their problems.")
    problems = [dataset.problems.get(name) for name in dataset.runs.problem.names]
    runnable = [problem for problem in problems if problem and language_of(problem) != "text"]
    if not runnable:
        raise JuryboxError(
            "nothing to execute: no run has a problem record whose 'language' is python or sql. "
            "Give the file of problems too; see docs/executing.md."
        )
    return runnable


def rows_by_problem(runs: Runs) -> Iterator[tuple[str, list[int]]]:
    """Each problem's id, with the rows of its runs."""
    order = np.argsort(runs.problem.codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(runs.problem.codes[order])) + 1):
        if len(rows):
            yield runs.problem.names[runs.problem.codes[rows[0]]], rows.tolist()


def _answers(dataset: Dataset, each_run: bool) -> Iterator[_Answers]:
    """A problem at a time, so that only one problem's programs need to be remembered."""
    for name, rows in rows_by_problem(dataset.runs):
        problem = dataset.problems.get(name)
        runs = [(record, _code(problem, record)) for record in map(dataset.runs.records.fields, rows)]
        programs = [code for _, code in runs if code is not None]
        yield _Answers(problem, runs, programs if each_run else list(dict.fromkeys(programs)))


def _code(problem: Problem | None, record: dict[str, Any]) -> str | None:
    if problem is None or _why_not_run(problem, record):
        return None
    code = code_of(problem, record["raw_output"])
    return _without_closing_comments(code) if language_of(problem) == "python" else code


def _without_closing_comments(code: str) -> str:
    """Base models often trail off into comments, which would make equal programs look different."""
    if "#" not in code:
        return code
    lines = code.split("\n")
    while len(lines) > 1 and _BLANK_OR_COMMENT.fullmatch(lines[-1]):
        lines.pop()
    if len(lines) == 1 and _BLANK_OR_COMMENT.fullmatch(lines[0]):
        return lines[0].partition("#")[0] + "#"
    return "\n".join(lines)


def _batches(executor: Executor, answers: Iterable[_Answers]) -> Iterator[Batch]:
    """Each problem's trial and then its programs. The first batches are small, to spread a short job over the cores."""
    programs = ((problem, code) for problem, _, codes in answers if problem and codes for code in (None, *codes))
    for number in itertools.count():
        batch = list(itertools.islice(programs, min(4 + number // 4, _BATCH)))
        if not batch:
            return
        yield executor, batch


def _why_not_run(problem: Problem | None, record: dict[str, Any]) -> str:
    """Empty for a run that can be executed."""
    if problem is None:
        return "no problem record"
    if language_of(problem) == "text":
        return "the problem is text"
    if record.get("error"):
        return "the call failed"
    return "the answer was not kept" if record.get("raw_output") is None else ""


def _ungraded(outcome: Outcome, trial: Trial) -> Outcome:
    """What the answer gave still counts for consistency, but not the part that is the same for any answer."""
    result = outcome.result
    if trial.same_for_all and isinstance(result, dict):
        result = {section: entries for section, entries in result.items() if section != "tests"} or UNSET
    return Outcome(None, result, outcome.crash)


def _fill_in(record: dict[str, Any], outcome: Outcome, tally: Tally) -> None:
    tally.executed += 1
    record.pop("result", None)
    record.pop("crash", None)
    if outcome.passed is not None:
        tally.tested += 1
        tally.passed += outcome.passed
        tally.overturned += record.get("passed") is (not outcome.passed)
        record["passed"] = outcome.passed
    if outcome.result is not UNSET:
        record["result"] = outcome.result
    if outcome.crash is not None:
        record["crash"] = outcome.crash
        tally.crashes[outcome.crash.partition(":")[0]] += 1


def ungraded_runs(tally: Tally) -> str:
    """A phrase such as "6 runs of 3 problems"."""
    return f"{counted(tally.ungraded.total(), 'run')} of {counted(len(tally.ungraded), 'problem')}"


def summary(tally: Tally, out: Path) -> list[str]:
    """The lines that `execute` ends with."""
    lines = [f"Executed {counted(tally.executed, 'run')} as {counted(tally.programs, 'program')}."]
    if tally.tested:
        lines.append(f"Passed: {tally.passed:,} of {tally.tested:,} with tests.")
    if tally.ungraded:
        lines.append(f"Ungraded: {ungraded_runs(tally)}.")
    if tally.overturned:
        lines.append(f"Changed from the input's 'passed': {tally.overturned:,}.")
    for heading, counts in (("Crashed", tally.crashes), ("Copied unchanged", tally.copied)):
        if counts:
            kinds = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common(6))
            lines.append(f"{heading}: {counts.total():,} ({kinds}{', ...' if len(counts) > 6 else ''}).")
    if tally.crashes["ModuleNotFoundError"]:
        lines.append("To let the code import your packages, name their interpreter with --python.")
    return [*lines, f"Wrote {out}"]
