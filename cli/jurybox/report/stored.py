"""The layouts of `outcomes` in `report.json`, from which a later diff pairs problems and items.

Published reports are never rewritten, so every later release must read these: add fields, and change none.
docs/diffing.md describes them. A report may come from anywhere, so reading raises ValueError for a damaged one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs
from numpy.typing import NDArray

from jurybox.arrays import Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import Items
from jurybox.report.outcomes import Outcomes, Range, Units

_DIGITS = np.frombuffer(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_", dtype=np.uint8)
_BITS = 6
_DIGIT_VALUES = np.full(256, -1, dtype=np.int64)
_DIGIT_VALUES[_DIGITS] = np.arange(len(_DIGITS))

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Entry = TypeVar("Entry")
Numbers = list[float | None]


class Column(Struct, Generic[Entry], frozen=True):
    """The distinct values, and for each row its place among them in as few base-64 digits as they need."""

    values: list[Entry]
    codes: str

    def places(self, length: int) -> Ints:
        """Each row's place in `values`."""
        width = _width(len(self.values))
        digits = _DIGIT_VALUES[np.frombuffer(self.codes.encode("ascii"), dtype=np.uint8)]
        if len(digits) != length * width or (digits < 0).any():
            raise ValueError(f"a column does not hold {length} codes")
        places: Ints = (digits.reshape(length, width) << _shifts(width)).sum(axis=1)
        if (places >= len(self.values)).any():
            raise ValueError("a column's code has no value")
        return places

    def array(self, length: int, dtype: type) -> NDArray[Any]:
        """Each row's value."""
        return np.array(self.values, dtype=dtype)[self.places(length)]

    def coded(self, length: int, names: Sequence[Any] | None = None) -> Coded:
        """Each row's value as a code of `names`, which by default are the column's own. None is ABSENT."""
        names = [name for name in self.values if name is not None] if names is None else names
        codes = {name: code for code, name in enumerate(names)} | {None: ABSENT}
        return Coded(np.array([codes[name] for name in self.values], np.int64)[self.places(length)], names)


def pack_column(values: Sequence[Entry], places: Ints) -> Column[Entry]:
    """The column whose rows are `values[places]`. Values that no row has are dropped."""
    used = np.bincount(places, minlength=len(values)) > 0
    kept = np.flatnonzero(used).tolist()
    renumbered = (np.cumsum(used) - 1)[places]
    digits = (renumbered[:, None] >> _shifts(_width(len(kept)))) & (len(_DIGITS) - 1)
    return Column([values[place] for place in kept], _DIGITS[digits].tobytes().decode("ascii"))


def pack_codes(codes: Ints, names: Iterable[Entry]) -> Column[Entry | None]:
    """The column of these names, with None for ABSENT."""
    return pack_column([None, *names], codes.astype(np.int64) + 1)


def pack_names(names: Sequence[str | None]) -> Column[str | None]:
    """The column with these rows."""
    column = _coded(names)
    return pack_codes(column.codes, column.names)


def _coded(names: Sequence[str | None]) -> Coded:
    codes = {name: code for code, name in enumerate(sorted({name for name in names if name is not None}))}
    return Coded(np.array([ABSENT if name is None else codes[name] for name in names], np.int64), list(codes))


def pack_numbers(numbers: Floats, *, significant: bool = False) -> Column[Any]:
    """The column of these numbers to nine decimals, or else to twelve `significant` digits, with None for NaN."""
    if significant:
        values, places = np.unique(numbers, return_inverse=True)
        return pack_column(as_json(values), places)
    values, places = np.unique(numbers.round(9), return_inverse=True)
    return pack_column([None if math.isnan(value) else value for value in values.tolist()], places)


def pack_tallies(tallies: Ints) -> Column[list[int]]:
    """The column whose rows are the columns of `tallies`, which holds counts."""
    key = np.zeros(tallies.shape[1], np.int64)
    for counts in tallies[tallies.any(axis=1)]:
        key = key * (int(counts.max()) + 1) + counts
        if key.max() > len(key):  # Small keys index the examples as they are, which saves a sort.
            key = np.unique(key, return_inverse=True)[1]
    examples = np.zeros(int(key.max()) + 1, np.int64)
    examples[key] = np.arange(len(key))
    used = np.bincount(key) > 0
    return pack_column(tallies[:, examples[used]].T.tolist(), (np.cumsum(used) - 1)[key])


