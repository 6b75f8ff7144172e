"""The files that a site keeps once for all its versions, each named by its content.

`text/` holds every prompt, reference, reply, rationale and error that the site shows, and no other file holds any, so
a site is published without text by leaving that folder out. `store/` holds the rest.

A page opened from a disk may load a script and no other file, so data is JSON inside one call.
"""

import hashlib
import json
import re
from typing import Any

FROM_VERSION = "../../"
"""Leads from a version's folder to the site's."""
FOLDERS = ("store", "text")

_PATH = re.compile(r"(store|text)/[0-9a-f]{20}\.js")
_CLOSING = b");\n"


def stored_path(content: bytes, *, text: bool = False) -> str:
    """Where a site keeps this script, from its root."""
    return f"{'text' if text else 'store'}/{hashlib.sha256(content).hexdigest()[:20]}.js"


def is_stored(path: str) -> bool:
    """Whether a path from the site's root is one that `stored_path` gives."""
    return _PATH.fullmatch(path) is not None


def is_text(path: str) -> bool:
    """Whether a path from the site's root names a file of users' text."""
    return path.startswith("text/") and is_stored(path)


def as_script(content: bytes) -> bytes:
    """This JSON as a script for `jurybox.load` in stored.js."""
    return b"jurybox.loaded(" + content + _CLOSING


def script_content(script: bytes) -> Any:
    """The last argument of a script's call. Raises ValueError for a damaged one."""
    *_, content = json.loads(b"[%b]" % script.removesuffix(_CLOSING).partition(b"(")[2])
    return content
