"""What a panel's figures mean, in sentences that claim no more than the intervals support."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from jurybox.analyses.judges.estimates import Estimates
from jurybox.formatting import compact, counted, joined, number
from jurybox.report.model import Finding, Level, Report, Row
from jurybox.report.rows import Headline, in_points, quoted, shown
from jurybox.stats.correlation import effective_votes, most_eigenvalue_by_noise

_POOR_KAPPA = 0.2
_ANOTHER_JUDGE = "Add another judge's verdicts on the same items to learn whether a vote would help."
_MORE_ITEMS = "Label more items, drawn at random; if all have a label, judge more first."
_DISAGREEMENT = 0.15
"""A check disagrees with the headline when its effective votes differ by more than this share."""


def panel_findings(estimates: Estimates, everyone: Sequence[Estimates], lead: Sequence[Finding]) -> list[Finding]:
    """One config's answers, and then its cautions. Only the answers of the first of `everyone` reach the overview.

    `lead`, unless it is empty, takes the place of the first answer.
    """
    panel, is_first = estimates.panel, estimates is everyone[0]
    if not panel.labelled:
        answers = [_unlabelled(estimates)]
    elif len(panel.judges) == 1:
        answers = [_single_judge(estimates)]
    else:
        answers = [_effective_votes(estimates), *_vote_against_best(estimates)]
    answers[:1] = lead or answers[:1]
    answers += _no_better_than_chance(estimates)
    if is_first and len(everyone) > 1:
        answers = [under_prompt(each, panel.config) for each in answers]
        answers[0] = replace(answers[0], detail=answers[0].detail + ("" if lead else _other_configs(everyone)))
    cautions = [*_below_constant(estimates), *_doubts_about_correlation(estimates), *_disagreeing_checks(estimates)]
    return [replace(each, overview=is_first and each in answers) for each in answers + cautions]


def under_prompt(finding: Finding, config: str) -> Finding:
    """The finding with its prompt in the headline, for a study that has several."""
    return replace(finding, headline=f"{finding.headline.removesuffix('.')} (prompt {config}).")


def _other_configs(everyone: Sequence[Estimates]) -> str:
    judges = everyone[0].panel.judges
    values = [each["panel.n_eff"].value for each in everyone if each.panel.judges == judges]
    votes = [value for value in values if value is not None]
    if len(votes) < 2:
        return ""
    span = f"{number(min(votes), 'votes')} to {number(max(votes), 'votes')}"
    return f" Over the {len(votes)} prompts with these judges, the estimate runs from {span}."


def _unlabelled(estimates: Estimates) -> Finding:
    alpha = estimates.view.row("panel.alpha")
    if alpha and alpha.value is not None:
        detail = f"Their agreement is Krippendorff's alpha {quoted(alpha)}. Judges that agree can be wrong together."
    else:
        detail = f"None of the {counted(len(estimates.panel.items), 'judged item')} has a label."
    return Finding.about(
        alpha or estimates["panel.n_eff"],
        "caution",
        "Without labels, the judges' errors cannot be measured.",
        detail,
        f"Label a random sample of the items, a hundred to begin with: {label_command(100)}.",
    )


def label_command(count: int) -> str:
    """The command that draws so many items for labelling, as Markdown code."""
    return f"`jurybox label INPUT... --count {count} --out labels.html`"


def _single_judge(estimates: Estimates) -> Finding:
    accuracy, judge = estimates["judge.accuracy"], estimates.panel.judges[0]
    if accuracy.value is None:
        headline = f"{judge} gave no ruling on a labelled item."
        return Finding.about(accuracy, "caution", headline, "Every call is null.", _ANOTHER_JUDGE)
    detail = f"Accuracy is {quoted(accuracy)} on {counted(accuracy.n, 'labelled item')}."
    for metric, kind in (
        ("judge.false_accept", "wrong items it accepts"),
        ("judge.false_reject", "right items it rejects"),
    ):
        if estimates[metric].value is not None:
            detail += f" Of {kind} {quoted(estimates[metric])}."
    return only_judge_finding(accuracy, detail)


def only_judge_finding(accuracy: Row, detail: str) -> Finding:
    """The answer for a config with one judge, whose accuracy has a value."""
    headline = f"{accuracy.scope['judge']} is the only judge, and is right on {shown(accuracy)} of calls."
    return Finding.about(accuracy, "info", headline, detail, _ANOTHER_JUDGE)


def _effective_votes(estimates: Estimates) -> Finding:
    n_eff, rho = estimates["panel.n_eff"], estimates["panel.rho"]
    if n_eff.value is None or n_eff.low is None or rho.low is None:
        headline = f"The effective votes of these {len(estimates.panel.judges)} judges cannot be measured."
        return Finding.about(n_eff, "caution", headline, n_eff.note or "", _MORE_ITEMS)
    detail = (
        f"Their errors correlate at {quoted(rho)} on {counted(rho.n, 'labelled item')}, "
        f"which leaves {quoted(n_eff)} effective votes."
    ) + (f" {n_eff.note}" if n_eff.note else "")
    if rho.low <= 0:
        detail += " The data do not show that they err together."
    return votes_finding(n_eff, estimates, detail)


def votes_finding(n_eff: Row, estimates: Estimates, detail: str) -> Finding:
    """The answer for a panel whose effective votes have a value. Its headline is as precise as their interval."""
    everyone = len(estimates.panel.judges)
    judges, low, whole = everyone - len(estimates.without_phi), n_eff.low or 0, round(n_eff.value or 0)
    these = f"These {judges} judges" if judges == everyone else f"{judges} of these {everyone} judges"
    if n_eff.high is None or n_eff.high >= everyone:
        headline = f"{these} are worth at least {_tenths_below(min(low, judges))} independent votes."
        return Finding.about(n_eff, "info", headline, detail, _MORE_ITEMS)
    if whole - 0.5 <= low and n_eff.high <= whole + 0.5 and whole < judges:
        worth = f"about {counted(whole, 'independent vote')}"
    else:
        worth = f"{_tenths_below(low)} to {-(-n_eff.high // 0.1) / 10:.1f} independent votes"
    level: Level = "serious" if n_eff.high <= judges / 2 else "caution" if n_eff.high <= 0.8 * judges else "info"
    advice = (
        f"Do not read their agreement as {judges} separate confirmations. "
        "A judge that errs on different items, or has evidence of its own, adds more than another like these."
    )
    return Finding.about(n_eff, level, f"{these} are worth {worth}.", detail, advice)


def _tenths_below(value: float) -> str:
    return f"{int(value * 10 + 1e-9) / 10:.1f}"


def _vote_against_best(estimates: Estimates) -> Iterator[Finding]:
    gain, vote = estimates["panel.majority_gain"], f"the {len(estimates.panel.judges)}-judge vote"
    if gain.low is None or gain.high is None:
        return
    best = estimates.best_judges[0]
    detail = (
        f"The majority is right on {quoted(estimates['panel.majority_accuracy'])} of {counted(gain.n, 'item')}, "
        f"and {best} on {quoted(estimates['panel.best_accuracy'])}, allowing for its being picked on the same items. "
        f"Independent judges of the same accuracies would reach {quoted(estimates['panel.independent_accuracy'])}."
    )
    if gain.high < 0:
        advice = f"Prefer {best} to this vote. The Plan page looks for a smaller panel that does better."
        yield Finding.about(gain, "serious", f"{best} alone beats {vote}.", detail, advice)
    elif gain.low > 0:
        advice = "Keep the vote if the gain is worth its cost. The Plan page looks for a cheaper panel."
        yield Finding.about(gain, "info", f"{vote.capitalize()} beats every single judge.", detail, advice)
    else:
        detail += f" The vote minus {best} is {in_points(gain)}."
        advice = (
            "Two judges tie whenever they differ, so their vote cannot beat the better one. Add a third, or use one."
            if len(estimates.panel.judges) == 2
            else "Label more items before paying for the whole panel."
        )
        yield Finding.about(gain, "caution", f"The data do not show that {vote} beats {best} alone.", detail, advice)


def _no_better_than_chance(estimates: Estimates) -> Iterator[Finding]:
    kappas = [row for row in estimates.view.rows("judge.kappa") if row.low is not None]
    if len(kappas) == len(estimates.panel.judges) and all((row.low or 0) <= 0 for row in kappas):
        best = max(kappas, key=lambda row: row.value or 0)
        yield Finding.about(
            best,
            "serious" if all((row.high or 1) < _POOR_KAPPA for row in kappas) else "caution",
            "No judge is shown to do better than chance.",
            f"The highest kappa with the labels is {quoted(best)}, for {best.scope['judge']}; guessing gives 0.",
            "Check the labels and how replies are parsed. Then label more items, or change the judge or its prompt.",
        )


def _below_constant(estimates: Estimates) -> Iterator[Finding]:
    rows = [row for row in estimates.view.rows("judge.accuracy") if row.scope["judge"] in estimates.below_constant]
    if not rows:
        return
    worst, constant = min(rows, key=lambda row: row.value or 0), estimates["panel.constant_accuracy"]
    rule = always(estimates.constant_answer)
    yield Finding.about(
        constant,
        "serious" if (worst.high or 1) < (constant.low or 0) else "caution",
        f"{joined(estimates.below_constant)} {'scores' if len(rows) == 1 else 'score'} below {rule}.",
        f"{rule.capitalize()} is right on {quoted(constant)} of the items, "
        f"and {worst.scope['judge']} on {quoted(worst)}.",
        "Such a judge pays only where the rarer mistake costs more. Read its false accepts and false rejects.",
    )


def always(accepting: bool) -> str:
    """A constant answer in words: 'always accepting' or 'always rejecting'."""
    return "always accepting" if accepting else "always rejecting"


def _doubts_about_correlation(estimates: Estimates) -> Iterator[Finding]:
    rho = estimates["panel.rho"]
    if estimates.without_phi:
        yield Finding.about(
            rho,
            "caution",
            f"No error correlation exists for {joined(estimates.without_phi)}.",
            "A judge has none when it is always right or always wrong on the items that it shares, or shares none.",
            "Such a judge is left out of the effective votes. Give every judge the same items, hard ones among them.",
        )
    if rho.value is not None and rho.value < -1e-9:
        yield Finding.about(
            rho,
            "caution",
            "The mean error correlation is negative.",
            f"It is {quoted(rho)}. Chance does this in small samples, as does a lenient judge beside a strict one.",
            "It adds no votes beyond one a judge. Read the correlation within each label.",
        )


def _disagreeing_checks(estimates: Estimates) -> Iterator[Finding]:
    """A caution for each other way of counting the effective votes that gives a different answer."""
    n_eff, rho = estimates["panel.n_eff"], estimates["panel.rho"]
    if n_eff.value is None or rho.value is None:
        return
    headline = n_eff.value

    def disagrees(votes: float) -> bool:
        return abs(votes / headline - 1) > _DISAGREEMENT

    eigenvalue = estimates["panel.n_eff_eigenvalue"]
    voting = len(estimates.panel.judges) - len(estimates.without_phi)
    fewest_by_noise = voting / most_eigenvalue_by_noise(voting, rho.value or 0, rho.n)
    if eigenvalue.value is not None and eigenvalue.value < fewest_by_noise and disagrees(eigenvalue.value):
        yield Finding.about(
            eigenvalue,
            "caution",
            "One mean correlation describes this panel poorly.",
            f"By the largest eigenvalue it has {quoted(eigenvalue)} effective votes, against {shown(n_eff)}.",
            "Read the heatmap for blocks of judges, and quote both figures.",
        )
    for name in ("wrong", "right"):
        part = estimates[f"panel.rho_{name}_items"]
        if part.value is None or part.low is None or part.high is None or part.low <= (rho.value or 0) <= part.high:
            continue
        if disagrees(effective_votes(voting, part.value)):
            more = "more" if part.value > (rho.value or 0) else "less"
            yield Finding.about(
                part,
                "caution",
                f"On {name} items the errors correlate {more} than overall.",
                f"There the mean correlation is {quoted(part)}, against {shown(rho)} on all items.",
                "The headline depends on the mix of right and wrong items. Use the figure for the kind that matters.",
            )
    other = estimates.view.row(f"panel.n_eff_{estimates.other_rule}")
    if other and other.value is not None and disagrees(other.value):
        yield Finding.about(
            other,
            "caution",
            "The effective votes depend on how null verdicts are counted.",
            f"With {estimates.other_rule.replace('_', ' ')} they are {quoted(other)}, against {shown(n_eff)}.",
            "Find out why the judges give no ruling, and quote the rule with the figure.",
        )


def headline(report: Report) -> Headline | None:
    """The front page's number: the leading config's effective votes, its one judge's accuracy, or their ceiling."""
    leading = (each for each in report.findings_of("judges") if each.overview and each.metric != "judge.advantage")
    first = next(leading, None)
    if first is None or "config" not in first.scope:
        return None
    config = report.within(config=first.scope["config"])
    about = f"under the prompt '{config['config']}'" if report.counts.get("configs", 0) > 1 else ""
    if first.metric == "panel.accuracy_ceiling" and (ceiling := config.row(first.metric)):
        return Headline(ceiling, "judges' mean accuracy, without labels", about, "at most {}")
    assisted = first.metric.startswith("assisted.")
    votes = config.row("assisted.n_eff" if assisted else "panel.n_eff")
    if votes and votes.value is not None:
        judges = len({pair.scope[key] for pair in config.defined("panel.phi") for key in ("judge", "other")})
        worth = f"what {judges} judges are worth {about}".strip()
        # Judges that guess are independent too.
        majority = config.row("assisted.majority_accuracy" if assisted else "panel.majority_accuracy")
        if majority and majority.value is not None and majority.note in (None, votes.note):
            worth += f". Their majority's accuracy is {compact(quoted(majority))}"
        return Headline(votes, "independent votes", worth, f"{{}} of {judges}")
    accuracies = config.rows("assisted.accuracy" if assisted else "judge.accuracy")
    if len(accuracies) == 1:
        return Headline(accuracies[0], "judge's accuracy", str(accuracies[0].scope["judge"]))
    return None
