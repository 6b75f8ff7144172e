"""The Data page: inputs, what was left out, and downloads."""

from collections.abc import Mapping

from jurybox.formatting import counted
from jurybox.render.elements import Cell, Column, Page, TableView, number_cell
from jurybox.report.csv_tables import whole_lists
from jurybox.report.evidence import Index
from jurybox.report.model import Report


def _size_cell(size: int) -> Cell:
    return Cell(f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, round(size / 1e3))} kB", sort=size)


def _inputs(report: Report) -> TableView:
    rows = [
        (
            Cell(file.name),
            Cell(file.format, note=" ".join(file.notes) or None),
            Cell(", ".join(counted(count, kind.removesuffix("s")) for kind, count in file.counts.items() if count)),
            _size_cell(file.size),
            Cell(file.sha256, tone="code"),
        )
        for file in report.inputs
    ]
    columns = (Column("File"), Column("Read as"), Column("Records"), Column("Size", numeric=True), Column("SHA-256"))
    return TableView(
        "inputs", "Input files", columns, rows, "Compare a sum with sha256sum's for your copy of the file."
    )


def _left_out(report: Report) -> TableView:
    rows = [
        (
            Cell(entry.section.capitalize()),
            number_cell(entry.count),
            Cell(entry.what),
            Cell(entry.reason),
            Cell("; ".join(entry.examples)),
        )
        for entry in report.left_out
    ]
    columns = (Column("From"), Column("Count", numeric=True), Column("What"), Column("Why"), Column("For example"))
    return TableView("left-out", "What no figure counts", columns, rows)


def _downloads(report: Report, files: Mapping[str, bytes]) -> TableView:
    titles = {
        "report.json": "Everything on these pages, and the outcomes that a diff pairs",
        "metrics.csv": "Every estimate with its interval, n and caveat",
        **{f"tables/{name}.csv": table.title for name, table in report.tables.items()},
        **{path: f"{table.title}: the long list" for path, table in whole_lists(report).items()},
    }
    rows = [(Cell(path, href=path), Cell(titles[path]), _size_cell(len(content))) for path, content in files.items()]
    caption = "In the CSV files, text that a spreadsheet would run as a formula starts with an added apostrophe."
    return TableView("files", "Files", (Column("File"), Column("Holds"), Column("Size", numeric=True)), rows, caption)


def page(report: Report, downloads: Mapping[str, bytes], evidence: Index) -> Page:
    context = {
        "evidence": evidence,
        "inputs": _inputs(report),
        "left_out": _left_out(report),
        "downloads": _downloads(report, downloads),
        "records": sum(count for file in report.inputs for count in file.counts.values()),
    }
    return Page("data.html", "Data", "data.html", context)
