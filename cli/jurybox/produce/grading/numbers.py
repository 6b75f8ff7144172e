"""Read numbers whole, with their signs, separators and scale words, and put them in one exact form."""

import functools
import re
import unicodedata
from contextlib import suppress
from decimal import Context
from fractions import Fraction

from text_to_num import text2num

from jurybox.produce.grading.commitment import Answer, Mention, NoAnswer, Reading, committed
from jurybox.replies.answers import Statement
from jurybox.replies.patterns import captured

SCALES = {
    "dozen": 12,
    "hundred": 100,
    "lakh": 10**5,
    "crore": 10**7,
    **dict.fromkeys("万萬만", 10**4),
    **dict.fromkeys("亿億억", 10**8),
    "千": 1000,
    **dict.fromkeys(("thousand", "grand", "tausend", "mille", "mil", "тысяч", "тыс"), 10**3),
    **dict.fromkeys(("million", "millionen", "millón", "millones", "milhões", "milioni", "mn", "mio", "млн"), 10**6),
    **dict.fromkeys(("миллион", "миллиона", "миллионов"), 10**6),
    **dict.fromkeys(("billion", "bn", "milliard", "milliarde", "milliarden", "mrd", "млрд"), 10**9),
    "trillion": 10**12,
    "quadrillion": 10**15,
}
FUNCTIONS = r"(?:sqrt|cbrt|exp|ln|log|(?:arc)?(?:sin|cos|tan)h?|cot|sec(?=\()|csc)"
_LONGEST_ANSWER = 2_000
_LONGEST_QUESTION = 400
"""Further back in a prompt stand its worked examples."""
_DECIMALS = Context(prec=2_000)

_SCALE = re.compile("|".join(sorted(SCALES, key=len, reverse=True)))
_DIGITS = r"\d{1,300}+"
_NUMERAL = (
    rf"(?:(?:(?P<whole>{_DIGITS}) )?(?P<above>{_DIGITS}) ?/ ?(?P<below>(?=0*[1-9]){_DIGITS})(?![.,]\d)"
    r"|(?P<pointed>[1-9]\d{0,2}(?:(?:,\d\d){0,9}(?:,\d{3}){1,100}|(?:[ '’_]\d{3}){1,100})(?:\.\d{1,300})?)(?!,?\d)"
    r"|(?P<continental>[1-9]\d{0,2}(?:(?:\.\d{3}){2,100}(?:,\d{1,300})?|(?:[. ]\d{3}){1,100},\d{1,300})"
    rf"|(?<!\d,){_DIGITS},{_DIGITS}(?!,\d))"
    rf"|(?P<plain>(?:{_DIGITS}(?:\.{_DIGITS})?|(?<![\w.])\.{_DIGITS})(?:[eE][-+]?\d{{1,3}})?))(?!\d)"
    rf"(?P<scales>(?: ?(?i:{_SCALE.pattern})s?(?![a-zа-я])){{0,3}})"
)
NUMBER = re.compile(rf"(?:(?P<sign>[-+]) ?)?{_NUMERAL}")
_WHOLE_VALUE = re.compile(
    rf"[(\[{{]*(?:USD|EUR|GBP|US)?(?P<number>{NUMBER.pattern})"
    rf"(?:[ckmgsh]?[glm]|[shLVWNJ]|-?(?!pi|{FUNCTIONS}|[a-z]?[xyz]\b)[a-zA-Z]{{2,}}(?:-[a-z]+)*)?(?:/[a-z]{{2,}}|(?<=m)/[sh])?[)\]}}]*-?"
)
"""All that may cling to a number and leave it what it is: brackets, a currency and a unit."""

_SYMBOL = r"[A-Za-zΑ-ω\\^_{}()\[\]|/*+×÷·±∓√∛∞\u0305-]|!(?!=)|(?<=\d)[:.,](?=\d)"
_OPERATOR = r"[-+*/^×÷·±]"
_TERM = rf"(?:{_SYMBOL})*+(?:(?:{re.sub(r'[?]P<[a-z]+>', '?:', _NUMERAL)}|\d++)(?:{_SYMBOL})*+)++"
_LETTER = r"(?:\\[a-z]+|pi|[b-zΑ-ω])\b[)}]*"
_EXPRESSION = re.compile(
    rf"(?<![A-Za-z\d])(?:(?:{FUNCTIONS}|\\[a-z]+|[√∛±∓]|^-|(?<=[=:] )-|(?<=is )-|{_LETTER} {_OPERATOR}) )*+"
    rf"(?:{_TERM}|π|\\pi\b)"
    rf"(?:(?: (?:{_OPERATOR}|x|mod|choose) ?|(?<={_OPERATOR}) )(?:{_TERM}|{_LETTER})"
    rf"| (?:{FUNCTIONS} ?|[√∛] ?|(?=\\[a-z])){_TERM}| (?:\\[a-z]+|pi|[π∞]|[eixyz])\b(?! [\d(]|[.'-]\w))*+"
)
"""A number with everything that is written against it or joined to it by an operator."""
_SUM = re.compile(r"[\d.,() ]+(?:[-+*/×÷·x][\d.,() ]+)+|[A-Za-z]+-?\d\w*")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?- ?(\d+(?:\.\d+)?)")

