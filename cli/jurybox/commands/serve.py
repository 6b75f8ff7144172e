import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from jurybox.commands.input_options import input_options
from jurybox.commands.options import analysis_options, config_option, inputs_argument
from jurybox.commands.terminal import printable, say

_SECONDS_BETWEEN_LOOKS = 0.3


@click.command()
@inputs_argument
@click.option("--site", type=click.Path(file_okay=False), help="The site whose versions are shown too. Default: site.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port. Default: 8000.")
@config_option
@analysis_options
@input_options
def serve(
    inputs: tuple[str, ...],
    site: str | None,
    port: int,
    config: Path | None,
    analysis_overrides: dict[str, Any],
    input_overrides: dict[str, Any],
) -> None:
    """Preview the report on this machine, and build it again whenever its inputs or settings change.

    The preview adds no version to the site. Stop it with Ctrl-C.
    """
    from jurybox.configuration import FILE_NAME, load_settings
    from jurybox.site.versions.preview import Preview, Watcher, serving

    if "-" in inputs:
        raise click.UsageError("serve reads its inputs again at each change, so they cannot be standard input.")
    flags = {"site.out": site, **analysis_overrides, **input_overrides}
    with suppress(ValueError):  # only the main thread may
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the preview's folder is removed
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="jurybox-preview-") as folder:
        preview = Preview(Path(folder))
        watcher = Watcher(preview, inputs, config or Path(FILE_NAME), lambda: load_settings(config, flags))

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
