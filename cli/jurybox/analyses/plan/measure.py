"""Put the plan together, and work out how much more data would narrow the other analyses' headline intervals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from jurybox.analyses.consistency.listings import CELLS
from jurybox.analyses.plan.checks import add_checks
from jurybox.analyses.plan.choices import add_judges
from jurybox.analyses.plan.costs import warn_of_unused_prices
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.analyses.plan.findings import problems_finding
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.report.model import Listing, Row, Section, Value
from jurybox.stats.plan.sample_size import POWER, pass_variance, units_for_margin

Counts = Mapping[Value, tuple[Ints, Ints]]
"""For each subject, the runs that count on each problem, and their passes."""

_NAMED_BY = ("subject", "config", "judge")
_VOTES_MARGIN = 0.25
_COUNTED_IN = {
    "consistency.pass_rate": "problems",
    "panel.n_eff": "labelled items",
    "panel.majority_accuracy": "labelled items",
    "cascade.rho_v": "wrong items with repeats",
}


class NeedLine(NamedTuple):
    """The data that one figure needs for one goal. `need` is None where no amount is enough."""

    metric: str
    of: str
    goal: str
    counted_in: str
    have: int
    need: int | None


MORE_DATA = Listing("plan_more_data", "The data needed for narrower intervals", NeedLine)


def measure(study: Study) -> Section:
    """The plan's rows, listings and findings, of which one at most goes on the overview."""
    section = Section()
    warn_of_unused_prices(study)
    add_judges(study, section)
    consistency, judges, cascades = map(study.section, ("consistency", "judges", "cascades"))
    add_checks(study, cascades, section)
    rows = [*consistency.metrics, *judges.metrics, *cascades.metrics]
    _add_more_data(rows, _pass_counts(consistency), study.settings.of(PlanSettings).margin, section)

    # The overview speaks of one config, and the plan follows it there.
    leading = (each for each in judges.findings if each.overview and each.metric != "judge.advantage")
    config = next((finding.scope.get("config") for finding in leading), None)
    section.findings.sort(key=lambda finding: config is not None and finding.scope.get("config") != config)
    first = next((finding for finding in section.findings if finding.overview), None)
    section.findings = [replace(finding, overview=finding is first) for finding in section.findings]
    return section


def _pass_counts(consistency: Section) -> Counts:
    table, found = consistency.tables.get(CELLS.name), defaultdict(list)
    if table:
        for subject, *counts in map(itemgetter(*map(table.columns.index, ("subject", "graded", "passes"))), table.rows):
            found[subject].append(counts)
    return {subject: (*np.array(own).T,) for subject, own in found.items()}


def _needs(row: Row, margin: float, counts: Counts) -> Iterator[NeedLine]:
    """The row's goals: first the units that narrow its interval, then for a pass rate those that its repeats show."""
    if row.value is None or row.low is None or row.high is None:
        return
    line = partial(NeedLine, row.metric, ", ".join(str(row.scope[key]) for key in _NAMED_BY if key in row.scope))
    wanted, shown = {
        "panel.n_eff": (_VOTES_MARGIN, f"{_VOTES_MARGIN} votes"),
        "cascade.rho_v": (margin, f"{margin:g}"),
    }.get(row.metric, (margin, f"{100 * margin:g} points"))
    yield line(f"within ±{shown}", _COUNTED_IN[row.metric], row.n, units_for_margin(row.n, row.low, row.high, wanted))
    if row.metric == "consistency.pass_rate" and (variance := pass_variance(*counts[row.scope["subject"]])):
        runs = variance.repeats_for_margin(margin)
        yield line(f"within ±{shown}", "runs of each problem", round(variance.runs), runs)
        goal = f"see a drop of {shown}, {POWER:.0%} of the time"
        yield line(goal, "problems", variance.problems, variance.problems_to_detect(margin))


def _add_more_data(rows: Sequence[Row], counts: Counts, margin: float, section: Section) -> None:
    headline = [row for row in rows if row.metric in _COUNTED_IN and not row.scope.keys() & {"slice", "task"}]
    section.start(MORE_DATA)
    short: list[tuple[int, Row]] = []
    for row in headline:
        needs = list(_needs(row, margin, counts))
        section.add(MORE_DATA, needs)
        if row.metric == "consistency.pass_rate" and needs and (problems := needs[0].need or 0) > row.n:
            short.append((problems, row))
    if short:
        problems, row = max(short, key=lambda entry: entry[0])
        section.findings.append(problems_finding(row, problems, margin))
