"""A sandbox that has been seen to work: bubblewrap, the user's container command, or on request none."""

import functools
import importlib.util
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.produce.sandbox.process import BOOT, ProcessResult, payload, run_process
from jurybox.settings.produce import ExecuteSettings

_OLDEST = [3, 9]
_DESCRIBE = """
import importlib.util, json, site, sys
print()
print(json.dumps([sys.version_info[:2], importlib.util.MAGIC_NUMBER.hex(), sys.executable, sys.path,
                  [sys.prefix, sys.base_prefix, sys.base_exec_prefix], site.getusersitepackages()]))
"""

SCRATCH = "/tmp"
OTHER_WAYS = "Or give a container command with --container; see docs/executing.md."
START_SECONDS = 60.0
"""Allowed for a sandbox to start on a busy machine."""
_CHECK_SECONDS = 600.0
"""The first start may have to fetch a container's image."""
_WALL_FACTOR = 20
_MEGABYTE = 2**20
_SPARE_USERS = 1_900_000_000
"""User ids from here on belong to nobody. Processes are counted by user, so each running sandbox takes its own."""
_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": SCRATCH,
    "TZ": "UTC0",
    "LC_ALL": "C",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # glibc would reserve 64 MB of address space for each thread's allocations, which counts against the limit.
    "MALLOC_ARENA_MAX": "1",
}

# Not the whole of /usr, since container images keep the user's project in /usr/src.
_SYSTEM = (
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/nix/store"),
    *("/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"),
)
# Above all no /dev/tty, through which a program could type into the user's terminal.
_DEVICES = ("/dev/null", "/dev/urandom")
_DEVICE_LINKS = {"shm": SCRATCH, "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2"}


@dataclass(frozen=True)
class PythonInstallation:
    """The interpreter that runs the code, and what of it the sandbox must show."""

    executable: str
    path: tuple[str, ...] = ()
    """Its `sys.path`. Empty: the standard library, wherever the interpreter finds it."""
    folders: tuple[str, ...] = ()
    """What must be visible for it to run."""
    shares_bytecode: bool = False
    """It can run what this process compiles."""


