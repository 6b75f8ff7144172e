"""The commands that look after a site and its versions: init, serve, diff and publish."""

import json
import shlex
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from jurybox.commands.options import (
    FILE,
    FOLDER,
    analysis_options,
    config_option,
    input_options,
    optional_inputs,
    replace_option,
    setting,
    settings_of,
    site_option,
)
from jurybox.commands.terminal import printable, say
from jurybox.formatting import counted
from jurybox.writing import check_replaceable, whole_file

_SECONDS_BETWEEN_LOOKS = 0.3
_TEXT = "prompts, references, replies, rationales and errors"
_MOST_NAMED = 5


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--source",
    metavar="URL",
    help="The git URL or path that the workflow installs jurybox from. Default: the git URL that this one came from.",
)
def init(folder: Path, source: str | None) -> None:
    """Start a project, with a workflow that publishes it to GitHub Pages.

    Files that exist are kept.
    """
    from jurybox.site.versions.new_project import write_project

    project = write_project(folder, source)
    for name in project.written:
        say(f"Wrote {folder / name}")
    for name in project.kept:
        say(f"Kept  {folder / name}, which was there already")
    say()
    if project.has_example:
        say("data/simulated holds simulated records to try it on. Delete it when you put your own logs in data/.")
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    say(f"Preview with `{enter}jurybox serve`. Once pushed to GitHub, the workflow publishes to the branch gh-pages.")


@click.command()
@optional_inputs
@setting("--site", "site.out", type=FOLDER, help="The site whose versions are shown too. Default: site.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port. Default: 8000.")
@config_option
@analysis_options
@input_options
def serve(inputs: tuple[str, ...], port: int, **flags: Any) -> None:
    """Preview the report on this machine, and build it again whenever its inputs or settings change.

    The preview adds no version to the site. Stop it with Ctrl-C.
    """
    from jurybox.configuration import FILE_NAME
    from jurybox.site.versions.preview import Preview, Watcher, serving

    if "-" in inputs:
        raise click.UsageError("serve reads its inputs again at each change, so they cannot be standard input.")
    with suppress(ValueError):  # only the main thread may
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the preview's folder is removed
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="jurybox-preview-") as folder:
        preview = Preview(Path(folder))
        watcher = Watcher(preview, inputs, flags["config"] or Path(FILE_NAME), lambda: settings_of(flags))

        def rebuild() -> None:
            if not watcher.rebuild():
                click.echo("No inputs were given and data/ holds none, so there is nothing to build.", err=True)
            elif preview.error:
                click.echo(f"error: {printable(preview.error)}", err=True)
            else:
                click.echo(f"Built the preview at {time.strftime('%H:%M:%S')}.", err=True)

        watcher.copy_releases()
        rebuild()
        with serving(preview, port):
            say(f"Serving at {preview.address}")
            while True:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
                if watcher.is_due():
                    rebuild()


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@setting("--site", "site.out", type=FOLDER, help="The site whose versions labels name. Default: site.")
@click.option("--json", "as_json", is_flag=True, help="Print every change as JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown for a pull request.")
@click.option("--html", type=FILE, help="Also write a self-contained page here.")
@replace_option
@click.option(
    "--pair",
    "pairs",
    nargs=2,
    multiple=True,
    metavar="OLD_NAME NEW_NAME",
    help="Compare two models, judges or prompts with different names. Repeatable.",
)
@setting(
    "--gate", "diff.gates", multiple=True, metavar="NAME", help="Gate only on this metric, task or slice. Repeatable."
)
@setting(
    "--baseline",
    "diff.baseline",
    metavar="NAME",
    help="The model that win rates are measured against, where the pairs do not show it.",
)
@setting(
    "--margin", "diff.margin", type=float, help="The largest change that does not matter. Default: 0.02, or 2 points."
)
@setting(
    "--fail-on-inconclusive/--no-fail-on-inconclusive",
    "diff.fail_on_inconclusive",
    help="Also fail when a gating metric is inconclusive or was removed.",
)
@setting("--strict/--no-strict", "diff.strict", help="Do not pass when anything in OLD was not compared.")
@setting(
    "--allow-missing/--no-allow-missing",
    "diff.allow_missing",
    help="Pass although a model was replaced, or what is missing could hide a regression.",
)
@config_option
@input_options
def diff(
    old: str,
    new: str | None,
    as_json: bool,
    markdown: bool,
    html: Path | None,
    replace: bool,
    pairs: tuple[tuple[str, str], ...],
    **flags: Any,
) -> None:
    """Compare two releases, paired by problem, and fail on a regression.

    OLD and NEW are each a report.json, a version's folder or label, a site's folder, `latest`, `previous`, a
    published URL, or logs as `build` takes them. With --pair and no NEW, two models, judges or prompts of one report
    are compared.

    Exit status: 0 passed, 1 regressed, 2 bad input or data that the gate could not compare.
    """
    if as_json and markdown:
        raise click.UsageError("--json and --markdown both print to standard output. Choose one.")
    if new is None and not pairs:
        raise click.UsageError("Give NEW, or compare within one report with --pair OLD_NAME NEW_NAME.")
    from jurybox.analyses import ANALYSES
    from jurybox.report.diff import compare
    from jurybox.report.diff.text import as_markdown, as_text
    from jurybox.site.versions.opening import open_release

    if html is not None:
        from jurybox.site import changes

        check_replaceable(html, "diff --html", changes.is_diff_page, replace=replace)
    settings = settings_of(flags)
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


