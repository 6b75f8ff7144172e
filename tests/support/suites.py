"""Small suites with known figures."""

from support.releases import report_of


def task(name, results, field="passed", **fields):
    """Runs of one task. `results` holds each model's value on each problem, or None where it did not run."""
    return [
        {"task": name, "problem_id": str(problem), "subject": model, field: value, **fields}
        for model, values in results.items()
        for problem, value in enumerate(values)
        if value is not None
    ]


def first(passes, of):
    """That many passes, and then failures."""
    return [problem < passes for problem in range(of)]


def suite_of(records, **settings):
    """The report under these [suite] settings."""
    return report_of(records, suite=settings)


def means(report):
    return {row.scope["subject"]: row.value for row in report.rows("suite.mean")}


def ranks(report):
    return {row.scope["subject"]: (row.value, row.low, row.high) for row in report.rows("leaderboard.rank", by="suite")}


# a wins the small task and b the large one: by tasks 65% to 50%, and pooled 44.5% to 74.5%.
UNEVEN = task("small", {"a": first(18, 20), "b": first(4, 20)}) + task(
    "large", {"a": first(80, 200), "b": first(160, 200)}
)
