"""How `export` finds a version and its inputs, and what it lets out."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from jurybox import cache
from support import jurybox, write_jsonl
from support.browsing import served
from support.sites import PRIVATE_TEXT, build, contents, members, runs


@pytest.fixture(autouse=True)
def no_exhibits(monkeypatch):
    monkeypatch.setattr("jurybox.site.paper.files.exhibits", lambda report, leading: ([], []))


def exported(*arguments):
    result = jurybox("export", *arguments, "--out", "bundle.zip")
    assert result.exit_code == 0, result.stderr
    return members("bundle.zip")


def test_without_text_nothing_private_is_in_the_bundle_and_verifying_needs_the_inputs():
    build(0, "--no-text")
    assert not any(PRIVATE_TEXT.encode() in content for content in exported().values())
    refused = jurybox("verify", "bundle.zip")
    assert refused.exit_code == 2 and "--inputs" in refused.stderr
    assert jurybox("verify", "bundle.zip", "--inputs", "data").exit_code == 0
    longer = write_jsonl(Path("other/runs.jsonl"), runs(problems=7))
    differing = jurybox("verify", "bundle.zip", "--inputs", longer)
    assert differing.exit_code == 1 and "runs.jsonl" in differing.stdout
    assert PRIVATE_TEXT.encode() in exported("--with-inputs")["inputs/runs.jsonl"]


def test_downloads_odd_names_and_reading_flags_survive_the_round_trip(tmp_path):
    def unnamed(seed):
        return [{"task": run["problem_id"], "raw_output": run["raw_output"]} for run in runs(seed)]

    (tmp_path / "far.jsonl.gz").write_bytes(gzip.compress(write_jsonl(tmp_path / "x", unnamed(0)).read_bytes()))
    odd = write_jsonl(Path("llama3:8b.jsonl"), unnamed(1))
    with served(tmp_path) as host:
        built = jurybox("build", f"{host}/far.jsonl.gz", odd, "--map", "problem_id=task", "--seed", "7")
        assert built.exit_code == 0, built.stderr
        assert len(json.loads(exported()["bundle.json"])["inputs"]) == 2
    assert jurybox("verify", "bundle.zip").exit_code == 0


@pytest.mark.usefixtures("plain_pages")
class TestWithPlainPages:
    def test_inputs_are_found_where_the_build_found_them_and_no_path_gets_out(self, tmp_path):
        logs = write_jsonl(tmp_path / "far away" / "runs.jsonl", runs())
        jurybox("build", logs, "--version", "v1")
        files = exported("v1")
        assert files["inputs/runs.jsonl"] == logs.read_bytes()
        assert not any(b"far away" in content for content in files.values())

    def test_moved_inputs_are_found_by_their_sums_and_changed_ones_refused(self):
        build(0, "--version", "v1")
        Path("old").mkdir()
        shutil.move("data/runs.jsonl", "old/renamed.jsonl")
        build(1, "--version", "v2")
        refused = jurybox("export", "v1")
        assert refused.exit_code == 2 and "runs.jsonl" in refused.stderr and "--inputs" in refused.stderr
        assert list(Path().glob("*.zip")) == []
        assert exported("v1", "--inputs", "old")["inputs/runs.jsonl"] == Path("old/renamed.jsonl").read_bytes()

    def test_a_log_that_was_appended_to_gives_the_part_that_was_built_from(self):
        build(0, "--version", "v1")
        then = Path("data/runs.jsonl").read_bytes()
        write_jsonl(Path("data/runs.jsonl"), runs(1, problems=7))
        assert "moved or changed" in jurybox("export", "v1").stderr
        now = write_jsonl(Path("data/runs.jsonl"), runs(0, problems=7)).read_bytes()
        assert exported("v1")["inputs/runs.jsonl"] == then
        assert Path("data/runs.jsonl").read_bytes() == now

    def test_a_copied_project_is_exported_from_outside_it(self):
        build(0, "--version", "v1", folder=Path("first"))
        shutil.move("first", "my copy")
        assert "inputs/runs.jsonl" in exported("v1", "--site", "my copy/site")

    def test_a_folder_copied_out_of_its_site_is_exported(self):
        build(0, "--version", "v1")
        shutil.move("site/v/v1", "final")
        assert exported("final")["site/v/final/report.json"] == Path("final/report.json").read_bytes()

    def test_leaving_out_the_inputs_leaves_out_the_pages_text(self):
        build(0)
        assert any(name.startswith("site/text/") for name in exported())
        assert not any(name.startswith("site/text/") for name in exported("--without-inputs"))

    def test_a_key_in_an_input_s_address_is_not_remembered(self, tmp_path):
        write_jsonl(tmp_path / "runs.jsonl", runs())
        with served(tmp_path) as host:
            assert jurybox("build", f"{host}/runs.jsonl?token=hunter2").exit_code == 0
            assert "inputs/runs.jsonl" in exported()
        assert not any(b"hunter2" in content for content in contents(cache.folder()).values())

    def test_on_another_machine_the_settings_lead_to_the_inputs(self, monkeypatch, tmp_path):
        write_jsonl(Path("logs/runs.jsonl"), runs())
        Path("jurybox.toml").write_text('inputs = ["logs"]')
        jurybox("build")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        assert "inputs/runs.jsonl" in exported()

    @pytest.mark.parametrize("name", ["v1", "latest", "site/v/v1", "site/latest", "site", "site/v/v1/report.json"])
    def test_ways_to_name_a_version(self, name):
        build(0, "--version", "v1")
        assert "site/v/v1/report.json" in exported(name)

    def test_mistakes_are_explained(self):
        build(0, "--version", "v1")
        assert "The newest are: v1" in jurybox("export", "v2").stderr
        assert "--url takes" in jurybox("export", "--url", "https://example.org/{").stderr
        Path("thesis.zip").write_text("mine")
        assert "--replace" in jurybox("export", "--out", "thesis.zip").stderr
        assert Path("thesis.zip").read_text() == "mine"
        Path("jurybox.toml").write_text("[site]\ninclude_text = false")
        assert "built with prompts and outputs" in jurybox("export").stderr

    def test_a_version_that_this_jurybox_does_not_reproduce_is_refused(self, monkeypatch):
        build(0, "--version", "v1")
        monkeypatch.setattr("jurybox.report.rows.published", lambda value: value and 0.5)
        assert "does not reproduce 'v1'" in jurybox("export").stderr
