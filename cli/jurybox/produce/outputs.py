"""The files of records that `execute`, `grade` and `plant` write, and what each may write over."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from jurybox.errors import JuryboxError
from jurybox.records.dataset import Dataset
from jurybox.writing import check_ordinary, check_replaceable, json_lines, whole_file

Record = dict[str, Any]

_ONLY_COPY = "only_copy"
"""Marks runs that were written over their own source. They look like any other output, but cannot be made again."""
_SECTIONS_OF_A_RESULT = {"tests", "probes", "outputs", "printed", "rows", "ordered", "tables", "schema"}


@dataclass(frozen=True)
class Output:
    """A place that has been found safe to write."""

    path: Path
    is_input: bool = False
    is_source: bool = False
    """It is an input that neither `execute` nor `grade` made from another file."""

    @contextmanager
    def writing(self) -> Iterator[Callable[[Record], None]]:
        """Yields the function that writes one record. The file appears whole or not at all."""
        with whole_file(self.path) as file:

            def write(record: Record) -> None:
                if self.is_source:
                    record[_ONLY_COPY] = True
                elif not self.is_input:
                    record.pop(_ONLY_COPY, None)
                file.write(_line(record).encode())

            yield write


def output_of_plant(path: Path, *, replace: bool) -> Output:
    """Raises JuryboxError if the file holds anything but planted defects."""
    check_replaceable(path, "plant", lambda _: all("mutation_of" in item for item in json_lines(path)), replace=replace)
    return Output(path)


def output_of_runs(path: Path, command: Literal["execute", "grade"], dataset: Dataset, *, replace: bool) -> Output:
    """Raises JuryboxError unless the file is an earlier output, or an input that will be written back in full."""

    def is_graded(run: Record) -> bool:
        # An answer has no result while its group is unfinished.
        has_result = "result" in run or comparisons_file(path).exists()
        return ("final_answer" in run or "no_answer" in run) and has_result

    check_ordinary(path)
    if not _is_input(path, dataset, replace):
        is_done = is_graded if command == "grade" else _is_executed
        check_replaceable(path, command, lambda _: _is_earlier_output(path, is_done, dataset), replace=replace)
        return Output(path)
    is_source = True
    with suppress(ValueError):
        is_source = not _is_earlier_output(path, lambda run: is_graded(run) or _is_executed(run), None)
    return Output(path, is_input=True, is_source=is_source)


def comparisons_file(out: Path) -> Path:
    """Where `grade` keeps the calls by which a model read and grouped the answers in `out`."""
    return out.with_name(f"{out.name}.comparisons")


def _line(record: Record) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def _is_executed(run: Record) -> bool:
    result = run.get("result")
    return "crash" in run or (isinstance(result, dict) and result.keys() <= _SECTIONS_OF_A_RESULT)


def _is_input(path: Path, dataset: Dataset, replace: bool) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    source = next((source for source in dataset.inputs if source.sha256 == sha256 and source.size), None)
    if source is not None and not replace:
        kinds = {kind for kind, count in source.counts.items() if count}
        skipped = any(left.section == "input" for left in dataset.left_out)
        if kinds != {"run"} or source.format != "JSON Lines" or skipped:
            raise JuryboxError(
                f"{path} is an input, and holds more than would be written back. Give another --out, or --replace."
            )
    return source is not None


def _is_earlier_output(path: Path, is_done: Callable[[Record], bool], dataset: Dataset | None) -> bool:
    """It holds only runs, and the command has worked on each model's.

    Any other model's must still be in the input, and so must the replies that `run` has appended since.
    """
    subjects, done = set(), set()
    appended: list[Record] = []
    for run in json_lines(path):
        if _ONLY_COPY in run or not run.keys() >= {"problem_id", "subject", "run_index"}:
            return False
        subjects.add(str(run["subject"]))
        if is_done(run):
            done.add(str(run["subject"]))
            appended.clear()
        elif "request_digest" in run and not run.get("error"):
            appended.append(run)
    if (is_all_done := subjects == done and not appended) or dataset is None:
        return is_all_done
    given = {_line(dataset.runs.records.fields(row)) for row in range(len(dataset.runs))}
    others = (run for run in json_lines(path) if str(run["subject"]) not in done)
    return all(_line(run) in given for run in chain(appended, others))
