"""A bundle on disk: its `bundle.json`, writing a zip that is whole or absent, and unpacking a stranger's zip safely."""

import json
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from jurybox.errors import JuryboxError
from jurybox.report.storage import UNREADABLE, Header, parse
from jurybox.settings.diff import DiffSettings
from jurybox.site.versions import sums
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.versions import Version
from jurybox.writing import whole_file

FORMAT = 1
MANIFEST_FILE = "bundle.json"
COMPARED_REPORT = "compared/report.json"
MOST_MEMBERS = 200_000
_UNIX, _ENCRYPTED = 3, 0x1


class Comparison(msgspec.Struct, frozen=True):
    """The diff that `export --against` adds."""

    label: str
    """The other version's. Its report is in the bundle at `COMPARED_REPORT`."""
    settings: DiffSettings


class Contents(msgspec.Struct, frozen=True):
    """Which figures and tables the author asked for."""

    everything: bool = False
    """All figures and tables, not just those that a paper would print."""
    comparison: Comparison | None = None


class Manifest(Header, frozen=True):
    """`bundle.json`, which says what a bundle holds and what wrote it."""

    code: str
    """The `code_digest` of the jurybox that exported it; empty if other code of its release built the report."""
    version: Version
    inputs: dict[str, str]
    """Each input's path in the bundle, by its name in the report. Empty when the inputs were left out."""
    python: str
    packages: dict[str, str]
    contents: Contents = Contents()
    figure_width: Annotated[float, msgspec.Meta(ge=60, le=400)] = 85
    """In millimetres."""

    @property
    def folder(self) -> str:
        """The version's folder in the bundle."""
        return f"site/{self.version.path}"


def dump_manifest(manifest: Manifest) -> bytes:
    """The content of `bundle.json`."""
    return json.dumps(msgspec.to_builtins(manifest), indent=2).encode() + b"\n"


def load_manifest(content: bytes, source: str) -> Manifest:
    """The manifest in this `bundle.json`. One that is malformed or points outside the bundle is refused."""
    try:
        manifest = msgspec.convert(parse(content, FORMAT, f"{source}: this bundle"), Manifest)
        for path in (manifest.folder, *manifest.inputs.values()):
            if not sums.stays_inside(path):
                raise ValueError(f"the path {path!r} leaves the bundle")
    except UNREADABLE as error:
        raise JuryboxError(
            f"{source}: refused, as its {MANIFEST_FILE} is not valid ({error}). Ask for a new bundle."
        ) from None
    return manifest


class Writer:
    """Adds files to a zip with a fixed date and mode, so that the same files give the same bytes."""

    def __init__(self, archive: zipfile.ZipFile, date: str) -> None:
        self._archive = archive
        self._time = max(datetime.fromisoformat(date).timetuple()[:6], (1980, 1, 1, 0, 0, 0))
        self.sums: sums.Sums = {}

    def _member(self, name: str) -> zipfile.ZipInfo:
        member = zipfile.ZipInfo(name, self._time)
        member.compress_type, member.create_system = zipfile.ZIP_DEFLATED, _UNIX
        member.external_attr = (stat.S_IFREG | 0o644) << 16
        return member

    def add(self, name: str, content: bytes) -> None:
        """Add a file from memory."""
        self._archive.writestr(self._member(name), content)
        self.sums[name] = sums.of_bytes(content)

    def add_file(self, name: str, path: Path, sha256: str) -> None:
        """Add a file from disk, whose sum is known."""
        member = self._member(name)
        member.file_size = path.stat().st_size
        with path.open("rb") as source, self._archive.open(member, "w") as target:
            shutil.copyfileobj(source, target)
        self.sums[name] = sha256


@contextmanager
def writing(path: Path, date: str) -> Iterator[Writer]:
    """A writer for the zip at `path`, which appears there, with its list of sums, when the block ends."""
    with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        writer = Writer(archive, date)
        yield writer
        writer.add(SUMS_FILE, sums.dumps(writer.sums))


def unpack(path: Path, folder: Path, most_bytes: int) -> list[str]:
    """Unpack into an empty folder, and return the names of the members that are damaged."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise JuryboxError(f"{path}: not a whole zip file ({error}). Give one that `jurybox export` wrote.") from None
    with archive:
        _check_members(path, archive.infolist(), most_bytes)
        damaged = []
        for member in archive.infolist():
            if member.is_dir():
                continue
            target = folder / member.filename
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at the size that the member declares, so a false size gains nothing.
                with archive.open(member) as source, target.open("xb") as file:
                    shutil.copyfileobj(source, file)
            except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
                damaged.append(member.filename)
            except (FileExistsError, NotADirectoryError):
                raise _refusal(path, f"it holds {member.filename!r} twice") from None
    return damaged


def _check_members(path: Path, members: list[zipfile.ZipInfo], most_bytes: int) -> None:
    if len(members) > MOST_MEMBERS:
        raise _refusal(path, f"it holds more than {MOST_MEMBERS:,} files")
    for member in members:
        if not sums.stays_inside(member.orig_filename.removesuffix("/")):
            raise _refusal(path, f"the path {member.orig_filename!r} leaves the bundle")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise _refusal(path, f"{member.filename!r} is a link, which could lead out of the bundle")
        # zipfile bounds its memory only for these two methods.
        if member.flag_bits & _ENCRYPTED or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refusal(path, f"{member.filename!r} is encrypted, or compressed by another method than deflate")
    if (size := sum(member.file_size for member in members)) > most_bytes:
        raise JuryboxError(
            f"{path}: refused, as it unpacks to {size / 1e6:,.1f} MB and the limit is {most_bytes / 1e6:,.0f} MB. "
            "If you trust it, raise the limit with --max-size."
        )


def _refusal(path: Path, reason: str) -> JuryboxError:
    return JuryboxError(f"{path}: refused, as {reason}. `jurybox export` writes no such bundle; ask for a new one.")


def is_bundle(path: Path) -> bool:
    """Whether `export` wrote this file."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {MANIFEST_FILE, SUMS_FILE} <= set(archive.namelist())
    return False
