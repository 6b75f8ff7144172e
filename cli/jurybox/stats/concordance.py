"""Whether two raters order and score things alike: Kendall's tau-b and Cohen's kappas, with jackknife intervals."""

from collections.abc import Iterable

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats import jackknife
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import EXTRA_ITEMS, Groups, ratio
from jurybox.stats.ranking import Ranking

FEWEST_FOR_KAPPA = 10
"""A kappa on fewer items is pulled towards 0, which averaging over people would not undo."""
_MOST_CATEGORIES = 1001


def kendall(x: Floats, y: Floats, units: Ints) -> Estimate:
    """Kendall's tau-b, with a jackknife interval over the units."""
    n, groups = len(x), Groups.of(units)
    if n < 2 or not (np.ptp(x) and np.ptp(y)):
        return Estimate.undefined("It takes ratings that vary, from both the judge and the people.", n)
    sums = _pair_sums(x, y, groups)
    # Extra items that are ordered alike against all the others, or the other way round.
    extra = 2 * EXTRA_ITEMS * n * np.array([[1, 1, 1], [-1, 1, 1]]).T
    return jackknife.estimate(_tau(sums), _tau(sums[:, :1] + extra), groups, n, -1.0)


def kendall_series(x: Floats, y: Floats, groups: Groups) -> Floats:
    """Kendall's tau-b on all items, then without each group."""
    return _tau(_pair_sums(x, y, groups))


def _tau(sums: Floats) -> Floats:
    return np.clip(ratio(sums[0], np.sqrt(sums[1] * sums[2])), -1, 1)


def _pair_sums(x: Floats, y: Floats, groups: Groups) -> Floats:
    """Jackknife series over ordered pairs: concordant less discordant, untied in x, and untied in y."""
    codes = [np.unique(values, return_inverse=True)[1] for values in (x, y)]
    shape = (groups.count, int(codes[0].max()) + 1, int(codes[1].max()) + 1)
    cells, weight = np.unique(np.ravel_multi_index((groups.of_item, *codes), shape), return_counts=True)
    group, across, down = np.unravel_index(cells, shape)
    with_all, within = (
        np.array([np.bincount(group, weight * each) for each in _against(part, across, down, weight)])
        for part in (np.zeros_like(group), group)
    )
    total = with_all.sum(axis=1, keepdims=True)
    return np.hstack([total, total - 2 * with_all + within])


def _against(part: Ints, x: Ints, y: Ints, weight: Ints) -> tuple[Floats, Floats, Floats]:
    """Those three sums for each cell against the others of its part, in n log n steps for each bit of y."""
    width, bits = int(x.max()) + 1, int(y.max()).bit_length()
    signed = np.zeros(len(x))
    for bit in range(bits):
        # Two values of y are ordered by the first bit in which they differ.
        block = (part << bits | y) >> bit
        keys = block * width + x
        order = np.argsort(keys)
        running = np.append(0, np.cumsum(weight[order]))
        start, below, above, end = (
            running[np.searchsorted(keys[order], (block ^ 1) * width + edge)] for edge in (0, x, x + 1, width)
        )
        signed += (2 * (block & 1) - 1) * ((below - start) - (end - above))

    def alike(keys: Ints) -> Floats:
        codes = np.unique(keys, return_inverse=True)[1]
        return np.bincount(codes, weight).astype(np.float64)[codes]

    everyone = alike(part)
    return signed, everyone - alike(part * width + x), everyone - alike(part << bits | y)


def kappas(judge: Floats, person: Floats, rater: Ints, item: Ints, units: Ints) -> tuple[Estimate, Estimate]:
    """Plain and quadratic kappa against each person, averaged. A row a person's rating, sorted by `rater`."""
    n, both = len(np.unique(item)), np.concatenate([judge, person])
    enough = np.bincount(rater)[rater] >= FEWEST_FOR_KAPPA
    if not enough.any():
        return (Estimate.undefined(f"No person shares {FEWEST_FOR_KAPPA} items with the judge.", n),) * 2
    if (both != np.rint(both)).any() or len(np.unique(both)) > _MOST_CATEGORIES:
        return (Estimate.undefined("Kappa takes whole ratings, and these or their means are not.", n),) * 2
    judge, person, rater, item = judge[enough], person[enough], rater[enough], item[enough]
    groups = Groups.of(units[item])
    each = np.split(np.arange(len(rater)), np.flatnonzero(np.diff(rater)) + 1)
    found = [_kappa_series(judge[own], person[own], groups.of_item[own], groups.count) for own in each]
    plain, quadratic = (_mean_kappa(series, groups, len(np.unique(item))) for series in zip(*found, strict=True))
    return plain, quadratic


def _kappa_series(x: Floats, y: Floats, group: Ints, count: int) -> tuple[Floats, Floats]:
    values, codes = np.unique(np.concatenate([x, y]), return_inverse=True)
    groups, values = Groups(group, count, count), values - values.mean()
    first, second = (
        np.column_stack([groups.sums(own == code) for code in range(len(values))]) for own in codes.reshape(2, -1)
    )
    n = first.sum(axis=1)
    apart = (first + second) @ values**2 * n - 2 * (first @ values) * (second @ values)
    plain = 1 - ratio(n * groups.sums(x != y), n**2 - np.sum(first * second, axis=1))
    return plain, 1 - ratio(n * groups.sums((x - y) ** 2), apart)


def _mean_kappa(each: Iterable[Floats], groups: Groups, n: int) -> Estimate:
    defined = [np.where(np.isnan(series), series[0], series) for series in each if not np.isnan(series[0])]
    if not defined:
        return Estimate.undefined("Every rating is the same, so chance alone explains the agreement.", n)
    return bounded_score(np.mean(defined, axis=0), groups, n)


def bounded_score(series: Floats, groups: Groups, n: int, floor: float = -1.0) -> Estimate:
    """For a correlation or kappa. Its interval reaches as far as extra items at either extreme would move it."""
    stressed = (n * series[0] + EXTRA_ITEMS * np.array([floor, 1.0])) / (n + EXTRA_ITEMS)
    return jackknife.estimate(series, stressed, groups, n, floor)


def rank_agreement(one: Ranking, rows: Ints, other: Ranking, other_rows: Ints) -> tuple[Estimate, Bools]:
    """Kendall's tau-b between two rankings of the contestants at these rows, and where `one` clearly reverses `other`.

    The interval lets every pair that either ranking leaves open go either way.
    """
    own, theirs = np.ix_(rows, rows), np.ix_(other_rows, other_rows)
    signs = np.sign([one.difference[own], other.difference[theirs]])
    compared = ~np.isnan(signs).any(axis=0)
    first, second = signs[:, compared]
    agreed, reversed_ = one.beats[own] & other.beats[theirs], one.beats[own] & other.beats[theirs].T
    if not (first.any() and second.any()):
        reason = "It takes two models that both the judge and the people tell apart."
        return Estimate.undefined(reason, len(rows)), reversed_
    tau = float(first @ second / np.sqrt((first @ first) * (second @ second)))
    low, high = 4 * agreed.sum() / len(first) - 1, 1 - 4 * reversed_.sum() / len(first)
    return Estimate(tau, min(low, tau), max(high, tau), len(rows), "from the two rankings' clear pairs"), reversed_
