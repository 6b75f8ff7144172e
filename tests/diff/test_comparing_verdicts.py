import numpy as np
import pytest

from support import read_jsonl
from support.releases import change_of, diff_of, labels, panel, passes, report_of, runs, verdicts

JUDGES = {"a": 0.9, "b": 0.85, "c": 0.8}


@pytest.fixture(scope="module")
def old():
    return report_of(labels() + panel(JUDGES))


def said(diff):
    return " ".join(map(str, diff.notices))


def messy_records(seed):
    """Nulls, gaps, uneven repeats, clusters, slices, planted and unlabelled items, and runs."""
    rng = np.random.default_rng(seed)
    kept = [label | {"slice": "xy"[row % 3 == 0], "planted": row in (0, 2)} for row, label in enumerate(labels(58, 3))]
    calls = [call | ({"verdict": None} if rng.random() < 0.1 else {}) for call in panel(JUDGES, 60, 4, seed)]
    calls = [call for call in calls if rng.random() < 0.85 and (call["judge"], call["item_id"]) != ("a", "i005")]
    return kept + calls + runs(passes(0.6, 6, 4, seed), slice="x") + runs(passes(0.6, 6, 2, seed), first_problem=6)


@pytest.mark.parametrize("table", [{}, {"panel": {"nulls": "drop"}, "cascade": {"p0": 0.8}}])
def test_paired_figures_equal_the_reports_own(table):
    report = report_of(messy_records(0), **table)
    paired = [change for change in diff_of(report, report).changes if change.method == "paired jackknife"]
    assert {change.metric for change in paired} >= {
        *(f"judge.{name}" for name in ("accuracy", "false_accept", "false_reject", "null_share", "kappa")),
        *(f"panel.{name}" for name in ("all_missed", "rho", "n_eff", "majority_accuracy", "independent_accuracy")),
        *(f"cascade.{name}" for name in ("moment", "right_moment", "rho_v", "observed_reliability")),
    }
    for change in paired:
        assert change.old == report.row(change.metric, **change.scope).value, change


def test_a_worse_judge_regresses_and_the_others_are_unchanged(old):
    diff = diff_of(old, report_of(labels() + panel(JUDGES | {"b": 0.55})))
    assert [change_of(diff, "judge.accuracy", judge=judge).status for judge in "abc"] == [
        "unchanged",
        "regressed",
        "unchanged",
    ]
    assert not diff.passed


def test_judges_that_start_to_err_together_lose_effective_votes(old):
    right = passes(0.85, 120, 1)
    diff = diff_of(old, report_of(labels() + [call for judge in JUDGES for call in verdicts(right, judge)]))
    change = change_of(diff, "panel.n_eff")
    assert (change.new, change.status) == (1, "regressed")


def test_a_judge_that_stops_erring_is_not_a_lost_vote(old):
    diff = diff_of(old, report_of(labels() + panel(JUDGES | {"c": 1.0})))
    assert change_of(diff, "panel.n_eff").delta == 0


@pytest.mark.parametrize(
    "judges", [JUDGES | {"d": 0.3, "e": 0.3}, {"a": 0.9, "b": 0.85, "z": 0.1}], ids=["added", "replaced"]
)
def test_a_panel_that_gains_bad_judges_regresses(old, judges):
    new = report_of(labels() + panel(judges))
    diff = diff_of(old, new)
    for metric in ("panel.majority_accuracy", "panel.independent_accuracy", "panel.rho", "panel.n_eff"):
        change = change_of(diff, metric)
        assert [change.old, change.new] == [side.row(metric, config="default").value for side in (old, new)]
    assert "panel.majority_accuracy" in {change.metric for change in diff.failures}
    assert change_of(diff, "judge.accuracy", judge="a").status == "unchanged"
    assert "judges changed" in said(diff)


def test_a_renamed_judge_leaves_its_panel_as_it_was(old):
    diff = diff_of(old, report_of(labels() + panel({"z": 0.9, "b": 0.85, "c": 0.8})))
    assert change_of(diff, "panel.majority_accuracy").delta == change_of(diff, "panel.n_eff").delta == 0
    assert diff.passed


def test_a_judge_that_stops_ruling_fails_even_when_nulls_are_dropped():
    silent = [call | {"verdict": None} if call["item_id"] < "i040" else call for call in panel({"a": 0.9})]
    old, new = (report_of(labels() + calls, panel={"nulls": "drop"}) for calls in (panel({"a": 0.9}), silent))
    assert [change.metric for change in diff_of(old, new).failures] == ["judge.null_share"]


def test_changed_labels_are_not_blamed_on_the_judges(old):
    relabelled = [label | {"label": not label["label"]} if row < 40 else label for row, label in enumerate(labels())]
    diff = diff_of(old, report_of(relabelled + panel(JUDGES)))
    assert change_of(diff, "judge.accuracy", judge="a").n == 80
    assert "regressed" not in {change.status for change in diff.changes}
    assert "Labels changed" in said(diff)
    assert diff.passed


def test_lost_labels_do_not_pass(old):
    assert "judge.accuracy of a" in str(diff_of(old, report_of(panel(JUDGES))).obstacles[0])


