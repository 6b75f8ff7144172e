"""What the cascade numbers mean, in sentences."""

import math
from dataclasses import dataclass, replace

from msgspec import structs

from jurybox.analyses.cascades.declaration import MISFIT_P, NOT_EXTRAPOLATED, CascadeSettings
from jurybox.analyses.cascades.listings import FITS
from jurybox.analyses.cascades.verifiers import Verifier
from jurybox.formatting import chosen_percent, counted, percent
from jurybox.report.model import Finding, Level, Report, Row, Section, View
from jurybox.report.rows import Headline, quoted, shown
from jurybox.stats.cascade.curve import Regime

TESTS_OF_FIT = {"cascade.fit_p": "wrong", "cascade.right_fit_p": "right"}
"""Each test, and the answers that it is made on."""
_STRONG_RHO = 0.3
_LIKELY = 0.8
_MOST_NAMED = 4
_ON_OVERVIEW = 3
_DIFFERENT_CHECK = "Add a different kind of check: another model family, tests, or outside evidence."
_CONFIRM_DEPTH = "Make more calls on each item before relying on a deeper cascade."
_MORE_LABELS = "The interval narrows with more wrong answers that are both judged and labelled."


def misfits(verifier: View, *tests: str) -> bool:
    """Whether any of these tests of fit fails for the verifier."""
    return any(p is not None and p < MISFIT_P for p in map(verifier.value, tests))


def is_unreachable(needed: Row) -> bool:
    """Whether a row of checks needed lacks a value because the fit never gets there, and not because it misses."""
    return needed.value is None and NOT_EXTRAPOLATED not in (needed.note or "")


@dataclass(frozen=True)
class Reading(View):
    """A verifier's rows, and what its findings need to know once the resamples behind them are freed."""

    name: str
    calls: int
    """The usual number of calls on a wrong item."""
    regime: Regime | None
    stops_early: bool
    few_units: bool
    fitted_sweeps: float
    """The share of wrong items that the fit expects to pass that many checks."""

    @classmethod
    def of(cls, verifier: Verifier, rows: list[Row]) -> "Reading":
        """The reading of a verifier and the rows that were measured for it."""
        wrong = verifier.measured.wrong
        return cls(
            results=Section(metrics=rows).within().results,
            scope=verifier.scope,
            name=verifier.judge,
            calls=wrong.usual_calls if wrong else 0,
            regime=verifier.measured.regime(),
            stops_early=verifier.stops_early,
            few_units=verifier.measured.caveat is not None,
            fitted_sweeps=float(wrong.fit.passing(wrong.usual_calls)[0, -1]) if wrong else 0.0,
        )

    def required(self, metric: str, **more: int) -> Row:
        """A row that every verifier has, though its value may be undefined."""
        (found,) = self.within(**more).rows(metric)
        return found

    @property
    def extrapolates(self) -> bool:
        """Whether the fit reaches the target only past the calls that were made."""
        needed = self.required("cascade.checks_needed")
        return not is_unreachable(needed) and (needed.value is None or needed.value > self.calls)

    def rules_out(self, target: float) -> bool:
        """Neither the fit's interval nor any observed one reaches the target, and there is data enough to say so."""
        highest = max(row.high or 0 for row in self.rows("cascade.observed_reliability"))
        return self.required("cascade.checks_needed").low is None and highest < target and not self.few_units


def findings(readings: list[Reading], settings: CascadeSettings) -> list[Finding]:
    """Every verifier's findings, the weightiest kind first. The first of each leading kind goes on the overview."""
    if len({reading["config"] for reading in readings}) > 1:
        readings = [replace(reading, name=f"{reading.name} ({reading['config']})") for reading in readings]
    sound = [reading for reading in readings if not reading.stops_early]
    fitted = [reading for reading in sound if reading.regime is not None]
    by_rho = sorted(sound, key=lambda reading: -(reading.required("cascade.rho_v").low or 0))
    by_turn = sorted(fitted, key=lambda reading: -(reading.value("cascade.regime_confidence") or 0))
    summary = [_target_for_all(fitted, settings)] if len(fitted) > 1 else []
    # Within a kind the strongest case comes first, and kinds are in order of weight.
    kinds: list[list[Finding | None]] = [
        [_stops_early(reading) for reading in readings if reading.stops_early],
        [*summary, *(_target(reading, settings) for reading in fitted)],
        [_correlation(reading) for reading in by_rho],
        [_turn(reading) for reading in by_turn],
        [_misfit(reading) for reading in sound],
        [_ceiling(reading, settings) for reading in fitted],
    ]
    found = [present for kind in kinds if (present := list(filter(None, kind)))]
    return [
        structs.replace(finding, overview=place == 0 and weight < _ON_OVERVIEW)
        for weight, kind in enumerate(found)
        for place, finding in enumerate(kind)
    ]


