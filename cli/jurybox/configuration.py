"""Read `jurybox.toml`, lay flags over it, and explain mistakes."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast

import msgspec
import msgspec.inspect

from jurybox.analyses import settings_tables
from jurybox.errors import Fault, InputError, JuryboxError
from jurybox.settings import Settings
from jurybox.settings.section import AnalysisSettings

FILE_NAME = "jurybox.toml"
_PATHS = (("site", "out"), ("site", "content"), ("site", "templates"), ("site", "logo"), ("gate", "log"))
_SEE = "See docs/settings.md."


def schema() -> type[Settings]:
    """`Settings` with a field for each analysis's table."""
    return _extended(settings_tables())


@cache
def _extended(sections: tuple[type[AnalysisSettings], ...]) -> type[Settings]:
    fields = [(section.table, section, msgspec.field(default_factory=section)) for section in sections]
    return cast(type[Settings], msgspec.defstruct("Settings", fields, bases=(Settings,), frozen=True))


def load_settings(path: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Settings from `path`, else from ./jurybox.toml if there is one.

    `overrides` maps dotted keys such as "cascade.p0" to flags' values; None means the flag was not given.
    """
    if path is None and Path(FILE_NAME).is_file():
        path = Path(FILE_NAME)
    table: dict[str, Any] = {}
    if path is not None:
        text = _read(path)
        try:
            table = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise JuryboxError(f"{path}: not valid TOML: {error}. {_SEE}") from None
        settings_from(table, str(path), text)
        _anchor_paths(table, path.parent)
    for dotted, value in (overrides or {}).items():
        if value is not None:
            *sections, key = dotted.split(".")
            inner = table
            for section in sections:
                inner = inner.setdefault(section, {})
            inner[key] = value
    return settings_from(table, "options")


def settings_from(table: Mapping[str, Any], source: str, text: str = "") -> Settings:
    """Settings from a parsed table. Faults name `source`, and their line if its `text` is given."""
    faults = [
        Fault(source, _line_of(dotted, text), dotted, "no such setting", remedy)
        for dotted, remedy in _unknown_keys(table, msgspec.inspect.type_info(schema()), "")
    ]
    if faults:
        raise InputError(faults)
    try:
        return msgspec.convert(table, schema())
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$.")
        dotted = where.rstrip("`")
        raise InputError([Fault(source, _line_of(dotted, text), dotted or None, problem.rstrip("."), _SEE)]) from None


def setting_names(shape: msgspec.inspect.Type | None = None, prefix: str = "") -> list[str]:
    """Every setting as a dotted key."""
    shape = shape or msgspec.inspect.type_info(schema())
    if not isinstance(shape, msgspec.inspect.StructType):
        return [prefix.rstrip(".")]
    return [name for field in shape.fields for name in setting_names(field.type, f"{prefix}{field.encode_name}.")]


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise JuryboxError(f"{path}: cannot read the settings: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise JuryboxError(f"{path}: not UTF-8 text. Save the settings as UTF-8.") from None


def _unknown_keys(value: object, shape: msgspec.inspect.Type, prefix: str) -> list[tuple[str, str]]:
    if isinstance(value, list) and isinstance(shape, msgspec.inspect.CollectionType):
        return [found for entry in value for found in _unknown_keys(entry, shape.item_type, prefix)]
    if not (isinstance(value, Mapping) and isinstance(shape, msgspec.inspect.StructType)):
        return []
    fields = {field.encode_name: field.type for field in shape.fields}
    unknown = []
    for key, inner in value.items():
        if key in fields:
            unknown += _unknown_keys(inner, fields[key], f"{prefix}{key}.")
            continue
        elsewhere = [name for name in setting_names() if name.rpartition(".")[2] == key]
        close = elsewhere or [prefix + name for name in difflib.get_close_matches(key, fields, n=1)]
        remedy = f"Did you mean '{close[0]}'?" if close else f"The settings here are: {', '.join(fields)}."
        unknown.append((prefix + key, remedy))
    return unknown


def _line_of(dotted: str, text: str) -> int | None:
    """Follow the key's parts down the file; TOML parsers keep no positions."""
    position = None
    for part in re.sub(r"\[[^\]]*\]", "", dotted).split("."):
        pattern = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(part)}[\"']?\s*[=\].]", re.MULTILINE)
        if part and (match := pattern.search(text, position or 0)):
            position = match.start()
    return None if position is None else text.count("\n", 0, position) + 1


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    """Paths in a settings file are relative to that file."""

    def anchored(name: str) -> str:
        return name if "://" in name or name == "-" else str(folder / name)

    usual = ["data"] if (folder / "data").is_dir() else []
    table["inputs"] = [anchored(name) for name in table.get("inputs") or usual]
    table.setdefault("site", {}).setdefault("out", "site")
    for section, key in _PATHS:
        if key in table.get(section, {}):
            table[section][key] = anchored(table[section][key])
