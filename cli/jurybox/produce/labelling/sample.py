"""Which items a person is asked about, and what is shown of each."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from jurybox import progress
from jurybox.arrays import Bools
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest.faults import listed, shown
from jurybox.produce.collect.submissions import (
    SHORTEST_REVEALING_NAME,
    Submission,
    answered_runs,
    judged_matchups,
    seeded_sample,
    submissions_by_id,
)
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import Judgements
from jurybox.records.kinds import run_item_id
from jurybox.replies.bodies import without_nulls
from jurybox.replies.reasoning import without_reasoning

Kind = Literal["label", "preference", "rating"]

_UNNAMED_LABELLER = "human"
_GIVE_TEXTS = "Add the runs and problems that were judged, or records with 'item_id', 'text' and 'prompt'."
_GIVE_PAIRS = "Add the runs and problems that were compared, or records with 'item_id', 'text_a' and 'text_b'."


@dataclass(frozen=True)
class Request:
    """The flags of `label`, checked against each other."""

    count: int
    seed: int
    pairs: bool = False
    scale: tuple[int, int] | None = None
    criteria: Sequence[str] = ()
    labeller: str | None = None
    question: str | None = None

    def __post_init__(self) -> None:
        if self.pairs and self.scale:
            raise JuryboxError("--pairs and --scale ask different questions. Give one at a time.")
        if self.criteria and not self.scale:
            raise JuryboxError("--criterion says what to rate. Give --scale LOW HIGH too.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise JuryboxError("--scale takes the lowest rating and then a higher one, as in --scale 1 5.")
        for flag, name in (("--labeller", self.labeller), *(("--criterion", name) for name in self.criteria)):
            if name is not None and not (name.strip() and name.isprintable()):
                raise JuryboxError(f"{flag} needs a name in printable characters.")


@dataclass(frozen=True)
class Card:
    """One question. Only `record` tells which item it is about."""

    question: str
    task: str | None
    answers: tuple[str, ...]
    """In the order shown."""
    record: dict[str, Any]
    """What is saved, less the person's answer."""


@dataclass(frozen=True)
class Sample:
    """The questions that are left to ask, and the counts of the draw."""

    kind: Kind
    scale: tuple[int, int] | None
    cards: list[Card]
    size: int
    """The items drawn, those that are labelled already among them."""
    labelled: int
    population: int
    simulated: bool


class _Item(NamedTuple):
    item_id: str


class _Draw(NamedTuple):
    pending: list[str]
    labelled: int
    population: int
    is_random: bool
    """No item was passed over for lack of a text."""


def draw_sample(dataset: Dataset, request: Request) -> Sample:
    """The request's sample, with a card for each question that nobody has answered yet."""
    kind = _kind(dataset, request)
    cards, draw = {"label": _labels, "preference": _preferences, "rating": _ratings}[kind](dataset, request)
    if taskless := len({card.record["item_id"] for card in cards if not card.task}):
        progress.warn(
            f"No task is shown for {counted(taskless, 'item')}. Add the problems' file, or give each a 'prompt'."
        )
    _warn_of_names(cards, dataset)
    size = len(draw.pending) + draw.labelled
    return Sample(kind, request.scale, cards, size, draw.labelled, draw.population, dataset.simulated)


def _kind(dataset: Dataset, request: Request) -> Kind:
    if request.scale:
        return "rating"
    if request.pairs or (len(dataset.pairs) and not len(dataset.verdicts)):
        return "preference"
    given = dataset.ratings.rating[~np.isnan(dataset.ratings.rating)]
    if given.size and not len(dataset.verdicts):
        raise JuryboxError(
            f"The input holds ratings, from {given.min():g} to {given.max():g}. "
            "Give the scale that the judges had, as --scale LOW HIGH."
        )
    return "label"


def _labels(dataset: Dataset, request: Request) -> tuple[list[Card], _Draw]:
    items = dataset.items
    judged = np.unique(dataset.verdicts.item)
    ids = [items.ids[row] for row in judged.tolist()]
    answers = _answers(dataset, ids, items.run[judged].tolist())
    planted = {items.ids[row] for row in np.flatnonzero(items.planted).tolist()}
    # "Not sure" is an answer too, and a second record of the item would contradict it.
    is_done = (items.label != ABSENT) | items.sampled | (items.labeller.codes != ABSENT)
    done = {items.ids[row] for row in np.flatnonzero(is_done).tolist()}
    if not ids:
        graded = (own for run, own in answered_runs(dataset, needs_task=False) if run.passed is not None)
        done.update(own.item_id for own in graded)
    population = [item_id for item_id in ids or answers if item_id not in planted]
    draw = _draw(population, done.__contains__, answers, request, _GIVE_TEXTS)
    about = {"sampled": draw.is_random} | ({"labeller": request.labeller} if request.labeller else {})
    question = request.question or "Is this answer right?"
    return [_card(question, [answers[item_id]], {"item_id": item_id} | about) for item_id in draw.pending], draw


def _preferences(dataset: Dataset, request: Request) -> tuple[list[Card], _Draw]:
    pairs, given = dataset.pairs, dataset.preferences
    if not len(pairs):
        raise JuryboxError("The input holds no pairs. Add the judges' preferences, as `jurybox judge --pairs` writes.")
    judged = np.unique(given.item[~given.human]).tolist() or range(len(pairs))
    done = {pairs.ids[row] for row in given.item[_by_labeller(given, request)].tolist()}
    if request.labeller is None:
        done.update(pairs.ids[row] for row in np.flatnonzero(pairs.preferred != ABSENT).tolist())
    found = judged_matchups(dataset)
    draw = _draw([pairs.ids[row] for row in judged], done.__contains__, found, request, _GIVE_PAIRS)
    cards = []
    for item_id in draw.pending:
        pair = found[item_id]
        is_swapped = hashlib.sha256(ascii(("first", request.seed, request.labeller, item_id)).encode()).digest()[0] % 2
        record = _opinion(item_id, request) | {"first": "b" if is_swapped else "a"}
        in_order = [pair.b, pair.a] if is_swapped else [pair.a, pair.b]
        cards.append(_card(request.question or "Which answer is better?", in_order, record))
    return cards, draw


