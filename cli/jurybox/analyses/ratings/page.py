"""The Ratings page: the judges over all criteria, and then one criterion at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

import altair as alt

from jurybox import formatting
from jurybox.analyses.ratings.declaration import DISPUTED, FLAGS, RATERS, USE, DisputedLine, RaterLine
from jurybox.naming import slug
from jurybox.render.addresses import evidence_href
from jurybox.render.charts.dots import dot_figure
from jurybox.render.charts.style import INK, VERMILION, base
from jurybox.render.elements import Aside, Cell, Chart, Column, Figure, Page, TableView, metric_cell, metric_column
from jurybox.render.rankings import Ranking, RankingView, rank_cell
from jurybox.render.tables import Field, answer, estimate, link, name, number, table
from jurybox.report.model import Finding, Report, View
from jurybox.report.rows import quoted

_PATH = "ratings.html"
_MOST_ON_LEADERBOARD = 10
_MOST_NUMBERED = 12
_DARK = 0.6
_ANSWERS = ("ratings.kendall", "ratings.human_alpha", "ratings.advantage", "ratings.spread")
_OF_MODELS = ("ratings.mean", "ratings.overall")
_HABITS = ("ratings.average", "ratings.spread", "ratings.length_correlation", "ratings.kappa", "ratings.weighted_kappa")
_FAULTS = ("ratings.off_scale_share", "ratings.null_share")
"""These get a column only when some judge has any."""
_SCALES = {
    "setting": "as set",
    "records": "as the records state it",
    "people": "the range of the people's ratings",
    "judges": "the range that was given",
}


@dataclass(frozen=True)
class CriterionView:
    """What the template gets for one criterion of a config."""

    against_people: TableView | None
    stand_in: list[str]
    """Why each judge can or cannot."""
    use_of_scale: Figure | None
    by_itself: TableView
    best_model: list[Finding]
    models: TableView | None
    models_by_each: TableView | None
    disputed: TableView


@dataclass(frozen=True)
class ConfigView:
    """What the template gets for one config."""

    chart: Figure | None
    answers: list[Finding]
    """The rest are folded."""
    more: list[Finding]
    summary: TableView
    best_model: list[Finding]
    models: TableView | None
    """Over all criteria."""
    criteria: dict[str, CriterionView]


def pages(report: Report) -> Iterator[Page]:
    """The page, if the report has ratings or says why it left them out."""
    configs, left_out = _criteria_by_config(report), report.left_out_of("ratings")
    if not (configs or left_out):
        return
    views = {config: _config_view(report, criteria, len(configs) > 1) for config, criteria in configs.items()}
    lead = next(iter(views.values()), None)
    checked = report.within().defined("ratings.kendall")
    models = lead and (lead.models or next(iter(lead.criteria.values())).models)
    best = [each for each in report.findings_of("ratings") if each.overview and each.metric in _OF_MODELS]
    asides = tuple(Aside("Which model is rated best?", each, models) for each in best if models and checked)
    context = {
        "lead_figure": lead and lead.chart,
        "lead_table": None if checked else models,
        "views": views,
        "left_out": left_out,
    }
    yield Page(_PATH, "Ratings", _PATH, context, asides=asides)


def rankings(report: Report) -> Iterator[RankingView]:
    """The leading config's ranking over all criteria and on each, for the Leaderboard page."""
    configs = _criteria_by_config(report)
    for config, criteria in list(configs.items())[:1]:
        if ranking := _overall_ranking(report, config):
            draw = partial(_overall_table, criteria, f": config {config}" * (len(configs) > 1))
            title = f"Rating over all criteria, by {ranking.view['judge']}"
            yield ranking.offered(title, _best_overall(report, config), draw, "All items", _PATH)
    ranked = [criterion for criterion in next(iter(configs.values()), []) if _best_model(report, criterion)]
    for criterion in ranked[:_MOST_ON_LEADERBOARD]:
        if ranking := _ranking(criterion):
            on = "" if criterion["criterion"] == "default" else f" on {criterion['criterion']}"
            title, found = f"Rating{on}, by {ranking.view['judge']}", _best_model(report, criterion)
            draw = partial(_ranking_table, _title_ending(criterion, len(configs) > 1))
            yield ranking.offered(title, found, draw, "All items", _PATH)