_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹⁻]+")
_BOLD = re.compile(r"(?<![\w)])\*\*([^*\n]{1,200})\*\*")
_UNITS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_IN_WORDS = re.compile(
    r"(?:^|(?<=\bis )|(?<=\bare )|(?<=\bhas )|(?<=\bbe )|(?<=\bor )|(?<=\bto )|(?<=minus )|(?<=negative ))"
    rf"(?:{_UNITS})"
    rf"(?:(?:[ -]|(?<=hundred) and )(?:{_UNITS}|hundred|thousand|[mb]illion)\b)*+\b"
    r"(?<!^one(?= [a-z]))(?! of\b| point)",
    re.IGNORECASE,
)
"""Only where a value is expected, as in "these two ways" and "one of them" the word is none."""
_LATEX = (
    (r"\\(?:text\w*|math\w+|mbox) ?\{([^{}]*)\}", r" \1"),
    (r"\\[dt]?frac ?(?:\{(-?)(\d+)\}|(\d))(?:\{(\d+)\}|(\d))", r" \1\2\3/\4\5"),
    (r",\\!|(?<=\d)\\[, ](?=\d{3})", ","),
    (r"\^\{?\\circ\}?|\\[$%()\[\]!]|\\(?:left|right|displaystyle)\b", ""),
    (r"\\[,; ]|\\q?quad", " "),
    (r"\\(?:times|cdot)\b", "×"),
    (r"\\approx", "≈"),
)
_OPERAND = rf"-?\d|[π√\\]|(?:pi|[b-z]|{FUNCTIONS}|(?:the )?(?:square )?root)\b"
_PART = "(?:half|third|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand|million)th)"
_OF_PARTS = rf"halves|{_PART}s|(?<=\b3.)quarters|(?<=\b1.){_PART}|{_PART}(?![ -]\w)"
"""Those that make a fraction of a number, as "30 fifth graders" and "12 quarters" do not."""
_PROSE = (
    (r"(?<=[$€£])([\d.]+)[mM]\b", r"\1 million"),
    (r"(?<=[$€£])([\d.]+)[bB]\b", r"\1 billion"),
    (r"(?<=\d) ?k\b", " thousand"),
    (r"\+/-|\bplus or minus", "±"),
    (r"\{,\}", ","),
    (r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?= ?€| Euro\b)", r"\1\2"),
    (r"(\b(?:probability|chances?|fraction|proportion)\b\D{1,80}\d+) (?:out of|in) (?=\d)", r"\1/"),
    (r"(?<![\d.,])1 in (?=\d+(?:\.?$| chance))", "1/"),
    (r"(\d\.\d+)\.\.\.", r"\1 repeating"),
    (r"[$€£¥₹`]|(?<![\w)* ])\*+|(?<![^ ])\*+(?=[^ ])(?<!\d \*)|(?<=[^ ])\*+(?![\w(*]| [\d(])", ""),
    (r"  +", " "),
    (r"(?<=\d) ?[×x*] ?10\^[{(]?([-+]?\d{1,3})(?!\d)[})]?", r"e\1"),
    (r"(?:(?<=[a-z]m)|(?<= m)|(?<=ft)|(?<=/s))\^\{?[23]\}?", ""),
    (r"(?<![\d)] )\b(?i:minus|negative|moins|menos|минус) (?=\d)|[负負](?=\d)|(?<![\d)%])(?<!\d )–(?=\d)", "-"),
    (r"^—(?=\d)", "-"),
    (r"(?<![\d.-])(\d[\d.]{0,20})(?= ?°? ?(?:\w+ ){0,2}below (?:zero|0))", r"-\1"),
    (rf"(?<=\d) plus (?={_OPERAND})", " + "),
    (rf"(?<=\d) minus (?={_OPERAND})", " - "),
    (rf"(?<=\d) (?:times|mal|multiplied by) (?={_OPERAND})", " * "),
    (rf"(?<=\d) (?:divided by|over) (?={_OPERAND})", " / "),
    (rf"(?<=\d) (?:raised )?to the (?:power(?: of)? (?={_OPERAND})|(?=\d+\w\w(?: power|\.?$)))", "^"),
    (r"(?<=\d) and (?:a|one)[ -]half", " 1/2"),
    (rf"(?<=\d)[ -](squared|cubed|factorial|repeating|recurring|and a \w+|{_OF_PARTS})\b", r"_\1"),
    (r"\b(?:the )?(?:(square|cube) )?(root|half|third|quarter|twice|reciprocal|factorial)(?: of)? (?=\d)", r"{\1\2}"),
    (r"\b(double|triple|(?:multiple|square|cube|log\w*) of) (?=\d)", "{of}"),
)
_CLOSING_FACTORIAL = re.compile(r"(?<![\d.,$€£])\b([3-9]|[1-9]\d)!\**$")
_COUNTING = re.compile(r"factorial|permut|arrange|ordering|\b(?:ways|orders)\b|\b[\dn]! ?[=/×*]", re.IGNORECASE)
_ASKED_FOR = {
    re.compile(asked, re.IGNORECASE): re.compile(repeated)
    for asked, repeated in (
        (r"\b(?:how many|in) dozen", r"(?<=\d) dozens?\b"),
        *((rf"\b(?:how many|in) {word}s", rf"(?<=\d) {word}s?\b") for word in ("thousand", "million", "billion")),
        (r"\b(?:minimum|fewest|the least|smallest)\b[^.?\n]{0,200}\?", r"\bat least "),
        (r"\b(?:maximum|the most|greatest|largest)\b[^.?\n]{0,200}\?", r"\b(?:at most|up to) "),
    )
}
"""Words that only repeat the question: to "How many dozen?", "7 dozen" is 7, and a minimum is "at least" so much."""
_ASKING = re.compile(r"\b(?:how|what|find|calculate|compute|determine|express|convert|write)\b[^.?\n]*+(\?)?", re.I)
_CONDITION = re.compile(r"\b(?:if|after|before|when|given|assuming|since|because|despite)\b", re.IGNORECASE)
_BASES = {"binary": "2", "ternary": "3", "octal": "8", "decimal": "10", "hexadecimal": "16", "hex": "16"}
_NUMBERED_BASE = rf"base[- ](?:(\d+|{_UNITS})\b|\$(\d+)\$)"
_NAMED_BASE = rf"({'|'.join(_BASES)})\b"
_ASKED_BASE = re.compile(rf"\b(?:in|into|to|as an?|the) (?:{_NUMBERED_BASE}|{_NAMED_BASE})", re.IGNORECASE)
_BASE_IN_WORDS = rf"(?:(?:in )?{_NUMBERED_BASE}|in {_NAMED_BASE}|\((?:in )?(?:{_NUMBERED_BASE}|{_NAMED_BASE})\))"
_STATED_BASE = re.compile(
    rf"(?<=[\d)])(?: {_BASE_IN_WORDS}|(?:\\?[ ,;])*+\\text\w*\{{ ?{_BASE_IN_WORDS}\}}"
    rf"|([₀-₉]+)|_(\d\d?)(?!\d)|_\{{(\d+)\}}|_\{{\\text\w*\{{ ?(\d+|{_UNITS})\}}\}})",
    re.IGNORECASE,
)
_LATEX_RULES, _PROSE_RULES = ([(re.compile(pattern), to) for pattern, to in rules] for rules in (_LATEX, _PROSE))


