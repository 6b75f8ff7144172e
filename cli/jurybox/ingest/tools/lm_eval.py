"""lm-evaluation-harness, run with --log_samples. The results file beside the samples tells the model and its setup."""

import glob
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from typing import Any

from msgspec import Struct

from jurybox.formatting import counted
from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.repeats import Question, digest, name_under, problem_ids, question
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.companions import Companions, keep_companion
from jurybox.ingest.tools.scores import Grading, Scale, by_score, choose_grading, direction, number, sounds_like_a_judge
from jurybox.ingest.tools.tool import ANSWERS, INPUT_NAMES, Tool, expect, has_keys, leave_out, next_run, stem, within

NAME = "lm-evaluation-harness"
_SAMPLES_NAME = re.compile(r"(?P<folder>(?:.*/)?)samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+\d)\.jsonl.*")
_REMEDY = "Give the samples_*.jsonl files that --log_samples writes beside it, or their folder."
_NO_METRICS = frozenset({"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"})
_USUAL_METRICS = ("exact_match", "acc", "acc_norm", "pass@1")
_OF_THE_TASK = (
    *("description", "doc_to_text", "doc_to_choice", "doc_to_target", "output_type", "generation_kwargs"),
    *("gen_prefix", "fewshot_split"),
)
_OF_THE_CHAT = ("system_instruction", "chat_template")
_PERPLEXITY: Scale = {"score_better": "lower", "log_score": True}
_OF_LIKELIHOODS: dict[str, Scale] = {
    "perplexity": _PERPLEXITY,
    "weighted_perplexity": _PERPLEXITY,
    "bits_per_byte": {"score_better": "lower"},
}
"""The aggregations whose rows hold log-likelihoods, where higher is better although their totals are the reverse."""
_USUAL_AGGREGATIONS = {"word_perplexity": "weighted_perplexity", "byte_perplexity": "weighted_perplexity"}


class _Row(Struct):
    doc_id: int | str
    resps: list[list[Any]]
    doc: Any = None
    target: Any = None
    arguments: Any = None
    filter: str | None = None
    metrics: list[str] | None = None


@dataclass(frozen=True)
class _Document:
    line: int
    id: str
    question: Question
    about: str
    """A digest of the document alone."""
    problem: dict[str, Any]
    replies: list[str] | None
    """None where the model was asked for likelihoods."""
    scores: dict[str, Any]
    """By 'metric,filter'."""
    weights: dict[str, float]
    """For the scores that are means over the document's words or bytes, how many there are."""


@dataclass(frozen=True)
class _Group:
    """A group of tasks for which the harness printed one figure."""

    name: str
    scores: list[str]
    weight: float | None
    """That of each of the task's documents, where the group's tasks count alike whatever their size."""


def _results_path(samples: str) -> list[str]:
    """The results file of the same evaluation has the same time in its name."""
    match = _SAMPLES_NAME.fullmatch(samples)
    return [f"{match['folder']}*_{glob.escape(match['date'])}.json"] if match else []


_RESULTS = Companions(_results_path)


def _read_results(entries: Entries, file: FileSink) -> None:
    results = next((entry for _, entry in entries if isinstance(within(entry, "config"), dict)), None)
    file.shared.setdefault((NAME, "results"), []).append(results)
    keep_companion(lambda _: results, entries, file)


def _read_samples(entries: Entries, file: FileSink) -> None:
    match = _SAMPLES_NAME.fullmatch(file.name)
    task = match["task"] if match else stem(file.name.rpartition("/")[2])
    results = _RESULTS.content(file, dict)
    group = _group(task, results, file)
    documents = _documents(entries, task, results, file)
    grading = _grading(documents, task, results, group.scores if group else [], file)
    if group and not (grading and grading.deciding in group.scores and grading.task == task):
        group = None
    subject = _subject(task, results, documents, grading, file)
    reported = group.name if group else grading.task if grading else task
    problems = problem_ids(((document.id, document.question) for document in documents), task, file)
    empty = []
    for document in documents:
        with file.entry(document.line) as records:
            replies: Sequence[str | None] = document.replies or (None,)
            grades = grading.of(document.scores, file) if grading and len(replies) == 1 else {}
            if document.replies is None and grades.get("passed") is None and grades.get("score") is None:
                empty.append(document.id)
                continue
            about = {"problem_id": problems[document.id, document.question], "task": reported}
            records.append(("problem", about | {"slice": task} | document.problem))
            weight = group.weight if group else document.weights.get(grading.deciding) if grading else None
            run = about | grades | {"subject": subject, "problem_weight": weight}
            records += [("run", run | {"raw_output": reply} | _identity(document, task, results)) for reply in replies]
            if grading and grades and sounds_like_a_judge(grading.deciding.partition(",")[0]):
                # A model's grade is no gold label. To say so, the run needs its index.
                records.append(("label", about | next_run(about["problem_id"], subject, NAME, file) | {"label": None}))
    leave_out("document", empty, "with neither a reply nor a score of its own", file)
    file.note(f"Task {shown(task)} by {shown(subject)}.")
    if unscored := sum(len(document.replies or ()) > 1 for document in documents):
        why = "the harness scores a document's repeats together, so these runs neither pass nor fail"
        file.note(f"{counted(unscored, 'document')} with repeats: {why}.", warn=True)


