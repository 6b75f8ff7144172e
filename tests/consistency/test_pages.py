import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.analyses.consistency.charts import MOST_POINTS
from jurybox.analyses.consistency.declaration import METRICS
from jurybox.analyses.consistency.page import pages
from jurybox.analyses.consistency.problem_pages import difference
from jurybox.render.addresses import problem_path
from jurybox.render.elements import Figure
from jurybox.settings import Settings
from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from support.browsing import only_chromium, visiting
from support.runs import cell, report_of

HOSTILE = '</script><img src=x onerror="document.title=1">'
PROBLEM = f"a/b {HOSTILE}"
RECORDS = [
    *cell(
        PROBLEM,
        raw_output=["secret one", "secret one", "secret two", HOSTILE],
        result=["secret", "secret", 2, ...],
        crash=[..., ..., ..., "secret crash"],
        passed=[True, True, False, False],
    ),
    *cell(PROBLEM, HOSTILE, raw_output=["secret other"] * 2, result=[1, 1], passed=[False, False]),
    *cell("ungraded", result=[1, 1], tool_calls=[["secret_tool()"], []]),
    {"problem_id": PROBLEM, "prompt": "secret prompt"},
]


def files_of(report, site=None):
    return dict(version_files(report, site or SiteSettings()))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    (root / "versions.js").write_text("")
    for name, content in files_of(report_of(RECORDS)).items():
        path = root / "v" / "1" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return root / "v" / "1"


def test_a_point_leads_to_its_problem_and_the_reader_chooses_two_answers(site, browser):
    with visiting(browser) as visit:
        page = visit.open((site / "consistency.html").as_uri() + "#Subject=m")
        assert len(visit.marks()) == 4
        assert all(visit.marks().values())
        page.locator('details:not([hidden]) [id^="quadrants"] .role-mark [aria-label*="Half or fewer pass"]').click()
        page.wait_for_url(f"**/{problem_path(PROBLEM)}#Subject=m")
        shown = page.locator("details:not([hidden]) .difference")
        shown.locator("select").first.wait_for()
        assert shown.locator("del, ins").all_text_contents() == [" one", " two"]
        shown.locator("select").nth(1).select_option("Answer 3")
        assert shown.locator("code").all_text_contents() == ["secret one", HOSTILE]
        assert "Crash 1" in shown.locator("h3").nth(1).inner_text()
        shown.locator("select").nth(1).select_option("Answer 2")
        assert shown.locator("del, ins").all_text_contents() == [" one", " two"]
        assert page.locator("img").count() == 0
        assert visit.problems == []


@only_chromium
def test_a_problems_scores_read_without_javascript_and_its_text_is_loaded(site, browser):
    with visiting(browser, java_script_enabled=False) as visit:
        visit.page.goto((site / problem_path(PROBLEM)).as_uri())
        assert "2 of 4" in visit.page.inner_text("#scores") and "secret" not in visit.page.content()
    with visiting(browser) as visit:
        visit.page.goto((site / problem_path(PROBLEM)).as_uri() + "#Subject=m")
        visit.page.wait_for_selector(".stored-text[aria-busy=false]")
        text = " ".join(visit.page.inner_text("main").split())
    for expected in ("secret prompt", "3 distinct answers", "Answer 1 2 runs passed · Result 1", "secret crash"):
        assert expected in text


def test_every_metric_has_its_definition(site):
    methodology = (site / "methodology/consistency.html").read_text(encoding="utf-8")
    assert [metric.name for metric in METRICS if f'id="{metric.anchor}"' not in methodology] == []


def test_text_can_be_left_out_of_everything(site):
    settings = Settings(cache=False, site=SiteSettings(include_text=False))
    files = files_of(report_of(RECORDS, settings), settings.site)
    assert problem_path(PROBLEM) in files
    assert [name for name, content in files.items() if b"secret" in content and b"vegaEmbed" not in content] == []
    assert b"secret" not in (site / "report.json").read_bytes()


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([{"item_id": "i", "judge": "j", "verdict": True}], "No runs were supplied"),
        (cell(raw_output=[...], error=["down"]), "cannot be measured"),
        (cell(raw_output=["a", "b"]), "Whether the answers behave alike is unknown"),
        (cell(raw_output=[None, None], passed=[True, False]), "both pass or both fail"),
    ],
)
def test_thin_data_says_what_to_supply(records, expected):
    assert expected in files_of(report_of(records))["consistency.html"].decode()


def test_a_problem_with_grades_alone_claims_nothing_of_behaviour():
    html = files_of(report_of(cell(passed=[False] * 3)))[problem_path("p")].decode()
    assert "behaviour means only pass or fail" in html and "behave alike" not in html


def test_a_problem_with_no_repeats_and_no_reply_needs_no_page():
    runs = cell("bare", raw_output=[...], passed=[True]) + cell("answered", raw_output=["yes"], passed=[True])
    assert [row["problem_id"] for row in report_of(runs).records("problem_pages")] == ["answered"]


def test_pages_go_to_the_most_noteworthy_problems():
    runs = cell("a-fine", result=[1, 1], passed=[True] * 2) + cell("b-loose", raw_output=["x", "y"], result=[1, 2])
    runs += cell("c-wrong", result=[1, 1], passed=[False] * 2) + cell("d-deceptive", result=[1, 2])
    report = report_of(runs, problem_pages=3)
    assert {page.title for page in pages(report) if page.parent} == {"d-deceptive", "c-wrong", "b-loose"}
    assert [row["problem_id"] for row in report.records("problem_pages")][-1] == "b-loose"
    assert [(entry.what, entry.count) for entry in report.left_out] == [("problems without a page of their own", 1)]


def test_a_page_is_bounded_and_shows_each_behaviour():
    report = report_of(
        cell(raw_output=[f"{number} " + "long " * 2000 for number in range(50)], result=[0] * 49 + [1]),
        page_characters=4000,
    )
    repeats = report.excerpts["problems"]["p"].by_subject["m"]
    assert [answer.outcomes for answer in repeats.answers[:2]] == [["Result 1"], ["Result 2"]]
    files = files_of(report)
    page = files[problem_path("p")].decode()
    html = page + files[re.search(r'data-src="../(.*?)"', page)[1]].decode()
    assert len(html) < 15_000
    assert "46 answers left out" in html
    assert "more characters left out" in html


def test_charts_are_valid_and_aggregate_at_scale():
    runs = [
        run
        for number in range(MOST_POINTS + 200)
        for run in cell(str(number), raw_output=["a " * (number + 1), "a " * 600], passed=[True, number % 2 == 0])
    ]
    page = next(pages(report_of(runs)))
    quadrants, _ = {id(item): item.chart.to_dict() for item in page.elements() if isinstance(item, Figure)}.values()
    data = quadrants["layer"][-1]["data"]
    points = data.get("values") or quadrants["datasets"][data["name"]]
    assert len(points) < 100
    assert sum(point["count"] for point in points) == MOST_POINTS + 200


@given(st.text("ab \n世.", max_size=20), st.text("ab \n世.", max_size=20))
def test_a_difference_holds_both_texts_and_leaves_the_same_unmarked(first, second):
    sides = difference(first, second)
    assert ["".join(text for _, text in side) for side in sides] == [first, second]
    assert len({"".join(text for changed, text in side if not changed) for side in sides}) == 1
