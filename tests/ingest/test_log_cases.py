"""The small logs in ../shared/cases/logs that are easy to misread."""

import numpy as np
import pytest

from support.reading import read

JUDGE_CALLS = {
    "fields": {
        "item_id": "custom_id",
        "judge": "response.body.model",
        "verdict": "response.body.choices.0.message.content",
    }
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
    dataset = read(shared / "cases/logs" / name, **settings)
    runs, verdicts = dataset.runs, dataset.verdicts
    found = {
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
