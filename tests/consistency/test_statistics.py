import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from benchmarks.intervals import consistency
from benchmarks.intervals.harness import measure
from jurybox.stats import similarity
from jurybox.stats.calibration import auroc, carried_mean
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean
from jurybox.stats.pass_rates import pass_all_k, pass_at_k


def distance(a, b, substitution):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + substitution * (x != y)))
    return row[-1]


@given(st.lists(st.text("abc", max_size=6), min_size=2, max_size=7))
def test_similarities_match_the_textbook_recurrence(sequences):
    pairs = list(itertools.combinations(sequences, 2))
    edit = np.mean([1 - distance(a, b, 1) / max(len(a), len(b), 1) for a, b in pairs])
    common = np.mean([1 - distance(a, b, 2) / max(len(a) + len(b), 1) for a, b in pairs])
    assert similarity.mean_similarity(sequences, similarity.EDIT, 100, None) == (pytest.approx(edit), False)
    assert similarity.mean_similarity(sequences, similarity.SEQUENCE, 100, None) == (pytest.approx(common), False)


def test_a_sample_of_pairs_is_unbiased_and_ignores_order():
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice(list("ab"), rng.integers(1, 30))) for _ in range(60)] + ["ab"] * 20

    def sampled(runs, seed):
        return similarity.mean_similarity(runs, similarity.EDIT, 100, lambda: np.random.default_rng(seed))

    exact = similarity.mean_similarity(sequences, similarity.EDIT, 10_000, None)
    assert np.mean([sampled(sequences, seed).value for seed in range(200)]) == pytest.approx(exact.value, abs=0.004)
    assert sampled(sequences, 1) == sampled(sequences[::-1], 1)
    assert sampled(sequences, 1).sampled


@pytest.mark.parametrize("runs", [4, 7, 10])
def test_balanced_pairs_never_repeat(runs):
    count = math.comb(runs, 2) - 1
    pairs = {
        frozenset(pair) for pair in zip(*similarity.balanced_pairs(runs, count, np.random.default_rng(0)), strict=True)
    }
    assert Counter(map(len, pairs)) == {2: count}


@given(st.lists(st.integers(0, 3), min_size=2, max_size=12))
def test_output_scores_match_their_definitions(groups):
    sizes = list(Counter(groups).values())
    assert similarity.entropy_score(sizes) == pytest.approx(1 - entropy(sizes) / math.log(len(groups)))
    agreeing = np.mean([a == b for a, b in itertools.combinations(groups, 2)])
    assert similarity.agreeing_pairs(sizes) == pytest.approx(agreeing)


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.integers(1, 8))
def test_pass_rates_match_enumeration(passed, k):
    counts = np.array([len(passed)]), np.array([sum(passed)])
    draws = list(itertools.combinations(passed, k))
    for estimator, rule in ((pass_at_k, any), (pass_all_k, all)):
        expected = np.mean(list(map(rule, draws))) if draws else math.nan
        assert estimator(*counts, k)[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("passes", "n"), [(0, 30), (30, 30), (15, 40), (300, 1000)])
def test_yes_or_no_values_get_wilsons_interval(passes, n):
    estimate = bounded_mean(np.arange(n) < passes)
    assert (estimate.low, estimate.high) == pytest.approx(proportion_confint(passes, n, method="wilson"))


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 5)), min_size=1, max_size=30), st.booleans())
def test_an_interval_has_width_holds_the_mean_and_mirrors(pairs, clustered):
    values, units = (np.array(column) for column in zip(*pairs, strict=True))
    values = values.round(6)
    estimate, mirrored = (bounded_mean(side, units if clustered else None) for side in (values, 1 - values))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.low < estimate.high
    assert estimate.low == pytest.approx(1 - mirrored.high, abs=1e-6)


def test_copies_within_a_unit_add_no_certainty():
    values = np.random.default_rng(0).random(40)
    single, copied = bounded_mean(values), bounded_mean(np.repeat(values, 10), np.repeat(np.arange(40) * 10**9, 10))
    assert (copied.low, copied.high) == pytest.approx((single.low, single.high))


@pytest.mark.parametrize(("a", "b"), [(1, 1), (8, 2), (0.1, 3)])
def test_coverage_with_unequal_clusters(a, b):
    rng, held = np.random.default_rng(0), []
    for _ in range(500):
        units = np.repeat(np.arange(30), np.ceil(3 * rng.lognormal(0, 1, 30)).astype(int))
        estimate = bounded_mean(rng.random(len(units)) < rng.beta(a, b, 30)[units], units)
        held.append(estimate.low <= a / (a + b) <= estimate.high)
    assert np.mean(held) >= 0.92


def test_coverage_at_thirty_problems():
    scenarios = [scenario for scenario in consistency.scenarios(population_size=500) if scenario.units == 30]
    shares = {(result.metric, result.scenario): result.share for one in scenarios for result in measure(one, 200)}
    assert {name: share for name, share in shares.items() if not share >= 0.9} == {}
    assert 0.945 < np.mean(list(shares.values())) < 0.98


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=25))
def test_auroc_matches_scikit_learn(pairs):
    scores, positive = (np.array(column) for column in zip(*pairs, (2, True), (1, False), strict=True))
    estimate = auroc(scores / 4, positive)
    assert estimate.value == pytest.approx(roc_auc_score(positive, scores))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.high - estimate.low > 0.05


def test_a_rate_that_is_unknown_may_be_anything():
    carried = carried_mean([Estimate(0.8, 0.7, 0.9, 50), Estimate.undefined("None graded.")], [3, 1], overall=0.8)
    assert (carried.value, carried.low, carried.high) == pytest.approx((0.8, 0.75 * 0.7, 0.75 * 0.9 + 0.25))


@pytest.mark.parametrize("scorer", [similarity.EDIT, similarity.SEQUENCE])
def test_long_answers_are_compared_exactly(scorer):
    rng = np.random.default_rng(0)
    text, other = ("".join(map(chr, rng.integers(0, 400, size))) for size in (12_001, 10_007))
    edited = "".join(letter if rng.random() < 0.8 else "ab"[: rng.integers(3)] for letter in text)
    for second in (edited, other, text[3000:] + text[:3000], text[:-1] + "x", text + text, "x" * 10_000):
        assert similarity.mean_similarity([text, second], scorer, 100, lambda: rng).value == pytest.approx(
            scorer(text, second), abs=1e-12
        )
