"""Make unittest and doctest count. Their runners print a failure and return, so each is made to tell of it here."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class TestEnded(SystemExit):
    """A test's own call of `exit`, which ends that test. An answer's ends the run."""


def _wrap(owner: "Any", name: str, wrapper: "Callable[..., Any]") -> None:
    """The wrapper is given the original before the arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **named: wrapper(original, *arguments, **named))


class Runners:
    """Made after the setup and before the answer, so that it can tell the answer's own tests from the problem's."""

    def __init__(self, scope: "dict[str, Any]", libraries: "list[str]") -> None:
        self.failure: BaseException | None = None
        self._scope = scope
        self._libraries = libraries
        self._answer_is_loaded = False
        self._used: set[type] = set()
        self._unittest: Any = __import__("unittest") if libraries else None
        self._cases_of_setup = self._cases()
        self._docstrings_of_setup = self._docstrings()
        self._cases_of_answer: list[type] = []
        self._cases_of_tests: list[type] = []
        if self._unittest:
            _wrap(self._unittest.TestProgram, "__init__", self._main)

    def answer_is_loaded(self) -> None:
        """Note the answer's own tests, and from here on catch the failures of all others."""
        self._answer_is_loaded = True
        if not self._libraries:
            return
        self._cases_of_answer = [case for case in self._cases() if case not in self._cases_of_setup]
        self._docstrings_of_answer = self._docstrings() - self._docstrings_of_setup
        unittest = self._unittest
        for name in ("addError", "addFailure", "addSubTest", "addUnexpectedSuccess"):
            _wrap(unittest.TestResult, name, self._reported)
        _wrap(unittest.TestLoader, "loadTestsFromModule", self._discovered)
        _wrap(unittest.TestCase, "__init__", self._made)
        _wrap(unittest.SkipTest, "__init__", self._skipped)
        if "doctest" in self._libraries:
            _wrap(sys.modules["doctest"].DocTestRunner, "run", self._examples)

    def test_has_run(self, is_last: bool) -> None:
        """After the last test, run each TestCase that the tests defined and left to a runner outside them."""
        known = self._cases_of_setup + self._cases_of_answer + self._cases_of_tests
        self._cases_of_tests += [case for case in self._cases() if case not in known]
        if is_last and self._cases_of_tests:
            unittest = self._unittest
            waiting = [case for case in self._cases_of_tests if case not in self._used]
            unittest.TestSuite(map(unittest.TestLoader().loadTestsFromTestCase, waiting)).run(unittest.TestResult())

    def _cases(self) -> "list[type]":
        if not self._libraries:
            return []
        classes = [value for value in self._scope.values() if isinstance(value, type)]
        return list(dict.fromkeys(kind for kind in classes if issubclass(kind, self._unittest.TestCase)))

    def _docstrings(self) -> "set[str]":
        if "doctest" not in self._libraries:
            return set()
        try:
            found = __import__("doctest").DocTestFinder().find(sys.modules[self._scope["__name__"]])
        except ValueError:  # A malformed example, which doctest itself will refuse if it is asked to.
            return set()
        return {test.docstring for test in found}

    def _fail(self, error: BaseException) -> None:
        self.failure = self.failure or error

    def _main(self, original: "Any", *arguments: "Any", **named: "Any") -> None:
        if self._answer_is_loaded:
            # An exit from within a test is caught and reported by unittest, so this one is its own.
            try:
                original(*arguments, **named)
            except SystemExit as stop:
                raise TestEnded(stop.code) from None

    def _reported(self, original: "Any", result: "Any", test: "Any", *details: "Any") -> None:
        """The last detail is the exception, or None for a subtest that passed. An unexpected success has none."""
        if type(test) not in self._cases_of_answer and (not details or details[-1] is not None):
            self._fail(details[-1][1] if details else AssertionError("an unexpected success"))
        original(result, test, *details)

    def _discovered(self, original: "Any", loader: "Any", module: "Any", *arguments: "Any", **named: "Any") -> "Any":
        without_answers = type(sys)(module.__name__)
        for name, value in vars(module).items():
            if not (isinstance(value, type) and value in self._cases_of_answer):
                setattr(without_answers, name, value)
        return original(loader, without_answers, *arguments, **named)

    def _made(self, original: "Any", case: "Any", *arguments: "Any", **named: "Any") -> None:
        self._used.update(type(case).__mro__)
        original(case, *arguments, **named)

    def _skipped(self, original: "Any", skip: BaseException, *arguments: "Any") -> None:
        """An answer may not excuse itself from a test."""
        original(skip, *arguments)
        frame: Any = sys._getframe()
        while frame is not None:
            if frame.f_code.co_filename == "answer":
                self._fail(skip)
            frame = frame.f_back

    def _examples(self, original: "Any", runner: "Any", test: "Any", *arguments: "Any", **named: "Any") -> "Any":
        if test.docstring in self._docstrings_of_answer and test.name.startswith(self._scope["__name__"]):
            test.examples = []
        results = original(runner, test, *arguments, **named)
        if results.failed:
            self._fail(AssertionError("an example failed"))
        return results
