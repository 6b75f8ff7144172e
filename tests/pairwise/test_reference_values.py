"""Figures that were worked out elsewhere, on real studies."""

from functools import cache

import evalica
import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from jurybox.analyses.assemble import make_report
from jurybox.analyses.pairwise.declaration import JUDGES
from jurybox.ingest.loading import load
from jurybox.settings import Settings
from jurybox.site.summary import headlines, leading_findings


@cache
def _study(path):
    dataset = load([path], Settings())
    return dataset, make_report(dataset, Settings())


@pytest.fixture
def study(shared):
    return lambda name: _study(shared / "studies" / name)


def values(report, *metrics, **scope):
    return [report.row(f"pairwise.{metric}", **scope).value for metric in metrics]


@pytest.mark.parametrize(
    ("judge", "expected", "natural"),
    [
        ("GPT-4", (0.8449, 0.9284, 0.5119, 0.3693), (0.955, 0.95)),
        ("Falcon", (0.5644, 0.4153, 0.7757, 0.5312), (0.74, 0.52)),
        ("ChatGPT", (0.3998, 0.6587, 0.6468, 0.6631), (0.815, 0.71)),
    ],
)
def test_llmbar_judges(study, judge, expected, natural):
    report, scope = study("llmbar-pairs")[1], {"config": "Vanilla", "judge": judge}
    found = values(report, "accuracy", "order_agreement", "first_rate", "longer_rate", **scope)
    assert found == pytest.approx(expected, abs=5e-5)
    assert values(report, "accuracy", "order_agreement", slice="Natural", **scope) == pytest.approx(natural)


def test_llmbar_panel(study):
    found = values(study("llmbar-pairs")[1], "n_eff", "n_eff_drawn", config="Vanilla")
    assert found == pytest.approx((2.155, 2.591), abs=5e-4)


def test_the_overview_names_falcons_position_bias(study):
    leading = [each for found in leading_findings(study("llmbar-pairs")[1]).values() for each in found]
    assert [each.scope["judge"] for each in leading if each.metric == "pairwise.position_bias"] == ["Falcon"]


def test_pandalm(study):
    report, scope = study("pandalm")[1], {"config": "default", "judge": "gpt-3.5-turbo"}
    assert values(report, "accuracy", "advantage", **scope) == pytest.approx((0.6977, 0.758), abs=5e-5)
    rows = sorted(report.rows("pairwise.strength", **scope), key=lambda row: -row.value)
    assert [row.value for row in rows] == pytest.approx([0.6978, 0.0686, 0.0141, -0.2120, -0.5687], abs=5e-5)
    assert [row.high - row.value for row in rows] == pytest.approx([0.22] * 5, abs=0.04)
    assert [line.stands_in for line in JUDGES.read(report, human=False)] == ["no", "no"]


def test_pandalms_people(study):
    dataset, report = study("pandalm")
    votes = dataset.preferences.prefers[dataset.preferences.human].reshape(3, -1)
    kappas = [cohen_kappa_score(votes[one], votes[other]) for one, other in ((0, 1), (0, 2), (1, 2))]
    assert kappas == pytest.approx([0.85, 0.88, 0.86], abs=5e-3)
    judges = dataset.preferences.prefers[~dataset.preferences.human].reshape(2, -1)
    for metric, table in (("human_alpha", votes), ("alpha", np.where(judges < 0, np.nan, judges))):
        expected = krippendorff.alpha(table, level_of_measurement="nominal")
        assert values(report, metric, config="default") == pytest.approx([expected])


def test_strengths_equal_evalicas(study):
    dataset, report = study("pandalm")
    calls, pairs = dataset.preferences, dataset.pairs
    ruled = np.flatnonzero((calls.judge.codes == calls.judge.names.index("gpt-3.5-turbo")) & (calls.prefers >= 0))
    a, b = ([side.name(pair) for pair in calls.item[ruled]] for side in (pairs.subject_a, pairs.subject_b))
    winners = [(evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw)[code] for code in calls.prefers[ruled]]
    theirs = np.log(evalica.bradley_terry(a, b, winners, tolerance=1e-12, limit=1000).scores)
    ours = {row.scope["subject"]: row.value for row in report.rows("pairwise.strength", judge="gpt-3.5-turbo")}
    assert ours == pytest.approx((theirs - theirs.mean()).to_dict(), abs=1e-7)


@pytest.mark.parametrize(
    ("config", "subject", "rate", "error"),
    [
        ("cot", "gpt4", 20.0, 1.4025),
        ("cot", "cohere", 17.2671, 1.3330),
        ("weighted", "claude-2.1", 15.7335, 1.1203),
        ("weighted", "gpt-3.5-turbo-1106", 9.1780, 0.8904),
    ],
)
def test_alpacaevals_win_rates(study, config, subject, rate, error):
    (row,) = study("alpacaeval")[1].rows("pairwise.win_rate", config=config, subject=subject)
    assert 100 * row.value == pytest.approx(rate, abs=1e-4)
    assert 100 * (row.high - row.low) / 2 == pytest.approx(1.96 * error, rel=0.03)


def test_without_gold_the_strongest_model_is_the_front_pages_number(study):
    report = study("alpacaeval")[1]
    row = headlines(report)["pairwise.html"].row
    assert row.value == max(one.value for one in report.rows("pairwise.strength", config=row.scope["config"]))


def test_alpacaevals_judge_wrote_the_baseline_and_nothing_says_it_is_right(study):
    report, scope = study("alpacaeval")[1], {"config": "cot", "judge": "gpt-4-1106-preview"}
    accuracy, bias, own = values(report, "accuracy", "self_bias", "own_rate", **scope)
    assert accuracy is None and bias is None and own > 0.8
