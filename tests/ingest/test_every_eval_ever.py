import pytest

from support.reading import read, runs_of, save, verdicts_of


def row(sample="1", score=1.0, answer="x", **fields):
    return {
        "schema_version": "0.3.0",
        "evaluation_id": "e",
        "model_id": "m",
        "evaluation_name": "t",
        "sample_id": sample,
        "input": {"raw": f"Q{sample}", "reference": ["x"]},
        "output": {"raw": [answer]},
        "evaluation": {"score": score, "is_correct": score > 0},
    } | fields


def aggregate(evaluation_id="e", **result):
    head = {"schema_version": "0.3.0", "evaluation_id": evaluation_id, "model_info": {}}
    return [head | {"evaluation_results": [{"evaluation_name": "t"} | result]}]


def found(dataset):
    return [(one.problem_id, one.run_index, one.passed) for one in runs_of(dataset)]


def test_the_real_samples_have_one_right_answer_in_ten(shared):
    dataset = read(shared / "formats/every-eval-ever")
    assert (dataset.runs.subject.names, sorted(dataset.runs.passed.tolist())) == (["openai/gpt2"], [0] * 9 + [1])
    assert dataset.problems["mmlu/id147"].reference == ("internalmeaning",)
    assert dataset.runs.elapsed_ms[dataset.runs.problem.names.index("mmlu/id147")] == pytest.approx(680.367, abs=0.001)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"evaluation_result_id": "exact_match:test"}, {"evaluation_result_id": "f1:test"}),
        ({}, {"evaluation_name": "t_f1"}),
        ({}, {}),
        ({}, {"evaluation_name": "t/loose", "metadata": {"filter": "loose"}}),
    ],
)
def test_a_row_for_each_metric_is_no_repeat(first, second):
    dataset = read(save("s.jsonl", [row(score=0.0, **first), row(score=0.4, **second)]))
    assert (found(dataset), dataset.runs.score.tolist()) == ([("t/1", 0, False)], [0.4])


def test_epochs_and_other_answers_are_repeats():
    epochs = [row(score=float(epoch < 10), metadata={"epoch": str(epoch)}) for epoch in (10, 2)]
    assert found(read(save("a.jsonl", epochs))) == [("t/1", 0, True), ("t/1", 1, False)]
    assert len(read(save("b.jsonl", [row(), row(), row(answer="y")])).runs) == 3


def test_is_correct_counts_only_for_a_metric_that_is_yes_or_no():
    dataset = read(save("a.jsonl", [row("1", 1.0), row("2", 0.1)]))
    assert (dataset.runs.passed.tolist(), dataset.runs.score.tolist()) == ([-1, -1], [1, 0.1])
    assert read("a.jsonl", threshold=0.5).runs.passed.tolist() == [1, 0]
    unclaimed = row(evaluation={"score": 1.0, "is_correct": False})
    assert read(save("b.jsonl", [unclaimed])).runs.passed.tolist() == [1]


def test_errors_and_conversations():
    messages = [
        {"role": "assistant", "content": "a", "tool_calls": [{"name": "f"}]},
        {"role": "assistant", "content": "b"},
    ]
    talk = row("2", output=None, messages=messages, metadata={"stop_reason": "max_tokens"})
    dataset = read(save("s.jsonl", [row(score=0.0, error="timeout"), talk]))
    assert [(one.error, one.raw_output, one.passed) for one in runs_of(dataset)] == [
        ("timeout", None, False),
        (None, "b", True),
    ]
    assert dataset.runs.cut_off.tolist() == [False, True]


def test_a_models_grade_is_a_verdict_and_no_gold():
    told = read(save("a.jsonl", [row(answer_attribution=[{"extraction_method": "llm_judge"}])]))
    totals = save("totals.json", aggregate(metric_config={"llm_scoring": {"judges": [{}]}}))
    for dataset in (told, read(save("b.jsonl", [row()]), totals)):
        assert ([one.verdict for one in verdicts_of(dataset)], dataset.items.label.tolist()) == ([True], [-1])


def test_the_aggregate_files_tell_setups_apart():
    for name, heat in (("a", 0), ("b", 0), ("c", 1)):
        save(f"all/{name}_samples.jsonl", [row(evaluation_id=name)])
        arguments = {"temperature": heat, "execution_command": name}
        save(f"all/{name}.json", aggregate(name, generation_config={"generation_args": arguments}))
    assert [(one.subject, one.run_index) for one in runs_of(read("all"))] == [
        ("m", 0),
        ("m", 1),
        ("m (temperature=1)", 0),
    ]


def test_a_field_map_still_reads_the_rows_as_it_says():
    fields = {"problem_id": "sample_id", "passed": "evaluation.is_correct"}
    assert found(read(save("s.jsonl", [row()]), fields=fields)) == [("1", 0, True)]
