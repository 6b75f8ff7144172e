"""Which changes can fail the gate, their statuses, and the gate's decision.

Every outcome whose direction is known gates, unless the user names fewer.

The tests are two-sided and only a fall fails, so a family adjusted at `alpha` spends half of that on false alarms.
The headline figures are one family, and the other gating figures another.
"""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.metrics import METRICS
from jurybox.report.diff.model import NO_DIRECTION, TOO_FEW, Change, Notice, Status, declared
from jurybox.report.diff.wording import repeats_of_others, scope_text
from jurybox.report.model import PARTS, Scope
from jurybox.report.rows import published
from jurybox.settings.diff import DiffSettings
from jurybox.stats.differences import holm

_FLATTERED = "It looks better, but what is missing on the new side may be why."
_THESE_PROBLEMS = "The problems are too few to speak for others, so the p-value tests the runs on these problems alone."


@dataclass(frozen=True)
class _GateEntry:
    """An entry of `diff.gates`: a metric, a task or slice, or a metric in one task or slice."""

    metric: str | None = None
    keys: tuple[str, ...] = ()
    """Whether `part` is a task, a slice or either."""
    part: str | None = None

    @classmethod
    def of(cls, entry: str) -> "_GateEntry":
        metric, _, rest = entry.partition(":")
        if metric in METRICS and not rest:
            return cls(metric)
        key, _, name = (part := rest if metric in METRICS else entry).partition("=")
        keys, part = ((key,), name) if key in PARTS and name else (PARTS, part)
        return cls(metric if metric in METRICS else None, keys, part)

    def takes(self, change: Change) -> bool:
        if self.metric not in (None, change.metric):
            return False
        if self.part is None:
            return change.is_whole or _in_family(change)
        return any(change.scope.get(key) == self.part for key in self.keys) and bool(self.metric or _in_family(change))


def _in_family(change: Change) -> bool:
    gate = change.declared.gate
    return gate is not None and (change.is_whole or gate.by_part)


def check_settings(settings: DiffSettings, changes: Sequence[Change]) -> None:
    """Raise JuryboxError for a gate or margin that names nothing, or makes no sense."""
    for entry in settings.gates or ():
        named = _GateEntry.of(entry)
        if named.metric is None and not any(map(named.takes, changes)):
            parts = {str(change.scope[key]) for change in changes for key in PARTS if key in change.scope}
            raise JuryboxError(f"diff.gates: there is no metric, task or slice '{entry}'. {_remedy(entry, *parts)}")
        if named.metric and METRICS[named.metric].better == "neither" and not METRICS[named.metric].usage:
            raise JuryboxError(f"diff.gates: '{entry}' has no better direction, so it cannot regress. Leave it out.")
    for name, margin in settings.margins.items():
        if name not in METRICS:
            raise JuryboxError(f"diff.margins: there is no metric '{name}'. {_remedy(name)}")
        if not 0 <= margin < float("inf"):
            raise JuryboxError(f"diff.margins: the margin of '{name}' is {margin}. Give a number that is 0 or more.")
    subjects = sorted({str(change.scope["subject"]) for change in changes if "subject" in change.scope})
    if settings.baseline is not None and settings.baseline not in subjects:
        text = f"diff.baseline: there is no model '{settings.baseline}'. Name one of"
        raise JuryboxError(str(Notice(text, tuple(subjects))))


def _remedy(name: str, *others: str) -> str:
    close = [known for known in METRICS if known.endswith(f".{name}")]
    close = close or difflib.get_close_matches(name, [*METRICS, *others], n=1)
    return f"Did you mean '{close[0]}'?" if close else "metrics.csv lists a report's metrics, tasks and slices."


def absent_gates(changes: Sequence[Change], settings: DiffSettings) -> tuple[str, ...]:
    """The entries of `diff.gates` that no figure of either side answers to."""
    gating = [change for change in changes if change.gates]
    return tuple(entry for entry in settings.gates or () if not any(map(_GateEntry.of(entry).takes, gating)))


def _judge_of(scope: Scope) -> tuple[object, object]:
    return scope.get("config"), scope.get("judge")


def _in_every_pair(changes: Sequence[Change]) -> dict[tuple[object, object], set[object]]:
    """For each judge of preferences, the models that are in all its pairs: a baseline, two rivals, or none."""
    pairs = defaultdict(list)
    for change in changes:
        if change.declared.is_relative and change.is_whole:
            pairs[_judge_of(change.scope)].append({change.scope["subject"], change.scope["other"]})
    return {judge: set[object](own[0]).intersection(*own) for judge, own in pairs.items()}


def with_gates(changes: Sequence[Change], settings: DiffSettings) -> list[Change]:
    """The changes, with those that can fail the gate marked."""
    entries, common = [_GateEntry.of(entry) for entry in settings.gates or ()], _in_every_pair(changes)

    def marked(change: Change) -> Change:
        named = [entry for entry in entries if entry.takes(change)]
        gates = _in_family(change) if settings.gates is None else bool(named)
        if gates and change.declared.is_relative:
            # One model's gain is its opponent's loss, so only a fall against a fixed opponent is worse.
            baselines = {settings.baseline} if settings.baseline else common.get(_judge_of(change.scope), set())
            gates = change.scope["other"] in baselines if len(baselines) == 1 else bool(named)
        is_named = any(entry.part or change.is_whole for entry in named)
        return replace(change, gates=True, is_named=is_named) if gates else change

    return list(map(marked, changes))


