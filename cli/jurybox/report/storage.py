"""Write and read `report.json`."""

import dataclasses
import json

import msgspec

from jurybox.errors import JuryboxError
from jurybox.report.model import FORMAT, Report


class _Header(msgspec.Struct):
    format: int
    tool_version: str = "an unknown version"


def dumps(report: Report) -> bytes:
    """Strict JSON with one metric a line, so that a text diff of two reports reads well."""
    parts = [b'"format":%d' % FORMAT]
    for field in dataclasses.fields(Report):
        value = getattr(report, field.name)
        if field.name in ("metrics", "findings"):
            parts.append(b'"%s":[\n%s\n]' % (field.name.encode(), b",\n".join(map(encode, value))))
        elif field.name != "excerpts":
            parts.append(b'"%s":%s' % (field.name.encode(), encode(value)))
    return b"{" + b",\n".join(parts) + b"}\n"


def encode(value: object) -> bytes:
    """Compact JSON."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate has no UTF-8 form, but JSON can escape it
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":"), allow_nan=False).encode()


def loads(content: bytes, source: str) -> Report:
    """The report in this JSON. `source` names it in the JuryboxError for one that is damaged or too new."""
    try:
        parsed = json.loads(content)
        header = msgspec.convert(parsed, _Header)
        if header.format > FORMAT:
            raise JuryboxError(
                f"{source}: this report has format {header.format}, written by jurybox {header.tool_version}; "
                f"this jurybox reads up to format {FORMAT}. Upgrade jurybox to {header.tool_version} or newer."
            )
        return msgspec.convert(parsed, Report)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise JuryboxError(
            f"{source}: not a jurybox report ({error}). Give a report.json that `jurybox build` or `analyze` wrote."
        ) from None
