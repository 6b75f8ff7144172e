"""Pair two reports' judged pass rates by problem, and say when their corrected rates describe the same runs."""

import numpy as np

from jurybox.analyses.consistency.pairing import ReleasedCells, failed_calls_rule, paired_subjects
from jurybox.analyses.corrected.rates import joined
from jurybox.analyses.judges.outcomes import JudgedItems
from jurybox.analyses.judges.pairing import OnSameItems
from jurybox.records.columns import ABSENT
from jurybox.report.diff.model import NotComparableError
from jurybox.report.diff.pairing import PairedOutcomes, in_one_numbering, matching_rows
from jurybox.report.diff.releases import LEAST_OVERLAP, require_alike
from jurybox.report.model import PARTS, Scope, row_key
from jurybox.report.outcomes import Outcomes, Units


def _by_problem(side: JudgedItems, metric: str, scope: Scope) -> Outcomes:
    """One subject's accepted or labelled share on each problem, weighted by its answers there."""
    tallies = side.judges[str(scope["config"]), str(scope["judge"])]
    values, labels = tallies.counts[0] / tallies.counts.sum(axis=0), side.label[tallies.rows]
    if metric == "corrected.labelled_rate":
        values = np.where(labels == ABSENT, np.nan, labels)
    own = (side.subject.equals(scope["subject"]) & ~side.planted)[tallies.rows] & ~np.isnan(values)
    answers = np.ones(int(own.sum()), np.int64)
    return Outcomes(side.problems.take(tallies.rows[own]), values[own], trials=answers).per_unit(weighted=True)


def _with_failed_calls(judged: Outcomes, cells: ReleasedCells) -> Outcomes:
    """With a failure for each failed call that the judge did not see, in the share of the answers that it saw."""
    if not (cells.errors.any() and len(judged)) or judged.weights is None:
        return judged
    known, units = in_one_numbering(judged.units, cells.units)
    place = matching_rows(units, known)
    seen = np.where(place == ABSENT, 0, judged.weights[place])
    lost = np.maximum(cells.errors - np.maximum(seen - cells.runs, 0), 0)
    rows = np.flatnonzero(lost)
    share = min(float(judged.weights.sum()) / max(int(cells.runs.sum()), 1), 1.0)
    more = units.take(rows)
    clusters = np.r_[known.cluster, known.cluster.max() + 1 + more.cluster]
    both = Units(joined(known.id, more.id), clusters, joined(known.slice, more.slice), joined(known.task, more.task))
    values = np.r_[judged.values, np.minimum(cells.grades.errors_total[rows] / lost[rows], 1)]
    weights = np.r_[judged.weights, share * lost[rows]]
    return Outcomes(both, values, weights=weights, trials=np.ceil(weights).astype(np.int64)).per_unit(weighted=True)


class PairedRates(OnSameItems):
    """A judge's rates for each subject in both releases."""

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        if self.configs is None or metric not in ("corrected.judged_rate", "corrected.labelled_rate"):
            return None
        old, new = (_by_problem(side, metric, scope) for side in self.configs.sides)
        cells = self.releases.shared(paired_subjects).get(str(scope["subject"]))
        if cells and (failed_calls_rule(self.releases.new) or failed_calls_rule(self.releases.old)) == "fail":
            old, new = map(_with_failed_calls, (old, new), cells.sides)
            # A report does not store which judged runs were failed calls, so its own figure may be out of reach.
            key = row_key(metric, {key: name for key, name in scope.items() if key not in PARTS})
            reports = self.releases.old, self.releases.new
            for report, rows, side in zip(reports, self.releases.rows, (old, new), strict=True):
                is_stated = failed_calls_rule(report) == "fail" and key in rows and len(side)
                stated = rows[key][1].value if is_stated else None
                if stated is not None and abs(stated - np.average(side.values, weights=side.weights)) > 1e-6:
                    return None
        paired = PairedOutcomes.of(old, new)
        # Each release may have had a fresh sample of its runs judged or labelled, which leaves too little to pair.
        return paired if paired.shared.sum() >= LEAST_OVERLAP * max(len(old), len(new)) else None

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if cells := self.releases.shared(paired_subjects).get(str(scope["subject"])):
            require_alike(cells.overlap)
            rules = [failed_calls_rule(report) for report in (self.releases.old, self.releases.new)]
            sides = zip((cells.old, cells.new), rules, strict=True)
            if rules[0] != rules[1] and any(side.errors.any() and rule != "fail" for side, rule in sides):
                raise NotComparableError("It cannot be paired, and only one side counts the failed calls.")
        else:
            super().check_like_for_like(metric, scope)
