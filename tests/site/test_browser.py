"""The demo in a browser."""

from contextlib import nullcontext

import pytest
from axe_playwright_python.sync_playwright import Axe

from support import jurybox, write_jsonl
from support.browsing import downloaded, only_chromium, served, visiting

CHARTED = ("index", "consistency", "judges", "cascades", "plan", "corrected")
HOSTILE = '</script><img src=x onerror="window.hacked=1"> {{7*7}} `a` $x$'


def each_kind_of_page(version):
    one_of_each = [path for kind in ("models", "problems") for path in sorted(version.glob(f"{kind}/*.html"))[:1]]
    return [*version.glob("*.html"), *version.glob("methodology/*.html"), *one_of_each]


@pytest.mark.parametrize(
    ("browser", "scheme"), [("chromium", "file"), ("chromium", "http"), ("firefox", "file")], indirect=["browser"]
)
def test_every_kind_of_page_draws_its_charts_without_an_error(browser, demo_site, demo, scheme):
    host = demo_site.parents[1]
    pages = [*each_kind_of_page(demo), demo_site / "history.html", *demo_site.glob("changes/*.html")]
    with served(host) if scheme == "http" else nullcontext(host.as_uri()) as address, visiting(browser) as visit:
        for path in pages:
            page = visit.open(f"{address}/{path.relative_to(host).as_posix()}")
            marks = visit.marks()
            assert all(marks.values()), (path.name, marks)
            assert marks or path.parent != demo or path.stem not in CHARTED, path.name
            assert "Simulated data" in page.inner_text("main")
        assert not visit.problems


def test_a_point_on_the_quadrant_chart_leads_to_its_problem(browser, demo):
    with visiting(browser) as visit:
        page = visit.open((demo / "consistency.html").as_uri())
        point = page.locator("figure.chart[id*=quadrant]:visible .mark-symbol.role-mark path").last
        point.hover(force=True)
        tooltip = page.inner_text("#vg-tooltip-element")
        point.click(force=True)
        page.wait_for_url("**/problems/*")
        assert page.inner_text("h1").split()[-1] in tooltip
        assert not visit.problems


@only_chromium
def test_no_page_is_wider_than_a_phone(browser, demo):
    with visiting(browser, viewport={"width": 375, "height": 700}, color_scheme="dark") as visit:
        for path in each_kind_of_page(demo):
            visit.page.goto(path.as_uri())
            visit.page.evaluate("jurybox.drawVisible()")
            assert visit.page.evaluate("document.documentElement.scrollWidth") <= 375, path.name


@pytest.mark.parametrize("scheme", ["light", "dark"])
@only_chromium
def test_axe_finds_no_serious_violation(browser, demo_site, demo, scheme):
    pages = [*each_kind_of_page(demo), demo_site / "history.html", *demo_site.glob("changes/*.html")]
    found = set()
    with visiting(browser, color_scheme=scheme, bypass_csp=True) as visit:
        for path in pages:
            if path.parent.name != "methodology" or path.stem in ("index", "cascades"):
                visit.page.goto(path.as_uri())
                visit.page.evaluate("jurybox.drawVisible()")
                for violation in Axe().run(visit.page).response["violations"]:
                    if violation["impact"] in ("serious", "critical"):
                        found.add((path.name, violation["id"], violation["nodes"][0]["html"][:120]))
    assert found == set()


@only_chromium
def test_text_and_tables_read_without_javascript(browser, demo):
    with visiting(browser, java_script_enabled=False) as visit:
        page = visit.page
        page.goto((demo / "judges.html").as_uri())
        assert "independent votes" in page.inner_text(".finding >> nth=0")
        hidden = page.locator(".chooser > details").nth(1)
        hidden.locator("summary").first.click()
        assert hidden.locator("table").first.is_visible()


def test_tables_sort_and_filter_and_choosers_switch(browser, demo):
    with visiting(browser) as visit:
        page = visit.open((demo / "data.html").as_uri())
        page.click("#files th:has-text('Size') button")
        sizes = page.eval_on_selector_all("#files td[data-sort]", "cells => cells.map(cell => +cell.dataset.sort)")
        assert sizes == sorted(sizes, reverse=True) and len(set(sizes)) > 5
        page.fill("#files input", "metrics.csv")
        assert page.locator("#files tbody tr:visible").count() == 1

        page = visit.open((demo / "audit.html").as_uri())
        page.select_option(".choice select >> nth=0", "rubric")
        page.reload()
        assert page.locator("h3:visible", has_text="The eleven checks").all_inner_texts() == [
            "The eleven checks, prompt rubric"
        ]


def test_a_saved_chart_says_that_it_is_simulated(browser, demo):
    with visiting(browser) as visit:
        page = visit.open((demo / "index.html").as_uri())
        page.click("figcaption summary >> nth=0")
        assert b"Simulated data" in downloaded(page, lambda: page.click("button:text('SVG') >> nth=0"))[1]


@only_chromium
def test_users_text_stays_text_on_every_page(browser, tmp_path):
    records = [{"problem_id": f"0{HOSTILE}", "prompt": HOSTILE}]
    for number in range(24):
        for index in range(2):
            keys = {"problem_id": f"{number}{HOSTILE}", "subject": HOSTILE, "run_index": index}
            labelled = {"passed": (number + index) % 3 > 0} if number < 21 else {}
            records.append(keys | labelled | {"raw_output": f"{HOSTILE} {index}", "result": HOSTILE, "slice": HOSTILE})
            reasons = {"config": HOSTILE, "coverage": HOSTILE, "issues": [{"severity": HOSTILE, "claim": HOSTILE}]}
            records += [
                keys | reasons | {"judge": f"{judge}{HOSTILE}", "verdict": (number * judge + call) % 4 > 0}
                for judge in (1, 2)
                for call in range(2)
            ]
    logs = write_jsonl(tmp_path / "logs.jsonl", records)
    assert jurybox("build", logs, "--out", tmp_path / "site", "--version", "1", "--title", HOSTILE).exit_code == 0
    version = tmp_path / "site/v/1"
    # Without the content policy, so that it is the escaping that holds.
    with visiting(browser, bypass_csp=True) as visit:
        for path in each_kind_of_page(version):
            page = visit.open(path.as_uri())
            for mark in page.locator("figure.chart:visible .mark-symbol.role-mark path").all()[:1]:
                mark.hover(force=True)
            assert page.evaluate("[document.images.length, window.hacked]") == [0, None], path.name
            assert all(visit.marks().values()), path.name
        assert f"{HOSTILE} 1" in page.inner_text("main")
        assert not visit.problems
