"""The shipped example, and the site that it makes."""

import json
import subprocess
import sys

import altair as alt
import pytest

from jurybox.analyses import ANALYSES
from jurybox.analyses.audit.checks import CHECKS
from jurybox.render.charts.style import static_spec
from jurybox.report import storage
from jurybox.site.rendering import exhibits
from support import ROOT
from support.links import broken_links

EXAMPLE = ROOT / "data" / "simulated"


@pytest.fixture(scope="module")
def report(demo):
    return storage.loads((demo / "report.json").read_bytes(), "report.json")


def test_the_generator_writes_the_shipped_records(tmp_path):
    subprocess.run([sys.executable, "-B", EXAMPLE / "generate.py", tmp_path], check=True)
    made = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.json*")]
    assert sorted(made) == sorted(path.relative_to(EXAMPLE) for path in EXAMPLE.rglob("*.json*"))
    assert all((tmp_path / name).read_bytes() == (EXAMPLE / name).read_bytes() for name in made)


def test_the_intervals_hold_the_known_truth(demo_site):
    held = []
    for release, truths in json.loads((EXAMPLE / "truth.json").read_text()).items():
        built = storage.loads((demo_site / f"v/demo-{release}/report.json").read_bytes(), release)
        rows = [(built.row(truth["metric"], **truth["scope"]), truth["value"]) for truth in truths]
        held += [row.low <= value <= row.high for row, value in rows]
    assert len(held) == 14 and sum(held) >= 12


def test_the_example_gives_every_analysis_something_to_show(report):
    assert {row.scope["quadrant"] for row in report.rows("consistency.quadrant_share") if row.value} == {1, 2, 3, 4}
    assert report.row("cascade.best_depth", config="repeated", judge="sim-shrike").value == 3
    assert {row.scope["check"] for row in report.rows("audit.finding") if row.value == 1} == set(CHECKS)
    assert not any(row.value for row in report.rows("audit.finding", judge="sim-falcon"))
    assert report.records("arbitration") and report.rows("corrected.pass_rate") and report.rows("plan.panel_accuracy")


def test_every_row_is_a_number_inside_its_interval_or_gives_a_reason(report):
    for row in report.metrics:
        assert row.value is not None or row.note, row
        ends = [number for number in (row.low, row.value, row.high) if number is not None]
        assert ends == sorted(ends), row


def test_a_version_is_at_most_5_mb(demo):
    assert sum(path.stat().st_size for path in demo.rglob("*") if path.is_file()) <= 5_000_000


def test_no_link_is_broken(demo_site):
    assert broken_links(demo_site) == []


def test_every_metric_has_a_written_definition(demo):
    pages = {path.stem: path.read_text(encoding="utf-8") for path in demo.glob("methodology/*.html")}
    metrics = [metric for analysis in ANALYSES for metric in analysis.metrics]
    assert [metric.name for metric in metrics if f'id="{metric.anchor}"' not in pages[metric.page]] == []
    assert not any("Other metrics" in page or "arithmatex" in page for page in pages.values())
    assert "<math" in pages["panels"]


def test_every_kind_of_chart_is_valid_vega_lite(report):
    kinds = {figure.caption: figure for figure in exhibits(report)[0]}
    assert len(kinds) > 10
    for figure in kinds.values():
        spec = static_spec(figure, 400)
        (alt.LayerChart if "layer" in spec else alt.Chart).validate(spec)
