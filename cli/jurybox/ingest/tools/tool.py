"""What a reader of another tool's logs offers, and what such readers share."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import msgspec

from jurybox.formatting import counted
from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.companions import Companions, keep_companion
from jurybox.records.fields import ALL_FIELDS, Kind
from jurybox.records.provenance import LeftOut

Parsed = TypeVar("Parsed")
Converted = Iterator[tuple[Kind, dict[str, Any]] | None]
"""The records that one entry of a log makes. None stands for a judge's call that failed."""
_EXAMPLES = 100
ANSWERS = frozenset({"raw_output", "verdict"})
"""The `gives_way_to` of a reader that goes on reading beside a field map for other fields."""
INPUT_NAMES = ("input names",)
"""The key in `FileSink.shared` of the names of all the files that are read."""


@dataclass(frozen=True)
class Edition:
    """Files with the same `work` hold the same runs, and only the one of highest `rank` is read."""

    work: tuple[str, ...] | None
    """None when the file's folder and the stem of its name tell the work."""
    rank: str
    changed: Callable[[], str] = str
    """When it was last changed, which breaks a tie. It is asked only then, as it may read the whole file."""


@dataclass(frozen=True)
class Tool:
    """The reader of one sort of file that another tool writes."""

    name: str
    matches: Callable[[dict[str, Any]], bool]
    """Whether a file's first entry is this tool's."""
    read: Callable[[Entries, FileSink], None]
    edition: Callable[[dict[str, Any]], Edition | None] = lambda first: None
    turn: Callable[[list[Any]], int] = lambda first_entries: 0
    """Files are read in this order, so that one may use what another has told."""
    gives_way_to: frozenset[str] = ALL_FIELDS
    """A field map that finds one of these in a file reads it in this reader's place."""
    in_tables: bool = False
    """Its logs also come as CSV or Parquet, and each row is then an entry."""
    companions: Companions | None = None
    if_alone: str | None = None
    """For a file that holds no runs: what to give instead, where no other file needs it."""


def has_keys(*keys: str) -> Callable[[dict[str, Any]], bool]:
    """Matches a log whose first entry has all of these."""
    return lambda first: first.keys() >= set(keys)


def companion(
    name: str,
    matches: Callable[[dict[str, Any]], bool],
    if_alone: str,
    *,
    keep: Callable[[Entries], Any] = lambda entries: None,
    companions: Companions | None = None,
) -> Tool:
    """The reader of a file that holds no runs. What it will `keep` is there for the file that does."""
    return Tool(
        name, matches, partial(keep_companion, keep), turn=lambda _: -1, companions=companions, if_alone=if_alone
    )


def only(entries: Entries, shape: type[Parsed], tool: str) -> Parsed:
    """A file's first entry as `shape`."""
    return expect(next((entry for _, entry in entries), None), shape, tool)


def expect(value: Any, shape: type[Parsed], tool: str) -> Parsed:
    """The value as `shape`, or a fault that says where it differs."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        detail, _, where = str(error).partition(" - at `$")
        remedy = "Check that the file is whole and unedited, or read it with --map."
        raise Unreadable(f"not as {tool} writes it: {detail}", remedy, where.strip(".`") or None) from None


def next_run(problem_id: str, subject: str, tool: str, file: FileSink) -> dict[str, Any]:
    """The keys of one more run of a problem, numbered on from those in the tool's earlier logs."""
    runs: Counter[tuple[str, str]] = file.shared.setdefault((tool, "runs"), Counter())
    runs[problem_id, subject] += 1
    return {"problem_id": problem_id, "subject": subject, "run_index": runs[problem_id, subject] - 1}


def leave_out(noun: str, examples: Sequence[str], why: str, file: FileSink) -> None:
    """Count entries that make no record, each named by one of `examples`. `why` follows the noun: "that failed"."""
    if examples:
        what, reason = f"{noun}s in {file.name}", f"They are those {why}."
        some = tuple(example.encode("utf-8", "replace").decode() for example in examples[:_EXAMPLES])
        file.left_out.append(LeftOut(section="input", what=what, count=len(examples), reason=reason, examples=some))
        file.note(f"Left out {counted(len(examples), noun)} {why}, first {examples[0]}.", warn=True)


def by_entry(
    shape: type[Parsed], tool: str, convert: Callable[[Parsed, FileSink], Converted], *, carried: bool = True
) -> Callable[[Entries, FileSink], None]:
    """The reader of a log whose entries stand alone. Failed calls are left out: a null would count against a judge."""

    def read(entries: Entries, file: FileSink) -> None:
        failed = []
        for line, written in entries:
            with file.entry(line, carried=carried) as records:
                found = list(convert(expect(written, shape, tool), file))
                records += filter(None, found)
                failed += [f"{file.name}:{line}"] * found.count(None)
        leave_out("judge call", failed, "that failed or expired", file)

    return read


def stem(name: str) -> str:
    """A file's name without the endings of formats and of the tools that score samples."""
    return re.sub(r"(\.jsonl_results|[._]eval_results)?(\.[A-Za-z]{2,9})?(\.gz|\.zstd?)?$", "", name, count=1) or name


def content_text(content: Any) -> str:
    """The text of a chat message, which is a string or a list of parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (part for part in content if isinstance(part, dict) and part.get("type") in ("text", "output_text"))
    return "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))


def within(value: Any, *keys: str) -> Any:
    """What lies under these keys, or None: for the parts of a log whose shape varies by version."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
