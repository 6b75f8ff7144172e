"""The charts of the Cascades page."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from jurybox.analyses.cascades.listings import HistogramLine
from jurybox.formatting import chosen_percent, percent
from jurybox.render.charts.style import BLUE, GREY, INK, VERMILION, base
from jurybox.report.model import Row
from jurybox.report.rows import quoted

OBSERVED, FITTED, EXTRAPOLATED, INDEPENDENT = "Observed", "Fitted", "Extrapolated", "If independent"
_ENVELOPE, _BAND = "envelope", "band"
_COLOURS = {OBSERVED: INK, FITTED: BLUE, EXTRAPOLATED: BLUE, INDEPENDENT: VERMILION}
_DASHES = {OBSERVED: [1, 0], FITTED: [1, 0], EXTRAPOLATED: [6, 3], INDEPENDENT: [2, 2]}
_MOST_LOG_ODDS = 14.0
"""About 99.9999%."""
_MOST_LABELS = 11

Point = dict[str, Any]


@dataclass(frozen=True)
class Curve:
    """One quantity against the number of checks."""

    calls: int
    fitted: Sequence[Row]
    observed: Sequence[Row] = ()
    independent: Sequence[float | None] = ()
    """From one check on, as is `envelope`."""
    envelope: Sequence[tuple[float | None, float | None]] = ()
    start: float | None = None
    """The value before any check."""


def reliability(curve: Curve, target: float, ceiling: float) -> alt.LayerChart:
    """Reliability against the number of checks, with the target and any lower ceiling as rules."""
    points = _points(curve)
    lowest = min((point["low"] for point in points if point["series"] == _BAND), default=0.0)
    floor = max(1 - 1.4 * (1 - min(lowest, target)), 0)
    y = _share_axis("Shipped answers that are right", floor)
    # Curves crowd the top edge, so a target close to it is named above the plot.
    crowded = 1 - target < (1 - floor) / 15
    levels = _level(target, f"Target {chosen_percent(target)}", above=True, label_at=1 if crowded else None)
    if floor < ceiling < target:
        # The label takes the side that the fitted line leaves free, unless the target's is there.
        above = (curve.fitted[-1].value or 0) < ceiling < target - (1 - floor) / 15
        levels += _level(ceiling, f"Lowest ceiling {percent(ceiling)}", above=above)
    return _against_depth(points, y, 320, levels)


def log_odds(curve: Curve, independent: Sequence[float | None]) -> alt.LayerChart:
    """The reliability curve in log-odds, beside the straight line that `independent` checks would give."""
    points = _points(curve, _logit)
    bounds = [point[end] for point in points if point["series"] == _BAND for end in ("low", "high")]
    bounds = [min(max(bound, -_MOST_LOG_ODDS), _MOST_LOG_ODDS) for bound in (*bounds, _logit(curve.start or 0.5))]
    domain = [math.floor(min(bounds)), math.ceil(max(bounds) + 0.5)]
    points += [_point(INDEPENDENT, k, value) for k, value in enumerate(independent, 1) if value is not None]
    y = alt.Y("value:Q", title="Log-odds of being right", scale=alt.Scale(domain=domain, nice=False))
    return _against_depth(points, y, 240)


def right_answers_kept(curve: Curve) -> alt.LayerChart:
    """The share of right answers left against the number of checks."""
    return _against_depth(_points(curve), _share_axis("Right answers left", 0), 240)


def stop_shares(curve: Curve) -> alt.LayerChart:
    """The share of surviving wrong answers that each check stops."""
    y = alt.Y("value:Q", title="Survivors stopped", axis=alt.Axis(format="~%"))
    return _against_depth(_points(curve), y, 240, x_title="Check")


def wrong_answers_left(curve: Curve, blind_spot: float) -> alt.LayerChart:
    """The share of wrong answers left against the number of checks, on a log scale, above the blind spot."""
    values = [row.value for row in curve.fitted if row.value] or [1e-3]
    floor = max(10.0 ** math.floor(math.log10(min(values) / 2)), 1e-6)
    ticks = [step * 10.0**-power for power in range(7) for step in ((1, 0.5, 0.2) if floor >= 0.01 else (1,))]
    y = alt.Y(
        "value:Q",
        title="Wrong answers left",
        scale=alt.Scale(type="log", domain=[floor, 1]),
        axis=alt.Axis(format="~%", values=[tick for tick in ticks if tick >= floor]),
    )
    # A log scale has no zero, so such values go below the plot and are clipped.
    points = _points(curve, lambda value: max(value, floor / 10))
    level = _level(blind_spot, f"Possible blind spot {percent(blind_spot)}", above=True) if blind_spot > floor else []
    return _against_depth(points, y, 280, level)


def histogram(bins: Sequence[HistogramLine]) -> alt.LayerChart:
    """Bars of items by their acceptances, under lines for the fit and for independence."""
    columns = {OBSERVED: "items", FITTED: "fitted", INDEPENDENT: "independent"}
    points = [
        {"series": series, "accepted": entry.accepted, "items": round(getattr(entry, column), 1)}
        for series, column in columns.items()
        for entry in bins
    ]
    calls = bins[0].calls
    ticks = list(range(0, calls + 1, math.ceil(calls / (_MOST_LABELS - 1))))
    chart = alt.Chart().encode(
        x=alt.X("accepted:O", title=f"Acceptances in {calls} calls", axis=alt.Axis(labelAngle=0, values=ticks)),
        y=alt.Y("items:Q", title="Items", scale=alt.Scale(type="sqrt"), axis=alt.Axis(tickCount=5)),
        tooltip=["series:N", "accepted:O", "items:Q"],
    )
    colour, dash = _series(list(columns), "square")
    observed = chart.transform_filter(alt.datum.series == OBSERVED)
    expected = chart.transform_filter(alt.datum.series != OBSERVED)
    layers = [observed.mark_bar(color=GREY, opacity=0.55), expected.mark_line().encode(colour, dash)]
    if len(bins) <= _MOST_LABELS:
        counts = observed.mark_text(baseline="bottom", dy=-4)
        layers.append(counts.encode(y=alt.value(0), text=alt.Text("items:Q", format=",")))
    return _layered(points, layers, 240)


def backtest(results: Mapping[str, Mapping[str, Row]]) -> alt.LayerChart:
    """Observed and predicted shares side by side. `results` holds each verifier's rows by series."""
    points = [
        {"verifier": name, "series": series, "value": row.value, "low": row.low, "high": row.high, "shown": quoted(row)}
        for name, rows in results.items()
        for series, row in rows.items()
    ]
    order = [OBSERVED, FITTED, INDEPENDENT]
    legend = alt.Legend(title=None)
    chart = alt.Chart().encode(
        y=alt.Y("verifier:N", title=None, sort=None),
        yOffset=alt.YOffset("series:N", sort=order),
        color=alt.Color("series:N", scale=alt.Scale(domain=order, range=[GREY, BLUE, VERMILION]), legend=legend),
        tooltip=["verifier:N", "series:N", alt.Tooltip("shown:N", title="value")],
    )
    x = alt.X("low:Q", title="Wrong answers that pass every call", axis=alt.Axis(format="~%", tickCount=5))
    shapes = alt.Scale(domain=order, range=["circle", "square", "triangle-up"])
    marks = chart.mark_point(filled=True, size=60, opacity=1).encode(
        x="value:Q", shape=alt.Shape("series:N", scale=shapes, legend=legend)
    )
    return _layered(points, [chart.mark_rule().encode(x=x, x2="high:Q"), marks], 30 + 50 * len(results))


