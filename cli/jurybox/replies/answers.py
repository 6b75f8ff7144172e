"""Find where a reply marks its final answer."""

import re
from typing import NamedTuple

from jurybox.replies.reports import whole_object

_BOX = re.compile(r"(?:\\(?:boxed|fbox)|\bboxed|\x08oxed) ?\{")
"""An unescaped `\\b` in JSON arrives as a backspace."""
_BRACE = re.compile(r"\\[{}]|[{}]")
_TAG = re.compile(r"<(answer|final_answer)>|\[(ANSWER)\]", re.IGNORECASE)
_PHRASE = re.compile(
    r"(?:(?:^[#*> \t]*+|(?<=[.!] )\**+)(?:(?:the|my) )?(?:(final) |correct )?answer[* ]*+(?:[:：]|$)"
    r"|\b(?:(final) answer|(?<!whose )answer|(?:correct|right|best) (?:option|choice))\** "
    r"(?:is|would be|should be)\b(?! not\b)(?: actually| therefore| indeed)?:?"
    r"|^(####)(?= -?[$\d][\d,./]*+$)|答案[是为：:][：:]?)(?:\*\*(?=\s))?\s*+(?=\S)",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!Mrs)[.!] (?=[A-Z])|。")
_LAST_PART = 100_000


class MarkedAnswer(NamedTuple):
    """Text that a reply marks as its answer."""

    text: str
    enclosed: bool
    """Whether a box, a tag or a field shows where it ends. Otherwise it is the rest of a line."""

    @property
    def sentence(self) -> str:
        """The text up to the end of its first sentence, unless it is enclosed."""
        return self.text if self.enclosed else _SENTENCE_END.split(self.text, maxsplit=1)[0]


def marked_answers(reply: str) -> list[MarkedAnswer]:
    """The candidates, best first: the last box, tag or "final answer", then the last "the answer is"."""
    fields = whole_object(reply)
    if given := [fields[name] for name in ("final_answer", "answer") if fields.get(name) is not None]:
        return [MarkedAnswer(str(given[0]), True)]
    reply = reply[-_LAST_PART:]
    found = [*_last_box(reply), *_last_tag(reply)]
    phrases = list(_PHRASE.finditer(reply))
    finals = [phrase for phrase in phrases if any(phrase.groups())]
    found += [(phrase.start(), _after(phrase)) for phrase in finals[-1:]]
    found.sort(key=lambda entry: -entry[0])
    return [marked for _, marked in found] + [_after(phrase) for phrase in phrases[-1:]]


def _after(phrase: re.Match[str]) -> MarkedAnswer:
    return MarkedAnswer(phrase.string[phrase.end() :].partition("\n")[0].strip(), False)


def _last_box(reply: str) -> list[tuple[int, MarkedAnswer]]:
    """A last box that never closes was cut off, and the boxes before it are then steps on the way."""
    for box in list(_BOX.finditer(reply))[-1:]:
        depth = 1
        for brace in _BRACE.finditer(reply, box.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                return [(box.start(), MarkedAnswer(reply[box.end() : brace.start()].strip(), True))]
    return []


def _last_tag(reply: str) -> list[tuple[int, MarkedAnswer]]:
    """The closing tag may be missing, as it is where it serves as a stop sequence."""
    for tag in list(_TAG.finditer(reply))[-1:]:
        closer = re.escape(f"</{tag[1]}>" if tag[1] else f"[/{tag[2]}]")
        inside = re.split(closer, reply[tag.end() :], maxsplit=1, flags=re.IGNORECASE)[0]
        return [(tag.start(), MarkedAnswer(inside.strip(), True))]
    return []
