"""The things to judge, and what a judge is shown of each."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from jurybox import progress
from jurybox.code.extract import extract_code
from jurybox.code.languages import likely_language
from jurybox.code.tokens import without_comments
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.produce.collect.docstrings import without_docstrings
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Context, Language, Problem, Run, run_item_id
from jurybox.replies.reasoning import last_word

_SUFFIXES = {"python": "py", "sql": "sql", "text": "txt"}


@dataclass(frozen=True)
class Submission:
    item_id: str
    identity: dict[str, Any]
    """The fields by which a verdict names it."""
    task: str | None
    text: str
    stated_language: Language | None
    entry_point: str | None
    reasoning: str | None = None
    """What the author's API returned apart from the reply."""

    @property
    def language(self) -> Language:
        return self.stated_language or likely_language([self.text])

    @property
    def length(self) -> int:
        """The same in every context, since an item has only one."""
        return len(self.shown("blind"))

    def shown(self, context: Context) -> str:
        if context == "full":
            return f"<think>\n{self.reasoning}\n</think>\n\n{self.text}" if self.reasoning else self.text
        return self._artefact(context)

    def files(self, context: Context, name: str = "submission") -> dict[str, str]:
        """For a judge that is a command, and may want to run the code."""
        return {"task.txt": self.task or "", f"{name}.{_SUFFIXES[self.language]}": self._artefact(context) + "\n"}

    def _artefact(self, context: Context) -> str:
        is_text = self.language == "text"
        code = last_word(self.text) if is_text else extract_code(self.text, self.language, self.entry_point)
        if context == "blind":
            code = without_comments(code, self.language)
            code = without_docstrings(code) if self.language == "python" else code
        return code.strip("\n").rstrip()


class _HasId(Protocol):
    @property
    def item_id(self) -> str: ...


_Item = TypeVar("_Item", bound=_HasId)


def submissions(dataset: Dataset, sample: int | None, seed: int, needs_task: bool) -> list[Submission]:
    chosen = drawn(_everything(dataset, needs_task), sample, seed)
    if not chosen:
        raise JuryboxError("The input holds nothing to judge. Give runs, or records with 'item_id' and 'text'.")
    warn_of_gaps(dataset, chosen, needs_task, "item")
    return chosen


def drawn(items: Iterable[_Item], sample: int | None, seed: int) -> list[_Item]:
    """In a random order that depends only on the seed and the ids, so that any first part is a fair sample."""

    def rank(item: _Item) -> bytes:
        return hashlib.sha256(ascii((seed, item.item_id)).encode()).digest()

    return sorted(items, key=rank) if sample is None else heapq.nsmallest(sample, items, key=rank)


def warn_of_gaps(dataset: Dataset, chosen: Sequence[Submission], needs_task: bool, noun: str) -> None:
    if failed := int(dataset.runs.failed.sum()):
        progress.warn(f"Left out {counted(failed, 'run')} with an error and no answer.")
    if needs_task and (taskless := sum(submission.task is None for submission in chosen)):
        progress.warn(f"Judges see no task for {counted(taskless, noun)}. Give each a 'prompt' or a 'problem_id'.")
    if guessed := sum(item.stated_language is None and item.language != "text" for item in chosen):
        progress.warn(
            f"Took {counted(guessed, noun)} with no stated language for code, so a blind judge sees only the code. "
            "If the prose is part of the answer, set the problem's or item's 'language' to \"text\"."
        )


def stated_language(problem: Problem | None) -> Language | None:
    if problem is None:
        return None
    return problem.language or ("python" if problem.entry_point or problem.tests or problem.probes else None)


def _everything(dataset: Dataset, needs_task: bool) -> Iterator[Submission]:
    for item in dataset.texts.values():
        problem = dataset.problems.get(item.problem_id or "")
        yield Submission(
            item_id=item.item_id,
            identity={"item_id": item.item_id},
            task=item.prompt or (problem.prompt if problem else None),
            text=item.text,
            stated_language=item.language or stated_language(problem),
            entry_point=problem.entry_point if problem else None,
        )
    yield from (run for _, run in answered_runs(dataset, needs_task) if run.item_id not in dataset.texts)


def answered_runs(dataset: Dataset, needs_task: bool) -> Iterator[tuple[Run, Submission]]:
    runs = dataset.runs
    for row in range(len(runs)):
        run = runs.records.get(row)
        if runs.failed[row] or run.raw_output is None:
            continue
        problem = dataset.problems.get(run.problem_id)
        if problem is None and needs_task:
            raise JuryboxError(f"The problem '{run.problem_id}' is not in the input. Add the problems' file to it.")
        keys = {"problem_id": run.problem_id, "subject": run.subject, "run_index": run.run_index}
        reasoning = runs.records.fields(row).get("reasoning")
        submission = Submission(
            item_id=run.item_id or run_item_id(run.problem_id, run.subject, run.run_index),
            identity={"item_id": run.item_id} if run.item_id else keys,
            task=problem.prompt if problem else None,
            text=run.raw_output,
            stated_language=stated_language(problem),
            entry_point=problem.entry_point if problem else None,
            reasoning=reasoning if isinstance(reasoning, str) else None,
        )
        yield run, submission


def submissions_by_id(dataset: Dataset) -> dict[str, Submission]:
    return {item.item_id: item for item in _everything(dataset, needs_task=False)}
