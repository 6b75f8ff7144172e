"""The files of a site that lie outside its versions and change whenever the list of versions does."""

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

import msgspec

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.render.addresses import evidence_href, problem_path
from jurybox.render.content import logo_path, preview_image
from jurybox.report import storage
from jurybox.report.evidence import INDEX, STORED, Stored
from jurybox.report.model import Report
from jurybox.report.store import is_stored
from jurybox.settings import Settings
from jurybox.site.summary import BADGE, preview_text
from jurybox.site.versions import sums, versions
from jurybox.site.versions.stored_files import STORED_FILE
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.templating import render
from jurybox.site.versions.versions import LIST_FILE, Version

LEDGER = "jurybox.sha256"
"""The sums of the shared files as jurybox wrote them. A file that does not match is someone else's, and is kept."""

Reader = Callable[[str], bytes]
"""A file's content by its path from the site's root."""

Preview = Mapping[str, str | None]

_COPIED_TO_LATEST = ("report.json", "metrics.csv", BADGE)
_NAMED_BY_DATA = ("problems/", "models/")


def folder_reader(site: Path) -> Reader:
    """A reader of the site in this folder."""
    return lambda name: (site / name).read_bytes()


def read_report(version: Version, read: Reader) -> Report:
    """The version's stored report."""
    path = f"{version.path}/report.json"
    return storage.loads(read(path), path)


def with_evidence(version: Version, read: Reader) -> Report:
    """The version's stored report, with a way to its evidence if it has any."""
    report = read_report(version, read)
    if INDEX in names_in(version, read):
        report.excerpts[STORED] = Stored(lambda name: read(posixpath.normpath(f"{version.path}/{name}")), version.path)
    return report


def names_in(version: Version, read: Reader) -> list[str]:
    """The files in the version's folder, by its own sums."""
    path = f"{version.path}/{SUMS_FILE}"
    return list(sums.loads(read(path), path))


def stored_by(version: Version, read: Reader) -> sums.Sums:
    """The version's files in the site's store."""
    path = f"{version.path}/{STORED_FILE}"
    listed = sums.loads(read(path), path) if STORED_FILE in names_in(version, read) else {}
    return {name: sha256 for name, sha256 in listed.items() if is_stored(name)}


def _as_written(read: Reader) -> Callable[[str], bytes | None]:
    def present(name: str) -> bytes | None:
        try:
            return read(name)
        except (OSError, JuryboxError):
            return None

    def written(name: str) -> bytes | None:
        content = present(name)
        return content if content is not None and sums.of_bytes(content) == ledger.get(name) else None

    ledger = sums.loads(present(LEDGER) or b"", LEDGER)
    return written


def shared_files(
    listed: Sequence[Version], read: Reader, has: Callable[[str], bool], settings: Settings
) -> Iterator[tuple[str, bytes]]:
    """Every file outside the versions' folders, by path: the history, the entry files and `latest/`.

    `has` says whether the site has a file.
    """
    from jurybox.site.versions import history  # slow to import, and an unchanged build does without

    newest = listed[-1]
    load_newest = cache(partial(with_evidence, newest, read))
    loaders: list[Callable[[], Report]] = [partial(with_evidence, version, read) for version in listed[:-1]]
    loaders.append(load_newest)
    without_text = [version.label for version in listed if not all(map(has, stored_by(version, read)))]
    entries = []
    for version, load in zip(listed, loaders, strict=True):
        contents = f"{sums.of_bytes(read(f'{version.path}/{SUMS_FILE}'))} {version.label in without_text}"
        entries.append(history.Entry(version.label, version.day, contents, load, version.name))
    files = dict(history.history_files(entries, settings, _as_written(read)))
    yield from files.items()
    report = load_newest()
    # What makes a link's preview follows no redirect, so the two addresses that people share carry their own.
    image = preview_image(settings.site, logo_path(settings.site))
    preview = {"preview_title": report.title, "preview": preview_text(report), "image": image}
    yield from entry_files(listed, read, without_text, history.change_lines(files), preview)
    for name in names_in(newest, read):
        if name.endswith(".html"):
            yield _redirect(
                f"latest/{name}", f"{newest.path}/{quote(name, '/+')}", preview if name == "index.html" else None
            )
        elif name in _COPIED_TO_LATEST or name.startswith("tables/"):
            # Scripts do not follow a page's redirect, so they get the data itself.
            yield f"latest/{name}", read(f"{newest.path}/{name}")
    for name, target in _former_pages(listed, report, read).items():
        yield _redirect(f"latest/{name}", target, None)


def _former_pages(listed: Sequence[Version], newest: Report, read: Reader) -> dict[str, str]:
    """Where a link leads that worked for an earlier version: to the newest evidence, else to the last such page."""
    targets = {
        name: f"{version.path}/{quote(name)}"
        for version in listed[:-1]
        for name in names_in(version, read)
        if name.startswith(_NAMED_BY_DATA) and name.endswith(".html")
    }
    present = set(names_in(listed[-1], read))
    if INDEX in present and targets.keys() - present:
        for problem_id in _problem_ids(newest):
            if (name := problem_path(problem_id)) in targets:
                targets[name] = f"{listed[-1].path}/{evidence_href('problem', problem_id)}"
    return {name: target for name, target in targets.items() if name not in present}


def _problem_ids(report: Report) -> set[str]:
    from jurybox.report.stored import StoredCells  # slow to import

    return {name for cells in StoredCells.by_subject(report.outcomes).values() for name in cells.problem_id}


def entry_files(
    listed: Sequence[Version],
    read: Reader,
    without_text: Sequence[str],
    changes: Mapping[str, object] | None = None,
    preview: Preview | None = None,
) -> Iterator[tuple[str, bytes]]:
    """The least that makes a site of some versions: their list, the switcher and the way to the newest.

    `without_text` are labels. `changes` is None for a site with no history.
    """
    only_in = _pages_not_in_all([names_in(version, read) for version in listed])
    site: dict[str, object]
    named = [{**msgspec.to_builtins(version), "name": version.name} for version in listed]
    site = {"versions": named, "history": changes is not None, "onlyIn": only_in}
    site |= {"withoutText": list(without_text), "changes": changes or {}}
    yield LIST_FILE, versions.dumps(listed)
    yield "versions.js", render("release/versions.js", site=site)
    yield "redirect.js", render("release/redirect.js")
    yield _redirect("index.html", f"{listed[-1].path}/index.html", preview)


def _redirect(path: str, target: str, preview: Preview | None) -> tuple[str, bytes]:
    root = "../" * path.count("/")
    return path, render("release/redirect.html", root=root, target=root + target, **preview or {"preview_title": None})


def _pages_not_in_all(contents: Sequence[Sequence[str]]) -> dict[str, list[int]]:
    """The places in the list of the versions that have each such page, so that the switcher leads to no dead end."""
    holders: dict[str, list[int]] = {}
    for place, names in enumerate(contents):
        for name in names:
            if name.endswith(".html"):
                holders.setdefault(name, []).append(place)
    return {name: places for name, places in holders.items() if len(places) < len(contents)}


def warn_kept(place: str) -> None:
    """Warn that a file was not overwritten, as someone else wrote or edited it."""
    progress.warn(f"{place} is not as jurybox wrote it, so it was left alone. Remove it to get jurybox's own.")
