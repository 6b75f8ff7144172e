"""Why replies have no answer, and how many answers a model read for `grade`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jurybox.formatting import counted, joined
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Runs
from jurybox.report.model import Finding, Listing


class UnansweredLine(NamedTuple):
    subject: str
    no_answer_reason: str | None
    """None where the model of `read_by` found an answer."""
    read_by: str | None
    replies: int


UNANSWERED = Listing("consistency_unanswered", "Replies with no answer, and answers that a model read", UnansweredLine)


def unanswered_lines(runs: Runs) -> Iterator[UnansweredLine]:
    """The replies in which the rules of `grade` found no answer, counted by model, reason and reader."""
    rows = np.flatnonzero(~runs.failed & (runs.no_answer | (runs.read_by.codes != ABSENT)))
    keys = np.stack([runs.subject.codes, runs.no_answer, runs.no_answer_reason.codes, runs.read_by.codes], axis=1)[rows]
    for (subject, no_answer, reason, reader), count in sorted(Counter(map(tuple, keys.tolist())).items()):
        why = "not recorded" if reason == ABSENT else runs.no_answer_reason.names[reason]
        read_by = None if reader == ABSENT else runs.read_by.names[reader]
        yield UnansweredLine(runs.subject.names[subject], why if no_answer else None, read_by, count)


def reasons_sentence(lines: Sequence[UnansweredLine]) -> str:
    """Such as "Replies with no answer, by reason: none given (40) and cut off (2).", or nothing without any."""
    reasons: Counter[str] = Counter()
    for line in lines:
        reasons.update({line.no_answer_reason: line.replies} if line.no_answer_reason else {})
    counts = [f"{reason} ({count:,})" for reason, count in reasons.most_common()]
    return f"Replies with no answer, by reason: {joined(counts, 4)}." if counts else ""


def read_by_model(lines: Sequence[UnansweredLine]) -> Iterator[Finding]:
    """For each model, a caution that says how many of its answers another model read."""
    read = [line for line in lines if line.read_by and not line.no_answer_reason]
    for subject in dict.fromkeys(line.subject for line in read):
        own = [line for line in read if line.subject == subject]
        yield Finding.about(
            ("consistency.no_answer_rate", {"subject": subject}),
            "caution",
            f"A model read {counted(sum(line.replies for line in own), 'answer')} of {subject}.",
            f"No rule found an answer in those replies, so {joined([str(line.read_by) for line in own])} read them, "
            "without seeing the reference. They are graded like any other answer.",
            "Check a few of the runs that have `read_by`.",
            overview=False,
        )
