"""The leaderboard's charts: the ranking, cost against score, and which pairs are told apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np

from jurybox.analyses.leaderboard.declaration import BoardLine, PairLine, StandingLine
from jurybox.analyses.leaderboard.findings import gap, gap_unit, measure_name
from jurybox.naming import wrapped_names
from jurybox.render.charts.dots import Dot, dot_plot
from jurybox.render.charts.style import BLUE, GREY, ORANGE, base
from jurybox.render.elements import Figure
from jurybox.render.rankings import Ranked, rank_cell
from jurybox.report.rows import quoted

_MOST_CHARTED = 30
_LABEL = 26, 4
"""The characters in a line of a point's label, and its most lines."""
_ALL_NAMED = 8
_HEIGHT, _LINE = 380, 14
_VERDICTS = ("Row wins", "Too close", "Column wins")


def element_id(board: BoardLine, name: str) -> str:
    """The id of one of a board's figures or tables: 'frontier-pass-rate'."""
    return f"{name}-{board.by}".replace("_", "-")


def _cut_note(board: BoardLine) -> str:
    return f" These are the first {_MOST_CHARTED} models." if board.subjects > _MOST_CHARTED else ""


def ranking(board: BoardLine, ranked: Sequence[Ranked]) -> Figure:
    """The first models' figures with their intervals, each labelled with its range of ranks."""
    ranked = ranked[:_MOST_CHARTED]
    dots = [
        Dot(f"{each.name} {rank_cell(each.rank).interval or f'({each.rank.low:.0f})'}", each.figure) for each in ranked
    ]
    chart = dot_plot(dots, measure_name(board).capitalize(), percent=board.by != "score")
    caption = (
        f"Lines are 95% intervals. In brackets are the ranks that the data allow, for all together.{_cut_note(board)}"
    )
    return Figure(element_id(board, "ranking-chart"), f"Models by {measure_name(board)}", caption, chart)


def frontier(board: BoardLine, ranked: Sequence[Ranked], standings: Sequence[StandingLine]) -> Figure | None:
    """Each model's cost against its figure; None unless the standings place models on or off the frontier."""
    on_frontier = {line.subject: line.on_frontier for line in standings if line.on_frontier is not None}
    labels = wrapped_names([each.name for each in ranked], *_LABEL)
    points: list[dict[str, Any]] = [
        {
            "model": each.name,
            "label": labels[each.name],
            "href": each.href,
            "kind": "On the frontier" if on_frontier[each.name] else "Outdone for less",
            **{f"x{end}": getattr(cost, end) for end in ("value", "low", "high")},
            **{f"y{end}": getattr(each.figure, end) for end in ("value", "low", "high")},
            "result": quoted(each.figure),
            "cost": quoted(cost),
        }
        for each in ranked
        if each.name in on_frontier and (cost := each.row("leaderboard.cost"))
    ]
    if not points:
        return None
    xs, ys = (
        [point[axis + end] for point in points for end in ("value", "low", "high") if point[axis + end] is not None]
        for axis in "xy"
    )
    costs = [point["xvalue"] for point in points]
    logarithmic = min(xs) > 0 and max(costs) > 8 * min(costs)
    margin = (max(ys) - min(ys)) / 12 or 1.0
    bottom, top = min(ys) - margin / 2, max(ys) + margin
    best = sorted((point for point in points if on_frontier[point["model"]]), key=lambda point: point["xvalue"])
    labelled = points if len(points) <= _ALL_NAMED else best
    for _ in range(3):  # labels past the last point stretch the axis, which changes the room that each one takes
        _place_labels(labelled, (top - bottom) * _LINE / _HEIGHT, 1 if board.better == "higher" else -1)
        places = [point[end] for point in labelled for end in ("label_at", "label_from")]
        bottom, top = min(bottom, min(places) - margin / 2), max(top, max(places) + margin / 2)
    middle = float(np.sqrt(min(xs) * max(xs))) if logarithmic else (min(xs) + max(xs)) / 2

    across = alt.Scale(type="log", nice=False, padding=14) if logarithmic else alt.Scale(zero=False, padding=14)
    ticks = [digit * 10.0**power for power in range(-12, 13) for digit in (1, 2, 5)]
    axis = (
        alt.Axis(format="~g", values=[float(f"{tick:g}") for tick in ticks if min(xs) <= tick <= max(xs)])
        if logarithmic
        else alt.Axis(tickCount=6)
    )
    x = alt.X("xvalue:Q", title="Cost per problem" + " (log scale)" * logarithmic, scale=across, axis=axis)
    y = alt.Y(
        "yvalue:Q",
        title=measure_name(board).capitalize(),
        scale=alt.Scale(zero=False, nice=False, padding=_LINE),
        axis=alt.Axis(tickCount=6) if board.by == "score" else alt.Axis(format=".0%", tickCount=6),
    )
    kinds = alt.Scale(domain=["On the frontier", "Outdone for less"], range=[BLUE, GREY])
    marks = base(points).encode(color=alt.Color("kind:N", scale=kinds, legend=alt.Legend(title=None, symbolOpacity=1)))
    layers = [
        base(best).mark_line(interpolate="step-after", color=BLUE, strokeDash=[4, 3], strokeWidth=1.5).encode(x=x, y=y),
        marks.mark_rule(opacity=0.4).encode(x=x, y="ylow:Q", y2="yhigh:Q"),
        marks.mark_rule(opacity=0.4).encode(x="xlow:Q", x2="xhigh:Q", y=y),
        base(labelled).mark_rule(strokeDash=[1, 2], opacity=0.7).encode(x=x, y=y, y2="label_from:Q"),
        marks.mark_point(filled=True, size=80, opacity=1).encode(
            x=x, y=y, href="href:N", tooltip=["model:N", "result:N", "cost:N"]
        ),
    ]
    for cheap in (True, False):
        if named := [point for point in labelled if (point["xvalue"] < middle) == cheap]:
            text = base(named).mark_text(
                align="left" if cheap else "right", dx=7 if cheap else -7, fontSize=11, fontWeight=600
            )
            layers.append(text.encode(x=x, y="label_at:Q", text="label:N"))
    caption = (
        "Each point is a model, with 95% intervals both ways."
        + " The dashed line is the best that each cost buys." * (len(best) > 1)
    )
    if absent := board.subjects - len(points):
        caption += f" It leaves out {absent:,} of the models, which lack a cost or a result on some problems."
    title = f"Cost against {measure_name(board)}"
    return Figure(element_id(board, "frontier"), title, caption, alt.LayerChart(layer=layers, height=_HEIGHT))


