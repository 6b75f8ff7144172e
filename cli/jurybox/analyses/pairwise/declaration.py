"""The settings, metrics and tables of this analysis."""

from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta, field

from jurybox.metrics import Gate, Metric
from jurybox.report.model import Listing
from jurybox.settings.section import AnalysisSettings, Share

PATH = "pairwise.html"
OWN_GOLD = "The gold is the people's own majority, so it cannot say how often they are right."


class PairwiseSettings(AnalysisSettings, frozen=True):
    """The [pairwise] table."""

    table = "pairwise"

    stand_in_margin: Share = 0.15
    """How far a person may lead a judge that stands in for them, in shares of the pairs. Use 0.1 for crowd workers
    and 0.2 for experts."""
    families: dict[str, str] = field(default_factory=dict)
    """The family of a model or judge, by name, for self-preference. Otherwise a model is of a judge's family when
    it has the judge's name, or its name holds the judge's `family`."""
    models: Annotated[int, Meta(ge=2)] = 200
    """A judge that compared more models than this ranks none: the work grows with the number of pairs."""


_metric = partial(Metric, page="pairwise")

METRICS: tuple[Metric, ...] = (
    _metric("pairwise.accuracy", "Accuracy on pairs", "share", "higher", headline=True, gate=Gate(essential=True)),
    _metric("pairwise.combined_accuracy", "Accuracy, both orders combined", "share", "higher"),
    _metric("pairwise.order_agreement", "Same in both orders", "share", "higher", headline=True),
    _metric("pairwise.first_rate", "Picks the first", "share", "neither"),
    _metric("pairwise.longer_rate", "Picks the longer", "share", "neither"),
    _metric("pairwise.tie_share", "Ties", "share", "neither"),
    _metric("pairwise.null_share", "No ruling", "share", "lower", gate=Gate(suffices=False)),
    _metric("pairwise.position_bias", "Position bias", "share", "neither"),
    _metric("pairwise.length_bias", "Accuracy gap by length", "share", "neither"),
    _metric("pairwise.self_bias", "Accuracy gap by family", "share", "neither", redefined_by=("pairwise.families",)),
    _metric("pairwise.own_rate", "Picks its own family", "share", "neither", redefined_by=("pairwise.families",)),
    _metric("pairwise.own_excess", "Beyond the other judges", "share", "neither", redefined_by=("pairwise.families",)),
    _metric("pairwise.n_eff", "Effective votes on pairs", "votes", "higher", headline=True),
    _metric("pairwise.n_eff_drawn", "Effective votes, orders drawn", "votes", "higher"),
    _metric("pairwise.alpha", "Agreement between judges", "score", "neither"),
    _metric("pairwise.human_alpha", "Agreement between people", "score", "neither"),
    _metric("pairwise.human_agreement", "Agrees with a person", "share", "higher"),
    _metric("pairwise.advantage", "As good as a person", "share", "higher", headline=True),
    _metric("pairwise.win_rate", "Win rate", "share", "higher", gate=Gate(essential=True), is_relative=True),
    _metric("pairwise.strength", "Strength", "score", "higher", headline=True),
    _metric("pairwise.rank", "Rank by strength", "count", "lower", is_rank=True),
    _metric("pairwise.adjusted_strength", "Strength at equal length and position", "score", "higher"),
    _metric("pairwise.adjusted_rank", "Rank at equal length and position", "count", "lower", is_rank=True),
)


class JudgeLine(NamedTuple):
    config: str
    judge: str
    human: bool
    """The people, pooled as one judge."""
    calls: int
    pairs: int
    stands_in: str | None
    """'yes', 'no' or 'cannot tell'."""


class BiasLine(NamedTuple):
    config: str
    judge: str
    bias: str
    """'position', 'length' or 'self'."""
    size: float | None
    p: float | None
    p_adjusted: float | None
    flagged: bool


class StandingLine(NamedTuple):
    config: str
    judge: str
    group: int
    """From 1. Models of different groups never met, and their strengths are on different scales."""
    subject: str
    battles: int


class SliceGroupLine(NamedTuple):
    """A model's group in a slice whose models did not all meet."""

    config: str
    judge: str
    slice: str
    subject: str
    group: int


class KinLine(NamedTuple):
    """A model of the judge's own family."""

    config: str
    judge: str
    subject: str


class SurvivalLine(NamedTuple):
    """A judge's ranking beside another judge's or, where `other` is empty, its own at equal length and position."""

    config: str
    judge: str
    other: str | None
    models: int
    kendall: float | None
    shown: int
    """The pairs of those models that the judge tells apart."""
    upheld: int
    """Those that the other ranking tells apart in the same way."""
    turned: int
    """The pairs that the two order in opposite ways, and at least one tells apart."""
    reversed: int
    """Those that both tell apart."""
    winner: str | None
    """Of the pair that turns furthest, as the judge has it."""
    loser: str | None


class PairLine(NamedTuple):
    """A pair on which calls miss the gold or, with none, differ from each other."""

    config: str
    item_id: str
    preferred: str | None
    for_a: int
    for_b: int
    ties: int
    no_ruling: int


DISPUTED = Listing("pairwise_disputed", "Pairs to read", PairLine)
JUDGES = Listing("pairwise_judges", "Judges of pairs", JudgeLine)
BIASES = Listing("pairwise_biases", "Tests for bias", BiasLine)
STANDINGS = Listing("pairwise_standings", "Models by strength", StandingLine)
SLICE_GROUPS = Listing("pairwise_slice_groups", "Groups of models that met, within a slice", SliceGroupLine)
KIN = Listing("pairwise_kin", "Models of each judge's own family", KinLine)
SURVIVAL = Listing("pairwise_survival", "Whether each ranking survives", SurvivalLine)
