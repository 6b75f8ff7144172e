"""The packed search against plain loops, and the held-out figures against known truth."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.intervals.plan import PANELS, study
from jurybox.stats.cascade.curve import Acceptance, Cascade
from jurybox.stats.plan import search
from jurybox.stats.plan.depth import consequences, other_judge_gain
from jurybox.stats.plan.held_out import CrossValidation, Sample
from jurybox.stats.plan.sample_size import pass_variance


def votes_and_labels(seed, judges, items):
    rng = np.random.default_rng(seed)
    right = np.arange(items) % 2 == 0
    return (rng.random((judges, items)) < rng.uniform(0.1, 0.4, (judges, 1))) != right, right, rng.uniform(1, 5, judges)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(2, 150))
def test_every_sub_panel_gets_its_best_rule(seed, judges, items):
    votes, right, costs = votes_and_labels(seed, judges, items)
    found = search.panels(votes, right, costs, largest=5)
    subsets = [one for size in range(1, judges + 1) for one in itertools.combinations(range(judges), size)]
    assert [rule.judges for rule in found.rules] == subsets
    for rule, score, cost in zip(found.rules, found.score, found.cost, strict=True):
        accuracies = [np.mean((votes[list(rule.judges)].sum(0) >= t + 1) == right) for t in range(len(rule.judges))]
        assert score == pytest.approx(max(accuracies)) == accuracies[rule.needed - 1]
        assert cost == pytest.approx(costs[list(rule.judges)].sum())


@given(st.integers(0, 999), st.integers(1, 4))
def test_a_chain_pays_only_for_the_checks_that_it_reaches(seed, judges):
    votes, right, costs = votes_and_labels(seed, judges, 100)
    found = search.chains(votes, right, costs, 4, search.ChainTerms(p0=0.5, min_kept=0, generation_cost=2))
    for rule, score, cost in zip(found.rules, found.score, found.cost, strict=True):
        spent, alive = 2.0 * 100, np.ones(100, dtype=bool)
        for judge in rule.judges:
            spent += costs[judge] * alive.sum()
            alive &= votes[judge]
        assert (score, cost) == pytest.approx((right[alive].mean(), spent / alive.sum()))


def test_the_beam_finds_three_good_judges_among_thirty():
    rng = np.random.default_rng(0)
    right = rng.random(3000) < 0.5
    rates = np.where(np.isin(np.arange(30), (4, 17, 28)), 0.1, 0.45)
    found = search.panels((rng.random((30, 3000)) < rates[:, None]) != right, right, np.ones(30), largest=7)
    assert found.cheapest(found.score.max() - 0.01) == search.Rule((4, 17, 28), 2)


@pytest.mark.slow
def test_the_stated_accuracy_is_near_the_truth_where_the_in_sample_one_is_not():
    result = study(PANELS["6 similar judges"], items=100, studies=200)
    assert abs(result.held_out_bias) < 0.015 < 0.04 < result.in_sample_bias
    assert result.coverage >= 0.9


def test_the_vote_of_two_equal_judges_is_never_said_to_beat_the_better():
    claims = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        right = rng.random(60) < 0.5
        sample = Sample((rng.random((2, 60)) < 0.25) != right, right, np.arange(60))
        folds = CrossValidation(sample, lambda votes, labels: search.panels(votes, labels, np.ones(2), 1), rng)
        best = [
            accepted == right for accepted in folds.decisions(folds.choose(lambda found: found.best(found.size == 1)))
        ]
        claims += sample.gain(best, [(sample.votes == right).mean(axis=0)]).high < 0
    assert claims == 0


def test_items_of_one_problem_stay_in_one_fold():
    rng = np.random.default_rng(0)
    right, units = np.repeat(rng.random(40) < 0.5, 25), np.repeat(np.arange(40), 25)
    noise = np.repeat(rng.random((60, 40)) < 0.5, 25, axis=1)
    sizes = []

    def find(votes, labels):
        sizes.append(len(labels))
        return search.panels(votes, labels, np.ones(60), 1)

    folds = CrossValidation(Sample(noise, right, units), find, rng)
    estimate = folds.accuracy(folds.choose(lambda found: found.cheapest(found.score.max())))
    assert sorted(sizes) == [900] * 10 + [1000]
    assert estimate.low < 0.5 < estimate.high


def test_reliability_follows_a_given_p0():
    right = np.arange(2000) < 1000
    shipped = np.where(right, np.arange(2000) % 10 < 9, np.arange(2000) % 10 < 2)
    sample = Sample(shipped[None], right, np.arange(2000))
    natural, same, rarer = (sample.reliability(shipped, p0) for p0 in (None, 0.5, 0.1))
    assert (natural.value, same.value, rarer.value) == pytest.approx((9 / 11, 9 / 11, 1 / 3))
    assert rarer.low < 1 / 3 < rarer.high < 0.37


def test_cost_per_shipped_answer_matches_a_simulated_pipeline():
    rng = np.random.default_rng(0)
    right = rng.random(200_000) < 0.6
    chance = np.where(right, rng.beta(8, 1, len(right)), rng.beta(0.7, 1.6, len(right)))
    alive = np.cumprod(rng.random((4, len(right))) < chance, axis=0).astype(bool)
    spent = 5 * len(right) + 2 * (len(right) + alive[:-1].sum())
    outcome = consequences(Cascade(0.6, Acceptance.from_beta(0.7, 1.6), Acceptance.from_beta(8, 1)), 4, 2, 5)
    assert outcome.cost_per_shipped == pytest.approx(spent / alive[-1].sum(), rel=0.01)
    assert outcome.right_lost == pytest.approx(1 - alive[-1][right].mean(), abs=0.005)


def test_an_independent_judge_beats_repeating_an_all_or_nothing_one():
    right = np.arange(400) < 200
    fooled = np.where(right, 1.0, np.arange(400) % 2)
    gain = other_judge_gain(fooled, fooled * np.where(right, 1, 0.5), right, np.arange(400), None)
    assert gain.value == pytest.approx(1 / 1.25 - 1 / 1.5)
    assert 0 < gain.low < gain.value < gain.high


def test_the_planned_number_of_problems_detects_the_drop_four_times_in_five():
    rng = np.random.default_rng(0)
    kinds = [0.1, 0.5, 1.0]
    variance = pass_variance(np.full(5000, 5), rng.binomial(5, rng.choice(kinds, 5000)))
    assert variance.between == pytest.approx(np.var(kinds), rel=0.1)
    rates = rng.choice(kinds, (2000, variance.problems_to_detect(0.05)))
    broken = (rates == 1) & (rng.random(rates.shape) < 0.15)
    drops = (rng.binomial(5, rates) - rng.binomial(5, np.where(broken, 0, rates))) / 5
    significant = drops.mean(1) > 1.96 * drops.std(1, ddof=1) / np.sqrt(drops.shape[1])
    assert significant.mean() == pytest.approx(0.8, abs=0.05)
    assert (variance.repeats_for_margin(0.05), variance.repeats_for_margin(0.005)) == (1, None)
