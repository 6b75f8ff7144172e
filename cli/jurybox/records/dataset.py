"""A loaded data set. Names are coded in sorted order and rows are sorted by key, so input order leaves no trace."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import Coded, Columns, RecordStore
from jurybox.records.judgements import Items, Judgements
from jurybox.records.kinds import ItemText, Problem, Run
from jurybox.records.provenance import InputFile, LeftOut


class RunStore(RecordStore[Run], Protocol):
    """The records of runs, also undecoded."""

    def raw_range(self, start: int, stop: int) -> list[bytes]:
        """Each run's plain JSON line, for `decode_run`. Equal bytes mean equal content."""
        ...


class Runs(Columns):
    """A row is one call of one model on one problem. Sorted by subject, problem and run index, so a cell is a range."""

    subject: Coded
    problem: Coded
    run_index: Ints
    failed: Bools
    """The call failed: `error` is set and there is no answer."""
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
    grouped_by: Coded
    """The model that made `result` a group of answers with one meaning."""
    cluster: Coded
    """The independent unit: the problem, or what `input.cluster_by` names. Never ABSENT; one for each problem."""
    slice: Coded
    """The run's own, else its problem's."""
    records: RunStore

    def __len__(self) -> int:
        return len(self.run_index)


@dataclass(frozen=True)
class Dataset:
    """All that was read. Each kind of judgement has its own items, so that one kind changes no figure of another."""

    runs: Runs
    problems: Mapping[str, Problem]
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
