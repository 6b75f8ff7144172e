"""Find a model's own turn in a reply, the statements in it that mark an answer, and the words that take one back."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from jurybox.replies.reports import whole_object
from jurybox.replies.retractions import has_second_thoughts

LAST_PART = 100_000
"""Only this many characters at the end of a turn are searched."""
_LONGEST_SENTENCE = 2_000
_MOST_STATEMENTS = 20
_NEARBY = 200

_NEW_TURN = re.compile(
    r"^[#*\[ \t]*+(?:(?P<name>Q|(?i:question|problem|exercise|user|human|frage|aufgabe|pregunta|pergunta|domanda"
    r"|вопрос|задача|问题|問題|질문))(?P<number> ?\d+)?[*\] ]*+"
    r"(?:[:：]|(?<![Qrn])(?=\n)|(?<=tion)(?=\n)|(?<=\])|(?<=\] ))|INST\]|<\|(?:im_start\|>user|user\|>))",
    re.MULTILINE,
)
_GOES_ON = re.compile(
    r"<\|\w+\|>|</s>|<end_of_turn>|(?:Q|Question|Problem|Human|User|Instruction|Input)\**:"
    r"|(?P<solved>#### [-$\d,./]++)(?=\n\n(?!Wait|But|Hmm).{1,2000}\?)"
)
"""These start a new turn only straight after a marked answer: an end token, a speaker, a bare question."""
_OWN_PART = re.compile(r"^[#* ]*+(?:A(?=: )|Assistant|Solution)\**:\**", re.MULTILINE)
_INTRODUCTION = re.compile(
    r".*:\W*"
    r"|(?:(?:#|(?:Let|Sure|Certainly|Okay|Alright|Great|Here|To solve|I'll|I will|(?:I|We) need)\b)[^.!\n]*+\W*+)++"
)
_CONTENT_WORD = re.compile(r"\d+|\w{4,}")

_BOX = re.compile(r"(?:\\fbox|(?:\\|\b)boxed|\x08oxed) ?\{")
"""An unescaped `\\b` in JSON arrives as a backspace."""
_BRACE = re.compile(r"\\[{}]|[{}]")
_NEXT_STEP = re.compile(r"[.!?:](?:\s|$)|\w\w.*\n|\b(?:so|thus|therefore|hence|then|but|not|wait|giv\w+)\b", re.I)
_BETWEEN_BOXES = re.compile(r"\\[a-z]+|\b(?:and|or)\b|\(?\b\w\)|\w+ ?=")
_ALTERNATIVE = re.compile(r"\b(?:or|maybe|perhaps|possibly)\b")
_BEYOND_BOX = re.compile(
    r"[$\\)\], ]*+((?:or|to)(?: maybe| perhaps| possibly)? \$?-?(?:\d+|\(?[A-J]\b)|(?:thousand|[mb]illion)\b)"
    r"|( ?\\pi\b|[\^/]\{?\d+\}?)"
)
"""What changes a box's value from outside it."""
_TAG = re.compile(r"<(answer|final_answer)>|\[(ANSWER)\]", re.IGNORECASE)
_MARKER = re.compile(
    r"(?=[acorjsđоउا答正정#])(?:\b(?:answer|antwort|antwoord|réponse|respuesta|resposta|risposta|odpowiedź|ответ|cevap"
    r"|jawaban(?:nya)?|jibu|svar(?:et)?|đáp án|उत्तर|الإجابة|الجواب|(?P<option>option|choice))"
    r"(?: (?:final|corre[ct])\w*| to (?:the|this|your) (?:\w+ )?(?:question|problem))?[* ]*+"
    r"(?:(?P<label>[:：]|$)|(?<=[* ])(?:is|(?P<would>would) be|(?:should|must|will) be|ist|lautet|est|es|é|è|är|er|to"
    r"|adalah|ni|là|هي|هو|—)(?=[\s:*])(?<!answer to)(?: actually| therefore| indeed)?\**:?)"
    r"|(?:答案|答え|正解|정답)(?:[是为為は은][：:]?|[：:])|^####(?= -?[$\d][\d,./]*+$))(?:\*\*(?=\s))?\s*+(?=\S)",
    re.IGNORECASE | re.MULTILINE,
)
_OWN_OPTION = re.compile(r"\b(?:correct|right|best|closest|final|selected|chosen|my)(?: answer)? $", re.IGNORECASE)
_OTHER_ANSWER = re.compile(r"\b(?:whose|this|that|an|no|each|your|wrong|incorrect|previous) $", re.IGNORECASE)
_HEADING = re.compile(r"(?:^|\n)[#*> \t]*(?:\w+ ){0,2}$")
_UNASSERTED = re.compile(
    r"\b(?:if|whether|unless|suppose|assum(?:e|ing)|mistake|i doubt|tempt\w+|(?:not|don't) (?:think|believe|sure)"
    r"|(?:some|one|you|many|they|people|students?)(?: \w+){0,2} (?:say|think|guess|claim|expect|conclude)s?)\b"
    r"[^.,;:!?\n]*$",
    re.IGNORECASE,
)
_COUNTERFACTUAL = re.compile(r"\b(?:if|had|were|otherwise|without)\b[^.\n]*$", re.IGNORECASE)

