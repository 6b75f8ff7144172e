"""Among one model's runs of one id, another data set or reference, or an unrelated question, is another problem."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from jurybox.arrays import Ints
from jurybox.formatting import counted
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.keys import cells_of, groups_of
from jurybox.ingest.joining.repeated_rows import ROWS_SAMPLED, candidates_of, conditions_of
from jurybox.ingest.joining.repeats import asking_field, is_wording, role, value_label
from jurybox.ingest.joining.sink import RecordSink
from jurybox.ingest.joining.wordings import Wordings
from jurybox.records.columns import ABSENT
from jurybox.records.fields import Kind
from jurybox.records.kinds import TaskAndId, renamed_item_id, within_task

_IDS_SAMPLED = 200
_PROMPTS_OF_AN_ID = 8

_Asked = dict[str, Any]
"""What a record says was asked, by field."""


def keep_questions_apart(sink: RecordSink, tasks: dict[str, TaskAndId]) -> None:
    """Give such runs problems of their own, which `tasks` gains. Other records follow their run, or are a fault."""
    if not candidates_of(sink, "run"):
        return
    runs = _Runs(sink)
    if not (causes := runs.causes()):
        return
    names: dict[int, str] = {}
    split: dict[str, _Split] = {}
    for code, fields in sorted(causes.items()):
        old, rows = sink.names["problem_id"].in_order_seen()[code], runs.rows_of(code)
        asked = runs.asked(rows)
        task = tasks[old].task if old in tasks else None
        head = f"{task}/" if task and within_task(task, old) != old else ""
        new = [head + "/".join([*labels, old.removeprefix(head)]) for labels in runs.labels(asked, fields)]
        names |= {row: name for row, name in zip(rows.tolist(), new, strict=True) if name != old}
        tasks |= {name: TaskAndId(task, name) for name in new if task and name != old}
        split[old] = _Split(sink, rows, new, asked, fields)
    for kind, table in sink.tables.items():
        if kind != "run" and table.size:
            _follow(sink, kind, split)
    sink.rewrite("run", "problem_id", names)
    differing = listed(sorted(set().union(*causes.values())))
    sink.warnings.append(
        f"One model's runs differ in {differing} under {counted(len(split), 'id')}. "
        f"They are no repeats, so they get their own problem_id, such as {shown(min(names.values()))}."
    )


def _asked(sink: RecordSink, kind: Kind, rows: Ints, candidates: set[str]) -> list[_Asked]:
    found = []
    for conditions in conditions_of(sink, kind, rows, candidates):
        asked: _Asked = {}
        for path, value in conditions.items():
            if (field := asking_field(path, value)) and is_wording(field):
                asked[field] = f"{asked[field]}\n{value}" if field in asked else str(value)
            elif field:
                asked[field] = value
        found.append(asked)
    return found


def _comparable(value: Any) -> tuple[str, ...]:
    """5, 5.0, "5" and ["5"] are one reference, and the order of several says nothing."""
    values = value if isinstance(value, list) else [value]
    return tuple(sorted({str(each).strip().removesuffix(".0") for each in values}))


class _Runs:
    """The runs as read, and what each was asked."""

    def __init__(self, sink: RecordSink) -> None:
        self._sink, self._table = sink, sink.tables["run"]
        self.asked = partial(_asked, sink, "run", candidates=candidates_of(sink, "run"))
        problems = sink.tables["problem"]
        self._stated = set(problems["problem_id"][~problems["carried"]].tolist())

    @cached_property
    def _by_problem(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._table["problem_id"], kind="stable")
        return order, self._table["problem_id"][order]

    def rows_of(self, problem: int) -> Ints:
        order, codes = self._by_problem
        return order[np.searchsorted(codes, problem) : np.searchsorted(codes, problem, side="right")]

    @cached_property
    def _wordings(self) -> Wordings:
        ranks = self._sink.names["problem_id"].ranks(self._table["problem_id"])
        codes = np.argsort(ranks.codes)[-len(ranks.names) :]
        sample = (self.asked(self.rows_of(code)) for code in codes[:: len(codes) // _IDS_SAMPLED + 1].tolist())
        prompts = [sorted({text for run in runs for name, text in run.items() if is_wording(name)}) for runs in sample]
        return Wordings([each[:: len(each) // _PROMPTS_OF_AN_ID + 1] for each in prompts])

    def causes(self) -> dict[int, set[str]]:
        """By the code of each id that stands for several problems, the fields that show it."""
        cell = cells_of(self._sink)
        rows = np.argsort(cell, kind="stable")
        causes: dict[int, set[str]] = defaultdict(set)
        if any(map(self._causes_in, groups_of(cell, rows, ROWS_SAMPLED))):
            for members in groups_of(cell, rows):
                if fields := self._causes_in(members):
                    causes[int(self._table["problem_id"][members[0]])] |= fields
        return causes

    def _causes_in(self, cell: Ints) -> set[str]:
        asked = self.asked(cell)
        # A problem's own record says what its question is, however a run words it.
        is_stated = self._table["problem_id"][cell[0]] in self._stated
        fields = {field for field in set().union(*asked) if not (is_stated and is_wording(field))}
        return {field for field in fields if len(set(map(_comparable, self._settled(asked, field).values()))) > 1}

    def _settled(self, asked: list[_Asked], field: str) -> dict[int, Any]:
        """For each run that has the field, one value that stands for all those which mean the same."""
        values = {place: each[field] for place, each in enumerate(asked) if field in each}
        if is_wording(field):
            firsts = self._wordings.groups(values.values()) if len(set(values.values())) > 1 else {}
            return {place: firsts.get(value, value) for place, value in values.items()}
        usual = {_comparable(value): value for value in sorted(values.values(), key=repr)}
        return {place: usual[_comparable(value)] for place, value in values.items()}

    def labels(self, asked: list[_Asked], fields: set[str]) -> list[tuple[str, ...]]:
        """What each run's id gains. Fields such as `dataset` are used alone where they tell the problems apart."""
        settled = {field: self._settled(asked, field) for field in sorted(fields)}

        def by(chosen: list[str]) -> list[tuple[str, ...]]:
            return [
                tuple(value_label(field, settled[field][place]) for field in chosen if place in settled[field])
                for place in range(len(asked))
            ]

        by_all, by_names = by(list(settled)), by([field for field in settled if role(field) == "question"])
        return by_names if len(set(by_names)) == len(set(by_all)) else by_all


