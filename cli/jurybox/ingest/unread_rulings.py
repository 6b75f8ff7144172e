"""What in an input looks like a ruling and gave no verdict. A gate blocks on it.

Reading only says what it left over. Whether that may be a ruling is decided here, and nowhere else.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from jurybox.ingest.containers.streams import Stream
from jurybox.ingest.faults import NotJson, Unreadable, shown
from jurybox.ingest.fields.names import folded, is_common_name
from jurybox.ingest.fields.tables import JUDGE_WORDS, is_ruling
from jurybox.ingest.fields.values import Values
from jurybox.ingest.finding.recognition import NO_RECORDS, ending
from jurybox.ingest.finding.sources import DATA_ENDINGS, HIDDEN
from jurybox.ingest.joining.doubts import absent_judge_columns
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.loading import Survey
from jurybox.records.dataset import Dataset
from jurybox.records.fields import Kind

_OF_RULINGS = re.compile(
    rf"(^|[\"',;\t|]) ?(({JUDGE_WORDS}|decision)[\w -]{{0,30}}|reject(ed)?|fail(ed)?) ?($|[\"',;\t|:])",
    re.IGNORECASE | re.MULTILINE,
)
"""A key, a column's name or a whole value."""
_REFUSING_CELL = re.compile(r"(^|[,;\t|])[\" ]*(no|false)[\" \r]*($|[,;\t|])", re.IGNORECASE | re.MULTILINE)
_OF_DATA = re.compile(r"\.(jsonl?|ndjson|[ct]sv|xls\w?|ods|parquet|arrow|feather|pkl|sqlite|db|zip)\b", re.IGNORECASE)
_OF_A_RECORD = re.compile(rb'[{}"\0]|verdict|reject|fail|false|error', re.IGNORECASE)
"""A line without any of these is what a job logs between its records, such as "[INFO] started"."""
_OF_TOOLS = re.compile(
    r"\.(git|hg|svn|jj|v?env|[tn]ox|idea|vscode|cache|hypothesis|ipynb_checkpoints|jurybox|\w+_cache)"
)
"""Folders in which version control, editors and other tools keep their own files."""
_FURTHER_RULING = re.compile(r"(verdict|ruling)[\W_]*\d+", re.IGNORECASE)
_FAILED_COMMAND = re.compile(r"(return|exit)[\W_]?(code|status)\W{1,8}[1-9]", re.IGNORECASE)


def empty_files(found: Survey) -> list[str]:
    """The inputs that hold no record, as a judge's job leaves them when it dies."""
    read = [name for name, file in found.files if not file.counts]
    return read + [name for name, reason in found.passed_over if "empty" in reason or reason == NO_RECORDS]


def judges_with_columns(found: Survey) -> set[str]:
    """The judges that have a column in some table, whether or not it holds a ruling."""
    return {column for file in found.sink.files for column in file.normaliser.judge_columns_found}


def unread_rulings(found: Survey, dataset: Dataset, own_log: Path | None) -> list[str]:
    """A sentence for each, which names its file. The gate's `own_log` is never among them."""
    accounted_for = {own_log and own_log.resolve(), *(Path(name).resolve() for name, _ in found.files)}
    hidden = [
        (str(path), why)
        for name, why in found.passed_over
        if why == HIDDEN
        for path in _hidden_data(Path(name))
        if path.resolve() not in accounted_for
    ]
    return [
        *(f"{name}: passed over: {why}." for name, why in (*found.unread, *hidden) if _may_hold_rulings(Path(name))),
        *(f"{file.shown}: {sentence}" for file in found.sink.files for sentence in _in_file(file)),
        *absent_judge_columns(found.sink),
        *_beside_acceptances(dataset, Values(found.sink.files[0].settings)),
        *(
            f"{entry.count:,} {entry.what}: {entry.reason}"
            for entry in dataset.left_out
            if not entry.what.startswith("lines of")
        ),
    ]


