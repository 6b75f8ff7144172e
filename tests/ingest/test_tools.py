"""Other tools' logs: the real files in ../shared/formats, and small made-up ones for what those lack."""

import json
import math
import zipfile

import pytest

from jurybox.records.columns import ABSENT
from support import jurybox
from support.reading import contents, faults, read, runs_of, save, verdicts_of

DATE = "2026-01-21T03-44-18.458309"


def pass_rates(*arguments):
    result = jurybox("analyze", *arguments)
    assert result.exit_code == 0, result.stderr
    rows = json.loads(result.stdout)["metrics"]
    whole = {row["metric"]: row["value"] for row in rows if row["scope"].keys() == {"subject"}}
    # Inspect's accuracy leaves out the samples that failed.
    return [whole.get("consistency.answered_pass_rate", whole["consistency.pass_rate"])]


@pytest.mark.parametrize(
    ("name", "flags", "own_rates"),
    [
        ("inspect/generated_zstd_epochs_judges.eval", [], [5 / 6]),
        ("inspect/generated_zstd_epochs_judges.eval", ["--scorer", "model_graded_qa1"], [1]),
        ("inspect/log_streaming.eval", [], [0.75]),
        ("inspect/input-task_model_graded.json", [], [1]),
        (f"lm-eval/samples_math_perturbed_full_{DATE}.jsonl", [], [0]),
        ("humaneval-evalplus/evalplus_2024_eval_results.json", [], [117 / 164]),
        ("humaneval-evalplus/evalplus_2024_eval_results.json", ["--scorer", "base"], [130 / 164]),
        ("humaneval-evalplus/evalplus_2023_eval_results.json", [], [0]),
    ],
)
def test_pass_rates_equal_the_tools_own(shared, name, flags, own_rates):
    assert pass_rates(shared / "formats" / name, *flags) == pytest.approx(own_rates)


@pytest.mark.parametrize(
    "tool", ["inspect", "promptfoo", "lm-eval", "humaneval-evalplus", "openai-batch", "every-eval-ever"]
)
def test_converted_logs_read_the_same(shared, tool):
    assert jurybox("convert", shared / "formats" / tool, "--out", "plain").exit_code == 0
    assert contents(read("plain")) == contents(read(shared / "formats" / tool))


def test_inspect_graders_and_panel_members_are_judges(shared):
    dataset = read(shared / "formats/inspect/generated_zstd_epochs_judges.eval")
    assert dataset.verdicts.judge.names == [f"mockllm/judge-{letter}" for letter in "abcde"]
    assert [found.verdict for found in verdicts_of(dataset)[:5]] == [True, None, False, False, True]
    assert dataset.items.label.tolist() == [1, 0, 1, 1, 1]
    assert dataset.runs.failed.tolist() == [False] * 5 + [True]


def test_an_inspect_grader_is_not_its_own_gold(shared):
    log = shared / "formats/inspect/input-task_model_graded.json"
    dataset = read(log)
    assert (dataset.runs.passed.tolist(), dataset.items.label.tolist()) == ([1], [ABSENT])
    assert read(log, save("gold.jsonl", [{"item_id": dataset.items.ids[0], "label": False}])).items.label.tolist() == [
        0
    ]


def inspect_log(values, task_id="one", status="success", **spec):
    answer = {
        "choices": [
            {
                "message": {
                    "content": [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "attachment://k"}]
                }
            }
        ]
    }
    samples = [
        {
            "id": 1,
            "epoch": epoch,
            "input": "q",
            "output": answer,
            "scores": {"s": {"value": value}},
            "attachments": {"k": "4"},
        }
        for epoch, value in enumerate(values, 1)
    ]
    return {"status": status, "eval": {"task": "t", "model": "m", "task_id": task_id, **spec}, "samples": samples}


def test_inspect_scores_and_contents():
    dataset = read(save("log.json", json.dumps(inspect_log(["C", "I", "N", 1.0, "yes", math.nan]))))
    assert dataset.runs.passed.tolist() == [1, 0, 0, 1, 1, ABSENT]
    assert {found.raw_output for found in runs_of(dataset)} == {"4"}


