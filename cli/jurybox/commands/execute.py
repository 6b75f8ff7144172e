from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import config_option, out_option, replace_option, sandbox_options
from jurybox.errors import JuryboxError


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@out_option
@replace_option
@click.option("--each-run", is_flag=True, help="Execute identical programs separately, to test their determinism.")
@click.option("--allow-ungraded", is_flag=True, help="Exit 0 although some problems' tests cannot grade their runs.")
@config_option
@sandbox_options
@input_options
def execute(
    inputs: tuple[str, ...],
    out: Path,
    replace: bool,
    each_run: bool,
    allow_ungraded: bool,
    config: Path | None,
    no_isolation: bool,
    sandbox_overrides: dict[str, Any],
    input_overrides: dict[str, Any],
) -> None:
    """Run the code in runs, and write them again with passed, result and crash.

    INPUT holds the runs and their problems. Python and SQL run in a fresh sandbox for each program.
    A problem whose tests pass a wrong stand-in is named and its runs are written without passed; the exit status is
    then 2.
    """
    from jurybox.commands.terminal import say
    from jurybox.configuration import load_settings
    from jurybox.ingest import load
    from jurybox.produce.outputs import output_of_runs
    from jurybox.produce.sandbox.execution import execute_runs, summary, ungraded_runs

    flags = {"execute.each_run": each_run or None, "execute.allow_ungraded": allow_ungraded or None}
    settings = load_settings(config, {**flags, **sandbox_overrides, **input_overrides})
    dataset = load(inputs, settings)
    output = output_of_runs(out, "execute", dataset, replace=replace)
    tally = execute_runs(dataset, settings, output, isolated=not no_isolation)
    for line in summary(tally, out):
        say(line)
    if tally.ungraded and not settings.execute.allow_ungraded:
        raise JuryboxError(
            f"{ungraded_runs(tally)} could not be graded. Mend the tests named above, or give --allow-ungraded."
        )
