"""The settings, metrics and tables of this analysis."""

from functools import partial
from typing import Literal, NamedTuple

from jurybox.metrics import Gate, Metric
from jurybox.report.model import Listing
from jurybox.settings.section import AnalysisSettings, Share


class PanelSettings(AnalysisSettings, frozen=True):
    """The [panel] table."""

    table = "panel"

    nulls: Literal["error", "drop"] = "error"
    """Whether a null verdict counts as an error or is dropped. The other rule's figures are shown when they differ."""
    block_phi: Share = 0.5
    """Groups of judges form one block when the mean error correlation between them is at least this."""
    stand_in_margin: Share = 0.15
    """How far a person may lead a judge that stands in for them, in shares of the items. Use 0.1 for crowd workers
    and 0.2 for experts."""


_metric = partial(Metric, page="panels", redefined_by=("panel.nulls",))
_of_few_labels = partial(_metric, page="labels")
# Better judges share their few errors.
_BELOW_ACCURACY = Gate(by_part=False, gives_way_to=("panel.majority_accuracy", "judge.accuracy"))

METRICS: tuple[Metric, ...] = (
    _metric("judge.accuracy", "Accuracy", "share", "higher", headline=True, gate=Gate(essential=True)),
    _metric("judge.false_accept", "False accepts", "share", "lower", macro=True),
    _metric("judge.false_reject", "False rejects", "share", "lower"),
    _metric("judge.kappa", "Kappa with the labels", "score", "higher", macro=True),
    # With nulls dropped, a judge that stops ruling loses no accuracy.
    _metric("judge.null_share", "No ruling", "share", "lower", gate=Gate(suffices=False)),
    _metric("judge.accept_share", "Accepted", "share", "neither"),
    _metric("judge.accuracy_nulls_dropped", "Accuracy, nulls dropped", "share", "higher"),
    _metric("judge.accuracy_nulls_as_errors", "Accuracy, nulls as errors", "share", "higher"),
    _metric("judge.accuracy_drift", "Change in accuracy", "share", "neither"),
    _metric("judge.accuracy_difference", "Difference in accuracy", "share", "neither"),
    _metric("panel.phi", "Error correlation of a pair", "score", "lower"),
    _metric("panel.rho", "Mean error correlation", "score", "lower", headline=True),
    _metric("panel.n_eff", "Effective votes", "votes", "higher", headline=True, gate=_BELOW_ACCURACY),
    _metric("panel.n_eff_eigenvalue", "Effective votes by eigenvalue", "votes", "higher"),
    _metric("panel.rho_wrong_items", "Error correlation on wrong items", "score", "lower"),
    _metric("panel.rho_right_items", "Error correlation on right items", "score", "lower"),
    _metric("panel.rho_nulls_dropped", "Error correlation, nulls dropped", "score", "lower"),
    _metric("panel.rho_nulls_as_errors", "Error correlation, nulls as errors", "score", "lower"),
    _metric("panel.n_eff_nulls_dropped", "Effective votes, nulls dropped", "votes", "higher"),
    _metric("panel.n_eff_nulls_as_errors", "Effective votes, nulls as errors", "votes", "higher"),
    _metric("panel.rho_within_family", "Error correlation within families", "score", "lower"),
    _metric("panel.rho_between_families", "Error correlation between families", "score", "lower"),
    _metric("panel.n_eff_without", "Effective votes without the judge", "votes", "neither"),
    _metric("panel.n_eff_top", "Effective votes of the most accurate", "votes", "higher"),
    _metric("panel.majority_accuracy", "Majority accuracy", "share", "higher", headline=True, gate=Gate()),
    _metric("panel.majority_accuracy_nulls_dropped", "Majority accuracy, nulls dropped", "share", "higher"),
    _metric("panel.majority_accuracy_nulls_as_errors", "Majority accuracy, nulls as errors", "share", "higher"),
    _metric("panel.independent_accuracy", "Majority accuracy if independent", "share", "higher"),
    _metric("panel.best_accuracy", "Best judge's accuracy", "share", "higher"),
    _metric("panel.constant_accuracy", "Accuracy of one constant answer", "share", "neither"),
    _metric("panel.majority_gain", "Majority minus best judge", "share", "higher"),
    _metric("panel.all_missed", "Missed by every judge", "share", "lower"),
    _metric("panel.n_eff_difference", "Difference in effective votes", "votes", "neither"),
    _metric("panel.majority_difference", "Difference in majority accuracy", "share", "neither"),
    _metric("panel.n_eff_drift", "Change in effective votes", "votes", "neither"),
    _metric("panel.alpha", "Krippendorff's alpha", "score", "neither"),
    _metric("panel.kappa", "Kappa of a pair", "score", "neither"),
    _of_few_labels("panel.accuracy_ceiling", "Ceiling on mean accuracy", "share", "neither"),
    _of_few_labels("assisted.accuracy", "Assisted accuracy", "share", "higher", headline=True),
    _of_few_labels("assisted.n_eff", "Assisted effective votes", "votes", "higher", headline=True),
    _of_few_labels("assisted.majority_accuracy", "Assisted majority accuracy", "share", "higher", headline=True),
    Metric("panel.human_alpha", "Agreement between people who rule", "score", "neither", "panels"),
    Metric("judge.advantage", "Rules as well as a person", "share", "higher", "panels", headline=True),
)
LABELS_ALONE = {
    "assisted.n_eff": "panel.n_eff",
    "assisted.majority_accuracy": "panel.majority_accuracy",
    "assisted.accuracy": "judge.accuracy",
}
"""For each assisted metric, the same figure from the labelled items alone."""


