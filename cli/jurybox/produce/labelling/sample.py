"""Which items a person is asked about, and what is shown of each."""

import hashlib
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, NamedTuple

import numpy as np

from jurybox import progress
from jurybox.arrays import Bools
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.ingest.faults import listed, shown
from jurybox.produce.collect.questions import check_question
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
from jurybox.records.judgements import Items, Judgements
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
    prompts: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_question(self.pairs, self.scale, self.criteria)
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


class Draw(NamedTuple):
    """The ids of one prompt's sample, each list in the seed's order."""

    population: list[str]
    drawn: list[str]
    """Those that are labelled already among them."""
    pending: list[str]
    textless: list[str]
    """Passed over."""
    has_more: bool
    """A larger count would reach an item with no label."""


@dataclass(frozen=True)
class Sample:
    """The questions that are left to ask, and each prompt's draw. An item that prompts share is counted once."""

    kind: Kind
    scale: tuple[int, int] | None
    cards: list[Card]
    draws: Mapping[str, Draw]
    simulated: bool

    @property
    def population(self) -> int:
        return len({item_id for draw in self.draws.values() for item_id in draw.population})

    @property
    def size(self) -> int:
        """The items drawn, those that are labelled already among them."""
        return len({item_id for draw in self.draws.values() for item_id in draw.drawn})

    @property
    def labelled(self) -> int:
        return self.size - len({card.record["item_id"] for card in self.cards})

    @property
    def has_more(self) -> bool:
        return any(draw.has_more for draw in self.draws.values())


def draw_sample(dataset: Dataset, request: Request) -> Sample:
    """The request's sample, with a card for each question that nobody has answered yet."""
    kind = _kind(dataset, request)
    cards, draws = {"label": _labels, "preference": _preferences, "rating": _ratings}[kind](dataset, request)
    if taskless := len({card.record["item_id"] for card in cards if not card.task}):
        progress.warn(
            f"No task is shown for {counted(taskless, 'item')}. Add the problems' file, or give each a 'prompt'."
        )
    _warn_of_names(cards, dataset)
    return Sample(kind, request.scale, cards, draws, dataset.simulated)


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


def _labels(dataset: Dataset, request: Request) -> tuple[list[Card], dict[str, Draw]]:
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
    populations = {
        name: [item_id for item_id in own if item_id not in planted]
        for name, own in _by_prompt(dataset.verdicts, items, np.ones(len(dataset.verdicts), bool), answers).items()
    }
    pending, draws = _draw(populations, done.__contains__, answers, request, "label")
    is_random = not any(draw.textless for draw in draws.values())
    drawn_for = _drawn_for_one(draws, populations, done.__contains__, request.seed)
    question, cards = request.question or "Is this answer right?", []
    for item_id in pending:
        record = {"item_id": item_id, "sampled": is_random and item_id not in drawn_for}
        record |= without_nulls({"labeller": request.labeller, "drawn_for": drawn_for.get(item_id)})
        cards.append(_card(question, [answers[item_id]], record))
    return cards, draws


def _drawn_for_one(
    draws: Mapping[str, Draw], populations: Mapping[str, list[str]], is_done: Callable[[str], bool], seed: int
) -> dict[str, str]:
    """The ids that are no part of a random sample of some prompt that judged them, and whose sample each is in.

    Prompts share their labels, and a sample of one is no fair sample of another that has further items.
    """
    pending = {item_id: name for name, draw in draws.items() for item_id in draw.pending}
    passed_over = {item_id for draw in draws.values() for item_id in draw.textless}

    def is_reached(item_id: str) -> bool:
        return item_id in pending or item_id in passed_over or is_done(item_id)

    unfair: set[str] = set()
    for name, population in populations.items():
        own = set(pending).intersection(population)
        unbroken = set(takewhile(is_reached, seeded_sample(population, seed)))
        if not own <= unbroken:
            unfair |= own.difference(draws[name].drawn if name in draws else ())
    return {item_id: name for item_id, name in pending.items() if item_id in unfair}


def _preferences(dataset: Dataset, request: Request) -> tuple[list[Card], dict[str, Draw]]:
    pairs, given = dataset.pairs, dataset.preferences
    if not len(pairs):
        raise JuryboxError("The input holds no pairs. Add the judges' preferences, as `jurybox judge --pairs` writes.")
    done = {pairs.ids[row] for row in given.item[_by_labeller(given, request)].tolist()}
    if request.labeller is None:
        done.update(pairs.ids[row] for row in np.flatnonzero(pairs.preferred != ABSENT).tolist())
    found = judged_matchups(dataset)
    populations = _by_prompt(given, pairs, ~given.human, pairs.ids)
    pending, draws = _draw(populations, done.__contains__, found, request, "preference")
    cards = []
    for item_id in pending:
        pair = found[item_id]
        is_swapped = hashlib.sha256(ascii(("first", request.seed, request.labeller, item_id)).encode()).digest()[0] % 2
        record = _opinion(item_id, request) | {"first": "b" if is_swapped else "a"}
        in_order = [pair.b, pair.a] if is_swapped else [pair.a, pair.b]
        cards.append(_card(request.question or "Which answer is better?", in_order, record))
    return cards, draws


