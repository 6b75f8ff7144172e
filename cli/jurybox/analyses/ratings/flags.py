"""Which of a judge's leanings are both clear and large enough to name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from jurybox.analyses.ratings.declaration import RatingsSettings
from jurybox.analyses.ratings.estimates import Estimates, Rater
from jurybox.analyses.ratings.listings import FlagLine
from jurybox.report.model import Row
from jurybox.report.rows import published
from jurybox.stats.differences import holm

_ALPHA = 0.025
"""Under 0.05, as the tests are approximate and at most one fair judge in twenty may be flagged."""
_LEAST_OFFSET = 0.05
"""As a share of the scale. A noisier judge is pushed inwards by the scale's ends, with no strictness of its own."""
_LEAST_LEAN = 0.1


@dataclass(frozen=True)
class Flag:
    line: FlagLine
    row: Row
    size: float
    """In multiples of the least that is flagged."""


def flags_of(measured: Sequence[Estimates], settings: RatingsSettings) -> list[Flag]:
    """Each judge's tests are adjusted together, over both biases and every criterion."""
    tests: dict[str, list[tuple[Estimates, Rater, str]]] = defaultdict(list)
    for estimates in measured:
        for judge in estimates.judges:
            tests[judge.name] += [(estimates, judge, name) for name in judge.p]
    flags = []
    for own in tests.values():
        for (estimates, judge, name), p in zip(own, holm([judge.p[name] for _, judge, name in own]), strict=True):
            row, span = judge.rows[name], estimates.scale.high - estimates.scale.low
            least, words = (_LEAST_OFFSET * span, ("harsh", "lenient"))
            if name == "length_bias":
                least, words = _LEAST_LEAN, ("discounts length", "favours long")
            if p < _ALPHA and row.value and abs(row.value) >= least:
                word = words[(row.value > 0) == (settings.better == "higher")]
                line = FlagLine(str(row.scope["config"]), judge.criterion, judge.name, row.metric, word, published(p))
                flags.append(Flag(line, row, abs(row.value) / least))
    return flags