class _Split:
    """The runs of an id that stood for several problems, with their new names."""

    def __init__(self, sink: RecordSink, rows: Ints, names: list[str], asked: list[_Asked], fields: set[str]) -> None:
        self._sink, self._rows, self._names, self._asked, self._fields = sink, rows, np.array(names), asked, fields

    def name_for(self, kind: Kind, row: int, subject: str | None, index: int) -> str | None:
        """The problem that another record is about. None, with a fault, if nothing in it tells."""
        for matches in self._matches(kind, row, subject, index):
            if len(names := set(self._names[matches].tolist())) == 1:
                return str(names.pop())
        fields = sorted(self._fields)
        problem = f"its id stands for several problems, as runs such as {self._sink.place('run', self._rows[0])} show"
        remedy = f"They differ in {listed(fields)}. Give the runs and this {kind} a `task`, or each problem its own id."
        self._sink.fault_at(kind, row, "problem_id", problem, remedy)
        return None

    def _matches(self, kind: Kind, row: int, subject: str | None, index: int) -> Iterator[Any]:
        sink, rows = self._sink, self._rows
        runs, table = sink.tables["run"], sink.tables[kind]
        if table["item_id"][row] != ABSENT:
            yield runs["item_id"][rows] == table["item_id"][row]
        is_theirs = np.array(sink.names["subject"].of(runs["subject"][rows])) == subject
        yield is_theirs
        if index != ABSENT:
            yield is_theirs & (runs["run_index"][rows] == index)
        if (place := table.place(row))[1]:
            yield [runs.place(run) == place for run in rows.tolist()]
        (own,) = _asked(sink, kind, np.array([row]), sink.field_names[kind])
        for field in sorted(self._fields & own.keys()):
            yield [_comparable(asked.get(field)) == _comparable(own[field]) for asked in self._asked]


def _follow(sink: RecordSink, kind: Kind, split: dict[str, _Split]) -> None:
    """Give the new names to the records that use an old one, as their problem_id or within their item_id."""

    def name_for(row: int, problem: str, subject: str | None, index: int) -> str | None:
        return split[problem].name_for(kind, row, subject, index) if problem in split else None

    def rewrite(field: str, name_of: Callable[[int, str], str | None]) -> None:
        written = enumerate(sink.names_of(kind, field))
        sink.rewrite(kind, field, {row: name for row, old in written if old and (name := name_of(row, old))})

    subjects, indices = sink.names_of(kind, "subject"), sink.tables[kind]["run_index"].tolist()
    rewrite("problem_id", lambda row, old: name_for(row, old, subjects[row], indices[row]))
    rewrite("item_id", lambda row, old: renamed_item_id(old, partial(name_for, row)))
