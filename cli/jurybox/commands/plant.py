from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import config_option, out_option, replace_option, sandbox_options


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@out_option
@replace_option
@click.option("--per-problem", type=click.IntRange(min=1), default=2, help="Most defects for one problem. Default: 2.")
@click.option("--seed", type=int, help="Seed of the choice of runs and mutations. Default: 0.")
@config_option
@sandbox_options
@input_options
def plant(
    inputs: tuple[str, ...],
    out: Path,
    replace: bool,
    per_problem: int,
    seed: int | None,
    config: Path | None,
    no_isolation: bool,
    sandbox_overrides: dict[str, Any],
    input_overrides: dict[str, Any],
) -> None:
    """Plant small defects in passing Python runs, to see whether a judge catches them.

    INPUT holds the runs and their problems. A mutation is kept only if the original passes the tests and it fails.
    """
    from jurybox.commands.terminal import say
    from jurybox.configuration import load_settings
    from jurybox.ingest import load
    from jurybox.produce.outputs import output_of_plant
    from jurybox.produce.sandbox.planting import plant_defects, summary

    settings = load_settings(config, {"seed": seed, **sandbox_overrides, **input_overrides})
    output = output_of_plant(out, replace=replace)
    kinds = plant_defects(load(inputs, settings), settings, output, per_problem, isolated=not no_isolation)
    say(summary(kinds, out))
