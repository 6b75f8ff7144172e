"""EvalScope's reviews: reviews/MODEL/BENCHMARK_SUBSET.jsonl. The report tells where the benchmark's name ends."""

import glob
import re
from typing import Any

from msgspec import Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import shown
from jurybox.ingest.joining.repeats import Question, problem_ids, question
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.companions import Companions
from jurybox.ingest.tools.scores import Scale, by_score, choose_grading, direction, falling_by_name
from jurybox.ingest.tools.tool import Tool, companion, content_text, expect, has_keys, next_run, only, stem, within

NAME = "EvalScope"
_PATH = re.compile(r"(?P<top>(.*/)?)reviews/(?P<model>[^/]+)/[^/]+")
_REMEDY = "Give the folder that holds reviews/ and reports/."


class _Score(Struct):
    value: dict[str, Any] = {}
    prediction: str | None = None
    explanation: str | None = None
    main_score_name: str | None = None
    metadata: dict[str, Any] | None = None
    judge_summary: Any = None

    @property
    def is_judged(self) -> bool:
        return self.judge_summary is not None or within(self.metadata, "source") == "llm_judge"


class _SampleScore(Struct):
    score: _Score
    group_id: int | str | None = None
    """Shared by the repeats of a question."""


class _Review(Struct):
    index: int
    sample_score: _SampleScore
    input: Any = None
    messages: list[dict[str, Any]] = []
    target: str | list[str] | None = None

    @property
    def prompt(self) -> str:
        asked = (message.get("content") for message in self.messages if message.get("role") == "user")
        return content_text(self.input or next(asked, None))


class _Report(Struct):
    dataset_name: str
    metrics: list[dict[str, Any]]
    primary_metric_identity: Any = None


def _reports(path: str) -> list[str]:
    """Both the benchmark's name and the subset's may hold underscores."""
    match, words = _PATH.fullmatch(path), stem(path.rpartition("/")[2]).split("_")
    names = (glob.escape("_".join(words[:count])) for count in range(len(words) - 1, 0, -1))
    return [f"{match['top']}reports/{match['model']}/{name}.json" for name in names] if match else []


_REPORT = Companions(_reports, lambda path: 2 if _PATH.fullmatch(path) else 0)


def _read(entries: Entries, file: FileSink) -> None:
    # A run that was resumed may have reviewed a sample again.
    reviews: dict[int, tuple[int, _Review]] = {}
    for line, written in entries:
        with file.entry(line):
            review = expect(written, _Review, NAME)
            reviews[review.index] = line, review
    subset, match = stem(file.name.rpartition("/")[2]), _PATH.fullmatch(file.name)
    subject = match["model"] if match else file.normaliser.unnamed_subject() or NAME
    report: _Report | None = _REPORT.content(file, _Report)
    task = report.dataset_name if report else subset
    if report is None:
        file.note("No report says which benchmark it is a subset of, so it is a task of its own.", warn=True)
    scores = [review.sample_score.score for _, review in reviews.values()]
    offered = by_score(score.value for score in scores)
    main = (within(report and report.primary_metric_identity, "name"), *(score.main_score_name for score in scores))
    headline = next((name for name in main if isinstance(name, str) and name in offered), None)
    scales = falling_by_name(offered) | _scales(report)
    grading = choose_grading(offered, (), task, file, headline=headline, scales=scales) if offered else None
    task_by_score = grading.task if grading else task
    asked = {index: _asked(subset, review) for index, (_, review) in reviews.items()}
    problems = problem_ids(asked.values(), subset, file)
    for index, (line, review) in sorted(reviews.items(), key=lambda entry: entry[0]):
        with file.entry(line) as records:
            about, score = {"problem_id": problems[asked[index]], "task": task_by_score}, review.sample_score.score
            keys = about | next_run(about["problem_id"], subject, NAME, file)
            grades = grading.of(score.value, file) if grading else {}
            problem = {"slice": subset.removeprefix(f"{task}_"), "prompt": review.prompt}
            records.append(("problem", about | problem | {"reference": review.target or None}))
            records.append(("run", keys | grades | {"raw_output": score.prediction or ""}))
            if score.is_judged:
                ruling = {"verdict": grades.get("passed"), "score": grades.get("score"), "rationale": score.explanation}
                records.append(("verdict", keys | ruling | {"judge": within(score.metadata, "model") or "llm_judge"}))
                records.append(("label", keys | {"label": None}))
    file.note(f"Task {shown(task)} by {shown(subject)}.")


def _asked(subset: str, review: _Review) -> tuple[str, Question]:
    """Examples and templates change a prompt, so a question is also known by its id and its answer."""
    group, target = review.sample_score.group_id, review.target
    given = f"{subset}/{review.index if group is None else group}"
    return given, question(review.prompt, [given, [target] if isinstance(target, str) else target])


def _scales(report: _Report | None) -> dict[str, Scale]:
    """Newer reports say which way each metric is better."""
    scales = {}
    for metric in report.metrics if report else ():
        if (better := within(metric, "semantics", "direction")) in ("higher_is_better", "lower_is_better"):
            scales[str(within(metric, "identity", "name"))] = direction(lower_is_better=better == "lower_is_better")
    return scales


TOOLS = (
    Tool(f"{NAME} reviews", has_keys("index", "sample_score"), _read, companions=_REPORT),
    companion(
        f"{NAME} report of totals",
        lambda first: {"dataset_name", "model_name", "metrics"} <= first.keys() and isinstance(first["metrics"], list),
        _REMEDY,
        keep=lambda entries: only(entries, _Report, NAME),
    ),
    companion(f"{NAME} predictions", has_keys("index", "model_output", "messages"), _REMEDY),
)
