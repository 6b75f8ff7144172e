"""Take the final code out of a reply. Similarity, execution and judging share this rule, so they speak of one code.

Nothing here parses the code, which is often broken.
"""

import functools
import re
import textwrap
from collections.abc import Sequence

from jurybox.code.blocks import START, Block, bare_blocks, fenced_blocks, starts_as_code, until_prose, wrapped_blocks
from jurybox.code.tokens import pieces_of
from jurybox.records.kinds import Language
from jurybox.replies.reasoning import without_reasoning
from jurybox.replies.reports import whole_object

_TAGS = {
    "python": frozenset({"python", "python3", "py", "py3", "ipython"}),
    "sql": frozenset({"sql", "sqlite", "sqlite3", "mysql", "postgres", "postgresql", "psql", "pgsql", "plsql", "tsql"}),
}

_PYTHON_LINE = re.compile(
    r"\n(?:(?:async )?def \w+\(|class \w+[:(]|from [\w.]+ import |import [\w.]+(?: as \w+)?\r?\n)"
)
_SQL_START = re.compile(r"\s*+(?:--[^\n]*+\s*+)*+(?:(?:SELECT|select)\s|(?i:with\s+(?:recursive\s+)?\w+\s+as\s*\())")

_CODE_FIELDS = ("code", "sql", "query", "solution", "answer")
_MOST_BLOCKS = 50

_BODY = re.compile(r"(?:[ \t]*+\n)*+(?:\t|  )")
_BODY_END = re.compile(r"\n(?:class|def|#|if|print)")
"""HumanEval's stop sequences: past them a base model has left the function."""

_STATEMENT = re.compile(r"(?:return|yield|assert|raise)\b|#|[\w.\[\], ]+[-+*/|&]?=|(?:for|if|while)\b.*:")
_NO_BODY = re.compile(r"""(?:async )?def |class |[@ "']|\w++\(.*:$""", re.MULTILINE)
_RETURNS = re.compile(r"(?:^|:)[ \t]*+(?:return|yield)\b", re.MULTILINE)
_RETURNS_AT_MARGIN = re.compile(r"\n(?:return|yield)\b")
_INDENT = re.compile(r"^([ \t]*+)[^\s#]", re.MULTILINE)

_BINDING = re.compile(r"(?:(?<=def )|(?<=class ))\w++|(?<=import )[^\n]*+|^[A-Z_][A-Z_\d]*+(?= ?=)", re.MULTILINE)
_DEFINED = re.compile(r"^(?:async def|def|class) ++(?!test_|Test)(\w++)", re.MULTILINE)
_USED_NAME = re.compile(r"(?<![\w.])\w++")
_NOT_A_DEFINITION = re.compile(
    r"^(?!def |async def |class |import |from |[A-Z_][A-Z_\d]*+ ?=|[@#)\]}\s]|$)", re.MULTILINE
)
_DOES_SOMETHING = re.compile(
    r"^[ \t]*+(?!(?:pass|\.\.\.|raise NotImplementedError.*|(?:async )?def .*:(?: ?(?:\.\.\.|pass))?|class .*:)[ \t]*+$"
    r"|import |from |@|$)",
    re.MULTILINE,
)

_READS_INPUT = re.compile(r"(?<![\w.])(?:input\(|open\(0\b)|\bstdin\b")
_PRINTS = re.compile(r"\bprint\(|\bstdout\b")

_LAST_SENTENCE = re.compile(r"(?:.*(?:[.!?]\s|\n))?(.+)", re.DOTALL)
_CORRECTION = re.compile(r"(?i)\b(?:final|fix|correct(?:ed|ion)?\b|revised|updated|instead|should be|complete|full)")
_ASIDE = re.compile(
    r"(?i)\b(?:(?:common|typical) (?:mistake|error)|(?:do not|don't|never) (?:write|do|use)"
    r"|for (?:comparison|reference)"
    r"|(?:original|buggy|incorrect|wrong|broken) (?:code|version|query|one|way|approach)|would (?:be wrong|fail)"
    r"|to (?:verify|test|confirm|check (?:it|this|the result))|usage|if you (?:also |only )?(?:want|need)"
    r"|(?:example|sample|expected) (?:data|output|result)|^\W*(?:output|result|wrong)\W*$)"
)


def likely_language(replies: Sequence[str]) -> Language:
    """Python or SQL where more than half of the replies plainly are; else text, which drops nothing."""
    replies = list(map(without_reasoning, replies))
    if 2 * sum(map(_is_python, replies)) > len(replies):
        return "python"
    return "sql" if 2 * sum(map(_is_sql, replies)) > len(replies) else "text"


def _is_python(reply: str) -> bool:
    return "```py" in reply or (is_body(reply) and " return " in reply) or bool(_PYTHON_LINE.search("\n" + reply))


