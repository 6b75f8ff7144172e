"""Every field of every kind of record, each defined once.

Reading, field maps, block decoding, `convert`, the columns and the rule for repeats all follow from `_DEFINITIONS`.
A new field is one line there. docs/records.md describes the fields for users.
"""

from collections.abc import Container
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import partial
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from jurybox.records.kinds import Answer, AnswerKind, Context, Evidence, Issue, Language

Kind = Literal["run", "problem", "verdict", "label", "text", "preference", "pair", "rating", "item"]
KINDS: tuple[Kind, ...] = get_args(Kind)
OPINION_KINDS: tuple[Kind, ...] = ("preference", "pair", "rating", "item")
"""A record is one of these only if it is of no other kind. Otherwise it may give one beside itself."""
RULINGS: dict[Kind, str] = {"verdict": "verdict", "label": "label", "preference": "prefers", "rating": "rating"}
"""The field that a record must have, although it may be null."""
RUN_KEYS = ("problem_id", "subject", "run_index")
GRADES = ("passed", "score")
"""A run that has one of these needs no answer."""

NAME_CHARACTERS = 10_000
OUTPUT_CHARACTERS = 4_000_000
MOST_TASKS = 250
"""With more, a data set has no `task`, and its report no suite."""
LARGEST_INDEX = 2**62


@dataclass(frozen=True, eq=False)
class ValueType:
    """What a field holds. `ingest.fields.values` has the function that reads each."""

    plain: Any
    """The Python type of the values that need no reading, so that a block of them is taken as it stands."""
    nullable: bool = True
    """Whether null is plain too."""


NAME = ValueType(Annotated[str, Meta(min_length=1, max_length=NAME_CHARACTERS)])
CONFIG = ValueType(NAME.plain, nullable=False)
INDEX = ValueType(Annotated[int, Meta(ge=0, le=LARGEST_INDEX)], nullable=False)
NUMBER = ValueType(float)
LENGTH = ValueType(Annotated[float, Meta(ge=0)])
PROBABILITY = ValueType(Annotated[float, Meta(ge=0, le=1)])
POSITIVE = ValueType(Annotated[float, Meta(gt=0)])
TIMESTAMP = ValueType(str | float)
FLAG = ValueType(bool)
# These three differ in the threshold that turns a number into true or false.
PASSED, VERDICT, LABEL = ValueType(bool), ValueType(bool), ValueType(bool)
SIDE = ValueType(Literal["a", "b", "tie"])
FIRST = ValueType(Literal["a", "b"])
CONTEXT = ValueType(Context)
LANGUAGE = ValueType(Language)
ANSWER_KIND = ValueType(AnswerKind)
DIRECTION = ValueType(Literal["higher", "lower"])
MEASURE = ValueType(Literal["score", "passed"])
TEXT = ValueType(str)
OUTPUT = ValueType(Annotated[str, Meta(max_length=OUTPUT_CHARACTERS)])
FAILURE = ValueType(Annotated[str, Meta(min_length=5)])
"""A shorter text needs reading, as "None" and "nan" mean that nothing failed."""
STOP_REASON = ValueType(str | int)
REFERENCE = ValueType(Answer | Annotated[list[Answer], Meta(min_length=1)])
STATEMENTS = ValueType(list[str], nullable=False)
TESTS = ValueType(list[str], nullable=False)
OBJECT = ValueType(dict[str, Any])
LIST = ValueType(list[Any])
ISSUES = ValueType(list[Issue])
EVIDENCE = ValueType(list[Evidence])
RESULT = ValueType(Any, nullable=False)
ANYTHING = ValueType(Any, nullable=False)


class Unfit(Enum):
    """What becomes of a value that does not fit its field. One that is ignored stays in its record, with a warning."""

    ERROR = auto()
    IGNORED = auto()
    """Other tools use the field's name for other things."""
    IGNORED_IF_ALL = auto()
    """Ignored if no value fits. Otherwise an error, as a figure from only those that fit would be wrong."""


@dataclass(frozen=True)
class Field:
    """One field, as it is in the records of some kinds."""

    name: str
    type: ValueType
    kinds: tuple[Kind, ...]
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    """What other people call it."""
    unfit: Unfit = Unfit.ERROR
    column: bool = False
    """Its values are kept in memory, one a record. Of other fields at most a summary is, such as a text's length."""
    keeps_apart: bool = True
    """Records that differ in it may be no repeats, so the rule for repeats weighs it as it does an unknown field."""


