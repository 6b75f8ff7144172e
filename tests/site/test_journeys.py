"""A reader's second step: every name leads to what stands behind it, and a choice governs its whole page."""

from pathlib import Path

import numpy as np
import pytest

from jurybox.analyses.consistency.declaration import QUADRANTS
from jurybox.render.addresses import evidence_href, model_path, problem_path
from support import jurybox, write_jsonl
from support.browsing import downloaded, visiting
from support.leaderboards import runs_with
from support.links import broken_links
from support.runs import cell

pytestmark = pytest.mark.slow
PHONE = {"width": 375, "height": 700}
NUMBERS = np.arange(300)


@pytest.fixture
def page(browser):
    with visiting(browser) as visit:
        yield visit.page
        assert not visit.problems


def built(records, folder=Path(), label="1"):
    logs = write_jsonl(folder / "runs.jsonl", records)
    result = jurybox("build", logs, "--out", folder / "site", "--version", label)
    assert result.exit_code == 0, result.output
    assert broken_links((folder / "site").resolve()) == []
    return (folder / "site/v" / label).resolve().as_uri() + "/"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """With one run a problem. `first` wins the large slice and the whole, and `second` wins the small slice."""
    slices = np.where(NUMBERS < 40, "small", "large")
    passes = {"first": NUMBERS >= 40, "second": NUMBERS < 60, "third": NUMBERS % 50 == 0}
    records = [run for name, passed in passes.items() for run in runs_with(name, passed=passed, slice=slices)]
    return built(records, tmp_path_factory.mktemp("board"))


def is_in_view(locator):
    return locator.evaluate("one => (({ top }) => top >= 0 && top < innerHeight)(one.getBoundingClientRect())")


def settled(page):
    page.wait_for_load_state()
    page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
    page.evaluate("jurybox.drawVisible()")


def test_a_models_page_leads_to_the_problems_that_it_failed_and_on_to_each(page, board):
    page.goto(board + model_path("first"))
    page.click("text=The problems that it failed")
    failed = page.locator(".results:visible tbody tr", has_text="failed").locator("a")
    failed.first.wait_for()
    assert sorted(failed.all_inner_texts()) == [f"p{number:03}" for number in range(40)]
    assert is_in_view(failed.first)
    failed.get_by_text("p000").click()
    page.wait_for_selector(".by-model")
    assert page.locator(".by-model dt a").all_inner_texts() == ["first", "second", "third"]
    assert page.locator(".by-model .badge").all_inner_texts() == ["failed", "passed", "passed"]
    page.click(".more a")
    page.wait_for_url(f"**/{model_path('first')}*")


def test_head_to_head_opens_on_the_model_that_the_reader_came_from(page, board):
    page.goto(board + model_path("third"))
    page.click("nav a:text('Leaderboard')")
    page.wait_for_selector(".duel select")
    assert [each.input_value() for each in page.locator(".duel select:visible").all()] == ["third", "second"]


def test_a_slice_governs_the_head_to_head_and_the_saved_chart(page, board):
    page.goto(board + "leaderboard.html")
    assert page.inner_text(".duel:visible .headline") == "first is better than second."
    page.select_option(".choice select", "small")
    assert page.inner_text(".duel:visible .headline") == "second is better than first."
    assert [len(side.locator("li").all()) for side in page.locator(".duel:visible ul").all()] == [0, 40]
    assert page.locator(".results:visible tbody tr").count() == 40
    assert page.locator(".finding:visible, .grid:visible").count() == 0
    page.locator("summary:visible", has_text="chart to save").click()
    saved = downloaded(page, lambda: page.click("button:visible:text('Vega-Lite')"))[1].decode()
    assert "in small" in saved and saved.index("second (1)") < saved.index("first (")


def test_a_click_in_the_grid_opens_the_problem_that_it_names(browser, board):
    with visiting(browser, viewport={"width": 250, "height": 700}, device_scale_factor=3) as visit:
        for across in (20.4, 100.7, 180.5):
            page = visit.open(board + "leaderboard.html")
            row = page.locator("canvas").first
            row.scroll_into_view_if_needed()
            box = row.bounding_box()
            page.mouse.move(box["x"] + across, box["y"] + 2)
            named = page.inner_text(".readout a")
            page.mouse.down()
            page.mouse.up()
            page.wait_for_url(f"**/open.html?problem={named}#*")


