"""Read inputs into a data set.

The data set depends only on the names and bytes of the files that are read. What was passed over is told to the
terminal and never to the report, so that a site or a note beside the logs changes no version.
"""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from jurybox import progress
from jurybox.errors import Fault, JuryboxError, NoRecordsError
from jurybox.ingest.containers.streams import Stream
from jurybox.ingest.faults import Unreadable, listed
from jurybox.ingest.fields.field_maps import check_settings, names_from_path
from jurybox.ingest.fields.numbers import Notation
from jurybox.ingest.finding.selection import Chosen, Selection, select, select_named, sha256_of
from jurybox.ingest.finding.sources import HIDDEN, NOT_DATA, Given, find_sources
from jurybox.ingest.finding.suggestions import advice_on_failures, suggested_flags
from jurybox.ingest.joining.assemble import assemble
from jurybox.ingest.joining.doubts import raise_doubts
from jurybox.ingest.joining.sink import FileSink, GivenUp, RecordSink
from jurybox.ingest.tools.scores import refuse_unknown_scorer
from jurybox.ingest.tools.tool import INPUT_NAMES, stem
from jurybox.records.dataset import Dataset
from jurybox.records.fields import KINDS
from jurybox.records.provenance import InputFile
from jurybox.settings import Settings
from jurybox.settings.input import InputSettings

Result = TypeVar("Result")

DEFAULT_INPUT = "data"
_PASSED_OVER_NAMED = 12


@dataclass(frozen=True)
class Survey:
    """What came of reading, also when it failed."""

    files: list[tuple[str, InputFile]]
    """Each file as the user spelt it, and what it held."""
    passed_over: list[tuple[str, str]]
    outcome: Dataset | JuryboxError
    sink: RecordSink
    unread: Sequence[tuple[str, str]] = ()
    """The files among `passed_over` that were not understood, as opposed to those that are not needed."""

    def dataset(self) -> Dataset:
        """The data set, after printing the warnings. Raises the error, if there was one."""
        _warn_of_passed_over(self.passed_over)
        if isinstance(self.outcome, JuryboxError):
            raise self.outcome
        for warning in self.outcome.warnings:
            progress.warn(warning)
        return self.outcome


def load(sources: Sequence[Given], settings: Settings) -> Dataset:
    """Read files, folders, URLs and "-". With no sources, the settings' inputs, else `data`."""
    return _only_dataset(survey(sources, settings))


def survey(sources: Sequence[Given], settings: Settings) -> Survey:
    """Read as `load` does, and return what came of it whether or not the records are sound."""
    check_settings(settings.input)
    given = sources or settings.inputs
    if not given and not Path(DEFAULT_INPUT).is_dir():
        problem = f"no input was named, and there is no folder '{DEFAULT_INPUT}'"
        raise JuryboxError(f"{problem}. Name your logs, or try `jurybox demo`.")
    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch:
        return _read(select(find_sources(given or [DEFAULT_INPUT], Path(scratch)), settings.input), settings)


def load_named(files: Sequence[tuple[str, Path]], settings: Settings) -> Dataset:
    """The data set that `load` gave, from the name of each of its inputs and a copy of that file."""
    check_settings(settings.input)
    return _only_dataset(_read(select_named(files, settings.input), settings))


def load_records(records: Iterable[Mapping[str, Any]], settings: Settings | None = None) -> Dataset:
    """Plain Python values, one at a time and with no file between. A fault's line is the record's place, from 1."""
    chosen, rows = (settings or Settings()).input, list(records)
    check_settings(chosen)

    def add(sink: RecordSink) -> None:
        file = sink.open("records", "records", "model")
        with _faults_of(file, sink):
            for number, record in enumerate(rows, 1):
                file.add(dict(record) if isinstance(record, Mapping) else record, number)

    (sink, _), digest = _settled(add, chosen, 1), hashlib.sha256("".join(map(ascii, rows)).encode())
    (file,) = sink.files
    read = InputFile(name=file.name, sha256=digest.hexdigest(), size=0, format="records", counts=dict(file.counts))
    return _only_dataset(Survey([], [], assemble(sink, (read,)), sink))


def _only_dataset(found: Survey) -> Dataset:
    found.sink.release()
    return found.dataset()


def _warn_of_passed_over(passed_over: list[tuple[str, str]]) -> None:
    # Files that might have been records come first.
    ranked = sorted(passed_over, key=lambda entry: entry[1] in (HIDDEN, NOT_DATA))
    for shown, reason in ranked[:_PASSED_OVER_NAMED]:
        progress.warn(f"passed over {shown}: {reason}.")
    if len(ranked) > _PASSED_OVER_NAMED:
        progress.warn(f"passed over {len(ranked) - _PASSED_OVER_NAMED:,} more; `jurybox check` names them all.")


