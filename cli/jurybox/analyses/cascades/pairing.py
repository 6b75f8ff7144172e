"""Pair two reports' observed cascade figures, item by item. The fitted ones are compared by their own intervals."""

from collections.abc import Callable

from jurybox.analyses.judged_releases import measured
from jurybox.analyses.judges.pairing import OnSameItems, same_votes
from jurybox.report.diff.model import Measured
from jurybox.report.diff.releases import Releases
from jurybox.report.model import Scope
from jurybox.stats.differences import Difference
from jurybox.stats.paired_verdicts import PairedVerifier

_OF_VERIFIER: dict[str, Callable[[PairedVerifier, int, float | None], Difference | None]] = {
    "cascade.moment": lambda verifier, k, p0: verifier.moment(k),
    "cascade.right_moment": lambda verifier, k, p0: verifier.moment(k, label=1),
    "cascade.rho_v": lambda verifier, k, p0: verifier.rho_v(),
    "cascade.observed_reliability": PairedVerifier.reliability,
}


class PairedCascades(OnSameItems):
    """Every verifier's repeated calls in both releases."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        self._p0 = releases.new.settings.get("cascade", {}).get("p0")
        self._latest: dict[tuple[object, ...], tuple[PairedVerifier, bool]] = {}

    def measure_paired(self, metric: str, scope: Scope) -> Measured | None:
        config = self.config_of(scope) if metric in _OF_VERIFIER else None
        if config is None:
            return None
        # Rows come verifier by verifier, so one is kept at a time.
        key = scope["config"], scope["judge"], scope.get("slice")
        if key not in self._latest:
            old, new = config.of_judge(str(scope["judge"]))
            self._latest = {key: (PairedVerifier(old, new), same_votes(old, new))}
        verifier, identical = self._latest[key]
        return measured(_OF_VERIFIER[metric](verifier, int(scope.get("k", 1)), self._p0), identical, rescored=True)
