"""The Preferences page: for each config the judges, the people and the models."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import altair as alt

from jurybox.analyses.pairwise.declaration import (
    BIASES,
    DISPUTED,
    JUDGES,
    PATH,
    SLICE_GROUPS,
    SURVIVAL,
    PairLine,
    SurvivalLine,
)
from jurybox.analyses.pairwise.findings import SERIOUS_BIAS, configs_of, groups_of
from jurybox.formatting import MISSING
from jurybox.naming import slug
from jurybox.render.addresses import evidence_href
from jurybox.render.charts.dots import dot_figure
from jurybox.render.charts.style import BLUE, VERMILION, base
from jurybox.render.elements import Cell, Chart, Column, Figure, Page, TableView, metric_cell
from jurybox.render.rankings import Ranking, RankingView, rank_field
from jurybox.render.tables import Field, answer, estimate, link, name, number, size, table, text
from jurybox.report.model import Finding, Report, Row, View
from jurybox.report.rows import quoted

_MOST_CHARTED = 30
_MOST_NUMBERED = 16
_MOST_RANKINGS = 20
_MOST_GROUPS = 10
_BIASES = {
    "pairwise.position_bias": "Towards the first",
    "pairwise.length_bias": "Gap by length",
    "pairwise.self_bias": "Gap by family",
}
_AGREEMENTS = {"pairwise.accuracy": "Agrees with the gold", "pairwise.human_agreement": "Agrees with a person"}
_STRENGTHS = {"pairwise.strength": "As judged", "pairwise.adjusted_strength": "At equal length and position"}
_MAIN = ("pairwise.accuracy", "pairwise.order_agreement", "pairwise.first_rate", "pairwise.longer_rate")
_ABSTENTIONS = ("pairwise.tie_share", "pairwise.null_share")
_LEANS = ("pairwise.combined_accuracy", *_ABSTENTIONS, *_BIASES, "pairwise.own_rate", "pairwise.own_excess")
_BESIDE_PEOPLE = ("pairwise.human_agreement", "pairwise.advantage")


@dataclass(frozen=True)
class ModelsView:
    """The models as one judge sees them."""

    answer: list[Finding]
    cautions: list[Finding]
    chart: Figure | None
    tables: list[TableView]
    """One for each group of models that met."""
    grid: Figure
    survival: TableView


@dataclass(frozen=True)
class ConfigView:
    """What the template gets for one config."""

    chart: Figure | None
    answers: list[Finding]
    cautions: list[Finding]
    bias_chart: Figure | None
    flags: list[Finding]
    """The worst of each bias."""
    more_flags: list[Finding]
    untested: list[str]
    judges: TableView
    more: TableView
    slices: TableView
    disputed: TableView
    on_people: list[Finding]
    people: TableView
    models: dict[str, ModelsView]


def pages(report: Report) -> Iterator[Page]:
    """The page, if the report has preferences."""
    if views := {config["config"]: _config_view(report, config, under) for config, under in _configs(report)}:
        first = next(iter(views.values()))
        models = next(iter(first.models.values()), None)
        lead = first.chart or ((models.chart or models.grid) if models else first.bias_chart)
        context = {
            "views": views,
            "lead_figure": lead,
            "left_out": report.left_out_of("pairwise"),
            "for_print": [lead, first.judges, *((models.tables[0], models.grid) if models else ())],
        }
        yield Page(PATH, "Preferences", "pairwise.html", context)


def rankings(report: Report) -> Iterator[RankingView]:
    """Each judge's ranking of each group of models, for the Leaderboard page."""
    for place, (config, under) in enumerate(_configs(report)):
        # The people's ranking is the same under every config.
        repeated = {line.judge for line in config.lines(JUDGES) if line.human and place}
        for judge, groups in _ranking_judges(config):
            if judge["judge"] not in repeated:
                found = _about(report, judge, "pairwise.rank")[:1]
                for ending, ranking, draw in _group_rankings(judge, groups, under):
                    yield ranking.offered(f"Strength{ending}", found, draw, "All pairs", PATH)


def _configs(report: Report) -> list[tuple[View, str]]:
    """Each config, with the words that tell it from the others in a title."""
    configs = configs_of(report.within())
    return [(config, f", prompt {config['config']}" * (len(configs) > 1)) for config in configs]


