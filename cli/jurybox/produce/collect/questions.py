"""What judges can be asked for, a verdict, a preference or a rating, with the prompts that ask for each."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from jurybox.errors import JuryboxError
from jurybox.ingest import limits
from jurybox.produce.collect.journal import Record
from jurybox.produce.collect.submissions import draw_matchups, draw_submissions
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Context
from jurybox.replies.opinions import read_preference, read_rating
from jurybox.replies.rulings import read_ruling
from jurybox.settings.produce import JudgeSettings

_FOLDER = Path(__file__).parent / "prompts"

_NO_TASK = "None is given. Judge whether the submission is correct in itself."
_NO_TASK_TO_WEIGH = "None is given."
_OTHER_SIDE = {"a": "b", "b": "a"}
_MOST_STEPS_LISTED = 101


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with just these fields. A model writes them in this order."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": TEXT}
_VERDICT = {"type": "string", "enum": ["accept", "reject"]}
_ISSUE = object_schema(severity={"type": "string", "enum": ["high", "medium", "low"]}, location=TEXT, claim=TEXT)
_SCHEMAS = {
    "brief-reasoning-first": object_schema(reasoning=TEXT, verdict=_VERDICT),
    "rubric-reasoning-first": object_schema(reasoning=TEXT, verdict=_VERDICT),
    "rubric-verdict-first": object_schema(verdict=_VERDICT, reasoning=TEXT),
    "falsify": object_schema(
        reasoning=TEXT,
        issues={"type": "array", "items": _ISSUE},
        coverage=object_schema(checked=_TEXTS, not_checked=_TEXTS),
        verdict=_VERDICT,
    ),
}
"""`brief-verdict-first` has none: it is used with a limit of a few tokens, which JSON would not fit."""


@dataclass(frozen=True)
class PromptSet:
    """The prompts for one sort of question."""

    folder: str
    judged: tuple[str, ...]
    """The placeholders that hold the judged texts, which every prompt must have."""
    schemas: Mapping[str, dict[str, Any]]

    @property
    def built_in(self) -> dict[str, Path]:
        """The built-in prompts' files, by name."""
        return {path.stem: path for path in sorted((_FOLDER / self.folder).glob("*.txt"))}


VERDICT_PROMPTS = PromptSet("", ("submission",), _SCHEMAS)


@dataclass(frozen=True)
class JudgePrompt:
    """A template, with the JSON schema that its replies can be held to, if it has one."""

    name: str
    template: str
    schema: dict[str, Any] | None

    def filled(self, parts: Mapping[str, str]) -> str:
        """The prompt to send. A placeholder in the judged text stays text, and that text cannot close its own tag."""
        names = "|".join(parts)
        closing_tag = re.compile(rf"</(?=(?:{names})\s*>)", re.IGNORECASE)
        return re.sub(rf"\{{({names})\}}", lambda found: closing_tag.sub(r"<\\/", parts[found[1]]), self.template)


def judge_prompts(names: Sequence[str], home: Path, offered: PromptSet) -> list[JudgePrompt]:
    """The prompts for `names`, each of which is a built-in prompt or a file relative to `home`."""
    prompts: dict[str, JudgePrompt] = {}
    for name in dict.fromkeys(names):
        path = offered.built_in.get(name, home / name)
        if path.stem in prompts:
            raise JuryboxError(f"Two prompts would both be recorded under the name '{path.stem}'. Rename one file.")
        prompts[path.stem] = JudgePrompt(path.stem, _template(path, offered), offered.schemas.get(name))
    return list(prompts.values())


def _template(path: Path, offered: PromptSet) -> str:
    if not path.is_file():
        raise JuryboxError(f"{path}: no such prompt. Name a file, or one of: {', '.join(offered.built_in)}.")
    try:
        template = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise JuryboxError(f"{path}: not UTF-8 text. Save the prompt as UTF-8.") from None
    for name in offered.judged:
        if f"{{{name}}}" not in template:
            raise JuryboxError(f"{path}: the prompt has no {{{name}}}. Put it where the judged text belongs.")
    return template


@dataclass(frozen=True)
class Presentation:
    """One way in which one item is put to the judges."""

    fields: Mapping[str, Any]
    """What its record says of the item, and of the order or criterion."""
    parts: Mapping[str, str]
    """For a prompt's placeholders."""
    judged: str
    files: Mapping[str, str]


@dataclass(frozen=True)
class JudgeReply:
    """A reply, and how it is to be read."""

    text: str
    pattern: re.Pattern[str] | None
    cut_off: bool
    by_command: bool


class Question(ABC):
    """One sort of thing to ask judges for. All else about judging is the same for each."""

    noun: ClassVar[str]
    ruling: ClassVar[str]
    """The field that holds the answer."""
    variant: ClassVar[str | None] = None
    """The field that tells an item's askings apart."""

    @property
    @abstractmethod
    def prompts(self) -> PromptSet:
        """The built-in prompts, and the placeholders that any prompt must have."""

    @abstractmethod
    def presentations(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Presentation]]]:
        """For each item, in random order, and each context: the ways in which it is put to the judges."""

    @abstractmethod
    def read(self, reply: JudgeReply, presentation: Presentation) -> Record:
        """The record's fields that a reply gives. The ruling is None if it is not clear."""

    def check(self, prompt: JudgePrompt) -> None:  # noqa: B027
        """Raise if a prompt cannot ask this."""

    def config(self, prompt: str, context: str) -> str:
        """The config to record. Only verdicts are analysed by context, so the others name it, lest they be pooled."""
        return f"{prompt}+full" if context == "full" else prompt


