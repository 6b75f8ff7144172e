"""What a bundle holds for a paper: figures, tables, macros, a methods paragraph and an example."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import tomli_w

from jurybox import progress
from jurybox._version import __version__
from jurybox.analyses import ANALYSES
from jurybox.metrics import METRICS
from jurybox.naming import DisplayNames
from jurybox.render.elements import Figure, TableView
from jurybox.render.latex import Citation, render, render_source, render_tex
from jurybox.report.diff import compare
from jurybox.report.model import Report
from jurybox.settings import Settings
from jurybox.site.changes import diff_page
from jurybox.site.paper.bundle import Contents
from jurybox.site.paper.figures import figure_files
from jurybox.site.paper.latex import PaperTable, has_macro, headline_macros, paper_tables
from jurybox.site.rendering import exhibits
from jurybox.site.versions.versions import Version

MACROS_FILE = "paper/macros.tex"
_MACROS_IN_THE_EXAMPLE = 12


class Paper:
    """Makes a report's files for a paper. Each method yields paths in the bundle with their contents."""

    def __init__(self, report: Report, version: Version, contents: Contents, old: Report | None) -> None:
        """`old` is the report that `contents` compares with."""
        self._figures, self._views = _chosen_exhibits(report, version.label, contents, old)
        self._report = report
        self._macros = headline_macros(report)
        measured = {row.metric for row in report.metrics if row.value is not None}
        families = {name.partition(".")[0] for name in measured}
        self._variables = {
            "report": report,
            "version": version,
            "measured": measured,
            "families": families,
            "comparison": contents.comparison,
        }

    @cached_property
    def _tables(self) -> list[PaperTable]:
        return [table for view in self._views for table in paper_tables(view)]

    def derived_files(self) -> Iterator[tuple[str, bytes]]:
        """The settings and the LaTeX that follow from the report alone, which `verify` makes again."""
        settings = {"inputs": ["inputs"], **_without_nulls(self._report.settings)}
        yield "jurybox.toml", tomli_w.dumps(settings).encode("utf-8", "backslashreplace")
        yield MACROS_FILE, render_tex("macros.tex", macros=self._macros, **self._variables)
        yield "paper/methods.tex", self._methods()
        yield from self.tables()

    def tables(self) -> Iterator[tuple[str, bytes]]:
        """Each table as LaTeX."""
        for table in self._tables:
            yield f"paper/tables/{table.id}.tex", render_tex("table.tex", table=table, simulated=self._report.simulated)

    def _methods(self) -> bytes:
        counts = defaultdict(int, self._report.counts)  # a report leaves out some counts that are 0
        variables = {**self._variables, "counts": counts, "settings": self._report.settings}
        # The analyses describe this release's methods, which need not be those behind another's numbers.
        described = ANALYSES if self._report.tool_version == __version__ else ()
        of_analyses = [render_source(analysis.methods.lstrip(), **variables) for analysis in described]
        return render_tex("methods.tex", of_analyses=of_analyses, methods=_interval_methods(self._report), **variables)

    def figures(self, millimetres: float) -> Iterator[tuple[str, bytes]]:
        """Each figure as SVG and PDF, at this width."""
        with progress.task("Drawing figures", len(self._figures)) as advance:
            for figure in self._figures:
                names = self._report.settings["site"].get("names", {})
                drawn = figure_files(figure, millimetres, simulated=self._report.simulated, names=names)
                for ending, content in drawn.items():
                    yield f"paper/figures/{figure.id}.{ending}", content
                advance(1)

    def document(self, citation: Citation) -> Iterator[tuple[str, bytes]]:
        """The example document and its bibliography."""
        quotable = [macro for macro in self._macros if macro.quotable]
        quoted = quotable[:: 1 + len(quotable) // _MACROS_IN_THE_EXAMPLE]
        parts = {"figures": self._figures, "tables": self._tables, "quoted": quoted}
        yield "paper/example.tex", render_tex("example.tex", **parts, **self._variables)
        yield "paper/references.bib", render("references.bib", citation=citation, **self._variables)


def _interval_methods(report: Report) -> dict[str, list[str]]:
    """The titles of the headline metrics, by the method behind their intervals."""
    titles: dict[str, dict[str, None]] = defaultdict(dict)
    for row in report.metrics:
        if row.method and has_macro(row):
            metric = METRICS[row.metric]
            titles[row.method.rstrip(".")][metric.title[0].lower() + metric.title[1:]] = None
    return {method: list(found) for method, found in titles.items()}


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null; a setting that is left out is unset."""
    present = {key: value for key, value in table.items() if value is not None}
    return {key: _without_nulls(value) if isinstance(value, dict) else value for key, value in present.items()}


def _chosen_exhibits(
    report: Report, label: str, contents: Contents, old: Report | None
) -> tuple[list[Figure], list[TableView]]:
    """The figures and tables that `contents` asks for, under the names that the author chose."""
    figures, tables = exhibits(report, leading=not contents.everything)
    if old and contents.comparison:
        names = contents.comparison.label, label
        page = diff_page(compare(old, report, Settings(diff=contents.comparison.settings), ANALYSES, names=names), "")
        changes = [
            replace(element, id=f"changes-{element.id}", title=f"{element.title}, from {names[0]} to {names[1]}")
            for element in page.elements()
            if isinstance(element, Figure) or (element.id in ("gating", "others") and element.rows)
        ]
        figures += [element for element in changes if isinstance(element, Figure)]
        tables += [element for element in changes if isinstance(element, TableView)]
    named = DisplayNames(report.settings["site"].get("names", {})).in_text

    def renamed(table: TableView) -> TableView:
        columns = [replace(column, title=named(column.title)) for column in table.columns]
        rows = [[replace(cell, text=named(cell.text)) for cell in row] for row in table.rows]
        return replace(table, title=named(table.title), columns=columns, rows=rows)

    figures = [replace(one, title=named(one.title), caption=f"{one.caveat} {one.caption}".strip()) for one in figures]
    return figures, list(map(renamed, tables))