def _ratings(dataset: Dataset, request: Request) -> tuple[list[Card], dict[str, Draw]]:
    rated, given = dataset.rated, dataset.ratings
    known = given.criterion.among(~given.human)
    criteria = list(dict.fromkeys(request.criteria or known or ["default"]))
    if known and (unknown := [name for name in criteria if name not in known]):
        raise JuryboxError(f"No judge rated the criterion {shown(unknown[0])}. The input has {listed(known)}.")
    is_asked = np.logical_or.reduce([given.criterion.equals(name) for name in criteria])
    values = given.rating[is_asked & ~np.isnan(given.rating)]
    if request.scale and values.size and not request.scale[0] <= values.min() <= values.max() <= request.scale[1]:
        progress.warn(f"The input's ratings run from {values.min():g} to {values.max():g}, beyond --scale.")
    judged = np.unique(given.item[is_asked & ~given.human])
    ids = [rated.ids[row] for row in judged.tolist()]
    answers = _answers(dataset, ids, rated.run[judged].tolist())
    rows = np.flatnonzero(_by_labeller(given, request)).tolist()
    done = {(rated.ids[given.item[row]], given.criterion.name(row)) for row in rows}
    populations = _by_prompt(given, rated, is_asked & ~given.human, answers)
    pending, draws = _draw(
        populations, lambda item_id: all((item_id, name) in done for name in criteria), answers, request, "rating"
    )
    cards = [
        _card(_rating_question(name, request), [answers[item_id]], _opinion(item_id, request) | {"criterion": name})
        for item_id in pending
        for name in criteria
        if (item_id, name) not in done
    ]
    return cards, draws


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
    return given.human & given.judge.equals(request.labeller)


def _opinion(item_id: str, request: Request) -> dict[str, Any]:
    # With its repeat stated, an answer that is saved twice counts once.
    return {"item_id": item_id, "judge": request.labeller or _UNNAMED_LABELLER, "human": True, "repeat": 0}


def _by_prompt(calls: Judgements, items: Items, chosen: Bools, unjudged: Iterable[str]) -> dict[str, list[str]]:
    """The ids that the `chosen` calls cover under each prompt. Where there are none, `unjudged` under no name."""
    judged = {
        name: [items.ids[row] for row in np.unique(calls.item[chosen & calls.config.equals(name)]).tolist()]
        for name in calls.config.among(chosen)
    }
    return judged or {"": list(unjudged)}


def _draw(
    populations: Mapping[str, list[str]],
    is_done: Callable[[str], bool],
    texts: Container[str],
    request: Request,
    kind: Kind,
) -> tuple[list[str], dict[str, Draw]]:
    """The ids to ask about, in the seed's order, and the draw of each prompt that the request is for."""

    def draw(population: Iterable[str]) -> Draw:
        return _first_items(seeded_sample(population, request.seed), is_done, texts, request.count)

    remedy = _GIVE_PAIRS if kind == "preference" else _GIVE_TEXTS
    if unknown := [name for name in request.prompts if not name or name not in populations]:
        known = listed([name for name in populations if name]) or "none"
        raise JuryboxError(f"--prompt: no judge answered this question under {shown(unknown[0])}. Prompts: {known}.")
    draws = {name: draw(populations[name]) for name in request.prompts or populations}
    # A report takes people's preferences or ratings for one sample, which must be fair to every prompt.
    if kind != "label" and _drawn_for_one(draws, populations, is_done, request.seed):
        if request.prompts:
            progress.warn("This is no random sample of the other prompts' items. Build it without their records.")
        else:
            progress.warn("The prompts share only some items, so --count is of all together. --prompt picks one.")
            draws = {"": draw(set().union(*populations.values()))}
    if not any(draw.population for draw in draws.values()):
        raise JuryboxError(f"The input holds nothing to label. {remedy}")
    pending = seeded_sample({item_id for draw in draws.values() for item_id in draw.pending}, request.seed)
    if textless := seeded_sample({item_id for draw in draws.values() for item_id in draw.textless}, request.seed):
        lack = f"{counted(len(textless), 'item')}, such as {shown(textless[0])}"
        if not pending:
            raise JuryboxError(f"There is nothing to show: the input has no text for {lack}. {remedy}")
        progress.warn(f"Passed over {lack}, for lack of a text, so the sample stands only for items with one. {remedy}")
    return pending, draws


def _first_items(order: list[str], is_done: Callable[[str], bool], texts: Container[str], count: int) -> Draw:
    """The first items, labelled or not, so that a larger count holds every smaller one."""
    drawn = [item_id for item_id in order if is_done(item_id) or item_id in texts][:count]
    reached = order.index(drawn[-1]) + 1 if len(drawn) == count else len(order)
    pending = [item_id for item_id in drawn if not is_done(item_id)]
    textless = [item_id for item_id in order[:reached] if not is_done(item_id) and item_id not in texts]
    return Draw(order, drawn, pending, textless, has_more=not all(map(is_done, order[reached:])))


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
