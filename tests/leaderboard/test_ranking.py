"""The one ranking, against enumeration, SciPy and known truth."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.intervals.leaderboard import held_together
from jurybox.stats.ranking import rank_estimates, rank_means

MARGIN = 1.25


def field(seed, models=6, problems=60, missing=0.0):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(models, problems)) + rng.normal(size=problems) < rng.normal(size=(models, 1))) * 1.0
    values[:, 1:][rng.random((models, problems - 1)) < missing] = np.nan
    return values


def ranges(ranking):
    return list(zip(ranking.place.tolist(), ranking.best.tolist(), ranking.worst.tolist(), strict=True))


def test_two_models_get_the_exact_paired_permutation_test():
    first, second = np.random.default_rng(0).normal([[1.0], [0.0]], size=(2, 11))
    exact = stats.permutation_test((first, second), lambda a, b: np.mean(a - b), permutation_type="samples")
    ranking = rank_means(np.array([first, second]))
    assert ranking.p[0, 1] == pytest.approx(MARGIN * exact.pvalue)
    assert ranking.difference[0, 1] == -ranking.difference[1, 0] == pytest.approx(np.mean(first - second))
    assert ranking.error[0, 1] == pytest.approx(stats.sem(first - second))


def test_adjusted_p_values_equal_a_plain_step_down_over_every_flip():
    values = np.random.default_rng(1).normal(np.arange(4)[:, None] * 0.8, size=(4, 9))
    signs = np.array(list(product((1, -1), repeat=9)))
    flipped = {
        (a, b): np.abs(signs @ (values[a] - values[b])) / np.linalg.norm(values[a] - values[b])
        for a, b in combinations(range(4), 2)
    }
    ranking, p = rank_means(values), 0.0
    while flipped:
        clearest = max(flipped, key=lambda pair: flipped[pair][0])
        p = max(p, np.mean(np.max(list(flipped.values()), axis=0) >= flipped[clearest][0] - 1e-9))
        assert ranking.p[clearest] == pytest.approx(min(MARGIN * p, 1))
        del flipped[clearest]


@pytest.mark.parametrize(
    ("flips", "expected"), [(0, [(1, 1, 2), (1, 1, 2)]), (4, [(1, 1, 2), (2, 1, 2)]), (8, [(1, 1, 1), (2, 2, 2)])]
)
def test_identical_models_tie_and_a_few_flips_prove_nothing(flips, expected):
    values = np.zeros((2, 500))
    values[0, :flips] = 1
    assert ranges(rank_means(values)) == expected


def test_rounding_noise_is_no_difference():
    assert ranges(rank_means(np.array([[0.1 + 0.2] * 40, [0.3] * 40]))) == [(1, 1, 2)] * 2


def test_a_sweep_of_five_clusters_proves_nothing_however_many_problems_they_hold():
    values = np.array([np.ones(500), np.zeros(500)])
    assert rank_means(values).beats[0, 1]
    clustered = rank_means(values, np.arange(500) % 5 * 7)
    assert (clustered.units, clustered.beats.any()) == (5, False)


def test_skipping_the_hard_problems_wins_no_place():
    easy, hard = np.ones(50), np.arange(50)
    rows = [[easy, np.full(50, np.nan)], [easy, hard < 30], [easy, hard < 5], [hard < 20, hard < 0]]
    ranking = rank_means(np.array([np.concatenate(row) for row in rows]))
    assert ranking.place.tolist() == [3, 1, 2, 4]
    assert ranking.difference[0, 1] == 0


def test_models_that_share_no_problem_are_not_compared():
    values = np.full((2, 80), np.nan)
    values[0, :40], values[1, 40:] = 1, 0
    ranking = rank_means(values)
    assert ranges(ranking) == [(1, 1, 2), (2, 1, 2)]
    assert np.isnan(ranking.p[0, 1])


def test_one_model_or_one_problem_still_ranks():
    assert ranges(rank_means(np.ones((1, 9)))) == [(1, 1, 1)]
    assert ranges(rank_means(np.array([[0.0], [1.0]]))) == [(2, 1, 2), (1, 1, 2)]


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.4]), st.sampled_from([1e-9, 1.0, 1e9]))
def test_neither_the_order_of_models_nor_the_scale_matters(seed, missing, scale):
    values = field(seed, missing=missing)
    ranking, turned = rank_means(values), rank_means(scale * (values[::-1] + 3))
    np.testing.assert_array_equal(turned.p[::-1, ::-1], ranking.p)
    assert np.all((ranking.best <= ranking.place) & (ranking.place <= ranking.worst))
    if not missing:
        assert ranges(turned)[::-1] == ranges(ranking)
        assert ranking.place.tolist() == stats.rankdata(-values.sum(axis=1), method="min").tolist()


def test_influence_scores_of_means_give_the_ranking_of_means():
    values = field(3)
    means = values.mean(axis=1)
    by_influence = rank_estimates(means, (values - means[:, None]) / 60, np.ones_like(values))
    np.testing.assert_array_equal(by_influence.p, rank_means(values).p)


def test_an_estimate_that_rests_on_four_units_beats_nobody():
    exposure = np.zeros((2, 100))
    exposure[:, :4] = 1
    assert not rank_estimates(np.array([9.0, -9.0]), np.zeros((2, 100)), exposure).beats.any()


def test_groups_that_never_met_are_not_ranked_against_each_other():
    met = np.equal.outer([0, 0, 1, 1], [0, 0, 1, 1])
    ranking = rank_estimates(np.array([2.0, -2, 1, -1]), np.zeros((4, 40)), np.ones((4, 40)), comparable=met)
    assert np.argwhere(ranking.beats).tolist() == [[0, 1], [2, 3]]


def test_very_many_units_give_the_normal_p_value():
    gaps = np.random.default_rng(2).normal(size=20_000)
    gaps += 1.5 / np.sqrt(len(gaps)) - gaps.mean()
    p = rank_means(np.array([gaps, np.zeros(len(gaps))])).p[0, 1]
    assert p == pytest.approx(MARGIN * stats.ttest_1samp(gaps, 0).pvalue, abs=0.03)


@pytest.mark.parametrize("name", ["all tied at 50%", "tied, clusters of 1 to 7", "two groups, clusters, missing"])
@pytest.mark.slow
def test_rank_intervals_hold_together(name):
    assert 0.93 <= held_together(name, 8, 30, studies=300) < 1
