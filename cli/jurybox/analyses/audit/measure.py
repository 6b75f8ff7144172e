"""Run every check on every judge, and list the disputes between judges and what the gate stopped."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from jurybox import formatting
from jurybox.analyses.audit.checks import CHECKS, AuditedJudge, Measure, Needs, Outcome
from jurybox.analyses.audit.findings import Flag, flag_findings, gate_finding
from jurybox.analyses.calls import Peers
from jurybox.analyses.chosen_labels import NO_FAIR_SAMPLE
from jurybox.analyses.contract import Readiness
from jurybox.analyses.cut_off import cut_off_findings, cut_off_rows
from jurybox.analyses.left_out import left_out
from jurybox.analyses.reasons import testable_grounds
from jurybox.analyses.study import Study
from jurybox.credentials import masked
from jurybox.formatting import counted
from jurybox.metrics import declaration
from jurybox.records.columns import ABSENT
from jurybox.records.kinds import GATE_CONFIG
from jurybox.report.model import Listing, Section
from jurybox.report.rows import published, row
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean

_GRAVITY = {"flagged": 0, "undecided": 1, "clear": 2}
_ITEMS_LISTED = {"flagged": 20, "undecided": 20, "clear": 3}
_DISPUTES_LISTED = 1000
_GROUNDS_LENGTH = 300


class CheckLine(NamedTuple):
    """A check that could be made of one verifier, with the number of items behind it."""

    config: str
    judge: str
    check: str
    status: str
    metric: str
    bad_side: str
    threshold: float | None
    items: int


class ItemLine(NamedTuple):
    """An item that shows a check's fault."""

    config: str
    judge: str
    check: str
    item_id: str


class DisputeLine(NamedTuple):
    """An item that one judge rejects and another accepts, each with grounds."""

    config: str
    item_id: str
    rejecting: str
    accepting: str


class DecisionLine(NamedTuple):
    """The items that met one decision of the gate, counted by label."""

    decision: str
    wrong: int
    right: int
    unlabelled: int


CHECKS_MADE = Listing("audit_checks", "The audit's checks that could be made", CheckLine)
ITEMS_BEHIND = Listing("audit_items", "The plainest items behind each check", ItemLine)
ARBITRATION = Listing("arbitration", "Opposite rulings with grounds", DisputeLine)
GATE_LOG = Listing("gate_log", "The gate's logged decisions, by label", DecisionLine)


def readiness(study: Study) -> Iterator[Readiness]:
    """The line of `check`: how many judges there are to audit."""
    found = len({calls.judge for calls in study.judges})
    yield Readiness.of("audit", found, counted(found, "judge"), "verdicts")


def measure(study: Study) -> Section:
    """Each check's ruling on each verifier, with the disputes, the replies cut off and the gate's log."""
    section = Section()
    section.start(CHECKS_MADE, ITEMS_BEHIND, ARBITRATION)
    flags: list[Flag] = []
    for config, judges in study.calls.items():
        peers = Peers(judges, len(study.dataset.items))
        verifiers = [AuditedJudge(study, peers, calls) for calls in judges]
        for verifier in verifiers:
            for name, check in CHECKS.items():
                flags += _record(section, verifier, name, check.measure(verifier))
        _record_disputes(study, section, config, verifiers)
    section.findings = flag_findings(flags, several_configs=len(study.calls) > 1)
    _add_cut_off(study, section)
    _add_gate_log(study, section)
    return section


def _add_cut_off(study: Study, section: Section) -> None:
    verdicts = study.dataset.verdicts
    rows = cut_off_rows("audit.cut_off", [(calls.scope, verdicts.cut_off[calls.all_rows]) for calls in study.judges])
    # A judge that rules first is often cut off on purpose, and loses nothing by it.
    unruled = verdicts.cut_off & (verdicts.verdict == ABSENT)
    lost = [unruled[calls.all_rows] for calls in study.judges]
    effect = f"That left {counted(sum(int(own.sum()) for own in lost), 'call')} without a ruling."
    harmed = max((float(own.mean()) for own in lost), default=0)
    section.metrics += rows
    section.findings += cut_off_findings(rows, "from judges", effect, harmed)
    section.findings.sort(key=lambda finding: finding.level != "serious")


