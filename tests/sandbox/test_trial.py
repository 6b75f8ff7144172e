"""Tests that cannot tell a wrong answer from a right one are found, and sound ones are left alone."""

import pytest

from jurybox.ingest import load
from jurybox.produce.sandbox.programs import Executor
from jurybox.settings import Settings
from support import ROOT
from support.sandboxes import bubblewrap, trial  # noqa: F401

pytestmark = pytest.mark.usefixtures("bubblewrap")

SETUP = "CREATE TABLE t(n); INSERT INTO t VALUES (1), (2);"


@pytest.mark.parametrize("entry_point", ["f", None])
@pytest.mark.parametrize(
    "test",
    [
        "pass",
        "f(5) == 10",
        "print(f(5) == 10)",
        "math.isclose(f(5), 10)",
        "print(f(5)['total'] == 10, f(5).size == 1)",
        "low, high = f(5)\nprint(low == 1)",
        "assert f",
        "assert f(5), 10",
        "assert not f(5)",
        "assert f(5) is not None",
        "assert f(5) == 10 or 11",
        "assert f(5) == f(5)",
        "assert f(5) - 10 < 1e-6",
        "assert isinstance(f(5), str)",
        "assert type(f(5)) is dict",
        "assert [f(n) == 2 * n for n in range(3)]",
        "assert all(n % 2 == 0 for n in f(5))",
        "for n in []:\n    assert f(n) == 2 * n",
        "try:\n    assert f(5) == 10\nexcept AssertionError:\n    print('failed')",
        "try:\n    f(-1)\n    assert False\nexcept Exception:\n    pass",
        "def run_tests():\n    assert f(5) == 10",
        "def check(c):\n    return c(5) == 10\ncheck(f)",
        "async def check():\n    assert f(5) == 10\ncheck()",
        "def f(x): return 2 * x\nassert f(5) == 10",
        "import threading\ndef go():\n    assert f(5) == 10\nthreading.Thread(target=go).start()",
        "import unittest\nclass T(unittest.TestCase):\n    def check_f(self): self.assertEqual(f(5), 10)",
        "import unittest\nclass T(unittest.TestCase):\n    def test_f(self): self.assertTrue(f(5), 10)",
        "import unittest\n@unittest.skip('later')\nclass T(unittest.TestCase):\n    def test_f(self): assert f(5) == 1",
        "import unittest\nwith unittest.TestCase().assertRaises(Exception):\n    f(-1)",
        "import doctest\ndoctest.testmod()",
    ],
)
def test_python_tests_that_pass_a_wrong_answer(test, entry_point):
    assert trial(tests=[test], entry_point=entry_point).flaw


@pytest.mark.parametrize(
    "problem",
    [
        {"entry_point": "Stack", "tests": ["s = Stack()\ns.push(1)\nassert s.pop()"]},
        {"entry_point": "Solution().twice", "tests": ["assert isinstance(Solution().twice(1), int)"]},
        {"entry_point": None, "prompt": "def g(x):\n", "tests": ["assert g(1)"]},
        {"prompt": "def half(x): return x / 2\ndef f(x):\n", "tests": ["assert half(f(1))"]},
        {"tests": [{"stdin": "1", "stdout": " \n"}]},
    ],
)
def test_other_shapes_of_answer_have_stand_ins(problem):
    assert "pass an answer that" in trial(**problem).flaw


@pytest.mark.parametrize(
    "idle",
    [
        "f(2) == 4",
        "assert (f(2) == 4, 'no')",
        "def test_f():\n    assert f(2) == 4",
        "def more():\n    assert f(2) == 4",
    ],
)
def test_an_idle_check_beside_a_sound_one(idle):
    assert "can never fail" in trial(tests=["assert f(1) == 2", idle]).flaw


@pytest.mark.parametrize("entry_point", ["f", None])
@pytest.mark.parametrize(
    "tests",
    [
        ["assert f() == 1"],
        ["assert f([]) is None"],
        ["assert f([]) == []"],
        ["assert f(3) == False"],
        ["assert f(4)", "assert not f(3)"],
        ["assert True", "xs = [2, 1]", "f(xs)", "assert xs == [1, 2]"],
        ["assert math.isclose(f(5), 10)"],
        ["assert f(5).equals([10])"],
        ["assert 1 <= f() <= 6"],
        ["import unittest\nwith unittest.TestCase().assertRaises(ValueError):\n    f(-1)"],
        ["def unused(a, b):\n    assert a == b", "if f(5) != 10:\n    raise ValueError"],
        [
            "def test_f():\n    assert f(5) == 10",
            "[test() for name, test in list(globals().items()) if 'test_' in name]",
        ],
    ],
)
def test_sound_python_tests(tests, entry_point):
    assert trial(tests=tests, entry_point=entry_point).flaw is None


def test_a_stand_in_that_never_ends_has_failed_and_the_others_are_tried():
    test = "while f() == 73409: pass"
    assert "-7340.9812" in trial({"timeout": 0.15}, tests=[test]).flaw


def test_tests_that_no_answer_can_pass():
    assert "No module named 'absent'" in trial(tests=["import absent\nassert f(1) == 2"]).flaw
    endless = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT max(x) FROM c"
    assert "time limit" in trial({"timeout": 0.15}, language="sql", tests=[endless]).flaw


@pytest.mark.parametrize(
    ("test", "is_sound"),
    [
        ("SELECT n FROM t WHERE n > 9", False),
        ("DELETE FROM t WHERE n > 9", False),
        ("UPDATE t SET n = n", False),
        ("CREATE TABLE IF NOT EXISTS t(n)", False),
        ("-- to do", False),
        ("assert rows", False),
        ("assert len(rows) == 1", False),
        ("assert (rows == [(1,)], 'no')", False),
        ("assert all(n > 1 for n, in rows)", False),
        ("SELECT 1", True),
        ("SELECT count(*) FROM t WHERE n > 9", True),
        ("DELETE FROM t; SELECT * FROM t", True),
        ("DROP TABLE t", True),
        ("CREATE INDEX i ON t(n)", True),
        ("assert rows == [(1,)]", True),
    ],
)
def test_sql_tests(test, is_sound):
    assert (trial(language="sql", setup=SETUP, tests=[test]).flaw is None) is is_sound


def named_in(*paths):
    executor, problems = Executor(Settings().execute), load(paths, Settings()).problems.values()
    return len(problems), [problem.problem_id for problem in problems if executor.try_tests(problem).flaw]


@pytest.mark.slow
def test_no_problem_of_the_examples_is_named():
    assert named_in(ROOT / "data/smollm2/problems.jsonl") == (30, [])
    assert named_in(ROOT / "data/simulated/common/problems.jsonl") == (66, [])


@pytest.mark.slow
def test_no_problem_of_humaneval_is_named(shared):
    assert named_in(shared / "data/codet-humaneval/problems.jsonl") == (164, [])
    assert named_in(shared / "formats/humaneval-evalplus/example_problem.jsonl") == (1, [])
