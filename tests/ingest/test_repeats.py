"""Repeats are the same question under the same setup, whoever wrote the log."""

import json
import random

import pytest

from support import jurybox
from support.logs import assertion, document, evaluation, inspect_logs, result, sample
from support.reading import as_csv, contents, read, run, runs_of, save, verdict


def cells(dataset):
    return [(one.subject, one.problem_id, one.run_index) for one in runs_of(dataset)]


@pytest.mark.parametrize(
    "spec",
    [
        {"config": {"token_limit": 100}},
        {"config": {"message_limit": 5}},
        {"task_version": 2},
        {"model_generate_config": {"temperature": 1}},
        {"model_args": {"dtype": "int8"}},
        {"model_roles": {"user": {"model": "other"}}},
        {"scorers": [{"name": "match", "options": {"location": "any"}}]},
    ],
)
def test_inspect_logs_with_another_setup_are_another_subject(spec):
    dataset = read(inspect_logs(([sample()], {}), ([sample()], spec), ([sample()], spec)))
    assert cells(dataset) == [("m", "t/1", 0), ("m (setup 2)", "t/1", 0), ("m (setup 2)", "t/1", 1)]


def test_inspect_logs_with_another_scorer_are_another_subject():
    logs = inspect_logs(([sample()], {}), ([sample(scores={"includes": "C"})], {}))
    assert read(logs).runs.subject.names == ["m", "m (setup 2)"]


@pytest.mark.parametrize(
    "spec",
    [
        {"model_generate_config": {"seed": 7, "max_connections": 3, "timeout": 9}},
        {"config": {"limit": 1, "epochs": 3, "max_samples": 8, "sample_shuffle": 1}},
        {"model_args": {"device": "cuda:1", "api_key": "secret"}, "created": "later", "packages": {"inspect_ai": "9"}},
        {"model_roles": {"grader": {"model": "other"}}},
    ],
)
def test_inspect_logs_that_differ_only_in_how_they_ran_are_repeats(spec):
    logs = inspect_logs(([sample()], {}), ([sample(uuid="u", total_time=2, metadata={"noted": 1})], spec))
    assert cells(read(logs)) == [("m", "t/1", 0), ("m", "t/1", 1)]


def test_other_questions_with_the_same_ids_are_other_problems():
    others = [sample(1, asks=7), sample(2)]
    dataset = read(inspect_logs(([sample(1), sample(2)], {}), (others, {}), (others, {"model": "n"})))
    asked = {(one.subject, dataset.problems[one.problem_id].prompt, one.problem_id) for one in runs_of(dataset)}
    (new,) = set(dataset.problems) - {"t/1", "t/2"}
    assert asked == {
        *[("m", "Say 1.", "t/1"), ("m", "Say 2.", "t/2"), ("m", "Say 7.", new)],
        *[("n", "Say 2.", "t/2"), ("n", "Say 7.", new)],
    }


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffle_is_undone(seed):
    """Any parts of one data set, each numbered by position, give each question one problem."""
    rng = random.Random(seed)
    logs = [
        [sample(place, {"match": asks % 2}, asks) for place, asks in enumerate(rng.sample(range(1, 13), 8), 1)]
        for _ in range(3)
    ]
    dataset = read(inspect_logs(*((samples, {}) for samples in logs)))
    asked = [(dataset.problems[one.problem_id].reference, one.passed) for one in runs_of(dataset)]
    assert sorted(asked) == sorted((one["target"], int(one["target"]) % 2 == 1) for log in logs for one in log)
    assert len(dataset.problems) == len(set(asked))


def test_a_question_that_a_data_set_holds_twice_stays_two_problems():
    twice = [sample(1, asks=5), sample(2, asks=5), sample(3)]
    shuffled = [sample(1, asks=3), sample(2, asks=5), sample(3, asks=5)]
    dataset = read(inspect_logs((twice, {}), (shuffled, {})))
    assert cells(dataset) == [("m", f"t/{number}", index) for number in (1, 2, 3) for index in (0, 1)]


@pytest.mark.parametrize(
    "change", [{"choices": ["b", "a"]}, {"input": [{"content": [{"type": "image", "image": "2"}]}]}]
)
def test_the_order_of_choices_and_a_picture_belong_to_the_question(change):
    usual = {"choices": ["a", "b"], "input": [{"content": [{"type": "image", "image": "1"}]}]}
    assert len(read(inspect_logs(([sample(**usual)], {}), ([sample(**usual | change)], {}))).problems) == 2


