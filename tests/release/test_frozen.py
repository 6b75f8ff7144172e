"""What earlier releases stored must keep opening whole. Each release wrote its own files in frozen/.

Today's code may add rows and correct values, so these tests hold it to the rule, and to figures that are plain means.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from jurybox.report import storage
from jurybox.site.paper.verifying import verify_bundle
from support import jurybox
from support.sites import contents, git, labels, members, rewritten

pytestmark = pytest.mark.slow

FROZEN = Path(__file__).parent / "frozen"
BUNDLES = ["format-1/bundle.zip", "0.1.0/study.zip", "0.1.0/drafts.zip", "0.2.0/study.zip"]
COMMITS = {"0.1.0": "a30b1d9", "0.2.0": "3ea5306"}
MEANS = {"consistency.pass_rate", "leaderboard.score", "judge.accuracy", "pairwise.win_rate", "ratings.mean"}
NUMBERS = ("value", "low", "high", "n")


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request):
    """Unpacks that release's site, with the versions v1 and v2, their settings, and v2's records in `inputs`."""
    if request.param == "0.1.0":
        shutil.unpack_archive(FROZEN / "format-1/bundle.zip", ".")
        shutil.rmtree("site")
        shutil.unpack_archive(FROZEN / "format-1/site.tar.xz")
    else:
        shutil.unpack_archive(FROZEN / "0.2.0/study.tar.xz")
        shutil.copytree("study", ".", dirs_exist_ok=True)
        Path("inputs").mkdir()
        shutil.copy("v2.jsonl", "inputs")
    return request.param


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("jurybox.site.paper.files.Paper.figures", lambda paper, width: ())


def by_scope(rows):
    return {(row["metric"], *sorted(row["scope"].items())): row for row in rows}


def changes(*sides):
    return by_scope(json.loads(jurybox("diff", *sides, "--json").stdout)["changes"])


def macros(files):
    return set(re.findall(rb"\\newcommand.*", files["paper/macros.tex"]))


def test_a_stored_report_is_read_without_loss(release):
    for path in Path("site/v").glob("*/report.json"):
        stored = json.loads(path.read_bytes())
        again = json.loads(storage.dumps(storage.loads(path.read_bytes(), str(path))))
        assert stored["tool_version"] == release and stored["metrics"]
        assert {part: again[part] for part in stored} == stored


def test_stored_records_and_settings_add_a_version_and_leave_the_old_ones_as_they_are(release):
    before = contents(Path("site/v"))
    result = jurybox("build", "inputs", "--version", "v3")
    assert (result.exit_code, result.stderr) == (0, "")
    assert labels() == ["v1", "v2", "v3"]
    assert contents(Path("site/v")).items() >= before.items()
    assert Path("site/changes/v2.html").is_file() and Path("site/changes/v3.html").is_file()

    then, now = (json.loads(Path(f"site/v/{label}/report.json").read_bytes()) for label in ("v2", "v3"))
    assert now["counts"].items() >= then["counts"].items()
    means = {key: row["value"] for key, row in by_scope(then["metrics"]).items() if key[0] in MEANS}
    assert {key: by_scope(now["metrics"])[key]["value"] for key in means} == pytest.approx(means)
    assert release == "0.1.0" or {key[0] for key in means} == MEANS

    assert jurybox("diff", "v2", "v3").exit_code == 0
    paired = [change for change in changes("v2", "v3").values() if change["method"] == "paired jackknife"]
    assert {change["metric"] for change in paired} >= {"consistency.pass_rate", "judge.accuracy"}
    assert {change["delta"] for change in paired} == {0}


def test_reports_of_the_first_release_are_paired_with_each_other():
    shutil.unpack_archive(FROZEN / "format-1/site.tar.xz")
    paired = {key[0] for key, change in changes("v1", "v2").items() if change["low"] is not None}
    assert paired >= {"consistency.pass_rate", "panel.n_eff", "cascade.rho_v"}


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
def test_stored_reports_give_the_stored_diff(release):
    then, now = json.loads(Path("diff.json").read_bytes()), changes("v1", "v2")
    for key, change in by_scope(then["changes"]).items():
        if change["method"] != "paired jackknife" == now[key]["method"]:
            continue  # Pairing measures both sides anew, on the items that they share.
        fields = ("old", "new", "delta", "low", "high")
        stated = {field: change[field] for field in fields if change[field] is not None}
        if (
            change["metric"] in ("panel.n_eff", "pairwise.n_eff", "ratings.n_eff")
            and max(change["old"], change["new"]) > 2
        ):
            # That release could give two judges more than two votes.
            stated = {side: min(change[side], 2) for side in ("old", "new")}
        assert {field: now[key][field] for field in stated} == pytest.approx(stated), key
    # The large model's score fell by half, which that release showed and did not gate on.
    failed = {key for key, change in now.items() if change["gates"] and change["status"] == "regressed"}
    assert ("leaderboard.score", ("subject", "large")) in failed and jurybox("diff", "v1", "v2").exit_code == 1


@pytest.mark.usefixtures("no_git_identity")
def test_a_stored_site_is_published_as_it_is(release, tmp_path):
    git("init", "--bare", tmp_path / "remote.git")
    git("init")
    refused = jurybox("publish", "--remote", tmp_path / "remote.git")
    assert refused.exit_code == 2 and "v1, v2" in refused.stderr and "--with-text" in refused.stderr
    assert git("branch", "--list", folder=tmp_path / "remote.git") == ""
    result = jurybox("publish", "--remote", tmp_path / "remote.git", "--with-text")
    assert result.exit_code == 0, result.output
    git("clone", "--branch=gh-pages", tmp_path / "remote.git", "published")
    assert labels(Path("published")) == ["v1", "v2"]
    assert contents(Path("published/v")) == contents(Path("site/v"))
    jurybox("build", "inputs", "--version", "v3")
    assert jurybox("publish", "--remote", tmp_path / "remote.git").exit_code == 0
    git("clone", "--branch=gh-pages", tmp_path / "remote.git", "later")
    assert labels(Path("later")) == ["v1", "v2", "v3"]
    assert contents(Path("later/text")).items() <= contents(Path("published/text")).items()


@pytest.mark.parametrize("name", BUNDLES)
def test_verify_lists_exactly_the_stored_numbers_that_today_s_code_does_not_give(name):
    shutil.unpack_archive(FROZEN / name, ".")
    (path,) = Path("site/v").glob("*/report.json")
    then, now = json.loads(path.read_bytes()), by_scope(json.loads(jurybox("analyze").stdout)["metrics"])
    changed = []
    for key, row in by_scope(then["metrics"]).items():
        stated = {field: row[field] for field in NUMBERS if row[field] is not None}
        if {field: now.get(key, {"n": 0}).get(field) for field in stated} != pytest.approx(stated):
            changed.append(key[0])
    result = jurybox("verify", FROZEN / name, "--list-corrected")
    assert re.findall(r"^(\S+) .*: then .*; now ", result.stdout, re.MULTILINE) == changed
    assert result.exit_code == (2 if changed else 0), result.output
    assert COMMITS[then["tool_version"]] in result.stdout and "by their sums alone" in result.stdout
    assert "Verified" not in result.stdout and not MEANS & set(changed)


def test_a_value_that_was_corrected_is_shown_then_and_now():
    """0.1.0 took a reply's draft for its code. The final queries of both replies are the same."""
    result = jurybox("verify", FROZEN / "0.1.0/drafts.zip")
    assert result.exit_code == 2
    assert re.search(r"edit_similarity \(subject model\): then 0.4 .*; now 1 ", result.stdout)


