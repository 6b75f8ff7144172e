"""Logs with tasks give the totals that their tools printed: the real files in ../shared/formats, and made-up ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from jurybox.errors import NoRecordsError
from jurybox.ingest.loading import load_named
from jurybox.settings import Settings
from support import jurybox
from support.logs import document, evaluation, inspect_logs, sample
from support.reading import contents, faults, read, runs_of, save, verdicts_of

BFCL_MODEL = "0xayman_Qwen-1.5B-fc-v2"


def task_means(dataset):
    """By model and task: the weighted mean of the problems' means."""
    runs, means = dataset.runs, {}
    for subject in runs.subject.names:
        for task in runs.task.names:
            if (own := runs.subject.equals(subject) & runs.task.equals(task)).any():
                is_scored = runs.task_measure.equals("score")[own].any()
                repeats = np.bincount(runs.problem.codes[own])[runs.problem.codes[own]]
                weights = np.nan_to_num(runs.problem_weight[own], nan=1) / repeats
                mean = np.average((runs.score if is_scored else runs.passed)[own], weights=weights)
                means[subject, task] = np.exp(mean) if runs.log_score[own].any() else mean
    return means


def by_model(task, *means):
    return {(f"dummy-{letter}", task): mean for letter, mean in zip("ab", means, strict=True)}


TOTALS = {
    "lm-eval-group": by_model("arith", 0.4750, 0.4771),
    "lm-eval-perplexity": by_model("last_word", 1.6049, 1.7082) | by_model("text_rolling", 1.0176, 1.0201),
    "helm": {
        ("openai/gpt2", "mmlu (test)"): 0.1111,
        ("openai/gpt2", "mmlu (valid)"): 0,
        ("openai/gpt2", "narrative_qa (test)"): 0.17424,
        ("openai/gpt2", "narrative_qa (valid)"): 0,
    },
    "evalscope": {("deepseek-reasoner-v3.2-exp", "math_500"): 0.99},
    "bfcl": {(BFCL_MODEL, "simple"): 0.8, (BFCL_MODEL, "irrelevance"): 0.6333},
    "swebench": {
        ("agentless.all_swe_bench_verified", "SWE-bench"): 60 / 300,
        ("agentless.0814_groundtruth_loc_results", "SWE-bench"): 29 / 300,
        ("agentless.0805_55ex_3_rethinkmodules", "SWE-bench"): 10 / 55,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOTALS)
def test_a_report_on_real_files_has_their_tools_totals(shared, tool):
    tasks = {task for _, task in TOTALS[tool]}
    metric = "suite.task_mean" if len(tasks) > 1 else "consistency.pass_rate"
    rows = json.loads(jurybox("analyze", shared / "formats" / tool).stdout)["metrics"]
    found = {
        (row["scope"]["subject"], row["scope"].get("task", min(tasks))): row["value"]
        for row in rows
        if row["metric"] == metric and "slice" not in row["scope"]
    }
    assert found == pytest.approx(TOTALS[tool], abs=5e-5)


@pytest.mark.parametrize("tool", TOTALS)
def test_real_files_give_their_tools_totals_and_the_same_by_name_alone(shared, tool):
    folder = shared / "formats" / tool
    dataset = read(folder)
    assert task_means(dataset) == pytest.approx(TOTALS[tool], abs=5e-5)
    assert not dataset.runs.failed.any()
    paths = [path for path in folder.rglob("*") if path.is_file()]
    named = [(file.name, path) for file in dataset.inputs for path in paths if str(path).endswith(f"/{file.name}")]
    assert contents(load_named(named, Settings())) == contents(dataset)


@pytest.mark.parametrize(
    ("metric", "means"), [("byte_perplexity", (1.0033, 1.0038)), ("bits_per_byte", (0.0047, 0.0054))]
)
def test_the_other_measures_of_a_whole_text(shared, metric, means):
    dataset = read(*(shared / "formats/lm-eval-perplexity").rglob("samples_text*"), scorer=metric)
    assert task_means(dataset) == pytest.approx(by_model("text_rolling", *means), abs=5e-5)
    assert {run.raw_output for run in runs_of(dataset)} == {None}


def test_a_groups_tasks_keep_their_ids_and_a_part_of_it_is_not_given_its_name(shared):
    folder = shared / "formats/lm-eval-group"
    runs = read(folder).runs
    assert "arith_add/7" in runs.problem.names
    assert runs.slice.names == ["arith_add", "arith_mod", "arith_mul", "arith_sub"]
    means = task_means(read(*folder.rglob("samples_arith_m*"), *folder.rglob("samples_arith_add*")))
    assert means == pytest.approx(by_model("arith_product", 11 / 24, 10 / 24) | by_model("arith_add", 0.4, 16 / 30))


def grouped(day, model, small, large, total):
    results = {"a": {"acc,none": np.mean(small)}, "b": {"acc,none": np.mean(large)}, "g": {"acc,none": total}}
    sizes = {"n-samples": {"a": {"effective": len(small)}, "b": {"effective": len(large)}}}
    tree = {"all": ["g"], "g": ["a", "b"]}
    for task, grades in (("a", small), ("b", large)):
        rows = [document(place, acc=acc) for place, acc in enumerate(grades)]
        evaluation(day, rows, task, results=results, group_subtasks=tree, model_name=model, **sizes)


def test_totals_that_fit_either_weighting_take_that_of_the_other_models():
    grouped(1, "even", [1], [1, 1, 1], 1)
    grouped(2, "uneven", [1], [0, 0, 0], 0.5)
    dataset = read("out")
    assert task_means(dataset) == pytest.approx({("even", "g"): 1, ("uneven", "g"): 0.5})
    assert dataset.runs.problem_weight == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3] * 2)


