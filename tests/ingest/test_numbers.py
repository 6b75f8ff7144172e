"""Numbers as people save them read rightly, or stop at their line."""

import numpy as np
import pandas as pd
import pytest

import jurybox as api
from support import jurybox
from support.reading import as_csv, as_lines, faults, read, run, save, verdict

NAN = float("nan")


def runs(field, values):
    return [{"problem_id": f"p{row}", "subject": "m", "passed": True, field: cell} for row, cell in enumerate(values)]


def in_csv(records, delimiter=","):
    return save("r.csv", as_csv(records, delimiter=delimiter))


def in_jsonl(records):
    return save("r.jsonl", "\n" + as_lines(records))  # The lines are those of a table.


def in_parquet(records):
    pd.DataFrame(records).to_parquet("r.parquet")
    return "r.parquet"


def in_workbook(records):
    pd.DataFrame(records).to_excel("r.xlsx", index=False)
    return "r.xlsx"


@pytest.mark.parametrize("saved", [in_csv, in_jsonl, in_parquet, in_workbook])
@pytest.mark.parametrize(
    ("field", "written", "meant"),
    [
        ("score", ["25%", "0", "12,5 %", "-0.07%", ""], [0.25, 0, 0.125, -0.0007, NAN]),
        ("cost", ["$1.52", "USD 2", "US$0.5", "-$1", "3", "$1,200.00"], [1.52, 2, 0.5, -1, 3, 1200]),
        ("cost", ["1,50 €", "1.200\u00a0€", "2 EUR"], [1.5, 1200, 2]),
        ("elapsed_ms", ["1.250", "950", "12.400,5"], [1250, 950, 12400.5]),
        ("elapsed_ms", ["1,250", "1.250", "1,00,000.50"], [1250, 1.25, 100000.5]),
        ("elapsed_ms", ["1,250", "0,5", "1\u202f234,50", "1’000"], [1.25, 0.5, 1234.5, 1000]),
        ("score", ["1.250", "2.375", "1e-3", "5."], [1.25, 2.375, 0.001, 5]),
        ("run_index", ["1,000", "1,000,000"], [1000, 1000000]),
    ],
)
def test_a_column_reads_as_it_is_meant(saved, field, written, meant):
    np.testing.assert_array_equal(getattr(read(saved(runs(field, written))).runs, field), meant)


@pytest.mark.parametrize("saved", [in_csv, in_jsonl])
@pytest.mark.parametrize(
    ("field", "written", "row"),
    [
        ("score", ["1,250", "950"], 0),
        ("score", ["0.5", "1.250", "0,5"], 1),
        ("score", [50, "25%", 0], 0),
        ("score", ["25%", 0.5], 1),
        ("cost", ["$1", "2", "3 €"], 2),
        ("cost", ["1.250 €", "3 €"], 0),
        *(("cost", ["1", odd], 1) for odd in ("5%", "1,2,3", "12 34", "1.2.3", "3 ABC", "$1 €", "--1", "#1")),
        ("elapsed_ms", ["1", "$1"], 1),
    ],
)
def test_a_doubtful_number_is_a_fault_of_its_line(saved, field, written, row):
    assert [(fault.line, fault.field) for fault in faults(saved(runs(field, written)))] == [(row + 2, field)]


def test_semicolons_or_another_column_tell_the_decimal_mark():
    assert read(in_csv(runs("score", ["1,250"]), ";")).runs.score.tolist() == [1.25]
    assert faults(in_csv(runs("score", ["1.250"]), ";"))[0].field == "score"
    assert read(in_csv([run(score="1.250", cost="0,5")], "\t")).runs.score.tolist() == [1250]


def test_currencies_do_not_mix_across_files():
    (fault,) = faults(save("a.jsonl", [run(cost="$1")]), save("b.jsonl", [run(cost="1 €")]))
    assert (fault.file, fault.line, fault.field) == ("b.jsonl", 1, "cost")


def test_a_percentage_is_held_against_a_share():
    path = save("v.jsonl", [verdict(verdict="75%"), verdict(verdict="25%")])
    assert read(path, threshold=0.5).verdicts.verdict.tolist() == [1, 0]
    assert [fault.line for fault in faults(path, threshold=50)] == [1, 2]


@pytest.mark.parametrize("saved", [in_csv, in_jsonl, in_parquet, in_workbook, pd.DataFrame])
def test_a_run_with_an_empty_score_is_ungraded(saved):
    records = [{"problem_id": name, "subject": "m", "score": score} for name, score in (("a", 0.5), ("b", None))]
    np.testing.assert_array_equal(api.load(saved(records))._dataset.runs.score, [0.5, NAN])


def test_an_ungraded_run_outlives_conversion():
    assert jurybox("convert", save("r.csv", "problem_id,subject,score\na,m,\nb,m,1\n"), "--out", "plain").exit_code == 0
    np.testing.assert_array_equal(read("plain").runs.score, [NAN, 1])


@pytest.mark.parametrize(
    ("records", "field"),
    [
        ([run(truncated=True), run(truncated="partly")], "truncated"),
        ([run(run_index=index, judge="j", rating=rating) for index, rating in enumerate([4, "4 of 5"])], "rating"),
    ],
)
def test_a_value_is_not_ignored_among_others_that_fit(records, field):
    assert [(fault.line, fault.field) for fault in faults(in_csv(records))] == [(3, field)]


@pytest.mark.parametrize(
    ("case", "field", "meant"),
    [
        ("percent-scores", "score", [0.25, 0.5, 1, 0.75, 0, 0.5]),
        ("empty-score", "score", [0.5, NAN, 1, 0]),
        ("dollar-costs", "cost", [1.52, 0.48]),
        ("thousands", "elapsed_ms", [1250, 950, 12400.5]),
    ],
)
def test_the_shared_cases(shared, case, field, meant):
    np.testing.assert_array_equal(getattr(read(shared / f"cases/defaults/{case}.csv").runs, field), meant)
