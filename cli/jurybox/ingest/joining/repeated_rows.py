"""The rule for repeats, applied to records that share a key.

Runs are kept apart where a field says how they differ. Any other difference that looks like a condition is named.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest.containers import jsontext
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.columns import Table
from jurybox.ingest.joining.keys import group_starts, packed
from jurybox.ingest.joining.repeats import THINKING, Role, described, flattened, role, value_label
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.fields import FIELDS, Kind
from jurybox.records.kinds import run_item_id

_ROWS_SAMPLED = 5_000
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
_FIELDS_OF = msgspec.json.Decoder(dict[str, msgspec.Raw])

_Conditions = dict[str, Any]


def keep_runs_apart(sink: RecordSink) -> None:
    """Give runs that are no repeats their own problem or subject, unless other records refer to the old names."""
    if _candidates(sink, "run"):
        _rename(sink, "problem_id", "question")
        _rename(sink, "subject", "setup")


def warn_of_false_repeats(sink: RecordSink, kind: Kind, group: Ints, rows: Ints) -> None:
    """Warn where the records of one group differ in a condition, or come from copies. `rows` are sorted by group."""
    index, _, keys = _OF_KIND[kind]
    if _candidates(sink, kind) and (differing := _conditions_that_differ(sink, kind, group, rows)):
        sink.warnings.append(
            f"Some {kind}s count as repeats of each other, though they differ in {listed(differing)}. "
            f"If they are not repeats, give them their own {keys}."
        )
    if (sink.tables[kind][index] == ABSENT).any() and len(sink.files) > 1:
        _warn_of_copies(sink, kind, group, rows)


def _candidates(sink: RecordSink, kind: Kind) -> set[str]:
    """The fields in use that may tell repeats from others. Defining a field does not take it from among them."""
    exempt = {name for name, field in FIELDS[kind].items() if not field.keeps_apart}
    return {name for name in sink.field_names[kind] - exempt if role(name) != "incidental" or name in THINKING}


def _groups(group: Ints, rows: Ints, most_rows: int | None = None) -> Iterator[Ints]:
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


def _conditions(sink: RecordSink, kind: Kind, rows: Ints, candidates: set[str]) -> list[_Conditions]:
    """The values of these fields in each row, by path. Rows that are written alike share one object."""
    decoded: dict[tuple[tuple[str, bytes], ...], _Conditions] = {}
    found = []
    for row in rows.tolist():
        fields = _FIELDS_OF.decode(sink.line(kind, row))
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


def _rename(sink: RecordSink, field: Literal["problem_id", "subject"], wanted: Role) -> None:
    """Where the runs of a cell differ in a field of the `wanted` role, add its value to their `field`."""
    table, candidates = sink.tables["run"], _candidates(sink, "run")
    keys = {name: sink.names[name].recoded(table[name]) for name in ("subject", "problem_id")}
    cell = packed([coded.codes for coded in keys.values()])
    rows = np.argsort(cell, kind="stable")
    stated = set(sink.tables["problem"]["problem_id"].tolist()) if field == "problem_id" else set()

    def causes(members: Ints) -> set[str]:
        indices = table["run_index"][members].tolist()
        # An index of its own for each run, or one problem record for all, is the user's word that they are repeats.
        if (ABSENT not in indices and len(set(indices)) == len(indices)) or table[field][members[0]] in stated:
            return set()
        return {path for path in _differing(_conditions(sink, "run", members, candidates)) if role(path) == wanted}

    if not any(map(causes, _groups(cell, rows, _ROWS_SAMPLED))):
        return
    apart: dict[int, set[str]] = defaultdict(set)
    for members in _groups(cell, rows):
        if paths := causes(members):
            apart[int(keys[field].codes[members[0]])] |= paths
    chosen = np.flatnonzero(np.isin(keys[field].codes, list(apart)))
    bound = keys[field].codes[chosen[_are_referred_to(sink, chosen)]]
    chosen = chosen[~np.isin(keys[field].codes[chosen], bound)]
    names: dict[int, dict[int, str]] = defaultdict(dict)
    for row, values in zip(chosen.tolist(), _conditions(sink, "run", chosen, candidates), strict=True):
        code = int(keys[field].codes[row])
        if not apart[code].isdisjoint(values):
            names[code][row] = _new_name(keys[field].names[code], values, apart[code], wanted)
    names = {code: new for code, new in names.items() if wanted != "setup" or len(set(new.values())) <= _MOST_SETUPS}
    if names:
        _write_names(sink, field, {row: name for new in names.values() for row, name in new.items()})
        differing = listed(sorted(set().union(*map(apart.__getitem__, names))))
        sink.warnings.append(
            f"Some runs of one problem_id and subject differ in {differing}. They are no repeats, so they get their "
            f"own {field}, such as {shown(min(names[min(names)].values()))}. If they are, give each its own run_index."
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


def _new_name(old: str, values: _Conditions, paths: set[str], wanted: Role) -> str:
    if wanted == "setup":
        return f"{old} ({described(values, paths)})"
    return "/".join([*(value_label(path, values[path]) for path in sorted(paths) if path in values), old])


def _write_names(sink: RecordSink, field: str, names: dict[int, str]) -> None:
    """Give these rows of runs their new names, in the column and in the record."""
    table, rows = sink.tables["run"], list(names)
    for row, name in names.items():
        line = msgspec.json.encode({**_FIELDS_OF.decode(sink.line("run", row)), field: name})
        table["line_start"][row], table["line_length"][row] = sink.spool.append(line), len(line)
    table[field][rows] = sink.names[field].codes(list(names.values()))


def _conditions_that_differ(sink: RecordSink, kind: Kind, group: Ints, rows: Ints) -> list[str]:
    """Fields whose names say so, and any other that most groups go through in the same way, as by design."""
    candidates, index = _candidates(sink, kind), sink.tables[kind][_OF_KIND[kind][0]]
    named: set[str] = set()
    holding: Counter[str] = Counter()
    designs: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for members in _groups(group, rows, _ROWS_SAMPLED):
        conditions = _conditions(sink, kind, members, candidates)
        holding.update(set().union(*conditions))
        for path in _differing(conditions):
            values = [each.get(path) for each in conditions]
            if role(path) != "unknown":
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


def _warn_of_copies(sink: RecordSink, kind: Kind, group: Ints, rows: Ints) -> None:
    table, (index, answer, _) = sink.tables[kind], _OF_KIND[kind]
    groups = [members for members in _groups(group, rows, _ROWS_SAMPLED) if (table[index][members] == ABSENT).any()]
    alike: dict[tuple[int, int], bool] = {}
    for members in map(np.sort, groups[:: len(groups) // _GROUPS_COMPARED + 1]):
        answers = defaultdict(list)
        for row, file in zip(members.tolist(), table.files(members).tolist(), strict=True):
            answers[file].append(msgspec.json.decode(sink.line(kind, row)).get(answer))
        if len(answers) == 2:
            one, other = sorted(answers)
            is_copy = answers[one] == answers[other] and set(answers[one]) != {None}
            alike[one, other] = alike.get((one, other), True) and is_copy
    for one, other in sorted(pair for pair, is_copy in alike.items() if is_copy):
        sink.warnings.append(
            f"{sink.files[one].name} and {sink.files[other].name} seem to hold the same {kind}s, which without a "
            f"{index} count twice, as repeats. If one was made from the other, give only one."
        )
