"""Write docs/commands.md and docs/settings.md from the command line's help and the settings' docstrings."""

import ast
import inspect
import itertools
import json
import typing
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from jurybox.commands import COMMANDS, main
from jurybox.configuration import schema

Row = tuple[str, ...]

# Groups of options that are listed once, each with a flag that only the commands which take it have.
SHARED = {
    "settings": "--config",
    "reading": "--map",
    "analysis": "--resamples",
    "model": "--api",
    "sandbox": "--python",
}

COMMANDS_INTRO = """\
# Commands

<!-- Written by `make docs` from the commands' help. -->

Results go to standard output; progress and warnings go to standard error. Flags win over [settings](settings.md).

| Exit status | Meaning |
| --- | --- |
| 0 | fine |
| 1 | a check failed: a regression, a blocking verdict, a bundle that does not match |
| 2 | bad input or usage |
| 3 | an unexpected error, such as running out of memory: nothing is known of the result |
| 130, 141 | interrupted; the output's pipe was closed |
"""

SETTINGS_INTRO = """\
# Settings

<!-- Written by `make docs` from the docstrings in cli/jurybox/settings. -->

Settings live in an optional `jurybox.toml` in the working directory, or in the file that `--config` names. Flags win
over it, its paths count from its own folder, and a misspelt key is an error.

```toml
title = "Nightly evaluation"
inputs = ["logs"]

[cascade]
p0 = 0.8
```
"""


def _table(headings: Row, rows: list[Row]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    return "".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |\n" for line in lines
    )


def _options(command: click.Command) -> dict[str, Row]:
    """The command's rows, by flag."""
    rows = {}
    for option in command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(click.Context(command))):
            rows[option.opts[0]] = (f"`{record[0].removesuffix(' RANGE')}`", record[1])
    return rows


def _shared_options(commands: list[dict[str, Row]]) -> dict[str, list[Row]]:
    """For each of SHARED, the rows that all its commands have, less the earlier groups that they all take."""
    groups: dict[str, list[Row]] = {}
    for name, flag in SHARED.items():
        takers = [list(options.values()) for options in commands if flag in options]
        common = [row for row in takers[0] if all(row in rows for rows in takers)]
        groups[name] = _split(common, groups)[0]
    return groups


def _split(rows: list[Row], groups: dict[str, list[Row]]) -> tuple[list[Row], list[str]]:
    """The rows that are a command's own, and the names of the groups that it takes whole."""
    taken = [name for name, group in groups.items() if set(group) <= set(rows)]
    return [row for row in rows if not any(row in groups[name] for name in taken)], taken


def commands_page() -> str:
    """The text of commands.md."""
    commands = {name: main.get_command(click.Context(main), name) for name in COMMANDS}
    options = {name: _options(command) for name, command in commands.items()}
    groups = _shared_options(list(options.values()))
    parts = [COMMANDS_INTRO]
    for name, command in commands.items():
        usage = " ".join([name, *command.collect_usage_pieces(click.Context(command))[1:]])
        description = inspect.cleandoc(command.help).replace("\b\n", "")
        parts.append(f"## {name}\n\n    jurybox {usage}\n\n{description}\n")
        own, taken = _split(list(options[name].values()), groups)
        if own:
            parts.append(_table(("Option", "Meaning"), own))
        if taken:
            parts.append(f"Shared options: {', '.join(f'[{group}](#{group}-options)' for group in taken)}.\n")
    parts += [f"## {name.title()} options\n\n{_table(('Option', 'Meaning'), rows)}" for name, rows in groups.items()]
    return "\n".join(parts)


def _docstrings(section: type) -> dict[str, str]:
    found = {}
    for owner in section.__mro__:
        if owner.__module__.startswith("jurybox") and owner is not schema():
            for field, after in itertools.pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    found.setdefault(field.target.id, after.value.value)
    return found


def _inner_section(annotation: object) -> type | None:
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return annotation
    return next(filter(None, map(_inner_section, typing.get_args(annotation))), None)


def _default(field: msgspec.structs.FieldInfo) -> str:
    if field.required:
        return "required"
    value = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    return "" if value in (None, (), [], {}) else f"`{json.dumps(value)}`"


def _sections(section: type, heading: str, prefix: str, listed: dict[Row, str]) -> Iterator[str]:
    """Each table of settings. `listed` has the heading under which a row first stood, so that it stands once."""
    meanings, rows, inner = _docstrings(section), [], []
    for field in msgspec.structs.fields(section):
        if nested := _inner_section(field.type):
            name = prefix + field.encode_name
            is_named = typing.get_origin(field.type) is dict
            name, is_list = name + ".NAME" * is_named, not is_named and nested is not field.type
            inner.append((nested, f"`[[{name}]]`" if is_list else f"`[{name}]`", f"{name}."))
        else:
            rows.append((f"`{field.encode_name}`", _default(field), meanings[field.name]))
    yield f"## {heading}\n"
    for first, group in itertools.groupby(rows, lambda row: listed.setdefault(row, heading)):
        if first == heading:
            yield _table(("Key", "Default", "Meaning"), list(group))
        else:
            yield f"As in {first}: {', '.join(key for key, *_ in group)}.\n"
    for arguments in inner:
        yield from _sections(*arguments, listed)


def settings_page() -> str:
    """The text of settings.md."""
    return "\n".join([SETTINGS_INTRO, *_sections(schema(), "Top level", "", {})])


if __name__ == "__main__":
    for name, page in (("commands.md", commands_page), ("settings.md", settings_page)):
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
