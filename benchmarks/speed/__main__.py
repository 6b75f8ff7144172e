"""python -m benchmarks.speed [STUDY...] [--judgecheck PROGRAM]: time whole processes side by side, as Markdown rows.

Every run starts with no site and no cached similarities, except where a row says that it rebuilds.
"""

import argparse
import compileall
import contextlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed import judgecheck_inputs
from benchmarks.speed.bench import JURYBOX, Bench, Timing, analyze, loads, median, show
from benchmarks.speed.leaderboard import write_field
from benchmarks.speed.run_inputs import write_long_runs, write_runs
from benchmarks.speed.verdict_inputs import OTHER_NAMES, write_other_forms, write_sparse_verdicts, write_verdicts
from jurybox.resources import PACKAGE

RUNS, ITEMS = 200_000, 166_667
FROM_MEMORY = """
import json, sys, time
import jurybox.api, pandas
frame = pandas.read_parquet(sys.argv[1] + "/verdicts.parquet")
sources = {"file": sys.argv[1] + "/verdicts.jsonl", "a data frame": frame, "dictionaries": frame.to_dict("records")}
seconds = {name: [] for name in sources}
for _ in range(3):
    for name, source in sources.items():
        start = time.process_time()
        jurybox.analyze(source, sys.argv[1] + "/labels.jsonl")
        seconds[name].append(time.process_time() - start)
print(json.dumps({name: sorted(times)[1] for name, times in seconds.items()}))
"""


def _analyze_and_build(bench: Bench, name: str, file: Path, page: str) -> None:
    baseline, analysed, built = bench.side_by_side(loads(file), analyze(file.parent), bench.build(file.parent))
    show(f"`analyze`, {name}", analysed, "`json.loads`", baseline)
    show(f"`build`, {name} ({bench.site_figures(page)})", built, "`analyze`", analysed)


def verdicts(bench: Bench) -> None:
    _analyze_and_build(bench, "1M verdicts", bench.verdicts(6, ITEMS) / "verdicts.jsonl", "judges.html")
    shuffled = shutil.copytree(bench.verdicts(6, ITEMS), bench.folder / "shuffled", dirs_exist_ok=True)
    lines = (shuffled / "verdicts.jsonl").read_bytes().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    (shuffled / "verdicts.jsonl").write_bytes(b"".join(lines))
    baseline, analysed = bench.side_by_side(loads(shuffled / "verdicts.jsonl"), analyze(shuffled))
    show("`analyze`, the same verdicts in random order", analysed, "`json.loads`", baseline)


def labels(bench: Bench) -> None:
    folder = bench.inputs(write_other_forms, 6, ITEMS)
    for name, file in (
        ("in files of their own", None),
        ("among them", "mixed.jsonl"),
        ("in their rows", "labelled.jsonl"),
    ):
        files = [folder / file] if file else [folder / "verdicts.jsonl", folder / "labels.jsonl"]
        baseline, analysed = bench.side_by_side(loads(files[0]), analyze(*files))
        show(f"`analyze`, 1M verdicts with the labels {name}", analysed, "`json.loads`", baseline)


def containers(bench: Bench) -> None:
    folder = bench.inputs(write_other_forms, 6, 80_000)
    field_map = [f"--map={field}={name}" for field, name in OTHER_NAMES.items()]
    forms = {"verdicts.jsonl": [], "verdicts.csv": [], "renamed.csv": field_map, "verdicts.parquet": []}
    lines, *others = bench.side_by_side(
        *(analyze(folder / file, folder / "labels.jsonl", *flags) for file, flags in forms.items())
    )
    for name, timing in zip(("CSV", "CSV with `--map`", "Parquet"), others, strict=True):
        show(f"`analyze`, 480,000 verdicts as {name}", timing, "JSON Lines", lines)
    seconds = json.loads(bench.once([sys.executable, "-c", FROM_MEMORY, folder]).output)
    file = seconds.pop("file")
    for name, cpu in seconds.items():
        print(
            f"| `jurybox.analyze`, {name} | {cpu:.3g} s of CPU | JSON Lines: {file:.3g} s | {cpu / file:.2f}x in CPU |"
        )


def runs(bench: Bench) -> None:
    _analyze_and_build(bench, "200,000 runs", bench.runs(RUNS) / "runs.jsonl", "consistency.html")


def difflib(bench: Bench) -> None:
    script = [sys.executable, "-m", "benchmarks.speed.difflib_baseline", bench.runs(RUNS) / "runs.jsonl"]
    theirs, ours = bench.side_by_side(script, analyze(bench.runs(RUNS)), repeats=1)
    show("`analyze`, 200,000 runs", ours, "pandas and difflib", theirs, faster=True)


def judgecheck(bench: Bench) -> None:
    command = judgecheck_inputs.command(
        judgecheck_inputs.write_judgecheck(bench.folder / "jc", 6, 600), bench.judgecheck
    )
    theirs, ours = bench.side_by_side(command, analyze(bench.verdicts(6, 600)))
    n_eff = next(row["value"] for row in json.loads(ours.output)["metrics"] if row["metric"] == "panel.n_eff")
    against = f"judgecheck (n_eff {judgecheck_inputs.n_eff(theirs.output):.6f})"
    show(f"`analyze`, 6 judges, 600 items (n_eff {n_eff:.6f})", ours, against, theirs, faster=True)


