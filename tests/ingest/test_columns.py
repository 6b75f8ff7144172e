"""Columns hold the same values however the records fall into blocks, and little memory."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from jurybox.ingest.containers import streams
from jurybox.ingest.joining.columns import Names, is_uniform
from jurybox.records.columns import ABSENT, Coded
from support.reading import as_lines, faults, read, run, save, verdict


@pytest.mark.parametrize(
    ("names", "codes", "new"),
    [
        ([], [], []),
        (["b", "c", "d"], [1, 2, 3], []),
        (["a", "c", "b", "d"], [0, 2, 1, 3], []),
        (["c", "d", "e"], [2, 3, 4], ["e"]),
        (["b", "b", "b"], [1, 1, 1], []),
        (["b", "a", "b"], [1, 0, 1], []),
        (["f", "a", "f", "a", "f"], [4, 0, 4, 0, 4], ["f"]),
        (["f", "a", "f", "e", "f", "a", "f"], [4, 0, 4, 5, 4, 0, 4], ["f", "e"]),
        ([None, "b", None, "b"], [ABSENT, 1, ABSENT, 1], []),
        (["f"], [4], ["f"]),
        (["f", "e", "f", "a"], [4, 5, 4, 0], ["f", "e"]),
        ([None, None], [ABSENT, ABSENT], []),
        ([None, "a"], [ABSENT, 0], []),
    ],
)
def test_a_name_keeps_its_code_in_any_stretch(names, codes, new):
    known = Names()
    known.codes(["a", "b", "c", "d"])
    assert known.codes(names).tolist() == codes
    assert known.in_order_seen() == ["a", "b", "c", "d", *new]


def test_a_field_that_only_a_file_in_the_middle_has_is_absent_around_it():
    verdicts = read(
        save("1.jsonl", [verdict(item_id="d"), verdict(item_id="c")]),
        save("2.jsonl", [verdict(item_id="b", cost=2, family="f", config="other", repeat=300, human=True)]),
        save("3.jsonl", [verdict(item_id="a", verdict=None)]),
    ).verdicts
    assert [verdicts.config.name(row) for row in range(4)] == ["default", "default", "default", "other"]
    assert verdicts.item.tolist() == [0, 2, 3, 1]
    assert verdicts.verdict.tolist() == [ABSENT, 1, 1, 1]
    assert verdicts.family.codes.tolist() == [ABSENT, ABSENT, ABSENT, 0]
    assert verdicts.repeat.tolist() == [0, 0, 0, 300]
    assert verdicts.human.tolist() == [False, False, False, True]
    np.testing.assert_array_equal(verdicts.cost, [np.nan, np.nan, np.nan, 2])


@pytest.mark.parametrize("chunk_bytes", [150, streams.CHUNK_BYTES])
def test_a_conflict_names_both_lines_across_blocks_and_blank_lines(monkeypatch, chunk_bytes):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    sound = as_lines(verdict(item_id=f"i{item}", repeat=0) for item in range(10))
    [fault] = faults(save("v.jsonl", sound + "\n\n" + as_lines([verdict(item_id="i7", repeat=0, verdict=False)])))
    assert (fault.line, fault.field) == (13, "verdict")
    assert "v.jsonl:8," in fault.problem


def test_a_loaded_verdict_takes_under_sixty_bytes():
    path = save(
        "v.jsonl", [verdict(item_id=f"i{item}", judge=f"j{judge}") for judge in range(10) for item in range(3000)]
    )
    read(save("warm.jsonl", [verdict()]))
    tracemalloc.start()
    try:
        dataset = read(path)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held / len(dataset.verdicts) < 60


@pytest.mark.parametrize("name", ["runs", "items", "verdicts", "pairs", "preferences", "rated", "ratings"])
def test_each_table_has_every_column_that_its_class_declares(name):
    calls = [{"item_id": "a", "judge": judge} for judge in "jkl"]
    records = [call | ruling for call in calls for ruling in ({"verdict": True}, {"prefers": "a"}, {"rating": 2})]
    table = getattr(read(save("all.jsonl", [*records, run(), run()])), name)
    assert len(table) == {"runs": 2, "items": 1, "pairs": 1, "rated": 1}.get(name, 3)
    for column in type(table).__annotations__.keys() - {"records", "places"}:
        values = getattr(table, column)
        assert len(values.codes if isinstance(values, Coded) else values) == len(table), column


def test_the_columns_of_other_kinds_take_no_memory():
    dataset = read(save("v.jsonl", [verdict(item_id="a"), verdict(item_id="b")]))
    calls, items = dataset.verdicts, dataset.items
    unused = [calls.prefers, calls.first, calls.rating, calls.criterion.codes, items.preferred, items.length_a]
    assert all(map(is_uniform, unused))
    assert (calls.verdict.itemsize, calls.judge.codes.itemsize) == (1, 4)


WITH_ONE_MORE_FIELD = """
import json, pathlib, sys
from importlib import util

spec = util.find_spec("jurybox.records.fields")
source = pathlib.Path(spec.origin).read_text(encoding="utf-8")
added = '_DEFINITIONS = (Field("benchmark", NAME, KINDS, column=True),'
fields = sys.modules[spec.name] = util.module_from_spec(spec)
exec(source.replace("_DEFINITIONS = (", added), vars(fields))

from jurybox.ingest import load
from jurybox.settings import Settings

dataset = load(["all.jsonl"], Settings())
tables = (dataset.runs, dataset.items, dataset.pairs, dataset.rated)
columns = [[table.benchmark.name(row) for row in range(len(table))] for table in tables]
print(json.dumps([dataset.runs.problem.names, *columns]))
"""


@pytest.mark.slow
def test_a_field_that_is_newly_defined_is_a_column_and_still_keeps_runs_apart():
    call = {"item_id": "a", "judge": "j"}
    records = [
        *(run(benchmark=name) for name in ("gsm8k", "math")),
        {"problem_id": "q", "prompt": "Why?", "benchmark": "of its problem"},
        run(problem_id="q"),
        call | {"verdict": True, "benchmark": "v"},
        call | {"prefers": "a", "benchmark": "p"},
        call | {"rating": 1, "problem_id": "q"},
    ]
    save("all.jsonl", records)
    printed = subprocess.run([sys.executable, "-c", WITH_ONE_MORE_FIELD], stdout=subprocess.PIPE, check=True).stdout
    problems, *columns = json.loads(printed)
    assert problems == ["gsm8k/p", "math/p", "q"]
    assert columns == [["gsm8k", "math", "of its problem"], ["v"], ["p"], ["of its problem"]]
