"""A sign that is given in words: to a question about the profit, "a loss of 70" is -70."""

import re
from collections.abc import Iterator

from jurybox.produce.grading.commitment import Answer, NoAnswer, Reading
from jurybox.produce.grading.numbers import NUMBER, asked_part, number_mentions, without_typography
from jurybox.replies.answers import sentences

_CLOSING_CHARACTERS = 2_000
_UP = r"profit(?:s|ed)?|gain(?:s|ed|ing)?|surplus|increas\w+|growth|gr[eo]ws?|ris(?:es?|en)|rose|(?:go(?:es)?|went) up"
_DOWN = (
    r"loss(?:es)?|los(?:es?|t|ing)|deficit|shortfall|decreas\w+|declin\w+|reduc\w+|drop(?:s|ped)?|f[ae]ll(?:s|en)?"
    r"|shr[aiu]nks?|down"
)
_DIRECTION = re.compile(rf"\b(?=[dfgilprsw])(?:(?P<up>{_UP})|{_DOWN})\b", re.IGNORECASE)
"""The look at the first letter spares most words the long list."""
_LEADS_TO_THE_AMOUNT = re.compile(
    r"(?:(?:[\s:=≈]|\b(?:of|by|is|was|would|will|be|(?:amount|come)s to|a total|about|around|\w+ly)\b)++"
    r"(?:[-+*/×\d.,() ]++=\s*)?)"
)
"""What may stand between the word and its amount. "Fell to 5" gives a level, and no change."""
_FOLLOWS_THE_AMOUNT = re.compile(r"%?(?: (?:dollars?|euros?|pounds?|percent|in|as an?|net))* \(?")
_ALSO_A_THING = re.compile(r"drop\w+|f[ae]ll\w*|gr[eo]ws?|rose|down", re.IGNORECASE)
"""As in "5 drops" and "she grows 5 trees". These tell of a change only before "by"."""
_CIRCUMSTANCE = re.compile(r"\b(?:after|before|despite|following|including|without|due to)(?: \S+){0,3} $", re.I)
_MARKUP = re.compile(r"\\boxed ?\{|\}|</?answer>")


def with_direction(reading: Reading | None, turn: str, prompt: str) -> Reading | None:
    """The reading of an amount that the turn calls a gain or a loss, a rise or a fall.

    It is negative if the question asks for the opposite. A loss or a fall is no answer unless the question asks for
    just one of the two, and neither is an amount that was called the opposite before it was marked.
    """
    end = turn[-_CLOSING_CHARACTERS:]
    if not (isinstance(reading, Answer) and NUMBER.fullmatch(reading.canonical) and _DIRECTION.search(end)):
        return reading
    amount = number_mentions(reading.canonical)[0].reading
    if not isinstance(amount, Answer) or amount.canonical.startswith("-") or amount.canonical == "0":
        return reading
    asked = {found["up"] is not None for found in _DIRECTION.finditer(asked_part(prompt))}
    stated = (directions for each in reversed(sentences(end)) if (directions := set(_directions(each, amount))))
    last = next(stated, set()) - {None}
    if not last:
        earlier = next((each - {None} for each in stated if each != {None}), set())
        return NoAnswer.SEVERAL if len(asked) == 1 and earlier and not earlier & asked else reading
    if len(asked) != 1 or len(last) != 1:
        return reading if last == {True} else NoAnswer.SEVERAL
    return reading if last == asked else Answer(f"-{reading.written}", f"-{amount.canonical}")


def _directions(sentence: str, amount: Answer) -> Iterator[bool | None]:
    """For each place where a sentence names the amount: None, and then whether each word about it says up."""
    text = _MARKUP.sub("", without_typography(sentence))
    words = [word for word in _DIRECTION.finditer(text) if not _CIRCUMSTANCE.search(text[: word.start()][-60:])]
    for start, end, reading, _ in number_mentions(text):
        if isinstance(reading, Answer) and reading.canonical == amount.canonical:
            yield None
            for word in words:
                link = _LEADS_TO_THE_AMOUNT.fullmatch(text, word.end(), start)
                if _ALSO_A_THING.fullmatch(word[0]):
                    is_about_it = link is not None and "by" in link[0]
                else:
                    is_about_it = bool(link or _FOLLOWS_THE_AMOUNT.fullmatch(text, end, word.start()))
                if is_about_it:
                    yield word["up"] is not None