def _logit(share: float) -> float:
    """A certainty has no log-odds, so it goes past the plot's edge and is clipped."""
    return math.log(share / (1 - share)) if 0 < share < 1 else math.copysign(3 * _MOST_LOG_ODDS, share - 0.5)


def _point(series: str, k: int, value: float, **more: float | str) -> Point:
    fields = {"value": value, **more}
    return {"series": series, "k": k} | {
        name: float(f"{entry:.5g}") if isinstance(entry, float) else entry for name, entry in fields.items()
    }


def _points(curve: Curve, place: Callable[[float], float] = float) -> list[Point]:
    depth = len(curve.fitted)
    points = []
    if curve.start is not None:
        points += [_point(series, 0, place(curve.start)) for series in (FITTED, INDEPENDENT)]
    for series, rows in ((_BAND, curve.fitted), (OBSERVED, curve.observed[:depth])):
        for k, row in enumerate(rows, 1):
            if row.value is None or row.low is None or row.high is None:
                continue
            value = place(row.value)
            points.append(_point(series, k, value, low=place(row.low), high=place(row.high), shown=quoted(row)))
            if series == _BAND and k <= curve.calls:
                points.append(_point(FITTED, k, value))
            if series == _BAND and k >= curve.calls:
                points.append(_point(EXTRAPOLATED, k, value))
    points += [
        _point(INDEPENDENT, k, place(share)) for k, share in enumerate(curve.independent, 1) if share is not None
    ]
    for k, (least, most) in enumerate(curve.envelope, 1):
        if k >= curve.calls and least is not None and most is not None:
            points.append(_point(_ENVELOPE, k, place(least), high=place(most)))
    return points