def _group(task: str, results: Any, file: FileSink) -> _Group | None:
    """The highest group above the task whose figure is a mean of its tasks, all of which are among the inputs."""
    tree = within(results, "group_subtasks")
    tree = {group: tasks for group, tasks in tree.items() if isinstance(tasks, list)} if isinstance(tree, dict) else {}
    if (NAME, "tasks") not in file.shared:
        matches = map(_SAMPLES_NAME.fullmatch, file.shared.get(INPUT_NAMES, ()))
        file.shared[NAME, "tasks"] = {match["task"] for match in matches if match}
    above = {group: tasks for group in tree if task in (tasks := _tasks_in(group, tree)) and group != task}
    # Of two groups with the same tasks, one holds the other.
    for group in sorted(above, key=lambda group: (-len(above[group]), any(group in tree[other] for other in above))):
        tasks = above[group]
        if file.shared[NAME, "tasks"].issuperset(tasks) and (fits := _weightings(group, tasks, results)):
            ways = set.intersection(*fits.values())
            # One model's totals may fit both ways, as when its tasks all score alike.
            for other in file.shared[NAME, "results"] if len(ways) > 1 else ():
                ways = ways.intersection(*_weightings(group, tasks, other).values()) or ways
            sizes = [_size(each, results) for each in tasks]
            weight = sum(sizes) / len(sizes) / _size(task, results) if ways == {"alike"} else None
            return _Group(group, list(fits), weight)
    return None


def _tasks_in(group: str, tree: dict[str, list[Any]]) -> list[str]:
    tasks, waiting, seen = [], [group], set()
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += map(str, tree.get(name, ()))
            tasks += [] if tree.get(name) else [name]
    return tasks


def _size(task: str, results: Any) -> float:
    size = within(results, "n-samples", task, "effective") or within(results, "results", task, "sample_len")
    return size if isinstance(size, int) and size > 0 else math.nan


def _weightings(group: str, tasks: list[str], results: Any) -> dict[str, set[str]]:
    """For each of the group's scores, which weightings of its tasks give its total. The results do not say."""
    totals, sizes = within(results, "results", group), [_size(task, results) for task in tasks]
    fits = {}
    for name, total in totals.items() if isinstance(totals, dict) else ():
        metric, comma, _ = name.partition(",")
        own = [within(results, "results", task, name) for task in tasks]
        # A mean of perplexities is no mean over documents.
        is_mean = comma and "stderr" not in metric and _aggregation(tasks[0], results, metric) not in _OF_LIKELIHOODS
        if is_mean and all(isinstance(value, float | int) for value in (total, *own)) and not math.isnan(sum(sizes)):
            means = {"alike": fmean(own), "by size": fmean(own, sizes)}
            fits[name] = {way for way, mean in means.items() if math.isclose(mean, total, abs_tol=1e-9)}
    return {name: ways for name, ways in fits.items() if ways}


def _identity(document: _Document, task: str, results: Any) -> dict[str, Any]:
    """Under --use_cache, the harness plays back every request but those that sample."""
    store = within(results, "config", "use_cache")
    options = (within(results, "config", "gen_kwargs"), within(results, "configs", task, "generation_kwargs"))
    if not store or len(document.replies or ()) > 1 or any(within(given, "do_sample") for given in options):
        return {}
    return {"reply_id": digest([store, document.problem["prompt"], document.replies])[:24]}