def test_graders_with_other_instructions_or_models_are_other_judges():
    def graded(**options):
        scorers = [{"name": "match"}, {"name": "model_graded_qa", "options": options}]
        return [sample(scores={"match": "C", "model_graded_qa": "C"})], {"scorers": scorers}

    dataset = read(inspect_logs(graded(model="j"), graded(model="j"), graded(model="j", partial_credit=True)))
    assert dataset.verdicts.judge.names == ["j", "j (partial_credit=true)"]
    assert dataset.runs.subject.names == ["m"]
    own = graded()
    dataset = read(inspect_logs(own, own, (own[0], own[1] | {"model": "n"})))
    assert dataset.verdicts.judge.names == ["model_graded_qa", "model_graded_qa (model=n)"]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"arguments": "revision=step9"}, "m (revision=step9)"),
        ({"arguments": {"revision": "step9"}}, "m (revision=step9)"),
        ({"shots": 5}, "m (num_fewshot=5)"),
        ({"of_task": {"generation_kwargs": {"temperature": 0.7}}}, "m (temperature=0.7)"),
    ],
)
def test_lm_eval_checkpoints_and_shot_counts_are_subjects(change, name):
    evaluation(1, [document()])
    dataset = read(evaluation(2, [document(examples="Q9 A9\n\n")], **change))
    assert cells(dataset) == [("m", "t/0", 0), (name, "t/0", 0)]


def test_lm_eval_runs_that_differ_in_seed_and_hardware_are_repeats():
    evaluation(1, [document()], arguments="dtype=half,seed=1", of_task={"doc_to_text": "<function f at 0x7f01>"})
    arguments = {"dtype": "half", "seed": 2, "device": "cuda:1", "revision": "main"}
    rows = [document(examples="other examples", resps=[["2"]])]
    dataset = read(evaluation(2, rows, arguments=arguments, of_task={"doc_to_text": "<function f at 0x7f02>"}))
    assert cells(dataset) == [("m", "t/0", 0), ("m", "t/0", 1)]
    assert not dataset.warnings


def test_a_task_brings_its_own_settings_but_a_checkpoint_is_one_subject_on_all():
    evaluation(1, [document()], task="a", arguments="revision=1")
    evaluation(2, [document()], task="b", arguments="revision=1", shots=5)
    dataset = read(evaluation(3, [document()], task="c", arguments="revision=2"))
    assert cells(dataset) == [("m", "a/0", 0), ("m", "b/0", 0), ("m (revision=2)", "c/0", 0)]


def test_without_results_other_prompts_are_another_setup():
    for day, examples in enumerate(["", "Q9 A9\n\n"], 1):
        save(f"out/samples_t_2026-01-0{day}T00-00-00.jsonl", [document(examples=examples)])
    dataset = read("out", subject="m")
    assert (len(dataset.runs.subject.names), list(dataset.problems)) == (2, ["t/0"])


def test_lm_eval_documents_are_known_by_their_content_or_their_prompt():
    evaluation(1, [document(0), document(1)])
    dataset = read(evaluation(2, [document(0, doc={"question": "Q0", "added": 1}), document(1, asks=5)]))
    assert [one.run_index for one in runs_of(dataset)] == [0, 1, 0, 0]


def test_an_argument_that_may_be_a_secret_reaches_no_name_or_note():
    evaluation(1, [document()], arguments="api_key=sk-one,bearer=sk-two")
    dataset = read(evaluation(2, [document()], arguments="api_key=sk-three,bearer=sk-four"))
    assert "sk-" not in repr([dataset.runs.subject.names, dataset.warnings, dataset.inputs])


def promptfoo_file(name, config, prompt="Say {{q}}"):
    results = {"results": [result(True, assertion("contains", True))], "prompts": [{"provider": "m", "raw": prompt}]}
    return save(name, json.dumps({"results": results, "config": {"providers": [{"id": "m", "config": config}]}}))


