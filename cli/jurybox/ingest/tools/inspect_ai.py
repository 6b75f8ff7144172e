"""Inspect AI logs. Epochs become runs, and scorers that call a model become judges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from jurybox.formatting import counted
from jurybox.ingest.containers import Entries, jsontext
from jurybox.ingest.containers.streams import open_zip, read_member
from jurybox.ingest.faults import Unreadable, listed, shown
from jurybox.ingest.joining.repeats import Question, digest, name_under, problem_ids, question
from jurybox.ingest.joining.sink import FileSink, Records
from jurybox.ingest.tools.scores import Grading, choose_grading, is_between, number, outcome
from jurybox.ingest.tools.tool import ANSWERS, Edition, Tool, content_text, expect, leave_out, within
from jurybox.replies.bodies import is_cut_off

NAME = "Inspect AI"
_NO_RULING = ("grader_failed", "scoring_failed", "excluded")
_NO_GRADE = "Grade not found in model output"
_MEDIA = ("image", "audio", "video", "document")
_HEADERS = ("header.json", "_journal/start.json")
_GRADES = {"C": True, "P": 0.5, "I": False, "N": False}
"""Correct, partial, incorrect and no answer, as Inspect counts them."""
_CODED = re.compile(r"(answer|choice|exact|f1|includes|match|math|pattern)[0-9]*")
"""Inspect's own scorers that call no model."""


class _Listed(Struct):
    name: str
    score_name: str | None = None
    options: dict[str, Any] | None = None


class _Spec(Struct):
    task: str
    model: str
    task_version: Any = None
    task_args: Any = None
    model_args: Any = None
    model_generate_config: Any = None
    model_roles: dict[str, Any] | None = None
    config: dict[str, Any] | None = None
    scorers: list[_Listed] | None = None
    headline_metric: dict[str, Any] | None = None


class _Summary(Struct):
    name: str
    params: dict[str, Any] = {}


class _Results(Struct):
    scores: list[_Summary] = []
    headline: dict[str, Any] | None = None


class _Header(Struct):
    eval: _Spec
    status: str = "started"
    plan: Any = None
    results: _Results | None = None


class _Call(Struct):
    function: str
    arguments: Any = None


class _Message(Struct):
    id: str | None = None
    role: str = ""
    content: Any = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message
    stop_reason: Any = None


class _Output(Struct):
    choices: list[_Choice] = []
    completion: str = ""


class _WrittenScore(Struct):
    value: Any = None
    explanation: str | None = None
    reason: Any = None
    metadata: dict[str, Any] | None = None
    history: list[dict[str, Any]] = []


class _Event(Struct):
    event: Any = None
    type: Any = None
    action: Any = None
    name: Any = None
    id: Any = None
    model: Any = None
    cache: str | None = None
    timestamp: Any = None


class _Usage(Struct):
    total_cost: float | None = None


class _WrittenSample(Struct):
    id: int | str
    epoch: int
    uuid: str | None = None
    input: str | list[_Message] = ""
    target: Any = None
    choices: Any = None
    files: Any = None
    messages: list[_Message] = []
    output: _Output = field(default_factory=_Output)
    scores: dict[str, _WrittenScore] | None = None
    error: dict[str, Any] | None = None
    events: list[_Event] = []
    model_usage: dict[str, _Usage] | None = None
    attachments: dict[str, str] = {}
    total_time: float | None = None


@dataclass(frozen=True)
class _Score:
    value: Any
    """None where the scorer failed."""
    as_scored: Any
    """The value before anybody edited it."""
    explanation: str | None
    votes: list[Any] | None
    holds_grading: bool
    """It keeps the exchange with a model grader."""
    stage: str | None
    """The stage of a cascade that gave it."""


@dataclass(frozen=True)
class _Sample:
    id: str
    epoch: int
    question: Question
    problem: dict[str, Any]
    run: dict[str, Any]
    scores: dict[str, _Score]
    costs: dict[str, float | None]
    """For every model that was called."""
    called_by: dict[str, list[str]] | None
    """The models that each scorer called, or None if the log kept no events."""


