"""Find a report's inputs by their sums, compute the report again from them, and name what does not match."""

import json
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from jurybox import ingest
from jurybox.analyses.assemble import make_report
from jurybox.configuration import as_computed, settings_from
from jurybox.errors import JuryboxError
from jurybox.ingest.finding.sources import Source, find_sources
from jurybox.records.provenance import InputFile
from jurybox.report.model import Report, Row
from jurybox.site.versions import sums
from jurybox.site.versions.versions import holds_text

# Published numbers are rounded to nine places; optimisers on different machines agree to fewer.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-6, 1e-12
_NUMBERS = ("value", "low", "high", "n")
_PARTS = ("title", "simulated", "digest", "settings", "inputs", "counts", "left_out", "findings", "tables", "outcomes")
_SHOWN_LENGTH = 80


class InputsNotFound(JuryboxError):
    """No file has the sum that the report gives for one of its inputs."""


def find_inputs(report: Report, places: Sequence[str], scratch: Path, *, may_have_grown: bool) -> dict[str, Path]:
    """A local file for each of the report's inputs, by name. Later places are tried only for what is still missing."""
    missing = {file.sha256: file for file in report.inputs}
    found: dict[str, Path] = {}
    obstacles = []
    for number, place in enumerate(dict.fromkeys(places)):
        if not missing:
            break
        (scratch / str(number)).mkdir()
        try:
            candidates = find_sources([place], scratch / str(number)).sources
        except JuryboxError as error:
            obstacles.append(f"\n  {error}")
            continue
        sizes = {file.size for file in missing.values()}
        paths = (candidate.path for candidate in candidates if candidate.path.stat().st_size in sizes)
        for path in chain(paths, _starts(candidates, missing, scratch) if may_have_grown else ()):
            if (sha256 := sums.of_file(path)) in missing:
                del missing[sha256]
                found[sha256] = path
    if missing:
        names = ", ".join(f"{file.name} (SHA-256 {file.sha256[:12]}...)" for file in missing.values())
        if any(file.name.startswith("records") for file in missing.values()):
            obstacles.append("\n  If they were in memory, first give the same records to jurybox.build here.")
        raise InputsNotFound(
            f"These inputs have moved or changed since the version was built: {names}. "
            f"Name the files as they were then, or their folder, with --inputs.{''.join(obstacles)}"
        )
    return {file.name: found[file.sha256] for file in report.inputs}


def _starts(candidates: Sequence[Source], missing: Mapping[str, InputFile], scratch: Path) -> Iterator[Path]:
    """Logs are appended to, so an input may be the start of a longer file of its name."""
    for file in list(missing.values()):
        for candidate in candidates:
            is_namesake = f"/{'/'.join(candidate.place)}".endswith(f"/{file.name}")
            if is_namesake and file.sha256 in missing and candidate.path.stat().st_size > file.size:
                start = Path(tempfile.mkdtemp(dir=scratch)) / "start"
                shutil.copyfile(candidate.path, start)
                os.truncate(start, file.size)
                yield start


def recompute(report: Report, inputs: Mapping[str, Path], machine: Mapping[str, Any]) -> Report:
    """`machine` holds the settings that say where and how to work; a report has no say in those."""
    recorded = as_computed(report.settings)
    recorded["site"] = {"include_text": holds_text(report)}
    settings = settings_from({**recorded, **machine}, f"the settings recorded by jurybox {report.tool_version}")
    dataset = ingest.load_named(sorted(inputs.items()), settings)
    return make_report(dataset, settings)


def mismatches(stated: Report, again: Report, *, same_code: bool) -> list[str]:
    """Other code may word things differently and add metrics, so then only the stated metrics' numbers count."""
    found = list(_in_metrics(stated, again, same_code))
    for part in _PARTS if same_code else ("simulated",):
        found += _in_json(part, _plain(getattr(stated, part)), _plain(getattr(again, part)))
    return found


def _plain(value: object) -> Any:
    return json.loads(json.dumps(msgspec.to_builtins(value)))


def row_name(row: Row) -> str:
    return f"{row.metric} ({', '.join(f'{key} {value}' for key, value in sorted(row.scope.items()))})"


def _key(row: Row) -> tuple[str, frozenset[tuple[str, str | int]]]:
    return row.metric, frozenset(row.scope.items())


def number_mismatches(stated: Row, again: Row | None) -> Iterator[str]:
    if again is None:
        yield f"{row_name(stated)}: stated, but the inputs give no such metric"
        return
    for field in _NUMBERS:
        yield from _in_json(f"{row_name(stated)} {field}", getattr(stated, field), getattr(again, field))


def _in_metrics(stated: Report, again: Report, same_code: bool) -> Iterator[str]:
    recomputed = {_key(row): row for row in again.metrics}
    for row in stated.metrics:
        other = recomputed.get(_key(row))
        yield from number_mismatches(row, other)
        for field in ("note", "method") if other and same_code else ():
            yield from _in_json(f"{row_name(row)} {field}", getattr(row, field), getattr(other, field))
    if same_code:
        present = set(map(_key, stated.metrics))
        yield from (f"{row_name(row)}: missing from the report" for row in again.metrics if _key(row) not in present)


def _in_json(place: str, stated: Any, again: Any) -> Iterator[str]:
    if stated == again:
        return
    if isinstance(stated, dict) and isinstance(again, dict):
        for key in {**stated, **again}:
            yield from _in_json(f"{place}.{key}", stated.get(key), again.get(key))
    elif isinstance(stated, list) and isinstance(again, list):
        if len(stated) != len(again):
            yield f"{place}: stated {len(stated):,} entries, recomputed {len(again):,}"
            return
        for index, pair in enumerate(zip(stated, again, strict=True)):
            yield from _in_json(f"{place}[{index}]", *pair)
    elif not agree(stated, again):
        yield f"{place}: stated {_shown(stated)}, recomputed {_shown(again)}"


def agree(stated: Any, again: Any) -> bool:
    if isinstance(stated, float) and isinstance(again, float):
        return math.isclose(stated, again, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(stated == again)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "..."
