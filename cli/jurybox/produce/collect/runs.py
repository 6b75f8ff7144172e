"""The calls and records of `jurybox run`."""

from collections.abc import Iterable, Sequence

from jurybox.produce.collect.calling import Call, Outcome, Responder
from jurybox.produce.collect.collection import Key, RecordKind
from jurybox.produce.collect.journal import Record
from jurybox.records.kinds import Problem


def run_calls(problems: Iterable[Problem], subjects: Sequence[Responder], repeats: int) -> list[Call]:
    """One round of every problem and subject after another, so that stopping early favours none of them."""
    cells = [(problem, subject) for problem in problems for subject in subjects]
    return [
        Call(
            key=(subject.name, problem.problem_id, index),
            fields={"problem_id": problem.problem_id, "subject": subject.name, "run_index": index},
            responder=subject,
            prompt=problem.prompt,
        )
        for index in range(repeats)
        for problem, subject in cells
    ]


def _key(record: Record) -> Key | None:
    if "subject" not in record or not ("raw_output" in record or "error" in record):
        return None
    index = record.get("run_index")
    return str(record["subject"]), str(record.get("problem_id")), index if isinstance(index, int) else None


def _answer(call: Call, outcome: Outcome) -> Record:
    return {"raw_output": outcome.reply.text} if outcome.reply else {"error": outcome.error}


RUNS = RecordKind("run", "subject", "raw_output", _key, _answer)
