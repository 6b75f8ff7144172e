"""Options that several commands share, and the settings that flags override."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from jurybox.settings import Settings

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False)
COUNT = click.IntRange(min=1)


def setting(flag: str, key: str, **details: Any) -> Decorator:
    """An option that overrides the setting with this dotted key. The command hands its `**flags` to `settings_of`."""
    if details.get("is_flag"):
        details["callback"] = lambda ctx, param, value: value or None
    return click.option(flag, key.replace(".", "__"), default=None, **details)


def settings_of(flags: Mapping[str, Any]) -> "Settings":
    """The settings file that --config names, with the flags that were given laid over it."""
    from jurybox.configuration import load_settings

    overrides = {name.replace("__", "."): value for name, value in flags.items() if value != ()}
    for table in ("input.fields", "input.constants"):  # These add to the file's entries.
        overrides |= {f"{table}.{field}": value for field, value in overrides.pop(table, {}).items()}
    return load_settings(overrides.pop("config"), overrides)


def together(*options: Decorator) -> Decorator:
    """One decorator that adds these options in this order."""

    def add(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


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


def _pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        field, equals, rest = value.partition("=")
        if not (field and equals and rest):
            raise click.BadParameter(f"'{value}' is not of the form {param.metavar}.")
        if (first := pairs.setdefault(field.strip(), rest)) != rest:
            remedy = "Keep one. If your files differ, `jurybox convert` each sort with its own flags"
            raise click.BadParameter(f"{field.strip()} is given twice, as '{first}' and as '{rest}'. {remedy}.")
    return pairs


def _input(flag: str, key: str, metavar: str | None, meaning: str, **details: Any) -> Decorator:
    meaning += " Repeatable." if details.get("multiple") else ""
    return setting(flag, f"input.{key}", metavar=metavar, help=meaning, **details)


optional_inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
required_inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
config_option = click.option("--config", type=FILE, help="Settings file. Default: ./jurybox.toml, if there is one.")
out_option = click.option("--out", required=True, type=FILE, help="The JSONL file to write.")
replace_option = click.option(
    "--replace", is_flag=True, help="Overwrite a file that is not this command's own earlier output."
)
site_option = setting("--site", "site.out", type=FOLDER, help="The site's folder. Default: site.")
workers_option = setting("--workers", "workers", type=COUNT, help="Processes to use. Default: all cores.")
_scheduler_option = setting(
    "--scheduler", "scheduler", metavar="ADDRESS", help="Work on this dask.distributed cluster."
)

input_options = together(
    _input(
        "--map",
        "fields",
        "FIELD=PATH",
        "Read a field from another name or a nested path.",
        multiple=True,
        callback=_pairs,
    ),
    _input(
        "--set", "constants", "FIELD=VALUE", "Give a field to records that lack it.", multiple=True, callback=_pairs
    ),
    _input("--from-path", "from_path", "PATTERN", "Fields in a file's path, as in {subject}/out.json."),
    _input("--subject-name", "subject", "NAME", "The model's name, for runs that give none."),
    _input("--accept", "accept", "WORD", "Another word that means accept.", multiple=True),
    _input("--reject", "reject", "WORD", "Another word that means reject.", multiple=True),
    _input("--no-ruling", "no_ruling", "WORD", "Another word that means no ruling.", multiple=True),
    _input("--ruling-pattern", "ruling_pattern", "REGEX", "Finds the ruling in a judge's whole reply."),
    _input("--threshold", "threshold", "SCORE", "A score of this or more accepts.", type=float),
    _input("--label-threshold", "label_threshold", "SCORE", "A label of this or more is true.", type=float),
    _input("--judge-column", "judge_columns", "NAME", "A column that holds one judge's verdicts.", multiple=True),
    _input("--scorer", "scorer", "NAME", "The score in another tool's log that says if a run passed."),
    _input("--custom-id", "custom_id", "PATTERN", "A batch's ids, as in {problem_id}-{run_index}."),
    _input("--date-order", "date_order", None, "How to read 01/02/2026.", type=click.Choice(["dmy", "mdy"])),
    _input("--cluster-by", "cluster_by", "FIELD", "Resample problems that share this field together."),
    _input("--skip-bad-lines", "skip_bad_lines", None, "Leave out unreadable lines and list them.", is_flag=True),
)
analysis_options = together(
    setting("--seed", "seed", type=int, help="Seed of every resampling. Default: 0."),
    setting("--resamples", "resamples", type=int, help="Resamples behind a bootstrap interval. Default: 2000."),
    setting("--p0", "cascade.p0", type=float, help="Share of right answers before any check. Default: as labelled."),
    workers_option,
    _scheduler_option,
    setting("--cache/--no-cache", "cache", help="Reuse the similarities of unchanged cells. Default: on."),
)
sandbox_options = together(
    setting(
        "--timeout", "execute.timeout", type=float, metavar="SECONDS", help="CPU time for each program. Default: 3."
    ),
    setting("--memory-mb", "execute.memory_mb", type=int, metavar="MB", help="Memory for each process. Default: 1024."),
    setting("--python", "execute.python", metavar="PATH", help="An interpreter whose packages the code may import."),
    setting(
        "--container",
        "execute.container",
        metavar="COMMAND",
        callback=split_command,
        help="Isolate with this in place of bubblewrap.",
    ),
    click.option("--no-isolation", is_flag=True, help="Run the code with access to your files and the network."),
    workers_option,
    _scheduler_option,
)
