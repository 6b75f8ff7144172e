"""The verifiers: each judge and config that ruled twice or more on labelled items."""

from dataclasses import dataclass, fields, replace

import numpy as np

from jurybox.analyses.calls import JudgeCalls, marked
from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.left_out import items_left_out
from jurybox.analyses.study import Study
from jurybox.arrays import Bools, Ints
from jurybox.records.columns import ABSENT
from jurybox.records.provenance import LeftOut
from jurybox.report.model import Scope
from jurybox.stats.cascade.measurement import Measurement, Side, measure
from jurybox.stats.cascade.moments import calls_follow_verdicts

SECTION = "cascades"


@dataclass(frozen=True)
class Tallies:
    """One judge's counts of calls, with an entry for each item."""

    item: Ints
    right: Bools
    unit: Ints
    accepts: Ints
    calls: Ints
    nulls: Ints
    start: Ints
    """Where the item's calls begin among the judge's."""

    def __len__(self) -> int:
        return len(self.item)

    def where(self, chosen: Bools | Ints) -> "Tallies":
        """The tallies of the chosen items."""
        return Tallies(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def always_accepted(self) -> "Tallies":
        """The tallies of the wrong items that every call accepted."""
        return self.where(~self.right & (self.accepts == self.calls))


@dataclass(frozen=True)
class Verifier:
    """One judge and config with its measurement, on all its items or on one slice."""

    config: str
    judge: str
    slice: str | None
    items: Tallies
    measured: Measurement
    accepted_so_far: Ints
    """The running count of acceptances over the judge's calls, from 0."""
    stops_early: bool
    """How often an item was judged depends on its first verdict, which biases every estimate."""

    @property
    def scope(self) -> Scope:
        """The scope of its rows."""
        whole: Scope = {"config": self.config, "judge": self.judge}
        return whole if self.slice is None else {**whole, "slice": self.slice}

    def first_calls(self, side: Side, count: int | None = None) -> tuple[Ints, Ints]:
        """Acceptances and units of a side's items that had its usual calls: in those calls, or in the first `count`."""
        right, usual = side is self.measured.right, side.usual_calls
        items = self.items.where((self.items.right == right) & (self.items.calls >= usual))
        return self.accepted_so_far[items.start + (count or usual)] - self.accepted_so_far[items.start], items.unit


def verifiers(study: Study) -> list[Verifier]:
    """Each judge and config that ruled twice or more on a labelled item, measured on all such items."""
    found = []
    for calls in _repeating(study):
        labelled = _labelled(study, calls)
        items = labelled.where(labelled.calls >= 2)
        if len(items):
            so_far = np.append(0, np.cumsum(calls.of(study.dataset.verdicts.verdict) == 1))
            measured = _measure(study, items, calls.config, calls.judge)
            stops_early = _stops_early(labelled, so_far)
            found.append(Verifier(calls.config, calls.judge, None, items, measured, so_far, stops_early))
    return found


def slices(study: Study, whole: Verifier) -> tuple[list[Verifier], list[str]]:
    """The verifier on each of its largest slices, and the names of the others."""
    coded = study.dataset.items.slice
    codes = coded.codes[whole.items.item]
    present, sizes = np.unique(codes[codes != ABSENT], return_counts=True)
    by_size = present[np.argsort(-sizes, kind="stable")].tolist()
    limit = study.settings.of(CascadeSettings).max_slices
    parts = []
    for code in sorted(by_size[:limit]):
        name, items = coded.names[code], whole.items.where(codes == code)
        measured = _measure(study, items, whole.config, whole.judge, name)
        parts.append(replace(whole, slice=name, items=items, measured=measured))
    return parts, [coded.names[code] for code in by_size[limit:]]


def unused_items(study: Study) -> list[LeftOut]:
    """The items that a repeating judge saw and that no cascade can use, by reason."""
    items, judges = study.dataset.items, _repeating(study)
    repeated = marked(len(items), (calls.items[calls.calls >= 2] for calls in judges))
    once = marked(len(items), (calls.items[calls.calls == 1] for calls in judges))
    withheld = marked(len(items), (choice.withheld for calls in judges if (choice := study.choices.get(calls.config))))
    labelled = items.label != ABSENT
    groups = (
        ("planted defects", (repeated | once) & items.planted, "They are not the generator's own errors."),
        ("unlabelled items", repeated & ~labelled & ~items.planted, "A cascade needs to know which items are right."),
        ("chosen labels", withheld, "They are no random sample. Only an even share of each kind of item counts."),
        ("items judged once", once & labelled & ~items.planted, "A verifier that repeated others saw these only once."),
    )
    return [entry for group in groups for entry in items_left_out(SECTION, items, *group)]


def _repeating(study: Study) -> list[JudgeCalls]:
    return [calls for calls in study.judges if calls.repeats]


def _labelled(study: Study, calls: JudgeCalls) -> Tallies:
    items = study.fair(calls.config).items
    label, units = items.label[calls.items], items.cluster[calls.items]
    every = Tallies(calls.items, label == 1, units, calls.accepts, calls.calls, calls.nulls, calls.starts)
    return every.where((label != ABSENT) & ~items.planted[calls.items])


def _measure(study: Study, items: Tallies, *scope: str) -> Measurement:
    counts, rng = (items.accepts, items.calls, items.right, items.unit), study.rng("cascade", *scope)
    p0 = study.settings.of(CascadeSettings).p0
    return measure(*counts, resamples=study.settings.resamples, rng=rng, p0=p0, nulls=items.nulls)


def _stops_early(labelled: Tallies, so_far: Ints) -> bool:
    sides = (labelled.where(labelled.right == right) for right in (False, True))
    return any(
        calls_follow_verdicts(1.0 * (so_far[side.start + 1] - so_far[side.start]), side.calls, side.unit)
        for side in sides
        if len(side)
    )
