"""Flags that would read a refused file as runs, where its fields make that plain. They are tried, never applied."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from jurybox.errors import JuryboxError
from jurybox.ingest.containers import column_names, delimited, typed
from jurybox.ingest.containers.jsontext import parsed_document
from jurybox.ingest.containers.streams import Stream, at_most
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.fields.field_maps import check_settings
from jurybox.ingest.fields.names import KNOWN_NAMES, QUESTIONS, folded, is_common_name
from jurybox.ingest.fields.normalising import Normaliser
from jurybox.ingest.fields.tables import MODEL_WORDS, Header
from jurybox.ingest.fields.values import Values, is_missing
from jurybox.ingest.limits import MEGABYTE
from jurybox.settings.input import InputSettings

_SAMPLED = 30
_LARGEST_DOCUMENT = 64 * MEGABYTE
_DEEPEST = 4
_MANY_KEYS = 20
"""An object with this many alike values is keyed by something, and no record."""
_KEYS, _PLACES = "{keys}", "{places}"
_SHORT_ID = re.compile(r"[\w./-]{1,40}", re.ASCII)

# What benchmarks call each field, the likeliest first.
_NAMES = {
    "problem_id": (
        "problem_id|task_id|question_id|problem_name",
        "instance_id|example_id|sample_id|doc_id|unique_id|qid|uid|id",
        "idx|index|name",
        *QUESTIONS,
    ),
    "subject": ("subject|model|model_name|model_id|agent", "model_name_or_path|generator|llm|system_name"),
    "passed": (
        r"(is_)?(pass(ed)?|correct|resolved|solved|success(ful)?|graded|scored)(_list)?|\w*scored_generations",
        "true_false|i[fs]_right|exact_match|em|acc|accuracy|reward|score",
    ),
    "score": (r"scores?|rewards?|f1|pass@?1|acc|accuracy",),
    "raw_output": (
        r"(raw_|model_)?(completion|output|response|generation)(s|_list)?|generated_text",
        "(model_|predicted_)(answer|patch|solution)|solutions?|code(_list)?|predictions?|pred|samples|answers|turns",
    ),
    "prompt": QUESTIONS,
    "reference": ("reference|ref_answer|reference_answer|gold_answer|correct_answer|ground_truth|target", "answer"),
}
_SAMPLE_SIZE = re.compile(
    r"n|num|count|total|support|(n|num|total)_(count|samples|examples|instances|questions|problems|items|docs)"
)
"""A figure that has such a number beside it is a total."""
_MODEL = re.compile(MODEL_WORDS, re.IGNORECASE)


@dataclass(frozen=True)
class _Leaf:
    steps: tuple[str, ...]
    values: list[Any]

    @property
    def name(self) -> str:
        """Empty where only keys and places lead to it."""
        named = [step for step in self.steps if step not in (_KEYS, _PLACES, "0")]
        return re.sub(r"[\s-]+", "_", named[-1].strip().casefold()) if named else ""

    @property
    def fan(self) -> tuple[str, ...]:
        return tuple(step for step in self.steps if step in (_KEYS, _PLACES))


def suggested_flags(path: Path, settings: InputSettings) -> str | None:
    """A sentence with the flags. None if the user has begun a map, or no flags read the file's first records."""
    if settings.fields or settings.judge_columns:
        return None
    with suppress(Unreadable, JuryboxError, OSError):
        records, tabular = _first_records(path, settings)
        values = Values(settings, tabular=tabular)
        fields = _guess(records, values)
        # An ambiguous date has a message of its own.
        trial = msgspec.structs.replace(settings, fields=fields, date_order=settings.date_order or "mdy")
        if fields and _reads(records, trial, tabular):
            flags = " ".join(f"--map {shlex.quote(f'{field}={path}')}" for field, path in fields.items())
            return f"If its fields mean what they seem to, these flags read it as runs: {flags}"
    return None


def advice_on_failures(path: Path, settings: InputSettings) -> str | None:
    """For a file of totals and then only errors. Skipping the totals, the usual advice, would fail every call."""
    with suppress(Unreadable, OSError):
        first, *others = _first_records(path, settings)[0] or [None]
        has_errors = [isinstance(record, dict) and bool(record.get("error")) for record in (first, *others)]
        if others and not has_errors[0] and all(has_errors[1:]):
            return "The records after it all have an `error`, so it seems to list only failures. Give every run."
    return None


def _first_records(path: Path, settings: InputSettings) -> tuple[list[Any], bool]:
    head = next(iter(Stream(path)), b"")
    if head.startswith(b"PAR1"):
        return [record for _, record in islice(typed.parquet_frame(path).records(), _SAMPLED)], False
    if not head.lstrip().startswith((b"{", b"[")):
        rows = [cells for line, _, sample in islice(delimited.dialects(head), 1) if line == 1 for _, cells in sample]
        header = Header(1, column_names(rows[0] if rows else []))
        return [header.record(cells) for cells in rows[1:] if len(cells) == len(header.names)][:_SAMPLED], True
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if len(lines := head.splitlines()[:-1][:_SAMPLED]) > 1:
            return [msgspec.json.decode(line, type=dict) for line in lines], False
    chunks = at_most(Stream(path), _LARGEST_DOCUMENT, Unreadable("too large to look into", ""))
    return [value for _, value in islice(parsed_document(chunks), _SAMPLED)], False


