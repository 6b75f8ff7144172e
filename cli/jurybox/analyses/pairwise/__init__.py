"""Judges that compare two answers: how right and how fair each is, and how they rank the models."""

from jurybox.analyses.contract import Analysis, Computing, Drawing
from jurybox.analyses.pairwise.declaration import METRICS, PairwiseSettings

_METHODS = r"""
<% if counts.get("preferences") %>
We have << counts.preferences | counted("preference") >> on << counts.pairs | counted("pair") >> of answers; the two orders of a pair, and all pairs of one prompt, form one independent unit.
<% endif %>
<% if "pairwise.accuracy" in measured %>
A judge's accuracy on pairs is its agreement with the gold preference, with ties as a third answer and a call without a ruling as an error.
<% endif %>
<% if "pairwise.position_bias" in measured or "pairwise.length_bias" in measured %>
Tests for position, length and self-preference bias are adjusted together by Holm's method.
<% endif %>
<% if "pairwise.n_eff" in measured %>
With $\bar\rho$ the mean correlation between the errors of two judges shown the same order, $k$ judges are worth $k / (1 + (k-1)\bar\rho)$ independent votes.
<% endif %>
<% if "pairwise.advantage" in measured %>
Whether a judge can stand in for a person follows the alternative annotator test of Calderon, Reichart and Dror, with a margin of << settings.pairwise.stand_in_margin >>; the judge must also beat the best constant answer.
<% endif %>
<% if "pairwise.strength" in measured %>
Strengths are Bradley--Terry log-strengths with mean zero, a tie counting half.
Their rank intervals hold for all models together, and are calibrated by flipping the signs of whole independent units.
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.pairwise import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedPreferences, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.pairwise.page import pages

    return pages


ANALYSIS = Analysis(
    name="pairwise",
    question="Which answer do the judges prefer, and can they be trusted?",
    metrics=METRICS,
    settings=PairwiseSettings,
    applies=lambda dataset: len(dataset.preferences) > 0,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
    illustrated=True,
)
