"""The colours and defaults that every chart shares, and a figure's Vega-Lite specification with them."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

from jurybox.naming import DisplayNames, wrapped_names
from jurybox.render.elements import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart, on light and dark.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0f7bbf", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
GREY = "#8a9099"
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)
INK = "currentColor"
"""The text colour: follows the page's theme, and is black on paper."""


def base(records: Iterable[Mapping[str, Any]]) -> alt.Chart:
    """A chart over inline rows. Users' names belong in the values, never in field names or expressions."""
    return alt.Chart({"values": [dict(record) for record in records]})


CONFIG: dict[str, Any] = {
    "background": "transparent",
    "font": "system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "range": {"category": list(SERIES)},
    "mark": {"color": BLUE},
    "text": {"color": INK, "fontSize": 12},
    "rule": {"color": INK},
    "axis": {
        "labelColor": INK,
        "titleColor": INK,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": 500,
        "titlePadding": 8,
        "labelLimit": 0,
        "domainColor": GREY,
        "tickColor": GREY,
        "gridColor": GREY,
        "gridOpacity": 0.2,
    },
    "legend": {
        "orient": "top",
        "labelColor": INK,
        "titleColor": INK,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "labelLimit": 0,
        "columnPadding": 14,
    },
}


LINE_HEIGHT = 14
_ROOM = {"x": (60, 1), "y": (26, 4), "legend": (36, 3)}
"""The characters in a line of a label, and its most lines. Beside a line of 26, a phone still has room for the plot."""
_GUIDES = {"x": "axis", "y": "axis", "color": "legend", "shape": "legend", "strokeDash": "legend"}


def _label_names(spec: dict[str, Any], shown: Mapping[str, str]) -> None:
    """Label axes and legends with the author's names, whole and in as many lines as they need."""
    layers = [spec, *spec.get("layer", ())]
    records = [record for layer in layers for record in layer.get("data", {}).get("values", ())]
    records += [record for rows in spec.get("datasets", {}).values() for record in rows]
    channels = [
        (encoding, guide, channel if guide == "axis" else guide)
        for layer in layers
        for channel, guide in _GUIDES.items()
        if (encoding := layer.get("encoding", {}).get(channel, {})).get("type") == "nominal"
        if (own := encoding.get(guide, {})) is not None and "labelExpr" not in own
    ]
    labels: dict[str, dict[str, list[str]]] = {}
    for place, field in {(place, encoding["field"]): None for encoding, _, place in channels}:
        names = {
            name: DisplayNames(shown).in_text(name) for record in records if isinstance(name := record.get(field), str)
        }
        lines = wrapped_names(list(names.values()), *_ROOM[place])
        if place == "legend":  # charts.js folds a legend into as many columns of this length as fit
            longest = max((len(line) for own in lines.values() for line in own), default=0)
            spec["usermeta"] = {"legend": max(longest, spec.get("usermeta", {}).get("legend", 0))}
        if changed := {name: lines[full] for name, full in names.items() if lines[full] != [name]}:
            labels.setdefault(place, {}).update(changed)
            if place == "y" and isinstance(spec.get("height"), int):
                spec["height"] = max(spec["height"], len(names) * (LINE_HEIGHT * max(map(len, changed.values())) + 2))
    # Users' names are data here, never part of the expression.
    for place, own in labels.items():
        spec.setdefault("params", []).append({"name": f"{place}_labels", "value": own})
    for encoding, guide, place in channels:
        if place in labels:
            own = f"{place}_labels[datum.label]"
            encoding[guide] = {**encoding.get(guide, {}), "labelExpr": f"isArray({own}) ? {own} : datum.label"}
            if place == "y":  # Vega centres only the first line
                lift = f"isArray({own}) ? {LINE_HEIGHT / 2} * (1 - length({own})) : 0"
                encoding[guide] |= {"labelLineHeight": LINE_HEIGHT, "labelOffset": {"expr": lift}}


def _spec(figure: Figure, width: int | str, config: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    spec = figure.chart.to_dict(validate=False)
    _label_names(spec, names)
    own = spec.get("config", {})
    own.pop("view", None)  # Altair's default sizes
    merged = {
        key: {**config[key], **value} if isinstance(config.get(key), dict) else value for key, value in own.items()
    }
    return {**spec, "width": width, "autosize": {"type": "fit-x", "contains": "padding"}, "config": config | merged}


def page_spec(figure: Figure, names: Mapping[str, str]) -> dict[str, Any]:
    """A figure's Vega-Lite specification, as wide as its place on a page, with these display names."""
    return _spec(figure, "container", CONFIG, names)


def static_spec(figure: Figure, width: int, names: Mapping[str, str] | None = None) -> dict[str, Any]:
    """A figure's Vega-Lite specification for a file: on white, and `width` pixels wide in all."""
    return _spec(figure, width, {**CONFIG, "background": "white", "font": "Helvetica, Arial, sans-serif"}, names or {})