def pack_spans(rows: Ints) -> list[int]:
    """Ascending rows as alternating lengths to skip and to take."""
    if not len(rows):
        return []
    breaks = np.flatnonzero(np.diff(rows) > 1)
    starts, stops = rows[np.append(0, breaks + 1)], rows[np.append(breaks, -1)] + 1
    lengths: list[int] = np.diff(np.column_stack([starts, stops]).ravel(), prepend=0).tolist()
    return lengths


def unpack_spans(lengths: Sequence[int], total: int) -> Ints:
    """The rows that `pack_spans` was given, out of `total`."""
    if sum(lengths) > total:
        raise ValueError("a judge has more items than the report")
    return np.flatnonzero(np.repeat(np.arange(len(lengths)) % 2 == 1, np.array(lengths, dtype=np.int64)))


def _width(values: int) -> int:
    return -(-max(values - 1, 0).bit_length() // _BITS)


def _shifts(width: int) -> Ints:
    return _BITS * np.arange(width - 1, -1, -1)


def as_json(values: Floats) -> Numbers:
    """The values to twelve digits, which machines agree on. NaN is None, and whole numbers are integers, for size."""
    plain: Numbers = values.tolist()
    # Logged numbers are short already, and formatting them all would take longer than the ranking.
    for index in np.flatnonzero((values.round(6) != values) | (np.abs(values) >= 1e6)).tolist():
        plain[index] = None if math.isnan(values[index]) else float(f"{values[index]:.12g}")
    return [int(value) if value is not None and value.is_integer() and abs(value) < 1e15 else value for value in plain]


def pack_range(ends: Range) -> tuple[float | None, float | None]:
    """The ends of a range, with None for an open one."""
    low, high = (end if math.isfinite(end) else None for end in ends)
    return low, high


def unpack_range(low: float | None, high: float | None) -> Range:
    """The range that `pack_range` was given."""
    return -math.inf if low is None else low, math.inf if high is None else high


def _check_lengths(*columns: Sequence[Any] | None) -> None:
    if len({len(column) for column in columns if column is not None}) > 1:
        raise ValueError("its columns differ in length")


class Layout(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One entry of `outcomes`."""

    key: ClassVar[str]

    def as_outcomes(self) -> dict[str, Any]:
        """The entry as plain JSON, under its key."""
        return {self.key: msgspec.to_builtins(self)}

    @classmethod
    def read(cls, outcomes: Mapping[str, Any]) -> Self | None:
        """The entry of a report's outcomes; None if it has none."""
        return msgspec.convert(outcomes[cls.key], cls) if cls.key in outcomes else None


class StoredTasks(Layout, frozen=True, kw_only=True):
    """Each problem's task, once for the layouts of runs, which take it from here when they are read."""

    key = "tasks"

    problems: dict[str, list[str]]
    """By task."""
    are_reported: bool = True
    """False where the tasks only keep ids apart."""

    @classmethod
    def of(cls, task_of: Mapping[str, str | None], *, are_reported: bool = True) -> "StoredTasks":
        """From the task of each problem, by its name."""
        problems: dict[str, list[str]] = {}
        for task, name in sorted((task, name) for name, task in task_of.items() if task is not None):
            problems.setdefault(task, []).append(name)
        return cls(problems=problems, are_reported=are_reported)

    def by_problem(self) -> dict[str, str]:
        """The task of each problem that has one."""
        return {name: task for task, names in self.problems.items() for name in names}

    @classmethod
    def reported(cls, outcomes: Mapping[str, Any]) -> dict[str, str]:
        """By problem, the tasks by which a report's figures go."""
        return stored.by_problem() if (stored := cls.read(outcomes)) and stored.are_reported else {}


def stored_tasks(dataset: Dataset) -> dict[str, Any]:
    """The entry of `outcomes` for the data set's tasks; none if no problem has one."""
    task_of = {name: key.task for name, key in dataset.task_and_id.items()}
    tables = (dataset.runs, dataset.items, dataset.pairs, dataset.rated)
    are_reported = any(table.task.names for table in tables)
    return StoredTasks.of(task_of, are_reported=are_reported).as_outcomes() if task_of else {}


class StoredCells(Layout, frozen=True, kw_only=True):
    """One subject's runs, with an entry for each problem. `outcomes.cells` holds one for each subject."""

    key = "cells"

    problem_id: list[str]
    slice: list[str | None] | None = None
    runs: list[Count]
    """Those that gave an answer."""
    errors: list[Count]
    graded: list[Count]
    passes: list[Count]
    """Like `graded`, of the runs that gave an answer."""
    errors_graded: list[Count] | None = None
    errors_passed: list[Count] | None = None
    weight: Numbers | None = None
    exact_match: Numbers | None = None
    edit_similarity: Numbers | None = None
    sequence_similarity: Numbers | None = None
    output_modal: Numbers | None = None
    output_entropy: Numbers | None = None
    output_pairwise: Numbers | None = None
    tool_name_similarity: Numbers | None = None
    tool_call_similarity: Numbers | None = None
    majority_pass: Numbers | None = None
    no_answer_rate: Numbers | None = None
    quadrant: list[int | None] | None = None
    output_basis: list[str | None] | None = None
    problem_digest: list[str | None] | None = None
    cluster: list[Count] | None = None
    task: list[str | None] | None = None
    """Filled from `StoredTasks` on reading."""

    def __post_init__(self) -> None:
        _check_lengths(*structs.astuple(self))

    @classmethod
    def by_subject(cls, outcomes: Mapping[str, Any]) -> dict[str, "StoredCells"]:
        """Those of a report's outcomes."""
        cells = msgspec.convert(outcomes.get(cls.key, {}), dict[str, StoredCells])
        if not (task_of := StoredTasks.reported(outcomes)):
            return cells
        return {name: structs.replace(own, task=list(map(task_of.get, own.problem_id))) for name, own in cells.items()}

    def column(self, name: str, dtype: type) -> NDArray[Any]:
        """A field as an array, which is all None or NaN if the field is absent."""
        return np.array(getattr(self, name) or [None] * len(self.problem_id), dtype=dtype)

    def units(self) -> Units:
        """Its problems."""
        slices, tasks = (_coded(self.column(name, object).tolist()) for name in ("slice", "task"))
        clusters = self.column("cluster", np.int64) if self.cluster else None
        return Units.of_items(self.problem_id, clusters, slices, tasks)


class StoredMeans(Struct, frozen=True, omit_defaults=True):
    """One subject's means over runs, with an entry for each of its problems."""

    problem: list[Count]
    slice: list[Annotated[int, Meta(ge=ABSENT)]] | None
    accounted_for: list[Count] | None
    """The runs that have a score, or whose call failed."""
    figures: dict[str, Numbers]
    """By the last part of the metric's name."""
    weight: Numbers | None = None
    """Of the score, where the problems do not count alike."""
    answers_score: Numbers | None = None
    """The mean score of the runs that gave an answer, where failed calls moved it."""

    def __post_init__(self) -> None:
        own = (self.slice, self.accounted_for, self.weight, self.answers_score)
        _check_lengths(self.problem, *own, *self.figures.values())


class StoredLeaderboard(Layout, frozen=True, kw_only=True):
    """Scores, costs, latencies and lengths. Problems and slices are named once, and the subjects point to them."""

    key = "leaderboard"

    problems: list[str]
    units: list[Count] | None
    """Each problem's cluster; None where each is its own."""
    slices: list[str]
    ranges: dict[str, tuple[float | None, float | None]]
    subjects: dict[str, StoredMeans]
    log_score: bool = False
    """The scores are logarithms, and the report's figure is exp of their mean."""
    task: Column[str | None] | None = None
    """Each problem's. Filled from `StoredTasks` on reading."""

    @classmethod
    def read(cls, outcomes: Mapping[str, Any]) -> Self | None:
        stored, task_of = super().read(outcomes), StoredTasks.reported(outcomes)
        if stored is None or not task_of:
            return stored
        return structs.replace(stored, task=pack_names(list(map(task_of.get, stored.problems))))

    def outcomes(self, subject: str) -> dict[str, Outcomes]:
        """That subject's, by figure."""
        own = self.subjects[subject]
        if max(own.problem, default=0) >= len(self.problems) or max(own.slice or [ABSENT]) >= len(self.slices):
            raise ValueError("the leaderboard points to a problem or slice that it does not name")
        _check_lengths(self.problems, self.units)
        problem = np.array(own.problem, np.int64)
        task = self.task.coded(len(self.problems)) if self.task else None
        units = Units.of(
            Coded(problem, self.problems),
            None if self.units is None else np.array(self.units, np.int64)[problem],
            None if own.slice is None else Coded(np.array(own.slice, np.int64), self.slices),
            Coded(task.codes[problem], task.names) if task else None,
        )
        trials = None if own.accounted_for is None else np.array(own.accounted_for, np.int64)
        return {
            name: Outcomes(units, np.array(values, np.float64), unpack_range(*self.ranges[name]), trials=trials)
            for name, values in own.figures.items()
        }


class StoredItems(Layout, frozen=True, kw_only=True):
    """What the three layouts of judgements say of every item."""

    ids: list[str]
    problem: Column[str | None]
    slice: Column[str | None] | None = None
    cluster: Column[Count | None] | None = None
    """None for an item that stands alone. Without the column, an item's cluster is its problem."""
    task: Column[str | None] | None = None

    @staticmethod
    def columns(items: Items, rows: Ints | None = None) -> dict[str, Any]:
        """These fields, for all the items or for some rows."""
        chosen = np.arange(len(items.ids)) if rows is None else rows
        problem = items.problem.codes[chosen]
        cluster = np.where(problem == ABSENT, ABSENT, items.cluster[chosen])
        return {
            "ids": list(items.ids) if len(chosen) == len(items.ids) else [items.ids[row] for row in chosen.tolist()],
            "problem": pack_codes(problem, items.problem.names),
            "slice": pack_codes(items.slice.codes[chosen], items.slice.names),
            "cluster": pack_codes(cluster, range(int(cluster.max(initial=ABSENT)) + 1)),
            "task": pack_codes(items.task.codes[chosen], items.task.names) if items.task.names else None,
        }

    def units(self) -> Units:
        """Its items."""
        size = len(self.ids)
        cluster = (self.cluster or self.problem).coded(size)
        codes = np.where(cluster.codes == ABSENT, len(cluster.names) + np.arange(size), cluster.codes)
        slices, tasks = (column.coded(size) if column else None for column in (self.slice, self.task))
        return Units.of_items(self.ids, codes, slices, tasks)


class StoredVerdictCalls(Struct, frozen=True):
    items: list[Count]
    """Which items the judge was called on: how many to skip, how many to take, how many to skip, and so on."""
    tallies: Column[Annotated[list[Count], Meta(min_length=3, max_length=3)]]
    """Accepts, rejects and nulls on each of those items."""


class StoredVerdicts(StoredItems, frozen=True, kw_only=True):
    key = "verdicts"

    label: Column[bool | None]
    planted: Column[bool]
    subject: Column[str | None]
    is_run: Column[bool]
    """The item is one of the report's runs, so another release has another answer under the same id."""
    configs: dict[str, dict[str, StoredVerdictCalls]]


class StoredPreferenceCalls(Struct, frozen=True):
    pairs: list[Count]
    """Which pairs the judge was called on, as in `StoredVerdictCalls.items`."""
    tallies: Column[Annotated[list[Count], Meta(min_length=12, max_length=12)]]
    """Calls for a, b, a tie and no ruling; with a first, with b first, and in an unknown order."""
    won: Column[Annotated[float, Meta(ge=0)]]
    """How much `a` won, summed over the calls."""


class StoredPreferences(StoredItems, frozen=True, kw_only=True):
    key = "preferences"

    gold: Column[str | None]
    longer: Column[str | None]
    subject_a: Column[str | None]
    subject_b: Column[str | None]
    configs: dict[str, dict[str, StoredPreferenceCalls]]


class StoredRatingCalls(Struct, frozen=True):
    items: list[Count]
    """Which items it was called on, as in `StoredVerdictCalls.items`."""
    ratings: Column[float | None]
    nulls: Column[Annotated[float, Meta(ge=0, le=1)]]
    """The share of its calls on each that gave no rating."""


class StoredCriterion(Struct, frozen=True):
    scale: tuple[float, float, str]
    people: str | None
    """The rater that holds the people's mean."""
    raters: dict[str, StoredRatingCalls]


class StoredRatings(StoredItems, frozen=True, kw_only=True):
    key = "ratings"

    subject: Column[str | None]
    configs: dict[str, dict[str, StoredCriterion]]