def _documents(entries: Entries, task: str, results: Any, file: FileSink) -> list[_Document]:
    """A document has one row for each filter, all with the same replies."""
    configured = within(results, "configs", task, "filter_list")
    filters = [str(within(entry, "name")) for entry in configured] if isinstance(configured, list) else []
    documents: list[_Document] = []
    alike: dict[tuple[str, int], list[_Document]] = defaultdict(list)
    rows_seen: Counter[tuple[str, int, str | None]] = Counter()
    aggregation = cache(partial(_aggregation, task, results))
    for line, written in entries:
        with file.entry(line):
            row = expect(written, _Row, NAME)
            key = f"{task}/{row.doc_id}", hash(repr(row.resps))
            place, name = rows_seen[*key, row.filter], row.filter
            rows_seen[*key, row.filter] += 1
            if name is None:
                # Up to 0.4.5 a row does not name its filter, and the filters come in their order.
                name = filters[place] if place < len(filters) else f"#{place + 1}" if place else "none"
                place = 0
            if place == len(alike[key]):
                is_likelihood = any(aggregation(metric) in _OF_LIKELIHOODS for metric in _metrics(row, written))
                documents.append(_document(line, key[0], row, is_likelihood))
                alike[key].append(documents[-1])
            for metric in _metrics(row, written):
                _add_score(alike[key][place], f"{metric},{name}", written.get(metric), aggregation(metric), file)
    return documents


def _aggregation(task: str, results: Any, metric: str) -> str:
    """How the harness totals a metric. Those that it brings along need not say."""
    metrics = within(results, "configs", task, "metric_list")
    own = (entry for entry in (metrics if isinstance(metrics, list) else ()) if within(entry, "metric") == metric)
    return str(within(next(own, None), "aggregation") or _USUAL_AGGREGATIONS.get(metric, metric))


def _add_score(document: _Document, name: str, value: Any, aggregation: str, file: FileSink) -> None:
    """A log-likelihood becomes a loss for each word or byte, whose weighted mean gives the harness's total."""
    if aggregation in _OF_LIKELIHOODS:
        is_weighted = isinstance(value, list) and len(value) == 2
        likelihood, size = (number(part, file) for part in (value if is_weighted else (value, 1)))
        unit = math.log(2) if aggregation == "bits_per_byte" else 1
        value = -likelihood / size / unit if likelihood is not None and size else None
        if is_weighted and size:
            document.weights[name] = size
    document.scores[name] = value


def _metrics(row: _Row, written: dict[str, Any]) -> list[str]:
    """Older versions do not list them."""
    others = (name for name, value in written.items() if name not in _NO_METRICS and not isinstance(value, str))
    return row.metrics or list(dict.fromkeys([*(name for name in _USUAL_METRICS if name in written), *others]))


def _document(line: int, document_id: str, row: _Row, is_likelihood: bool) -> _Document:
    requests = [[part for part in _parts(request) if isinstance(part, str)] for request in _parts(row.arguments)]
    prompt = next(iter(requests[0]), "") if requests else ""
    is_generated = len(row.resps) == 1 and bool(row.resps[0]) and all(isinstance(reply, str) for reply in row.resps[0])
    # A whole text's likelihood is written as a string, like a reply.
    is_generated &= not is_likelihood
    # Examples change the prompt and not the document. Another version of a task may do the reverse.
    about = question(row.doc or [row.target, prompt.rpartition("\n\n")[2]])
    asks = about | question(requests) if row.doc and prompt else about
    problem = {"prompt": prompt, "reference": _reference(row) if is_generated else None}
    return _Document(line, document_id, asks, min(about), problem, row.resps[0] if is_generated else None, {}, {})


def _parts(arguments: Any) -> list[Any]:
    """Requests and their arguments are objects in one of the harness's layouts, and lists in the other."""
    return list(arguments.values()) if isinstance(arguments, dict) else arguments if isinstance(arguments, list) else []


def _reference(row: _Row) -> Any:
    """The harness writes a list of accepted answers as its text. The document still has the list."""

    def lists(value: Any, depth: int) -> Iterator[list[Any]]:
        if isinstance(value, list):
            yield value
        elif isinstance(value, dict) and depth:
            yield from (found for inner in value.values() for found in lists(inner, depth - 1))

    if not isinstance(row.target, str):
        return None
    several = (found for found in lists(row.doc, 2) if str(found) == row.target) if row.target[:1] == "[" else iter(())
    return next((found for found in several if all(isinstance(one, str) for one in found)), row.target) or None


