"""Check a bundle: its sums, then its numbers, computed again from its inputs. Nothing in a bundle is trusted."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.render.latex import PREAMBLE, Citation, render_tex
from jurybox.report import storage
from jurybox.report.csv_tables import csv_files
from jurybox.report.model import Report
from jurybox.resources import code_digest
from jurybox.site.paper.bundle import COMPARED_REPORT, MANIFEST_FILE, Contents, Manifest, load_manifest, unpack
from jurybox.site.paper.figures import fonts_in, require_address_space, same_figure
from jurybox.site.paper.files import MACROS_FILE, Paper
from jurybox.site.paper.latex import possible_macros
from jurybox.site.paper.recomputing import InputsNotFound, find_inputs, mismatches, recompute, unreproduced
from jurybox.site.versions import stored_files, sums
from jurybox.site.versions.sums import SUMS_FILE

_NUMERICAL_PACKAGES = ("numpy", "scipy", "rapidfuzz")
_DRAWING_PACKAGES = ("altair", "vl-convert-python")
_FIGURES, _EXAMPLE = "paper/figures/", "paper/example.tex"
_CHECKED_FOLDERS = ("csv/", "site/", "paper/tables/", _FIGURES)
_CHECKED_FILES = (MANIFEST_FILE, SUMS_FILE, MACROS_FILE, _EXAMPLE, "paper/methods.tex", "jurybox.toml")
"""With those folders, what is either checked or named apart as unchecked."""
_NUMBER = re.compile(rb"\d+(?:[.,]\d+)*")


@dataclass
class Verification:
    """What `verify_bundle` found. The bundle holds when `differences` and `unreproduced` are both empty."""

    differences: list[str]
    """Where the bundle contradicts its sums, its own report, or the release that it names."""
    unreproduced: list[str] = field(default_factory=list)
    """Another release's numbers that this one does not give. An edit and a changed method look alike."""
    manifest: Manifest | None = None
    release: str = ""
    """The one that built the report, by the report's own word."""
    files: int = 0
    metrics: int = 0
    """How many values were computed again."""
    whole: bool = False
    """This very code built and exported it, so its wording, tables and LaTeX were all made again too."""
    redrawn: set[str] = field(default_factory=set)
    """The figures' files that were drawn again, and came out the same."""
    figures_not_checked: list[str] = field(default_factory=list)
    """The figures' files that have only their sums."""
    others_not_checked: list[str] = field(default_factory=list)
    """The other files outside `site/` that have only their sums, such as the README."""


def verify_bundle(path: Path, most_bytes: int, sources: Sequence[str] = (), workers: int | None = None) -> Verification:
    """Check the bundle at `path`. `sources` hold its inputs, if it leaves them out."""
    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch:
        root = Path(scratch) / "bundle"
        root.mkdir()
        if damaged := unpack(path, root, most_bytes):
            return Verification([f"{name}: damaged in the zip" for name in damaged])
        has_manifest = (root / MANIFEST_FILE).is_file()
        if not has_manifest and not (root / SUMS_FILE).is_file():
            raise JuryboxError(
                f"{path}: not a jurybox bundle, as it has no {MANIFEST_FILE}. `jurybox export` makes one."
            )
        about = load_manifest((root / MANIFEST_FILE).read_bytes(), str(path)) if has_manifest else None
        found = list(_against_sums(root, path))
        if about is None or not (root / about.folder / "report.json").is_file():
            missing = MANIFEST_FILE if about is None else f"{about.folder}/report.json"
            return Verification(found or [f"{missing}: missing"])
        names = sums.files_under(root)
        result = Verification(found, manifest=about, files=len(names) - 1)
        try:
            report = storage.loads((root / about.folder / "report.json").read_bytes(), f"{path}: report.json")
            inputs = _inputs(root, about, report, sources, Path(scratch))
            result.differences += _against_report(root, about, report, inputs)
            result.release = report.tool_version
            _check_numbers(result, root, about, report, inputs, workers)
        except JuryboxError as error:
            reason = f"The numbers could not be recomputed: {error}".replace(f"{root}/", "")
            if result.differences or isinstance(error, InputsNotFound):
                result.differences.append(reason)
            elif result.release and result.release != __version__:
                result.unreproduced.append(reason)
            else:
                raise
        figures = (name for name in names if name.startswith(_FIGURES))
        result.figures_not_checked = [name for name in figures if name not in result.redrawn]
        others = (name for name in names if not name.startswith(_CHECKED_FOLDERS))
        result.others_not_checked = [name for name in others if name not in (*_CHECKED_FILES, *about.inputs.values())]
        return result


def _check_numbers(
    result: Verification, root: Path, about: Manifest, report: Report, inputs: dict[str, Path], workers: int | None
) -> None:
    """Compare the report with its inputs, and then the files that restate it with the report."""
    again = recompute(report, inputs, {"workers": workers, "cache": False})
    same_release, same_exporter = report.tool_version == __version__, about.code == code_digest()
    result.metrics = sum(row.value is not None for row in report.metrics)
    result.whole = same_release and same_exporter
    in_numbers = result.differences if same_release else result.unreproduced
    in_numbers += mismatches(report, again) if result.whole else unreproduced(report, again)
    if result.differences or result.unreproduced:  # only a report that holds is fit to be laid out
        return
    result.differences += _against_csv(root, about, report)
    if same_exporter:
        compared = root / COMPARED_REPORT
        old = storage.loads(compared.read_bytes(), COMPARED_REPORT) if compared.is_file() else None
        paper = Paper(report, about.version, about.contents, old)
        derived = dict(paper.derived_files()) | {_EXAMPLE: dict(paper.document(Citation()))[_EXAMPLE]}
        result.differences += _against_files(root, derived, "paper/tables/")
        if not other_packages(about, _DRAWING_PACKAGES):
            _check_figures(result, root, paper, about.figure_width)
    else:
        in_numbers += _against_other_latex(root, about, report, again)


