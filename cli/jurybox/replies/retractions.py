"""Signs that the prose around a ruling says otherwise. They can only withhold a ruling, never give one.

All text here is in lower case, without emphasis.
"""

import re

_SECOND_THOUGHTS = re.compile(
    r"(?:^|[.!?…:;,(–—-] ?)(?:(?:but|oh|no|hmm+|actually),? )*"
    r"(?:(?:wait|hold on|hang on|oops|hmm+|correction|edit|update|sorry)(?=$|[,.!:…]| [-–—]|[–—]| no\b| a )"
    r"|on (?:reflection|second|closer|further)|upon (?:reflection|closer|further)|(?:scratch|strike) that"
    r"|let me (?:re-?(?:consider|think|check|vise|evaluate)|correct)|never mind|just kidding"
    r"|(?:actually|however|but),? i (?:now|need|must|should|have to|reali[sz]e|missed|overlooked))"
    r"|\bbut let me\b|\bi (?:was (?:wrong|mistaken)|(?:take|took) (?:that|it|this) back|retract|spoke too|misread"
    r"|made a mistake|changed? my|stand corrected)|\bmy mistake\b|等等|等一下|更正",
    re.MULTILINE,
)
_CLAUSE_END = re.compile(r"[.!?;]\s|\n|,? (?=(?:but|however|although|though|yet|so|therefore|which)\b)")
_UNASSERTED = re.compile(
    r"\b(?:no(?![,.:]| [-–—])|not|never|nothing|none|neither|nor|without|if|when|whether|unless|would|cannot)\b|n't"
)
"""Earlier in a clause, these mean that it does not claim what follows."""

_WHOLE = (
    r"\b(?:it|this|that|(?:the|this|its) (?:\w+ )?"
    r"(?:submission|code|solution|answer|response|function|query|implementation|program|result|output))"
)
_IS = r"(?: is|'s| seems| looks| appears)(?: to be)? (?:(?:\w+ly|in fact|therefore|thus|still|indeed) )?"
_BAD = r"(?:incorrect|wrong|buggy|broken|flawed|invalid|off by|not (?:\w+ly |an? )?(?:correct|right|valid))\b"
_DEFECT = r"(?:bug|error|mistake|flaw|fault|defect|issue|problem)s?\b(?! (?:handling|check|case|message|statement))"
_FAILS_TO = r"(?:does not|doesn't|fails to|did not) (?:\w+ )?"
_CONDEMNS = (
    rf"{_WHOLE}(?:{_IS}{_BAD}| isn't (?:correct|right)| {_FAILS_TO}(?:solve|work)\b| (?:\w+ly )?fails\b(?! gracefully))"
    r"|\b(?:(?:should|must) be rejected|i (?:\w+ )?reject|(?:cannot|can't) (?:be )?accept)"
)
_FINDS_FAULT = (
    rf"{_CONDEMNS}|\b(?:has|have|contains|there is|there's|there are|found|see) (?:an?|one|two|some|several) "
    rf"(?:(?!minor|small)[\w-]+ )?{_DEFECT}|(?:\b(?:is|are|gives|returns|produces)|:) (?:(?:an?|the|\w+ly) )?{_BAD}"
    rf"|\b{_FAILS_TO}(?:solve|work|meet|satisfy|handle|match|pass|compile)\b"
    r"|\b(?:fails|crashes|breaks) (?:on|for|when)\b|: fail|\b(?:incorrectly|wrongly|by zero)\b"
    r"|(?:not|n't) \w+ the (?:right|correct|expected)"
    r"|\binstead of the (?:expected|correct|required)|\bshould be \S+, not\b|错误|不正确"
)
_TURNS = re.compile(r"\b(?:but|however|actually|except|unfortunately)\b")
_TROUBLE = r"\b(?:wrong|incorrect\w*|fail\w*|bug|crash\w*|miss(?:es|ing)|ignores|skips|should (?:be|return)|only)\b"
_PRAISES = (
    rf"{_WHOLE}(?:{_IS}(?:correct|right|fine|good|valid|ok|okay|flawless|perfect|not wrong)"
    r"| (?:\w+ly )?works(?: (?:\w+ly|fine|as \w+))?"
    r"| (?:correctly solves the \w+|solves the \w+ correctly))(?: after all| as it is| as written)?\W*$"
    r"|\b(?:should be accepted|i (?:\w+ )?accept)\b"
)
_FINDS_NO_FAULT = re.compile(
    rf"(?:\bno|(?:not|n't) (?:\w+ ){{0,2}}any) (?:\w+ )?(?:{_DEFECT}|reason)"
    r"|\b(?:nothing|anything) (?:\w+ )?wrong"
    r"|\b(?:everything|all) (?:is|looks|seems) (?:correct|fine|good|right)|\b(?:looks|all) (?:good|fine)\W*$"
    r"|\ball (?:the )?tests pass|\bpasses (?:all|every)|\bnothing to (?:fix|change|correct)|\blgtm\b"
    r"|(?:\bno|(?:not|n't) find an?y?) counter-?example"
)
_COUNT = r"(?<![\w./])(?<!test )(?<!case )(?<!step )(?<!input )(\d{1,9})"
_OUT_OF = r" ?(?:/|(?:out )?of(?: the)?) ?(\d{1,9})"
_TESTS = r" (?:\w+ )?(?:test cases?|tests?|checks?|assertions?)"
_PASSED = re.compile(rf"{_COUNT}(?:{_OUT_OF})?(?:{_TESTS})? pass|{_COUNT}{_OUT_OF}{_TESTS}\W*$")
_FAILED = re.compile(rf"{_COUNT}(?:{_OUT_OF})?(?:{_TESTS})? fail(?:ed|s|ing)?\b")
_NO_MARKS = re.compile(r"^\W*(?:score: ?)?0(?:%|/\d+)\W*$")
_CONDEMNATION, _FAULT, _PRAISE, _TROUBLED = map(re.compile, (_CONDEMNS, _FINDS_FAULT, _PRAISES, _TROUBLE))
_LONGEST_CLAUSE = 1_000


