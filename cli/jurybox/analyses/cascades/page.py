"""The Cascades page: what repeating a check buys, one verifier at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from jurybox.analyses.cascades import charts
from jurybox.analyses.cascades.declaration import KEY_DEPTHS
from jurybox.analyses.cascades.findings import is_unreachable, misfits
from jurybox.analyses.cascades.listings import ALWAYS_ACCEPTED, DEPTHS, FITS, HISTOGRAMS, AcceptedLine, FitLine
from jurybox.formatting import chosen_percent, percent
from jurybox.naming import slug
from jurybox.render.addresses import showing
from jurybox.render.elements import (
    Cell,
    Chart,
    Column,
    Figure,
    Page,
    TableView,
    item_cell,
    metric_cell,
    metric_column,
    problem_cell,
)
from jurybox.render.tables import Field, estimate, link, number, table, text
from jurybox.report.csv_tables import where_all_are
from jurybox.report.model import Finding, Report, Row, Scope, View

_MOST_CHARTED = 24
_BANDS = "The band along the whole line is the fit's 95% interval"
_ENVELOPE = "the envelope that starts at the last circle holds for any distribution, sampling error included"
_RESTS_ON = {
    "reliability": ("fit_p", "right_fit_p"),
    "log_odds": ("fit_p", "right_fit_p"),
    "right_kept": ("right_fit_p",),
    "stops": ("fit_p",),
    "ceiling": ("fit_p",),
}
"""Each curve's tests of fit. A chart goes into a paper without the page's warnings, so it carries them."""
_REGIMES = {"improves": ("improves", "good"), "plateaus": ("plateaus", "warn"), "turns_down": ("turns down", "bad")}
_SURE = 0.95
_BACKTEST = {
    charts.OBSERVED: ("cascade.moment", "Observed"),
    charts.FITTED: ("cascade.backtest_predicted", "Predicted from two calls"),
    charts.INDEPENDENT: ("cascade.backtest_independent", "If independent"),
}
"""For each series of the chart, its metric and its column's title."""
_INTERVALS = "Small figures are 95% intervals."


@dataclass(frozen=True)
class ShownVerifier:
    """A verifier, or one of its slices, under the name that the page gives it."""

    name: str
    fit: FitLine
    view: View

    @property
    def calls(self) -> int:
        """The usual number of calls on an item. Figures for more checks are extrapolated."""
        return self.fit.wrong_calls or self.fit.right_calls or 0

    def at(self, k: int) -> "ShownVerifier":
        """The verifier with its view narrowed to k checks."""
        return replace(self, view=self.view.within(k=k))

    def id(self, kind: str) -> str:
        """The id of its table or figure of this kind."""
        return f"cascade-{kind}-{slug(self.fit.config, self.fit.judge)}"

    def row(self, name: str, k: int | None = None) -> Row | None:
        """The row of `cascade.<name>`, as templates ask for it."""
        return (self if k is None else self.at(k)).view.row(f"cascade.{name}")

    def misfits(self, *names: str) -> bool:
        """Whether any of the tests of fit `cascade.<name>` fails."""
        return misfits(self.view, *(f"cascade.{name}" for name in names))


@dataclass(frozen=True)
class VerifierPart:
    """What the page shows once a verifier is chosen."""

    verifier: ShownVerifier
    scope: Scope
    findings: list[Finding]
    figures: dict[str, Figure]
    depths: TableView
    slices: TableView
    always_accepted: TableView


def pages(report: Report) -> Iterator[Page]:
    """The Cascades page."""
    fits, target = FITS.read(report, slice=None), report.settings["cascade"]["target"]
    one_config = len({fit.config for fit in fits}) == 1
    verifiers = [
        ShownVerifier(
            fit.judge if one_config else f"{fit.judge} ({fit.config})",
            fit,
            report.within(config=fit.config, judge=fit.judge),
        )
        for fit in fits
    ]
    charted = sorted(verifiers, key=lambda verifier: -verifier.fit.wrong_items)[:_MOST_CHARTED]
    findings = report.findings_of("cascades")
    parts = {
        verifier.name: VerifierPart(
            verifier,
            verifier.view.scope,
            [finding for finding in findings if not finding.overview and finding.scope == verifier.view.scope],
            _figures(verifier, target) if verifier in charted else {},
            _depths(verifier),
            _slices(verifier, target),
            _always_accepted(report, verifier),
        )
        for verifier in verifiers
    }
    leading = [finding for finding in findings if finding.overview]
    lead = next((part for part in parts.values() if leading and part.scope == leading[0].scope), None)
    context = {
        "findings": leading,
        "summary": _summary(verifiers, target) if verifiers else None,
        "views": parts,
        "most_charted": _MOST_CHARTED if len(verifiers) > _MOST_CHARTED else None,
        "backtest_figure": _backtest_figure(charted),
        "backtest": _backtest_table(verifiers),
        "left_out": report.left_out_of("cascades"),
        "lead_figure": lead.figures.get("reliability") if lead else None,
    }
    yield Page("cascades.html", "Cascades", "cascades.html", context)


