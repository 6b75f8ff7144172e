"""The history page, and a page for what changed between each version and the one before."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
from altair.utils.schemapi import debug_mode

from jurybox.analyses import ANALYSES
from jurybox.formatting import MISSING
from jurybox.metrics import METRICS, Metric
from jurybox.naming import DisplayNames, slug
from jurybox.render.charts.changes import MOST_SERIES, Point, across_versions
from jurybox.render.content import site_assets
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, metric_cell
from jurybox.report import storage
from jurybox.report.diff import compare, wording
from jurybox.report.model import Report, Row
from jurybox.report.rows import quoted
from jurybox.resources import code_digest
from jurybox.settings import Settings
from jurybox.site.changes import as_list, diff_page, in_one_line
from jurybox.site.rendering import customisation_digest, standalone_page
from jurybox.site.versions import sums

Written = Callable[[str], bytes | None]
"""A file of the site by its path, if it is still as jurybox wrote it."""

_PATH = "history.html"
_RECORD = "history.json"
_CURVE_DEPTH = 5
"""A metric with a value for each k is followed at this one."""
_VERSIONS_CHARTED = 40
_VERSIONS_TABLED = 6
_TONES = {"passed": "good", "failed": "bad", "not compared": "warn"}


class Entry(NamedTuple):
    """A version of the site."""

    label: str
    date: str
    contents: str
    """Changes with any of its files, and with whether the site has its text."""
    load: Callable[[], Report]
    name: str = ""
    """How it is shown, where that is not by its label."""


class _Changes(msgspec.Struct, frozen=True):
    """A version against the one before."""

    path: str
    outcome: str
    summary: str
    line: str
    """What changed, for the version's front page."""
    files: tuple[str, ...]
    """The page, its download, and any text that it loads."""


class _Summary(msgspec.Struct, frozen=True):
    """The little that the history page needs, so that whole reports can be let go and need not be read again."""

    key: str
    """Covers all that this and the version's change page were made from."""
    label: str
    name: str
    date: str
    title: str
    simulated: bool
    rows: list[Row]
    changes: _Changes | None


def history_files(entries: Sequence[Entry], settings: Settings, written: Written) -> Iterator[tuple[str, bytes]]:
    """The history and the pages of changes, by path from the site's root. `entries` has the oldest first."""
    known = _recorded(written) if settings.cache else {}
    shaping = (code_digest(), settings.diff, settings.site.recorded(), customisation_digest(settings.site))
    summaries: list[_Summary] = []
    held: Report | None = None
    for before, entry in zip((None, *entries), entries, strict=False):
        key = sums.of_bytes(ascii((shaping, before and before[:3], entry[:3])).encode())
        earlier = known[key].changes if key in known else None
        paths = earlier.files if earlier else ()
        files = {path: content for path in paths if (content := written(path)) is not None}
        if key in known and len(files) == len(paths):
            summary, held = known[key], None
        else:
            report, changes, name = entry.load(), None, entry.name or entry.label
            if before:
                names, is_past = (summaries[-1].name, name), entry is not entries[-1]
                changes, files = _changes(held or before.load(), report, entry.label, names, settings, is_past=is_past)
            rows = list(filter(_is_followed, report.metrics))
            summary = _Summary(key, entry.label, name, entry.date, report.title, report.simulated, rows, changes)
            held = report
        summaries.append(summary)
        yield from files.items()
    newest, simulated = summaries[-1], any(summary.simulated for summary in summaries)
    yield from _rendered(_history_page(summaries), newest.title, simulated, newest.label, newest.name, settings).items()
    yield _RECORD, storage.encode(summaries)
    yield from site_assets(settings.site).items()


def change_lines(files: Mapping[str, bytes]) -> dict[str, dict[str, str]]:
    """From what `history_files` gave: by label, the version before, what changed in a line, and the page on it."""
    return {
        summary.label: {"before": before.name, "line": summary.changes.line, "path": summary.changes.path}
        for before, summary in pairwise(_recorded(files.get).values())
        if summary.changes
    }


def _recorded(written: Written) -> dict[str, _Summary]:
    """The summaries in `history.json`, which lies in the site as CI keeps no cache. Empty if they cannot be read."""
    try:
        summaries = msgspec.convert(json.loads(written(_RECORD) or b"[]"), list[_Summary])
    except storage.UNREADABLE:
        return {}
    return {summary.key: summary for summary in summaries}


