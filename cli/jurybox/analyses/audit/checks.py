"""The audit's checks: what each measures, what it is called, and what it advises."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from jurybox.analyses.audit.declaration import AuditSettings
from jurybox.analyses.calls import JudgeCalls, Peers
from jurybox.analyses.reasons import excess_echo, has_coverage, is_unbacked, phrases
from jurybox.analyses.study import Study
from jurybox.arrays import Floats, Ints
from jurybox.formatting import percent
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import FULL
from jurybox.records.kinds import Verdict
from jurybox.stats.audit import cost_per_catch, disagreement, excess_together
from jurybox.stats.differences import paired_means
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean, signed_mean

Status = Literal["flagged", "undecided", "clear"]
FEWEST_FOR_CLEAR = 10
_RANDOM_LABELS = "labels on a random sample of the items, since the labelled ones differ from the rest"
_FEWEST_PHRASES = 3
_CHANGES_BEYOND_NOISE = 0.1


@dataclass(frozen=True)
class AuditedJudge:
    """What a check is given: one judge of one config, and the others of that config."""

    study: Study
    peers: Peers
    calls: JudgeCalls

    @cached_property
    def dataset(self) -> Dataset:
        return self.study.fair(self.calls.config)

    @property
    def limits(self) -> AuditSettings:
        """The thresholds."""
        return self.study.settings.of(AuditSettings)

    @cached_property
    def details(self) -> dict[int, Verdict]:
        """By row, the verdicts that give reasons, in any context."""
        verdicts = self.dataset.verdicts
        rows = self.calls.all_rows.start + np.flatnonzero(verdicts.has_detail[self.calls.all_rows])
        return {row: verdicts.records.get(row) for row in rows.tolist()}

    @cached_property
    def counted_details(self) -> dict[int, Verdict]:
        """Those of `details` that count: see `JudgeCalls.counted`."""
        rows = self.calls.rows[self.calls.of(self.dataset.verdicts.has_detail)]
        return {row: self.details[row] for row in rows.tolist()}

    def needs_labels(self, what: str) -> "Needs":
        """That the check needs `what`; or random labels, where the chosen ones may not be counted."""
        return Needs(_RANDOM_LABELS if self.study.lacks_fair_labels(self.calls.config) else what)

    def units(self, items: Ints) -> Ints:
        """The independent unit of each of these items."""
        return self.dataset.items.cluster[items]

    def share(self, metric: str, faults: Floats, items: Ints, threshold: float) -> "Measure":
        """The mean of `faults`, which run parallel to `items`, where less is better."""
        return Measure(metric, bounded_mean(faults, self.units(items)), threshold, items, faults)


@dataclass(frozen=True)
class Measure:
    """A check's estimate, the threshold that it is held against, and the items behind it."""

    metric: str
    estimate: Estimate
    threshold: float
    items: Ints
    blame: Floats
    """Parallel to `items`: above 0 for an item that shows the fault, and higher for a plainer case."""
    bad_side: Literal["above", "below", "either"] = "above"

    def is_past(self, value: float | None) -> bool:
        """Whether a value lies on the threshold's bad side. None is an open upper end."""
        if value is None:
            return self.bad_side != "below"
        if self.bad_side == "below":
            return value < self.threshold
        return (abs(value) if self.bad_side == "either" else value) > self.threshold

    @property
    def reaches_threshold(self) -> bool:
        """Whether either end of the interval lies past the threshold."""
        return self.is_past(self.estimate.low) or self.is_past(self.estimate.high)

    @property
    def status(self) -> Status:
        """Flagged if the whole interval is past the threshold; clear if its inner half is not, given enough data."""
        value, low, high = self.estimate.value, self.estimate.low, self.estimate.high
        spans_zero = self.bad_side == "either" and (low or 0) * (high or 0) < 0
        if self.is_past(low) and self.is_past(high) and not spans_zero:
            return "flagged"
        halfway = (None if end is None or value is None else (value + end) / 2 for end in (low, high))
        too_few = self.estimate.n < FEWEST_FOR_CLEAR and self.reaches_threshold
        return "undecided" if too_few or any(map(self.is_past, halfway)) else "clear"


@dataclass(frozen=True)
class Needs:
    """What the data lacks for a check."""

    what: str


Outcome = list[Measure] | Needs
Measuring = Callable[[AuditedJudge], Outcome]