def _estimate(metric: str, title: str) -> Field[ShownVerifier]:
    field = estimate(metric, title)
    return Field(field.column, lambda verifier: field.cell(verifier.view))


def _fitted(metric: str, title: str, *, with_interval: bool = True, **more: int) -> Field[ShownVerifier]:
    """A figure of the fit at some k, marked as extrapolated where k is past the calls that were made."""

    def cell(verifier: ShownVerifier) -> Cell:
        view = verifier.view.within(**more)
        whole = replace(metric_cell(view.row(metric)), extrapolated=int(view["k"]) > verifier.calls)
        return whole if with_interval else replace(whole, interval="")

    return Field(metric_column(metric, title), cell)


def _at_a_glance(first: str, target: float) -> list[Field[ShownVerifier]]:
    return [
        text(first, lambda verifier: verifier.name),
        number("Wrong items", lambda verifier: verifier.fit.wrong_items),
        _estimate("cascade.rho_v", "Correlation"),
        _fitted("cascade.reliability", "Reliability, 1 check", k=1),
        _fitted("cascade.reliability", "Reliability, 5 checks", k=5),
        Field(metric_column("cascade.checks_needed", f"Checks for {chosen_percent(target)}"), _checks_needed),
        Field(Column("With more checks", metric="cascade.regime_confidence"), _regime),
        _estimate("cascade.lowest_ceiling", "Lowest ceiling"),
    ]


def _checks_needed(verifier: ShownVerifier) -> Cell:
    row = verifier.view.row("cascade.checks_needed")
    cell = replace(metric_cell(row), extrapolated=row is not None and (row.value or 0) > verifier.calls)
    unreachable = row is not None and is_unreachable(row) and verifier.fit.regime is not None
    return replace(cell, text="unreachable") if unreachable else cell


def _regime(verifier: ShownVerifier) -> Cell:
    confidence = verifier.view.row("cascade.regime_confidence")
    if confidence is None or confidence.value is None or verifier.fit.regime is None:
        return metric_cell(confidence)
    words, tone = _REGIMES[verifier.fit.regime]
    sureness = f"in {percent(confidence.value, 0)} of resamples"
    return Cell(words, interval=sureness, note=confidence.note, tone=tone if confidence.value >= _SURE else "muted")


def _summary(verifiers: list[ShownVerifier], target: float) -> TableView:
    caption = f"Reliability, checks and regime come from the Beta fit. {_INTERVALS}"
    _, *figures = _at_a_glance("Verifier", target)
    names: Field[ShownVerifier] = link(
        "Verifier", lambda each: each.name, lambda each: showing("cascades.html", each.view.scope, "cascade.rho_v")
    )
    return table("cascade-verifiers", "Verifiers at a glance", verifiers, [names, *figures], caption)


def _slices(verifier: ShownVerifier, target: float) -> TableView:
    view = verifier.view
    slices = [
        ShownVerifier(fit.slice, fit, view.within(slice=fit.slice)) for fit in view.lines(FITS) if fit.slice is not None
    ]
    caption = "Each slice is fitted on its own items, with its own p0 unless that is set."
    return table(verifier.id("slices"), f"By slice: {verifier.name}", slices, _at_a_glance("Slice", target), caption)


def _depths(verifier: ShownVerifier) -> TableView:
    fields: list[Field[ShownVerifier]] = [
        number("Checks", lambda line: int(line.view["k"])),
        _estimate("cascade.observed_reliability", "Reliability, observed"),
        _fitted("cascade.reliability", "Reliability, fitted"),
        _fitted("cascade.independent_reliability", "If independent", with_interval=False),
        _fitted("cascade.false_accept", "Wrong left"),
        _fitted("cascade.true_accept", "Right left"),
        _fitted("cascade.stop_share", "This check stops"),
        _fitted("cascade.evidence", "Evidence"),
    ]
    title = f"Check by check: {verifier.name}"
    caption = f"All but the observed column come from the Beta fit. {_INTERVALS}"
    return table(verifier.id("depths"), title, map(verifier.at, KEY_DEPTHS), fields, caption)


def _always_accepted(report: Report, verifier: ShownVerifier) -> TableView:
    listed, total = verifier.view.lines(ALWAYS_ACCEPTED), verifier.fit.always_accepted
    has_problems, has_slices = any(line.problem for line in listed), any(line.slice for line in listed)
    fields: list[Field[AcceptedLine] | None] = [
        Field(Column("Item"), lambda line: item_cell(line.item, verifier.view.scope)),
        Field(Column("Problem"), lambda line: problem_cell(line.problem)) if has_problems else None,
        text("Slice", lambda line: line.slice) if has_slices else None,
        number("Calls", lambda line: line.calls),
    ]
    caption = "Each is either a blind spot or a wrong label."
    if total > len(listed):
        rest = where_all_are(report, ALWAYS_ACCEPTED)
        caption += f" These are the {len(listed):,} of {total:,} with the most calls; {rest}."
    title = f"Wrong items that every call accepted: {verifier.name}"
    return table(verifier.id("always-accepted"), title, listed, fields, caption, for_paper=False)


