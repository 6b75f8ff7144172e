"""Sort records by key, number those without an index, and settle repeated keys."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.formatting import counted
from jurybox.ingest.joining.columns import is_uniform
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.fields import FIELDS, RULINGS, Kind

_CONFLICTS_SOUGHT = 1_000
_ROWS_OF_A_GROUP = 1_000
_KEY_WORDS = {
    "run": "problem_id, subject and run_index",
    "problem": "problem_id",
    "verdict": "item, judge, config, context and repeat",
    "label": "item",
    "text": "item_id",
    "preference": "item, judge, config, first, context and repeat",
    "pair": "item_id",
    "rating": "item, judge, config, criterion, context and repeat",
    "item": "item_id",
}
_REMEDIES = {
    "run": "Remove one, or give it its own run_index or subject.",
    "verdict": "Remove one, or give it its own repeat or config.",
    "preference": "Remove one, or give it its own first, repeat or config.",
    "rating": "Remove one, or give it its own criterion, repeat or config.",
}
_OF_A_SAVE = ("browser_id", "saved_ms")
_NOT_COMPARED = {
    "run": ("problem_id",),
    "problem": ("problem_id",),
    "verdict": ("config",),
    "label": ("labeller", "note", "drawn_for", *_OF_A_SAVE),
    "preference": ("config", *_OF_A_SAVE),
    "rating": ("config", "criterion", "scale_min", "scale_max", *_OF_A_SAVE),
}
"""A key may be spelt in two ways, and two people may give the same label."""


def packed(columns: Sequence[Ints]) -> Ints:
    """One number a row that sorts as the columns do. They hold no number below ABSENT."""
    key, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if is_uniform(column):
            continue
        width = int(column.max(initial=0)) + 1 - ABSENT
        if span * width >= 2**63:
            key, column = (np.unique(part, return_inverse=True)[1] for part in (key, column))
            span, width = int(key.max()) + 1, int(column.max()) + 1
        key *= width
        key += column
        span *= width
    return key


def cells_of(sink: RecordSink) -> Ints:
    """For each run as read, a number that sorts by its subject and problem."""
    return packed([sink.ranked("run", "subject"), sink.ranked("run", "problem_id")])


def group_starts(sorted_key: Ints) -> Bools:
    """Which rows have another key than the row before."""
    starts = np.ones(len(sorted_key), bool)
    starts[1:] = sorted_key[1:] != sorted_key[:-1]
    return starts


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


def numbered(group: Ints, index: Ints) -> Ints:
    """Give each row without an index, in the order of reading, the lowest that its group has free."""
    missing = index == ABSENT
    if not missing.any():
        return index
    if missing.all() and group_starts(np.sort(group)).all():
        return np.broadcast_to(np.int64(0), len(index))
    index = index.astype(np.int64)
    rows = np.flatnonzero(missing)
    rows = rows[np.argsort(group[rows], kind="stable")]
    places = np.arange(len(rows))
    index[rows] = places - np.maximum.accumulate(np.where(group_starts(group[rows]), places, 0))
    given = np.flatnonzero(~missing)
    given = given[np.isin(group[given], group[rows])]
    used = set(zip(group[given].tolist(), index[given].tolist(), strict=True))
    current, free = None, count()
    for row in rows[np.isin(group[rows], group[given])].tolist():
        if group[row] != current:
            current, free = int(group[row]), count()
        index[row] = next(number for number in free if (current, number) not in used)
    return index


def crowded(group: Ints, rows: Ints, limit: int) -> tuple[int, int] | None:
    """A row of the first group that is larger than `limit`, and that group's size. `rows` are sorted by group."""
    groups = group[rows]
    over = np.flatnonzero(groups[limit:] == groups[: max(len(groups) - limit, 0)])
    return (int(rows[over[0] + limit]), int((groups == groups[over[0]]).sum())) if over.size else None


def distinct_rows(sink: RecordSink, kind: Kind, key: Ints) -> Ints:
    """The table's rows by key, each key once. A repeat with other content is a fault."""
    table = sink.tables[kind]
    table.kept = np.argsort(key, kind="stable")
    firsts = group_starts(key[table.kept])
    if not firsts.all():
        order = np.lexsort((table["carried"], key))
        if "saved_ms" in FIELDS[kind] and "saved_ms" in sink.field_names[kind]:
            order = _without_earlier_saves(sink, kind, key, order)
            firsts = group_starts(key[order])
        table.kept = order[firsts]
        _settle(sink, kind, table.kept[np.cumsum(firsts) - 1][~firsts], order[~firsts])
    return table.kept


