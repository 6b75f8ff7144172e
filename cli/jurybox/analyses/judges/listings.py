"""The tables behind the Judges page, and the count of what was left out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jurybox.analyses.calls import Panel
from jurybox.analyses.judges.declaration import PanelSettings
from jurybox.analyses.judges.estimates import Estimates
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.records.dataset import ABSENT, FULL, Dataset
from jurybox.records.provenance import LeftOut
from jurybox.report.model import Listing, Section
from jurybox.report.rows import published

MOST_MISSED = 500


class PanelLine(NamedTuple):
    config: str
    judges: int
    items: int
    labelled: int
    best_judge: str | None
    missed_by_all: int


class JudgeLine(NamedTuple):
    config: str
    judge: str
    family: str | None
    block: int


class PairLine(NamedTuple):
    config: str
    judge: str
    other: str
    n: int
    phi: float | None
    ceiling: float | None


class MissedLine(NamedTuple):
    config: str
    item_id: str
    label: bool
    problem_id: str | None
    slice: str | None


class ComparisonLine(NamedTuple):
    config: str
    other: str
    metric: str
    n: int
    difference: float | None
    low: float | None
    high: float | None
    p: float
    p_adjusted: float


class DriftLine(NamedTuple):
    config: str
    judge: str | None
    metric: str
    first_date: str
    last_date: str
    n: int
    difference: float | None
    low: float | None
    high: float | None
    p: float
    p_adjusted: float


PANELS = Listing("panels", "Judge panels", PanelLine)
JUDGES = Listing("panel_judges", "Judges, in clustered order", JudgeLine)
PAIRS = Listing("panel_pairs", "Pairs of judges", PairLine)
MISSED = Listing("panel_missed", "Items that every judge got wrong", MissedLine)
COMPARISONS = Listing("panel_comparisons", "Configs compared on shared items", ComparisonLine)
DRIFT = Listing("panel_drift", "Change between dates", DriftLine)
LISTINGS: tuple[Listing[Any], ...] = (PANELS, JUDGES, PAIRS, MISSED, COMPARISONS, DRIFT)


def add(section: Section, estimates: Estimates, study: Study) -> None:
    panel, items = estimates.panel, study.dataset.items
    config = panel.config
    missed = _missed_by_all(panel, estimates.drop_nulls)
    best = ", ".join(estimates.best_judges) or None
    section.add(PANELS, [PanelLine(config, len(panel.judges), len(panel.items), panel.labelled, best, len(missed))])
    section.add(
        JUDGES,
        [
            JudgeLine(config, panel.judges[judge], panel.calls[judge].family, number)
            for number, block in enumerate(estimates.blocks, 1)
            for judge in block
        ],
    )
    pairs = [row for row in estimates.rows if row.metric == "panel.phi"]
    section.add(
        PAIRS,
        [
            PairLine(config, str(pair.scope["judge"]), str(pair.scope["other"]), pair.n, pair.value, published(ceiling))
            for pair, ceiling in zip(pairs, estimates.ceilings, strict=True)
        ],
    )
    section.add_cut(
        MISSED,
        (
            MissedLine(
                config, items.ids[item], bool(items.label[item]), items.problem.name(item), items.slice.name(item)
            )
            for item in missed.tolist()
        ),
        MOST_MISSED,
    )


def _missed_by_all(panel: Panel, drop_nulls: bool) -> Ints:
    votes = panel.votes
    if len(panel.judges) < 2:
        return panel.items[:0]
    right_calls = votes.accepts * (votes.labels == 1) + votes.rejects * (votes.labels == 0)
    missed = (right_calls == 0) & (votes.calls(drop_nulls) > 0) & (votes.labels != ABSENT)
    return panel.items.compress(missed.all(axis=0))


def left_out(dataset: Dataset, panels: Sequence[Panel], settings: PanelSettings) -> list[LeftOut]:
    if not panels:
        return []
    drop_nulls = settings.nulls == "drop"
    kinds: list[tuple[str, str, list[Ints]]] = [
        (
            "planted defects",
            "They were put in on purpose, so they say little about the errors that judges meet. The audit uses them.",
            [panel.planted for panel in panels],
        ),
        (
            "items without a label",
            "An error needs a label. They count towards agreement, the share of nulls and the assisted figures.",
            [panel.items[panel.votes.labels == ABSENT] for panel in panels],
        ),
        (
            "labelled items that some judge of a config lacks",
            "The majority vote uses the items that every judge ruled on. Each pair uses the items that it shares.",
            [
                panel.items[(panel.votes.labels != ABSENT) & (panel.votes.calls(drop_nulls) == 0).any(axis=0)]
                for panel in panels
                if len(panel.judges) > 1
            ],
        ),
    ]
    entries = []
    for what, reason, parts in kinds:
        rows = np.flatnonzero(np.bincount(np.concatenate(parts))).tolist() if parts else []
        examples = tuple(dataset.items.ids[row] for row in rows[:3])
        entries.append(LeftOut(section="judges", what=what, count=len(rows), reason=reason, examples=examples))
    if drop_nulls:
        count = sum(int(panel.votes.nulls.sum()) for panel in panels)
        entries.append(LeftOut(section="judges", what="null verdicts", count=count, reason='`panel.nulls` is "drop".'))
    return [entry for entry in entries if entry.count]


def set_aside(study: Study) -> list[LeftOut]:
    context = study.dataset.verdicts.context
    counted = sum(int((calls.of(context) == FULL).sum()) for calls in study.judges)
    count = int((context == FULL).sum()) - counted
    reason = "The same judge also ruled blind. These serve only the audit's comparison of the two."
    return [LeftOut(section="judges", what="verdicts with full context", count=count, reason=reason)] if count else []