def _criteria_by_config(report: Report) -> dict[str, list[View]]:
    configs = defaultdict(list)
    for config, criterion in dict.fromkeys((line.config, line.criterion) for line in RATERS.read(report)):
        configs[config].append(report.within(config=config, criterion=criterion))
    return configs


def _id(what: str, criterion: View) -> str:
    return f"ratings-{what}-{slug(criterion['config'], criterion['criterion'])}"


def _title_ending(criterion: View, several_configs: bool) -> str:
    """The words that tell a criterion's tables from those of other criteria and configs."""
    parts = [criterion["criterion"]] * (criterion["criterion"] != "default")
    parts += [f"config {criterion['config']}"] * several_configs
    return f": {', '.join(parts)}" if parts else ""


def _config_view(report: Report, criteria: Sequence[View], several: bool) -> ConfigView:
    config = criteria[0]["config"]
    ending = f": config {config}" * several
    found = [
        each
        for each in report.findings_of("ratings")
        if each.metric not in _OF_MODELS and each.scope.get("config", config) == config
    ]
    found.sort(key=lambda each: (each.level != "serious", each.metric != "ratings.kendall"))
    answers = found[:1] + [each for each in found[1:] if each.overview and each.metric in _ANSWERS]
    overall = _overall_ranking(report, config)
    return ConfigView(
        chart=_agreement_chart(report.within(config=config), ending) or _averages_chart(criteria[0], several),
        answers=answers,
        more=[each for each in found if each not in answers],
        summary=_panel(report, criteria, ending),
        best_model=_best_overall(report, config),
        models=_overall_table(criteria, ending, overall) if overall else None,
        criteria={each["criterion"]: _criterion_view(report, each, _title_ending(each, several)) for each in criteria},
    )


def _raters(criterion: View) -> dict[str, RaterLine]:
    """By name: the people, and then the judges from the one that agrees with them most."""

    def place(line: RaterLine) -> tuple[bool, float]:
        tau = criterion.value("ratings.kendall", judge=line.judge)
        return not line.human, 2 if tau is None else -tau

    return {line.judge: line for line in sorted(criterion.lines(RATERS), key=place)}


def _best_model(report: Report, criterion: View) -> list[Finding]:
    found = report.findings_of("ratings")
    return [each for each in found if each.metric == "ratings.mean" and criterion.scope.items() <= each.scope.items()]


def _criterion_view(report: Report, criterion: View, ending: str) -> CriterionView:
    raters, ranking = _raters(criterion), _ranking(criterion)
    return CriterionView(
        against_people=_against_people(criterion, raters, ending),
        stand_in=[line.stand_in_detail for line in raters.values() if line.stand_in_detail],
        use_of_scale=_use_of_scale(criterion, raters, ending),
        by_itself=_habits(criterion, raters, ending),
        best_model=_best_model(report, criterion),
        models=_ranking_table(ending, ranking) if ranking else None,
        models_by_each=_models_by_each(criterion, ranking, [*raters], ending) if ranking and len(raters) > 1 else None,
        disputed=_disputed(criterion, ending),
    )


def _panel(report: Report, criteria: Sequence[View], ending: str) -> TableView:
    def people(criterion: View) -> Cell:
        return metric_cell(report.row("ratings.human_alpha", criterion=criterion["criterion"]))

    fields = [
        name("Criterion", "criterion"),
        Field(metric_column("ratings.human_alpha", "People's agreement"), people),
        estimate("ratings.alpha", "Judges' agreement"),
        estimate("ratings.n_eff", "Effective votes"),
    ]
    id, title = f"ratings-panel-{slug(criteria[0]['config'])}", f"The people and the panel{ending}"
    return table(id, title, criteria, fields, "Agreement is Krippendorff's alpha.").defined()


def _against_people(criterion: View, raters: dict[str, RaterLine], ending: str) -> TableView | None:
    flags = criterion.lines(FLAGS)

    def bias(judge: View) -> Cell:
        found = [line.flag for line in flags if line.judge == judge["judge"]]
        return Cell(", ".join(found), tone="warn") if found else Cell("none found")

    fields: list[Field[View]] = [
        name("Judge", "judge"),
        estimate("ratings.kendall", "Agreement (tau)"),
        estimate("ratings.offset", "Offset"),
        estimate("ratings.length_bias"),
        estimate("ratings.rank_agreement", "Same ranking (tau)"),
        estimate("ratings.advantage"),
        answer("Can stand in", lambda judge: raters[judge["judge"]].stands_in, "ratings.advantage"),
        Field(Column("Bias"), bias),
    ]
    judges = [criterion.within(judge=judge) for judge, line in raters.items() if not line.human]
    caption = "The offset is the judge's rating less the people's, in points of the scale."
    measured = table(_id("judges", criterion), f"Each judge against people{ending}", judges, fields, caption).defined()
    return measured if measured.rows else None


