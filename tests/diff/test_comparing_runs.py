from dataclasses import replace

import msgspec
import numpy as np
import pytest

from jurybox.analyses.consistency.declaration import QUADRANTS
from jurybox.errors import JuryboxError
from support.releases import change_of, diff_of, passes, report_of, runs

GOOD, BAD = passes(0.9), passes(0.6, seed=1)
PASS_RATE = "consistency.pass_rate"


@pytest.fixture(scope="module")
def good():
    return report_of(runs(GOOD))


@pytest.fixture(scope="module")
def bad():
    return report_of(runs(BAD))


def without(records, *fields):
    return [{key: value for key, value in record.items() if key not in fields} for record in records]


def said(notices):
    return " ".join(map(str, notices))


def test_identical_data_is_unchanged_even_for_a_strict_gate(good):
    diff = diff_of(good, good, fail_on_inconclusive=True)
    assert diff.passed
    assert not diff.notices
    assert {change.status for change in diff.changes} == {"unchanged"}
    assert change_of(diff, PASS_RATE).low < 0 < change_of(diff, PASS_RATE).high


def test_a_drop_regresses_and_its_reverse_improves(good, bad):
    drop, rise = diff_of(good, bad), diff_of(bad, good)
    assert change_of(drop, PASS_RATE).delta == pytest.approx(BAD.mean() - GOOD.mean())
    assert (change_of(drop, PASS_RATE).status, drop.passed) == ("regressed", False)
    assert (change_of(rise, PASS_RATE).status, rise.passed) == ("improved", True)


def test_no_failed_call_on_either_side_is_unchanged(good, bad):
    assert change_of(diff_of(good, bad), "consistency.error_rate").status == "unchanged"


def test_a_drop_in_repeats_two_to_ten_alone_is_caught(good):
    later = np.column_stack([GOOD[:, 0], passes(0.75, repeats=9, seed=2)])
    assert change_of(diff_of(good, report_of(runs(later))), PASS_RATE).status == "regressed"


def test_gates_margins_and_strictness_are_settings(good, bad):
    only, just_past = {"gates": [PASS_RATE]}, float(GOOD.mean() - BAD.mean()) + 0.01
    assert diff_of(good, bad, gates=[]).passed
    assert diff_of(good, bad, margin=0.9).passed
    assert diff_of(good, bad, margins={PASS_RATE: just_past}, **only).passed
    assert not diff_of(good, bad, margins={PASS_RATE: just_past}, fail_on_inconclusive=True, **only).passed
    assert diff_of(good, bad, alpha=1e-20, allow_missing=True, **only).passed
    assert change_of(diff_of(good, bad, margin=0.9), PASS_RATE).status == "unchanged"


def test_p_values_are_adjusted_over_the_metrics_that_gate(good):
    other = report_of(runs(passes(0.86, seed=3)))
    named = [PASS_RATE, "consistency.edit_similarity", "consistency.output_pairwise", "consistency.exact_match"]
    alone, with_others = (change_of(diff_of(good, other, gates=gates), PASS_RATE) for gates in (None, named))
    assert alone.p == alone.p_adjusted == with_others.p < with_others.p_adjusted <= 4.001 * alone.p


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"gates": ["pass_rate"]}, "Did you mean 'consistency.pass_rate'"),
        ({"gates": ["consistency.quadrant_share"]}, "no better direction"),
        ({"margins": {PASS_RATE: -1.0}}, "0 or more"),
    ],
)
def test_bad_gate_settings_are_explained(good, table, message):
    with pytest.raises(JuryboxError, match=message):
        diff_of(good, good, **table)


def test_harder_new_problems_are_not_a_regression(good):
    diff = diff_of(good, report_of(runs(GOOD[2:], first_problem=2) + runs(passes(0.0), first_problem=100)))
    change = change_of(diff, PASS_RATE)
    assert (change.status, change.n) == ("unchanged", 38)
    assert change.old == change.new == pytest.approx(GOOD[2:].mean())
    assert "regressed" not in {change.status for change in diff.changes}
    assert "Removed (2): p000, p001." in said(diff.notices)
    assert "Added (40)" in said(diff.notices)


def test_a_better_model_passes_though_it_agrees_with_itself_less():
    old, new = report_of(runs(passes(0.02))), report_of(runs(passes(0.5)))
    diff = diff_of(old, new)
    assert change_of(diff, "consistency.output_pairwise").status == "regressed"
    assert diff.passed
    assert not diff_of(old, new, gates=["consistency.output_pairwise"]).passed


def test_turning_flaky_at_the_same_pass_rate_fails():
    steady, flaky = np.indices((40, 10)) % 2
    diff = diff_of(report_of(runs(steady)), report_of(runs(flaky)))
    assert "consistency.output_pairwise" in {change.metric for change in diff.failures}


