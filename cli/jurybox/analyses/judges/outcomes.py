"""Each item's label and each judge's tallies: stored in a report, read back, and lined up between two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jurybox.analyses.calls import marked
from jurybox.analyses.study import Study
from jurybox.arrays import Bools, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.kinds import run_item_id
from jurybox.report.diff.model import Gap, Notice
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.pairing import coarser_clusters, expected_repeats, matching_rows
from jurybox.report.model import Report, Scope
from jurybox.report.outcomes import Units
from jurybox.report.stored import (
    StoredVerdictCalls,
    StoredVerdicts,
    pack_codes,
    pack_column,
    pack_spans,
    pack_tallies,
    unpack_spans,
)
from jurybox.stats.votes import Votes


def stored_outcomes(study: Study) -> dict[str, Any]:
    """What the report keeps of the items that have a verdict."""
    items = study.dataset.items
    judged = np.bincount(study.dataset.verdicts.item, minlength=len(items)) > 0
    rows, stored_row = np.flatnonzero(judged), np.cumsum(judged) - 1
    columns = StoredVerdicts.columns(items, rows)
    if len(columns["cluster"].values) == len(columns["problem"].values):
        del columns["cluster"]
    return StoredVerdicts(
        **columns,
        label=pack_codes(items.label[rows], [False, True]),
        planted=pack_column([False, True], items.planted[rows].astype(np.int64)),
        subject=pack_codes(items.subject.codes[rows], items.subject.names),
        is_run=pack_column([False, True], (items.run[rows] != ABSENT).astype(np.int64)),
        configs={
            config: {
                calls.judge: StoredVerdictCalls(
                    pack_spans(stored_row[calls.items]),
                    pack_tallies(np.array([calls.accepts, calls.rejects, calls.nulls])),
                )
                for calls in judges
            }
            for config, judges in study.calls.items()
        },
    ).as_outcomes()


@dataclass(frozen=True)
class Tallies:
    """One judge's calls in one release."""

    rows: Ints
    counts: Ints
    """Accepts, rejects and nulls, with a column for each of `rows`."""


@dataclass(frozen=True)
class JudgedItems:
    """One release's items, in the diff's names."""

    units: Units
    label: Ints
    planted: Bools
    is_run: Bools
    problem: Coded
    subject: Coded
    judges: dict[tuple[str, str], Tallies]
    """By config and judge."""

    @classmethod
    def read(cls, report: Report, naming: Naming) -> "JudgedItems | None":
        """None where the diff covers no judge of this report."""
        if (stored := StoredVerdicts.read(report.outcomes)) is None:
            return None
        size, judges = len(stored.ids), {}
        for config, own in stored.configs.items():
            for judge, calls in own.items():
                if scope := naming.scope({"config": config, "judge": judge}):
                    rows = unpack_spans(calls.items, size)
                    counts = calls.tallies.array(len(rows), np.int32).reshape(-1, 3).T
                    judges[str(scope["config"]), str(scope["judge"])] = Tallies(rows, counts)
        if not judges:
            return None
        units, problem, subject = stored.units(), stored.problem.coded(size), stored.subject.coded(size)
        return cls(
            replace(units, id=Coded(units.id.codes, _renamed_ids(stored.ids, problem, subject, naming))),
            stored.label.coded(size, [False, True]).codes.astype(np.int8),
            stored.planted.array(size, bool),
            stored.is_run.array(size, bool),
            problem,
            Naming(naming.renamed).column("subject", subject),
            judges,
        )

    @cached_property
    def problems(self) -> Units:
        """The items under their problems' ids."""
        return self.units.under_problems(self.problem)

    def ids(self, rows: Ints) -> tuple[str, ...]:
        """Those of these rows."""
        return tuple(self.units.id.names[row] for row in rows.tolist())

    def judged_by(self, config: str) -> Bools:
        """Which items any judge of this config was called on."""
        return marked(len(self.units), (tallies.rows for key, tallies in self.judges.items() if key[0] == config))


def _renamed_ids(ids: list[str], problem: Coded, subject: Coded, naming: Naming) -> list[str]:
    """A run's item id holds its subject's name, so it follows a renamed subject."""
    ids = list(ids)
    for old_name, new_name in naming.renamed["subject"].items():
        if old_name == new_name or naming.only is not None:
            continue
        for row in np.flatnonzero(subject.equals(old_name) & (problem.codes != ABSENT)).tolist():
            before, after = (run_item_id(str(problem.name(row)), name, 0)[:-1] for name in (old_name, new_name))
            if ids[row].startswith(before):
                ids[row] = after + ids[row].removeprefix(before)
    return ids


@dataclass(frozen=True)
class OldItems:
    """One judge on the items that it had on the old side. Each side has its own labels."""

    old: Votes
    new: Votes
    rows: Ints
    gone: Bools
    """The new side has no such item."""
    aside: Bools
    """No figure counts it, or should: a planted defect, or a retired subject's answer."""