def _ratings(dataset: Dataset, request: Request) -> tuple[list[Card], _Draw]:
    rated, given = dataset.rated, dataset.ratings
    known = given.criterion.among(~given.human)
    criteria = list(dict.fromkeys(request.criteria or known or ["default"]))
    if known and (unknown := [name for name in criteria if name not in known]):
        raise JuryboxError(f"No judge rated the criterion {shown(unknown[0])}. The input has {listed(known)}.")
    is_asked = np.isin(
        given.criterion.codes, [code for code, name in enumerate(given.criterion.names) if name in criteria]
    )
    values = given.rating[is_asked & ~np.isnan(given.rating)]
    if request.scale and values.size and not request.scale[0] <= values.min() <= values.max() <= request.scale[1]:
        progress.warn(f"The input's ratings run from {values.min():g} to {values.max():g}, beyond --scale.")
    judged = np.unique(given.item[is_asked & ~given.human])
    ids = [rated.ids[row] for row in judged.tolist()]
    answers = _answers(dataset, ids, rated.run[judged].tolist())
    rows = np.flatnonzero(_by_labeller(given, request)).tolist()
    done = {(rated.ids[given.item[row]], given.criterion.name(row)) for row in rows}
    draw = _draw(
        ids or answers, lambda item_id: all((item_id, name) in done for name in criteria), answers, request, _GIVE_TEXTS
    )
    cards = [
        _card(_rating_question(name, request), [answers[item_id]], _opinion(item_id, request) | {"criterion": name})
        for item_id in draw.pending
        for name in criteria
        if (item_id, name) not in done
    ]
    return cards, draw


def _rating_question(criterion: str, request: Request) -> str:
    if criterion == "default":
        return request.question or "How good is this answer?"
    return f"{request.question} ({criterion})" if request.question else f"Rate this answer for: {criterion}"


def _answers(dataset: Dataset, ids: Sequence[str], run_rows: Sequence[int]) -> dict[str, Submission]:
    """Every text by its id. Verdicts may know a run by another id than its own."""
    answers = submissions_by_id(dataset)
    for item_id, row in zip(ids, run_rows, strict=True):
        if item_id not in answers and row != ABSENT:
            run = dataset.runs.records.get(row)
            if own := answers.get(run.item_id or run_item_id(run.problem_id, run.subject, run.run_index)):
                answers[item_id] = own
    return answers


def _by_labeller(given: Judgements, request: Request) -> Bools:
    """The opinions that need not be asked for again: a named person's own, else any person's."""
    if request.labeller is None:
        return given.human
    codes = [code for code, name in enumerate(given.judge.names) if name == request.labeller]
    return given.human & np.isin(given.judge.codes, codes)


def _opinion(item_id: str, request: Request) -> dict[str, Any]:
    # With its repeat stated, an answer that is saved twice counts once.
    return {"item_id": item_id, "judge": request.labeller or _UNNAMED_LABELLER, "human": True, "repeat": 0}


def _draw(
    ids: Iterable[str], is_done: Callable[[str], bool], texts: Mapping[str, object], request: Request, remedy: str
) -> _Draw:
    """The first items in the seed's order, labelled or not, so that a larger count holds every smaller one."""
    order = [item.item_id for item in seeded_sample(map(_Item, ids), None, request.seed)]
    if not order:
        raise JuryboxError(f"The input holds nothing to label. {remedy}")
    pending: list[str] = []
    textless: list[str] = []
    labelled = 0
    for item_id in order:
        if len(pending) + labelled == request.count:
            break
        if is_done(item_id):
            labelled += 1
        elif item_id in texts:
            pending.append(item_id)
        else:
            textless.append(item_id)
    if textless:
        lack = f"{counted(len(textless), 'item')}, such as {shown(textless[0])}"
        if not pending:
            raise JuryboxError(f"There is nothing to show: the input has no text for {lack}. {remedy}")
        progress.warn(f"Passed over {lack}, for lack of a text, so the sample stands only for items with one. {remedy}")
    return _Draw(pending, labelled, len(order), is_random=not textless)


def _card(question: str, answers: Sequence[Submission], record: dict[str, Any]) -> Card:
    record = record | without_nulls({"task": answers[0].identity.get("task")})
    # Reasoning is no part of the answer, and its markers tell the model's family.
    return Card(question, answers[0].task, tuple(without_reasoning(answer.text) for answer in answers), record)


def _warn_of_names(cards: Sequence[Card], dataset: Dataset) -> None:
    """Cutting a name out might change whether the answer is right."""
    columns = dataset.runs.subject, dataset.items.subject, dataset.pairs.subject_a, dataset.rated.subject
    names = {name for column in columns for name in column.names if len(name) >= SHORTEST_REVEALING_NAME}
    if not names:
        return
    pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, sorted(names)))})(?!\w)", re.IGNORECASE)
    if revealing := {card.record["item_id"] for card in cards if any(map(pattern.search, card.answers))}:
        progress.warn(
            f"In {counted(len(revealing), 'item')} an answer holds a model's name, which the labeller will see."
        )
