import os
import shutil
from importlib.metadata import version

import pytest
from hypothesis import settings
from packaging.version import Version

from support import SHARED, require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever starts a browser is slow."""
    for item in items:
        if {"browser", "playwright"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def own_cache_and_folder(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's cache and from the checkout's jurybox.toml."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "the public data sets are not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def chromium(playwright):
    path = os.environ.get("JURYBOX_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    require(path is not None, "Chromium is not on PATH")
    with playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"]) as launched:
        yield launched


@pytest.fixture(scope="session")
def firefox(playwright, tmp_path_factory):
    """A stock Firefox, driven over WebDriver BiDi."""
    path = os.environ.get("JURYBOX_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    require(path is not None, "Firefox is not on PATH")
    require(Version(version("playwright")) < Version("1.65"), "Playwright from 1.65 on cannot drive Firefox ESR")
    home = tmp_path_factory.mktemp("firefox")
    with playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=path,
        env={**os.environ, "HOME": str(home)},
        downloads_path=(downloads := tmp_path_factory.mktemp("downloads")),
        # Playwright waits for ever for a page that Back restores from memory. It turns this off in Chromium too.
        firefox_user_prefs={"browser.sessionhistory.max_total_viewers": 0},
    ) as launched:
        launched.downloads = downloads
        yield launched


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """A test that takes this runs once in each browser."""
    return request.getfixturevalue(request.param)
