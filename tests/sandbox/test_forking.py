"""A forked sandbox is as fresh as a new bubblewrap, and is used only where it is as closed."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jurybox.produce.sandbox import isolation, programs
from jurybox.produce.sandbox.forking import ForkServers
from jurybox.produce.sandbox.isolation import SandboxError, open_sandbox
from jurybox.produce.sandbox.jobs import make_job
from jurybox.settings.execute import ExecuteSettings
from support.sandboxes import bubblewrap, outcome, problem_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("bubblewrap")

MODULES = "import sys\nf = lambda: sorted(name for name in sys.modules if not name.startswith('jurybox'))"
DEPTH = "def f(n=0):\n    try:\n        return f(n + 1)\n    except RecursionError:\n        return n"


def value_of(reply, settings=None, **problem):
    return outcome(reply, settings, probes=["f()"], **problem).result["probes"][0]


def server_in_use():
    assert value_of("f = lambda: 1") == 1
    return programs.Executor(ExecuteSettings()).sandbox().servers._own.servers[()].process


def test_sandboxes_are_forked_unless_each_run_is_to_stand_alone():
    assert open_sandbox(ExecuteSettings()).servers
    assert open_sandbox(ExecuteSettings(each_run=True)).servers is None


@pytest.mark.parametrize(
    "reply",
    [
        MODULES,
        "from typing import List\n" + MODULES,
        DEPTH,
        "import collections\nf = lambda: hasattr(collections, 'abc')",
        "import ctypes\nf = lambda: ctypes.CDLL(None).abs(ctypes.c_int(-3))",
        "import socket\nf = lambda: socket.create_server(('127.0.0.1', 4000)).getsockname()",
        "import os, sys\nf = lambda: [os.getpid(), os.getcwd(), sys.stdin.read(), sys.argv, sys.path]",
    ],
)
def test_a_program_finds_what_it_would_in_a_new_interpreter(reply):
    forked = value_of(reply)
    assert "$raised" not in str(forked)
    assert forked == value_of(reply, {"each_run": True})


@pytest.mark.parametrize(
    ("setup", "code", "imports"),
    [
        ("from typing import List", "x = 1", ("typing",)),
        (None, "import math\n\nimport typing as t", ("typing",)),
        (None, "import typing_extensions", ()),
        (None, "x = 1\nimport typing", ()),
    ],
)
def test_typing_is_imported_ahead_only_for_code_that_opens_with_it(setup, code, imports):
    assert make_job(problem_of(setup=setup), code, precompiled=True, seeded=True, now="")["imports"] == imports


def test_a_fork_that_is_more_open_is_not_used(monkeypatch):
    def with_more_room(command, environment, settings, precompiled):
        return ForkServers(command, environment, settings | {"scratch_bytes": 2**30}, precompiled)

    monkeypatch.setattr(isolation, "ForkServers", with_more_room)
    assert open_sandbox(ExecuteSettings()).servers is None


def test_a_server_that_may_not_make_namespaces_is_not_used(monkeypatch):
    command = isolation.bubblewrap_command
    monkeypatch.setattr(isolation, "bubblewrap_command", lambda *args, as_root, **_: command(*args, as_root=as_root))
    sandbox = open_sandbox(ExecuteSettings())
    assert sandbox.servers is None
    assert sandbox.run("check", {}).reports["result"] is True


def test_a_server_that_died_is_replaced():
    first = server_in_use()
    assert server_in_use() is first
    first.kill()
    first.wait()
    assert server_in_use() is not first


def test_a_server_killed_under_a_program_is_no_verdict_on_it():
    killer = threading.Timer(0.5, os.kill, [server_in_use().pid, signal.SIGKILL])
    killer.start()
    with pytest.raises(SandboxError):
        value_of("import time\nf = lambda: time.sleep(5)")
    killer.join()
    assert value_of("f = lambda: 2") == 2


def test_each_thread_gets_its_own_answers():
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(value_of, (f"f = lambda: {n}" for n in range(12)))) == list(range(12))
