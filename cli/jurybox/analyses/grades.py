"""The one rule for failed calls. Every pass rate and score starts here.

A grade stands, also beside an error. A failed call with no grade gets the worst value, if the model's answered runs
have that measure. Where only some of those are graded, they stand for all that were answered.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from jurybox.arrays import Bools, Floats, Ints
from jurybox.report.outcomes import Units
from jurybox.stats.differences import Difference
from jurybox.stats.estimate import Estimate
from jurybox.stats.pass_rates import pass_all_k

LARGEST_LOGARITHM = 700.0


@dataclass(frozen=True)
class Tally:
    """For each cell, some of its runs: how many there are, how many have a grade, and the sum of those grades."""

    runs: Ints
    graded: Ints
    total: Floats

    @classmethod
    def of(cls, grades: Floats, chosen: Bools, starts: Ints) -> Self:
        """Of the chosen runs, given each run's grade or NaN, and each cell's first run."""
        graded = chosen & ~np.isnan(grades)
        counts = (np.add.reduceat(rows, starts, dtype=np.int64) for rows in (chosen, graded))
        return cls(next(counts), next(counts), np.add.reduceat(np.where(graded, grades, 0.0), starts))


@dataclass(frozen=True)
class Grades:
    """One measure in each cell, which is one model on one problem, with the failed calls that count."""

    answers: Ints
    graded_answers: Ints
    answers_total: Floats
    graded_errors: Ints
    errors_total: Floats
    lost: Ints
    """Failed calls with no grade, which get the worst value."""
    shares: Floats
    """How much the cell counts. One with only failed calls counts as often as an answered one is graded."""

    @classmethod
    def of(cls, answers: Tally, errors: Tally, subject: Ints, units: Units, *, failing: Bools | bool) -> Self:
        """`failing` says where a failed call with no grade counts. Elsewhere it is left out."""
        shares = np.ones(len(subject))
        if errors.runs.any():
            in_task = subject.astype(np.int64) * (len(units.task.names) + 1) + units.task.codes + 1
            in_slice = in_task * (len(units.slice.names) + 1) + units.slice.codes + 1
            # With no answer in a task, its failed calls' grades or its other tasks show that a model has this measure.
            has_graded_errors = np.isin(in_task, in_task[errors.graded > 0])
            elsewhere = np.where(has_graded_errors, 1.0, _graded_share(answers, subject, 0.0))
            shares = _graded_share(answers, in_slice, _graded_share(answers, in_task, elsewhere))
            counts = shares > 0
            errors = Tally(errors.runs * counts, errors.graded * counts, errors.total * counts)
            shares = np.where(counts & (answers.runs == 0), shares, 1.0)
        lost = (errors.runs - errors.graded) * failing
        return cls(answers.runs, answers.graded, answers.total, errors.graded, errors.total, lost, shares)

    def take(self, rows: Ints) -> Self:
        """These cells."""
        return type(self)(*(column.take(rows) for column in self.columns()))

    def columns(self) -> list[NDArray[Any]]:
        """Every field, in order."""
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def answered(self) -> Self:
        """The same with the failed calls that have no grade left out."""
        return replace(self, lost=np.zeros_like(self.lost))

    @property
    def errors(self) -> Ints:
        """The failed calls that count."""
        return self.graded_errors + self.lost

    @property
    def count(self) -> Ints:
        """The runs that have a value. A cell whose answers are all ungraded has none."""
        return np.where((self.graded_answers > 0) | (self.answers == 0), self.graded_answers + self.errors, 0)

    @property
    def passes(self) -> Ints:
        """Where the grades are 1 and 0, how many of `count` are 1."""
        return (self.answers_total + self.errors_total).astype(np.int64) * (self.count > 0)

    @property
    def weights(self) -> Floats | None:
        """`shares`, or None where every cell counts once."""
        return None if (self.shares == 1).all() else self.shares

    def mean(self, worst: Floats | float = 0.0) -> Floats:
        """Each cell's mean; NaN where it has none."""
        of_answers = self.answers_total / np.maximum(self.graded_answers, 1)
        total = of_answers * self.answers + self.errors_total + self.lost * np.where(self.lost > 0, worst, 0.0)
        means = np.where(self.errors > 0, total / np.maximum(self.answers + self.errors, 1), of_answers)
        return np.where(self.count > 0, means, np.nan)

    def all_of(self, k: int, *, passing: bool) -> Floats:
        """The chance that k of a cell's runs all pass, or all fail; NaN where fewer have a value."""
        of_answers, of_errors = self.answers_total.astype(np.int64), self.errors_total.astype(np.int64)
        if not passing:
            of_answers, of_errors = self.graded_answers - of_answers, self.errors - of_errors
        chances = pass_all_k(self.count, of_answers + of_errors, k)
        partly = np.flatnonzero((self.graded_answers < self.answers) & (self.errors > 0) & (self.count > 0))
        chances[partly] = np.nan
        for cell in partly[self.graded_answers[partly] >= k].tolist():
            # Of k runs drawn from them all, `drawn` are answers, for which the graded ones stand.
            drawn = np.arange(k + 1)
            ways = _log_choose(self.answers[cell], drawn) + _log_choose(of_errors[cell], k - drawn)
            alike = _log_choose(of_answers[cell], drawn) - _log_choose(self.graded_answers[cell], drawn)
            chances[cell] = np.exp(ways + alike - _log_choose(self.answers[cell] + self.errors[cell], k)).sum()
        return chances.clip(0, 1)


def _graded_share(answers: Tally, group: Ints, if_unanswered: Floats | float) -> Floats:
    """For each cell, the share of its group's answered cells that have a grade."""
    place = np.unique(group, return_inverse=True)[1]
    graded, answered = (np.bincount(place, counts > 0)[place] for counts in (answers.graded, answers.runs))
    return np.where(answered > 0, graded / np.maximum(answered, 1), if_unanswered)


def _log_choose(n: Ints | np.integer, k: Ints | int) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1), dtype=np.float64)


def weighing(*factors: Floats | None) -> Floats | None:
    """The product of these weights; None where it is the same for all."""
    given = [factor for factor in factors if factor is not None]
    product: Floats = np.prod(given, axis=0)
    return product if given and len(product) and np.ptp(product) else None


def exponential(logarithm: float) -> float:
    """exp, held below what a float can take."""
    return math.exp(min(logarithm, LARGEST_LOGARITHM))


def from_logarithm(mean: Estimate) -> Estimate:
    """A mean of logarithms, and its interval, on the scale that is shown."""
    value, low, high = (None if end is None else exponential(end) for end in (mean.value, mean.low, mean.high))
    return replace(mean, value=value, low=low, high=high)


def change_from_logarithms(change: Difference) -> Difference:
    """The same for a difference, whose interval is that of the ratio applied to the old figure."""
    old, new = exponential(change.old), exponential(change.new)
    low, high = (None if end is None else exponential(change.old + end) - old for end in (change.low, change.high))
    return replace(change, old=old, new=new, low=low, high=high)
