"""Past a limit comes a clear refusal, within a cap on memory and processor time."""

import gzip
import os
import subprocess
import sys
import zipfile

import pytest

from jurybox.ingest import limits
from jurybox.records.fields import OUTPUT_CHARACTERS
from support import require
from support.packing import zstd
from support.reading import as_lines, read, run, runs_of, save, verdict

MEGABYTE = limits.MEGABYTE
CAPPED_CHECK = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from jurybox.commands import main
main(["check", sys.argv[1]])
"""


def zip_that_unpacks_to_gigabytes():
    with zipfile.ZipFile("bomb.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        archive.getinfo("header.json").file_size = 3000 * MEGABYTE
    return "bomb.eval"


def nested(depth):
    return (
        as_lines([run()])
        + '{"problem_id": "p", "subject": "m", "raw_output": "x", "result": '
        + "[" * depth
        + "]" * depth
        + "}\n"
    )


TOO_MUCH = {
    "line": (
        lambda: save("a.jsonl.gz", gzip.compress(b'{"a": "') + gzip.compress(b"x" * MEGABYTE) * 4000),
        "longer than 64 MB",
    ),
    "gzip": (lambda: save("a.jsonl.gz", gzip.compress(b"\n" * MEGABYTE) * 1000), "unpacks to more than"),
    "zstd": (lambda: save("a.jsonl.zst", zstd.compress(b"\n" * 16 * MEGABYTE) * 1000), "unpacks to more than"),
    "zip": (zip_that_unpacks_to_gigabytes, "unpacks to more than"),
    "faults": (lambda: save("a.jsonl.gz", gzip.compress(b"{}\n" * MEGABYTE) * 60), "faults in the input"),
    "nesting": (
        lambda: save("a.jsonl", nested(200_000) + nested(limits.NESTING + 1)),
        "a.jsonl:4: field 'result': nested more than",
    ),
    "output": (
        lambda: save("a.jsonl", [run(raw_output="x" * (OUTPUT_CHARACTERS + 1))]),
        "over the limit of 4,000,000",
    ),
    "runs": (lambda: save("a.jsonl", [run()] * (limits.RUNS_PER_CELL + 1)), "10,001 runs"),
    "calls": (lambda: save("a.jsonl", [verdict()] * (limits.CALLS_PER_ITEM + 1)), "10,001 verdicts"),
    "judges": (
        lambda: save("a.jsonl", [verdict(judge=f"j{judge}") for judge in range(limits.JUDGES_PER_CONFIG + 1)]),
        "251 judges",
    ),
}


@pytest.mark.parametrize("limit", TOO_MUCH)
@pytest.mark.slow
def test_too_much_is_refused_under_a_cap(limit):
    require(sys.platform == "linux", "only Linux enforces the cap on memory")
    write, cause = TOO_MUCH[limit]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", CAPPED_CHECK, write()], capture_output=True, text=True, env=environment
    )
    assert result.returncode == 2, result.stderr
    assert cause in result.stderr


@pytest.mark.slow
def test_what_users_really_bring_is_within_the_limits():
    transcript = "[{é" * 350_000
    records = [
        *[run()] * 1000,
        run(subject="z", raw_output=transcript),
        *(verdict(judge=f"j{judge}") for judge in range(100)),
    ]
    dataset = read(save("big.jsonl", records), save("deep.jsonl", nested(limits.NESTING - 1)))
    assert (len(dataset.runs), len(dataset.verdicts.judge.names)) == (1003, 100)
    assert runs_of(dataset)[-1].raw_output == transcript
