"""A build that is killed, runs out of space or meets another never leaves half a version."""

import errno
import itertools
import multiprocessing
import os
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from jurybox.settings import Settings
from jurybox.site.versions import sums
from jurybox.site.versions.building import build_site
from support import write_jsonl
from support.sites import build, contents, labels, runs

pytestmark = pytest.mark.usefixtures("plain_pages")
SITE = Path("site")
KILLED = 9


@pytest.fixture(autouse=True)
def fixed_date(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")


def failing_at(step, action, monkeypatch, methods):
    """Run `action` in place of the given step among the calls that change the site."""
    steps = itertools.count()

    def guarded(method):
        def call(path, *arguments, **options):
            if path.parts[0] == "site" and next(steps) == step:
                action()
            return method(path, *arguments, **options)

        return call

    for name in methods:
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))


def in_a_process(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


@pytest.mark.parametrize("options", [("--version", "v2"), ("--version", "v1", "--replace")])
@pytest.mark.slow
def test_a_kill_at_any_step_leaves_whole_versions_and_the_next_build_finishes(options, monkeypatch):
    build(0, "--version", "v1")
    shutil.copytree(SITE, "before")
    build(1, *options)
    finished = contents(SITE)
    for step in itertools.count():
        shutil.rmtree(SITE)
        shutil.copytree("before", SITE)

        def killed_build(step=step):
            failing_at(step, lambda: os._exit(KILLED), monkeypatch, ["write_bytes", "rename", "replace", "unlink"])
            build(1, *options)

        process = in_a_process(killed_build)
        process.join()
        if process.exitcode != KILLED:
            break
        assert labels() in (["v1"], ["v1", "v2"])
        assert all(sums.changed_in(SITE / "v" / label) == [] for label in labels())
        assert all(sums.changed_in(folder) == [] for folder in (SITE / "v").iterdir())
        assert build(1, *options).stderr == ""
        assert contents(SITE) == finished
    assert step > 15 and process.exitcode == 0


def test_a_full_disk_at_any_write_leaves_the_site_as_it_was(monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    build(0, "--version", "v1")
    before = contents(SITE)
    for step in itertools.count():
        with monkeypatch.context() as patch:
            failing_at(step, full, patch, ["write_bytes"])
            result = build(1, "--version", "v2")
        if result.exit_code == 0:
            assert labels() == ["v1", "v2"]
            break
        assert result.exit_code == 2 and "free space" in result.stderr
        assert contents(SITE) == before
    assert step > 10


def test_builds_at_once_all_arrive():
    files = [write_jsonl(Path(f"runs-{seed}.jsonl"), runs(seed)) for seed in range(4)]
    processes = [in_a_process(lambda file=file: build_site([file], Settings())) for file in files + files]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    assert sorted(labels()) == sorted(folder.name for folder in (SITE / "v").iterdir())
    # Data that returns is a new version, unless it is the latest already.
    digests = [label.partition("-")[0] for label in labels()]
    assert len(set(digests)) == 4 and all(one != other for one, other in pairwise(digests))
    assert (SITE / "history.html").read_text().split() == labels()