def _place_labels(points: list[dict[str, Any]], line: float, sign: int) -> None:
    """On the frontier's empty side, each at least a line beyond the one before."""
    reached = -np.inf
    for point in sorted(points, key=lambda point: sign * point["yvalue"]):
        nearest = max(sign * point["yvalue"] + 0.7 * line, reached + 1.3 * line)
        reached = nearest + line * (len(point["label"]) - 1)
        point["label_from"] = float(f"{sign * nearest:.9g}")
        # A label hangs from its first line.
        point["label_at"] = float(f"{max(sign * nearest, sign * reached):.9g}")


def pairs(board: BoardLine, ranked: Sequence[Ranked], pairs_of: Mapping[str, Sequence[PairLine]]) -> Figure | None:
    """A grid of which model beats which; None for fewer than three."""
    names = [each.name for each in ranked[:_MOST_CHARTED]]
    if len(names) < 3:
        return None
    numbers = {name: place for place, name in enumerate(names, 1)}
    cells = [
        {
            "row": f"{name} · {numbers[name]}",
            "column": numbers[pair.other],
            "against": pair.other,
            "verdict": _VERDICTS[0 if pair.winner == name else 2 if pair.winner else 1],
            "difference": gap(board, pair.difference, signed=True) + gap_unit(board),
        }
        for name in names
        for pair in pairs_of[name]
        if pair.other in numbers
    ]
    bare: dict[str, Any] = {"ticks": False, "domain": False, "labelFontSize": 11}
    chart = (
        base(cells)
        .mark_rect(cornerRadius=2, aria=False)
        .encode(
            x=alt.X(
                "column:O",
                title=None,
                scale=alt.Scale(paddingInner=0.08),
                axis=alt.Axis(orient="top", labelAngle=0, labelOverlap=True, labelSeparation=3, **bare),
            ),
            y=alt.Y(
                "row:N",
                title=None,
                sort=None,
                scale=alt.Scale(paddingInner=0.1),
                axis=alt.Axis(labelPadding=5, **bare),
            ),
            color=alt.Color(
                "verdict:N",
                scale=alt.Scale(domain=_VERDICTS, range=[BLUE, f"{GREY}44", ORANGE]),
                legend=alt.Legend(title=None),
            ),
            tooltip=["row:N", "against:N", "difference:N", "verdict:N"],
        )
        .properties(height=max(90, 18 * len(names)))
    )
    caption = (
        "Columns are the same models, by number. A coloured square is a difference that stands after allowing for "
        f"all {board.pairs:,} pairs.{_cut_note(board)}"
    )
    return Figure(element_id(board, "pairs"), "Which differences are real", caption, chart)
