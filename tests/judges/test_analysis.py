"""From records to the panel's rows, tables and findings."""

import random

import numpy as np
import pytest

from support.panels import correlated_errors, headlines, labels, report_of, verdicts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ERRORS = correlated_errors(4, 200)
RECORDS = verdicts(ERRORS) + labels(200)


def value(report, metric, **scope):
    return report.row(metric, **({"config": "default"} | scope)).value


def left_out(report):
    return {entry.what: entry.count for entry in report.left_out}


def n_eff(errors):
    judges = len(errors)
    return judges / (1 + (judges - 1) * np.corrcoef(errors)[np.triu_indices(judges, 1)].mean())


def test_a_null_is_an_error_unless_dropped_and_both_are_shown():
    records = [each | {"verdict": None} if index < 40 else each for index, each in enumerate(RECORDS)]
    counted, dropped = report_of(records), report_of(records, nulls="drop")
    right = (~ERRORS[0, 40:]).sum()
    assert value(counted, "judge.accuracy", judge="j0") == pytest.approx(right / 200)
    assert value(dropped, "judge.accuracy", judge="j0") == pytest.approx(right / 160)
    assert value(counted, "judge.false_accept", judge="j0") == pytest.approx(ERRORS[0, 41::2].sum() / 100)
    assert value(dropped, "judge.false_reject", judge="j0") == pytest.approx(ERRORS[0, 40::2].mean())
    assert value(counted, "judge.null_share", judge="j0") == value(dropped, "judge.null_share", judge="j0") == 0.2
    for metric in ("panel.rho", "panel.n_eff", "panel.majority_accuracy"):
        assert value(counted, f"{metric}_nulls_dropped") == value(dropped, metric) != value(counted, metric)
        assert value(dropped, f"{metric}_nulls_as_errors") == value(counted, metric)
    assert left_out(dropped)["null verdicts"] == 40


def test_judges_that_guess_are_said_to():
    guesses = np.random.default_rng(1).random((3, 200)) < 0.5
    said = "No judge is shown to do better than chance."
    assert said in [finding.headline for finding in report_of(verdicts(guesses) + labels(200)).findings]
    assert said not in [finding.headline for finding in report_of(RECORDS).findings]


def test_a_missing_record_is_not_a_null():
    report = report_of(RECORDS[40:])
    assert value(report, "judge.null_share", judge="j0") == 0
    assert [row.n for row in report.rows("panel.phi")] == [160, 160, 160, 200, 200, 200]
    assert report.row("panel.majority_accuracy", config="default").n == 160
    assert left_out(report) == {"labelled items that some judge of a prompt lacks": 40}


def test_planted_and_unlabelled_items_are_left_out_and_counted():
    report = report_of(verdicts(ERRORS) + labels(150, planted=lambda item: item >= 100 and item % 2 == 1))
    kept = [item for item in range(150) if item < 100 or item % 2 == 0]
    assert value(report, "panel.n_eff") == pytest.approx(n_eff(ERRORS[:, kept]))
    assert left_out(report) == {"planted defects": 25, "items without a label": 50}


def test_a_judge_that_never_errs_is_named_and_is_not_counted_as_a_vote():
    report = report_of(verdicts([*ERRORS, np.zeros(200)]) + labels(200))
    row = report.row("panel.n_eff", config="default")
    assert row.value == pytest.approx(n_eff(ERRORS))
    assert "j4" in row.note
    assert value(report, "panel.phi", judge="j0", other="j4") is None
    assert "No error correlation exists for j4." in headlines(report)


def test_one_judge_gets_its_own_figures():
    report = report_of(verdicts(ERRORS[:1]) + labels(200))
    assert value(report, "judge.accuracy", judge="j0") == pytest.approx(1 - ERRORS[0].mean())
    assert report.row("panel.n_eff", config="default").note == "It takes two judges."


def test_without_labels_there_is_agreement_only():
    report = report_of(verdicts(ERRORS))
    assert value(report, "panel.alpha") == value(report_of(RECORDS), "panel.alpha") > 0
    assert value(report, "panel.n_eff") is value(report, "judge.accuracy", judge="j0") is None
    assert report.findings[0].metric == "panel.accuracy_ceiling"


def test_judges_left_out_and_the_most_accurate():
    report, ranked = report_of(RECORDS), np.argsort(ERRORS.sum(axis=1), kind="stable")
    for judge in range(4):
        expected = n_eff(np.delete(ERRORS, judge, axis=0))
        assert value(report, "panel.n_eff_without", judge=f"j{judge}") == pytest.approx(expected)
    for size in (2, 3, 4):
        assert value(report, "panel.n_eff_top", k=size) == pytest.approx(n_eff(ERRORS[ranked[:size]]))


def test_families_and_blocks_show_a_structure_that_the_mean_hides():
    errors = np.vstack([correlated_errors(3, 400, 1, 0.98), correlated_errors(3, 400, 2, 0.0)])
    records = [each | {"family": "twins" if each["judge"] < "j3" else each["judge"]} for each in verdicts(errors)]
    report = report_of(records + labels(400))
    assert value(report, "panel.rho_within_family") == pytest.approx(
        np.corrcoef(errors[:3])[[0, 0, 1], [1, 2, 2]].mean()
    )
    assert abs(value(report, "panel.rho_between_families")) < 0.06
    assert {judge["judge"] for judge in report.records("panel_judges", block=1)} == {"j0", "j1", "j2"}
    assert "One mean correlation describes this panel poorly." in headlines(report)


