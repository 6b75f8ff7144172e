"""Running programs in tests."""

import functools
import shutil
import subprocess

import msgspec
import pytest

from jurybox.produce.sandbox.jobs import code_of
from jurybox.produce.sandbox.programs import Executor
from jurybox.records.kinds import Problem
from jurybox.settings.produce import ExecuteSettings
from support import require


@functools.cache
def _bubblewrap_starts():
    bwrap = shutil.which("bwrap")
    command = [bwrap, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return bwrap is not None and subprocess.run(command, capture_output=True).returncode == 0


def require_bubblewrap():
    require(_bubblewrap_starts(), "bubblewrap is missing or cannot start")


@pytest.fixture
def bubblewrap():
    require_bubblewrap()


def problem_of(**fields):
    """Unless told otherwise, the problem asks for a Python function `f`."""
    defaults = {"problem_id": "p", "prompt": "Write f.", "language": "python", "entry_point": "f"}
    return msgspec.convert(defaults | fields, Problem)


def outcome(reply, settings=None, **problem):
    """Execute one reply."""
    problem = problem_of(**problem)
    return Executor(ExecuteSettings(**settings or {})).run(problem, code_of(problem, reply))


def trial(settings=None, **problem):
    """Try a problem's tests on the stand-ins."""
    return Executor(ExecuteSettings(**settings or {})).try_tests(problem_of(**problem))
