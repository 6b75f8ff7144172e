"""The answer to "can this judge stand in for a person?", in words."""

from jurybox import formatting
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
_ADVICE = {
    "passes": "",
    "people lead": "Keep people for decisions that matter, or try another judge or prompt.",
    "constant": "Keep people for decisions that matter, or try another judge or prompt.",
    "people disagree": "Sharpen the instructions until the people agree, and ask them again.",
    "few items": "Have the same people answer more items.",
    "few people": f"Have two or more people answer the same {FEWEST_ITEMS} or more items.",
}


def stand_in_sentences(judge: str, result: StandIn, margin: float, constant: str) -> tuple[str, str, str]:
    """The headline, detail and advice of a finding on this judge. `constant` names the best constant answer."""
    advantage = result.advantage
    detail = advantage.note or ""
    if advantage.value is not None:
        detail = (
            "It is at least as close to the other people as a person is on "
            f"{formatting.estimate(advantage.value, advantage.low, advantage.high, 'share')} of the items; always "
            f"answering {constant} reaches {formatting.percent(result.constant_advantage)}. To pass, it must "
            f"come within {100 * margin:.10g} points of half the people; that is shown for {result.matched} of "
            f"{result.people}."
        )
    return _HEADLINES[result.reason].format(judge=judge), detail, _ADVICE[result.reason]
