"""Partial data, and the user's own pages and templates."""

import json
from pathlib import Path

import pytest

from support import jurybox, write_jsonl
from support.links import broken_links

RUN = {"problem_id": "p", "subject": "s", "raw_output": "x"}
VERDICT = {"item_id": "i", "judge": "j", "verdict": True}
LABEL = {"item_id": "i", "label": True}


def build(records, settings="", files=()):
    for name, text in {"jurybox.toml": settings, **dict(files)}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    return jurybox("build", write_jsonl(Path("logs.jsonl"), records))


def page(name):
    (path,) = Path("site/v").glob(f"*/{name}")
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("records", "lacking"),
    [
        ([RUN], "judges"),
        ([RUN | {"raw_output": None, "error": "time-out"}], "cascades"),
        ([VERDICT], "consistency"),
        ([VERDICT | {"verdict": None}, LABEL], "cascades"),
        ([LABEL], "audit"),
        ([{"problem_id": "p", "prompt": "?"}], "consistency"),
    ],
)
def test_any_subset_of_records_builds_and_an_empty_page_says_what_to_supply(records, lacking):
    result = build(records)
    assert result.exit_code == 0, result.output
    assert 'class="missing"' in page(f"{lacking}.html")
    assert broken_links(Path("site").resolve()) == []


def test_own_pages_add_to_and_replace_ours():
    files = {
        "notes/about.md": "# Our study\n\nWe used $a*b*c$. <script>alert(1)</script> [Panels](methodology/panels.md)",
        "notes/index.md": "Read this first.",
        "notes/methodology/panels.md": "# Our panels\n\nAs in our paper.",
        "notes/plot.svg": "<svg/>",
    }
    assert build([VERDICT, LABEL], '[site]\ncontent = "notes"', files).exit_code == 0
    assert "<mi>a</mi>" in page("about.html") and "alert(1)" not in page("about.html")
    assert "Read this first." in page("index.html") and ">Our study</a>" in page("index.html")
    assert "As in our paper." in page("methodology/panels.html")
    assert page("plot.svg") == "<svg/>"
    assert broken_links(Path("site").resolve()) == []


def test_own_templates_extend_ours():
    files = {
        "theme/base.html": '{% extends "jurybox/base.html" %}{% block footer %}Our lab{% endblock %}',
        "theme/static/site.css": "body { color: teal }",
    }
    assert build([VERDICT], '[site]\ntemplates = "theme"', files).exit_code == 0
    assert "<footer>Our lab</footer>" in page("judges.html")
    assert page("assets/site.css") == "body { color: teal }"


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("templates/data.html", "\n{% if %}", "data.html:2"),
        ("templates/data.html", "\n\n{{ nothing.here }}", "data.html:3"),
        ("content/a.md", "# A\n\n$\\nosuchcommand$", "a.md:3"),
        ("content/report.json", "{}", "its own report.json"),
    ],
)
def test_a_mistake_in_them_is_named_and_builds_nothing(name, text, place):
    folder = name.split("/")[0]
    result = build([VERDICT], f'[site]\n{folder} = "{folder}"', {name: text})
    assert (result.exit_code, place in result.stderr) == (2, True), result.output
    assert not list(Path().glob("site/v/*"))


@pytest.mark.slow
def test_all_five_public_sets_build_together(shared):
    sets = [folder for folder in sorted((shared / "data").iterdir()) if folder.name != "published"]
    result = jurybox("build", *sets)
    assert (result.exit_code, len(sets)) == (0, 5), result.output
    rows = json.loads(page("report.json"))["metrics"]
    (votes,) = (row["value"] for row in rows if (row["metric"], row["scope"]) == ("panel.n_eff", {"config": "CoT"}))
    assert f"{votes:.2f} of 6" in page("index.html")
    assert broken_links(Path("site").resolve()) == []