def _record(section: Section, verifier: AuditedJudge, check: str, outcome: Outcome) -> list[Flag]:
    """Add a check's rows and lines to the section, and return its flag if it raised one."""
    config, judge, scope = verifier.calls.config, verifier.calls.judge, verifier.calls.scope
    finding = partial(row, "audit.finding", scope | {"check": check})
    if isinstance(outcome, Needs):
        section.metrics.append(finding(Estimate.undefined(f"Needs {outcome.what}.")))
        return []
    deciding = min(outcome, key=lambda measure: _GRAVITY[measure.status])
    measured = {measure.metric: row(measure.metric, scope, measure.estimate) for measure in outcome}
    section.metrics += [finding(_ruling(deciding)), *measured.values()]

    blamed = np.flatnonzero(deciding.blame > 1e-9)
    worst_first = deciding.items[blamed[np.argsort(-deciding.blame[blamed], kind="stable")]]
    behind = worst_first[np.sort(np.unique(worst_first, return_index=True)[1])]
    threshold = published(deciding.threshold)
    made = CheckLine(config, judge, check, deciding.status, deciding.metric, deciding.bad_side, threshold, len(behind))
    section.add(CHECKS_MADE, [made])
    ids, most = verifier.dataset.items.ids, _ITEMS_LISTED[deciding.status]
    listed = behind if verifier.study.with_excerpts else behind[:most]
    lines = (ItemLine(config, judge, check, ids[item]) for item in listed.tolist())
    section.add_cut(ITEMS_BEHIND, lines, most)
    if deciding.status != "flagged":
        return []
    ends = [abs(end) for end in (deciding.estimate.low, deciding.estimate.high) if end is not None]
    return [Flag(check, measured[deciding.metric], min(abs(end - deciding.threshold) for end in ends))]


def _ruling(measure: Measure) -> Estimate:
    n, threshold = measure.estimate.n, formatting.number(measure.threshold, declaration(measure.metric).unit)
    if measure.status == "undecided":
        return Estimate.undefined(f"Too little data to tell: the interval spans the threshold of {threshold}.", n)
    if measure.status == "clear" and measure.reaches_threshold:
        return Estimate(0, n=n, note=f"A fault is not ruled out: the interval reaches the threshold of {threshold}.")
    return Estimate(int(measure.status == "flagged"), n=n)


def _record_disputes(study: Study, section: Section, config: str, verifiers: list[AuditedJudge]) -> None:
    """List the items on which two judges rule opposite ways and both give grounds that someone could test."""
    objections: dict[str, dict[str, str]] = defaultdict(dict)
    defences: dict[str, dict[str, str]] = defaultdict(dict)
    for verifier in verifiers:
        for verdict in verifier.counted_details.values():
            if verdict.verdict is not None and (grounds := masked(testable_grounds(verdict) or "")):
                opening = grounds if len(grounds) <= _GROUNDS_LENGTH else grounds[:_GROUNDS_LENGTH] + "…"
                (defences if verdict.verdict else objections)[verdict.item_id].setdefault(verifier.calls.judge, opening)
    found = [
        DisputeLine(config, item, rejecting, accepting)
        for item in sorted(objections)
        for rejecting in objections[item]
        for accepting in defences[item]
        if accepting != rejecting
    ]
    listed = found[:_DISPUTES_LISTED]
    section.add_cut(ARBITRATION, found, _DISPUTES_LISTED)
    if study.with_excerpts and study.settings.site.include_text:
        section.excerpts.setdefault("arbitration", {})[config] = [
            (objections[case.item_id][case.rejecting], defences[case.item_id][case.accepting]) for case in listed
        ]
    reason = f"Only the first {_DISPUTES_LISTED:,} of prompt {config} are listed."
    section.left_out += left_out("audit", "disputes", len(found) - len(listed), reason)


def _add_gate_log(study: Study, section: Section) -> None:
    verdicts, items = study.dataset.verdicts, study.dataset.items
    if GATE_CONFIG not in verdicts.config.names:
        return
    rows = np.flatnonzero(verdicts.config.equals(GATE_CONFIG))
    gated = np.unique(verdicts.item[rows])
    # An item that got through even once has shipped.
    stopped = ~np.isin(gated, verdicts.item[rows[verdicts.verdict[rows] == 1]])
    forced = [row for row in rows.tolist() if verdicts.records.fields(row).get("bypassed")]
    bypassed = np.isin(gated, verdicts.item[forced])
    label, fair = items.label[gated], study.fair(GATE_CONFIG).items.label[gated]
    for name, decided in (("stopped", stopped), ("passed", ~stopped & ~bypassed), ("bypassed", bypassed)):
        counts = (int((decided & (label == code)).sum()) for code in (0, 1, ABSENT))
        section.add(GATE_LOG, [DecisionLine(name, *counts)])

    def stopped_share(code: int, name: str) -> Estimate:
        if study.lacks_fair_labels(GATE_CONFIG):
            return Estimate.undefined(NO_FAIR_SAMPLE)
        if not (fair == code).any():
            return Estimate.undefined(f"No item in the gate's log is labelled {name}.")
        return bounded_mean(stopped[fair == code], items.cluster[gated[fair == code]])

    caught = row("gate.defects_stopped", {}, stopped_share(0, "wrong"))
    alarms = row("gate.false_alarms", {}, stopped_share(1, "right"))
    section.metrics += [caught, alarms]
    section.findings.append(
        gate_finding(caught, alarms, gated=len(gated), stopped=int(stopped.sum()), bypassed=int(bypassed.sum()))
    )
