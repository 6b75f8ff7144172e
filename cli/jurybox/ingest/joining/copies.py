"""Copies are not repeats: one reply counts once, however many records hold it."""

from collections.abc import Iterator

import msgspec
import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.ingest.joining.keys import groups_of, packed
from jurybox.ingest.joining.repeated_rows import ids_by_keys
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.kinds import run_item_id
from jurybox.records.provenance import LeftOut

_EXAMPLES = 5


def drop_copies(sink: RecordSink, cell: Ints, run_index: Ints) -> Bools:
    """Take the copies out of the runs, with what was said of them, and return which of the rows are left."""
    table = sink.tables["run"]
    kept = np.ones(table.size, bool)
    for find, what, reason in (
        (_with_one_reply_id, "copies of runs", "Another run has the same reply_id, and its latest scoring counts."),
        (_played_back, "cached runs", "They came from a cache, and another run of the problem has the same reply."),
    ):
        if copies := sorted(find(sink, cell, run_index, kept)):
            kept[copies] = False
            places = tuple(sink.place("run", row, as_typed=False) for row in copies[:_EXAMPLES])
            sink.left_out.append(LeftOut(section="input", what=what, count=len(copies), reason=reason, examples=places))
    if not kept.all():
        _drop_judgements(sink, run_index, kept)
        table.keep(kept)
    return kept


def _with_one_reply_id(sink: RecordSink, cell: Ints, run_index: Ints, kept: Bools) -> Iterator[int]:
    table = sink.tables["run"]
    if not table.has("reply_id"):
        return
    reply = packed([cell, table["reply_id"]])
    passed, score, scored_at = table["passed"], table["score"], np.nan_to_num(table["timestamp"], nan=-np.inf)
    is_graded = (passed != ABSENT) | ~np.isnan(score)
    order = np.lexsort((run_index, table["cached"], -scored_at, ~is_graded, reply))
    for first, *others in map(np.ndarray.tolist, groups_of(reply, order[table["reply_id"][order] != ABSENT])):
        for other in others:
            differs = {passed[first], passed[other]} == {0, 1} or abs(score[first] - score[other]) > 0
            if differs and not -np.inf < scored_at[other] < scored_at[first]:
                problem = f"the same reply has another grade at {sink.place('run', first)}"
                sink.fault_at("run", other, "reply_id", problem, "Remove one, or give each its scoring's `timestamp`.")
            yield other


def _played_back(sink: RecordSink, cell: Ints, run_index: Ints, kept: Bools) -> Iterator[int]:
    table = sink.tables["run"]
    if not (cached := table["cached"]).any():
        return
    order = np.lexsort((run_index, cached, cell))
    for rows in groups_of(cell, order[(kept & np.isin(cell, cell[cached]))[order]]):
        seen = set()
        for row, line in zip(rows.tolist(), sink.lines("run", rows).read(), strict=True):
            run = msgspec.json.decode(line)
            # Where the log keeps no text, the grade is all that tells two replies apart.
            shown = (
                ("raw_output", "tool_calls") if run.get("raw_output") else ("tool_calls", "passed", "score", "error")
            )
            reply = msgspec.json.encode([run.get(field) for field in shown])
            if cached[row] and reply in seen:
                yield row
            seen.add(reply)


def _drop_judgements(sink: RecordSink, run_index: Ints, kept: Bools) -> None:
    """Drop the verdicts, labels and ratings of copies. If a kept run has the same id, only those in the copy's file."""
    runs = sink.tables["run"]
    problems, subjects, own_ids = (sink.names_of("run", field) for field in ("problem_id", "subject", "item_id"))
    files = runs.files(np.arange(runs.size)).tolist()
    of_kept: set[tuple[str, int | None]] = set()
    of_copies: set[tuple[str, int | None]] = set()
    for row, index in enumerate(run_index.tolist()):
        for item_id in filter(None, (own_ids[row], run_item_id(str(problems[row]), str(subjects[row]), index))):
            (of_kept if kept[row] else of_copies).update([(item_id, None), (item_id, files[row])])
    gone = of_copies - of_kept
    for kind in ("verdict", "label", "rating"):
        table = sink.tables[kind]
        named = zip(sink.names_of(kind, "item_id"), ids_by_keys(sink, kind), strict=True)
        ids = (own or keyed for own, keyed in named)
        places = zip(ids, table.files(np.arange(table.size)).tolist(), strict=True)
        dropped = np.array([(item_id, None) in gone or (item_id, file) in gone for item_id, file in places], bool)
        if dropped.any():
            table.keep(~dropped)
            reason = "They are about a copy of a run, and the run counts once."
            sink.left_out.append(LeftOut(section="input", what=f"{kind}s", count=int(dropped.sum()), reason=reason))
