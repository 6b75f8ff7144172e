import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from jurybox.site.versions import new_project
from jurybox.site.versions.new_project import WORKFLOW
from support import jurybox, require, write_jsonl
from support.sites import build, contents, git, runs

SOURCE = "git+https://example.org/lab/jurybox@v1"


def workflow():
    return yaml.safe_load(Path(WORKFLOW).read_text())


def run_step(job, name, **variables):
    """Run a step's script as a GitHub runner does."""
    (step,) = (step for step in workflow()["jobs"][job]["steps"] if step.get("name") == name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, **variables}
    return subprocess.run(["bash", "-e", "-c", step["run"]], env=environment, capture_output=True, text=True)


def test_a_new_project_has_a_report_that_says_it_is_simulated():
    assert jurybox("init", "project", "--source", SOURCE).stderr == ""
    report = json.loads(jurybox("analyze", "--config", "project/jurybox.toml").stdout)
    assert report["simulated"] and report["findings"]


def test_existing_files_and_data_are_kept():
    write_jsonl(Path("data/mine.jsonl"), runs())
    Path(".gitignore").write_text("mine")
    before = contents(Path())
    assert "Kept  .gitignore" in jurybox("init").stdout
    assert contents(Path()).items() >= before.items()
    assert contents(Path()).keys() - before.keys() == {"jurybox.toml", WORKFLOW}


@pytest.mark.parametrize("options", [["--source", SOURCE], []])
def test_the_workflow_passes_actionlint(options):
    require(shutil.which("actionlint"), "actionlint is not on PATH")
    jurybox("init", *options)
    linted = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_without_a_source_the_workflow_stops_and_says_what_to_set(monkeypatch):
    monkeypatch.setattr(new_project, "installed_from", lambda: "")
    assert "Set DEFAULT_SOURCE" in jurybox("init").stderr
    assert workflow()["env"]["DEFAULT_SOURCE"] == ""
    step = run_step("publish", "Install jurybox", DEFAULT_SOURCE="", CHOSEN_SOURCE="")
    assert step.returncode != 0 and "Set DEFAULT_SOURCE" in step.stderr


@pytest.mark.parametrize(("variable", "warned"), [("", False), (SOURCE, False), ("./other", True)])
def test_a_fork_installs_the_files_source_and_a_variable_that_differs_is_pointed_out(variable, warned):
    jurybox("init", "--source", SOURCE)
    # In the working folder, this stands in for pip.
    Path("pip.py").write_text("import sys; print(sys.argv[-1])")
    step = run_step(
        "diff", "Install jurybox", DEFAULT_SOURCE=workflow()["env"]["DEFAULT_SOURCE"], CHOSEN_SOURCE=variable
    )
    assert (step.stdout.splitlines()[-1], "::warning::" in step.stdout) == (variable or SOURCE, warned)


@pytest.mark.parametrize("source", ["jurybox", "jurybox==0.1", "https://me:token@example.org/x", "./${{github.token}}"])
def test_a_bare_name_or_a_secret_is_no_source(source):
    assert jurybox("init", "--source", source).exit_code == 2
    assert contents(Path()) == {}


def test_the_default_source_is_where_this_copy_came_from_without_its_token(monkeypatch):
    origin = {"url": "https://token@example.org/lab/jurybox.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    installed = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(new_project, "metadata", SimpleNamespace(distribution=lambda name: installed))
    jurybox("init")
    assert workflow()["env"]["DEFAULT_SOURCE"] == "git+https://example.org/lab/jurybox.git@abc123"


@pytest.mark.slow
def test_reverted_data_is_published_as_the_newest_again(tmp_path, no_git_identity, plain_pages):
    git("init", "--bare", tmp_path / "remote.git")
    git("init")
    git("remote", "add", "origin", tmp_path / "remote.git")
    write_jsonl(Path("data/runs.jsonl"), runs())
    jurybox("init", "--source", SOURCE)
    for seed in (0, 1):
        build(seed, "--version", f"v{seed}")
    jurybox("publish")
    shutil.rmtree("site")
    build(0)
    step = run_step("publish", "Build and publish")
    assert step.returncode == 0, step.stderr
    published = json.loads(git("show", "gh-pages:versions.json", folder=tmp_path / "remote.git"))["versions"]
    assert [version["label"] for version in published] == ["v0", "v1", published[0]["digest"][:12] + "-2"]
    assert published[-1]["digest"] == published[0]["digest"]


@pytest.mark.slow
def test_a_pull_request_gets_its_diff_in_the_summary_and_fails_on_a_regression(tmp_path, no_git_identity):
    def commit_and_compare(number):
        git("add", ".")
        git("commit", "-m", "Change the data")
        (tmp_path / number).mkdir()
        summary = tmp_path / number / "summary.md"
        variables = {"RUNNER_TEMP": str(summary.parent), "GITHUB_STEP_SUMMARY": str(summary)}
        return run_step("diff", "Compare with the base branch", **variables).returncode, summary.read_text()

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    write_jsonl(Path("data/runs.jsonl"), runs(problems=30))
    Path("jurybox.toml").write_text('title = "Settings that name no inputs"')
    jurybox("init", "--source", SOURCE)
    assert commit_and_compare("1") == (0, "The base branch has no report to compare with.\n")
    write_jsonl(Path("data/runs.jsonl"), [{**run, "passed": False} for run in runs(problems=30)])
    status, summary = commit_and_compare("2")
    assert status == 1 and "regressed" in summary.lower()
