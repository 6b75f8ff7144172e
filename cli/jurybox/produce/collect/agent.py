"""A command that answers, such as a coding agent. It runs with the user's own rights, outside any sandbox."""

import contextlib
import json
import math
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from jurybox.errors import JuryboxError
from jurybox.produce.collect.calling import Call, CallFailed, Responder
from jurybox.replies.bodies import Reply, text_or_none, without_nulls
from jurybox.settings.produce import ModelSettings

PROMPT_ARGUMENT = "{prompt}"
_STDERR_KEPT = 400
_RELATIVE = ("./", "../", f".{os.sep}", f"..{os.sep}")


class Agent(Responder):
    """A model or judge that is a command. Each call runs it in a new, empty folder."""

    def __init__(self, name: str, settings: ModelSettings, timeout: float, home: Path) -> None:
        """`home` is the folder that relative paths in the command start from."""
        params = without_nulls({"command": Path(settings.command[0]).name, "answer_file": settings.answer_file})
        super().__init__(name, settings, params)
        self._timeout = timeout
        program, *arguments = settings.command
        self._command = [
            str(home.absolute() / program) if {"/", os.sep} & set(program) else program,
            *(str(home.absolute() / word) if word.startswith(_RELATIVE) else word for word in arguments),
        ]
        self._running: list[subprocess.Popen[bytes]] = []
        self._closed = False
        self._lock = threading.Lock()

    def prepare(self) -> None:
        program = shutil.which(self._command[0])
        if program is None:
            raise JuryboxError(f"{self.name}: cannot run '{self._command[0]}'. Check that it exists and is executable.")
        self._command[0] = str(Path(program).absolute())
        self._closed = False

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                _kill_group(process)

    def ask(self, call: Call) -> Reply:
        with tempfile.TemporaryDirectory(prefix="jurybox-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            for file, text in call.files.items():
                (folder / file).write_text(text, encoding="utf-8", errors="replace")
            reply = _reply(self._printed(call.prompt, folder))
            if reply.paused:
                error = CallFailed(f"the command did not finish its turn (stop reason '{reply.stop_reason}')")
                error.cost = reply.cost or 0
                raise error
            if self.settings.answer_file is None:
                return reply
            answer = folder / self.settings.answer_file
            # An agent that ends well without writing the file has answered, with nothing.
            text = answer.read_text(encoding="utf-8", errors="replace") if answer.is_file() else ""
            return replace(reply, text=text, reasoning=reply.text or None)

    def _printed(self, prompt: str, folder: Path) -> str:
        command = [prompt if word == PROMPT_ARGUMENT else word for word in self._command]
        # Files, not pipes: a child that the command leaves behind would hold a pipe open.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            if PROMPT_ARGUMENT not in self._command:
                stdin.write(prompt.encode("utf-8", "replace"))
                stdin.seek(0)
            if status := self._run(command, folder, stdin=stdin, stdout=stdout, stderr=stderr):
                complaint = self.redact(_text(stderr).strip() or _text(stdout).strip())[-_STDERR_KEPT:]
                raise CallFailed(f"the command ended with status {status}: {complaint or 'no message'}")
            return _text(stdout)

    def _run(self, command: list[str], folder: Path, **streams: Any) -> int:
        """The command's exit status. Whatever it started is ended with it."""
        environment = {**os.environ, "PWD": str(folder)}
        with self._lock:
            if self._closed:
                raise CallFailed("interrupted")
            try:
                process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
            except (OSError, ValueError) as error:
                raise CallFailed(f"the command did not start: {error}") from None
            self._running.append(process)
        try:
            return process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            raise CallFailed(f"the command did not end within {self._timeout:g} s") from None
        finally:
            with self._lock:
                _kill_group(process)
                self._running.remove(process)
            process.wait()


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def _text(stream: IO[bytes]) -> str:
    stream.seek(0)
    return stream.read().decode("utf-8", "replace")


def _reply(printed: str) -> Reply:
    """The printed text, unless it is a JSON object that reports `raw_output` and more."""
    try:
        report = json.loads(printed)
    except (ValueError, RecursionError):
        report = None
    if not (isinstance(report, dict) and isinstance(report.get("raw_output"), str)):
        return Reply(printed)
    cost, tool_calls = report.get("cost"), report.get("tool_calls")
    return Reply(
        text=report["raw_output"],
        model=text_or_none(report.get("model")),
        stop_reason=text_or_none(report.get("stop_reason")),
        tool_calls=tool_calls if isinstance(tool_calls, list) else [],
        says_truncated=report.get("truncated") is True,
        cost=float(cost) if isinstance(cost, int | float) and 0 <= cost < math.inf else None,
    )
