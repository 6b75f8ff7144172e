"""Numbers as people and models write them, in one exact form."""

import re
import unicodedata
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


def plainly(text: str) -> str:
    """Without the LaTeX and typography that only present a number."""
    text = _VULGAR_FRACTION.sub(r" \g<0>", text.replace("²", "^2").replace("³", "^3"))
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("⁄", "/")
    for pattern, replacement in _LATEX:
        text = pattern.sub(replacement, text)
    text = text.strip()
    return _WORDS.get(text.rstrip(".").lower(), text)


def exact(number: re.Match[str]) -> str:
    """As a decimal where one is exact, else as a fraction in lowest terms."""
    if number["above"]:
        value = int(number["whole"] or 0) + Fraction(int(number["above"]), int(number["below"]))
    else:
        value = Fraction(
            number["plain"] or (number["grouped"] or "").replace(",", "") or number["comma"].replace(",", ".")
        )
    value *= _SCALES.get(number["scale"], 1) * (-1 if number["sign"] == "-" else 1)
    decimal = _DECIMALS.divide(value.numerator, value.denominator)
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
