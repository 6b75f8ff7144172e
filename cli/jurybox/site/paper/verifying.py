"""Check a bundle: its sums, then its numbers, computed again from its inputs. Nothing in a bundle is trusted."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

from jurybox.errors import JuryboxError
from jurybox.report import storage
from jurybox.report.model import Report
from jurybox.resources import code_digest
from jurybox.site.paper import archive, kept_releases, manifest
from jurybox.site.paper.corrections import Hindsight, in_hindsight
from jurybox.site.paper.manifest import MANIFEST_FILE, Manifest
from jurybox.site.paper.recomputing import InputsNotFound, find_inputs, mismatches, recompute
from jurybox.site.versions import sums
from jurybox.site.versions.sums import SUMS_FILE

_NUMERICAL_PACKAGES = ("numpy", "scipy", "rapidfuzz")


@dataclass(frozen=True)
class Verified:
    manifest: Manifest | None
    files: int
    metrics: int
    """How many were computed again."""
    same_code: bool
    """The code that made the bundle checked it, be that this release or a kept one."""
    differences: list[str]
    built_by: str | None = None
    """The earlier release that built the report, and has now computed it again."""
    hindsight: Hindsight = field(default_factory=Hindsight)


def verify_bundle(path: Path, most_bytes: int, sources: Sequence[str] = (), workers: int | None = None) -> Verified:
    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch:
        root = Path(scratch) / "bundle"
        root.mkdir()
        damaged = archive.unpack(path, root, most_bytes)
        if damaged:
            return Verified(None, 0, 0, False, [f"{name}: damaged in the zip" for name in damaged])
        has_manifest = (root / MANIFEST_FILE).is_file()
        if not has_manifest and not (root / SUMS_FILE).is_file():
            raise JuryboxError(
                f"{path}: not a jurybox bundle, as it has no {MANIFEST_FILE}. `jurybox export` makes one."
            )
        about = manifest.loads((root / MANIFEST_FILE).read_bytes(), str(path)) if has_manifest else None
        found = list(_against_sums(root, path))
        files = len(sums.files_under(root)) - 1
        if about is None or not (root / about.folder / "report.json").is_file():
            missing = MANIFEST_FILE if about is None else f"{about.folder}/report.json"
            return Verified(about, files, 0, False, found or [f"{missing}: missing"])
        try:
            report = storage.loads((root / about.folder / "report.json").read_bytes(), f"{path}: report.json")
            inputs = _inputs(root, about, report, sources, Path(scratch))
            found += _against_report(root, about, report, inputs)
            checked = Verified(about, files, len(report.metrics), about.code == code_digest(), found)
            kept = [release for release in kept_releases.KEPT if release in (report.tool_version, about.tool_version)]
            if kept:
                return _by_kept_release(kept[0], checked, root, about, report, inputs, workers)
            return _by_this_release(checked, root, about, report, inputs, workers)
        except JuryboxError as error:
            if not (found or isinstance(error, InputsNotFound)):
                raise
            reason = str(error).replace(f"{root}/", "")
            return Verified(about, files, 0, False, [*found, f"The numbers could not be recomputed: {reason}"])


def _by_this_release(
    checked: Verified, root: Path, about: Manifest, report: Report, inputs: dict[str, Path], workers: int | None
) -> Verified:
    again = recompute(report, inputs, {"workers": workers, "cache": False})
    found = mismatches(report, again, same_code=checked.same_code)
    if checked.same_code and not found:
        from jurybox.site.paper.files import Paper

        compared = root / manifest.COMPARED_REPORT
        old = storage.loads(compared.read_bytes(), manifest.COMPARED_REPORT) if compared.is_file() else None
        derived = dict(manifest.derived_files(report, Paper(report, about.version, about.contents, old)))
        found += _against_derived(root, about, derived)
    return replace(checked, differences=checked.differences + found)


def _by_kept_release(
    release: str,
    checked: Verified,
    root: Path,
    about: Manifest,
    report: Report,
    inputs: dict[str, Path],
    workers: int | None,
) -> Verified:
    """First whether that release would write this very bundle, then what has been corrected since."""
    then = kept_releases.reproduce(release, root / about.folder / "report.json", about.version, inputs, workers)
    # Without a digest of the code, the export already could not vouch for the findings' wording.
    again = then.report if about.code else replace(then.report, findings=report.findings)
    found = mismatches(report, again, same_code=True)
    if report.tool_version != release:
        found.append(f"tool_version: the report states {report.tool_version}, and {MANIFEST_FILE} {release}")
    found = checked.differences + (found or list(_against_derived(root, about, then.files)))
    hindsight = Hindsight() if found else in_hindsight(report, inputs, {"workers": workers, "cache": False})
    found += [mismatch.replace(f"{root}/", "") for mismatch in hindsight.mismatches]
    return replace(checked, same_code=bool(about.code), differences=found, built_by=release, hindsight=hindsight)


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


def _against_derived(root: Path, about: Manifest, derived: Mapping[str, bytes]) -> Iterator[str]:
    csv = {name.removeprefix("csv/"): content for name, content in derived.items() if name.startswith("csv/")}
    for name in sums.files_under(root):
        if name.startswith(("csv/", "paper/tables/")) and name not in derived:
            yield f"{name}: the report's numbers give no such file"
    for name, content in (*derived.items(), *((f"{about.folder}/{name}", content) for name, content in csv.items())):
        stated = (root / name).read_bytes() if (root / name).is_file() else b""
        if stated != content:
            pairs = zip(stated.splitlines(), content.splitlines(), strict=False)
            line = next((f":{number}" for number, (one, other) in enumerate(pairs, 1) if one != other), "")
            yield f"{name}{line}: not what the report's numbers give"


def other_packages(about: Manifest) -> list[str]:
    """The numerical packages whose versions here are not those at export."""
    versions = ((name, about.packages.get(name), metadata.version(name)) for name in _NUMERICAL_PACKAGES)
    return [f"{name} {then} then, {now} now" for name, then, now in versions if then and then != now]
