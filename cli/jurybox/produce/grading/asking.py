"""The calls that `grade` makes to a model, kept in one file and counted against one budget."""

from collections.abc import Iterable
from typing import Any

from jurybox.produce.collect.calling import Call, Outcome, Responder, Tally
from jurybox.produce.collect.collection import Collection, Key, RecordKind
from jurybox.produce.collect.journal import Journal, Record
from jurybox.replies.rulings import read_ruling
from jurybox.settings.produce import GradeSettings


def _key(record: Record) -> Key | None:
    return (str(record.get("model")), str(record.get("request_digest")), 0) if "reply" in record else None


def _answer(call: Call, outcome: Outcome) -> Record | None:
    if outcome.reply is None:
        return None
    if "premise" not in call.fields:
        return {"reply": outcome.reply.text}
    compared = f"{call.fields['premise']}\n{call.fields['conclusion']}"
    ruling = read_ruling(outcome.reply.text, compared, cut_off=outcome.reply.truncated)
    return {"follows": ruling.verdict, "reply": outcome.reply.text}


_CALLS = RecordKind("call", "model", "reply", _key, _answer)


class Asker:
    """A model, its answers so far, and what kept it from giving more."""

    def __init__(self, model: Responder, journal: Journal, limits: GradeSettings, *, dry_run: bool) -> None:
        self.model, self.journal, self._limits, self._dry_run = model, journal, limits, dry_run
        self.answers = self._stored()
        self.tally = Tally()
        self._failed: set[Key] = set()

    def call(self, prompt: str, fields: Record, schema: dict[str, Any] | None = None) -> Call:
        """A call whose record will hold these fields, the first of which is `problem_id`."""
        key = (self.model.name, self.model.digest(prompt), 0)
        return Call(key, {**fields, "model": self.model.name}, self.model, prompt, schema=schema)

    def ask(self, calls: Iterable[Call]) -> bool:
        """Make those calls that have no answer and have not failed. False if none was left, or none may be made."""
        missing = {call.key: call for call in calls if call.key not in self.answers and call.key not in self._failed}
        if not missing or self.tally.limit_reached or self.tally.refusals:
            return False
        collection = Collection(_CALLS, list(missing.values()), self.journal, self.tally)
        if self._dry_run:
            return False
        collection.complete(self._limits)
        self.answers = self._stored()
        self._failed |= missing.keys() - self.answers.keys()
        return True

    def _stored(self) -> dict[Key, Record]:
        return {key: record for _, record in self.journal.records() if (key := _key(record))}
