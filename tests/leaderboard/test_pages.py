"""The Leaderboard page and the models' pages, as a visitor uses them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from jurybox.analyses.leaderboard import excerpts
from jurybox.analyses.leaderboard.page import pages
from jurybox.naming import short_names
from jurybox.render.elements import Whisker
from jurybox.render.rankings import Ranking, whisker_scale
from jurybox.report.model import Row, Section
from jurybox.site.rendering import exhibits, version_files
from support import jurybox, settings_of, write_jsonl
from support.browsing import visiting
from support.leaderboards import runs_with
from support.links import broken_links
from support.releases import report_of

NAMES = [f"</script><img src=x onerror=alert(1)> & a=b #checkpoint-{step}-of-a-long-run" for step in range(6)]
SLICES = np.where(np.arange(60) % 2, "odd", "even")


def field():
    """Model i solves the first 8 (i + 1) problems, and the weakest also p059."""
    records = []
    for index, name in enumerate(NAMES):
        passed = (np.arange(60) < 8 * (index + 1)) | ((np.arange(60) == 59) & (index == 0))
        cost = (index + 1) * np.linspace(1, 2, 60)
        records += runs_with(name, passed=passed, score=0.9 * passed, cost=cost, slice=SLICES)
    return records


def built(records, folder=Path()):
    result = jurybox("build", write_jsonl(folder / "runs.jsonl", records), "--out", folder / "site", "--version", "1")
    assert result.exit_code == 0, result.output
    assert broken_links((folder / "site").resolve()) == []
    return (folder / "site/v/1").resolve()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return built(field(), tmp_path_factory.mktemp("leaderboard"))


@pytest.mark.slow
def test_choices_stay_in_the_address_together(browser, site):
    with visiting(browser, bypass_csp=True) as visit:
        page = visit.open((site / "leaderboard.html").as_uri())
        assert all(visit.marks().values())
        page.select_option("[data-label=Ranking] > .choice select", "Pass rate")
        page.select_option("[data-label=Slice] > .choice select:visible", "odd")
        page.select_option("select[name=Model]:visible", NAMES[0])
        page.select_option("select[name=Against]:visible", NAMES[1])
        page.reload()
        assert page.locator("figure.table:visible h3").first.inner_text().endswith("pass rate in odd, on 30 problems")
        lists = [each.all_inner_texts() for each in (ul.locator("li") for ul in page.locator(".duel:visible ul").all())]
        assert lists == [["p009", "p011", "p013", "p015"], ["p059"]]
        page.select_option("[data-label=Slice] > .choice select:visible", "All problems")
        assert page.locator(".duel:visible li").count() == 8 + 1
        assert "+11.7 points" in page.inner_text(".duel:visible")
        assert (page.evaluate("document.images.length"), visit.problems) == (0, [])


@pytest.mark.slow
def test_the_front_page_leads_to_a_model_and_on_to_a_pair(browser, site):
    with visiting(browser, viewport={"width": 375, "height": 700}) as visit:
        page = visit.open((site / "index.html").as_uri())
        page.click("#leaders tbody a >> nth=0")
        assert page.inner_text("h1") == NAMES[5]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.click("#opponents .badge >> nth=-1")
        page.wait_for_selector(".duel:visible .headline")
        assert page.inner_text(".duel:visible .headline") == f"{NAMES[5]} is better than {NAMES[0]}."
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert not visit.problems


@pytest.mark.slow
def test_the_grid_paints_what_each_model_solved(browser, site):
    with visiting(browser) as visit:
        page = visit.open((site / "leaderboard.html").as_uri() + "#Ranking=Pass+rate")
        painted = page.eval_on_selector_all(
            ".grid:visible canvas",
            """rows => rows.map(row => row.getContext('2d').getImageData(0, 0, 60, 1).data
                .filter((value, index) => index % 4 == 3 && value).length)""",
        )
        assert painted == [48, 40, 32, 24, 16, 9]


@pytest.mark.slow
def test_a_grid_past_its_limit_is_thinned(monkeypatch):
    monkeypatch.setattr(excerpts, "_MOST_CELLS", 6 * 20)
    assert "It shows 20 of the 60 problems" in (built(field()) / "leaderboard.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "records",
    [
        runs_with("lone", score=[-3.5]),
        runs_with("a", score=[0, 0], cost=[0, 0]) + runs_with("b", score=[0, 0], cost=[0, 0]),
        runs_with("a", passed=[True] * 4) + runs_with("b", passed=[False] * 8)[4:] + runs_with("c", score=[2, 7]),
        [record for name in "ab" for record in runs_with(name, judge=["j"] * 9, verdict=[name == "a"] * 9)],
    ],
    ids=["one run", "all zero", "nothing shared", "verdicts alone"],
)
def test_thin_data_builds(records):
    version = built(records)
    assert len(list(version.glob("models/*.html"))) == len({record["subject"] for record in records})


def test_a_paper_gets_the_ranking_and_the_frontier_from_a_stored_report():
    figures, tables = exhibits(report_of(field()))
    assert {"frontier-score", "ranking-chart-score"} <= {figure.id for figure in figures}
    for figure in figures:
        figure.chart.to_dict(validate=True)
    ranking = next(table for table in tables if table.id == "ranking-pass-rate")
    assert [row[1].text for row in ranking.rows] == NAMES[::-1]


def ranking_of(**orders):
    """Rows for each slice's order of models, or with `whole` for all the data. The best comes last."""
    rows = [
        Row(metric=metric, scope={"subject": name} | part, value=value, low=value, high=value, n=9)
        for key, order in orders.items()
        for part in [{} if key == "whole" else {"slice": key}]
        for place, name in reversed(list(enumerate(order, 1)))
        for metric, value in (("ratings.rank", place), ("ratings.mean", 10 - place))
    ]
    return Ranking(Section(rows).within(), "ratings.rank", "ratings.mean")