def _checks(count: float) -> str:
    return counted(int(count), "check")


def _stops_early(reading: Reading) -> Finding:
    return Finding.about(
        reading.required("cascade.rho_v"),
        "serious",
        f"{reading.name} has no cascade figures: how often an item was judged depends on its verdicts.",
        "The number of calls goes with the first verdict, as in a log that stops at the first rejection.",
        "Judge every item the same number of times, whatever the earlier calls said.",
    )


def _correlation(reading: Reading) -> Finding | None:
    rho = reading.required("cascade.rho_v")
    if rho.value is None or rho.low is None:
        return _no_variation(reading, rho)
    first, last = reading.required("cascade.moment", k=1), reading.required("cascade.moment", k=reading.calls)
    independent = percent((first.value or 0) ** reading.calls)
    detail = (
        f"Two checks on the same wrong answer correlate at {quoted(rho)}. One check passes {quoted(first)} of "
        f"{counted(first.n, 'wrong answer')}, and {reading.calls} pass {quoted(last)}."
    )
    detail += f" {rho.note}" if rho.note else ""
    if rho.high is not None and rho.high < 0 and not reading.few_units:
        headline = f"Repeated checks by {reading.name} disagree more often than independent ones would."
        advice = "The model does not allow that. Check that the repeats share one prompt and one set of parameters."
        return Finding.about(rho, "caution", headline, detail, advice)
    if rho.low <= 0:
        headline = f"The data cannot tell repeated checks by {reading.name} from independent ones."
        advice = "Plan with the fitted curve and its interval, since a small correlation matters in a long cascade."
        return Finding.about(rho, "info", headline, detail, advice)
    headline = (
        f"{reading.name} repeats its mistakes: {shown(last)} of wrong answers pass {reading.calls} checks, "
        f"where independent checks would pass {independent}."
    )
    if rho.low >= _STRONG_RHO:
        return Finding.about(rho, "serious", headline, detail, f"Repeats buy little. {_DIFFERENT_CHECK}")
    advice = "Do not multiply error rates: each further check stops less than the one before."
    return Finding.about(rho, "caution", headline, detail, advice)


def _no_variation(reading: Reading, rho: Row) -> Finding | None:
    first = reading.required("cascade.moment", k=1)
    if first.value is None:
        return None
    detail = f"One check passes {quoted(first)} of {counted(first.n, 'wrong answer')}."
    if first.value:
        headline = f"{reading.name} never rejected a wrong answer."
        if (first.low or 0) > 0.5:
            return Finding.about(rho, "serious", headline, detail, _DIFFERENT_CHECK)
        return Finding.about(rho, "caution", headline, detail, _MORE_LABELS)
    right = reading.required("cascade.right_moment", k=1)
    if right.value == 0:
        return Finding.about(
            (right.metric, reading.scope),
            "caution" if reading.few_units else "serious",
            f"{reading.name} accepted nothing, right or wrong.",
            f"One check passes {quoted(right)} of {counted(right.n, 'right answer')}, so nothing would ship.",
            "Check that its replies are being parsed: a call with no ruling counts as a rejection.",
        )
    headline = f"{reading.name} accepted no wrong answer in any call."
    return Finding.about(rho, "info", headline, detail, _MORE_LABELS)


