"""Each subject's true pass rate, from a judge's verdicts on all its runs and labels on some."""

from jurybox.analyses.contract import Analysis, Computing, Drawing, has_verdicts
from jurybox.analyses.corrected.declaration import METRICS

_METHODS = r"""
<% if "corrected.pass_rate" in measured %>
Judged pass rates are corrected by prediction-powered inference for each model, which assumes that the labelled runs are a random sample.
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.corrected import measure, pairing

    return Computing(measure.measure, pairing.PairedRates, measure.readiness, measure.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.corrected.page import pages

    return pages


ANALYSIS = Analysis(
    name="corrected",
    question="What is the true pass rate?",
    metrics=METRICS,
    applies=has_verdicts,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
)
