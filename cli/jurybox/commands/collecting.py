"""The options and the closing summary that `run`, `judge` and `grade` share."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.options import config_option, replace_option, split_command
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.produce.collect.calling import Call
    from jurybox.produce.collect.collection import RecordKind, Tally
    from jurybox.produce.collect.journal import Journal
    from jurybox.settings import Settings
    from jurybox.settings.produce import CallSettings

_FAILURES_SHOWN = 5
_AMOUNT = click.FloatRange(min=0)
_COUNT = click.IntRange(min=1)
_MODEL_FLAGS = (
    *("model", "command", "name", "api", "base_url", "key_env", "system", "temperature", "max_tokens", "extra"),
    *("answer_file", "input_price", "output_price", "family"),
)
_OUT = click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSONL file to append to. What it already holds is not asked again.",
)
_OPTIONS = (
    click.option("--model", metavar="NAME", help="The model to ask, instead of those in the settings."),
    click.option(
        "--command",
        metavar="COMMAND",
        callback=split_command,
        help="A command to ask instead, split into words without a shell.",
    ),
    click.option("--name", help="Its name in the records. Default: the model's or the program's."),
    click.option(
        "--api", type=click.Choice(["openai", "anthropic", "responses"]), help="The server's protocol. Default: openai."
    ),
    click.option("--base-url", metavar="URL", help="Where the API is, such as http://localhost:11434/v1."),
    click.option(
        "--key-env",
        metavar="VARIABLE",
        help="The environment variable that holds the key. Default: OPENAI_API_KEY or ANTHROPIC_API_KEY.",
    ),
    click.option("--system", help="A system prompt."),
    click.option("--temperature", type=_AMOUNT, help="The sampling temperature. Not sent unless given."),
    click.option("--max-tokens", type=_COUNT, help="The longest reply, reasoning included."),
    click.option("--extra", metavar="JSON", help="More fields for the request's body, as a JSON object."),
    click.option("--answer-file", metavar="NAME", help="The file in which the command leaves its answer."),
    click.option("--input-price", type=_AMOUNT, help="The price of a million input tokens."),
    click.option("--output-price", type=_AMOUNT, help="The price of a million output tokens."),
    click.option("--concurrency", type=_COUNT, help="Calls in flight at once. Default: 4."),
    click.option("--retries", type=click.IntRange(min=0), help="Further attempts after a passing fault. Default: 4."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Time allowed for one attempt. Default: 600."),
    click.option("--budget", type=_AMOUNT, help="Start no call once the costs in the output file add up to this."),
    click.option("--max-calls", type=_COUNT, help="Start at most this many calls."),
    click.option("--dry-run", is_flag=True, help="Count the calls, make none and write nothing."),
    config_option,
)


def collecting_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --out, for a file that is appended to, --replace, and the flags for asking a model."""
    return _OUT(replace_option(asking_options(command)))


def asking_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that choose a model and limit the calls to it."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def settings_with(
    flags: dict[str, Any], config: Path | None, table: str, models_key: str, others: dict[str, Any] | None = None
) -> tuple["Settings", Path]:
    """The settings with `flags` laid over `table`, and the folder that the models' relative paths start from."""
    from jurybox.configuration import load_settings

    model = {name: flags[name] for name in _MODEL_FLAGS if flags.get(name) is not None}
    overrides = {f"{table}.{name}": value for name, value in flags.items() if name not in _MODEL_FLAGS}
    overrides |= others or {}
    if "extra" in model:
        model["extra"] = _json_object(model["extra"])
    if "model" in model or "command" in model:
        return load_settings(config, {**overrides, f"{table}.{models_key}": [model]}), Path()
    if "name" in model:
        raise JuryboxError("--name names the model of --model or --command. Give one of them too.")
    if model:
        import msgspec

        configured = getattr(getattr(load_settings(config), table), models_key)
        if table == "grade" and not configured:
            flag = next(iter(model)).replace("_", "-")
            raise JuryboxError(f"--{flag} is for the model that groups answers. Give --model or --command too.")
        overrides[f"{table}.{models_key}"] = [{**msgspec.to_builtins(entry), **model} for entry in configured]
    return load_settings(config, overrides), config.parent if config else Path()


def collect(
    kind: "RecordKind", plan: Callable[[], list["Call"]], journal: "Journal", limits: "CallSettings", dry_run: bool
) -> None:
    """Make the calls of `plan` that the journal lacks, and print a summary. Exits 1 if some are still missing."""
    from jurybox.produce.collect.collection import Collection, doubts

    # The plan is made after the file is mended, since the file may be among the inputs.
    with nullcontext() if dry_run else journal.owned():
        collection = Collection(kind, plan(), journal)
        if dry_run:
            _say_plan(collection.tally, journal.path)
            return
        collection.complete(limits)
        for doubt in doubts(kind, journal, collection.responders):
            progress.warn(doubt)
    _conclude(collection.tally, journal.path)


def _say_plan(tally: "Tally", out: Path) -> None:
    for name, planned in tally.planned.items():
        say(f"{name}: {tally.to_make[name]:,} of {counted(planned, 'call')} to make")
    say(f"{counted(tally.missing, 'call')} to make; {tally.planned.total() - tally.missing:,} already in {out}.")


def warn_of_missing_calls(failures: Counter[str], limit_reached: str | None) -> None:
    """Say why calls failed, the commonest reasons first, and which limit kept others from being made."""
    for message, count in failures.most_common(_FAILURES_SHOWN):
        progress.warn(f"{counted(count, 'call')} failed: {message}")
    if limit_reached:
        progress.warn(f"Stopped at {limit_reached}.")


def _conclude(tally: "Tally", out: Path) -> None:
    warn_of_missing_calls(tally.failures, tally.limit_reached)
    planned = tally.planned.total()
    cost = f" Cost so far: {tally.spent:.6g}." if tally.spent else ""
    say(
        f"{out} holds {planned - tally.missing:,} of {counted(planned, tally.kind.noun)}, {tally.answered:,} new.{cost}"
    )
    if tally.refusals:
        raise JuryboxError("\n".join(tally.refusals))
    if tally.missing:
        say("Run the command again for the rest.")
        raise SystemExit(1)


def _json_object(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise JuryboxError("""--extra is not a JSON object. Write it like '{"top_p": 0.9}'.""")
    return fields
