"""Print the size of a site after its first version, and what each further version adds.

    python -m benchmarks.site_size [INPUT...]

Each INPUT is a study's file of runs, in JSON Lines, which may be gzipped. A further version has one grade in fifty
turned round, at random, so that it shares with the first only what any two versions would.
"""

import gzip
import json
import random
import sys
import tempfile
from pathlib import Path

import jurybox
from benchmarks.speed.leaderboard import write_field


def megabytes(folder: Path) -> float:
    """The size of all files in a folder."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def measure(name: str, runs: Path) -> None:
    """Print the line for one study."""
    content = gzip.decompress(runs.read_bytes()) if runs.suffix == ".gz" else runs.read_bytes()
    records, rng, sizes = list(map(json.loads, content.splitlines())), random.Random(0), []
    with tempfile.TemporaryDirectory() as scratch:
        site, changed = Path(scratch, "site"), Path(scratch, "runs.jsonl")
        for _ in range(2):
            changed.write_text("".join(json.dumps(record) + "\n" for record in records))
            jurybox.build(changed, *runs.parent.glob("problems.jsonl*"), out=site)
            sizes.append(megabytes(site))
            for record in rng.sample(records, len(records) // 50):
                record["passed"] = not record.get("passed")
    print(f"| {name} | {sizes[0]:.1f} MB | {sizes[1] - sizes[0]:.1f} MB |", flush=True)


def main() -> None:
    print("| Study | A site of one version | Each further version |\n| --- | ---: | ---: |")
    for runs in map(Path, sys.argv[1:]):
        measure(runs.parent.name, runs)
    with tempfile.TemporaryDirectory() as scratch:
        measure("50 models, 1,140 problems, 57 slices", write_field(Path(scratch), 50, 1140, 57) / "runs.jsonl")


if __name__ == "__main__":
    main()
