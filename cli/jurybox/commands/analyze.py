from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import analysis_options, config_option, inputs_argument


@click.command()
@inputs_argument
@config_option
@analysis_options
@input_options
def analyze(
    inputs: tuple[str, ...], config: Path | None, analysis_overrides: dict[str, Any], input_overrides: dict[str, Any]
) -> None:
    """Print report.json and render nothing."""
    from jurybox.analyses.assemble import make_report
    from jurybox.configuration import load_settings
    from jurybox.ingest import load
    from jurybox.report import storage

    settings = load_settings(config, analysis_overrides | input_overrides)
    click.echo(storage.dumps(make_report(load(inputs, settings), settings)), nl=False)