def _reads(records: list[Any], settings: InputSettings, tabular: bool) -> bool:
    check_settings(settings)
    normaliser = Normaliser(Values(settings, tabular=tabular), "unnamed")
    rows = [row for record in records for row in normaliser.rows(record)[:_SAMPLED]]
    runs = [normaliser.read(row)[0] for row in rows]
    return {run.kind for run in runs} == {"run"} and not all("error" in run.fields for run in runs)


def _leaves(found: list[Any], steps: tuple[str, ...], values: Values) -> Iterator[_Leaf]:
    """Every path to plain values, over all of `found` at once."""
    found = [values.nested(value) if _is_list_cell(value, values) else value for value in found[: 10 * _SAMPLED]]
    found = [value for value in found if not is_missing(value)]
    if not any(isinstance(value, dict | list) for value in found):
        if found:
            yield _Leaf(steps, found)
    elif len(steps) < _DEEPEST and all(isinstance(value, list) for value in found):
        # The turns of a conversation are no repeats.
        step = "0" if steps[-1:] == ("turns",) else _PLACES
        yield from _leaves([inner for value in found for inner in value[:_SAMPLED]], (*steps, step), values)
    elif len(steps) < _DEEPEST and all(isinstance(value, dict) for value in found):
        keyed = _keyed(found[0])
        by_step = defaultdict(list)
        for value in found:
            for key, inner in value.items():
                by_step[_KEYS if key in keyed or len(keyed) >= _MANY_KEYS else key].append(inner)
        for step, inners in by_step.items():
            yield from _leaves(inners, (*steps, step), values)


def _is_list_cell(value: Any, values: Values) -> bool:
    return values.tabular and isinstance(value, str) and value.startswith("[")


def _keyed(entry: dict[str, Any]) -> set[str]:
    """The keys that are data, such as problems' ids and models' names, and not the names of fields."""
    keys = {key for key in entry if folded(key) not in KNOWN_NAMES}
    if len(keys) >= _MANY_KEYS and len({type(entry[key]) for key in keys} - {type(None), int}) <= 1:
        return keys
    objects = {key for key in keys if isinstance(entry[key], dict)}
    if any(map(_MODEL.search, objects)):
        return objects
    is_numbered = len(keys) == len(entry) > 1 and all(re.search(r"\d", key) for key in keys)
    return keys if is_numbered and len({type(entry[key]) for key in keys}) == 1 else set()


def _guess(records: list[Any], values: Values) -> dict[str, str]:
    leaves = [leaf for leaf in _leaves(records, (), values) if "" not in leaf.steps]
    if any(is_common_name(step, "judge") for leaf in leaves for step in leaf.steps[:1]):
        return {}

    def holds(read: Callable[[Any], Any]) -> Callable[[_Leaf], bool]:
        def all_fit(leaf: _Leaf) -> bool:
            with suppress(Unreadable):
                return all(read(value) is not None for value in leaf.values)
            return False

        return all_fit

    def is_text(leaf: _Leaf) -> bool:
        return all(isinstance(value, str) for value in leaf.values)

    is_truth = holds(values.flag)
    if wide := _column_per_model([leaf for leaf in leaves if len(leaf.steps) == 1], is_truth, holds(values.number)):
        problem = _named("problem_id", [leaf for leaf in leaves if not leaf.fan], holds(values.name))
        return wide | {_naming(problem): ".".join(problem.steps)} if problem and not _is_total(problem, leaves) else {}

    # What stands beside a file's only set of results is their total.
    results = [leaf for leaf in leaves if leaf.fan or len(records) > 1]
    chosen = {"passed": _named("passed", results, is_truth)}
    if chosen["passed"] is None:
        chosen["score"] = _named("score", results, holds(values.number))
    grade = chosen["passed"] or chosen.get("score")
    if grade and _is_total(grade, leaves):
        return {}
    others = [leaf for leaf in results if leaf is not grade and (grade is None or leaf.fan == grade.fan)]
    chosen["raw_output"] = _named("raw_output", others, is_text)
    # `answer` is the right one, unless another field is.
    has_reference = any(re.fullmatch(_NAMES["reference"][0], leaf.name) for leaf in results)
    if chosen["raw_output"] is None and has_reference:
        chosen["raw_output"] = next((leaf for leaf in others if leaf.name == "answer"), None)
    if (main := grade or chosen["raw_output"]) is None:
        return {}
    # What belongs to a run lies on the way to its answer.
    above = [leaf for leaf in leaves if leaf is not main and leaf.name and _shares_entry(leaf, main)]
    chosen["reference"] = None if grade else _named("reference", above, bool)
    chosen["subject"] = _named("subject", above, holds(values.name))
    # Where each problem has a key of its own, that is its id.
    chosen["problem_id"] = _named("problem_id", [one for one in above if one.fan[-1:] != (_KEYS,)], holds(values.name))
    if chosen["problem_id"] and _has_finer_id(chosen["problem_id"], above):
        return {}
    if chosen["reference"]:
        chosen["prompt"] = _named("prompt", above, is_text)
    return _paths({field: leaf for field, leaf in chosen.items() if leaf}, main)