def _read(selection: Selection, settings: Settings) -> Survey:
    in_turn = sorted(selection.files, key=lambda file: (file.recognised.turn, file.name))
    total = sum(file.path.stat().st_size for file in in_turn)

    def add(sink: RecordSink) -> list[tuple[str, InputFile]]:
        sink.shared[INPUT_NAMES] = [file.name for file in selection.files]
        for fault in selection.faults:
            sink.fault(fault)
        with progress.task("Reading", total) as advance, ThreadPoolExecutor(1) as hashing:
            return [(chosen.shown, _read_file(chosen, sink, advance, hashing)) for chosen in in_turn]

    sink, files = _settled(add, settings.input, len(in_turn))
    files.sort(key=lambda entry: entry[1].name)
    raise_doubts(sink)
    refuse_unknown_scorer(sink)
    outcome: Dataset | JuryboxError
    try:
        outcome = assemble(sink, tuple(file for _, file in files))
        if not any(table.size for table in sink.tables.values()):
            outcome = _no_records(selection, sink)
    except JuryboxError as error:
        outcome = error
    return Survey(files, selection.passed_over, outcome, sink, selection.unread)


def _settled(add: Callable[[RecordSink], Result], settings: InputSettings, files: int) -> tuple[RecordSink, Result]:
    """A sink that `add` has filled, and what `add` returned.

    Only the whole input shows how a doubtful number is meant, or that a value was ignored although others fit. It is
    then read again, so that each such value is read rightly or is a fault of its line.
    """
    result = add(sink := RecordSink(settings, files))
    readers = [file.normaliser for file in sink.files]
    must_fit = {name for one in readers for name in one.ignored} & {name for one in readers for name in one.fitted}
    notations = [one.values.notation for one in readers]
    if Notation.settle(notations) or must_fit:
        sink.release()
        result = add(sink := RecordSink(settings, files, must_fit, notations))
    return sink, result


def _read_file(chosen: Chosen, sink: RecordSink, advance: progress.Advance, hashing: ThreadPoolExecutor) -> InputFile:
    size, digest = chosen.path.stat().st_size, hashing.submit(sha256_of, chosen.path)
    file, stream = sink.open(chosen.name, chosen.shown, stem(chosen.name)), Stream(chosen.path, advance)
    for field, value in names_from_path(chosen.name, sink.settings).items():
        file.note(f"Its path gives the {field} '{value}'.")
    with _faults_of(file, sink):
        chosen.recognised.read(stream, file)
    if not chosen.recognised.tool and sink.has_faults_in(chosen.shown):
        flags = None if file.counts else suggested_flags(chosen.path, file.settings)
        if advice := flags or advice_on_failures(chosen.path, file.settings):
            sink.advise(chosen.shown, advice)
    sha256 = digest.result()
    if chosen.path.stat().st_size != size:
        file.note(
            "It changed while it was being read, so its SHA-256 may not fit. Build again when it is done.", warn=True
        )
    return InputFile(
        name=chosen.name,
        sha256=sha256,
        size=size,
        format=", ".join([chosen.recognised.format, *stream.wrappings]),
        counts={kind: file.counts[kind] for kind in KINDS if file.counts[kind]},
        notes=tuple(file.notes),
    )


@contextlib.contextmanager
def _faults_of(file: FileSink, sink: RecordSink) -> Iterator[None]:
    """A fault that ends the reading of one file does not end that of the others."""
    try:
        yield
    except Unreadable as fault:
        sink.fault(fault.in_file(file.shown))
    except GivenUp:
        sink.fault(Fault(file.shown, None, None, "too many faults to read on", "Mend those above first."))
    file.flush()


def _no_records(selection: Selection, sink: RecordSink) -> JuryboxError:
    if skipped := [place for file in sink.files for place in file.skipped]:
        return JuryboxError(f"every line was skipped, from {skipped[0]} on. Run without --skip-bad-lines to see why.")
    for shown, _ in selection.unread[:_PASSED_OVER_NAMED]:
        if Path(shown).is_file() and (flags := suggested_flags(Path(shown), sink.settings)):
            return NoRecordsError(f"no records were found, as {shown} has other fields than jurybox's. {flags}")
    empty = f" in {listed(file.shown for file in selection.files)}" if selection.files else ""
    return NoRecordsError(
        f"no records were found{empty}. Name files of runs or verdicts: docs/records.md has their fields, "
        "and docs/importing.md has other tools' logs and field maps."
    )
