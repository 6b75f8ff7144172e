"""The gate never passes in silence on what it did not compare."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jurybox.report.diff.naming import new_releases
from support import jurybox
from support.releases import change_of, diff_of, labels, panel, passes, report_of, runs, saved, verdicts

PASS_RATE = "consistency.pass_rate"
USUAL, WORSE = passes(0.75, 100, 4), passes(0.5, 100, 4, seed=1)
JUDGES = {"a": 0.9, "b": 0.85, "c": 0.8}


def gaps(diff):
    return {gap.noun: gap.count for gap in diff.gaps}


def status(old, new, **options):
    diff = diff_of(report_of(old), report_of(new), **options)
    return 0 if diff.passed else 1 if diff.failures else 2


def only_passes(records):
    return [run for run in records if run["passed"]]


def three_of_four():
    return np.tile([1, 1, 1, 0], (100, 1))


def right_calls(calls):
    return [call for call in calls if call["verdict"] == bool(int(call["item_id"][1:]) % 2)]


def judged_only(passed):
    return [
        {"item_id": f"{run['problem_id']}-{run['run_index']}", "problem_id": run["problem_id"], "subject": "model"}
        | {"run_index": run["run_index"], "judge": "j", "verdict": run["passed"]}
        for run in runs(passed)
    ]


def wrong_items(right):
    return {f"i{item:03}" for item in np.flatnonzero(~right[:, 0])}


SHAKY = passes(0.65, 120, 1, seed=5)
HIDING = {
    "3 of 300 problems, all failing": (runs(passes(0.8, 300, 1)), runs(np.zeros((3, 1)))),
    "no verdicts file": (runs(USUAL) + labels() + panel(JUDGES), runs(USUAL) + labels()),
    "failed runs lack a grade": (runs(USUAL), [run | {"passed": run["passed"] or None} for run in runs(WORSE)]),
    "failed runs never logged": (runs(USUAL), only_passes(runs(WORSE))),
    "each problem's failure never logged": (runs(three_of_four()), only_passes(runs(three_of_four()))),
    "failed single runs never logged": (runs(USUAL[:, :1]), only_passes(runs(passes(0.6, 100, 1, seed=2)))),
    "more repeats, failures never logged": (runs(USUAL[:, :2]), only_passes(runs(passes(0.55, 100, 10, seed=3)))),
    "ungraded runs never logged": tuple(
        [run | {"passed": None} for run in side] for side in (runs(USUAL), only_passes(runs(WORSE)))
    ),
    "most subjects gone": (runs(USUAL, "a") + runs(USUAL, "b") + runs(USUAL, "c"), runs(USUAL, "a") + runs(USUAL, "z")),
    "a judge's mistakes never logged": (
        labels() + panel(JUDGES),
        labels() + panel({"a": 0.9, "b": 0.85}) + right_calls(verdicts(SHAKY, "c")),
    ),
    "labels gone where a judge errs": (
        labels() + panel({"a": 0.9}),
        [label for label in labels() if label["item_id"] not in wrong_items(SHAKY)] + verdicts(SHAKY, "a"),
    ),
    "a judge's rejections never logged": (
        [run | {"passed": None} for run in runs(USUAL)] + judged_only(USUAL),
        [run | {"passed": None} for run in runs(WORSE)] + [call for call in judged_only(WORSE) if call["verdict"]],
    ),
}


@pytest.mark.parametrize(("old", "new"), HIDING.values(), ids=HIDING)
def test_missing_evidence_that_could_hide_a_regression_does_not_pass(old, new):
    old, new = report_of(old), report_of(new)
    diff = diff_of(old, new)
    assert diff.obstacles and diff.gaps
    assert not any(change.status == "improved" and change.could_hide for change in diff.changes)
    assert diff_of(old, new, strict=True, allow_missing=True).obstacles


def test_the_worst_case_counts_every_missing_run_as_a_failure():
    diff = diff_of(report_of(runs(USUAL)), report_of(only_passes(runs(WORSE))))
    change = change_of(diff, PASS_RATE)
    assert (change.new, change.status) == (1, "inconclusive")
    assert change.at_worst == pytest.approx(WORSE.mean() - USUAL.mean())
    lost_whole = int((~WORSE).all(axis=1).sum())
    assert gaps(diff) == {"problem": lost_whole, "run": int((~WORSE).sum()) - 4 * lost_whole}


HARMLESS = {
    "a few problems retired": (runs(USUAL), runs(USUAL[:92]), {"problem": 8}),
    "one subject of two retired": (runs(USUAL, "a") + runs(WORSE, "b"), runs(USUAL, "a"), {"subject": 1}),
    "one run lost": (runs(USUAL), runs(USUAL)[1:], {"run": 1}),
    "fewer repeats throughout": (runs(USUAL), runs(USUAL[:, :2]), {"run": 200}),
    "a few items retired": (labels() + panel(JUDGES), labels(114) + panel(JUDGES, 114), {"item": 6}),
    "one judge of four retired": (labels() + panel(JUDGES | {"d": 0.6}), labels() + panel(JUDGES), {"judge": 1}),
}


@pytest.mark.parametrize(("old", "new", "expected"), HARMLESS.values(), ids=HARMLESS)
def test_a_small_loss_passes_is_counted_and_fails_when_strict(old, new, expected):
    old, new = report_of(old), report_of(new)
    diff, strict = diff_of(old, new), diff_of(old, new, strict=True)
    assert (diff.passed, gaps(diff)) == (True, expected)
    assert (strict.passed, strict.failures) == (False, ())


def test_more_of_everything_is_no_gap():
    old = runs(USUAL[:90, :2]) + labels(100) + panel(JUDGES, 100)
    assert status(old, runs(USUAL) + runs(USUAL, "newcomer") + labels() + panel(JUDGES), strict=True) == 0


def test_a_new_sample_of_grades_hides_nothing():
    def sampled(seed):
        chosen = np.random.default_rng(seed).permutation(400) < 240
        return [run if keep else run | {"passed": None} for run, keep in zip(runs(USUAL), chosen, strict=True)]

    assert not change_of(diff_of(report_of(sampled(0)), report_of(sampled(1))), PASS_RATE).could_hide


def test_the_flags_and_the_verdict_line():
    old = saved(Path("old.json"), report_of(runs(USUAL)))
    cut, few = (saved(Path(f"{size}.json"), report_of(runs(USUAL[:size]))) for size in (30, 97))
    exits = [
        [jurybox("diff", old, new, *flags).exit_code for flags in ((), ["--allow-missing"], ["--strict"])]
        for new in (old, few, cut)
    ]
    assert exits == [[0, 0, 0], [0, 0, 2], [2, 0, 2]]
    assert "Not compared: 3 problems." in " ".join(jurybox("diff", old, few).stdout.split())
    named = json.loads(jurybox("diff", old, few, "--json").stdout)["not_compared"]
    assert named == [{"what": "problem", "count": 3, "names": ["p097", "p098", "p099"]}]


def test_a_new_date_of_a_model_is_compared_beside_a_baseline():
    old, new = (
        runs(USUAL, "baseline") + runs(side, name) for side, name in ((USUAL, "gpt-4-0314"), (WORSE, "gpt-4-0613"))
    )
    assert change_of(diff_of(report_of(old), report_of(new)), PASS_RATE, subject="gpt-4-0613").status == "regressed"


def test_another_swap_suggests_the_flag():
    old, new = (report_of(runs(USUAL, "baseline") + runs(USUAL, name)) for name in ("llama 7b", "llama 13b"))
    diff = diff_of(old, new)
    assert gaps(diff) == {"subject": 1}
    assert ("--pair 'llama 7b' 'llama 13b'",) in [notice.names for notice in diff.notices]


@pytest.mark.parametrize(
    ("old", "new", "paired"),
    [
        ("gpt-4-0314", "gpt-4-0613", True),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", True),
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("claude-3-5-sonnet-20241022", "claude-3-7-sonnet-latest", True),
        ("claude-3-opus@20240229", "claude-4-opus@20250514", True),
        ("gemini-1.5-pro-001", "gemini-1.5-pro-002", True),
        ("mistral-7b-instruct-v0.1", "Mistral-7B-Instruct-v0.2", True),
        ("meta-llama/Llama-3-8B", "meta-llama/Llama-3.1-8B", True),
        ("Qwen2.5-7B", "Qwen3-7B", True),
        ("command-r-03-2024", "command-r-08-2024", True),
        ("o1-mini", "o3-mini", True),
        ("MiniMax-M2", "MiniMax-M2.1", True),
        ("sft-20240101T1200", "sft-20240301T0900", True),
        ("llama 7 B", "llama 70 B", False),
        ("best-of-4", "best-of-16", False),
        ("llama-fewshot5", "llama-fewshot0", False),
        ("llama-q4_0", "llama-q4_1", False),
        ("agent-10-turns", "agent-50-turns", False),
        ("llama-2-7b", "llama-2-13b", False),
        ("llama-2-7b", "llama-3-8b", False),
        ("qwen-0.5b", "qwen-1.5b", False),
        ("phi-1_3b", "phi-2_3b", False),
        ("mixtral-8x7b", "mixtral-8x22b", False),
        ("pythia-160m", "pythia-410m", False),
        ("gpt-4", "gpt-4-32k", False),
        ("gpt-4", "gpt-4o", False),
        ("gpt-4 T=0.2", "gpt-4 T=0.8", False),
        ("gpt-4-temp-0.2", "gpt-4-temp-0.8", False),
        ("llama 0-shot", "llama 5-shot", False),
        ("llama-int8", "llama-int4", False),
        ("sonnet-budget-1024", "sonnet-budget-2028", False),
    ],
)
def test_only_a_date_or_a_version_makes_a_new_release(old, new, paired):
    assert new_releases({old}, {new}) == ({old: new} if paired else {})


def test_new_releases_pair_one_to_one_or_not_at_all():
    assert new_releases({"gpt-4-0314"}, {"gpt-4-0613", "gpt-4-1106"}) == {}
    assert new_releases({"gpt-3.5-0301", "gpt-4-0314"}, {"gpt-3.5-0613", "gpt-4-0613"}) == {
        "gpt-3.5-0301": "gpt-3.5-0613",
        "gpt-4-0314": "gpt-4-0613",
    }


@cache
def failing_release(kind):
    """The old report, and the records of a release that fails against it."""
    if kind == "runs":
        steady = runs(passes(0.8, 30, 3), "steady")
        return report_of(runs(passes(0.9, 30, 3)) + steady), runs(passes(0.4, 30, 3, seed=1)) + steady
    if kind == "judged runs":
        sides = [passes(rate, 40, 2) for rate in (0.9, 0.3)]
        old, new = ([run | {"passed": None} for run in runs(side)] + judged_only(side) for side in sides)
        return report_of(old), new
    return report_of(labels(50) + panel({"a": 0.95, "b": 0.8}, 50)), labels(50) + panel({"a": 0.4, "b": 0.8}, 50)


@pytest.mark.parametrize("kind", ["runs", "verdicts", "judged runs"])
@settings(max_examples=25)
@given(
    seed=st.integers(0, 999),
    share=st.floats(0.02, 0.98),
    key=st.sampled_from([None, "problem_id", "item_id", "subject", "judge", "run_index", "passed", "verdict"]),
    only_bad=st.booleans(),
)
def test_a_failing_release_with_records_removed_never_passes_in_silence(kind, seed, share, key, only_bad):
    old, records = failing_release(kind)
    rng, dropped = np.random.default_rng(seed), {}

    def goes(place, record):
        is_bad = record.get("passed", record.get("verdict")) is False
        return dropped.setdefault(record.get(key, place), rng.random() < share) and (is_bad or not only_bad)

    kept = [record for place, record in enumerate(records) if not goes(place, record)] or records[:1]
    new = report_of(kept)
    diff = diff_of(old, new)
    assert not diff.passed or diff.gaps
    assert not diff_of(old, new, strict=True).passed


@pytest.mark.parametrize(("problems", "usual", "strict"), [(1, 0, 2), (5, 2, 2), (12, 1, 1)])
def test_a_gate_that_could_not_have_failed_says_so(problems, usual, strict):
    old, new = runs(np.ones((problems, 1))), runs(np.zeros((problems, 1)))
    assert (status(old, new), status(old, new, strict=True)) == (usual, strict)
    assert ("untestable metric" in gaps(diff_of(report_of(old), report_of(new)))) == (usual != 1)


def test_calls_that_did_not_fail_are_not_enough_when_strict():
    old, new = ([run | {"passed": None} for run in runs(side[:, :1])] for side in (USUAL, WORSE))
    assert (status(old, new), status(old, new, strict=True)) == (0, 2)
    assert status(old, new, strict=True, gates=["consistency.error_rate"]) == 0


def test_no_figure_improves_by_losing_its_failures():
    old = runs(WORSE) + runs(WORSE, "whole")
    diff = diff_of(report_of(old), report_of(only_passes(runs(WORSE)) + runs(USUAL, "whole")))
    assert {change.scope["subject"] for change in diff.changes if change.status == "improved"} == {"whole"}


def test_mostly_new_labels_do_not_pass():
    relabelled = [label | {"label": not label["label"]} for label in labels(110)] + labels()[110:]
    assert status(labels() + panel({"a": 0.9}), relabelled + panel({"a": 0.9})) == 2


def scored(scores):
    return [
        run | {"passed": None, "score": score} for run, score in zip(runs(scores), scores.ravel().tolist(), strict=True)
    ]


def test_a_lost_score_is_named_and_scores_on_another_scale_do_not_pass():
    scores = np.random.default_rng(0).random((60, 3))
    old, new = scored(scores), scored(scores)
    del new[0]["score"]
    assert gaps(diff_of(report_of(old), report_of(new))) == {"score": 1}
    assert (status(old, new), status(old, new, strict=True)) == (0, 2)
    assert status(old, scored(60 * scores)) == 2
