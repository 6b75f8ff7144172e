"""Tell code from its literals and comments. Broken code works too, and every pattern runs in linear time."""

import re


def _python_strings(quote: str) -> str:
    """An unclosed literal ends with the code if triple-quoted, else with its line."""
    triple = rf"{quote * 3}(?:[^{quote}\\]++|\\.?|{quote}(?!{quote * 2}))*+(?:{quote * 3})?"
    return rf"{triple}|{quote}(?:[^{quote}\\\n]++|\\.?)*+{quote}?"


_LITERAL_OR_COMMENT = {
    "python": re.compile("(" + "|".join([r"#[^\r\n]*", _python_strings('"'), _python_strings("'")]) + ")", re.DOTALL),
    "sql": re.compile(r"""(--[^\r\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']++|'')*+'?|"(?:[^"]++|"")*+"?|`[^`]*`?)""", re.DOTALL),
}
QUOTES = "'\"`"
_ORDER_BY = re.compile(r"[();]|\border\s+by\b|\bselect\b", re.IGNORECASE)


def pieces_of(code: str, language: str) -> list[str]:
    """The code in pieces: plain code at even positions, a literal or a comment at odd ones."""
    return _LITERAL_OR_COMMENT[language].split(code) if language in _LITERAL_OR_COMMENT else [code]


def without_comments(code: str, language: str) -> str:
    """The code with its layout and literals kept. Lines that held only a comment go; text comes back as it is."""
    pieces = pieces_of(code, language)
    at_line_start = True
    for index in range(1, len(pieces), 2):
        before, after = pieces[index - 1].rstrip(" \t"), pieces[index + 1]
        at_line_start = before.endswith("\n") if before else at_line_start
        if pieces[index][0] in QUOTES:
            at_line_start = False
        elif after.startswith(("\r", "\n")) or (not after and index == len(pieces) - 2):
            rest = after.removeprefix("\r").removeprefix("\n") if at_line_start else after
            pieces[index - 1 : index + 2] = before, "", rest
        else:
            pieces[index] = " "
    return "".join(pieces)


def orders_rows(query: str) -> bool:
    """Whether the last SELECT has an ORDER BY of its own, rather than one in a subquery or a window."""
    depth, ordered = 0, False
    for word in _ORDER_BY.findall(" ".join(pieces_of(query, "sql")[::2])):
        if word in "();":
            depth = {"(": depth + 1, ")": max(depth - 1, 0), ";": 0}[word]
        elif depth == 0:
            ordered = word.lower() != "select"
    return ordered


def characters(code: str, language: str) -> str:
    """The characters of the tokens: no comments, and no white space outside literals."""
    return "".join(
        "".join(piece.split()) if index % 2 == 0 else piece
        for index, piece in enumerate(pieces_of(code, language))
        if index % 2 == 0 or piece[0] in QUOTES
    )
