"""Answers in words: SQuAD's normalising and token F1, extended to other scripts."""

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


def normalised(text: str) -> str:
    """Without case, punctuation, English articles or extra spaces."""
    if not text.isascii():
        text = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), unicodedata.normalize("NFC", text))
        # SQuAD keeps curly quotes and dashes. Its published figures hold only if text in the Latin script does too.
        is_latin = [each < "\u0370" for each in text if each.isalpha()]
        kept = _TYPOGRAPHIC if 2 * sum(is_latin) >= len(is_latin) else ""
        text = "".join(each for each in text if each in kept or not unicodedata.category(each).startswith("P"))
    return " ".join(_ARTICLE.sub(" ", text.casefold().translate(_WITHOUT_PUNCTUATION)).split())


def token_f1(answer: str, reference: str) -> float:
    """Of two normalised texts."""
    if _UNSPACED.search(reference):
        answer, reference = (_UNSPACED.sub(r" \1 ", text) for text in (answer, reference))
    given, wanted = Counter(answer.split()), Counter(reference.split())
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0