class SharedItems:
    """The items that both sides judged."""

    def __init__(self, old: JudgedItems, new: JudgedItems) -> None:
        self.sides = old, new
        self._new_rows = matching_rows(old.units, new.units)
        shared = np.flatnonzero(self._new_rows != ABSENT)
        before, after = self._rows = shared, self._new_rows[shared]
        # A changed label would be taken for a change in the judge: a strict judge looks worse on a better model.
        changed = old.label[before] != new.label[after]
        self._labels = np.where(changed, ABSENT, new.label[after])
        # A run is a fresh answer in each release, so its new label is no news about the labelling.
        self._relabelled = changed & ~(old.is_run[before] & new.is_run[after])
        self._planted = old.planted[before] | new.planted[after]
        self._units = old.units.take(before), new.units.take(after)
        self._clusters = coarser_clusters(*self._units)
        self.configs = sorted({config for config, _ in old.judges} & {config for config, _ in new.judges})
        self.overlap = {config: self._overlap(config) for config in {config for config, _ in new.judges}}
        """Of the items that a config judged on either side, the share that it judged on both with the same label."""

    def _overlap(self, config: str) -> float:
        old, new = (side.judged_by(config) for side in self.sides)
        both = old[self._rows[0]] & new[self._rows[1]]
        return int(np.sum(both & ~self._relabelled)) / max(int(old.sum() + new.sum() - both.sum()), 1)

    def judges(self, config: str) -> tuple[list[str], list[str]]:
        """Each side's, in the order of the rows of `votes`."""
        old, new = (sorted(judge for key, judge in side.judges if key == config) for side in self.sides)
        return old, new

    def columns(self, part: Scope) -> Ints:
        """The items of this slice that the report's figures count: planted defects are not among them."""
        return np.flatnonzero(~self._planted & self._units[0].within(part) & self._units[1].within(part))

    def ids(self, columns: Ints) -> tuple[str, ...]:
        """Those of these shared items."""
        return self.sides[1].ids(self._rows[1][columns])

    def votes(self, config: str) -> tuple[Votes, Votes]:
        """Each side's, with a column for each shared item."""

        def side(judged: JudgedItems, rows: Ints, judges: Sequence[str]) -> Votes:
            counts = np.zeros((3, len(judges), len(judged.units)), dtype=np.int32)
            for place, judge in enumerate(judges):
                tallies = judged.judges[config, judge]
                counts[:, place, tallies.rows] = tallies.counts
            accepts, rejects, nulls = counts.take(rows, axis=2)
            return Votes(accepts, rejects, nulls, self._labels, self._clusters)

        old, new = map(side, self.sides, self._rows, self.judges(config))
        return old, new

    @cached_property
    def _retired(self) -> Bools:
        """The old side's answers by a subject that has none on the new. They are counted as that subject."""
        old, new = self.sides
        absent = np.array([*(name not in new.subject.names for name in old.subject.names), False])
        return np.asarray(absent[old.subject.codes] & (self._new_rows == ABSENT))

    def as_of_old(self, config: str, judge: str) -> OldItems:
        """A judge's two sides on every item that it had on the old one, whether or not the new has them."""
        old, new = self.sides
        before, after = old.judges[config, judge], new.judges[config, judge]
        rows = self._new_rows[before.rows]
        counts = np.zeros((3, len(new.units) + 1), dtype=np.int32)  # the last column stands for ABSENT
        counts[:, after.rows] = after.counts
        labels = old.label[before.rows], np.append(new.label, ABSENT)[rows]
        first, second = (
            Votes(tallies[:1], tallies[1:2], tallies[2:], label, old.units.cluster[before.rows])
            for tallies, label in zip((before.counts, counts[:, rows]), labels, strict=True)
        )
        retired = self._retired[before.rows]
        return OldItems(first, second, before.rows, (rows == ABSENT) & ~retired, old.planted[before.rows] | retired)

    def gaps(self) -> Iterator[Gap]:
        """The items, verdicts and labels that the new side lacks."""
        old, new = self.sides
        gone, lacking = np.zeros(len(old.units), dtype=bool), np.zeros(len(old.units))
        for config, judge in old.judges.keys() & new.judges.keys():
            own = self.as_of_old(config, judge)
            had, has = own.old.calls()[0], own.new.calls()[0]
            gone[own.rows] |= own.gone
            lacking[own.rows] += np.maximum(expected_repeats(had, has) - has, 0) * (self._new_rows[own.rows] != ABSENT)
        yield Gap.of("item", old.ids(np.flatnonzero(gone)))
        yield Gap("verdict", int(lacking.sum()), old.ids(np.flatnonzero(lacking)))
        before, after = old.label[self._rows[0]], new.label[self._rows[1]]
        yield Gap.of("label", self.ids(np.flatnonzero((before != ABSENT) & ((after == ABSENT) | self._relabelled))))

    def notices(self) -> Iterator[Notice]:
        """The items that came, went or got another label."""
        changed = "The judged items changed, and only shared items are compared."
        for word, side, rows in zip(("Removed", "Added"), self.sides, self._rows, strict=True):
            if names := side.ids(np.delete(side.units.id.codes, rows)):
                yield Notice(f"{changed} {word} ({len(names):,})", names)
        if names := self.ids(np.flatnonzero(self._relabelled)):
            yield Notice(f"Labels changed, and those items are left out of the paired figures ({len(names):,})", names)