@dataclass(frozen=True)
class _Scorer:
    options: dict[str, Any]
    is_judge: bool
    named: list[str]
    """The models after which its judges are named. With none, the judge has the scorer's name."""
    models: list[str]
    """The models that it calls, as far as the log tells."""


@dataclass(frozen=True)
class _Scoring:
    grading: Grading
    deciding: str
    """The scorer that gives the deciding score."""
    scorers: dict[str, _Scorer]
    judges: dict[str, list[str]]
    """For each scorer that calls a model, the name of its judge, or of each member of its panel."""
    fractional: set[str]
    """The judges' scorers whose numbers are no rulings."""


def packed_log(path: Path) -> Any:
    """A `.eval` file in the shape of a `.json` log, whose samples are unpacked one at a time. None for other zips."""
    with open_zip(path) as archive:
        # An unfinished log has only its journal.
        names = archive.namelist()
        header = next((jsontext.parse(read_member(archive, name)) for name in _HEADERS if name in names), None)
    return header | {"samples": _Packed(path)} if isinstance(header, dict) else None


@dataclass(frozen=True)
class _Packed:
    path: Path

    def __iter__(self) -> Iterator[Any]:
        with open_zip(self.path) as archive:
            for name in sorted(set(archive.namelist())):
                if name.startswith("samples/") and name.endswith(".json"):
                    yield jsontext.parse(read_member(archive, name))


def _matches(first: dict[str, Any]) -> bool:
    return isinstance(first.get("eval"), dict) and {"task", "model"} <= first["eval"].keys()


def _edition(first: dict[str, Any]) -> Edition | None:
    """A retry keeps the task's id, and takes over the samples that were done. So does a log that was scored again."""
    spec, samples = first["eval"], first.get("samples")
    if not spec.get("task_id"):
        return None
    rank = f"{first.get('status') == 'success'} {spec.get('created')}"
    # A `.json` log is in memory, and should not stay there.
    changed = partial(_last_change, samples) if isinstance(samples, _Packed) else partial(str, _last_change(samples))
    return Edition((NAME, str(spec["task_id"]), str(spec["model"])), rank, changed)


def _last_change(samples: Any) -> str:
    """The time of the latest event or invalidation. The header does not say when a log was scored or edited."""
    latest = ""
    for sample in samples if isinstance(samples, list | _Packed) else ():
        events = within(sample, "events")
        for change in [within(sample, "invalidation"), *(events if isinstance(events, list) else ())]:
            latest = max(latest, str(within(change, "timestamp") or ""))
    return latest


def _read(entries: Entries, file: FileSink) -> None:
    for _, log in entries:
        header = expect(log, _Header, NAME)
        samples = log.get("samples")
        if not isinstance(samples, list | _Packed) or not any(True for _ in samples):
            raise Unreadable("this Inspect AI log holds no samples", "Run the task again without --no-log-samples.")
        if header.status != "success":
            file.note(f"The log's status is {shown(header.status)}, so samples may be missing.", warn=True)
        _add_samples(header, _samples(samples, file), file)


def _samples(samples: Iterable[Any], file: FileSink) -> list[tuple[str, _Sample]]:
    found, invalidated = [], []
    for place, written in enumerate(samples, 1):
        known = isinstance(written, dict) and "id" in written
        what = f"sample {shown(written['id'])}, epoch {shown(written.get('epoch'))}" if known else f"sample {place}"
        if within(written, "invalidation") is not None:
            invalidated.append(what)
            continue
        with file.entry(0, what):
            found.append((what, _sample(written)))
    leave_out("sample", invalidated, "that somebody invalidated", file)
    return found


