"""Change a site all at once, or not at all.

Everything is first written to `.jurybox/draft`. Renaming that to `.jurybox/ready` commits the change; what remains are
renames, which need no disk space and which the next build finishes if this one is killed among them.
"""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.report.store import FOLDERS, FROM_VERSION, is_stored
from jurybox.site.versions import sums
from jurybox.site.versions.shared_files import LEDGER, warn_kept
from jurybox.site.versions.stored_files import STORED_FILE, remove_unused
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.versions import LIST_FILE

WORK_FOLDER = ".jurybox"
_CURRENT_FOLDER = -100
_SWAP = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
_NEW_SUMS = ".new-version"


@contextmanager
def locked(site: Path) -> Iterator[None]:
    """Hold the site's lock, with any interrupted change finished or dropped."""
    work = site / WORK_FOLDER
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        progress.warn(f"Waiting for another jurybox to finish with {site}.")
        lock.acquire()
    try:
        _settle(site)
        yield
    finally:
        lock.release()


class Draft:
    """The files that a change will put into the site."""

    def __init__(self, site: Path) -> None:
        self._site = site
        self._folder = site / WORK_FOLDER / "draft"

    def read(self, name: str) -> bytes:
        """A file of the site as it will be after this change."""
        return (self._folder / name if (self._folder / name).exists() else self._site / name).read_bytes()

    def has(self, name: str) -> bool:
        """Whether the site has this file, or gets it by this change."""
        return (self._folder / name).exists() or (self._site / name).exists()

    def add_version(self, path: str, files: Iterable[tuple[str, bytes]]) -> None:
        """Write a version's folder with its sums, and keep what others put in the folder that it replaces."""
        written, stored = {}, {}
        for name, content in files:
            if is_stored(in_site := name.removeprefix(FROM_VERSION)) and in_site != name:
                stored[in_site] = self._write(in_site, content)
            else:
                written[name] = self._write(f"{path}/{name}", content)
        written[STORED_FILE] = self._write(f"{path}/{STORED_FILE}", sums.dumps(stored))
        self._write(f"{path}/{SUMS_FILE}", sums.dumps(written))
        self._write(_NEW_SUMS, sums.dumps(written))
        self._carry_over_others_files(path)

    def add_shared(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Write the files outside the versions, and the ledger of their sums."""
        written = {name: self._write(name, content) for name, content in files}
        self._write(LEDGER, sums.dumps(written))

    def _write(self, name: str, content: bytes) -> str:
        if not sums.stays_inside(name):
            raise JuryboxError(f"{name!r} cannot name a file of the site on every system. Rename it.")
        target = self._folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        return sums.of_bytes(content)

    def _carry_over_others_files(self, path: str) -> None:
        old, new = self._site / path, self._folder / path
        if not os.path.lexists(old):
            return
        if old.is_symlink() or not old.is_dir() or (any(old.iterdir()) and not (old / SUMS_FILE).is_file()):
            raise JuryboxError(f"{old} exists, and jurybox did not write it. Move it away, or choose another label.")
        own = sums.read(old / SUMS_FILE)
        for name in sums.files_under(old):
            if name == SUMS_FILE or sums.matches(old / name, own.get(name)):
                continue
            if (new / name).exists():
                raise JuryboxError(
                    f"{old / name} is not as jurybox wrote it, and building this version again would overwrite it. "
                    "Move it away, or choose another label."
                )
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(old / name, new / name, follow_symlinks=False)


@contextmanager
def changing(site: Path) -> Iterator[Draft]:
    """Apply the draft if the block ends without an error. The caller holds the lock."""
    work = site / WORK_FOLDER
    (work / "draft").mkdir()
    try:
        yield Draft(site)
        _check_writable(site, work / "draft")
        (work / "draft").rename(work / "ready")
    finally:
        _settle(site)


def _check_writable(site: Path, draft: Path) -> None:
    """Find out before the commit what would stop the renames after it."""
    for name in ("v", *FOLDERS):
        if os.path.lexists(site / name) and not (site / name).is_dir():
            raise JuryboxError(f"{site / name} is not a folder, and the versions' files go there. Move it away.")
    targets = {(site / name).parent for name in sums.files_under(draft)}
    for folder in sorted({site, site / "v", *targets}):
        if folder.is_dir() and not os.access(folder, os.W_OK):
            raise JuryboxError(f"{folder}: cannot write here. Check its permissions.")


def _settle(site: Path) -> None:
    work = site / WORK_FOLDER
    if (work / "ready").is_dir():
        _move_stored_files(work / "ready", site)
        _move_versions(work / "ready", site)
        _move_shared_files(work / "ready", site)
        remove_unused(site, sums.read(site / LEDGER))
        # Were it deleted under this name, a kill could leave a part of it to be taken for a change.
        (work / "ready").rename(work / "done")
    for name in ("done", "draft", "replaced"):
        if (work / name).exists():
            shutil.rmtree(work / name)


def _move_stored_files(ready: Path, site: Path) -> None:
    """These come first, so that no version is ever without them. Their names tell their content."""
    for path in sorted(path for folder in FOLDERS for path in (ready / folder).glob("*")):
        (site / path.parent.name).mkdir(exist_ok=True)
        path.replace(site / path.parent.name / path.name)


def _move_versions(ready: Path, site: Path) -> None:
    for folder in sorted(ready.glob("v/*")):
        target = site / "v" / folder.name
        target.parent.mkdir(exist_ok=True)
        if not target.exists():
            folder.rename(target)
        elif _is_in_place(target, ready) or exchange(folder, target):
            continue
        else:
            target.rename(site / WORK_FOLDER / "replaced")
            folder.rename(target)


def _is_in_place(target: Path, ready: Path) -> bool:
    """After a swap it is the old folder that lies in `ready`, and it must not be swapped back."""
    return sums.read(target / SUMS_FILE) == sums.read(ready / _NEW_SUMS) and not sums.changed_in(target)


def _move_shared_files(ready: Path, site: Path) -> None:
    # The ledger moves last, so until then the site's own still tells which files jurybox wrote.
    if not (ready / LEDGER).exists():
        return
    before, after = sums.read(site / LEDGER), sums.read(ready / LEDGER)
    for name in sorted(after, key=lambda name: name != LIST_FILE):
        target = site / name
        if not (ready / name).exists() or sums.matches(target, after[name]):
            continue
        free = not os.path.lexists(target) or name == LIST_FILE or sums.matches(target, before.get(name))
        if free and _plain_folders_lead_to(site, name):
            target.parent.mkdir(parents=True, exist_ok=True)
            (ready / name).replace(target)
        else:
            warn_kept(str(target))
    for name in sorted(before.keys() - after.keys()):
        if not is_stored(name) and _plain_folders_lead_to(site, name) and sums.matches(site / name, before[name]):
            (site / name).unlink()
            with suppress(OSError):  # stops at the first folder that still holds something
                os.removedirs((site / name).parent)
    (ready / LEDGER).replace(site / LEDGER)


def _plain_folders_lead_to(site: Path, name: str) -> bool:
    folders = (site / parent for parent in Path(name).parents[:-1])
    return not any(folder.is_symlink() or folder.is_file() for folder in folders)


def exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, which Python cannot. False, with nothing done, where the system cannot either."""
    if sys.platform not in ("linux", "darwin"):
        return False
    library, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(library, "renameat2"):
        return bool(library.renameat2(_CURRENT_FOLDER, first, _CURRENT_FOLDER, second, _SWAP) == 0)
    return hasattr(library, "renamex_np") and library.renamex_np(first, second, _SWAP) == 0
