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
_EQUALITY_TO_COMPLETE = re.compile(r"== *(?:\?|__|\.\.\.)")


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


def as_compared(canonical: str, prompt: str) -> str:
    """True is not 1, except where the prompt asks to complete an equality such as `assert f(3) == ??`."""
    if ("True" in canonical or "False" in canonical) and _EQUALITY_TO_COMPLETE.search(prompt):
        return parsed_literal(canonical, numeric=(bool, float)) or canonical
    return canonical


def parsed_literal(text: str, numeric: tuple[type, ...] = (float,)) -> str | None:
    """A Python or JSON literal as a text that is equal where the values are. The `numeric` types can equal an int."""

    def written(value: object) -> str:
        match value:
            case dict():
                return "{" + ", ".join(sorted(f"{written(key)}: {written(each)}" for key, each in value.items())) + "}"
            case set() if value:
                return "{" + ", ".join(sorted(map(written, value))) + "}"
            case list():
                return f"[{', '.join(map(written, value))}]"
            case tuple():
                return f"({', '.join(map(written, value))}{',' * (len(value) == 1)})"
            case bool() | float() if isinstance(value, numeric) and float(value).is_integer():
                return str(int(value))
            case _ if value is Ellipsis:
                raise ValueError("a placeholder")
        return repr(value)

    for parse in (ast.literal_eval, json.loads) if len(text) <= _LONGEST_LITERAL else ():
        try:
            with warnings.catch_warnings(action="ignore"):
                return written(parse(text))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError):
            continue
    return None
