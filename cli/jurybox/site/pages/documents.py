"""Pages written in Markdown: the methodology, and the user's own."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from jurybox.analyses import ANALYSES
from jurybox.render.content import Document
from jurybox.render.elements import Cell, Column, Page, TableView
from jurybox.report.model import Report

_METHODOLOGY = "methodology/index.html"


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[Cell, Cell]]:
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            yield from _settings(value, f"{key}.")
        elif value not in (None, [], {}):
            yield Cell(prefix + key, tone="code"), Cell(json.dumps(value, ensure_ascii=False), tone="code")


def _position(path: str) -> tuple[int, str]:
    """The analyses' chapters come first, in the order of their pages."""
    order = [*dict.fromkeys(metric.page for analysis in ANALYSES for metric in analysis.metrics), "releases"]
    name = PurePosixPath(path).stem
    return (order.index(name) if name in order else len(order)), path


def _document_page(path: str, document: Document) -> Page:
    # A user's replacement may define fewer metrics than ours, and every metric's link must still land.
    undefined = [
        metric
        for analysis in ANALYSES
        for metric in analysis.metrics
        if metric.href.startswith(f"{path}#") and metric.anchor not in document.anchors
    ]
    parent = _METHODOLOGY if path.startswith("methodology/") else None
    return Page(path, document.title, "document.html", {"document": document, "undefined": undefined}, parent)


def pages(report: Report, documents: Mapping[str, Document], taken: Collection[str]) -> list[Page]:
    """A document named like a generated page is not a page of its own: it becomes that page's preface."""
    written = [
        _document_page(path, documents[path])
        for path in sorted(documents, key=_position)
        if path not in taken and path != _METHODOLOGY
    ]
    columns = (Column("Setting"), Column("Value"))
    context = {
        "document": documents[_METHODOLOGY],
        "chapters": [page for page in written if page.parent],
        "settings": TableView("settings-used", "Settings with a value", columns, list(_settings(report.settings))),
    }
    return [Page(_METHODOLOGY, "Methodology", "methodology.html", context), *written]
