"""Measure each verifier's cascade: what its calls show, what the fit predicts, and whether the fit holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jurybox import progress
from jurybox.analyses.cascades.declaration import KEY_DEPTHS, MISFIT_P, NOT_EXTRAPOLATED, CascadeSettings
from jurybox.analyses.cascades.findings import Reading, findings
from jurybox.analyses.cascades.listings import add_lines
from jurybox.analyses.cascades.verifiers import SECTION, Verifier, slices, unused_items, verifiers
from jurybox.analyses.contract import Readiness
from jurybox.analyses.left_out import left_out
from jurybox.analyses.study import Study
from jurybox.arrays import Floats
from jurybox.formatting import counted
from jurybox.report.model import Row, Section
from jurybox.report.rows import row
from jurybox.stats.cascade import beta_binomial
from jurybox.stats.cascade.measurement import NO_RIGHT, NO_WRONG, Measurement, Side
from jurybox.stats.cascade.resamples import estimate
from jurybox.stats.estimate import Estimate

_STOPS_EARLY = "How often an item was judged depends on its verdicts, which would bias any figure."
MISFIT = "The fitted curve misses the data, so this may be too sure."
_ON_WRONG_FIT = frozenset({"false_accept", "stop_share", "evidence"})
_ON_BOTH_FITS = frozenset(
    {"reliability", "regime_confidence", "best_depth", "best_reliability", "checks_needed", "reach_confidence"}
)

Entry = tuple[str, int | None, Estimate]
"""A metric's name without its family, its k if it has one, and its estimate."""


def readiness(study: Study) -> Iterator[Readiness]:
    """The line of `check`: how many judges were asked again about wrong items."""
    found = len({calls.judge for calls in study.judges if calls.has_rulings(study.dataset.items.label == 0, times=2)})
    having = f"{counted(found, 'judge')} asked again about wrong items"
    yield Readiness.of("cascades", found, having, "repeated verdicts by one judge on items labelled false")


def measure(study: Study) -> Section:
    """The rows, listings and findings of every verifier, and of its largest slices."""
    section = Section(left_out=unused_items(study))
    waiting = verifiers(study)
    if not waiting:
        return section
    readings: list[Reading] = []
    skipped: set[str] = set()
    with progress.task("Fitting cascades", len(waiting)) as advance:
        while waiting:
            # Taken off the list so that its resamples are freed before the next is fitted.
            whole = waiting.pop(0)
            advance(1)
            if whole.stops_early:
                none = Estimate.undefined(_STOPS_EARLY, len(whole.items))
                rows = [row(f"cascade.{name}", whole.scope, none) for name in ("rho_v", "checks_needed")]
                section.metrics += rows
                readings.append(Reading.of(whole, rows))
                continue
            parts, too_many = slices(study, whole)
            skipped.update(too_many)
            for verifier in (whole, *parts):
                rows = _metric_rows(study, verifier)
                section.metrics += rows
                add_lines(section, study, verifier)
                if verifier is whole:
                    readings.append(Reading.of(whole, rows))
    reason = "Only the largest are analysed on their own; raise cascade.max_slices for more."
    section.left_out += left_out(SECTION, "slices", len(skipped), reason, sorted(skipped)[:3])
    section.findings = findings(readings, study.settings.of(CascadeSettings))
    return section


def _metric_rows(study: Study, verifier: Verifier) -> list[Row]:
    measured, settings = verifier.measured, study.settings.of(CascadeSettings)
    whole, wrong = verifier.slice is None, measured.wrong
    wrong_fit = _goodness_of_fit(verifier, wrong, NO_WRONG)
    right_fit = _goodness_of_fit(verifier, measured.right, NO_RIGHT)
    entries: list[Entry] = [
        *_observed(measured, every_depth=whole),
        *_fitted(measured, range(1, settings.depth + 1) if whole else KEY_DEPTHS),
        *_outlook(measured, settings),
        ("blind_spot_limit", None, wrong.moment(wrong.usual_calls) if wrong else Estimate.undefined(NO_WRONG)),
        ("lowest_ceiling", None, measured.lowest_ceiling()),
        ("fit_p", None, wrong_fit),
        ("right_fit_p", None, right_fit),
    ]
    if whole:
        entries += [*_each_check(measured, settings.depth), *_tests_of_the_tail(study, verifier)]
    doubted: set[str] = set()
    for fit, resting_on_it in ((wrong_fit, _ON_WRONG_FIT), (right_fit, {"true_accept"})):
        if fit.value is not None and fit.value < MISFIT_P:
            doubted |= resting_on_it | _ON_BOTH_FITS
    rows, envelopes = [], _envelopes(measured, max(settings.depth, *KEY_DEPTHS)) if doubted else {}
    for name, k, result in entries:
        if name in doubted:
            result = _without_the_fit(result, name, k, measured, envelopes, settings.target)
        caveats = (
            MISFIT if name in doubted and result.note != NOT_EXTRAPOLATED else None,
            measured.caveat if result.low is not None or (measured.cascade and name in _ON_BOTH_FITS) else None,
        )
        for caveat in filter(None, caveats):
            result = result.noting(caveat)
        rows.append(row(f"cascade.{name}", verifier.scope | ({} if k is None else {"k": k}), result))
    return rows


