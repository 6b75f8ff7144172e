"""What today's code makes of a report that an earlier release computed: which figures were corrected, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.report.model import Report, Row, Scope
from jurybox.site.paper.recomputing import agree, number_mismatches, recompute


@dataclass(frozen=True)
class Correction:
    metrics: tuple[str, ...]
    """Names, in which * stands for any text."""
    what: Literal["interval", "value", "reading"]
    """'value' allows any change to a row, or its loss. 'reading' explains one, and the bundle still fails."""
    why: str
    scope: Scope = field(default_factory=dict)

    def covers(self, row: Row) -> bool:
        return row.scope.items() >= self.scope.items() and any(fnmatchcase(row.metric, name) for name in self.metrics)


_ONE_TEST = "Differences now take the paired test of `diff`."
_BY_WORDING = ("*_similarity", "quadrant_*", "auroc", "expected_pass_rate", "wrong_share")

CORRECTIONS = (
    Correction(("*_difference", "*_drift", "panel.majority_gain", "audit.context_shift"), "interval", _ONE_TEST),
    Correction(("audit.finding",), "value", _ONE_TEST, {"check": "swayed_by_context"}),
    Correction(("cascade.*", "panel.best_accuracy"), "interval", "A share now has the same interval on every page."),
    Correction(("plan.*",), "value", "The plan's choices and intervals were corrected."),
    Correction(
        tuple(f"consistency.{name}" for name in _BY_WORDING),
        "reading",
        "The code of a reply is now its final code, where 0.1.0 could take a draft or reasoning for it.",
    ),
)
"""Every change since 0.1.0 to a released metric's rows. docs/upgrading.md says more on each."""

_UNLISTED = "These intervals are now computed otherwise."


@dataclass(frozen=True)
class Corrected:
    stated: Row
    now: Row | None
    why: str


@dataclass(frozen=True)
class Hindsight:
    corrected: list[Corrected] = field(default_factory=list)
    """Figures that follow from the inputs as they were stated, by a method that has been improved on."""
    mismatches: list[str] = field(default_factory=list)
    """Figures that do not follow from the inputs as those are read today."""
    causes: list[str] = field(default_factory=list)


def in_hindsight(stated: Report, inputs: Mapping[str, Path], machine: Mapping[str, Any]) -> Hindsight:
    """For a report that its own release has reproduced, so that no difference here comes from an edit."""
    then = f"jurybox {stated.tool_version}"
    try:
        today = recompute(stated, inputs, machine)
    except JuryboxError as error:
        cause = f"{then} misread these inputs or settings: it took what {__version__} refuses."
        return Hindsight([], [f"The inputs give no numbers today: {error}"], [cause])
    corrected, mismatches, likely = [], [], set()
    for row in stated.metrics:
        now = today.row(row.metric, **row.scope)
        if not (found := list(number_mismatches(row, now))):
            continue
        same_value = now is not None and now.n == row.n and agree(row.value, now.value)
        known = {each.what: each.why for each in CORRECTIONS if each.covers(row)}
        if why := known.get("value") or (same_value and known.get("interval")):
            corrected.append(Corrected(row, now, why))
        elif same_value:
            corrected.append(Corrected(row, now, _UNLISTED))
        else:
            mismatches += found
            if "reading" in known:
                likely.add(f"{then} seems to have misread these inputs. {known['reading']}")
    if not mismatches:
        return Hindsight(corrected)
    unknown = f"{then} read or measured these inputs otherwise than {__version__} does: see docs/upgrading.md."
    return Hindsight(corrected, mismatches, sorted(likely) or [unknown])
