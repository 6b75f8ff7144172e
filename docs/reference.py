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


def _table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    return "".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |\n" for line in lines
    )


def _options(command: click.Command) -> list[tuple[str, ...]]:
    records = (
        option.get_help_record(click.Context(command)) for option in command.params if isinstance(option, click.Option)
    )
    return [(f"`{record[0]}`", record[1]) for record in records if record]


def commands_page() -> str:
    from jurybox.commands.input_options import input_options

    reading = _options(click.command("reading")(input_options(lambda: None)))
    parts = [COMMANDS_INTRO]
    for name in COMMANDS:
        command = main.get_command(click.Context(main), name)
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        description = inspect.cleandoc(command.help).replace("\b\n", "")
        parts.append(f"## {name}\n\n    jurybox {name} {usage}\n\n{description}\n")
        options = _options(command)
        reads = set(reading) <= set(options)
        if own := [option for option in options if not (reads and option in reading)]:
            parts.append(_table(("Option", "Meaning"), own))
        if reads:
            parts.append("It also takes the [reading options](#reading-options).\n")
    return "\n".join([*parts, "## Reading options\n", _table(("Option", "Meaning"), reading)])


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


def _sections(section: type, heading: str, prefix: str) -> Iterator[str]:
    meanings, rows, inner = _docstrings(section), [], []
    for field in msgspec.structs.fields(section):
        if nested := _inner_section(field.type):
            name = prefix + field.encode_name
            inner.append((nested, f"`[{name}]`" if nested is field.type else f"`[[{name}]]`", f"{name}."))
        else:
            rows.append((f"`{field.encode_name}`", _default(field), meanings[field.name]))
    yield f"## {heading}\n\n{_table(('Key', 'Default', 'Meaning'), rows)}"
    for arguments in inner:
        yield from _sections(*arguments)


def settings_page() -> str:
    return "\n".join([SETTINGS_INTRO, *_sections(schema(), "Top level", "")])


if __name__ == "__main__":
    for name, page in (("commands.md", commands_page), ("settings.md", settings_page)):
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
