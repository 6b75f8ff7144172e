import json
import shutil
from pathlib import Path

import pytest

from jurybox.ingest import load_named
from jurybox.settings import Settings
from support import jurybox
from support.reading import RUNS, VERDICTS, contents, read, run, save, verdict


def test_the_same_file_twice_counts_once_with_a_warning():
    save("logs/runs.jsonl", [run(), run()])
    shutil.copy("logs/runs.jsonl", "the copy.jsonl")
    for again in ("logs/runs.jsonl", "logs/../logs/runs.jsonl", "logs", "the copy.jsonl"):
        result = jurybox("analyze", "logs/runs.jsonl", again)
        assert json.loads(result.stdout)["counts"]["runs"] == 2
        assert "counted once" in result.stderr


def test_a_folder_with_other_things_in_it():
    clean = read(save("logs/deep/verdicts.jsonl", VERDICTS))
    others = {
        "notes.md": "# Notes",
        "notes.txt": "item, judge and so on",
        "package.json": '{"name": "x", "error": "none", "label": "y"}',
        "menu.json": '[{"id": 1, "label": "Home"}]',
        "judge.json": '{"judge": "gpt", "temperature": 0}',
        "tsconfig.json": "{\n// a comment\n}",
        "budget.csv": "month,cost\n1,2\n",
        "empty.jsonl": "",
    }
    for name, content in others.items():
        save(f"logs/{name}", content)
    save("logs/.backup/verdicts.jsonl", [verdict()])
    Path("logs/loop").symlink_to(".")
    dataset = read("logs")
    assert (contents(dataset), dataset.inputs, dataset.warnings) == (contents(clean), clean.inputs, ())
    for command in ("check", "analyze"):
        told = jurybox(command, "logs").output
        assert all(name in told for name in [*others, ".backup"])


@pytest.mark.slow
def test_a_site_inside_the_input_changes_no_later_build():
    save("logs/all.jsonl", VERDICTS + RUNS)
    results = [jurybox("build", "logs", "--out", "logs/site") for _ in range(2)]
    assert [result.exit_code for result in results] == [0, 0]
    assert len(list(Path("logs/site/v").iterdir())) == 1
    assert "a jurybox site" in results[1].stderr


def test_names_do_not_depend_on_where_files_lie_or_how_they_were_named(monkeypatch):
    save("study/a/v.jsonl", [verdict(repeat=0)] * 2)
    save("study/b/V.jsonl", [verdict(judge="k")])
    save("study/runs.jsonl", RUNS)
    first = read("study")
    assert [file.name for file in first.inputs] == ["a/v.jsonl", "b/V.jsonl", "runs.jsonl"]
    shutil.copytree("study", "elsewhere/moved")
    monkeypatch.chdir("elsewhere/moved/a")
    for again in (read(".."), read(Path("../runs.jsonl").resolve(), "../b/", "v.jsonl")):
        assert (again.inputs, again.warnings) == (first.inputs, first.warnings)


def test_named_copies_give_the_same_data_set():
    first = read(
        save("a/model.jsonl", [{"task_id": 1, "completion": "x"}]),
        save("b/model.jsonl", [{"task_id": 1, "completion": "y"}]),
    )
    copies = [(file.name, Path(shutil.copy(file.name, str(place)))) for place, file in enumerate(first.inputs)]
    again = load_named(copies[::-1], Settings())
    assert (contents(again), again.inputs, again.warnings) == (contents(first), first.inputs, first.warnings)
    assert first.runs.subject.names == ["a/model", "b/model"]


def test_the_default_input_is_the_settings_else_data():
    assert "no folder 'data'" in jurybox("check").stderr
    save("data/runs.jsonl", RUNS)
    assert "6 runs" in jurybox("check").stdout
    save("jurybox.toml", f'inputs = ["{save("v.jsonl", VERDICTS)}"]')
    assert "12 verdicts" in jurybox("check").stdout