@pytest.mark.parametrize("name", ["0.1.0/study.zip", "0.2.0/study.zip"])
def test_an_edit_to_an_old_bundle_is_not_confirmed(name):
    files = members(FROZEN / name)
    (path,) = (path for path in files if path.startswith("site/v/") and path.endswith("/report.json"))
    report = json.loads(files[path])
    next(row for row in report["metrics"] if row["metric"] == "judge.accuracy")["value"] += 1e-4
    files[path] = json.dumps(report).encode()
    assert jurybox("verify", rewritten(files, Path("old-sums.zip"))).exit_code == 1
    result = verify_bundle(rewritten(files, Path("new-sums.zip"), new_sums=True), 10**9, workers=1)
    assert sum(line.startswith("judge.accuracy ") for line in result.unreproduced) == 1


def test_an_old_version_is_exported_with_its_stored_numbers(release):
    first = FROZEN / ("format-1/bundle.zip" if release == "0.1.0" else "0.2.0/study.zip")
    result = jurybox("export", "v2", "--inputs", "inputs", "--against", "v1")
    assert result.exit_code == 0 and f"jurybox {release}" in result.stdout, result.output
    files, then = members("v2.zip"), members(first)
    for name in ("site/v/v2/report.json", "csv/metrics.csv"):
        assert files[name] == then[name]
    assert macros(files) >= macros(then) and any(name.endswith(".pdf") for name in files)
    for name in ("README.md", "paper/macros.tex", "paper/methods.tex"):
        assert f"jurybox {release}".encode() in files[name]
    status = jurybox("verify", first).exit_code
    assert jurybox("verify", "v2.zip").exit_code == status
    assert ("does not reproduce" in result.stderr) == (status == 2)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("name", BUNDLES)
def test_every_table_of_an_old_version_is_exported(name):
    shutil.unpack_archive(FROZEN / name, ".")
    result = jurybox("export", "--all", "--out", "again.zip")
    assert result.exit_code == 0, result.output
    files = members("again.zip")
    assert macros(files) >= macros(members(FROZEN / name)) and any("paper/tables/" in name for name in files)