def plain_table(ranking):
    return ranking.table("strength", "By strength", "", "")


def models_in(tables):
    return {name: "".join(row[1].text for row in table.rows) for name, table in tables.items()}


def test_a_ranking_offers_each_slice_that_has_its_models():
    ranking = ranking_of(whole="abc", odd="ba", even="c")
    tables = ranking.by_slice(plain_table, "All")
    assert models_in(tables) == {"All": "abc", "odd": "ba", "even": "c"}
    assert [row[2].sort for row in tables["odd"].rows] == [9, 8]
    assert [table.for_paper for table in tables.values()] == [True, False, False]
    assert len({table.id for table in tables.values()}) == 3
    assert models_in(replace(ranking, among=["a", "b"]).by_slice(plain_table, "All")) == {"All": "ab", "odd": "ba"}


def test_a_slice_with_the_name_of_the_whole_does_not_hide_it():
    assert [*models_in(ranking_of(whole="ab", All="ba").by_slice(plain_table, "All")).values()] == ["ab", "ba"]


def test_another_analysis_shows_its_ranking_on_the_page(monkeypatch):
    view = ranking_of(whole="ab").offered("Strength", [], plain_table, "All", "plan.html")
    report = report_of(runs_with("m", passed=[True]))
    assert not list(pages(report))
    monkeypatch.setattr("jurybox.analyses.leaderboard.page.rankings_by_rating", lambda report: [view])
    assert b'id="strength"' in dict(version_files(report, settings_of().site))["leaderboard.html"]


def test_short_names_keep_the_part_that_differs():
    labels = short_names([*NAMES, "GPT-5.1 (2025-11-13) (medium reasoning)", "o3"], 24)
    assert all(f"-{step}-" in labels[name] for step, name in enumerate(NAMES))
    assert [*labels.values()][-2:] == ["GPT-5.1 (2025-11-13)…", "o3"]
    twice_parted = [f"{'x' * 30}{a}{'y' * 30}{b}" for a in "12" for b in "12"]
    assert len(set(short_names(twice_parted, 24).values())) == 4


def test_whiskers_share_a_scale_and_an_open_end_runs_to_its_edge():
    spans = [(2, 3, 4), (None, 1, 2), (None, 2, None), (None, None, None)]
    drawn = list(map(whisker_scale(spans, reference=0), spans))
    assert drawn == [Whisker(0.5, 0.75, 1, 0), Whisker(0, 0.25, 0.5, 0), Whisker(0.5, 0.5, 0.5, 0), None]
