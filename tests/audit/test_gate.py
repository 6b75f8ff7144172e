import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from jurybox.commands import main
from support import jurybox, read_jsonl, write_jsonl


def vote(judge, verdict, item="x", **fields):
    return {"item_id": item, "judge": judge, "verdict": verdict, **fields}


def issue(severity):
    return [{"severity": severity, "location": "mean.py:2", "claim": "Divides by zero on []."}]


def ran(**exit_codes):
    return [{"command": command, "exit_code": code} for command, code in exit_codes.items()]


RUN = {"problem_id": "p", "subject": "s", "run_index": 0}
SPLIT = [vote("a", True), vote("b", True), vote("c", False)]


@pytest.mark.parametrize(
    ("records", "flags", "status", "says"),
    [
        ([vote("a", True)], [], 0, "1 item accepted"),
        ([vote("a", False, issues=issue("low"))], [], 1, "mean.py:2: Divides by zero on []."),
        ([vote("a", None)], [], 1, "no ruling"),
        ([vote("a", True, evidence=ran(pytest=1))], [], 1, "its check failed"),
        ([vote("a", True, evidence=[{"exit_code": 1}])], [], 1, "its check failed"),
        ([vote("a", True, evidence=ran(pytest=1, ls=0), rationale="All tests passed.")], [], 1, "its check failed"),
        ([vote("a", True, evidence=ran(pytest=1) + ran(pytest=0), rationale="The tests pass.")], [], 0, "passed"),
        ([vote("a", True, evidence=ran(grep=1, ls=0), rationale="It has no eval.")], [], 0, "passed"),
        ([vote("a", True, evidence={"command": "t", "returncode": 1})], [], 1, "exit_code"),
        ([vote("a", True, evidence='{"command": "t", "exit_code": 2}')], [], 1, "exit_code"),
        ([vote("a", True, evidence={"command": "t", "returncode": 0})], [], 0, "passed"),
        ([vote("a", True, evidence={"output": "want exit code 1", "exit_code": 0})], [], 0, "passed"),
        ([vote("a", True, Verdict=False)], [], 1, "'Verdict'"),
        ([vote("a", True, decision="reject")], ["--rule", "any"], 1, "'decision'"),
        ([vote("a", True, decision="accept", judgment="It does not fail.")], [], 0, "passed"),
        ([vote("a", True), vote("a", False)], [], 1, "rejected"),
        ([vote("a", True), vote("b", True), vote("a", True, item="y")], [], 1, "BLOCKED y: b: no verdict"),
        ([vote("a", True)], ["--judge", "a", "--judge", "b"], 1, "b: no verdict"),
        (SPLIT, ["--judge", "a"], 1, "c: rejected"),
        (SPLIT[:2], ["--judge", "c", "--rule", "majority"], 1, "c: no verdict"),
        ([vote("a", False, context="blind"), vote("a", True, context="full")], ["--rule", "any"], 1, "rejected"),
        ([vote("a", True, coverage={"checked": [], "not_checked": ["all"]})], ["--require-coverage"], 1, "coverage"),
        ([RUN | {"raw_output": "x"}], [], 1, "no verdict"),
        ([RUN | {"raw_output": "x"}, RUN | {"judge": "a", "verdict": True}], [], 0, "1 item accepted"),
        ([vote("a", True, issues=issue("High"))], [], 1, "high issue: mean.py:2"),
        ([vote("a", True, issues=issue("critical"))], ["--rule", "any"], 1, "critical issue"),
        ([vote("a", True, issues=issue("medium"))], [], 0, "passed"),
        ([vote("a", True, issues=issue("medium"))], ["--severity", "medium"], 1, "medium issue"),
        ([vote("a", True, issues=issue("high"))], ["--severity", "never"], 0, "passed"),
        ([vote("a", True, issues=issue("P0"))], [], 1, "unknown severity"),
        (SPLIT, [], 1, "c: rejected"),
        (SPLIT, ["--rule", "majority"], 0, "passed"),
        (SPLIT[1:], ["--rule", "majority"], 1, "c: rejected"),
        (SPLIT[1:], ["--rule", "any"], 0, "passed"),
        ([vote("a", True)], ["--require-coverage"], 1, "without coverage"),
        ([vote("a", True, coverage="all paths")], ["--require-coverage"], 0, "passed"),
        ([vote("a", True)], ["--require-evidence"], 1, "without evidence"),
        ([vote("a", True, evidence={"command": "t", "exit_code": 1})], ["--require-evidence"], 1, "check failed"),
        ([vote("a", True, evidence={"command": "t", "exit_code": 0})], ["--require-evidence"], 0, "passed"),
        ([], [], 1, "nothing to rule on"),
        ([{"item_id": "x", "label": True}], [], 1, "nothing to rule on"),
    ],
)
def test_gate_decides(tmp_path, records, flags, status, says):
    result = jurybox("gate", write_jsonl(tmp_path / "v.jsonl", records), *flags)
    assert (result.exit_code, says in result.stdout) == (status, True), result.output


