"""The answers and the pairs of answers to judge, and what a judge is shown of each."""

import hashlib
import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, TypeVar

from jurybox import progress
from jurybox.code.extract import extract_code, likely_language
from jurybox.code.tokens import pieces_of, without_comments
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest.faults import listed
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Context, Language, Problem, Run, run_item_id
from jurybox.replies.bodies import without_nulls
from jurybox.replies.reasoning import without_reasoning

_Item = TypeVar("_Item")

_SUFFIXES = {"python": "py", "sql": "sql", "text": "txt"}

SHORTEST_REVEALING_NAME = 5
_SUBJECTS_LISTED = 20

# Applied to code whose literals are masked as runs of quotation marks.
_BRACKET_OR_STRING_LINE = re.compile(r'[][(){}]|^(?<!\\\n)([ \t]*+)[rRuU]?("++)[ \t\r]*+(?:\n|\Z)', re.MULTILINE)
_NEXT_INDENT = re.compile(r"(?:[ \t\r]*+\n)*+([ \t]*+)\S")


@dataclass(frozen=True)
class Submission:
    """An answer to judge: a run's reply, or an item's text."""

    item_id: str
    identity: dict[str, Any]
    """The fields by which a verdict names it."""
    task: str | None
    text: str
    stated_language: Language | None = None
    entry_point: str | None = None
    reasoning: str | None = None
    """What the author's API returned apart from the reply."""

    @property
    def language(self) -> Language:
        """The stated language, or else a guess from the text."""
        return self.stated_language or likely_language([self.text])

    @property
    def length(self) -> int:
        """The characters that a blind judge sees. An item has one length, whatever the context."""
        return len(self.shown("blind"))

    def shown(self, context: Context) -> str:
        """The text that a judge sees in this context."""
        if context == "full":
            return f"<think>\n{self.reasoning}\n</think>\n\n{self.text}" if self.reasoning else self.text
        return self._artefact(context)

    def files(self, context: Context, name: str = "submission") -> dict[str, str]:
        """The files, by name, for a judge that is a command and may want to run the code."""
        return {"task.txt": self.task or "", f"{name}.{_SUFFIXES[self.language]}": self._artefact(context) + "\n"}

    def _artefact(self, context: Context) -> str:
        is_text = self.language == "text"
        code = without_reasoning(self.text) if is_text else extract_code(self.text, self.language, self.entry_point)
        if context == "blind":
            code = without_comments(code, self.language)
            code = without_docstrings(code) if self.language == "python" else code
        return code.strip("\n").rstrip()


def _submission(
    item_id: str, identity: dict[str, Any], text: str, problem: Problem | None, prompt: str | None = None
) -> Submission:
    """An answer with its problem's language and entry point, and its task unless it has a `prompt` of its own."""
    if problem is None:
        return Submission(item_id, identity, prompt or None, text)
    language = problem.language or ("python" if problem.entry_point or problem.tests or problem.probes else None)
    return Submission(item_id, identity, prompt or problem.prompt, text, language, problem.entry_point)


def draw_submissions(dataset: Dataset, sample: int | None, seed: int, needs_task: bool) -> list[Submission]:
    """The answers to judge, or `sample` of them, in seeded order."""
    chosen = seeded_sample(_all_submissions(dataset, needs_task), seed, lambda item: item.item_id, sample)
    if not chosen:
        raise JuryboxError("The input holds nothing to judge. Give runs, or records with 'item_id' and 'text'.")
    warn_of_gaps(dataset, chosen, needs_task, "item")
    return chosen


def seeded_sample(
    items: Iterable[_Item], seed: int, id_of: Callable[[_Item], str] = str, sample: int | None = None
) -> list[_Item]:
    """The first `sample` items, or all, in an order set by the seed and the ids alone. Any first part is random."""

    def rank(item: _Item) -> bytes:
        return hashlib.sha256(ascii((seed, id_of(item))).encode()).digest()

    return sorted(items, key=rank) if sample is None else heapq.nsmallest(sample, items, key=rank)


def warn_of_gaps(dataset: Dataset, chosen: Sequence[Submission], needs_task: bool, noun: str) -> None:
    """Warn of failed runs, of items with no task, and of languages that were guessed."""
    if failed := int(dataset.runs.failed.sum()):
        progress.warn(f"Left out {counted(failed, 'run')} with an error and no answer.")
    if needs_task and (taskless := sum(submission.task is None for submission in chosen)):
        progress.warn(f"Judges see no task for {counted(taskless, noun)}. Give each a 'prompt' or a 'problem_id'.")
    if guessed := sum(item.stated_language is None and item.language != "text" for item in chosen):
        progress.warn(
            f"Took {counted(guessed, noun)} with no stated language for code, so a blind judge sees only the code. "
            "If the prose is part of the answer, set the problem's or item's 'language' to \"text\"."
        )


