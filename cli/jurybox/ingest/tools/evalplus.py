"""EvalPlus results, in the current layout and in that of 2023, which holds no code."""

from typing import Any

from msgspec import Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.humaneval import edition, python_problem
from jurybox.ingest.tools.scores import chosen_score
from jurybox.ingest.tools.tool import Tool, expect

NAME = "EvalPlus"
_PASSED = ("pass", "success")


class _Sample(Struct):
    base_status: str
    plus_status: str | None = None
    solution: str | None = None


class _OldTask(Struct):
    base: list[tuple[str, Any]]
    plus: list[tuple[str, Any]] | None = None


class _Results(Struct):
    eval: dict[str, Any]


def _matches(first: dict[str, Any]) -> bool:
    tasks = first.get("eval")
    task = next(iter(tasks.values()), None) if isinstance(tasks, dict) else None
    if isinstance(task, list):
        return bool(task) and isinstance(task[0], dict) and "base_status" in task[0]
    return isinstance(task, dict) and "base" in task


def _samples(task: Any) -> list[_Sample]:
    if isinstance(task, list):
        return expect(task, list[_Sample], NAME)
    old = expect(task, _OldTask, NAME)
    if old.plus and len(old.plus) != len(old.base):
        raise Unreadable("its base and plus results differ in number", "Run EvalPlus again.")
    return [_Sample(base[0], old.plus[place][0] if old.plus else None) for place, base in enumerate(old.base)]


def _read(entries: Entries, file: FileSink) -> None:
    scorer = chosen_score(file.settings.scorer or None, ("base", "plus"), "plus", file)
    subject = file.normaliser.unnamed_subject()
    for _, results in entries:
        for task_id, task in expect(results, _Results, NAME).eval.items():
            with file.entry(0, f"task {shown(task_id)}") as records:
                records.append(("problem", python_problem(task_id)))
                for index, sample in enumerate(_samples(task)):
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


TOOL = Tool(f"{NAME} results", _matches, _read, edition("2"))
