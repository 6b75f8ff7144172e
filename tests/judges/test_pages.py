"""The Judges and Pass rates pages, on every shape of data."""

import re

import numpy as np
import pytest

from jurybox.analyses import corrected, judges
from jurybox.render.elements import Figure
from support import ROOT, jurybox, write_jsonl
from support.panels import correlated_errors, labels, report_of, verdicts

ERRORS = correlated_errors(3, 60)
PARTLY_LABELLED = [
    {"problem_id": f"p{item}", "subject": "model", "item_id": f"i{item:04d}", "raw_output": "text"}
    for item in range(60)
]
EVERYTHING = [
    *verdicts(ERRORS, slice=lambda item: "ab"[item % 3 == 0], family="f", timestamp="2026-01-01T00:00:00Z"),
    *(each | {"verdict": None} for each in verdicts(ERRORS[:, :9], repeat=1, timestamp="2026-03-01T00:00:00Z")),
    *verdicts(ERRORS[::-1], config="rubric"),
    *PARTLY_LABELLED,
    *labels(40),
]
SHAPES = {
    "everything": (EVERYTHING, 20),
    "no labels": (verdicts(ERRORS, slice="a"), 2),
    "one judge": (verdicts(ERRORS[:1], slice="a") + labels(60), 1),
    "one item": (verdicts(ERRORS[:, :1]) + labels(1), 1),
    "perfect judges": (verdicts(np.zeros((3, 20))) + labels(20), 1),
    "opposite judges": (verdicts([ERRORS[0], ~ERRORS[0]]) + labels(60), 3),
    "only nulls": ([each | {"verdict": None} for each in verdicts(ERRORS)] + labels(60), 1),
    "no shared item": (
        [each for index, each in enumerate(verdicts(ERRORS)) if index % 3 == index // 60] + labels(60),
        1,
    ),
    "only planted": (verdicts(ERRORS) + [each | {"label": False} for each in labels(60, planted=True)], 0),
}


def elements(report):
    return [
        element
        for module in (judges, corrected)
        for page in module.ANALYSIS.drawing()(report)
        for element in page.elements()
    ]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_data_gives_valid_charts_and_even_tables(shape):
    records, charts = SHAPES[shape]
    found = elements(report_of(records)) + elements(report_of(records, nulls="drop"))
    figures = {element.id: element for element in found if isinstance(element, Figure)}
    assert len(figures) == charts
    for figure in figures.values():
        figure.chart.to_dict(validate=True)
    for table in (element for element in found if not isinstance(element, Figure)):
        assert all(len(row) == len(table.columns) for row in table.rows)


@pytest.mark.slow
def test_a_build_shows_names_as_text_and_the_missed_items(tmp_path):
    hostile = "</script><img onerror=x>"
    records = [each | {"judge": hostile} if each.get("judge") == "j0" else each for each in EVERYTHING]
    result = jurybox(
        "build", write_jsonl(tmp_path / "log.jsonl", records), "--out", tmp_path / "site", "--version", "a"
    )
    assert result.exit_code == 0
    page, rates = ((tmp_path / "site/v/a" / name).read_text("utf-8") for name in ("judges.html", "corrected.html"))
    assert "<img onerror" not in page + rates
    assert "&lt;img onerror" in page
    assert "are not accuracy" in page
    assert f"i{ERRORS.all(axis=0).argmax():04d}" in page
    assert "random sample" in rates


@pytest.mark.parametrize("metric", judges.METRICS + corrected.METRICS, ids=lambda metric: metric.name)
def test_every_metric_is_defined(metric):
    text = (ROOT / "content/methodology" / f"{metric.page}.md").read_text("utf-8")
    assert re.findall(r"\{#(.+?)\}", text).count(metric.anchor) == 1


def test_the_accuracy_chart_says_when_the_vote_has_fewer_items_than_a_judge():
    found = elements(report_of(verdicts(ERRORS)[1:] + labels(60)))
    figure = next(each for each in found if each.title == "The vote against each judge")
    assert "The vote uses the 59 items that all ruled on, and each judge uses its own." in figure.caption
