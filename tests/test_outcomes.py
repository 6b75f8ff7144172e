"""The one mean, ranking and pairing on outcomes, and that every kind of outcome gets them."""

from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from jurybox.records.columns import Coded
from jurybox.report.diff.model import NotComparableError
from jurybox.report.diff.pairing import PairedOutcomes
from jurybox.report.outcomes import Contest, Outcomes, Units
from support.releases import change_of, diff_of, report_of


def coded(names):
    distinct = sorted(set(names) - {None})
    return Coded(np.array([-1 if name is None else distinct.index(name) for name in names]), distinct)


def outcomes(values, **more):
    """From a value by id."""
    return Outcomes(Units.of_items(list(values)), np.array([*values.values()], float), **more)


def test_a_mean_of_yes_or_no_is_wilsons_and_leaves_out_what_has_no_value():
    mean = outcomes({f"p{n}": n < 40 if n < 100 else np.nan for n in range(110)}).mean()
    assert (mean.value, mean.n) == (0.4, 100)
    assert (mean.low, mean.high) == pytest.approx(proportion_confint(40, 100, method="wilson"))


def test_a_scope_picks_its_slice_and_its_task():
    units = Units.of(coded("abcd"), slice=coded(["x", "x", "y", None]), task=coded("stst"))
    table = Outcomes(units, np.array([0.1, 0.2, 0.4, 0.8]))
    scopes = [{}, {"slice": "x"}, {"task": "t"}, {"slice": "x", "task": "t"}, {"slice": "other"}]
    assert [table.within(scope).mean().value for scope in scopes] == pytest.approx([0.375, 0.15, 0.5, 0.2, None])
    assert units.parts(1) == [{}, {"slice": "x"}]


def test_an_item_without_a_problem_stays_apart_from_a_problem_of_its_name():
    items = Units.of_items(["i1", "i2", "p"]).under_problems(coded(["p", "p", None]))
    merged = Outcomes(items, np.array([0.0, 1.0, 1.0])).per_unit(weighted=True)
    assert (merged.values.tolist(), merged.weights.tolist()) == ([0.5, 1.0], [2, 1])


def test_a_contest_follows_the_direction_and_ranks_each_task_by_itself():
    problem, task = list(range(40)) * 2, (["early"] * 20 + ["late"] * 20) * 2
    errors = np.array([1] * 20 + [5] * 20 + [2] * 20 + [3] * 20, float)
    table = Outcomes(Units.of(coded(problem), task=coded(task)), errors, (0, 10), sign=-1)
    contest = Contest.of(table, coded(["a"] * 40 + ["b"] * 40), seed=0)
    places = [contest.within(part).ranking.place.tolist() for part in ({}, {"task": "early"}, {"task": "late"})]
    assert places == [[2, 1], [1, 2], [2, 1]]


def test_pairing_goes_by_id_and_not_by_place():
    old = outcomes({"a": 1, "b": 0, "gone": 1, "c": 0.5})
    measured = PairedOutcomes.of(old, outcomes({"c": 0.5, "new": 0, "b": 0, "a": 1})).difference()
    assert (measured.identical, measured.difference.n, measured.available) == (True, 3, 4)
    with pytest.raises(NotComparableError):
        PairedOutcomes.of(old, outcomes({"other": 1})).difference()


@pytest.mark.parametrize(("sign", "worst"), [(1, 1), (-1, 5)])
def test_lost_problems_take_the_bad_end_of_the_range(sign, worst):
    old = outcomes({f"p{n}": 3 for n in range(20)}, range=(1, 5), sign=sign)
    paired = PairedOutcomes.of(old, old.take(np.arange(10)))
    assert paired.at_worst(paired.difference().difference).new == pytest.approx((3 + worst) / 2)


def judgements(kind, drop=0.0):
    """Two models in two slices. `a` is better in slice x and, unless it `drop`s, level in y."""
    rng = np.random.default_rng(0)
    for number in range(120):
        problem = {"problem_id": f"p{number}", "slice": "xy"[number % 2], "judge": "j"}
        chance = {"a": 0.95 if problem["slice"] == "x" else 0.7 - drop, "b": 0.3 if problem["slice"] == "x" else 0.7}
        luck = rng.random()
        if kind == "preferences":
            pair = {"item_id": f"i{number}", "subject_a": "a", "subject_b": "b"}
            yield problem | pair | {"prefers": "a" if luck < 0.5 + (chance["a"] - chance["b"]) / 1.4 else "b"}
            continue
        for subject, good in ((subject, bool(luck < own)) for subject, own in chance.items()):
            run = problem | {"subject": subject, "run_index": 0}
            yield {key: value for key, value in run.items() if key != "judge"} | {"raw_output": "An answer."}
            yield run | ({"rating": 2 + 2 * good} if kind == "ratings" else {"verdict": good})


KINDS = {
    "verdicts": ("leaderboard.rank", "corrected.judged_rate"),
    "ratings": ("ratings.rank", "ratings.mean"),
    "preferences": ("pairwise.rank", "pairwise.win_rate"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_ranking_has_slices_and_every_mean_a_paired_diff(kind):
    (rank, mean), old = KINDS[kind], report_of(judgements(kind))
    ranges = {row.scope["slice"]: (row.low, row.high) for row in old.rows(rank, sliced=True, subject="a")}
    assert ranges == {"x": (1, 1), "y": (1, 2)}
    diff = diff_of(old, report_of(judgements(kind, drop=0.6)))
    changes = [change_of(diff, mean, subject="a", **part) for part in ({}, {"slice": "x"}, {"slice": "y"})]
    assert [change.status for change in changes] == ["regressed", "unchanged", "regressed"]
    assert {change.method for change in changes} == {"paired jackknife"}


def test_a_diff_of_verdicts_keeps_the_clusters_of_the_report():
    def records(wrong_topics):
        for number in range(120):
            run = {"problem_id": f"p{number}", "subject": "m", "run_index": 0}
            yield run | {"passed": True, "slice": f"topic {number % 12}"}
            yield run | {"judge": "j", "verdict": number % 12 >= wrong_topics}

    old, new = (report_of(records(wrong), input={"cluster_by": "slice"}) for wrong in (0, 2))
    assert change_of(diff_of(old, new), "judge.accuracy").p >= 0.5  # two topics of twelve, and not 20 of 120 items
    plain = replace(new, outcomes=report_of(records(2)).outcomes)
    assert change_of(diff_of(old, plain), "judge.accuracy").p >= 0.5
