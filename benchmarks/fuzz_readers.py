"""Fuzz the readers: every mutated file must give a data set or a JuryboxError.

    python -m benchmarks.fuzz_readers [--seconds 180] [--seed 0] [SAMPLE ...]

Samples are added to the built-in ones. A file that does anything else is kept, and the exit status is 1.
"""

import argparse
import csv
import gzip
import io
import json
import math
import random
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path

import msgspec
import openpyxl

from jurybox.errors import JuryboxError
from jurybox.ingest import load
from jurybox.ingest.containers.streams import read_member, zstd
from jurybox.settings import Settings
from jurybox.settings.input import InputSettings

ODD_VALUES = [
    *(None, True, False, 0, -1, 7, 0.5, 3.0, 1e308, 10**30, 10**400, float("nan"), float("inf")),
    *(
        "",
        " ",
        "7",
        "007",
        "yes",
        "maybe",
        "P",
        "1,234",
        "01/02/2026",
        "0001-01-01T00:00+23:00",
        "\ud835",
        "\0",
        "é|\\",
    ),
    *([], [[]], [None], ["a", 1], [{}], {}, {"a": {"b": []}}, {"\ud835": 1}, "[1", '{"a": NaN}'),
]
ODD_BYTES = [
    *(b"\n", b"\r", b"\r\n", b'"', b",", b";", b"\t", b"{", b"}", b"[", b"]", b"\\", b"\0", b"\xff", b"\xef\xbb\xbf"),
    *(b"NaN", b"\\ud835", b"\xe2\x80\xa8", b"\xed\xa0\xb5", b"[" * 2000, b"9" * 5000, b"}{", b"1e999"),
]
FIELD_NAMES = ["item_id", "problem_id", "subject", "run_index", "label", "text", "error", "model", "Verdict", "id"]
SETTINGS = [
    *[InputSettings()] * 4,
    InputSettings(skip_bad_lines=True),
    InputSettings(threshold=0.5, subject="m", date_order="dmy"),
    InputSettings(fields={"raw_output": "params.a.0"}, constants={"slice": "s"}, judge_columns=("j*",)),
    InputSettings(fields={"passed": "{subject}.{problem_id}.resolved", "raw_output": "codes.{run_index}"}),
    InputSettings(fields={"score": "{subject}"}, cluster_by="slice"),
]


def built_in_samples():
    keys = {"problem_id": "p", "subject": "m"}
    runs = [
        keys
        | {"run_index": index, "raw_output": "x", "passed": True, "result": [1], "cost": 0.5, "params": {"a": [1]}}
        | {"score": 0.5, "stop_reason": "length"}
        for index in range(3)
    ]
    verdicts = [
        {"item_id": f"i{item}", "judge": judge, "verdict": True, "repeat": 0, "timestamp": "2026-01-01T00:00:00Z"}
        for item in range(3)
        for judge in "ab"
    ]
    others = [
        {"problem_id": "p", "prompt": "q", "language": "python", "tests": ["assert f()"], "slice": "s"},
        {"problem_id": "r", "prompt": "q", "reference": ["a", 1], "answer_kind": "text"},
        {"item_id": "i0", "label": True, "text": "t", "planted": False},
        keys
        | {"run_index": 0, "judge": "a", "verdict": None, "issues": [{"claim": "c"}], "evidence": {"exit_code": 1}},
    ]
    wide = [{"item_id": f"i{item}", "label": True, "j1": "yes", "j2": 0} for item in range(3)]
    return [
        ("runs.jsonl", as_lines(runs)),
        ("verdicts.jsonl", as_lines(verdicts)),
        ("mixed.jsonl", as_lines(runs + verdicts + others)),
        ("array.json", json.dumps(runs + others, indent=1).encode()),
        ("verdicts.csv", as_csv(verdicts)),
        ("runs.csv", as_csv(runs)),
        ("wide.csv", as_csv(wide)),
        ("keyed.json", json.dumps({"gpt-4": {f"q{n}": {"resolved": True, "cost": 1} for n in range(3)}}).encode()),
        ("lists.jsonl", as_lines([{"task_id": n, "codes": ["a", "b"], "graded_list": [1, 0]} for n in range(4)])),
        ("models.csv", as_csv([{"id": n, "gpt-4": 0.5, "llama": 1} for n in range(3)])),
        ("verdicts.xlsx", as_workbook(verdicts)),
    ]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_csv(records):
    text = io.StringIO()
    cells = [[json.dumps(cell) if isinstance(cell, dict) else cell for cell in row.values()] for row in records]
    csv.writer(text).writerows([list(records[0]), *cells])
    return text.getvalue().encode()


