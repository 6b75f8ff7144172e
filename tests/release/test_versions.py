import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from support import jurybox
from support.sites import build, contents, labels

pytestmark = pytest.mark.usefixtures("plain_pages")
SITE = Path("site")


def test_unchanged_data_adds_nothing_and_analyses_nothing(monkeypatch):
    build(0, "--version", "v1")
    before = contents(SITE)
    monkeypatch.delattr("jurybox.analyses.assemble.make_report")
    assert "Unchanged: version v1" in build(0).stdout
    assert "Unchanged: version v1" in build(0, "--version", "v1").stdout
    assert contents(SITE) == before


def test_changed_data_adds_a_version_and_leaves_the_old_one():
    build(0)
    (first,) = labels()
    before = contents(SITE / "v" / first)
    build(1)
    assert labels()[0] == first and len(labels()) == 2
    assert contents(SITE / "v" / first) == before
    assert (SITE / "latest/report.json").read_bytes() == (SITE / "v" / labels()[1] / "report.json").read_bytes()
    assert len(list((SITE / "latest/problems").iterdir())) == len(labels())


def test_the_latest_build_is_latest_also_when_the_data_goes_back():
    build(0, "--version", "v1")
    build(1, "--version", "v2")
    assert build(0).stderr == "" and "Unchanged" in build(0).stdout
    assert labels()[:2] == ["v1", "v2"] and len(labels()) == 3
    assert (SITE / "latest/report.json").read_bytes() == (SITE / "v/v1/report.json").read_bytes()
    build(1, "--version", "v2")
    assert labels()[::2] == ["v1", "v2"]
    assert (SITE / "latest/report.json").read_bytes() == (SITE / "v/v2/report.json").read_bytes()


def test_a_label_is_reused_only_on_request_and_keeps_its_place():
    build(0, "--version", "v1")
    build(1, "--version", "v2")
    before = contents(SITE)
    refused = build(2, "--version", "v1")
    assert refused.exit_code == 2 and "--replace" in refused.stderr
    assert contents(SITE) == before
    assert build(2, "--version", "v1", "--replace").exit_code == 0
    assert labels() == ["v1", "v2"]
    assert (SITE / "v/v1/report.json").read_bytes() != before["v/v1/report.json"]
    assert len(list((SITE / "v/v1/problems").iterdir())) == 1


@pytest.mark.parametrize(
    "label", ["", "..", "../up", "a/b", "a b", ".a", "v1.", "Latest", "nul.1", "é", "a\n", "x" * 81]
)
def test_unsafe_labels_are_refused(label):
    result = build(0, "--version", label)
    assert result.exit_code == 2 and "cannot label a version" in result.stderr
    assert not SITE.exists()


def test_labels_that_differ_only_in_case_are_refused():
    build(0, "--version", "rc1")
    assert "only in case" in build(1, "--version", "RC1", "--replace").stderr
    assert labels() == ["rc1"]


def test_a_lost_list_does_not_free_the_labels():
    build(0, "--version", "v1")
    (SITE / "versions.json").unlink()
    assert "--replace" in build(1, "--version", "v1").stderr
    assert build(0, "--version", "v1").exit_code == 0 and labels() == ["v1"]


def test_other_diff_settings_refresh_the_history_and_add_no_version(monkeypatch):
    build(0)
    monkeypatch.setattr("jurybox.site.versions.history.history_files", lambda *_: [("history.html", b"refreshed")])
    build(0)
    assert (SITE / "history.html").read_text() != "refreshed"
    Path("jurybox.toml").write_text("[diff]\nmargin = 0.123")
    assert "Unchanged" in build(0).stdout
    assert (SITE / "history.html").read_text() == "refreshed"


def test_own_pages_count_as_a_change():
    Path("jurybox.toml").write_text('[site]\ncontent = "pages"\n')
    Path("pages").mkdir()
    for text in ("# One", "# One", "# Two"):
        Path("pages/notes.md").write_text(text)
        build(0)
    assert len(labels()) == 2


def test_files_that_jurybox_did_not_write_are_kept():
    mine = {"index.html": b"mine", "latest/notes.txt": b"mine", "assets/logo.svg": b"mine"}
    for name, content in mine.items():
        (SITE / name).parent.mkdir(parents=True, exist_ok=True)
        (SITE / name).write_bytes(content)
    assert "index.html is not as jurybox wrote it" in build(0, "--version", "v1").stderr
    for name in ("history.html", "v/v1/notes.txt"):
        mine[name] = b"mine too"
        (SITE / name).write_bytes(mine[name])
    assert build(1, "--version", "v1", "--replace").exit_code == 0
    assert build(2, "--version", "v2").exit_code == 0
    assert contents(SITE).items() >= mine.items()


def test_an_edited_page_or_a_strangers_folder_is_not_replaced():
    build(0, "--version", "v1")
    (SITE / "v/v1/index.html").write_text("edited")
    (SITE / "v/v2").mkdir()
    (SITE / "v/v2/thesis.tex").write_text("mine")
    before = contents(SITE)
    for label in ("v1", "v2"):
        assert build(1, "--version", label, "--replace").exit_code == 2
    assert contents(SITE) == before


def test_nothing_is_written_through_a_link():
    Path("elsewhere").mkdir()
    SITE.mkdir()
    (SITE / "latest").symlink_to("../elsewhere")
    assert build(0).exit_code == 0
    assert contents(Path("elsewhere")) == {}


def test_missing_files_are_written_again():
    build(0, "--version", "v1")
    before = contents(SITE)
    for name in ("index.html", "v/v1/index.html"):
        (SITE / name).unlink()
        build(0)
        assert contents(SITE) == before


def test_deleting_a_folder_takes_its_version_off_the_site():
    build(0, "--version", "v1")
    build(1, "--version", "v2")
    shutil.rmtree(SITE / "v/v1")
    build(1)
    assert labels() == ["v2"]
    assert not (SITE / "changes").exists()


@pytest.mark.parametrize("name", ["versions.json", "v/v1/report.json"])
def test_a_newer_format_is_refused_with_what_to_upgrade(name):
    build(0, "--version", "v1")
    (SITE / name).write_text(json.dumps({"format": 3, "tool_version": "7.1"}))
    before = contents(SITE)
    result = build(1)
    assert result.exit_code == 2 and "Upgrade jurybox to 7.1" in result.stderr
    assert contents(SITE) == before


def test_another_tools_list_of_versions_is_left_alone():
    SITE.mkdir()
    (SITE / "versions.json").write_text('[{"version": "1.0"}]')
    assert "not a jurybox list" in build(0).stderr
    assert list(contents(SITE)) == ["versions.json"]


def test_bad_input_leaves_the_site_as_it_was():
    build(0)
    before = contents(SITE)
    Path("data/runs.jsonl").write_text('{"problem_id": \n')
    assert jurybox("build", "data").exit_code == 2
    assert contents(SITE) == before


def test_source_date_epoch_sets_the_date(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    build(0)
    assert json.loads((SITE / "versions.json").read_text())["versions"][0]["date"] == "1970-01-02T00:00:00Z"
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    assert "SOURCE_DATE_EPOCH" in build(1).stderr


def test_a_web_server_can_read_the_site_and_learns_no_path():
    umask = os.umask(0o022)
    try:
        build(0)
    finally:
        os.umask(umask)
    for path in SITE.rglob("*"):
        needed = stat.S_IROTH | (stat.S_IXOTH if path.is_dir() else 0)
        assert path.stat().st_mode & needed == needed, path
    assert not any(str(Path.cwd()).encode() in content for content in contents(SITE).values())