def _rendered(page: Page, title: str, simulated: bool, label: str, name: str, settings: Settings) -> dict[str, bytes]:
    navigation = Page(f"v/{label}/index.html", f"Version {name}", ""), Page(_PATH, "History", "")
    return standalone_page(
        page,
        site_title=title,
        simulated=simulated,
        definitions=f"v/{label}/",
        navigation=navigation,
        site=settings.site,
    )


def _changes(
    old: Report, new: Report, label: str, names: tuple[str, str], settings: Settings, *, is_past: bool
) -> tuple[_Changes, dict[str, bytes]]:
    diff = compare(old, new, settings, ANALYSES, names=names, is_past=is_past)
    download = f"changes/{label}.csv"
    page = diff_page(diff, f"changes/{label}.html", f"v/{label}/", download)
    unchecked = diff.obstacles or not any(change.gates for change in diff.changes)
    files = _rendered(page, new.title, diff.simulated, label, names[1], settings) | {download: as_list(diff)}
    changes = _Changes(
        page.path,
        "failed" if diff.failures else "not compared" if unchecked else "passed",
        wording.headline(diff) + (" What was measured changed too." if diff.notices else ""),
        DisplayNames(settings.site.names).in_text(in_one_line(diff)),
        tuple(files),
    )
    return changes, files


def _is_followed(row: Row) -> bool:
    headline = row.metric in METRICS and METRICS[row.metric].headline
    return headline and "slice" not in row.scope and row.scope.get("k", _CURVE_DEPTH) == _CURVE_DEPTH


def _version_row(summary: _Summary) -> list[Cell]:
    cells = [Cell(summary.label, href=f"v/{summary.label}/index.html"), Cell(summary.date)]
    if (changes := summary.changes) is None:
        return [*cells, Cell(MISSING), Cell("The first version.")]
    return [*cells, Cell(changes.outcome, tone=_TONES[changes.outcome]), Cell(changes.summary, href=changes.path)]


def _history_page(summaries: Sequence[_Summary]) -> Page:
    rows = [_version_row(summary) for summary in reversed(summaries)]
    columns = [Column("Version"), Column("Date"), Column("Gate"), Column("Against the version before")]
    valued = {row.metric for summary in summaries for row in summary.rows if row.value is not None}
    metrics = [metric for analysis in ANALYSES for metric in analysis.metrics if metric.name in valued]
    metrics.sort(key=lambda metric: not metric.is_essential)
    with debug_mode(False):
        trends = {metric.title: _trend(metric, summaries) for metric in metrics}
    table = TableView("all-versions", "Versions, newest first", columns, rows)
    return Page(_PATH, "History", "history.html", {"releases": summaries, "versions": table, "trends": trends})


def _trend(metric: Metric, summaries: Sequence[_Summary]) -> tuple[Figure | None, TableView]:
    summaries = summaries[-_VERSIONS_CHARTED:]
    with_config = len({row.scope["config"] for each in summaries for row in each.rows if "config" in row.scope}) > 1
    series: dict[str, dict[str, Row]] = {}
    for summary in reversed(summaries):
        for row in summary.rows:
            if row.metric == metric.name:
                series.setdefault(wording.scope_text(row.scope, with_config), {})[summary.name] = row
    labels = [summary.name for summary in summaries]
    return _chart(metric, series, labels), _table(metric, series, labels[-_VERSIONS_TABLED:])


def _chart(metric: Metric, series: dict[str, dict[str, Row]], labels: list[str]) -> Figure | None:
    def movement(name: str) -> float:
        values = [row.value for row in series[name].values() if row.value is not None]
        return max(values) - min(values) if values else -1

    chosen = sorted(sorted(series, key=movement, reverse=True)[:MOST_SERIES])
    points = [
        Point(label, name, row.value, row.low, row.high, quoted(row))
        for name in chosen
        for label, row in series[name].items()
        if row.value is not None
    ]
    caption = "Each mark is a version's own figure, with its 95% interval."
    if len(series) > len(chosen):
        caption += f" These are the {len(chosen)} of {len(series):,} series that moved most; the table has them all."
    if not points:
        return None
    chart = across_versions(points, labels, metric.title, metric.unit)
    return Figure(f"trend-{slug(metric.name)}", metric.title, caption, chart)


def _table(metric: Metric, series: dict[str, dict[str, Row]], labels: list[str]) -> TableView:
    columns = [Column(metric.title, metric=metric.name), *(Column(label, numeric=True) for label in labels)]
    rows = [[Cell(name), *(metric_cell(series[name].get(label)) for label in labels)] for name in sorted(series)]
    return TableView(f"values-{slug(metric.name)}", "The newest versions", columns, rows)
