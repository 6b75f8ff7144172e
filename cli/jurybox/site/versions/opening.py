"""Find the report that one side of a diff names, or make it from the logs that it names."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

from jurybox import ingest
from jurybox.analyses.assemble import make_report
from jurybox.errors import JuryboxError
from jurybox.ingest.finding.remote import NotFoundError, fetch, is_url, public_url
from jurybox.ingest.finding.sources import DATA_ENDINGS
from jurybox.report import storage
from jurybox.report.evidence import INDEX, STORED, Stored
from jurybox.report.model import Report
from jurybox.settings import Settings
from jurybox.site.versions import versions
from jurybox.site.versions.shared_files import folder_reader

_REPORT = "report.json"
_HEAD = 4096


def open_release(side: str, settings: Settings) -> tuple[str, Report]:
    """As `open_side`, where `side` may also be any input of `build`."""
    if not _is_input(side, Path(settings.site.out)):
        return open_side(side, settings.site.out)
    report = make_report(ingest.load([side], settings), settings, with_evidence=True)
    return public_url(side) if is_url(side) else side, report


def _is_input(side: str, site: Path) -> bool:
    if is_url(side):
        address = Path(public_url(side).partition("#")[0].partition("://")[2].partition("/")[2].removesuffix(".gz"))
        return address.suffix in DATA_ENDINGS - {"", ".json"}
    if (path := Path(side)).is_dir():
        labels = [version.label for version in versions.read_versions(site)]
        is_label = bool(labels) and side in (*labels, "latest", "previous")
        return not (is_label or (path / versions.LIST_FILE).is_file() or (path / _REPORT).is_file())
    if path.is_file() and path.name != _REPORT:
        with path.open("rb") as file:
            content = file.read(-1 if path.suffix == ".json" else _HEAD)
        return not (b'"tool_version"' in content and b'"format"' in content)
    return side == "-"


def open_side(side: str | Path, site: str | Path = "site") -> tuple[str, Report]:
    """A name to show, and the report.

    `side` is a report.json, a version's folder, a site's folder (its newest version), the URL of any of those, or
    among the versions in `site` a label, `latest` or `previous`.
    """
    if is_url(side):
        return _published(str(side))
    path = Path(side)
    if (path / versions.LIST_FILE).is_file():
        return _version(path, "latest")
    if (path / _REPORT).is_file():
        return path.resolve().name, _read(path / _REPORT)
    if path.exists() and not path.is_dir():
        return str(side), _read(path)
    if isinstance(side, str) and len(path.parts) == 1 and (Path(site) / versions.LIST_FILE).is_file():
        return _version(Path(site), side)
    problem = f"this folder holds no {_REPORT}" if path.is_dir() else f"no such file, and no such version in {site}"
    raise JuryboxError(
        f"{side}: {problem}. Give a {_REPORT}, a version's folder, a site's folder, a URL, or a label with --site."
    )


def _read(path: Path) -> Report:
    report = storage.loads(path.read_bytes(), str(path))
    if path.name == _REPORT and (path.parent / INDEX).is_file():
        report.excerpts[STORED] = Stored(folder_reader(path.parent.resolve()), str(path.parent))
    return report


def _version(site: Path, label: str) -> tuple[str, Report]:
    labels = [version.label for version in versions.read_versions(site)]
    if label == "previous" and label not in labels:
        if len(labels) < 2:
            raise JuryboxError(f"{site}: no version comes before the newest. Build another one first.")
        label = labels[-2]
    version = versions.find_version(site, label)
    return version.label, _read(site / version.path / _REPORT)


def _published(url: str) -> tuple[str, Report]:
    shown = public_url(url)
    try:
        parts = urlsplit(url)
    except ValueError:
        raise JuryboxError(f"{shown}: not a valid address. Check it.") from None
    folder, _, file = parts.path.rpartition("/")
    if file.endswith(".json") and file != versions.LIST_FILE:
        return shown, storage.loads(fetch(url), shown)
    if not file.endswith((".html", ".json")):
        folder = parts.path.rstrip("/")

    def read(name: str) -> bytes:
        # A pin is the report's sum, whichever address leads to the report.
        pin = parts.fragment if name.endswith(_REPORT) and "=" in parts.fragment else ""
        return fetch(urlunsplit(parts._replace(path=f"{folder}/{name}", fragment=pin)))

    with suppress(NotFoundError):
        return shown, storage.loads(read(_REPORT), shown)
    try:
        listed = versions.loads(read(versions.LIST_FILE), shown)
    except NotFoundError:
        listed = []
    if not listed:
        raise JuryboxError(f"{shown}: no version or site is published here. Check the address, or publish first.")
    return listed[-1].label, storage.loads(read(f"{listed[-1].path}/{_REPORT}"), shown)
