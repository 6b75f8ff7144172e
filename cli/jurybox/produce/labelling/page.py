"""The sample as one page that works offline."""

import base64
import hashlib
import json

from jurybox import resources
from jurybox.produce.labelling.sample import Sample
from jurybox.render.elements import Page
from jurybox.render.templating import Renderer

SIGNATURE = b'<meta name="generator" content="jurybox label'
_ASSETS = ("static/site.css", "label/page.css", "label/page.js")


def page(sample: Sample, name: str) -> bytes:
    # The browser keeps an answer under its card's key, so it outlives the page and serves a larger sample too.
    cards = [
        {
            "key": _digest([card.record | {"sampled": None}, card.question, card.task, card.answers, sample.scale]),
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


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:20]
