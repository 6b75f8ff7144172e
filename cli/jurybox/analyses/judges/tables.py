"""The tables of the Judges page. One with no rows is not shown."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from jurybox.analyses.judges.declaration import (
    COMPARISONS,
    DRIFT,
    JUDGES,
    KINDS,
    LABELS_ALONE,
    MISSED,
    PAIRS,
    PANELS,
    STAND_INS,
    WORTH,
    ComparisonLine,
    DriftLine,
    KindLine,
    MissedLine,
    PanelLine,
    StandInLine,
)
from jurybox.formatting import counted, p_value
from jurybox.render import tables
from jurybox.render.addresses import showing
from jurybox.render.elements import Cell, Column, TableView, item_cell, metric_cell, metric_column, problem_cell
from jurybox.render.tables import Field, definition_cell, estimate, estimates_table, name, number, size, table, text
from jurybox.report.csv_tables import where_all_are
from jurybox.report.model import Report, Row, View
from jurybox.stats.assisted import BOUNDS

WAYS_TO_ESTIMATE = ("With every verdict", "Labels alone")
_MOST_LISTED = 120
_MOST_COMPARISONS = 200
_MOST_MISSED = 50
_MOST_JUDGE_COLUMNS = 12
_SUMMARY = (
    "panel.rho",
    "panel.n_eff",
    "panel.n_eff_eigenvalue",
    "panel.rho_wrong_items",
    "panel.rho_right_items",
    "panel.rho_within_family",
    "panel.rho_between_families",
    "panel.majority_accuracy",
    "panel.independent_accuracy",
    "panel.best_accuracy",
    "panel.constant_accuracy",
    "panel.majority_gain",
    "panel.all_missed",
    "panel.alpha",
)

Test = TypeVar("Test", ComparisonLine, DriftLine)


def highest_first(rows: Iterable[Row]) -> list[Row]:
    """The rows by falling value, with an undefined one taken as 0."""
    return sorted(rows, key=lambda row: -(row.value or 0))


def _cut_note(total: int, most: int, which: str) -> str:
    return f" Of {total:,} rows, these are the {most:,} {which}; the Data page has all." if total > most else ""


def _figure_name(metric: str, row: Row) -> Cell:
    return Cell(f"Accuracy of {row.scope['judge']}") if "judge" in row.scope else definition_cell(metric)


def judges(config: View, panel: PanelLine) -> TableView:
    """Each judge's accuracy and kinds of mistake or, without labels, how often it accepts."""
    if panel.labelled:
        metrics = ["judge.accuracy", "judge.false_accept", "judge.false_reject", "judge.kappa", "judge.null_share"]
        caption = (
            "False accepts are the share of wrong items accepted, and false rejects the share of right items rejected. "
            "A null verdict is neither."
        )
    else:
        metrics, caption = ["judge.accept_share", "judge.null_share"], "Shares of each judge's calls."
    is_audited = bool(config.rows("audit.finding"))
    families = {line.judge: line.family for line in config.lines(JUDGES) if line.family}
    fields: list[Field[View] | None] = [
        name("Judge", "judge", lambda scope: showing("audit.html", scope, "audit.finding") if is_audited else None),
        text("Family", lambda judge: families.get(judge["judge"])) if families else None,
        size("Items", metrics[0]),
        *(estimate(metric, bar=metric == metrics[0]) for metric in metrics),
    ]
    return table("each", "Each judge", config.each(highest_first(config.rows(metrics[0]))), fields, caption)


def summary(config: View, panel: PanelLine) -> TableView:
    """The figures of the panel as a whole."""
    rows = [config.row(metric) for metric in _SUMMARY] if panel.judges > 1 else []
    caption = (
        "If the eigenvalue or either kind of item is far from the headline, one number does not describe the panel."
    )
    return estimates_table("panel", "The panel in figures", rows, caption if panel.labelled else "", counting="Items")


