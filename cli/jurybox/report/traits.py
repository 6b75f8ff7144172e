"""What a diff needs to say why something changed: the problems' fields, and the features of each model's replies.

It holds users' text, so it lies in the site's text store and never in `report.json`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from jurybox.arrays import Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.stored import Column, Count

PROMPT_LENGTH = "prompt length"
CODE_FENCES = ("```", "~~~")


class StoredReplies(Struct, frozen=True, kw_only=True):
    """One model's replies, a row each."""

    size: Count
    problem: Column[Count]
    """A place in `Traits.problems`."""
    truncated: Column[bool]
    code_fence: Column[bool | None]
    answer: Column[str | None]
    """None where it is not known, and empty for one that few replies give."""


@dataclass(frozen=True)
class Replies:
    """One model's replies to some problems."""

    problems: int
    row: Ints
    """Each reply's problem."""
    truncated: Floats
    code_fence: Floats
    answer: Coded

    def rate(self, marked: Floats) -> Floats:
        """On each problem, the mean of a mark over the replies that have one; NaN where none has."""
        known = ~np.isnan(marked)
        total, count = (np.bincount(self.row[known], each, self.problems) for each in (marked[known], None))
        return np.where(count > 0, total / np.maximum(count, 1), np.nan)

    def rate_of_answer(self, answer: str) -> Floats:
        """On each problem, the share of the known answers that are this one."""
        return self.rate(np.where(self.answer.codes == ABSENT, np.nan, self.answer.equals(answer)))


class Traits(Struct, frozen=True, kw_only=True):
    """One release's. A field has a row for each problem, with None for a value that few share."""

    problems: list[str]
    fields: dict[str, Column[str | None]]
    """From the problems' own records."""
    run_fields: dict[str, Column[str | None]]
    """From the runs. Such a field may describe the reply and not the problem."""
    replies: dict[str, StoredReplies]

    def check(self) -> "Traits":
        """Itself. Raises ValueError if it is damaged."""
        for column in (*self.fields.values(), *self.run_fields.values()):
            column.places(len(self.problems))
        for subject in self.replies:
            self.replies_to(subject, self.rows_of(self.problems, {}))
        return self

    def rows_of(self, problems: Sequence[str], renamed: Mapping[str, str]) -> Ints:
        """Each of these problems' row, or ABSENT. `renamed` leads from the names here to those asked for."""
        rows = {renamed.get(name, name): row for row, name in enumerate(self.problems)}
        return np.array([rows.get(name, ABSENT) for name in problems], np.int64)

    def values(self, column: Column[str | None], rows: Ints) -> Coded:
        """A field, for the problems that `rows_of` gave."""
        coded = column.coded(len(self.problems))
        return Coded(np.append(coded.codes, ABSENT)[rows], coded.names)

    def replies_to(self, subject: str, rows: Ints) -> Replies | None:
        """That model's replies to the problems that `rows_of` gave."""
        if (own := self.replies.get(subject)) is None:
            return None
        if max(own.problem.values, default=0) >= len(self.problems):
            raise ValueError("a reply points to a problem that is not named")
        asked = np.full(len(self.problems) + 1, ABSENT)
        asked[rows] = np.arange(len(rows))
        row = asked[own.problem.array(own.size, np.int64)]
        kept, answer = row != ABSENT, own.answer.coded(own.size)
        truncated, code_fence = (each.array(own.size, np.float64)[kept] for each in (own.truncated, own.code_fence))
        return Replies(len(rows), row[kept], truncated, code_fence, Coded(answer.codes[kept], answer.names))
