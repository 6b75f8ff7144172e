"""The Python API."""

import html
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd

from jurybox import ingest
from jurybox.analyses import ANALYSES
from jurybox.analyses.assemble import make_report
from jurybox.analyses.suite.declaration import FIGURE_OF, MARK_OF, WHOLE_TABLE
from jurybox.configuration import load_settings
from jurybox.credentials import masked
from jurybox.ingest.finding.sources import Given, saved_source
from jurybox.records.dataset import Dataset
from jurybox.render.charts.style import static_spec
from jurybox.report import diff as diffs
from jurybox.report import model, storage
from jurybox.report.csv_tables import metric_records
from jurybox.report.diff.text import as_markdown, as_text
from jurybox.settings import Settings
from jurybox.site.rendering import exhibits
from jurybox.site.versions.building import build_site
from jurybox.site.versions.opening import open_release, open_side
from jurybox.site.versions.templating import render

Source = str | os.PathLike[str]
Input = Source | pd.DataFrame | Iterable[Mapping[str, Any]]
SettingsGiven = Mapping[str, Any] | Source | None

_CHART_WIDTH = 560
_RANKS = ("rank", "best_rank", "worst_rank")
_WHOLE_NUMBER_SCOPES = ("k", "quadrant", "size", "budget")


@dataclass(frozen=True)
class Records:
    """Checked records, for `analyze`."""

    _dataset: Dataset

    @property
    def warnings(self) -> list[str]:
        return list(self._dataset.warnings)

    def __repr__(self) -> str:
        return f"<jurybox.Records: {len(self._dataset.runs):,} runs, {len(self._dataset.verdicts):,} verdicts>"


class Report:
    """A report's numbers, sentences and charts."""

    def __init__(self, content: model.Report, index: Path | None = None) -> None:
        self._content = content
        self.index = index
        """The first page, when `build` made this report."""

    @classmethod
    def open(cls, source: Source, *, site: Source = "site") -> "Report":
        """From a report.json, a version's or site's folder, a label in `site`, or a published URL."""
        return cls(open_side(os.fspath(source), Path(site))[1])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each estimate, as in metrics.csv."""
        columns, rows = metric_records(self._content)
        types = dict.fromkeys(("value", "low", "high"), "float64")
        types |= {name: "Int64" for name in _WHOLE_NUMBER_SCOPES if name in columns}
        return pd.DataFrame(rows, columns=columns).astype(types)

    @cached_property
    def findings(self) -> pd.DataFrame:
        columns = ("section", "level", "headline", "detail", "advice", "metric", "scope")
        return pd.DataFrame(
            [[getattr(one, name) for name in columns] for one in self._content.findings], columns=columns
        )

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: pd.DataFrame(table.rows, columns=table.columns) for name, table in self._content.tables.items()}

    @cached_property
    def suite(self) -> pd.DataFrame:
        """Models by tasks, the best first: rank, mean of tasks, and a column for each task. Empty without a suite."""
        if WHOLE_TABLE not in self.tables:
            return pd.DataFrame()
        table = self.tables[WHOLE_TABLE].set_index("subject")
        table = table[[name for name in table.columns if name != "mark" and not name.startswith(MARK_OF)]]
        table = table.astype({name: "Int64" if name in _RANKS else "float64" for name in table.columns})
        # A task that is named like another column keeps its prefix.
        plain = {name: name.removeprefix(FIGURE_OF) for name in table.columns}
        return table.rename(columns={name: task for name, task in plain.items() if task not in plain})

    @cached_property
    def charts(self) -> dict[str, alt.TopLevelMixin]:
        """The site's charts, by id."""
        charts: dict[str, alt.TopLevelMixin] = {}
        for figure in exhibits(self._content)[0]:
            title = alt.Title(figure.title, subtitle="Simulated data" if self._content.simulated else alt.Undefined)
            config = static_spec(figure, _CHART_WIDTH)["config"]
            charts[figure.id] = figure.chart.properties(width=_CHART_WIDTH, title=title).configure(**config)
        return charts

    def to_json(self) -> str:
        """The text of report.json."""
        return storage.dumps(self._content).decode()

    def __repr__(self) -> str:
        return f"<jurybox.Report {self._content.title!r}: {len(self._content.metrics):,} metrics>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return render("notebook.html", report=self._content).decode()


