"""Errors that users see. Each says what is wrong and what to do; the command line turns them into exit status 2."""

from collections.abc import Sequence
from dataclasses import dataclass

from jurybox.credentials import masked

FAULTS_SHOWN = 20


class JuryboxError(Exception):
    """Bad input or usage."""

    def __str__(self) -> str:
        return masked(super().__str__())


class NoRecordsError(JuryboxError):
    """The input could be read, and holds no record."""


@dataclass(frozen=True)
class Fault:
    """One thing wrong with an input file."""

    file: str
    line: int | None
    field: str | None
    problem: str
    remedy: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        field = "" if self.field is None else f"field '{self.field}': "
        return f"{place}: {field}{self.problem}. {self.remedy}"


class InputError(JuryboxError):
    """Faults in the input, listed together so that one pass can mend them all."""

    def __init__(self, faults: Sequence[Fault], total: int | None = None) -> None:
        self.faults = tuple(faults)
        self.total = len(self.faults) if total is None else total
        lines = [str(fault) for fault in self.faults[:FAULTS_SHOWN]]
        if self.total > len(lines):
            lines.append(f"... and {self.total - len(lines):,} more")
        heading = [f"{self.total:,} faults in the input:"] if self.total > 1 else []
        super().__init__("\n  ".join(heading + lines))
