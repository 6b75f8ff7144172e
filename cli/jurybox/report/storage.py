"""Write and read `report.json`."""

import dataclasses
import json
from typing import Any

import msgspec

from jurybox.credentials import find_credentials, masked
from jurybox.errors import JuryboxError
from jurybox.report.model import FORMAT, Report, Table, Value

PACKED_FORMAT = 2
"""Of a report in which some table is stored by column."""
MOST_PLAIN_ROWS = 10_000
"""A longer table is stored by column, so that a name or an undefined figure stands once and not in every row."""
UNREADABLE = (ValueError, RecursionError, msgspec.ValidationError)
"""What reading raises for content that is no JSON, or of another shape."""


class Header(msgspec.Struct, frozen=True):
    """The fields that every format of a report, a list of versions and a bundle's manifest has."""

    format: int
    tool_version: str


def parse(content: bytes, newest: int, what: str) -> Any:
    """The JSON of a stored file. A format past `newest` is refused, in a message that starts with `what`."""
    parsed = json.loads(content)
    if isinstance(parsed, dict) and isinstance(found := parsed.get("format"), int) and found > newest:
        writer = parsed.get("tool_version", "a later version")
        raise JuryboxError(
            f"{what} has format {found}, and this jurybox reads up to format {newest}. "
            f"Upgrade jurybox to {writer} or newer."
        )
    return parsed


def dumps(report: Report) -> bytes:
    """Strict JSON with credentials masked, and one metric a line, so that a text diff of two reports reads well."""
    packed = {name: _packed(table) for name, table in report.tables.items() if _is_long(table)}
    parts = [b'"format":%d' % (PACKED_FORMAT if packed else FORMAT)]
    for field in dataclasses.fields(Report):
        value = report.tables | packed if field.name == "tables" else getattr(report, field.name)
        if field.name == "excerpts":
            continue
        if find_credentials((content := encode(value)).decode()):
            content = encode(value := _masked(json.loads(content)))
        if field.name in ("metrics", "findings"):
            content = b"[\n%s\n]" % b",\n".join(map(encode, value))
        parts.append(b'"%s":%s' % (field.name.encode(), content))
    return b"{" + b",\n".join(parts) + b"}\n"


def _masked(value: Any) -> Any:
    """A packed column's digits are left alone, as they can have any shape by chance."""
    if isinstance(value, dict):
        digits = "codes" if value.keys() == {"values", "codes"} else None
        return {masked(key): inner if key == digits else _masked(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return masked(value) if isinstance(value, str) else value


def encode(value: object) -> bytes:
    """Compact JSON."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate has no UTF-8 form, but JSON can escape it
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":"), allow_nan=False).encode()


def _is_long(table: Table) -> bool:
    return len(table.rows) > MOST_PLAIN_ROWS and any(row != table.rows[0] for row in table.rows)


def _packed(table: Table) -> dict[str, object]:
    import numpy as np  # slow to import, and most reports do without

    from jurybox.report.stored import pack_column

    columns = []
    for cells in zip(*table.rows, strict=True):
        distinct: dict[tuple[type, Value], int] = {}  # by type too, since True == 1 == 1.0
        places = [distinct.setdefault((type(cell), cell), len(distinct)) for cell in cells]
        columns.append(pack_column([cell for _, cell in distinct], np.array(places)))
    return {"title": table.title, "columns": table.columns, "length": len(table.rows), "packed": columns}


def _unpack(table: dict[str, Any]) -> None:
    from jurybox.report.stored import Column

    length = msgspec.convert(table.get("length"), int)
    columns = msgspec.convert(table["packed"], list[Column[Any]])
    if not 0 < length <= max((len(column.codes) for column in columns), default=0):
        raise ValueError("a packed table has fewer codes than rows")
    cells = ([column.values[place] for place in column.places(length).tolist()] for column in columns)
    table["rows"] = list(zip(*cells, strict=True))


def loads(content: bytes, source: str) -> Report:
    """The report in this JSON. `source` names it in the JuryboxError for one that is damaged or too new."""
    try:
        parsed = parse(content, PACKED_FORMAT, f"{source}: this report")
        if msgspec.convert(parsed, Header).format == PACKED_FORMAT:
            parsed["tables"] = msgspec.convert(parsed.get("tables"), dict[str, dict[str, Any]])
            for table in parsed["tables"].values():
                if "packed" in table:
                    _unpack(table)
        return msgspec.convert(parsed, Report)
    except UNREADABLE as error:
        raise JuryboxError(
            f"{source}: not a jurybox report ({error}). Give a report.json that `jurybox build` or `analyze` wrote."
        ) from None
