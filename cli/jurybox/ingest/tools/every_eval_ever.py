"""Every Eval Ever: a row for each sample and metric, and an aggregate file that tells the setup and the judges."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import shown
from jurybox.ingest.joining.repeats import Question, digest, name_under, problem_ids, question
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.scores import (
    Scale,
    by_score,
    choose_grading,
    direction,
    is_between,
    is_lower_better,
    outcome,
    sounds_like_a_judge,
    sounds_yes_or_no,
)
from jurybox.ingest.tools.tool import Tool, expect, has_keys, next_run, within
from jurybox.replies.bodies import is_cut_off

NAME = "Every Eval Ever"
_SPLIT = re.compile(r":(test|valid|train)(:.*)?$")
"""HELM's rows name their split and perturbation after the metric."""


class _Input(Struct):
    raw: str = ""
    reference: str | list[str] | None = None
    choices: Any = None


class _Output(Struct):
    raw: str | list[str] = ""


class _Message(Struct):
    role: str = ""
    content: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class _Evaluation(Struct):
    score: float | bool
    is_correct: bool | None = None


class _Timing(Struct):
    latency_ms: float | None = None
    generation_time_ms: float | None = None


class _Row(Struct):
    model_id: str
    evaluation_name: str
    sample_id: str | int
    input: _Input
    evaluation: _Evaluation
    evaluation_id: str = ""
    evaluation_result_id: str | None = None
    output: _Output | None = None
    messages: list[_Message] | None = None
    interactions: list[_Message] | None = None
    answer_attribution: list[dict[str, Any]] = []
    performance: _Timing | None = None
    error: str | None = None
    metadata: dict[str, Any] | None = None


class _Evaluated(NamedTuple):
    evaluation_id: str
    model: str
    task: str


@dataclass(frozen=True)
class _Graded:
    """One row."""

    line: int
    asked: tuple[str, Question]
    epoch: str
    metric: str
    evaluation: _Evaluation
    is_judged: bool
    scale: Scale
    problem: dict[str, Any]
    run: dict[str, Any]


def _read_aggregate(entries: Entries, file: FileSink) -> None:
    for _, aggregate in entries:
        results = within(aggregate, "evaluation_results")
        if isinstance(results, list):
            file.shared[NAME, "results", str(within(aggregate, "evaluation_id"))] = results
    file.note("Holds only totals. It gives the setup and the judges to the samples of its evaluation.")


def _results(evaluation_id: str, name: str, result_id: str | None, file: FileSink) -> list[Any]:
    """What the aggregate file, if it was read, says of a row's metric."""
    key, wanted = ("evaluation_result_id", result_id) if result_id else ("evaluation_name", name)
    results = file.shared.get((NAME, "results", evaluation_id), [])
    return [result for result in results if within(result, key) == wanted] or (results if len(results) == 1 else [])


def _read_samples(entries: Entries, file: FileSink) -> None:
    evaluations: dict[_Evaluated, list[_Graded]] = defaultdict(list)
    setups: dict[_Evaluated, dict[str, Any]] = {}
    tasks: dict[tuple[str, str, str, Question], str] = {}
    for line, written in entries:
        with file.entry(line):
            row = expect(written, _Row, NAME)
            asks = question([row.input.raw, row.input.reference, row.input.choices])
            chosen_filter = within(row.metadata, "filter") or "none"
            name = row.evaluation_name.removesuffix(f"/{chosen_filter}")
            # A sample's further metrics may each come under a name of their own.
            task = tasks.setdefault((row.evaluation_id, row.model_id, str(row.sample_id), asks), name)
            metric = _SPLIT.sub("", row.evaluation_result_id or "") or ("score" if name == task else name)
            metric += "" if chosen_filter == "none" else f",{chosen_filter}"
            results = _results(row.evaluation_id, row.evaluation_name, row.evaluation_result_id, file)
            evaluated = _Evaluated(row.evaluation_id, row.model_id, task)
            evaluations[evaluated].append(_graded(line, row, (f"{task}/{row.sample_id}", asks), metric, results))
            if results and evaluated not in setups:
                arguments = within(results[0], "generation_config", "generation_args")
                setups[evaluated] = (
                    {"generation": arguments | {"execution_command": None}} if isinstance(arguments, dict) else {}
                )
    for evaluated, rows in evaluations.items():
        _add_runs(evaluated, _runs(rows, file), setups.get(evaluated, {}), file)


def _graded(line: int, row: _Row, asked: tuple[str, Question], metric: str, results: list[Any]) -> _Graded:
    messages = row.messages or row.interactions or []
    said = [message.content or "" for message in messages if message.role == "assistant"][-1:]
    outputs = said if row.output is None else [row.output.raw] if isinstance(row.output.raw, str) else row.output.raw
    calls = [
        {"name": call.get("name"), "arguments": call.get("arguments")}
        for message in messages
        for call in message.tool_calls or ()
    ]
    timing = row.performance or _Timing()
    run = {
        # Several replies share one grade, which belongs to none of them.
        "raw_output": outputs[0] if len(outputs) == 1 else None,
        "tool_calls": calls or None,
        "elapsed_ms": max(timing.latency_ms or 0, timing.generation_time_ms or 0) or None,
        "truncated": is_cut_off(within(row.metadata, "stop_reason")) or None,
    }
    methods = [str(attribution.get("extraction_method")) for attribution in row.answer_attribution]
    is_judged = any(map(sounds_like_a_judge, [row.evaluation_result_id or "", *methods])) or any(
        within(result, "metric_config", "llm_scoring") for result in results
    )
    problem = {"prompt": row.input.raw, "reference": row.input.reference if any(row.input.reference or ()) else None}
    epoch = str(within(row.metadata, "epoch"))
    if row.error:
        run = {"error": row.error}
    return _Graded(line, asked, epoch, metric, row.evaluation, is_judged, _scale(results), problem, run)


