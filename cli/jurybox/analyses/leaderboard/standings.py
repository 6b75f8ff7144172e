"""One board as published: ranks, every pair, the frontier, and the problems that stand out."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from jurybox.analyses.leaderboard.boards import Board
from jurybox.analyses.leaderboard.declaration import BoardLine, PairLine, ProblemLine, StandingLine
from jurybox.arrays import Floats
from jurybox.report.model import Row, Scope
from jurybox.report.rows import published, row
from jurybox.stats.benchmark import FEWEST_MODELS, backwards_problems, frontier, resolution
from jurybox.stats.jackknife import quantile
from jurybox.stats.scaled_means import scaled_difference

NEARLY_ALL = 0.95
"""A subject with less than this share of the fullest one's problems has a mean that does not compare."""
_ROUNDING = 1e-11
_ENOUGH_FOR_ANY_SHAPE = 100
UNLIKE_SHAPES = "Some models score all or nothing and others in part. On so few problems this range may be too narrow."


@dataclass(frozen=True)
class Standings:
    """The lines of one board's tables, with the rows that its findings quote."""

    board: BoardLine
    lines: list[StandingLine]
    pairs: list[PairLine]
    problems: list[ProblemLine]
    figures: Mapping[str, Row]
    """Each subject's row of the board's metric."""
    costs: Mapping[str, Row]


def rank_rows(board: Board) -> Iterator[Row]:
    """Each subject's rank, in order."""
    unlike = _has_unlike_shapes(board)
    for index in board.order:
        ran, total = int(board.contest.ran[index]), len(board.contest.problems)
        estimate = board.ranking.estimate(index, ran)
        if ran < total:
            estimate = estimate.noting("It lacks some problems, and is compared with each model on those they share.")
        if unlike:
            estimate = estimate.noting(UNLIKE_SHAPES)
        own: Scope = {"subject": board.contest.subjects[index], "by": board.by, **board.part}
        yield row("leaderboard.rank", own, estimate.noting(board.note) if board.note else estimate)


def _has_unlike_shapes(board: Board) -> bool:
    """Flipping signs assumes symmetric differences, which these are not."""
    if board.by != "score" or len(np.unique(board.contest.problems.cluster)) >= _ENOUGH_FOR_ANY_SHAPE:
        return False
    kinds = [len(np.unique(own[~np.isnan(own)])) for own in board.contest.values]
    return 2 in kinds and max(kinds) > 4


def standings(board: Board, figures: Mapping[str, Row], costs: Mapping[str, Row]) -> Standings:
    """`figures` and `costs` hold each subject's row."""
    ranking, on_frontier = board.ranking, _frontier(board, figures, costs)
    lines = [
        StandingLine(
            board.by,
            name := board.contest.subjects[index],
            rank=int(ranking.place[index]),
            best_rank=int(ranking.best[index]),
            worst_rank=int(ranking.worst[index]),
            problems=int(board.contest.ran[index]),
            beats=int(ranking.beats[index].sum()),
            beaten_by=int(ranking.beats[:, index].sum()),
            on_frontier=on_frontier.get(name),
            answer_noise=published(board.answer_noise.get(name)),
        )
        for index in board.order
    ]
    pairs = [_pair(board, first, second) for first, second in combinations(board.order, 2)]
    found, gap = _problems(board), resolution(ranking)
    sizes = {kind: len(lines) for kind, lines in found.items()}
    summary = BoardLine(
        board.by,
        board.metric,
        config=board.config,
        judge=board.judge,
        better="higher" if board.contest.sign > 0 else "lower",
        lowest=published(board.contest.range[0]),
        highest=published(board.contest.range[1]),
        subjects=len(lines),
        problems=len(board.contest.problems),
        units=len(np.unique(board.contest.problems.cluster)),
        pairs=len(pairs),
        pairs_separated=int(ranking.beats.sum()),
        smallest_difference=published(gap.one_pair) if gap else None,
        smallest_on_board=published(gap.whole_board) if gap else None,
        solved_by_none=sizes.get("solved_by_none"),
        solved_by_all=sizes.get("solved_by_all"),
        backwards=sizes.get("backwards"),
    )
    return Standings(summary, lines, pairs, [line for kind in found.values() for line in kind], figures, costs)


