"""What a visitor meets first, and what an author can make of it."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from jurybox.formatting import compact
from jurybox.site.summary import headlines, urgent_findings
from support import jurybox, write_jsonl
from support.browsing import visiting
from support.releases import labels, panel, passes, report_of, runs, verdicts

LONG = [f"meta-llama/Meta-Llama-3.1-405B-Instruct-{ending}" for ending in ("FP8", "BF16", "Turbo")]
AUTHORED = """
title = "Our board"
[site]
description = "How <b>they</b> fared."
authors = ["Müller, Ana", "R&D Lab"]
url = "https://example.org/board/"
links = { Paper = "https://example.org/paper" }
logo = "logo.png"
accent = "#7a3fb0"
advice = false
names = { "m-1" = "Model <One>", "j-1" = "Judge One" }
"""


def built(records, settings=""):
    Path("jurybox.toml").write_text(settings, encoding="utf-8")
    result = jurybox("build", write_jsonl(Path("logs.jsonl"), records), "--version", "1", "--replace")
    assert result.exit_code == 0, result.output
    return Path("site/v/1").resolve()


def navigation(version):
    nav = re.search(r"<nav.*?</nav>", (version / "index.html").read_text("utf-8"), re.DOTALL)[0]
    return re.findall(r'href="(\w+)\.html', nav)


def test_the_demos_first_screen_holds_the_numbers_and_the_ranking_in_few_words(browser, demo):
    with visiting(browser, viewport={"width": 1280, "height": 800}) as visit:
        page = visit.open((demo / "index.html").as_uri())
        assert page.locator(".headlines li").count() == 4
        for part in (".headlines", "#leaders table"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= 800, part
        text = page.inner_text("body")
        assert len(text.split()) <= 650 and text.count("95% interval") <= 2
        assert 1 <= page.locator(".urgent li").count() <= 3


def test_navigation_lists_only_pages_with_data_and_the_others_keep_their_addresses():
    version = built(labels() + panel({"a": 0.9, "b": 0.8, "c": 0.7}))
    assert navigation(version) == ["index", "judges", "audit", "plan", "data"]
    assert all((version / f"{name}.html").is_file() for name in ("consistency", "cascades", "corrected"))


def test_headlines_are_only_what_the_data_answers():
    unlabelled = headlines(report_of(panel({"a": 0.9, "b": 0.8})))
    assert "panel.n_eff" not in {one.row.metric for one in unlabelled.values()}
    report = report_of(labels() + panel({"a": 0.9, "b": 0.8, "c": 0.7, "never wrong": 1.0}))
    [votes] = headlines(report).values()
    assert votes.row.metric == "panel.n_eff" and votes.value.endswith(" of 3")
    assert len(urgent_findings(report)) <= 3


@pytest.mark.parametrize(
    ("sentence", "short"),
    [
        ("83.8% (95% interval 78.8% to 87.7%)", "83.8% (78.8–87.7)"),
        ("-0.1 (95% interval -0.3 to 0.2)", "-0.1 (-0.3 to 0.2)"),
        ("14 (95% interval 8 or more)", "14 (8 or more)"),
        ("1% (95% interval <0.001% to 5.0%)", "1% (<0.001% to 5.0%)"),
    ],
)
def test_an_interval_is_shortened_only_where_it_stays_plain(sentence, short):
    assert compact(sentence) == short


def test_an_author_makes_the_site_theirs(browser):
    Path("logo.png").write_bytes(bytes.fromhex(PIXEL))
    judged = labels() + panel({"j-1": 0.9, "j-10": 0.6, "j-2": 0.7})
    version = built(runs(passes(0.9), "m-1") + runs(passes(0.5), "m-10") + judged, AUTHORED)
    assert "plan" not in navigation(version)
    assert not any("What to do" in path.read_text("utf-8") for path in version.glob("*.html"))
    with visiting(browser) as visit:
        page = visit.open((version / "index.html").as_uri())
        assert page.inner_text(".description") == "How <b>they</b> fared."
        assert "Ana Müller, R&D Lab" in page.inner_text(".about")
        assert page.get_attribute(".about a:text('Paper')", "href") == "https://example.org/paper"
        assert page.eval_on_selector(".logo", "logo => logo.naturalWidth") == 1
        assert (
            page.eval_on_selector(".headlines li", "li => getComputedStyle(li).borderLeftColor") == "rgb(122, 63, 176)"
        )
        assert page.locator("#leaders td:nth-child(2)").all_inner_texts() == ["Model <One>", "m-10"]
        page = visit.open((version / "judges.html").as_uri())
        names = page.locator("figure[id^=judges-accuracy] .role-axis-label text").all_text_contents()
        assert {"Judge One", "j-10"} <= set(names) and "j-1" not in names
        assert not visit.problems
    assert '"subject":"m-1"' in (version / "report.json").read_text("utf-8")
    assert "{M{\\&#34;{u}}ller}, Ana and {R\\&amp;D Lab}" in (version / "data.html").read_text("utf-8")
    for shared in (Path("site/index.html"), Path("site/latest/index.html"), version / "index.html"):
        head = shared.read_text("utf-8")
        assert '"og:description" content="How &lt;b&gt;they' in head
        assert '"og:image" content="https://example.org/board/assets/logo.png"' in head
    assert Path("site/assets/logo.png").is_file()


PIXEL = (
    "89504e470d0a1a0a0000000d4948445200000001000000010806000000"
    "1f15c4890000000d49444154789c6360000002000001e221bc330000000049454e44ae426082"
)


@pytest.mark.parametrize(
    "line",
    [
        'accent = "red; } body { display: none"',
        'links = { Paper = "javascript:alert(1)" }',
        'url = "https://user:secret@example.org/"',
        'logo = "missing.png"',
    ],
)
def test_an_unfit_choice_is_refused_by_name(line):
    Path("jurybox.toml").write_text(f"[site]\n{line}\n")
    result = jurybox("build", write_jsonl(Path("logs.jsonl"), runs(passes(0.5, 3, 2))))
    assert result.exit_code == 2 and f"site.{line.split()[0]}" in result.stderr


def test_the_badge_follows_the_newest_version_and_carries_the_interval():
    built(runs(np.arange(40)[:, None] < 30))
    assert ElementTree.parse("site/latest/badge.svg").getroot().get("aria-label") == "pass rate: 75.0% (59.8–85.8)"


def test_long_names_stay_distinct_in_charts(browser):
    calls = [call for seed, judge in enumerate(LONG) for call in verdicts(passes(0.8, 120, 1, seed), judge)]
    with visiting(browser) as visit:
        page = visit.open((built(labels() + calls) / "judges.html").as_uri())
        for chart in ("accuracy", "left-out"):
            shown = page.locator(f"figure[id^=judges-{chart}] .role-axis-label text").all_text_contents()
            assert all(sum(label.endswith(name.split("-")[-1]) for label in shown) == 1 for name in LONG), shown
        assert not visit.problems
