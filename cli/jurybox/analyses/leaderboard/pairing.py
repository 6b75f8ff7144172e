"""Pair two reports' scores, costs, latencies and lengths, problem by problem."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jurybox.analyses.consistency.listings import problem_paths
from jurybox.analyses.consistency.pairing import failed_calls_rule
from jurybox.analyses.grades import change_from_logarithms
from jurybox.analyses.leaderboard.declaration import BOARDS, PAIRS
from jurybox.metrics import declaration
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, ProblemChange
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.pairing import PairedOutcomes, carried_weights, expected_repeats
from jurybox.report.diff.releases import Paired, Ranked, Releases
from jurybox.report.model import Report, Scope, by_subject
from jurybox.report.outcomes import Outcomes
from jurybox.report.stored import StoredCells, StoredLeaderboard

_SCORE, _OF_ANSWERS = "leaderboard.score", "leaderboard.answers_score"
_LENGTH = "leaderboard.output_length"


def read_means(report: Report, naming: Naming) -> tuple[dict[tuple[str, str], Outcomes], bool]:
    """The outcomes by metric and subject, and whether the scores are logarithms.

    A subject whose calls failed also has the score of its answers alone.
    """
    if (stored := StoredLeaderboard.read(report.outcomes)) is None:
        return {}, False
    cells = StoredCells.by_subject(report.outcomes)
    found: dict[tuple[str, str], Outcomes] = {}
    for subject, name in naming.kept("subject", {name: name for name in stored.subjects}).items():
        means, own = stored.subjects[name], stored.outcomes(name)
        if "score" in own:
            own["score"] = replace(own["score"], weights=np.array(means.weight, np.float64) if means.weight else None)
            if name in cells and any(cells[name].errors):
                values = np.array(means.answers_score, np.float64) if means.answers_score else own["score"].values
                own["answers_score"] = replace(own["score"], values=values)
        found |= {(f"leaderboard.{figure}", subject): each for figure, each in own.items()}
    return found, stored.log_score


class PairedMeans(Paired):
    """Each subject's scores, costs, latencies and lengths in both releases."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        (old, was_log), (new, is_log) = releases.read(read_means)
        self._sides, self._is_log = (old, new), (was_log, is_log)
        rules = [failed_calls_rule(report) for report in (releases.old, releases.new)]
        if rules[0] != rules[1]:
            # Where a side left failed calls out, both are compared on their answers alone.
            lenient = [side for side, rule in zip(self._sides, rules, strict=True) if rule != "fail"]
            for side in self._sides:
                subjects = (name for each in lenient for metric, name in each if metric == _OF_ANSWERS)
                side |= {(_SCORE, name): side[_OF_ANSWERS, name] for name in subjects if (_OF_ANSWERS, name) in side}
        sign, self._paired = declaration(_SCORE).sign_under(releases.new.settings), {}
        for key in filter(old.__contains__, new):
            before, after = old[key], replace(new[key], sign=sign)
            if rules[0] is None and after.weights is not None:
                # A report with no such rule is from before problems had weights.
                before = replace(before, weights=carried_weights(before.units, after.units, after.weights))
            self._paired[key] = PairedOutcomes.weighed_alike(before, after)

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        return None if any(self._is_log) else self._paired.get((metric, str(scope.get("subject"))))

    def reply_features(self, subject: str) -> dict[str, PairedOutcomes]:
        return {"length": paired} if (paired := self._paired.get((_LENGTH, subject))) else {}

    def rankings(self) -> Iterator[Ranked]:
        new = self.releases.new
        for board in BOARDS.read(new):
            pairs = new.records("suite_pairs") if board.by == "suite" else new.records(PAIRS.name, by=board.by)
            wins = {(pair["winner"], pair[side]) for pair in pairs for side in ("subject", "other") if pair["winner"]}
            figures = by_subject(new.rows(board.metric, sliced=False, **board.scope))
            yield Ranked("leaderboard.rank", {"by": board.by}, figures, wins)

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if (paired := self._paired.get((metric, str(scope.get("subject"))))) is None:
            return None
        measured, (low, high) = paired.measure(metric, scope), paired.range
        if metric == _SCORE and _rescaled(paired.where(paired.shared)):
            raise NotComparableError("One side's scores lie from 0 to 1 and most of the other's above 1.")
        if metric == _SCORE and any(self._is_log):
            if not all(self._is_log):
                raise NotComparableError("Only one side's scores are logarithms.")
            worst = measured.at_worst and change_from_logarithms(measured.at_worst)
            return replace(measured, difference=change_from_logarithms(measured.difference), at_worst=worst)
        return replace(measured, span=high - low if math.isfinite(high - low) else None)

    def gaps(self, changes: Sequence[Change]) -> Iterator[Gap]:
        yield from super().gaps(changes)
        count, problems = 0, set[str]()
        # Every figure of a subject holds the same trials, and a subject that lost all its scores keeps the others.
        old, new = ({subject: each for (_, subject), each in side.items()} for side in self._sides)
        for subject in old.keys() & new.keys():
            paired = PairedOutcomes.of(old[subject], new[subject])
            if (had := paired.old.trials) is not None:
                has = np.zeros_like(had) if paired.new.trials is None else paired.new.trials
                lacking = (expected_repeats(had, has) - has).clip(0) * ~paired.gone  # a lost problem is counted as one
                count += int(lacking.sum())
                problems.update(paired.old.units.id.among(lacking > 0))
        yield Gap("score", count, tuple(sorted(problems)))

    def problems(self) -> Iterator[ProblemChange]:
        """Those whose score got worse. A suite's scores have no one direction, and no row."""
        if self.releases.redefining_setting(_SCORE) or not self.releases.new.rows(_SCORE):
            return
        pages = problem_paths(self.releases.new)
        for (metric, subject), paired in self._paired.items():
            new, scores = paired.new, np.array([paired.old.values, paired.new.values])
            rows = np.flatnonzero(new.sign * (scores[0] - scores[1]) > 0).tolist() if metric == _SCORE else []
            low, high = new.range
            if rows and not math.isfinite(high - low):
                low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
            for row in rows:
                name, (before, after) = str(new.units.id.name(row)), scores[:, row].tolist()
                drop, page = round(abs(before - after) / (high - low), 9), pages.get(name)
                yield ProblemChange(subject, name, new.units.slice.name(row), drop, score=(before, after), page=page)


def _rescaled(paired: PairedOutcomes) -> bool:
    """Whether the scale seems to have changed, as from shares to percent, which would pass any fall for a rise."""
    old, new = paired.old.values, paired.new.values
    return any(
        0 <= unit.min() <= unit.max() <= 1 and 2 * np.sum(other > 1) > np.count_nonzero(other)
        for unit, other in ((old, new), (new, old))
    )