def test_figures_that_drift_with_the_number_of_runs_are_not_compared(bad):
    diff = diff_of(report_of(runs(BAD[:, :3])), bad)
    assert change_of(diff, "consistency.output_modal").p is None
    assert change_of(diff, "consistency.output_pairwise").p > 0.05
    assert change_of(diff, "consistency.pass_all_k", k=5).status == "added"
    assert "number of answered runs changed" in said(diff.notices)
    assert diff.passed


def test_results_on_one_side_only_are_not_set_against_passes(good):
    diff = diff_of(good, report_of([run | {"result": run["run_index"]} for run in runs(GOOD)]))
    assert change_of(diff, "consistency.output_pairwise").delta is None
    assert "results on one side only" in said(diff.notices)
    assert diff.passed


def test_a_setting_that_redefines_a_score_is_not_a_change_in_the_model(good):
    diff = diff_of(good, report_of(runs(GOOD), consistency={"unit": "characters"}))
    assert 'consistency.unit: "tokens" -> "characters"' in said(diff.notices)
    assert change_of(diff, "consistency.edit_similarity").delta is None
    assert change_of(diff, PASS_RATE).status == "unchanged"


def test_a_changed_prompt_is_announced():
    old, new = (report_of([*runs(GOOD[:2]), {"problem_id": "p001", "prompt": text}]) for text in ("Add.", "Sum."))
    assert "prompts or tests changed" in said(diff_of(old, new).notices)


def test_a_release_whose_calls_mostly_failed_never_passes(good):
    records = runs(np.ones((40, 10)))
    failing = [
        run if run["run_index"] < 2 else without([run], "raw_output", "passed")[0] | {"error": "500"} for run in records
    ]
    new = report_of(failing)
    assert [change.metric for change in diff_of(good, new).failures] == [
        "consistency.error_rate",
        "consistency.pass_rate",
    ]
    assert "Most calls failed on the new side" in said(diff_of(good, new, gates=[PASS_RATE]).obstacles)


@pytest.mark.parametrize(
    "records",
    [
        runs(GOOD, first_problem=500),
        without(runs(GOOD), "passed"),
        runs(GOOD[:5]) + without(runs(GOOD[5:], first_problem=5), "passed"),
        runs(GOOD, "one") + runs(GOOD, "another"),
        [{"item_id": "a", "judge": "j", "verdict": True}],
    ],
    ids=["other problems", "ungraded", "mostly ungraded", "other subjects", "no runs"],
)
def test_the_gate_does_not_pass_what_it_could_not_compare(good, records):
    diff = diff_of(good, report_of(records))
    assert diff.obstacles
    assert not diff.failures
    assert not diff.passed


def test_a_chosen_gate_that_the_data_lacks_does_not_pass(good):
    assert "panel.n_eff" in said(diff_of(good, good, gates=["panel.n_eff"]).obstacles)


def test_a_lone_renamed_subject_is_paired(good):
    diff = diff_of(good, report_of(runs(BAD, "successor")))
    assert change_of(diff, PASS_RATE, subject="successor").status == "regressed"
    assert "model, successor" in said(diff.notices)


def test_among_several_subjects_a_rename_needs_the_flag():
    old, new = report_of(runs(GOOD, "a") + runs(GOOD, "kept")), report_of(runs(BAD, "b") + runs(GOOD, "kept"))

    def statuses(diff):
        return {change.scope["subject"]: change.status for change in diff.changes if change.metric == PASS_RATE}

    assert statuses(diff_of(old, new)) == {"a": "removed", "b": "added", "kept": "unchanged"}
    assert "The subjects changed. Removed: a." in said(diff_of(old, new).notices)
    assert statuses(diff_of(old, new, [("a", "b")])) == {"b": "regressed", "kept": "unchanged"}
    assert statuses(diff_of(new, new, [("b", "kept")])) == {"kept": "improved"}
    with pytest.raises(JuryboxError, match="The old side has subjects: a, kept"):
        diff_of(old, new, [("b", "a")])


def test_flipped_problems_are_listed_worst_first():
    old, new = ([[1] * count + [0] * (4 - count) for count in counts] for counts in ([4, 4, 0, 4], [2, 0, 3, 4]))
    diff = diff_of(report_of(runs(old)), report_of(runs(new)))
    assert [(problem.problem_id, problem.flip, problem.passes) for problem in diff.problems] == [
        ("p001", "broke", (4, 0)),
        ("p000", "broke", (4, 2)),
        ("p002", "fixed", (0, 3)),
    ]
    assert diff.problems[1].quadrant == (QUADRANTS[2], QUADRANTS[1])


def test_a_metric_from_a_later_release_is_compared_unpaired_and_never_gates(good):
    def with_row(value):
        row = msgspec.structs.replace(
            good.metrics[0], metric="later.x", value=value, low=value - 0.03, high=value + 0.04
        )
        return replace(good, metrics=(*good.metrics, row))

    diff = diff_of(with_row(0.8), with_row(0.3))
    change = change_of(diff, "later.x")
    assert (change.low, change.high, change.method) == (pytest.approx(-0.55), pytest.approx(-0.45), "unpaired")
    assert change.moved
    assert diff.passed
