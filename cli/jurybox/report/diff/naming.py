"""Which subject, judge or config of the old report stands against which of the new, and which came or went."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TypeVar

from rapidfuzz import fuzz

from jurybox.errors import JuryboxError
from jurybox.records.columns import Coded
from jurybox.report.diff.model import KINDS, Notice
from jurybox.report.model import Report, Row, RowKey, Scope, row_key

Named = TypeVar("Named")
Rows = dict[RowKey, tuple[Scope, Row]]

_DATE = re.compile(
    r"(?<![a-z0-9.=])(?:20\d\d[-_.]?[01]\d(?:[-_.]?[0-3]\d(?:t\d{4,6}z?)?)?|[01]\d[-_](?:20\d\d|[0-3]\d)|[012]\d[0-3]\d|latest)"
    r"(?![a-z0-9]|\.\d)"
)
_WORD = re.compile(r"\d+(?:[._x]\d+)*[kmbt](?![a-z0-9])|[^-_/@:,()\s]+")
"""A size such as 7b, 1_5b or 8x7b is one word."""
_VERSION = re.compile(r"(?:v|([a-z]{3,}|[om](?=\d(?!\d))))?\d+(?:\.\d+)*")
_SETUP_WORDS = re.compile(
    r"[tkpnb]|q\d|temp(?:erature)?|top|seed|(?:few)?shots?|bits?|int|tokens?|ctx|context|budget|rank|dim|lr|of|pass|maj"
    r"|beams?|samples?|turns|steps|rounds|retries|layers"
)
"""A number beside one of these says how the model was run, not which release it is."""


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
        codes = self.kept(kind, {name: code for code, name in enumerate(column.names)})
        shown = {code: name for name, code in codes.items()}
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
                rows[row_key(row.metric, scope)] = scope, row
        return rows


@dataclass(frozen=True)
class Pairing:
    old: Naming
    new: Naming
    notices: tuple[Notice, ...]


def _kind_of_other(scope: Scope) -> str:
    return next((kind for kind in ("subject", "judge") if kind in scope), "other")


def _names_in(report: Report) -> dict[str, list[str]]:
    """A report's subjects, judges and configs, sorted."""
    return {kind: sorted({str(row.scope[kind]) for row in report.metrics if kind in row.scope}) for kind in KINDS}


def pair_names(old: Report, new: Report, pairs: Sequence[tuple[str, str]]) -> Pairing:
    """Follow `pairs`, and pair by itself a name that is the only one on each side, or is a new date or version."""
    before, after = _names_in(old), _names_in(new)
    renamed: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}
    for old_name, new_name in pairs:
        kinds = [kind for kind in KINDS if old_name in before[kind] and new_name in after[kind]]
        if not kinds:
            raise JuryboxError(
                f"Cannot pair '{old_name}' with '{new_name}'. Name two models, two judges or two prompts, the old "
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


def _undated(name: str) -> tuple[str, ...]:
    def drop(date: re.Match[str]) -> str:
        beside = [*_WORD.findall(date.string[: date.start()])[-1:], *_WORD.findall(date.string[date.end() :])[:1]]
        return date[0] if any(map(_SETUP_WORDS.fullmatch, beside)) else " "

    return tuple(_WORD.findall(_DATE.sub(drop, name.casefold())))


def _unversioned(name: str) -> tuple[str, ...]:
    words, kept = _undated(name), []
    for place, word in enumerate(words):
        version = _VERSION.fullmatch(word)
        beside = [version[1]] if version and version[1] else words[max(place - 1, 0) : place + 2]
        if not version or any(map(_SETUP_WORDS.fullmatch, beside)):
            kept.append(word)
        elif version[1]:
            kept.append(version[1])
    return tuple(kept)


def new_releases(gone: Set[str], come: Set[str]) -> dict[str, str]:
    """From old name to new, where exactly one of each differs only in a date or, failing that, a version."""
    found: dict[str, str] = {}
    for stem in (_undated, _unversioned):
        groups: dict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((gone - found.keys(), come - set(found.values()))):
            for name in sorted(names):
                groups[stem(name)][side].append(name)
        found |= {old[0]: new[0] for old, new in groups.values() if len(old) == len(new) == 1}
    return found


@dataclass(frozen=True)
class Roster:
    """Whom one side has figures for, in the diff's names."""

    subjects: frozenset[str]
    judges: frozenset[tuple[str, str]]
    """Each with its config first."""

    @classmethod
    def of(cls, scopes: Collection[Scope]) -> "Roster":
        subjects = frozenset(str(scope["subject"]) for scope in scopes if "subject" in scope)
        judged = (scope for scope in scopes if {"config", "judge"} <= scope.keys())
        return cls(subjects, frozenset((str(scope["config"]), str(scope["judge"])) for scope in judged))

    @cached_property
    def configs(self) -> frozenset[str]:
        return frozenset(config for config, _ in self.judges)

    def judges_not_in(self, other: "Roster") -> set[str]:
        """Its judges that the other side lacks, under the configs that both have."""
        return {judge for config, judge in self.judges - other.judges if config in other.configs}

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
    yield from _came_and_went("judge", old.judges_not_in(new), new.judges_not_in(old))


def _came_and_went(kind: str, removed: Set[str], added: Set[str]) -> Iterator[Notice]:
    consequence = ", and a panel's figures may change with them" if kind == "judge" else ""
    for word, names in (("Removed", removed), ("Added", added)):
        if names:
            yield Notice(f"The {kind}s changed{consequence}. {word}", tuple(sorted(names)))
    if removed and added:
        swap = shlex.join(max(product(sorted(removed), sorted(added)), key=lambda names: fuzz.ratio(*names)))
        yield Notice(f"If one {kind} took another's place, compare them with a flag such as", (f"--pair {swap}",))
