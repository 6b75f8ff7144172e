from pathlib import Path

import click

from jurybox.commands.options import config_option
from jurybox.commands.terminal import say
from jurybox.formatting import counted


@click.command()
@click.option("--site", type=click.Path(file_okay=False), help="The site's folder. Default: site.")
@click.option("--remote", help="The git remote, by name or URL. Default: origin.")
@click.option("--branch", help="The branch that holds the published site. Default: gh-pages.")
@click.option("--replace", is_flag=True, help="Replace published versions that have the same label and other content.")
@click.option("--dry-run", is_flag=True, help="Say what would be published, and push nothing.")
@config_option
def publish(
    site: str | None, remote: str | None, branch: str | None, replace: bool, dry_run: bool, config: Path | None
) -> None:
    """Add the site's versions to a GitHub Pages branch and push.

    What the branch already holds is kept, and your working tree is left alone.
    """
    from jurybox.configuration import load_settings
    from jurybox.site.versions.publishing import publish_site

    settings = load_settings(config, {"site.out": site, "publish.remote": remote, "publish.branch": branch})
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
    if result.address and not dry_run:
        say(f"With GitHub Pages set to deploy from that branch, the site is at {result.address}")
