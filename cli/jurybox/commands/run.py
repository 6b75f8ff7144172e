from pathlib import Path
from typing import Any

import click

from jurybox.commands.collecting import collect, collecting_options, settings_with
from jurybox.errors import JuryboxError


@click.command()
@click.argument("problems", nargs=-1, required=True, metavar="PROBLEMS...")
@click.option("--repeats", type=click.IntRange(min=1), help="Runs of each problem by each subject. Default: 5.")
@collecting_options
def run(problems: tuple[str, ...], out: Path, replace: bool, config: Path | None, dry_run: bool, **flags: Any) -> None:
    """Ask models or agents to solve problems, and record the runs.

    Give one subject with --model or --command, or several as [[run.subjects]] in the settings. Run it again to
    resume. Exit status 1 means that some runs are still missing.
    """
    from jurybox.ingest import load
    from jurybox.produce.collect.calling import Call
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.collect.plans import RUNS, run_calls
    from jurybox.produce.collect.roster import responders

    settings, home = settings_with(flags, config, "run", "subjects")
    subjects = responders(settings.run.subjects, settings.run, "run.subjects", home)

    def plan() -> list[Call]:
        found = load(problems, settings).problems
        if not found:
            raise JuryboxError("The input holds no problems. A problem is a record with 'problem_id' and 'prompt'.")
        return run_calls(found.values(), subjects, settings.run.repeats)

    collect(RUNS, plan, Journal(out, replace=replace), settings.run, dry_run)