def test_inspect_retries_reruns_and_other_setups():
    logs = [
        inspect_log("I", status="error"),
        inspect_log("CC"),
        inspect_log("I", "two"),
        inspect_log("C", "three", task_args={"cot": 1}),
    ]
    for place, log in enumerate(logs):
        save(f"logs/{place}.json", json.dumps(log, indent=1))
    found = [(one.subject, one.run_index, one.passed) for one in runs_of(read("logs"))]
    assert found == [("m", 0, True), ("m", 1, True), ("m", 2, False), ("m (setup 2)", 0, True)]


def test_an_unfinished_inspect_log_is_read_with_a_warning():
    log = inspect_log("C")
    with zipfile.ZipFile("log.eval", "w") as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": log["eval"]}))
        archive.writestr("samples/1_epoch_1.json", json.dumps(log["samples"][0]))
    dataset = read("log.eval")
    assert len(dataset.runs) == 1
    assert "samples may be missing" in dataset.warnings[0]


def test_promptfoo_counts_equal_its_own_but_for_unchecked_runs(shared):
    folder = shared / "formats/promptfoo"
    dataset = read(folder / "generated_repeat3.json")
    runs = dataset.runs
    prompts = json.loads((folder / "generated_repeat3.json").read_bytes())["results"]["prompts"]
    # Under each prompt three runs have no assertion, and under the second one failed for a grader's error alone.
    for subject, ungraded in enumerate([(3, 0, 0), (3, 1, 0)]):
        counts = [
            int(chosen[runs.subject.codes == subject].sum()) + more
            for chosen, more in zip((runs.passed == 1, runs.passed == 0, runs.failed), ungraded, strict=True)
        ]
        assert counts == [prompts[subject]["metrics"][f"test{name}Count"] for name in ("Pass", "Fail", "Error")]
    assert runs.run_index.tolist() == [0, 1, 2] * 4
    assert '{"answer":4}' in [found.raw_output for found in runs_of(dataset)]
    assert [found.verdict for found in verdicts_of(dataset)] == [True, True, True, None, None]
    assert dataset.items.label.tolist() == [1, 1, 0, 0, 1]
    assert contents(read(folder / "generated_repeat3.jsonl")) == contents(dataset)
    assert contents(read(*folder.glob("generated_repeat3.*"))) == contents(dataset)


def test_promptfoo_repeats_from_its_cache_are_marked():
    row = {
        "success": True,
        "provider": {"id": "https://me:key@host/v1?key=1"},
        "vars": {},
        "response": {"output": "x", "cached": True},
    }
    assert read(save("one.jsonl", [row])).warnings == ()
    dataset = read(save("two.jsonl", [row, row | {"testIdx": 1}]))
    assert dataset.runs.cached.all()
    assert dataset.runs.subject.names == ["host/v1"]


def test_lm_eval_takes_the_model_from_the_results_beside_it(shared):
    results = shared / f"formats/lm-eval/results_{DATE}.json"
    dataset = read(results.with_name(f"samples_math_perturbed_full_{DATE}.jsonl"))
    assert dataset.runs.subject.names == [json.loads(results.read_bytes())["model_name"]]
    assert dataset.inputs == read(results.parent).inputs
    assert "--log_samples" in faults(results)[0].remedy


def lm_eval_row(resps, score=1.0, chosen="strict"):
    return {"doc_id": 0, "resps": resps, "filtered_resps": [], "filter": chosen, "metrics": ["acc"], "acc": score}


def test_lm_eval_filters_are_not_repeats():
    name = save(f"samples_gsm8k_{DATE}.jsonl", [lm_eval_row([["4"]], 0.0), lm_eval_row([["4"]], 1.0, "flexible")])
    assert [(found.problem_id, found.passed) for found in runs_of(read(name))] == [("gsm8k/0", False)]
    assert read(name, scorer="acc,flexible").runs.passed.tolist() == [1]
    assert "acc,strict" in faults(name, scorer="f1")[0].remedy


def test_lm_eval_runs_with_the_same_replies_are_repeats():
    for day in ("01", "02"):
        save(f"out/samples_gsm8k_2026-01-{day}T00-00-00.jsonl", [lm_eval_row([["4"]])])
        save(
            f"out/results_2026-01-{day}T00-00-00.json",
            [{"results": {}, "configs": {}, "n-shot": {}, "config": {}, "model_name": "m", "date": day}],
        )
    assert [(found.subject, found.run_index) for found in runs_of(read("out"))] == [("m", 0), ("m", 1)]


