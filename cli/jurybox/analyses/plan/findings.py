"""The plan in sentences: which judges, how many checks, and how many problems."""

from collections.abc import Mapping
from dataclasses import dataclass

from jurybox.formatting import chosen_percent, counted, joined, number, percent, spelled
from jurybox.report.model import Finding, Level, Row
from jurybox.report.rows import in_points, quoted
from jurybox.stats.plan.search import ChainTerms


@dataclass(frozen=True, kw_only=True)
class Panels:
    """How one config's chosen sub-panel compares with its best judge, all its judges and a constant answer."""

    single: Row
    panel: Row
    panel_gain: Row
    single_gain: Row
    constant: Row
    constant_rule: str
    replaced: bool
    """Another row of the table beat the sub-panel that `panel` describes, and is the chosen one."""
    beats_constant: bool
    cheaper: Row | None
    """The chosen row, where it was taken for being cheaper than that and not shown worse."""
    best: str
    chosen: list[str]
    """Empty where the constant answer does as well."""
    needed: int
    judges: int
    costs: tuple[float, float] | None
    """Of the chosen judges and of all, an item."""


@dataclass(frozen=True, kw_only=True)
class Chain:
    """How one config's chosen chain compares with its best single check and with no check."""

    reliability: Row
    lost: Row
    single: Row
    chosen: list[str]
    best: str
    keeps_enough: bool
    helps: bool
    """What it ships is right more often than unchecked answers are."""
    terms: ChainTerms


def _of_prompt(headline: str, row: Row) -> str:
    """The headline as a sentence, which names the row's prompt if that has a name."""
    config = row.scope["config"]
    return f"{headline}." if config == "default" else f"{headline} (prompt {config})."


def panel_finding(found: Panels) -> Finding:
    """Which judges to use for accuracy, and what they are shown to beat."""
    best, names, everyone = found.best, found.chosen, f"the {spelled(found.judges)}-judge vote"
    baseline = f"{found.constant_rule.capitalize()} scores {quoted(found.constant)}."
    if not names:
        return Finding.about(
            found.panel,
            "caution",
            _of_prompt(f"No choice of these judges is shown to beat {found.constant_rule}", found.panel),
            f"{baseline} On held-out problems the best single judge, {best}, scores {quoted(found.single)}.",
            "Use none of them for accuracy. If one kind of mistake costs more, go by false accepts and false rejects.",
        )
    panel_wins = len(names) > 1 and not found.replaced and (found.panel_gain.low or 0) > 0
    if panel_wins:
        headline = f"A sub-panel of {spelled(len(names))} beats the best single judge"
    elif names != [best]:
        headline = f"The cheapest adequate choice of judges is {joined(names, len(names))}"
    elif (found.single_gain.low or 0) > 0:
        headline = f"{best} alone beats {everyone}"
    elif (found.single_gain.high or 0) < 0:
        headline = f"{everyone.capitalize()} beats the best single judge"
    else:
        headline = f"The data cannot tell {best} alone from {everyone}"
    detail = (
        f"On held-out problems picking the best single judge (on all the data, {best}) scores {quoted(found.single)}: "
        f"{in_points(found.single_gain)} against {everyone}."
    )
    advice = f"Use {', '.join(names)}"
    advice += " alone." if len(names) == 1 else f", accepting on {found.needed} or more of their {len(names)} votes."
    if found.cheaper:
        detail = f"It scores {quoted(found.cheaper)}, and is not shown to be worse than any dearer choice. {detail}"
    elif names != [best]:
        gain = in_points(found.panel_gain)
        detail += f" Of a cheapest adequate choice, expect {quoted(found.panel)}: {gain} against {best}."
        advice += "" if panel_wins else f" It is not shown to beat {best} alone."
    if not found.beats_constant:
        advice += f" It is not shown to beat {found.constant_rule}."
    if found.costs:
        advice += f" It costs {number(found.costs[0])} an item, and all of them {number(found.costs[1])}."
    level: Level = "info" if found.beats_constant else "caution"
    headline = _of_prompt(headline, found.panel)
    # When the choice is the best judge alone, the overview has said so under Judges.
    return Finding.about(found.panel, level, headline, f"{detail} {baseline}", advice, overview=names != [best])


