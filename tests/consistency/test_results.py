import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.analyses.consistency.answers import group_results
from support.runs import cell, report_of, row_of, value_of


def rows(*values, ordered):
    return {"rows": [[value] for value in values], "ordered": ordered}


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ({"a": 1, "b": [2.0]}, {"b": [2], "a": 1}, True),
        ({"x": [0.1 + 0.2]}, {"x": [0.3]}, True),
        (2.9999999999999996, 3, True),
        (1e-17, -0.0, True),
        (1e300, 1.0000000000001e300, True),
        (0.3, 0.3001, False),
        (1e-9, 2e-9, False),
        (10**12, 10**12 + 1, False),
        (1, True, False),
        (1, "1", False),
        (None, "None", False),
        ([1, 2], [2, 1], False),
        (["a,b"], ["a", "b"], False),
        (rows(1, 2, ordered=False), rows(2, 1, ordered=False), True),
        (rows(1, 2, ordered=True), rows(2, 1, ordered=True), False),
        (rows(1, 2, ordered=False), rows(2, 1, ordered=True), True),
        (rows(1, 1, 2, ordered=False), rows(1, 2, 2, ordered=False), False),
        ([rows(1, 2, ordered=False)], [rows(2, 1, ordered=False)], True),
        (
            {"rows": [[0.1 + 0.2, "a"], [0.3, "b"]], "ordered": False},
            {"rows": [[0.1 + 0.2, "b"], [0.3, "a"]], "ordered": False},
            True,
        ),
    ],
)
def test_which_results_agree(first, second, agree):
    assert (len(set(group_results([first, second], 1e-9))) == 1) is agree


@given(
    st.lists(st.sampled_from([1, 1.0008, 1.0016, 1.0024, 1.5]), min_size=2, max_size=5)
    | st.lists(
        st.builds(lambda two, ordered: rows(*two, ordered=ordered), st.permutations([1, 2]), st.booleans()), max_size=5
    )
)
def test_no_order_of_runs_changes_the_groups(results):
    def partition(order):
        groups = group_results([results[place] for place in order], 1e-3)
        return {frozenset(place for place, own in zip(order, groups, strict=True) if own == group) for group in groups}

    orders = itertools.permutations(range(len(results)))
    expected = partition(next(orders))
    assert all(partition(order) == expected for order in orders)


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"rows": rows}])
@pytest.mark.parametrize(("query", "expected"), [("select a from t", 1), ("select a from t order by b", 0)])
def test_rows_in_a_users_log_are_unordered_unless_the_query_orders_them(wrap, query, expected):
    runs = cell(raw_output=[f"```sql\n{query}\n```"] * 2, result=[wrap([[1], [2]]), wrap([[2], [1]])])
    assert value_of([*runs, {"problem_id": "p", "prompt": "", "language": "sql"}], "output_pairwise") == expected


def test_a_crash_agrees_with_nothing_and_null_is_a_result():
    report = report_of(cell(result=[None, None, ..., ...], crash=[..., ..., "Boom", "Boom"]))
    assert row_of(report, "output_modal").value == 0.5
    assert row_of(report, "output_pairwise").value == pytest.approx(1 / 6)
    assert value_of(cell(crash=["Boom"] * 3), "output_pairwise") == 0


def test_grades_stand_in_for_results_and_say_so():
    row = row_of(report_of(cell(passed=[True, False, False, False])), "output_modal")
    assert row.value == 0.75
    assert "Weaker" in row.note
    assert row_of(report_of(cell(passed=[False] * 2, result=[1, 2])), "output_pairwise").value == 0


def test_a_few_results_do_not_speak_for_a_graded_cell():
    assert value_of(cell(passed=[True, True, False, False, False], result=[1, 1, ..., ..., ...]), "output_modal") == 0.6


def test_runs_without_a_result_are_counted():
    report = report_of(cell(result=[1, 1, ...]))
    assert row_of(report, "output_modal").value == 1
    assert [(entry.what, entry.count) for entry in report.left_out] == [("runs left out of output consistency", 1)]


def test_the_tolerance_is_a_setting():
    runs = cell(result=[0.5, 0.5001])
    assert (value_of(runs, "output_pairwise"), value_of(runs, "output_pairwise", tolerance=1e-3)) == (0, 1)
