"""Sites and bundles that earlier releases wrote must keep opening. The scripts in frozen/ made them."""

import json
import re
import shutil
import tarfile
import tomllib
from pathlib import Path

import pytest

from jurybox import resources
from jurybox.site.paper import kept_releases
from jurybox.site.paper.corrections import CORRECTIONS
from jurybox.site.paper.verifying import verify_bundle
from support import ROOT, jurybox
from support.sites import build, contents, labels, members, rewritten

FROZEN = Path(__file__).parent / "frozen"
STUDY, REPORT = FROZEN / "0.1.0" / "study.zip", "site/v/v1/report.json"
MACHINE = {"workers": 1, "cache": False}


def verified(files):
    return verify_bundle(rewritten(files, Path("changed.zip"), new_sums=True), 10**9, workers=1)


def row_of(report, metric):
    return next(row for row in report["metrics"] if row["metric"] == metric)


def test_an_old_site_can_be_compared_and_extended():
    shutil.unpack_archive(FROZEN / "format-1" / "site.tar.xz")
    changes = json.loads(jurybox("diff", "v1", "v2", "--json").stdout)["changes"]
    paired = {change["metric"] for change in changes if change["low"] is not None}
    assert paired >= {"consistency.pass_rate", "panel.n_eff", "cascade.rho_v"}

    before = contents(Path("site/v"))
    result = build(2, "--version", "v3")
    assert (result.exit_code, result.stderr) == (0, "")
    assert labels() == ["v1", "v2", "v3"]
    assert contents(Path("site/v")).items() >= before.items()
    assert Path("site/changes/v3.html").is_file()


def test_a_new_version_of_the_same_data_passes_its_diff_against_an_old_one():
    shutil.unpack_archive(STUDY, ".")
    assert jurybox("build", "inputs", "--version", "v2").exit_code == 0
    result = jurybox("diff", "v1", "v2", "--json")
    changes = json.loads(result.stdout)["changes"]
    paired = [change for change in changes if change["method"] == "paired jackknife"]
    assert result.exit_code == 0
    assert {change["metric"] for change in paired} >= {"consistency.pass_rate", "judge.accuracy", "cascade.moment"}
    assert {change["delta"] for change in paired} == {0}


def test_an_old_bundle_verifies_and_lists_what_was_corrected():
    result = jurybox("verify", FROZEN / "format-1" / "bundle.zip", "--list-corrected")
    assert result.exit_code == 0 and "Verified version v2" in result.stdout, result.output
    assert "cascade.moment (config default, judge ash, k 1)" in result.stdout


def test_every_figure_that_changed_since_has_its_reason():
    result = verify_bundle(STUDY, 10**9, workers=1)
    remedy = "Add a Correction to paper/corrections.py, and a line to docs/upgrading.md."
    assert result.differences == [], remedy
    assert {each.why for each in result.hindsight.corrected} <= {each.why for each in CORRECTIONS}, remedy
    changed = {each.stated.metric for each in result.hindsight.corrected}
    assert changed >= {"panel.majority_difference", "judge.accuracy_drift", "audit.context_shift", "cascade.moment"}
    assert "judge.accuracy" not in changed


@pytest.mark.parametrize("code", [None, "other", ""], ids=["as exported", "claiming other code", "claiming none"])
def test_edits_to_an_old_report_fail_even_with_new_sums(code):
    files = members(STUDY)
    report, about = json.loads(files[REPORT]), json.loads(files["bundle.json"])
    row_of(report, "judge.accuracy")["value"] += 1e-4
    row_of(report, "panel.majority_difference")["low"] += 1e-4
    row_of(report, "plan.reliability")["value"] -= 1e-4
    # Even today's interval is an edit: 0.1.0 did not write it.
    row_of(report, "cascade.moment")["high"] = row_of(report, "judge.false_accept")["high"]
    report["metrics"].remove(row_of(report, "cascade.rho_v"))
    report["tables"]["panel_comparisons"]["rows"][0][-2] = 0.001
    report["findings"][0]["headline"] = "All is well."
    about["code"] = about["code"] if code is None else code
    result = verified(files | {REPORT: json.dumps(report).encode(), "bundle.json": json.dumps(about).encode()})
    named = {re.match(r"[\w.]+", difference)[0] for difference in result.differences}
    rows = {"judge.accuracy", "panel.majority_difference", "plan.reliability", "cascade.moment", "cascade.rho_v"}
    assert named == rows | {"tables.panel_comparisons.rows"} | ({"findings"} if code != "" else set())
    assert result.hindsight.causes == []


def test_edits_to_what_an_old_paper_includes_fail_even_with_new_sums():
    files = members(STUDY)
    table, removed, *_ = (name for name in files if name.startswith("paper/tables/cascade"))
    edited = [table, "paper/macros.tex", "paper/methods.tex", "csv/metrics.csv", "site/v/v1/metrics.csv"]
    for name in edited:
        files[name] = re.sub(rb"\d\.\d", b"9.87", files[name], count=1)
    files["paper/tables/mine.tex"] = files.pop(removed)
    about = json.loads(files["bundle.json"]) | {"code": ""}
    result = verified(files | {"bundle.json": json.dumps(about).encode()})
    assert {each.partition(":")[0] for each in result.differences} == {*edited, removed, "paper/tables/mine.tex"}


def test_a_bundle_whose_replies_were_misread_fails_and_says_why():
    result = jurybox("verify", FROZEN / "0.1.0" / "drafts.zip")
    assert result.exit_code == 1
    assert "edit_similarity (subject model) value: stated 0.4, recomputed 1.0" in result.stdout
    assert "misread" in result.stdout and "final code" in result.stdout


def test_an_old_version_is_exported_as_its_release_would_and_verifies():
    shutil.unpack_archive(FROZEN / "format-1" / "bundle.zip", "old")
    result = jurybox("export", "v2", "--site", "old/site", "--inputs", "old/inputs", "--author", "A Lab")
    assert result.exit_code == 0 and "corrected" in result.stderr, result.output
    files = members("v2.zip")
    assert files["paper/macros.tex"] == Path("old/paper/macros.tex").read_bytes()
    assert b"A Lab" in files["paper/references.bib"] and any(name.endswith(".pdf") for name in files)
    assert jurybox("verify", "v2.zip").exit_code == 0


def test_the_kept_code_is_that_which_exported_the_frozen_bundle(monkeypatch):
    with tarfile.open(kept_releases.archive_of("0.1.0")) as archive:
        archive.extraction_filter = lambda member, path: member
        archive.extractall()
    monkeypatch.setattr(resources, "PACKAGE", Path("cli/jurybox").resolve())
    assert resources.code_digest.__wrapped__() == json.loads(members(STUDY)["bundle.json"])["code"]


def test_what_the_kept_code_imports_is_still_required():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    needed = "altair httpx jinja2 markdown markupsafe math-core msgspec nh3 numpy openpyxl pandas rapidfuzz scipy"
    needed += " pymdown-extensions tomli-w vl-convert-python zstandard"
    assert set(needed.split()) <= {re.match(r"[\w.-]+", line)[0] for line in required}
