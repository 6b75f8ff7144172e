"""Options that several commands share."""

import functools
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

inputs_argument = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Settings file. Default: ./jurybox.toml, if there is one.",
)
replace_option = click.option(
    "--replace", is_flag=True, help="Overwrite a file that is not this command's own earlier output."
)
workers_option = click.option("--workers", type=click.IntRange(min=1), help="Processes to use. Default: all cores.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Work on this dask.distributed cluster.")

_ANALYSIS_KEYS = {name: name for name in ("seed", "resamples", "workers", "scheduler", "cache")} | {"p0": "cascade.p0"}

_SANDBOX_KEYS = {name: f"execute.{name}" for name in ("timeout", "memory_mb", "python", "container")} | {
    name: name for name in ("workers", "scheduler")
}

out_option = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The JSONL file to write."
)


def analysis_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that steer the analysis, and pass them on as `analysis_overrides`, by dotted settings key."""

    @click.option("--seed", type=int, help="Seed of every resampling. Default: 0.")
    @click.option("--resamples", type=int, help="Resamples behind a bootstrap interval. Default: 2000.")
    @click.option("--p0", type=float, help="Share of right answers before any check. Default: as labelled.")
    @workers_option
    @scheduler_option
    @click.option("--cache/--no-cache", default=None, help="Reuse the similarities of unchanged cells. Default: on.")
    @functools.wraps(command)
    def with_overrides(**options: Any) -> None:
        overrides = {key: options.pop(name) for name, key in _ANALYSIS_KEYS.items()}
        command(analysis_overrides=overrides, **options)

    return with_overrides


def command_words(command: str) -> list[str]:
    """Split as a shell would, but keep each backslash that escapes nothing, as in a Windows path."""
    escapable = '"' if sys.platform == "win32" else " \t\n\"'\\`$&|;<>()[]{}*?!#~"
    # No argument can hold a NUL, so it stands in for those backslashes.
    hidden = re.sub(rf"(\\[{re.escape(escapable)}])|\\", lambda match: match[1] or "\0", command)
    return [word.replace("\0", "\\") for word in shlex.split(hidden)]


def split_command(ctx: click.Context, param: click.Parameter, value: str | None) -> list[str] | None:
    """An option's callback that gives the command's words."""
    try:
        return None if value is None else command_words(value)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def sandbox_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and pass them on as `sandbox_overrides`, by dotted settings key, and `no_isolation`."""

    @click.option("--timeout", type=float, metavar="SECONDS", help="CPU time for each program. Default: 3.")
    @click.option("--memory-mb", type=int, metavar="MB", help="Memory for each process. Default: 1024.")
    @click.option("--python", metavar="PATH", help="An interpreter whose packages the code may import.")
    @click.option(
        "--container", metavar="COMMAND", callback=split_command, help="Isolate with this in place of bubblewrap."
    )
    @click.option("--no-isolation", is_flag=True, help="Run the code with access to your files and the network.")
    @workers_option
    @scheduler_option
    @functools.wraps(command)
    def with_overrides(**options: Any) -> None:
        overrides = {key: options.pop(name) for name, key in _SANDBOX_KEYS.items()}
        command(sandbox_overrides=overrides, **options)

    return with_overrides
