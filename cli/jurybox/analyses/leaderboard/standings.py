"""One board as published: ranks, every pair, the frontier, and the problems that stand out."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from jurybox.analyses.grades import change_from_logarithms, exponential
from jurybox.analyses.leaderboard.boards import Board
from jurybox.analyses.leaderboard.declaration import BoardLine, PairLine, ProblemLine, StandingLine
from jurybox.report.model import Row, View, by_subject
from jurybox.report.rows import published, row
from jurybox.stats.benchmark import FEWEST_MODELS, backwards_problems, frontier, resolution
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import quantile
from jurybox.stats.scaled_means import scaled_difference

NEARLY_ALL = 0.95
"""A subject with less than this share of the fullest one's problems has a mean that does not compare."""
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Standings:
    """The lines of one board's tables, with the rows that its findings quote."""

    board: BoardLine
    lines: list[StandingLine]
    """The ranked subjects in order, and then the others."""
    pairs: list[PairLine]
    problems: list[ProblemLine]
    figures: Mapping[str, Row]
    """Each subject's row of the board's metric."""
    costs: Mapping[str, Row]


def rank_rows(board: Board) -> Iterator[Row]:
    """Each subject's rank, in order, and then a null with its reason for each that has none."""
    graded, estimates = board.eligibility.graded, {}
    for index in board.order:
        name = board.contest.subjects[index]
        estimate = board.ranking.estimate(index, graded[name])
        if graded[name] < board.eligibility.problems:
            estimate = estimate.noting("It lacks some problems, and is compared with each model on those they share.")
        estimates[name] = estimate.noting(board.note) if board.note else estimate
    estimates |= {name: Estimate.undefined(reason, graded[name]) for name, reason in board.unranked.items()}
    for name, estimate in estimates.items():
        yield row("leaderboard.rank", {"subject": name, "by": board.by, **board.part}, estimate)


def standings(board: Board, figures: Mapping[str, Row], costs: Mapping[str, Row]) -> Standings:
    """`figures` and `costs` hold each subject's row."""
    graded = {name: board.eligibility.graded[name] for name in board.contest.subjects}
    on_frontier = _frontier(graded, board.eligibility.problems, figures, costs, board.outcomes.sign)
    lines = [_ranked_line(board, index, on_frontier) for index in board.order]
    lines += [_line(board, name)._replace(unranked_because=reason) for name, reason in board.unranked.items()]
    lines = [_with_figures(line, figures, costs) for line in lines]
    pairs = [_pair(board, first, second) for first, second in combinations(board.order, 2)]
    found, gap = _problems(board), resolution(board.ranking) if pairs and not board.is_log else None
    sizes = {kind: len(lines) for kind, lines in found.items()}
    summary = BoardLine(
        board.by,
        board.metric,
        config=board.judged.calls.config if board.judged else None,
        judge=board.judged.calls.judge if board.judged else None,
        better="higher" if board.outcomes.sign > 0 else "lower",
        lowest=None if board.is_log else published(board.outcomes.range[0]),
        highest=None if board.is_log else published(board.outcomes.range[1]),
        subjects=len(board.order),
        problems=board.eligibility.problems,
        units=len(np.unique(board.outcomes.units.cluster[board.eligibility.rows])),
        pairs=len(pairs),
        pairs_separated=sum(pair.winner is not None for pair in pairs),
        smallest_difference=published(gap.one_pair) if gap else None,
        smallest_on_board=published(gap.whole_board) if gap else None,
        solved_by_none=sizes.get("solved_by_none"),
        solved_by_all=sizes.get("solved_by_all"),
        backwards=sizes.get("backwards"),
        labelled=len(board.known_problems) if board.is_corrected and board.order else None,
    )
    return Standings(summary, lines, pairs, [line for kind in found.values() for line in kind], figures, costs)


def _with_figures(line: StandingLine, figures: Mapping[str, Row], costs: Mapping[str, Row]) -> StandingLine:
    if figure := figures.get(line.subject):
        line = line._replace(value=figure.value, low=figure.low, high=figure.high)
    if cost := costs.get(line.subject):
        line = line._replace(cost=cost.value, cost_low=cost.low, cost_high=cost.high)
    return line


def _line(board: Board, name: str) -> StandingLine:
    """What a subject has with a rank or without."""
    graded, problems = board.eligibility.graded[name], board.eligibility.problems
    noise, coverage = published(board.answer_noise.get(name)), published(graded / problems) if problems else None
    return StandingLine(board.by, name, problems=graded, answer_noise=noise, coverage=coverage)


def _ranked_line(board: Board, index: int, on_frontier: Mapping[str, bool]) -> StandingLine:
    ranking, name = board.ranking, board.contest.subjects[index]
    own = board.contest.outcomes[name]
    mean = float(np.average(own.values, weights=own.weights))
    return _line(board, name)._replace(
        rank=int(ranking.place[index]),
        best_rank=int(ranking.best[index]),
        worst_rank=int(ranking.worst[index]),
        beats=int(ranking.beats[index].sum()),
        beaten_by=int(ranking.beats[:, index].sum()),
        on_frontier=on_frontier.get(name),
        on_ranked_problems=None if board.judged else published(exponential(mean) if board.is_log else mean),
    )


