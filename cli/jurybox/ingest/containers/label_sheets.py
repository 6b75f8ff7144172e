"""The columns of a sheet from `jurybox label`.

Each row has a ticket, which holds its record less the answer. A ticket is letters and digits that no spreadsheet takes
for a number or a date, and a glance at it tells nothing of the item or its model. It keeps no secret from a program.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from typing import Any

from jurybox.ingest.faults import Unreadable

TICKET, ANSWER, NOTE = "jurybox_ticket", "label", "note"
_PREFIX = "jb1"
_CHECK_BYTES = 5


def tickets(contents: Sequence[dict[str, Any]]) -> list[str]:
    """A ticket for each record. All have one length, which would otherwise tell a long name from a short one."""
    texts = [json.dumps(content, separators=(",", ":"), ensure_ascii=False).encode() for content in contents]
    # Base 32 packs five bytes at a time, and would fill a shorter group with "=".
    width = -(-max(map(len, texts)) // 5) * 5
    checked = ((_check(text.ljust(width)), text.ljust(width)) for text in texts)
    return [_PREFIX + base64.b32encode(check + _masked(text, check)).decode().lower() for check, text in checked]


def _check(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:_CHECK_BYTES]


def _masked(text: bytes, check: bytes) -> bytes:
    return bytes(byte ^ mask for byte, mask in zip(text, hashlib.shake_128(check).digest(len(text)), strict=True))


def ticket_content(ticket: str) -> dict[str, Any]:
    """The record that a ticket holds."""
    try:
        packed = base64.b32decode(ticket.strip().lower().removeprefix(_PREFIX), casefold=True)
    except ValueError:
        packed = b""
    check = packed[:_CHECK_BYTES]
    if _check(text := _masked(packed[_CHECK_BYTES:], check)) != check:
        remedy = "Copy the cell from a new sheet of the same sample."
        raise Unreadable("changed or empty, so the row's item is unknown", remedy, TICKET)
    content: dict[str, Any] = json.loads(text)
    return content


def by_letters(cells: dict[str, Any]) -> dict[str, Any]:
    """A row's cells under the sheet's own names, however their case and spacing were changed."""
    own = {_letters(name): name for name in (TICKET, ANSWER, NOTE)}
    return {own[_letters(name)]: cell for name, cell in cells.items() if _letters(name) in own}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def is_sheet(names: Sequence[str]) -> bool:
    """Whether a header is that of a label sheet."""
    return _letters(TICKET) in map(_letters, names)
