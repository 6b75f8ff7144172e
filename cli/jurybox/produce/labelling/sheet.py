"""The sample as a CSV file to fill in. `ingest/containers/label_sheets.py` reads it back."""

import codecs
import re

from jurybox.ingest.containers.label_sheets import ANSWER, NOTE, TICKET, tickets
from jurybox.produce.labelling.sample import Sample
from jurybox.report.csv_tables import as_csv
from jurybox.report.model import Value

_CELL_CHARACTERS = 16_000
"""Excel's cell holds 32,767 units, and a character may take two."""
_CONVERTED = re.compile(r"(?=.*\d)([\W\de]+|.{1,30})|true|false", re.IGNORECASE)
"""What a spreadsheet may show as another number, a date or a word of its own language."""
_CONTROLS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}


def sheet(sample: Sample) -> bytes:
    low, high = sample.scale or (0, 0)
    allowed = {"label": "yes, no", "preference": "1, 2, tie", "rating": f"{low} (worst) to {high} (best),"}[sample.kind]
    headings = ["task", "answer 1", "answer 2"] if sample.kind == "preference" else ["task", "answer"]
    texts = [[_cells(text) for text in (card.task or "", *card.answers)] for card in sample.cards]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    columns = [
        f"{heading} (part {part + 1})" if part else heading
        for heading, width in zip(headings, widths, strict=True)
        for part in range(width)
    ]
    contents = [card.record | ({"scale": sample.scale} if sample.scale else {}) for card in sample.cards]
    simulated = "Simulated data. " if sample.simulated else ""
    rows: list[list[Value]] = [
        [
            *(cell for parts, width in zip(row, widths, strict=True) for cell in parts + [""] * (width - len(parts))),
            f"{simulated}{card.question} [{allowed} or not sure]",
            "",
            "",
            ticket,
        ]
        for card, row, ticket in zip(sample.cards, texts, tickets(contents), strict=True)
    ]
    # Without the mark, Excel does not read UTF-8.
    return codecs.BOM_UTF8 + as_csv([*columns, "question", ANSWER, NOTE, TICKET], rows)


def _cells(text: str) -> list[str]:
    text = text.translate(_CONTROLS)
    parts = [text[start : start + _CELL_CHARACTERS] for start in range(0, len(text) or 1, _CELL_CHARACTERS)]
    return [f"'{part}" if _CONVERTED.fullmatch(part.strip()) else part for part in parts]
