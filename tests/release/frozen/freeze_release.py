"""Freeze a release's records, settings, site, bundles and interface: `python freeze_release.py`, with that release.

Run it once for each release. Running it again would hide a break in reading what that release wrote.
"""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner

import jurybox
from jurybox.commands import main

HERE = Path(__file__).resolve().parent
TARGET = HERE / jurybox.__version__
SETTINGS = """\
title = "A frozen study"
simulated = true
resamples = 200
cache = false
consistency.problem_pages = 1
leaderboard.score_min = 0
leaderboard.score_max = 10
ratings.scale = [1, 5]
site.templates = "own"
"""


def records(seed, skill):
    """Runs with scores and costs, and verdicts, preferences and ratings on them, in two slices."""
    rng = random.Random(seed)
    for number in range(32):
        problem = {"problem_id": f"p{number}", "slice": ("algebra", "history")[number % 2]}
        yield problem | {"prompt": f"Question {number}?", "reference": "7"}
        quality = {subject: min(max(rng.gauss(mean, 0.2), 0), 1) for subject, mean in skill.items()}
        for subject, level in quality.items():
            for index in range(2):
                passed, item = rng.random() < level, {"item_id": f"{subject}-{number}-{index}"}
                run = {"subject": subject, "run_index": index, "raw_output": f"It is {6 + passed}.", "passed": passed}
                yield problem | item | run | {"score": round(10 * level, 1), "cost": rng.randint(1, 9) / 100}
                for judge in ("ash", "elm"):
                    yield item | {"judge": judge, "verdict": passed != (rng.random() < 0.2)}
            for judge in ("ash", "elm", "person-1", "person-2"):
                rating = min(max(round(rng.gauss(1 + 4 * level, 0.7)), 1), 5)
                yield item | {"judge": judge, "criterion": "clarity", "rating": rating, "human": "person" in judge}
        for a, b in (("large", "small"), ("large", "medium"), ("medium", "small")):
            pair, (better, worse) = {"item_id": f"{a}-{b}-{number}"}, "ab" if quality[a] > quality[b] else "ba"
            lengths = {"length_a": rng.randint(50, 500), "length_b": rng.randint(50, 500)}
            yield problem | pair | lengths | {"subject_a": a, "subject_b": b, "preferred": better}
            for judge in ("ash", "elm"):
                for first in "ab":
                    yield pair | {"judge": judge, "first": first, "prefers": better if rng.random() < 0.8 else worse}


def run(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    if result.exit_code > (arguments[0] == "diff"):
        sys.exit(result.output)
    return result.stdout


def freeze():
    Path("study/own/static").mkdir(parents=True)
    with contextlib.chdir("study"):
        Path("jurybox.toml").write_text(SETTINGS)
        Path("own/static/vega.js").write_text("// Left out, to keep the frozen files small.\n")
        for seed, large in enumerate([0.8, 0.4], 1):
            log = records(seed, {"large": large, "medium": 0.6, "small": 0.3})
            Path(f"v{seed}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in log))
            run("build", f"v{seed}.jsonl", "--version", f"v{seed}")
        Path("diff.json").write_text(run("diff", "v1", "v2", "--json"))
        run("export", "v2", "--against", "v1", "--out", TARGET / "study.zip")
    shutil.make_archive(str(TARGET / "study"), "xztar", ".", "study")
    run("demo", "--out", "demo")
    listing = [sys.executable, HERE.parents[1] / "support" / "interface.py", "demo"]
    (TARGET / "interface.json").write_bytes(subprocess.check_output(listing))


if __name__ == "__main__":
    TARGET.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch) / "cache")
        freeze()
