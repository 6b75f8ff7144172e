"""Time `jurybox execute` beside the human-eval package's harness, on the same runs, workers and time limit.

    python -m venv VENV && VENV/bin/pip install human-eval
    python -m benchmarks.speed.human_eval_baseline VENV DATA [--every N] [--workers N] [--timeout SECONDS]

DATA holds problems.jsonl and runs.jsonl of bare function bodies. human-eval does not isolate code, so the whole of it
runs inside one bubblewrap. It is handed the completions already cut, outside its time, so both run the same programs.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jurybox.code.extract import extract_code
from jurybox.parallel import cores
from jurybox.produce.sandbox.isolation import bubblewrap_command, find_bubblewrap, find_python

MEMORY_BYTES = 2**31
HARNESS = """
import json, resource, sys
path, workers, timeout, memory = json.loads(sys.argv[1])
sys.path[:] = path
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
from human_eval.evaluation import evaluate_functional_correctness
evaluate_functional_correctness("/data/samples.jsonl", [1], workers, timeout, "/data/tasks.jsonl", True)
"""


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def as_task(problem):
    return {
        "task_id": problem["problem_id"],
        "prompt": problem["prompt"],
        "entry_point": problem["entry_point"],
        # The tests call the entry point by name, so the harness's own call has nothing left to check.
        "test": "\n".join([*problem["tests"], "def check(candidate): pass"]),
    }


def timed(command, **options):
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if finished.returncode:
        sys.exit(finished.stderr[-2000:])
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_human_eval(options, problems, runs, folder):
    entry_points = {problem["problem_id"]: problem["entry_point"] for problem in problems}
    write(folder / "tasks.jsonl", map(as_task, problems))
    codes = (extract_code(run["raw_output"], "python", entry_points[run["problem_id"]]) for run in runs)
    samples = ({"task_id": run["problem_id"], "completion": code} for run, code in zip(runs, codes, strict=True))
    write(folder / "samples.jsonl", samples)
    python = find_python(str(options.venv / "bin" / "python"))
    bwrap, *arguments = bubblewrap_command(find_bubblewrap(), python, 2**26, as_root=False)
    settings = json.dumps([python.path, options.workers, options.timeout, MEMORY_BYTES])
    command = [bwrap, "--bind", str(folder), "/data", *arguments, python.executable, "-S", "-c", HARNESS, settings]
    times = timed(command, env={"OPENBLAS_NUM_THREADS": "1"}, start_new_session=True)
    return *times, read(folder / "samples.jsonl_results.jsonl")


def run_jurybox(options, runs, folder):
    write(folder / "runs.jsonl", runs)
    inputs = [options.data / "problems.jsonl", folder / "runs.jsonl"]
    flags = ["--out", folder / "out.jsonl", "--workers", options.workers, "--timeout", options.timeout]
    times = timed([sys.executable, "-m", "jurybox", "execute", *map(str, inputs + flags)])
    return *times, read(folder / "out.jsonl")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("venv", type=Path, help="a virtual environment with human-eval")
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem, with all its runs")
    parser.add_argument("--workers", type=int, default=cores())
    parser.add_argument("--timeout", type=float, default=3.0)
    options = parser.parse_args()
    problems = read(options.data / "problems.jsonl")[:: options.every]
    names = {problem["problem_id"] for problem in problems}
    runs = [run for run in read(options.data / "runs.jsonl") if run["problem_id"] in names]
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        measured = {
            "jurybox execute": run_jurybox(options, runs, Path(ours)),
            "human-eval": run_human_eval(options, problems, runs, Path(theirs)),
        }
    print(f"{len(runs):,} runs, {options.workers} workers, {options.timeout:g} s each\n")
    print("| tool | wall s | CPU s | passed | timed out |\n| --- | --- | --- | --- | --- |")
    for tool, (wall, cpu, results) in measured.items():
        passed = sum(result["passed"] for result in results)
        slow = sum(result.get("crash") == "time limit" or result.get("result") == "timed out" for result in results)
        print(f"| {tool} | {wall:.1f} | {cpu:.1f} | {passed:,} | {slow:,} |")
    print(f"\njurybox is {measured['human-eval'][0] / measured['jurybox execute'][0]:.2f} times as fast.")


if __name__ == "__main__":
    main()
