"""One sandboxed process: the modules and the job that it is sent, and the reports read back within limits."""

import __future__

import contextlib
import functools
import json
import marshal
import subprocess
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Piece = tuple[bytes | str, str, str]
"""Marshalled code or its source; a name; and the mode for `compile`."""

_MARSHAL_VERSION = 4
_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
# Compiling costs more than the rest of this, so it is short and leaves all else to precompiled modules.
BOOT = "import sys,marshal;b,m,j=marshal.loads(sys.stdin.buffer.read());exec(b if type(b) is str else marshal.loads(b))"
_LOADER = f"""
for name, code in m:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(code, name, "exec", {_LAZY_ANNOTATIONS}) if type(code) is str else marshal.loads(code), vars(module))
"""

_MODULES = {
    "check": (),
    "python": ("runners", "python_job"),
    "python trial": ("runners", "python_job", "python_trial"),
    "sql": ("sql_schema", "sql_job"),
}
"""What each kind of job needs of `inside` besides the driver. The last module's `run` is called."""
_PACKAGE = "jurybox.produce.sandbox.inside"
_BASE = ("canonical", "driver")

_MOST_BYTES = 16 * 2**20
_GRACE_SECONDS = 2


def compile_quietly(source: str, name: str, mode: str = "exec") -> bytes:
    """Marshalled code; nothing is run. Raises SyntaxError, also for code too large or too deep to compile."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return marshal.dumps(compile(source, name, mode, dont_inherit=True, optimize=0))
        except (ValueError, MemoryError, RecursionError, OverflowError) as error:
            raise SyntaxError(str(error) or "too complex to compile") from None


def piece(source: str, name: str, precompiled: bool, mode: str = "exec") -> Piece:
    """Source as it is sent to the sandbox: compiled, if its interpreter can run our bytecode."""
    return compile_quietly(source, name, mode) if precompiled else source, name, mode


def payload(kind: str, job: dict[str, Any], precompiled: bool) -> bytes:
    """What `BOOT` reads from standard input: the loader, the modules for this kind of job, and the job."""
    return marshal.dumps((*_loader_and_modules(kind, precompiled), job), _MARSHAL_VERSION)


@functools.cache
def _loader_and_modules(kind: str, precompiled: bool) -> tuple[bytes | str, list[tuple[str, bytes | str]]]:
    def prepared(source: str, name: str) -> bytes | str:
        return marshal.dumps(compile(source, name, "exec", _LAZY_ANNOTATIONS, True, 2)) if precompiled else source

    modules, folder = (*_BASE, *_MODULES[kind]), Path(__file__).parent / "inside"
    start = f"sys.modules['{_PACKAGE}.driver'].drive(j, module.run)"
    return prepared(_LOADER + start, "loader"), [
        (f"{_PACKAGE}.{name}", prepared((folder / f"{name}.py").read_text(encoding="utf-8"), name)) for name in modules
    ]


@dataclass(frozen=True)
class ProcessResult:
    """How a sandboxed process ended, and what it reported."""

    reports: dict[str, Any]
    """What the driver sent, by kind."""
    status: int
    stopped: str | None
    """The limit for which it was ended from outside."""
    noise: str
    """The end of whatever else came out, such as a sandbox's complaint."""


def run_process(
    command: Sequence[str], environment: Mapping[str, str] | None, payload: bytes, token: str, deadline: float
) -> ProcessResult:
    """Start the command, send it the payload, and return the reports marked with `token` once it has ended."""
    stopped = None

    def stop(reason: str) -> None:
        nonlocal stopped
        stopped = reason
        process.terminate()
        try:
            process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()

    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        process_group=0,  # Ctrl-C must not look like a crash of the program.
    ) as process:
        assert process.stdin
        timer = threading.Timer(deadline, stop, ["time limit"])
        timer.daemon = True
        timer.start()
        try:
            with contextlib.suppress(OSError), process.stdin:
                process.stdin.write(payload)
            output = _read(process.stdout)
            if len(output) > _MOST_BYTES:
                stop("output limit")
            status = process.wait()
        except BaseException:
            stop("interrupted")
            raise
        finally:
            timer.cancel()
    return ProcessResult(_reports(output, token), status, stopped, output[-600:].decode(errors="replace").strip())


def _read(stream: Any) -> bytes:
    output = bytearray()
    while len(output) <= _MOST_BYTES and (chunk := stream.read1(2**16)):
        output += chunk
    return bytes(output)


def _reports(output: bytes, token: str) -> dict[str, Any]:
    reports: dict[str, Any] = {}
    for message in output.split(f"\n{token} ".encode())[1:]:
        kind, _, text = message.partition(b"\n")[0].partition(b" ")
        with contextlib.suppress(ValueError, RecursionError):  # Cut short by a limit.
            reports.setdefault(kind.decode(), json.loads(text))
    return reports