def _sample(written: Any) -> _Sample:
    sample = expect(written, _WrittenSample, NAME)
    contents = [sample.input] if isinstance(sample.input, str) else [message.content for message in sample.input]
    prompt = "\n\n".join(_text(content, sample) for content in contents)
    run = _run(sample) | _identity(sample)
    return _Sample(
        id=str(sample.id),
        epoch=sample.epoch,
        question=question([prompt, _media(contents, sample), sample.target or None, sample.choices, sample.files]),
        problem={"prompt": prompt, "reference": sample.target or None},
        run=run,
        scores={} if "error" in run else {name: _score(score) for name, score in (sample.scores or {}).items()},
        costs={model: usage.total_cost for model, usage in (sample.model_usage or {}).items()},
        called_by=_called_by(sample.events) if sample.events else None,
    )


def _run(sample: _WrittenSample) -> dict[str, Any]:
    if sample.error is not None and not sample.scores:
        return {"error": str(sample.error.get("message") or "the sample failed")}
    choice = next(iter(sample.output.choices), None)
    calls = [
        {"name": call.function, "arguments": call.arguments}
        for message in sample.messages
        for call in message.tool_calls or ()
    ]
    return {
        "raw_output": _text(choice.message.content if choice else sample.output.completion, sample),
        "tool_calls": calls or None,
        "elapsed_ms": None if sample.total_time is None else 1000 * sample.total_time,
        "truncated": (choice and is_cut_off(choice.stop_reason)) or None,
    }


def _identity(sample: _WrittenSample) -> dict[str, Any]:
    """A sample keeps its uuid when its log is merged with others, and a reply keeps its id in the cache."""
    caching = [event.cache for scorer, event in _calls(sample.events) if scorer is None]
    if reply := next((choice.message.id for choice in sample.output.choices if any(caching)), None):
        # A model grader may score the same reply otherwise, and then the later scoring counts.
        return {"reply_id": reply, "timestamp": sample.events[-1].timestamp}
    return {"reply_id": sample.uuid, "cached": set(caching) == {"read"} or None}


def _score(score: _WrittenScore) -> _Score:
    metadata = score.metadata or {}
    votes = metadata["panel"].get("votes") if isinstance(metadata.get("panel"), dict) else None
    votes = votes if isinstance(votes, list) else None
    # Older versions give "I" where the grader's reply held no grade.
    has_failed = votes is None and (score.reason in _NO_RULING or (score.explanation or "").startswith(_NO_GRADE))
    as_scored = score.history[0].get("value") if score.history else score.value
    return _Score(
        value=None if has_failed and not score.history else score.value,
        as_scored=None if has_failed else as_scored,
        explanation=score.explanation,
        votes=votes,
        holds_grading="grading" in metadata,
        stage=str(metadata["decided_by"]) if "decided_by" in metadata else None,
    )


def _called_by(events: list[_Event]) -> dict[str, list[str]]:
    called = defaultdict(list)
    for scorer, event in _calls(events):
        if scorer is not None:
            called[scorer].append(str(event.model))
    return dict(called)


def _calls(events: list[_Event]) -> Iterator[tuple[str | None, _Event]]:
    """Each call of a model, with the scorer that made it. Each scorer runs in a span, or in older logs a step."""
    scorer: _Event | None = None
    for event in events:
        if event.event == "model":
            yield str(scorer.name).rpartition("/")[2] if scorer else None, event
        elif scorer is None:
            begins = event.type == "scorer" and (event.event == "span_begin" or event.action == "begin")
            scorer = event if begins else None
        elif (event.event == "span_end" and event.id == scorer.id) or (event.type, event.action) == ("scorer", "end"):
            scorer = None


def _attached(text: str, sample: _WrittenSample) -> str:
    """Long texts are stored once, among the sample's attachments."""
    return (
        sample.attachments.get(text.removeprefix("attachment://"), text) if text.startswith("attachment://") else text
    )


def _text(content: Any, sample: _WrittenSample) -> str:
    return "\n".join(_attached(part, sample) for part in content_text(content).split("\n"))


