"""Small studies, ways to save them, and a view of a data set that can be compared."""

import csv
import io
import json
from pathlib import Path

import pytest

from jurybox.errors import InputError
from jurybox.ingest import load
from jurybox.settings import Settings
from jurybox.settings.input import InputSettings

VERDICTS = [
    {
        "item_id": f"item-{item}",
        "judge": judge,
        "verdict": (item + place) % 3 > 0,
        "repeat": 0,
        "score": item / 8,
        "label": item % 2 == 0,
    }
    for item in range(6)
    for place, judge in enumerate(["plain", "Müller"])
]
RUNS = [
    {
        "problem_id": f"p{row // 3}",
        "subject": "m",
        "run_index": row % 3,
        "raw_output": f" é{row % 2},\n",
        "passed": row < 4,
    }
    for row in range(6)
]


def verdict(**fields):
    return {"item_id": "a", "judge": "j", "verdict": True} | fields


def run(**fields):
    return {"problem_id": "p", "subject": "m", "raw_output": "x"} | fields


def as_lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def as_csv(records, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([list(records[0]), *(record.values() for record in records)])
    return text.getvalue()


def save(name, content):
    """Write bytes, text or records under the working directory, which each test has to itself."""
    content = as_lines(content) if isinstance(content, list) else content
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(*sources, **settings):
    return load(sources, Settings(input=InputSettings(**settings)))


def faults(*sources, **settings):
    with pytest.raises(InputError) as raised:
        read(*sources, **settings)
    return raised.value.faults


def runs_of(dataset):
    return list(map(dataset.runs.records.get, range(len(dataset.runs))))


def verdicts_of(dataset):
    return list(map(dataset.verdicts.records.get, range(len(dataset.verdicts))))


def contents(dataset):
    """Everything that a number can come from."""

    def columns(table):
        held = {name: column for name, column in vars(table).items() if name != "records"}
        plain = {
            name: (column.codes, column.names) if hasattr(column, "codes") else (column, ())
            for name, column in held.items()
        }
        return {name: (list(map(str, values)), list(names)) for name, (values, names) in plain.items()}

    tables = [columns(table) for table in (dataset.runs, dataset.items, dataset.verdicts)]
    return tables, runs_of(dataset), verdicts_of(dataset), dict(dataset.problems), dict(dataset.texts)