@pytest.mark.parametrize("content", [json.dumps(vote("a", False)), '{"item_id": "x", "judge": "a", "verd', ""])
def test_the_bypass_lets_even_a_broken_input_through_loudly(tmp_path, monkeypatch, content):
    (tmp_path / "v.jsonl").write_text(content)
    assert jurybox("gate", tmp_path / "v.jsonl").exit_code != 0
    monkeypatch.setenv("JURYBOX_GATE_BYPASS", "1")
    result = jurybox("gate", tmp_path / "v.jsonl")
    assert result.exit_code == 0
    assert "GATE BYPASSED" in result.stdout and "GATE BYPASSED" in result.stderr


@pytest.mark.parametrize("inputs", [["."], ["a.jsonl", "b.jsonl"]])
def test_one_empty_file_fails_the_gate(inputs):
    write_jsonl(Path("a.jsonl"), [vote("a", True)])
    write_jsonl(Path("b.jsonl"), [])
    result = jurybox("gate", *inputs)
    assert (result.exit_code, "b.jsonl: no records" in result.stderr) == (1, True), result.output


def test_the_bypass_survives_broken_settings():
    Path("jurybox.toml").write_text("[gate")
    assert jurybox("gate", write_jsonl(Path("a.jsonl"), [vote("a", False)]), "--bypass").exit_code == 0


@pytest.mark.slow
def test_the_log_shows_what_the_gate_really_stopped(tmp_path):
    log = tmp_path / "gate.jsonl"
    first = [vote("a", False, "caught"), vote("a", True, "missed"), vote("a", False, "alarm"), vote("a", True, "fine")]
    verdicts = write_jsonl(tmp_path / "first.jsonl", first)
    for _ in range(2):
        jurybox("gate", verdicts, "--log", log)
    jurybox("gate", write_jsonl(tmp_path / "second.jsonl", [vote("a", False, "forced")]), "--log", log, "--bypass")
    assert len(read_jsonl(log)) == 9
    right = {"caught": False, "missed": False, "forced": False, "alarm": True, "fine": True}
    labels = write_jsonl(tmp_path / "labels.jsonl", [{"item_id": item, "label": ok} for item, ok in right.items()])

    report = json.loads(jurybox("analyze", log, labels, verdicts).stdout)
    assert report["tables"]["gate_log"]["rows"] == [["stopped", 1, 1, 0], ["passed", 1, 1, 0], ["bypassed", 1, 0, 0]]
    values = {row["metric"]: row["value"] for row in report["metrics"]}
    assert (values["gate.defects_stopped"], values["gate.false_alarms"]) == pytest.approx((1 / 3, 1 / 2))
    assert {row["scope"].get("judge") for row in report["metrics"]} == {None, "a"}
    assert jurybox("build", log, labels, "--out", tmp_path / "site").exit_code == 0
    assert "What the gate stopped" in next((tmp_path / "site/v").glob("*/audit.html")).read_text()


