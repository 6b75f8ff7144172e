"""Pair two reports' scores, costs, latencies and lengths, problem by problem."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jurybox.analyses.consistency.listings import problem_paths
from jurybox.analyses.consistency.pairing import failed_calls_rule
from jurybox.analyses.grades import change_from_logarithms, weighed_alike
from jurybox.analyses.leaderboard.declaration import BOARDS, PAIRS
from jurybox.metrics import declaration
from jurybox.report.diff.conditions import redefining_setting
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, ProblemChange
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.pairing import PairedOutcomes, carried_weights, expected_repeats
from jurybox.report.diff.releases import Paired, Ranked, Releases
from jurybox.report.model import Report, Scope
from jurybox.report.outcomes import Outcomes
from jurybox.report.stored import StoredCells, StoredLeaderboard

_SCORE, _OF_ANSWERS = "leaderboard.score", "leaderboard.answers_score"
_LENGTH = "leaderboard.output_length"


def _read(report: Report, naming: Naming) -> dict[tuple[str, str], Outcomes]:
    """By metric and subject. A subject whose calls failed also has the score of its answers alone."""
    if (stored := StoredLeaderboard.read(report.outcomes)) is None:
        return {}
    cells, subjects = StoredCells.by_subject(report.outcomes), {}
    for name, means in stored.subjects.items():
        subjects[name] = own = stored.outcomes(name)
        if "score" in own:
            score = own["score"] = replace(
                own["score"], weights=np.array(means.weight, np.float64) if means.weight else None
            )
            if name in cells and any(cells[name].errors):
                values = np.array(means.answers_score, np.float64) if means.answers_score else score.values
                own["answers_score"] = replace(score, values=values)
    subjects = naming.kept("subject", subjects)
    return {(f"leaderboard.{name}", subject): each for subject, own in subjects.items() for name, each in own.items()}


def _is_log(report: Report, naming: Naming) -> bool:
    return (stored := StoredLeaderboard.read(report.outcomes)) is not None and stored.log_score


class PairedMeans(Paired):
    """Each subject's scores, costs, latencies and lengths in both releases."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        old, new = self._sides = releases.read(_read)
        sign = declaration(_SCORE).sign_under(releases.new.settings)
        self._is_log = releases.read(_is_log)
        rules = [failed_calls_rule(report) for report in (releases.old, releases.new)]
        if rules[0] != rules[1]:
            # Where a side left failed calls out, both are compared on their answers alone.
            sides = zip((old, new), rules, strict=True)
            for subject in {
                name for side, rule in sides for key, name in side if key == _OF_ANSWERS and rule != "fail"
            }:
                for side in (old, new):
                    if (_OF_ANSWERS, subject) in side:
                        side[_SCORE, subject] = side[_OF_ANSWERS, subject]
        for key in old.keys() & new.keys() if rules[0] is None else ():
            # A report with no such rule is from before problems had weights.
            if (weights := new[key].weights) is not None:
                old[key] = replace(old[key], weights=carried_weights(old[key].units, new[key].units, weights))
        self._paired = {
            key: PairedOutcomes.of(*weighed_alike(old[key], replace(new[key], sign=sign))) for key in new if key in old
        }

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        return None if any(self._is_log) else self._paired.get((metric, str(scope.get("subject"))))

    def reply_features(self, subject: str) -> dict[str, PairedOutcomes]:
        return {"length": paired} if (paired := self._paired.get((_LENGTH, subject))) else {}

    def rankings(self) -> Iterator[Ranked]:
        new = self.releases.new
        for board in BOARDS.read(new):
            pairs = new.records("suite_pairs") if board.by == "suite" else new.records(PAIRS.name, by=board.by)
            wins = {(pair["winner"], pair[side]) for pair in pairs for side in ("subject", "other") if pair["winner"]}
            figures = {str(row.scope["subject"]): row for row in new.rows(board.metric, sliced=False, **board.scope)}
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
            change, worst = measured.difference, measured.at_worst
            return replace(
                measured, difference=change_from_logarithms(change), at_worst=worst and change_from_logarithms(worst)
            )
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
        if redefining_setting(_SCORE, self.releases.changed_settings) or not self.releases.new.rows(_SCORE):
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
    """As from shares to percent, which would pass any fall for a rise."""
    old, new = paired.old.values, paired.new.values
    return any(
        0 <= unit.min() <= unit.max() <= 1 and 2 * np.sum(other > 1) > np.count_nonzero(other)
        for unit, other in ((old, new), (new, old))
    )
