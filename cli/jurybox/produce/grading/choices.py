"""Read which option a reply chooses: a letter from A to J, or yes or no."""

import re

from jurybox.produce.grading.commitment import Answer, Mention, NoAnswer, Reading, closing, committed, leads, refuses
from jurybox.replies.answers import LAST_PART, Statement, second_thoughts, sentences
from jurybox.replies.patterns import captured

_LONGEST_STATEMENT = 2_000
_SHORT_REPLY = 100
_EMPHASIS = re.compile(r"\\(?:text\w*|math\w+)|[*_`${}]|\\[()]")
_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_WORD_FOR_OPTION = r"(?i:options?|choices?|letter|opción|opção|opzione|alternativa|lett?e?ra|lettre|вариант)"
_NAMED = re.compile(rf"\[((?i:yes|no|true|false))\]|(?<![\w)])[(\[]([A-J])[)\]]|\b{_WORD_FOR_OPTION} \(?([A-J])\b\)?")
"""An option that is one wherever it stands."""
_OPTION = re.compile(
    rf"{_NAMED.pattern}|\b((?i:yes|no|true|false))(?=$|[^\w ]| [-–—(]| (?:or|it)\b)"
    r"|(?<![A-Za-z\d°'’.-])([B-HJ]|[AI](?! (?!(?:is|because|and|or|as|since)\b)[a-z]))"
    r"(?![A-Za-z\d'’^+-]| ?=|\.[A-Za-z]|(?:,| and) I[IV])\)?"
    rf"|^(?:(?:l?a )?{_WORD_FOR_OPTION} )?[(\[\"']{{0,2}}"
    r"([a-j])(?=$|[)\]\"']|[.:](?: |$)|,? (?:or|and) |, ?[a-j]\b)[)\]]?"
    r"|(?:(?<=or )|(?<=and )|(?<=,)|(?<=, ))\(?([a-j])\)?(?=\W*$)"
)
"""Also a letter, yes or no that is not the first word of a phrase, as it is in "A tree", "I think" and "No one"."""
_PART_LABEL = re.compile(r"(?<!\w)\(?([a-j])\) (?!or\b|and\b)")
_LISTS_OPTIONS = re.compile(r"(\(?)A([.)] )\S.*\n\1B\2")
_PICKS = re.compile(
    r"(?:\b(?:go(?:ing)? with|pick|choose|select|say|it(?: is|'s| must be| should be)|choice to)|选择?)[ \"']*$", re.I
)
_POINTS_TO = re.compile(r"(?:\b(?:is|are|be|as|to|match(?:es)?|so|thus|therefore|hence)|[:,.])[ \"']*$", re.I)
_APPROVED = re.compile(r" (?:is|seems|would be) (?:\w+ )?(?:correct|right|best|true|answer|closest|most)\b| fits\b")
_LINK = re.compile(
    r"[^\w.:]*(?:(?:or|and|also|but|not|maybe|perhaps|possibly|as well as|und|oder|et|ou|y|o|и|或|和)\W*)*"
)
_ANOTHER = re.compile(r"\b(?:or|and|also|maybe|perhaps|possibly) $")
_REASON = re.compile(r"\b(?:because|since|as|while|whereas)\b|\.\s+[A-Z][a-z]+s ")


def read_choice(statement: Statement, prompt: str = "") -> Reading | None:
    """The option that a statement commits to. Several that are listed together are one answer, such as "B, D"."""
    text = _EMPHASIS.sub("", statement.text[:_LONGEST_STATEMENT]).strip()
    if _LISTS_OPTIONS.match(f"{text}{statement.following[:5]}"):
        return None
    is_marked = statement.marker is not None
    has_parts = len(set(_PART_LABEL.findall(text + statement.following[:_LONGEST_STATEMENT]))) > 1
    mentions: list[Mention] = []
    for found in _OPTION.finditer(text):
        written = captured(found)
        mention = Mention(*found.span(), Answer(written, _YES_OR_NO.get(written.lower(), written.upper())))
        if has_parts and len(written) == 1 and written.islower():
            continue
        before, is_named = text[max(found.start() - 40, 0) : found.start()], any(found.groups()[:3])
        gap = text[mentions[-1].end : found.start()] if mentions else ""
        is_set_off = is_named or gap.strip() or not re.match(r" \w\w", text[found.end() :])
        if mentions and _LINK.fullmatch(gap) and is_set_off:
            mentions.append(mention)
        elif mentions and is_marked and leads(text, mentions[0]):
            # What follows the letter is the option's own text, unless it goes on to another option.
            is_a_word = re.match(r"[A-J]\.? [a-z]", text)  # As in "B cells" and "C. difficile".
            if is_named and (is_a_word or _ANOTHER.search(before)) and not (_NAMED.search(gap) or _REASON.search(gap)):
                return NoAnswer.SEVERAL
        elif (
            (leads(text, mention) and (is_marked or not text[found.end() :].strip(".!\"' ")))
            or (is_named and (is_marked or found[1] or _POINTS_TO.search(before)))
            or _PICKS.search(before)
            or _APPROVED.match(text, found.end())
            or (is_marked and before.endswith(("not ", "either ", "both ")))
        ):
            mentions.append(mention)
    return committed(text, mentions, is_marked=is_marked, sets=True)


def unmarked_choice(turn: str, prompt: str) -> Reading | None:
    """The option that opens or closes a turn. One that only goes through the options has chosen none."""
    turn = turn[-LAST_PART:]
    lines = [line for line in map(str.strip, _EMPHASIS.sub("", turn).splitlines()) if line]
    heads = [found for found in map(_OPTION.match, lines) if found]
    is_list = len({captured(found) for found in heads if len(captured(found)) == 1}) > 1
    readings = [closing(turn, read_choice, prompt)]
    for line in [] if is_list else dict.fromkeys(lines[:1] + lines[-1:]):
        if (head := _OPTION.match(line)) and not (head[6] and len(turn) > _SHORT_REPLY):
            readings.append(read_choice(Statement("".join(sentences(line)[:1]), following=turn)))
    # A doubt on the way, such as "we cannot say yet", does not undo the option that opened the turn.
    if readings[0] is NoAnswer.NONE_GIVEN and any(readings[1:]) and not refuses("".join(sentences(lines[-1])[-1:])):
        readings[0] = None
    if not any(readings) and len({captured(found) for found in _NAMED.finditer(turn)}) == 1:
        for sentence in reversed(sentences(turn)):
            if refuses(sentence) or _NAMED.search(sentence):
                readings = [read_choice(Statement(sentence, marker=None))]
                break
    found = [each for each in readings if each]
    if len({each.canonical if isinstance(each, Answer) else each for each in found}) <= 1:
        thoughts = second_thoughts(turn.partition(" ")[2]) if found and not readings[0] else None
        return NoAnswer.NONE_GIVEN if thoughts and _OPTION.search(thoughts) else next(iter(found), None)
    return found[0] if isinstance(found[0], NoAnswer) or second_thoughts(turn.partition(" ")[2]) else NoAnswer.SEVERAL
