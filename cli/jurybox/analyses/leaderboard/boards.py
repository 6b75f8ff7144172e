"""What there is to rank by: scores, pass rates, or a judge's verdicts where little else graded the runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from jurybox.analyses.leaderboard.means import Cells
from jurybox.analyses.study import Study
from jurybox.arrays import Bools
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Contest, Outcomes, Units
from jurybox.report.rows import row
from jurybox.stats.benchmark import answer_noise
from jurybox.stats.corrected import FEW_LABELLED, Corrected, corrected_rate, rank_corrected
from jurybox.stats.ranking import Ranking

_MOSTLY_GRADED = 0.9
"""Grades on this share of what a judge saw make its verdicts needless. On fewer, they are a labelled sample."""


@dataclass(frozen=True, kw_only=True)
class Board:
    """One ranking. Its table of values is laid out on first use, as that takes memory for every model and problem."""

    by: str
    metric: str
    contest: Contest
    parts: Sequence[Scope]
    """The whole, and the slices that get a ranking."""
    config: str | None = None
    judge: str | None = None
    """Whose verdicts it rests on, if on any."""
    answer_noise: Mapping[str, float | None] = field(default_factory=dict)
    note: str | None = None
    judged: Callable[[str, Scope], Corrected] | None = None
    """For a board by a judge: a subject's rates in a part."""
    part: Scope = field(default_factory=dict)

    @property
    def is_corrected(self) -> bool:
        """Whether it ranks estimates, and not the means of its values."""
        return self.metric == "corrected.pass_rate"

    @cached_property
    def _rates(self) -> dict[str, Corrected]:
        return {name: self.judged(name, self.part) for name in self.contest.subjects} if self.judged else {}

    @cached_property
    def ranking(self) -> Ranking:
        return rank_corrected([*self._rates.values()], self.contest.seed) if self.is_corrected else self.contest.ranking

    def slices(self) -> Iterator["Board"]:
        """Its board for each slice that any of its subjects has."""
        boards = (replace(self, contest=self.contest.within(part), part=part) for part in self.parts if part)
        return (board for board in boards if board.contest.subjects)

    @property
    def lacks_labels(self) -> bool:
        """Whether some subject has too few to correct its rate."""
        return self.is_corrected and any(rates.labelled.n < FEW_LABELLED for rates in self._rates.values())

    def judged_rows(self) -> Iterator[Row]:
        """For a slice of a board by a judge, each subject's rate there."""
        for name, rates in self._rates.items():
            scope: Scope = {"config": str(self.config), "judge": str(self.judge), "subject": name, **self.part}
            yield row(self.metric, scope, rates.rate if self.is_corrected else rates.judged)

    @cached_property
    def order(self) -> list[int]:
        """The subjects' indices, from the first place down."""
        return sorted(range(len(self.contest.subjects)), key=self.ranking.place.tolist().__getitem__)


def find_boards(study: Study, cells: Cells) -> list[Board]:
    """The leading one first. A lone subject's pass rate makes no board, as other pages show it."""
    found = [_of_runs(study, cells, "score")] if "score" in cells.figures else []
    graded = ~np.isnan(cells.of_runs("passed"))
    passes = _of_verdicts(study, cells, graded) or (_of_runs(study, cells, "passed") if graded.any() else None)
    if passes and len(passes.contest.subjects) > 1:
        restated = bool(found) and np.array_equal(cells.of_runs("score"), cells.of_runs("passed"), equal_nan=True)
        fuller = bool(found) and len(passes.contest.subjects) > len(found[0].contest.subjects)
        found.insert(0 if restated or fuller or cells.settings.rank_by == "pass_rate" else 1, passes)
    return found


def _of_runs(study: Study, cells: Cells, column: str) -> Board:
    outcomes, of_runs = cells.outcomes(column), cells.of_runs(column)
    variances, counts = cells.variance(of_runs), cells.count(of_runs)
    owned = ((name, own[counts[own] > 0]) for name, own in cells.of_subjects())
    return Board(
        by="score" if column == "score" else "pass_rate",
        metric="leaderboard.score" if column == "score" else "consistency.pass_rate",
        contest=Contest.of(outcomes, cells.subject, study.settings.seed),
        parts=cells.parts,
        answer_noise={name: answer_noise(outcomes.values[own], variances[own], counts[own]) for name, own in owned},
    )


def _of_verdicts(study: Study, cells: Cells, graded: Bools) -> Board | None:
    """By the judge that ruled on most runs, if it saw every graded subject and much that has no grade."""
    items = study.dataset.items
    usable = (items.subject.codes != ABSENT) & ~items.planted & (items.problem.codes != ABSENT)
    calls = max(study.judges, key=lambda calls: int(usable[calls.items].sum()), default=None)
    if calls is None or graded.sum() >= _MOSTLY_GRADED * usable[calls.items].sum():
        return None
    accepted = Outcomes(
        Units.of(items.problem, items.cluster, items.slice, items.task).take(calls.items), calls.accepts / calls.calls
    )
    subject = Coded(np.where(usable, items.subject.codes, ABSENT)[calls.items], items.subject.names)
    contest = Contest.of(accepted, subject, study.settings.seed)
    if not set(cells.runs.subject.among(graded)) <= set(contest.subjects):
        return None

    def judged(name: str, part: Scope) -> Corrected:
        own = np.flatnonzero((items.subject.equals(name) & ~items.planted)[calls.items] & accepted.units.within(part))
        return corrected_rate(accepted.values[own], items.label[calls.items[own]], accepted.units.cluster[own])

    labelled = items.subject.among(
        ~items.planted & (items.label != ABSENT) & np.isin(np.arange(len(items)), calls.items)
    )
    corrects = set(labelled) >= set(contest.subjects)
    return Board(
        by="pass_rate",
        metric="corrected.pass_rate" if corrects else "corrected.judged_rate",
        config=calls.config,
        judge=calls.judge,
        contest=contest,
        parts=accepted.units.parts(cells.settings.slices),
        note="By a judge's rate, corrected with labels."
        if corrects
        else "By a judge's raw rate, which includes the judge's mistakes.",
        judged=judged,
    )
