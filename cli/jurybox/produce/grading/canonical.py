"""Numbers in one exact form, and words by SQuAD's normalising and token F1, extended to other scripts."""

import re
import string
import unicodedata
from collections import Counter
from decimal import Context
from fractions import Fraction

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = {word: str(value) for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen twenty".split())}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_DIGITS = r"\d{1,300}+"
NUMBER = re.compile(
    r"(?:(?<![\w)])(?P<sign>[-+])[$€£]?|(?<![A-Za-z_\d.^]))"
    rf"(?:(?:(?P<whole>{_DIGITS}) )?(?P<above>{_DIGITS}) ?/ ?(?P<below>(?=0*[1-9]){_DIGITS})"
    r"|(?P<grouped>[1-9]\d{0,2}(?:,\d{3}){1,100}(?:\.\d{1,300})?)"
    rf"|(?<!,)(?P<comma>{_DIGITS},\d{{1,2}})(?!,\d)"
    rf"|(?P<plain>(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?\d{{1,3}})?))(?!\d)"
    rf"(?: (?P<scale>{'|'.join(_SCALES)}))?"
)
_LATEX = (
    (re.compile(r"\\[dt]?frac ?(?:\{(-?)(\d+)\}|(\d))(?:\{(\d+)\}|(\d))"), r" \1\2\3/\4\5"),
    (re.compile(r"(?<=\d) ?(?:\\times|\\cdot|[×x]) ?10\^\{?([-+]?\d+)\}?"), r"e\1"),
    (re.compile(r"\{,\}|,\\!|(?<=\d)\\,(?=\d{3})"), ","),
    (re.compile(r"\\(?:text\w*|math\w+|mbox) ?\{([^{}]*)\}"), r" \1"),
    (re.compile(r"\^\{?\\circ\}?|(?<=[a-z]m)\^\{?[23]\}?|(?<= m)\^\{?[23]\}?|\\[$%,;! ()\[\]]|\*\*"), ""),
    (re.compile(r"- +(?=\d+/)"), "-"),
)
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_DECIMALS = Context(prec=2_000)

_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, so each character is a token."""
_FULL_WIDTH = re.compile(r"[\uff01-\uff9f]+")
_TYPOGRAPHIC = "‐‑–—‘’“”′″…·"
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


def without_typography(text: str) -> str:
    """The text without the LaTeX and typography that only present a number."""
    text = _VULGAR_FRACTION.sub(r" \g<0>", text.replace("²", "^2").replace("³", "^3"))
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("⁄", "/")
    for pattern, replacement in _LATEX:
        text = pattern.sub(replacement, text)
    text = text.strip()
    return _WORDS.get(text.rstrip(".").lower(), text)


def exact_value(number: re.Match[str]) -> str:
    """A match of NUMBER as a decimal where one is exact, else as a fraction in lowest terms."""
    if number["above"]:
        value = int(number["whole"] or 0) + Fraction(int(number["above"]), int(number["below"]))
    else:
        value = Fraction(
            number["plain"] or (number["grouped"] or "").replace(",", "") or number["comma"].replace(",", ".")
        )
    value *= _SCALES.get(number["scale"], 1) * (-1 if number["sign"] == "-" else 1)
    decimal = _DECIMALS.divide(value.numerator, value.denominator)
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)


def normalised(text: str) -> str:
    """The text without case, punctuation, English articles or extra spaces."""
    if not text.isascii():
        text = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), unicodedata.normalize("NFC", text))
        # SQuAD keeps curly quotes and dashes. Its published figures hold only if text in the Latin script does too.
        is_latin = [each < "\u0370" for each in text if each.isalpha()]
        kept = _TYPOGRAPHIC if 2 * sum(is_latin) >= len(is_latin) else ""
        text = "".join(each for each in text if each in kept or not unicodedata.category(each).startswith("P"))
    return " ".join(_ARTICLE.sub(" ", text.casefold().translate(_WITHOUT_PUNCTUATION)).split())


def token_f1(answer: str, reference: str) -> float:
    """The F1 of the tokens that two normalised texts share."""
    if _UNSPACED.search(reference):
        answer, reference = (_UNSPACED.sub(r" \1 ", text) for text in (answer, reference))
    given, wanted = Counter(answer.split()), Counter(reference.split())
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0
