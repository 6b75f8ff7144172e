"""From a reply to its final answer: the model's own turn, its last committed statement, and that statement's value."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from jurybox.produce.grading.choices import read_choice, unmarked_choice
from jurybox.produce.grading.commitment import Answer, NoAnswer, Reader, Reading, closing, refuses
from jurybox.produce.grading.directions import with_direction
from jurybox.produce.grading.formulas import read_formula, unmarked_formula
from jurybox.produce.grading.literals import parsed_literal, read_literal, unmarked_literal
from jurybox.produce.grading.numbers import NUMBER, read_number, with_plain_bases, without_typography
from jurybox.produce.grading.words import normalised, squad_normalised
from jurybox.records.kinds import AnswerKind
from jurybox.replies.answers import Statement, own_turn, second_thoughts, statements, withdraws
from jurybox.replies.patterns import captured
from jurybox.replies.reasoning import without_reasoning

IN_WORDS: tuple[AnswerKind, ...] = ("text", "squad")
"""The kinds of open answers, which have a token F1 and can be grouped by meaning."""

_ROW_OF_CHOICES = 3
_NO_ROOM_FOR_A_REASON = 80
_LATEX = re.compile(r"\\(?:[a-zA-Z]{2,}|[{%])|\w\^[\w{(]")
_WORKING = re.compile(r"^\W*(?:first|let|we|to|step|zuerst|primero|d'abord)\b|=|\d\D+\d+\D+\d", re.IGNORECASE)
_EXPLANATION = re.compile(r"^\W*(?:explanation|reason(?:ing)?|note|check|verification)\b", re.IGNORECASE | re.MULTILINE)
_CHECKS = re.compile(r"check|verif|confirm", re.IGNORECASE)
_CONFIRMS = re.compile(
    r"(?:\byes\b.*|(?<!not )(?<!n't )\b(?:holds|checks out|correct|right|works|matches|stands|confirmed))\W*$", re.I
)
_PUT_RIGHT = re.compile(r"(?:\bit(?: is|'s| should be| must be)|\bi meant?|correction:) (.+)$", re.IGNORECASE)


class _Kind(NamedTuple):
    read: Reader
    unmarked: Callable[[str, str], Reading | None]
    """Reads a text that marks no answer, given the prompt."""


def final_answer(
    reply: str, kind: AnswerKind, pattern: re.Pattern[str] | None = None, *, prompt: str = "", cut_off: bool = False
) -> Reading:
    """The reply's answer, or why it has none. One that was `cut_off` must mark it: its last number is only a step."""
    reply = without_reasoning(reply).strip()
    if pattern is not None:
        turn = "".join(map(captured, list(pattern.finditer(reply))[-1:]))
        reading = value_of(turn, kind, prompt)
    elif kind == "literal" and not reply.startswith(('{"answer', '{"final_')) and (whole := value_of(reply, kind)):
        return whole
    else:
        turn = own_turn(reply, prompt)
        cut_off = cut_off and reply.endswith(turn)
        reading = _last_commitment(turn, kind, prompt, cut_off)
    if isinstance(reading := as_asked(reading, kind, turn, prompt), Answer):
        return reading
    return NoAnswer.CUT_OFF if cut_off else reading or NoAnswer.NONE_GIVEN


def value_of(text: str, kind: AnswerKind, prompt: str = "") -> Reading | None:
    """The reading of a text that is known to be the answer and nothing else."""
    return _KINDS[kind].read(Statement(text.strip(), True), prompt)


def as_asked(reading: Reading | None, kind: AnswerKind, turn: str, prompt: str) -> Reading | None:
    """A number with the sign that the turn's words give it. Any other reading stays as it is."""
    return with_direction(reading, turn, prompt) if kind in ("number", "math") else reading


def _last_commitment(turn: str, kind: AnswerKind, prompt: str, cut_off: bool) -> Reading | None:
    read, unmarked = _KINDS[kind]
    # A letter is whole as soon as it is written, whereas 12 may be the start of 120.
    is_unfinished = cut_off and kind != "choice"
    rest = turn
    marked = list(statements(turn))
    for place, statement in enumerate(marked):
        if is_unfinished and not (statement.enclosed or statement.following or statement.text.endswith((".", "。"))):
            return None
        reading = read(statement, prompt)
        if statement.marker != "phrase" and not statement.enclosed and kind in ("number", "math"):
            reading = _under_label(statement, reading, _KINDS[kind], prompt, is_unfinished)
        if isinstance(reading, Answer):
            if kind == "choice" and _is_contradicted(reading, marked[place:]):
                return NoAnswer.SEVERAL
            return _after_second_thoughts(reading, statement.following, kind, prompt)
        if reading or refuses(statement.text) or (statement.enclosed and kind != "choice"):
            return reading
        if not place:
            rest = statement.following if statement.enclosed else turn
    return None if is_unfinished else unmarked(rest, prompt)