def _grading(
    documents: list[_Document], task: str, results: Any, of_group: list[str], file: FileSink
) -> Grading | None:
    offered = by_score(document.scores for document in documents if len(document.replies or ()) <= 1)
    totalled = [name for name in offered if any(isinstance(value, list | dict) for value in offered[name])]
    if totalled:
        metrics = listed(dict.fromkeys(name.partition(",")[0] for name in totalled))
        file.note(f"No run has a score of its own in {metrics}: the harness scores the task whole.", warn=True)
    if len(totalled) == len(offered):
        return None
    wanted = file.settings.scorer or None
    if wanted and wanted not in offered:
        metric, _, chosen_filter = wanted.partition(",")
        fitting = (name for name in offered if chosen_filter in ("", "none") and name.startswith(f"{metric},"))
        wanted = next(fitting, wanted) if metric else f"{next(iter(offered)).partition(',')[0]}{wanted}"
    by_models = [name for name in offered if sounds_like_a_judge(name.partition(",")[0])]
    scales = {name: _scale(name.partition(",")[0], task, results) for name in offered}
    # The score that the task's group prints leads, and one that no run has gives way.
    leading = [name for name in offered if name in of_group] or (list(offered) if totalled else [])
    headline = next((name for name in leading if name not in totalled), None)
    grading = choose_grading(offered, by_models, task, file, wanted=wanted, headline=headline, scales=scales)
    return None if grading.deciding in totalled else grading


def _scale(metric: str, task: str, results: Any) -> Scale:
    higher = within(results, "higher_is_better", task, metric)
    stated = direction(lower_is_better=not higher if isinstance(higher, bool) else None)
    return _OF_LIKELIHOODS.get(_aggregation(task, results, metric), stated)


def _subject(task: str, results: Any, documents: list[_Document], grading: Grading | None, file: FileSink) -> str:
    given = within(results, "config", "model_args")
    arguments = given if isinstance(given, dict) else dict(re.findall(r"([^,=\s]+)=([^,]*)", str(given or "")))
    names = (within(results, "model_name"), arguments.get("pretrained"), arguments.get("model"))
    model = next((name for name in names if name and isinstance(name, str)), None) or file.normaliser.unnamed_subject()
    metric, _, chosen_filter = grading.deciding.partition(",") if grading else ("", "", "none")
    setup: dict[str, Any] = {"scoring": {"scorer": metric}} if metric else {}
    if chosen_filter != "none":
        setup["filtering"] = {"filter": chosen_filter}
    if results is not None:
        # One version writes the arguments as text, and another as an object.
        texts = {name: str(value) for name, value in arguments.items() if (name, value) != ("revision", "main")}
        config = within(results, "configs", task)
        setup |= {
            "model": texts,
            "shots": {"num_fewshot": within(results, "n-shot", task) or within(config, "num_fewshot") or 0},
            "task": {name: _without_address(within(config, name)) for name in _OF_THE_TASK},
            "chat": {name: within(results, name) for name in _OF_THE_CHAT},
            "generation": within(results, "config", "gen_kwargs"),
        }
        if setup["shots"]["num_fewshot"] and within(results, "chat_template"):
            setup["chat"]["fewshot_as_multiturn"] = within(results, "fewshot_as_multiturn")
        if sha := within(results, "config", "model_sha"):
            setup["weights"] = {"model_sha": str(sha)[:12]}
    elif documents:
        # Without the results, only the prompt shows such things as the number of examples.
        first = min(documents, key=lambda document: document.id)
        setup[f"asked {first.id} {first.about}"] = {"prompt": first.problem["prompt"]}
    return name_under(setup, model or task, task, file)


def _without_address(value: Any) -> Any:
    """A function is written with its address in memory."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", value) if isinstance(value, str) else value


_tool = partial(Tool, gives_way_to=ANSWERS)
TOOLS = (
    _tool(f"{NAME} samples", has_keys("doc_id", "resps", "filtered_resps"), _read_samples, companions=_RESULTS),
    _tool(
        f"{NAME} results", has_keys("results", "configs", "n-shot"), _read_results, turn=lambda _: -1, if_alone=_REMEDY
    ),
)
