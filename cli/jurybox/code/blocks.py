"""Find the blocks of code in a reply: fenced, in tags, or standing between sentences.

The code may be broken, so it is told from prose by patterns and is never parsed.
"""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from jurybox.code.tokens import pieces_of
from jurybox.replies.reasoning import is_mentioned

_FENCE = re.compile(r"```+|~~~+")
_INFO = re.compile(r"[ \t]*+([\w+#.-]*+)([^\n]*+)\n?")
_FENCE_SLACK = 3
"""As in Markdown, a fence indented further than this past its opening belongs to the code."""

_WRAPPERS = "final_answer|answer|solution|response|output|code|python|sql|query"
_WRAPPER = re.compile(
    rf"(?:^[ \t]*+|(?<=[:.>] )|(?<=[:.>]))(?:<pre>)?(?:<({_WRAPPERS})(?: [^<>\n]*+)?>|\[({_WRAPPERS.upper()})\])",
    re.MULTILINE,
)
_ANGLED, _SQUARE = re.compile(f"<(?:{_WRAPPERS})"), re.compile(rf"\[(?:{_WRAPPERS.upper()})")
"""Far quicker to search for, since each starts with a fixed character."""
_MOST_BARE_BLOCKS = 50

START = {
    "python": re.compile(
        r"^ ?(?=(?:async )?def \w++ ?[(\[]|class \w++ ?[:(\[]|import [\w.]++(?:$|[,;]| as | ++#)|from [\w.]++ import "
        r"|@\w|(?:for|if|while|with|try)\b[^\n]*:$|[A-Za-z_][\w.]*+(?:\(|(?:, ?\w++)*+(?:: [\w\[\], ]+)? ?=)"
        r"|\"\"\"|''')",
        re.MULTILINE,
    ),
    "sql": re.compile(
        r"^[ \t]*+(?=/\*|--|\(?(?:SELECT|select|VALUES)\b|Select(?! (?:the|an?|all|each) )\b"
        r"|(?i:with\s++(?:recursive\s++)?\w++\s*+(?:\(|as\b)|insert (?:or|into)\b|update \w++\s++set\b|delete from\b"
        r"|(?:create|drop|alter) (?:temp\w*+ |unique )?(?:table|view|index|trigger)\b))|(?<=[:`]) ?(?=SELECT |WITH )",
        re.MULTILINE,
    ),
}
"""Where a line reads as the start of code."""

_KEYWORD = "|".join([*keyword.kwlist, "match", "case", "type", "print", "exec"])
_SQL_STATEMENT = "select|with|insert|update|delete|create|drop|alter|values|pragma|begin|commit|end|replace|explain"
_SQL_KEYWORD = (
    f"{_SQL_STATEMENT}|from|where|group|order|having|limit|offset|union|except|intersect|join|left|right|inner|cross"
    "|full|and|or|on|as|set|case|when|then|else|window|returning"
)
_MARKUP = r"```|\*\*\w|-{3,}+$|</\w++>|\[/[A-Z]++\]"
_PLAIN_WORDS = r"[A-Z][a-z]*+'[a-z]{1,2} |[A-Z][a-z]*+,? (?:this|that|these|the|it)[ ,][^#]*[.!:]$"
_LIST_OR_QUOTE = r"(?:[-*>•]|\d++[.)]) "

_SUSPECT = {
    "python": re.compile(r"\n(?:(?![\s@#]|def |class |import |from ?\.|$)|(?<=\S\n)\n[ \t]++(?=[A-Z].*+\s*+\Z))"),
    "sql": re.compile(rf";(?!\s*+(?:$|;|--(?!-)|/\*|\(|(?i:{_SQL_STATEMENT})\b))|\n(?=[ \t]*+\S)"),
}
"""Where prose may begin. Most lines of code are passed over here, without a closer look."""
_SENTENCE = {
    "python": re.compile(
        rf"{_MARKUP}|[A-Z][A-Za-z]*+:(?![^=]*+=)|{_PLAIN_WORDS}"
        r"|(?![^=]*+(?<![=!<>])=(?!=)(?!.*[a-z]{2}[.!]$))(?!(?:assert|return|print|raise)\b)(?![\w.]++\((?!.*\) \w))"
        rf"[^#\"']*?(?:\b(?!(?:{_KEYWORD})\b)[^\W\d]\w*+ (?!(?:{_KEYWORD})\b)\w++(?![\"'])"
        r"|[`?。，：！\u2600-\u27bf\U0001f300-\U0001faff]|[^\W\d][.!]$|\b(?:it|that|here|let|n)'[st]\b)"
    ),
    "sql": re.compile(
        rf"{_MARKUP}|[A-Z][A-Za-z ]*+:(?![:\w])|{_PLAIN_WORDS}|(?!--|/\*)(?:(?!--|/\*)[^\"']|(?<=[a-z])'(?=[a-z]))*?"
        r"(?:[。！]|[\w)`][.!:]$(?<!\d\.))"
    ),
}
_NEW_PARAGRAPH = {
    "python": re.compile(rf"{_LIST_OR_QUOTE}|[A-Z][a-z]++$|[^\x00-\x7f][^=(]*+$|\([A-Z][a-z]++[ :]"),
    "sql": re.compile(
        rf"{_LIST_OR_QUOTE}(?!(?i:from)\b)|#|\|(?!\|)|[^\x00-\x7f]"
        rf"|(?!(?i:{_SQL_KEYWORD})\b)(?:[A-Z][a-z']*+[ ,:]|(?:this|it|the|that|note) )"
    ),
}
"""What is a sentence only after a blank line."""
_LONGEST_LINE = 1_000


