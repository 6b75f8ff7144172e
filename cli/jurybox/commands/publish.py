from pathlib import Path

import click

from jurybox.commands.options import config_option
from jurybox.commands.terminal import say
from jurybox.formatting import counted

_TEXT = "prompts, references, replies, rationales and errors"
_MOST_NAMED = 5


def _some(labels: tuple[str, ...]) -> str:
    more = len(labels) - _MOST_NAMED
    return ", ".join(labels[-_MOST_NAMED:]) + (f" and {counted(more, 'older version')}" if more > 0 else "")


@click.command()
@click.option("--site", type=click.Path(file_okay=False), help="The site's folder. Default: site.")
@click.option("--remote", help="The git remote, by name or URL. Default: origin.")
@click.option("--branch", help="The branch that holds the published site. Default: gh-pages.")
@click.option("--replace", is_flag=True, help="Replace published versions that have the same label and other content.")
@click.option(
    "--with-text/--without-text",
    default=None,
    help="Also push prompts, references, replies, rationales and errors. Default: they stay at home.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be published, and push nothing.")
@config_option
def publish(
    site: str | None,
    remote: str | None,
    branch: str | None,
    replace: bool,
    with_text: bool | None,
    dry_run: bool,
    config: Path | None,
) -> None:
    """Add the site's versions to a GitHub Pages branch and push.

    Prompts and replies are pushed only on request. What the branch already holds is kept, and your working tree is
    left alone.
    """
    from jurybox.configuration import load_settings
    from jurybox.site.versions.publishing import publish_site

    flags = {"site.out": site, "publish.remote": remote, "publish.branch": branch, "publish.with_text": with_text}
    settings = load_settings(config, flags)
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
