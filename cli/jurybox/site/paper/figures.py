"""The report's figures as SVG and PDF, at the size that they have on paper."""

import hashlib
import re
import sys
from collections.abc import Mapping
from typing import Any

import vl_convert

from jurybox.errors import JuryboxError
from jurybox.render.charts.style import static_spec
from jurybox.render.elements import Figure

_POINTS_IN_A_MILLIMETRE = 72 / 25.4
# Charts are lettered at 12 pixels. At this scale that is 7 points.
_POINTS_IN_A_PIXEL = 7 / 12
_ADDRESS_SPACE = 80 * 2**30
"""The JavaScript engine reserves 64 GiB that it never fills, beside what the process has."""
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SIZE = re.compile(r'(<svg [^>]*?)width="([\d.]+)" height="([\d.]+)"')
_RESOURCES = re.compile(rb"(?:^ +/\w+ \d+ 0 R\n)+", re.MULTILINE)
_OBJECT = re.compile(rb"^(\d+) 0 obj\n(.*?)\nendobj\n", re.MULTILINE | re.DOTALL)
_REFERENCE = re.compile(rb"\b(\d+) 0 R\b")
_OFFSET = re.compile(rb"^\d+(?= \d{5} [nf]|\n%%EOF)", re.MULTILINE)
_DEEPEST_REFERENCE = 8
_FONT = re.compile(rb"/BaseFont ?/(?:[A-Z]{6}\+)?([A-Za-z0-9]+)")
_LEFT_MARGIN = re.compile(r'transform="translate\((-?[\d.]+),')
_LEGEND = re.compile(r'role-legend"[^>]*><g transform="translate\((-?[\d.]+),[^>]*><path [^>]*d="M0,0h([\d.]+)')


def require_address_space() -> None:
    """Refuse to draw under a low `ulimit -v`, where the engine would abort the whole process."""
    if sys.platform == "win32":
        return
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit != resource.RLIM_INFINITY and limit < _ADDRESS_SPACE:
        raise JuryboxError(
            f"Drawing a paper's figures needs {_ADDRESS_SPACE // 2**30} GiB of address space, though little memory, "
            f"and `ulimit -v` allows {limit / 2**30:,.0f} GiB: raise it, or export on another machine."
        )


def figure_files(figure: Figure, millimetres: float, *, simulated: bool, names: Mapping[str, str]) -> dict[str, bytes]:
    """The figure as SVG and PDF, by file ending."""
    points = millimetres * _POINTS_IN_A_MILLIMETRE
    spec = _for_paper(static_spec(figure, round(points / _POINTS_IN_A_PIXEL), names))
    if simulated:
        spec["title"] = {"text": "Simulated data", "anchor": "end", "fontSize": 12, "fontWeight": "normal"}
        spec["title"] |= {"fontStyle": "italic", "orient": "bottom", "color": "black"}
    svg = _drawn(spec).replace('"currentColor"', '"black"')
    # The PDF writer takes a pixel for a point, whereas an SVG reader goes by the unit.
    return {"svg": _sized(svg, points, "pt").encode(), "pdf": vl_convert.svg_to_pdf(_sized(svg, points, ""))}


def same_figure(one: bytes, other: bytes) -> bool:
    """Whether two files hold one figure. The PDF writer numbers and lists its objects in no fixed order."""
    return one == other or (one.startswith(b"%PDF") and _pdf_objects(one) == _pdf_objects(other))


def _pdf_objects(pdf: bytes) -> list[bytes]:
    """A digest of each object, in which a reference stands for what it leads to, and not for that object's number."""
    pdf = _RESOURCES.sub(lambda match: b"".join(sorted(match[0].splitlines(True))), pdf)
    bodies = dict(_OBJECT.findall(pdf)) | {b"rest": _OFFSET.sub(b"", _OBJECT.sub(b"", pdf))}
    digests: dict[bytes, bytes] = {}

    def digest(body: bytes) -> bytes:
        return hashlib.sha256(_REFERENCE.sub(lambda match: digests.get(match[1], b""), body)).digest()

    for _ in range(_DEEPEST_REFERENCE):
        digests = {number: digest(body) for number, body in bodies.items()}
    return sorted(digests.values())


def fonts_in(pdf: bytes) -> set[bytes]:
    """The families that a PDF holds, without their weights."""
    return set(_FONT.findall(pdf))


def _for_paper(part: Any) -> Any:
    """This part of a chart with its control characters spelt out, as an SVG cannot hold them."""
    if isinstance(part, str):
        return _NOT_IN_XML.sub(lambda match: f"[U+{ord(match[0]):04X}]", part)
    if isinstance(part, list):
        return [_for_paper(entry) for entry in part]
    if not isinstance(part, dict):
        return part
    return {_for_paper(key): _for_paper(value) for key, value in part.items()}


def _drawn(spec: dict[str, Any]) -> str:
    """Vega cuts off a legend that is wider than its chart, so fold it into fewer columns until it fits."""
    for columns in (None, 3, 2, 1):
        folded = {"columns": columns} if columns else {}
        config = spec["config"] | {"legend": spec["config"].get("legend", {}) | folded}
        svg = vl_convert.vegalite_to_svg(spec | {"config": config}, allowed_base_urls=[])
        if _legends_fit(svg, spec["width"]):
            break
    return svg


def _legends_fit(svg: str, width: int) -> bool:
    margin = _LEFT_MARGIN.search(svg)
    edges = (float(left) + float(extent) for left, extent in _LEGEND.findall(svg))
    return margin is None or all(float(margin[1]) + edge <= width for edge in edges)


def _sized(svg: str, points: float, unit: str) -> str:
    def size(match: re.Match[str]) -> str:
        height = points * float(match[3]) / float(match[2])
        return f'{match[1]}width="{points:.2f}{unit}" height="{height:.2f}{unit}"'

    return _SIZE.sub(size, svg, count=1)
