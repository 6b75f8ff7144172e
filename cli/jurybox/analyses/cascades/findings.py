"""What the cascade numbers mean, in sentences."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import structs

from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.cascades.estimates import MISFIT_P
from jurybox.analyses.cascades.verifiers import SECTION, Verifier
from jurybox.formatting import chosen_percent, counted, percent
from jurybox.report.model import Finding, Report, Row, Scope
from jurybox.report.rows import quoted, shown
from jurybox.report.summary import Headline
from jurybox.stats.cascade.curve import Regime

Level = Literal["serious", "caution", "info"]

_STRONG_RHO = 0.3
_LIKELY = 0.8
_MOST_NAMED = 4
_DIFFERENT_CHECK = "Add a different kind of check: another model family, tests, or outside evidence."
_MORE_LABELS = "Label more wrong answers to narrow the interval."


@dataclass(frozen=True)
class Reading:
    """A verifier's rows, without the resamples behind them."""

    name: str
    scope: Scope
    rows: dict[tuple[str, int | None], Row]
    calls: int
    """R, on the wrong items."""
    regime: Regime | None
    stops_early: bool
    few_units: bool
    fitted_sweeps: float
    """The share of wrong items that the fit expects to pass R checks."""

    @classmethod
    def of(cls, verifier: Verifier, rows: list[Row]) -> "Reading":
        wrong = verifier.measured.wrong
        calls = wrong.usual_calls if wrong else 0
        keyed = {
            (row.metric.removeprefix("cascade."), int(row.scope["k"]) if "k" in row.scope else None): row
            for row in rows
        }
        sweeps = float(wrong.fit.passing(calls)[0, -1]) if wrong else 0.0
        regime, few_units = verifier.measured.regime(), verifier.measured.caveat is not None
        return cls(verifier.judge, verifier.scope, keyed, calls, regime, verifier.stops_early, few_units, sweeps)

    def row(self, name: str, k: int | None = None) -> Row:
        return self.rows[name, k]

    def misfits(self, test: str) -> bool:
        p = self.row(test).value
        return p is not None and p < MISFIT_P

    @property
    def fit_fails(self) -> bool:
        return self.misfits("fit_p") or self.misfits("right_fit_p")

    def rules_out(self, target: float) -> bool:
        """Neither the fit's interval nor any observed one reaches the target, and there is data enough to say so."""
        observed = (row.high or 0 for (name, _), row in self.rows.items() if name == "observed_reliability")
        return self.row("checks_needed").low is None and max(observed) < target and not self.few_units

    def finding(self, level: Level, metric: str, headline: str, detail: str, advice: str) -> Finding:
        return Finding(
            section=SECTION,
            level=level,
            headline=headline,
            detail=detail,
            advice=advice,
            metric=f"cascade.{metric}",
            scope=self.scope,
            overview=False,
        )


def findings(readings: list[Reading], settings: CascadeSettings) -> list[Finding]:
    if len({reading.scope["config"] for reading in readings}) > 1:
        readings = [replace(reading, name=f"{reading.name} ({reading.scope['config']})") for reading in readings]
    sound = [reading for reading in readings if not reading.stops_early]
    fitted = [reading for reading in sound if reading.regime is not None]
    by_rho = sorted(sound, key=lambda reading: -(reading.row("rho_v").low or 0))
    by_turn = sorted(fitted, key=lambda reading: -(reading.row("regime_confidence").value or 0))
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
    result: list[Finding] = []
    for kind in kinds:
        found = [finding for finding in kind if finding]
        if found and sum(finding.overview for finding in result) < 3:
            found[0] = structs.replace(found[0], overview=True)
        result += found
    return result


def _goal(settings: CascadeSettings) -> str:
    return chosen_percent(settings.target)


def _checks(count: float) -> str:
    return counted(int(count), "check")


def _stops_early(reading: Reading) -> Finding:
    return reading.finding(
        "serious",
        "rho_v",
        f"The cascade figures for {reading.name} are biased: how often an item was judged depends on its verdicts.",
        "The number of calls goes with the first verdict, as in a log that stops at the first rejection.",
        "Judge every item the same number of times, whatever the earlier calls said.",
    )


