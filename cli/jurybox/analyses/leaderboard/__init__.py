"""The leaderboard: who is best, how sure that is, and at what cost."""

from jurybox.analyses.contract import Analysis, Computing, Drawing, has_runs, has_verdicts
from jurybox.analyses.leaderboard.declaration import METRICS, LeaderboardSettings

_METHODS = r"""
<% if "leaderboard.score" in measured %>
A model's score is the mean over problems of its mean over runs.
<% if settings.input.failed_calls is defined and settings.input.failed_calls == "fail" %>
A failed call with no score gets the worst of the range, if that has an end.
<% endif %>
<% endif %>
<% set ranks = report.rows("leaderboard.rank") | selectattr("value") | rejectattr("scope.by", "eq", "suite") | list %>
<% if ranks and counts.subjects != 1 %>
Models are compared in pairs, on the problems that they share among those that more than half of them ran.
One with grades on under 90\% of those problems has no rank.
Rank intervals follow Mogstad, Romano, Shaikh and Wilhelm, and hold for all models together with 95\% confidence.
<% if ranks | rejectattr("method", "eq", "sign flips, stepped down") | list %>
Where repeats, weights or the shapes of scores differ, their tests are adjusted by Holm's method over all pairs.
<% endif %>
<% if ranks | selectattr("method", "eq", "sign flips, stepped down") | list %>
Their tests are calibrated by flipping the signs of whole independent units, and step down over all pairs.
<% endif %>
<% endif %>
"""


def _computing() -> Computing:
    from jurybox.analyses.leaderboard import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedMeans, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.leaderboard import model_pages, page

    return lambda report: [*page.pages(report), *model_pages.pages(report)]


ANALYSIS = Analysis(
    name="leaderboard",
    question="Which model is best?",
    metrics=METRICS,
    settings=LeaderboardSettings,
    applies=lambda dataset: has_runs(dataset) or has_verdicts(dataset),
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
)
