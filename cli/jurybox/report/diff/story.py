"""A release's story: what got worse and what got better, by model and slice, and the problems behind it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from jurybox import formatting
from jurybox.formatting import counted
from jurybox.report.diff import wording
from jurybox.report.diff.model import NO_DIRECTION, Change, Diff, ProblemChange
from jurybox.report.evidence import Answer
from jurybox.report.model import PARTS, Scope

Trend = Literal["worse", "better", "other", "usage"]
Listed = TypeVar("Listed")

_TITLES: dict[Trend, str] = {
    "worse": "Got worse",
    "better": "Got better",
    "other": "Also changed",
    "usage": "Cost, length and latency",
}
_TRENDS: dict[str, Trend] = {"regressed": "worse", "improved": "better"}
_MOST_SLICES = 5


@dataclass(frozen=True)
class Move:
    """One change in words, with the user's name for its slice kept apart."""

    change: Change
    values: str
    """'from 84.0% to 51.1%'."""
    size: str
    """The difference and its interval."""
    caveat: str

    @property
    def slice(self) -> str:
        """Its task, its slice or both."""
        return ", ".join(str(self.change.scope[key]) for key in PARTS if key in self.change.scope)


@dataclass(frozen=True)
class Passage:
    """One metric of one model or judge, in one direction."""

    opening: str
    """'Pass rate fell'."""
    whole: Move | None
    """None where only slices moved this way."""
    slices: list[Move]
    more_slices: int


@dataclass(frozen=True)
class Chapter:
    """The passages on one model or judge."""

    name: str
    passages: list[Passage]


@dataclass(frozen=True)
class Part:
    """The chapters under one heading, such as 'Got worse'."""

    trend: Trend
    title: str
    chapters: list[Chapter]
    more: int
    """Chapters that are left to the tables."""

    @property
    def changes(self) -> list[Change]:
        passages = (passage for chapter in self.chapters for passage in chapter.passages)
        return [move.change for passage in passages for move in (passage.whole, *passage.slices) if move]


def story(diff: Diff, most_chapters: int) -> list[Part]:
    """The parts that have anything to say. What got worse comes first, and is what fails the gate."""
    by_name: dict[str, list[Change]] = defaultdict(list)
    with_config = wording.has_configs(diff)
    for change in _main_moves(diff):
        by_name[wording.scope_text(_whole(change.scope), with_config) or "Overall"].append(change)
    chapters: dict[Trend, list[Chapter]] = {trend: [] for trend in _TITLES}
    for name, changes in by_name.items():
        grouped: dict[Trend, dict[tuple[str, bool], list[Change]]] = defaultdict(lambda: defaultdict(list))
        for change in changes:
            trend: Trend = "usage" if change.declared.usage else "other"
            if change.gates:
                trend = _TRENDS.get(change.status, trend)
            grouped[trend][change.metric, _rose(change)].append(change)
        for trend, by_metric in grouped.items():
            chapters[trend].append(Chapter(name, [_passage(alike) for alike in by_metric.values()]))
    return [
        Part(trend, _TITLES[trend], sorted(own, key=_weight)[:most_chapters], max(len(own) - most_chapters, 0))
        for trend, own in chapters.items()
        if own
    ]


def _rose(change: Change) -> bool:
    return (change.delta or 0) > 0


def _whole(scope: Scope) -> Scope:
    return {key: value for key, value in scope.items() if key not in PARTS}


def _main_moves(diff: Diff) -> list[Change]:
    """The main metrics that moved, the gravest first."""
    moved = [change for change in wording.said_once(diff.changes) if change.moved]
    as_a_whole = {(change.metric, str(change.scope), _rose(change)) for change in moved if change.is_whole}
    against_baseline = any(change.gates and change.declared.is_relative for change in diff.changes)

    def is_main(change: Change) -> bool:
        metric = change.declared
        if change.gates:
            return True
        if metric.usage:
            return change.is_whole or (change.metric, str(_whole(change.scope)), _rose(change)) not in as_a_whole
        if metric.is_relative:  # Each is also there from the opponent's side.
            return not against_baseline and _rose(change)
        return bool(metric.headline or metric.gate) and "k" not in change.scope and not change.is_traded

    return sorted(filter(is_main, moved), key=_gravity)


def _gravity(change: Change) -> tuple[bool, bool, int, float]:
    metric = change.declared
    size = abs(change.delta or 0) / (1 if metric.unit in ("share", "score") else abs(change.old or 1))
    return metric.usage is not None, not metric.is_essential, sum(key in change.scope for key in PARTS), -size


