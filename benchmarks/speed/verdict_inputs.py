"""Simulated verdicts of any size, from judges that err together because items differ in difficulty."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

OTHER_NAMES = {"item_id": "case", "judge": "critic", "verdict": "ok"}


def simulate(judges: int, items: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each item's label, and each judge's verdict on each item."""
    rng = np.random.default_rng(seed)
    labels = rng.random(items) < 0.5
    difficulty = rng.normal(size=items)
    thresholds = np.linspace(0.5, 1.2, judges)[:, None]
    errors = 0.75 * difficulty + 0.66 * rng.normal(size=(judges, items)) > thresholds
    return labels, labels ^ errors


def item_id(index: int) -> str:
    return f"item-{index:07d}"


def judge_name(index: int) -> str:
    return f"judge-{index:03d}"


def write_verdicts(folder: Path, judges: int, items: int) -> Path:
    """Write `verdicts.jsonl`, with `judges * items` lines, and `labels.jsonl`. Returns the folder."""
    return _write_panel(folder, np.ones((judges, items), dtype=bool))


def write_sparse_verdicts(folder: Path, judges: int, items: int, per_item: int) -> Path:
    """The same two files, but each item is seen by only `per_item` judges, drawn at random. Returns the folder."""
    rng = np.random.default_rng(1)
    seen = np.zeros((judges, items), dtype=bool)
    for index in range(items):
        seen[rng.choice(judges, per_item, replace=False), index] = True
    return _write_panel(folder, seen)


def write_other_forms(folder: Path, judges: int, items: int) -> Path:
    """Write the same verdicts in the forms that people have, beside `write_verdicts`' two files. Returns the folder.

    `mixed.jsonl` has each item's label and then its verdicts, and `labelled.jsonl` the label in each verdict's row.
    `renamed.csv` needs the field map `OTHER_NAMES`.
    """
    write_verdicts(folder, judges, items)
    labels, verdicts = (pd.read_json(folder / f"{name}.jsonl", lines=True) for name in ("labels", "verdicts"))
    verdicts.to_csv(folder / "verdicts.csv", index=False)
    verdicts.to_parquet(folder / "verdicts.parquet")
    verdicts.rename(columns=OTHER_NAMES).to_csv(folder / "renamed.csv", index=False)
    lines = [
        line for name in ("labels", "verdicts") for line in (folder / f"{name}.jsonl").read_bytes().splitlines(True)
    ]
    (folder / "mixed.jsonl").write_bytes(b"".join(line for item in range(items) for line in lines[item::items]))
    verdicts.merge(labels).to_json(folder / "labelled.jsonl", orient="records", lines=True)
    return folder


def _write_panel(folder: Path, seen: np.ndarray) -> Path:
    """Write every item's label, and a verdict wherever `seen`, of judges by items, is true."""
    labels, verdicts = simulate(*seen.shape)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.jsonl").open("w", encoding="utf-8") as file:
        for index, label in enumerate(labels.tolist()):
            file.write(json.dumps({"item_id": item_id(index), "label": label, "simulated": True}) + "\n")
    with (folder / "verdicts.jsonl").open("w", encoding="utf-8") as file:
        for judge, row in enumerate(verdicts.tolist()):
            shared = {"judge": judge_name(judge), "family": f"family-{judge % 3}"}
            for index in np.flatnonzero(seen[judge]).tolist():
                file.write(json.dumps({"item_id": item_id(index), **shared, "verdict": row[index]}) + "\n")
    return folder
