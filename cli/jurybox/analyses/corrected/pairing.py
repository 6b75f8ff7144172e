"""Pair two reports' judged pass rates by problem, and say when their corrected rates describe the same runs."""

import numpy as np

from jurybox.analyses.consistency.pairing import paired_subjects
from jurybox.analyses.judges.outcomes import JudgedItems
from jurybox.analyses.judges.pairing import OnSameItems
from jurybox.records.columns import ABSENT
from jurybox.report.diff.pairing import PairedOutcomes
from jurybox.report.diff.releases import LEAST_OVERLAP, require_alike
from jurybox.report.model import Scope
from jurybox.report.outcomes import Outcomes


def _by_problem(side: JudgedItems, metric: str, scope: Scope) -> Outcomes:
    """One subject's accepted or labelled share on each problem, weighted by its answers there."""
    tallies = side.judges[str(scope["config"]), str(scope["judge"])]
    values, labels = tallies.counts[0] / tallies.counts.sum(axis=0), side.label[tallies.rows]
    if metric == "corrected.labelled_rate":
        values = np.where(labels == ABSENT, np.nan, labels)
    own = (side.subject.equals(scope["subject"]) & ~side.planted)[tallies.rows] & ~np.isnan(values)
    answers = np.ones(int(own.sum()), np.int64)
    return Outcomes(side.problems.take(tallies.rows[own]), values[own], trials=answers).per_unit(weighted=True)


class PairedRates(OnSameItems):
    """A judge's rates for each subject in both releases."""

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        if self.configs is None or metric not in ("corrected.judged_rate", "corrected.labelled_rate"):
            return None
        old, new = (_by_problem(side, metric, scope) for side in self.configs.items.sides)
        paired = PairedOutcomes.of(old, new)
        # Each release may have had a fresh sample of its runs judged or labelled, which leaves too little to pair.
        return paired if paired.shared.sum() >= LEAST_OVERLAP * max(len(old), len(new)) else None

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if cells := self.releases.shared(paired_subjects).get(str(scope["subject"])):
            require_alike(cells.overlap)
        else:
            super().check_like_for_like(metric, scope)
