"""One cell's answers: read back from the data set, in their language, and grouped by behaviour."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec
from msgspec import UNSET

from jurybox.analyses.consistency.declaration import ConsistencySettings
from jurybox.analyses.consistency.result_groups import as_result_set, group_results
from jurybox.code.extract import extract_code
from jurybox.code.languages import likely_language
from jurybox.code.tokens import orders_rows
from jurybox.records.dataset import RunStore
from jurybox.records.kinds import NO_ANSWER, Language, Problem, Run, decode_run
from jurybox.stats.pass_rates import majority_pass

if TYPE_CHECKING:  # workers import this module, and need none of what a study brings
    from jurybox.analyses.study import Study

Basis = Literal["result", "passed"]
CELL_BYTES = 16_000_000
"""A larger cell keeps the text of only a seeded sample of its runs."""
_BLOCK_BYTES = 1_000_000
_FEWEST_ROWS, _MOST_ROWS = 16, 256


class CellLines(NamedTuple):
    """All that a worker needs to score a cell. Runs whose call failed are not among the lines."""

    problem_id: str
    language: Language | None
    entry_point: str | None
    lines: list[bytes]
    digested: list[bytes]
    """In a cell too large to hold, the runs outside its sample, with `text_digest` in place of their text."""


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


@dataclass
class Answers:
    cell: CellLines
    runs: list[Run]
    texts: list[str]
    """The replies of the first runs. Then come the digested runs, and last those logged without their reply."""
    language: Language

    @classmethod
    def of(cls, cell: CellLines) -> "Answers":
        runs = list(map(decode_run, cell.lines + cell.digested))
        texts = [run.raw_output for run in runs[: len(cell.lines)] if run.raw_output is not None]
        if len(texts) < len(runs):
            runs.sort(key=lambda run: run.raw_output is None)
        return cls(cell, runs, texts, cell.language or likely_language(texts))

    def identities(self) -> list[str]:
        """For each run with a reply, a string that is equal where the replies are."""
        if not self.cell.digested:
            return self.texts
        digests = [run.raw_output for run in self.runs[len(self.texts) :] if run.raw_output is not None]
        return [*map(text_digest, self.texts), *digests]

    def output_groups(self, tolerance: float) -> tuple[Basis, list[int | None]]:
        """Each run's group, or None where the run lacks what the others are grouped by. A crash is a group alone."""
        basis = _basis(self.runs)
        groups: list[int | None] = [-1 - place if run.crash else None for place, run in enumerate(self.runs)]
        ran = [(place, run) for place, run in enumerate(self.runs) if not run.crash]
        if basis == "passed":
            for place, run in ran:
                groups[place] = None if run.passed is None else int(run.passed)
            return basis, groups
        with_result = {place: self._result(run) for place, run in ran if run.result is not UNSET}
        for place, group in zip(with_result, group_results(list(with_result.values()), tolerance), strict=True):
            groups[place] = group
        return basis, groups

    def majority_pass(self, groups: Sequence[int | None]) -> float:
        """For groups of results. A crash and a reply with no answer have no vote. NaN without two graded runs."""
        pairs = zip(self.runs, groups, strict=True)
        graded = [(run, group) for run, group in pairs if group is not None and run.passed is not None]
        if len(graded) < 2:
            return math.nan
        return majority_pass((group, run.passed is True) for run, group in graded if group >= 0 and has_answer(run))

    def _result(self, run: Run) -> object:
        if self.language != "sql":
            return run.result
        return as_result_set(run.result, orders_rows(extract_code(run.raw_output or "", "sql")))


def has_answer(run: Run) -> bool:
    return not (isinstance(run.result, dict) and NO_ANSWER in run.result)


def _basis(runs: Sequence[Run]) -> Basis:
    """Results, unless more runs have only a grade: comparing the few would say little about the cell."""
    ran = [run for run in runs if not run.crash]
    with_result = sum(run.result is not UNSET for run in ran)
    only_graded = sum(run.result is UNSET and run.passed is not None for run in ran)
    comparable = with_result + len(runs) - len(ran)
    return "result" if comparable >= 2 and with_result >= only_graded else "passed"


def lines_in_turn(store: RunStore, start: int, stop: int) -> Iterator[bytes]:
    return chain.from_iterable(_blocks(store, start, stop))


def _blocks(store: RunStore, start: int, stop: int) -> Iterator[list[bytes]]:
    rows = _FEWEST_ROWS
    while start < stop:
        block = store.raw_range(start, min(start + rows, stop))
        yield block
        start += rows
        rows = min(max(rows * _BLOCK_BYTES // sum(map(len, block)), _FEWEST_ROWS), _MOST_ROWS)


def stated_language(problem: Problem | None, study: "Study") -> Language | None:
    """None where the answers must tell."""
    if problem and problem.language:
        return problem.language
    if (language := study.settings.of(ConsistencySettings).language) != "auto":
        return language
    return "python" if problem and problem.entry_point else None


def take_cell(study: "Study", problem_id: str, lines: Iterator[bytes], answered: list[bool]) -> CellLines:
    """Take a line for each entry of `answered`, and keep those for which it is true."""
    problem = study.dataset.problems.get(problem_id)
    kept = compress(islice(lines, len(answered)), answered)
    whole: list[bytes] = []
    digested: list[bytes] = []
    size = 0
    for line in kept:
        whole.append(line)
        size += len(line)
        if size > CELL_BYTES and len(whole) > 2:
            chosen = study.rng("runs", problem_id).permutation(sum(answered)) < len(whole) - 1
            whole, digested = _sample(chain(whole, kept), chosen.tolist())
            break
    entry_point = problem.entry_point if problem else None
    return CellLines(problem_id, stated_language(problem, study), entry_point, whole, digested)


def _sample(lines: Iterator[bytes], chosen: list[bool]) -> tuple[list[bytes], list[bytes]]:
    whole, digested = [], []
    for line, keep in zip(lines, chosen, strict=True):
        if keep:
            whole.append(line)
        else:
            run = decode_run(line)
            digest = None if run.raw_output is None else text_digest(run.raw_output)
            digested.append(msgspec.json.encode(msgspec.structs.replace(run, raw_output=digest)))
    return whole, digested
