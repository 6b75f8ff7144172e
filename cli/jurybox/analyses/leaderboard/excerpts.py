"""What the pages show beyond the report's tables: the grid of models by problems, and doubtful problems' texts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jurybox.analyses.grades import LARGEST_LOGARITHM
from jurybox.analyses.leaderboard.boards import Board
from jurybox.analyses.leaderboard.means import Cells
from jurybox.analyses.study import Study
from jurybox.credentials import masked
from jurybox.report.stored import as_json

MOST_LISTED = 50
_MOST_CELLS = 250_000
_MOST_COLUMNS = 16_000
"""Browsers draw no canvas much wider."""
_LONGEST_TEXT = 200


def grid(board: Board) -> dict[str, Any]:
    """Models in order, and problems from the easiest. Past the limits, evenly spaced problems stand for the rest."""
    values, problems = board.by_problem[board.order][:, board.known_problems], board.contest.problems
    span = np.array(board.contest.range)
    if board.is_log:
        values, span = np.exp(values.clip(max=LARGEST_LOGARITHM)), np.full(2, np.inf)
    merit = np.nan_to_num(board.contest.sign * values, nan=float(np.nanmin(board.contest.sign * values)))
    ease = np.array(as_json(board.contest.sign * np.nanmean(values, axis=0)), dtype=np.float64)
    # Among equally easy problems, those that the leaders solve come first, which draws a staircase.
    columns = np.lexsort((*-merit[::-1], -ease))
    room = min(_MOST_CELLS // len(values), _MOST_COLUMNS)
    if len(columns) > room:
        columns = columns[np.arange(room) * len(columns) // room]
    shaded = np.where(np.isfinite(span), span, np.nanquantile(values, [0.01, 0.99]))
    return {
        "problems": [problems.id.name(column) for column in board.known_problems[columns].tolist()],
        "values": [as_json(row) for row in values[:, columns]],
        "worst_and_best": as_json(shaded[:: board.contest.sign]),
    }


@dataclass(frozen=True)
class InSlice:
    """What setting two models side by side in a slice takes, beyond their figures there."""

    problems: frozenset[str | None]
    beats: frozenset[tuple[str, str]]
    """Each model that is shown to be better than another, with that other."""

    @classmethod
    def of(cls, part: Board) -> "InSlice":
        """From a slice's board, which must rank some model."""
        names, ids = part.contest.subjects, part.contest.problems.id
        beats = frozenset((names[winner], names[loser]) for winner, loser in np.argwhere(part.ranking.beats).tolist())
        return cls(frozenset(map(ids.name, range(len(ids.codes)))), beats)


@dataclass(frozen=True)
class Doubt:
    """What a reader needs in order to check a problem's reference."""

    prompt: str
    reference: str
    answer: str
    """The commonest among the subjects' first runs."""
    answered_so: int


def doubts(study: Study, cells: Cells, problem_ids: Sequence[str]) -> dict[str, Doubt]:
    """The texts of these problems, cut short."""
    runs, found = cells.runs, {}
    codes = {name: code for code, name in enumerate(runs.problem.names)}
    for problem_id in problem_ids:
        firsts = map(runs.records.get, cells.starts[cells.units.id.codes == codes.get(problem_id, -1)].tolist())
        answers = Counter(text for run in firsts if (text := (run.raw_output or "").strip()))
        answer, count = answers.most_common(1)[0] if answers else ("", 0)
        problem = study.dataset.problems.get(problem_id)
        reference = problem.reference if problem else None
        references = reference if isinstance(reference, tuple) else () if reference is None else (reference,)
        texts = problem.prompt if problem else "", " | ".join(map(str, references)), answer if count > 1 else ""
        cut = (text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT) for text in map(masked, texts))
        prompt, accepted, answer = cut
        found[problem_id] = Doubt(prompt, accepted, answer, count)
    return found