class Block(NamedTuple):
    """A stretch of code, with its language or tag and the text that leads up to it from the block before."""

    tag: str
    code: str
    closed: bool
    lead: str


def fenced_blocks(reply: str, tags: frozenset[str]) -> tuple[str, list[Block]]:
    """The text before the first fence, and the fenced blocks that are not blank."""
    blocks = []
    first = None
    position = previous_end = 0
    while opening := _FENCE.search(reply, position):
        lead = reply[max(reply.rfind("\n", position, opening.start()) + 1, position) : opening.start()]
        info = _INFO.match(reply, opening.end())
        assert info is not None
        tag, rest, start, position = info[1].lower(), info[2], info.end(), info.end()
        if opening[0][0] == "~" and (lead.strip() or rest.strip()):
            continue
        before = reply[previous_end : opening.start()]
        if opening[0] in rest:
            line = rest if tag in tags else info[1] + rest
            block = Block(tag if tag in tags else "", line.partition(opening[0])[0].strip(), True, before)
        elif lead.strip() and rest.strip() and tag not in tags:
            continue
        else:
            if rest.strip() and tag in ("def", "import", "from", "class", "select", "with"):
                tag, start = "", info.start(1)
            indent = 0 if lead.strip() else len(lead)
            end, position = _closing(reply, start, opening[0], indent)
            block = Block(tag, _dedented(reply[start:end], indent), position > end, before)
        previous_end = position
        if first is None:
            first = opening.start()
        if block.code and not block.code.isspace():
            blocks.append(block)
    return reply[:first], blocks


def _closing(reply: str, start: int, fence: str, indent: int) -> tuple[int, int]:
    """Where a block's code ends, and where the text after it begins. They are equal when it is not closed."""
    position = start
    while (found := reply.find(fence, position)) >= 0:
        line_start = max(reply.rfind("\n", start, found) + 1, start)
        line_end = reply.find("\n", found)
        position = len(reply) if line_end < 0 else line_end
        lead, tail = reply[line_start:found], reply[found:position].lstrip(fence[0]).strip()
        if not lead.strip():
            if len(lead) <= indent + _FENCE_SLACK:
                reopens = tail.isalnum()
                return line_start, line_start if reopens else position
        elif not tail and fence[0] == "`" and "#" not in lead:
            return found, position
    return len(reply), len(reply)


def _dedented(code: str, indent: int) -> str:
    """Remove the indentation that a block has from standing in a list."""
    if not indent:
        return code
    margin = min(indent, len(code.lstrip("\n")) - len(code.lstrip()))
    return re.sub(rf"(?m)^[ \t]{{0,{margin}}}", "", code)


def wrapped_blocks(reply: str) -> list[Block]:
    """What stands in tags such as `<answer>` or `[PYTHON]`, each tagged with its name."""
    if not (_ANGLED.search(reply) or _SQUARE.search(reply)):
        return []
    blocks = []
    position = searched = 0
    while opening := _WRAPPER.search(reply, searched):
        lead, searched = reply[position : opening.start()], opening.end()
        if is_mentioned(opening):
            continue
        if any(lead.count(quote) % 2 for quote in ('"""', "'''", "```")):
            break
        closer = f"</{opening[1]}>" if opening[1] else f"[/{opening[2]}]"
        end = reply.find(closer, searched)
        code = reply[searched : end if end >= 0 else None]
        blocks.append(Block((opening[1] or opening[2]).lower(), code, end >= 0, lead))
        if end < 0:
            break
        position = searched = end + len(closer)
    return blocks


def bare_blocks(reply: str, language: str) -> list[Block]:
    """Code with no fence: each block runs from a line that reads as code to the next that reads as a sentence."""
    blocks: list[Block] = []
    position = 0
    while len(blocks) < _MOST_BARE_BLOCKS and (start := START[language].search(reply, position)):
        rest = reply[start.end() :]
        is_inline = reply[max(start.start() - 1, 0) : start.start()] == "`"
        code = rest.partition("`")[0] if is_inline else until_prose(rest, language)
        blocks.append(Block("", code, True, reply[position : start.start()]))
        position = start.end() + len(code) + 1
    return blocks


def starts_as_code(text: str, language: str) -> bool:
    """Whether the first line that is not empty reads as code."""
    return START[language].match(text.lstrip("\n")) is not None


def until_prose(code: str, language: str) -> str:
    """Code up to the first line that reads as a sentence."""
    if not _SUSPECT[language].search(code):
        return code
    literals = _literals(code, language)
    start = end = 0
    for suspect in _SUSPECT[language].finditer(code):
        if suspect[0] == ";" or _is_sentence(code, suspect.end(), language):
            while end <= suspect.start():
                start, end = next(literals, (len(code), len(code)))
            if suspect.start() < start:
                return code[: suspect.end() if suspect[0] == ";" else suspect.start()]
    return code


def _is_sentence(code: str, start: int, language: str) -> bool:
    line = code[start : start + _LONGEST_LINE].partition("\n")[0].strip()
    after_blank = code[max(start - 2, 0) : start] == "\n\n"
    return bool(_SENTENCE[language].match(line) or (after_blank and _NEW_PARAGRAPH[language].match(line)))


def _literals(code: str, language: str) -> Iterator[tuple[int, int]]:
    """Where each string or comment starts and ends."""
    position = 0
    for index, piece in enumerate(pieces_of(code, language)):
        if index % 2:
            yield position, position + len(piece)
        position += len(piece)
