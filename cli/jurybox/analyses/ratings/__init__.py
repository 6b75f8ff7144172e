"""Judges that give a rating: how they compare with people, and how they rank the models."""

from jurybox.analyses.contract import Analysis, Computing, Drawing
from jurybox.analyses.ratings.declaration import METRICS, RatingsSettings

_METHODS = r"""
<% if counts.get("ratings") %>
We have << counts.ratings | counted("rating") >> of << counts.rated_items | counted("item") >><% if counts.criteria > 1 %> on << counts.criteria >> criteria, each analysed by itself<% endif %>.
A judge's repeated ratings of an item are averaged, and ratings off the scale are << {"keep": "kept", "clip": "clipped", "drop": "dropped"}[settings.ratings.off_scale] >>.
<% endif %>
<% if "ratings.kendall" in measured %>
A judge's agreement with people is Kendall's $\tau_b$ with their mean rating, with a jackknife interval over independent units.
<% endif %>
<% if "ratings.human_alpha" in measured %>
The people's agreement on ratings is Krippendorff's $\alpha$ at the interval level.
<% endif %>
<% if "ratings.advantage" in measured %>
Whether a judge's ratings can stand in for a person's follows the alternative annotator test of Calderon, Reichart and Dror, with a margin of << settings.ratings.stand_in_margin >>; the judge must also beat the best constant rating.
<% endif %>
<% if "ratings.n_eff" in measured %>
With $\bar\rho$ the mean correlation between two judges' residuals from a straight line on the people's mean, $k$ judges are worth $k / (1 + (k-1)\bar\rho)$ independent votes; noise in that mean lowers this figure.
<% endif %>
<% if "ratings.rank" in measured %>
A model's rating is a mean over prompts, and the intervals of the models' ranks hold together.
<% endif %>
<% if "ratings.overall" in measured %>
For the mean of criteria, each is put on 0 to 1 by its scale and all have equal weight; a prompt's ratings on all criteria are sampled together.
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.ratings import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedRatings, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.ratings.page import pages

    return pages


ANALYSIS = Analysis(
    name="ratings",
    question="Do the judges rate as people do?",
    metrics=METRICS,
    settings=RatingsSettings,
    applies=lambda dataset: len(dataset.ratings) > 0,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
    illustrated=True,
)
