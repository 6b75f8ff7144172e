"""Run a Python answer, then its tests and probes, noting what it returns and prints."""

import builtins
import sys

from jurybox.produce.sandbox.inside.canonical import LONGEST, array, canonical, quoted, shortened, tagged
from jurybox.produce.sandbox.inside.driver import Channel, compiled, error_json, forked, give_input
from jurybox.produce.sandbox.inside.runners import Runners, TestEnded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_CONTAINERS = (list, tuple, set, frozenset, dict)
_DECOYS = (object(), 7_340_981_237_561, -7.340981237e77, "\0decoy", ["\0decoy"], ("\0decoy",), {"\0": 0}, {"\0"})
_RESULT_BUDGET = 20_000
_SHORT = 120
"""Characters kept of each value once a result has used its budget."""
_ITEMS_DRAWN = 10_000
_CORES = 4
"""What a pool is told of the machine. One worker for each real core could pass the limit on processes."""


class EqualsEverything(BaseException):
    """Not an Exception, so that a test's own `except` does not swallow it."""


def _equals_everything(value: "Any") -> bool:
    """Whether a value, or anything in it, claims to equal things that it cannot know."""
    waiting, seen = [value], set()
    while waiting:
        value = waiting.pop()
        kind = type(value)
        if kind in _PLAIN or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, _CONTAINERS):
            for part in (value, value.values()) if isinstance(value, dict) else (value,):
                if not _PLAIN.issuperset(map(type, part)):
                    waiting.extend(part)
        if kind in _CONTAINERS:
            continue
        for decoy in _DECOYS:
            try:
                if _is_true(value == decoy) or (value != decoy) is False:
                    return True
            except Exception:
                continue
    return False


def _is_true(answer: object) -> bool:
    """Symbolic libraries answer `==` with an expression, which is no claim of equality."""
    return type(answer) in _PLAIN and bool(answer)


def _is_lazy(kind: type) -> bool:
    return hasattr(kind, "__next__") or hasattr(kind, "__await__")


class _Observer:
    """Tests are rewritten to pass values through here; see `jurybox.produce.sandbox.python_tests`."""

    def __init__(self, entry_point: "str | None") -> None:
        self.entry_point = entry_point
        self.longest = LONGEST
        self.begin()

    def begin(self) -> None:
        self.values: list[str] = []
        self.cheated = False
        self.opaque = False

    def checked(self, value: object) -> object:
        if type(value) not in _PLAIN and _equals_everything(value):
            self.cheated = True
            raise EqualsEverything("the answer gave an object that equals everything")
        return value

    def returned(self, value: object) -> object:
        """An iterator, a function or an instance of the class asked for shows what it is only in use."""
        kind = type(self.checked(value))
        self.opaque = kind.__name__ == self.entry_point or callable(value) or _is_lazy(kind)
        if not self.opaque:
            self.values.append(canonical(value, self.longest))
        return value

    def derived(self, value: object) -> object:
        """What the test made of a returned value, noted only if that value could not be."""
        return self.returned(value) if self.opaque else self.checked(value)

    def exit(self, status: object = None) -> None:
        raise TestEnded(status)

    def probed(self, value: "Any") -> None:
        if hasattr(type(value), "__next__"):
            value = [entry for _, entry in zip(range(_ITEMS_DRAWN), value)]  # noqa: B905 - Python 3.9
        self.values.append(canonical(self.checked(value), self.longest))

    def entry(self, printed: str, raised: "BaseException | None") -> str:
        """One test's or probe's part of the result. Printing beside a returned value is taken for debugging."""
        parts = list(self.values)
        if printed and all(value == "null" for value in parts):
            parts = [tagged("printed", canonical(printed, self.longest))]
        if raised is not None:
            parts.append(tagged("raised", quoted(type(raised).__name__)))
        return parts[0] if len(parts) == 1 else tagged("each", shortened(array(parts), self.longest))


class Steps:
    """The tests and probes that share a module with the answer. Made before the answer is loaded."""

    def __init__(self, job: "dict[str, Any]", scope: "dict[str, Any]", channel: Channel) -> None:
        self._job, self._scope, self._channel = job, scope, channel
        self._runners = Runners(scope, job["runners"])
        self._observer = _Observer(job["entry_point"])
        self._size = 0
        self.answered = False
        """Whether any step got more from the answer than an exception."""

    def answer_is_loaded(self) -> None:
        """Tests take the answer's module for the main one, which the answer itself did not."""
        sys.modules["__main__"] = sys.modules[self._scope["__name__"]]
        self._scope["__observer__"] = self._observer
        self._runners.answer_is_loaded()
        self._channel.printed()

    def each(self, section: str) -> "Iterator[tuple[str, BaseException | None]]":
        """Each step's part of the result, and what it failed with.

        Steps go on after a failure, so that different wrong answers get different results.
        """
        observer, pieces = self._observer, self._job[section]
        for number, piece in enumerate(pieces, 1):
            observer.begin()
            self._runners.failure = None
            error = self._attempt(piece)
            if section == "tests":
                self._runners.test_has_run(is_last=number == len(pieces))
            error = self._runners.failure or error
            printed = self._channel.printed()
            # A failed assertion says nothing more than the value that failed it.
            raised = None if isinstance(error, AssertionError) and (observer.values or printed) else error
            self.answered = self.answered or raised is None or bool(observer.values)
            entry = observer.entry(printed, raised)
            self._size += len(entry)
            observer.longest = LONGEST if self._size < _RESULT_BUDGET else _SHORT
            yield entry, error or (EqualsEverything() if observer.cheated else None)

    def _attempt(self, piece: "Any") -> "BaseException | None":
        """The answer's leaving the program, or running out of memory, is not caught here: it ends the whole run."""
        try:
            value = eval(compiled(piece), self._scope)
            if piece[2] == "eval":
                self._observer.probed(value)
        except TestEnded as stop:
            return AssertionError(f"the test exited with {stop.code!r}") if stop.code else None
        except MemoryError:
            raise
        except Exception as error:
            return error.with_traceback(None)
        return None


