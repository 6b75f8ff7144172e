import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import cascade, harness
from jurybox.stats.cascade.measurement import measure

QUICK = {"5 calls", "2 calls", "clustered", "10% nulls", "95% accepted", "blind spot at 1", "two humps"}


def wrong_items(accepts, calls, units=None, **options):
    count = len(accepts)
    units = np.arange(count) if units is None else units
    rng = np.random.default_rng(0)
    return measure(
        accepts, np.full(count, calls), np.zeros(count, dtype=bool), units, resamples=4000, rng=rng, **options
    )


@pytest.mark.slow
def test_coverage_in_a_quick_part_of_the_study():
    chosen = [scenario for scenario in cascade.scenarios() if scenario.units == 100 and scenario.name in QUICK]
    assert len(chosen) == len(QUICK)
    results = [result for scenario in chosen for result in harness.measure(scenario, 100)]
    assert min(result.share for result in results) >= 0.88
    assert 0.93 <= np.mean([result.share for result in results if not result.boundary]) <= 0.98


@pytest.mark.parametrize("passing", [0, 10, 40])
def test_an_observed_proportion_has_wilsons_interval(passing):
    found = wrong_items(2 * (np.arange(100) < passing), 2).wrong.moment(2)
    wilson = stats.binomtest(passing, 100).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wilson), abs=0.001)


@pytest.mark.parametrize("clusters", [200, 1500], ids=["few kinds of cluster", "pooled into groups"])
def test_copies_within_a_cluster_add_no_precision(clusters):
    accepts = np.random.default_rng(1).integers(0, 5, clusters)
    units = np.repeat(np.arange(clusters), 6)
    once, copied = wrong_items(accepts, 4).wrong.moment(2), wrong_items(accepts[units], 4, units).wrong.moment(2)
    assert copied.value == pytest.approx(once.value)
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.1)


def test_checks_needed_from_100_items_judged_twice_is_wide_and_holds_the_truth():
    needed = wrong_items(np.repeat([0, 1, 2], [55, 30, 15]), 2, p0=0.5).checks_needed(0.99, 1000)
    assert 4 <= needed.low <= 7 < needed.value < 20 < 60 < needed.high


def test_random_nulls_widen_the_fits_interval_but_nulls_that_belong_to_items_do_not():
    rng = np.random.default_rng(2)
    chances = rng.beta(8, 1, 3000)

    def intervals(nulls):
        accepts = rng.binomial(5 - nulls, chances)
        return [wrong_items(accepts, 5, nulls=given).wrong.passing(20)[-1] for given in (None, nulls)]

    truth = stats.beta.moment(20, 8, 1) * 0.85**20
    plain, aware = intervals(rng.binomial(5, 0.15, 3000))
    assert aware.value == pytest.approx(plain.value)
    assert aware.low < truth < plain.low
    plain, aware = intervals(5 * rng.binomial(1, 0.15, 3000))
    assert (aware.low, aware.high) == pytest.approx((plain.low, plain.high), rel=0.05)
