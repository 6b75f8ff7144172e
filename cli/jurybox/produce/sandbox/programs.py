"""Run the programs of one batch. This is what a worker, here or on a cluster, is asked to do."""

import functools
import signal
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET, Struct

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.produce.sandbox.isolation import Sandbox, SandboxError, open_sandbox
from jurybox.produce.sandbox.jobs import NoCode, language_of, make_job, make_trial, steps_of, vacuous_test
from jurybox.produce.sandbox.process import ProcessResult
from jurybox.records.kinds import Problem, StdioTest
from jurybox.settings import Settings
from jurybox.settings.produce import ExecuteSettings

# Linux's numbers, which macOS shares for these; the client may be on a system that has no such signals.
_LIMIT_OF_SIGNAL = {24: "time limit", 25: "output limit", 27: "time limit"}


class Outcome(Struct, frozen=True):
    """What one program did: the fields that its runs are given."""

    passed: bool | None = None
    """None when the problem has no tests."""
    result: Any = UNSET
    crash: str | None = None


class Trial(Struct, frozen=True):
    """What came of trying a problem's tests on wrong stand-ins."""

    flaw: str | None = None
    """Why they cannot grade an answer, with the remedy. None if they can."""
    same_for_all: bool = False
    """They give every answer the same result."""


@dataclass(frozen=True)
class Executor:
    """How programs are run: small enough to travel with every batch."""

    settings: ExecuteSettings
    isolated: bool = True
    now: str = field(default_factory=lambda: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime()))
    """The time that every SQL program reads."""

    def sandbox(self) -> Sandbox:
        """This process's sandbox, opened and checked on first use."""
        return _cached_sandbox(self.settings, self.isolated)

    def run(self, problem: Problem, code: str) -> Outcome:
        """What the code does in a fresh sandbox."""
        failed = False if problem.tests else None
        precompiled = self.sandbox().interpreter.shares_bytecode
        try:
            job = make_job(problem, code, precompiled=precompiled, seeded=not self.settings.each_run, now=self.now)
        except NoCode:
            return Outcome(failed, crash="no code")
        except SyntaxError as error:
            return Outcome(failed, crash=f"{type(error).__name__}: {error.msg}")
        finished = self._finish(problem, language_of(problem), job)
        reports = finished.reports
        passed = reports.get("passed", failed)
        if "result" in reports or "nothing" in reports:
            return Outcome(passed, reports.get("result", UNSET))
        return Outcome(passed, crash=_cause_of_death(finished))

    def try_tests(self, problem: Problem) -> Trial:
        """Whether the problem's tests can fail a wrong answer."""
        idle = vacuous_test(problem)
        expected = [test.stdout for test in problem.tests if isinstance(test, StdioTest)]
        if not problem.tests or any(map(str.strip, expected)):
            return Trial(idle)  # No stand-in prints what is expected.
        if len(expected) == len(problem.tests):
            return Trial(_passed_by("prints nothing"))
        job = make_trial(problem, precompiled=self.sandbox().interpreter.shares_bytecode, now=self.now)
        finished = self._finish(problem, "sql" if language_of(problem) == "sql" else "python trial", job)
        reports = finished.reports
        if "missing" in reports:
            remedy = "If they need packages, name their interpreter with --python."
            return Trial(f"no answer can pass its tests: {reports['missing']}. {remedy}", same_for_all=True)
        if "nothing" not in reports:
            cause = _cause_of_death(finished)
            return Trial(f"its own setup or reference does not finish: {cause}. Mend it, or raise the limit.", True)
        if "stand_in" in reports:
            return Trial(idle or _passed_by(reports["stand_in"]), reports.get("same_for_all", False))
        return Trial(idle)

    def _finish(self, problem: Problem, kind: str, job: dict[str, Any]) -> ProcessResult:
        try:
            finished = self.sandbox().run(kind, job)
        except SandboxError as error:
            raise SandboxError(f"{error}. It worked at first, so check the machine's memory and try again.") from None
        if "fault" in finished.reports:
            raise JuryboxError(
                f"problem '{problem.problem_id}': its own setup or reference fails: {finished.reports['fault']}. "
                "Mend the problem; if it needs packages, name their interpreter with --python."
            )
        return finished


def _passed_by(stand_in: str) -> str:
    return f"its tests pass an answer that {stand_in}. Add a test that such an answer fails."


def ready_executor(settings: Settings, problems: Iterable[Problem], isolated: bool) -> Executor:
    """An executor, once the problems and the sandbox have been checked, so that faults show before any answer runs."""
    most = settings.execute.output_mb
    for problem in problems:
        if any(len(given) > most * 2**20 for given, _ in steps_of(problem, True).get("stdio", ())):
            raise JuryboxError(
                f"problem '{problem.problem_id}': field 'tests': a 'stdin' is over {most} MB. "
                "Raise the setting execute.output_mb."
            )
    executor = Executor(settings.execute, isolated)
    if not isolated:
        if settings.scheduler:
            raise JuryboxError("a cluster's workers run code only in a sandbox. Drop --no-isolation or --scheduler.")
        progress.warn("no isolation: generated code can read and change your files and use the network.")
    if not settings.scheduler:
        executor.sandbox()
    return executor


Batch = tuple[Executor, list[tuple[Problem, str | None]]]


def run_batch(batch: Batch) -> list[Outcome | Trial]:
    """Each program's outcome. None in place of the code asks for the problem's trial."""
    executor, programs = batch
    return [executor.try_tests(problem) if code is None else executor.run(problem, code) for problem, code in programs]


_cached_sandbox = functools.lru_cache(maxsize=8)(open_sandbox)


def _cause_of_death(finished: ProcessResult) -> str:
    if "crash" in finished.reports:
        return str(finished.reports["crash"])
    number = finished.status - 128
    if limit := finished.stopped or _LIMIT_OF_SIGNAL.get(number):
        return limit
    if number in set(signal.Signals):
        return f"killed by {signal.Signals(number).name}"
    return f"exited early with status {finished.status}"