def _target(reading: Reading, settings: CascadeSettings) -> Finding:
    needed, p0 = reading.required("cascade.checks_needed"), reading.required("cascade.p0")
    goal = chosen_percent(settings.target)
    independent = reading.value("cascade.independent_checks_needed")
    start = f"Before any check, {quoted(p0)} of answers are right."
    compared = f" Independent checks would need {independent:,.0f}." if independent else ""
    if needed.value == 0:
        headline = f"{shown(p0)} of answers are right before {reading.name} checks them, against a target of {goal}."
        return Finding.about(needed, "info", headline, start, "Raise `cascade.target` to ask for more.")
    if reading.extrapolates:
        headline = f"{reading.name} is not shown to reach {goal} reliability in the {_checks(reading.calls)} observed."
        detail = f"{start} Observed reliability is {_reached(reading)}."
        if needed.value is not None:
            detail += (
                f" Only by extrapolation does the fitted curve get there, after {quoted(needed)} checks.{compared}"
            )
        return Finding.about(needed, "caution", headline, f"{detail} {needed.note or ''}".strip(), _CONFIRM_DEPTH)
    if needed.value is None:
        detail = f"{start} Observed reliability is {_reached(reading)}."
        detail += f" The fit does not reach {goal} within {_checks(settings.max_checks)}."
        if misfits(reading, *TESTS_OF_FIT):
            detail += " That fit misses the data, so the observed figure is the surer one."
        if reading.rules_out(settings.target):
            headline = f"{goal} reliability is out of reach for {reading.name} on the fitted curve."
            return Finding.about(needed, "serious", headline, detail + compared, _DIFFERENT_CHECK)
        headline = f"{goal} reliability looks out of reach for {reading.name}, but the data does not settle it."
        detail += "" if needed.low is None else f" The interval allows as few as {_checks(needed.low)}."
        advice = f"Label more items to settle it. {_DIFFERENT_CHECK}"
        return Finding.about(needed, "caution", headline, detail + compared, advice)
    depth = int(needed.value)
    headline = f"{reading.name} needs about {_checks(depth)} to reach {goal} reliability"
    headline += ", and may never get there." if needed.high is None else "."
    detail = f"{start} On the fitted curve, the number of checks needed is {quoted(needed)}.{compared}"
    observed, kept = reading.row("cascade.observed_reliability", k=depth), reading.row("cascade.true_accept", k=depth)
    if observed and observed.value is not None:
        detail += f" Observed reliability at {_checks(depth)} is {quoted(observed)}."
    if kept and kept.value is not None:
        detail += f" After {_checks(depth)}, the fit keeps {quoted(kept)} of right answers."
    detail += f" {needed.note}" if needed.note else ""
    if observed and observed.value is not None and observed.value < settings.target:
        advice = "The calls themselves fall short of the target at that depth. Go by the observed figure."
        return Finding.about(needed, "caution", headline, detail, advice)
    advice = "Budget for the right answers lost. If real answers are right more or less often, set `cascade.p0`."
    return Finding.about(needed, "caution" if needed.high is None or needed.note else "info", headline, detail, advice)


def _reached(reading: Reading) -> str:
    """The observed reliability at the most checks for which there is one."""
    for k in range(reading.calls, 0, -1):
        if (observed := reading.required("cascade.observed_reliability", k=k)).value is not None:
            return f"{quoted(observed)} after {_checks(k)}"
    return "undefined, since nothing passes a check"


def _target_for_all(readings: list[Reading], settings: CascadeSettings) -> Finding:
    goal, total = chosen_percent(settings.target), len(readings)
    missing = [reading for reading in readings if is_unreachable(reading.required("cascade.checks_needed"))]
    reaching = [reading for reading in readings if not is_unreachable(reading.required("cascade.checks_needed"))]
    verb = "is" if all(reading.rules_out(settings.target) for reading in missing) else "looks"
    if not reaching:
        headline = f"{goal} reliability {verb} out of reach for each of the {total} verifiers on the fitted curves."
        named = "; ".join(f"for {reading.name}, {_reached(reading)}" for reading in readings[:_MOST_NAMED])
        detail = f"No fit reaches {goal} within {_checks(settings.max_checks)}. Observed reliability: {named}."
        detail += " The Cascades page has the others." if total > _MOST_NAMED else ""
        if failing := sum(misfits(reading, *TESTS_OF_FIT) for reading in readings):
            detail += f" For {failing} of them the fit misses the data."
        if verb == "looks":
            unsettled = sum(not reading.rules_out(settings.target) for reading in missing)
            detail += f" For {unsettled} of them the data leaves it open."
        level: Level = "serious" if verb == "is" else "caution"
        return Finding.about(readings[0].required("cascade.checks_needed"), level, headline, detail, _DIFFERENT_CHECK)
    best = min(reaching, key=lambda reading: (reading.extrapolates, reading.value("cascade.checks_needed") or 0))
    own, needed = _target(best, settings), best.required("cascade.checks_needed")
    seen = [reading for reading in reaching if not reading.extrapolates]
    if not seen:
        headline = f"No verifier of the {total} is shown to reach {goal} reliability in the checks observed."
        detail = f"For {best.name}, observed reliability is {_reached(best)}. Its fitted curve gets there only later."
        return Finding.about(needed, own.level, headline, detail, own.advice)
    headline = f"On the fitted curves, {len(seen)} of {total} verifiers can reach {goal} by repeating a check."
    which = f"{'The quickest' if len(seen) > 1 else 'That one'} is {best.name}"
    which += ", though it may never get there." if needed.high is None else "."
    return Finding.about(needed, own.level, headline, f"{which} {own.detail}", own.advice)


