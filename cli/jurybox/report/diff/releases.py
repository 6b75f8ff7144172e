"""Two reports as an analysis is given them, and what it gives back for a paired comparison."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np

from jurybox.errors import JuryboxError
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.fields import MOST_TASKS
from jurybox.report.diff.model import (
    Change,
    Gap,
    ItemChange,
    Measured,
    NotComparableError,
    Notice,
    ProblemChange,
    declared,
)
from jurybox.report.diff.naming import Naming, Pairing, Rows
from jurybox.report.diff.pairing import PairedOutcomes
from jurybox.report.diff.wording import title_of
from jurybox.report.model import PARTS, Report, Row, Scope
from jurybox.report.outcomes import Units
from jurybox.settings.section import AnalysisSettings
from jurybox.stats.differences import FEWEST_UNITS

Found = TypeVar("Found")

_COSMETIC = ("title", "simulated", "site.")
LEAST_OVERLAP = 0.95
"""Figures that cannot be paired are compared only when the sides share this much of their problems or items."""


@dataclass(frozen=True)
class Releases:
    """The two reports of a diff."""

    old: Report
    new: Report
    pairing: Pairing
    names: tuple[str, str]
    """What the two sides are called in what is shown."""
    tables: Sequence[type[AnalysisSettings]]
    """The analyses' tables of settings."""
    renamed_problems: Mapping[str, str] = field(default_factory=dict)
    """The new names by the old."""
    _shared: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def read(self, reader: Callable[[Report, Naming], Found]) -> tuple[Found, Found]:
        """What `reader` takes from each side's `outcomes`, old then new. A report may come from anywhere."""

        def side(report: Report, naming: Naming, name: str) -> Found:
            try:
                return reader(report, naming)
            except (msgspec.ValidationError, ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
                raise JuryboxError(
                    f"{name}: field 'outcomes' of the report is damaged ({error}). Build this report again."
                ) from None

        return side(self.old, self.pairing.old, self.names[0]), side(self.new, self.pairing.new, self.names[1])

    @cached_property
    def rows(self) -> tuple[Rows, Rows]:
        """Each side's rows in the diff's names, old then new."""
        return self.pairing.old.rows(self.old), self.pairing.new.rows(self.new)

    def shared(self, line_up: Callable[["Releases"], Found]) -> Found:
        """`line_up(self)`, made once for all the analyses that rest on the same outcomes."""
        if line_up not in self._shared:
            self._shared[line_up] = line_up(self)
        found: Found = self._shared[line_up]
        return found

    @cached_property
    def changed_settings(self) -> dict[str, tuple[Any, Any]]:
        """By dotted key, the old and new value of each changed setting that can change a number."""
        before, after = _flattened(self.old.settings), _flattened(self.new.settings)
        cosmetic = (*_COSMETIC, *(f"{own.table}.{key}" for own in self.tables for key in own.cosmetic))
        changed = (key for key in after if key in before and before[key] != after[key])
        return {key: (before[key], after[key]) for key in changed if not key.startswith(cosmetic)}

    def redefining_setting(self, metric: str) -> str | None:
        """A changed setting, or table of settings, under which this metric means something else."""
        keys = {part for key in self.changed_settings for part in (key, key.partition(".")[0])}
        return next((setting for setting in declared(metric).redefined_by if setting in keys), None)

    def notices(self) -> Iterator[Notice]:
        """What differs between the reports besides their data: names, settings, release, simulation."""
        old, new = self.old, self.new
        yield from self.pairing.notices
        if changed := self.changed_settings.items():
            shown = (f"{key}: {json.dumps(before)} -> {json.dumps(after)}" for key, (before, after) in changed)
            yield Notice("Settings changed", tuple(shown))
        if old.tool_version != new.tool_version:
            yield Notice("Different versions of jurybox made the reports", (old.tool_version, new.tool_version))
        if old.simulated != new.simulated:
            yield Notice(f"Only the {'old' if old.simulated else 'new'} side is simulated data")


def _flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with those in a table under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= {f"{key}.{inner}": each for inner, each in value.items()} if isinstance(value, dict) else {key: value}
    return flat


@dataclass(frozen=True)
class Ranked:
    """One of the new side's rankings of models."""

    metric: str
    scope: Scope
    """With a subject, it picks that model's rank."""
    figures: Mapping[str, Row] = field(default_factory=dict)
    """What each model is ranked by."""
    wins: Collection[tuple[str, str]] | None = None
    """Each winner and loser that the data tells apart. With None, only the ranks' intervals tell."""


class Paired:
    """One analysis's outcomes in two releases, lined up. A subclass overrides what it has to offer."""

    def __init__(self, releases: Releases) -> None:
        self.releases = releases

    def old_rows(self, rows: Rows) -> Rows:
        """The old side's rows, with any that it lacks and that its outcomes give."""
        return rows

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        """Both sides' outcomes of a metric that is a mean, in all slices and tasks; None for any other metric."""
        return None

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        """The paired difference. With None, the two reports' own intervals are compared, which is weaker."""
        paired = self.outcomes(metric, scope)
        return paired.measure(metric, scope) if paired else None

    def units(self, metric: str, scope: Scope) -> Units | None:
        """The problems or items behind a figure that `measure` can give for any task or slice."""
        paired = self.outcomes(metric, scope)
        return paired.new.units if paired and paired.new.task_weights is None else None

    def parts(self, gating: Sequence[Change]) -> Iterator[tuple[str, Scope]]:
        """The metric and scope of these figures in each task and slice, whether or not the reports have them."""
        for change in gating:
            gate = change.declared.gate
            # A rate of faults that is 0 on both sides is so in every part.
            if change.is_whole and gate and gate.by_part and (gate.suffices or change.old or change.new):
                units = self.units(change.metric, change.scope)
                for key in PARTS if units else ():
                    yield from ((change.metric, change.scope | {key: name}) for name in part_names(getattr(units, key)))

    def reply_features(self, subject: str) -> Mapping[str, PairedOutcomes]:
        """What both reports store of this model's replies on each problem: `failed`, `no_answer` or `length`."""
        return {}

    def rankings(self) -> Iterable[Ranked]:
        """The new side's rankings, the leading one first."""
        return ()

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        """Raise NotComparableError where the reports' own figures describe different data."""

    def notices(self, changes: Sequence[Change]) -> Iterable[Notice]:
        """What changed besides the model."""
        return ()

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        """What the old side has and the new lacks. `changes` are this analysis's own."""
        short = (each for each in changes if each.gates and each.is_whole and each.compared and each.missing)
        return [Gap.of("partly missing metric", map(title_of, short))]

    def obstacles(self, changes: Sequence[Change]) -> Iterable[Notice]:
        """Why the gate must not pass, even without a regression."""
        return ()

    def problems(self) -> Iterable[ProblemChange]:
        """The problems that got worse, or changed sides."""
        return ()

    def items(self) -> Iterable[ItemChange]:
        """The items on which a panel's vote changed sides."""
        return ()


def part_names(part: Coded) -> list[str]:
    """The tasks or slices that are worth a test of their own: the largest, with enough units and not all."""
    sizes = np.bincount(part.codes[part.codes != ABSENT])
    largest = sorted(np.argsort(-sizes, kind="stable")[:MOST_TASKS].tolist())
    return [part.names[code] for code in largest if FEWEST_UNITS <= sizes[code] < len(part.codes)]


def require_alike(overlap: float, *, drifts: bool = False) -> None:
    """For `check_like_for_like`. `drifts` says that the figure depends on a number of repeats that changed."""
    if overlap < LEAST_OVERLAP:
        raise NotComparableError("It cannot be paired, and the sides differ in their problems, items or labels.")
    if drifts:
        raise NotComparableError("This figure drifts with the number of repeats, which changed.")
