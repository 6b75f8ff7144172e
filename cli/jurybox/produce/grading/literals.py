"""Read Python and JSON values from a reply. They are parsed, and never evaluated."""

import ast
import json
import re
import warnings

from jurybox.produce.grading.commitment import Answer
from jurybox.replies.answers import Statement
from jurybox.replies.patterns import captured

_LONGEST_LITERAL = 100_000
_FENCED = re.compile(r"```\w*+\n(.*?)```|`([^`\n]+)`", re.DOTALL)


def read_literal(statement: Statement, prompt: str = "") -> Answer | None:
    """The value that a statement is, or holds in its last piece of code or as what an `assert` expects."""
    text = statement.text
    # A string may hold what looks like the end of a sentence.
    line = text if statement.enclosed else text + statement.following.partition("\n")[0]
    candidates = [line, *(captured(found).strip() for found in list(_FENCED.finditer(line[-_LONGEST_LITERAL:]))[-1:])]
    if not statement.enclosed:
        candidates += [line.strip("*. "), text.strip("*. ")]
    candidates += [each.partition("==")[2].strip() for each in candidates if each.startswith("assert ")]
    return next((Answer(each, form) for each in candidates if (form := parsed_literal(each))), None)


def unmarked_literal(turn: str, prompt: str) -> Answer | None:
    """The value on the last line, or in the block of code that ends the turn."""
    return read_literal(Statement(turn.rpartition("\n")[2].strip(), True)) or (
        read_literal(Statement(turn, True)) if turn.endswith("```") else None
    )


def parsed_literal(text: str) -> str | None:
    """A Python or JSON literal, parsed and never evaluated, as a text that is equal where the values are."""
    if len(text) > _LONGEST_LITERAL:
        return None
    for parse in (ast.literal_eval, json.loads):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _literal_text(parse(text))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError):
            continue
    return None


def _literal_text(value: object) -> str:
    match value:
        case dict():
            return (
                "{"
                + ", ".join(sorted(f"{_literal_text(key)}: {_literal_text(entry)}" for key, entry in value.items()))
                + "}"
            )
        case set() if value:
            return "{" + ", ".join(sorted(map(_literal_text, value))) + "}"
        case list():
            return f"[{', '.join(map(_literal_text, value))}]"
        case tuple():
            return f"({', '.join(map(_literal_text, value))}{',' * (len(value) == 1)})"
        case bool() | float() if float(value).is_integer():
            return str(int(value))
        case _ if value is Ellipsis:
            raise ValueError("a placeholder")
    return repr(value)
