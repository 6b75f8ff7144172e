"""Read which of two answers a judge prefers, or how it rates one. As with a ruling, any doubt gives none."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from jurybox.replies.patterns import agreed, captured
from jurybox.replies.reasoning import without_reasoning
from jurybox.replies.retractions import has_second_thoughts
from jurybox.replies.rulings import REPORT, plain_lines, reports_and_prose

Opinion = TypeVar("Opinion")

_ANSWER = r"(?:assistant|answer|response|model|output|submission)"
_NAMED_SIDE = re.compile(rf"(?:{_ANSWER}[ _]?)?\(?([ab])\)?")
_COMPARISON = re.compile(r"([ab]) ?(>+|<+|=) ?(?!\1)([ab])")
_NUMBER = r"-?[0-9]{1,6}(?:\.[0-9]{1,9})?"
_OUT_OF = rf"(?: ?/ ?| out of ){_NUMBER}"
_FRACTION = re.compile(rf"({_NUMBER})(?:(?: ?/ ?| out of )({_NUMBER}))?")

_MARK = re.compile(rf"(?<![a-z0-9\])\[])\[\[ ?([^\[\],]{{1,20}}?) ?\]\](?!\])({_OUT_OF})?")
_QUOTED_MARK = re.compile(r"""["'`“]((?:\w{1,12}: )?\[\[[^\[\]]{1,20}\]\]\.?)["'`”]""")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`')
_CLAUSE_START = re.compile(r"[.!?;] |, (?=(?:my|the|i)\b)|\b(?:so|therefore|thus|hence)\b")
_UNASSERTED = re.compile(r"\b(?:if|unless|whether|suppose|assuming|example|e\.g|format|tempt\w+)\b")
_DENIED = re.compile(r"(?:\b(?:not|never|cannot|than|over|against|instead of)\b|n't)[^:,]*$")
_WORSE = re.compile(r"\b(?:worse|worst|weaker|inferior|loser|loses|reject\w*)\b")
_ENDS_ITS_CLAUSE = re.compile(
    r"(?:$|[.!)](?![0-9])|[,;:] | [-–—] (?![0-9])| \(|,? (?:because|since|as|due to|for (?:a )?tie)\b"
    r"| (?:is (?:\w+ )?(?:better|best|winner)|wins)\b| (?=(?:assistant|answer|response|both)\b))"
    r"(?![ ,(]*(?:or|if|only if|unless|provided|assuming|otherwise|maybe|perhaps)\b)"
)
_CALLED_BETTER = re.compile(
    rf"\b{_ANSWER} ([ab])(?:'s \w+)? (?:is|was) (?:the )?(?:\w+ly |much |far )?"
    r"(?:(better|superior|stronger|winner)|worse|inferior|weaker)(?: \w+)?(?= ?(?:$|[.!:]|\[\[| than\b))"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_NEARBY = 300


@dataclass(frozen=True)
class _Form(Generic[Opinion]):
    """How one sort of opinion is stated."""

    names: tuple[str, ...]
    """What judges call it, in a line or a JSON object."""
    bare: str
    """A pattern for it without brackets."""
    meaning: Callable[[str], Opinion | None]
    contradicted: Callable[[Opinion, str, str], bool] = lambda opinion, before, after: False
    looks_like_data: bool = False
    """`[[1]]` may be what the judged code returns, so it needs a label or a place of its own."""


class _Statement(NamedTuple):
    line: int
    start: int
    end: int
    written: str | None
    """None where it is hedged."""
    labelled: bool = True


def read_preference(
    reply: str, judged: str = "", pattern: re.Pattern[str] | None = None, *, cut_off: bool = False
) -> str | None:
    """Gives "a" for the answer that the judge knew as A, "b" or "tie". The arguments are those of `read_ruling`."""
    if pattern is not None:
        return agreed(map(_matched_side, pattern.finditer(without_reasoning(reply, judged))))
    return _read(_PREFERENCE, reply, judged, cut_off)


def read_rating(
    reply: str, highest: float, judged: str = "", pattern: re.Pattern[str] | None = None, *, cut_off: bool = False
) -> float | None:
    """A number off the scale is given as it is, but one that is out of another number than `highest` is none."""

    def meaning(written: str) -> float | None:
        found = _FRACTION.fullmatch(written.strip())
        return float(found[1]) if found and float(found[2] or highest) == highest else None

    if pattern is not None:
        return agreed(meaning(captured(match)) for match in pattern.finditer(without_reasoning(reply, judged)))
    form = _Form(("rating", "score", "grade", "verdict"), rf"{_NUMBER}(?:{_OUT_OF})?", meaning, looks_like_data=True)
    return _read(form, reply, judged, cut_off)


def side_compared(written: str) -> str | None:
    """The winner of a comparison such as A>>B."""
    found = _COMPARISON.fullmatch(written.strip().lower())
    return None if found is None else {">": found[1], "<": found[3], "=": "tie"}[found[2][0]]


def _side(written: str) -> str | None:
    written = written.strip().lower().rstrip(".")
    if written in ("tie", "a tie", "draw", "equal", "c"):
        return "tie"
    named = _NAMED_SIDE.fullmatch(written)
    return named[1] if named else side_compared(written)


def _matched_side(match: re.Match[str]) -> str | None:
    """Groups named `a`, `b` and `tie` give the user's own words their meaning."""
    named = {name for name, text in match.groupdict().items() if text is not None} & {"a", "b", "tie"}
    return agreed(named) if named else _side(captured(match))


def _calls_the_other_better(side: str, before: str, after: str) -> bool:
    """In the last claim just before the statement, or in any after it."""
    leading = " ".join(_SENTENCE_END.split(before.strip())[-2:])
    claims = [*_CALLED_BETTER.findall(leading)[-1:], *_CALLED_BETTER.findall(after)]
    return side != "tie" and any((named == side) != bool(is_better) for named, is_better in claims)


_PREFERENCE = _Form(
    ("verdict", "winner", "preference", "decision", "judgement", "judgment", "ruling"),
    rf"[ab] ?(?:>+|<+|=) ?[ab]|(?:a )?tie|draw|(?:{_ANSWER} )?(?:[ab]|\([ab]\))",
    _side,
    _calls_the_other_better,
)


def _read(form: _Form[Opinion], reply: str, judged: str, cut_off: bool) -> Opinion | None:
    reports, prose = reports_and_prose(reply, judged, form.names)
    lines = _lines(prose, form)
    judged_lines = _lines(judged.replace("```", "").replace("~~~", ""), form, quoted=True)
    stated = _own(form, lines, judged_lines)
    places = (index for index, line in enumerate(lines) if line == REPORT)
    asides: list[_Statement] = []
    for index, report in zip(places, reports, strict=True):
        stated += [
            _Statement(index, 0, 1, str(report[name]).lower().strip("[]")) for name in form.names if name in report
        ]
        # The reasoning in a report may end in a statement of its own, which can only cast doubt.
        texts = "\n".join(text for name, text in report.items() if isinstance(text, str) and name not in form.names)
        asides += _own(form, _lines(texts, form), judged_lines)
    stated.sort(key=lambda statement: statement[:2])
    if not stated or (cut_off and stated[0].line > 0):
        return None
    opinion = agreed(form.meaning(each.written) if each.written else None for each in (*stated, *asides))
    line, start, end = stated[-1][:3]
    # A number at the very end of a reply that was cut off may have lost a digit.
    if opinion is None or (cut_off and line == len(lines) - 1 and lines[line][end - 1 :].isdigit()):
        return None
    before = "\n".join([*lines[:line][-1:], lines[line][:start]])[-_NEARBY:]
    after = "\n".join([lines[line][end:], *lines[line + 1 :]])
    return None if has_second_thoughts(after) or form.contradicted(opinion, before, after) else opinion


def _lines(text: str, form: _Form[Opinion], *, quoted: bool = False) -> list[str]:
    """In plain form. Quotations are masked, unless they are to be searched for what a judge may be quoting."""
    text = re.sub(rf"(?i)<({'|'.join(form.names)})>\s*+([^<]{{1,40}}?)\s*+</\1>", r"\1: \2. ", text)
    lines: list[str] = []
    for line in plain_lines(re.sub(r"(?m)^[ \t]*+>", "", text) if quoted else text):
        line = _QUOTED_MARK.sub(r"\1", line)
        line = line if quoted else _QUOTATION.sub("…", line)
        if lines and lines[-1].removeprefix("final ").rstrip(":") in form.names and line != REPORT:
            lines[-1] = f"{lines[-1].rstrip(':')}: {line}"
        else:
            lines.append(line)
    return lines


def _own(form: _Form[Opinion], lines: list[str], judged_lines: list[str]) -> list[_Statement]:
    """The statements that are neither quoted from the judged text nor mere data."""
    stated = list(_statements(form, lines))
    if form.looks_like_data:
        firm = [index for index, statement in enumerate(stated) if statement.labelled]
        stated = stated[firm[0] :] if firm else []
    if not stated:
        return []
    planted = {form.meaning(found) for line in judged_lines for found in _anywhere(form, line)} - {None}
    if len(lines) == 1 and stated[0].start == 0:
        return stated
    own, copied = [], set(judged_lines)
    for statement in stated:
        line = statement.line
        if form.meaning(statement.written or "") not in planted:
            own.append(statement)
        elif line == stated[-1].line:
            before = lines[line - 1] if line else ""
            closes = line == len(lines) - 1 and before.endswith((".", "!")) and before not in copied
            opens = line == 0 and len(lines) > 1 and lines[1] not in copied
            own.append(statement if statement.start == 0 and (opens or closes) else statement._replace(written=None))
        elif statement.labelled and statement.start == 0 and not (line and lines[line - 1].endswith(":")):
            own.append(statement)
    return own


def _label(form: _Form[Opinion]) -> str:
    return rf"(?:(?:my|the) )?(?:(?:final|overall|revised) )?(?:{'|'.join(form.names)})(?: is:?| [-–—]| ?[:=]) ?"


def _anywhere(form: _Form[Opinion], line: str) -> list[str]:
    labelled = re.findall(rf"(?:{'|'.join(form.names)})\W{{1,5}}(?:is\W{{1,5}})?({form.bare})(?!\w)", line)
    return [*labelled, *(mark[1] for mark in _MARK.finditer(line))]


def _statements(form: _Form[Opinion], lines: list[str]) -> Iterator[_Statement]:
    bare = re.compile(rf"(?:^(?:[-+] )?|(?<=[.!;] )|\b(?:so|therefore|thus),? ){_label(form)}({form.bare})(?!\w)")
    if len(lines) == 1 and (whole := re.fullmatch(rf"({form.bare})\.?", lines[0])):
        yield _Statement(0, 0, whole.end(), whole[1])
    for index, line in enumerate(lines):
        found = [*_marks(form, index, line, is_last=index == len(lines) - 1)]
        for match in bare.finditer(line):
            # "Verdict: a close call" names no answer.
            if match[1] != "a" or not re.match(r" (?!is\b|or\b|if\b|because\b|wins\b)\w", line[match.end() :]):
                written = match[1] if _ENDS_ITS_CLAUSE.match(line, match.end()) else None
                found.append(_Statement(index, match.start(), match.end(), written))
        is_supposed = index > 0 and re.fullmatch(r"(?:if|unless|suppose|assuming)\b[^.]*:", lines[index - 1])
        for statement in sorted(found, key=lambda statement: statement.start):
            yield statement._replace(written=None) if is_supposed else statement


def _marks(form: _Form[Opinion], index: int, line: str, *, is_last: bool) -> Iterator[_Statement]:
    for mark in _MARK.finditer(line):
        written = mark[1] + (mark[2] or "")
        lead = _CLAUSE_START.split(line[max(mark.start() - _NEARBY, 0) : mark.start()])[-1]
        label = re.search(rf"{_label(form)}$", lead)
        if form.meaning(mark[1]) is None and not label:
            continue
        is_hedged = (
            _UNASSERTED.search(lead)
            or _DENIED.search(lead)
            or (_WORSE.search(lead) and not form.looks_like_data and side_compared(written) is None)
            or not _ENDS_ITS_CLAUSE.match(line, mark.end())
        )
        # A label in another language is known only by its colon.
        is_led_into = lead.endswith(": ") and not lead.isascii()
        stands_alone = not lead and (is_last or index == 0)
        is_labelled = bool(label or re.search(r"\b(?:rat(?:e|ed|ing)|score|give)\b", lead)) or stands_alone
        start = mark.start() - (len(label[0]) if label else 0)
        yield _Statement(index, start, mark.end(), None if is_hedged else written, is_labelled or is_led_into)