def test_a_group_whose_figure_is_no_mean_stays_several_tasks():
    grouped(1, "m", [1], [0, 0, 0], 0.9)
    assert read("out").runs.task.names == ["a", "b"]


def test_inspect_logs_of_several_tasks_are_a_suite():
    dataset = read(inspect_logs(([sample(1), sample(2)], {}), ([sample(1, {"match": "I"})], {"task": "u"})))
    assert task_means(dataset) == {("m", "t"): 1, ("m", "u"): 0}
    assert dataset.runs.problem.names == ["t/1", "t/2", "u/1"]


def test_swe_bench_instances_that_were_never_submitted_are_counted_beside_it(shared):
    dataset = read(shared / "formats/swebench/agentless.all_swe_bench_verified.json")
    assert (len(dataset.runs), [entry.count for entry in dataset.left_out]) == (300, [200])


def test_terminal_bench_counts_each_trial_once_and_a_null_as_unresolved():
    trials = [
        {"id": f"id{place}", "trial_name": f"{task}.{place}", "task_id": task, "instruction": "Do it."}
        | {"is_resolved": resolved, "failure_mode": "unset"}
        for place, (task, resolved) in enumerate([("a", True), ("a", None), ("b", False), ("b", None)])
    ]
    save("runs/1/results.json", json.dumps({"results": trials, "accuracy": 0.25}, indent=4))
    for trial in trials:
        save(f"runs/1/{trial['task_id']}/{trial['trial_name']}/results.json", json.dumps(trial, indent=4))
    metadata = {"run_id": "1", "agent_name": "terminus", "model_name": "m", "n_concurrent_trials": 4}
    save("runs/1/run_metadata.json", json.dumps(metadata | {"dataset_name": "core"}, indent=4))
    for given in ("runs", "runs/1/results.json"):
        assert task_means(read(given)) == {("terminus + m", "core"): 0.25}
        assert len(read(given).runs) == 4


@pytest.mark.parametrize("kind", ["result", "score"])
def test_either_of_bfcls_files_finds_the_other(shared, kind):
    path = shared / "formats/bfcl" / kind / BFCL_MODEL / f"BFCL_v3_simple_{kind}.json"
    dataset = read(path)
    assert task_means(dataset) == {(BFCL_MODEL, "simple"): pytest.approx(0.8)}
    assert [run.passed for run in runs_of(dataset) if run.problem_id in ("simple_7", "simple_8")] == [False, True]
    shutil.copy(path, path.name)
    if kind == "score":
        assert "result/" in faults(path.name)[0].remedy
    else:
        assert {run.passed for run in runs_of(read(path.name))} == {None}


def bfcl(top, model, failed, correct=None):
    place = f"{model}/live/BFCL_v4_live_simple"
    ids = [f"live_simple_{number}-0-0" for number in range(4)]
    save(f"{top}/result/{place}_result.json", [{"id": name, "result": [{"f": top}]} for name in ids])
    totals = {"accuracy": 0, "correct_count": 4 - failed if correct is None else correct, "total_count": 4}
    save(f"{top}/score/{place}_score.json", [totals, *({"id": name, "error": ["wrong"]} for name in ids[:failed])])


