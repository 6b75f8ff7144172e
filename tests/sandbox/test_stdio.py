"""Tests that give standard input and the expected output."""

import pytest

from jurybox.errors import JuryboxError
from jurybox.produce.sandbox.programs import ready_executor
from jurybox.settings import Settings
from support.sandboxes import bubblewrap, outcome, problem_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("bubblewrap")

TESTS = [{"stdin": "1\n2\n", "stdout": "3\n"}, {"stdin": "20\n22", "stdout": "42 \r\n\r\n"}]
SUM = "sum(map(int, sys.stdin))"


def program(code, settings=None, **problem):
    return outcome(
        f"```python\nimport os, sys\n{code}\n```", settings, **{"entry_point": None, "tests": TESTS} | problem
    )


@pytest.mark.parametrize(
    "code",
    [
        "print(int(input()) + int(input()))",
        "print(sum(map(int, open(0))), end='  ')",
        "os.write(1, b'%d' % sum(map(int, sys.stdin.buffer.read().split())))",
        "print(sum(map(int, os.read(0, os.fstat(0).st_size).split())))",
        f"if __name__ == '__main__':\n    print({SUM})\n    print('debug', file=sys.stderr)\n    sys.exit(0)",
        f"print({SUM}, flush=True)\nos._exit(0)",
        f"import threading\nthreading.Timer(0.05, lambda: print({SUM})).start()",
        f"import atexit\natexit.register(print, {SUM})",
        f"out = open(1, 'w')\nout.write(str({SUM}))",
        f"sys.total = getattr(sys, 'total', 0) + {SUM}\nprint(sys.total)",
        "import multiprocessing\ndef n(x): return int(x)\nprint(sum(multiprocessing.Pool().map(n, sys.stdin)))",
    ],
)
def test_right_programs_pass_with_one_result(code):
    found = program(code)
    assert (found.passed, found.result) == (True, {"outputs": ["3", "42"]})


@pytest.mark.parametrize(
    ("code", "outputs"),
    [
        ("print(3)", ["3", "3"]),
        ("pass", ["", ""]),
        (f"print('', {SUM})", [" 3", " 42"]),
        (f"print({SUM} / 1)", ["3.0", "42.0"]),
        (f"n = {SUM}\nprint(n)\nsys.exit(n == 3)", [{"$raised": "SystemExit"}, "42"]),
        (f"n = {SUM}\nprint(n)\n1 / (n - 42)", ["3", {"$raised": "ZeroDivisionError"}]),
    ],
)
def test_wrong_programs_fail(code, outputs):
    found = program(code)
    assert (found.passed, found.result) == (False, {"outputs": outputs})


@pytest.mark.parametrize(
    ("code", "crash"),
    [
        ("while True: pass", "time limit"),
        ("import time\ntime.sleep(20)", "time limit"),
        ("bytes(2**31)", "memory limit"),
        ("print('x' * 2**21)", "output limit"),
        ("for _ in range(3): input()", "EOFError: EOF when reading a line"),
    ],
)
def test_crashes(code, crash):
    found = program(code, {"timeout": 0.15, "output_mb": 1})
    assert (found.passed, found.crash) == (False, crash)


def test_each_input_has_the_whole_of_the_limits():
    code = "import time\nwhile time.process_time() < 0.1: pass\nprint(input() + ' ' * 600_000)"
    assert program(code, {"timeout": 0.25, "output_mb": 1}, tests=[{"stdin": "é", "stdout": "é"}] * 6).passed


def test_a_slow_shutdown_is_no_crash():
    code = "import time\nclass Slow:\n    def __del__(self, sleep=time.sleep): sleep(0.5)\nslow = Slow()\n"
    assert program(f"{code}print({SUM})", {"timeout": 0.2}, tests=TESTS[:1]).passed


def test_beside_statements_both_kinds_must_pass():
    code = "def f(x): return {}\nif __name__ == '__main__':\n    print({})"
    tests = ["assert f(1) == 2", *TESTS]
    passed = [program(code.format(*parts), tests=tests).passed for parts in ((2, SUM), (1, SUM), (2, 3))]
    assert passed == [True, False, False]


def test_a_program_that_the_prompt_quotes_does_not_take_the_input():
    assert program(f"print({SUM})", prompt="Mend it:\n```python\ndef main():\n    print(input())\nmain()\n```").passed


def test_an_input_over_the_limit_is_the_problems_fault():
    problem = problem_of(tests=[{"stdin": "x" * (2**24 + 1), "stdout": "1"}])
    with pytest.raises(JuryboxError, match="output_mb"):
        ready_executor(Settings(), [problem], True)
