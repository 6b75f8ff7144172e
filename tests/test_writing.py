"""No command loses a file that it did not write, or leaves half of one."""

import errno
import os
import resource
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from jurybox.writing import append_lines, whole_file
from support import jurybox, read_jsonl, write_jsonl
from support.labelling import write_logs
from support.sandboxes import require_bubblewrap

OUT = Path("out.jsonl")
CODE = {"problem_id": "c", "prompt": "Write f.", "entry_point": "f", "tests": ["assert f(1) == 2"]}
TEXT = {"problem_id": "t", "prompt": "1 + 1?", "reference": 2}
ECHO = "--command", f"'{sys.executable}' -Sc 'print(\"Yes\")'"


def runs_of(subject):
    replies = {"c": "def f(x):\n    return x + 1", "t": "2"}
    return [{"problem_id": name, "subject": subject, "run_index": 0, "raw_output": replies[name]} for name in replies]


def produce(command, runs, *flags, out=OUT):
    if command != "grade":
        require_bubblewrap()
    source = runs if isinstance(runs, Path) else write_jsonl(Path("runs.jsonl"), runs)
    return jurybox(command, write_jsonl(Path("problems.jsonl"), [CODE, TEXT]), source, "--out", out, *flags).exit_code


FOREIGN = {
    "notes": "my notes\n",
    "binary": "\x89PNG\0",
    "a list": "[1]\n",
    "paid-for runs": '{"problem_id":"t","subject":"b","run_index":0,"raw_output":"2","cost":1}\n',
    "runs with results": '{"problem_id":"t","subject":"b","run_index":0,"passed":true,"result":"2"}\n',
    "verdicts": '{"problem_id":"t","subject":"a","run_index":0,"judge":"j","verdict":true}\n',
}


@pytest.mark.parametrize("command", ["execute", "grade", "plant"])
def test_only_an_earlier_output_is_replaced_unless_asked(command):
    for content in FOREIGN.values():
        OUT.write_text(content, encoding="latin-1")
        assert (produce(command, runs_of("a")), OUT.read_text(encoding="latin-1")) == (2, content)
    assert produce(command, runs_of("a"), "--replace") == 0
    assert produce(command, runs_of("other")) == 0
    assert all("other" in record.get("subject", record.get("mutation_of")) for record in read_jsonl(OUT))


@pytest.mark.parametrize(("first", "second"), [("execute", "grade"), ("grade", "execute"), ("plant", "grade")])
def test_another_commands_output_is_kept(first, second):
    OUT.touch()
    assert produce(first, runs_of("a")) == 0
    before = OUT.read_bytes()
    assert (produce(second, runs_of("a")), OUT.read_bytes()) == (2, before)


def test_runs_that_were_added_to_an_output_are_kept():
    produce("grade", runs_of("a"))
    write_jsonl(OUT, [*read_jsonl(OUT), *runs_of("b")])
    assert produce("grade", runs_of("a")) == 2


def test_replies_that_run_appended_to_an_output_are_kept():
    source = write_jsonl(Path("in.jsonl"), [TEXT])
    collect = "run", source, *ECHO, "--name", "a", "--out"
    jurybox(*collect, "first.jsonl", "--repeats", 1)
    assert (produce("grade", Path("first.jsonl")), jurybox(*collect, OUT, "--repeats", 3).exit_code) == (0, 0)
    assert [produce("grade", runs) for runs in (Path("first.jsonl"), OUT, Path("first.jsonl"))] == [2, 0, 2]
    assert [run["passed"] for run in read_jsonl(OUT)] == [False] * 3


def test_a_model_whose_runs_were_only_copied_does_not_stop_a_second_time():
    runs = [*runs_of("a"), runs_of("coder")[0]]
    assert [produce("grade", runs) for _ in range(2)] == [0, 0]


def test_runs_graded_in_place_are_their_only_copy():
    write_jsonl(OUT, runs_of("b"))
    assert [produce("grade", OUT), produce("grade", OUT), produce("grade", runs_of("a"))] == [0, 0, 2]
    assert [(run["subject"], run.get("passed")) for run in read_jsonl(OUT)] == [("b", None), ("b", True)]
    copy = Path("copy.jsonl")
    assert [produce("grade", OUT, out=copy), produce("grade", runs_of("a"), out=copy)] == [0, 0]


def test_a_script_that_executes_and_then_grades_in_place_can_run_again():
    for subject in "ab":
        assert [produce("execute", runs_of(subject)), produce("grade", OUT)] == [0, 0]
    assert [(run["subject"], run["passed"]) for run in read_jsonl(OUT)] == [("b", True)] * 2


@pytest.mark.parametrize("command", ["run", "judge"])
@pytest.mark.parametrize("content", ["my notes", '{"title": "a report"}', '{"task_id": 1}\n'])
def test_answers_are_not_appended_to_another_kind_of_file(command, content):
    source = write_jsonl(Path("in.jsonl"), [TEXT, runs_of("a")[1]])
    arguments = command, source, "--out", OUT, *ECHO, "--repeats", 2
    OUT.write_text(content)
    assert (jurybox(*arguments).exit_code, OUT.read_text()) == (2, content)
    assert (jurybox(*arguments, "--replace", "--dry-run").exit_code, OUT.read_text()) == (0, content)
    assert (jurybox(*arguments, "--replace").exit_code, len(read_jsonl(OUT))) == (0, 2)
    damaged = OUT.read_text() + "a stray line\n"
    OUT.write_text(damaged)
    assert (jurybox(*arguments, "--replace").exit_code, OUT.read_text()) == (2, damaged)


def test_a_sheet_is_replaced_only_while_it_is_blank():
    write_logs()
    sheet, arguments = Path("sheet.csv"), ("label", "logs", "--out", "sheet.csv", "--count")
    assert [jurybox(*arguments, count).exit_code for count in (2, 3)] == [0, 0]
    blank = sheet.read_bytes()
    for filled in (blank.replace(b",,,", b",yes,,", 1), blank.replace(b",,,", b",,odd,", 1), blank + b"a remark\n"):
        sheet.write_bytes(filled)
        assert (jurybox(*arguments, 3).exit_code, sheet.read_bytes()) == (2, filled)
    assert (jurybox(*arguments, 3, "--replace").exit_code, sheet.read_bytes()) == (0, blank)


@contextmanager
def room_for(size):
    """As a full disk does, the kernel takes what fits and refuses the rest."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_leaves_no_half_sheet(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_logs()
    monkeypatch.setattr(os, "fsync", full)
    result = jurybox("label", "logs", "--count", 5, "--out", "sheets/sheet.csv")
    assert (result.exit_code, list(Path("sheets").iterdir())) == (2, [])


def test_a_write_that_does_not_fit_changes_nothing():
    OUT.write_bytes(b"one\n")
    with pytest.raises(OSError), room_for(8):
        append_lines(OUT, b"two\nthree\n")
    with pytest.raises(OSError), room_for(8), whole_file(OUT) as file:
        file.write(b"two\nthree\n")
    assert (list(Path().iterdir()), OUT.read_bytes()) == ([OUT], b"one\n")


def test_lines_are_added_after_one_that_was_cut_short():
    OUT.write_bytes(b"one\ntw")
    append_lines(OUT, b"three\n")
    assert OUT.read_bytes() == b"one\ntw\nthree\n"


def test_a_link_and_permissions_outlive_a_write():
    OUT.touch(0o600)
    link = Path("link")
    link.symlink_to(OUT)
    with whole_file(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), OUT.read_bytes(), OUT.stat().st_mode & 0o777) == (True, b"new", 0o600)
