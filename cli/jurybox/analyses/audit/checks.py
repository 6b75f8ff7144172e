"""The checks: what each is called and advises, what it is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from jurybox.analyses.audit.declaration import AuditSettings
from jurybox.analyses.calls import JudgeCalls, Peers
from jurybox.analyses.study import Study
from jurybox.arrays import Floats, Ints
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import Verdict
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean

Status = Literal["flagged", "undecided", "clear"]
FEWEST_FOR_CLEAR = 10


@dataclass(frozen=True)
class AuditedJudge:
    study: Study
    peers: Peers
    calls: JudgeCalls

    @property
    def dataset(self) -> Dataset:
        return self.study.dataset

    @property
    def limits(self) -> AuditSettings:
        return self.study.settings.of(AuditSettings)

    @cached_property
    def details(self) -> dict[int, Verdict]:
        """By row, the verdicts that give reasons, in any context."""
        verdicts = self.dataset.verdicts
        rows = self.calls.all_rows.start + np.flatnonzero(verdicts.has_detail[self.calls.all_rows])
        return {row: verdicts.records.get(row) for row in rows.tolist()}

    @cached_property
    def counted_details(self) -> dict[int, Verdict]:
        rows = self.calls.rows[self.calls.of(self.dataset.verdicts.has_detail)]
        return {row: self.details[row] for row in rows.tolist()}

    def units(self, items: Ints) -> Ints:
        return self.dataset.items.cluster[items]

    def share(self, metric: str, faults: Floats, items: Ints, threshold: float) -> "Measure":
        """The mean of `faults`, which run parallel to `items`, where less is better."""
        return Measure(metric, bounded_mean(faults, self.units(items)), threshold, items, faults)


@dataclass(frozen=True)
class Measure:
    metric: str
    estimate: Estimate
    threshold: float
    items: Ints
    blame: Floats
    """Parallel to `items`: above 0 for an item that shows the fault, and higher for a plainer case."""
    bad_side: Literal["above", "below", "either"] = "above"

    def is_past(self, value: float | None) -> bool:
        """None is an open upper end."""
        if value is None:
            return self.bad_side != "below"
        if self.bad_side == "below":
            return value < self.threshold
        return (abs(value) if self.bad_side == "either" else value) > self.threshold

    @property
    def reaches_threshold(self) -> bool:
        return self.is_past(self.estimate.low) or self.is_past(self.estimate.high)

    @property
    def status(self) -> Status:
        value, low, high = self.estimate.value, self.estimate.low, self.estimate.high
        spans_zero = self.bad_side == "either" and (low or 0) * (high or 0) < 0
        if self.is_past(low) and self.is_past(high) and not spans_zero:
            return "flagged"
        halfway = (None if end is None or value is None else (value + end) / 2 for end in (low, high))
        too_few = self.estimate.n < FEWEST_FOR_CLEAR and self.reaches_threshold
        return "undecided" if too_few or any(map(self.is_past, halfway)) else "clear"


@dataclass(frozen=True)
class Needs:
    """The data cannot support the check."""

    what: str


Outcome = list[Measure] | Needs


@dataclass(frozen=True)
class Check:
    title: str
    fault: str
    """Completes a sentence that starts with the verifier's name."""
    cause: str
    remedy: str
    stop_rule: bool = False
    """When flagged, more work on the prompt is unlikely to pay."""


CHECKS = {
    "never_rejects": Check(
        "Never rejects",
        "accepts nearly every wrong answer",
        "It was asked whether the work looks right, and yes is the easy answer.",
        "Ask for a counter-example, not a review.",
    ),
    "misses_planted": Check(
        "Misses planted defects",
        "misses defects that were planted on purpose",
        "This kind of defect is beyond it, however the prompt is worded.",
        "Stop tuning the prompt, and hand this kind of defect to tools or people.",
        stop_rule=True,
    ),
    "echoes_author": Check(
        "Echoes the author",
        "repeats the author's words as its own reasons",
        "It sees the author's reasoning and follows it.",
        "Pass it only the task and the artefact.",
    ),
    "swayed_by_context": Check(
        "Swayed by context",
        "changes its verdict when it sees the author's reasoning",
        "The author's account stands in for a check of its own.",
        "Pass it only the task and the artefact.",
    ),
    "shared_blind_spot": Check(
        "Shares a blind spot",
        "accepts the same wrong answers as the other judges",
        "It reads the same material as they do, and is misled by the same things.",
        "Give it evidence of its own: tests to run, or sources to read.",
    ),
    "no_ruling": Check(
        "Gives no ruling",
        "often gives no ruling",
        "Its reply is cut off, or the prompt does not demand a verdict in a fixed form.",
        "Require a structured ruling, and treat a missing one as a rejection.",
    ),
    "flat_severity": Check(
        "One severity for all",
        "gives nearly every issue the same severity",
        "Nobody told it what separates the levels.",
        "Define each severity in your process, and put the definitions in the prompt.",
    ),
    "self_contradiction": Check(
        "Contradicts itself",
        "gives opposite verdicts on the same item",
        "It has no stable ground for those items, so sampling decides.",
        "Move those items to people.",
        stop_rule=True,
    ),
    "no_coverage": Check(
        "Accepts without coverage",
        "accepts without saying what it checked",
        "An empty list of issues is being taken for a pass.",
        "Treat such acceptances as unverified: `gate --require-coverage`.",
    ),
    "unbacked_claim": Check(
        "Claims without a trace",
        "claims checks that its evidence does not back",
        "It reports on its own work, and nothing compares the report with what ran.",
        "Trust commands and exit codes, not reports: `gate --require-evidence`.",
    ),
    "cost_without_catch": Check(
        "Costs more than it saves",
        "spends more on each defect it stops than redoing the work costs",
        "Defects are rare here, or it catches few of them.",
        "Cut the step, unless a shipped defect costs far more than a redo.",
        stop_rule=True,
    ),
}
