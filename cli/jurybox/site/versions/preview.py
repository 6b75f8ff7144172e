"""Serve a site on loopback, build it again when its inputs or settings change, and tell its open pages."""

import errno
import io
import os
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from jurybox.errors import JuryboxError
from jurybox.ingest.loading import DEFAULT_INPUT
from jurybox.report.store import FOLDERS
from jurybox.settings import Settings
from jurybox.site.versions import transaction, versions
from jurybox.site.versions.building import build_site
from jurybox.site.versions.shared_files import shared_files
from jurybox.site.versions.templating import render

HOST = "127.0.0.1"
LABEL = "preview"

Snapshot = dict[str, tuple[int, int]]


@dataclass
class Preview:
    """The state that the server and the watcher share."""

    folder: Path
    address: str = ""
    build: str = ""
    """Changes at each build, which makes open pages reload."""
    error: str | None = None
    """Why the last build failed."""

    def built(self) -> None:
        """Note a good build, so that open pages reload."""
        self.build, self.error = uuid.uuid4().hex, None


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments: Any, preview: Preview) -> None:
        self._preview = preview
        super().__init__(*arguments, directory=str(preview.folder))

    def send_head(self) -> io.BytesIO | BinaryIO | None:
        path = unquote(urlsplit(self.path).path)
        preview = self._preview
        # Another site could otherwise point its own name at loopback and read the preview.
        if self.headers.get("Host", HOST).rsplit(":", 1)[0] not in (HOST, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, f"Open the preview at {preview.address}")
        elif "/." in path or "\0" in path:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif path == "/preview-state.js":
            return self._send(render("release/preview-state.js", preview=preview), "text/javascript")
        elif path == "/versions.js":
            switcher = preview.folder / "versions.js"
            script = switcher.read_bytes() if switcher.exists() else b""
            return self._send(script + render("release/reload.js", preview=preview), "text/javascript")
        elif path == "/" and not (preview.folder / "index.html").exists():
            return self._send(render("release/waiting.html"), "text/html")
        else:
            del self.headers["If-Modified-Since"]  # two builds can fall in one second
            return super().send_head()
        return None

    def _send(self, content: bytes, kind: str) -> io.BytesIO:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return io.BytesIO(content)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser drops its connections whenever it reloads, which is no news."""


@contextmanager
def serving(preview: Preview, port: int) -> Iterator[None]:
    """Serve the preview's folder on loopback for the length of the block."""
    try:
        server = _Server((HOST, port), partial(_Handler, preview=preview))
    except OSError as error:
        reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise JuryboxError(f"Cannot serve on port {port}: {reason}. Choose another with --port.") from None
    with server:
        preview.address = f"http://{HOST}:{server.server_port}/"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.1}, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class Watcher:
    """Builds into the preview's own folder, so that looking at unfinished data adds no version to the site."""

    def __init__(
        self, preview: Preview, sources: Sequence[str], settings_file: Path, load_settings: Callable[[], Settings]
    ) -> None:
        self._preview, self._sources = preview, sources
        self._settings_file, self._load_settings = settings_file, load_settings
        self._settings = load_settings()
        self._built: Snapshot | None = None
        self._seen = self._snapshot()

    def copy_releases(self) -> None:
        """Start from the site's versions, so that the history shows what the preview changes."""
        site, folder = Path(self._settings.site.out), self._preview.folder
        listed = [version for version in versions.read_versions(site) if version.label.lower() != LABEL]
        for version in listed:
            shutil.copytree(site / version.path, folder / version.path, symlinks=True)
        for name in FOLDERS:
            if (site / name).is_dir():
                shutil.copytree(site / name, folder / name, symlinks=True)
        if listed:
            with transaction.locked(folder), transaction.changing(folder) as draft:
                draft.add_shared(shared_files(listed, draft.read, draft.has, self._settings))
            self._preview.built()

    def is_due(self) -> bool:
        """Whether something has changed since the last build, and has since been still."""
        before, self._seen = self._seen, self._snapshot()
        return self._built is None or (self._seen != self._built and self._seen == before)

    def rebuild(self) -> bool:
        """False when there is nothing to build from. After an error the last good build stays up, and shows it."""
        try:
            try:
                self._settings = settings = self._load_settings()
            finally:
                self._built = self._snapshot()
            if not (self._sources or settings.inputs or any(_files(DEFAULT_INPUT))):
                return False
            site = replace(settings.site, out=str(self._preview.folder))
            build_site(self._sources, replace(settings, site=site), label=LABEL, replace=True)
        except (JuryboxError, OSError) as error:
            self._preview.error = str(error)
        else:
            self._preview.built()
        return True

    def _snapshot(self) -> Snapshot:
        site = self._settings.site
        places = [*(self._sources or self._settings.inputs or [DEFAULT_INPUT]), *site.own_files]
        snapshot = {}
        for place in (str(self._settings_file), *filter(None, places)):
            for path in _files(place):
                with suppress(OSError):
                    status = path.stat()
                    snapshot[str(path)] = status.st_mtime_ns, status.st_size
        return snapshot


def _files(place: str) -> Iterator[Path]:
    """A file, or those below a folder. Hidden ones, such as an editor's, are passed over."""
    if Path(place).is_file():
        yield Path(place)
    for folder, inner, names in os.walk(place, followlinks=True):
        inner[:] = [name for name in inner if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith("."))
