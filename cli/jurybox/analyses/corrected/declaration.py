"""The metrics of this analysis."""

from functools import partial

from jurybox.metrics import Gate, Metric

_rate = partial(Metric, unit="share", better="higher", page="corrected")
# A judge that stops accepting wrong answers accepts fewer.
_OF_RAW_RATE = Gate(essential=True, gives_way_to=("judge.accuracy", "corrected.pass_rate", "consistency.pass_rate"))

METRICS: tuple[Metric, ...] = (
    _rate("corrected.pass_rate", "Corrected pass rate", headline=True, gate=Gate()),
    _rate("corrected.judged_rate", "Judge's raw rate", gate=_OF_RAW_RATE),
    _rate("corrected.labelled_rate", "Labels-only rate"),
    _rate("corrected.judge_bias", "Raw minus corrected", better="neither"),
)
