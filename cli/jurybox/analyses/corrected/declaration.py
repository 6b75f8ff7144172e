"""The metrics of this analysis."""

from jurybox.metrics import Gate, Metric

METRICS: tuple[Metric, ...] = (
    Metric(
        "corrected.pass_rate",
        "Corrected pass rate",
        "share",
        "higher",
        "corrected",
        headline=True,
        gate=Gate(),
    ),
    Metric(
        "corrected.judged_rate",
        "Judge's raw rate",
        "share",
        "higher",
        "corrected",
        # A judge that stops accepting wrong answers accepts fewer.
        gate=Gate(essential=True, gives_way_to=("judge.accuracy", "corrected.pass_rate", "consistency.pass_rate")),
    ),
    Metric("corrected.labelled_rate", "Labels-only rate", "share", "higher", "corrected"),
    Metric("corrected.judge_bias", "Raw minus corrected", "share", "neither", "corrected"),
)
