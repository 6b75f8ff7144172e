"""The plan never advises what its own figures speak against."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jurybox.analyses.plan.checks import CHECKS
from jurybox.analyses.plan.choices import CHOICES
from jurybox.site.summary import headlines
from support.releases import labels, panel, passes, report_of, verdicts

LEVELS = ["info", "caution", "serious"]


def judged(right, accepts):
    """`accepts` has a row for each judge."""
    return [{"item_id": item, "label": bool(label)} for item, label in enumerate(right)] + [
        {"item_id": item, "judge": f"j{judge}", "verdict": bool(verdict)}
        for (judge, item), verdict in np.ndenumerate(accepts)
    ]


def advised(report, ending):
    return [line for line in CHOICES.read(report) if line.advised and line.metric.endswith(ending)]


def figure(report, line):
    scope = {key: getattr(line, key) for key in ("config", "size", "budget") if getattr(line, key) is not None}
    return report.row(line.metric, **scope).value


def test_judges_below_always_accepting_are_flagged_and_not_advised():
    rng = np.random.default_rng(0)
    right = np.arange(200) >= 10
    report = report_of(judged(right, (rng.random((3, 200)) < 0.4) != right))
    assert report.row("plan.constant_accuracy", config="default").value == 0.95
    assert report.row("panel.constant_accuracy", config="default").value == 0.95
    assert advised(report, "accuracy") == []
    [flag] = [finding for finding in report.findings if finding.metric == "panel.constant_accuracy"]
    assert flag.level == "serious" and all(judge in flag.headline for judge in ("j0", "j1", "j2"))


def test_a_chain_that_loses_most_right_answers_is_not_advised():
    rng = np.random.default_rng(0)
    right = np.arange(200) % 2 == 0
    records = judged(right, rng.random((3, 200)) < np.where(right, 0.2, 0.02))
    assert advised(report_of(records), "reliability") == []
    assert len(advised(report_of(records, plan={"min_kept": 0.1}), "reliability")) == 1


@settings(max_examples=20)
@given(st.integers(0, 9999), st.floats(0.1, 0.9))
def test_advice_is_never_dominated_and_keeps_to_the_settings(seed, p0):
    rng = np.random.default_rng(seed)
    right = np.append([True, False], rng.random(78) < p0)
    accepts = rng.random((4, 80)) < np.where(right, rng.uniform(0.3, 0.95, (4, 1)), rng.uniform(0.05, 0.5, (4, 1)))
    costs = {f"j{judge}": float(cost) for judge, cost in enumerate(rng.uniform(1, 9, 4))}
    report = report_of(judged(right, accepts), plan={"costs": costs})
    table = [(line.cost, figure(report, line)) for line in CHOICES.read(report) if line.metric.endswith("accuracy")]
    table.append((0, report.row("plan.constant_accuracy", config="default").value))
    for line in advised(report, "accuracy"):
        own = line.cost, figure(report, line)
        assert [other for other in table if other[0] <= own[0] and other[1] >= own[1] and other != own] == []
    for line in advised(report, "reliability"):
        assert report.row(line.metric.replace("reliability", "right_lost"), config="default").value <= 0.5


@pytest.mark.parametrize(("items", "rate"), [(8, 0.6), (8, 0.95), (24, 0.8), (200, 0.6), (200, 0.9)])
def test_the_plan_is_never_surer_than_cascades(items, rate):
    report = report_of(labels(items) + verdicts(passes(rate, items, 3), "a"))
    [planned] = [finding for finding in report.findings if finding.metric == "plan.reliability"]
    [found] = [finding for finding in report.findings if finding.metric == "cascade.checks_needed"]
    assert planned.headline == found.headline
    assert LEVELS.index(planned.level) >= LEVELS.index(found.level)
    if report.row("cascade.checks_needed", **found.scope).note:
        assert report.row("plan.reliability", **found.scope).note
        assert CHECKS.read(report)[0].add not in ("repeats", "no checks")


def test_repeats_that_lose_most_right_answers_are_not_advised():
    report = report_of(labels(400) + verdicts(passes(0.75, 400, 4), "a"))
    scope = {"config": "default", "judge": "a"}
    assert report.row("plan.right_lost", **scope).value > 0.5
    assert CHECKS.read(report)[0].add == "another kind of judge"


def test_the_headline_counts_only_the_judges_behind_the_effective_votes():
    report = report_of(labels() + panel({"a": 0.8, "b": 0.7, "c": 0.75, "perfect": 1.0}))
    assert report.findings_of("judges")[0].headline.startswith("3 of these 4 judges")


@pytest.mark.parametrize(("min_kept", "is_advised"), [(0.5, False), (0.05, True)])
def test_no_second_judge_is_advised_after_a_first_check_that_keeps_too_few(min_kept, is_advised):
    rng = np.random.default_rng(0)
    right = np.arange(400) % 2 == 1
    fooled = rng.random((2, 400)) < 0.15
    accepts = np.where(
        right[:, None], rng.random((2, 400, 1)) < 0.4, fooled[:, :, None] & (rng.random((2, 400, 4)) < 0.8)
    )
    calls = [call for judge in (0, 1) for call in verdicts(accepts[judge] == right[:, None], f"j{judge}")]
    report = report_of(labels(400) + calls, plan={"min_kept": min_kept})
    assert ("another judge" in {line.add for line in CHECKS.read(report)}) == is_advised


def priced(accuracies, costs, items=200):
    rng, right = np.random.default_rng(0), np.arange(items) % 2 == 0
    accepts = (rng.random((len(costs), items)) < np.array(accuracies)[:, None]) == right
    return [
        each | {"cost": costs[int(each["judge"][1])]} if "judge" in each else each for each in judged(right, accepts)
    ]


@pytest.mark.parametrize(("items", "expected"), [(100, "j1"), (5000, "j0")])
def test_a_dearer_judge_is_advised_only_once_the_cheaper_is_shown_worse(items, expected):
    report = report_of(priced([0.94, 0.89], [30, 1], items))
    assert [line.judges for line in CHOICES.read(report, metric="plan.single_accuracy")] == ["j0"]
    assert [line.judges for line in advised(report, "accuracy")] == [expected]


def test_a_judge_that_audit_would_cut_is_in_no_choice():
    report = report_of(priced([0.95, 0.7, 0.7], [30, 0.01, 0.01]), audit={"redo_cost": 1})
    assert report.row("audit.finding", config="default", judge="j0", check="cost_without_catch").value == 1
    assert {name for line in CHOICES.read(report) for name in line.judges.split(", ")} == {"j1", "j2"}


def test_a_depth_past_the_calls_made_is_in_no_headline():
    rng, right = np.random.default_rng(0), np.arange(600) % 2 == 0
    calls = [
        {"item_id": item, "judge": "j", "repeat": repeat, "verdict": bool(label or rng.random() < 0.6)}
        for item, label in enumerate(right)
        for repeat in range(3)
    ]
    report = report_of(judged(right, np.empty((0, 600))) + calls)
    depth = int(report.rows("cascade.checks_needed")[0].value)
    assert depth > 3 and not [each for each in report.findings if f"{depth} checks" in each.headline]
    assert headlines(report)["cascades.html"].row.scope["k"] == 3


def test_only_the_plan_says_where_to_stop_and_it_counts_the_right_answers_lost():
    rng, right = np.random.default_rng(0), np.arange(3000) % 2 == 1
    chance = np.where(right, 0.75, rng.beta(0.5, 1.2, 3000))
    calls = verdicts((rng.random((3000, 6)) < chance[:, None]) == right[:, None], "j")
    for min_kept in (0.5, 0.05):
        report = report_of(labels(3000) + calls, plan={"min_kept": min_kept})
        best = report.rows("cascade.best_depth")[0].value
        stops = [(each.section, *re.findall(r"Stop .*?(\d+) check", each.advice)) for each in report.findings]
        assert best > 2 and [each for each in stops if each[1:]] == [("plan", "2" if min_kept == 0.5 else f"{best:g}")]
