"""Remember where a version's inputs lay. Paths and addresses are private, so this is kept outside the site."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from jurybox import cache
from jurybox.ingest.finding.remote import is_url, public_url
from jurybox.ingest.finding.sources import Given, Source
from jurybox.site.versions import sums


def remember(digest: str, sources: Sequence[Given]) -> None:
    """A URL is kept without its password and query, which may be keys."""
    names = (str(_kept(source) if isinstance(source, Source) else source) for source in sources)
    lasting = [name for name in names if is_url(name) or Path(name).is_file() or Path(name).is_dir()]
    places = [public_url(name) if is_url(name) else str(Path(name).absolute()) for name in lasting]
    cache.write(f"origins/{digest}", json.dumps(places).encode())


def _kept(source: Source) -> Path:
    """Records from memory lie nowhere else, so the cache keeps them for `export`."""
    with suppress(OSError, RuntimeError):
        folder = cache.folder() / "records" / sums.of_file(source.path)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Path(shutil.copyfile(source.path, folder / source.path.name))
    return source.path


def recall(digest: str) -> list[str]:
    places: list[str] = json.loads(cache.read(f"origins/{digest}") or "[]")
    return places
