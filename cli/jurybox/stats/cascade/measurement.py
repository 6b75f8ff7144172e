"""One verifier's cascade, estimated from repeated calls on labelled items.

Arrays here hold the estimate in row 0 and a resample in every other row, so any function of them has an interval.
The shares that were simply observed take the interval that every other page gives them.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.formatting import chosen_percent
from jurybox.stats.cascade import moments
from jurybox.stats.cascade.beta_binomial import fit_beta
from jurybox.stats.cascade.curve import ALWAYS_ACCEPTED, Acceptance, Cascade, Regime
from jurybox.stats.cascade.moments import NOTHING_SHIPS
from jurybox.stats.cascade.resamples import METHOD, Counts, estimate, limits, resample
from jurybox.stats.estimate import TAIL, Estimate
from jurybox.stats.means import bounded_mean
from jurybox.stats.pass_rates import pass_chances

NO_WRONG = "No item labelled wrong was judged twice or more."
NO_RIGHT = "No item labelled right was judged twice or more."
_ENVELOPE_TAIL = TAIL / 2
"""The envelope is the guard against a wrong model, and rests on the rarest items, so it takes a wider margin."""
_FEW_UNITS = 20
_FEW_ACCEPTED = 10


def _spanning(result: Estimate, other: Floats) -> Estimate:
    """Stretch an interval over that of another reading of the same data."""
    if result.low is None or result.high is None:
        return result
    low, high = limits(other)
    return replace(result, low=float(np.fmin(result.low, low)), high=float(np.fmax(result.high, high)))


def _as_observed(fitted: Estimate, observed: Estimate) -> Estimate:
    """After one check a fit only restates the share that was observed, so it takes that interval."""
    if fitted.value is None or observed.low is None or observed.high is None:
        return fitted
    low, high = min(observed.low, fitted.value), max(observed.high, fitted.value)
    return replace(fitted, low=low, high=high, method=observed.method)


def _nulls_look_random(counts: Counts) -> bool:
    """There are nulls, and their counts spread over the items no more than a binomial's, by a score test."""
    seen, calls, nulls = counts.weights[0], counts.calls, counts.nulls
    share = np.sum(seen * nulls) / np.sum(seen * calls)
    if share in (0, 1):
        return False
    excess = np.sum(seen * ((nulls - share * calls) ** 2 / (share * (1 - share)) - calls))
    return bool(excess < 3 * math.sqrt(2 * np.sum(seen * calls * (calls - 1))))