_key = partial(Field, column=True, keeps_apart=False)
"""A field by which records are joined or grouped."""
_detail = partial(Field, keeps_apart=False)
"""A field whose differences say nothing about whether records are repeats."""

_RUN: tuple[Kind, ...] = ("run",)
_PROBLEM: tuple[Kind, ...] = ("problem",)
_LABEL: tuple[Kind, ...] = ("label",)
_CALLS: tuple[Kind, ...] = ("verdict", "preference", "rating")
_REPLIES: tuple[Kind, ...] = ("run", *_CALLS)
_PAIRS: tuple[Kind, ...] = ("preference", "pair")
_BY_PEOPLE: tuple[Kind, ...] = ("label", "preference", "rating")
_OF_A_RUN: tuple[Kind, ...] = ("run", "verdict", "label", "rating")

_DEFINITIONS = (
    # What a record is about.
    _key("problem_id", NAME, KINDS, aliases=("task_id", "question_id", "problem_name")),
    _key("subject", NAME, (*_OF_A_RUN, "text", "item"), aliases=("model", "model_name", "model_id", "agent")),
    _key(
        "run_index",
        INDEX,
        _OF_A_RUN,
        aliases=("epoch", "trial", "run", "attempt", "sample_index", "completion_id", "repetition"),
    ),
    _key("item_id", NAME, (*_OF_A_RUN, *_PAIRS, "text", "item"), aliases=("item", "example_id", "sample_id")),
    Field("task", NAME, KINDS, column=True, unfit=Unfit.IGNORED),
    Field("slice", NAME, _RUN, column=True),
    _key("slice", NAME, tuple(kind for kind in KINDS if kind != "run")),
    _detail("simulated", FLAG, KINDS),
    # Runs.
    _detail("raw_output", OUTPUT, _RUN, aliases=("completion", "output", "response", "generation", "model_output")),
    _detail("passed", PASSED, _RUN, column=True, aliases=("pass", "correct", "is_correct")),
    _detail("score", NUMBER, _RUN, column=True, unfit=Unfit.IGNORED_IF_ALL),
    _detail("error", FAILURE, _RUN),
    _detail("result", RESULT, _RUN),
    _detail("crash", FAILURE, _RUN),
    _detail("tool_calls", LIST, _RUN),
    _detail("elapsed_ms", NUMBER, _RUN, column=True),
    _detail("no_answer", FLAG, _RUN, column=True, unfit=Unfit.IGNORED_IF_ALL),
    _detail("no_answer_reason", NAME, _RUN, column=True, unfit=Unfit.IGNORED),
    _detail("read_by", NAME, _RUN, column=True, unfit=Unfit.IGNORED),
    _detail("grouped_by", NAME, _RUN, column=True, unfit=Unfit.IGNORED),
    _detail("cached", FLAG, _RUN, column=True, unfit=Unfit.IGNORED_IF_ALL),
    _detail("reply_id", NAME, _RUN, column=True, unfit=Unfit.IGNORED),
    Field("params", OBJECT, _RUN),
    # What a run's log states of its task's measure.
    _detail("task_measure", MEASURE, _RUN, column=True),
    _detail("score_better", DIRECTION, _RUN, column=True),
    _detail("score_min", NUMBER, _RUN, column=True),
    _detail("score_max", NUMBER, _RUN, column=True),
    _detail("log_score", FLAG, _RUN, column=True),
    _detail("task_weight", NUMBER, _RUN, column=True),
    _detail("problem_weight", POSITIVE, _RUN, column=True),
    # Any reply of a model.
    _detail("cost", NUMBER, _REPLIES, column=True),
    _detail("timestamp", TIMESTAMP, _REPLIES, column=True),
    _detail("stop_reason", STOP_REASON, _REPLIES, unfit=Unfit.IGNORED),
    _detail("truncated", FLAG, _REPLIES, unfit=Unfit.IGNORED_IF_ALL),
    # Problems and texts.
    _detail("prompt", OUTPUT, _PROBLEM),
    _detail("prompt", TEXT, ("text", *_PAIRS)),
    _detail("language", LANGUAGE, ("problem", "text")),
    _detail("setup", TEXT, _PROBLEM),
    _detail("entry_point", NAME, _PROBLEM),
    _detail("tests", TESTS, _PROBLEM),
    _detail("probes", STATEMENTS, _PROBLEM),
    _detail("reference", REFERENCE, _PROBLEM, unfit=Unfit.IGNORED_IF_ALL),
    _detail("answer_kind", ANSWER_KIND, _PROBLEM, unfit=Unfit.IGNORED_IF_ALL),
    _detail("text", OUTPUT, ("text",)),
    # Any call of a judge.
    _key(
        "judge",
        NAME,
        _CALLS,
        aliases=("judge_name", "judge_model", "judge_id", "grader", "rater", "annotator", "evaluator"),
    ),
    _key("config", CONFIG, _CALLS),
    _key("context", CONTEXT, _CALLS),
    _key("repeat", INDEX, _CALLS, aliases=("epoch", "trial", "repetition")),
    _detail("family", NAME, _CALLS, column=True),
    _detail("human", FLAG, ("verdict",), column=True, unfit=Unfit.IGNORED_IF_ALL),
    _detail("human", FLAG, ("preference", "rating"), column=True),
    _detail("score", NUMBER, _CALLS),
    _detail("rationale", TEXT, _CALLS),
    _detail("issues", ISSUES, _CALLS),
    _detail("coverage", ANYTHING, _CALLS),
    _detail("evidence", EVIDENCE, _CALLS),
    # Verdicts and labels.
    _detail("verdict", VERDICT, ("verdict",), column=True, aliases=("vote", "decision", "judgment", "judgement")),
    _detail("label", LABEL, _LABEL, column=True, aliases=("gold", "gold_label", "human_label", "true_label")),
    _detail("planted", FLAG, _LABEL, column=True),
    _detail("sampled", FLAG, _LABEL, column=True, unfit=Unfit.IGNORED_IF_ALL),
    _detail("drawn_for", NAME, _LABEL, column=True, unfit=Unfit.IGNORED),
    _detail("labeller", NAME, _LABEL, column=True, unfit=Unfit.IGNORED),
    # What the labelling page adds to each answer that it saves.
    _detail("browser_id", NAME, _BY_PEOPLE, unfit=Unfit.IGNORED),
    _detail("saved_ms", NUMBER, _BY_PEOPLE, unfit=Unfit.IGNORED),
    # Preferences and pairs.
    _detail("prefers", SIDE, ("preference",), column=True, aliases=("winner", "preference")),
    _key("first", FIRST, ("preference",)),
    _detail("probability", PROBABILITY, ("preference",), column=True),
    _detail("preferred", SIDE, _PAIRS, column=True),
    _key("subject_a", NAME, _PAIRS, aliases=("model_a",)),
    _key("subject_b", NAME, _PAIRS, aliases=("model_b",)),
    _detail("length_a", LENGTH, _PAIRS, column=True),
    _detail("length_b", LENGTH, _PAIRS, column=True),
    _detail("text_a", OUTPUT, _PAIRS, aliases=("response_a", "answer_a", "output_a")),
    _detail("text_b", OUTPUT, _PAIRS, aliases=("response_b", "answer_b", "output_b")),
    # Ratings and rated items.
    _detail("rating", NUMBER, ("rating",), column=True),
    _detail("scale_min", NUMBER, ("rating",), column=True, unfit=Unfit.IGNORED),
    _detail("scale_max", NUMBER, ("rating",), column=True, unfit=Unfit.IGNORED),
    _key("criterion", NAME, ("rating",)),
    _detail("length", LENGTH, ("rating", "item"), column=True),
)

FIELDS: dict[Kind, dict[str, Field]] = {
    kind: {field.name: field for field in _DEFINITIONS if kind in field.kinds} for kind in KINDS
}
ALL_FIELDS = frozenset(field.name for field in _DEFINITIONS)
ALIASES = {field.name: field.aliases for field in _DEFINITIONS if field.aliases}


def required_fields(kind: Kind, present: Container[str]) -> tuple[str, ...]:
    """The fields that a record of this kind cannot do without, given those that are `present`."""
    item = RUN_KEYS if "item_id" not in present and "problem_id" in present and "subject" in present else ("item_id",)
    return {
        "run": ("problem_id", "subject"),
        "problem": ("problem_id", "prompt"),
        "verdict": ("judge", *item),
        "label": item,
        "text": ("item_id", "text"),
        "preference": ("judge", "item_id"),
        "pair": ("item_id",),
        "rating": ("judge", *item),
        "item": ("item_id",),
    }[kind]