def _share_axis(title: str, floor: float) -> alt.Y:
    scale = alt.Scale(domain=[floor, 1], nice=False)
    return alt.Y("value:Q", title=title, scale=scale, axis=alt.Axis(format="~%", tickCount=6))


def _series(names: list[str], observed_shape: str) -> tuple[alt.Color, alt.StrokeDash]:
    """One legend for lines and marks alike."""
    is_observed = f"datum.value === '{OBSERVED}'"
    legend = alt.Legend(
        title=None,
        offset=24,
        symbolType={"expr": f"{is_observed} ? '{observed_shape}' : 'stroke'"},
        symbolSize={"expr": f"{is_observed} ? 50 : 350"},
    )
    colours = alt.Scale(domain=names, range=[_COLOURS[name] for name in names])
    dashes = alt.Scale(domain=names, range=[_DASHES[name] for name in names])
    return alt.Color("series:N", scale=colours, legend=legend), alt.StrokeDash("series:N", scale=dashes, legend=legend)


def _level(value: float, label: str, *, above: bool = False, label_at: float | None = None) -> list[alt.Chart]:
    rule = base([{"value": value}]).mark_rule(opacity=0.6).encode(y="value:Q")
    text = base([{"value": label_at or value, "label": label}]).mark_text(
        align="right", x="width", dx=-4, dy=-8 if above else 10
    )
    return [rule, text.encode(y="value:Q", text="label:N")]


def _against_depth(
    points: list[Point], y: alt.Y, height: int, extra: Iterable[alt.Chart] = (), x_title: str = "Checks"
) -> alt.LayerChart:
    present = {point["series"] for point in points}
    depths = [point["k"] for point in points]
    scale = alt.Scale(domain=[min(depths), max(depths)], nice=False, padding=6)
    x = alt.X("k:Q", title=x_title, scale=scale, axis=alt.Axis(tickMinStep=1, tickCount=10, grid=False))
    tooltip = [alt.Tooltip("k:Q", title=x_title), alt.Tooltip("shown:N", title="Value")]

    def only(*series: str) -> alt.Chart:
        return alt.Chart(transform=[{"filter": {"field": "series", "oneOf": list(series)}}]).encode(x=x)

    spans = {"y": alt.Y("low:Q"), "y2": alt.Y2("high:Q")}
    colour, dash = _series([name for name in _COLOURS if name in present], "circle")
    layers = []
    if _ENVELOPE in present:
        layers.append(only(_ENVELOPE).mark_area(color=GREY, opacity=0.2, clip=True).encode(y=y, y2="high:Q"))
    layers += [
        only(_BAND).mark_area(color=BLUE, opacity=0.2, clip=True).encode(**spans),
        only(FITTED, EXTRAPOLATED, INDEPENDENT).mark_line(clip=True).encode(colour, dash, y=y),
        only(_BAND).mark_circle(size=150, opacity=0, clip=True).encode(y=y, tooltip=tooltip),
    ]
    if OBSERVED in present:
        layers += [
            only(OBSERVED).mark_rule(clip=True).encode(**spans),
            only(OBSERVED).mark_point(color=INK, size=35, opacity=1, clip=True).encode(y=y, tooltip=tooltip),
        ]
    return _layered(points, [*layers, *extra], height)


def _layered(points: list[Point], layers: list[alt.Chart], height: int) -> alt.LayerChart:
    return alt.LayerChart(data={"values": points}, layer=layers, height=height)