def _id(what: str, view: View, *more: str) -> str:
    return f"pairwise-{what}-{slug(view['config'], *more)}"


def _about(report: Report, view: View, *metrics: str) -> list[Finding]:
    found = report.findings_of("pairwise")
    return [each for each in found if each.metric in metrics and view.scope.items() <= each.scope.items()]


def _config_view(report: Report, config: View, under: str) -> ConfigView:
    lines = {line.judge: line for line in config.lines(JUDGES)}

    def place(judge: View) -> tuple[bool, float]:
        accuracy = judge.value("pairwise.accuracy")
        return lines[judge["judge"]].human, 1 if accuracy is None else -accuracy

    judges = sorted((config.within(judge=judge) for judge in lines), key=place)
    charted = [judge for judge in judges[:_MOST_CHARTED] if not lines[judge["judge"]].human]

    def of_judges(what: str, title: str, metrics: Sequence[str], more: Field[View] | None = None) -> TableView:
        """Without the judges and metrics that have no value."""
        fields: list[Field[View] | None] = [
            name("Judge", "judge"),
            *(estimate(metric, bar=metric == "pairwise.accuracy") for metric in metrics),
            more,
            number("Pairs", lambda judge: lines[judge["judge"]].pairs),
        ]
        measured = [judge for judge in judges if any(map(judge.defined, metrics))]
        return table(_id(what, config), title + under, measured, fields).defined()

    stands_in: Field[View] = answer("Can stand in", lambda judge: lines[judge["judge"]].stands_in)
    was_tried = any(line.stands_in for line in lines.values())
    flags = _about(report, config, *_BIASES)
    worst = list({each.metric: each for each in reversed(flags)}.values())
    return ConfigView(
        chart=_accuracy_chart(config, charted, under),
        answers=_about(report, config, *_AGREEMENTS, "pairwise.n_eff"),
        cautions=_about(report, config, *_ABSTENTIONS, "pairwise.own_rate"),
        bias_chart=_bias_chart(config, charted, under),
        flags=[each for each in flags if each in worst],
        more_flags=[each for each in flags if each not in worst],
        untested=sorted({row.note for bias in _BIASES for row in config.rows(bias) if row.value is None and row.note}),
        judges=of_judges("judges", "Each judge", _MAIN, _bias_field(config)),
        more=of_judges("leans", "Ties, nulls and the size of each bias", _LEANS),
        slices=_slices(config, judges, under),
        disputed=_disputed(config, under),
        on_people=_about(report, config, "pairwise.human_alpha", "pairwise.advantage"),
        people=of_judges("people", "Each judge beside the people", _BESIDE_PEOPLE, stands_in if was_tried else None),
        models={judge["judge"]: _models(report, judge, groups, under) for judge, groups in _ranking_judges(config)},
    )


def _series(judges: Sequence[View], names: Mapping[str, str]) -> dict[str, list[Row]]:
    """The judges' rows of each metric that any of them has, under its name in the legend."""
    series = {name: [row for judge in judges for row in judge.defined(metric)] for metric, name in names.items()}
    return {name: rows for name, rows in series.items() if rows}


def _accuracy_chart(config: View, judges: Sequence[View], under: str) -> Figure | None:
    if not _series(judges, _AGREEMENTS):
        return None
    series = _series(judges, _AGREEMENTS | {"pairwise.order_agreement": "Same in both orders"})
    return dot_figure(
        _id("accuracy", config),
        f"How often each judge is right{under}",
        "With 95% intervals. A tie is a third answer, and a call without a ruling is wrong. "
        "The dashed line is a coin toss between two answers.",
        series,
        by="judge",
        lines=[judge["judge"] for judge in judges],
        axis=next(iter(series)) if len(series) == 1 else "Share of pairs",
        reference=0.5,
    )


def _bias_chart(config: View, judges: Sequence[View], under: str) -> Figure | None:
    series = _series(judges, _BIASES)
    if sum(map(len, series.values())) < 2:
        return None
    return dot_figure(
        _id("biases", config),
        f"What may sway each judge{under}",
        "With 95% intervals. For position: the win rate that an answer gains by coming first. For length and "
        "family: the accuracy that the judge gains when the gold is the longer, or its own family's. "
        "Such a gap can also come from those pairs' being easier, or from noise in the gold.",
        series,
        by="judge",
        lines=[judge["judge"] for judge in judges],
        axis=f"{next(iter(series)) if len(series) == 1 else 'Difference'} (0 is none)",
        reference=0.0,
    )


