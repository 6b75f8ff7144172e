import json
from pathlib import Path

import pytest

from jurybox.records.kinds import GATE_CONFIG
from support import jurybox
from support.reading import RUNS, VERDICTS, as_csv, as_lines, contents, read, run, save, verdict


def supported(*records):
    lines = jurybox("check", save("log.jsonl", list(records))).stdout.splitlines()
    return {line.split(":")[0].removeprefix("  yes").strip() for line in lines if line.startswith("  yes")}


def test_check_says_how_each_file_was_understood():
    result = jurybox("check", save("runs.csv", "Task ID;Model;Completion\n1;m;x\n"))
    assert result.exit_code == 0
    assert "runs.csv (CSV with semicolons): 1 run" in result.stdout
    assert "'Completion' is read as raw_output." in result.stdout


def test_check_shows_the_sound_files_beside_the_faults():
    result = jurybox("check", save("good.jsonl", RUNS), save("bad.jsonl", [verdict(verdict=0.5)]))
    assert result.exit_code == 2
    assert "good.jsonl (JSON Lines): 6 runs" in result.stdout
    assert "bad.jsonl:1" in result.stderr


def test_check_says_which_analyses_the_data_supports():
    wrong = {"item_id": "a", "label": False}
    assert supported(run()) == set()
    assert supported(*RUNS) == {"consistency", "pass rates"}
    assert supported(verdict(), verdict(judge="k")) == {"judge agreement", "audit"}
    assert supported(*VERDICTS) == {"judge accuracy", "judge agreement", "effective votes", "audit"}
    assert supported(verdict(), verdict(), wrong) == {"judge accuracy", "cascades", "audit"}
    assert supported(verdict(config=GATE_CONFIG), verdict(config=GATE_CONFIG), wrong) == set()


def test_convert_writes_records_that_read_the_same():
    others = [{"problem_id": "p0", "prompt": "q"}, {"item_id": "item-0", "text": "t"}, run(), run()]
    sources = save("v.csv", as_csv(VERDICTS)), save("r.json", json.dumps(RUNS + others))
    assert jurybox("convert", *sources, "--out", "plain").exit_code == 0
    kinds = sorted(path.stem for path in Path("plain").glob("*.jsonl"))
    assert kinds == ["labels", "problems", "runs", "texts", "verdicts"]
    assert contents(read("plain")) == contents(read(*sources))


def test_convert_overwrites_nothing_unasked():
    save("plain/verdicts.jsonl", "mine")
    arguments = "convert", save("log.jsonl", RUNS + VERDICTS), "--out", "plain"
    assert jurybox(*arguments).exit_code == 2
    assert [path.read_text() for path in Path("plain").iterdir()] == ["mine"]
    assert jurybox(*arguments, "--replace").exit_code == 0
    assert jurybox(*arguments).exit_code == 0


@pytest.mark.slow
def test_awkward_text_and_skipped_lines_reach_a_site():
    names = ["a.b", "a/b", "a b", "模型", "Model", "model"]
    runs = [
        run(problem_id=name, subject=name, raw_output=text, passed=True)
        for name in names
        for text in ("\ud835", "a\u2028b")
    ]
    save(
        "log.jsonl",
        as_lines(runs + [verdict(judge=name, item_id=item, label=True) for name in names for item in "xy"]) + '{"cut',
    )
    result = jurybox("build", "log.jsonl", "--skip-bad-lines", "--version", "one")
    assert result.exit_code == 0, result.output
    version = Path("site/v/one")
    assert "log.jsonl:25" in (version / "data.html").read_text(encoding="utf-8")
    metrics = json.loads((version / "report.json").read_bytes())["metrics"]
    for metric, key in (("consistency.exact_match", "subject"), ("judge.accuracy", "judge")):
        assert {row["scope"][key] for row in metrics if row["metric"] == metric} == set(names)
    files = [str(path) for path in version.rglob("*")]
    assert len({name.casefold() for name in files}) == len(files)
    assert all(name.isascii() for name in files)