def _media(contents: list[Any], sample: _WrittenSample) -> list[str]:
    parts = (part for content in contents if isinstance(content, list) for part in content if isinstance(part, dict))
    return [digest(_attached(str(part[kind]), sample)) for part in parts for kind in _MEDIA if kind in part]


def _add_samples(header: _Header, placed: list[tuple[str, _Sample]], file: FileSink) -> None:
    task, samples = header.eval.task, [sample for _, sample in placed]
    scoring = _scoring(header, samples, file)
    subject = _subject(header, scoring, file)
    problems = problem_ids(((f"{task}/{sample.id}", sample.question) for sample in samples), task, file)
    earlier, answered = file.shared.get((NAME, "runs", task, subject), (0, set()))
    if not answered.isdisjoint(problems.values()):
        file.note("Another log runs the same task and model alike, so new replies here are further repeats.")
    for what, sample in placed:
        with file.entry(0, what) as records:
            problem_id = problems[f"{task}/{sample.id}", sample.question]
            about = {"problem_id": problem_id, "task": scoring.grading.task if scoring else task}
            keys = about | {"subject": subject, "run_index": earlier + sample.epoch - 1}
            records.append(("problem", about | {"slice": task} | sample.problem))
            run = keys | sample.run | {"cost": sample.costs.get(header.eval.model)}
            records += _scored(sample, keys, run, scoring, file) if scoring and "error" not in run else [("run", run)]
    epochs = max((sample.epoch for sample in samples), default=0)
    file.shared[NAME, "runs", task, subject] = earlier + epochs, answered.union(problems.values())
    file.note(f"Task {shown(task)} by {shown(subject)}; epoch 1 is run_index {earlier}.")
    if failures := sum("error" in sample.run for sample in samples):
        file.note(f"{counted(failures, 'sample')} failed and went unscored. Inspect's accuracy is that of the others.")


def _subject(header: _Header, scoring: _Scoring | None, file: FileSink) -> str:
    spec, scorers = header.eval, scoring.scorers if scoring else {}
    graders = {model for scorer in scorers.values() if scorer.is_judge for model in scorer.models}
    setup = {
        "model": spec.model_args,
        "task": {"task_version": spec.task_version or None, "task_args": spec.task_args},
        "generation": spec.model_generate_config,
        "plan": _without_copies(header.plan),
        "limits": {
            name: value for name, value in (spec.config or {}).items() if "_limit" in name or name == "approval"
        },
        "roles": {
            role: bound
            for role, bound in (spec.model_roles or {}).items()
            if role != "grader" and graders.isdisjoint(_model_names(bound))
        },
    }
    if scoring:
        deciding = scorers[scoring.deciding]
        setup["scoring"] = {"scorer": scoring.grading.deciding, "options": deciding.options, "by": deciding.named}
    return name_under(setup, spec.model, spec.task, file, numbered=True)


def _without_copies(plan: Any) -> Any:
    """A step lists its parameters twice: all of them, and those that were passed."""
    if not isinstance(plan, dict) or not isinstance(plan.get("steps"), list):
        return plan
    return plan | {
        "steps": [step | {"params_passed": None} if isinstance(step, dict) else step for step in plan["steps"]]
    }


def _scoring(header: _Header, samples: list[_Sample], file: FileSink) -> _Scoring | None:
    scored = [sample for sample in samples if sample.scores]
    values = [_values(sample, file) for sample in scored]
    if not values:
        file.note("The log holds no scores, so its runs neither pass nor fail.", warn=True)
        return None
    # A scorer may skip samples, so the order of scorers is that of a sample that has most.
    owners = {key: scorer for held in (max(values, key=len), *values) for key, (scorer, _) in held.items()}
    scorers = _scorers(header, list(dict.fromkeys(owners.values())), scored, file)
    offered = {key: [held[key][1] for held in values if key in held] for key in owners}
    by_models = [key for key, scorer in owners.items() if scorers[scorer].is_judge]
    grading = choose_grading(offered, by_models, header.eval.task, file, headline=_headline(header, owners))
    fractional = {key for key in by_models if any(is_between(value, file) for value in offered[key])}
    if fractional & scorers.keys():
        whose = listed(sorted(fractional & scorers.keys()))
        file.note(f"The partial grades of {whose} are no rulings until --threshold says which accept.", warn=True)
    return _Scoring(grading, owners[grading.deciding], scorers, _judges(scorers, header.eval.task, file), fractional)


