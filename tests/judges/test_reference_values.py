"""Figures that the data's authors published, or that were computed from the same files without this code."""

import pytest

from jurybox.stats.correlation import effective_votes
from support import read_jsonl
from support.panels import report_of

COLUMNS = (
    "panel.rho",
    "panel.n_eff",
    "panel.rho_nulls_dropped",
    "panel.rho_wrong_items",
    "panel.rho_right_items",
    "panel.majority_accuracy",
    "panel.independent_accuracy",
    "panel.best_accuracy",
)


def records(shared, name):
    return [read_jsonl(shared / "data" / name / f"{kind}.jsonl") for kind in ("verdicts", "labels")]


def figures(report, config):
    return [report.row(metric, config=config).value for metric in COLUMNS]


@pytest.fixture(scope="module")
def llmbar_records(shared):
    return records(shared, "llmbar")


@pytest.fixture(scope="module")
def llmbar(llmbar_records):
    return report_of([*llmbar_records[0], *llmbar_records[1]])


@pytest.mark.parametrize(("judges", "rho", "expected"), [(6, 0.42, 1.935), (5, 0.56, 1.543), (4, 0.63, 1.384)])
def test_effective_votes(judges, rho, expected):
    assert effective_votes(judges, rho) == pytest.approx(expected, abs=5e-4)


def test_all_360_published_accuracies(llmbar, llmbar_records, shared):
    published = read_jsonl(shared / "data/published/llmbar-accuracy.jsonl")
    slices = {verdict["item_id"].rsplit("-", 1)[0] + "-": verdict["slice"] for verdict in llmbar_records[0]}
    assert len(published) == 360
    for entry in published:
        scope = {"config": entry["config"], "judge": entry["judge"], "slice": slices[entry["item_prefix"]]}
        row = llmbar.row("judge.accuracy", **scope)
        assert (row.n, row.value) == (entry["n"], pytest.approx(entry["accuracy"], abs=1e-6))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("Vanilla", (0.3637, 2.1287, 0.3652, 0.3440, 0.3752, 0.5525, 0.6271, 0.8282)),
        ("Vanilla-swapped", (0.3494, 2.1843, 0.3526, 0.2998, 0.3298, 0.5621, 0.6459, 0.8616)),
        ("CoT", (0.3717, 2.0990, 0.3750, 0.3226, 0.2352, 0.5370, 0.5665, 0.8115)),
    ],
)
def test_llmbar_configs(llmbar, config, expected):
    assert figures(llmbar, config) == pytest.approx(expected, abs=5e-5)


def test_llmbar_vanilla(llmbar):
    assert llmbar.row("panel.n_eff_eigenvalue", config="Vanilla").value == pytest.approx(2.0873, abs=5e-5)
    assert len(llmbar.records("panel_missed", config="Vanilla")) == 31
    assert llmbar.row("panel.all_missed", config="Vanilla").value == pytest.approx(31 / 419)
    natural = {"config": "Vanilla", "slice": "Natural"}
    assert llmbar.row("judge.kappa", judge="GPT-4", **natural).value == pytest.approx(0.898, abs=5e-4)
    assert llmbar.row("panel.n_eff", **natural).value == pytest.approx(2.3025, abs=5e-5)


def test_llmbar_says_that_six_judges_are_worth_two(llmbar):
    expected = ["These 6 judges are worth about 2 independent votes", "GPT-4 alone beats the 6-judge vote"]
    leading = [finding.headline for finding in llmbar.findings if finding.overview]
    assert leading == [f"{sentence} (prompt CoT)." for sentence in expected]
    vanilla = [finding.headline for finding in llmbar.findings if finding.scope == {"config": "Vanilla"}]
    assert vanilla[:2] == [f"{sentence}." for sentence in expected]


@pytest.mark.parametrize(
    ("natural", "expected"),
    [
        (True, (0.3212, 2.3025, 0.3289, 0.2568, 0.4622, 0.8500, 0.9537, 0.9500)),
        (False, (0.3216, 2.3006, 0.3208, 0.2448, 0.3360, 0.4592, 0.4789, 0.7900)),
    ],
)
def test_llmbar_subsets(llmbar_records, natural, expected):
    verdicts, labels = llmbar_records
    chosen = [each for each in verdicts if each["config"] == "Vanilla" and (each["slice"] == "Natural") == natural]
    assert figures(report_of(chosen + labels), "Vanilla") == pytest.approx(expected, abs=5e-5)


def test_one_judge_under_six_prompts(llmbar_records):
    verdicts, labels = llmbar_records
    chosen = [
        each | {"judge": each["config"], "config": "prompts"}
        for each in verdicts
        if each["judge"] == "GPT-4" and not each["config"].endswith("swapped")
    ]
    report = report_of(chosen + labels)
    found = [report.row(metric, config="prompts").value for metric in COLUMNS if "nulls" not in metric]
    assert found == pytest.approx((0.7051, 1.3259, 0.7324, 0.6712, 0.8329, 0.9611, 0.8616), abs=5e-5)


def test_realmistake(shared):
    verdicts, labels = records(shared, "realmistake-repeats")
    first_calls = report_of([each for each in verdicts if each["repeat"] == 0] + labels)
    expected = (0.0876, 2.5525, 0.1404, 0.1285, 0.1088, 0.6000, 0.6130, 0.6267)
    assert figures(first_calls, "p1") == pytest.approx(expected, abs=5e-5)
    accuracies = [row.value for row in report_of(verdicts + labels).rows("judge.accuracy")]
    assert accuracies == pytest.approx([0.5200, 0.6293, 0.5867], abs=5e-5)


@pytest.mark.slow
def test_genrm_rounds_as_a_panel(shared):
    verdicts, labels = records(shared, "genrm-gsm8k")
    report = report_of([each | {"judge": str(each["repeat"]), "repeat": 0} for each in verdicts] + labels)
    expected = (0.2647, 2.2295, 0.3027, 0.1913, 0.2564, 0.8366, 0.8876, 0.7923)
    assert figures(report, "default") == pytest.approx(expected, abs=5e-5)