def _all_submissions(dataset: Dataset, needs_task: bool) -> Iterator[Submission]:
    for item in dataset.texts.values():
        identity = without_nulls({"item_id": item.item_id, "task": item.task})
        own = _submission(item.item_id, identity, item.text, dataset.problems.get(item.problem_id or ""), item.prompt)
        yield replace(own, stated_language=item.language) if item.language else own
    yield from (run for _, run in answered_runs(dataset, needs_task) if run.item_id not in dataset.texts)


def answered_runs(dataset: Dataset, needs_task: bool) -> Iterator[tuple[Run, Submission]]:
    """Each run that holds a reply, with that reply as a submission."""
    runs = dataset.runs
    for row in range(len(runs)):
        run = runs.records.get(row)
        if runs.failed[row] or run.raw_output is None:
            continue
        problem = dataset.problems.get(run.problem_id)
        if problem is None and needs_task:
            raise JuryboxError(f"The problem '{run.problem_id}' is not in the input. Add the problems' file to it.")
        keys = {**dataset.problem_fields(run.problem_id), "subject": run.subject, "run_index": run.run_index}
        identity = without_nulls({"item_id": run.item_id, "task": keys.get("task")}) if run.item_id else keys
        item_id = run.item_id or run_item_id(run.problem_id, run.subject, run.run_index)
        own = _submission(item_id, identity, run.raw_output, problem)
        reasoning = runs.records.fields(row).get("reasoning")
        yield run, replace(own, reasoning=reasoning) if isinstance(reasoning, str) else own


def submissions_by_id(dataset: Dataset) -> dict[str, Submission]:
    """Every answer in the input, by item id."""
    return {item.item_id: item for item in _all_submissions(dataset, needs_task=False)}


@dataclass(frozen=True)
class Matchup:
    """Two answers to one task."""

    item_id: str
    a: Submission
    b: Submission
    about: dict[str, Any]
    """Its problem, task and subjects, where they are known."""

    def fields(self) -> dict[str, Any]:
        """What a preference records of the pair."""
        # A pair record has lengths of its own, perhaps in other units, and they take precedence.
        return {"item_id": self.item_id, **self.about, "length_a": self.a.length, "length_b": self.b.length}


def draw_matchups(
    dataset: Dataset, baseline: str | None, subjects: Sequence[str], sample: int | None, seed: int, needs_task: bool
) -> list[Matchup]:
    """The pairs to judge, or `sample` of them, in seeded order: those given with their texts, and those of runs."""
    found = {pair.item_id: pair for pair in _given_matchups(dataset)}
    if len(dataset.runs) or baseline or subjects:
        rivals = _rivals(dataset.runs.subject.names, baseline, subjects, optional=bool(found))
        found |= {pair.item_id: pair for pair in _matchups_of_runs(dataset, rivals, needs_task)}
    chosen = [_blinded_alike(found[item_id]) for item_id in seeded_sample(found, seed, sample=sample)]
    if not chosen:
        raise JuryboxError(
            "The input holds nothing to compare. Give two models' runs of the same problems, or records with "
            "'item_id', 'text_a' and 'text_b'."
        )
    warn_of_gaps(dataset, [pair.a for pair in chosen], needs_task, "pair")
    if revealing := sum(map(_names_an_author, chosen)):
        progress.warn(f"In {counted(revealing, 'pair')} an answer holds its own model's name, which judges will see.")
    return chosen


def _rivals(
    known: Sequence[str], baseline: str | None, chosen: Sequence[str], *, optional: bool
) -> list[tuple[str, str]]:
    """Each in the order of the names, so that a pair is the same whichever subject is the baseline."""
    have = f"The input has runs of {listed(known, _SUBJECTS_LISTED)}." if known else "The input has no runs."
    for name in filter(None, (baseline, *chosen)):
        if name not in known:
            raise JuryboxError(f"No run is by the model '{name}'. {have}")
    if baseline is None and not chosen and len(known) > 2:
        raise JuryboxError(f"{have} Say which to compare: give --baseline NAME, or --subject NAME for each.")
    names = sorted({*(chosen or known), *filter(None, [baseline])})
    if len(names) < 2 and not optional:
        raise JuryboxError(f"A pair takes two models, and there is only {listed(names)}. {have}")
    return [rivals for rivals in combinations(names, 2) if baseline is None or baseline in rivals]


