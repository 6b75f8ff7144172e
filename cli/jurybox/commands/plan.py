"""`jurybox plan`: how many checks to run, and by which judges."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from jurybox.commands.options import config_option, input_options, optional_inputs, setting, settings_of
from jurybox.commands.summary import print_finding, print_simulated
from jurybox.commands.terminal import say

if TYPE_CHECKING:
    from jurybox.settings import Settings

_SHARE = click.FloatRange(0, 1)
_OPEN_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


def _judge_costs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, float] | None:
    try:
        return {name: float(cost) for name, cost in (entry.rsplit("=", 1) for entry in given)} or None
    except ValueError:
        raise click.BadParameter("write each as NAME=COST, such as gpt-4=0.03.") from None


@click.command()
@optional_inputs
@setting(
    "--target", "cascade.target", type=_OPEN_SHARE, help="Share of shipped answers that should be right. Default: 0.99."
)
@setting(
    "--p0",
    "cascade.p0",
    type=_OPEN_SHARE,
    help="Share right before any check. Default: as labelled; without data, 0.5.",
)
@setting("--check-cost", "plan.check_cost", type=float, help="Cost of one check, where the verdicts give none.")
@setting(
    "--judge-cost",
    "plan.costs",
    multiple=True,
    metavar="NAME=COST",
    callback=_judge_costs,
    help="One judge's cost a call.",
)
@setting(
    "--generation-cost", "plan.generation_cost", type=float, help="Cost of producing one candidate answer. Default: 0."
)
@click.option("--mean-acceptance", type=_SHARE, help="Without data: the chance that one check accepts a wrong answer.")
@click.option("--rho-v", type=_SHARE, help="Without data: the correlation of two checks on a wrong answer.")
@click.option("--right-acceptance", type=_SHARE, help="Without data: the same chance for a right answer. Default: 1.")
@click.option("--right-rho", type=_SHARE, help="Without data: the same correlation for a right answer. Default: 0.")
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON.")
@config_option
@input_options
def plan(inputs: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Say how many checks to run, and by which judges.

    Plans from INPUT, or with --mean-acceptance and --rho-v from those parameters alone.
    """
    given = {name: flags.pop(name) for name in ("mean_acceptance", "rho_v", "right_acceptance", "right_rho")}
    settings = settings_of(flags)
    parameters = {name: value for name, value in given.items() if value is not None}
    if not parameters:
        _from_data(inputs, settings, as_json)
    elif inputs or not {"mean_acceptance", "rho_v"} <= parameters.keys() or any(x != x for x in parameters.values()):
        raise click.UsageError("Give either INPUT, or numbers for both --mean-acceptance and --rho-v.")
    elif flags["plan__costs"]:
        raise click.UsageError("--judge-cost needs INPUT. Without data, give --check-cost.")
    else:
        _from_parameters(parameters, settings, as_json)


def _from_parameters(parameters: dict[str, float], settings: "Settings", as_json: bool) -> None:
    from jurybox.analyses.plan.checks import plan_from_parameters

    result = plan_from_parameters(settings, **parameters)
    say(json.dumps(asdict(result), indent=2) if as_json else "\n".join(result.sentences()))


def _from_data(inputs: tuple[str, ...], settings: "Settings", as_json: bool) -> None:
    import msgspec

    from jurybox.analyses.assemble import make_report
    from jurybox.analyses.plan.measure import MORE_DATA
    from jurybox.ingest import load

    report = make_report(load(inputs, settings), settings)
    findings = report.findings_of("plan")
    if as_json:
        metrics = [row for row in report.metrics if row.metric.startswith("plan.") or "checks_needed" in row.metric]
        tables = {name: table for name, table in report.tables.items() if name.startswith("plan_")}
        whole = {"simulated": report.simulated, "findings": findings, "metrics": metrics, "tables": tables}
        say(json.dumps(msgspec.to_builtins(whole)))
        return
    print_simulated(report)
    for finding in findings:
        print_finding(finding, with_advice=True)
    short = [need for need in MORE_DATA.read(report) if need.need and need.need > need.have]
    if short:
        say("\nMore data:")
    for need in short:
        amount = f"about {need.need:,} {need.counted_in}, now {need.have:,}"
        say(f"  {need.metric} ({need.of}), {need.goal}: {amount}")
    unplanned = [row for row in report.rows("plan.panel_accuracy") if row.value is None]
    for row in unplanned:
        say(f"No choice of judges for prompt {row.scope['config']}. {row.note}")
    if not findings and not unplanned:
        say("To plan checks, supply labelled items with repeated verdicts or several judges' verdicts.")