def _habits(criterion: View, raters: dict[str, RaterLine], ending: str) -> TableView:
    fields: list[Field[View]] = [
        name("Judge", "judge"),
        *(estimate(metric) for metric in _HABITS if criterion.defined(metric)),
        *(estimate(metric) for metric in _FAULTS if any(row.value for row in criterion.rows(metric))),
        number("Items", lambda judge: raters[judge["judge"]].items),
    ]
    caption = "Longer answers may be better, so a correlation with length is not by itself a bias."
    caption *= bool(criterion.defined("ratings.length_correlation"))
    judges = [criterion.within(judge=judge) for judge in raters]
    return table(_id("habits", criterion), f"Each judge's ratings{ending}", judges, fields, caption)


def _disputed(criterion: View, ending: str) -> TableView:
    fields: list[Field[DisputedLine]] = [
        link("Item", lambda line: line.item_id, lambda line: evidence_href("rated", line.item_id, criterion.scope)),
        number("People's mean", lambda line: line.people, "number"),
        number("Judges' mean", lambda line: line.judges, "number"),
    ]
    title = f"Where the judges and the people differ most{ending}"
    caption = "Chosen after allowing for each judge's offset. Either side may be the one that is wrong."
    return table(_id("disputed", criterion), title, criterion.lines(DISPUTED), fields, caption, for_paper=False)


def _ranking(criterion: View) -> Ranking | None:
    """The models as the rater that leads on this criterion sees them."""
    rankers = (criterion.within(judge=line.judge) for line in criterion.lines(RATERS, leads_ranking=True))
    return next((Ranking(ranker, "ratings.rank", "ratings.mean") for ranker in rankers), None)


def _ranking_table(ending: str, ranking: Ranking) -> TableView:
    caption = "The range beside a rank holds every rank that the data allow."
    by = f", rated by {ranking.view['judge']}{ending}"
    return ranking.table(_id("ranking", ranking.view), "The models", by, caption)


def _best_overall(report: Report, config: str) -> list[Finding]:
    found = report.findings_of("ratings")
    return [each for each in found if each.metric == "ratings.overall" and each.scope["config"] == config]


def _overall_ranking(report: Report, config: str) -> Ranking | None:
    for best in _best_overall(report, config):
        view = report.within(config=config, judge=best.scope["judge"])
        return Ranking(view, "ratings.overall_rank", "ratings.overall", group=lambda rank: rank.value is None)
    return None


def _overall_table(criteria: Sequence[View], ending: str, ranking: Ranking) -> TableView:
    def mean(criterion: str, model: View) -> Cell:
        return replace(metric_cell(model.row("ratings.mean", criterion=criterion)), interval="")

    names = [each["criterion"] for each in criteria]
    fields = [Field(Column(each, numeric=True, metric="ratings.mean"), partial(mean, each)) for each in names]
    caption = (
        "For the mean, each criterion's scale runs from 0 to 100%, with higher better. "
        "The range beside a rank holds every rank that the data allow."
    )
    by = f" over all criteria, rated by {ranking.view['judge']}{ending}"
    return ranking.table(f"ratings-overall-{slug(ranking.view['config'])}", "The models", by, caption, fields).defined()


def _models_by_each(criterion: View, ranking: Ranking, raters: Sequence[str], ending: str) -> TableView:
    def mean_and_rank(rater: str, model: View) -> Cell:
        rank = rank_cell(model.row("ratings.rank", judge=rater))
        placed = f"rank {rank.text} {rank.interval}".strip() if rank.sort else ""
        return replace(metric_cell(model.row("ratings.mean", judge=rater)), interval=placed, note=None)

    rated = sorted(str(row.scope["subject"]) for row in criterion.rows("ratings.mean"))
    models = [criterion.within(subject=each) for each in dict.fromkeys([each.name for each in ranking.ranked] + rated)]
    by_each = (Field(Column(rater, numeric=True), partial(mean_and_rank, rater)) for rater in raters)
    title = f"Mean rating and rank, by each judge{ending}"
    return table(_id("models", criterion), title, models, [name("Model", "subject"), *by_each])