def _scale(results: list[Any]) -> Scale:
    config = within(results[0], "metric_config") if len(results) == 1 else None
    low, high = within(config, "min_score"), within(config, "max_score")
    # The range is that of the total, which may be a percentage of the rows' shares.
    bounds = {"score_min": low, "score_max": high} if (low, high) == (0, 1) else {}
    return {**direction(lower_is_better=within(config, "lower_is_better")), **bounds}


def _runs(rows: list[_Graded], file: FileSink) -> list[dict[str, _Graded]]:
    """Each run's rows by metric."""
    alike: dict[tuple[Any, ...], list[_Graded]] = defaultdict(list)
    for row in rows:
        alike[row.asked, row.epoch, row.metric].append(row)
    # Rows that name no metric are one run's metrics, unless their answers show them to be repeats.
    are_repeats = any(len({row.run.get("raw_output") for row in group}) > 1 for group in alike.values())
    runs: dict[tuple[Any, ...], dict[str, _Graded]] = defaultdict(dict)
    for (asked, epoch, metric), group in alike.items():
        for place, row in enumerate(group):
            if place and metric == "score" and not are_repeats:
                runs[asked, epoch, 0][f"score #{place + 1}"] = row
                file.note("Rows with the same sample, epoch and answer are taken for one run's metrics.", warn=True)
            else:
                runs[asked, epoch, place][metric] = row
    return [runs[key] for key in sorted(runs, key=lambda key: (len(key[1]), key[1:]))]


def _values(runs: list[dict[str, _Graded]]) -> list[dict[str, Any]]:
    """`is_correct` means something only for a metric that is yes or no, and is false throughout for many others."""
    rows = [(metric, row.evaluation) for run in runs for metric, row in run.items() if not is_lower_better(row.scale)]
    scoring = {metric for metric, found in rows if found.score}
    claimed = {metric for metric, found in rows if found.is_correct or metric not in scoring}
    claimed -= {metric for metric, found in rows if found.score not in (0, 1) or found.is_correct is None}
    return [
        {
            metric: row.evaluation.is_correct if metric in claimed else row.evaluation.score
            for metric, row in run.items()
        }
        for run in runs
    ]


def _add_runs(evaluated: _Evaluated, runs: list[dict[str, _Graded]], setup: dict[str, Any], file: FileSink) -> None:
    task, values = evaluated.task, _values(runs)
    offered = dict(sorted(by_score(values).items(), key=lambda score: not sounds_yes_or_no(score[0])))
    judged = {name for run in runs for name, row in run.items() if row.is_judged} & offered.keys()
    scales = {name: row.scale for run in runs for name, row in run.items()}
    grading = choose_grading(offered, judged, task, file, scales=scales)
    fractional = {
        name
        for name in judged
        if is_lower_better(scales[name]) or any(is_between(value, file) for value in offered[name])
    }
    subject = name_under(setup, evaluated.model, task, file)
    firsts = [next(iter(run.values())) for run in runs]
    problems = problem_ids((first.asked for first in firsts), task, file)
    earlier = file.shared.get((NAME, "runs"), {})
    if any((problem, subject) in earlier for problem in problems.values()):
        file.note("Another evaluation has the same model and questions, so its runs are further repeats.", warn=True)
    places: Counter[tuple[Any, ...]] = Counter()
    for first, held in zip(firsts, values, strict=True):
        with file.entry(first.line) as records:
            problem_id = problems[first.asked]
            keys = next_run(problem_id, subject, NAME, file) | {"task": grading.task}
            records.append(("problem", {"problem_id": problem_id, "task": grading.task, "slice": task} | first.problem))
            # The files of one evaluation may overlap, as shards and their merged file do.
            places[problem_id, first.epoch] += 1
            reply = [evaluated.evaluation_id, first.epoch, places[problem_id, first.epoch], first.run.get("raw_output")]
            run = first.run | {"reply_id": digest(reply)[:24] if evaluated.evaluation_id else None}
            records.append(("run", keys | run | grading.of(held, file)))
            for name in () if "error" in run else sorted(judged & held.keys()):
                verdict = None if name in fractional else outcome(held[name], file, name)
                records.append(("verdict", keys | {"judge": name, "verdict": verdict, "score": float(held[name])}))
            if grading.deciding in judged:
                records.append(("label", keys | {"label": None}))
    file.note(f"Task {shown(task)} by {shown(subject)}.")


_is_aggregate = has_keys("schema_version", "evaluation_id", "model_info", "evaluation_results")
TOOLS = (
    Tool(f"{NAME} samples", has_keys("schema_version", "model_id", "sample_id", "evaluation"), _read_samples),
    Tool(f"{NAME} results", _is_aggregate, _read_aggregate, turn=lambda _: -1),
)
