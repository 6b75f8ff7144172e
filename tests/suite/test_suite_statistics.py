"""The mean of tasks, its paired difference and its ranks, against the formula written out and against known truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from jurybox.records.columns import Coded
from jurybox.report.outcomes import Contest, Outcomes, Units
from jurybox.stats.suite import Design, pair_differences, rank_suite, suite_difference, suite_mean

SIZES, WEIGHTS = (5, 40, 200), np.array([1.0, 2.0, 1.0])
TASK = np.repeat(np.arange(3), SIZES)
DESIGN = Design(TASK, np.arange(len(TASK)), WEIGHTS)


def by_the_formula(values, c, low):
    """The centre and standard error, from each task's count, sum and sum of squares."""
    tasks = [values[(task == TASK) & ~np.isnan(values)] for task in range(3)]
    n, total, squares = np.array([(len(own), own.sum(), own @ own) for own in tasks]).T
    w = WEIGHTS / WEIGHTS.sum()
    a = c * (w**2 / n) / np.sum(w**2 / n)
    m = (total + a * (low + 1)) / (n + 2 * a)
    v = (squares + a * (low**2 + 1)) / (n + 2 * a) - m**2
    return w @ m, np.sqrt(np.sum(w**2 * v / (n + 2 * a - 1)))


def field(rates, missing=0.0):
    rng = np.random.default_rng(0)
    values = rng.binomial(3, np.array(rates)[:, None], (len(rates), len(TASK))) / 3
    return np.where(rng.random(values.shape) < missing, np.nan, values)


def ends(centre, error):
    return pytest.approx(stats.norm.interval(0.95, centre, error))


def test_the_mean_and_the_difference_follow_the_formula():
    old, new = field([0.4, 0.6])
    mean, change = suite_mean(old, DESIGN), suite_difference(old, new, DESIGN)
    assert (
        mean.value == change.old == pytest.approx(np.average([old[t == TASK].mean() for t in range(3)], None, WEIGHTS))
    )
    assert (mean.low, mean.high) == ends(*by_the_formula(old, 1.5, 0))
    assert (change.low, change.high) == ends(*by_the_formula(new - old, 0.5, -1))


def test_ranks_test_each_pair_on_the_problems_that_it_shares_and_adjust_by_holm():
    values = field([0.2, 0.5, 0.55, 0.9], missing=0.08)
    ranking, pairs = rank_suite(values, DESIGN, pair_differences(values, DESIGN)), np.triu_indices(4, 1)
    tests = np.array([by_the_formula(values[one] - values[other], 1, -1) for one, other in zip(*pairs, strict=True)])
    p = multipletests(2 * stats.norm.sf(np.abs(tests[:, 0] / tests[:, 1])), method="holm")[1]
    assert ranking.p[pairs] == pytest.approx(p, abs=1e-12)
    assert (ranking.best[3], ranking.worst[0]) == (1, 4) and not ranking.beats[2, 1]


def test_a_perfect_suite_keeps_an_interval_and_four_flips_prove_nothing():
    mean = suite_mean(np.ones(len(TASK)), DESIGN)
    assert mean.low < mean.value == mean.high == 1
    assert suite_difference(np.zeros(4), np.ones(4), Design(np.zeros(4, int), np.arange(4))).p == 0.125


def test_copies_of_a_problem_in_its_cluster_add_nothing():
    [values], copies = field([0.7]), np.repeat(np.arange(len(TASK)), 3)
    copied, plain = suite_mean(values[copies], Design(TASK[copies], copies, WEIGHTS)), suite_mean(values, DESIGN)
    assert (copied.value, copied.low, copied.high) == pytest.approx((plain.value, plain.low, plain.high))


def test_copies_of_a_task_on_the_same_clusters_add_nothing():
    values, problems = field([0.7])[0, :100], np.arange(100)
    alone = suite_mean(values, Design(np.zeros(100, int), problems))
    copied = suite_mean(np.tile(values, 8), Design(np.repeat(np.arange(8), 100), np.tile(problems, 8)))
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high), abs=0.002)


def test_weighted_strata_of_one_task_count_as_tasks_do():
    [values], weights = field([0.7]), (WEIGHTS / SIZES)[TASK]
    group = suite_mean(values, Design(0 * TASK, np.arange(len(TASK)), stratum=TASK, weights=weights))
    plain = suite_mean(values, DESIGN)
    assert (group.value, group.low, group.high) == pytest.approx((plain.value, plain.low, plain.high))


def contest(values, trials=None):
    models, size = values.shape
    units = Units.of(Coded(np.tile(np.arange(size), models), [*map(str, range(size))]))
    table = Outcomes(units, values.ravel(), trials=None if trials is None else np.repeat(trials, size))
    return Contest.of(table, Coded(np.repeat(np.arange(models), size), "abcdefgh"), 0)


def test_equal_models_with_unequal_repeats_all_keep_every_rank():
    rng, repeats = np.random.default_rng(0), np.array([1, 10] * 4)
    fields = (rng.binomial(repeats[:, None], 0.95, (8, 60)) / repeats[:, None] for _ in range(100))
    assert sum(contest(values, repeats).ranking.beats.any() for values in fields) <= 5


def test_a_model_is_better_only_if_it_is_so_both_ways():
    counted, answered = field([0.2, 0.5, 0.9]), field([0.9, 0.5, 0.9])
    assert contest(counted).ranking.beats.sum() == 3
    both = replace(contest(counted), also=contest(answered))
    assert np.argwhere(both.ranking.beats).tolist() == [[2, 1]]
    assert (both.ranking.place.tolist(), both.ranking.best[0], both.differences.p[1, 0]) == ([3, 2, 1], 1, 1)
    answered[1] = np.nan
    assert not replace(both, also=contest(answered)).ranking.beats.any()
