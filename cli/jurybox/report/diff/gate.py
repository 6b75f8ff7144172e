"""From measured differences to statuses, and to the gate's decision."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.metrics import METRICS
from jurybox.report.diff.model import NO_DIRECTION, TOO_FEW, Change, Status, declared
from jurybox.report.diff.naming import KINDS, owner_of
from jurybox.report.rows import published
from jurybox.settings.diff import DiffSettings
from jurybox.stats.differences import holm

_FLATTERED = "It looks better, but what is missing on the new side may be why."


def check_settings(settings: DiffSettings) -> None:
    """Raise JuryboxError for a gate or margin that names no metric, or makes no sense."""
    for key, names in (("gates", settings.gates or ()), ("margins", settings.margins)):
        for name in names:
            if name not in METRICS:
                close = [known for known in METRICS if known.endswith(f".{name}")]
                close = close or difflib.get_close_matches(name, METRICS, n=1)
                remedy = f"Did you mean '{close[0]}'?" if close else "metrics.csv lists a report's metrics."
                raise JuryboxError(f"diff.{key}: there is no metric '{name}'. {remedy}")
    for name in settings.gates or ():
        if METRICS[name].better == "neither":
            raise JuryboxError(f"diff.gates: '{name}' has no better direction, so it cannot regress. Leave it out.")
    for name, margin in settings.margins.items():
        if not 0 <= margin < float("inf"):
            raise JuryboxError(f"diff.margins: the margin of '{name}' is {margin}. Give a number that is 0 or more.")


def with_gates(changes: Sequence[Change], settings: DiffSettings, recorded: Mapping[str, Any]) -> list[Change]:
    """Mark the changes that can fail the gate. `recorded` holds the new report's settings."""
    measured = {
        (c.metric, *part) for c in changes if c.old is not None and c.new is not None for part in c.scope.items()
    }

    def gates(change: Change) -> bool:
        if settings.gates is not None:
            return change.metric in settings.gates
        if (gate := declared(change.metric).gate) is None:
            return False
        if gate.only_under:
            (table, key), value = gate.only_under[0].split("."), gate.only_under[1]
            if recorded.get(table, {}).get(key) != value:
                return False
        about = next(((kind, change.scope[kind]) for kind in KINDS if kind in change.scope), ())
        return not any((other, *about) in measured for other in gate.stands_in_for)

    return [
        replace(change, gates=True) if "slice" not in change.scope and gates(change) else change for change in changes
    ]


def margin_for(metric: str, old: float, settings: DiffSettings, span: float | None = None) -> float:
    """The smallest change that counts, in the metric's unit."""
    if metric in settings.margins:
        return settings.margins[metric]
    return settings.margin * (span or (1 if declared(metric).unit in ("share", "score") else abs(old)))


def decide(changes: Sequence[Change], settings: DiffSettings, recorded: Mapping[str, Any]) -> list[Change]:
    """Adjust the p-values and settle each change that is still inconclusive.

    Gating metrics are adjusted among themselves. The others are adjusted over everything tested, so that a hundred
    of them do not yield five false regressions. Identical data is no test, and costs the others no power.
    """
    tested = {index: c.p for index, c in enumerate(changes) if c.p is not None and c.status == "inconclusive"}
    adjusted: dict[int, float] = {}
    for family in (tested, {index: p for index, p in tested.items() if changes[index].gates}):
        adjusted.update(zip(family, holm(list(family.values())), strict=True))
    decided = [
        _settled(change, adjusted[index], settings.alpha, recorded)
        if index in adjusted
        else replace(change, p_adjusted=change.p)
        for index, change in enumerate(changes)
    ]
    family_size = sum(changes[index].gates for index in tested)
    decided = [c.noting(TOO_FEW) if _cannot_fail(c, family_size, settings) else c for c in decided]
    decided = _without_flattered(decided)
    return _with_trades_allowed(decided) if settings.gates is None else decided


def failures(changes: Sequence[Change], settings: DiffSettings) -> tuple[Change, ...]:
    """The changes that fail the gate."""
    failing = ("regressed", "inconclusive", "removed") if settings.fail_on_inconclusive else ("regressed",)
    return tuple(change for change in changes if change.gates and change.status in failing)


def _settled(change: Change, p_adjusted: float, alpha: float, recorded: Mapping[str, Any]) -> Change:
    delta, margin, better = change.delta or 0.0, change.margin or 0.0, declared(change.metric).better_under(recorded)
    status: Status = "inconclusive"
    if p_adjusted < alpha and abs(delta) > margin:
        if better == "neither":
            change = change.noting(NO_DIRECTION)
        else:
            status = "improved" if (delta > 0) == (better == "higher") else "regressed"
    elif change.low is not None and change.high is not None and -margin <= change.low <= change.high <= margin:
        status = "unchanged"
    return replace(change, p_adjusted=published(p_adjusted), status=status)


def _cannot_fail(change: Change, family_size: int, settings: DiffSettings) -> bool:
    """A paired test gives no less than the chance that all went the same way."""
    is_required = change.gates and (declared(change.metric).is_essential or settings.gates is not None)
    is_open = change.status == "inconclusive" and change.method == "paired jackknife"
    return is_required and is_open and family_size * 2.0 ** (1 - change.n) >= settings.alpha


def _without_flattered(changes: list[Change]) -> list[Change]:
    """What is missing from a subject's or judge's data flatters its other figures too, and its panel's."""
    short = {frozenset(owner_of(change.scope).items()) for change in changes if change.could_hide}
    short |= {frozenset([part]) for owner in short for part in owner if part[0] == "config"}
    return [
        replace(change, status="inconclusive").noting(_FLATTERED)
        if change.status == "improved" and frozenset(owner_of(change.scope).items()) in short
        else change
        for change in changes
    ]


def _gives_way_to(change: Change) -> str | None:
    gate = declared(change.metric).gate
    return gate.gives_way_to if gate else None


def _with_trades_allowed(changes: list[Change]) -> list[Change]:
    improved = [(change.metric, change.scope) for change in changes if change.gates and change.status == "improved"]
    return [
        replace(change, gates=False).noting(f"It does not gate here, because {other} improved.")
        if change.status in ("regressed", "inconclusive", "removed")
        and (other := _gives_way_to(change), change.scope) in improved
        else change
        for change in changes
    ]
