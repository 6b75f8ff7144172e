"""Choose the files to read, each once, and give them names that do not depend on where they lie."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from jurybox.errors import Fault
from jurybox.ingest.containers.streams import Stream
from jurybox.ingest.faults import NoRecords, NotFetched, Unreadable
from jurybox.ingest.fields.field_maps import names_from_path, settings_for
from jurybox.ingest.finding.recognition import Recognised, ending, recognise, recognise_data
from jurybox.ingest.finding.sources import NOT_A_FILE, NOT_DATA, Found, Source
from jurybox.ingest.finding.suggestions import suggested_flags
from jurybox.ingest.tools.companions import matching
from jurybox.ingest.tools.tool import stem
from jurybox.settings.input import InputSettings

_TELLING_NAMES = re.compile(rb'"(problem_id|item_id|verdict|raw_output|task_id|evalId|custom_id|eval)"\s*:')


@dataclass(frozen=True)
class Chosen:
    """A file to read, under its name in the report and as the user typed it."""

    name: str
    shown: str
    path: Path
    recognised: Recognised


@dataclass
class Selection:
    """The files to read, those passed over with the reason, and the faults of those that cannot be read."""

    files: list[Chosen] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)
    """Those among them that were not understood."""
    faults: list[Fault] = field(default_factory=list)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def select(found: Found, settings: InputSettings) -> Selection:
    """Of what was found, the files that hold records, less copies and superseded logs."""
    selection = Selection(passed_over=list(found.passed_over))
    selection.unread = [entry for entry in found.passed_over if entry[1] in (NOT_DATA, NOT_A_FILE)]
    kept: dict[Source, Recognised] = {}
    for source in sorted(found.sources, key=lambda source: (source.place[::-1], not source.named)):
        if source in kept:
            selection.passed_over.append((source.shown, "given twice, so counted once"))
        elif recognised := _recognised(source, settings, selection):
            kept[source] = recognised
    for find_needless in (lambda kept: _copies(kept, settings), _superseded, _unrated_items):
        for source, reason in find_needless(kept):
            del kept[source]
            selection.passed_over.append((source.shown, reason))
    pairs = _with_companions(kept, settings, selection)
    names = _unique_names(kept, pairs, settings)
    selection.files = [
        Chosen(name, source.shown, source.path, kept[source]) for name, source in zip(names, kept, strict=True)
    ]
    selection.passed_over.sort()
    return selection


def select_named(files: Sequence[tuple[str, Path]], settings: InputSettings) -> Selection:
    """All of these files, under the names given."""
    selection = Selection()
    for name, path in files:
        if recognised := _recognised(Source(path, name, (name,), True), settings, selection):
            selection.files.append(Chosen(name, name, path, recognised))
    return selection


def _recognised(source: Source, settings: InputSettings, selection: Selection) -> Recognised | None:
    own, data = settings_for("/".join(source.place), settings), source.data
    try:
        recognised = recognise(source.path, source.place[-1], own) if data is None else recognise_data(data, own)
    except Unreadable as fault:
        if source.named or _should_hold_records(source, fault):
            flags = suggested_flags(source.path, settings) if isinstance(fault, NoRecords) else None
            selection.faults.append(replace(fault.in_file(source.shown), remedy=flags or fault.remedy))
            return None
        reason = fault.problem.partition(";")[0]
    else:
        if not recognised.doubt or source.named or (recognised.unparsed and _should_hold_records(source, None)):
            return recognised
        reason = recognised.doubt
    selection.passed_over.append((source.shown, reason))
    selection.unread.append((source.shown, reason))
    return None


def _should_hold_records(source: Source, fault: Unreadable | None) -> bool:
    """Whether an unreadable file that a search found seems to be a log, and so stops the build."""
    if ending(source.place[-1]) in (".jsonl", ".ndjson", ".eval") or isinstance(fault, NotFetched):
        return True
    if isinstance(fault, NoRecords) or ending(source.place[-1]) in (".txt", ".log", ""):
        return False
    with source.path.open("rb") as file:
        head = file.read(2**16)
    return source.path.suffix != ".json" or bool(_TELLING_NAMES.search(head.replace(b"\0", b"")))


def _copies(sources: dict[Source, Recognised], settings: InputSettings) -> list[tuple[Source, str]]:
    sizes = Counter(source.path.stat().st_size for source in sources)
    originals: dict[str, Source] = {}
    copies = []
    for source, recognised in sources.items():
        if sizes[source.path.stat().st_size] > 1:
            # Only its name tells such a run from another that gave the same replies.
            has_companions = recognised.tool and recognised.tool.companions
            name = "/".join(source.place[-1 - _folders_named(source, recognised) :]) if has_companions else ""
            name += str(names_from_path("/".join(source.place), settings))
            original = originals.setdefault(sha256_of(source.path) + name, source)
            if original is not source:
                same = "given twice" if original.place == source.place else f"the same bytes as {original.shown}"
                copies.append((source, f"{same}, so counted once"))
    return copies


def _superseded(kept: dict[Source, Recognised]) -> list[tuple[Source, str]]:
    editions = defaultdict(list)
    for source, recognised in kept.items():
        if edition := recognised.edition:
            editions[edition.work or (*source.place[:-1], stem(source.place[-1]))].append((edition, source))
    superseded = []
    for ranked in editions.values():
        highest = max(edition.rank for edition, _ in ranked)
        tied = [entry for entry in ranked if entry[0].rank == highest]
        try:
            best = max(tied, key=lambda entry: entry[0].changed())[1] if len(tied) > 1 else tied[0][1]
        except Unreadable:
            continue  # All are read then, and the damaged one gives its fault.
        superseded += [(source, f"{best.shown} holds the same runs") for _, source in ranked if source is not best]
    return superseded


def _unrated_items(kept: dict[Source, Recognised]) -> list[tuple[Source, str]]:
    """Any table with an item_id looks like items, so a search takes one only where there are ratings."""
    if any("rating" in recognised.kinds for recognised in kept.values()):
        return []
    found = [source for source, recognised in kept.items() if recognised.kinds == {"item"} and not source.named]
    if any(b'"rating"' in chunk for source in found for chunk in Stream(source.path)):
        return []
    return [(source, "it holds no verdict or label, and no rating names its items") for source in found]


def _with_companions(
    kept: dict[Source, Recognised], settings: InputSettings, selection: Selection
) -> list[tuple[Source, Source]]:
    """Fetch the files that each log needs, and drop those without runs that none needs. Returns each with its log."""
    folders: dict[tuple[str, ...], dict[str, Source]] = defaultdict(dict)
    for source in kept:
        folders[source.place[:-1]][source.place[-1]] = source
    listed = cache(lambda folder: [path.name for path in folder.iterdir()] if folder.is_dir() else [])
    pairs, waiting = [], list(kept)
    for source in waiting:
        tool, home = kept[source].tool, source.path.parent.resolve()
        for path in tool.companions.paths("/".join(source.place)) if tool and tool.companions else ():
            *parts, pattern = path.split("/")
            known, folder = folders[tuple(parts)], Path(home.anchor, *parts)
            # A download or a pipe lies in no folder of its own.
            on_disk = listed(folder) if home.parts[1:] == source.place[:-1] else []
            for name in matching(pattern, {*known, *on_disk})[:1]:
                if name not in known:
                    near = os.path.normpath(source.path.parent / os.path.relpath(folder / name, home))
                    found = Source(folder / name, near, (*parts, name), named=False)
                    recognised = _recognised(found, settings, selection)
                    if not (recognised and recognised.tool):
                        continue
                    known[name], kept[found] = found, recognised
                    waiting.append(found)
                    selection.passed_over = [entry for entry in selection.passed_over if entry[0] != found.shown]
                pairs.append((source, known[name]))
    needed = {other for _, other in pairs}
    has_records = any(not (recognised.tool and recognised.tool.if_alone) for recognised in kept.values())
    for source, tool in [(source, recognised.tool) for source, recognised in kept.items() if source not in needed]:
        if tool and tool.if_alone:
            del kept[source]
            problem = f"{tool.name}, which cannot be read alone"
            if source.named:
                selection.faults.append(Fault(source.shown, None, None, problem, tool.if_alone))
            else:
                remedy = "" if has_records else f". {tool.if_alone.rstrip('.')}"
                selection.passed_over.append((source.shown, problem + remedy))
    return [pair for pair in pairs if pair[0] in kept]


def _folders_named(source: Source, recognised: Recognised) -> int:
    companions = recognised.tool and recognised.tool.companions
    return min(companions.folders("/".join(source.place)), len(source.place) - 1) if companions else 0


def _unique_names(
    kept: dict[Source, Recognised], pairs: list[tuple[Source, Source]], settings: InputSettings
) -> list[str]:
    """Each file's own name, behind as few of its folders as tell it from the others, on any file system.

    A bundle knows a file only by this name. So it holds the folders that --from-path or its reader reads, and as many
    as the names of the files that go with it.
    """
    places = [source.place for source in kept]
    depths = dict.fromkeys((place[:-1] for place in places), 0)
    for source, recognised in kept.items():
        patterned = (settings.from_path or "").count("/") if names_from_path("/".join(source.place), settings) else 0
        depths[source.place[:-1]] = max(depths[source.place[:-1]], patterned, _folders_named(source, recognised))
    while True:
        for log, other in pairs:
            depths[log.place[:-1]] = depths[other.place[:-1]] = max(depths[log.place[:-1]], depths[other.place[:-1]])
        names = ["/".join(place[-1 - depths[place[:-1]] :]) for place in places]
        folders = defaultdict(set)
        for place, name in zip(places, names, strict=True):
            folders[name.casefold()].add(place[:-1])
        growing = {
            folder for alike in folders.values() if len(alike) > 1 for folder in alike if depths[folder] < len(folder)
        }
        if not growing:
            break
        for folder in growing:
            depths[folder] += 1
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name.casefold()] += 1
        plain = name.replace("\\", "_").encode("utf-8", "replace").decode()
        unique.append(plain if seen[name.casefold()] == 1 else f"{seen[name.casefold()]}/{plain}")
    return unique