def suite_standings(suite: View, costs: Mapping[str, Row]) -> Standings | None:
    """The suite's ranking as a board, which adds the frontier to it; None where the suite ranks no model."""
    if not suite.defined("leaderboard.rank", by="suite"):
        return None
    ranks, means = by_subject(suite.rows("leaderboard.rank", by="suite")), by_subject(suite.rows("suite.mean"))
    ranked = {name: means[name].n for name, rank in ranks.items() if rank.value}
    on_frontier, pairs = _frontier(ranked, max(ranked.values()), means, costs, 1), suite.results.records("suite_pairs")
    wins = [(pair["winner"], pair["subject"], pair["other"]) for pair in pairs if pair["winner"]]
    beats, met = Counter(winner for winner, *_ in wins), Counter(name for _, *both in wins for name in both)
    lines = [
        StandingLine(
            "suite",
            name,
            rank=_whole(rank.value),
            best_rank=_whole(rank.low),
            worst_rank=_whole(rank.high),
            problems=means[name].n,
            beats=beats[name],
            beaten_by=met[name] - beats[name],
            on_frontier=on_frontier.get(name),
            unranked_because=None if rank.value else rank.note,
        )
        for name, rank in ranks.items()
    ]
    summary = BoardLine(
        "suite",
        "suite.mean",
        config=None,
        judge=None,
        better="higher",
        lowest=0.0,
        highest=1.0,
        subjects=len(ranked),
        problems=max(ranked.values()),
        units=None,
        pairs=len(pairs),
        pairs_separated=len(wins),
    )
    return Standings(summary, [_with_figures(line, means, costs) for line in lines], [], [], means, costs)


def _whole(number: float | None) -> int | None:
    return None if number is None else int(number)


def _frontier(
    graded: Mapping[str, int], problems: int, figures: Mapping[str, Row], costs: Mapping[str, Row], sign: int
) -> dict[str, bool]:
    """Among the ranked subjects, with their `graded` problems, that have a figure and a cost on nearly all."""
    names = [name for name, own in graded.items() if name in costs and min(own, costs[name].n) >= NEARLY_ALL * problems]
    if len(names) < 2:
        return {}
    cost, figure = (np.array([rows[name].value for name in names], dtype=np.float64) for rows in (costs, figures))
    return dict(zip(names, frontier(cost, sign * figure).tolist(), strict=True))


def _pair(board: Board, first: int, second: int) -> PairLine:
    contest, ranking = board.contest, board.ranking
    names = contest.subjects[first], contest.subjects[second]
    shared = ~np.isnan(contest.values[first] + contest.values[second])
    difference = contest.sign * float(ranking.difference[first, second])
    low = high = None
    if board.is_corrected:
        half = quantile(ranking.units) * float(ranking.error[first, second])
        low, high = float(np.maximum(difference - half, -1)), float(np.minimum(difference + half, 1))
    elif shared.any():
        ours, theirs = contest.values[first, shared], contest.values[second, shared]
        own = contest.outcomes[names[0]].weights
        weights = None if own is None else (own[shared[~np.isnan(contest.values[first])]],) * 2
        clusters, (least, most) = contest.problems.cluster[shared], contest.range
        paired = scaled_difference(theirs, ours, clusters, low=least, high=most, weights=weights)
        paired = change_from_logarithms(paired) if board.is_log else paired
        difference, low, high = paired.delta if board.is_log else difference, paired.low, paired.high
    leads = contest.sign * (board.by_problem[first] - board.by_problem[second])
    noise = _ROUNDING * np.abs(board.by_problem[first])
    ahead, behind = (int(np.sum(side > noise)) if len(board.known_problems) else None for side in (leads, -leads))
    return PairLine(
        board.by,
        *names,
        int(shared.sum()),
        difference=published(difference),
        low=published(low),
        high=published(high),
        p_adjusted=published(float(ranking.p[first, second])),
        winner=names[0] if ranking.beats[first, second] else names[1] if ranking.beats[second, first] else None,
        subject_ahead=ahead,
        other_ahead=behind,
    )


def _problems(board: Board) -> dict[str, list[ProblemLine]]:
    """By kind, for the kinds that this board can show."""
    if len(board.contest.subjects) < 2 or not len(board.known_problems):
        return {}
    values, problems = board.by_problem[:, board.known_problems], board.contest.problems.take(board.known_problems)
    known = ~np.isnan(values)
    counts, means = known.sum(axis=0), np.nanmean(values, axis=0)

    def line(kind: str, column: int, correlation: float | None = None) -> ProblemLine:
        sizes = int(counts[column]), published(float(means[column])), published(correlation)
        return ProblemLine._make((board.by, problems.id.name(column), kind, *sizes))

    found = {}
    # Where no model is shown to be better than another, there are no weaker ones to do well.
    if len(board.contest.subjects) >= FEWEST_MODELS and board.ranking.beats.any():
        odd = backwards_problems(board.contest.sign * values)
        pairs = zip(odd.problems.tolist(), odd.correlation.tolist(), strict=True)
        found["backwards"] = [line("backwards", column, correlation) for column, correlation in pairs]
    for kind, end in zip(("solved_by_none", "solved_by_all"), board.contest.range[:: board.contest.sign], strict=True):
        if math.isfinite(end):
            all_there = (np.isclose(values, end, rtol=_ROUNDING, atol=0) | ~known).all(axis=0) & (counts > 1)
            found[kind] = [line(kind, column) for column in np.flatnonzero(all_there).tolist()]
    return found
