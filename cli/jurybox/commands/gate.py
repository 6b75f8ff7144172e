import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.input_options import input_options
from jurybox.commands.options import config_option
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError, NoRecordsError

if TYPE_CHECKING:
    from jurybox.gating import Decision
    from jurybox.settings import Settings


_NAMED = 20


@dataclass(frozen=True)
class _Review:
    decisions: "Sequence[Decision]" = ()
    obstacles: Sequence[tuple[str, str]] = ()
    """What blocks the whole input: its sort, and the instance."""
    gaps: Sequence[str] = ()
    """What was not ruled on, for the verdict line."""


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--rule", type=click.Choice(["all", "majority", "any"]), help="Judges that must accept. Default: all.")
@click.option(
    "--severity",
    type=click.Choice(["low", "medium", "high", "critical", "never"]),
    help="Issues of this severity or above block, whatever the vote. Default: high.",
)
@click.option("--require-coverage/--no-require-coverage", default=None, help="An acceptance needs coverage.")
@click.option(
    "--require-evidence/--no-require-evidence", default=None, help="An acceptance needs a command that passed."
)
@click.option("--judge", "judges", multiple=True, metavar="NAME", help="A judge that must rule; repeat for more.")
@click.option("--strict/--no-strict", default=None, help="Also fail when a problem has no answer or a run failed.")
@click.option("--log", metavar="FILE", help="Append each decision to this file, for build to read.")
@click.option(
    "--bypass/--no-bypass",
    default=None,
    envvar="JURYBOX_GATE_BYPASS",
    show_envvar=True,
    help="In an emergency, let everything through.",
)
@config_option
@input_options
def gate(inputs: tuple[str, ...], config: Path | None, input_overrides: dict[str, Any], **rules: Any) -> None:
    """Fail a pipeline on a blocking or missing verdict.

    Exits 1 on a rejection, a severe issue, a missing, null or unread ruling, or an empty input.
    """
    from jurybox.configuration import load_settings
    from jurybox.formatting import counted

    flags = {f"gate.{name}": value for name, value in rules.items() if value != ()}
    bypass = bool(rules["bypass"])
    review = _Review()
    try:
        settings = load_settings(config, flags | input_overrides)
        bypass = settings.gate.bypass
        review = _review(inputs, settings)
        if settings.gate.log:
            _append(Path(settings.gate.log), review, bypass)
    except (JuryboxError, OSError) as error:
        if not (bypass or isinstance(error, NoRecordsError)):
            raise
        progress.warn(str(error))

    blocked = [decision for decision in review.decisions if decision.objections]
    reasons = [(decision.item_id, str(objection)) for decision in blocked for objection in decision.objections]
    for what, why in (*reasons, *review.obstacles):
        # One line each, so that a claim cannot pose as the gate's or a CI runner's own output.
        say(" ".join(f"{'BYPASSED' if bypass else 'BLOCKED'} {what}: {why}".split()))
    tally = f"{len(blocked):,} of {counted(len(review.decisions), 'item')}"
    gaps = "".join(f"; {gap}" for gap in review.gaps)
    if bypass:
        outcome = f"{tally} would have been blocked" if review.decisions else "no verdict could be read"
        notice = f"!!! GATE BYPASSED: everything goes through unchecked; {outcome}{gaps}. Turn the bypass off. !!!"
        if not sys.stdout.isatty():
            say(notice)
        click.secho(notice, err=True, fg="red", bold=True)
    elif blocked or review.obstacles or not review.decisions:
        say(f"Gate failed: {f'{tally} blocked' if review.decisions else 'an input holds nothing to rule on'}{gaps}.")
        sys.exit(1)
    else:
        say(f"Gate passed: {counted(len(review.decisions), 'item')} accepted{gaps}.")


def _review(inputs: tuple[str, ...], settings: "Settings") -> _Review:
    from jurybox.formatting import counted
    from jurybox.gating import decide, unanswered_problems
    from jurybox.ingest.finding.recognition import NO_RECORDS
    from jurybox.ingest.joining.doubts import judge_columns_found
    from jurybox.ingest.loading import survey

    found = survey(inputs, settings)
    dataset = found.dataset()
    # An empty file is what a judge's job leaves when it dies.
    empty = [shown for shown, file in found.files if not file.counts]
    empty += [shown for shown, reason in found.passed_over if "empty" in reason or reason == NO_RECORDS]
    if empty := [name for name in empty if not settings.gate.log or Path(name) != Path(settings.gate.log)]:
        raise NoRecordsError(f"{empty[0]}: no records. Run the step that writes it again.")

    missed = found.missed_rulings(Path(settings.gate.log).resolve() if settings.gate.log else None)
    missed += [
        f"{entry.count:,} {entry.what}: {entry.reason}"
        for entry in dataset.left_out
        if not entry.what.startswith("lines of")
    ]
    obstacles = [("unread ruling", text) for text in missed[:_NAMED]]
    gaps = ["not every ruling could be read"] if missed else []
    if unanswered := unanswered_problems(dataset):
        gaps.append(f"{counted(len(unanswered), 'problem has', 'problems have')} no answer")
    if failed := int(dataset.runs.failed.sum()):
        gaps.append(f"{counted(failed, 'run')} failed")
    if settings.gate.strict:
        obstacles += [("no answer", problem) for problem in unanswered[:_NAMED]]
        obstacles += [("no answer", gaps[-1])] if failed and not unanswered else []
    return _Review(decide(dataset, settings.gate, judge_columns_found(found.sink)), obstacles, gaps)


def _append(log: Path, review: _Review, bypass: bool) -> None:
    import json
    from datetime import UTC, datetime

    from jurybox.gating import Objection

    # When the gate stops for another reason, the items that it would have accepted do not ship either.
    stops = tuple(Objection("", sort) for sort in dict.fromkeys(sort for sort, _ in review.obstacles))
    decisions = [replace(decision, objections=decision.objections + stops) for decision in review.decisions]
    now = datetime.now(UTC).isoformat()
    lines = "".join(json.dumps(decision.log_record(now, bypass)) + "\n" for decision in decisions)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a+b") as file:
        file.seek(max(0, file.tell() - 1))
        # One write keeps parallel pipelines' lines apart; it starts a new line after one that a kill cut short.
        file.write((b"" if file.read(1) in (b"", b"\n") else b"\n") + lines.encode())
