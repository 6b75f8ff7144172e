"""Time whole processes in turn, and print the result as a Markdown row."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.speed.first_chart import first_chart_seconds
from benchmarks.speed.run_inputs import write_runs
from benchmarks.speed.verdict_inputs import write_verdicts

JURYBOX = str(Path(sys.executable).with_name("jurybox"))
LOADS = "import json, sys; records = [json.loads(line) for line in open(sys.argv[1], encoding='utf-8')]"


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: bytes
    cpu_seconds: float
    """Of the process and its workers. Other work on the machine disturbs it least."""

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.cpu_seconds:.3g} s of CPU" + (
            f", {self.megabytes:,.0f} MB" if self.seconds > 0.5 else ""
        )


def _memory(process: psutil.Process) -> int:
    """Resident memory, summed over the process and its workers."""
    try:
        return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bench:
    def __init__(self, folder: Path, repeats: int, judgecheck: str) -> None:
        self.folder, self.repeats, self.judgecheck = folder, repeats, judgecheck
        self.cache, self.site = folder / "cache", folder / "site"

    def once(self, command: Sequence[object], *, fresh: bool = True) -> Timing:
        if fresh:
            for path in [self.site, *(entry for entry in self.cache.glob("jurybox/*") if entry.is_dir())]:
                shutil.rmtree(path, ignore_errors=True)
        environment = os.environ | {"XDG_CACHE_HOME": str(self.cache)}
        with tempfile.TemporaryFile() as output, ThreadPoolExecutor(1) as waiter:
            start, cpu, peak = time.perf_counter(), _cpu_of_children(), 0
            process = subprocess.Popen(list(map(str, command)), stdout=output, env=environment)
            # Waiting in a thread gives the exact end, while this one samples the memory.
            end, watched = waiter.submit(lambda: (process.wait(), time.perf_counter())), psutil.Process(process.pid)
            while not wait([end], timeout=0.1).done:
                peak = max(peak, _memory(watched))
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
            output.seek(0)
            return Timing(end.result()[1] - start, peak / 1e6, output.read(), _cpu_of_children() - cpu)

    def side_by_side(self, *commands: Sequence[object], repeats: int | None = None) -> list[Timing]:
        """Take turns, and keep each command's median."""
        rounds = [[self.once(command) for command in commands] for _ in range(repeats or self.repeats)]
        return [median(timings) for timings in zip(*rounds, strict=True)]

    def inputs(self, write: Callable[..., Path], *sizes: float) -> Path:
        """The folder that `write` fills for these sizes. One from an earlier study is used again."""
        folder = self.folder / "-".join([write.__name__.removeprefix("write_"), *map(str, sizes)])
        if not folder.exists():
            write(folder, *sizes)
        return folder

    def verdicts(self, judges: int, items: int) -> Path:
        return self.inputs(write_verdicts, judges, items)

    def runs(self, runs: int, per_cell: int = 10, changed: float = 0.0) -> Path:
        return self.inputs(write_runs, runs, per_cell, changed)

    def build(self, inputs: Path) -> list[object]:
        return [JURYBOX, "build", inputs, "--out", self.site]

    def site_figures(self, page: str) -> str:
        def size(folder: Path) -> str:
            return f"{sum(path.stat().st_size for path in folder.rglob('*') if path.is_file()) / 1e6:.1f} MB"

        version = next(self.site.glob("v/*"))
        seconds = first_chart_seconds(version / page)
        return f"site {size(self.site)}, version {size(version)}, first chart in {seconds:.1f} s"


def median(timings: Sequence[Timing]) -> Timing:
    middle = statistics.median_low(timing.seconds for timing in timings)
    cpu = statistics.median_low(timing.cpu_seconds for timing in timings)
    return Timing(middle, max(timing.megabytes for timing in timings), timings[0].output, cpu)


def analyze(*arguments: object) -> list[object]:
    return [JURYBOX, "analyze", *arguments]


def loads(file: Path) -> list[object]:
    return [sys.executable, "-c", LOADS, file]


def show(work: str, ours: Timing, against: str = "", theirs: Timing | None = None, *, faster: bool = False) -> None:
    ratio = ""
    if theirs:
        wall, cpu = ours.seconds / theirs.seconds, ours.cpu_seconds / theirs.cpu_seconds
        ratio = f"{1 / wall:.1f}x faster, {1 / cpu:.1f}x in CPU" if faster else f"{wall:.2f}x, {cpu:.2f}x in CPU"
    print(f"| {work} | {ours} | {against}{f': {theirs}' if theirs else ''} | {ratio} |", flush=True)
