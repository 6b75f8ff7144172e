"""DeepEval test runs. A test case is a run, and its metrics are judges."""

import re
from collections import Counter
from typing import Any

from msgspec import Struct

from jurybox.formatting import counted
from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.joining.repeats import Question, digest, name_under, problem_ids, question
from jurybox.ingest.joining.sink import FileSink, Records
from jurybox.ingest.tools.scores import Scale, chosen_score, direction
from jurybox.ingest.tools.tool import Edition, Tool, expect, next_run, within

NAME = "DeepEval"
_CODED = frozenset(
    {"Exact Match", "Pattern Match", "Json Correctness", "Tool Permission"}
    | {"Agent Loop Detection", "Conversation Tool Correctness"}
)
"""The metrics whose score no model decides."""
_TOOLS_COMPARED_ONLY = "No available tools were provided"
"""Tool Correctness always names a model, but asks it only about the choice among available tools."""
_NUMBERED = re.compile(r"(conversational_)?test_case_[0-9]+")
_REPEAT = re.compile(r"\[[0-9]+-[0-9]+\]$|-[0-9]+-[0-9]+(?=\]$)")
"""What `deepeval test run --repeat` adds to a test's name."""
_ALL = "success"


class _Metric(Struct, rename="camel"):
    name: str = "Expectations"
    """A case's expectations are checked like a metric, but have no name."""
    success: bool | None = None
    score: float | None = None
    threshold: float | None = None
    reason: str | None = None
    error: str | None = None
    flaky: bool = False
    evaluation_model: str | None = None
    evaluation_cost: float | None = None

    @property
    def ruling(self) -> bool | None:
        return None if self.error else self.success

    @property
    def is_coded(self) -> bool:
        is_compared = self.evaluation_model is None or _TOOLS_COMPARED_ONLY in (self.reason or "")
        return self.name in _CODED or (self.name == "Tool Correctness" and is_compared)

    @property
    def scale(self) -> Scale:
        """The side of its threshold on which it passes. In older versions Toxicity, Bias and others pass below."""
        if self.ruling is None or self.score is None or self.threshold in (None, self.score):
            return {}
        return direction(lower_is_better=(self.score < (self.threshold or 0)) == self.ruling)


class _Turn(Struct):
    role: str = ""
    content: str = ""


class _Case(Struct, rename="camel"):
    name: str = ""
    input: str | None = None
    scenario: str | None = None
    turns: list[_Turn] = []
    actual_output: str | None = None
    expected_output: str | None = None
    context: Any = None
    tools_called: list[dict[str, Any]] | None = None
    token_cost: float | None = None
    completion_time: float | None = None
    success: bool | None = None
    metrics_data: list[_Metric] | None = None
    expectations_data: _Metric | None = None

    @property
    def metrics(self) -> list[_Metric]:
        listed, expected = self.metrics_data or [], self.expectations_data
        return [*listed, expected] if expected and all(one.name != expected.name for one in listed) else listed

    @property
    def prompt(self) -> str:
        return self.input or self.scenario or next((turn.content for turn in self.turns if turn.role == "user"), "")

    @property
    def asked(self) -> tuple[str, Question]:
        """A case is numbered by its place in the run, so it is known by what it asks."""
        name = "test" if _NUMBERED.fullmatch(self.name) else _REPEAT.sub("", self.name)[:80] or "test"
        asks = digest([self.prompt, self.expected_output, self.context])[:10]
        metrics = sorted((metric.name, metric.threshold or 0) for metric in self.metrics if not metric.flaky)
        return f"{name} {asks}", question([name, asks, metrics])


class _TestRun(Struct, rename="camel"):
    test_cases: list[Any] = []
    conversational_test_cases: list[Any] = []
    hyperparameters: dict[str, Any] | None = None


def _test_run(entry: Any) -> Any:
    return within(entry, "testRunData") or entry


def _matches(first: dict[str, Any]) -> bool:
    run = _test_run(first)
    has_cases = isinstance(within(run, "testCases"), list)
    return has_cases and not run.keys().isdisjoint(("conversationalTestCases", "metricsScores", "testPassed"))


def _edition(first: dict[str, Any]) -> Edition:
    """The latest run is also saved in a hidden file, in another wrapping."""
    run = _test_run(first)
    return Edition(
        (NAME, digest([run["testCases"], run.get("conversationalTestCases"), run.get("hyperparameters")])), ""
    )


