"""The array functions, against other libraries and against brute force."""

from itertools import product

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.stats import poisson_binom
from sklearn.metrics import cohen_kappa_score

from benchmarks.intervals.harness import measure
from benchmarks.intervals.panel import WORLDS
from jurybox.stats import agreement, jackknife, majority
from jurybox.stats.correlation import Correlations, blocks
from jurybox.stats.pair_tables import pair_indices
from jurybox.stats.paired_verdicts import PanelErrors
from jurybox.stats.votes import Shares
from support.panels import correlated_errors


def shares(values, seen=None, units=None):
    seen = np.ones(values.shape, dtype=bool) if seen is None else seen
    return Shares(values * seen * 1.0, seen, np.arange(values.shape[1]) if units is None else units)


@pytest.fixture
def gappy():
    return correlated_errors(5, 120), np.random.default_rng(1).random((5, 120)) > 0.25


def test_phi_and_kappa_use_the_items_that_a_pair_shares(gappy):
    values, seen = gappy
    phis, kappas = Correlations(shares(values, seen)).pair_estimates(), agreement.pair_kappas(shares(values, seen))
    for a, b, phi, kappa in zip(*pair_indices(5), phis, kappas, strict=True):
        both = seen[a] & seen[b]
        assert phi.value == pytest.approx(np.corrcoef(values[a, both], values[b, both])[0, 1])
        assert kappa.value == pytest.approx(cohen_kappa_score(values[a, both], values[b, both]))
        assert phi.n == kappa.n == both.sum()


def test_alpha_matches_the_krippendorff_package(gappy):
    values, seen = gappy
    expected = krippendorff.alpha(np.where(seen, values, np.nan), level_of_measurement="nominal")
    assert agreement.krippendorff_alpha(shares(values, seen)).value == pytest.approx(expected)


def test_kappa_with_labels_takes_a_null_as_a_third_answer():
    rng = np.random.default_rng(2)
    labels = rng.integers(0, 2, 200)
    answers = np.where(rng.random(200) < 0.7, labels, rng.integers(-1, 2, 200))[None]
    (kappa,) = agreement.kappas_with_labels(shares(answers == 1), shares(answers == 0), labels == 1)
    assert kappa.value == pytest.approx(cohen_kappa_score(answers[0], labels))


def test_the_ceiling_is_reached_when_one_judges_errors_hold_the_others():
    correlations = Correlations(shares(np.arange(50) < np.array([[5], [20]])))
    assert correlations.ceiling[0] == pytest.approx(np.sqrt(0.1 * 0.6 / (0.4 * 0.9)))
    assert correlations.phi[0] == pytest.approx(correlations.ceiling[0])


def test_repeats_equal_every_way_of_drawing_one_call_from_each_judge():
    calls = correlated_errors(9, 40).reshape(3, 3, 40)
    drawn = np.hstack([calls[[0, 1, 2], picks] for picks in product(range(3), repeat=3)])
    pooled = shares(calls.mean(axis=1))
    assert Correlations(pooled).phi == pytest.approx(np.corrcoef(drawn)[pair_indices(3)])
    assert majority.vote(pooled).majority.value == pytest.approx((drawn.sum(axis=0) < 2).mean())
    assert majority.vote(pooled).all_missed.value == pytest.approx(drawn.all(axis=0).mean())


@pytest.mark.parametrize("judges", [2, 5, 6, 31])
def test_the_independent_vote_is_poisson_binomial(judges):
    rates = np.random.default_rng(judges).random(judges)
    errors = poisson_binom(rates)
    expected = errors.cdf((judges - 1) // 2) + (errors.pmf(judges // 2) / 2 if judges % 2 == 0 else 0)
    assert majority.independent_majority(rates[:, None])[0] == pytest.approx(expected)


def test_blocks_match_scipys_average_linkage():
    phi = np.corrcoef(np.vstack([correlated_errors(4, 300, seed, 0.6 + seed / 10) for seed in range(4)]))
    tree = hierarchy.linkage(squareform(1 - phi, checks=False), "average")
    for threshold in (0.1, 0.3, 0.5):
        flat = hierarchy.fcluster(tree, 1 - threshold, "distance")
        expected = {frozenset(np.flatnonzero(flat == block).tolist()) for block in flat}
        assert set(map(frozenset, blocks(phi, threshold))) == expected


def test_the_series_is_the_estimate_without_each_unit(gappy):
    values, seen = gappy
    units = np.arange(120) // 10 * 3
    correlations = Correlations(shares(values, seen, units))
    series = correlations.n_eff_series(correlations.defined)
    for index, unit in enumerate(np.unique(units), 1):
        rest = shares(values, seen, units).where(units != unit)
        assert series[index] == pytest.approx(Correlations(rest).n_eff().value)


def test_configs_with_gaps_differ_by_their_own_figures(gappy):
    values, seen = gappy
    one, other = shares(values, seen), shares(values[:, ::-1], seen[:, ::-1])
    other = other.complement()
    ours, theirs = PanelErrors(one), PanelErrors(other)
    for change, figure in [
        (ours.n_eff_minus(theirs), lambda side: Correlations(side).n_eff()),
        (ours.majority_minus(theirs), majority.majority_accuracy),
        (ours.accuracy_minus(theirs, 1), lambda side: side.complement().means()[1]),
    ]:
        assert change.delta == pytest.approx(figure(one).value - figure(other).value)


def test_copies_within_a_problem_do_not_narrow_the_interval():
    errors = correlated_errors(4, 100)
    alone = Correlations(shares(errors)).rho()
    copied = Correlations(shares(np.tile(errors, 8), units=np.tile(np.arange(100), 8))).rho()
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high))


