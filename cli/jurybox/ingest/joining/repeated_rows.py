"""The rule for repeats, applied to records that share a key.

Runs and calls under other settings get subjects and judges of their own. Any other difference that looks like a
condition is named.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest.containers import jsontext
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.keys import groups_of, packed
from jurybox.ingest.joining.repeats import THINKING, asking_field, described, flattened, is_data_set, role, sets_apart
from jurybox.ingest.joining.sink import RAW_FIELDS, RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.fields import FIELDS, RUN_KEYS, Kind
from jurybox.records.kinds import run_item_id

ROWS_SAMPLED = 5_000
_GROUPS_COMPARED = 50
_MOST_SETUPS = 20
"""A setting with more values than this was drawn anew for each run, and makes no subjects."""
_SHARE_BALANCED = 0.8
_OF_A_CALL = ("config", "judge", "criterion", "item_id", "first", "context")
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
    """The paths whose values differ. An absent field matches any, but a setting absent from `params` is unset."""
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


def keep_setups_apart(sink: RecordSink, kind: Kind) -> None:
    """Where repeats differ in a setting, add it to the name of their subject or judge."""
    if not (candidates := candidates_of(sink, kind) - {"task"}):
        return
    table, keys = sink.tables[kind], RUN_KEYS[:2] if kind == "run" else _OF_A_CALL
    field = "subject" if kind == "run" else "judge"
    group = packed([sink.ranked(kind, name) for name in keys])
    rows = np.argsort(group, kind="stable")
    rows = rows[~table["human"][rows]]
    if not _settings_that_differ(sink, kind, field, groups_of(group, rows, ROWS_SAMPLED)):
        return
    apart, owner = _settings_that_differ(sink, kind, field, groups_of(group, rows)), table[field]
    chosen = np.flatnonzero(np.isin(owner, list(apart)))
    if kind == "run":
        # Other records could not follow runs that have no index.
        unnumbered = chosen[table["run_index"][chosen] == ABSENT]
        chosen = chosen[~np.isin(owner[chosen], owner[unnumbered[_are_referred_to(sink, unnumbered)]])]
    old = sink.names[field].in_order_seen()
    names: dict[int, dict[int, str]] = defaultdict(dict)
    for row, values in zip(chosen.tolist(), conditions_of(sink, kind, chosen, candidates), strict=True):
        if not apart[code := int(owner[row])].isdisjoint(values):
            names[code][row] = f"{old[code]} ({described(values, apart[code], are_known=kind != 'run')})"
    names = {code: new for code, new in names.items() if len(set(new.values())) <= _MOST_SETUPS}
    if renamed := {row: name for new in names.values() for row, name in new.items()}:
        if kind == "run":
            _follow_runs(sink, renamed)
        sink.rewrite(kind, field, renamed)
        differing = listed(sorted(set().union(*map(apart.__getitem__, names))))
        sink.warnings.append(
            f"Some {kind}s of one {field} differ in {differing}. They are no repeats, so they get their own {field}, "
            f"such as {shown(min(renamed.values()))}. If they are, leave the field out."
        )


def _settings_that_differ(sink: RecordSink, kind: Kind, field: str, groups: Iterable[Ints]) -> dict[int, set[str]]:
    """For each subject or judge, the settings in which repeats differ, unless they are drawn anew for each."""
    table, candidates = sink.tables[kind], candidates_of(sink, kind)
    apart: dict[int, set[str]] = defaultdict(set)
    sizes: Counter[int] = Counter()
    designs: Counter[tuple[int, str, tuple[str, ...]]] = Counter()
    for members in groups:
        sizes[owner := int(table[field][members[0]])] += 1
        indices, conditions = table["run_index"][members].tolist(), conditions_of(sink, kind, members, candidates)
        for path in _differing(conditions):
            if kind == "run" and (ABSENT in indices or len(set(indices)) < len(indices)):
                if role(path) == "setup":
                    apart[owner].add(path)
            elif sets_apart(path, kind):
                designs[owner, path, tuple(sorted(str(each.get(path)) for each in conditions))] += 1
    for (owner, path, _), count in designs.items():
        if count >= _SHARE_BALANCED * sizes[owner]:
            apart[owner].add(path)
    return apart


def _are_referred_to(sink: RecordSink, rows: Ints) -> Bools:
    """Whether another record names each run's cell, by its keys or in an item's id."""
    named = {item.rpartition("|")[0] for item in sink.names["item_id"].in_order_seen()}
    for kind in sink.tables.keys() - {"run"}:
        named.update(item.rpartition("|")[0] for item in ids_by_keys(sink, kind) if item)
    ids = ids_by_keys(sink, "run")
    return np.array([ids[row].rpartition("|")[0] in named for row in rows.tolist()], bool)


def ids_by_keys(sink: RecordSink, kind: Kind) -> list[str]:
    """For each record the id of the run that its keys name, or an empty one."""
    problems, subjects = (sink.names_of(kind, field) for field in ("problem_id", "subject"))
    keys = zip(problems, subjects, sink.tables[kind]["run_index"].tolist(), strict=True)
    return [run_item_id(problem, subject, index) if problem and subject else "" for problem, subject, index in keys]


def _follow_runs(sink: RecordSink, subjects: dict[int, str]) -> None:
    """Give the runs' new subjects, by row, to the records that are about them."""
    runs, by_keys = sink.tables["run"], ids_by_keys(sink, "run")
    problems, own_ids = (sink.names_of("run", name) for name in ("problem_id", "item_id"))
    run_of = {item: row for row in subjects for item in (by_keys[row], own_ids[row]) if item}
    for kind in sink.tables.keys() - {"run"}:
        table, new_ids, new_subjects = sink.tables[kind], {}, {}
        ids = zip(sink.names_of(kind, "item_id"), ids_by_keys(sink, kind), strict=True)
        for row, (item, keyed) in enumerate(ids):
            if (run := run_of.get(keyed, run_of.get(item or ""))) is None:
                continue
            if table["subject"][row] != ABSENT:
                new_subjects[row] = subjects[run]
            if item == by_keys[run]:
                new_ids[row] = run_item_id(str(problems[run]), subjects[run], int(runs["run_index"][run]))
        sink.rewrite(kind, "subject", new_subjects)
        sink.rewrite(kind, "item_id", new_ids)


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
    """Warn of two files with the same answers. It is a fault if their times agree too, or only one has indices."""
    table, (index, answer, _) = sink.tables[kind], _OF_KIND[kind]
    groups = [members for members in groups_of(group, rows, ROWS_SAMPLED) if (table[index][members] == ABSENT).any()]
    alike: dict[tuple[int, int], bool] = {}
    numbered: dict[tuple[int, int], int] = {}
    times: dict[tuple[int, int], set[tuple[str, str]]] = defaultdict(set)
    for members in map(np.sort, groups[:: len(groups) // _GROUPS_COMPARED + 1]):
        answers = defaultdict(list)
        clocks: dict[int, str] = defaultdict(str)
        for row, file in zip(members.tolist(), table.files(members).tolist(), strict=True):
            record = sink.record(kind, row)
            answers[file].append(record.get(answer))
            clocks[file] += f"{record.get('timestamp')} {record.get('elapsed_ms')} "
        if len(answers) == 2:
            one, other = sorted(answers)
            is_copy = answers[one] == answers[other] and set(answers[one]) != {None}
            alike[one, other] = alike.get((one, other), True) and is_copy
            times[one, other].add((clocks[one], clocks[other]))
            for row in members[table[index][members] == 0].tolist():
                numbered.setdefault((one, other), row)
    for pair in sorted(pair for pair, is_copy in alike.items() if is_copy):
        both = f"{' and '.join(sink.files[file].name for file in pair)} seem to hold the same {kind}s"
        if pair in numbered:
            remedy = f"Give only one of them, or give the {kind}s of each their own {index}."
            sink.fault_at(kind, numbered[pair], index, f"{both}, with and without it", remedy)
        elif len(times[pair]) > 1 and all(here == there for here, there in times[pair]):
            row = int(np.argmax(table.files(np.arange(table.size)) == pair[1]))
            sink.fault_at(kind, row, None, f"{both}, made at the same times", "Give only one of them.")
        else:
            sink.warnings.append(
                f"{both}, which without a {index} count twice, as repeats. "
                "If one was made from the other, give only one."
            )
