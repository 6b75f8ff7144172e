"""The user's field map: paths into a record, which may fan out over its keys and lists, and names in a file's path."""

import difflib
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from jurybox.errors import JuryboxError
from jurybox.ingest.containers.blocks import Cells, each, holds
from jurybox.ingest.containers.streams import unpacked_name
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.fields.names import KNOWN_NAMES, folded, is_common_name
from jurybox.ingest.fields.values import Values
from jurybox.records.fields import ALL_FIELDS
from jurybox.settings.input import InputSettings

NOWHERE: Any = object()
_PLACEHOLDER = re.compile(r"\{(\w+)(?::([^{}]*))?\}")
_FANS_OUT = re.compile(rf"{_PLACEHOLDER.pattern}|(^|\.)\*(\.|$)|\[\*\]")
_DOT = re.compile(r"\.(?![^{}]*\})")
"""One that is not inside a placeholder."""
_OF_ONE_RUN = ("passed", "score", "raw_output", "result", "cost", "elapsed_ms")

Bound = tuple[tuple[str, str | int], ...]
"""The key or place that each placeholder stands for."""


def at_path(value: Any, path: str) -> Any:
    """The value at a path such as `choices.0.text` or `choices[0].text`, else NOWHERE. Names may hold dots."""
    if isinstance(value, dict) and path in value:
        return value[path]
    if isinstance(value, Cells):
        inner = each(lambda one: at_path(one, path), value)
        return NOWHERE if holds(lambda one: one is NOWHERE, inner) else inner
    parts = (re.sub(r"\[(-?\d+)\]", r".\1", path) if "[" in path else path).split(".")
    for cut in range(1, len(parts) + 1):
        head, inner = ".".join(parts[:cut]), NOWHERE
        if isinstance(value, dict):
            inner = value.get(head, NOWHERE)
        elif isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", head) and -len(value) <= int(head) < len(value):
            inner = value[int(head)]
        if inner is not NOWHERE and cut < len(parts):
            inner = at_path(inner, ".".join(parts[cut:]))
        if inner is not NOWHERE:
            return inner
    return NOWHERE


@lru_cache(maxsize=256)
def fans_out(path: str) -> bool:
    """Whether the path has a placeholder or a `*`, and so may give several records."""
    return _FANS_OUT.search(path) is not None


def check_settings(settings: InputSettings) -> None:
    """Refuse a field map, constant or path pattern that names no field."""
    for name in (*settings.fields, *settings.constants):
        if name not in ALL_FIELDS:
            close = difflib.get_close_matches(name, sorted(ALL_FIELDS), n=1)
            remedy = f"Did you mean '{close[0]}'?" if close else "See docs/records.md."
            raise JuryboxError(
                f"'{name}' is not a field of any record. Write jurybox's name first, then yours. {remedy}"
            )
    for pattern in (*settings.fields.values(), settings.from_path or ""):
        names = [name for name, _ in _PLACEHOLDER.findall(pattern)]
        for name in names:
            if name not in ALL_FIELDS or names.count(name) > 1 or name in settings.fields:
                raise JuryboxError(
                    f"'{pattern}': {{{name}}} must be a field that nothing else gives, such as {{problem_id}}, "
                    "{subject} or {run_index}."
                )
    if settings.from_path is not None and not _PLACEHOLDER.search(settings.from_path):
        raise JuryboxError(f"'{settings.from_path}' names no field. Write it as in '{{subject}}/results.json'.")


class Mapped(NamedTuple):
    """A row after the field map."""

    record: dict[str, Any]
    paths: Mapping[str, str]
    """Where the map found each field that it gave."""
    where: str = ""
    """Which of several records in one row this is, for messages."""


class _Found(NamedTuple):
    bound: Bound
    value: Any
    around: tuple[tuple[int, dict[str, Any]], ...]
    """The objects that placeholders led into, each with how many it took. Their fields come along."""


def apply_map(record: dict[str, Any], values: Values, *, is_header: bool = False) -> Iterator[Mapped]:
    """The record under jurybox's names, or one for each key and place over which the paths fan out."""
    rest, moved, paths = dict(record), {}, {}
    fanning = {}
    for field, path in values.settings.fields.items():
        if fans_out(path):
            fanning[field] = path
            continue
        value = at_path(record, path)
        if value is NOWHERE and values.tabular:
            path = next((key for key in record if key.casefold() == path.strip().casefold()), path)
            value = record.get(path, NOWHERE)
        if value is not NOWHERE:
            if (field, path) != ("passed", "score"):
                rest.pop(path, None)
            moved[field], paths[field] = value, path
    found = _fanned_out(rest, fanning, _Walker(values, is_header)) if fanning else {}
    if not found:
        yield Mapped(rest | moved, paths)
        return
    names = {field: frozenset(name for name, _ in next(iter(places))) for field, places in found.items()}
    widest = max(names.values(), key=len)
    if stray := [field for field in names if not names[field] <= widest]:
        problem = f"'{fanning[stray[0]]}' and another path fan out over different things"
        raise Unreadable(problem, "Give the paths the same placeholders.", stray[0])
    paths |= {field: fanning[field] for field in found} | {name: f"{{{name}}}" for name in widest & ALL_FIELDS}
    # Above the runs, a score or a cost is their total.
    totals = () if widest & {"judge", "repeat", "config"} else _OF_ONE_RUN
    shared = _own_fields(rest, totals)
    for bound in dict.fromkeys(bound for field in found if names[field] == widest for bound in found[field]):
        places = {field: found[field].get(tuple(one for one in bound if one[0] in names[field])) for field in found}
        own = {field: place.value for field, place in places.items() if place}
        # An empty cell in a column per model means that the model was not run.
        if values.tabular and not is_header and all(own[field] == "" for field in own if names[field] == widest):
            continue
        row = dict(shared)
        for place in filter(None, places.values()):
            for depth, entry in place.around:
                row |= _own_fields(entry, totals if depth < len(bound) else ())
        where = ", ".join(f"{name if name in ALL_FIELDS else 'entry'} {shown(key)}" for name, key in bound)
        yield Mapped(row | moved | own | {name: key for name, key in bound if name in ALL_FIELDS}, paths, where)


