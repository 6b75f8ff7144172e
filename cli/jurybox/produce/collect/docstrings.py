"""Remove docstrings, which are the author's comments too. The code may be broken, so it is not parsed."""

import re
from collections.abc import Iterator

from jurybox.code.tokens import pieces_of

# Applied to code whose literals are masked as runs of quotation marks.
_BRACKET_OR_STRING_LINE = re.compile(r'[][(){}]|^(?<!\\\n)([ \t]*+)[rRuU]?("++)[ \t\r]*+(?:\n|\Z)', re.MULTILINE)
_NEXT_INDENT = re.compile(r"(?:[ \t\r]*+\n)*+([ \t]*+)\S")


def without_docstrings(code: str) -> str:
    """Python, already without comments, less its statements that are only a string. It parses if it did before."""
    kept, position = "", 0
    for line in _string_lines(code):
        kept += code[position : line.start()]
        position = line.end()
        indent, literal = line[1], code[line.start(2) : line.end(2)]
        quote = literal[:3] if literal.startswith(literal[0] * 3) else literal[0]
        following = _NEXT_INDENT.match(code, position)
        if not literal[len(quote) :].endswith(quote):
            # A string that is never closed is a fault, which the judge should see.
            kept += f"{indent}{quote}\n"
        elif kept.rstrip().endswith(":") and not (following and following[1] == indent):
            kept += f"{indent}pass\n"
    return kept + code[position:]


def _string_lines(code: str) -> Iterator[re.Match[str]]:
    pieces = pieces_of(code, "python")
    masked = "".join('"' * len(piece) if index % 2 else piece for index, piece in enumerate(pieces))
    depth = 0
    for found in _BRACKET_OR_STRING_LINE.finditer(masked):
        if found[2] is None:
            depth = depth + 1 if found[0] in "([{" else max(depth - 1, 0)
        elif depth == 0:
            yield found
