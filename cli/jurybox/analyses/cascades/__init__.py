"""What repeating one verifier's check buys."""

from jurybox.analyses.cascades.declaration import METRICS, CascadeSettings
from jurybox.analyses.contract import Analysis, Computing, Drawing, has_verdicts

_METHODS = r"""
<% if "cascade.reliability" in measured %>
Repeated checks by one verifier follow the model of Han~\cite{han2026cascades}, in which each answer passes a check with its own probability.
Reliability is the share of right answers among those that pass every check, <% if settings.cascade.p0 %>taking << settings.cascade.p0 | number("share") >> of answers to be right before any check<% else %>for the labelled items' own share of right answers<% endif %>.
Fitted values come from a beta-binomial model; past the number of calls observed they are extrapolations.
The target reliability is << settings.cascade.target | number("share") >>, and counts as unreachable past << settings.cascade.max_checks | counted("check") >>.
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.cascades import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedCascades, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.cascades.page import pages

    return pages


ANALYSIS = Analysis(
    name="cascades",
    question="Does one more check help?",
    metrics=METRICS,
    settings=CascadeSettings,
    applies=has_verdicts,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
    illustrated=True,
)