def test_bfcl_keeps_each_evaluations_scores_with_its_results():
    bfcl("one", "m", 1)
    bfcl("one", "n", 1)
    bfcl("two", "m", 3)
    assert task_means(read("one", "two")) == {("m", "live_simple"): 0.5, ("n", "live_simple"): 0.75}


def test_a_bfcl_score_file_that_was_cut_short_passes_nobody_by_omission():
    bfcl("one", "m", 1, correct=1)
    assert "1 of 4" in faults("one")[0].problem


def test_helm_counts_a_benchmarks_runs_alike_and_leaves_perturbations_out():
    def instance(number, right, **more):
        stats = [{"name": {"name": name, "split": "test"}, "mean": right} for name in ("num_bytes", "exact_match")]
        return {"instance_id": f"id{number}", "train_trial_index": 0, "stats": stats} | more

    for topic, grades in (("law", [1]), ("art", [0, 0, 0])):
        spec = {"name": f"mmlu:subject={topic}", "scenario_spec": {"args": {"subject": topic}}}
        save(f"runs/{topic}/run_spec.json", json.dumps(spec | {"adapter_spec": {"model": "m"}}))
        rows = [*map(instance, range(3), grades), instance(0, 1, perturbation={"name": "typos"})]
        save(f"runs/{topic}/per_instance_stats.json", json.dumps(rows, indent=2))
    dataset = read("runs")
    assert (task_means(dataset), len(dataset.runs)) == ({("m", "mmlu (test)"): pytest.approx(0.5)}, 4)


def test_helms_other_splits_stay_out_of_the_mean_of_tasks(shared):
    runs = read(shared / "formats/helm").runs
    assert sorted(runs.task.among(runs.task_weight == 0)) == ["mmlu (valid)", "narrative_qa (valid)"]


def test_evalscope_repeats_judges_and_directions():
    def review(index, value, **score):
        return {
            "index": index,
            "target": ["x"],
            "sample_score": {"group_id": index // 2, "score": {"value": value} | score},
        }

    judged = {"metadata": {"source": "llm_judge", "model": "j"}}
    save("o/reviews/m/qa_all.jsonl", [review(index, {"acc": index % 2}, **judged) for index in range(4)])
    save("o/reviews/m/asr_test_clean.jsonl", [review(0, {"wer": 0.0}), review(2, {"wer": 1.0})])
    metric = {"identity": {"name": "wer"}, "semantics": {"direction": "lower_is_better"}}
    save("o/reports/m/asr.json", json.dumps({"dataset_name": "asr", "model_name": "m", "metrics": [metric]}))
    dataset = read("o/reviews")
    assert task_means(dataset) == {("m", "asr"): 0.5, ("m", "qa_all"): 0.5}
    assert (len(dataset.runs.problem.names), dataset.runs.score_better.names) == (4, ["lower"])
    assert [(one.judge, one.verdict) for one in verdicts_of(dataset)] == [("j", False), ("j", True)] * 2
    assert set(dataset.items.label.tolist()) == {-1}


@pytest.mark.parametrize("name", ["evalscope/reports/*/math_500.json", "helm/mmlu*/stats.json"])
def test_a_tools_totals_are_refused_with_what_to_give_instead(shared, name):
    (fault,) = faults(*(shared / "formats").glob(name))
    assert "folder" in fault.remedy and "--map" not in fault.remedy


@pytest.mark.parametrize("size", [{}, {"num": 40}])
def test_no_flags_are_advised_that_would_read_any_tools_totals_as_runs(size):
    parts = [{"name": name, "score": 0.5} | size for name in ("algebra", "geometry")]
    save("in/report.json", json.dumps({"subsets": parts}))
    with pytest.raises(NoRecordsError) as raised:
        read(Path("in"))
    assert ("--map" in str(raised.value)) == (not size)


def test_skipping_is_not_advised_where_only_failures_would_be_left():
    failures = [{"id": place, "model_name": "m", "error": "wrong value"} for place in range(3)]
    (fault,) = faults(save("scores.jsonl", [{"mean": 0.8}, *failures]))
    assert "--skip-bad-lines" not in fault.remedy
