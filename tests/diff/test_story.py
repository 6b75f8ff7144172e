"""A release's story: what got worse first, each change once, and the problems behind it."""

import csv
import json
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from jurybox.report.diff import story, wording
from jurybox.report.diff.text import as_markdown, as_text
from support import ROOT, jurybox, write_jsonl
from support.browsing import visiting
from support.links import broken_links
from support.releases import diff_of, report_of, runs

HOSTILE = "secret <img src=x> | [a](https://example.org) @team `\x1b[31m"


def once(passes, problems=100):
    return (np.arange(problems) < passes)[:, None]


def told(diff):
    return [
        (part.trend, chapter.name, move.change.metric, move.change.scope.get("slice"), move.change.old, move.change.new)
        for part in story.story(diff, 10)
        for chapter in part.chapters
        for passage in chapter.passages
        for move in (passage.whole, *passage.slices)
        if move
    ]


def test_what_got_worse_leads_and_each_change_is_shown_once():
    old = report_of(runs(once(10), "a", cost=1) + runs(once(90), "b", cost=1))
    diff = diff_of(old, report_of(runs(once(90), "a", cost=1) + runs(once(50), "b", cost=0.5)))
    assert [entry for entry in told(diff) if entry[2] != "leaderboard.output_length"] == [
        ("worse", "b", "consistency.pass_rate", None, 0.9, 0.5),
        ("better", "a", "consistency.pass_rate", None, 0.1, 0.9),
        ("usage", "b", "leaderboard.cost", None, 1, 0.5),
    ]
    echoes = {"consistency.pass_at_k", "consistency.pass_all_k"}
    assert echoes <= {change["metric"] for change in diff.to_dict()["changes"] if change["status"] == "regressed"}
    assert not echoes & {line.change.metric for line in wording.select(diff, 99, 99).others}
    for printed in (as_text(diff), as_markdown(diff)):
        assert printed.index("90.0% to 50.0%") < printed.index("10.0% to 90.0%")


def test_a_curve_that_differs_from_the_pass_rate_is_still_shown():
    old, new = (report_of(runs([row] * 40)) for row in ([1, 1, 1, 1], [1, 1, 1, 0]))
    shown = [line.change for line in wording.select(diff_of(old, new), 99, 99).others]
    assert {change.scope["k"] for change in shown if change.metric == "consistency.pass_all_k"} == {2, 3, 4}


def test_drops_that_cross_no_half_are_listed_largest_first():
    old, new = ([[1] * count + [0] * (10 - count) for count in counts] for counts in ([4, 5, 9, 2], [3, 1, 7, 3]))
    drops = story.largest_drops(diff_of(report_of(runs(old)), report_of(runs(new))))
    assert [(drop.problem_id, drop.drop, drop.flip) for drop in drops] == [
        ("p001", 0.4, None),
        ("p002", 0.2, None),
        ("p000", 0.1, None),
    ]


@pytest.mark.parametrize(
    ("better", "expected"), [("higher", [("p1", (9, 2)), ("p0", (5, 4))]), ("lower", [("p2", (1, 3))])]
)
def test_drops_in_score_are_listed(better, expected):
    def scored(scores):
        records = [{"problem_id": f"p{place}", "subject": "m", "score": score} for place, score in enumerate(scores)]
        return report_of(records, leaderboard={"score_better": better})

    drops = story.largest_drops(diff_of(scored([5, 9, 1, 7]), scored([4, 2, 3, 7])))
    assert [(drop.problem_id, drop.score) for drop in drops] == expected


def test_the_models_that_got_worse_share_the_list():
    old = runs(once(20), "a-better") + runs(once(100), "b") + runs(once(100), "c")
    new = runs(~once(20), "a-better") + runs(once(60), "b") + runs(once(10), "c")
    subjects = [drop.subject for drop in story.largest_drops(diff_of(report_of(old), report_of(new)))]
    assert subjects == ["c", "b"] * 40 + ["c"] * 50 + ["a-better"] * 20


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A model is renamed and breaks, with no room for a problem's own page."""
    folder = tmp_path_factory.mktemp("story")
    (settings := folder / "jurybox.toml").write_text("cache = false\n[consistency]\nproblem_pages = 0\n")
    for label, passes, text in (("1", 30, "secret old"), ("2", 5, HOSTILE)):
        data = write_jsonl(folder / "runs.jsonl", runs(once(passes, 30), f"model-{label}", raw_output=text))
        assert jurybox("build", data, "--out", folder / "site", "--version", label, "--config", settings).exit_code == 0
    return folder / "site"