def _naming(problem: _Leaf) -> str:
    """The field to map for what tells problems apart. Ids are published, so a prompt must not be mapped as one."""
    are_ids = problem.name in ("question", "problem") and all(_SHORT_ID.fullmatch(str(one)) for one in problem.values)
    return "prompt" if problem.name in QUESTIONS and not are_ids else "problem_id"


def _is_total(figure: _Leaf, leaves: list[_Leaf]) -> bool:
    """Whether a count of samples stands beside it. A column that numbers the rows is no count."""
    sizes = (leaf for leaf in leaves if leaf.steps[:-1] == figure.steps[:-1] and _SAMPLE_SIZE.fullmatch(leaf.name))
    return any(all(str(value).isdecimal() and int(value) > 1 for value in leaf.values) for leaf in sizes)


def _has_finer_id(problem: _Leaf, leaves: list[_Leaf]) -> bool:
    """Then rows with one id may be repeats, or parts of a question that are problems of their own."""
    ids = (leaf for leaf in leaves if re.fullmatch("|".join(_NAMES["problem_id"][:2]), leaf.name))
    return any(len(set(map(str, leaf.values))) > len(set(map(str, problem.values))) for leaf in ids)


def _shares_entry(leaf: _Leaf, main: _Leaf) -> bool:
    return leaf.steps[:-1] == main.steps[: len(leaf.steps) - 1] and leaf.steps[-1] not in (_KEYS, _PLACES)


def _named(field: str, leaves: list[_Leaf], fits: Callable[[_Leaf], bool]) -> _Leaf | None:
    """The one leaf with the likeliest name. Of two that are as likely, neither is plain."""
    for names in (*_NAMES[field], *[""] * (field in ("passed", "score", "raw_output"))):
        matching = [leaf for leaf in leaves if re.fullmatch(names, leaf.name) and fits(leaf)]
        if matching := [leaf for leaf in matching if len(leaf.steps) == min(len(one.steps) for one in matching)]:
            if len(matching) > 1:
                raise Unreadable(f"{field} is not plain", "")
            return matching[0]
    return None


def _column_per_model(
    columns: list[_Leaf], is_truth: Callable[[_Leaf], bool], is_number: Callable[[_Leaf], bool]
) -> dict[str, str]:
    for field, fits in (("passed", is_truth), ("score", is_number)):
        models = [leaf.steps[0] for leaf in columns if _MODEL.search(leaf.steps[0]) and fits(leaf)]
        if len(models) < 2:
            continue
        rest = [leaf for leaf in columns if leaf.steps[0] not in models and folded(leaf.steps[0]) not in KNOWN_NAMES]
        suffixes = {leaf.steps[0].removeprefix(models[0]) for leaf in rest if leaf.steps[0].startswith(models[0])}
        answers = [suffix for suffix in suffixes if re.fullmatch(rf"[\W_]({_NAMES['raw_output'][0]}|answer)", suffix)]
        rest = [leaf for leaf in rest if not (answers and leaf.steps[0].endswith(answers[0]))]
        # Among other columns of that type some may be models too, so the choice is left in view.
        fields = {field: f"{{subject:{'|'.join(models)}}}" if rest else "{subject}"}
        return fields | ({"raw_output": f"{{subject}}{answers[0]}"} if len(answers) == 1 else {})
    return {}


def _paths(chosen: dict[str, _Leaf], main: _Leaf) -> dict[str, str]:
    """The map, with a placeholder for each level over which the answers fan out."""
    # Models come outside problems.
    unnamed = [field for field in ("subject", "problem_id") if field not in chosen]
    unnamed = unnamed[len(unnamed) - main.fan.count(_KEYS) :] if main.fan.count(_KEYS) <= len(unnamed) else []
    if "problem_id" not in {*chosen, *unnamed} or len(unnamed) < main.fan.count(_KEYS):
        return {}
    keys, placeholders = iter(unnamed), []
    for level, step in enumerate(main.fan, 1):
        holds_names = any(len(chosen[field].fan) >= level for field in ("problem_id", "subject") if field in chosen)
        placeholders.append(f"{{{next(keys)}}}" if step == _KEYS else "*" if holds_names else "{run_index}")
    paths = {}
    for field, leaf in chosen.items():
        names = iter(placeholders)
        path = ".".join(next(names) if step in (_KEYS, _PLACES) else step for step in leaf.steps)
        if not is_common_name(path, field) or leaf is main or field == "reference":
            paths[_naming(leaf) if field == "problem_id" else field] = path
    return paths
