"""Write a file of records whole or not at all."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.records.dataset import Dataset


@contextmanager
def writing_records(out: Path, dataset: Dataset, kept: str | None) -> Iterator[Callable[[dict[str, Any]], object]]:
    """`kept` is the kind of record that is written again, and so the only kind that `out` may hold as an input."""
    check_out(out, dataset, kept)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".jurybox-") as scratch:
        draft = Path(scratch) / "draft"
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            yield lambda record: file.write(json.dumps(record, separators=(",", ":")) + "\n")
            file.flush()
            os.fsync(file.fileno())
        if out.exists():
            draft.chmod(out.stat().st_mode)
        draft.replace(out)


def check_out(out: Path, dataset: Dataset, kept: str | None) -> None:
    """Refuse a place that cannot be written, or whose records would be lost."""
    if out == Path("-") or (out.exists() and not out.is_file()):
        raise JuryboxError(f"{out} is not an ordinary file. Give --out a file's name.")
    if not out.exists():
        return
    with out.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    for source in dataset.inputs:
        if source.sha256 != sha256 or not source.size:
            continue
        kinds = {kind for kind, count in source.counts.items() if count}
        skipped = any(left.section == "input" for left in dataset.left_out)
        if kinds != {kept} or source.format != "JSON Lines" or skipped:
            raise JuryboxError(f"{out} is an input, and holds more than would be written back. Give another --out.")
