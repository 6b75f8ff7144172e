"""Shares as the shades of a grid."""

from collections.abc import Sequence

import altair as alt

from jurybox.formatting import percent
from jurybox.render.charts.style import BLUE, base
from jurybox.render.elements import Chart

_PALE = "#f1f7fb"
_DARK_FROM = 0.7


def shaded_grid(
    shares: Sequence[tuple[str, str, float]], columns: Sequence[str], title: str, *, labelled: bool
) -> Chart:
    """A cell for each row's name, column's name and share. Rows keep their order, and `labelled` cells show it."""
    records = [
        {"row": row, "column": column, "share": share, "shown": percent(share), "label": f"{100 * share:.0f}"}
        for row, column, share in shares
    ]
    rows = list(dict.fromkeys(row for row, _, _ in shares))
    slanted = alt.Axis(labelAngle=-60, ticks=False, domain=False, labelFontSize=12 if labelled else 7)
    cells = base(records).encode(
        x=alt.X("column:N", title=None, scale=alt.Scale(domain=list(columns)), axis=slanted),
        y=alt.Y("row:N", title=None, scale=alt.Scale(domain=rows), axis=alt.Axis(ticks=False, domain=False)),
        tooltip=["row:N", "column:N", "shown:N"],
    )
    shades = alt.Scale(domain=[0, 1], range=[_PALE, BLUE], interpolate="rgb")
    # A gradient would get another id each time it is drawn, and a bundle's figures must repeat byte for byte.
    legend = alt.Legend(title=title, format="%", type="symbol", values=[0, 0.25, 0.5, 0.75, 1])
    layers = [cells.mark_rect().encode(color=alt.Color("share:Q", scale=shades, legend=legend))]
    if labelled:
        ink = alt.when(alt.datum.share > _DARK_FROM).then(alt.value("white")).otherwise(alt.value("black"))
        layers.append(cells.mark_text(fontSize=10).encode(text="label:N", color=ink))
    return alt.LayerChart(layer=layers, height=len(rows) * (22 if len(rows) <= 20 else 14))
