"""Add a version to a site, and remember where its inputs lay."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jurybox import cache, ingest
from jurybox.analyses import assemble
from jurybox.errors import JuryboxError
from jurybox.ingest.finding.remote import is_url, public_url
from jurybox.ingest.finding.sources import Given, Source
from jurybox.ingest.loading import DEFAULT_INPUT
from jurybox.report.model import Report
from jurybox.settings import Settings
from jurybox.site.versions import stored_files, sums, transaction, versions
from jurybox.site.versions.shared_files import LEDGER, folder_reader, read_report, shared_files
from jurybox.site.versions.versions import LIST_FILE, Version

_DIFF_SETTINGS = f"{transaction.WORK_FOLDER}/diff-settings.json"
"""Those that the change pages were made with."""


@dataclass(frozen=True)
class Built:
    """The version that a build added or found."""

    report: Report
    label: str
    folder: Path
    """The version's folder."""
    index: Path
    """The version's first page."""
    added: bool
    """False when the site already held this version."""


@dataclass(frozen=True)
class _Plan:
    version: Version
    listed: list[Version]
    """The site's versions after the build."""
    writes_version: bool


def build_site(
    sources: Sequence[Given], settings: Settings, *, label: str | None = None, replace: bool = False
) -> Built:
    """Add the report on `sources` to the site at `settings.site.out`, unless the site holds it already."""
    site = Path(settings.site.out)
    if label is not None:
        versions.check_label(label)
    if site.exists() and not site.is_dir():
        raise JuryboxError(f"{site} is a file, and the site needs a folder. Choose another place with --out.")
    versions.read_versions(site)  # refuse another tool's folder or a newer format before any work
    date = versions.now()
    dataset = ingest.load(sources, settings)
    digest = _with_customisation(assemble.digest(dataset, settings), settings)
    new = Version(label or versions.default_label(digest), date, digest)

    # The analysis runs outside the lock: its worker processes would inherit it, and can outlive a killed build.
    report = None
    if _plan(site, new, label is not None, replace).writes_version:
        report = assemble.make_report(dataset, settings, with_excerpts=True)
    with transaction.locked(site):
        plan = _plan(site, new, label is not None, replace)
        if plan.writes_version:
            report = report or assemble.make_report(dataset, settings, with_excerpts=True)
            _check_not_an_unlisted_version(site, plan.version, report, replace)
            _write(site, plan, report, settings)
        else:
            report = read_report(plan.version, folder_reader(site))
            if _shared_files_are_stale(site, plan.listed, settings):
                _write(site, plan, None, settings)

    _remember_origins(report.digest, sources or settings.inputs or [DEFAULT_INPUT])
    folder = site / plan.version.path
    return Built(report, plan.version.label, folder, folder / "index.html", plan.writes_version)


def _with_customisation(digest: str, settings: Settings) -> str:
    # Importing the renderer takes longer than all else that an unchanged build does.
    if not settings.site.own_files:
        return digest
    from jurybox.site.rendering import customisation_digest

    customisation = customisation_digest(settings.site)
    return sums.of_bytes(f"{digest} {customisation}".encode()) if customisation else digest


def _plan(site: Path, new: Version, label_was_chosen: bool, replace: bool) -> _Plan:
    listed = versions.read_versions(site)
    same = [each for each in listed if each.digest == new.digest and (each.label == new.label or not label_was_chosen)]
    if same and same[-1] != listed[-1] and not label_was_chosen:
        # A version of its own keeps the history true: the data changed, and changed back.
        new = versions.returning(listed, new)
    elif same:
        folder = site / same[-1].path
        is_damaged = bool(sums.changed_in(folder) or stored_files.lacking(folder))
        if same[-1] == listed[-1] or replace or is_damaged:
            return _Plan(same[-1], listed, replace or is_damaged)
        return _Plan(new, versions.as_newest(listed, new), False)
    if versions.labelled(listed, new.label) and not replace:
        raise _label_in_use(site, new)
    return _Plan(new, versions.with_version(listed, new), True)


def _check_not_an_unlisted_version(site: Path, version: Version, report: Report, replace: bool) -> None:
    """A lost versions.json must not free the labels of the folders that remain."""
    if replace or not (site / version.path / "report.json").is_file():
        return
    if read_report(version, folder_reader(site)).digest != report.digest:
        raise _label_in_use(site, version)


def _label_in_use(site: Path, version: Version) -> JuryboxError:
    return JuryboxError(
        f"{site / version.path}: the version '{version.label}' was built from other inputs or settings. "
        "Choose another label with --version, or overwrite that version with --replace."
    )


def _write(site: Path, plan: _Plan, report: Report | None, settings: Settings) -> None:
    from jurybox.site.rendering import version_files

    with transaction.changing(site) as draft:
        if report is not None:
            draft.add_version(plan.version.path, version_files(report, settings.site, plan.version.label))
        draft.add_shared(shared_files(plan.listed, draft.read, draft.has, settings))
    with suppress(OSError):  # without it, the next build only takes longer
        (site / _DIFF_SETTINGS).write_bytes(msgspec.json.encode(settings.diff))


def _shared_files_are_stale(site: Path, listed: Sequence[Version], settings: Settings) -> bool:
    ledger = sums.read(site / LEDGER)
    return not (
        ledger.get(LIST_FILE) == sums.of_bytes(versions.dumps(listed))
        and sums.matches(site / _DIFF_SETTINGS, sums.of_bytes(msgspec.json.encode(settings.diff)))
        and all((site / name).exists() for name in ledger)
    )


def _remember_origins(digest: str, sources: Sequence[Given]) -> None:
    """Paths and addresses are private, so they go in the cache, and a URL without its password and query."""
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


def recall_origins(digest: str) -> list[str]:
    """The paths and URLs from which this machine built the report with this digest."""
    places: list[str] = json.loads(cache.read(f"origins/{digest}") or "[]")
    return places
