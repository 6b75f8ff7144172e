"""Line up two reports' judged items, with their labels and each judge's tallies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from jurybox.analyses.judges.outcomes import KEY, Column, StoredVerdicts, unpack_spans
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.dataset import ABSENT
from jurybox.records.kinds import run_item_id
from jurybox.report.diff.missing import expected_repeats
from jurybox.report.diff.model import Gap, Notice
from jurybox.report.diff.naming import Naming
from jurybox.report.model import Report
from jurybox.stats.votes import Votes


@dataclass(frozen=True)
class Tallies:
    rows: Ints
    counts: Ints
    """Accepts, rejects and nulls, with a column for each of `rows`."""


@dataclass(frozen=True)
class Judged:
    """One side's items, in the diff's names."""

    ids: list[str]
    label: Ints
    planted: Bools
    is_run: Bools
    problem: NDArray[Any]
    subject: NDArray[Any]
    slice: NDArray[Any]
    judges: dict[tuple[str, str], Tallies]
    """By config and judge."""

    def judged_by(self, config: str) -> Bools:
        judged = np.zeros(len(self.ids), dtype=bool)
        for key, tallies in self.judges.items():
            if key[0] == config:
                judged[tallies.rows] = True
        return judged


def read_judged(report: Report, naming: Naming) -> Judged | None:
    if KEY not in report.outcomes:
        return None
    stored = msgspec.convert(report.outcomes[KEY], StoredVerdicts)
    total = len(stored.ids)

    def rows_of(column: Column[Any], dtype: type = object) -> NDArray[Any]:
        return np.array(column.values, dtype=dtype)[column.places(total)]

    judges = {}
    for config, stored_judges in stored.configs.items():
        for judge, calls in stored_judges.items():
            if (scope := naming.scope({"config": config, "judge": judge})) is not None:
                rows = unpack_spans(calls.items, total)
                counts = np.array(calls.tallies.values, dtype=np.int32).reshape(-1, 3)[calls.tallies.places(len(rows))]
                judges[str(scope["config"]), str(scope["judge"])] = Tallies(rows, counts.T)
    if not judges:
        return None
    labels = np.array([ABSENT if label is None else label for label in stored.label.values], dtype=np.int8)
    problem = rows_of(stored.problem)
    return Judged(
        ids=_renamed_ids(stored.ids, problem, rows_of(stored.subject), naming),
        label=labels[stored.label.places(total)],
        planted=rows_of(stored.planted, bool),
        is_run=rows_of(stored.is_run, bool),
        problem=problem,
        subject=rows_of(
            Column([name and naming.name("subject", name) for name in stored.subject.values], stored.subject.codes)
        ),
        slice=rows_of(stored.slice),
        judges=judges,
    )


def _renamed_ids(ids: list[str], problems: NDArray[Any], subjects: NDArray[Any], naming: Naming) -> list[str]:
    """A run's item id holds its subject's name, so it follows a renamed subject."""
    ids = list(ids)
    for old_name, new_name in naming.renamed["subject"].items():
        if old_name == new_name or naming.only is not None:
            continue
        for row in np.flatnonzero((subjects == old_name) & problems.astype(bool)).tolist():
            before, after = (run_item_id(problems[row], name, 0)[:-1] for name in (old_name, new_name))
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
    is_run: Bools

    @cached_property
    def due_calls(self) -> Floats:
        return expected_repeats(self.old.calls()[0], self.new.calls()[0])


class SharedItems:
    """The items that both sides judged, in the new side's order."""

    def __init__(self, old: Judged, new: Judged) -> None:
        self._sides = old, new
        if old.ids == new.ids:
            places = np.arange(len(new.ids))
        else:
            row_of = dict(zip(old.ids, range(len(old.ids)), strict=True))
            places = np.array([row_of.get(name, ABSENT) for name in new.ids], dtype=np.int64)
        before, after = self._rows = places[places != ABSENT], np.flatnonzero(places != ABSENT)
        # A changed label would be taken for a change in the judge: a strict judge looks worse on a better model.
        changed = old.label[before] != new.label[after]
        self._labels = np.where(changed, ABSENT, new.label[after])
        # A run is a fresh answer in each release, so its new label is no news about the labelling.
        self._relabelled = changed & ~(old.is_run[before] & new.is_run[after])
        self._planted = old.planted[before] | new.planted[after]
        self._units = _units(np.where(new.problem[after].astype(bool), new.problem[after], old.problem[before]))
        self._slices = np.where(old.slice[before] == new.slice[after], new.slice[after], np.array(None))
        self.configs = sorted({config for config, _ in old.judges} & {config for config, _ in new.judges})
        self.overlap = {config: self._overlap(config) for config in {config for config, _ in new.judges}}
        """Of the items that a config judged on either side, the share that it judged on both with the same label."""

    def _overlap(self, config: str) -> float:
        old, new = (side.judged_by(config) for side in self._sides)
        both = old[self._rows[0]] & new[self._rows[1]]
        return int(np.sum(both & ~self._relabelled)) / max(int(old.sum() + new.sum() - both.sum()), 1)

    def judges(self, config: str) -> tuple[list[str], list[str]]:
        """Each side's, in the order of the rows of `votes`."""
        old, new = (sorted(judge for key, judge in side.judges if key == config) for side in self._sides)
        return old, new

    def columns(self, slice_name: str | None) -> Ints:
        """The items that the report's figures count: planted defects are not among them."""
        return np.flatnonzero(~self._planted if slice_name is None else ~self._planted & (self._slices == slice_name))

    def item_id(self, column: int) -> str:
        return self._sides[1].ids[int(self._rows[1][column])]

    def votes(self, config: str) -> tuple[Votes, Votes]:
        def side(judged: Judged, rows: Ints, judges: Sequence[str]) -> Votes:
            counts = np.zeros((3, len(judges), len(judged.ids)), dtype=np.int32)
            for place, judge in enumerate(judges):
                tallies = judged.judges[config, judge]
                counts[:, place, tallies.rows] = tallies.counts
            accepts, rejects, nulls = counts.take(rows, axis=2)
            return Votes(accepts, rejects, nulls, self._labels, self._units)

        old, new = map(side, self._sides, self._rows, self.judges(config))
        return old, new

    @cached_property
    def _new_rows(self) -> Ints:
        """For each of the old side's items its row on the new side, or ABSENT."""
        rows = np.full(len(self._sides[0].ids), ABSENT)
        rows[self._rows[0]] = self._rows[1]
        return rows

    @cached_property
    def _retired(self) -> Bools:
        """The old side's answers by a subject that has none on the new. They are counted as that subject."""
        old, new = self._sides
        present = {None, *new.subject}
        absent = np.array([subject not in present for subject in old.subject], dtype=bool)
        return np.asarray(absent & (self._new_rows == ABSENT))

    def as_of_old(self, config: str, judge: str) -> "OldItems":
        """A judge's two sides on every item that it had on the old one, whether or not the new has them."""
        old, new = self._sides
        before, after = old.judges[config, judge], new.judges[config, judge]
        rows = self._new_rows[before.rows]
        counts = np.zeros((3, len(new.ids) + 1), dtype=np.int32)  # the last column stands for ABSENT
        counts[:, after.rows] = after.counts
        units = _units(old.problem[before.rows])
        labels = old.label[before.rows], np.append(new.label, ABSENT)[rows]
        first, second = (
            Votes(tallies[:1], tallies[1:2], tallies[2:], label, units)
            for tallies, label in zip((before.counts, counts[:, rows]), labels, strict=True)
        )
        retired = self._retired[before.rows]
        return OldItems(
            first,
            second,
            before.rows,
            (rows == ABSENT) & ~retired,
            old.planted[before.rows] | retired,
            old.is_run[before.rows],
        )

    def gaps(self) -> Iterator[Gap]:
        old, new = self._sides
        gone, lacking = np.zeros(len(old.ids), dtype=bool), np.zeros(len(old.ids))
        for config, judge in old.judges.keys() & new.judges.keys():
            own = self.as_of_old(config, judge)
            gone[own.rows] |= own.gone
            lacking[own.rows] += np.maximum(own.due_calls - own.new.calls()[0], 0) * (
                self._new_rows[own.rows] != ABSENT
            )
        yield Gap.of("item", (old.ids[row] for row in np.flatnonzero(gone).tolist()))
        yield Gap("verdict", int(lacking.sum()), tuple(old.ids[row] for row in np.flatnonzero(lacking).tolist()))
        before, after = old.label[self._rows[0]], new.label[self._rows[1]]
        lost = (before != ABSENT) & ((after == ABSENT) | self._relabelled)
        yield Gap.of("label", map(self.item_id, np.flatnonzero(lost).tolist()))

    def notices(self) -> Iterator[Notice]:
        changed = "The judged items changed, and only shared items are compared."
        for word, side, rows in zip(("Removed", "Added"), self._sides, self._rows, strict=True):
            unshared = np.ones(len(side.ids), dtype=bool)
            unshared[rows] = False
            if names := tuple(side.ids[row] for row in np.flatnonzero(unshared).tolist()):
                yield Notice(f"{changed} {word} ({len(names):,})", names)
        if names := tuple(map(self.item_id, np.flatnonzero(self._relabelled).tolist())):
            yield Notice(f"Labels changed, and those items are left out of the paired figures ({len(names):,})", names)


def _units(problems: NDArray[Any]) -> Ints:
    """Items of one problem share a unit; an item with none is its own."""
    named = problems.astype(bool)
    codes = {name: code for code, name in enumerate(dict.fromkeys(problems[named]))}
    units = len(codes) + np.arange(len(problems))
    units[named] = [codes[name] for name in problems[named]]
    return units