def without_typography(text: str) -> str:
    """The text with its numbers in digits, and without the LaTeX and typography that only present them."""
    if not text.isascii():
        text = _SUPERSCRIPT.sub(r"^\g<0>", _VULGAR_FRACTION.sub(r" \g<0>", text))
        text = re.sub("[−‐‑‒]", "-", unicodedata.normalize("NFKC", text)).replace("⁄", "/")
    text = _IN_WORDS.sub(_in_digits, _BOLD.sub(r"\1", text).strip())
    for pattern, replacement in (_LATEX_RULES if "\\" in text else []) + _PROSE_RULES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _in_digits(words: re.Match[str]) -> str:
    with suppress(ValueError):
        return str(text2num(words[0].lower(), "en"))
    return words[0]


def asked_part(prompt: str) -> str:
    """The words with which a prompt last asks for something, without the conditions that follow them."""
    found = list(_ASKING.finditer(prompt[-_LONGEST_QUESTION:]))
    last = [each for each in found if each[1]][-1:] or found[-1:]
    return _CONDITION.split(last[0][0])[0] if last else ""


def with_plain_bases(text: str, prompt: str, usual: str | None = "10") -> str:
    """The text with each numeral's base as in 120_{5}. The base asked for, or else the `usual` one, is left out."""

    def base(found: re.Match[str]) -> str:
        name = unicodedata.normalize("NFKC", captured(found)).lower()
        return _BASES.get(name) or _IN_WORDS.sub(_in_digits, name)

    def subscript(stated: re.Match[str]) -> str:
        asked = [usual, *map(base, _ASKED_BASE.finditer(prompt[-_LONGEST_QUESTION:]))][-1]
        return "" if base(stated) == asked else f"_{{{base(stated)}}}"

    return _STATED_BASE.sub(subscript, text)


