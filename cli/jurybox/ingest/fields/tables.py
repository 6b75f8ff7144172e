"""What a table's rows are: where its header stands, and which columns are judges if the user has named none."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from jurybox.ingest import limits
from jurybox.ingest.containers import ROWS_SAMPLED, Row, column_names
from jurybox.ingest.containers.blocks import Block, Cells
from jurybox.ingest.containers.label_sheets import is_sheet
from jurybox.ingest.containers.typed import Frame
from jurybox.ingest.faults import NoRecords, Unreadable, listed
from jurybox.ingest.fields.layout import judge_columns_among
from jurybox.ingest.fields.names import KNOWN_NAMES, folded, is_common_name
from jurybox.ingest.fields.normalising import Normaliser
from jurybox.ingest.fields.values import Values, is_missing
from jurybox.settings.input import InputSettings

_HEADER_WITHIN = 30
_ITEM_NAMES = frozenset({"item_id", "item", "id", "example_id", "sample_id", "task_id", "question_id"})
JUDGE_WORDS = "judge|grader|rater|annotator|review|critic|verifier|evaluator|verdict|vote|ruling"
MODEL_WORDS = r"gpt|claude|sonnet|opus|haiku|gemini|gemma|llama|mi[sx]tral|qwen|deepseek|grok|^o\d|(^|[\W_])\d+b(\b|_)"
_JUDGE = re.compile(rf"{JUDGE_WORDS}|{MODEL_WORDS}|human|^j\W?\d", re.IGNORECASE)
_ANSWER = re.compile(r"[\W_](response|output|completion|generation|answer)$")
_ABOUT_A_CALL = re.compile(
    r"response|output|completion|generation|answer|reason|rationale|expla|note|comment|text|version|model|prompt",
    re.IGNORECASE,
)
_ODD_RULING = re.compile(
    r"(?:nope|nack|den(?:y|ied)|declined?|block(?:ed)?|veto(?:ed)?|reject(?:ed)?|fail(?:ed)?|unsure|unclear|maybe"
    r"|needs? (?:work|changes|revision)|request changes|changes requested|not (?:ok|approved|accepted))"
    r"(?:$|[.,:;!]| [-(])",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    r"^(is|has|was|did)[\W_]|^(em|acc|ok)$|solved|success|pass|fail|correct|accura|match|compile|time.?d?.?out|refus"
    r"|predict|reward|crash|finished|completed",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Candidates:
    """Columns of unknown name, in a table that has no verdicts otherwise."""

    clean: tuple[str, ...] = ()
    """Those that hold only verdicts, if there are several."""
    spoilt: tuple[str, ...] = ()
    """Those that hold verdicts and other values, each with the line of the first other value."""
    silent: tuple[str, ...] = ()
    """Those that hold nothing in the first rows."""


@dataclass(frozen=True)
class Header:
    """The row that names a table's columns, and what the first rows show of those."""

    line: int
    names: list[str]
    has_labels: bool = False
    judges: Candidates = field(default_factory=Candidates)
    outcomes: tuple[str, ...] = ()
    """Columns of true and false that tell how runs went, and are no judges."""

    @property
    def has_item_ids(self) -> bool:
        return not {"item_id", "item"}.isdisjoint(map(folded, self.names))

    def record(self, cells: Sequence[Any]) -> dict[str, Any]:
        """The cells by name. Those that a short row leaves off are absent."""
        return {name: cell for name, cell in zip(self.names, cells, strict=False) if name}


def find_header(sample: Sequence[Row], settings: InputSettings) -> Header | None:
    """The first row whose cells name the fields of a record. What stands above it is a title."""
    normaliser = Normaliser(Values(settings, tabular=True))
    for place, (line, cells) in enumerate(sample[:_HEADER_WITHIN]):
        names = column_names(cells)
        if not 2 <= len(names) <= limits.COLUMNS:
            continue
        if is_sheet(names):
            return Header(line, names)
        try:
            layout = normaliser.layout_of(dict.fromkeys(filter(None, names), ""))
        except Unreadable:
            return Header(line, names)
        judges, has_labels = Candidates(), "label" in layout.kinds
        if {*layout.kinds} <= {"label", "text", "pair", "item"} and _ITEM_NAMES.intersection(map(folded, names)):
            judges = _candidates(names, sample[place + 1 :], normaliser.values)
        if judges.clean and _are_outcomes_of_runs(names, judges.clean, has_labels):
            if {*layout.kinds} <= {"pair", "item"}:
                raise _no_panel(judges.clean, line)
            return Header(line, names, has_labels, outcomes=judges.clean)
        if layout.kinds or judges.clean:
            return Header(line, names, has_labels, judges)
    return None


def no_header(sample: Sequence[Row]) -> Unreadable:
    """The fault of a table in which `find_header` finds none."""
    line, cells = max(sample[:_HEADER_WITHIN], key=lambda row: sum(map(bool, row[1])), default=(None, []))
    columns = listed(filter(None, column_names(cells)), 12)
    return NoRecords(
        f"no header names the fields of a record; the columns seem to be: {columns}",
        "Name them with --map, as in --map item_id=Case, or with --judge-column. See docs/importing.md.",
        line=line,
    )


