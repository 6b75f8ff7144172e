"""Words in the form in which they are compared, without loss or by SQuAD's rule, and their token F1."""

import re
import string
import unicodedata
from collections import Counter

_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, so each character is a token."""
_FULL_WIDTH = re.compile(r"[\uff01-\uff9f]+")
_TYPOGRAPHIC = "‐‑–—‘’“”′″…·"
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_PLAIN_MARKS = str.maketrans("−‐‑‒–’′″", "-----''\"")
_EMPHASIS = re.compile(r"(?<!\w)(?!__[a-z_]+__)(\*{1,3}|_{1,2}|`|\"|'|\$)(?=\S)([^*`\"$\n]{1,200}?)\1(?!\w)")
_MARK = re.compile(
    r"(?P<silent>(?<=\d),(?=\d{3}\b)|(?<=[^\W\d])[.'](?=[^\W\d]))"
    r"|(?P<telling>(?<=\d)[^\w\s](?=\d)|(?<!\w)[-.](?=[$€£.]?\d)|(?<=\w)-(?![\w-])|(?<![\w-])-(?=[^\W\d])"
    r"|(?<=\d)[!'\"]|(?<=\b[^\W\d])'+|(?<=\b\w )-(?= \w\b)|(?<=\b\w)-(?=\w\b)|!(?==)|[#%‰&@*/\\])|[^\w\s]"
)
"""Punctuation. It is `telling` as a sign, as a part of a number or as an operator, and `silent` within a word."""
_IDLE_ARTICLE = re.compile(
    r"\bthe (?=\S)|^an? (?=\w\w)(?!(?:(?:positive|negative|plus|minus|major|minor|flat|sharp) ?)+$)", re.IGNORECASE
)
"""In a blood group, a mark or a musical key, the A is a name."""
_GROUPING = re.compile(r"[*/^] ?\(|\) ?[*/^]|\b\w ?- ?\(")
"""Brackets that a formula needs."""
_LETTERS = re.compile(r"[^\W\d_]+")
_SYMBOL = re.compile(r"[A-Za-zΑ-ωµÅ]{1,2}|(?=.*[a-z])(?=.+[A-Z])[a-zµμ]?(?:[A-Z][a-z]?)+")
"""One or two letters, or a formula or unit that has a capital inside, such as NaCl and kHz."""
_IN_ANY_CASE = re.compile(
    r"(?:\b[a-j]\b\W*)+|no|ok|ja|go|up|on|[\d :.]+(?:[ap]m|st|nd|rd|th|bc|ad)|ad \d+", re.IGNORECASE
)
"""As short as symbols: the letters of options, everyday words, times, ordinals and years."""


def normalised(text: str) -> str:
    """The text without a leading article, "the", idle punctuation or case. Symbols alone keep their case."""
    if not text.isascii():
        text = _composed(text).translate(_PLAIN_MARKS)
    text = _EMPHASIS.sub(r"\2", text)
    is_prose = any(map(str.isalpha, text)) and not _GROUPING.search(text)

    def spaced(mark: re.Match[str]) -> str:
        category = unicodedata.category(mark[0][0])
        if mark["silent"]:
            return ""
        if category[0] == "M" or (mark["telling"] and mark[0] in ".,"):
            return mark[0]
        is_kept = mark["telling"] or category[0] == "S" or (category in ("Ps", "Pe") and not is_prose)
        return f" {mark[0]} " if is_kept else " "

    text = _IDLE_ARTICLE.sub("", " ".join(_MARK.sub(spaced, text).split()))
    return text if _is_symbols(text) else text.casefold()


def _is_symbols(text: str) -> bool:
    """Whether it has no word, so that case tells it from other answers: Co from CO, and 5 mW from 5 MW."""
    return all(_SYMBOL.fullmatch(run[0]) for run in _LETTERS.finditer(text)) and not _IN_ANY_CASE.fullmatch(text)


def squad_normalised(text: str) -> str:
    """SQuAD's rule: the text without case, punctuation, English articles or extra spaces."""
    if not text.isascii():
        text = _composed(text)
        # SQuAD keeps curly quotes and dashes. Its published figures hold only if text in the Latin script does too.
        is_latin = [each < "\u0370" for each in text if each.isalpha()]
        kept = _TYPOGRAPHIC if 2 * sum(is_latin) >= len(is_latin) else ""
        text = "".join(each for each in text if each in kept or not unicodedata.category(each).startswith("P"))
    return " ".join(_ARTICLE.sub(" ", text.casefold().translate(_WITHOUT_PUNCTUATION)).split())


def _composed(text: str) -> str:
    return _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), unicodedata.normalize("NFC", text))


def token_f1(answer: str, reference: str) -> float:
    """The F1 of the tokens that two normalised texts share."""
    if answer.casefold() != reference.casefold():  # Else case is all that tells two symbols apart.
        answer, reference = answer.casefold(), reference.casefold()
    if _UNSPACED.search(reference):
        answer, reference = (_UNSPACED.sub(r" \1 ", text) for text in (answer, reference))
    given, wanted = Counter(answer.split()), Counter(reference.split())
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0
