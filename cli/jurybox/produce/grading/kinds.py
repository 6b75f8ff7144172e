"""Each kind of answer: how it is found in a reply, and its canonical form, in which equality is transitive."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jurybox.produce.grading.canonical import NUMBER, exact_value, normalised, without_typography
from jurybox.records.kinds import AnswerKind
from jurybox.replies.answers import MarkedAnswer, marked_answers
from jurybox.replies.patterns import captured
from jurybox.replies.reasoning import without_reasoning

_LONGEST_LITERAL = 100_000
_LONGEST_FORMULA = 1_000
_LATEX = re.compile(r"\\(?:[a-zA-Z]{2,}|[{%])|\w\^[\w{(]")
_SYMBOLIC = re.compile(r"[\\^√π!]|\d[a-z]\b(?<![mgsh])")
_FORMULA = re.compile(r"\$\$?([^$]+)\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]", re.DOTALL)
_WORDY = re.compile(r"(?<![\\{a-zA-Z])[a-zA-Z]{2,} [a-zA-Z]{2,}\b(?![^{]*\})")
_EMPHASIS = re.compile(r"\\(?:text\w*|math\w+)|[*_`${}]|\\[()]")
_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_OPTION = re.compile(
    r"(?i:(?:option|choice) )?[(\[\"']{0,2}"
    r"(?:((?i:yes|no|true|false))(?=$|[^\w ]| [-–—(])"
    r"|([a-jA-J])(?=$|[)\]\"']|[.:](?: |$))"
    r"|([B-HJ](?=[ ,\n])|[AI](?=[,\n]| [-–—(]| is\b| because\b)))"
    r"(?![)\]]?(?:,| or| and|/) ?\(?(?:[A-J]|(?i:yes|no))\b| is (?:not|wrong|incorrect))",
    re.MULTILINE,
)
"""A letter or a yes or no that is not the first word of a sentence ("A tree", "No one") or one of several."""
_BRACKETED_OPTION = re.compile(r"\[((?i:yes|no|true|false))\]|\(([A-J])\)|\b[Oo]ption ([A-J])\b")
_FENCED = re.compile(r"```\w*\n(.*?)```|`([^`\n]+)`", re.DOTALL)


class Answer(NamedTuple):
    """A final answer as the reply has it, and in the form in which answers are compared."""

    written: str
    canonical: str


def final_answer(
    reply: str, kind: AnswerKind, pattern: re.Pattern[str] | None = None, *, cut_off: bool = False
) -> Answer | None:
    """The reply's answer, or None. One that was `cut_off` must mark it: its last number is a step on the way."""
    reply = without_reasoning(reply).strip()
    read, unmarked = _READERS[kind]
    if pattern is not None:
        return next(
            (read(MarkedAnswer(captured(match).strip(), True)) for match in list(pattern.finditer(reply))[-1:]), None
        )
    if (
        kind == "literal"
        and (whole := read(MarkedAnswer(reply, True)))
        and not reply.startswith(('{"answer', '{"final_'))
    ):
        return whole
    marked = marked_answers(reply)
    found = next(filter(None, map(read, marked)), None)
    if found or any(each.enclosed for each in marked) or (cut_off and kind != "choice"):
        return found
    return unmarked(reply)


def reference_answer(reference: str, kind: AnswerKind) -> Answer | None:
    """The answer in a reference, which may be a worked solution that marks it, as in GSM8K. None if unreadable."""
    if kind == "text":
        return Answer(reference, normalised(reference) or reference.strip().casefold())
    read = _READERS[kind][0]
    candidates = [] if kind == "literal" else marked_answers(reference)
    return next(filter(None, map(read, [*candidates, MarkedAnswer(reference.strip(), True)])), None)


def likely_kinds(references: Sequence[Sequence[str]]) -> list[AnswerKind]:
    """The kind of each problem in one slice. Among formulas, or among literals, a plain number is one of them."""
    kinds = [_likely_kind(accepted) for accepted in references]
    if 10 * kinds.count("math") >= len(kinds):
        return [kind if kind == "choice" else "math" for kind in kinds]
    if "literal" in kinds and all(_parsed(each.strip()) for accepted in references for each in accepted):
        return ["literal"] * len(kinds)
    return kinds


def _likely_kind(accepted: Sequence[str]) -> AnswerKind:
    if all(each.startswith(("[", "(", "{", "'", '"', "b'")) and _parsed(each) for each in accepted):
        return "literal"
    texts = [next((marked.sentence for marked in marked_answers(each)), each).strip() for each in accepted]
    if all(NUMBER.fullmatch(without_typography(text).strip("$%€£")) and re.search(r"\d", text) for text in texts):
        return "number"
    if all(re.fullmatch(r"\(?[A-J]\)?|(?i:yes|no|true|false)", text) for text in texts):
        return "choice"
    return "math" if any(_LATEX.search(text) for text in texts) else "text"


