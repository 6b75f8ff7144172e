"""The rule for repeats, applied to records that share a key.

Runs under other settings get subjects of their own. Any other difference that looks like a condition is named.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest.containers import jsontext
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.columns import Table
from jurybox.ingest.joining.keys import group_starts, packed
from jurybox.ingest.joining.repeats import THINKING, asking_field, described, flattened, is_data_set, role
from jurybox.ingest.joining.sink import RAW_FIELDS, RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.fields import FIELDS, Kind
from jurybox.records.kinds import run_item_id

ROWS_SAMPLED = 5_000
_ROWS_OF_A_GROUP = 1_000
_GROUPS_COMPARED = 50
_MOST_SETUPS = 20
"""A setting with more values than this was drawn anew for each run, and makes no subjects."""
_SHARE_BALANCED = 0.8
_OF_KIND: dict[Kind, tuple[str, str, str]] = {
    "run": ("run_index", "raw_output", "problem_id or subject"),
    "verdict": ("repeat", "verdict", "item_id, judge or config"),
    "preference": ("repeat", "prefers", "item_id, judge, first or config"),
    "rating": ("repeat", "rating", "item_id, judge, criterion or config"),
}

_Conditions = dict[str, Any]


def warn_of_false_repeats(sink: RecordSink, kind: Kind, group: Ints, rows: Ints) -> None:
    """Warn where the records of one group differ in a condition, or come from copies. `rows` are sorted by group."""
    index, _, keys = _OF_KIND[kind]
    if candidates_of(sink, kind) and (differing := _conditions_that_differ(sink, kind, group, rows)):
        sink.warnings.append(
            f"Some {kind}s count as repeats of each other, though they differ in {listed(differing)}. "
            f"If they are not repeats, give them their own {keys}."
        )
    if (sink.tables[kind][index] == ABSENT).any() and len(sink.files) > 1:
        _check_for_copies(sink, kind, group, rows)


def candidates_of(sink: RecordSink, kind: Kind) -> set[str]:
    """The fields in use that may tell repeats from others. Defining a field does not take it from among them."""
    exempt = {name for name, field in FIELDS[kind].items() if not field.keeps_apart}
    return {name for name in sink.field_names[kind] - exempt if role(name) != "incidental" or name in THINKING}


def groups_of(group: Ints, rows: Ints, most_rows: int | None = None) -> Iterator[Ints]:
    """The groups of several rows, or whole groups spread evenly over the data that hold about `most_rows`."""
    # Going by the stretches of rows that continue a group, one of a single row costs nothing.
    edges = np.flatnonzero(np.diff(group_starts(group[rows]), append=True))
    starts, sizes = edges[::2], edges[1::2] - edges[::2] + 1
    step = 1
    if most_rows:
        sizes = np.minimum(sizes, _ROWS_OF_A_GROUP)
        step += int(sizes.sum()) // most_rows
    for start, size in zip(starts[::step].tolist(), sizes[::step].tolist(), strict=True):
        yield rows[start : start + size]


def conditions_of(sink: RecordSink, kind: Kind, rows: Ints, candidates: set[str]) -> list[_Conditions]:
    """The values of these fields in each row, by path. Rows that are written alike share one object."""
    decoded: dict[tuple[tuple[str, bytes], ...], _Conditions] = {}
    found = []
    for row in rows.tolist():
        fields = RAW_FIELDS.decode(sink.line(kind, row))
        written = tuple((name, bytes(value)) for name, value in fields.items() if name in candidates)
        if written not in decoded:
            values = flattened({name: jsontext.parse(value) for name, value in written})
            decoded[written] = {path: value for path, value in values.items() if role(path) != "incidental"}
        found.append(decoded[written])
    return found


def _differing(conditions: list[_Conditions]) -> set[str]:
    """A record that lacks a field says nothing, but `params` that lack a setting say that it was not set."""
    distinct = list({id(each): each for each in conditions}.values())
    if len(distinct) < 2:
        return set()
    with_params = [each for each in distinct if any(path.startswith("params.") for path in each)]
    differing = set()
    for path in set().union(*distinct):
        stating = with_params if path.startswith("params.") else [each for each in distinct if path in each]
        if any(each.get(path) != stating[0].get(path) for each in stating):
            differing.add(path)
    return differing


def keep_setups_apart(sink: RecordSink) -> None:
    """Where a cell's runs differ in a setting, add it to their subject, unless other records refer to the old name."""
    if not (candidates := candidates_of(sink, "run")):
        return
    table = sink.tables["run"]
    subject, problem = (sink.names[name].recoded(table[name]) for name in ("subject", "problem_id"))
    cell = packed([subject.codes, problem.codes])
    rows = np.argsort(cell, kind="stable")

    def causes(members: Ints) -> set[str]:
        indices = table["run_index"][members].tolist()
        # An index of its own for each run is the user's word that they are one model's.
        if ABSENT not in indices and len(set(indices)) == len(indices):
            return set()
        return {path for path in _differing(conditions_of(sink, "run", members, candidates)) if role(path) == "setup"}

    if not any(map(causes, groups_of(cell, rows, ROWS_SAMPLED))):
        return
    apart: dict[int, set[str]] = defaultdict(set)
    for members in groups_of(cell, rows):
        if paths := causes(members):
            apart[int(subject.codes[members[0]])] |= paths
    chosen = np.flatnonzero(np.isin(subject.codes, list(apart)))
    bound = subject.codes[chosen[_are_referred_to(sink, chosen)]]
    chosen = chosen[~np.isin(subject.codes[chosen], bound)]
    names: dict[int, dict[int, str]] = defaultdict(dict)
    for row, values in zip(chosen.tolist(), conditions_of(sink, "run", chosen, candidates), strict=True):
        code = int(subject.codes[row])
        if not apart[code].isdisjoint(values):
            names[code][row] = f"{subject.names[code]} ({described(values, apart[code])})"
    names = {code: new for code, new in names.items() if len(set(new.values())) <= _MOST_SETUPS}
    if names:
        sink.rewrite("run", "subject", {row: name for new in names.values() for row, name in new.items()})
        differing = listed(sorted(set().union(*map(apart.__getitem__, names))))
        sink.warnings.append(
            f"Some runs of one problem_id and subject differ in {differing}. They are no repeats, so they get their "
            f"own subject, such as {shown(min(names[min(names)].values()))}. If they are, give each its own run_index."
        )