def _check_figures(result: Verification, root: Path, paper: Paper, width: float) -> None:
    """Draw the figures again. One that this machine letters in other fonts than the author's is left unchecked."""
    try:
        require_address_space()
    except JuryboxError:
        return
    drawn = dict(paper.figures(width))
    result.differences += _unexpected(root, drawn, _FIGURES)
    for name, content in drawn.items():
        stem = name.rpartition(".")[0]
        if same_figure(_content(root / name), content):
            result.redrawn.add(name)
        elif fonts_in(_content(root / f"{stem}.pdf")) in (set(), fonts_in(drawn[f"{stem}.pdf"])):
            result.differences.append(f"{name}: not the figure that the report's numbers give")


def _against_sums(root: Path, bundle: Path) -> Iterator[str]:
    if not (root / SUMS_FILE).is_file():
        yield f"{SUMS_FILE}: missing"
        return
    listed = sums.loads((root / SUMS_FILE).read_bytes(), f"{bundle}: {SUMS_FILE}")
    for name in sorted({*listed, *sums.files_under(root)} - {SUMS_FILE}):
        if name not in listed:
            yield f"{name}: not listed in {SUMS_FILE}"
        elif not (root / name).is_file():
            yield f"{name}: missing"
        elif not sums.matches(root / name, listed[name]):
            yield f"{name}: its SHA-256 is not the one in {SUMS_FILE}"


def _inputs(root: Path, about: Manifest, report: Report, sources: Sequence[str], scratch: Path) -> dict[str, Path]:
    if about.inputs:
        paths = {file.name: root / about.inputs[file.name] for file in report.inputs if file.name in about.inputs}
        return {name: path for name, path in paths.items() if path.is_file()}
    if not sources:
        raise JuryboxError(
            "This bundle leaves out its inputs, which recomputing its numbers needs. "
            "Ask its authors for them, and name their folder with --inputs."
        )
    return find_inputs(report, sources, scratch, may_have_grown=False)


def _against_report(root: Path, about: Manifest, report: Report, inputs: dict[str, Path]) -> Iterator[str]:
    """The report and the version's folder carry sums of their own, so a new SHA256SUMS alone hides nothing."""
    for file in report.inputs:
        if file.name not in inputs or sums.of_file(inputs[file.name]) != file.sha256:
            yield f"{about.inputs.get(file.name, file.name)}: not the input that the report was built from"
    for name in sums.changed_in(root / about.folder):
        yield f"{about.folder}/{name}: not as it was built"
    for name in stored_files.damaged(root / about.folder):
        yield f"site/{name}: not as it was built"


def _against_csv(root: Path, about: Manifest, report: Report) -> Iterator[str]:
    """Every release writes the same CSV files from a report, so these are checked whoever made the bundle."""
    files = csv_files(report).items()
    expected = {f"{folder}/{name}": content for folder in ("csv", about.folder) for name, content in files}
    return _against_files(root, expected, "csv/")


def _unexpected(root: Path, expected: Mapping[str, bytes], folder: str) -> Iterator[str]:
    extra = (name for name in sums.files_under(root) if name.startswith(folder) and name not in expected)
    return (f"{name}: the report's numbers give no such file" for name in extra)


def _against_files(root: Path, expected: Mapping[str, bytes], closed_folder: str) -> Iterator[str]:
    """These files must be there byte for byte, and no others in `closed_folder`."""
    yield from _unexpected(root, expected, closed_folder)
    for name, content in expected.items():
        if (stated := _content(root / name)) != content:
            yield _first_difference(name, stated, content)


def _against_other_latex(root: Path, about: Manifest, report: Report, again: Report) -> Iterator[str]:
    """Other code words and lays out LaTeX in its own way, so only numbers count.

    Each macro must state the report's number. A table can be compared only where it is laid out as it would be today.
    """
    possible = set(render_tex("macros.tex", macros=possible_macros(report), report=report).splitlines())
    possible.add(f"{PREAMBLE}%".encode())
    for number, line in enumerate(_content(root / MACROS_FILE).splitlines(), 1):
        if line not in possible and not line.startswith(b"%"):
            yield f"{MACROS_FILE}:{number}: not what the report's numbers give"
    for name, content in Paper(again, about.version, Contents(about.contents.everything), None).tables():
        stated = _content(root / name)
        if stated != content and _NUMBER.sub(b"0", stated) == _NUMBER.sub(b"0", content):
            yield _first_difference(name, stated, content)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _first_difference(name: str, stated: bytes, derived: bytes) -> str:
    pairs = zip(stated.splitlines(), derived.splitlines(), strict=False)
    line = next((f":{number}" for number, (one, other) in enumerate(pairs, 1) if one != other), "")
    return f"{name}{line}: not what the report's numbers give"


def other_packages(about: Manifest, names: Sequence[str] = _NUMERICAL_PACKAGES) -> list[str]:
    """Those of these packages whose versions here are not those at export."""
    versions = ((name, about.packages.get(name), metadata.version(name)) for name in names)
    return [f"{name} {then} then, {now} now" for name, then, now in versions if then and then != now]
