"""A block gives what its records give one by one, and no sound file needs that slow way."""

import json
import math
import random

import pandas as pd
import pytest

import jurybox as api
from jurybox.errors import InputError
from jurybox.ingest.containers import blocks, streams
from jurybox.ingest.joining.sink import FileSink
from support.reading import RUNS, VERDICTS, as_csv, as_lines, contents, faults, read, run, save, verdict

WORDS = [True, False, True, False, None, "yes", 0, "N/A"]
NUMBERS = [0.5, 1.25, 3, None, "0,5", "", math.nan]
TEXTS = ["x", "é\n", "", None, 7]
FIELDS = {
    "verdicts": {"item_id": ["a", "b", 7, " c"], "judge": ["j", "k"], "verdict": [*WORDS, "Verdict: reject"]},
    "labelled": {"item_id": ["a"], "judge": ["j", "k"], "vote": WORDS, "gold": [True, None, ""]},
    "runs": {"problem_id": ["p", 1], "subject": ["m", "n"], "raw_output": TEXTS, "passed": WORDS},
    "others' runs": {"task_id": ["p", "q"], "output": TEXTS, "correct": WORDS, "error": ["", None, "timed out"]},
    "scores": {"problem_id": ["p"], "subject": ["m"], "score": [*NUMBERS, "high"]},
    "rated": {"item_id": ["a"], "judge": ["j"], "verdict": WORDS, "rating": [*NUMBERS, "good"]},
    "wide": {"item_id": ["a", "b"], "label": [True], "judge-1": [*WORDS, ""], "judge-2": [*WORDS, " "]},
    "nested": {"case": [{"id": 1}, {"id": "b"}, {}], "judge": ["j"], "score": NUMBERS},
}
OPTIONAL = {
    "cost": NUMBERS,
    "config": ["c", None, ""],
    "timestamp": ["2026-03-14", 1773502200, "14 March 2026", None],
    "result": [None, "", [1, math.inf], "[1]"],
    "truncated": [True, False, None],
    "task": ["t", None, {"a": 1}],
    "params": [{"k": 1}, None],
    'a "note"': ["x", ""],
    "other": ["", None, [1]],
}
SETTINGS = {
    "wide": {"judge_columns": ["judge-*"]},
    "nested": {"fields": {"item_id": "case.id"}, "threshold": 1, "constants": {"item_id": "set"}},
}
FORMS = {
    "jsonl": lambda records: save("a.jsonl", records),
    "json": lambda records: save("a.json", json.dumps(records, indent=1)),
    "csv": lambda records: save("a.csv", pd.DataFrame(records, dtype=object).to_csv(index=False)),
    "frame": lambda records: pd.DataFrame(records, dtype=object),
    "list": list,
}


def outcome(source, settings):
    """The faults, or all that was read. Null and absent are alike, except in a result."""
    try:
        dataset = api.load(source, settings={"input": settings})._dataset
    except InputError as error:
        return error.faults
    tables = (dataset.runs, dataset.verdicts, dataset.ratings)
    stored = [table.records.fields(row) for table in tables for row in range(len(table))]
    stated = [{key: value for key, value in one.items() if value is not None or key == "result"} for one in stored]
    (file,) = dataset.inputs
    return contents(dataset), stated, file.counts, set(file.notes), set(dataset.warnings), dataset.left_out


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", FIELDS)
def test_blocks_and_single_records_are_read_alike(monkeypatch, shape, form, seed):
    rng = random.Random(f"{shape} {form} {seed}")
    optional = dict(rng.sample(sorted(OPTIONAL.items()), 3))
    choices = {key: values[: rng.randint(1, len(values))] for key, values in (FIELDS[shape] | optional).items()}
    records = [
        {key: rng.choice(values) for key, values in choices.items() if key not in optional or rng.random() < 0.9}
        for _ in range(40)
    ]
    source, settings = FORMS[form](records), SETTINGS.get(shape, {}) | {"skip_bad_lines": seed % 2 == 0}
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(blocks, "_ROWS_A_STEP", 10)
    monkeypatch.setattr(blocks, "ROWS_AT_ONCE", 10)
    in_blocks = outcome(source, settings)
    monkeypatch.setattr(FileSink, "add_block", lambda *given: False)
    assert in_blocks == outcome(source, settings)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("records", [VERDICTS, RUNS], ids=["verdicts", "runs"])
def test_a_sound_file_under_other_names_is_never_read_a_record_at_a_time(monkeypatch, form, records):
    clean = contents(read(save("clean.jsonl", records)))
    source = FORMS[form]([{f"my {key}": value for key, value in record.items()} for record in records])
    monkeypatch.setattr(FileSink, "add", None)
    fields = {key: f"my {key}" for key in records[0]}
    assert contents(api.load(source, settings={"input": {"fields": fields}})._dataset) == clean


@pytest.mark.parametrize("form", ["jsonl", "frame"])
def test_rows_that_all_have_other_keys_keep_their_own(monkeypatch, form):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 20_000)
    records = [
        run(run_index=row, **{f"k{bit}": "x" for bit in range(9) if row >> bit & 1}) for row in range(511, -1, -1)
    ]
    stored = api.load(FORMS[form](records))._dataset.runs.records
    assert [stored.fields(row) for row in range(512)] == records[::-1]


def test_a_header_that_stands_again_far_down_is_no_record():
    table = as_csv([run(problem_id=row) for row in range(blocks.ROWS_AT_ONCE + 100)])
    assert read(save("r.csv", table + table)).runs.subject.names == ["m"]


def test_a_generator_may_yield_one_dictionary_again():
    def records():
        record = verdict()
        for item in "abc":
            record["item_id"] = item
            yield record

    assert list(api.load(records())._dataset.items.ids) == ["a", "b", "c"]


@pytest.mark.parametrize("rest", [{}, {"rationale": 'a: "b": c'}, {"issues": [{"claim": "x"}]}, {"cost": math.nan}])
@pytest.mark.parametrize("before", [0, 50])
def test_a_key_that_stands_twice_with_two_values_is_a_fault(monkeypatch, rest, before):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1000)
    sound = as_lines([verdict(**rest)] * (before + 2))
    twice = json.dumps(verdict(**rest))[:-1] + ', "verdict": false}\n'
    assert [(fault.line, fault.field) for fault in faults(save("v.jsonl", sound + twice))] == [(before + 3, "verdict")]
    assert len(read(save("v.jsonl", sound + twice.replace("false", "true"))).verdicts) == before + 3


def test_so_is_one_in_a_document():
    (fault,) = faults(save("v.json", '[\n{"item_id": "a", "judge": "j", "verdict": true, "verdict": false}\n]'))
    assert (fault.line, fault.field) == (2, "verdict")
