"""However a file was saved, it gives the clean file's records."""

import gzip
import io
import json
import zipfile
import zlib
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.ingest import load_records
from jurybox.ingest.containers import streams
from jurybox.ingest.faults import Unreadable
from support import jurybox
from support.packing import zstd
from support.reading import RUNS, VERDICTS, as_csv, as_lines, contents, faults, read, run, runs_of, save


def as_workbook(records, above=()):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Notes on this study"])
    sheet = workbook.create_sheet("data")
    for row in [*above, list(records[0]), *(list(record.values()) for record in records)]:
        sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def with_decimal_commas(records):
    return [
        {key: str(cell).replace(".", ",") if isinstance(cell, float) else cell for key, cell in row.items()}
        for row in records
    ]


def renamed(records, rename):
    return [{rename(key): cell for key, cell in record.items()} for record in records]


FORMS = {
    "bom.jsonl": lambda records: as_lines(records).encode("utf-8-sig"),
    "powershell.jsonl": lambda records: as_lines(records, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
    "utf16-without-mark.jsonl": lambda records: as_lines(records).encode("utf-16-be"),
    "crlf.jsonl": lambda records: as_lines(records).replace("\n", "\r\n"),
    "cr.jsonl": lambda records: as_lines(records).replace("\n", "\r"),
    "blank-lines.jsonl": lambda records: "\n" + as_lines(records).replace("\n", "\n \n\n"),
    "no-final-newline.jsonl": lambda records: as_lines(records).rstrip(),
    "joined-with-marks.jsonl": lambda records: b"".join(as_lines([record]).encode("utf-8-sig") for record in records),
    "gzip.jsonl.gz": lambda records: gzip.compress(as_lines(records).encode()),
    "zstd.jsonl.zst": lambda records: b"".join(zstd.compress(as_lines([record]).encode()) for record in records),
    "gzip-by-content.jsonl": lambda records: gzip.compress(as_lines(records).encode("utf-16")),
    "array.json": json.dumps,
    "indented-array.json": lambda records: json.dumps(records, indent=2),
    "indented-objects.jsonl": lambda records: as_lines(records, indent=2),
    "wrapped.json": lambda records: json.dumps({"version": 1, "first": records[:2], "rest": records[2:]}, indent=1),
    "plain.csv": as_csv,
    "packed.csv.gz": lambda records: gzip.compress(as_csv(records).encode()),
    "tabs.tsv": lambda records: as_csv(records, delimiter="\t"),
    "excel-unicode.txt": lambda records: as_csv(records, delimiter="\t").encode("utf-16"),
    "semicolons.csv": lambda records: "sep=;\n" + as_csv(with_decimal_commas(records), delimiter=";"),
    "title.csv": lambda records: "Results, spring 2026\n\n" + as_csv(records),
    "empty-rows.csv": lambda records: as_csv(records).replace("\r\n", "\r\n,,,,\r\n\r\n"),
    "capitals.csv": lambda records: as_csv(renamed(records, lambda key: key.upper().replace("_", " "))),
    "spaces.csv": lambda records: as_csv(renamed(records, lambda key: f" {key} ")),
    "windows-1252.csv": lambda records: as_csv(records).encode("cp1252"),
    "semicolon-in-a-name.csv": lambda records: as_csv([record | {"notes; other": ""} for record in records]),
    "comma-in-a-name.csv": lambda records: as_csv([record | {"Cost, USD": ""} for record in records], delimiter=";"),
    "bars.csv": lambda records: "A title, with a comma\n" + as_csv(records, delimiter="|"),
    "joined.csv": lambda records: as_csv(records[:2]) + as_csv(records[2:]),
    "with-index.csv": lambda records: as_csv([{"": row} | record for row, record in enumerate(records)]),
    "plain.xlsx": as_workbook,
    "title.xlsx": lambda records: as_workbook(renamed(records, str.title), above=[["Results"], []]),
}


@pytest.mark.parametrize("records", [VERDICTS, RUNS], ids=["verdicts", "runs"])
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_records(name, records):
    save(f"logs/{name}", FORMS[name](records))
    clean = contents(read(save("clean.jsonl", records)))
    assert contents(read(f"logs/{name}")) == clean
    assert contents(read("logs")) == clean


def test_standard_input():
    result = jurybox("convert", "-", "--out", "plain", stdin=gzip.compress(as_csv(RUNS).encode()))
    assert result.exit_code == 0, result.output
    assert contents(read("plain")) == contents(load_records(RUNS))


def test_a_cell_over_128_kb():
    text = 'say "a,b"\n' * 60_000
    assert runs_of(read(save("r.csv", as_csv([run(raw_output=text)] * 2))))[1].raw_output == text


@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1))
@pytest.mark.slow
def test_utf_8_is_never_taken_for_another_encoding_however_it_looks(text):
    assert runs_of(read(save("r.csv", as_csv([run(raw_output=text)]))))[0].raw_output == text