_SENTENCE_END = re.compile(
    r"\n|(?<=。)|(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|Sr|Ft|Rs)\.)(?<!Mrs\.)"
    r" ++(?=[*\"]*+[A-ZÀ-ÞА-Я])(?!Or\b|Maybe|Perhaps|It (?:could|might|may) also)"
    r"|(?<=[A-Z][a-z]\.| [A-Z]\.) ++(?=(?:The|This|That|It|I|So|But|However|Let|We|On)\b)"
    r"|(?<=[.,;…—]) ?(?=(?i:(?:(?:no|oh|but),? )?(?:wait|sorry|oops|actually|hmm+)[,.!:]|but (?:that|this) is))"
)
_LIST_ITEM = re.compile(r"^[ \t]*+(?:[-*•]|\d{1,2}[.)]) (?=.{0,200}?[^\W\d]{2})", re.MULTILINE)
_CHANGE_OF_MIND = re.compile(r"\W*(?:actually\b|i meant?\b|espera\b|attendez\b|不对)")
_REJECTION = (
    r"\b(?:that|this)(?: answer)?(?:(?: is|'s| was) (?:wrong|incorrect|not (?:right|correct))| can(?:no|')t be)"
)
_REJECTS = re.compile(rf"\W*(?:(?:but|however),? )?{_REJECTION}|\W*(?:no|nein|non|нет)[,.] ")
_WITHDRAWAL = re.compile(
    rf"{_REJECTION}|\b(?:wrong(?:ly)?|mistaken?|forgot|mis(?:read|counted|calculated)|correction|scratch|strike|oops"
    r"|retract|never mind|chang(?:e|ing) my|take (?:that|it) back|(?:not|n't) (?:know|sure))\b|更正|不对"
)


class Statement(NamedTuple):
    """Text that may give an answer."""

    text: str
    enclosed: bool = False
    """Whether a box, a tag or a field shows where it ends. Otherwise it is one sentence."""
    following: str = ""
    """The rest of the turn."""
    marker: str | None = "phrase"
    """A "phrase" leads up to the answer, a "label" may head a whole solution, and a "final" label ends one."""


def own_turn(reply: str, prompt: str = "") -> str:
    """The part of a reply that answers the prompt, without the questions or speakers that the model invented."""
    turn = _between_headers(reply, prompt)
    for sign in islice(_GOES_ON.finditer(turn), _MOST_STATEMENTS):
        end = sign.end() if sign["solved"] else sign.start()
        last = next(statements(turn[max(end - _NEARBY, 0) : end]), Statement(""))
        # A longer line under "Answer:" may only open a solution.
        is_answer = any(map(str.isalnum, last.text)) and (last.marker != "label" or last.text.count(" ") < 3)
        if is_answer and not any(map(str.isalnum, last.following)):
            return turn[:end].rstrip("# \n")
    return turn


def _between_headers(reply: str, prompt: str) -> str:
    headers = list(_NEW_TURN.finditer(reply))
    if not headers:
        return reply
    lead = reply[: headers[0].start()].strip()
    if lead and (not _INTRODUCTION.fullmatch(lead) or next(statements(lead), None)):
        return lead
    ends = [header.start() for header in headers[1:]] + [len(reply)]
    turns = [reply[header.end() : end].strip("* \n") for header, end in zip(headers, ends, strict=True)]
    # A prompt with worked examples asks its own question last.
    start = max((header.end() for header in _NEW_TURN.finditer(prompt)), default=0)
    asked, examples = (set(_CONTENT_WORD.findall(part.lower())) for part in (prompt[start:], prompt[:start]))
    place = next((place for place, turn in enumerate(turns) if _restates(turn, asked)), None)
    if place is None:
        new = [place for place, turn in enumerate(turns) if not _restates(turn, examples)]
        if not new:
            return lead
        place = new[-1] if headers[0]["number"] else new[0]
    own_part = _OWN_PART.search(turns[place])
    is_option = own_part is not None and "\nB: " in turns[place]
    return turns[place][own_part.end() :].strip() if own_part and not is_option else turns[place]


def _restates(turn: str, words: set[str]) -> bool:
    question = _CONTENT_WORD.findall(turn[:_LONGEST_SENTENCE].partition("\n")[0].lower())
    new = [word for word in question if word not in words]
    return bool(question) and len(new) <= len(question) / 10 and not any(map(str.isdigit, new))


def statements(turn: str) -> Iterator[Statement]:
    """What a turn marks as its answer with a box, a tag, a field or words such as "the answer is", the last first."""
    fields = whole_object(turn)
    if given := [fields[name] for name in ("final_answer", "answer") if fields.get(name) is not None]:
        yield Statement(str(given[0]), True, marker="final")
        return
    turn = turn[-LAST_PART:]
    found = [*_last_boxes(turn), *_last_tag(turn), *_marked_by_words(turn)]
    for _, statement in sorted(found, key=lambda entry: -entry[0]):
        yield statement


