"""The metrics and settings of this analysis."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from jurybox.metrics import Gate, Metric
from jurybox.settings.section import AnalysisSettings, OpenShare

MISFIT_P = 0.01
"""A goodness-of-fit p below this is a misfit. Each verifier has two tests, and a report many verifiers."""
NOT_EXTRAPOLATED = "The fitted curve misses the data, so it is not followed past the calls that were made."
KEY_DEPTHS = (1, 2, 3, 5, 10, 20)
"""The numbers of checks that tables show, and that slices are fitted for."""


class CascadeSettings(AnalysisSettings, frozen=True):
    """The [cascade] table: repeated checks by one verifier."""

    table = "cascade"

    p0: OpenShare | None = None
    """The share of answers that are right before any check. Unset, it is the share among the labelled items, which
    misleads when those were balanced on purpose."""
    target: OpenShare = 0.99
    """The share of shipped answers that should be right."""
    depth: Annotated[int, Meta(ge=20, le=200)] = 20
    """The fitted curves are reported for every number of checks up to this."""
    max_checks: Annotated[int, Meta(ge=1, le=1_000_000)] = 1000
    """A target that needs more checks than this is unreachable."""
    max_slices: Annotated[int, Meta(ge=0)] = 50
    """The most slices analysed for each verifier, largest first."""


_metric = partial(Metric, page="cascades")
_drifting = partial(_metric, drifts_with_repeats=True)
_from_p0 = partial(_metric, redefined_by=("cascade.p0",))
_for_target = partial(_metric, redefined_by=("cascade.p0", "cascade.target"))
_BELOW_ACCURACY = Gate(by_part=False, gives_way_to=("judge.accuracy",))

METRICS: tuple[Metric, ...] = (
    _from_p0("cascade.p0", "Right before any check", "share", "neither"),
    _metric("cascade.rho_v", "Correlation of repeated checks", "score", "lower", headline=True, gate=_BELOW_ACCURACY),
    _metric("cascade.moment", "Wrong answers that pass, observed", "share", "lower"),
    _metric("cascade.right_moment", "Right answers that pass, observed", "share", "higher"),
    _metric("cascade.observed_reliability", "Reliability, observed", "share", "higher"),
    _metric("cascade.false_accept", "Wrong answers that pass, fitted", "share", "lower"),
    _metric("cascade.true_accept", "Right answers that pass, fitted", "share", "higher"),
    _from_p0("cascade.reliability", "Reliability, fitted", "share", "higher", headline=True),
    _from_p0("cascade.independent_reliability", "Reliability if checks were independent", "share", "neither"),
    _metric("cascade.stop_share", "Surviving wrong answers that the check stops", "share", "higher"),
    _metric("cascade.evidence", "Evidence from the check", "number", "higher"),
    _metric("cascade.regime_confidence", "Confidence in the regime", "share", "neither"),
    _metric("cascade.best_depth", "Best number of checks", "count", "neither"),
    _from_p0("cascade.best_reliability", "Reliability at the best number of checks", "share", "higher"),
    _for_target("cascade.checks_needed", "Checks needed for the target", "count", "lower"),
    _for_target("cascade.independent_checks_needed", "Checks needed if independent", "count", "neither"),
    _for_target("cascade.reach_confidence", "Confidence that the target can be reached", "share", "neither"),
    _drifting("cascade.blind_spot_limit", "Largest possible blind spot", "share", "lower"),
    _from_p0("cascade.lowest_ceiling", "Lowest ceiling not ruled out", "share", "higher", drifts_with_repeats=True),
    _metric("cascade.spike_share", "Blind spot in a Beta-plus-spike fit", "share", "lower"),
    _metric("cascade.fit_p", "Goodness of fit on wrong answers (p)", "number", "neither"),
    _metric("cascade.right_fit_p", "Goodness of fit on right answers (p)", "number", "neither"),
    _drifting("cascade.backtest_predicted", "Wrong answers that pass, predicted from two calls", "share", "neither"),
    _drifting("cascade.backtest_independent", "Wrong answers that pass, predicted by independence", "share", "neither"),
)
