"""One verifier's metric rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.cascades.verifiers import Verifier
from jurybox.analyses.study import Study
from jurybox.report.model import Row
from jurybox.report.rows import row
from jurybox.stats.cascade import diagnostics
from jurybox.stats.cascade.measurement import NO_RIGHT, NO_WRONG, Measurement, Side, estimate
from jurybox.stats.estimate import Estimate

MISFIT_P = 0.01
"""A goodness-of-fit p below this is a misfit. Each verifier has two tests, and a report many verifiers."""
_KEY_DEPTHS = (1, 2, 3, 5, 10, 20)
_STOPS_EARLY = "Biased: the number of calls depends on the verdicts."
MISFIT = "The fitted curve misses the data, so this may be too sure."
_ON_WRONG_FIT = frozenset({"false_accept", "stop_share", "evidence"})
_ON_BOTH_FITS = frozenset(
    {"reliability", "regime_confidence", "best_depth", "best_reliability", "checks_needed", "reach_confidence"}
)

Entry = tuple[str, int | None, Estimate]
"""A metric's name without its family, its k if it has one, and its estimate."""


def metric_rows(study: Study, verifier: Verifier) -> list[Row]:
    measured, settings = verifier.measured, study.settings.of(CascadeSettings)
    whole = verifier.slice is None
    wrong_fit, right_fit = (_goodness_of_fit(verifier, right=right) for right in (False, True))
    entries: list[Entry] = [
        *_observed(measured, every_depth=whole),
        *_fitted(measured, range(1, settings.depth + 1) if whole else _KEY_DEPTHS),
        *_outlook(measured, settings),
        *_blind_spot(measured),
        ("fit_p", None, wrong_fit),
        ("right_fit_p", None, right_fit),
    ]
    if whole:
        entries += [*_each_check(measured, settings.depth), *_tests_of_the_tail(study, verifier)]
    doubted: set[str] = set()
    for fit, resting_on_it in ((wrong_fit, _ON_WRONG_FIT), (right_fit, {"true_accept"})):
        if fit.value is not None and fit.value < MISFIT_P:
            doubted |= resting_on_it | _ON_BOTH_FITS
    rows = []
    for name, k, result in entries:
        caveats = (
            _STOPS_EARLY if verifier.stops_early else None,
            MISFIT if name in doubted else None,
            measured.caveat if result.low is not None or (measured.cascade and name in _ON_BOTH_FITS) else None,
        )
        for caveat in filter(None, caveats):
            result = result.noting(caveat)
        rows.append(row(f"cascade.{name}", verifier.scope | ({} if k is None else {"k": k}), result))
    return rows


def _observed(measured: Measurement, *, every_depth: bool) -> Iterator[Entry]:
    wrong, right = measured.wrong, measured.right
    yield "p0", None, measured.right_share()
    yield "rho_v", None, wrong.rho_v() if wrong else Estimate.undefined(NO_WRONG)
    deepest = max(side.most_calls for side in (wrong, right) if side)
    for k in range(1, deepest + 1):
        if every_depth or k <= 10 or k in (deepest, *_KEY_DEPTHS):
            for name, side, reason in (("moment", wrong, NO_WRONG), ("right_moment", right, NO_RIGHT)):
                if side is None or k <= side.most_calls:
                    yield name, k, side.moment(k) if side else Estimate.undefined(reason)
            yield "observed_reliability", k, measured.observed_reliability(k)


def _fitted(measured: Measurement, depths: Sequence[int]) -> Iterator[Entry]:
    depth = max(depths)

    def passing(side: Side | None, reason: str) -> list[Estimate]:
        return side.passing(depth) if side else [Estimate.undefined(reason)] * depth

    curves = {
        "false_accept": passing(measured.wrong, NO_WRONG),
        "true_accept": passing(measured.right, NO_RIGHT),
        "reliability": measured.reliability(depth),
    }
    for name, curve in curves.items():
        yield from ((name, k, curve[k - 1]) for k in depths)


