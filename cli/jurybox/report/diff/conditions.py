"""What changed between two reports besides the model, and which figures that makes incomparable."""

import json
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from rapidfuzz import fuzz

from jurybox.report.diff.model import Notice, declared
from jurybox.report.model import Report, Scope
from jurybox.settings.section import AnalysisSettings

_COSMETIC = ("title", "simulated", "site.")


ChangedSettings = Mapping[str, tuple[Any, Any]]


def changed_settings(old: Report, new: Report, tables: Iterable[type[AnalysisSettings]]) -> ChangedSettings:
    """By dotted key, the old and new value of each changed setting that can change a number."""
    before, after = dict(_flattened(old.settings)), dict(_flattened(new.settings))
    cosmetic = (*_COSMETIC, *(f"{own.table}.{key}" for own in tables for key in own.cosmetic))
    return {
        key: (before[key], value)
        for key, value in after.items()
        if key in before and before[key] != value and not key.startswith(cosmetic)
    }


def redefining_setting(metric: str, changed: ChangedSettings) -> str | None:
    """A changed setting, or table of settings, under which this metric means something else."""
    keys = {part for key in changed for part in (key, key.partition(".")[0])}
    return next((setting for setting in declared(metric).redefined_by if setting in keys), None)


def report_notices(old: Report, new: Report, changed: ChangedSettings) -> Iterator[Notice]:
    """What differs between the reports besides their data: settings, release, simulation."""
    if changed:
        shown = (f"{key}: {json.dumps(before)} -> {json.dumps(after)}" for key, (before, after) in changed.items())
        yield Notice("Settings changed", tuple(shown))
    if old.tool_version != new.tool_version:
        yield Notice("Different versions of jurybox made the reports", (old.tool_version, new.tool_version))
    if old.simulated != new.simulated:
        yield Notice(f"Only the {'old' if old.simulated else 'new'} side is simulated data")


@dataclass(frozen=True)
class Roster:
    """Whom one side has figures for, in the diff's names."""

    subjects: frozenset[str]
    judges: frozenset[tuple[str, str]]
    """Each with its config first."""

    @classmethod
    def of(cls, scopes: Collection[Scope]) -> "Roster":
        return cls(
            frozenset(str(scope["subject"]) for scope in scopes if "subject" in scope),
            frozenset(
                (str(scope["config"]), str(scope["judge"])) for scope in scopes if {"config", "judge"} <= scope.keys()
            ),
        )

    @cached_property
    def configs(self) -> frozenset[str]:
        return frozenset(config for config, _ in self.judges)

    def has(self, scope: Scope) -> bool:
        """Whether it has the subject, judge or config that this scope is about."""
        if "subject" in scope and scope["subject"] not in self.subjects:
            return False
        if "config" not in scope:
            return True
        return (scope["config"], scope["judge"]) in self.judges if "judge" in scope else scope["config"] in self.configs


def roster_notices(old: Roster, new: Roster) -> Iterator[Notice]:
    """The subjects, configs and judges that came or went."""
    yield from _came_and_went("subject", old.subjects - new.subjects, new.subjects - old.subjects)
    yield from _came_and_went("config", old.configs - new.configs, new.configs - old.configs)
    removed, added = (
        {judge for config, judge in ours.judges - theirs.judges if config in theirs.configs}
        for ours, theirs in ((old, new), (new, old))
    )
    yield from _came_and_went("judge", removed, added)


def _came_and_went(kind: str, removed: Set[str], added: Set[str]) -> Iterator[Notice]:
    consequence = ", and a panel's figures may change with them" if kind == "judge" else ""
    for word, names in (("Removed", removed), ("Added", added)):
        if names:
            yield Notice(f"The {kind}s changed{consequence}. {word}", tuple(sorted(names)))
    if removed and added:
        swap = shlex.join(max(product(sorted(removed), sorted(added)), key=lambda names: fuzz.ratio(*names)))
        yield Notice(f"If one {kind} took another's place, compare them with a flag such as", (f"--pair {swap}",))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            yield from _flattened(value, f"{key}.")
        else:
            yield prefix + key, value
