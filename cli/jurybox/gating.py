"""Decide which items a pipeline may ship."""

import codecs
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from jurybox.analyses.reasons import failed_its_check, has_coverage, last_trace
from jurybox.credentials import masked
from jurybox.errors import JuryboxError, NoRecordsError
from jurybox.formatting import counted
from jurybox.ingest.loading import survey
from jurybox.ingest.unread_rulings import empty_files, judges_with_columns, unread_rulings
from jurybox.records.dataset import Dataset
from jurybox.records.kinds import GATE_CONFIG, Issue, Verdict, run_item_id
from jurybox.settings import Settings
from jurybox.settings.gate import GateSettings
from jurybox.writing import append_lines, check_ordinary

Voter = tuple[str, str]
"""Config and judge."""

_OBSTACLES_NAMED = 20
_SEVERITY_WORDS = (
    ("none", "info", "note", "nit", "trivial"),
    ("low", "minor"),
    ("medium", "moderate", "warning"),
    ("high", "major", "error", "severe"),
    ("critical", "blocker", "fatal"),
)
_RANK = {word: rank for rank, words in enumerate(_SEVERITY_WORDS) for word in words}


@dataclass(frozen=True)
class Objection:
    """One reason to block an item."""

    judge: str
    reason: str
    issue: Issue | None = None

    def __str__(self) -> str:
        where = f"{self.issue.location or 'no location'}: {self.issue.claim or 'no claim'}" if self.issue else ""
        return ": ".join(part for part in (self.judge, self.reason, where) if part)


@dataclass(frozen=True)
class Decision:
    """Whether one item may ship."""

    item_id: str
    objections: tuple[Objection, ...]
    """Why the item is blocked; empty when it may ship."""

    def log_record(self, timestamp: str, bypass: bool) -> dict[str, Any]:
        """The decision as a verdict of the gate's own."""
        return {
            "item_id": self.item_id,
            "judge": "gate",
            "config": GATE_CONFIG,
            "verdict": bypass or not self.objections,
            "bypassed": bypass and bool(self.objections),
            "objections": [str(objection) for objection in self.objections],
            "timestamp": timestamp,
        }


@dataclass(frozen=True)
class Review:
    """All that the gate makes of an input."""

    decisions: Sequence[Decision] = ()
    obstacles: Sequence[tuple[str, str]] = ()
    """What blocks the whole input: its sort, and the instance."""
    gaps: Sequence[str] = ()
    """What was not ruled on, for the last line of the output."""

    def append_to(self, log: Path, bypass: bool) -> None:
        """Add each decision to the log."""
        # When the gate stops for another reason, the items that it would have accepted do not ship either.
        stops = tuple(Objection("", sort) for sort in dict.fromkeys(sort for sort, _ in self.obstacles))
        decisions = [replace(decision, objections=decision.objections + stops) for decision in self.decisions]
        now = datetime.now(UTC).isoformat()
        lines = "".join(json.dumps(decision.log_record(now, bypass)) + "\n" for decision in decisions)
        check_ordinary(log)
        if log.exists() and not _starts_with_a_record(log):
            raise JuryboxError(f"{log} is no log of records, so no decision is added to it. Choose another --log.")
        append_lines(log, masked(lines).encode())


def _starts_with_a_record(log: Path) -> bool:
    """A first line that a kill cut short counts, and so does an empty file."""
    with log.open("rb") as file:
        first = next(filter(bytes.strip, file), b'{"')
    return first.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b'{"')


def review(inputs: Sequence[str], settings: Settings) -> Review:
    """Read the inputs and decide. Raises NoRecordsError if one of them is empty."""
    found = survey(inputs, settings)
    dataset, log = found.dataset(), Path(settings.gate.log) if settings.gate.log else None
    if empty := [name for name in empty_files(found) if Path(name) != log]:
        raise NoRecordsError(f"{empty[0]}: no records. Run the step that writes it again.")
    unread = unread_rulings(found, dataset, log)
    obstacles = [("unread ruling", text) for text in unread[:_OBSTACLES_NAMED]]
    gaps = ["not every ruling could be read"] if unread else []
    if unanswered := _unanswered_problems(dataset):
        gaps.append(f"{counted(len(unanswered), 'problem has', 'problems have')} no answer")
    if failed := int(dataset.runs.failed.sum()):
        gaps.append(f"{counted(failed, 'run')} failed")
    if settings.gate.strict:
        obstacles += [("no answer", problem) for problem in unanswered[:_OBSTACLES_NAMED]]
        obstacles += [("no answer", gaps[-1])] if failed and not unanswered else []
    rules = structs.replace(
        settings.gate, judges=settings.gate.judges or tuple(judge.recorded_name for judge in settings.judge.judges)
    )
    return Review(decide(dataset, rules, judges_with_columns(found)), obstacles, gaps)