def _beside_acceptances(dataset: Dataset, values: Values) -> Iterator[str]:
    """A rejection under another name for `verdict`, or a failed command that the evidence gives as no `exit_code`."""
    for row in np.flatnonzero(dataset.verdicts.verdict == 1).tolist():
        record = dataset.verdicts.records.fields(row)
        whose = f"The acceptance of {shown(record['item_id'])} by {shown(record['judge'])}"
        for name in _called(record, "verdict"):
            if is_ruling(record[name], values) and not values.ruling(record[name]):
                yield f"{whose} also has a rejection under '{name}'. Keep one of the two."
        unread = [entry for entry in record.get("evidence") or () if entry.get("exit_code") is None]
        if _FAILED_COMMAND.search(str(unread)):
            yield f"{whose} tells of a failed command in its evidence. Give each command's status as its `exit_code`."


def _in_file(file: FileSink) -> Iterator[str]:
    remainder, values = file.normaliser.remainder, Values(file.settings)
    yield from remainder.columns
    for kind, names in remainder.names.items():
        yield from _in_fields(kind, sorted(names))
    for item in remainder.empty_rows:
        yield f"The row of {item} has no verdicts."
    for title, rows in remainder.sheets.items():
        if any(is_ruling(cell, values) for _, cells in rows for cell in cells if isinstance(cell, str | bool)):
            yield f"The sheet {shown(title)} holds rulings under no known header."
    for key, first in remainder.lists.items():
        if isinstance(first, dict) and (_called(first, "verdict") or _called(first, "judge")):
            yield f"The list under {shown(key)} seems to hold rulings, and is not read."
    for place, fault in file.skipped_faults:
        if not isinstance(fault, NotJson) or fault.text is None or _OF_A_RECORD.search(fault.text):
            yield f"{place} was skipped: {fault.problem}."
    for opinion in ("rating", "preference"):
        if opinion in file.own_kinds or file.counts[opinion] > file.counts["verdict"]:
            yield f"its {opinion}s neither accept nor reject. Make them verdicts with --map and --threshold."


def _in_fields(kind: Kind, names: list[str]) -> Iterator[str]:
    """A second ruling in a verdict, or a ruling in records that lack a judge or an item and so are of another kind."""
    if kind == "verdict":
        for name in filter(_FURTHER_RULING.fullmatch, names):
            yield f"'{name}' is not read. Give each ruling a record of its own."
        return
    for name in _called(names, "verdict"):
        if folded(name) == "verdict" or _called(names, "judge"):
            remedy = "Give them a judge and an item, or map it with --map verdict=NAME."
            yield f"'{name}' is not read, as its records are {kind}s. {remedy}"


def _called(names: Collection[str], field: str) -> list[str]:
    return [name for name in names if is_common_name(name, field)]


def _hidden_data(path: Path) -> Iterator[Path]:
    """A file such as `.verdicts.jsonl`, or those in a hidden folder; not what macOS, Office and other tools leave."""
    if path.name.startswith(("._", ".#", "~$", "__MACOSX")):
        return
    if path.is_file():
        if ending(path.name) in DATA_ENDINGS - {""}:
            yield path
    elif path.is_dir() and not (path.is_symlink() or _OF_TOOLS.fullmatch(path.name) or (path / "pyvenv.cfg").is_file()):
        for inner in sorted(path.iterdir()):
            yield from _hidden_data(inner)


def _may_hold_rulings(path: Path) -> bool:
    """For a file that was not understood. Notes, code and other programs' settings do not."""
    kind = ending(path.name)
    if kind in (".lock", ".bak") or (path.is_file() and not path.stat().st_size):
        return False
    is_data = bool(_OF_DATA.search(path.name))
    if is_data and (re.search(rf"(?i){JUDGE_WORDS}|\.jsonl|\.ndjson", path.name) or not path.is_file()):
        return True
    if not path.is_file() or not (is_data or kind in (".txt", ".log", ".yaml", ".yml", "")):
        return False
    try:
        head = next(iter(Stream(path)), b"").decode("utf-8", "replace")
    except Unreadable:
        return is_data
    if not is_data:
        return re.search(r"(?i)\b(verdict|ruling)[\"']?\s*[:=,]", head) is not None
    # What cannot be looked into may hold anything.
    return "\0" in head or bool(_OF_RULINGS.search(head) or (kind != ".json" and _REFUSING_CELL.search(head)))
