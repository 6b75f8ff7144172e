"""What a visitor meets first, and what an author can make of it."""

import csv
import html
import json
import re
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from jurybox import analyze
from jurybox.formatting import compact
from jurybox.naming import wrapped_names
from jurybox.render.addresses import finding_href
from jurybox.report import storage
from jurybox.site.summary import headlines, urgent_findings
from support import jurybox, write_jsonl
from support.browsing import visiting
from support.releases import labels, panel, passes, report_of, runs, verdicts

LONG = [f"meta-llama/Meta-Llama-3.1-405B-Instruct-{ending}" for ending in ("FP8", "BF16", "Turbo")]
BOXES = "all => all.map(one => one.getBoundingClientRect()).map(box => [box.top, box.bottom, box.left, box.right])"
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


def priced(models):
    """Each model solves a quarter more than the one before, and costs 1 more."""
    return [run for at, name in enumerate(models, 1) for run in runs(np.arange(40)[:, None] < 10 * at, name, cost=at)]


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


def test_long_names_are_whole_and_apart_in_charts_on_a_phone(browser):
    calls = [call for seed, judge in enumerate(LONG) for call in verdicts(passes(0.8, 120, 1, seed), judge)]
    version = built(labels() + calls + priced(LONG))
    charts = {"judges": ("judges-accuracy", "judges-left-out"), "leaderboard": ("pairs", "frontier")}
    with visiting(browser, viewport={"width": 375, "height": 700}) as visit:
        for name, ids in charts.items():
            page = visit.open((version / f"{name}.html").as_uri())
            for id in ids:
                shown = page.locator(f"figure[id^={id}] svg text", has_text="meta-llama")
                assert sorted(text.partition(" ")[0] for text in shown.all_text_contents()) == sorted(LONG), id
                boxes = sorted(shown.evaluate_all(BOXES))
                assert all(left >= 0 and right <= 375 for _, _, left, right in boxes), id
                assert all(above[1] <= below[0] + 1 for above, below in pairwise(boxes)), id
        assert not visit.problems


@pytest.mark.parametrize("name", ["short", LONG[0], "x" * 104, "a-" * 52, "two words " * 8])
def test_a_wrapped_name_loses_nothing(name):
    [lines] = wrapped_names([name], 26, 4).values()
    assert "".join(lines) == name and len(lines) <= 4 and max(map(len, lines)) <= 26


def test_a_benchmark_with_costs_shows_them_against_its_score_and_lists_both():
    version = built(priced(["a", "b", "c"]))
    assert 'id="frontier-pass-rate"' in (version / "index.html").read_text("utf-8")
    lines = csv.DictReader((version / "tables/leaderboard_standings.csv").read_text("utf-8-sig").splitlines())
    found = [(line["subject"], float(line["value"]), float(line["cost"])) for line in lines]
    assert found == [("c", 0.75, 3), ("b", 0.5, 2), ("a", 0.25, 1)]


def test_the_demos_front_page_answers_each_question_once(demo):
    report = storage.loads((demo / "report.json").read_bytes(), "demo")
    text = html.unescape((demo / "index.html").read_text("utf-8"))
    shown = [finding for finding in report.findings if finding_href(finding) in text]
    assert len(shown) >= 8 and all(text.count(finding.headline) == 1 for finding in shown)
    answered = [finding.metric for finding in shown if finding.section != "audit"]
    answered += [one.row.metric for one in headlines(report).values()]
    assert len(set(answered)) == len(answered)
    assert [finding.section for finding in shown if "vote" in finding.headline] == ["judges"]


@pytest.mark.parametrize(
    ("files", "title"),
    [
        (["gsm8k-runs.jsonl", "problems.jsonl"], "gsm8k"),
        (["results_swe-bench_gpt-4.jsonl", "results_swe-bench_o3.jsonl"], "swe-bench"),
        (["llama-3.1-8b.jsonl"], "llama-3.1-8b"),
        (["runs-2.jsonl"], "m0 on 3 problems"),
        (["alpha.jsonl", "beta.jsonl", "gamma.jsonl"], "3 models on 3 problems"),
    ],
)
def test_the_default_title_is_the_datas_name_wherever_it_lies(files, title):
    reports = [
        analyze(*(write_jsonl(Path(folder, name), runs(passes(0.5, 3, 1), f"m{at}")) for at, name in enumerate(files)))
        for folder in ("here", "some/other-place")
    ]
    assert reports[0].to_json() == reports[1].to_json() and json.loads(reports[0].to_json())["title"] == title


def test_a_version_that_is_labelled_by_a_hash_shows_its_date_and_is_cited_with_its_year(browser, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    assert jurybox("build", write_jsonl(Path("logs.jsonl"), runs(passes(0.5, 3, 2), task="arc"))).exit_code == 0
    [version] = Path("site/v").resolve().iterdir()
    name = f"2001-09-09 ({version.name[:7]})"
    assert not any("2001-09" in path.read_text("utf-8") for path in version.glob("*.html"))
    with visiting(browser) as visit:
        page = visit.open((version / "index.html").as_uri())
        assert (page.inner_text("h1"), page.inner_text("#version-name")) == ("arc", name)
        assert page.locator("#versions option").all_text_contents() == [name]
        assert "  year = {2001},\n" in visit.open((version / "data.html").as_uri()).inner_text("#cite + pre")
    assert name in Path("site/history.html").read_text("utf-8")