def chain_finding(found: Chain, target: float) -> Finding:
    """Whether the chosen chain reaches the target, or why no chain is advised."""
    chain, names = found.reliability, found.chosen
    if chain.value is None:
        detail = f"{chain.note} The judges reject, or give no ruling on, nearly everything."
        headline = _of_prompt("No chain of these judges ships an answer", chain)
        return Finding.about(chain, "caution", headline, detail, "See the Audit page.")
    who = f"{', then '.join(names)}{' alone' if len(names) == 1 else ''}"
    figures = (
        f"On held-out problems {quoted(chain)} of the answers that it ships are right, against "
        f"{percent(found.terms.p0)} unchecked, and it loses {quoted(found.lost)} of the right ones."
    )
    if not (found.keeps_enough and found.helps):
        if found.keeps_enough:
            headline, advice = "No chain of these judges ships better answers than no check", "Try other judges."
        else:
            headline = f"No chain of these judges keeps {chosen_percent(found.terms.min_kept)} of the right answers"
            advice = "Use none of them as a filter. Try judges that reject less, or lower `plan.min_kept`."
        return Finding.about(chain, "caution", _of_prompt(headline, chain), f"The nearest is {who}. {figures}", advice)
    if (chain.low or 0) >= target:
        verdict, advice = "reaches", "Ask them in this order, and stop at the first rejection."
    elif chain.high is not None and chain.high < target:
        verdict, advice = "falls short of", "Add a check of another kind, or lower the target."
    else:
        verdict, advice = "is not shown to reach", "Label more answers before relying on it."
    detail = f"It is {who}. {figures}"
    if names != [found.best]:
        detail += f" The best single check, {found.best}, gives {quoted(found.single)}."
    headline = _of_prompt(f"The best chain of judges {verdict} {chosen_percent(target)} reliability", chain)
    return Finding.about(chain, "info", headline, detail, advice)


def shipping_cost(cost: str, unit: str) -> str:
    """The clause that says what a shipped answer costs, in calls or in the user's unit."""
    return f"a shipped answer takes {cost} calls" if unit == "calls" else f"a shipped answer costs {cost}"


def checks_finding(found: Finding, rows: Mapping[str, Row], unit: str, step: str, stop: int) -> Finding:
    """What the planned checks bring, under the headline of `found`: what Cascades says of this verifier's target.

    `stop` is the number of checks past which more are known to do harm, or 0.
    """
    depth, cost = rows["plan.depth"], quoted(rows["plan.cost_per_shipped"])
    detail = (
        f"On the fitted curve, with {counted(int(depth.value or 0), 'check')} under prompt {found.scope['config']}, "
        f"{quoted(rows['plan.reliability'])} of shipped answers are right, {quoted(rows['plan.right_lost'])} of right "
        f"answers are lost, and {shipping_cost(cost, unit)}."
    )
    if depth.note:
        detail += f" {depth.note}"  # it holds the caveats of the fit too
    advice = found.advice
    if step == "another judge":
        detail += f" Another judge as the second check, against a repeat: {in_points(rows['plan.other_judge_gain'])}."
        advice = "Make the second check another of these judges, not a repeat."
    elif step == "another kind of judge":
        advice = "Do not rely on repeats. Add a different kind of judge, such as one that runs tests."
    if stop:
        advice = f"Stop repeating it at {counted(stop, 'check')}, even if checks are free. {advice}"
    level: Level = "caution" if found.level == "info" and depth.note else found.level
    # Apart from the advice of another judge, the overview has it all under Cascades.
    overview = step == "another judge"
    return Finding.about(rows["plan.reliability"], level, found.headline, detail, advice, overview=overview)


def problems_finding(pass_rate: Row, need: int, margin: float) -> Finding:
    """That this pass rate takes `need` problems to be known within the margin."""
    return Finding.about(
        pass_rate,
        "info",
        f"A pass rate within ±{100 * margin:g} points takes about {counted(need, 'problem')}.",
        f"That is for {pass_rate.scope['subject']}, which has {pass_rate.n:,} now.",
        "Add problems before repeats: repeats do not average out the differences between problems.",
    )
