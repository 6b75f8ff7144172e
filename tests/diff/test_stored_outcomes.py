from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.errors import JuryboxError
from jurybox.report.stored import pack_column, pack_spans, unpack_spans
from support.releases import diff_of, labels, panel, passes, report_of, runs


def test_the_stored_format_stays_as_documented():
    report = report_of(
        [
            {"item_id": "a", "label": True, "problem_id": "p"},
            {"item_id": "b", "label": False, "problem_id": "p", "planted": True},
            {"item_id": "never judged", "label": True},
            *({"item_id": "a", "judge": "j", "verdict": verdict} for verdict in (True, True, None)),
            {"item_id": "c", "judge": "j", "verdict": False},
            {"item_id": "b", "judge": "k", "verdict": True},
        ]
    )
    assert report.outcomes["verdicts"] == {
        "ids": ["a", "b", "c"],
        "label": {"values": [None, False, True], "codes": "210"},
        "planted": {"values": [False, True], "codes": "010"},
        "problem": {"values": [None, "p"], "codes": "110"},
        "subject": {"values": [None], "codes": ""},
        "slice": {"values": [None], "codes": ""},
        "is_run": {"values": [False], "codes": ""},
        "configs": {
            "default": {
                "j": {"items": [0, 1, 1, 1], "tallies": {"values": [[0, 1, 0], [2, 0, 1]], "codes": "10"}},
                "k": {"items": [1, 1], "tallies": {"values": [[1, 0, 0]], "codes": ""}},
            }
        },
    }


@pytest.mark.parametrize(("distinct", "digits"), [(1, 0), (2, 1), (64, 1), (65, 2), (4096, 2), (4097, 3)])
def test_columns_read_back_from_the_fewest_digits(distinct, digits):
    places = np.random.default_rng(0).permutation(distinct).repeat(2)
    column = pack_column(range(distinct + 5), places)
    assert len(column.codes) == digits * len(places)
    assert [column.values[place] for place in column.places(len(places))] == places.tolist()


@given(st.sets(st.integers(0, 40)))
def test_spans_read_back(rows):
    assert unpack_spans(pack_spans(np.array(sorted(rows), dtype=int)), 41).tolist() == sorted(rows)


@pytest.fixture(scope="module")
def report():
    return report_of(runs(passes(0.5, 4, 2)) + labels(6) + panel({"j": 0.5}, 6))


@pytest.mark.parametrize(
    "damage",
    [
        {"ids": ["one"]},
        {"label": {"values": [False, True], "codes": "01010z"}},
        {"label": {"values": [False, True], "codes": "01010é"}},
        {"configs": {"default": {"j": {"items": [0, 2**30], "tallies": {"values": [[1, 0, 0]], "codes": ""}}}}},
        {"configs": 3},
    ],
)
def test_damaged_verdict_outcomes_are_refused(report, damage):
    damaged = replace(report, outcomes={**report.outcomes, "verdicts": report.outcomes["verdicts"] | damage})
    with pytest.raises(JuryboxError, match="new: field 'outcomes'"):
        diff_of(report, damaged)


@pytest.mark.parametrize("damage", [{"passes": [1]}, {"runs": None}, {"problem_id": [[], {}, 1, 2]}])
def test_damaged_cells_are_refused(report, damage):
    damaged = replace(report, outcomes={"cells": {"model": report.outcomes["cells"]["model"] | damage}})
    with pytest.raises(JuryboxError, match="old: field 'outcomes'"):
        diff_of(damaged, report)
