"""The quadrant chart and the pass@k curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import altair as alt

from jurybox import formatting
from jurybox.analyses.consistency.declaration import QUADRANTS
from jurybox.analyses.consistency.listings import CellLine
from jurybox.metrics import declaration
from jurybox.naming import slug
from jurybox.render.charts.style import BLUE, GREY, INK, VERMILION, base
from jurybox.render.elements import Chart, Figure
from jurybox.report.model import Row
from jurybox.report.rows import quoted

MOST_POINTS = 1000
"""With more problems than this, neighbours merge into one point."""
_COARSE_GRID, _FINE_GRID = 25, 200
_GRADES = {
    "Most runs pass": (BLUE, "circle"),
    "Half or fewer pass": (VERMILION, "triangle-down"),
    "Ungraded": (GREY, "square"),
}
_NAMES = QUADRANTS | {1: QUADRANTS[1].replace(", ", ",\n")}
_TOP = 1.11
"""Leaves a strip above the highest points for the names of the upper quadrants."""
_LINEAR_UP_TO = 12


def _grade(cell: CellLine) -> str:
    if not cell.graded:
        return "Ungraded"
    return "Most runs pass" if 2 * cell.passes > cell.graded else "Half or fewer pass"


def _points(cells: Sequence[CellLine], x: str, y: str, links: Mapping[str, str]) -> list[dict[str, Any]]:
    """Problems that would hide each other share a point, which leads to the first of them that has a page."""
    grid = _COARSE_GRID if len(cells) > MOST_POINTS else _FINE_GRID
    merged = defaultdict(list)
    for cell in cells:
        merged[round(getattr(cell, x) * grid), round(getattr(cell, y) * grid), cell.quadrant, _grade(cell)].append(cell)
    points = []
    for (*_, grade), members in sorted(merged.items(), key=lambda entry: -len(entry[1])):
        problem_id = next((cell for cell in members if cell.problem_id in links), members[0]).problem_id
        points.append(
            {
                "x": round(fmean(getattr(cell, x) for cell in members), 4),
                "y": round(fmean(getattr(cell, y) for cell in members), 4),
                "grade": grade,
                "count": len(members),
                "name": problem_id + (f" and {len(members) - 1:,} more" if len(members) > 1 else ""),
                "href": links.get(problem_id, ""),
            }
        )
    return points


def quadrant_figure(
    subject: str, cells: Sequence[CellLine], settings: Mapping[str, Any], links: Mapping[str, str]
) -> Figure:
    """A point for each of these cells, which must have a quadrant, with wording across and behaviour up."""
    merged = "lie close together" if len(cells) > MOST_POINTS else "coincide"
    caption = (
        "Each point is a problem. Further right, its runs use the same words; further up, they behave the same. "
        f"Trust the shaded quadrant least. Larger points stand for several problems that {merged}."
    )
    if any(cell.output_basis == "passed" for cell in cells):
        caption += (
            " Where runs have no result, behaviour means only pass or fail, so two different wrong answers agree."
        )
    chart = _quadrant_chart(cells, settings, links)
    return Figure(f"quadrants-{slug(subject)}", f"Wording against behaviour: {subject}", caption, chart)


def _quadrant_chart(cells: Sequence[CellLine], settings: Mapping[str, Any], links: Mapping[str, str]) -> Chart:
    across, up = (declaration(f"consistency.{settings[axis]}") for axis in ("syntactic_score", "output_score"))
    x_cut, y_cut = settings["syntactic_threshold"], settings["output_threshold"]
    points = _points(cells, settings["syntactic_score"], settings["output_score"], links)
    grades = [grade for grade in _GRADES if any(point["grade"] == grade for point in points)]
    most = max(point["count"] for point in points)

    scale = {"domain": [-0.03, 1.03], "nice": False}
    ticks = {"values": [0, 0.2, 0.4, 0.6, 0.8, 1], "grid": False}
    x_format, y_format = (".0%" if metric.unit == "share" else ".1f" for metric in (across, up))
    x = alt.X("x:Q", title=f"Wording: {across.title.lower()}", scale=scale, axis={**ticks, "format": x_format})
    y = alt.Y(
        "y:Q",
        title=f"Behaviour: {up.title.lower()}",
        scale={**scale, "domain": [-0.03, _TOP]},
        axis={**ticks, "format": y_format},
    )

    regions = [
        {"x": left, "x2": right, "y": bottom, "y2": top, "quadrant": quadrant, "name": _NAMES[quadrant]}
        | {"middle": (left + right) / 2, "level": 1.045 if top == _TOP else 0.11}
        for left, right, low in ((x_cut, 1.03, 1), (-0.03, x_cut, 3))
        for bottom, top, quadrant in ((-0.03, y_cut, low), (y_cut, _TOP, low + 1))
    ]
    shade = alt.condition("datum.quadrant === 1", alt.value(0.09), alt.value(0))
    areas = (
        base(regions)
        .mark_rect(fill=VERMILION, stroke=GREY, strokeWidth=0.7, aria=False)
        .encode(x=x, y=y, x2="x2:Q", y2="y2:Q", fillOpacity=shade)
    )
    names = (
        base(regions)
        .mark_text(lineBreak="\n", color=INK, opacity=0.55, fontSize=11, dy=-8, aria=False)
        .encode(x="middle:Q", y="level:Q", text="name:N")
    )
    colours, shapes = zip(*(_GRADES[grade] for grade in grades), strict=True)
    sizes = {"domain": [1, max(most, 8)], "range": [14 if len(cells) > MOST_POINTS else 60, 420], "zero": False}
    marks = (
        base(points)
        .mark_point(filled=True, opacity=0.75)
        .encode(
            x=x,
            y=y,
            color=alt.Color("grade:N", title=None, scale={"domain": grades, "range": colours}),
            shape=alt.Shape("grade:N", title=None, scale={"domain": grades, "range": shapes}),
            size=alt.Size("count:Q", legend=None, scale=sizes),
            href="href:N",
            tooltip=[
                alt.Tooltip("name:N", title="Problem"),
                alt.Tooltip("x:Q", title=across.title),
                alt.Tooltip("y:Q", title=up.title),
            ],
        )
    )
    return alt.LayerChart(layer=[areas, names, marks], height=400)


def pass_figure(subject: str, some: Sequence[Row], every: Sequence[Row]) -> Figure:
    """The curves of pass@k (`some`) and pass^k (`every`) against k."""
    caption = (
        "The upper curve is the chance that at least one of k runs passes, the lower that all k do. "
        "The wider the gap, the more a pass depends on luck. Bands are 95% intervals for each k."
    )
    if some[-1].n < some[0].n:
        caption += " Larger k rests on fewer problems, since some have too few runs, so the curves can bend back."
    chart = _pass_chart(some, every)
    return Figure(f"passes-{slug(subject)}", f"Passing once and passing every time: {subject}", caption, chart)


def _pass_chart(some: Sequence[Row], every: Sequence[Row]) -> Chart:
    series = {"pass@k (any)": some, "pass^k (all)": every}
    points = [
        {"k": row.scope["k"], "series": name, "value": row.value, "low": row.low, "high": row.high, "text": quoted(row)}
        | {"n": formatting.number(row.n, "count"), "dashed": rows is every}
        for name, rows in series.items()
        for row in rows
    ]
    ks = [int(row.scope["k"]) for row in some]
    linear = ks[-1] <= _LINEAR_UP_TO
    x = alt.X(
        "k:Q",
        title="Runs, k" if linear else "Runs, k (logarithmic)",
        scale={"type": "linear" if linear else "log", "domain": [1, ks[-1]], "nice": False},
        axis={
            "values": [k for k in ks if linear or str(k).rstrip("0") in ("1", "2", "5")],
            "format": "d",
            "grid": False,
        },
    )
    y = alt.Y(
        "value:Q",
        title="Chance, averaged over problems",
        scale={"domain": [0, 1]},
        axis={"format": ".0%", "tickCount": 5},
    )
    colours = {"domain": list(series), "range": [BLUE, VERMILION]}
    color = alt.Color("series:N", title=None, scale=colours, legend={"symbolOpacity": 1})
    dash = alt.condition("datum.dashed", alt.value([5, 3]), alt.value([1, 0]))
    band = alt.Chart().mark_area(opacity=0.13).encode(x=x, y="low:Q", y2="high:Q", color=color)
    line = alt.Chart().mark_line().encode(x=x, y=y, color=color, strokeDash=dash)
    dots = (
        alt.Chart()
        .mark_point(filled=True, size=45, opacity=1)
        .encode(
            x=x,
            y=y,
            color=color,
            shape=alt.Shape("series:N", title=None, scale={"domain": list(series), "range": ["circle", "square"]}),
            tooltip=[alt.Tooltip("k:Q"), alt.Tooltip("text:N", title="Chance"), alt.Tooltip("n:N", title="Problems")],
        )
    )
    return alt.LayerChart(layer=[band, line, dots], data=base(points).data, height=260)
