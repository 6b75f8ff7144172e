"""Pass a container's rows through the field rules to the sink: JSON values, tables, workbooks and label sheets."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import itemgetter, length_hint
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from jurybox.ingest.containers import ROWS_SAMPLED, Entries, column_names, delimited, is_blank, typed
from jurybox.ingest.containers.blocks import Batch, Block, as_block, batched, characters, transposed
from jurybox.ingest.containers.label_sheets import ANSWER, NOTE, TICKET, by_letters, is_sheet, ticket_content
from jurybox.ingest.faults import Unreadable, listed, shown
from jurybox.ingest.fields.names import KNOWN_NAMES, folded
from jurybox.ingest.fields.tables import Header, find_header, is_named_as_judge, is_ruling
from jurybox.ingest.fields.values import Values
from jurybox.ingest.joining.sink import FileSink
from jurybox.records.fields import Kind
from jurybox.settings.input import InputSettings

Content = TypeVar("Content")

_NOT_SURE = frozenset({"not sure", "unsure", "?"})


def sound_rows(rows: Iterable[tuple[int, Content | Unreadable]], file: FileSink) -> Iterator[tuple[int, Content]]:
    """The rows that the container could read. The others are reported."""
    for line, row in rows:
        if isinstance(row, Unreadable):
            file.reject(line, row)
        else:
            yield line, row


def read_records(batches: Iterable[Batch], file: FileSink, what: str = "") -> None:
    """Read each block whole. One that has a fault is read a record at a time, which finds the line."""
    for batch in batches:
        if not (isinstance(batch, Block) and file.add_block(batch)):
            for line, record in sound_rows(batch, file):
                file.add(record, line, what)


def delimited_rows(dialect: delimited.Dialect, header_line: int, stream: Iterable[bytes], file: FileSink) -> Entries:
    """The rows of a CSV file, or their faults."""
    file.normaliser.values.notation.decimal_comma = dialect.has_decimal_comma
    return delimited.rows(stream, dialect, header_line, partial(file.note, warn=True))


def rows_by_name(rows: Entries, file: FileSink) -> Entries:
    """Each row under the names in the first, for the reader of a tool's logs."""
    file.normaliser.start_table(Values(file.settings, tabular=True))
    line, names = next(sound_rows(rows, file), (0, []))
    return sound_rows(_under(Header(line, column_names(names)), rows, padded=True), file)


def read_table(rows: Entries, file: FileSink, *, sheet: str = "") -> bool:
    """Read the rows below the header. False if there is no header."""
    first = list(islice(rows, ROWS_SAMPLED))
    sample = [row for row in first if not isinstance(row[1], Unreadable)]
    header = find_header(sample, file.settings)
    if header is None:
        return False
    settings = _with_judge_columns(header, file)
    for name, times in Counter(filter(None, header.names)).items():
        if times > 1 and (folded(name) in KNOWN_NAMES or settings.judge_columns or name in settings.fields.values()):
            raise Unreadable(f"{times} columns are called {shown(name)}", "Rename all but one.", line=header.line)
    if header.line > sample[0][0]:
        file.note(f"The header is on line {header.line}{sheet and f' of {sheet}'}; what stands above it is not read.")
    rows = chain(first, rows)
    if sheet:
        # A sheet does not store its empty cells, and what stands to the right of its columns is a remark.
        rows = ((line, cells[: len(header.names)]) for line, cells in rows)
    if is_sheet(header.names):
        _read_label_sheet(header, sound_rows(_under(header, rows, padded=bool(sheet)), file), file, sheet)
        return True
    file.normaliser.start_table(values := Values(settings, tabular=True))
    silent = [] if file.settings.judge_columns else list(header.judges.silent)
    for some in batched(rows, characters):
        batch = (not sheet and _regular(header, some)) or as_block(list(_under(header, some, padded=bool(sheet))))
        for line, record in batch if silent else ():
            for name in [name for name in silent if isinstance(record, dict) and is_ruling(record.get(name), values)]:
                silent.remove(name)
                remedy = "If it is a judge, name the judges with --judge-column."
                _warn_of_columns(f"Not taken for a judge: {name}, which is empty up to line {line}. {remedy}", file)
        read_records([batch], file, sheet)
    return True


def _regular(header: Header, rows: list[tuple[int, Any]]) -> Block | None:
    """Rows of text by column, if each is as wide as the header and none can be the header itself."""
    cells = list(map(itemgetter(1), rows))
    if set(map(length_hint, cells)) != {len(header.names)}:
        return None
    columns = transposed(cells, len(header.names))
    if rows[0][0] <= header.line or all(
        name in "".join(column) for name, column in zip(header.names, columns, strict=True)
    ):
        return None
    return Block.of(np.array(list(map(itemgetter(0), rows))), header.record(columns), is_text=True)


