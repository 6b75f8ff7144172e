"""Which of a log's scores grades its runs, and whether it says pass or fail, a number, or both."""

import contextlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jurybox.errors import Fault
from jurybox.ingest.faults import Unreadable, listed, shown
from jurybox.ingest.joining.sink import FileSink, RecordSink

_YES_OR_NO = re.compile(r"(?<![a-z])(acc|accuracy|em|exact|match|correct|passed|pass(@|_at_)1)(?![a-z0-9])", re.I)
_BY_A_MODEL = re.compile(r"(?<![a-z])(llm|gpt\w*|judged?|grader|model_graded)(?![a-z])", re.I)
_COUNTS_FAULTS = re.compile(r"toxic|bias|distance|difference|edit_similarity|common_prefix|error_rate|(^|_)[cw]er(_|$)")
_SCORER_MET, _SCORER_LACKING = ("scorer", "met"), ("scorer", "lacking")
"""Keys in `FileSink.shared`. --scorer need fit only some of the logs."""

Scale = Mapping[str, Any]
"""What a log states of a score, as a run's `score_better`, `score_min`, `score_max` and `log_score`."""


@dataclass(frozen=True)
class Grading:
    """How the runs of one log are graded."""

    deciding: str
    """The name of the score that grades them."""
    is_yes_or_no: bool
    scored_by: str | None
    """The score that is kept as a number."""
    scale: Scale
    """What the log states of that score."""
    task: str
    """The log's task, with the score's name added if an earlier log of it is graded by another."""

    def of(self, values: Mapping[str, Any], file: FileSink) -> dict[str, Any]:
        """A run's `passed` and `score`, from its value under each name, and what is known of that score."""
        value = values.get(self.deciding)
        is_number = not self.is_yes_or_no and number(value, file) is not None
        passed = None if is_number else outcome(value, file, self.deciding)
        score = number(values.get(self.scored_by), file) if self.scored_by else None
        if score is None and passed is not None and self.scored_by == self.deciding:
            score = float(passed)  # A word such as "yes" among the numbers.
        passed, threshold = passed if self.is_yes_or_no else None, file.settings.threshold
        is_falling = self.scored_by == self.deciding and is_lower_better(self.scale)
        if is_falling and score is not None and threshold is not None and not self.scale.get("log_score"):
            passed = score <= threshold
        if score is None:
            return {"passed": passed, "score": None}
        is_measure = self.scored_by == self.deciding and threshold is None
        return {"passed": passed, "score": score, "task_measure": "score" if is_measure else "passed", **self.scale}


def direction(*, lower_is_better: Any) -> Scale:
    """The scale of a score of which the log may say only which way is better."""
    return {"score_better": "lower" if lower_is_better else "higher"} if isinstance(lower_is_better, bool) else {}


def falling_by_name(names: Iterable[str]) -> dict[str, Scale]:
    """The scales of those among a harness's own metrics that count faults, for logs that do not say."""
    return {name: direction(lower_is_better=True) for name in names if _COUNTS_FAULTS.search(name)}


def is_lower_better(scale: Scale) -> bool:
    """Whether a high score is bad. Such a score is never read as a pass, even if it is all 0 or 1."""
    return scale.get("score_better") == "lower"


def sounds_like_a_judge(name: str) -> bool:
    """Whether a score's name says that a model gave it, for logs that tell no more."""
    return _BY_A_MODEL.search(name) is not None


def sounds_yes_or_no(name: str) -> bool:
    """Whether a score's name says that it is pass or fail, as `exact_match` does."""
    return _YES_OR_NO.search(name.partition(",")[0]) is not None


def number(value: Any, file: FileSink) -> float | None:
    """The value as a number, or None if it is none."""
    with contextlib.suppress(Unreadable):
        return file.normaliser.values.number(value)
    return None


def outcome(value: Any, file: FileSink, score: str) -> bool | None:
    """The value as pass, fail or None. A fault names the `score` that it belongs to."""
    try:
        return file.normaliser.values.ruling(value)
    except Unreadable as fault:
        raise Unreadable(fault.problem, f"{fault.remedy} --scorer chooses another score.", score) from None


def is_between(value: Any, file: FileSink) -> bool:
    """Whether it is a number that is neither pass nor fail. It is never rounded without the user's word."""
    try:
        file.normaliser.values.ruling(value)
    except Unreadable:
        return number(value, file) is not None
    return False


