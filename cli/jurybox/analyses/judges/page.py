"""The Judges page: what a panel is worth, one config at a time, and then the configs side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from jurybox.analyses.judges import charts, tables
from jurybox.analyses.judges.declaration import JUDGES, PANELS, PanelLine
from jurybox.naming import slug
from jurybox.render.elements import Figure, Page, TableView
from jurybox.report.model import Finding, Report

_ANSWERS = ("assisted.", "panel.majority_gain", "judge.kappa")
_ON_PEOPLE = ("panel.human_alpha", "judge.advantage")

Element = TypeVar("Element", TableView, Figure | None)


@dataclass(frozen=True)
class FewLabelsView:
    """What is shown of a config in which some items have no label."""

    curve: Figure | None
    votes_chart: Figure | None
    accuracy_chart: Figure | None
    kinds: TableView
    figures: TableView

    @property
    def lead(self) -> Figure | None:
        """The first of its charts."""
        return self.curve or self.votes_chart or self.accuracy_chart


@dataclass(frozen=True)
class ConfigView:
    """What is shown of one config."""

    panel: PanelLine
    answers: list[Finding]
    cautions: list[Finding]
    few: FewLabelsView
    few_leads: bool
    """The answer rests on the unlabelled items too."""
    blocks: list[list[str]]
    """Those of two or more judges."""
    votes_chart: Figure | None
    accuracy_chart: Figure | None
    heatmap: Figure | None
    without_chart: Figure | None
    judges: TableView
    summary: TableView
    nulls: TableView
    pairs: TableView
    slices: TableView
    slice_judges: TableView
    drift: TableView
    drift_note: str | None
    missed: TableView

    @property
    def figure(self) -> Figure | None:
        """The chart that answers for this config."""
        return self.few.lead if self.few_leads else self.votes_chart or self.heatmap or self.accuracy_chart


@dataclass(frozen=True)
class Across:
    """What is shown of the configs side by side."""

    findings: list[Finding]
    votes_chart: Figure | None
    accuracy_chart: Figure | None
    configs: TableView
    comparisons: TableView


def pages(report: Report) -> Iterator[Page]:
    """The one page. Its first config gives the overview its chart, and a paper its figures."""
    on_people = [each for each in report.findings_of("judges") if each.metric in _ON_PEOPLE]
    findings = [each for each in report.findings_of("judges") if each.metric not in _ON_PEOPLE]
    views = {panel.config: _config_view(report, panel, findings) for panel in PANELS.read(report)}
    lead = next(iter(views.values()), None)
    across = _across(report, findings) if len(views) > 1 else None
    context: dict[str, Any] = {
        "views": views,
        "on_people": on_people,
        "stand_ins": tables.stand_ins(report),
        "across": across,
        "left_out": report.left_out_of("judges"),
        "lead_figure": lead and lead.figure,
        "lead_table": lead.few.kinds if lead and lead.few.kinds.rows and not lead.figure else None,
    }
    if lead:
        context["for_print"] = [
            context["lead_figure"],
            lead.few.accuracy_chart if lead.few_leads else lead.accuracy_chart,
            lead.few.figures,
            lead.judges,
            lead.summary,
            across and across.configs,
        ]
    yield Page("judges.html", "Judges", "judges.html", context)


def _config_view(report: Report, panel: PanelLine, findings: Sequence[Finding]) -> ConfigView:
    config = report.within(config=panel.config)
    found = [each for each in findings if each.scope.get("config") == panel.config and "other" not in each.scope]
    answers = found[:1] + [each for each in found[1:] if each.metric.startswith(_ANSWERS)]
    few_leads = any(each.metric.startswith(("assisted.", "panel.accuracy_ceiling")) for each in answers)
    if few_leads and panel.labelled:
        answers = [each for each in answers if each.metric.startswith("assisted.")]
    blocks: dict[int, list[str]] = defaultdict(list)
    for line in config.lines(JUDGES):
        blocks[line.block].append(line.judge)
    drift = config.row("panel.n_eff_drift")

    def named(element: Element) -> Element:
        """With the config in its id and, where there are several, in its title: an exported figure stands alone."""
        if element is None:
            return None
        title = f"{element.title} ({panel.config})" if report.counts["configs"] > 1 else element.title
        return replace(element, id=f"judges-{element.id}-{slug(panel.config)}", title=title)

    few = FewLabelsView(
        curve=named(charts.votes_curve(config, panel)) if few_leads else None,
        votes_chart=named(charts.assisted_votes(config, panel)) if few_leads else None,
        accuracy_chart=named(charts.assisted_accuracy(config)) if few_leads else None,
        kinds=named(tables.chosen_labels(config)),
        figures=named(tables.assisted(config, panel)),
    )
    return ConfigView(
        panel=panel,
        answers=answers,
        cautions=[each for each in found if each not in answers],
        few=few,
        few_leads=few_leads,
        blocks=[block for block in blocks.values() if len(block) > 1],
        votes_chart=named(charts.effective_votes(config, panel)) if panel.labelled else None,
        accuracy_chart=named(charts.accuracy(config)) if panel.labelled else None,
        heatmap=named(charts.heatmap(config, panel)),
        without_chart=named(charts.each_left_out(config)),
        judges=named(tables.judges(config, panel)),
        summary=named(tables.summary(config, panel)),
        nulls=named(tables.nulls(config, dropped=report.settings["panel"]["nulls"] == "drop")),
        pairs=named(tables.pairs(config, panel)),
        slices=named(tables.slices(config, panel)),
        slice_judges=named(tables.slice_judges(config)),
        drift=named(tables.drift(config)),
        drift_note=drift.note if drift and drift.value is None else None,
        missed=named(tables.missed(report, panel)),
    )


def _across(report: Report, findings: Sequence[Finding]) -> Across:
    return Across(
        findings=[finding for finding in findings if "other" in finding.scope],
        votes_chart=charts.votes_by_config(report),
        accuracy_chart=charts.accuracy_by_config(report),
        configs=tables.configs(report),
        comparisons=tables.comparisons(report),
    )
