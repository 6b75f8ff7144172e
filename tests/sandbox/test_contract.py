"""What every sandbox must do. Each program is bounded, and aims only at files and a listener made by the test."""

import os
import select
import shutil
import socket
import uuid
from pathlib import Path

import pytest

from jurybox.produce.sandbox import isolation
from support import require
from support.sandboxes import outcome, require_bubblewrap, trial

SYSTEM_PYTHON = "/usr/bin/python3"


def as_ordinary_user():
    if os.getuid():
        return []
    require(shutil.which("setpriv"), "setpriv is not on PATH")
    return [shutil.which("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]


def stand_in_container():
    """Like `docker run`, it leaves the limits to the driver, and the program outlives a killed client."""
    options = "--unshare-all --as-pid-1 --ro-bind /usr /usr --proc /proc --dev /dev --size 4194304 --tmpfs /tmp"
    libraries = [word for folder in ("/lib", "/lib64", "/bin") for word in ("--ro-bind-try", folder, folder)]
    return (*as_ordinary_user(), shutil.which("bwrap"), *options.split(), *libraries, "--remount-ro", "/")


@pytest.fixture(params=["bubblewrap", "bubblewrap as an ordinary user", "container"])
def chosen(request, monkeypatch):
    """The settings that choose a sandbox."""
    require_bubblewrap()
    chosen = {}
    if request.param != "bubblewrap":
        require(Path(SYSTEM_PYTHON).exists(), f"there is no {SYSTEM_PYTHON}")
    if request.param == "container":
        chosen = {"container": stand_in_container()}
    elif request.param.endswith("user"):
        chosen = {"python": SYSTEM_PYTHON}
        prefix, command = as_ordinary_user(), isolation.bubblewrap_command
        monkeypatch.setattr(os, "getuid", lambda: 65534)
        monkeypatch.setattr(isolation, "bubblewrap_command", lambda *args, **kwargs: prefix + command(*args, **kwargs))
    return chosen


@pytest.fixture
def run(chosen):
    def run(body, **limits):
        reply = "import os, socket, sys, time\ndef f():\n" + "".join(f"    {line}\n" for line in body.splitlines())
        return outcome(reply, chosen | {"output_mb": 4} | limits, tests=["assert f() == 1"])

    return run


def returned(found):
    assert found.crash is None
    return found.result["tests"][0]


def test_a_right_answer_passes_and_a_wrong_one_fails(run):
    assert (run("return 1").passed, run("return 2").passed) == (True, False)


def test_no_network(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        found = run(f"socket.create_connection({listener.getsockname()}, 2)\nreturn 1")
        assert found.crash.startswith(("ConnectionRefusedError", "OSError"))
        assert not select.select([listener], [], [], 0)[0]


def test_no_view_of_the_users_files_or_environment(run, tmp_path, monkeypatch):
    secret = tmp_path / "secret"
    secret.write_text("mine")
    monkeypatch.setenv("JURYBOX_TEST_SECRET", "mine")
    seen = f"[os.path.exists(p) for p in {[str(secret), str(Path.cwd()), __file__]}]"
    assert returned(run(f"return {seen} + ['JURYBOX_TEST_SECRET' in os.environ]")) == [False] * 4
    assert run(f"open({str(secret)!r}, 'w').write('theirs')").crash.startswith("FileNotFoundError")
    assert secret.read_text() == "mine"


def test_the_scratch_folder_starts_empty_and_nothing_else_is_writable(run):
    body = "before = os.listdir()\nopen('note', 'w').close()\nreturn [before, os.listdir()]"
    assert returned(run(body)) == returned(run(body)) == [[], ["note"]]
    assert returned(run("return [os.access(p, os.W_OK) for p in ('/', '/usr/lib', os.__file__)]")) == [False] * 3


def test_a_program_finds_nothing_of_the_one_before(run):
    body = """import builtins, ctypes
shared_memory = len(open('/proc/sysvipc/shm').readlines()) - 1
packets = next(line.split()[2] for line in open('/proc/net/dev') if 'lo:' in line)
before = [hasattr(builtins, 'note'), shared_memory, int(packets), os.getpid()]
builtins.note = 1
assert ctypes.CDLL(None).shmget(1, 4096, 0o1666) >= 0
with socket.create_server(('127.0.0.1', 0)) as listener:
    socket.create_connection(listener.getsockname())
return before"""
    assert returned(run(body)) == returned(run(body)) == [False, 0, 0, 2]


def test_a_program_has_no_privileges(run):
    body = """status = dict(line.split(':', 1) for line in open('/proc/self/status'))
return [os.getuid() == 0, *(int(status[name], 16) for name in ('CapPrm', 'CapEff', 'CapAmb', 'NoNewPrivs'))]"""
    assert returned(run(body)) == [False, 0, 0, 0, 1]


def test_time_limit(run):
    busy = "while time.process_time() < 4:\n    try: sum(range(10**4))\n    except BaseException: pass\nreturn 1"
    for body in (busy, "time.sleep(20)\nreturn 1"):
        found = run(body, timeout=0.15)
        assert (found.passed, found.crash) == (False, "time limit")


def test_memory_limit(run):
    body = "block = bytes(200 * 2**20)\nreturn 1"
    assert run(body, memory_mb=100).crash == "memory limit"
    assert run(body).passed


def test_process_limit(run):
    body = """made = 0
for _ in range(8):
    try:
        if os.fork() == 0:
            time.sleep(5)
            os._exit(0)
        made += 1
    except OSError:
        pass
return made"""
    assert returned(run(body, processes=4)) == 3
    assert returned(run(body)) == 8


def test_output_limits(run):
    assert run("for _ in range(6): print('x' * 2**20)\nreturn 1").crash == "output limit"
    assert run("for _ in range(3): print('x' * 2**20)\nreturn 1").passed
    files = "for n in range(6):\n    with open(str(n), 'w') as file: file.write('x' * 2**20)\nreturn 1"
    assert "No space left" in run(files).crash


def test_the_hash_seed_is_fixed(run):
    assert returned(run("return [hash('jury'), sys.flags.hash_randomization]")) == [
        returned(run("return hash('jury')")),
        0,
    ]


def processes_named(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] if marker.encode() in path.read_bytes() else []
        except OSError:
            continue
    return found


@pytest.mark.parametrize("ending", ["return 1", "time.sleep(20)"])
def test_no_process_is_left_behind(run, ending):
    marker = uuid.uuid4().hex
    start = f"import subprocess\nsubprocess.Popen([{marker!r}, '20'], executable='sleep', start_new_session=True)\n"
    found = run(start + ending, timeout=0.4)
    assert found.passed if ending == "return 1" else found.crash == "time limit"
    assert not processes_named(marker)


@pytest.mark.slow
def test_a_program_that_ignores_its_alarm_meets_the_deadline(run, monkeypatch):
    monkeypatch.setattr(isolation, "START_SECONDS", 1.5)
    monkeypatch.setattr(isolation, "_WALL_FACTOR", 2)
    body = "import signal\nsignal.signal(signal.SIGALRM, signal.SIG_IGN)\ntime.sleep(20)\nreturn 1"
    assert run(body, timeout=0.4).crash == "time limit"


def test_a_program_reads_its_input_and_the_trial_runs(chosen):
    reply = "print(open('/dev/stdin').read() * 2)"
    assert outcome(reply, chosen | {"processes": 1}, tests=[{"stdin": "a", "stdout": "aa"}]).passed
    assert trial(chosen | {"processes": 1}, tests=["assert f(1)"]).flaw
    assert not trial(chosen | {"processes": 1}, tests=["assert f(1) == 2"]).flaw


def test_sql_runs(chosen):
    assert outcome("SELECT 1 + 1", chosen, language="sql", tests=["SELECT 2"]).passed