def as_workbook(records):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in [list(records[0]), *(list(record.values()) for record in records)]:
        workbook.active.append(row)
    workbook.save(content)
    return content.getvalue()


def with_odd_bytes(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(content))
        stop = rng.choice([start, start, start + 1, start + rng.randint(1, 30), len(content)])
        content = content[:start] + rng.choice([b"", rng.randbytes(1), *ODD_BYTES]) + content[stop:]
    return content


def with_odd_value(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    elif isinstance(value, dict) and rng.random() < 0.1:
        value[rng.choice(FIELD_NAMES)] = rng.choice(ODD_VALUES)
    else:
        value[key] = with_odd_value(value[key], rng)
    return value


def with_odd_member(content, rng):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed, "w") as new:
        for name in old.namelist():
            member = read_member(old, name)
            new.writestr(name, mutated(member, rng) if rng.random() < 0.15 else member)
    return packed.getvalue()


def mutated(content, rng):
    if rng.random() < 0.3:
        return with_odd_bytes(content, rng)
    if content.startswith(b"PK"):
        return with_odd_member(content, rng)
    for pieces, indent in (([content], rng.choice([None, 1])), (content.splitlines(), None)):
        try:
            values = [json.loads(piece) for piece in pieces]
        except ValueError:
            continue
        for place in rng.choices(range(len(values)), k=rng.randint(1, 3)):
            values[place] = with_odd_value(values[place], rng)
        return "".join(json.dumps(value, indent=indent) + "\n" for value in values).encode()
    return with_odd_bytes(content, rng)


def wrapped(content, rng):
    """Now and then packed or in UTF-16, and then perhaps damaged."""
    if rng.random() < 0.85:
        return content
    content = rng.choice([gzip.compress, zstd.compress, lambda text: text.decode("latin-1").encode("utf-16")])(content)
    return with_odd_bytes(content, rng) if rng.random() < 0.5 else content


def read_everything(source, settings):
    """Load, and read back all that an analysis or a page might."""
    try:
        dataset = load([source], Settings(input=settings))
    except JuryboxError:
        return "refused"
    runs, verdicts = dataset.runs, dataset.verdicts
    stored = [list(map(table.records.get, range(len(table)))) for table in (runs, verdicts)]
    for run, score in zip(stored[0], runs.score, strict=True):
        assert run.raw_output is not None or run.error or run.passed is not None or math.isfinite(score)
    assert [verdict.verdict for verdict in stored[1]] == [{1: True, 0: False}.get(code) for code in verdicts.verdict]
    msgspec.json.encode([dict(dataset.texts), dataset.inputs, dataset.left_out, dataset.warnings, dataset.items.ids])
    return "read"


def fuzz(samples, seeds, folder):
    """Yield each seed's outcome, with the file's name and content."""
    for seed in seeds:
        rng = random.Random(seed)
        name, content = rng.choice(samples)
        content, path = wrapped(mutated(content, rng), rng), folder / name
        path.write_bytes(content)
        try:
            outcome = read_everything(rng.choice([path, path, folder]), rng.choice(SETTINGS))
        except Exception:
            outcome = f"seed {seed}: {traceback.format_exc(limit=-4)}"
        path.unlink()
        yield outcome, name, content


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    samples = built_in_samples() + [(path.name, path.read_bytes()) for path in arguments.samples]
    outcomes, slowest = Counter(), 0.0
    with tempfile.TemporaryDirectory() as folder:
        last = time.process_time()
        for outcome, name, content in fuzz(samples, range(arguments.seed, 2**62), Path(folder)):
            if outcome not in ("read", "refused"):
                kept = Path(tempfile.mkdtemp(prefix="fuzz-"), name)
                kept.write_bytes(content)
                print(f"{kept}, {outcome}", flush=True)
                outcome = "crashed"
            outcomes[outcome] += 1
            slowest, last = max(slowest, time.process_time() - last), time.process_time()
            if last > arguments.seconds:
                break
    counts = ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in ("read", "refused", "crashed"))
    print(f"{outcomes.total():,} files in {last:.0f} s of CPU: {counts}. The slowest took {slowest:.2f} s.")
    raise SystemExit(1 if outcomes["crashed"] else 0)


if __name__ == "__main__":
    main()
