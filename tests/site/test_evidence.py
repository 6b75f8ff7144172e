"""Every listed item and problem opens, from a disk too, within the store's size."""

import csv
import json
import random
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from jurybox.analyses.assemble import make_report
from jurybox.ingest import load_records
from jurybox.render.addresses import evidence_href, problem_path
from jurybox.site.rendering import version_files
from support import jurybox, read_jsonl, settings_of, write_jsonl
from support.browsing import only_chromium, served, visiting
from support.runs import cell

HOSTILE = '</script><img src=x onerror="document.title=1">\u2028&世#?+%20'
CODE = "secret\n```python\ndef f(x):\n\tif x < 1:\n        return  '<b>'\n```\n" + "long " * 200 + HOSTILE
JUDGES = ("ash", "elm")


def judged(items=70):
    """Every judge accepts every item in both calls, and all the items are wrong."""
    ids = [HOSTILE, "bare", *(f"i{number}" for number in range(items - 2))]
    records = [{"item_id": name, "label": False} for name in ids]
    records.append({"item_id": HOSTILE, "prompt": "secret task", "text": CODE})
    for name in ids:
        for judge in JUDGES:
            reasons = {"rationale": f"secret of {judge}", "issues": [{"claim": "secret claim"}]}
            records += [
                {"item_id": name, "judge": judge, "repeat": repeat, "verdict": True}
                | (reasons if name == HOSTILE else {})
                for repeat in range(2)
            ]
    return records


def agent():
    look, book = {"name": "look", "arguments": {"who": "secret"}}, {"name": "book", "arguments": '{"seat": 1}'}
    calls = [[look, book], [look, {"name": "cancel", "arguments": {}}, book]]
    return cell("trip", raw_output=["secret a", "secret b"], tool_calls=calls, passed=[True, False])


OPINIONS = [
    {"item_id": "duel", "preferred": "a", "prompt": "secret ask", "text_a": "secret left", "text_b": "secret right"},
    {"item_id": "duel", "judge": "ash", "prefers": "b", "first": "b", "rationale": "secret taste"},
    {"item_id": "story", "text": "secret tale", "judge": "ash", "rating": 4, "rationale": "secret grounds"},
]
RECORDS = [*judged(), *agent(), *OPINIONS]


def files_of(records, **table):
    settings = settings_of(cache=False, **table)
    return dict(
        version_files(make_report(load_records(records, settings), settings, with_excerpts=True), settings.site)
    )


