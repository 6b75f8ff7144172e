"""The corrected pass rate."""

import numpy as np
import pytest

from benchmarks.intervals.corrected import WORLDS
from benchmarks.intervals.harness import measure
from jurybox.stats.corrected import corrected_rate, rank_corrected
from support.panels import headlines, report_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def from_counts(*counts):
    """Passing and accepted, passing and rejected, the same two for failing, and then for unlabelled."""
    accepted = np.repeat([1.0, 0.0] * 3, counts)
    return corrected_rate(accepted, np.repeat([1, 1, 0, 0, -1, -1], counts), np.arange(len(accepted)))


# From ppi-python 0.2.3: ppi_mean_pointestimate, and ppi_mean_ci with alpha=0.05. It is too large to be a dependency.
@pytest.mark.parametrize(
    ("counts", "value", "interval", "tolerance"),
    [
        ((55, 4, 7, 34, 590, 310), 0.6159524434101968, (0.550392, 0.681513), 0.007),
        ((540, 60, 110, 290, 5800, 3200), 0.596724860792663, (0.572636, 0.620814), 0.0005),
        ((38, 1, 27, 34, 1260, 740), 0.3796570273889227, (0.298603, 0.460711), 0.007),
        ((20, 30, 30, 20, 400, 500), 0.5, (0.402002, 0.597998), 0.007),
        ((180, 0, 0, 120, 150, 50), 0.6640427807486633, (0.62323, 0.704855), 0.003),
    ],
)
def test_it_matches_ppi_python(counts, value, interval, tolerance):
    rate = from_counts(*counts).rate
    assert rate.value == pytest.approx(value, abs=1e-12)
    assert (rate.low, rate.high) == pytest.approx(interval, abs=tolerance)


@pytest.mark.parametrize("world", [WORLDS[0], WORLDS[3]], ids=lambda world: world.name)
@pytest.mark.slow
def test_it_covers_the_truth(world):
    rate, _ = measure(world.scenario(100), studies=600)
    assert 0.93 <= rate.share <= 0.97


@pytest.mark.parametrize("world", [WORLDS[0], WORLDS[3], WORLDS[4]], ids=lambda world: world.name)
def test_an_informative_judge_narrows_the_interval(world):
    for seed in range(20):
        result = world.estimate(100, np.random.default_rng(seed))
        assert result.rate.high - result.rate.low < result.labelled.high - result.labelled.low


@pytest.mark.parametrize(
    "counts", [(30, 0, 0, 0, 300, 0), (0, 0, 0, 30, 0, 300), (1, 0, 0, 0, 5, 5), (20, 0, 0, 1, 1, 0)]
)
def test_data_at_a_boundary_keeps_a_width(counts):
    rate = from_counts(*counts).rate
    assert 0 <= rate.low <= rate.value <= rate.high <= 1
    assert rate.high - rate.low > 0.05


@pytest.mark.slow
def test_equal_subjects_are_seldom_separated():
    rng = np.random.default_rng(0)
    separated = [rank_corrected([WORLDS[3].estimate(40, rng) for _ in range(3)]).beats.any() for _ in range(200)]
    assert np.mean(separated) <= 0.07


def subject(name, pass_rate, false_accept, labelled=150, runs=900):
    rng = np.random.default_rng(list(name.encode()))
    records = []
    for index in range(runs):
        passed = bool(rng.random() < pass_rate)
        keys = {"problem_id": f"p{index}", "subject": name, "run_index": 0}
        records.append({**keys, "raw_output": "x", **({"passed": passed} if index < labelled else {})})
        records.append({**keys, "judge": "j", "verdict": passed or bool(rng.random() < false_accept)})
    return records


def row(report, name, metric="corrected.pass_rate"):
    return report.row(metric, config="default", judge="j", subject=name)


def test_each_subject_has_its_own_calibration_and_ties_stay_ties():
    honest = subject("honest", 0.7, 0.02)
    report = report_of(honest + subject("peer", 0.7, 0.05) + subject("flatterer", 0.4, 0.8))
    assert row(report, "flatterer", "corrected.judged_rate").low > row(report, "honest", "corrected.judged_rate").high
    assert row(report, "flatterer").low < 0.4 < row(report, "flatterer").high
    ranks = {each["subject"]: (each["best_rank"], each["worst_rank"]) for each in report.records("corrected_ranking")}
    assert ranks == {"honest": (1, 2), "peer": (1, 2), "flatterer": (3, 3)}
    assert "The data do not separate" in headlines(report)
    assert "j overstates the pass rate of flatterer." in headlines(report)
    assert row(report, "honest") == row(report_of(honest), "honest")


def test_with_no_labels_or_all_there_is_nothing_to_correct():
    report = report_of(subject("none", 0.5, 0.1, labelled=0, runs=50) + subject("all", 0.5, 0.1, runs=50))
    assert row(report, "none").value is None
    assert row(report, "none", "corrected.judged_rate").value > 0
    assert row(report, "all").value == row(report, "all", "corrected.labelled_rate").value
    assert not any(finding.overview for finding in report.findings if finding.section == "corrected")


def test_labels_that_are_not_random_and_runs_that_were_not_judged_are_noted():
    assert from_counts(10, 10, 5, 60, 700, 200).unrepresentative
    assert not from_counts(55, 4, 7, 34, 590, 310).unrepresentative
    assert "ruled on 299 of the model's 300 runs" in row(report_of(subject("a", 0.5, 0.1, runs=300)[:-1]), "a").note


def test_a_ranking_says_who_is_left_out_and_when_the_problems_differ():
    def ranked(*others):
        report = report_of(subject("a", 0.9, 0.1, 40, 100) + [record for other in others for record in other])
        lines = report.records("corrected_ranking")
        assert all((line["best_rank"] is None) == bool(line["unranked_because"]) for line in lines)
        return [line["subject"] for line in lines if line["best_rank"]]

    peer = subject("b", 0.4, 0.1, 40, 100)
    elsewhere = [record | {"problem_id": "other" + record["problem_id"]} for record in peer]
    assert ranked(peer) == ranked(peer, subject("c", 0.99, 0.1, 0, 100)) == ["a", "b"]
    assert ranked(elsewhere) == []
    assert ranked([record for index, record in enumerate(peer) if index < 160 or "judge" not in record]) == ["a"]


def test_labels_on_failures_alone_are_not_blamed_on_the_judge():
    records = subject("a", 0.5, 0.0, labelled=200, runs=200)
    report = report_of([record | {"passed": None} if record.get("passed") else record for record in records])
    assert row(report, "a").value is None
    assert "overstates" not in headlines(report)
