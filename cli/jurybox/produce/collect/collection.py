"""Bring an output file up to a plan: find what it lacks, make those calls, append their records and review them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from jurybox.errors import Fault, InputError, JuryboxError
from jurybox.produce.collect.calling import Call, Caller, Outcome, Responder, Tally
from jurybox.produce.collect.journal import Journal, Record
from jurybox.replies.bodies import is_cut_off, without_nulls
from jurybox.settings.produce import CallSettings

Key = tuple[Any, ...]


@dataclass(frozen=True)
class RecordKind:
    """How runs and judges' answers differ, as far as collecting goes."""

    noun: str
    name_field: str
    text_field: str
    key: Callable[[Record], Key | None]
    """The responder's name first and the repeat's index last. None for a record of another kind."""
    answer: Callable[[Call, Outcome], Record | None]
    """The fields that hold the answer. None if nothing is to be written."""
    on_other_prompt: str = ""
    """A remedy, beside the usual ones, for an answer that was asked for with another prompt."""
    ruling_field: str | None = None
    """The field that is null when a reply holds no clear ruling."""


def key_among(calls: Iterable[Call], kind: RecordKind) -> Callable[[Record], Key | None]:
    """`kind.key`, by which a stored record with no task also finds the one call that has its id."""
    by_id: dict[Key, set[Key]] = defaultdict(set)
    for call in calls:
        blank = {"task": None, kind.text_field: None, kind.ruling_field or kind.text_field: None}
        if "task" in call.fields and (key := kind.key({**call.fields, **blank})):
            by_id[key[:-1]].add(call.key[:-1])

    def key_of(record: Record) -> Key | None:
        key = kind.key(record)
        if key is None or record.get("task") is not None or not (found := by_id.get(key[:-1])):
            return key
        if len(found) > 1:
            raise JuryboxError(
                f"--out holds a {kind.noun} of '{key[1]}' with no task, and several tasks have that id. "
                f"Give its {kind.noun}s their `task`, or choose another --out."
            )
        return *next(iter(found)), key[-1]

    return key_of


class Collection:
    """The calls that a file lacks. Raises InputError if it holds answers to other requests under the same names."""

    def __init__(self, kind: RecordKind, calls: Sequence[Call], journal: Journal, tally: Tally | None = None) -> None:
        """`tally` is that of the job's earlier rounds, if it has had any."""
        self.tally = tally or Tally()
        self._kind = kind
        self._journal = journal
        self.responders = {call.responder.name: call.responder for call in calls}
        self._failed: dict[Key, tuple[int, Record]] = {}
        self._took_schema: dict[str, bool] = {}
        """For each responder with answers in the file, whether any of them was given under a schema."""
        done, self.tally.spent = self._read({call.key: call for call in calls})
        # A schema changes how a model answers, so a job that began without one goes on without.
        calls = [
            call if self._took_schema.get(call.responder.name, True) else replace(call, schema=None) for call in calls
        ]
        # Calls that failed before come last, so that a limit is not used up on them time after time.
        self._calls = sorted(
            (call for call in calls if call.key not in done), key=lambda call: call.key in self._failed
        )
        self.planned = Counter(call.responder.name for call in calls)
        self.to_make = Counter(call.responder.name for call in self._calls)
        self.missing = len(self._calls)
        """The planned calls that still have no answer."""

    def complete(self, limits: CallSettings) -> None:
        """Make the missing calls. The journal must be owned."""
        with ExitStack() as cleanup:
            for name in self.to_make:
                self.responders[name].prepare()
                cleanup.callback(self.responders[name].close)
            # A failure leaves the file before its retry is appended, so that no key is ever there twice.
            self._journal.remove({number for number, _ in self._failed.values()})
            cleanup.callback(self._restore_failures)
            Caller(limits, self.tally, self._keep).make(self._calls)

    def _read(self, planned: dict[Key, Call]) -> tuple[set[Key], float]:
        prompts = {key[:-1]: call.prompt for key, call in planned.items()}
        done, spent, key_of = set(), 0.0, key_among(planned.values(), self._kind)
        for number, record in self._journal.records():
            key = key_of(record)
            if key is None:
                continue
            if isinstance(cost := record.get("cost"), int | float):
                spent += cost
            if key[0] not in self.responders:
                continue
            is_our_failure = "request_digest" in record and "error" in record
            if not is_our_failure:
                self._check_unchanged(number, record, self.responders[key[0]], prompts.get(key[:-1]))
                done.add(key)
                if key in planned and planned[key].schema is not None:
                    self._took_schema[key[0]] = self._took_schema.get(key[0], False) or "structured" in record
            elif key in planned:
                self._failed[key] = number, record
        return done, spent

    def _check_unchanged(self, number: int, record: Record, responder: Responder, prompt: str | None) -> None:
        then, now = responder.redact([record.get("params"), responder.params])
        remedies = ["undo the change", f"rename the {self._kind.name_field}"]
        if "request_digest" not in record or not isinstance(then, dict):
            problem = f"this {self._kind.noun} by '{responder.name}' was not collected by jurybox"
        elif then != now:
            changed = (name for name in sorted(then | now) if then.get(name) != now.get(name))
            changes = [f"{name} was {_shown(then.get(name))} and is now {_shown(now.get(name))}" for name in changed]
            problem = f"'{responder.name}' was asked with other parameters: {'; '.join(changes)}"
        elif prompt is not None and record["request_digest"] != responder.digest(prompt):
            problem = f"'{responder.name}' was asked with another prompt or command"
            remedies += filter(None, [self._kind.on_other_prompt])
        else:
            return
        remedy = f"Answers to different requests are not mixed: {', '.join(remedies)}"
        raise InputError([Fault(str(self._journal.path), number, None, problem, f"{remedy}, or choose another --out.")])

    def _keep(self, call: Call, outcome: Outcome) -> None:
        if (answer := self._kind.answer(call, outcome)) is not None:
            record = {**answer, **_details(call, outcome)}
            _, replaced = self._failed.get(call.key, (0, {}))
            if wasted := outcome.wasted + replaced.get("cost", 0):
                record["cost"] = round(record.get("cost", 0) + wasted, 12)
            self._journal.append({**call.fields, **call.responder.redact(record)})
        self._failed.pop(call.key, None)
        self.missing -= outcome.reply is not None

    def _restore_failures(self) -> None:
        """Those that were not tried again are still failures, which a report counts."""
        for _, record in self._failed.values():
            self._journal.append(record)


