"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import contextlib
import gc
import os
import sys
import traceback
from typing import Any

import click

from jurybox import progress
from jurybox._version import __version__
from jurybox.commands import bundles, collecting, executing, gate, grade, label, plan, releases, reports
from jurybox.commands.terminal import TerminalListener, printable
from jurybox.errors import JuryboxError

_COMMANDS = (
    *(reports.build, reports.demo, reports.analyze, reports.check, reports.convert),
    *(releases.init, releases.serve, releases.diff, releases.publish, bundles.export, bundles.verify),
    *(collecting.run, executing.execute, grade.grade, collecting.judge, label.label, executing.plant),
    *(plan.plan, gate.gate),
)
"""In the order of `--help`."""


def _tune_process() -> None:
    """These hold for the whole process, so the Python API leaves them to its caller."""
    # A report is millions of small objects with no cycles, and searching them for garbage takes a tenth of the time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # OpenBLAS's idle threads otherwise spin, from the moment that NumPy is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


class _Jurybox(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *arguments: Any, **options: Any) -> Any:
        """Python exits 1 on an uncaught error, which a pipeline would take for a check's own result."""
        _tune_process()
        try:
            return super().main(*arguments, **options)
        except SystemExit:
            raise
        except BaseException as error:
            try:
                _explain(error)
            finally:
                sys.exit(3)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with progress.listening(TerminalListener()):
                return super().invoke(ctx)
        except JuryboxError as error:
            message = str(error)
        except BrokenPipeError:
            # click would exit 1, which says that a check failed.
            with contextlib.suppress(OSError, ValueError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            sys.exit(130)
        except EOFError as error:
            raise RuntimeError("the data ended early") from error  # click would take it for Ctrl-D, and exit 1
        click.echo(f"error: {printable(message)}", err=True)
        sys.exit(2)


def _explain(error: BaseException) -> None:
    if isinstance(error, MemoryError):
        message = "out of memory, so the command did not finish. Give it more memory, fewer workers or less input."
    else:
        click.echo(printable("".join(traceback.format_exception(error))), err=True, nl=False)
        message = "jurybox failed unexpectedly, so the command did not finish. Please report the lines above."
    click.echo(f"error: {message}", err=True)


@click.group(cls=_Jurybox, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="jurybox")
def main() -> None:
    """Turn logs of model runs and judge verdicts into a report with honest error bars.

    Exit status: 0 fine, 1 a check failed, 2 bad input or usage, 3 an unexpected error.
    """


COMMANDS = tuple(main.commands)
"""The commands' names."""
