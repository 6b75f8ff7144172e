"""The sample as a page that works offline, or as a CSV sheet, which `ingest` reads back."""

import base64
import codecs
import csv
import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from jurybox import resources
from jurybox.ingest.containers.label_sheets import ANSWER, NOTE, TICKET, tickets
from jurybox.produce.labelling.sample import Card, Sample
from jurybox.render.elements import Page
from jurybox.render.templating import Renderer
from jurybox.report.csv_tables import as_csv
from jurybox.report.model import Value

_SIGNATURE = b'<meta name="generator" content="jurybox label'
_ASSETS = ("static/site.css", "label/page.css", "label/page.js")

_CELL_CHARACTERS = 16_000
"""Excel's cell holds 32,767 units, and a character may take two."""
_CONVERTED = re.compile(r"(?=.*\d)([\W\de]+|.{1,30})|true|false", re.IGNORECASE)
"""What a spreadsheet may show as another number, a date or a word of its own language."""
_CONTROLS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}


def page(sample: Sample, name: str) -> bytes:
    """The HTML of the page. `name` begins the name of the file that it saves."""
    # The browser keeps an answer under its card's key, so it outlives the page and serves a larger sample too.
    cards = [
        {
            "key": _digest([_without_draw(card), card.question, card.task, card.answers, sample.scale]),
            "question": card.question,
            "task": card.task,
            "answers": card.answers,
        }
        for card in sample.cards
    ]
    key = _digest([card["key"] for card in cards])
    data = {
        "key": key,
        "kind": sample.kind,
        "scale": sample.scale,
        # A later round must not be saved over an earlier one.
        "file": f"{name}-{key[:6]}.jsonl",
        "cards": cards,
        # Ids often hold the model's name, which a look at the source should not show.
        "records": base64.b64encode(json.dumps([card.record for card in sample.cards]).encode()).decode(),
    }
    assets = {path: (resources.folder("templates") / path).read_bytes() for path in _ASSETS}
    context = {"data": data, "simulated": sample.simulated}
    return Renderer().render(Page("label.html", "Label", "label/page.html", context), {}, assets)


def is_label_page(path: Path) -> bool:
    """Whether `page` wrote the file. Its answers are kept elsewhere, so it is safe to replace."""
    return _SIGNATURE in path.read_bytes()


def _without_draw(card: Card) -> dict[str, Any]:
    """Its record, whichever way it was drawn."""
    return {name: value for name, value in card.record.items() if name != "drawn_for"} | {"sampled": None}


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:20]


def sheet(sample: Sample) -> bytes:
    """The CSV file, with a row for each card and empty columns for the answer and a note."""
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


def is_blank_sheet(path: Path) -> bool:
    """Whether `sheet` wrote the file, and nobody has added an answer, a note, a column or a row."""
    with path.open(encoding="utf-8-sig", newline="") as file, suppress(csv.Error):
        header, *rows = list(csv.reader(file)) or [[]]
        is_blank = all(len(row) == len(header) and row[-3:-1] == ["", ""] and row[-1] for row in rows)
        return header[:1] == ["task"] and header[-4:] == ["question", ANSWER, NOTE, TICKET] and is_blank
    return False


def _cells(text: str) -> list[str]:
    text = text.translate(_CONTROLS)
    parts = [text[start : start + _CELL_CHARACTERS] for start in range(0, len(text) or 1, _CELL_CHARACTERS)]
    return [f"'{part}" if _CONVERTED.fullmatch(part.strip()) else part for part in parts]
