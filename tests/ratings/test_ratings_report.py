"""Ratings from records to the report, its pages, the diff and the bundle."""

import re
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.intervals.ratings import World
from jurybox.errors import JuryboxError
from jurybox.report import storage
from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from jurybox.site.summary import leading_findings
from jurybox.stats.ratings import strays
from support import jurybox, read_jsonl, write_jsonl
from support.releases import change_of, diff_of, passes, report_of, runs

JUDGE = {"config": "default", "judge": "judge-0", "criterion": "default"}


def study(prompts=60, seed=0, criterion="default", **world):
    return World("test", **world).sample(prompts, np.random.default_rng(seed)).records(criterion)


def rerated(records, rating, judge="judge-0"):
    """`rating` takes the item's number and its present rating."""
    return [
        each | {"rating": rating(int(each["item_id"][1:]), each["rating"])} if each.get("judge") == judge else each
        for each in records
    ]


def without(records, *fields):
    return [{key: value for key, value in each.items() if key not in fields} for each in records]


def said(report, metric):
    return [finding for finding in report.findings_of("ratings") if finding.metric == metric]


ODD = {
    "off the scale": rerated(study(), lambda item, rating: 7 if item % 10 == 0 else rating),
    "one rating": rerated(study(), lambda item, rating: 4),
    "all alike": [each | {"rating": 3} if "rating" in each else each for each in study(12)],
    "no people": [each for each in study() if not each.get("human")],
    "only people": [each for each in study() if each.get("human") or "judge" not in each],
    "only nulls": [each | {"rating": None} if "rating" in each else each for each in study(12)],
    "a silent judge": rerated(study(), lambda item, rating: None),
    "one item": [each for each in study(1) if each["item_id"] == "i0"],
    "one prompt": study(1),
    "one person": study(20, people=1),
    "bare": [each for each in study(12) if "rating" in each],
    "no prompts": without(study(), "problem_id"),
    "other items": [each for each in study() if "judge" not in each or ("human" in each) == (each["item_id"] < "i3")],
    "a judge named people": [
        each | {"judge": "people"} if each.get("judge") == "judge-0" else each for each in study()
    ],
    "huge": rerated(study(), lambda item, rating: 1e12 if item == 3 else rating),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("records", ODD.values(), ids=ODD)
def test_odd_ratings_give_a_sound_page_and_equal_themselves(records):
    report = report_of(records)
    page = dict(version_files(report, SiteSettings()))["ratings.html"].decode()
    assert not re.search(r"\b(nan|NaN|None|inf|Infinity)\b", page)
    assert report.findings_of("ratings")
    for row in report.metrics:
        assert row.note if row.value is None else (row.low is None or row.low - 1e-8 <= row.value)
        assert row.value is None or row.high is None or row.value <= row.high + 1e-8
    assert {change.status for change in diff_of(report, report).changes} <= {"unchanged"}


@pytest.mark.parametrize(("rule", "as_counted"), [("keep", 7), ("clip", 5), ("drop", np.nan)])
def test_ratings_off_the_scale_are_counted_whatever_becomes_of_them(rule, as_counted):
    report = report_of(ODD["off the scale"], ratings={"off_scale": rule})
    given = np.array([each["rating"] for each in ODD["off the scale"] if each.get("judge") == "judge-0"])
    assert report.row("ratings.average", **JUDGE).value == pytest.approx(
        np.nanmean(np.where(given > 5, as_counted, given))
    )
    assert report.row("ratings.off_scale_share", **JUDGE).value == 0.1
    assert said(report, "ratings.off_scale_share")
    assert [entry.count for entry in report.left_out_of("ratings")] == [18] * (rule == "drop")


def test_a_criterions_own_scale_comes_before_the_common_one():
    report = report_of(ODD["off the scale"], ratings={"scale": [1, 5], "scales": {"default": [0, 100]}})
    assert report.row("ratings.off_scale_share", **JUDGE).value == 0


@pytest.mark.parametrize(("stated", "off"), [((0, 10), 0), ((2, 3), 1), (None, 1)])
def test_the_judges_stated_scale_counts_if_it_holds_the_peoples_ratings(stated, off):
    scale = dict(zip(("scale_min", "scale_max"), stated or (), strict=False))
    records = [each if each.get("human") else each | scale for each in rerated(study(), lambda item, rating: 6)]
    assert report_of(records).row("ratings.off_scale_share", **JUDGE).value == off


def test_a_rating_too_large_to_square_is_refused():
    with pytest.raises(JuryboxError, match="at most 1,000,000,000,000"):
        report_of(rerated(study(2), lambda item, rating: 1e300))


def test_a_scale_that_runs_backwards_is_refused():
    Path("jurybox.toml").write_text("[ratings]\nscale = [5, 1]\n")
    result = jurybox("analyze", write_jsonl(Path("ratings.jsonl"), study(2)))
    assert result.exit_code == 2 and "[5, 1] is no scale" in result.stderr


def test_a_judge_with_one_rating_is_named_and_cannot_stand_in():
    report = report_of(ODD["one rating"])
    [finding] = said(report, "ratings.spread")
    assert (finding.level, finding.scope, finding.overview) == ("serious", JUDGE, True)
    assert report.row("ratings.kendall", **JUDGE).value is None
    assert report.row("ratings.kappa", **JUDGE).value == pytest.approx(0, abs=1e-9)
    assert report.records("ratings_judges", judge="judge-0")[0]["stands_in"] == "no"


def test_a_judge_with_one_rating_does_not_lead_the_ranking():
    report = report_of(rerated(ODD["no people"], lambda item, rating: 0.1))
    assert [finding.scope["judge"] for finding in said(report, "ratings.mean")] == ["judge-1"]


def test_without_people_the_models_are_ranked_and_no_judge_is_scored():
    report = report_of(ODD["no people"])
    assert [row.value for row in report.rows("ratings.rank", **JUDGE)] == [1, 2, 3]
    assert not report.rows("ratings.kendall") and not report.records("ratings_flags")
    assert [row.value for row in report.rows("ratings.n_eff")] == [None]
    assert [finding.level for finding in said(report, "ratings.alpha")] == ["caution"]


@pytest.mark.parametrize(("noise", "answer"), [(0.2, "yes"), (1.6, "no")])
def test_a_judge_stands_in_only_if_it_is_as_close_as_a_person(noise, answer):
    report = report_of(study(100, judge_noise=noise))
    assert {line["stands_in"] for line in report.records("ratings_judges", human=False)} == {answer}


def test_where_lower_is_better_the_ranks_and_harshness_turn_round():
    usual, turned = (report_of(study(offset=-0.8), ratings={"better": better}) for better in ("higher", "lower"))
    assert [[row.value for row in each.rows("ratings.rank", **JUDGE)] for each in (usual, turned)] == [
        [1, 2, 3],
        [3, 2, 1],
    ]
    assert [{line["flag"] for line in each.records("ratings_flags")} for each in (usual, turned)] == [
        {"harsh"},
        {"lenient"},
    ]


def test_models_on_items_of_their_own_are_still_ranked():
    ranks = report_of(without(study(300), "problem_id")).rows("ratings.rank", **JUDGE)
    assert [(row.low, row.high) for row in ranks] == [(1, 1), (2, 2), (3, 3)]


def test_repeats_are_averaged_and_a_prompt_counts_once():
    items = [{"item_id": item, "subject": "m", "problem_id": item[0]} for item in ("a1", "a2", "b1")]
    calls = [("a1", 0, 1), ("a1", 1, 3), ("a1", 2, None), ("a2", 0, 4), ("b1", 0, 5)]
    report = report_of(items + [{"item_id": i, "judge": "judge-0", "repeat": n, "rating": r} for i, n, r in calls])
    assert report.row("ratings.mean", **JUDGE, subject="m").value == 4
    assert report.row("ratings.null_share", **JUDGE).value == pytest.approx(1 / 9)


def test_the_order_of_rows_and_another_config_change_no_number():
    records = study(20)
    more = [each | {"config": "other", "rating": 9} for each in records if each.get("judge") == "judge-1"]
    alone, beside = report_of(records), report_of((records + more)[::-1])
    assert [row for row in beside.metrics if row.scope.get("config") != "other"] == list(alone.metrics)


def test_a_judge_that_gets_worse_fails_the_gate():
    old = study(100)
    new = rerated(old, lambda item, rating: rating if item % 2 else 1 + item * 7 % 5)
    before, after = report_of(old), report_of(new)
    diff = diff_of(before, after)
    change = change_of(diff, "ratings.kendall", judge="judge-0")
    assert (change.status, change.gates, change.method) == ("regressed", True, "paired jackknife")
    assert (change.old, change.new) == tuple(each.row("ratings.kendall", **JUDGE).value for each in (before, after))
    assert change_of(diff, "ratings.kendall", judge="judge-1").status == "unchanged"
    votes = change_of(diff, "ratings.n_eff")
    assert (votes.method, votes.new) == ("paired jackknife", after.rows("ratings.n_eff")[0].value)


def test_a_models_new_answers_are_paired_by_prompt():
    old = ODD["no people"]
    new = [each | {"item_id": "new-" + each["item_id"]} for each in rerated(old, lambda i, r: r - (i % 6 == 0))]
    diff = diff_of(report_of(old), report_of(new))
    assert [(each.scope["subject"], each.delta, each.n) for each in diff.failures] == [("m0", -0.5, 60)]


@pytest.mark.parametrize("lost", ["null", "absent", "constant", "criterion"])
def test_the_gate_does_not_pass_on_ratings_that_went_missing(lost):
    old = study() + [each for each in study(criterion="style") if "rating" in each]
    new = {
        "null": rerated(old, lambda item, rating: rating if rating > 2 else None),
        "absent": [each for each in old if each.get("judge") != "judge-0" or each["rating"] > 2],
        "constant": rerated(old, lambda item, rating: 5),
        "criterion": study(),
    }[lost]
    assert not diff_of(report_of(old), report_of(new)).passed


def test_a_judge_cannot_keep_its_agreement_by_skipping_items():
    old = without(study(100), "subject")
    diff = diff_of(report_of(old), report_of(rerated(old, lambda item, rating: rating if item % 3 else None)))
    change = change_of(diff, "ratings.kendall", judge="judge-0")
    assert (change.delta, change.missing, change.could_hide, diff.passed) == (0, 100, True, False)


def test_ratings_on_runs_that_fall_fail_the_gate_beside_an_unchanged_pass_rate():
    graded = runs(passes(0.7, 60, 1))
    old = [run | {"judge": "j", "rating": 3 + n % 3} for n, run in enumerate(graded)]
    new = [run | {"judge": "j", "rating": 1 if n < 20 else None} for n, run in enumerate(graded)]
    diff = diff_of(report_of(old), report_of(new))
    assert change_of(diff, "ratings.mean").delta < -2
    assert change_of(diff, "ratings.mean") in diff.failures


def test_the_item_on_which_the_judges_go_most_wrong_is_listed_first():
    report = report_of(rerated(study(offset=-1), lambda item, rating: 10 if item == 7 else rating))
    assert report.records("ratings_disputed")[0]["item_id"] == "i7"


def test_damaged_outcomes_are_named():
    report = storage.loads(storage.dumps(report_of(study(5))), "report.json")
    with pytest.raises(JuryboxError, match="damaged"):
        diff_of(replace(report, outcomes={"ratings": report.outcomes["ratings"] | {"ids": []}}), report)


def test_ratings_reach_the_leaderboard_the_history_and_the_paper():
    for label, seed in (("a", 0), ("b", 1)):
        assert jurybox("build", write_jsonl(Path("ratings.jsonl"), study(30, seed)), "--version", label).exit_code == 0
    assert 'id="ratings-ranking-' in Path("site/v/b/leaderboard.html").read_text("utf-8")
    assert 'href="leaderboard.html"' in Path("site/v/b/data.html").read_text("utf-8")
    assert 'id="trend-ratings-kendall-' in Path("site/history.html").read_text("utf-8")
    assert jurybox("export", "b", "--out", "paper.zip").exit_code == 0
    with zipfile.ZipFile("paper.zip") as bundle:
        paper = {name.partition("paper/")[2]: bundle.read(name) for name in bundle.namelist()}
    assert any(name.startswith("figures/ratings-agreement") for name in paper)
    assert b"Kendall" in paper["methods.tex"] and b"JbRatingsKendallJudgeZero" in paper["macros.tex"]
    assert jurybox("verify", "paper.zip").exit_code == 0


@pytest.mark.parametrize(
    ("usual", "rare", "is_stray"),
    [
        *((range(1, 6), rare, True) for rare in (44, 11, -99, -1)),
        (range(1, 11), 77, True),
        (range(0, 101, 5), -99, True),
        (range(0, 101, 5), 850, True),
        ((8, 9), 1, False),
        ((1, 2), 10, False),
        (range(70, 96), 0, False),
        (range(20, 40), 100, False),
        ((0, 1), -1, False),
    ],
)
def test_a_rare_rating_is_a_stray_only_if_no_usual_scale_holds_it(usual, rare, is_stray):
    ratings = np.array([*list(usual) * 20, np.nan, rare], dtype=float)
    assert ratings[strays(ratings)].tolist() == [rare] * is_stray


def test_the_shared_case_of_stray_ratings_puts_the_better_model_first(shared):
    report = report_of(read_jsonl(shared / "cases/defaults/stray-ratings.jsonl"))
    assert [report.rows("ratings.rank", subject=name)[0].value for name in ("better", "worse")] == [1, 2]
    assert max(row.high for row in report.rows("ratings.mean")) <= 5


def test_a_judges_stray_rating_is_no_ruling_and_a_persons_is_an_error():
    stray, null = (
        report_of(rerated(study(), lambda item, rating, to=to: to if item == 3 else rating)) for to in (44, None)
    )
    for metric in ("ratings.average", "ratings.kendall", "ratings.null_share"):
        assert stray.row(metric, **JUDGE) == null.row(metric, **JUDGE)
    slip = rerated(study(), lambda item, rating: 44 if item == 3 else rating, judge="person-1")
    line = 1 + [each.get("rating") for each in slip].index(44)
    with pytest.raises(JuryboxError, match=rf":{line}: .*person-1.*'i3' 44"):
        report_of(slip)
    assert report_of(slip, ratings={"scale": [0, 50]}).row("ratings.kendall", **JUDGE).value > 0


def test_a_judge_that_uses_the_scale_in_reverse_is_named_and_ranks_nothing():
    report = report_of(rerated(study(), lambda item, rating: 6 - rating))
    assert [(each.metric, each.level) for each in report.findings if each.scope.get("judge") == "judge-0"] == [
        ("ratings.kendall", "serious")
    ]


@pytest.mark.parametrize("others", [0, 0.3])
def test_people_who_rated_the_judges_favourites_give_a_fair_figure_or_none(others):
    records, rng = study(200), np.random.default_rng(0)
    totals = Counter()
    for each in records:
        totals[each["item_id"]] += 0 if each.get("human") else each.get("rating", 0)
    rated = {item for item, total in totals.items() if total > 10 or rng.random() < others}
    report, whole = (
        report_of([each for each in records if not each.get("human") or each["item_id"] in rated]),
        report_of(records),
    )
    for metric, judge in (("ratings.kendall", "judge-0"), ("ratings.average", "people")):
        found, truth = (each.row(metric, **JUDGE | {"judge": judge}) for each in (report, whole))
        assert found.low <= truth.value <= found.high if others else found is None or found.value is None
    assert b"not a random sample" in dict(version_files(report, SiteSettings()))["ratings.html"]


@pytest.mark.parametrize("people", [1, 3])
def test_a_new_lean_to_length_is_paired(people):
    old, new = (report_of(study(100, lean=lean, people=people)) for lean in (0, 0.4))
    change = change_of(diff_of(old, new), "ratings.length_bias", judge="judge-0")
    assert change.method == "paired jackknife" and change.low > 0
    assert [change.old, change.new] == [side.row("ratings.length_bias", **JUDGE).value for side in (old, new)]


def test_a_judge_that_can_stand_in_reaches_the_overview_from_any_prompt():
    good = [each | {"config": "second"} for each in study(judge_noise=0.05) if each.get("judge") == "judge-0"]
    report = report_of(study(judge_noise=2) + good)
    [first, *rest], *_ = leading_findings(report).values()
    assert (first.metric, first.scope["config"]) == ("ratings.advantage", "second")
    assert all(each.scope["config"] in each.headline for each in (first, *rest) if "config" in each.scope)


def on_two_criteria(lift=0.0):
    """`a` leads by 1 on a scale of 4 points, and `b` by 10 on one of 100, which a pooled mean would put first."""
    rng, records = np.random.default_rng(0), []
    for model, tone, depth in (("a", 4 + lift, 50), ("b", 3, 60)):
        for prompt in range(150):
            keys = {"item_id": f"{model}{prompt}", "problem_id": f"p{prompt}", "subject": model, "judge": "j"}
            for criterion, rating in (("tone", tone + rng.uniform(-0.5, 0.5)), ("depth", depth + rng.uniform(-9, 9))):
                records.append(keys | {"criterion": criterion, "rating": rating})
    return records


SCALES = {"scales": {"tone": [1, 5], "depth": [0, 100]}}


@pytest.mark.parametrize(("better", "best"), [("higher", "a"), ("lower", "b")])
def test_criteria_count_alike_on_their_own_scales_and_name_a_best_model(better, best):
    report = report_of(on_two_criteria(), ratings=SCALES | {"better": better})
    for row in report.rows("ratings.overall"):
        tone, depth = (report.row("ratings.mean", **row.scope, criterion=name).value for name in ("tone", "depth"))
        mean = ((tone - 1) / 4 + depth / 100) / 2
        assert row.value == pytest.approx(mean if better == "higher" else 1 - mean)
    [finding] = said(report, "ratings.overall")
    rank = report.row("ratings.overall_rank", **finding.scope)
    assert (finding.scope["subject"], finding.overview, rank.low, rank.high) == (best, True, 1, 1)
    pages = dict(version_files(report, SiteSettings()))
    assert all(b'id="ratings-overall' in pages[f"{name}.html"] for name in ("index", "leaderboard", "ratings"))


def test_a_copy_of_a_criterion_is_no_further_evidence():
    def width(records, metric):
        row = report_of(records, ratings={"scale": [1, 5]}).rows(metric, judge="people")[0]
        return row.high - row.low

    copies = [each for name in "abcd" for each in study(criterion=name) if name == "a" or "rating" in each]
    assert 4 * width(copies, "ratings.overall") >= 0.95 * width(study(), "ratings.mean")


def test_a_model_that_lacks_a_criterion_has_no_rank_over_them():
    partial = [each | {"subject": "c", "item_id": f"c{each['item_id']}"} for each in on_two_criteria(0.5)[:300:2]]
    ranks = report_of(on_two_criteria() + partial, ratings=SCALES).rows("ratings.overall_rank")
    assert {row.scope["subject"]: row.value for row in ranks} == {"a": 1, "b": 2, "c": None}


def test_a_diff_pairs_the_mean_of_criteria():
    old, new = (report_of(on_two_criteria(lift), ratings=SCALES) for lift in (0, 0.4))
    change = change_of(diff_of(old, new), "ratings.overall", subject="a")
    assert change.delta == pytest.approx(0.4 / 4 / 2) == change.new - change.old
