"""Simulated logs of several tasks. tests/release/frozen/0.2.0/tasks.zip holds 0.2.0's report of each."""

from support.logs import document, evaluation, inspect_logs, sample
from support.reading import save


def plain(sizes, *, restart=True, judged=False, described=False):
    """Records of these tasks, each with this many problems."""
    records = []
    for place, (task, size) in enumerate(sizes.items()):
        for number in range(size):
            about = {"task": task, "problem_id": number if restart else f"{task}-{number}", "simulated": True}
            run, passed = about | {"subject": "m", "run_index": 0}, (number + place) % 3 > 0
            records.append(run | {"raw_output": str(number), "passed": passed, "score": number / size})
            records += [run | {"judge": "j", "verdict": passed or number == 0}] if judged else []
            records += [about | {"prompt": f"Solve {task} {number}."}] if described else []
    return records


def _lm_eval():
    for day, task in enumerate(["gsm8k", "arc"], 1):
        evaluation(day, [document(number, acc=float((number + day) % 2)) for number in range(6)], task=task)
    return "out"


def _inspect():
    samples = [sample(number, {"match": "CI"[number % 2], "model_graded_qa": "C"}) for number in range(1, 7)]
    return inspect_logs((samples, {"task": "gsm8k"}), (samples[:4], {"task": "arc"}))


LOGS = {
    "restarting": lambda: save("r.jsonl", plain({"gsm8k": 8, "arc": 5})),
    "distinct": lambda: save("r.jsonl", plain({"gsm8k": 8, "arc": 5}, restart=False, judged=True)),
    "one-task": lambda: save("r.jsonl", plain({"gsm8k": 8}, judged=True, described=True)),
    "lm-eval": _lm_eval,
    "inspect": _inspect,
}
"""Each saves its logs under the working directory and returns their path."""
