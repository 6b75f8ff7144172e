"""The options and the closing summary of the commands that ask a model: run, judge and grade."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.options import COUNT, FILE, config_option, replace_option, settings_of, split_command, together
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.produce.collect.calling import Call, Tally
    from jurybox.produce.collect.collection import RecordKind
    from jurybox.produce.collect.journal import Journal
    from jurybox.settings import Settings
    from jurybox.settings.produce import CallSettings

_FAILURES_SHOWN = 5
_AMOUNT = click.FloatRange(min=0)
_APIS = click.Choice(["openai", "anthropic", "responses"])
_MODEL_FLAGS = (
    *("model", "command", "name", "api", "base_url", "key_env", "system", "temperature", "max_tokens", "extra"),
    *("answer_file", "input_price", "output_price", "family"),
)
_LIMIT_FLAGS = ("concurrency", "retries", "timeout", "budget", "max_calls")

asking_options = together(
    click.option("--model", metavar="NAME", help="The model to ask, instead of those in the settings."),
    click.option(
        "--command",
        metavar="COMMAND",
        callback=split_command,
        help="A command to ask instead, split into words without a shell.",
    ),
    click.option("--name", help="Its name in the records. Default: the model's or the program's."),
    click.option("--api", type=_APIS, help="The server's protocol. Default: openai."),
    click.option("--base-url", metavar="URL", help="Where the API is, such as http://localhost:11434/v1."),
    click.option(
        "--key-env",
        metavar="VARIABLE",
        help="The environment variable that holds the key. Default: OPENAI_API_KEY or ANTHROPIC_API_KEY.",
    ),
    click.option("--system", help="A system prompt."),
    click.option("--temperature", type=_AMOUNT, help="The sampling temperature. Not sent unless given."),
    click.option("--max-tokens", type=COUNT, help="The longest reply, reasoning included."),
    click.option("--extra", metavar="JSON", help="More fields for the request's body, as a JSON object."),
    click.option("--answer-file", metavar="NAME", help="The file in which the command leaves its answer."),
    click.option("--input-price", type=_AMOUNT, help="The price of a million input tokens."),
    click.option("--output-price", type=_AMOUNT, help="The price of a million output tokens."),
    click.option("--concurrency", type=COUNT, help="Calls in flight at once. Default: 4."),
    click.option("--retries", type=click.IntRange(min=0), help="Further attempts after a passing fault. Default: 4."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Time allowed for one attempt. Default: 600."),
    click.option("--budget", type=_AMOUNT, help="Start no call once the costs in the output file add up to this."),
    click.option("--max-calls", type=COUNT, help="Start at most this many calls."),
    click.option("--dry-run", is_flag=True, help="Count the calls, make none and write nothing."),
    config_option,
)
collecting_options = together(
    click.option(
        "--out", required=True, type=FILE, help="The JSONL file to append to. What it already holds is not asked again."
    ),
    replace_option,
    asking_options,
)


def settings_with(flags: dict[str, Any], table: str, models_key: str) -> tuple["Settings", Path]:
    """The settings with `asking_options` laid over `table`, and the folder that its models' paths start from."""
    config, models = flags["config"], f"{table}.{models_key}"
    model = {name: flags[name] for name in _MODEL_FLAGS if flags.get(name) is not None}
    flags = {
        f"{table}.{name}" if name in _LIMIT_FLAGS else name: flags[name] for name in flags if name not in _MODEL_FLAGS
    }
    if "extra" in model:
        model["extra"] = _json_object(model["extra"])
    if "model" in model or "command" in model:
        return settings_of(flags | {models: [model]}), Path()
    if "name" in model:
        raise JuryboxError("--name names the model of --model or --command. Give one of them too.")
    if model:
        import msgspec

        configured = getattr(getattr(settings_of({"config": config}), table), models_key)
        if table == "grade" and not configured:
            flag = next(iter(model)).replace("_", "-")
            raise JuryboxError(f"--{flag} is for the model that groups answers. Give --model or --command too.")
        flags[models] = [{**msgspec.to_builtins(entry), **model} for entry in configured]
    return settings_of(flags), config.parent if config else Path()


def _json_object(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise JuryboxError("""--extra is not a JSON object. Write it like '{"top_p": 0.9}'.""")
    return fields


def collect(
    kind: "RecordKind", plan: Callable[[], list["Call"]], journal: "Journal", limits: "CallSettings", dry_run: bool
) -> None:
    """Make the calls of `plan` that the journal lacks, and print a summary. Exits 1 if some are still missing."""
    from jurybox.produce.collect.collection import Collection, doubts

    # The plan is made after the file is mended, since the file may be among the inputs.
    with nullcontext() if dry_run else journal.owned():
        collection = Collection(kind, plan(), journal)
        tally, out, planned = collection.tally, journal.path, collection.planned.total()
        if dry_run:
            for name, count in collection.planned.items():
                say(f"{name}: {collection.to_make[name]:,} of {counted(count, 'call')} to make")
            say(f"{counted(collection.missing, 'call')} to make; {planned - collection.missing:,} already in {out}.")
            return
        collection.complete(limits)
        for doubt in doubts(kind, journal, collection.responders):
            progress.warn(doubt)
    warn_of_missing_calls(tally)
    holds = f"{out} holds {planned - collection.missing:,} of {counted(planned, kind.noun)}, {tally.answered:,} new."
    conclude(tally, holds, is_finished=not collection.missing)


def warn_of_missing_calls(tally: "Tally") -> None:
    """Say why calls failed, the commonest reasons first, and which limit kept others from being made."""
    for message, count in tally.failures.most_common(_FAILURES_SHOWN):
        progress.warn(f"{counted(count, 'call')} failed: {message}")
    if tally.limit_reached:
        progress.warn(f"Stopped at {tally.limit_reached}.")


def conclude(tally: "Tally", summary: str, *, is_finished: bool, lacking: str = "") -> None:
    """Print the summary and the cost. Raises JuryboxError if a model was unusable, and exits 1 if work is left."""
    say(summary + (f" Cost so far: {tally.spent:.6g}." if tally.spent else ""))
    if tally.refusals:
        raise JuryboxError("\n".join(why for _, why in sorted(tally.refusals.items())))
    if not is_finished:
        say(f"{lacking}Run the command again for the rest.")
        raise SystemExit(1)