def test_lm_eval_gives_no_repeat_the_score_of_all():
    dataset = read(save("samples.jsonl", [lm_eval_row([["4", "5", "4"]])]), subject="m")
    assert [(found.raw_output, found.passed) for found in runs_of(dataset)] == [("4", None), ("5", None), ("4", None)]
    assert "repeats" in dataset.warnings[0]


def test_lm_eval_log_likelihoods_are_no_answers():
    dataset = read(save("samples.jsonl", [lm_eval_row([[["-1.5", "False"]], [["-0.2", "True"]]])]))
    assert [(found.raw_output, found.passed) for found in runs_of(dataset)] == [(None, True)]


def test_humaneval_problems_and_samples(shared):
    dataset = read(*(shared / "formats/humaneval-evalplus").glob("example_*"), subject="m")
    problem = dataset.problems["test/0"]
    assert (problem.entry_point, problem.language) == ("return1", "python")
    assert problem.tests == ("def check(candidate):\n    assert candidate() == 1\n\ncheck(return1)",)
    assert (runs_of(dataset)[5].run_index, runs_of(dataset)[5].raw_output) == (5, "\treturn 1")


def test_humaneval_results_stand_for_their_samples():
    samples = [{"task_id": "HumanEval/0", "completion": code} for code in ("a", "b")]
    save("out/gpt.jsonl", samples)
    save(
        "out/gpt.jsonl_results.jsonl",
        [samples[0] | {"result": "passed", "passed": True}, samples[1] | {"result": "failed: ", "passed": False}],
    )
    dataset = read("out")
    assert [(found.subject, found.passed) for found in runs_of(dataset)] == [("gpt", True), ("gpt", False)]
    assert "result" not in dataset.runs.records.fields(0)
    assert dataset.problems["HumanEval/0"].language == "python"


def test_evalplus_of_2023_has_outcomes_and_no_code():
    task = {"nfiles": 2, "base": [["success", []], ["success", []]], "plus": [["success", []], ["failed", []]]}
    dataset = read(save("m_eval_results.json", json.dumps({"eval": {"HumanEval/0": task}})))
    assert [(found.subject, found.raw_output, found.passed) for found in runs_of(dataset)] == [
        ("m", None, True),
        ("m", None, False),
    ]


def test_mbpp_in_both_editions():
    task = {
        "task_id": 11,
        "code": "def helper(): pass\ndef area(r): pass",
        "test_list": ["assert math.isclose(area(r), 1)"],
    }
    full = read(save("mbpp.jsonl", [task | {"text": "Area.", "test_setup_code": "r = 1"}])).problems["11"]
    assert (full.prompt, full.entry_point, full.tests) == ("Area.", "area", ("r = 1\nassert math.isclose(area(r), 1)",))
    sanitized = read(
        save("mbpp.json", json.dumps([task | {"prompt": "Area!", "test_imports": ["import math"]}]))
    ).problems["11"]
    assert (sanitized.prompt, sanitized.setup) == ("Area!", "import math")


def batch_line(custom_id, *texts):
    choices = [{"index": index, "message": {"content": text}} for index, text in enumerate(texts)]
    return {
        "custom_id": custom_id,
        "response": {"status_code": 200, "body": {"model": "gpt", "choices": choices[::-1]}},
        "error": None,
    }


def batch_runs(*sources, **settings):
    return [
        (one.problem_id, one.subject, one.run_index, one.raw_output or one.error)
        for one in runs_of(read(*sources, **settings))
    ]


def test_a_number_at_the_end_of_a_custom_id_is_no_repeat_unless_told(shared):
    log = shared / "formats/openai-batch/batch_output.jsonl"
    assert [found[::2] for found in batch_runs(log)] == [("request-1", 0), ("request-2", 0)]
    assert [found[::2] for found in batch_runs(log, custom_id="{problem_id}-{run_index}")] == [
        ("request", 1),
        ("request", 2),
    ]


