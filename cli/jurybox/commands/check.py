from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import config_option, inputs_argument


@click.command()
@inputs_argument
@config_option
@input_options
def check(inputs: tuple[str, ...], config: Path | None, input_overrides: dict[str, Any]) -> None:
    """Say what was read, what is wrong, and which analyses the data supports."""
    from jurybox import progress
    from jurybox.analyses.readiness import readiness, summary
    from jurybox.commands.terminal import say
    from jurybox.configuration import load_settings
    from jurybox.errors import JuryboxError
    from jurybox.formatting import counted
    from jurybox.ingest.loading import survey

    settings = load_settings(config, input_overrides)
    found = survey(inputs, settings)

    def section(title: str, lines: list[str]) -> None:
        if lines:
            say("\n  ".join([title, *lines]) + "\n")

    read = []
    for shown, file in found.files:
        counts = ", ".join(counted(count, kind) for kind, count in file.counts.items()) or "no records"
        read += [f"{shown} ({file.format}): {counts}", *(f"    {note}" for note in file.notes)]
    section("Read", read)
    section("Passed over", [f"{shown}: {reason}" for shown, reason in found.passed_over])
    dataset = found.outcome
    if isinstance(dataset, JuryboxError):
        raise dataset
    section("Skipped", [place for entry in dataset.left_out for place in entry.examples])
    section("In all", summary(dataset))
    section(
        "Analyses",
        [f"{'yes' if ready else 'no':<3}  {name}: {why}" for name, ready, why in readiness(dataset, settings)],
    )
    for warning in dataset.warnings:
        progress.warn(warning)
    say(f"No faults; {counted(len(dataset.warnings), 'warning')}." if dataset.warnings else "No faults.")
