"""The answer to "can this judge stand in for a person?", in words."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from jurybox import formatting
from jurybox.report.model import Finding
from jurybox.stats.ceiling import FEWEST_ITEMS, StandIn

_UNSURE = "The data cannot tell whether {judge} can stand in for a person"
_HEADLINES = {
    "passes": "{judge} can stand in for a person.",
    "people lead": "{judge} cannot stand in for a person: people agree with each other more than with it.",
    "constant": "{judge} cannot stand in for a person: a constant answer does as well.",
    "people disagree": _UNSURE + ": the people hardly agree.",
    "few items": _UNSURE + ".",
    "few people": _UNSURE + ".",
}
_GROUNDS = {
    "passes": "It is shown to beat that, and to come within {points} points of {matched} of the {people} people.",
    "people lead": "Most of the {people} people lead it by {points} points or more.",
    "constant": "Counting its calls without an answer, it does no better than that.",
    "people disagree": "Matching people who hardly agree says nothing of the judge.",
    "too few matched": "It must be within {points} points of half the people; that is shown for {matched} of {people}.",
    "few items": "It is within {points} points of {matched} of {people} people, but is not shown to beat that answer.",
}
_ADVICE = {
    "passes": "",
    "people lead": "Keep people for decisions that matter, or try another judge or prompt.",
    "constant": "Keep people for decisions that matter, or try another judge or prompt.",
    "people disagree": "Sharpen the instructions until the people agree, and ask them again.",
    "few items": "Have the same people answer more items.",
    "few people": f"Have two or more people answer the same {FEWEST_ITEMS} or more items.",
}


def people_name(judges: Collection[str]) -> str:
    """The name under which the people go as one judge, which none of these judges has."""
    name = "people"
    while name in judges:
        name += " (pooled)"
    return name


def stand_in_sentences(judge: str, result: StandIn, margin: float, constant: str) -> tuple[str, str, str]:
    """The headline, detail and advice of a finding on this judge. `constant` names the best constant answer."""
    advantage = result.advantage
    detail = advantage.note or ""
    if advantage.value is not None:
        unmatched = result.reason == "few items" and 2 * result.matched < result.people
        grounds = _GROUNDS["too few matched" if unmatched else result.reason]
        detail = (
            "It is at least as close to the other people as a person is on "
            f"{formatting.estimate(advantage.value, advantage.low, advantage.high, 'share')} of the items; always "
            f"answering {constant} reaches {formatting.percent(result.constant_advantage)}. "
        ) + grounds.format(points=f"{100 * margin:.10g}", matched=result.matched, people=result.people)
    return _HEADLINES[result.reason].format(judge=judge), detail, _ADVICE[result.reason]


def with_a_yes_leading(
    findings: Sequence[Finding], metric: str, passing: Sequence[Mapping[str, object]]
) -> list[Finding]:
    """The findings. If a judge's scope is among `passing`, its yes comes first and is the overview's one answer."""
    yes = next((each for each in findings if each.metric == metric and each.scope in passing), None)
    if yes is None:
        return list(findings)
    rest = (replace(each, overview=each.overview and each.metric != metric) for each in findings if each is not yes)
    return [replace(yes, overview=True), *rest]