def _envelopes(measured: Measurement, depth: int) -> dict[str, tuple[Floats, Floats]]:
    """The limits on each curve that hold for any distribution."""
    found = {
        "false_accept": measured.wrong and measured.wrong.envelope(depth),
        "true_accept": measured.right and measured.right.envelope(depth),
        "reliability": measured.reliability_envelope(depth),
    }
    return {name: ends for name, ends in found.items() if ends}


def _without_the_fit(
    fitted: Estimate,
    name: str,
    k: int | None,
    measured: Measurement,
    envelopes: dict[str, tuple[Floats, Floats]],
    target: float,
) -> Estimate:
    """What is left of a figure whose fit misses the data: past the calls that were made, only the envelope."""
    if fitted.value is None:
        return fitted
    sides = [measured.right] if name == "true_accept" else [measured.wrong] + [measured.right] * (name == "reliability")
    calls = min(side.usual_calls for side in sides if side)
    if name == "checks_needed":
        least, most = envelopes["reliability"]
        surely, perhaps = (np.flatnonzero(end >= target) + 1.0 for end in (least[:calls], most))
        low, high = min([fitted.low or 0.0, *perhaps.tolist()]), max([*surely[:1].tolist(), fitted.value])
        widened = replace(fitted, low=low, high=high if len(surely) else None) if fitted.value else fitted
        return widened if fitted.value <= calls else replace(widened, value=None, note=NOT_EXTRAPOLATED)
    if k is None or name not in envelopes:
        return fitted if k and k <= calls else Estimate.undefined(NOT_EXTRAPOLATED, fitted.n)
    low, high = (float(end[k - 1]) for end in envelopes[name])
    if k > calls:
        return Estimate(None, low, high, fitted.n, fitted.method, NOT_EXTRAPOLATED)
    return replace(fitted, low=min(low, fitted.value), high=max(high, fitted.value))


def _observed(measured: Measurement, *, every_depth: bool) -> Iterator[Entry]:
    wrong, right = measured.wrong, measured.right
    yield "p0", None, measured.right_share()
    yield "rho_v", None, wrong.rho_v() if wrong else Estimate.undefined(NO_WRONG)
    deepest = max(side.most_calls for side in measured.sides)
    for k in range(1, deepest + 1):
        if every_depth or k <= 10 or k in (deepest, *KEY_DEPTHS):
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
    yield from (("evidence", k, estimate(evidence[:, k - 1], wrong.items, reason)) for k in KEY_DEPTHS)
    if cascade:
        independent = cascade.independent().reliability(max(KEY_DEPTHS))
        yield "independent_reliability", 1, measured.reliability(1)[0]
        yield from (("independent_reliability", k, measured.summary(independent[:, k - 1])) for k in KEY_DEPTHS[1:])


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


def _goodness_of_fit(verifier: Verifier, side: Side | None, reason: str) -> Estimate:
    if side is None:
        return Estimate.undefined(reason)
    accepts, units = verifier.first_calls(side)
    return beta_binomial.goodness_of_fit(accepts, side.usual_calls, units)


def _tests_of_the_tail(study: Study, verifier: Verifier) -> Iterator[Entry]:
    wrong = verifier.measured.wrong
    if wrong is None:
        return
    calls = wrong.usual_calls
    accepts, units = verifier.first_calls(wrong)
    spike = beta_binomial.spike_share(accepts, calls, units)
    if spike.low == 0:
        spike = spike.noting("The data cannot tell this from no blind spot.")
    elif spike.value is not None:
        spike = spike.noting(f"{calls} calls cannot tell answers that always pass from ones that nearly always do.")
    yield "spike_share", None, spike
    if calls < beta_binomial.CALLS_TO_TEST:
        reason = f"A back-test takes {beta_binomial.CALLS_TO_TEST} calls an item."
        predicted = independent = Estimate.undefined(reason, wrong.items)
    else:
        first_two, _ = verifier.first_calls(wrong, 2)
        rng = study.rng("cascade back-test", verifier.config, verifier.judge)
        predicted, independent = beta_binomial.backtest(first_two, calls, units, study.settings.resamples, rng)
    yield "backtest_predicted", calls, predicted
    yield "backtest_independent", calls, independent