ACCEPTED = json.dumps(vote("a", True)) + "\n"
LATE = "item_id,a,b,c\n" + "".join(f"{row},yes,yes,\n" for row in range(300)) + "x,yes,yes,no\n"
UNREAD = {
    "odd word": ({"v.csv": "item_id,a,b,c\n1,yes,yes,no\n2,yes,yes,unsure\n"}, []),
    "mostly odd words": ({"v.csv": "item_id,a,b,c\n1,yes,yes,no\n2,yes,yes,hm\n3,yes,yes,eh\n"}, []),
    "only odd words": ({"v.csv": "item_id,a,b,judge_3\n1,yes,yes,nope\n"}, []),
    "one odd word": ({"v.csv": "item_id,a,b,c\n1,yes,yes,denied\n"}, []),
    "a ruling with its reason": ({"v.csv": "item_id,a,b,c\n1,yes,yes,REJECT - off by one\n"}, []),
    "a model's odd word": ({"v.csv": "item_id,gpt-4,claude,gemini\n1,yes,yes,hm\n"}, []),
    "a rating among verdicts": ({"a.jsonl": ACCEPTED + '{"item_id": "x", "judge": "b", "rating": 1}\n'}, []),
    "a preference among verdicts": ({"a.jsonl": ACCEPTED + '{"item_id": "x", "judge": "b", "prefers": "b"}\n'}, []),
    "late column": ({"v.csv": LATE}, []),
    "silent judge": ({"v.csv": "item_id,judge-a,judge-b,judge-c\n1,yes,yes,\n"}, []),
    "silent named judge": ({"v.csv": "item_id,ja,jb\n1,yes,\n"}, ["--judge-column", "j*"]),
    "absent judge": ({"v.csv": "item_id,a\n1,yes\n"}, ["--judge-column", "a", "--judge-column", "b"]),
    "empty row": ({"v.csv": "item_id,a,b\n1,yes,yes\n2,,\n"}, []),
    "labels only": ({"a.jsonl": ACCEPTED, "t.csv": "item_id,label,b,c\nx,1,no,no\n"}, []),
    "other names": ({"a.jsonl": ACCEPTED, "b.jsonl": '{"case": "x", "ok": false}\n'}, []),
    "ratings": ({"a.jsonl": ACCEPTED, "b.jsonl": '{"item_id": "x", "judge": "b", "rating": 1}\n'}, []),
    "other columns": ({"a.jsonl": ACCEPTED, "b.csv": "Case,Fine\nx,no\n"}, []),
    "hidden file": ({"a.jsonl": ACCEPTED, ".b.jsonl": json.dumps(vote("b", False))}, []),
    "hidden folder": ({"a.jsonl": ACCEPTED, ".late/job/b.jsonl": json.dumps(vote("b", False))}, []),
    "other format": ({"a.jsonl": ACCEPTED, "b.jsonl.bz2": "BZh9"}, []),
    "cut-off document": ({"a.jsonl": ACCEPTED, "b.json": '[{"case": "x", "reviewer": "b", "o'}, []),
    "other list": ({"a.json": json.dumps({"v": [vote("a", True)], "w": [{"case": "x", "vote": "no"}]})}, []),
    "cut-off line": ({"a.jsonl": ACCEPTED + '{"item_id": "x", "judge": "b", "verdict": fa'}, ["--skip-bad-lines"]),
    "skipped word": ({"a.jsonl": ACCEPTED + json.dumps(vote("b", "meh"))}, ["--skip-bad-lines"]),
    "a vote in a run": (
        {
            "a.jsonl": json.dumps(RUN | {"raw_output": "x", "grader": "b", "vote": "no"}),
            "b.jsonl": json.dumps(RUN | vote("a", 1)),
        },
        [],
    ),
    "a second verdict in an array": ({"a.json": json.dumps([vote("a", True, verdict_2=False)])}, []),
    "a long line": ({"a.jsonl": ACCEPTED + "x" * 2000 + " rejected\n"}, ["--skip-bad-lines"]),
    "no judge": (
        {"a.jsonl": json.dumps(RUN | {"raw_output": "x", "verdict": False}), "b.jsonl": json.dumps(RUN | vote("a", 1))},
        [],
    ),
}


def gate_on(files, *flags):
    Path("in").mkdir()
    for name, content in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(content)
    return jurybox("gate", "in", *flags)


@pytest.mark.parametrize("case", UNREAD)
def test_what_looks_like_a_ruling_and_was_not_read_blocks(case):
    files, flags = UNREAD[case]
    result = gate_on(files, *flags, "--log", "log.jsonl")
    assert (result.exit_code, "BLOCKED" in result.stdout) == (1, True), result.output
    assert not any(decision["verdict"] for decision in read_jsonl(Path("log.jsonl")))


@pytest.mark.parametrize("folder", [".git", ".venv", ".pytest_cache"])
def test_the_folders_of_other_tools_hold_no_rulings(folder):
    assert gate_on({"a.jsonl": ACCEPTED, f"{folder}/b.jsonl": json.dumps(vote("b", False))}).exit_code == 0


