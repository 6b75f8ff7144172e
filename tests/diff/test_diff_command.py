import hashlib
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from jurybox.site.versions import versions
from support import jurybox
from support.browsing import served, visiting
from support.releases import passes, report_of, runs, saved

HOSTILE = "</script><img src=x onerror=alert(1)> `@team` [a](//b) | \\| \x1b[31m\n# x"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Version 2 is worse than version 1."""
    site = tmp_path_factory.mktemp("host") / "reports"
    for label, rate in (("1", 0.9), ("2", 0.5)):
        saved(site / "v" / label / "report.json", report_of(runs(passes(rate))))
    (site / "versions.json").write_bytes(versions.dumps([versions.Version(label, "2026", "") for label in "12"]))
    return site


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    old = report_of(runs(passes(0.9), HOSTILE) + runs(passes(0.9, 2), HOSTILE + "gone"))
    return saved(folder / "old.json", old), saved(folder / "new.json", report_of(runs(passes(0.4), HOSTILE)))


def test_the_table_shows_the_regression_and_the_exit_status_follows_it(site):
    result = jurybox("diff", "1", "2", "--site", site)
    assert result.exit_code == 1
    assert re.search(r"regressed +consistency.pass_rate +model +\d\d\.\d% +\d\d\.\d% +-\d\d\.\d pt", result.stdout)
    assert jurybox("diff", "2", "1", "--site", site).exit_code == 0


def test_json_has_the_promised_fields(site):
    printed = json.loads(jurybox("diff", "1", "2", "--site", site, "--json").stdout)
    promised = {"metric", "scope", "old", "new", "delta", "low", "high", "p", "p_adjusted", "status"}
    assert printed["changes"]
    assert all(change.keys() >= promised for change in printed["changes"])
    assert printed["passed"] is False


def test_every_way_to_name_a_side_gives_the_same_changes(site):
    def changes(old, new):
        return json.loads(jurybox("diff", old, new, "--site", site, "--json").stdout)["changes"]

    expected = changes("1", "2")
    assert changes("previous", "latest") == changes(site / "v/1/report.json", site) == expected
    digest = hashlib.sha256((site / "v/2/report.json").read_bytes()).hexdigest()
    with served(site.parent) as host:
        for new in ("", "/", "/index.html", "/v/2", "/v/2/judges.html#top", "/v/2/report.json", f"/#sha256={digest}"):
            assert changes(site / "v/1", f"{host}/reports{new}") == expected
        assert "not the pinned one" in jurybox("diff", site, f"{host}/reports/v/1/#sha256={digest}").stderr
        assert "publish first" in jurybox("diff", site, f"{host}/elsewhere").stderr
        assert "secret" not in jurybox("diff", site, f"{host}/reports/v/1?token=secret").output


def test_flags_win_over_the_settings_file(site):
    Path("jurybox.toml").write_text(f"[site]\nout = {json.dumps(str(site))}\n[diff]\nmargin = 0.9\n")
    assert jurybox("diff", "1", "2").exit_code == 0
    assert jurybox("diff", "1", "2", "--margin", "0.1").exit_code == 1
    wide = ("diff", "1", "2", "--margin", "0.42", "--gate", "consistency.pass_rate")
    assert (jurybox(*wide).exit_code, jurybox(*wide, "--fail-on-inconclusive").exit_code) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["1", "3"], "no version is labelled '3'"),
        (["1", "missing/report.json"], "no such file"),
        (["1", "site/v"], "site/v"),
        (["1"], "Give NEW"),
        (["1", "2", "--json", "--markdown"], "Choose one"),
        (["1", "2", "--margin", "5"], "diff.margin"),
    ],
)
def test_bad_usage_exits_2(site, arguments, message):
    result = jurybox("diff", "--site", site, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_nothing_shared_exits_2_and_says_so_first(site):
    result = jurybox("diff", site, saved(Path("other.json"), report_of(runs(passes(0.5, 3), first_problem=900))))
    assert result.exit_code == 2
    assert result.stdout.index("problem set changed") < result.stdout.index("status")
    assert "could not compare" in result.stdout


def test_two_subjects_of_one_report():
    report = saved(Path("report.json"), report_of(runs(passes(0.9), "a") + runs(passes(0.5), "b")))
    assert [jurybox("diff", report, "--pair", *names).exit_code for names in ("ab", "ba")] == [1, 0]


def test_names_stay_text_in_the_terminal_and_in_markdown(hostile):
    assert "\x1b" not in jurybox("diff", *hostile).stdout
    tokens = MarkdownIt().enable("table").parse(jurybox("diff", *hostile, "--markdown").stdout)
    pieces = [piece for token in tokens for piece in token.children or [token]]
    assert {piece.type for piece in pieces if "team" in piece.content or "img" in piece.content} == {"code_inline"}
    first_row = [token.content for token in tokens[[token.type for token in tokens].index("tbody_open") :]]
    assert [content for content in first_row if content][8] == "40"


def test_the_page_stands_alone_and_shows_names_as_text(hostile, browser, tmp_path):
    page_file = tmp_path / "new folder" / "diff.html"
    assert jurybox("diff", *hostile, "--html", page_file).exit_code == 1
    with visiting(browser) as visit:
        page = visit.open(page_file.as_uri())
        assert visit.marks()["forest-share"] > 0
        assert "<img src=x" in page.inner_text("#problems")
        assert "broke" in page.inner_text("#problems")
        assert page.locator("img").count() == 0
        assert visit.problems == []
