"""Which files of the site's store each version needs, whether they are there, and which no longer have a use."""

from collections.abc import Callable, Iterable
from pathlib import Path

from jurybox.errors import JuryboxError
from jurybox.report.store import FOLDERS, is_stored, is_text, stored_path
from jurybox.site.versions import sums

STORED_FILE = "STORED.sha256"
"""In a version's folder: the sums of its stored files, by path from the site's root. A version that lacks it comes
from a release whose pages hold their own text."""


def site_of(folder: Path) -> Path:
    """The site around a version's folder."""
    return folder.absolute().parent.parent


def needed_by(folder: Path) -> sums.Sums:
    """The stored files of the version in this folder."""
    return {name: sha256 for name, sha256 in sums.read(folder / STORED_FILE).items() if is_stored(name)}


def lacking(folder: Path) -> list[str]:
    """Those of them that its site does not have as they were built."""
    return [name for name, sha256 in needed_by(folder).items() if not sums.matches(site_of(folder) / name, sha256)]


def damaged(folder: Path) -> list[str]:
    """As `lacking`, except that text may be absent."""
    return [name for name in lacking(folder) if not is_text(name) or (site_of(folder) / name).exists()]


def require_intact(folder: Path) -> None:
    """Refuse a version whose files, or those that it needs in the store, no longer match its sums."""
    if changed := sums.changed_in(folder):
        raise JuryboxError(
            f"{folder / changed[0]} is missing or was changed after the build. "
            f"Restore it, or delete {folder} and build that version again."
        )
    if changed := damaged(folder):
        raise JuryboxError(
            f"{folder} needs {changed[0]} of its site, which is missing or was changed after the build. "
            "Restore it, or build that version again. A version's folder belongs in v/ of its site."
        )


def unused(present: Iterable[str], needed: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    """The stored files among `present` that nothing needs. One that its content does not name is someone else's."""
    spare = sorted(set(filter(is_stored, present)).difference(needed))
    return [name for name in spare if stored_path(read(name), text=is_text(name)) == name]


def remove_unused(site: Path, also_needed: Iterable[str]) -> None:
    """Delete what only deleted or replaced versions needed, their text above all."""
    needed = [*also_needed, *(name for folder in site.glob("v/*/") for name in needed_by(folder))]
    folders = (site / name for name in FOLDERS if not (site / name).is_symlink())
    present = (f"{folder.name}/{path.name}" for folder in folders for path in folder.glob("*.js") if path.is_file())
    for name in unused(present, needed, lambda name: (site / name).read_bytes()):
        (site / name).unlink()
