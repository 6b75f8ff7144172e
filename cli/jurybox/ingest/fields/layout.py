"""From the names in a record to its kinds and fields: letter case, common names and the user's field map."""

import contextlib
import difflib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from jurybox.ingest.faults import Unreadable
from jurybox.ingest.fields.names import KNOWN_NAMES, MAIN_NAMES, Names, folded
from jurybox.records.fields import ALL_FIELDS, FIELDS, Kind
from jurybox.settings.input import InputSettings

_DECIDING = frozenset(
    {"problem_id", "subject", "run_index", "raw_output", "passed", "item_id", "judge", "verdict", "repeat", "label"}
)
"""These decide a record's kind, so the rules below say where their aliases count. Other aliases always do."""
_NEVER_MISSPELT = ("label", "verdict", "rating", "prefers", "preferred", "judge", "text", "passed", "raw_output")


@dataclass(frozen=True)
class Layout:
    """How to read the records that have one set of names."""

    kinds: tuple[Kind, ...]
    """The record's own kind, then any that it carries along, such as the label in a row of verdicts."""
    sources: dict[str, str]
    """The name in the record for each field."""
    judge_columns: tuple[str, ...]
    others: tuple[str, ...]
    """The names that give no field."""
    also: "Layout | None" = None
    """The preference, rating or pair that a record of another kind is as well."""
    is_named_by_prompt: bool = False
    """The record is a run with no `problem_id`, and takes a digest of its prompt for one."""

    @property
    def renamed(self) -> dict[str, str]:
        """The sources that are not called after their field."""
        return {field: key for field, key in self.sources.items() if field != key}


def judge_columns_among(keys: Iterable[str], patterns: Sequence[str]) -> tuple[str, ...]:
    """The keys that fit a pattern of --judge-column."""

    def matches(key: str, pattern: str) -> bool:
        if "*" not in pattern:
            return key.strip().casefold() == pattern.strip().casefold()
        return folded(key) not in KNOWN_NAMES and fnmatchcase(key.casefold(), pattern.casefold().replace("[", "[[]"))

    return tuple(key for key in keys if any(matches(key, pattern) for pattern in patterns))


def find_layout(keys: Sequence[str], settings: InputSettings, mapped: Collection[str] = ()) -> Layout:
    """The layout of records with these keys, which has no kinds if they make none. The field map gave `mapped`."""
    layout = _as_written(keys, settings, mapped)
    has_id = "problem_id" in layout.sources or "problem_id" in settings.constants
    if has_id or "prompt" not in mapped or layout.kinds[:1] not in ((), ("run",)):
        return layout
    run = _as_written(["problem_id" if key == "prompt" else key for key in keys], settings, {*mapped, "problem_id"})
    if run.kinds[:1] != ("run",):
        return layout
    kinds = run.kinds if "problem" in run.kinds else (*run.kinds, "problem")
    return replace(run, kinds=kinds, sources=run.sources | {"prompt": "prompt"}, is_named_by_prompt=True)


def _as_written(keys: Sequence[str], settings: InputSettings, mapped: Collection[str]) -> Layout:
    judge_columns = judge_columns_among(keys, settings.judge_columns)
    names = Names([key for key in keys if key not in judge_columns], settings.constants, MAIN_NAMES)
    kinds = _with_verdicts(names, settings, wide=bool(judge_columns)) or _without_verdicts(names, settings, mapped)
    layout = _layout(kinds, names, judge_columns)
    if judge_columns:
        return layout

    def as_opinion(*finders: Callable[[Names], Kind | None], carried: tuple[Kind, ...] = ()) -> Layout | None:
        for find in finders:
            # The same key may be another field here, as `model` is the judge of a verdict and the subject of a rating.
            afresh = Names(keys, settings.constants, ALL_FIELDS)
            if kind := find(afresh):
                others = (other for other in carried if afresh.has("raw_output" if other == "run" else other))
                return _layout((kind, *others), afresh)
        return None

    can_rule = names.has("verdict") or settings.threshold is not None or "verdict" in settings.constants
    if not kinds or (kinds[0] == "verdict" and not can_rule):
        return as_opinion(_opinion_kind, _pair_kind, _item_kind, carried=kinds[1:]) or layout
    with contextlib.suppress(Unreadable):
        finders = (_opinion_kind,) if kinds[0] in ("run", "verdict") else (_opinion_kind, _pair_kind)
        return replace(layout, also=as_opinion(*finders))
    return layout


def _layout(kinds: tuple[Kind, ...], names: Names, judge_columns: tuple[str, ...] = ()) -> Layout:
    for kind in kinds:
        for field in FIELDS[kind].values():
            if field.aliases and field.name not in _DECIDING:
                names.adopt(field.name)
    return Layout(kinds, names.sources, judge_columns, tuple(names.free))


def _with_verdicts(names: Names, settings: InputSettings, wide: bool) -> tuple[Kind, ...]:
    if not wide:
        has_judge = names.offers("judge") or "judge" in settings.constants
        if has_judge and not (names.offers("raw_output") and _is_run(names)):
            names.adopt("verdict")
        scored = has_judge and names.has("score") and (settings.threshold is not None or _lacks_threshold(names))
        if not (names.has("verdict") or scored) or (not has_judge and names.has("raw_output")):
            return ()
        names.adopt("judge")
    names.name_the_item()
    if names.has("item_id") and not wide:
        names.adopt("judge", ("model", "model_name"))
        names.adopt("repeat")
    names.adopt("label")
    kinds: list[Kind] = ["verdict"]
    if names.has("problem_id") and names.has("subject"):
        if wide:
            names.adopt("raw_output")
        if names.has("raw_output") and (wide or names.has("run_index")):
            kinds.append("run")
    if names.has("label"):
        kinds.append("label")
    if wide and names.has("text") and names.has("item_id"):
        kinds.append("text")
    return tuple(kinds)