def test_back_keeps_the_place_in_a_list_and_the_focus(page, board):
    page.goto(board + "leaderboard.html#Subject=second")
    page.click(".results:visible button")
    link = page.locator(".results:visible tbody a").nth(250)
    link.scroll_into_view_if_needed()
    name, place = link.inner_text(), link.bounding_box()["y"]
    link.click()
    page.wait_for_url("**/open.html*")
    page.go_back()
    page.wait_for_function("name => document.activeElement.textContent === name", arg=name)
    settled(page)
    assert link.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_a_problems_page_opens_with_its_question_reference_and_each_answer(page):
    records = [{"problem_id": "p", "prompt": "Two and two?", "reference": "4"}]
    records += cell("p", "good", raw_output=["4", "4", "four"], passed=[True] * 3, score=[1, 1, 0.4])
    records += cell("p", "poor", raw_output=["5"] * 3, passed=[False] * 3, score=[0.25] * 3)
    site = built(records)
    for path in (problem_path("p"), evidence_href("problem", "p")):
        page.goto(site + path)
        settled(page)
        assert page.locator("main pre").all_inner_texts()[:2] == ["Two and two?", "4"]
        assert page.locator(".by-model dd code").all_inner_texts() == ["4", "5"]
        assert page.locator(".by-model dt .badge").all_inner_texts() == ["3 of 3 passed", "0 of 3 passed"]
        assert "score 0.25" in page.inner_text(".by-model") and is_in_view(page.locator(".by-model"))
        page.click(".by-model a:text('poor')")
        page.wait_for_function("() => document.querySelector('.choice select').selectedIndex === 1")
    page.goto(site + problem_path("p"))
    poor = page.locator("#scores tbody tr", has_text="poor")
    assert QUADRANTS[2] in poor.inner_text() and poor.locator(".good").count() == 0


@pytest.mark.parametrize(("rule", "counted"), [("fail", "1 of 3"), ("leave-out", "1 of 2")])
def test_a_problems_page_and_its_evidence_count_failed_calls_alike(page, rule, counted):
    Path("jurybox.toml").write_text(f'[input]\nfailed_calls = "{rule}"\n')
    site = built(cell(raw_output=["a", "b", ...], passed=[True, False, ...], error=[..., ..., "down"]))
    page.goto(site + problem_path("p"))
    assert counted in page.inner_text("#scores")
    page.goto(site + evidence_href("problem", "p"))
    assert page.inner_text(".lede") == f"m: {counted} passed"


def test_the_version_switcher_keeps_a_problem_that_has_no_page_there(page):
    Path("jurybox.toml").write_text("[consistency]\nproblem_pages = 1\n")
    for label, unstable in (("1", "a"), ("2", "b & c")):
        runs = [run for name in ("a", "b & c") for run in cell(name, result=[1, 1 + (name == unstable)])]
        site = built(runs, label=label)
    page.goto(site + problem_path("b & c"))
    page.select_option("#versions select", "1")
    page.wait_for_url("**/v/1/evidence/*")
    page.wait_for_selector(".repeats")
    assert page.inner_text("h1") == "Problem b & c"


def test_a_task_governs_each_models_panel(page):
    records = [
        run | {"task": task}
        for subject in ("m", "n")
        for task, size in (("easy", 3), ("hard", 5))
        for number in range(size)
        for run in cell(f"{task}{number}", subject, result=[1, 1 + (task == "hard")], passed=[task == "easy"] * 2)
    ]
    page.goto(built(records) + "consistency.html#Subject=n")
    listed = page.locator("figure[id^=problems-]:visible tbody tr")
    assert listed.count() == 8
    page.select_option("[data-label=Task] > .choice select", "hard")
    page.reload()
    assert listed.count() == 5 and all("hard" in line for line in listed.all_inner_texts())
    shares = page.locator("figure[id^=quadrant-shares]:visible td:nth-child(2)")
    assert [each.get_attribute("data-sort") for each in shares.all()] == ["1", "0", "0", "0"]
    titles = page.locator("figure h3:visible").all_inner_texts()
    assert all(title.endswith("hard") for title in titles) and "Problems: n in hard" in titles
    page.click("figure[id^=correctness]:visible a:text-is('m')")
    page.wait_for_selector("#results tbody tr")
    assert (page.inner_text("h1"), page.input_value("#results select")) == ("hard", "m")


