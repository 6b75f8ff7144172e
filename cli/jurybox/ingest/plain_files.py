"""Write what was read as plain records, one file for each kind."""

import filecmp
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from jurybox.errors import JuryboxError
from jurybox.ingest.fields.names import folded
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.columns import FieldStore
from jurybox.records.dataset import Dataset
from jurybox.records.fields import KINDS, OPINION_KINDS, RULINGS, Kind


def write_plain_files(dataset: Dataset, sink: RecordSink, folder: Path, *, replace: bool) -> dict[Path, int]:
    """Return each file with its number of records. No file is touched unless all can be written."""
    counts = {kind: len(sink.tables[kind].kept) for kind in KINDS if sink.tables[kind].size}
    targets = {kind: folder / f"{kind}s.jsonl" for kind in counts}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".jurybox-") as staging:
        for kind, target in targets.items():
            staged = Path(staging, target.name)
            with staged.open("wb") as file:
                file.writelines(line + b"\n" for line in _lines(dataset, sink, kind))
            if target.exists() and not replace and not filecmp.cmp(staged, target, shallow=False):
                raise JuryboxError(
                    f"{target} exists and holds something else. Choose another --out, or pass --replace."
                )
        for target in targets.values():
            Path(staging, target.name).replace(target)
    return {targets[kind]: count for kind, count in counts.items()}


def _lines(dataset: Dataset, sink: RecordSink, kind: Kind) -> Iterator[bytes]:
    table = sink.tables[kind]
    # The stores add the indices that loading settled, so the order of lines no longer matters.
    stores: dict[Kind, FieldStore] = {
        "run": dataset.runs.records,
        "verdict": dataset.verdicts.records,
        "preference": dataset.preferences.records,
        "rating": dataset.ratings.records,
    }
    lines = (sink.line(kind, row) for row in table.kept.tolist())
    if kind in stores:
        lines = (msgspec.json.encode(stores[kind].fields(row)) for row in range(len(table.kept)))
    moved = {RULINGS[other] for other in ("preference", "rating") if sink.tables[other]["carried"].any()}
    return (_without(line, moved) for line in lines) if moved and kind not in OPINION_KINDS else lines


def _without(line: bytes, moved: set[str]) -> bytes:
    """An opinion that has a file of its own would otherwise be read twice."""
    fields = msgspec.json.decode(line)
    return msgspec.json.encode({name: value for name, value in fields.items() if folded(name) not in moved})