def find_python(name: str | None) -> PythonInstallation:
    """The named interpreter with its packages, or else this one with none."""
    if name is None:
        own = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        return PythonInstallation(str(own), (), _libraries([sys.base_prefix, sys.base_exec_prefix]), True)
    found = shutil.which(str(Path(name).expanduser()) if name.startswith("~") else name)
    if found is None:
        raise JuryboxError(f"no interpreter '{name}'. Give --python a path such as .venv/bin/python.")
    try:
        answer = subprocess.run(
            [found, "-E", "-c", "import sys; del sys.path[0]" + _DESCRIBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        version, magic, executable, path, prefixes, user_packages = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, ValueError, TypeError, IndexError, subprocess.TimeoutExpired):
        version = [0, 0]
    if version < _OLDEST:
        raise JuryboxError(f"'{name}' does not run as Python 3.9 or later. Give --python another interpreter.")
    folders = _libraries(prefixes) + ((user_packages,) if user_packages in path else ())
    # An editable install points into the user's own files, which stay out of sight.
    visible = [entry for entry in path if Path(entry).exists() and any(map(Path(entry).is_relative_to, folders))]
    return PythonInstallation(
        os.path.realpath(executable), tuple(visible), folders, magic == importlib.util.MAGIC_NUMBER.hex()
    )


def _libraries(prefixes: list[str]) -> tuple[str, ...]:
    """Only the library folders: a prefix can be a home or a project."""
    places = [place for prefix in prefixes for place in (Path(prefix), Path(prefix).resolve())]
    folders = [place / name for place in places for name in ("lib", "lib64", "local/lib")]
    return tuple(dict.fromkeys(str(folder) for folder in folders if folder.is_dir()))


class SandboxError(JuryboxError):
    """The sandbox failed, which says nothing about the code in it."""


@dataclass(frozen=True)
class Sandbox:
    """An interpreter, its limits and the command that isolates it."""

    settings: ExecuteSettings
    interpreter: PythonInstallation
    wrapper: tuple[str, ...] = ()
    """The command that isolates what follows it. Empty: no isolation."""
    own_processes: int = 1
    """The sandbox's processes that count against the program's limit."""

    def run(self, kind: str, job: dict[str, Any], start_seconds: float | None = None) -> ProcessResult:
        """Run a job in a fresh sandbox."""
        if self.wrapper:
            return self._run(kind, job, SCRATCH, start_seconds)
        with tempfile.TemporaryDirectory(prefix="jurybox-", ignore_cleanup_errors=True) as folder:
            return self._run(kind, job, folder, start_seconds)

    def _run(self, kind: str, job: dict[str, Any], folder: str, start_seconds: float | None) -> ProcessResult:
        settings, token = self.settings, secrets.token_hex(16)
        # A job may fork copies of itself, one at a time, each with its own time limit.
        copies = job.get("copies", 0)
        deadline = _WALL_FACTOR * (1 + copies) * settings.timeout + (start_seconds or START_SECONDS)
        job = job | {
            "token": token,
            "folder": folder,
            "path": self.interpreter.path,
            "user": _SPARE_USERS + threading.get_native_id() if self.wrapper else None,
            "deadline": deadline,
            "timeout": settings.timeout,
            "memory": settings.memory_mb * _MEGABYTE,
            "output": settings.output_mb * _MEGABYTE,
            "processes": settings.processes + self.own_processes + bool(copies) if self.wrapper else None,
        }
        command, environment = self._command(folder)
        try:
            sent = payload(kind, job, self.interpreter.shares_bytecode)
            finished = run_process(command, environment, sent, token, deadline)
        except OSError as error:
            raise SandboxError(f"the sandbox did not start: {command[0]}: {error.strerror}") from None
        if "started" not in finished.reports:
            reason = finished.noise.rpartition("\n")[2] or finished.stopped or f"exit status {finished.status}"
            raise SandboxError(f"the sandbox did not start: {reason}")
        if self.wrapper and finished.status < 0 and not finished.stopped:
            raise SandboxError(f"the sandbox was killed from outside, by signal {-finished.status}")
        return finished

    def _command(self, folder: str) -> tuple[list[str], dict[str, str] | None]:
        python = [self.interpreter.executable, "-B", "-s", "-c", BOOT]
        if self.settings.container:
            # The client needs the user's environment to find its engine; the program gets none of it.
            return [*self.wrapper, "env", "-i", *map("=".join, _ENVIRONMENT.items()), *python], None
        python.insert(1, "-S")
        return [*self.wrapper, *python], _ENVIRONMENT | {"HOME": folder} | ({} if self.wrapper else {"TMPDIR": folder})


def open_sandbox(settings: ExecuteSettings, isolated: bool = True) -> Sandbox:
    """A sandbox in which a program has run with every limit in force. Raises SandboxError, with the remedy."""
    if not isolated:
        if os.name != "posix":
            raise SandboxError("--no-isolation needs Linux or macOS. Use --container; see docs/executing.md.")
        sandbox = Sandbox(msgspec.structs.replace(settings, container=()), find_python(settings.python))
        _limits_processes(sandbox)
        return sandbox
    if settings.container:
        sandbox = Sandbox(settings, PythonInstallation(settings.python or "python3"), settings.container)
        return _first_working([sandbox], "Check the container command against docs/executing.md.")
    bwrap, interpreter = find_bubblewrap(), find_python(settings.python)

    def variant(as_root: bool) -> Sandbox:
        command = bubblewrap_command(bwrap, interpreter, settings.output_mb * _MEGABYTE, as_root=as_root)
        return Sandbox(settings, interpreter, tuple(command), own_processes=0 if as_root else 1)

    return _first_working(
        [variant(True), variant(False)] if os.getuid() == 0 else [variant(False)],
        "bubblewrap needs user namespaces, which Ubuntu's AppArmor and Docker's defaults forbid; "
        f"docs/executing.md says how to allow them. {OTHER_WAYS}",
    )


def _first_working(sandboxes: list[Sandbox], remedy: str) -> Sandbox:
    problems = []
    for sandbox in sandboxes:
        try:
            if _limits_processes(sandbox):
                return sandbox
            problems.append("the sandbox runs code as root, whom no limit on processes holds")
        except SandboxError as error:
            problems.append(str(error).rstrip("."))
    raise SandboxError(f"{problems[0]}. {remedy}")


def _limits_processes(sandbox: Sandbox) -> bool:
    finished = sandbox.run("check", {}, _CHECK_SECONDS)
    if "result" not in finished.reports:
        reason = finished.reports.get("crash", f"exit status {finished.status}")
        raise SandboxError(f"Python does not work in the sandbox: {reason}")
    return bool(finished.reports["result"])


def find_bubblewrap() -> str:
    """The path of `bwrap`. Raises JuryboxError, with the remedy, if it is not installed."""
    found = shutil.which("bwrap")
    if found is None:
        raise JuryboxError(
            "generated code runs only in a sandbox, and bubblewrap is not installed. On Linux, install it with "
            f"`apt install bubblewrap` or `dnf install bubblewrap`. {OTHER_WAYS}"
        )
    return found


def bubblewrap_command(bwrap: str, interpreter: PythonInstallation, scratch_bytes: int, *, as_root: bool) -> list[str]:
    """New namespaces, the system's libraries read-only, and an empty scratch folder.

    With `as_root` there is no user namespace, and the driver keeps just the right to become another user.
    """
    known = _options_of(bwrap)
    command = [bwrap, "--die-with-parent", "--as-pid-1", "--hostname", "sandbox", "--cap-drop", "ALL"]
    command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    if as_root:
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        command += ["--unshare-user", "--uid", "65534", "--gid", "65534"]
        if "--disable-userns" in known:
            command.append("--disable-userns")
    command += ["--perms", "1777"] if as_root else []
    command += ["--size", str(scratch_bytes)] if "--size" in known else []
    command += ["--tmpfs", SCRATCH, "--proc", "/proc", "--dir", "/dev"]
    for device in _DEVICES:
        command += ["--dev-bind", device, device]
    for name, target in _DEVICE_LINKS.items():
        command += ["--symlink", target, f"/dev/{name}"]
    command += _read_only([*_SYSTEM, *interpreter.folders, interpreter.executable])
    return [*command, "--remount-ro", "/", "--chdir", SCRATCH, "--"]


@functools.cache
def _options_of(bwrap: str) -> list[str]:
    usage = subprocess.run([bwrap, "--help"], capture_output=True, text=True, errors="replace").stdout.split()
    if "--tmpfs" in usage and "--size" not in usage:
        progress.warn("this bubblewrap cannot limit the scratch folder, only each file in it. Version 0.7 can.")
    return usage


def _read_only(names: list[str]) -> list[str]:
    arguments: list[str] = []
    shown: list[Path] = []
    made = {Path("/"), Path(SCRATCH)}
    for path in map(Path, names):
        if not path.exists() or any(map(path.is_relative_to, shown)):
            continue
        # Left to bubblewrap, the folders above a mount would be closed to other users.
        for parent in reversed(path.parents):
            if parent not in made:
                made.add(parent)
                arguments += ["--dir", str(parent)]
        if path.is_symlink() and path.resolve() in shown:
            arguments += ["--symlink", str(path.resolve()), str(path)]
        else:
            arguments += ["--ro-bind", str(path), str(path)]
        shown.append(path)
    return arguments