def _without_earlier_saves(sink: RecordSink, kind: Kind, key: Ints, order: Ints) -> Ints:
    """The rows in `order`, less the answers that the same person has since saved again from the same browser."""
    firsts = group_starts(key[order])
    saves: dict[tuple[int, str, str], dict[int, float]] = defaultdict(dict)
    for row in order[~(firsts & np.roll(firsts, -1))].tolist():
        record = sink.record(kind, row)
        if record.get("browser_id") and isinstance(record.get("saved_ms"), int | float):
            saves[int(key[row]), str(record["browser_id"]), str(record.get("labeller"))][row] = record["saved_ms"]
    earlier = [row for times in saves.values() for row, time in times.items() if time < max(times.values())]
    return order[~np.isin(order, earlier)]


def _settle(sink: RecordSink, kind: Kind, originals: Ints, repeats: Ints) -> None:
    """Give a warning or a fault for the rows that are dropped, each beside the row that is kept in its place."""
    table = sink.tables[kind]
    carried = table["carried"]
    # A record that stands on its own overrules one that came along. So does the first problem that came along.
    overruled = carried[repeats] & (~carried[originals] | (kind == "problem"))
    _compare(sink, kind, originals[~overruled], repeats[~overruled])

    def warn(chosen: Bools, what: str, verb: str) -> None:
        if chosen.any():
            repeat, original = (sink.place(kind, rows[chosen][0], as_typed=False) for rows in (repeats, originals))
            sink.warnings.append(f"{what}, such as {repeat}, which {verb} {original}.")

    doubled = ~carried[repeats]
    warn(doubled, f"Counted {counted(int(doubled.sum()), f'duplicate {kind}')} once", "repeats")
    if kind == "label":
        own, other = table["label"][originals], table["label"][repeats]
        differing = overruled & (own != other) & (other != ABSENT)
        warn(differing, f"Label records overrule {counted(int(differing.sum()), 'other label')}", "differs from")
        if "note" in sink.field_names[kind]:
            _gather_notes(sink, originals[doubled], repeats[doubled])


def _gather_notes(sink: RecordSink, originals: Ints, repeats: Ints) -> None:
    """Where people gave the same label, the record that is kept takes all their notes."""
    for original, pairs in groupby(zip(originals.tolist(), repeats.tolist(), strict=True), itemgetter(0)):
        records = [sink.record("label", row) for row in (original, *map(itemgetter(1), pairs))]
        notes = sorted({str(record["note"]) for record in records if record.get("note")})
        if notes and notes != [records[0].get("note")]:
            sink.amend("label", original, "note", "\n".join(notes))


def _compare(sink: RecordSink, kind: Kind, originals: Ints, repeats: Ints) -> None:
    carried, conflicts = sink.tables[kind]["carried"], 0
    for original, repeat in zip(originals, repeats, strict=True):
        one, other = sink.line(kind, original), sink.line(kind, repeat)
        if one == other:
            continue
        field = _first_difference(kind, msgspec.json.decode(one), msgspec.json.decode(other), carried[repeat])
        if field is not None:
            problem = f"differs from {sink.place(kind, original)}, a {kind} with the same {_KEY_WORDS[kind]}"
            sink.fault_at(kind, repeat, field, problem, _REMEDIES.get(kind, "Remove one, or give it its own id."))
            conflicts += 1
            if conflicts >= _CONFLICTS_SOUGHT:
                return


def _first_difference(kind: Kind, one: dict[str, Any], other: dict[str, Any], carried: bool) -> str | None:
    ignored = {*_NOT_COMPARED.get(kind, ()), *(() if kind == "run" else ("item_id",))}
    if ("task" in one) != ("task" in other):
        ignored.add("task")
    for opinion in ("preference", "rating"):
        if kind != opinion and RULINGS[opinion] in one and RULINGS[opinion] in other:
            # A text stands once in the row of each judge who rated it.
            ignored |= FIELDS[opinion].keys() - FIELDS[kind].keys()
    fields = ["label"] if kind == "label" and carried else [*one, *other]
    for field in fields:
        absent = math.inf if field == "result" else None
        if field not in ignored and one.get(field, absent) != other.get(field, absent):
            return field
    return None
