"""A problem is its task and its id, and so is an item. This gives each a name that no other task's has.

An id is its own name, unless its task shares an id with another. All of that task's are then called TASK/ID. A record
may spell an id either way. The records themselves stay as they were written.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from jurybox.arrays import Ints
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.columns import either
from jurybox.ingest.joining.keys import packed
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.fields import MOST_TASKS, RUN_KEYS, Kind
from jurybox.records.kinds import TaskAndId, renamed_item_id, within_task

_NEARLY_EVERY = 0.8
"""With this many tasks for each problem, `task` holds prompts or ids."""
_FEW_RUNS = 20
"""So few runs may each have a task of their own by chance."""


@dataclass(frozen=True)
class Tasks:
    """What the records' tasks make of their problems."""

    of_problem: dict[str, TaskAndId]
    """By name, for the problems that have a task."""
    are_reported: bool
    """False where they only keep ids apart, and the data set has no `task`."""
    have_renamed: bool = False
    """Some record's problem_id is not its problem's name."""


class _Ambiguous(Exception):
    def __init__(self, given: str, tasks: Iterable[str]) -> None:
        self.problem = f"it has no task, and {shown(given)} is an id in {listed(sorted(tasks))}"


class _Index:
    """The names of the ids that come with a task."""

    def __init__(self, written: Iterable[tuple[str | None, str]]) -> None:
        pairs = sorted({(task, given) for task, given in written if task is not None})
        self._tasks: dict[str, set[str]] = defaultdict(set)
        for task, given in pairs:
            self._tasks[given].add(task)
        sharing = {task for tasks in self._tasks.values() if len(tasks) > 1 for task in tasks}
        self._names: dict[tuple[str, str], str] = {}
        self.keys: dict[str, TaskAndId] = {}
        for task, given in pairs:
            if (key := (task, within_task(task, given))) not in self._names:
                in_full = "/".join(key)
                name = in_full if task in sharing or task in self._tasks.get(in_full, ()) else given
                while name in self.keys:  # Task a's b/1 is not task a/b's 1.
                    name = f"{name} ({task})"
                self._names[key], self.keys[name] = name, TaskAndId(task, given)
        self._in_full = {"/".join(key): name for key, name in self._names.items()}

    def find(self, task: str | None, given: str) -> str | None:
        """The name of this id, or None if no task has it. Raises _Ambiguous if it has no task and several have it."""
        if task is not None:
            key = task, within_task(task, given)
            return self._names.get(key) or ("/".join(key) if given in self._tasks else None)
        if len(tasks := self._tasks.get(given, ())) > 1:
            raise _Ambiguous(given, tasks)
        return self.find(min(tasks), given) if tasks else self._in_full.get(given)


def settle_tasks(sink: RecordSink) -> Tasks:
    """Put the names of problems and items in place of their ids, and give each record its problem's task."""
    if not len(sink.names["task"]):
        return Tasks({}, are_reported=False)
    are_reported = _are_tasks(sink)
    ids = _Ids(sink, "problem_id")
    problems = _Index(ids.written())
    have_renamed = ids.rename(problems.find)
    task_of = task_codes(sink, problems.keys)
    for table in sink.tables.values():
        if table.has("problem_id"):
            table["task"] = either(table["task"], task_of[table["problem_id"]])
    _name_items(sink, problems)
    if are_reported and (count := len({key.task for key in problems.keys.values()})) > MOST_TASKS:
        are_reported = False
        sink.warnings.append(
            f"There are {count:,} tasks, over the limit of {MOST_TASKS}, so the report has no suite. "
            "Their problems are kept apart. Give `task` the benchmark, and `slice` its parts."
        )
    return Tasks(problems.keys, are_reported, have_renamed)


def task_codes(sink: RecordSink, of_problem: Mapping[str, TaskAndId]) -> Ints:
    """The task of each problem, by the sink's codes of both. A last row serves an ABSENT problem."""
    keys = map(of_problem.get, sink.names["problem_id"].in_order_seen())
    return sink.names["task"].codes([*(key.task if key else None for key in keys), None])


def _are_tasks(sink: RecordSink) -> bool:
    """False if `task` holds prompts or ids. Prompts, and ids of single runs, are then no part of any problem's name."""
    runs = sink.tables["run"]
    tables = [runs] if (runs["task"] != ABSENT).any() else list(sink.tables.values())
    task = np.concatenate([table["task"] for table in tables])
    ids = np.concatenate([either(table["problem_id"], -2 - table["item_id"]) for table in tables])
    task, ids = task[task != ABSENT], ids[task != ABSENT]
    used = np.flatnonzero(np.bincount(task))
    if len(used) < 2 or len(used) < _NEARLY_EVERY * len(np.unique(packed([task, ids - ids.min()]))):
        return True
    names = sink.names["task"].in_order_seen()
    are_prompts = 2 * sum(len(names[code].split()) > 2 for code in used.tolist()) > len(used)
    run_keys = packed([runs[field] for field in RUN_KEYS])
    if are_prompts or _FEW_RUNS < len(used) == runs.size == len(np.unique(run_keys)):
        for table in sink.tables.values():
            table["task"] = np.broadcast_to(np.int32(ABSENT), table.size)
    return False


def _name_items(sink: RecordSink, problems: _Index) -> None:
    """An id that is made of a run's keys follows its problem. Any other is named as a problem's is."""

    def of_run(task: str | None, item_id: str) -> str | None:
        return renamed_item_id(item_id, lambda problem, _subject, _index: problems.find(task, problem))

    def is_own(task: str | None, item_id: str) -> bool:
        return task is not None and of_run(task, item_id) is None

    ids = _Ids(sink, "item_id")
    own = _Index(pair for pair in ids.written() if is_own(*pair))
    ids.rename(lambda task, item_id: of_run(task, item_id) or own.find(task, item_id))


class _Ids:
    """The distinct pairs of a task and an id in each table."""

    def __init__(self, sink: RecordSink, field: str) -> None:
        self._sink, self._field = sink, field
        self._found: dict[Kind, tuple[Ints, Ints]] = {}
        for kind, table in sink.tables.items():
            if table.has(field):
                key = packed([table["task"], table[field]])
                self._found[kind] = np.unique(key, return_index=True, return_inverse=True)[1:]

    def _pairs(self, kind: Kind) -> list[tuple[str | None, str | None]]:
        table, firsts = self._sink.tables[kind], self._found[kind][0]
        tasks, ids = (self._sink.names[field].of(table[field][firsts]) for field in ("task", self._field))
        return list(zip(tasks, ids, strict=True))

    def written(self) -> list[tuple[str | None, str]]:
        """The pairs of all tables."""
        return [(task, given) for kind in self._found for task, given in self._pairs(kind) if given is not None]

    def rename(self, name_of: Callable[[str | None, str], str | None]) -> bool:
        """Give each id the name that is found for it, and say whether any changed. An ambiguous one is a fault."""
        has_changed = False
        for kind, (firsts, inverse) in self._found.items():
            table = self._sink.tables[kind]
            names = []
            for row, (task, given) in zip(firsts.tolist(), self._pairs(kind), strict=True):
                try:
                    names.append(given and (name_of(task, given) or given))
                except _Ambiguous as doubt:
                    self._sink.fault_at(kind, row, self._field, doubt.problem, f"Give the {kind} its `task`.")
                    names.append(given)
            codes = self._sink.names[self._field].codes(names)
            has_changed |= bool((codes != table[self._field][firsts]).any())
            table[self._field] = codes[inverse]
        return has_changed
