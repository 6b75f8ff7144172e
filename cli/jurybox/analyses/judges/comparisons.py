"""Paired comparisons within one report, of two configs or of two dates, adjusted for their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from jurybox.analyses.calls import JudgeCalls, Panel
from jurybox.analyses.judges.declaration import COMPARISONS, DRIFT, ComparisonLine, DriftLine
from jurybox.arrays import Floats, Ints
from jurybox.formatting import counted
from jurybox.metrics import declaration
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.report.model import Finding, Row, Scope, Section
from jurybox.report.rows import in_points, published, quoted, row
from jurybox.stats.differences import Difference, holm
from jurybox.stats.estimate import LEVEL, Estimate
from jurybox.stats.paired_verdicts import PanelErrors
from jurybox.stats.votes import Votes

_DAY = 86_400
_NOT_REPEATED = (
    "No labelled item was judged on two dates, so a change in the judges cannot be told from one in the items."
)


@dataclass(frozen=True)
class _Test:
    row: Row
    p: float
    p_adjusted: float

    @property
    def significant(self) -> bool:
        return self.p_adjusted < 1 - LEVEL

    def cells(self) -> tuple[int, float | None, float | None, float | None, float, float]:
        """The last columns of a line, in both the table of comparisons and that of drift."""
        p, p_adjusted = (published(value) or 0.0 for value in (self.p, self.p_adjusted))
        return self.row.n, self.row.value, self.row.low, self.row.high, p, p_adjusted


def _quoted_change(row: Row) -> str:
    return in_points(row) if declaration(row.metric).unit == "share" else quoted(row)


def _row_and_p(metric: str, scope: Scope, change: Difference | None, note: str = "") -> tuple[Row, float | None]:
    estimate = change.estimate if change else Estimate.undefined("It is undefined on at least one side.")
    return row(metric, scope, estimate.noting(note) if note else estimate), change.p if change else None


def _add_tests(section: Section, tests: Sequence[tuple[Row, float | None]]) -> list[_Test]:
    """Add every row, and return those that have a p-value, with Holm's adjustment."""
    section.metrics += [row for row, _ in tests]
    done = [(row, p) for row, p in tests if p is not None]
    return [_Test(row, p, after) for (row, p), after in zip(done, holm([p for _, p in done]), strict=True)]


def add_comparisons(section: Section, panels: Sequence[Panel], drop_nulls: bool) -> None:
    """Compare each two configs on the labelled items that they share: two panels, or the same single judge."""
    tested = _add_tests(section, list(_paired_tests(sorted(panels, key=lambda panel: panel.config), drop_nulls)))
    for test in tested:
        config, other = str(test.row.scope["config"]), str(test.row.scope["other"])
        section.add(COMPARISONS, [ComparisonLine(config, other, test.row.metric, *test.cells())])
    if tested:
        section.findings.append(_comparison_finding(tested))


def _paired_tests(panels: Sequence[Panel], drop_nulls: bool) -> Iterator[tuple[Row, float | None]]:
    on_all_labelled: dict[str, PanelErrors] = {}

    def errors(panel: Panel, shared: Ints) -> PanelErrors:
        whole = len(shared) == panel.labelled
        if whole and panel.config in on_all_labelled:
            return on_all_labelled[panel.config]
        result = PanelErrors(panel.votes.take(np.searchsorted(panel.items, shared)).errors(drop_nulls))
        if whole:
            on_all_labelled[panel.config] = result
        return result

    for panel, other in combinations(panels, 2):
        voting = min(len(panel.judges), len(other.judges)) > 1
        shared = np.intersect1d(panel.items[panel.votes.labels >= 0], other.items, assume_unique=True)
        if not len(shared) or not (voting or panel.judges == other.judges):
            continue
        ours, theirs = errors(panel, shared), errors(other, shared)
        scope = panel.scope(other=other.config)
        note = "" if panel.judges == other.judges else "The two prompts have different judges."
        if voting:
            yield _row_and_p("panel.n_eff_difference", scope, ours.n_eff_minus(theirs), note)
            yield _row_and_p("panel.majority_difference", scope, ours.majority_minus(theirs), note)
        else:
            scope["judge"] = panel.judges[0]
            yield _row_and_p("judge.accuracy_difference", scope, ours.accuracy_minus(theirs, 0))