def _some(labels: tuple[str, ...]) -> str:
    more = len(labels) - _MOST_NAMED
    return ", ".join(labels[-_MOST_NAMED:]) + (f" and {counted(more, 'older version')}" if more > 0 else "")


@click.command()
@site_option
@setting("--remote", "publish.remote", help="The git remote, by name or URL. Default: origin.")
@setting("--branch", "publish.branch", help="The branch that holds the published site. Default: gh-pages.")
@click.option("--replace", is_flag=True, help="Replace published versions that have the same label and other content.")
@setting(
    "--with-text/--without-text",
    "publish.with_text",
    help="Also push prompts, references, replies, rationales and errors. Default: they stay at home.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be published, and push nothing.")
@config_option
def publish(replace: bool, dry_run: bool, **flags: Any) -> None:
    """Add the site's versions to a GitHub Pages branch and push.

    Prompts and replies are pushed only on request. What the branch already holds is kept, and your working tree is
    left alone.
    """
    from jurybox.site.versions.publishing import publish_site

    settings = settings_of(flags)
    result = publish_site(settings, replace=replace, dry_run=dry_run)
    if result.added:
        say(f"{'Would add' if dry_run else 'Added'} {', '.join(result.added)}.")
    if result.replaced:
        say(f"{'Would replace' if dry_run else 'Replaced'} {', '.join(result.replaced)}.")
    holds = f"{counted(len(result.labels), 'version')} in {result.size / 1e6:,.1f} MB, the newest {result.labels[-1]}"
    files = counted(result.changed_files, "changed file")
    if not result.changed_files:
        say(f"Nothing to publish: {result.branch} is up to date, with {holds}.")
    elif dry_run:
        say(f"Dry run: would push {files} to {result.branch}, which would hold {holds}.")
    else:
        say(f"Pushed {files} to {result.branch}, which holds {holds}.")
    if result.text_added:
        say(f"{'Would make' if dry_run else 'Made'} public the {_TEXT} of {_some(result.text_added)}.")
    if result.text_at_home:
        say(f"The {_TEXT} of {_some(result.text_at_home)} stayed at home. --with-text publishes them.")
    if result.text_public and not settings.publish.with_text:
        say(f"These were published with their text earlier, and still show it: {_some(result.text_public)}.")
    if result.address and not dry_run:
        say(f"With GitHub Pages set to deploy from that branch, the site is at {result.address}")
