"""Problems with their clusters, the runs on them, and the run that each judged item is."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest import limits
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.fields.field_maps import NOWHERE, at_path
from jurybox.ingest.fields.names import folded
from jurybox.ingest.fields.values import Values
from jurybox.ingest.joining.columns import Column, Names, absent, columns_of, either, fits, rows_of
from jurybox.ingest.joining.copies import drop_copies
from jurybox.ingest.joining.keys import cells_of, crowded, distinct_rows, numbered, packed
from jurybox.ingest.joining.questions import keep_questions_apart
from jurybox.ingest.joining.repeated_rows import keep_setups_apart, warn_of_false_repeats
from jurybox.ingest.joining.sink import RecordSink
from jurybox.ingest.joining.tasks import settle_tasks, task_codes
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.dataset import Runs, RunStore
from jurybox.records.fields import ALL_FIELDS, FIELDS, KINDS, RUN_KEYS, Kind, Unfit
from jurybox.records.kinds import Problem, TaskAndId, run_item_id

_ROWS_AT_ONCE = 1_000


class Problems:
    """The problem records, and what runs and judged items take from their problems.

    Which problem a record is about is settled here, before anything is joined. From then on, a problem is its code
    in the `problem_id` column, in the table of every kind.
    """

    def __init__(self, sink: RecordSink) -> None:
        self.tasks = settle_tasks(sink)
        keep_questions_apart(sink, self.tasks.of_problem)
        keep_setups_apart(sink, "run")
        self._sink, table, names = sink, sink.tables["problem"], sink.names["problem_id"]
        rows = distinct_rows(sink, "problem", sink.ranked("problem", "problem_id"))
        lines = zip(names.of(table["problem_id"][rows]), sink.lines("problem", rows).read(), strict=True)
        self.records = {
            name: _decode_problem(line, name, self.tasks.of_problem.get(name)) for name, line in lines if name
        }
        # Each column has one row more, in which an ABSENT problem finds nothing.
        self._columns = {name: absent(name, len(names) + 1).copy() for name in columns_of("problem")}
        del self._columns["problem_id"]
        for name, column in self._columns.items():
            column[table["problem_id"][rows]] = table[name][rows]
        self._columns["task"] = task_codes(sink, self.tasks.of_problem)
        self._cluster_names = Names()
        field = sink.settings.cluster_by
        self._cluster = None if field is None else self._cluster_names.codes([*_clusters(sink, field), None])

    def join(self, columns: dict[str, Column]) -> dict[str, Any]:
        """Columns of runs or items as a data set holds them: with `problem`, `cluster`, and what they inherit."""
        problem = columns["problem_id"]
        inherited = {
            name: either(columns.get(name, absent(name, len(problem))), rows_of(column, problem))
            for name, column in self._columns.items()
        }
        if not self.tasks.are_reported:
            inherited["task"] = absent("task", len(problem))
        joined = self._sink.recoded(columns | inherited)
        joined["problem"] = joined["cluster"] = joined.pop("problem_id")
        if self._cluster is not None:
            joined["cluster"] = self._cluster_names.recoded(self._cluster[problem])
        return joined


def _decode_problem(line: bytes, name: str, key: TaskAndId | None) -> Problem:
    record = msgspec.json.decode(line)
    given = record["problem_id"]
    own = {field: value for field, value in record.items() if field not in ALL_FIELDS}
    record["own_fields"] = msgspec.json.encode(own).decode()
    record |= {"problem_id": name, "given_id": None if given == name else given, "task": key.task if key else None}
    for field in FIELDS["problem"].values():
        if field.unfit is not Unfit.ERROR and field.name in record and not fits(field, record[field.name]):
            del record[field.name]
    return msgspec.convert(record, Problem)


def _clusters(sink: RecordSink, field: str) -> list[str]:
    """The name of each problem's cluster, by the sink's codes: its value of `field`, else a name of its own."""
    problems = sink.names["problem_id"].in_order_seen()
    found: dict[int, tuple[str, Kind, int]] = {}
    for kind in KINDS:
        for row, problem, name in _values_of(sink, kind, field):
            first = found.setdefault(problem, (name, kind, row))
            if first[0] != name:
                differs = f"problem {shown(problems[problem])} has {shown(name)} here and {shown(first[0])} at "
                remedy = "Give --cluster-by a field that has one value for each problem."
                sink.fault_at(kind, row, field, differs + sink.place(*first[1:]), remedy)
    if problems and not found:
        sink.stop_on_faults()
        raise JuryboxError(f"no record of a problem has '{field}'. Give --cluster-by a field of your problems or runs.")
    used = {code for table in sink.tables.values() for code in np.unique(table["problem_id"]).tolist()}
    if alone := [name for code, name in enumerate(problems) if code in used and code not in found]:
        sink.warnings.append(
            f"{counted(len(alone), 'problem has', 'problems have')} no '{field}', such as {shown(min(alone))}. "
            "Each is resampled by itself."
        )
    return [found[code][0] if code in found else f"problem {name}" for code, name in enumerate(problems)]


def _values_of(sink: RecordSink, kind: Kind, field: str) -> Iterator[tuple[int, int, str]]:
    """Each row that names a problem and has the field, with that problem and the field's value."""
    table, values = sink.tables[kind], Values(sink.settings)
    about_problems = np.flatnonzero(table["problem_id"] != ABSENT)
    for start in range(0, len(about_problems), _ROWS_AT_ONCE):
        rows = about_problems[start : start + _ROWS_AT_ONCE]
        lines = sink.lines(kind, rows).read()
        for row, problem, line in zip(rows.tolist(), table["problem_id"][rows].tolist(), lines, strict=True):
            record = msgspec.json.decode(line)
            value = at_path(record, field)
            try:
                if name := values.name(record.get(folded(field)) if value is NOWHERE else value):
                    yield row, problem, name
            except Unreadable as fault:
                sink.fault_at(kind, row, field, fault.problem, fault.remedy)