def _comparison_finding(tested: list[_Test]) -> Finding:
    significant = [test for test in tested if test.significant]
    # Configs with the same judges make the better example, since only the prompt differs.
    clearest = min(significant or tested, key=lambda test: (test.row.note is not None, published(test.p))).row
    title = declaration(clearest.metric).title.lower()
    example = f"{title} of {clearest.scope['config']} minus {clearest.scope['other']}: {_quoted_change(clearest)}."
    example += f" {clearest.note}" if clearest.note else ""
    count = counted(len(tested), "paired comparison")
    if significant:
        headline = "Some prompts give different results."
        detail = f"Of {count}, {len(significant)} remain significant after Holm's adjustment. One is the {example}"
        advice = "Quote each figure with its prompt, and measure again when that changes."
    else:
        headline = "These data do not tell the prompts apart."
        detail = f"Of {count}, none is significant after Holm's adjustment. One is the {example}"
        advice = "That is no proof that they are equal: read the widths of the intervals."
    return Finding.about(clearest, "info", headline, detail, advice, overview=False)


def add_drift(section: Section, panel: Panel, dataset: Dataset, drop_nulls: bool) -> None:
    """Compare each item's last date with its first, where a judge ruled on it on several dates."""
    timestamps = dataset.verdicts.timestamp[panel.calls[0].all_rows.start : panel.calls[-1].all_rows.stop]
    if not panel.labelled or not np.fmax.reduce(timestamps) // _DAY > np.fmin.reduce(timestamps) // _DAY:
        return
    tallies = np.zeros((2, 3, *panel.votes.accepts.shape), dtype=np.int32)
    spans = [_tally_ends(dataset, panel, calls, tallies[:, :, index]) for index, calls in enumerate(panel.calls)]
    repeated = [index for index, days in enumerate(spans) if len(days)]
    if not repeated:
        section.metrics.append(row("panel.n_eff_drift", panel.scope(), Estimate.undefined(_NOT_REPEATED)))
        return
    columns = np.flatnonzero(tallies[0].any(axis=(0, 1)))
    ends = (Votes(end[0], end[1], end[2], panel.votes.labels, panel.votes.units) for end in tallies)
    first, last = (PanelErrors(end.of_judges(repeated).take(columns).errors(drop_nulls)) for end in ends)
    tests = [
        _row_and_p("judge.accuracy_drift", panel.scope(judge=panel.judges[judge]), last.accuracy_minus(first, place))
        for place, judge in enumerate(repeated)
    ]
    if len(repeated) > 1:
        tests.append(_row_and_p("panel.n_eff_drift", panel.scope(), last.n_eff_minus(first)))

    dates: dict[str | None, tuple[str, str]] = {panel.judges[judge]: _dates(spans[judge]) for judge in repeated}
    dates[None] = _dates(np.concatenate(spans))
    tested = _add_tests(section, tests)
    for test in tested:
        name = str(test.row.scope["judge"]) if "judge" in test.row.scope else None
        first_date, last_date = dates[name]
        section.add(DRIFT, [DriftLine(panel.config, name, test.row.metric, first_date, last_date, *test.cells())])
    if any(test.significant for test in tested):
        section.findings.append(_drift_finding(tested, dates[None]))


def _tally_ends(dataset: Dataset, panel: Panel, calls: JudgeCalls, tallies: Ints) -> Floats:
    """Count the judge's calls on each item's first and last date into `tallies`, and return the days of those calls."""
    verdicts = dataset.verdicts
    days, items = calls.of(verdicts.timestamp) // _DAY, calls.of(verdicts.item)
    first, last = (np.repeat(end.reduceat(days, calls.starts), calls.calls) for end in (np.fmin, np.fmax))
    usable = (last > first) & (dataset.items.label[items] != ABSENT) & ~dataset.items.planted[items]
    for by_answer, end in zip(tallies, (first, last), strict=True):
        for tally, answer in zip(by_answer, (1, 0, ABSENT), strict=True):
            chosen = items[usable & (days == end) & (calls.of(verdicts.verdict) == answer)]
            tally[:] = np.bincount(np.searchsorted(panel.items, chosen), minlength=len(tally))
    return np.concatenate([first[usable], last[usable]])


def _dates(days: Floats) -> tuple[str, str]:
    return str(np.datetime64(int(days.min()), "D")), str(np.datetime64(int(days.max()), "D"))


def _drift_finding(tested: list[_Test], dates: tuple[str, str]) -> Finding:
    clearest = min(tested, key=lambda test: round(test.p, 12)).row
    who = clearest.scope.get("judge", "The panel")
    headline = f"{who} changed between {dates[0]} and {dates[1]}."
    detail = (
        f"{declaration(clearest.metric).title} on the same {counted(clearest.n, 'item')}: "
        f"{_quoted_change(clearest)}, significant after Holm's adjustment over {counted(len(tested), 'test')}."
    )
    advice = "The other figures pool the dates. Pin the judges' versions, and report each period as its own `config`."
    return Finding.about(clearest, "caution", headline, detail, advice, overview=False)
