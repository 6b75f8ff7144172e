"""Small panels for tests, as records and as reports."""

import numpy as np

from jurybox.analyses import ANALYSES, settings_tables
from jurybox.analyses.study import Study
from jurybox.ingest import load_records
from jurybox.report.model import Report
from support import settings_of


def correlated_errors(judges, items, seed=0, shared=0.8):
    """A row for each judge, with about a quarter of it true."""
    rng = np.random.default_rng(seed)
    return shared * rng.normal(size=items) + np.sqrt(1 - shared**2) * rng.normal(size=(judges, items)) > 0.65


def label_of(item):
    return item % 2 == 0


def labels(items, **fields):
    """A field's value may be a function of the item's number."""
    return [{"item_id": f"i{item:04d}", "label": label_of(item), **_at(fields, item)} for item in range(items)]


def verdicts(errors, **fields):
    """Judges j0, j1 and so on, wrong where `errors` is true."""
    return [
        {"item_id": f"i{item:04d}", "judge": f"j{judge}", "verdict": label_of(item) != bool(error), **_at(fields, item)}
        for judge, row in enumerate(errors)
        for item, error in enumerate(row)
    ]


def _at(fields, item):
    return {name: value(item) if callable(value) else value for name, value in fields.items()}


def report_of(records, **panel_settings):
    """A report with the judges and corrected analyses alone."""
    settings = settings_of(panel=panel_settings)
    study = Study(load_records(records, settings), settings, ANALYSES, with_excerpts=True)
    first, second = study.section("judges"), study.section("corrected")
    return Report(
        tool_version="test",
        digest="",
        title="Test",
        simulated=True,
        settings=settings.recorded(settings_tables()),
        inputs=(),
        counts={"configs": len(study.calls)},
        warnings=(),
        left_out=tuple(first.left_out),
        findings=(*first.findings, *second.findings),
        metrics=(*first.metrics, *second.metrics),
        tables=first.tables | second.tables,
        outcomes={},
        excerpts=first.excerpts,
    )


def headlines(report):
    return " ".join(finding.headline for finding in report.findings)
