import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jurybox._version import __version__
from jurybox.commands.options import workers_option
from jurybox.commands.terminal import say
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.report.model import Row
    from jurybox.site.paper.corrections import Corrected

_DIFFERENCES_SHOWN = 50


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
    type=click.IntRange(min=1),
    default=2000,
    help="Refuse a bundle that unpacks to more than this. Default: 2000.",
)
@click.option(
    "--list-corrected",
    is_flag=True,
    help="Show each figure of an earlier release that was since corrected.",
)
@workers_option
def verify(bundle: Path, sources: tuple[str, ...], max_size: int, list_corrected: bool, workers: int | None) -> None:
    """Check a bundle's sums, and compute its numbers again from its inputs.

    Exits 1 and names whatever differs. It uses no network and no cache, and runs nothing from the bundle.
    """
    from jurybox.site.paper.verifying import other_packages, verify_bundle
    from jurybox.site.versions import sums

    result = verify_bundle(bundle, max_size * 10**6, sources, workers)
    about, found = result.manifest, result.differences
    for difference in found[:_DIFFERENCES_SHOWN]:
        say(difference)
    if len(found) > _DIFFERENCES_SHOWN:
        say(f"... and {len(found) - _DIFFERENCES_SHOWN:,} more")
    if result.built_by and not result.same_code:
        say("Note: the bundle's findings were checked by their sums alone.")
    elif about and (result.metrics or not found) and not result.same_code:
        say(
            f"Note: other code made this bundle (jurybox {about.tool_version}; this is {__version__}), so only its "
            "metrics were recomputed. Its findings, CSV files and LaTeX were checked by their sums alone."
        )
    if causes := result.hindsight.causes:
        say(f"The bundle is as jurybox {result.built_by} wrote it. This is why it differs:")
        for cause in causes:
            say(f"  {cause}")
        say("Build a new version from its inputs, and quote that.")
    if found or about is None:
        if about and not causes and (packages := other_packages(about)):
            say(f"Note: packages differ from those in the bundle's requirements.txt: {'; '.join(packages)}.")
        say(f"Failed: {bundle} has {counted(len(found), 'difference')}.")
        sys.exit(1)
    if corrected := result.hindsight.corrected:
        _say_corrected(corrected, list_corrected)
    by = f" by jurybox {result.built_by}" if result.built_by else ""
    say(
        f"Verified version {about.version.label}: {counted(result.files, 'file')} "
        f"match their sums, and {counted(result.metrics, 'metric')} recomputed from the inputs{by} agree."
    )
    say(f"The bundle's SHA-256 is {sums.of_file(bundle)}")


def _say_corrected(corrected: "list[Corrected]", every: bool) -> None:
    from jurybox.site.paper.recomputing import row_name

    more = "" if every else " (--list-corrected shows each)"
    say(f"Note: jurybox {__version__} has since corrected {counted(len(corrected), 'figure')} in this bundle{more}.")
    for why in dict.fromkeys(each.why for each in corrected):
        group = [each for each in corrected if each.why == why]
        say(f"  {why}")
        if every:
            for each in group:
                say(f"    {row_name(each.stated)}: {_numbers(each.stated)}, now {_numbers(each.now)}")
        else:
            counts = Counter(each.stated.metric for each in group)
            say(f"    {', '.join(f'{metric} ({count:,})' for metric, count in counts.items())}")


def _numbers(row: "Row | None") -> str:
    if row is None:
        return "not given"
    value, low, high = ("none" if number is None else f"{number:.4g}" for number in (row.value, row.low, row.high))
    return f"{value} ({low} to {high})"