def _read(entries: Entries, file: FileSink) -> None:
    for _, entry in entries:
        run = expect(_test_run(entry), _TestRun, NAME)
        cases = []
        for place, written in enumerate(run.test_cases + run.conversational_test_cases, 1):
            with file.entry(0, f"test case {place}"):
                cases.append((f"test case {place}", expect(written, _Case, NAME)))
        _add_cases(cases, run.hyperparameters or {}, file)


def _add_cases(cases: list[tuple[str, _Case]], hyperparameters: dict[str, Any], file: FileSink) -> None:
    metrics = [metric for _, case in cases for metric in case.metrics]
    offered = dict.fromkeys([_ALL, *(metric.name for metric in metrics)])
    deciding = chosen_score(file.settings.scorer or None, offered, _ALL, file)
    named = (value for name, value in hyperparameters.items() if name.casefold() == "model" and isinstance(value, str))
    model = next(named, None) or file.normaliser.unnamed_subject() or NAME
    subject = name_under({"hyperparameters": hyperparameters}, model, NAME, file)
    problems = problem_ids((case.asked for _, case in cases), NAME, file)
    names_models = any(metric.evaluation_model for metric in metrics)
    for what, case in cases:
        with file.entry(0, what) as records:
            keys = next_run(problems[case.asked], subject, NAME, file)
            problem = {"prompt": case.prompt, "reference": case.expected_output or None}
            records.append(("problem", {"problem_id": keys["problem_id"]} | problem))
            run = _run(case, deciding, len(offered) == 2)
            graded: Records = [("run", run), *([] if "error" in run else _rulings(case, names_models, file))]
            records += [(kind, keys | fields) for kind, fields in graded]
    file.note("A run passed if DeepEval says so. Its metrics are judges, and only coded ones give a gold label.")
    if errors := sum(bool(metric.error) for metric in metrics):
        file.note(f"{counted(errors, 'metric')} ended in an error, which is neither a ruling nor a failure.", warn=True)


def _run(case: _Case, deciding: str, is_only_metric: bool) -> dict[str, Any]:
    metrics = case.metrics
    counting = [metric for metric in metrics if metric.name == deciding or (deciding == _ALL and not metric.flaky)]
    if deciding == _ALL and not any(metric.error for metric in counting):
        # A case that nothing checked is not passed.
        passed = case.success if counting or case.success is False else None
    else:
        passed = _all_pass(counting)
    has_score = len(counting) == 1 and (is_only_metric or deciding != _ALL)
    answers = [turn.content for turn in case.turns if turn.role == "assistant"]
    calls = [{"name": call.get("name"), "arguments": call.get("inputParameters")} for call in case.tools_called or ()]
    run = {
        "raw_output": answers[-1] if answers else case.actual_output,
        "passed": passed,
        "score": counting[0].score if has_score else None,
        "tool_calls": calls or None,
        "cost": case.token_cost,
        "elapsed_ms": None if case.completion_time is None else 1000 * case.completion_time,
    }
    if run["raw_output"] is None and passed is None and run["score"] is None:
        if not metrics:
            raise Unreadable("holds neither an output nor a metric", "Give the test case an actual_output.")
        return {"error": "the test case has no output, and its metrics gave no result"}
    return {**run, **counting[0].scale} if has_score else run


def _all_pass(metrics: list[_Metric]) -> bool | None:
    """None where there is no metric, or the outcome hangs on one that gave no ruling."""
    rulings = {metric.ruling for metric in metrics}
    return False if False in rulings else rulings == {True} or None


def _rulings(case: _Case, names_models: bool, file: FileSink) -> Records:
    """The judges' verdicts and their label. Beside metrics that name their model, one that names none asked none."""
    records: Records = []
    judges = [
        metric
        for metric in case.metrics
        if not metric.is_coded and (metric.evaluation_model or metric.evaluation_cost or not names_models)
    ]
    uses: Counter[str] = Counter()
    for metric in judges:
        judge = f"{metric.evaluation_model} ({metric.name})" if metric.evaluation_model else metric.name
        uses[judge] += 1
        judge += f" #{uses[judge]}" if uses[judge] > 1 else ""
        judge = name_under({"metric": {"threshold": metric.threshold}}, judge, NAME, file, of="judge")
        ruling = {"verdict": metric.ruling, "score": metric.score, "rationale": metric.error or metric.reason}
        records.append(("verdict", {"judge": judge, "cost": metric.evaluation_cost} | ruling))
    if judges:
        coded = [metric for metric in case.metrics if metric.is_coded and not metric.flaky]
        records.append(("label", {"label": _all_pass(coded)}))
    return records


TOOL = Tool(f"{NAME} test run", _matches, _read, _edition)
