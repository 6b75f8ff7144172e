"""`plant`: answers that are known to be wrong, and look like the ones that were right."""

import ast
import hashlib
import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.parallel import map_batches
from jurybox.produce.outputs import Output
from jurybox.produce.sandbox.execution import rows_by_problem
from jurybox.produce.sandbox.jobs import code_of, language_of, sources_of
from jurybox.produce.sandbox.programs import Executor, ready_executor
from jurybox.produce.sandbox.python_tests import parse_quietly
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Problem, run_item_id
from jurybox.settings import Settings

_TRIES_PER_DEFECT = 20
"""Originals, and again mutants, that may be run for each defect wanted."""

_OPERATORS: dict[type, tuple[str, str, str]] = {
    ast.Lt: ("boundary", "<", "<="),
    ast.LtE: ("boundary", "<=", "<"),
    ast.Gt: ("boundary", ">", ">="),
    ast.GtE: ("boundary", ">=", ">"),
    ast.Eq: ("comparison", "==", "!="),
    ast.NotEq: ("comparison", "!=", "=="),
    ast.In: ("comparison", "in", "not in"),
    ast.NotIn: ("comparison", "not in", "in"),
    ast.Add: ("arithmetic", "+", "-"),
    ast.Sub: ("arithmetic", "-", "+"),
    ast.Mult: ("arithmetic", "*", "+"),
    ast.Div: ("arithmetic", "/", "//"),
    ast.FloorDiv: ("arithmetic", "//", "/"),
    ast.Mod: ("arithmetic", "%", "//"),
    ast.And: ("logic", "and", "or"),
    ast.Or: ("logic", "or", "and"),
}
_TWINS = [("min", "max"), ("any", "all"), ("lower", "upper"), ("startswith", "endswith"), ("lstrip", "rstrip")]
_OTHER_NAME = {name: other for pair in _TWINS for name, other in (pair, pair[::-1])}


class Mutation(NamedTuple):
    """A small mistake. It replaces one token, so layout and comments stay as the author's."""

    kind: str
    start: int
    """An offset in the source's UTF-8 bytes, which is how Python's parser counts."""
    before: str
    after: str

    def applied(self, source: str) -> str:
        """The source with this mistake in it."""
        data = source.encode()
        return (data[: self.start] + self.after.encode() + data[self.start + len(self.before) :]).decode()


class _Original(NamedTuple):
    item_id: str
    reply: str
    code: str


class _Planting(NamedTuple):
    executor: Executor
    problem: Problem
    originals: list[_Original]
    wanted: int
    seed: int


def plant_defects(
    dataset: Dataset, settings: Settings, out: Output, per_problem: int, *, isolated: bool = True
) -> Counter[str]:
    """Write the planted items, and count them by kind of mutation."""
    tested = [
        (problem, rows)
        for name, rows in rows_by_problem(dataset.runs)
        if (problem := dataset.problems.get(name)) and problem.tests and language_of(problem) == "python"
    ]
    if not tested:
        raise JuryboxError("nothing to plant in: no run has a Python problem with 'tests'. Give the problems too.")
    executor = ready_executor(settings, (problem for problem, _ in tested), isolated)
    seed = settings.seed
    plantings = (
        _Planting(executor, problem, _originals(dataset, problem, rows, seed, per_problem), per_problem, seed)
        for problem, rows in tested
    )
    kinds: Counter[str] = Counter()
    planted = map_batches(_plant, plantings, workers=settings.workers, scheduler=settings.scheduler)
    with out.writing() as write, closing(planted), progress.task("Planting", len(tested)) as advance:
        for items in planted:
            for item in items:
                write(item)
                kinds[item["mutation"]] += 1
            advance(1)
        if not kinds:
            raise JuryboxError(
                "no defect could be planted: no run passes its tests and has a mutation that fails them. "
                "See what passes with `jurybox execute`."
            )
    return kinds


def summary(kinds: Counter[str], out: Path) -> str:
    """What `plant` ends with."""
    shares = ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common())
    return f"Planted {counted(kinds.total(), 'defect')} ({shares}).\nWrote {out}"


def _originals(dataset: Dataset, problem: Problem, rows: list[int], seed: int, wanted: int) -> list[_Original]:
    """Distinct programs that are not known to fail, in a seeded order."""
    distinct: dict[str, _Original] = {}
    for run in map(dataset.runs.records.get, rows):
        if run.raw_output and not run.error and run.passed is not False:
            code = code_of(problem, run.raw_output)
            item_id = run.item_id or run_item_id(run.problem_id, run.subject, run.run_index)
            distinct.setdefault(code, _Original(item_id, run.raw_output, code))
    originals = list(distinct.values())
    random.Random(ascii((seed, problem.problem_id))).shuffle(originals)
    return originals[: _TRIES_PER_DEFECT * wanted]


