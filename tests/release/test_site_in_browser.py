"""The redirects and the switcher, from file:// as after a double click."""

import pytest

from jurybox.configuration import load_settings
from jurybox.site.versions.building import build_site
from support import write_jsonl
from support.browsing import only_chromium, visiting
from support.sites import runs


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project #1")
    (folder / "pages").mkdir()
    (folder / "jurybox.toml").write_text('inputs = ["runs.jsonl"]\ncache = false\n[site]\ncontent = "pages"\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        for seed, label in enumerate(["1.0", "2.0+fix"]):
            write_jsonl(folder / "runs.jsonl", runs(seed, problems=2))
            build_site([], load_settings(folder / "jurybox.toml"), label=label)
            (folder / "pages/notes.md").write_text("# Notes")
    return (folder / "site").as_uri()


def test_a_deep_link_reaches_the_newest_version_with_its_anchor(site, browser):
    with visiting(browser) as visit:
        visit.page.goto(f"{site}/latest/methodology/panels.html#panel-n_eff")
        visit.page.wait_for_url(f"{site}/v/2.0+fix/methodology/panels.html#panel-n_eff")
        assert visit.page.input_value("#versions select") == "2.0+fix"
        assert visit.page.inner_text("#version-notice") == ""
        assert visit.problems == []


@only_chromium
def test_the_way_in_needs_no_javascript(site, browser):
    with visiting(browser, java_script_enabled=False) as visit:
        for start, end in [("index.html", "index.html"), ("latest/data.html", "data.html")]:
            visit.page.goto(f"{site}/{start}", wait_until="commit")
            visit.page.wait_for_url(f"{site}/v/2.0+fix/{end}")


def test_the_switcher_stays_on_the_page_where_the_other_version_has_it(site, browser):
    with visiting(browser) as visit:
        page = visit.open(f"{site}/v/1.0/data.html")
        page.click("#version-notice a")
        page.wait_for_url(f"{site}/v/2.0+fix/data.html")
        page.goto(f"{site}/v/2.0+fix/notes.html")
        page.select_option("#versions select", "1.0")
        page.wait_for_url(f"{site}/v/1.0/index.html")
        assert visit.problems == []