def _turn(reading: Reading) -> Finding | None:
    best, confidence = reading.required("cascade.best_depth"), reading.required("cascade.regime_confidence")
    if reading.regime != Regime.TURNS_DOWN or best.value is None or (confidence.value or 0) < _LIKELY:
        return None
    peak, sure = reading.required("cascade.best_reliability"), best.high is not None
    depth = int(best.value)
    checks = f"Past about {_checks(depth)}, more checks" if depth else "Checks"
    if depth > reading.calls:
        sure, checks = False, f"Some way past the {reading.calls} observed, more checks"
    verb = "lower" if sure else "may lower"
    headline = f"{checks} by {reading.name} {verb} reliability on the fitted curve."
    detail = (
        f"They discard right answers faster than wrong ones. The best depth is {quoted(best)}, where reliability is "
        f"{quoted(peak)}. The curve turns down in {shown(confidence)} of resamples."
    )
    detail += f" {best.note}" if best.note else ""
    advice = "The Plan page says where to stop, counting the right answers lost." if depth else "Replace this verifier."
    advice = _CONFIRM_DEPTH if depth > reading.calls else advice
    return Finding.about(best, "serious" if sure and not best.note else "caution", headline, detail, advice)


def _misfit(reading: Reading) -> Finding | None:
    failed = [test for test in TESTS_OF_FIT if misfits(reading, test)]
    if not failed:
        return None
    headline = f"The Beta model does not fit {reading.name}, so its fitted curves may mislead."
    detail = " ".join(
        f"On {TESTS_OF_FIT[test]} answers the test of fit gives {_p(reading.required(test))}." for test in failed
    )
    advice = "Quote the observed values and the envelope, not the fit."
    observed = reading.required("cascade.moment", k=reading.calls) if "cascade.fit_p" in failed else None
    if observed and not math.isclose(observed.value or 0, reading.fitted_sweeps, rel_tol=0.1):
        detail += (
            f" The fit expects {percent(reading.fitted_sweeps, 2)} of wrong answers to pass all {reading.calls} "
            f"checks; {percent(observed.value, 2)} did (95% interval {percent(observed.low, 2)} to "
            f"{percent(observed.high, 2)})."
        )
        if (observed.value or 0) > reading.fitted_sweeps:
            advice += " Read the wrong items that always passed: their labels may be at fault."
    return Finding.about(reading.required(failed[0]), "caution", headline, detail, advice)


def _p(test: Row) -> str:
    return "p < 0.001" if (test.value or 0) < 0.001 else f"p = {test.value:.3f}"


def _ceiling(reading: Reading, settings: CascadeSettings) -> Finding | None:
    ceiling, blind = reading.required("cascade.lowest_ceiling"), reading.required("cascade.blind_spot_limit")
    if ceiling.value is None or ceiling.low is None or ceiling.low >= settings.target:
        return None
    # With few wrong answers none may pass every call, and then only the interval shows what is left open.
    height = f"of about {shown(ceiling)}" if ceiling.value < settings.target else f"as low as {percent(ceiling.low)}"
    return Finding.about(
        ceiling,
        "info",
        f"A ceiling {height} on reliability cannot be ruled out for {reading.name}.",
        f"{quoted(blind)} of wrong answers pass {reading.calls} checks. If they would always pass, reliability stops "
        f"at {quoted(ceiling)} even with no right answer lost. These calls cannot show that they would.",
        "Check the labels of the wrong items that always passed, then judge those items many more times."
        if blind.value
        else _MORE_LABELS,
    )


def headline(report: Report) -> Headline | None:
    """The fewest checks that reach the target within the calls made, else the most that those reached."""
    target = chosen_percent(report.settings["cascade"]["target"])
    calls = {(fit.config, fit.judge): fit.wrong_calls or 0 for fit in FITS.read(report, slice=None)}
    needed = report.within().defined("cascade.checks_needed")
    usual = (calls[str(row.scope["config"]), str(row.scope["judge"])] for row in needed)
    if reaching := [row for row, made in zip(needed, usual, strict=True) if 0 < (row.value or 0) <= made]:
        fewest = min(reaching, key=lambda row: row.value or 0)
        unit = "{} check" if fewest.value == 1 else "{} checks"
        about = f"by the judge {fewest.scope['judge']}, on the fitted curve"
        return Headline(fewest, f"until {target} of accepted answers are right", about, unit)
    observed = report.within().defined("cascade.observed_reliability")
    if not observed:
        return None
    depth = max(int(row.scope["k"]) for row in observed)
    deepest = [row for row in observed if row.scope["k"] == depth]
    best = max(deepest, key=lambda row: row.value or 0)
    label = f"of answers that pass {_checks(depth)} are right"
    return Headline(best, label, f"{'highest: ' * (len(deepest) > 1)}the judge {best.scope['judge']}")
