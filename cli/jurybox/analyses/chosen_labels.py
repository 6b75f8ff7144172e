"""Labels that were picked and not drawn at random: find them, and put a caveat on every figure that they could bias."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from jurybox.analyses.calls import JudgeCalls, Panel, calls_by_config, panel_of
from jurybox.arrays import Bools, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import GATE_CONFIG
from jurybox.report.model import Finding, Row, Scope, Section
from jurybox.report.rows import CHOSEN_LABELS
from jurybox.stats.selection import Selection, Trait, find_selection, vote_traits
from jurybox.stats.votes import Votes

_FROM_LABELS = ("judge.", "panel.", "cascade.", "plan.", "corrected.", "gate.")
_FROM_VERDICTS_ALONE = frozenset(
    {
        *("judge.null_share", "judge.accept_share", "judge.advantage", "corrected.judged_rate"),
        *("panel.alpha", "panel.kappa", "panel.human_alpha", "panel.accuracy_ceiling"),
    }
)
_AUDITED_BY_LABELS = {
    "never_rejects": "audit.wrong_accepted",
    "shared_blind_spot": "audit.shared_misses",
    "cost_without_catch": "audit.cost_per_catch",
}
_BOARDS = "leaderboard_boards"
"""The report's table of leaderboards, which names the config of each that ranks by corrected rates."""


def find_selections(dataset: Dataset, calls: Mapping[str, Sequence[JudgeCalls]]) -> dict[str, Selection]:
    """How the labels were chosen, for each config whose labels are no random sample.

    A selection's kinds run parallel to the items of the config's `Panel`.
    """
    labelled = dataset.items.label != ABSENT
    if labelled.all() or not labelled.any():
        return {}
    configs = {**calls, **calls_by_config(dataset, of_gate=True)}
    if all(labelled[each.items].all() for judges in configs.values() for each in judges):
        return {}
    panels = [panel_of(dataset, judges) for judges in configs.values()]
    # Configs share their labels, so picking by one config's votes biases every other's figures too.
    traits = list(_traits(dataset, panels))
    items, found = dataset.items, dict[bytes, Selection | None]()
    selections = {}
    for panel in panels:
        own, key = panel.items, panel.items.tobytes()
        if key not in found and 0 < panel.labelled < len(own):
            shown = [trait.take(own) for trait in traits]
            found[key] = find_selection(labelled[own], items.cluster[own], shown, items.sampled[own])
        if selection := found.get(key):
            selections[panel.config] = selection
    return selections


def _traits(dataset: Dataset, panels: Sequence[Panel]) -> Iterator[Trait]:
    items = dataset.items
    yield Trait("slice", items.slice.codes, [f"the slice is {name}" for name in items.slice.names])
    yield Trait("subject", items.subject.codes, [f"the model is {name}" for name in items.subject.names])
    for panel in panels:
        if 0 < panel.labelled < len(panel.items):
            under = f" under {panel.config}" if len(panels) > 1 else ""
            for trait in vote_traits(comparable_votes(dataset, panel), panel.judges):
                codes = np.full(len(items), ABSENT, dtype=np.int8)
                codes[panel.items] = trait.codes
                yield Trait(trait.field, codes, [kind + under for kind in trait.kinds])


def comparable_votes(dataset: Dataset, panel: Panel) -> Votes:
    """The panel's votes without the further calls that only the labelled items got, or only the others.

    More calls disagree more, which would look like a choice of labels.
    """
    labelled = dataset.items.label != ABSENT
    calls = [_levelled(each, dataset.verdicts.verdict, labelled[each.items]) for each in panel.calls]
    unchanged = all(new is old for new, old in zip(calls, panel.calls, strict=True))
    return panel.votes if unchanged else panel_of(dataset, calls).votes


def _levelled(calls: JudgeCalls, verdicts: Ints, labelled: Bools) -> JudgeCalls:
    counts = calls.calls
    if labelled.all() or not labelled.any() or not np.ptp(counts):
        return calls
    fewer, more = sorted(int(np.median(counts[side])) for side in (labelled, ~labelled))
    if fewer == more:
        return calls
    firsts = np.cumsum(counts) - counts
    kept = np.arange(counts.sum()) - np.repeat(firsts, counts) < fewer
    accepts, rejects, nulls = (
        np.add.reduceat(kept & (calls.of(verdicts) == code), firsts, dtype=np.int64) for code in (1, 0, ABSENT)
    )
    return replace(calls, accepts=accepts, rejects=rejects, nulls=nulls)


def noting_chosen_labels(section: Section, selections: Mapping[str, Selection]) -> Section:
    """The section with a caveat on each row that the labels could bias. Values stay.

    A finding that rests on such a row says so first, and leaves the overview.
    """
    if not selections:
        return section
    boards = section.tables[_BOARDS].records(metric="corrected.pass_rate") if _BOARDS in section.tables else []
    corrected_boards = {board["by"]: board["config"] for board in boards}

    def biased(metric: str, scope: Scope) -> bool:
        parts = set(scope)
        if metric.startswith("leaderboard."):
            configs, parts = [corrected_boards.get(scope.get("by"))], {"subject"}
        elif not _rests_on_labels(metric, scope):
            return False
        elif metric.startswith("gate."):
            configs = [GATE_CONFIG]
        else:
            configs = [scope.get("config"), scope.get("other") if metric.endswith("_difference") else None]
        # Labels picked by slice or by subject are still random within each one.
        return any(selections[name].fields - parts for name in selections if name in configs)

    def noted(row: Row) -> Row:
        if (row.value, row.low, row.high) == (None, None, None) or not biased(row.metric, row.scope):
            return row
        return structs.replace(row, note=" ".join(filter(None, [CHOSEN_LABELS, row.note])))

    def demoted(finding: Finding) -> Finding:
        if not biased(finding.metric, finding.scope):
            return finding
        return structs.replace(finding, level="caution", detail=f"{CHOSEN_LABELS} {finding.detail}", overview=False)

    return replace(section, metrics=list(map(noted, section.metrics)), findings=list(map(demoted, section.findings)))


def _rests_on_labels(metric: str, scope: Scope) -> bool:
    if metric.startswith("audit."):
        return metric in _AUDITED_BY_LABELS.values() or scope.get("check") in _AUDITED_BY_LABELS
    return metric.startswith(_FROM_LABELS) and metric not in _FROM_VERDICTS_ALONE
