"""Which subject, judge or config of the old report stands against which of the new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from jurybox.errors import JuryboxError
from jurybox.records.columns import Coded
from jurybox.report.diff.model import Notice
from jurybox.report.diff.renames import new_releases
from jurybox.report.model import Report, Row, Scope

KINDS = ("subject", "judge", "config")

Named = TypeVar("Named")
RowKey = tuple[str, frozenset[tuple[str, str | int]]]
Rows = dict[RowKey, tuple[Scope, Row]]


@dataclass(frozen=True)
class Naming:
    """How one side's names appear in the diff, by kind."""

    renamed: Mapping[str, Mapping[str, str]]
    only: Mapping[str, frozenset[str]] | None = None
    """When the user sets one thing against another, the diff is about those alone."""

    def name(self, kind: str, name: str) -> str:
        return self.renamed[kind].get(name, name)

    def original(self, kind: str, name: str) -> str:
        """This side's own name for one of the diff's."""
        return next((own for own, shown in self.renamed[kind].items() if shown == name), name)

    def kept(self, kind: str, by_name: Mapping[str, Named]) -> dict[str, Named]:
        """The entries that the diff covers, under its names for them."""
        return {str(scope[kind]): entry for name, entry in by_name.items() if (scope := self.scope({kind: name}))}

    def column(self, kind: str, column: Coded) -> Coded:
        """The column in the diff's names. A name that another has taken over becomes empty."""
        shown = {
            code: name for name, code in self.kept(kind, {name: code for code, name in enumerate(column.names)}).items()
        }
        return Coded(column.codes, [shown.get(code, "") for code in range(len(column.names))])

    def scope(self, scope: Scope) -> Scope | None:
        """The scope in the diff's names, or None when the diff leaves it out."""
        shown = dict(scope)
        for key, value in scope.items():
            kind = _kind_of_other(scope) if key == "other" else key
            if kind in KINDS and isinstance(value, str):
                if value not in self.renamed[kind] and value in self.renamed[kind].values():
                    return None
                shown[key] = self.name(kind, value)
        if self.only is None:
            return shown
        kinds = [kind for kind in KINDS if shown.get(kind) in self.only[kind]]
        is_whole = "other" not in shown or "subject" in shown or ("judge" in shown and "config" in kinds)
        return shown if kinds and is_whole else None

    def rows(self, report: Report) -> Rows:
        """The rows that the diff covers, each with its scope in the diff's names."""
        rows = {}
        for row in report.metrics:
            if (scope := self.scope(row.scope)) is not None:
                if "other" in scope and _kind_of_other(scope) == "judge":
                    scope["judge"], scope["other"] = sorted((scope["judge"], scope["other"]), key=str)
                rows[row.metric, frozenset(scope.items())] = scope, row
        return rows


@dataclass(frozen=True)
class Pairing:
    old: Naming
    new: Naming
    notices: tuple[Notice, ...]


def _kind_of_other(scope: Scope) -> str:
    return next((kind for kind in ("subject", "judge") if kind in scope), "other")


def owner_of(scope: Scope) -> Scope:
    """The subject, judge and config that a figure is about."""
    return {kind: scope[kind] for kind in KINDS if kind in scope}


def names_in(report: Report) -> dict[str, list[str]]:
    """A report's subjects, judges and configs, sorted."""
    return {kind: sorted({str(row.scope[kind]) for row in report.metrics if kind in row.scope}) for kind in KINDS}


def pair_names(old: Report, new: Report, pairs: Sequence[tuple[str, str]]) -> Pairing:
    """Follow `pairs`, and pair by itself a name that is the only one on each side, or is a new date or version."""
    before, after = names_in(old), names_in(new)
    renamed: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}
    for old_name, new_name in pairs:
        kinds = [kind for kind in KINDS if old_name in before[kind] and new_name in after[kind]]
        if not kinds:
            raise JuryboxError(
                f"Cannot pair '{old_name}' with '{new_name}'. Name two subjects, two judges or two configs, the old "
                f"one first.\n  The old side has {_listed(before)}.\n  The new side has {_listed(after)}."
            )
        for kind in kinds:
            if old_name in renamed[kind] or new_name in renamed[kind].values():
                raise JuryboxError(f"'{old_name}' or '{new_name}' is paired twice. Run one diff for each pair.")
            renamed[kind][old_name] = new_name
    not_a_rename = any(
        old_name in after[kind] or new_name in before[kind]
        for kind in KINDS
        for old_name, new_name in renamed[kind].items()
    )
    only = {kind: frozenset(renamed[kind].values()) for kind in KINDS} if not_a_rename else None
    for kind in KINDS:
        if len(before[kind]) == len(after[kind]) == 1:
            renamed[kind][before[kind][0]] = after[kind][0]
        elif only is None:
            gone, come = set(before[kind]) - set(after[kind]), set(after[kind]) - set(before[kind])
            renamed[kind] |= new_releases(gone - renamed[kind].keys(), come - set(renamed[kind].values()))
    notices = tuple(
        Notice(f"Two {kind}s with different names are compared, old then new", (old_name, new_name))
        for kind in KINDS
        for old_name, new_name in renamed[kind].items()
        if old_name != new_name
    )
    return Pairing(Naming(renamed, only), Naming({kind: {} for kind in KINDS}, only), notices)


def _listed(names: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(str(Notice(f"{kind}s", tuple(found)))[:-1] for kind, found in names.items() if found) or "none"