def _correlation(reading: Reading) -> Finding | None:
    rho = reading.row("rho_v")
    if rho.value is None or rho.low is None:
        return _no_variation(reading)
    first, last = reading.row("moment", 1), reading.row("moment", reading.calls)
    independent = percent((first.value or 0) ** reading.calls)
    detail = (
        f"Two checks on the same wrong answer correlate at {quoted(rho)}. One check passes {quoted(first)} of "
        f"{counted(first.n, 'wrong answer')}, and {reading.calls} pass {quoted(last)}."
    )
    detail += f" {rho.note}" if rho.note else ""
    if rho.high is not None and rho.high < 0 and not reading.few_units:
        headline = f"Repeated checks by {reading.name} disagree more often than independent ones would."
        advice = "The model does not allow that. Check that the repeats share one prompt and one set of parameters."
        return reading.finding("caution", "rho_v", headline, detail, advice)
    if rho.low <= 0:
        headline = f"The data cannot tell repeated checks by {reading.name} from independent ones."
        advice = "Plan with the fitted curve and its interval, since a small correlation matters in a long cascade."
        return reading.finding("info", "rho_v", headline, detail, advice)
    headline = (
        f"{reading.name} repeats its mistakes: {shown(last)} of wrong answers pass {reading.calls} checks, "
        f"where independent checks would pass {independent}."
    )
    if rho.low >= _STRONG_RHO:
        return reading.finding("serious", "rho_v", headline, detail, f"Repeats buy little. {_DIFFERENT_CHECK}")
    advice = "Do not multiply error rates: each further check stops less than the one before."
    return reading.finding("caution", "rho_v", headline, detail, advice)


def _no_variation(reading: Reading) -> Finding | None:
    first = reading.row("moment", 1)
    if first.value is None:
        return None
    detail = f"One check passes {quoted(first)} of {counted(first.n, 'wrong answer')}."
    if first.value:
        headline = f"{reading.name} never rejected a wrong answer."
        if (first.low or 0) > 0.5:
            return reading.finding("serious", "rho_v", headline, detail, _DIFFERENT_CHECK)
        return reading.finding("caution", "rho_v", headline, detail, _MORE_LABELS)
    right = reading.row("right_moment", 1)
    if right.value == 0:
        return reading.finding(
            "caution" if reading.few_units else "serious",
            "right_moment",
            f"{reading.name} accepted nothing, right or wrong.",
            f"One check passes {quoted(right)} of {counted(right.n, 'right answer')}, so nothing would ship.",
            "Check that its replies are being parsed: a call with no ruling counts as a rejection.",
        )
    headline = f"{reading.name} accepted no wrong answer in any call."
    return reading.finding("info", "rho_v", headline, detail, _MORE_LABELS)


