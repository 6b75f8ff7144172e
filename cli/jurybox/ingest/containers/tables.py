"""Rows of cells, from CSV or a worksheet, as records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import msgspec

from jurybox.ingest import limits
from jurybox.ingest.containers.judge_columns import (
    Candidates,
    Row,
    are_outcomes_of_runs,
    candidates,
    is_named_as_judge,
    is_ruling,
    no_panel,
)
from jurybox.ingest.containers.label_sheets import SheetReader, is_sheet
from jurybox.ingest.faults import NoRecords, Unreadable, listed, shown
from jurybox.ingest.fields.names import KNOWN_NAMES, folded
from jurybox.ingest.fields.normalising import Normaliser
from jurybox.ingest.fields.values import Values
from jurybox.ingest.joining.sink import FileSink
from jurybox.settings.input import InputSettings

ROWS_SAMPLED = 200
_HEADER_WITHIN = 30
_ITEM_NAMES = frozenset({"item_id", "item", "id", "example_id", "sample_id", "task_id", "question_id"})


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    has_labels: bool = False
    judges: Candidates = field(default_factory=Candidates)
    outcomes: tuple[str, ...] = ()
    """Columns of true and false that tell how runs went, and are no judges."""

    def record(self, cells: Sequence[Any]) -> dict[str, Any]:
        return {name: cell for name, cell in zip(self.names, cells, strict=False) if name}


def is_blank(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def column_names(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip().strip("\ufeff") for cell in cells]


def find_header(sample: Sequence[Row], settings: InputSettings) -> Header | None:
    """The first row whose cells name the fields of a record. What stands above it is a title."""
    normaliser = Normaliser(Values(settings, tabular=True))
    for place, (line, cells) in enumerate(sample[:_HEADER_WITHIN]):
        names = column_names(cells)
        if not 2 <= len(names) <= limits.COLUMNS:
            continue
        if is_sheet(names):
            return Header(line, names)
        try:
            layout = normaliser.layout_of(dict.fromkeys(filter(None, names), ""))
        except Unreadable:
            return Header(line, names)
        judges, has_labels = Candidates(), "label" in layout.kinds
        if {*layout.kinds} <= {"label", "text", "pair", "item"} and _ITEM_NAMES.intersection(map(folded, names)):
            judges = candidates(names, sample[place + 1 :], normaliser.values)
        if judges.clean and are_outcomes_of_runs(names, judges.clean, has_labels):
            if {*layout.kinds} <= {"pair", "item"}:
                raise no_panel(judges.clean, line)
            return Header(line, names, has_labels, outcomes=judges.clean)
        if layout.kinds or judges.clean:
            return Header(line, names, has_labels, judges)
    return None


def no_header(sample: Sequence[Row]) -> Unreadable:
    line, cells = max(sample[:_HEADER_WITHIN], key=lambda row: sum(map(bool, row[1])), default=(None, []))
    columns = listed(filter(None, column_names(cells)), 12)
    return NoRecords(
        f"no header names the fields of a record; the columns seem to be: {columns}",
        "Name them with --map, as in --map item_id=Case, or with --judge-column. See docs/importing.md.",
        line=line,
    )


def read_table(rows: Iterator[Row], file: FileSink, *, decimal_comma: bool = False, sheet: str = "") -> bool:
    """Read the rows below the header, which are not blank. False if there is no header."""
    sample = list(islice(rows, ROWS_SAMPLED))
    header = find_header(sample, file.settings)
    if header is None:
        return False
    settings = _with_judge_columns(header, file)
    for name, times in Counter(header.names).items():
        if (
            name
            and times > 1
            and (folded(name) in KNOWN_NAMES or settings.judge_columns or name in settings.fields.values())
        ):
            raise Unreadable(f"{times} columns are called {shown(name)}", "Rename all but one.", line=header.line)
    file.read_with(Values(settings, tabular=True, decimal_comma=decimal_comma))
    if header.line > sample[0][0]:
        file.note(f"The header is on line {header.line}{sheet and f' of {sheet}'}; what stands above it is not read.")
    width = len(header.names)
    labels = SheetReader(header.names, header.line, file) if is_sheet(header.names) else None
    silent = [] if file.settings.judge_columns else list(header.judges.silent)
    for line, cells in chain(sample, rows):
        # Joined files repeat their header.
        if line <= header.line or (
            header.names[-1] in column_names(cells[-1:]) and column_names(cells) == header.names
        ):
            continue
        if len(cells) > width and not is_blank(cells[width:]) and not sheet:
            problem = f"{len(cells)} cells under a header of {width}"
            file.reject(line, [Unreadable(problem, "Put quotes round cells that hold the separator.")])
        else:
            record = header.record([*cells, *[""] * (width - len(cells))] if sheet else cells)
            for name in silent and [name for name in silent if is_ruling(record.get(name), file.normaliser.values)]:
                silent.remove(name)
                remedy = "If it is a judge, name the judges with --judge-column."
                file.miss_rulings(f"Not taken for a judge: {name}, which is empty up to line {line}. {remedy}", True)
            (labels or file).add(record, line, sheet)
    return True


def _with_judge_columns(header: Header, file: FileSink) -> InputSettings:
    if file.settings.judge_columns:
        return file.settings
    if header.outcomes:
        outcomes = listed(header.outcomes)
        file.note(f"{outcomes} seem to tell how runs went. If they are judges, name them with --judge-column.", True)
    if header.judges.spoilt:
        remedy = "If they are judges, say what such cells mean with --accept, --reject or --no-ruling."
        file.miss_rulings(f"Not taken for judges: {', '.join(header.judges.spoilt[:20])}. {remedy}", warn=True)
    if not header.judges.clean:
        return file.settings
    columns = listed(header.judges.clean, 20)
    if header.has_labels and not file.is_alone:
        file.miss_rulings(f"Read as labels only. If {columns} are judges, name them with --judge-column.", warn=True)
        return file.settings
    file.note(f"Took these columns for judges: {columns}. To choose, name them with --judge-column.", warn=True)
    if not header.has_labels and not {"item_id", "item"} & set(map(folded, header.names)):
        file.note("If they are the models that answered, give --map 'passed={subject}'.", warn=True)
    file.normaliser.judge_columns_found.update(filter(is_named_as_judge, header.judges.silent))
    return msgspec.structs.replace(file.settings, judge_columns=header.judges.clean)