def _marked_by_words(turn: str) -> Iterator[tuple[int, Statement]]:
    for place, marker in enumerate(list(_MARKER.finditer(turn))[-_MOST_STATEMENTS:]):
        before = turn[max(marker.start() - _NEARBY, 0) : marker.start()]
        last_words = before[-30:]
        if (
            (not _OWN_OPTION.search(last_words) if marker["option"] else _OTHER_ANSWER.search(last_words))
            or (marker["label"] == "" and not _HEADING.search(before))
            or is_unasserted(before)
            or (marker["would"] and (place or "boxed" in turn) and _COUNTERFACTUAL.search(before))
        ):
            continue
        rest = turn[marker.end() :]
        end = _SENTENCE_END.search(rest, 1, _LONGEST_SENTENCE)
        length = end.start() if end else _LONGEST_SENTENCE
        if rest.startswith(("$$", "\\[")):
            length = max(length, rest.find("$$" if rest[0] == "$" else "\\]", 2, _LONGEST_SENTENCE) + 2)
        elif re.match(r"\d{1,2}[.)] \w.*\n+\d{1,2}[.)] ", rest[:_LONGEST_SENTENCE]):
            length = 0  # A numbered list of steps.
        kind = "final" if last_words.lower().endswith("final ") else "phrase" if marker["label"] is None else "label"
        yield marker.start(), Statement(rest[:length].strip(), False, rest[length:], kind)


def _last_boxes(turn: str) -> list[tuple[int, Statement]]:
    """The last box, with those that stand in one list with it. One that never closes is empty."""
    boxes = list(_BOX.finditer(turn))[-_MOST_STATEMENTS:] if "ox" in turn else []
    spans: list[tuple[int, int, str]] = []
    for box in boxes:
        if spans and box.start() < spans[-1][1]:
            spans.pop()
        end = _closing_brace(turn, box.end())
        if end is None:
            spans.append((box.start(), len(turn), ""))
        elif not re.search(r"(?:\bnot|n't be) [$\\(]*$", turn[max(box.start() - 12, 0) : box.start()]):
            spans.append((box.start(), end + 1, turn[box.end() : end].strip()))
    if not spans:
        return []
    start, end, text = spans[-1]
    for (_, earlier_end, earlier), (later_start, _, _) in reversed(list(pairwise(spans))):
        gap = turn[earlier_end:later_start]
        if len(gap) > _NEARBY or _NEXT_STEP.search(_BETWEEN_BOXES.sub("", gap)):
            break
        if earlier != text and text:
            alternatives = _ALTERNATIVE.findall(gap)
            text = f"{earlier} {' '.join(alternatives)} {text}" if alternatives else f"{earlier}, {text}"
    if text and (beyond := _BEYOND_BOX.match(turn, end)):
        text += f" {beyond[1]}" if beyond[1] else beyond[2]
    if text and turn[start - 1 : start] == "-":
        text = f"-{text}"
    return [(start, Statement(text, True, turn[end:], "phrase" if text else "final"))]


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.start()
    return None


def _last_tag(turn: str) -> list[tuple[int, Statement]]:
    """The closing tag may be missing, as it is where it serves as a stop sequence."""
    for tag in list(_TAG.finditer(turn))[-1:]:
        closer = re.escape(f"</{tag[1]}>" if tag[1] else f"[/{tag[2]}]")
        inside, *following = re.split(closer, turn[tag.end() :], maxsplit=1, flags=re.IGNORECASE)
        return [(tag.start(), Statement(inside.strip(), True, "".join(following), "final"))]
    return []


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text, without the marks of a list. One that is too long to read is left empty."""
    parts = (part.strip() for part in _SENTENCE_END.split(_LIST_ITEM.sub("", text)))
    return [part if len(part) <= _LONGEST_SENTENCE else "" for part in parts if any(map(str.isalnum, part))]


def is_unasserted(before: str) -> bool:
    """Whether what comes after these words is only supposed, or is someone else's view."""
    return _UNASSERTED.search(before[-_NEARBY:]) is not None


def second_thoughts(following: str) -> str | None:
    """The text after a statement from where it begins to doubt that statement, or None if it never does."""
    later = sentences(following)
    for place, sentence in enumerate(later):
        words = sentence.lower().replace("*", "")
        # Further on, "this is wrong" is more likely said of another option.
        if has_second_thoughts(words) or _CHANGE_OF_MIND.match(words) or (not place and _REJECTS.match(words)):
            return "\n".join(later[place:])
    return None


def withdraws(thoughts: str) -> bool:
    """Whether second thoughts give up the earlier answer, and do not only check it."""
    return _WITHDRAWAL.search(thoughts.lower()) is not None
