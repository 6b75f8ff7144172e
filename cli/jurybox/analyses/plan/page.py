"""The Plan page: which judges, how many checks, and how much more data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import altair as alt

from jurybox.analyses.cascades.findings import is_unreachable
from jurybox.analyses.cascades.listings import FITS
from jurybox.analyses.plan.checks import CHECKS
from jurybox.analyses.plan.choices import CHOICES, ChoiceLine
from jurybox.analyses.plan.measure import MORE_DATA, NeedLine
from jurybox.formatting import MISSING
from jurybox.naming import slug
from jurybox.render.charts.style import BLUE, GREY, INK, VERMILION, base
from jurybox.render.elements import (
    Cell,
    Chart,
    Column,
    Figure,
    Page,
    TableView,
    metric_cell,
    metric_column,
    number_cell,
)
from jurybox.render.tables import Field, definition_cell, estimate, number, table, text
from jurybox.report.model import Report, Row, View

_SHAPES = ("p0", "wrong_mean", "wrong_rho", "right_mean", "right_rho")
_ILLUSTRATION = {"name": "An illustration, not your data", **dict(zip(_SHAPES, (0.5, 0.3, 0.3, 1, 0), strict=True))}
_FINDINGS_ON_CHECKS = 3
_ON_JUDGES = ("plan.panel_accuracy", "plan.chain_reliability", "plan.single_reliability")
_BASES = {
    "target": None,
    "best depth": "The target is unreachable, so this is the best depth.",
    "no best depth": "The target is unreachable and every check helps a little, so this depth is only an example.",
}
_ADVISED, _SINGLE, _OTHER = _KINDS = ("Advised", "Best single judge", "Other sub-panels")
_CURVES = ["Correlated checks", "If independent", "Target"]


class _Option(NamedTuple):
    """A sub-panel or chain as a line of a table, with its held-out figure."""

    kind: str
    choice: ChoiceLine
    row: Row

    @property
    def rule(self) -> str:
        return "alone" if self.choice.of == 1 else f"{self.choice.needed} of {self.choice.of} votes"


_FOLDS: Field[_Option] = Field(
    Column("Folds that chose it", numeric=True),
    lambda option: Cell(f"{option.choice.folds_agreeing:.0%}", sort=option.choice.folds_agreeing),
)


def pages(report: Report) -> Iterator[Page]:
    """The Plan page."""
    findings = report.findings_of("plan")
    on_panels = [finding for finding in findings if finding.metric in _ON_JUDGES]
    on_checks = [finding for finding in findings[1:] if finding.metric == "plan.reliability"]
    views = {}
    for config in dict.fromkeys(str(finding.scope["config"]) for finding in on_panels):
        figure, panels = _sub_panels(report.within(config=config))
        own = [finding for finding in on_panels if finding.scope["config"] == config and finding is not findings[0]]
        views[config] = {
            "findings": own,
            "figure": figure,
            "panels": panels,
            "chains": _chains(report.within(config=config)),
        }
    context = {
        "leading": findings[:1],
        "on_checks": on_checks[:_FINDINGS_ON_CHECKS],
        "views": views,
        "unplanned": [row for row in report.rows("plan.panel_accuracy") if row.value is None],
        "checks": _checks(report),
        "more_data": _more_data(report),
        "presets": _presets(report),
        "explorer": Figure(
            "plan-explorer",
            "Reliability against the number of checks",
            "The curve follows the sliders and takes them as exact, so it has no band.",
            _explorer(),
            for_paper=False,
        ),
    }
    yield Page("plan.html", "Plan", "plan.html", context)


def _option(view: View, kind: str, choice: ChoiceLine) -> _Option:
    more = {key: part for key, part in (("size", choice.size), ("budget", choice.budget)) if part is not None}
    (row,) = view.within(**more).rows(choice.metric)
    return _Option(kind, choice, row)


def _panel_options(view: View) -> list[_Option]:
    """The advised choice and the best single judge, then each other sub-panel once."""
    options = []
    for choice in view.lines(CHOICES):
        if choice.metric.endswith("accuracy") and (choice.advised or choice.metric != "plan.panel_accuracy"):
            kind = _SINGLE if choice.metric == "plan.single_accuracy" else _OTHER
            options.append(_option(view, _ADVISED if choice.advised else kind, choice))
    distinct: dict[tuple[str, int], _Option] = {}
    for option in sorted(options, key=lambda option: (_KINDS.index(option.kind), option.choice.cost or 0)):
        distinct.setdefault((option.choice.judges, option.choice.needed), option)
    return list(distinct.values())


def _sub_panels(view: View) -> tuple[Figure, TableView]:
    config, options, constant = view["config"], _panel_options(view), view.row("plan.constant_accuracy")
    cost_title = "Calls per item" if options[0].choice.cost_unit == "calls" else "Cost per item"
    points = [
        {"kind": option.kind, "cost": option.choice.cost, "judges": option.choice.judges, "rule": option.rule}
        | {"accuracy": option.row.value, "low": option.row.low, "high": option.row.high}
        for option in reversed(options)
    ]
    figure = Figure(
        f"plan-cost-{slug(config)}",
        f"Cost against accuracy, prompt {config}",
        "Each point is the best sub-panel of some size or cost, scored on problems that did not choose it, with its "
        "95% interval. Higher and further left is better. The dashed line is the commoner label, given every time.",
        _cost_against_accuracy(points, cost_title, constant.value if constant else None),
    )

    def title(option: _Option) -> str:
        best_of = f"Best of {option.choice.size}" if option.choice.size else "Best at its cost"
        return best_of if option.kind == _OTHER else option.kind

    fields: list[Field[_Option]] = [
        text("Choice", title),
        text("Judges", lambda option: option.choice.judges),
        text("Rule", lambda option: option.rule),
        number(cost_title, lambda option: option.choice.cost, "number"),
        Field(metric_column("plan.panel_accuracy", "Held-out accuracy"), lambda option: metric_cell(option.row)),
        _FOLDS,
    ]
    caption = (
        "Each figure scores a way of choosing judges. The best-looking of many close rows owes some of that to luck. "
        "Where few folds chose the same judges, other choices are about as good."
    )
    panels = table(f"plan-panels-{slug(config)}", f"Sub-panels, prompt {config}", options, fields, caption)
    nothing = Cell(MISSING)
    baseline = [Cell("Baseline"), nothing, Cell("one constant answer"), number_cell(0), metric_cell(constant), nothing]
    return figure, replace(panels, rows=[*panels.rows, baseline])


def _chains(view: View) -> TableView:
    lost = {"Best chain": "plan.chain_right_lost", "Best single check": "plan.single_right_lost"}
    options = [
        _option(view, kind, view.lines(CHOICES, metric=metric)[0])
        for kind, metric in zip(lost, ("plan.chain_reliability", "plan.single_reliability"), strict=True)
    ]
    cost_title = f"{options[0].choice.cost_unit.capitalize()} per shipped answer"
    fields: list[Field[_Option]] = [
        text("Choice", lambda option: option.kind + (": advised" if option.choice.advised else "")),
        text("Judges, in order", lambda option: option.choice.judges),
        Field(metric_column("plan.chain_reliability", "Held-out reliability"), lambda option: metric_cell(option.row)),
        Field(
            metric_column("plan.chain_right_lost", "Right answers lost"),
            lambda option: metric_cell(view.row(lost[option.kind])),
        ),
        number(cost_title, lambda option: option.choice.cost, "number"),
        _FOLDS,
    ]
    title = f"A chain of different judges, prompt {view['config']}"
    caption = "An answer ships only if every judge in the chain accepts it."
    return table(f"plan-chain-{slug(view['config'])}", title, options, fields, caption)


def _checks(report: Report) -> TableView:
    calls = {(fit.config, fit.judge): fit.wrong_calls or 0 for fit in FITS.read(report, slice=None)}

    def at_depth(view: View, metric: str) -> Cell:
        past = (view.value("plan.depth") or 0) > calls[view["config"], view["judge"]]
        return replace(metric_cell(view.row(metric)), extrapolated=past)

    def needed(view: View) -> Cell:
        cell = at_depth(view, "cascade.checks_needed")
        return (
            Cell("unreachable", interval=cell.interval) if is_unreachable(*view.rows("cascade.checks_needed")) else cell
        )

    def planned(view: View) -> Cell:
        cell = metric_cell(view.row("plan.depth"))
        return replace(cell, note=cell.note or _BASES[view.lines(CHECKS)[0].basis])

    def next_step(view: View) -> str:
        step = view.lines(CHECKS)[0].add
        return "not settled" if step == "open" else step

    fields: list[Field[View]] = [
        text("Verifier", lambda view: f"{view['judge']} ({view['config']})"),
        Field(metric_column("cascade.checks_needed"), needed),
        Field(metric_column("plan.depth"), planned),
        *(
            Field(metric_column(metric), partial(at_depth, metric=metric))
            for metric in ("plan.reliability", "plan.right_lost", "plan.cost_per_shipped")
        ),
        estimate("plan.other_judge_gain"),
        text("Add", next_step),
    ]
    lines = CHECKS.read(report)
    caption = "From the fitted model, which the Cascades page tests."
    if any(line.cost_unit == "calls" for line in lines):
        caption += " Where a verifier has no cost, the cost counts its calls."
    verifiers = [report.within(config=line.config, judge=line.judge) for line in lines]
    return table("plan-checks", "Checks by one verifier", verifiers, fields, caption)


def _more_data(report: Report) -> TableView:
    def needed(need: NeedLine) -> Cell:
        if need.need is None:
            return Cell("no number", note="The problems differ too much from each other. Only more problems help.")
        return number_cell(need.need) if need.need > need.have else Cell("enough", tone="good")

    fields: list[Field[NeedLine]] = [
        Field(Column("Figure"), lambda need: definition_cell(need.metric)),
        text("Of", lambda need: need.of),
        text("Goal", lambda need: need.goal),
        text("Counted in", lambda need: need.counted_in),
        number("Have", lambda need: need.have),
        Field(Column("Need about", numeric=True), needed),
    ]
    caption = "Rough guides, which suppose that new data varies as the present data does."
    needs = MORE_DATA.read(report)
    return table("plan-more-data", "The data that each goal takes", needs, fields, caption, for_paper=False)


def _presets(report: Report) -> list[dict[str, Any]]:
    """Where the sliders can start: each verifier's fit, then an illustration."""
    fits = [fit for fit in FITS.read(report, slice=None) if None not in (fit.p0, fit.wrong_mean)]
    defaults = {"right_mean": 1, "right_rho": 0}
    return [
        {"name": f"{fit.judge} ({fit.config})", "scope": {"config": fit.config, "judge": fit.judge}}
        | {key: defaults.get(key) if getattr(fit, key) is None else getattr(fit, key) for key in _SHAPES}
        for fit in fits
    ] + [_ILLUSTRATION]