def _is_sql(reply: str) -> bool:
    return "```sql" in reply or bool(_SQL_START.match(reply))


def extract_code(reply: str, language: str, entry_point: str | None = None) -> str:
    """The final code in a reply. A bare function body is indented; text is returned whole."""
    if language not in _TAGS:
        return reply
    reply = without_reasoning(reply)
    if language != "python":
        entry_point = None
    if not (language == "python" and is_body(reply) and not reply.lstrip().startswith("<")):
        reply = _unwrapped(reply, language, entry_point)
    code = _fenced(reply, language, entry_point) if "```" in reply or "~~~" in reply else None
    if language == "sql":
        return _bare(reply, language, None) if code is None else code
    text = reply.partition("\n```")[0] if code is None else code
    if entry_point and not is_body(text) and not defines(code or reply, entry_point):
        text = _indented_again(text)
    if is_body(text):
        return _cut_body(text)
    return _bare(reply, language, entry_point) if code is None else code


def is_body(code: str) -> bool:
    """Whether Python code starts indented, and so can only continue the prompt."""
    return _BODY.match(code) is not None


def defines(code: str, name: str) -> bool:
    """Whether Python code defines `name` at its top level."""
    return _definition(name).search("\n" + code) is not None


@functools.lru_cache(maxsize=4096)
def _definition(name: str) -> re.Pattern[str]:
    owner = re.escape(name.partition(".")[0].partition("(")[0])
    return re.compile(rf"\n(?:(?:async def|def|class) ++{owner}\b|{owner} *+=(?!=))")


def _cut_body(body: str) -> str:
    end = _BODY_END.search(body)
    return until_prose(body if end is None else body[: end.start()], "python")


