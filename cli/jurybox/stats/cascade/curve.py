"""A cascade's curves from its parameters alone.

Parameters are numbers, or arrays of one shape such as a value per resample. Curves add a last axis, for 1 to `depth`
checks. A mean and a correlation describe a Beta distribution together with its limits, which a and b cannot.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, expit, logit, xlogy

from jurybox.arrays import Floats, Ints

_NO_SPREAD = 1e-8
"""Below this correlation the Beta function loses more to rounding than the spread adds."""
_TIE = 1e-9


class Regime(IntEnum):
    """Where reliability heads as checks are added without end."""

    TURNS_DOWN = -1
    PLATEAUS = 0
    IMPROVES = 1


class Acceptance:
    """How the chance of passing one check varies over answers: `rho` 0 is no spread, and 1 is all or nothing."""

    def __init__(self, mean: ArrayLike, rho: ArrayLike = 0.0) -> None:
        self.mean: Floats = np.asarray(mean, dtype=np.float64)
        self.rho: Floats = np.asarray(rho, dtype=np.float64)

    @classmethod
    def from_beta(cls, a: float, b: float) -> "Acceptance":
        """The acceptance whose chances follow Beta(a, b)."""
        return cls(a / (a + b), 1 / (a + b + 1))

    @cached_property
    def a(self) -> Floats:
        """The Beta distribution's first shape. Infinite with no spread."""
        return self._shape(self.mean)

    @cached_property
    def b(self) -> Floats:
        """The second shape: the smaller it is, the more answers nearly always pass. Infinite with no spread."""
        return self._shape(1 - self.mean)

    def _shape(self, share: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(share == 0, 0.0, share * (1 - self.rho) / self.rho)

    def stop_shares(self, depth: int) -> Floats:
        """The share of the survivors so far that each check stops."""
        mean, rho = self.mean[..., None], self.rho[..., None]
        before = np.arange(depth)
        with np.errstate(invalid="ignore"):
            return (1 - mean) * np.where(before == 0, 1.0, (1 - rho) / (1 - rho + before * rho))

    def evidence(self, depth: int) -> Floats:
        """ln(m_j / m_j+1) for each check, where m_j is the share that passes j checks."""
        with np.errstate(divide="ignore"):
            return np.asarray(-np.log1p(-self.stop_shares(depth)))

    def log_passing(self, depth: int) -> Floats:
        """The logarithm of `passing`."""
        return -np.cumsum(self.evidence(depth), axis=-1)

    def passing(self, depth: int) -> Floats:
        """The share that passes all of 1 to `depth` checks."""
        return np.exp(self.log_passing(depth))

    @cached_property
    def _log_beta(self) -> Floats:
        return np.asarray(betaln(self.a, self.b))

    def log_passing_at(self, checks: ArrayLike) -> Floats:
        """The log share that passes `checks` checks: one finite number, or one for each set of parameters."""
        k, a, b = np.asarray(checks, dtype=np.float64), self.a, self.b
        constant = (self.rho < _NO_SPREAD) | (self.mean == 0) | (self.mean == 1)
        with np.errstate(invalid="ignore"):
            spread = np.where(self.rho == 1, xlogy(k > 0, self.mean), betaln(a + k, b) - self._log_beta)
        return np.where(constant, xlogy(k, self.mean), spread)


ALWAYS_ACCEPTED = Acceptance(1.0)


def _share(log_odds: Floats) -> Floats:
    """Long odds are not certainty, so they never round to 1."""
    return np.where(log_odds == np.inf, 1.0, np.minimum(expit(log_odds), 1 - 1e-14))


@dataclass(frozen=True)
class Cascade:
    """A verifier's acceptance of wrong and of right answers, and how common the right ones are."""

    p0: float | Floats
    """The share of answers that are right before any check, strictly between 0 and 1."""
    wrong: Acceptance
    right: Acceptance = ALWAYS_ACCEPTED

    def independent(self) -> "Cascade":
        """The same mean acceptances, were the checks independent."""
        return Cascade(self.p0, Acceptance(self.wrong.mean), Acceptance(self.right.mean))

    def log_odds(self, depth: int) -> Floats:
        """The log-odds that an answer is right once it passes 1 to `depth` checks; NaN where nothing ships."""
        with np.errstate(invalid="ignore"):
            gain = self.right.log_passing(depth) - self.wrong.log_passing(depth)
        return np.asarray(np.asarray(logit(self.p0))[..., None] + gain)

    def reliability(self, depth: int) -> Floats:
        """The share of right answers among those that pass 1 to `depth` checks."""
        return _share(self.log_odds(depth))

    def reliability_at(self, checks: ArrayLike) -> Floats:
        """Reliability after `checks` checks: one finite number, or one for each set of parameters."""
        with np.errstate(invalid="ignore"):
            gain = self.right.log_passing_at(checks) - self.wrong.log_passing_at(checks)
        return _share(logit(self.p0) + gain)

    def regime(self) -> Ints:
        """The `Regime` of each set of parameters."""
        wrong, right = self.wrong, self.right
        tied = np.isclose(wrong.b, right.b, rtol=_TIE, atol=0)
        by_tails = np.where(tied, Regime.PLATEAUS, np.where(wrong.b > right.b, Regime.IMPROVES, Regime.TURNS_DOWN))
        regime = np.where(np.isinf(wrong.b) & np.isinf(right.b), np.sign(right.mean - wrong.mean), by_tails)
        regime = np.where(wrong.mean == 0, Regime.PLATEAUS, regime)
        return np.where(right.mean == 0, Regime.TURNS_DOWN, regime).astype(np.int64)

    def turn(self) -> Floats:
        """Check j + 1 helps only while j is below this. Infinite when every further check helps."""
        wrong, right, regime = self.wrong, self.right, self.regime()
        first_helps = right.mean > wrong.mean
        with np.errstate(divide="ignore", invalid="ignore"):
            # (a_beta b_alpha - a_alpha b_beta) / (b_beta - b_alpha), in a form that holds when one b is infinite.
            crossing = (1 / (1 - right.mean) - 1 / (1 - wrong.mean)) / (1 / wrong.b - 1 / right.b)
        endless = (regime == Regime.IMPROVES) | ((regime == Regime.PLATEAUS) & first_helps)
        turn = np.where(endless, np.inf, np.where(first_helps, crossing, 0.0))
        one_check_does_all = (wrong.mean == 0) | (wrong.b == 0)
        return np.where(one_check_does_all, first_helps, turn)

    def best_depth(self) -> Floats:
        """The fewest checks that give the highest reliability: 0 when checking only harms, infinite with no turn."""
        turn = self.turn()
        return np.where(turn > 0, np.maximum(np.ceil(turn - _TIE), 1), 0.0)

    def checks_needed(self, target: float, limit: int = 1000) -> Floats:
        """The fewest checks that reach `target`; infinite when no number up to `limit` does."""
        goal = target * (1 - 1e-12)
        enough = np.minimum(self.best_depth(), limit)
        reachable = self.reliability_at(enough) >= goal
        # Up to the best depth the curve may dip and then only rises, so it crosses the goal once.
        short = np.where(reachable, 0.0, enough)
        while np.any(enough - short > 1):
            middle = np.ceil((short + enough) / 2)
            reached = self.reliability_at(middle) >= goal
            short, enough = np.where(reached, short, middle), np.where(reached, middle, enough)
        return np.where(np.asarray(self.p0) >= goal, 0.0, np.where(reachable, enough, np.inf))
