"""The commands for a paper's bundle: export and verify."""

import sys
from pathlib import Path
from typing import Any

import click

from jurybox._version import __version__
from jurybox.commands.options import (
    COUNT,
    FILE,
    config_option,
    replace_option,
    settings_of,
    site_option,
    workers_option,
)
from jurybox.commands.terminal import say
from jurybox.formatting import counted

_LINES_SHOWN = 20
_COMMITS = {"0.1.0": "a30b1d9", "0.2.0": "3ea5306"}


@click.command()
@click.argument("version", default="latest")
@click.option("--out", metavar="BUNDLE.zip", type=FILE, help="Default: LABEL.zip.")
@site_option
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
def export(version: str, out: Path | None, authors: tuple[str, ...], url: str | None, **choices: Any) -> None:
    """Write a version as one zip for a paper: figures, tables, macros, citation and inputs.

    VERSION is a label, a version's folder or `latest`, the default.
    """
    from jurybox.render.latex import Citation
    from jurybox.site.paper.exporting import export_version
    from jurybox.site.versions import sums

    settings = settings_of({name: choices.pop(name) for name in ("config", "site__out")})
    done = export_version(version, out, settings, citation=Citation(authors, url), **choices)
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


@click.command()
@click.argument("bundle", metavar="BUNDLE.zip", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--inputs",
    "sources",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True),
    help="A file or folder with the inputs, for a bundle that leaves them out; repeatable.",
)
@click.option(
    "--max-size",
    metavar="MB",
    type=COUNT,
    default=2000,
    help="Refuse a bundle that unpacks to more than this. Default: 2000.",
)
@click.option(
    "--list-corrected",
    is_flag=True,
    help="List every number of another release that this one does not reproduce, then and now.",
)
@workers_option
def verify(bundle: Path, sources: tuple[str, ...], max_size: int, list_corrected: bool, workers: int | None) -> None:
    """Check a bundle's sums, and make its numbers and figures again from its inputs.

    Exits 1 and names whatever differs, or 2 where this release does not reproduce another's numbers. It uses no network
    and no cache, and runs nothing from the bundle.
    """
    from jurybox.site.paper.verifying import other_packages, verify_bundle
    from jurybox.site.versions import sums

    result = verify_bundle(bundle, max_size * 10**6, sources, workers)
    about, found = result.manifest, result.differences or result.unreproduced
    shown = found if list_corrected else found[:_LINES_SHOWN]
    for line in shown:
        say(line)
    if len(found) > len(shown):
        say(f"... and {len(found) - len(shown):,} more, which --list-corrected lists")
    if found and about and (packages := other_packages(about)):
        say(f"Note: packages differ from those in the bundle's requirements.txt: {'; '.join(packages)}.")
    if result.differences or about is None:
        say(f"Failed: {bundle} has {counted(len(found), 'difference')}.")
        sys.exit(1)

    sums_match = f"{counted(result.files, 'file')} match their sums"
    agreement = f"{sums_match}, and {counted(result.metrics, 'metric')} recomputed from the inputs agree."
    if result.unreproduced:
        say(
            f"Not confirmed: {sums_match}, but jurybox {__version__} does not reproduce what is listed above, "
            "and checked all but the metrics and counts by their sums alone."
        )
        say(
            f"The report says that jurybox {result.release} built it; a changed method and an edit look alike from "
            "here. For this release's numbers, build a new version from the same inputs."
        )
    elif result.whole and not result.figures_not_checked:
        say(f"Verified version {about.version.label}: {agreement} So do the figures, which were drawn again.")
    elif result.whole:
        say(f"Reproduced the numbers of version {about.version.label}: {agreement}")
        say("Its figures cannot be drawn alike here, which takes the same fonts and the packages in requirements.txt.")
    else:
        say(f"Reproduced the metrics of version {about.version.label}: {agreement}")
        say(
            f"Other code built it (jurybox {result.release}, it says), so its findings, tables and other files "
            "were checked by their sums alone, which confirms no number there."
        )
    if not result.whole:
        source = f"commit {_COMMITS[result.release]}" if result.release in _COMMITS else "the commit that built it"
        say(
            f"To check it with its own release, install jurybox {result.release} ({source}) in a new environment, "
            "and run `jurybox verify` there."
        )
    say(f"The bundle's SHA-256 is {sums.of_file(bundle)}")
    others = [] if result.whole else ["paper/tables/", "paper/methods.tex", "paper/example.tex", "jurybox.toml"]
    unchecked = ", ".join([*result.figures_not_checked, *others, *result.others_not_checked, "the pages in site/"])
    say(f"Not checked, except by sums that anyone can rewrite: {unchecked}.")
    if result.unreproduced:
        sys.exit(2)