def _plant(planting: _Planting) -> list[dict[str, Any]]:
    items: dict[str, dict[str, Any]] = {}
    spent: set[str] = set()
    for original, mutation, text in islice(_in_turn(planting, spent), _TRIES_PER_DEFECT * planting.wanted):
        code = code_of(planting.problem, text)
        outcome = planting.executor.run(planting.problem, code)
        # A mutant that gives no result at all is too plain to test a judge, and a time limit proves no defect.
        if outcome.passed is False and outcome.crash is None:
            items.setdefault(code, _item(planting.problem, original, mutation, text))
            spent.add(original.item_id)
            if len(items) == planting.wanted:
                break
    return list(items.values())


def _in_turn(planting: _Planting, spent: set[str]) -> Iterator[tuple[_Original, Mutation, str]]:
    """One defect from each original before a second from any. The caller adds to `spent` when it keeps one."""
    supplies = [(original, _mutants(planting, original)) for original in planting.originals]
    while supplies:
        spent.clear()
        for original, mutants in supplies:
            for mutation, text in mutants:
                yield original, mutation, text
                if original.item_id in spent:
                    break
        supplies = [supply for supply in supplies if supply[0].item_id in spent]


def _mutants(planting: _Planting, original: _Original) -> Iterator[tuple[Mutation, str]]:
    """The whole reply with one token of its code changed, if the sandbox confirms that the original passes."""
    if not planting.executor.run(planting.problem, original.code).passed:
        return
    source = sources_of(planting.problem, original.code)[-1]
    before, found, after = original.reply.replace("\r\n", "\n").rpartition(original.code)
    if not found or not source.endswith(original.code):
        return
    prompt = source.removesuffix(original.code)
    mutations = [mutation for mutation in mutations_of(source) if mutation.start >= len(prompt.encode())]
    random.Random(ascii((planting.seed, original.code))).shuffle(mutations)
    for mutation in mutations:
        text = before + mutation.applied(source).removeprefix(prompt) + after
        yield mutation, text.replace("\n", "\r\n") if "\r\n" in original.reply else text


def _item(problem: Problem, original: _Original, mutation: Mutation, text: str) -> dict[str, Any]:
    """The record of a defect. It names no subject, so that it never counts for or against one."""
    return {
        "item_id": "planted-" + hashlib.sha256(ascii((problem.problem_id, text)).encode()).hexdigest()[:16],
        **problem.naming_fields(),
        "prompt": problem.prompt,
        "language": "python",
        "text": text,
        "label": False,
        "planted": True,
        "mutation": mutation.kind,
        "mutation_before": mutation.before.strip(),
        "mutation_after": mutation.after,
        "mutation_of": original.item_id,
    }


def mutations_of(source: str) -> list[Mutation]:
    """Every mutation, in the order of the source, which must compile."""
    finder, nodes = _Finder(source.encode()), _nodes(parse_quietly(source))
    return sorted((found for node in nodes for found in finder.find(node)), key=lambda found: found.start)


def _nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Leaves out f-strings, whose inner positions differ between versions, and the author's own assertions."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ast.JoinedStr | ast.Assert):
            yield node
            waiting.extend(ast.iter_child_nodes(node))


class _Finder:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._line_starts = [0, 0, *(match.end() for match in re.finditer(rb"\r\n|\r|\n", source))]

    def _start(self, node: ast.expr) -> int:
        return self._line_starts[node.lineno] + node.col_offset

    def _end(self, node: ast.expr) -> int:
        return self._line_starts[node.end_lineno or 0] + (node.end_col_offset or 0)

    def find(self, node: ast.AST) -> Iterator[Mutation]:
        match node:
            case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
                yield from self._operator(left, operator, right)
            case ast.Compare(first, operators, others):
                for operands in zip([first, *others], operators, others, strict=False):
                    yield from self._operator(*operands)
            case ast.BoolOp(conjunction, [first, second, *_]):
                yield from self._operator(first, conjunction, second)
            case ast.UnaryOp(ast.Not()):
                yield from self._exactly("logic", self._start(node), "not ", "")
            case ast.Constant(bool(value)):
                yield from self._exactly("logic", self._start(node), str(value), str(not value))
            case ast.Constant(int(value)) if value < 10**9 and self._end(node) - self._start(node) == len(str(value)):
                for other in (value + 1, value - 1) if value else (1,):
                    yield from self._exactly("off_by_one", self._start(node), str(value), str(other))
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _OTHER_NAME:
                yield from self._exactly("wrong_call", self._end(node.func) - len(name), name, _OTHER_NAME[name])

    def _exactly(self, kind: str, start: int, before: str, after: str) -> Iterator[Mutation]:
        if self._source.startswith(before.encode(), start):
            yield Mutation(kind, start, before, after)

    def _operator(self, left: ast.expr, operator: ast.AST, right: ast.expr) -> Iterator[Mutation]:
        if type(operator) in _OPERATORS:
            kind, before, after = _OPERATORS[type(operator)]
            gap = self._source[self._end(left) : self._start(right)]
            skipped = len(gap) - len(gap.lstrip(b") \t\n\\"))
            yield from self._exactly(kind, self._end(left) + skipped, before, after)