def _cost_against_accuracy(options: Sequence[Mapping[str, Any]], cost_title: str, constant: float | None) -> Chart:
    whole = all(option["cost"] % 1 == 0 for option in options)
    ticks = alt.Axis(tickCount=5, tickMinStep=1 if whole else alt.Undefined)
    x = alt.X("cost:Q", title=cost_title, axis=ticks, scale=alt.Scale(zero=True))
    scale, axis = alt.Scale(zero=False), alt.Axis(format=".0%", tickCount=6, tickMinStep=0.01)
    intervals = alt.Chart().mark_rule(color=GREY).encode(x=x, y=alt.Y("low:Q", scale=scale), y2="high:Q")
    dots = alt.Chart().mark_point(filled=True, opacity=1, size=110)
    points = dots.encode(
        x=x,
        y=alt.Y("accuracy:Q", title="Held-out accuracy", scale=scale, axis=axis),
        color=alt.Color("kind:N", title=None, scale=alt.Scale(domain=_KINDS, range=[BLUE, VERMILION, GREY])),
        shape=alt.Shape("kind:N", title=None, scale=alt.Scale(domain=_KINDS, range=["square", "diamond", "circle"])),
        tooltip=["judges:N", "rule:N", alt.Tooltip("accuracy:Q", format=".1%"), alt.Tooltip("cost:Q", format=".3~g")],
    )
    baseline = base([{"accuracy": constant}]).mark_rule(strokeDash=[4, 4], color=GREY).encode(y="accuracy:Q")
    return alt.LayerChart(data=base(options).data, layer=[intervals, points, baseline], height=260)


def _explorer() -> Chart:
    """Empty until plan.js fills its data from the sliders."""
    checks, shares = alt.Axis(tickMinStep=1, tickCount=10), alt.Axis(format=".0%", tickMinStep=0.01)
    dashes = alt.Scale(domain=_CURVES, range=[[1, 0], [6, 4], [1, 3]])
    lines = alt.Chart({"name": "curves"}, height=280).mark_line(clip=True)
    chart: Chart = lines.encode(
        x=alt.X("checks:Q", title="Checks", axis=checks, scale=alt.Scale(nice=False)),
        y=alt.Y("reliability:Q", title="Reliability", axis=shares, scale=alt.Scale(zero=False)),
        color=alt.Color("curve:N", title=None, scale=alt.Scale(domain=_CURVES, range=[BLUE, VERMILION, INK])),
        strokeDash=alt.StrokeDash("curve:N", title=None, scale=dashes),
    )
    return chart