def _details(call: Call, outcome: Outcome) -> Record:
    details: Record = {}
    if reply := outcome.reply:
        details = {
            "reasoning": reply.reasoning,
            "tool_calls": reply.tool_calls or None,
            "served_model": reply.model,
            "stop_reason": reply.stop_reason,
            "truncated": reply.truncated or None,
            "structured": reply.structured or None,
            "usage": reply.usage and reply.usage.fields(),
            "cost": reply.cost,
        }
    return {
        **without_nulls(details),
        "timestamp": outcome.timestamp,
        "elapsed_ms": outcome.elapsed_ms,
        "params": call.responder.params,
        "request_digest": call.responder.digest(call.prompt),
    }


def _shown(value: object) -> str:
    return "unset" if value is None else repr(value)[:80]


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
            no_ruling=int(ruling_field is not None and record[ruling_field] is None),
            unpriced=int(record.get("cost") is None),
        )


def doubts(kind: RecordKind, journal: Journal, responders: Mapping[str, Responder]) -> Iterator[str]:
    """Warnings of signs that the answers in the file do not measure what the user thinks, such as identical repeats."""
    answers = {name: _Answers() for name in responders}
    for _, record in journal.records():
        key, text = kind.key(record), record.get(kind.text_field)
        if key is not None and key[0] in answers and isinstance(text, str):
            answers[key[0]].add(key[:-1], text, record, kind.ruling_field)
    for name, found in answers.items():
        for doubt in _doubts(found, responders[name], kind.noun):
            yield f"{name}: {doubt}"


def _doubts(answers: _Answers, responder: Responder, noun: str) -> Iterator[str]:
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
        yield f"{share('cut')} were cut off, at the token limit or in a loop. They are kept as they are."
    if answers.counts["empty"]:
        yield f"{share('empty')} are empty. They count as answers."
    if answers.counts["unpriced"] and answers.counts["unpriced"] < answers.counts["all"]:
        yield f"{share('unpriced')} have no cost, so totals and the budget leave them out."
    if answers.counts["no_ruling"]:
        yield (
            f"{share('no_ruling')} hold no clear ruling. Their {noun} is null, and their text is in 'rationale'. "
            "To read them by a rule of your own without asking again, add --reread and --pattern."
        )
    if any(len(patterns) > 1 for patterns in answers.patterns.values()):
        yield "replies to one prompt were read by different patterns. Add --reread to read them all alike."


def _all_repeats_identical(cells: Iterable[list[bytes]]) -> bool:
    repeated = [texts for texts in cells if len(texts) > 1]
    return bool(repeated) and all(len(set(texts)) == 1 for texts in repeated)
