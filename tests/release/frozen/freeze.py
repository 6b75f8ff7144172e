"""Freeze a small site and a bundle in the current format, for later releases to open.

    python tests/release/frozen/freeze.py

Run it once for each new format. Running it again for a released format would hide a break in reading that format.
"""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from jurybox.versions.versions import FORMAT  # noqa: E402

from support import jurybox, write_jsonl  # noqa: E402
from support.sites import runs, verdicts  # noqa: E402

SETTINGS = """\
title = "A frozen site"
simulated = true
resamples = 200
cache = false
consistency.problem_pages = 1
site.templates = "templates"
"""


def run(*arguments):
    result = jurybox(*arguments)
    if result.exit_code:
        sys.exit(result.output)


def freeze(target):
    Path("jurybox.toml").write_text(SETTINGS)
    Path("templates/static").mkdir(parents=True)
    Path("templates/static/vega.js").write_text("// Left out, to keep the frozen files small.\n")
    for seed, label in enumerate(["v1", "v2"]):
        write_jsonl(Path("data/log.jsonl"), runs(seed) + verdicts(seed, judges=("ash", "elm"), repeats=2))
        run("build", "--version", label)
    target.mkdir(exist_ok=True)
    with mock.patch("jurybox.paper.files.Paper.figures", return_value=()):  # they would treble its size
        run("export", "v2", "--out", target / "bundle.zip")
    shutil.rmtree("site/.jurybox")
    shutil.make_archive(str(target / "site"), "xztar", ".", "site")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch) / "cache")
        freeze(HERE / f"format-{FORMAT}")