def _each_check(measured: Measurement, depth: int) -> Iterator[Entry]:
    wrong, cascade = measured.wrong, measured.cascade
    if wrong is None:
        return
    stopped = wrong.fit.stop_shares(depth)
    evidence = wrong.fit.evidence(depth)
    none_left = wrong.fit.mean == 0
    stopped[none_left, 1:] = evidence[none_left, 1:] = np.nan
    reason = "No wrong answer passed the first check."
    yield "stop_share", 1, wrong.passing(1)[0].complement()
    yield from (("stop_share", k, estimate(column, wrong.items, reason)) for k, column in enumerate(stopped.T[1:], 2))
    yield from (("evidence", k, estimate(evidence[:, k - 1], wrong.items, reason)) for k in _KEY_DEPTHS)
    if cascade:
        independent = cascade.independent().reliability(max(_KEY_DEPTHS))
        yield "independent_reliability", 1, measured.reliability(1)[0]
        yield from (("independent_reliability", k, measured.summary(independent[:, k - 1])) for k in _KEY_DEPTHS[1:])


def _outlook(measured: Measurement, settings: CascadeSettings) -> Iterator[Entry]:
    cascade, target, limit = measured.cascade, settings.target, settings.max_checks
    yield "checks_needed", None, measured.checks_needed(target, limit)
    yield "independent_checks_needed", None, measured.checks_needed(target, limit, independent=True)
    if cascade is None:
        for name in ("reach_confidence", "regime_confidence", "best_depth", "best_reliability"):
            yield name, None, Estimate.undefined(measured.missing, measured.items)
        return
    regime, best = cascade.regime(), cascade.best_depth()
    yield "reach_confidence", None, measured.confidence(cascade.reliability_at(np.minimum(best, limit)) >= target)
    yield "regime_confidence", None, measured.confidence(regime == regime[0])
    no_turn = "On the fitted curve, reliability never turns down."
    yield "best_depth", None, measured.summary(best, no_turn)
    if best[0] == 0:
        yield "best_reliability", None, measured.right_share()
    elif best[0] <= settings.depth:
        yield "best_reliability", None, measured.reliability(int(best[0]))[-1]
    elif np.isfinite(best[0]):
        yield "best_reliability", None, measured.summary(cascade.reliability_at(best[0]))
    else:
        yield "best_reliability", None, Estimate.undefined(no_turn, measured.items)


def _blind_spot(measured: Measurement) -> Iterator[Entry]:
    wrong = measured.wrong
    yield "blind_spot_limit", None, wrong.moment(wrong.usual_calls) if wrong else Estimate.undefined(NO_WRONG)
    yield "lowest_ceiling", None, measured.lowest_ceiling()


def _goodness_of_fit(verifier: Verifier, *, right: bool) -> Estimate:
    side = verifier.measured.right if right else verifier.measured.wrong
    if side is None:
        return Estimate.undefined(NO_RIGHT if right else NO_WRONG)
    calls = side.usual_calls
    accepts, units = verifier.first_calls(right=right, count=calls, of_at_least=calls)
    return diagnostics.goodness_of_fit(accepts, calls, units)


def _tests_of_the_tail(study: Study, verifier: Verifier) -> Iterator[Entry]:
    wrong = verifier.measured.wrong
    if wrong is None:
        return
    calls = wrong.usual_calls
    accepts, units = verifier.first_calls(right=False, count=calls, of_at_least=calls)
    spike = diagnostics.spike_share(accepts, calls, units)
    if spike.low == 0:
        spike = spike.noting("The data cannot tell this from no blind spot.")
    elif spike.value is not None:
        spike = spike.noting(f"{calls} calls cannot tell answers that always pass from ones that nearly always do.")
    yield "spike_share", None, spike
    if calls < diagnostics.CALLS_TO_TEST:
        reason = f"A back-test takes {diagnostics.CALLS_TO_TEST} calls an item."
        predicted = independent = Estimate.undefined(reason, wrong.items)
    else:
        first_two, _ = verifier.first_calls(right=False, count=2, of_at_least=calls)
        rng = study.rng("cascade back-test", verifier.config, verifier.judge)
        predicted, independent = diagnostics.backtest(first_two, calls, units, study.settings.resamples, rng)
    yield "backtest_predicted", calls, predicted
    yield "backtest_independent", calls, independent
