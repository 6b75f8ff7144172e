"""The pairs of answers to put before a judge."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest.faults import listed
from jurybox.produce.collect.protocols import present
from jurybox.produce.collect.submissions import Submission, answered_runs, drawn, stated_language, warn_of_gaps
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import run_item_id

_SHORTEST_TELLING_NAME = 5
_SUBJECTS_LISTED = 20


@dataclass(frozen=True)
class Matchup:
    item_id: str
    a: Submission
    b: Submission
    about: dict[str, Any]
    """Its problem and subjects, where they are known."""

    def fields(self) -> dict[str, Any]:
        # A pair record has lengths of its own, perhaps in other units, and they take precedence.
        return {"item_id": self.item_id, **self.about, "length_a": self.a.length, "length_b": self.b.length}


def matchups(
    dataset: Dataset, baseline: str | None, subjects: Sequence[str], sample: int | None, seed: int, needs_task: bool
) -> list[Matchup]:
    """The pairs that the input gives with their texts, and those that its runs make. Drawn as submissions are."""
    found = {pair.item_id: pair for pair in _given(dataset)}
    if len(dataset.runs) or baseline or subjects:
        rivals = _rivals(dataset.runs.subject.names, baseline, subjects, optional=bool(found))
        found |= {pair.item_id: pair for pair in _of_runs(dataset, rivals, needs_task)}
    chosen = [_blinded_alike(pair) for pair in drawn(found.values(), sample, seed)]
    if not chosen:
        raise JuryboxError(
            "The input holds nothing to compare. Give two subjects' runs of the same problems, or records with "
            "'item_id', 'text_a' and 'text_b'."
        )
    warn_of_gaps(dataset, [pair.a for pair in chosen], needs_task, "pair")
    if telling := sum(map(_names_an_author, chosen)):
        progress.warn(f"In {counted(telling, 'pair')} an answer holds its own subject's name, which judges will see.")
    return chosen


def _rivals(
    known: Sequence[str], baseline: str | None, chosen: Sequence[str], *, optional: bool
) -> list[tuple[str, str]]:
    """Each in the order of the names, so that a pair is the same whichever subject is the baseline."""
    have = f"The input has runs of {listed(known, _SUBJECTS_LISTED)}." if known else "The input has no runs."
    for name in filter(None, (baseline, *chosen)):
        if name not in known:
            raise JuryboxError(f"No run is by the subject '{name}'. {have}")
    if baseline is None and not chosen and len(known) > 2:
        raise JuryboxError(f"{have} Say which to compare: give --baseline NAME, or --subject NAME for each.")
    names = sorted({*(chosen or known), *filter(None, [baseline])})
    if len(names) < 2 and not optional:
        raise JuryboxError(f"A pair takes two subjects, and there is only {listed(names)}. {have}")
    return [rivals for rivals in combinations(names, 2) if baseline is None or baseline in rivals]


def _of_runs(dataset: Dataset, rivals: list[tuple[str, str]], needs_task: bool) -> Iterator[Matchup]:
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
                about = {"problem_id": problem, "subject_a": one, "subject_b": other}
                yield Matchup(item_id, runs[one][mine], runs[other][theirs], about)
        unmet -= len(met)
    if unmet:
        progress.warn(f"Left out {counted(unmet, 'run')} with no rival of the same problem and run_index.")


def _given(dataset: Dataset) -> Iterator[Matchup]:
    for row, item_id in enumerate(dataset.pairs.ids):
        pair = dataset.pairs.records.fields(row)
        if pair.get("text_a") is not None and pair.get("text_b") is not None:
            problem = dataset.problems.get(pair.get("problem_id") or "")
            task = pair.get("prompt") or (problem.prompt if problem else None)
            language, entry_point = stated_language(problem), problem.entry_point if problem else None
            a, b = (Submission(item_id, {}, task, pair[text], language, entry_point) for text in ("text_a", "text_b"))
            about = present({name: pair.get(name) for name in ("problem_id", "subject_a", "subject_b")})
            yield Matchup(item_id, a, b, about)


def _blinded_alike(pair: Matchup) -> Matchup:
    """A guess that only one answer is code would strip its prose and leave the other's."""
    if pair.a.language == pair.b.language:
        return pair
    return replace(pair, a=replace(pair.a, stated_language="text"), b=replace(pair.b, stated_language="text"))


def _names_an_author(pair: Matchup) -> bool:
    names = ((pair.about.get("subject_a", ""), pair.a), (pair.about.get("subject_b", ""), pair.b))
    return any(
        len(name) >= _SHORTEST_TELLING_NAME
        and name.casefold() in answer.text.casefold()
        and re.search(rf"(?i)\b{re.escape(name)}\b", answer.shown("blind"))
        for name, answer in names
    )


def judged_matchups(dataset: Dataset) -> dict[str, Matchup]:
    """By id, the pairs that the input gives with their texts, and those of runs whose subjects have met."""
    pairs, known = dataset.pairs, set(dataset.runs.subject.names)
    met = {(pairs.subject_a.name(row) or "", pairs.subject_b.name(row) or "") for row in range(len(pairs))}
    of_runs = _of_runs(dataset, sorted(rivals for rivals in met if known.issuperset(rivals)), needs_task=False)
    return {pair.item_id: pair for found in (_given(dataset), of_runs) for pair in found}
