"""The calls that `run` and `judge` make, and the records that their replies become."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from jurybox.produce.collect.calling import Call, Outcome, Responder
from jurybox.produce.collect.collection import Key, RecordKind, key_among
from jurybox.produce.collect.journal import Journal, Record
from jurybox.produce.collect.questions import JudgePrompt, JudgeReply, Presentation, Question
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Context, Problem, renamed_item_id, run_item_id, with_task
from jurybox.replies.bodies import is_cut_off, without_nulls
from jurybox.replies.patterns import user_pattern
from jurybox.settings import Settings

_READ_FROM_THE_REPLY = ("pattern", "score", "issues", "coverage", "evidence")


def run_calls(problems: Iterable[Problem], subjects: Sequence[Responder], repeats: int) -> list[Call]:
    """Every call of `run`, a round of all problems and subjects at a time, so that stopping early favours none."""
    cells = [(problem, subject) for problem in problems for subject in subjects]
    return [
        Call(
            key=(subject.name, _problem_key(problem.naming_fields()), index),
            fields={**problem.naming_fields(), "subject": subject.name, "run_index": index},
            responder=subject,
            prompt=problem.prompt,
        )
        for index in range(repeats)
        for problem, subject in cells
    ]


def _problem_key(record: Mapping[str, Any]) -> str:
    return with_task(record.get("task"), str(record.get("problem_id")))


def _item_key(record: Mapping[str, Any]) -> str:
    """What was judged, under a name that stays the same whichever other tasks the input holds."""
    if (item := record.get("item_id")) is None:
        return run_item_id(_problem_key(record), str(record.get("subject")), record.get("run_index", 0))
    task = record.get("task")
    return renamed_item_id(str(item), lambda problem, *_: with_task(task, problem)) or with_task(task, str(item))


def _run_key(record: Record) -> Key | None:
    if "subject" not in record or not ("raw_output" in record or "error" in record):
        return None
    index = record.get("run_index")
    return str(record["subject"]), _problem_key(record), index if isinstance(index, int) else None


def _run_answer(call: Call, outcome: Outcome) -> Record:
    return {"raw_output": outcome.reply.text} if outcome.reply else {"error": outcome.error}


RUNS = RecordKind("run", "subject", "raw_output", _run_key, _run_answer)


@dataclass(frozen=True, kw_only=True)
class _JudgeCall(Call):
    presentation: Presentation
    pattern: re.Pattern[str] | None


def judgement_kind(question: Question) -> RecordKind:
    """How judges' answers to this question are keyed and recorded."""
    key, answer = partial(_judgement_key, question), partial(_judgement_answer, question)
    return RecordKind(question.noun, "judge", "rationale", key, answer, "give --replace-changed", question.ruling)


def judge_calls(
    question: Question,
    dataset: Dataset,
    judges: Sequence[Responder],
    prompts: Sequence[JudgePrompt],
    settings: Settings,
) -> Iterator[Call]:
    """Every call of `judge`, item by item, so that stopping early leaves whole items. `judges` match the settings."""
    options, pattern = settings.judge, _pattern(settings)
    panel = list(zip(judges, [judge.family for judge in options.judges], strict=True))
    needs_task = any("{task}" in prompt.template for prompt in prompts)
    contexts = list(dict.fromkeys(options.contexts))
    for context, presentations in question.presentations(dataset, contexts, options.sample, settings.seed, needs_task):
        for prompt in prompts:
            config = question.config(prompt.name, context)
            filled = [(presentation, prompt.filled(presentation.parts)) for presentation in presentations]
            for (judge, family), repeat, (shown, text) in product(panel, range(options.repeats), filled):
                fields = without_nulls({"judge": judge.name, "family": family, "config": config, "context": context})
                yield _JudgeCall(
                    key=(judge.name, _item_key(shown.fields), config, context, _variant(question, shown), repeat),
                    fields={**shown.fields, **fields, "repeat": repeat},
                    responder=judge,
                    prompt=text,
                    files=shown.files,
                    schema=prompt.schema if options.structured and pattern is None else None,
                    presentation=shown,
                    pattern=pattern,
                )


