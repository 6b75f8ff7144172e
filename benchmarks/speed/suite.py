"""python -m benchmarks.speed.suite: `analyze` on 50 models, 60 tasks and 15,000 problems, with and without `task`."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.speed.leaderboard import cpu_and_memory


def write_suite(path: Path, *, with_tasks: bool, models: int = 50, tasks: int = 60, problems: int = 15_000) -> Path:
    """Simulated runs, one of each model on each problem. Every third task is scored, and the others passed."""
    rng = np.random.default_rng(0)
    task = np.sort(np.arange(problems) % tasks)
    skill = rng.normal(size=(models, 1)) / 2 + (rng.normal(size=tasks) + rng.normal(size=(models, tasks)) / 3)[:, task]
    merit = skill + rng.normal(size=problems) + rng.normal(size=(models, problems))
    with path.open("w") as file:
        for (model, problem), value in np.ndenumerate(merit):
            run = {"problem_id": f"p{problem}", "subject": f"model-{model}", "simulated": True}
            run |= {"passed": bool(value > 0)} if task[problem] % 3 else {"score": round(1 / (1 + np.exp(-value)), 3)}
            print(json.dumps(run | ({"task": f"task-{task[problem]:02}"} if with_tasks else {})), file=file)
    return path


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=3)
    count = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        files = [write_suite(Path(scratch, f"{flag}.jsonl"), with_tasks=flag) for flag in (True, False)]
        commands = [[sys.executable, "-m", "jurybox", "analyze", str(file)] for file in files]
        rounds = [list(map(cpu_and_memory, commands)) for _ in range(count)]
    suite, pooled = map(statistics.median_low, zip(*rounds, strict=True))
    shown = [f"{seconds:.1f} s of CPU, {megabytes:,.0f} MB" for seconds, megabytes in (suite, pooled)]
    print(
        f"| 50 models, 60 tasks, 15,000 problems | {shown[0]} | no `task`: {shown[1]} | {suite[0] / pooled[0]:.2f}x |"
    )


if __name__ == "__main__":
    main()