def test_negative_correlation_and_a_gap_between_the_labels_are_warned_of():
    wrong_item = np.arange(400) % 2 == 1
    noise = np.random.default_rng(0).random((2, 400)) < 0.6
    report = report_of(verdicts(noise & [wrong_item, ~wrong_item]) + labels(400))
    assert value(report, "panel.n_eff") == 2
    assert "correlation is negative" in headlines(report)
    lenient = np.random.default_rng(0).random((5, 400)) < np.where(wrong_item, 0.7, 0.05)
    assert "On wrong items the errors correlate less" in headlines(report_of(verdicts(lenient) + labels(400)))


def test_a_sound_panel_fails_no_check_and_its_vote_wins():
    report = report_of(verdicts(correlated_errors(5, 1000, shared=0.3)) + labels(1000))
    assert [finding.metric for finding in report.findings] == ["panel.n_eff", "panel.majority_gain"]
    assert report.findings[1].headline == "The 5-judge vote beats every single judge."


def test_few_items_claim_only_a_range():
    report = report_of(verdicts(correlated_errors(6, 25)) + labels(25))
    assert "about" not in report.findings[0].headline
    assert report.findings[1].headline.startswith("The data do not show")


def test_configs_are_compared_on_shared_items_and_change_no_other():
    other = correlated_errors(4, 150, 5, shared=0.2)
    report = report_of(RECORDS + verdicts(other, config="rubric") + verdicts(ERRORS, config="same"))
    row = report.row("panel.n_eff_difference", config="default", other="rubric")
    assert (row.n, row.value) == (150, pytest.approx(n_eff(ERRORS[:, :150]) - n_eff(other)))
    tests = {
        (test["config"], test["other"]): test
        for test in report.records("panel_comparisons", metric="panel.n_eff_difference")
    }
    assert tests["default", "rubric"]["p"] < tests["default", "rubric"]["p_adjusted"] < 0.05
    assert tests["default", "same"]["p"] == 1
    assert tests["default", "same"]["low"] < 0 < tests["default", "same"]["high"]
    assert all(row in report.metrics for row in report_of(RECORDS).metrics)


def test_one_judge_under_two_configs_is_compared_by_accuracy():
    report = report_of(verdicts(ERRORS[:1]) + verdicts(ERRORS[1:2], config="rubric") + labels(200))
    expected = ERRORS[1].mean() - ERRORS[0].mean()
    assert value(report, "judge.accuracy_difference", other="rubric", judge="j0") == pytest.approx(expected)


def test_drift_is_measured_on_items_judged_on_two_dates():
    later = ERRORS.copy()
    later[2, :80] = True
    early = verdicts(ERRORS, timestamp="2026-01-05T10:00:00Z", repeat=0)
    report = report_of(early + verdicts(later, timestamp="2026-02-09T10:00:00Z", repeat=1) + labels(200))
    assert value(report, "judge.accuracy_drift", judge="j2") == pytest.approx(ERRORS[2].mean() - later[2].mean())
    assert value(report, "judge.accuracy_drift", judge="j0") == 0
    assert value(report, "panel.n_eff_drift") == pytest.approx(n_eff(later) - n_eff(ERRORS))
    assert "j2 changed between 2026-01-05 and 2026-02-09." in headlines(report)


def test_different_items_on_different_dates_are_not_drift():
    report = report_of(verdicts(ERRORS, timestamp=lambda item: f"2026-01-0{1 + item // 100}T00:00:00Z") + labels(200))
    row = report.row("panel.n_eff_drift", config="default")
    assert row.value is None
    assert "two dates" in row.note


def test_problems_are_the_unit_and_slices_stand_alone():
    copies = np.repeat(ERRORS[:, :40], 5, axis=1)
    fields = {"slice": lambda item: "ab"[item // 100]}
    alone = report_of(verdicts(copies) + labels(200, **fields))
    clustered = report_of(verdicts(copies) + labels(200, problem_id=lambda item: f"p{item // 5}", **fields))
    for metric in ("panel.rho", "panel.majority_accuracy"):
        narrow, wide = (report.row(metric, config="default") for report in (alone, clustered))
        assert wide.high - wide.low > 1.8 * (narrow.high - narrow.low)
    assert value(clustered, "panel.n_eff", slice="b") == pytest.approx(n_eff(copies[:, 100:]))


def test_the_order_of_records_changes_nothing():
    records = verdicts(correlated_errors(3, 700)) + labels(700)
    assert report_of(random.Random(0).sample(records, len(records))) == report_of(records)


def test_noise_among_independent_judges_is_not_called_structure():
    reports = (report_of(verdicts(correlated_errors(3, 60, seed, shared=0)) + labels(60)) for seed in range(20))
    assert sum("describes this panel poorly" in headlines(report) for report in reports) <= 2


def test_more_labels_are_not_advised_for_a_vote_of_two():
    report = report_of(verdicts([ERRORS[0], np.roll(ERRORS[0], 1)]) + labels(200))
    [finding] = [finding for finding in report.findings if finding.metric == "panel.majority_gain"]
    assert "cannot beat the better one" in finding.advice
