"""Set the limits, run one job, and report on a channel that the program's own output does not reach."""

import _signal  # type: ignore[import-not-found]
import marshal
import posix
import resource
import sys
import time

from jurybox.produce.sandbox.inside.canonical import quoted, without_addresses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

_OPEN_FILES = 256
_in_copies = [0.0]
"""Seconds spent waiting for forked copies, which keep their own clocks."""


class _Leave(SystemExit):
    """Carries a forked copy out through the interpreter's own shutdown."""


class Channel:
    """Lines that start with a token which the program was never given, so that nothing it prints counts as a report."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._descriptor = posix.dup(1)
        self._read_to = 0
        self._output = -1

    def send(self, kind: str, text: str = "null") -> None:
        """Report JSON text under a kind, such as "result" or "crash"."""
        data = f"\n{self._token} {kind} {text}\n".encode()
        while data:
            data = data[posix.write(self._descriptor, data) :]

    def capture_output(self) -> None:
        """Standard output goes to a nameless file, whose size the kernel limits. Input is empty."""
        self._output = _nameless_file()
        nothing = posix.open("/dev/null", posix.O_RDWR)
        for source, target in ((nothing, 0), (self._output, 1), (nothing, 2)):
            posix.dup2(source, target)
        posix.register_at_fork(after_in_child=lambda: posix.dup2(nothing, self._descriptor, False))

    def clear_output(self) -> None:
        """Give the next program the whole of the limit on output."""
        self.printed()
        posix.ftruncate(self._output, 0)
        self._read_to = posix.lseek(self._output, 0, 0)

    def printed(self) -> str:
        """What the program printed since the last call."""
        for stream in (sys.stdout, sys.__stdout__):
            try:  # noqa: SIM105 - contextlib is slow to import
                stream.flush()  # type: ignore[union-attr]
            except (ValueError, AttributeError):
                pass
        size = posix.fstat(self._output).st_size
        if size <= self._read_to:
            return ""
        data = posix.pread(self._output, size - self._read_to, self._read_to)
        self._read_to = size
        return data.decode("utf-8", "backslashreplace")


def _nameless_file() -> int:
    if hasattr(posix, "memfd_create"):
        return posix.memfd_create("nameless")
    descriptor = posix.open(".nameless", posix.O_RDWR | posix.O_CREAT)
    posix.unlink(".nameless")
    return descriptor


def give_input(data: bytes) -> None:
    """Make `data` the standard input."""
    descriptor = _nameless_file()
    with open(descriptor, "wb") as file:  # noqa: PTH123
        file.write(data)
        file.seek(0)
        posix.dup2(descriptor, 0)
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115


def error_json(error: BaseException) -> str:
    """An exception as JSON text, for `crash`."""
    if isinstance(error, MemoryError):
        return quoted("memory limit")
    try:
        message = without_addresses(str(error)).partition("\n")[0][:200]
    except Exception:
        message = ""
    return quoted(type(error).__name__ + (f": {message}" if message else ""))


def drive(job: "dict[str, Any]", run: "Callable[[dict[str, Any], Channel], None]") -> "NoReturn":
    """Give up root, set the limits, run the job and exit."""
    _supervise(job["deadline"])
    channel = Channel(job.pop("token"))
    sys.path[:] = job["path"] or [entry for entry in sys.path if entry]
    _leave_root(job["user"])
    posix.chdir(job["folder"])
    _limit(job)
    channel.capture_output()
    _start_clocks(job["timeout"])
    channel.send("started")
    try:
        run(job, channel)
    except _Leave:
        raise
    except BaseException as error:
        channel.send("crash", error_json(error))
    posix._exit(0)


def run(job: "dict[str, Any]", channel: Channel) -> None:
    """The job before all others: see that the standard library can be read, and whether processes are limited."""
    __import__("bisect")
    for folder in job["path"]:
        posix.stat(folder)
        if not posix.access(folder, posix.R_OK):
            raise PermissionError(f"cannot read {folder}")
    resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
    try:
        if posix.fork() == 0:
            posix._exit(0)
    except BlockingIOError:
        channel.send("result", "true")
    else:
        posix.wait()
        channel.send("result", "false")


class CopyEnding:
    """How a forked copy ended: with the work's value, a described exception, or only a status as a shell gives it."""

    def __init__(self, status: int, value: "Any" = None, error: "str | None" = None) -> None:
        self.status, self.value, self.error = status, value, error

    def exit_likewise(self) -> "NoReturn":
        """Exit with the copy's status, so that the limit or signal that stopped it is reported."""
        posix._exit(self.status)


