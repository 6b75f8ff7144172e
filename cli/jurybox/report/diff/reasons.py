"""Why it changed and where a new model enters, as sentences, with the examples behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from jurybox import formatting
from jurybox.formatting import counted, percent
from jurybox.report.diff import story, wording
from jurybox.report.diff.model import Account, Arrival, Diff, Explanation, Notice, declared
from jurybox.report.evidence import Answer
from jurybox.report.rows import quoted
from jurybox.report.traits import CODE_FENCES, PROMPT_LENGTH

_MOST_FEATURES = 3
_FEATURES = {
    "no_answer": "Replies with no answer",
    "failed": "Failed calls",
    "truncated": "Replies that were cut off",
    "code_fence": "Replies that open with a code fence",
    "answer": "Replies that answer ",
    "length": "Replies in the shorter half",
}


class Name(str):
    """A user's text within a sentence, which each format quotes in its own way."""


Sentence = Sequence[str]
"""Pieces to join, of which some are a `Name`."""


@dataclass(frozen=True)
class Example:
    """One problem, with whichever of its texts the two sides hold."""

    problem_id: str
    question: str | None = None
    reference: str | None = None
    old: str | None = None
    new: str | None = None

    @property
    def texts(self) -> dict[str, str]:
        """Those that it has, by title."""
        titles = "question", "reference", "old answer", "new answer"
        titled = zip(titles, (self.question, self.reference, self.old, self.new), strict=True)
        return {title: text for title, text in titled if text is not None}


@dataclass(frozen=True)
class Reason:
    sentence: Sentence
    examples: Sequence[Example] = ()


@dataclass(frozen=True)
class Reasons:
    """All that is said of one model."""

    subject: str
    name: str
    reasons: list[Reason]


def title(diff: Diff) -> str:
    """The heading over `why`."""
    return "Where they differ" if diff.is_within_one else "Why it changed"


def why(diff: Diff, most_models: int, most_examples: int, *, with_text: bool = True) -> list[Reasons]:
    """A few sentences for each model. Without text they speak only of tasks, slices and rates."""
    with_config = wording.has_configs(diff)

    def reasons(account: Account) -> Iterator[Reason]:
        if account.change.moved and not account.groups:
            yield Reason([_evenly(account)])
        for each in (*account.groups, *_main_features(account)):
            sentence = _of_group(each, account) if each.kind == "group" else _of_feature(each)
            yield Reason(list(sentence), _examples(diff, each, most_examples, with_text and diff.shows_text))

    return [
        Reasons(account.subject, wording.scope_text(account.change.scope, with_config), list(reasons(account)))
        for account in (diff.accounts if with_text else diff.accounts_without_text)[:most_models]
    ]


def _evenly(account: Account) -> str:
    move = {"regressed": "drop", "improved": "gain"}.get(account.change.status, "change")
    if not account.saw_fields:
        found = f"Over tasks and slices, the {move} looks spread evenly. " * (account.groups_tested > 0)
        return f"{found}Only a diff with the problems' text can tell whether the {move} follows one of their fields."
    if not account.groups_tested:
        return f"No task, slice or field divides these problems, so nothing tells whether the {move} is spread evenly."
    return f"The {move} looks spread evenly: of {counted(account.groups_tested, 'group')} of problems, none stands out."


def _main_features(account: Account) -> list[Explanation]:
    """One of each kind before a second of any. Length comes last, as it has a heading of its own."""
    features = [each for each in account.explanations if each.kind == "reply"]
    features.sort(key=lambda each: each.field == "length")
    return story.in_turns(features, lambda each: each.field)[:_MOST_FEATURES]


def _moved(old: float, new: float, unit: formatting.Unit) -> str:
    return f" {'rose' if new > old else 'fell'} from {formatting.number(old, unit)} to {formatting.number(new, unit)}"


