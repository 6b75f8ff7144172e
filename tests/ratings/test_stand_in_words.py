"""What is said of a judge standing in for a person agrees with the verdict, in every case."""

from typing import get_args

import pytest

from jurybox.analyses.stand_in import stand_in_sentences
from jurybox.stats.ceiling import Reason, StandIn
from jurybox.stats.estimate import Estimate

OPENINGS = {"yes": "j can stand in", "no": "j cannot stand in", "cannot tell": "The data cannot tell"}
CASES = [(reason, matched) for reason in get_args(Reason) for matched in (1, 3) if (reason, matched) != ("passes", 1)]


@pytest.mark.parametrize(("reason", "matched"), CASES)
def test_the_words_agree_with_the_verdict(reason, matched):
    advantage = Estimate.undefined("Too few people.") if reason == "few people" else Estimate(0.8, 0.7, 0.9, 100)
    result = StandIn(reason, advantage, 4, matched, 3.0, 0.6)
    headline, detail, advice = stand_in_sentences("j", result, 0.15, "3")
    assert [answer for answer, opening in OPENINGS.items() if headline.startswith(opening)] == [result.answer]
    assert ("It is shown to" in detail) == (not advice) == (result.answer == "yes")
    assert ("Keep people" in advice) == (result.answer == "no")
    # What holds it back is named rightly: the people that it has to match, or the constant answer.
    if reason == "few items":
        assert ("not shown to beat" in detail) == (matched == 3) != ("half the people" in detail)