def test_batch_repeats_choices_and_failures():
    refused = {
        "custom_id": "q-run2",
        "response": {"status_code": 400, "body": {"error": {"message": "too long"}}},
        "error": None,
    }
    save("batch/output.jsonl", [refused, batch_line("q-run1", "b"), batch_line("q-run0", "a")])
    save("batch/errors.jsonl", [{"custom_id": "q-run3", "response": None, "error": {"message": "expired"}}])
    assert batch_runs("batch") == [
        ("q", "gpt", index, text) for index, text in enumerate(["a", "b", "too long", "expired"])
    ]
    assert batch_runs(save("n.jsonl", [batch_line("q", "a", "b")])) == [("q", "gpt", 0, "a"), ("q", "gpt", 1, "b")]


def test_a_batch_of_verdicts_is_read_through_a_field_map():
    fields = {
        "item_id": "custom_id",
        "judge": "response.body.model",
        "verdict": "response.body.choices.0.message.content",
    }
    dataset = read(save("batch.jsonl", [batch_line("a", "Yes"), batch_line("b", "No")]), fields=fields)
    assert [(found.judge, found.verdict) for found in verdicts_of(dataset)] == [("gpt", True), ("gpt", False)]


def message(custom_id, text, stop_reason="end_turn"):
    content = [{"type": "thinking", "thinking": "No?"}, {"type": "text", "text": text}]
    body = {"model": "claude", "content": content, "stop_reason": stop_reason}
    return {"custom_id": custom_id, "result": {"type": "succeeded", "message": body}}


def test_anthropic_batches_of_runs():
    errored = {"custom_id": "q-run0", "result": {"type": "errored", "error": {"error": {"message": "busy"}}}}
    lines = [errored, message("q-run2", "b", "max_tokens"), message("q-run1", "a"), message("r", "c", "pause_turn")]
    dataset = read(save("results.jsonl", [*lines, {"custom_id": "s", "result": {"type": "canceled"}}]))
    assert batch_runs("results.jsonl")[:3] == [("q", "claude", *run) for run in enumerate(["busy", "a", "b"])]
    assert dataset.runs.failed.tolist() == [True, False, False, True, True]
    assert dataset.runs.cut_off.tolist() == [False, False, True, False, False]


def test_judge_calls_that_failed_are_left_out_and_counted_wherever_they_stand():
    expired = {"custom_id": "z", "response": None, "error": {"code": "batch_expired"}}
    save("batch/output.jsonl", [expired, batch_line("a", "Yes")])
    save("batch/errors.jsonl", [expired | {"custom_id": name} for name in "xy"])
    fields = {
        "item_id": "custom_id",
        "judge": "response.body.model",
        "verdict": "response.body.choices.0.message.content",
    }
    dataset = read("batch", fields=fields)
    assert (len(dataset.runs), len(dataset.verdicts), [entry.count for entry in dataset.left_out]) == (0, 1, [1, 2])
    fields |= {"judge": "result.message.model", "verdict": "result.message.content.-1.text"}
    dataset = read(
        save("a.jsonl", [{"custom_id": "z", "result": {"type": "expired"}}, message("a", "Yes.")]), fields=fields
    )
    assert (dataset.verdicts.verdict.tolist(), dataset.left_out[0].examples) == ([1], ("a.jsonl:1",))


def test_one_custom_id_on_prompts_of_other_lengths_is_no_repeat():
    for name, tokens in (("a", 5), ("b", 9), ("c", 5)):
        line = batch_line("request-1", name)
        line["response"]["body"]["usage"] = {"prompt_tokens": tokens, "completion_tokens": 1}
        save(f"batches/{name}.jsonl", [line])
    assert [found[::2] for found in batch_runs("batches")] == [
        ("request-1", 0),
        ("request-1", 1),
        ("request-1 (prompt 2)", 0),
    ]


def test_a_batchs_reply_counts_once_beside_a_file_that_joins_batches():
    lines = [batch_line(name, "x") for name in "ab"]
    for line in lines:
        line["response"]["body"]["id"] = f"chatcmpl-{line['custom_id']}"
    assert len(read(save("first.jsonl", lines[:1]), save("all.jsonl", lines)).runs) == 2
