"""Find the formula that a statement commits to, and write it in LaTeX with none of its symbols lost."""

import re

from jurybox.produce.grading.commitment import Answer, Mention, NoAnswer, Reading, closing, committed
from jurybox.produce.grading.numbers import FUNCTIONS, SCALES, number_mentions, read_number, with_plain_bases
from jurybox.replies.answers import Statement
from jurybox.replies.patterns import captured

_LONGEST_FORMULA = 1_000
_DELIMITED = re.compile(r"(?<!\\)\$\$?((?:\\\$|[^$])+)\$\$?(?!\d)|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_WORDY = re.compile(
    rf"(?<![\\{{a-zA-Z])(?:(?!pi |{FUNCTIONS} )[a-zA-Z]{{2,}} (?!pi\b|{FUNCTIONS})[a-zA-Z]{{2,}}"
    r"|not|to|is|about|approximately|between|over|under|minus|negative)\b(?![^{]*\})|\d,? \(?[a-z]{3,} \d"
)
_FURTHER_SOLUTION = re.compile(r"(?<=[$)]),? or (?=(?:\$|\\\() ?\w ?=)")
_HEDGED = re.compile(r"\b(?:maybe|perhaps|possibly)\b")
_UNIT = re.compile(
    r"(?<=[\d}a-z)])(?:\\?[ ,;~])*+\\(?:text\w*|mbox|mathrm) ?\{ *([^{}\d]+?) *\}(?:\^\{?[23]\}?)?$"
    r"|(?<=\d) ([a-zA-Z]{2,}(?: [a-z]{2,})?)$"
)
_NO_UNIT = re.compile(
    rf"[a-fi-kn-rt-z]|.*\b(?:pi|[a-z]?[xyz]|{FUNCTIONS}|or|not|more|less|least|most|below|squared|cubed|factorial"
    r"|percent|half|thirds?|\w+(?<!mon)ths)\b.*"
)
_SCALE = re.compile(rf"(?<=[\d}}])\s*(\\text\w*\{{)?\s*({'|'.join(SCALES)})s?\b", re.IGNORECASE)
_PLAIN_NOTATION = (
    (r"\\(?:mathrm|text|mathit)\{ ?([eij])\}", r" \1"),
    (r"(?<![\d.])(\d+\.\d+|\d+(?=[eE]-?\d\d))[eE]([-+]?\d+)", r"\1 \\times 10^{\2}"),
    (r"\*\*", "^"),
    (r"\^ ?(-?\d+(?:\.\d+)?)", r"^{\1}"),
    (r"[*×·]", r" \\cdot "),
    ("−", "-"),
    ("²", "^{2}"),
    ("³", "^{3}"),
    ("π", r"\\pi "),
    (r"√ ?(\d+|[a-z])", r"\\sqrt{\1}"),
    ("√", r"\\sqrt"),
    (rf"(?<![\\a-zA-Z])(pi|{FUNCTIONS})(?![a-zA-Z])", r"\\\1"),
)
_ARGUMENT = re.compile(r"(\^|\\sqrt) ?\(")


def read_formula(statement: Statement, prompt: str) -> Reading | None:
    """The formula as it is written. Its canonical form needs sympy, and is made later in a worker."""
    text = statement.text.strip("* \n").removesuffix(".").strip("* ")
    if not text or len(text) > _LONGEST_FORMULA:
        return None
    if _HEDGED.search(text) and statement.enclosed:
        return NoAnswer.SEVERAL
    text = _FURTHER_SOLUTION.sub(" and ", with_plain_bases(text, prompt, usual=None))
    spans = [found for found in _DELIMITED.finditer(text) if len(found[0]) == len(text) or not _WORDY.search(found[0])]
    if not spans:
        is_prose = _WORDY.search(text) or not (statement.marker or re.search(r"[\d\\^+=]|^\w$", text))
        return read_number(statement, prompt) if is_prose and not statement.enclosed else Answer(text, text)
    mentions = [Mention(*found.span(), Answer(*[captured(found).strip().removesuffix(".")] * 2)) for found in spans]
    prose = text
    for found in spans:
        prose = prose[: found.start()] + "§" * len(found[0]) + prose[found.end() :]
    mentions = sorted(mentions + number_mentions(prose), key=lambda each: each.start)
    reading = committed(prose, mentions, is_marked=statement.marker is not None, sets=True)
    return Answer(reading.canonical, reading.canonical) if isinstance(reading, Answer) else reading


def unmarked_formula(turn: str, prompt: str) -> Reading | None:
    """The displayed formula that ends a turn, else what its closing sentence commits to."""
    if turn.endswith(("$$", "\\]")):
        start = turn.rfind("$$" if turn.endswith("$") else "\\[", 0, -2)
        return read_formula(Statement(turn[max(start, 0) :], marker=None), prompt)
    if "\n" not in turn and not _WORDY.search(turn[:_LONGEST_FORMULA]):
        return read_formula(Statement(turn), prompt)
    return closing(turn, read_formula, prompt)


def as_latex(formula: str) -> tuple[str, str]:
    """The formula with plain notation and scale words in LaTeX, and apart from it the unit that ended it."""
    formula = _SCALE.sub(lambda word: rf" \cdot {SCALES[word[2].lower()]} {word[1] or ''}", formula)
    formula = re.sub(r"\\text\w*\{\s*\}", "", formula).strip()
    unit = ""
    if (found := _UNIT.search(formula)) and not _NO_UNIT.fullmatch(captured(found)):
        formula, unit = formula[: found.start()], captured(found)
    for pattern, replacement in _PLAIN_NOTATION:
        formula = re.sub(pattern, replacement, formula)
    while opening := _ARGUMENT.search(formula):
        depth, end = 1, opening.end()
        while depth and end < len(formula):
            depth += {"(": 1, ")": -1}.get(formula[end], 0)
            end += 1
        formula = (
            f"{formula[: opening.start()]}{opening[1]}{{{formula[opening.end() : end - (not depth)]}}}{formula[end:]}"
        )
    return formula, unit