def _lacks_threshold(names: Names) -> bool:
    """Whether a judge's score stands beside a label. It needs --threshold, and must not pass as the label alone."""
    return names.has("judge") and names.has("label") and not names.offers("raw_output")


def _is_run(names: Names) -> bool:
    has_subject = names.offers("subject")
    has_id = names.offers("problem_id") or (has_subject and "id" in names.free.values())
    if names.has("item_id") and names.has("label", "text"):
        return has_subject and (names.has("raw_output") or (names.has("error") and names.has("run_index")))
    if names.has("raw_output"):
        return True
    if names.has("problem_id") and names.has("prompt") and not has_subject:
        return False
    return has_id and (names.has("error") or names.offers("raw_output") or names.offers("passed"))


def _is_bare_run(names: Names, settings: InputSettings, mapped: Collection[str]) -> bool:
    """A score alone makes a run, as does an answer beside a mere `id`, where a model is named or the user maps it."""
    if names.has("text") or names.offers("label") or names.offers("judge") or "judge" in settings.constants:
        return False
    is_meant = names.offers("subject") or settings.subject or "subject" in settings.constants or mapped
    has_id = "id" in names.free.values()
    if names.has("score"):
        return bool(is_meant) and (has_id or names.offers("problem_id"))
    is_answered = names.offers("raw_output") or names.offers("passed")
    return bool(is_meant) and has_id and is_answered and not names.offers("problem_id")


def _without_verdicts(names: Names, settings: InputSettings, mapped: Collection[str]) -> tuple[Kind, ...]:
    is_run = _is_run(names)
    if is_run or _is_bare_run(names, settings, mapped):
        native = names.has("raw_output", "error") and names.has("problem_id") and names.has("subject")
        names.adopt("problem_id")
        names.adopt("problem_id", ("id", "sample_id", "example_id"))
        for field in ("subject", "run_index") if native else ("subject", "run_index", "raw_output", "passed"):
            names.adopt(field)
        if native and not {"problem_id", "subject", "raw_output", "error"}.isdisjoint(mapped):
            for field in ("raw_output", "passed"):
                names.adopt(field)
        if not names.has("run_index") and names.has("repeat"):
            names.sources["run_index"] = names.sources.pop("repeat")
        kinds: tuple[Kind, ...] = ("run", "label") if names.has("label") and names.has("item_id") else ("run",)
        return (*kinds, "problem") if "reference" in mapped or (not is_run and names.has("prompt")) else kinds
    if names.has("judge") and not names.has("label", "text", "prompt"):
        return ("verdict",)
    if names.has("prompt") and names.offers("problem_id") and not names.offers("item_id"):
        names.adopt("problem_id")
        return ("problem",)
    if names.offers("label") or names.has("text"):
        names.name_the_item()
        if names.has("text") and names.has("item_id"):
            return ("text", "label") if names.has("label") else ("text",)
        names.adopt("label")
        if names.has("label"):
            return ("label",)
    return ()


def _opinion_kind(names: Names) -> Kind | None:
    """A judge's preference or rating."""
    if not (names.offers("judge") or "judge" in names.constants):
        return None
    if not names.has("rating"):
        names.adopt("prefers")
    if not names.has("prefers", "rating"):
        return None
    names.adopt("judge")
    if names.has("prefers"):
        _name_the_pair(names)
        return "preference"
    names.name_the_item()
    names.adopt("subject")
    return "rating"


def _pair_kind(names: Names) -> Kind | None:
    """A pair of answers. A record with a judge or a winner is a faulty preference, and no pair."""
    if names.offers("judge") or names.offers("prefers") or names.has("rating"):
        return None
    if not (names.has("preferred") or any(name.endswith("_a") for name in (*names.sources, *names.free.values()))):
        return None
    _name_the_pair(names)
    return "pair" if names.has("item_id") else None


def _item_kind(names: Names) -> Kind | None:
    """A rated item. It needs only its id, so a record with any sign of another kind is none."""
    if not names.has("item_id") or names.offers("judge") or names.offers("prefers") or names.offers("verdict"):
        return None
    if misspelt([*names.sources, *names.free.values()]) or names.has("planted", "sampled", "labeller", "score"):
        return None
    names.adopt("subject")
    names.adopt("problem_id")
    return "item" if not names.free or names.has("subject", "problem_id", "length", "slice") else None


def misspelt(written: Collection[str]) -> tuple[str, str] | None:
    """A name that is close to a field which decides a record's kind, and that field."""
    for name in written:
        if close := difflib.get_close_matches(name, _NEVER_MISSPELT, n=1, cutoff=0.75):
            return name, close[0]
        if "label" in name:
            return name, "label"
    return None


def _name_the_pair(names: Names) -> None:
    names.adopt("item_id")
    names.adopt("item_id", ("pair_id", "battle_id", "id"))
    names.adopt("problem_id")
