"""The files of a bundle's paper/ folder, and whom they cite."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from jurybox import progress
from jurybox.analyses import ANALYSES
from jurybox.metrics import METRICS
from jurybox.render.citation import Citation
from jurybox.render.latex import render, render_source, render_tex
from jurybox.report.model import Report
from jurybox.site.paper.contents import chosen_exhibits
from jurybox.site.paper.figures import figure_files
from jurybox.site.paper.macros import headline_macros
from jurybox.site.paper.manifest import Contents
from jurybox.site.paper.tables import PaperTable, paper_tables
from jurybox.site.versions.versions import Version

_MACROS_IN_THE_EXAMPLE = 12


class Paper:
    def __init__(self, report: Report, version: Version, contents: Contents, old: Report | None) -> None:
        """`old` is the report that `contents` compares with."""
        self._figures, self._views = chosen_exhibits(report, version.label, contents, old)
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

    def numbers(self) -> Iterator[tuple[str, bytes]]:
        """The files that follow from the report alone, which `verify` makes again."""
        yield "macros.tex", render_tex("macros.tex", macros=self._macros, **self._variables)
        yield "methods.tex", self._methods()
        for table in self._tables:
            yield f"tables/{table.id}.tex", render_tex("table.tex", table=table, simulated=self._report.simulated)

    def _methods(self) -> bytes:
        counts = defaultdict(int, self._report.counts)  # a report leaves out some counts that are 0
        variables = {**self._variables, "counts": counts, "settings": self._report.settings}
        of_analyses = [render_source(analysis.methods.lstrip(), **variables) for analysis in ANALYSES]
        return render_tex("methods.tex", of_analyses=of_analyses, methods=_interval_methods(self._report), **variables)

    def figures(self, millimetres: float) -> Iterator[tuple[str, bytes]]:
        with progress.task("Drawing figures", len(self._figures)) as advance:
            for figure in self._figures:
                names = self._report.settings["site"].get("names", {})
                drawn = figure_files(figure, millimetres, simulated=self._report.simulated, names=names)
                for ending, content in drawn.items():
                    yield f"figures/{figure.id}.{ending}", content
                advance(1)

    def document(self, citation: Citation) -> Iterator[tuple[str, bytes]]:
        quotable = [macro for macro in self._macros if macro.quotable]
        quoted = quotable[:: 1 + len(quotable) // _MACROS_IN_THE_EXAMPLE]
        parts = {"figures": self._figures, "tables": self._tables, "quoted": quoted}
        yield "example.tex", render_tex("example.tex", **parts, **self._variables)
        yield "references.bib", render("references.bib", citation=citation, **self._variables)


def _interval_methods(report: Report) -> dict[str, list[str]]:
    """The titles of the headline metrics, by the method behind their intervals."""
    titles: dict[str, dict[str, None]] = defaultdict(dict)
    for row in report.metrics:
        metric = METRICS.get(row.metric)
        if metric and metric.headline and row.method and "slice" not in row.scope:
            titles[row.method.rstrip(".")][metric.title[0].lower() + metric.title[1:]] = None
    return {method: list(found) for method, found in titles.items()}
