"""Arena-Hard's judgments: a model against a baseline, with the baseline shown first and then second."""

from typing import Any

from msgspec import Struct

from jurybox.ingest.faults import Unreadable
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.comparisons import FAILED_CALL, MAPPED_OTHERWISE, OTHER_SIDE, length_shown, pair_id, side
from jurybox.ingest.tools.tool import Converted, Tool, by_entry, content_text, within
from jurybox.replies.opinions import side_compared

NAME = "Arena-Hard"


class _Game(Struct):
    score: Any
    judgment: Any = None
    user_prompt: str = ""
    prompt: list[dict[str, Any]] = []

    @property
    def asked(self) -> str:
        return content_text(self.prompt[-1].get("content")) if self.prompt else self.user_prompt

    @property
    def reply(self) -> str:
        return content_text(within(self.judgment, "answer") or self.judgment).strip()


class _Judgment(Struct):
    model: str
    judge: str
    games: list[_Game | None]
    uid: str | int | None = None
    question_id: str | int | None = None
    baseline: str | None = None
    category: str | None = None


def _matches(first: dict[str, Any]) -> bool:
    has_id = "uid" in first or "question_id" in first
    return has_id and isinstance(first.get("games"), list) and first.keys() >= {"model", "judge"}


def _preferences(judgment: _Judgment, file: FileSink) -> Converted:
    if len(judgment.games) > len(OTHER_SIDE):
        raise Unreadable("more than two games, so their order is unknown", "Keep the first two.", "games")
    pair = _pair(judgment, file)
    for first, game in zip("ab", judgment.games, strict=False):
        if game is None or (game.score is None and game.reply.startswith(FAILED_CALL)):
            yield None
        else:
            yield "preference", pair | _call(game, first, file)


def _pair(judgment: _Judgment, file: FileSink) -> dict[str, Any]:
    problem = judgment.question_id if judgment.uid is None else judgment.uid
    if problem is None:
        raise Unreadable("missing", "Give each judgment its question's id.", "uid")
    baseline = judgment.baseline or file.settings.constants.get("subject_a")
    if baseline is None:
        baseline = "baseline"
        file.note("It does not name the baseline, which is called 'baseline'. Name it with --set subject_a=NAME.", True)
    pair = {"item_id": pair_id(problem, 1, str(baseline), judgment.model), "problem_id": problem}
    return pair | {
        "subject_a": baseline,
        "subject_b": judgment.model,
        "judge": judgment.judge,
        "slice": judgment.category,
    }


def _call(game: _Game, first: str, file: FileSink) -> dict[str, Any]:
    """The score names the answers by their places in this game."""
    place = side_compared(str(game.score)) or side(game.score, {}, "score", file)
    if ">>" in str(game.score) or "<<" in str(game.score):
        file.note("A clear win, such as A>>B, counts as one win. Arena-Hard's own score counts it three times.")
    return {
        "first": first,
        "prefers": OTHER_SIDE.get(place, place) if place and first == "b" else place,
        f"length_{first}": length_shown(game.asked, "Assistant A"),
        f"length_{OTHER_SIDE[first]}": length_shown(game.asked, "Assistant B"),
        "rationale": game.reply,
    }


TOOL = Tool(f"{NAME} judgments", _matches, by_entry(_Judgment, NAME, _preferences), gives_way_to=MAPPED_OTHERWISE)
