"""Write one version as a bundle for a paper."""

import platform
import re
import tempfile
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from jurybox import progress
from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest.loading import DEFAULT_INPUT
from jurybox.render.citation import Citation
from jurybox.report import storage
from jurybox.report.model import Report
from jurybox.resources import code_digest
from jurybox.settings import Settings
from jurybox.site.paper import archive, kept_releases, manifest
from jurybox.site.paper.corrections import in_hindsight
from jurybox.site.paper.figures import require_address_space
from jurybox.site.paper.files import Paper
from jurybox.site.paper.manifest import MANIFEST_FILE, Comparison, Contents, Manifest
from jurybox.site.paper.recomputing import find_inputs, mismatches, recompute
from jurybox.site.versions import origins, sums, versions
from jurybox.site.versions.new_project import installed_from
from jurybox.site.versions.opening import open_side
from jurybox.site.versions.shared_files import entry_files, read_report
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.templating import render
from jurybox.site.versions.versions import LIST_FILE, Version


@dataclass(frozen=True)
class Exported:
    path: Path
    label: str
    figures: int
    tables: int
    has_inputs: bool


def export_version(
    name: str,
    out: Path | None,
    settings: Settings,
    *,
    citation: Citation,
    figure_width: float,
    sources: tuple[str, ...] = (),
    with_inputs: bool | None = None,
    everything: bool = False,
    against: str | None = None,
) -> Exported:
    """`name` is a label or a version's folder. Unless told, inputs are bundled when the version shows their text."""
    folder, version = _find(name, Path(settings.site.out))
    out = out or Path(f"{version.label}.zip")

    def read(path: str) -> bytes:
        return (folder / path.removeprefix(f"{version.path}/")).read_bytes()

    report = read_report(version, read)
    sums.require_intact(folder)
    if versions.holds_text(report) and not settings.site.include_text:
        raise JuryboxError(
            f"site.include_text is false, but '{version.label}' was built with prompts and outputs. "
            "Build it again, and export that version."
        )
    archive.require_replaceable(out)
    require_address_space()
    recorded = report.settings["site"]
    citation = Citation(citation.authors or tuple(recorded.get("authors", ())), citation.url or recorded.get("url"))
    old_label, old = (None, None) if against is None else open_side(against, settings.site.out)
    if old and report.tool_version in kept_releases.KEPT:
        raise JuryboxError(
            f"--against cannot add to '{version.label}', which jurybox {report.tool_version} built. Build it again."
        )
    contents = Contents(everything, Comparison(_public(old_label, old), settings.diff) if old and old_label else None)
    with_inputs = versions.holds_text(report) if with_inputs is None else with_inputs
    if versions.holds_text(report) and not with_inputs:
        progress.warn(
            f"The pages of '{version.label}' still show prompts and outputs. "
            "To keep those out of the bundle, export a version built with --no-text."
        )

    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch:
        inputs = find_inputs(
            report, sources or _usual_places(report, folder, settings), Path(scratch), may_have_grown=True
        )
        # Verify before exporting: better that the author learns of a difference now than a reader later.
        machine = {"workers": settings.workers, "cache": settings.cache, "scheduler": settings.scheduler}
        if report.tool_version in kept_releases.KEPT:
            whole, files = _by_kept_release(report, folder, version, inputs, machine, citation, figure_width)
        else:
            whole, files = _by_this_release(
                report, Paper(report, version, contents, old), version, inputs, machine, citation, figure_width
            )
        code = code_digest() if whole else ""
        paths = {name: _path_in_bundle(name) for name in inputs} if with_inputs else {}
        about = Manifest(
            manifest.FORMAT, __version__, code, version, paths, platform.python_version(), _packages(), contents
        )
        with archive.writing(out, version.date) as bundle:
            bundle.add("README.md", render("release/bundle-readme.md", manifest=about, report=report))
            bundle.add(MANIFEST_FILE, manifest.dumps(about))
            bundle.add(
                "CITATION.cff", render("release/CITATION.cff", report=report, version=version, citation=citation)
            )
            bundle.add("requirements.txt", render("release/requirements.txt", manifest=about, source=installed_from()))
            if old:
                bundle.add(manifest.COMPARED_REPORT, storage.dumps(old))
            for path, content in files.items():
                bundle.add(path, content)
            for path in (*sums.read(folder / SUMS_FILE), SUMS_FILE):
                bundle.add(f"{about.folder}/{path}", (folder / path).read_bytes())
            for path, content in entry_files([version], read, history=False):
                bundle.add(f"site/{path}", content)
            for file in report.inputs if with_inputs else ():
                bundle.add_file(paths[file.name], inputs[file.name], file.sha256)
    figures = sum(path.startswith("paper/figures/") and path.endswith(".pdf") for path in bundle.sums)
    tables = sum(path.startswith("paper/tables/") for path in bundle.sums)
    return Exported(out, version.label, figures, tables, with_inputs)