def test_promptfoo_evaluations_with_other_settings_are_other_subjects():
    for name, config in enumerate(
        [{"temperature": 0}, {"temperature": 0, "seed": 1, "apiKey": "k"}, {"temperature": 1}]
    ):
        promptfoo_file(f"logs/{name}.json", config)
    assert [found[::2] for found in cells(read("logs"))] == [("m", 0), ("m", 1), ("m (temperature=1)", 0)]
    assert len(read("logs/0.json", promptfoo_file("z.json", {"temperature": 0}, "Shout")).runs.subject.names) == 2


def test_promptfoo_tests_that_differ_inside_a_set_or_in_threshold_are_other_problems():
    def test(word, **more):
        inside = [{"type": "assert-set", "assert": [{"type": "contains", "value": word}]}]
        return result(True, assertion("contains", True), **{"assert": inside}, **more)

    dataset = read(save("r.jsonl", [test("a"), test("a"), test("b"), test("a", threshold=0.5)]))
    assert sorted(dataset.runs.run_index.tolist()) == [0, 0, 0, 1]


def test_batch_requests_with_one_id_and_other_prompts_are_pointed_out():
    def line(read, written):
        body = {"model": "m", "choices": [{"text": str(written)}]}
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return [{"custom_id": "request-1", "response": {"body": body | {"usage": usage}}}]

    assert not read(save("a.jsonl", line(9, 1)), save("b.jsonl", line(9, 2))).warnings
    assert "request-1" in read("a.jsonl", save("c.jsonl", line(50, 3))).warnings[0]


@pytest.mark.parametrize("index", [{}, {"run_index": 0}])
@pytest.mark.parametrize("as_table", [False, True])
def test_two_benchmarks_that_share_ids_are_kept_apart(as_table, index):
    rows = [
        {"id": number, "model": "m", "benchmark": name, "output": name, "correct": name == "easy"} | index
        for name, size in (("easy", 2), ("hard", 3))
        for number in range(size)
    ]
    dataset = read(save("r.csv", as_csv(rows)) if as_table else save("r.jsonl", rows))
    found = {one.problem_id: (one.run_index, one.passed) for one in runs_of(dataset)}
    assert found == {"easy/0": (0, 1), "easy/1": (0, 1), "hard/0": (0, 0), "hard/1": (0, 0), "2": (0, 0)}


def test_runs_under_other_settings_are_other_subjects_in_any_order_and_after_conversion():
    rows = [run(params={"temperature": heat, "seed": seed}) for heat in (0, 0.7) for seed in (1, 2)]
    rows.append(run(subject="n", params={"temperature": 1}))
    dataset = read(save("r.jsonl", rows))
    assert dataset.runs.subject.names == ["m (temperature=0)", "m (temperature=0.7)", "n"]
    assert cells(read(save("reversed.jsonl", rows[::-1]))) == cells(dataset)
    assert jurybox("convert", "r.jsonl", "--out", "plain").exit_code == 0
    assert contents(read("plain")) == contents(dataset)


@pytest.mark.parametrize(
    "rows",
    [
        [run(run_index=index, template=index) for index in range(2)],
        [run(temperature=0), run(temperature=1), {"item_id": "p|m|1", "label": True}],
        [run(temperature=number / 100) for number in range(30)],
        [run(slice="a"), run(slice="b")],
    ],
)
def test_where_names_cannot_change_the_cause_is_named(rows):
    dataset = read(save("r.jsonl", rows))
    (warning,) = (warning for warning in dataset.warnings if "differ in" in warning)
    assert f"differ in {list(rows[0])[-1]}." in warning
    assert (dataset.runs.subject.names, dataset.runs.problem.names) == (["m"], ["p"])


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("name", ["order", "Answer Position", "isSwapped", "persona", "metadata"])
def test_verdicts_that_differ_in_an_unread_field_name_it(name, numbered):
    values = [{"side": side} for side in "LR"] if name == "metadata" else ["AB", "BA"]
    rows = [
        verdict(item_id=item, **{name: value}, **({"repeat": repeat} if numbered else {}))
        for item in "abc"
        for repeat, value in enumerate(values)
    ]
    dataset = read(save("v.jsonl", rows))
    (warning,) = dataset.warnings
    assert f"differ in {name}" in warning
    assert len(dataset.verdicts.judge.names) == (1 if name in ("persona", "metadata") else 2)