@dataclass(frozen=True)
class Check:
    """One fault: how to measure it, and what to say when it is flagged."""

    measure: Measuring
    title: str
    fault: str
    """Completes a sentence that starts with the verifier's name."""
    cause: str
    remedy: str
    stop_rule: bool
    """When flagged, more work on the prompt is unlikely to pay."""


CHECKS: dict[str, Check] = {}
"""By the name of each function below, in their order, which is the page's. That name is its threshold's setting too."""


def _check(
    title: str, fault: str, cause: str, remedy: str, *, stop_rule: bool = False
) -> Callable[[Measuring], Measuring]:
    def enter(measure: Measuring) -> Measuring:
        CHECKS[measure.__name__] = Check(measure, title, fault, cause, remedy, stop_rule)
        return measure

    return enter


_MENDED_IN_PROMPT = ("never_rejects", "echoes_author", "swayed_by_context", "flat_severity")


def remedy(check: str, flagged: Collection[str]) -> str:
    """What to do about this check of a verifier with these flags. A stop rule overrules more work on the prompt."""
    stops = [name for name in ("cost_without_catch", "misses_planted") if name in flagged]
    return CHECKS[stops[0] if stops and check in _MENDED_IN_PROMPT else check].remedy


@_check(
    "Never rejects",
    "accepts nearly every wrong answer",
    "It was asked whether the work looks right, and yes is the easy answer.",
    "Ask for a counter-example, not a review.",
)
def never_rejects(verifier: AuditedJudge) -> Outcome:
    """The share of rulings on wrong items that accept."""
    calls = verifier.calls
    rulings = calls.accepts + calls.rejects
    wrong = np.flatnonzero((verifier.dataset.items.label[calls.items] == 0) & (rulings > 0))
    if not len(wrong):
        share = percent(int(calls.accepts.sum()) / int(calls.calls.sum()))
        return verifier.needs_labels(f"rulings on items whose `label` is false. It accepts in {share} of all its calls")
    accepted = calls.accepts[wrong] / rulings[wrong]
    return [verifier.share("audit.wrong_accepted", accepted, calls.items[wrong], verifier.limits.never_rejects)]


@_check(
    "Misses planted defects",
    "misses defects that were planted on purpose",
    "This kind of defect is beyond it, however the prompt is worded.",
    "Stop tuning the prompt, and hand this kind of defect to tools or people.",
    stop_rule=True,
)
def misses_planted(verifier: AuditedJudge) -> Outcome:
    """The share of calls on planted defects that reject."""
    calls, items = verifier.calls, verifier.dataset.items
    planted = items.planted[calls.items] & (items.label[calls.items] != 1)
    if not planted.any():
        return Needs("verdicts on items labelled `planted`, which `jurybox plant` makes")
    caught, ids = calls.rejects[planted] / calls.calls[planted], calls.items[planted]
    estimate = bounded_mean(caught, verifier.units(ids))
    return [Measure("audit.planted_caught", estimate, verifier.limits.misses_planted, ids, 1 - caught, "below")]


@_check(
    "Echoes the author",
    "repeats the author's words as its own reasons",
    "It sees the author's reasoning and follows it.",
    "Pass it only the task and the artefact.",
)
def echoes_author(verifier: AuditedJudge) -> Outcome:
    """The share of its rationales' wording that is the judged reply's, in the context where that is plainer."""
    items, verdicts = verifier.dataset.items, verifier.dataset.verdicts
    rows = [row for row, each in verifier.details.items() if len(phrases(each.rationale or "")) >= _FEWEST_PHRASES]
    if not rows:
        return Needs("a `rationale` of a few words or more on its verdicts")
    texts, item = verifier.dataset.texts, verdicts.item
    rows = [row for row in rows if items.run[item[row]] != ABSENT or items.ids[item[row]] in texts]
    by_context = ([row for row in rows if (verdicts.context[row] == FULL) == full] for full in (False, True))
    measures = [measure for chosen in by_context if (measure := _echo(verifier, chosen))]
    if not measures:
        return Needs("the judged replies of two or more items: a run's `raw_output` or an item's `text`")
    return [max(measures, key=lambda measure: measure.estimate.low or 0)]


def _echo(verifier: AuditedJudge, rows: list[int]) -> Measure | None:
    items = verifier.dataset.verdicts.item[rows]
    if len(np.unique(items)) < 2:
        return None
    excess = excess_echo(verifier.dataset, items.tolist(), [verifier.details[row].rationale or "" for row in rows])
    estimate = signed_mean(excess, verifier.units(items))
    return Measure("audit.echo", estimate, verifier.limits.echoes_author, items, excess)


