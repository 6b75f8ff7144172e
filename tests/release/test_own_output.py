"""A command replaces its own earlier output, and nothing else unless told to."""

from pathlib import Path

import pytest

from support import jurybox, read_jsonl, write_jsonl
from support.sites import build, contents, runs, verdicts

NOTES = b"my notes\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "written"),
    [
        (("diff", "latest", "latest", "--html", "out"), "out"),
        (("export", "--out", "out"), "out"),
        (("convert", "data", "--out", "."), "runs.jsonl"),
    ],
)
def test_only_an_earlier_output_is_replaced(command, written, monkeypatch):
    monkeypatch.setattr("jurybox.site.paper.files.exhibits", lambda report, leading: ([], []))
    build(0)
    for theirs in (NOTES, Path("site/history.html").read_bytes(), write_jsonl(Path("paid"), runs(5)).read_bytes()):
        Path(written).write_bytes(theirs)
        refused = jurybox(*command)
        assert refused.exit_code == 2 and "--replace" in refused.stderr and Path(written).read_bytes() == theirs
    assert jurybox(*command, "--replace").exit_code == 0
    first = Path(written).read_bytes()
    build(1)
    assert jurybox(*command).exit_code == 0 and Path(written).read_bytes() not in (first, theirs)


def test_convert_leaves_no_kind_of_the_earlier_inputs_behind():
    for records in (verdicts(), runs()):
        assert jurybox("convert", write_jsonl(Path("log.jsonl"), records), "--out", "plain").exit_code == 0
    assert [path.name for path in Path("plain").glob("*.jsonl")] == ["runs.jsonl"]


def test_convert_replaces_records_that_have_no_sums_only_if_nothing_of_them_is_lost():
    old = {"problem_id": "p", "subject": "m", "run_index": 0, "raw_output": "4"}
    log = write_jsonl(Path("log.jsonl"), [old | {"cached": True}, old | {"problem_id": "q"}])
    Path("plain").mkdir()
    for there, status in (([old | {"passed": True}], 2), ([old | {"subject": "other"}], 2), ([old], 0)):
        write_jsonl(Path("plain/runs.jsonl"), there)
        assert jurybox("convert", log, "--out", "plain").exit_code == status
        assert read_jsonl(Path("plain/runs.jsonl")) == (there if status else read_jsonl(log))


def test_the_gate_adds_only_to_a_log_of_records():
    ruling = write_jsonl(Path("ruling.jsonl"), [{"item_id": "i", "judge": "j", "verdict": True}])
    Path("notes.md").write_bytes(NOTES)
    assert jurybox("gate", ruling, "--log", "notes.md").exit_code == 2 and Path("notes.md").read_bytes() == NOTES
    assert [jurybox("gate", ruling, "--log", "log.jsonl").exit_code for _ in range(2)] == [0, 0]
    assert len(read_jsonl(Path("log.jsonl"))) == 2


def test_init_on_a_full_disk_leaves_no_half_file_for_the_next_init_to_keep(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert jurybox("init", "new").exit_code == 2 and contents(Path("new")) == {}