class Side:
    """What the calls on the wrong items show, or those on the right items."""

    def __init__(self, counts: Counts, accepts: Ints, calls: Ints, units: Ints) -> None:
        self.counts, self.units = counts, units
        self.chances = pass_chances(accepts, calls, int(calls.max()))
        """For each item, of passing 1, 2, ... checks; NaN past its calls."""
        self.items = counts.items
        self.most_calls = int(counts.calls.max())
        self.usual_calls = max(int(calls) for calls in set(counts.calls) if 2 * counts.items_with(calls) >= self.items)
        """R: the most calls that at least half of the items had."""

    @cached_property
    def observed(self) -> Floats:
        """The share that passes 1 to `most_calls` checks, in each resample."""
        return moments.moments(self.counts.accepts, self.counts.calls, self.most_calls, self.counts.weights)

    @cached_property
    def fit(self) -> Acceptance:
        """The Beta fit to each resample."""
        return fit_beta(self.counts.accepts, self.counts.calls, self.counts.weights)

    def moment(self, k: int) -> Estimate:
        """The observed share that passes k checks, among the items with that many calls."""
        known = ~np.isnan(self.chances[:, k - 1])
        return bounded_mean(self.chances[known, k - 1], self.units[known])

    @cached_property
    def _fit_to_rulings(self) -> tuple[Acceptance, Floats] | None:
        """The fit to the calls that gave a ruling, and their share. None unless there are nulls that look random."""
        accepts, calls, weights = self.counts.accepts, self.counts.calls, self.counts.weights
        rulings = calls - self.counts.nulls
        if not (weights[0] * (rulings >= 2)).any() or not _nulls_look_random(self.counts):
            return None
        return fit_beta(accepts, rulings, weights), (weights * rulings).sum(axis=1) / (weights * calls).sum(axis=1)

    def passing_if_nulls_are_random(self, depth: int) -> Floats:
        """The fitted share that passes 1 to `depth` checks in each resample, with nulls fitted apart.

        Nulls that strike any call alike keep every chance below 1, a shape that no Beta distribution has.
        """
        if self._fit_to_rulings is None:
            return self.fit.passing(depth)
        fit, ruled = self._fit_to_rulings
        return np.asarray(fit.passing(depth) * ruled[:, None] ** np.arange(1, depth + 1))

    def passing(self, depth: int) -> list[Estimate]:
        """The fitted share that passes 1 to `depth` checks."""
        columns = zip(self.fit.passing(depth).T, self.passing_if_nulls_are_random(depth).T, strict=True)
        curve = [_spanning(estimate(fitted, self.items), other) for fitted, other in columns]
        first = _as_observed(curve[0], self.moment(1))
        # No more pass later checks than the first, so no later lower limit lies above the first.
        return [first, *(replace(later, low=min(later.low or 0.0, first.low or 0.0)) for later in curve[1:])]

    def envelope(self, depth: int) -> tuple[Floats, Floats]:
        """Limits on the share that passes 1 to `depth` checks, for any distribution, with sampling error."""
        least, most = self.extremes(depth)
        low, high = limits(least, _ENVELOPE_TAIL)[0], limits(most, _ENVELOPE_TAIL)[1]
        # It assumes no more than the observed shares do, so it is never narrower. The last of them bounds the rest.
        seen = [self.moment(k) for k in range(1, min(depth, self.usual_calls) + 1)]
        seen += seen[-1:] * (depth - len(seen))
        return np.fmin(low, [each.low or 0.0 for each in seen]), np.fmax(high, [each.high or 0.0 for each in seen])

    def extremes(self, depth: int) -> tuple[Floats, Floats]:
        """The least and the most that can pass 1 to `depth` checks in each resample."""
        usual = self.usual_calls
        if depth <= usual:
            return self.observed[:, :depth], self.observed[:, :depth]
        least, most = moments.envelope(self._moments_of_the_same_items, depth)
        least[:, :usual] = most[:, :usual] = self.observed[:, :usual]
        return least, most

    @cached_property
    def _moments_of_the_same_items(self) -> Floats:
        """The envelope's bounds need not hold between moments of different items."""
        counts, enough = self.counts, self.counts.calls >= self.usual_calls
        return moments.moments(
            counts.accepts[enough], counts.calls[enough], self.usual_calls, counts.weights[:, enough]
        )

    def rho_v(self) -> Estimate:
        """The correlation of two calls on one item, with a note where few items bear on it."""
        first, second = self.observed[:, 0], self.observed[:, 1]
        reason = f"{'Every' if first[0] else 'No'} call accepted, so there is no variation to correlate."
        result = estimate(moments.rho_v(first, second), self.items, reason)
        accepts, calls, seen = self.counts.accepts, self.counts.calls, self.counts.weights[0]
        for verb, count in (("accepted", seen[accepts > 0].sum()), ("rejected", seen[accepts < calls].sum())):
            if result.value is not None and count < _FEW_ACCEPTED:
                return result.noting(f"Only {count:.0f} of these items were ever {verb}, too few to be sure.")
        return result


