"""Small releases to compare."""

import numpy as np

from jurybox.analyses import ANALYSES
from jurybox.analyses.assemble import make_report
from jurybox.configuration import settings_from
from jurybox.ingest import load_records
from jurybox.report import storage
from jurybox.report.diff import compare


def report_of(records, **table):
    """Through report.json, as a diff meets it."""
    settings = settings_from({"resamples": 200, "cache": False, "workers": 1, **table}, "test")
    return storage.loads(storage.dumps(make_report(load_records(records, settings), settings)), "test")


def saved(path, report):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(storage.dumps(report))
    return path


def diff_of(old, new, pairs=(), **diff_settings):
    return compare(old, new, settings_from({"diff": diff_settings}, "test"), ANALYSES, pairs=pairs)


def change_of(diff, metric, **scope):
    [change] = [
        change
        for change in diff.changes
        if change.metric == metric
        and change.scope.items() >= scope.items()
        and "slice" not in change.scope.keys() - scope
    ]
    return change


def passes(rate, problems=40, repeats=10, seed=0):
    return np.random.default_rng(seed).random((problems, repeats)) < rate


def runs(passed, subject="model", first_problem=0, **fields):
    """A run for each entry of `passed`, which has a row for each problem."""
    return [
        {
            "problem_id": f"p{first_problem + problem:03}",
            "subject": subject,
            "run_index": index,
            "raw_output": f"the answer is {bool(value)}",
            "passed": bool(value),
            **fields,
        }
        for (problem, index), value in np.ndenumerate(passed)
    ]


def labels(items=120, per_problem=1):
    """Odd items are right."""
    return [
        {"item_id": f"i{item:03}", "label": bool(item % 2), "problem_id": f"q{item // per_problem}"}
        for item in range(items)
    ]


def verdicts(right, judge, **fields):
    """A verdict for each entry of `right`, which has a row for each item and says where the judge matches `labels`."""
    return [
        {"item_id": f"i{item:03}", "judge": judge, "repeat": repeat, "verdict": bool(item % 2) == bool(value), **fields}
        for (item, repeat), value in np.ndenumerate(right)
    ]


def panel(rates, items=120, repeats=1, seed=0):
    """Verdicts of judges with these accuracies, by name."""
    return [
        verdict
        for number, (judge, rate) in enumerate(rates.items())
        for verdict in verdicts(passes(rate, items, repeats, [seed, number]), judge)
    ]
