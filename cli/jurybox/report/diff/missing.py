"""What the new release lacks, and when that keeps the gate from passing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from jurybox.report.diff.gate import absent_gates
from jurybox.report.diff.model import TOO_FEW, Change, Gap, Notice
from jurybox.report.diff.naming import Roster
from jurybox.report.diff.pairing import RETIRED
from jurybox.report.diff.wording import scope_text, title_of
from jurybox.settings.diff import DiffSettings
from jurybox.stats.differences import Difference, unpaired
from jurybox.stats.estimate import Estimate

_ACCEPT = "Supply them, or accept that with --allow-missing"


def at_worst_by_count(old: Estimate, new: Estimate) -> Difference | None:
    """The worst case of a share that cannot be paired, from the two sides' n; None when little is missing."""
    if new.n >= (1 - RETIRED) * old.n:
        return None
    value, low, high = (None if end is None else end * new.n / old.n for end in (new.value, new.low, new.high))
    return unpaired(old, replace(new, value=value, low=low, high=high))


def could_hide(seen: Difference, worst: Difference, margin: float, alpha: float) -> bool:
    """The worst case is a regression, or lies past the margin from what was seen and cannot rule one out."""
    sign = 1 if worst.delta <= seen.delta else -1
    far_end = worst.low if sign > 0 else worst.high
    regresses = sign * worst.delta < -margin and worst.p is not None and worst.p < alpha
    return regresses or (abs(seen.delta - worst.delta) > margin and (far_end is None or sign * far_end < -margin))


def common_gaps(changes: Sequence[Change], old: Roster, new: Roster) -> Iterator[Gap]:
    """The subjects, configs, judges and gating metrics that could not be compared."""
    yield Gap.of("subject", old.subjects - new.subjects)
    yield Gap.of("config", old.configs - new.configs)
    yield Gap.of("judge", old.judges_not_in(new))
    gating = (change for change in changes if change.gates and change.is_whole_or_named)
    lost = (change for change in gating if change.old is not None and not change.compared and new.has(change.scope))
    yield Gap.of("gating metric", map(title_of, lost))
    yield Gap.of("untestable metric", (title_of(change) for change in changes if change.has_note(TOO_FEW)))


def obstacles(
    changes: Sequence[Change], gaps: Sequence[Gap], old: Roster, new: Roster, settings: DiffSettings
) -> Iterator[Notice]:
    """Why the gate cannot pass: it must not do so on data that it could not compare."""
    gating = [change for change in changes if change.gates]
    if absent := absent_gates(changes, settings):
        yield Notice("Neither side has these gating metrics. Supply their data, or gate on others", absent)
    lost = []
    if not settings.allow_missing:
        lost = [*_replaced(gating, old, new), *_lost_evidence(changes, new), *_untestable_falls(gating)]
    yield from lost
    if not lost and gating and not any(change.p is not None or change.compared for change in gating):
        yield Notice("The sides share no gating metric. If a model, judge or prompt was renamed, say so with --pair")
    if settings.strict and not gating:
        yield Notice("No metric gates, so --strict has nothing to pass")
    elif settings.strict and settings.gates is None and not any(map(_suffices, gating)):
        text = "Nothing that gates says how good the answers are, so --strict has nothing to pass. Grade them"
        yield Notice(f"{text}, or name with --gate what is enough", tuple(sorted({change.metric for change in gating})))
    if settings.strict:
        yield from (gap.notice for gap in gaps)


def _suffices(change: Change) -> bool:
    gate = change.declared.gate
    return gate is not None and gate.suffices and change.old is not None


def _replaced(gating: Sequence[Change], old: Roster, new: Roster) -> Iterator[Notice]:
    """One that arrives as another leaves may be its successor, however bad, and which is not guessed."""
    # A panel's own figures show what a change of its judges did.
    panels = {change.scope["config"] for change in gating if change.scope.keys() == {"config"} and change.compared}
    configs = (old.configs & new.configs) - panels
    judges = [{judge for config, judge in side.judges if config in configs} for side in (old, new)]
    for key, noun, (before, after) in (
        ("subject", "model", (old.subjects, new.subjects)),
        ("config", "prompt", (old.configs, new.configs)),
        ("judge", "judge", judges),
    ):
        left = sorted((before - after) & {change.scope.get(key) for change in gating})
        if left and (arrived := sorted(after - before)):
            remedy = "Compare them with --pair OLD NEW, or accept that with --allow-missing"
            yield Notice(f"A {noun} left and another arrived. {remedy}. Left, then arrived", (*left[:2], *arrived))


def _untestable_falls(gating: Sequence[Change]) -> Iterator[Notice]:
    if fallen := tuple(title_of(change) for change in gating if change.has_note(TOO_FEW) and change.leaning < 0):
        remedy = "Add more, or accept it with --allow-missing"
        yield Notice(f"These fell, on too few problems or items to test. {remedy}", fallen)


def _lost_evidence(changes: Sequence[Change], new: Roster) -> Iterator[Notice]:
    gating = [change for change in changes if change.gates and change.old is not None]
    if gone := _mostly_gone(gating, new):
        text = "Most of the models or judges that gate are gone. Pair those that were renamed with --pair"
        yield Notice(f"{text}, or accept it with --allow-missing", gone)

    # A subject's or judge's essential figures speak for its others, whichever of them the user gates on.
    owners = {frozenset(change.owner.items()) for change in gating}

    def speaks_for_others(change: Change) -> bool:
        if not change.declared.is_essential or change.is_traded or change.new is None:
            return False
        own = frozenset(change.owner.items())
        # A judge's figures also speak for its panel's.
        return own in owners or ("subject" not in change.scope and any(owner <= own for owner in owners))

    watched = [
        change
        for change in changes
        if change.old is not None and change.is_whole_or_named and new.has(change.scope)
        if change.gates or speaks_for_others(change)
    ]
    required = (change for change in watched if change.declared.is_essential or change.is_named)
    if lost := tuple(title_of(change) for change in required if not change.compared):
        yield Notice(f"These lack most of their problems, grades or labels on the new side. {_ACCEPT}", lost)
    if hiding := tuple(title_of(change) for change in watched if change.could_hide and change.compared):
        yield Notice(f"Missing runs, grades or verdicts could hide a regression in these. {_ACCEPT}", hiding)


def _mostly_gone(gating: Sequence[Change], new: Roster) -> tuple[str, ...]:
    """Counted among all the subjects, the judges and the panels, and among those of each essential metric."""
    groups: dict[object, dict[str, bool]] = defaultdict(dict)
    for change in gating:
        owner = change.owner
        name = scope_text(owner)
        groups[frozenset(owner)][name] = new.has(owner)
        if change.declared.is_essential:
            groups[change.metric][name] = new.has(owner)
    lost = (group for group in groups.values() if 2 * sum(group.values()) < len(group))
    return tuple(sorted({name for group in lost for name, kept in group.items() if not kept}))
