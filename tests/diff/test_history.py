import weakref
from dataclasses import replace
from functools import partial

import pytest

import jurybox
from jurybox.settings import Settings
from jurybox.settings.diff import DiffSettings
from jurybox.site.versions import history
from jurybox.site.versions.history import Entry, history_files
from support.browsing import visiting
from support.releases import labels, panel, passes, report_of, runs


@pytest.fixture(scope="module")
def reports():
    judged = labels(30) + panel({"a": 0.8, "b": 0.7}, 30)
    return {"1.0": report_of(runs(passes(0.9))), "1.1": report_of(runs(passes(0.5))), "2.0": report_of(judged)}


def files_of(reports, settings=None, site=None, loaded=None):
    def load(label):
        if loaded is not None:
            loaded.append(label)
        return reports[label]

    entries = [Entry(label, "2026-01-31", str(id(report)), partial(load, label)) for label, report in reports.items()]
    return dict(history_files(entries, settings or Settings(), (site or {}).get))


def test_one_version_has_a_history_and_no_changes(reports):
    files = files_of({"1.0": reports["1.0"]})
    assert [path for path in files if path.endswith(".html")] == ["history.html"]
    assert b"one version so far" in files["history.html"]


def test_scores_are_followed_and_their_drop_fails_the_version(browser, tmp_path):
    def scored(mean):
        return report_of([{"problem_id": f"p{n}", "subject": "a", "score": mean + n % 3 - 1} for n in range(60)])

    for path, content in files_of({"1": scored(3.5), "2": scored(2.25)}).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    with visiting(browser) as visit:
        page = visit.open((tmp_path / "history.html").as_uri())
        assert page.locator("#all-versions .badge").all_inner_texts() == ["failed"]
        cells = page.locator("table:has(th:has-text('Score')) td[data-sort]").all()
        assert [float(cell.get_attribute("data-sort")) for cell in cells] == [3.5, 2.25]


def test_history_charts_every_version_and_leads_to_the_changes(reports, browser, tmp_path):
    for path, content in files_of(reports).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    with visiting(browser) as visit:
        page = visit.open((tmp_path / "history.html").as_uri())
        assert page.locator("#all-versions .badge").all_inner_texts() == ["not compared", "failed"]
        assert len(visit.marks()) > 4
        assert all(visit.marks().values())
        page.click("#all-versions >> text=regressed")
        assert page.inner_text("h1") == "From 1.0 to 1.1"
        assert visit.problems == []


def test_a_new_version_reads_only_the_one_before_and_gives_the_same_bytes(reports):
    more, loaded = reports | {"2.1": reports["1.1"]}, []
    assert files_of(more, site=files_of(reports), loaded=loaded) == files_of(more)
    assert sorted(loaded) == ["2.0", "2.1"]


@pytest.mark.slow
def test_changes_are_made_again_when_what_they_rest_on_differs(reports, monkeypatch):
    site, lenient = files_of(reports), Settings(diff=DiffSettings(margin=0.9))
    assert files_of(reports, lenient, site) == files_of(reports, lenient) != site
    for other in (reports | {"1.0": reports["1.1"]}, {label: reports[label] for label in ("1.0", "2.0")}):
        assert files_of(other, site=site) == files_of(other) != site
    assert files_of(reports, site=site | {"history.json": b'{"layout": "later"}'}) == site
    assert files_of(reports, site=site | {"changes/1.1.csv": None}) == site
    stale = site | {"changes/1.1.html": b"stale"}
    assert files_of(reports, site=stale) == stale
    assert files_of(reports, Settings(cache=False), stale) == site
    monkeypatch.setattr(history, "code_digest", lambda: "other code")
    assert files_of(reports, site=stale)["changes/1.1.html"] == site["changes/1.1.html"]


@pytest.mark.slow
def test_an_edited_record_is_not_believed(tmp_path):
    for number, rate in enumerate((0.9, 0.5, 0.7)):
        jurybox.build(runs(passes(rate)), out=tmp_path / "site", version=f"v{number}")
        record = tmp_path / "site/history.json"
        record.write_bytes(record.read_bytes().replace(b'"outcome":"failed"', b'"outcome":"passed"'))
    assert ">failed<" in (tmp_path / "site/history.html").read_text("utf-8")


def test_at_most_two_reports_are_held(reports):
    loaded, held = [], []

    def load():
        loaded.append(weakref.ref(report := replace(reports["1.0"])))
        held.append(sum(reference() is not None for reference in loaded))
        return report

    dict(history_files([Entry(str(label), "2026-01-31", "", load) for label in range(4)], Settings(), {}.get))
    assert held == [1, 2, 2, 2]
