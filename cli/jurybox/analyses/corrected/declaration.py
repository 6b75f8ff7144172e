"""The metrics of this analysis."""

from jurybox.metrics import Gate, Metric

# Where only a judge grades a subject's runs, its word is the pass rate that there is.
METRICS: tuple[Metric, ...] = (
    Metric(
        "corrected.pass_rate",
        "Corrected pass rate",
        "share",
        "higher",
        "corrected",
        headline=True,
        gate=Gate(stands_in_for=("consistency.pass_rate",)),
    ),
    Metric(
        "corrected.judged_rate",
        "Judge's raw rate",
        "share",
        "higher",
        "corrected",
        gate=Gate(essential=True, stands_in_for=("consistency.pass_rate", "corrected.pass_rate")),
    ),
    Metric("corrected.labelled_rate", "Labels-only rate", "share", "higher", "corrected"),
    Metric("corrected.judge_bias", "Raw minus corrected", "share", "neither", "corrected"),
)
