"""The output file: whole lines, appended as answers arrive, by one process at a time."""

import json
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from jurybox import progress
from jurybox.errors import Fault, InputError, JuryboxError
from jurybox.writing import append_lines, check_ordinary, whole_file

Record = dict[str, Any]

_NOT_PLAIN_LINES = (".gz", ".zst", ".bz2", ".xz", ".zip", ".csv", ".tsv", ".xlsx")
_RECORD_STARTS = (b'{"problem_id":', b'{"item_id":')


class Journal:
    """A JSON Lines file that can be read, or resumed, at any moment."""

    def __init__(self, path: Path, *, replace: bool = False) -> None:
        """With `replace`, a file that holds no record at all gives way to the first answer. Answers are never lost."""
        check_ordinary(path)
        if path.suffix.lower() in _NOT_PLAIN_LINES:
            raise JuryboxError(f"{path}: answers are appended as plain JSON Lines. Give --out a .jsonl file.")
        self.path = path
        self._real_path = path.resolve()
        self._appending = threading.Lock()
        self._may_replace = replace

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Shut other processes out, and mend what a kill left. The system frees the lock of a killed process."""
        self._real_path.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self._real_path.with_name(f".{self._real_path.name}.lock"), timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise JuryboxError(
                f"{self.path}: another jurybox is writing to it. Wait, or choose another --out."
            ) from None
        try:
            self._mend()
            yield
        finally:
            with self._appending:
                lock.release()

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each record with its line number, leaving out a last line that a kill cut short."""
        if self._gives_way():
            return
        for number, line in self._lines():
            if record := _parsed(line):
                yield number, record
            elif line.strip() and not _is_cut(line):
                remedy = "Mend or delete the line" if self._holds_records() else "Give --replace to overwrite the file"
                problem = "not a JSON record with a 'problem_id' or an 'item_id'"
                raise InputError([Fault(str(self.path), number, None, problem, f"{remedy}, or choose another --out.")])

    def append(self, record: Record) -> None:
        """Add a whole line and sync it, or add nothing."""
        with self._appending:
            if self._gives_way():
                with whole_file(self._real_path) as file:
                    file.write(_encoded(record))
            else:
                append_lines(self._real_path, _encoded(record))

    def remove(self, numbers: Collection[int]) -> None:
        """Take out the lines with these numbers."""
        self.rewrite(dict.fromkeys(numbers))

    def rewrite(self, changes: Mapping[int, Record | None]) -> None:
        """Replace lines, or take them out for None. A reader, or a kill, meets either the old file or the new one."""
        if not changes:
            return
        with whole_file(self._real_path) as file:
            for number, line in self._lines():
                if number not in changes:
                    file.write(line)
                elif (record := changes[number]) is not None:
                    file.write(_encoded(record))

    def _holds_records(self) -> bool:
        return any(_parsed(line) for _, line in self._lines())

    def _gives_way(self) -> bool:
        return self._may_replace and not self._holds_records()

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        if self._real_path.exists():
            with self._real_path.open("rb") as file:
                yield from enumerate(file, 1)

    def _mend(self) -> None:
        if not self._real_path.exists() or self._gives_way():
            return
        # Nothing is changed in a file that turns out not to hold records.
        for _ in self.records():
            pass
        number, last = max(self._lines(), default=(0, b"\n"))
        # Opened in any case: a file that cannot be written should fail before a call is paid for.
        with self._real_path.open("ab") as file:
            if _is_cut(last):
                file.truncate(file.tell() - len(last))
                progress.warn(f"{self.path}:{number}: removed a line that was cut short; its call is made again.")
            elif not last.endswith(b"\n"):
                file.write(b"\n")


def _parsed(line: bytes) -> Record | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.keys() & {"problem_id", "item_id"} else None


def _is_cut(line: bytes) -> bool:
    ours = any(line[: len(start)] == start[: len(line)] for start in _RECORD_STARTS)
    return ours and not line.endswith(b"\n") and _parsed(line) is None


def _encoded(record: Record) -> bytes:
    line = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
    # A lone surrogate becomes its JSON escape.
    return line.encode("utf-8", "backslashreplace")