def written(files, root):
    for name, content in {"../../versions.js": b"", **files}.items():
        (path := (root / "v" / "1" / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return (root / "v" / "1").as_uri() + "/"


def store_of(files):
    return {name: content for name, content in files.items() if content.startswith(b"jurybox.loaded([")}


@pytest.fixture(scope="module")
def files():
    return files_of(RECORDS)


@pytest.fixture(scope="module")
def site(files, tmp_path_factory):
    return written(files, tmp_path_factory.mktemp("site"))


@pytest.fixture
def page(browser):
    with visiting(browser) as visit:
        yield visit.page
        assert visit.problems == []


def entry(page, url=None):
    if url:
        page.goto(url)
    page.wait_for_selector("#entry[aria-busy=false]", state="attached")
    return page.locator("#entry")


def rows(found):
    return [row.locator("th, td").all_text_contents() for row in found.locator(".rulings tbody tr").all()]


@pytest.mark.parametrize("listing", ["judges.html", "cascades.html", "audit.html"])
def test_a_listed_item_opens_with_its_task_whole_answer_label_and_reasons(page, site, listing):
    page.goto(site + listing)
    page.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
    page.locator("main a:visible", has_text="<img src=x").first.click()
    found = entry(page)
    assert page.text_content("h1") == f"Item {HOSTILE}"
    assert found.locator("pre").all_text_contents() == ["secret task", CODE]
    assert found.locator(".facts dd").all_text_contents() == ["wrong"]
    assert sorted(rows(found)) == [
        [judge, "✗ accepts × 2", f"secret of {judge}\nIssue · claim: secret claim"] for judge in JUDGES
    ]
    assert page.locator("img").count() == 0


def test_an_item_without_text_says_what_to_supply(page, site):
    found = entry(page, site + evidence_href("item", "bare", {"judge": "elm"}))
    assert [note.get_attribute("id") for note in found.locator("[id]").all()] == ["supply-text", "supply-reasons"]
    assert [row[0] for row in rows(found)] == ["elm", "ash"]
    assert entry(page, site + evidence_href("item", "none such")).locator("#say-unknown").is_visible()


def test_pairs_and_rated_items_open(page, site):
    found = entry(page, site + evidence_href("pair", "duel"))
    assert found.locator("pre").all_text_contents() == ["secret ask", "secret left", "secret right"]
    assert rows(found) == [["ash", "✗ B (B shown first)", "secret taste"]]
    found = entry(page, site + evidence_href("rated", "story"))
    assert (found.locator("pre").all_text_contents(), rows(found)) == (
        ["secret tale"],
        [["ash", "4", "secret grounds"]],
    )


def test_evidence_is_loaded_on_demand_and_from_a_server_too(page, files, tmp_path):
    written(files, tmp_path)
    asked = []
    page.on("request", lambda request: asked.append(request.url.split("/")[-2]))
    with served(tmp_path) as address:
        page.goto(f"{address}/v/1/judges.html")
        assert {"evidence", "text"}.isdisjoint(asked)
        asked.clear()
        assert rows(entry(page, f"{address}/v/1/{evidence_href('item', 'i3')}"))
    assert [folder for folder in asked if folder in ("evidence", "store", "text")] == ["evidence", "evidence", "store"]


@pytest.mark.parametrize("path", [problem_path("trip"), evidence_href("problem", "trip")])
def test_an_agents_runs_show_their_calls_and_where_they_part(page, site, path):
    page.goto(site + path)
    page.wait_for_selector(".calls")
    assert [side.locator("b").all_text_contents() for side in page.locator(".calls").all()] == [
        ["look", "book"],
        ["look", "cancel", "book"],
    ]
    assert page.locator("li.parting").all_text_contents() == ['book{"seat": 1}', "cancel{}"]


def test_the_calls_in_tau_benchs_transcripts_are_shown(page, shared, tmp_path):
    runs = [run for run in read_jsonl(shared / "data/tau-bench/runs.jsonl") if run["problem_id"] == "airline/0"]
    page.goto(written(files_of(runs), tmp_path) + problem_path("airline/0"))
    page.wait_for_selector(".calls")
    page.select_option("[name='calls.2']", "Run 3")
    page.reload()
    page.wait_for_selector(".calls")
    for side, run in zip(page.locator(".calls").all(), (runs[0], runs[3]), strict=True):
        turns = [turn.partition("(") for turn in run["raw_output"].split("\n\n") if turn.endswith("})")]
        assert side.locator("b").all_text_contents() == [name for name, _, _ in turns] != []
    assert page.locator("li.parting").count() == 2


def test_cut_lists_are_whole_in_the_downloads(monkeypatch):
    monkeypatch.setattr("jurybox.analyses.judges.measure.MOST_MISSED", 5)
    monkeypatch.setattr("jurybox.analyses.cascades.listings.MOST_LISTED", 5)
    files = files_of(judged())

    def lines(path, **where):
        found = csv.DictReader(files[path].decode().split("\r\n"))
        return sum(where.items() <= line.items() for line in found)

    assert (lines("tables/panel_missed.csv"), lines("lists/panel_missed.csv")) == (5, 70)
    assert lines("lists/cascade_always_accepted.csv", judge="ash") == 70
    checks = json.loads(files["report.json"])["tables"]["audit_checks"]["rows"]
    assert lines("tables/audit_items.csv") < lines("lists/audit_items.csv") == sum(check[-1] for check in checks)
    assert b'<a href="lists/audit_items.csv">50 more</a>' in files["audit.html"]
    assert b'href="lists/panel_missed.csv"' in files["data.html"]


def test_without_text_nothing_holds_any_and_the_report_never_does(page, files, tmp_path):
    assert b"secret" not in files["report.json"]
    hidden = files_of(RECORDS, site={"include_text": False})
    assert [name for name, content in hidden.items() if b"secret" in content and b"vegaEmbed" not in content] == []
    found = entry(page, written(hidden, tmp_path) + evidence_href("item", HOSTILE))
    assert found.locator("#say-hidden").is_visible() and found.locator("pre").count() == 0


def test_the_store_is_the_same_whatever_the_order_of_the_lines(files):
    assert store_of(files_of(random.Random(0).sample(RECORDS, len(RECORDS)))) == store_of(files)


def test_the_store_keeps_its_size_and_takes_what_is_listed_first(page, tmp_path):
    ids = [f"i{number:03}" for number in range(400)]
    records = [{"item_id": name, "text": "世" * 300, "label": name != ids[-1]} for name in ids]
    records += [{"item_id": name, "judge": judge, "verdict": True} for name in ids for judge in JUDGES]
    files = files_of(records, site={"evidence_mb": 0.05})
    assert 45_000 < sum(map(len, store_of(files).values())) <= 50_000
    assert b'id="evidence-held"' in files["data.html"]
    site = written(files, tmp_path)
    assert entry(page, site + evidence_href("item", ids[-1])).locator("pre").all_text_contents() == ["世" * 300]
    assert entry(page, site + evidence_href("item", ids[60])).locator("#say-cut").is_visible()
    assert entry(page, site + evidence_href("item", ids[-2])).locator("#say-no-room").is_visible()


def test_every_named_problem_opens_and_old_links_to_the_latest_stay(page):
    Path("jurybox.toml").write_text("[consistency]\nproblem_pages = 2\n")
    for label, unstable in (("1", ("calm", "gone")), ("2", ("p0", "p1"))):
        names = ["calm", "p0", "p1", "p2", *(["gone"] if label == "1" else [])]
        runs = [
            run
            for name in names
            for subject in ("m", "n")
            for run in cell(
                name,
                subject,
                raw_output=[f"{subject} on {name} in {label}"] * 2,
                result=[1, 2 if name in unstable else 1],
                passed=[True] * 2,
            )
        ]
        assert jurybox("build", write_jsonl(Path("runs.jsonl"), runs), "--version", label).exit_code == 0
    site = Path("site").resolve().as_uri()
    assert not Path("site/v/2", problem_path("calm")).exists()

    found = entry(page, f"{site}/latest/{problem_path('calm')}#Subject=n")
    assert found.locator("pre").all_text_contents() == ["n on calm in 2"]
    page.select_option("#versions select", "1")
    page.wait_for_url("**/v/1/evidence/open.html?problem=calm*")
    page.goto(f"{site}/latest/{problem_path('gone')}")
    page.wait_for_url(f"**/v/1/{problem_path('gone')}")

    page.goto(f"{site}/v/2/consistency.html#Subject=n")
    page.click("a:visible:text-is('calm')")
    assert entry(page).locator("pre").all_text_contents() == ["n on calm in 2"]
    page.goto(f"{site}/v/2/leaderboard.html")
    page.locator("canvas").first.click(position={"x": 1, "y": 1})
    assert entry(page).locator("pre").all_text_contents() == ["m on calm in 2"]


def test_a_problem_without_answers_says_what_to_supply(page, tmp_path):
    site = written(files_of(cell(raw_output=[..., ...], passed=[True, False])), tmp_path)
    assert entry(page, site + evidence_href("problem", "p")).locator("#supply-problem").is_visible()
    page.goto(site + problem_path("p"))
    assert page.inner_text(".missing code") == "raw_output"


@only_chromium
def test_an_opened_entry_fits_a_phone_and_axe_finds_no_serious_violation(browser, site):
    with visiting(browser, bypass_csp=True, viewport={"width": 375, "height": 700}) as visit:
        for scheme, kind, name in (("light", "item", HOSTILE), ("dark", "problem", "trip")):
            visit.page.emulate_media(color_scheme=scheme)
            entry(visit.page, site + evidence_href(kind, name))
            assert visit.page.evaluate("document.documentElement.scrollWidth") <= 375
            violations = Axe().run(visit.page).response["violations"]
            assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
