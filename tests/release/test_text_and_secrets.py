"""What leaves the machine: no text without consent, and never a credential. Every key here is made up."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from jurybox.errors import InputError
from jurybox.records import fields
from jurybox.render.addresses import evidence_href, problem_path
from jurybox.site.paper.secrets import require_no_credentials
from support import jurybox, write_jsonl
from support.browsing import visiting
from support.links import broken_links
from support.sites import PRIVATE_TEXT, build, contents, git, labels, members, runs

pytestmark = [pytest.mark.usefixtures("no_git_identity"), pytest.mark.slow]

KEY = "sk-" + "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0Lm3Nb7Vc1Xz9Qa5Ws2"
MARK = "hushhush"
PROSE = (fields.TEXT, fields.OUTPUT, fields.FAILURE, fields.STOP_REASON, fields.REFERENCE)
LISTS = (fields.STATEMENTS, fields.TESTS)


def texts(kind, said):
    """Every field of this kind of record that can hold text, each saying `said` and its own name."""
    found = {"remark": f"{said} remark"}
    for name, field in fields.FIELDS[kind].items():
        text = f"{said} {kind}.{name}"
        shapes = {
            **dict.fromkeys((*PROSE, fields.RESULT, fields.ANYTHING), text),
            **dict.fromkeys(LISTS, (text,)),
            fields.OBJECT: {"system": text},
            fields.LIST: [{"name": text, "arguments": {"with": text}}],
            fields.ISSUES: [{"claim": text, "location": text, "severity": "high"}],
            fields.EVIDENCE: [{"command": text, "exit_code": 0, "output": text}],
        }
        found |= {name: shapes[field.type]} if field.type in shapes else {}
    return found


def study(said, solved):
    """Records of every kind, with disputes, problems that no model solves, failed calls and crashes."""
    records = []
    for number in range(12):
        problem = {"problem_id": f"p{number}"}
        records.append(problem | texts("problem", said))
        for subject in ("m", "n", "o", "q", "r"):
            for index in range(3):
                run = problem | {"subject": subject, "run_index": index} | texts("run", said)
                error, crash = run.pop("error"), run.pop("crash")
                outcome = {"passed": number < solved, **({"crash": crash} if index else {})}
                records.append(run | ({"error": error, "raw_output": None} if index == 2 else outcome))
        item, pair, rated = ({"item_id": f"{kind}{number}"} for kind in ("item", "pair", "rated"))
        records += [item | texts("text", said), item | {"label": number % 2 == 0, "remark": said}]
        records += [rated | texts("text", said), pair | {"preferred": "a"} | texts("pair", said)]
        for judge in ("ash", "elm"):
            records += [
                item | {"judge": judge, "verdict": judge == "ash"} | texts("verdict", said),
                pair | {"judge": judge, "prefers": "b"} | texts("preference", said) | texts("pair", said),
                rated | {"judge": judge, "rating": number % 5 + 1} | texts("rating", said),
            ]
    return [*records, {"problem_id": "p0", "subject": "m", "run_index": said, "raw_output": said}]


def build_study(said):
    for label, solved in (("v1", 11), ("v2", 2)):
        data = write_jsonl(Path("data/all.jsonl"), study(said, solved))
        result = jurybox("build", data, "--version", label, "--skip-bad-lines")
        assert result.exit_code == 0, result.output


@pytest.fixture
def remote(tmp_path, no_git_identity):
    git("init", "--bare", tmp_path / "remote.git")
    git("init")
    git("remote", "add", "origin", tmp_path / "remote.git")
    return tmp_path / "remote.git"


def checked_out(remote, name="published"):
    shutil.rmtree(name, ignore_errors=True)
    git("clone", "--branch=gh-pages", remote, name)
    shutil.rmtree(Path(name, ".git"))
    return Path(name).resolve()


def holding(files, text):
    return sorted(name for name, content in files.items() if text.encode() in content or text in name)


def explained(passing, answer):
    """Forty problems of which half have a secret field and reference, and get `answer`. The others always pass."""
    records = []
    for number in range(40):
        problem, kind = {"problem_id": f"p{number}"}, f"{MARK}-{number % 2}"
        records.append(problem | {"prompt": "?", "reference": kind, f"{MARK}-topic": kind})
        reply = {"raw_output": answer if number % 2 else kind, "passed": passing or not number % 2}
        records.append(problem | {"subject": "m", f"{MARK}-source": f"{MARK} {number % 4}"} | reply)
    return records


def test_fields_and_what_they_explain_are_text(remote, browser):
    for label, records in (("v1", explained(True, f"{MARK}-1")), ("v2", explained(False, f"```{MARK}-0"))):
        assert jurybox("build", write_jsonl(Path("data/all.jsonl"), records), "--version", label).exit_code == 0
    found = json.loads(jurybox("diff", "v1", "v2", "--json").stdout)["explanations"]
    assert {(each["field"], each["value"]) for each in found} >= {("reference", f"{MARK}-1"), ("answer", f"{MARK}-0")}
    assert {name.partition("/")[0] for name in holding(contents(Path("site")), MARK)} == {"text"}
    assert jurybox("publish").exit_code == 0
    every_object = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=remote)
    assert MARK.encode() not in every_object
    site = checked_out(remote)
    public = json.loads(jurybox("diff", site / "v/v1", site / "v/v2", "--json").stdout)["explanations"]
    assert {each["field"] for each in public} <= {"length"}
    with visiting(browser) as visit:
        for folder, has_text in ((site, False), (Path("site").resolve(), True)):
            page = visit.open(f"{folder.as_uri()}/changes/v2.html")
            page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
            assert page.locator("#why").count() == 1
            assert (f"whose reference is {MARK}-1" in page.text_content("main")) == has_text


def test_no_text_is_pushed_until_it_is_asked_for(remote, browser):
    build_study(MARK)
    local = contents(Path("site"))
    assert {name.partition("/")[0] for name in holding(local, MARK)} == {"text"}
    for page in ("audit.html", "leaderboard.html", problem_path("p5")):
        assert b'class="stored-text"' in local[f"v/v2/{page}"]

    Path("jurybox.toml").write_text("[site]\ninclude_text = true\n")
    result = jurybox("publish")
    assert result.exit_code == 0 and "v1, v2 stayed at home" in result.stdout
    every_object = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=remote)
    assert b"consistency.pass_rate" in every_object and MARK.encode() not in every_object
    site = checked_out(remote)
    assert contents(site / "v") == contents(Path("site/v")) and broken_links(site) == []
    paths = [problem_path("p5"), evidence_href("item", "item1"), "audit.html", "leaderboard.html"]
    paths = [*(f"v/v2/{path}" for path in paths), "changes/v2.html"]
    with visiting(browser) as visit:

        def opened(path):
            page = visit.open(f"{site.as_uri()}/{path}")
            page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
            return page

        for path in paths:
            page = opened(path)
            assert page.locator(".text-absent:not([hidden]), #say-at-home:not([hidden])").count() or "changes" in path
        assert opened(paths[1]).locator(".rulings tbody tr").count() == 2

        assert jurybox("publish", "--with-text").exit_code == 0
        assert contents(checked_out(remote) / "v") == contents(Path("site/v"))
        assert [path for path in paths if MARK not in opened(path).text_content("main")] == []
        assert re.search(r"v1, .* fell from [\d.]+% to [\d.]+%", opened("v/v2/index.html").inner_text("#what-changed"))
        visit.page.click("#what-changed a")
        visit.page.wait_for_url("**/changes/v2.html")
        assert visit.problems == []
    assert "Nothing to publish" in jurybox("publish").stdout


@pytest.mark.parametrize("field", ["question", "system_prompt", "template"])
def test_a_short_prompt_that_tells_runs_apart_enters_no_name(field):
    run, gap = {"problem_id": "p", "subject": "m", "passed": True}, "{}" if field == "template" else " "
    data = write_jsonl(Path("runs.jsonl"), [run | {field: MARK + gap + said} for said in ("why?", "count up to ten")])
    report = jurybox("analyze", data).stdout
    counts = json.loads(report)["counts"]
    assert counts["problems"] * counts["subjects"] == 2 and MARK not in report


@pytest.mark.parametrize(
    ("field", "prompt", "flags"),
    [("problem_id", "What is the secret?", []), ("prompt", "name it", ["--map", "problem_id=prompt"])],
)
def test_ids_that_are_the_prompts_leave_only_on_request(remote, field, prompt, flags):
    data = write_jsonl(Path("runs.jsonl"), [{field: prompt, "subject": "m", "passed": True}])
    assert jurybox("build", data, *flags).exit_code == 0
    for refused in (jurybox("publish"), jurybox("export", "--without-inputs")):
        assert refused.exit_code == 2 and prompt in refused.stderr
    assert subprocess.check_output(["git", "for-each-ref"], cwd=remote) == b""
    assert jurybox("publish", "--with-text").exit_code == 0


def test_a_site_restored_from_the_branch_takes_new_versions_and_gets_its_text_back(remote):
    build(0, "--version", "v1")
    jurybox("publish")
    site = checked_out(remote, "site")
    assert jurybox("export", "v1", "--out", "v1.zip").exit_code == 0
    assert build(1, "--version", "v2").stderr == ""
    assert jurybox("diff", "v1", "v2").stderr == "" and jurybox("publish").exit_code == 0
    assert labels(checked_out(remote)) == ["v1", "v2"]
    before = contents(site / "text")
    build(0, "--version", "v1")
    assert contents(site / "text").keys() > before.keys()


def test_a_withdrawn_version_takes_its_text_and_versions_share_what_is_alike(remote):
    Path("jurybox.toml").write_text("publish.with_text = true")
    for label, said in (("v1", MARK), ("v2", "other"), ("v3", "other")):
        before = contents(Path("site"))
        data = write_jsonl(Path("runs.jsonl"), [run | {"raw_output": said} for run in runs()])
        jurybox("build", data, "--version", label)
    assert not any(name.startswith(("store/", "text/")) for name in contents(Path("site")).keys() - before.keys())
    jurybox("publish")
    git("clone", "--branch=gh-pages", remote, "theirs")
    assert holding(contents(Path("theirs/text")), MARK)
    for arguments in (("rm", "-r", "v/v1"), ("commit", "-m", "Withdraw v1"), ("push",)):
        git(*arguments, folder=Path("theirs"))
    shutil.rmtree("site/v/v1")
    jurybox("build", data, "--version", "v3")
    jurybox("publish")
    assert holding(contents(Path("site")), MARK) == holding(contents(checked_out(remote)), MARK) == []


def test_no_key_or_home_folder_reaches_a_page_a_diff_or_a_message(monkeypatch):
    build_study(f'File "/home/ada/run.py": {"long " * 34}{KEY}')
    files = contents(Path("site"))
    printed = jurybox("diff", "v1", "v2", "--markdown", "--html", "diff.html").output + jurybox("check", "data").output
    files |= {"printed": printed.encode(), "diff.html": Path("diff.html").read_bytes()}
    assert holding(files, KEY[3:12]) == holding(files, "/home/ada") == []
    assert "diff.html" in holding(files, "*masked-")

    monkeypatch.setenv("OPENAI_API_KEY", "long long long long")
    jurybox("build", "data/all.jsonl", "--version", "v2", "--skip-bad-lines", "--out", "again")
    assert contents(Path("again/v/v2")) == contents(Path("site/v/v2"))


def test_a_key_in_a_name_is_masked_and_the_bundle_still_verifies():
    named = [*runs(0, f"m ({KEY})"), *runs(1, "https://me:hunter2@example.org/v1")]
    result = jurybox("build", write_jsonl(Path("runs.jsonl"), named), "--version", "v1")
    assert jurybox("export", "--without-inputs").exit_code == 0
    files = contents(Path("site")) | members("v1.zip") | {"printed": result.output.encode()}
    assert [name for part in (KEY[3:12], KEY[3:12].lower(), "hunter2") for name in holding(files, part)] == []
    assert broken_links(Path("site")) == []
    assert jurybox("verify", "v1.zip", "--inputs", "runs.jsonl").exit_code == 0


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.jsonl.gz", "runs.csv"])
def test_export_refuses_inputs_that_hold_a_key(name, plain_pages, monkeypatch):
    monkeypatch.setattr("jurybox.site.paper.files.exhibits", lambda report, leading: ([], []))
    rows = [{"problem_id": "p", "subject": "m", "raw_output": said, "passed": "true"} for said in ("a", "b", KEY)]
    table = [rows[0], *(row.values() for row in rows[1:])]
    content = "".join(f"{line}\n" for line in (map(",".join, table) if "csv" in name else map(json.dumps, rows)))
    Path(name).write_bytes(gzip.compress(content.encode()) if "gz" in name else content.encode())
    jurybox("build", name, "--version", "v1")
    refused = jurybox("export")
    assert refused.exit_code == 2 and f"{name}:3: field 'raw_output'" in refused.stderr
    assert KEY[3:12] not in refused.output and not Path("v1.zip").exists()
    assert jurybox("export", "--allow-credentials").exit_code == 0


def test_the_row_and_column_of_a_credential_are_named_in_a_spreadsheet():
    rows = [["problem_id", "raw_output"], ["p", "a"], ["q", KEY]]
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.save("runs.xlsx")
    Path("runs.csv").write_text("\n".join(map(";".join, rows)))
    for name in ("runs.xlsx", "runs.csv"):
        with pytest.raises(InputError, match=f"{name}.*:3: field 'raw_output'"):
            require_no_credentials({name: Path(name)})


def test_a_bundle_opens_alone_and_has_text_only_with_its_inputs_or_on_request():
    build(0, "--version", "v1")
    for flags, places in (
        ([], {"inputs", "site"}),
        (["--without-inputs", "--with-text"], {"site"}),
        (["--without-inputs"], set()),
    ):
        assert jurybox("export", *flags).exit_code == 0
        assert {name.partition("/")[0] for name in holding(members("v1.zip"), PRIVATE_TEXT)} == places
    shutil.unpack_archive("v1.zip", "alone")
    assert broken_links(Path("alone/site")) == []
    assert jurybox("verify", "v1.zip", "--inputs", "data").exit_code == 0
