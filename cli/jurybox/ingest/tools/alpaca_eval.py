"""AlpacaEval's annotations: a preference from 1, for the baseline's output, to 2, for the model's."""

import hashlib
import math
from typing import Any

from msgspec import Struct

from jurybox.ingest.containers import jsontext
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.comparisons import MAPPED_OTHERWISE, OTHER_SIDE, pair_id
from jurybox.ingest.tools.tool import Converted, Tool, by_entry, has_keys, within

NAME = "AlpacaEval"
_TIES = (0, 1.5)
_SHOW_SMALL_M_FIRST = ("weighted_alpaca_eval_gpt4_turbo", "alpaca_eval_cot_gpt4_turbo_fn")
"""Annotators whose prompts call the first output m and the second M. The log itself does not hold the order."""


class _Annotation(Struct):
    instruction: Any
    output_1: Any
    output_2: Any
    annotator: str
    preference: Any
    generator_1: str | None = None
    generator_2: str | None = None
    dataset: str | None = None
    price_per_example: float | None = None
    raw_completion: Any = None


def _preference(annotation: _Annotation, file: FileSink) -> Converted:
    problem = hashlib.sha256(jsontext.encode(annotation.instruction)).hexdigest()[:12]
    baseline = annotation.generator_1 or file.settings.constants.get("subject_a") or "baseline"
    model = annotation.generator_2 or file.normaliser.unnamed_subject()
    prefers, probability = _preferred(annotation.preference)
    preference = {
        "item_id": pair_id(problem, 1, str(baseline), str(model)),
        "problem_id": problem,
        "slice": annotation.dataset,
        "subject_a": baseline,
        "subject_b": model,
        "prompt": annotation.instruction,
        "text_a": annotation.output_1,
        "text_b": annotation.output_2,
        "judge": annotation.annotator,
        "prefers": prefers,
        "probability": probability,
        "first": _first(annotation, prefers),
        "cost": annotation.price_per_example,
        "rationale": within(annotation.raw_completion, "concise_explanation"),
    }
    yield "preference", preference


def _preferred(preference: Any) -> tuple[str | None, float | None]:
    """The side, and its probability where the annotator gave one."""
    if preference is None or (isinstance(preference, float) and math.isnan(preference)):
        return None, None
    if type(preference) not in (int, float) or not (preference in _TIES or 1 <= preference <= 2):
        remedy = "Write a number from 1 to 2, 1.5 for a tie, or null for no ruling."
        raise Unreadable(f"{shown(preference)} is not known", remedy, "preference")
    if preference in _TIES:
        return "tie", None
    prefers, probability = ("b", preference - 1) if preference > 1.5 else ("a", 2 - preference)
    return prefers, probability if probability < 1 else None


def _first(annotation: _Annotation, prefers: str | None) -> str | None:
    """The judge names the winner by its place, and the preference names it with the swap undone."""
    if prefers not in OTHER_SIDE or annotation.annotator not in _SHOW_SMALL_M_FIRST:
        return None
    return {"m": prefers, "M": OTHER_SIDE[prefers]}.get(_letter_chosen(annotation.raw_completion))


def _letter_chosen(completion: Any) -> str:
    try:
        if "ordered_models" in completion:
            (letter,) = (entry["model"] for entry in completion["ordered_models"] if entry["rank"] == 1)
            return str(letter)
        tokens = completion["logprobs"]["content"][0]["top_logprobs"]
        return str(max((token["logprob"], token["token"]) for token in tokens if token["token"] in ("m", "M"))[1])
    except (LookupError, TypeError, ValueError):
        return ""


_matches = has_keys("instruction", "output_1", "output_2", "annotator", "preference")
TOOL = Tool(f"{NAME} annotations", _matches, by_entry(_Annotation, NAME, _preference), gives_way_to=MAPPED_OTHERWISE)
