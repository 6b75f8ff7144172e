"""Figures from no labels or few, and labels that were chosen."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from benchmarks.intervals import assisted as study
from jurybox.analyses import ANALYSES
from jurybox.analyses.assemble import make_report
from jurybox.ingest import load_records
from jurybox.records.kinds import GATE_CONFIG
from jurybox.report.diff.comparison import compare
from jurybox.report.rows import shown
from jurybox.settings import Settings
from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from jurybox.site.summary import headlines
from jurybox.stats import agreement
from jurybox.stats.assisted import assisted
from jurybox.stats.votes import Votes
from support import read_jsonl
from support.panels import correlated_errors, label_of, labels, verdicts

ITEMS = 600
ERRORS = correlated_errors(4, ITEMS)
SPLIT = ERRORS.any(axis=0) & ~ERRORS.all(axis=0)
SHUFFLED = np.random.default_rng(1).permutation(ITEMS)


def report_of(records):
    return make_report(load_records(records), Settings(resamples=100))


def labels_on(items, **fields):
    every = labels(ITEMS, **fields)
    return [every[item] for item in items]


def chosen_configs(report):
    return {line["config"] for line in report.records("chosen_labels")}


def valued(report):
    return {row.metric for row in report.metrics if row.value is not None}


def holds(row, truth):
    return row.low <= truth <= row.high


@pytest.fixture(scope="module")
def whole():
    return report_of(verdicts(ERRORS) + labels(ITEMS))


def truth(whole, metric):
    return whole.row(metric, config="default").value


class TestStatistics:
    @pytest.mark.parametrize("drop_nulls", [False, True])
    def test_with_every_label_the_estimates_are_those_of_the_labels(self, drop_nulls):
        rng = np.random.default_rng(0)
        votes = study.World("", study.SIX, 1.8, nulls=0.1, missing=0.1, repeats=2).votes(300, rng)
        found, errors = assisted(votes, rng, drop_nulls=drop_nulls), votes.errors(drop_nulls)
        assert found.n_eff.value == pytest.approx(study.Correlations(errors).n_eff().value)
        assert found.majority.value == pytest.approx(study.majority_accuracy(errors).value)
        assert [one.value for one in found.accuracies] == pytest.approx([1 - one.value for one in errors.means()])

    def test_the_ceiling_is_the_best_of_all_labellings(self):
        accepts, rejects, nulls = np.random.default_rng(0).integers(0, 2, (3, 3, 7))
        votes = Votes(accepts, rejects, nulls, np.full(7, -1), np.arange(7))
        errors = (replace(votes, labels=np.array(each)).errors() for each in product((0, 1), repeat=7))
        best = max(1 - np.mean(one.values.sum(axis=1) / one.seen.sum(axis=1)) for one in errors)
        assert agreement.accuracy_ceiling(votes).value == pytest.approx(best)

    def test_the_curve_is_exact_for_equal_judges(self):
        world = study.World("", (-1.0,) * 5, 1.5)
        differing = agreement.disagreement(world.votes(40_000, np.random.default_rng(0)))
        found = agreement.votes_at(world.accuracies()[0], 5, differing)
        assert found == pytest.approx(world.truth()["panel.n_eff"], rel=0.02)

    @pytest.mark.parametrize(
        "name", ["30 labels", "useless judges, alike", "clustered, random items labelled", "10% nulls, 5% missing"]
    )
    @pytest.mark.slow
    def test_intervals_cover_and_are_not_much_wider(self, name):
        source, count, pick = study.HARD[name]
        results = study.run(name, source, 25, count, pick)
        assert np.nanmean(results.covered[:, 0]) >= 0.84 and np.nanmean(results.covered) >= 0.9
        assert np.nanmedian(results.widths, axis=0).max() < 1.25

    @pytest.mark.slow
    def test_llmbar_is_covered_at_about_half_the_width(self, shared):
        results = [study.run(name, source, 5) for name, source in study.llmbar(shared / "data/llmbar").items()]
        assert np.mean([one.covered[:, 0] for one in results]) >= 0.88
        assert np.median([one.widths[:, 0] for one in results]) <= 0.6

    @pytest.mark.parametrize("source", [study.PLAIN, study.CLUSTERED], ids=["items", "clustered"])
    @pytest.mark.parametrize("rule", study.CHOSEN)
    @pytest.mark.slow
    def test_chosen_labels_are_flagged(self, source, rule):
        assert study.flagged_share(rule, source, 5, 100, study.CHOSEN[rule]) == 1

    @pytest.mark.parametrize("pick", [study.at_random, study.whole_problems], ids=["items", "problems"])
    @pytest.mark.slow
    def test_random_labels_are_seldom_flagged(self, pick):
        assert study.flagged_share("random", study.CLUSTERED, 80, 100, pick) <= 0.05


def test_with_every_label_nothing_is_added(whole):
    assert not [row for row in whole.metrics if row.metric.startswith(("assisted.", "panel.accuracy_ceiling"))]


@pytest.mark.slow
def test_without_labels_the_ceiling_leads(whole):
    report = report_of(verdicts(ERRORS))
    ceiling = headlines(report)["judges.html"].row
    assert ceiling.metric == "panel.accuracy_ceiling"
    assert ceiling.value == pytest.approx(np.maximum(ERRORS.mean(axis=0), 1 - ERRORS.mean(axis=0)).mean())
    accuracy, votes = np.array([line[1:] for line in report.tables["panel_curve"].rows]).T
    assert accuracy[-1] == pytest.approx(ceiling.value)
    assert np.interp(1 - ERRORS.mean(), accuracy, votes) == pytest.approx(truth(whole, "panel.n_eff"), rel=0.02)
    assert b"jurybox label" in dict(version_files(report, SiteSettings()))["judges.html"]


def test_random_labels_lead_with_assisted_figures_and_keep_their_own():
    chosen = labels_on(SHUFFLED[:100])
    report, ids = report_of(verdicts(ERRORS) + chosen), {label["item_id"] for label in chosen}
    alone = report_of([verdict for verdict in verdicts(ERRORS) if verdict["item_id"] in ids] + chosen)
    assert truth(report, "panel.n_eff") == truth(alone, "panel.n_eff") and not chosen_configs(report)
    assert headlines(report)["judges.html"].row.metric == "assisted.n_eff"
    [worth] = report.records("assisted_worth", metric="assisted.n_eff")
    assert worth["labels"] == 100 < worth["worth"] <= ITEMS


def test_too_few_labels_give_a_reason():
    report = report_of(verdicts(ERRORS) + labels_on(SHUFFLED[:12]))
    assert report.row("assisted.n_eff", config="default").value is None
    assert headlines(report)["judges.html"].row.metric == "panel.n_eff"


@pytest.mark.parametrize("missing", [0, ITEMS // 2])
def test_the_majority_stands_beside_the_votes_only_if_it_loses_no_caveat(missing):
    absent = {label["item_id"] for label in labels(missing)}
    calls = verdicts(ERRORS)
    kept = [call for call in calls if call["judge"] != calls[0]["judge"] or call["item_id"] not in absent]
    report = report_of(kept + labels(ITEMS))
    majority = report.row("panel.majority_accuracy", config="default")
    assert bool(majority.note) == bool(missing)
    assert (shown(majority) in headlines(report)["judges.html"].about) == (not missing)


def test_a_diff_takes_the_reweighted_values_of_either_side():
    drawn = labels_on([*np.flatnonzero(SPLIT), *(item for item in SHUFFLED[:120] if not SPLIT[item])])
    sides = [report_of(verdicts(errors) + drawn) for errors in (ERRORS, np.vstack([ERRORS[:3], ERRORS[:1]]))]
    changes = [one for one in compare(*sides, Settings(), ANALYSES).changes if one.metric == "judge.accuracy"]
    assert len(changes) == 4
    for one in changes:
        assert [one.old, one.new] == [side.row("assisted.accuracy", **one.scope).value for side in sides]


@pytest.mark.slow
def test_labels_on_disagreements_give_only_bounds(whole):
    records = verdicts(ERRORS, subject="model") + verdicts(ERRORS, subject="model", repeat=1)
    report = report_of(records + labels_on(np.flatnonzero(SPLIT)))
    assert valued(report) == valued(report_of(records)) >= {"panel.alpha", "corrected.judged_rate", "audit.no_ruling"}
    assert headlines(report) == {}
    for name in ("n_eff", "majority_accuracy"):
        bounds = report.row(f"panel.{name}", config="default")
        assert bounds.value is None and holds(bounds, truth(whole, f"panel.{name}"))
    assert [line["items"] for line in report.records("chosen_labels", labelled=0)] == [np.sum(~SPLIT)]
    assert b"not a random sample" in dict(version_files(report, SiteSettings()))["cascades.html"]


@pytest.mark.parametrize("sampled", [False, True])
def test_labels_on_every_kind_are_reweighted(whole, sampled):
    drawn = [item for item in SHUFFLED[:120] if not SPLIT[item]]
    report = report_of(verdicts(ERRORS) + labels_on(np.flatnonzero(SPLIT)) + labels_on(drawn, sampled=sampled))
    votes, true_votes = headlines(report)["judges.html"].row, truth(whole, "panel.n_eff")
    assert votes.metric == "assisted.n_eff" and holds(votes, true_votes)
    assert truth(report, "panel.n_eff") == votes.value
    for metric in ("panel.rho", "panel.all_missed", "panel.best_accuracy", "plan.single_accuracy"):
        assert holds(report.row(metric, config="default"), truth(whole, metric)), metric
    shares = [line["kept"] / line["items"] for line in report.records("chosen_labels")]
    assert min(shares) > 0.1 and np.ptp(shares) < 0.01
    assert (votes.note is None) == sampled


def test_a_choice_by_one_config_marks_another():
    other = verdicts(correlated_errors(3, ITEMS, seed=5), config="other")
    report = report_of(verdicts(ERRORS) + other + labels_on(np.flatnonzero(SPLIT)))
    assert report.row("panel.n_eff", config="other").value is None


def test_a_choice_by_slice_leaves_that_slice_clear():
    report = report_of(verdicts(ERRORS, slice=lambda item: "ab"[item >= 200]) + labels_on(range(100)))
    assert truth(report, "panel.n_eff") is None
    assert report.row("panel.n_eff", config="default", slice="a").n == 100


@pytest.mark.parametrize("by", ["subject", "votes"])
def test_a_corrected_rate_is_withheld_only_if_the_choice_could_bias_it(by):
    judged = verdicts(ERRORS, subject=lambda item: "ab"[item >= 300], problem_id=lambda item: f"p{item % 300}")
    report = report_of(judged + labels_on(range(340) if by == "subject" else np.flatnonzero(SPLIT)))
    assert chosen_configs(report) == {"default"}
    assert ("corrected.pass_rate" in valued(report)) == (by == "subject")


def test_more_calls_and_fields_on_the_labelled_items_are_no_choice():
    chosen = labels_on(SHUFFLED[:200], slice=lambda item: "ab"[item % 2])
    ids = {label["item_id"] for label in chosen}
    further = verdicts(correlated_errors(5, ITEMS, seed=2), repeat=1)
    report = report_of(verdicts(ERRORS) + [one for one in further if one["item_id"] in ids] + chosen)
    assert not chosen_configs(report)
    added = (
        report.row(metric, config="default", judge="j4").value for metric in ("assisted.accuracy", "judge.accuracy")
    )
    assert next(added) == pytest.approx(next(added))


def test_labels_only_on_what_the_gate_stopped_give_no_rate():
    stopped = [item for item in range(ITEMS) if label_of(item) == ERRORS[0, item]]
    assert "gate.false_alarms" not in valued(report_of(verdicts(ERRORS[:1], config=GATE_CONFIG) + labels_on(stopped)))


@pytest.mark.slow
def test_llmbar_without_labels_and_with_those_on_disagreements(shared):
    judged, gold = (read_jsonl(shared / f"data/llmbar/{kind}.jsonl") for kind in ("verdicts", "labels"))
    judged = [verdict for verdict in judged if verdict["config"] == "Vanilla"]
    assert report_of(judged).row("panel.accuracy_ceiling", config="Vanilla").value == pytest.approx(0.79, abs=0.005)
    accepted, rejected = ({one["item_id"] for one in judged if one["verdict"] is side} for side in (True, False))
    report = report_of(judged + [label for label in gold if label["item_id"] in accepted & rejected])
    alone = report.row("panel.n_eff", config="Vanilla")
    assert alone.value is None and holds(alone, 2.1287)
    assert holds(report.row("assisted.n_eff", config="Vanilla"), 2.1287)


def test_the_shared_case_of_chosen_labels_has_bounds_that_hold_the_truth(shared):
    folder = shared / "cases/defaults/chosen-labels"
    records = read_jsonl(folder / "chosen.jsonl")
    calls = [record for record in records if "judge" in record]
    chosen, every = report_of(records), report_of(calls + read_jsonl(folder / "all-labels.jsonl"))
    votes = chosen.row("panel.n_eff", config="default")
    assert truth(every, "panel.n_eff") == pytest.approx(1.40, abs=0.005)
    assert votes.value is None and votes.low <= 1.40 <= votes.high <= 4


def test_judges_whose_errors_cancel_are_worth_one_vote_each(whole):
    apart = np.arange(ITEMS) % 5 == np.arange(4)[:, None]
    report = report_of(verdicts(apart) + labels(ITEMS))
    assert truth(report, "panel.rho") == pytest.approx(-0.25) and truth(report, "panel.n_eff") == 4
    assert max(row.high for row in report.metrics if row.metric.startswith("panel.n_eff")) == 4
    [change] = [one for one in compare(whole, report, Settings(), ANALYSES).changes if one.metric == "panel.n_eff"]
    assert change.new == 4