def _under(header: Header, rows: Iterable[tuple[int, Any]], *, padded: bool) -> Entries:
    """The rows below the header as records, or their faults. If `padded`, a short row's other cells are empty."""
    width = len(header.names)
    for line, cells in rows:
        if isinstance(cells, Unreadable):
            yield line, cells
        elif line <= header.line or (
            header.names[-1] in column_names(cells[-1:]) and column_names(cells) == header.names
        ):
            continue  # Joined files repeat their header.
        elif len(cells) > width and not is_blank(cells[width:]):
            problem = f"{len(cells)} cells under a header of {width}"
            yield line, Unreadable(problem, "Put quotes round cells that hold the separator.")
        else:
            yield line, header.record([*cells, *[""] * (width - len(cells))] if padded else cells)


def _with_judge_columns(header: Header, file: FileSink) -> InputSettings:
    """The file's settings, with the columns that are taken for judges."""
    if file.settings.judge_columns:
        return file.settings
    if header.outcomes:
        outcomes = listed(header.outcomes)
        file.note(f"{outcomes} seem to tell how runs went. If they are judges, name them with --judge-column.", True)
    if header.judges.spoilt:
        remedy = "If they are judges, say what such cells mean with --accept, --reject or --no-ruling."
        _warn_of_columns(f"Not taken for judges: {', '.join(header.judges.spoilt[:20])}. {remedy}", file)
    if not header.judges.clean:
        return file.settings
    columns = listed(header.judges.clean, 20)
    if header.has_labels and not file.is_alone:
        _warn_of_columns(f"Read as labels only. If {columns} are judges, name them with --judge-column.", file)
        return file.settings
    file.note(f"Took these columns for judges: {columns}. To choose, name them with --judge-column.", warn=True)
    if not header.has_labels and not header.has_item_ids:
        file.note("If they are the models that answered, give --map 'passed={subject}'.", warn=True)
    file.normaliser.judge_columns_found.update(filter(is_named_as_judge, header.judges.silent))
    return msgspec.structs.replace(file.settings, judge_columns=header.judges.clean)


def _warn_of_columns(warning: str, file: FileSink) -> None:
    file.note(warning, warn=True)
    file.normaliser.remainder.columns.append(warning)


def read_workbook(path: Path, file: FileSink) -> None:
    """Read every visible sheet that has a header."""
    with typed.open_workbook(path) as sheets:
        for title, rows in sheets:
            runs_before = file.counts["run"]
            sample = list(islice(rows, ROWS_SAMPLED))
            if read_table(chain(sample, rows), file, sheet=f"sheet {shown(title)}"):
                file.note(f"Read the sheet {shown(title)}.")
                file.flush()
                is_named = file.settings.subject or "subject" in file.settings.constants
                if file.counts["run"] > runs_before > 0 and file.normaliser.named_a_subject and not is_named:
                    remedy = "Add a 'model' column, or give --subject-name if all are one model's."
                    raise Unreadable("several sheets hold runs and name no model", remedy, "subject", sample[0][0])
            else:
                file.note(f"Passed over the sheet {shown(title)}: no header names the fields of a record.")
                file.normaliser.remainder.sheets[title] = sample


def _read_label_sheet(header: Header, rows: Entries, file: FileSink, sheet: str) -> None:
    """Field maps, thresholds and the user's own words are meant for the logs beside it, so none applies."""
    if ANSWER not in by_letters(header.record(header.names)):
        raise Unreadable(f"the sheet has no column '{ANSWER}'", "Give the answers' column that name.", line=header.line)
    values = Values(InputSettings(), tabular=True)
    values.notation.decimal_comma = file.normaliser.values.notation.decimal_comma
    file.normaliser.start_table(Values(InputSettings()))
    file.note("A sheet from `jurybox label`.")
    for line, row in rows:
        cells = by_letters(row)
        if not (answer := " ".join(str(cells.get(ANSWER, "")).split())):
            file.note(f"Rows with an empty '{ANSWER}' are not labelled yet, and give no record.", warn=True)
            continue
        with file.entry(line, sheet, carried=False) as records:
            kind, record = _answered(ticket_content(str(cells.get(TICKET, ""))), answer, values)
            if note := str(cells.get(NOTE, "")).strip():
                record["note" if kind == "label" else "rationale"] = note
            records.append((kind, record))


def _answered(record: dict[str, Any], answer: str, values: Values) -> tuple[Kind, dict[str, Any]]:
    """The label, preference or rating that a ticket and its answer make."""
    is_unsure = answer.casefold() in _NOT_SURE
    try:
        if scale := record.pop("scale", None):
            allowed = f"a number from {scale[0]} to {scale[1]}"
            rating = None if is_unsure else values.number(answer)
            if rating is None or scale[0] <= rating <= scale[1]:
                return "rating", record | {"rating": rating, "scale_min": scale[0], "scale_max": scale[1]}
        elif first := record.get("first"):
            allowed = "1, 2, tie"
            if is_unsure or answer.casefold() == "tie":
                return "preference", record | {"prefers": None if is_unsure else "tie"}
            if (place := values.number(answer)) in (1, 2):
                return "preference", record | {"prefers": "a" if (place == 1) == (first == "a") else "b"}
        else:
            allowed = "yes, no"
            return "label", record | {"label": None if is_unsure else values.flag(answer)}
    except Unreadable:
        pass
    raise Unreadable(f"{shown(answer)} does not answer the question", f"Write {allowed} or not sure.", ANSWER)
