import shlex
from pathlib import Path

import click

from jurybox.commands.terminal import say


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