def _own_fields(entry: dict[str, Any], totals: tuple[str, ...]) -> dict[str, Any]:
    """The fields that go with each record below: no totals, and no unknown list or object, which may hold them all."""
    return {
        key: value
        for key, value in entry.items()
        if (key in ALL_FIELDS or not isinstance(value, dict | list))
        and not any(is_common_name(key, total) for total in totals)
    }


def _fanned_out(rest: dict[str, Any], paths: dict[str, str], walker: "_Walker") -> dict[str, dict[Bound, _Found]]:
    """What each path reaches, by field. The keys that they use are taken out of `rest`."""
    found: dict[str, dict[Bound, _Found]] = {}
    used: set[str] = set()
    # A path that is only a placeholder takes the keys that are left.
    for field in sorted(paths, key=lambda field: bool(_PLACEHOLDER.fullmatch(paths[field]))):
        keys = list(rest)
        if bare := _PLACEHOLDER.fullmatch(paths[field]):
            if any(is_common_name(key, bare[1]) for key in keys):
                continue
            keys = [key for key in keys if key and key not in used and (bare[2] or folded(key) not in KNOWN_NAMES)]
        steps = _steps(paths[field])
        for key in keys:
            for place in walker.into({key: rest[key]}, steps, 0, _Found((), None, ())):
                found.setdefault(field, {})[tuple(sorted(place.bound))] = place
                used.add(key)
    for key in used:
        del rest[key]
    return found


@lru_cache(maxsize=256)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(_DOT.split(re.sub(r"\[(-?\d+|\*|\{\w+\})\]", r".\1", path).removeprefix(".")))


@lru_cache(maxsize=256)
def _matcher(pattern: str, anything: str = ".+") -> re.Pattern[str]:
    parts = _PLACEHOLDER.split(pattern)
    texts = [re.escape(text).replace(r"\*", "[^/]*") for text in parts[::3]]
    groups = [f"(?P<{name}>{anything})" for name in parts[1::3]]
    return re.compile("".join(text + group for text, group in zip(texts, [*groups, ""], strict=True)), re.DOTALL)


def _names_in(text: str, pattern: str, anything: str = ".+") -> dict[str, str] | None:
    """What each placeholder stands for, if the text fits. `{subject:gpt*|claude*}` admits only such names."""
    if (match := _matcher(pattern, anything).fullmatch(text)) is None:
        return None
    for name, choices in _PLACEHOLDER.findall(pattern):
        if choices and not any(fnmatchcase(match[name], one.replace("[", "[[]")) for one in choices.split("|")):
            return None
    return match.groupdict()


class _Walker(NamedTuple):
    values: Values
    is_header: bool
    """The cells are blank, and are taken to hold whatever a path looks for."""

    def into(self, value: Any, steps: tuple[str, ...], start: int, so_far: _Found) -> Iterator[_Found]:
        if start == len(steps):
            yield so_far._replace(value=value)
            return
        if self.is_header and value == "":
            if not fans_out(steps[0]):
                names = _PLACEHOLDER.findall(".".join(steps[start:]))
                yield so_far._replace(bound=(*so_far.bound, *((name, 0) for name, _ in names)), value="")
            return
        value = self.values.nested(value)
        step = steps[start]
        if isinstance(value, dict) and step in value:
            yield from self.into(value[step], steps, start + 1, so_far)
        elif isinstance(value, list) and not fans_out(step):
            if (inner := at_path(value, step)) is not NOWHERE:
                yield from self.into(inner, steps, start + 1, so_far)
        elif isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self._through(str(key), inner, steps, start, so_far)

    def _through(self, key: str, inner: Any, steps: tuple[str, ...], start: int, so_far: _Found) -> Iterator[_Found]:
        # A name may hold dots, so one key may stand for several steps.
        for stop in range(start + 1, len(steps) + 1):
            if stop > start + 1 and ("." not in key or fans_out(steps[stop - 1])):
                return
            head = ".".join(steps[start:stop])
            names = {".".join(steps[:stop]): key} if head == "*" else _names_in(key, head)
            if names is None:
                continue
            is_entry = names and isinstance(inner, dict) and stop < len(steps) and not fans_out(steps[stop])
            bound = (*so_far.bound, *names.items())
            around = (*so_far.around, (len(bound), _without(inner, steps[stop]))) if is_entry else so_far.around
            places = self.into(inner, steps, stop, _Found(bound, None, around))
            if first := next(places, None):
                yield first
                yield from places
                return


def _without(entry: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name != key}


def names_from_path(name: str, settings: InputSettings) -> dict[str, str]:
    """The fields that `from_path` finds at the end of a file's path."""
    if not settings.from_path:
        return {}
    end = "/".join(name.split("/")[-1 - settings.from_path.count("/") :])
    unpacked = unpacked_name(end)
    return _names_in(unpacked, settings.from_path, "[^/]+") or _names_in(end, settings.from_path, "[^/]+") or {}


def settings_for(name: str, settings: InputSettings) -> InputSettings:
    """The settings, with what the file's path says as constants."""
    if not (names := names_from_path(name, settings)):
        return settings
    subject = None if "subject" in names else settings.subject
    return msgspec.structs.replace(settings, constants=settings.constants | names, subject=subject)