def read_number(statement: Statement, prompt: str) -> Reading | None:
    """The number that a statement commits to. A formula such as 2π is an answer too, which equals no number."""
    if len(statement.text) > _LONGEST_ANSWER:
        return None
    if (alone := NUMBER.fullmatch(statement.text)) and not alone["scales"]:
        return Answer(statement.text, _exact_value(alone))
    text = without_typography(with_plain_bases(statement.text, prompt))
    question = prompt[-_LONGEST_QUESTION:]
    for asked, repeated in _ASKED_FOR.items():
        if repeated.search(text) and asked.search(question):
            text = repeated.sub("", text)
    if not statement.enclosed:
        if _may_end_in_a_factorial(statement.text, question):
            return NoAnswer.SEVERAL
        text = re.sub(r"(?<!!)!$", ".", text)
    return committed(
        text,
        number_mentions(text),
        is_marked=statement.marker is not None,
        sets=statement.enclosed,
        stressed={each.reading for bold in _BOLD.findall(statement.text) for each in _mentions_in(bold)},
        given=lambda: {each.reading for each in _mentions_in(prompt[-_LONGEST_ANSWER:])},
    )


def _may_end_in_a_factorial(sentence: str, prompt: str) -> bool:
    """A closing "!" is an exclamation, unless things are being counted, or no prompt says what a small number is."""
    found = _CLOSING_FACTORIAL.search(sentence)
    return found is not None and bool(_COUNTING.search(f"{prompt} {sentence}") or (not prompt and int(found[1]) <= 12))


@functools.lru_cache(maxsize=16)
def _mentions_in(text: str) -> list[Mention]:
    return number_mentions(without_typography(text))


def number_mentions(text: str) -> list[Mention]:
    """Each number or formula in a text that is `without_typography`."""
    mentions = []
    for found in _EXPRESSION.finditer(text):
        written, (start, end) = found[0], found.span()
        is_worked_out = text[end : end + 2].strip()[:1] in ("=", "≈")
        if whole := _WHOLE_VALUE.fullmatch(written):
            # A bracket that belongs to an aside stays outside the value.
            start += written.startswith("(") and ")" not in written
            mentions.append(Mention(start, end, Answer(whole["number"], _exact_value(whole))))
        elif (span := _SPAN.fullmatch(written)) and float(span[1]) < float(span[2]) and not is_worked_out:
            mentions.append(Mention(start, end, NoAnswer.SEVERAL))
        else:
            formula = Answer(written, "".join(written.split()))
            mentions.append(Mention(start, end, formula, is_worked_out or _SUM.fullmatch(written) is not None))
    return mentions


def _exact_value(number: re.Match[str]) -> str:
    """A decimal where one is exact, else a fraction in lowest terms."""
    if number["above"]:
        value = int(number["whole"] or 0) + Fraction(int(number["above"]), int(number["below"]))
    elif number["continental"]:
        value = Fraction(re.sub(r"[. ]", "", number["continental"]).replace(",", "."))
    else:
        value = Fraction(number["plain"] or re.sub(r"[^\d.]", "", number["pointed"]))
    for word in _SCALE.findall(number["scales"].lower()):
        value *= SCALES[word]
    value *= -1 if number["sign"] == "-" else 1
    decimal = _DECIMALS.divide(value.numerator, value.denominator)
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
