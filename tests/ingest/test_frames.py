"""Data frames, dictionaries and Parquet files give what the same records give in a file."""

import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import jurybox as api
from jurybox import cache
from jurybox.errors import InputError
from jurybox.ingest import limits
from jurybox.ingest.finding.sources import saved_source
from jurybox.settings.input import InputSettings
from support import jurybox
from support.reading import RUNS, VERDICTS, contents, faults, read, run, save, verdict

MIXED = [
    *RUNS,
    *VERDICTS,
    verdict(verdict=None),
    {"item_id": "a", "label": False},
    run(raw_output=None, error="timed out"),
]


def from_parquet(frame, **settings):
    Path("logs").mkdir(exist_ok=True)
    frame.to_parquet("logs/a.parquet")
    return read("logs", **settings)


def from_memory(data, **settings):
    return api.load(data, settings={"input": settings})._dataset


@pytest.mark.parametrize("form", [list, iter, pd.DataFrame, lambda records: pd.DataFrame(records).convert_dtypes()])
def test_memory_gives_the_file_s_records(form):
    assert contents(from_memory(form(MIXED))) == contents(read(save("a.jsonl", MIXED)))


@pytest.mark.parametrize("reader", [from_memory, from_parquet])
def test_a_frame_s_index_times_and_lists_are_read(reader):
    moment = datetime(2026, 3, 14, tzinfo=UTC)
    frame = pd.DataFrame([verdict(timestamp=moment, issues=[{"claim": "x"}]), verdict(judge="k", verdict=np.nan)])
    verdicts = reader(frame.astype({"verdict": "boolean"}).set_index(["item_id", "judge"])).verdicts
    assert verdicts.verdict.tolist() == [1, -1]
    np.testing.assert_array_equal(verdicts.timestamp, [moment.timestamp(), np.nan])
    assert verdicts.records.get(0).issues[0].claim == "x"


@pytest.mark.parametrize("reader", [from_memory, from_parquet])
def test_a_frame_with_a_column_per_judge_is_read_as_its_table(reader):
    table = save("v.csv", "item_id,label,a,b\n1,1,1,0\n2,0,,1\n")
    assert contents(reader(pd.read_csv(table))) == contents(read(table))


def test_parquet_gives_the_file_s_records():
    assert contents(from_parquet(pd.DataFrame(MIXED))) == contents(read(save("a.jsonl", MIXED)))


def test_the_shared_parquet_file(shared):
    runs = read(shared / "cases/logs/runs.parquet").runs
    assert [runs.passed[runs.problem.codes == code].mean() for code in (0, 1)] == [0.5, 1]


def test_a_cut_off_parquet_file_and_a_missing_pyarrow_are_named(monkeypatch):
    from_parquet(pd.DataFrame(RUNS))
    cut = save("cut/a.parquet", Path("logs/a.parquet").read_bytes()[:-20])
    assert "cut off" in faults(Path(cut).parent)[0].problem
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "jurybox[parquet]" in faults("logs/a.parquet")[0].remedy


@pytest.mark.parametrize("second", [verdict(verdict="maybe"), verdict(note={1}), "a.jsonl"])
def test_a_fault_names_the_record_s_place(second):
    with pytest.raises(InputError) as raised:
        api.load([verdict(), second])
    assert [(fault.file, fault.line) for fault in raised.value.faults] == [("records", 2)]


FRAMES = {
    "mixed": pd.DataFrame(MIXED),
    "not finite": pd.DataFrame([run(result=[np.nan, np.inf], params={1: (2, np.int64(3))})]),
    "wide": pd.DataFrame({"item_id": [1, 2], "text": ["a\nb", "c"], "a": [1, 0], "b": [None, True], "c": [1, 7]}),
    "battles": pd.DataFrame(
        {"question_id": [1, 2], "model_a": "x", "model_b": "y", "winner": "model_b", "anony": True, "turn": 1}
    ),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_is_read_directly_and_as_its_saved_copy_is(name, tmp_path):
    source = saved_source(FRAMES[name], "records", tmp_path, InputSettings())
    from_file = read(source.path)
    source.path.write_bytes(b"?" * source.path.stat().st_size)
    direct = read(source)
    assert (contents(direct), direct.warnings) == (contents(from_file), from_file.warnings)
    assert replace(direct.inputs[0], sha256="") == replace(from_file.inputs[0], sha256="")
    assert sum(direct.inputs[0].counts.values()) >= len(FRAMES[name])


@pytest.mark.parametrize("reader", [from_memory, from_parquet])
def test_an_infinite_cost_is_not_taken_for_a_missing_one(reader):
    with pytest.raises(InputError) as raised:
        reader(pd.DataFrame([run(cost=1.0), run(cost=np.inf)]))
    assert [(fault.line, fault.field) for fault in raised.value.faults] == [(2, "cost")]


def test_a_parquet_file_that_decodes_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 100_000)
    monkeypatch.setattr(limits, "unpacked_limit", lambda size: 100_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        from_parquet(pd.DataFrame([run(raw_output="x" * 1000)] * 200))


def test_the_digest_follows_the_records():
    one, same, other = (api.analyze(records)._content.digest for records in (RUNS, list(RUNS), RUNS[1:]))
    assert one == same != other


@pytest.mark.slow
def test_a_version_built_from_memory_exports_and_verifies():
    api.build(pd.DataFrame(RUNS), out="site", version="1")
    shutil.rmtree(cache.folder() / "records")
    refused = jurybox("export", "1", "--out", "b.zip")
    assert refused.exit_code == 2 and "jurybox.build" in refused.output
    api.build(pd.DataFrame(RUNS), out="site", version="1")
    assert jurybox("export", "1", "--out", "b.zip").exit_code == 0
    assert jurybox("verify", "b.zip").exit_code == 0


def test_a_notebook_shows_the_findings_with_names_as_text():
    report = api.analyze([record | {"subject": "<b>m"} for record in RUNS])
    shown = report._repr_html_()
    assert "&lt;b&gt;m" in shown and "<b>m" not in shown
    assert shown.count("<strong>") == sum(finding.overview for finding in report._content.findings) > 0