def _target(reading: Reading, settings: CascadeSettings) -> Finding:
    needed, p0, goal = reading.row("checks_needed"), reading.row("p0"), _goal(settings)
    independent = reading.row("independent_checks_needed").value
    start = f"Before any check, {quoted(p0)} of answers are right."
    compared = f" Independent checks would need {independent:,.0f}." if independent else ""
    if needed.value == 0:
        headline = f"{shown(p0)} of answers are right before {reading.name} checks them, against a target of {goal}."
        return reading.finding("info", "checks_needed", headline, start, "Raise `cascade.target` to ask for more.")
    if needed.value is None:
        detail = f"{start} Observed reliability is {_reached(reading)}."
        detail += f" The fit does not reach {goal} within {_checks(settings.max_checks)}."
        if reading.fit_fails:
            detail += " That fit misses the data, so the observed figure is the surer one."
        if reading.rules_out(settings.target):
            headline = f"{goal} reliability is out of reach for {reading.name} on the fitted curve."
            return reading.finding("serious", "checks_needed", headline, detail + compared, _DIFFERENT_CHECK)
        headline = f"{goal} reliability looks out of reach for {reading.name}, but the data does not settle it."
        detail += "" if needed.low is None else f" The interval allows as few as {_checks(needed.low)}."
        advice = f"Label more items to settle it. {_DIFFERENT_CHECK}"
        return reading.finding("caution", "checks_needed", headline, detail + compared, advice)
    depth = int(needed.value)
    headline = f"{reading.name} needs about {_checks(depth)} to reach {goal} reliability"
    headline += ", and may never get there." if needed.high is None else "."
    detail = f"{start} On the fitted curve, the number of checks needed is {quoted(needed)}.{compared}"
    observed, kept = reading.rows.get(("observed_reliability", depth)), reading.rows.get(("true_accept", depth))
    if observed and observed.value is not None:
        detail += f" Observed reliability at {_checks(depth)} is {quoted(observed)}."
    if kept and kept.value is not None:
        detail += f" After {_checks(depth)}, the fit keeps {quoted(kept)} of right answers."
    detail += f" {needed.note}" if needed.note else ""
    if depth > reading.calls:
        advice = f"This goes past the {reading.calls} calls observed. Confirm it with more calls before relying on it."
        return reading.finding("caution", "checks_needed", headline, detail, advice)
    if observed and observed.value is not None and observed.value < settings.target:
        advice = "The calls themselves fall short of the target at that depth. Go by the observed figure."
        return reading.finding("caution", "checks_needed", headline, detail, advice)
    advice = "Budget for the right answers lost. If real answers are right more or less often, set `cascade.p0`."
    return reading.finding(
        "caution" if needed.high is None or needed.note else "info", "checks_needed", headline, detail, advice
    )


def _reached(reading: Reading) -> str:
    """The observed reliability at the most checks for which there is one."""
    for k in range(reading.calls, 0, -1):
        if (observed := reading.row("observed_reliability", k)).value is not None:
            return f"{quoted(observed)} after {_checks(k)}"
    return "undefined, since nothing passes a check"


def _target_for_all(readings: list[Reading], settings: CascadeSettings) -> Finding:
    goal, total = _goal(settings), len(readings)
    missing = [reading for reading in readings if reading.row("checks_needed").value is None]
    reaching = [reading for reading in readings if reading.row("checks_needed").value is not None]
    verb = "is" if all(reading.rules_out(settings.target) for reading in missing) else "looks"
    if not reaching:
        headline = f"{goal} reliability {verb} out of reach for each of the {total} verifiers on the fitted curves."
        named = "; ".join(f"for {reading.name}, {_reached(reading)}" for reading in readings[:_MOST_NAMED])
        detail = f"No fit reaches {goal} within {_checks(settings.max_checks)}. Observed reliability: {named}."
        detail += " The Cascades page has the others." if total > _MOST_NAMED else ""
        if failing := sum(reading.fit_fails for reading in readings):
            detail += f" For {failing} of them the fit misses the data."
        if verb == "looks":
            unsettled = sum(not reading.rules_out(settings.target) for reading in missing)
            detail += f" For {unsettled} of them the data leaves it open."
        level: Level = "serious" if verb == "is" else "caution"
        return readings[0].finding(level, "checks_needed", headline, detail, _DIFFERENT_CHECK)
    best = min(reaching, key=lambda reading: reading.row("checks_needed").value or 0)
    own = _target(best, settings)
    headline = f"On the fitted curves, {len(reaching)} of {total} verifiers can reach {goal} by repeating a check."
    which = f"{'The quickest' if len(reaching) > 1 else 'That one'} is {best.name}"
    which += ", though it may never get there." if best.row("checks_needed").high is None else "."
    return structs.replace(own, headline=headline, detail=f"{which} {own.detail}")


