"""Which figures and tables a bundle holds, under the names that the author chose."""

from dataclasses import replace

from jurybox.analyses import ANALYSES
from jurybox.render.display_names import DisplayNames
from jurybox.render.elements import Figure, TableView
from jurybox.report.diff import compare
from jurybox.report.model import Report
from jurybox.settings import Settings
from jurybox.site.changes import diff_page
from jurybox.site.paper.manifest import Contents
from jurybox.site.rendering import exhibits


def chosen_exhibits(
    report: Report, label: str, contents: Contents, old: Report | None
) -> tuple[list[Figure], list[TableView]]:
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
    return (
        [
            replace(figure, title=named(figure.title), caption=f"{figure.caveat} {figure.caption}".strip())
            for figure in figures
        ],
        [
            replace(
                table,
                title=named(table.title),
                columns=[replace(column, title=named(column.title)) for column in table.columns],
                rows=[[replace(cell, text=named(cell.text)) for cell in row] for row in table.rows],
            )
            for table in tables
        ],
    )
