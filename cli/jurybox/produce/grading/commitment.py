"""Which of the values in a sentence it commits to. The rules are the same for numbers, letters and formulas."""

import re
from collections.abc import Callable, Container, Sequence
from enum import StrEnum
from typing import NamedTuple

from jurybox.replies.answers import Statement, is_unasserted, sentences, withdraws

_CLOSING_SENTENCES = 4
_CLOSING_CHARACTERS = 4_000
_LONG_REPLY = 1_000


class Answer(NamedTuple):
    """A final answer as the reply has it, and in the form in which answers are compared."""

    written: str
    canonical: str


class NoAnswer(StrEnum):
    """Why a reply has no answer."""

    NONE_GIVEN = "none given"
    SEVERAL = "several"
    CUT_OFF = "cut off"


Reading = Answer | NoAnswer
Reader = Callable[[Statement, str], Reading | None]
"""Reads a statement, given the prompt. None means that it holds no value, so that another statement may."""


class Mention(NamedTuple):
    """A value, and its place in a sentence."""

    start: int
    end: int
    reading: Reading
    is_working: bool = False
    """It is a sum still to be done, or a name with a digit in it, so any other value comes first."""


def _ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})[ $€£(\[\"']*$", re.IGNORECASE)


_UNIT = r"[%°$)\]\"']*(?: ?[^\W\d]+){0,2}?"
_HEDGE = r"(?:maybe|perhaps|possibly|probably|(?:it )?(?:could|might|may)(?: also)? be|alternatively)"
_OR = rf"(?:(?:or|oder|ou|o|или)\b,?(?: {_HEDGE}| else| even| rather)?|(?:but |though )?{_HEDGE}|或者?|または)"
_ALTERNATIVE = re.compile(rf"{_UNIT}[,;.]? ?\(?(?:(?<![a-z]){_OR}|/) ?(?:\w ?= ?)?[$€£(]*", re.IGNORECASE)
_RANGE = re.compile(r"[%°$]* ?(?:to|through|bis|à|до|[–—~到至]) ?[$€£]?", re.IGNORECASE)
_LIST = re.compile(r"[%°$]*(?:,? (?:and(?: also)?|&|und|et|y|и|as well as) | ?[,;&和、] ?| )[$€£]?")
_DENIED = _ending(
    r"(?:\b(?:not|never|cannot|neither|nor|nicht|kein\w*|pas|não|не|no es|non è|rules? out|ruled out|eliminate|except"
    r"|instead of|(?:rath|oth)er than|anything but|unlikely)|n['’]t|不是|≠|!=|\\neq?)"
    r"(?: (?:be|equal|to|just|choose|pick|the|answer|\w+ly))*"
)
_REJECTED = re.compile(
    r"[\"')\]]*,? (?:which )?(?:(?:is|are|was|would be)(?: \w+ly| also)? (?:wrong|incorrect|false|ruled out|too \w+"
    r"|not (?:the |an? )?(?:answer|correct|right|valid|possible|among|option))"
    r"|isn't|can(?:no|')t be|does not (?:fit|work))"
    r"|\w{0,3}(?:では(?:ない|ありません)|じゃない|[이가] 아[니닙]| नहीं| değil)"
)
_BOUND = _ending(
    r"\b(?:at (?:least|most)|(?:more|less|fewer|greater|larger|smaller|higher|lower) than(?: or equal to)?|up to"
    r"|between|(?:is|be|just|well) (?:over|under|above|below)|zwischen|entre|mindestens|höchstens|au moins|al menos)"
    r"|^\W*(?:over|under|above|below)|(?<![-=])[<>≤≥]=?|\\[lg]eq?"
)
_OPEN_ENDED = re.compile(rf"{_UNIT} or (?:more|less|fewer|so|higher|lower|above|below)\b")
_CIRCUMSTANCE = _ending(
    r"\b(?:in|after|before|with|on|for|from|per|by|during|over|within|among|across|into|each|every|all|the|these|those"
    r"|(?<!total )(?<!sum )(?<!profit )(?<!cost )of"
    r"|step|day|week|year|case|part|nach|für|après|pour|después de|за|через)"
)
_COMPARED = re.compile(r"%? (?:\w+ )?(?:more|less|fewer|times)\b")
_REASON = re.compile(
    r"\b(?:because|since|as(?! well)|given|where|when|while|whereas|weil|denn|car|parce|porque|pois|perché|потому)\b"
    r"[^,;]*$|因为[^，]*$|\([^()]*$",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:\W|\\[(\[]|\b(?:\w+ly|about|around|thus|therefore|hence|then|just|still|also|again|equal to|la"
    r"|\w(?= ?=))\b)*+",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;，(—]|\. | [-–] | (?:which|because|since|as)\b")
_CONSEQUENCE = re.compile(
    r"\b(?:so|thus|therefore|hence|then|that is|(?:which|that) (?:makes|gives|leaves|means|equals)|giving|making"
    r"|leaving|a total of|ergibt|donc|entonces)\b|所以|因此",
    re.IGNORECASE,
)
_BARE_SUM = re.compile(r"[\W\d]*[-+*/^×=] ?\d*")
_LAST_ASIDE = re.compile(
    r"\n[#*( ]*+(?:confidence|(?:double-)?check|verification|note)\b[^\n:]{0,20}:\**\s*+((?:.++\n?)++)\Z", re.IGNORECASE
)
_SUPPOSITION = re.compile(r"\b(?:if|assuming|suppos\w+)\b.*\bwould\b", re.IGNORECASE)
_EQUALS = re.compile(r"[$ ]*[=≈]")
_REFUSAL = re.compile(
    r"(?:\b(?:cannot|can't|unable to|impossible to|no way to)|\bnot possible to) (?:\w+ ){0,2}?"
    r"(?:answer|determine|tell|say|choose|decide|provide|solve|calculate)|\bnot (?:among|an option)"
    r"|\bnone of (?:the|these) (?:\w+ )?(?:above|options|choices|answers)"
    r"|\bnot enough information|^\W*(?:unknown|unclear|undetermined|none(?! of))\b",
    re.IGNORECASE,
)


def committed(
    text: str,
    mentions: Sequence[Mention],
    *,
    is_marked: bool,
    sets: bool,
    stressed: Container[Reading] = (),
    given: Callable[[], Container[Reading]] = tuple,
) -> Reading | None:
    """The one value that a sentence stands by, or why there is none. None if it mentions no value.

    With `sets`, a list of values is one answer. Where values compete, a `stressed` one comes first, and one that
    the prompt has `given` comes last.
    """
    if not mentions:
        return None

    def before(mention: Mention) -> str:
        return text[max(mention.start - 80, 0) : mention.start]

    if len(mentions) == 1 and mentions[0].end - mentions[0].start == len(text.rstrip(".")):
        return mentions[0].reading
    kept = [each for each in mentions if not _REJECTED.match(text, each.end)]
    kept = [each for each in _joined(text, kept, sets) if not (_DENIED.search(before(each)))]
    kept = [each for each in kept if not is_unasserted(before(each))]
    exact = [each for each in kept if not (_BOUND.search(before(each)) or _OPEN_ENDED.match(text, each.end))]
    if not exact or (text.rstrip("*\"' ").endswith("?") and not is_marked):
        return NoAnswer.SEVERAL if kept and not exact else NoAnswer.NONE_GIVEN
    if is_marked and leads(text, exact[0]) and not _CONSEQUENCE.search(text, exact[0].end, exact[-1].start):
        end = _CLAUSE_END.search(text, exact[0].end)
        if end and not exact[0].is_working:
            others = [each for each in exact if each.start >= end.start()]
            if any(re.search(rf"\b{_OR}[ $(]*$", before(each)) for each in others[:1]):
                return NoAnswer.SEVERAL
            exact = exact[: len(exact) - len(others)]

    def concludes(mention: Mention) -> bool:
        return not _CONSEQUENCE.search(text, mention.end, exact[-1].start)

    preferences: tuple[Callable[[Mention], object], ...] = (
        lambda each: each.reading in stressed,
        lambda each: not _REASON.search(before(each)),
        lambda each: not each.is_working,
        lambda each: not (_CIRCUMSTANCE.search(before(each)) or _COMPARED.match(text, each.end)),
        concludes,
        lambda each: not before(each).rstrip("$ ").endswith("≈"),
        lambda each: not _EQUALS.match(text, each.end),
        lambda each: before(each).rstrip("$€£ ").endswith("=") and text.count("=") == 1,
        lambda each: each.reading not in given(),
    )
    for is_preferred in preferences:
        if len({_compared(each) for each in exact}) == 1:
            break
        exact = list(filter(is_preferred, exact)) or exact
    return exact[-1].reading if len({_compared(each) for each in exact}) == 1 else NoAnswer.SEVERAL


def leads(text: str, mention: Mention) -> bool:
    """Whether only words such as "clearly" or "about" come before a value."""
    return _LEAD_IN.fullmatch(text, 0, mention.start) is not None


def _compared(mention: Mention) -> str:
    return mention.reading.canonical if isinstance(mention.reading, Answer) else mention.reading


def _joined(text: str, mentions: Sequence[Mention], sets: bool) -> list[Mention]:
    """Alternatives, the ends of a range and the members of a list, each as one mention."""
    joined = list(mentions[:1])
    for mention in mentions[1:]:
        last = joined[-1]
        gap = text[last.end : mention.start]
        # In "In 2019, 310 members left", the comma makes no list.
        is_list = _LIST.fullmatch(gap) and not (len(gap) <= 3 and _CIRCUMSTANCE.search(text[: last.start][-20:]))
        if len(gap) > 60 or not (is_list or _ALTERNATIVE.fullmatch(gap) or _RANGE.fullmatch(gap)):
            joined.append(mention)
            continue
        reading = last.reading if _compared(last) == _compared(mention) else NoAnswer.SEVERAL
        if is_list and sets and isinstance(last.reading, Answer) and isinstance(mention.reading, Answer):
            members = sorted({*last.reading.canonical.split(", "), mention.reading.canonical})
            reading = Answer(text[last.start : mention.end], ", ".join(members))
        joined[-1] = Mention(last.start, mention.end, reading)
    return joined


def closing(text: str, read: Reader, prompt: str) -> Reading | None:
    """What the last sentence with a value commits to, if it is near the end and nothing after it gives up."""
    end = text[-_CLOSING_CHARACTERS:]
    if (aside := _LAST_ASIDE.search(end)) and not (_CONSEQUENCE.search(aside[1]) or withdraws(aside[1])):
        end = end[: aside.start()]  # A check or a confidence has figures of its own.
    last = sentences(end)[len(text) > _CLOSING_CHARACTERS :][-_CLOSING_SENTENCES:]
    if len(text) > _LONG_REPLY and _BARE_SUM.fullmatch(text[-200:].rpartition("\n")[2]):
        return None  # It stops in the midst of its sums, although the log may not say that it was cut off.
    for sentence in reversed(last):
        if refuses(sentence) or (_SUPPOSITION.search(sentence) and any(map(refuses, last))):
            return NoAnswer.NONE_GIVEN
        if reading := read(Statement(sentence, marker=None), prompt):
            return reading
        if withdraws(sentence):
            return NoAnswer.NONE_GIVEN
    return None


def refuses(sentence: str) -> bool:
    """Whether a sentence says that there is no answer to give."""
    return _REFUSAL.search(sentence) is not None
