"""Charts of what changed between releases."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import altair as alt

from jurybox.formatting import Unit
from jurybox.render.charts.style import GREEN, GREY, INK, SERIES, VERMILION, base
from jurybox.render.elements import Chart

_ROW_HEIGHT = 42
_STATUS_MARKS = {
    "regressed": (VERMILION, "diamond"),
    "improved": (GREEN, "triangle-up"),
    "inconclusive": (GREY, "circle"),
    "unchanged": (INK, "square"),
}
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left")
MOST_SERIES = len(_SHAPES)


@dataclass(frozen=True)
class Effect:
    """One line of a `forest`: a change, its interval, and the margin within which it does not matter."""

    label: str
    delta: float
    low: float
    high: float
    margin: float
    status: str
    quoted: str


@dataclass(frozen=True)
class Point:
    """One series' estimate in one version."""

    version: str
    series: str
    value: float
    low: float | None
    high: float | None
    quoted: str


def forest(effects: Sequence[Effect], axis: str) -> Chart:
    """A line for each change. Labels stand above their lines, so that long names fit a phone."""
    rows = base({**asdict(effect), "row": row, "least": -effect.margin} for row, effect in enumerate(effects))
    statuses = [status for status in _STATUS_MARKS if any(effect.status == status for effect in effects)]
    colours, shapes = zip(*(_STATUS_MARKS[status] for status in statuses), strict=True)
    y = alt.Y("row:O", axis=None)
    colour = alt.Color("status:N", title=None, scale=alt.Scale(domain=statuses, range=list(colours)))
    shape = alt.Shape("status:N", title=None, scale=alt.Scale(domain=statuses, range=list(shapes)))
    x_axis = alt.Axis(title=axis, grid=False, tickCount=7)
    below = 7
    margins = rows.mark_rule(color=GREY, opacity=0.25, strokeWidth=18, yOffset=below).encode(
        x=alt.X("least:Q", axis=x_axis, scale=alt.Scale(padding=10)), x2="margin:Q", y=y
    )
    zero = rows.mark_tick(color=INK, size=18, thickness=1, yOffset=below, orient="vertical").encode(x=alt.datum(0), y=y)
    lines = rows.mark_rule(strokeWidth=2, yOffset=below).encode(x="low:Q", x2="high:Q", y=y, color=colour)
    marks = rows.mark_point(filled=True, size=90, opacity=1, yOffset=below).encode(
        x="delta:Q",
        y=y,
        color=colour,
        shape=shape,
        tooltip=[alt.Tooltip("label:N", title="Metric"), alt.Tooltip("quoted:N", title="Change"), "status:N"],
    )
    labels = rows.mark_text(align="left", dy=-11, limit=alt.expr("width")).encode(x=alt.value(0), y=y, text="label:N")
    return alt.LayerChart(layer=[margins, zero, lines, marks, labels], height=_ROW_HEIGHT * len(effects))


def across_versions(points: Sequence[Point], versions: Sequence[str], title: str, unit: Unit) -> Chart:
    """Each series' estimates and intervals, from version to version."""
    names = list(dict.fromkeys(point.series for point in points))
    rows = base(map(asdict, points)).encode(
        x=alt.X(
            "version:O",
            title=None,
            scale=alt.Scale(domain=list(versions)),
            axis=alt.Axis(labelAngle=0 if len(versions) <= 3 else -40, labelOverlap=True, labelLimit=160),
        ),
        xOffset=alt.XOffset("series:N", scale=alt.Scale(domain=names, paddingOuter=len(names))),
        color=alt.Color(
            "series:N",
            title=None,
            scale=alt.Scale(domain=names, range=list(SERIES)),
            legend=alt.Legend(symbolOpacity=1),
        ),
    )
    y_axis = alt.Axis(title=title, tickCount=5, format="~%" if unit == "share" else "~g")
    y = alt.Y("value:Q", axis=y_axis, scale=alt.Scale(zero=False))
    marks = rows.mark_point(filled=True, size=70, opacity=1).encode(
        y=y,
        shape=alt.Shape("series:N", title=None, scale=alt.Scale(domain=names, range=list(_SHAPES))),
        tooltip=["version:O", alt.Tooltip("series:N", title="of"), alt.Tooltip("quoted:N", title="value")],
    )
    intervals = rows.mark_rule(strokeWidth=1.5).encode(y="low:Q", y2="high:Q")
    return alt.LayerChart(layer=[rows.mark_line(strokeWidth=1, opacity=0.6).encode(y=y), intervals, marks], height=220)
