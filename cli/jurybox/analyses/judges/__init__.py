"""Judges and their panels: how accurate each is, how their errors correlate, and what their vote is worth."""

from jurybox.analyses.contract import Analysis, Computing, Drawing, has_verdicts
from jurybox.analyses.judges.declaration import METRICS, PanelSettings

_METHODS = r"""
<% if counts.verdicts %>
They <% if "consistency" in families %>also <% endif %>hold << counts.verdicts | counted("verdict") >> by << counts.judges | counted("judge") >> on << counts["items"] | counted("item") >>, of which << counts.labelled_items | number("count") >> carry a label<% if counts.configs > 1 %>; each of the << counts.configs >> prompt variants is analysed by itself<% endif %>.
<% endif %>
<% if "judge.accuracy" in measured %>
An error is a verdict that differs from the label; a call that gave no ruling << "counts as an error" if settings.panel.nulls == "error" else "is dropped" >>.
<% endif %>
<% if "panel.n_eff" in measured %>
With $\bar\rho$ the mean correlation between the errors of two judges, a panel of $k$ judges is worth $n_{\mathrm{eff}} = k / (1 + (k-1)\bar\rho)$ independent votes.
<% elif "panel.alpha" in measured %>
Without labels we report only the judges' agreement, which does not show that they are right, and the mean share of the larger side of each vote, which their mean accuracy cannot exceed.
<% endif %>
<% if "assisted.accuracy" in measured %>
Assisted estimates use the unlabelled items too, as in prediction-powered inference: each label is predicted from the verdicts, out of fold, and the labelled items correct the prediction's error.
<% endif %>
<% if "chosen_labels" in report.tables %>
The labelled items differ from the rest by more than chance, so accuracy and effective votes weight each kind of item by its size, or are given as bounds where a kind has no label. Other figures use a subsample of the labels that takes the same share of each kind.
<% endif %>
<% if "judge.advantage" in measured %>
Whether a judge's verdicts can stand in for a person's follows the alternative annotator test of Calderon, Reichart and Dror, with a margin of << settings.panel.stand_in_margin >>; the judge must also beat the best constant answer.
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.judges import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedJudges, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.judges.page import pages

    return pages


ANALYSIS = Analysis(
    name="judges",
    question="How good are the judges, alone and together?",
    metrics=METRICS,
    settings=PanelSettings,
    applies=has_verdicts,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
    illustrated=True,
)
