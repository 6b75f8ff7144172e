"""The rule for every reader: repeats are the same question under the same setup.

This module says which fields make a question or a setup, and names the subjects, judges and problems that are kept
apart. Readers of other tools' logs ask it as they read, and `repeated_rows` applies it to plain records.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal

from jurybox.formatting import counted
from jurybox.ingest.containers import jsontext
from jurybox.ingest.faults import listed, shown
from jurybox.ingest.joining.sink import FileSink
from jurybox.records.fields import Kind

Role = Literal["question", "setup", "doubtful", "incidental", "unknown"]
Setup = Mapping[str, Any]
"""How a model was run, in parts. A part that a log does not state is left out, and then matches any.

The part "model" holds the arguments with which the model was loaded.
"""
Question = frozenset[str]
"""Digests of what was asked. Questions that share one are the same."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DATA_SETS = _names("dataset dataset_name benchmark benchmark_name task_name suite subset split")
_QUESTIONS = _DATA_SETS | _names("task question")
_PROMPTS = _names("question system_prompt prompt_template")
_WORDINGS = _names("task question prompt input query instruction")
_REFERENCES = _names(
    """reference references target ground_truth expected_output expected_answer reference_answer correct_answer
    gold_answer"""
)
_WEIGHTS = _names(
    "model model_path pretrained revision checkpoint ckpt subfolder peft delta lora_local_path gguf_file quantization"
)
THINKING = _names("reasoning thinking")
"""Each holds an output, or else an object with the settings below."""
_OF_THINKING = _names("effort budget_tokens")
_SETTINGS = _WEIGHTS | _names(
    """model_name model_id model_revision model_sha agent dtype temperature top_p top_k min_p do_sample max_tokens
    max_new_tokens max_gen_toks max_output_tokens max_completion_tokens reasoning_effort effort num_fewshot n_shot
    n_shots nshot num_shots shots few_shot fewshot prompt_id prompt_version prompt_template template variant
    system_prompt message_limit token_limit turn_limit time_limit working_limit cost_limit scorer filter
    budget_tokens"""
)
_OF_THE_PROMPT = _names(
    "prompt_id prompt_version prompt_template template variant system_prompt shots few_shot fewshot"
)
_DOUBTFUL = _names(
    """prompt prompt_hash input reference target gold task_id question_id slice language system config condition
    criterion metric rubric judge judge_model grader rater annotator evaluator first"""
)
"""Repeats share these, but the name does not say whether the question or the setup changed."""
_NAMES_A_CONDITION = re.compile(
    r"(?:dataset|benchmark|suite|checkpoint|ckpt|adapter|template|rubric|variant|condition|judge|grader|system_prompt)"
    r"_(?:id|path|file|hash)|prompt_(?:path|file)|(?:enable|use|allow)_\w+"
    r"|max_(?:\w+_)?(?:steps|turns|tokens|length|attempts|calls|messages)"
    r"|(?:thinking|reasoning|token|step)_(?:limit|budget|mode|level|enabled)"
)
"""These hold a word such as `path` or `steps`, which by itself would be incidental."""
_ORDER_WORDS = _names("order ordering position swap swapped flip flipped reversed shuffled permutation shown")
_INCIDENTAL_WORDS = _names(
    """id ids uuid guid hash digest fingerprint seed index idx number no n i line row sample rollout iteration iter run
    rep replicate repeat repetition trial epoch attempt attempts retry retries draw call calls batch shard worker host
    file path url time timestamp date created started finished completed at latency duration elapsed seconds ms token
    tokens usage cost price cached length count steps turns output outputs response completion generation answer
    prediction pred extracted result reasoning thinking reason rationale explanation messages trace trajectory log logs
    logprob logprobs probability confidence score reward passed correct status error stdout stderr structured"""
)
_OPERATIONAL = _names(
    """api_key token hf_token auth_token access_token use_auth_token headers extra_headers base_url api_base_url url
    api_host host port organization timeout attempt_timeout stream_idle_timeout max_connections
    adaptive_connections num_concurrent batch batch_size max_batch_size device device_map parallelize
    tensor_parallel_size data_parallel_size gpu_memory_utilization trust_remote_code cache cache_dir cache_prompt
    download_dir logprobs top_logprobs custom_outputs"""
)
"""Arguments that say where and how fast a model runs, and not what it does."""
_SHOWN_CHARACTERS = 48
_KEYS_SHOWN = 3
_DEPTH = 12