def _weight(chapter: Chapter) -> tuple[bool, bool, int, float]:
    first = chapter.passages[0]
    return _gravity((first.whole or first.slices[0]).change)


def _passage(changes: Sequence[Change]) -> Passage:
    metric, rose = changes[0].declared, _rose(changes[0])
    opening = (metric.usage or (f"{metric.title} fell", f"{metric.title} rose"))[rose]
    whole = next((_move(change) for change in changes if change.is_whole), None)
    slices = [change for change in changes if not change.is_whole]
    # A slice that is all of the data would say the same again.
    slices = [change for change in slices if not whole or change.n != whole.change.n]
    return Passage(opening, whole, list(map(_move, slices[:_MOST_SLICES])), max(len(slices) - _MOST_SLICES, 0))


def _move(change: Change) -> Move:
    line, after = wording.line_of(change), change.declared.measured_in
    size = f"{line.delta}, 95% interval {line.interval}" if line.interval else line.delta
    caveat = (change.note or "").replace(NO_DIRECTION, "").strip()
    return Move(change, f"from {line.old} to {line.new} {after}".strip(), size, caveat)


def in_turns(entries: Iterable[Listed], group: Callable[[Listed], Hashable]) -> list[Listed]:
    """Each group's first, then each group's second, and so on, so that a limit crowds none out."""
    seen: Counter[Hashable] = Counter()

    def turn(entry: Listed) -> int:
        seen[group(entry)] += 1
        return seen[group(entry)]

    return sorted(entries, key=turn)


def largest_drops(diff: Diff) -> list[ProblemChange]:
    """Models that got worse take turns; one that got worse only on some slices offers those. Then the others do."""
    worse = {
        (change.scope.get("subject"), change.scope.get("slice"))
        for change in _main_moves(diff)
        if change.status == "regressed" and not change.is_traded and not change.declared.usage
    }
    drops = [problem for problem in diff.problems if problem.drop > 0]
    drops.sort(key=lambda problem: -abs(problem.score[1] - problem.score[0]) if problem.score else 0)
    drops = in_turns(drops, lambda problem: (problem.subject, problem.drop, problem.slice))
    drops.sort(key=lambda problem: (-problem.drop, problem.flip != "broke"))
    tiers: tuple[list[ProblemChange], list[ProblemChange]] = [], []
    for problem in drops:
        tiers[not worse & {(problem.subject, None), (problem.subject, problem.slice)}].append(problem)
    for tier in tiers:
        counts = Counter(problem.subject for problem in tier)
        tier.sort(key=lambda problem: -counts[problem.subject])
    return [problem for tier in tiers for problem in in_turns(tier, lambda problem: problem.subject)]


def other_moves(diff: Diff) -> list[ProblemChange]:
    """The problems that were fixed, or only changed quadrant."""
    return in_turns((problem for problem in diff.problems if problem.drop <= 0), lambda one: (one.subject, one.flip))


def drop_text(problem: ProblemChange) -> str:
    """How a problem changed, such as '9 of 10 → 2 of 10 passed'."""
    parts = []
    if problem.graded == (1, 1):
        parts += [" → ".join("passed" if passes else "failed" for passes in problem.passes)]
    elif all(problem.graded):
        sides = zip(problem.passes, problem.graded, strict=True)
        parts += [" → ".join(f"{passes} of {graded}" for passes, graded in sides) + " passed"]
    if problem.score:
        parts += ["score " + " → ".join(map(formatting.number, problem.score))]
    return ", ".join(parts)


def answers(diff: Diff, problem: ProblemChange) -> tuple[str, str] | None:
    """An old answer that did well and a new one that did not, where both sides hold them."""
    if not (diff.shows_text and all(diff.stored)):
        return None
    falling = 1 if problem.score and problem.score[1] < problem.score[0] else -1 if problem.score else 0

    def merit(answer: Answer) -> tuple[bool, float]:
        return bool(answer.passed), falling * (answer.score or 0)

    sides = diff.answers(problem.problem_id, problem.subject)
    old, new = ([answer for answer in side if answer.text is not None and not answer.failed] for side in sides)
    return (max(old, key=merit).text or "", min(new, key=merit).text or "") if old and new else None


def more_text(part: Part) -> str:
    """A sentence that counts the chapters left out; empty if none is."""
    return f"And {counted(part.more, 'more model or judge', 'more models or judges')}." if part.more else ""
