"""Small made-up logs in the layouts of other tools."""

import json

from support.reading import save


def sample(number=1, scores=None, asks=None, **fields):
    """An Inspect AI sample. A score may be given by its value alone."""
    scores = {"match": "C"} if scores is None else scores
    return {
        "id": number,
        "epoch": 1,
        "input": f"Say {asks or number}.",
        "target": str(asks or number),
        "output": {"choices": [{"message": {"content": "x"}}]},
        "scores": {name: score if isinstance(score, dict) else {"value": score} for name, score in scores.items()},
    } | fields


def inspect_logs(*logs):
    """Save each pair of samples and entries of `eval` as a log, and return their folder."""
    for place, (samples, spec) in enumerate(logs):
        log = {"status": "success", "eval": {"task": "t", "model": "m", "task_id": f"id{place}"} | spec}
        save(f"logs/{place}.json", json.dumps(log | {"samples": samples}))
    return "logs"


def document(number=0, asks=None, examples="", **fields):
    """A row of lm-evaluation-harness."""
    text = f"Q{number if asks is None else asks}"
    return {
        "doc_id": number,
        "doc": {"question": text},
        "target": "1",
        "arguments": {"gen_args_0": {"arg_0": examples + text, "arg_1": {}}},
        "resps": [["1"]],
        "filtered_resps": ["1"],
        "filter": "none",
        "metrics": ["acc"],
        "acc": 1.0,
    } | fields


def evaluation(day, rows, task="t", arguments="", shots=0, of_task=None, **results):
    """Save one evaluation of lm-evaluation-harness, and return its folder."""
    date = f"2026-01-0{day}T00-00-00"
    given = f"pretrained=m,{arguments}" if isinstance(arguments, str) else {"pretrained": "m"} | arguments
    totals = {"results": {}, "configs": {task: of_task or {}}, "n-shot": {task: shots}, "model_name": "m", "date": day}
    save(f"out/results_{date}.json", [totals | {"config": {"model_args": given}} | results])
    save(f"out/samples_{task}_{date}.jsonl", rows)
    return "out"


def assertion(kind, passed, reason="why", **settings):
    return {"pass": passed, "score": float(passed), "reason": reason, "assertion": {"type": kind} | settings}


def result(success, *assertions, score=None, **test_case):
    """A row of promptfoo."""
    score = float(success) if score is None else score
    return {
        "success": success,
        "score": score,
        "provider": {"id": "m"},
        "prompt": {"label": "p"},
        "testCase": {"vars": {"q": 1}} | test_case,
        "response": {"output": "x"},
        "gradingResult": {"pass": success, "score": score, "componentResults": list(assertions)},
    }