def _frontier(board: Board, figures: Mapping[str, Row], costs: Mapping[str, Row]) -> dict[str, bool]:
    """Among subjects that have a figure and a cost on nearly all problems."""
    enough = NEARLY_ALL * board.contest.ran.max()
    names = [
        name
        for name, ran in zip(board.contest.subjects, board.contest.ran, strict=True)
        if name in costs and min(ran, costs[name].n) >= enough
    ]
    if len(names) < 2:
        return {}
    cost, figure = (np.array([rows[name].value for name in names], dtype=np.float64) for rows in (costs, figures))
    return dict(zip(names, frontier(cost, board.contest.sign * figure).tolist(), strict=True))


def _pair(board: Board, first: int, second: int) -> PairLine:
    ranking, names = board.ranking, (board.contest.subjects[first], board.contest.subjects[second])
    shared = ~np.isnan(board.contest.values[first] + board.contest.values[second])
    ours, theirs = board.contest.values[first, shared], board.contest.values[second, shared]
    difference = board.contest.sign * float(ranking.difference[first, second])
    low = high = None
    if board.is_corrected:
        half = quantile(ranking.units) * float(ranking.error[first, second])
        low, high = float(np.maximum(difference - half, -1)), float(np.minimum(difference + half, 1))
    elif len(ours):
        paired = scaled_difference(
            theirs,
            ours,
            board.contest.problems.cluster[shared],
            low=board.contest.range[0],
            high=board.contest.range[1],
        )
        low, high = paired.low, paired.high
    apart = np.abs(ours - theirs) > _ROUNDING * np.abs(ours)
    ahead = int(np.count_nonzero(apart & (board.contest.sign * (ours - theirs) > 0)))
    return PairLine(
        board.by,
        *names,
        len(ours),
        difference=published(difference),
        low=published(low),
        high=published(high),
        p_adjusted=published(float(ranking.p[first, second])),
        winner=names[0] if ranking.beats[first, second] else names[1] if ranking.beats[second, first] else None,
        subject_ahead=ahead,
        other_ahead=int(apart.sum()) - ahead,
    )


def _problems(board: Board) -> dict[str, list[ProblemLine]]:
    """By kind, for the kinds that this board can show."""
    if len(board.contest.subjects) < 2:
        return {}
    known = ~np.isnan(board.contest.values)
    counts, means = known.sum(axis=0), np.nanmean(board.contest.values, axis=0)

    def line(kind: str, column: int, correlation: float | None = None) -> ProblemLine:
        sizes = int(counts[column]), published(float(means[column])), published(correlation)
        return ProblemLine._make((board.by, board.contest.problems.id.name(column), kind, *sizes))

    def all_at(end: float, values: Floats) -> list[int]:
        return np.flatnonzero(
            (np.isclose(values, end, rtol=_ROUNDING, atol=0) | ~known).all(axis=0) & (counts > 1)
        ).tolist()

    found = {}
    # Where no model is shown to be better than another, there are no weaker ones to do well.
    if len(board.contest.subjects) >= FEWEST_MODELS and board.ranking.beats.any():
        odd = backwards_problems(board.contest.sign * board.contest.values)
        found["backwards"] = [
            line("backwards", *each) for each in zip(odd.problems.tolist(), odd.correlation.tolist(), strict=True)
        ]
    for kind, end in zip(("solved_by_none", "solved_by_all"), board.contest.range[:: board.contest.sign], strict=True):
        if math.isfinite(end):
            found[kind] = [line(kind, column) for column in all_at(end, board.contest.values)]
    return found
