"""From the records as read to the sorted, checked data set."""

from jurybox.formatting import counted
from jurybox.ingest.joining.judgements import join_preferences, join_ratings, join_verdicts
from jurybox.ingest.joining.keys import distinct_rows
from jurybox.ingest.joining.runs import Problems, join_runs, link_runs
from jurybox.ingest.joining.sink import RecordSink
from jurybox.ingest.joining.spool import Texts
from jurybox.records.dataset import Dataset
from jurybox.records.provenance import InputFile, LeftOut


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
        + tuple(entry for file in sink.files for entry in file.left_out),
        warnings=(
            *(f"{file.name}: {note}" for file in sink.files for note, warn in file.notes.items() if warn),
            *(f"Skipped {counted(file.bad_records, 'bad line')}, first {file.skipped[0]}." for file in skipping),
            *sink.warnings,
        ),
        simulated=sink.simulated,
        skipped_lines={file.name: file.bad_records for file in skipping},
    )


def _texts(sink: RecordSink) -> Texts:
    item = sink.names["item_id"].recoded(sink.tables["text"]["item_id"])
    return Texts(item.names, sink.lines("text", distinct_rows(sink, "text", item.codes)))
