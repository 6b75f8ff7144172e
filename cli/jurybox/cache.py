"""Files in the user's cache. A missing, damaged or unwritable entry only costs time."""

import hashlib
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_CHECKSUM_BYTES = 32


def folder() -> Path:
    """Where the cache lies on this system. It may not exist yet."""
    if chosen := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(chosen) / "jurybox"
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "jurybox"


def _checksum(name: str, content: bytes) -> bytes:
    digest = hashlib.sha256(name.encode())
    digest.update(content)
    return digest.digest()


def read(name: str) -> bytes | None:
    """The content of an entry; None if it is missing or damaged."""
    try:
        stored = (folder() / name).read_bytes()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(name, content) else None


def write(name: str, content: bytes) -> None:
    """Store an entry in one step, so that no reader sees half of it."""
    with suppress(OSError, RuntimeError):
        path = folder() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / "entry"
            draft.write_bytes(_checksum(name, content) + content)
            draft.replace(path)
