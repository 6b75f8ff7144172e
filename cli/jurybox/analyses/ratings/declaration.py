"""The settings, metrics and tables of this analysis."""

import math
from functools import partial
from typing import Literal, NamedTuple

from msgspec import field

from jurybox.metrics import Gate, Metric
from jurybox.report.model import Listing
from jurybox.settings.section import AnalysisSettings, Share


class RatingsSettings(AnalysisSettings, frozen=True):
    """The [ratings] table."""

    table = "ratings"

    scale: tuple[float, float] | None = None
    """The lowest and highest rating, such as [1, 5]. By default, the people's scale or range."""
    scales: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The scales of criteria that have their own, by name."""
    off_scale: Literal["keep", "clip", "drop"] = "keep"
    """What becomes of a rating just off the scale. One far from all the others never enters a mean."""
    better: Literal["higher", "lower"] = "higher"
    """Which end of the scale is the good one."""
    stand_in_margin: Share = 0.15
    """How far a person may lead a judge that stands in for them, in shares of the items. Use 0.1 for crowd workers
    and 0.2 for experts."""

    def __post_init__(self) -> None:
        for low, high in filter(None, [self.scale, *self.scales.values()]):
            if not 0 < high - low < math.inf:
                raise ValueError(f"[{low:g}, {high:g}] is no scale. Give the lowest rating and then the highest")


_SCALE = ("ratings.off_scale", "ratings.scale", "ratings.scales")
_NEEDED = Gate(essential=True)
_metric = partial(Metric, page="ratings", redefined_by=("ratings.off_scale",))
_on_scale = partial(Metric, page="ratings", redefined_by=_SCALE)

METRICS: tuple[Metric, ...] = (
    _metric("ratings.kendall", "Agreement with people", "score", "higher", headline=True, gate=_NEEDED),
    _metric("ratings.kappa", "Kappa with a person", "score", "higher"),
    _metric("ratings.weighted_kappa", "Quadratic kappa", "score", "higher"),
    _metric("ratings.offset", "Offset from people", "number", "neither"),
    _metric("ratings.length_bias", "Lean to length", "score", "neither"),
    _metric("ratings.length_correlation", "Correlation with length", "score", "neither"),
    _metric("ratings.rank_agreement", "Ranks models as people do", "score", "higher"),
    _metric("ratings.advantage", "As close as a person", "share", "higher", headline=True),
    _metric("ratings.average", "Average rating", "number", "neither"),
    _metric("ratings.spread", "Standard deviation", "number", "neither"),
    _on_scale("ratings.off_scale_share", "Off the scale", "share", "lower"),
    _metric("ratings.null_share", "No rating", "share", "lower", gate=Gate(suffices=False)),
    _metric("ratings.n_eff", "Effective votes on ratings", "votes", "higher", headline=True),
    _metric("ratings.alpha", "Agreement between rating judges", "score", "neither"),
    _metric("ratings.human_alpha", "Agreement between people who rate", "score", "neither", headline=True),
    _on_scale(
        "ratings.mean", "Mean rating", "number", "higher", headline=True, better_setting="ratings.better", gate=_NEEDED
    ),
    _metric("ratings.rank", "Rank by rating", "count", "lower", is_rank=True),
    _metric("ratings.overall", "Mean of criteria", "share", "higher", redefined_by=(*_SCALE, "ratings.better")),
    _metric("ratings.overall_rank", "Rank over the criteria", "count", "lower", is_rank=True),
)


class RaterLine(NamedTuple):
    """A judge, or the people as one, on a criterion."""

    config: str
    criterion: str
    judge: str
    human: bool
    items: int
    leads_ranking: bool
    scale_low: float | None
    scale_high: float | None
    scale_from: str
    stands_in: str | None
    """'yes', 'no' or 'cannot tell'."""
    stand_in_detail: str | None
    reversed: bool | None = None


class UseLine(NamedTuple):
    config: str
    criterion: str
    judge: str
    rating: str
    """The nearest step of the scale, or 'below' or 'above' it."""
    calls: int
    share: float | None


class FlagLine(NamedTuple):
    config: str
    criterion: str
    judge: str
    metric: str
    flag: str
    """'harsh', 'lenient', 'favours long' or 'discounts length'."""
    p_adjusted: float | None


class DisputedLine(NamedTuple):
    config: str
    criterion: str
    item_id: str
    people: float | None
    judges: float | None


DISPUTED = Listing("ratings_disputed", "Items on which the judges and the people differ most", DisputedLine)
RATERS = Listing("ratings_judges", "Judges that rate, by criterion", RaterLine)
USE = Listing("ratings_scale_use", "How often each rating is given", UseLine)
FLAGS = Listing("ratings_flags", "Biases found in ratings", FlagLine)
