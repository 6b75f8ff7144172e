"""The metrics and settings of this analysis."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from jurybox.metrics import Gate, Metric
from jurybox.settings.section import AnalysisSettings, Positive, Share

QUADRANTS = {1: "Looks stable, is not", 2: "Stable", 3: "Unstable", 4: "Different words, same behaviour"}

SYNTACTIC_SCORES = ("exact_match", "edit_similarity", "sequence_similarity")
OUTPUT_SCORES = ("output_modal", "output_entropy", "output_pairwise")
TOOL_SCORES = ("tool_name_similarity", "tool_call_similarity")
ANSWER_SCORES = ("majority_pass", "no_answer_rate")
SCORES = (*SYNTACTIC_SCORES, *OUTPUT_SCORES, *TOOL_SCORES, *ANSWER_SCORES)


class ConsistencySettings(AnalysisSettings, frozen=True):
    """The [consistency] table."""

    table = "consistency"
    cosmetic = ("full_slices", "problem_pages", "page_characters")

    language: Literal["auto", "python", "sql", "text"] = "auto"
    """The language of problems that state none. With "auto" it is Python or SQL where most of a problem's answers
    plainly are, else text."""
    unit: Literal["tokens", "characters"] = "tokens"
    """What edit similarity counts. Comments and white space are dropped either way."""
    tolerance: Annotated[float, Meta(ge=0, le=0.1)] = 1e-9
    """Fractional numbers in results agree within this relative difference. Whole numbers must be equal."""
    syntactic_score: Literal["edit_similarity", "sequence_similarity", "exact_match"] = "edit_similarity"
    """The horizontal axis of the quadrants."""
    syntactic_threshold: Share = 0.8
    """The syntactic score is high from this value up."""
    output_score: Literal["output_modal", "output_entropy", "output_pairwise"] = "output_modal"
    """The vertical axis of the quadrants."""
    output_threshold: Share = 0.8
    """The output score is high from this value up."""
    extra_k: tuple[Positive, ...] = ()
    """More values of k for pass@k and pass^k, beside 1 to 10, round numbers and the number of runs."""
    max_pairs: Annotated[int, Meta(ge=100)] = 20_000
    """Past this many pairs of distinct answers to one problem, a seeded sample of pairs stands in. A pair of long
    answers counts as several."""
    long_answer: Annotated[int, Meta(ge=1000)] = 10_000
    """Where a problem's answers average more tokens or characters than this, a seeded sample of pairs stands in, the
    smaller the longer they are. 400000 turns that off."""
    full_slices: Annotated[int, Meta(ge=0)] = 0
    """Past this many pairs of a model and a slice, a slice gets no row for a figure that is undefined for its whole
    model too. Past 1,000 as well, a model with one run a problem and no failed call gets only the slice's pass rate."""
    problem_pages: Annotated[int, Meta(ge=0)] = 200
    """The most problems that get a page of their own, the most noteworthy first."""
    page_characters: Annotated[int, Meta(ge=1000)] = 60_000
    """The most characters of answers on one problem's page, shared among its models."""


_metric = partial(Metric, better="higher", page="consistency")
_GROUPING = ("consistency.tolerance",)
_TOKENS = ("consistency.language",)
_AXES = tuple(f"consistency.{axis}_{part}" for axis in ("syntactic", "output") for part in ("score", "threshold"))
_of_output = partial(_metric, redefined_by=_GROUPING)
_of_quadrants = partial(
    _metric, better="neither", redefined_by=(*_TOKENS, "consistency.unit", *_GROUPING, *_AXES), drifts_with_repeats=True
)
# A model that goes from always wrong to often right agrees with itself less.
_UNLESS_MORE_PASS = Gate(
    by_part=False, gives_way_to=("consistency.pass_rate", "corrected.pass_rate", "leaderboard.score", "suite.mean")
)

METRICS: tuple[Metric, ...] = (
    _metric("consistency.exact_match", "Exact match", "share"),
    _metric(
        "consistency.edit_similarity",
        "Edit similarity",
        "score",
        headline=True,
        gate=_UNLESS_MORE_PASS,
        redefined_by=(*_TOKENS, "consistency.unit"),
    ),
    _metric("consistency.sequence_similarity", "Sequence similarity", "score", redefined_by=_TOKENS),
    _metric("consistency.tool_name_similarity", "Tool name similarity", "score"),
    _metric("consistency.tool_call_similarity", "Tool call similarity", "score"),
    _of_output("consistency.output_modal", "Modal share", "share", drifts_with_repeats=True),
    _of_output("consistency.output_entropy", "Entropy score", "score", drifts_with_repeats=True),
    _of_output("consistency.output_pairwise", "Agreeing pairs", "share", headline=True, gate=_UNLESS_MORE_PASS),
    _of_output("consistency.all_agree", "All runs agree", "share", macro=True, drifts_with_repeats=True),
    _metric(
        "consistency.pass_rate",
        "Pass rate",
        "share",
        headline=True,
        gate=Gate(essential=True),
        restates="suite.task_mean",
    ),
    _metric("consistency.answered_pass_rate", "Pass rate of answered calls", "share", restates="consistency.pass_rate"),
    _metric("consistency.pass_at_k", "pass@k", "share", restates="consistency.pass_rate"),
    _metric("consistency.pass_all_k", "pass^k", "share", restates="consistency.pass_rate"),
    _of_output(
        "consistency.majority_pass",
        "Majority vote",
        "share",
        restates="consistency.pass_rate",
        drifts_with_repeats=True,
    ),
    _metric("consistency.no_answer_rate", "No answer", "share", better="lower", gate=Gate(suffices=False)),
    _metric(
        "consistency.error_rate", "Failed calls", "share", better="lower", gate=Gate(essential=True, suffices=False)
    ),
    _metric("consistency.cut_off", "Replies cut off", "count", better="lower"),
    _of_quadrants("consistency.quadrant_share", "Share of problems in the quadrant", "share"),
    _of_quadrants("consistency.quadrant_pass_rate", "Pass rate in the quadrant", "share"),
    _of_quadrants("consistency.auroc", "AUROC for most runs passing", "score"),
    _of_quadrants(
        "consistency.expected_pass_rate", "Expected pass rate of ungraded problems", "share", better="higher"
    ),
    _of_quadrants("consistency.wrong_share", "Consistently wrong", "share", better="lower"),
)
