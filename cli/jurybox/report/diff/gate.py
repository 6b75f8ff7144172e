"""From measured differences to statuses, and to the gate's decision.

The tests are two-sided and only a fall fails, so a family adjusted at `alpha` spends half of that on false alarms.
The headline figures are one family, and the other gating figures another.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jurybox.report.diff.model import NO_DIRECTION, TOO_FEW, Change, Status, declared
from jurybox.report.diff.naming import owner_of
from jurybox.report.diff.wording import repeats_of_others
from jurybox.report.rows import published
from jurybox.settings.diff import DiffSettings
from jurybox.stats.differences import holm

_FLATTERED = "It looks better, but what is missing on the new side may be why."
_THESE_PROBLEMS = "The problems are too few to speak for others, so the p-value tests the runs on these problems alone."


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
    sizes = Counter(_is_headline(changes[index]) for index in tested if changes[index].gates)
    families = defaultdict(list)
    for index in tested:
        if changes[index].gates:
            families[is_headline := _is_headline(changes[index])].append(index)
            changes[index] = _on_few_problems(changes[index], sizes[is_headline], settings.alpha)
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
        must_be_shown = settings.fail_on_inconclusive and (change.is_whole or change.is_named)
        return change.status == "regressed" or (must_be_shown and change.status in ("inconclusive", "removed"))

    return tuple(change for change in changes if change.gates and fails(change))


def _is_headline(change: Change) -> bool:
    gate = declared(change.metric).gate
    return change.is_named or (gate is not None and gate.essential and gate.suffices and change.is_whole)


def _on_few_problems(change: Change, family_size: int, alpha: float) -> Change:
    """Where only a clean sweep of the problems could fail a required figure, if that, its runs are tested."""
    least = family_size * change.least_p if change.is_required else 0.0
    if change.p_of_runs is not None and 2 * least >= alpha:
        return replace(change, p=change.p_of_runs, method="exact, given the problems").noting(_THESE_PROBLEMS)
    return change.noting(TOO_FEW) if least >= alpha else change


def _settled(change: Change, p_adjusted: float, alpha: float, recorded: Mapping[str, Any]) -> Change:
    metric, delta, margin = declared(change.metric), change.delta or 0.0, change.margin or 0.0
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
    short = {frozenset(owner_of(change.scope).items()) for change in changes if change.could_hide}
    short |= {frozenset([part]) for owner in short for part in owner if part[0] == "config"}

    def doubted(change: Change) -> Change:
        if change.leaning <= 0 or frozenset(owner_of(change.scope).items()) not in short:
            return change
        change = replace(change, leaning=0)
        return replace(change, status="inconclusive").noting(_FLATTERED) if change.status == "improved" else change

    return list(map(doubted, changes))


def _with_trades_allowed(changes: list[Change]) -> list[Change]:
    """An improvement must never fail, so a figure does not gate where one that it gives way to leans better."""
    better = [change for change in changes if change.leaning > 0 and change.is_whole]

    def allowed(change: Change) -> Change:
        gate, owner = declared(change.metric).gate, owner_of(change.scope)
        if change.gates and gate and change.status in ("regressed", "inconclusive", "removed"):
            for other in better if gate.gives_way_to else ():
                if other.metric in gate.gives_way_to and all(
                    other.scope.get(key, name) == name for key, name in owner.items()
                ):
                    note = f"It does not gate here, because {other.metric} improved."
                    return replace(change, gates=False, is_traded=True).noting(note)
        return change

    return list(map(allowed, changes))