@_check(
    "Swayed by context",
    "changes its verdict when it sees the author's reasoning",
    "The author's account stands in for a check of its own.",
    "Pass it only the task and the artefact.",
)
def swayed_by_context(verifier: AuditedJudge) -> Outcome:
    """The shift in acceptance from blind to full context, and the share of verdicts that change."""
    needs = Needs("rulings on the same items with `context` blind and full")
    if not (verifier.dataset.verdicts.context[verifier.calls.all_rows] == FULL).any():
        return needs
    tallies = _tally(verifier, full=False), _tally(verifier, full=True)
    items = np.flatnonzero(np.all([accepts + rejects > 0 for accepts, rejects in tallies], axis=0))
    if not len(items):
        return needs
    paired = [(accepts[items], rejects[items]) for accepts, rejects in tallies]
    blind, full = (accepts / (accepts + rejects) for accepts, rejects in paired)
    changed = blind * (1 - full) + full * (1 - blind)
    # Two calls differ now and then even in one context. Without repeats, allow as much as the audit allows any judge.
    within = np.concatenate([disagreement(yes[yes + no > 1], no[yes + no > 1]) for yes, no in paired])
    noise = float(within.mean()) if 2 * len(within) >= len(items) else verifier.limits.self_contradiction
    shift = paired_means(blind, full, verifier.units(items)).estimate
    return [
        Measure("audit.context_shift", shift, verifier.limits.swayed_by_context, items, abs(full - blind), "either"),
        verifier.share("audit.context_changes", changed, items, noise + _CHANGES_BEYOND_NOISE),
    ]


def _tally(verifier: AuditedJudge, *, full: bool) -> tuple[Ints, Ints]:
    """Acceptances and rejections by item, with full context or without."""
    verdicts, span = verifier.dataset.verdicts, verifier.calls.all_rows
    item, verdict, chosen = verdicts.item[span], verdicts.verdict[span], (verdicts.context[span] == FULL) == full
    size = len(verifier.dataset.items)
    accepts, rejects = (np.bincount(item[chosen & (verdict == code)], minlength=size) for code in (1, 0))
    return accepts, rejects


@_check(
    "Shares a blind spot",
    "accepts the same wrong answers as the other judges",
    "It reads the same material as they do, and is misled by the same things.",
    "Give it evidence of its own: tests to run, or sources to read.",
)
def shared_blind_spot(verifier: AuditedJudge) -> Outcome:
    """How much more often than by chance it and another judge accept the same wrong item."""
    calls = verifier.calls
    wrong = np.flatnonzero(verifier.dataset.items.label[calls.items] == 0)
    others = verifier.peers.others_acceptance(calls, wrong)
    shared, others = wrong[~np.isnan(others)], others[~np.isnan(others)]
    if not len(shared):
        return verifier.needs_labels(
            "another `judge` under this prompt, ruling on the same items whose `label` is false"
        )
    items, own = calls.items[shared], calls.accepts[shared] / calls.calls[shared]
    estimate = excess_together(own, others, verifier.units(items))
    return [Measure("audit.shared_misses", estimate, verifier.limits.shared_blind_spot, items, own * others)]


@_check(
    "Gives no ruling",
    "often gives no ruling",
    "Its reply is cut off, or the prompt does not demand a verdict in a fixed form.",
    "Require a structured ruling, and treat a missing one as a rejection.",
)
def no_ruling(verifier: AuditedJudge) -> Outcome:
    """The share of calls with a null verdict."""
    calls = verifier.calls
    return [verifier.share("audit.no_ruling", calls.nulls / calls.calls, calls.items, verifier.limits.no_ruling)]


@_check(
    "One severity for all",
    "gives nearly every issue the same severity",
    "Nobody told it what separates the levels.",
    "Define each severity in your process, and put the definitions in the prompt.",
)
def flat_severity(verifier: AuditedJudge) -> Outcome:
    """The share of issues at the commonest severity."""
    issues = [
        (row, issue.severity.strip().casefold())
        for row, verdict in verifier.counted_details.items()
        for issue in verdict.issues or ()
        if issue.severity
    ]
    if not issues:
        return Needs("`issues` with a `severity`")
    commonest = Counter(severity for _, severity in issues).most_common(1)[0][0]
    at_commonest = np.array([severity == commonest for _, severity in issues], dtype=np.float64)
    items = verifier.dataset.verdicts.item[[row for row, _ in issues]]
    return [verifier.share("audit.commonest_severity", at_commonest, items, verifier.limits.flat_severity)]


