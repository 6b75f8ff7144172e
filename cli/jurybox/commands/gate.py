"""`jurybox gate`: fail a pipeline on a blocking or missing verdict."""

import sys
from pathlib import Path
from typing import Any

import click

from jurybox import progress
from jurybox.commands.options import config_option, input_options, required_inputs, setting, settings_of
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError, NoRecordsError
from jurybox.formatting import counted


@click.command()
@required_inputs
@setting(
    "--rule", "gate.rule", type=click.Choice(["all", "majority", "any"]), help="Judges that must accept. Default: all."
)
@setting(
    "--severity",
    "gate.severity",
    type=click.Choice(["low", "medium", "high", "critical", "never"]),
    help="Issues of this severity or above block, whatever the vote. Default: high.",
)
@setting("--require-coverage/--no-require-coverage", "gate.require_coverage", help="An acceptance needs coverage.")
@setting(
    "--require-evidence/--no-require-evidence",
    "gate.require_evidence",
    help="An acceptance needs a command that passed.",
)
@setting("--judge", "gate.judges", multiple=True, metavar="NAME", help="A judge that must rule; repeat for more.")
@setting("--strict/--no-strict", "gate.strict", help="Fail when a problem has no answer or a run failed. Default: yes.")
@setting("--log", "gate.log", metavar="FILE", help="Append each decision to this file, for build to read.")
@setting(
    "--bypass/--no-bypass",
    "gate.bypass",
    envvar="JURYBOX_GATE_BYPASS",
    show_envvar=True,
    help="In an emergency, let everything through.",
)
@config_option
@input_options
def gate(inputs: tuple[str, ...], **flags: Any) -> None:
    """Fail a pipeline on a blocking or missing verdict.

    Exits 1 on a rejection, a severe issue, a missing, null or unread ruling, a failed run, or an empty input.
    """
    from jurybox import gating

    bypass = bool(flags["gate__bypass"])
    review = gating.Review()
    try:
        settings = settings_of(flags)
        bypass = settings.gate.bypass
        review = gating.review(inputs, settings)
        if settings.gate.log:
            review.append_to(Path(settings.gate.log), bypass)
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