def _are_referred_to(sink: RecordSink, rows: Ints) -> Bools:
    """Whether another record names each run's cell, by its keys or in an item's id."""
    problems, subjects, items = (sink.names[field].in_order_seen() for field in ("problem_id", "subject", "item_id"))

    def cells(table: Table, chosen: Ints | Bools) -> list[str]:
        keys = zip(table["problem_id"][chosen].tolist(), table["subject"][chosen].tolist(), strict=True)
        return [run_item_id(problems[problem], subjects[subject], 0).rpartition("|")[0] for problem, subject in keys]

    named = {item.rpartition("|")[0] for item in items}
    for kind, table in sink.tables.items():
        if kind != "run":
            named.update(cells(table, (table["problem_id"] != ABSENT) & (table["subject"] != ABSENT)))
    return np.array([cell in named for cell in cells(sink.tables["run"], rows)], bool)


def _conditions_that_differ(sink: RecordSink, kind: Kind, group: Ints, rows: Ints) -> list[str]:
    """Fields whose names say so, and any other that most groups go through in the same way, as by design."""
    candidates, index = candidates_of(sink, kind), sink.tables[kind][_OF_KIND[kind][0]]
    named: set[str] = set()
    holding: Counter[str] = Counter()
    designs: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for members in groups_of(group, rows, ROWS_SAMPLED):
        conditions = conditions_of(sink, kind, members, candidates)
        holding.update(set().union(*conditions))
        for path in _differing(conditions):
            values = [each.get(path) for each in conditions]
            if kind == "run" and any(asking_field(path, value) for value in values):
                continue  # Runs that were asked something else have problems of their own by now.
            if kind != "run" and is_data_set(path):
                problem = f"differs from {sink.place(kind, members[0])}, so one id stands for two items"
                other = next(row for row, value in zip(members, values, strict=True) if value != values[0])
                sink.fault_at(kind, other, path, problem, f"Give --map task={path}, or each item its own id.")
            elif role(path) != "unknown":
                named.add(path)
            elif not _counts_along(values, index[members].tolist()):
                designs[path][tuple(sorted(map(str, values)))] += 1
    by_design = (
        path for path, seen in designs.items() if max(seen.values()) >= max(2, _SHARE_BALANCED * holding[path])
    )
    return sorted(named.union(by_design))


def _counts_along(values: list[Any], indices: list[int]) -> bool:
    """Whether a field is the record's index under another name."""
    written = list(map(str, values))
    return ABSENT not in indices and any(written == [str(index + first) for index in indices] for first in (0, 1))


def _check_for_copies(sink: RecordSink, kind: Kind, group: Ints, rows: Ints) -> None:
    """Two files with the same answers may be true repeats. They are not if one has the indices that the other lacks."""
    table, (index, answer, _) = sink.tables[kind], _OF_KIND[kind]
    groups = [members for members in groups_of(group, rows, ROWS_SAMPLED) if (table[index][members] == ABSENT).any()]
    alike: dict[tuple[int, int], bool] = {}
    numbered: dict[tuple[int, int], int] = {}
    for members in map(np.sort, groups[:: len(groups) // _GROUPS_COMPARED + 1]):
        answers = defaultdict(list)
        for row, file in zip(members.tolist(), table.files(members).tolist(), strict=True):
            answers[file].append(msgspec.json.decode(sink.line(kind, row)).get(answer))
        if len(answers) == 2:
            one, other = sorted(answers)
            is_copy = answers[one] == answers[other] and set(answers[one]) != {None}
            alike[one, other] = alike.get((one, other), True) and is_copy
            for row in members[table[index][members] == 0].tolist():
                numbered.setdefault((one, other), row)
    for pair in sorted(pair for pair, is_copy in alike.items() if is_copy):
        both = f"{' and '.join(sink.files[file].name for file in pair)} seem to hold the same {kind}s"
        if pair in numbered:
            remedy = f"Give only one of them, or give the {kind}s of each their own {index}."
            sink.fault_at(kind, numbered[pair], index, f"{both}, with and without it", remedy)
        else:
            sink.warnings.append(
                f"{both}, which without a {index} count twice, as repeats. "
                "If one was made from the other, give only one."
            )