def test_grouping_many_units_is_not_fooled_by_a_period_in_the_data():
    values = (np.arange(20_000) % 5 == 0) * 1.0
    series = jackknife.mean_series(values, jackknife.Groups.of(np.arange(20_000)))
    assert jackknife.standard_error(series) == pytest.approx(np.sqrt(0.2 * 0.8 / 20_000), rel=0.1)


def test_identical_judges_are_one_vote_with_an_interval_that_has_width():
    n_eff = Correlations(shares(np.tile(np.arange(40) < 10, (4, 1)))).n_eff()
    assert n_eff.low == pytest.approx(1) == n_eff.value
    assert n_eff.high > 1.05


@given(st.integers(2, 5).flatmap(lambda judges: arrays(np.int8, (judges, 7), elements=st.integers(-1, 3))))
@pytest.mark.filterwarnings("error")
def test_any_small_panel_gives_ordered_intervals_or_a_reason(thirds):
    errors = shares(np.maximum(thirds, 0) / 3, thirds >= 0)
    correlations, vote = Correlations(errors), majority.vote(errors)
    estimates = [correlations.rho(), correlations.n_eff(), correlations.n_eff_by_eigenvalue()]
    estimates += [vote.majority, vote.independent, vote.best, vote.gain, agreement.krippendorff_alpha(errors)]
    for estimate in [*estimates, *correlations.pair_estimates(), *agreement.pair_kappas(errors)]:
        if estimate.value is None or estimate.low is None:
            assert estimate.note
        else:
            high = np.inf if estimate.high is None else estimate.high
            assert estimate.low - 1e-9 <= estimate.value <= high + 1e-9
            assert high - estimate.low > 1e-6


def test_luck_does_not_make_the_best_of_many_equal_judges_look_better():
    rng = np.random.default_rng(3)
    lows = [majority.vote(shares(rng.random((20, 60)) < 0.3)).best.low for _ in range(100)]
    assert np.mean(np.array(lows) > 0.7) <= 0.05


@pytest.mark.parametrize("world", [WORLDS[0], WORLDS[3], WORLDS[6]], ids=lambda world: world.name)
@pytest.mark.slow
def test_intervals_hold_the_truth_at_30_units(world):
    for coverage in measure(world.scenario(30), studies=250):
        assert coverage.share >= 0.91, coverage


@pytest.mark.slow
def test_paired_differences_keep_their_level():
    rejected = 0
    for seed in range(200):
        errors = correlated_errors(8, 80, seed)
        rejected += PanelErrors(shares(errors[:4])).n_eff_minus(PanelErrors(shares(errors[4:]))).p < 0.05
    assert 1 <= rejected <= 16


@pytest.mark.slow
def test_a_difference_in_votes_from_a_handful_of_errors_keeps_its_level_and_warns():
    rng = np.random.default_rng(0)
    changes = []
    for _ in range(150):
        sides = (rng.random((5, 30)) < np.where(rng.random(30) < 0.05, 0.5, 0.02) for _ in range(2))
        old, new = (PanelErrors(shares(errors)) for errors in sides)
        changes.append(new.n_eff_minus(old))
    tested = [change for change in changes if change and change.p is not None]
    assert len(tested) > 100
    assert np.mean([change.p < 0.05 for change in tested]) <= 0.05
    assert all("rough" in change.estimate.note for change in tested)


def test_one_huge_problem_is_few_units_however_many_small_ones_stand_beside_it():
    rng = np.random.default_rng(0)
    units, covered = np.minimum(np.arange(300), 25), []
    for _ in range(100):
        errors = shares(rng.random((3, 300)) < 0.2, units=units)
        rho, vote = Correlations(errors).rho(), majority.vote(errors)
        covered.append((rho.low <= 0 <= rho.high, vote.gain.low <= 0.096 <= vote.gain.high))
    assert np.mean(covered, axis=0).min() >= 0.93
    assert "rough" in rho.note


def test_a_large_independent_panel_is_not_called_certain():
    independent = majority.vote(shares(np.random.default_rng(0).random((101, 200)) < 0.05)).independent
    assert 0.999 < independent.low <= independent.value < 1
