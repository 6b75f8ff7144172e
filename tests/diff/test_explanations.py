"""Why it changed: the groups and replies that stand out, and nothing where none does."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import jurybox as api
from jurybox.stats.explanations import Candidate, moved_features, outstanding_groups
from support import jurybox, write_jsonl
from support.releases import diff_of, passes, report_of, runs, saved
from support.suites import task

QUICK = {"resamples": 200, "cache": False, "workers": 1}
IS_HIT = np.arange(120) % 3 == 0


def found(explanations, kind):
    """Old and new, by subject, part, field and value."""
    return {
        (each["subject"], each["task"] or each["slice"], each["field"], each["value"]): (each["old"], each["new"])
        for each in explanations
        if each["kind"] == kind
    }


def explained(old, new, **options):
    return api.diff(old, new, settings=QUICK, **options).to_dict()


def logs(outcomes, name="passed", subject="m", **fields):
    """A run on each of 120 problems. A field is given as its value on the third that is hit, and on the others."""
    return [
        {"problem_id": f"p{row:03}", "subject": subject, "run_index": 0, name: value}
        | {field: values[not IS_HIT[row]] for field, values in fields.items()}
        for row, value in enumerate(outcomes.tolist())
    ]


@pytest.mark.slow
def test_the_published_drift_is_explained(shared):
    folder = shared / "studies/llmdrift"
    months = (api.load(folder / f"{month}.jsonl.gz", folder / "problems.jsonl.gz") for month in ("march", "june"))
    diff = api.diff(*months, settings=QUICK)
    groups, replies = (found(diff.to_dict()["explanations"], kind) for kind in ("group", "reply"))
    assert groups["gpt-4", "prime", "reference", "yes"] == (0.976, 0.024)
    assert groups["gpt-4", "prime", "reference", "no"] == (0.704, 0.998)
    assert groups["gpt-3.5-turbo", "prime", "reference", "yes"] == (0.148, 0.868)
    assert groups["gpt-3.5-turbo", "prime", "reference", "no"] == (0.844, 0.656)
    assert replies["gpt-4", "prime", "answer", "no"] == (0.361, 0.987)
    assert replies["gpt-4", "leetcode", "code_fence", None] == (0, 0.82)
    assert replies["gpt-3.5-turbo", "leetcode", "code_fence", None] == (0.62, 0.98)
    [short] = [
        each for each in diff._content.accounts[0].explanations if (each.field, each.slice) == ("length", "prime")
    ]
    assert (short.lost, short.kept) == ((1, 476), (pytest.approx(352 / 364), 364))
    for text in (str(diff), diff.to_markdown(), diff._repr_html_()):
        assert all(part in text for part in ("97.6% to 2.4%", "0% to 82.0%", "Is 17077"))


def test_a_group_that_only_had_more_to_lose_does_not_stand_out():
    rng, easy = np.random.default_rng(0), np.arange(4000) < 2000
    chance = np.where(easy, 0.9, 0.3)
    old, halved, hit = (rng.binomial(1, each).astype(float) for each in (chance, chance / 2, chance / (1 + easy)))
    candidates = [Candidate(np.flatnonzero(side)) for side in (~easy, easy)]
    assert outstanding_groups(old, halved, np.arange(4000), candidates, 0.025) == []
    assert [group.candidate for group in outstanding_groups(old, hit, np.arange(4000), candidates, 0.025)] == [1]


def test_copies_of_a_problem_count_once():
    old, new, group = np.ones(600), (np.arange(600) >= 60).astype(float), [Candidate(np.arange(300))]
    assert outstanding_groups(old, new, np.arange(600), group, 0.025)
    assert not outstanding_groups(old, new, np.arange(600) // 30, group, 0.025)


def test_a_feature_is_held_to_the_exact_sign_test():
    old, new = np.zeros(400), np.zeros(400)
    old[:10], new[10:40] = 0.01, 1
    p, feature = binomtest(10, 40).pvalue, (old, new, np.arange(400))
    unmoved = (old, old, np.arange(400))
    assert moved_features([unmoved, feature], 1.01 * p) == [1]
    assert moved_features([feature], 0.99 * p) == moved_features([feature, feature], 1.01 * p) == []


def test_more_runs_do_not_make_a_rare_feature_rise():
    rng = np.random.default_rng(0)
    assert (
        moved_features([(rng.binomial(1, 0.1, 500) / 1, rng.binomial(10, 0.1, 500) / 10, np.arange(500))], 0.025) == []
    )


@pytest.mark.parametrize(
    ("name", "good", "bad", "metric"),
    [("passed", True, False, "consistency.pass_rate"), ("score", 0.9, 0.2, "leaderboard.score")],
)
def test_a_field_of_the_users_explains_any_outcome(name, good, bad, metric):
    fields = {"metadata": ({"topic": "law"}, {"topic": "maths"})}
    old, new = logs(np.full(120, good), name, **fields), logs(np.where(IS_HIT, bad, good), name, **fields)
    [group] = explained(old, new)["explanations"]
    assert found([group], "group") == {("m", None, "metadata.topic", "law"): (good, bad)}
    assert (group["metric"], group["n"], group["examples"][:2]) == (metric, 40, ["p000", "p003"])


def test_ratings_and_win_rates_are_explained_by_a_field_of_the_problems():
    topics = [{"problem_id": f"p{row:03}", "prompt": "?", "topic": "ab"[not hit]} for row, hit in enumerate(IS_HIT)]
    old, new = (logs(np.where(IS_HIT, low, 5), "rating", judge=("j", "j")) for low in (5, 1))
    assert found(explained(old + topics, new + topics)["explanations"], "group") == {("m", None, "topic", "a"): (5, 1)}

    def battles(loses):
        pairs = ({"problem_id": f"p{row:03}", "prefers": "ab"[loses and bool(hit)]} for row, hit in enumerate(IS_HIT))
        sides = {"judge": "j", "subject_a": "m", "subject_b": "base"}
        return [pair | sides | {"item_id": pair["problem_id"]} for pair in pairs] + topics

    diff = api.diff(battles(False), battles(True), settings=QUICK | {"diff": {"baseline": "base"}})
    assert found(diff.to_dict()["explanations"], "group") == {("m", None, "topic", "a"): (1, 0)}


def test_a_field_that_tells_the_outcome_is_no_cause():
    old, new = logs(np.full(120, True), status=("ok", "ok")), logs(~IS_HIT, status=("wrong", "ok"))
    assert explained(old, new)["explanations"] == []


def test_an_even_drop_is_called_so():
    old, new = (logs(each, topic=("a", "b")) for each in (np.full(120, True), np.arange(120) % 2 == 0))
    diff = api.diff(old, new, settings=QUICK)
    assert (diff.to_dict()["explanations"], diff.to_dict()["spread_evenly"]) == ([], ["m"])
    assert "spread evenly" in str(diff) and "spread evenly" in diff.to_markdown()


def test_without_text_no_drop_is_called_even_beyond_its_slices():
    old, new = (logs(each, topic=("a", "b")) for each in (np.full(120, True), ~IS_HIT))
    diff = api.diff(old, new, settings=QUICK)._content
    (told,), (withheld,) = diff.accounts, diff.accounts_without_text
    assert told.saw_fields and [each.field for each in told.groups][:1] == ["topic"]
    assert not withheld.saw_fields and not withheld.groups


def test_lone_reports_give_slices_and_stored_rates_and_no_field():
    fields = {"slice": ("law", "maths"), "raw_output": ("x", "x"), "topic": ("secret", "other")}
    old, new = logs(np.full(120, True), **fields), logs(~IS_HIT, no_answer=(True, None), **fields)
    paths = [saved(Path(f"{name}.json"), report_of(records)) for name, records in (("old", old), ("new", new))]
    explanations = json.loads(jurybox("diff", *paths, "--json").stdout)["explanations"]
    assert found(explanations, "group") == {("m", None, "slice", "law"): (1, 0)}
    assert found(explanations, "reply") == {("m", "law", "no_answer", None): (0, 1)}
    assert "secret" not in paths[1].read_text()


def test_folders_of_logs_need_no_build():
    problems = [{"problem_id": f"p{row:03}", "prompt": f"question {row:03}", "reference": "7"} for row in range(120)]
    write_jsonl(Path("old/all.jsonl"), problems + logs(np.full(120, True), raw_output=("it is 7", "it is 7")))
    write_jsonl(Path("new/all.jsonl"), problems + logs(~IS_HIT, raw_output=("```7```", "it is 7")))
    result = jurybox("diff", "old", "new/all.jsonl", "--markdown", "--html", "page.html")
    assert result.exit_code == 1 and not Path("site").exists()
    for text in (result.stdout, Path("page.html").read_text()):
        assert all(part in text for part in ("0% to 33.3%", "question 000", "it is 7", "```7```"))
    assert found(explained("old", "new")["explanations"], "reply")["m", None, "code_fence", None] == (0, 0.333333333)


def test_two_models_of_one_report_differ_somewhere():
    both = logs(np.full(120, True), subject="a", topic=("x", "y")) + logs(~IS_HIT, subject="b", topic=("x", "y"))
    assert found(explained(both, None, pairs={"a": "b"})["explanations"], "group") == {
        ("b", None, "topic", "x"): (1, 0)
    }


def test_replies_with_no_answer_that_rise_from_zero_fail():
    steady = runs(np.arange(100).reshape(-1, 1) >= 40)
    marked = [run | {"no_answer": True} if row < 20 else run for row, run in enumerate(steady)]
    old = report_of(steady)
    assert not old.rows("consistency.no_answer_rate")
    [failure] = diff_of(old, report_of(marked)).failures
    assert (failure.metric, failure.old, failure.new) == ("consistency.no_answer_rate", 0, 0.2)


def test_a_new_model_is_placed_among_the_others():
    def model(name, solved):
        return runs(np.arange(100).reshape(-1, 1) < solved, name)

    old = model("best", 95) + model("near", 59) + model("worst", 20)
    diff = api.diff(old, old + model("new", 60), settings=QUICK)
    [arrival] = diff.to_dict()["arrivals"]
    assert arrival == {
        "subject": "new",
        "rank": 2,
        "best_rank": 2,
        "worst_rank": 3,
        "beats": ["worst"],
        "beaten_by": ["best"],
    }
    assert diff.passed and "rank 2 of 4" in str(diff) and "rank 2 of 4" in diff.to_markdown()


def suite(f1, *models):
    scores = {name: (f1 + np.linspace(-0.05, 0.05, 30)).tolist() for name in ("m", *models)}
    solved = {name: passes(0.7 if name == "m" else 0.1, 200, 1).ravel().tolist() for name in scores}
    return report_of(task("qa", scores, "score") + task("maths", solved) + task("code", solved))


@pytest.mark.parametrize(("gates", "passed"), [(None, False), (["qa"], False), (["task=qa"], False), (["maths"], True)])
def test_one_tasks_score_fails_a_suite(gates, passed):
    diff = diff_of(suite(0.8), suite(0.1), gates=gates)
    assert diff.passed == passed and not diff.obstacles
    assert ("qa" in {change.scope.get("task") for change in diff.failures}) != passed
    assert found(diff.to_dict()["explanations"], "group") == {("m", None, "task", "qa"): (0.8, 0.1)}


def test_a_new_model_enters_a_suite():
    [arrival] = diff_of(suite(0.8), suite(0.8, "weak")).arrivals
    assert (arrival.figure.metric, arrival.rank.value, arrival.beaten_by) == ("suite.mean", 2, ("m",))


@pytest.mark.slow
def test_a_gate_on_a_slice_that_early_versions_lack_stops_no_build():
    for label, fields in (("1", {}), ("2", {"topic": ("a", "b")}), ("3", {"slice": ("safety", "rest")})):
        if label == "3":
            Path("jurybox.toml").write_text('[diff]\ngates = ["safety"]\n')
        result = jurybox("build", write_jsonl(Path("data/all.jsonl"), logs(~IS_HIT, **fields)), "--version", label)
        assert result.exit_code == 0, result.output
