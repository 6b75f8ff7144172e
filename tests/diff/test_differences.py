import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from benchmarks import diff_gate
from benchmarks.intervals import differences
from benchmarks.intervals.harness import measure
from jurybox.stats.differences import holm, paired_means, unpaired
from jurybox.stats.estimate import Estimate

shares = st.integers(0, 10).map(lambda tenths: tenths / 10)
pairs = st.lists(st.tuples(shares, shares), min_size=1, max_size=30).map(lambda rows: np.array(rows).T)


def test_many_pairs_agree_with_the_paired_t_test():
    rng = np.random.default_rng(0)
    old = rng.uniform(0.2, 0.8, 400)
    new = old + rng.normal(0.004, 0.05, 400)
    ours, theirs = paired_means(old, new), stats.ttest_rel(new, old)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(), abs=1e-4)
    assert theirs.pvalue <= ours.p < 1.15 * theirs.pvalue


def test_zero_one_pairs_are_close_to_bonett_and_price():
    # The example in the documentation of ci.prop.ps, in R's statpsych.
    old, new = np.repeat([[0.0, 1, 0, 1], [0.0, 0, 1, 1]], [12, 4, 26, 6], axis=1)
    ours = paired_means(old, new)
    # Theirs uses z rather than t and shrinks the estimate, so it is a little narrower.
    assert 1 < (ours.high - ours.low) / (0.6251933 - 0.2548067) < 1.1


def test_items_of_one_problem_count_as_one_unit():
    rng = np.random.default_rng(1)
    units = np.repeat(np.arange(300), 5)
    moves = rng.normal(0, 0.08, 300)[units] + rng.normal(0, 0.02, 1500)
    ours = paired_means(np.full(1500, 0.5), 0.5 + moves, units)
    [(low, high)] = OLS(moves, np.ones(1500)).fit(cov_type="cluster", cov_kwds={"groups": units}).conf_int()
    assert ours.high - ours.low == pytest.approx(high - low, rel=0.03)


def test_all_tied_pairs_get_the_exact_bound_on_what_went_unseen():
    ours = paired_means(np.ones(30), np.ones(30))
    bound = proportion_confint(0, 30, method="beta")[1]
    assert (ours.low, ours.high, ours.p) == pytest.approx((-bound, bound, 1))


@pytest.mark.parametrize("count", [1, 2, 5, 6, 20])
def test_a_total_collapse_is_no_surer_than_the_sign_test(count):
    assert paired_means(np.ones(count), np.zeros(count)).p >= stats.binomtest(0, count).pvalue * (1 - 1e-9)


@given(pairs)
def test_any_pairs_give_a_wide_interval_that_mirrors(sides):
    forward, backward = paired_means(*sides), paired_means(*sides[::-1])
    assert -1 <= forward.low <= forward.delta + 1e-12
    assert forward.delta - 1e-12 <= forward.high <= 1
    assert forward.high - forward.low > 1e-3
    assert 0 < forward.p <= 1
    assert forward.p >= 0.05 or not forward.low <= 0 <= forward.high
    assert (forward.low, forward.high, forward.p) == pytest.approx((-backward.high, -backward.low, backward.p))


def test_unpaired_wilson_intervals_combine_as_in_newcombes_method():
    old, new = (Estimate(k / n, *proportion_confint(k, n, method="wilson"), n) for k, n in ((48, 80), (56, 70)))
    ours = unpaired(old, new)
    assert (ours.low, ours.high) == pytest.approx(confint_proportions_2indep(56, 70, 48, 80, method="newcomb"))
    assert 0 < ours.p < 0.05


def test_unpaired_open_or_missing_intervals_claim_nothing():
    assert unpaired(Estimate(0.0), Estimate(1.0)).p is None
    open_ended = unpaired(Estimate(5, 3, None), Estimate(50, 40, 60))
    assert (open_ended.low, open_ended.p) == (None, 1)


@given(st.lists(st.floats(1e-9, 1), min_size=1, max_size=12))
def test_holm_matches_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("name", ["60% to 55%", "4 items a problem, 5% nulls", "false accepts 30% to 40%"])
def test_intervals_hold_the_truth(name):
    for coverage in measure(differences.scenario(name, 100, population=40_000), studies=200):
        assert 0.9 <= coverage.share < 1, coverage


@pytest.mark.slow
def test_the_gate_seldom_fails_unchanged_releases():
    assert diff_gate.failure_rate("runs: no change", 50, pairs=1000) <= 0.05
    assert diff_gate.failure_rate("verdicts: no change", 30, pairs=100) <= 0.05


def test_the_gate_catches_a_ten_point_drop():
    assert diff_gate.failure_rate("pass rate 10 points lower in repeats 2 to 10 alone", 100, pairs=30) >= 0.9


@pytest.mark.slow
def test_even_drops_are_seldom_explained_and_a_planted_group_is_found():
    rates = [diff_gate.false_explanations(drop, 1000, pairs=30) for drop in diff_gate.EVEN_DROPS]
    assert np.mean(rates) <= 0.05
    assert diff_gate.planted_group_found(2000, pairs=10) >= 0.9


def test_correlations_from_a_handful_of_errors_hold_the_truth_and_warn():
    for coverage in measure(differences.scenario("errors 3% to 5%", 30, population=50_000), studies=120):
        if coverage.metric in ("panel.rho", "panel.n_eff"):
            assert coverage.share >= 0.92, coverage
            assert coverage.noted == coverage.defined
