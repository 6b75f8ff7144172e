"""Lists of SHA-256 sums, in the format that `sha256sum --check` reads."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from jurybox.errors import JuryboxError

SUMS_FILE = "SHA256SUMS"

Sums = dict[str, str]
"""SHA-256 by relative path."""

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


def of_bytes(content: bytes) -> str:
    """The SHA-256, in hex."""
    return hashlib.sha256(content).hexdigest()


def of_file(path: Path) -> str:
    """The file's SHA-256, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def matches(path: Path, sha256: str | None) -> bool:
    """Whether the path is a plain file, not a link, with this sum."""
    return sha256 is not None and path.is_file() and not path.is_symlink() and of_file(path) == sha256


def stays_inside(name: str) -> bool:
    """Whether a path with forward slashes stays inside its folder, on every system."""
    return not re.search(r"[\\:\x00-\x1f]", name) and all(part.strip(". ") for part in name.split("/"))


def files_under(folder: Path) -> list[str]:
    """Every file and link below a folder, as sorted relative paths."""
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def dumps(sums: Mapping[str, str]) -> bytes:
    """The content of a list of sums, sorted by path."""
    return "".join(f"{sums[name]}  {name}\n" for name in sorted(sums)).encode()


def loads(content: bytes, source: str) -> Sums:
    """The sums in a list. A path that leaves the folder is refused."""
    sums = {}
    for number, line in enumerate(content.splitlines(), 1):
        match = _LINE.fullmatch(line.decode(errors="replace"))
        if match is None or not stays_inside(match[2]):
            raise JuryboxError(f"{source}:{number}: not a SHA-256 sum and a path inside the folder. Restore the file.")
        sums[match[2]] = match[1]
    return sums


def read(path: Path) -> Sums:
    """The sums that this file lists; none when there is no such file."""
    return loads(path.read_bytes(), str(path)) if path.is_file() else {}


def changed_in(folder: Path) -> list[str]:
    """The files that a folder's own list of sums names, and that are missing or changed."""
    listed = read(folder / SUMS_FILE)
    return [name for name, sha256 in listed.items() if not matches(folder / name, sha256)] if listed else [SUMS_FILE]