def chosen_score(wanted: str | None, offered: Collection[str], usual: str, file: FileSink) -> str:
    """The score that --scorer names, if this log offers it, and otherwise the `usual` one."""
    if wanted is None:
        return usual
    if wanted in offered:
        file.shared[_SCORER_MET] = True
        return wanted
    problem = f"no score is called {shown(wanted)}"
    fault = Fault(file.shown, None, None, problem, f"Give --scorer one of: {listed(offered)}.")
    file.shared.setdefault(_SCORER_LACKING, []).append(fault)
    file.note(f"Here {problem}, so {shown(usual)} grades the runs.", warn=True)
    return usual


def refuse_unknown_scorer(sink: RecordSink) -> None:
    """Once all is read: a --scorer that no log has is a mistake."""
    for fault in () if _SCORER_MET in sink.shared else sink.shared.get(_SCORER_LACKING, ()):
        sink.fault(fault)


def by_score(runs: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """All the values of each score, from those of each run."""
    offered: dict[str, list[Any]] = {}
    for values in runs:
        for name, value in values.items():
            offered.setdefault(name, []).append(value)
    return offered


def choose_grading(
    offered: Mapping[str, Sequence[Any]],
    by_models: Collection[str],
    task: str,
    file: FileSink,
    *,
    wanted: str | None = None,
    headline: str | None = None,
    scales: Mapping[str, Scale] | None = None,
) -> Grading:
    """How to grade a log's runs. `offered` holds all the values of each score, the tool's first score first.

    `wanted` is --scorer under this log's name for it, and `headline` the score that the log itself puts first.
    A score is yes or no for a whole log or not at all: a pass rate over only the runs that scored 0 or 1 would mislead.
    """
    coded, scales = [name for name in offered if name not in by_models], scales or {}
    # Models are compared on one score, in whatever order their logs list them.
    earlier = file.shared.get(("deciding score", task))
    usual = next(name for name in (headline, earlier, *coded, *offered) if name is not None and name in offered)
    wanted = wanted or file.settings.scorer or None
    deciding = chosen_score(wanted, offered, usual, file)
    first = file.shared.setdefault(("first score", task), deciding)
    own_task = task if first == deciding else f"{task} ({deciding})"
    if first != deciding:
        why = f"{shown(deciding)} grades these runs, and {shown(first)} those of an earlier log of the task"
        file.note(f"{why}, so this is {shown(own_task)}. To compare them, give a --scorer that both have.", warn=True)
    if deciding not in by_models:
        file.shared.setdefault(("deciding score", task), deciding)
    others = [name for name in offered if name != deciding]
    choice = f" --scorer may also be: {listed(others)}." if others else ""
    if deciding in by_models:
        file.note(f"{shown(deciding)} is a model's score, so it is no gold label: the judges' accuracy needs labels.")
    if is_lower_better(scales.get(deciding, {})):
        file.note(f"{shown(deciding)} is kept as each run's score, and lower is better.{choice}")
        return Grading(deciding, False, deciding, scales[deciding], own_task)
    is_yes_or_no = not any(is_between(value, file) for value in offered[deciding])
    rising = (name for name in coded if not is_lower_better(scales.get(name, {})))
    fractions = (name for name in rising if _holds_fractions(offered[name], file) and _are_shares(offered[name], file))
    scored_by = (
        deciding if is_kept(deciding, offered[deciding], task, file, usually_whole=sounds_yes_or_no(deciding)) else None
    )
    if scored_by is None and wanted != deciding:
        scored_by = next(fractions, None)
    if is_yes_or_no:
        kept = f" {shown(scored_by)} is kept as its score." if scored_by else ""
        file.note(f"The score {shown(deciding)} says whether a run passed.{kept}{choice}")
    else:
        file.note(f"{shown(deciding)} is kept as each run's score. --threshold would say which runs passed.{choice}")
    return Grading(deciding, is_yes_or_no, scored_by, scales.get(scored_by or "", {}), own_task)


def _holds_fractions(values: Sequence[Any], file: FileSink) -> bool:
    return any(number(value, file) not in (None, 0, 1) for value in values)


def _are_shares(values: Sequence[Any], file: FileSink) -> bool:
    return all(0 <= (number(value, file) or 0) <= 1 for value in values)


def is_kept(name: str, values: Sequence[Any], task: str, file: FileSink, *, usually_whole: bool) -> bool:
    """Whether a score is kept as a number. One such as F1 is, even if it is all 0 or 1, so that logs compare."""
    earlier: set[bool] = file.shared.setdefault(("scores kept", task, name), set())
    are_numbers = any(type(value) in (int, float) and number(value, file) is not None for value in values)
    keeps = True in earlier or _holds_fractions(values, file) or (are_numbers and not usually_whole)
    if keeps and False in earlier:
        problem = f"{shown(name)} is only pass or fail in an earlier log, whose runs have no score."
        file.note(f"{problem} --threshold gives every log a pass rate.", warn=True)
    earlier.add(keeps)
    return keeps
