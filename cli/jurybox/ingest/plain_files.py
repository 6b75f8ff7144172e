"""Write what was read as plain records, one file for each kind."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path

import msgspec

from jurybox.ingest.fields.names import folded
from jurybox.ingest.finding.selection import sha256_of
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.dataset import Dataset, Runs
from jurybox.records.fields import KINDS, OPINION_KINDS, RULINGS, Kind
from jurybox.records.judgements import Judgements
from jurybox.writing import check_replaceable, json_lines

_SUMS = ".jurybox-convert"
"""The sums of the files last written here. Plain records bear no other mark that tells them from paid-for runs."""


def write_plain_files(dataset: Dataset, sink: RecordSink, folder: Path, *, replace: bool) -> dict[Path, int]:
    """Return each file with its number of records. No file is touched unless all can be written."""
    counts = {kind: len(sink.tables[kind].kept) for kind in KINDS if sink.tables[kind].size}
    targets = {kind: folder / f"{kind}s.jsonl" for kind in counts}
    folder.mkdir(parents=True, exist_ok=True)
    earlier = set((folder / _SUMS).read_text("latin-1").split() if (folder / _SUMS).is_file() else ())
    with tempfile.TemporaryDirectory(dir=folder, prefix=".jurybox-") as staging:
        written = {}
        for kind, target in targets.items():
            staged = Path(staging, target.name)
            with staged.open("wb") as file:
                file.writelines(line + b"\n" for line in _lines(dataset, sink, kind))
            written[target.name] = sha256_of(staged)
            check_replaceable(target, "convert", partial(_may_replace, staged, earlier), replace=replace)
        Path(staging, _SUMS).write_text(" ".join(written.values()))
        # A kind that only the earlier inputs had would otherwise be read along with these.
        others = (folder / f"{kind}s.jsonl" for kind in KINDS if kind not in targets)
        stale = [path for path in others if _is_among(earlier, path)]
        for name in (*written, _SUMS):
            Path(staging, name).replace(folder / name)
        for path in stale:
            path.unlink()
    return {targets[kind]: count for kind, count in counts.items()}


def _may_replace(staged: Path, earlier: set[str], target: Path) -> bool:
    """Whether the target was written here, or loses nothing. 0.2.0 left no sums, and wrote fewer fields."""
    pairs = zip_longest(json_lines(target), json_lines(staged), fillvalue=dict[str, object]())
    return _is_among(earlier, target) or all(old.items() <= new.items() for old, new in pairs)


def _is_among(sums: set[str], path: Path) -> bool:
    return path.is_file() and sha256_of(path) in sums


def _lines(dataset: Dataset, sink: RecordSink, kind: Kind) -> Iterator[bytes]:
    table = sink.tables[kind]
    # The stores add the indices that loading settled, so the order of lines no longer matters.
    joined: dict[Kind, Runs | Judgements] = {
        "run": dataset.runs,
        "verdict": dataset.verdicts,
        "preference": dataset.preferences,
        "rating": dataset.ratings,
    }
    lines = (sink.line(kind, row) for row in table.kept.tolist())
    if kind in joined:
        lines = (msgspec.json.encode(joined[kind].records.fields(row)) for row in range(len(table.kept)))
    moved = {RULINGS[other] for other in ("preference", "rating") if sink.tables[other]["carried"].any()}
    return (_without(line, moved) for line in lines) if moved and kind not in OPINION_KINDS else lines


def _without(line: bytes, moved: set[str]) -> bytes:
    """The record less a rating or preference that has a file of its own, and would be read twice."""
    fields = msgspec.json.decode(line)
    return msgspec.json.encode({name: value for name, value in fields.items() if folded(name) not in moved})
