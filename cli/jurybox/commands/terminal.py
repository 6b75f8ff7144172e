"""Progress bars and warnings on standard error, and users' text made safe for a terminal."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

import click

from jurybox.credentials import masked
from jurybox.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text masked, with control characters and lone surrogates as escapes, so that it cannot drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], masked(text))


def say(text: str = "") -> None:
    """Print a result on standard output."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    click.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding))


class TerminalListener:
    """Shows progress on standard error."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Advance]:
        """Show a bar, if this is a terminal, and yield the function that advances it."""
        if not sys.stderr.isatty():
            yield lambda steps: None
            return
        with self._shown_bars() if self._bars is None else nullcontext(self._bars) as bars:
            bar = bars.add_task(printable(description), total=total)
            try:
                yield lambda steps: bars.advance(bar, steps)
            finally:
                bars.remove_task(bar)

    @contextmanager
    def _shown_bars(self) -> Iterator["Progress"]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        self._bars = Progress(
            *columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        try:
            with self._bars:
                yield self._bars
        finally:
            self._bars = None

    def warn(self, message: str) -> None:
        print(f"warning: {printable(message)}", file=sys.stderr)
