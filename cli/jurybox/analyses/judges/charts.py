"""The charts of the Judges page. Each function returns None where there is nothing to draw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import altair as alt

from jurybox import formatting
from jurybox.analyses.judges.declaration import CURVE, JUDGES, KINDS, PANELS, PanelLine
from jurybox.analyses.judges.tables import WAYS_TO_ESTIMATE, assisted_accuracies, highest_first, labels_alone
from jurybox.render.charts.dots import Dot, dot_figure, dot_plot, marks
from jurybox.render.charts.style import BLUE, GREY, INK, VERMILION, base
from jurybox.render.elements import Chart, Figure
from jurybox.report.model import Report, Row, View
from jurybox.report.rows import quoted

_AT_EACH_END = 8
_MOST_NUMBERED = 14
_MOST_ASSISTED = 12


def effective_votes(config: View, panel: PanelLine) -> Figure | None:
    """Effective votes against the number of judges, beside the diagonal that independent judges would follow."""
    n_eff, judges = config.row("panel.n_eff"), panel.judges
    if n_eff is None or n_eff.value is None:
        return None
    by_size = {int(row.scope["k"]): row for row in config.rows("panel.n_eff_top")} | {judges: n_eff}
    top = max(judges, *(row.value or 0 for row in by_size.values()))
    measured, ideal = "These judges", "Independent judges"
    records = [{"judges": 1, "series": measured, "value": 1, "low": 1, "high": 1, "estimate": "1"}]
    records += [
        {"judges": size, "series": measured, **marks(row, top)}
        for size, row in by_size.items()
        if row.value is not None
    ]
    diagonal = [{"judges": size, "series": ideal, "value": size} for size in (1, judges)]
    x = alt.X(
        "judges:Q",
        title="Judges, most accurate first",
        scale=alt.Scale(domain=[1, judges], nice=False, padding=12),
        axis=alt.Axis(format="d", tickCount=min(judges - 1, 8), tickMinStep=1),
    )
    y = alt.Y(
        "value:Q", title="Effective votes", scale=alt.Scale(domain=[0, top], clamp=True), axis=alt.Axis(tickCount=6)
    )
    names, legend = [measured, ideal], alt.Legend(title=None, symbolType="stroke")
    lines = (
        base([*records, *diagonal])
        .mark_line(strokeWidth=2)
        .encode(
            x=x,
            y=y,
            color=alt.Color("series:N", scale=alt.Scale(domain=names, range=[BLUE, GREY]), legend=legend),
            strokeDash=alt.StrokeDash("series:N", scale=alt.Scale(domain=names, range=[[1, 0], [5, 4]]), legend=legend),
        )
    )
    points = base(records).encode(x=x)
    band = points.mark_area(color=BLUE, opacity=0.18).encode(y="low:Q", y2="high:Q")
    dots = points.mark_point(filled=True, color=BLUE, size=60 if judges <= 20 else 15, opacity=1)
    return Figure(
        "effective-votes",
        "Judges against effective votes",
        "Judges join from the most accurate down. Independent judges would follow the dashed line; the gap below it is "
        "what shared errors cost. The band is the 95% interval.",
        alt.LayerChart(layer=[lines, band, dots.encode(y=y, tooltip=["judges:Q", "estimate:N"])], height=250),
    )


def _ends(rows: list[Row]) -> tuple[list[Row], str]:
    """The first and last few of a long ranking, and a sentence that says so."""
    if len(rows) <= 2 * _AT_EACH_END:
        return rows, ""
    ends = rows[:_AT_EACH_END] + rows[-_AT_EACH_END:]
    return ends, f" Shown: the first and last {_AT_EACH_END} of {len(rows)} judges."


def accuracy(config: View) -> Figure | None:
    """Each judge's accuracy, below that of the vote."""
    judges, cut = _ends(highest_first(config.defined("judge.accuracy")))
    if not judges:
        return None
    series = ("One judge", "Majority", "If independent")
    dots = [Dot("Majority vote", row, series[1]) for row in config.defined("panel.majority_accuracy")]
    dots += [Dot("If independent", row, series[2]) for row in config.defined("panel.independent_accuracy")]
    voted = bool(dots)
    dots += [Dot(str(row.scope["judge"]), row, series[0]) for row in judges]
    caption = "Share of items judged correctly, with 95% intervals."
    if voted:
        caption += " A tie earns half. “If independent” is the vote of judges as accurate, with unrelated errors."
        if any(row.n != dots[0].row.n for row in judges):
            caption += f" The vote uses the {dots[0].row.n:,} items that all ruled on, and each judge uses its own."
    caption += " The dashed line is the accuracy of giving the commoner label every time."
    constant = config.value("panel.constant_accuracy")
    chart = dot_plot(dots, "Accuracy", series=series if voted else series[:1], percent=True, reference=constant)
    return Figure("accuracy", "The vote against each judge" if voted else "Accuracy", caption + cut, chart)


