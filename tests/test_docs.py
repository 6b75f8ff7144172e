import json
import os
import re
import runpy
import statistics
import subprocess
from collections import defaultdict

import pytest

from benchmarks.intervals.__main__ import worst_table
from benchmarks.intervals.harness import Coverage
from support import ROOT, read_jsonl

MANUAL = [ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", ["commands", "settings"])
def test_the_reference_lists_every_command_option_and_setting(name):
    made = runpy.run_path(str(ROOT / "docs/reference.py"))[f"{name}_page"]()
    assert (ROOT / f"docs/{name}.md").read_text(encoding="utf-8") == made, "run `make docs`"
    assert not re.search(r"\|  \|$", made, re.MULTILINE), "an option or setting has no description"


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [
        (path.name, name) for path, name in links(page) if name and path in MANUAL and name not in anchors(path)
    ] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {path for path, _ in links(ROOT / "README.md")}


def test_the_table_of_intervals_takes_each_metrics_lowest_coverage():
    results = [
        Coverage("wide", "a", 30, False, 1000, 1000, 990, 0),
        Coverage("narrow", "a", 1000, False, 1000, 1000, 925, 0),
        Coverage("undefined", "b", 30, False, 1000, 0, 0, 0),
        Coverage("near 1", "b", 100, True, 1000, 1000, 995, 0),
    ]
    assert worst_table(results).splitlines()[2:] == [
        "| `a`‡ | **92.5** | narrow | 1,000 |",
        "| `b` | 99.5 | near 1 | 100 |",
    ]


def pass_rate(release, model):
    passes = defaultdict(list)
    for run in read_jsonl(ROOT / "data/simulated" / release / "runs.jsonl"):
        if run["subject"] == model and (run.get("passed") is not None or run.get("error")):
            passes[run["problem_id"]].append(run.get("passed"))
    # A failed call has not passed, on a problem that has tests.
    return statistics.fmean(own.count(True) / len(own) for own in passes.values() if set(own) != {None})


def numbers(text):
    return " ".join(re.findall(r"-?\d+(?:[.,]\d+)*", text))


@pytest.mark.slow
def test_the_walkthrough_gives_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    walkthrough = runpy.run_path(str(ROOT / "docs/pictures.py"))
    printed = walkthrough["follow_walkthrough"](tmp_path)

    assert re.findall(r"^FAILED (.*)", printed, re.MULTILINE) == ["1 jurybox diff v1 v2"], printed
    shown = [numbers(line) for block in walkthrough["blocks"]("text") for line in block.splitlines()]
    assert any(shown) and [figures for figures in shown if figures not in numbers(printed)] == []

    for label, release in (("v1", "release-1"), ("v2", "release-2")):
        show = ["git", "--git-dir", tmp_path / "my-evals.git", "show", f"gh-pages:v/{label}/report.json"]
        rows = json.loads(subprocess.check_output(show))["metrics"]
        rates = [
            row["value"]
            for row in rows
            if (row["metric"], row["scope"]) == ("consistency.pass_rate", {"subject": "sim-birch"})
        ]
        assert rates == [pytest.approx(pass_rate(release, "sim-birch"))]

    (latex,) = walkthrough["blocks"]("latex")
    paper = tmp_path / "my-evals/bundle/paper"
    macros, table = ((paper / f"{name}.tex").read_text() for name in re.findall(r"\\input\{(.*?)\}", latex))
    defined = dict(re.findall(r"\\newcommand\{\\(\w+)\}\{(.*)\}", macros))
    rate, interval = (defined[name] for name in re.findall(r"\\(Jb\w+)", latex))
    assert rate == f"{100 * pass_rate('release-2', 'sim-birch'):.1f}\\%"
    assert numbers(rate + " " + interval) in numbers(table.replace("[-2pt]", "").replace("--", " "))


def test_the_pictures_are_small():
    assert max(picture.stat().st_size for picture in ROOT.glob("docs/pictures/*.png")) < 100_000
