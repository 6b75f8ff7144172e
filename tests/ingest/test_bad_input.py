import gzip
import json
from pathlib import Path

import pytest

from benchmarks.fuzz_readers import built_in_samples, fuzz
from jurybox.errors import NoRecordsError
from support import jurybox
from support.packing import zstd
from support.reading import VERDICTS, as_csv, as_lines, faults, read, run, save, verdict


@pytest.mark.parametrize("command", [["check"], ["analyze"], ["build"], ["convert", "--out", "plain"]])
def test_several_faults_are_listed_at_once_with_file_line_and_field(command):
    save("logs/a.jsonl", as_lines([verdict(), verdict(verdict="maybe")]) + "not json\n")
    save(
        "logs/b.jsonl",
        [{"problem_id": "p", "raw_output": "x"}, verdict(repeat=0, judge="k"), verdict(repeat=0, judge="k", cost=1)],
    )
    result = jurybox(*command, "logs")
    assert result.exit_code == 2
    for place in (
        "a.jsonl:2: field 'verdict'",
        "a.jsonl:3: not valid JSON",
        "b.jsonl:1: field 'subject'",
        "b.jsonl:3: field 'cost'",
    ):
        assert str(Path("logs", place)) in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["logs"]


def test_many_faults_of_one_sort_do_not_hide_another():
    found = faults(save("v.jsonl", [verdict(verdict="maybe")] * 50 + [verdict(repeat=-1)]))
    assert "repeat" in [fault.field for fault in found[:6]]


@pytest.mark.parametrize(
    ("record", "field"),
    [
        ({"item_id": "a", "judge": "j"}, "verdict"),
        ({"item_id": "a", "verdict": True}, "judge"),
        ({"judge": "j", "verdict": True}, "item_id"),
        ({"problem_id": "p", "subject": "m", "judge": "j", "verdict": True}, "run_index"),
        ({"problem_id": "p", "subject": "m", "error": None}, "raw_output"),
        ({"problem_id": "p", "subject": "m", "run_index": 1}, "raw_output"),
        ({"subject": "m", "raw_output": "x"}, "problem_id"),
        ({"label": True}, "item_id"),
        (run(raw_output=None), "raw_output"),
        (verdict(item_id=""), "item_id"),
        ({"foo": 1}, None),
        ([1], None),
    ],
)
def test_a_missing_field_is_named(record, field):
    for first in (run(), verdict()):
        (fault,) = faults(save("log.jsonl", [first, record]))
        assert (fault.line, fault.field) == (2, field)


@pytest.mark.parametrize(
    ("name", "whole"), [("v.jsonl", as_lines(VERDICTS)), ("v.csv", as_csv(VERDICTS))], ids=["jsonl", "csv"]
)
def test_a_last_line_cut_off_is_an_error_or_is_listed_as_skipped(name, whole):
    save(name, whole[:-12])
    last = len(whole.splitlines())
    (fault,) = faults(name)
    assert fault.line == last
    assert "killed" in fault.problem
    assert "--skip-bad-lines" in fault.remedy
    dataset = read(name, skip_bad_lines=True)
    assert len(dataset.verdicts) == len(VERDICTS) - 1
    assert [(entry.count, entry.examples) for entry in dataset.left_out] == [(1, (f"{name}:{last}",))]


def test_two_records_on_a_line_do_not_pass_for_two_lines():
    one = json.dumps(verdict())
    (fault,) = faults(save("v.jsonl", f"{one}\n{one}{one}\n\n{one}\n"))
    assert fault.line == 2


def test_a_fault_in_a_json_array_names_its_line():
    text = json.dumps([verdict(), verdict(verdict=0.5)], indent=1)
    assert [(fault.line, fault.field) for fault in faults(save("v.json", text))] == [(7, "verdict")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.jsonl.gz", gzip.compress(as_lines(VERDICTS).encode())[:-12], "cut off"),
        ("v.jsonl.zst", zstd.compress(as_lines(VERDICTS).encode())[:-4], "cut off"),
        ("v.json", json.dumps(VERDICTS)[:-1], "cut off"),
        ("v.eval", b"PK\x03\x04 and no more", "damaged"),
        ("v.jsonl", as_lines(VERDICTS[1:2], ensure_ascii=False).encode("cp1252"), "not UTF-8"),
        ("v.jsonl", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("v.csv", 'item_id,judge,verdict\na,"j,1\nb,j,1\n', "never ends"),
        ("v.csv", "item_id,judge,verdict\na,j,k,1\n", "4 cells"),
        ("v.csv", "item_id,judge,verdict,verdict\na,j,0,1\n", "2 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_damaged_file_is_refused_even_in_a_folder(name, content, cause):
    save("logs/sound.jsonl", [verdict(judge="other")])
    for source in (save(f"logs/{name}", content), "logs"):
        assert cause in faults(source)[0].problem


def test_no_records_at_all():
    for source in (save("empty/nothing.jsonl", "\n"), "empty"):
        with pytest.raises(NoRecordsError):
            read(source)


def test_missing_paths_are_listed():
    assert [(fault.file, fault.problem) for fault in faults("a", "b")] == [
        (name, "no such file or folder") for name in "ab"
    ]


@pytest.mark.slow
def test_mutated_files_give_a_data_set_or_a_clear_error(tmp_path):
    assert {outcome for outcome, _, _ in fuzz(built_in_samples(), range(400), tmp_path)} == {"read", "refused"}
