"""HumanEval, MBPP and EvalPlus: their problem files, and their harnesses' samples and results.

EvalPlus's results are read in the current layout and in that of 2023, which holds no code.
"""

import re
from functools import partial
from typing import Any

from msgspec import UNSET, Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.scores import chosen_score
from jurybox.ingest.tools.tool import ANSWERS, Converted, Edition, Tool, by_entry, expect

_EVALPLUS = "EvalPlus"
_PASSED = ("pass", "success")
_SAMPLE_KEYS = frozenset({"task_id", "completion", "solution", "completion_id", "_identifier"})


def _python_problem(task_id: Any) -> dict[str, Any]:
    """A problem record that says only that the answers are code. A file of problems overrules it."""
    return {"problem_id": task_id, "prompt": "", "language": "python"}


def _is_results(first: dict[str, Any]) -> bool:
    is_outcome = str(first.get("result")).startswith(("passed", "failed", "timed out"))
    return is_outcome and {"task_id", "completion", "passed"} <= first.keys()


def _is_samples(first: dict[str, Any]) -> bool:
    return "task_id" in first and ("completion" in first or "solution" in first) and first.keys() <= _SAMPLE_KEYS


def _read(entries: Entries, file: FileSink) -> None:
    known: set[str] = set()
    for line, sample in entries:
        if isinstance(sample, dict):
            # The harness's `result` is a message about the tests, not what the code returned.
            renamed = {"result": "harness_result", "solution": "raw_output"}
            sample = {renamed.get(key, key): value for key, value in sample.items()}
            task_id = str(sample.get("task_id"))
            if task_id.startswith(("HumanEval/", "Mbpp/")) and task_id not in known:
                known.add(task_id)
                with file.entry(line) as records:
                    records.append(("problem", _python_problem(task_id)))
        file.add(sample, line)


class _HumanEval(Struct):
    task_id: str | int
    prompt: str
    entry_point: str
    test: str | None = None
    assertion: str = ""
    plus_input: Any = UNSET


class _Mbpp(Struct):
    task_id: str | int
    test_list: list[str]
    text: str | None = None
    prompt: str | None = None
    code: str = ""
    test_imports: list[str] = []
    test_setup_code: str | None = None


def _humaneval_problem(task: _HumanEval, file: FileSink) -> Converted:
    tests = task.assertion if task.test is None else f"{task.test.rstrip()}\n\ncheck({task.entry_point})"
    problem = {"problem_id": task.task_id, "prompt": task.prompt, "entry_point": task.entry_point}
    yield "problem", problem | {"language": "python", "tests": [tests.strip()]}
    if task.plus_input is not UNSET:
        file.note("Only the original tests are read: the plus inputs come without expected values.", warn=True)


def _mbpp_problem(task: _Mbpp, file: FileSink) -> Converted:
    # The set-up code may use classes that the answer defines, so it belongs to the tests.
    setup = f"{task.test_setup_code.strip()}\n" if task.test_setup_code else ""
    problem = {
        "problem_id": task.task_id,
        "prompt": task.prompt if task.text is None else task.text,
        "language": "python",
        "setup": "\n".join(task.test_imports) or None,
        "entry_point": _entry_point(task),
        "tests": [setup + test for test in task.test_list],
    }
    yield "problem", problem


def _is_mbpp(first: dict[str, Any]) -> bool:
    return {"task_id", "test_list"} <= first.keys() and "completion" not in first


def _entry_point(task: _Mbpp) -> str | None:
    """The first function of the reference solution that the tests call."""
    defined = set(re.findall(r"^def +(\w+)", task.code, re.MULTILINE))
    called: list[str] = re.findall(r"\b(\w+) *\(", "\n".join(task.test_list))
    return next((name for name in called if name in defined), None)


def _is_humaneval(first: dict[str, Any]) -> bool:
    is_problem = {"task_id", "prompt", "entry_point"} <= first.keys() and "completion" not in first
    return is_problem and ("test" in first or "assertion" in first)


class _Sample(Struct):
    base_status: str
    plus_status: str | None = None
    solution: str | None = None


class _OldTask(Struct):
    base: list[tuple[str, Any]]
    plus: list[tuple[str, Any]] | None = None


class _Results(Struct):
    eval: dict[str, Any]


def _is_evalplus(first: dict[str, Any]) -> bool:
    tasks = first.get("eval")
    task = next(iter(tasks.values()), None) if isinstance(tasks, dict) else None
    if isinstance(task, list):
        return bool(task) and isinstance(task[0], dict) and "base_status" in task[0]
    return isinstance(task, dict) and "base" in task


def _evalplus_samples(task: Any) -> list[_Sample]:
    if isinstance(task, list):
        return expect(task, list[_Sample], _EVALPLUS)
    old = expect(task, _OldTask, _EVALPLUS)
    if old.plus and len(old.plus) != len(old.base):
        raise Unreadable("its base and plus results differ in number", "Run EvalPlus again.")
    return [_Sample(base[0], old.plus[place][0] if old.plus else None) for place, base in enumerate(old.base)]


def _read_evalplus(entries: Entries, file: FileSink) -> None:
    scorer = chosen_score(file.settings.scorer or None, ("base", "plus"), "plus", file)
    subject = file.normaliser.unnamed_subject()
    for _, results in entries:
        for task_id, task in expect(results, _Results, _EVALPLUS).eval.items():
            with file.entry(0, f"task {shown(task_id)}") as records:
                records.append(("problem", _python_problem(task_id)))
                for index, sample in enumerate(_evalplus_samples(task)):
                    run = {"problem_id": task_id, "subject": subject, "run_index": index, "raw_output": sample.solution}
                    records.append(("run", run | {"passed": _passed(sample, scorer, file)}))
                    if sample.solution is None:
                        file.note("This layout holds no code, so only passes and failures are compared.", warn=True)


def _passed(sample: _Sample, scorer: str, file: FileSink) -> bool:
    if scorer == "base" or sample.plus_status is None:
        file.note("A run passed if it passed the base tests.")
        return sample.base_status in _PASSED
    file.note("A run passed if it passed both the base and the plus tests. --scorer base counts only the first.")
    return sample.base_status in _PASSED and sample.plus_status in _PASSED


_tool = partial(Tool, gives_way_to=ANSWERS)
TOOLS = (
    _tool(f"{_EVALPLUS} results", _is_evalplus, _read_evalplus, lambda _: Edition(None, "2")),
    _tool("MBPP problems", _is_mbpp, by_entry(_Mbpp, "MBPP", _mbpp_problem, carried=False)),
    _tool("HumanEval problems", _is_humaneval, by_entry(_HumanEval, "HumanEval", _humaneval_problem, carried=False)),
    # A results file is named after its samples, lies beside them, and holds all that they hold.
    _tool("HumanEval results", _is_results, _read, lambda _: Edition(None, "1")),
    _tool("HumanEval samples", _is_samples, _read, lambda _: Edition(None, "0")),
)