def nulls(config: View, *, dropped: bool) -> TableView:
    """The figures that change when null verdicts are counted by the other rule."""
    rules = ("Nulls dropped", "Nulls as errors") if dropped else ("Nulls as errors", "Nulls dropped")
    suffix = "_nulls_as_errors" if dropped else "_nulls_dropped"
    differing = [
        used
        for metric in ("panel.rho", "panel.n_eff", "panel.majority_accuracy", "judge.accuracy")
        for other in config.rows(metric + suffix)
        if (used := config.row(metric, **other.scope)) and used.value != other.value
    ]
    fields: list[Field[Row]] = [
        Field(Column("Figure"), lambda row: _figure_name(row.metric, row)),
        Field(Column(rules[0], numeric=True), metric_cell),
        Field(Column(rules[1], numeric=True), lambda row: metric_cell(config.row(row.metric + suffix, **row.scope))),
    ]
    caption = (
        "The figures that differ. The rest of the report uses the first column; the setting panel.nulls chooses it."
    )
    return table("nulls", "Both ways of counting null verdicts", differing, fields, caption)


def pairs(config: View, panel: PanelLine) -> TableView:
    """Each pair of judges, the most alike first."""
    metric = "panel.phi" if panel.labelled else "panel.kappa"
    rows = sorted(config.rows(metric), key=lambda row: 2 if row.value is None else -row.value)
    fields = [name("Judge", "judge"), name("Other", "other"), size("Items", metric)]
    caption = "Kappa compares the two judges' rulings." + _cut_note(len(rows), _MOST_LISTED, "most alike")
    if panel.labelled:
        ceilings = {(line.judge, line.other): line.ceiling for line in config.lines(PAIRS)}
        fields.append(estimate("panel.phi", "Phi"))
        fields.append(number("Ceiling", lambda pair: ceilings[pair["judge"], pair["other"]], "score"))
        caption = f"The ceiling is the largest phi that the two error rates allow: read a low phi against it. {caption}"
    fields.append(estimate("panel.kappa", "Kappa"))
    return table("pairs", "Each pair", config.each(rows[:_MOST_LISTED]), fields, caption, for_paper=len(rows) <= 28)


def _largest_slices(config: View) -> tuple[dict[str, int], str]:
    """Slices in order of name, with their numbers of items, and a note if some are left out."""
    sizes: dict[str, int] = {}
    metric = "judge.accuracy" if config.defined("judge.accuracy", sliced=True) else "judge.null_share"
    for row in config.rows(metric, sliced=True):
        sizes[str(row.scope["slice"])] = max(row.n, sizes.get(str(row.scope["slice"]), 0))
    kept = sorted(sorted(sizes, key=lambda each: -sizes[each])[:_MOST_LISTED])
    return {each: sizes[each] for each in kept}, _cut_note(len(sizes), len(kept), "largest")


def slices(config: View, panel: PanelLine) -> TableView:
    """The main figures of the panel, or of its only judge, on each slice."""
    sizes, cut = _largest_slices(config)
    labelled = bool(config.defined("judge.accuracy", sliced=True))
    if panel.judges == 1:
        config = config.within(judge=config.lines(JUDGES)[0].judge)
        names = ["accuracy", "false_accept", "false_reject"] if labelled else ["accept_share", "null_share"]
        metrics = [f"judge.{each}" for each in names]
    else:
        names = ["rho", "n_eff", "majority_accuracy", "independent_accuracy", "best_accuracy"]
        metrics = [f"panel.{each}" for each in names] if labelled else ["panel.alpha"]
    fields = [name("Slice", "slice"), number("Items", lambda part: sizes[part["slice"]]), *map(estimate, metrics)]
    caption = "Each slice on its own. The intervals are not adjusted for the number of slices." + cut
    return table("slices", "By slice", [config.within(slice=each) for each in sizes], fields, caption)


def slice_judges(config: View) -> TableView:
    """A line for each slice, and a column for each of the most accurate judges."""
    sizes, cut = _largest_slices(config)
    ranked = [str(row.scope["judge"]) for row in highest_first(config.defined("judge.accuracy"))]
    columns = [
        replace(estimate("judge.accuracy", judge=judge), column=Column(judge, numeric=True))
        for judge in ranked[:_MOST_JUDGE_COLUMNS]
    ]
    some = f" These are the {len(columns)} most accurate judges." if len(columns) < len(ranked) else ""
    lines = [config.within(slice=each) for each in sizes] if len(columns) > 1 else []
    caption = "A judge that leads overall may trail on the slice that matters." + some + cut
    return table("slice-accuracy", "Each judge's accuracy by slice", lines, [name("Slice", "slice"), *columns], caption)