def _bias_field(config: View) -> Field[View] | None:
    flagged: dict[str, dict[str, float]] = defaultdict(dict)
    for line in config.lines(BIASES):
        flagged[line.judge] |= {line.bias: line.size or 0.0} if line.flagged else {}

    def cell(judge: View) -> Cell:
        if not (sizes := flagged.get(judge["judge"])):
            return Cell(MISSING) if sizes is None else Cell("none shown", sort=0)
        largest = max(map(abs, sizes.values()))
        listed = ", ".join(f"{bias} {100 * size:+.0f}" for bias, size in sizes.items())
        return Cell(listed, sort=largest, tone="bad" if largest >= SERIOUS_BIAS else "warn")

    return Field(Column("Leans, in points"), cell) if flagged else None


def _slices(config: View, judges: Sequence[View], under: str) -> TableView:
    def accuracy(part: str) -> Field[View]:
        return Field(Column(part, numeric=True), lambda judge: metric_cell(judge.row("pairwise.accuracy", slice=part)))

    slices = sorted({str(row.scope["slice"]) for row in config.rows("pairwise.accuracy", sliced=True)})
    fields = [name("Judge", "judge"), *map(accuracy, slices)]
    return table(_id("slices", config), f"Accuracy by slice{under}", judges if slices else [], fields)


def _disputed(config: View, under: str) -> TableView:
    fields: list[Field[PairLine]] = [
        link("Pair", lambda line: line.item_id, lambda line: evidence_href("pair", line.item_id, config.scope)),
        text("Gold", lambda line: line.preferred),
        number("For a", lambda line: line.for_a),
        number("For b", lambda line: line.for_b),
        number("Ties", lambda line: line.ties),
        number("No ruling", lambda line: line.no_ruling),
    ]
    caption = "Those with the most calls against the gold, which may itself be wrong; without a gold, the most split."
    lines = config.lines(DISPUTED)
    return table(_id("disputed", config), f"Pairs to read{under}", lines, fields, caption, for_paper=False)


def _ranking_judges(config: View) -> list[tuple[View, list[list[str]]]]:
    return [(config.within(judge=judge), groups) for judge, groups in groups_of(config).items()][:_MOST_RANKINGS]


def _group_rankings(
    judge: View, groups: Sequence[Sequence[str]], under: str
) -> Iterator[tuple[str, Ranking, Callable[[Ranking], TableView]]]:
    """For each group of models that met: the words that end its title, its ranking, and what draws that."""
    # Models that met in the whole may not have met in a slice.
    in_slices: dict[object, int] = {(line.slice, line.subject): line.group for line in judge.lines(SLICE_GROUPS)}

    def group_of(rank: Row) -> int:
        return in_slices.get((rank.scope.get("slice"), rank.scope["subject"]), 1)

    for group, models in enumerate(groups[:_MOST_GROUPS], 1):
        ending = f", judged by {judge['judge']}{under}" + f": group {group}" * (len(groups) > 1)
        draw = partial(_ranking_table, _id("ranking", judge, judge["judge"], str(group)), ending)
        yield ending, Ranking(judge, "pairwise.rank", "pairwise.strength", among=models, group=group_of), draw


def _ranking_table(id: str, ending: str, ranking: Ranking) -> TableView:
    adjusted = [
        rank_field("pairwise.adjusted_rank", "Rank at equal length"),
        estimate("pairwise.adjusted_strength", "Strength at equal length"),
    ]
    is_adjusted = any(each.row("pairwise.adjusted_rank") for each in ranking.ranked)
    caption = (
        "The range beside a rank is every place that the data allow; all hold together at 95%. A lead of 1 in "
        "strength wins 73% of battles."
    )
    fields = [*(adjusted if is_adjusted else ()), size("Battles", "pairwise.strength")]
    return ranking.table(id, "Ranking", ending, caption, fields)


