"""Compute a report and its paper's files again with the earlier release that built it.

Only that release's own code can say whether a number, a finding or a LaTeX table is the one that it wrote. So each is
kept in releases/, as `git archive COMMIT cli/jurybox templates/paper | xz` gave it, and no old method lives on here.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from jurybox import progress, resources
from jurybox.errors import JuryboxError
from jurybox.report import storage
from jurybox.report.model import Report
from jurybox.site.versions import sums
from jurybox.site.versions.versions import Version

if TYPE_CHECKING:
    from jurybox.render.citation import Citation

KEPT = ("0.1.0",)


@dataclass(frozen=True)
class Reproduction:
    report: Report
    files: dict[str, bytes]
    """By path in a bundle. Empty unless the report, findings aside, is as stated."""


def archive_of(release: str) -> Path:
    return Path(__file__).parent / "releases" / f"{release}.tar.xz"


def reproduce(
    release: str,
    report_file: Path,
    version: Version,
    inputs: Mapping[str, Path],
    workers: int | None,
    document: "tuple[Citation, float] | None" = None,
) -> Reproduction:
    """With `document`, a citation and a figure's width, the files include the example document and the figures."""
    script = resources.folder("templates") / "release" / f"reproduce-{release}.py"
    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch, progress.task(f"Running jurybox {release}"):
        with tarfile.open(archive_of(release)) as archive:
            archive.extraction_filter = lambda member, path: member  # the archive is our own
            archive.extractall(scratch)
        out = Path(scratch) / "out"
        asked = {
            "report": str(report_file),
            "version": version,
            "inputs": {name: str(path) for name, path in inputs.items()},
            "workers": workers,
            "document": document,
            "out": str(out),
        }
        child = subprocess.run(
            [sys.executable, "-P", script],
            input=json.dumps(msgspec.to_builtins(asked)).encode(),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(scratch) / "cli"), *filter(None, sys.path)])},
        )
        if child.returncode:
            said = child.stderr.decode(errors="replace").strip() or f"it ended with status {child.returncode}"
            reason = said.splitlines()[-1] if "Traceback (most recent call last)" in said else said
            raise JuryboxError(f"jurybox {release}, which built this report, could not compute it again: {reason}")
        files = {name: (out / name).read_bytes() for name in sums.files_under(out)}
    return Reproduction(storage.loads(files.pop("report.json"), f"the report of jurybox {release}"), files)
