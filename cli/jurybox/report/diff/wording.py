"""What the terminal, Markdown and HTML forms of a diff all say, and which changes they show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jurybox import formatting
from jurybox.formatting import counted
from jurybox.report.diff.model import Change, Diff
from jurybox.report.model import Scope

_STATUS_ORDER = ("regressed", "improved", "moved", "removed", "inconclusive", "added", "unchanged")
_SAID_AS = {"config": "prompt"}
_NAMED_KEYS = ("subject", "judge", "other", "check")


@dataclass(frozen=True)
class Line:
    """A change as text."""

    change: Change
    scope: str
    old: str
    new: str
    delta: str
    interval: str
    p: str


@dataclass(frozen=True)
class Selection:
    gating: list[Line]
    others: list[Line]
    rest: str
    """A sentence that counts what is not listed."""


def headline(diff: Diff) -> str:
    """The verdict line."""
    lacking = f" Not compared: {', '.join(gap.amount for gap in diff.gaps)}." if diff.gaps else ""
    return _verdict(diff) + lacking


def _verdict(diff: Diff) -> str:
    gating = [change for change in diff.changes if change.gates]
    regressed = sum(change.status == "regressed" for change in gating)
    total = counted(len(gating), "gating metric")
    if regressed:
        return f"Failed: {regressed:,} of {total} regressed."
    if diff.obstacles:
        return "Not passed: the gate could not compare these releases in full."
    if diff.failures:
        return f"Failed: {len(diff.failures):,} of {total} could not be shown to be unchanged or better."
    if not gating:
        return "Nothing was checked: none of these metrics gates."
    return f"Passed: no regression found in {total}."


def explanation(diff: Diff) -> str:
    """The sentence under the verdict, which counts the gating metrics by status."""
    gating = [change for change in diff.changes if change.gates]
    if not gating:
        return "Choose the metrics that gate with --gate or diff.gates."
    text = f"Gating metrics: {_tally(gating)}."
    if any(change.status == "inconclusive" for change in gating):
        text += " Inconclusive means that the data neither shows a change past the margin nor rules one out."
    return text


def repeats_of_others(changes: Sequence[Change]) -> set[int]:
    """The `id` of each that only repeats another's figures, as pass@1 and pass^1 do the pass rate's."""

    def figures(change: Change, metric: str | None) -> tuple[object, ...]:
        scope = sorted(part for part in change.scope.items() if part[0] != "k")
        return metric, change.old, change.new, change.low, change.high, *scope

    stated = {figures(change, change.metric) for change in changes}
    return {id(change) for change in changes if figures(change, change.declared.restates) in stated}


def said_once(changes: Sequence[Change]) -> list[Change]:
    """Without those that only repeat another, unless they gate."""
    repeated = repeats_of_others(changes)
    return [change for change in changes if change.gates or id(change) not in repeated]


def has_configs(diff: Diff) -> bool:
    """Whether there are several, so that a line must name its own."""
    return len({change.scope["config"] for change in diff.changes if "config" in change.scope}) > 1


def select(diff: Diff, most_gating: int, most_others: int, in_story: Iterable[Change] = ()) -> Selection:
    """The gating changes, and the others that deserve a look and are not `in_story` already; the worst first."""
    gating = _worst_first(change for change in diff.changes if change.gates)
    # A task or slice that did not move is only counted.
    listed = [change for change in gating if change.is_whole_or_named or change.moved]
    gating.sort(key=lambda change: not (change.is_whole_or_named or change.moved))
    if len(listed) > most_gating:
        listed = listed[: min(most_gating, sum(change.status != "unchanged" for change in listed))]
    skipped, once = set(map(id, in_story)), set(map(id, said_once(diff.changes)))
    others = _worst_first(change for change in diff.changes if not change.gates and id(change) not in skipped)
    notable = [change for change in others if id(change) in once and _is_notable(change)]
    if skipped:
        # The story has the cost, length and latency, whose slices would crowd out the rest.
        notable = [change for change in notable if not (change.declared.usage and not change.is_whole)]
    # A curve moves as a whole, so one point of each comes before a second point of any.
    firsts = {id(change) for change in {_curve(change): change for change in reversed(notable)}.values()}
    chosen = {id(change) for change in sorted(notable, key=lambda change: id(change) not in firsts)[:most_others]}
    unlisted = {"gating": gating[len(listed) :], "other": [change for change in others if id(change) not in chosen]}
    rest = [f"{counted(len(left), f'{kind} metric')} ({_tally(left)})" for kind, left in unlisted.items() if left]
    with_config = has_configs(diff)
    return Selection(
        [line_of(change, with_config) for change in listed],
        [line_of(change, with_config) for change in notable if id(change) in chosen],
        f"Not listed: {' and '.join(rest)}. The diff's JSON output has them all." if rest else "",
    )


def flips(diff: Diff) -> str:
    """A sentence or two on the problems and items that changed sides."""
    problems, items = Counter(change.flip for change in diff.problems), Counter(change.flip for change in diff.items)
    moved = sum(None not in change.quadrant and change.quadrant[0] != change.quadrant[1] for change in diff.problems)
    parts = []
    if diff.problems:
        parts.append(f"Problems: {problems['broke']:,} broke, {problems['fixed']:,} fixed, {moved:,} changed quadrant.")
    if slipped := sum(change.drop > 0 and change.flip != "broke" for change in diff.problems):
        parts.append(f"Without breaking, {slipped:,} dropped.")
    if diff.items:
        parts.append(f"Majority votes on items: {items['broke']:,} broke, {items['fixed']:,} fixed.")
    return " ".join(parts)


def signed(value: float | None, unit: formatting.Unit) -> str:
    """A difference; that of two shares is in points."""
    if value is None:
        return formatting.MISSING
    size = formatting.number(abs(value), unit)
    if unit == "share":
        size = "0" if value == 0 else "100" if abs(value) == 1 else size.removesuffix("%")
    return size if not size.strip("0.") else f"{'+' if value > 0 else '-'}{size}"


def _tally(changes: Iterable[Change]) -> str:
    counts = Counter(change.shown_status for change in changes)
    return ", ".join(f"{counts[status]:,} {status}" for status in _STATUS_ORDER if status in counts)


def _worst_first(changes: Iterable[Change]) -> list[Change]:
    def rank(change: Change) -> tuple[int, bool, float]:
        return _STATUS_ORDER.index(change.status), not change.is_whole, 1.0 if change.p is None else change.p

    return sorted(changes, key=rank)


def _is_notable(change: Change) -> bool:
    if change.moved:
        return True
    if change.declared.is_flag:
        return bool(change.old) != bool(change.new)
    if not change.declared.headline or not change.is_whole or change.status == "unchanged":
        return False
    return change.low is None or change.high is None or not change.low <= 0 <= change.high


def _curve(change: Change) -> tuple[str, tuple[tuple[str, str | int], ...]]:
    return change.metric, tuple(part for part in change.scope.items() if part[0] not in ("k", "slice"))


def scope_text(scope: Scope, with_config: bool = True) -> str:
    """'judge-a, prompt brief, k 3'. A lone config goes unnamed unless it is the whole scope."""
    is_of_two_judges = "judge" in scope and "subject" not in scope
    named = [key for key in _NAMED_KEYS if key in scope and (key != "other" or is_of_two_judges)]
    keys = [key for key in scope if key not in named and (key != "config" or with_config or not named)]
    return ", ".join([*(str(scope[key]) for key in named), *(f"{_SAID_AS.get(key, key)} {scope[key]}" for key in keys)])


def title_of(change: Change) -> str:
    """The metric and whose it is, such as 'judge.accuracy of judge-a'."""
    return f"{change.metric} of {scope_text(change.scope)}"


def line_of(change: Change, with_config: bool = True) -> Line:
    """The change with its numbers written in the metric's unit."""
    unit = change.declared.unit
    points = " pt" if unit == "share" and change.delta is not None else ""
    delta = signed(change.delta, unit) + points
    low, high, p = signed(change.low, unit), signed(change.high, unit), change.p_adjusted
    if change.high is None:
        interval = "" if change.low is None else f"{low} or more"
    else:
        interval = f"up to {high}" if change.low is None else f"{low} to {high}"
    old, new = formatting.number(change.old, unit), formatting.number(change.new, unit)
    return Line(change, scope_text(change.scope, with_config), old, new, delta, interval, formatting.p_value(p))
