"""The small logs in ../shared/cases that are easy to misread."""

import numpy as np
import pytest

from support.reading import faults, read

JUDGE_CALLS = {
    "fields": {
        "item_id": "custom_id",
        "judge": "response.body.model",
        "verdict": "response.body.choices.0.message.content",
    }
}
ANTHROPIC_CALLS = {
    "fields": {"item_id": "custom_id", "judge": "result.message.model", "verdict": "result.message.content.-1.text"}
}
NONE = -1


@pytest.mark.parametrize(
    ("name", "settings", "right"),
    [
        ("lm-eval-filters", {}, {"passed": [0] * 4, "run_index": [0] * 4}),
        ("lm-eval-revisions", {}, {"subjects": 2, "passed": [0] * 4 + [1] * 4}),
        ("lm-eval-old-metric", {}, {"passed": [1] * 4}),
        ("lm-eval-two-tasks", {"scorer": "exact_match,flex"}, {"passed": [1] * 8, "subjects": 1}),
        ("inspect-other-questions", {}, {"problems": 4, "subjects": 1}),
        ("inspect-first-sample", {}, {"passed": [NONE, 1, 0, 0]}),
        ("inspect-roles", {}, {"judges": ["mockllm/lenient", "mockllm/strict"], "subjects": 1}),
        ("inspect-custom-grader", {}, {"judges": ["mockllm/j1", "mockllm/judge"], "labels": [NONE] * 4}),
        ("inspect-no-grade", {}, {"verdicts": [1, NONE, 1, NONE]}),
        ("promptfoo-any-of.json", {}, {"passed": [1, NONE, 1], "labels": [1, 1]}),
        ("promptfoo-grader-error.jsonl", {}, {"verdicts": [NONE] * 3}),
        ("batch-rulings.jsonl", JUDGE_CALLS, {"verdicts": [1, 0, 0, 1, 1]}),
        ("batch-expired.jsonl", JUDGE_CALLS, {"verdicts": [1], "left_out": [1], "passed": []}),
        ("anthropic-batch.jsonl", {}, {"failed": [False, False, True, True], "subjects": 1}),
        ("deepeval.json", {}, {"passed": [1, 0], "verdicts": [1, 0, 1, 0], "labels": [NONE] * 2}),
    ],
)
def test_each_case_gives_its_right_result(shared, name, settings, right):
    check(read(shared / "cases/logs" / name, **settings), right)


@pytest.mark.parametrize(
    ("name", "settings", "right"),
    [
        ("deepeval-expectations", {}, {"pass_rate": 0.8, "runs": 10, "judges": ["scripted (Expectations)"]}),
        ("inspect-rescored", {}, {"pass_rate": 0, "runs": 6}),
        ("inspect-headline.eval", {}, {"pass_rate": 0.5}),
        ("inspect-cascade.eval", {}, {"pass_rate": 1, "verdicts": [1] * 3}),
        ("inspect-retries", {}, {"subjects": 1, "runs": 12}),
        ("inspect-shards", {}, {"runs": 6, "pass_rate": 0.5}),
        ("inspect-cached", {}, {"runs": 6, "pass_rate": 0.5}),
        ("lm-eval-lambada", {}, {"better": ["lower"], "lowest": "strong"}),
        ("every-eval-lower-is-better", {}, {"better": ["lower"], "lowest": "clean"}),
        ("promptfoo-real-rejections.json", {}, {"pass_rate": 0.5, "runs": 4}),
        ("batch-cut-off.jsonl", JUDGE_CALLS, {"verdicts": [1, NONE, NONE]}),
        ("batch-refusal.jsonl", ANTHROPIC_CALLS, {"verdicts": [1, NONE, NONE]}),
    ],
)
def test_each_readers_case_gives_its_right_result(shared, name, settings, right):
    check(read(shared / "cases/readers" / name, **settings), right)


def test_the_later_scoring_stands_whatever_the_logs_are_called(shared, tmp_path):
    for name, log in zip("ba", sorted((shared / "cases/readers/inspect-rescored").iterdir()), strict=True):
        (tmp_path / f"{name}.eval").write_bytes(log.read_bytes())
    assert [file.name for file in read(tmp_path).inputs] == ["a.eval"]


def test_tests_whose_variables_were_stripped_are_not_read_as_repeats(shared):
    (fault,) = faults(shared / "cases/readers/promptfoo-stripped-vars.json")
    assert "PROMPTFOO_STRIP_TEST_VARS" in fault.remedy


def check(dataset, right):
    runs, verdicts = dataset.runs, dataset.verdicts
    means = {name: runs.score[runs.subject.equals(name)].mean() for name in runs.subject.names}
    found = {
        "runs": len(runs),
        "pass_rate": (runs.passed == 1).sum() / max(len(runs), 1),
        "better": runs.score_better.names,
        "lowest": min(means, key=means.get, default=None),
        "passed": runs.passed,
        "failed": runs.failed,
        "run_index": runs.run_index,
        "subjects": len(runs.subject.names),
        "problems": len(runs.problem.names),
        "judges": verdicts.judge.names,
        "verdicts": verdicts.verdict,
        "labels": dataset.items.label,
        "left_out": [entry.count for entry in dataset.left_out],
    }
    assert {key: np.asarray(found[key]).tolist() for key in right} == right