def _averages_chart(criterion: View, several_configs: bool) -> Figure | None:
    """What leads the page when no judge can be set against people."""
    return dot_figure(
        _id("averages", criterion),
        f"Average rating{_title_ending(criterion, several_configs)}",
        "Each is over the items that it rated. This shows who is stricter, and not who is right.",
        {"": criterion.rows("ratings.average")},
        by="judge",
        lines=list(_raters(criterion)),
        axis="Rating",
    )


def _agreement_chart(config: View, ending: str) -> Figure | None:
    """Dots for one criterion, and a grid for several."""
    taus = defaultdict(list)
    for row in config.defined("ratings.kendall"):
        taus[str(row.scope["judge"])].append(row.value or 0)
    judges = sorted(taus, key=lambda judge: -fmean(taus[judge]))
    rows = [row for judge in judges for row in config.rows("ratings.kendall", judge=judge)]
    criteria = sorted({str(row.scope["criterion"]) for row in rows})
    id, title = f"ratings-agreement-{slug(config['config'])}", f"Agreement with people{ending}"
    caption = "Kendall's tau between a judge's ratings and the people's mean: 0 is chance, and 1 is the same order."
    if len(criteria) < 2:
        return dot_figure(id, title, caption, {"": rows}, by="judge", axis="Kendall's tau", reference=0)
    cells = [
        {
            "judge": row.scope["judge"],
            "column": row.scope["criterion"],
            "value": row.value,
            "text": formatting.MISSING if row.value is None else f"{row.value:.2f}",
            "estimate": row.note if row.value is None else quoted(row),
        }
        for row in rows
    ]
    return Figure(id, title, f"{caption} The tables give the intervals.", _grid(cells, judges, criteria, "Criterion"))


def _use_of_scale(criterion: View, raters: dict[str, RaterLine], ending: str) -> Figure | None:
    lines, first = criterion.lines(USE), next(iter(raters.values()))
    if not any(line.calls for line in lines):
        return None
    used = {line.rating for line in lines if line.calls or line.rating not in ("below", "above")}
    lines = [line for line in lines if line.rating in used]
    cells = [
        {
            "judge": line.judge,
            "column": line.rating,
            "value": line.share,
            "text": formatting.percent(line.share, 0) if line.calls else "",
            "estimate": f"{formatting.percent(line.share)} ({line.calls:,})",
        }
        for line in lines
    ]
    scale = f"{formatting.number(first.scale_low)} to {formatting.number(first.scale_high)}"
    return Figure(
        _id("scale", criterion),
        f"Use of the scale{ending}",
        f"The share of each one's ratings nearest to each step. The scale is {scale}, {_SCALES[first.scale_from]}.",
        _grid(cells, list(raters), list(dict.fromkeys(line.rating for line in lines)), "Rating"),
    )


def _grid(cells: list[dict[str, Any]], judges: Sequence[str], columns: Sequence[str], title: str) -> Chart:
    """Each cell has a judge, a column, a value from -1 to 1 that colours it, its text and its estimate."""
    for cell in cells:
        cell["ink"] = INK if cell["value"] is None else "white" if cell["value"] > _DARK else "black"
    plain: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 6}
    angle = 0 if max(map(len, columns)) * len(columns) <= 60 else -40
    across = alt.Axis(labelAngle=angle, **plain)
    grid = base(cells).encode(
        x=alt.X("column:N", title=title, scale=alt.Scale(domain=columns, paddingInner=0.03), axis=across),
        y=alt.Y("judge:N", title=None, scale=alt.Scale(domain=judges, paddingInner=0.06), axis=alt.Axis(**plain)),
        tooltip=["judge:N", alt.Tooltip("column:N", title=title), "estimate:N"],
    )
    colours = alt.Scale(domain=[-1, 0, 1], range=[VERMILION, "#f2f3f5", "#08519c"], interpolate="rgb")
    numbered = len(columns) <= _MOST_NUMBERED + 1
    legend = None if numbered else alt.Legend(title=None)
    layers = [grid.mark_rect().encode(color=alt.Color("value:Q", scale=colours, legend=legend))]
    if numbered:
        layers.append(grid.mark_text().encode(text="text:N", fill=alt.Fill("ink:N", scale=None)))
    return alt.LayerChart(layer=layers, height=len(judges) * (36 if len(judges) <= _MOST_NUMBERED else 20))
