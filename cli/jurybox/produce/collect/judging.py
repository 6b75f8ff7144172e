"""The calls and records of `jurybox judge`, whatever the question."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

from jurybox.produce.collect.calling import Call, Outcome, Responder
from jurybox.produce.collect.collection import Key, RecordKind
from jurybox.produce.collect.journal import Journal, Record
from jurybox.produce.collect.judge_prompts import JudgePrompt
from jurybox.produce.collect.protocols import present
from jurybox.produce.collect.questions import Asking, Heard, Question
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Context, run_item_id
from jurybox.replies.bodies import is_cut_off
from jurybox.replies.patterns import user_pattern
from jurybox.settings import Settings

_READ_FROM_THE_REPLY = ("pattern", "score", "issues", "coverage", "evidence")


@dataclass(frozen=True, kw_only=True)
class _JudgeCall(Call):
    asking: Asking
    pattern: re.Pattern[str] | None


def record_kind(question: Question) -> RecordKind:
    key, answer = partial(_key, question), partial(_answer, question)
    return RecordKind(question.noun, "judge", "rationale", key, answer, "give --replace-changed", question.ruling)


def judge_calls(
    question: Question,
    dataset: Dataset,
    judges: Sequence[Responder],
    prompts: Sequence[JudgePrompt],
    settings: Settings,
) -> Iterator[Call]:
    """One item after another, so that stopping early leaves whole items. `judges` match the settings' judges."""
    options, pattern = settings.judge, _pattern(settings)
    panel = list(zip(judges, [judge.family for judge in options.judges], strict=True))
    needs_task = any("{task}" in prompt.template for prompt in prompts)
    contexts = list(dict.fromkeys(options.contexts))
    for context, askings in question.askings(dataset, contexts, options.sample, settings.seed, needs_task):
        for prompt in prompts:
            config = question.config(prompt.name, context)
            filled = [(asking, prompt.filled(asking.parts)) for asking in askings]
            for (judge, family), repeat, (asking, text) in product(panel, range(options.repeats), filled):
                fields = present({"judge": judge.name, "family": family, "config": config, "context": context})
                yield _JudgeCall(
                    key=(judge.name, asking.item_id, config, context, _variant(question, asking), repeat),
                    fields={**asking.fields, **fields, "repeat": repeat},
                    responder=judge,
                    prompt=text,
                    files=asking.files,
                    schema=prompt.schema if options.structured and pattern is None else None,
                    asking=asking,
                    pattern=pattern,
                )


def reread(
    question: Question, journal: Journal, dataset: Dataset, prompts: Collection[str], settings: Settings
) -> tuple[dict[int, Record], Counter[str]]:
    """The stored answers to `prompts`, or to all, that now read otherwise, by line; and a count of what changed."""
    stored = [
        (number, record, key)
        for number, record in journal.records()
        if (key := _key(question, record)) and "request_digest" in record and isinstance(record.get("rationale"), str)
        if not prompts or key[2] in {question.config(prompt, key[3]) for prompt in prompts}
    ]
    contexts: list[Context] = sorted({"full" if key[3] == "full" else "blind" for _, _, key in stored})
    asked = {
        (asking.item_id, context == "full", _variant(question, asking)): asking
        for context, askings in question.askings(dataset, contexts, None, settings.seed, needs_task=False)
        for asking in askings
    }
    pattern = _pattern(settings)
    changed: dict[int, Record] = {}
    counts: Counter[str] = Counter()
    for number, record, (_, item_id, _, context, variant, _) in stored:
        if (asking := asked.get((item_id, context == "full", variant))) is None:
            counts["not in the input"] += 1
            continue
        kept = {name: value for name, value in record.items() if name not in _READ_FROM_THE_REPLY}
        # Only a command's evidence was ever recorded.
        by_command = "model" not in (record.get("params") or {})
        cut_off = record.get("truncated") is True or is_cut_off(record.get("stop_reason"))
        read = kept | _read(question, Heard(record["rationale"], pattern, cut_off, by_command), asking)
        if read != record:
            changed[number] = read
        old, new = record[question.ruling], read[question.ruling]
        counts["same" if old == new else "gained" if old is None else "lost" if new is None else "changed"] += 1
    return changed, counts


def outdated_lines(question: Question, journal: Journal, calls: Sequence[Call]) -> set[int]:
    """The stored answers whose judge would now be asked with another prompt."""
    planned = {call.key[:-1]: call for call in calls}
    return {
        number
        for number, record in journal.records()
        if (key := _key(question, record))
        and (call := planned.get(key[:-1]))
        and record.get("params") == call.responder.params
        and record.get("request_digest") not in (None, call.responder.digest(call.prompt))
    }


def _pattern(settings: Settings) -> re.Pattern[str] | None:
    return user_pattern(settings.judge.pattern) if settings.judge.pattern else None


def _variant(question: Question, asking: Asking) -> str:
    return str(asking.fields[question.variant]) if question.variant else ""


def _key(question: Question, record: Record) -> Key | None:
    if "judge" not in record or question.ruling not in record:
        return None
    item = record.get("item_id")
    if item is None:
        item = run_item_id(str(record.get("problem_id")), str(record.get("subject")), record.get("run_index", 0))
    repeat, variant = record.get("repeat"), record.get(question.variant) if question.variant else ""
    names = record["judge"], item, record.get("config"), record.get("context"), variant
    return *map(str, names), repeat if isinstance(repeat, int) else None


def _answer(question: Question, call: Call, outcome: Outcome) -> Record | None:
    # A call that failed leaves no record: a null would count against the judge.
    if (reply := outcome.reply) is None:
        return None
    assert isinstance(call, _JudgeCall)
    heard = Heard(reply.text, call.pattern, reply.truncated, bool(call.responder.settings.command))
    return {**_read(question, heard, call.asking), "rationale": reply.text}


def _read(question: Question, heard: Heard, asking: Asking) -> Record:
    return question.read(heard, asking) | ({"pattern": heard.pattern.pattern} if heard.pattern else {})
