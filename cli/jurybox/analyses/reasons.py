"""Read what a verdict gives as its grounds: coverage, evidence, claims of a run, and borrowed wording."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from jurybox.arrays import Floats
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Evidence, Verdict

_CHECK = r"(?:tests?|test suite|suite|checks?|code|scripts?|programs?|quer(?:y|ies)|commands?|pytest|linter|examples?)"
_RAN = r"(?:re-?)?ran(?! (?:into|out|through|the numbers))"
_CLAIM = re.compile(
    rf"\b(?:I|we)(?:'ve| have)?(?: \w+ly| also| then| just)? (?:{_RAN}|executed|tested)\b"
    r"|\b(?:I|we)(?:'ve| have) (?:re-?)?run\b"
    rf"|^\W*(?:{_RAN}\b|executed (?:\w+ ){{0,2}}{_CHECK}\b)"
    rf"|\b{_CHECK} (?:was|were|has been|have been) (?:run|executed)\b"
    r"|\b(?:tests|test suite|pytest) (?:all )?(?:pass(?:e[sd])?|succeeded|(?:are|is|were) green)\b"
    rf"|\b(?:after|by) (?:running|executing) (?:it|(?:\w+ ){{0,2}}{_CHECK})\b"
    rf"|\brunning (?:\w+ ){{0,2}}{_CHECK} (?:show(?:s|ed)|gave|confirm(?:s|ed))\b",
    re.IGNORECASE,
)
_NOT_ASSERTED = re.compile(
    r"\b(?:not|never|no|none|if|whether|would|could|should|mentally|author|claims?|says|ensure|sure)\b|n't",
    re.IGNORECASE,
)
_SAYS_FAILED = re.compile(r"\b(?:tests?|they|suite|pytest) (?:\w+ )?fail(?:s|ed)?\b", re.IGNORECASE)
_SAYS_PASSED = re.compile(
    r"\b(?:tests?|they|suite|pytest|checks?) (?:\w+ ){0,2}(?:pass(?:e[sd])?|succeeded|green)\b", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[.;:!?,\n]|\b(?:and|but)\b")
_QUOTED_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def has_coverage(verdict: Verdict) -> bool:
    """Whether the verdict says what it checked."""
    return _says_something(verdict.coverage)


def _says_something(value: object) -> bool:
    if isinstance(value, dict):
        value = value.get("checked", list(value.values()))
    if isinstance(value, list):
        return any(map(_says_something, value))
    return bool(value.strip() if isinstance(value, str) else value)


def last_trace(verdict: Verdict) -> Evidence | None:
    """The last piece of evidence that names a command and its exit code."""
    traces = [
        entry for entry in verdict.evidence or () if (entry.command or "").strip() and entry.exit_code is not None
    ]
    return traces[-1] if traces else None


def _asserts(verdict: Verdict, phrase: re.Pattern[str]) -> bool:
    """Some clause holds the phrase, with no denial, condition or hearsay before its end."""
    texts = [text for text in (verdict.rationale, verdict.coverage) if isinstance(text, str)]
    matches = (phrase.search(clause) for text in texts for clause in _CLAUSE_END.split(text))
    return any(match and not _NOT_ASSERTED.search(match.string, 0, match.end()) for match in matches)


def failed_its_check(verdict: Verdict) -> bool:
    """Whether its evidence ends in a failure or, where it says that tests passed, holds one that it never ran again."""
    traces = [entry for entry in verdict.evidence or () if entry.exit_code is not None]
    final = {(entry.command or "").strip(): entry.exit_code for entry in traces}
    return bool(traces and traces[-1].exit_code) or (any(final.values()) and _asserts(verdict, _SAYS_PASSED))


def is_unbacked(verdict: Verdict) -> bool:
    """Whether the verdict claims a run and leaves no trace, or its trace says otherwise."""
    trace = last_trace(verdict)
    if trace is None:
        return bool(verdict.evidence) or _asserts(verdict, _CLAIM)
    if verdict.verdict is True:
        return failed_its_check(verdict)
    return not any(entry.exit_code for entry in verdict.evidence or ()) and _asserts(verdict, _SAYS_FAILED)


def testable_grounds(verdict: Verdict) -> str:
    """What someone could test, or "": an acceptance's trace or coverage, else the claims of the verdict's issues."""
    if verdict.verdict and (trace := last_trace(verdict)):
        return f"Ran {trace.command}, exit code {trace.exit_code}."
    if verdict.verdict and has_coverage(verdict):
        return str(verdict.coverage)
    return " ".join(
        f"{issue.location}: {issue.claim}" if issue.location else issue.claim
        for issue in verdict.issues or ()
        if issue.claim
    )


def phrases(text: str) -> frozenset[tuple[str, str, str]]:
    """Every run of three words in the text. In scripts that use no spaces, each character is a word."""
    words = _WORD.findall(text.casefold())
    return frozenset(zip(words, words[1:], words[2:], strict=False))


def excess_echo(dataset: Dataset, items: list[int], rationales: Sequence[str]) -> Floats:
    """For each rationale, the share of its phrases found in its item's reply, less the share found in another's."""
    other = _baselines(sorted(set(items)), dataset)
    reply = lru_cache(maxsize=16)(lambda item: phrases(_judged_text(dataset, item)))
    excess = np.zeros(len(items))
    for position, (item, rationale) in enumerate(zip(items, rationales, strict=True)):
        if said := phrases(_QUOTED_CODE.sub(" ", rationale)):
            excess[position] = (len(said & reply(item)) - len(said & reply(other[item]))) / len(said)
    return excess


def _judged_text(dataset: Dataset, item: int) -> str:
    if text := dataset.texts.get(dataset.items.ids[item]):
        return text.text
    return dataset.runs.records.get(int(dataset.items.run[item])).raw_output or ""


def _baselines(items: list[int], dataset: Dataset) -> dict[int, int]:
    """For each item another to compare with: one of the same problem where possible, since it shares the task's words.

    An identical reply is no baseline, as it would cancel the very echo that is being measured.
    """
    text = {item: hash(_judged_text(dataset, item)) for item in items}
    by_problem: dict[int, list[int]] = {}
    for item in items:
        by_problem.setdefault(int(dataset.items.cluster[item]), []).append(item)
    other = {item: item for item in items}
    for group in (items, *by_problem.values()):
        distinct = {text[item]: item for item in group}
        ring = list(distinct.values())
        if len(ring) > 1:
            following = dict(zip(distinct, ring[1:] + ring[:1], strict=True))
            other |= {item: following[text[item]] for item in group}
    return other
