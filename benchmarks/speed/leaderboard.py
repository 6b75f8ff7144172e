"""python -m benchmarks.speed.leaderboard EVALSTATS_PYTHON: 50 models on 1,000 problems, beside evalstats.

EVALSTATS_PYTHON is the interpreter of an environment with `pip install evalstats`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

EVALSTATS = """
import sys
import evalstats, pandas
runs = pandas.read_json(sys.argv[1], lines=True)
table = pandas.DataFrame({"model": runs.subject, "item": runs.problem_id, "score": runs.passed.astype(float)})
evalstats.compare(evalstats.load_from(table), factors="model", n_bootstrap=1000)
"""


def write_field(folder: Path, models: int, problems: int, slices: int = 0) -> Path:
    """Simulated runs, one of each model on each problem, with a grade and a cost."""
    rng = np.random.default_rng(0)
    passed = rng.normal(size=(models, 1)) + rng.normal(size=problems) > rng.normal(size=(models, problems))
    costs = rng.lognormal(rng.normal(-2, 1, (models, 1)), 0.7, passed.shape).round(5)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "runs.jsonl").open("w") as file:
        for (model, problem), cost in np.ndenumerate(costs):
            run = {"problem_id": f"p{problem}", "subject": f"model-{model}", "passed": bool(passed[model, problem])}
            run |= {"cost": cost, "simulated": True} | ({"slice": f"s{problem % slices}"} if slices else {})
            print(json.dumps(run), file=file)
    return folder


def cpu_and_memory(command: list[str]) -> tuple[float, float]:
    """Seconds and megabytes, for the process and the workers that it waited for."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main(evalstats_python: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = str(write_field(Path(scratch), models=50, problems=1000) / "runs.jsonl")
        commands = [sys.executable, "-m", "jurybox", "analyze", runs], [evalstats_python, "-c", EVALSTATS, runs]
        rounds = [list(map(cpu_and_memory, commands)) for _ in range(3)]
    ours, theirs = map(statistics.median_low, zip(*rounds, strict=True))
    shown = [f"{seconds:.1f} s of CPU, {megabytes:,.0f} MB" for seconds, megabytes in (ours, theirs)]
    print(f"| 50 models, 1,000 problems | {shown[0]} | evalstats: {shown[1]} | {ours[0] / theirs[0]:.2f}x |")


if __name__ == "__main__":
    main(sys.argv[1])