def test_tasks_with_no_grades_link_to_no_missing_page():
    built([run | {"task": task} for task in "ab" for name in "xyz" for run in cell(task + name, result=[1, 2])])


def test_a_quadrant_has_one_name_and_leads_to_its_problems(page, demo):
    page.goto((demo / "consistency.html").as_uri() + "#Subject=sim-birch")
    settled(page)
    drawn = page.locator("figure[id^=quadrants]:visible .mark-text.role-mark text").all_text_contents()
    assert {name.replace(" ", "") for name in drawn} == {name.replace(" ", "") for name in QUADRANTS.values()}
    assert QUADRANTS[1] in page.locator(".finding:visible", has_text="look alike").first.inner_text()
    listing = page.locator("figure[id^=problems-]:visible")
    for name in QUADRANTS.values():
        row = page.locator("figure[id^=quadrant-shares]:visible tr", has=page.get_by_text(name, exact=True))
        share = float(row.locator("td").nth(1).get_attribute("data-sort"))
        row.locator("a").click()
        listing.locator("output", has_text=f"“{name}”").wait_for()
        assert listing.locator("tbody tr:visible td:nth-last-child(2)").all_inner_texts() == [name] * round(66 * share)
        assert is_in_view(listing)


@pytest.mark.parametrize(
    ("path", "finding", "lands_on"),
    [
        ("consistency.html", "look alike and behave differently", "The four quadrants: sim-birch"),
        ("audit.html", "misses defects that were planted", "sim-dove misses defects"),
        ("plan.html", "takes about", "How much more data"),
    ],
)
def test_a_findings_evidence_is_its_own_section(page, demo, path, finding, lands_on):
    page.goto((demo / path).as_uri())
    page.locator(".finding:visible", has_text=finding).locator("a.evidence").first.click()
    settled(page)
    target = page.locator(".target")
    assert lands_on in target.inner_text() and is_in_view(target)


def test_every_evidence_link_lands_on_something_in_view(page, demo):
    for path in sorted(demo.glob("*.html")):
        page.goto(path.as_uri())
        lost = page.evaluate(
            """async () => {
                const lost = [];
                for (const link of document.querySelectorAll("a.evidence:not([hidden])")) {
                    location.hash = `at=${link.closest(".finding").id}`;
                    await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
                    link.click();
                    await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
                    if (!document.querySelector(".target")?.checkVisibility()) lost.push(link.hash);
                }
                return lost;
            }"""
        )
        assert lost == [], path.name


def test_corrected_rates_do_not_take_the_judge_that_was_chosen_on_another_page(page, demo):
    page.goto((demo / "corrected.html").as_uri())
    fresh = page.inner_text("figure.table:visible")
    page.goto((demo / "audit.html").as_uri() + "#Config=review&Judge=sim-dove")
    page.click("nav a:text('Corrected rates')")
    page.wait_for_url("**/corrected.html")
    settled(page)
    assert page.inner_text("figure.table:visible") == fresh


@pytest.mark.parametrize("width", [320, 375, 414])
def test_on_a_phone_no_table_flickers(browser, demo, width):
    with visiting(browser, viewport={"width": width, "height": 700}) as visit:
        page = visit.open((demo / "data.html").as_uri())
        seen = page.evaluate(
            """async () => {
                const [seen, tables] = [[], [...document.querySelectorAll(".table")]];
                for (let frame = 0; frame < 12; frame++) {
                    await new Promise(requestAnimationFrame);
                    seen.push(tables.map((one) => one.className + one.offsetHeight).join());
                }
                return seen;
            }"""
        )
        assert len(set(seen[4:])) == 1 and not visit.problems


def test_on_a_phone_controls_are_large_enough_for_a_finger(browser, board):
    with visiting(browser, viewport=PHONE) as visit:
        page = visit.open(board + "leaderboard.html")
        for control in page.locator(":is(nav a, select, summary, button, canvas):visible").all():
            box = control.bounding_box()
            assert min(box["width"], box["height"]) >= 24, control.evaluate("one => one.outerHTML")
        sort = page.locator("th:visible:has-text('Pass rate') button").first
        assert sort.bounding_box()["width"] >= 44
        sort.click()
        sort.click()
        assert page.locator("table.ranked:visible td:nth-child(2)").all_inner_texts() == ["third", "second", "first"]