def each_left_out(config: View) -> Figure | None:
    """The effective votes that remain without each judge."""
    rows, cut = _ends(sorted(config.defined("panel.n_eff_without"), key=lambda row: row.value or 0))
    return dot_figure(
        "left-out",
        "Each judge left out",
        "Effective votes of the other judges, with 95% intervals; the dashed line is the whole panel. "
        "The judge at the top adds the most independence. One near the line, or right of it, repeats the others." + cut,
        {"": rows},
        by="judge",
        axis="Effective votes without it",
        reference=config.value("panel.n_eff"),
    )


def heatmap(config: View, panel: PanelLine) -> Figure | None:
    """Each pair's error correlation or, without labels, its agreement."""
    if panel.labelled:
        metric, title = "panel.phi", "Error correlation"
        caption = (
            "Phi for each pair: 0 when their errors are unrelated, 1 when they err on the same items. "
            "Similar judges are placed together, so a block of near copies shows as a dark triangle."
        )
    else:
        metric, title = "panel.kappa", "Agreement"
        caption = "Cohen's kappa for each pair: 0 is chance and 1 is full agreement. It does not say who is right."
    if not config.defined(metric):
        return None
    chart = _triangle([line.judge for line in config.lines(JUDGES)], config.rows(metric), title)
    return Figure("pairs-map", f"{title} between judges", caption, chart)


def _triangle(order: Sequence[str], pairs: Sequence[Row], title: str) -> Chart:
    """The lower triangle of a matrix of pairs, with the judges in `order`."""
    place = {judge: index for index, judge in enumerate(order)}
    numbered = len(order) <= _MOST_NUMBERED
    records = []
    for pair in pairs:
        other, judge = sorted((str(pair.scope["judge"]), str(pair.scope["other"])), key=place.__getitem__)
        value = None if pair.value is None else round(pair.value, 3)
        record: dict[str, Any] = {"judge": judge, "other": other, "value": value}
        if numbered:
            text = formatting.MISSING if pair.value is None else f"{pair.value:.2f}".replace("-0.00", "0.00")
            record |= {"text": text, "estimate": quoted(pair), "ink": _ink_on(value)}
        records.append(record)
    plain: dict[str, Any] = {"ticks": False, "domain": False, "labelOverlap": not numbered}
    cells = base(records).encode(
        x=alt.X("other:N", title=None, scale=alt.Scale(domain=order[:-1]), axis=alt.Axis(labelAngle=-40, **plain)),
        y=alt.Y("judge:N", title=None, scale=alt.Scale(domain=order[1:]), axis=alt.Axis(**plain)),
        tooltip=["judge:N", "other:N", "estimate:N" if numbered else "value:Q"],
    )
    scale = alt.Scale(domain=[-1, 0, 1], range=[VERMILION, "#f2f3f5", "#08519c"], interpolate="rgb")
    legend = None if numbered else alt.Legend(title=title)
    layers = [cells.mark_rect().encode(color=alt.Color("value:Q", scale=scale, legend=legend))]
    if numbered:
        text_size = 12 if len(order) <= 8 else 9
        layers.append(cells.mark_text(fontSize=text_size).encode(text="text:N", fill=alt.Fill("ink:N", scale=None)))
    return alt.LayerChart(layer=layers, height=min(640, max(70, (len(order) - 1) * (42 if len(order) <= 8 else 26))))


def _ink_on(value: float | None) -> str:
    return INK if value is None else "white" if value > 0.66 else "black"