def test_a_letter_of_windows_1252_far_down_a_table_is_read():
    records = [run(problem_id=row, raw_output="x" * 1000) for row in range(600)] + [run(subject="Müller")]
    assert read(save("r.csv", as_csv(records).encode("cp1252"))).runs.subject.names == ["Müller", "m"]


@pytest.mark.parametrize("name", ["Müller", "é", "Œuvre – 5 €"])
def test_a_table_that_was_joined_from_two_encodings_keeps_its_letters(name):
    parts = [as_csv([run(problem_id=encoding, subject=name)]).encode(encoding) for encoding in ("utf-8", "cp1252")]
    assert read(save("r.csv", b"".join(parts))).runs.subject.names == [name]


def test_a_zip_member_of_several_zstandard_frames_is_read_whole_and_checked():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a", zstd.compress(b"first ") + zstd.compress(b"second"))
        member = archive.getinfo("a")
        member.compress_type, member.file_size, member.CRC = 93, 12, zlib.crc32(b"first second")
    with streams.open_zip(Path("a.zip")) as archive:
        assert streams.read_member(archive, "a") == b"first second"
        archive.getinfo("a").CRC += 1
        with pytest.raises(Unreadable):
            streams.read_member(archive, "a")


def test_cells_keep_their_text():
    dataset = read(save("r.csv", "problem_id,subject,raw_output\n007, m ,NA\n7,m,  indented\n8,m,\n"))
    found = [(one.problem_id, one.subject, one.raw_output) for one in runs_of(dataset)]
    assert found == [("007", "m", "NA"), ("7", "m", "  indented"), ("8", "m", "")]


RAGGED = "item_id,judge,verdict,note\na,j,true\nb,j,false,odd\n"


@pytest.mark.parametrize("last", ["c,j,true\n", "c,j,true\r\n\r\n", "c,j,true", "c,j,1\n", "c,j,1\nd,j,yes"])
@pytest.mark.parametrize("title", ["", "Votes\n"])
def test_the_last_row_may_leave_off_an_empty_cell_as_others_do(title, last):
    assert read(save("v.csv", title + RAGGED + last)).verdicts.verdict.tolist()[:3] == [1, 0, 1]


@pytest.mark.parametrize(
    "table",
    [
        RAGGED + "c,j",
        RAGGED + "c,j\n",
        "problem_id,subject,score,note\na,m,0.5\nb,m,1,odd\nc,m,0.7",
        "item_id,judge,verdict,note\na,j,true,\nb,j,false,odd\nc,j,true\n",
        "item_id,judge,verdict,note\n\n\nc,j,true",
        "Votes,of,May\nitem_id,judge,verdict,note\nb,j,false,odd\nc,j,true\n",
    ],
)
def test_a_last_row_that_ends_as_no_other_does_is_cut_off(table):
    (fault,) = faults(save("v.csv", table))
    assert (fault.line, "killed" in fault.problem) == (4, True)