def _is_contradicted(choice: Answer, marked: Sequence[Statement]) -> bool:
    """Whether another option was chosen just before, with no room for a reason and no word of correction between.

    A longer row of choices answers the prompt's worked examples first, and its last one stands.
    """
    # "Final answer: the answer is B" is marked twice, and is one statement.
    last, *earlier = (next(same) for _, same in groupby(marked, key=lambda each: len(each.following)))
    if not 0 < len(earlier) < _ROW_OF_CHOICES:
        return False
    between = earlier[0].following[: len(earlier[0].following) - len(last.following) - len(last.text)]
    other = read_choice(earlier[0])
    is_abrupt = len(between) <= _NO_ROOM_FOR_A_REASON and not (second_thoughts(between) or withdraws(between))
    return is_abrupt and isinstance(other, Answer) and not _same(other, choice)


def _under_label(label: Statement, first: Reading | None, kind: _Kind, prompt: str, cut_off: bool) -> Reading | None:
    """After "Answer:" may come the answer or a whole solution, which ends in it."""
    is_working = not first or _WORKING.search(label.text)
    if not is_working and not re.match(r"\W*[^\W\d]+ [^\W\d]", label.text):
        return first
    solution = _EXPLANATION.split(label.following, maxsplit=1)[0]
    last = None if second_thoughts(solution) and first else kind.unmarked(solution.strip(), prompt)
    if is_working:
        return NoAnswer.CUT_OFF if cut_off else last or first
    return NoAnswer.SEVERAL if isinstance(last, Answer) and not _same(first, last) else first


def _after_second_thoughts(answer: Answer, following: str, kind: AnswerKind, prompt: str) -> Reading:
    thoughts = second_thoughts(following) if len(following) > 2 else None
    if thoughts is None:
        return answer
    is_withdrawn = withdraws(thoughts) or answer.written.endswith("?")
    if not is_withdrawn and _CONFIRMS.search(thoughts[-200:]):
        return answer
    if kind in (*IN_WORDS, "literal"):
        put_right = _PUT_RIGHT.search(thoughts[-200:])
        later = _KINDS[kind].read(Statement(put_right[1]), prompt) if put_right else None
    else:
        later = closing(thoughts, _KINDS[kind].read, prompt)
    if later is None:
        return NoAnswer.NONE_GIVEN if is_withdrawn else answer
    # A check ends in a figure of its own, which need not be a new answer.
    return NoAnswer.SEVERAL if _CHECKS.search(thoughts) and not (is_withdrawn or _same(answer, later)) else later


def _same(first: Reading | None, second: Reading | None) -> bool:
    return isinstance(first, Answer) and isinstance(second, Answer) and first.canonical == second.canonical


def reference_answer(reference: str, kind: AnswerKind, prompt: str = "") -> Answer | None:
    """The answer in a reference, which may be a worked solution that marks it, as in GSM8K. None if unreadable."""
    reference = with_plain_bases(reference, prompt) if kind == "number" else reference
    marked = () if kind in (*IN_WORDS, "literal") else statements(reference)
    readings = (_KINDS[kind].read(each, "") for each in [*marked, Statement(reference.strip(), True)])
    return next((each for each in readings if isinstance(each, Answer)), None)


def likely_kinds(references: Sequence[Sequence[str]]) -> list[AnswerKind]:
    """The kind of each problem in one slice. Among formulas, or among literals, a plain number is one of them."""
    kinds = [_likely_kind(accepted) for accepted in references]
    if 10 * kinds.count("math") >= len(kinds):
        return [kind if kind == "choice" else "math" for kind in kinds]
    if "literal" in kinds and all(parsed_literal(each.strip()) for accepted in references for each in accepted):
        return ["literal"] * len(kinds)
    return kinds


def _likely_kind(accepted: Sequence[str]) -> AnswerKind:
    if all(each.startswith(("[", "(", "{", "'", '"', "b'")) and parsed_literal(each) for each in accepted):
        return "literal"
    texts = [next((marked.text for marked in statements(each)), each).strip() for each in accepted]
    if all(NUMBER.fullmatch(without_typography(text).strip("% ")) and re.search(r"\d", text) for text in texts):
        return "number"
    if all(re.fullmatch(r"\(?[A-J]\)?|(?i:yes|no|true|false)", text) for text in texts):
        return "choice"
    return "math" if any(_LATEX.search(text) for text in texts) else "text"


def _in_words(normalise: Callable[[str], str]) -> _Kind:
    def read(statement: Statement, prompt: str) -> Answer | None:
        text = statement.text
        if statement.enclosed and "\\text" in text:
            text = re.sub(r"\\text\w*\{([^{}]*)\}", r"\1", text)
        return Answer(text, normalise(text) or text.casefold()) if text else None

    return _Kind(read, lambda turn, prompt: read(Statement(turn, True), prompt))


_KINDS: dict[AnswerKind, _Kind] = {
    "text": _in_words(normalised),
    "squad": _in_words(squad_normalised),
    "number": _Kind(read_number, lambda turn, prompt: closing(turn, read_number, prompt)),
    "choice": _Kind(read_choice, unmarked_choice),
    "math": _Kind(read_formula, unmarked_formula),
    "literal": _Kind(read_literal, unmarked_literal),
}
