"""FastChat's judgments, as for MT-Bench: pairwise in both orders, and of single answers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.comparisons import FAILED_CALL, MAPPED_OTHERWISE, OTHER_SIDE, length_shown, pair_id, side
from jurybox.ingest.tools.tool import Converted, Tool, by_entry

NAME = "FastChat"
_UNREAD_SCORE = -1
_WINNERS = {"model_1": "a", "model_2": "b", "error": None}
_GENERAL_PROMPTS = {"pair-math-v1": "pair-v2", "single-math-v1": "single-v1"}


class _Judgment(Struct, kw_only=True):
    question_id: int | str
    judge: tuple[str, str]
    """The model and its prompt."""
    turn: int = 1
    tstamp: float | None = None

    def fields(self) -> dict[str, Any]:
        # The benchmark picks a prompt by each question's category and turn, so these are one config.
        prompt = self.judge[1].removesuffix("-multi-turn")
        about = {"problem_id": self.question_id, "slice": f"turn {self.turn}", "timestamp": self.tstamp}
        return about | {"judge": self.judge[0], "config": _GENERAL_PROMPTS.get(prompt, prompt)}


class _Single(_Judgment):
    model: str
    score: float
    judgment: str = ""
    user_prompt: str = ""


class _Pair(_Judgment):
    model_1: str
    model_2: str
    g1_winner: Any
    g2_winner: Any
    g1_judgment: str = ""
    g2_judgment: str = ""
    g1_user_prompt: str = ""
    m1_score: float | None = None
    m2_score: float | None = None


def _with(*fields: str) -> Callable[[dict[str, Any]], bool]:
    return lambda first: isinstance(first.get("judge"), list) and first.keys() >= {"question_id", *fields}


def _rating(call: _Single, file: FileSink) -> Converted:
    lengths = (length_shown(call.user_prompt, name) for name in ("Assistant", "Assistant A"))
    rating = {
        "item_id": f"{call.question_id}|{call.turn}|{call.model}",
        "subject": call.model,
        "length": next((length for length in lengths if length is not None), None),
        "rating": None if call.score == _UNREAD_SCORE else call.score,
        "rationale": call.judgment,
    }
    yield None if call.judgment == FAILED_CALL else ("rating", rating | call.fields())


def _preferences(match: _Pair, file: FileSink) -> Converted:
    for first, prefers, reply in _games(match, file):
        preference = _preference(match, first, prefers) | {"rationale": reply}
        yield None if reply == FAILED_CALL else ("preference", preference)


def _games(match: _Pair, file: FileSink) -> list[tuple[str | None, str | None, str]]:
    """Who was shown first, who won and the reply, with `a` for model_1. FastChat has undone the swap already."""
    first_winner = side(match.g1_winner, _WINNERS, "g1_winner", file)
    if match.m1_score is not None:
        # The winner was worked out from two ratings, so no answer came first.
        return [(None, None if _UNREAD_SCORE in (match.m1_score, match.m2_score) else first_winner, "")]
    second_winner = side(match.g2_winner, _WINNERS, "g2_winner", file)
    return [("a", first_winner, match.g1_judgment), ("b", second_winner, match.g2_judgment)]


def _preference(match: _Pair, first: str | None, prefers: str | None) -> dict[str, Any]:
    """With the models in the order of their names, as in a battle log."""
    a, b = sorted([(match.model_1, "Assistant A"), (match.model_2, "Assistant B")])
    if match.model_1 > match.model_2:
        first, prefers = (OTHER_SIDE.get(each, each) if each else None for each in (first, prefers))
    prompt = match.g1_user_prompt if match.m1_score is None else ""
    return match.fields() | {
        "item_id": pair_id(match.question_id, match.turn, a[0], b[0]),
        "subject_a": a[0],
        "subject_b": b[0],
        "length_a": length_shown(prompt, a[1]),
        "length_b": length_shown(prompt, b[1]),
        "first": first,
        "prefers": prefers,
    }


_tool = partial(Tool, gives_way_to=MAPPED_OTHERWISE)
TOOLS = (
    _tool(f"{NAME} pairwise judgments", _with("model_1", "model_2", "g1_winner"), by_entry(_Pair, NAME, _preferences)),
    _tool(f"{NAME} single-answer judgments", _with("model", "score"), by_entry(_Single, NAME, _rating)),
)
