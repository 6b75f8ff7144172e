"""A long table is stored by column, and reads back as it was."""

import json

import pytest

from jurybox.errors import JuryboxError
from jurybox.report import storage
from jurybox.report.csv_tables import csv_files
from jurybox.report.model import Table
from support.runs import cell, report_of


@pytest.fixture
def report():
    report = report_of(cell(passed=[True]))
    rows = [(f"p{number % 700}", None, (True, 1, 1.0, "1")[number % 4]) for number in range(10_001)]
    report.tables["long"] = Table(title="Long", columns=("problem_id", "undefined", "alike"), rows=rows)
    return report


def test_a_long_table_says_once_what_is_undefined_and_loses_nothing(report):
    stored = json.loads(content := storage.dumps(report))
    assert stored["format"] == 2 and stored["tables"]["long"]["packed"][1] == {"values": [None], "codes": ""}
    assert csv_files(storage.loads(content, "report.json")) == csv_files(report)
    report.tables["long"].rows.pop()
    stored = json.loads(storage.dumps(report))
    assert stored["format"] == 1 and len(stored["tables"]["long"]["rows"]) == 10_000


@pytest.mark.parametrize("damage", [{"length": 10**12}, {"length": 5}, {"length": None}, {"packed": [1]}])
def test_a_damaged_one_is_refused(report, damage):
    stored = json.loads(storage.dumps(report))
    stored["tables"]["long"] |= damage
    with pytest.raises(JuryboxError, match="not a jurybox report"):
        storage.loads(json.dumps(stored).encode(), "report.json")