def decide(dataset: Dataset, rules: GateSettings, also_asked: Collection[str] = ()) -> list[Decision]:
    """A decision for every item that has a verdict or a text, and for every run that has an answer.

    `also_asked` are judges that the input names, whether or not they ever ruled.
    """
    verdicts: dict[str, dict[Voter, list[Verdict]]] = {item: defaultdict(list) for item in _awaiting(dataset)}
    planted = {dataset.items.ids[item] for item in np.flatnonzero(dataset.items.planted).tolist()}
    seen: set[Voter] = set()
    for row in range(len(dataset.verdicts)):
        verdict = dataset.verdicts.records.get(row)
        if verdict.config == GATE_CONFIG:
            continue
        rulings = verdicts.setdefault(verdict.item_id, defaultdict(list))
        if not rules.configs or verdict.config in rules.configs:
            rulings[verdict.config, verdict.judge].append(verdict)
            seen.add((verdict.config, verdict.judge))
    # A judge or config that was asked for and never ruled is still a voter, whose ruling is missing.
    seen |= {("", judge) for judge in {*rules.judges, *also_asked} if judge not in {judge for _, judge in seen}}
    seen |= {(config, "") for config in rules.configs if config not in {config for config, _ in seen}}
    voters = sorted(seen) or [("", "")]
    return [Decision(item, _objections(verdicts[item], voters, rules)) for item in sorted(verdicts.keys() - planted)]


def _unanswered_problems(dataset: Dataset) -> list[str]:
    """Those that some subject has not answered, and those that nothing but their own record speaks of."""
    runs = dataset.runs
    subjects = len(runs.subject.names)
    cells = np.unique((runs.problem.codes * subjects + runs.subject.codes)[~runs.failed])
    answers = np.bincount(cells // max(subjects, 1), minlength=len(runs.problem.names))
    untouched = dataset.problems.keys() - {*runs.problem.names, *dataset.items.problem.names, *dataset.items.ids}
    return sorted({runs.problem.names[code] for code in np.flatnonzero(answers < subjects).tolist()} | untouched)


def _awaiting(dataset: Dataset) -> list[str]:
    runs = map(dataset.runs.records.get, np.flatnonzero(~dataset.runs.failed).tolist())
    return [*dataset.texts, *(run.item_id or run_item_id(run.problem_id, run.subject, run.run_index) for run in runs)]


def _counting(calls: list[Verdict]) -> list[Verdict]:
    """An acceptance made with the author's reasoning in view cannot outvote the same judge's blind calls."""
    also_blind = any(verdict.context != "full" for verdict in calls)
    return [verdict for verdict in calls if not (also_blind and verdict.context == "full" and verdict.verdict)]


def _carries(acceptances: int, votes: int, rule: str) -> bool:
    return acceptances >= {"all": max(votes, 1), "majority": votes // 2 + 1, "any": 1}[rule]


def _objections(rulings: dict[Voter, list[Verdict]], voters: list[Voter], rules: GateSettings) -> tuple[Objection, ...]:
    vetoes: list[Objection] = []
    against: list[Objection] = []
    accepting = 0
    for config, judge in voters:
        name = judge if config in ("", "default") else f"{judge} ({config})".strip()
        calls = rulings.get((config, judge), [])
        refusals = [_refusal(name, verdict, rules) for verdict in _counting(calls)]
        if judge in rules.judges and all(verdict.verdict is None for verdict in _counting(calls)):
            vetoes.append(Objection(name, "no ruling" if calls else "no verdict"))
        if _carries(refusals.count([]), len(refusals), rules.rule):
            accepting += 1
        else:
            against += [objection for refusal in refusals for objection in refusal] or [Objection(name, "no verdict")]
        vetoes += [veto for verdict in calls for issue in verdict.issues or () if (veto := _veto(name, issue, rules))]
    vetoed = {(veto.judge, veto.issue) for veto in vetoes if veto.issue}
    outvoted = not _carries(accepting, len(voters), rules.rule)
    return tuple(dict.fromkeys(vetoes + [one for one in against if outvoted and (one.judge, one.issue) not in vetoed]))


def _refusal(name: str, verdict: Verdict, rules: GateSettings) -> list[Objection]:
    """Empty for an acceptance that counts."""
    if verdict.verdict is None:
        return [Objection(name, "no ruling")]
    if not verdict.verdict:
        return [Objection(name, "rejected", issue) for issue in verdict.issues or ()] or [Objection(name, "rejected")]
    if rules.require_coverage and not has_coverage(verdict):
        return [Objection(name, "accepted without coverage")]
    if failed_its_check(verdict):
        return [Objection(name, "accepted although its check failed")]
    if rules.require_evidence and last_trace(verdict) is None:
        return [Objection(name, "accepted without evidence")]
    return []


def _veto(name: str, issue: Issue, rules: GateSettings) -> Objection | None:
    if rules.severity == "never":
        return None
    severity = (issue.severity or "").strip().casefold()
    if severity not in _RANK:
        # It may be the grave one, and a gate errs towards stopping.
        return Objection(name, f"issue of unknown severity '{severity}'", issue)
    return Objection(name, f"{severity} issue", issue) if _RANK[severity] >= _RANK[rules.severity] else None