def _of_group(group: Explanation, account: Account) -> Iterator[str]:
    metric, part = declared(group.metric), group.task or group.slice
    yield "The scaled score" if account.is_scaled else metric.title
    yield f"{_moved(group.old, group.new, metric.unit)} on the {group.n:,} {'other ' * group.is_remainder}problems"
    if part:
        yield from (" of ", Name(part))
    if group.field in ("task", "slice"):
        yield from (f" in {group.field} ", Name(group.value))
    elif group.field == PROMPT_LENGTH:
        yield f" in the {group.value} of prompts"
    else:
        field = group.field if group.field == "reference" else Name(group.field)
        yield from (" whose ", field, " is ", Name(group.value))
    old, new = (formatting.number(mean, metric.unit) for mean in group.rest[:2])
    yield f", while {group.rest[2]:,} others went from {old} to {new}."


def _of_feature(feature: Explanation) -> Iterator[str]:
    yield _FEATURES[feature.field]
    if feature.value is not None:
        yield Name(feature.value)
    yield _moved(feature.old, feature.new, "share")
    if part := feature.task or feature.slice:
        yield from (" on ", Name(part))
    (among_lost, lost), (among_kept, kept) = feature.lost, feature.kept
    if lost and kept and feature.new > feature.old:
        yield f": {percent(among_lost)} on the {counted(lost, 'problem')} that got worse, "
        yield f"{percent(among_kept)} on the {kept:,} that held"
    yield "."


def _examples(diff: Diff, explanation: Explanation, most: int, with_text: bool) -> list[Example]:
    """The clearest of those whose answers both sides hold, or else the clearest."""

    def example(problem_id: str) -> Example:
        texts = after.entry("problem", problem_id).texts if (after := diff.stored[1]) else {}
        old, new = diff.answers(problem_id, explanation.subject)
        return Example(problem_id, texts.get("Task"), texts.get("Reference"), *_most_unlike(old, new, explanation))

    if not with_text:
        return list(map(Example, explanation.examples[:most]))
    whole = (each for each in map(example, explanation.examples) if None not in (each.old, each.new))
    return list(islice(whole, most)) or list(map(example, explanation.examples[:most]))


def _most_unlike(old: Sequence[Answer], new: Sequence[Answer], explanation: Explanation) -> list[str | None]:
    """Of each side's answers, one that shows the move: the best where the figure is higher, else the worst."""

    def mark(answer: Answer) -> tuple[float, ...]:
        text = answer.text or ""
        if explanation.kind == "group":
            return bool(answer.passed), answer.score or 0
        shown = {
            "failed": answer.failed,
            "code_fence": text.lstrip().startswith(CODE_FENCES),
            "length": -len(text),
            "answer": (explanation.value or "").casefold() in text[-100:].casefold(),
        }
        return (shown.get(explanation.field, not answer.passed),)

    picks = (min, max) if explanation.new > explanation.old else (max, min)
    chosen = (pick(answers, key=mark, default=None) for pick, answers in zip(picks, (old, new), strict=True))
    return [None if each is None else each.notes.get("Error") if each.failed else each.text for each in chosen]


def entrance(arrival: Arrival) -> Sentence:
    """Where a new model enters, and whom it is shown to beat."""
    rank, figure = arrival.rank, arrival.figure
    if rank.value is None:
        return [Name(arrival.subject), f" is new, and has no rank. {rank.note or ''}".rstrip()]
    pieces = [Name(arrival.subject), f" enters at rank {rank.value:.0f} of {arrival.ranked:,}"]
    if rank.low != rank.high and None not in (rank.low, rank.high):
        pieces.append(f" (the data allows {rank.low:.0f} to {rank.high:.0f})")
    for key in ("judge", "criterion"):
        pieces += [f", by {key} ", Name(rank.scope[key])] if key in rank.scope else []
    pieces.append(f". {declared(figure.metric).title}: {quoted(figure)}." if figure else ".")
    for opening, names in (
        (" It is shown to beat ", arrival.beats),
        (" It is shown to trail ", arrival.beaten_by),
        (" The data does not tell it from ", arrival.undecided),
    ):
        listed = Notice(opening, names)
        for place, name in enumerate(listed.shown):
            pieces += [", " if place else opening, Name(name)]
        pieces += [listed.ending] if names else []
    return pieces
