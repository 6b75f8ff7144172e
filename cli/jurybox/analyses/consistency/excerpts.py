"""Choose the problems that get a page, and gather the text that each page shows."""

import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import count

import numpy as np

from jurybox.analyses.consistency.answers import Answers, has_answer, shown_calls, take_cell
from jurybox.analyses.consistency.cells import UNPLACED, Cells
from jurybox.analyses.consistency.declaration import ConsistencySettings
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.credentials import masked, without_home_folders
from jurybox.records.kinds import NO_ANSWER, Problem, Run

_LONGEST_PROMPT = 6000
_LONGEST_RESULT = 600
_MOST_OUTCOMES = 12
_LEAST_COST = 200
"""What an answer takes from the page's characters however short it is, for its heading."""


@dataclass(frozen=True)
class Clipped:
    """The start of a text, and how many characters were left off."""

    text: str
    omitted: int

    @classmethod
    def of(cls, text: str, limit: int) -> "Clipped":
        text = masked(text)  # first, since half a key has no shape
        return cls(text[:limit], max(len(text) - limit, 0))


@dataclass(frozen=True)
class Tally:
    """How many runs there are, were graded and passed."""

    runs: int
    graded: int
    passes: int

    @classmethod
    def of(cls, runs: list[Run]) -> "Tally":
        return cls(len(runs), sum(run.passed is not None for run in runs), sum(run.passed is True for run in runs))


@dataclass(frozen=True)
class Outcome:
    """What some runs came to, named like 'Result 1', 'Crash 1' or 'No answer'."""

    name: str
    text: Clipped
    tally: Tally


@dataclass(frozen=True)
class Answer:
    """A distinct reply, with the names of what its runs came to."""

    text: Clipped
    tally: Tally
    outcomes: list[str]


@dataclass(frozen=True)
class Repeats:
    """One subject's runs of one problem."""

    outcomes: list[Outcome]
    more_outcomes: int
    answers: list[Answer]
    more_answers: int


@dataclass(frozen=True)
class ProblemText:
    """The text on one problem's page."""

    prompt: Clipped | None
    reference: Clipped | None
    by_subject: dict[str, Repeats]
    has_calls: bool


def noteworthy_problems(cells: Cells) -> Ints:
    """Problem codes: first those that look stable and are not, then the consistently wrong, then the least stable.

    The first two kinds take turns, for each subject, so that a limit on pages crowds out neither.
    """
    agreement = np.nan_to_num(cells.score("output_pairwise"), nan=1.0)
    wording = np.nan_to_num(cells.score("edit_similarity"), nan=1.0)
    turn = np.full(len(cells), len(cells))
    for kind, severity in ((cells.quadrant == 1, wording - agreement), (cells.consistently_wrong, wording + agreement)):
        places = np.flatnonzero(kind)
        places = places[np.lexsort((-severity[places], cells.subject[places]))]
        turn[places] = np.arange(len(places)) - np.searchsorted(cells.subject[places], cells.subject[places])
    order = np.lexsort(
        (cells.problem, np.nan_to_num(cells.pass_rate, nan=1.0), wording, agreement, cells.quadrant == UNPLACED, turn)
    )
    problems = cells.problem[order]
    return problems[np.sort(np.unique(problems, return_index=True)[1])]


def problem_texts(study: Study, cells: Cells) -> dict[str, ProblemText]:
    """The text for the page of each problem among these cells, by problem id."""
    runs, settings = study.dataset.runs, study.settings.of(ConsistencySettings)
    texts = {}
    for code, own in cells.split(cells.problem):
        problem_id = runs.problem.names[code]
        problem = study.dataset.problems.get(problem_id)
        budget = settings.page_characters // len(own)
        by_subject, has_calls = {}, False
        stops = own.start + own.runs + own.errors
        for subject, start, stop in zip(own.subject.tolist(), own.start.tolist(), stops.tolist(), strict=True):
            lines = runs.records.in_turn(start, stop)
            answers = Answers.of(take_cell(study, problem_id, lines, (~runs.failed[start:stop]).tolist()))
            by_subject[runs.subject.names[subject]] = _repeats(answers, settings.tolerance, budget)
            has_calls = has_calls or any(map(shown_calls, answers.runs))
        prompt = Clipped.of(problem.prompt, _LONGEST_PROMPT) if problem else None
        reference = Clipped.of(accepted, _LONGEST_PROMPT) if (accepted := reference_text(problem)) else None
        texts[problem_id] = ProblemText(prompt, reference, by_subject, has_calls)
    return texts


def reference_text(problem: Problem | None) -> str | None:
    """The answers that a problem accepts, one on each line; None if it states none."""
    reference = problem.reference if problem else None
    accepted = reference if isinstance(reference, tuple) else () if reference is None else (reference,)
    return "\n".join(one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in accepted) or None


def _outcomes(answers: Answers, tolerance: float) -> tuple[list[Outcome], list[str | None]]:
    """Results and then crashes, the commonest first, and each run's among them. Equal crashes are shown as one."""
    basis, groups = answers.output_groups(tolerance)
    members: dict[int | str, list[int]] = defaultdict(list)
    for place, (run, group) in enumerate(zip(answers.runs, groups, strict=True)):
        if run.crash:
            members[run.crash].append(place)
        elif not has_answer(run):
            members[NO_ANSWER].append(place)
        elif basis == "result" and group is not None:
            members[group].append(place)
    outcomes: list[Outcome] = []
    names: list[str | None] = [None] * len(answers.runs)
    results, crashes = count(1), count(1)
    for key, places in sorted(members.items(), key=lambda entry: (isinstance(entry[0], str), -len(entry[1]))):
        runs = [answers.runs[place] for place in places]
        if key == NO_ANSWER:
            name, text = "No answer", ""
        elif isinstance(key, str):
            name, text = f"Crash {next(crashes)}", without_home_folders(key)
        else:
            name, text = f"Result {next(results)}", json.dumps(runs[0].result, ensure_ascii=False)
        outcomes.append(Outcome(name, Clipped.of(text, _LONGEST_RESULT), Tally.of(runs)))
        for place in places:
            names[place] = name
    return outcomes, names


def _repeats(answers: Answers, tolerance: float, budget: int) -> Repeats:
    outcomes, names = _outcomes(answers, tolerance)
    members: dict[str, list[int]] = defaultdict(list)
    for place, identity in enumerate(answers.identities()):
        members[identity].append(place)
    readable = sorted((places for places in members.values() if places[0] < len(answers.texts)), key=len, reverse=True)

    # The commonest answer of each behaviour comes first, so that the first two differ in a way that matters.
    first_of: dict[tuple[str | None, bool | None], int] = {}
    for places in readable:
        first_of.setdefault((names[places[0]], answers.runs[places[0]].passed), places[0])
    leaders = set(first_of.values())
    readable.sort(key=lambda places: places[0] not in leaders)

    shown: list[Answer] = []
    longest = max(budget // min(len(readable) or 1, 4), _LEAST_COST)
    for places in readable:
        text = Clipped.of(answers.texts[places[0]], longest)
        budget -= max(len(text.text), _LEAST_COST)
        if budget < 0 and len(shown) >= 2:
            break
        own = list(dict.fromkeys(name for place in places if (name := names[place])))[:_MOST_OUTCOMES]
        shown.append(Answer(text, Tally.of([answers.runs[place] for place in places]), own))
    return Repeats(outcomes[:_MOST_OUTCOMES], max(len(outcomes) - _MOST_OUTCOMES, 0), shown, len(members) - len(shown))
