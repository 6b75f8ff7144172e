"""Which changes can fail the gate: every outcome whose direction is known, unless the user names fewer."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from jurybox.errors import JuryboxError
from jurybox.metrics import METRICS
from jurybox.report.diff.model import PARTS, Change, Notice, declared
from jurybox.report.diff.wording import scope_text
from jurybox.report.model import Scope
from jurybox.settings.diff import DiffSettings


@dataclass(frozen=True)
class _Named:
    """An entry of `diff.gates`: a metric, a task or slice, or a metric in one task or slice."""

    metric: str | None = None
    keys: tuple[str, ...] = ()
    """Whether `part` is a task, a slice or either."""
    part: str | None = None

    @classmethod
    def of(cls, entry: str) -> "_Named":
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
    gate = declared(change.metric).gate
    return gate is not None and (change.is_whole or gate.by_part)


def check_settings(settings: DiffSettings, changes: Sequence[Change]) -> None:
    """Raise JuryboxError for a gate or margin that names nothing, or makes no sense."""
    for entry in settings.gates or ():
        named = _Named.of(entry)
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
        raise JuryboxError(
            str(Notice(f"diff.baseline: there is no model '{settings.baseline}'. Name one of", (*subjects,)))
        )


def _remedy(name: str, *others: str) -> str:
    close = [known for known in METRICS if known.endswith(f".{name}")]
    close = close or difflib.get_close_matches(name, [*METRICS, *others], n=1)
    return f"Did you mean '{close[0]}'?" if close else "metrics.csv lists a report's metrics, tasks and slices."


def absent_gates(changes: Sequence[Change], settings: DiffSettings) -> tuple[str, ...]:
    """The entries of `diff.gates` that no figure of either side answers to."""
    gating = [change for change in changes if change.gates]
    return tuple(entry for entry in settings.gates or () if not any(map(_Named.of(entry).takes, gating)))


def _judge_of(scope: Scope) -> tuple[object, object]:
    return scope.get("config"), scope.get("judge")


def _in_every_pair(changes: Sequence[Change]) -> dict[tuple[object, object], set[object]]:
    """For each judge of preferences, the models that are in all its pairs: a baseline, two rivals, or none."""
    pairs = defaultdict(list)
    for change in changes:
        if declared(change.metric).is_relative and change.is_whole:
            pairs[_judge_of(change.scope)].append({change.scope["subject"], change.scope["other"]})
    return {judge: set[object](own[0]).intersection(*own) for judge, own in pairs.items()}


def with_gates(changes: Sequence[Change], settings: DiffSettings) -> list[Change]:
    """The changes, with those that can fail the gate marked."""
    entries, common = [_Named.of(entry) for entry in settings.gates or ()], _in_every_pair(changes)

    def marked(change: Change) -> Change:
        named = [entry for entry in entries if entry.takes(change)]
        gates = _in_family(change) if settings.gates is None else bool(named)
        if gates and declared(change.metric).is_relative:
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
        if declared(change.metric).is_relative and change.status == "regressed"
        if len(common.get(_judge_of(change.scope), ())) == 2
    )
    if fallen:
        text = (
            "One of two models lost ground to the other. Name the one that stays the same with --baseline. It fell for"
        )
        yield Notice(text, fallen)
