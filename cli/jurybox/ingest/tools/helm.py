"""HELM's run folders. per_instance_stats.json has the grades, run_spec.json the model, scenario_state.json the text."""

import re
from collections import Counter, defaultdict
from typing import Any

from msgspec import Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.joining.repeats import digest, name_under
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.companions import Companions
from jurybox.ingest.tools.scores import by_score, choose_grading, falling_by_name, sounds_like_a_judge
from jurybox.ingest.tools.tool import Tool, companion, expect, has_keys, leave_out, only, within

NAME = "HELM"
_BESIDE = Companions.in_folder("run_spec.json", "scenario_state.json")
_REMEDY = "Give the run's folder, with its per_instance_stats.json."
_NO_OUTCOME = re.compile(
    r"num_|training_|inference_|finish_reason_|(batch_size|prompt_truncated|max_prob|logprob)$|.*_annotator_success"
)
_MAIN = (
    *("chain_of_thought_correctness", "math_equiv_chain_of_thought", "math_equiv", "final_number_exact_match"),
    *("exact_match_indicator", "ifeval_strict_accuracy", "f1_set_match", "test_avg", "pass", "rouge_2", "f1_score"),
    *("quasi_exact_match", "exact_match"),
)
"""A run does not say which metric HELM's tables show. Of those that a scenario has, it is mostly the first here."""
_NOT_OF_THE_SETUP = ("model", "model_deployment", "max_eval_instances", "num_train_trials", "eval_splits")


class _StatName(Struct):
    name: str
    split: str | None = None


class _Stat(Struct):
    name: _StatName
    mean: float | None = None


class _Instance(Struct):
    instance_id: str
    stats: list[_Stat]
    train_trial_index: int = 0
    perturbation: Any = None


class _Spec(Struct):
    name: str
    scenario_spec: dict[str, Any]
    adapter_spec: dict[str, Any]


class _State(Struct):
    request_states: list[dict[str, Any]]


_Texts = dict[tuple[Any, Any], tuple[Any, dict[str, Any]]]
"""By instance and trial, the question and the fields of the reply."""


def _texts(entries: Entries) -> _Texts:
    texts: _Texts = {}
    for state in only(entries, _State, NAME).request_states:
        if within(state, "instance", "perturbation") is None:
            result, run = state.get("result"), {}
            completions = within(result, "completions")
            # Where each choice is scored by itself, the "completions" only echo the choices.
            if isinstance(completions, list) and completions and state.get("reference_index") is None:
                run["raw_output"] = within(completions[0], "text")
                run["truncated"] = within(completions[0], "finish_reason", "reason") == "length" or None
            # A reply from the cache keeps the time at which it was asked for.
            if asked_at := within(result, "request_datetime"):
                run["reply_id"] = digest([within(state, "request", "prompt"), asked_at])[:24]
            key = str(within(state, "instance", "id")), str(state.get("train_trial_index"))
            texts[key] = within(state, "instance", "input", "text"), run
    return texts


def _read(entries: Entries, file: FileSink) -> None:
    spec: _Spec | None = _BESIDE.content(file, _Spec)
    if spec is None:
        raise Unreadable("no run_spec.json beside it names the model and the scenario", "Give the run's whole folder.")
    texts: _Texts = _BESIDE.content(file, dict) or {}
    stats, splits = _stats(entries, file)
    benchmark, arguments = spec.name.partition(":")[0], within(spec.scenario_spec, "args")
    part = ",".join(f"{name}={value}" for name, value in sorted(expect(arguments or {}, dict[str, Any], NAME).items()))
    scenario = f"{benchmark}:{part}" if part else benchmark
    if not (offered := by_score(stats.values())):
        leave_out("instance", [instance for instance, _ in stats], "with no score of its own", file)
        return
    by_models = [name for name in offered if sounds_like_a_judge(name)]
    scales = falling_by_name(offered)
    grading = choose_grading(offered, by_models, benchmark, file, headline=_main(spec, offered), scales=scales)
    setup = {"adapter": {name: value for name, value in spec.adapter_spec.items() if name not in _NOT_OF_THE_SETUP}}
    subject = name_under(setup, str(spec.adapter_spec.get("model")), scenario, file)
    sizes = Counter(splits.values())
    for (instance, trial), values in stats.items():
        with file.entry(0, f"instance {shown(instance)}") as records:
            split = splits[instance]
            task = f"{grading.task} ({split})" if split else grading.task
            about = {"problem_id": f"{scenario}/{instance}", "task": task}
            prompt, reply = texts.get((instance, str(trial)), (None, {}))
            records.append(("problem", about | {"slice": scenario, "prompt": prompt or ""}))
            # HELM's figure for a benchmark is the plain mean of its runs, such as MMLU's subjects.
            run = about | reply | {"subject": subject, "problem_weight": 1 / sizes[split]}
            if split != "test" and "test" in sizes:
                run["task_weight"] = 0  # HELM's tables show one split of a scenario.
            records.append(("run", run | grading.of(values, file)))
    file.note(f"Scenario {shown(scenario)} by {shown(subject)}. Each split is a task, as HELM reports them apart.")


def _stats(entries: Entries, file: FileSink) -> tuple[dict[tuple[str, int], dict[str, float]], dict[str, str | None]]:
    """The outcomes by instance and trial, which has an entry for each class of metrics, and each instance's split."""
    stats: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    splits: dict[str, str | None] = {}
    perturbed: dict[str, None] = {}
    for place, (line, written) in enumerate(entries, 1):
        with file.entry(line, f"entry {place}"):
            instance = expect(written, _Instance, NAME)
            if instance.perturbation is not None:
                perturbed[f"{instance.instance_id} {digest(instance.perturbation)[:8]}"] = None
                continue
            for stat in instance.stats:
                splits[instance.instance_id] = stat.name.split
                own = stats[instance.instance_id, instance.train_trial_index]
                if stat.mean is not None and not _NO_OUTCOME.match(stat.name.name):
                    own[stat.name.name] = stat.mean
    leave_out("instance", list(perturbed), "with a perturbation", file)
    return stats, splits


def _main(spec: _Spec, offered: dict[str, list[Any]]) -> str | None:
    is_choice = str(spec.adapter_spec.get("method")).startswith("multiple_choice")
    usual = ["bleu_4"] if spec.name.startswith("wmt") else [_MAIN[0], "exact_match"] if is_choice else []
    return next((name for name in (*usual, *_MAIN) if name in offered), None)


TOOLS = (
    Tool(f"{NAME} instances", has_keys("instance_id", "train_trial_index", "stats"), _read, companions=_BESIDE),
    companion(
        f"{NAME} run specification",
        has_keys("name", "scenario_spec", "adapter_spec"),
        _REMEDY,
        keep=lambda entries: only(entries, _Spec, NAME),
    ),
    companion(f"{NAME} requests", has_keys("adapter_spec", "request_states"), _REMEDY, keep=_texts),
    companion(f"{NAME} totals", has_keys("name", "count", "sum", "sum_squared"), _REMEDY),
)