def test_answers_are_in_every_form_but_the_json_and_stay_text(site):
    def printed(*flags):
        result = jurybox("diff", "1", "2", "--site", site, *flags)
        assert result.exit_code == 1
        return result.stdout

    assert "secret old" in printed("--html", "page.html") and "\x1b" not in printed()
    assert "secret old" in Path("page.html").read_text() and "<img src=x>" not in Path("page.html").read_text()
    tokens = MarkdownIt().enable("table").parse(printed("--markdown"))
    pieces = [piece for token in tokens for piece in token.children or [token] if "@team" in piece.content]
    assert Counter(piece.type for piece in pieces) == {"code_inline": 11}
    assert "secret" not in printed("--json") + (site / "v/2/report.json").read_text()
    Path("jurybox.toml").write_text("[site]\ninclude_text = false\n")
    assert "secret" not in printed("--html", "page.html") + printed("--markdown") + Path("page.html").read_text()


def test_a_damaged_store_changes_no_decision(site):
    shutil.copytree(site, "site")
    Path("site/v/1/evidence/index.js").write_text("broken")
    result = jurybox("diff", "1", "2")
    assert (result.exit_code, result.stderr.count("damaged"), "p005" in result.stdout) == (1, 1, True)


def test_a_broken_problem_opens_from_the_changes_page_and_all_are_in_its_download(site, browser):
    with (site / "changes/2.csv").open(newline="") as file:
        assert Counter(line["change"] for line in csv.DictReader(file))["problem broke"] == 25
    with visiting(browser) as visit:
        page = visit.open((site / "changes/2.html").as_uri())
        page.wait_for_selector(".side-by-side")
        assert page.locator(".side-by-side").first.locator("pre").all_text_contents() == ["secret old", HOSTILE]
        page.click("#problems a:text-is('p029')")
        assert page.text_content("#entry pre") == HOSTILE
        assert visit.problems == []


def test_a_version_stored_by_the_first_release_gets_a_page():
    with tarfile.open(ROOT / "tests/release/frozen/format-1/site.tar.xz") as archive:
        archive.extractall(filter="data")
    [listed] = Path().rglob("versions.json")
    site = listed.parent
    before = json.loads((site / "latest/report.json").read_text())["outcomes"]["cells"]
    failing = [
        {"problem_id": name, "subject": subject, "raw_output": "no", "passed": False}
        for subject, cells in before.items()
        for name in cells["problem_id"]
    ]
    assert jurybox("build", write_jsonl(Path("runs.jsonl"), failing), "--out", site, "--version", "next").exit_code == 0
    page = (site / "changes/next.html").read_text()
    assert 'id="problems"' in page and "stored-text" not in page
    assert broken_links(site) == []


def test_llmdrifts_first_screen_says_that_gpt_4_fell_on_primes_and_that_its_answers_shrank(shared, browser):
    study = shared / "studies/llmdrift"
    Path("jurybox.toml").write_text("[consistency]\nproblem_pages = 2\n")
    for month in ("march", "june"):
        built = jurybox("build", study / f"{month}.jsonl.gz", study / "problems.jsonl.gz", "--version", month)
        assert built.exit_code == 0
    with visiting(browser, viewport={"width": 1280, "height": 800}) as visit:
        page = visit.open(Path("site/changes/june.html").resolve().as_uri())
        first = page.locator(".story").first
        box = first.bounding_box()
        assert (first.locator("h3").inner_text(), box["y"] + box["height"] <= 800) == ("gpt-4", True)
        assert first.locator("li li", has_text="prime").locator("b").inner_text() == "from 84.0% to 51.1%"
        usage = page.locator(".story.usage", has_text="gpt-4")
        assert usage.locator("li", has_text="shrank").locator("b").inner_text() == "from 1,123 to 21.8 characters"
        listed = Counter(page.locator("#problems tbody td:nth-child(2)").all_text_contents())
        assert listed["gpt-4"] >= 100
        prime = page.locator(".side-by-side", has_text="prime/0 · gpt-4")
        old, new = prime.locator("pre").all_text_contents()
        assert (old.endswith("[Yes]"), new) == (True, "No")
        assert visit.problems == []
    with Path("site/changes/june.csv").open(newline="") as file:
        assert (
            Counter((line["change"], line["subject"]) for line in csv.DictReader(file))["problem broke", "gpt-4"] == 768
        )