class PanelLine(NamedTuple):
    config: str
    judges: int
    items: int
    labelled: int
    best_judge: str | None
    missed_by_all: int


class JudgeLine(NamedTuple):
    config: str
    judge: str
    family: str | None
    block: int


class PairLine(NamedTuple):
    config: str
    judge: str
    other: str
    n: int
    phi: float | None
    ceiling: float | None


class MissedLine(NamedTuple):
    config: str
    item_id: str
    label: bool
    problem_id: str | None
    slice: str | None


class ComparisonLine(NamedTuple):
    config: str
    other: str
    metric: str
    n: int
    difference: float | None
    low: float | None
    high: float | None
    p: float
    p_adjusted: float


class DriftLine(NamedTuple):
    config: str
    judge: str | None
    metric: str
    first_date: str
    last_date: str
    n: int
    difference: float | None
    low: float | None
    high: float | None
    p: float
    p_adjusted: float


class CurveLine(NamedTuple):
    config: str
    accuracy: float | None
    n_eff: float | None


class WorthLine(NamedTuple):
    config: str
    metric: str
    judge: str | None
    labels: int
    worth: int


class KindLine(NamedTuple):
    config: str
    kind: str
    items: int
    labelled: int
    kept: int | None
    """Those in the fair sample. None in a report whose figures counted every label."""


class StandInLine(NamedTuple):
    config: str
    judge: str
    stands_in: str
    """'yes', 'no' or 'cannot tell'."""
    people: int
    matched: int
    """The people whose lead over the judge is shown to be under the margin."""
    constant_advantage: float | None


PANELS = Listing("panels", "Judge panels", PanelLine)
JUDGES = Listing("panel_judges", "Judges, in clustered order", JudgeLine)
PAIRS = Listing("panel_pairs", "Pairs of judges", PairLine)
MISSED = Listing("panel_missed", "Items that every judge got wrong", MissedLine)
COMPARISONS = Listing("panel_comparisons", "Prompts compared on shared items", ComparisonLine)
DRIFT = Listing("panel_drift", "Change between dates", DriftLine)
CURVE = Listing("panel_curve", "Effective votes at each supposed accuracy", CurveLine)
WORTH = Listing("assisted_worth", "Labels that would alone give the assisted interval", WorthLine)
KINDS = Listing("chosen_labels", "Chosen labels, by kind of item", KindLine)
STAND_INS = Listing("judge_stand_ins", "Whether each judge can stand in for a person", StandInLine)
