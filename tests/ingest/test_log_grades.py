"""What other tools' scores become: rulings, gold labels, numbers, or nothing."""

import itertools
import json
import math

import numpy as np
import pytest

from support.logs import assertion, document, evaluation, inspect_logs, result, sample
from support.reading import faults, read, runs_of, save, verdicts_of


def passed(dataset):
    return [one.passed for one in runs_of(dataset)]


def rulings(dataset):
    return [(one.judge, one.verdict) for one in verdicts_of(dataset)]


def labels(dataset):
    return [{1: True, 0: False}.get(label) for label in dataset.items.label.tolist()]


def inspect(*samples, **spec):
    return inspect_logs((list(samples), spec))


def test_an_invalidated_sample_is_no_run_no_ruling_and_no_failed_call():
    scores = {"match": "C", "model_graded_qa": "C"}
    dataset = read(inspect(sample(1, scores, invalidation={"reason": "leaked"}), sample(2, scores)))
    assert (passed(dataset), dataset.runs.failed.tolist(), len(dataset.verdicts)) == ([True], [False], 1)
    assert [entry.count for entry in dataset.left_out] == [1]


@pytest.mark.parametrize(
    "failure", [{"explanation": "Grade not found in model output: hm"}, {"reason": "grader_failed"}]
)
def test_a_graders_failure_is_no_rejection_and_no_failed_run(failure):
    dataset = read(
        inspect(sample(1, {"model_graded_qa": {"value": "I"} | failure}), sample(2, {"model_graded_qa": "I"}))
    )
    assert passed(dataset) == [verdict for _, verdict in rulings(dataset)] == [None, False]


def test_an_edited_score_grades_the_run_and_the_judge_keeps_its_own_word():
    edited = {"value": "C", "history": [{"value": "I"}, {"value": "C"}]}
    dataset = read(inspect(sample(scores={"model_graded_qa": edited})))
    assert (passed(dataset), rulings(dataset)) == ([True], [("model_graded_qa", False)])


def test_a_scorer_that_skips_the_first_sample_still_decides():
    dataset = read(inspect(sample(1, {"model_graded_qa": "C"}), sample(2, {"rare": False, "model_graded_qa": "C"})))
    assert passed(dataset) == labels(dataset) == [None, False]


CALL = {"event": "model", "model": "m"}


@pytest.mark.parametrize(
    "evidence",
    [
        {"events": [{"event": "span_begin", "type": "scorer", "name": "own", "id": "1"}, CALL]},
        {"events": [{"event": "step", "type": "scorer", "action": "begin", "name": "own"}, CALL]},
        {"model_usage": {"m": {}, "j": {}}},
    ],
)
def test_a_scorer_that_calls_a_model_is_a_judge_and_never_gold(evidence):
    dataset = read(inspect(sample(scores={"own": "C", "match": "I"}, **evidence)))
    assert (passed(dataset), labels(dataset), dataset.verdicts.verdict.tolist()) == ([False], [False], [1])
    assert labels(read(inspect(sample(scores={"own": "C"}, **evidence)))) == [None]


def test_a_model_that_the_solver_called_makes_no_scorer_a_judge():
    span = {"event": "span_begin", "type": "scorer", "name": "own", "id": "1"}
    events = [CALL | {"model": "user"}, span, {"event": "span_end", "id": "1"}, CALL]
    dataset = read(inspect(sample(scores={"own": "C"}, events=events, model_usage={"m": {}, "user": {}})))
    assert len(dataset.verdicts) == 0


def test_one_of_a_graders_several_values_is_no_gold():
    dataset = read(inspect(sample(scores={"own": {"value": {"right": "C"}, "metadata": {"grading": []}}})))
    assert (passed(dataset), labels(dataset)) == ([True], [None])


def test_a_role_with_several_models_is_a_panel():
    score = {"value": "C", "metadata": {"panel": {"votes": ["C", "I"]}}}
    roles = {"grader": [{"model": "a"}, {"model": "b"}]}
    dataset = read(inspect(sample(scores={"model_graded_qa": score}), model_roles=roles))
    assert rulings(dataset) == [("a", True), ("b", False)]


