"""The audit's flags and the gate's log, as findings."""

from dataclasses import dataclass

from jurybox.analyses.audit.checks import CHECKS, remedy
from jurybox.analyses.judges.findings import under_prompt
from jurybox.formatting import counted
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Level, Row
from jurybox.report.rows import quoted

_SERIOUS = (
    "misses_planted",
    "never_rejects",
    "unbacked_claim",
    "swayed_by_context",
    "self_contradiction",
    "cost_without_catch",
)
_ORDER = (*_SERIOUS, *(check for check in CHECKS if check not in _SERIOUS))
_ON_OVERVIEW = 2


@dataclass(frozen=True)
class Flag:
    """A check that flagged one verifier, and the row that decided it."""

    check: str
    measure: Row
    margin: float
    """How far past the threshold the interval's nearer end lies."""


def _finding(check: str, everyone: list[Flag], overview: bool, several_configs: bool) -> Finding:
    flags = [flag for flag in everyone if flag.check == check]
    worst = max(flags, key=lambda flag: flag.margin).measure
    judge, config = worst.scope["judge"], worst.scope["config"]
    figure = quoted(worst) if worst.value is not None else f"at least {worst.low:.3g}, as it stopped none"
    detail = f"{declaration(worst.metric).title}: {figure}."
    if len(flags) > 1:
        judges, configs = ({flag.measure.scope[key] for flag in flags} for key in ("judge", "config"))
        detail += (
            f" This is the plainest case among {counted(len(judges), 'judge')} in {counted(len(configs), 'prompt')}."
        )
    detail += " This meets a stop rule." if CHECKS[check].stop_rule else ""
    level: Level = "serious" if check in _SERIOUS else "caution"
    headline = f"{judge} {CHECKS[check].fault}."
    advice = remedy(check, [flag.check for flag in everyone if flag.measure.scope == worst.scope])
    finding = Finding.about(worst, level, headline, detail, advice, overview=overview)
    return under_prompt(finding, str(config)) if several_configs else finding


def flag_findings(flags: list[Flag], *, several_configs: bool) -> list[Finding]:
    """A finding for each check that flagged anyone, the gravest first."""
    flagged = [check for check in _ORDER if any(flag.check == check for flag in flags)]
    return [
        _finding(check, flags, check in _SERIOUS and position < _ON_OVERVIEW, several_configs)
        for position, check in enumerate(flagged)
    ]


def gate_finding(caught: Row, alarms: Row, *, gated: int, stopped: int, bypassed: int) -> Finding:
    """What the gate stopped, from its shares of the wrong and the right items and its counts of all items."""
    headline = f"The gate stopped {stopped:,} of {counted(gated, 'item')}"
    headline += f", and a bypass let {bypassed:,} more through." if bypassed else "."
    shares = [f"{quoted(row)} of the {name} ones" for row, name in ((caught, "wrong"), (alarms, "right")) if row.n]
    detail = f"Among labelled items it stopped {' and '.join(shares)}." if shares else caught.note or ""
    advice = "Label stopped and passed items alike, or these shares describe only the ones that drew attention."
    return Finding.about(caught, "caution" if bypassed else "info", headline, detail, advice)
