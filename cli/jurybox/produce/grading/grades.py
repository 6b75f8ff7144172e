"""Grade the text runs of a data set, and write them again."""

import functools
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from jurybox import progress
from jurybox.credentials import masked
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.produce.grading.commitment import Answer, NoAnswer
from jurybox.produce.grading.kinds import IN_WORDS, final_answer, likely_kinds, reference_answer
from jurybox.produce.grading.literals import as_compared
from jurybox.produce.grading.maths import compare_formulas
from jurybox.produce.grading.words import token_f1
from jurybox.produce.outputs import Output
from jurybox.produce.sandbox.jobs import language_of
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import NO_ANSWER, AnswerKind, Problem, decode_run
from jurybox.replies.answers import own_turn
from jurybox.replies.patterns import user_pattern
from jurybox.settings import Settings

_EXAMPLES = 3
_EXAMPLE_LENGTH = 80
_WRITTEN_BY_GRADE = ("result", "final_answer", "no_answer", "no_answer_reason", "read_by", "grouped_by")


@dataclass
class Grade:
    """What was found in one run, and how it compares with the references."""

    row: int
    subject: str
    reading: Answer | NoAnswer
    result: str | None = None
    """None for no answer, and for one whose group is not known."""
    passed: bool | None = None
    score: float | None = None
    read_by: str | None = None
    grouped_by: str | None = None

    @property
    def found(self) -> Answer | None:
        """The answer, if there is one."""
        return self.reading if isinstance(self.reading, Answer) else None


@dataclass
class Question:
    """One text problem, with the grades of its runs."""

    problem_id: str
    prompt: str
    kind: AnswerKind
    references: list[Answer]
    grades: list[Grade] = field(default_factory=list)


def find_answers(dataset: Dataset, settings: Settings) -> list[Question]:
    """Each text problem that has a reply, with the answer of each of its runs."""
    runs = dataset.runs
    if not len(runs):
        raise JuryboxError("the input holds no runs. Give the runs and their problems.")
    pattern = user_pattern(settings.grade.pattern) if settings.grade.pattern else None
    questions = _questions(dataset, settings.grade.answer)
    # Repeats often give the same reply, and they lie next to each other.
    answer_in = functools.lru_cache(maxsize=64)(final_answer)
    with progress.task("Grading", len(runs)) as advance:
        for row, run in enumerate(map(decode_run, runs.records.in_turn(0, len(runs)))):
            question = questions.get(runs.problem.name(row) or "")
            if question and not runs.failed[row] and run.raw_output is not None:
                cut_off = bool(runs.cut_off[row])
                reading = answer_in(run.raw_output, question.kind, pattern, prompt=question.prompt, cut_off=cut_off)
                question.grades.append(Grade(row, run.subject, reading))
            advance(1)
    answered = [question for question in questions.values() if question.grades]
    if not answered:
        raise JuryboxError(
            "nothing to grade: no run holds a reply to a text problem. For Python and SQL, use `jurybox execute`."
        )
    return answered


def check_answers(questions: list[Question], settings: Settings) -> None:
    """Give each answer its `result`, and compare it with the references."""
    for question in questions:
        _check(question, settings.grade.score == "f1")
    if formulas := [question for question in questions if question.kind == "math"]:
        _check_formulas(formulas, settings.workers)


def _questions(dataset: Dataset, chosen: AnswerKind | None) -> dict[str, Question]:
    problems = {name: dataset.problems.get(name) for name in dataset.runs.problem.names}
    problems = {name: problem for name, problem in problems.items() if not problem or language_of(problem) == "text"}
    accepted = _references(dataset, problems)
    slices: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for name, problem in problems.items():
        if name in accepted and not (chosen or (problem and problem.answer_kind)):
            slices[(problem.task, problem.slice) if problem else (None, None)].append(name)
    likely = {
        name: kind
        for names in slices.values()
        for name, kind in zip(names, likely_kinds([accepted[name] for name in names]), strict=True)
    }
    questions = {}
    for name, problem in problems.items():
        kind = (problem.answer_kind if problem else None) or chosen or likely.get(name, "text")
        prompt = problem.prompt if problem else ""
        references = [_reference(name, text, kind, prompt) for text in accepted.get(name, ())]
        questions[name] = Question(name, prompt, kind, references)
    return questions


def _references(dataset: Dataset, problems: dict[str, Problem | None]) -> dict[str, list[str]]:
    """A problem's own, or else the one that its runs carry."""
    given: dict[str, Any] = {
        name: each.reference for name, each in problems.items() if each and each.reference is not None
    }
    runs, lacking = dataset.runs, problems.keys() - given.keys()
    for row, code in enumerate(runs.problem.codes.tolist() if lacking else ()):
        name = runs.problem.names[code]
        reference = runs.records.fields(row).get("reference") if name in lacking else None
        if reference is not None and given.setdefault(name, reference) != reference:
            raise JuryboxError(f"problem '{name}': its runs differ in 'reference'. Give each question its own id.")
    listed = {name: value if isinstance(value, list | tuple) else [value] for name, value in given.items()}
    texts = {name: [str(each) for each in value if str(each).strip()] for name, value in listed.items()}
    return {name: value for name, value in texts.items() if value}