@pytest.mark.parametrize("before", [0, 20_000])
def test_a_verdict_that_stands_twice_in_a_record_does_not_pass(before):
    sound = "".join(json.dumps(vote("a", True, item=f"i{number}")) + "\n" for number in range(before))
    result = gate_on({"a.jsonl": sound + '{"item_id": "x", "judge": "a", "verdict": false, "verdict": true}\n'})
    assert (result.exit_code, f"a.jsonl:{before + 1}" in result.output) == (2, True)


def test_the_judges_of_the_settings_must_rule():
    Path("jurybox.toml").write_text(
        "".join(f'[[judge.judges]]\nname = "{name}"\ncommand = ["true"]\n' for name in "ab")
    )
    path = write_jsonl(Path("v.jsonl"), [vote("a", True)])
    assert [jurybox("gate", path, *flags).exit_code for flags in ([], ["--judge", "a"])] == [1, 0]


def test_a_hidden_file_that_is_also_named_is_read():
    result = gate_on({"a.jsonl": ACCEPTED, ".b.jsonl": json.dumps(vote("b", True))}, "in/.b.jsonl")
    assert result.exit_code == 0, result.output


def test_notes_code_settings_and_log_noise_do_not_block():
    files = {
        "a.jsonl": "[INFO] started\n" + ACCEPTED,
        "._a.jsonl": "\0\5\26\7",
        ".a.jsonl.swp": ACCEPTED,
        ".gitignore": "verdicts.jsonl",
        ".gate.jsonl": json.dumps(vote("gate", False, config="jurybox-gate")) + "\n",
        "README.md": "The verdict: see below.",
        "judge.py": "verdict = False",
        "notes.txt": "The judge may reject.",
        "package.json": '{"name": "x", "private": false}',
        "sizes.csv": "file,bytes\na,0\n",
        "v.csv": "item_id,a,b,tokens,comment\nx,yes,yes,17,\n",
    }
    result = gate_on(files, "--skip-bad-lines", "--log", "in/.gate.jsonl")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("gap", "says"),
    [
        ({"problem_id": "q", "subject": "s", "error": "timed out"}, "1 problem has no answer"),
        ({"problem_id": "q", "prompt": "?"}, "1 problem has no answer"),
        (RUN | {"run_index": 1, "error": "timed out"}, "1 run failed"),
    ],
)
def test_what_was_not_answered_is_counted_and_blocks_unless_told_not_to(gap, says):
    answered = [RUN | {"raw_output": "x"}, RUN | {"judge": "a", "verdict": True}]
    assert jurybox("gate", write_jsonl(Path("whole.jsonl"), answered), "--strict").exit_code == 0
    path = write_jsonl(Path("v.jsonl"), [*answered, gap])
    for flags, status in ((["--no-strict"], 0), ([], 1)):
        result = jurybox("gate", path, *flags)
        assert (result.exit_code, says in result.stdout.splitlines()[-1]) == (status, True)


@pytest.mark.parametrize("error", [MemoryError, RecursionError, EOFError, BaseException])
@pytest.mark.parametrize("arguments", [["gate"], ["gate", "--bypass"], ["check"], ["analyze"]])
def test_an_unexpected_error_has_a_status_of_its_own(monkeypatch, error, arguments):
    def fail(*_):
        raise error

    monkeypatch.setattr("jurybox.ingest.loading.select", fail)
    path = write_jsonl(Path("v.jsonl"), [vote("a", True)])
    assert CliRunner().invoke(main, [*arguments, str(path)]).exit_code == 3


def test_a_judge_that_left_an_empty_list_fails_the_gate(tmp_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", [vote("a", True)])
    (tmp_path / "in" / "b.json").write_text("[]")
    assert jurybox("gate", tmp_path / "in").exit_code == 1


def test_columns_that_are_no_rulings_do_not_block(tmp_path):
    table = tmp_path / "v.csv"
    table.write_text("item_id,gpt-4,claude,claude_reason,gpt-4_ms,branch\n1,yes,yes,fine,812,main\n")
    assert jurybox("gate", table).exit_code == 0
    assert jurybox("gate", write_jsonl(tmp_path / "v.jsonl", [vote("a", True, rating=5)])).exit_code == 0


def test_a_second_verdict_in_one_record_blocks(tmp_path):
    assert jurybox("gate", write_jsonl(tmp_path / "v.jsonl", [vote("a", True, verdict_2=False)])).exit_code == 1
