"""From the records as read to the sorted, checked data set."""

import re
from collections import Counter, defaultdict

from jurybox.formatting import counted
from jurybox.ingest.joining.judgements import join_preferences, join_ratings, join_verdicts
from jurybox.ingest.joining.keys import distinct_rows
from jurybox.ingest.joining.runs import Problems, join_runs, link_runs
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.dataset import Dataset, Texts
from jurybox.records.provenance import InputFile, LeftOut

_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\d[\d,.]*""")
_ALIKE_SAID = 3


def assemble(sink: RecordSink, inputs: tuple[InputFile, ...]) -> Dataset:
    """The data set of all that the sink took. Raises InputError with every fault of reading and of joining."""
    problems = Problems(sink)
    runs = join_runs(sink, problems)
    run_of_item = link_runs(sink, runs)
    items, verdicts = join_verdicts(sink, problems, run_of_item)
    texts = _texts(sink)
    pairs, preferences = join_preferences(sink, problems)
    rated, ratings = join_ratings(sink, problems, run_of_item)
    sink.stop_on_faults()
    skipping = [file for file in sink.files if file.bad_records]
    return Dataset(
        runs=runs,
        problems=problems.records,
        task_and_id=problems.tasks.of_problem,
        items=items,
        texts=texts,
        verdicts=verdicts,
        pairs=pairs,
        preferences=preferences,
        rated=rated,
        ratings=ratings,
        inputs=inputs,
        left_out=tuple(
            LeftOut(
                section="input",
                what=f"lines of {file.name}",
                count=file.bad_records,
                reason="They could not be read, and the settings say to skip bad lines.",
                examples=tuple(file.skipped),
            )
            for file in skipping
        )
        + tuple(entry for file in sink.files for entry in file.left_out)
        + tuple(sink.left_out),
        warnings=_warnings(sink),
        simulated=sink.simulated,
        skipped_lines={file.name: file.bad_records for file in skipping},
    )


def _warnings(sink: RecordSink) -> tuple[str, ...]:
    """Each once. What many files share, apart from names and numbers, is said of the first, with a count."""
    alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for file in sink.files:
        for note in (note for note, warn in file.notes.items() if warn):
            alike[_PARTICULARS.sub("", note)].append((file.name, note))
    warnings = []
    for found in alike.values():
        files_of: dict[str, list[str]] = defaultdict(list)
        for name, note in found:
            files_of[note].append(name)
        if len(files_of) > _ALIKE_SAID:
            more = f"There are {len(found) - 1:,} more like it, which `jurybox check` lists under their files."
            warnings.append(f"{found[0][0]}: {found[0][1]} {more}")
            continue
        for note, (first, *others) in files_of.items():
            warnings.append(
                f"{first} and {counted(len(others), 'more file')}: {note}" if others else f"{first}: {note}"
            )
    if skipping := [file for file in sink.files if file.bad_records]:
        lines = counted(sum(file.bad_records for file in skipping), "bad line")
        files = f" in {len(skipping):,} files" if len(skipping) > 1 else ""
        warnings.append(f"Skipped {lines}{files}, first {skipping[0].skipped[0]}.")
    said = Counter(sink.warnings)
    return (*warnings, *(text if times == 1 else f"{text} ({times:,} times)" for text, times in said.items()))


def _texts(sink: RecordSink) -> Texts:
    table = sink.tables["text"]
    rows = distinct_rows(sink, "text", sink.ranked("text", "item_id"))
    names = {field: sink.names[field].of(table[field][rows]) for field in ("item_id", "problem_id", "task")}
    return Texts(names, sink.lines("text", rows))