def _headline(header: _Header, owners: dict[str, str]) -> str | None:
    """The score that the task declares as its own. Undeclared, Inspect's headline is just the first."""
    if not header.eval.headline_metric:
        return None
    named = (header.results and header.results.headline) or header.eval.headline_metric
    own = [key for key, scorer in owners.items() if named.get("scorer") in (scorer, None)]
    return next((key for key in own if key == f"{owners[key]}.{named.get('score')}"), next(iter(own), None))


def _scorers(header: _Header, names: list[str], samples: list[_Sample], file: FileSink) -> dict[str, _Scorer]:
    summarised = {summary.name: summary.params for summary in (header.results or _Results()).scores}
    options = _listed_options(header.eval) | {name: params for name, params in summarised.items() if params}
    roles, scorers = header.eval.model_roles or {}, {}
    for name in names:
        given = options.get(name, {})
        is_grader = name.startswith("model_graded") or any(
            sample.scores[name].holds_grading for sample in samples if name in sample.scores
        )
        role = given.get("model_role", "grader" if is_grader else None)
        role = role.get("name") if isinstance(role, dict) else role
        named = _model_names(given.get("model")) or _model_names(roles.get(str(role)))
        called = sorted({model for sample in samples for model in (sample.called_by or {}).get(name, ())})
        has_events = any(sample.called_by is not None for sample in samples)
        is_judge = is_grader or bool(called) or (bool(named) and not has_events)
        named = named or ([] if is_grader or len(called) > 1 else called)
        own = [header.eval.model] if name.startswith("model_graded") else []
        scorers[name] = _Scorer(given, is_judge, named if is_judge else [], called or named or own)
    return scorers | _suspects(header.eval, scorers, samples, file)


def _suspects(spec: _Spec, scorers: dict[str, _Scorer], samples: list[_Sample], file: FileSink) -> dict[str, _Scorer]:
    """Without events, only the usage shows that a model was called. Any scorer but Inspect's own may have done it."""
    used = {model for sample in samples if sample.called_by is None for model in sample.costs}
    strangers = sorted(used - {spec.model} - {model for scorer in scorers.values() for model in scorer.models})
    names = [name for name, scorer in scorers.items() if not scorer.is_judge and not _CODED.fullmatch(name)]
    if not strangers or not names:
        return {}
    why = f"The log has no events, but {listed(strangers)} was called"
    file.note(f"{why}, so the grades of {listed(names)} count as a judge's and not as gold labels.", warn=True)
    named = strangers if len(strangers) == len(names) == 1 else []
    return {name: _Scorer(scorers[name].options, True, named, strangers) for name in names}


def _listed_options(spec: _Spec) -> dict[str, dict[str, Any]]:
    """By the name of the score: a scorer's second use gets a 1 after its name."""
    uses: Counter[str] = Counter()
    options = {}
    for scorer in spec.scorers or ():
        name = scorer.name.rpartition("/")[2]
        options[scorer.score_name or f"{name}{uses[name] or ''}"] = scorer.options or {}
        uses[name] += 1
    return options


def _model_names(given: Any) -> list[str]:
    models = given if isinstance(given, list) else [given]
    names = (model.get("model") if isinstance(model, dict) else model for model in models)
    return [name for name in names if isinstance(name, str)]