def _public(name: str, report: Report) -> str:
    """A label stands; a path or an address is private, so the report's digest takes its place."""
    return name if re.fullmatch(r"[\w.+-]+", name) else versions.default_label(report.digest)


def _find(name: str, site: Path) -> tuple[Path, Version]:
    """The version, and its folder."""
    place = Path(name)
    if name not in ("latest", *(version.label for version in versions.read_versions(site))):
        folder = (place.parent if place.name == "report.json" else place).resolve()
        if folder.name == "latest" and (folder.parent / LIST_FILE).is_file():
            site, name = folder.parent, "latest"
        elif (folder / LIST_FILE).is_file():
            site, name = folder, "latest"
        elif (folder / "report.json").is_file():
            listed = versions.read_versions(folder.parent.parent) if folder.parent.name == "v" else []
            return folder, next((each for each in listed if each.label == folder.name), None) or _unlisted(folder)
    version = versions.find_version(site, name)
    return site / version.path, version


def _unlisted(folder: Path) -> Version:
    """A version's folder that was copied out of its site. Its date stayed behind."""
    versions.check_label(folder.name)
    report = storage.loads((folder / "report.json").read_bytes(), str(folder / "report.json"))
    progress.warn(
        f"No {LIST_FILE} lists {folder}, so the bundle has that folder's name as its label, and today's date."
    )
    return Version(folder.name, versions.now(), report.digest)


def _usual_places(report: Report, folder: Path, settings: Settings) -> list[str]:
    """Where the build found the inputs, where one from here would, and data/ beside the version's site."""
    beside = folder.resolve().parent.parent.parent / DEFAULT_INPUT
    places = [*origins.recall(report.digest), *(settings.inputs or [DEFAULT_INPUT])]
    return [*places, str(beside)] if folder.parent.name == "v" and beside.is_dir() else places


def _by_this_release(
    report: Report,
    paper: Paper,
    version: Version,
    inputs: dict[str, Path],
    machine: dict[str, Any],
    citation: Citation,
    width: float,
) -> tuple[bool, dict[str, bytes]]:
    """Whether all of the report is reproduced, not just its metrics, and the files that follow from it."""
    again = recompute(report, inputs, machine)
    _require_none(mismatches(report, again, same_code=False), report, version)
    files = dict(manifest.derived_files(report, paper))
    files.update((f"paper/{path}", content) for path, content in (*paper.document(citation), *paper.figures(width)))
    return not mismatches(report, again, same_code=True), files


def _by_kept_release(
    report: Report,
    folder: Path,
    version: Version,
    inputs: dict[str, Path],
    machine: dict[str, Any],
    citation: Citation,
    width: float,
) -> tuple[bool, dict[str, bytes]]:
    release = report.tool_version
    then = kept_releases.reproduce(
        release, folder / "report.json", version, inputs, machine["workers"], (citation, width)
    )
    _require_none(mismatches(report, replace(then.report, findings=report.findings), same_code=True), report, version)
    hindsight = in_hindsight(report, inputs, machine)
    if hindsight.mismatches:
        raise JuryboxError(
            f"A bundle of '{version.label}' would not verify. {' '.join(hindsight.causes)} "
            f"The first difference: {hindsight.mismatches[0].rstrip('.')}. Build a new version, and export that."
        )
    if hindsight.corrected:
        progress.warn(
            f"jurybox {release} built '{version.label}', and the bundle keeps its "
            f"{counted(len(hindsight.corrected), 'figure')} that {__version__} has corrected. "
            "`jurybox verify` lists them; a new build has the corrected ones."
        )
    return then.report.findings == report.findings, then.files


def _require_none(found: list[str], report: Report, version: Version) -> None:
    if found:
        raise JuryboxError(
            f"This jurybox ({__version__}) does not reproduce '{version.label}', built by jurybox "
            f"{report.tool_version}, so its bundle would not verify. The first difference: {found[0]}. "
            "Export with the jurybox that built it, or build a new version (with --replace, if nothing else changed)."
        )


def _path_in_bundle(name: str) -> str:
    if sums.stays_inside(name) and name.isprintable():
        return f"inputs/{name}"
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", name.rpartition("/")[2])
    return f"inputs/{sums.of_bytes(ascii(name).encode())[:8]}-{plain}"


def _packages() -> dict[str, str]:
    """The versions of what jurybox requires, and of what that requires in turn."""
    found: dict[str, str] = {}
    waiting = ["jurybox"]
    while waiting:
        name = waiting.pop()
        try:
            package = metadata.distribution(name)
        except metadata.PackageNotFoundError:  # required only on other systems
            continue
        if package.name.lower() not in found:
            found[package.name.lower()] = package.version
            required = [line for line in package.requires or () if not re.search(r"\bextra\s*==", line)]
            waiting += [re.split(r"[^\w.-]", line, maxsplit=1)[0] for line in required]
    return {name: found[name] for name in sorted(found) if name != "jurybox"}
