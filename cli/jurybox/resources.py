"""The package's own files. Templates, content and examples lie inside it when installed, else in the checkout."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parent


def folder(name: Literal["templates", "content", "data"]) -> Path:
    """Where the shipped templates, content or examples are."""
    installed = PACKAGE / "_resources" / name
    return installed if installed.is_dir() else PACKAGE.parents[1] / name


@cache
def code_digest() -> str:
    """A digest of the code and LaTeX templates, which tells apart two commits that share a version number."""
    code = [path for path in PACKAGE.rglob("*.py") if "_resources" not in path.relative_to(PACKAGE).parts]
    templates = (folder("templates") / "paper").glob("*.tex")
    contents = (path.read_bytes().replace(b"\r\n", b"\n") for path in (*code, *templates))
    sums = sorted(hashlib.sha256(content).hexdigest() for content in contents)
    return hashlib.sha256(" ".join(sums).encode()).hexdigest()
