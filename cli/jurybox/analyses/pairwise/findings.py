"""The rows of preferences, as sentences."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from jurybox.analyses.pairwise.declaration import BIASES, JUDGES, STANDINGS, SURVIVAL, BiasLine, SurvivalLine
from jurybox.analyses.pairwise.standings import OWN_FAMILY
from jurybox.analyses.stand_in import stand_in_sentences, with_a_yes_leading
from jurybox.formatting import counted, interval, joined, spelled
from jurybox.records.judgements import SIDES
from jurybox.report.model import Finding, Level, Report, Row, Section, View
from jurybox.report.rows import Headline, in_points, quoted, shown
from jurybox.stats.ceiling import WEAK_AGREEMENT, StandIn

SERIOUS_BIAS = 0.2
_MANY_NULLS = 0.1
_MOSTLY_TIES = 0.9
_MOST_STAND_INS_LEADING = 2
_TILES = {"pairwise.accuracy": "picks the better answer", "pairwise.human_agreement": "agrees with a person"}
_LEANS = {
    "position": (
        "has a position bias{}: it favours the answer shown first",
        "has a position bias{}: it favours the answer shown second",
    ),
    "length": ("prefers longer answers more than the gold does{}", "prefers shorter answers more than the gold does{}"),
    "self": (
        "prefers its own family's answers more than the gold does{}",
        "prefers other families' answers more than the gold does{}",
    ),
}
_REMEDIES = {
    "position": "Ask in both orders, and count a win only when they agree.",
    "length": "Read pairs on which it differs from the gold, to see which is right, and its rankings at equal length.",
    "self": "Let a judge of another family rank this one's models.",
}


def configs_of(results: View) -> list[View]:
    """A view of each config that has preferences, the leading one first."""
    return [results.within(config=name) for name in dict.fromkeys(line.config for line in results.lines(JUDGES))]


def groups_of(config: View) -> dict[str, list[list[str]]]:
    """For each judge that ranks models, the groups of models that met: the largest first, and each from its best."""
    groups: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for line in config.lines(STANDINGS):
        groups[line.judge].setdefault(line.group, []).append(line.subject)
    return {judge: list(own.values()) for judge, own in groups.items()}


def findings(
    section: Section, stand_ins: Mapping[tuple[str, str], StandIn], margin: float, *, withheld: bool
) -> list[Finding]:
    """Each config's findings, the answer first, and then all biases.

    `stand_ins` goes by config and judge. `withheld` says that chosen gold or votes were left out.
    """
    configs, found = configs_of(section.within()), []
    under = {each["config"]: f" under the prompt {each['config']}" * (len(configs) > 1) for each in configs}
    for config in configs:
        name = config["config"]
        results = {judge: result for (own, judge), result in stand_ins.items() if own == name}
        of_judges = list(_of_judges(config, configs, under[name], withheld))
        of_judges += _of_people(config, results, margin, under[name])
        of_models = list(_of_models(config, configs, under[name]))
        # Without gold or people the ranking is the answer, and what cannot be said follows it.
        own = of_judges + of_models if of_judges and of_judges[0].level == "info" else of_models + of_judges
        found += own if config is configs[0] else [replace(each, overview=False) for each in own]
    passing = [{"config": config, "judge": judge} for (config, judge), own in stand_ins.items() if own.answer == "yes"]
    found = with_a_yes_leading(found, "pairwise.advantage", passing)
    # The overview names the worst case of each bias, under whichever config.
    flagged = [(line, config) for config in configs for line in config.lines(BIASES) if line.flagged]
    flagged.sort(key=lambda entry: -abs(entry[0].size or 0))
    worst = {line.bias: line for line, _ in reversed(flagged)}
    return found + [
        _bias(config.within(judge=line.judge), line, under[line.config], leads=worst[line.bias] is line)
        for line, config in flagged
    ]


def _of_judges(config: View, configs: Sequence[View], under: str, withheld: bool) -> Iterator[Finding]:
    judges = [config.within(judge=line.judge) for line in config.lines(JUDGES) if not line.human]
    if not judges:
        return
    for metric, target in (("pairwise.accuracy", "the gold"), ("pairwise.human_agreement", "a person")):
        if rows := _highest_first(judges, metric):
            yield _accuracy(rows, configs, target, under)
            break
    else:
        if not withheld:
            yield _without_gold(config, judges)
    for votes in config.defined("pairwise.n_eff"):
        detail = f"From how their errors correlate: {quoted(votes)}"
        for drawn in config.defined("pairwise.n_eff_drawn"):
            detail += f" when all see the same order, and {quoted(drawn)} with an order drawn for each"
        headline = f"{spelled(len(judges)).capitalize()} judges are worth {votes.value:.1f} independent votes{under}."
        yield Finding.about(votes, "info", headline, f"{detail}. {votes.note or ''}".strip())
    for judge in judges:
        yield from _abstentions(judge, under)
        yield from _own_lean(judge, under)


def _highest_first(judges: Sequence[View], metric: str) -> list[Row]:
    return sorted((row for judge in judges for row in judge.defined(metric)), key=lambda row: -(row.value or 0))


def _accuracy(rows: list[Row], configs: Sequence[View], target: str, under: str) -> Finding:
    best, worst = rows[0], rows[-1]
    headline = f"{best.scope['judge']} agrees with {target} on {shown(best)} of pairs{under}"
    detail = f"{best.scope['judge']}: {quoted(best)} on {counted(best.n, 'pair')}."
    if worst is not best:
        headline += f", and {worst.scope['judge']} on {shown(worst)}"
        detail += f" {worst.scope['judge']}: {quoted(worst)}."
        detail += f" They are the highest and lowest of {len(rows)} judges." if len(rows) > 2 else ""
    everywhere = _highest_first([config.within(judge=best.scope["judge"]) for config in configs], best.metric)
    if len(everywhere) > 1:
        low, high = (f"{shown(row)} ({row.scope['config']})" for row in (everywhere[-1], everywhere[0]))
        detail += f" Over its {len(everywhere)} prompts, {best.scope['judge']} runs from {low} to {high}."
    return Finding.about(best, "info", f"{headline}.", detail)


def _without_gold(config: View, judges: Sequence[View]) -> Finding:
    detail = "No judged pair has a gold or a person's vote."
    for most in _highest_first(judges, "pairwise.longer_rate")[:1]:
        detail += (
            f" {most.scope['judge']} picks the longer answer in {quoted(most)} of calls, which may be bias, or the"
            " longer answers may be better."
        )
    for alpha in config.defined("pairwise.alpha"):
        detail += f" The judges agree with an alpha of {quoted(alpha)}, which does not show that they are right."
    who = f"{judges[0]['judge']} is" if len(judges) == 1 else "the judges are"
    return Finding.about(
        ("pairwise.accuracy", judges[0].scope),
        "caution",
        f"This data cannot tell whether {who} right.",
        detail,
        "Give a sample of the pairs a `preferred`, or have people vote on them.",
    )


def _abstentions(judge: View, under: str) -> Iterator[Finding]:
    if (nulls := judge.row("pairwise.null_share")) and (nulls.value or 0) >= _MANY_NULLS:
        headline = f"{judge['judge']} gave no ruling in {shown(nulls)} of its calls{under}."
        detail = f"That is {quoted(nulls)}. They count as errors, and are left out of its rankings."
        advice = "Read those replies, and mend the prompt or the pattern."
        yield Finding.about(nulls, "caution", headline, detail, advice, overview=False)
    if (ties := judge.row("pairwise.tie_share")) and (ties.value or 0) >= _MOSTLY_TIES:
        headline = f"{judge['judge']} calls {shown(ties)} of pairs a tie{under}, so it tells little apart."
        advice = "Ask it to choose a side, or check how its replies were read."
        yield Finding.about(ties, "caution", headline, f"That is {quoted(ties)} of its calls.", advice)


def _own_lean(judge: View, under: str) -> Iterator[Finding]:
    if judge.defined("pairwise.self_bias"):
        return
    for rate in judge.defined("pairwise.own_rate"):
        headline = f"{judge['judge']} judges its own family, and gives it {shown(rate)} of those pairs{under}."
        detail = "Without enough gold, self-preference cannot be told from better answers."
        for excess in judge.defined("pairwise.own_excess"):
            detail = f"The other judges give them less by {in_points(excess)}. {detail}"
        yield Finding.about(rate, "caution", headline, detail, _REMEDIES["self"])


def _bias(judge: View, line: BiasLine, under: str, *, leads: bool) -> Finding:
    (row,), size = judge.rows(f"pairwise.{line.bias}_bias"), line.size or 0.0
    if line.bias == "position":
        detail = f"Being shown first changes an answer's win rate by {in_points(row)}."
        for first in judge.defined("pairwise.first_rate"):
            detail = f"It picks the first answer in {shown(first)} of the calls that chose a side. {detail}"
    else:
        gold = "the longer one" if line.bias == "length" else "its own family's"
        detail = f"Its accuracy changes by {in_points(row)} when the gold is {gold}. Noise in the gold can do this too."
    return Finding.about(
        row,
        "serious" if line.bias == "position" and abs(size) >= SERIOUS_BIAS else "caution",
        f"{line.judge} {_LEANS[line.bias][size < 0].format(under)}.",
        f"{detail} {row.note}" if row.note else detail,
        _REMEDIES[line.bias],
        overview=leads,
    )


def _of_people(config: View, stand_ins: Mapping[str, StandIn], margin: float, under: str) -> Iterator[Finding]:
    for alpha in config.defined("pairwise.human_alpha"):
        detail = f"Krippendorff's alpha is {quoted(alpha)} on {counted(alpha.n, 'pair')}; 0 is chance."
        if (alpha.value or 0) < WEAK_AGREEMENT:
            advice = "Take their votes as weak gold, and sharpen the instructions."
            yield Finding.about(alpha, "caution", "The people hardly agree with each other.", detail, advice)
        else:
            headline = f"The people agree with each other with an alpha of {alpha.value:.2f}."
            yield Finding.about(alpha, "info", headline, detail, overview=False)
    results = sorted(stand_ins.items(), key=lambda entry: (entry[1].answer != "yes", -(entry[1].advantage.value or 0)))
    for place, (judge, result) in enumerate(results):
        constant = "" if result.constant is None else f"“{SIDES[int(result.constant)]}”"
        level: Level = "caution" if result.answer == "no" else "info"
        leads = place < _MOST_STAND_INS_LEADING and result.reason not in ("few people", "people disagree")
        about = "pairwise.advantage", config.scope | {"judge": judge}
        yield Finding.about(about, level, *stand_in_sentences(judge + under, result, margin, constant), overview=leads)


def _of_models(config: View, configs: Sequence[View], under: str) -> Iterator[Finding]:
    people = {line.judge for line in config.lines(JUDGES) if line.human}
    for place, (judge, groups) in enumerate(groups_of(config).items()):
        own, name, leads = config.within(judge=judge), "the people" if judge in people else judge, place == 0
        (rank,) = own.rows("pairwise.rank", subject=groups[0][0])
        leader = _leader(own, rank, name, groups, under, leads)
        yield leader if judge in people else replace(leader, detail=leader.detail + _other_leaders(own, configs))
        survival = [line for line in own.lines(SURVIVAL) if line.shown or line.turned]
        yield from (_at_equal_length(rank, name + under, line, leads) for line in survival if line.other is None)
        if others := [line for line in survival if line.other is not None]:
            yield _under_others(rank, name + under, others, leads)


def _leader(judge: View, rank: Row, name: str, groups: list[list[str]], under: str, leads: bool) -> Finding:
    largest, by = groups[0], f"Judged by {name}{under}"
    close = [model for model in largest if (row := judge.row("pairwise.rank", subject=model)) and row.low == 1]
    headline = f"{by}, {largest[0]} is the best of {counted(len(largest), 'model')}."
    if len(close) == len(largest):
        headline = f"{by}, none of {counted(len(largest), 'model')} is shown to be better."
    elif len(close) > 1:
        headline = f"{by}, {joined(close)} could each be the best of {len(largest)} models."
    elif OWN_FAMILY in (rank.note or ""):
        headline = f"{headline.removesuffix('.')}, but it is of the judge's own family."
    (best,), (worst,) = (judge.rows("pairwise.strength", subject=model) for model in (largest[0], largest[-1]))
    detail = f"Strengths run from {_strength(best)} for {largest[0]} down to {_strength(worst)} for {largest[-1]}."
    if len(groups) == 1:
        return Finding.about(rank, "info", headline, detail, overview=leads)
    return Finding.about(
        rank,
        "caution",
        f"The models that {name} compared fall into {spelled(len(groups))} groups that never met.",
        f"Each is ranked by itself. The largest: {headline} {detail}",
        "Judge some pairs across the groups, to put them on one scale.",
        overview=leads,
    )


def _other_leaders(judge: View, configs: Sequence[View]) -> str:
    """A sentence on whom the judge puts first under its other prompts; empty if it has none."""
    prompts: dict[str, list[str]] = defaultdict(list)
    for config in configs:
        if config["config"] != judge["config"] and (groups := groups_of(config).get(judge["judge"])):
            prompts[groups[0][0]].append(config["config"])
    leaders = [f"{model} under {joined(names)}" for model, names in prompts.items()]
    return f" With other prompts, the highest strength is that of {'; '.join(leaders)}." if leaders else ""


def _strength(row: Row) -> str:
    return quoted(row) if row.value is not None else interval(row.low, row.high, "score") or "no finite value"


def _at_equal_length(rank: Row, name: str, line: SurvivalLine, leads: bool) -> Finding:
    detail = f"Of the {counted(line.shown, 'difference')} between models that it shows, {line.upheld:,} still show"
    if not line.turned:
        headline = f"At equal length and position, no clear difference in the ranking by {name} turns round."
        return Finding.about(rank, "info", headline, f"{detail}.", overview=False)
    return Finding.about(
        rank,
        "caution",
        f"The ranking by {name} changes at equal length and position: {line.loser} passes {line.winner}.",
        f"{detail}. {counted(line.turned, 'pair of models changes', 'pairs of models change')} places, where one of "
        "the two rankings tells them apart.",
        "Quote both rankings. Longer answers may really be better, so neither is the true one.",
        overview=leads,
    )


def _under_others(rank: Row, name: str, lines: list[SurvivalLine], leads: bool) -> Finding:
    worst = max(lines, key=lambda line: (line.reversed, line.turned, -line.upheld))
    detail = (
        f"Of the {counted(worst.shown, 'difference')} between models that it shows, {worst.other} also shows "
        f"{worst.upheld:,}, and clearly reverses {worst.reversed or 'none'}."
    )
    if not worst.reversed:
        headline = f"No other judge clearly reverses the ranking by {name}."
        return Finding.about(rank, "info", headline, detail, overview=False)
    headline = (
        f"The ranking by {name} does not survive another judge: {worst.other} puts {worst.loser} above {worst.winner}."
    )
    return Finding.about(
        rank, "caution", headline, detail, "Name the judge wherever you quote a ranking.", overview=leads
    )


def headline(report: Report) -> Headline | None:
    """How often the best judge is right or, where that is not known, the strength of the leading model."""
    several = len(configs_of(report.within())) > 1
    for finding in report.findings_of("pairwise"):
        if finding.metric in _TILES and (row := report.row(finding.metric, **finding.scope)) and row.value is not None:
            about = f"the judge {row.scope['judge']}" + f", under the prompt '{row.scope['config']}'" * several
            return Headline(row, _TILES[row.metric], about)
    for finding in report.findings_of("pairwise"):
        row = report.row("pairwise.strength", **finding.scope) if finding.metric == "pairwise.rank" else None
        if finding.overview and row:
            judge = f"{row.scope['judge']}" + f" under the prompt '{row.scope['config']}'" * several
            return Headline(
                row,
                "highest strength",
                f"{row.scope['subject']}, judged by {judge}. The average is 0; a lead of 1 wins 73% of battles",
            )
    return None
