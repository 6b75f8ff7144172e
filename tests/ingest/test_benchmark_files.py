"""The layouts in which benchmarks ship their results."""

import hashlib
import json
import shlex
from pathlib import Path

import pytest

from jurybox.errors import JuryboxError
from jurybox.ingest import load_named
from jurybox.settings import Settings
from jurybox.settings.input import InputSettings
from support import jurybox
from support.reading import as_csv, as_lines, contents, faults, read, run, runs_of, save, verdicts_of

MODELS, PROBLEMS = ("gpt-4.1", "llama-3"), ("q.1", "q.2")


def answer(model, problem, index=0):
    return f"{model} {problem} {index}"


def right(model, problem, index=0):
    return (MODELS.index(model) + PROBLEMS.index(problem) + index) % 2 == 0


def expected(repeats):
    keys = [(model, problem, index) for model in MODELS for problem in PROBLEMS for index in range(repeats)]
    return [(*key, answer(*key), right(*key)) for key in keys]


def found(dataset):
    return [(one.subject, one.problem_id, one.run_index, one.raw_output, one.passed) for one in runs_of(dataset)]


def outcome(*key):
    return {"is_correct": right(*key), "solution": answer(*key)}


LISTS = [
    {
        "model": model,
        "question_id": problem,
        "code_list": [answer(model, problem, index) for index in range(2)],
        "graded_list": [right(model, problem, index) for index in range(2)],
    }
    for model in MODELS
    for problem in PROBLEMS
]
WIDE = [
    {"id": problem}
    | {model: right(model, problem) for model in MODELS}
    | {f"{model}_response": answer(model, problem) for model in MODELS}
    for problem in PROBLEMS
]
IN_LISTS = {"passed": "graded_list.{run_index}", "raw_output": "code_list[{run_index}]"}
IN_COLUMNS = {"passed": "{subject}", "raw_output": "{subject}_response"}
LAYOUTS = {
    "lists.jsonl": (as_lines(LISTS), IN_LISTS, 2),
    "lists.csv": (as_csv(LISTS), IN_LISTS, 2),
    "columns.json": (json.dumps(WIDE), IN_COLUMNS, 1),
    "columns.csv": (
        as_csv([row | {"topic": "x"} for row in WIDE]),
        IN_COLUMNS | {"passed": "{subject:gpt*|llama-3}"},
        1,
    ),
    "keyed.json": (
        json.dumps({model: {problem: outcome(model, problem) for problem in PROBLEMS} for model in MODELS}),
        {"raw_output": "{subject}.{problem_id}.solution"},
        1,
    ),
    "objects.jsonl": (
        as_lines({"question": problem} | {model: outcome(model, problem) for model in MODELS} for problem in PROBLEMS),
        {"problem_id": "question", "raw_output": "{subject}.solution", "passed": "{subject}.is_correct"},
        1,
    ),
    "nested.jsonl": (
        as_lines({"llm": m, "out": [{"qid": p} | outcome(m, p) for p in PROBLEMS]} for m in MODELS),
        {"subject": "llm", "problem_id": "out.*.qid", "raw_output": "out.*.solution"},
        1,
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_field_map_reaches_each_layout(name):
    content, fields, repeats = LAYOUTS[name]
    save(f"logs/{name}", content)
    assert found(read(f"logs/{name}", fields=fields)) == found(read("logs", fields=fields)) == expected(repeats)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("in_folder", [False, True])
def test_a_refusal_gives_flags_that_read_the_file(name, in_folder):
    content, _, repeats = LAYOUTS[name]
    path = save(f"logs/{name}", content)
    refused = jurybox("check", "logs" if in_folder else path)
    assert refused.exit_code == 2
    flags = shlex.split(refused.stderr.partition("as runs: ")[2])
    assert jurybox("convert", path, "--out", "plain", *flags).exit_code == 0, refused.stderr
    assert found(read("plain")) == expected(repeats)


@pytest.mark.parametrize(
    "records",
    [
        [{"instance_id": 1, "resolved": True, "success": False}] * 2,
        [{"question_id": 1, "doc_id": place, "resolved": True} for place in range(2)],
        [{"resolved": True}] * 2,
    ],
)
def test_no_flags_are_given_where_the_fields_are_not_plain(records):
    assert not any("as runs" in fault.remedy for fault in faults(save("r.jsonl", records)))


PROMPTS = ("Name my secret plan", "秘密")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", as_csv([{"prompt": text, "model": "m", "correct": True} for text in PROMPTS * 2])),
        ("r.csv", as_csv([{"Problem": text, "gpt-4": True, "llama": False} for text in PROMPTS])),
        ("r.jsonl", as_lines({"question": text, "correct": True} for text in PROMPTS * 2)),
        ("r.jsonl", as_lines({"input": text, "output": "x", "target": "y"} for text in PROMPTS * 2)),
        ("r.json", json.dumps({"out": [{"query": text, "resolved": True} for text in PROMPTS * 2]})),
    ],
)
def test_the_flags_for_runs_with_no_id_keep_their_prompts_out_of_the_ids(name, content):
    flags = shlex.split(jurybox("check", save(name, content)).stderr.partition("as runs: ")[2])
    assert jurybox("convert", name, "--out", "plain", *flags).exit_code == 0
    dataset = read("plain")
    ids = {hashlib.sha256(text.encode()).hexdigest()[:16]: text for text in PROMPTS}
    assert {name: problem.prompt for name, problem in dataset.problems.items()} == ids
    assert (len(dataset.runs), dataset.runs.problem.names) == (4, sorted(ids))
    assert jurybox("build", name, *flags).exit_code == 0
    holding = {
        path.parts[1] for path in Path("site").rglob("*.*") if path.is_file() and b"secret plan" in path.read_bytes()
    }
    assert holding <= {"text"}