def missed(report: Report, panel: PanelLine) -> TableView:
    """The items on which every call was wrong, each linked to its evidence."""
    items = MISSED.read(report, config=panel.config)[:_MOST_MISSED]
    fields: list[Field[MissedLine]] = [
        Field(Column("Item"), lambda item: item_cell(item.item_id, {"config": item.config})),
        text("Label", lambda item: "right" if item.label else "wrong"),
    ]
    if any(item.problem_id for item in items):
        fields.append(Field(Column("Problem"), lambda item: problem_cell(item.problem_id)))
    if any(item.slice for item in items):
        fields.append(text("Slice", lambda item: item.slice))
    caption = f"Every call of every judge was wrong on {counted(panel.missed_by_all, 'item')}."
    if panel.missed_by_all > len(items):
        caption += f" These are the first {len(items)}; {where_all_are(report, MISSED)}."
    caption += " No vote can mend these. Open each and check its label first, since a wrong label looks just like this."
    return table("missed", "Items that every judge got wrong", items, fields, caption, for_paper=False)


def chosen_labels(config: View) -> TableView:
    """The labelled share of each kind of item, where the labels are no random sample."""
    kinds = sorted(config.lines(KINDS), key=lambda line: -line.items)
    fields: list[Field[KindLine]] = [
        text("Items where", lambda line: line.kind),
        number("Items", lambda line: line.items),
        number("Labelled", lambda line: line.labelled),
        number("Share", lambda line: line.labelled / line.items, "share"),
    ]
    caption = "A random sample would label about the same share of each kind."
    if any(line.kept for line in kinds):
        fields.append(number("Kept", lambda line: line.kept))
        caption += " The kept labels are such a sample, for the figures that cannot be reweighted."
    caption += _cut_note(len(kinds), _MOST_LISTED, "largest")
    return table("chosen-labels", "Where the labels are", kinds[:_MOST_LISTED], fields, caption)


def assisted_accuracies(config: View) -> list[Row]:
    """The majority's assisted accuracy, then each judge's from the highest down."""
    each = sorted(config.rows("assisted.accuracy"), key=lambda row: -(row.value or row.low or 0))
    return config.rows("assisted.majority_accuracy") + each


def labels_alone(config: View, helped: Row) -> Row | None:
    """The same figure as this assisted one, from the labelled items alone."""
    return config.row(LABELS_ALONE[helped.metric], **helped.scope)


def assisted(config: View, panel: PanelLine) -> TableView:
    """Each assisted figure beside the same from the labels alone."""
    rows = config.rows("assisted.n_eff") + assisted_accuracies(config)
    worth: dict[object, int] = {(line.metric, line.judge): line.worth for line in config.lines(WORTH)}

    def value_or_bounds(row: Row) -> Cell:
        cell = metric_cell(row)
        return replace(cell, text=cell.interval, interval="") if row.method == BOUNDS else cell

    chosen = bool(config.lines(KINDS))
    alone = Field[Row](Column(WAYS_TO_ESTIMATE[1], numeric=True), lambda row: metric_cell(labels_alone(config, row)))
    fields: list[Field[Row] | None] = [
        Field(Column("Figure"), lambda row: _figure_name(LABELS_ALONE[row.metric], row)),
        Field(metric_column("assisted.accuracy", WAYS_TO_ESTIMATE[0]), value_or_bounds),
        None if chosen else alone,
        number("Worth in labels", lambda row: worth.get((row.metric, row.scope.get("judge")))) if worth else None,
    ]
    caption = (
        f"The last column is how many labels would alone give so narrow an interval. There are {panel.labelled:,}."
    )
    shown = rows if any(row.low is not None for row in rows) else []
    title = "Allowing for the choice of labels" if chosen else "With every verdict, and from the labels alone"
    return table("assisted", title, shown, fields, caption if worth else "")


