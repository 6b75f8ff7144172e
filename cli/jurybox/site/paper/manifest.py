"""`bundle.json`, which says what a bundle holds, and the bundle's files that follow from its report."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec
import tomli_w

from jurybox.errors import JuryboxError
from jurybox.report.csv_tables import csv_files
from jurybox.report.model import Report
from jurybox.settings.diff import DiffSettings
from jurybox.site.versions import sums
from jurybox.site.versions.versions import UNREADABLE, Header, Version, decode

if TYPE_CHECKING:
    from jurybox.site.paper.files import Paper

FORMAT = 1
MANIFEST_FILE = "bundle.json"
COMPARED_REPORT = "compared/report.json"


class Comparison(msgspec.Struct, frozen=True):
    label: str
    """The other version's. Its report is in the bundle at `COMPARED_REPORT`."""
    settings: DiffSettings


class Contents(msgspec.Struct, frozen=True):
    everything: bool = False
    """All figures and tables, not just those that a paper would print."""
    comparison: Comparison | None = None


class Manifest(Header, frozen=True):
    code: str
    """The `code_digest` of the jurybox that exported it; empty if that reproduces only the report's metrics."""
    version: Version
    inputs: dict[str, str]
    """Each input's path in the bundle, by its name in the report. Empty when the inputs were left out."""
    python: str
    packages: dict[str, str]
    contents: Contents = Contents()

    @property
    def folder(self) -> str:
        """The version's folder in the bundle."""
        return f"site/{self.version.path}"


def dumps(manifest: Manifest) -> bytes:
    return json.dumps(msgspec.to_builtins(manifest), indent=2).encode() + b"\n"


def loads(content: bytes, source: str) -> Manifest:
    try:
        manifest = decode(content, Manifest, FORMAT, f"{source}: this bundle")
        for path in (manifest.folder, *manifest.inputs.values()):
            if not sums.stays_inside(path):
                raise ValueError(f"the path {path!r} leaves the bundle")
    except UNREADABLE as error:
        raise JuryboxError(
            f"{source}: refused, as its {MANIFEST_FILE} is not valid ({error}). Ask for a new bundle."
        ) from None
    return manifest


def derived_files(report: Report, paper: "Paper") -> Iterator[tuple[str, bytes]]:
    """What `export` makes from the report alone, and `verify` therefore makes again."""
    settings = {"inputs": ["inputs"], **_without_nulls(report.settings)}
    yield "jurybox.toml", tomli_w.dumps(settings).encode("utf-8", "backslashreplace")
    for name, content in csv_files(report).items():
        yield f"csv/{name}", content
    for name, content in paper.numbers():
        yield f"paper/{name}", content


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null; a setting that is left out is unset."""
    present = {key: value for key, value in table.items() if value is not None}
    return {key: _without_nulls(value) if isinstance(value, dict) else value for key, value in present.items()}
