"""A loaded data set. Names are coded in sorted order and rows are sorted by key, so input order leaves no trace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import Coded, Columns
from jurybox.records.judgements import Items, Judgements
from jurybox.records.kinds import ItemText, Problem, Run, TaskAndId, decode_run
from jurybox.records.provenance import InputFile, LeftOut
from jurybox.records.spool import Lines

_BLOCK_BYTES = 1_000_000
_FEWEST_ROWS, _MOST_ROWS = 16, 256


@dataclass(frozen=True)
class RunStore:
    """The records of runs, with what loading settled."""

    lines: Lines
    run_index: Ints
    numbered: Bools
    """The record gave no index, so its line lacks the one in `run_index`."""
    names: Mapping[str, Coded]
    """By field, the names that stand for ids, where tasks may have made them differ."""
    task: Coded

    def _as_written(self, start: int, stop: int) -> list[bytes]:
        lines = self.lines.read(start, stop)
        for place in np.flatnonzero(self.numbered[start:stop]).tolist():
            lines[place] = b'%b,"run_index":%d}' % (lines[place][:-1], self.run_index[start + place])
        return lines

    def raw_range(self, start: int, stop: int) -> list[bytes]:
        """Each run's plain JSON line, for `decode_run`. Equal bytes mean equal content."""
        lines = self._as_written(start, stop)
        for field, column in self.names.items():
            # Of a key that stands twice, the last value counts.
            codes = column.codes[start:stop].tolist()
            ends = {code: msgspec.json.encode({field: column.names[code]})[1:] for code in set(codes) if code >= 0}
            lines = [
                b"%b,%b" % (line[:-1], ends[code]) if code >= 0 else line
                for line, code in zip(lines, codes, strict=True)
            ]
        return lines

    def in_turn(self, start: int, stop: int) -> Iterator[bytes]:
        """The lines of `raw_range`, without holding them all."""
        return _in_blocks(self.raw_range, start, stop)

    def get(self, row: int) -> Run:
        return decode_run(self.raw_range(row, row + 1)[0])

    def fields(self, row: int) -> dict[str, Any]:
        """With its ids as they were written, and its problem's task."""
        return next(self.fields_in_turn(row, row + 1))

    def fields_in_turn(self, start: int, stop: int) -> Iterator[dict[str, Any]]:
        """The `fields` of each of these rows."""
        for row, line in enumerate(_in_blocks(self._as_written, start, stop), start):
            fields = msgspec.json.decode(line, type=dict[str, Any])
            yield fields | {"task": task} if (task := self.task.name(row)) and fields.get("task") is None else fields


def _in_blocks(read: Callable[[int, int], list[bytes]], start: int, stop: int) -> Iterator[bytes]:
    """The lines from `start` to `stop`, read about a megabyte at a time."""
    rows = _FEWEST_ROWS
    while start < stop:
        block = read(start, min(start + rows, stop))
        yield from block
        start += rows
        rows = min(max(rows * _BLOCK_BYTES // sum(map(len, block)), _FEWEST_ROWS), _MOST_ROWS)


class Runs(Columns):
    """A row is one call of one model on one problem. Sorted by subject, problem and run index, so a cell is a range."""

    subject: Coded
    problem: Coded
    run_index: Ints
    failed: Bools
    """The call failed: `error` is set and there is no answer. A text beside it is an answer only if it has a grade."""
    passed: Ints
    score: Floats
    cost: Floats
    elapsed_ms: Floats
    output_length: Floats
    """The characters of `raw_output`."""
    cut_off: Bools
    """The record says that the reply ran out of room."""
    no_answer: Bools
    """`grade` found no final answer in the reply."""
    no_answer_reason: Coded
    read_by: Coded
    """The model that read the reply, as `grade` found no answer in it."""
    grouped_by: Coded
    """The model that made `result` a group of answers with one meaning."""
    cluster: Coded
    """The independent unit: the problem, or what `input.cluster_by` names. Never ABSENT; one for each problem."""
    slice: Coded
    """The run's own, else its problem's."""
    task: Coded
    """The benchmark that the problem belongs to. With more than one name, the runs are a suite."""
    cached: Bools
    """The reply came from a cache."""
    reply_id: Coded
    """What the log calls the reply. Of the runs of a cell that share it, only one is here."""

    # What the log states of the measure of the run's task.
    task_measure: Coded
    """Which of "score" and "passed" the task is measured by."""
    score_better: Coded
    """Which of "higher" and "lower" is better."""
    score_min: Floats
    score_max: Floats
    log_score: Bools
    """The score is a logarithm, and its mean is shown as exp(mean), as for a perplexity."""
    task_weight: Floats
    """The task's weight in the mean of tasks."""
    problem_weight: Floats
    """The problem's weight within its task, as a harness weighted it."""

    records: RunStore

    def __len__(self) -> int:
        return len(self.run_index)


class Texts(Mapping[str, ItemText]):
    """The text records by their item ids."""

    def __init__(self, names: Mapping[str, Sequence[str | None]], lines: Lines) -> None:
        """`names` holds, by field, the ids and tasks that loading settled."""
        self._rows = {str(item_id): row for row, item_id in enumerate(names["item_id"])}
        self._names, self._lines = names, lines

    def __getitem__(self, item_id: str) -> ItemText:
        row = self._rows[item_id]
        settled = {field: column[row] for field, column in self._names.items()}
        return msgspec.convert(self._lines.fields(row) | settled, ItemText)

    def __contains__(self, item_id: object) -> bool:
        return item_id in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@dataclass(frozen=True)
class Dataset:
    """All that was read. Each kind of judgement has its own items, so that one kind changes no figure of another."""

    runs: Runs
    problems: Mapping[str, Problem]
    task_and_id: Mapping[str, TaskAndId]
    """By name, the problems that have a task, also where the tasks make no suite."""
    texts: Mapping[str, ItemText]
    items: Items
    """Everything that has a verdict, a label or a text."""
    verdicts: Judgements
    pairs: Items
    preferences: Judgements
    rated: Items
    ratings: Judgements
    inputs: tuple[InputFile, ...]
    left_out: tuple[LeftOut, ...]
    warnings: tuple[str, ...]
    simulated: bool
    """Some record says `"simulated": true`."""
    skipped_lines: Mapping[str, int]
    """By input file, the lines that could not be read and that the settings say to skip."""

    @cached_property
    def failed_items(self) -> Bools:
        """For each item, whether it is a run whose call failed."""
        failed: Bools = np.append(self.runs.failed, False)[self.items.run]
        return failed

    def tasks_of_runs(self) -> int:
        """How many the runs name, also where they are too many for `Runs.task`."""
        return len({self.task_and_id[name].task for name in self.runs.problem.names if name in self.task_and_id})

    def problem_fields(self, name: str) -> dict[str, str]:
        """The fields by which a new record names this problem: its `problem_id` as given, and any `task`."""
        key = self.task_and_id.get(name)
        return {"problem_id": key.problem_id, "task": key.task} if key else {"problem_id": name}
