"""Count the replies that ran out of room, for subjects and judges alike."""

from collections.abc import Sequence

from jurybox.arrays import Bools
from jurybox.report.model import Finding, Level, Row, Scope
from jurybox.report.rows import row
from jurybox.stats.estimate import Estimate

_NAMED = 5
_NOTABLE = 0.01
_SERIOUS = 0.1


def cut_off_rows(metric: str, replies: Sequence[tuple[Scope, Bools]]) -> list[Row]:
    """A row for each scope, with the count of its replies that were cut off.

    There are none unless some reply is marked: most logs do not say how a reply ended, and a 0 would vouch for them.
    """
    rows = [row(metric, scope, Estimate(int(cut.sum()), n=len(cut))) for scope, cut in replies if len(cut)]
    return rows if any(entry.value for entry in rows) else []


def tally(entry: Row | None) -> str:
    """A row's count out of its n: '3 of 1,200'. Empty for no row."""
    return f"{entry.value:,.0f} of {entry.n:,}" if entry else ""


def cut_off_findings(rows: Sequence[Row], whose: str, effect: str, harmed: float | None = None) -> list[Finding]:
    """One finding for all of `rows`, or none if no reply was cut off.

    Its level follows the share that was `harmed`, or else the largest share that was cut off.
    """
    affected = sorted((entry for entry in rows if entry.value), key=_share, reverse=True)
    if not affected:
        return []
    worst, count = affected[0], sum(entry.value or 0 for entry in rows)
    named = [f"{tally(entry)} for {_name(entry.scope)}" for entry in affected[:_NAMED]]
    more = f", and some for {len(affected) - _NAMED:,} more" if len(affected) > _NAMED else ""
    replies, were = sum(entry.n for entry in rows), "was" if count == 1 else "were"
    harmed = _share(worst) if harmed is None else harmed
    level: Level = "serious" if harmed >= _SERIOUS else "caution" if harmed else "info"
    headline = f"{count:,.0f} of the {replies:,} replies {whose} {were} cut off."
    detail = f"A limit on length stopped {', '.join(named)}{more}. {effect}"
    advice = "Raise `max_tokens`, or the model's context, and collect them again."
    return [Finding.about(worst, level, headline, detail, advice, overview=harmed >= _NOTABLE)]


def _share(entry: Row) -> float:
    return (entry.value or 0) / entry.n


def _name(scope: Scope) -> str:
    return str(scope["subject"]) if "subject" in scope else f"{scope['judge']} ({scope['config']})"
