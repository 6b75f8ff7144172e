import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from jurybox.configuration import load_settings
from jurybox.errors import JuryboxError
from jurybox.site.versions.preview import Preview, Watcher, serving
from support import write_jsonl
from support.browsing import visiting
from support.sites import build, contents, labels, runs


def settle(watcher):
    """The number of builds that a few looks lead to."""
    return sum(watcher.is_due() and watcher.rebuild() for _ in range(4))


def test_each_change_builds_once_beside_the_releases_and_never_into_the_site(plain_pages, tmp_path):
    build(0, "--version", "v1")
    before = contents(Path("site"))
    preview = Preview(tmp_path)
    watcher = Watcher(preview, [], Path("jurybox.toml"), load_settings)
    watcher.copy_releases()
    assert (settle(watcher), settle(watcher)) == (1, 0)
    assert labels(tmp_path) == ["v1", "preview"]

    write_jsonl(Path("data/more.jsonl"), runs(subject="another"))
    assert settle(watcher) == 1 and "another" in (tmp_path / "latest/report.json").read_text()

    Path("jurybox.toml").write_text("titel = 'Mine'")
    assert settle(watcher) == 1 and "Did you mean 'title'" in preview.error
    Path("jurybox.toml").write_text("title = 'Mine'")
    assert settle(watcher) == 1 and preview.error is None
    assert '"title":"Mine"' in (tmp_path / "latest/report.json").read_text()
    assert contents(Path("site")) == before


def test_the_server_answers_only_to_its_own_name_and_shows_only_the_site(tmp_path):
    write_jsonl(tmp_path / "site/.jurybox/lock", [])
    write_jsonl(tmp_path / "secret.jsonl", [])
    preview = Preview(tmp_path / "site")
    with serving(preview, 0), httpx.Client(base_url=preview.address, trust_env=False) as client:
        assert preview.address.startswith("http://127.0.0.1:")
        assert "Nothing is built yet" in client.get("/").text
        assert client.get("/", headers={"Host": "example.org"}).status_code == 403
        assert client.get("/.jurybox/lock").status_code == 404
        assert client.get("/%2e%2e/secret.jsonl").status_code == 404


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(JuryboxError, match=r"in use.*--port"):
        serving(Preview(Path()), busy.getsockname()[1]).__enter__()


def test_an_open_page_shows_a_failed_build_and_reloads_after_a_good_one(browser):
    data = write_jsonl(Path("data/runs.jsonl"), runs())
    command = [sys.executable, "-m", "jurybox", "serve", "--port", "0", "--workers", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert "Built the preview" in server.stderr.readline()
            with visiting(browser) as visit:
                page = visit.open(f"{address}v/preview/data.html")
                data.write_text('{"problem_id": \n')
                assert "runs.jsonl:1" in page.inner_text("#build-error")
                write_jsonl(data.with_name("renamed.jsonl"), runs())
                data.unlink()
                page.get_by_text("renamed.jsonl").first.wait_for(timeout=90_000)
                assert visit.problems == []
        finally:
            server.terminate()
    assert server.returncode == 0
