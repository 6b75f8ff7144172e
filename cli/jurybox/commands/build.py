from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import analysis_options, config_option, inputs_argument


@click.command()
@inputs_argument
@click.option("--out", type=click.Path(file_okay=False), help="The site's folder. Default: site.")
@click.option("--version", "label", metavar="LABEL", help="The version's label. Default: from its digest.")
@click.option("--replace", is_flag=True, help="Replace a version that has this label and other content.")
@click.option("--title", help="The report's title.")
@click.option("--text/--no-text", default=None, help="Show or leave out prompts, outputs and rationales.")
@config_option
@analysis_options
@input_options
def build(
    inputs: tuple[str, ...],
    out: str | None,
    label: str | None,
    replace: bool,
    title: str | None,
    text: bool | None,
    config: Path | None,
    analysis_overrides: dict[str, Any],
    input_overrides: dict[str, Any],
) -> None:
    """Build the report as a new version of a static site.

    INPUT is files, folders or URLs. Default: the settings' inputs, else data/.
    """
    from jurybox.commands.summary import print_summary
    from jurybox.configuration import load_settings
    from jurybox.site.versions.building import build_site

    flags = {"site.out": out, "title": title, "site.include_text": text, **analysis_overrides, **input_overrides}
    print_summary(build_site(inputs, load_settings(config, flags), label=label, replace=replace))
