"""terminal-bench's results.json. The run_metadata.json beside it tells the agent, its model and the data set."""

from typing import Any

from msgspec import Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.joining.repeats import name_under
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.companions import Companions
from jurybox.ingest.tools.tool import Tool, companion, expect, has_keys, only

NAME = "terminal-bench"
_METADATA = Companions.in_folder("run_metadata.json")
_REMEDY = "Give the run's folder, or the results.json at its top."


class _Trial(Struct):
    task_id: str
    instruction: str = ""
    is_resolved: bool | None = None
    id: str | None = None


class _Results(Struct):
    results: list[_Trial]


class _Metadata(Struct):
    agent_name: str
    model_name: str | None = None
    dataset_name: str | None = None
    agent_kwargs: dict[str, Any] | None = None


def _is_trial(entry: Any) -> bool:
    return isinstance(entry, dict) and {"trial_name", "task_id", "is_resolved"} <= entry.keys()


def _is_results(first: dict[str, Any]) -> bool:
    return isinstance(trials := first.get("results"), list) and bool(trials) and _is_trial(trials[0])


def _read(entries: Entries, file: FileSink) -> None:
    metadata: _Metadata | None = _METADATA.content(file)
    task = (metadata and metadata.dataset_name) or NAME
    if metadata:
        agent = " + ".join(filter(None, (metadata.agent_name, metadata.model_name)))
        subject: str | None = name_under({"agent": metadata.agent_kwargs}, agent, task, file)
    else:
        subject = file.normaliser.unnamed_subject()
    for line, written in entries:
        trials = expect(written, _Results, NAME).results
        # A trial that the harness itself could not run has a placeholder for its instruction.
        instructions = {
            trial.task_id: trial.instruction for trial in sorted(trials, key=lambda one: len(one.instruction))
        }
        for trial in trials:
            with file.entry(line, trial.task_id) as records:
                about = {"problem_id": trial.task_id, "task": task}
                records.append(("problem", about | {"prompt": instructions[trial.task_id]}))
                records.append(
                    ("run", about | {"subject": subject, "passed": bool(trial.is_resolved), "reply_id": trial.id})
                )
    file.note("Each trial is a run. One without a result is unresolved, as in the harness's accuracy.")


TOOLS = (
    Tool(f"{NAME} results", _is_results, _read, companions=_METADATA),
    companion(
        f"{NAME} metadata",
        has_keys("run_id", "agent_name", "n_concurrent_trials"),
        _REMEDY,
        keep=lambda entries: only(entries, _Metadata, NAME),
    ),
    companion(f"{NAME} results of one trial", _is_trial, _REMEDY),
)