def _matchups_of_runs(dataset: Dataset, rivals: list[tuple[str, str]], needs_task: bool) -> Iterator[Matchup]:
    subjects = {name for both in rivals for name in both}
    answers: dict[str, dict[str, dict[int, Submission]]] = defaultdict(lambda: defaultdict(dict))
    for run, submission in answered_runs(dataset, needs_task):
        if run.subject in subjects:
            answers[run.problem_id][run.subject][run.run_index] = submission
    unmet = sum(len(runs) for of_problem in answers.values() for runs in of_problem.values())
    for problem, runs in answers.items():
        met = set()
        for one, other in rivals:
            indices = [(index, index) for index in runs[one].keys() & runs[other].keys()]
            for mine, theirs in product(runs[one], runs[other]) if 1 in (len(runs[one]), len(runs[other])) else indices:
                met |= {(one, mine), (other, theirs)}
                item_id = f"{run_item_id(problem, one, mine)} vs {run_item_id(problem, other, theirs)}"
                about = {**dataset.problem_fields(problem), "subject_a": one, "subject_b": other}
                yield Matchup(item_id, runs[one][mine], runs[other][theirs], about)
        unmet -= len(met)
    if unmet:
        progress.warn(f"Left out {counted(unmet, 'run')} with no rival of the same problem and run_index.")


def _given_matchups(dataset: Dataset) -> Iterator[Matchup]:
    for row, item_id in enumerate(dataset.pairs.ids):
        pair = dataset.pairs.records.fields(row)
        if pair.get("text_a") is not None and pair.get("text_b") is not None:
            problem = dataset.problems.get(dataset.pairs.problem.name(row) or "")
            a, b = (
                _submission(item_id, {"task": pair.get("task")}, pair[text], problem, pair.get("prompt"))
                for text in ("text_a", "text_b")
            )
            about = without_nulls({name: pair.get(name) for name in ("problem_id", "task", "subject_a", "subject_b")})
            yield Matchup(item_id, a, b, about)


def _blinded_alike(pair: Matchup) -> Matchup:
    """A guess that only one answer is code would strip its prose and leave the other's."""
    if pair.a.language == pair.b.language:
        return pair
    return replace(pair, a=replace(pair.a, stated_language="text"), b=replace(pair.b, stated_language="text"))


def _names_an_author(pair: Matchup) -> bool:
    names = ((pair.about.get("subject_a", ""), pair.a), (pair.about.get("subject_b", ""), pair.b))
    return any(
        len(name) >= SHORTEST_REVEALING_NAME
        and name.casefold() in answer.text.casefold()
        and re.search(rf"(?i)\b{re.escape(name)}\b", answer.shown("blind"))
        for name, answer in names
    )


def judged_matchups(dataset: Dataset) -> dict[str, Matchup]:
    """By id, the pairs that the input gives with their texts, and those of runs whose subjects have met."""
    pairs, known = dataset.pairs, set(dataset.runs.subject.names)
    met = {(pairs.subject_a.name(row) or "", pairs.subject_b.name(row) or "") for row in range(len(pairs))}
    of_runs = _matchups_of_runs(dataset, sorted(rivals for rivals in met if known.issuperset(rivals)), needs_task=False)
    return {pair.item_id: pair for found in (_given_matchups(dataset), of_runs) for pair in found}


def without_docstrings(code: str) -> str:
    """Python, already without comments, less its statements that are only a string. It parses if it did before."""
    kept, position = "", 0
    for line in _string_lines(code):
        kept += code[position : line.start()]
        position = line.end()
        indent, literal = line[1], code[line.start(2) : line.end(2)]
        quote = literal[:3] if literal.startswith(literal[0] * 3) else literal[0]
        following = _NEXT_INDENT.match(code, position)
        if not literal[len(quote) :].endswith(quote):
            # A string that is never closed is a fault, which the judge should see.
            kept += f"{indent}{quote}\n"
        elif kept.rstrip().endswith(":") and not (following and following[1] == indent):
            kept += f"{indent}pass\n"
    return kept + code[position:]


def _string_lines(code: str) -> Iterator[re.Match[str]]:
    pieces = pieces_of(code, "python")
    masked = "".join('"' * len(piece) if index % 2 else piece for index, piece in enumerate(pieces))
    depth = 0
    for found in _BRACKET_OR_STRING_LINE.finditer(masked):
        if found[2] is None:
            depth = depth + 1 if found[0] in "([{" else max(depth - 1, 0)
        elif depth == 0:
            yield found