def _text(marked: MarkedAnswer) -> Answer | None:
    text = marked.sentence.strip()
    if marked.enclosed:
        text = re.sub(r"\\text\w*\{([^{}]*)\}", r"\1", text)
    return Answer(text, normalised(text) or text.casefold()) if text else None


def _number(marked: MarkedAnswer) -> Answer | None:
    written = marked.sentence
    text = without_typography(written.rpartition("=")[2])
    numbers = list(NUMBER.finditer(text))
    if marked.enclosed:
        if len(numbers) == 1 and not _SYMBOLIC.search(text):
            return Answer(written, exact_value(numbers[0]))
        # Several numbers or a formula: an answer, though it equals no number.
        return Answer(written, "".join(text.split())) if numbers or "\\" in text else None
    if not numbers or text.count(" ", 0, numbers[0].start()) > 3:
        return None
    if re.match(r" ?(?:or\b|[-+*/^×\\√])(?! ?[a-z]{2,} )", text[numbers[0].end() :]) and numbers[1:]:
        return Answer(written, "".join(text.rstrip(".").split()))
    return Answer(numbers[0][0], exact_value(numbers[0]))


def _last_number(reply: str) -> Answer | None:
    numbers = list(NUMBER.finditer(without_typography(reply[-_LONGEST_LITERAL:])))
    return Answer(numbers[-1][0], exact_value(numbers[-1])) if numbers else None


def _choice(marked: MarkedAnswer) -> Answer | None:
    found = _OPTION.match(_EMPHASIS.sub("", marked.text).strip())
    return _chosen(found) if found else None


def _chosen(found: re.Match[str]) -> Answer:
    written = captured(found)
    return Answer(written, _YES_OR_NO.get(written.lower(), written.upper()))


def _unmarked_choice(reply: str) -> Answer | None:
    """The first or last line, or an option in brackets. A reply that goes through several options has chosen none."""
    lines = [line.strip() for line in _EMPHASIS.sub("", reply).splitlines() if line.strip()]
    stated = [found for found in map(_OPTION.match, lines[:1] + lines[-1:]) if found]
    if len({_chosen(found).canonical for found in map(_OPTION.match, lines) if found and not found[1]}) > 1:
        stated = []
    named = [list(_BRACKETED_OPTION.finditer(text)) for text in ("".join(lines[-1:]), reply)]
    chosen = [_chosen(found) for found in (stated + named[0]) or named[1]]
    return chosen[-1] if len({each.canonical for each in chosen}) == 1 else None


def _formula(marked: MarkedAnswer) -> Answer | None:
    """Its canonical form needs sympy, and is made later in a worker."""
    text = marked.sentence.strip()
    if formulas := _FORMULA.search(text.replace("\\$", "")):
        is_alone = len(_FORMULA.findall(text)) == 1
        text = captured(formulas) if is_alone else text.replace("$", "")
    elif not marked.enclosed and _WORDY.search(text):
        return _number(marked)
    text = text.strip("* \n").removesuffix(".")
    return Answer(text, text) if 0 < len(text) <= _LONGEST_FORMULA else None


def _last_formula(reply: str) -> Answer | None:
    last_line = reply[-_LONGEST_FORMULA:] if reply.endswith(("$$", "\\]")) else reply.rpartition("\n")[2][-5_000:]
    formulas = list(_FORMULA.finditer(last_line))
    if formulas and not re.search(r"\d", last_line[formulas[-1].end() :]):
        return _formula(MarkedAnswer(captured(formulas[-1]), True))
    return _last_number(reply) if "\n" in reply or _WORDY.search(reply) else _formula(MarkedAnswer(reply, True))


def _literal(marked: MarkedAnswer) -> Answer | None:
    text = marked.text
    candidates = [text, *(captured(found).strip() for found in list(_FENCED.finditer(text))[-1:])]
    if not marked.enclosed:
        candidates += [marked.sentence.strip("*. ")]
    candidates += [each.partition("==")[2].strip() for each in candidates if each.startswith("assert ")]
    return next((Answer(each, form) for each in candidates if (form := _parsed(each))), None)


def _last_literal(reply: str) -> Answer | None:
    return _literal(MarkedAnswer(reply.rpartition("\n")[2].strip(), True)) or (
        _literal(MarkedAnswer(reply, True)) if reply.endswith("```") else None
    )


def _parsed(text: str) -> str | None:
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


_READERS: dict[AnswerKind, tuple[Callable[[MarkedAnswer], Answer | None], Callable[[str], Answer | None]]] = {
    "text": (_text, lambda reply: _text(MarkedAnswer(reply, True))),
    "number": (_number, _last_number),
    "choice": (_choice, _unmarked_choice),
    "math": (_formula, _last_formula),
    "literal": (_literal, _last_literal),
}
"""How each kind reads a marked answer, and a reply that marks none."""