def _turn(reading: Reading) -> Finding | None:
    best, confidence = reading.row("best_depth"), reading.row("regime_confidence")
    if reading.regime != Regime.TURNS_DOWN or best.value is None or (confidence.value or 0) < _LIKELY:
        return None
    sure = best.high is not None
    verb = "lower" if sure else "may lower"
    depth = int(best.value)
    checks = f"Past about {_checks(depth)}, more checks" if depth else "Checks"
    headline = f"{checks} by {reading.name} {verb} reliability on the fitted curve."
    detail = (
        f"They discard right answers faster than wrong ones. The best depth is {quoted(best)}, where reliability is "
        f"{quoted(reading.row('best_reliability'))}. The curve turns down in {shown(confidence)} of resamples."
    )
    detail += f" {best.note}" if best.note else ""
    advice = f"Stop at about {_checks(depth)}, even if checks are free." if depth else "Replace this verifier."
    return reading.finding("serious" if sure and not best.note else "caution", "best_depth", headline, detail, advice)


def _misfit(reading: Reading) -> Finding | None:
    failed = [(test, side) for test, side in (("fit_p", "wrong"), ("right_fit_p", "right")) if reading.misfits(test)]
    if not failed:
        return None
    headline = f"The Beta model does not fit {reading.name}, so its fitted curves may mislead."
    detail = " ".join(f"On {side} answers the test of fit gives {_p(reading.row(test))}." for test, side in failed)
    advice = "Quote the observed values and the envelope, not the fit."
    observed = reading.row("moment", reading.calls) if reading.misfits("fit_p") else None
    if observed and not math.isclose(observed.value or 0, reading.fitted_sweeps, rel_tol=0.1):
        detail += (
            f" The fit expects {percent(reading.fitted_sweeps, 2)} of wrong answers to pass all {reading.calls} "
            f"checks; {percent(observed.value, 2)} did (95% interval {percent(observed.low, 2)} to "
            f"{percent(observed.high, 2)})."
        )
        if (observed.value or 0) > reading.fitted_sweeps:
            advice += " Read the wrong items that always passed: their labels may be at fault."
    return reading.finding("caution", failed[0][0], headline, detail, advice)


def _p(test: Row) -> str:
    return "p < 0.001" if (test.value or 0) < 0.001 else f"p = {test.value:.3f}"


def _ceiling(reading: Reading, settings: CascadeSettings) -> Finding | None:
    ceiling, blind = reading.row("lowest_ceiling"), reading.row("blind_spot_limit")
    if ceiling.value is None or ceiling.low is None or ceiling.low >= settings.target:
        return None
    # With few wrong answers none may pass every call, and then only the interval shows what is left open.
    height = f"of about {shown(ceiling)}" if ceiling.value < settings.target else f"as low as {percent(ceiling.low)}"
    return reading.finding(
        "info",
        "lowest_ceiling",
        f"A ceiling {height} on reliability cannot be ruled out for {reading.name}.",
        f"{quoted(blind)} of wrong answers pass {reading.calls} checks. If they would always pass, reliability stops "
        f"at {quoted(ceiling)} even with no right answer lost. These calls cannot show that they would.",
        "Check the labels of the wrong items that always passed, then judge those items many more times."
        if blind.value
        else _MORE_LABELS,
    )


def headline(report: Report) -> Headline | None:
    """The fewest checks that reach the target or, where none do, the most that the observed calls reached."""
    target = chosen_percent(report.settings["cascade"]["target"])
    if reaching := [row for row in report.rows("cascade.checks_needed") if row.value]:
        fewest = min(reaching, key=lambda row: row.value or 0)
        unit = "{} check" if fewest.value == 1 else "{} checks"
        about = f"by the judge {fewest.scope['judge']}, on the fitted curve"
        return Headline(fewest, f"until {target} of accepted answers are right", about, unit)
    observed = [row for row in report.rows("cascade.observed_reliability") if row.value is not None]
    deepest = [row for row in observed if row.scope["k"] == max(int(other.scope["k"]) for other in observed)]
    if not deepest:
        return None
    best = max(deepest, key=lambda row: row.value or 0)
    label = f"of answers that pass {counted(int(best.scope['k']), 'check')} are right"
    return Headline(best, label, f"{'highest: ' * (len(deepest) > 1)}the judge {best.scope['judge']}")
