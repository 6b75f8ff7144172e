"""Look over what was collected for signs that it does not measure what the user thinks."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from jurybox.produce.collect.calling import Responder
from jurybox.produce.collect.collection import Key, RecordKind
from jurybox.produce.collect.journal import Journal, Record
from jurybox.replies.bodies import is_cut_off


class _Answers:
    """One responder's answers, without their text."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.models: dict[str, None] = {}
        self.patterns: dict[str, set[str]] = defaultdict(set)
        self.cells: dict[Key, list[bytes]] = defaultdict(list)

    def add(self, cell: Key, text: str, record: Record, ruling_field: str | None) -> None:
        self.cells[cell].append(hashlib.sha256(text.encode("utf-8", "replace")).digest())
        if model := record.get("served_model"):
            self.models[str(model)] = None
        self.patterns[str(record.get("config"))].add(str(record.get("pattern")))
        self.counts.update(
            all=1,
            cut=int(record.get("truncated") is True or is_cut_off(record.get("stop_reason"))),
            empty=int(not text.strip() and not record.get("tool_calls")),
            unruled=int(ruling_field is not None and record[ruling_field] is None),
            unpriced=int(record.get("cost") is None),
        )


def concerns(kind: RecordKind, journal: Journal, responders: Mapping[str, Responder]) -> Iterator[str]:
    answers = {name: _Answers() for name in responders}
    for _, record in journal.records():
        key, text = kind.key(record), record.get(kind.text_field)
        if key is not None and key[0] in answers and isinstance(text, str):
            answers[key[0]].add(key[:-1], text, record, kind.ruling_field)
    for name, found in answers.items():
        for concern in _concerns(found, responders[name], kind.noun):
            yield f"{name}: {concern}"


def _concerns(answers: _Answers, responder: Responder, noun: str) -> Iterator[str]:
    def share(what: str) -> str:
        return f"{answers.counts[what]:,} of {answers.counts['all']:,} replies"

    temperature = responder.settings.temperature
    if temperature != 0 and not responder.settings.command and _all_repeats_identical(answers.cells.values()):
        asked = "the server's default temperature" if temperature is None else f"temperature {temperature:g}"
        yield (
            f"all repeats are identical at {asked}. The server may be decoding greedily, caching replies or using "
            "a fixed seed, and the repeats then measure nothing. For `transformers serve`, set do_sample in the "
            "request's generation_config. See docs/collecting.md."
        )
    if len(answers.models) > 1:
        yield f"more than one model answered: {', '.join(answers.models)}. Ask for a fixed version of the model."
    if answers.counts["cut"]:
        yield f"{share('cut')} stopped at the token limit. They are kept as they are."
    if answers.counts["empty"]:
        yield f"{share('empty')} are empty. They count as answers."
    if answers.counts["unpriced"] and answers.counts["unpriced"] < answers.counts["all"]:
        yield f"{share('unpriced')} have no cost, so totals and the budget leave them out."
    if answers.counts["unruled"]:
        yield (
            f"{share('unruled')} hold no clear ruling. Their {noun} is null, and their text is in 'rationale'. "
            "To read them by a rule of your own without asking again, add --reread and --pattern."
        )
    if any(len(patterns) > 1 for patterns in answers.patterns.values()):
        yield "replies to one prompt were read by different patterns. Add --reread to read them all alike."


def _all_repeats_identical(cells: Iterable[list[bytes]]) -> bool:
    repeated = [texts for texts in cells if len(texts) > 1]
    return bool(repeated) and all(len(set(texts)) == 1 for texts in repeated)