def _indented_again(text: str) -> str:
    """A function's body that lost the indentation of its first line, or of all. Anything else comes back as it is."""
    code = text.lstrip("\n")
    if _NO_BODY.match(code) or not _reads_as_code(code, "python"):
        return text
    code = until_prose(code, "python")
    if _RETURNS_AT_MARGIN.search("\n" + code):
        return textwrap.indent(code, "    ")
    first, _, rest = _cut_body(code).partition("\n")
    indents = _INDENT.findall(rest)
    if not _RETURNS.search(f"{first}\n{rest}") or not indents or not all(indents):
        return textwrap.indent(code, "    ") if _RETURNS.search(code) and not _DEFINED.search(code) else text
    margin: str = min(indents, key=len)
    if first.rstrip().endswith(":") and margin == indents[0]:
        margin = margin[: len(margin) // 2]
    return margin + code


def _unwrapped(reply: str, language: str, entry_point: str | None) -> str:
    """What a JSON object or tags hold, if that is code."""
    if "{" in reply[:20]:
        fields = whole_object(reply)
        reply = next((fields[name] for name in _CODE_FIELDS if isinstance(fields.get(name), str)), reply)
    # Twice, for a tag of code within a tag of the answer.
    for _ in range(2):
        if not (blocks := wrapped_blocks(reply)):
            break
        wrapped = [
            block
            for block in blocks
            if "```" in block.code or "</" in block.code or _reads_as_code(block.code, language)
        ]
        if entry_point and defines(reply, entry_point):
            whole = any(defines(block.code.lstrip(), entry_point) for block in wrapped)
            wrapped = wrapped if whole else []
        if not wrapped:
            break
        reply = _final(wrapped, language, entry_point)
    return reply


def _reads_as_code(text: str, language: str) -> bool:
    return starts_as_code(text.lstrip(), language) or (language == "python" and bool(_STATEMENT.match(text.lstrip())))


def _fenced(reply: str, language: str, entry_point: str | None) -> str | None:
    """The final fenced code, or None when the code stands outside the fences."""
    before, blocks = fenced_blocks(reply, _TAGS[language])
    if blocks and not blocks[-1].closed:
        blocks[-1] = blocks[-1]._replace(code=until_prose(blocks[-1].code, language))
    tagged = [block for block in blocks if block.tag in _TAGS[language]]
    if entry_point:
        if any(defines(block.code, entry_point) for block in blocks):
            usable = [block for block in blocks if block in tagged or not block.tag or defines(block.code, entry_point)]
            return _final(usable, language, entry_point)
        if defines(before, entry_point):
            return None
    if not blocks:
        return None
    if not blocks[0].tag and not blocks[0].closed and starts_as_code(before, language):
        return None  # The prompt opened the fence, and this one closes it.
    if language == "python" and is_body(before) and not before.rstrip().endswith((":", ".")):
        return None
    untagged = [block for block in blocks if not block.tag]
    usable = [block for block in blocks if block in tagged or (not block.tag and _is_untagged_code(block, language))]
    return _final(usable or untagged[:1] or blocks[:1], language, entry_point)


def _is_untagged_code(block: Block, language: str) -> bool:
    """As against what the code prints."""
    return _reads_as_code(block.code, language) and not block.code.startswith("---")


def _bare(reply: str, language: str, entry_point: str | None) -> str:
    blocks = bare_blocks(reply, language)
    # A later line that only looks like code is more likely a part of the explanation.
    later = [block for block in blocks[1:] if _DEFINED.search(block.code) or _CORRECTION.search(_introduction(block))]
    return _final(blocks[:1] + later, language, entry_point) if blocks else reply


def _final(blocks: list[Block], language: str, entry_point: str | None) -> str:
    """A later block corrects an earlier one, unless it is cut off, a stub, an excerpt or an aside."""
    if len(blocks) == 1:
        return blocks[0].code
    blocks = blocks[-_MOST_BLOCKS:]
    answers = [block for place, block in enumerate(blocks) if _is_offered(block, blocks[:place], language)]
    if language == "sql":
        queries = [block for block in answers if "select" in block.code.lower()]
        statements = [block for block in answers if START["sql"].search(block.code)]
        return (queries or statements or blocks[:1])[-1].code
    if entry_point and (defining := [block for block in blocks if defines(block.code, entry_point)]):
        offered = [block for block in defining if block in answers]
        code = (offered or [block for block in defining if block.closed] or defining)[-1].code
        others = [block for block in blocks if block.closed and not defines(block.code, entry_point)]
        return _with_helpers(code, others)
    if entry_point and (bodies := [block for block in answers if _RETURNS.search(block.code)]):
        return bodies[-1].code
    definitions = _latest_definitions(answers)
    code = _program_in_steps(definitions, answers) or definitions or (answers or blocks[:1])[-1].code
    return _with_helpers(code, [block for block in blocks if block.closed])


def _is_offered(block: Block, earlier: list[Block], language: str) -> bool:
    """Whether a block is put forward as the answer, or as a part of it."""
    if not block.closed or (language == "python" and _is_stub(block.code)):
        return False
    introduction = _introduction(block)
    if _CORRECTION.search(introduction) and "usage" not in introduction.lower():
        return True
    words = " ".join(block.code.split()).rstrip(";")
    return not _ASIDE.search(introduction) and not any(
        _is_excerpt(words, " ".join(other.code.split()).rstrip(";")) for other in earlier
    )


def _is_excerpt(words: str, whole: str) -> bool:
    """The call `main()` is none of `def main():`."""
    return words != whole and words in whole.replace(f"def {words}", "")


def _introduction(block: Block) -> str:
    sentence = _LAST_SENTENCE.match(block.lead[-300:].strip())
    return sentence[1] if sentence else ""


def _is_stub(code: str) -> bool:
    """Whether Python code holds only imports, signatures and placeholders."""
    return code.startswith(">>>") or not _DOES_SOMETHING.search("".join(pieces_of(code, "python")[::2]))


def _latest_definitions(blocks: list[Block]) -> str:
    """With no entry point to look for, every block that defines something which no later block defines again."""
    kept: list[str] = []
    defined: set[str] = set()
    for block in reversed(blocks):
        if (names := set(_DEFINED.findall(block.code))) - defined:
            kept.append(block.code)
            defined |= names
    return "\n".join(reversed(kept))


def _program_in_steps(definitions: str, blocks: list[Block]) -> str:
    """A program that reads standard input, where the lines that run it follow in blocks of their own. Else nothing."""
    starters = "".join(rf"|{name}\(" for name in _DEFINED.findall(definitions))
    if re.search(rf"(?m)^(?:if __name__|print\(|for |while {starters})", definitions):
        return ""
    steps: list[str] = []
    for block in reversed(blocks):
        if _DEFINED.search(block.code):
            if not steps:
                return ""
        elif steps and _PRINTS.search(block.code):
            break  # An earlier block that prints is a draft.
        elif "example" not in _introduction(block).lower() and _NOT_A_DEFINITION.search(block.code):
            steps.insert(0, block.code)
            if _READS_INPUT.search(block.code) and _PRINTS.search(block.code):
                break
    program = "\n".join(filter(None, (definitions, *steps)))
    return program if steps and _READS_INPUT.search(program) else ""


def _with_helpers(code: str, blocks: list[Block]) -> str:
    """A reply that goes step by step gives imports and helpers in blocks of their own. Add those that are needed."""
    bound, wanted = _bound_names(code), set(_USED_NAME.findall(code))
    needed = []
    for block in (block.code for block in reversed(blocks)):
        if not _NOT_A_DEFINITION.search(block) and ((names := _bound_names(block)) & wanted) - bound:
            needed.append(block.rstrip())
            bound |= names
            wanted.update(_USED_NAME.findall(block))
    return "\n".join([*reversed(needed), code])


def _bound_names(code: str) -> set[str]:
    return {name for line in _BINDING.findall(code) for name in re.findall(r"\w+", line)}