def test_partial_credit_is_a_score_until_the_user_rounds_it():
    log = inspect(*(sample(place, {"s": grade}) for place, grade in enumerate("CPI", 1)))
    assert (passed(read(log)), read(log).runs.score.tolist()) == ([None] * 3, [1, 0.5, 0])
    assert passed(read(log, reject=("P",))) == [True, False, False]
    assert passed(read(log, threshold=0.5)) == [True, True, False]


def test_a_judges_numbers_are_no_rulings_without_a_threshold():
    log = inspect(*(sample(place, {"match": "C", "model_graded_qa": value}) for place, value in enumerate([1, 4], 1)))
    assert [(one.verdict, one.score) for one in verdicts_of(read(log))] == [(None, 1), (None, 4)]
    assert read(log, threshold=3).verdicts.verdict.tolist() == [0, 1]


def test_a_word_that_is_no_grade_is_still_refused():
    (fault,) = faults(inspect(sample(1, {"s": 0.5}), sample(2, {"s": "maybe"})))
    assert "sample 2" in fault.problem


def test_inspect_references_costs_latencies_and_cut_off_replies_are_kept():
    output = {"choices": [{"message": {"content": "x"}, "stop_reason": "max_tokens"}]}
    usage = {"m": {"total_cost": 0.25}, "j": {"total_cost": 9}}
    dataset = read(inspect(sample(target=["a", "b"], output=output, model_usage=usage, total_time=1.5)))
    runs = dataset.runs
    assert (runs.cost[0], runs.elapsed_ms[0], runs.cut_off[0]) == (0.25, 1500, True)
    assert dataset.problems["t/1"].reference == ("a", "b")


def test_lm_eval_fractions_are_scores_and_give_no_pass_rate_of_the_whole_ones():
    out = evaluation(1, [document(place, metrics=["f1"], f1=f1) for place, f1 in enumerate([1.0, 0.4, 0.0])])
    assert (passed(read(out)), read(out).runs.score.tolist()) == ([None] * 3, [1, 0.4, 0])
    assert passed(read(out, threshold=0.3)) == [True, True, False]


def test_f1_is_kept_beside_exact_match_and_where_it_happens_to_be_whole():
    dataset = read(evaluation(1, [document(metrics=["acc", "f1"], acc=0.0, f1=0.4)]))
    assert (passed(dataset), dataset.runs.score.tolist()) == ([False], [0.4])
    dataset = read(evaluation(1, [document(metrics=["f1"], f1=1.0)]))
    assert (passed(dataset), dataset.runs.score.tolist()) == ([True], [1])
    assert math.isnan(read(evaluation(1, [document()])).runs.score[0])


def test_lm_eval_likelihoods_may_have_only_a_score():
    dataset = read(evaluation(1, [document(resps=[[["-1", "False"]], [["-2", "False"]]], acc=0.3)]))
    assert (dataset.runs.score.tolist(), dataset.problems["t/0"].reference) == ([0.3], None)


def test_lm_eval_references_are_the_lists_that_the_harness_wrote_as_text():
    rows = [document(0, doc={"answer": {"aliases": ["a", "b"]}}, target="['a', 'b']"), document(1, target="[1]")]
    assert [one.reference for one in read(evaluation(1, rows)).problems.values()] == [("a", "b"), "[1]"]


def test_lm_eval_rows_that_name_no_filter_or_metric():
    rows = [
        {name: value for name, value in document(place).items() if name not in ("filter", "metrics", "acc")}
        | {"doc_hash": "h", "strict_acc": right}
        for right in (False, True)
        for place in range(2)
    ]
    out = evaluation(1, rows, of_task={"filter_list": [{"name": "strict"}, {"name": "loose"}]})
    assert passed(read(out)) == [False, False]
    assert passed(read(out, scorer="strict_acc,loose")) == [True, True]


