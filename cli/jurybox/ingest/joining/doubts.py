"""What was read without a fault, and may still not be what the user means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from jurybox.errors import Fault
from jurybox.ingest.fields.field_maps import names_from_path
from jurybox.ingest.fields.layout import judge_columns_among
from jurybox.ingest.fields.names import QUESTIONS, folded
from jurybox.ingest.joining.keys import packed
from jurybox.ingest.joining.sink import RecordSink

_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_ODD_SPACES = (" \0", "\0 ", "  ", "\t", "\n", "\r")
_IDS = ("item_id", "problem_id", "reply_id")
"""Ids may well differ only in letter case."""


def raise_doubts(sink: RecordSink) -> None:
    """Add a warning or a fault to the sink for each doubt."""
    _unused_settings(sink)
    _ones_on_a_scale(sink)
    _subjects_that_are_topics(sink)
    _ids_that_are_prompts(sink)
    # Several fields may share one set of names.
    for names, field in {names: field for field, names in reversed(sink.names.items())}.items():
        _lookalikes(sink, field, names.in_order_seen())


def _unused_settings(sink: RecordSink) -> None:
    for field, path in sink.settings.fields.items():
        if not any(field in file.normaliser.paths_found for file in sink.files):
            sink.warnings.append(f"No record has '{path}', which the field map gives for {field}.")
    if sink.settings.from_path and not any(names_from_path(file.name, sink.settings) for file in sink.files):
        sink.warnings.append(f"No input's path ends like '{sink.settings.from_path}'.")
    sink.warnings += absent_judge_columns(sink)


def absent_judge_columns(sink: RecordSink) -> list[str]:
    """A sentence for each pattern of --judge-column that fits no column."""
    found = {column for file in sink.files for column in file.normaliser.judge_columns_found}
    absent = (pattern for pattern in sink.settings.judge_columns if not judge_columns_among(found, [pattern]))
    return [f"No record has the judge column '{pattern}'." for pattern in absent]


def _ones_on_a_scale(sink: RecordSink) -> None:
    """A 1 means true, unless it is the foot of a scale."""
    threshold = sink.settings.threshold
    is_below = threshold is not None and threshold > 1
    remedies = {
        "label": "Give --label-threshold: the lowest label that is true.",
        "passed": "Give --map passed=NAME and --threshold, or say what 1 means with --accept or --reject.",
        "verdict": "Give --threshold, or say what 1 means with --accept or --reject.",
    }
    for field, remedy in remedies.items():
        ones = [file for file in sink.files if (field, "one") in file.normaliser.values.scales]
        has_more = any((field, "more") in file.normaliser.values.scales for file in sink.files)
        if ones and has_more and (is_below or sink.settings.accept):
            why = f"it is below --threshold {threshold:g} and " if is_below else ""
            problem = f"1 would be read as true, although {why}higher values occur"
            sink.fault(Fault(ones[0].shown, None, field, problem, remedy))
        elif ones and is_below and field == "label":
            sink.warnings.append(f"A `label` of 1 is read as true: --threshold is not for labels. {remedy}")


def _subjects_that_are_topics(sink: RecordSink) -> None:
    """In MMLU and its like, `subject` is a question's field of study."""
    runs = sink.tables["run"]
    if not any(file.normaliser.has_foreign_subjects for file in sink.files) or not runs.size:
        return
    subjects, problems = len(np.unique(runs["subject"])), len(np.unique(runs["problem_id"]))
    if subjects > 1 and len(np.unique(packed([runs["subject"], runs["problem_id"]]))) == problems:
        sink.warnings.append(
            f"`subject` is read as the model's name, but no two of the {subjects:,} share a problem. If it is the "
            "problem's topic, give --map slice=subject."
        )


def _ids_that_are_prompts(sink: RecordSink) -> None:
    path = sink.settings.fields.get("problem_id", "")
    if folded(path.rpartition(".")[2]) in QUESTIONS and " " in "".join(sink.names["problem_id"].in_order_seen()):
        sink.warnings.append(
            f"The problems' ids are the text of '{path}', and every page shows ids. To keep that text private, "
            f"give --map prompt={path} in place of --map problem_id={path}."
        )


def _lookalikes(sink: RecordSink, field: str, names: Sequence[str]) -> None:
    if field in _IDS:
        # There may be millions, and nearly always none is odd.
        joined = "\0".join(["", *names, ""])
        if joined.isascii() and not any(space in joined for space in _ODD_SPACES):
            return
    alike = defaultdict(list)
    for name in names:
        plain = " ".join(_UNSEEN.sub("", unicodedata.normalize("NFKC", name)).split())
        alike[plain if field in _IDS else plain.casefold()].append(name)
    if groups := sorted(sorted(group) for group in alike.values() if len(group) > 1):
        one, other = (ascii(name[:60]) for name in groups[0][:2])
        more = f", as do {len(groups) - 1:,} more" if len(groups) > 1 else ""
        sink.warnings.append(
            f"The {field} values {one} and {other} differ only in spaces, letter case or Unicode form{more}. "
            "They are kept apart. If they are one, spell them alike."
        )