class Diff:
    """What changed between two reports."""

    def __init__(self, content: diffs.Diff) -> None:
        self._content = content

    @property
    def passed(self) -> bool:
        """False where `jurybox diff` fails."""
        return self._content.passed

    @cached_property
    def changes(self) -> pd.DataFrame:
        return pd.DataFrame(self.to_dict()["changes"])

    def to_dict(self) -> dict[str, Any]:
        """What `jurybox diff --json` prints."""
        return self._content.to_dict()

    @cached_property
    def explanations(self) -> pd.DataFrame:
        """Why it changed: a row for each group of problems that stands out, and each feature of replies that moved."""
        return pd.DataFrame(self.to_dict()["explanations"])

    def to_markdown(self) -> str:
        """What `jurybox diff --markdown` prints."""
        return masked(as_markdown(self._content))

    def __repr__(self) -> str:
        return masked(as_text(self._content))

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(repr(self))}</pre>'


def _settings(given: SettingsGiven, **flags: Any) -> Settings:
    if isinstance(given, Mapping):
        return load_settings(None, _dotted(given) | flags)
    return load_settings(None if given is None else Path(given), flags)


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """One level deep, so that a given table adds to the settings file's and does not replace it."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping) and "." not in key
        flat |= {f"{key}.{inner}": entry for inner, entry in value.items()} if nested else {key: value}
    return flat


@contextmanager
def _sources(inputs: Sequence[Input], settings: Settings) -> Iterator[list[Given]]:
    with tempfile.TemporaryDirectory(prefix="jurybox-") as scratch:
        sources: list[Given] = []
        in_memory = 0
        for source in inputs:
            if isinstance(source, str | os.PathLike):
                sources.append(os.fspath(source))
            else:
                in_memory += 1
                # The numbers sort as they come, since records without an index are numbered in the order of names.
                name = "records" if in_memory == 1 else f"records_{in_memory:03}"
                sources.append(saved_source(source, name, Path(scratch), settings.input))
        yield sources


def load(*inputs: Input, settings: SettingsGiven = None) -> Records:
    """Read and check files, folders, URLs, data frames or iterables of dictionaries.

    Here and below, `settings` is the path of a settings file, or a dictionary that is laid over ./jurybox.toml.
    """
    chosen = _settings(settings)
    with _sources(inputs, chosen) as sources:
        return Records(ingest.load(sources, chosen))


def analyze(*inputs: Input | Records, settings: SettingsGiven = None) -> Report:
    """The report on what `load` returned, or on anything that it takes. Renders nothing."""
    chosen = _settings(settings)
    if len(inputs) == 1 and isinstance(inputs[0], Records):
        return Report(make_report(inputs[0]._dataset, chosen, with_evidence=True))
    unread = [source for source in inputs if not isinstance(source, Records)]
    if len(unread) < len(inputs):
        raise TypeError("Give analyze either one Records or paths. To join inputs, pass them all to load.")
    with _sources(unread, chosen) as sources:
        return Report(make_report(ingest.load(sources, chosen), chosen, with_evidence=True))


def build(
    *inputs: Input,
    out: Source | None = None,
    version: str | None = None,
    replace: bool = False,
    settings: SettingsGiven = None,
) -> Report:
    """Add a version to a site, as `jurybox build` does."""
    chosen = _settings(settings, **({} if out is None else {"site.out": os.fspath(out)}))
    with _sources(inputs, chosen) as sources:
        built = build_site(sources, chosen, label=version, replace=replace)
    return Report(built.report, built.index)


def diff(
    old: Report | Records | Input,
    new: Report | Records | Input | None = None,
    *,
    pairs: Mapping[str, str] | None = None,
    settings: SettingsGiven = None,
) -> Diff:
    """Compare two reports or sets of logs, as `jurybox diff` does.

    `pairs` maps a renamed model's old name to its new one. With no `new`, it names two models of `old` to compare.
    """
    if new is None and not pairs:
        raise TypeError("Give diff a new side, or pairs to compare within one report.")
    chosen = _settings(settings)

    def report(side: Report | Records | Input) -> model.Report:
        if isinstance(side, str | os.PathLike):
            return open_release(os.fspath(side), chosen)[1]
        return (side if isinstance(side, Report) else analyze(side, settings=settings))._content

    before = report(old)
    after = before if new is None else report(new)
    return Diff(diffs.compare(before, after, chosen, ANALYSES, pairs=list((pairs or {}).items())))
