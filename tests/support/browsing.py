"""Drive the site in a browser."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
"""For the widest sweeps, and for what Playwright cannot do in a stock Firefox, where it ignores these without a word:
`java_script_enabled`, `bypass_csp`, `color_scheme` and `emulate_media`."""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def served(folder):
    """Serve a folder on loopback and yield its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@dataclass
class Visit:
    page: object
    problems: list = field(default_factory=list)
    """Console errors, failed loads and requests that tried to leave the site."""

    def open(self, url):
        """Open a page and draw every chart on it, hidden views included."""
        self.page.goto(url)
        self.page.evaluate("window.jurybox ? jurybox.drawAll() : null")
        return self.page

    def marks(self):
        """The number of data marks in each chart, by figure id."""
        return self.page.evaluate(
            """Object.fromEntries([...document.querySelectorAll('figure.chart')].map(
                figure => [figure.id, figure.querySelectorAll('svg g.role-mark > *').length]))"""
        )


@contextmanager
def visiting(browser, **context_options):
    context = browser.new_context(**context_options)
    visit = Visit(context.new_page())

    def guard(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            route.continue_()
        else:
            visit.problems.append(f"outside request: {route.request.url}")
            route.abort()

    context.route("**/*", guard)
    visit.page.on("console", lambda message: message.type == "error" and visit.problems.append(message.text))
    visit.page.on("pageerror", lambda error: visit.problems.append(str(error)))
    try:
        yield visit
    finally:
        context.close()


def downloaded(page, act):
    """The name and the bytes of the file that `act` makes the page save."""
    if (folder := getattr(page.context.browser, "downloads", None)) is None:
        with page.expect_download() as download:
            act()
        return download.value.suggested_filename, download.value.path().read_bytes()
    # Firefox tells Playwright nothing of a download from a page's own memory.
    act()
    for _ in range(600):
        files = list(folder.iterdir())
        if len(files) == 1 and files[0].suffix != ".part" and (content := files[0].read_bytes()):
            files[0].unlink()
            return files[0].name, content
        time.sleep(0.05)
    raise TimeoutError(f"nothing was saved in {folder}")
