import json
import os
import re
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from vl_convert import svg_to_pdf

from jurybox import __version__
from jurybox.report import storage
from jurybox.report.csv_tables import csv_files
from jurybox.site.paper.figures import same_figure
from support import jurybox, write_jsonl
from support.sites import members, rewritten, runs

REPORT = "site/v/v1/report.json"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("author")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        Path("jurybox.toml").write_text('[site]\ndescription = "A study."\nauthors = ["A lab"]\n')
        jurybox("build", write_jsonl(folder / "runs.jsonl", runs()), "--version", "v1")
        jurybox("export", "v1")
    return folder / "v1.zip"


def verified(files, *options, new_sums=False):
    return jurybox("verify", rewritten(files, Path("changed.zip"), new_sums=new_sums), *options)


def with_json(files, name, change):
    parsed = json.loads(files[name])
    change(parsed)
    return files | {name: json.dumps(parsed).encode()}


def pass_rate(report):
    return next(row for row in report["metrics"] if row["metric"] == "consistency.pass_rate")


def test_a_bundle_verifies_in_a_fresh_process_without_cache_or_settings(bundle, tmp_path):
    Path("jurybox.toml").write_text("not even TOML")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONHASHSEED": "5"}
    result = subprocess.run([sys.executable, "-m", "jurybox", "verify", bundle], env=environment, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert b"Verified version v1" in result.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("new_sums", [False, True])
def test_one_changed_input_line_fails(bundle, new_sums):
    files = members(bundle)
    files["inputs/runs.jsonl"] = files["inputs/runs.jsonl"].replace(b'"passed": true', b'"passed": false', 1)
    result = verified(files, new_sums=new_sums)
    assert result.exit_code == 1
    assert "inputs/runs.jsonl" in result.stdout and "consistency.pass_rate (subject model) value" in result.stdout


@pytest.mark.parametrize("field", ["value", "low", "high", "n"])
def test_one_changed_number_fails_even_with_new_sums(bundle, field):
    def change(report):
        pass_rate(report)[field] += 1 if field == "n" else 1e-4

    result = verified(with_json(members(bundle), REPORT, change), new_sums=True)
    assert result.exit_code == 1 and f"consistency.pass_rate (subject model) {field}: stated" in result.stdout


@pytest.mark.parametrize("ending", ["pdf", "svg"])
def test_a_swapped_figure_fails_even_with_new_sums(bundle, ending):
    files = members(bundle)
    name = next(name for name in files if name.startswith("paper/figures/") and name.endswith(ending))
    jurybox("build", write_jsonl(Path("runs.jsonl"), runs(1)), "--version", "other")
    jurybox("export")
    result = verified(files | {name: members("other.zip")[name]}, new_sums=True)
    assert result.exit_code == 1 and name in result.stdout


def test_a_pdf_is_the_same_figure_however_its_fonts_are_numbered():
    def pdf(*words):
        styles = ('font-style="italic"', 'font-weight="bold"', "")
        texts = (
            f'<text y="9" font-family="sans-serif" {style}>{word}</text>'
            for style, word in zip(styles, words, strict=True)
        )
        return svg_to_pdf(f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="20">{"".join(texts)}</svg>')

    assert all(same_figure(pdf("a", "b", "12"), pdf("a", "b", "12")) for _ in range(8))
    assert not same_figure(pdf("a", "b", "12"), pdf("a", "b", "21"))


def test_figures_that_cannot_be_drawn_alike_are_named_in_the_last_line(bundle):
    files = with_json(members(bundle), "bundle.json", lambda about: about["packages"].update(altair="5.0"))
    result = verified(files, new_sums=True)
    figures = [name for name in files if name.startswith("paper/figures/")]
    assert result.exit_code == 0 and "Verified" not in result.stdout
    assert figures and all(name in result.stdout.splitlines()[-1] for name in figures)


def test_a_dropped_metric_or_a_reworded_finding_fails(bundle):
    def change(report):
        report["metrics"].remove(pass_rate(report))
        report["findings"][0]["headline"] = "All is well."

    result = verified(with_json(members(bundle), REPORT, change), new_sums=True)
    assert "missing from the report" in result.stdout and "findings[0].headline" in result.stdout


@pytest.mark.parametrize("start", ["paper/macros.tex", "paper/tables/", "csv/metrics.csv", "site/v/v1/metrics.csv"])
def test_a_changed_number_in_what_a_paper_includes_fails_even_with_new_sums(bundle, start):
    files = members(bundle)
    name = next(name for name in files if name.startswith(start))
    files[name] = re.sub(rb"0\.\d\d", b"0.123", files[name], count=1)
    result = verified(files, new_sums=True)
    assert result.exit_code == 1 and re.search(rf"{name}:\d+: not what", result.stdout)


@pytest.mark.parametrize("name", ["README.md", "inputs/runs.jsonl", REPORT, "bundle.json", "SHA256SUMS"])
def test_a_missing_file_is_named(bundle, name):
    files = members(bundle)
    del files[name]
    result = verified(files)
    assert result.exit_code == 1 and f"{name}: missing" in result.stdout


def test_an_added_or_damaged_file_is_named(bundle):
    assert "extra.py: not listed" in verified(members(bundle) | {"extra.py": b""}).stdout
    stored = rewritten(members(bundle), Path("stored.zip"))
    stored.write_bytes(stored.read_bytes().replace(b"# Results bundle", b"# Results bungle"))
    result = jurybox("verify", stored)
    assert result.exit_code == 1 and "README.md: damaged" in result.stdout


def test_the_last_line_names_every_file_that_has_only_its_sum(bundle):
    edited = {"README.md": b"It scored 99%.", "paper/best.tex": b"99"}
    last = verified(members(bundle) | edited, new_sums=True).stdout.splitlines()[-1]
    assert [name for name in (*edited, "site/", "macros.tex") if name in last] == [*edited, "site/"]


def test_a_bundle_from_other_code_is_checked_by_its_metrics_and_says_so(bundle):
    files = with_json(members(bundle), "bundle.json", lambda about: about.update(code="other"))
    files = with_json(files, REPORT, lambda report: report["findings"][0].update(headline="Worded otherwise."))
    result = verified(files, new_sums=True)
    assert result.exit_code == 0 and "by their sums alone" in result.stdout
    files = with_json(files, REPORT, lambda report: pass_rate(report).update(value=0.99))
    assert verified(files, new_sums=True).exit_code == 1


def claiming(files, release):
    files = with_json(files, "bundle.json", lambda about: about.update(code="other", tool_version=release))
    return with_json(files, REPORT, lambda report: report.update(tool_version=release))


@pytest.mark.parametrize("release", ["0.2.0", "9.0.0", __version__])
@pytest.mark.parametrize(
    "start", ["paper/macros.tex", "paper/tables/", "csv/metrics.csv", "site/v/v1/metrics.csv", REPORT]
)
def test_claiming_other_code_hides_no_changed_number(bundle, release, start):
    files = claiming(members(bundle), release)
    name = next(name for name in files if name.startswith(start))
    if name == REPORT:
        files = with_json(files, REPORT, lambda report: pass_rate(report).update(low=0.123))
    else:
        files[name] = re.sub(rb"0\.\d\d", b"0.123", files[name], count=1)
    result = verified(files, new_sums=True)
    assert result.exit_code == (1 if release == __version__ or name.endswith(".csv") else 2)
    assert ("consistency.pass_rate" if name == REPORT else name) in result.stdout


def test_a_table_that_cannot_be_compared_is_not_called_verified(bundle):
    files = claiming(members(bundle), "0.2.0")
    table = next(name for name in files if name.startswith("paper/tables/"))
    result = verified(files | {table: b"model & 99.9"}, new_sums=True)
    assert result.exit_code == 0 and "Verified" not in result.stdout and "by their sums alone" in result.stdout


@pytest.mark.parametrize(
    "change, status",
    [
        (lambda report: pass_rate(report).update(low=None, high=None), 0),
        (lambda report: pass_rate(report).update(value=None, low=None, high=None, note="Undefined then."), 0),
        (lambda report: report["metrics"].remove(pass_rate(report)), 0),
        (lambda report: pass_rate(report).update(n=7), 2),
        (lambda report: pass_rate(report).update(metric="consistency.withdrawn"), 2),
        (lambda report: report["counts"].update(runs=1000), 2),
        (lambda report: report["settings"]["input"].update(withdrawn=True), 2),
    ],
    ids=["no interval", "no value", "a row is new", "n", "a row is gone", "a count", "refused today"],
)
def test_of_another_release_the_numbers_that_are_not_null_count(bundle, change, status):
    files = with_json(claiming(members(bundle), "0.2.0"), REPORT, change)
    files = {name: content for name, content in files.items() if not name.startswith("paper/")}
    for name, content in csv_files(storage.loads(files[REPORT], REPORT)).items():
        files[f"csv/{name}"] = files[f"site/v/v1/{name}"] = content
    result = verified(files, new_sums=True)
    assert result.exit_code == status and "3ea5306" in result.stdout, result.output


def test_a_bundle_has_no_say_in_where_or_how_the_work_is_done(bundle, monkeypatch):
    from jurybox.site.paper import recomputing

    used, make_report = [], recomputing.make_report
    monkeypatch.setattr(
        recomputing, "make_report", lambda data, settings: used.append(settings) or make_report(data, settings)
    )
    wishes = {"scheduler": "theirs", "cache": True, "inputs": ["theirs"], "site": {"templates": "theirs"}}
    verified(with_json(members(bundle), REPORT, lambda report: report["settings"].update(wishes)), new_sums=True)
    (settings,) = used
    assert (settings.scheduler, settings.cache, settings.inputs, settings.site.templates) == (None, False, (), None)


@pytest.mark.parametrize("name", ["../outside.txt", "/outside.txt", "a/../../outside.txt", "..\\outside.txt", "C:/a"])
def test_a_path_that_leaves_the_bundle_is_refused(bundle, name):
    result = verified(members(bundle) | {name: b"x"})
    assert result.exit_code == 2 and "leaves the bundle" in result.stderr
    files = with_json(members(bundle), "bundle.json", lambda about: about["inputs"].update({"runs.jsonl": name}))
    assert "leaves the bundle" in verified(files, new_sums=True).stderr


def test_links_oversized_bundles_newer_formats_and_other_files_are_refused(bundle):
    link = zipfile.ZipInfo("inputs/link")
    link.external_attr = stat.S_IFLNK << 16
    newer = with_json(members(bundle), "bundle.json", lambda about: about.update(format=2, tool_version="7.1"))
    Path("cut.zip").write_bytes(bundle.read_bytes()[:1000])
    for result, reason in [
        (verified(members(bundle) | {link: b".."}), "is a link"),
        (verified({"zeros": bytes(3_000_000)}, "--max-size", "2"), "unpacks to 3.0 MB"),
        (verified(newer), "Upgrade jurybox to 7.1"),
        (verified({"notes.txt": b""}), "not a jurybox bundle"),
        (jurybox("verify", "cut.zip"), "not a whole zip file"),
    ]:
        assert result.exit_code == 2 and reason in result.stderr
