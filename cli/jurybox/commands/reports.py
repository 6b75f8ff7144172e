"""The commands that read logs: build, demo, analyze, check and convert."""

from pathlib import Path
from typing import Any

import click

from jurybox import progress
from jurybox.commands.options import (
    FOLDER,
    analysis_options,
    config_option,
    input_options,
    optional_inputs,
    replace_option,
    required_inputs,
    setting,
    settings_of,
)
from jurybox.commands.summary import print_summary
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted

_SIMULATED_RELEASES = ("release-1", "release-2")


@click.command()
@optional_inputs
@setting("--out", "site.out", type=FOLDER, help="The site's folder. Default: site.")
@click.option("--version", "label", metavar="LABEL", help="The version's label. Default: from its digest.")
@click.option("--replace", is_flag=True, help="Replace a version that has this label and other content.")
@setting("--title", "title", help="The report's title.")
@setting("--text/--no-text", "site.include_text", help="Show or leave out prompts, outputs and rationales.")
@config_option
@analysis_options
@input_options
def build(inputs: tuple[str, ...], label: str | None, replace: bool, **flags: Any) -> None:
    """Build the report as a new version of a static site.

    INPUT is files, folders or URLs. Default: the settings' inputs, else data/.
    """
    from jurybox.site.versions.building import build_site

    print_summary(build_site(inputs, settings_of(flags), label=label, replace=replace))


@click.command()
@click.option("--out", type=FOLDER, default="site", help="The site's folder. Default: site.")
@click.option(
    "--example",
    type=click.Choice(["simulated", "smollm2"]),
    default="simulated",
    help="Two releases of a simulated study (the default), or real runs and verdicts from small open models.",
)
@click.option(
    "--replace", is_flag=True, help="Replace the example's versions where the site has others by their labels."
)
def demo(out: str, example: str, replace: bool) -> None:
    """Build a shipped example."""
    from jurybox import resources
    from jurybox.site.versions.building import build_site

    folder = resources.folder("data") / example
    settings = settings_of({"config": folder / "jurybox.toml", "site.out": out})
    versions: dict[str, list[str]] = {example: []}
    if example == "simulated":
        versions = {f"demo-{name}": [str(folder / "common"), str(folder / name)] for name in _SIMULATED_RELEASES}
    built = [build_site(sources, settings, label=label, replace=replace) for label, sources in versions.items()]
    print_summary(built[-1])


@click.command()
@optional_inputs
@config_option
@analysis_options
@input_options
def analyze(inputs: tuple[str, ...], **flags: Any) -> None:
    """Print report.json and render nothing."""
    from jurybox.analyses.assemble import make_report
    from jurybox.ingest import load
    from jurybox.report import storage

    settings = settings_of(flags)
    click.echo(storage.dumps(make_report(load(inputs, settings), settings)), nl=False)


@click.command()
@optional_inputs
@config_option
@input_options
def check(inputs: tuple[str, ...], **flags: Any) -> None:
    """Say what was read, what is wrong, and which analyses the data supports."""
    from jurybox.analyses.readiness import readiness, summary
    from jurybox.ingest.loading import survey

    settings = settings_of(flags)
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
    analyses = readiness(dataset, settings)
    section("Analyses", [f"{'yes' if ready else 'no':<3}  {name}: {why}" for name, ready, why in analyses])
    for warning in dataset.warnings:
        progress.warn(warning)
    say(f"No faults; {counted(len(dataset.warnings), 'warning')}." if dataset.warnings else "No faults.")


@click.command()
@required_inputs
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
def convert(inputs: tuple[str, ...], out: Path, replace: bool, **flags: Any) -> None:
    """Write another tool's log, or a table, as plain records."""
    from jurybox.ingest.loading import survey
    from jurybox.ingest.plain_files import write_plain_files

    found = survey(inputs, settings_of(flags))
    for path, count in write_plain_files(found.dataset(), found.sink, out, replace=replace).items():
        say(f"{path}: {counted(count, 'record')}")