def reread(
    question: Question, journal: Journal, dataset: Dataset, prompts: Collection[str], settings: Settings
) -> tuple[dict[int, Record], Counter[str]]:
    """The stored answers to `prompts`, or to all, that now read otherwise, by line; and a count of what changed."""
    stored = [
        (number, record, key)
        for number, record in journal.records()
        if (key := _judgement_key(question, record))
        and "request_digest" in record
        and isinstance(record.get("rationale"), str)
        if not prompts or key[2] in {question.config(prompt, key[3]) for prompt in prompts}
    ]
    contexts: list[Context] = sorted({"full" if key[3] == "full" else "blind" for _, _, key in stored})
    asked = {
        (_item_key(fields), context == "full", _variant(question, presentation)): presentation
        for context, presentations in question.presentations(dataset, contexts, None, settings.seed, needs_task=False)
        for presentation in presentations
        for fields in ({**presentation.fields, "task": None}, presentation.fields)
    }
    pattern = _pattern(settings)
    changed: dict[int, Record] = {}
    counts: Counter[str] = Counter()
    for number, record, (_, item_id, _, context, variant, _) in stored:
        if (presentation := asked.get((item_id, context == "full", variant))) is None:
            counts["not in the input"] += 1
            continue
        kept = {name: value for name, value in record.items() if name not in _READ_FROM_THE_REPLY}
        # Only a command's evidence was ever recorded.
        by_command = "model" not in (record.get("params") or {})
        cut_off = record.get("truncated") is True or is_cut_off(record.get("stop_reason"))
        read = kept | _read(question, JudgeReply(record["rationale"], pattern, cut_off, by_command), presentation)
        if read != record:
            changed[number] = read
        old, new = record[question.ruling], read[question.ruling]
        counts["same" if old == new else "gained" if old is None else "lost" if new is None else "changed"] += 1
    return changed, counts


def outdated_lines(question: Question, journal: Journal, calls: Sequence[Call]) -> set[int]:
    """The stored answers whose judge would now be asked with another prompt."""
    planned, key_of = {call.key[:-1]: call for call in calls}, key_among(calls, judgement_kind(question))
    return {
        number
        for number, record in journal.records()
        if (key := key_of(record))
        and (call := planned.get(key[:-1]))
        and call.responder.redact(record.get("params")) == call.responder.redact(call.responder.params)
        and record.get("request_digest") not in (None, call.responder.digest(call.prompt))
    }


def _pattern(settings: Settings) -> re.Pattern[str] | None:
    return user_pattern(settings.judge.pattern) if settings.judge.pattern else None


def _variant(question: Question, presentation: Presentation) -> str:
    return str(presentation.fields[question.variant]) if question.variant else ""


def _judgement_key(question: Question, record: Record) -> Key | None:
    if "judge" not in record or question.ruling not in record:
        return None
    repeat, variant = record.get("repeat"), record.get(question.variant) if question.variant else ""
    names = record["judge"], _item_key(record), record.get("config"), record.get("context"), variant
    return *map(str, names), repeat if isinstance(repeat, int) else None


def _judgement_answer(question: Question, call: Call, outcome: Outcome) -> Record | None:
    # A call that failed leaves no record: a null would count against the judge.
    if (reply := outcome.reply) is None:
        return None
    assert isinstance(call, _JudgeCall)
    to_read = JudgeReply(reply.text, call.pattern, reply.truncated, bool(call.responder.settings.command))
    return {**_read(question, to_read, call.presentation), "rationale": reply.text}


def _read(question: Question, reply: JudgeReply, presentation: Presentation) -> Record:
    return question.read(reply, presentation) | ({"pattern": reply.pattern.pattern} if reply.pattern else {})
