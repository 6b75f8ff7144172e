"""Under `ulimit -v`, as on many research clusters."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import jurybox, write_jsonl
from support.sites import contents, runs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")


def limited(gib, *arguments):
    script = f'ulimit -v {gib * 2**20}; exec "$@"'
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "jurybox", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_build_and_verify_work_and_export_says_why_it_cannot(tmp_path, monkeypatch):
    write_jsonl(Path("data/runs.jsonl"), runs())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert limited(16, "build").returncode == 0
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "also-empty"))
    assert jurybox("build", "--out", "unlimited").exit_code == 0
    assert contents(Path("site/v")) == contents(Path("unlimited/v"))

    refused = limited(64, "export", "--out", "bundle.zip")
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1) and "ulimit -v" in refused.stderr
    assert not Path("bundle.zip").exists()
    assert limited(80, "export", "--out", "bundle.zip").returncode == 0
    assert limited(16, "verify", "bundle.zip").returncode == 0