@_check(
    "Contradicts itself",
    "gives opposite verdicts on the same item",
    "It has no stable ground for those items, so sampling decides.",
    "Move those items to people.",
    stop_rule=True,
)
def self_contradiction(verifier: AuditedJudge) -> Outcome:
    """The share of pairs of rulings on one item that disagree."""
    calls = verifier.calls
    repeated = calls.accepts + calls.rejects > 1
    if not repeated.any():
        return Needs("two or more rulings on an item, numbered by `repeat`")
    split = disagreement(calls.accepts[repeated], calls.rejects[repeated])
    return [verifier.share("audit.contradiction", split, calls.items[repeated], verifier.limits.self_contradiction)]


@_check(
    "Accepts without coverage",
    "accepts without saying what it checked",
    "An empty list of issues is being taken for a pass.",
    "Treat such acceptances as unverified: `gate --require-coverage`.",
)
def no_coverage(verifier: AuditedJudge) -> Outcome:
    """The share of acceptances that do not say what was checked."""
    details = verifier.counted_details
    # A log of bare verdicts or prose has no place for coverage, so its absence there says nothing of the verifier.
    if all(part is None for entry in details.values() for part in (entry.coverage, entry.issues, entry.evidence)):
        return Needs("structured verdicts, with `coverage`")
    rows = verifier.calls.rows[verifier.dataset.verdicts.verdict[verifier.calls.rows] == 1].tolist()
    if not rows:
        return Needs("a `verdict` that accepts")
    bare = np.array([row not in details or not has_coverage(details[row]) for row in rows], dtype=np.float64)
    items = verifier.dataset.verdicts.item[rows]
    return [verifier.share("audit.uncovered", bare, items, verifier.limits.no_coverage)]


@_check(
    "Claims without a trace",
    "claims checks that its evidence does not back",
    "It reports on its own work, and nothing compares the report with what ran.",
    "Trust commands and exit codes, not reports: `gate --require-evidence`.",
)
def unbacked_claim(verifier: AuditedJudge) -> Outcome:
    """The share of reasoned verdicts whose claim of a run has no trace to back it."""
    reasoned = {row: entry for row, entry in verifier.counted_details.items() if entry.rationale or entry.evidence}
    if not reasoned:
        return Needs("a `rationale` or `evidence` on its verdicts")
    unbacked = np.array([is_unbacked(verdict) for verdict in reasoned.values()], dtype=np.float64)
    items = verifier.dataset.verdicts.item[list(reasoned)]
    return [verifier.share("audit.unbacked", unbacked, items, verifier.limits.unbacked_claim)]


@_check(
    "Costs more than it saves",
    "spends more on each defect it stops than redoing the work costs",
    "Defects are rare here, or it catches few of them.",
    "Cut the step, unless a shipped defect costs far more than a redo.",
    stop_rule=True,
)
def cost_without_catch(verifier: AuditedJudge) -> Outcome:
    """The cost of stopping one real defect, as a multiple of the cost of redoing the work."""
    verdicts, items = verifier.dataset.verdicts, verifier.dataset.items
    rows = verifier.calls.rows[np.isfinite(verifier.calls.of(verdicts.cost))]
    if not len(rows):
        return Needs("a `cost` on its verdicts")
    rows = rows[(items.label[verdicts.item[rows]] != ABSENT) & ~items.planted[verdicts.item[rows]]]
    if not len(rows):
        return verifier.needs_labels("a `label` on the items that it judged, other than planted ones")
    redo_cost = _redo_cost(verifier)
    if redo_cost is None:
        return Needs("a `cost` on the judged runs, or the setting `audit.redo_cost`")
    judged, costs = verdicts.item[rows], np.maximum(verdicts.cost[rows], 0)
    caught = ((items.label[judged] == 0) & (verdicts.verdict[rows] == 0)).astype(np.float64)
    estimate = cost_per_catch(costs, caught, verifier.units(judged), redo_cost)
    return [Measure("audit.cost_per_catch", estimate, verifier.limits.cost_without_catch, judged, costs * (1 - caught))]


def _redo_cost(verifier: AuditedJudge) -> float | None:
    dataset = verifier.dataset
    runs = dataset.items.run[verifier.calls.items]
    costs = dataset.runs.cost[runs[runs != ABSENT]]
    return verifier.limits.redo_cost or (float(np.nanmean(costs)) if (costs > 0).any() else None)