def test_an_lm_eval_metric_named_for_a_judge_is_no_gold():
    dataset = read(evaluation(1, [document(metrics=["llm_judge"], llm_judge=1)]))
    assert (passed(dataset), labels(dataset)) == ([True], [None])


def test_a_scorer_applies_to_the_logs_that_have_it():
    evaluation(1, [document(metrics=["acc", "acc_norm"], acc_norm=0.0)], task="a")
    sources = evaluation(2, [document()], task="b"), inspect(sample())
    assert passed(read(*sources, scorer="acc_norm")) == [False, True, True]
    assert len(faults(*sources, scorer="misspelt")) == 3


def promptfoo(*rows):
    return read(save("results.jsonl", list(rows)))


@pytest.mark.parametrize(
    ("kind", "reason", "verdict"),
    [
        ("factuality", "API error: 429 Too Many Requests", None),
        ("factuality", "Factuality checker output did not match expected format: hm", None),
        ("context-recall", "No output", None),
        ("model-graded-closedqa", "socket hang up", None),
        ("model-graded-closedqa", "Model grader produced a malformed response:\nhm", None),
        ("model-graded-closedqa", "The submission does not meet the criterion:\nN", False),
        ("llm-rubric", "Error handling is missing.", False),
        ("llm-rubric", "No output is printed.", False),
    ],
)
def test_a_promptfoo_graders_error_rules_on_nothing(kind, reason, verdict):
    dataset = promptfoo(result(False, assertion("contains", True), assertion(kind, False, reason)))
    assert (rulings(dataset), passed(dataset), labels(dataset)) == ([(kind, verdict)], [verdict], [True])
    assert passed(promptfoo(result(False, assertion("contains", False), assertion(kind, False, reason)))) == [False]


def test_an_assertion_of_weight_0_is_neither_ruling_nor_gold_nor_grade():
    unweighted = [assertion(kind, True, weight=0) for kind in ("contains", "llm-rubric")]
    dataset = promptfoo(result(True, *unweighted))
    assert (rulings(dataset), labels(dataset), passed(dataset)) == ([("llm-rubric", None)], [None], [None])
    assert passed(promptfoo(result(True, *unweighted, assertion("equals", True)))) == [True]


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.7, 1])
def test_gold_under_a_threshold_ignores_the_judge_and_never_contradicts_a_pass(threshold):
    for heavy, light in itertools.product([False, True], repeat=2):
        coded, found, outcomes = [assertion("contains", heavy, weight=2), assertion("regex", light)], set(), set()
        for vote in (False, True):
            score = (2 * heavy + light + vote) / 4
            row = result(score >= threshold, *coded, assertion("llm-rubric", vote), score=score, threshold=threshold)
            found.update(labels(promptfoo(row)))
            outcomes.add(score >= threshold)
        assert found == (outcomes if len(outcomes) == 1 else {(heavy and light) or None})


def test_a_set_or_a_script_counts_as_a_whole():
    parts = [assertion("contains", True), assertion("contains", False)]
    any_of = {"pass": True, "score": 0.5, "componentResults": parts, "metadata": {"assertionSet": {"threshold": 0.5}}}
    for whole in (any_of, assertion("javascript", True) | {"componentResults": parts}):
        assert labels(promptfoo(result(False, whole, *parts, assertion("llm-rubric", False)))) == [True]


@pytest.mark.parametrize(
    "check", [assertion("similar", True), assertion("python", True) | {"tokensUsed": {"total": 9}}]
)
def test_no_models_grade_in_promptfoo_is_gold(check):
    dataset = promptfoo(result(True, check))
    assert (passed(dataset), labels(dataset)) == ([True], [None])