def has_judge_columns(frame: Frame, settings: InputSettings) -> bool:
    """Whether a frame has a column per judge. It is then read as a table, and otherwise as records."""
    header = find_header(list(islice(frame.table(), ROWS_SAMPLED + 1)), settings)
    is_wide = header and header.line == 1 and (header.judges.clean or header.judges.spoilt)
    return bool(is_wide or judge_columns_among(frame.names, settings.judge_columns))


def frame_blocks(frame: Frame, settings: InputSettings) -> Iterator[Block]:
    """An empty cell is an absent field, so kinds may share a frame. But an empty verdict or grade is a null one."""
    ruling, owner = None, None
    with suppress(Unreadable):
        layout = Normaliser(Values(settings)).layout_of(dict.fromkeys(frame.names))
        columns = layout.sources | {field: path for field, path in settings.fields.items() if path in frame.names}
        if layout.kinds[:1] in (("verdict",), ("label",)):
            ruling, owner = columns.get(layout.kinds[0]), columns.get("judge")
        elif layout.kinds[:1] == ("run",) and "raw_output" not in columns:
            ruling, owner = columns.get("score") or columns.get("passed"), columns.get("subject")
    for block in frame.blocks():
        for rows, record in block.parts:
            if ruling and ruling not in record and (owner is None or owner in record):
                record[ruling] = Cells([None] * len(rows), rows)
        yield block


def _candidates(names: list[str], rows: Sequence[Row], values: Values) -> Candidates:
    clean: list[str] = []
    spoilt: list[str] = []
    silent: list[str] = []
    for place, name in enumerate(names):
        if not name or folded(name) in KNOWN_NAMES:
            continue
        cells = [(line, cells[place]) for line, cells in rows if place < len(cells)]
        others = [(line, cell) for line, cell in cells if not is_missing(cell) and not _is_verdict(cell, values)]
        rulings = [cell for _, cell in cells if is_ruling(cell, values)]
        # Counts hold the odd 0 or 1 too, so a minority of rulings must be words.
        in_words = any(isinstance(cell, bool) or str(cell).strip().isalpha() for cell in rulings)
        if not others:
            (clean if rulings else silent).append(name)
        elif len(rulings) >= len(others) or in_words or _may_rule(name, [cell for _, cell in others]):
            spoilt.append(f"{name} (line {others[0][0]})")
    if len(clean + spoilt) < 2:
        return Candidates()
    return Candidates(tuple(clean) if len(clean) > 1 else (), tuple(spoilt), tuple(silent))


def _may_rule(name: str, cells: Sequence[Any]) -> bool:
    """Whether a column with no known ruling may be a judge's. A gate's table may have only one row to go by."""
    texts = [str(cell).strip() for cell in cells]
    is_model = re.search(MODEL_WORDS, name, re.IGNORECASE) and not _ABOUT_A_CALL.search(name)
    has_words = any(text[:1].isalpha() for text in texts)
    refuses = all(_ODD_RULING.match(text) for text in texts) and not _ABOUT_A_CALL.search(name)
    return is_named_as_judge(name) or bool(is_model and has_words) or refuses


def is_named_as_judge(name: str) -> bool:
    """Whether it is a name such as `judge_3` or `reviewer-b`."""
    return re.fullmatch(rf"(?i)({JUDGE_WORDS})(er)?[\W_]?\w?\d*", name) is not None


def _is_verdict(cell: Any, values: Values) -> bool:
    try:
        values.ruling(cell)
    except Unreadable:
        return False
    return True


def is_ruling(cell: Any, values: Values) -> bool:
    """Whether the cell accepts or rejects."""
    return _is_verdict(cell, values) and values.ruling(cell) is not None


def _are_outcomes_of_runs(names: list[str], columns: Sequence[str], has_labels: bool) -> bool:
    """Rows by problem and model, columns such as `resolved`, or columns that each have an answer, are no panel."""
    keys = set(map(folded, names))
    unjudged = [column for column in columns if not _JUDGE.search(column)]
    if keys & {"item_id", "item"}:
        return False
    answered = {_ANSWER.sub("", name) for name in {*names} - {*columns}}
    if not has_labels and answered.issuperset(columns) and not re.search(f"(?i){JUDGE_WORDS}", " ".join(columns)):
        return True
    if not unjudged:
        return False
    if 2 * sum(bool(_OUTCOME.search(column)) for column in unjudged) >= len(columns):
        return True
    return unjudged == list(columns) and not has_labels and any(is_common_name(key, "subject") for key in keys)


def _no_panel(columns: Sequence[str], line: int) -> NoRecords:
    return NoRecords(
        f"a table of runs, it seems, in which no column is called passed; {listed(columns)} hold true or false",
        "Choose one with --map passed=NAME. If they are judges, name them with --judge-column.",
        line=line,
    )
