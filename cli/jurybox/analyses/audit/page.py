"""The Audit page: every verifier against the eleven checks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from jurybox import formatting
from jurybox.analyses.audit.checks import CHECKS, Check, remedy
from jurybox.analyses.audit.measure import ARBITRATION, CHECKS_MADE, GATE_LOG, ITEMS_BEHIND, DecisionLine, DisputeLine
from jurybox.analyses.cut_off import tally
from jurybox.metrics import declaration
from jurybox.naming import slug
from jurybox.render.addresses import showing
from jurybox.render.elements import Cell, Column, Page, TableView, item_cell, metric_cell
from jurybox.render.tables import Field, definition_cell, number, table, text, with_text
from jurybox.report.csv_tables import where_all_are, whole_path
from jurybox.report.model import Report, Row

_TONES = {"flagged": "bad", "clear": "good", "too few to tell": "warn", "not checkable": "muted"}
_SIDES = {"above": "above ", "below": "below ", "either": "beyond ±"}
_FINDINGS_OPEN = 3
_DISPUTES_SHOWN = 100


@dataclass(frozen=True)
class Result:
    """One check of one verifier. Where it could not be made, it has a ruling and no measure."""

    check: Check
    ruling: Row
    status: str
    metric: str = ""
    measure: Row | None = None
    threshold: str = ""
    behind: tuple[Cell, ...] = ()
    """The plainest items."""
    more: int = 0

    @property
    def badge(self) -> Cell:
        """The status as a cell."""
        return Cell(self.status, tone=_TONES[self.status])

    @property
    def items(self) -> str:
        """The items behind it, as plain text."""
        return ", ".join(cell.text for cell in self.behind) + (f" and {self.more:,} more" if self.more else "")


def _results(report: Report) -> dict[str, dict[str, list[Result]]]:
    """Every check's result, by config and judge."""
    made = {(line.config, line.judge, line.check): line for line in CHECKS_MADE.read(report)}
    items: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for behind in ITEMS_BEHIND.read(report):
        items[behind.config, behind.judge, behind.check].append(behind.item_id)
    results: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for ruling in report.rows("audit.finding"):
        config, judge, check = (str(ruling.scope[key]) for key in ("config", "judge", "check"))
        place = config, judge, check
        flagged = [name for name in CHECKS if (line := made.get((config, judge, name))) and line.status == "flagged"]
        result = Result(replace(CHECKS[check], remedy=remedy(check, flagged)), ruling, "not checkable")
        if record := made.get(place):
            result = replace(
                result,
                status="too few to tell" if record.status == "undecided" else record.status,
                metric=record.metric,
                measure=report.row(record.metric, config=config, judge=judge),
                threshold=_SIDES[record.bad_side]
                + formatting.number(record.threshold, declaration(record.metric).unit),
                behind=tuple(item_cell(item_id, ruling.scope) for item_id in items[place]),
                more=record.items - len(items[place]),
            )
        results[config][judge].append(result)
    return results


def _matrix(report: Report, config: str, judges: dict[str, list[Result]]) -> TableView:
    rows = [
        [Cell(across[0].check.title), *(replace(result.badge, note=result.ruling.note) for result in across)]
        for across in zip(*judges.values(), strict=True)
    ]
    if cut_off := {row.scope["judge"]: row for row in report.rows("audit.cut_off", config=config)}:
        rows.append([definition_cell("audit.cut_off"), *(Cell(tally(cut_off.get(judge))) for judge in judges)])
    columns = [Column("Check", metric="audit.finding")]
    columns += [
        Column(judge, href=showing("", {"config": config, "judge": judge}, "audit.finding")) for judge in judges
    ]
    caption = "A check is flagged only when its whole 95% interval lies past the threshold."
    return TableView(f"audit-{slug(config)}", f"The eleven checks, prompt {config}", columns, rows, caption)


def _measures(config: str, judge: str, results: list[Result]) -> TableView:
    fields: list[Field[Result]] = [
        Field(Column("Measure"), lambda result: definition_cell(result.metric)),
        Field(Column("Value", numeric=True), lambda result: metric_cell(result.measure)),
        text("Flagged when", lambda result: result.threshold),
        number("n", lambda result: result.ruling.n),
        Field(Column("Result"), lambda result: result.badge),
        number("Items behind it", lambda result: len(result.behind) + result.more),
    ]
    measured = [result for result in results if result.measure]
    return table(f"audit-{slug(config, judge)}", f"Measures of {judge}", measured, fields, for_paper=False)


def _arbitration(report: Report, config: str) -> TableView:
    cases = ARBITRATION.read(report, config=config)
    grounds = dict(zip(cases, report.excerpts.get("arbitration", {}).get(config, ()), strict=False))
    fields: list[Field[DisputeLine] | None] = [
        Field(Column("Item"), lambda case: item_cell(case.item_id, {"config": config})),
        text("Rejects", lambda case: case.rejecting),
        text("Accepts", lambda case: case.accepting),
    ]
    texts: list[Field[DisputeLine]] = [
        text("The objection", lambda case: grounds[case][0]),
        text("The other's grounds", lambda case: grounds[case][1]),
    ]
    caption = "Both sides gave something that can be tested. Run it to settle the item; a third opinion will not."
    if len(cases) > _DISPUTES_SHOWN:
        caption += f" These are the first {_DISPUTES_SHOWN}; {where_all_are(report, ARBITRATION)}."
    shown = cases[:_DISPUTES_SHOWN]
    view = table(f"arbitration-{slug(config)}", "For arbitration", shown, fields, caption, for_paper=False)
    return with_text(view, shown, texts if grounds else [])


def _gate_log(report: Report) -> TableView:
    fields: list[Field[DecisionLine]] = [
        text("Decision", lambda line: line.decision.capitalize()),
        number("Wrong items", lambda line: line.wrong),
        number("Right items", lambda line: line.right),
        number("Unlabelled items", lambda line: line.unlabelled),
    ]
    caption = "An item that passed the gate even once counts as passed. Bypassed items would have been stopped."
    return table("gate-log", "What the gate stopped", GATE_LOG.read(report), fields, caption)


def _flagged(results: list[Result]) -> list[Result]:
    return [result for result in results if result.status == "flagged"]


def pages(report: Report) -> Iterator[Page]:
    """The Audit page, with the configs and verifiers that have the most flags first."""
    results = _results(report)

    def flags(config: str) -> int:
        return sum(len(_flagged(found)) for found in results[config].values())

    views = {
        config: {
            "matrix": _matrix(report, config, results[config]),
            "arbitration": _arbitration(report, config),
            "verifiers": {
                judge: {
                    "judge": judge,
                    "scope": {"judge": judge},
                    "flagged": _flagged(found),
                    "others": [result for result in found if result.behind and result.status != "flagged"],
                    "measures": _measures(config, judge, found),
                }
                for judge, found in sorted(results[config].items(), key=lambda entry: -len(_flagged(entry[1])))
            },
        }
        for config in sorted(results, key=lambda config: -flags(config))
    }
    findings = report.findings_of("audit")
    verifiers = [found for judges in results.values() for found in judges.values()]
    context = {
        "views": views,
        "leading": findings[:_FINDINGS_OPEN],
        "further": findings[_FINDINGS_OPEN:],
        "verifiers": len(verifiers),
        "flagged_verifiers": sum(bool(_flagged(found)) for found in verifiers),
        "statuses": Counter(result.status for found in verifiers for result in found),
        "gate_log": _gate_log(report),
        "all_items": whole_path(report, ITEMS_BEHIND),
    }
    yield Page("audit.html", "Audit", "audit.html", context)