def votes_curve(config: View, panel: PanelLine) -> Figure | None:
    """Effective votes against the judges' unknown mean accuracy, as far as its ceiling."""
    points = [(line.accuracy or 0, line.n_eff or 0) for line in config.lines(CURVE)]
    if not points:
        return None
    records = [{"accuracy": round(accuracy, 4), "value": round(votes, 2)} for accuracy, votes in points]
    axis = alt.Axis(format=".0%", tickCount=5)
    x = alt.X("accuracy:Q", title="Mean accuracy, which is unknown", scale=alt.Scale(domain=[0.5, 1]), axis=axis)
    y = alt.Y("value:Q", title="Effective votes", scale=alt.Scale(domain=[0, panel.judges]), axis=alt.Axis(tickCount=6))
    tooltip = [alt.Tooltip("accuracy:Q", format=".1%"), alt.Tooltip("value:Q", title="votes")]
    curve = base(records).mark_line(color=BLUE, strokeWidth=2).encode(x=x, y=y, tooltip=tooltip)
    ceiling = base([{**records[-1], "text": f"Ceiling, {formatting.percent(points[-1][0])}"}]).encode(x=x)
    rule = ceiling.mark_rule(color=GREY, strokeDash=[4, 4])
    name = ceiling.mark_text(align="right", dx=-6, dy=-10, color=INK).encode(y=alt.value(250), text="text:N")
    return Figure(
        "votes-curve",
        "Effective votes at each supposed accuracy",
        "The judges' disagreement fixes this curve, and only labels can say where on it they are. It ends at the "
        "highest mean accuracy that the votes allow. It takes the judges to be equally accurate, and runs somewhat "
        "high when they are not. Below 50% it mirrors itself.",
        alt.LayerChart(layer=[rule, name, curve], height=250),
    )


def _with_labels_alone(config: View, helped: Iterable[Row]) -> list[Dot]:
    """A dot for each assisted figure, and one for the labels alone. Chosen labels have no figure of their own."""
    chosen = bool(config.lines(KINDS))
    return [
        Dot(str(figure.scope.get("judge", "Majority vote")), row, series)
        for figure in helped
        for row, series in zip(
            (figure, None if chosen else labels_alone(config, figure)), WAYS_TO_ESTIMATE, strict=True
        )
        if row
    ]


def assisted_votes(config: View, panel: PanelLine) -> Figure | None:
    """Effective votes with every verdict, and from the labels alone."""
    rows = config.defined("assisted.n_eff")
    if not rows:
        return None
    dots = [replace(dot, name=dot.series) for dot in _with_labels_alone(config, rows)]
    chart = dot_plot(dots, "Effective votes", series=WAYS_TO_ESTIMATE, domain=(0, panel.judges), reference=panel.judges)
    caption = f"With 95% intervals. Independent judges would reach the dashed line, at {panel.judges}."
    return Figure("assisted-votes", "What the panel is worth", caption, chart, caveat=rows[0].note or "")


def assisted_accuracy(config: View) -> Figure | None:
    """The accuracy of the vote and of each judge with every verdict, and from the labels alone."""
    rows = [row for row in assisted_accuracies(config) if row.value is not None]
    if not rows:
        return None
    caption = "Share of items judged correctly, with 95% intervals."
    if len(rows) > _MOST_ASSISTED:
        caption += f" These are the first {_MOST_ASSISTED}; the table has all."
    dots = _with_labels_alone(config, rows[:_MOST_ASSISTED])
    chart = dot_plot(dots, "Accuracy", series=WAYS_TO_ESTIMATE, percent=True)
    return Figure("assisted-accuracy", "Accuracy on all the items", caption, chart, caveat=rows[0].note or "")


def votes_by_config(report: Report) -> Figure | None:
    """Each config's effective votes."""
    rows = _of_each_config(report, "panel.n_eff")
    if not rows:
        return None
    judges = max(panel.judges for panel in PANELS.read(report))
    return dot_figure(
        "judges-configs-votes",
        "Effective votes by prompt",
        f"With 95% intervals. The dashed line is the size of the largest panel, {judges} judges.",
        {"": rows},
        by="config",
        domain=(0, judges),
        reference=judges,
    )


def accuracy_by_config(report: Report) -> Figure | None:
    """The accuracy of each config's vote, and of its best judge."""
    best, majority = _of_each_config(report, "panel.best_accuracy"), _of_each_config(report, "panel.majority_accuracy")
    return dot_figure(
        "judges-configs-accuracy",
        "The vote and the best judge by prompt",
        "With 95% intervals. The best judge's allows for its being picked on the same items.",
        {"Best judge": best, "Majority": majority},
        by="config",
        axis="Accuracy",
    )


def _of_each_config(report: Report, metric: str) -> list[Row]:
    return sorted(report.within().defined(metric), key=lambda row: str(row.scope["config"]))