def forked(work: "Callable[[], Any]", timeout: float, *, as_program: bool = False) -> CopyEnding:
    """Do the work in a copy of this process, with a time limit of its own, so that it leaves nothing changed here.

    `as_program` ends the copy as Python ends a script: it waits for threads, runs exit handlers and flushes files.
    """
    reading, writing = posix.pipe()
    child = posix.fork()
    if child == 0:
        posix.close(reading)
        nothing = posix.open("/dev/null", posix.O_WRONLY)
        posix.register_at_fork(after_in_child=lambda: posix.dup2(nothing, writing, False))
        _start_clocks(timeout)
        if as_program:
            # Shutting down removes the alarm's handler, after which the alarm would kill the copy.
            __import__("atexit").register(_signal.setitimer, _signal.ITIMER_REAL, 0)
        try:
            message = marshal.dumps((work(), None))
        except BaseException as error:
            message = marshal.dumps((None, error_json(error)))
        with open(writing, "wb", closefd=False) as pipe:
            pipe.write(message)
        if as_program:
            raise _Leave
        posix._exit(0)
    posix.close(writing)
    alarm, since = _signal.setitimer(_signal.ITIMER_REAL, 0), time.monotonic()
    with open(reading, "rb") as answer:  # noqa: PTH123
        message = answer.read()
    status = shell_status(posix.waitpid(child, 0)[1])
    _in_copies[0] += time.monotonic() - since
    _signal.setitimer(_signal.ITIMER_REAL, *alarm)
    return CopyEnding(status, *marshal.loads(message)) if message and not status else CopyEnding(status)


def shell_status(status: int) -> int:
    """A status from `wait` as a shell gives it: 128 and the number, for a signal."""
    code = posix.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _supervise(deadline: float) -> None:
    """Stay behind as the sandbox's first process: when it ends, the kernel ends all the others.

    It also keeps the deadline, since killing a container's client does not end the container.
    """
    child = posix.fork()
    if child == 0:
        posix.setpgid(0, 0)
        return

    def end(status: int) -> None:
        try:
            posix.killpg(child, _signal.SIGKILL)  # For where there is no isolation.
        finally:
            posix._exit(status)

    for number in (_signal.SIGALRM, _signal.SIGTERM):
        _signal.signal(number, lambda *_: end(128 + _signal.SIGPROF))
    _signal.setitimer(_signal.ITIMER_REAL, deadline)
    ended = None
    while ended != child:
        ended, status = posix.wait()
    end(shell_status(status))


def _leave_root(user: "int | None") -> None:
    """The kernel does not hold root to a limit on processes."""
    if user is not None and posix.getuid() == 0:
        try:
            posix.setgroups([])
            posix.setgid(user)
            posix.setuid(user)
        except OSError:
            pass  # Root of a user namespace is held to it, and the check at the start finds any other case.


def _limit(job: "dict[str, Any]") -> None:
    limits = {
        resource.RLIMIT_CPU: int(2 * job["timeout"]) + 2,
        resource.RLIMIT_AS: job["memory"],
        resource.RLIMIT_NPROC: job["processes"],
        resource.RLIMIT_FSIZE: job["output"],
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }
    if sys.platform == "darwin":
        del limits[resource.RLIMIT_AS]  # macOS refuses it.
    for kind, limit in limits.items():
        if limit is not None:
            ceiling = resource.getrlimit(kind)[1]
            limit = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
            resource.setrlimit(kind, (limit, limit))
    # Left to their default, these signals end the process even inside C code, and no `except` can catch them.
    for number in (_signal.SIGXFSZ, _signal.SIGPROF):
        _signal.signal(number, _signal.SIG_DFL)


def _start_clocks(timeout: float) -> None:
    """Limit the CPU, and stop a program that sleeps or blocks, without counting its queueing for a busy CPU."""
    _signal.setitimer(_signal.ITIMER_PROF, timeout)
    allowed = 2 * timeout
    started = time.monotonic() - _in_copies[0]

    def check(*_: object) -> None:
        try:
            with open("/proc/self/schedstat", "rb") as statistics:  # noqa: PTH123
                queued = int(statistics.read().split()[1]) / 1e9
        except OSError:
            queued = 0
        if time.monotonic() - _in_copies[0] - started - queued >= allowed:
            posix.kill(posix.getpid(), _signal.SIGPROF)

    _signal.signal(_signal.SIGALRM, check)
    _signal.setitimer(_signal.ITIMER_REAL, allowed, allowed / 10)


def compiled(piece: "Any") -> "Any":
    """The code object of a piece, which arrives compiled if the interpreters on both sides match."""
    content, name, mode = piece
    return marshal.loads(content) if isinstance(content, bytes) else compile(content, name, mode, dont_inherit=True)