@pytest.mark.parametrize("name", ["order", "rubric", "temperature"])
def test_a_judge_under_each_condition_is_another_judge_unless_it_is_drawn_for_each_call(name):
    def judges(values):
        rows = [verdict(item_id=item, judge="j", **{name: value}) for item in range(40) for value in values()]
        return read(save("v.jsonl", rows)).verdicts.judge.names

    rng = random.Random(0)
    assert judges(lambda: "ABA") == [f"j ({name}=A)", f"j ({name}=B)"]
    assert judges(lambda: rng.choices("AB", k=3)) == ["j"]


@pytest.mark.parametrize("naming", ["keys", "id", "own id"])
def test_numbered_runs_under_other_settings_are_other_subjects_and_their_verdicts_follow(naming):
    rows = [run(run_index=index, temperature=index // 2, item_id=f"own{index}") for index in range(4)]
    for index in range(4):
        keys = {"problem_id": "p", "subject": "m", "run_index": index}
        about = {"keys": keys, "id": {"item_id": f"p|m|{index}"}, "own id": {"item_id": f"own{index}", "subject": "m"}}
        rows.append(about[naming] | {"judge": "j", "verdict": True})
    dataset = read(save("r.jsonl", rows))
    assert dataset.runs.subject.names == dataset.items.subject.names == ["m (temperature=0)", "m (temperature=1)"]
    assert (dataset.items.run.tolist(), dataset.items.subject.codes.tolist()) == ([0, 1, 2, 3], [0, 0, 1, 1])


def test_one_retry_under_a_higher_limit_makes_no_subject():
    rows = [
        run(problem_id=id, run_index=index, max_tokens=9 + (id + index == 0)) for id in range(9) for index in (0, 1)
    ]
    assert read(save("r.jsonl", rows)).runs.subject.names == ["m"]


def test_a_log_that_is_graded_by_another_score_is_another_task():
    matched, scored = ([sample(id, scores) for id in (1, 2, 3)] for scores in ({"match": "C"}, {"f1": 0.5}))
    runs = read(inspect_logs((matched, {}), (scored, {"model": "n"}), (matched, {"model": "o"}))).runs
    assert [runs.task.name(row) for row in (0, 3, 6)] == ["t", "t (f1)", "t"]


@pytest.mark.parametrize("numbered", [False, True])
def test_true_repeats_merge_in_silence(numbered):
    rng = random.Random(0)
    rows = [
        run(
            problem_id=f"p{problem}",
            raw_output=str(rng.random()),
            requestId=str(rng.random()),
            sample=repeat,
            created_at=1_700_000_000 + repeat,
            latency_s=rng.random(),
            usage={"prompt_tokens": 9, "completion_tokens": rng.randrange(99)},
            params={"temperature": 1, "seed": repeat},
            finish_reason=["stop", "length"][repeat % 2],
            extracted_answer=repeat,
            dataset="one",
            hedged=rng.random() < 0.5,
            perplexity=rng.random(),
            **({"run_index": repeat, "go": repeat + 1} if numbered else {}),
        )
        for problem in range(12)
        for repeat in range(3)
    ]
    dataset = read(save("r.jsonl", rows))
    assert (dataset.runs.run_index.tolist(), dataset.warnings) == ([0, 1, 2] * 12, ())


def test_verdicts_on_runs_that_were_kept_apart_find_them():
    runs = save("r.jsonl", [run(dataset=name, passed=name == "a") for name in "ab"])
    keys = [{"problem_id": one.problem_id, "subject": one.subject, "run_index": 0} for one in runs_of(read(runs))]
    dataset = read(runs, save("v.jsonl", [each | {"judge": "j", "verdict": True} for each in keys]))
    assert (dataset.items.ids, dataset.items.label.tolist()) == (["a/p|m|0", "b/p|m|0"], [1, 0])


@pytest.mark.parametrize(
    "name",
    ["max_steps", "enable_thinking", "thinking_budget", "checkpoint_path", "dataset_id", "reasoning.effort"],
)
def test_a_setting_is_not_taken_for_the_output_that_it_is_named_after(name):
    outer, _, inner = name.partition(".")
    rows = [run(problem_id=row, **{outer: {inner: value} if inner else value}) for row in "pq" for value in "ab"]
    rows = [{key: value for key, value in row.items() if key != "run_index"} for row in rows]
    assert any(name in warning for warning in read(save("r.jsonl", rows)).warnings)