def _models(report: Report, judge: View, groups: Sequence[Sequence[str]], under: str) -> ModelsView:
    order, by = groups[0][:_MOST_CHARTED], f", judged by {judge['judge']}{under}"
    cut = " It shows only the largest group." * (len(groups) > 1)
    cut += f" It shows the first {_MOST_CHARTED}." * (len(groups[0]) > _MOST_CHARTED)
    series = {
        name: [row for row in judge.defined(metric) if row.low is not None] for metric, name in _STRENGTHS.items()
    }
    chart = dot_figure(
        _id("strengths", judge, judge["judge"]),
        f"The models{by}",
        f"Bradley-Terry strengths with 95% intervals; 0 is the mean model.{cut}",
        series,
        by="subject",
        lines=order,
        axis="Strength",
        reference=0.0,
    )
    # A perfect record has no place on the chart, which would then hide the best or the worst.
    is_whole = {row.scope["subject"] for rows in series.values() for row in rows}.issuperset(order)
    found = _about(report, judge, "pairwise.rank")
    return ModelsView(
        answer=found[:1],
        cautions=found[1:],
        chart=chart if is_whole else None,
        tables=[draw(ranking) for _, ranking, draw in _group_rankings(judge, groups, under)],
        grid=_win_rates(judge, order, f"Win rates{by}", cut),
        survival=_survival(judge, under),
    )


def _win_rates(judge: View, order: Sequence[str], title: str, cut: str) -> Figure:
    """Dots where every battle was against one baseline, and otherwise a grid."""
    id = _id("win-rates", judge, judge["judge"])
    rates = [
        row for one in order for other in order if (row := judge.row("pairwise.win_rate", subject=one, other=other))
    ]
    rivals = Counter(str(row.scope["other"]) for row in rates)
    baseline = max(reversed(order), key=rivals.__getitem__)
    if len(rates) == 2 * rivals[baseline]:
        series = {"": [row for row in rates if row.scope["other"] == baseline]}
        caption, axis = f"With 95% intervals. A tie is half.{cut}", f"Win rate against {baseline}"
        if dots := dot_figure(id, title, caption, series, by="subject", axis=axis, reference=0.5):
            return dots
    caption = f"How often the row beats the column, in percent. A tie is half, and a blank never met.{cut}"
    return Figure(id, title, caption, _win_grid(order, rates))


def _win_grid(order: Sequence[str], rates: Sequence[Row]) -> Chart:
    """How often the row beats the column."""
    records = [
        {
            "model": row.scope["subject"],
            "against": row.scope["other"],
            "value": round(row.value, 3),
            "text": f"{100 * row.value:.0f}",
            "win rate": quoted(row),
            "battles": row.n,
            "ink": "white" if abs(row.value - 0.5) > 0.4 else "black",
        }
        for row in rates
        if row.value is not None
    ]
    plain = alt.Axis(ticks=False, domain=False)
    cells = base(records).encode(
        x=alt.X(
            "against:N",
            title=None,
            scale=alt.Scale(domain=order),
            axis=alt.Axis(ticks=False, domain=False, labelAngle=-40, orient="top"),
        ),
        y=alt.Y("model:N", title=None, scale=alt.Scale(domain=order), axis=plain),
        tooltip=["model:N", "against:N", "win rate:N", "battles:Q"],
    )
    numbered = len(order) <= _MOST_NUMBERED
    scale = alt.Scale(domain=[0, 0.5, 1], range=[VERMILION, "#f2f3f5", BLUE], interpolate="rgb")
    legend = None if numbered else alt.Legend(title="Win rate", format=".0%")
    layers = [cells.mark_rect().encode(color=alt.Color("value:Q", scale=scale, legend=legend))]
    if numbered:
        layers.append(cells.mark_text().encode(text="text:N", fill=alt.Fill("ink:N", scale=None)))
    return alt.LayerChart(layer=layers, height=len(order) * (36 if len(order) <= 8 else 24 if len(order) <= 16 else 16))


def _survival(judge: View, under: str) -> TableView:
    fields: list[Field[SurvivalLine]] = [
        text("Beside", lambda line: line.other or "Itself, at equal length and position"),
        number("Models", lambda line: line.models),
        number("Kendall's tau", lambda line: line.kendall, "score"),
        number("Differences shown", lambda line: line.shown),
        number("Still shown", lambda line: line.upheld),
        number("Turned round", lambda line: line.turned),
        number("Clearly reversed", lambda line: line.reversed),
    ]
    title = f"The ranking by {judge['judge']} beside others{under}"
    caption = "Kendall's tau describes these two orders: 1 is the same order. It has no interval."
    return table(_id("survival", judge, judge["judge"]), title, judge.lines(SURVIVAL), fields, caption)