def join_runs(sink: RecordSink, problems: Problems) -> Runs:
    """The runs, sorted and each once."""
    table = sink.tables["run"]
    cell = cells_of(sink)
    run_index = numbered(cell, table["run_index"])
    if not (kept := drop_copies(sink, cell, run_index)).all():
        cell, run_index = cell[kept], run_index[kept]
    rows = distinct_rows(sink, "run", packed([cell, run_index]))
    if found := crowded(cell, rows, limits.RUNS_PER_CELL):
        row, size = found
        who, what = (shown(sink.names[name].in_order_seen()[table[name][row]]) for name in ("subject", "problem_id"))
        whose = f"{who} has {size:,} runs of {what}"
        remedy = "Check that problem_id tells the problems apart, or keep a sample of the runs."
        sink.fault_at("run", row, None, f"{whose}, over the limit of {limits.RUNS_PER_CELL:,}", remedy)
    warn_of_false_repeats(sink, "run", cell, rows)
    columns = {name: rows_of(table[name], rows, absent(name, 0).dtype) for name in columns_of("run")}
    item_id = columns.pop("item_id")
    columns["run_index"] = run_index = run_index[rows].astype(np.int64)
    if columns["failed"].any():
        is_graded = (columns["passed"] != ABSENT) | ~np.isnan(columns["score"])
        columns["failed"] = columns["failed"] & ~(is_graded & (columns["output_length"] > 0))
    task, joined = Coded(columns["task"], sink.names["task"].in_order_seen()), problems.join(columns)
    names = {}
    if problems.tasks.have_renamed:
        names["problem_id"] = joined["problem"]
    if task.names and table.has("item_id"):
        names["item_id"] = Coded(item_id, sink.names["item_id"].in_order_seen())
    records = RunStore(sink.lines("run", rows), run_index, table["run_index"][rows] == ABSENT, names, task)
    return Runs(**joined, records=records)


def link_runs(sink: RecordSink, runs: Runs) -> dict[str, int]:
    """Give an item id to records that name a run by its keys, and return the run of each item that is one."""
    has_items = any(sink.tables[kind].size for kind in ("label", "verdict", "text"))
    if not has_items and not sink.tables["rating"].size:
        return {}
    run_rows = sink.tables["run"].kept
    problems, subjects = (sink.names[field].in_order_seen() for field in ("problem_id", "subject"))
    own_ids = sink.tables["run"]["item_id"][run_rows].tolist()
    item_ids = sink.names["item_id"].in_order_seen()
    keys = zip(runs.problem.codes.tolist(), runs.subject.codes.tolist(), runs.run_index.tolist(), strict=True)
    by_keys = {
        run_item_id(runs.problem.names[problem], runs.subject.names[subject], index): row
        for row, (problem, subject, index) in enumerate(keys)
    }
    run_of_item = dict(by_keys)
    # A rating in a run's own row must not make a fault of a file that reads without it.
    needs_ids = has_items or not sink.tables["rating"]["carried"].all()
    for row, own in enumerate(own_ids):
        if own != ABSENT and (other := run_of_item.setdefault(item_ids[own], row)) != row and needs_ids:
            problem = f"{shown(item_ids[own])} also names the run at {sink.place('run', run_rows[other])}"
            sink.fault_at("run", run_rows[row], "item_id", problem, "Give each run its own item_id, or none.")
    for kind in ("label", "verdict", "rating"):
        table = sink.tables[kind]
        if not table.has("run_index"):
            continue
        rows = np.flatnonzero(np.all([table[field] != ABSENT for field in RUN_KEYS], axis=0))
        columns = [table[field][rows] for field in ("item_id", *RUN_KEYS)]
        _, firsts, inverse = np.unique(packed(columns), return_index=True, return_inverse=True)
        settled = []
        for own, problem_code, subject, index in zip(*(column[firsts].tolist() for column in columns), strict=True):
            item_id = run_item_id(problems[problem_code], subjects[subject], index)
            run = by_keys.get(item_id)
            if own == ABSENT and run is not None:
                own = own_ids[run]
            settled.append(item_id if own == ABSENT else item_ids[own])
            if run is not None:
                run_of_item.setdefault(settled[-1], run)
        codes = table["item_id"].copy()
        codes[rows] = sink.names["item_id"].codes(settled)[inverse]
        table["item_id"] = codes
    return run_of_item
