"""What holds for every analysis, and that a new one needs no more than its line in the list."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from markupsafe import escape

from jurybox import analyses, api, resources
from jurybox.analyses.assemble import make_report
from jurybox.configuration import setting_names
from jurybox.ingest import load, load_records
from jurybox.metrics import METRICS
from jurybox.render.content import read_document
from jurybox.settings import Settings
from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from support import jurybox, toy_analysis, write_jsonl

each_analysis = pytest.mark.parametrize("analysis", analyses.ANALYSES, ids=lambda analysis: analysis.name)


@pytest.fixture
def register(request):
    def add(analysis):
        analyses.ANALYSES.append(analysis)
        request.addfinalizer(analyses.ANALYSES.pop)

    return add


def answers(short):
    return [
        {"problem_id": f"p{n:03}", "subject": "model", "raw_output": "x" * (5 if n < short else 50), "passed": n % 2}
        for n in range(100)
    ]


def test_one_module_and_one_line_put_an_analysis_everywhere(register):
    register(toy_analysis.ANALYSIS)
    for label, short in (("a", 89), ("b", 66)):
        logs = write_jsonl(Path(f"{label}.jsonl"), answers(short))
        assert jurybox("build", logs, "--version", label).exit_code == 0
    assert "yes  brevity" in jurybox("check", "b.jsonl").stdout

    page, overview = (Path("site/v/b", name).read_text("utf-8") for name in ("brevity.html", "index.html"))
    assert "model rambles." in page and "66.0%" in page
    assert "model rambles." in overview and 'href="brevity.html"' in overview
    assert Path("site/v/b/tables/brevity_long.csv").read_text().split() == ["subject,long_answers", "model,34"]
    assert "89.0%" in Path("site/history.html").read_text("utf-8")

    result = jurybox("diff", "a", "b", "--json")
    [change] = [change for change in json.loads(result.stdout)["changes"] if change["status"] == "regressed"]
    assert (result.exit_code, change["metric"], change["gates"]) == (1, "brevity.share", True)
    assert (change["delta"], change["method"]) == (-0.23, "paired jackknife")

    assert jurybox("export", "b", "--out", "paper.zip").exit_code == 0
    with zipfile.ZipFile("paper.zip") as bundle:
        paper = {name.partition("paper/")[2]: bundle.read(name) for name in bundle.namelist()}
    assert {"figures/brevity.pdf", "tables/brevity-long.tex"} <= paper.keys()
    assert b"short at 10 characters" in paper["methods.tex"] and b"JbBrevityShareModel" in paper["macros.tex"]
    assert jurybox("verify", "paper.zip").exit_code == 0


def test_an_analysis_brings_its_own_settings(register):
    register(toy_analysis.ANALYSIS)
    logs = write_jsonl(Path("runs.jsonl"), answers(66))
    usual, lenient = api.analyze(logs), api.analyze(logs, settings={"brevity": {"longest": 50}})
    assert lenient.metrics.query("metric == 'brevity.share'").value.item() == 1
    change = api.diff(lenient, usual).changes.query("metric == 'brevity.share'")
    assert (change.status.item(), change.n.item()) == ("inconclusive", 0)


def site_of(records):
    return dict(version_files(make_report(load_records(records), Settings()), SiteSettings()))


def test_a_finding_with_no_page_fails_the_build(register):
    register(replace(toy_analysis.ANALYSIS, drawing=lambda: lambda report: ()))
    with pytest.raises(ValueError, match="model rambles"):
        site_of(answers(66))


def test_a_finding_that_its_page_forgets_is_shown_all_the_same(register):
    def pages(report):
        return [replace(page, context={**page.context, "findings": []}) for page in toy_analysis.pages(report)]

    register(replace(toy_analysis.ANALYSIS, drawing=lambda: pages))
    assert site_of(answers(66))["brevity.html"].count(b"model rambles.") == 1


@pytest.mark.slow
def test_every_finding_of_the_example_is_on_its_page():
    example = resources.folder("data") / "simulated"
    report = make_report(load([example / "common", example / "release-2"], Settings()), Settings(resamples=200))
    files = dict(version_files(report, SiteSettings()))
    assert len(report.findings) > 10
    assert [one for one in report.findings if escape(one.headline) not in files[f"{one.section}.html"].decode()] == []


@each_analysis
def test_a_declaration_names_only_what_exists(analysis):
    settings = {part for name in setting_names() for part in (name, name.partition(".")[0])}
    folder = resources.folder("content") / "methodology"
    anchors = {page: read_document(folder / f"{page}.md").anchors for page in {one.page for one in analysis.metrics}}
    for metric in analysis.metrics:
        assert METRICS[metric.name] is metric, "declared twice"
        assert metric.anchor in anchors[metric.page]
        assert set(metric.redefined_by) <= settings
        if gate := metric.gate:
            assert metric.better != "neither"
            assert set(gate.gives_way_to) <= set(METRICS)


def test_declarations_import_nothing_heavy_and_analyze_draws_nothing():
    logs = write_jsonl(Path("runs.jsonl"), answers(66))
    script = f"""
import sys, jurybox.analyses
print(sorted({{"numpy", "scipy", "altair"}} & sys.modules.keys()))
from jurybox.commands import main
main(["analyze", "{logs}"], standalone_mode=False)
print("altair" in sys.modules)
"""
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert (lines[0], lines[-1]) == ("[]", "False")
