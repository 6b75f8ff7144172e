"""Start programs through `inside.fork_server`: each server belongs to a thread, and runs one program at a time."""

import contextlib
import os
import socket
import subprocess
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jurybox.produce.sandbox.process import GRACE_SECONDS, Running, end_process, server_payload, start_process


@dataclass(frozen=True)
class ForkServers:
    command: Sequence[str]
    environment: Mapping[str, str] | None
    settings: dict[str, Any]
    precompiled: bool
    _own: threading.local = field(default_factory=threading.local)
    """bubblewrap dies with the thread that started it, so threads cannot share a server."""

    @contextlib.contextmanager
    def started(self, imports: tuple[str, ...]) -> Iterator[Running]:
        """`imports` are modules that the program begins with. They slow each fork, so they get their own server."""
        servers = vars(self._own).setdefault("servers", {})
        server = servers.get(imports)
        if server is None or server.process.poll() is not None:
            server = servers[imports] = _Server(self, imports)
        try:
            with server.forked() as running:
                yield running
        except BaseException:
            server.close()  # An exit status left unread would pass for the next program's.
            raise


class _Server:
    def __init__(self, recipe: ForkServers, imports: tuple[str, ...]) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            for end in (self._requests, theirs):
                end.setblocking(True)  # Whatever default time-out this process has set.
            settings = recipe.settings | {"requests": theirs.fileno(), "imports": imports}
            self.process = start_process(recipe.command, recipe.environment, theirs.fileno())
        self.close = weakref.finalize(self, _close, self._requests, self.process)
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as stdin:
            stdin.write(server_payload(settings, recipe.precompiled))

    @contextlib.contextmanager
    def forked(self) -> Iterator[Running]:
        their_job, job = os.pipe()
        reports, their_reports = os.pipe()
        with os.fdopen(job, "wb") as stdin, os.fdopen(reports, "rb") as stdout:
            try:
                socket.send_fds(self._requests, [b"."], [their_job, their_reports])
            finally:
                os.close(their_job)
                os.close(their_reports)
            # Ending the server ends every process below it. The next program gets another.
            yield Running(stdin, stdout, self._status, lambda: end_process(self.process))

    def _status(self) -> int:
        with contextlib.suppress(ConnectionError):
            if answer := self._requests.recv(16):
                return int(answer)
        status = self.process.wait()
        return 128 - status if status > 128 else status  # The server's own death is no verdict on a program.


def _close(requests: socket.socket, process: subprocess.Popen[bytes]) -> None:
    requests.close()  # An idle server ends by itself.
    with process:
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            end_process(process)