def test_promptfoo_scores_references_and_cut_off_replies_are_kept():
    cut = {"response": {"output": "x", "finishReason": "length"}}
    expects = {"assert": [{"type": "equals", "value": "4"}]}
    dataset = promptfoo(result(False, assertion("equals", False), score=0.25, **expects) | cut)
    assert (dataset.runs.score.tolist(), dataset.runs.cut_off.tolist()) == ([0.25], [True])
    assert [problem.reference for problem in dataset.problems.values()] == ["4"]
    assert np.isnan(promptfoo(result(True, assertion("equals", True))).runs.score).all()


def test_a_metric_where_lower_is_better_says_so_and_is_never_a_pass():
    rows = [document(place, metrics=["toxic"], toxic=toxic) for place, toxic in enumerate([1, 0])]
    out = evaluation(1, rows, higher_is_better={"t": {"toxic": False}})
    runs = read(out).runs
    assert (runs.score.tolist(), runs.score_better.names, passed(read(out))) == ([1, 0], ["lower"], [None, None])
    assert passed(read(out, threshold=0.5)) == [False, True]


def test_models_are_graded_by_one_score_in_whatever_order_their_logs_list_them():
    logs = ([sample(scores={"a": "I", "b": "C"})], {}), ([sample(scores={"b": "C", "a": "I"})], {"model": "n"})
    assert passed(read(inspect_logs(*logs))) == [False, False]


def test_a_task_that_is_scored_only_as_a_whole_does_not_spoil_its_folder():
    evaluation(1, [document(resps=[[["-1", "False"]], [["-2", "False"]]], metrics=["mcc"], mcc=[0, 1])], task="cola")
    dataset = read(evaluation(2, [document(metrics=["bleu", "acc"], bleu=["a", "b"])]))
    assert (passed(dataset), [entry.count for entry in dataset.left_out]) == ([True], [1])


def test_a_stripped_output_is_no_answer():
    stripped = {"response": {"output": "[output stripped]"}}
    dataset = promptfoo(result(False, assertion("equals", False)) | stripped, result(True, **{"assert": []}) | stripped)
    assert [(one.raw_output, one.passed) for one in runs_of(dataset)] == [(None, False)]
    assert [entry.count for entry in dataset.left_out] == [1]


def test_a_promptfoo_grade_stands_beside_an_error():
    row = result(True, assertion("equals", True)) | {"response": {"output": "x", "error": "the stream broke"}}
    assert passed(promptfoo(row)) == [True]


def deepeval(*metrics):
    case = {"name": "t", "input": "q", "actualOutput": "a", "success": True, "metricsData": list(metrics)}
    return read(save("run.json", json.dumps({"testCases": [case], "testPassed": 1})))


@pytest.mark.parametrize(
    "metric",
    [
        {"name": "Agent Loop Detection"},
        {"name": "Response Latency"},
        {"name": "Tool Correctness", "evaluationModel": "j", "reason": "No available tools were provided to assess"},
    ],
)
def test_a_deepeval_metric_that_asks_no_model_is_no_judge(metric):
    judge = {"name": "Bias", "evaluationModel": "j", "success": True}
    assert rulings(deepeval(metric | {"success": True}, judge)) == [("j (Bias)", True)]


@pytest.mark.parametrize(("score", "better"), [(0.1, "lower"), (0.9, "higher")])
def test_a_deepeval_score_is_better_on_the_side_where_it_passes(score, better):
    metric = {"name": "Toxicity", "success": True, "score": score, "threshold": 0.5}
    assert deepeval(metric).runs.score_better.names == [better]


def test_epochs_from_the_cache_are_repeats_where_their_replies_differ_in_id():
    def cached(epoch, reply):
        output = {"choices": [{"message": {"id": reply, "content": "x"}}]}
        return sample(epoch=epoch, output=output, events=[CALL | {"cache": "read"}])

    assert len(read(inspect(cached(1, "a"), cached(2, "b"), cached(3, "a"))).runs) == 2


def test_replies_that_lm_eval_played_back_count_once():
    for day in (1, 2):
        evaluation(day, [document()], config={"use_cache": "cache.db"})
    assert len(read("out").runs) == 1
