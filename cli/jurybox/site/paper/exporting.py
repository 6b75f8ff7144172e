"""Write one version as a bundle for a paper."""

import platform
import re
import tempfile
from dataclasses import dataclass
from importlib import metadata
from itertools import chain
from pathlib import Path

from jurybox import progress
from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.ingest.loading import DEFAULT_INPUT
from jurybox.render.latex import Citation
from jurybox.report import storage
from jurybox.report.csv_tables import csv_files
from jurybox.report.model import Report
from jurybox.report.store import is_text
from jurybox.resources import code_digest
from jurybox.settings import Settings
from jurybox.site.paper import bundle
from jurybox.site.paper.bundle import MANIFEST_FILE, Comparison, Contents, Manifest
from jurybox.site.paper.figures import require_address_space
from jurybox.site.paper.files import Paper
from jurybox.site.paper.recomputing import find_inputs, mismatches, recompute, unreproduced
from jurybox.site.paper.secrets import require_no_credentials
from jurybox.site.versions import stored_files, sums, versions
from jurybox.site.versions.building import recall_origins
from jurybox.site.versions.consent import pages_hold_text, require_ids_without_text
from jurybox.site.versions.new_project import installed_from
from jurybox.site.versions.opening import open_side
from jurybox.site.versions.shared_files import entry_files, read_report
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.templating import render
from jurybox.site.versions.versions import LIST_FILE, Version
from jurybox.writing import check_replaceable


@dataclass(frozen=True)
class Exported:
    """The bundle that was written, and what it holds."""

    path: Path
    label: str
    release: str
    """The jurybox that built the version."""
    figures: int
    tables: int
    has_inputs: bool
    has_text: bool
    """Its pages show prompts and replies."""


def export_version(
    name: str,
    out: Path | None,
    settings: Settings,
    *,
    citation: Citation,
    figure_width: float,
    sources: tuple[str, ...] = (),
    with_inputs: bool | None = None,
    with_text: bool | None = None,
    allow_credentials: bool = False,
    replace: bool = False,
    everything: bool = False,
    against: str | None = None,
) -> Exported:
    """Write the bundle of the version that `name`, a label or a folder, names.

    Its numbers are the stored ones, whichever release built it. Unless `with_inputs` says otherwise, the inputs go in
    when the version shows their text and `with_text` is not False. Unless `with_text` says otherwise, the pages' text
    goes where the inputs go.
    """
    folder, version = _find(name, Path(settings.site.out))
    out = out or Path(f"{version.label}.zip")

    def read(path: str) -> bytes:
        return (folder / path.removeprefix(f"{version.path}/")).read_bytes()

    report = read_report(version, read)
    stored_files.require_intact(folder)
    if versions.holds_text(report) and not settings.site.include_text:
        raise JuryboxError(
            f"site.include_text is false, but '{version.label}' was built with prompts and outputs. "
            "Build it again, and export that version."
        )
    check_replaceable(out, "export", bundle.is_bundle, replace=replace)
    require_address_space()
    recorded = report.settings["site"]
    citation = Citation(citation.authors or tuple(recorded.get("authors", ())), citation.url or recorded.get("url"))
    old_label, old = ("", None) if against is None else open_side(against, settings.site.out)
    contents = Contents(everything, Comparison(_public(old_label, old), settings.diff) if old and old_label else None)
    needed, at_hand = stored_files.needed_by(folder), stored_files.site_of(folder)
    lacking = stored_files.lacking(folder)
    with_inputs = versions.holds_text(report) and with_text is not False if with_inputs is None else with_inputs
    with_text = with_inputs if with_text is None else with_text
    stored = [name for name in needed if not is_text(name) or (with_text and not lacking)]
    inseparable = pages_hold_text(version, read)
    if inseparable and not with_text:
        raise JuryboxError(
            f"An earlier jurybox built '{version.label}' with prompts and replies in its pages, so they cannot be left "
            "out. Build it again with --replace, or give --with-text."
        )
    if not (with_text or with_inputs):
        require_ids_without_text(report, version.label)

    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch:
        places = sources or _usual_places(report, folder, settings)
        inputs = find_inputs(report, places, Path(scratch), may_have_grown=True)
        if with_inputs and not allow_credentials:
            require_no_credentials(inputs)
        code = code_digest() if _check_before_export(report, version, inputs, settings) else ""
        paper = Paper(report, version, contents, old)
        files = dict(chain(paper.derived_files(), paper.document(citation), paper.figures(figure_width)))
        files |= {f"csv/{name}": content for name, content in csv_files(report).items()}
        paths = {name: _path_in_bundle(name) for name in inputs} if with_inputs else {}
        python = platform.python_version()
        about = Manifest(bundle.FORMAT, __version__, code, version, paths, python, _packages(), contents, figure_width)
        with bundle.writing(out, version.date) as writer:
            writer.add("README.md", render("release/bundle-readme.md", manifest=about, report=report))
            writer.add(MANIFEST_FILE, bundle.dump_manifest(about))
            cited = render("release/CITATION.cff", report=report, version=version, citation=citation)
            writer.add("CITATION.cff", cited)
            writer.add("requirements.txt", render("release/requirements.txt", manifest=about, source=installed_from()))
            if old:
                writer.add(bundle.COMPARED_REPORT, storage.dumps(old))
            for path, content in files.items():
                writer.add(path, content)
            for path in (*sums.read(folder / SUMS_FILE), SUMS_FILE):
                writer.add(f"{about.folder}/{path}", (folder / path).read_bytes())
            for path in stored:
                writer.add(f"site/{path}", (at_hand / path).read_bytes())
            for path, content in entry_files([version], read, [version.label] * (len(stored) < len(needed))):
                writer.add(f"site/{path}", content)
            for file in report.inputs if with_inputs else ():
                writer.add_file(paths[file.name], inputs[file.name], file.sha256)
    figures = sum(path.startswith("paper/figures/") and path.endswith(".pdf") for path in writer.sums)
    tables = sum(path.startswith("paper/tables/") for path in writer.sums)
    has_text = inseparable or any(map(is_text, stored))
    return Exported(out, version.label, report.tool_version, figures, tables, with_inputs, has_text)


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
    places = [*recall_origins(report.digest), *(settings.inputs or [DEFAULT_INPUT])]
    return [*places, str(beside)] if folder.parent.name == "v" and beside.is_dir() else places


def _check_before_export(report: Report, version: Version, inputs: dict[str, Path], settings: Settings) -> bool:
    """Tell the author now what `verify` would tell a reader. False if other code of this release built the report."""
    machine = {"workers": settings.workers, "cache": settings.cache, "scheduler": settings.scheduler}
    if report.tool_version == __version__:
        again = recompute(report, inputs, machine)
        if found := unreproduced(report, again):
            raise JuryboxError(
                f"This jurybox does not reproduce '{version.label}', so its bundle would not verify. The first "
                f"difference: {found[0]}. Export with the jurybox that built it, or build a new version (with "
                "--replace, if nothing else changed)."
            )
        return not mismatches(report, again)
    try:
        found = unreproduced(report, recompute(report, inputs, machine))
    except JuryboxError as error:
        found = [str(error)]
    if found:
        progress.warn(
            f"jurybox {__version__} does not reproduce all of '{version.label}', so a reader needs jurybox "
            f"{report.tool_version} to verify its bundle. Build a new version for this release's numbers. "
            f"The first difference: {found[0]}"
        )
    return True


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
