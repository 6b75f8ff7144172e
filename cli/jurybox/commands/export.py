from pathlib import Path

import click

from jurybox.commands.options import config_option, replace_option
from jurybox.commands.terminal import say
from jurybox.formatting import counted


@click.command()
@click.argument("version", default="latest")
@click.option(
    "--out", metavar="BUNDLE.zip", type=click.Path(dir_okay=False, path_type=Path), help="Default: LABEL.zip."
)
@click.option("--site", type=click.Path(file_okay=False), help="The site's folder. Default: site.")
@click.option(
    "--inputs",
    "sources",
    metavar="INPUT",
    multiple=True,
    help="Where the version's inputs are now; repeatable. Default: where the build found them.",
)
@click.option(
    "--with-inputs/--without-inputs",
    default=None,
    help="Put the inputs in the bundle. Default: yes, unless the version was built without text.",
)
@click.option(
    "--with-text/--without-text",
    default=None,
    help="Have the bundle's pages show prompts and replies. Default: if it holds the inputs.",
)
@click.option("--allow-credentials", is_flag=True, help="Accept inputs with keys in them, where these are examples.")
@replace_option
@click.option(
    "--author", "authors", metavar="NAME", multiple=True, help="'Family, Given' for the citation; repeatable."
)
@click.option("--url", help="Where the report is published, for the citation.")
@click.option(
    "--figure-width", metavar="MM", type=click.IntRange(60, 400), default=85, help="In millimetres. Default: 85."
)
@click.option("--all", "everything", is_flag=True, help="Every figure and table, not just the few that a paper prints.")
@click.option("--against", metavar="OLD", help="Add the comparison with this version, named as for diff.")
@config_option
def export(
    version: str,
    out: Path | None,
    site: str | None,
    sources: tuple[str, ...],
    with_inputs: bool | None,
    with_text: bool | None,
    allow_credentials: bool,
    replace: bool,
    authors: tuple[str, ...],
    url: str | None,
    figure_width: int,
    everything: bool,
    against: str | None,
    config: Path | None,
) -> None:
    """Write a version as one zip for a paper: figures, tables, macros, citation and inputs.

    VERSION is a label, a version's folder or `latest`, the default.
    """
    from jurybox.configuration import load_settings
    from jurybox.render.latex import Citation
    from jurybox.site.paper.exporting import export_version
    from jurybox.site.versions import sums

    done = export_version(
        version,
        out,
        load_settings(config, {"site.out": site}),
        citation=Citation(authors, url),
        figure_width=figure_width,
        sources=sources,
        with_inputs=with_inputs,
        with_text=with_text,
        allow_credentials=allow_credentials,
        replace=replace,
        everything=everything,
        against=against,
    )
    say(
        f"Wrote {done.path} ({done.path.stat().st_size / 1e6:,.1f} MB): version {done.label} as jurybox "
        f"{done.release} built it, with {counted(done.figures, 'figure')} and {counted(done.tables, 'table')}. "
        "Start at paper/example.tex."
    )
    say(f"Its SHA-256 is {sums.of_file(done.path)}")
    if done.has_inputs:
        say("It holds the inputs in full and unmasked, with all their prompts, references, replies and errors.")
    else:
        say("It leaves out the inputs, so a reader needs them from you to verify it. --with-inputs puts them in.")
    if done.has_text:
        say("Its pages show prompts, references, replies, rationales and errors.")
    else:
        say("Its pages show no prompt, reference, reply, rationale or error.")