def _backtested(verifiers: list[ShownVerifier]) -> list[ShownVerifier]:
    """Those that have a back-test, each narrowed to the number of calls that it predicts."""
    narrowed = (verifier.at(verifier.calls) for verifier in verifiers)
    return [verifier for verifier in narrowed if verifier.view.value("cascade.backtest_predicted") is not None]


def _backtest_table(verifiers: list[ShownVerifier]) -> TableView:
    fields: list[Field[ShownVerifier]] = [
        text("Verifier", lambda verifier: verifier.name),
        number("Calls", lambda verifier: verifier.calls),
        *(_estimate(metric, title) for metric, title in _BACKTEST.values()),
    ]
    caption = f"The share of wrong answers that pass every call. {_INTERVALS}"
    return table("cascade-backtest-table", "The back-test in numbers", _backtested(verifiers), fields, caption)


def _backtest_figure(verifiers: list[ShownVerifier]) -> Figure | None:
    results = {
        verifier.name: {series: row for series, (metric, _) in _BACKTEST.items() if (row := verifier.view.row(metric))}
        for verifier in _backtested(verifiers)
    }
    if not results:
        return None
    caption = (
        "Both predictions use only each item's first two calls; the observed share uses them all. Lines are 95% "
        "intervals. A model that extrapolates well puts its square near the circle."
    )
    return Figure("cascade-backtest", "Back-test from two calls", caption, charts.backtest(results))


def _figures(verifier: ShownVerifier, target: float) -> dict[str, Figure]:
    """The verifier's figures by kind, leaving out those that the data cannot support."""
    figures: dict[str, Figure] = {}

    def add(kind: str, title: str, caption: str, chart: Chart) -> None:
        misfit = verifier.misfits(*_RESTS_ON.get(kind, ()))
        caveat = "The fitted curve misses the data, so its line and band may mislead." if misfit else ""
        name = verifier.id(kind.replace("_", "-"))
        figures[kind] = Figure(name, f"{title}: {verifier.name}", caption, chart, caveat=caveat)

    view, calls = verifier.view, verifier.calls
    depths = view.lines(DEPTHS)

    def column(name: str) -> list[float | None]:
        return [getattr(line, name) for line in depths]

    def envelope(name: str) -> list[tuple[float | None, float | None]]:
        return list(zip(column(f"least_{name}"), column(f"most_{name}"), strict=True))

    if view.value("cascade.reliability", k=1) is not None:
        curve = charts.Curve(
            min(calls, verifier.fit.right_calls or calls),
            view.rows("cascade.reliability"),
            view.rows("cascade.observed_reliability"),
            start=view.value("cascade.p0"),
        )
        in_full = replace(curve, independent=column("independent_reliability"), envelope=envelope("reliability"))
        add(
            "reliability",
            "Reliability against depth",
            "The share of right answers among those that pass every check. Circles are observed, with 95% intervals; "
            f"the line is dashed past the {curve.calls} calls made. {_BANDS}; {_ENVELOPE}.",
            charts.reliability(in_full, target, view.value("cascade.lowest_ceiling") or 0),
        )
        add(
            "log_odds",
            "Reliability in log-odds",
            "Independent checks would each add the same amount, a straight line. The bend away from it is what "
            "correlation changes. On this scale 0 is 50%, 2.2 is 90% and 4.6 is 99%.",
            charts.log_odds(curve, column("independent_log_odds")),
        )
    if verifier.fit.right_calls:
        fitted, observed = view.rows("cascade.true_accept"), view.rows("cascade.right_moment")
        kept = charts.Curve(verifier.fit.right_calls, fitted, observed, column("independent_true_accept"), start=1)
        add(
            "right_kept",
            "Right answers lost",
            "The curve is the share of right answers that pass every check. All that lies above it is thrown away.",
            charts.right_answers_kept(kept),
        )
    if verifier.fit.wrong_items:
        stopped = view.rows("cascade.stop_share")
        add(
            "stops",
            "What each further check stops",
            "Of the wrong answers that passed all earlier checks, the share that this one rejects, with its 95% "
            "interval. It falls when the survivors are the errors that this verifier cannot see.",
            charts.stop_shares(charts.Curve(calls, stopped, independent=[stopped[0].value] * len(stopped))),
        )
        fitted, observed = view.rows("cascade.false_accept"), view.rows("cascade.moment")
        left = charts.Curve(calls, fitted, observed, column("independent_false_accept"), envelope("false_accept"), 1)
        add(
            "ceiling",
            "The floor under wrong answers",
            f"Wrong answers that pass every check, on a log scale. Those that passed {calls} calls may never be "
            f"stopped, and would put a ceiling on reliability. {_BANDS}; {_ENVELOPE}.",
            charts.wrong_answers_left(left, view.value("cascade.blind_spot_limit") or 0),
        )
    for label in ("wrong", "right"):
        if bins := view.lines(HISTOGRAMS, label=label):
            add(
                f"{label}_histogram",
                f"Acceptances of {label} answers",
                "Bars count items, on a square-root scale. Where the model fits, the solid line passes near the "
                "top of each bar; the dotted one is what independent calls would give.",
                charts.histogram(bins),
            )
    return figures
