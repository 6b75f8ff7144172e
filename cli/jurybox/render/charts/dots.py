"""Estimates with their intervals, a line for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from jurybox.metrics import declaration
from jurybox.render.charts.style import BLUE, GREEN, GREY, VERMILION, base
from jurybox.render.elements import Chart, Figure
from jurybox.report.model import Row
from jurybox.report.rows import quoted

_LOOKS = ((BLUE, "circle"), (VERMILION, "diamond"), (GREEN, "square"))


@dataclass(frozen=True)
class Dot:
    """One estimate, on the line called `name`."""

    name: str
    row: Row
    series: str = ""


def marks(row: Row, top: float | None = None) -> dict[str, Any]:
    """A row as a chart's data. An interval with no upper limit is drawn as far as `top`."""
    high = row.high if row.high is not None else top
    return {"value": row.value, "low": row.low, "high": high, "estimate": quoted(row)}


def dot_plot(
    dots: Sequence[Dot],
    title: str,
    *,
    series: Sequence[str] = ("",),
    percent: bool = False,
    domain: tuple[float, float] | None = None,
    reference: float | None = None,
) -> Chart:
    """Estimates with their intervals, a line for each name. Up to three `series` differ in colour and shape."""
    records = [
        {"name": dot.name, "series": dot.series, **marks(dot.row, domain[1] if domain else None)}
        for dot in dots
        if dot.row.value is not None
    ]
    names = len({record["name"] for record in records})
    dodged = names < len(records)
    scale = alt.Scale(domain=domain, clamp=True, nice=False) if domain else alt.Scale(zero=False)
    axis = alt.Axis(format=".0%", tickCount=5) if percent else alt.Axis(tickCount=6)
    colours, shapes = zip(*_LOOKS[: len(series)], strict=True)
    legend = alt.Legend(title=None) if dodged else None
    lines = base(records).encode(
        y=alt.Y("name:N", sort=None, title=None, axis=alt.Axis(ticks=False, domain=False, labelPadding=8)),
        color=alt.Color("series:N", scale=alt.Scale(domain=series, range=colours), legend=legend),
        tooltip=["name:N", *(["series:N"] if legend else []), "estimate:N"],
    )
    if dodged:
        offsets = alt.Scale(domain=series, paddingOuter=0.6)
        lines = lines.encode(yOffset=alt.YOffset("series:N", scale=offsets))
    layers = [
        lines.mark_rule(strokeWidth=2, opacity=0.7).encode(
            x=alt.X("low:Q", title=title, scale=scale, axis=axis), x2="high:Q"
        ),
        lines.mark_point(filled=True, size=70, opacity=1).encode(
            x="value:Q", shape=alt.Shape("series:N", scale=alt.Scale(domain=series, range=shapes), legend=legend)
        ),
    ]
    if reference is not None:
        layers.insert(0, base([{"value": reference}]).mark_rule(strokeDash=[4, 4], color=GREY).encode(x="value:Q"))
    step = 12 + 11 * len(series) if dodged else 28 if names <= 20 else 16
    return alt.LayerChart(layer=layers, height=max(60, step * names))


def dot_figure(
    id: str,
    title: str,
    caption: str,
    series: Mapping[str, Iterable[Row]],
    *,
    by: str,
    lines: Sequence[str] | None = None,
    axis: str | None = None,
    domain: tuple[float, float] | None = None,
    reference: float | None = None,
) -> Figure | None:
    """A dot plot with a line for each value of the scope's key `by`; None if no row has a value.

    `series` holds up to three sets of rows by their names in the legend. The first row's metric gives the unit.
    `lines` picks the values of `by` to show, and their order.
    """
    dots = [
        Dot(str(row.scope[by]), row, name) for name, rows in series.items() for row in rows if row.value is not None
    ]
    if lines is not None:
        dots = [dot for line in lines for dot in dots if dot.name == line]
    if not dots:
        return None
    metric = declaration(dots[0].row.metric)
    chart = dot_plot(
        dots,
        axis or metric.title,
        series=list(series),
        percent=metric.unit == "share",
        domain=domain,
        reference=reference,
    )
    return Figure(id, title, caption, chart)
