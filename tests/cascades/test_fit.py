from math import comb

import numpy as np
import pytest
from scipy import optimize, special, stats

from jurybox.stats.cascade import beta_binomial, moments
from jurybox.stats.cascade.curve import Acceptance, Cascade


def simulate(rng, mean, rho, calls):
    size = 1 / rho - 1
    return rng.binomial(calls, rng.beta(mean * size, (1 - mean) * size, len(calls)))


def minimise(loss, start):
    return optimize.minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-10})


def test_moments_are_means_of_binomial_ratios_over_items_with_enough_calls():
    accepts, calls = np.array([0, 2, 3, 5, 1]), np.array([2, 2, 4, 5, 3])
    expected = [
        np.mean([comb(x, k) / comb(r, k) for x, r in zip(accepts, calls, strict=True) if r >= k]) for k in range(1, 6)
    ]
    assert moments.moments(accepts, calls, 6) == pytest.approx([*expected, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("mean", "rho", "calls"),
    [
        (0.3, 0.3, [2]),
        (0.3, 0.05, [8]),
        (0.04, 0.25, [4]),
        (0.65, 0.85, [5]),
        (0.95, 0.4, [2, 3, 9]),
        (0.5, 0.5, [2, 60]),
    ],
)
def test_weighted_fits_match_scipys_optimiser(mean, rho, calls):
    rng = np.random.default_rng(1)
    calls = rng.choice(calls, 200)
    accepts = simulate(rng, mean, rho, calls)
    weights = rng.exponential(size=(2, 200))
    fits = beta_binomial.fit_beta(accepts, calls, weights)
    for index, row in enumerate(weights):
        best = minimise(lambda logs, row=row: -row @ stats.betabinom.logpmf(accepts, calls, *np.exp(logs)), [0, 0])
        assert (fits.a[index], fits.b[index]) == pytest.approx(np.exp(best.x), rel=1e-4)


def test_no_point_on_a_grid_beats_the_fit_on_tiny_lopsided_samples():
    rng = np.random.default_rng(2)
    grid = Acceptance(*np.meshgrid(special.expit(np.linspace(-7, 7, 40)), special.expit(np.linspace(-7, 7, 40))))
    for count in (2, 3, 5, 20):
        accepts, calls = np.arange(count + 1), np.full(count + 1, count)
        weights = rng.gamma(0.3, 20, size=(300, count + 1))
        fitted = (
            weights * beta_binomial.log_chances(beta_binomial.fit_beta(accepts, calls, weights), accepts, calls)
        ).sum(axis=1)
        assert np.all(fitted >= (beta_binomial.log_chances(grid, accepts, calls) @ weights.T).max(axis=(0, 1)) - 1e-6)


def test_chances_match_scipy():
    accepts, calls = np.array([0, 1, 4, 2]), np.array([4, 4, 4, 7])
    assert beta_binomial.log_chances(Acceptance.from_beta(0.7, 2), accepts, calls) == pytest.approx(
        stats.betabinom.logpmf(accepts, calls, 0.7, 2)
    )
    assert beta_binomial.log_chances(Acceptance(0.3), accepts, calls) == pytest.approx(
        stats.binom.logpmf(accepts, calls, 0.3)
    )


@pytest.mark.parametrize(
    ("accepts", "mean", "rho"),
    [([2, 2, 2, 2], 0.5, 0), ([0, 0, 0, 4], 0.25, 1), ([4, 4, 4, 4], 1, 0), ([0, 0, 0, 0], 0, 0)],
    ids=["no spread", "all or nothing", "never rejects", "never accepts"],
)
def test_limits_of_the_fit(accepts, mean, rho):
    fit = beta_binomial.fit_beta(np.array(accepts), np.full(4, 4))
    assert (fit.mean, fit.rho) == (mean, rho)


@pytest.mark.parametrize("rho", [0.05, 0.3, 0.5])
def test_reference_correlations_are_recovered(rho):
    calls = np.full(40_000, 2)
    accepts = simulate(np.random.default_rng(3), 0.3, rho, calls)
    assert moments.rho_v(*moments.moments(accepts, calls, 2)) == pytest.approx(rho, abs=0.015)


def test_reference_fit_at_eight_calls_predicts_five_checks():
    calls = np.full(20_000, 8)
    fit = beta_binomial.fit_beta(simulate(np.random.default_rng(4), 0.3, 0.3, calls), calls)
    assert Cascade(0.5, fit).reliability(5)[-1] == pytest.approx(0.953, abs=0.003)


@pytest.mark.parametrize("copies", [1, 4], ids=["independent items", "each item four times in its cluster"])
def test_goodness_of_fit_seldom_rejects_a_true_beta(copies):
    rng = np.random.default_rng(5)
    units = np.repeat(np.arange(200), copies)
    tests = [
        beta_binomial.goodness_of_fit(simulate(rng, 0.3, 0.3, np.full(200, 5))[units], 5, units) for _ in range(200)
    ]
    assert 0.01 <= np.mean([test.value < 0.05 for test in tests]) <= 0.09


def test_a_blind_spot_fails_the_test_of_fit_and_the_spike_matches_scipy():
    rng = np.random.default_rng(6)
    accepts = np.where(rng.random(2000) < 0.1, 8, simulate(rng, 0.3, 0.2, np.full(2000, 8)))
    units, seen = np.arange(2000), np.bincount(accepts)
    assert beta_binomial.goodness_of_fit(accepts, 8, units).value < 1e-6

    def loss(share, logs):
        chances = (1 - share) * stats.betabinom.pmf(np.arange(9), 8, *np.exp(logs)) + share * (np.arange(9) == 8)
        return -seen @ np.log(chances)

    best = minimise(lambda point: loss(special.expit(point[0]), point[1:]), [-2, 0.2, 1])
    spike = beta_binomial.spike_share(accepts, 8, units)
    assert spike.value == pytest.approx(special.expit(best.x[0]), abs=2e-5)
    assert spike.low < 0.1 < spike.high
    for end in (spike.low, spike.high):
        assert 2 * (minimise(lambda logs, end=end: loss(end, logs), [0, 0]).fun - best.fun) == pytest.approx(
            3.84, abs=0.1
        )


@pytest.mark.slow
def test_no_spike_is_claimed_for_a_plain_beta():
    rng = np.random.default_rng(7)
    spikes = [beta_binomial.spike_share(simulate(rng, 0.3, 0.3, np.full(300, 5)), 5, np.arange(300)) for _ in range(60)]
    assert np.mean([spike.low > 0 for spike in spikes]) <= 0.07
    assert all(spike.high > 0 for spike in spikes)
