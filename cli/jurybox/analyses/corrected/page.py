"""The Corrected rates page: each subject's corrected rate, beside the judge's raw rate and the labels alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from jurybox.analyses.corrected.measure import RANKING, RankLine
from jurybox.formatting import MISSING
from jurybox.naming import slug
from jurybox.render.addresses import model_paths
from jurybox.render.charts.dots import Dot, dot_plot
from jurybox.render.elements import Cell, Column, Figure, Page, TableView
from jurybox.render.tables import Field, estimate, name, size, table
from jurybox.report.model import Finding, Report, Scope, View

_SERIES = {
    "corrected.pass_rate": "Corrected",
    "corrected.judged_rate": "Judge's raw rate",
    "corrected.labelled_rate": "Labels only",
}
_MOST_CHARTED = 20


@dataclass(frozen=True)
class JudgeView:
    """What is shown of one judge under one config."""

    scope: Scope
    findings: list[Finding]
    chart: Figure
    ranking: TableView


def pages(report: Report) -> Iterator[Page]:
    """The one page, with a view for each judge of each config."""
    judges = dict.fromkeys((line.config, line.judge) for line in RANKING.read(report))
    several_configs = len({config for config, _ in judges}) > 1
    findings, views = report.findings_of("corrected"), {}
    for config, judge in judges:
        title = f"{judge}, prompt {config}" if several_configs else judge
        view = report.within(config=config, judge=judge)
        own = [finding for finding in findings if view.scope.items() <= finding.scope.items()]
        ranks = {line.subject: line for line in view.lines(RANKING)}
        views[title] = JudgeView(view.scope, own, _chart(view, list(ranks), title), _ranking(view, ranks, title))
    lead = next((view.chart for view in views.values()), None)
    yield Page("corrected.html", "Corrected rates", "corrected.html", {"views": views, "lead_figure": lead})


def _chart(judge: View, subjects: list[str], title: str) -> Figure:
    dots = [
        Dot(subject, row, series)
        for subject in subjects[:_MOST_CHARTED]
        for metric, series in _SERIES.items()
        if (row := judge.row(metric, subject=subject))
    ]
    return Figure(
        f"corrected-rates-{slug(judge['config'], judge['judge'])}",
        f"Pass rates, judged by {title}",
        "With 95% intervals. The raw rate's interval leaves out the judge's mistakes, so it can be narrow and wrong. "
        "The corrected rate takes its level from the labels and what precision it can from the judge."
        + (f" These are the first {_MOST_CHARTED} models." if len(subjects) > _MOST_CHARTED else ""),
        dot_plot(dots, "Pass rate", series=list(_SERIES.values()), percent=True),
    )


def _rank_cell(line: RankLine) -> Cell:
    best, worst = line.best_rank, line.worst_rank
    if best is None or worst is None:
        return Cell(MISSING, note=line.unranked_because)
    return Cell(str(best) if best == worst else f"{best}–{worst} (tied)", sort=(best + worst) / 2)


def _ranking(judge: View, ranks: dict[str, RankLine], title: str) -> TableView:
    pages = model_paths(judge.results)
    return table(
        f"corrected-ranking-{slug(judge['config'], judge['judge'])}",
        f"Ranking, judged by {title}",
        [judge.within(subject=subject) for subject in ranks],
        [
            Field(Column("Rank"), lambda view: _rank_cell(ranks[view["subject"]])),
            name("Model", "subject", lambda scope: pages.get(str(scope["subject"]))),
            estimate("corrected.pass_rate", bar=True),
            *map(estimate, ("corrected.judged_rate", "corrected.labelled_rate", "corrected.judge_bias")),
            size("Runs", "corrected.judged_rate"),
            size("Labelled", "corrected.labelled_rate"),
        ],
        "A range is every rank that the data allow, and all the ranges hold together. Models that the data do not "
        "separate are tied.",
    )
