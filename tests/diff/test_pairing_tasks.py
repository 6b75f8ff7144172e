"""A problem is paired by its task and its id, whatever each report calls it."""

import zipfile
from dataclasses import replace

import pytest

from jurybox.analyses.assemble import make_report
from jurybox.ingest import load
from jurybox.report import storage
from jurybox.report.stored import StoredCells, StoredLeaderboard, StoredVerdicts
from support import ROOT, settings_of
from support.releases import change_of, diff_of, report_of
from support.task_logs import LOGS, plain

BEFORE_AND_AFTER = {"gsm8k": 8}, {"gsm8k": 8, "arc": 5}
SIZES = {"restarting": 13, "distinct": 13, "one-task": 8, "lm-eval": 12, "inspect": 10}


def stored_by_0_2_0(name):
    with zipfile.ZipFile(ROOT / "tests/release/frozen/0.2.0/tasks.zip") as reports:
        return storage.loads(reports.read(f"{name}.json"), name)


def paired(diff, metric="consistency.pass_rate"):
    """The problems or items on which the whole figure is compared, and its change there."""
    (change,) = (each for each in diff.changes if each.metric == metric and not each.scope.keys() & {"slice", "task"})
    return change.n, change.delta


def gone(diff):
    return {gap.noun: gap.count for gap in diff.gaps if gap.noun != "untestable metric"}


@pytest.mark.parametrize("name", LOGS)
def test_0_2_0s_report_of_the_same_logs_pairs_whole(name):
    settings = settings_of(resamples=200, cache=False, workers=1)
    old, new = stored_by_0_2_0(name), make_report(load([LOGS[name]()], settings), settings)
    for diff in (diff_of(old, new), diff_of(new, old)):
        assert (paired(diff), diff.problems, diff.items) == ((SIZES[name], 0), (), ())
        assert not [notice for notice in diff.notices if "problem" in notice.text]
    assert gone(diff_of(old, new)) == {}


@pytest.mark.parametrize("by_0_2_0", [False, True])
def test_a_task_that_is_added_with_the_same_ids_changes_nothing(by_0_2_0):
    one, two = (report_of(plain(sizes, judged=True, described=True)) for sizes in BEFORE_AND_AFTER)
    diff = diff_of(stored_by_0_2_0("one-task") if by_0_2_0 else one, two)
    assert (paired(diff), diff.problems, diff.items) == ((8, 0), (), ())
    distinct = (report_of(plain(sizes, restart=False, judged=True, described=True)) for sizes in BEFORE_AND_AFTER)
    assert gone(diff) == gone(diff_of(*distinct))
    assert paired(diff, "suite.mean") == paired(diff, "judge.accuracy") == (8, 0)
    assert paired(diff_of(two, one)) == (8, 0)
    assert gone(diff_of(two, one))["problem"] == 5


def test_a_suites_task_pairs_when_its_problems_gain_their_prefix():
    old = plain({"gsm8k": 8}) + plain({"mmlu": 4}, restart=False)
    diff = diff_of(report_of(old), report_of(old + plain({"arc": 5})))
    change = change_of(diff, "suite.task_mean", task="gsm8k")
    assert (change.n, change.delta) == (8, 0)


@pytest.mark.parametrize("measure", ["score", "passed"])
def test_0_2_0s_report_is_measured_by_the_new_tasks(measure):
    records = [record | {"task_measure": measure} for record in plain({"gsm8k": 8, "arc": 5})]
    worse = [record | {measure: 0} if record["task"] == "arc" else record for record in records]
    fall = {"score": (0 + 1 + 2 + 3 + 4) / 25, "passed": 4 / 5}[measure]
    diff = diff_of(stored_by_0_2_0("restarting"), report_of(worse))
    assert paired(diff, "suite.mean") == (13, pytest.approx(-fall / 2))
    assert change_of(diff, "suite.task_mean", task="arc").delta == pytest.approx(-fall)
    assert change_of(diff, "suite.task_mean", task="gsm8k").delta == 0


def as_pooled(records, *without):
    """As a report that knew neither tasks nor these fields."""
    plain = [{name: value for name, value in record.items() if name not in ("task", *without)} for record in records]
    report = report_of(plain)
    return replace(report, settings=report.settings | {"input": {}})


def scored(task, subject, score=None, **fields):
    shared = {"task": task, "subject": subject, **fields}
    return [shared | {"problem_id": f"{task}{n}", "score": score or n / 20, "passed": n > 9} for n in range(20)]


def test_a_model_that_lacks_a_task_on_both_sides_passes_the_upgrade():
    records = scored("a", "m") + scored("b", "m") + scored("a", "partial")
    assert diff_of(as_pooled(records), report_of(records)).passed


def test_weights_that_only_the_new_report_knows_are_no_change():
    records = [record | {"problem_weight": 1 + 4 * record["passed"]} for record in scored("a", "m")]
    diff = diff_of(as_pooled(records, "problem_weight"), report_of(records))
    assert paired(diff) == paired(diff, "leaderboard.score") == (20, 0)


def test_scores_on_another_scale_are_not_compared_and_the_diff_says_whose():
    old, new = ([each for task in "ab" for each in scored(task, "m", score)] for score in (-3, 0.5))
    diff = diff_of(as_pooled(old), report_of([record | {"score_min": 0, "score_max": 1} for record in new]))
    assert diff.obstacles and ("m",) in [notice.names for notice in diff.notices]


def test_a_task_that_went_with_the_upgrade_keeps_the_gate_from_passing():
    diff = diff_of(stored_by_0_2_0("restarting"), report_of(plain({"gsm8k": 8, "other": 5})))
    assert diff.obstacles


def test_another_task_with_the_same_ids_is_not_paired():
    assert gone(diff_of(report_of(plain({"gsm8k": 8})), report_of(plain({"arc": 8}))))["problem"] == 8


def test_an_old_id_that_either_task_could_have_is_not_paired():
    old = report_of([record | {"task": None} for record in plain({"gsm8k": 8})])
    assert gone(diff_of(old, report_of(plain({"gsm8k": 8, "arc": 5}))))["problem"] == 5


def test_stored_units_have_their_tasks():
    outcomes = report_of(plain({"b": 3, "a": 2}, judged=True)).outcomes
    for units in (
        StoredCells.by_subject(outcomes)["m"].units(),
        StoredLeaderboard.read(outcomes).outcomes("m")["score"].units,
        StoredVerdicts.read(outcomes).units(),
    ):
        assert list(map(units.task.name, range(5))) == list("aabbb")