def _test_results(title: str, difference: Callable[[Test], Row | None]) -> list[Field[Test]]:
    """The last columns of a table of paired tests. `title` heads the difference."""
    return [
        number("Items", lambda test: test.n),
        Field(Column(title, numeric=True), lambda test: metric_cell(difference(test))),
        Field(Column("Adjusted p", numeric=True), lambda test: Cell(p_value(test.p_adjusted), sort=test.p_adjusted)),
    ]


def drift(config: View) -> TableView:
    """The change between dates in each judge's accuracy, and in the effective votes."""

    def change(test: DriftLine) -> Row | None:
        return config.row(test.metric) if test.judge is None else config.row(test.metric, judge=test.judge)

    fields: list[Field[DriftLine]] = [
        text("Judge", lambda test: test.judge or "The panel"),
        Field(Column("Figure"), lambda test: definition_cell(test.metric)),
        text("Dates", lambda test: f"{test.first_date} to {test.last_date}"),
        *_test_results("Last minus first", change),
    ]
    caption = "Each item's last date (UTC) against its first, where they differ. The p-values are Holm-adjusted."
    return table("drift", "Change between dates", config.lines(DRIFT), fields, caption)


def comparisons(report: Report) -> TableView:
    """The paired comparisons of configs, the clearest first."""

    def difference(test: ComparisonLine) -> Row | None:
        return report.rows(test.metric, config=test.config, other=test.other)[0]

    tests = sorted(COMPARISONS.read(report), key=lambda test: test.p)
    fields: list[Field[ComparisonLine]] = [
        text("Prompt", lambda test: test.config),
        text("Other", lambda test: test.other),
        Field(Column("Figure"), lambda test: definition_cell(test.metric)),
        *_test_results("Prompt minus other", difference),
    ]
    caption = (
        "On the items that the two share. Each interval stands alone; the p-values are Holm-adjusted over all "
        "comparisons, so go by them." + _cut_note(len(tests), _MOST_COMPARISONS, "clearest")
    )
    shown = tests[:_MOST_COMPARISONS]
    return table("judges-comparisons", "Paired comparisons", shown, fields, caption, for_paper=False)


def configs(report: Report) -> TableView:
    """The main figures of each config. Where it has only one judge, that is its best."""
    panels = {panel.config: panel for panel in PANELS.read(report)}

    def best_accuracy(config: View) -> Cell:
        metric = "judge.accuracy" if panels[config["config"]].judges == 1 else "panel.best_accuracy"
        return metric_cell(next(iter(config.rows(metric)), None))

    def best_judge(config: View) -> str | None:
        panel = panels[config["config"]]
        return config.lines(JUDGES)[0].judge if panel.judges == 1 else panel.best_judge

    fields: list[Field[View]] = [
        name("Prompt", "config"),
        number("Judges", lambda config: panels[config["config"]].judges),
        number("Labelled", lambda config: panels[config["config"]].labelled),
        *map(estimate, ("panel.rho", "panel.n_eff", "panel.majority_accuracy")),
        Field(metric_column("panel.best_accuracy"), best_accuracy),
        text("Best judge", best_judge),
    ]
    caption = "Overlapping intervals do not mean that two prompts are equal: the paired comparisons are sharper."
    lines = [report.within(config=config) for config in sorted(panels)]
    return table("judges-configs", "Each prompt", lines, fields, caption)


def stand_ins(report: Report) -> TableView:
    """Whether each judge can stand in for a person, and the figures that decide it."""
    lines = STAND_INS.read(report)
    several_configs = len({line.config for line in lines}) > 1

    def advantage(line: StandInLine) -> Cell:
        return metric_cell(report.row("judge.advantage", config=line.config, judge=line.judge))

    def matched(line: StandInLine) -> Cell:
        return Cell(f"{line.matched} of {line.people}", sort=line.matched)

    fields: list[Field[StandInLine]] = [
        text("Judge", lambda line: f"{line.judge} ({line.config})" if several_configs else line.judge),
        tables.answer("Can stand in", lambda line: line.stands_in),
        Field(metric_column("judge.advantage"), advantage),
        number("A constant answer", lambda line: line.constant_advantage, "share"),
        Field(Column("People matched", numeric=True), matched),
    ]
    caption = "To stand in, a judge must match half of the people and beat the best constant answer."
    return table("stand-ins", "Each judge against the people", lines, fields, caption)
