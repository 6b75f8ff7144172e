import json
import math
from datetime import UTC, datetime

import pytest

from jurybox.records.columns import ABSENT
from support.reading import as_lines, faults, read, run, runs_of, save, verdict, verdicts_of

MOMENT = datetime(2026, 3, 14, 15, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([True, "TRUE", "yes", "PASS", 1, 1.0, "accept", " Accepted ", "1"], 1),
        ([False, "FALSE", "no", "FAIL", 0, 0.0, "reject", "Rejected", "0.0"], 0),
        ([None, math.nan, "", "N/A"], ABSENT),
    ],
)
def test_spellings_of_a_verdict(values, code):
    dataset = read(save("v.jsonl", [verdict(verdict=value) for value in values]))
    assert dataset.verdicts.verdict.tolist() == [code] * len(values)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("verdict", value) for value in ("maybe", 0.5, 2, -1, "0.5", [True], math.inf)),
        *(("repeat", value) for value in (1.5, -1, "first", True, 10**30)),
        *(("score", value) for value in ("high", "1,234", math.inf)),
        *(("timestamp", value) for value in ("soon", "31/31/2026", -5, "14:30", "March 2026", "14/03/26")),
        ("timestamp", "14 Mar 2026 15:30 IST"),
        ("timestamp", "2026-03-14 15:" + "9" * 40),
        ("item_id", True),
        ("context", "partial"),
    ],
)
def test_an_unknown_value_is_named_and_never_guessed(field, value):
    (fault,) = faults(save("v.jsonl", [verdict(), verdict(**{field: value})]))
    assert (fault.line, fault.field) == (2, field)
    assert isinstance(value, list) or json.dumps(value) in fault.problem


def test_a_bare_nan_score_is_missing():
    assert [
        found.score for found in verdicts_of(read(save("v.jsonl", [verdict(score=math.nan), verdict(score=1)])))
    ] == [None, 1]


@pytest.mark.parametrize("index", [3, 3.0, "3", "3.0", " 3"])
def test_spellings_of_an_index(index):
    assert read(save("r.jsonl", [run(run_index=index)])).runs.run_index.tolist() == [3]


def test_a_number_and_its_text_are_one_id_and_leading_zeros_make_another():
    dataset = read(save("v.jsonl", [verdict(item_id=item) for item in (7, "7", 7.0, "007", 2**64 + 1)]))
    assert list(dataset.items.ids) == ["007", "18446744073709551617", "7"]
    assert dataset.verdicts.repeat.tolist() == [0, 0, 0, 1, 2]


def test_awkward_names_stay_apart():
    judges = ["gpt-4.1", "org/model", "with space", "评审", "Judge", "judge", "null"]
    assert read(save("v.jsonl", [verdict(judge=judge) for judge in judges])).verdicts.judge.names == sorted(judges)


def test_a_raw_line_separator_stays_inside_its_record():
    text = "a\u2028b\x85c\x0cd"
    (found,) = runs_of(read(save("r.jsonl", as_lines([run(raw_output=text)], ensure_ascii=False))))
    assert found.raw_output == text


def test_lone_surrogates_become_text_that_can_be_written():
    dataset = read(save("r.jsonl", [run(raw_output="a\ud835b", subject=name) for name in ("\ud835", "\ud836")]))
    assert [(found.subject, found.raw_output) for found in runs_of(dataset)] == [
        ("\\ud835", "a\ufffdb"),
        ("\\ud836", "a\ufffdb"),
    ]


@pytest.mark.parametrize(
    "stamp",
    [
        *("2026-03-14T15:30:00Z", "2026-03-14T17:30:00+02:00", "2026-03-14 10:30-0500", "2026-03-14T15:30:00"),
        *(MOMENT, int(MOMENT), int(MOMENT) * 1000, str(int(MOMENT)), "2026-03-14 15:30:00 UTC"),
        *("14/03/2026 15:30", "3/14/2026 3:30 PM", "14.03.2026 15:30:00", "Sat, 14 Mar 2026 15:30:00 GMT"),
        *("2026/3/14 15:30", "14-Mar-26 15:30", "March 14, 2026 3:30 pm", "Sat, 14 Mar 2026 10:30:00 EST"),
        *("14/03/2026 17:30 GMT+02:00", "2026-03-14 17:30 UTC+2"),
    ],
)
def test_spellings_of_a_time(stamp):
    assert read(save("v.jsonl", [verdict(timestamp=stamp)])).verdicts.timestamp.tolist() == [MOMENT]


def test_a_date_that_starts_with_its_year_ignores_the_date_order():
    dataset = read(save("v.jsonl", [verdict(timestamp="2026/01/02")]), date_order="dmy")
    assert dataset.verdicts.timestamp[0] == datetime(2026, 1, 2, tzinfo=UTC).timestamp()


def test_a_spreadsheets_day_number_is_a_date():
    assert read(save("v.csv", "item_id,judge,verdict,timestamp\na,j,1,46095.645833\n")).verdicts.timestamp[0] == MOMENT


def test_an_ambiguous_date_is_named_until_the_order_is_given():
    save("v.jsonl", [verdict(timestamp="01/02/2026")])
    (fault,) = faults("v.jsonl")
    assert '"01/02/2026" is ambiguous' in fault.problem
    for order, (month, day) in {"dmy": (2, 1), "mdy": (1, 2)}.items():
        assert (
            read("v.jsonl", date_order=order).verdicts.timestamp[0]
            == datetime(2026, month, day, tzinfo=UTC).timestamp()
        )