def rebuild(bench: Bench) -> None:
    def newest_version() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in (bench.site / "v/changed").rglob("*") if path.is_file()}

    changed = [*bench.build(bench.runs(RUNS, changed=0.01)), "--version", "changed"]
    bench.once(changed)
    from_nothing = newest_version()
    rounds = [
        (bench.once(bench.build(bench.runs(RUNS))), bench.once(changed, fresh=False)) for _ in range(bench.repeats)
    ]
    first, again = map(median, zip(*rounds, strict=True))
    same = "same bytes" if newest_version() == from_nothing else "DIFFERENT BYTES"
    show(f"rebuild after 1% of the cells change ({same})", again, "the first build", first, faster=True)


def tenfold(bench: Bench) -> None:
    for name, one, ten in (
        ("10M verdicts", bench.verdicts(6, ITEMS), bench.verdicts(6, 10 * ITEMS)),
        ("2M runs", bench.runs(RUNS), bench.runs(10 * RUNS)),
    ):
        small, large = bench.side_by_side(analyze(one), analyze(ten), repeats=1)
        show(f"`analyze`, {name}", large, "a tenth of them", small)


def wide(bench: Bench) -> None:
    for name, inputs, page in (
        ("30 judges on 100,000 items", bench.verdicts(30, 100_000), "judges.html"),
        ("50 cells of 1,000 runs", bench.runs(50_000, 1000), "consistency.html"),
    ):
        built = bench.once(bench.build(inputs))
        show(f"`build`, {name} ({bench.site_figures(page)})", built)


def slices(bench: Bench) -> None:
    for models, problems, count in ((100, 600, 200), (50, 1140, 57)):
        plain, sliced = (
            write_field(bench.folder / f"field-{models}-{each}", models, problems, each) for each in (0, count)
        )
        without, built = bench.side_by_side(bench.build(plain), bench.build(sliced))
        shape = f"{models} models, {problems:,} problems, {count} slices ({bench.site_figures('leaderboard.html')})"
        show(f"`build`, {shape}", built, "no slices", without)


def sparse(bench: Bench) -> None:
    panels = (write_sparse_verdicts(bench.folder / f"sparse-{judges}", judges, 3000, 3) for judges in (50, 200))
    few, many = bench.side_by_side(*map(analyze, panels))
    show("`analyze`, 3,000 items, each seen by 3 of 200 judges", many, "3 of 50", few)


def long(bench: Bench) -> None:
    for per_cell in (2, 5, 10):
        folders = (bench.inputs(write_long_runs, 200, per_cell, length) for length in (20_000, 200_000))
        short, longer = bench.side_by_side(*map(analyze, folders))
        show(f"`analyze`, 200 runs of 200,000 characters, {per_cell} a cell", longer, "20,000", short)


def versions(bench: Bench) -> None:
    """With no cache. `publish` starts from a site that holds only the new version, as in CI."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        subprocess.run(
            "git init -q . && git init -q --bare pages && git remote add origin pages", shell=True, check=True
        )
        verdicts, built, published = write_verdicts(Path("verdicts"), 6, 600), {}, {}
        for number in range(1, 42):
            write_runs(Path("runs"), 4000, 10, changed_share=number / 100)
            build = [JURYBOX, "build", "runs", verdicts, "--version", f"v{number}", "--out", "kept"]
            if number in (2, 41):
                built[number] = median([_on_a_copy(bench, "kept", build) for _ in range(bench.repeats)])
                bench.once([JURYBOX, "publish", "--site", "kept"])
                bench.once([*build[:-1], f"new-{number}"])
                publish = [JURYBOX, "publish", "--site", f"new-{number}"]
                published[number] = median([_on_a_copy(bench, "pages", publish) for _ in range(bench.repeats)])
            bench.once(build)
    show("`build`, a site's 41st version", built[41], "its second", built[2])
    show("`publish`, a site's 41st version", published[41], "its second", published[2])


def _on_a_copy(bench: Bench, folder: str, command: list[object]) -> Timing:
    """Put the folder back afterwards."""
    shutil.copytree(folder, "saved")
    shutil.rmtree(bench.cache, ignore_errors=True)
    timing = bench.once(command)
    shutil.rmtree(folder)
    Path("saved").rename(folder)
    return timing


def startup(bench: Bench) -> None:
    theirs, ours = bench.side_by_side([sys.executable, "-c", "import click"], [JURYBOX, "--help"], repeats=21)
    show("`jurybox --help`", ours, "`import click`", theirs)


STUDIES: dict[str, Callable[[Bench], None]] = {
    study.__name__: study
    for study in (
        startup,
        verdicts,
        labels,
        containers,
        runs,
        slices,
        sparse,
        long,
        versions,
        rebuild,
        judgecheck,
        wide,
        tenfold,
        difflib,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)}; default: all")
    parser.add_argument("--judgecheck", default="judgecheck", help="that program, from `pip install judgecheck`")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the generated inputs here; they take about 3 GB")
    options = parser.parse_args()
    compileall.compile_dir(PACKAGE, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.folder or Path(scratch)).resolve(), options.repeats, options.judgecheck)
        print("| work | jurybox | against | ratio |\n| --- | --- | --- | --- |")
        for name in options.studies or STUDIES:
            STUDIES[name](bench)


if __name__ == "__main__":
    main()
