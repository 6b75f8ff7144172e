"""The commands that run generated code: execute and plant."""

from pathlib import Path
from typing import Any

import click

from jurybox.commands.options import (
    COUNT,
    config_option,
    input_options,
    out_option,
    replace_option,
    required_inputs,
    sandbox_options,
    setting,
    settings_of,
)
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError


@click.command()
@required_inputs
@out_option
@replace_option
@setting(
    "--each-run",
    "execute.each_run",
    is_flag=True,
    help="Execute identical programs separately, to test their determinism.",
)
@setting(
    "--allow-ungraded",
    "execute.allow_ungraded",
    is_flag=True,
    help="Exit 0 although some problems' tests cannot grade their runs.",
)
@config_option
@sandbox_options
@input_options
def execute(inputs: tuple[str, ...], out: Path, replace: bool, no_isolation: bool, **flags: Any) -> None:
    """Run the code in runs, and write them again with passed, result and crash.

    INPUT holds the runs and their problems. Python and SQL run in a fresh sandbox for each program.
    A problem whose tests pass a wrong stand-in is named and its runs are written without passed; the exit status is
    then 2.
    """
    from jurybox.ingest import load
    from jurybox.produce.outputs import output_of_runs
    from jurybox.produce.sandbox.execution import execute_runs, summary, ungraded_runs

    settings = settings_of(flags)
    dataset = load(inputs, settings)
    output = output_of_runs(out, "execute", dataset, replace=replace)
    tally = execute_runs(dataset, settings, output, isolated=not no_isolation)
    say("\n".join(summary(tally, out)))
    if tally.ungraded and not settings.execute.allow_ungraded:
        raise JuryboxError(
            f"{ungraded_runs(tally)} could not be graded. Mend the tests named above, or give --allow-ungraded."
        )


@click.command()
@required_inputs
@out_option
@replace_option
@click.option("--per-problem", type=COUNT, default=2, help="Most defects for one problem. Default: 2.")
@setting("--seed", "seed", type=int, help="Seed of the choice of runs and mutations. Default: 0.")
@config_option
@sandbox_options
@input_options
def plant(
    inputs: tuple[str, ...], out: Path, replace: bool, per_problem: int, no_isolation: bool, **flags: Any
) -> None:
    """Plant small defects in passing Python runs, to see whether a judge catches them.

    INPUT holds the runs and their problems. A mutation is kept only if the original passes the tests and it fails.
    """
    from jurybox.ingest import load
    from jurybox.produce.outputs import output_of_plant
    from jurybox.produce.sandbox.planting import plant_defects, summary

    settings = settings_of(flags)
    output = output_of_plant(out, replace=replace)
    kinds = plant_defects(load(inputs, settings), settings, output, per_problem, isolated=not no_isolation)
    say(summary(kinds, out))
