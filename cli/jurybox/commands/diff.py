import json
import sys
from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import config_option, replace_option
from jurybox.commands.terminal import say
from jurybox.writing import check_replaceable, whole_file


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@click.option("--site", type=click.Path(file_okay=False), help="The site whose versions labels name. Default: site.")
@click.option("--json", "as_json", is_flag=True, help="Print every change as JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown for a pull request.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a self-contained page here.")
@replace_option
@click.option(
    "--pair",
    "pairs",
    nargs=2,
    multiple=True,
    metavar="OLD_NAME NEW_NAME",
    help="Compare two subjects, judges or configs with different names. Repeatable.",
)
@click.option(
    "--gate", "gates", multiple=True, metavar="NAME", help="Gate only on this metric, task or slice. Repeatable."
)
@click.option(
    "--baseline", metavar="NAME", help="The model that win rates are measured against, where the pairs do not show it."
)
@click.option("--margin", type=float, help="The largest change that does not matter. Default: 0.02, or 2 points.")
@click.option(
    "--fail-on-inconclusive/--no-fail-on-inconclusive",
    default=None,
    help="Also fail when a gating metric is inconclusive or was removed.",
)
@click.option("--strict/--no-strict", default=None, help="Do not pass when anything in OLD was not compared.")
@click.option(
    "--allow-missing/--no-allow-missing",
    default=None,
    help="Pass although a model was replaced, or what is missing could hide a regression.",
)
@config_option
@input_options
def diff(
    old: str,
    new: str | None,
    site: str | None,
    as_json: bool,
    markdown: bool,
    html: Path | None,
    replace: bool,
    pairs: tuple[tuple[str, str], ...],
    gates: tuple[str, ...],
    baseline: str | None,
    margin: float | None,
    fail_on_inconclusive: bool | None,
    strict: bool | None,
    allow_missing: bool | None,
    config: Path | None,
    input_overrides: dict[str, Any],
) -> None:
    """Compare two releases, paired by problem, and fail on a regression.

    OLD and NEW are each a report.json, a version's folder or label, a site's folder, `latest`, `previous`, a
    published URL, or logs as `build` takes them. With --pair and no NEW, two subjects, judges or configs of one report
    are compared.

    Exit status: 0 passed, 1 regressed, 2 bad input or data that the gate could not compare.
    """
    if as_json and markdown:
        raise click.UsageError("--json and --markdown both print to standard output. Choose one.")
    if new is None and not pairs:
        raise click.UsageError("Give NEW, or compare within one report with --pair OLD_NAME NEW_NAME.")
    from jurybox.analyses import ANALYSES
    from jurybox.configuration import load_settings
    from jurybox.report.diff import compare
    from jurybox.report.diff.text import as_markdown, as_text
    from jurybox.site.versions.opening import open_release

    if html is not None:
        from jurybox.site import changes

        check_replaceable(html, "diff --html", changes.is_diff_page, replace=replace)
    flags = {"diff.gates": gates or None, "diff.margin": margin, "diff.fail_on_inconclusive": fail_on_inconclusive}
    flags |= {"diff.strict": strict, "diff.allow_missing": allow_missing}
    settings = load_settings(config, {"site.out": site, "diff.baseline": baseline, **flags, **input_overrides})
    old_name, old_report = open_release(old, settings)
    new_name, new_report = (old_name, old_report) if new is None else open_release(new, settings)
    result = compare(old_report, new_report, settings, ANALYSES, pairs=pairs, names=(old_name, new_name))
    if html is not None:
        with whole_file(html) as file:
            file.write(changes.as_html(result, settings))
    if as_json:
        say(json.dumps(result.to_dict(), indent=1, allow_nan=False))
    else:
        say(as_markdown(result) if markdown else as_text(result))
    if not result.passed:
        sys.exit(1 if result.failures else 2)
