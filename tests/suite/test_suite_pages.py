"""A suite on the site and in a paper."""

import csv
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from jurybox.settings.site import SiteSettings
from jurybox.site.paper.latex import headline_macros
from jurybox.site.rendering import version_files
from support import jurybox, require, write_jsonl
from support.browsing import visiting
from support.releases import labels, panel, report_of
from support.suites import UNEVEN, first, task

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
HOSTILE = '=<img src=x onerror="alert(1)">_&%'
REWARDS = task("reward", {"a": [3.0, 4.0, 8.0], "b": [-1.0, 2.0, 2.0]}, "score")
RUNS = UNEVEN + REWARDS + task(HOSTILE, {"a": first(19, 20), "b": first(20, 20), "c": first(1, 20)})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the site, and its bundle unpacked."""
    folder = tmp_path_factory.mktemp("suite")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        write_jsonl(Path("data/runs.jsonl"), RUNS)
        for command in (("build", "--version", "1"), ("export", "1"), ("verify", "1.zip")):
            assert (result := jurybox(*command)).exit_code == 0, result.output
    zipfile.ZipFile(folder / "1.zip").extractall(folder / "bundle")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("width", [1366, 390])
def test_the_site_opens_on_the_table_and_a_cell_leads_to_that_models_problems(built, browser, width):
    with visiting(browser, viewport={"width": width, "height": 800}) as visit:
        page = visit.open((built / "site/v/1/index.html").as_uri())
        rows = page.locator("#suite tbody tr")
        assert rows.first.bounding_box()["y"] < 780 and not page.evaluate(OVERFLOW)
        assert page.locator("#suite th.compact a").all_text_contents() == [HOSTILE, "large", "reward †", "small"]
        assert rows.nth(1).locator("td.compact a").all_text_contents() == ["100", "80.0", "1", "20.0"]
        rows.nth(1).locator("td.compact a").last.click()
        page.wait_for_selector("#results tbody tr")
        assert page.locator("#results .badge").all_text_contents() == ["failed"] * 16 + ["passed"] * 4
        page.locator("#results tbody a").first.click()
        assert "Subject=b" in page.url and not visit.problems


@pytest.mark.slow
def test_head_to_head_shows_where_each_model_wins(built, browser):
    with visiting(browser) as visit:
        page = visit.open((built / "site/v/1/suite.html").as_uri())
        lines = [row.locator("td").all_text_contents()[:2] for row in page.locator("#duel tbody tr").all()]
        assert lines[1:] == [[HOSTILE, "cannot tell"], ["large", "b"], ["reward", "cannot tell"], ["small", "a"]]
        page.get_by_label("Against").select_option("c")
        assert page.locator("#duel tbody tr").count() == 1 and "Against=c" in page.url
        assert all(visit.marks().values()) and not visit.problems


@pytest.mark.slow
def test_a_paper_gets_the_marked_table_its_figures_and_a_macro_for_each_cell(built):
    paper = built / "bundle/paper"
    table, macros = (paper / "tables/suite.tex").read_text(), (paper / "macros.tex").read_text()
    assert r"\textbf{90.0}" in table and r"\underline{95.0}" in table and "{20.0}" not in table
    assert r"{\JbSuiteTaskMeanASmall}{90.0\%}" in macros and r"{\JbSuiteTaskMeanAReward}{5}" in macros
    assert r"{\JbSuiteMeanC}{undefined}" in macros
    assert {path.stem for path in paper.glob("figures/*.pdf")} == {"suite-means", "suite-tasks"}
    lines = list(csv.DictReader((built / "bundle/csv/tables/suite.csv").read_text().splitlines()))
    assert [(line["task:small"], line["mark:small"]) for line in lines] == [("0.9", "best"), ("0.2", ""), ("", "")]
    methods = (paper / "methods.tex").read_text()
    assert "equal weight" in methods and not re.search("Consistency|pass@|flipping|judge", methods)
    require(shutil.which("pdflatex"), "pdflatex is not on PATH")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "example"]
    assert (result := subprocess.run(command, cwd=paper, capture_output=True)).returncode == 0, result.stdout[-2000:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "runs",
    [
        [run for run in UNEVEN if run["subject"] == "a"],
        REWARDS + task("loss", {"a": [7.0], "b": [7.0]}, "score"),
        task("x", {"a": first(2, 5)}) + task("y", {"b": first(3, 5)}),
        UNEVEN + task("ungraded", {"a": ["text"], "silent": ["text"]}, "raw_output"),
    ],
    ids=["one model", "no ranges", "no shared task", "no grades"],
)
def test_a_thin_suite_still_opens_on_its_table(runs):
    assert b'id="suite"' in dict(version_files(report_of(runs), SiteSettings()))["index.html"]


def test_a_judge_study_has_macros_for_kappa_and_false_accepts():
    report = report_of(labels() + panel({"j": 0.8}))
    macros = {macro.name: macro.values[""] for macro in headline_macros(report)}
    kappa, accepts = (report.row(f"judge.{name}", config="default", judge="j") for name in ("kappa", "false_accept"))
    assert (macros["JbJudgeKappaJ"], macros["JbJudgeFalseAcceptJ"]) == (f"{kappa.value:.3f}", f"{accepts.value:.1%}")
