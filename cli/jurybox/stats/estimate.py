"""The result of every estimator, and the level of its interval."""

from dataclasses import dataclass, replace
from statistics import NormalDist

LEVEL = 0.95
TAIL = (1 - LEVEL) / 2
Z = NormalDist().inv_cdf(1 - TAIL)
ONE_UNIT = "One independent unit says nothing about the spread."


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0
    method: str | None = None
    note: str | None = None

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> "Estimate":
        """No value, and why."""
        return cls(None, n=n, note=reason)

    def noting(self, caveat: str) -> "Estimate":
        """With this added to its note."""
        return replace(self, note=f"{self.note} {caveat}" if self.note else caveat)

    def complement(self) -> "Estimate":
        """One minus a share."""
        value, low, high = (None if share is None else 1 - share for share in (self.value, self.high, self.low))
        return replace(self, value=value, low=low, high=high)