def test_both_sides_are_scored_by_the_new_rule_for_nulls():
    records = labels() + [call | {"verdict": None} if call["item_id"] < "i030" else call for call in panel(JUDGES)]
    diff = diff_of(report_of(records, panel={"nulls": "drop"}), report_of(records))
    assert change_of(diff, "judge.accuracy", judge="a").delta == 0
    assert "panel.nulls" in said(diff)


def test_a_change_in_a_few_large_problems_is_not_significant():
    right = np.ones((120, 1))
    worse = np.arange(120)[:, None] >= 40

    def status(per_problem):
        sides = (report_of(labels(120, per_problem) + verdicts(side, "a")) for side in (right, worse))
        return change_of(diff_of(*sides), "judge.accuracy").status

    assert (status(1), status(20)) == ("regressed", "inconclusive")


def test_a_verifier_whose_errors_stick_regresses_at_the_same_accuracy():
    item, repeat = np.indices((160, 4))
    scattered, stuck = (item // 2 + repeat) % 4 > 0, item // 2 % 4 > 0
    diff = diff_of(*(report_of(labels(160) + verdicts(right, "a")) for right in (scattered, stuck)))
    assert change_of(diff, "judge.accuracy").delta == 0
    assert change_of(diff, "cascade.moment", k=4).delta == 0.25
    assert {change.metric for change in diff.failures} == {"cascade.rho_v"}
    assert change_of(diff, "cascade.reliability", k=4).method == "unpaired"


def judged(records, accepts=lambda run: run["passed"]):
    keys = ("problem_id", "subject", "run_index")
    return [{key: run[key] for key in keys} | {"judge": "j", "verdict": accepts(run)} for run in records]


def test_judged_runs_follow_a_renamed_subject_and_are_paired_where_their_labels_agree():
    before, after = passes(0.5, 20, 2, 0), passes(0.5, 20, 2, 1)
    diff = diff_of(*(report_of(side + judged(side)) for side in (runs(before, "one"), runs(after, "two"))))
    change = change_of(diff, "judge.accuracy")
    assert (change.old, change.new, change.n) == (1, 1, (before == after).sum())
    assert "Labels changed" not in said(diff)


def test_a_better_model_does_not_make_a_strict_judge_regress():
    def strict(run):
        return run["passed"] and run["run_index"] > 0

    old, new = (report_of(side + judged(side, strict)) for side in (runs(passes(rate, 60, 2)) for rate in (0.3, 0.9)))
    scope = {"config": "default", "judge": "j"}
    assert new.row("judge.accuracy", **scope).high < old.row("judge.accuracy", **scope).low
    assert diff_of(old, new).passed


@pytest.mark.parametrize(("labelled", "metric"), [(0, "corrected.judged_rate"), (20, "corrected.pass_rate")])
def test_a_pass_rate_known_only_through_a_judge_gates(labelled, metric):
    def release(rate, subject="model"):
        graded = runs(passes(rate, 60, 1), subject)
        ungraded = [run | {"passed": None, "item_id": f"{subject}{row}"} for row, run in enumerate(graded)]
        known = [{"item_id": f"{subject}{row}", "label": run["passed"]} for row, run in enumerate(graded[:labelled])]
        return ungraded + known + judged(graded)

    diff = diff_of(report_of(release(0.9)), report_of(release(0.2) + release(0.5, "newcomer")))
    assert {change.metric for change in diff.failures} == {metric, "corrected.judged_rate"}


def test_items_whose_vote_flipped_are_listed():
    before, after = np.ones((2, 6, 1))
    before[1], after[4] = 0, 0
    diff = diff_of(*(report_of(labels(6) + verdicts(side, "a") + verdicts(side, "b")) for side in (before, after)))
    assert [(item.item_id, item.flip) for item in diff.items] == [("i004", "broke"), ("i001", "fixed")]


def test_two_judges_of_one_report(old):
    diff = diff_of(old, old, [("a", "c")])
    assert {change.scope["judge"] for change in diff.changes} == {"c"}
    assert change_of(diff, "judge.accuracy").old == old.row("judge.accuracy", config="default", judge="a").value


def test_two_configs_of_a_real_report(shared):
    folder, configs = shared / "data" / "llmbar", ("Vanilla", "Vanilla_NoRules")
    calls = [call for call in read_jsonl(folder / "verdicts.jsonl") if call["config"] in configs]
    report = report_of(read_jsonl(folder / "labels.jsonl") + calls)
    change = change_of(diff_of(report, report, [configs]), "panel.n_eff")
    assert change.old == pytest.approx(2.1287, abs=1e-4)
    assert change.new == report.row("panel.n_eff", config=configs[1]).value


def test_a_judged_rate_is_that_of_the_paired_model_when_judges_are_paired_too():
    graded = runs(passes(0.9, 60, 1), "a") + runs(passes(0.3, 60, 1), "b")
    judged = [
        {key: run[key] for key in ("problem_id", "subject", "run_index")} | {"judge": judge, "verdict": run["passed"]}
        for run in graded
        for judge in "jk"
    ]
    report = report_of(graded + judged)
    change = change_of(
        diff_of(report, report, [("b", "a"), ("j", "k")]), "corrected.judged_rate", subject="a", judge="k"
    )
    assert (change.old, change.new) == pytest.approx((passes(0.3, 60, 1).mean(), passes(0.9, 60, 1).mean()))