def undecided_rivals(changes: Sequence[Change], settings: DiffSettings) -> Iterator[Notice]:
    """Between two models a move is good or bad by which of them is the baseline, which is not guessed."""
    if settings.baseline or settings.gates is not None:
        return
    common = _in_every_pair(changes)
    fallen = tuple(
        scope_text(change.scope)
        for change in changes
        if change.declared.is_relative and change.status == "regressed"
        if len(common.get(_judge_of(change.scope), ())) == 2
    )
    if fallen:
        remedy = "Name the one that stays the same with --baseline"
        yield Notice(f"One of two models lost ground to the other. {remedy}. It fell for", fallen)


def margin_for(metric: str, old: float, settings: DiffSettings, span: float | None = None) -> float:
    """The smallest change that counts, in the metric's unit."""
    if metric in settings.margins:
        return settings.margins[metric]
    return settings.margin * (span or (1 if declared(metric).unit in ("share", "score") else abs(old)))


def decide(changes: Sequence[Change], settings: DiffSettings, recorded: Mapping[str, Any]) -> list[Change]:
    """Adjust the p-values and settle each change that is still inconclusive. `recorded` holds the new settings.

    Figures that do not gate are adjusted over everything tested, so that a hundred of them do not yield five false
    moves. Identical data is no test, and neither is a figure that repeats another, so they cost the others no power.
    """
    repeated = set() if settings.gates is not None else repeats_of_others(changes)
    changes = [replace(change, gates=False) if id(change) in repeated else change for change in changes]
    tested = [index for index, change in enumerate(changes) if change.p is not None and change.status == "inconclusive"]
    families = defaultdict(list)
    for index in tested:
        if changes[index].gates:
            families[changes[index].is_named or changes[index].is_of_quality].append(index)
    for family in families.values():
        for index in family:
            changes[index] = _on_few_problems(changes[index], len(family), settings.alpha)
    adjusted: dict[int, float] = {}
    for family in (tested, *families.values()):
        adjusted.update(zip(family, holm([changes[index].p or 0.0 for index in family]), strict=True))
    decided = [
        _settled(change, adjusted[index], settings.alpha, recorded)
        if index in adjusted
        else replace(change, p_adjusted=change.p)
        for index, change in enumerate(changes)
    ]
    decided = _without_flattered(decided)
    return _with_trades_allowed(decided) if settings.gates is None else decided


def failures(changes: Sequence[Change], settings: DiffSettings) -> tuple[Change, ...]:
    """The changes that fail the gate. A task or slice is seldom large enough to be shown unchanged, so need not be."""

    def fails(change: Change) -> bool:
        must_be_shown = settings.fail_on_inconclusive and change.is_whole_or_named
        return change.status == "regressed" or (must_be_shown and change.status in ("inconclusive", "removed"))

    return tuple(change for change in changes if change.gates and fails(change))


def _on_few_problems(change: Change, family_size: int, alpha: float) -> Change:
    """On so few problems that a required figure could hardly fail, test its runs, or note that it cannot be tested."""
    least = family_size * change.least_p if change.is_required else 0.0
    if change.p_of_runs is not None and 2 * least >= alpha:
        return replace(change, p=change.p_of_runs, method="exact, given the problems").noting(_THESE_PROBLEMS)
    return change.noting(TOO_FEW) if least >= alpha else change


def _settled(change: Change, p_adjusted: float, alpha: float, recorded: Mapping[str, Any]) -> Change:
    metric, delta, margin = change.declared, change.delta or 0.0, change.margin or 0.0
    # Whoever gates on length wants it not to grow.
    better = "lower" if metric.usage and change.gates else change.better or metric.better_under(recorded)
    status: Status = "inconclusive"
    if p_adjusted < alpha and abs(delta) > margin:
        if better == "neither":
            change = change.noting(NO_DIRECTION)
        else:
            status = "improved" if (delta > 0) == (better == "higher") else "regressed"
    elif change.low is not None and change.high is not None and -margin <= change.low <= change.high <= margin:
        status = "unchanged"
    low, high = change.low or 0.0, change.high or 0.0
    leaning = ((low > 0) - (high < 0)) * {"higher": 1, "lower": -1, "neither": 0}[better] * (abs(delta) > margin)
    leaning = {"improved": 1, "regressed": -1}.get(status, leaning)
    return replace(change, p_adjusted=published(p_adjusted), status=status, leaning=leaning)


def _without_flattered(changes: list[Change]) -> list[Change]:
    """What is missing from a subject's or judge's data flatters its other figures too, and its panel's."""
    short = {frozenset(change.owner.items()) for change in changes if change.could_hide}
    short |= {frozenset([part]) for owner in short for part in owner if part[0] == "config"}

    def doubted(change: Change) -> Change:
        if change.leaning <= 0 or frozenset(change.owner.items()) not in short:
            return change
        change = replace(change, leaning=0)
        return replace(change, status="inconclusive").noting(_FLATTERED) if change.status == "improved" else change

    return list(map(doubted, changes))


def _with_trades_allowed(changes: list[Change]) -> list[Change]:
    """An improvement must never fail, so a figure does not gate where one that it gives way to leans better."""
    better = [change for change in changes if change.leaning > 0]

    def covers(other: Change, change: Change) -> bool:
        is_whose = all(other.scope.get(key, name) == name for key, name in change.owner.items())
        return is_whose and all(other.scope[key] == change.scope.get(key) for key in PARTS if key in other.scope)

    def allowed(change: Change) -> Change:
        gate = change.declared.gate
        if change.gates and gate and gate.gives_way_to and change.status in ("regressed", "inconclusive", "removed"):
            for other in better:
                if other.metric in gate.gives_way_to and covers(other, change):
                    note = f"It does not gate here, because {other.metric} improved."
                    return replace(change, gates=False, is_traded=True).noting(note)
        return change

    return list(map(allowed, changes))
