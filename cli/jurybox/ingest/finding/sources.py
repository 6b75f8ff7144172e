"""From what the user named, paths, folders, URLs, standard input and records in memory, to files on this machine."""

import csv
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jurybox.errors import Fault, InputError
from jurybox.ingest import limits
from jurybox.ingest.containers import jsontext, typed
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.fields.tables import frame_blocks, has_judge_columns
from jurybox.ingest.finding import remote
from jurybox.ingest.finding.recognition import InMemory, ending
from jurybox.settings.input import InputSettings

DATA_ENDINGS = frozenset(
    {".jsonl", ".ndjson", ".jsonlines", ".json", ".eval", ".csv", ".tsv", ".xlsx", ".parquet", ".txt", ".log", ""}
)
NOT_DATA, NOT_A_FILE, HIDDEN = "not a data file", "a broken link or a special file", "hidden"
_SITE_ENTRIES = frozenset({"versions.json", "v", "latest"})


@dataclass(frozen=True)
class Source:
    """One input file."""

    path: Path
    shown: str
    """As the user typed it, for messages."""
    place: tuple[str, ...]
    """Its folders and its own name, however the path was spelt."""
    named: bool
    """The user named this very file, and not a folder that holds it."""
    data: InMemory | None = field(default=None, compare=False)
    """Data in memory, which is read in place of the file that was saved from it."""


Given = str | Path | Source


@dataclass
class Found:
    """The files to consider, and what a search of folders left aside."""

    sources: list[Source] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)
    """What was not read, and why."""


def _local_source(path: Path, named: bool) -> Source:
    return Source(path, str(path), (*path.parent.resolve().parts[1:], path.name), named)


def saved_source(data: Any, name: str, scratch: Path, settings: InputSettings) -> Source:
    """A data frame or an iterable of dictionaries, with a copy as a file for its digest and for bundles."""
    try:
        rows = _rows_of(data, settings)
        path = scratch / f"{name}.{'csv' if isinstance(rows, typed.Frame) else 'jsonl'}"
        if isinstance(rows, typed.Frame):
            with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table:
                csv.writer(table).writerows(cells for _, cells in rows.table())
        else:
            with path.open("wb") as file:
                file.writelines(map(jsontext.as_lines, rows))
    except Unreadable as fault:
        raise InputError([fault.in_file(name)]) from None
    return Source(path, name, (path.name,), True, rows)


def _rows_of(data: Any, settings: InputSettings) -> InMemory:
    """A frame with a column per judge stays one. Anything else becomes records."""
    if frame := typed.frame_of(data):
        return frame if has_judge_columns(frame, settings) else list(frame_blocks(frame, settings))
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise TypeError(f"Give a path, a URL, a data frame or a list of dictionaries, not {type(data).__name__}.")
    return list(typed.record_blocks(data))


def find_sources(given: Sequence[Given], scratch: Path) -> Found:
    """The files behind what the user named. Downloads and pipes are copied into `scratch`, to be read again."""
    found, faults = Found(), []
    for number, source in enumerate(dict.fromkeys(given) if "-" in given else given):
        if isinstance(source, Source):
            found.sources.append(source)
            continue
        path, copy = Path(source), scratch / str(number)
        if isinstance(source, str) and remote.is_url(source):
            with copy.open("wb") as target:
                remote.download(source, target, limits.DOWNLOAD_BYTES)
            found.sources.append(Source(copy, remote.public_url(source), remote.path_parts(source), True))
        elif str(source) == "-" or path.is_fifo():
            opened = nullcontext(sys.stdin.buffer) if str(source) == "-" else path.open("rb")
            with opened as pipe, copy.open("wb") as target:
                shutil.copyfileobj(pipe, target)
            found.sources.append(Source(copy, "stdin" if str(source) == "-" else str(source), ("stdin",), True))
        elif path.is_dir() and str(source):
            _search(path, found, set())
        elif path.is_file():
            found.sources.append(_local_source(path, named=True))
        else:
            problem = "not a regular file" if path.exists() and str(source) else "no such file or folder"
            faults.append(
                Fault(str(source) or "''", None, None, problem, "Name the files or folders that hold your records.")
            )
    if faults:
        raise InputError(faults)
    return found


def _search(folder: Path, found: Found, visited: set[Path]) -> None:
    """Add every file that may hold records, and everything else with the reason why it does not."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    holds_site = _is_site(folder)
    for path in sorted(folder.iterdir()):
        if reason := _why_not_read(path, holds_site):
            found.passed_over.append((f"{path}{os.sep if path.is_dir() else ''}", reason))
        elif path.is_dir():
            _search(path, found, visited)
        else:
            found.sources.append(_local_source(path, named=False))


def _why_not_read(path: Path, is_in_site: bool) -> str | None:
    if path.name.startswith((".", "~$", "__MACOSX")):
        return HIDDEN
    if (is_in_site and path.name in _SITE_ENTRIES) or _is_site(path) or _is_version(path):
        return "a jurybox site"
    if path.name in ("node_modules", "__pycache__") or (path / "pyvenv.cfg").is_file():
        return "installed code"
    if path.is_file():
        return None if ending(path.name) in DATA_ENDINGS else NOT_DATA
    return None if path.is_dir() else NOT_A_FILE


def _is_site(folder: Path) -> bool:
    return (folder / "versions.json").is_file() and (folder / "v").is_dir()


def _is_version(folder: Path) -> bool:
    return (folder / "report.json").is_file() and (folder / "metrics.csv").is_file()
