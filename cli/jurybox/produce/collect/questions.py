"""What judges can be asked for: a verdict, a preference or a rating. All else about judging is the same."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from jurybox.errors import JuryboxError
from jurybox.ingest import limits
from jurybox.produce.collect.journal import Record
from jurybox.produce.collect.judge_prompts import TEXT, VERDICT_PROMPTS, JudgePrompt, PromptSet, object_of
from jurybox.produce.collect.matchups import matchups
from jurybox.produce.collect.submissions import submissions
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Context
from jurybox.replies.opinions import read_preference, read_rating
from jurybox.replies.rulings import read_ruling
from jurybox.settings.collect import JudgeSettings

_NO_TASK = "None is given. Judge whether the submission is correct in itself."
_NO_TASK_TO_WEIGH = "None is given."
_OTHER_SIDE = {"a": "b", "b": "a"}
_MOST_STEPS_LISTED = 101


@dataclass(frozen=True)
class Asking:
    """One way in which one item is put to the judges."""

    item_id: str
    fields: Mapping[str, Any]
    """What its record says of the item, and of the order or criterion."""
    parts: Mapping[str, str]
    """For a prompt's placeholders."""
    judged: str
    files: Mapping[str, str]


@dataclass(frozen=True)
class Heard:
    """A reply, and how it is to be read."""

    text: str
    pattern: re.Pattern[str] | None
    cut_off: bool
    by_command: bool


class Question(ABC):
    noun: ClassVar[str]
    ruling: ClassVar[str]
    """The field that holds the answer."""
    variant: ClassVar[str | None] = None
    """The field that tells an item's askings apart."""

    @property
    @abstractmethod
    def prompts(self) -> PromptSet: ...

    @abstractmethod
    def askings(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Asking]]]:
        """Item by item in random order, for each context."""

    @abstractmethod
    def read(self, heard: Heard, asking: Asking) -> Record: ...

    def check(self, prompt: JudgePrompt) -> None:  # noqa: B027
        """Raise if a prompt cannot ask this."""

    def config(self, prompt: str, context: str) -> str:
        """Only verdicts are analysed by context. Other opinions would be pooled as repeats."""
        return f"{prompt}+full" if context == "full" else prompt


class Verdicts(Question):
    noun = ruling = "verdict"

    @property
    def prompts(self) -> PromptSet:
        return VERDICT_PROMPTS

    def config(self, prompt: str, context: str) -> str:
        return prompt

    def askings(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Asking]]]:
        for item in submissions(dataset, sample, seed, needs_task):
            for context in contexts:
                shown = item.shown(context)
                parts = {"task": item.task or _NO_TASK, "submission": shown}
                yield context, [Asking(item.item_id, item.identity, parts, shown, item.files(context))]

    def read(self, heard: Heard, asking: Asking) -> Record:
        ruling = read_ruling(heard.text, asking.judged, heard.pattern, cut_off=heard.cut_off)
        details = dict(ruling.details)
        if not heard.by_command:
            # A model that was given no tools ran nothing. Its claim stays in the rationale, for the audit to find.
            details.pop("evidence", None)
        return {"verdict": ruling.verdict, **details}


@dataclass(frozen=True)
class Preferences(Question):
    noun, ruling, variant = "preference", "prefers", "first"

    baseline: str | None
    subjects: Sequence[str]

    @property
    def prompts(self) -> PromptSet:
        schema = object_of(reasoning=TEXT, verdict={"type": "string", "enum": ["A", "B", "tie"]})
        return PromptSet("pairs", ("answer_a", "answer_b"), {"brief-reasoning-first": schema})

    def askings(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Asking]]]:
        for pair in matchups(dataset, self.baseline, self.subjects, sample, seed, needs_task):
            fields = pair.fields()
            for context in contexts:
                orders = []
                for first, (one, other) in (("a", (pair.a, pair.b)), ("b", (pair.b, pair.a))):
                    shown = {"answer_a": one.shown(context), "answer_b": other.shown(context)}
                    parts = {"task": one.task or _NO_TASK_TO_WEIGH, **shown}
                    files = one.files(context, "answer_a") | other.files(context, "answer_b")
                    orders.append(
                        Asking(pair.item_id, fields | {"first": first}, parts, "\n".join(shown.values()), files)
                    )
                yield context, orders

    def read(self, heard: Heard, asking: Asking) -> Record:
        place = read_preference(heard.text, asking.judged, heard.pattern, cut_off=heard.cut_off)
        # The judge knows the answers by their places, and the record by their own names.
        return {"prefers": _OTHER_SIDE.get(place, place) if place and asking.fields["first"] == "b" else place}


@dataclass(frozen=True)
class Ratings(Question):
    noun, ruling, variant = "rating", "rating", "criterion"

    low: int
    high: int
    criteria: Mapping[str, str] = field(default_factory=lambda: {"default": "overall quality"})
    """What a judge is told of each, by name."""

    @property
    def prompts(self) -> PromptSet:
        steps = range(self.low, self.high + 1)
        rating = {"type": "integer"} | ({"enum": list(steps)} if len(steps) <= _MOST_STEPS_LISTED else {})
        return PromptSet(
            "ratings", ("submission",), {"brief-reasoning-first": object_of(reasoning=TEXT, rating=rating)}
        )

    def check(self, prompt: JudgePrompt) -> None:
        if len(self.criteria) > 1 and "{criterion}" not in prompt.template:
            raise JuryboxError(
                f"The prompt '{prompt.name}' has no {{criterion}}, so it would ask the same for every criterion. "
                "Put it where the criterion belongs."
            )

    def askings(
        self, dataset: Dataset, contexts: Sequence[Context], sample: int | None, seed: int, needs_task: bool
    ) -> Iterator[tuple[Context, list[Asking]]]:
        for item in submissions(dataset, sample, seed, needs_task):
            fields = {**item.identity, "length": item.length}
            for context in contexts:
                shown, files = item.shown(context), item.files(context)
                parts = {"task": item.task or _NO_TASK_TO_WEIGH, "submission": shown}
                parts |= {"low": str(self.low), "high": str(self.high)}
                askings = [
                    Asking(item.item_id, fields | {"criterion": name}, parts | {"criterion": told}, shown, files)
                    for name, told in self.criteria.items()
                ]
                yield context, askings

    def read(self, heard: Heard, asking: Asking) -> Record:
        return {"rating": read_rating(heard.text, self.high, asking.judged, heard.pattern, cut_off=heard.cut_off)}


def question_for(settings: JudgeSettings, pairs: bool, scale: tuple[int, int] | None) -> Question:
    if pairs:
        return Preferences(settings.baseline, settings.subjects)
    if scale is None:
        return Verdicts()
    low, high = scale
    if low >= high:
        raise JuryboxError(f"--scale {low} {high} is no scale. Give the lowest rating and then the highest.")
    return Ratings(low, high, _criteria(settings.criteria)) if settings.criteria else Ratings(low, high)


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
