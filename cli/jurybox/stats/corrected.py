"""A judged pass rate corrected by labels on a random part: prediction-powered inference, tuned as in PPI++."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import ONE_UNIT, Estimate, Z
from jurybox.stats.jackknife import effective_units, p_value, quantile
from jurybox.stats.means import bounded_mean, wilson
from jurybox.stats.ranking import Ranking, rank_estimates

FEW_LABELLED = 30
SAME_PROBLEMS = 0.9
_SMALL_ERRORS = 16
_UNSEEN_MISTAKES = 1.0
_IMPLAUSIBLE = 0.001


@dataclass(frozen=True)
class Corrected:
    """One subject's corrected pass `rate`, beside the rates by the judge alone and by the labels alone."""

    rate: Estimate
    judged: Estimate
    labelled: Estimate
    bias: Estimate
    """The judged rate minus the corrected one."""
    weight: float
    """How much the judge counts, from 0 to 1."""
    units: Ints
    influence: Floats
    """Each of `units`' share in the error of `rate`, for comparing subjects on the same problems."""
    bias_p: float = 1.0
    unrepresentative: bool = False
    """The judge accepts labelled and unlabelled items at rates too different for a random split."""


def corrected_rate(accepted: Floats, labels: Ints, units: Ints) -> Corrected:
    """One subject's pass rate, corrected by its labels.

    `accepted` is each item's share of accepting calls; `labels` is 1, 0, or negative where unknown.
    """
    known = labels >= 0
    n, rest = int(known.sum()), int((~known).sum())
    distinct, unit = np.unique(units, return_inverse=True)
    judged = bounded_mean(accepted, unit)
    if not n:
        none = Estimate.undefined("None of this model's judged items has a label.")
        return Corrected(none, judged, none, none, 0.0, distinct, np.zeros(len(distinct)))
    passed = labels[known].astype(np.float64)
    labelled = bounded_mean(passed, unit[known])
    weight = _weight(passed, accepted[known], accepted)

    residuals = passed - weight * accepted[known]
    value = float(residuals.mean()) + (weight * float(accepted[~known].mean()) if rest else 0.0)
    influence = _influence(residuals, known, unit) + weight * _influence(accepted[~known], ~known, unit)
    labelled_units = effective_units(np.bincount(unit[known]))
    if weight == 0 or labelled_units < 2:
        rate = labelled
    else:
        # A few labels can miss the judge's mistakes altogether, which would make it look perfect.
        variance = float(influence @ influence) + _UNSEEN_MISTAKES * weight**2 / n**2
        rate = _with_interval(value, variance, n, labelled_units)
    rate = replace(rate, n=len(labels))
    if not rest:
        rate = rate.noting("Every judged item has a label, so the judge adds nothing.")
    elif np.count_nonzero(np.bincount(unit[known])) < FEW_LABELLED:
        rate = rate.noting(f"The labels cover under {FEW_LABELLED} independent units, so the interval is rough.")
    bias_influence = _influence(accepted, np.ones_like(known), unit) - influence
    bias, bias_p = _bias(float(accepted.mean()) - (rate.value or 0.0), bias_influence, n, labelled_units)
    unrepresentative = _unrepresentative(accepted, known, unit)
    return Corrected(rate, judged, labelled, bias, weight, distinct, influence, bias_p, unrepresentative)


def _weight(passed: Floats, on_labelled: Floats, on_all: Floats) -> float:
    """The weight that minimises the variance for independent items."""
    n, rest = len(passed), len(on_all) - len(passed)
    covariance = float(np.mean((passed - passed.mean()) * (on_labelled - on_labelled.mean())))
    if not rest or covariance < 1e-12:
        return 0.0
    return min(1.0, covariance / ((1 + n / rest) * float(on_all.var(ddof=1))))


def _influence(values: Floats, part: Bools, unit: Ints) -> Floats:
    """Each unit's share in the error of the mean of `values`, corrected for its pull on that mean."""
    count = int(unit.max()) + 1
    if not len(values):
        return np.zeros(count)
    totals = np.bincount(unit[part], weights=values - values.mean(), minlength=count) / len(values)
    leverage = np.bincount(unit[part], minlength=count) / len(values)
    return np.divide(totals, np.sqrt(1 - leverage), out=np.zeros(count), where=leverage < 1)


def _with_interval(value: float, variance: float, n: int, labelled_units: float) -> Estimate:
    """Wilson's interval at the number of labels that would give this variance."""
    value = min(max(value, 0.0), 1.0)
    inside = min(max(value, 1 / (2 * n)), 1 - 1 / (2 * n))
    trials = inside * (1 - inside) / variance
    return Estimate(value, *wilson(value, trials, quantile(round(labelled_units))), n, "ppi++")


def _bias(value: float, influence: Floats, n: int, labelled_units: float) -> tuple[Estimate, float]:
    if labelled_units < 2:
        return Estimate(value, -1.0, 1.0, n, note=ONE_UNIT), 1.0
    error = math.sqrt(float(influence @ influence) + 2 * _UNSEEN_MISTAKES / n**2)
    half, p = quantile(round(labelled_units)) * error, p_value(value / error, round(labelled_units))
    return Estimate(value, max(value - half, -1.0), min(value + half, 1.0), n, "ppi++"), p


def _unrepresentative(accepted: Floats, known: Bools, unit: Ints) -> bool:
    if known.all():
        return False
    gaps = (accepted - accepted.mean()) * np.where(known, 1 / known.sum(), -1 / (~known).sum())
    by_unit = np.bincount(unit, weights=gaps)
    # A sample that shows little spread is held to that of independent draws from all the items.
    variance = max(float(by_unit @ by_unit), float(accepted.var() * (1 / known.sum() + 1 / (~known).sum())))
    return variance > 1e-20 and bool(2 * ndtr(-abs(gaps.sum()) / math.sqrt(variance)) < _IMPLAUSIBLE)


def rank_corrected(subjects: Sequence[Corrected], seed: int = 0) -> Ranking:
    """The ranking of these subjects, each of which has a rate.

    A rate cannot be cut down to the problems that two share, so they are compared only if they share nearly all.
    """
    units = np.unique(np.concatenate([each.units for each in subjects]))
    influence, exposure = np.zeros((2, len(subjects), len(units)))
    for index, each in enumerate(subjects):
        columns = np.searchsorted(units, each.units)
        influence[index, columns], exposure[index, columns] = each.influence, 1
    # Doubt that the sample does not show enters as many small, independent errors of each subject's own.
    small = np.resize([1.0, -1.0], _SMALL_ERRORS) / math.sqrt(_SMALL_ERRORS)
    unseen = np.kron(np.diag([math.sqrt(_unseen_variance(each)) for each in subjects]), small)
    ran = np.count_nonzero(exposure, axis=1)
    return rank_estimates(
        np.array([each.rate.value for each in subjects], dtype=np.float64),
        np.hstack([influence, unseen]),
        np.hstack([exposure, np.zeros_like(unseen)]),
        comparable=exposure @ exposure.T >= SAME_PROBLEMS * np.maximum.outer(ran, ran),
        ran=ran,
        seed=seed,
    )


def _unseen_variance(subject: Corrected) -> float:
    """The interval's width stands in where the sample shows no spread, as when every label passes."""
    from_width = ((subject.rate.high or 0.0) - (subject.rate.low or 0.0)) / (2 * Z)
    seen = float(subject.influence @ subject.influence)
    return max(from_width**2 - seen, 0.0) + _UNSEEN_MISTAKES / subject.labelled.n**2