def test_a_mapped_prompt_leaves_an_id_alone_and_a_prompt_that_is_mapped_as_the_id_is_warned_of():
    save("r.jsonl", [{"id": 7, "question": PROMPTS[0], "model": "m", "correct": True}])
    assert read("r.jsonl", fields={"prompt": "question"}).runs.problem.names == ["7"]
    dataset = read("r.jsonl", fields={"problem_id": "question"})
    assert dataset.runs.problem.names == [PROMPTS[0]] and "--map prompt=question" in dataset.warnings[-1]


def test_answers_keyed_by_problem_leave_the_problems_file_alone():
    save("m.json", json.dumps({"a": "Paris", "b": "Rome"}))
    save("p.jsonl", [{"problem_id": "a", "prompt": "?", "level": "easy"}])
    dataset = read("m.json", "p.jsonl", fields={"raw_output": "{problem_id}"})
    assert found(dataset) == [("m", "a", 0, "Paris", None), ("m", "b", 0, "Rome", None)]
    assert list(dataset.problems) == ["a"]


def test_the_fields_on_the_way_come_along_but_not_totals_or_other_lists():
    by_problem = {"a": {"ok": 1, "cost": 2}, "b": {"ok": 0}}
    save("m.json", json.dumps({"model": "m", "all": [1, 2], "score": 0.5, "cost": 9, "by": by_problem}))
    runs = read("m.json", fields={"passed": "by.{problem_id}.ok"}).runs
    assert runs.records.fields(0) == run(problem_id="a", raw_output=None, passed=True, cost=2, run_index=0)
    assert "cost" not in runs.records.fields(1)


def test_an_empty_cell_is_a_model_that_was_not_run_and_a_bad_one_is_named():
    fields = {"score": "{subject}"}
    assert read(save("t.csv", "id,a,b\n1,0.5,\n2,1,2\n"), fields=fields).runs.score.tolist() == [0.5, 1, 2]
    (fault,) = faults(save("t.csv", "id,a,b\n1,0.5,x\n"), fields=fields)
    assert (fault.line, fault.field, 'subject "b"' in fault.problem) == (2, "score", True)
    assert len(read("t.csv", fields=fields, skip_bad_lines=True).runs) == 1


def test_judges_may_be_keys_too():
    dataset = read(save("v.jsonl", [{"id": 1, "by": {"a": "yes", "b": None}}]), fields={"verdict": "by.{judge}"})
    assert [(one.judge, one.verdict) for one in verdicts_of(dataset)] == [("a", True), ("b", None)]


@pytest.mark.parametrize(
    "settings",
    [
        {"fields": {"passed": "{modle}"}},
        {"fields": {"passed": "{subject}.{subject}"}},
        {"fields": {"passed": "code_list.{run_index}", "raw_output": "graded_list.{subject}"}},
        {"from_path": "results.json"},
    ],
)
def test_a_placeholder_that_makes_no_sense_is_refused(settings):
    with pytest.raises(JuryboxError, match=r"\{|names no field"):
        read(save("r.jsonl", LISTS), **settings)


def test_names_come_from_the_path_also_for_equal_files_and_in_a_bundle():
    paths = [
        save(f"out/{name}.json", json.dumps([{"task_id": 1, "passed": True}])) for name in ("a/math_1", "b/math_2")
    ]
    settings = {"from_path": "{subject}/{slice}_*.json"}
    dataset = read("out", **settings)
    assert (dataset.runs.subject.names, dataset.runs.slice.names) == (["a", "b"], ["math"])
    named = [(file.name, Path(path)) for file, path in zip(dataset.inputs, paths, strict=True)]
    assert contents(load_named(named, Settings(input=InputSettings(**settings)))) == contents(dataset)
    assert any("{subject}.csv" in warning for warning in read("out", from_path="{subject}.csv").warnings)


def test_common_names_work_beside_a_map():
    save("r.jsonl", [{"case": 1, "llm": "m", "text_out": "x", "correct": False}])
    dataset = read("r.jsonl", fields={"problem_id": "case", "subject": "llm", "raw_output": "text_out"})
    assert found(dataset) == [("m", "1", 0, "x", False)]


def test_a_mapped_reference_gives_the_runs_problems():
    save("r.jsonl", [{"id": 1, "model": model, "response": "x", "answer": "B"} for model in MODELS])
    assert read("r.jsonl", fields={"reference": "answer"}).problems["1"].reference == "B"


def test_a_subject_that_is_a_topic_is_doubted():
    save("m.jsonl", [{"id": place, "subject": topic, "response": "x"} for place, topic in enumerate(["art", "law"])])
    assert ["slice=subject" in warning for warning in read("m.jsonl").warnings] == [True]
    runs = read("m.jsonl", fields={"slice": "subject"}).runs
    assert (runs.subject.names, runs.slice.names) == (["m"], ["art", "law"])