class Verdicts(Question):
    """Is this answer right?"""

    noun = ruling = "verdict"

    @property
    def prompts(self) -> PromptSet:
        return VERDICT_PROMPTS

    def config(self, prompt: str, context: str) -> str:
        return prompt

    def presentations(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Presentation]]]:
        for item in draw_submissions(dataset, sample, seed, needs_task):
            for context in contexts:
                shown = item.shown(context)
                parts = {"task": item.task or _NO_TASK, "submission": shown}
                yield context, [Presentation(item.identity, parts, shown, item.files(context))]

    def read(self, reply: JudgeReply, presentation: Presentation) -> Record:
        ruling = read_ruling(reply.text, presentation.judged, reply.pattern, cut_off=reply.cut_off)
        details = dict(ruling.details)
        if not reply.by_command:
            # A model that was given no tools ran nothing. Its claim stays in the rationale, for the audit to find.
            details.pop("evidence", None)
        return {"verdict": ruling.verdict, **details}


@dataclass(frozen=True)
class Preferences(Question):
    """Which of two answers is better? Each pair is asked in both orders."""

    noun, ruling, variant = "preference", "prefers", "first"

    baseline: str | None
    subjects: Sequence[str]

    @property
    def prompts(self) -> PromptSet:
        schema = object_schema(reasoning=TEXT, verdict={"type": "string", "enum": ["A", "B", "tie"]})
        return PromptSet("pairs", ("answer_a", "answer_b"), {"brief-reasoning-first": schema})

    def presentations(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Presentation]]]:
        for pair in draw_matchups(dataset, self.baseline, self.subjects, sample, seed, needs_task):
            fields = pair.fields()
            for context in contexts:
                orders = []
                for first, (one, other) in (("a", (pair.a, pair.b)), ("b", (pair.b, pair.a))):
                    shown = {"answer_a": one.shown(context), "answer_b": other.shown(context)}
                    parts = {"task": one.task or _NO_TASK_TO_WEIGH, **shown}
                    files = one.files(context, "answer_a") | other.files(context, "answer_b")
                    orders.append(Presentation(fields | {"first": first}, parts, "\n".join(shown.values()), files))
                yield context, orders

    def read(self, reply: JudgeReply, presentation: Presentation) -> Record:
        place = read_preference(reply.text, presentation.judged, reply.pattern, cut_off=reply.cut_off)
        # The judge knows the answers by their places, and the record by their own names.
        return {"prefers": _OTHER_SIDE.get(place, place) if place and presentation.fields["first"] == "b" else place}


@dataclass(frozen=True)
class Ratings(Question):
    """How good is this answer, from `low` to `high`? Each criterion is asked apart."""

    noun, ruling, variant = "rating", "rating", "criterion"

    low: int
    high: int
    criteria: Mapping[str, str]
    """The description that a judge is given of each, by name."""

    @property
    def prompts(self) -> PromptSet:
        steps = range(self.low, self.high + 1)
        rating = {"type": "integer"} | ({"enum": list(steps)} if len(steps) <= _MOST_STEPS_LISTED else {})
        return PromptSet(
            "ratings", ("submission",), {"brief-reasoning-first": object_schema(reasoning=TEXT, rating=rating)}
        )

    def check(self, prompt: JudgePrompt) -> None:
        if len(self.criteria) > 1 and "{criterion}" not in prompt.template:
            raise JuryboxError(
                f"The prompt '{prompt.name}' has no {{criterion}}, so it would ask the same for every criterion. "
                "Put it where the criterion belongs."
            )

    def presentations(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Presentation]]]:
        for item in draw_submissions(dataset, sample, seed, needs_task):
            fields = {**item.identity, "length": item.length, "scale_min": self.low, "scale_max": self.high}
            for context in contexts:
                shown, files = item.shown(context), item.files(context)
                parts = {"task": item.task or _NO_TASK_TO_WEIGH, "submission": shown}
                parts |= {"low": str(self.low), "high": str(self.high)}
                presentations = [
                    Presentation(fields | {"criterion": name}, parts | {"criterion": description}, shown, files)
                    for name, description in self.criteria.items()
                ]
                yield context, presentations

    def read(self, reply: JudgeReply, presentation: Presentation) -> Record:
        return {"rating": read_rating(reply.text, self.high, presentation.judged, reply.pattern, cut_off=reply.cut_off)}


def check_question(pairs: bool, scale: tuple[int, int] | None, criteria: Sequence[str]) -> None:
    """Raise JuryboxError unless the flags --pairs, --scale and --criterion ask one question."""
    if pairs and scale:
        raise JuryboxError("--pairs and --scale ask different questions. Give one at a time.")
    if criteria and not scale:
        raise JuryboxError("--criterion says what to rate. Give --scale LOW HIGH too.")
    if scale and scale[0] >= scale[1]:
        raise JuryboxError(f"--scale {scale[0]} {scale[1]} is no scale. Give the lowest rating and then the highest.")


def question_for(settings: JudgeSettings, pairs: bool, scale: tuple[int, int] | None) -> Question:
    """The question that the flags --pairs and --scale ask for."""
    if pairs:
        return Preferences(settings.baseline, settings.subjects)
    if scale is None:
        return Verdicts()
    return Ratings(*scale, _criteria(settings.criteria) or {"default": "overall quality"})


def _criteria(written: Sequence[str]) -> dict[str, str]:
    criteria: dict[str, str] = {}
    for criterion in dict.fromkeys(written):
        name, _, meaning = (part.strip() for part in criterion.partition("="))
        if not name or name in criteria:
            raise JuryboxError(f"The criterion '{criterion}' needs a name of its own. Write NAME or NAME=DESCRIPTION.")
        criteria[name] = f"{name}: {meaning}" if meaning else name
    if len(criteria) > limits.CRITERIA:
        raise JuryboxError(f"There are {len(criteria):,} criteria. Give at most {limits.CRITERIA}.")
    return criteria