def _reference(problem_id: str, text: str, kind: AnswerKind, prompt: str) -> Answer:
    if found := reference_answer(text, kind, prompt):
        return found
    raise JuryboxError(
        f"problem '{problem_id}': field 'reference': {_excerpt(text)} cannot be read as a {kind} answer. "
        "Mend it, or name the right kind with the problem's 'answer_kind' or --answer."
    )


def _check(question: Question, scored: bool) -> None:
    def form(answer: Answer) -> str:
        return as_compared(answer.canonical, question.prompt) if question.kind == "literal" else answer.canonical

    accepted = set(map(form, question.references))
    for grade in question.grades:
        grade.result = form(grade.found) if grade.found else None
        if not accepted:
            continue
        grade.passed = grade.result in accepted
        if scored:
            is_partly_right = question.kind in IN_WORDS and grade.result is not None and not grade.passed
            overlaps = [token_f1(grade.result or "", each) for each in accepted if is_partly_right]
            grade.score = max(overlaps, default=float(grade.passed))


def _check_formulas(questions: list[Question], workers: int | None) -> None:
    work = [
        (
            [each.canonical for each in question.references],
            sorted({each.result or "" for each in question.grades} - {""}),
        )
        for question in questions
    ]
    with progress.task("Comparing formulas", len(work)) as advance:
        for question, compared in zip(questions, compare_formulas(work, workers), strict=True):
            for grade in question.grades:
                if grade.result is not None:
                    grade.result, grade.passed = compared[grade.result]
                    grade.score = None if grade.score is None or grade.passed is None else float(grade.passed)
            advance(1)


def write_grades(dataset: Dataset, questions: list[Question], out: Output) -> list[str]:
    """Write every run, graded or not, and return the lines of a summary."""
    graded = {grade.row: (question, grade) for question in questions for grade in question.grades}
    counts: Counter[str] = Counter()
    examples: dict[NoAnswer, dict[str, str]] = defaultdict(dict)
    with out.writing() as write:
        for row, record in enumerate(dataset.runs.records.fields_in_turn(0, len(dataset.runs))):
            if row in graded:
                question, grade = graded[row]
                counts["overturned"] += grade.passed is not None and record.get("passed") is (not grade.passed)
                record = _filled_in(record, question, grade)
                if isinstance(grade.reading, NoAnswer) and len(examples[grade.reading]) < _EXAMPLES:
                    ending = _excerpt(own_turn(record["raw_output"], question.prompt))
                    examples[grade.reading].setdefault(ending, f"{record['subject']}, {question.problem_id}: {ending}")
            write(record)
    copied = len(dataset.runs) - len(graded)
    return [*_summary(questions, examples, counts["overturned"], copied), f"Wrote {out.path}"]


def _filled_in(record: dict[str, Any], question: Question, grade: Grade) -> dict[str, Any]:
    stale = (*_WRITTEN_BY_GRADE, *(["passed"] if question.references else []))
    fields = {
        "final_answer": grade.found.written if grade.found else None,
        "no_answer": grade.found is None or None,
        "no_answer_reason": None if grade.found else grade.reading,
        "read_by": grade.read_by,
        "result": grade.result if grade.found else {NO_ANSWER: record["run_index"]},
        "passed": grade.passed,
        "score": grade.score,
        "grouped_by": grade.grouped_by,
    }
    kept = {name: value for name, value in record.items() if name not in stale}
    return kept | {name: value for name, value in fields.items() if value is not None}


def _summary(
    questions: list[Question], examples: dict[NoAnswer, dict[str, str]], overturned: int, copied: int
) -> list[str]:
    kinds = Counter(question.kind for question in questions)
    grades = [grade for question in questions for grade in question.grades]
    checked = [grade for question in questions if question.references for grade in question.grades]
    outcomes = Counter(grade.passed for grade in checked if grade.found)
    reasons = Counter(grade.reading for grade in grades if isinstance(grade.reading, NoAnswer))
    read_as = ", ".join(f"{count:,} as {kind}" for kind, count in kinds.most_common())
    lines = [f"Graded {counted(len(grades), 'run')} of {counted(len(questions), 'problem')}: {read_as}."]
    if checked:
        lines.append(f"Right: {outcomes[True]:,}. Wrong: {outcomes[False]:,}.")
    lines.append(f"No answer: {reasons.total():,}." + " They do not pass, and agree with nothing." * bool(reasons))
    for reason, count in reasons.most_common():
        lines += [f"  {reason.capitalize()}: {count:,}", *(f"    {shown}" for shown in examples[reason].values())]
    if reasons and not any(grade.read_by for grade in grades):
        lines.append(
            "--pattern gives your own rule for finding the answer, and --model has a model read these replies."
        )
    notes = {
        "With no reference, so grouped but not checked": len(grades) - len(checked),
        "Left ungraded, as comparing the formulas took too long": outcomes[None],
        "Changed from the input's 'passed'": overturned,
        "Copied unchanged (code, failed calls and runs without a reply)": copied,
    }
    return lines + [f"{note}: {count:,}." for note, count in notes.items() if count]


def _excerpt(text: str) -> str:
    """The end, where an answer would be. It is masked first, as the end of a key has no shape."""
    text = re.sub(r"\s+", " ", masked(text)).strip()
    return json.dumps("…" * (len(text) > _EXAMPLE_LENGTH) + text[-_EXAMPLE_LENGTH:], ensure_ascii=False)