def has_second_thoughts(prose: str) -> bool:
    """Whether the prose takes something back, as with "Wait," or "I was wrong"."""
    return _SECOND_THOUGHTS.search(prose) is not None


def contradicts(prose: str, verdict: bool, *, firm: bool) -> bool:
    """Whether prose speaks against a verdict.

    A `firm` ruling is labelled as one, and only a claim about the whole submission outweighs it. A bare yes or no may
    be the answer to another question, so any fault outweighs the one, and finding none the other.
    """
    clauses = [clause[-_LONGEST_CLAUSE:] for clause in _CLAUSE_END.split(prose) if clause.strip()]
    if verdict:
        if any(map(_counts_a_failure, clauses)):
            return True
        if firm:
            return any(_claims(_CONDEMNATION, clause) for clause in clauses)
        return any(_claims(_FAULT, each) or (_TURNS.search(each) and _claims(_TROUBLED, each)) for each in clauses)
    # A rejection often grants what is right before it says what is not, so its last claim decides.
    for place, clause in enumerate(reversed(clauses)):
        if _claims(_PRAISE, clause) or (not firm and _FINDS_NO_FAULT.search(clause)):
            return not firm or place == 0
        if _claims(_FAULT, clause) or _TURNS.search(clause):
            break
    return False


def _counts_a_failure(clause: str) -> bool:
    """As in "1/5 tests", "2 of 5 tests failed" or "score: 0/10"."""
    failed = (found for found in _FAILED.finditer(clause) if int(found[1]))
    short = (
        found
        for found in _PASSED.finditer(clause)
        if int(found[1] or found[3]) < int(found[2] or found[4] or 1)  # with no total, only 0 is short
    )
    counts = [*failed, *short, *_NO_MARKS.finditer(clause)]
    return any(not _UNASSERTED.search(clause, 0, found.start()) for found in counts)


def _claims(claim: re.Pattern[str], clause: str) -> bool:
    found = claim.search(clause)
    return found is not None and not _UNASSERTED.search(clause, 0, found.start())
