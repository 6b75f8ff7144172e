"""Write the files that users name: whole or not at all, and never over something that the command did not write."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from jurybox.errors import JuryboxError


def check_replaceable(path: Path, command: str, is_own: Callable[[Path], bool], *, replace: bool) -> None:
    """Raise JuryboxError unless the file is absent, empty or an earlier output of `command`, or `replace` is given.

    Call it before any long or paid work. `is_own` goes by content alone, so that a script may reuse one name for other
    inputs. It may raise ValueError for content that it cannot read, which is then not the command's own.
    """
    check_ordinary(path)
    if replace or not path.exists() or path.stat().st_size == 0:
        return
    with suppress(ValueError, RecursionError):
        if is_own(path):
            return
    raise JuryboxError(
        f"{path} holds something besides an earlier output of `jurybox {command}`, and that would be lost. "
        "Choose another name, or give --replace."
    )


def check_ordinary(path: Path) -> None:
    """Raise JuryboxError for a folder, a device or "-"."""
    if path == Path("-") or (path.exists() and not path.is_file()):
        raise JuryboxError(f"{path} is not an ordinary file. Give a file's name.")


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The objects in a JSON Lines file. Raises ValueError at a line that holds anything else."""
    with path.open("rb") as file:
        for record in map(json.loads, filter(bytes.strip, file)):
            if not isinstance(record, dict):
                raise ValueError("not a JSON object")
            yield record


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A draft that takes the file's place if the block ends without an error. Links and permissions are kept."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".jurybox-") as scratch:
        draft = Path(scratch) / "draft"
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def append_lines(path: Path, lines: bytes) -> None:
    """Add all of the lines or none. They start on a new line, even after one that a kill cut short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Unbuffered, so that they go in one write and the lines of parallel processes stay apart.
    with path.open("a+b", buffering=0) as file:
        end, written = file.tell(), 0
        file.seek(max(0, end - 1))
        lines = lines if file.read(1) in (b"", b"\n") else b"\n" + lines
        try:
            while written < len(lines):
                written += file.write(lines[written:])
        except OSError:
            if path.stat().st_size == end + written:  # Else another process has added to it.
                file.truncate(end)
            raise
        os.fsync(file.fileno())
