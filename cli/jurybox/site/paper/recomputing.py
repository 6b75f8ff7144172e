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
from jurybox.analyses import settings_tables
from jurybox.analyses.assemble import make_report
from jurybox.configuration import settings_from
from jurybox.errors import JuryboxError
from jurybox.ingest.finding.sources import Source, find_sources
from jurybox.records.provenance import InputFile
from jurybox.report import storage
from jurybox.report.model import Report, Row, row_key
from jurybox.settings import Settings
from jurybox.settings.site import SiteSettings
from jurybox.site.versions import sums
from jurybox.site.versions.versions import holds_text

# Published numbers are rounded to nine places; optimisers on different machines agree to fewer.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-6, 1e-12
_NUMBERS = ("value", "low", "high", "n")
_PARTS = ("title", "simulated", "digest", "settings", "inputs", "counts", "left_out", "findings", "tables", "outcomes")
_SHOWN_LENGTH = 80
_OF_THE_SITE = set(SiteSettings.__struct_fields__) - {"out", "content", "templates", "logo"}
"""The settings of the site that name no path. Those that a report records are part of its digest."""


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
    """The report that this code makes of the same inputs and settings.

    `machine` holds the settings that say where and how to work; a report has no say in those.
    """
    shaping = Settings().recorded(settings_tables())
    recorded = {name: value for name, value in report.settings.items() if name in shaping}
    site = report.settings.get("site")
    stated = {name: value for name, value in site.items() if name in _OF_THE_SITE} if isinstance(site, dict) else {}
    recorded["site"] = {**stated, "include_text": holds_text(report)}
    settings = settings_from({**recorded, **machine}, f"the settings recorded by jurybox {report.tool_version}")
    again = make_report(ingest.load_named(sorted(inputs.items()), settings), settings)
    return storage.loads(storage.dumps(again), "the recomputed report")  # masked, as the stored one is


def mismatches(stated: Report, again: Report) -> list[str]:
    """Every difference between two reports that the same code should have made, wording included."""
    recomputed = {row_key(row.metric, row.scope): row for row in again.metrics}
    found = []
    for row in stated.metrics:
        if (other := recomputed.get(row_key(row.metric, row.scope))) is None:
            found.append(f"{_name(row)}: stated, but the inputs give no such metric")
            continue
        for field in (*_NUMBERS, "note", "method"):
            found += _in_json(f"{_name(row)} {field}", getattr(row, field), getattr(other, field))
    for row in stated.metrics:
        recomputed.pop(row_key(row.metric, row.scope), None)
    found += [f"{_name(row)}: missing from the report" for row in recomputed.values()]
    for part in _PARTS:
        found += _in_json(part, _plain(getattr(stated, part)), _plain(getattr(again, part)))
    return found


def unreproduced(stated: Report, again: Report) -> list[str]:
    """The stated values, intervals and counts that are not null and that `again` does not give, then and now.

    This is all that can be asked of a report by other code, which words things otherwise and has other rows.
    """
    recomputed = {row_key(row.metric, row.scope): row for row in again.metrics}
    found = []
    for then in stated.metrics:
        now = recomputed.get(row_key(then.metric, then.scope)) or Row(metric="", scope={}, value=None, n=0)
        pairs = ((getattr(then, field), getattr(now, field)) for field in _NUMBERS)
        if not all(one is None or _agree(one, other) for one, other in pairs):
            found.append(f"{_name(then)}: then {_estimate(then)}; now {_estimate(now)}")
    for name, count in stated.counts.items():
        if count != again.counts.get(name, 0):
            found.append(f"counts.{name}: then {count}; now {again.counts.get(name, 0)}")
    return found + list(_in_json("simulated", stated.simulated, again.simulated))


def _name(row: Row) -> str:
    return f"{row.metric} ({', '.join(f'{key} {value}' for key, value in sorted(row.scope.items()))})"


def _estimate(row: Row) -> str:
    """With enough digits to show any difference that counts."""
    value, low, high = ("none" if number is None else f"{number:.7g}" for number in (row.value, row.low, row.high))
    interval = "" if row.low is None and row.high is None else f" ({low} to {high})"
    return f"{value}{interval}, n {row.n}"


def _plain(value: object) -> Any:
    return json.loads(json.dumps(msgspec.to_builtins(value)))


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
    elif not _agree(stated, again):
        yield f"{place}: stated {_shown(stated)}, recomputed {_shown(again)}"


def _agree(stated: Any, again: Any) -> bool:
    if isinstance(stated, float) and isinstance(again, float):
        return math.isclose(stated, again, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(stated == again)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "..."
