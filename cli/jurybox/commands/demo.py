import click

_SIMULATED_RELEASES = ("release-1", "release-2")


@click.command()
@click.option("--out", type=click.Path(file_okay=False), default="site", help="The site's folder. Default: site.")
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
    from jurybox.commands.summary import print_summary
    from jurybox.configuration import load_settings
    from jurybox.site.versions.building import build_site

    folder = resources.folder("data") / example
    settings = load_settings(folder / "jurybox.toml", {"site.out": out})
    versions: dict[str, list[str]] = {example: []}
    if example == "simulated":
        versions = {f"demo-{name}": [str(folder / "common"), str(folder / name)] for name in _SIMULATED_RELEASES}
    built = [build_site(sources, settings, label=label, replace=replace) for label, sources in versions.items()]
    print_summary(built[-1])
