from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import config_option, replace_option


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for a file of each kind of record: runs.jsonl, verdicts.jsonl and so on.",
)
@replace_option
@config_option
@input_options
def convert(
    inputs: tuple[str, ...], out: Path, replace: bool, config: Path | None, input_overrides: dict[str, Any]
) -> None:
    """Write another tool's log, or a table, as plain records."""
    from jurybox.commands.terminal import say
    from jurybox.configuration import load_settings
    from jurybox.formatting import counted
    from jurybox.ingest.loading import survey
    from jurybox.ingest.plain_files import write_plain_files

    found = survey(inputs, load_settings(config, input_overrides))
    for path, count in write_plain_files(found.dataset(), found.sink, out, replace=replace).items():
        say(f"{path}: {counted(count, 'record')}")
