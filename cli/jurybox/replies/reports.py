"""The JSON objects in a reply, and the details of a judge's report."""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

ANY_OBJECT = re.compile(r'(?=\{\s*")')
OWN_OBJECT = re.compile(r'(?:^(?:```json)?[ \t]*|(?<=[^"]: ))(?=\{\s*")', re.MULTILINE)
"""One that starts a line or follows a colon, and so is not part of a sentence or of another object."""


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A verdict that is given twice, in two ways, is none."""
    verdicts = {str(value) for name, value in pairs if name == "verdict"}
    return dict(pairs) | ({"verdict": None} if len(verdicts) > 1 else {})


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_fields)
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_MOST_OBJECTS = 1_000


def with_valid_escapes(text: str) -> str:
    """Models write `\\d` and `\\(` in JSON as they would anywhere else."""
    return _ESCAPE.sub(lambda escape: escape[1] or "\\\\", text)


def objects(text: str, starts: re.Pattern[str]) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Where each outermost object starts and ends, and its fields under lower-case names."""
    end = 0
    for opening in islice(starts.finditer(text), _MOST_OBJECTS):
        if opening.end() >= end:
            try:
                found, end = _DECODER.raw_decode(text, opening.end())
            except (ValueError, RecursionError):
                continue
            yield opening.end(), end, {name.lower(): value for name, value in found.items()}


def whole_object(text: str) -> dict[str, Any]:
    """The fields of a reply that is one JSON object, perhaps in a fence. Of any other reply, none."""
    text = text.strip().removeprefix("```json").strip("`\n ")
    if not (text.startswith("{") and text.endswith("}")):
        return {}
    text = with_valid_escapes(text)
    return next((fields for start, end, fields in objects(text, ANY_OBJECT) if end - start == len(text)), {})


def details_of(report: dict[str, Any]) -> dict[str, Any]:
    """Those of `score`, `issues`, `coverage` and `evidence` that a judge's object gives, in the records' shape."""
    details: dict[str, Any] = {}
    if isinstance(score := report.get("score"), int | float) and not isinstance(score, bool) and abs(score) < math.inf:
        details["score"] = score
    if isinstance(issues := report.get("issues"), list):
        details["issues"] = [_issue(issue) for issue in issues if issue]
    coverage = report.get("coverage")
    if any(coverage.values()) if isinstance(coverage, dict) else coverage:
        details["coverage"] = coverage
    evidence = report.get("evidence")
    entries = evidence if isinstance(evidence, list) else [evidence]
    if traces := [_trace(entry) for entry in entries if isinstance(entry, dict) and entry]:
        details["evidence"] = traces
    return details


def _issue(issue: object) -> dict[str, str]:
    fields = _texts(issue, "severity", "location", "claim") if isinstance(issue, dict) else {"claim": str(issue)}
    return {name: text.strip().lower() if name == "severity" else text for name, text in fields.items()}


def _trace(entry: dict[str, Any]) -> dict[str, Any]:
    status = str(entry.get("exit_code"))
    exit_code = {"exit_code": int(status)} if re.fullmatch(r"-?[0-9]{1,10}", status) else {}
    return {**_texts(entry, "command"), **exit_code, **_texts(entry, "output")}


def _texts(fields: dict[str, Any], *names: str) -> dict[str, str]:
    given = {name: fields[name] for name in names if fields.get(name) is not None}
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