@lru_cache(maxsize=4096)
def _leaf(path: str) -> str:
    """'params.maxTokens' ends in max_tokens."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", path.rpartition(".")[2])
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _is_operational(path: str) -> bool:
    return _leaf(path) in _OPERATIONAL or not {"seed", "retries"}.isdisjoint(_leaf(path).split("_"))


@lru_cache(maxsize=4096)
def role(path: str) -> Role:
    """What it means for two records to differ in a field that jurybox does not read."""
    parent, name = path.rpartition(".")[0], _leaf(path)
    if _is_operational(path) or (parent and role(parent) == "incidental" and name not in _OF_THINKING):
        return "incidental"
    if name in _QUESTIONS:
        return "question"
    if name in _SETTINGS:
        return "setup"
    words = name.split("_")
    is_condition = (
        name in _DOUBTFUL
        or name in _REFERENCES
        or _NAMES_A_CONDITION.fullmatch(name)
        or _ORDER_WORDS.intersection(words)
    )
    if is_condition or parent.partition(".")[0] == "params":
        return "doubtful"
    is_settings = words[-1] in ("config", "kwargs", "args", "params", "settings")
    return "incidental" if _INCIDENTAL_WORDS.intersection(words) and not is_settings else "unknown"


def sets_apart(path: str, kind: Kind) -> bool:
    """Whether numbered runs, or a judge's calls, that go through this field's values by design are no repeats."""
    name = _leaf(path)
    if kind == "run":
        return role(path) == "setup" and name not in _OF_THE_PROMPT
    # A pair's two orders are meant to be pooled.
    is_order = kind != "preference" and not _ORDER_WORDS.isdisjoint(name.split("_"))
    return role(path) == "setup" or is_order or name.partition("_")[0] in ("rubric", "criterion", "metric", "condition")


def is_data_set(path: str) -> bool:
    """Whether a field names the data set that a question is from."""
    return _leaf(path) in _DATA_SETS


def is_wording(path: str) -> bool:
    """Whether a field holds a question, perhaps inside a template."""
    return _leaf(path) in _WORDINGS


def asking_field(path: str, value: Any) -> str | None:
    """The field, if this value is part of what a run was asked: its data set, its reference or its wording."""
    if is_data_set(path) or (_leaf(path) in _REFERENCES and not isinstance(value, bool)):
        return path
    outermost = path.partition(".")[0]
    if not isinstance(value, str) or outermost == "params" or (path == "task" and len(value.split()) < 2):
        return None
    if is_wording(outermost) and _leaf(path) in ("content", "text"):
        return outermost  # A list of messages.
    return path if is_wording(path) else None


def flattened(value: Any, path: str = "") -> dict[str, Any]:
    """Each value inside by its path, less what is unset or operational."""
    if value is None or value in ("", [], {}) or _is_operational(path):
        return {}
    has_objects = isinstance(value, list) and any(isinstance(inner, dict) for inner in value)
    if not (has_objects or isinstance(value, dict)) or path.count(".") > _DEPTH:
        return {path: value}
    found: dict[str, Any] = {}
    for key, inner in enumerate(value) if has_objects else value.items():
        found |= flattened(inner, f"{path}.{key}" if path else str(key))
    return found


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(jsontext.sorted_text(value).encode("utf-8", "replace")).hexdigest()


def value_label(path: str, value: Any, *, is_known: bool = False) -> str:
    """A value as part of a name, which is public. Of a prompt or an unknown argument, only the digest shows."""
    if value is None:
        return "unset"
    if isinstance(value, int | float):
        return jsontext.sorted_text(value).removesuffix(".0")
    is_plain = isinstance(value, str) and len(value) <= _SHOWN_CHARACTERS and value.isprintable() and "://" not in value
    is_plain = is_plain and _leaf(path) not in _PROMPTS and path != "task" and "{" not in value
    is_known = is_known or role(_leaf(path)) in ("question", "setup")
    return str(value) if is_plain and is_known else digest(value)[:8]


def described(values: Mapping[str, Any], paths: Iterable[str], *, are_known: bool = False) -> str:
    """These settings in words, such as 'revision=step1000, temperature=0.7'."""
    ranked = sorted(paths, key=lambda path: (role(_leaf(path)) != "setup", _leaf(path), path))
    labels = (f"{_leaf(path)}={value_label(path, values.get(path), is_known=are_known)}" for path in ranked)
    parts = list(dict.fromkeys(labels))
    more = [digest(parts)[:8]] if len(parts) > _KEYS_SHOWN else []
    return ", ".join(parts[:_KEYS_SHOWN] + more)


_Parts = dict[str, dict[str, Any]]


def _differences(one: _Parts, other: _Parts) -> set[str]:
    return {
        path
        for part in one.keys() & other.keys()
        for path in one[part].keys() | other[part].keys()
        if one[part].get(path) != other[part].get(path)
    }


def name_under(
    setup: Setup, name: str, task: str, file: FileSink, *, of: str = "subject", numbered: bool = False
) -> str:
    """The name of a subject or judge under this setup. The first setup keeps the plain name.

    Other weights are another model on every task. Other settings count only within a task, as tasks bring their own.
    """
    parts = {part: flattened(value, part) for part, value in setup.items()}
    if "model" in parts:
        # Whichever argument gives the model's name says no more than the name.
        parts["model"] = {path: value for path, value in parts["model"].items() if value != name}
        weights = {path: value for path, value in parts["model"].items() if _leaf(path) in _WEIGHTS}
        name = _variant({"model": weights}, name, (of,), file, numbered=False)
    return _variant(parts, name, (of, task), file, numbered)


def _variant(parts: _Parts, name: str, scope: tuple[str, ...], file: FileSink, numbered: bool) -> str:
    known: dict[str, _Parts] = file.shared.setdefault(("setups", name, *scope), {})
    for variant, earlier in known.items():
        if not _differences(parts, earlier):
            known[variant] = parts | earlier
            return variant
    variant = name
    if known:
        paths = set().union(*(_differences(parts, earlier) for earlier in known.values()))
        here, there = (
            described({path: value for part in each.values() for path, value in part.items()}, paths)
            for each in (parts, known[name])
        )
        variant = f"{name} (setup {len(known) + 1})" if numbered else f"{name} ({here})"
        file.note(f"{shown(name)} was run with {there}, and here with {here}, so this is {shown(variant)}.", warn=True)
    known[variant] = parts
    return variant


def question(*forms: Any) -> Question:
    """A question from each form in which the log holds it."""
    return frozenset(digest(form)[:24] for form in forms)


def problem_ids(asked: Iterable[tuple[str, Question]], task: str, file: FileSink) -> dict[tuple[str, Question], str]:
    """The problem for each id and question of one log.

    An id belongs to the first question that had it. A log that gives it to another has numbered its questions anew,
    as after a shuffle, so its questions are looked up by what they ask.
    """
    known: dict[str, Question] = file.shared.setdefault(("questions",), {})
    by_digest: dict[str, list[str]] = file.shared.setdefault(("questions", task), defaultdict(list))
    pairs = list(dict.fromkeys(asked))
    found = {(given, asks): given for given, asks in pairs if asks & known.get(given, frozenset())}
    is_renumbered = any(pair[0] in known and pair not in found for pair in pairs)
    taken, moved, others = set(found.values()), 0, []
    for given, asks in pairs:
        if (given, asks) in found:
            continue
        alike = (problem for form in sorted(asks) for problem in by_digest[form] if problem not in taken)
        problem = next(alike, None) if is_renumbered else None
        moved += problem is not None
        if problem is None:
            problem = f"{given} ({min(asks)[:8]})" if given in known else given
            others += [problem] if problem != given else []
            known[problem] = asks
            for form in asks:
                by_digest[form].append(problem)
        found[given, asks] = problem
        taken.add(problem)
    if moved:
        file.note(f"Matched {counted(moved, 'question')} to another log's by content, as the ids differ.", warn=True)
    if others:
        what = counted(len(others), "id names another question", "ids name other questions")
        file.note(f"{what} than before, so these are problems of their own: {listed(others, 3)}.", warn=True)
    return found