def test_battles_may_leave_off_empty_cells_too():
    dataset = read(save("b.csv", "model_a,model_b,winner,slice\nx,y,model_a\nx,y,tie,s\nx,y,model_b\n"))
    assert (len(dataset.preferences), dataset.pairs.slice.names) == (3, ["s"])


def test_an_array_that_is_cut_off_far_down_is_refused_for_that():
    (fault,) = faults(save("r.json", json.dumps([run(problem_id=row, passed=True) for row in range(150)])[:-9]))
    assert "cut off" in fault.problem and "--map" not in fault.remedy


def test_a_formula_without_a_saved_value_is_not_taken_for_an_empty_cell():
    (fault,) = faults(save("v.xlsx", as_workbook([{"item_id": "a", "judge": "j", "verdict": "=1>0"}])))
    assert "C2" in fault.problem


NAMES = st.sampled_from(["a", "b", "007", "7", "é/x"])
STUDIES = st.tuples(
    st.dictionaries(
        st.tuples(NAMES, NAMES, st.integers(0, 2)),
        st.tuples(st.text('ab,"\n é', min_size=1), st.booleans()),
        min_size=1,
    ),
    st.dictionaries(st.tuples(NAMES, NAMES, st.integers(0, 2)), st.booleans() | st.none(), min_size=1),
    st.dictionaries(NAMES, st.booleans(), min_size=1),
)


@given(study=STUDIES, random=st.randoms(use_true_random=False))
@pytest.mark.slow
def test_order_splitting_and_container_change_nothing(study, random):
    runs, verdicts, labels = study
    kinds = [
        [dict(zip(RUNS[0], (*key, *rest), strict=True)) for key, rest in runs.items()],
        [
            {"item_id": item, "judge": judge, "repeat": repeat, "verdict": value}
            for (item, judge, repeat), value in verdicts.items()
        ],
        [{"item_id": item, "label": label} for item, label in labels.items()],
    ]
    files = []
    for records in kinds:
        shuffled, cut = random.sample(records, len(records)), random.randint(0, len(records))
        for part in filter(None, (shuffled[:cut], shuffled[cut:])):
            form = random.choice(["crlf.jsonl", "zstd.jsonl.zst", "array.json", "plain.csv", "tabs.tsv"])
            files.append(save(f"{random.randrange(100)}-{len(files)}-{form}", FORMS[form](part)))
    assert contents(read(*files)) == contents(load_records(record for records in kinds for record in records))


@given(random=st.randoms(use_true_random=False))
@pytest.mark.slow
def test_whole_blocks_and_single_lines_are_read_alike(random):
    """Small blocks make the reader switch between its two ways often."""
    oddities = [
        {"verdict": "yes"},
        {"item_id": 7},
        {"slice": ""},
        {"cost": 1},
        {"note": [1]},
        {"epoch": 40},
        {"context": "full"},
    ]
    records = [
        {"item_id": f"i{row}", "judge": "j", "verdict": row % 2 == 0}
        | (random.choice(oddities) if random.random() < 0.1 and row % 9 else {})
        for row in range(60)
    ] + [run(**random.choice([{}, {}, {"error": "nan"}, {"passed": 1}, {"result": None}])) for _ in range(20)]
    if random.random() < 0.5:
        random.shuffle(records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "CHUNK_BYTES", 200)
        assert contents(read(save("mixed.jsonl", records))) == contents(load_records(records))


@pytest.mark.slow
def test_row_order_and_container_change_no_number_in_the_report():
    save("one/log.jsonl", VERDICTS + RUNS)
    save("two/z.csv", as_csv(VERDICTS[::-2]))
    save("two/y.xlsx", as_workbook(VERDICTS[::2]))
    save("two/x.json", json.dumps(RUNS[::-1]))
    one, two = (json.loads(jurybox("analyze", Path(folder)).stdout)["metrics"] for folder in ("one", "two"))
    assert one == two
    assert {"panel.n_eff", "consistency.pass_rate"} <= {row["metric"] for row in one}