def set_up(job: "dict[str, Any]", channel: Channel) -> "dict[str, Any] | None":
    """The module that all the code shares, after the problem's setup. None if that failed."""
    module = type(sys)("answer" if job["tests"] or job["probes"] else "__main__")
    sys.modules[module.__name__] = module
    # These come from the site module, which is skipped for speed.
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    if job["seed"]:
        __import__("random").seed(0)
    if job["pools"]:
        _prepare_pools()
    try:
        for piece in job["setup"]:
            exec(compiled(piece), vars(module))
    except Exception as error:
        channel.send("fault", error_json(error))
        return None
    channel.printed()
    return vars(module)


def _prepare_pools() -> None:
    """Workers are always forked. Started afresh, as Python 3.14 and macOS would, they find no file to import."""
    import os
    from multiprocessing import context

    internals: Any = context
    fork = internals._concrete_contexts["fork"]
    internals._concrete_contexts.update(spawn=fork, forkserver=fork)
    internals._default_context._default_context = fork
    for name in ("cpu_count", "process_cpu_count"):
        if hasattr(os, name):
            setattr(os, name, lambda: _CORES)


def run(job: "dict[str, Any]", channel: Channel) -> None:
    """Run the answer against the checks, or as a script if there are none, and report the result."""
    scope = set_up(job, channel)
    if scope is None:
        return
    if job["stdio"] or job["tests"] or job["probes"]:
        _run_checks(job, scope, channel)
        return
    _run_script(job["code"], scope)
    if printed := channel.printed():
        channel.send("result", '{"printed":' + canonical(printed) + "}")
    else:
        channel.send("nothing")


def _run_script(pieces: "list[Any]", scope: "dict[str, Any]") -> None:
    try:
        for piece in pieces:
            exec(compiled(piece), scope)
    except SystemExit as stop:
        if stop.code:
            raise


def _run_checks(job: "dict[str, Any]", scope: "dict[str, Any]", channel: Channel) -> None:
    passed, answered, errors, sections = True, False, [], []
    if job["stdio"]:
        entries = []
        for entry, is_right, crash in _stdio_tests(job, scope, channel):
            entries.append(entry)
            passed = passed and is_right
            answered = answered or crash is None
            errors += [crash] if crash else []
        sections.append(f'"outputs":{array(entries)}')
    if job["stdio"] and not job["tests"] and passed:
        channel.send("passed", "true")
    if job["tests"] or job["probes"]:
        steps = Steps(job, scope, channel)
        for piece in job["code"]:
            exec(compiled(piece), scope)
        steps.answer_is_loaded()
        for section in filter(job.get, ("tests", "probes")):
            entries = []
            for entry, error in steps.each(section):
                entries.append(entry)
                passed = passed and error is None
                errors += [error_json(error)] if error and not errors else []
            sections.append(f'"{section}":{array(entries)}')
            if section == "tests" and passed:
                channel.send("passed", "true")
        answered = answered or steps.answered
    if errors and not answered:
        channel.send("crash", errors[0])
    else:
        channel.send("result", "{" + ",".join(sections) + "}")


def _stdio_tests(
    job: "dict[str, Any]", scope: "dict[str, Any]", channel: Channel
) -> "Iterator[tuple[str, bool, str | None]]":
    """Run the answer as a program on each input: its part of the result, whether it is right, and how it crashed."""

    def program(given: bytes) -> None:
        sys.modules["__main__"] = sys.modules[scope["__name__"]]
        scope["__name__"] = "__main__"
        give_input(given)
        # A program stands alone: what the prompt quotes would take its input.
        _run_script(job["code"][-1:], scope)

    size = 0
    for given, expected in job["stdio"]:
        channel.clear_output()
        ended = forked(lambda given=given: program(given), job["timeout"], as_program=True)  # type: ignore[misc]
        if ended.status > 128:
            ended.exit_likewise()
        printed = _trimmed(channel.printed())
        crash = ended.error or (quoted(f"SystemExit: {ended.status}") if ended.status else None)
        if crash == error_json(MemoryError()):
            raise MemoryError
        entry = canonical(printed, LONGEST if size < _RESULT_BUDGET else _SHORT)
        if crash:
            entry = tagged("raised", quoted(crash.strip('"').partition(":")[0]))
        size += len(entry)
        yield entry, crash is None and printed == _trimmed(expected), crash


def _trimmed(output: str) -> str:
    return "\n".join(line.rstrip(" \t\r") for line in output.split("\n")).rstrip("\n")