@dataclass(frozen=True)
class Measurement:
    """One verifier's estimates. A side is None where it has no items."""

    wrong: Side | None
    right: Side | None
    given_p0: float | None
    units: int

    @property
    def sides(self) -> list[Side]:
        """Those that have items, the wrong one first."""
        return [side for side in (self.wrong, self.right) if side]

    @property
    def items(self) -> int:
        """The number of items on both sides."""
        return sum(side.items for side in self.sides)

    @cached_property
    def p0(self) -> Floats | None:
        """The share of right answers in each resample; None when it was not given and one side has no items."""
        if self.given_p0 is not None:
            return np.full(len(self.sides[0].counts.weights), self.given_p0)
        if len(self.sides) < 2:
            return None
        wrong, right = (side.counts.weights.sum(axis=1) for side in self.sides)
        return np.asarray(right / (right + wrong))

    def right_share(self) -> Estimate:
        """p0, as given or as observed."""
        if self.given_p0 is not None:
            return Estimate(self.given_p0, n=self.items, note="Set by cascade.p0.")
        if self.p0 is None:
            return Estimate.undefined(self.missing, self.items)
        return bounded_mean(*self._labels_and_units)

    @cached_property
    def _labels_and_units(self) -> tuple[Bools, Ints]:
        """The wrong items, then the right ones."""
        units = np.concatenate([side.units for side in self.sides])
        return np.arange(self.items) >= (self.wrong.items if self.wrong else 0), units

    def _shipped_share(self, passing: list[Floats]) -> Estimate:
        return moments.shipped_share(np.concatenate(passing), *self._labels_and_units, self.given_p0)

    @cached_property
    def cascade(self) -> Cascade | None:
        """The fit. With p0 given and no right items, right answers are taken always to pass."""
        if self.wrong is None or self.p0 is None:
            return None
        return Cascade(self.p0, self.wrong.fit, self.right.fit if self.right else ALWAYS_ACCEPTED)

    @property
    def missing(self) -> str:
        """Why `cascade` is None."""
        return NO_WRONG if self.wrong is None else f"{NO_RIGHT} Add some, or set cascade.p0."

    @property
    def caveat(self) -> str | None:
        """What belongs beside every interval."""
        fewest = min(side.counts.units for side in self.sides)
        return "Few independent units, so this is rough." if fewest < _FEW_UNITS else None

    def summary(self, values: Floats, reason: str = NOTHING_SHIPS) -> Estimate:
        """The estimate and interval of a figure that rests on both sides, from its value in each resample."""
        return self._on_both_sides(estimate(values, self.items, reason))

    def _on_both_sides(self, result: Estimate) -> Estimate:
        return result if self.right else result.noting("Assumes that right answers always pass.")

    def reliability(self, depth: int) -> list[Estimate]:
        """The fitted share of right answers among those that pass 1 to `depth` checks."""
        if self.cascade is None or self.wrong is None or self.p0 is None:
            return [Estimate.undefined(self.missing, self.items)] * depth
        curve = [self.summary(column) for column in self.cascade.reliability(depth).T]
        if any(side.counts.nulls.any() for side in self.sides):
            right = self.right.passing_if_nulls_are_random(depth) if self.right else 1.0
            other = moments.reliability(self.p0[:, None], right, self.wrong.passing_if_nulls_are_random(depth))
            curve = [_spanning(result, column) for result, column in zip(curve, other.T, strict=True)]
        return [_as_observed(curve[0], self.observed_reliability(1)), *curve[1:]]

    def observed_reliability(self, k: int) -> Estimate:
        """The share of right answers among those that pass k checks, with no model."""
        if self.wrong is None or self.p0 is None:
            return Estimate.undefined(self.missing, self.items)
        n = sum(side.counts.items_with(k) for side in self.sides)
        if any(side.most_calls < k for side in self.sides):
            return Estimate.undefined("Only the right or only the wrong items had this many calls.", n)
        return replace(self._on_both_sides(self._shipped_share([each.chances[:, k - 1] for each in self.sides])), n=n)

    def lowest_ceiling(self) -> Estimate:
        """The reliability if every right answer passed, and every wrong one that passed the usual number of calls."""
        if self.wrong is None or self.p0 is None:
            return Estimate.undefined(self.missing, self.items)
        blind = self.wrong.chances[:, self.wrong.usual_calls - 1]
        if self.given_p0 is None:
            result = self._shipped_share([blind, np.ones(self.items - len(blind))])
        else:
            result = moments.shipped_share(blind, np.zeros(len(blind), dtype=bool), self.wrong.units, self.given_p0)
        return replace(result, n=self.items)

    def reliability_envelope(self, depth: int) -> tuple[Floats, Floats] | None:
        """Limits on reliability at 1 to `depth` checks that assume no distribution and allow for sampling error."""
        if self.wrong is None or self.p0 is None:
            return None
        least_wrong, most_wrong = self.wrong.extremes(depth)
        least_right, most_right = self.right.extremes(depth) if self.right else (1.0, 1.0)
        worst = np.nan_to_num(moments.reliability(self.p0[:, None], least_right, most_wrong), nan=0.0)
        best = np.nan_to_num(moments.reliability(self.p0[:, None], most_right, least_wrong), nan=1.0)
        low, high = limits(worst, _ENVELOPE_TAIL)[0], limits(best, _ENVELOPE_TAIL)[1]
        for index in range(min(depth, self.wrong.usual_calls)):
            seen = self.observed_reliability(index + 1)
            if seen.low is not None and seen.high is not None:
                low[index], high[index] = min(low[index], seen.low), max(high[index], seen.high)
        return low, high

    def regime(self) -> Regime | None:
        """Where the fitted curve heads; None without a fit."""
        return None if self.cascade is None else Regime(int(self.cascade.regime()[0]))

    def confidence(self, holds: Bools) -> Estimate:
        """The share of resamples in which something holds, kept off 0 and 1, which no finite number can show."""
        return Estimate((int(holds[1:].sum()) + 0.5) / len(holds), n=self.items, method=METHOD)

    def checks_needed(self, target: float, limit: int, *, independent: bool = False) -> Estimate:
        """The fewest checks that reach `target`, or null when it is unreachable.

        An upper limit of None says that it may be unreachable; a lower limit, that it may not.
        """
        if self.cascade is None:
            return Estimate.undefined(self.missing, self.items)
        cascade = self.cascade.independent() if independent else self.cascade
        reason = f"Unreachable: no number of checks up to {limit:,} gives {chosen_percent(target)}."
        return self.summary(cascade.checks_needed(target, limit), reason)


def measure(
    accepts: Ints,
    calls: Ints,
    right: Bools,
    units: Ints,
    *,
    resamples: int,
    rng: np.random.Generator,
    p0: float | None = None,
    nulls: Ints | None = None,
) -> Measurement:
    """The measurement from one entry for each item: at least one, each with two calls or more, `nulls` among them."""
    nulls = np.zeros_like(calls) if nulls is None else nulls
    resampled = resample(accepts, calls, nulls, right, units, resamples, rng)
    wrong_side, right_side = (
        Side(counts, accepts[own], calls[own], units[own]) if counts else None
        for counts, own in zip(resampled, (~right, right), strict=True)
    )
    return Measurement(wrong_side, right_side, p0, len(np.unique(units)))