def _judges(scorers: dict[str, _Scorer], task: str, file: FileSink) -> dict[str, list[str]]:
    uses = Counter(model for scorer in scorers.values() for model in scorer.named)
    judges = {}
    for name, scorer in scorers.items():
        if not scorer.is_judge:
            continue
        usual = [
            model if uses[model] == 1 else f"{model} ({name}{f' #{place}' if scorer.named.count(model) > 1 else ''})"
            for place, model in enumerate(scorer.named, 1)
        ] or [name]
        # The model is in the judge's name already, and a panel's other members are no part of its setup.
        model = scorer.options.get("model")
        options = scorer.options | {
            "model": (isinstance(model, dict) and model.get("config")) or None,
            "model_role": None,
        }
        setup: dict[str, Any] = {"grading": {"scorer": name.rstrip("0123456789"), "options": options}}
        if scorer.models and not scorer.named:
            setup["model"] = {"model": ", ".join(scorer.models)}
        judges[name] = [name_under(setup, judge, task, file, of="judge") for judge in usual]
    return judges


def _values(sample: _Sample, file: FileSink) -> dict[str, tuple[str, Any]]:
    """Each score by name, with its scorer. A scorer of several values has a name for each, such as `scorer.key`."""
    values = {}
    for name, score in sample.scores.items():
        parts = score.value if isinstance(score.value, dict) else {}
        for key, value in ({f"{name}.{key}": part for key, part in parts.items()} or {name: score.value}).items():
            values[key] = name, _grade(value, file)
    return values


def _grade(value: Any, file: FileSink) -> Any:
    settings = file.settings
    if value == "P" and settings.threshold is None and "P" in (*settings.accept, *settings.reject, *settings.no_ruling):
        return value
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _scored(sample: _Sample, keys: dict[str, Any], run: dict[str, Any], scoring: _Scoring, file: FileSink) -> Records:
    grades = scoring.grading.of({key: value for key, (_, value) in _values(sample, file).items()}, file)
    records: Records = [("run", run | grades)]
    for name, score in sample.scores.items():
        if name in scoring.judges and not _is_by_code(name, sample, scoring.scorers[name]):
            records += [("verdict", keys | verdict) for verdict in _verdicts(name, score, scoring, file)]
    if scoring.deciding in scoring.judges:
        records.append(("label", keys | {"label": None}))
    return records


def _is_by_code(name: str, sample: _Sample, scorer: _Scorer) -> bool:
    """Whether a stage that calls no model gave this sample's score, in a cascade whose other stages do."""
    score = sample.scores[name]
    if score.stage is None or score.holds_grading:
        return False
    stage = str(within(scorer.options, score.stage, "name")).rpartition("/")[2]
    return bool(_CODED.fullmatch(stage)) or (sample.called_by is not None and name not in sample.called_by)


def _verdicts(scorer: str, score: _Score, scoring: _Scoring, file: FileSink) -> Iterator[dict[str, Any]]:
    def ruling(written: Any) -> dict[str, Any]:
        value = _grade(written, file)
        is_number = not isinstance(value, bool) and number(value, file) is not None
        if is_number and (scorer in scoring.fractional or is_between(value, file)):
            return {"verdict": None, "score": value}
        return {"verdict": outcome(value, file, f"scores.{scorer}")}

    members = scoring.judges[scorer]
    if (votes := score.votes) is not None:
        is_named = len(members) == len(votes) and scoring.scorers[scorer].named
        names = members if is_named else [f"{scorer} #{place + 1}" for place in range(len(votes))]
        yield from ({"judge": name} | ruling(vote) for name, vote in zip(names, votes, strict=True))
    elif not isinstance(score.as_scored, dict):
        judge = members[0] if len(members) == 1 else scorer
        yield {"judge": judge, "rationale": score.explanation} | ruling(score.as_scored)


TOOL = Tool(NAME, _matches, _read, _edition, gives_way_to=ANSWERS)
