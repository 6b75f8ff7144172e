"""Give the old report's problems and items the names that the new one has for them.

A name gains its task in front when another task comes with the same ids, so the same problem may have two. A report
that stores no tasks has that prefix only on the very ids that clashed.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from jurybox.records.kinds import renamed_item_id, with_task, within_task
from jurybox.report.model import Report
from jurybox.report.stored import (
    StoredCells,
    StoredItems,
    StoredLeaderboard,
    StoredPreferences,
    StoredRatings,
    StoredTasks,
    StoredVerdicts,
    pack_names,
)

_ITEM_LAYOUTS = (StoredVerdicts, StoredPreferences, StoredRatings)


@dataclass
class Named:
    """One report's problems, or the items of one kind."""

    task: dict[str, str | None]
    """By name."""
    marks: Mapping[str, set[str]] = field(default_factory=dict)
    """Its slice and digest, which may tell its task where that is not stored."""


@dataclass(frozen=True)
class Names:
    """All that a report's outcomes name."""

    problems: Named
    items: dict[type[StoredItems], tuple[StoredItems, Named]]
    are_reported: bool
    """False where its tasks only keep ids apart."""

    @classmethod
    def read(cls, report: Report) -> "Names":
        """Raises ValueError for damaged outcomes."""
        outcomes = report.outcomes
        items: dict[type[StoredItems], tuple[StoredItems, Named]] = {}
        names: set[str | None] = set()
        marks: dict[str, set[str]] = defaultdict(set)
        for cells in StoredCells.by_subject(outcomes).values():
            names.update(cells.problem_id)
            for column in filter(None, (cells.slice, cells.problem_digest)):
                for name, mark in set(zip(cells.problem_id, column, strict=True)):
                    marks[name].update(filter(None, [mark]))
        if board := StoredLeaderboard.read(outcomes):
            names.update(board.problems)
        for layout in _ITEM_LAYOUTS:
            if stored := layout.read(outcomes):
                names.update(stored.problem.values)
                task = stored.units().task
                items[layout] = stored, Named({name: task.name(row) for row, name in enumerate(stored.ids)})
        task_of = tasks.by_problem() if (tasks := StoredTasks.read(outcomes)) else {}
        problems = Named({name: task_of.get(name) for name in names if name is not None}, marks)
        return cls(problems, items, tasks is None or tasks.are_reported)


def has_tasks(report: Report) -> bool:
    """Whether any of its problems or items has a task."""
    layouts = (report.outcomes.get(layout.key) for layout in _ITEM_LAYOUTS)
    return StoredTasks.key in report.outcomes or any(isinstance(each, dict) and "task" in each for each in layouts)


def under_new_names(report: Report, old: Names, new: Names) -> tuple[dict[str, Any], dict[str, str]]:
    """The old report's outcomes in the new one's names, and its problems' new names where they differ.

    What had no task has that of its match.
    """
    problems = _matches(old.problems, new.problems)
    tasks = {problems[name]: task or new.problems.task.get(problems[name]) for name, task in old.problems.task.items()}
    are_reported = old.are_reported if any(old.problems.task.values()) else new.are_reported
    outcomes = report.outcomes | StoredTasks.of(tasks, are_reported=are_reported).as_outcomes()
    if cells := outcomes.get(StoredCells.key):
        outcomes[StoredCells.key] = {
            subject: own | {"problem_id": [problems[name] for name in own["problem_id"]]}
            for subject, own in cells.items()
        }
    for key, entry in report.outcomes.items():
        # A layout that names each problem once does so in this field.
        if isinstance(entry, dict) and isinstance(names := entry.get("problems"), list):
            outcomes[key] = entry | {"problems": [problems.get(str(name), name) for name in names]}
    for layout, (stored, named) in old.items.items():
        theirs = new.items[layout][1] if layout in new.items else Named({})
        own = _matches(named, theirs)
        ids = [renamed_item_id(name, lambda problem, *_: problems.get(problem)) or own[name] for name in stored.ids]
        item_tasks = [named.task[name] or theirs.task.get(now) for name, now in zip(stored.ids, ids, strict=True)]
        problem = structs.replace(stored.problem, values=[name and problems[name] for name in stored.problem.values])
        outcomes |= structs.replace(stored, ids=ids, problem=problem, task=pack_names(item_tasks)).as_outcomes()
    return outcomes, {name: now for name, now in problems.items() if name != now}


def _matches(old: Named, new: Named) -> dict[str, str]:
    """For each old name, the new name of the same thing; for one that is gone, a name that no new one has."""
    by_id: dict[str, dict[str | None, str]] = defaultdict(dict)
    for name, task in new.task.items():
        by_id[within_task(task, name)][task] = name
    found = {}
    for name, task in old.task.items():
        if task is None:
            found[name] = name if name in new.task else _by_id_alone(name, by_id, old, new)
        else:
            same_id = by_id.get(within_task(task, name), {})
            is_plain = name in new.task and new.task[name] is None
            gone = with_task(task, name) if name in new.task else name
            found[name] = same_id.get(task) or (name if is_plain else same_id.get(None)) or gone
    claims = defaultdict(list)
    for name, now in found.items():
        claims[now].append(name)
    # Where several lay claim to one, none is paired unless it has that very name.
    return {name: now if len(claims[now]) == 1 else name for name, now in found.items()}


def _by_id_alone(name: str, by_id: Mapping[str, Mapping[str | None, str]], old: Named, new: Named) -> str:
    """The one new problem that a name with no stored task can be, as it stands or with its task among its parts."""
    parts, marks = name.split("/"), old.marks.get(name, set())
    candidates = [
        (task, now)
        for start in range(len(parts))
        for task, now in by_id.get("/".join(parts[start:]), {}).items()
        if not start or f"/{task}/" in "/".join(["", *parts[:start], ""])
    ]
    if len(candidates) > 1:
        candidates = [(task, now) for task, now in candidates if task in marks or marks & new.marks.get(now, set())]
    return candidates[0][1] if len(candidates) == 1 else name
