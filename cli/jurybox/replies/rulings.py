"""Read a judge's ruling. Only a stated ruling counts, and any doubt about it gives none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jurybox.replies.patterns import agreed, captured
from jurybox.replies.reasoning import without_reasoning
from jurybox.replies.reports import ANY_OBJECT, OWN_OBJECT, details_of, objects, with_valid_escapes
from jurybox.replies.retractions import contradicts, has_second_thoughts

_ACCEPTS = ("accept", "accepted", "pass", "passed", "correct", "yes", "true")
_REJECTS = ("reject", "rejected", "fail", "failed", "incorrect", "wrong", "no", "false")
_MEANING = dict.fromkeys(_ACCEPTS, True) | dict.fromkeys(_REJECTS, False)
_WORDS = "|".join(_MEANING)
_NAMES = ("verdict", "final_verdict", "ruling", "judgement", "judgment", "decision", "grade")
"""What judges call a ruling, in a line, a tag or a JSON object."""
_NAME = f"(?:{'|'.join(_NAMES)})"
_FLAGS = ("pass", "passed", "correct", "is_correct", "accept", "accepted")
"""Fields that hold the ruling of an object that has none of the names."""
_PLAIN_NAME = (
    r"(?:(?:final|overall|review|evaluation|grading)[ _])?"
    r"(?:status|outcome|result|conclusion|assessment|evaluation|determination|recommendation|rating|label|classification)"
)
"""These may head a ruling, but also what one test gave or what the judged code returns."""
_EXPLAINS = re.compile(r"reason|expla|rationale|justif|analysis|comment|feedback|critique|thought|note|summary|why")

# The word must close its clause and be unconditional, unlike in "no reason to", "accept/reject" or "accept, if".
_WORD = (
    rf"({_WORDS})(?=$|[.!,;:](?: |$)| [-–—(]|[–—]| (?:because|since|due to) )"
    r"(?![ ,:>(–—-]*(?:(?:or|and no|if|only|unless|provided|assuming|otherwise|maybe|perhaps|not really)\b"
    rf"|(?:{_WORDS}|not|partly|partially|in part)(?:[.,)]|$)))"
)
_FINAL = r"(?:final|overall|revised|updated|corrected)"
_IS = r"(?: is:?| to| [-–—]| ?[:=]) ?"
_LEAD = r"(?:^(?:[-+] |\d\. )?|(?<=[.!;] )|\b(?:so|therefore|thus|hence|change),? )(?:(?:my|the) )?"
_LABELLED = re.compile(rf"{_LEAD}(?:{_FINAL} )?{_NAME}{_IS}{_WORD}")
_ANY_LABELLED = re.compile(rf"{_NAME}\W+(?:is\W+)?({_WORDS})\b")
_LOOSE_NAME = r"(?:answer|assessment|evaluation|conclusion|correct)"
_LOOSELY_LABELLED = re.compile(rf"{_LEAD}(?:{_FINAL}(?: {_LOOSE_NAME}| result)?|{_LOOSE_NAME}){_IS}{_WORD}")
_AFTERWORD = re.compile(
    rf"(?:\b(?:{_NAME}|{_FINAL}|answer|assessment|evaluation|conclusion|so|therefore|actually|well|say|make that)\W+"
    rf"(?:(?:is|be|to|should|must|would|now)\W+)*|^|[.!?] )(?!true|false)({_WORDS})(?=$|[.!,;\"')]| [-–—(]| because)",
    re.MULTILINE,
)
"""Too loose to be a ruling, but enough to cast doubt on an earlier one."""
_RULES_AGAIN = re.compile(rf"^(?:{_FINAL} {_NAME}|verdict|ruling): (?!(?:{_WORDS})\b)", re.MULTILINE)
# "Correct", "true" and "false" open too many sentences that rule on nothing, unless they stand alone.
_OPENING = re.compile(rf"(?:answer: )?(?!\w+:|(?:correct|wrong|true|false)\W+\w){_WORD}(?!, but\b)")
_CLOSING = re.compile(rf"(?!true|false)({_WORDS})[.!]?")
_ANSWERS_YES_OR_NO = re.compile(r"(?:^|answer(?: is)?:? )(?:yes|no|true|false)(?:[.,!]|$)", re.MULTILINE)
_PLAINLY_LABELLED = re.compile(
    rf"(?:^(?:[-+] )?|(?<=[.!] ))({_PLAIN_NAME})(?::?\n| [-–—] | ?[:=] ?)(?:{_WORD})?", re.MULTILINE
)
_OTHER_FIELD = re.compile(rf"(?:[-+] |<)?(?:\w+ )?(?:{_EXPLAINS.pattern}|confidence|score|issues)\w*(?:[:>]|$)")
_TITLE = re.compile(r"(?:\w+ )?(?:review|evaluation|assessment|report):?")
_ONE_CHECK = re.compile(
    r"^(?:[-+] |\d+[.)] )?(?:test|case|step|input|example|criterion)\b|\b(?:test|case|step|example) \d"
    r"|\bi (?:ran|tried|tested|checked)\b"
)
_ANSWER_WORDS = ("yes", "no", "true", "false")

_DECORATION = re.compile(r"[*#$✅❌✔✓✗\ufe0f]|(?<![^\W_])_+|_+(?![^\W_])")
_TAGGED = re.compile(
    rf"<((?:final[_ ])?(?:{_NAME}|answer)|{_PLAIN_NAME}(?=>\s*+(?:{_WORDS})\s*+<))>\s*+([^<>]{{1,40}}?)\s*+</\1>",
    re.IGNORECASE,
)
_BOXED = re.compile(rf"(?:\\{{1,2}}(?:boxed|text|textbf)\{{){{1,3}}({_WORDS})\}}+|\[\[({_WORDS})\]\]")
_QUOTED_RULING = re.compile(rf"""(^|: )["'`“\[]((?:verdict: )?(?:{_WORDS})\.?)["'`”\]](?=\.?$)""")
_LETTER_GRADE = re.compile(r"\bGRADE[:* ]++([CI])(?=[.* ]*$)")
"""Inspect's form. In other words, a grade of C is a mark."""
_HEADING = re.compile(rf"(?:{_FINAL} )?{_NAME}:?|final answer:?")
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”')
_SUPPOSITION = re.compile(r"(?:if|unless|suppose|assuming)\b[^.]*:")
_LIST_ITEM = re.compile(r"(?:[-+]|\d+[.)]) ")
_SENTENCE_ENDS = (".", "!", "…")
_FENCE = re.compile(r"\s*(```|~~~)")
_WHOLLY_FENCED = re.compile(r"```\w*\n((?:(?!```).)*)```", re.DOTALL)
_BROKEN_REPORT = re.compile(r"""(?:```json\s*)?\{\s*["']verdict["']: ?["'](\w+)["']\s*[,}]""")
REPORT = "\0"
"""Stands in the prose where the judge's own JSON object was."""


@dataclass(frozen=True)
class Ruling:
    """A judge's verdict, or None if the reply gives no clear one."""

    verdict: bool | None
    details: dict[str, Any] = field(default_factory=dict)
    """Those of `score`, `issues`, `coverage` and `evidence` that the judge gave."""


class _Statement(NamedTuple):
    line: int
    end: int
    verdict: bool | None
    firm: bool


def read_ruling(
    reply: str, judged: str = "", pattern: re.Pattern[str] | None = None, *, cut_off: bool = False
) -> Ruling:
    """The ruling in a reply. `judged` is the text that the judge was shown, from which it may be quoting.

    In a reply that was `cut_off`, only a ruling in the first line counts: a later one may be a draft.
    """
    reply = _unwrapped(reply, judged)
    reports, prose = _split_reports(reply, judged, (*_NAMES, "issues", "coverage", "evidence"), _FLAGS)
    if not reports and (broken := _BROKEN_REPORT.match(prose)):
        reports, prose = [{"verdict": broken[1]}], f"{REPORT}\n{prose[broken.end() :]}"
    details = details_of(reports[-1]) if reports else {}
    if pattern is not None:
        return Ruling(agreed({_matched(match) for match in pattern.finditer(reply)}), details)
    lines = plain_lines(prose)
    plain_judged = "\n".join(map(_plain, _untagged(judged).splitlines()))
    statements = sorted(_statements(lines, reports, plain_judged), key=lambda statement: statement[:2])
    statements = _with_plain_labels(statements, lines, plain_judged)
    if not statements or (cut_off and statements[0].line > 0) or _is_taken_back(statements, lines, judged):
        return Ruling(None, details)
    if any(_takes_itself_back(report, judged) for report in reports):
        return Ruling(None, details)
    return Ruling(agreed({statement.verdict for statement in statements}), details)


def reports_and_prose(reply: str, judged: str, names: tuple[str, ...]) -> tuple[list[dict[str, Any]], str]:
    """The judge's JSON objects that have one of `names`, and the prose around them, with REPORT in their place."""
    return _split_reports(_unwrapped(reply, judged), judged, names)


def _unwrapped(reply: str, judged: str) -> str:
    reply = without_reasoning(reply, judged).strip()
    fenced = _WHOLLY_FENCED.fullmatch(reply)
    return fenced[1].strip() if fenced else reply


def _matched(match: re.Match[str]) -> bool | None:
    """Groups named `accept` and `reject` give the user's own words their meaning."""
    named = {name for name, text in match.groupdict().items() if text is not None} & {"accept", "reject"}
    return agreed({name == "accept" for name in named}) if named else _meaning(captured(match))


def _meaning(value: object) -> bool | None:
    return _MEANING.get(_plain(str(value)).rstrip(".!"))


def _split_reports(
    reply: str, judged: str, names: tuple[str, ...], flags: tuple[str, ...] = ()
) -> tuple[list[dict[str, Any]], str]:
    """The judge's own JSON objects, and the text around them."""
    quoted = [found for _, _, found in objects(with_valid_escapes(judged), ANY_OBJECT)]
    reply = with_valid_escapes(reply).replace(REPORT, "")
    reports, prose, position = [], "", 0
    for start, end, found in objects(reply, OWN_OBJECT):
        is_whole_reply = (start, end) == (0, len(reply))
        # An object with only a flag may be what the judged code returns, if a sentence leads into it.
        stands_alone = start == 0 or reply[:start].rstrip().removesuffix("```json").rstrip().endswith(_SENTENCE_ENDS)
        is_report = found.keys() & names or (flags and stands_alone and (found.keys() & flags or _plain_fields(found)))
        is_part_of_broken_json = reply[:start].rstrip().endswith(("[", "},"))
        is_own = bool(is_report) and not is_part_of_broken_json and (is_whole_reply or found not in quoted)
        reports += [found] * is_own
        prose += reply[position:start] + (f"\n{REPORT}\n" if is_own else "{}")
        position = end
    return reports, prose + reply[position:]


def _reported(report: dict[str, Any]) -> set[bool | None]:
    stated = {_meaning(report[name]) for name in (*_NAMES, *_FLAGS) if name in report} - {None}
    if "verdict" in report:
        stated.add(_meaning(report["verdict"]))
    plain = {_meaning(report[name]) for name in _plain_fields(report)}
    if stated or plain != {True}:
        return stated | (plain & {False} if stated else plain)
    # Under a plain name, an acceptance needs the rest of the object to agree.
    prose = "\n".join(_plain(text) for text in report.values() if isinstance(text, str))
    return set() if False in map(_meaning, report.values()) or contradicts(prose, True, firm=False) else plain


def _plain_fields(report: dict[str, Any]) -> list[str]:
    """The fields such as `status` that hold a word of ruling. A yes or a true there may be what the code returns."""
    words = {name: _plain(str(value)) for name, value in report.items() if re.fullmatch(_PLAIN_NAME, name)}
    return [name for name, word in words.items() if word in _MEANING and word not in _ANSWER_WORDS]


def _statements(lines: list[str], reports: list[dict[str, Any]], judged: str) -> Iterator[_Statement]:
    if not lines:
        return
    places = (index for index, line in enumerate(lines) if line == REPORT)
    firm = [
        _Statement(index, 1, verdict, True)
        for index, report in zip(places, reports, strict=True)
        for verdict in _reported(report)
    ]
    firm += _labelled(lines, judged)
    yield from firm
    opening = _OPENING.match(lines[0])
    if opening and not (len(lines[0].split()) > 1 and lines[0] in judged):
        statement = _Statement(0, opening.end(), _MEANING[opening[1]], False)
        # "No, I see no bugs" answers another question, and does not dispute a ruling that follows.
        if not (firm and contradicts(lines[0][opening.end() :], _MEANING[opening[1]], firm=False)):
            yield statement
    elif not firm:
        yield from _closing(lines, judged)


def _labelled(lines: list[str], judged: str) -> Iterator[_Statement]:
    planted = {_MEANING[word] for word in _ANY_LABELLED.findall(judged)}
    judged_lines = set(judged.splitlines())
    for index, line in enumerate(lines):
        for found in _LABELLED.finditer(_unquoted(line)):
            if _MEANING[found[1]] not in planted or _stands_apart(lines, index, judged_lines):
                is_one_of_several_points = found.start() > 0 and _LIST_ITEM.match(line) is not None
                is_firm = index in (0, len(lines) - 1) and not is_one_of_several_points
                is_supposed = index > 0 and _SUPPOSITION.fullmatch(lines[index - 1])
                verdict = None if is_supposed else _MEANING[found[1]]
                yield _Statement(index, found.end(), verdict, is_firm and found[1] not in ("yes", "no"))


def _closing(lines: list[str], judged: str) -> Iterator[_Statement]:
    """A last word without a ruling's name, which may also end a list, an output or the judge's own solution."""
    last, before = lines[-1], lines[-2] if len(lines) > 1 else "."
    found = _CLOSING.fullmatch(last) or _LOOSELY_LABELLED.search(_QUOTATION.sub("…", last))
    if found is None or last in judged.splitlines():
        return
    verdict = _MEANING[found[1]]
    stands_apart = found.start() > 0 or before.endswith(_SENTENCE_ENDS) or re.match(_FINAL, last)
    may_answer_the_task = found[1] in _ANSWER_WORDS and _ANSWERS_YES_OR_NO.search(judged)
    lead = f"{before}\n{last[: found.start()]}"
    if (
        stands_apart
        and not (may_answer_the_task or before.endswith("?"))
        and not contradicts(lead, verdict, firm=False)
    ):
        yield _Statement(len(lines) - 1, found.end(), verdict, False)


def _with_plain_labels(statements: list[_Statement], lines: list[str], judged: str) -> list[_Statement]:
    """A line such as "Status: fail" rules where nothing else does. Beside a ruling, it can only void an acceptance."""
    text = "\n".join(map(_unquoted, lines))
    labels = list(_PLAINLY_LABELLED.finditer(text))
    # A label that recurs heads the results of several checks.
    uses = Counter(found[1] for found in labels)
    single = [found for found in labels if found[2] and uses[found[1]] == 1]
    if statements:
        rejects = any(not _MEANING[found[2]] and found[2] not in _ANSWER_WORDS for found in single)
        return [] if rejects and statements[-1].verdict else statements
    if agreed({_MEANING[found[2]] for found in labels if found[2]}) is None:
        return []
    for found in single:
        if _is_about_the_whole(found, judged):
            start_of_line = text.rfind("\n", 0, found.end()) + 1
            return [
                _Statement(text.count("\n", 0, found.end()), found.end() - start_of_line, _MEANING[found[2]], False)
            ]
    return []


def _is_about_the_whole(found: re.Match[str], judged: str) -> bool:
    """Whether a plainly labelled word is the judge's ruling, and not a quotation, an output or one check's result."""
    word, lead = found[2], found.string[: found.start()].rstrip()
    if re.search(rf"{found[1].split()[-1]}\W+{word}\b", judged):
        return False
    if word in _ANSWER_WORDS:
        return not lead and word in ("yes", "no") and not _ANSWERS_YES_OR_NO.search(judged)
    if not lead or _TITLE.fullmatch(lead):
        return True
    before, after = lead.rpartition("\n")[2], found.string[found.end() :].split("\n", 2)[1:2]
    is_in_a_list = found.string[found.start() - 1] != "\n" and _LIST_ITEM.match(before)
    return bool(
        (before.endswith((".", "!")) or _OTHER_FIELD.match(before))
        and all(map(_OTHER_FIELD.match, after))
        and not (is_in_a_list or _ONE_CHECK.search(before))
        and not contradicts(lead if _MEANING[word] else before, _MEANING[word], firm=False)
    )


def _is_taken_back(statements: list[_Statement], lines: list[str], judged: str) -> bool:
    line, end, verdict, _ = statements[-1]
    if verdict is None:
        return True
    judged_lines = set(map(_plain, judged.splitlines()))
    # A line that is copied from the judged text is not the judge's, unless it is the last.
    later = [text for text in lines[line + 1 : -1] if text not in judged_lines] + lines[line + 1 :][-1:]
    after = "\n".join([lines[line][end:], *later])
    is_firm = any(statement.firm for statement in statements)
    # The findings under a labelled ruling may each end in a pass or a fail of their own.
    outside_lists = "\n".join(text for text in after.split("\n") if not (is_firm and _LIST_ITEM.match(text)))
    return (
        has_second_thoughts(after)
        or _RULES_AGAIN.search(after) is not None
        or any(_MEANING[word] != verdict for word in _AFTERWORD.findall(outside_lists))
        or contradicts(_QUOTATION.sub("…", after), verdict, firm=is_firm)
    )


def _takes_itself_back(report: dict[str, Any], judged: str) -> bool:
    """The fields that explain an object's ruling, where they follow it, are held to the rules for prose."""
    names = list(report)
    ruling_names = report.keys() & {*_NAMES, *_FLAGS} or _plain_fields(report)
    ruling_places = [place for place, name in enumerate(names) if name in ruling_names]
    if not ruling_places or (verdict := agreed(_reported(report))) is None:
        return False
    later = (report[name] for name in names[ruling_places[-1] + 1 :] if _EXPLAINS.search(name))
    lines = plain_lines("\n".join(text for text in later if isinstance(text, str)))
    return _is_taken_back([_Statement(0, 1, verdict, True)], [REPORT, *lines], judged)


def _stands_apart(lines: list[str], index: int, judged_lines: set[str]) -> bool:
    """Whether a ruling that the judged text also holds is the judge's own: first or last, and not led into."""
    if index == 0:
        return _LABELLED.match(lines[0]) is not None and not (len(lines) > 1 and lines[1] in judged_lines)
    before = lines[index - 1]
    return index == len(lines) - 1 and before.endswith(_SENTENCE_ENDS) and before not in judged_lines


def plain_lines(prose: str) -> list[str]:
    """The lines that are not blank, in plain form. Code blocks and block quotations are masked."""
    lines: list[str] = []
    in_block = False
    for line in _untagged(prose).splitlines():
        is_fence = _FENCE.match(line) is not None
        if is_fence and line.count("```") < 2:
            in_block = not in_block
        is_masked = (in_block or is_fence or line.lstrip().startswith(">")) and line != REPORT
        plain = "…" if is_masked and line.strip() else _plain(line)
        if plain and lines and _HEADING.fullmatch(lines[-1]) and plain not in (REPORT, "…"):
            lines[-1] = f"{lines[-1].rstrip(':')}: {plain}"
        elif plain:
            lines.append(plain)
    return lines


def _unquoted(line: str) -> str:
    """With its quotations masked, and all else in its place."""
    return _QUOTATION.sub(lambda quoted: "…" * len(quoted[0]), line)


def _untagged(text: str) -> str:
    """`<verdict>x</verdict>` as the labelled line that it stands for."""

    def as_line(tag: re.Match[str]) -> str:
        follows_tag = text[tag.start() - 1 : tag.start()] == ">"
        return "\n" * follows_tag + f"{tag[1].replace('_', ' ')}: {tag[2]}. "

    return _TAGGED.sub(as_line, text)


def _plain(line: str) -> str:
    line = _LETTER_GRADE.sub(lambda grade: "grade: correct" if grade[1] == "C" else "grade: incorrect", line)
    line = unicodedata.normalize("NFKC", line.replace("：", ": ")).replace("。", ". ").replace("’", "'").lower()
    line = _BOXED.sub(captured, " ".join(_DECORATION.sub("", line).replace("final_", "final ").split()))
    return _QUOTED_RULING.sub(r"\1\2", line)
